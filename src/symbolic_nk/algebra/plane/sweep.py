"""The solutions of an equation in the upper half-plane, from the lowest up, by ball arithmetic on rectangles.

Columns of rectangles grow up from the real line, and carry the branches with them. The lowest column always moves
next, so its foot is a proved bound on the solutions not yet found. A rectangle is passed if the equation has no
solution on it, or has only one around it. Far out, `half_strips` shows that there is none.
"""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.plane.continuation import (
    Logarithms,
    Values,
    below,
    complex_ball,
    disc,
    on_the_line,
    unique_integer,
)
from symbolic_nk.algebra.plane.half_strips import start_without_zeros
from symbolic_nk.algebra.plane.numbers import derivative_of, newton
from symbolic_nk.algebra.plane.spelling import in_logarithms, varying_parts
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.ellipses import linear_zeros
from symbolic_nk.numerics.progress import require_time
from symbolic_nk.symbols import brief, x

Solution = tuple[acb, int]  # a point, and the multiple of 2πi by which the two sides differ there
Found = Iterator[tuple[float, Solution | None]]

_MOST_RECTANGLES = 30_000
_FINEST = 2.0**-36  # the smallest rectangle, as a share of the strip's height
_MOST_LOWERINGS = 10  # of a strip that is too high for a bound far out
_HALF_TURN = -3.25, 0.125  # a little more than from −π to 0
_HIGHEST_MULTIPLICITY = 12


class Equation(NamedTuple):
    """The equation left = value, for a plain formula and a number. For an exponent, up to a multiple of 2πi."""

    left: sympy.Expr
    value: sympy.Expr
    is_exponent: bool

    @property
    def guard(self) -> sympy.Expr:
        """A formula whose zeros are the solutions."""
        return sympy.exp(self.left - self.value, evaluate=False) - 1 if self.is_exponent else self.left - self.value


@lru_cache(maxsize=1024)
def period_of(expr: sympy.Expr) -> sympy.Expr | None:
    """Return a real period of a formula in which x occurs only in waves of commensurate speeds."""
    waves = [node for node in varying_parts(expr) if node.func in WAVES and not node.args[0].diff(x).has_free(x)]
    if not waves or expr.xreplace({wave: sympy.Dummy() for wave in waves}).has_free(x):
        return None
    first, *others = (wave.args[0].diff(x) for wave in waves)
    ratios = [sympy.cancel(speed / first) for speed in others]
    return 2 * S.Pi * math.lcm(*(r.q for r in ratios)) / abs(first) if all(r.is_Rational for r in ratios) else None


def sweep(equation: Equation) -> Found:
    """Yield the solutions above the real line; for a periodic equation, those of one period."""
    search, period = _Search(equation), period_of(equation.left)
    done, height, lowerings = 0.0, 1.0, 0
    while True:
        yield done, None
        # A little more than a period, so that no solution lies on an edge only.
        half = None if period is None else float(complex_ball(period).real) * 0.51
        if (reach := (half, half) if half else _reach(equation, height)) is None:
            height, lowerings = done + (height - done) / (2 if done else 4), lowerings + 1
            if lowerings > _MOST_LOWERINGS:
                raise Undecided(f"Cannot tell where {brief(equation.guard)} is zero, far out in the complex plane.")
            continue
        yield from (
            (bound, zero) for bound, zero in search.rectangle(-reach[0], reach[1], height) if bound >= done or zero
        )
        done, height = height, 2 * height if not lowerings else 2 * height - done


def _reach(equation: Equation, height: float) -> tuple[float, float] | None:
    """Return how far to the left and to the right of 0 a solution up to this height can lie."""
    guards = [equation.guard]
    if equation.is_exponent:  # A tiny exponential is easier to bound than a huge one.
        guards.append(Equation(-equation.left, -equation.value, True).guard)
    left = start_without_zeros([guard.xreplace({x: -x, I: -I}) for guard in guards], height)
    right = left and start_without_zeros(guards, height)
    return (left, right) if left and right else None


def sweep_around_interval(equation: Equation) -> Found:
    """Yield the solutions off [−1, 1] and not below the line. Each bound is on the half-height of their ellipse.

    The ellipses with foci ±1 are the images of horizontal lines under the cosine.
    """
    search, height = _Search(equation._replace(left=equation.left.xreplace({x: sympy.cos(x)}))), 1.0
    while True:
        for bound, solution in search.rectangle(*_HALF_TURN, height):
            is_kept = solution is not None and not solution[0].cos().imag < 0
            yield math.sinh(bound) * (1 - 1e-12), (solution[0].cos(), solution[1]) if solution and is_kept else None
        height *= 2


class _Column(NamedTuple):
    foot: float
    serial: int  # It settles ties in the heap.
    left: float
    right: float
    step: float
    branches: Logarithms
    solution: Solution | None = None  # A solution waits in the heap as if it were a column.


