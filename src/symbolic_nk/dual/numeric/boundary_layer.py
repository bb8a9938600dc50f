"""The dual of an even or odd activation near correlation 1, by quadrature in two dimensions.

With u, v = s ± w, where s and w are independent with variances 1 − y² and y² = (1 − r)/2,

    D(1) − D(r) = E[(f(s + w) − f(s − w))²] / 2.

Near r = 1 the density of s hardly changes, so a few moments in s, as functions of w, serve every y. They can serve
somewhat smaller variances of u as well, so the layers of a deep network share them.

A fractional power in f puts fractional powers of w into the moments, and of y into the dual. The layer is then
*graded*: its polynomials are in log w and log y. No such polynomial reaches y = 0, so the layer is cut into *zones* of
ever smaller y, each built when it is first needed.
"""

from bisect import bisect_right
from functools import partial
from typing import Any

import numpy as np
from flint import arb, arb_poly, arb_series, fmpz_poly

from symbolic_nk.dual.numeric.layer_integrals import integrals_of
from symbolic_nk.dual.numeric.layer_table import LOG_TABLE_MARGIN, LONG_RATIO, Table
from symbolic_nk.numerics.balls import call, log_size, midpoints
from symbolic_nk.numerics.grading import ladder
from symbolic_nk.numerics.panels import approximate, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision

_BEND_RATIO = 16  # The dual begins to bend at a y this much below the nearest kink, or the narrowest patch.
_LOG_MOST_MAGNIFICATION = 9  # The guard bits cover this much error in the coefficients of a series.


class BoundaryLayer:
    """D(1) − D(1 − e) for e up to `seam`, as y^power times piecewise polynomials in y or in log y.

    Lengths are in the host's standard deviations, so y = √(share·e/2), where `share` is the ratio of the variances.
    """

    def __init__(self, table: Table, share: arb) -> None:
        self._integrals, widest = integrals_of(table), table.widest
        self.is_graded, self.power, self._share = table.log_least is not None, table.power, share
        self._precision, self.log_tolerance = table.model.precision, table.log_tolerance + LOG_TABLE_MARGIN
        gaps = partial(self._integrals.gaps, share)
        fit = partial(approximate, log_tolerance=lambda *_: self.log_tolerance, sizes=panel_sizes(table.bits, 2))
        with precision(self._precision):
            self.seam = (2 * widest * widest).mid()  # the largest e
            # The dual bends where y passes the finest feature, and is smoother in log y from there on.
            bend = (min([*table.kinks[:1], arb(table.model.finest), widest]) / _BEND_RATIO).mid()
            has_early_bend = bend * LONG_RATIO**2 < widest
            in_y = [] if self.is_graded else fit(gaps, [arb(0), bend if has_early_bend else widest])
            in_log_y = []
            if self.is_graded or has_early_bend:
                low = bend.log().mid() if table.log_least is None else arb(table.log_least)
                edges = ladder(low, widest.log().mid(), table.anchors + [float(kink.log()) for kink in table.kinks[:1]])
                in_log_y = fit(lambda t, _: gaps(midpoints(call("exp", t))), edges)
            self._panels = [(panel, False) for panel in in_y] + [(panel, True) for panel in in_log_y]
            starts = (panel.low.exp() if is_log else panel.low for panel, is_log in self._panels[1:])
            self._starts = midpoints(2 * y * y / self._share for y in starts)  # in e, of all panels but the first

    def gap(self, e: Any, order: int = 0) -> Any:
        """Return D(1) − D(1 − e), or its derivative if that is bounded."""
        with precision(self._precision):
            if isinstance(e, arb_series):
                index = bisect_right(self._starts, e[0])
                if self._log_magnification(e, index) < _LOG_MOST_MAGNIFICATION:
                    return self._gap(e, index, order)
                return self._integrals.series(self._share, e, order)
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

    def _log_magnification(self, e: arb_series, index: int) -> float:
        """Estimate how a panel's error grows in the coefficients of a series, by its first omitted term."""
        panel, _ = self._panels[index]
        next_term = arb_poly(fmpz_poly.chebyshev_u(len(panel.log_sizes)))
        return max(map(log_size, polynomial_at(next_term, panel.local(self._variable(e, index))).coeffs()), default=0)

    def _variable(self, e: Any, index: int) -> Any:
        """Return y, or log y if that is the variable of a panel."""
        y = call("sqrt", e * (self._share / 2))
        return call("log", y) if self._panels[index][1] else y
