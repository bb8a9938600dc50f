"""The squared Hermite coefficients of an activation at one variance, for all degrees, as finitely many *masses*.

The first degrees are whole numbers. From there a sum over the degrees fades into an integral over continuous
degrees. At a high degree, kinks interfere in waves that no smooth sum can feel, and so those are faded out too.
As in `amplitudes`, κ stands for √(n + 1/2), where n is the degree of the sampled function g.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError
from symbolic_nk.float_route.amplitudes import LEAST_DEGREE, Amplitudes
from symbolic_nk.float_route.lines import best_height, line_below, log_mass_beyond, raised_line, real_line
from symbolic_nk.float_route.low_degrees import Estimates, LowDegrees
from symbolic_nk.gram.float_activation import FloatActivation, compiled
from symbolic_nk.numerics.floats import ROUNDOFF, Floats
from symbolic_nk.numerics.legendre import Legendre

_LEAST_VARIANCE, _MOST_VARIANCE = 1e-12, 1e120
_MOST_NODES, _MOST_HERMITE_DEGREE = 12_000, 1e150  # Past that degree, masses could underflow.
_RULE = Legendre(32)
# The derivative of rⁿ of the order k is a peak of the width 1/√k in log κ. Falling masses narrow it like more orders.
_PEAKS_PER_PANEL, _EXTRA_ORDERS, _RAISED_EXTRA_ORDERS = 6, 16, 40
_RIPPLE_WIDTH = 40  # A ripple's masses are a peak whose width in log κ is about this, over the number of panels in x.
_RESOLVED = 3  # A panel in κ is split until its roughness is at most so many times its noise.
_RUNGS = np.array([0.0, 4, 16, 40])  # the last panels in log κ, past the degrees that any point can tell apart
_FADE = 8.6  # A Gaussian has fallen below rounding after so many of its deviations.
_FADE_DEVIATION = 4  # in degrees. Over so many, the sum over one parity equals half the integral.
_FADE_DELAY = 8  # degrees, from which a derivative of rⁿ is smooth enough in n
_LOG_MOST_FALL = 110  # On a raised line, amplitudes are followed until they have fallen by so many nats.
_ROUNDOFFS = 2  # of a mass and of the steps that use it, apart from the noise of its integral
_BALANCE = 8  # The masses must add up to the norm within so many times their errors.


class Masses(NamedTuple):
    """Masses and their errors, with a row for the even and for the odd degrees."""

    degrees: Floats
    values: Floats
    errors: Floats


class Demands(NamedTuple):
    """What masses must serve."""

    order: int  # sums against the derivatives of rⁿ up to this order
    tiny_tail: bool = False  # the digits of an analytic activation's tiny masses
    tiny_start: bool = False  # those of small masses at the first degrees, which are then computed in balls


def hermite_masses(phi: Activation, variance: float, variance_error: float, demands: Demands) -> "HermiteMasses":
    """Return the masses at a variance that has this relative error."""
    floats = compiled(phi, bool(phi.smoothness >= 1), 0, None)
    if not _LEAST_VARIANCE < variance < _MOST_VARIANCE or floats.frames:
        raise PrecisionError("The variance is too extreme for float64, or the activation has a fractional power.")
    height = best_height(floats, math.sqrt(variance)) if demands.tiny_tail else 0
    return _cached(floats, variance, variance_error, demands._replace(tiny_tail=bool(height)), height)


class HermiteMasses:
    """The masses of z ↦ φ(σz), over their sum `mass`. Those at `whole` degrees and the `continuous` ones make up all.

    Beyond the sampled line lies at most the share exp(`log_unseen`) of E g².
    """

    def __init__(self, phi: FloatActivation, variance: float, error: float, demands: Demands, height: float) -> None:
        self.variance, self.variance_error, self._shift = variance, error, int(phi.with_slope)
        deviation, self._has_continuous_slope = math.sqrt(variance), bool(phi.phi.smoothness >= 2)
        raised = raised_line(phi, deviation, height) if height else None
        line, phi_values = (raised and line_below(phi, raised, deviation)) or real_line(phi, deviation)
        low = LowDegrees(line, phi_values, deviation, self._shift)
        self.mass, self.elasticity, self._unit = low.mass, low.elasticity, variance**self._shift / low.mass
        self.log_unseen = log_mass_beyond(phi, deviation, line.edges[-1], math.log(low.norm))
        if not self.log_unseen < 2 * math.log(ROUNDOFF):
            raise PrecisionError("The activation has its mass too far out for float64.")

        self._amplitudes = Amplitudes(raised or line, deviation)
        self._kinks = np.flatnonzero(np.isin(line.edges[:-1], abs(phi.breakpoints))).tolist()
        orders = demands.order + (_RAISED_EXTRA_ORDERS if raised else _EXTRA_ORDERS)
        self._width = min(_PEAKS_PER_PANEL / math.sqrt(orders), _RIPPLE_WIDTH / len(line.edges))  # of a panel in log κ
        start = LEAST_DEGREE + demands.order + _FADE_DELAY
        stop = math.ceil(start + 2 * _FADE * _FADE_DEVIATION)
        count = LEAST_DEGREE + 2  # The drift of a coefficient needs the next one of its parity.
        first = low.in_balls(count, phi.phi, variance) if demands.tiny_start else low.in_floats(count)
        self._present = np.ones((2, 1))  # 0 for a parity that φ lacks
        whole = joined(*self._first(*first), self._later(start, stop))
        # A parity that is lost in its noise may be exactly zero, and then it has no error either.
        for parity in np.flatnonzero(whole.values.sum(axis=1) < _BALANCE * whole.errors.sum(axis=1)):
            self._present[parity] = not (phi.phi.odd if parity else phi.phi.even).is_zero
        self.whole = Masses(whole.degrees, whole.values * self._present, whole.errors * self._present)
        self._near, self._parted = self._until_parted(start, stop, demands.order, line.edges[self._kinks] / deviation)
        self.continuous = lru_cache(maxsize=4)(self._continuous)
        self._require_balance(every := joined(self.whole, self._continuous(0)), low.norm)
        # The masses share some of their rounding, which would act as a bias in every layer.
        total = math.fsum(every.values.ravel().tolist())
        self._unit /= total
        for part in (self.whole, self._near):
            part.values[:] /= total

    def panels_for(self, largest: float) -> int:
        """Return how many panels the kinks need alone, for sums that do not tell the degrees above `largest` apart."""
        if not self._kinks:
            return 0
        if not largest < _MOST_HERMITE_DEGREE:
            raise PrecisionError("A correlation is too close to 1 for float64.")
        count = max(math.ceil(math.log(math.sqrt(largest) / self._parted) / self._width), 1)
        step = 1 << max(count.bit_length() - 3, 0)  # Similar requests share their masses.
        return step * math.ceil(count / step)

    def _first(self, mean: Estimates, coefficients: Estimates) -> Iterator[Masses]:
        """Yield the masses below `LEAST_DEGREE`, and that of the constant term if g has lost it."""
        n, a_n, later = np.arange(LEAST_DEGREE), coefficients.values[:-2], coefficients.values[2:]
        drift = a_n * ((n + self._shift - self.elasticity) * a_n + np.sqrt((n + 1) * (n + 2)) * later)
        yield self._masses(n, _parities(n), Estimates(a_n * a_n, coefficients.errors[:-2]), abs(drift))
        if self._shift:
            size = abs(mean.values)
            even = np.array([[size], [0]]) / self.mass
            yield Masses(np.zeros(1), even * size, even * 2 * (mean.errors + ROUNDOFF * size))

    def _later(self, start: int, stop: int) -> Masses:
        """Return the other masses at whole degrees, which fade out from `start` to `stop`."""
        n = np.arange(LEAST_DEGREE, stop)
        kappas = np.sqrt(n + 0.5)
        squares = self._squares(kappas, *self._amplitudes.whole(kappas))
        return self._masses(n, _parities(n) * _fade(n, stop, start), squares)

    def _until_parted(self, start: int, stop: int, order: int, places: Floats) -> tuple[Masses, float]:
        """Return the continuous masses until the kinks at `places` no longer interfere, and the κ of that."""
        fading = np.sqrt(np.linspace(start, stop, 3) + 0.5)
        # The fade and the peak of a sum each get half of the smoothness that hides the slowest wave.
        deviation = math.sqrt(2) * _FADE / np.diff(np.union1d(places, -places)).min(initial=math.inf)
        height = self._amplitudes.height
        smooth_end = min(self._amplitudes.least_far, _LOG_MOST_FALL / height if height else math.inf)
        parting = max(smooth_end, 2 * math.sqrt(order + 1) * deviation, fading[-1] + 1)
        if not (parted := parting + 2 * _FADE * deviation) < math.sqrt(_MOST_HERMITE_DEGREE):
            raise PrecisionError("The activation has a feature that is too narrow for float64.")
        count = math.ceil(math.log(parting / fading[-1]) / self._width)
        edges = [*fading[:-1], *np.geomspace(fading[-1], parting, count + 1)[:-1], *np.linspace(parting, parted, 3)]
        kappas, weights, amplitudes, noise = map(np.concatenate, zip(*self._resolved(np.unique(edges)), strict=True))
        squares = self._squares(kappas, amplitudes, noise)
        if (late := kappas > parting).any():
            change = self._apart(kappas[late]).values - squares.values[:, late]
            squares.values[:, late] += _fade(kappas[late], parting, parted) * change
        n = kappas**2 - 0.5
        masses = joined(self._masses(n, kappas * weights * _fade(n, start, stop), squares))
        if not self._kinks:  # Nothing follows the last panel, so a result must not depend on it.
            masses.errors[:, : _RULE.size] += masses.values[:, : _RULE.size]
        return masses, parted

    def _resolved(self, edges: Floats) -> Iterator[tuple[Floats, ...]]:
        """Yield κ, weights, amplitudes and noise, on panels that are split until the amplitudes are polynomials."""
        lows, highs, count = edges[:-1], edges[1:], 0
        while len(lows):
            if (count := count + len(lows) * _RULE.size) > _MOST_NODES:
                raise PrecisionError("The Hermite coefficients swing too often for float64.")
            kappas, weights = _RULE.between(lows, highs)
            amplitudes, noise = self._amplitudes.whole(kappas.ravel())
            rows = amplitudes.T.reshape(2, *kappas.shape)
            # Rounding a node moves an amplitude too.
            jitter = ROUNDOFF * (abs(np.diff(rows) / np.diff(kappas)) * kappas[:, 1:]).max(axis=(0, 2))
            floor = noise.reshape(kappas.shape).max(axis=1) + jitter + ROUNDOFF * abs(rows).max(axis=(0, 2))
            is_open = _RULE.roughness(_RULE.coefficients(rows)).max(axis=0) > _RESOLVED * floor
            kept = np.repeat(~is_open, _RULE.size)
            yield kappas.ravel()[kept], weights.ravel()[kept], amplitudes[kept], noise[kept]
            middles = (lows + highs)[is_open] / 2
            lows, highs = np.append(lows[is_open], middles), np.append(middles, highs[is_open])

    def _continuous(self, count: int) -> Masses:
        """Return all continuous masses, with `count` narrow panels past the κ at which the kinks have parted."""
        if not self._kinks:
            return self._near
        edges = np.append(np.arange(count) * self._width, count * self._width + _RUNGS)
        logarithms, weights = (part.ravel() for part in _RULE.between(edges[:-1], edges[1:]))
        kappas = self._parted * np.exp(logarithms)
        return joined(self._masses(kappas**2 - 0.5, kappas**2 * weights, self._apart(kappas)), self._near)

    def _squares(self, kappas: Floats, amplitudes: np.ndarray, noise: Floats) -> Estimates:
        """Return a_n² for an even and for an odd n, with the error of a_n itself."""
        decay = np.exp(-self._amplitudes.height * kappas)
        return Estimates(np.square([amplitudes[:, 0].real * decay, amplitudes[:, 1].imag * decay]), noise * decay)

    def _apart(self, kappas: Floats) -> Estimates:
        """Return the same without interference. A kink away from 0 is a wave, whose square has the mean 1/2."""
        squares, variance = np.zeros((2, len(kappas))), np.zeros(len(kappas))
        for edge in self._kinks:
            amplitudes, noise = self._amplitudes.of_kink(kappas, edge, self._has_continuous_slope)
            squares += np.square(abs(amplitudes.T)) / 2 if edge else self._squares(kappas, amplitudes, noise).values
            variance += noise * noise
        return Estimates(squares, np.sqrt(variance))

    def _masses(self, n: Any, weights: Floats, found: Estimates, drift: Floats | None = None) -> Masses:
        """Turn squared coefficients of g into masses of φ.

        `drift` is their derivative in the logarithm of the variance. By default it is taken to grow like their own
        logarithm, as it does for a pole and for a far kink.
        """
        squares, noise = found
        if drift is None:
            drift = squares * (1 + abs(np.log(squares * self._unit, where=squares > 0, out=0 * squares)))
        errors = noise * (2 * np.sqrt(squares) + noise) + _ROUNDOFFS * ROUNDOFF * squares + self.variance_error * drift
        weights = weights * self._unit / (n + 1) ** self._shift
        rows = slice(None, None, (-1) ** self._shift)  # Integrating changes the parity.
        return Masses(
            n + self._shift, (squares * weights)[rows] * self._present, (errors * weights)[rows] * self._present
        )

    def _require_balance(self, every: Masses, norm: float) -> None:
        """Check Parseval's identity for g, which shows a feature that the degrees have missed."""
        total, error = ((part * every.degrees**self._shift).sum() for part in (every.values, every.errors))
        if not abs(total - norm * self._unit) <= _BALANCE * error:
            raise PrecisionError("The Hermite coefficients do not add up in float64.")


_cached = lru_cache(maxsize=128)(HermiteMasses)


def joined(*parts: Masses) -> Masses:
    """Return the masses by falling degree. A sum in that order does not round its small terms away one by one."""
    degrees, values, errors = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
    order = np.argsort(-degrees)
    return Masses(degrees[order], values.take(order, axis=1), errors.take(order, axis=1))


def _parities(n: np.ndarray) -> np.ndarray:
    return np.array([n % 2 == 0, n % 2 == 1])


def _fade(points: np.ndarray, start: float, stop: float) -> Floats:
    """Rise smoothly from 0 at `start` to 1 at `stop`."""
    places = (1 - 2 * (points - start) / (stop - start)) * (_FADE / math.sqrt(2))
    return np.fromiter(map(math.erfc, places.tolist()), float) / 2
