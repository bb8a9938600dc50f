"""A piecewise formula under a Gaussian weight, covered by patches on which it is proved analytic and bounded.

The interval with the largest bound on its weighted integral is always taken next. It becomes a patch if a polynomial
of moderate degree is proved to fit there, and is split if not, until all that is left is proved negligible. So no
bump is stepped over. Samples only set the tolerance, and a sample that misses something makes it stricter.
"""

import heapq
import math
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import cache, lru_cache
from itertools import count
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.growth import quadratic_rate
from symbolic_nk.algebra.ranges import INFINITY, range_of
from symbolic_nk.algebra.spans import Span
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, log_size, to_ball
from symbolic_nk.numerics.ellipses import log_bound, log_upper, rational_ball
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.panels import panel_precision
from symbolic_nk.numerics.precision import precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

TOO_FAR_OUT = "The activation's mass lies too far out in the Gaussian's tail; try a variance nearer to 1."
LOG_RADII = np.array([0.4, 0.7, 0.9, 1.1, 1.4, 2, 3, 5, 9, 20, 50])
_DEGREE_PER_BIT = 1.1  # Past this degree, two patches need fewer nodes than one.
_STEEPEST = 60  # A bound that grows faster than ρ to this power is not followed further.
_END_BITS = 512  # Irrational ends are rounded to this many more bits than are asked for.
_HUGE = Fraction(10**100)  # Its square is still a float.
_FEW = 200  # intervals, which take no noticeable time
_FARTHEST = 1e5  # in standard deviations
_NEAR_SHARES = [2.0**-24, 2.0**-16, 2.0**-11, 1 / 257, 1 / 45, 1 / 11, 0.2713, 0.4871]
_SHARES = np.array([*_NEAR_SHARES, *(1 - share for share in _NEAR_SHARES[3:-1])])  # where an interval is sampled

End = Fraction | float  # The only float is +inf.


class Patch(NamedTuple):
    """An interval, in standard deviations, and an analytic function that meets the formula there."""

    low: arb
    high: arb
    half_width: float
    function: Callable[[Balls], Balls]
    log_bounds: Floats  # on the ellipses of the first `LOG_RADII`
    degree: float  # of a polynomial that is proved to meet the tolerance; 0 for a constant

    def log_bound(self, excess: Floats) -> Floats:
        """Bound the function on the ellipses that reach `excess` past the ends of any part of the patch.

        Between two radii the bound is linear, by Hadamard's three-circle theorem.
        """
        radii = LOG_RADII[: len(self.log_bounds)]
        log_radius = np.arccosh(1 + excess / self.half_width)
        return np.interp(log_radius, radii, self.log_bounds, right=math.inf if self.degree else None)


