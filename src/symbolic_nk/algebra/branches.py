"""Proved bounds on a formula next to a branch point, where it holds fractional powers of the distance d.

As a function of log d, such a formula is analytic on a whole half-plane. There |d| is small and d winds freely around
0, so each power d^k lies in a disc. A ball that is computed from those discs holds the formula over its leading power.

Where leading terms cancel, as in √(sin d), the exact series gives F = c·d^k + O(d^n). By the theorem of Phragmén and
Lindelöf, a bound on that remainder for |d| ≤ R then shrinks like (|d|/R)^n.
"""

import math
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.plane.continuation import UNKNOWN, disc
from symbolic_nk.algebra.ranges import is_analytic_on, range_between
from symbolic_nk.algebra.series.truncated import Expander, NoKnownTerm, Truncated, fraction
from symbolic_nk.elementary import ELEMENTARY, guard_of
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.numerics.balls import rational_ball, to_ball
from symbolic_nk.numerics.ellipses import analytic_value, log_upper
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, x

_BITS = 128
_AT_THE_POINT = -(2**40)  # On a disc of this octave every positive power is lost in the rounding.
_WIDER_OCTAVES = (1, 2, 3, 4, 6, 8, 12, 16, 32, 64, 256)  # of the discs on which a remainder is bounded
_CLEAR_OCTAVES, _MODERATE_NATS, _MOST_OCTAVES = 3, 6, 512
_FAR_BELOW = 16  # octaves
_FIRST_SPAN = Fraction(1, 64)  # of the exponents in a series. A small power has many multiples below 1.
_distance = sympy.Dummy("distance", positive=True)


class _Form(NamedTuple):
    """A function whose quotient by d^`power` lies in `ball`."""

    power: Fraction
    ball: acb


class Branch(NamedTuple):
    """A formula in the distance x from a branch point, on one side of it. It is O(x^`power`)."""

    side: int
    formula: sympy.Expr
    power: Fraction

    def log_bound(self, octave: int) -> float:
        """Bound log |formula/d^power| for |d| ≤ 2^octave on all sheets; +inf if it was not proved analytic there."""
        with precision(_BITS):
            return log_upper(_enclosed(self.formula, octave).ball)

    def clear_octave(self, octave: int) -> int:
        """Return the largest k up to `octave` such that the formula is analytic and moderate for |d| ≤ 8·2^k.

        A function of a power, such as tanh(d^2.5), grows like that power on every scale, which does not count.
        """

        def growth(start: int) -> float:
            return self.log_bound(start + _CLEAR_OCTAVES) - self.log_bound(start)

        for shorter in range(octave, octave - _MOST_OCTAVES, -1):
            if growth(shorter) < _MODERATE_NATS or growth(shorter) < growth(shorter - _FAR_BELOW) + 1 < math.inf:
                return shorter
        raise PrecisionError(f"{brief(self.formula)} varies too fast next to x = 0 to be bounded.")


@lru_cache(maxsize=4096)
def branch_at(expr: sympy.Expr, point: sympy.Expr, side: int) -> Branch | None:
    """Return `expr` on one side (±1) of a point, if it holds a fractional power there and no flat part.

    >>> branch_at(sympy.sqrt(sympy.sin(x - 1)), S.One, 1)
    Branch(side=1, formula=sqrt(sin(x)), power=Fraction(1, 2))
    >>> branch_at(sympy.sqrt(x**2 + x**4), S.Zero, 1) is None
    True
    """
    with precision(_BITS):
        has_roots = any(map(_is_root, sympy.preorder_traversal(expr)))
        if point.is_infinite or not has_roots or is_analytic_on(expr, range_between(point, point)):
            return None
        formula = _with_roots_shown(_in_distance(expr, point, side))
        roots = (node for node in formula.atoms(sympy.Pow) if _is_root(node) and node.exp.is_Rational)
        if all(_enclosed(root, _AT_THE_POINT).power.denominator == 1 for root in roots):
            return None
        power, ball = _enclosed(formula, _AT_THE_POINT)
        return Branch(side, formula, power) if ball.is_finite() else None


def _is_root(node: sympy.Expr) -> bool:
    """Whether the top operation is a root, or an inverse function that ends like one."""
    is_root = not node.exp.is_Integer if node.is_Pow else node.func in (sympy.asin, sympy.acos, sympy.acosh)
    return is_root and node.args[0].has_free(x)


