"""Choosing, by cost, how to compute the dual of an activation's even or odd part.

A Hermite series serves alone where it is short. Otherwise it serves away from correlation 1,
and quadrature takes the boundary layer. Either way the error is estimated, not bounded.
"""

import math
from collections.abc import Hashable
from functools import lru_cache
from typing import Any, Protocol

import numpy as np
import sympy
from flint import arb, arb_series

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.boundary_layer import BoundaryLayer, crossings, layer_profile
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.parity_part import MOST_SECONDS, Problem, mass_of
from symbolic_nk.dual.numeric.short_series import short_series
from symbolic_nk.dual.numeric.weighted_model import TOO_FAR_OUT
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, balls, log_size, midpoints
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_FAR = 10  # in standard deviations


class PartDual(Hashable, Protocol):
    """A dual D on [0, 1], as a function of e = 1 − r, for an array of balls or a power series."""

    mass: arb  # D(1), exactly as `gap` takes it

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), to relative accuracy."""

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e)."""


@lru_cache(maxsize=256)
def part_dual(part: Activation, parity: int, variance: arb, bits: int, relative_bits: int) -> PartDual:
    """Return the dual of an activation of one parity at an exact variance."""
    if part.degree is not None and part.degree <= 0:
        return _Constant(mass_of(part, variance, relative_bits).mid())
    problem = Problem(part, parity, variance, bits, relative_bits)
    if part.degree is not None:
        return problem.sum_of(problem.squares(part.degree // 2 + 1))
    return short_series(problem) or _polynomial_and_rest(problem) or _Split(problem)


def _polynomial_and_rest(problem: Problem) -> PartDual | None:
    """Take out a polynomial middle piece if the kinks are far: what is left is tiny, and needs few bits."""
    middle = problem.spans[len(problem.spans) // 2]
    if middle.low == 0 or middle.expr == 0 or len(problem.spans) == 1 or not middle.expr.is_polynomial(x):
        return None
    if not middle.ends(problem.variance.sqrt())[1] > _FAR:
        return None
    rest, parity = Activation(problem.part.expr - middle.expr), problem.parity
    rest_bits = (log_size(mass_of(rest, problem.variance, 16)) - problem.log_tolerance) / LN2
    bits = 32 * math.ceil(max(rest_bits + 16, 1) / 32)
    # Past the polynomial's degree the two have the same Hermite coefficients.
    count = int(sympy.degree(middle.expr, x)) // 2 + 1
    shared = symmetric_coefficients(rest.spans, problem.variance, parity, count, bits)
    with precision(problem.bits + 16):
        first = problem.sum_of(problem.squares(count) - midpoints(shared * shared))
    return _Sum(first, part_dual(rest, parity, problem.variance, bits, bits))


class _Sum:
    def __init__(self, first: HermiteSum, second: PartDual) -> None:
        self.first, self.second = first, second
        with precision(first.precision):
            self.mass = (first.mass + second.mass).mid()

    def gap(self, e: Any) -> Any:
        with precision(self.first.precision):
            return self.first.gap(e) + self.second.gap(e)

    def slope(self, e: Any) -> Any:
        with precision(self.first.precision):
            return self.first.slope(e) + self.second.slope(e)


class _Constant:
    def __init__(self, mass: arb) -> None:
        self.mass = mass

    def gap(self, e: Any) -> Any:
        return e * 0

    slope = gap


class _Split:
    """A Hermite series for e ≥ `extent`, and the boundary layer below."""

    def __init__(self, problem: Problem) -> None:
        if problem.layer_seconds() == math.inf:
            raise PrecisionError(TOO_FAR_OUT)
        if problem.layer_seconds() > MOST_SECONDS:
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
        if problem.series_seconds(round(self.nats / self.extent)) > MOST_SECONDS:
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

    def _for_series(self, e: arb_series) -> HermiteSum | BoundaryLayer:
        """Return the cheaper route that is right for every coefficient, off the real line too."""
        count, bits = _terms_needed(e, self.nats), self.problem.bits
        layer_seconds = self.problem.layer_seconds() * (1 + 2 * e.prec / bits) ** 3
        if not e[0] < self.extent or self.problem.series_seconds(count) < layer_seconds:
            return self._series(count)
        while (excess := self._layer(bits).log_error(e) - self.problem.log_tolerance - 6) > 0:
            bits += 32 * math.ceil(1.5 * excess / LN2 / 32)
            if self.problem.layer_seconds() * (bits / self.problem.bits) ** 3 > MOST_SECONDS:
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
