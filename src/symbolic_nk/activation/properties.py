"""What the pieces say of an activation. With parameters, each answer holds for all but special values."""

from functools import lru_cache
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import shortest
from symbolic_nk.algebra.constants.signs import Facts, is_zero
from symbolic_nk.algebra.germs import first_difference, germ, taylor
from symbolic_nk.algebra.growth import Growth, keeps
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.functions import piecewise
from symbolic_nk.symbols import brief, parameters_of, x


class Assumption(NamedTuple):
    """Whether the paper's Assumption 4 holds, and why.

    `growth` is true if the activation and its derivatives are polynomially bounded, and
    `kink_at_zero_only` if it is smooth away from 0.
    """

    holds: bool
    reason: str
    growth: bool
    kink_at_zero_only: bool


def kinks(cover: Cover) -> dict[sympy.Expr, int]:
    """Return the lowest order that jumps at each kink."""
    orders = {point: first_difference(left, right, point) for left, right, point in cover.joints}
    return {point: order for point, order in orders.items() if order is not None}


def smoothness(cover: Cover) -> sympy.Expr:
    """Return the lowest order that jumps anywhere."""
    return S(min(kinks(cover).values(), default=S.Infinity))


def smoothness_at(cover: Cover, point: sympy.Expr, facts: Facts) -> sympy.Expr:
    """Return the lowest order that jumps at `point`."""
    place = cover.place_of(point, facts)
    order = None if place is None else first_difference(*cover.joints[place])
    return S.Infinity if order is None else S(order)


def degree(cover: Cover) -> int | sympy.Expr | None:
    """Return the degree of a polynomial, −∞ for zero, and None for any other function."""
    coefficients = None if cover.breakpoints else polynomial_coefficients(cover.formulas[0], -S.Infinity, S.Infinity)
    return None if coefficients is None else max(coefficients, default=S.NegativeInfinity)


def one_sided(cover: Cover, order: int, side: int, point: sympy.Expr, facts: Facts = ()) -> sympy.Expr:
    """Return a derivative from the left (−1) or from the right (+1)."""
    return _derivative(cover.formula_at(point, side, facts), order, side, point)


def jump(cover: Cover, order: int, point: sympy.Expr, facts: Facts = ()) -> sympy.Expr:
    """Return the jump of a derivative, right minus left."""
    place = cover.place_of(point, facts)
    if place is None:
        return S.Zero
    left, right, point = cover.joints[place]
    first = first_difference(left, right, point)
    if first is None or order < first:
        return S.Zero
    return _derivative(germ(right, point, 1) - germ(left, point, -1), order, 1, point)


def _derivative(expr: sympy.Expr, order: int, side: int, point: sympy.Expr) -> sympy.Expr:
    # Series come in few lengths, so that a loop over the orders reuses them.
    step = 1 << max(1, order.bit_length() - 2)
    term = taylor(expr, point, side, step * (order // step + 1))[order]
    return S.Zero if is_zero(term) else shortest(term * sympy.factorial(order))


def _tails(cover: Cover) -> list[sympy.Expr]:
    """Return the outer formulas, the left one mirrored."""
    return [cover.formulas[0].xreplace({x: -x}), cover.formulas[-1]]


def has_moments(cover: Cover, facts: Facts) -> bool:
    """Tell whether all Gaussian moments exist for all values of the parameters. Refuse a formula if they never do."""
    answers = [keeps(Growth.SUBGAUSSIAN, tail, facts) for tail in _tails(cover)]
    for answer, formula, end in zip(answers, (cover.formulas[0], cover.formulas[-1]), ("−∞", "+∞"), strict=True):
        if answer == {False}:
            raise InvalidInput(
                f"{brief(formula)} or a derivative grows like exp(c·x²) or faster as x → {end}, so it lacks "
                "Gaussian moments, which the kernels need. Clip it, or let it grow more slowly."
            )
    return all(False not in answer for answer in answers)


def assumption_4(cover: Cover, facts: Facts) -> Assumption:
    """Check that the function is smooth away from 0, polynomially bounded with its derivatives, and not zero."""
    faults = []
    if away := [brief(point) for point in kinks(cover) if point != 0]:
        places = ", ".join(away if len(away) <= 6 else [*away[:5], "..."])
        faults.append(f"it has {'a kink' if len(away) == 1 else 'kinks'} away from 0, at {places}")
    answers = [keeps(Growth.POLYNOMIAL, tail, facts) for tail in _tails(cover)]
    bounded = all(False not in answer for answer in answers)
    if not bounded:
        sometimes = all(True in answer for answer in answers)
        names = ", ".join(map(str, parameters_of(*cover.formulas)))
        faults.append("it or a derivative grows faster than any polynomial" + sometimes * f" for some {names}")
    if cover.formulas == (S.Zero,):
        faults.append("it is the zero function")
    reason = " and ".join(faults) or "it is smooth away from 0, with polynomially bounded derivatives"
    return Assumption(not faults, reason, bounded, not away)


def value_at(cover: Cover, point: sympy.Expr) -> sympy.Expr:
    """Return the mean of the two one-sided limits."""
    return (one_sided(cover, 0, -1, point) + one_sided(cover, 0, 1, point)) / 2


@lru_cache(maxsize=256)
def as_expression(cover: Cover) -> sympy.Expr:
    """Return one expression, which takes the mean of the two sides at a jump."""
    branches = []
    for left, right, point in cover.joints:
        branches.append((left, sympy.Lt(x, point, evaluate=False)))
        if first_difference(left, right, point) == 0 or germ(right, point, 1) != right:
            branches.append((value_at(cover, point), sympy.Eq(x, point, evaluate=False)))
    return piecewise(*branches, (cover.formulas[-1], S.true))
