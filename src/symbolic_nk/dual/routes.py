"""Choosing, by cost, how to compute the dual of an activation's even or odd part.

A Hermite series serves alone where it is short. Otherwise it serves away from correlation 1,
and quadrature takes the boundary layer. Either way the error is estimated, not bounded.
"""

import math
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
import sympy
from flint import arb, arb_series, ctx

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.boundary_layer import BoundaryLayer, crossings, layer_profile
from symbolic_nk.dual.hermite_rule import has_rule, hermite_values, inverse_root_factorials, peak_order
from symbolic_nk.dual.integrals import HERMITE_DECAY, mean_over, symmetric_coefficients
from symbolic_nk.dual.profile import TOO_FAR_OUT, Profile, profile_of
from symbolic_nk.dual.spans import Spans, right_half, spans_of
from symbolic_nk.dual.tail import HermiteSum, HermiteSumWithTail, split_tail
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, log_size, midpoints, values_within
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_MOST_SECONDS = 900
_MOST_TERMS = 3_000_000
_FARTHEST_LAYER = 400  # in standard deviations


class PartDual(Protocol):
    """A dual D on [0, 1], as a function of e = 1 − r, for an array of balls or a power series."""

    mass: arb  # D(1), exactly as `gap` takes it

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), to relative accuracy."""

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e)."""


def mass_of(part: Activation, variance: arb, bits: int) -> arb:
    """Return E part(√variance·Z)² to a relative accuracy of `bits`, or as well as the ball `variance` allows."""
    if part.is_zero:
        return arb(0)
    spans, working = _squared_spans(part), bits + 8
    while (accuracy := mean_over(spans, variance.mid(), working, is_even=True).rel_accuracy_bits()) < bits:
        working += bits - accuracy + 8 if accuracy > 0 else 3 * working
        if working > limits.WORKING_BITS:
            raise PrecisionError("The activation's second moment is too small to be told from zero.")
    return mean_over(spans, variance, working, is_even=True)


@lru_cache(maxsize=512)
def _squared_spans(part: Activation) -> Spans:
    return tuple(span._replace(expr=sympy.Pow(span.expr, 2, evaluate=False)) for span in spans_of(part.pieces))


