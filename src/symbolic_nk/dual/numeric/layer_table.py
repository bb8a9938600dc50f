"""The boundary layer's moments in s, tabulated as piecewise polynomials in w."""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from flint import arb

from symbolic_nk.algebra.covers import Patchwork
from symbolic_nk.dual.numeric.layer_moments import moments_of
from symbolic_nk.dual.numeric.parity_part import SLOPE_SLACK, ParityPart
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.grading import Chart, ladder
from symbolic_nk.numerics.panels import Panel, approximate, panel_sizes
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance

_SLOPE_GUARD = 4  # Differentiating a panel costs about this many bits.
LOG_TABLE_MARGIN = 2  # The moments are this many nats better than the dual.
_GRADING = 6  # the ratio by which the panels of a rough function's moments shrink towards w = 0
_MOST_GRADED = 3  # of those panels. What lies further out is one long stretch.
LONG_RATIO = 30  # A stretch whose ends are further apart than this ratio is taken in the logarithm.
_FIRST_ZONE, _ZONE_RATIO = 40, 4  # The zones end 40, 160, 640, … nats below the largest y.
_GRADED_SIZES = 1.8  # A panel in log w needs so many times the nodes.
_LOG_ROUNDING = 2.5  # Tolerances that lie this many nats apart may be taken as one.


def layer_model(part: ParityPart, bits: int) -> Patchwork:
    """Return the model of the right half, fine enough for differences across its smallest patch."""
    finest = (model := part.model(bits)).finest
    if part.activation.smoothness >= 1 and not part.has_branches:
        # At a huge variance, a bend can be too thin to show in the values, and still show in the slope.
        least = 2.0 ** (SLOPE_SLACK - _SLOPE_GUARD - part.relative_bits)
        finest = min([finest, *(width for width in model.slivers.values() if width > least)])
    return part.model(bits if finest > 1 / 8 else bits - 2 * math.floor(math.log2(finest)))


def crossings(part: ParityPart, reach: float) -> list[arb]:
    """Return the sorted w > 0 at which s + w and s − w can both be kinks within `reach`."""
    kinks = [kink for span in part.spans[1:] if abs(kink := span.ends(part.variance.sqrt())[0]) < reach]
    found: list[arb] = []
    for distance in sorted(((high - low) / 2 for low in kinks for high in kinks if high > low), key=arb.mid):
        if not (found and found[-1].overlaps(distance)):
            found.append(distance)
    return [distance.mid() for distance in found]


def zone_of(e: arb, extent: float) -> int:
    """Return the zone of a graded layer that holds a positive e."""
    depth = float((extent / e).log()) / 2
    return 0 if depth <= _FIRST_ZONE else math.ceil(math.log(depth / _FIRST_ZONE, _ZONE_RATIO))


def _zone_depth(zone: int) -> int:
    return _FIRST_ZONE * _ZONE_RATIO**zone if zone >= 0 else 0


class Host(NamedTuple):
    """A part whose moments serve its own variance, and those down to `least_share` of it."""

    part: ParityPart
    least_share: float = 1


