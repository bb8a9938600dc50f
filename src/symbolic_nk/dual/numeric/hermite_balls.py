"""Gaussian means and Hermite coefficients as balls: by rule where there is one, else by one of two integrations.

Quadrature takes the power moments of one Gauss–Legendre rule. The step from moments to coefficients cancels heavily,
but it is exact algebra on the rule, so only its rounding needs more bits; the nodes and the function values do not.

Many coefficients of an analytic function come from its Fourier series under a wide window. A wave exp(iωz) has the
coefficients (iω)ⁿ·exp(−ω²/2)/√n!, so that step does not cancel. If the windowed function is at most M on the strip
|Im z| ≤ a, its amplitudes are below M·exp(−aω). That bounds what the samples miss.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property, lru_cache

import numpy as np
from flint import acb, arb, arb_series, ctx, fmpq

from symbolic_nk import limits
from symbolic_nk.algebra.covers import BranchEnd, Patch, Patchwork, patchwork, with_bounded_tail
from symbolic_nk.algebra.spans import Spans, mirrored, right_half
from symbolic_nk.dual.numeric.hermite_rule import (
    coefficients_by_rule,
    has_mean_by_rule,
    has_rule,
    inverse_root_factorials,
)
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import (
    LN2,
    Balls,
    ball_function,
    balls,
    call,
    log_size,
    midpoints,
    running_products,
    values_within,
)
from symbolic_nk.numerics.ellipses import log_bound_on_strip
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Ellipses, cells, power_sums
from symbolic_nk.numerics.grading import Chart, extremes, graded_cells, graded_rule
from symbolic_nk.numerics.precision import GUARD_BITS, Shortfall, precision, whole_words, with_enough_bits

HERMITE_DECAY = 1 / 4  # |h_n(z)|·exp(−z²/2) ≤ exp(−z²/4) for every n, by Cramér's inequality.
_GAUSSIAN_DECAY = 1 / 2
_FEW_COEFFICIENTS = 128  # Up to here quadrature is faster than a Fourier series.
_ORDERS_AT_ONCE = 256
_SAMPLES_PER_COEFFICIENT = 16  # With more samples than this, quadrature is faster again.
_RECURRENCE_BITS = 20 * limits.WORKING_BITS  # A recurrence is so cheap that it may pass the usual limit.
_SUM_GUARD, _FOURIER_GUARD = 40, 24  # bits, for the sums over all nodes and over all waves
_EDGE_WIDTH = 0.6  # of the window, in standard deviations
_LOG_SUMS = 8  # The errors of all amplitudes add up to less than this many nats above that of one.
_HEIGHTS_PER_OCTAVE = 5
_THINNEST = 1 / 2000  # A strip that is thinner than this share of its length needs too many squares.
_LOG_USUAL_VARIANCES = 200  # Within this range the strip's corners are floats.


def mean_over(spans: Spans, variance: arb, bits: int, is_even: bool = False) -> arb:
    """Return the Gaussian mean of a function that is zero outside `spans`."""
    if not variance > 0:
        return arb.nan()
    mean, second = _first_two(spans, variance.mid(), bits, is_even)
    with precision(bits + 2 * GUARD_BITS):
        return mean + second * arb(0, variance.rad() / variance.mid() * 0.71)  # d mean / d log variance = a₂/√2


def mean_and_slope(spans: Spans, variance: arb, bits: int) -> tuple[arb, arb]:
    """Return `mean_over` and its derivative in the variance. Unless the variance is exact, the function must be ≥ 0."""
    mean = mean_over(spans, variance, bits)
    second = _first_two(spans, variance.mid(), bits, False)[1]
    with precision(bits + 2 * GUARD_BITS):
        # The derivative of a₂ weighs the function by a polynomial of degree 4, which is estimated from a₀ and a₂.
        drift = (abs(second) + mean) * (1 + abs(second) / mean) if mean > 0 else arb(0)
        return mean, (second + arb(0, drift * variance.rad() / variance.mid())) / (arb(2).sqrt() * variance)


@lru_cache(maxsize=1024)
def _first_two(spans: Spans, variance: arb, bits: int, is_even: bool) -> Balls:
    if len(spans) == 1 and has_mean_by_rule(spans[0]):
        return _by_rule(spans, variance, 0, 2, bits)
    if is_even:
        return symmetric_coefficients(spans, variance, 0, 2, bits, _GAUSSIAN_DECAY)
    return _coefficients(spans, variance, 0, 2, bits, _GAUSSIAN_DECAY, is_folded=True)


def symmetric_coefficients(
    spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float = HERMITE_DECAY
) -> Balls:
    """Return a_n for the first `count` n of a parity, of a function of that parity. `variance` is exact."""
    if len(spans) == 1 and has_rule(spans[0]):
        return _coefficients(spans, variance, parity, count, bits, decay)
    if (series := fourier_route(spans, variance, parity, count, bits)) is not None:
        return series.coefficients(count)
    with precision(bits + 4 * GUARD_BITS):
        return 2 * _coefficients(right_half(spans), variance, parity, count, bits, decay)


def _coefficients(
    spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float, is_folded: bool = False
) -> Balls:
    """Quadrature covers x > 0. With `is_folded`, which needs even orders, it covers the mirror image too."""
    total = _by_rule(tuple(filter(has_rule, spans)), variance, parity, count, bits)
    if not (others := tuple(span for span in spans if not has_rule(span))):
        return total
    floor = log_size(max(map(arb.abs_lower, total))) - 1  # Beside this, a span that lies far out may be negligible.
    model = patchwork(others + mirrored(others) if is_folded else others, variance, bits, decay, floor)
    with precision(bits + 4 * GUARD_BITS):
        return total + _by_quadrature(model, parity, count)


def _by_rule(spans: Spans, variance: arb, parity: int, count: int, bits: int) -> Balls:
    """Raise the precision until the largest coefficient has `bits`. The recurrences can lose thousands."""
    if not spans:
        return balls([arb(0)] * count)

    def attempt() -> Balls | Shortfall | None:
        values = coefficients_by_rule(spans, variance, parity, count)
        noise, size = max(value.rad() for value in values), max(value.abs_lower() for value in values)
        if not size > 0:  # If a few are all lost in their radii they may well be zero; the caller sees the radii.
            return values if noise == 0 or (ctx.prec > 5 * bits and count <= 2) else None
        shortfall = log_size(noise / size) / LN2 + bits
        return values if shortfall < 0 else Shortfall(shortfall + 2 * GUARD_BITS)

    if (values := with_enough_bits(attempt, bits + 2 * GUARD_BITS, _RECURRENCE_BITS)) is None:
        raise PrecisionError("A Gaussian integral cancels beyond any usable precision; the variance is too extreme.")
    return values


def _by_quadrature(model: Patchwork, parity: int, count: int) -> Balls:
    """Return a_n for the first `count` n of a parity, with the model's and the rule's errors in the radii."""
    last = 2 * count - 2 + parity
    rules = [(balls([arb(0)]), balls([arb(0)]))]
    with precision(model.precision):
        for patch in model.patches:
            weighted = _up_to_branch(model, patch, patch.end, last) if patch.end else _on_patch(model, patch, last)
            rules += [(nodes, values * call("exp", nodes * nodes / -2)) for nodes, values in weighted]
        nodes, weights = map(np.concatenate, zip(*rules, strict=True))
        weights = midpoints(weights / (2 * arb.pi()).sqrt())
    sizes = np.abs(nodes.astype(float))
    growth = np.minimum(sizes * math.sqrt(last) + sizes**2 / 4, last * np.log(sizes + 1 + math.sqrt(last)))
    largest = (growth + np.fromiter(map(log_size, weights), float)).max()
    with precision(math.ceil(max(largest - model.log_tolerance, 0) / LN2) + _SUM_GUARD, max(count, 2)):
        normalisers = inverse_root_factorials(parity, count, ctx.prec)
        moments = power_sums(weights * nodes if parity else weights, nodes * nodes, count)
        # Σ a_n yⁿ/√n! = exp(−y²/2) Σ moment_k yᵏ/k!, as a series in y².
        product = arb_series(list(moments * normalisers * normalisers)) * arb_series([0, -0.5]).exp()
        error = arb(0, arb(model.log_error).exp() + 2 * len(rules) * arb(model.log_tolerance).exp())
        return balls(product[k] for k in range(count)) / normalisers + error


def _on_patch(model: Patchwork, patch: Patch, last: int) -> Iterator[tuple[Balls, Balls]]:
    """Yield nodes, and the function's values times the weights, for the orders up to `last`."""

    def log_bound(ellipses: Ellipses) -> Floats:
        return patch.log_bound(ellipses.excess) + _log_hermite(last, ellipses)

    for cell in cells(patch.low, patch.high, log_bound, model.log_tolerance):
        nodes, weights = map(midpoints, cell.rule())
        log_tolerance = model.log_tolerance + model.decay * float(cell.low) ** 2
        yield nodes, values_within(patch.function, nodes, log_tolerance) * weights


