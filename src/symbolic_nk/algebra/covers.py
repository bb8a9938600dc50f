"""A piecewise formula under a Gaussian weight, covered by patches on which it is proved analytic and bounded.

The interval with the largest bound on its weighted integral is always taken next. It becomes a patch if a polynomial
of moderate degree is proved to fit there, and is split if not, until all that is left is proved negligible. So no
bump is stepped over. Samples only set the tolerance, and a sample that misses something makes it stricter.

Next to a branch point no polynomial fits. The patch there is proved analytic in the logarithm of the distance.
"""

import heapq
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cache, cached_property, lru_cache, partial
from itertools import count, pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.branches import Branch, branch_at
from symbolic_nk.algebra.float_formulas import spellings
from symbolic_nk.algebra.growth import quadratic_rate
from symbolic_nk.algebra.ranges import INFINITY, Ranges
from symbolic_nk.algebra.spans import Span
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, ball_function, log_fraction, log_size, rational_ball, to_ball, to_fraction
from symbolic_nk.numerics.ellipses import log_bound, log_upper
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.panels import panel_precision
from symbolic_nk.numerics.precision import GUARD_BITS, precision, whole_words, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

TOO_FAR_OUT = "The activation's mass lies too far out in the Gaussian's tail; try a variance nearer to 1."
LOG_RADII = np.array([0.4, 0.7, 0.9, 1.1, 1.4, 2, 3, 5, 9, 20, 50])
_DEGREE_PER_BIT, _LEAST_BITS = 1.1, 48  # Past this degree, two patches need fewer nodes than one.
_STEEPEST = 60  # A bound that grows faster than ρ to this power is not followed further.
_SUM_GUARD = 24  # bits, for the sums over all nodes
_ROUGH_BITS = 64  # These are enough for a bound or a sample.
_TAIL = 1000, 1 / 128  # The value on this ball chooses how a tail is spelled.
_BESIDE = 1 / 64  # A patch this near to a singular end, in standard deviations, only leads up to it.
_END_BITS = 512  # Irrational ends are rounded to this many more bits than are asked for.
_HUGE = Fraction(10**100)  # Its square is still a float.
_MOSTLY_FAR = 64  # times the usual reach
_SATURATED = Fraction(64)  # From about here on most activations are a polynomial, and one patch can hold all the rest.
_FEW = 200  # intervals, which take no noticeable time
# In standard deviations. At z a patch is about 1/z wide, so between these two only a narrow mass can be covered.
_FAR, _FARTHEST = 1000, 1e5
_NEAR_SHARES = [2.0**-24, 2.0**-16, 2.0**-11, 1 / 257, 1 / 45, 1 / 11, 0.2713, 0.4871]
_SHARES = np.array([*_NEAR_SHARES, *(1 - share for share in _NEAR_SHARES[3:-1])])  # where an interval is sampled

_BOUND_OCTAVES = 8  # A branch is bounded up to 256 times the length of its patch.
_TAIL_OCTAVES = (1024, 32, 20, 14, 12, 10, 8, 7, 6, 5, 4, 3)  # A tail is proved between these powers of 2, inwards.
_TAIL_BITS, _TAIL_DEGREE = 64, 4

End = Fraction | float  # The only float is +inf.


class BranchEnd(NamedTuple):
    """A patch's function of the distance d from its lower end (`side` 1) or its upper end (−1), a branch point."""

    side: int
    function: Callable[[Any], Any]
    power: float
    log_radii: Floats
    log_factors: Floats  # For |d| up to each radius, on all sheets, the function is at most factor·|d|^power.

    def log_factor(self, log_radii: Floats) -> Floats:
        """Return the factor for each of these radii, which is infinite past the last."""
        return np.append(self.log_factors, math.inf)[np.searchsorted(self.log_radii, log_radii)]


class Patch(NamedTuple):
    """An interval and an analytic function on it."""

    low: arb
    high: arb
    function: Callable[[Any], Any]  # of an array of balls
    log_bound: Callable[[Floats], Floats]  # on the ellipses that reach so far past the ends of any part of the patch
    end: BranchEnd | None = None  # With one, `log_bound` is infinite.


