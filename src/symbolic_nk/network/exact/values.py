"""A network's kernel at t = ±1 or at a real point beyond, exactly. In a product, such values weigh the other factor."""

from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import compare, sign
from symbolic_nk.dual.exact.gaussian_means import dual_value, second_moment
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.network.degrees import limits_at_minus_one
from symbolic_nk.network.exact.beyond import continued_dual, singular_covariances
from symbolic_nk.network.exact.smooth import has_singularities
from symbolic_nk.network.exact.variances import exact_variances, named, written_out
from symbolic_nk.network.recursion import KernelArithmetic, Layer, distinct_activations
from symbolic_nk.reading.numbers import NOT_FINITE


@lru_cache(maxsize=256)
def kernel_value(layers: tuple[Layer, ...], with_ntk: bool, point: sympy.Expr) -> sympy.Expr:
    """Return κ(point). It is NaN past the kernel's first singularity, and where it is infinite or not known."""
    side, known = sign(point), tuple[sympy.Expr, ...]()
    if side * point != 1:
        if any(phi.breakpoints for phi in distinct_activations(layers)) or has_singularities(layers):
            return S.NaN
        covariances = singular_covariances(layers)
        if (excess := compare(side * point, covariances[0] if covariances else S.Infinity)) > 0:
            return S.NaN
        known = () if excess else covariances
    try:
        *_, value = _Values(layers, side, side * point == 1, known).kernels(layers, point, with_ntk)
    except NoClosedForm:
        return S.NaN
    return written_out(value)


class _Values(KernelArithmetic):
    """If the point is ±t*, `known` holds the `singular_covariances`. No ball could show that the layers reach them."""

    def __init__(self, layers: tuple[Layer, ...], side: int, is_at_end: bool, known: tuple[sympy.Expr, ...]) -> None:
        self._variances, self._is_at_end, self._known = exact_variances(layers), is_at_end, known
        self._side_name = "plus" if side == 1 else "minus"
        self._signs = limits_at_minus_one(layers) if side == -1 else [1] * len(layers)

    def mass(self, phi: Activation, composed: sympy.Expr, layer: int) -> sympy.Expr:
        return second_moment(phi, self._variances[layer])

    def shortened(self, kernel: sympy.Expr, layer: int, letter: str) -> sympy.Expr:
        return named(kernel, f"{letter}_{layer}_{self._side_name}")

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        variance, side = self._variances[layer], self._signs[layer - 1]
        if self._is_at_end:
            return dual_value(phi, variance, kernel / variance if side is None else S(side))
        value = continued_dual(phi, variance, side * self._known[layer] if side and self._known[layer:] else kernel)
        if value.has(*NOT_FINITE, sympy.AccumBounds):
            raise NoClosedForm("The kernel is infinite there.")
        return value
