"""Arithmetic on coefficients. They share their subexpressions, so nothing here walks one as a tree."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache

import sympy

from symbolic_nk.algebra.constants import named
from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import sign_of
from symbolic_nk.numerics.budget import budget
from symbolic_nk.symbols import x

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
    total = sympy.Add(*products)
    # Recurrences nest their coefficients, which written out would double in length with every term.
    # A named number is real, and to it x is a bound variable.
    if is_short(total) or {x, sympy.I} & set(nodes(total)):
        return total
    return named.Abbreviation(total, f"c_{named.digest(total)[:6]}", False)


def has_parameters(expr: sympy.Expr) -> bool:
    """Return whether `expr` has a free symbol, or anything else that cannot be evaluated."""
    seen, stack = {expr}, [expr]
    while stack:
        node = stack.pop()
        if node.is_Add or node.is_Mul or node.is_Pow:
            stack += [arg for arg in node.args if arg not in seen]
            seen.update(node.args)
        elif not node.is_number:
            return True
    return False


def is_short(expr: sympy.Expr) -> bool:
    """Return whether `expr`, written out, is short enough for sympy's rewriting."""
    return named.is_short(expr, _MOST_NODES_TO_REWRITE)


def vanishes(expr: sympy.Expr) -> bool:
    """Return whether `expr` is zero, also in disguise. Parameters count as generic."""
    if expr.is_Number:
        return bool(expr == 0)
    is_generic = has_parameters(expr)
    if not is_generic and sign_of(expr) is not None:
        return False
    with budget("whether a coefficient is zero"):
        if (is_short(expr) or not is_generic) and not Forms().numerator(expr):
            return True
        if is_generic:
            return False
        unfolded = named.unfold(expr)
        if not Forms().numerator(unfolded) or (is_short(unfolded) and sympy.simplify(unfolded) == 0):
            return True
    raise Undecided(
        "A coefficient is zero to every precision tried, but was not proved to be zero. "
        "Write the formula so that its terms cancel visibly."
    )


def is_negligible(expr: sympy.Expr) -> bool:
    """Return whether `expr` vanishes, or is a number whose terms cancel to every precision tried."""
    return vanishes(expr) if has_parameters(expr) else sign_of(expr) is None


def sign(expr: sympy.Expr) -> int | None:
    """Return the sign of a nonzero coefficient, or None if that depends on its parameters."""
    if not has_parameters(expr):
        return sign_of(expr)
    if is_short(expr):
        return 1 if expr.is_nonnegative else -1 if expr.is_nonpositive else None
    return None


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
