"""The dual of a pure power at 0 between unequal variances: a step, a ReLU, `relu(x)^2` or `cbrt(x)`.

Its correlations depend on the angle θ alone. The powers 0 and 1 have short formulas in it. For any other, one table
from ball arithmetic serves every pair of rows and every layer.
"""

import math
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial

import numpy as np
import sympy
from flint import arb

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.families import Shape, terms_of
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass
from symbolic_nk.dual.numeric.hermite_rule import fractional_powers
from symbolic_nk.gram.rows import SMALL_GAP
from symbolic_nk.gram.sphere import AngleTable, cubics_of, looked_up
from symbolic_nk.numerics.balls import balls, to_ball
from symbolic_nk.numerics.floats import Floats, float_function
from symbolic_nk.numerics.precision import FLOAT_BITS, precision
from symbolic_nk.symbols import x

_BITS = 64
_EXTREME = 1e100  # A factor must leave its square in float64's range.
_MOSTLY_EVEN = 0.9  # the share of |x| in the second moment
_SMALL_ANGLE = 0.02  # Below it, three terms of a series give sin θ − θ cos θ to rounding.
_LEAST_SQUARE = 2 * SMALL_GAP  # of sin θ, for a pair that a plain covariance can serve


@dataclass(frozen=True)
class Homogeneous:
    """|x|^power · (even + odd·sign x). Its slopes are computed only `with_slope`, since they may be infinite."""

    phi: Activation
    with_slope: bool
    power: sympy.Rational
    even: sympy.Expr
    odd: sympy.Expr

    @cached_property
    def is_elementary(self) -> bool:
        return self.power in (0, 1)

    @cached_property
    def _squares(self) -> tuple[float, float]:
        """For the powers 0 and 1, the squares of the factors of x^power and of x^power·sign x."""
        even, odd = float(self.even**2), float(self.odd**2)
        return (odd, even) if self.power else (even, odd)

    @cached_property
    def _moments(self) -> list[float]:
        with precision(4 * FLOAT_BITS):  # The deviation of a low power cancels.
            power, even, odd = map(to_ball, (self.power, self.even, self.odd))
            mass, mean = even * even + odd * odd, even * _absolute_moment(power)
            spread = abs(odd) if power == 0 else (mass * _absolute_moment(2 * power) - mean * mean).sqrt()
            slopes = [arb(0), arb(0)]
            if self.with_slope and power != 0:
                slopes = [odd * _absolute_moment(power - 1), (mass * _absolute_moment(2 * power - 2)).sqrt()]
            return [float(value) for value in (mean, spread, power * slopes[0], abs(power) * slopes[1])]

    def statistics(self, a: Floats) -> Floats:
        """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ)."""
        size, slope = (float_function(x**exponent)(a).value * np.ones_like(a) for exponent in self._exponents)
        return np.array(self._moments)[:, None] * [size, size, slope, slope]

    @cached_property
    def _exponents(self) -> tuple[sympy.Rational, sympy.Rational]:
        return self.power, self.power - 1 if self.power else self.power

    def steepness(self) -> tuple[float, float]:
        """Bound the derivatives in ρ of the cosines between the φ's and the φ′'s, where `products` serves."""
        if not self.is_elementary:
            return math.inf, math.inf
        slope = 2 / math.pi * self._squares[1] / sum(self._squares) / math.sqrt(_LEAST_SQUARE)
        return (1, slope) if self.power else (slope + 1, 0)

    def products(self, a: Floats, b: Floats, covariance: Floats) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v) for the powers 0 and 1. They are NaN where θ has lost its digits."""
        (regular, signed), area = self._squares, a * b
        rho = covariance / area
        square = 1 - np.square(rho)
        if not square.min() > _LEAST_SQUARE:
            rho[square <= _LEAST_SQUARE] = np.nan
        steps = np.arcsin(rho, out=rho)  # It becomes the dual of the power 0, which is the derivative of the power 1.
        steps *= 2 / math.pi * signed
        steps += regular
        if not self.power:
            return steps, steps * 0
        area *= np.sqrt(square, out=square)
        area *= 2 / math.pi * signed
        area += np.multiply(covariance, steps, out=square)
        return area, steps

    def gaps(self, below: Floats, above: Floats, careful: bool) -> list[Floats]:
        """Return the two gaps of (φ(u), φ(v)), and the cosine between φ′(u) and φ′(v)."""
        if not self.is_elementary:
            return looked_up(partial(_table, self), cubics_of(_table, self)[0], *np.broadcast_arrays(below, above))
        rest, share = (square / sum(self._squares) for square in self._squares)
        if not self.power:
            near, far, weight = np.sqrt(below), np.sqrt(above), 4 / math.pi * share
            return [weight * np.arctan2(near, far), weight * np.arctan2(far, near) + 2 * rest, np.zeros_like(below)]
        excess, angle = _kink(below, above, careful)
        excess, cosines = excess * (2 / math.pi * share), angle * (-2 / math.pi * share) + 1
        if careful and share > _MOSTLY_EVEN:
            # |x| brings opposite rows together, and there `below − excess` would cancel.
            least = np.minimum(below, above)
            folded = least - 2 / math.pi * _kink(least, 2 - least, careful)[0]
            return [rest * below + share * folded, above + excess, cosines]
        return [below - excess, above + excess, cosines]


def _kink(below: Floats, above: Floats, careful: bool) -> tuple[Floats, Floats]:
    """Return sin θ − θ cos θ, by which the dual of |x| exceeds that of x up to the factor 2/π, and θ."""
    sine, cosine = np.sqrt(below * above), 1 - below
    angle = np.arctan2(sine, cosine)
    excess = sine - cosine * angle
    if careful and angle.min() < _SMALL_ANGLE:
        small = angle[is_small := angle < _SMALL_ANGLE]
        excess[is_small] = small**3 * (1 / 3 - small**2 * (1 / 30 - small**2 / 840))
    return excess, angle


def _absolute_moment(power: arb) -> arb:
    return arb(2) ** (power / 2) * ((power + 1) / 2).gamma() / arb.const_sqrt_pi()


def _table(form: Homogeneous) -> AngleTable:
    dual = NumericDual(form.phi, arb(1), _BITS)

    def sample(below: Floats, above: Floats) -> Floats:
        gaps = balls(map(arb, below)), balls(map(arb, above))
        if not form.with_slope:
            return np.array([*dual.estimated_gaps(*gaps), np.zeros(len(below))], float)
        slopes = dual.estimated_slopes(*gaps) / activation_mass(form.phi, arb(1), _BITS, order=1)
        return np.array([*dual.estimated_gaps(*gaps), slopes], float)

    return AngleTable(sample, np.array([0.0, 0.0, 1.0]))


@lru_cache(maxsize=256)
def homogeneity(phi: Activation) -> sympy.Expr | None:
    """Return the s with φ(cx) = c^s φ(x) for every c > 0, if the formula shows one. It may hold parameters."""
    degrees = {sympy.powsimp(sympy.factor_terms(x * f.diff(x) / f)) for *_, f in phi.spans if f != 0}
    is_scaled = len(degrees) == 1 and set(phi.breakpoints) <= {0} and not any(degree.has(x) for degree in degrees)
    return degrees.pop() if is_scaled else None


@lru_cache(maxsize=256)
def homogeneous(phi: Activation, with_slope: bool) -> Homogeneous | None:
    """Return `phi` as a pure power, if it is one."""
    if any(point != 0 for point in phi.breakpoints):
        return None
    sides = []
    for side, span in ((-1, phi.spans[0]), (1, phi.spans[-1])):
        powers, rest = fractional_powers(span)
        if (terms := terms_of(rest.expr)) is None or any(shape != Shape(shape.power) for _, shape in terms):
            return None
        sides.append(powers | {sympy.S(shape.power): factor * side**shape.power for factor, shape in terms})
    if len(exponents := {*sides[0], *sides[1]}) > 1:
        return None
    power = exponents.pop() if exponents else sympy.S.Zero
    left, right = (sympy.S(side.get(power, 0)) for side in sides)
    if not 1 / _EXTREME < abs(left) + abs(right) < _EXTREME:
        return None
    return Homogeneous(phi, with_slope, power, (right + left) / 2, (right - left) / 2)
