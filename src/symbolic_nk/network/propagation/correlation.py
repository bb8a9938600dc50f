"""Where the correlation of two inputs ends in the chaotic phase, and how fast it gets there.

At a fixed point a layer maps the correlation c to (b + w·D(c))/q, where D is the dual. That map is convex on [0, 1] and
keeps 1, so if its slope χ there exceeds 1 it has exactly one other fixed point.
"""

from functools import lru_cache, partial

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.dual.exact.closed_form import dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import dual_value
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.errors import NoClosedForm, PrecisionError
from symbolic_nk.network.propagation.search import SPARE_BITS, narrowed, solved
from symbolic_nk.network.propagation.states import State
from symbolic_nk.numerics.precision import GUARD_BITS, with_enough_bits
from symbolic_nk.symbols import t

_DUAL_GUARD = 40  # bits that the dual's Taylor coefficients, and then the location of the zero, may lose
_STRIDE = 4


def _ends_at_zero(state: State) -> bool:
    return state.bias == 0 and state.phi.even.is_zero


@lru_cache(maxsize=64)
def chaotic_balls(state: State, bits: int) -> tuple[arb, arb]:
    """Return the limiting correlation and the depth scale, where the first's distance from 1 is right to `bits`."""
    if (found := with_enough_bits(partial(_attempt, state, bits), bits + _DUAL_GUARD, 2 * bits + SPARE_BITS)) is None:
        raise PrecisionError("This fixed point is too near to the edge of chaos for the correlation's limit.")
    return found


def _attempt(state: State, bits: int) -> tuple[arb, arb] | None:
    weight, bias, variance, *_ = state.balls()
    dual = NumericDual(state.phi, variance, ctx.prec - GUARD_BITS)

    def excess(gap: arb) -> arb:
        """The correlation's change at c = 1 − `gap`, over that gap. It rises with the gap."""
        return ((bias + weight * dual.taylor_at(gap, 2 - gap, 2)[0]) / variance - 1) / gap + 1

    gap: arb | None = arb(1)
    if not _ends_at_zero(state):
        low, high = (1 - arb(2) ** -bits).mid(), arb(1)
        while (value := excess(low)) > 0:
            low, high = (low / _STRIDE).mid(), low
        gap = None if not value < 0 else low.union(high) if high == 1 else narrowed(excess, low, high, bits)
    if gap is None:
        return None
    return 1 - gap, -1 / (weight * dual.taylor_at(gap, 2 - gap, 2)[1] / variance).log()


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
