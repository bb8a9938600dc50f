"""The kinks of a formula's even or odd part inside (−1, 1)."""

from functools import lru_cache
from itertools import pairwise

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.series.logarithms import has_logarithm
from symbolic_nk.algebra.spans import Span, mirrored
from symbolic_nk.errors import Undecided
from symbolic_nk.kernel.formula.formula_spans import irregular_point, is_analytic_across, series_at
from symbolic_nk.kernel.formula.parts import part_spans
from symbolic_nk.spectrum.swings import InnerKink, kink_weight
from symbolic_nk.symbols import brief, t, variable_shown_as

_SEARCHED_ORDERS = (2, 6, 12, 32)


@lru_cache(maxsize=256)
@variable_shown_as(t)
def inner_kinks(expr: sympy.Expr, parity: int) -> tuple[InnerKink, ...]:
    """Return each point at which a part is not analytic, or raise Undecided if one has no finite order."""
    if irregular_point(expr) is None:
        return ()
    right = part_spans(expr, parity)
    left = mirrored(right)[-1]
    joints = pairwise([left._replace(expr=(-1) ** parity * left.expr), *right])
    kinks = [_kink(*joint) for joint in joints if not is_analytic_across(*joint)]
    return (*kinks, *(kink._replace(at=-kink.at) for kink in kinks if kink.at != 0))


def _kink(left: Span, right: Span) -> InnerKink:
    for order in _SEARCHED_ORDERS:
        before, after = (series_at(span.expr, right.low, side, order).terms for span, side in ((left, -1), (right, 1)))
        for power in sorted({*before, *after}):
            a, b = before.get(power, S.Zero), after.get(power, S.Zero)
            if has_logarithm(a) or has_logarithm(b):
                raise Undecided(
                    f"The kink at t = {brief(right.low)} has a logarithm, for which no law is derived. "
                    "The formula's .eigenvalues can still be computed."
                )
            if not is_zero(weight := kink_weight(b, a, power)):
                return InnerKink(right.low, power, weight)
    raise Undecided(
        f"The formula is not shown to be analytic at t = {brief(right.low)}, and has no kink of an order below "
        f"{order} there. Its .eigenvalues can still be computed."
    )
