"""How many standard deviations out an activation's Gaussian integrals must reach.

The line is cut into geometric cells. Interval arithmetic bounds |φ| on each, and `quadratic_rate` beyond the last.
A cell is left out if that bound makes its mass negligible beside the mass of the heaviest cell, which is sampled.
"""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
from flint import arb

from symbolic_nk.algebra.float_formulas import LEAST_SIZE, spellings
from symbolic_nk.algebra.growth import quadratic_rate
from symbolic_nk.algebra.ranges import magnitude, range_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.float_activation import FloatActivation, float_activation
from symbolic_nk.numerics.ellipses import log_bound, log_upper
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.symbols import brief

LEAST_REACH = 9.0  # The normal density is 3e-18 of its peak there.
FARTHEST = 54.0  # Past this, even the root of the normal density underflows.
LOG_LARGEST_VALUE = 690.0  # It leaves room for sums below float64's largest number.

_CELLS = 32  # to an octave, both of x and of the standard deviation
_STEPS = 2 ** (np.arange(_CELLS + 1) / _CELLS)
_SAMPLE = 1.0107  # where a cell is sampled, as a multiple of its inner end
_NEGLIGIBLE = math.log(1e-16)  # a cell's mass beside the heaviest one's, which is itself a small part of the whole
_INNER_OCTAVES, _OUTER_OCTAVES = 8, 7  # Cells cover at least 2^−8 to 2^6 standard deviations.
_TAME_RATE = 1 / 8  # With |φ(az)| below exp(z²/8), the mass past 64 deviations underflows.
_LOOSE = 16  # A bound for a whole octave serves if it is within this factor of the samples.
_SHIFT_STEP = 128


def reach_of(phi: FloatActivation, low: float, high: float) -> float:
    """Return the Z beyond which E φ(aZ)² and E φ′(aZ)² gain nothing, for a from `low` to `high`."""
    first, last = (math.floor(_CELLS * math.log2(a)) for a in (low, high))
    reaches = np.concatenate([_reaches(phi, octave) for octave in range(first // _CELLS, last // _CELLS + 1)])
    return float(reaches[first % _CELLS :][: last - first + 1].max())


def scaled_down(phi: FloatActivation, limit: float, log_largest: float) -> FloatActivation:
    """Return φ, divided by a power of two if it exceeds exp(`log_largest`) near ±`limit`."""
    octave, cell = divmod(math.floor(_CELLS * math.log2(limit)), _CELLS)
    excess = max(_log_bounds(phi, octave)[:, : cell + 1].max() - log_largest, 0) / math.log(2)
    return float_activation(phi.phi, phi.with_slope, _SHIFT_STEP * math.ceil(min(excess, 1024) / _SHIFT_STEP))


@lru_cache(maxsize=4096)
def _reaches(phi: FloatActivation, octave: int) -> Floats:
    """Return the reach for each cell of standard deviations in an octave."""
    scales = 2.0**octave * _STEPS[1:, None]
    tops = range(octave + _OUTER_OCTAVES, np.finfo(float).maxexp)
    if (last := next((top for top in tops if _is_tame(phi, top, 2.0 ** (octave + 1))), None)) is None:
        raise PrecisionError(f"The growth of {brief(phi.phi)} cannot be bounded. Write it without terms that cancel.")
    octaves = range(min(octave, 0) - _INNER_OCTAVES, last)
    z = np.outer(2.0 ** np.array(octaves), _STEPS[:-1]).ravel() / scales
    samples = np.hstack([_log_samples(phi, k) for k in octaves])[:, None]
    heaviest = (2 * samples + np.log(z) - (_SAMPLE * z) ** 2 / 2).max(axis=2, keepdims=True)
    outer = range(octave + math.floor(math.log2(LEAST_REACH)), last)
    z = z[:, -_CELLS * len(outer) :]
    masses = 2 * np.hstack([_log_bounds(phi, k) for k in outer])[:, None] + np.log(z) - z * z / 2
    matters = (masses > np.maximum(heaviest, math.log(LEAST_SIZE)) + _NEGLIGIBLE).any(axis=0)
    # The share of the mass past a point grows with a, so that the largest a of a cell speaks for the others.
    return np.maximum(np.where(matters, z, 0).max(axis=1) * _STEPS[1] ** 2, LEAST_REACH)


def _is_tame(phi: FloatActivation, octave: int, scale: float) -> bool:
    """Tell whether the mass past ±2^`octave` is proved to underflow."""
    start = arb(2) ** octave
    return abs(phi.breakpoints).max(initial=0) < 2.0**octave and all(
        any(quadratic_rate(tail, side * start) * scale * scale < _TAME_RATE for tail in spellings(row[end].expr, side))
        for row in phi.formulas
        for end, side in ((0, -1), (-1, 1))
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
        size = max(samples.min(), math.log(phi.formulas[order][0].size(ends[:1]).item()))
        bounds[order] = whole = _log_bound(phi, order, ends[0], ends[-1], size + math.log(_LOOSE))
        if whole > size + math.log(_LOOSE):
            enough = np.maximum(samples, size) + math.log(_LOOSE)
            bounds[order] = [
                _log_bound(phi, order, *cell, goal) for cell, goal in zip(pairwise(ends), enough, strict=True)
            ]
    return bounds


def _log_bound(phi: FloatActivation, order: int, inner: float, outer: float, enough: float) -> float:
    """Bound the logarithm of a derivative for |x| from `inner` to `outer`. Other spellings may tighten the bound."""
    largest = -math.inf
    for side, (start, end) in ((1, (inner, outer)), (-1, (-outer, -inner))):
        for piece in range(np.searchsorted(phi.breakpoints, start), np.searchsorted(phi.breakpoints, end, "right") + 1):
            expr, low, high = (
                phi.formulas[order][piece].expr,
                max(start, phi.ends[piece]),
                min(end, phi.ends[piece + 1]),
            )
            bound = math.inf
            for spelling in spellings(expr, side):
                bound = min(bound, log_upper(magnitude(range_of(spelling, (arb(low), arb(high))))[1]))
                if bound <= enough:
                    break
            if bound > enough and low < high:  # as at a removable singularity
                bound = min(bound, log_bound(expr, low, high, 0.5))
            largest = max(largest, bound)
    return largest
