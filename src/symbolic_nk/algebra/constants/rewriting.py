"""Shorter and factored forms of an expression."""

from contextlib import suppress
from functools import lru_cache

import sympy

from symbolic_nk.algebra.constants import named
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.budget import budget

_MOST_NODES_TO_REWRITE = 300
_CALLS_TO_TIDY = 200_000


def is_short(expr: sympy.Expr) -> bool:
    """Return whether `expr`, written out, is short enough for sympy's rewriting."""
    return named.is_short(expr, _MOST_NODES_TO_REWRITE)


def shortest(constant: sympy.Expr) -> sympy.Expr:
    """Return `constant`, or its normal form if that is shorter."""
    if constant.is_Atom or constant.has(sympy.sin, sympy.cos, sympy.tan):
        return constant
    return min(constant, (Forms().coefficients(constant) or {}).get(0, constant), key=sympy.count_ops)


def factored(expr: sympy.Expr) -> sympy.Expr:
    """Factor `expr`. Function values with large arguments stay whole: to sympy exp(n·x) has degree n."""
    if any(power.exp.is_Rational and abs(power.exp.p) > 40 for power in expr.atoms(sympy.Pow)):
        return sympy.together(expr)  # a full factorisation takes minutes, in loops that no budget sees
    steep = (node for node in expr.atoms(sympy.Function) if any(abs(n.p) > 20 for n in node.atoms(sympy.Rational)))
    names = {node: sympy.Dummy(real=True) for node in sorted(steep, key=sympy.default_sort_key)}
    return sympy.factor(expr.xreplace(names)).xreplace({name: node for node, name in names.items()})


@lru_cache(maxsize=4096)
def tidy(expr: sympy.Expr) -> sympy.Expr:
    """Return a short expression as a person would write it, and one that is long or rests on names as it is."""
    if not is_short(expr) or expr.has(named.Abbreviation):
        return expr
    forms = [sympy.factor_terms(expr), expr]
    # To `factor`, exp(p/q) would be a dense polynomial of degree p in exp(1/q).
    masks = {power: sympy.Dummy() for power in sympy.ordered(expr.atoms(sympy.exp))}
    with suppress(Undecided, sympy.PolynomialError), budget("a shorter form", calls=_CALLS_TO_TIDY):
        forms.insert(0, sympy.factor(expr.xreplace(masks)).xreplace({v: k for k, v in masks.items()}))
    return min(map(evaluated, forms), key=sympy.count_ops)


def evaluated(expr: sympy.Basic) -> sympy.Basic:
    """Return a short expression as sympy would build it. Only that form is equal to its pickled copy."""
    return expr.func(*map(evaluated, expr.args)) if expr.args else expr
