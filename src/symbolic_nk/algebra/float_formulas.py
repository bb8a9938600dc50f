"""A formula's float64 values, which are right however it is spelled.

Each point takes the first route whose bound on the error is small enough: the formula as it is written, the formula
as a fraction in decaying exponentials, a polynomial through values in balls, or balls themselves.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.ranges import hull, range_of
from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import PrecisionError, Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.ellipses import log_bound, log_bound_on_strip
from symbolic_nk.numerics.floats import EXACT_BITS, ROUNDOFF, Floats, Rounded, chunks, float_function
from symbolic_nk.numerics.precision import FLOAT_BITS, precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

INPUT_ROUNDOFFS = 8  # An activation may be off by what moving its argument this far would change.
_STEP = 2.0**-30  # of a difference quotient, relative to the point
_BLOCK = 8192  # So many points are evaluated at a time, and their intermediate arrays stay in the cache.
_NUDGE = arb(2) ** -1200  # It steps off a removable singularity, by less than any float.
# A cell holds the floats that share their sign, their exponent and so many leading bits.
_CELL_BITS = range(1, 50, 2)
_CELL_RULE, _CELL_TERMS = Chebyshev(32), 18  # The further nodes make the proof easy, and their terms are dropped.
_CELL_ROUNDOFFS = 8  # Sampling, transforming and summing err by this much, beside the cell's largest value.
_POINTS_PER_CELL = 32  # A cell costs more than this many points in balls.
_FAR = 1000  # where the sign of an argument is read, to choose a spelling
_STRIP_HEIGHT = 12  # in half-widths of a panel
_PROOF_NATS = 48  # The first ellipse tried gains this much on the formula's size, of which 37 are float64's digits.


class FloatFormula:
    """`expr`, off by at most `roundoffs` times the larger of its value and `size`, or by `slack` roundoffs in x."""

    roundoffs = 512
    free_levels = 0  # At so many sizes, cells are made even for a few points.

    def __init__(self, expr: sympy.Expr, size: Any, slack: int) -> None:
        self.expr, self._size, self._slack = expr, size, slack

    def __call__(self, points: Floats) -> Floats:
        """Return the values. One is infinite only if the true value is past float64's range."""
        flat = points.ravel()
        with np.errstate(all="ignore"):
            values, is_right = self._in_floats(self.expr, flat)
            for side in () if is_right.all() else (1, -1):
                for spelling in spellings(self.expr, side)[1:]:
                    if len(rest := np.flatnonzero(~is_right & ((flat > 0) == (side > 0)))):
                        values[rest], is_right[rest] = self._in_floats(spelling, flat[rest])
            if len(rest := np.flatnonzero(~is_right)):
                values[rest] = self._from_balls(flat[rest])
        return values.reshape(points.shape)

    def size(self, points: Floats) -> Any:
        """Return the size that errors are relative to where the value is smaller."""
        return self._size

    def _in_floats(self, spelling: sympy.Expr, points: Floats) -> tuple[Floats, np.ndarray]:
        """Return the values of one spelling, and where they are accurate enough."""
        values, is_right, function = np.empty(len(points)), np.empty(len(points), bool), float_function(spelling)
        for block in chunks(len(points), _BLOCK):
            values[block], errors = function(points[block])
            is_right[block] = errors < self.roundoffs * abs(values[block])
            if len(rest := np.flatnonzero(~is_right[block])):
                errors, rest = np.broadcast_to(errors, values[block].shape)[rest], rest + block.start
                is_right[rest] = is_small = errors < self.roundoffs * self.size(points[rest])
                if self._slack and len(rest := rest[~is_small]):
                    result = Rounded(values[rest], errors[~is_small])
                    is_right[rest] = result.error < self._slack * sensitivity(function, points[rest], result)
        return values, is_right

    def _from_balls(self, points: Floats) -> Floats:
        """Interpolate on finer and finer cells while the points crowd in them, and take the rest one by one."""
        values, rest = np.empty(len(points)), np.arange(len(points))
        for level, shift in enumerate(FLOAT_BITS - 1 - bits for bits in _CELL_BITS):
            keys, inverse = np.unique(points[rest].view(np.int64) >> shift, return_inverse=True)
            if len(rest) <= len(keys) * (2 if level < self.free_levels else _POINTS_PER_CELL):
                break
            starts, ends = ((key << shift).view(float) for key in (keys, keys + 1))
            errors, *terms = np.transpose([_cell(self, *pair) for pair in zip(starts, ends, strict=True)])
            local = 2 * (points[rest] - starts[inverse]) / (ends - starts)[inverse] - 1
            last, total, twice = 0.0, terms[-1][inverse], 2 * local
            for term in terms[-2:0:-1]:  # Clenshaw's recurrence
                last, total = total, twice * total - last + term[inverse]
            values[rest] = total = local * total - last + terms[0][inverse]
            rest = rest[~(errors[inverse] < self.roundoffs * np.maximum(abs(total), self.size(points[rest])))]
        distinct, inverse = np.unique(points[rest], return_inverse=True)
        values[rest] = np.array(list(self.in_balls(distinct)))[inverse]
        return values

    def in_balls(self, points: Floats, offsets: Floats | float = 0) -> Iterator[float]:
        """Yield the values at the exact sums of points and offsets, correct to rounding."""

        def attempt() -> arb | None:
            exact = arb(point) + offset
            for nudged in (exact, exact + _NUDGE)[: 1 + (ctx.prec > EXACT_BITS)]:
                for spelling in spellings(self.expr, 1 if point > 0 else -1):
                    value = ball_function(spelling, x)(nudged)
                    if not value.is_finite():  # Intervals can hold exp(exp(1000)).
                        value = arb.union(*range_of(spelling, hull(arb(nudged, _NUDGE**8))))
                    if value.rel_accuracy_bits() > FLOAT_BITS or value.rad() < arb(size) * ROUNDOFF:
                        return value
            return None

        for done, (point, offset, size) in enumerate(np.broadcast(points, offsets, self.size(points))):  # noqa: B007
            if (value := with_enough_bits(attempt, 2 * FLOAT_BITS)) is None:
                raise PrecisionError(f"{brief(self.expr)} cannot be evaluated at {point:g}: its terms are too large.")
            if done % _BLOCK == _BLOCK - 1:
                advance("values", done, len(points))
            yield float(value)


