"""A network of entire activations beyond t = 1, up to the first point t* at which its kernel is singular.

If φ(z) grows like exp(−a·z²) in the complex plane, E[φ(u)φ(v)] continues in the covariance up to |q + 1/(2a)|.
No Taylor coefficient of a kernel is negative, so it rises, and no complex singularity is nearer than t*.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import Abbreviation, NamedNumber, Rule
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.constants.signs import compare, is_zero, sign
from symbolic_nk.algebra.plane.far_terms import FarTerm, far_terms
from symbolic_nk.algebra.plane.numbers import squared_size
from symbolic_nk.dual.exact.closed_form import dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.errors import NoClosedForm, Undecided
from symbolic_nk.network.exact.smooth_terms import SmoothArithmetic
from symbolic_nk.network.exact.variances import exact_variances, require_variances_below
from symbolic_nk.network.recursion import KernelArithmetic, Layer, distinct_activations, layer_activations
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.spectrum.singular_parts import Germ, SingularTerm, term
from symbolic_nk.symbols import t, x

_LARGEST_VARIANCE = 2**40  # Past it the closed forms cancel so much at t* that sympy takes minutes over their signs.


class Crossing(NamedNumber):
    """The x > 0 at which a power series with no negative term takes a value.

    The parts are its formula, the value, and the ends of an interval around that x.
    """

    is_elementary = is_positive = True

    def _replaced(self, rule: Rule) -> sympy.Expr:
        return Crossing(*(part.xreplace(rule) for part in self.parts))

    def _enclose(self) -> arb:
        formula, value, low, high = self.parts
        function, target, point = ball_function(formula), to_ball(value), to_ball(low).mid()
        for _ in range(ctx.prec):
            if function(point := (2 * point if high is S.Infinity else (point + to_ball(high)) / 2).mid()) > target:
                break
        # The logarithm of such a series is convex in log x, so from the right Newton's method cannot overshoot.
        # A difference quotient is its slope, since the derivative of a closed form takes sympy long.
        nudge = arb(2) ** -(ctx.prec // 2)
        for _ in range(ctx.prec):
            size = function(point)
            slope = (function(point * (1 + nudge)) / size).log() / nudge.log1p()
            if not (step := (size / target).log() / slope) > arb(2) ** -ctx.prec:
                break
            point = (point * (-step).exp()).mid()
        radius = 8 * (point * (step.abs_upper() + arb(2) ** -ctx.prec)).mid()
        below, above = (point - radius).mid(), (point + radius).mid()
        return below.union(above) if function(below) < target < function(above) else arb.nan()

    def _sympystr(self, printer: Any) -> str:
        return "solution({} = {}, x > {})".format(*map(printer._print, self.parts[:3]))

    def _latex(self, printer: Any) -> str:
        return r"\operatorname{{solution}}_{{x > {2}}}\left({0} = {1}\right)".format(*map(printer._print, self.parts))


class _Reach(NamedTuple):
    """The covariance at which a dual is singular, and the activation's far terms that make it so."""

    covariance: sympy.Expr
    terms: tuple[FarTerm, ...] = ()

    @property
    def is_real(self) -> bool:
        return all(is_zero(sympy.im(number)) for term in self.terms for number in (term.quadratic, term.linear))

    @property
    def is_bounded(self) -> bool:
        return bool(self.terms) and self.is_real and all(term.power <= -1 for term in self.terms)


@lru_cache(maxsize=1024)
def _reach(phi: Activation, variance: sympy.Expr) -> _Reach:
    reach = _Reach(S.Infinity)
    for far in far_terms(phi.expr) if phi.degree is None else ():
        if not is_zero(far.quadratic):
            real, imaginary = (1 / (2 * far.quadratic)).as_real_imag()
            covariance = variance + real if imaginary == 0 else sympy.sqrt((variance + real) ** 2 + imaginary**2)
            if (order := compare(covariance, reach.covariance)) <= 0:
                reach = _Reach(covariance, (far,)) if order else _Reach(reach.covariance, (*reach.terms, far))
    return reach


