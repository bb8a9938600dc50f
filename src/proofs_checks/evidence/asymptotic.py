"""Evidence about the far end of a sequence: its limit and its order of growth."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import mpmath

from proofs_checks.cases import Case, Mistyped, show, value_of
from proofs_checks.evidence.base import Evidence, Outcome, strength_of
from proofs_checks.integrals.quadrature import real
from symbolic_nk.errors import InvalidInput

Numbers = Sequence[mpmath.mpf]


@dataclass(frozen=True, kw_only=True)
class _Asymptotic(Evidence):
    computed: Any
    claimed: Any
    at: Any
    step: Any = 1
    tolerance: Any
    extrapolates = True

    def _samples(self, case: Case) -> tuple[Numbers, Numbers, Numbers | None]:
        """Return the points, the values there, and the small quantity in whose powers they are corrected."""
        at = tuple(value_of(self.at, case))
        points, values = ([real(v) for v in side] for side in (at, value_of(self.computed, case, at=at)))
        if len(points) < 3 or len(values) != len(points):
            raise InvalidInput("Give three points or more in `at`, and one computed value for each.")
        step = value_of(self.step, case)
        if step is None:
            return points, values, None
        power = real(step) * (-1 if points[-1] > points[0] else 1)
        return points, values, [(point / points[-1]) ** power for point in points]


def _leading_coefficient(rows: Sequence[Numbers], small: Numbers | None, values: Numbers) -> mpmath.mpf:
    """Fit the values by the columns of `rows` and by powers of `small`; return the first coefficient."""
    width = len(rows[0])
    if small is None:
        rows, values = rows[-width:], values[-width:]
    else:
        rows = [[*row, *(h**k for k in range(1, len(rows) - width + 1))] for row, h in zip(rows, small, strict=True)]
    with mpmath.extraprec(mpmath.mp.prec):
        return mpmath.lu_solve(rows, values)[0]


def _estimate(rows: Sequence[Numbers], small: Numbers | None, values: Numbers) -> tuple[mpmath.mpf, mpmath.mpf]:
    """Return the fit, and how far the last point moved it."""
    best = _leading_coefficient(rows, small, values)
    return best, abs(best - _leading_coefficient(rows[:-1], small and small[:-1], values[:-1]))


def _measured(value: mpmath.mpf, drift: mpmath.mpf, scale: Any) -> str:
    """Write an estimate to 8 digits of `scale` at most, so that rounding noise never shows."""
    floor = scale * mpmath.mpf(10) ** -8
    return f"{show(mpmath.chop(value, floor), 8)} ± {show(max(drift, floor), 1)}"


def _settle(miss: mpmath.mpf, drift: mpmath.mpf, tolerance: mpmath.mpf) -> bool | None:
    """Pass within the tolerance if the estimate has settled; fail only far outside its drift."""
    if miss > tolerance + 3 * drift:
        return False
    return True if miss <= tolerance and drift <= tolerance - min(miss, 0) else None


@dataclass(frozen=True, kw_only=True)
class Limit(_Asymptotic):
    """The values `computed` tend to `claimed`.

    Parameters
    ----------
    computed
        Takes the tuple ``at`` by that name and returns a value for each point.
    at
        Three or more positive points that rise towards ∞ or fall towards 0.
    step
        Extrapolate in powers of h^step, where h is 1/n or t. With None, take the last value.
    tolerance
        Relative to the claim, or absolute where that is 0.

    Examples
    --------
    >>> compound = lambda at: [(1 + mpmath.mpf(1) / n) ** n for n in at]
    >>> Limit(computed=compound, claimed=mpmath.e, at=[100, 200, 400, 800, 1600]).examine({}).holds
    True
    """

    tolerance: Any = 1e-6

    def examine(self, case: Case) -> Outcome:
        _, values, small = self._samples(case)
        limit, drift = _estimate([[1]] * len(values), small, values)
        claimed, tolerance = (real(value_of(field, case)) for field in (self.claimed, self.tolerance))
        figures = f"limit {_measured(limit, drift, abs(claimed) or 1)}, claimed {show(claimed, 8)}"
        return Outcome(_settle(abs(limit - claimed), drift, tolerance * (abs(claimed) or 1)), figures, tolerance)

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes, f"limit within {float(max(outcome.quality for outcome in outcomes)):g}")


_MISS: dict[str, Callable[[Any, Any], Any]] = {
    "Θ": lambda excess, tolerance: abs(excess),
    "O": lambda excess, tolerance: excess,
    "Ω": lambda excess, tolerance: -excess,
    "o": lambda excess, tolerance: excess + 3 * tolerance,
}


@dataclass(frozen=True, kw_only=True)
class Growth(_Asymptotic):
    """The values `computed` are of the order of n, or t, to the power `claimed`.

    Parameters
    ----------
    computed, at, step
        As for `Limit`. With ``step=None`` the exponent is the last slope on a log-log plot.
    claimed
        The exponent. ``-sympy.oo`` means faster than any power: the slopes must keep steepening.
    relation : {"Θ", "O", "o", "Ω"}
        For "o" the measured exponent must be better than the claim by twice the tolerance.
    tolerance
        Absolute, on the exponent.

    Examples
    --------
    >>> pronic = lambda at: [n * n + n for n in at]
    >>> Growth(computed=pronic, claimed=3, at=[50, 100, 200, 400]).examine({}).holds
    False
    """

    relation: Any = "Θ"
    tolerance: Any = 0.01

    def examine(self, case: Case) -> Outcome:
        points, values, small = self._samples(case)
        claimed, tolerance = (real(value_of(field, case)) for field in (self.claimed, self.tolerance))
        if (relation := value_of(self.relation, case)) not in _MISS:
            raise Mistyped(f"The relation of Growth is one of {', '.join(_MISS)}, not {relation!r}.")
        if not all(values):
            holds = False if relation in "ΘΩ" else (None if values[-1] else True)
            return Outcome(holds, f"the value at {show(points[values.index(0)])} is 0", tolerance)
        logs = [mpmath.log(abs(value)) for value in values]
        rows = [[mpmath.log(point), 1] for point in points]
        direction = 1 if points[-1] > points[0] else -1
        if mpmath.isinf(claimed):
            slopes = [_leading_coefficient(rows[:end], None, logs[:end]) for end in range(2, len(rows) + 1)]
            return Outcome(_keep_steepening(slopes, mpmath.sign(claimed)), f"slopes {show(slopes, 4)}")
        exponent, drift = _estimate(rows, small, logs)
        miss = _MISS[relation](direction * (exponent - claimed), tolerance)
        figures = f"exponent {_measured(exponent, drift, 1)}, claimed {show(claimed, 8)}"
        figures += "" if relation == "Θ" else f" as a bound ({relation})"
        return Outcome(_settle(miss, drift, tolerance), figures, tolerance)

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        tolerances = [outcome.quality for outcome in outcomes if outcome.quality]
        measure = f"exponent within {float(max(tolerances)):g}" if tolerances else "ever steeper slopes"
        return strength_of(outcomes, measure)


def _keep_steepening(slopes: Numbers, sign: mpmath.mpf) -> bool | None:
    """Tell slopes that run away from a power law's, whose gains die out. The points are geometric."""
    gains = [sign * (later - earlier) for earlier, later in pairwise(slopes)]
    if min(gains) > 0 and gains[-1] >= max(0.5, 0.9 * gains[0]):
        return True
    return False if gains[-1] < 0.25 else None
