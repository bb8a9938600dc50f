"""Where the correlation of two inputs ends in the chaotic phase, and how fast it gets there.

At a fixed point a layer maps the correlation c to (b + w·D(c))/q, where D is the dual. That map is convex on [0, 1] and
keeps 1, so if its slope χ there exceeds 1 it has exactly one other fixed point.
"""

from collections.abc import Callable
from functools import lru_cache, partial

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.closed_form import dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import dual_value
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.errors import NoClosedForm, PrecisionError
from symbolic_nk.network.propagation.moments import ball_means, has_gradient, is_elementary
from symbolic_nk.network.propagation.search import SPARE_BITS, narrowed, solved
from symbolic_nk.network.propagation.states import State
from symbolic_nk.numerics.balls import ball_function, balls
from symbolic_nk.numerics.precision import GUARD_BITS, with_enough_bits
from symbolic_nk.symbols import t, x

_ESTIMATE_SLACK = 28  # The dual's estimate, and the variance's radius, take this many of the working bits.
_DUAL_GUARD = 40  # bits that the dual, and then the location of the zero, may lose
_STRIDE = 4  # The search for the limit divides its distance from 1 by this in each step.


def _ends_at_zero(state: State) -> bool:
    """Tell whether the map keeps the correlation 0, as it does for an odd activation without bias."""
    return state.bias == 0 and state.phi.even.is_zero


@lru_cache(maxsize=64)
def chaotic_balls(state: State, bits: int) -> tuple[arb, arb]:
    """Return the limiting correlation and the depth scale, where the first's distance from 1 is right to `bits`."""
    if (found := with_enough_bits(partial(_attempt, state, bits), bits + _DUAL_GUARD, 2 * bits + SPARE_BITS)) is None:
        raise PrecisionError("This fixed point is too near to the edge of chaos for the correlation's limit.")
    return found


class _Ball(sympy.Dummy):
    """A ball in the place of a number in a formula."""

    ball: arb

    def _eval_ball(self) -> arb:
        return self.ball


def _dual_in_gaps(phi: Activation, variance: arb) -> tuple[Callable[[arb], arb], Callable[[arb], arb]]:
    """Return 1 − D(c)/D(1) and D′(c), as functions of the gap 1 − c."""
    formulas = sympy.Tuple(*(dual_value(phi, GENERIC, t, order) for order in (0, 1)))
    if is_elementary(formulas):
        number = _Ball()
        number.ball = variance
        value, slope = (ball_function(formula.xreplace({GENERIC: number, t: x})) for formula in formulas)
        mass = ball_means(phi, variance, with_gradient=False).mass
        return lambda gap: 1 - value(1 - gap) / mass, lambda gap: slope(1 - gap)
    dual, error = NumericDual(phi, variance, ctx.prec - GUARD_BITS), arb(0, arb(2) ** (_ESTIMATE_SLACK - ctx.prec))

    def fall(gap: arb) -> arb:
        return dual.estimated_gaps(balls([gap]), balls([2 - gap]))[0][0] * (1 + error)

    def rise(gap: arb) -> arb:
        if not has_gradient(phi):
            return dual.taylor_at(gap, 2 - gap, 2)[1]
        gaps = balls([gap.lower(), gap.upper()])  # D′ is monotone, so its values at the ends enclose it.
        return (
            arb.union(*dual.estimated_slopes(gaps, 2 - gaps)) + ball_means(phi, variance).gradient * error
        ) * variance

    return fall, rise


def _attempt(state: State, bits: int) -> tuple[arb, arb] | None:
    weight, _, variance, *_ = state.balls()
    fall, rise = _dual_in_gaps(state.phi, variance)
    share = weight * ball_means(state.phi, variance, with_gradient=False).mass / variance

    def excess(gap: arb) -> arb:
        """The correlation's change at c = 1 − `gap`, over that gap. It rises with the gap."""
        return 1 - share * fall(gap) / gap

    gap: arb | None = arb(1)
    if not _ends_at_zero(state):
        low, high = (1 - arb(2) ** -bits).mid(), arb(1)
        while (value := excess(low)) > 0:
            low, high = (low / _STRIDE).mid(), low
        gap = None if not value < 0 else low.union(high) if high == 1 else narrowed(excess, low, high, bits)
    if gap is None:
        return None
    return 1 - gap, -1 / (weight * rise(gap) / variance).log()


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
