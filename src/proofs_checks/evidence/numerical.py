"""Evidence from numbers: an identity to so many digits, and an inequality."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Rational
from typing import Any

import mpmath

from proofs_checks.cases import Case, show, value_of
from proofs_checks.evidence.base import Evidence, Outcome, counted, number, paired

FLOAT_DIGITS = 13
SECOND_LOOK = 10


def _digits_held(pairs: Sequence[tuple[str, Any, Any]], case: Case) -> int:
    """Return the digits of the run, or fewer if a side is a rounded float, which must refute nothing."""
    floats = [side for _, *sides in pairs for side in sides if isinstance(side, float)]
    is_rounded = any(math.isfinite(side) and math.frexp(side)[0] * 2**20 % 1 for side in floats)
    return min(case["digits"], FLOAT_DIGITS) if is_rounded else case["digits"]


def _noise(left: mpmath.mpf, right: mpmath.mpf, scale: mpmath.mpf, digits: int) -> mpmath.mpf:
    """Return the error that the library's promise allows at so many digits."""
    return max(abs(left), abs(right), scale) * mpmath.mpf(10) ** (1 - digits)


@dataclass(frozen=True, kw_only=True)
class Numerical(Evidence):
    """`computed` equals `claimed` to the digits of the run. The sides are numbers or sequences of them.

    Parameters
    ----------
    scale
        The error is relative to the larger of the sides and this. Give it where a value may be 0.
    digits
        Compare only so many, where a side cannot give more.

    Examples
    --------
    >>> Numerical(computed=mpmath.pi, claimed=mpmath.mpf(22) / 7).examine({"digits": 10}).figures
    'computed 3.14159265359, claimed 3.14285714286'
    """

    computed: Any
    claimed: Any
    scale: Any = 0
    digits: Any = None

    def examine(self, case: Case) -> Outcome:
        outcome, error = self._compare(value_of(self.computed, case), case)
        if outcome.holds is False and error**2 < mpmath.mpf(10) ** -outcome.quality:
            # Errors of quadrature are only estimated, so a near miss refutes only if it survives more digits.
            with mpmath.extradps(SECOND_LOOK):
                computed = value_of(self.computed, case, digits=case["digits"] + SECOND_LOOK)
            outcome, _ = self._compare(computed, case)
        return outcome

    def _compare(self, computed: Any, case: Case) -> tuple[Outcome, mpmath.mpf]:
        """Return the outcome for the first entry that fails, or else the worst, with its relative error."""
        pairs = paired(computed, value_of(self.claimed, case), self.labels)
        digits = min(_digits_held(pairs, case), value_of(self.digits, case) or case["digits"])
        scale = abs(number(value_of(self.scale, case)))
        rows = []
        for label, *sides in pairs:
            left, right = map(number, sides)
            if not (mpmath.isfinite(left) and mpmath.isfinite(right)):
                return Outcome(None, f"{label}computed {left}, claimed {right}", digits), mpmath.inf
            error = abs(left - right) / (max(abs(left), abs(right), scale) or 1)
            if abs(left - right) > (noise := _noise(left, right, scale, digits)):
                shown = (show(mpmath.chop(v, noise), max(12, 3 - int(mpmath.log10(error)))) for v in (left, right))
                return Outcome(False, label + "computed {}, claimed {}".format(*shown), digits), error
            rows.append((error, f"{label}{show(left)}, error {show(error, 2)}"))
        error, figures = max(rows)
        return Outcome(True, figures, digits), error

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        digits = min(outcome.quality for outcome in outcomes)
        return f"numerical, {digits} digits, {counted(len(outcomes), 'case')}"


@dataclass(frozen=True, kw_only=True)
class Inequality(Evidence):
    """`smaller` ≤ `larger`, or < if `strict`. The sides are numbers or sequences of them.

    Fractions are compared exactly. Other numbers count as equal when they agree to the digits of the run,
    relative to the larger of the sides and `scale`.

    Examples
    --------
    >>> Inequality(smaller=[0, 1], larger=1, strict=True).examine({"digits": 30}).figures
    'entry 1: 1 < 1 is false'
    """

    smaller: Any
    larger: Any
    strict: Any = False
    scale: Any = 0

    def examine(self, case: Case) -> Outcome:
        strict, scale = value_of(self.strict, case), abs(number(value_of(self.scale, case)))
        pairs = paired(value_of(self.smaller, case), value_of(self.larger, case), self.labels)
        exact = all(isinstance(side, Rational) for _, *sides in pairs for side in sides)
        digits = _digits_held(pairs, case)
        rows = []
        for label, *sides in pairs:
            left, right = sides if exact else map(number, sides)
            gap, noise = right - left, 0
            if not exact and mpmath.isfinite(gap):
                noise = _noise(left, right, scale, digits)
                left, right = mpmath.chop(left, noise), mpmath.chop(right, noise)
            figures = f"{label}{show(left)} {'<' if strict else '≤'} {show(right)}"
            if not exact and mpmath.isnan(gap):
                return Outcome(None, figures, digits)
            if gap <= noise if strict else gap < -noise:
                return Outcome(False, f"{figures} is false", None if exact else digits)
            rows.append((gap, figures))
        return Outcome(True, min(rows)[1], None if exact else digits)

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        digits = [outcome.quality for outcome in outcomes if outcome.quality]
        if not digits:
            return f"exact on {counted(len(outcomes), 'instance')}"
        return f"numerical, {min(digits)} digits, {counted(len(outcomes), 'case')}"
