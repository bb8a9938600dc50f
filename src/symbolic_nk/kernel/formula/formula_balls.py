"""A formula in t, in ball arithmetic."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.constants.signs import compare, sign, sign_of
from symbolic_nk.algebra.germs import is_analytic_at
from symbolic_nk.algebra.ranges import magnitude, range_of, taylor_balls
from symbolic_nk.algebra.spans import Spans
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.formula.formula_spans import ends_of, is_analytic_across, kernel_spans, series_at, value_at_end
from symbolic_nk.kernel.formula.parts import eigenvalue_vanishes, polynomial_part
from symbolic_nk.kernel.formula.positivity import has_positive_series
from symbolic_nk.numerics.balls import Balls, ball_function, balls, to_ball
from symbolic_nk.numerics.precision import GUARD_BITS, precision, with_enough_bits

_GUARD_BITS = 2 * GUARD_BITS
_USUAL_POWER = 1.5  # That of ReLU's dual. It stands for any singularity, as a first guess of the bits needed.
# The search for the kernel's size ends within this factor of it, or after this many boxes.
_SIZE_FACTOR, _MOST_BOXES = 8, 300
_SIZE_BITS = 2048  # Terms may cancel by this much before a value is lost to the search.


@dataclass(frozen=True)
class FormulaSource:
    """The `Source` of a formula with no free parameter."""

    expr: sympy.Expr

    @property
    def positive(self) -> bool:
        return has_positive_series(self.expr)

    @property
    def spans(self) -> Spans:
        return kernel_spans(self.expr)

    @property
    def formulas(self) -> tuple["FormulaSource", ...]:
        return () if self.positive else (self,)

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "FormulaSource":
        return self

    def scale(self, bits: int = 16) -> arb:
        return _scale(self.expr)

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        return balls(self.value_at(_point(a.mid(), b.mid()), bits) for a, b in zip(below, above, strict=True))

    def value_at(self, point: arb | sympy.Expr, bits: int) -> arb:
        """Return the value at an exact point."""
        tolerance = self.scale() * arb(2) ** -bits

        def attempt() -> arb | None:
            return value if (value := _at(self.expr, point)).rad() < tolerance else None

        if (found := with_enough_bits(attempt, bits + _GUARD_BITS)) is None:
            raise PrecisionError("The formula's terms cancel too much to evaluate it. Write it in a simpler form.")
        return found

    def taylor(self, count: int, bits: int) -> list[arb]:
        formula, is_joint = _central_formula(self.expr)
        with precision(bits + _GUARD_BITS + count.bit_length()):
            if is_joint:  # The formula may divide by zero there, as sin(t)/t does.
                terms = series_at(formula, 0, 1, count).terms
                return [to_ball(terms.get(n, S.Zero)) for n in range(count)]
            return taylor_balls(formula, arb(0), count)

    def taylor_vanishes(self, n: int) -> bool:
        if (terms := polynomial_part(self.expr, n % 2)) is not None:
            return n not in terms
        return n in _taylor_zeros(self.expr, 1 << n.bit_length())

    def last_degrees(self) -> tuple[float, float]:
        parts = (polynomial_part(self.expr, parity) for parity in (0, 1))
        even, odd = (math.inf if terms is None else max(terms, default=-1) for terms in parts)
        return even, odd

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        return eigenvalue_vanishes(self.expr, l, d)

    def singular_power(self) -> float:
        first, *others = self.spans
        is_analytic = not others and all(is_analytic_at(first.expr, S(end), -end) for end in (1, -1))
        return math.inf if is_analytic else _USUAL_POWER


def _point(below: arb, above: arb) -> arb:
    """Return t exactly, from the smaller of 1 − t and 1 + t."""
    with precision(2 - min(int(min(below, above).man_exp()[1]), 0)):
        return 1 - below if below < above else above - 1


def _at(expr: sympy.Expr, point: arb | sympy.Expr) -> arb:
    """Return the value at a point, or NaN if the working precision cannot tell on which span it lies."""
    if not isinstance(point, arb):  # No ball could show that such a point is a breakpoint.
        met = [end for end in ends_of(expr) if compare(point, end) == 0]
        return to_ball(value_at_end(expr, met[0])) if met else _at(expr, to_ball(point))
    for low, high, formula in kernel_spans(expr):
        start, end = to_ball(low), to_ball(high)
        if start < point < end:
            return ball_function(formula)(point)
        if point in (start, end):  # Balls are equal only if both are exact.
            return to_ball(value_at_end(expr, low if point == start else high))
    return arb.nan()


@lru_cache(maxsize=256)
@precision(_SIZE_BITS)
def _scale(expr: sympy.Expr) -> arb:
    """Return a size that the kernel is proved to reach, so that an error measured against it is never too large.

    The box with the highest range is halved while that allows much larger values, which finds a narrow peak.
    Boxes with no finite range, as beside the 0 of sin(t)/t, come last.
    """
    values = [to_ball(value_at_end(expr, end)) for end in ends_of(expr)]
    largest = max([arb(0), *(value.abs_lower() for value in values if value.is_finite())])
    boxes: list[tuple[arb, arb, arb, sympy.Expr]] = []
    halves = [(to_ball(low).upper(), to_ball(high).lower(), formula) for low, high, formula in kernel_spans(expr)]
    for _ in range(_MOST_BOXES):
        for low, high, formula in halves:
            if (value := ball_function(formula)(((low + high) / 2).mid())).is_finite():
                largest = max(largest, value.abs_lower())
            boxes.append((magnitude(range_of(formula, (low, high)))[1], low, high, formula))
        if not (boxes := [box for box in boxes if box[0] > _SIZE_FACTOR * largest]):
            break
        boxes.sort(key=lambda box: box[0] if box[0].is_finite() else arb(0), reverse=True)
        _, low, high, formula = boxes.pop(0)
        halves = [(low, middle := ((low + high) / 2).mid(), formula), (middle, high, formula)]
    if largest > 0:
        return largest
    if polynomial_part(expr, 0) == polynomial_part(expr, 1) == {}:
        raise InvalidInput("The formula is zero on [-1, 1], and the zero kernel has nothing to compute.")
    raise PrecisionError("No value of the formula could be told from zero. Write it in a simpler form.")


def _central_formula(expr: sympy.Expr) -> tuple[sympy.Expr, bool]:
    """Return the formula that holds around t = 0, and whether two spans meet there."""
    near = [span for span in kernel_spans(expr) if sign(span.low) <= 0 <= sign(span.high)]
    if len(near) > 1 and not is_analytic_across(*near):
        raise InvalidInput("The formula is not analytic at t = 0, so it has no Taylor series there.")
    return near[-1].expr, len(near) > 1


@lru_cache(maxsize=64)
def _taylor_zeros(expr: sympy.Expr, count: int) -> frozenset[int]:
    """Return the orders below `count` whose coefficient is proved to be 0; none if a series cannot be that long."""
    with suppress(Undecided, InvalidInput):
        terms = series_at(_central_formula(expr)[0], 0, 1, count).terms
        return frozenset(n for n in range(count) if sign_of(terms.get(n, S.Zero)) == 0)
    return frozenset()
