"""Hadamard's finite part of a Gaussian mean that diverges at an end of its interval.

It is what remains of the integral from the distance δ on, once the powers of δ and log δ are dropped.
"""

import math

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.algebra.germs import Powers, laurent_terms
from symbolic_nk.algebra.spans import Span
from symbolic_nk.dual.numeric.hermite_balls import mean_over
from symbolic_nk.numerics.balls import LN2, log_size, to_ball
from symbolic_nk.numerics.precision import GUARD_BITS, precision
from symbolic_nk.symbols import x

_RADIUS_PER_STEP = 4  # The density's Taylor series is bounded on a circle this many times wider than where it is used.
_MOST_GROWTH = 5  # On that circle the density grows by at most exp(3/2).


def finite_part(span: Span, variance: arb) -> arb:
    """Enclose the finite part. Next to each end the divergent terms are taken out, and integrated as a series."""
    (low, high, expr), total, spans, cuts, bits = span, arb(0), [], [], ctx.prec
    if not variance > 0:
        return arb.nan()
    for end, side in ((low, 1), (high, -1)):
        terms = laurent_terms(expr, end, side, 0) if end.is_finite else {}
        if not any(exponent <= -1 for exponent in terms):
            cuts.append(end)
            continue
        point = side * to_ball(end)
        radius = variance / (variance.sqrt() + abs(point))
        width = radius if (high - low).is_infinite else radius.min(to_ball(high - low))
        step = S(2) ** math.floor(log_size(width.lower()) / LN2 - 1) / _RADIUS_PER_STEP
        cuts.append(end + side * step)
        rest = expr - sympy.Add(*(c * (side * (x - end)) ** e for e, c in terms.items()))
        spans.append(Span(end, cuts[-1], rest) if side > 0 else Span(cuts[-1], end, rest))
        with precision(bits + GUARD_BITS):
            total += _of_powers(terms, point, to_ball(step), variance)
    return sum(
        (mean_over((own,), variance, bits) for own in [*spans, Span(cuts[0], cuts[1], expr)] if own.expr != 0), total
    )


def _of_powers(terms: Powers, point: arb, step: arb, variance: arb) -> arb:
    """Return the finite part of ∫ Σ c·r^e·p(point + r) dr up to r = `step`, for the normal density p."""
    count = ctx.prec // 2 + 2 - int(min(terms))
    series = [arb(0), (-point * point / (2 * variance)).exp() / (2 * arb.pi() * variance).sqrt()]
    for m in range(1, count):
        series.append(-(point * series[-1] + series[-2]) / (variance * m))
    tail = series[1] * 2 * _MOST_GROWTH / arb(_RADIUS_PER_STEP) ** count * arb(0, 1)
    total = arb(0)
    for exponent, coefficient in terms.items():
        powers = [exponent + m + 1 for m in range(count)]
        integrals = (step ** to_ball(power) / to_ball(power) if power else step.log() for power in powers)
        own = sum(p * integral for p, integral in zip(series[1:], integrals, strict=True))
        total += to_ball(coefficient) * (own + tail * step ** to_ball(exponent + 1))
    return total
