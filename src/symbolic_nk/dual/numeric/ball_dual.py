"""A dual activation in ball arithmetic, from those of its even and its odd part, each by the cheapest route.

A Hermite series serves alone where it is short, and next an elementary closed form. Otherwise the series serves away
from correlation 1, and quadrature takes the boundary layer. The layer's error is estimated, and then checked at both
its ends against integrals whose errors are bounded. A fractional power makes the layer costly, so there a `LongSeries`
is tried first.

The dual D of a part is a function of e = 1 − r in [0, 1], at an array of balls or a power series. Its `gap(e)` is
D(1) − D(1 − e) to relative accuracy, `gap(e, 1)` the derivative D′(1 − e), and `mass` the D(1) that `gap` takes.
"""

import math
from functools import cached_property, lru_cache
from typing import Any, Union

import numpy as np
import sympy
from flint import arb, arb_series
from numpy.typing import NDArray

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.covers import TOO_FAR_OUT
from symbolic_nk.dual.numeric.boundary_layer import BoundaryLayer, Host, crossings, layer_model, zone_of
from symbolic_nk.dual.numeric.closed_dual import ClosedDual, closed_dual
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.long_series import LongSeries, long_series
from symbolic_nk.dual.numeric.parity_part import ParityPart, mass_of, short_series, spread_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size, midpoints
from symbolic_nk.numerics.precision import GUARD_BITS, precision
from symbolic_nk.symbols import x

_MODEST_VARIANCE = 8  # The length of a series grows in proportion to the variance.
_CROSSING_COST = 2_000  # for each span, of a pair of kinks that meet inside the boundary layer
# The boundary layer holds the e up to nats/reach² over this. A series is cheaper by rule, and so takes more.
_THINNESS_BY_RULE, _THINNESS = 12, 8
_TERMS_PER_FORMULA = 400  # Deriving a closed form costs about as much as a few series of this length.
_FAR = 10  # in standard deviations
_LOG_SEAM_SLACK = 8  # Where the layer meets the series, both errors and that of the mass add up.
_LOG_SERIES_SLACK = 6  # The guard bits cover this much error in the coefficients of a series.
_TOO_LONG = (
    "The dual needs too much work at this accuracy and variance; "
    "ask for lower degrees or fewer digits, or use a smaller variance."
)
_LOG_SHARED_SPREADS = 6  # Duals that differ more in size do not share their moments.
_SHARERS = 8  # about so many duals share the cost of a host's moments
_MOST_CACHED_POINTS = 512
_TAYLOR_SLACK = 12  # bits by which the error of a part's dual may pass its tolerance

Cluster = tuple[arb, arb] | None  # the least and the largest of several variances that lie close together
PartDual = Union[HermiteSum, ClosedDual, "_Sum", "_SeriesAndLayer"]


def activation_mass(phi: Activation, variance: arb, bits: int, order: int = 0) -> arb:
    """Enclose D(1) = E φ(u)², or E φ′(u)², with its error and that of the variance in the radius."""
    even, odd = (mass_of(part, variance, bits, order) for part in (phi.even, phi.odd))
    with precision(bits + GUARD_BITS):
        return even + odd


