"""The inner integrals of the boundary layer: moments in s of (f(s + w) − f(s − w))², at one w."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from flint import arb

from symbolic_nk.algebra.covers import BranchEnd, Patch, Patchwork
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, power_sums, rule_size
from symbolic_nk.numerics.grading import Chart, extremes, graded_cells, graded_rule
from symbolic_nk.numerics.precision import whole_words, with_enough_bits

_GUARD_BITS = 20
_LEAST_DRIFT = 1e-200
_CLEARANCE = 1 / 8  # in log d, of an ellipse from the other branch point; d then stays e^−3 of its distance from it
_LOG_NEAREST = -3
_ANALYTIC_SHARE = 1 / 16  # Every patch is bounded at least this share of the finest half-width past its ends.

Rule = tuple[Balls, Balls, Balls, Balls]  # the nodes s, their weights, and the arguments of the two formulas
Rules = dict[tuple[Any, Any, bool], list[Rule]]


class _Factor(NamedTuple):
    """One of f(s + w) and f(|s − w|) between two cuts: the `patch` at the argument direction·s + shift."""

    patch: Patch
    direction: int
    shift: arb
    chart: Chart | None  # of s, around the patch's branch point

    @property
    def function(self) -> Any:
        return self.patch.end.function if self.patch.end else self.patch.function

    def arguments(self, s: Balls) -> Balls:
        """Return what `function` takes: the point, or its distance from the branch point."""
        if self.chart:
            return (s - self.chart.origin) * self.chart.side
        return s + self.shift if self.direction > 0 else self.shift - s


class Moments:
    """The integrals of (f(s + w) − f(s − w))² exp(−rate·s²/2) (−drift·s²/2)^k / k! over s > 0, over w^power.

    f changes at most like |Δx|^`holder`, which is 1 for a Lipschitz function and 0 for one with jumps.
    The moments serve every variance of s from 1 − `most_drop` to 1.
    """

    def __init__(self, model: Patchwork, holder: float, most_drop: float, nats: float) -> None:
        self.model, self.holder, self.nats = model, holder, nats
        self.power = min(2 * holder + 1, 2)
        self.reach = model.reach_of_square(nats)
        # One over such a variance stays within `drift` of `rate`.
        self.drift = max(most_drop / (1 - most_drop) / 2, _LEAST_DRIFT)
        self.rate = 1 + self.drift
        self.edges = [patch.low for patch in model.patches] + [model.patches[-1].high]
        self.count, self.least_precision = self._term_count(), whole_words(model.bits + _GUARD_BITS)
        self.factors = running_products(-arb(self.drift) / (2 * k) for k in range(1, self.count))
        self._size = cache(self._rule_size)  # on rounded arguments, which many w share
        self._cached_between = cache(self._between)

    def _term_count(self) -> int:
        """Return how many terms of the series in `drift` count at some s."""
        halves = np.linspace(0.1, self.reach, 60) ** 2 / 2
        levels, count = np.minimum(self.reach**2 / 2 - halves, self.nats) - self.drift * halves, 0
        while levels.max() > 0 or count < max(2, self.drift * halves[-1]):
            count += 1
            levels += np.log(self.drift * halves / count)
        return count

    def __call__(self, w: arb, parity: int, log_tolerance: float, is_graded: bool) -> Balls:
        """Return the moments of the function of that parity.

        The parity matters only for s < w. If φ is zero on one side of 0, its two parts share the costly rest.
        """
        if not is_graded:
            return self._between(arb(0), None, w, parity, log_tolerance, False)
        across = self._between(arb(0), w, w, parity, log_tolerance, True)
        return across + self._cached_between(w, None, w, 0, log_tolerance, True)

    def _between(self, start: arb, stop: Any, w: arb, parity: int, log_tolerance: float, is_graded: bool) -> Balls:
        """Integrate over s from `start` to `stop`, if any. In a graded layer a tiny w needs bits of its own."""

        def attempt() -> Balls | None:
            moments = self._sums(self._rules(start, stop, w, log_tolerance, is_graded), w, parity)
            return moments if moments[0].is_finite() and log_size(moments[0].rad()) < log_tolerance + 3 else None

        bits = self.model.bits + _GUARD_BITS + is_graded * max(-log_size(w) / LN2, 0)
        if (moments := with_enough_bits(attempt, bits, 32 * whole_words(bits))) is None:
            raise PrecisionError("The activation's formula cancels too heavily at this variance.")
        return midpoints(moments)

    def _sums(self, rules_by_formulas: Rules, w: arb, parity: int) -> Balls:
        all_squares, all_weights = [balls([arb(0)])], [balls([arb(0)])]
        for (upper, lower, is_across), rules in rules_by_formulas.items():
            s, weights, above, below = map(np.concatenate, zip(*rules, strict=True))
            first, second = upper(above), lower(below)
            difference = first + second if is_across and parity else first - second
            all_squares.append(s * s)
            all_weights.append(difference * difference * weights)
        squares = np.concatenate(all_squares)
        weights = np.concatenate(all_weights) * call("exp", squares * arb(-self.rate / 2))
        return power_sums(weights, squares, self.count) * (self.factors / w**self.power)

    def _rules(self, start: arb, stop: Any, w: arb, log_tolerance: float, is_graded: bool) -> Rules:
        """Return rules in s, by the formulas at s + w and at |s − w|, and by whether 0 lies between the two."""
        last, log_w = min(self.edges[-1] - w, arb(self.reach if stop is None else stop)).mid(), float(w.log())
        # Within one patch the integrand is w² times a function that is as smooth as f, whatever w is.
        strict, loose = (log_tolerance + self.power * k for k in (log_w, max(log_w, math.log(self.model.finest / 64))))
        cuts = {cut.mid() for edge in self.edges for cut in (edge - w, edge + w, w - edge) if start < cut < last}
        rules: Rules = defaultdict(list)
        starts = self.edges[:-1]
        for low, high in pairwise([start, *sorted(cuts), last]) if start < last else ():
            middle = (low + high) / 2
            is_across = bool(middle < w)
            i, j = (bisect_right(starts, point.mid()) - 1 for point in (middle + w, abs(middle - w)))
            upper, lower = self._factor(i, 1, w), self._factor(j, -1, w) if is_across else self._factor(j, 1, -w)
            key = upper.function, lower.function, is_across
            if upper.chart or lower.chart:
                rules[key] += self._graded_rules(upper, lower, low, high, log_w, strict, i == j and not is_across)
                continue
            length = math.ceil(4 * math.log2(max(float(high - low), 1e-300))) / 4
            allowed = strict if is_graded and (i != j or is_across) else loose
            if size := self._size(i, j, math.floor(2 * float(low)) / 2, length, allowed // 3 * 3):
                s, weights = Cell(low, high, size).rule()
                rules[key].append((s, weights, upper.arguments(s), lower.arguments(s)))
        return {key: found for key, found in rules.items() if found}

    def _factor(self, index: int, direction: int, shift: arb) -> _Factor:
        if (end := (patch := self.model.patches[index]).end) is None:
            return _Factor(patch, direction, shift, None)
        # The origin is rounded just as the cut there is.
        origin = (self.edges[index + (end.side < 0)] - shift) * direction
        return _Factor(patch, direction, shift, Chart(origin.mid(), end.side * direction))

    def _rule_size(self, upper: int, lower: int, low: float, log2_length: float, log_tolerance: float) -> int:
        def log_bound(ellipses: Ellipses) -> Floats:
            bounds = [self.model.patches[index].log_bound(ellipses.excess) for index in {upper, lower}]
            return 2 * np.maximum(bounds[0], bounds[-1]) + self.log_gaussian(ellipses)

        half_width = 2**log2_length / 2
        return rule_size(low + half_width, half_width, log_bound, log_tolerance)

    def log_gaussian(self, ellipses: Ellipses) -> Floats:
        """Bound the Gaussians of all the variances that are served."""
        bounds = ellipses.log_gaussian(1)
        return bounds * self.rate + abs(bounds) * self.drift

    def _graded_rules(
        self, upper: _Factor, lower: _Factor, low: arb, high: arb, log_w: float, log_tolerance: float, is_shared: bool
    ) -> Iterator[Rule]:
        """Yield rules for s from `low` to `high`, in the logarithm of the distance from the nearer branch point."""
        for own, other in ((upper, lower), (lower, upper)):
            if (chart := own.chart) is None or (end := own.patch.end) is None:
                continue
            near, far = sorted(((point - chart.origin) * chart.side).mid() for point in (low, high))
            gap = None if other.chart is None else ((other.chart.origin - chart.origin) * chart.side).mid()
            if gap is not None and gap > 0:
                far = min(far, gap / 2)
            if not near < far:
                continue
            bound = _BranchBound(self, chart, end, other.patch, gap, log_w, is_shared)
            for cell in graded_cells(near, far, bound, log_tolerance, 1 + 2 * bound.least_power, bound.anchors):
                distances, weights = graded_rule(cell)
                s = chart.points(distances)
                arguments = distances, other.arguments(s)
                yield s, weights, *(arguments if own is upper else arguments[::-1])


moments_of = lru_cache(maxsize=2)(Moments)


class _BranchBound:
    """A bound on the integrand times the distance d from a branch point, on ellipses in log d.

    The other factor lies in the patch `other`. If that has a branch point too, it is at d = `gap`.
    """

    def __init__(
        self, moments: Moments, chart: Chart, end: BranchEnd, other: Patch, gap: Any, log_w: float, is_shared: bool
    ) -> None:
        self.moments, self.chart, self.end, self.other, self.is_shared = moments, chart, end, other, is_shared
        self.log_step = log_w + LN2  # between the two arguments
        self.log_scale = math.log(moments.model.finest * _ANALYTIC_SHARE)
        self.least_power = min(end.power, other.end.power if other.end else 0, 0)
        self.anchors = [] if gap is None else [float(abs(gap).log())]
        self.turn = 0 if gap is None or gap > 0 else math.pi  # the imaginary part of log(`gap`)

    def __call__(self, ellipses: Ellipses) -> Floats:
        (inner, outer), cover = extremes(ellipses), self.chart.cover(ellipses)
        size = self._log_size(self.end, outer)
        if self.other.end is None:
            size = np.maximum(size, self.other.log_bound(cover.excess))
        else:
            size = np.maximum(size, self._log_size(self.other.end, np.logaddexp(outer, self.anchors[0])))
            offset, half = self.anchors[0] - ellipses.centre, ellipses.half_width
            clear = (math.hypot(offset - half, self.turn) + math.hypot(offset + half, self.turn)) / 2 - half
            size[ellipses.excess > clear - _CLEARANCE] = math.inf
        peak = np.clip(self.log_step + 2 * LN2, inner, outer)
        shape = np.max([self._log_shape(t) for t in (inner, peak, outer)], axis=0)
        return 2 * (size + 2 * LN2) + shape + self.moments.log_gaussian(cover)

    def _log_size(self, end: BranchEnd, log_radii: Floats) -> Floats:
        """Bound a factor on a disc no smaller than the finest scale, apart from a negative power."""
        log_radii = np.maximum(log_radii + LN2 * self.is_shared, self.log_scale)
        return end.log_factor(log_radii) + max(end.power, 0) * log_radii

    def _log_shape(self, t: Floats) -> Floats:
        """Return the log of d times the square of the factor by which the difference is below its terms.

        Near the branch point both terms are close to its value, by Schwarz's lemma. Within one patch and at d ≫ w they
        are closer still, by Cauchy's bound on the derivative.
        """
        factor = max(self.moments.holder, 0) * np.minimum(np.logaddexp(t, self.log_step) - self.log_scale, 0)
        factor += self.least_power * np.minimum(t, min([0, *self.anchors]) + _LOG_NEAREST)
        if self.is_shared:
            factor += np.minimum(self.log_step + 2 * LN2 - t, 0)
        return t + 2 * factor
