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

from symbolic_nk.algebra.spans import Spans, right_half
from symbolic_nk.dual.numeric.weighted_model import WeightedModel, weighted_model
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, Floats, cells, power_sums, powers, rule_size
from symbolic_nk.numerics.panels import Panel, approximate, panel_at, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision, with_enough_bits
from symbolic_nk.numerics.progress import advance

# Differentiating a panel costs about this many bits.
_SLOPE_GUARD = 4


def layer_model(spans: Spans, variance: arb, bits: int) -> WeightedModel:
    """Return the model of the right half, fine enough for differences across its smallest patch."""
    model = weighted_model(right_half(spans), variance, bits)
    if model.finest > 1 / 8:
        return model
    return weighted_model(right_half(spans), variance, bits - 2 * math.floor(math.log2(model.finest)))


def crossings(spans: Spans, variance: arb, reach: float) -> list[arb]:
    """Return the sorted w > 0 at which s + w and s − w can both be kinks within `reach`."""
    kinks = [span.ends(variance.sqrt())[0] for span in spans[1:]]
    kinks = [kink for kink in kinks if abs(kink) < reach]
    found: list[arb] = []
    for distance in sorted(((high - low) / 2 for low in kinks for high in kinks if high > low), key=arb.mid):
        if not (found and found[-1].overlaps(distance)):
            found.append(distance)
    return [distance.mid() for distance in found]


class BoundaryLayer:
    """D(1) − D(1 − e) for e up to `extent`, as y^power times piecewise polynomials in y = √(e/2)."""

    def __init__(
        self,
        spans: Spans,
        parity: int,
        is_continuous: bool,
        variance: arb,
        extent: float,
        spread: arb,
        bits: int,
    ) -> None:
        model = layer_model(spans, variance, bits)
        self.power, self.precision = 1 + is_continuous, model.precision
        self.log_tolerance = log_size(spread) - (bits + _SLOPE_GUARD) * LN2
        with precision(self.precision):
            moments = _Moments(model, parity, self.power, math.sqrt(extent / 2), self.log_tolerance - 2, bits)
            moments.tabulate(crossings(spans, variance, model.reach), bits)
            edges = [arb(0), arb(moments.widest)]
            self.panels = approximate(moments.gaps, edges, lambda *_: self.log_tolerance, panel_sizes(bits, 2))

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), for balls or a power series."""
        if isinstance(e, np.ndarray):
            return balls(map(self.gap, e))
        with precision(self.precision):
            y, panel = self._locate(e)
            return polynomial_at(panel.polynomials[0], panel.local(y)) * y**self.power

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e). The activation must be continuous."""
        if isinstance(e, np.ndarray):
            return balls(map(self.slope, e))
        with precision(self.precision):
            y, panel = self._locate(e)
            polynomial, local = panel.polynomials[0], panel.local(y)
            change = polynomial_at(polynomial.derivative(), local) * y / panel.half_width
            return polynomial_at(polynomial, local) / 2 + change / 4

    def log_error(self, e: arb_series) -> float:
        """Estimate the error in the coefficients of a series, which leaves the real panel, by the next term."""
        with precision(self.precision):
            y, panel = self._locate(e)
            next_term = polynomial_at(arb_poly(fmpz_poly.chebyshev_u(len(panel.log_sizes))), panel.local(y))
            return self.log_tolerance + max(map(log_size, next_term.coeffs()), default=0)

    def _locate(self, e: Any) -> tuple[Any, Panel]:
        y = (e / 2).sqrt()
        return y, panel_at(self.panels, y[0] if isinstance(y, arb_series) else y)


