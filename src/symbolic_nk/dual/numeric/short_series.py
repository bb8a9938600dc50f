"""A dual from a Hermite series alone, where one of a moderate length is enough."""

import math

import numpy as np
from flint import arb

from symbolic_nk import limits
from symbolic_nk.dual.numeric import costs
from symbolic_nk.dual.numeric.hermite_balls import fourier_route, symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import peak_order
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum, HermiteSumWithTail, split_tail
from symbolic_nk.dual.numeric.parity_part import ParityPart, mass_of
from symbolic_nk.numerics.balls import LN2, log_size, midpoints
from symbolic_nk.numerics.precision import precision

_GROWTH, _MARGIN = 1.2, 1.1  # The least step to the next length, and the margin on a predicted one.
_LOG_TAIL_SLACK = 4  # The bound on a tail may pass the tolerance by this much, which the guard bits cover.


def short_series(part: ParityPart) -> HermiteSum | None:
    """Return a series that adds up to the mass and to the slope at 1, unless quadrature is cheaper."""
    with precision(64):
        far = 2 * math.sqrt(part.bits * LN2) * part.variance.sqrt()
        near = [span.low for span in part.spans[1:] if not abs(span.ends(arb(1))[0]) > far]
    if near and not (near == [0] and part.by_rule and 0 in part.activation.kinks):
        return None
    count = 8 * math.ceil(part.bits / 8)  # About one term for each bit is the least that can do.
    peak = max(peak_order(span, part.variance) for span in part.spans) if part.by_rule else math.inf
    if len(part.spans) == 1 and count < peak < math.inf:  # The squares of a wave fall like Poisson's law.
        count += math.ceil(peak / 2 + math.sqrt(peak * part.bits / 2))
    while _is_worth_trying(part, count, bool(near)):
        series, count = _with_tail(part, count) if near else _truncated(part, count)
        if series is not None:
            is_whole = peak < 2 * count or _has_bounded_tail(part, count) or part.has_right_slope(series)
            return series if is_whole else None
    return None


def _is_worth_trying(part: ParityPart, count: int, has_tail: bool) -> bool:
    cost = part.series_cost(count, has_tail)
    is_allowed = count < limits.HERMITE_TERMS and cost < limits.DUAL_STEPS
    return cost < costs.NEGLIGIBLE or (is_allowed and cost < part.layer_cost())


def _has_bounded_tail(part: ParityPart, count: int) -> bool:
    """Whether the function's Fourier series proves that `count` terms are enough."""
    waves = (
        None if part.by_rule else fourier_route(part.spans, part.variance, part.parity, count, part.coefficient_bits)
    )
    return waves is not None and waves.log_tail(count) < part.log_tolerance + _LOG_TAIL_SLACK


def _with_tail(part: ParityPart, count: int) -> tuple[HermiteSum | None, int]:
    order = int(part.activation.smoothness_at(0))
    length = count + 2 * order
    # The fit takes high differences of the last squares, which cancel by about a bit for each term.
    squares = part.squares(length, part.bits + 5 * length // 4 + 8)
    with precision(64 * math.ceil((part.bits + 2 * length) / 64)):
        regular, singular = split_tail(squares, order, count // 2)
        if log_size(regular.sum() - part.mass) > part.log_tolerance + 2:
            return None, 8 * math.ceil(_GROWTH * count / 8)
        return HermiteSumWithTail(part.parity, regular, singular, order, part.bits), count


def _truncated(part: ParityPart, count: int, is_strict: bool = False) -> tuple[HermiteSum | None, int]:
    """Return the series if `count` terms are enough, and otherwise the count to try next.

    By Parseval's identity, the mass that is missing bounds the rest. With relative slack the mass is known to too
    few bits for that. Then the Fourier series bounds the rest; or, by rule, every term is past its peak and the
    last coefficients estimate it.
    """
    is_strict |= len(part.spans) > 1 or part.relative_bits == part.bits
    bits, known_bits = (part.bits,) * 2 if is_strict else (part.coefficient_bits, part.relative_bits)
    coefficients = symmetric_coefficients(part.spans, part.variance, part.parity, count, bits)
    with precision(part.bits + 32):
        squares = midpoints(coefficients * coefficients)
        tails = np.cumsum(squares[::-1])[::-1]
        missing = mass_of(part.activation, part.variance, known_bits) - tails[0]
    is_seen = log_size(missing) > part.log_mass - known_bits * LN2 + _LOG_TAIL_SLACK + 2
    # The nats that the series has gained halfway and near its end.
    half, whole = (part.log_mass - log_size(tails[int(count * share)] + missing * is_seen) for share in (0.47, 0.94))
    if not is_seen and whole > part.log_mass - part.log_tolerance:
        if not (is_strict or part.by_rule or _has_bounded_tail(part, count)):
            return _truncated(part, count, is_strict=True)
        least = arb(part.log_tolerance).exp() / count  # the slope weighs each term with its degree
        return part.sum_of(squares[: max(np.sum(tails > least), 2)]), count
    if whole < 4:
        return None, 4 * count
    # Fit the digits gained to a power of the length: 1/2 for poles, 1 or more for entire functions.
    power = min(max(math.log2(whole / max(half, 1)), 0.5), 1)
    gained = (whole - half) / (1 - 2**-power) + 0.1
    growth = (1 + max(part.bits * LN2 + 2 - whole, 0) / gained) ** (1 / power)
    return None, math.ceil(count * max(_MARGIN * growth, _GROWTH))
