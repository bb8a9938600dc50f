"""The fixed points of the variance map, the edge of chaos and the critical points, as exact objects."""

from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import NamedNumber
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import compare, is_zero
from symbolic_nk.dual.exact.hermite_formulas import activation_of
from symbolic_nk.errors import InvalidInput, NoClosedForm, Undecided
from symbolic_nk.network.propagation.bounds import (
    is_homogeneous,
    most_fixed_points,
    sign_far_out,
    sign_near_zero,
    slope_is_chi,
)
from symbolic_nk.network.propagation.moments import (
    Equation,
    Means,
    ball_means,
    exact_means,
    gradient_at_zero,
    has_gradient,
    vanishes_at_zero,
)
from symbolic_nk.network.propagation.samples import samples_of
from symbolic_nk.network.propagation.search import Zero, sign_of_ball, solutions
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import FLOAT_BITS, precision, whole_words
from symbolic_nk.symbols import brief, x

_ROOT_SLACK = 20  # A zero is enclosed to this many bits less than the working precision, which then proves its sign.


class Values(NamedTuple):
    """The numbers of a fixed point, as balls or as formulas. `chi` is None where it is infinite."""

    weight: Any
    bias: Any
    variance: Any
    slope: Any
    chi: Any


class State(NamedTuple):
    """A fixed point. Its `place` is a `Zero`, the number 0, or None where every variance is one.

    A `weight` of None is the one that makes χ = 1, and a `bias` of None the one that makes the place a fixed point.
    """

    phi: Activation
    weight: sympy.Expr | None
    bias: sympy.Expr | None
    place: Any

    @property
    def is_searched(self) -> bool:
        return isinstance(self.place, Zero)

    def balls(self) -> Values:
        """Return the numbers of a point that a search found, at the working precision."""
        variance = self.place.ball(ctx.prec - _ROOT_SLACK)
        return self._values(variance, ball_means(self.phi, variance), to_ball)

    def formulas(self) -> Values:
        """Return the numbers in closed form, or raise NoClosedForm. Where every variance is one, they hold at 1."""
        variance = self.place.closed_form() if self.is_searched else S.One if self.place is None else S.Zero
        if variance is None:
            raise NoClosedForm("No closed form is known for the variance of this fixed point. Ask for digits instead.")
        means = exact_means(self.phi, variance)
        values = self._values(variance, means._replace(gradient=None) if means.gradient is S.Infinity else means, S)
        return Values(*(None if value is None else tidy(value) for value in values))

    def _values(self, variance: Any, means: Means, number: Any) -> Values:
        one = number(S.One)
        weight = one / means.gradient if self.weight is None else number(self.weight)
        bias = variance - weight * means.mass if self.bias is None else number(self.bias)
        chi = one if self.weight is None else None if means.gradient is None else weight * means.gradient
        slope = one if self._touches else chi if slope_is_chi(self.phi) else weight * means.growth
        return Values(weight, bias, variance, slope, chi)

    @property
    def _touches(self) -> bool:
        return self.is_searched and self.place.equation.kind in ("turning", "critical")

    def side(self, name: str, level: int = 1) -> int:
        """Return the sign of one of its numbers minus `level`."""
        if self.is_searched:
            if (first := getattr(self.rough_balls(), name)) is None or first == level:
                return int(first is None)
            if found := sign_of_ball(lambda: getattr(self.balls(), name) - level):
                return found
        try:
            value = getattr(self.formulas(), name)
        except NoClosedForm:
            raise Undecided(f"The fixed point's {name} is {level} to 150 digits, but not provably so.") from None
        return 1 if value is None else compare(value, S(level))

    def rough_balls(self) -> Values:
        with precision(whole_words(FLOAT_BITS)):
            return self.balls()

    def is_stable(self) -> bool:
        """Tell whether all nearby variances stay near. The slope always exceeds −1/2, because √q·F rises."""
        if self.place is None:
            return True
        if (side := self.side("slope")) or self.is_searched:
            return side < 0
        if (near := sign_near_zero(Equation("fixed", self.phi, self.formulas().weight))) is None:
            raise Undecided(f"Cannot tell whether small variances grow under {brief(self.phi)}. Simplify the formula.")
        return near <= 0


class CriticalScale(NamedNumber):
    """The σ_w on the edge of chaos. The parts are φ, σ_b², and two rationals around the variance."""

    is_positive = True

    def state(self) -> State:
        formula, bias, *ends = self.parts
        phi, (low, high) = activation_of(formula), (Fraction(end.p, end.q) for end in ends)
        return State(phi, None, bias, Zero(Equation("edge", phi, bias=bias), low, high))

    def _enclose(self) -> arb:
        return self.state().balls().weight.sqrt()

    def _sympystr(self, printer: Any) -> str:
        return f"{self.evalf(9)}…"

    def _latex(self, printer: Any) -> str:
        return rf"{printer._print(self.evalf(9))}\ldots"


@lru_cache(maxsize=256)
def critical_scale(phi: Activation, bias: sympy.Expr) -> sympy.Expr:
    """Return the σ_w of `edge_state` as an exact number."""
    state = edge_state(phi, bias)
    if not state.is_searched:
        return sympy.sqrt(state.formulas().weight)
    return CriticalScale(phi.expr, bias, S(state.place.low), S(state.place.high))