class _Moments:
    """The integrals of (f(s + w) − f(s − w))² exp(−rate·s²/2) (−drift·s²/2)^k / k! over s > 0, over w^power."""

    def __init__(
        self, model: WeightedModel, parity: int, power: int, widest: float, log_tolerance: float, bits: int
    ) -> None:
        self.model, self.parity, self.power = model, parity, power
        self.widest, self.log_tolerance = widest, log_tolerance
        self.nats = max(2 * model.log_peak - log_tolerance, (bits + _SLOPE_GUARD) * LN2) + 5
        self.reach = model.reach_of_square(self.nats)
        # 1/(1 − y²) stays within `drift` of `rate`.
        self.drift = widest**2 / (1 - widest**2) / 2
        self.rate = 1 + self.drift
        self.edges = [patch.low for patch in model.patches] + [model.patches[-1].high]
        self.finest = model.finest
        self.count, self.least_precision = self._term_count(), 64 * math.ceil((model.bits + 20) / 64)
        self.factors = running_products(-arb(self.drift) / (2 * k) for k in range(1, self.count))
        self.panels: list[Panel] = []
        self._size = cache(self._rule_size)  # on rounded arguments, which many w share
        self._grids: dict[int, tuple[Balls, arb_mat]] = {}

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
        return y * math.sqrt(2 * (self.nats + 5 - 2 * math.log(self.finest))) + y * y * (
            self.reach - math.sqrt(2 * self.nats)
        )

    def tabulate(self, kinks: list[arb], bits: int) -> None:
        """Approximate the moments for all w that matter."""
        last = self._range(self.widest)
        # The moments are as rough near w = 0 as the function is anywhere.
        is_rough = self.model.degree > 8 * len(self.model.patches)
        graded = [arb(last / 6**k) for k in range(1, math.ceil(math.log(last / self.finest, 6)) + 1) if is_rough]
        inner = [edge for edge in kinks if edge < last]
        edges = [
            arb(0),
            *sorted(inner + [edge for edge in graded if not inner or 2 * edge < inner[0]]),
            arb(last),
        ]

        def log_tolerance(low: arb, high: arb) -> float:
            advance("boundary layer", int(100 * float(low) / last), 100)
            return self.log_tolerance + (float(low) / self.widest) ** 2 / 2

        def sample(points: Balls, log_tolerance: float) -> list[Balls]:
            return list(np.array([self._accurate_at(w, log_tolerance) for w in points]).T)

        self.panels = approximate(sample, edges, log_tolerance, panel_sizes(bits))

    def _accurate_at(self, w: arb, log_tolerance: float) -> Balls:
        def attempt() -> Balls | None:
            moments = self._at(w, log_tolerance)
            return moments if moments[0].is_finite() and log_size(moments[0].rad()) < log_tolerance + 3 else None

        if (moments := with_enough_bits(attempt, self.least_precision, 32 * self.least_precision)) is None:
            raise PrecisionError("The activation's formula cancels too heavily at this variance.")
        return midpoints(moments)

    def _at(self, w: arb, log_tolerance: float) -> Balls:
        log_tolerance += self.power * math.log(max(float(w), self.finest / 64))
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
        rules = defaultdict(list)
        for low, high in pairwise([arb(0), *sorted(cuts), last.mid()]):
            middle = (low + high) / 2
            upper, lower = (self._patch_index(point) for point in (middle + w, abs(middle - w)))
            length = math.ceil(4 * math.log2(max(float(high - low), 1e-300))) / 4
            if size := self._size(upper, lower, math.floor(2 * float(low)) / 2, length, log_tolerance // 3 * 3):
                key = self.model.patches[upper].function, self.model.patches[lower].function, bool(middle < w)
                rules[key].append(Cell(low, high, size).rule())
        return rules

    def _rule_size(self, upper: int, lower: int, low: float, log2_length: float, log_tolerance: float) -> int:
        half_width = 2**log2_length / 2
        return rule_size(low + half_width, half_width, partial(self._log_bound, upper, lower), log_tolerance)

    def _patch_index(self, point: arb) -> int:
        return min(bisect_right(self.edges, point.mid()), len(self.edges) - 1) - 1

    def _log_bound(self, upper: int, lower: int, ellipses: Ellipses) -> Floats:
        bounds = [self.model.patches[index].log_bound(ellipses.excess) for index in {upper, lower}]
        return 2 * np.maximum(bounds[0], bounds[-1]) + ellipses.log_gaussian(1) * self.rate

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

    def _grid(self, level: int) -> tuple[Balls, arb_mat]:
        """Return w² and the weighted moments on a rule that serves every y of a range of ratio 4."""
        if level not in self._grids:
            y = self.widest / 4**level
            last = arb(self._range(y))
            squares, rows = [], []
            for panel in self.panels:

                def log_bound(ellipses: Ellipses, panel: Panel = panel) -> Floats:
                    gaussian = np.max([ellipses.log_gaussian(y / k) for k in (1, 1.6, 2.5, 4)], axis=0)
                    farthest = ellipses.centre + ellipses.half_width + ellipses.excess
                    return panel.log_bound(ellipses.excess) + gaussian + self.power * np.log(4 * farthest / y)

                for cell in cells(panel.low, min(panel.high, last), log_bound, self.log_tolerance + math.log(y / 4)):
                    w, weights = map(midpoints, cell.rule())
                    basis = powers(weights * w**self.power, panel.local(w), len(panel.log_sizes))
                    rows += (arb_mat([row.tolist() for row in basis]).transpose() * panel.monomials).tolist()
                    squares += list(w * w)
            self._grids[level] = balls(squares), arb_mat(rows).mid()
        return self._grids[level]
