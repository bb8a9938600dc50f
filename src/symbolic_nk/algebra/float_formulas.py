"""A formula's float64 values, which are right however it is spelled.

Each point takes the first route whose bound on the error is small enough: the formula as it is written, the formula
as a fraction in decaying exponentials, a polynomial through values in balls, or balls themselves.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.constants.rewriting import far_value, unsaturated
from symbolic_nk.algebra.ranges import hull, range_of
from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.errors import PrecisionError, Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.chebyshev import BOX_RULE, Box, Cell, ChebyshevTree
from symbolic_nk.numerics.ellipses import log_bound, log_bound_on_strip
from symbolic_nk.numerics.floats import EXACT_BITS, ROUNDOFF, Floats, Mask, Rounded, chunks, float_function
from symbolic_nk.numerics.precision import FLOAT_BITS, precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

SLACK = 8  # An activation may be off by what moving its argument by so many roundoffs would change.
_STEP = 2.0**-30  # of a difference quotient, relative to the point
_BLOCK = 8192  # So many points are evaluated at a time, and their intermediate arrays stay in the cache.
_BALLS_AT_ONCE = 2**17  # between two reports of progress
_NUDGE = arb(2) ** -1200  # It steps off a removable singularity, by less than any float.
_BOX_BITS = 2  # Cells start at about a quarter of an octave, over which a low power changes little.
_STRIP_HEIGHT = 12  # in half-widths of a panel
_PROOF_NATS = 48  # The first ellipse tried gains this much on the formula's size, of which 37 are float64's digits.


@dataclass(frozen=True, eq=False)
class FloatFormula:
    """`expr`, off by at most `roundoffs` times the larger of its value and `size`, or by `slack` roundoffs in x."""

    expr: sympy.Expr
    size: Callable[[Any], Any]  # at given points
    slack: int
    roundoffs: int = 512
    price: int = 32  # of a proved cell, in points that are evaluated in balls

    def __call__(self, points: Floats) -> Floats:
        """Return the values. One is infinite only if the true value is past float64's range."""
        flat = points.ravel()
        with np.errstate(all="ignore"):
            values, is_right = self._in_floats(self.expr, flat)
            for side in () if is_right.all() else (1, -1):
                for spelling in spellings(self.expr, side)[1:]:
                    if len(rest := np.flatnonzero(~is_right & ((flat > 0) == (side > 0)))):
                        values[rest], is_right[rest] = self._in_floats(spelling, flat[rest])
            for part in chunks(len(rest := np.flatnonzero(~is_right)), _BALLS_AT_ONCE):
                advance("values", part.start, len(rest))
                tree = ChebyshevTree(self.in_balls, self.tolerance, self.price, partial(_proved_cell, self))
                values[rest[part]] = tree.on_line(flat[rest[part]], _BOX_BITS)[0]
        return values.reshape(points.shape)

    def _in_floats(self, spelling: sympy.Expr, points: Floats) -> tuple[Floats, Mask]:
        """Return the values of one spelling, and where they are accurate enough."""
        values, is_right, function = np.empty(len(points)), np.empty(len(points), bool), float_function(spelling)
        for block in chunks(len(points), _BLOCK):
            values[block], errors = function(points[block])
            is_right[block] = errors < self.roundoffs * abs(values[block])
            if not is_right[block].all():
                is_right[block] |= errors < self.roundoffs * self.size(points[block])
            if self.slack and len(rest := np.flatnonzero(~is_right[block])):
                result = Rounded(values[block][rest], np.broadcast_to(errors, values[block].shape)[rest])
                is_right[block][rest] = result.error < self.slack * sensitivity(function, points[block][rest], result)
        return values, is_right

    def tolerance(self, points: Floats, values: Floats) -> Floats:
        """Return the errors that a polynomial may have."""
        return self.roundoffs * ROUNDOFF * np.maximum(abs(values), self.size(points))

    def in_balls(self, points: Floats | float, offsets: Floats | float = 0) -> Floats:
        """Return a row of the values at the exact sums of points and offsets, correct to rounding."""
        values = []
        for point, offset, size in np.broadcast(points, offsets, self.size(points)):
            if (value := with_enough_bits(partial(self._ball, point, offset, size), 2 * FLOAT_BITS)) is None:
                raise PrecisionError(f"{brief(self.expr)} cannot be evaluated at {point:g}: its terms are too large.")
            values.append(float(value))
        return np.array([values])

    def _ball(self, point: float, offset: float, size: float) -> arb | None:
        exact = arb(point) + offset
        for nudged in (exact, exact + _NUDGE) if ctx.prec > EXACT_BITS else (exact,):
            for spelling in spellings(self.expr, 1 if point > 0 else -1):
                value = ball_function(spelling)(nudged)
                if not value.is_finite():  # Intervals can hold exp(exp(1000)).
                    value = arb.union(*range_of(spelling, hull(arb(nudged, _NUDGE**8))))
                if value.rel_accuracy_bits() > FLOAT_BITS or value.rad() < arb(size) * ROUNDOFF:
                    return value
        return None


