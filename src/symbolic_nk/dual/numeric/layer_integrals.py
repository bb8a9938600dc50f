"""The outer integral of the boundary layer: the tabulated moments against a Gaussian in w of the deviation y."""

import itertools
import math
from collections.abc import Callable, Iterator
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, arb_series, ctx

from symbolic_nk.dual.numeric.layer_table import Table
from symbolic_nk.numerics.balls import Balls, balls, call, midpoints
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.gauss_legendre import Ellipses, cells, powers
from symbolic_nk.numerics.grading import Chart, extremes, ladder
from symbolic_nk.numerics.panels import Panel, polynomial_at
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance

_LEVEL_RATIO = 4  # One rule in w serves the y within this ratio.
_ORDERS_AT_ONCE = 64
_LOG_LEVEL = math.log(_LEVEL_RATIO)

LogWeight = Callable[[Ellipses, float], Floats]  # bounds the weights that a rule serves, given y in the ellipses' unit


class Integrals:
    """The gap D(1) − D(r) from a table, for any `share` of the host's variance that the table serves."""

    def __init__(self, table: Table) -> None:
        self.table = table
        self._level_rule = cache(lambda level: self._rule((table.widest / _LEVEL_RATIO**level).mid(), _log_gaussians))
        self._integrated = cache(self._integrate)  # All variances ask for the same y.
        self._expanded = lru_cache(maxsize=4)(self._expand)

    def gaps(self, share: arb, points: Balls, _: float = 0) -> list[Balls]:
        """Return the gap over y^power at each y. With `share` bound, this is a `Sampler`."""
        return [midpoints(self._gap(self._integrated(y), share, y) / y**self.table.power for y in points)]

    def series(self, share: arb, e: arb_series, order: int) -> arb_series:
        """Return the gap, or its derivative, at a power series whose other terms add up to at most its first.

        The Gaussians at such complex e are no larger than those at real e, so the table's error does not grow.
        """
        expansion = self._expanded(share, e[0].mid(), e.prec + 1)
        return polynomial_at(expansion.derivative() * (-1 / e[0]) if order else expansion, (e[0] - e) / e[0])

    def _gap(self, moments: Callable[[Any], Any], share: arb, y: Any) -> Any:
        """Sum the integrated moments, a polynomial in how far 1/variance of s has drifted, and normalise."""
        variance, inner = share - y * y, self.table.moments
        return moments((1 / variance - inner.rate) / inner.drift) / (arb.pi() * y * variance.sqrt())

    def _integrate(self, y: arb) -> arb_poly:
        squares, moments = self._level_rule(math.floor(float((self.table.widest / y).log()) / _LOG_LEVEL))
        with precision(self.table.moments.least_precision):
            return arb_poly((arb_mat([list(call("exp", squares * (-0.5 / (y * y))))]) * moments).entries())

    def _expand(self, share: arb, centre: arb, count: int) -> arb_poly:
        """Return the gap at centre·(1 − u) by powers of u."""
        y = (share * centre / 2).sqrt().mid()
        squares, moments = self._rule((y * math.sqrt(2)).mid(), partial(_log_laguerre, count))
        with precision(ctx.prec, count):
            functions, rows = _laguerre_functions(squares / (2 * y * y)), []
            for orders in chunks(count, _ORDERS_AT_ONCE):
                advance("Taylor coefficients", orders.start, count)
                rows += (arb_mat([next(functions).tolist() for _ in range(count)[orders]]) * moments).tolist()
            columns = list(map(list, zip(*rows, strict=True)))

            def summed(drift: arb_series) -> arb_series:
                return reduce(lambda total, column: total * drift + column, map(arb_series, columns[::-1]))

            return arb_poly(list(midpoints(self._gap(summed, share, y * arb_series([1, -1]).sqrt()).coeffs())))

    def _rule(self, y: arb, log_weight: LogWeight) -> tuple[Balls, arb_mat]:
        """Return w² and the weighted moments, on a rule for weights that fall like the Gaussian of y or faster."""
        table, log_y, squares, rows = self.table, float(y.log()), [], []
        log_tolerance = table.log_tolerance + log_y - _LOG_LEVEL

        def log_bound(chart: Chart | None, panel: Panel, ellipses: Ellipses) -> Floats:
            size, unit = panel.log_bound(ellipses.excess), 1 if chart else float(y)
            if chart:
                size, ellipses = size + extremes(ellipses)[1], chart.cover(ellipses, log_y)
            return size + log_weight(ellipses, unit) + table.power * np.log(_LEVEL_RATIO * ellipses.farthest / unit)

        for chart, panel in table.panels:
            for low, high in itertools.pairwise(self._edges_for(y, chart, panel)):
                for cell in cells(low, high, partial(log_bound, chart, panel), log_tolerance):
                    nodes, weights = map(midpoints, cell.rule())
                    w = nodes
                    if chart:
                        distances = call("exp", nodes)
                        w, weights = midpoints(chart.points(distances)), weights * distances
                    basis = powers(weights * w**table.power, panel.local(nodes), len(panel.log_sizes))
                    rows += (arb_mat([row.tolist() for row in basis]).transpose() * panel.monomials).tolist()
                    squares += list(w * w)
        return balls(squares), arb_mat(rows).mid()

    def _edges_for(self, y: arb, chart: Chart | None, panel: Panel) -> list[arb]:
        """Cut out the part of a panel that counts for the level of y."""
        if chart is None:
            return [panel.low, min(panel.high, self.table.last_w(y))]
        low, high, log_y, room = panel.low, panel.high, float(y.log()), self.table.last_w(y) - chart.origin
        if chart.side > 0:
            high = min(high, room.log().mid()) if room > 0 else low
        elif room < 0:
            low = max(low, (-room).log().mid())
        if chart.origin == 0:
            low = max(low, arb(self.table.log_first_w(log_y - _LOG_LEVEL)))
        # Past y, the Gaussian grows fast off the real line in t.
        edges = ladder(low, high, [log_y]) + [arb(log_y + k) for k in range(3) if low < log_y + k < high - 0.5]
        return sorted(edges) if low < high else []


integrals_of = lru_cache(maxsize=8)(Integrals)


def _laguerre_functions(points: Balls) -> Iterator[Balls]:
    """Yield the coefficients of exp(−point/(1 − u)) by powers of u."""
    before, last = 0 * points, call("exp", -points)
    for n in itertools.count():
        yield last
        before, last = last, midpoints((last * (2 * n - points) - before * (n - 1)) / (n + 1))


def _log_gaussians(ellipses: Ellipses, deviation: float) -> Floats:
    """Bound the Gaussians of one level."""
    return np.max([ellipses.log_gaussian(deviation / k) for k in (1, 1.6, 2.5, _LEVEL_RATIO)], axis=0)


def _log_laguerre(count: int, ellipses: Ellipses, deviation: float) -> Floats:
    """Bound the first Laguerre functions of (w/deviation)²: waves of the frequency 2√n under a Gaussian."""
    height = ellipses.height / deviation
    return ellipses.log_gaussian(deviation) + 2 * height * np.sqrt(count + height**2 / 4) + math.log(count)