def _up_to_branch(model: Patchwork, patch: Patch, end: BranchEnd, last: int) -> Iterator[tuple[Balls, Balls]]:
    """Yield the same from a rule in the logarithm of the distance."""
    chart, rate = Chart(patch.low if end.side > 0 else patch.high, end.side), end.power + 1

    def log_bound(ellipses: Ellipses) -> Floats:
        log_radii = extremes(ellipses)[1]
        return end.log_factor(log_radii) + rate * log_radii + _log_hermite(last, chart.cover(ellipses))

    for cell in graded_cells(arb(0), patch.high - patch.low, log_bound, model.log_tolerance, rate):
        distances, weights = graded_rule(cell)
        log_tolerance = model.log_tolerance + model.decay * float(patch.low) ** 2 - math.log(cell.high - cell.low)
        values = values_within(lambda d: end.function(d) * d, distances, log_tolerance)
        yield midpoints(chart.points(distances)), values * (weights / distances)


def _log_hermite(last: int, ellipses: Ellipses) -> Floats:
    """Bound h_n·p for n ≤ `last`: h_n is a polynomial, and a wave of frequency √n under exp(z²/4)."""
    as_polynomial = ellipses.log_gaussian(1) + last * np.log(ellipses.farthest + 1 + math.sqrt(last))
    as_wave = ellipses.log_gaussian(math.sqrt(2)) + ellipses.height * np.sqrt(last + 1 + ellipses.height**2 / 8)
    return np.minimum(as_polynomial, as_wave)