class _Interval(NamedTuple):
    expr: sympy.Expr
    low: Fraction
    high: Any  # an `End`
    log_sup: float  # a bound on log |expr|; next to a branch point, on its mean
    degree: float = 0  # of a polynomial that is proved to meet the tolerance; 0 for a constant
    branch: Branch | None = None


class Patchwork:
    """Patches for z ↦ f(σz) on z ≥ 0, where f is the sum of `spans`, cut off at 0.

    Under the weight exp(−decay·z²), each patch and each interval left out is off by at most exp(`log_tolerance`)
    in its integral. That is 2^-bits of exp(`log_peak`), the size of the largest patch's integral, or the
    value given for it if that is larger.
    """

    def __init__(self, spans: Iterable[Span], variance: arb, bits: int, decay: float, log_peak: float) -> None:
        self.bits, self.decay, self.log_peak = bits, decay, log_peak
        self._waiting: list[tuple[float, int, _Interval]] = []
        self._order = count(0, -1)
        self._usual_reach = 1.1 * math.sqrt(bits * LN2 / decay) if decay else math.inf  # a little past a constant's
        with precision(_ROUGH_BITS):
            self._unit = to_fraction(variance.sqrt())
        for span in map(with_bounded_tail, spans):
            low, high = _inner_ends(span, 256 * math.ceil((bits + _END_BITS) / 256))
            if low < high:
                self._add(span.expr, *self._without_branches(span, low, high) if decay else (low, high))
        self._fitted = self._resolve()
        intervals = self._fitted + [interval._replace(expr=S.Zero, branch=None) for *_, interval in self._waiting]
        self.log_tolerance = self.log_peak - bits * LN2
        self.log_error = self.log_tolerance + math.log(len(intervals) + 1)
        self.reach = self._reach_at(self.log_tolerance, math.sqrt(bits * LN2 / decay)) if decay else math.inf
        self._kept = sorted((i for i in intervals if self._in_units(i.low) < self.reach), key=lambda i: i.low)
        self.degree = sum(interval.degree for interval in self._kept)
        # The nodes must resolve the narrowest patch, and the sums must survive the largest values.
        lost = max((log_fraction(i.high / (i.high - i.low)) for i in self._fitted), default=0)
        lost += max([0, *(i.log_sup + self._log_weight(i.low, i.high, 0) - self.log_peak for i in self._fitted)])
        self.precision = max(panel_precision(bits), whole_words(bits + _SUM_GUARD + lost / LN2))
        if self.precision > 2 * limits.WORKING_BITS:
            raise PrecisionError("The formula cancels too heavily for its integral to be bounded.")
        with precision(self.precision):
            self.patches = list(self._patches(variance.sqrt().mid()))

    @cached_property
    def finest(self) -> float:
        """The half-width of the narrowest patch, up to 1. Those that only lead up to a singular end do not count."""
        clear = (i for i in self._kept if all(abs(self._in_units(i.low) - s) > _BESIDE for s in self.slivers))
        return min([1, *(self._half_width(i) for i in clear if i.degree)])

    @cached_property
    def slivers(self) -> dict[float, float]:
        """The half-widths of the very thin intervals that need no polynomial, by their starts."""
        widths = {self._in_units(i.low): self._half_width(i) for i in self._kept if not i.degree}
        return {start: width for start, width in widths.items() if width < 2 ** (-self.bits / 4)}

    def reach_of_square(self, nats: float) -> float:
        """Return the z past which the square of the weighted function has lost `nats`."""
        return self._reach_at(self.log_peak - nats / 2, math.sqrt(2 * nats))

    def _reach_at(self, log_level: float, reach: float) -> float:
        """Return a z, at least `reach`, past which the weighted function is proved to be below a level."""
        for _, low, high, log_sup, *_ in self._fitted:
            if (end := math.sqrt(max(log_sup - log_level, 0) / self.decay)) > self._in_units(low):
                # The ends of a very narrow patch are one float, so the reach must pass them.
                reach = max(reach, min(self._in_units(high), end) * (1 + 1e-9))
        if reach > _FARTHEST:
            raise PrecisionError(TOO_FAR_OUT)
        return reach

    def _in_units(self, value: End) -> float:
        return float(min(value / self._unit, _HUGE)) if isinstance(value, Fraction) else value

    def _half_width(self, interval: _Interval) -> float:
        _, low, high, *_ = interval
        return self.reach if high == math.inf else max(self._in_units(high - low) / 2, 1e-300)

    def _log_weight(self, low: Fraction, high: Fraction, log_widest: float) -> float:
        """Return the log of the largest weight on an interval times its width, which counts up to a limit."""
        return min(log_fraction((high - low) / self._unit), log_widest) - self.decay * self._in_units(low) ** 2

    def _without_branches(self, span: Span, low: Fraction, high: End) -> tuple[Fraction, End]:
        """Queue an interval at each end of a span that is a branch point, and return what lies between."""
        ends, room = {1: low, -1: high}, (high - low) / 4
        for side, point in ((1, span.low), (-1, span.high)):
            if (ends[side] or point == 0) and (branch := branch_at(span.expr, point, side)):
                # Far out the weight is steep, and the patch is shorter.
                longest = min(room, self._unit / math.ceil(2 + min(self._in_units(ends[side]), _FARTHEST) / 4))
                if not branch.power > -1:
                    raise PrecisionError(f"The integral of {brief(span.expr)} diverges at {brief(point)}.")
                octave = branch.clear_octave(math.floor(log_fraction(longest) / LN2 + 1e-9))  # type: ignore[arg-type]
                power = float(branch.power)
                log_mean = branch.log_bound(octave) + power * octave * LN2 - math.log(min(power, 0) + 1)
                start, end = sorted([ends[side], inner := ends[side] + side * Fraction(2) ** octave])
                self._add(span.expr, start, end, log_mean, branch)  # type: ignore[arg-type]
                ends[side] = inner
        return ends[1], ends[-1]  # type: ignore[return-value]

    def _add(
        self, expr: sympy.Expr, low: Fraction, high: End, log_sup: float | None = None, branch: Branch | None = None
    ) -> None:
        """Queue an interval by a bound on its weighted integral."""
        if expr == 0:
            level = log_sup = -math.inf
        elif isinstance(high, float):
            level, log_sup = log_far_mass(expr, low, self._unit, self.decay), math.inf
        else:
            weight = self._log_weight(low, high, 1 if self.decay else math.inf)
            if log_sup is None:
                log_sup = log_supremum([expr], low, high, self.log_peak - self.bits * LN2 - weight)
            level = log_sup + weight
        heapq.heappush(self._waiting, (-level, next(self._order), _Interval(expr, low, high, log_sup, 0, branch)))

    def _resolve(self) -> list[_Interval]:
        fitted, far_count, shortest = [], 0, min(self._unit, Fraction(1)) / 2 ** (self.bits + GUARD_BITS)
        while self._waiting and -self._waiting[0][0] > self.log_peak - self.bits * LN2:
            _, order, interval = heapq.heappop(self._waiting)
            expr, low, high, log_sup, *_ = interval
            if -order > _FEW:
                advance("bounds", -order, limits.PANELS)
            if -order > limits.PANELS or low > 2**_END_BITS * max(self._unit, 1):
                raise PrecisionError(f"{brief(expr)} varies or grows too fast to be bounded to this accuracy.")
            if high < 2 * low and (start := self._in_units(low)) > _FAR:
                far_count += 1
                if start > _FARTHEST or far_count > _FEW + self.bits:
                    raise PrecisionError(TOO_FAR_OUT)
            if interval.branch:
                # The middle samples set the peak, since those at the ends may be far above the mean.
                level = float(np.median(_log_samples(expr, low, high))) + self._log_weight(low, high, 0)
                self.log_peak = max(self.log_peak, level)
                fitted.append(interval._replace(degree=_DEGREE_PER_BIT * self.bits))
            elif isinstance(high, Fraction) and (fit := self._fit(expr, low, high, log_sup)):
                fitted.append(fit)
            elif log_sup == math.inf and isinstance(high, Fraction) and high - low < shortest:
                # This is an estimate: so close to a 0/0 that no bound is found, the samples stand for the formula.
                self._add(expr, low, high, _estimated_log_supremum(expr, low, high))
            else:
                middle = self._middle(low, high)
                self._add(expr, middle, high)
                self._add(expr, low, middle)
        if self.log_peak == -math.inf:
            raise PrecisionError(TOO_FAR_OUT)
        return fitted

    def _is_mostly_far(self, low: Fraction, high: Fraction) -> bool:
        """Whether an interval starts where the weight counts, and ends so far out that its bounds say little there."""
        return self._in_units(low) < self._usual_reach < self._in_units(high) / _MOSTLY_FAR

    def _middle(self, low: Fraction, high: End) -> Fraction:
        """Return where to split. Powers of 4 and other round numbers let all variances share their bounds."""
        if isinstance(high, float) or self._is_mostly_far(low, high):
            is_near = self._in_units(low) < self._usual_reach
            far = log_fraction(self._unit) + math.log(self._usual_reach) if is_near else 2 * max(log_fraction(low), LN2)
            return Fraction(4) ** math.ceil(max(far, log_fraction(2 * low) if low else far) / (2 * LN2))
        if low == 0 and high > _SATURATED:
            return _SATURATED
        if low == 0 or high > 16 * low:
            return Fraction(4) ** round(log_fraction(low * high if low else (high / 4) ** 2) / 2 / (2 * LN2))
        step = Fraction(2) ** math.floor(log_fraction((high - low) / 4) / LN2)
        return step * round((low + high) / 2 / step)

    def _fit(self, expr: sympy.Expr, low: Fraction, high: Fraction, log_sup: float) -> _Interval | None:
        """Fit the formula, or one with its flat parts made constant, if a moderate degree will do."""
        start, end = self._in_units(low), self._in_units(high)
        if self.decay * start * (end - start) * _SHARES[0] > 1 or self._is_mostly_far(low, high):
            return None  # The weight has fallen too far at the first sample.
        log_weight, most_degree = self._log_weight(low, high, 0), _DEGREE_PER_BIT * max(self.bits, _LEAST_BITS)
        levels = _log_samples(expr, low, high) - self.decay * ((start + _SHARES * (end - start)) ** 2 - start**2)
        log_peak = max(self.log_peak, float(levels.max()) + log_weight)
        log_allowed = log_peak - self.bits * LN2 - log_weight - 1
        if log_allowed == -math.inf:
            return None
        if (degree := _degree(expr, low, high, log_allowed)) > most_degree:
            expr = _flattened(expr, _enclosure(expr, low, high, whole_words(self.bits)), log_allowed)
            if (degree := _degree(expr, low, high, log_allowed)) > most_degree:
                return None
        self.log_peak = log_peak
        return _Interval(expr, low, high, min(log_sup, _log_bounds(expr, low, high)[0]), degree)

    def _patches(self, deviation: arb) -> Iterator[Patch]:
        @cache  # Patches with one formula share one function, so that their nodes can be evaluated together.
        def function(expr: sympy.Expr) -> Callable[[Any], Any]:
            formula = ball_function(expr)
            return lambda z: formula(z * deviation)

        for interval in self._kept:
            expr, low, high, _, degree, branch = interval
            if branch:
                start, end = ((rational_ball(point) / deviation).mid() for point in (low, high))
                own = _branch_end(branch, function(branch.formula), high - low, float(deviation.log()))
                yield Patch(start, end, function(expr), partial(np.full_like, fill_value=math.inf), own)
                continue
            end = (rational_ball(high) / deviation).mid() if self._in_units(high) < self.reach else arb(self.reach)
            bound = partial(_between_radii, _log_bounds(expr, low, high), self._half_width(interval), not degree)
            yield Patch((rational_ball(low) / deviation).mid(), end, function(expr), bound)


