"""The general route to the dual of an even or odd activation: a Hermite series, and the boundary layer near 1."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_series
from numpy.typing import NDArray

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.covers import TOO_FAR_OUT
from symbolic_nk.dual.numeric.boundary_layer import BoundaryLayer
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.layer_table import Host, crossings, layer_model, table_of, zone_of
from symbolic_nk.dual.numeric.long_series import LongSeries, long_series
from symbolic_nk.dual.numeric.parity_part import ParityPart, mass_of, spread_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size
from symbolic_nk.numerics.precision import GUARD_BITS, precision

_CROSSING_COST = 2_000  # steps for each span and each pair of kinks that meet inside the boundary layer
# The boundary layer ends at e = nats/(reach²·thinness). A series from recurrences is cheap, so its layer is thinner.
_THINNESS_BY_RULE, _THINNESS = 12, 8
_LOG_SEAM_SLACK = 8  # Where the layer meets the series, both errors and that of the mass add up.
_SERIES_PER_LAYER = 4  # A step of the layer takes as long as so many of a series.
_COEFFICIENT_COST = 20  # The layer gives n Taylor coefficients from about so many times √n nodes.
_TOO_LONG = (
    "The dual needs too much work at this accuracy and variance; "
    "ask for lower degrees or fewer digits, or use a smaller variance."
)
_LOG_SHARED_SPREADS = 6  # Duals that differ more in size do not share their moments.
_SHARERS = 8  # about so many duals share the cost of a host's moments

Cluster = tuple[arb, arb] | None  # the least and the largest of several variances that lie close together


def host_of(part: ParityPart, bits: int, relative_bits: int, cluster: Cluster) -> Host:
    """Return the part whose moments serve this one: that at the largest variance of the cluster, or itself."""
    if cluster is None or part.has_branches:
        return Host(part)
    return _shared_host(part.activation, part.parity, *cluster, bits, relative_bits) or Host(part)


@lru_cache(maxsize=32)
def _shared_host(phi: Activation, parity: int, least: arb, most: arb, bits: int, relative_bits: int) -> Host | None:
    """Return the part at the largest variance with the tolerance of the least, unless that costs many bits."""
    log_lowest = log_size(mass_of(phi, most, relative_bits)) - bits * LN2
    low, high = (
        mass_of(phi, variance, relative_bits) if parity else spread_of(phi, variance, relative_bits, log_lowest)
        for variance in (least, most)
    )
    if not log_size(low) > log_size(high) - _LOG_SHARED_SPREADS:
        return None
    return Host(ParityPart(phi, parity, most, bits, relative_bits, low), float(least / most))


class SeriesAndLayer:
    """A Hermite series for e ≥ `extent`, and the boundary layer below.

    With a fractional power, a `LongSeries` takes their place where it can. It serves arrays, but no power series.
    """

    def __init__(self, part: ParityPart, host: Host) -> None:
        self.part, self.host, self.mass = part, host, part.mass
        self._series = lru_cache(maxsize=4)(self._build_series)
        self._layer = lru_cache(maxsize=8)(self._build_layer)

    @cached_property
    def extent(self) -> float:
        """The e at which the layer ends. A thinner layer holds fewer pairs of kinks, and lengthens the series."""
        part, nats = self.host.part, self.host.part.nats
        if part.layer_cost() > limits.DUAL_STEPS:
            raise PrecisionError(TOO_FAR_OUT if part.layer_cost() == math.inf else _TOO_LONG)
        model = layer_model(part, part.bits)
        reach = model.reach_of_square(nats)
        with precision(model.precision):
            kinks = np.array([float(w) for w in crossings(part, reach)])
        extent = nats / reach**2 / (_THINNESS_BY_RULE if part.by_rule else _THINNESS)
        # In a graded layer, each side of such a meeting costs about as much as all the rest.
        crossing_cost = part.layer_cost() if part.has_branches else len(part.spans) * _CROSSING_COST
        while (pairs := np.sum(kinks < math.sqrt(extent * nats))) and (
            pairs * crossing_cost > part.series_cost(round(nats / extent))
        ):
            extent /= 2
        if part.series_cost(round(nats / extent)) > limits.DUAL_STEPS:
            raise PrecisionError(_TOO_LONG)
        return extent

    @cached_property
    def _long_series(self) -> LongSeries | None:
        """Without a fractional power, the layer is the cheaper."""
        return long_series(self.part) if self.part.has_branches else None

    def gap(self, e: Any, order: int = 0) -> Any:
        part = self.part
        if isinstance(e, arb_series):
            return self._for_series(e).gap(e, order)
        values, waiting = e.copy(), np.ones(len(e), bool)
        # At e = 0 a Gaussian mean is enough. A graded layer does not reach that point at all.
        if (is_end := e == 0).all() or (part.has_branches and is_end.any()):
            waiting = ~is_end
            with precision(part.bits + GUARD_BITS):
                values[is_end] = (
                    mass_of(part.activation, part.variance, part.bits, 1) * part.variance if order else e[is_end]
                )
        if waiting.any() and self._long_series:
            values[waiting] = self._long_series.gap(e[waiting], order)
            return values
        zones = self._zones(e[waiting])
        for zone in np.unique(zones).tolist():
            chosen = np.flatnonzero(waiting)[zones == zone]
            values[chosen] = self._route(zone).gap(e[chosen], order)
        return values

    def _zones(self, e: Balls) -> NDArray[np.int_]:
        """Return the zone of the layer that holds each e, or −1 for the series."""
        zones = np.where(is_inside := e < arb(self.extent), 0, -1)
        if self.part.has_branches:
            zones[is_inside] = [zone_of(point, self.extent) for point in e[is_inside]]
        return zones

    def _route(self, zone: int) -> HermiteSum | BoundaryLayer:
        return self._outer_series() if zone < 0 else self._layer(zone)

    def _outer_series(self) -> HermiteSum:
        return self._series(math.ceil(self.part.nats / self.extent / 2))

    def _for_series(self, e: arb_series) -> HermiteSum | BoundaryLayer:
        """Return the cheaper route that is right for every coefficient."""
        count, layer_cost = _terms_needed(e, self.part.nats), self.part.layer_cost()
        layer_cost /= 1 if self.host.part is self.part else _SHARERS
        layer_cost += _COEFFICIENT_COST * e.prec**1.5
        # For |t| ≤ 1, e lies in the disc from 0 to twice its constant term, and the zone must reach that far.
        zone = self._zones(balls([2 * e[0]])).item()
        if zone < 0 or self.part.series_cost(count) < _SERIES_PER_LAYER * layer_cost:
            return self._series(count)
        return self._layer(zone)

    def _build_series(self, count: int) -> HermiteSum:
        part, squares = self.part, self.part.squares(count)
        with precision(part.bits + 2 * GUARD_BITS):
            return HermiteSum(part.parity, squares, part.bits, missing=(part.mass - squares.sum()).mid())

    def _build_layer(self, zone: int) -> BoundaryLayer:
        """Build a zone, and check it against its outer neighbour. A graded one does not reach the slope at 1."""
        part, host = self.part, self.host
        with precision(2 * (part.bits + GUARD_BITS)):
            share = (part.variance / host.part.variance).mid()
        layer = BoundaryLayer(table_of(host, self.extent, zone), share)
        seam = balls([layer.seam])
        with precision(part.bits + GUARD_BITS):
            mismatch = log_size(layer.gap(seam)[0] - self._route(zone - 1).gap(seam)[0])
        mismatch -= layer.power * log_size(layer.seam) / 2 if zone else 0
        if mismatch > part.log_tolerance + _LOG_SEAM_SLACK or not (layer.is_graded or part.has_right_slope(layer)):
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
