"""The public questions on initialization, and their answers as floats, digits or formulas."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import mpmath
import numpy as np
import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.hermite_formulas import exact_coefficient
from symbolic_nk.dual.numeric.hermite_balls import mean_over
from symbolic_nk.errors import Error, InvalidInput, NoClosedForm, PrecisionError
from symbolic_nk.network.architecture import read_activation, read_scale, read_weight_scale
from symbolic_nk.network.propagation.correlation import chaotic_balls, chaotic_formulas
from symbolic_nk.network.propagation.moments import ball_means, is_closed
from symbolic_nk.network.propagation.search import SPARE_BITS
from symbolic_nk.network.propagation.states import State, critical_scale, critical_states, edge_state, fixed_states
from symbolic_nk.numerics.balls import deliver, to_ball
from symbolic_nk.numerics.precision import GUARD_BITS, bits_for, shielded, with_enough_bits
from symbolic_nk.reading.numbers import checked_digits
from symbolic_nk.symbols import brief, x

_FLOAT_RESULT_BITS = 41  # These are within the promise of 1e-12.
_GUARD_BITS = 23  # With those of a float result, they make one word of 64 bits.
_ROUNDED_SCALE = 4e-15  # A float this near to the critical σ_w is its rounded value.
_PHASES: dict[int, Any] = {-1: "ordered", 0: "critical", 1: "chaotic"}


class Form(NamedTuple):
    """How numbers are delivered: as floats, with `digits`, or as formulas."""

    digits: int | None = None
    exact: bool = False

    @staticmethod
    def read(digits: Any, exact: Any) -> "Form":
        if not isinstance(exact, bool | np.bool_):
            raise InvalidInput(f"exact must be True or False, not {exact!r}.")
        if exact and digits is not None:
            raise InvalidInput("An exact answer has no digits; pass either digits or exact=True.")
        return Form(checked_digits(digits), bool(exact))

    def of_ball(self, value: Callable[[], arb], may_vanish: bool = False) -> Any:
        """Deliver a number that is computed at the working precision. One that `may_vanish` is 0 if it is tiny."""
        bits = bits_for(self.digits) if self.digits else _FLOAT_RESULT_BITS

        def attempt() -> arb | None:
            if (ball := value()).rel_accuracy_bits() >= bits:
                return ball
            return arb(0) if may_vanish and abs(ball) < arb(4) ** -max(bits, _FLOAT_RESULT_BITS) else None

        if (ball := with_enough_bits(attempt, bits + _GUARD_BITS, 2 * bits + SPARE_BITS)) is None:
            raise PrecisionError("The terms of this number cancel too far for it to be told from 0.")
        (result,) = deliver([ball], self.digits)
        return result if self.digits else float(result)

    def of_formula(self, value: sympy.Expr) -> Any:
        if self.exact:
            if not is_closed(value):
                raise NoClosedForm(f"No closed form is known for {brief(value)}. Ask for digits instead.")
            return value
        if value is S.Infinity:
            return mpmath.inf if self.digits else math.inf
        return self.of_ball(lambda: to_ball(value))


@dataclass(frozen=True, repr=False)
class FixedPoint:
    """A variance q that a layer keeps: q = σ_b² + σ_w² E[φ(u)²], where u is centred and has that variance.

    Attributes
    ----------
    sigma_w, sigma_b
        The factor of the weights, and the standard deviation of the biases.
    variance
        That of the pre-activations, or None where every variance is kept.
    slope
        The derivative of the variance map there.
    stable : bool
        Whether all nearby variances stay near. With the slope 1, a positive variance repels on one side.
    chi
        σ_w² E[φ′(u)²], the factor by which each layer multiplies a gradient's squared size. A jump makes it infinite.
    phase : str
        ``"ordered"``, ``"critical"`` or ``"chaotic"``, where `chi` is below 1, is 1 or is above it.

    Examples
    --------
    >>> (point,) = fixed_points("relu", sigma_w=1, sigma_b=1, exact=True)
    >>> point.variance, point.slope, point.phase, point.correlation, point.depth_scale
    (2, 1/2, 'ordered', 1, 1/log(2))
    """

    sigma_w: Any
    sigma_b: Any
    variance: Any
    slope: Any
    stable: bool
    chi: Any
    phase: Literal["ordered", "critical", "chaotic"]
    _state: State
    _form: Form

    @property
    @shielded
    def correlation(self) -> Any:
        """The limit of the correlation between two inputs of this variance. It is 1 unless the phase is chaotic.

        It is None where there is no one limit: a linear network keeps each correlation, and the variance 0 has none.
        """
        state = self._state
        if (state.place is None and state.phi.degree == 1) or (self.phase == "chaotic" and not state.is_searched):
            return None
        return self._chaotic(0) if self.phase == "chaotic" else self._form.of_formula(S.One)

    @property
    @shielded
    def depth_scale(self) -> Any:
        """The number of layers in which the correlation's distance from its limit shrinks by the factor e.

        It is infinite on the edge of chaos, and None at a variance 0 that is chaotic.
        """
        state, form = self._state, self._form
        if self.phase == "critical":
            return form.of_formula(S.Infinity)
        if self.phase == "chaotic":
            return self._chaotic(1) if state.is_searched else None
        if form.exact or not state.is_searched or not state.phi.expr.has_free(x):
            chi = state.formulas().chi
            return form.of_formula(-1 / sympy.log(chi) if chi else S.Zero)
        return form.of_ball(lambda: -1 / state.balls().chi.log())

    def _chaotic(self, index: int) -> Any:
        """Return the limiting correlation (index 0) or the depth scale (index 1) of a chaotic point."""
        state, form = self._state, self._form
        if form.exact:
            return form.of_formula(chaotic_formulas(state)[index])
        try:
            return form.of_ball(lambda: chaotic_balls(state, ctx.prec - GUARD_BITS)[index], may_vanish=index == 0)
        except PrecisionError:
            with suppress(Error):  # Only algebra can show that a depth scale is 0.
                return form.of_formula(chaotic_formulas(state)[index])
            raise

    def __repr__(self) -> str:
        def shown(value: Any) -> str:
            return str(value) if self._form.exact else mpmath.nstr(mpmath.mpf(value), 10).removesuffix(".0").lstrip("+")

        where = "every variance" if self.variance is None else f"variance {shown(self.variance)}"
        scales = f"σ_w = {shown(self.sigma_w)}, σ_b = {shown(self.sigma_b)}"
        stability = f"{'stable' if self.stable else 'unstable'} (slope {shown(self.slope)})"
        return f"<{scales}: {where}, {stability}, {self.phase} (χ = {shown(self.chi)})>"


def delivered(state: State, form: Form) -> FixedPoint:
    """Return a state with its numbers worked out."""

    def number(name: str, is_squared: bool = False) -> Any:
        """Deliver one of the `Values`. The weight and the bias are squares of σ's, and may have been given."""
        given = getattr(state, name, None) if is_squared else None
        if given is None and state.is_searched and not form.exact:
            if getattr(state.rough_balls(), name) is None:
                return form.of_formula(S.Infinity)
            change = arb.sqrt if is_squared else arb
            return form.of_ball(lambda: change(getattr(state.balls(), name)), may_vanish=name == "slope")
        value = getattr(state.formulas(), name) if given is None else given
        return form.of_formula(S.Infinity if value is None else tidy(sympy.sqrt(value)) if is_squared else value)

    scales = number("weight", is_squared=True), number("bias", is_squared=True)
    variance, phase = None if state.place is None else number("variance"), _PHASES[state.side("chi")]
    return FixedPoint(*scales, variance, number("slope"), state.is_stable(), number("chi"), phase, state, form)


