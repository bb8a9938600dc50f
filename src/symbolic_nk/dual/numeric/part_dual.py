"""Choosing, by cost, how to compute the dual of an activation's even or odd part.

A Hermite series serves alone where it is short. Otherwise it serves away from correlation 1,
and quadrature takes the boundary layer. The layer's error is estimated, and then checked at both its ends
against integrals whose errors are bounded.
"""

import math
from collections.abc import Hashable
from functools import cached_property, lru_cache
from typing import Any, Protocol

import numpy as np
import sympy
from flint import arb, arb_series

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.covers import TOO_FAR_OUT
from symbolic_nk.dual.numeric import costs
from symbolic_nk.dual.numeric.boundary_layer import BoundaryLayer, crossings, layer_model
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.parity_part import ParityPart, mass_of, spread_of
from symbolic_nk.dual.numeric.short_series import short_series
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, balls, log_size, midpoints
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_FAR = 10  # in standard deviations
_LOG_SEAM_SLACK = 8  # Where the layer meets the series, both errors and that of the mass add up.
_TOO_LONG = (
    "The dual needs too much work at this accuracy and variance; "
    "ask for lower degrees or fewer digits, or use a smaller variance."
)


class PartDual(Hashable, Protocol):
    """A dual D on [0, 1], as a function of e = 1 − r, for an array of balls or a power series."""

    mass: arb  # D(1), exactly as `gap` takes it

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), to relative accuracy."""

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e)."""


