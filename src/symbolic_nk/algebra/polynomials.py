"""Exact decisions: a ball disproves an identity, a normal form proves it, and otherwise it is undecided.

With parameters, "zero" means zero for all their values.
"""

import math
from collections.abc import Iterator
from functools import lru_cache

import sympy
from flint import arb_series
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import ball_function, sign_of, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

Values = dict[sympy.Symbol, sympy.Expr]

_INVERSES = (sympy.log, sympy.asinh, sympy.acosh, sympy.atanh, sympy.atan, sympy.asin, sympy.acos)
_PROBES = (sympy.Rational(27, 64), sympy.Rational(59, 64))


def brief(expr: object) -> str:
    """Return `expr` as text that fits a message."""
    text = str(expr)
    return text if len(text) <= 80 else f"{text[:77]}..."


def parameters_of(*exprs: sympy.Basic) -> tuple[sympy.Symbol, ...]:
    """Return the free symbols other than x, by name."""
    symbols = set().union(*(expr.free_symbols for expr in exprs)) - {x}
    return tuple(sorted(symbols, key=lambda symbol: symbol.sort_key()))


def sample_values(*exprs: sympy.Expr) -> Iterator[Values]:
    """Yield a few unremarkable values for the parameters, of both signs where their assumptions allow."""
    parameters = parameters_of(*exprs)
    for trial in range(4 if parameters else 1):
        values = {}
        for index, symbol in enumerate(parameters):
            size = sympy.Rational(37 + 11 * index * (index + 2), 53) * (1, 1, 7, 7)[trial]
            if symbol.is_integer:
                size = 2 * (size.p + trial) + (not symbol.is_even)
            flipped = (False, True, index % 2 == 1, index % 2 == 0)[trial]
            values[symbol] = -size if symbol.is_nonpositive or (flipped and not symbol.is_nonnegative) else size
        yield values


def point_between(low: sympy.Expr, high: sympy.Expr, share: sympy.Rational = S.Half) -> sympy.Expr:
    """Return a point of the open interval, near its finite end if it has only one."""
    if low is S.NegativeInfinity:
        return 2 * share if high is S.Infinity else high - 2 * share
    return low + 2 * share if high is S.Infinity else low + share * (high - low)


@lru_cache(maxsize=4096)
def is_zero(constant: sympy.Expr) -> bool:
    """Tell whether an expression without x is zero."""
    if constant.is_Rational:
        return not constant
    if any(sign_of(constant.xreplace(values)) for values in sample_values(constant)):
        return False
    if proved_zero(constant) or _vanishes_by_roots(constant):
        return True
    with precision(20_000):
        if any(abs(to_ball(constant.xreplace(values))) > 0 for values in sample_values(constant)):
            return False
    raise Undecided(f"Cannot tell whether {brief(constant)} is zero. Write the formula in a simpler form.")


def proved_zero(expr: sympy.Expr) -> bool:
    """Tell whether the normal form shows that `expr` is zero wherever it is real."""
    return not Forms().numerator(expr)


def _vanishes_by_roots(constant: sympy.Expr) -> bool:
    """Use the equations that define the named roots in `constant`."""
    roots = sorted(constant.atoms(Root), key=sympy.default_sort_key)
    if any(Forms().vanishes_with(constant.xreplace({root: x}), root.function) for root in roots):
        return True
    for root in roots:
        for twin in roots:
            if twin != root and twin.low == root.low and is_zero(twin.function.xreplace({x: root})):
                return is_zero(constant.xreplace({twin: root}))
    return False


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