def fixed_states(phi: Activation, sigma_w: sympy.Expr, bias: sympy.Expr) -> list[State]:
    """Return the fixed points in ascending order."""
    weight = sigma_w**2
    equation = Equation("fixed", phi, weight, bias)
    if sign_near_zero(equation) == 0:
        return [State(phi, weight, bias, None)]
    states = [State(phi, weight, bias, S.Zero)] if bias == 0 and vanishes_at_zero(phi) else []
    if is_homogeneous(phi) and (bias == 0 or compare(weight * gradient_at_zero(phi), S.One) >= 0):
        return states  # The map is a straight line.
    edge = sigma_w.state() if isinstance(sigma_w, CriticalScale) else None
    known = edge.place if edge and (edge.phi, edge.bias) == (phi, bias) else None
    return states + [State(phi, None if zero == known else weight, bias, zero) for zero in solutions(equation, known)]


def are_all_fixed_states(states: list[State], phi: Activation, sigma_w: sympy.Expr, bias: sympy.Expr) -> bool:
    """Try to prove that the search has missed no fixed point."""
    if is_homogeneous(phi) or any(state.place is None for state in states):
        return True
    equation, found = Equation("fixed", phi, sigma_w**2, bias), sum(state.is_searched for state in states)
    if (most := most_fixed_points(equation)) is None:
        return False
    # The signs at the two ends settle whether the number of crossings is even or odd.
    crosses = all(state.side("slope") for state in states if state.is_searched)
    return most == found or (
        most == found + 1 and crosses and bool(sign_near_zero(equation) and sign_far_out(equation))
    )


@lru_cache(maxsize=256)
def edge_state(phi: Activation, bias: sympy.Expr) -> State:
    """Return the fixed point with χ = 1: of several, the first stable one, or else the first."""
    none = f"{brief(phi.name or phi)} has no edge of chaos"
    if not has_gradient(phi):
        raise InvalidInput(f"{none}: E[φ′(u)²] is infinite, so it is chaotic at every σ_w. Use a smoother activation.")
    if not phi.expr.has_free(x):
        raise InvalidInput(f"{none}: it is constant, so χ is 0 at every σ_w.")
    if is_homogeneous(phi):
        if bias == 0:
            return State(phi, None, bias, None)
        scale = tidy(1 / sympy.sqrt(gradient_at_zero(phi)))
        raise InvalidInput(
            f"{none} with a bias: χ is 1 only at σ_w = {scale}, where each layer adds σ_b² to the variance. "
            "Use sigma_b=0."
        )
    if bias == 0 and vanishes_at_zero(phi):
        # Poincaré's inequality on each half-line gives F < qG, so no positive variance can do.
        if not _is_critical_at_zero(phi):
            raise InvalidInput(
                f"{none} without a bias: only the variance 0 could be on it, and φ′ is 0 or infinite there. "
                "Give a positive sigma_b."
            )
        return State(phi, None, bias, S.Zero)
    if not (states := [State(phi, None, bias, zero) for zero in solutions(Equation("edge", phi, bias=bias))]):
        raise InvalidInput(f"{none} at σ_b = {brief(sympy.sqrt(bias))}: {_biases_on_the_edge(phi)}")
    return next((state for state in states if len(states) > 1 and state.is_stable()), states[0])


def _is_critical_at_zero(phi: Activation) -> bool:
    return vanishes_at_zero(phi) and (slope := gradient_at_zero(phi)) is not S.Infinity and not is_zero(slope)


def _largest_bias(phi: Activation) -> float:
    """Estimate the largest σ_b² on the edge of chaos, which is the largest q − F/G."""
    samples = samples_of(phi)
    q, (mass, _, gradient), errors = samples.variances, samples.means, samples.errors
    is_clear = q * (gradient - errors.gradient) > mass + errors.mass
    return float((q[is_clear] - mass[is_clear] / gradient[is_clear]).max(initial=0))


def _biases_on_the_edge(phi: Activation) -> str:
    reason = "the search found χ < 1 at every fixed point. "
    if largest := _largest_bias(phi):
        return reason + f"Use a sigma_b below about {largest**0.5:.3g}."
    return reason + "No other bias helps; subtract φ(0) from the activation, or use `shaped`."


def critical_states(phi: Activation) -> list[State]:
    """Return the fixed points at which χ and the slope are both 1, in ascending order."""
    if not has_gradient(phi) or not phi.expr.has_free(x):
        return []
    if is_homogeneous(phi):
        return [State(phi, None, S.Zero, None)]
    if slope_is_chi(phi):
        if not _largest_bias(phi):
            return []
        raise InvalidInput(
            f"For {brief(phi.name or phi)} the slope equals χ at every variance, so the critical points are the whole "
            "edge of chaos. Choose one with edge_of_chaos(phi, sigma_b)."
        )
    states = [State(phi, None, S.Zero, S.Zero)] if _is_critical_at_zero(phi) else []
    found = (State(phi, None, None, zero) for zero in solutions(Equation("critical", phi)))
    sides = ((state, 1 if vanishes_at_zero(phi) else state.side("bias", 0)) for state in found)
    return states + [state if side else state._replace(bias=S.Zero) for state, side in sides if side >= 0]
