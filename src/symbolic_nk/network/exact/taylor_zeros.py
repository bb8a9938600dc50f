"""Which Taylor coefficients of a network's kernel are exactly zero.

No coefficient is negative, so the recursion can run on polynomials whose coefficients only say "present".
"""

from functools import lru_cache

import sympy
from flint import fmpz_poly

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.hermite_formulas import hermite_vanishes
from symbolic_nk.dual.moments import Moments
from symbolic_nk.network.exact.arithmetic import exact_variances
from symbolic_nk.network.recursion import Layer, propagate_exactly

_SEARCHED = 1024  # The search costs about the square of this.


def taylor_vanishes(layers: tuple[Layer, ...], with_ntk: bool, n: int) -> bool:
    """Return whether the coefficient of tⁿ is provably zero."""
    if len(layers) == 2 and layers[0].bias_gradient == 0 and n > 0:
        return _hermite_vanishes(layers[1].activation, n, layers[0].weight_variance)
    return n < _SEARCHED and _pattern(layers, with_ntk, 1 << n.bit_length())[n] == 0


_hermite_vanishes = lru_cache(maxsize=4096)(hermite_vanishes)


@lru_cache(maxsize=64)
def _pattern(layers: tuple[Layer, ...], with_ntk: bool, count: int) -> fmpz_poly:
    def shorten(kernel: fmpz_poly, _: str) -> fmpz_poly:
        return _presence(kernel, count)

    *_, pattern = propagate_exactly(layers, fmpz_poly([0, 1]), _Patterns(layers, count), with_ntk, shorten)
    return pattern


def _presence(polynomial: fmpz_poly, count: int) -> fmpz_poly:
    return fmpz_poly([int(coefficient != 0) for coefficient in polynomial.coeffs()[:count]])


class _Patterns:
    def __init__(self, layers: tuple[Layer, ...], count: int) -> None:
        self.layers, self.count = layers, count

    def number(self, value: sympy.Expr) -> fmpz_poly:
        return fmpz_poly([int(value != 0)])

    def share(self, part: fmpz_poly, whole: fmpz_poly) -> fmpz_poly:
        return part

    def dual(self, phi: Activation, inputs: Moments, layer: int) -> Moments:
        pattern = self._compose(phi, inputs.left, layer, 0)
        return Moments(pattern, pattern, None, None)

    def derivative_dual(self, phi: Activation, inputs: Moments, layer: int) -> fmpz_poly:
        return self._compose(phi, inputs.left, layer, 1)

    def _compose(self, phi: Activation, inner: fmpz_poly, layer: int, derivatives: int) -> fmpz_poly:
        if inner[0] != 0:  # then the highest power holds every lower one
            power = self.count if phi.degree is None else min(phi.degree - derivatives, self.count)
            orders = {power} if power >= 0 else set()
        else:
            variance = exact_variances(self.layers)[layer]
            orders = {n for n in range(self.count) if not _hermite_vanishes(phi, n + derivatives, variance)}
        total = fmpz_poly([])
        for n in range(max(orders, default=0), -1, -1):
            total = _presence(total * inner + int(n in orders), self.count)
        return total
