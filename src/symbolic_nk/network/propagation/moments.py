"""The three Gaussian means behind signal propagation, as balls and as formulas, and the equations between them.

For u of variance q they are F = E φ(u)², its derivative F′ in q, and G = E φ′(u)². A layer with the weight variance w
and the bias variance b maps q to b + wF. That map has the slope wF′, and the layer multiplies gradients by χ = wG.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import NamedNumber, nodes
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.dual.numeric.hermite_balls import mean_and_slope
from symbolic_nk.dual.numeric.parity_part import squared_spans
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.network.degrees import generic_smoothness
from symbolic_nk.numerics.balls import to_ball


class Means(NamedTuple):
    """F, F′ and G at some variances, as floats, balls or formulas."""

    mass: Any
    growth: Any
    gradient: Any


class Equation(NamedTuple):
    """A condition on the variance q: that it is a fixed point, that the slope is 1, that χ is 1, or both of these."""

    kind: Literal["fixed", "turning", "edge", "critical"]
    phi: Activation
    weight: sympy.Expr = S.One
    bias: sympy.Expr = S.Zero

    def terms(self, q: Any, means: Means, number: Callable[[sympy.Expr], Any]) -> tuple[Any, ...]:
        """Return the terms whose sum is 0 where the condition holds. `number` converts a constant."""
        match self.kind:
            case "fixed":
                return number(self.bias), number(self.weight) * means.mass, -q
            case "turning":
                return number(self.weight) * means.growth, -1
            case "edge":  # The weight is 1/G.
                return q * means.gradient, -number(self.bias) * means.gradient, -means.mass
        return means.growth, -means.gradient

    def __call__(self, q: arb) -> arb:
        return sum(self.terms(q, ball_means(self.phi, q, self.kind in ("edge", "critical")), to_ball))

    def formula(self, q: sympy.Expr) -> sympy.Expr:
        return sympy.Add(*self.terms(q, exact_means(self.phi, q), sympy.S))


def has_gradient(phi: Activation) -> bool:
    """Tell whether G is finite. At a jump, or a power up to the square root, it is not."""
    return bool(generic_smoothness(phi) > S.Half)


def ball_means(phi: Activation, variance: arb, with_gradient: bool = True) -> Means:
    """Return the means at the working precision."""
    mass, growth = mean_and_slope(squared_spans(phi, 0), variance, ctx.prec)
    is_wanted = with_gradient and has_gradient(phi)
    return Means(mass, growth, mean_and_slope(squared_spans(phi, 1), variance, ctx.prec)[0] if is_wanted else None)


@lru_cache(maxsize=256)
def exact_means(phi: Activation, variance: sympy.Expr) -> Means:
    """Return the means as formulas, with named integrals where no rule applies. At 0, φ must vanish there."""
    if variance == 0:
        gradient = gradient_at_zero(phi)
        return Means(S.Zero, gradient, gradient)
    mass = second_moment(phi, GENERIC)
    gradient = second_moment(phi.derivative(), GENERIC) if has_gradient(phi) else S.Infinity
    # The derivative of an arccosine holds a root that factors into those of the other terms.
    growth = mass.diff(GENERIC).replace(lambda node: node.is_Pow and not node.exp.is_Integer, sympy.factor)
    return Means(*(mean.xreplace({GENERIC: variance}) for mean in (mass, growth, gradient)))


def vanishes_at_zero(phi: Activation) -> bool:
    """Tell whether F tends to 0 with the variance."""
    return all(is_zero(phi.limit(0, side)) for side in "+-")


def gradient_at_zero(phi: Activation) -> sympy.Expr:
    """Return the limit of F′, and of G apart from any jump elsewhere, for a φ that vanishes at 0."""
    if phi.smoothness_at(0) < 1:
        return S.Infinity
    return (phi.limit(1, "+") ** 2 + phi.limit(1, "-") ** 2) / 2


def is_elementary(formula: sympy.Basic) -> bool:
    """Tell whether a formula is made of real elementary functions alone."""
    functions = formula.atoms(sympy.Function)
    return is_closed(formula) and not formula.has(sympy.I) and all(node.func in ELEMENTARY for node in functions)


def is_closed(value: sympy.Expr) -> bool:
    """Tell whether a number is written without a named integral or zero."""
    return not any(isinstance(node, NamedNumber) for node in nodes(value))
