"""The dual of an even or odd activation near correlation 1, by quadrature in two dimensions.

With u, v = s ± w, where s and w are independent with variances 1 − y² and y² = (1 − r)/2,

    D(1) − D(r) = E[(f(s + w) − f(s − w))²] / 2.

Near r = 1 the density of s hardly changes, so a few moments in s, as functions of w, serve every y.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from functools import cache, partial
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, arb_series, fmpz_poly

from symbolic_nk.algebra.covers import Patchwork
from symbolic_nk.dual.numeric.parity_part import ParityPart
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, cells, power_sums, powers, rule_size
from symbolic_nk.numerics.panels import Panel, approximate, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision, whole_words, with_enough_bits
from symbolic_nk.numerics.progress import advance

_SLOPE_GUARD = 4  # Differentiating a panel costs about this many bits.
_GUARD_BITS = 20
_GRADING = 6  # the ratio by which the panels of a rough function's moments shrink towards w = 0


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


class BoundaryLayer:
    """D(1) − D(1 − e) for e up to `extent`, as y^power times piecewise polynomials in y = √(e/2)."""

    def __init__(self, part: ParityPart, extent: float, bits: int) -> None:
        self.model = model = layer_model(part, bits)
        self.power = 1 + (part.activation.smoothness != 0)
        self.log_tolerance = log_size(part.spread) - (bits + _SLOPE_GUARD) * LN2
        with precision(model.precision):
            moments = _Moments(part, model, self.power, math.sqrt(extent / 2), self.log_tolerance - 2, bits)
            edges = [arb(0), arb(moments.widest)]
            self.panels = approximate(moments.gaps, edges, lambda *_: self.log_tolerance, panel_sizes(bits, 2))

    def gap(self, e: Any, order: int = 0) -> Any:
        """Return D(1) − D(1 − e), or for a continuous activation its derivative."""
        with precision(self.model.precision):
            return balls(self._gap(point, order) for point in e) if isinstance(e, np.ndarray) else self._gap(e, order)

    def _gap(self, e: Any, order: int) -> Any:
        y, panel = self._locate(e)
        polynomial, local = panel.polynomials[0], panel.local(y)
        if not order:
            return polynomial_at(polynomial, local) * y**self.power
        change = polynomial_at(polynomial.derivative(), local) * y / panel.half_width
        return polynomial_at(polynomial, local) / 2 + change / 4

    def log_error(self, e: arb_series) -> float:
        """Estimate the error in the coefficients of a series, which leaves the real panel, by the next term."""
        with precision(self.model.precision):
            y, panel = self._locate(e)
            next_term = polynomial_at(arb_poly(fmpz_poly.chebyshev_u(len(panel.log_sizes))), panel.local(y))
            return self.log_tolerance + max(map(log_size, next_term.coeffs()), default=0)

    def _locate(self, e: Any) -> tuple[Any, Panel]:
        y = (e / 2).sqrt()
        index = bisect_right(self.panels, y[0] if isinstance(y, arb_series) else y, key=lambda panel: panel.low)
        return y, self.panels[max(index - 1, 0)]


class _Moments:
    """The integrals of (f(s + w) − f(s − w))² exp(−rate·s²/2) (−drift·s²/2)^k / k! over s > 0, over w^power."""

    def __init__(self, part: ParityPart, model: Patchwork, power: int, widest: float, log_tolerance: float, bits: int):
        self.model, self.parity, self.power = model, part.parity, power
        self.widest, self.log_tolerance = widest, log_tolerance
        self.nats = max(2 * model.log_peak - log_tolerance, (bits + _SLOPE_GUARD) * LN2) + 5
        self.reach = model.reach_of_square(self.nats)
        # 1/(1 − y²) stays within `drift` of `rate`.
        self.drift = widest**2 / (1 - widest**2) / 2
        self.rate = 1 + self.drift
        self.edges = [patch.low for patch in model.patches] + [model.patches[-1].high]
        self.count, self.least_precision = self._term_count(), whole_words(model.bits + _GUARD_BITS)
        self.factors = running_products(-arb(self.drift) / (2 * k) for k in range(1, self.count))
        self._size = cache(self._rule_size)  # on rounded arguments, which many w share
        self._grid = cache(self._build_grid)
        self.panels = self._tabulate(crossings(part, model.reach), bits)

    def _term_count(self) -> int:
        """Return how many terms of the series in `drift` count at some s."""
        halves = np.linspace(0.1, self.reach, 60) ** 2 / 2
        levels, count = np.minimum(self.reach**2 / 2 - halves, self.nats), 0
        while levels.max() > 0 or count < 2:
            count += 1
            levels += np.log(self.drift * halves / count)
        return count

    def _range(self, y: float) -> float:
        """Return the w past which nothing contributes.

        Given u = s + w, the mean of w is y²·u. So where f has its mass far out, the range of w shifts by that much.
        """
        shift = y * y * (self.reach - math.sqrt(2 * self.nats))
        return y * math.sqrt(2 * (self.nats + 5 - 2 * math.log(self.model.finest))) + shift

    def _tabulate(self, kinks: list[arb], bits: int) -> list[Panel]:
        """Approximate the moments for all w that matter."""
        last = self._range(self.widest)
        edges = [edge for edge in kinks if edge < last]
        if self.model.degree > 8 * len(self.model.patches):  # They are as rough near w = 0 as the function is anywhere.
            steps = range(1, math.ceil(math.log(last / self.model.finest, _GRADING)) + 1)
            edges += [arb(last / _GRADING**k) for k in steps if not edges or 2 * last / _GRADING**k < edges[0]]

        def log_tolerance(low: arb, high: arb) -> float:
            advance("boundary layer", int(100 * float(low) / last), 100)
            return self.log_tolerance + (float(low) / self.widest) ** 2 / 2

        def sample(points: Balls, log_tolerance: float) -> list[Balls]:
            return list(np.array([self._accurate_at(w, log_tolerance) for w in points]).T)

        return approximate(sample, [arb(0), *sorted(edges), arb(last)], log_tolerance, panel_sizes(bits))

    def _accurate_at(self, w: arb, log_tolerance: float) -> Balls:
        def attempt() -> Balls | None:
            moments = self._at(w, log_tolerance)
            return moments if moments[0].is_finite() and log_size(moments[0].rad()) < log_tolerance + 3 else None

        if (moments := with_enough_bits(attempt, self.least_precision, 32 * self.least_precision)) is None:
            raise PrecisionError("The activation's formula cancels too heavily at this variance.")
        return midpoints(moments)

    def _at(self, w: arb, log_tolerance: float) -> Balls:
        log_tolerance += self.power * math.log(max(float(w), self.model.finest / 64))
        all_squares, all_weights = [balls([arb(0)])], [balls([arb(0)])]
        for (upper, lower, is_across), rules in self._rules(w, log_tolerance).items():
            s, weights = map(np.concatenate, zip(*rules, strict=True))
            first, second = upper(s + w), lower(w - s if is_across else s - w)
            difference = first + second if is_across and self.parity else first - second
            all_squares.append(s * s)
            all_weights.append(difference * difference * weights)
        squares = np.concatenate(all_squares)
        weights = np.concatenate(all_weights) * call("exp", squares * arb(-self.rate / 2))
        return power_sums(weights, squares, self.count) * (self.factors / w**self.power)

    def _rules(self, w: arb, log_tolerance: float) -> dict[tuple[Any, Any, bool], list[tuple[Balls, Balls]]]:
        """Return rules in s, by the formulas at s + w and at |s − w|, and by whether 0 lies between the two."""
        last = min(self.edges[-1] - w, arb(self.reach))
        cuts = {cut.mid() for edge in self.edges for cut in (edge - w, edge + w, w - edge) if 0 < cut < last}
        rules, starts = defaultdict(list), self.edges[:-1]
        for low, high in pairwise([arb(0), *sorted(cuts), last.mid()]):
            middle = (low + high) / 2
            upper, lower = (bisect_right(starts, point.mid()) - 1 for point in (middle + w, abs(middle - w)))
            length = math.ceil(4 * math.log2(max(float(high - low), 1e-300))) / 4
            if size := self._size(upper, lower, math.floor(2 * float(low)) / 2, length, log_tolerance // 3 * 3):
                key = self.model.patches[upper].function, self.model.patches[lower].function, bool(middle < w)
                rules[key].append(Cell(low, high, size).rule())
        return rules

    def _rule_size(self, upper: int, lower: int, low: float, log2_length: float, log_tolerance: float) -> int:
        def log_bound(ellipses: Ellipses) -> Floats:
            bounds = [self.model.patches[index].log_bound(ellipses.excess) for index in {upper, lower}]
            return 2 * np.maximum(bounds[0], bounds[-1]) + ellipses.log_gaussian(1) * self.rate

        half_width = 2**log2_length / 2
        return rule_size(low + half_width, half_width, log_bound, log_tolerance)

    def gaps(self, points: Balls, _: float) -> list[Balls]:
        """Return (D(1) − D(r)) / y^power at each y."""
        return [balls(map(self._gap, points))]

    def _gap(self, y: arb) -> arb:
        squares, table = self._grid(math.floor(math.log(self.widest / float(y), 4)))
        with precision(self.least_precision):
            moments = arb_mat([list(call("exp", squares * (-0.5 / (y * y))))]) * table
        variance = 1 - y * y
        total = arb_poly(moments.entries())((1 / variance - self.rate) / self.drift)
        return (total / (arb.pi() * y ** (self.power + 1) * variance.sqrt())).mid()

    def _build_grid(self, level: int) -> tuple[Balls, arb_mat]:
        """Return w² and the weighted moments on a rule that serves every y of a range of ratio 4."""

        def log_bound(panel: Panel, ellipses: Ellipses) -> Floats:
            gaussian = np.max([ellipses.log_gaussian(y / k) for k in (1, 1.6, 2.5, 4)], axis=0)
            return panel.log_bound(ellipses.excess) + gaussian + self.power * np.log(4 * ellipses.farthest / y)

        y, squares, rows = self.widest / 4**level, [], []
        for panel in self.panels:
            high = min(panel.high, arb(self._range(y)))
            for cell in cells(panel.low, high, partial(log_bound, panel), self.log_tolerance + math.log(y / 4)):
                w, weights = map(midpoints, cell.rule())
                basis = powers(weights * w**self.power, panel.local(w), len(panel.log_sizes))
                rows += (arb_mat([row.tolist() for row in basis]).transpose() * panel.monomials).tolist()
                squares += list(w * w)
        return balls(squares), arb_mat(rows).mid()