@lru_cache(maxsize=256)
def part_dual(phi: Activation, parity: int, variance: arb, bits: int, relative_bits: int, log_floor: float) -> PartDual:
    """Return the dual of an activation of one parity at an exact variance.

    An even part is taken as constant if its dual varies by far less than 2^-bits·exp(`log_floor`).
    """
    spread = mass = mass_of(phi, variance, relative_bits)
    is_constant = phi.degree is not None and phi.degree <= 0
    if not (is_constant or parity):
        spread = spread_of(phi, variance, relative_bits, log_floor - 2 * bits * LN2)
    if is_constant or spread == 0:
        return _Constant(mass.mid())
    part = ParityPart(phi, parity, variance, bits, relative_bits, spread)
    if phi.degree is not None:
        return part.sum_of(part.squares(phi.degree // 2 + 1))
    return short_series(part) or _polynomial_and_rest(part) or _SeriesAndLayer(part)


def _polynomial_and_rest(part: ParityPart) -> PartDual | None:
    """Take out a polynomial middle piece if the kinks are far: what is left is tiny, and needs few bits."""
    middle = part.spans[len(part.spans) // 2]
    if middle.low == 0 or middle.expr == 0 or len(part.spans) == 1 or not middle.expr.is_polynomial(x):
        return None
    if not middle.ends(part.variance.sqrt())[1] > _FAR:
        return None
    rest, parity = Activation(part.activation.expr - middle.expr), part.parity
    rest_bits = (log_size(mass_of(rest, part.variance, 16)) - part.log_tolerance) / LN2
    bits = 32 * math.ceil(max(rest_bits + 16, 1) / 32)
    # Past the polynomial's degree the two have the same Hermite coefficients.
    count = int(sympy.degree(middle.expr, x)) // 2 + 1
    shared = symmetric_coefficients(rest.spans, part.variance, parity, count, bits)
    with precision(part.bits + 16):
        first = part.sum_of(part.squares(count) - midpoints(shared * shared))
    return _Sum(first, part_dual(rest, parity, part.variance, bits, bits, -math.inf))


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


class _SeriesAndLayer:
    """A Hermite series for e ≥ `extent`, and the boundary layer below."""

    def __init__(self, part: ParityPart) -> None:
        self.part, self.mass, self.nats = part, part.mass, part.bits * LN2 + 4
        self._series = lru_cache(maxsize=4)(self._build_series)
        self._layer = lru_cache(maxsize=4)(self._build_layer)

    @cached_property
    def extent(self) -> float:
        """The e at which the layer ends. A thinner layer holds fewer pairs of kinks, and lengthens the series."""
        part = self.part
        if part.layer_cost() > limits.DUAL_STEPS:
            raise PrecisionError(TOO_FAR_OUT if part.layer_cost() == math.inf else _TOO_LONG)
        model = layer_model(part.spans, part.variance, part.bits)
        reach = model.reach_of_square(self.nats)
        with precision(model.precision):
            kinks = np.array([float(w) for w in crossings(part.spans, part.variance, reach)])
        extent = self.nats / reach**2 / costs.LAYER_THINNESS[part.by_rule]
        while (pairs := np.sum(kinks < math.sqrt(extent * self.nats))) and (
            pairs * len(part.spans) * costs.PER_CROSSING > part.series_cost(round(self.nats / extent))
        ):
            extent /= 2
        if part.series_cost(round(self.nats / extent)) > limits.DUAL_STEPS:
            raise PrecisionError(_TOO_LONG)
        return extent

    def gap(self, e: Any) -> Any:
        return self._evaluate("gap", e)

    def slope(self, e: Any) -> Any:
        if isinstance(e, np.ndarray) and (e == 0).all():
            with precision(self.part.bits + 16):
                return e + mass_of(self.part.activation, self.part.variance, self.part.bits, 1) * self.part.variance
        return self._evaluate("slope", e)

    def _evaluate(self, method: str, e: Any) -> Any:
        if isinstance(e, arb_series):
            return getattr(self._for_series(e), method)(e)
        values, inside = np.empty_like(e), e < self.extent
        if inside.any():
            values[inside] = getattr(self._layer(self.part.bits), method)(e[inside])
        if not inside.all():
            values[~inside] = getattr(self._outer_series, method)(e[~inside])
        return values

    @property
    def _outer_series(self) -> HermiteSum:
        return self._series(math.ceil(self.nats / self.extent / 2))

    def _for_series(self, e: arb_series) -> HermiteSum | BoundaryLayer:
        """Return the cheaper route that is right for every coefficient, off the real line too."""
        count, bits = _terms_needed(e, self.nats), self.part.bits
        layer_cost = self.part.layer_cost() * (1 + 2 * e.prec / bits) ** 3  # Each coefficient takes two more bits.
        if not e[0] < self.extent or self.part.series_cost(count) < layer_cost:
            return self._series(count)
        while (excess := self._layer(bits).log_error(e) - self.part.log_tolerance - 6) > 0:
            bits += 32 * math.ceil(1.5 * excess / LN2 / 32)
            if self.part.layer_cost(bits) > limits.DUAL_STEPS:
                raise PrecisionError("So many Taylor coefficients of so deep a kernel are out of reach.")
        return self._layer(bits)

    def _build_series(self, count: int) -> HermiteSum:
        squares = self.part.squares(count)
        with precision(self.part.bits + 32):
            missing = (self.part.mass - squares.sum()).mid()
        return self.part.sum_of(squares, missing)

    def _build_layer(self, bits: int) -> BoundaryLayer:
        part = self.part
        is_continuous = part.activation.smoothness != 0
        layer = BoundaryLayer(part.spans, part.parity, is_continuous, part.variance, self.extent, part.spread, bits)
        seam = balls([arb(self.extent)])
        with precision(bits + 16):
            mismatch = log_size(layer.gap(seam)[0] - self._outer_series.gap(seam)[0])
        if mismatch > part.log_tolerance + _LOG_SEAM_SLACK or not part.has_right_slope(layer):
            raise PrecisionError("The activation has detail that is too fine for its dual to be resolved near t = 1.")
        return layer


def _terms_needed(e: arb_series, nats: float) -> int:
    """Return how many powers of r² reach the coefficients of the series r = 1 − e, by Chernoff's bound."""
    start = e[0]
    sizes = np.abs([float(coefficient / start) for coefficient in e.coeffs()[1:]])
    log_radii = -np.geomspace(1e-5, 10, 40)
    room = float(start) * (1 - np.exp(np.outer(log_radii, np.arange(1, len(sizes) + 1))) @ sizes)
    rates = -np.log1p(-np.clip(room, 1e-18, 1 - 1e-15))
    return 64 * math.ceil(((nats - (e.prec - 1) * log_radii) / rates).min() / 128)