patchwork = lru_cache(maxsize=64)(Patchwork)  # All routes to a dual share them.


@lru_cache(maxsize=1024)
def with_bounded_tail(span: Span) -> Span:
    """Spell a formula otherwise if far out it cancels too heavily for any bound, as log(1 − erf x) does."""

    def is_lost(expr: sympy.Expr) -> bool:
        with precision(_ROUGH_BITS):
            value = ball_function(expr)(arb(*_TAIL))
            return not value.rad() < 1 + value.abs_lower()

    if span.high is not S.Infinity or not is_lost(span.expr):
        return span
    return span._replace(expr=next((own for own in spellings(span.expr, 1) if not is_lost(own)), span.expr))


def log_supremum(forms: Sequence[sympy.Expr], low: Fraction, high: Fraction, goal: float) -> float:
    """Bound log |f| on an interval: by the range of each spelling, then on an ellipse, until it is below `goal`."""
    bound = math.inf
    for form in forms:
        if (bound := min(bound, log_upper(_enclosure(form, low, high, 0)(form)))) <= goal:
            return bound
    return min(bound, log_bound(forms[0], low, high, LOG_RADII[0]))  # as at a removable singularity


def polynomial_tail(
    expr: sympy.Expr, side: int, least: float, size: Callable[[float], float]
) -> tuple[float, sympy.Expr]:
    """Return a distance past `least`, and a polynomial that stands for a formula from there to the last float.

    It is proved to be off by far less than a roundoff of size(|x|)/|x|, so that not even the integral of the error
    counts. The distance is infinite if the formula does not near a polynomial so fast.
    """
    start, tail = math.inf, S.Zero
    for outer, inner in pairwise(octave for octave in _TAIL_OCTAVES if 2**octave > float(least)):
        low, high = sorted(side * Fraction(2) ** octave for octave in (inner, outer))
        log_allowed = math.log(size(2.0**inner)) - (outer + _TAIL_BITS) * LN2
        for form in spellings(expr, side):
            enclose = _enclosure(form, low, high, (_TAIL_DEGREE + 1) * outer + _TAIL_BITS)
            flat = _flattened(form, enclose, log_allowed)
            if flat.is_polynomial(x) and sympy.degree(flat, x) <= _TAIL_DEGREE:
                tail = flat.expand() if start == math.inf else tail
                if log_upper(enclose(flat.expand() - tail)) < log_allowed:
                    break
        else:
            break
        start = 2.0**inner
    return start, tail