def _read(phi: Any, form: Form) -> Activation:
    activation = read_activation(phi)
    if not form.exact:
        activation.require_numeric()
    activation.require_moments()
    return activation


def read_bias(sigma_b: Any, phi: Activation) -> sympy.Expr:
    """Return the biases' standard deviation, which must be a number."""
    if (scale := read_scale(sigma_b, "sigma_b", [phi])).free_symbols:
        raise InvalidInput(f"sigma_b must be a number, not {scale}.")
    return scale


def read_weights(sigma_w: Any, phi: Activation, sigma_b: sympy.Expr) -> sympy.Expr:
    """Return the weights' factor, which must be a number or the name of one."""
    if (scale := read_weight_scale(sigma_w, "sigma_w", [phi], lambda: critical_scale(phi, sigma_b**2))).free_symbols:
        raise InvalidInput(f"sigma_w must be a number, 'critical', 'he', 'kaiming' or 'lecun', not {scale}.")
    return scale


@shielded
def gain(phi: Any, variance: Any = 1, centered: bool = False, *, digits: int | None = None, exact: bool = False) -> Any:
    """Return the σ_w at which a layer without bias keeps this variance: √(variance / E[φ(u)²]).

    With `centered`, the variance of φ(u) takes the place of its second moment. The result is a float, an
    ``mpmath.mpf`` with `digits`, or with `exact` a sympy expression, which may hold parameters, or NoClosedForm.

    >>> round(gain("tanh"), 6), gain("leaky_relu(x, a)", exact=True)
    (1.592537, sqrt(2)/sqrt(a**2 + 1))
    """
    form = Form.read(digits, exact)
    phi = _read(phi, form)
    variance = read_scale(variance, "variance", [phi], may_vanish=False)
    if not isinstance(centered, bool | np.bool_):
        raise InvalidInput(f"centered must be True or False, not {centered!r}.")
    if centered and not phi.expr.has_free(x):
        raise InvalidInput("A constant activation has the variance 0, so it has no centred gain.")
    if form.exact:
        mass = second_moment(phi, variance) - (exact_coefficient(phi, 0, variance) ** 2 if centered else 0)
        return form.of_formula(1 / sympy.sqrt(sympy.factor(mass / variance)) if is_closed(mass) else mass)

    def value() -> arb:
        q = to_ball(variance)
        mean = mean_over(phi.spans, q, ctx.prec) if centered and not phi.even.is_zero else arb(0)
        return (q / (ball_means(phi, q, with_gradient=False).mass - mean * mean)).sqrt()

    return form.of_ball(value)


