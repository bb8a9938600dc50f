"""An activation sampled on panels of the half-line, or of a line above it in the complex plane.

The function sampled is g = φ′, or φ itself if that jumps. It is folded into g(x) + g(−x) and g(x) − g(−x).
On a line at the height h, a Hermite coefficient of the degree n carries the factor exp(−h·√n/σ), and so does its
rounding error. That is how the tiny coefficients of an analytic function keep their digits.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy

from symbolic_nk.algebra.covers import log_far_mass, log_supremum
from symbolic_nk.algebra.float_formulas import spellings
from symbolic_nk.algebra.germs import slope_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.float_activation import FloatActivation
from symbolic_nk.gram.gaussian_integrals import merged_edges
from symbolic_nk.numerics.ellipses import log_bound_on_strip
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, float_function
from symbolic_nk.numerics.legendre import Legendre

RULE = Legendre(40)
_REACH, _RAISED_REACH = 16, 22  # in standard deviations
_CELL_RATIOS = (1.5, 2, 4, 16, 256, 2**16)  # of the ends of the cells past the reach
_LOG_HARMLESS = 20  # Beyond the reach, a bound of this size is as good as a tight one.
_MOST_PANELS, _MOST_SPLITS = 160, 10
_SAMPLE_STARTS = np.array([1.1, -1.2, 2.3, -2.4, 3.5, -3.6])  # in standard deviations
_HOPELESS = 4  # A sample panel is so many times as wide as the narrowest that could be afforded.
_TOO_DETAILED = "The activation has too much detail for float64."
_STEP = 3  # A panel is at most so many standard deviations wide.
_FLAT = ROUNDOFF / 1000  # of the size of g
_SLIVER = 0.2  # A panel next to a kink is joined to its neighbour if it is narrower than this share of that.
_HEIGHTS_PER_OCTAVE = 8
_LOWEST, _HIGHEST = 0.15, 3  # in standard deviations. A lower line gains little, and on a higher one the weight grows.
_LOG_FREE_GROWTH = 3  # of the bound on a strip, over the size on the real line
_LEAST_FREQUENCY = 5  # in radians for each standard deviation
_MOST_ROUNDOFFS = 32  # in the bound on the error of a value
_RESOLVED = 4  # A panel is split until its roughness is at most so many roundoffs.


class Line(NamedTuple):
    """The panels between `edges`, with `values` indexed by the sign of the fold, the panel and the node."""

    edges: Floats
    height: float
    values: Any
    sizes: Floats  # of the terms of the values, to which their rounding is relative


def real_line(phi: FloatActivation, deviation: float) -> tuple[Line, Floats]:
    """Return the real line, and φ(x) and φ(−x) at its nodes."""
    _require_few_panels(phi, deviation)
    grid, kinks = _grid(deviation, _REACH), abs(phi.breakpoints)
    edges = merged_edges(phi, np.array([1.0, -1.0]), grid[-1], (grid, np.where(grid > 0, grid[1] / 4, 0)))
    edges = np.union1d(edges[edges >= 0], kinks[kinks < grid[-1]])
    edges = _without_slivers(edges, kinks)
    # A flat piece such as exp(−1/x) has ever narrower panels where it has long ceased to count.
    values = _values(phi, edges)
    sizes = abs(values[-1]).max(axis=(0, 2))
    is_flat = sizes < _FLAT * (sizes * np.exp(-np.square(edges[1:] / deviation) / 4)).max()
    is_idle = is_flat[1:] & is_flat[:-1] & ~np.isin(edges[1:-1], kinks) & (edges[1:-1] < grid[1] / 2)
    if len(edges := np.delete(edges, 1 + np.flatnonzero(is_idle))) > _MOST_PANELS:
        raise PrecisionError(_TOO_DETAILED)
    if is_idle.any():
        values = _values(phi, edges)
    return _folded(edges, 0, *values[-1]), values[0]


def _values(phi: FloatActivation, edges: Floats) -> Floats:
    nodes = RULE.between(edges[:-1], edges[1:])[0]
    return phi(np.stack([nodes, -nodes]))


def _require_few_panels(phi: FloatActivation, deviation: float) -> None:
    """Proving very many panels would take long, and a few samples foretell that."""
    starts = deviation * _SAMPLE_STARTS
    samples = phi(RULE.between(starts, starts + deviation * _REACH / _MOST_PANELS * _HOPELESS)[0])[-1]
    is_rough = RULE.roughness(RULE.coefficients(samples)) > math.sqrt(ROUNDOFF) * abs(samples).max()
    if is_rough.mean() >= 1 / 2:
        raise PrecisionError(_TOO_DETAILED)


def _without_slivers(edges: Floats, kinks: Floats) -> Floats:
    """Drop the edges that lie just beside a kink. A narrow panel would delay the kinks' parting."""
    widths, is_kink = np.diff(edges), np.isin(edges, kinks)
    least = _SLIVER * np.minimum(np.maximum(widths[:-1], widths[1:]), edges[1:-1])
    is_beside = (is_kink[:-2] & (widths[:-1] < least)) | (is_kink[2:] & (widths[1:] < least))
    return np.delete(edges, 1 + np.flatnonzero(is_beside & ~is_kink[1:-1]))


