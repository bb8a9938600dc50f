"""An activation's even or odd part at one variance: its mass, what each route to its dual costs, and the short series.

Costs are in steps, each one operation on a short ball called from Python. Their constants are fitted to timings. They
only choose between routes that give the same digits, and say when the work would pass `limits.DUAL_STEPS`.
"""

import math
from collections import defaultdict
from fractions import Fraction
from functools import cached_property, lru_cache
from itertools import combinations_with_replacement
from typing import Any

import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.branches import branch_at
from symbolic_nk.algebra.covers import Patchwork, patchwork
from symbolic_nk.algebra.germs import first_difference
from symbolic_nk.algebra.spans import Span, Spans, mirrored, right_half
from symbolic_nk.dual.numeric.hermite_balls import HERMITE_DECAY, fourier_route, mean_over, symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import fractional_powers, has_rule, peak_order
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum, HermiteSumWithTail, split_tail
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size, midpoints
from symbolic_nk.numerics.precision import FLOAT_BITS, GUARD_BITS, Shortfall, precision, whole_words, with_enough_bits
from symbolic_nk.symbols import x

SLOPE_SLACK = 14  # D′(1) weighs each term with its degree, and so is right to this many bits fewer than D.
_MEAN_GUARD = 8  # bits that a Gaussian mean usually loses
_GROWTH, _MARGIN = 1.2, 1.1  # The least step to the next length, and the margin on a predicted one.
_CUTOFF_NATS = 4
_LOG_TAIL_SLACK = 4  # The bound on a tail may pass the tolerance by this much, which the guard bits cover.

_LONG = 200  # So many terms come from a Fourier series, unless that has too many waves.
_NEGLIGIBLE_COST = 50_000  # Below this, comparing the routes costs more than it saves.
_DOUBLING_BITS = 400  # At this precision a step takes twice as long.
_RECURRENCE_COST = 20  # for each term of a series by rule
_SPANS_PER_RECURRENCE = 3  # Neighbouring spans share their Hermite polynomials.
_FOURIER_COST = 0.5  # for each product of a term and a wave; there are about √count waves
_QUADRATURE_COST = 0.15  # for each product of a term and a node, which runs inside a matrix product
_WAVES_PER_NODE = 3  # in radians of the last Hermite polynomial
_LAYER_DOUBLING_BITS = 300  # The moments in s grow in number and in length alike.
_GRADED_NODES = 2  # A branch point needs so many times the nodes, in s and in w.
_FARTHEST_LAYER = 400  # in standard deviations; further out the moments in s are too many


def mass_of(part: Activation, variance: arb, bits: int, order: int = 0) -> arb:
    """Enclose E part(√variance·Z)², or that of a derivative, to `bits` or as well as the ball `variance` allows."""
    spans = squared_spans(part, order)
    if all(span.expr == 0 for span in spans):
        return arb(0)

    def attempt() -> arb | Shortfall | None:
        accuracy = mean_over(spans, variance.mid(), ctx.prec, is_even=True).rel_accuracy_bits()
        if accuracy >= bits:
            return mean_over(spans, variance, ctx.prec, is_even=True)
        return Shortfall(bits - accuracy + _MEAN_GUARD) if accuracy > 0 else None

    if (mass := with_enough_bits(attempt, bits + _MEAN_GUARD)) is None:
        raise PrecisionError("The activation's second moment is too small to be told from zero.")
    return mass


@lru_cache(maxsize=512)
def squared_spans(part: Activation, order: int) -> Spans:
    """Return the pieces of the square of a function, or with `order` 1 of its derivative."""

    def squared(expr: sympy.Expr) -> sympy.Expr:
        if order:  # Differentiate without 1 − tanh², which cancels far out.
            expr = expr.diff(x).xreplace({1 - u**2: sympy.cosh(u.args[0]) ** -2 for u in expr.atoms(sympy.tanh)})
        return expr if expr == 0 else sympy.Pow(expr, 2, evaluate=False)

    return tuple(span._replace(expr=squared(span.expr)) for span in part.spans)


