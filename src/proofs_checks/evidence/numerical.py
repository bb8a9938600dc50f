"""Evidence from numbers: an identity to so many digits, and an inequality."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import zip_longest
from numbers import Rational
from typing import Any

import mpmath
import sympy

from proofs_checks.cases import Case, show, value_of
from proofs_checks.evidence.base import Evidence, Outcome, paired, strength_of
from proofs_checks.evidence.exact import compare
from proofs_checks.integrals.quadrature import real
from symbolic_nk.errors import PrecisionError

FLOAT_DIGITS = 13
SECOND_LOOK = 10
DOUBLINGS = 2


def _digits_held(pairs: Sequence[tuple[str, Any, Any]], case: Case) -> int:
    """Return the digits of the run, or fewer if a side is a rounded float, which must refute nothing."""
    floats = [side for _, *sides in pairs for side in sides if isinstance(side, float)]
    is_rounded = any(math.isfinite(side) and math.frexp(side)[0] * 2**20 % 1 for side in floats)
    return min(case["digits"], FLOAT_DIGITS) if is_rounded else case["digits"]


def _noise(left: mpmath.mpf, right: mpmath.mpf, scale: mpmath.mpf, digits: int) -> mpmath.mpf:
    """Return the error that the library's promise allows at so many digits."""
    return max(abs(left), abs(right), scale) * mpmath.mpf(10) ** (1 - digits)


def _with_more_digits(attempt: Callable[[Case], tuple[Outcome, Any]], case: Case) -> Outcome:
    """Double the digits until a comparison is resolved. `attempt` returns an outcome and the sides compared."""
    outcome, sides = attempt(case)
    for factor in (2**k for k in range(1, DOUBLINGS + 1)):
        if outcome.holds is not None:
            break
        try:
            with mpmath.extradps((factor - 1) * case["digits"]):
                finer, finer_sides = attempt({**case, "digits": factor * case["digits"]})
        except PrecisionError:
            break
        # Sides that did not change have no more digits than before, though more were asked for.
        if finer_sides != sides:
            outcome, sides = finer, finer_sides
    return outcome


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
        return _with_more_digits(self._attempt, case)

    def _attempt(self, case: Case) -> tuple[Outcome, list[Any]]:
        outcome, error = self._compare(value_of(self.computed, case), case)
        pairs = paired(value_of(self.computed, case), value_of(self.claimed, case), self.labels)
        sides = [side for _, *pair in pairs for side in pair]
        noise = _noise(0, 0, abs(real(value_of(self.scale, case))), outcome.quality)
        # Two numbers below the noise are not shown to be equal. A claim that one is 0 asks for no more.
        if outcome.holds and all(a != 0 != b and max(abs(real(a)), abs(real(b))) < noise for _, a, b in pairs):
            figures = f"{show(sides[0])} and {show(sides[1])} are both too small for {outcome.quality} digits"
            return Outcome(None, figures, outcome.quality), sides
        if outcome.holds is False and error**2 < mpmath.mpf(10) ** -outcome.quality:
            # Errors of quadrature are only estimated, so a near miss refutes only if it survives more digits.
            with mpmath.extradps(SECOND_LOOK):
                computed = value_of(self.computed, case, digits=case["digits"] + SECOND_LOOK)
            outcome, _ = self._compare(computed, case)
        return outcome, sides

    def _compare(self, computed: Any, case: Case) -> tuple[Outcome, mpmath.mpf]:
        """Return the outcome for the first entry that fails, or else the worst, with its relative error."""
        pairs = paired(computed, value_of(self.claimed, case), self.labels)
        digits = min(_digits_held(pairs, case), value_of(self.digits, case) or case["digits"])
        scale = abs(real(value_of(self.scale, case)))
        rows = []
        for label, *sides in pairs:
            left, right = map(real, sides)
            if not (mpmath.isfinite(left) and mpmath.isfinite(right)):
                return Outcome(None, f"{label}computed {left}, claimed {right}", digits), mpmath.inf
            error = abs(left - right) / (max(abs(left), abs(right), scale) or 1)
            if abs(left - right) > _noise(left, right, scale, digits):
                shown = (show(v, max(12, 3 - int(mpmath.log10(error)))) for v in (left, right))
                return Outcome(False, label + "computed {}, claimed {}".format(*shown), digits), error
            rows.append((error, f"{label}{show(left)}, error {show(error, 2)}"))
        error, figures = max(rows)
        return Outcome(True, figures, digits), error

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes, f"{min(outcome.quality for outcome in outcomes)} digits")


