"""What decides a formula's eigenvalues where they fall faster than every power: its nearest singularities."""

from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.algebra.plane.ellipse import nearest_to_interval
from symbolic_nk.algebra.plane.far_terms import far_terms
from symbolic_nk.algebra.spans import Span
from symbolic_nk.algebra.splitting import is_analytic
from symbolic_nk.algebra.tails import limit_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.kernel.formula.formula_spans import in_own_parameters, kernel_spans
from symbolic_nk.kernel.formula.parts import part_spans
from symbolic_nk.kernel.waves import law_of_waves
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.spectrum.singular_parts import UNKNOWN, SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.symbols import t, variable_shown_as, x


@lru_cache(maxsize=256)
@variable_shown_as(t)
def nearest_term(expr: sympy.Expr, parity: int) -> tuple[sympy.Expr, SingularTerm]:
    """Return where the largest ellipse in which a smooth part is analytic meets the real line, and the term there."""
    part = part_spans(expr, parity)[-1].expr
    for node in sympy.ordered(part.atoms(sympy.Function, sympy.Pow)):
        # exp(−1/(1 − t)) has all derivatives at 1, and falls more slowly than anything that is analytic there.
        arguments = [argument for argument in (node.args[1:] if node.is_Pow else node.args) if argument.has(x)]
        if any(limit_of(argument, S.One, -1).has(*NOT_FINITE) for argument in arguments):
            raise Undecided("The formula is smooth at t = ±1, but is not shown to be analytic there.")
    edge = nearest_to_interval(part)
    singularities = edge.singularities or ()
    if not singularities or not all(is_zero(singularity.height) for singularity in singularities):
        return sympy.cosh(edge.height), UNKNOWN
    (right,) = (singularity for singularity in singularities if sign(singularity.at) > 0)
    return right.at, SingularTerm(-right.order, 2 * right.coefficient)  # The left one adds as much.


@lru_cache(maxsize=256)
@variable_shown_as(t)
def entire_law(expr: sympy.Expr, parity: int, d: sympy.Expr) -> FactorialLaw:
    """Return the law of a part that is entire and no polynomial, or raise an error that says why none is known."""
    part = part_spans(expr, parity)[-1].expr
    if any(not is_zero(far.quadratic) for far in far_terms(part)):
        return FactorialLaw(1, 2)
    with suppress(Undecided):
        return law_of_waves(part, parity, d)
    return FactorialLaw(1)  # as for sin(t)/t


def value_beyond(expr: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    """Return the value at a real point past ±1, or NaN unless the formula is shown to be analytic on the way there."""
    span = kernel_spans(expr)[-1 if sign(point) > 0 else 0]
    way = Span(span.low, point, span.expr) if sign(point) > 0 else Span(point, span.high, span.expr)
    with suppress(InvalidInput, Undecided):
        if is_analytic(way) and not (value := in_own_parameters(span.expr).xreplace({t: point})).has(*NOT_FINITE):
            return value
    return S.NaN
