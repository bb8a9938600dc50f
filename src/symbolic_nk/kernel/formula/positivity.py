"""Proving that no Taylor coefficient of a formula is negative, so that it is a kernel on every sphere."""

from contextlib import suppress
from functools import lru_cache

import sympy

from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.rational import expanded_terms
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import Undecided
from symbolic_nk.kernel.formula.formula_spans import irregular_point, kernel_spans
from symbolic_nk.symbols import x

_MOST_DERIVATIVES = 40
_MOST_NESTED = 3  # levels at which parts of derivatives are differentiated in turn. A sum may recur in its own.
_MOST_TERMS = 200  # of a derivative that is multiplied out


@lru_cache(maxsize=256)
def has_positive_series(expr: sympy.Expr) -> bool:
    """Try to show that a formula is the sum on [−1, 1] of a power series with no negative coefficient."""
    with suppress(Undecided):
        first, *others = kernel_spans(expr)
        return not others and irregular_point(expr) is None and _is_positive_series(first.expr, _MOST_NESTED)
    return False


@lru_cache(maxsize=1024)
def _is_positive_series(expr: sympy.Expr, depth: int) -> bool:
    """Differentiate until the rules apply: (1 + r)·exp(−r) with r = √(1 − t) becomes exp(−r)/2."""
    most_nodes, earlier = 2 * len(list(nodes(expr))) + 10, set()
    for order in range(_MOST_DERIVATIVES if depth else 1):
        if not _starts_nonnegative(expr):
            return False
        # A derivative that is a positive multiple of an earlier one repeats the signs since then, as for exp ± 1/exp.
        if (shape := expr.primitive()[1]) in earlier or _direction(expr, depth - bool(order)) == 1:
            return True
        earlier.add(shape)
        if len(list(nodes(expr := multiplied_out(expr.diff(x))))) > most_nodes:
            return False
    return False


def multiplied_out(expr: sympy.Expr) -> sympy.Expr:
    """Multiply out, with a symbol for each root, so that its powers combine."""
    bases = {power.base for power in expr.atoms(sympy.Pow) if power.has(x) and not power.exp.is_integer}
    for base in sorted(bases, key=str):
        if base.is_polynomial(x) and sympy.degree(base, x) == 1 and not base.diff(x).is_positive:
            root = sympy.Dummy(positive=True)
            in_root = expr.xreplace({base: root**2, x: (root**2 - base.subs(x, 0)) / base.diff(x)})
            if expanded_terms(in_root) <= _MOST_TERMS:
                return sympy.expand_mul(sympy.expand_multinomial(in_root)).xreplace({root: sympy.sqrt(base)})
    return sympy.expand_mul(expr) if expanded_terms(expr) <= _MOST_TERMS else expr


def _starts_nonnegative(expr: sympy.Expr) -> bool:
    return sign_of(expr.xreplace({x: sympy.S.Zero})) in (0, 1)


def _is_positive_factor(expr: sympy.Expr, depth: int) -> bool:
    # Only sums are differentiated: a function may turn up again in its own derivative.
    return (
        _is_positive_series(expr, depth) if expr.is_Add else _direction(expr, depth) == 1 and _starts_nonnegative(expr)
    )


def _is_positive_argument(value: sympy.Expr, depth: int) -> bool:
    """Tell whether a function's argument is a positive series that starts where the function's own series holds."""
    start = value.args[0].xreplace({x: sympy.S.Zero})
    is_past_pole = value.func in (sympy.cos, sympy.tan) and sign_of(sympy.pi / 2 - start) != 1
    return not is_past_pole and _is_positive_series(value.args[0], depth)


def _direction(expr: sympy.Expr, depth: int) -> int | None:
    """Return 1 if no coefficient after the constant is negative, −1 if none is positive, None if unknown."""
    if expr == x or not expr.has(x):
        return 1
    if expr.is_Add:
        directions = {_direction(term, depth) for term in expr.args if term.has(x)}
        return directions.pop() if len(directions) == 1 else None
    if expr.is_Mul:
        constant, rest = expr.as_independent(x, as_Add=False)
        if rest.is_Mul:
            return sign_of(constant) if all(_is_positive_factor(factor, depth) for factor in rest.args) else None
        return (sign_of(constant) or 0) * (_direction(rest, depth) or 0) or None
    if expr.is_Pow:
        return _power_direction(expr.base, expr.exp, depth)
    if isinstance(expr, sympy.exp):
        return 1 if _direction(expr.exp, depth) == 1 else None
    if isinstance(expr, sympy.log):
        return -1 if _direction(expr.args[0], depth) == -1 else None
    if expr.func in ELEMENTARY and _is_positive_argument(expr, depth):
        return ELEMENTARY[expr.func].taylor_sign or None
    return None


def _power_direction(base: sympy.Expr, power: sympy.Expr, depth: int) -> int | None:
    if power.is_integer and power.is_positive:
        return 1 if _is_positive_factor(base, depth) else None
    if base.func is sympy.cos and power.is_negative:  # −log cos has a positive series, since tan has.
        return 1 if _is_positive_argument(base, depth) else None
    if _direction(base, depth) == -1 and _starts_nonnegative(base):  # c·(1 − g)^power, for a positive series g
        return 1 if power.is_negative else -1 if power.is_positive and (1 - power).is_positive else None
    if power.is_integer and power.is_negative and _direction(base, depth) == 1 and _starts_nonnegative(-base):
        return 1 if power.is_even else -1 if power.is_odd else None
    return None