def raised_line(phi: FloatActivation, deviation: float, height: float) -> Line | None:
    """Return the line at a height below which φ is analytic, on panels that are split until they hold polynomials.

    That fails where the formula as it is written overflows, or jumps across the cut of a logarithm.
    """
    edges = _grid(deviation, _RAISED_REACH)
    slope = float_function(_sampled(phi)[0])
    for _ in range(_MOST_SPLITS):
        points = RULE.between(edges[:-1], edges[1:])[0] + 1j * height
        values, errors = (np.broadcast_to(part, (2, *points.shape)) for part in slope(np.stack([points, -points])))
        weights = np.exp(-np.square(edges[:-1] / deviation) / 4)
        roughness = RULE.roughness(RULE.coefficients(values)).max(axis=0) / ROUNDOFF
        size = (abs(values).max(axis=(0, 2)) * weights).max()
        is_open = ~(roughness <= np.maximum(_RESOLVED * size / weights, errors.max(axis=(0, 2))))
        if not is_open.any():
            return _folded(edges, height, *values)
        if len(edges := np.union1d(edges, (edges[:-1] + edges[1:])[is_open] / 2)) > _MOST_PANELS:
            break
    return None


def line_below(phi: FloatActivation, raised: Line, deviation: float) -> tuple[Line, Floats] | None:
    """Return `real_line` on the panels of a raised one, which need no further proof; or None if the formula cancels."""
    nodes = RULE.between(raised.edges[:-1], raised.edges[1:])[0]
    weights, found = np.exp(-np.square(nodes / deviation) / 4), []
    for expr in (phi.spans[0].expr, *_sampled(phi)):
        values, errors = float_function(expr)(np.stack([nodes, -nodes]))
        if not np.max(errors * weights) < _MOST_ROUNDOFFS * np.max(abs(values) * weights):
            return None
        found.append(np.broadcast_to(values, (2, *nodes.shape)))
    return _folded(raised.edges, 0, *found[1]), found[0]


def best_height(phi: FloatActivation, deviation: float) -> float:
    """Return the highest line below which φ is proved analytic and of moderate size, or 0 if that gains little."""
    rungs = (math.floor(_HEIGHTS_PER_OCTAVE * math.log2(share * deviation)) for share in (_LOWEST, _HIGHEST))
    end = 2.0 ** math.ceil(math.log2(_grid(deviation, _RAISED_REACH)[-1]))
    return _height(phi.spans[0].expr, end, *rungs) if len(phi.spans) == 1 else 0


def log_mass_beyond(phi: FloatActivation, deviation: float, end: float, log_norm: float) -> float:
    """Bound the logarithm of the Gaussian mean of g² over |x| > `end`, as a share of the whole, exp(`log_norm`)."""
    bounds, goal, pieces = [], log_norm - (end / deviation) ** 2 / 2, _sampled(phi)
    for side, outermost in ((-1, pieces[0]), (1, pieces[-1])):
        start, rest = end, math.inf
        for ratio in _CELL_RATIOS:
            ends = np.clip(phi.ends, *np.sort([side * start, side * start * ratio]))
            for expr, (low, high) in zip(pieces, pairwise(ends), strict=True):
                if low < high:
                    gaussian = -((min(abs(low), abs(high)) / deviation) ** 2) / 2
                    size = (goal + _LOG_HARMLESS - gaussian) / 2
                    bounds.append(2 * _least(partial(_log_size, low, high, size), expr, side, size) + gaussian)
            if (start := start * ratio) > abs(phi.breakpoints).max(initial=0):
                far = partial(log_far_mass, start=side * Fraction(start), deviation=Fraction(deviation), decay=1 / 4)
                if (rest := 2 * _least(far, outermost, side, goal / 2)) < goal:
                    break
        bounds.append(rest)
    return float(np.logaddexp.reduce(bounds)) - log_norm


def _log_size(low: float, high: float, goal: float, expr: sympy.Expr) -> float:
    return log_supremum([expr], Fraction(low), Fraction(high), goal)


def _least(log_bound: Callable[[sympy.Expr], float], expr: sympy.Expr, side: int, goal: float) -> float:
    """Return a bound of the formula as it is written if that meets the `goal`, and else the best of any spelling."""
    return first if (first := log_bound(expr)) <= goal else min(map(log_bound, spellings(expr, side)))


@lru_cache(maxsize=256)
def _sampled(phi: FloatActivation) -> list[sympy.Expr]:
    """Return the pieces of g."""
    return [slope_of(span.expr) if phi.with_slope else span.expr for span in phi.spans]


def _grid(deviation: float, reach: float) -> Floats:
    """Return edges that suit the normal density. They are binary fractions, so that their differences are exact."""
    step = 2.0 ** math.floor(math.log2(_STEP * deviation))
    return np.arange(math.ceil(reach * deviation / step) + 1.0) * step


@lru_cache(maxsize=256)
def _height(expr: sympy.Expr, end: float, lowest: int, highest: int) -> float:
    """Bisect between two rungs of a ladder of heights. The result is 0 if even the lowest fails."""

    def log_bound(rung: int) -> float:
        height = 2 ** (rung / _HEIGHTS_PER_OCTAVE)
        return max(log_bound_on_strip(expr, low, low + end, height) for low in (-end, 0))

    samples = float_function(expr)(np.linspace(-end, end, RULE.size)).value
    allowed, good, bad = np.log(np.max(abs(samples))) + _LOG_FREE_GROWTH, lowest - 1, highest + 1
    while bad - good > 1:
        step = 1 << (bad - good - 1).bit_length() - 1  # Round rungs let the layers share their proofs.
        middle = (good // step + 1) * step
        # At the least degree that the line serves, its factor must make up for the growth.
        gain = _LEAST_FREQUENCY * _LOWEST * 2 ** ((middle - lowest) / _HEIGHTS_PER_OCTAVE)
        good, bad = (middle, bad) if log_bound(middle) < allowed + gain else (good, middle)
    return 2 ** (good / _HEIGHTS_PER_OCTAVE) if good >= lowest else 0


def _folded(edges: Floats, height: float, right: Any, left: Any) -> Line:
    return Line(edges, height, np.stack([right + left, right - left]), np.hypot(abs(right), abs(left)))
