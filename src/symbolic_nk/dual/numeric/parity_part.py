"""An activation's even or odd part at one variance: its mass, its Hermite squares, and what a route would cost."""

from functools import cached_property, lru_cache
from typing import Any

import sympy
from flint import arb, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.spans import Spans, right_half
from symbolic_nk.dual.numeric import costs
from symbolic_nk.dual.numeric.hermite_balls import mean_over, symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.weighted_model import WeightedModel, weighted_model
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size, midpoints
from symbolic_nk.numerics.precision import Shortfall, precision, with_enough_bits
from symbolic_nk.symbols import x

_SLOPE_SLACK = 14  # D′(1) weighs each term with its degree, and so is right to this many bits fewer than D.


def mass_of(part: Activation, variance: arb, bits: int, order: int = 0) -> arb:
    """Enclose E part(√variance·Z)², or that of a derivative, to `bits` or as well as the ball `variance` allows."""
    spans = _squared_spans(part, order)
    if all(span.expr == 0 for span in spans):
        return arb(0)

    def attempt() -> arb | Shortfall | None:
        accuracy = mean_over(spans, variance.mid(), ctx.prec, is_even=True).rel_accuracy_bits()
        if accuracy >= bits:
            return mean_over(spans, variance, ctx.prec, is_even=True)
        return Shortfall(bits - accuracy + 8) if accuracy > 0 else None

    if (mass := with_enough_bits(attempt, bits + 8)) is None:
        raise PrecisionError("The activation's second moment is too small to be told from zero.")
    return mass


@lru_cache(maxsize=512)
def _squared_spans(part: Activation, order: int) -> Spans:
    formulas = (_derivative(span.expr) if order else span.expr for span in part.spans)
    squares = (formula if formula == 0 else sympy.Pow(formula, 2, evaluate=False) for formula in formulas)
    return tuple(span._replace(expr=square) for span, square in zip(part.spans, squares, strict=True))


def _derivative(expr: sympy.Expr) -> sympy.Expr:
    """Differentiate without 1 − tanh², which cancels far out."""
    return expr.diff(x).xreplace({1 - tanh**2: sympy.cosh(tanh.args[0]) ** -2 for tanh in expr.atoms(sympy.tanh)})


class ParityPart:
    """One part at one variance. Errors are measured against `spread`, the mass without the constant term."""

    def __init__(self, phi: Activation, parity: int, variance: arb, bits: int, relative_bits: int, spread: arb) -> None:
        self.activation, self.spans, self.parity, self.variance, self.spread = phi, phi.spans, parity, variance, spread
        self.by_rule = all(map(has_rule, self.spans))
        mass = mass_of(phi, variance, relative_bits)
        lost = max(round((log_size(mass) - log_size(self.spread)) / LN2) - 3, 0)
        self.bits, self.relative_bits, self._slope_bits = bits + lost, relative_bits + lost, relative_bits
        self.log_mass = log_size(mass)
        self.log_tolerance = self.log_mass - self.bits * LN2

    @cached_property
    def mass(self) -> arb:
        return mass_of(self.activation, self.variance, self.bits).mid()

    def squares(self, count: int, bits: int | None = None) -> Balls:
        """Return a_n² for the first `count` n of the parity, from a_n good to `bits`."""
        coefficients = symmetric_coefficients(self.spans, self.variance, self.parity, count, bits or self.bits)
        with precision(max(bits or 0, self.bits) + 16):
            return midpoints(coefficients * coefficients)

    def sum_of(self, squares: Balls, missing: Any = 0) -> HermiteSum:
        return HermiteSum(self.parity, squares, self.bits, missing)

    @property
    def coefficient_bits(self) -> int:
        """An error ε in a_n changes a_n² by at most η·a_n² + ε²/η, so a relative slack η halves the bits."""
        return self.bits if len(self.spans) > 1 else (self.bits + self.relative_bits) // 2

    def has_right_slope(self, dual: Any) -> bool:
        """Whether a dual has D′(1) = variance·E φ′², which shows a bump or a ripple too low to show in the mass."""
        if self.activation.smoothness == 0:
            return True
        with precision(self.bits + 16):
            expected = mass_of(self.activation, self.variance, self._slope_bits, order=1) * self.variance
            ratio = dual.slope(balls([arb(0)]))[0] / expected
            return log_size(ratio - 1) < (_SLOPE_SLACK - self._slope_bits) * LN2

    def series_cost(self, count: int, has_tail: bool = False) -> float:
        """Return the steps for a series of `count` terms."""
        if self.by_rule:
            return costs.series_by_rule(count, self.bits, len(self.spans), has_tail)
        if len(self.spans) == 1:
            return costs.series_by_fourier(count, self.bits)
        return costs.series_by_quadrature(count, self.bits, self._model)

    def layer_cost(self, bits: int | None = None) -> float:
        """Return the steps for the boundary layer."""
        return costs.boundary_layer(bits or self.bits, self._model)

    @property
    def _model(self) -> WeightedModel:
        return weighted_model(right_half(self.spans), self.variance, self.coefficient_bits)


def spread_of(part: Activation, variance: arb, bits: int, log_negligible: float) -> arb:
    """Return the variance of an even part's values to a few bits, or 0 if it is proved negligible."""

    def attempt() -> arb | None:
        mean = mean_over(part.spans, variance, 8 + ctx.prec // 2, is_even=True)
        spread = mass_of(part, variance, ctx.prec - 8) - mean * mean
        if spread.rel_accuracy_bits() > 4:
            return spread
        return arb(0) if log_size(spread.abs_upper()) < log_negligible else None

    if (spread := with_enough_bits(attempt, bits + 8)) is None:
        raise PrecisionError("At this variance the activation cannot be told from a constant.")
    return spread
