"""Arithmetic on coefficients. They share their subexpressions, so nothing here walks one as a tree."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import islice

import sympy

from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import sign_of
from symbolic_nk.numerics.budget import budget

_MOST_DISTRIBUTED_TERMS = 8
_MOST_NODES_TO_REWRITE = 300
_CALLS_TO_TIDY = 200_000


def sum_of_products(pairs: Iterable[tuple[sympy.Expr, sympy.Expr]]) -> sympy.Expr:
    """Return Σ a·b. Short products are multiplied out, so that like terms meet; long ones stay factored."""
    products = []
    for a, b in pairs:
        left, right = sympy.Add.make_args(a), sympy.Add.make_args(b)
        if len(left) * len(right) <= _MOST_DISTRIBUTED_TERMS:
            products += [p * q for p in left for q in right]
        else:
            products.append(a * b)
    return sympy.Add(*products)


def nodes(expr: sympy.Basic) -> Iterator[sympy.Basic]:
    """Yield each distinct subexpression once."""
    seen, stack = {expr}, [expr]
    while stack:
        yield (node := stack.pop())
        fresh = [arg for arg in dict.fromkeys(node.args) if arg not in seen]
        seen.update(fresh)
        stack += fresh


def has_parameters(expr: sympy.Expr) -> bool:
    """Return whether `expr` has a free symbol."""
    seen, stack = {expr}, [expr]
    while stack:
        node = stack.pop()
        if node.is_Add or node.is_Mul or node.is_Pow:
            stack += [arg for arg in node.args if arg not in seen]
            seen.update(node.args)
        elif node.free_symbols:
            return True
    return False


def is_short(expr: sympy.Expr) -> bool:
    """Return whether `expr`, written out, is short enough for sympy's rewriting."""
    return next(islice(sympy.preorder_traversal(expr), _MOST_NODES_TO_REWRITE, None), None) is None


def vanishes(expr: sympy.Expr) -> bool:
    """Return whether `expr` is zero, also in disguise. Parameters count as generic."""
    if expr.is_Number:
        return bool(expr == 0)
    if has_parameters(expr):
        with budget("whether a coefficient is zero"):
            return is_short(expr) and sympy.expand(sympy.numer(sympy.together(expr))) == 0
    if sign_of(expr) is not None:
        return False
    with budget("whether a coefficient is zero"):
        if is_short(expr) and (sympy.expand(expr) == 0 or sympy.simplify(expr) == 0):
            return True
    raise Undecided(
        "A coefficient is zero to every precision tried, but was not proved to be zero. "
        "Write the formula so that its terms cancel visibly."
    )


def sign(expr: sympy.Expr) -> int | None:
    """Return the sign of a nonzero coefficient, or None if that depends on its parameters."""
    if not has_parameters(expr):
        return sign_of(expr)
    if is_short(expr):
        return 1 if expr.is_nonnegative else -1 if expr.is_nonpositive else None
    return None


def tidy(expr: sympy.Expr) -> sympy.Expr:
    """Return a short expression as a person would write it, and a long one as it is."""
    if not is_short(expr):
        return expr
    forms = [sympy.factor_terms(expr), expr]
    with suppress(Undecided, sympy.PolynomialError), budget("a shorter form", calls=_CALLS_TO_TIDY):
        forms.insert(0, sympy.factor(expr))
    return min(map(evaluated, forms), key=sympy.count_ops)


def evaluated(expr: sympy.Basic) -> sympy.Basic:
    """Return a short expression as sympy would build it. Only that form is equal to its pickled copy."""
    return expr.func(*map(evaluated, expr.args)) if expr.args else expr
