"""Gaussian means and Hermite coefficients as balls: by rule where there is one, else by quadrature."""

from functools import lru_cache

from flint import arb, ctx

from symbolic_nk import limits
from symbolic_nk.algebra.spans import Spans, mirrored, right_half
from symbolic_nk.dual.numeric import costs
from symbolic_nk.dual.numeric.hermite_fourier import FourierSeries, fourier_series
from symbolic_nk.dual.numeric.hermite_quadrature import coefficients_by_quadrature
from symbolic_nk.dual.numeric.hermite_rule import coefficients_by_rule, has_rule
from symbolic_nk.dual.numeric.weighted_model import GAUSSIAN_DECAY, HERMITE_DECAY, weighted_model
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size
from symbolic_nk.numerics.precision import Shortfall, precision, with_enough_bits

_RECURRENCE_BITS = 20 * limits.WORKING_BITS  # A recurrence is so cheap that it may pass the usual limit.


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
        return symmetric_coefficients(spans, variance, 0, 2, bits, GAUSSIAN_DECAY)
    return _coefficients(spans, variance, 0, 2, bits, GAUSSIAN_DECAY, is_folded=True)


def symmetric_coefficients(
    spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float = HERMITE_DECAY
) -> Balls:
    """Return a_n for the first `count` n of a parity, of a function of that parity. `variance` is exact."""
    if len(spans) == 1 and has_rule(spans[0]):
        return _coefficients(spans, variance, parity, count, bits, decay)
    if (series := fourier_route(spans, variance, parity, count, bits)) is not None:
        return series.coefficients(count)
    half = _coefficients(right_half(spans), variance, parity, count, bits, decay)
    with precision(bits + 64):
        return half * 2


def fourier_route(spans: Spans, variance: arb, parity: int, count: int, bits: int) -> FourierSeries | None:
    """Return the Fourier series of a function of one parity, if that is the cheapest way to `count` coefficients."""
    if len(spans) > 1 or count <= costs.FEW_COEFFICIENTS:
        return None
    series = fourier_series(right_half(spans), variance, parity, bits)
    return series if series.size <= costs.SAMPLES_PER_COEFFICIENT * max(count, series.nats) else None


def _coefficients(
    spans: Spans, variance: arb, parity: int, count: int, bits: int, decay: float, is_folded: bool = False
) -> Balls:
    """Quadrature covers x > 0. With `is_folded`, which needs even orders, it covers the mirror image too."""
    total = _by_rule(tuple(filter(has_rule, spans)), variance, parity, count, bits)
    if others := tuple(span for span in spans if not has_rule(span)):
        # Beside the spans with a rule, one that lies far out may be negligible.
        floor = log_size(max(map(arb.abs_lower, total))) - 1
        model = weighted_model(others + mirrored(others) if is_folded else others, variance, bits, decay, floor)
        rest = coefficients_by_quadrature(model, parity, count)
        with precision(bits + 64):
            return total + rest
    return total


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
        return values if shortfall < 0 else Shortfall(shortfall + 32)

    if (values := with_enough_bits(attempt, bits + 32, _RECURRENCE_BITS)) is None:
        raise PrecisionError("A Gaussian integral cancels beyond any usable precision; the variance is too extreme.")
    return values
