"""The dual of an even or odd activation near correlation 1, by quadrature in two dimensions.

With u, v = s ± w, where s and w are independent with variances 1 − y² and y² = (1 − r)/2,

    D(1) − D(r) = E[(f(s + w) − f(s − w))²] / 2.

Near r = 1 the density of s hardly changes, so a few moments in s, as functions of w, serve every y.

A fractional power in f puts fractional powers of w into the moments, and of y into the dual. The layer is then
*graded*: its polynomials are in log w and log y. No such polynomial reaches y = 0, so the layer is cut into *zones* of
ever smaller y, each built when it is first needed.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, arb_series, fmpz_poly

from symbolic_nk.algebra.covers import Patchwork
from symbolic_nk.dual.numeric.layer_moments import moments_of
from symbolic_nk.dual.numeric.parity_part import ParityPart
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Ellipses, cells, powers
from symbolic_nk.numerics.grading import Chart, extremes, ladder
from symbolic_nk.numerics.panels import Panel, approximate, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance

_SLOPE_GUARD = 4  # Differentiating a panel costs about this many bits.
_GRADING = 6  # the ratio by which the panels of a rough function's moments shrink towards w = 0
_LONG_RATIO = 30  # of the ends of a stretch that would otherwise be halved several times
_FIRST_ZONE, _ZONE_RATIO = 40, 4  # The zones end 40, 160, 640, … nats below the largest y.
_GRADED_SIZES = 1.8  # With sizes this much larger, the third just resolves a panel in log w.
_LOG_ROUNDING = 2.5  # Tolerances that lie this many nats apart may be taken as one.
_LEVEL_RATIO = 4  # One rule in w serves the y within this ratio.
_LOG_LEVEL = math.log(_LEVEL_RATIO)


def layer_model(part: ParityPart, bits: int) -> Patchwork:
    """Return the model of the right half, fine enough for differences across its smallest patch."""
    finest = part.model(bits).finest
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


class BoundaryLayer:
    """D(1) − D(1 − e) for e up to `extent`, as y^power times piecewise polynomials in y = √(e/2), or in log y."""

    def __init__(self, part: ParityPart, extent: float, bits: int, zone: int = 0) -> None:
        self.is_graded = part.has_branches
        log_scale = log_size(part.spread)
        if self.is_graded:  # Two parts of equal mass then ask for the same integrals.
            log_scale = part.log_mass - _LOG_ROUNDING * max(math.ceil((part.log_mass - log_scale) / _LOG_ROUNDING), 1)
        self.log_tolerance = log_scale - (bits + _SLOPE_GUARD) * LN2
        top, bottom = (math.log(extent / 2) / 2 - _zone_depth(k) for k in (zone - 1, zone))
        # The model's errors are jumps, whose squares must be small beside the least w.
        model_bits = max(bits, 32 * math.ceil((bits - bottom / LN2 / 2) / 32 - 1)) if self.is_graded else bits
        self.model = layer_model(part, model_bits)
        with precision(self.model.precision):
            widest = arb(top).exp().mid()
            self.seam = (2 * widest * widest).mid()  # the largest e
            table = _Table(part, self.model, widest, bottom if self.is_graded else None, self.log_tolerance - 2, bits)
            self.power = table.power
            fit = partial(approximate, log_tolerance=lambda *_: self.log_tolerance, sizes=panel_sizes(bits, 2))
            # The dual bends where y passes the nearest kink, and is smoother in log y from there on.
            bend = (min([*table.kinks[:1], widest]) / _LEVEL_RATIO**2).mid()
            self._first_log = arb(0) if self.is_graded else bend if bend * _LONG_RATIO**2 < widest else arb.pos_inf()
            self._in_y = [] if self.is_graded else fit(table.gaps, [arb(0), min(self._first_log, widest)])
            self._in_log_y = []
            if self._first_log < widest:
                low = arb(bottom) if self.is_graded else bend.log().mid()
                edges = ladder(low, arb(top), table.anchors + [float(kink.log()) for kink in table.kinks[:1]])
                self._in_log_y = fit(lambda t, _: table.gaps(midpoints(call("exp", t))), edges)

    def gap(self, e: Any, order: int = 0) -> Any:
        """Return D(1) − D(1 − e), or its derivative if that is bounded."""
        with precision(self.model.precision):
            return balls(self._gap(point, order) for point in e) if isinstance(e, np.ndarray) else self._gap(e, order)

    def _gap(self, e: Any, order: int) -> Any:
        variable, panel, is_log = self._locate(e)
        polynomial, local = panel.polynomials[0], panel.local(variable)
        if not order:
            factor = (variable * self.power).exp() if is_log else variable ** round(self.power)
            return polynomial_at(polynomial, local) * factor
        change = polynomial_at(polynomial.derivative(), local) * (1 if is_log else variable) / panel.half_width
        return polynomial_at(polynomial, local) / 2 + change / 4

    def log_error(self, e: arb_series) -> float:
        """Estimate the error in the coefficients of a series, which leaves the real panel, by the next term."""
        with precision(self.model.precision):
            variable, panel, _ = self._locate(e)
            next_term = polynomial_at(arb_poly(fmpz_poly.chebyshev_u(len(panel.log_sizes))), panel.local(variable))
            return self.log_tolerance + max(map(log_size, next_term.coeffs()), default=0)

    def _locate(self, e: Any) -> tuple[Any, Panel, bool]:
        """Return the variable of the polynomials, its panel, and whether it is log y."""
        y = (e / 2).sqrt()
        is_log = (y[0] if isinstance(y, arb_series) else y) > self._first_log
        variable, panels = (y.log(), self._in_log_y) if is_log else (y, self._in_y)
        index = bisect_right(
            panels, variable[0] if isinstance(y, arb_series) else variable, key=lambda panel: panel.low
        )
        return variable, panels[max(index - 1, 0)], is_log


class _Table:
    """The moments as piecewise polynomials, and from them the dual for y up to `widest`.

    A graded table serves y from exp(`log_least`) on. Its panels come with the chart whose t is their variable.
    """

    def __init__(
        self, part: ParityPart, model: Patchwork, widest: arb, log_least: float | None, log_tolerance: float, bits: int
    ) -> None:
        self.model, self.widest, self.log_least, self.log_tolerance = model, widest, log_least, log_tolerance
        self.nats = max(2 * model.log_peak - log_tolerance, (bits + _SLOPE_GUARD) * LN2) + 5
        holder = float(min(part.activation.smoothness, 1))
        self.parity, self.moments = part.parity, moments_of(model, holder, float(widest), self.nats)
        self.power, self.sizes = (
            self.moments.power,
            panel_sizes(bits if log_least is None else round(_GRADED_SIZES * bits)),
        )
        self.anchors = [0, math.log(model.finest)]  # the scales of f, between which the moments vary most
        self._grid = cache(self._build_grid)
        last = self._range(widest)
        self.kinks = kinks = [kink for kink in crossings(part, model.reach) if kink < last]
        stretches = (
            self._stretches(kinks, last) if log_least is None else self._graded_stretches(kinks, last, log_least)
        )
        self.panels = [(chart, panel) for chart, edges in stretches for panel in self._tabulate(chart, edges, last)]

    def _range(self, y: arb) -> arb:
        """Return the w past which nothing contributes.

        Given u = s + w, the mean of w is y²·u. So where f has its mass far out, the range of w shifts by that much.
        """
        shift = float(y) * (self.moments.reach - math.sqrt(2 * self.nats))
        return (y * (math.sqrt(2 * (self.nats + 5 - 2 * math.log(self.model.finest))) + shift)).mid()

    def _log_start(self, log_y: float) -> float:
        """Return the log w below which nothing contributes."""
        return log_y - (self.nats - 2 * math.log(self.model.finest)) / (self.power + 1)

    def _stretches(self, kinks: list[arb], last: arb) -> Iterator[tuple[Chart | None, list[arb]]]:
        """Yield edges in w. Past a kink the moments have a pole at 0, so a long stretch is in log w."""
        edges = [arb(0), *kinks, last]
        if self.model.degree > 8 * len(self.model.patches):  # They are as rough near w = 0 as the function is anywhere.
            steps = range(1, math.ceil(math.log(float(last) / self.model.finest, _GRADING)) + 1)
            edges += [(last / _GRADING**k).mid() for k in steps if not kinks or 2 * last / _GRADING**k < kinks[0]]
        for low, high in pairwise(sorted(edges)):
            if 0 < low < high / _LONG_RATIO:
                ends = low.log().mid(), high.log().mid()
                yield Chart(arb(0), 1), ladder(*ends, [*self.anchors, float(ends[0])])
            else:
                yield None, [low, high]

    def _graded_stretches(
        self, kinks: list[arb], last: arb, log_least: float
    ) -> Iterator[tuple[Chart | None, list[arb]]]:
        """Yield a chart for each side of each kink and for w = 0, with edges in it up to halfway to the next kink."""
        for low, high in pairwise([arb(0), *kinks, last]):
            for origin, side in ((low, 1),) if high is last else ((low, 1), (high, -1)):
                top = ((high - low) / (1 if high is last else 2)).log().mid()
                if origin == 0:
                    bottom, anchors = self._log_start(log_least), self.anchors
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
            return list(
                np.array([self.moments(w, self.parity, log_tolerance, bool(chart)) for w in points_at(variable)]).T
            )

        return approximate(sample, edges, log_tolerance, self.sizes)

    def gaps(self, points: Balls, _: float = 0) -> list[Balls]:
        """Return (D(1) − D(r)) / y^power at each y."""
        return [balls(map(self._gap, points))]

    def _gap(self, y: arb) -> arb:
        squares, table = self._grid(math.floor(float((self.widest / y).log()) / _LOG_LEVEL))
        with precision(self.moments.least_precision):
            moments = arb_mat([list(call("exp", squares * (-0.5 / (y * y))))]) * table
        variance = 1 - y * y
        total = arb_poly(moments.entries())((1 / variance - self.moments.rate) / self.moments.drift)
        return (total / (arb.pi() * y * y**self.power * variance.sqrt())).mid()

    def _build_grid(self, level: int) -> tuple[Balls, arb_mat]:
        """Return w² and the weighted moments on a rule that serves every y of one level."""
        y, squares, rows = (self.widest / _LEVEL_RATIO**level).mid(), [], []
        log_y = float(y.log())

        def log_bound(chart: Chart | None, panel: Panel, ellipses: Ellipses) -> Floats:
            size, unit = panel.log_bound(ellipses.excess), 1 if chart else float(y)
            if chart:
                size, ellipses = size + extremes(ellipses)[1], chart.cover(ellipses, log_y)
            gaussian = np.max([ellipses.log_gaussian(unit / k) for k in (1, 1.6, 2.5, _LEVEL_RATIO)], axis=0)
            return size + gaussian + self.power * np.log(_LEVEL_RATIO * ellipses.farthest / unit)

        for chart, panel in self.panels:
            for low, high in pairwise(self._edges_for(y, chart, panel)):
                for cell in cells(low, high, partial(log_bound, chart, panel), self.log_tolerance + log_y - _LOG_LEVEL):
                    w, weights = nodes, _ = tuple(map(midpoints, cell.rule()))
                    if chart:
                        w, weights = midpoints(chart.points(distances := call("exp", nodes))), weights * distances
                    basis = powers(weights * w**self.power, panel.local(nodes), len(panel.log_sizes))
                    rows += (arb_mat([row.tolist() for row in basis]).transpose() * panel.monomials).tolist()
                    squares += list(w * w)
        return balls(squares), arb_mat(rows).mid()

    def _edges_for(self, y: arb, chart: Chart | None, panel: Panel) -> list[arb]:
        """Cut out the part of a panel that counts for the level of y."""
        if chart is None:
            return [panel.low, min(panel.high, self._range(y))]
        low, high, log_y, room = panel.low, panel.high, float(y.log()), self._range(y) - chart.origin
        if chart.side > 0:
            high = min(high, room.log().mid()) if room > 0 else low
        elif room < 0:
            low = max(low, (-room).log().mid())
        if chart.origin == 0:
            low = max(low, arb(self._log_start(log_y - _LOG_LEVEL)))
        # Past y, the Gaussian grows fast off the real line in t.
        edges = ladder(low, high, [log_y]) + [arb(log_y + k) for k in range(3) if low < log_y + k < high - 0.5]
        return sorted(edges) if low < high else []
