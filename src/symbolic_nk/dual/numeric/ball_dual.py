"""A dual activation in ball arithmetic, put together from those of the even and the odd part."""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_series

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric import costs
from symbolic_nk.dual.numeric.parity_part import mass_of
from symbolic_nk.dual.numeric.part_dual import PartDual, part_dual
from symbolic_nk.numerics.balls import balls, log_size, midpoints
from symbolic_nk.numerics.precision import precision

_MOST_CACHED_POINTS = 512
_TAYLOR_SLACK = 12  # bits by which the error of a part's dual may pass its tolerance


def activation_mass(phi: Activation, variance: arb, bits: int, order: int = 0) -> arb:
    """Enclose D(1) = E φ(u)², or E φ′(u)², with its error and that of the variance in the radius."""
    even, odd = (mass_of(part, variance, bits, order) for part in (phi.even, phi.odd))
    with precision(bits + 16):
        return even + odd


class NumericDual:
    """D(ρ) = E[φ(u)φ(v)] to about `bits`, at arrays of balls or a power series, given as 1 − ρ and 1 + ρ.

    With `relative_bits`, each Taylor coefficient of D may be off by that relative amount besides.
    The methods named `estimated` return midpoints. Their error is not in the radius, so they prove no sign.
    """

    def __init__(self, phi: Activation, variance: arb, bits: int, relative_bits: int | None = None) -> None:
        self.phi, self.variance, self.bits = phi, variance, bits
        self.relative_bits = min(relative_bits or bits, bits)

    @cached_property
    def _duals(self) -> list[PartDual]:
        """The even part may be all but constant; then it counts only if it shows beside the odd part."""
        odd = self._part(1, -math.inf)
        return [self._part(0, log_size(odd.mass)), odd]

    def _part(self, parity: int, log_floor: float) -> PartDual:
        part = self.phi.odd if parity else self.phi.even
        return part_dual(part, parity, self.variance.mid(), self.bits, self.relative_bits, log_floor)

    def estimated_gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        """Return 1 − D(ρ)/D(1) and 1 + D(ρ)/D(1), each to relative accuracy."""
        if _is_diagonal(below):
            return below, below + 2
        is_positive, even, odd = self._by_part("gap", below, above)
        with precision(self.bits + 16):
            scale = 1 / sum(dual.mass for dual in self._duals)
            even_mass, odd_mass = (2 * dual.mass * scale for dual in self._duals)
            # For ρ < 0 the odd part changes sign. No difference below loses more than one bit.
            fall = (even + _choose(is_positive, odd, -odd)) * scale
            below = _choose(is_positive, fall, fall + odd_mass)
            above = _choose(is_positive, arb(2), even_mass) - fall
            return _without_radii(below), _without_radii(above)

    def estimated_slopes(self, below: Any, above: Any) -> Any:
        """Return E[φ′(u)φ′(v)] = D′(ρ)/variance, for a continuous φ."""
        if _is_diagonal(below) and not costs.has_cheap_series(self.phi, self.variance):
            return balls([activation_mass(self.phi, self.variance.mid(), self.bits, order=1).mid()] * len(below))
        is_positive, even, odd = self._by_part("slope", below, above)
        with precision(self.bits + 16):
            return _without_radii((odd + _choose(is_positive, even, -even)) * (1 / self.variance.mid()))

    def taylor_at(self, below: arb, above: arb, count: int) -> list[arb]:
        """Return the Taylor coefficients of D at ρ = 1 − `below` in (−1, 1), with their errors in the radii."""
        mass = activation_mass(self.phi, self.variance, self.bits)
        even, odd = self._part(0, log_size(mass)), self._part(1, -math.inf)
        with precision(self.bits + 16, count):
            side, room = (-1, above) if below.mid() > above.mid() else (1, below)
            step = (room / 2).mid()
            e = arb_series([room.mid(), -side * step])
            series = even.mass - even.gap(e) + side * (odd.mass - odd.gap(e))
            uncertainty = arb(2) ** (_TAYLOR_SLACK - self.bits) + count * room.rad() / room
            error = arb(0, mass * uncertainty + 4 * count * mass.rad())
            return [(series[k].mid() + error) / step**k for k in range(count)]

    def _by_part(self, method: str, below: Any, above: Any) -> tuple[Any, Any, Any]:
        is_positive = not below[0] > above[0] if isinstance(below, arb_series) else ~(below > above)
        e = _without_radii(_choose(is_positive, below, above))
        if isinstance(e, np.ndarray) and len(e) <= _MOST_CACHED_POINTS:
            even, odd = _at_points(*self._duals, method, tuple(e))
        else:
            even, odd = (getattr(dual, method)(e) for dual in self._duals)
        return is_positive, even, odd


@lru_cache(maxsize=128)
def _at_points(even: PartDual, odd: PartDual, method: str, e: tuple[arb, ...]) -> list[Any]:
    """The NNGP, the NTK and deeper networks all pass the same points through their first layers."""
    return [getattr(dual, method)(balls(e)) for dual in (even, odd)]


def _without_radii(value: Any) -> Any:
    """Discard the error bounds of an array of balls or a power series, which leaves estimates."""
    if isinstance(value, arb_series):
        return arb_series(list(midpoints(value.coeffs())), prec=value.prec)
    return midpoints(value)


def _is_diagonal(below: Any) -> bool:
    """Whether only ρ = 1 is asked for, where a Gaussian mean is all that is needed."""
    return isinstance(below, np.ndarray) and bool((below == 0).all())


def _choose(condition: Any, first: Any, second: Any) -> Any:
    if isinstance(condition, bool):
        return first if condition else second
    return np.where(condition, first, second)
