"""The zeros of an analytic formula in an interval: in closed form where there is one."""

from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import compare, in_order, is_zero, sign
from symbolic_nk.algebra.isolation import isolated_zeros
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.algebra.ranges import range_between, range_of, sign_of_range
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.size import checked, exponential
from symbolic_nk.symbols import brief, parameters_of, x


@lru_cache(maxsize=1024)
def zeros(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return the zeros of `expr`, which is analytic and not zero throughout, in the open interval."""
    found: list[sympy.Expr] = []
    for factor in _factors(expr, low, high):
        points, equations = _reduced(factor, low, high)
        # A zero is named after the formula as it was given, since that is what later steps must see to be 0.
        if len(equations) == 1 and not points and not equations[0].is_polynomial(x):
            with suppress(Undecided):
                points, equations = _isolated(factor, low, high), []
        found += points + [point for equation in equations for point in _isolated(equation, low, high)]
    return tuple(in_order(point for point in found if compare(low, point) < 0 and compare(point, high) < 0))


def _isolated(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> list[sympy.Expr]:
    if parameters := parameters_of(expr, low, high):
        raise Undecided(f"Cannot tell where {brief(expr)} is zero. Give {parameters[0]} a value.")
    return isolated_zeros(expr, low, high)


def _factors(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> list[sympy.Expr]:
    """Return the visible factors of `expr` that may be zero."""
    if expr.is_Mul:
        return [factor for argument in expr.args for factor in _factors(argument, low, high)]
    if expr.is_Pow:
        return [] if expr.exp.is_negative else _factors(expr.base, low, high)
    return [expr] if expr.has_free(x) and not sign_of_range(range_of(expr, range_between(low, high))) else []


def _reduced(
    expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, is_factored: bool = False
) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """Factor and invert. Return the zeros that have a closed form, and formulas that hold all the others."""
    coefficients = (polynomial_coefficients(expr, low, high) or {}) if expr.is_polynomial(x) else None
    if coefficients is not None and max(coefficients, default=0) <= 1:
        return [-coefficients.get(0, S.Zero) / coefficients[1]] if 1 in coefficients else [], []
    simpler = _inverted(expr) if coefficients is None else None
    # To factor a root, sympy may bring in an absolute value, which is not analytic.
    if simpler is None and not is_factored and (product := factored(expr)).count(sympy.Abs) <= expr.count(sympy.Abs):
        simpler, is_factored = [product], True
    elif coefficients is not None and max(coefficients) == 2:
        return _quadratic(*(coefficients.get(power, S.Zero) for power in (2, 1, 0))), []
    elif coefficients is not None:
        simpler = _inverted(expr)
    else:
        is_factored = False
    if simpler is None:
        return [], [expr]
    results = [_reduced(f, low, high, is_factored) for equation in simpler for f in _factors(equation, low, high)]
    return [point for points, _ in results for point in points], [left for _, rest in results for left in rest]


def _quadratic(a: sympy.Expr, b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    middle = -b / (2 * a)
    square = sympy.expand(middle**2 - c / a)
    return [] if sign(square) < 0 else [middle - sympy.sqrt(square), middle + sympy.sqrt(square)]


def _inverted(expr: sympy.Expr) -> list[sympy.Expr] | None:
    """If `expr` is a·f(u) + b for an f that can be undone, return formulas u − c that have its zeros."""
    shift, rest = expr.as_independent(x, as_Add=True)
    if shift == 0 and rest.is_Add and len(rest.args) == 2:
        return _equal_arguments(*rest.args)
    scale, outer = rest.as_independent(x, as_Add=False)
    value = -shift / scale
    if outer.is_Pow and outer.exp.is_Rational:
        even, whole = outer.exp.p % 2 == 0, outer.exp.is_Integer
        direction = sign(value)
        if direction == 0:
            return [outer.base] if outer.exp > 0 else []
        if direction < 0 and (even or not whole):
            return []
        root = direction * (direction * value) ** (1 / outer.exp)
        return [outer.base - root, outer.base + root] if even and whole else [outer.base - root]
    if outer.func is sympy.cosh:
        reach = sympy.acosh(value)
        return [] if compare(value, S.One) < 0 else [outer.args[0] - reach, outer.args[0] + reach]
    if outer.func not in ELEMENTARY or not (known := ELEMENTARY[outer.func]).slope:
        return None
    if compare(value, known.values[0]) <= 0 or compare(value, known.values[1]) >= 0:
        return []
    if known.inverse is None:
        return [outer.args[0]] if is_zero(value - outer.func(S.Zero)) else None
    try:
        return [outer.args[0] - checked(exponential(value) if known.inverse is sympy.exp else known.inverse(value))]
    except InvalidInput:  # The zero of log(1 + exp(x)) − 10⁴ is ordinary, but its closed form holds a huge number.
        return None


def _equal_arguments(first: sympy.Expr, second: sympy.Expr) -> list[sympy.Expr] | None:
    """If the terms are a·f(u) and −a·f(v) for a one-to-one f, return the formula u − v."""
    (a, left), (b, right) = (term.as_independent(x, as_Add=False) for term in (first, second))
    if a + b == 0 and left.func is right.func and left.func in ELEMENTARY and ELEMENTARY[left.func].slope:
        return [left.args[0] - right.args[0]]
    return None
