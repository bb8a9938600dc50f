"""Formulas with sines and cosines, as functions of one angle that goes round and round."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise

import sympy
from flint import arb

from symbolic_nk.algebra.ranges import Range, Ranges, hull
from symbolic_nk.elementary import WAVES
from symbolic_nk.symbols import x

_angle = sympy.Dummy("angle", real=True)
_MOST_TURNS = 12  # of the angle, after which all the waves repeat
_BOXES_PER_TURN = 128
_SAMPLES_PER_TURN = 4  # These meet the peaks and the zeros of a wave.


def phases_of(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return the arguments of the sines and cosines that vary with x."""
    return sorted({wave.args[0] for wave in expr.atoms(*WAVES) if wave.has_free(x)}, key=sympy.default_sort_key)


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
    edges = [2 * arb.pi() * k / _BOXES_PER_TURN for k in range(turns * _BOXES_PER_TURN + 1)]
    boxes = (Ranges({x: (arb(0), arb.pos_inf()), _angle: hull(*ends)}) for ends in pairwise(edges))
    return hull(*(end for box in boxes for end in box[periodic]))


def at_fixed_angles(expr: sympy.Expr, phase: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield formulas that each equal `expr` at infinitely many x, far out, if `phase` is unbounded there."""
    periodic, turns = _in_one_angle(expr, phase)
    for k in range(turns * _SAMPLES_PER_TURN):
        yield periodic.xreplace({_angle: 2 * sympy.pi * k / _SAMPLES_PER_TURN})
