"""Arithmetic on coefficients. They share their subexpressions, so nothing here walks one as a tree."""

from collections.abc import Iterable

import sympy

from symbolic_nk.algebra.constants import named
from symbolic_nk.algebra.constants.named import is_short, nodes
from symbolic_nk.symbols import x

Pairs = Iterable[tuple[sympy.Expr, sympy.Expr]]

_MOST_DISTRIBUTED_TERMS = 8


def flat_sum(pairs: Pairs) -> sympy.Expr:
    """Return Σ a·b with every product multiplied out, so that it can be solved for a parameter."""
    split = sympy.Add.make_args
    return sympy.Add(*[p * q for a, b in pairs for p in split(a) for q in split(b)])


def abbreviated_sum(pairs: Pairs) -> sympy.Expr:
    """Return Σ a·b. Short products are multiplied out, so that like terms meet; long ones stay factored."""
    products = []
    for a, b in pairs:
        left, right = sympy.Add.make_args(a), sympy.Add.make_args(b)
        if len(left) * len(right) <= _MOST_DISTRIBUTED_TERMS:
            products += [p * q for p in left for q in right]
        else:
            products.append(a * b)
    total = sympy.Add(*products)
    # Recurrences nest their coefficients, which written out would double in length with every term.
    # A named number is real, and to it x is a bound variable.
    if is_short(total) or {x, sympy.I} & set(nodes(total)):
        return total
    return named.Abbreviation(total, f"c_{named.digest(total)[:6]}", False)
