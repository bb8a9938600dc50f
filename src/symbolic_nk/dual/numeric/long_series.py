"""The dual of an even or odd activation with kinks, as a Hermite series whose tail is an integral over the order.

Past the first few hundred, the coefficients are waves that the kinks send out (`kink_waves`). The sum of a_n² rⁿ over
them is an integral over log ν, so that the dual is a sum of powers r^ν with positive weights. It serves every r,
however close to 1, and needs no quadrature in two dimensions.

The waves' error is estimated: they must meet the last true coefficients, and the whole series must add up to the mass.
"""

import math
from collections.abc import Iterator
from functools import cache, cached_property
from itertools import count, pairwise
from typing import Any

import numpy as np
from flint import acb, arb

from symbolic_nk import limits
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.kink_waves import UPRIGHT, KinkWave, kink_wave
from symbolic_nk.dual.numeric.parity_part import ParityPart
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.exponential_sums import ExponentialSum
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Ellipses, cells
from symbolic_nk.numerics.precision import GUARD_BITS, precision
from symbolic_nk.numerics.progress import advance

_CHECKED_TERMS = 3  # A wave can pass through 0 at one order, but not at several.
_LOG_SLACK = 4  # by which a check may miss the tolerance; the guard bits cover it
_LEAST_GROWTH, _MOST_GROWTH, _MARGIN = 1.3, 8, 1.15  # of the number of true coefficients, from one try to the next
# Flatter rays, by their angle. Each costs as much as so many times the least number of true coefficients.
_FLAT_RAYS = {1 / 6: 8, 1 / 10: 16}
_MOST_BEATS = 32  # the farthest kink's place over the least distance between two; the nodes grow with it
_FARTHEST_SQUARE = 3  # of a kink's place, for each bit. There its wave already needs twice the bits.
_BAND_ENDS, _LONGEST_BAND = (0, 4, 20, 56), 48  # in log ν past the first order
_CELL = 2.0  # in log ν
_HIGHEST_ELLIPSE = 1.5  # Up to π/2 off the real line in log ν, r^ν stays below 1.
_LEAST_ORDER = -0.4  # Nearer to −1/2, the tail is too long.
_LAST_E = 0.999  # Here every power of the integral has vanished.


def long_series(part: ParityPart) -> "LongSeries | None":
    """Return the series, unless its waves set in so late that the boundary layer is cheaper."""
    with precision(part.bits + 2 * GUARD_BITS):
        if not (waves := _waves(part, UPRIGHT)) or waves[-1].place > _MOST_BEATS * _least_distance(waves):
            return None
        if waves[-1].place ** 2 > _FARTHEST_SQUARE * part.relative_bits:
            return None
        start, spent = max(wave.lowest_order for wave in waves), 0.0
        while True:
            terms = math.ceil(start / 2 + part.nats)
            spent += part.series_cost(terms)
            if spent > min(part.layer_cost(), limits.DUAL_STEPS):
                return None
            coefficients = symmetric_coefficients(part.spans, part.variance, part.parity, terms, part.bits)
            missed = _missed_nats(part, waves, coefficients, first := math.ceil(start / 2))
            # A singularity at the height h adds a term like exp(−h√n). Flatter rays may pass below it.
            growth = _MARGIN * (1 + missed / max(part.relative_bits * LN2 - missed, 1)) ** 2
            for angle, cost in _FLAT_RAYS.items():
                is_due = missed > 0 and growth * start > cost * waves[-1].lowest_order
                if is_due and _missed_nats(part, flat := _waves(part, angle), coefficients, first) <= 0:
                    waves, missed = flat, 0
            if missed <= 0:
                series = LongSeries(part, waves, midpoints(coefficients * coefficients), start)
                return series if series.is_complete else None
            start *= min(max(growth, _LEAST_GROWTH), _MOST_GROWTH)