class ParityPart:
    """One part at one variance. Errors are measured against `spread`, the mass without the constant term."""

    def __init__(self, phi: Activation, parity: int, variance: arb, bits: int, relative_bits: int, spread: arb) -> None:
        self.activation, self.spans, self.parity, self.variance, self.spread = phi, phi.spans, parity, variance, spread
        self.by_rule = all(map(has_rule, self.spans))
        self.log_mass = log_size(mass_of(phi, variance, relative_bits))
        # the bits by which the constant term hides the rest
        lost = max(round((self.log_mass - log_size(spread)) / LN2) - 3, 0)
        self.bits, self.relative_bits, self._slope_bits = bits + lost, relative_bits + lost, relative_bits
        self.log_tolerance = self.log_mass - self.bits * LN2
        self.nats = self.bits * LN2 + _CUTOFF_NATS  # A series or a weight ends where it has fallen by so much.
        # An error ε in a_n changes a_n² by at most η·a_n² + ε²/η, so a relative slack η halves the bits.
        self.coefficient_bits = self.bits if len(self.spans) > 1 else (self.bits + self.relative_bits) // 2

    @cached_property
    def mass(self) -> arb:
        return mass_of(self.activation, self.variance, self.bits).mid()

    @cached_property
    def has_branches(self) -> bool:
        """Whether it holds a fractional power. A whole smoothness can hide one of a higher order."""
        if not (self.activation.smoothness.is_Integer or self.activation.smoothness.is_infinite):
            return True
        return any(branch_at(expr, low, 1) or branch_at(expr, high, -1) for low, high, expr in self.spans)

    def squares(self, count: int, bits: int | None = None) -> Balls:
        """Return a_n² for the first `count` n of the parity, from a_n good to `bits`."""
        coefficients = symmetric_coefficients(self.spans, self.variance, self.parity, count, bits or self.bits)
        with precision(max(bits or 0, self.bits) + 32):
            return midpoints(coefficients * coefficients)

    def has_right_slope(self, dual: Any) -> bool:
        """Whether a dual has D′(1) = variance·E φ′², which shows a bump or a ripple too low to show in the mass."""
        if self.activation.smoothness <= sympy.S.Half:  # The slope is infinite.
            return True
        with precision(self.bits + GUARD_BITS):
            expected = mass_of(self.activation, self.variance, self._slope_bits, order=1) * self.variance
            ratio = dual.gap(balls([arb(0)]), 1)[0] / expected
            return log_size(ratio - 1) < (SLOPE_SLACK - self._slope_bits) * LN2

    def series_cost(self, count: int, has_tail: bool = False) -> float:
        """Return the steps for a series of `count` terms."""
        slowness = 1 + self.bits / _DOUBLING_BITS
        if self.by_rule:  # Fitting a tail takes as many bits as terms.
            recurrences = max(len(self.spans) / _SPANS_PER_RECURRENCE, 1)
            return count * (count if has_tail else _RECURRENCE_COST) * recurrences * slowness
        if fourier_route(self.spans, self.variance, self.parity, max(count, _LONG), self.coefficient_bits):
            return count**1.5 * _FOURIER_COST * slowness
        model = self.model(self.coefficient_bits)
        radians = model.reach * math.sqrt(2 * count)  # The moments cancel by a bit for each.
        nodes = radians / _WAVES_PER_NODE + model.degree
        return count * nodes * _QUADRATURE_COST * (slowness + radians / _DOUBLING_BITS)

    def layer_cost(self, bits: int | None = None) -> float:
        """Return the steps for the boundary layer: one for each pair of a node in s and a node in w."""
        bits, model = bits or self.bits, self.model(self.coefficient_bits)
        nodes = (model.degree * bits / model.bits + bits) * (_GRADED_NODES if self.has_branches else 1)
        return math.inf if model.reach > _FARTHEST_LAYER else (nodes * (1 + bits / _LAYER_DOUBLING_BITS)) ** 2

    def model(self, bits: int) -> Patchwork:
        """Return the patches of the right half."""
        return patchwork(right_half(self.spans), self.variance, bits, HERMITE_DECAY, -math.inf)


