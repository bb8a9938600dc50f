"""An interval cut into analytic pieces, and what they say: with parameters, for all but special values."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import shortest
from symbolic_nk.algebra.constants.signs import Facts, compare, is_zero, sign
from symbolic_nk.algebra.germs import (
    Powers,
    first_difference,
    germ,
    has_branch,
    kink_terms,
    powers_at,
    slope_of,
    symbolic_exponents,
)
from symbolic_nk.algebra.polynomials import polynomial_coefficients, undisguised
from symbolic_nk.algebra.spans import Span, aligned, mirrored
from symbolic_nk.algebra.splitting import is_analytic
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.building import piecewise
from symbolic_nk.symbols import brief, x

_JUST_PAST = sympy.Rational(1, 1000)  # A series to this much past an exponent holds that term, and few later ones.


class Piece(NamedTuple):
    """A formula in x, and the open interval on which it is the activation."""

    interval: sympy.Interval
    expr: sympy.Expr


class Cover(NamedTuple):
    """Ascending breakpoints, and the formulas before, between and after them, on the interval between `ends`."""

    breakpoints: tuple[sympy.Expr, ...]
    formulas: tuple[sympy.Expr, ...]
    ends: tuple[sympy.Expr, sympy.Expr] = (S.NegativeInfinity, S.Infinity)

    @property
    def spans(self) -> tuple[Span, ...]:
        """Each formula with the ends of its interval."""
        ends = pairwise([self.ends[0], *self.breakpoints, self.ends[1]])
        return tuple(Span(low, high, expr) for (low, high), expr in zip(ends, self.formulas, strict=True))

    @property
    def joints(self) -> list[tuple[sympy.Expr, sympy.Expr, sympy.Expr]]:
        """The formulas to the left and to the right of each breakpoint, and the point."""
        return list(zip(self.formulas, self.formulas[1:], self.breakpoints, strict=False))

    def kinks(self) -> dict[sympy.Expr, sympy.Expr]:
        """Return the order of each kink: that of the first derivative that jumps, or of a fractional power."""
        orders = {point: first_difference(left, right, point) for left, right, point in self.joints}
        return {point: S(order) for point, order in orders.items() if order is not None}

    def exponents(self) -> Facts:
        """Return the exponents with parameters at the breakpoints, which count as positive."""
        sides = ((f, point, side) for left, right, point in self.joints for f, side in ((left, -1), (right, 1)))
        return tuple(dict.fromkeys(exponent for own in sides for exponent in symbolic_exponents(*own)))

    def smoothness(self) -> sympy.Expr:
        """Return the lowest order that jumps anywhere."""
        return sympy.Min(*self.kinks().values())

    def smoothness_at(self, point: sympy.Expr, facts: Facts) -> sympy.Expr:
        """Return the lowest order that jumps at `point`."""
        order = first_difference(*joint) if (joint := self._joint_at(point, facts)) else None
        return S.Infinity if order is None else S(order)

    def degree(self) -> int | sympy.Expr | None:
        """Return the degree of a polynomial, −∞ for zero, and None for any other function."""
        coefficients = None if self.breakpoints else polynomial_coefficients(self.formulas[0], -S.Infinity, S.Infinity)
        return None if coefficients is None else max(coefficients, default=S.NegativeInfinity)

    def one_sided(self, order: int, side: int, point: sympy.Expr, facts: Facts = ()) -> sympy.Expr:
        """Return a derivative from the left (−1) or from the right (+1)."""
        return _derivative(self._formula_at(point, side, facts), order, side, point)

    def jump(self, order: int, point: sympy.Expr, facts: Facts = ()) -> sympy.Expr:
        """Return the jump of a derivative, right minus left."""
        joint = self._joint_at(point, facts)
        if joint is None or (first := first_difference(*joint)) is None or order < first:
            return S.Zero
        left, right, point = joint
        if not (has_branch(left, point, -1) or has_branch(right, point, 1)):
            return _derivative(germ(right, point, 1) - germ(left, point, -1), order, 1, point)
        sides = _derivative(left, order, -1, point), _derivative(right, order, 1, point)
        if any(side.is_infinite for side in sides):
            raise InvalidInput(
                f"The derivative of order {order} is unbounded at {brief(point)}, so it has no jump. "
                "See phi.singularities for the fractional power there, or phi.limit for each side."
            )
        return S.Zero if is_zero(sides[1] - sides[0]) else shortest(sides[1] - sides[0])

    def powers(self, order: sympy.Expr | int, side: int, point: sympy.Expr, facts: Facts = ()) -> Powers:
        """Return the terms below `order` in the distance to `point`, on its left (−1) or its right (+1)."""
        return powers_at(self._formula_at(point, side, facts), point, side, order)

    def kink_terms(self, order: sympy.Expr | int, point: sympy.Expr, facts: Facts = ()) -> dict[int, Powers]:
        """Return the `powers` of both sides, once the left side's whole powers are subtracted on both."""
        joint = self._joint_at(point, facts)
        return {-1: {}, 1: {}} if joint is None else kink_terms(*joint, order)

    def kink_coefficients(self, point: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """Return the coefficients of a kink's first term on its right and on its left. A whole order has 0 there."""
        if (order := self.kinks()[point]).is_Integer:
            return self.jump(int(order), point) / sympy.factorial(order), S.Zero
        if order.has(sympy.Min):
            raise Undecided(f"The kink at {brief(point)} is of the order {order}. Give its parameters values.")
        terms = self.kink_terms(order.as_coeff_Add()[0] + _JUST_PAST, point)
        right, left = (terms[side].get(order, S.Zero) for side in (1, -1))
        return S.Zero if is_zero(right) else shortest(right), S.Zero if is_zero(left) else shortest(left)

    def value_at(self, point: sympy.Expr) -> sympy.Expr:
        """Return the mean of the two one-sided limits."""
        sides = self.one_sided(0, -1, point), self.one_sided(0, 1, point)
        if any(side.is_infinite for side in sides):
            raise InvalidInput(f"The function is unbounded at {brief(point)}, so it has no value there.")
        return (sides[0] + sides[1]) / 2

    def as_expression(self) -> sympy.Expr:
        """Return one expression, which takes the mean of the two sides at a jump."""
        branches = []
        for left, right, point in self.joints:
            branches.append((left, sympy.Lt(x, point, evaluate=False)))
            if _needs_own_value(left, right, point):
                branches.append((self.value_at(point), sympy.Eq(x, point, evaluate=False)))
        return piecewise(*branches, (self.formulas[-1], S.true))

    def _joint_at(self, point: sympy.Expr, facts: Facts) -> tuple[sympy.Expr, sympy.Expr, sympy.Expr] | None:
        if point in self.breakpoints:
            return self.joints[self.breakpoints.index(point)]
        return next((joint for joint in self.joints if compare(point, joint[2], facts) == 0), None)

    def _formula_at(self, point: sympy.Expr, side: int, facts: Facts) -> sympy.Expr:
        if point in self.breakpoints:
            return self.formulas[self.breakpoints.index(point) + (side > 0)]
        return self.formulas[sum((compare(point, end, facts) or side) > 0 for end in self.breakpoints)]


def _needs_own_value(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> bool:
    """Tell whether a function has a value at `point` that the formula on its right does not give."""
    order = first_difference(left, right, point)
    if order is not None and (S(order).free_symbols or order < 0):
        return False
    is_plain = germ(right, point, 1) == right
    return order == 0 or not (is_plain or (has_branch(right, point, 1) and right.xreplace({x: point}).is_finite))


def _derivative(expr: sympy.Expr, order: int, side: int, point: sympy.Expr) -> sympy.Expr:
    """Return a one-sided derivative, which is infinite past a fractional power."""
    # Series come in few lengths, so that a loop over the orders reuses them.
    step = 1 << max(1, order.bit_length() - 2)
    length = order + _JUST_PAST if has_branch(expr, point, side) else step * (order // step + 1)
    terms = powers_at(expr, point, side, length)
    facts = symbolic_exponents(expr, point, side)
    for exponent, coefficient in terms.items():
        if not exponent.is_Integer and compare(exponent, S(order), facts) < 0 and not is_zero(coefficient):
            return sign(side**order * coefficient * sympy.ff(exponent, order)) * S.Infinity
    term = side**order * terms.get(S(order), S.Zero)
    return S.Zero if is_zero(term) else shortest(term * sympy.factorial(order))


def cover_of(spans: list[Span]) -> Cover:
    """Join equal neighbours and show polynomials as such. Refuse poles."""
    breakpoints: list[sympy.Expr] = []
    formulas: list[sympy.Expr] = []
    for low, high, expr in spans:
        expr = undisguised(expr, low, high)
        if not formulas:
            formulas.append(expr)
        elif not _continues(formulas[-1], Span(low, high, expr)):
            breakpoints.append(low)
            formulas.append(expr)
    return Cover(tuple(breakpoints), tuple(formulas), (spans[0].low, spans[-1].high))


def _continues(left: sympy.Expr, right: Span) -> bool:
    """Tell whether the formula `left` also holds on the part to its right, and across the point between them."""
    point, high, expr = right
    if first_difference(left, expr, point) is not None:
        return False
    if germ(left, point, -1) != left or germ(expr, point, 1) != expr:
        return False
    return left == expr or is_analytic(Span(point, high, left))


@lru_cache(maxsize=512)
def parity_part(cover: Cover, parity: int, facts: Facts) -> Cover:
    """Return (φ(x) + parity·φ(−x))/2."""
    spans = []
    for low, high, (own, mirror) in aligned([cover.spans, mirrored(cover.spans)], facts):
        other_part = undisguised((own - parity * mirror) / 2, low, high)
        # Where the other part is a polynomial, subtracting it keeps the formula short.
        spans.append(Span(low, high, own - other_part if other_part.is_polynomial(x) else (own + parity * mirror) / 2))
    return cover_of(spans)


def differentiated(cover: Cover) -> Cover:
    """Return the derivative of each piece."""
    return cover_of([Span(low, high, slope_of(expr)) for low, high, expr in cover.spans])


def without_jumps(cover: Cover, jumps: tuple[sympy.Expr, ...], facts: Facts) -> Cover:
    """Subtract Σ jumps[k]·s_k, with the reference activations s_k(x) = sgn(x)·x^k/(2·k!)."""
    right = sympy.Add(*(jump * x**k / (2 * sympy.factorial(k)) for k, jump in enumerate(jumps)))
    rows = aligned([cover.spans, Cover((S.Zero,), (-right, right)).spans], facts)
    return cover_of([Span(low, high, own - reference) for low, high, (own, reference) in rows])
