"""An activation's even or odd part at one variance: its mass, its Hermite squares, and what a route would cost."""

import math
from functools import cached_property, lru_cache
from typing import Any

import sympy
from flint import arb

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.spans import Spans, right_half
from symbolic_nk.dual.numeric.hermite_balls import HERMITE_DECAY, mean_over, symmetric_coefficients
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.hermite_sums import HermiteSum
from symbolic_nk.dual.numeric.weighted_model import Profile, profile_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, log_size, midpoints
from symbolic_nk.numerics.precision import precision

MOST_SECONDS = 900
_FARTHEST_LAYER = 400  # in standard deviations


def mass_of(part: Activation, variance: arb, bits: int) -> arb:
    """Return E part(√variance·Z)² to a relative accuracy of `bits`, or as well as the ball `variance` allows."""
    if part.is_zero:
        return arb(0)
    spans, working = _squared_spans(part), bits + 8
    while (accuracy := mean_over(spans, variance.mid(), working, is_even=True).rel_accuracy_bits()) < bits:
        working += bits - accuracy + 8 if accuracy > 0 else 3 * working
        if working > limits.WORKING_BITS:
            raise PrecisionError("The activation's second moment is too small to be told from zero.")
    return mean_over(spans, variance, working, is_even=True)


@lru_cache(maxsize=512)
def _squared_spans(part: Activation) -> Spans:
    return tuple(span._replace(expr=sympy.Pow(span.expr, 2, evaluate=False)) for span in part.spans)


class Problem:
    """One part at one variance. Errors are measured against `spread`, the mass without the constant term."""

    def __init__(self, part: Activation, parity: int, variance: arb, bits: int, relative_bits: int) -> None:
        self.part, self.parity, self.variance = part, parity, variance
        self.spans = part.spans
        self.by_rule = all(map(has_rule, self.spans))
        working = relative_bits
        while True:
            mass = mass_of(part, variance, working)
            with precision(working + 32):
                mean = arb(0) if parity else mean_over(self.spans, variance, 8 + working // 2, is_even=True)
                self.spread = mass - mean * mean
            if self.spread.rel_accuracy_bits() > 4:
                break
            if (working := 2 * working) > limits.WORKING_BITS:
                raise PrecisionError("At this variance the activation cannot be told from a constant.")
        lost = max(round((log_size(mass) - log_size(self.spread)) / LN2) - 3, 0)
        self.bits, self.relative_bits = bits + lost, relative_bits + lost
        self.log_mass = log_size(mass)
        self.log_tolerance = self.log_mass - self.bits * LN2

    @cached_property
    def mass(self) -> arb:
        return mass_of(self.part, self.variance, self.bits).mid()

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

    def series_seconds(self, count: int, has_tail: bool = False) -> float:
        """Estimate the time for a series of `count` terms."""
        size = 1 + self.bits / 400
        if self.by_rule:
            return count * (1e-4 * count / 100 if has_tail else 2e-5) * size * max(len(self.spans) / 3, 1)
        profile = self._profile()
        if len(self.spans) == 1:
            return count**1.5 * 5e-7 * size
        waves = profile.reach * math.sqrt(2 * count)
        return count * (waves / 3 + profile.degree) * 1.5e-7 * (size + waves / 400)

    def layer_seconds(self) -> float:
        """Estimate the time for the boundary layer."""
        if self._profile().reach > _FARTHEST_LAYER:
            return math.inf
        degree = self._profile().degree * self.bits / self.coefficient_bits + self.bits
        return degree * degree * 1.5e-6 * (1 + self.bits / 300) ** 2

    def _profile(self) -> Profile:
        return profile_of(right_half(self.spans), self.variance, self.coefficient_bits, HERMITE_DECAY)