def log_far_mass(expr: sympy.Expr, start: Fraction, deviation: Fraction, decay: float) -> float:
    """Bound log ∫ |f(deviation·z)|·exp(−decay·z²) dz outwards from x = `start`. Twice this does for the square."""
    rate = _log_quadratic_rate(expr, start) + 2 * log_fraction(deviation) if abs(start) >= 1 else math.inf
    room = decay - math.exp(min(rate, 0))
    return -room * float(min(abs(start) / deviation, _HUGE)) ** 2 - math.log(room) / 2 if room > 0 else math.inf


def _branch_end(branch: Branch, function: Callable[[Any], Any], length: Fraction, log_deviation: float) -> BranchEnd:
    octaves = round(log_fraction(length) / LN2) + np.arange(_BOUND_OCTAVES + 1)
    bounds = np.array([branch.log_bound(int(octave)) for octave in octaves]) + float(branch.power) * log_deviation
    bounds = np.minimum.accumulate(bounds[::-1])[::-1]
    return BranchEnd(branch.side, function, float(branch.power), octaves * LN2 - log_deviation, bounds)


def _estimated_log_supremum(expr: sympy.Expr, low: Fraction, high: Fraction) -> float:
    """Return a little more than the largest sample, unless the samples grow towards an end."""
    level, step = float(_log_samples(expr, low, high).max()) + 1, (high - low) / 2**_ROUGH_BITS
    if max(_log_samples(expr, start, start + step).max() for start in (low, high - step)) > level:
        raise PrecisionError(f"{brief(expr)} is unbounded near {float(low):g}, and no power was found that bounds it.")
    return level