class _Search:
    """The solutions of one equation that were met so far, and the work that is left."""

    def __init__(self, equation: Equation) -> None:
        self.equation, self.function = equation, in_logarithms(equation.left)
        self.slope, self.value = derivative_of(self.function), complex_ball(equation.value)
        self.reported: list[acb] = []
        self.serials = itertools.count()
        self.multiple = _multiple_real_zeros(equation.left - equation.value)

    def rectangle(self, left: float, right: float, height: float) -> Found:
        """Yield the new solutions up to `height`, and between them the height that is reached."""
        heap = [_Column(0.0, next(self.serials), left, right, height, on_the_line(self.function))]
        while heap:
            column = heapq.heappop(heap)
            yield column.foot, None
            if column.solution is None:
                for successor in self._advanced(column, height):
                    if successor.foot < height:
                        heapq.heappush(heap, successor._replace(serial=next(self.serials)))
            elif not any(column.solution[0].overlaps(known) for known in self.reported):
                self.reported.append(column.solution[0])
                yield column.foot, column.solution

    def _advanced(self, column: _Column, height: float) -> list[_Column]:
        foot, serial, left, right, step, branches, _ = column
        require_time()
        if serial > _MOST_RECTANGLES or max(step, right - left) < _FINEST * height:
            raise Undecided(
                f"Cannot tell where {brief(self.equation.guard)} is zero, near {left:.4g} + {foot:.4g}i. "
                "Write the formula in a simpler form."
            )
        top = foot + step
        box = acb(left, foot).union(acb(right, top))
        values = Values(box, branches, is_loose=True)
        if (solutions := self._solutions(box, values, branches)) is not None:
            passed = column._replace(foot=top, step=min(2 * step, height), branches=values.branches())
            above = [solution for solution in solutions if solution[0].imag > 0]
            return [passed, *(column._replace(foot=below(s[0].imag), solution=s) for s in above)]
        if right - left <= step:
            return [column._replace(step=step / 2)]
        middle = (left + right) / 2
        return [column._replace(right=middle), column._replace(left=middle)]

    def _turns(self, value: acb) -> acb:
        """Return the number that is whole, or for a plain equation zero, just where the equation holds."""
        return (value - self.value) / acb(0, 2 * arb.pi())

    def _may_hold(self, value: acb) -> bool:
        turns = self._turns(value)
        return not turns.is_finite() or (turns.contains_integer() if self.equation.is_exponent else turns.contains(0))

    def _solutions(self, box: acb, values: Values, branches: Logarithms) -> list[Solution] | None:
        """Return a list that holds all solutions in `box` off the real line; None if the box is too large."""
        if not self._may_hold(value := values[self.function]):
            # A column whose branches are lost could never move again, unless the root's size alone decides.
            is_lost = not all(map(acb.is_finite, values.branches().values()))
            return None if is_lost and box.rad() > 2**-12 else []
        if not value.is_finite():
            return None
        strict = Values(box, branches) if branches else values
        if (slope := strict[self.slope]).is_finite() and strict[self.function].is_finite():
            value = Values(box.mid(), strict.branches())[self.function] + slope * (box - box.mid())
            if not self._may_hold(value):
                return []
        for point, derivative in self.multiple:  # By Taylor's formula, f/(z − point)^k is a mean of f⁽ᵏ⁾/k!.
            hull = Values(box.union(complex_ball(point)), branches)
            if not hull[derivative].contains(0) and abs(hull[self.function] - self.value) < 6:  # below one turn
                return []
        turns = unique_integer(self._turns(value).real) if self.equation.is_exponent else 0
        around = box + disc(box.rad())
        # A function whose slope stays in a convex set without 0 takes no value twice.
        if turns is None or slope.contains(0) or Values(around, branches)[self.slope].contains(0):
            return None
        if (point := newton(self.function, self.value + acb(0, 2 * turns * arb.pi()), around, branches)) is None:
            return None
        # If the equation is real, the mirror image of a solution is one too, so that one near the line lies on it.
        is_real = not self.equation.left.has(I) and (self.value.imag + 2 * turns * arb.pi()).is_zero()
        is_placed = not point.imag.contains(0) or (is_real and around.contains(point.conjugate()))
        return [(point, turns)] if is_placed else None


def _multiple_real_zeros(expr: sympy.Expr) -> list[tuple[sympy.Expr, sympy.Expr]]:
    """Return evident multiple zeros on the real line, each with the first derivative that is not zero there."""
    found = []
    for point in sorted(linear_zeros(expr), key=sympy.default_sort_key):
        derivative, order = in_logarithms(expr), 0
        while order < _HIGHEST_MULTIPLICITY and not point.has(I) and _is_zero_at(derivative, point):
            derivative, order = derivative.diff(x), order + 1
        found += [(point, derivative)] if order > 1 else []
    return found


def _is_zero_at(expr: sympy.Expr, point: sympy.Expr) -> bool:
    ball = Values(complex_ball(point))[expr]
    return ball.is_finite() and ball.contains(0) and is_zero(expr.xreplace({x: point}))
