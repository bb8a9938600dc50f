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

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.closed_dual import ClosedDual, closed_dual
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.parity_part import ParityPart, mass_of, short_series, spread_of
from symbolic_nk.dual.numeric.series_and_layer import Cluster, SeriesAndLayer, host_of
from symbolic_nk.numerics.balls import LN2, balls, log_size, midpoints
from symbolic_nk.numerics.precision import GUARD_BITS, precision
from symbolic_nk.symbols import x

MODEST_VARIANCE = 8  # The length of a series grows in proportion to the variance.
_TERMS_PER_FORMULA = 400  # Deriving a closed form costs about as much as a few series of this length.
_FAR = 10  # in standard deviations
_MOST_CACHED_POINTS = 512
_TAYLOR_SLACK = 12  # bits by which the error of a part's dual may pass its tolerance

PartDual = Union[HermiteSum, ClosedDual, "_Sum", SeriesAndLayer]


def activation_mass(phi: Activation, variance: arb, bits: int, order: int = 0) -> arb:
    """Enclose D(1) = E φ(u)², or E φ′(u)², with its error and that of the variance in the radius."""
    even, odd = (mass_of(part, variance, bits, order) for part in (phi.even, phi.odd))
    with precision(bits + GUARD_BITS):
        return even + odd


class NumericDual:
    """D(ρ) = E[φ(u)φ(v)] to about `bits`, at arrays of balls or a power series, given as 1 − ρ and 1 + ρ.

    With `relative_bits`, each Taylor coefficient of D may be off by that relative amount besides. The duals of one
    `cluster` share their costliest integrals. One that `may_be_constant` drops a variation that its mass hides.
    The methods named `estimated` return midpoints. Their error is not in the radius, so they prove no sign.
    """

    def __init__(
        self,
        phi: Activation,
        variance: arb,
        bits: int,
        relative_bits: int | None = None,
        cluster: Cluster = None,
        may_be_constant: bool = False,
    ) -> None:
        self.phi, self.variance, self.bits, self.cluster = phi, variance, bits, cluster
        self.may_be_constant = may_be_constant
        self.relative_bits = min(relative_bits or bits, bits)

    @cached_property
    def _duals(self) -> list[PartDual]:
        """The even and the odd part's duals. The even one's variation is dropped if the odd one hides it."""
        odd = self._part(1, -math.inf)
        floor = activation_mass(self.phi, self.variance.mid(), GUARD_BITS) if self.may_be_constant else odd.mass
        return [self._part(0, log_size(floor)), odd]

    @cached_property
    def estimated_mass(self) -> arb:
        """The D(1) by which the gaps are divided."""
        with precision(self.bits + GUARD_BITS):
            return sum(dual.mass for dual in self._duals)

    @property
    def needs_quadrature(self) -> bool:
        """Whether a part has no closed form and no short series by rule, which makes the dual costly to build."""
        cheap = (HermiteSum, ClosedDual) if all(map(has_rule, self.phi.spans)) else ClosedDual
        return not all(isinstance(dual, cheap) for dual in self._duals)

    def _part(self, parity: int, log_floor: float) -> PartDual:
        part = self.phi.odd if parity else self.phi.even
        return part_dual(part, parity, self.variance.mid(), self.bits, self.relative_bits, log_floor, self.cluster)

    def estimated_gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        """Return 1 − D(ρ)/D(1) and 1 + D(ρ)/D(1), each to relative accuracy."""
        if is_diagonal(below):
            return below, below + 2
        positive, even, odd = self._by_part(0, below, above)
        with precision(self.bits + GUARD_BITS):
            scale = 1 / self.estimated_mass
            even_mass, odd_mass = (2 * dual.mass * scale for dual in self._duals)
            # For ρ < 0 the odd part changes sign. No difference below loses more than one bit.
            fall = (even + choose(positive, odd, -odd)) * scale
            below = choose(positive, fall, fall + odd_mass)
            above = choose(positive, arb(2), even_mass) - fall
            return _without_radii(below), _without_radii(above)

    def estimated_slopes(self, below: Any, above: Any) -> Any:
        """Return E[φ′(u)φ′(v)] = D′(ρ)/variance, for a φ of smoothness above 1/2."""
        is_simple = not self.phi.breakpoints or (self.phi.breakpoints == (0,) and all(map(has_rule, self.phi.spans)))
        is_exact = self.relative_bits == self.bits  # With relative errors, the dual's slope is not quite the mean.
        # The slope at 1 is a Gaussian mean. For a simple function, the whole dual costs little more than that.
        if is_diagonal(below) and is_exact and not (is_simple and self.variance.mid() < MODEST_VARIANCE):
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
        if isinstance(e, arb_series) and len(e.coeffs()) <= 1:  # It is constant after a constant activation.
            return positive, *(arb_series(list(gap), prec=e.prec) for gap in _cached_gaps(*self._duals, (e[0],), order))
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

    An even part's variation is followed no further down than 4^-bits·exp(`log_floor`).
    """
    found = _without_layer(phi, parity, variance, bits, relative_bits, log_floor)
    if isinstance(found, ParityPart):
        return SeriesAndLayer(found, host_of(found, bits, relative_bits, cluster))
    return found


@lru_cache(maxsize=256)  # Networks of different depths share these duals, though their clusters differ.
def _without_layer(
    phi: Activation, parity: int, variance: arb, bits: int, relative_bits: int, log_floor: float
) -> PartDual | ParityPart:
    """Return the dual, or the part itself if that needs a boundary layer."""
    spread = mass = mass_of(phi, variance, relative_bits)
    is_constant, log_negligible = phi.degree is not None and phi.degree <= 0, log_floor - 2 * bits * LN2
    if not (is_constant or parity):
        spread = spread_of(phi, variance, relative_bits, log_negligible)
    if is_constant or spread == 0 or (visible_bits := (log_size(spread) - log_negligible) / LN2) < 0:
        return HermiteSum(0, balls([mass]), bits)
    if visible_bits < bits:
        bits = min(_in_steps(visible_bits), bits)
        relative_bits = min(relative_bits, bits)
    part = ParityPart(phi, parity, variance, bits, relative_bits, spread)
    if phi.degree is not None:
        return HermiteSum(parity, part.squares(phi.degree // 2 + 1), part.bits)
    if part.by_rule and len(part.spans) == 1 and (dual := short_series(part, _TERMS_PER_FORMULA) or closed_dual(part)):
        return dual
    return short_series(part) or _polynomial_and_rest(part) or part


def _polynomial_and_rest(part: ParityPart) -> PartDual | None:
    """Take out a polynomial middle piece if the kinks are far: what is left is tiny, and needs few bits."""
    middle = part.spans[len(part.spans) // 2]
    is_wide = len(part.spans) > 1 and middle.low != 0 and middle.ends(part.variance.sqrt())[1] > _FAR
    if not (is_wide and part.activation.smoothness >= 0 and middle.expr != 0 and middle.expr.is_polynomial(x)):
        return None
    rest, parity = Activation(part.activation.expr - middle.expr), part.parity
    bits = _in_steps(visible_bits := (log_size(mass_of(rest, part.variance, 16)) - part.log_tolerance) / LN2)
    # Past the polynomial's degree the two have the same Hermite coefficients.
    count = int(sympy.degree(middle.expr, x)) // 2 + 1
    shared = symmetric_coefficients(rest.spans, part.variance, parity, count, bits)
    with precision(part.bits + GUARD_BITS):
        first = HermiteSum(parity, part.squares(count) - midpoints(shared * shared), part.bits)
    if visible_bits < -part.bits:  # Then not even its slope shows.
        return first
    return _Sum(first, part_dual(rest, parity, part.variance, bits, bits, -math.inf))


def _in_steps(bits: float) -> int:
    """Return enough bits for these, rounded up so that similar duals share their work."""
    return 32 * math.ceil(max(bits + GUARD_BITS, 1) / 32)


class _Sum:
    def __init__(self, first: HermiteSum, second: PartDual) -> None:
        self.first, self.second = first, second
        with precision(first.precision):
            self.mass: arb = (first.mass + second.mass).mid()

    def gap(self, e: Any, order: int = 0) -> Any:
        with precision(self.first.precision):
            return self.first.gap(e, order) + self.second.gap(e, order)
