"""Where the correlation of two inputs ends in the chaotic phase, and how fast it gets there.

At a fixed point a layer maps the correlation c to (b + w·D(c))/q, where D is the dual. That map is convex on [0, 1] and
keeps 1, so if its slope χ there exceeds 1 it has exactly one other fixed point.
"""

from functools import lru_cache

import sympy
from flint import arb
from sympy import S

from symbolic_nk.dual.exact.closed_form import dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import dual_value
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.errors import NoClosedForm
from symbolic_nk.network.propagation.search import narrowed, solved
from symbolic_nk.network.propagation.states import State
from symbolic_nk.numerics.precision import precision, whole_words
from symbolic_nk.symbols import t

_DUAL_GUARD = 40  # bits that the dual's Taylor coefficients, and then the location of the zero, may lose


def _ends_at_zero(state: State) -> bool:
    return state.bias == 0 and state.phi.even.is_zero


@lru_cache(maxsize=64)
def chaotic_balls(state: State, bits: int) -> tuple[arb, arb]:
    """Return the limiting correlation and the depth scale, or NaN if they need more bits."""
    with precision(whole_words(bits + _DUAL_GUARD)):
        weight, bias, variance, *_ = state.balls()
        dual = NumericDual(state.phi, variance, bits + _DUAL_GUARD)

        def excess(gap: arb) -> arb:
            """The correlation's change at c = 1 − `gap`, over that gap. It rises with the gap."""
            return ((bias + weight * dual.taylor_at(gap, 2 - gap, 2)[0]) / variance - 1) / gap + 1

        gap: arb | None = arb(1)
        if not _ends_at_zero(state):
            low = arb(0.5)
            while (value := excess(low)) > 0:
                low = low * low
            gap = narrowed(excess, low, arb(1), bits) if value < 0 else None
            if gap is None and value < 0 and excess(near_one := (1 - arb(2) ** -bits).mid()) < 0:
                gap = near_one.union(arb(1))
        if gap is None:
            return arb.nan(), arb.nan()
        slope = weight * dual.taylor_at(gap, 2 - gap, 2)[1] / variance
        return 1 - gap, -1 / slope.log()


def chaotic_formulas(state: State) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the same in closed form, or raise NoClosedForm."""
    weight, bias, variance, *_ = state.formulas()
    correlation: sympy.Expr | None = S.Zero
    if not _ends_at_zero(state):
        change = (bias + weight * dual_closed_form(state.phi, variance)) / variance - t
        if change.xreplace({t: S.Zero}) != 0:
            correlation = solved(change, lambda bits: chaotic_balls(state, bits)[0])
    if correlation is None:
        raise NoClosedForm("No closed form is known for the limit of the correlation. Ask for digits instead.")
    slope = weight * dual_value(state.phi, variance, correlation, 1) / variance
    return correlation, -1 / sympy.log(slope) if slope else S.Zero
