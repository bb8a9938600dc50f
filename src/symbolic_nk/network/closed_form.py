"""A network's kernel as one formula in t."""

import math
from contextlib import suppress
from functools import lru_cache
from itertools import takewhile

import sympy

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.closed_form import composed_closed_form
from symbolic_nk.errors import NoClosedForm, Undecided
from symbolic_nk.network.exact import ExactArithmetic
from symbolic_nk.network.recursion import Layer, propagate_exactly
from symbolic_nk.numerics.budget import budget
from symbolic_nk.symbols import t

_LARGEST_INTEGER = 10**limits.NUMBER_DIGITS


@lru_cache(maxsize=64)
def kernel_closed_form(layers: tuple[Layer, ...], with_ntk: bool) -> sympy.Expr:
    """Return κ(t), or raise NoClosedForm if a dual has none or the formula is too long to print."""
    built: list[sympy.Expr] = []
    # sympy overflows on the root of an integer with hundreds of digits.
    with suppress(Undecided, OverflowError), budget("a closed form", limits.SYMBOLIC_CALLS):
        for kernel in takewhile(_is_printable, propagate_exactly(layers, t, _Formulas(), with_ntk)):
            built.append(kernel)
    if len(built) < len(layers):
        raise NoClosedForm(
            f"From layer {len(built) + 1} on, the closed form is too long to build and print. "
            "Lower the depth, or use k(t) for values and k.expansion(at, order) for exact series."
        )
    return built[-1]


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


class _Formulas(ExactArithmetic):
    """Variances are the formulas themselves at t = 1, so that each correlation there cancels to 1."""

    def mass(self, phi: Activation, layer: int, features: sympy.Expr) -> sympy.Expr:
        return features.xreplace({t: sympy.S.One})

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        return composed_closed_form(phi, kernel)
