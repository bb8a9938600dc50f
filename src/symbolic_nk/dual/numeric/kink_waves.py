"""The high Hermite coefficients of an even or odd function, from its kinks alone.

With G the Fourier transform of f, and n = 2k + parity,

    (−1)^k a_n = Re (−i)^parity ∫ G(ω) ωⁿ exp(−ω²/2) dω / (π √n!),  over ω > 0,

which is an average of G near ω = √n, and is defined for every real order n = ν. At a high frequency each piece's
integral can be turned into the complex plane. What remains is a term for each kink b,

    exp(iωb) [∫ R(d) exp(iωd) dd + the conjugate of ∫ L(d) exp(iωd) dd],

where R and L are the formulas at the distance d right and left of b, and d runs along a ray in the upper half-plane.
So each kink adds a wave exp(ib√ν) to the coefficients, with an *amplitude* that is smooth in log ν. Singularities below
the rays are left out. They count up to some order, which the caller finds by comparing with the true coefficients.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache, partial
from typing import Any

import numpy as np
import sympy
from flint import acb, arb, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.branches import branch_at, substituted
from symbolic_nk.algebra.spans import Span
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, call, log_size, midpoints, to_ball
from symbolic_nk.numerics.exponential_sums import ExponentialSum
from symbolic_nk.numerics.panels import approximate, panel_precision, panel_sizes
from symbolic_nk.numerics.precision import GUARD_BITS, precision, with_enough_bits
from symbolic_nk.symbols import brief, x

Curve = Callable[[Balls], Balls]  # from ascending logarithms to complex values

UPRIGHT = 0.5  # The angle of the rays is given in multiples of π.
_GUARD_NATS = 5  # The samples of a polynomial are this much better than it is.
_LOWEST_ORDER_PER_NAT = 4  # From there on, the average over ω stays clear of 0.
_UPPER_REACH = 1.25  # The average reaches this much further above √ν than below.
_MOST_GROWTH = 16  # how many times its bits a jump may need where the two formulas cancel


def kink_wave(phi: Activation, left: Span, right: Span, variance: arb, bits: int, angle: float) -> "KinkWave":
    """Return the wave of the kink between two spans. Both parts of a one-sided activation share it."""
    order = phi.smoothness_at(point := right.low)
    # The terms that both sides have in common would cancel only as far as the quadrature is right.
    common = [phi.limit(k, "+", point) / math.factorial(k) for k in range(math.ceil(order))]
    formulas = tuple(
        _in_distance(span.expr, point, side) - sum(factor * (side * x) ** k for k, factor in enumerate(common))
        for span, side in ((left, -1), (right, 1))
    )
    return _cached_wave(formulas, point, order, variance, (bits // 8 * 8 + 10) * LN2, angle)


class KinkWave:
    """A kink's share Re[(−i)^parity·amplitude·exp(i·place·√ν)]·ν^−decay of ±a_ν, with that of its mirror image."""

    def __init__(self, formulas: tuple, point: Any, order: Any, variance: arb, nats: float, angle: float) -> None:
        self._formulas, self._point, self._deviation, self._angle = formulas, point, variance.sqrt(), angle
        self.place, self._power = (to_ball(point) / self._deviation).mid(), arb(float(order) + 1)
        self.decay, self._factor = self._power / 2 + 0.25, (1 if point == 0 else 2) / arb.pi()
        self.between = cache(self._between)
        self._accuracy = nats
        # The average over ω cancels by the Gaussian's height at the kink.
        self._nats = nats + 2 * _GUARD_NATS + float(self.place) ** 2 / 4
        self._bits = math.ceil(self._nats / LN2)
        self.lowest_order = _LOWEST_ORDER_PER_NAT * self._nats

    def amplitudes(self, logarithms: Balls) -> Balls:
        """Return the amplitudes at a few ascending log ν."""
        with precision(panel_precision(self._bits)):
            return self._averages(self._transform(logarithms[0], logarithms[-1]), logarithms)

    def _between(self, low: arb, high: arb) -> Curve:
        """Return polynomials for the amplitude at log ν from `low` to `high`. Their error is estimated."""
        with precision(panel_precision(self._bits)):
            ends = self._frequencies(low, high)
            transform = _interpolated(self._transform(low, high), *ends, self._nats - _GUARD_NATS)
            return _interpolated(partial(self._averages, transform), low, high, self._accuracy)

    def _frequencies(self, low: arb, high: arb) -> tuple[arb, arb]:
        """Return the least and the largest log ω that count for log ν from `low` to `high`."""
        reach = math.sqrt(self._nats)
        return ((low / 2).exp() - reach).log().mid(), ((high / 2).exp() + _UPPER_REACH * reach).log().mid()

    def _transform(self, low: arb, high: arb) -> Curve:
        """Return the kink's term of G over its phase and its power of ω, by the trapezoid rule in log t."""
        power, nats, sine = float(self._power), self._nats, math.sin(math.pi * self._angle)
        step = 2 * math.pi**2 * self._angle / (nats + power * math.log(nats))
        # Under the average over ω, exp(iωd) becomes about exp(id√ν − d²/4).
        first, last = -float(high) / 2 - 1 - nats / power, math.log((1.1 * nats + 4 * power) / sine) - float(low) / 2
        logarithms = balls(map(arb, range(math.floor(first / step), math.ceil(last / step)))) * step
        lengths, direction = midpoints(call("exp", logarithms)), acb(self._angle).exp_pi_i()
        weights = lengths * (direction * self._factor * step)
        left, right = (self._on_ray(formula, lengths) * weights for formula in self._formulas)
        sums = partial(ExponentialSum, nats=(1.5 * nats + 4 * power) / sine)
        if self._angle == UPRIGHT:  # The two rays are one, and exp(iωd) is real.
            totals = [sums(lengths, right + call("conjugate", left))]
        else:
            rates = lengths * (direction * acb(0, -1))
            totals = [sums(rates, right), sums(call("conjugate", rates), call("conjugate", left))]

        def evaluate(points: Balls) -> Balls:
            frequencies = call("exp", points)
            return sum(balls(map(total, frequencies)) for total in totals) * call("exp", points * self._power)

        return evaluate

    def _on_ray(self, formula: sympy.Expr, lengths: Balls) -> Balls:
        """Return a formula's values at these distances along the ray, each to relative accuracy."""
        values, waiting = lengths * acb(0), np.full(len(lengths), formula != 0)

        def attempt() -> bool | None:
            direction = acb(self._angle).exp_pi_i() * self._deviation.mid()
            values[waiting] = balls(map(acb, ball_function(formula)(lengths[waiting] * direction)))
            waiting[waiting] = [value.rel_accuracy_bits() < self._bits for value in values[waiting]]
            return None if waiting.any() else True

        cancelled = -float(self._power) * log_size(lengths[0] * min(self._deviation, 1)) / LN2
        if not with_enough_bits(attempt, self._bits + GUARD_BITS, _MOST_GROWTH * (self._bits + max(cancelled, 0))):
            raise PrecisionError(f"The activation cannot be evaluated next to its kink at {brief(self._point)}.")
        return balls(map(acb.mid, values))

    def _averages(self, transform: Curve, logarithms: Balls) -> Balls:
        """Average over ω = √ν + offset by the trapezoid rule. The weight is close to exp(−offset²)."""
        reach = math.sqrt(self._nats)
        step = math.pi / (1.1 * reach + float(self.place) / 2)
        offsets = balls(map(arb, range(-int(reach / step), int(_UPPER_REACH * reach / step) + 1))) * step
        waves, halves = call("exp", offsets * acb(0, self.place)) * step, offsets * offsets / 2
        averages = []
        for logarithm in logarithms:
            with precision(ctx.prec + math.ceil(float(logarithm) / LN2)):  # The exponents cancel.
                order, root = logarithm.exp(), (logarithm / 2).exp()
                peak = (order * (logarithm - 1) - (order + 1).lgamma()) / 2 + logarithm / 4
                shifts = call("log1p", offsets / root)
                exponents = shifts * (order - self._power) - offsets * root - halves + peak
            averages.append(np.dot(transform(midpoints(shifts + logarithm / 2)) * call("exp", exponents), waves))
        return balls(averages)


_cached_wave = lru_cache(maxsize=64)(KinkWave)


def _in_distance(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    branch = branch_at(expr, point, side)
    return branch.formula if branch else substituted(expr, point + side * x)


def _interpolated(function: Curve, low: arb, high: arb, nats: float) -> Curve:
    """Return polynomials that follow a complex function to `nats` below its size at their ends."""

    def sample(points: Balls, _: float) -> list[Balls]:
        values = function(points)
        return [midpoints(value.real for value in values), midpoints(value.imag for value in values)]

    def log_tolerance(*ends: arb) -> float:
        return min(log_size(abs(value)) for value in function(balls(ends))) - nats

    panels = approximate(sample, [low, high], log_tolerance, panel_sizes(math.ceil(nats / LN2)))
    starts = [float(panel.low) for panel in panels[1:]]

    def evaluate(points: Balls) -> Balls:
        values: list[acb] = []
        groups = np.split(points, np.searchsorted(points.astype(float), starts)) if starts else [points]
        for panel, group in zip(panels, groups, strict=True):
            local = panel.local(group)
            values += map(acb, *(map(polynomial, local) for polynomial in panel.polynomials))
        return balls(values)

    return evaluate
