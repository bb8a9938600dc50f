"""Finding all zeros of a formula, with a proof that there are no others, when they have no closed form.

Towards infinity, and towards an end where the formula is singular, its expansion shows from where on it keeps one
sign. What lies between is halved into boxes, until in each the formula or one of its derivatives keeps one sign.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import cached_property

import sympy
from flint import arb, arb_poly
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.rewriting import cancelled_bits, spelled_for
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.algebra.constants.signs import compare, proved_zero, sign_of
from symbolic_nk.algebra.germs import first_difference
from symbolic_nk.algebra.ranges import INFINITY, Range, hull, is_analytic_on, range_of, sign_of_range, taylor_balls
from symbolic_nk.algebra.tails import expansion_of, has_endless_zeros, sign_on, towards
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import LN2, ball_function, log_fraction, rational_ball, to_ball, to_fraction
from symbolic_nk.numerics.precision import precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

_BITS = 256
_MOST_BITS = 4096  # for one value
_LEAST_ORDER, _MOST_ORDER = 12, 160  # of the Taylor polynomial on a box
_CANCELLED_BITS_PER_ORDER = 4
_HEAVY_CANCELLATION = 24  # In bits. Past it an expansion settles far wider boxes than a Taylor polynomial does.
_BOXES_PER_ZERO, _SPARE_BOXES = 50, 4_000
_SHORT = 50  # A formula with more parts than this gets fewer spare boxes, since each costs more.
_NARROWEST, _LEAST_ZERO = Fraction(1, 2**100), Fraction(1, 2**_MOST_BITS)
_CUT = Fraction(31, 64)  # Off the middle, so that no edge is a round number, beside which a zero often lies.
_REACHES = (*range(12), *(round(12 * 1.5**k) for k in range(19)))  # Tails are tried from these powers of 2 on.
_NAMING_BITS = (60, 160)  # A zero is named by a point of a grid this fine, or finer if another zero is as near.
_SIMPLE_DENOMINATOR = 2**40


def isolated_zeros(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> list[sympy.Expr]:
    """Return the zeros of `expr` in the interval. Those at its ends, or just outside, may come too."""
    with precision(_BITS):
        # Negative zeros are found as the positive ones of the mirror image, so that ±r get one name.
        mirrored = _Search(expr, -1, -high, -low).zeros()
        return [-point for point in mirrored] + _Search(expr, 1, low, high).zeros()


def _simplest(low: Fraction, high: Fraction) -> Fraction:
    """Return the fraction with the smallest denominator in a closed interval of numbers that are not negative."""
    whole = math.floor(low)
    if math.ceil(low) <= high:
        return Fraction(math.ceil(low))
    return whole + 1 / _simplest(1 / (high - whole), 1 / (low - whole))


def _sign_by_expansion(expr: sympy.Expr, domain: Range) -> int | None:
    with suppress(Undecided):
        return sign_on(expansion_of(expr), domain)
    return None


class _Search:
    """The search in the part of an interval that is not negative, for a formula or its mirror image."""

    def __init__(self, original: sympy.Expr, direction: int, low: sympy.Expr, high: sympy.Expr) -> None:
        expr = original.xreplace({x: direction * x})
        self.original, self.direction, self.low, self.high = original, direction, low, high
        self.expr = -expr if expr.could_extract_minus_sign() else expr
        self.slope = self.expr.diff(x)

    def zeros(self) -> list[sympy.Expr]:
        if compare(self.high, S.Zero) <= 0:
            return []
        start = self._edge(self.low, 1) if compare(self.low, S.Zero) >= 0 else Fraction(0)
        end = self._last_possible(start) if self.high is S.Infinity else self._edge(self.high, -1)
        boxes, found, count = [(start, end)] if start < end else [], list[sympy.Expr](), 0
        spare = _SPARE_BOXES * _SHORT // max(len(list(nodes(self.expr))), _SHORT)
        while boxes:
            a, b = boxes.pop()
            advance("zeros", count := count + 1, allowed := spare + _BOXES_PER_ZERO * len(found))
            if (inside := self._zeros_in(a, b)) is not None:
                found += inside
            elif count < allowed and b - a > _NARROWEST * max(b, Fraction(1)):
                near = max(a, Fraction(1))
                octaves = round(log_fraction(b / near) / LN2 / 2)
                cut = near * Fraction(2) ** octaves * 2 * _CUT if b > 8 * near else a + (b - a) * _CUT
                boxes += [(cut, b), (a, cut)]
            else:
                raise self._unsettled(f"near {brief(sympy.N(self.direction * sympy.Rational(a), 6))}")
            if len(found) > 2 * limits.KINKS:
                raise self._endless()
        return found

    def _unsettled(self, where: str) -> Undecided:
        return Undecided(
            f"Cannot settle the sign of {brief(self.original)} {where}. Factor it, or write out its pieces."
        )

    def _endless(self) -> InvalidInput:
        return InvalidInput(
            f"{brief(self.original)} is zero again and again, which gives infinitely many kinks or poles. "
            f"The theory needs finitely many, here at most {limits.KINKS:,}: confine it to an interval."
        )

    def _edge(self, end: sympy.Expr, side: int) -> Fraction:
        """Return where the boxes begin: at an end, or a little inside if the formula is singular there."""
        ball = to_ball(end)
        if is_analytic_on(self.expr, hull(ball)):
            return to_fraction(ball.lower() if side > 0 else ball.upper())
        formula = towards(self.expr, end, side)
        reach = self._reach(formula, lambda bound: _sign_by_expansion(formula, bound), f"beside {self.direction * end}")
        return to_fraction(ball + side / rational_ball(reach + 1))

    def _last_possible(self, start: Fraction) -> Fraction:
        """Return a point past which there is no zero."""
        origin = max(start, *self._origins)
        formula, far = (self.expr.xreplace({x: x + point}) for point in (origin, max(self._origins)))
        shift = rational_ball(origin - max(self._origins))

        def tail_sign(bound: Range) -> int | None:
            return _sign_by_expansion(far, ((bound[0] + shift).lower(), INFINITY))

        return origin + self._reach(formula, tail_sign, "far out")

    def _reach(self, formula: sympy.Expr, tail_sign: Callable[[Range], int | None], where: str) -> Fraction:
        """Return a point from which on `formula` keeps one sign."""
        for bits in _REACHES:
            beyond = arb(2) ** bits, INFINITY
            if sign_of_range(range_of(formula, beyond)) or tail_sign(beyond):
                return Fraction(2**bits)
        raise self._endless() if has_endless_zeros(formula) else self._unsettled(where)

    @cached_property
    def _origins(self) -> list[Fraction]:
        """The points where a linear argument of a function is 0. Expansions hold best when measured from them."""
        arguments = {node.args[0] for node in self.expr.atoms(sympy.Function, sympy.Pow) if node.args[0].has_free(x)}
        roots = {-line.xreplace({x: 0}) / slope for line in arguments if (slope := line.diff(x)).is_number and slope}
        return [Fraction(r.p, r.q) if r.is_Rational else to_fraction(to_ball(r)) for r in roots] or [Fraction(0)]

    def _sign_in_tail(self, formula: sympy.Expr, a: Fraction, b: Fraction) -> int | None:
        """Return a sign on a box by an expansion in either direction, in which large terms have cancelled exactly."""
        for side, near, far in ((1, a, b), (-1, b, a)):
            if behind := [side * origin for origin in self._origins if side * (near - origin) > 0]:
                origin = side * max(behind)
                distances = hull(rational_ball(abs(near - origin)), rational_ball(abs(far - origin)))
                if found := _sign_by_expansion(formula.xreplace({x: origin + side * x}), distances):
                    return found
        return None

    def _zeros_in(self, a: Fraction, b: Fraction) -> list[sympy.Expr] | None:
        """Return the zeros in [a, b], or None if the box must be split."""
        if sign_of_range(range_of(spelled_for(self.expr, rational_ball(a)), hull(rational_ball(a), rational_ball(b)))):
            return []
        steady = self._steady_order(a, b)
        if steady == 0:
            return []
        for point in self._exact_candidates(a, b):
            if self._is_zero_at(point):
                # By Rolle's theorem, a further zero would make the derivative of this order vanish in the box.
                order = first_difference(S.Zero, self.expr, point) or 0
                return [point] if order == steady or self._steady_order(a, b, order) == order else None
        if steady is None:
            return None
        signs = [self._sign_at(end) for end in (a, b)]
        return None if not all(signs) else [self._named(a, b)] if signs[0] != signs[1] else []

    def _steady_order(self, a: Fraction, b: Fraction, first: int = 0) -> int | None:
        """Return `first` or the next order if the derivative of that order is proved to keep one sign on the box."""
        middle, box = rational_ball((a + b) / 2), rational_ball(a).union(rational_ball(b))
        spelled = spelled_for(self.expr, rational_ball(a))
        cancelled = with_enough_bits(lambda: cancelled_bits(spelled, middle), _BITS, _MOST_BITS) or _MOST_BITS
        for order, formula in enumerate((self.expr, self.slope) if cancelled > _HEAVY_CANCELLATION else ()):
            if order >= first and self._sign_in_tail(formula, a, b):
                return order
        # The remainder of a Taylor polynomial does not cancel, so it needs a high order where the formula does.
        order = first + min(_LEAST_ORDER + cancelled // _CANCELLED_BITS_PER_ORDER, _MOST_ORDER)
        with precision(_BITS + cancelled):
            polynomial = arb_poly([*taylor_balls(spelled, middle, order), taylor_balls(spelled, box, order + 1)[-1]])
            for n in range(first + 2):
                if n >= first and abs(polynomial(box - middle)) > 0:
                    return n
                polynomial = polynomial.derivative()
        return None

    def _ball_at(self, point: arb) -> arb:
        return ball_function(spelled_for(self.expr, point))(point)

    def _sign_at(self, point: Fraction) -> int | None:
        return sign_of_range(hull(self._ball_at(rational_ball(point)))) or sign_of(self.expr.xreplace({x: S(point)}))

    def _exact_candidates(self, a: Fraction, b: Fraction) -> list[sympy.Expr]:
        pi, box = to_fraction(arb.pi()), rational_ball(a).union(rational_ball(b))
        ends = [end for end in (self.low, self.high) if end.is_finite and box.overlaps(to_ball(end))]
        return [*ends, S(_simplest(a, b)), S.Pi * S(_simplest(a / pi, b / pi))]

    def _is_zero_at(self, point: sympy.Expr) -> bool:
        if not (self._ball_at(ball := to_ball(point)).contains(0) and is_analytic_on(self.expr, hull(ball))):
            return False
        value = self.expr.xreplace({x: point})
        return sign_of(value) == 0 if point in (self.low, self.high) else proved_zero(value)

    def _named(self, a: Fraction, b: Fraction) -> sympy.Expr:
        """Name the simple zero in the box by the nearest point of a fixed grid, whatever the box was."""
        first_sign, (start, end) = self._sign_at(a), (a, b)
        for bits in _NAMING_BITS:
            while b - a > b / 2**bits / _SIMPLE_DENOMINATOR:
                cut = a + to_fraction(rational_ball((b - a) * _CUT))
                if b < _LEAST_ZERO or (found := self._sign_at(cut)) is None:
                    raise self._unsettled(f"near {float(self.direction * cut):g}")
                a, b = (cut, b) if found == first_sign else (a, cut)
            for point in self._exact_candidates(a, b):
                if point.as_coeff_Mul()[0].q < _SIMPLE_DENOMINATOR and self._is_zero_at(point):
                    return point
            step = Fraction(2) ** (round(log_fraction(b) / LN2) - bits)
            low, high = ((round(b / step) + side) * step for side in (-1, 1))
            if (start <= low and high <= end) or self._steady_order(low, high) == 1:
                return Root(self.expr, S(low), S(high))
        raise self._unsettled("between two zeros that nearly meet")
