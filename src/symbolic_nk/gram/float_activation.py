"""An activation in float64, with what its Gaussian integrals need proved: their panels, and how far they must reach.

For the reach, the line is cut into geometric cells. `algebra.covers` bounds |φ| on each, and the mass beyond the
last. A cell is left out if its mass is negligible beside that of the heaviest cell, which is sampled.
"""

import math
import sys
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from itertools import compress, pairwise, zip_longest
from typing import NamedTuple

import numpy as np
import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.branches import branch_at, substituted
from symbolic_nk.algebra.covers import log_far_mass, log_supremum, polynomial_tail
from symbolic_nk.algebra.float_formulas import SLACK, FloatFormula, float_ends, interpolates, sensitivity, spellings
from symbolic_nk.algebra.germs import has_branch, slope_of
from symbolic_nk.algebra.spans import Span
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram import costs
from symbolic_nk.numerics.chebyshev import Chebyshev, Part, subdivide
from symbolic_nk.numerics.floats import LEAST_SIZE, ROUNDOFF, Floats, Mask, float_function
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

LEAST_REACH = 9.0  # The normal density is 3e-18 of its peak there.
FARTHEST = 54.0  # Past this, even the root of the normal density underflows.
LOG_LARGEST_VALUE = 690.0  # It leaves room for sums below float64's largest number.

_RULE = Chebyshev(64)
_DEGREE, _SQUARE_DEGREE = 28, 38  # of φ and of φ² on a panel. The Gauss rules are exact to the degrees 29 and 39.
_TOLERANCE, _SQUARE_TOLERANCE = 4e-15, 4e-14
_NODE_ROUNDING = 3e-16  # relative to the node
_EXACT_DEGREE = 8  # A polynomial up to this degree needs no panels.
_NARROWEST, _NARROWEST_OVERFLOW = 1e-14, 1e-2  # of a panel, relative to its distance from 0
_MOST_PANELS = 50_000

_OCTAVES, _TICKS_PER_OCTAVE = 128, 4  # Sizes are sampled from 2^−128 to 2^128, away from round numbers.
_TICKS = 2 ** (np.arange(-_OCTAVES * _TICKS_PER_OCTAVE, _OCTAVES * _TICKS_PER_OCTAVE) / _TICKS_PER_OCTAVE + 0.24)
_ROUNDOFFS = 64  # of a value in an integral

_CELLS = 32  # to an octave, both of x and of the standard deviation
_STEPS = 2 ** (np.arange(_CELLS + 1) / _CELLS)
_SAMPLE = 1.0107  # where a cell is sampled, as a multiple of its inner end
_NEGLIGIBLE = math.log(1e-16)  # a cell's mass beside the heaviest one's, which is itself a small part of the whole
_INNER_OCTAVES, _OUTER_OCTAVES = 8, 7  # Cells cover at least 2^−8 to 2^6 standard deviations.
_LOG_EXPLODED = 400  # A φ this large within four deviations has a mean square that overflows.
_ROOT_DECAY = 1 / 4  # The mass is that of the square of |φ(az)|·exp(−z²/4).
_LOOSE = 16  # A bound for a whole octave serves if it is within this factor of the samples.
_LEAST_GAIN = 5  # in nats, for which it pays to bound each cell by itself
_SLIVER = 2.0**-20  # of a cell
_OCTAVES_AT_ONCE = 8  # Panels are proved in stretches of so many octaves, which a wider integral reuses.
_SHIFT_STEP = 128  # Scaling by few powers of two lets integrals share their panels.
_DEEP_OFFSETS = np.array([2.0**-830, 2.0**-980])  # The integrals in floats end between these.
_IMPURITY = 1e-13  # the share of a mass that other powers may have beyond them
_FAR = 512.0  # Only an integral that reaches past this pays for the proof of the tails.
_LEAST_FAR_SCALE, _FAR_SHARE = 16.0, 1 / 4  # A far deviation is at least this, and this share of φ's own scale.
_FAR_OCTAVES = 64  # of the deviations that share a polynomial
_UNBOUNDED = "The growth of {} cannot be bounded. Write it without terms that cancel."


class Frame(NamedTuple):
    """A branch point, and the offsets from `low` to `high` that are nearer to it than to any other.

    On each of its `sides`, φ holds a fractional power, and is proved analytic in the logarithm of the offset well past
    that side's entry of `lengths`. There φ, or φ less its limit, is O(offset^`power`).
    """

    place: int  # among the breakpoints
    point: float
    low: float
    high: float
    sides: tuple[int, ...]
    lengths: tuple[float, ...]
    power: Fraction | float


