"""How many bits and terms each route to an eigenvalue is expected to need.

Quadrature needs as many bits as the eigenvalue is small. Taylor sums need only the coefficients' bits, but they are
short only in a high dimension or where the coefficients fall fast. A wrong guess here costs time, never digits.
"""

import math

import numpy as np

from symbolic_nk import limits
from symbolic_nk.numerics.balls import LN2
from symbolic_nk.numerics.refinement import doubling_indices
from symbolic_nk.spectrum.source import Source

TAYLOR_ATTEMPTS = 3  # The number of terms doubles each time; then quadrature takes over.
SCOUTED_DEGREE = 100  # From here on it pays to compute lower degrees first, which foretell the bits of the last.

_SMOOTH_BITS = 24  # Nothing is known of a smooth kernel's decay before the first pass.
_LAW_BITS = 7  # for the constant of a power law
_TERMS_PER_DEGREE, _FREE_TERMS = 3, 200  # A sum of this length is never slower than quadrature.
_BITS_PER_ROOT_TERM = 8  # Quadrature at b bits costs as much as a sum of (b/8)² terms.
_TAIL_BITS = 20  # A sum goes on until its terms are this far below the promised accuracy.
_STEEP_RATE, _STEEP_BITS = 1.5, 320  # Extra bits beyond this line in l are needed only by a geometric decay.
_TINY_BITS = 150  # Below this many lost bits, quadrature is the faster.
_OVERSHOOT, _EXTRA_TERMS = 2.6, 24  # At r bits a degree, the terms of μ_l end near n = l·(1 + 2.6/r) + 24.
_SURE_RATE, _LEAST_RATE, _STEADY = 4, 1, 0.9  # A rate between the first two must keep this share as l doubles.


def log_multiplicity(l: int, d: int) -> float:
    """Return log₂ of the number of harmonics up to degree l, which share κ(1) between them."""
    return (math.lgamma(l + d + 1) - math.lgamma(l + 1) - math.lgamma(d + 1)) / LN2


def coefficient_bits(power: float, count: int) -> float:
    """Guess how many bits the last Taylor coefficient lies below the first, where (1 − t)^power rules."""
    return 2 * _SMOOTH_BITS if power == math.inf else 16 + (power + 2) * count.bit_length()


def eigenvalue_bits(source: Source, d: int, l: int, wanted: int) -> float:
    """Guess how many more bits than `wanted` the degree l needs."""
    power = source.singular_power()
    guess = _SMOOTH_BITS if power == math.inf else _LAW_BITS + 2 * power * math.log2(l + 1)
    is_summed = taylor_count(source, d, l, wanted, round(guess), {}) is not None
    return guess if is_summed else guess + log_multiplicity(l, d)


def taylor_count(source: Source, d: int, l: int, wanted: int, extra: int, sizes: dict[int, float]) -> int | None:
    """Return a number of Taylor coefficients to try for degrees up to l, or None if quadrature is cheaper.

    `extra` is the bits in use beyond `wanted`, and `sizes` holds log₂ of the eigenvalues seen so far.
    """
    if not source.positive:
        return None
    free = min(_TERMS_PER_DEGREE * l + _FREE_TERMS, limits.COEFFICIENT_COUNT)
    if (degree := max(source.last_degrees())) < free:
        return round(degree) + 1
    rate = extra / (l + 16) if extra > _STEEP_RATE * l + _STEEP_BITS else _geometric_rate(sizes)
    if source.singular_power() == math.inf and rate * l > _TINY_BITS:
        return round(l * (1 + _OVERSHOOT / rate)) + _EXTRA_TERMS
    most = max(free, ((wanted + extra + log_multiplicity(l, d)) / _BITS_PER_ROOT_TERM) ** 2)
    # In a high dimension, μ_l(tⁿ) itself falls fast enough once n is past its peak.
    n = np.arange(l, min(most, limits.COEFFICIENT_COUNT), 2, dtype=float)
    levels = np.cumsum(np.log((n + 1) * (n + 2) / ((n - l + 2) * (n + l + d + 1))))
    late = np.flatnonzero(levels < np.maximum.accumulate(np.maximum(levels, 0)) - (wanted + _TAIL_BITS) * LN2)
    return l + 2 * int(late[0]) + 3 if late.size else None


def _geometric_rate(sizes: dict[int, float]) -> float:
    """Return the bits by which the eigenvalues fall with each degree, or 0 if that rate fades."""
    first, middle, last = doubling_indices(sizes, max(sizes, default=0) % 2)
    if not first < middle < last:
        return 0
    early, late = ((sizes[a] - sizes[b]) / (b - a) for a, b in ((first, middle), (middle, last)))
    return late if late > _SURE_RATE or (late > _LEAST_RATE and late > _STEADY * early) else 0
