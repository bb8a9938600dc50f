"""Arithmetic on coefficients. They share their subexpressions, so nothing here walks one as a tree."""

from collections.abc import Iterable

import sympy

from symbolic_nk.algebra.constants import named
from symbolic_nk.algebra.constants.named import is_short, nodes
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import x

Pairs = Iterable[tuple[sympy.Expr, sympy.Expr]]

_MOST_DISTRIBUTED_TERMS = 8
# Multiplying out may add this many products to a sum of numbers, and this many to one with parameters.
_MOST_FLAT_PRODUCTS, _MOST_PRODUCTS_WITH_PARAMETERS = 300, 5_000


def flat_sum(pairs: Pairs) -> sympy.Expr:
    """Return Σ a·b multiplied out, so that it can be solved for a parameter. Only a long number gets a name."""
    pairs, split = list(pairs), sympy.Add.make_args
    if (added := sum(len(split(a)) * len(split(b)) - 1 for a, b in pairs)) > _MOST_FLAT_PRODUCTS:
        if not any(named.has_parameters(factor) for pair in pairs for factor in pair):
            return abbreviated_sum(pairs)
        if added > _MOST_PRODUCTS_WITH_PARAMETERS:
            raise Undecided("A derivative of this order is too long to write out. Give the parameters values.")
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
