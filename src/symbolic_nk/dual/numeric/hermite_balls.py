"""Gaussian means and Hermite coefficients as balls: by rule where there is one, else by quadrature."""

import math
from functools import lru_cache

from flint import arb

from symbolic_nk import limits
from symbolic_nk.algebra.spans import Spans, right_half
from symbolic_nk.dual.numeric.hermite_fourier import coefficients_by_fourier
from symbolic_nk.dual.numeric.hermite_quadrature import coefficients_by_quadrature
from symbolic_nk.dual.numeric.hermite_rule import coefficients_by_rule, has_rule
from symbolic_nk.dual.numeric.weighted_model import profile_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size
from symbolic_nk.numerics.precision import precision

# |h_n(z)|·exp(−z²/2) ≤ exp(−z²/4) for every n, by Cramér's inequality.
HERMITE_DECAY = 1 / 4
_FEW = 128


def mean_over(spans: Spans, variance: arb, bits: int, is_even: bool = False) -> arb:
    """Return the Gaussian mean of a function that is zero outside `spans`."""
    if not variance > 0:
        return arb.nan()
    mean, second = _first_two(spans, variance.mid(), bits, is_even)
    with precision(bits + 32):
        # d mean / d log variance = a₂/√2.
        return mean + second * arb(0, variance.rad() / variance.mid() * 0.71)


@lru_cache(maxsize=1024)
def _first_two(spans: Spans, variance: arb, bits: int, is_even: bool) -> Balls:
    if is_even:
        return symmetric_coefficients(spans, variance, 0, 2, bits, 1 / 2)
    return _coefficients(spans, variance, 0, 2, bits, 1 / 2)


def symmetric_coefficients(
    spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float = HERMITE_DECAY
) -> Balls:
    """Return a_n for the first `count` n of a parity, of a function of that parity. `variance` is exact."""
    if len(spans) == 1 and has_rule(spans[0]):
        return _coefficients(spans, variance, parity, count, bits, decay)
    if len(spans) == 1 and count > _FEW:
        profile = profile_of(right_half(spans), variance, bits, decay)
        if (coefficients := coefficients_by_fourier(profile, parity, count)) is not None:
            return coefficients
    half = _coefficients(right_half(spans), variance, parity, count, bits, decay)
    with precision(bits + 64):
        return half * 2


def _coefficients(spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float) -> Balls:
    total = _by_rule(tuple(filter(has_rule, spans)), variance, parity, count, bits)
    if others := tuple(span for span in spans if not has_rule(span)):
        rest = coefficients_by_quadrature(profile_of(others, variance, bits, decay), parity, count)
        with precision(bits + 64):
            return total + rest
    return total


def _by_rule(spans: Spans, variance: arb, parity: int, count: int, bits: int) -> Balls:
    """Raise the precision until the largest coefficient has `bits`. The recurrences can lose thousands."""
    if not spans:
        return balls([arb(0)] * count)
    guard = 32
    while guard < 20 * limits.WORKING_BITS:
        with precision(64 * math.ceil((bits + guard) / 64)):
            values = coefficients_by_rule(spans, variance, parity, count)
            noise, size = max(value.rad() for value in values), max(value.abs_lower() for value in values)
            shortfall = log_size(noise / size) / LN2 + bits if size > 0 else math.inf
        # If all are lost in their radii they may well be zero; the caller sees the radii.
        if noise == 0 or shortfall < 0 or (size == 0 and guard > 4 * bits and count <= 2):
            return values
        guard = math.ceil(guard + shortfall + 32) if size > 0 else 4 * guard + bits
    raise PrecisionError("A Gaussian integral cancels beyond any usable precision; the variance is too extreme.")
