"""Gauss–Legendre rules in ball arithmetic, with the number of nodes chosen from a bound on the integrand."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import accumulate
from typing import NamedTuple

import numpy as np
from flint import arb, arb_mat, ctx

from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import Balls, balls, midpoints
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.precision import precision, whole_words
from symbolic_nk.numerics.progress import advance

_LOG_RADII = np.geomspace(0.05, 30, 100)
_EXCESS, _HEIGHT = np.cosh(_LOG_RADII) - 1, np.sinh(_LOG_RADII)
_LOG_CONSTANTS = np.log(64 / 15 / -np.expm1(-2 * _LOG_RADII))
_MOST_NODES, _MODERATE_NODES = 2_000_000, 256
_POINTS_AT_ONCE = 256  # Ctrl-C cannot end a matrix product, so each must be short.


class Ellipses(NamedTuple):
    """Ellipses whose foci are the ends of an interval. They reach `excess` past each end."""

    centre: float
    half_width: float
    excess: Floats
    height: Floats
    farthest: Floats  # from 0

    def log_gaussian(self, deviation: float) -> Floats:
        """Bound log |exp(−z² / 2·deviation²)| on each ellipse."""
        centre, height = self.centre / deviation, self.height / deviation
        length = (self.half_width + self.excess) / deviation
        squares = length * length + height * height
        cosine = np.minimum(abs(centre) * length / (squares + 1e-300), 1)
        return (height * height * (1 - cosine * cosine) - (abs(centre) - length * cosine) ** 2) / 2


class Cell(NamedTuple):
    """An interval and the size of its rule."""

    low: arb
    high: arb
    size: int

    def rule(self) -> tuple[Balls, Balls]:
        """Return the nodes and the weights."""
        nodes, weights = gauss_legendre(self.size, whole_words(ctx.prec))
        half_width = (self.high - self.low) / 2
        return nodes * half_width + (self.low + self.high) / 2, weights * half_width


def rule_size(centre: float, half_width: float, log_bound: Callable[[Ellipses], Floats], log_tolerance: float) -> int:
    """Return how many nodes integrate to the tolerance; 0 where the integrand is negligible.

    An integrand below M on the ellipse of radius ρ has an error below 64/15·M·ρ^(−2n)/(1 − ρ⁻²) half-widths with
    n nodes.
    """
    excess = _EXCESS * half_width
    ellipses = Ellipses(centre, half_width, excess, _HEIGHT * half_width, excess + (abs(centre) + half_width))
    margins = log_bound(ellipses) + _LOG_CONSTANTS + math.log(half_width) - log_tolerance
    if margins.min() < 0:
        return 0
    needed = (margins / (2 * _LOG_RADII)).min()
    if not needed < _MOST_NODES:
        raise PrecisionError("An integrand oscillates too fast to be resolved; ask for lower degrees.")
    # Few distinct sizes, so that the rules are reused.
    step = 1 << max(math.ceil(needed).bit_length() - 4, 1)
    return step * math.ceil((needed + 0.5) / step)


def cells(low: arb, high: arb, log_bound: Callable[[Ellipses], Floats], log_tolerance: float) -> list[Cell]:
    """Return rules of a moderate size that together integrate over [low, high]."""
    half_width = float((high - low) / 2)
    size = rule_size(float((low + high) / 2), half_width, log_bound, log_tolerance) if half_width > 0 else 0
    if size > max(_MODERATE_NODES, ctx.prec / 2):
        middle = ((low + high) / 2).mid()
        return cells(low, middle, log_bound, log_tolerance) + cells(middle, high, log_bound, log_tolerance)
    return [Cell(low, high, size)] if size else []


@lru_cache(maxsize=256)
def gauss_legendre(size: int, bits: int) -> tuple[Balls, Balls]:
    """Return the ascending nodes in [−1, 1] and their weights, for an even size."""
    with precision(bits):  # The caller may have fewer, and a later one all of them.
        half = [arb.legendre_p_root(size, k, weight=True) for k in range(size // 2)]
        nodes, weights = (midpoints(column) for column in zip(*half, strict=True))
        return np.concatenate([-nodes, nodes[::-1]]), np.concatenate([weights, weights[::-1]])


def powers(start: Balls, ratio: Balls, count: int) -> list[Balls]:
    """Return start·ratio^k for k below `count`."""
    return list(accumulate([ratio] * (count - 1), initial=start, func=np.multiply))


def power_sums(weights: Balls, points: Balls, count: int) -> Balls:
    """Return Σ weights·points^k for k below `count`, as matrix products of small and large steps."""
    width = math.isqrt(count - 1) + 1
    sums = arb_mat(math.ceil(count / width), width)
    for part in chunks(len(points), _POINTS_AT_ONCE):
        advance("moments", part.start, len(points))
        *small, stride = powers(balls([arb(1)] * len(points[part])), points[part], width + 1)
        large = powers(weights[part], stride, sums.nrows())
        sums += arb_mat([row.tolist() for row in large]) * arb_mat([row.tolist() for row in small]).transpose()
    return balls(sums.entries()[:count])