def sensitivity(function: Callable[[Floats], Rounded], points: Floats, result: Rounded) -> Floats:
    """Return |x·f′(x)| from a difference, less what rounding may have put into it, or a step further on."""
    moved = function(points * (1 + _STEP))
    change = np.minimum(abs(moved.value - result.value), abs(result.value))
    return (change - ROUNDOFF * (moved.error + result.error)) / _STEP


@lru_cache(maxsize=1 << 13)
def _proved_cell(formula: FloatFormula, box: Box) -> Cell:
    """Return the polynomial through values in balls if it is proved to be close, and else a cell that serves none."""
    ((low, high),) = box
    with suppress(PrecisionError):
        if math.isfinite(2 * (low + high)):  # The proof looks that far around the box.
            values = formula.in_balls(low, BOX_RULE.points(0, high - low))
            cell, size = Cell(box, values, formula.tolerance), max(abs(values).max(), formula.size(low))
            if np.isinf(values).all():  # The caller refuses an overflow, so it needs no proof.
                cell.offsets[:] = values[0, 0]
                return cell
            is_useful = cell.errors.item() < formula.roundoffs * ROUNDOFF * size
            if is_useful and interpolates(formula.expr, low, high, BOX_RULE.size, ROUNDOFF * size):
                return cell
    return Cell(box, np.full((1, BOX_RULE.size), np.nan), formula.tolerance)


def interpolates(expr: sympy.Expr, low: float, high: float, nodes: int, error: float) -> bool:
    """Tell whether the polynomial through so many Chebyshev points is proved to be within `error` of the formula."""
    side, middle, half = 1 if low + high > 0 else -1, (low + high) / 2, (high - low) / 2

    def is_enough(bound: float, log_radius: float) -> bool:
        return bound + math.log(4 / math.expm1(log_radius)) - (nodes - 1) * log_radius < math.log(error or 5e-324)

    # Where a wave needs thousands of panels, one strip holds the ellipses of many, and its bound is cached.
    if (height := 2.0 ** math.ceil(math.log2(_STRIP_HEIGHT * half))) < abs(middle) / 8:
        start = 4 * height * math.floor(middle / (4 * height))
        if is_enough(log_bound_on_strip(expr, start - height, start + 5 * height, height), math.acosh(height / half)):
            return True
    for spelling in spellings(expr, side):
        # A wider ellipse makes up for the overestimate of a formula that cancels.
        for log_radius in (_PROOF_NATS / nodes * 2**k for k in range(5)):
            if (bound := log_bound(spelling, low, high, log_radius)) == math.inf:
                break
            if is_enough(bound, log_radius):
                return True
    # A formula that has all but reached a constant or a line need not be analytic far from the real line.
    with precision(2 * FLOAT_BITS):
        return any(
            2 * arb.union(*range_of(spelling, (arb(low), arb(high)))).rad() * width * nodes < error
            for formula, width in ((expr, 1), (expr.diff(x), high - low))
            for spelling in spellings(formula, side)
        )


