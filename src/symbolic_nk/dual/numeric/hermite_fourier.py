"""Many Hermite coefficients of a smooth function, from its Fourier series under a wide window.

A wave exp(iωz) has the coefficients (iω)ⁿ·exp(−ω²/2)/√n!, so the step to Hermite coefficients does not cancel.
"""

import math
from functools import lru_cache

import numpy as np
from flint import acb, arb, ctx, fmpq

from symbolic_nk.dual.numeric.hermite_rule import inverse_root_factorials
from symbolic_nk.dual.numeric.weighted_model import Profile
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, values_within
from symbolic_nk.numerics.gauss_legendre import power_sums
from symbolic_nk.numerics.precision import precision

_EDGE_WIDTH = 0.6


def coefficients_by_fourier(profile: Profile, parity: int, count: int) -> Balls | None:
    """Return the first a_n of a smooth function of one parity, or None if it needs too many samples."""
    nats = profile.log_peak - profile.log_tolerance
    # Samples further apart than the function's finest detail could miss it altogether.
    size, waves = 1 << math.ceil(math.log2(max(2 * nats, 3 * profile.reach / profile.parts[0].finest))), None
    while waves is None:
        if size > 12 * max(count, nats):
            return None
        waves, size = _waves(profile, parity, size), 2 * size
    amplitudes, step = waves
    needed = math.ceil((math.sqrt(2 * count) + math.sqrt(2 * nats)) / step)
    with precision(math.ceil((max(map(log_size, amplitudes)) - profile.log_tolerance) / LN2) + 24):
        frequencies = balls(map(arb, range(len(amplitudes[:needed])))) * (arb.pi() * step / math.pi)
        squares = frequencies * frequencies
        weights = amplitudes[:needed] * call("exp", squares / -2)
        sums = power_sums(weights * frequencies if parity else weights, -squares, count)
        error = arb(0, arb(profile.log_tolerance + 4).exp())
        return sums * inverse_root_factorials(parity, count, ctx.prec) + error


@lru_cache(maxsize=32)
def _waves(profile: Profile, parity: int, size: int) -> tuple[Balls, float] | None:
    """Return the amplitudes of the cosines or sines, and their spacing, if `size` samples resolve them."""
    (part,) = profile.parts
    log_largest = max(level + profile.decay * z * z for z, level in profile.levels.items() if z < 2 * profile.reach)
    nats = log_largest - profile.log_tolerance
    centre = profile.reach * math.sqrt(1 + _EDGE_WIDTH**2 / 4)
    step = math.pi / (centre + _EDGE_WIDTH * math.sqrt(nats + 5))
    with precision(math.ceil(nats / LN2) + 24):
        points = midpoints(balls(map(arb, np.arange(size) + 0.5)) * (arb(math.pi) / step / size))
        values = values_within(part.function, points, profile.log_tolerance)
        edge = points > centre - _EDGE_WIDTH * math.sqrt(nats)
        values[edge] *= call("erfc", (points[edge] - centre) / _EDGE_WIDTH) / 2
        transform = acb.dft([*values, *(-values if parity else values)[::-1]])[:size]
        if max(log_size(abs(wave)) for wave in transform[-8 - size // 50 :]) > profile.log_tolerance + math.log(size):
            return None
        phases = _phases(size, parity, ctx.prec)
        return midpoints((wave * phase).real for wave, phase in zip(transform, phases, strict=True)), step


@lru_cache(maxsize=8)
def _phases(size: int, parity: int, bits: int) -> list[acb]:
    """Return the factors that turn the transform at half-integer points into amplitudes."""
    turns = (arb.sin_cos_pi_fmpq(fmpq(parity * size - k, 2 * size)) for k in range(size))
    return [acb(cosine, sine) / (size if k else 2 * size) for k, (sine, cosine) in enumerate(turns)]
