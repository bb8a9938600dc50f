"""The constant of Weyl's law: an integral of the kernel's symbol over the points of a box and over all directions.

The symbol a(x, ξ)·|ξ|^(−P) is the Fourier transform in h of the rough part of k(x, x + h). It is derived in
docs/domains.md. Both integrals are refined until two estimates agree, so their errors are estimated.
"""

import math
from collections.abc import Callable, Iterable
from functools import partial
from itertools import pairwise

import numpy as np

from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.chebyshev import ChebyshevTree
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Crossings, Diagonal

_TOLERANCE = 1e-10  # between two estimates of the constant's logarithm; the later one is much closer than that
_MOMENT_TOLERANCE = 1e-13
_RADII = (8, 12, 18, 27, 40, 60, 90, 135, 200, 300)
_MOST_BOX_STEPS = 3e9  # A rule with n nodes costs n³ steps for each side.
_FIRST_STEP, _HALVINGS = 0.15, 5  # of the trapezoid rule in the directions
_NATS = 30  # A tail that is this far below the whole is left out.
_MODE_STEP = 1 / 8  # in widths of the peak
_AROUND_THE_MODE = np.arange(-160, 12, _MODE_STEP)  # The left tail falls only exponentially.


def log_weyl_constant(diagonal: Callable[[Floats], Diagonal], offset: float, box: Box) -> float | None:
    """Return log C in λ_j ~ C·j^(−P/m), or None if crossings do not describe the kernel's rough part.

    `diagonal` gives the kernel at some values of |x|². It is analytic in these up to −`offset`.
    """
    m, floats = box.dimension, box.in_floats()
    if (rough := diagonal(floats.typical_square).rough).crossings is None:
        return None
    order = m + 2 * float(rough.exponent)  # P
    moments = ChebyshevTree(
        partial(_log_moments, order), lambda _, values: _MOMENT_TOLERANCE * (order + abs(values)), price=0
    )

    def estimate(size: int) -> float:
        squares, weights = floats.squares(size, offset)
        crossings = (near := diagonal(squares)).rough.scaled(near.log_value).crossings
        assert crossings is not None

        def with_step(step: float) -> float:
            cosines, sines, masses = _directions(crossings, m, step)
            symbol = _log_symbol(crossings, m, order, cosines, sines, moments)
            return _log_sum(symbol * (m / order) + masses + np.log(weights)[:, None]).item() * (order / m)

        # A kink away from 0 can gather the gradients in a cone of directions that is 1/√P wide.
        first = min(_FIRST_STEP, 1 / math.sqrt(2 * order))
        return _settled(with_step(first / 2**halvings) for halvings in range(_HALVINGS))

    log_mean = _settled(estimate(size) for size in _RADII if m * size**3 <= _MOST_BOX_STEPS)
    log_ball = m / 2 * math.log(math.pi) - math.lgamma(m / 2 + 1)
    log_factor = (m - 1) / 2 * math.log(2 * math.pi) - order * math.log(2 * math.pi)
    return log_mean + log_factor + log_ball * (order / m) + floats.log_volume * (order - m) / m


def _settled(estimates: Iterable[float]) -> float:
    for earlier, later in pairwise(estimates):
        if abs(later - earlier) <= _TOLERANCE * max(1, abs(later) / 1000):
            return later
    raise PrecisionError("The kernel varies too much over this box for the constant's integral. Take a smaller box.")


def _directions(crossings: Crossings, m: int, step: float) -> tuple[Floats, Floats, Floats]:
    """Return a rule for the angle θ between x and a uniform direction: the logarithms of cos², sin² and the weights.

    It is the trapezoid rule in log cot θ, in which a gradient that varies little along x only shifts the integrand.
    """
    if m == 1:
        return np.zeros(1), np.full(1, -np.inf), np.zeros(1)
    flattest = (crossings.log_along - crossings.log_across).min()
    steepest = (np.logaddexp(crossings.log_along, 2 * np.log(abs(crossings.mean))) - crossings.log_across).max()
    low, high = (min(flattest, 0) - math.log(m)) / 2 - _NATS, max(steepest, 0) / 2 + _NATS / (m - 1) + 1
    log_cotangents = np.arange(low, high, step)
    cosines, sines = -np.logaddexp(0, -2 * log_cotangents), -np.logaddexp(0, 2 * log_cotangents)
    masses = (cosines + (m - 1) * sines) / 2
    return cosines, sines, masses - _log_sum(masses)


def _log_symbol(
    crossings: Crossings, m: int, order: float, cosines: Floats, sines: Floats, moments: ChebyshevTree
) -> Floats:
    """Return the logarithm of a(x, ξ)/(2π)^((m − 1)/2), with a row for each x and a column for each direction.

    A crossing adds ∫ |r|^(P − 1) g(rξ) dr, where g is the density of its gradient. On that line, g is a multiple of
    a normal density, whose precision is `narrowing`/exp(across) and whose mean is `shifts` deviations from 0.
    """
    total = np.array(-np.inf)
    central = float(_log_moments(order, np.ones(1))[0, 0])
    for index, (weight, mean, along, across) in enumerate(zip(*(rows[..., None] for rows in crossings), strict=True)):
        advance("kinks of the layers", index, len(crossings.mean))
        narrowing = np.logaddexp(cosines + across - along, sines)
        term = weight + ((across - along) + (order - m) * across - order * narrowing) / 2
        if mean.any():
            squared_mean = 2 * np.log(abs(mean)) - along - narrowing
            shifts = np.exp((squared_mean + cosines + across - along) / 2)
            values = moments.on_line(1 + math.sqrt(order) * shifts.ravel(), bits=0).reshape(shifts.shape)
            term += values - central - np.exp(squared_mean + sines) / 2
        total = np.logaddexp(total, term)
    return total + central


def _log_moments(order: float, places: Floats) -> Floats:
    """Return log E |Z + δ|^(P − 1) for a standard normal Z, at the places 1 + δ√P, as one row."""
    shifts = (places[:, None] - 1) / math.sqrt(order)
    modes = (shifts + np.hypot(shifts, 2 * math.sqrt(order))) / 2  # of the integrand in log |Z + δ|
    widths = 1 / np.hypot(modes, math.sqrt(order))
    logs = widths * _AROUND_THE_MODE
    integrand = order * logs - np.square(order / modes + modes * np.expm1(logs)) / 2
    integrand += np.log1p(np.exp(-2 * shifts * modes * np.exp(logs)))  # for Z + δ < 0
    log_steps = np.log(widths * _MODE_STEP / math.sqrt(2 * math.pi))
    return (_log_sum(integrand, axis=1) + order * np.log(modes) + log_steps).T


def _log_sum(logs: Floats, axis: int | None = None) -> Floats:
    largest = logs.max(axis=axis, keepdims=True)
    return largest + np.log(np.exp(logs - largest).sum(axis=axis, keepdims=True))