class NumericDual:
    """D(ρ) = E[φ(u)φ(v)] to about `bits`, at arrays of balls or a power series, given as 1 − ρ and 1 + ρ.

    With `relative_bits`, each Taylor coefficient of D may be off by that relative amount besides. The duals of one
    `cluster` share their costliest integrals.
    The methods named `estimated` return midpoints. Their error is not in the radius, so they prove no sign.
    """

    def __init__(
        self, phi: Activation, variance: arb, bits: int, relative_bits: int | None = None, cluster: Cluster = None
    ) -> None:
        self.phi, self.variance, self.bits, self.cluster = phi, variance, bits, cluster
        self.relative_bits = min(relative_bits or bits, bits)

    @cached_property
    def _duals(self) -> list[PartDual]:
        """The even part may be all but constant; then it counts only if it shows beside the odd part."""
        odd = self._part(1, -math.inf)
        return [self._part(0, log_size(odd.mass)), odd]

    @property
    def needs_quadrature(self) -> bool:
        """Whether a part has no short series, which makes the dual costly to build."""
        return not all(isinstance(dual, HermiteSum | ClosedDual) for dual in self._duals)

    def _part(self, parity: int, log_floor: float) -> PartDual:
        part = self.phi.odd if parity else self.phi.even
        return part_dual(part, parity, self.variance.mid(), self.bits, self.relative_bits, log_floor, self.cluster)

    def estimated_gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        """Return 1 − D(ρ)/D(1) and 1 + D(ρ)/D(1), each to relative accuracy."""
        if is_diagonal(below):
            return below, below + 2
        positive, even, odd = self._by_part(0, below, above)
        with precision(self.bits + GUARD_BITS):
            scale = 1 / sum(dual.mass for dual in self._duals)
            even_mass, odd_mass = (2 * dual.mass * scale for dual in self._duals)
            # For ρ < 0 the odd part changes sign. No difference below loses more than one bit.
            fall = (even + choose(positive, odd, -odd)) * scale
            below = choose(positive, fall, fall + odd_mass)
            above = choose(positive, arb(2), even_mass) - fall
            return _without_radii(below), _without_radii(above)

    def estimated_slopes(self, below: Any, above: Any) -> Any:
        """Return E[φ′(u)φ′(v)] = D′(ρ)/variance, for a φ of smoothness above 1/2."""
        is_simple = not self.phi.breakpoints or (self.phi.breakpoints == (0,) and all(map(has_rule, self.phi.spans)))
        # For a simple function, the whole dual costs little more than its slope at 1 would alone.
        is_exact = self.relative_bits == self.bits  # With relative errors, the dual's slope is not quite the mean.
        if is_diagonal(below) and is_exact and not (is_simple and self.variance.mid() < _MODEST_VARIANCE):
            return balls([activation_mass(self.phi, self.variance.mid(), self.bits, order=1).mid()] * len(below))
        positive, even, odd = self._by_part(1, below, above)
        with precision(self.bits + GUARD_BITS):
            return _without_radii((odd + choose(positive, even, -even)) * (1 / self.variance.mid()))

    def taylor_at(self, below: arb, above: arb, count: int) -> list[arb]:
        """Return the Taylor coefficients of D at ρ = 1 − `below` in (−1, 1), with their errors in the radii."""
        mass = activation_mass(self.phi, self.variance, self.bits)
        even, odd = self._part(0, log_size(mass)), self._part(1, -math.inf)
        with precision(self.bits + GUARD_BITS, count):
            side, room = (-1, above) if below.mid() > above.mid() else (1, below)
            step = (room / 2).mid()
            e = arb_series([room.mid(), -side * step])
            series = even.mass - even.gap(e) + side * (odd.mass - odd.gap(e))
            uncertainty = arb(2) ** (_TAYLOR_SLACK - self.bits) + count * room.rad() / room
            error = arb(0, mass * uncertainty + 4 * count * mass.rad())
            return [(series[k].mid() + error) / step**k for k in range(count)]

    def _by_part(self, order: int, below: Any, above: Any) -> tuple[Any, ...]:
        positive = is_positive(below, above)
        e = _without_radii(choose(positive, below, above))
        if isinstance(e, np.ndarray) and len(e) <= _MOST_CACHED_POINTS:
            return positive, *_cached_gaps(*self._duals, tuple(e), order)
        return positive, *(dual.gap(e, order) for dual in self._duals)


@lru_cache(maxsize=128)
def _cached_gaps(even: PartDual, odd: PartDual, e: tuple[arb, ...], order: int) -> list[Any]:
    """The NNGP, the NTK and deeper networks all pass the same points through their first layers."""
    return [dual.gap(balls(e), order) for dual in (even, odd)]


def _without_radii(value: Any) -> Any:
    """Discard the error bounds of an array of balls or a power series, which leaves estimates."""
    if isinstance(value, arb_series):
        return arb_series(list(midpoints(value.coeffs())), prec=value.prec)
    return midpoints(value)


def is_diagonal(below: Any) -> bool:
    """Whether only ρ = 1 is asked for, where a Gaussian mean is all that is needed."""
    return isinstance(below, np.ndarray) and bool((below == 0).all())


def is_positive(below: Any, above: Any) -> Any:
    """Tell for each correlation whether it is at least 0. A power series goes by its constant term."""
    return not below[0] > above[0] if isinstance(below, arb_series) else ~(below > above)


def choose(condition: Any, first: Any, second: Any) -> Any:
    """Return `np.where`, which here takes power series too."""
    if isinstance(condition, bool):
        return first if condition else second
    return np.where(condition, first, second)