def _between_radii(log_bounds: Floats, half_width: float, is_constant: bool, excess: Floats) -> Floats:
    """Interpolate the bounds at `LOG_RADII` linearly, as Hadamard's three-circle theorem allows."""
    log_radius = np.arccosh(1 + excess / half_width)
    return np.interp(log_radius, LOG_RADII[: len(log_bounds)], log_bounds, right=None if is_constant else math.inf)


@lru_cache(maxsize=1024)
def _inner_ends(span: Span, bits: int) -> tuple[Fraction, End]:
    """Return the ends of the part of a span right of 0, rounded inwards, since the formula may be singular there."""
    with precision(bits):
        low, high = span.ends(arb(1))
        start = to_fraction(low.upper()) if low > 0 else Fraction(0)
        return start, to_fraction(high.lower()) if high.is_finite() else math.inf


@lru_cache(maxsize=1024)
def _log_quadratic_rate(expr: sympy.Expr, start: Fraction) -> float:
    with precision(_ROUGH_BITS):
        rate = quadratic_rate(expr, rational_ball(start).lower())
        return -math.inf if rate <= 0 else log_upper(rate)


@lru_cache(maxsize=4096)
def _enclosure(_formula: sympy.Expr, low: Fraction, high: Fraction, bits: int) -> Callable[[sympy.Expr], arb]:
    """Enclose a formula's parts on an interval, at a precision that holds its ends and shows a change of 2^-bits.

    `_formula` only keeps the cache's entries apart.
    """
    longest = max(bits, low.numerator.bit_length(), high.numerator.bit_length(), high.denominator.bit_length())
    with precision(bits := 128 * math.ceil((longest + _ROUGH_BITS) / 128)):
        ranges = Ranges({x: (rational_ball(low).lower(), rational_ball(high).upper())})

    @cache
    def enclose(expr: sympy.Expr) -> arb:
        with precision(bits):
            least, most = ranges[expr]
            return least.union(most) if most - least < INFINITY else arb.nan()

    return enclose


