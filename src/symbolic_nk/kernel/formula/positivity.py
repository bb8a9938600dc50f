"""Proving that no Taylor coefficient of a formula is negative, so that it is a kernel on every sphere."""

from contextlib import suppress
from functools import lru_cache

import sympy

from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import Undecided
from symbolic_nk.kernel.formula.kernel_pieces import pieces_of
from symbolic_nk.numerics.budget import budget
from symbolic_nk.symbols import t

_POSITIVE_SERIES = (sympy.sinh, sympy.cosh, sympy.asin, sympy.atanh, sympy.tan, sympy.sec, sympy.erfi)
_MOST_DERIVATIVES = 40
_CALLS = 6_000_000


@lru_cache(maxsize=256)
def has_positive_series(expr: sympy.Expr) -> bool:
    """Try to show that a formula is the sum on [−1, 1] of a power series with no negative coefficient."""
    piece, *others = pieces_of(expr)
    with suppress(Undecided), budget("the signs of the Taylor coefficients", _CALLS):
        return not others and not piece.doubt and _is_positive_series(piece.expr)
    return False


@lru_cache(maxsize=1024)
def _is_positive_series(expr: sympy.Expr) -> bool:
    """Differentiate until the rules apply: (1 + r)·exp(−r) with r = √(1 − t) becomes exp(−r)/2."""
    most_nodes = 2 * len(list(nodes(expr))) + 10
    for _ in range(_MOST_DERIVATIVES):
        if not _starts_nonnegative(expr):
            return False
        if _direction(expr) == 1:
            return True
        if len(list(nodes(expr := _expanded(expr.diff(t))))) > most_nodes:
            return False
    return False


def _expanded(expr: sympy.Expr) -> sympy.Expr:
    """Multiply out, with a symbol for each root, so that its powers combine."""
    bases = {power.base for power in expr.atoms(sympy.Pow) if power.has(t) and not power.exp.is_integer}
    for base in sorted(bases, key=str):
        if base.is_polynomial(t) and sympy.degree(base, t) == 1 and not base.diff(t).is_positive:
            root = sympy.Dummy(positive=True)
            in_root = expr.xreplace({base: root**2, t: (root**2 - base.subs(t, 0)) / base.diff(t)})
            return sympy.expand_mul(sympy.expand_multinomial(in_root)).xreplace({root: sympy.sqrt(base)})
    return sympy.expand_mul(expr)


def _starts_nonnegative(expr: sympy.Expr) -> bool:
    value = expr.xreplace({t: sympy.S.Zero})
    return is_zero(value) or sign_of(value) == 1


def _is_positive_factor(expr: sympy.Expr) -> bool:
    # Only sums are differentiated: a function may turn up again in its own derivative.
    return _is_positive_series(expr) if expr.is_Add else _direction(expr) == 1 and _starts_nonnegative(expr)


def _direction(expr: sympy.Expr) -> int | None:
    """Return 1 if no coefficient after the constant is negative, −1 if none is positive, None if unknown."""
    if expr == t or not expr.has(t):
        return 1
    if expr.is_Add:
        directions = {_direction(term) for term in expr.args if term.has(t)}
        return directions.pop() if len(directions) == 1 else None
    if expr.is_Mul:
        constant, rest = expr.as_independent(t, as_Add=False)
        if rest.is_Mul:
            return sign_of(constant) if all(map(_is_positive_factor, rest.args)) else None
        return (sign_of(constant) or 0) * (_direction(rest) or 0) or None
    if expr.is_Pow and not expr.base.has(t):
        return 1 if _direction(expr.exp * sympy.log(expr.base)) == 1 else None
    if expr.is_Pow:
        return None if expr.exp.has(t) else _power_direction(expr.base, expr.exp)
    if isinstance(expr, sympy.exp):
        return 1 if _direction(expr.exp) == 1 else None
    if isinstance(expr, sympy.log):
        return -1 if _direction(expr.args[0]) == -1 else None
    if isinstance(expr, (*_POSITIVE_SERIES, sympy.acos)) and _is_positive_series(expr.args[0]):
        return -1 if isinstance(expr, sympy.acos) else 1
    return None


def _power_direction(base: sympy.Expr, power: sympy.Expr) -> int | None:
    if power.is_integer and power.is_positive:
        return 1 if _is_positive_factor(base) else None
    if _direction(base) == -1 and _starts_nonnegative(base):  # c·(1 − g)^power, for a positive series g
        return 1 if power.is_negative else -1 if power.is_positive and (1 - power).is_positive else None
    if power.is_integer and power.is_negative and _direction(base) == 1 and _starts_nonnegative(-base):
        return 1 if power.is_even else -1 if power.is_odd else None
    return None