class Cover:
    """Patches for z ↦ f(σz) on z ≥ 0, where f is the sum of `spans`, cut off at 0.

    Under the weight exp(−decay·z²), each patch and each interval left out is off by at most exp(`log_tolerance`)
    in its integral. That is 2^-bits of exp(`log_peak`), the size of the largest patch's integral, or the
    value given for it if that is larger.
    """

    def __init__(
        self, spans: Iterable[Span], variance: arb, bits: int, decay: float, log_peak: float = -math.inf
    ) -> None:
        self.bits, self.decay, self.log_peak = bits, decay, log_peak
        self._waiting: list[tuple[float, int, sympy.Expr, Fraction, End, float]] = []
        self._sizes: list[tuple[float, float, float]] = []  # each patch's ends, and a bound on log |f| there
        self._order, self._log_largest = count(0, -1), -math.inf
        with precision(64):
            self._unit = _fraction(variance.sqrt())
        for span in spans:
            low, high = _inner_ends(span, 256 * math.ceil((bits + _END_BITS) / 256))
            if low < high:
                self._add(span.expr, low, high)
        found = self._resolve()
        self.log_tolerance = self.log_peak - bits * LN2
        self.log_error = self.log_tolerance + math.log(len(found) + len(self._waiting) + 1)
        self.reach = self.reach_at(self.log_tolerance, math.sqrt(bits * LN2 / decay)) if decay else math.inf
        # The nodes must resolve the narrowest patch, and the sums must survive the largest values.
        lost = max((_log(high / (high - low)) for _, low, high, _ in found), default=0)
        lost += max(self._log_largest - self.log_peak, 0)
        self.precision = max(panel_precision(bits), 64 * math.ceil((bits + 24 + lost / LN2) / 64))
        if self.precision > 2 * limits.WORKING_BITS:
            raise PrecisionError("The formula cancels too heavily for its integral to be bounded.")
        found += [(S.Zero, low, high, 0) for _, _, _, low, high, _ in self._waiting]
        with precision(self.precision):
            self.patches = self._patches(sorted(found, key=lambda item: item[1]), variance.sqrt().mid())

    def reach_at(self, log_level: float, least: float) -> float:
        """Return a z, at least `least`, past which the weighted function is proved to be below a level."""
        ends = ((low, high, math.sqrt(max(size - log_level, 0) / self.decay)) for low, high, size in self._sizes)
        # The ends of a very narrow patch are one float, so the reach must pass them.
        reach = max([least, *(min(high, end) * (1 + 1e-9) for low, high, end in ends if end > low)])
        if reach > _FARTHEST:
            raise PrecisionError(TOO_FAR_OUT)
        return reach

    def _in_units(self, value: End) -> float:
        return float(min(value / self._unit, _HUGE)) if isinstance(value, Fraction) else value

    def _add(self, expr: sympy.Expr, low: Fraction, high: End, log_sup: float | None = None) -> None:
        """Queue an interval by a bound on its weighted integral."""
        start = self._in_units(low)
        if expr == 0:
            level = log_sup = -math.inf
        elif isinstance(high, float):
            rate = _log_quadratic_rate(expr, low) + 2 * _log(self._unit) if low >= 1 else math.inf
            room = self.decay - math.exp(min(rate, 0))
            level, log_sup = -room * start**2 - math.log(room) / 2 if room > 0 else math.inf, math.inf
        else:
            weight = min(_log((high - low) / self._unit), 1 if self.decay else math.inf) - self.decay * start**2
            if log_sup is None:
                log_sup = _log_sup(expr, low, high, _range_bits(low, high, 0))
                if log_sup + weight > self.log_peak - self.bits * LN2 and not self._is_wide_tail(low, high):
                    log_sup = min(log_sup, log_bound(expr, low, high, LOG_RADII[0]))
            level = log_sup + weight
        heapq.heappush(self._waiting, (-level, next(self._order), expr, low, high, log_sup))

    def _resolve(self) -> list[tuple[sympy.Expr, Fraction, Any, float]]:
        found = []
        while self._waiting and -self._waiting[0][0] > self.log_peak - self.bits * LN2:
            _, order, expr, low, high, log_sup = heapq.heappop(self._waiting)
            if -order > _FEW:
                advance("bounds", -order, limits.PANELS)
            if -order > limits.PANELS or low > 2**_END_BITS * max(self._unit, 1):
                raise PrecisionError(f"{brief(expr)} varies or grows too fast to be bounded to this accuracy.")
            if isinstance(high, Fraction) and (fit := self._fit(expr, low, high, log_sup)):
                found.append((fit[0], low, high, fit[1]))
            elif log_sup == math.inf and isinstance(high, Fraction) and self._is_point(low, high):
                # This is an estimate: so close to a 0/0 that no bound is found, the samples stand for the formula.
                self._add(expr, low, high, float(_log_samples(expr, low, high).max()) + 1)
            else:
                middle = self._middle(low, high)
                self._add(expr, middle, high)
                self._add(expr, low, middle)
        if self.log_peak == -math.inf:
            raise PrecisionError(TOO_FAR_OUT)
        return found

    def _is_wide_tail(self, low: Fraction, high: Fraction) -> bool:
        """Whether an interval lies far out and is wide. Its parts are likely to be negligible by their ranges alone."""
        return high > 4 * low and self.decay * self._in_units(low) ** 2 > self.bits * LN2

    def _is_point(self, low: Fraction, high: Fraction) -> bool:
        return (high - low) * 2 ** (self.bits + 16) < min(self._unit, 1)

    def _middle(self, low: Fraction, high: End) -> Fraction:
        """Return where to split. Powers of 4 and other round numbers let all variances share their bounds."""
        if isinstance(high, float):
            usual = _log(self._unit) + math.log(1.1 * math.sqrt(self.bits * LN2 / self.decay))
            far = usual if self._in_units(low) < math.exp(usual - _log(self._unit)) else 2 * max(_log(low), LN2)
            return Fraction(4) ** math.ceil(max(far, _log(2 * low) if low else far) / (2 * LN2))
        if low == 0 or high > 16 * low:
            return Fraction(4) ** round((_log(high / 4) if low == 0 else _log(low * high) / 2) / (2 * LN2))
        step = Fraction(2) ** math.floor(_log((high - low) / 4) / LN2)
        return step * round((low + high) / 2 / step)

    def _fit(self, expr: sympy.Expr, low: Fraction, high: Fraction, log_sup: float) -> tuple[sympy.Expr, float] | None:
        """Return the formula, or one with its flat parts made constant, and its degree, if that is moderate."""
        start, end, log_width = self._in_units(low), self._in_units(high), min(_log((high - low) / self._unit), 0)
        if start > _FARTHEST and high < 2 * low:
            raise PrecisionError(TOO_FAR_OUT)
        if self._is_wide_tail(low, high) or self.decay * start * (end - start) * _SHARES[0] > 1:
            return None  # In the second case the weight has fallen too far at the first sample.
        levels = _log_samples(expr, low, high) - self.decay * (start + _SHARES * (end - start)) ** 2
        log_peak = max(self.log_peak, float(levels.max()) + log_width)
        log_allowed = log_peak - self.bits * LN2 + self.decay * start**2 - log_width - 1
        if log_allowed == -math.inf:
            return None
        if (degree := _degree(expr, low, high, log_allowed)) > self._most_degree:
            expr = _flattened(expr, low, high, _range_bits(low, high, self.bits), log_allowed)
            if (degree := _degree(expr, low, high, log_allowed)) > self._most_degree:
                return None
        self.log_peak = log_peak
        size = min(log_sup, _log_bounds(expr, low, high)[0])
        self._sizes.append((start, end, size))
        self._log_largest = max(self._log_largest, size - self.decay * start**2 + log_width)
        return expr, degree

    @property
    def _most_degree(self) -> float:
        return _DEGREE_PER_BIT * max(self.bits, 48)

    def _patches(self, found: list[tuple[sympy.Expr, Fraction, Any, float]], deviation: arb) -> list[Patch]:
        @cache  # Patches with one formula share one function, so that their nodes can be evaluated together.
        def function(expr: sympy.Expr) -> Callable[[Balls], Balls]:
            formula = ball_function(expr, x)
            return lambda z: formula(z * deviation)

        return [
            Patch(
                (rational_ball(low) / deviation).mid(),
                (rational_ball(high) / deviation).mid() if self._in_units(high) < self.reach else arb(self.reach),
                max(self._in_units(high - low) / 2 if isinstance(high, Fraction) else self.reach, 1e-300),
                function(expr),
                _log_bounds(expr, low, high),
                degree,
            )
            for expr, low, high, degree in found
            if self._in_units(low) < self.reach
        ]


