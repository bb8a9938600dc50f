"""Finding the zeros of a formula with ball arithmetic, when they have no closed form."""

import math
from collections.abc import Callable
from fractions import Fraction
from itertools import pairwise

import sympy
from flint import arb, arb_series, fmpq
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.algebra.constants.signs import compare, is_zero, proved_zero
from symbolic_nk.algebra.germs import first_difference
from symbolic_nk.algebra.ranges import INFINITY, range_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, x

_BITS = 256
_ORDER = 12
_NEAR, _FAR = 16, 2**16
_NARROWEST = Fraction(1, 2**70)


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


def _sign(function: Callable[[arb], arb], point: Fraction) -> int:
    """Return the sign of a value, or 0 if it is too small to tell."""
    for bits in (_BITS, 16 * _BITS):
        with precision(bits):
            value = function(_ball(point))
        if abs(value) > 0:
            return 1 if value > 0 else -1
    return 0


class _Search:
    """Bisection of the part of an interval that is not negative."""

    def __init__(self, expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> None:
        self.expr = -expr if expr.could_extract_minus_sign() else expr
        self.function = ball_function(self.expr, x)
        self.slope = ball_function(self.expr.diff(x), x)
        self.has_waves = any(wave.has_free(x) for wave in expr.atoms(sympy.sin, sympy.cos, sympy.tan))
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
            elif b - a > _NARROWEST * max(b, Fraction(1)):
                boxes += [((a + b) / 2, b), (a, (a + b) / 2)]
            else:
                raise Undecided(f"Cannot settle the sign of {brief(self.expr)} near |x| = {float(a):g}. Factor it.")
            if len(found) > 2 * limits.KINKS:
                raise self._endless()
        return found

    def _endless(self) -> InvalidInput:
        return InvalidInput(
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
        if self.has_waves:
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
        if order != 1 and self._is_far_and_plain(a, b):
            return self._crossing(a, b)
        for point in self._exact_candidates(a, b):
            if self._is_zero_at(point):
                multiplicity = first_difference(S.Zero, self.expr, point) or 0
                if multiplicity >= _ORDER:
                    bounds = self._derivative_bounds(a, b, multiplicity + _ORDER)
                # By Rolle's theorem, a further zero would make this derivative vanish in the box.
                return [point] if abs(bounds[multiplicity]) > 0 else None
        if order == 1:
            return self._crossing(a, b)
        # The formula may be singular at an end of its interval; nothing is sought closer to it than this.
        touches_end = any(end in self.ends for end in self._exact_candidates(a, b))
        return [] if touches_end and b - a < 2 * _NARROWEST * max(b, Fraction(1)) else None

    def _is_far_and_plain(self, a: Fraction, b: Fraction) -> bool:
        """Far out, terms cancel beyond the reach of Taylor bounds. There the signs on a fine grid decide."""
        if a < _NEAR or b - a > a / 16 or self.has_waves or self.expr.is_polynomial(x):
            return False
        return _sign(self.slope, a) * _sign(self.slope, b) >= 0 or b - a < a / 2**20

    def _crossing(self, a: Fraction, b: Fraction) -> list[sympy.Expr]:
        """Return the zero, if there is one, of a box in which the formula is monotone."""
        signs = [_sign(self.function, end) for end in (a, b)]
        # A value too small to tell is a zero only if the slope is not as small.
        at_edge = any(not s and abs(self.slope(_ball(end))) > 2.0**-100 for s, end in zip(signs, (a, b), strict=True))
        return [self._named(a, b)] if at_edge or signs[0] * signs[1] < 0 else []

    def _exact_candidates(self, a: Fraction, b: Fraction) -> list[sympy.Expr]:
        pi = _fraction(arb.pi())
        simple = [sympy.Rational(_simplest(a, b)), S.Pi * sympy.Rational(_simplest(a / pi, b / pi))]
        box = _ball(a).union(_ball(b))
        return [end for end in self.ends if box.overlaps(to_ball(end))] + simple

    def _is_zero_at(self, point: sympy.Expr) -> bool:
        if abs(self.function(to_ball(point))) > 0:
            return False
        value = self.expr.xreplace({x: point})
        if not to_ball(value).is_finite() or not self.slope(to_ball(point)).is_finite():
            return False
        return is_zero(value) if point in self.ends else proved_zero(value)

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
        """Name the simple zero in the box by the nearest point of a fixed grid, whatever the box was."""
        first_sign = _sign(self.function, a)
        while b - a > b / 2**100:
            middle = (a + b) / 2
            a, b = (middle, b) if first_sign and _sign(self.function, middle) == first_sign else (a, middle)
        for point in self._exact_candidates(a, b):
            if point.as_coeff_Mul()[0].q < 2**40 and self._is_zero_at(point):
                return point
        step = Fraction(2) ** (round(math.log2(b)) - 60)
        nearest = round(b / step)
        return Root(self.expr, sympy.Rational((nearest - 1) * step), sympy.Rational((nearest + 1) * step))
