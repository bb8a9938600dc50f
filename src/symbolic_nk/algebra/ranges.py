"""Interval arithmetic with infinite ends: bounds on a formula over a half-line, where balls do not reach."""

from collections.abc import Iterable
from contextlib import suppress
from functools import cache, reduce

import sympy
from flint import arb, arb_series, ctx
from sympy import S

from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.elementary import ELEMENTARY, guard_of
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

Range = tuple[arb, arb]

INFINITY = arb.pos_inf()
EVERYTHING = (-INFINITY, INFINITY)
ZERO = (arb(0), arb(0))
_BITS_OF_PI = 256  # in the bounds of the inverse trigonometric functions
_FAR_ARGUMENT = arb(2) ** 60  # Balls cannot hold exp or erfc of much more.


def range_between(low: sympy.Expr, high: sympy.Expr) -> Range:
    """Return bounds on an interval whose ends may be infinite or hold parameters."""
    return range_of(low, EVERYTHING)[0], range_of(high, EVERYTHING)[1]


def range_of(expr: sympy.Expr, domain: Range) -> Range:
    """Return a lower and an upper bound of `expr` for those x in `domain` at which it is real."""
    return Ranges({x: domain})[expr]


def is_analytic_on(expr: sympy.Expr, domain: Range) -> bool:
    """Try to show that no operation of a formula without switches is singular in `domain`."""
    ranges, guards = Ranges({x: domain}), (guard_of(node) for node in nodes(expr) if node.has_free(x))
    return all(sign_of_range(ranges[guard]) for guard in guards if guard is not None)


def taylor_balls(expr: sympy.Expr, point: arb, count: int) -> list[arb]:
    """Enclose the first Taylor coefficients of a formula without parameters, at every point of a ball."""
    with precision(ctx.prec, count), suppress(ValueError, ZeroDivisionError):  # flint cannot divide by a ball around 0
        series = ball_function(expr, x)(arb_series([point, 1]))
        return [series[n] for n in range(count)]
    return [arb.nan()] * count


class Ranges(dict[sympy.Expr, Range]):
    """The ranges of formulas on one domain, each worked out when it is first looked up."""

    def __missing__(self, expr: sympy.Expr) -> Range:
        self[expr] = bounds = self.work_out(expr)
        return bounds

    def work_out(self, expr: sympy.Expr) -> Range:
        """Return the range of `expr` from those of its arguments."""
        if expr.is_Symbol:
            return ZERO[0] if expr.is_nonnegative else -INFINITY, ZERO[1] if expr.is_nonpositive else INFINITY
        if expr is S.Infinity or expr is S.NegativeInfinity:
            return hull(INFINITY if expr is S.Infinity else -INFINITY)
        if expr.is_number:
            return hull(to_ball(expr))
        if expr.is_Add:
            return total(self[term] for term in expr.args)
        if expr.is_Mul:
            return reduce(product, (self[factor] for factor in expr.args))
        if expr.is_Pow and expr.exp.is_Integer:
            return _whole_power(self[expr.base], int(expr.exp))
        if expr.is_Pow:
            return image(sympy.exp, product(self[expr.exp], image(sympy.log, self[expr.base])))
        if expr.func in ELEMENTARY:
            return image(expr.func, self[expr.args[0]])
        return magnitude(self[expr.args[0]]) if expr.func is sympy.Abs else EVERYTHING


def hull(*values: arb) -> Range:
    """Return the least range that holds these balls and infinities."""
    if any(value.is_nan() or not value.rad().is_finite() for value in values):
        return EVERYTHING
    lows, highs = zip(*((v.lower(), v.upper()) if v.is_finite() else (v, v) for v in values), strict=True)
    return min(lows), max(highs)


def total(terms: Iterable[Range]) -> Range:
    """Return the range of a sum."""
    return reduce(lambda a, b: (hull(a[0] + b[0])[0], hull(a[1] + b[1])[1]), terms, ZERO)


def product(a: Range, b: Range) -> Range:
    """Return the range of a product."""
    return hull(*(ZERO[0] if p.is_zero() or q.is_zero() else p * q for p in a for q in b))


def magnitude(bounds: Range) -> Range:
    """Return the range of the absolute value."""
    low, high = bounds
    return max(ZERO[0], low, -high), max(-low, high)


def sign_of_range(bounds: Range) -> int | None:
    """Return the sign of all numbers in a range, or None if it holds 0."""
    return 1 if bounds[0] > 0 else -1 if bounds[1] < 0 else None


def image(function: type, bounds: Range) -> Range:
    """Return the range of an elementary function."""
    known = ELEMENTARY[function]
    least, most = _values(function)
    apply = getattr(arb, known.flint)
    slope, (low, high) = (1, magnitude(bounds)) if function is sympy.cosh else (known.slope, bounds)
    if not slope:
        low, high = hull(apply(low.union(high)))
        return max(least, low), min(most, high)
    if known.positive is None and function is not sympy.asinh:
        # Widening a range is safe, and keeps the bound at its nearer end finite.
        low, high = min(low, _FAR_ARGUMENT), max(high, -_FAR_ARGUMENT)
    first, last = (hull(apply(end)) if end.is_finite() else EVERYTHING for end in (low, high)[::slope])
    return max(least, first[0]), min(most, last[1])


@cache
def _values(function: type) -> Range:
    with precision(_BITS_OF_PI):
        return range_between(*ELEMENTARY[function].values)


def _whole_power(base: Range, power: int) -> Range:
    if power >= 0:
        ends = base if power % 2 else magnitude(base)
        return hull(*(end**power if end.is_finite() else end for end in ends))
    low, high = _whole_power(base, -power)
    if low < 0 < high:
        return EVERYTHING
    pole = INFINITY if high > 0 else -INFINITY
    return hull(*(pole if end.is_zero() else 1 / end if end.is_finite() else ZERO[0] for end in (low, high)))
