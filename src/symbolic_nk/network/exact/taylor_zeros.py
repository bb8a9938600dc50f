"""Which Taylor coefficients of a network's kernel are exactly zero.

No coefficient is negative, so the recursion can run on polynomials whose coefficients only say "present".
"""

from functools import lru_cache

import sympy
from flint import fmpz, fmpz_poly

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.hermite_formulas import hermite_vanishes
from symbolic_nk.network.exact.variances import exact_variances
from symbolic_nk.network.recursion import KernelArithmetic, Layer

_SEARCHED = 1024  # The search costs about the square of this.
_hermite_vanishes = lru_cache(maxsize=4096)(hermite_vanishes)


def taylor_vanishes(layers: tuple[Layer, ...], with_ntk: bool, n: int) -> bool:
    """Return whether the coefficient of tⁿ is provably zero."""
    if len(layers) == 2 and layers[0].bias_gradient == 0 and n > 0:
        return _hermite_vanishes(layers[1].activation, n, layers[0].weight_variance)
    return n < _SEARCHED and _pattern(layers, with_ntk, 1 << n.bit_length())[n] == 0


@lru_cache(maxsize=64)
def _pattern(layers: tuple[Layer, ...], with_ntk: bool, count: int) -> fmpz_poly:
    *_, pattern = _Patterns(layers, count).kernels(layers, fmpz_poly([0, 1]), with_ntk)
    return pattern


class _Patterns(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...], count: int) -> None:
        self._layers, self._count = layers, count

    def number(self, value: sympy.Expr) -> fmpz:
        return fmpz(int(value != 0))

    def shortened(self, kernel: fmpz_poly, layer: int, letter: str = "") -> fmpz_poly:
        return fmpz_poly([int(coefficient != 0) for coefficient in kernel.coeffs()[: self._count]])

    def compose_derivative(self, phi: Activation, kernel: fmpz_poly, layer: int) -> fmpz_poly:
        return self.compose(phi, kernel, layer, derivative=1)

    def compose(self, phi: Activation, kernel: fmpz_poly, layer: int, derivative: int = 0) -> fmpz_poly:
        if kernel[0] != 0:  # With a constant term, the kernel's highest power holds the degrees of every lower one.
            power = self._count if phi.degree is None else min(phi.degree - derivative, self._count)
            orders = {power} if power >= 0 else set()
        else:
            variance = exact_variances(self._layers)[layer]
            orders = {n for n in range(self._count) if not _hermite_vanishes(phi, n + derivative, variance)}
        total = fmpz_poly([])
        for n in range(max(orders, default=0), -1, -1):
            total = self.shortened(total * kernel + int(n in orders), layer)
        return total
