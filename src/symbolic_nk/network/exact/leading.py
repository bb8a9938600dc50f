"""The leading fractional power of each parity at t = ±1, carried through the layers (Lemma D.9).

No power series here has a negative coefficient, so contributions to one parity never cancel. Each term
records the parities on which it acts, and whether c₊ ± c₋ vanishes is read from that record.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count, groupby
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.expansion import singular_term
from symbolic_nk.dual.exact.gaussian_means import dual_value, second_moment
from symbolic_nk.network.degrees import smoothness
from symbolic_nk.network.exact.names import named, written_out
from symbolic_nk.network.exact.variances import exact_variances
from symbolic_nk.network.recursion import KernelArithmetic, Layer
from symbolic_nk.spectrum.decay import SingularTerm

_EVEN, _ODD, _BOTH = frozenset({0}), frozenset({1}), frozenset({0, 1})


class Ends(NamedTuple):
    """A number at t = 1 and its counterpart at t = −1. `plus` ± `minus` is 0 only for a parity not in `parities`."""

    parities: frozenset[int] = frozenset()
    plus: sympy.Expr = S.Zero
    minus: sympy.Expr = S.Zero

    def sum(self, other: "Ends") -> "Ends":
        """Return the ends of the sum."""
        return _ends(self.parities | other.parities, self.plus + other.plus, self.minus + other.minus)

    def product(self, other: "Ends") -> "Ends":
        """Return the ends of the product."""
        parities = frozenset(a ^ b for a in self.parities for b in other.parities)
        return _ends(parities, self.plus * other.plus, self.minus * other.minus)


def _ends(parities: frozenset[int], plus: sympy.Expr, minus: sympy.Expr = S.Zero) -> Ends:
    if not parities:
        return Ends()
    return Ends(parities, plus, minus if parities == _BOTH else plus if parities == _EVEN else -plus)


Term = tuple[sympy.Rational, Ends]  # an exponent, and its coefficients


@dataclass(frozen=True)
class Germ:
    """A kernel near t = ±1: its values, and the lowest fractional power of each parity.

    `slope` is the derivative at 1. It holds only for an NNGP kernel with no power below 1.
    """

    values: Ends
    slope: sympy.Expr = S.Zero
    terms: tuple[Term, ...] = ()

    def __add__(self, other: Any) -> "Germ":
        other = _as_germ(other)
        return Germ(self.values.sum(other.values), self.slope + other.slope, _leading(self.terms + other.terms))

    def __mul__(self, other: Any) -> "Germ":
        slope = S.Zero if isinstance(other, Germ) else self.slope * other
        other = _as_germ(other)
        terms = _scaled(self.terms, other.values) + _scaled(other.terms, self.values)
        return Germ(self.values.product(other.values), slope, _leading(terms))

    def bracket(self, parity: int) -> SingularTerm:
        """Return the exponent and c₊ ± c₋ of the first fractional power of a parity that has one."""
        exponent, ends = _first(term for term in self.terms if parity in term[1].parities)
        return SingularTerm(exponent, ends.plus + (-1) ** parity * ends.minus)

    def first_term(self) -> Term:
        """Return the lowest fractional power, which must exist."""
        return _first(self.terms)


@lru_cache(maxsize=64)
def kernel_germs(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Germ, ...]:
    """Return the germ of the kernel after each layer."""
    linear = Germ(_ends(_ODD, S.One), S.One)
    return tuple(_Germs(layers).kernels(layers, linear, with_ntk))


def kernel_singular_term(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> SingularTerm:
    """Return the term that decides the decay of a singular parity."""
    exponent, coefficient = kernel_germs(layers, with_ntk)[-1].bracket(parity)
    return SingularTerm(exponent, written_out(coefficient))


def _as_germ(value: Any) -> Germ:
    if isinstance(value, Germ):
        return value
    return Germ(Ends() if value == 0 else _ends(_EVEN, value))


def _scaled(terms: Iterable[Term], factor: Ends) -> tuple[Term, ...]:
    return tuple((exponent, ends.product(factor)) for exponent, ends in terms)


def _leading(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Keep the terms that come first in some parity. Even and odd ones stay apart, so c₊ ± c₋ never cancels."""
    kept: dict[tuple[sympy.Rational, frozenset[int]], Ends] = {}
    for exponent, ends in sorted(terms, key=lambda term: term[0]):
        if ends.parities.difference(*(parities for lower, parities in kept if lower < exponent)):
            key = exponent, ends.parities
            kept[key] = kept[key].sum(ends) if key in kept else ends
    return tuple((exponent, ends) for (exponent, _), ends in kept.items())