def continued_dual(phi: Activation, variance: sympy.Expr, covariance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)φ(v)], continued to a covariance at or before its singular point."""
    formula = dual_closed_form(phi, GENERIC)
    for side in (1, -1):
        if covariance == side * _reach(phi, variance).covariance:
            # No ball could show that a root's argument is 0 here, so that is worked out at the generic variance.
            formula = formula.xreplace({t: side * _reach(phi, GENERIC).covariance / GENERIC})
            formula = formula.replace(lambda node: node.is_Function or node.is_Pow, _with_reduced_arguments)
    return formula.xreplace({GENERIC: variance, t: covariance / variance})


def _with_reduced_arguments(node: sympy.Expr) -> sympy.Expr:
    return node.func(*map(reduced, node.args))


class _LayerMaps(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._layers, self._variances = layers, exact_variances(layers)

    def image(self, layer: int, covariance: sympy.Expr) -> sympy.Expr:
        """Return the covariance that follows that of a layer."""
        return self._step(self._layers[layer], layer, covariance, None, False)[0]

    def compose(self, phi: Activation, kernel: sympy.Expr, layer: int) -> sympy.Expr:
        return continued_dual(phi, self._variances[layer], kernel)

    def mass(self, phi: Activation, composed: sympy.Expr, layer: int) -> sympy.Expr:
        return second_moment(phi, self._variances[layer])


@lru_cache(maxsize=64)
def singular_covariances(layers: tuple[Layer, ...]) -> tuple[sympy.Expr, ...]:
    """Return t*, K_1(t*), K_2(t*), …, up to the layer whose activation is singular there; nothing if none ever is."""
    variances, maps, chain = exact_variances(layers), _LayerMaps(layers), list[sympy.Expr]()
    if any(_reach(phi, S.One).terms for phi in distinct_activations(layers)):
        require_variances_below(_LARGEST_VARIANCE, layers)
    for layer, phi in reversed(list(enumerate(layer_activations(layers), 1))):
        own = _reach(phi, variances[layer])
        if not chain or (phi.degree == 0 and layers[layer].skip_variance == 0):
            chain = [own.covariance] if own.terms else []
        elif own.is_bounded and (excess := sign(maps.image(layer, own.covariance) - chain[0])) <= 0:
            if excess == 0:
                raise Undecided("Two layers are singular at the same point beyond t = 1.")
            chain = [own.covariance]
        else:
            crossing = Crossing(maps.image(layer, x), chain[0], variances[layer], own.covariance)
            chain.insert(0, Abbreviation(crossing, f"kappa_{layer}", True))
    first = layers[0]
    return ((chain[0] - first.bias_variance) / first.weight_variance, *chain) if chain else ()


@lru_cache(maxsize=64)
def germs_beyond(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Germ, ...]:
    """Return the kernel's germ at ±t* after each layer."""
    return _Beyond(layers, singular_covariances(layers)[0]).germs(with_ntk)


def _underived(germ: Germ, phi: Activation, kernel: Germ) -> Germ:
    """A function of an unbounded kernel is singular at the same point, in a way that is not derived."""
    if not kernel.terms or kernel.terms[0].exponent > 0 or phi.degree == 1:
        return germ
    return Germ(germ.values, terms=tuple(term(-S.Infinity, own.parities, S.NaN, S.NaN) for own in germ.terms))


class _Beyond(SmoothArithmetic):
    def shortened(self, kernel: Germ, layer: int, letter: str) -> Germ:
        germ, known = super().shortened(kernel, layer, letter), singular_covariances(self.layers)
        if letter != "K" or layer >= len(known):
            return germ
        return Germ(term(S.Zero, germ.values.parities, known[layer], germ.values.minus), germ.slope)

    def dual(self, phi: Activation, kernel: Germ, layer: int, side: int) -> sympy.Expr:
        """The result is NaN where it is infinite or has no closed form."""
        covariance = kernel.values.plus if side == 1 else kernel.values.minus
        try:
            value = continued_dual(phi, self.variances[layer], covariance)
        except NoClosedForm:
            return S.NaN
        return S.NaN if value.has(*NOT_FINITE, sympy.AccumBounds) else value

    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        return _underived(super().compose(phi, kernel, layer), phi, kernel)

    def compose_derivative(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        return _underived(super().compose_derivative(phi, kernel, layer), phi, kernel)

    def added(self, part: Activation, kernel: Germ, layer: int, derivative: int) -> list[SingularTerm]:
        """The dual is E|φ(A + iB)|² for independent centred Gaussians, and its singular term comes from large B."""
        known, q = singular_covariances(self.layers), self.variances[layer]
        if layer + 1 != len(known) or compare((own := _reach(part, q)).covariance, known[layer]):
            return []
        highest = max(far.power for far in own.terms)
        (coefficient, k, a, b), *rivals = (far for far in own.terms if far.power == highest)
        if rivals or not own.is_real:  # Two shifts make the eigenvalues swing, and a wave adds a factor exp(c·√l).
            return [SingularTerm(-S.Infinity, S.NaN)]
        size = squared_size(coefficient) * (4 * a**2) ** derivative
        exponent = -k - derivative - S.Half
        along = sympy.exp(b**2 * (1 + 4 * a * q) / (4 * a * (1 + 2 * a * q))) / sympy.sqrt(2 + 4 * a * q)
        across = sympy.gamma(-exponent) * sympy.sqrt(2 * a / S.Pi) * (4 * a**2 * kernel.slope) ** exponent
        return [SingularTerm(exponent, size * along * across)]
