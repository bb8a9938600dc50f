"""Interval arithmetic with infinite ends: bounds on a formula over a half-line, where balls do not reach."""

from functools import reduce

import sympy
from flint import arb
from sympy import S

from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.symbols import x

Range = tuple[arb, arb]

INFINITY = arb.pos_inf()
_ZERO, _ONE = arb(0), arb(1)
_EVERYTHING = (-INFINITY, INFINITY)
# The functions that increase, and bounds on their values.
_INCREASING = {
    sympy.exp: (_ZERO, INFINITY),
    sympy.tanh: (-_ONE, _ONE),
    sympy.erf: (-_ONE, _ONE),
    **dict.fromkeys((sympy.atan, sympy.asin), (arb(-1.5708), arb(1.5708))),
    **dict.fromkeys((sympy.log, sympy.sinh, sympy.asinh, sympy.atanh, sympy.acosh), _EVERYTHING),
}


def range_between(low: sympy.Expr, high: sympy.Expr) -> Range:
    """Return bounds on an interval whose ends may be infinite or hold parameters."""
    return (
        -INFINITY if low is S.NegativeInfinity else range_of(low, _EVERYTHING)[0],
        INFINITY if high is S.Infinity else range_of(high, _EVERYTHING)[1],
    )


def range_of(expr: sympy.Expr, domain: Range) -> Range:
    """Return a lower and an upper bound of `expr` for x in `domain`."""
    if expr == x:
        return domain
    if expr.is_Symbol:
        return _ZERO if expr.is_nonnegative else -INFINITY, _ZERO if expr.is_nonpositive else INFINITY
    if expr.is_number:
        return _hull(to_ball(expr))
    ranges = [range_of(argument, domain) for argument in expr.args if isinstance(argument, sympy.Expr)]
    if expr.is_Add:
        return reduce(lambda a, b: (_hull(a[0] + b[0])[0], _hull(a[1] + b[1])[1]), ranges)
    if expr.is_Mul:
        return reduce(_product, ranges)
    if expr.is_Pow:
        return _power(ranges[0], expr.exp, ranges[1])
    if expr.func in _INCREASING:
        return _increasing(expr.func, ranges[0])
    if expr.func is sympy.acos:
        return range_of(S.Pi / 2 - sympy.asin(expr.args[0]), domain)
    if expr.func is sympy.erfc:
        low, high = ranges[0]
        return _ZERO.max(_hull(high.erfc())[0]), arb(2).min(_hull(low.erfc())[1])
    if expr.func is sympy.cosh:
        return _hull(_magnitude(ranges[0])[0].cosh())[0], _hull(_magnitude(ranges[0])[1].cosh())[1]
    if expr.func in (sympy.sin, sympy.cos):
        low, high = _hull(getattr(ranges[0][0].union(ranges[0][1]), expr.func.__name__)())
        return low if low > -1 else -_ONE, high if high < 1 else _ONE
    return _magnitude(ranges[0]) if expr.func is sympy.Abs else _EVERYTHING


def _hull(*values: arb) -> Range:
    if any(value.is_nan() or not value.rad().is_finite() for value in values):
        return _EVERYTHING
    return min(v.lower() if v.is_finite() else v for v in values), max(
        v.upper() if v.is_finite() else v for v in values
    )


def _product(a: Range, b: Range) -> Range:
    return _hull(*(_ZERO if p.is_zero() or q.is_zero() else p * q for p in a for q in b))


def _magnitude(bounds: Range) -> Range:
    low, high = bounds
    return max(_ZERO, low, -high), max(-low, high)


def _increasing(function: type, bounds: Range) -> Range:
    least, most = _INCREASING[function]
    low, high = (_hull(getattr(end, function.__name__)()) if end.is_finite() else _EVERYTHING for end in bounds)
    return max(least, low[0]), min(most, high[1])


def _power(base: Range, power: sympy.Expr, powers: Range) -> Range:
    if power.is_Integer and power < 0:
        low, high = _power(base, -power, powers)
        if low < 0 < high:
            return _EVERYTHING
        pole = INFINITY if high > 0 else -INFINITY
        return _hull(*(pole if end.is_zero() else 1 / end if end.is_finite() else _ZERO for end in (low, high)))
    if power.is_Integer:
        ends = base if power % 2 else _magnitude(base)
        return _hull(*(end ** int(power) if end.is_finite() else end for end in ends))
    return _increasing(sympy.exp, _product(powers, _increasing(sympy.log, base)))
