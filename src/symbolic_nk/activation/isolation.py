"""Finding the zeros of a formula with ball arithmetic, when they have no closed form."""

import math
from fractions import Fraction
from itertools import pairwise

import sympy
from flint import arb, arb_series, fmpq
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.germs import first_difference
from symbolic_nk.activation.identity import brief, is_zero
from symbolic_nk.activation.order import compare
from symbolic_nk.activation.ranges import INFINITY, range_of
from symbolic_nk.activation.root import Root
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_BITS = 256
_ORDER = 12
_NEAR, _FAR = 16, 2**16
_NARROWEST = Fraction(1, 2**70)


class EndlessZeros(InvalidInput):
    """A formula keeps returning to zero."""


def isolated_zeros(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> list[sympy.Expr]:
    """Return the zeros of `expr` in the interval. Those at its ends, or just outside, may come too."""
    with precision(_BITS):
        # Negative zeros are found as the positive ones of the mirror image, so that ±r get one name.
        mirrored = _Search(expr.xreplace({x: -x}), -high, -low).zeros()
        return [-point for point in mirrored] + _Search(expr, low, high).zeros()


def _ball(number: Fraction) -> arb:
    return arb(fmpq(number.numerator, number.denominator))


def _fraction(ball: arb) -> Fraction:
    mantissa, exponent = ball.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the smallest denominator in a closed interval of numbers that are not negative."""
    whole = math.floor(low)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))


class _Search:
    """Bisection of the part of an interval that is not negative."""

    def __init__(self, expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> None:
        self.expr = -expr if expr.could_extract_minus_sign() else expr
        self.function = ball_function(self.expr, x)
        self.low, self.high = low, high
        self.ends = [end for end in (low, high) if end.is_finite]

    def zeros(self) -> list[sympy.Expr]:
        if compare(self.high, S.Zero) <= 0:
            return []
        start = _fraction(to_ball(self.low).lower()) if compare(self.low, S.Zero) > 0 else Fraction(0)
        end = self._last_possible(start) if self.high is S.Infinity else _fraction(to_ball(self.high).upper())
        cuts = [Fraction(2) ** n for n in range(math.ceil(end).bit_length()) if start < 2**n < end]
        boxes = list(pairwise([start, *cuts, end]))[::-1]
        found: list[sympy.Expr] = []
        while boxes:
            a, b = boxes.pop()
            if (inside := self._zeros_in(a, b)) is not None:
                found += inside
            elif b - a > _NARROWEST * max(b, 1):
                boxes += [((a + b) / 2, b), (a, (a + b) / 2)]
            else:
                raise Undecided(f"Cannot settle the sign of {brief(self.expr)} near |x| = {float(a):g}. Factor it.")
            if len(found) > 2 * limits.KINKS:
                raise self._endless()
        return found

    def _endless(self) -> EndlessZeros:
        return EndlessZeros(
            f"{brief(self.expr)} is zero again and again, which gives infinitely many kinks or poles. "
            f"The theory needs finitely many, here at most {limits.KINKS:,}: confine it to an interval."
        )

    def _last_possible(self, start: Fraction) -> Fraction:
        """Return a point past which there is no zero."""
        for bits in (*range(12), 16, 24, 32, 64, 128):
            end = max(start, Fraction(1)) * 2**bits
            least, most = range_of(self.expr, (_ball(end).lower(), INFINITY))
            if least > 0 or most < 0:
                return end
        if self.expr.is_polynomial(x):  # Cauchy's bound
            leading, *others = (abs(to_ball(factor)) for factor in sympy.Poly(self.expr, x).all_coeffs())
            return max(start, _fraction((2 + sum(others) / leading).upper()))
        if any(wave.has_free(x) for wave in self.expr.atoms(sympy.sin, sympy.cos, sympy.tan)):
            raise self._endless()
        # Without waves the sign settles in the end, but no bound says when.
        return max(start, Fraction(1)) * _FAR

    def _zeros_in(self, a: Fraction, b: Fraction) -> list[sympy.Expr] | None:
        """Return the zeros in [a, b], or None if the box must be split."""
        least, most = range_of(self.expr, (_ball(a).lower(), _ball(b).upper()))
        if least > 0 or most < 0:
            return []
        bounds = self._derivative_bounds(a, b, _ORDER)
        order = next((n for n, bound in enumerate(bounds) if abs(bound) > 0), None)
        if order == 0:
            return []
        for point in self._exact_candidates(a, b):
            if self._is_zero_at(point):
                multiplicity = first_difference(S.Zero, self.expr, point) or 0
                if multiplicity >= _ORDER:
                    bounds = self._derivative_bounds(a, b, multiplicity + _ORDER)
                # By Rolle's theorem, a further zero would make this derivative vanish in the box.
                alone = abs(bounds[multiplicity]) > 0
                return [point] if alone or (point in self.ends and b - a < 2 * _NARROWEST) else None
        signs = self._sign(a) * self._sign(b)
        # Far out, terms cancel beyond the reach of Taylor bounds: there the signs on a fine grid decide.
        if order == 1 or (a >= _NEAR and b - a <= a / 16 and not self.expr.has(sympy.sin, sympy.cos, sympy.tan)
                          and not self.expr.is_polynomial(x) and not bounds[1].rad() < abs(bounds[1].mid()) * 4):  # fmt: skip
            return [self._named(a, b)] if signs < 0 else []
        # The formula is singular at an end of its interval, and nothing lies closer to it than this.
        at_end = any(_ball(a) <= to_ball(end) + 2.0**-68 and to_ball(end) - 2.0**-68 <= _ball(b) for end in self.ends)
        return [] if at_end and b - a < 2 * _NARROWEST * max(b, 1) else None

    def _exact_candidates(self, a: Fraction, b: Fraction) -> list[sympy.Expr]:
        pi = _fraction(arb.pi())
        simple = [sympy.Rational(_simplest(a, b)), S.Pi * sympy.Rational(_simplest(a / pi, b / pi))]
        box = _ball(a).union(_ball(b))
        return [end for end in self.ends if box.overlaps(to_ball(end))] + simple

    def _is_zero_at(self, point: sympy.Expr) -> bool:
        value = self.function(to_ball(point))
        return value.is_finite() and value.contains(0) and is_zero(self.expr.xreplace({x: point}))

    def _sign(self, point: Fraction) -> int:
        for bits in (_BITS, 16 * _BITS):
            with precision(bits):
                value = self.function(_ball(point))
            if abs(value) > 0:
                return 1 if value > 0 else -1
        return 0

    def _derivative_bounds(self, a: Fraction, b: Fraction, order: int) -> list[arb]:
        """Enclose the Taylor coefficients below `order` over the box, by Taylor's theorem about its middle."""
        middle, box = _ball((a + b) / 2), _ball(a).union(_ball(b))
        with precision(_BITS, order + 1):
            try:
                central, wide = (
                    [*self.function(arb_series([at, 1])).coeffs(), *[arb(0)] * (order + 1)] for at in (middle, box)
                )
            except (ValueError, ZeroDivisionError):  # flint cannot divide by a ball around zero
                return [arb.nan()] * order
        terms, offset = [*central[:order], wide[order]], box - middle
        for start in range(order):
            for n in reversed(range(start, order)):
                terms[n] += offset * terms[n + 1]
        return terms[:order]

    def _named(self, a: Fraction, b: Fraction) -> sympy.Expr:
        """Name the simple zero in the box by the cell of a fixed grid that holds it, whatever the box was."""
        first_sign = self._sign(a)
        while b - a > b / 2**100:
            middle = (a + b) / 2
            a, b = (middle, b) if self._sign(middle) == first_sign else (a, middle)
        for point in self._exact_candidates(a, b):
            if point.as_coeff_Mul()[0].q < 2**40 and self._is_zero_at(point):
                return point
        step = Fraction(2) ** (math.frexp(b)[1] - 60)
        cell = math.floor(b / step)
        return Root(self.expr, sympy.Rational(cell * step), sympy.Rational((cell + 1) * step))
