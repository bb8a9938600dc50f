"""Tiny jumps and far clips that look like guards against overflow or 0/0, and the activation without them.

A guard is part of the function, and no result leaves it out. Floats only choose what the report points out.
"""

from typing import Literal, NamedTuple

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.germs import first_difference
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.reading.building import piecewise
from symbolic_nk.symbols import x

# Code guards with constants from 1e-12 to 1e-4, and switches formulas at 10 or further out.
_TINY, _FAR = 1.01e-4, 10
_NEARLY_SMOOTH = 1e-2  # A far switch to an asymptote changes the slope by less than this share.


class Guard(NamedTuple):
    """A kink that looks like a guard. `size` is that of a jump, or the width of a piece."""

    kind: Literal["jump", "sliver", "clip"]
    at: sympy.Expr
    size: sympy.Expr | None = None


def without_guards(phi: Activation) -> tuple[tuple[Guard, ...], Activation] | None:
    """Return what looks like guards in `phi`, and the activation without them; None if there are none."""
    if phi.parameters or not phi.breakpoints:
        return None
    points, formulas = list(phi.breakpoints), [span.expr for span in phi.spans]
    scale = float(abs(phi([-2, -1, -0.5, 0.5, 1, 2])).max())
    guards = _drop_far_pieces(points, formulas) + _drop_slivers(points, formulas, scale)
    guards += _close_jumps(points, formulas, scale)
    if not guards or not any(formula.has(x) for formula in formulas):
        return None
    branches = [(formula, sympy.Lt(x, point, evaluate=False)) for formula, point in zip(formulas, points, strict=False)]
    return tuple(guards), Activation(piecewise(*branches, (formulas[-1], S.true)))


def _jump(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    return Cover((point,), (left, right)).jump(0, point)


def _drop_far_pieces(points: list[sympy.Expr], formulas: list[sympy.Expr]) -> list[Guard]:
    """Let the inner formula go on where a far kink flattens it, or hardly changes it."""
    guards = []
    for end, side in ((0, -1), (-1, 1)):
        while points and side * float(points[end]) >= _FAR:
            point, outer, inner = points[end], formulas[end], formulas[end - side]
            left, right = (inner, outer)[::side]
            joint = Cover((point,), (left, right))
            inside, outside = (float(joint.one_sided(1, way, point)) for way in (-side, side))
            jump = _jump(left, right, point)
            is_close = abs(float(jump)) <= _NEARLY_SMOOTH * max(1, abs(inside))
            if not (is_close and (abs(outside) < abs(inside) or abs(outside - inside) <= _NEARLY_SMOOTH * abs(inside))):
                break
            guards.append(Guard("jump", point, jump) if jump else Guard("clip", point))
            del points[end], formulas[end]
    return guards


def _drop_slivers(points: list[sympy.Expr], formulas: list[sympy.Expr], scale: float) -> list[Guard]:
    """Remove each very narrow piece over which the function hardly moves. Its neighbours meet at a round number."""
    guards = []
    for index in reversed(range(len(points) - 1)):
        low, high = points[index : index + 2]
        left, own, right = formulas[index : index + 3]
        if float(high - low) > 2 * _TINY:
            continue
        ends = Cover((low, high), (left, own, right))
        if abs(float(ends.one_sided(0, 1, high) - ends.one_sided(0, -1, low))) > 2 * _TINY * scale:
            continue
        jumps = [Guard("jump", point, jump) for point in (low, high) if (jump := ends.jump(0, point))]
        guards += jumps or [Guard("sliver", low, high - low)]
        nearest = _round_number(low)
        points[index : index + 2] = [nearest if abs(float(nearest - low)) <= 2 * _TINY else low]
        del formulas[index + 1]
    return guards


def _close_jumps(points: list[sympy.Expr], formulas: list[sympy.Expr], scale: float) -> list[Guard]:
    """Remove each tiny jump: move it to a round number where the pieces meet, or else shift those to its right."""
    guards = []
    for index, point in enumerate(points):
        left, right = formulas[index : index + 2]
        jump = _jump(left, right, point)
        if jump and abs(float(jump)) <= _TINY * scale:
            guards.append(Guard("jump", point, jump))
            nearest = _round_number(point)
            if abs(float(nearest - point)) <= _TINY and first_difference(left, right, nearest) != 0:
                points[index] = nearest
            else:
                formulas[index + 1 :] = [formula - jump for formula in formulas[index + 1 :]]
    return guards


def _round_number(point: sympy.Expr) -> sympy.Rational:
    return sympy.Rational(round(float(point) * 100), 100)
