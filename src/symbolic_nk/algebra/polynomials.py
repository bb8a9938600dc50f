"""Whether a formula is a polynomial, also in disguise. A ball disproves that, and a normal form proves it."""

import math
from functools import lru_cache

import sympy
from flint import arb_series
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.signs import is_zero, sample_values
from symbolic_nk.algebra.spans import point_between
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, x

_INVERSES = (sympy.log, sympy.asinh, sympy.acosh, sympy.atanh, sympy.atan, sympy.asin, sympy.acos)
_PROBES = (sympy.Rational(27, 64), sympy.Rational(59, 64))


def degree_bound(expr: sympy.Expr) -> int:
    """Return the largest degree that `expr` could have if it were a polynomial in disguise."""
    if not expr.has_free(x):
        return 0
    if expr.is_Mul:
        return sum(map(degree_bound, expr.args))
    if expr.is_Pow and expr.exp.is_number:
        return degree_bound(expr.base) * math.ceil(abs(complex(expr.exp)))
    bound = max(map(degree_bound, expr.args), default=1)
    if isinstance(expr, sympy.Function):  # cosh(n·asinh(x)) has degree n
        terms = (term.as_coeff_Mul() for term in sympy.Add.make_args(expr.args[0]))
        return bound * max((int(abs(n)) + 1 for n, rest in terms if isinstance(rest, _INVERSES)), default=1)
    return bound


@lru_cache(maxsize=1024)
def polynomial_coefficients(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> dict[int, sympy.Expr] | None:
    """Return the nonzero coefficients by power if `expr` is a polynomial on the interval, else None."""
    bound = degree_bound(expr)
    if bound > 2 * limits.EXPONENT:
        raise InvalidInput(f"The formula's powers multiply to more than {2 * limits.EXPONENT:,}. Use smaller ones.")
    if not expr.is_polynomial(x) and _has_term(expr, low, high, bound + 1, 128):
        return None
    if (coefficients := _proved_coefficients(expr, low, high, 3)) is not None:
        return {power: factor for power, factor in coefficients.items() if not is_zero(factor)}
    if _has_term(expr, low, high, bound + 1, 8000):
        return None
    raise Undecided(f"Cannot tell whether {brief(expr)} is a polynomial. Write it in a simpler form.")


def _has_term(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, order: int, bits: int) -> bool:
    """Tell whether a ball shows a nonzero Taylor coefficient of this order somewhere in the interval."""
    for values in sample_values(expr, low, high):
        function = ball_function(expr.xreplace(values), x)
        for share in _PROBES:
            with precision(bits + 2 * order, order + 1):
                try:
                    series = function(arb_series([to_ball(point_between(low, high, share).xreplace(values)), 1]))
                except (ValueError, ZeroDivisionError):  # flint cannot divide by a ball around zero
                    continue
                if any(abs(term) > 0 for term in series.coeffs()[order:]):
                    return True
    return False


def _proved_coefficients(
    expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, derivatives: int
) -> dict[int, sympy.Expr] | None:
    coefficients = Forms(keep_constants=bool(expr.is_polynomial(x))).coefficients(expr)
    if coefficients is not None or not derivatives:
        return coefficients
    # Differentiating removes logarithms and inverse functions, whose relations the normal form lacks.
    slope = _proved_coefficients(expr.diff(x), low, high, derivatives - 1)
    if slope is None:
        return None
    coefficients = {power + 1: factor / (power + 1) for power, factor in slope.items()}
    rest = expr - _as_polynomial(coefficients)
    ends = [end for end in (high, low) if end.is_finite] or [S.Zero]
    values = (rest.xreplace({x: point}) for point in (*ends, point_between(low, high)))
    usable = [
        v for v in values if not v.has(S.NaN, S.ComplexInfinity, S.Infinity, S.NegativeInfinity, sympy.AccumBounds)
    ]
    return coefficients | {0: min(usable, key=sympy.count_ops)} if usable else None


def _as_polynomial(coefficients: dict[int, sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(factor * x**power for power, factor in coefficients.items()))


def undisguised(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> sympy.Expr:
    """Return `expr`, written as a polynomial if it is one on the interval."""
    if expr.is_Atom:
        return expr
    coefficients = polynomial_coefficients(expr, low, high)
    if coefficients is None or (len(coefficients) > 2 and not expr.is_Add and expr.is_polynomial(x)):
        return expr
    return _as_polynomial(coefficients)
