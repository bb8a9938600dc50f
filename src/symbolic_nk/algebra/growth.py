"""How fast a piece grows: whether it has Gaussian moments, and whether it is polynomially bounded.

A formula without sines is monotone in the end, and so are its derivatives, which are polynomially
bounded if it is. Its growth is read off balls at points beyond all of its constants.
"""

from enum import IntEnum
from functools import lru_cache

import sympy
from flint import arb

from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.signs import sample_values
from symbolic_nk.algebra.polynomials import degree_bound
from symbolic_nk.algebra.ranges import INFINITY, range_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, x


class Growth(IntEnum):
    """The classes of growth, slowest first."""

    POLYNOMIAL = 0  # with all derivatives
    FASTER = 1  # but with every Gaussian moment
    NO_MOMENTS = 2


@lru_cache(maxsize=1024)
def growths(expr: sympy.Expr, direction: int) -> frozenset[Growth]:
    """Return how `expr` grows towards ±∞, for a few values of its parameters."""
    if expr.is_polynomial(x):
        return frozenset({Growth.POLYNOMIAL})
    found, doubt = set(), None
    for values in sample_values(expr):
        try:
            found.add(_growth(expr.xreplace(values), direction))
        except Undecided as error:  # as where sqrt(1 + a·x²) is not real
            doubt = error
    if doubt and not found:
        raise doubt
    return frozenset(found)


def _growth(expr: sympy.Expr, direction: int) -> Growth:
    phases = [wave.args[0] for wave in expr.atoms(sympy.sin, sympy.cos) if wave.has_free(x)]
    size = _size(expr, direction, 8 if phases else 1)
    if size is Growth.POLYNOMIAL and any(_growth(phase, direction) for phase in phases):
        # Each derivative of sin(u) brings a factor u′, unless something damps it.
        return min(_size(expr.diff(x), direction, 8), Growth.FASTER) or _damped(expr, phases, direction)
    return size


def _damped(expr: sympy.Expr, phases: list[sympy.Expr], direction: int) -> Growth:
    """Compare the part of `expr` that holds waves with a high power of their phases."""
    waves = sympy.Add(*(term for term in sympy.Add.make_args(expr) if term.has(sympy.sin, sympy.cos)))
    return min(max(_size(waves * phase ** (2**40), direction, 8) for phase in phases), Growth.FASTER)


def _size(expr: sympy.Expr, direction: int, probes: int) -> Growth:
    """Return the growth of the values alone."""
    with precision(64):
        constants = [abs(to_ball(node)) for node in _constants(expr)]
        scale = max((abs(float(value.log().mid())) for value in constants if value > 0), default=0.0)
    far, degree = 64 + 8 * int(min(scale, 10_000)), degree_bound(expr)
    # The nearer point is for towers, like exp(exp(x)), that balls cannot hold at the far one.
    for bits, working in ((far, min(far * (degree + 2), 200_000)), (12, 40_000)):
        with precision(working):
            polynomial = bits * (2 * degree + 2 + sum(constants))
            sizes = _sizes(expr, [direction * (arb(2) ** bits + n) for n in range(probes)], polynomial)
            if all(_below(size, polynomial) for size in sizes):
                return Growth.POLYNOMIAL
            if all(_below(size, arb(2) ** (2 * bits - bits // 4)) for size in sizes):
                return Growth.FASTER
            if not any(size.is_nan() for size in sizes):
                return Growth.NO_MOMENTS
    raise Undecided(f"Cannot tell how fast {brief(expr)} grows. Write it without terms that cancel.")


def _sizes(expr: sympy.Expr, points: list[arb], polynomial: arb) -> list[arb]:
    """Return bounds on |expr| at the points, with a second try where terms cancel."""
    sizes = [abs(ball_function(expr, x)(point)) for point in points]
    if all(size > 0 or _below(size, polynomial) for size in sizes):
        return sizes
    least, most = range_of(expr, (points[0], INFINITY) if points[0] > 0 else (-INFINITY, points[0]))
    if (most - least).is_finite():
        return [max(-least, most)]
    return sizes if len(points) > 1 else [abs(ball_function(Forms().as_fraction(expr), x)(points[0]))]


def _below(size: arb, logarithm: arb) -> bool:
    return size < 1 or size.abs_upper().log() < logarithm


def _constants(expr: sympy.Expr) -> list[sympy.Expr]:
    if not expr.has_free(x):
        return [expr]
    return [constant for argument in expr.args for constant in _constants(argument)]
