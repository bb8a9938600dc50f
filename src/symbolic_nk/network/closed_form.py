"""A network's kernel as one formula in t."""

from functools import lru_cache
from itertools import islice

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.closed_form import dual_closed_form
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.network.exact import ExactArithmetic
from symbolic_nk.network.recursion import Layer, propagate_exactly
from symbolic_nk.symbols import t

_BITS_PER_NODE = 16


@lru_cache(maxsize=64)
def kernel_closed_form(layers: tuple[Layer, ...], with_ntk: bool) -> sympy.Expr:
    """Return κ(t), or raise NoClosedForm if a dual has none or the formula is too long to print."""
    for layer, kernel in enumerate(propagate_exactly(layers, t, _Formulas(), with_ntk), 1):
        _check_size(kernel, layer)
    return kernel


def _check_size(formula: sympy.Expr, layer: int) -> None:
    nodes = islice(sympy.preorder_traversal(formula), limits.CLOSED_FORM_SIZE + 1)
    size = sum(1 + (abs(n.p * n.q).bit_length() // _BITS_PER_NODE if n.is_Rational else 0) for n in nodes)
    if size > limits.CLOSED_FORM_SIZE:
        raise NoClosedForm(
            f"At layer {layer} the closed form passes {limits.CLOSED_FORM_SIZE} symbols, too many to print. "
            "Lower the depth, or use k(t) for values and k.expansion(at, order) for exact series."
        )


def _at_one(formula: sympy.Expr) -> sympy.Expr:
    return formula.xreplace({t: sympy.S.One})


class _Formulas(ExactArithmetic):
    """Variances are the formulas themselves at t = 1, so that each correlation there cancels to 1."""

    def mass(self, phi: Activation, layer: int, features: sympy.Expr) -> sympy.Expr:
        return _at_one(features)

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        variance = _at_one(kernel)
        return dual_closed_form(phi, variance).xreplace({t: kernel / variance})