def _log(value: Fraction) -> float:
    return math.log(value.numerator) - math.log(value.denominator)


def _fraction(value: arb) -> Fraction:
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


@lru_cache(maxsize=1024)
def _inner_ends(span: Span, bits: int) -> tuple[Fraction, End]:
    """Return the ends of the part of a span right of 0, rounded inwards, since the formula may be singular there."""
    with precision(bits):
        low, high = span.ends(arb(1))
        if not high > 0:
            return Fraction(0), Fraction(0)
        return _fraction(low.upper()) if low > 0 else Fraction(0), _fraction(
            high.lower()
        ) if high.is_finite() else math.inf


@lru_cache(maxsize=1024)
def _log_quadratic_rate(expr: sympy.Expr, start: Fraction) -> float:
    with precision(64):
        rate = quadratic_rate(expr, rational_ball(start).lower())
        return -math.inf if rate <= 0 else log_upper(rate)


def _range_bits(low: Fraction, high: Fraction, bits: int) -> int:
    """Return a precision that holds the ends exactly, and shows a change of 2^-bits."""
    return 128 * math.ceil(
        (max(bits, low.numerator.bit_length(), high.numerator.bit_length(), high.denominator.bit_length()) + 64) / 128
    )


@lru_cache(maxsize=1 << 14)
def _range(expr: sympy.Expr, low: Fraction, high: Fraction, bits: int) -> arb:
    with precision(bits):
        least, most = range_of(expr, (rational_ball(low).lower(), rational_ball(high).upper()))
        return least.union(most) if most - least < INFINITY else arb.nan()


