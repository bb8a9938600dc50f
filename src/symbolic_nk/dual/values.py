"""A dual activation in ball arithmetic, put together from those of the even and the odd part."""

from typing import Any

import numpy as np
from flint import arb, arb_series

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.routes import mass_of, part_dual
from symbolic_nk.numerics.balls import midpoints
from symbolic_nk.numerics.precision import precision


class NumericDual:
    """D(ρ) = E[φ(u)φ(v)] to about `bits`, at arrays of balls or a power series, given as 1 − ρ and 1 + ρ.

    Only `mass`, which is D(1), carries its error and that of the variance in its radius.
    """

    def __init__(self, phi: Activation, variance: arb, bits: int) -> None:
        self.parts, self.variance, self.bits = (phi.even, phi.odd), variance.mid(), bits
        self._masses = [mass_of(part, variance, bits) for part in self.parts]
        with precision(bits + 16):
            self.mass = self._masses[0] + self._masses[1]

    def gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        """Return 1 − D(ρ)/D(1) and 1 + D(ρ)/D(1), each to relative accuracy."""
        is_positive, even, odd = self._by_part("gap", below, above)
        with precision(self.bits + 16):
            scale = 1 / self.mass.mid()
            even_mass, odd_mass = (2 * mass.mid() * scale for mass in self._masses)
            # For ρ < 0 the odd part changes sign. No difference below loses more than one bit.
            fall = (even + _choose(is_positive, odd, -odd)) * scale
            below = _choose(is_positive, fall, fall + odd_mass)
            above = _choose(is_positive, arb(2), even_mass) - fall
            return exact_copy(below), exact_copy(above)

    def of_derivative(self, below: Any, above: Any) -> Any:
        """Return E[φ′(u)φ′(v)] = D′(ρ)/variance, for a continuous φ."""
        is_positive, even, odd = self._by_part("slope", below, above)
        with precision(self.bits + 16):
            return exact_copy((odd + _choose(is_positive, even, -even)) * (1 / self.variance))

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
        even, odd = (
            e * 0 if part.is_zero else getattr(part_dual(part, parity, self.variance, self.bits), method)(e)
            for parity, part in enumerate(self.parts)
        )
        return is_positive, even, odd


numeric_dual = NumericDual


def exact_copy(value: Any) -> Any:
    """Drop the radii of an array of balls or a power series."""
    if isinstance(value, arb_series):
        return arb_series(list(midpoints(value.coeffs())), prec=value.prec)
    return midpoints(value)


def _choose(condition: Any, first: Any, second: Any) -> Any:
    if isinstance(condition, bool):
        return first if condition else second
    return np.where(condition, first, second)
