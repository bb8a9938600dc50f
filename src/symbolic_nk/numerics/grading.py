"""Quadrature up to a branch point, in the logarithm t of the distance from it.

Every power of the distance is an entire function of t, so one rule serves all exponents and their mixtures. The cells
grow geometrically in t, and so a few of them reach any depth.
"""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from symbolic_nk.numerics.balls import Balls, call, midpoints
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, cells

_FIRST_RUNG, _RUNG_RATIO = 2, 4  # Rungs lie 2, 10, 42, … from an anchor, so that all cells need about as many nodes.
_LOG_HUGE = 50  # No ellipse that reaches so far is of use.
_WHOLE_TAIL = 40  # In floats, the distances e^−40·d to d are all those up to d.


class Chart(NamedTuple):
    """The points origin + side·exp(t)."""

    origin: arb
    side: int

    def points(self, distances: Balls) -> Balls:
        """Return the points at these distances."""
        return distances * self.side + self.origin

    def cover(self, ellipses: Ellipses, log_unit: float = 0) -> Ellipses:
        """Return ellipses, in units of exp(`log_unit`), that hold the images of those in t."""
        middle = ellipses.centre - log_unit
        near, far = math.exp(middle - ellipses.half_width), math.exp(middle + ellipses.half_width)
        # A point is within `height` of the real cell in t, and its image is no further from 0 than the right end's.
        tips = np.exp(np.minimum(middle + ellipses.half_width + ellipses.excess, 2 * _LOG_HUGE))
        turns = np.where(ellipses.height < _LOG_HUGE, far * np.expm1(np.minimum(ellipses.height, _LOG_HUGE)), math.inf)
        excess = np.minimum(turns, near + tips)
        centre, half_width = float(self.origin / arb(log_unit).exp()) + self.side * (near + far) / 2, (far - near) / 2
        height = np.sqrt(excess * (excess + 2 * half_width))
        return Ellipses(centre, half_width, excess, height, excess + (abs(centre) + half_width))


def extremes(ellipses: Ellipses) -> tuple[Floats, Floats]:
    """Return the least and the largest real part on each ellipse."""
    length = ellipses.half_width + ellipses.excess
    return ellipses.centre - length, ellipses.centre + length


def ladder(low: arb, high: arb, anchors: Sequence[float]) -> list[arb]:
    """Return edges from `low` to `high` that lie wider apart away from `anchors`, where a function has its features."""
    rungs, first, last = set[float](), float(low), float(high)
    for anchor in anchors:
        step = distance = _FIRST_RUNG
        while anchor - distance > first or anchor + distance < last:
            for rung in (anchor - distance, anchor + distance):
                room = min(rung - first, last - rung, *(abs(rung - other) for other in rungs))
                if room > distance / _RUNG_RATIO and all(abs(rung - other) > distance - 1 for other in anchors):
                    rungs.add(rung)
            step *= _RUNG_RATIO
            distance += step
    return [low, *map(arb, sorted(rungs)), high]


def graded_cells(
    near: arb,
    far: arb,
    log_bound: Callable[[Ellipses], Floats],
    log_tolerance: float,
    rate: float,
    anchors: Sequence[float] = (),
) -> list[Cell]:
    """Return rules in t for the distances from `near` ≥ 0 to `far`. The part next to 0 is dropped within the tolerance.

    `log_bound` is that of the integrand times the distance. Below all `anchors` it falls at least like exp(rate·t).
    """
    high = far.log().mid()
    if near > 0:
        low = near.log().mid()
    else:
        start, flat = min([float(high), *anchors]) - _FIRST_RUNG, np.zeros(1)
        level = log_bound(Ellipses(start - _WHOLE_TAIL / 2, _WHOLE_TAIL / 2, flat, flat, flat)).item()
        low = arb(start - max(level - math.log(rate) - log_tolerance, 0) / rate)
    edges = ladder(low, high, [float(high) + _FIRST_RUNG, *anchors])
    return [cell for ends in pairwise(edges) for cell in cells(*ends, log_bound, log_tolerance)]


def graded_rule(cell: Cell) -> tuple[Balls, Balls]:
    """Return the distances and the weights of a cell in t."""
    nodes, weights = cell.rule()
    distances = midpoints(call("exp", nodes))
    return distances, weights * distances
