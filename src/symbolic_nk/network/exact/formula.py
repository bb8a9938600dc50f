"""A network's kernel as one formula in t."""

import math
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate, takewhile

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import is_short, printed_size
from symbolic_nk.dual.exact.closed_form import composed_closed_form
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.errors import NoClosedForm, Undecided
from symbolic_nk.network.architecture import distinct_activations, layer_activations
from symbolic_nk.network.exact.variances import exact_variances
from symbolic_nk.network.recursion import KernelArithmetic, Layer
from symbolic_nk.numerics.budget import budget
from symbolic_nk.symbols import t, x

_LARGEST_INTEGER = 10**limits.NUMBER_DIGITS
_WRITTEN_LAYERS = 3
_MOST_NESTED_DUALS = 6  # With each one, sympy takes several times longer to evaluate the formula.
_MOST_TIDIED_NODES = 300


@lru_cache(maxsize=64)
def kernel_closed_form(layers: tuple[Layer, ...], with_ntk: bool) -> sympy.Expr:
    """Return κ(t), or raise NoClosedForm if a dual has none or the formula is too long to print."""
    built: list[sympy.Expr] = []
    nestings = accumulate(int(not phi.expr.is_polynomial(x)) for phi in layer_activations(layers))
    usable = layers[: 1 + sum(nesting <= _MOST_NESTED_DUALS for nesting in nestings)]
    # sympy overflows on the root of an integer with hundreds of digits.
    with suppress(Undecided, OverflowError), budget("a closed form", limits.SYMBOLIC_CALLS):
        for kernel in takewhile(_is_printable, _Formulas(layers).kernels(usable, t, with_ntk)):
            built.append(kernel)
    if len(built) < len(layers):
        raise NoClosedForm(
            f"From layer {len(built) + 1} on, the closed form is too long to print and evaluate. "
            "Lower the depth, or use k(t) for values and k.expansion(at, order) for exact series."
        )
    is_dual = len(layers) == 2 and not with_ntk and layers[0].bias_variance == 0  # It is tidy already.
    return built[-1] if is_dual else _collected(built[-1], len(layers))


def _collected(formula: sympy.Expr, depth: int) -> sympy.Expr:
    """Collect like terms, where no formula in t is nested in another, and if the result is shorter."""
    if not (is_short(formula, _MOST_TIDIED_NODES) and (depth == 2 or formula.is_polynomial(t))):
        return formula
    with suppress(Undecided), budget("a shorter form", calls=300_000):
        collected = tidy(formula.replace(sympy.acos, lambda z: sympy.pi / 2 - sympy.asin(z)))
        if formula.has(sympy.acos) or not collected.has(sympy.acos):  # erf's kernel is known by its arcsine.
            return min(collected, formula, key=printed_size)
    return formula


def _is_printable(formula: sympy.Expr) -> bool:
    size, nesting = _extent(formula)
    return size <= limits.CLOSED_FORM_SIZE and nesting <= limits.FORMULA_NESTING


@lru_cache(maxsize=20_000)
def _extent(formula: sympy.Basic) -> tuple[float, int]:
    """Return the number of nodes as written out, and how deeply they nest."""
    if formula.is_Rational:
        return (1 if max(abs(formula.p), formula.q) < _LARGEST_INTEGER else math.inf), 1
    parts = [_extent(argument) for argument in formula.args]
    return 1 + sum(size for size, _ in parts), 1 + max((nesting for _, nesting in parts), default=0)


class _Formulas(KernelArithmetic):
    """Variances are the formulas themselves at t = 1, so that each correlation there cancels to 1.

    Only a kink needs that. Without one, deep variances get names: sympy evaluates a number whenever it puts it
    into a function, in a time that is exponential in its nesting.
    """

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers = layers
        self._is_smooth = not any(phi.breakpoints for phi in distinct_activations(layers))

    def _is_named(self, layer: int) -> bool:
        return self._is_smooth and layer > _WRITTEN_LAYERS

    def mass(self, phi: Activation, composed: sympy.Expr, layer: int) -> sympy.Expr:
        if self._is_named(layer):
            return second_moment(phi, exact_variances(self._layers)[layer])
        return composed.xreplace({t: sympy.S.One})

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        variance = exact_variances(self._layers)[layer] if self._is_named(layer) else kernel.xreplace({t: sympy.S.One})
        return composed_closed_form(phi, kernel, variance)
