"""The even and the odd part of a formula: polynomial, analytic on [−1, 1], or neither."""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import arb, arb_series

from symbolic_nk import limits
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import Undecided
from symbolic_nk.kernel.formula.kernel_pieces import is_analytic_at, pieces_of
from symbolic_nk.kernel.formula.kernel_zeros import in_order
from symbolic_nk.numerics.balls import ball_function
from symbolic_nk.numerics.budget import budget
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import t, x

_CALLS_TO_CANCEL = 500_000
_PROBED_TERMS = 24


@lru_cache(maxsize=512)
def parity_part(expr: sympy.Expr, parity: int) -> tuple[sympy.Expr, ...]:
    """Return the distinct formulas that (κ(t) + (−1)^parity·κ(−t))/2 has on the pieces of (0, 1)."""
    pieces = pieces_of(expr)
    cuts = in_order([sympy.S.Zero, *(abs(end) for piece in pieces for end in piece[:2])])

    def near(point: sympy.Expr) -> sympy.Expr:
        return next(piece.expr for piece in pieces if sign_of(piece.high - point) == 1)

    middles = [(low + high) / 2 for low, high in pairwise(cuts)]
    parts = [near(middle) / 2 + (-1) ** parity * near(-middle).subs(t, -t) / 2 for middle in middles]
    return tuple(dict.fromkeys(map(cancelled, parts)))


def cancelled(expr: sympy.Expr) -> sympy.Expr:
    """Return `expr` in a form where like terms meet, if that takes little work."""
    expr = expr.replace(sympy.acos, lambda z: sympy.pi / 2 - sympy.asin(z))
    expr = expr.replace(sympy.erfc, lambda z: 1 - sympy.erf(z))
    with suppress(Undecided), budget("cancelling terms", _CALLS_TO_CANCEL):
        expr = sympy.expand(expr, power_exp=False, power_base=False, log=False)
    return expr


def _coefficients(expr: sympy.Expr) -> dict[int, sympy.Expr] | None:
    """Return the coefficients by degree if `expr` is seen to be a polynomial, also in disguise."""
    if expr.is_polynomial(t):
        return {n: c for (n,), c in sympy.Poly(expr, t).terms() if not is_zero(c)}
    swap = {t: x, x: t}  # The normal form's variable is x, which here may be a parameter.
    with suppress(Undecided), budget("whether a part is a polynomial", _CALLS_TO_CANCEL):
        unfolded = sympy.expand_trig(expr) if expr.has(sympy.asin) else expr
        if (found := Forms().coefficients(unfolded.xreplace(swap))) is not None:
            return {n: c.xreplace(swap) for n, c in found.items() if not is_zero(c)}
    return None


@lru_cache(maxsize=512)
def polynomial_part(expr: sympy.Expr, parity: int) -> tuple[tuple[int, sympy.Expr], ...] | None:
    """Return the degrees and the coefficients of a part that is seen to be a polynomial, or else None."""
    first, *others = map(_coefficients, parity_part(expr, parity))
    # A degree of the other parity is left by a kink at 0: the even part of |t| is t on (0, 1).
    if first is None or any(other != first for other in others) or any(n % 2 != parity for n in first):
        return None
    return tuple(sorted(first.items()))


def is_analytic_at_ends(part: sympy.Expr) -> bool:
    """Try to show that a part is analytic at t = 1, and so at −1. An even function of √(1 − t) is."""
    if is_analytic_at(part, sympy.S.One):
        return True
    root = sympy.Dummy(positive=True)
    in_root = part.subs(t, 1 - root**2).replace(
        lambda node: node.is_Pow and not node.exp.is_integer, lambda node: sympy.factor(node.base) ** node.exp
    )
    in_root = in_root.subs(root, t)
    if in_root.has(sympy.Abs):
        return False
    return cancelled(in_root - in_root.subs(t, -t)) == 0 and is_analytic_at(in_root, sympy.S.Zero)


def has_late_terms(part: sympy.Expr) -> bool:
    """Try to show that a part has terms of a degree above any that a polynomial in disguise could be given."""
    first = _PROBED_TERMS + min(_disguised_degree(part), limits.EXPONENT)
    for bits in (512, 16 * first + 2048) if part.free_symbols == {t} else ():
        # Away from 0, where a formula such as sin(t)/t has no value.
        with precision(bits, first + _PROBED_TERMS), suppress(ValueError, ZeroDivisionError):
            series = ball_function(part, t)(arb_series([arb(1) / 7, 1]))
            if any(series[n] > 0 or series[n] < 0 for n in range(first, first + _PROBED_TERMS)):
                return True
    return False


def _disguised_degree(expr: sympy.Expr) -> int:
    """Return a generous degree for `expr`, should it be a polynomial: cosh(50·asinh(t)) has the degree 50."""
    if not expr.has(t) or expr == t:
        return int(expr == t)
    degrees = [_disguised_degree(arg) for arg in expr.args]
    if expr.is_Add or expr.is_Mul:
        return max(degrees) if expr.is_Add else sum(degrees)
    factors = (expr.exp if expr.is_Pow else expr).atoms(sympy.Rational)
    return sum(degrees) * (1 + int(max(map(abs, factors), default=0)))
