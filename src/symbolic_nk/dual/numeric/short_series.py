"""A dual from a Hermite series alone, where one of a moderate length is enough."""

import math

import numpy as np
from flint import arb, ctx

from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import hermite_values, inverse_root_factorials, peak_order
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum, HermiteSumWithTail, split_tail
from symbolic_nk.dual.numeric.parity_part import MOST_SECONDS, Problem, mass_of
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, log_size, midpoints, values_within
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_MOST_TERMS = 3_000_000


def short_series(problem: Problem) -> HermiteSum | None:
    """Return a series that adds up to the mass, unless quadrature is cheaper."""
    with precision(64):
        far = 2 * math.sqrt(problem.bits * LN2) * problem.variance.sqrt()
        near = [span.low for span in problem.spans[1:] if not abs(span.ends(arb(1))[0]) > far]
    if near and not (near == [0] and problem.by_rule and 0 in problem.part.kinks):
        return None
    count = 8 * math.ceil(problem.bits / 8)
    if problem.by_rule and len(problem.spans) == 1:
        peak = peak_order(problem.spans[0], problem.variance)
        count += math.ceil(peak / 2 + math.sqrt(peak * problem.bits / 2)) if peak > count else 0
    series = None
    while series is None and _is_worth_trying(problem, count, bool(near)):
        series, count = _with_tail(problem, count) if near else _truncated(problem, count)
    return series


def _is_worth_trying(problem: Problem, count: int, has_tail: bool) -> bool:
    seconds = problem.series_seconds(count, has_tail)
    return seconds < 0.05 or (count < _MOST_TERMS and seconds < min(problem.layer_seconds(), MOST_SECONDS))


def _with_tail(problem: Problem, count: int) -> tuple[HermiteSum | None, int]:
    order = int(problem.part.smoothness_at(0))
    length = count + 2 * order
    squares = problem.squares(length, problem.bits + 5 * length // 4 + 8)
    with precision(64 * math.ceil((problem.bits + 2 * length) / 64)):
        regular, singular = split_tail(squares, order, count // 2)
        if log_size(regular.sum() - problem.mass) > problem.log_tolerance + 2:
            return None, 8 * math.ceil(count / 6.5)
        return HermiteSumWithTail(problem.parity, regular, singular, order, problem.bits), count


def _truncated(problem: Problem, count: int) -> tuple[HermiteSum | None, int]:
    coefficients = symmetric_coefficients(
        problem.spans, problem.variance, problem.parity, count, problem.coefficient_bits
    )
    known_bits = problem.bits if len(problem.spans) > 1 else problem.relative_bits
    with precision(problem.bits + 32):
        squares = midpoints(coefficients * coefficients)
        tails = np.cumsum(squares[::-1])[::-1]
        missing = mass_of(problem.part, problem.variance, known_bits) - tails[0]
    is_seen = log_size(missing) > problem.log_mass - known_bits * LN2 + 3
    half, whole = (problem.log_mass - log_size(tails[int(count * share)] + missing * is_seen) for share in (0.47, 0.94))
    if not is_seen and whole > problem.log_mass - problem.log_tolerance:
        if known_bits < problem.bits and _misses_a_ripple(problem, coefficients):
            return None, 2 * count
        least = arb(problem.log_tolerance).exp() / count  # the slope weighs each term with its degree
        return problem.sum_of(squares[: max(np.sum(tails > least), 2)]), count
    if whole < 4:
        return None, 4 * count
    # Fit the digits gained to a power of the length: 1/2 for poles, 1 or more for entire functions.
    power = min(max(math.log2(whole / max(half, 1)), 0.5), 1)
    gained = (whole - half) / (1 - 2**-power) + 0.1
    growth = (1 + max(problem.bits * LN2 + 2 - whole, 0) / gained) ** (1 / power)
    return None, math.ceil(count * max(1.1 * growth, 1.2))


def _misses_a_ripple(problem: Problem, coefficients: Balls) -> bool:
    """Whether the series differs from the function. A small fast ripple shows in no early coefficient."""
    with precision(64 * (problem.coefficient_bits // 64 + 2)):
        points = balls(map(arb, (0.3719, 0.9137, 1.6183)))
        function, deviation = ball_function(problem.spans[0].expr, x), problem.variance.sqrt().mid()
        log_tolerance = problem.log_tolerance / 2 + math.log(len(coefficients)) + 3
        values = values_within(lambda z: function(z * deviation), points, log_tolerance - 2)
        scaled = coefficients * inverse_root_factorials(problem.parity, len(coefficients), ctx.prec)
        return any(
            log_size(np.dot(scaled, hermite_values(z, 2 * len(scaled))[problem.parity :: 2]) - value) > log_tolerance
            for z, value in zip(points, values, strict=True)
        )
