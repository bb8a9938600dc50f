"""The zeros of an analytic formula in an interval: in closed form where there is one."""

import math
from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import factored, tidy, with_stand_ins
from symbolic_nk.algebra.constants.signs import compare, in_order, is_zero, sign
from symbolic_nk.algebra.isolation import isolated_zeros
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.algebra.ranges import EVERYTHING, is_analytic_on, range_between, range_of, sign_of_range
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.building import checked, exponential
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
    return [expr] if expr.has_free(x) and not _plainly_keeps_its_sign(expr, low, high) else []


def _plainly_keeps_its_sign(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> bool:
    if sign_of_range(range_of(expr, range_between(low, high))):
        return True
    if not (parameters_of(expr) and low.is_finite and high.is_finite):
        return False
    # As u runs over the positive numbers, x runs over the interval, and terms of one sign may then be all there are.
    u = sympy.Dummy(positive=True)
    return bool(factored(expr.xreplace({x: (low + high * u) / (1 + u)})).is_nonzero)


def _reduced(
    expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, is_factored: bool = False
) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """Factor and invert. Return the zeros that have a closed form, and formulas that hold all the others."""
    coefficients = (polynomial_coefficients(expr, low, high) or {}) if expr.is_polynomial(x) else {}
    degree = max(coefficients, default=0) if expr.is_polynomial(x) else math.inf
    if degree <= 1:
        return [-coefficients.get(0, S.Zero) / coefficients[1]] if degree else [], []
    if degree == 2 and is_factored:
        return _quadratic(*(coefficients.get(power, S.Zero) for power in (2, 1, 0))), []
    # A polynomial is factored before anything else, since that gives the simplest forms of its zeros.
    simpler = _inverted(expr) if is_factored or degree == math.inf else None
    simpler = _through_inner_formula(expr) if simpler is None and degree == math.inf else simpler
    if simpler is None and is_factored:
        return [], [expr]
    factors = [
        factor
        for equation in ([_factored(expr)] if simpler is None else simpler)
        for factor in _factors(equation, low, high)
    ]
    results = [_reduced(factor, low, high, simpler is None) for factor in factors]
    return [point for points, _ in results for point in points], [left for _, rest in results for left in rest]


def _factored(expr: sympy.Expr) -> sympy.Expr:
    """Factor a formula, but leave whole what sympy would multiply out, or turn into an absolute value."""
    roots = {power for power in expr.atoms(sympy.Pow) if not power.exp.is_Integer and power.has_free(x)}
    curved = {node for node in expr.atoms(sympy.Function) if node.args[0].diff(x).has_free(x)}
    return with_stand_ins(expr, roots | curved, factored)


def _quadratic(a: sympy.Expr, b: sympy.Expr, c: sympy.Expr) -> list[sympy.Expr]:
    middle = -b / (2 * a)
    square = tidy(sympy.expand(b**2 - 4 * a * c) / (4 * a**2))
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


def _through_inner_formula(expr: sympy.Expr) -> list[sympy.Expr] | None:
    """If `expr` is g(u), return u − c for each zero c of g.

    This matters where u holds erf, whose expansion far out never ends, and so hides the first term of u − tanh(u).
    """
    y = sympy.Dummy(real=True)
    for u in sympy.ordered(node.args[0] for node in expr.atoms(sympy.Function) if node.args[0].has(sympy.erf)):
        if not (outer := expr.subs(u, y)).has_free(x) and is_analytic_on(outer := outer.xreplace({y: x}), EVERYTHING):
            with suppress(InvalidInput, Undecided):
                return [u - zero for zero in zeros(outer, S.NegativeInfinity, S.Infinity)]
    return None
