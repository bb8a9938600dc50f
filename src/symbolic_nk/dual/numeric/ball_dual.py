"""A dual activation in ball arithmetic, put together from those of the even and the odd part."""

from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_series

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.parity_part import mass_of
from symbolic_nk.dual.numeric.part_dual import PartDual, part_dual
from symbolic_nk.numerics.balls import balls, midpoints
from symbolic_nk.numerics.precision import precision

_MOST_CACHED_POINTS = 512


class NumericDual:
    """D(ρ) = E[φ(u)φ(v)] to about `bits`, at arrays of balls or a power series, given as 1 − ρ and 1 + ρ.

    With `relative_bits`, each Taylor coefficient of D may be off by that relative amount besides.
    """

    def __init__(self, phi: Activation, variance: arb, bits: int, relative_bits: int | None = None) -> None:
        self.parts, self.variance, self.bits = (phi.even, phi.odd), variance, bits
        self.relative_bits = min(relative_bits or bits, bits)

    @property
    def mass(self) -> arb:
        """D(1), with its error and that of the variance in the radius."""
        even, odd = (mass_of(part, self.variance, self.bits) for part in self.parts)
        with precision(self.bits + 16):
            return even + odd

    @cached_property
    def _duals(self) -> list[PartDual]:
        variance = self.variance.mid()
        return [part_dual(part, p, variance, self.bits, self.relative_bits) for p, part in enumerate(self.parts)]

    def gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        """Return 1 − D(ρ)/D(1) and 1 + D(ρ)/D(1), each to relative accuracy."""
        is_positive, even, odd = self._by_part("gap", below, above)
        with precision(self.bits + 16):
            scale = 1 / sum(dual.mass for dual in self._duals)
            even_mass, odd_mass = (2 * dual.mass * scale for dual in self._duals)
            # For ρ < 0 the odd part changes sign. No difference below loses more than one bit.
            fall = (even + _choose(is_positive, odd, -odd)) * scale
            below = _choose(is_positive, fall, fall + odd_mass)
            above = _choose(is_positive, arb(2), even_mass) - fall
            return exact_copy(below), exact_copy(above)

    def of_derivative(self, below: Any, above: Any) -> Any:
        """Return E[φ′(u)φ′(v)] = D′(ρ)/variance, for a continuous φ."""
        is_positive, even, odd = self._by_part("slope", below, above)
        with precision(self.bits + 16):
            return exact_copy((odd + _choose(is_positive, even, -even)) * (1 / self.variance.mid()))

    def taylor_at(self, below: arb, above: arb, count: int) -> list[arb]:
        """Return the Taylor coefficients of D at ρ = 1 − `below`, inside (−1, 1)."""
        with precision(self.bits + 16, count):
            room = below.min(above)
            step = (room / 2).mid()
            new_below, _ = self.gaps(arb_series([below.mid(), -step]), arb_series([above.mid(), step]))
            series = (1 - new_below) * self.mass
            uncertainty = arb(2) ** (6 - self.bits) + count * room.rad() / room
            error = arb(0, self.mass * uncertainty + 4 * count * self.mass.rad())
            return [(series[k] + error) / step**k for k in range(count)]

    def _by_part(self, method: str, below: Any, above: Any) -> tuple[Any, Any, Any]:
        is_positive = not below[0] > above[0] if isinstance(below, arb_series) else ~(below > above)
        e = exact_copy(_choose(is_positive, below, above))
        if isinstance(e, np.ndarray) and len(e) <= _MOST_CACHED_POINTS:
            even, odd = _at_points(*self._duals, method, tuple(e))
        else:
            even, odd = (getattr(dual, method)(e) for dual in self._duals)
        return is_positive, even, odd


@lru_cache(maxsize=128)
def _at_points(even: PartDual, odd: PartDual, method: str, e: tuple[arb, ...]) -> list[Any]:
    """The NNGP, the NTK and deeper networks all pass the same points through their first layers."""
    return [getattr(dual, method)(balls(e)) for dual in (even, odd)]


def exact_copy(value: Any) -> Any:
    """Drop the radii of an array of balls or a power series."""
    if isinstance(value, arb_series):
        return arb_series(list(midpoints(value.coeffs())), prec=value.prec)
    return midpoints(value)


def _choose(condition: Any, first: Any, second: Any) -> Any:
    if isinstance(condition, bool):
        return first if condition else second
    return np.where(condition, first, second)