@lru_cache(maxsize=512)
def spellings(expr: sympy.Expr, side: int) -> tuple[sympy.Expr, ...]:
    """Return `expr`, and spellings of it that suit points far out on that side of 0.

    On the right, 1 − tanh²x becomes 1/cosh²x, and 4·exp(−2x)/(1 + exp(−2x))², which does not even overflow.
    """

    def conjugated(total: sympy.Expr) -> sympy.Expr:
        """Write √u − v as (u − v²)/(√u + v), and 1 − x²/(1 + x²) as one fraction."""
        if total.is_rational_function(x) and not total.is_polynomial(x):
            with suppress(Undecided):
                return reduced(total)
        for root in total.args:
            has_root = any(f.is_Pow and f.has(x) and f.exp.as_numer_denom()[1] == 2 for f in sympy.Mul.make_args(root))
            if has_root and far_value(root * (rest := total - root), side) < 0:
                with suppress(Undecided):
                    return reduced(root**2 - rest**2) / (root - rest)
        return total

    def unwound(node: sympy.Expr) -> sympy.Expr:
        """Write log(exp(u) + v) as u + log(1 + v·exp(−u)) for a large u, such as exp(x), and a power likewise."""
        for large in node.args[0].args if node.args[0].is_Add else ():
            if large.func is sympy.exp and large.exp.diff(x).has(x) and far_value(large.exp, side) > 0:
                rest = 1 + (node.args[0] - large) / large
                return large**node.exp * rest**node.exp if node.is_Pow else large.exp + sympy.log(rest)
        return node

    def decaying(node: sympy.Expr) -> sympy.Expr:
        """Write 1/cosh²u through exp(−|u|), where u is no line and `unsaturated` cannot do so."""
        if node.base.func is sympy.cosh and node.exp == -2 and (u := node.base.args[0]).diff(x).has(x):
            small = sympy.exp(-2 * u if far_value(u, side) > 0 else 2 * u)
            return 4 * small / (1 + small) ** 2
        return node

    def joined(product: sympy.Expr) -> sympy.Expr:
        """Write exp(x)·exp(−exp(x)) with one exponent. Far out, no ball holds the second factor closely enough."""
        exponentials, others = sympy.sift(product.args, lambda factor: factor.func is sympy.exp, binary=True)
        exponent = sympy.Add(*(factor.exp for factor in exponentials))
        return sympy.Mul(*others, sympy.exp(exponent)) if exponent.has(sympy.exp) else product

    tails = {tanh**2: 1 - sympy.cosh(*tanh.args) ** -2 for tanh in expr.atoms(sympy.tanh)}
    # An arcsine loses half its digits where its argument nears ±1, and an arctangent does not.
    tails |= {arc: sympy.atan(u / sympy.sqrt(1 - u**2)) for arc in expr.atoms(sympy.asin) if (u := arc.args[0]).has(x)}
    first = expr.xreplace(tails).replace(lambda node: node.is_Add, conjugated)
    first = first.replace(lambda node: node.is_Pow or node.func is sympy.log, unwound)
    last = first.replace(lambda node: node.is_Pow, decaying).replace(lambda node: node.is_Mul, joined)
    return tuple(dict.fromkeys([expr, *unsaturated(first, side), last]))


def float_ends(spans: Sequence[Span]) -> Floats:
    """Return the floats that are nearest to the ends of spans that lie side by side."""
    with precision(EXACT_BITS):
        ends = [spans[0].low, *(span.high for span in spans)]
        return np.array([float(end if end.is_infinite else to_ball(end)) for end in ends])


def on_spans(spans: Spans, points: Floats, at_end: Callable[[float], float], size: float, slack: int = 0) -> Floats:
    """Evaluate a piecewise formula. `at_end` gives the value at a float that stands for an end of a span."""
    (ends, formulas), flat = _compiled(spans, size, slack), points.ravel()
    if len(spans) == 1 and np.isinf(ends).all():
        return formulas[0](points)
    values = np.empty(len(flat))
    for formula, low, high in zip(formulas, ends, ends[1:], strict=False):
        inside = np.flatnonzero((low < flat) & (flat < high))
        values[inside] = formula(flat[inside])
    for end in ends:
        if (is_end := flat == end).any():
            values[is_end] = at_end(float(end))
    return values.reshape(points.shape)


@lru_cache(maxsize=256)
def _compiled(spans: Spans, size: float, slack: int) -> tuple[Floats, list[FloatFormula]]:
    return float_ends(spans), [FloatFormula(span.expr, lambda _: size, slack) for span in spans]
