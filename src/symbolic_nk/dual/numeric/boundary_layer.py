"""The dual of an even or odd activation near correlation 1, by quadrature in two dimensions.

With u, v = s ± w, where s and w are independent with variances 1 − y² and y² = (1 − r)/2,

    D(1) − D(r) = E[(f(s + w) − f(s − w))²] / 2.

Near r = 1 the density of s hardly changes, so a few moments in s, as functions of w, serve every y. They can serve
somewhat smaller variances of u as well, so the layers of a deep network share them.

A fractional power in f puts fractional powers of w into the moments, and of y into the dual. The layer is then
*graded*: its polynomials are in log w and log y. No such polynomial reaches y = 0, so the layer is cut into *zones* of
ever smaller y, each built when it is first needed.
"""

import math
from bisect import bisect_right
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from itertools import pairwise
from typing import Any, NamedTuple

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
_LOG_TABLE_MARGIN = 2  # The moments are this many nats better than the dual.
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


class Host(NamedTuple):
    """A part whose moments serve its own variance, and those down to `least_share` of it."""

    part: ParityPart
    least_share: float = 1


class BoundaryLayer:
    """D(1) − D(1 − e) for e up to `extent`, as y^power times piecewise polynomials in y or in log y.

    Lengths are in the host's standard deviations, so y = √(share·e/2), where `share` is the ratio of the variances.
    """

    def __init__(self, host: Host, variance: arb, extent: float, bits: int, zone: int = 0) -> None:
        table = _table(host, extent, bits, zone)
        self.is_graded, self.power = table.log_least is not None, table.power
        self.model, self.log_tolerance = table.model, table.log_tolerance + _LOG_TABLE_MARGIN
        with precision(self.model.precision):
            self._share = (variance / host.part.variance).mid()
            self.seam = (2 * table.widest * table.widest).mid()  # the largest e
            widest, gaps = table.widest, partial(table.gaps, self._share)
            fit = partial(approximate, log_tolerance=lambda *_: self.log_tolerance, sizes=panel_sizes(bits, 2))
            # The dual bends where y passes the nearest kink, and is smoother in log y from there on.
            bend = (min([*table.kinks[:1], widest]) / _LEVEL_RATIO**2).mid()
            first_log = arb(0) if self.is_graded else bend if bend * _LONG_RATIO**2 < widest else widest
            in_y, in_log_y = [] if self.is_graded else fit(gaps, [arb(0), first_log]), []
            if first_log < widest:
                low = bend.log().mid() if table.log_least is None else arb(table.log_least)
                edges = ladder(low, widest.log().mid(), table.anchors + [float(kink.log()) for kink in table.kinks[:1]])
                in_log_y = fit(lambda t, _: gaps(midpoints(call("exp", t))), edges)
            self._panels = [(panel, False) for panel in in_y] + [(panel, True) for panel in in_log_y]
            starts = (panel.low.exp() if is_log else panel.low for panel, is_log in self._panels[1:])
            self._starts = midpoints(2 * y * y / self._share for y in starts)  # in e, of all panels but the first

    def gap(self, e: Any, order: int = 0) -> Any:
        """Return D(1) − D(1 − e), or its derivative if that is bounded."""
        with precision(self.model.precision):
            if isinstance(e, arb_series):
                return self._gap(e, bisect_right(self._starts, e[0]), order)
            values, indices = e.copy(), np.searchsorted(self._starts, e)
            for index in np.unique(indices):
                values[indices == index] = self._gap(e[indices == index], index, order)
            return values

    def _gap(self, e: Any, index: int, order: int) -> Any:
        (panel, is_log), variable = self._panels[index], self._variable(e, index)
        polynomial, local = panel.polynomials[0], panel.local(variable)
        if not order:
            factor = call("exp", variable * self.power) if is_log else variable ** round(self.power)
            return polynomial_at(polynomial, local) * factor
        change = polynomial_at(polynomial.derivative() * (0.5 / panel.half_width), local)
        return (polynomial_at(polynomial, local) + (change if is_log else change * variable)) * (self._share / 2)

    def log_error(self, e: arb_series) -> float:
        """Estimate the error in the coefficients of a series, which leaves the real panel, by the next term."""
        panel, _ = self._panels[index := bisect_right(self._starts, e[0])]
        with precision(self.model.precision):
            local = panel.local(self._variable(e, index))
            next_term = polynomial_at(arb_poly(fmpz_poly.chebyshev_u(len(panel.log_sizes))), local)
            return self.log_tolerance + max(map(log_size, next_term.coeffs()), default=0)

    def _variable(self, e: Any, index: int) -> Any:
        """Return y, or log y if that is the variable of a panel."""
        y = call("sqrt", e * (self._share / 2))
        return call("log", y) if self._panels[index][1] else y