class _FourierSeries:
    """An even or odd function as `size` cosines or sines. Without a strip of analyticity `size` is infinite."""

    def __init__(self, spans: Spans, variance: arb, parity: int, bits: int) -> None:
        model = patchwork(spans, variance, bits, HERMITE_DECAY, -math.inf)
        self.expr, self.variance, self.parity = with_bounded_tail(spans[0]).expr, variance, parity
        self.log_tolerance, self.size = model.log_tolerance, math.inf
        # The window must leave the function alone wherever it counts, so it widens with the function's size.
        self.nats = HERMITE_DECAY * model.reach**2 + _LOG_SUMS + 8
        self.centre = math.sqrt((1 / HERMITE_DECAY + _EDGE_WIDTH**2) * self.nats)
        self.length = self.centre + _EDGE_WIDTH * math.sqrt(2 * self.nats)
        self._block = cache(self._build_block)
        if abs(log_size(variance)) < _LOG_USUAL_VARIANCES:
            self._choose_size(math.sqrt(float(variance)))

    def _choose_size(self, deviation: float) -> None:
        """Try lower and lower strips, from the best one for an entire function, while they need fewer samples."""
        end, fastest, last = 2 ** (math.ceil(4 * math.log2(self.length * deviation)) / 4), math.inf, math.inf
        heights = (deviation * _EDGE_WIDTH * math.sqrt(self.nats), end * _THINNEST)
        highest, lowest = (math.floor(_HEIGHTS_PER_OCTAVE * math.log2(height)) for height in heights)
        for rung in range(highest, lowest, -1):
            height = 2 ** (rung / _HEIGHTS_PER_OCTAVE)
            nats = log_bound_on_strip(self.expr, 0, end, height) - self.log_tolerance + _LOG_SUMS
            frequency = (nats + (height / deviation / _EDGE_WIDTH) ** 2) * deviation / height
            # A function that stays too large for the window however thin the strip is left to quadrature.
            if frequency > fastest or self.nats < last <= nats < math.inf:
                break
            fastest, last = frequency if nats <= self.nats else fastest, nats
        if fastest < math.inf:
            least = fastest * self.length / math.pi
            step = 1 << max(int(least).bit_length() - 3, 0)  # Sizes with small factors transform fast.
            self.size = step * math.ceil(least / step)

    def coefficients(self, count: int) -> Balls:
        """Return the first a_n of the parity, with their errors in the radii."""
        return np.concatenate([self._block(start) for start in range(0, count, _ORDERS_AT_ONCE)])[:count]

    def _build_block(self, start: int) -> Balls:
        """Return `_ORDERS_AT_ONCE` coefficients from the few waves that count there, which have ω² near n."""
        first, last = (2 * k + self.parity for k in (start, start + _ORDERS_AT_ONCE - 1))
        shares = self._log_shares(first, last)
        chosen = np.flatnonzero(shares > self.log_tolerance - math.log(self.size))
        bits = math.ceil(max(shares.max() - self.log_tolerance, 0) / LN2) + _FOURIER_GUARD
        with precision(bits):
            frequencies = balls(map(arb, chosen.tolist())) * (arb.pi() / self.length)
            squares = frequencies * frequencies
            weights = self._amplitudes[chosen] * call("exp", squares / -2) * frequencies**first
            steps = (arb(n * (n - 1)).rsqrt() for n in range(first + 2, last + 1, 2))
            normalisers = running_products(steps) * (arb.fac_ui(first).rsqrt() * (-1) ** start)
            return power_sums(weights, -squares, _ORDERS_AT_ONCE) * normalisers + arb(
                0, arb(self.log_tolerance + 4).exp()
            )

    def _log_shares(self, first: int, last: float) -> Floats:
        """Bound each wave's a_n for n from `first` to `last`. Its a_n² are Poisson's probabilities, of the mean ω²."""
        means = np.maximum(np.arange(self.size) * (math.pi / self.length), 1e-100) ** 2
        n = np.clip(means, first, last)
        return self._log_amplitudes + (n - means - n * np.log(n / means)) / 2

    def log_tail(self, count: int) -> float:
        """Bound the logarithm of Σ a_n² after `count` terms. The bound on one a_n², Chernoff's, holds for the sum."""
        return 2 * float(np.logaddexp.reduce(self._log_shares(2 * count, math.inf), initial=self.log_tolerance + 4))

    @cached_property
    def _log_amplitudes(self) -> Floats:
        return np.fromiter(map(log_size, self._amplitudes), float)

    @cached_property
    def _amplitudes(self) -> Balls:
        size, formula = int(self.size), ball_function(self.expr)
        with precision(math.ceil(self.nats / LN2) + GUARD_BITS):
            deviation = self.variance.sqrt().mid()
            points = midpoints(balls(map(arb, np.arange(size) + 0.5)) * (arb(self.length) / size))
            values = values_within(lambda z: formula(z * deviation), points, self.log_tolerance)
            edge = points > self.centre - _EDGE_WIDTH * math.sqrt(self.nats)
            values[edge] *= call("erfc", (points[edge] - self.centre) / _EDGE_WIDTH) / 2
            transform = acb.dft([*values, *(-values if self.parity else values)[::-1]])[:size]
            phases = _phases(size, self.parity, whole_words(ctx.prec))
            return midpoints((wave * phase).real for wave, phase in zip(transform, phases, strict=True))


_fourier_series = lru_cache(maxsize=32)(_FourierSeries)


def fourier_route(spans: Spans, variance: arb, parity: int, count: int, bits: int) -> _FourierSeries | None:
    """Return the Fourier series of a function of one parity, if that is the cheapest way to `count` coefficients."""
    if len(spans) > 1 or count <= _FEW_COEFFICIENTS:
        return None
    series = _fourier_series(right_half(spans), variance, parity, bits)
    return series if series.size <= _SAMPLES_PER_COEFFICIENT * max(count, series.nats) else None


@lru_cache(maxsize=16)
def _phases(size: int, parity: int, bits: int) -> list[acb]:
    """Return the factors that turn the transform at half-integer points into amplitudes."""
    with precision(bits):
        turns = (arb.sin_cos_pi_fmpq(fmpq(parity * size - k, 2 * size)) for k in range(size))
        return [acb(cosine, sine) / (size if k else 2 * size) for k, (sine, cosine) in enumerate(turns)]