class Table:
    """The moments that give the dual for y up to `widest`.

    A graded table serves y from exp(`log_least`) on. Its panels come with the chart whose t is their variable.
    """

    def __init__(self, host: Host, extent: float, zone: int) -> None:
        part, bits, log_scale = host.part, host.part.bits, log_size(host.part.spread)
        top, bottom = (math.log(extent / 2) / 2 - _zone_depth(k) for k in (zone - 1, zone))  # in log y
        self.log_least, self.sizes, model_bits = None, panel_sizes(bits), bits
        if part.has_branches:
            self.log_least, self.sizes = bottom, panel_sizes(round(_GRADED_SIZES * bits))
            # With the scale rounded, two parts of equal mass ask for the same integrals.
            log_scale = part.log_mass - _LOG_ROUNDING * max(math.ceil((part.log_mass - log_scale) / _LOG_ROUNDING), 1)
            # The model's errors are jumps, whose squares must be small beside the least w.
            model_bits = max(bits, 32 * math.ceil((bits - bottom / LN2 / 2) / 32 - 1))
        self.bits, self.parity, self.model = bits, part.parity, layer_model(part, model_bits)
        self.log_tolerance = log_scale - (bits + _SLOPE_GUARD) * LN2 - LOG_TABLE_MARGIN
        self.nats = max(2 * self.model.log_peak - self.log_tolerance, (bits + _SLOPE_GUARD) * LN2) + 5
        self.anchors = [0, math.log(self.model.finest)]  # the scales of f, between which the moments vary most
        with precision(self.model.precision):
            self.widest = arb(top).exp().mid()
            holder = float(min(part.activation.smoothness, 1))
            self.moments = moments_of(self.model, holder, 1 - host.least_share + math.exp(2 * top), self.nats)
            self.power, last = self.moments.power, self.last_w(self.widest)
            self.kinks = [kink for kink in crossings(part, self.model.reach) if kink < last]
            stretches = self._graded_stretches(last, bottom) if part.has_branches else self._stretches(last)
            self.panels = [(chart, panel) for chart, edges in stretches for panel in self._tabulate(chart, edges, last)]

    def last_w(self, y: arb) -> arb:
        """Return the w past which nothing contributes.

        Given u = s + w, the mean of w is y²·u. So where f has its mass far out, the range of w shifts by that much.
        """
        shift = float(y) * math.sqrt(max(self.moments.reach**2 - 2 * self.nats, 0))
        return (y * (math.sqrt(2 * (self.nats + 5 - 2 * math.log(self.model.finest))) + shift)).mid()

    def log_first_w(self, log_y: float) -> float:
        """Return the log w below which nothing contributes."""
        return log_y - (self.nats - 2 * math.log(self.model.finest)) / (self.power + 1)

    def _stretches(self, last: arb) -> Iterator[tuple[Chart | None, list[arb]]]:
        """Yield edges in w. Past a kink the moments have a pole at 0, so a long stretch is in log w."""
        kinks, edges = self.kinks, [arb(0), *self.kinks, last]
        if self.model.degree > 8 * len(self.model.patches):  # They are as rough near w = 0 as the function is anywhere.
            steps = range(1, math.ceil(math.log(float(last) / self.model.finest, _GRADING)) + 1)[-_MOST_GRADED:]
            edges += [(last / _GRADING**k).mid() for k in steps if not kinks or 2 * last / _GRADING**k < kinks[0]]
        for low, high in pairwise(sorted(edges)):
            if 0 < low < high / LONG_RATIO:
                ends = low.log().mid(), high.log().mid()
                yield Chart(arb(0), 1), ladder(*ends, [*self.anchors, float(ends[0])])
            else:
                yield None, [low, high]

    def _graded_stretches(self, last: arb, log_least: float) -> Iterator[tuple[Chart | None, list[arb]]]:
        """Yield a chart for each side of each kink and for w = 0, with edges in it up to halfway to the next kink."""
        for low, high in pairwise([arb(0), *self.kinks, last]):
            for origin, side in ((low, 1),) if high is last else ((low, 1), (high, -1)):
                top = ((high - low) / (1 if high is last else 2)).log().mid()
                if origin == 0:
                    bottom, anchors = self.log_first_w(log_least), self.anchors
                else:
                    # A sliver at the kink is left out. It is so thin that the Gaussian hardly changes across it.
                    deviations, anchors = float(origin / self.widest), [float(origin.log())]
                    room = self.nats - 2 * math.log(self.model.finest) - deviations**2 / 2
                    bottom = anchors[0] - max(room, 1) - 2 * math.log(max(deviations, 1))
                if bottom < top:
                    yield Chart(origin, side), ladder(arb(bottom), top, anchors)

    def _tabulate(self, chart: Chart | None, edges: list[arb], last: arb) -> list[Panel]:
        """Approximate the moments between `edges`, less well where they weigh little."""

        def points_at(variable: Balls) -> Balls:
            return midpoints(chart.points(call("exp", variable))) if chart else variable

        def log_tolerance(low: arb, high: arb) -> float:
            nearest = min(points_at(balls([low, high])))
            advance("boundary layer", int(100 * float(nearest / last)), 100)
            level = self.log_tolerance + float(nearest / self.widest) ** 2 / 2
            if chart is None or self.log_least is None:
                return level
            if chart.origin == 0:
                return level + (self.power + 1) * max(self.log_least - float(high), 0)
            return level + max(float(chart.origin.log() - high) - math.log(self.nats), 0)

        def sample(variable: Balls, log_tolerance: float) -> list[Balls]:
            rows = [self.moments(w, self.parity, log_tolerance, bool(chart)) for w in points_at(variable)]
            return list(np.array(rows).T)

        return approximate(sample, edges, log_tolerance, self.sizes)


table_of = lru_cache(maxsize=8)(Table)
