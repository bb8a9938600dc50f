"""Many Hermite coefficients of an analytic function, from its Fourier series under a wide window.

A wave exp(iωz) has the coefficients (iω)ⁿ·exp(−ω²/2)/√n!, so the step to Hermite coefficients does not cancel.
If the windowed function is at most M on the strip |Im z| ≤ a, its amplitudes are below M·exp(−aω). That bounds
what the samples miss.
"""

import math
from functools import cached_property, lru_cache

import numpy as np
from flint import acb, arb, ctx, fmpq

from symbolic_nk.algebra.spans import Spans
from symbolic_nk.dual.numeric.hermite_rule import inverse_root_factorials
from symbolic_nk.dual.numeric.weighted_model import HERMITE_DECAY, weighted_model
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, call, log_size, midpoints, values_within
from symbolic_nk.numerics.ellipses import log_bound_on_strip
from symbolic_nk.numerics.gauss_legendre import power_sums
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_EDGE_WIDTH = 0.6  # of the window, in standard deviations
_LOG_SUMS = 8  # The errors of all amplitudes add up to less than this many nats above that of one.
_HEIGHTS_PER_OCTAVE = 5
_THINNEST = 1 / 2000  # A strip that is thinner than this share of its length needs too many squares.
_LOG_USUAL_VARIANCES = 200  # Within this range the strip's corners are floats.


class FourierSeries:
    """An even or odd function as `size` cosines or sines. Without a strip of analyticity `size` is infinite."""

    def __init__(self, spans: Spans, variance: arb, parity: int, bits: int) -> None:
        model = weighted_model(spans, variance, bits)
        self.expr, self.variance, self.parity = spans[0].expr, variance, parity
        self.log_tolerance, self.size = model.log_tolerance, math.inf
        # The window must leave the function alone wherever it counts, so it widens with the function's size.
        self.nats = HERMITE_DECAY * model.reach**2 + _LOG_SUMS + 8
        self.centre = math.sqrt((1 / HERMITE_DECAY + _EDGE_WIDTH**2) * self.nats)
        self.length = self.centre + _EDGE_WIDTH * math.sqrt(2 * self.nats)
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
        needed = math.ceil((math.sqrt(2 * count) + math.sqrt(2 * self.nats)) * self.length / math.pi)
        amplitudes = self._amplitudes[:needed]
        with precision(math.ceil(max(max(map(log_size, amplitudes)) - self.log_tolerance, 0) / LN2) + 24):
            frequencies = balls(map(arb, range(len(amplitudes)))) * (arb.pi() / self.length)
            squares = frequencies * frequencies
            weights = amplitudes * call("exp", squares / -2)
            sums = power_sums(weights * frequencies if self.parity else weights, -squares, count)
            error = arb(0, arb(self.log_tolerance + 4).exp())
            return sums * inverse_root_factorials(self.parity, count, ctx.prec) + error

    def log_tail(self, count: int) -> float:
        """Bound the logarithm of Σ a_n² after `count` terms. The a_n² of a wave are Poisson's probabilities."""
        n, sizes = 2 * count, np.fromiter(map(log_size, self._amplitudes[1:]), float)
        means = np.minimum((np.arange(1, self.size) * (math.pi / self.length)) ** 2, n)
        chernoff = n - means - n * np.log(n / means)
        return 2 * float(np.logaddexp.reduce(sizes + chernoff / 2, initial=self.log_tolerance + 4))

    @cached_property
    def _amplitudes(self) -> Balls:
        size, formula = int(self.size), ball_function(self.expr, x)
        with precision(math.ceil(self.nats / LN2) + 16):
            deviation = self.variance.sqrt().mid()
            points = midpoints(balls(map(arb, np.arange(size) + 0.5)) * (arb(self.length) / size))
            values = values_within(lambda z: formula(z * deviation), points, self.log_tolerance)
            edge = points > self.centre - _EDGE_WIDTH * math.sqrt(self.nats)
            values[edge] *= call("erfc", (points[edge] - self.centre) / _EDGE_WIDTH) / 2
            transform = acb.dft([*values, *(-values if self.parity else values)[::-1]])[:size]
            phases = _phases(size, self.parity, 64 * math.ceil(ctx.prec / 64))
            return midpoints((wave * phase).real for wave, phase in zip(transform, phases, strict=True))


fourier_series = lru_cache(maxsize=32)(FourierSeries)


@lru_cache(maxsize=16)
def _phases(size: int, parity: int, bits: int) -> list[acb]:
    """Return the factors that turn the transform at half-integer points into amplitudes."""
    with precision(bits):
        turns = (arb.sin_cos_pi_fmpq(fmpq(parity * size - k, 2 * size)) for k in range(size))
        return [acb(cosine, sine) / (size if k else 2 * size) for k, (sine, cosine) in enumerate(turns)]