class Tails(NamedTuple):
    """For φ and for φ′, the polynomials on the left and on the right that hold from the distance `start` on."""

    start: float  # infinite if there are none
    formulas: list[list[FloatFormula]]


WHOLE_LINE = Frame(0, 0.0, -math.inf, math.inf, (), (), math.inf)  # where there is no branch point


@lru_cache(maxsize=256)
def _frames(phi: Activation) -> tuple[Frame, ...]:
    ends, found = float_ends(phi.spans), []
    for index, point in enumerate(phi.breakpoints):
        lengths, power = {}, WHOLE_LINE.power
        for side, piece in ((-1, index), (1, index + 1)):
            if branch := branch_at(expr := phi.spans[piece].expr, point, side):
                longest = math.floor(math.log2(min((ends[piece + 1] - ends[piece]) / 4, 1)))
                slope = branch_at(expr.diff(x), point, side) or branch._replace(power=Fraction(0))
                lengths[side] = 2.0 ** branch.clear_octave(longest)
                power = min(power, slope.power + 1)
            elif has_branch(expr, point, side):
                raise PrecisionError(
                    f"{brief(expr)} has a fractional power at {brief(point)} beside a part that is flat or unbounded "
                    "there, which cannot be integrated in float64. Evaluate the kernel at inner products."
                )
        if lengths:
            found.append(Frame(index, ends[index + 1], 0, 0, tuple(lengths), tuple(lengths.values()), power))
    rooms = np.diff([-math.inf, *(frame.point for frame in found), math.inf]) / 2
    return tuple(frame._replace(low=-rooms[k], high=rooms[k + 1]) for k, frame in enumerate(found))


def _integrands(exprs: list[sympy.Expr], ends: Floats, unbounded: list[tuple[float, float]]) -> list[FloatFormula]:
    """Compile a function's pieces. Under a Gaussian weight, errors are relative to its size or noise nearer to 0.

    Values in the `unbounded` intervals do not count for that size.
    """
    ticks, sizes = np.stack([_TICKS, -_TICKS]), np.zeros((2, len(_TICKS)))
    for expr, (low, high) in zip(exprs, pairwise(ends), strict=True):
        function, inside = float_function(expr), (low < ticks) & (ticks < high)
        result = function(ticks[inside])
        noise = sensitivity(function, ticks[inside], result) * (SLACK / _ROUNDOFFS)
        sizes[inside] = np.fmax(abs(result.value) - ROUNDOFF * result.error, noise)
    for low, high in unbounded:
        sizes[(low < ticks) & (ticks < high)] = 0
    largest = np.maximum.accumulate(np.append(LEAST_SIZE, np.where(np.isfinite(sizes), sizes, 0).max(axis=0)))

    def size(points: Floats) -> Floats:
        return largest[::_TICKS_PER_OCTAVE].take(np.frexp(abs(points) + LEAST_SIZE)[1] + (_OCTAVES - 1), mode="clip")

    return [FloatFormula(expr, size, SLACK, _ROUNDOFFS, costs.NODES_PER_CELL) for expr in exprs]