def _first(terms: Iterable[Term]) -> Term:
    """Return the sum of the terms with the lowest exponent, given in rising order."""
    exponent, group = next(groupby(terms, key=lambda term: term[0]))
    return exponent, reduce(Ends.sum, (ends for _, ends in group))


class _Germs(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._variances = exact_variances(layers)
        # With a bias, no fractional power ever appears at −1, so the values there need not be computed.
        self._reaches_minus = layers[0].bias_variance == 0

    def mass(self, phi: Activation, composed: Germ, layer: int) -> sympy.Expr:
        return composed.values.plus

    def shortened(self, kernel: Germ, layer: int, letter: str) -> Germ:
        names = (f"{letter}_{layer}_{number}" for number in count(1))

        def short(ends: Ends) -> Ends:
            plus = named(ends.plus, next(names))
            return _ends(ends.parities, plus, named(ends.minus, next(names)))

        terms = tuple((exponent, short(ends)) for exponent, ends in kernel.terms)
        return Germ(short(kernel.values), named(kernel.slope, next(names), positive=True), terms)

    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        values = self._values(phi, kernel, layer)
        if not values.parities or phi.degree == 0 or (kernel.slope == 0 and not kernel.terms):
            return Germ(values)
        terms = [term for part in _parts(phi, kernel) for term in self._terms(*part, kernel, layer)]
        has_slope = smoothness(phi) > 0 and _gap(kernel)[0] == 1
        slope = second_moment(phi.derivative(), self._variances[layer]) * kernel.slope if has_slope else S.Zero
        return Germ(values, slope, _leading(terms))

    def _values(self, phi: Activation, kernel: Germ, layer: int) -> Ends:
        """Return E[φ(u)φ(v)] at t = ±1."""
        variance = self._variances[layer]
        if phi.is_zero:
            return Ends()
        parities = _EVEN if phi.degree == 0 else frozenset().union(*(acts for _, acts in _parts(phi, kernel)))
        minus = S.Zero
        if parities == _BOTH and self._reaches_minus:
            is_odd = kernel.values.parities == _ODD
            minus = dual_value(phi, variance, S.NegativeOne if is_odd else kernel.values.minus / variance)
        return _ends(parities, second_moment(phi, variance), minus)

    def _terms(self, phi: Activation, parities: frozenset[int], kernel: Germ, layer: int) -> list[Term]:
        """Return the power that the dual adds, and those of `kernel` after the chain rule."""
        variance = self._variances[layer]
        terms: list[Term] = []
        if own := singular_term(phi, variance, 1):
            (power, coefficient), (start, gap) = own, _gap(kernel)
            ratio = named(gap / variance, f"g_{layer}", positive=True)
            terms.append((start * power, _ends(parities, coefficient * ratio**power)))
        if smoothness(phi) > 0 and kernel.terms:
            terms += _scaled(kernel.terms, self._values(phi.derivative(), kernel, layer))
        return terms


def _parts(phi: Activation, kernel: Germ) -> list[tuple[Activation, frozenset[int]]]:
    """Split `phi` into parts that do not interact, each with the parities that its dual gives."""
    if kernel.values.parities != _ODD:
        return [(phi, kernel.values.parities)]
    return [(part, parity) for part, parity in ((phi.even, _EVEN), (phi.odd, _ODD)) if not part.is_zero]


def _gap(kernel: Germ) -> tuple[sympy.Rational, sympy.Expr]:
    """Return the exponent and the coefficient of the first term of K(1) − K(1 − eps)."""
    if kernel.terms and kernel.terms[0][0] < 1:
        exponent, ends = kernel.first_term()
        return exponent, -ends.plus
    return S.One, kernel.slope