@lru_cache(maxsize=1 << 14)
def _log_sup(expr: sympy.Expr, low: Fraction, high: Fraction, bits: int) -> float:
    return log_upper(_range(expr, low, high, bits))


@lru_cache(maxsize=4096)
def _log_samples(expr: sympy.Expr, low: Fraction, high: Fraction) -> Floats:
    """Return lower bounds on log |expr| at `_SHARES` of an interval."""
    found: list[float] = []

    def attempt() -> bool | None:
        points = balls(map(arb, _SHARES)) * rational_ball(high - low) + rational_ball(low)
        found[:] = [log_size(v.abs_lower()) if v.is_finite() else -math.inf for v in ball_function(expr, x)(points)]
        return 3 * found.count(-math.inf) < len(found) or None

    bits = int(high / (high - low)).bit_length() + 64
    with_enough_bits(attempt, bits, 64 * bits)
    return np.array(found)


@lru_cache(maxsize=4096)
def _log_bounds(expr: sympy.Expr, low: Fraction, high: End) -> Floats:
    """Return the bounds on the ellipses of `LOG_RADII`, as far as they are finite and of use."""
    if expr.is_number:
        return np.array([log_upper(to_ball(expr))])
    bounds: list[float] = []
    for radius in LOG_RADII:
        bounds.append(log_bound(expr, low, high, radius))
        if not bounds[-1] < bounds[0] + _STEEPEST * radius:
            break
    return np.minimum.accumulate(bounds[::-1])[::-1][: max(np.isfinite(bounds).sum(), 1)]


def _degree(expr: sympy.Expr, low: Fraction, high: Fraction, log_allowed: float) -> float:
    if expr.is_number:
        return 0
    bounds = _log_bounds(expr, low, high)
    return max(float(((bounds - log_allowed) / LOG_RADII[: len(bounds)]).min()), 1)


def _flattened(expr: sympy.Expr, low: Fraction, high: Fraction, bits: int, log_allowed: float) -> sympy.Expr:
    """Return a formula within exp(`log_allowed`) of `expr` on the interval, with its flat parts made constant.

    Such parts need not be analytic: tanh(exp(x)) has poles near the whole positive axis, and √x one at its end.
    """
    if expr.is_number or not log_allowed > -math.inf:
        return expr
    values = _range(expr, low, high, bits)
    if _log_sup(expr, low, high, bits) < log_allowed:
        return S.Zero
    if values.is_finite() and log_size(values.rad()) < log_allowed and abs(log_size(values)) < limits.WORKING_BITS:
        return sympy.Rational(_fraction(values))
    if expr.is_Add:
        share = log_allowed - math.log(len(expr.args))
        return sympy.Add(*(_flattened(term, low, high, bits, share) for term in expr.args))
    factors = [expr.base] * int(expr.exp) if expr.is_Pow and expr.exp.is_Integer else sympy.Mul.make_args(expr)
    total = sum(_log_sup(factor, low, high, bits) for factor in factors)
    if len(factors) < 2 or total == math.inf:
        return expr
    log_relative = min(log_allowed - total, 0) - math.log(2 * len(factors))
    return sympy.Mul(*(_flattened(f, low, high, bits, _log_sup(f, low, high, bits) + log_relative) for f in factors))