def sensitivity(function: Callable[[Floats], Rounded], points: Floats, result: Rounded) -> Floats:
    """Return |x·f′(x)| from a difference, less what rounding may have put into it."""
    moved = function(points * (1 + _STEP))
    return (abs(moved.value - result.value) - ROUNDOFF * (moved.error + result.error)) / _STEP


@lru_cache(maxsize=1 << 15)
def _cell(formula: FloatFormula, start: float, end: float) -> Floats:
    """Return a bound on the error of a cell's polynomial in roundoffs, followed by its coefficients."""
    cell, (low, high) = np.full(1 + _CELL_TERMS, np.inf), sorted((start, end))
    with suppress(PrecisionError):
        if math.isfinite(4 * end):  # The proof looks that far around the cell.
            values = np.array(list(formula.in_balls(np.array([start]), (end - start) / 2 * (_CELL_RULE.nodes + 1))))
            if np.isinf(values).all():  # The caller refuses an overflow, so it needs no proof.
                return np.array([0, values[0], *np.zeros(_CELL_TERMS - 1)])
            kept, dropped = np.split(_CELL_RULE.coefficients(values), [_CELL_TERMS])
            size = np.maximum(abs(values).max(), formula.size(np.array([start]))).item()
            error = _CELL_ROUNDOFFS * size + abs(dropped).sum() / ROUNDOFF
            is_useful = error < formula.roundoffs * size
            if is_useful and interpolates(formula.expr, low, high, _CELL_RULE.size, ROUNDOFF * size):
                cell[0], cell[1:] = error, kept
    return cell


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
    tails = {tanh**2: 1 - sympy.cosh(*tanh.args) ** -2 for tanh in expr.atoms(sympy.tanh)}
    for erf in expr.atoms(sympy.erf):
        limit = 1 if to_ball(erf.args[0].xreplace({x: sympy.Integer(side * _FAR)})) > 0 else -1
        tails[erf] = limit - limit * sympy.erfc(limit * erf.args[0], evaluate=False)
    found = [expr, expr := expr.xreplace(tails)]
    if expr.has(sympy.exp, sympy.sinh, sympy.cosh, sympy.tanh, sympy.erfc):
        # The normal form is in powers of exp(x). It would also rewrite waves and erfc, which are better as they are.
        kept = {atom: sympy.Dummy(real=True) for atom in sympy.ordered(expr.atoms(*WAVES, sympy.tan, sympy.erfc))}
        with suppress(Undecided):
            fraction = Forms(keep_constants=True).as_fraction(expr.xreplace(kept).xreplace({x: -side * x}))
            found.append(fraction.xreplace({x: -side * x}).xreplace({name: atom for atom, name in kept.items()}))
    # Balls have no log1p, and log(1 + u) = 2·atanh(u/(2 + u)) keeps the digits of a tiny u.
    sums = [log.args[0] for log in found[-1].atoms(sympy.log) if log.has(x) and log.args[0].as_coeff_Add()[0] == 1]
    found.append(found[-1].xreplace({sympy.log(u): 2 * sympy.atanh((u - 1) / (u + 1)) for u in sums}))
    return tuple(dict.fromkeys(found))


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
    return float_ends(spans), [FloatFormula(span.expr, size, slack) for span in spans]
