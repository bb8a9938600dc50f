"""The dual of a pure fractional power at 0, between unequal variances.

Its correlations depend on the angle alone, so one table from ball arithmetic serves every pair of rows and every layer.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy
from flint import arb

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass
from symbolic_nk.dual.numeric.hermite_rule import fractional_powers
from symbolic_nk.gram.sphere import AngleTable, cubics_of, looked_up
from symbolic_nk.numerics.balls import balls, to_ball
from symbolic_nk.numerics.floats import Floats, float_function
from symbolic_nk.numerics.precision import FLOAT_BITS, precision
from symbolic_nk.symbols import x

_BITS = 64
_EXTREME = 1e100  # A factor must leave its square in float64's range.


@dataclass(frozen=True)
class Power:
    """|x|^power · (even + odd·sign x). Its slopes are computed only `with_slope`, since they may be infinite."""

    phi: Activation
    with_slope: bool
    power: sympy.Rational
    even: sympy.Expr
    odd: sympy.Expr

    def statistics(self, a: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ)."""
        with precision(4 * FLOAT_BITS):  # The deviation of a low power cancels.
            power, even, odd = map(to_ball, (self.power, self.even, self.odd))
            mass, mean = even * even + odd * odd, even * _absolute_moment(power)
            values = [mean, (mass * _absolute_moment(2 * power) - mean * mean).sqrt(), arb(0), arb(0)]
            if self.with_slope:
                slope_norm = abs(power) * (mass * _absolute_moment(2 * power - 2)).sqrt()
                values[2:] = power * odd * _absolute_moment(power - 1), slope_norm
        size, slope = (float_function(x**exponent)(a).value for exponent in (self.power, self.power - 1))
        return float(values[0]) * size, float(values[1]) * size, float(values[2]) * slope, float(values[3]) * slope

    def gaps(self, below: Floats, above: Floats) -> list[Floats]:
        """Return the two gaps of (φ(u), φ(v)) to relative accuracy, and the cosine between φ′(u) and φ′(v)."""
        return looked_up(_table(self), cubics_of(_table, self), *np.broadcast_arrays(below, above))


def _absolute_moment(power: arb) -> arb:
    return arb(2) ** (power / 2) * ((power + 1) / 2).gamma() / arb.const_sqrt_pi()


def _table(form: Power) -> AngleTable:
    dual = NumericDual(form.phi, arb(1), _BITS)

    def sample(below: Floats, above: Floats) -> Floats:
        gaps = balls(map(arb, below)), balls(map(arb, above))
        if not form.with_slope:
            return np.array([*dual.estimated_gaps(*gaps), np.zeros(len(below))], float)
        slopes = dual.estimated_slopes(*gaps) / activation_mass(form.phi, arb(1), _BITS, order=1)
        return np.array([*dual.estimated_gaps(*gaps), slopes], float)

    return AngleTable(sample, np.array([0.0, 0.0, 1.0]))


@lru_cache(maxsize=256)
def power_of(phi: Activation, with_slope: bool) -> Power | None:
    """Return `phi` as a pure power, if it is one."""
    halves = [fractional_powers(span) for span in phi.spans]
    exponents = {power for powers, _ in halves for power in powers}
    if len(exponents) != 1 or phi.breakpoints != (0,) or any(rest.expr != 0 for _, rest in halves):
        return None
    (power,) = exponents
    left, right = (sympy.S(powers.get(power, 0)) for powers, _ in halves)
    if not 1 / _EXTREME < abs(left) + abs(right) < _EXTREME:
        return None
    return Power(phi, with_slope, power, (right + left) / 2, (right - left) / 2)