def _waves(part: ParityPart, angle: float) -> list[KinkWave]:
    """Return the waves of the kinks that count, from 0 outwards; none if a kink is flat or too sharp."""
    reach, waves = part.model(part.bits).reach, []
    for left, right in list(pairwise(part.spans))[(len(part.spans) - 1) // 2 :]:
        if right.ends(part.variance.sqrt())[0] < reach:
            if not ((order := part.activation.smoothness_at(right.low)).is_finite and order >= _LEAST_ORDER):
                return []
            waves.append(kink_wave(part.activation, left, right, part.variance, part.relative_bits, angle))
    return waves


def _least_distance(waves: list[KinkWave]) -> float:
    """Return the least distance between two kinks on the whole line, in standard deviations."""
    places = [-waves[0].place, *(wave.place for wave in waves)]
    return min((float(high - low) for low, high in pairwise(places) if not high == low == 0), default=math.inf)


def _missed_nats(part: ParityPart, waves: list[KinkWave], coefficients: Balls, first: int) -> float:
    """Return by how much the waves miss their tolerance at the coefficients from `first` on."""
    indices = range(first, first + _CHECKED_TERMS)
    logarithms = midpoints(arb(2 * k + part.parity).log() for k in indices)
    try:
        shares = np.array([_shares(wave, part.parity, wave.amplitudes(logarithms), logarithms) for wave in waves])
    except PrecisionError:  # A formula has a pole or a cut above a kink. A higher order looks less far.
        return math.inf
    errors = (total.real - (-1) ** k * coefficients[k] for k, total in zip(indices, shares.sum(axis=0), strict=True))
    allowed = log_size(abs(shares[:, 0]).sum()) - part.relative_bits * LN2
    noise = log_size(coefficients[first].rad())
    return max(map(log_size, errors)) - max(allowed + _LOG_SLACK, noise)


def _shares(wave: KinkWave, parity: int, amplitudes: Balls, logarithms: Balls) -> Balls:
    """Return the complex numbers whose real parts a kink adds to the coefficients."""
    waves = call("exp", call("exp", logarithms / 2) * acb(0, wave.place) - logarithms * wave.decay)
    return amplitudes * waves * (acb(0, -1) if parity else 1)


class LongSeries:
    """The first `squares`, which fade out from the order `start` on, and the integral that fades in there.

    The waves of two kinks beat against each other. That averages out, and so is faded out too.
    """

    def __init__(self, part: ParityPart, waves: list[KinkWave], squares: Balls, start: float) -> None:
        self.waves, self.start, self.nats, self.mass = waves, start, part.nats, part.mass
        self.parity, self.precision = part.parity, part.bits + 2 * GUARD_BITS
        self.band = cache(lambda index: _Band(self, index))
        # Each fade is as short as it can be without letting the fastest of its neglected waves through.
        self.fade_in = _Fade(start, 2 * self.nats, self.nats)
        distance = _least_distance(waves)
        self.fade_beats = _Fade(math.sqrt(start + 2 * self.nats), 4 * self.nats / distance, self.nats)
        self.beat = 2 * float(waves[-1].place)  # the fastest, in radians for a unit of √ν
        squares = squares * self.fade_in.left(balls(map(arb, range(part.parity, 2 * len(squares), 2))))
        self._first = HermiteSum(part.parity, midpoints(squares), part.bits)
        rest = self._rest(arb.pos_inf(), 0)
        self._scale = (self.mass / (self._first.mass + rest)).mid()
        allowed = max(log_size(rest) - part.relative_bits * LN2, part.log_tolerance) + _LOG_SLACK
        self.is_complete = log_size(self._first.mass + rest - self.mass) < allowed

    def gap(self, e: Balls, order: int = 0) -> Balls:
        """Return D(1) − D(1 − e), or its derivative, for positive e."""
        with precision(self.precision):
            clipped = np.minimum(e, arb(_LAST_E))
            rest = cache(self._rest)  # ρ and −ρ often come together.
            rests = balls(rest(tau.mid(), order) for tau in -call("log1p", -clipped))
            return (self._first.gap(e, order) + (rests / (1 - clipped) if order else rests)) * self._scale

    def _rest(self, tau: arb, order: int) -> arb:
        """Return the integral of the weights times 1 − exp(−τν), or times ν·exp(−τν)."""
        total = arb(0)
        for band in map(self.band, count()):
            if tau * band.first_order < 2 * self.nats:
                total += band.powers(tau, 1) if order else band.powers.fall(tau)
            elif order:
                break
            else:
                total += band.mass
            if not order and band.log_last_density < log_size(total) - self.nats:
                break
        return total.mid()


class _Fade:
    """A smooth step from 1 to 0 over an interval, at whose ends it is within `nats` of them."""

    def __init__(self, start: float, length: float, nats: float) -> None:
        self.start, self.end, self.width = start, start + length, length / 2 / math.sqrt(nats)

    def left(self, points: Balls) -> Balls:
        """Return what is left at the points."""
        values = np.where(points < self.end, arb(1), arb(0))
        inside = (points > self.start) & (points < self.end)
        values[inside] = call("erfc", (points[inside] - (self.start + self.end) / 2) / self.width) / 2
        return values


class _Band:
    """A stretch of the integral over log ν. Each of its parts is built when it is first needed."""

    def __init__(self, series: LongSeries, index: int) -> None:
        self.series, last = series, len(_BAND_ENDS) - 1
        ends = (_BAND_ENDS[min(k, last)] + _LONGEST_BAND * max(k - last, 0) for k in (index, index + 1))
        self.low, self.high = (arb(math.log(series.start)) + end for end in ends)
        self.first_order = self.low.exp()
        advance("orders of the dual", index, index + 1)

    @cached_property
    def powers(self) -> ExponentialSum:
        """The band's share of the dual, as a function of τ = −log r."""
        return ExponentialSum(*self._rule, self.series.nats + _LOG_SLACK)

    @cached_property
    def mass(self) -> arb:
        return self._rule[1].sum()

    @cached_property
    def log_last_density(self) -> float:
        """It stands for the mass of all later bands, since the density falls like a power of ν."""
        sizes = (log_size(abs(curve(balls([self.high]))[0])) for curve in self._amplitudes)
        levels = (size - float(wave.decay * self.high) for size, wave in zip(sizes, self.series.waves, strict=True))
        return 2 * max(levels) + float(self.high)

    @cached_property
    def _amplitudes(self) -> list[Any]:
        return [wave.between(self.low, self.high) for wave in self.series.waves]

    @cached_property
    def _rule(self) -> tuple[Balls, Balls]:
        """The orders ν and their weights."""
        series = self.series
        logarithms, weights = (midpoints(np.concatenate(column)) for column in zip(*self._cells(), strict=True))
        orders = midpoints(call("exp", logarithms))
        beats = series.fade_beats.left(call("sqrt", orders)) * bool(series.beat)
        has_beats = beats > 0
        squares, total = 0 * orders, 0 * orders[has_beats]
        for wave, curve in zip(series.waves, self._amplitudes, strict=True):
            amplitudes = curve(logarithms)
            sizes = abs(amplitudes) * call("exp", logarithms * -wave.decay)
            squares = squares + sizes * sizes / (1 if wave.place == 0 else 2)
            total = total + _shares(wave, series.parity, amplitudes[has_beats], logarithms[has_beats])
        sums = balls(value.real for value in total)
        squares[has_beats] += (sums * sums - squares[has_beats]) * beats[has_beats]
        return orders, midpoints(squares * (1 - series.fade_in.left(orders)) * orders * weights / 2)

    def _cells(self) -> Iterator[tuple[Balls, Balls]]:
        series = self.series
        fade_in, fade_beats, slope = series.fade_in, series.fade_beats, 2 * max(float(w.decay) for w in series.waves)

        def log_bound(ellipses: Ellipses) -> Floats:
            """Estimate the integrand's growth off the real line, in which the amplitudes play no part."""
            growth, start = slope * ellipses.excess, ellipses.centre - ellipses.half_width + 1e-9
            if start < 2 * math.log(fade_beats.end):
                root = np.exp(np.minimum(ellipses.farthest, start + 2 * _CELL) / 2)
                turn = np.minimum(ellipses.height, 1)
                growth += (start < math.log(fade_in.end)) * (root * root * turn / fade_in.width) ** 2
                if series.beat:
                    growth += series.beat * root * turn / 2 + (root * turn / 2 / fade_beats.width) ** 2
            return np.where(ellipses.height < _HIGHEST_ELLIPSE, growth, math.inf)

        fades = math.log(fade_in.end), 2 * math.log(fade_beats.end)
        cuts = {*np.arange(float(self.low), float(self.high), _CELL)[1:], *fades}
        for ends in pairwise([self.low, *(arb(cut) for cut in sorted(cuts) if self.low < cut < self.high), self.high]):
            yield from (cell.rule() for cell in cells(*ends, log_bound, -series.nats))
