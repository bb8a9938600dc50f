"""The terms that an activation's complex singularities give a network's kernel at t = ±1."""

from abc import abstractmethod
from dataclasses import replace
from functools import lru_cache
from itertools import combinations

import sympy
from sympy import I, S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.plane.edge import Singularity, edge_of
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.special import normal_density
from symbolic_nk.network.exact.leading_terms import GermArithmetic, parts
from symbolic_nk.network.exact.variances import require_variances_below
from symbolic_nk.network.recursion import Layer
from symbolic_nk.spectrum.singular_parts import ODD, Germ, Saddle, SingularTerm, Term, leading, term

_LARGEST_VARIANCE = 2**128  # Past it one Gaussian mean can take seconds, and the law begins beyond any degree.


class SmoothArithmetic(GermArithmetic):
    """Follows a kernel through analytic activations: each passes the earlier terms on, and may add its own."""

    @abstractmethod
    def added(self, part: Activation, kernel: Germ, layer: int, derivative: int) -> list[SingularTerm]:
        """Return the terms that `part`, or its derivative, adds at the positive point."""

    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        values = self.values(phi, kernel, layer)
        if phi.degree is not None and phi.degree <= 0:
            return Germ(values)
        slopes = self.values(phi.derivative(), kernel, layer)  # the dual's derivative, by Price's theorem
        terms = leading([*map(slopes.product, kernel.terms), *self._own_terms(phi, kernel, layer, 0)])
        return Germ(values, slopes.plus * kernel.slope, terms)

    def compose_derivative(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        terms = self._own_terms(phi, kernel, layer, 1)
        # Where all layers train alike, the NTK that this multiplies has each earlier term in a weightier form.
        if len({(own.trainable, own.bias_gradient == 0) for own in self.layers}) > 1 and kernel.terms:
            terms += map(self.values(phi.derivative().derivative(), kernel, layer).product, kernel.terms)
        return Germ(self.values(phi.derivative(), kernel, layer), terms=leading(terms))

    def _own_terms(self, phi: Activation, kernel: Germ, layer: int, derivative: int) -> list[Term]:
        turn = derivative if kernel.values.parities == ODD else 0  # An even part has an odd derivative.
        return [
            term(own.exponent, frozenset(parity ^ turn for parity in parities), own.coefficient)
            for part, parities in parts(phi, kernel)
            for own in (self.added(part, kernel, layer, derivative) if part.degree is None else ())
        ]


@lru_cache(maxsize=64)
def saddle_germs(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Germ, ...]:
    """Return the kernel's germ at ±1 after each layer, with a saddle for each layer that has a singularity."""
    require_variances_below(_LARGEST_VARIANCE, layers)
    return _Saddles(layers).germs(with_ntk)


class _Saddles(SmoothArithmetic):
    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        germ = super().compose(phi, kernel, layer)
        if germ.slope == 0 or layer + 1 == len(self.layers):  # Only a later activation reads the curvature.
            return germ
        slope, variance = phi.derivative(), self.variances[layer]
        first, second = second_moment(slope, variance), second_moment(slope.derivative(), variance)
        return replace(germ, curvature=first * kernel.curvature + second * kernel.slope**2)

    def added(self, part: Activation, kernel: Germ, layer: int, derivative: int) -> list[SingularTerm]:
        """The activation's power at the frequency ω, W·ω^(2m − 2)·exp(−2yω), weighs exp(−ω²·(K(1) − K(t)))."""
        edge, unit = edge_of(part.expr), sympy.sqrt(kernel.slope)
        if edge.height is S.Infinity:
            return []
        height = edge.height / unit
        if edge.singularities is None:
            return [SingularTerm(Saddle(height, S.Infinity), S.NaN)]
        highest = max(point.order for point in edge.singularities)
        strongest, order = [point for point in edge.singularities if point.order == highest], highest + derivative

        def weight(point: Singularity, place: sympy.Expr) -> sympy.Expr:
            return point.weight * normal_density(place, self.variances[layer]) / S.Pi * unit ** (1 - 2 * order)

        def bend(height: sympy.Expr) -> sympy.Expr:
            return sympy.exp(height**2 * kernel.curvature / (2 * kernel.slope))

        total = sympy.Add(*(weight(point, point.real_part) for point in strongest))
        terms = [SingularTerm(Saddle(height, order), total * bend(height))]
        for first, second in combinations(strongest, 2):
            offset, middle = (second.real_part - first.real_part) / 2 / unit, (first.real_part + second.real_part) / 2
            factor = (second.coefficient / first.coefficient).xreplace({I: -I}) * bend(height + I * offset)
            terms.append(SingularTerm(Saddle(height, order, offset, factor), 2 * weight(first, middle)))
        return terms
