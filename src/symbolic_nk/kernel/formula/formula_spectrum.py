"""The support and the first singular term of a formula's even and odd part. In a formula, anything may cancel."""

from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache, partial

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import require_nonzero
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.algebra.ranges import guards_in
from symbolic_nk.algebra.series.logarithms import leading_logarithm
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.kernel.formula.formula_spans import end_series, irregular_point, isolated_point, kernel_spans
from symbolic_nk.kernel.formula.kinks import inner_kinks
from symbolic_nk.kernel.formula.parts import is_smooth_at_ends, part_spans, polynomial_part
from symbolic_nk.spectrum.decay import PARITIES, Expansion, Support, fractional_part
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.symbols import brief, t, variable_shown_as

_SEARCHED_ORDERS = (1, 2, 4, 8, 16, 24, 32, 64)


@lru_cache(maxsize=512)
@variable_shown_as(t)
def formula_support(expr: sympy.Expr, parity: int) -> Support:
    """Return the support of the even or the odd part, or raise Undecided."""
    if (point := isolated_point(expr)) is not None:
        raise Undecided(
            f"The formula's value at t = {brief(point)} differs from its limit there, which no eigenvalue shows. "
            "Its .eigenvalues can still be computed."
        )
    if parameters := expr.free_symbols - {t}:
        _require_no_kink(expr)
    if (terms := polynomial_part(expr, parity)) is not None:
        if terms:
            require_nonzero(terms[max(terms)])
        return Support("finite", max(terms, default=None))
    exponent = first_fractional_term(expr, parity).exponent
    if inner_kinks(expr, parity) or exponent is not S.Infinity:
        return Support("singular")
    with suppress(InvalidInput, Undecided):
        low, high, part = part_spans(expr, parity)[-1]
        if _is_exponential(expr) or (not parameters and polynomial_coefficients(part, low, high) is None):
            return Support("smooth")
    raise Undecided(
        f"The {PARITIES[parity]} part is smooth on [-1, 1], but it may be a polynomial in disguise. "
        "Simplify the formula, and give its parameters values with .subs."
    )


def _require_no_kink(expr: sympy.Expr) -> None:
    """Raise Undecided unless a formula is analytic inside (−1, 1) for all values of its parameters."""
    if (point := irregular_point(expr)) is not None:
        raise Undecided(f"The kink at t = {brief(point)} may depend on the parameters. Give them values with .subs.")
    try:  # The spans of sqrt(t² + a) are those for a > 0, but a law must hold for a = 0 too.
        for low, high, formula in kernel_spans(expr):
            for guard in guards_in(formula):
                zeros(guard, low, high)
    except Undecided:
        raise Undecided("The formula may have a kink for some parameters. Give them values with .subs.") from None


@lru_cache(maxsize=512)
def first_fractional_term(expr: sympy.Expr, parity: int) -> SingularTerm:
    """Return the first fractional power at the ends that acts on a parity, or raise Undecided. It is ∞ if none does."""
    if is_smooth_at_ends(expr, parity):
        return SingularTerm(S.Infinity, S.Zero)
    return first_term_of(partial(end_series, expr), parity, _SEARCHED_ORDERS)


def first_term_of(expansion: Expansion, parity: int, orders: Iterable[sympy.Expr | int]) -> SingularTerm:
    """Return the first fractional power of an expansion in which terms may cancel, trying one order after another."""
    for order in orders:
        for exponent, coefficient in fractional_part(expansion, parity, S(order)).stripped().terms.items():
            require_nonzero(leading_logarithm(coefficient)[1])
            return SingularTerm(exponent, coefficient)
    raise Undecided(
        f"No fractional power below eps^{order} at t = ±1 acts on the {PARITIES[parity]} degrees, "
        "and it is not known whether a later one does. Use .eigenvalues for values."
    )


def _is_exponential(expr: sympy.Expr) -> bool:
    """Tell whether the formula is c·exp(a·t) with nonzero a and c, whatever its parameters are."""
    factor, rest = expr.as_independent(t, as_Add=False)
    if not isinstance(rest, sympy.exp) or (rate := rest.exp.diff(t)).has(t):
        return False
    return bool((factor * rate).is_nonzero)
