"""A network's kernel as one formula in t."""

import math
from contextlib import suppress
from functools import lru_cache
from itertools import accumulate

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import is_short, printed_size
from symbolic_nk.algebra.constants.rational import expanded_terms
from symbolic_nk.dual.exact.closed_form import composed_closed_form
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.errors import NoClosedForm, Undecided
from symbolic_nk.network.exact.variances import exact_variances
from symbolic_nk.network.recursion import KernelArithmetic, Layer, layer_activations
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import t, x

_LARGEST_INTEGER = 10**limits.NUMBER_DIGITS
_MOST_CLEARED_BITS = 2**20  # sympy clears the denominators of a sum before it takes a power of it.
_WRITTEN_LAYERS = 3  # Later variances get names, where no kink needs them written out.
_MOST_NESTED_DUALS = 6  # With each one, sympy takes several times longer to evaluate the formula.
_MOST_TIDIED_NODES = 300
_MOST_TIDIED_TERMS = 2_000  # once multiplied out; past that, collecting is slow and seldom shortens


@lru_cache(maxsize=64)
def kernel_closed_form(layers: tuple[Layer, ...], with_ntk: bool) -> sympy.Expr:
    """Return κ(t), or raise NoClosedForm if a dual has none or the formula is too long to print."""
    built: list[sympy.Expr] = []
    nestings = accumulate(int(not phi.expr.is_polynomial(x)) for phi in layer_activations(layers))
    usable = layers[: 1 + sum(nesting <= _MOST_NESTED_DUALS for nesting in nestings)]
    # sympy overflows on the root of an integer with hundreds of digits.
    with suppress(Undecided, OverflowError, RecursionError):
        for kernel in _Formulas(layers).kernels(usable, t, with_ntk):
            nodes, nesting, bits = _size(kernel)
            if nodes > limits.CLOSED_FORM_SIZE or nesting > limits.FORMULA_NESTING or bits > _MOST_CLEARED_BITS:
                break
            built.append(kernel)
            advance("layers", len(built), len(layers))
    if len(built) < len(layers):
        raise NoClosedForm(
            f"From layer {len(built) + 1} on, the closed form is too long to print and evaluate. "
            "Lower the depth, or use k(t) for values and k.expansion(at, order) for exact series."
        )
    is_dual = len(layers) == 2 and not with_ntk and layers[0].bias_variance == 0  # A dual's formula comes tidy.
    return built[-1] if is_dual else _collected(built[-1], len(layers))


def _collected(formula: sympy.Expr, depth: int) -> sympy.Expr:
    """Collect like terms, where no formula in t is nested in another, and if the result is shorter."""
    is_small = is_short(formula, _MOST_TIDIED_NODES) and expanded_terms(formula) <= _MOST_TIDIED_TERMS
    if not (is_small and (depth == 2 or formula.is_polynomial(t))):
        return formula
    with suppress(Undecided):
        collected = tidy(formula.replace(sympy.acos, lambda z: sympy.pi / 2 - sympy.asin(z)))
        if formula.has(sympy.acos) or not collected.has(sympy.acos):  # Readers expect erf's kernel with an arcsine.
            return min(collected, formula, key=printed_size)
    return formula


@lru_cache(maxsize=20_000)
def _size(formula: sympy.Basic) -> tuple[float, int, int]:
    """Return the nodes as written out, their nesting, and a bound on the integers' bits without denominators."""
    if formula.is_Rational:
        height = max(abs(formula.p), formula.q)
        return 1 if height < _LARGEST_INTEGER else math.inf, 1, height.bit_length()
    nodes, nestings, bits = zip((1, 0, 0), *map(_size, formula.args), strict=True)
    power = abs(formula.exp.p) if formula.is_Pow and formula.exp.is_Integer else 1
    return sum(nodes), 1 + max(nestings), power * sum(bits)


class _Formulas(KernelArithmetic):
    """Takes each variance from the layer's own formula at t = 1, so that the correlation there cancels to 1.

    Only an activation with a kink needs that. Otherwise the variances of deep layers get names, because sympy
    evaluates each number that it puts into a function, in a time that is exponential in the number's nesting.
    """

    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers = layers
        self._last_written = math.inf if any(phi.breakpoints for phi in layer_activations(layers)) else _WRITTEN_LAYERS

    def mass(self, phi: Activation, composed: sympy.Expr, layer: int) -> sympy.Expr:
        if layer > self._last_written:
            return second_moment(phi, exact_variances(self._layers)[layer])
        return composed.xreplace({t: sympy.S.One})

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        if layer > self._last_written:
            return composed_closed_form(phi, kernel, exact_variances(self._layers)[layer])
        return composed_closed_form(phi, kernel, kernel.xreplace({t: sympy.S.One}))