@lru_cache(maxsize=256)
def part_dual(
    phi: Activation,
    parity: int,
    variance: arb,
    bits: int,
    relative_bits: int,
    log_floor: float,
    cluster: Cluster = None,
) -> PartDual:
    """Return the dual of an activation of one parity at an exact variance.

    An even part is taken as constant if its dual varies by far less than 2^-bits·exp(`log_floor`).
    """
    spread = mass = mass_of(phi, variance, relative_bits)
    is_constant = phi.degree is not None and phi.degree <= 0
    if not (is_constant or parity):
        spread = spread_of(phi, variance, relative_bits, log_floor - 2 * bits * LN2)
    if is_constant or spread == 0:
        return HermiteSum(0, balls([mass]), bits)
    part = ParityPart(phi, parity, variance, bits, relative_bits, spread)
    if phi.degree is not None:
        return HermiteSum(parity, part.squares(phi.degree // 2 + 1), part.bits)
    if part.by_rule and len(part.spans) == 1 and (dual := short_series(part, _TERMS_PER_FORMULA) or closed_dual(part)):
        return dual
    return (
        short_series(part)
        or _polynomial_and_rest(part)
        or _SeriesAndLayer(part, _host(part, bits, relative_bits, cluster))
    )


def _host(part: ParityPart, bits: int, relative_bits: int, cluster: Cluster) -> Host:
    """Return the part whose moments serve this one."""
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


def _polynomial_and_rest(part: ParityPart) -> PartDual | None:
    """Take out a polynomial middle piece if the kinks are far: what is left is tiny, and needs few bits."""
    middle = part.spans[len(part.spans) // 2]
    is_wide = len(part.spans) > 1 and middle.low != 0 and middle.ends(part.variance.sqrt())[1] > _FAR
    if not (is_wide and part.activation.smoothness >= 0 and middle.expr != 0 and middle.expr.is_polynomial(x)):
        return None
    rest, parity = Activation(part.activation.expr - middle.expr), part.parity
    rest_bits = (log_size(mass_of(rest, part.variance, 16)) - part.log_tolerance) / LN2
    bits = 32 * math.ceil(max(rest_bits + GUARD_BITS, 1) / 32)
    # Past the polynomial's degree the two have the same Hermite coefficients.
    count = int(sympy.degree(middle.expr, x)) // 2 + 1
    shared = symmetric_coefficients(rest.spans, part.variance, parity, count, bits)
    with precision(part.bits + GUARD_BITS):
        first = HermiteSum(parity, part.squares(count) - midpoints(shared * shared), part.bits)
    return _Sum(first, part_dual(rest, parity, part.variance, bits, bits, -math.inf))


class _Sum:
    def __init__(self, first: HermiteSum, second: PartDual) -> None:
        self.first, self.second = first, second
        with precision(first.precision):
            self.mass: arb = (first.mass + second.mass).mid()

    def gap(self, e: Any, order: int = 0) -> Any:
        with precision(self.first.precision):
            return self.first.gap(e, order) + self.second.gap(e, order)


class _SeriesAndLayer:
    """A Hermite series for e ≥ `extent`, and the boundary layer below; or, at balls, a long series for all e."""

    def __init__(self, part: ParityPart, host: Host) -> None:
        self.part, self.host, self.mass, self.nats = part, host, part.mass, part.bits * LN2 + 4
        self._series = lru_cache(maxsize=4)(self._build_series)
        self._layer = lru_cache(maxsize=8)(self._build_layer)

    @cached_property
    def extent(self) -> float:
        """The e at which the layer ends. A thinner layer holds fewer pairs of kinks, and lengthens the series."""
        part = self.host.part
        nats = part.bits * LN2 + 4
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
            values[chosen] = self._route(part.bits, zone).gap(e[chosen], order)
        return values

    def _zones(self, e: Balls) -> NDArray[np.int_]:
        """Return the zone of the layer that holds each e, or −1 for the series."""
        zones = np.where(is_inside := e < arb(self.extent), 0, -1)
        if self.part.has_branches:
            zones[is_inside] = [zone_of(point, self.extent) for point in e[is_inside]]
        return zones

    def _route(self, bits: int, zone: int) -> HermiteSum | BoundaryLayer:
        return self._outer_series() if zone < 0 else self._layer(bits, zone)

    def _outer_series(self) -> HermiteSum:
        return self._series(math.ceil(self.nats / self.extent / 2))

    def _for_series(self, e: arb_series) -> HermiteSum | BoundaryLayer:
        """Return the cheaper route that is right for every coefficient, off the real line too."""
        count, bits = _terms_needed(e, self.nats), self.part.bits
        layer_cost = self.part.layer_cost() * (1 + 2 * e.prec / bits) ** 3  # Each coefficient takes two more bits.
        layer_cost /= 1 if self.host.part is self.part else _SHARERS
        if not e[0] < self.extent or self.part.series_cost(count) < layer_cost:
            return self._series(count)
        zone = self._zones(balls([e[0]])).item()
        while (excess := self._layer(bits, zone).log_error(e) - self.part.log_tolerance - _LOG_SERIES_SLACK) > 0:
            bits += 32 * math.ceil(1.5 * excess / LN2 / 32)
            if self.part.layer_cost(bits) > limits.DUAL_STEPS:
                raise PrecisionError("So many Taylor coefficients of so deep a kernel are out of reach.")
        return self._layer(bits, zone)

    def _build_series(self, count: int) -> HermiteSum:
        part, squares = self.part, self.part.squares(count)
        with precision(part.bits + 2 * GUARD_BITS):
            return HermiteSum(part.parity, squares, part.bits, missing=(part.mass - squares.sum()).mid())

    def _build_layer(self, bits: int, zone: int) -> BoundaryLayer:
        """Build a zone, and check it against its outer neighbour. A graded one does not reach the slope at 1."""
        part, host_bits = self.part, bits - self.part.bits + self.host.part.bits
        layer = BoundaryLayer(self.host, part.variance, self.extent, host_bits, zone)
        seam = balls([layer.seam])
        with precision(bits + GUARD_BITS):
            mismatch = log_size(layer.gap(seam)[0] - self._route(part.bits, zone - 1).gap(seam)[0])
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