@lru_cache(maxsize=4096)
def _log_samples(expr: sympy.Expr, low: Fraction, high: Fraction) -> Floats:
    """Return lower bounds on log |expr| at `_SHARES` of an interval."""
    found: list[float] = []

    def attempt() -> bool | None:
        points = _SHARES.astype(object) * rational_ball(high - low) + rational_ball(low)
        found[:] = [log_size(v.abs_lower()) if v.is_finite() else -math.inf for v in ball_function(expr)(points)]
        return 3 * found.count(-math.inf) < len(found) or None

    bits = int(high / (high - low)).bit_length() + _ROUGH_BITS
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


def _flattened(expr: sympy.Expr, enclose: Callable[[sympy.Expr], arb], log_allowed: float) -> sympy.Expr:
    """Return a formula within exp(`log_allowed`) of `expr` on the interval, with its flat parts made constant.

    Such parts need not be analytic: tanh(exp(x)) has poles near the whole positive axis, and √x one at its end.
    """

    def size(part: sympy.Expr) -> float:
        return log_upper(enclose(part))

    if expr.is_number or not log_allowed > -math.inf:
        return expr
    values = enclose(expr)
    if log_upper(values) < log_allowed:
        return S.Zero
    if values.is_finite() and log_size(values.rad()) < log_allowed and abs(log_size(values)) < limits.WORKING_BITS:
        return sympy.Rational(to_fraction(values))
    if expr.is_Add:
        share = log_allowed - math.log(len(expr.args))
        return sympy.Add(*(_flattened(term, enclose, share) for term in expr.args))
    if expr.func is sympy.log and expr.args[0].is_Add:
        # As in softplus, log(exp(u) + rest) is u, to within twice rest·exp(−u) if that is below a half.
        large = max(expr.args[0].args, key=size)
        if large.func is sympy.exp and size((expr.args[0] - large) / large) < min(log_allowed, 0) - 2 * LN2:
            return large.exp
    factors = [expr.base] * int(expr.exp) if expr.is_Pow and expr.exp.is_Integer else sympy.Mul.make_args(expr)
    sizes = {factor: size(factor) for factor in factors}
    if len(factors) < 2 or (total := sum(sizes[factor] for factor in factors)) == math.inf:
        return expr
    log_relative = min(log_allowed - total, 0) - math.log(2 * len(factors))
    flat = {factor: _flattened(factor, enclose, own + log_relative) for factor, own in sizes.items()}
    return sympy.Mul(*map(flat.get, factors))
