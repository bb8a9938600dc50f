"""Whether an activation has Gaussian moments, and whether it meets the paper's Assumption 4."""

from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import Facts, is_zero
from symbolic_nk.algebra.germs import has_branch
from symbolic_nk.algebra.growth import Growth, keeps
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.symbols import brief, parameters_of, x

_SEARCHED_ORDERS = (1, 2, 4, 8, 16, 64)


class Assumption(NamedTuple):
    """Whether the paper's Assumption 4 holds, and why.

    `growth` is true if the activation and its derivatives are polynomially bounded, and
    `kink_at_zero_only` if it is smooth away from 0.
    """

    holds: bool
    reason: str
    growth: bool
    kink_at_zero_only: bool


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


def _fractional_power(cover: Cover, point: sympy.Expr, whole: tuple[sympy.Expr, ...]) -> sympy.Expr | None:
    """Return an exponent at a breakpoint that is not whole, or None if there is none."""
    left, right, _ = cover.joints[cover.breakpoints.index(point)]
    if not (has_branch(left, point, -1) or has_branch(right, point, 1)):
        return None
    known = {number.as_coeff_Add()[1] for number in whole if number.as_coeff_Add()[0].is_integer}
    start = cover.kinks().get(point, S.Zero)
    for order in (span + (int(start) if start.is_number else 0) for span in _SEARCHED_ORDERS):
        terms = [term for side in (-1, 1) for term in cover.powers(order, side, point).items()]
        for exponent, coefficient in terms:
            if not (exponent.xreplace(dict.fromkeys(known, S.One)).is_integer or is_zero(coefficient)):
                return exponent
    if any(exponent.free_symbols for exponent, _ in terms):
        return None
    raise Undecided(f"The fractional powers at {brief(point)} seem to cancel. Write the formula without them.")


def assumption_4(cover: Cover, facts: Facts, whole: tuple[sympy.Expr, ...]) -> Assumption:
    """Check that the function is smooth away from 0, polynomially bounded with its derivatives, and not zero."""
    faults = []
    if away := [brief(point) for point in cover.kinks() if point != 0]:
        places = ", ".join(away if len(away) <= 6 else [*away[:5], "..."])
        faults.append(f"it has {'a kink' if len(away) == 1 else 'kinks'} away from 0, at {places}")
    for point in cover.breakpoints:
        if (power := _fractional_power(cover, point, whole)) is not None:
            doubt = ", which need not be whole" if power.free_symbols else ""
            faults.append(f"it has the power {power} at {brief(point)}{doubt}")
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