@lru_cache(maxsize=256)
def part_dual(part: Activation, parity: int, variance: arb, bits: int, relative_bits: int) -> PartDual:
    """Return the dual of an activation of one parity at an exact variance."""
    if part.degree is not None and part.degree <= 0:
        return _Constant(mass_of(part, variance, relative_bits).mid())
    problem = _Problem(part, parity, variance, bits, relative_bits)
    if part.degree is not None:
        return problem.sum_of(problem.squares(part.degree // 2 + 1))
    return problem.short_series() or _Split(problem)


class _Constant:
    def __init__(self, mass: arb) -> None:
        self.mass = mass

    def gap(self, e: Any) -> Any:
        return e * 0

    slope = gap


class _Problem:
    """One part at one variance. Errors are measured against `spread`, the mass without the constant term."""

    def __init__(self, part: Activation, parity: int, variance: arb, bits: int, relative_bits: int) -> None:
        self.part, self.parity, self.variance = part, parity, variance
        self.spans = spans_of(part.pieces)
        self.by_rule = all(map(has_rule, self.spans))
        working = relative_bits
        while True:
            mass = mass_of(part, variance, working)
            with precision(working + 32):
                mean = arb(0) if parity else mean_over(self.spans, variance, 8 + working // 2, is_even=True)
                self.spread = mass - mean * mean
            if self.spread.rel_accuracy_bits() > 4:
                break
            if (working := 2 * working) > limits.WORKING_BITS:
                raise PrecisionError("At this variance the activation cannot be told from a constant.")
        lost = max(round((log_size(mass) - log_size(self.spread)) / LN2) - 3, 0)
        self.bits, self.relative_bits = bits + lost, relative_bits + lost
        self.log_mass = log_size(mass)
        self.log_tolerance = self.log_mass - self.bits * LN2

    @cached_property
    def mass(self) -> arb:
        return mass_of(self.part, self.variance, self.bits).mid()

    def squares(self, count: int, bits: int | None = None) -> Balls:
        """Return a_n² for the first `count` n of the parity, from a_n good to `bits`."""
        coefficients = symmetric_coefficients(self.spans, self.variance, self.parity, count, bits or self.bits)
        with precision(max(bits or 0, self.bits) + 16):
            return midpoints(coefficients * coefficients)

    def sum_of(self, squares: Balls, missing: Any = 0) -> HermiteSum:
        return HermiteSum(self.parity, squares, self.bits, self.relative_bits, missing)

    def short_series(self) -> HermiteSum | None:
        """Return a series that adds up to the mass, unless quadrature is cheaper."""
        with precision(64):
            far = 2 * math.sqrt(self.bits * LN2) * self.variance.sqrt()
            near = [span.low for span in self.spans[1:] if not abs(span.ends(arb(1))[0]) > far]
        if near and not (near == [0] and self.by_rule and 0 in self.part.kinks):
            return None
        count = 8 * math.ceil(self.bits / 8)
        if self.by_rule and len(self.spans) == 1:
            peak = peak_order(self.spans[0], self.variance)
            count += math.ceil(peak / 2 + math.sqrt(peak * self.bits / 2)) if peak > count else 0
        series = None
        while series is None and self._is_worth_trying(count, bool(near)):
            series, count = self._with_tail(count) if near else self._truncated(count)
        return series

    def _is_worth_trying(self, count: int, has_tail: bool) -> bool:
        seconds = self.series_seconds(count, has_tail)
        return seconds < 0.05 or (count < _MOST_TERMS and seconds < min(self.layer_seconds(), _MOST_SECONDS))

    def _with_tail(self, count: int) -> tuple[HermiteSum | None, int]:
        order = int(self.part.smoothness_at(0))
        length = count + 2 * order
        squares = self.squares(length, self.bits + 5 * length // 4 + 8)
        with precision(64 * math.ceil((self.bits + 2 * length) / 64)):
            regular, singular = split_tail(squares, order, count // 2)
            if log_size(regular.sum() - self.mass) > self.log_tolerance + 2:
                return None, 8 * math.ceil(count / 6.5)
            return HermiteSumWithTail(self.parity, regular, singular, order, self.bits), count

    @property
    def _coefficient_bits(self) -> int:
        """An error ε in a_n changes a_n² by at most η·a_n² + ε²/η, so a relative slack η halves the bits."""
        return self.bits if len(self.spans) > 1 else (self.bits + self.relative_bits) // 2

    def _truncated(self, count: int) -> tuple[HermiteSum | None, int]:
        coefficients = symmetric_coefficients(self.spans, self.variance, self.parity, count, self._coefficient_bits)
        known_bits = self.bits if len(self.spans) > 1 else self.relative_bits
        with precision(self.bits + 32):
            squares = midpoints(coefficients * coefficients)
            tails = np.cumsum(squares[::-1])[::-1]
            missing = mass_of(self.part, self.variance, known_bits) - tails[0]
        is_seen = log_size(missing) > self.log_mass - known_bits * LN2 + 3
        half, whole = (
            self.log_mass - log_size(tails[int(count * share)] + missing * is_seen) for share in (0.47, 0.94)
        )
        if not is_seen and whole > self.log_mass - self.log_tolerance:
            if known_bits < self.bits and self._misses_a_ripple(coefficients):
                return None, 2 * count
            least = arb(self.log_tolerance).exp() / count  # the slope weighs each term with its degree
            return self.sum_of(squares[: max(np.sum(tails > least), 2)]), count
        if whole < 4:
            return None, 4 * count
        # Fit the digits gained to a power of the length: 1/2 for poles, 1 or more for entire functions.
        power = min(max(math.log2(whole / max(half, 1)), 0.5), 1)
        gained = (whole - half) / (1 - 2**-power) + 0.1
        growth = (1 + max(self.bits * LN2 + 2 - whole, 0) / gained) ** (1 / power)
        return None, math.ceil(count * max(1.1 * growth, 1.2))

    def _misses_a_ripple(self, coefficients: Balls) -> bool:
        """Whether the series differs from the function. A small fast ripple shows in no early coefficient."""
        with precision(64 * (self._coefficient_bits // 64 + 2)):
            points = balls(map(arb, (0.3719, 0.9137, 1.6183)))
            function, deviation = ball_function(self.spans[0].expr, x), self.variance.sqrt()
            log_tolerance = (self.log_mass + self.log_tolerance) / 2 + math.log(len(coefficients)) + 3
            values = values_within(lambda z: function(z * deviation), points, log_tolerance - 2)
            scaled = coefficients * inverse_root_factorials(self.parity, len(coefficients), ctx.prec)
            return any(
                log_size(np.dot(scaled, hermite_values(z, 2 * len(scaled))[self.parity :: 2]) - value) > log_tolerance
                for z, value in zip(points, values, strict=True)
            )

    def series_seconds(self, count: int, has_tail: bool = False) -> float:
        """Estimate the time for a series of `count` terms."""
        size = 1 + self.bits / 400
        if self.by_rule:
            return count * (1e-4 * count / 100 if has_tail else 2e-5) * size
        profile = self._profile()
        if len(self.spans) == 1:
            return count**1.5 * 5e-7 * size
        waves = profile.reach * math.sqrt(2 * count)
        return count * (waves / 3 + profile.degree) * 1.5e-7 * (size + waves / 400)

    def layer_seconds(self) -> float:
        """Estimate the time for the boundary layer."""
        if self._profile().reach > _FARTHEST_LAYER:
            return math.inf
        degree = self._profile().degree * self.bits / self._coefficient_bits + self.bits
        return degree * degree * 1.5e-6 * (1 + self.bits / 300) ** 2

    def _profile(self) -> Profile:
        return profile_of(right_half(self.spans), self.variance, self._coefficient_bits, HERMITE_DECAY)


class _Split:
    """A Hermite series for e ≥ `extent`, and the boundary layer below."""

    def __init__(self, problem: _Problem) -> None:
        if problem.layer_seconds() == math.inf:
            raise PrecisionError(TOO_FAR_OUT)
        if problem.layer_seconds() > _MOST_SECONDS:
            raise PrecisionError(
                f"The dual would take about {problem.layer_seconds() / 60:.0f} minutes at {problem.bits} bits; "
                "ask for lower degrees or fewer digits, or use a smaller variance."
            )
        self.problem, self.mass, self.nats = problem, problem.mass, problem.bits * LN2 + 4
        profile = layer_profile(problem.spans, problem.variance, problem.bits)
        reach = profile.reach_of_square(self.nats)
        with precision(profile.precision):
            kinks = np.array([float(w) for w in crossings(problem.spans, problem.variance, reach)])
        # A thinner layer holds fewer pairs of kinks, and lengthens the series.
        self.extent = self.nats / reach**2 / (12 if problem.by_rule else 4)
        while (pairs := np.sum(kinks < math.sqrt(self.extent * self.nats))) and (
            pairs * len(problem.spans) * 2e-3 > problem.series_seconds(round(self.nats / self.extent))
        ):
            self.extent /= 2
        if problem.series_seconds(round(self.nats / self.extent)) > _MOST_SECONDS:
            raise PrecisionError(TOO_FAR_OUT)
        self._series = lru_cache(maxsize=4)(self._build_series)
        self._layer = lru_cache(maxsize=4)(self._build_layer)

    def gap(self, e: Any) -> Any:
        return self._evaluate("gap", e)

    def slope(self, e: Any) -> Any:
        return self._evaluate("slope", e)

    def _evaluate(self, method: str, e: Any) -> Any:
        if isinstance(e, arb_series):
            return getattr(self._for_series(e), method)(e)
        values, inside = np.empty_like(e), e < self.extent
        if inside.any():
            values[inside] = balls(map(getattr(self._layer(self.problem.bits), method), e[inside]))
        if not inside.all():
            values[~inside] = getattr(self._series(math.ceil(self.nats / self.extent / 2)), method)(e[~inside])
        return values

    def _for_series(self, e: arb_series) -> PartDual:
        """Return the cheaper route that is right for every coefficient, off the real line too."""
        count, bits = _terms_needed(e, self.nats), self.problem.bits
        layer_seconds = self.problem.layer_seconds() * (1 + 2 * e.prec / bits) ** 3
        if not e[0] < self.extent or self.problem.series_seconds(count) < layer_seconds:
            return self._series(count)
        while (excess := self._layer(bits).log_error(e) - self.problem.log_tolerance - 6) > 0:
            bits += 32 * math.ceil(1.5 * excess / LN2 / 32)
            if self.problem.layer_seconds() * (bits / self.problem.bits) ** 3 > _MOST_SECONDS:
                raise PrecisionError("So many Taylor coefficients of so deep a kernel are out of reach.")
        return self._layer(bits)

    def _build_series(self, count: int) -> HermiteSum:
        squares = self.problem.squares(count)
        with precision(self.problem.bits + 32):
            missing = (self.problem.mass - squares.sum()).mid()
        return self.problem.sum_of(squares, missing)

    def _build_layer(self, bits: int) -> BoundaryLayer:
        problem = self.problem
        is_continuous = problem.part.smoothness != 0
        return BoundaryLayer(
            problem.spans, problem.parity, is_continuous, problem.variance, self.extent, problem.spread, bits
        )


def _terms_needed(e: arb_series, nats: float) -> int:
    """Return how many powers of r² reach the coefficients of the series r = 1 − e, by Chernoff's bound."""
    start = e[0]
    sizes = np.abs([float(coefficient / start) for coefficient in e.coeffs()[1:]])
    log_radii = -np.geomspace(1e-5, 10, 40)
    room = float(start) * (1 - np.exp(np.outer(log_radii, np.arange(1, len(sizes) + 1))) @ sizes)
    rates = -np.log1p(-np.clip(room, 1e-18, 1 - 1e-15))
    return 64 * math.ceil(((nats - (e.prec - 1) * log_radii) / rates).min() / 128)
