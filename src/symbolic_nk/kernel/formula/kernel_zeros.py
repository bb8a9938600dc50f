"""All zeros of a function of t between two points, with a proof that there are no others."""

from functools import lru_cache

import sympy
from flint import arb

from symbolic_nk.algebra.constants.named import has_parameters, is_short
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.budget import budget
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import t

_NEVER_ZERO = (sympy.exp, sympy.cosh, sympy.erfc, sympy.sech)
_ZERO_AT_ZERO = (sympy.sinh, sympy.tanh, sympy.asin, sympy.atan, sympy.asinh, sympy.atanh, sympy.erf)
_ZERO_AT_ONE = (sympy.log, sympy.acos, sympy.acosh)
_BITS = 128
_MOST_BOXES = 400
_MOST_DERIVATIVES = 3


@lru_cache(maxsize=1024)
def zeros(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> frozenset[sympy.Expr]:
    """Return the zeros in (low, high) of an expression that is real and analytic there, or raise Undecided."""
    if not expr.has(t) or isinstance(expr, _NEVER_ZERO):
        return frozenset()
    if expr.is_Pow:
        return frozenset() if expr.exp.has(t) or expr.exp.is_negative else zeros(expr.base, low, high)
    if isinstance(expr, _ZERO_AT_ZERO + _ZERO_AT_ONE):
        return zeros(expr.args[0] - int(isinstance(expr, _ZERO_AT_ONE)), low, high)
    if (product := expr if expr.is_Mul else sympy.factor_terms(expr)).is_Mul:
        return frozenset().union(*(zeros(factor, low, high) for factor in product.args if factor != expr))
    if expr.free_symbols != {t}:
        u = sympy.Dummy(positive=True)
        with budget(f"the zeros of {expr}"):
            if sympy.factor(expr.subs(t, (low + high * u) / (1 + u))).is_nonzero:
                return frozenset()
        raise Undecided(f"Where {expr} is zero depends on its parameters. Give them values with .subs.")
    if expr.is_polynomial(t) and (polynomial := sympy.Poly(expr, t)).domain in (sympy.ZZ, sympy.QQ):
        with budget(f"the zeros of {expr}"):
            return frozenset(_between(polynomial.real_roots() if polynomial else [], low, high))
    if _has_no_zero(expr, low, high):
        return frozenset()
    found = _between(_solutions(expr), low, high)
    if all(_has_no_zero(expr, a, b) for a, b in zip([low, *found], [*found, high], strict=True)):
        return frozenset(found)
    raise Undecided(f"The zeros of {expr} could not be found exactly. Write the formula with explicit pieces.")


def in_order(points: list[sympy.Expr] | frozenset[sympy.Expr]) -> list[sympy.Expr]:
    """Return real numbers in rising order, each once."""
    with precision(4 * _BITS):
        ordered = sorted(points, key=lambda point: (to_ball(point).mid(), str(point)))
    return [b for a, b in zip([None, *ordered], ordered, strict=False) if a is None or sign_of(b - a)]


def _between(points: list[sympy.Expr], low: sympy.Expr, high: sympy.Expr) -> list[sympy.Expr]:
    return in_order([point for point in points if sign_of(point - low) == sign_of(high - point) == 1])


def _solutions(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return the zeros that sympy finds and that can be confirmed. Some may be missing."""
    try:
        with budget(f"the zeros of {expr}"):
            found = sympy.solveset(expr, t, sympy.Interval(-1, 1))
            candidates = list(found) if isinstance(found, sympy.FiniteSet) else sympy.solve(expr, t)
    except NotImplementedError:
        return []
    return [point for point in candidates if not has_parameters(point) and _is_zero_at(expr, point)]


def _is_zero_at(expr: sympy.Expr, point: sympy.Expr) -> bool:
    value = expr.subs(t, point)
    with precision(_BITS):
        return to_ball(value).is_finite() and is_zero(value)


def _has_no_zero(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, derivatives: int = 0) -> bool:
    """Try to prove by bisection that there is no zero inside. Beside a zero at an end, the slope must keep its sign."""
    ends = [end for end in (low, high) if _is_zero_at(expr, end)]
    boxes = [(low, high)]
    for _ in range(_MOST_BOXES):
        if not boxes:
            return True
        a, b = boxes.pop()
        with precision(_BITS):
            value = _enclosure(expr, to_ball(a).union(to_ball(b)))
            is_narrow = to_ball((b - a) / (high - low)) < 2**-6
        if value > 0 or value < 0:
            continue
        if is_narrow and (a in ends or b in ends):
            if derivatives == _MOST_DERIVATIVES or not is_short(expr) or not _is_monotone(expr, a, b, derivatives):
                return False
        else:
            boxes += [(a, (a + b) / 2), ((a + b) / 2, b)]
    return False


def _is_monotone(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, derivatives: int) -> bool:
    # The denominator is left out: it may vanish at the end, but not inside.
    slope = sympy.numer(sympy.together(expr.diff(t)))
    factors = [factor.base if factor.is_Pow else factor for factor in sympy.Mul.make_args(slope)]
    return slope != 0 and all(_has_no_zero(f, low, high, derivatives + 1) for f in factors if f.has(t))


def _enclosure(expr: sympy.Expr, box: arb) -> arb:
    """Enclose the values on a box. Roots and arcsines are monotone, and their arguments known to be in range."""
    if not expr.has(t):
        return to_ball(expr)
    if expr == t:
        return box
    if expr.is_Add or expr.is_Mul:
        first, *others = (_enclosure(arg, box) for arg in expr.args)
        for other in others:
            first = first + other if expr.is_Add else first * other
        return first
    if expr.is_Pow and expr.exp.has(t):
        return (_enclosure(expr.exp, box) * _enclosure(expr.base, box).log()).exp()
    inner = _enclosure(expr.args[0], box)
    function = ball_function(expr.func(t, *expr.args[1:]), t)
    if expr.is_Pow and not expr.exp.is_Integer:
        return function(inner.lower().max(arb(0))).union(function(inner.upper()))
    if isinstance(expr, sympy.asin | sympy.acos):
        return function(inner.lower().max(arb(-1))).union(function(inner.upper().min(arb(1))))
    return function(inner)