def sign_of_gap(smaller: Any, larger: Any, scale: mpmath.mpf, digits: int) -> int | None:
    """Return the sign of larger − smaller, or None if the digits do not show it."""
    if isinstance(smaller, Rational) and isinstance(larger, Rational):
        return int(sympy.sign(sympy.S(larger) - sympy.S(smaller)))
    if all(
        isinstance(s, Rational) or (isinstance(s, sympy.Expr) and not s.has(sympy.Float)) for s in (smaller, larger)
    ):
        gap = sympy.N(sympy.S(larger) - smaller, digits, maxn=10 * digits)
        return int(sympy.sign(gap)) if gap.is_comparable else 0 if compare(smaller, larger).holds else None
    left, right = real(smaller), real(larger)
    is_resolved = mpmath.isinf(right - left) or abs(right - left) > _noise(left, right, scale, digits)
    return int(mpmath.sign(right - left)) if is_resolved else None


@dataclass(frozen=True, kw_only=True)
class Inequality(Evidence):
    """`smaller` ≤ `larger`, or < if `strict`. The sides are numbers or sequences of them.

    Exact numbers are compared exactly. Others are known to the digits of the run, relative to the larger of the sides
    and `scale`. Where they agree that far, the digits are doubled, twice, and then the case is not settled.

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
        outcome = _with_more_digits(self._attempt, case)
        if outcome.holds is None and value_of(self.scale, case) == 0:
            # Without a scale, errors are relative. So what is still 0 with the most digits is exactly 0.
            with mpmath.extradps((2**DOUBLINGS - 1) * case["digits"]):
                pairs = self._pairs({**case, "digits": 2**DOUBLINGS * case["digits"]})
            zeros = [a == 0 == b and not (isinstance(a, float) or isinstance(b, float)) for _, a, b in pairs]
            return _with_more_digits(partial(self._attempt, zeros=zeros), case)
        return outcome

    def _pairs(self, case: Case) -> list[tuple[str, Any, Any]]:
        return paired(value_of(self.smaller, case), value_of(self.larger, case), self.labels)

    def _attempt(self, case: Case, zeros: Sequence[bool] = ()) -> tuple[Outcome, list[Any]]:
        strict, scale = value_of(self.strict, case), abs(real(value_of(self.scale, case)))
        pairs = [(pair[0], 0, 0) if is_zero else pair for pair, is_zero in zip_longest(self._pairs(case), zeros)]
        sides = [side for _, *pair in pairs for side in pair]
        digits = _digits_held(pairs, case)
        quality = None if all(isinstance(side, Rational) for side in sides) else digits
        passed, unresolved = [], []
        for label, *pair in pairs:
            sign = sign_of_gap(pair[0], pair[1], scale, digits)
            left, right = (side if isinstance(side, Rational) else real(side) for side in pair)
            figures = f"{label}{show(left)} {'<' if strict else '≤'} {show(right)}"
            if sign is None:
                unresolved.append(f"{label}{digits} digits do not tell {show(left)} from {show(right)}")
            elif sign < 0 or (strict and sign == 0):
                return Outcome(False, f"{figures} is false", quality), sides
            else:
                passed.append((real(right) - real(left), figures))
        return (Outcome(None, unresolved[0], quality) if unresolved else Outcome(True, min(passed)[1], quality)), sides

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        digits = [outcome.quality for outcome in outcomes if outcome.quality]
        return strength_of(outcomes, f"{min(digits)} digits") if digits else strength_of(outcomes)