class _Table:
    """The moments as piecewise polynomials, and from them the dual for y up to `widest`.

    A graded table serves y from exp(`log_least`) on. Its panels come with the chart whose t is their variable.
    """

    def __init__(self, host: Host, extent: float, bits: int, zone: int) -> None:
        part, log_scale = host.part, log_size(host.part.spread)
        top, bottom = (math.log(extent / 2) / 2 - _zone_depth(k) for k in (zone - 1, zone))
        self.log_least, self.least_share, model_bits = None, host.least_share, bits
        if part.has_branches:
            # Two parts of equal mass then ask for the same integrals.
            log_scale = part.log_mass - _LOG_ROUNDING * max(math.ceil((part.log_mass - log_scale) / _LOG_ROUNDING), 1)
            # The model's errors are jumps, whose squares must be small beside the least w.
            self.log_least, model_bits = bottom, max(bits, 32 * math.ceil((bits - bottom / LN2 / 2) / 32 - 1))
        self.model = layer_model(part, model_bits)
        self.log_tolerance = log_scale - (bits + _SLOPE_GUARD) * LN2 - _LOG_TABLE_MARGIN
        with precision(self.model.precision):
            self.widest = arb(top).exp().mid()
            self._tabulate_all(part, bits)

    def _tabulate_all(self, part: ParityPart, bits: int) -> None:
        model, widest, log_least = self.model, self.widest, self.log_least
        self.nats = max(2 * model.log_peak - self.log_tolerance, (bits + _SLOPE_GUARD) * LN2) + 5
        holder, drop = (
            float(min(part.activation.smoothness, 1)),
            1 - self.least_share + float(widest) ** 2,
        )
        self.parity, self.moments = part.parity, moments_of(model, holder, drop, self.nats)
        self.power = self.moments.power
        self.sizes = panel_sizes(bits if log_least is None else round(_GRADED_SIZES * bits))
        self.anchors = [0, math.log(model.finest)]  # the scales of f, between which the moments vary most
        self._grid, self._integrated = cache(self._build_grid), cache(self._integrate)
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

    def gaps(self, share: arb, points: Balls, _: float = 0) -> list[Balls]:
        """Return (D(1) − D(r)) / y^power at each y, for this share of the variance."""
        return [balls(self._gap(share, y) for y in points)]

    def _gap(self, share: arb, y: arb) -> arb:
        variance = share - y * y
        total = self._integrated(y)((1 / variance - self.moments.rate) / self.moments.drift)
        return (total / (arb.pi() * y * y**self.power * variance.sqrt())).mid()

    def _integrate(self, y: arb) -> arb_poly:
        """Integrate the moments over w. All variances ask for the same y."""
        squares, table = self._grid(math.floor(float((self.widest / y).log()) / _LOG_LEVEL))
        with precision(self.moments.least_precision):
            return arb_poly((arb_mat([list(call("exp", squares * (-0.5 / (y * y))))]) * table).entries())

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


_table = lru_cache(maxsize=8)(_Table)
