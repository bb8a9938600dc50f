"""The leading terms of a network's kernel, followed through the layers. For kinks they are powers (Lemma D.9)."""

from dataclasses import replace
from functools import lru_cache
from itertools import count
from typing import Any

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import UnknownSign, compare, sign_of
from symbolic_nk.algebra.series.logarithms import LOG, leading_logarithm
from symbolic_nk.dual.exact.gaussian_means import dual_value, second_moment, singular_term
from symbolic_nk.errors import Undecided
from symbolic_nk.network.degrees import CHOOSE_A_CASE, activation_facts, smoothness
from symbolic_nk.network.exact.variances import exact_variances, named
from symbolic_nk.network.recursion import KernelArithmetic, Layer
from symbolic_nk.spectrum.singular_parts import BOTH, EVEN, ODD, Germ, SingularTerm, Term, by_pole, leading, term


@lru_cache(maxsize=64)
def kernel_germs(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Germ, ...]:
    """Return the kernel's lowest fractional powers at t = ±1 after each layer."""
    return _Powers(layers).germs(with_ntk)


def first_power(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> SingularTerm:
    """Return the lowest fractional power that acts on a parity. It must exist."""
    return kernel_germs(layers, with_ntk)[-1].brackets(parity)[0]


class GermArithmetic(KernelArithmetic):
    """Follows a kernel near t = ±`point`. A subclass says which terms an activation adds."""

    def __init__(self, layers: tuple[Layer, ...], point: sympy.Expr = S.One) -> None:
        self.layers, self.point, self.variances = layers, point, exact_variances(layers)

    def germs(self, with_ntk: bool) -> tuple[Germ, ...]:
        """Return the germ of the kernel after each layer."""
        return tuple(self.kernels(self.layers, Germ(term(S.Zero, ODD, self.point), S.One), with_ntk))

    def mass(self, phi: Activation, composed: Germ, layer: int) -> sympy.Expr:
        return second_moment(phi, self.variances[layer])

    def shortened(self, kernel: Germ, layer: int, letter: str) -> Germ:
        names = (f"{letter}_{layer}_{number}" for number in count(1))
        *terms, values = (
            term(exponent, parities, *(_named_size(size, exponent, next(names)) for size in (plus, minus)))
            for exponent, parities, plus, minus in (*kernel.terms, kernel.values)
        )
        slope = named(kernel.slope, next(names), positive=True)
        return Germ(values, slope, tuple(terms), named(kernel.curvature, next(names)))

    def values(self, phi: Activation, kernel: Germ, layer: int) -> Term:
        """Return E[φ(u)φ(v)] at both points."""
        if phi.is_zero:
            return term(S.Zero, frozenset(), S.Zero)
        parities = EVEN if phi.degree == 0 else frozenset().union(*(acts for _, acts in parts(phi, kernel)))
        # With a bias no singular term ever appears at the negative point, so the value there is not needed.
        needs_minus = parities == BOTH and self.layers[0].bias_variance == 0
        minus = self.dual(phi, kernel, layer, -1) if needs_minus else S.Zero
        return term(S.Zero, parities, self.dual(phi, kernel, layer, 1), minus)

    def dual(self, phi: Activation, kernel: Germ, layer: int, side: int) -> sympy.Expr:
        """Return E[φ(u)φ(v)] at t = `side`·point."""
        variance = self.variances[layer]
        is_at_end = side == 1 or kernel.values.parities == ODD
        return dual_value(phi, variance, S(side) if is_at_end else kernel.values.minus / variance)


def _named_size(size: sympy.Expr, exponent: Any, name: str) -> sympy.Expr:
    return sympy.Add(*(pole * named(rest, name) for pole, rest in by_pole(size, exponent).items()))


class _Powers(GermArithmetic):
    """A dual has a power of its own. If that is above 1, it has a slope too, and passes on the kernel's powers."""

    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        germ = self._composed(phi, kernel, layer)
        is_read = layer + 1 < len(self.layers)  # Only a later layer reads the slope.
        if not (is_read and germ.values.parities) or kernel.slope == 0 or phi.degree == 0 or not self._has_slope(phi):
            return germ
        return replace(germ, slope=second_moment(phi.derivative(), self.variances[layer]) * kernel.slope)

    def compose_derivative(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        return self._composed(phi.derivative(), kernel, layer)

    def germs(self, with_ntk: bool) -> tuple[Germ, ...]:
        self._facts = activation_facts(self.layers, with_ntk)
        return super().germs(with_ntk)

    def _composed(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        variance, values = self.variances[layer], self.values(phi, kernel, layer)
        if not values.parities or phi.degree == 0 or (kernel.slope == 0 and not kernel.terms):
            return Germ(values)
        start, logs, gap = S.One, S.Zero, kernel.slope  # K(1) − K(1 − eps) begins with gap·eps^start·log(1/eps)^logs.
        if kernel.terms and self._compare(kernel.terms[0].exponent, S.One) <= 0:
            start, (logs, gap) = kernel.terms[0].exponent, leading_logarithm(-kernel.sums()[0].plus)
        terms = []
        for part, parities in parts(phi, kernel):
            if own := singular_term(part, variance, 1):
                power, (own_logs, coefficient) = own[0], leading_logarithm(own[1])
                ratio = named(gap / variance, f"g_{layer}", positive=True)
                logarithm = start**own_logs * (-LOG) ** (own_logs + logs * power)
                terms.append(term(start * power, parities, coefficient * ratio**power * logarithm))
            passed = [old for old in kernel.terms if not (own and sign_of(old.exponent - start * own[0]) == 1)]
            if passed and self._has_slope(part):  # by the chain rule
                terms += map(self.values(part.derivative(), kernel, layer).product, passed)
        return Germ(values, S.Zero, leading(terms))

    def _has_slope(self, phi: Activation) -> bool:
        return self._compare(smoothness(phi), S.Half) > 0

    def _compare(self, order: sympy.Expr, bound: sympy.Expr) -> int:
        try:
            return compare(order, bound, self._facts)
        except UnknownSign:
            raise Undecided(f"The answer depends on whether {order} is above {bound}. {CHOOSE_A_CASE}") from None


def parts(phi: Activation, kernel: Germ) -> list[tuple[Activation, frozenset[int]]]:
    """Split `phi` into parts that do not interact, each with the parities that its dual gives."""
    if kernel.values.parities != ODD:
        return [(phi, kernel.values.parities)]
    return [(part, parity) for part, parity in ((phi.even, EVEN), (phi.odd, ODD)) if not part.is_zero]