@shielded
def fixed_points(
    phi: Any, sigma_w: Any = 1, sigma_b: Any = 1, *, digits: int | None = None, exact: bool = False
) -> tuple[FixedPoint, ...]:
    """Return the fixed points of the variance map q ↦ σ_b² + σ_w² E[φ(u)²], in ascending order.

    With none, the variance grows without bound. Where every variance is one, there is a single entry whose
    `variance` is None. `sigma_w` may be ``"critical"``, and a float that is the rounded critical value means that too.
    `digits` and `exact` are as for `gain`. Each point is proved to exist; that there is no other rests on samples.

    >>> fixed_points("tanh", sigma_w=2, sigma_b=0)[0]
    <σ_w = 2, σ_b = 0: variance 0, unstable (slope 4), chaotic (χ = 4)>
    """
    form = Form.read(digits, exact)
    phi = _read(phi, form)
    sigma_b = read_bias(sigma_b, phi)
    bias = sigma_b**2
    states = fixed_states(phi, read_weights(sigma_w, phi, sigma_b), bias)
    if isinstance(sigma_w, float) and any(math.isclose(delivered(state, Form()).chi, 1) for state in states):
        with suppress(Error):
            if math.isclose(critical := critical_scale(phi, bias), sigma_w, rel_tol=_ROUNDED_SCALE):
                states = fixed_states(phi, critical, bias)
    return tuple(delivered(state, form) for state in states)


@shielded
def edge_of_chaos(phi: Any, sigma_b: Any = 0, *, digits: int | None = None, exact: bool = False) -> FixedPoint:
    """Return the fixed point at which χ = σ_w² E[φ′(u)²] is 1, so that gradients neither vanish nor explode.

    Look at its `stable`: a network leaves an unstable one. Of several, this is the stable one of the least variance.
    If there is none, InvalidInput gives the reason. `digits` and `exact` are as for `gain`.

    >>> round(edge_of_chaos("elu", sigma_b=0.2).sigma_w, 6), edge_of_chaos("relu", exact=True).sigma_w
    (1.229251, sqrt(2))
    """
    form = Form.read(digits, exact)
    phi = _read(phi, form)
    return delivered(edge_state(phi, read_bias(sigma_b, phi) ** 2), form)


@shielded
def critical_points(phi: Any, *, digits: int | None = None, exact: bool = False) -> tuple[FixedPoint, ...]:
    """Return the points on the edge of chaos at which the variance map's slope is 1 too, in ascending order.

    `digits` and `exact` are as for `gain`.

    >>> [point.variance for point in critical_points("gelu", exact=True)]
    [0, 3/2 + sqrt(17)/2]
    """
    form = Form.read(digits, exact)
    return tuple(delivered(state, form) for state in critical_states(_read(phi, form)))
