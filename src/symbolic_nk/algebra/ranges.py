"""Interval arithmetic with infinite ends: bounds on a formula over a half-line, where balls do not reach.

Sines and cosines that move together are bounded as functions of one angle.
"""

import math
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, lru_cache, reduce

import sympy
from flint import arb, arb_series, ctx
from sympy import S

from symbolic_nk.elementary import ELEMENTARY, WAVES, guard_of
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

Range = tuple[arb, arb]

INFINITY = arb.pos_inf()
EVERYTHING = (-INFINITY, INFINITY)
ZERO = (arb(0), arb(0))
_BITS_OF_PI = 256  # in the bounds of the inverse trigonometric functions
_FAR_ARGUMENT = arb(2) ** 60  # Balls cannot hold exp or erfc of much more.
_angle = sympy.Dummy("angle", real=True)
_MOST_TURNS = 12  # of the angle, after which all the waves repeat
_MOST_BOXES, _NARROWEST_BOX = 2_000, 1e-6  # of angles, which are halved until they show a sign
_SAMPLES_PER_TURN = 4  # These meet the peaks and the zeros of a wave.


def range_between(low: sympy.Expr, high: sympy.Expr) -> Range:
    """Return bounds on an interval whose ends may be infinite or hold parameters."""
    return range_of(low, EVERYTHING)[0], range_of(high, EVERYTHING)[1]


def range_of(expr: sympy.Expr, domain: Range) -> Range:
    """Return a lower and an upper bound of `expr` for those x in `domain` at which it is real."""
    return Ranges({x: domain})[expr]


def guards_in(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return all that must not be zero for a formula without switches to be analytic, from the innermost on."""
    guards = (guard_of(node) for node in sympy.postorder_traversal(expr) if node.has_free(x))
    return list(dict.fromkeys(guard for guard in guards if guard is not None))


def is_analytic_on(expr: sympy.Expr, domain: Range) -> bool:
    """Try to show that no operation of such a formula is singular in `domain`."""
    return all(sign_of_range(range_of(guard, domain)) for guard in guards_in(expr))


def taylor_balls(expr: sympy.Expr, point: arb, count: int) -> list[arb]:
    """Enclose the first Taylor coefficients of a formula without parameters, at every point of a ball."""
    with precision(ctx.prec, count), suppress(ValueError, ZeroDivisionError):  # flint cannot divide by a ball around 0
        series = ball_function(expr)(arb_series([point, 1]))
        return [series[n] if n < series.prec else arb.nan() for n in range(count)]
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


def phases_of(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return the arguments of the sines, cosines and sine integrals that vary with x."""
    return list(sympy.ordered({wave.args[0] for wave in expr.atoms(*WAVES, sympy.Si) if wave.has_free(x)}))


def _split(phase: sympy.Expr) -> tuple[sympy.Expr, sympy.Rational, sympy.Expr]:
    """Write a phase as offset + speed·shape."""
    offset, varying = phase.as_independent(x, as_Add=True)
    return offset, *varying.as_content_primitive()


def _in_one_angle(expr: sympy.Expr, phase: sympy.Expr) -> tuple[sympy.Expr, int]:
    """Write the waves that keep in step with `phase` in terms of it. Return that, and the turns in a period."""
    rule, turns, (offset, speed, shape) = {}, 1, _split(phase)
    for wave in expr.atoms(*WAVES):
        own_offset, own_speed, own_shape = _split(wave.args[0])
        if own_shape == shape and (needed := math.lcm(turns, (own_speed / speed).q)) <= _MOST_TURNS:
            rule[wave], turns = wave.func(own_offset + own_speed / speed * (_angle - offset)), needed
    return expr.xreplace(rule), turns


@lru_cache(maxsize=256)
def range_over_period(expr: sympy.Expr) -> Range | None:
    """Return a range for all x > 0 that knows how several waves move together; None if there are not several."""
    if sum(expr.count(wave) for wave in WAVES) < 2 or not (phases := phases_of(expr)):
        return None
    periodic, turns = _in_one_angle(expr, phases[0])
    boxes, found = [(arb(0), 2 * arb.pi() * turns)], list[arb]()
    while boxes and len(found) < _MOST_BOXES:
        low, high = boxes.pop()
        bounds = Ranges({x: (ZERO[0], INFINITY), _angle: hull(low, high)})[periodic]
        if sign_of_range(bounds) or high - low < _NARROWEST_BOX:
            found += bounds
        else:
            boxes += [(low, (low + high) / 2), ((low + high) / 2, high)]
    return None if boxes else hull(*found)


def at_fixed_angles(expr: sympy.Expr, phase: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield formulas that each equal `expr` at infinitely many x, far out, if `phase` is unbounded there."""
    periodic, turns = _in_one_angle(expr, phase)
    for k in range(turns * _SAMPLES_PER_TURN):
        yield periodic.xreplace({_angle: 2 * sympy.pi * k / _SAMPLES_PER_TURN})