def _in_distance(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Put point + side·x for x, where x is positive."""
    return substituted(expr, point + side * _distance).xreplace({_distance: x})


def substituted(expr: sympy.Expr, value: sympy.Expr) -> sympy.Expr:
    """Put `value` for x. Polynomials are multiplied out, so that their constant terms cancel exactly."""
    moved = expr.xreplace({x: value})
    return moved.replace(lambda node: node.is_Add and node.is_polynomial(x, _distance), sympy.expand)


def _with_roots_shown(formula: sympy.Expr) -> sympy.Expr:
    """Write an inverse function at the end of its domain through the square root that it hides."""

    def is_at_end(node: sympy.Expr) -> bool:
        return _is_root(node) and not node.is_Pow and _value(guard_of(node), _AT_THE_POINT).contains(0)

    while formula.find(is_at_end):
        formula = formula.replace(is_at_end, lambda node: ELEMENTARY[node.func].definition(*node.args))  # type: ignore[misc]
    return formula


def _radius(power: Fraction, octave: int) -> arb:
    return arb(2) ** rational_ball(power * octave)


def _lowered(form: _Form, power: Fraction, octave: int) -> acb:
    """Enclose the quotient of a function by d^`power`; NaN if that is unbounded."""
    if form.power == power:
        return form.ball
    return disc(abs(form.ball) * _radius(form.power - power, octave)) if form.power > power else UNKNOWN


def _value(node: sympy.Expr, octave: int) -> acb:
    return _lowered(_enclosed(node, octave), Fraction(0), octave)


def _enclosed(node: sympy.Expr, octave: int) -> _Form:
    """Enclose a formula for |d| ≤ 2^octave, with a negative power only if it is unbounded."""
    form = _by_parts(node, octave)
    return _sharp(node, octave) if form.power < 0 else form


@lru_cache(maxsize=1 << 14)
def _by_parts(node: sympy.Expr, octave: int) -> _Form:
    """Enclose a formula from its arguments. The power is too low if leading terms cancel."""
    if node == x or not node.has_free(x):
        return _Form(Fraction(node == x), acb(1 if node == x else to_ball(node)))
    if node.is_Add or node.is_Mul:
        parts = [_enclosed(argument, octave) for argument in node.args]
        if node.is_Mul:
            return _Form(sum((part.power for part in parts), Fraction(0)), math.prod(part.ball for part in parts))
        least = min(part.power for part in parts)
        return _Form(least, sum(_lowered(part, least, octave) for part in parts))
    if not (node.is_Pow and node.exp.is_Rational):
        return _Form(Fraction(0), analytic_value(node.func, *(_value(argument, octave) for argument in node.args)))
    power, ball = (_enclosed if guard_of(node) is None else _sharp)(node.base, octave)
    ball = ball ** int(node.exp) if node.exp.is_Integer else analytic_value(sympy.Pow, ball, acb(to_ball(node.exp)))
    return _Form(power * fraction(node.exp), ball)


@lru_cache(maxsize=1 << 14)
def _sharp(node: sympy.Expr, octave: int) -> _Form:
    """Enclose a formula over its true leading power, so that on a small disc the ball is away from 0."""
    crude, limit = _by_parts(node, _AT_THE_POINT)
    if not (limit.is_finite() and limit.contains(0)) or (first := _first_term(node)) is None:
        return _by_parts(node, octave)
    power, factor, next_power = first
    lead, errors = to_ball(factor), [arb.pos_inf()]
    for wider in (-(2**20),) if octave == _AT_THE_POINT else (octave + step for step in _WIDER_OCTAVES):
        size = abs(_by_parts(node, wider).ball) * _radius(crude - power, wider) + abs(lead)
        if not size.is_finite():
            break
        errors.append((size * _radius(next_power - power, octave - wider)).upper())
    return _Form(power, lead + disc(min(errors)))


@lru_cache(maxsize=1024)
def _first_term(node: sympy.Expr) -> tuple[Fraction, sympy.Expr, Fraction] | None:
    """Return the power and the factor of a formula's first term, and a power that the rest does not pass."""
    span = _FIRST_SPAN
    with suppress(InvalidInput, Undecided):
        while span <= limits.JUMP_ORDER:
            with suppress(NoKnownTerm):
                series = Expander({x: Truncated._new({1: S.One})}, span).series(node)._stripped()
                powers = [*series._terms, series._order]
                if len(powers) > 2 or (len(powers) == 2 and powers[1] >= powers[0] + 1):
                    return Fraction(powers[0]), series._items[0][1], Fraction(min(powers[1], powers[0] + 2))
            span *= 2
    return None