def spread_of(part: Activation, variance: arb, bits: int, log_negligible: float) -> arb:
    """Return the variance of an even part's values to a few bits, or 0 if it is proved negligible."""

    def attempt() -> arb | None:
        mean = mean_over(part.spans, variance, _MEAN_GUARD + ctx.prec // 2, is_even=True)
        spread = mass_of(part, variance, ctx.prec - _MEAN_GUARD) - mean * mean
        if spread.rel_accuracy_bits() > 4:
            return spread
        return arb(0) if spread.is_finite() and log_size(spread.abs_upper()) < log_negligible else None

    if (spread := with_enough_bits(attempt, bits + _MEAN_GUARD)) is None:
        raise PrecisionError("At this variance the activation cannot be told from a constant.")
    return spread


def short_series(part: ParityPart, most_terms: float = math.inf) -> HermiteSum | None:
    """Return a series that adds up to the mass and to the slope at 1, unless it is long or quadrature is cheaper."""
    with precision(FLOAT_BITS):
        far = 2 * math.sqrt(part.bits * LN2) * part.variance.sqrt()
        near = [span.low for span in part.spans[1:] if not abs(span.ends(arb(1))[0]) > far]
    if near and not (near == [0] and part.by_rule and 0 in part.activation.kinks):
        return None
    count = 8 * math.ceil(part.bits / 8)  # About one term for each bit is the least that can do.
    peak = max(peak_order(span, part.variance) for span in part.spans) if part.by_rule else math.inf
    if len(part.spans) == 1 and count < peak < math.inf:  # The squares of a wave fall like Poisson's law.
        count += math.ceil(peak / 2 + math.sqrt(peak * part.bits / 2))
    while count <= most_terms and (
        (cost := part.series_cost(count, bool(near))) < _NEGLIGIBLE_COST
        or (count < limits.HERMITE_TERMS and cost < limits.DUAL_STEPS and cost < part.layer_cost())
    ):
        series, count = _with_tail(part, count) if near else _truncated(part, count)
        if series is not None:
            # The missing mass bounds the next terms. Only far ones could still weigh in the slope.
            is_whole = peak < 2 * count or _has_bounded_tail(part, 2 * count) or part.has_right_slope(series)
            return series if is_whole else None
    return None


def _has_bounded_tail(part: ParityPart, count: int) -> bool:
    """Whether the function's Fourier series proves that `count` terms are enough."""
    if part.by_rule:
        return False
    waves = fourier_route(part.spans, part.variance, part.parity, count, part.coefficient_bits)
    return waves is not None and waves.log_tail(count) < part.log_tolerance + _LOG_TAIL_SLACK


def _with_tail(part: ParityPart, count: int) -> tuple[HermiteSum | None, int]:
    """Return the series with its tails summed if `count` terms are enough, and otherwise the count to try next."""
    shares = _shares_by_order(part.activation, part.parity)
    length = count + 2 * math.ceil(max(order for order in shares if order < math.inf))
    # The fit takes high differences of the last squares, which cancel by about a bit for each term.
    bits = part.bits + 5 * length // 4 + _MEAN_GUARD
    columns = {
        k: symmetric_coefficients(spans, part.variance, part.parity, length, bits) for k, spans in shares.items()
    }
    products: dict[Any, Any] = defaultdict(int)
    with precision(bits + 32):
        for first, second in combinations_with_replacement(columns, 2):
            products[(first + second + 1) / 2] += midpoints(columns[first] * columns[second] * (1 + (first != second)))
    # A whole β stands for a logarithm. That is the limit of a nearby power, whose terms cancel by as many bits.
    nudge_bits = (part.bits + GUARD_BITS) * any(beta % 1 == 0 for beta in products)
    with precision(whole_words(part.bits + 2 * length + 2 * nudge_bits)):
        regular, tails = (products.pop(math.inf, 0) + balls([arb(0)] * length))[: length - count // 2], {}
        for beta, squares in products.items():
            beta += Fraction(beta % 1 == 0, 2**nudge_bits)
            share, tails[beta] = split_tail(squares, beta, count // 2)
            regular = midpoints(regular + share)
        if log_size(regular.sum() - part.mass) > part.log_tolerance + 2:
            return None, 8 * math.ceil(_GROWTH * count / 8)
        return HermiteSumWithTail(part.parity, regular, tails, part.bits), count


@lru_cache(maxsize=256)
def _shares_by_order(part: Activation, parity: int) -> dict[Any, Spans]:
    """Split a part with a kink at 0 into shares whose orders there lie an even step apart, by their lowest order."""
    powers, rest = fractional_powers(right_half(part.spans)[0])
    if not powers:
        return {Fraction(int(part.smoothness_at(0))): part.spans}
    halves: dict[Any, sympy.Expr] = defaultdict(lambda: sympy.S.Zero)
    for power, factor in powers.items():
        lowest = min(other for other in powers if (power - other) % 2 == 0)
        halves[Fraction(lowest.p, lowest.q)] += factor * x**power
    sign = (-1) ** parity
    if rest.expr != 0:
        order = first_difference(sign * rest.expr.xreplace({x: -x}), rest.expr, sympy.S.Zero)
        halves[math.inf if order is None else Fraction(int(order))] = rest.expr
    return {order: (*mirrored([Span(*rest[:2], sign * expr)]), Span(*rest[:2], expr)) for order, expr in halves.items()}


def _truncated(part: ParityPart, count: int, is_strict: bool = False) -> tuple[HermiteSum | None, int]:
    """Return the series if `count` terms are enough, and otherwise the count to try next.

    By Parseval's identity, the mass that is missing bounds the rest. With relative slack the mass is known to too
    few bits for that. Then the Fourier series bounds the rest; or, by rule, every term is past its peak and the
    last coefficients estimate it.
    """
    is_strict |= len(part.spans) > 1 or part.relative_bits == part.bits
    bits, known_bits = (part.bits,) * 2 if is_strict else (part.coefficient_bits, part.relative_bits)
    with precision(part.bits + 2 * GUARD_BITS):
        squares = part.squares(count, bits)
        tails = np.cumsum(squares[::-1])[::-1]
        missing = mass_of(part.activation, part.variance, known_bits) - tails[0]
    is_seen = log_size(missing) > part.log_mass - known_bits * LN2 + _LOG_TAIL_SLACK + 2
    # The nats that the series has gained halfway and near its end.
    half, whole = (part.log_mass - log_size(tails[int(count * share)] + missing * is_seen) for share in (0.47, 0.94))
    if not is_seen and whole > part.log_mass - part.log_tolerance:
        if not (is_strict or part.by_rule or _has_bounded_tail(part, count)):
            return _truncated(part, count, is_strict=True)
        least = arb(part.log_tolerance).exp() / count  # the slope weighs each term with its degree
        return HermiteSum(part.parity, squares[: max(np.sum(tails > least), 2)], part.bits), count
    if whole < 4:
        return None, 4 * count
    # Fit the digits gained to a power of the length: 1/2 for poles, 1 or more for entire functions.
    power = min(max(math.log2(whole / max(half, 1)), 0.5), 1)
    gained = (whole - half) / (1 - 2**-power) + 0.1
    growth = (1 + max(part.bits * LN2 + 2 - whole, 0) / gained) ** (1 / power)
    return None, math.ceil(count * max(_MARGIN * growth, _GROWTH))