class FloatActivation:
    """φ, and φ′ too if `with_slope`, divided by 2^`shift`. Methods return one array for each of the two.

    With an `origin`, its values and its edges are those at offsets from that branch point.
    """

    def __init__(self, phi: Activation, with_slope: bool, shift: int, origin: Frame | None) -> None:
        self.phi, self.with_slope, self.shift, self.origin, self.spans = phi, with_slope, shift, origin, phi.spans
        if origin:
            point = phi.breakpoints[origin.place]
            self.spans = tuple(Span(low - point, high - point, substituted(f, x + point)) for low, high, f in phi.spans)
        self.ends = float_ends(self.spans)
        self.breakpoints = self.ends[1:-1]
        if not np.diff(self.ends).all():
            raise self.too_narrow(self.ends[np.argmin(np.diff(self.ends))])

    @cached_property
    def formulas(self) -> list[list[FloatFormula]]:
        """The pieces of φ, and those of φ′."""
        exprs = [span.expr / 2**self.shift for span in self.spans]
        return [
            _integrands([slope_of(expr) if order else expr for expr in exprs], self.ends, self.graded(below=order))
            for order in range(1 + self.with_slope)
        ]

    @cached_property
    def tails(self) -> Tails:
        """The polynomials that φ and φ′ become far out, as most activations do."""
        least, start, rows = 2 * abs(self.breakpoints).max(initial=0), 0.0, list[list[FloatFormula]]()
        for row in self.formulas:
            rows.append([])
            for side, formula in ((-1, row[0]), (1, row[-1])):
                own, polynomial = polynomial_tail(formula.expr, side, least, formula.size)
                if (start := max(start, own)) == math.inf:
                    return Tails(start, [])
                rows[-1].append(replace(formula, expr=polynomial))
        return Tails(start, rows)

    def has_tails_at(self, distance: float) -> bool:
        """Tell whether the `tails` stand for φ from this distance on."""
        return bool(distance >= _FAR and distance >= self.tails.start)

    def is_far(self, scales: Floats) -> Mask:
        """Tell where a normal law is so wide that φ's means are smooth functions of the reciprocal of its deviation."""
        return scales >= (self._first_far_scale if (scales >= _LEAST_FAR_SCALE).any() else math.inf)

    def far_ranges(self, scales: Floats) -> tuple[Floats, Floats, Floats]:
        """Return the number of the range that holds each far deviation, and the ends of its reciprocals."""
        first = self._first_far_scale
        levels = (np.frexp(scales / first)[1] - 1) // _FAR_OCTAVES
        return levels, np.ldexp(1 / first, -(levels + 1) * _FAR_OCTAVES), np.ldexp(1 / first, -levels * _FAR_OCTAVES)

    @cached_property
    def _first_far_scale(self) -> float:
        """The tails' leading terms must outweigh the rest. Only tails that grow can make the variance grow."""
        start, rows = self.tails
        if not (rows and any(formula.expr.has(x) for formula in rows[0])):
            return math.inf
        scales = [start]
        for row in rows:
            terms = zip_longest(*(sympy.Poly(formula.expr, x).all_coeffs()[::-1] for formula in row), fillvalue=0)
            *lower, leading = abs(np.array(list(terms), float)).max(axis=1)
            scales += [(size / leading) ** (1 / (len(lower) - power)) for power, size in enumerate(lower)]
            # The mass between the tails falls like 1/scale.
            scales.append((start * (row[0].size(start) / leading) ** 2) ** (1 / (2 * len(lower) + 1)))
        return max(max(scales) * _FAR_SHARE, _LEAST_FAR_SCALE)

    @property
    def frames(self) -> tuple[Frame, ...]:
        """The branch points, from left to right."""
        return _frames(self.phi)

    def around(self, frame: Frame) -> "FloatActivation":
        """Return the same function of the offset from a branch point."""
        return compiled(self.phi, self.with_slope, self.shift, frame if frame.sides else None)

    @cached_property
    def mass_rate(self) -> float:
        """The least power of d with which the integral of φ², or of φ′², over a distance d from a point vanishes.

        If that is near 0, much of the integral lies closer than float64 can hold. There it must be that power alone.
        """
        power = min((frame.power for frame in self.frames), default=math.inf)
        rate = float(2 * min(power - self.with_slope, 0) + 1)
        if _DEEP_OFFSETS[0] ** rate > ROUNDOFF:
            ends = [
                self.around(frame)(np.outer([-1, 1], _DEEP_OFFSETS)[..., None])[-1, ..., 0] for frame in self.frames
            ]
            masses = np.square(np.vstack(ends) * np.sqrt(_DEEP_OFFSETS))
            change = masses[:, 0] - masses[:, 1] * (_DEEP_OFFSETS[0] / _DEEP_OFFSETS[1]) ** rate
            if not abs(change).max() <= _IMPURITY * masses.max() / _DEEP_OFFSETS[0] ** rate:
                raise PrecisionError(
                    f"The square of {brief(self.phi)} or of its derivative has several powers whose mass lies closer "
                    "to a kink than float64 can hold. Evaluate the kernel at inner products."
                )
        return rate

    def graded(self, below: float = math.inf) -> list[tuple[float, float]]:
        """Return the intervals next to the branch points whose power is `below` a number. They are no panels."""
        return [
            (min(point, point + side * length), max(point, point + side * length))
            for frame in self.frames
            for point in [self.breakpoints[frame.place]]
            for side, length in zip(frame.sides, frame.lengths, strict=True)
            if frame.power < below
        ]

    def __call__(self, points: Floats) -> Floats:
        """Evaluate at `points`, of which those along the last axis lie in one piece."""
        if not self.has_tails_at(abs(points).max(initial=0)):
            return self._in_pieces(points)
        values, start = np.empty((1 + self.with_slope, *points.shape)), max(_FAR, self.tails.start)
        is_near = (abs(points) < start).any(axis=-1)
        values[:, is_near] = self._in_pieces(points[is_near].clip(-start, start))
        for side, is_far in enumerate((points <= -start, points >= start)):
            if len(chosen := points[is_far].clip(-sys.float_info.max, sys.float_info.max)):
                for row, formulas in zip(values, self.tails.formulas, strict=True):
                    row[is_far] = formulas[side](chosen)
        return values

    def _in_pieces(self, points: Floats) -> Floats:
        values = np.empty((1 + self.with_slope, *points.shape))
        pieces = np.searchsorted(self.breakpoints, points[..., points.shape[-1] // 2])
        for index, (low, high) in enumerate(pairwise(self.ends)):
            inside = pieces == index if len(self.breakpoints) else ...
            # Rounding can put a node just past its piece, where a formula such as exp(−1/x) explodes.
            if (chosen := points[inside].clip(math.nextafter(low, high), math.nextafter(high, low))).size:
                for row, formulas in zip(values, self.formulas, strict=True):
                    row[inside] = formulas[index](chosen)
        return values

    def edges(self, limit: float) -> Floats:
        """Return the breakpoints, and more points that cut [−`limit`, `limit`] into panels."""
        if self.origin:
            edges = compiled(self.phi, self.with_slope, self.shift, None).edges(limit + abs(self.origin.point))
            return edges - self.origin.point
        if self.has_tails_at(limit):  # They are one panel each. Its edge may move, and so keeps clear of their start.
            limit = 2 * self.tails.start
        return _edges(self, max(math.ceil(math.log2(limit)), 0))

    def reach(self, low: float, high: float) -> float:
        """Return the Z beyond which E φ(aZ)² and E φ′(aZ)² gain nothing, for a from `low` to `high`."""
        first, last = (math.floor(_CELLS * math.log2(a)) for a in (low, high))
        reaches = np.concatenate([_reaches(self, octave) for octave in range(first // _CELLS, last // _CELLS + 1)])
        return float(reaches[first % _CELLS :][: last - first + 1].max())

    def explodes(self, a: float) -> bool:
        """Tell whether samples show at once that E φ(aZ)² or E φ′(aZ)² overflows. Bounds would take long to fail."""
        return bool(_log_samples(self, math.floor(math.log2(a)) + 1).max() > _LOG_EXPLODED)

    def scaled_down(self, limit: float, log_largest: float) -> "FloatActivation":
        """Return φ, divided by a power of two if it exceeds exp(`log_largest`) near ±`limit`."""
        octave, cell = divmod(math.floor(_CELLS * math.log2(limit)), _CELLS)
        excess = max(_log_bounds(self, octave)[:, : cell + 1].max() - log_largest, 0) / math.log(2)
        return compiled(self.phi, self.with_slope, _SHIFT_STEP * math.ceil(min(excess, 1024) / _SHIFT_STEP), None)

    def unsettled(self, limit: float, parts: list[Part]) -> list[tuple[Part, list[int]]]:
        """Return the intervals that are not yet proved to be panels. One that holds no normal float needs no proof."""
        if len(parts := [part for part in parts if max(map(abs, part.box[0])) > LEAST_SIZE]) > _MOST_PANELS:
            raise self.too_fast(limit)
        low, high = np.reshape([part.box for part in parts], (-1, 2)).T
        is_open = ~self._are_settled(low, high)
        if (is_narrow := is_open & (high - low < _NARROWEST * abs(low + high))).any():
            raise self.too_narrow(low[is_narrow][0])
        return [(part, [0]) for part in compress(parts, is_open)]

    def _are_settled(self, low: Floats, high: Floats) -> Mask:
        """A panel's interpolant at many nodes must have a low degree, and be proved to lie close to φ."""
        values, middles, halves = self(_RULE.points(low, high)), (low + high) / 2, (high - low) / 2
        scales = np.maximum(abs(values).max(axis=2), [row[0].size(middles) for row in self.formulas])
        # Rounding a node moves a value by about |x·φ′(x)| roundoffs, and no polynomial follows that.
        units = values / scales[..., None]
        noise = _NODE_ROUNDING * abs(np.diff(units) / np.diff(_RULE.nodes)).max(axis=2) * abs(middles) / halves
        is_smooth = abs(units @ _RULE.transform[_DEGREE:].T).max(axis=2) <= _TOLERANCE + noise
        is_smooth &= abs(units**2 @ _RULE.transform[_SQUARE_DEGREE:].T).max(axis=2) <= _SQUARE_TOLERANCE + 2 * noise
        is_settled = is_smooth.all(axis=0)
        for index in np.flatnonzero(is_settled).tolist():
            advance("panels of the activation", index, len(low))
            piece = np.searchsorted(self.breakpoints, middles[index])
            is_settled[index] = all(
                interpolates(row[piece].expr, low[index], high[index], _RULE.size, _TOLERANCE * scale)
                for row, scale in zip(self.formulas, scales[:, index], strict=True)
            )
        # An integral that reaches past float64's range is refused, so it needs no panels there.
        overflows = np.asarray(~np.isfinite(values).all(axis=0))
        is_narrow = halves < _NARROWEST_OVERFLOW * abs(middles)
        return is_settled | np.where(is_narrow, overflows.any(axis=1), overflows.all(axis=1))

    def too_fast(self, limit: float) -> PrecisionError:
        """Return the error for an integral over [−`limit`, `limit`] that needs too many panels."""
        return PrecisionError(
            f"{brief(self.phi)} varies too fast on [−{limit:g}, {limit:g}] to be integrated in float64; "
            "scale the rows or sigma_w down."
        )

    def too_narrow(self, place: float) -> PrecisionError:
        """Return the error for a feature that float64 cannot resolve."""
        return PrecisionError(
            f"{brief(self.phi)} has a feature near {place:g} that is too narrow to be integrated in float64; "
            "widen it, or evaluate the kernel at inner products."
        )


# Each activation is compiled once, so that its panels and its bounds can be cached.
compiled = lru_cache(maxsize=256)(FloatActivation)


@lru_cache(maxsize=1024)
def _edges(phi: FloatActivation, octaves: int) -> Floats:
    """Return the edges up to ±2^`octaves`. The first intervals lie between breakpoints and powers of 4."""
    ladder = np.append(4.0 ** np.arange((octaves + 1) // 2), limit := 2.0**octaves)
    fixed = np.union1d(phi.breakpoints, graded := np.reshape(phi.graded(), (-1, 2)))
    cuts = np.union1d(fixed[abs(fixed) < limit], [*-ladder, 0, *ladder])
    inner = (octaves - 1) // _OCTAVES_AT_ONCE * _OCTAVES_AT_ONCE
    known, known_limit = (_edges(phi, inner), 2.0**inner) if inner > 0 else (fixed, 0)
    is_exact = [f.expr.is_polynomial(x) and sympy.degree(f.expr, x) <= _EXACT_DEGREE for f in phi.formulas[0]]
    pieces = np.searchsorted(phi.breakpoints, cuts[1:])
    parts = [Part((ends,)) for ends, piece in zip(pairwise(cuts.tolist()), pieces, strict=True) if not is_exact[piece]]
    parts = [part for part in parts if not any(low <= part.box[0][0] < high for low, high in graded)]
    parts = [part for part in parts if max(map(abs, part.box[0])) > known_limit]
    return np.union1d(known, np.ravel(subdivide(parts, partial(phi.unsettled, limit))))


@lru_cache(maxsize=4096)
def _reaches(phi: FloatActivation, octave: int) -> Floats:
    """Return the reach for each cell of standard deviations in an octave."""
    scales = 2.0**octave * _STEPS[1:, None]
    tops = range(octave + _OUTER_OCTAVES, np.finfo(float).maxexp)
    if (last := next((top for top in tops if _is_tame(phi, top, 2.0 ** (octave + 1))), None)) is None:
        raise PrecisionError(_UNBOUNDED.format(brief(phi.phi)))
    # The inner octaves of a tail hold little mass, and to miss the heaviest cell could only lengthen the reach.
    inner = range(min(octave, 0) - _INNER_OCTAVES, octave - _INNER_OCTAVES)
    octaves = [*(k for k in inner if not phi.has_tails_at(2.0**k)), *range(inner.stop, last)]
    z = np.outer(2.0 ** np.array(octaves), _STEPS[:-1]).ravel() / scales
    samples = np.hstack([_log_samples(phi, k) for k in octaves])[:, None]
    heaviest = (2 * samples + np.log(z) - (_SAMPLE * z) ** 2 / 2).max(axis=2, keepdims=True)
    outer = range(octave + math.floor(math.log2(LEAST_REACH)), last)
    z = z[:, -_CELLS * len(outer) :]
    masses = 2 * np.hstack([_log_bounds(phi, k) for k in outer])[:, None] + np.log(z) - z * z / 2
    if np.isposinf(masses[..., z > FARTHEST]).any():
        raise PrecisionError(_UNBOUNDED.format(brief(phi.phi)))
    matters = (masses > np.maximum(heaviest, math.log(LEAST_SIZE)) + _NEGLIGIBLE).any(axis=0)
    # The share of the mass past a point grows with a, so that the largest a of a cell speaks for the others.
    return np.maximum(np.where(matters, z, 0).max(axis=1) * _STEPS[1] ** 2, LEAST_REACH)


def _is_tame(phi: FloatActivation, octave: int, scale: float) -> bool:
    """Tell whether the mass past ±2^`octave` is proved to underflow."""
    start, goal = Fraction(2) ** octave, (math.log(LEAST_SIZE) + _NEGLIGIBLE) / 2
    return abs(phi.breakpoints).max(initial=0) < 2.0**octave and all(
        any(log_far_mass(tail, side * start, Fraction(scale), _ROOT_DECAY) < goal for tail in spellings(expr, side))
        for row in phi.formulas
        for expr, side in ((row[0].expr, -1), (row[-1].expr, 1))
    )


@lru_cache(maxsize=8192)
def _log_samples(phi: FloatActivation, octave: int) -> Floats:
    points = np.outer([-1, 1], 2.0**octave * _SAMPLE * _STEPS[:-1])
    return np.minimum(np.log(abs(phi(points[..., None])[..., 0]).max(axis=1)), LOG_LARGEST_VALUE)


@lru_cache(maxsize=8192)
def _log_bounds(phi: FloatActivation, octave: int) -> Floats:
    """Bound log |φ| and log |φ′| on each cell of an octave and on its mirror image."""
    ends, bounds = 2.0**octave * _STEPS, np.empty((len(phi.formulas), _CELLS))
    for order, samples in enumerate(_log_samples(phi, octave)):
        goals = np.maximum(samples, np.log(phi.formulas[order][0].size(ends[:1]))) + math.log(_LOOSE)
        bounds[order] = _log_bound(phi, order, ends[0], ends[-1], goals.min())
        if bounds[order, 0] <= goals.min():
            continue
        # Where terms cancel, as in x − tanh x near 0, single cells miss their goals by nearly as much.
        if _log_bound(phi, order, ends[0], ends[1], goals[0]) <= max(goals[0], bounds[order, 0] - _LEAST_GAIN):
            bounds[order] = [_log_bound(phi, order, ends[k], ends[k + 1], goal) for k, goal in enumerate(goals)]
    return bounds


def _log_bound(phi: FloatActivation, order: int, inner: float, outer: float, goal: float) -> float:
    """Bound the logarithm of a derivative for |x| from `inner` to `outer`, trying harder while that is above `goal`.

    An unbounded power has less mass in a sliver next to its branch point than the bound beside it gives the whole cell.
    """
    if phi.has_tails_at(inner):
        left, right = (formula.expr for formula in phi.tails.formulas[order])
        return max(log_supremum([f], Fraction(inner), Fraction(outer), goal) for f in (left.xreplace({x: -x}), right))
    lows, highs = phi.ends[:-1].copy(), phi.ends[1:].copy()
    for frame in (frame for frame in phi.frames if frame.power < order):
        sliver = min(outer - inner, *frame.lengths) * _SLIVER
        lows[frame.place + 1] += sliver
        highs[frame.place] -= sliver
    return max(
        (
            log_supremum(spellings(formula.expr, side), Fraction(low), Fraction(high), goal)
            for side, cell in ((1, (inner, outer)), (-1, (-outer, -inner)))
            for formula, low, high in zip(phi.formulas[order], lows.clip(*cell), highs.clip(*cell), strict=True)
            if low < high
        ),
    )
