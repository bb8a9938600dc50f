"""A network's kernel at t = ±1: as a whole series (Appendix B), or by the leading power of each parity (Lemma D.9).

No power series here has a negative coefficient, so contributions to one parity never cancel. Each leading term
records the parities on which it acts, and whether c₊ ± c₋ vanishes is read from that record.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, reduce
from itertools import count
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.dual.exact.gaussian_means import dual_expansion, dual_taylor, dual_value, second_moment, singular_term
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.degrees import generic_smoothness, limits_at_minus_one, smoothness
from symbolic_nk.network.exact.variances import exact_variances, named, written_out
from symbolic_nk.network.recursion import KernelArithmetic, Layer, layer_activations
from symbolic_nk.spectrum.decay import SingularTerm

_EVEN, _ODD, _BOTH = frozenset({0}), frozenset({1}), frozenset({0, 1})


@lru_cache(maxsize=64)
def kernel_expansion(layers: tuple[Layer, ...], with_ntk: bool, at: int, order: sympy.Rational) -> Series:
    """Return κ(at·(1 − eps)) to `order`."""
    arithmetic = _Expansions(layers, at, _working_orders(layers, with_ntk, order))
    *_, series = arithmetic.kernels(layers, Series({0: at, 1: -at}), with_ntk)
    return series.truncate(order).map(written_out)


def _working_orders(layers: tuple[Layer, ...], with_ntk: bool, order: sympy.Rational) -> list[sympy.Expr]:
    """Return the order to which each layer's dual is needed.

    The dual of a discontinuous function takes the square root of 1 ∓ ρ. If that starts at eps^γ, the result is
    known to an order that is lower by γ/2, and in the NNGP kernel these losses add up over the layers. The NTK
    has such a loss in the derivative of a function with a kink. No later dual reads that, so the largest counts.
    """
    start, losses = S.One, []
    for phi in layer_activations(layers):
        lowest = generic_smoothness(phi)
        if lowest == 0 and len(layers) > 2:
            smoothness(phi)  # The roots that follow divide by the jump, so it must not vanish.
        losses.append(start / 2 if lowest == (1 if with_ntk else 0) else S.Zero)
        start = start / 2 if lowest == 0 else start
    if order / start > limits.EXPANSION_TERMS:
        raise InvalidInput(
            f"Each discontinuous layer halves the step between exponents, here to {start}, so the expansion "
            f"would have more than {limits.EXPANSION_TERMS} terms. Ask for an order of at most "
            f"{limits.EXPANSION_TERMS * start}, or use .decay for the leading term."
        )
    combine = max if with_ntk else sum
    return [order + combine([S.Zero, *losses[index:]]) for index in range(len(layers))]


class _Expansions(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...], at: int, orders: list[sympy.Expr]) -> None:
        self._variances, self._orders = exact_variances(layers), orders
        self._limits = limits_at_minus_one(layers) if at == -1 else [1] * len(layers)
        self._duals = count(1)

    def mass(self, phi: Activation, composed: Series, layer: int) -> sympy.Expr:
        return second_moment(phi, self._variances[layer])

    def shortened(self, kernel: Series, layer: int, letter: str) -> Series:
        terms = enumerate(kernel.terms.items())
        return Series({e: named(c, f"{letter}_{layer}_{number}") for number, (e, c) in terms}, kernel.order)

    def compose(self, phi: Activation, kernel: Series, layer: int) -> Series:
        variance, end, order = self._variances[layer], self._limits[layer - 1], self._orders[layer]
        factor = (1 if end is None else -end) / variance
        shift = Series({e: c * factor for e, c in kernel.terms.items() if e}, kernel.order)
        # If the kernel is constant up to this order, only the dual's constant term is needed.
        reach = order / shift.valuation if shift.terms else S.Half
        if end is None:
            outer = dual_taylor(phi, variance, kernel.coefficient(0) / variance, sympy.ceiling(reach))
        else:
            outer = dual_expansion(phi, variance, end, reach)
        if not shift.terms:
            return Series({0: outer.coefficient(0)}, order)
        return self.shortened(outer, next(self._duals), "D").compose(shift).truncate(order)


class Term(NamedTuple):
    """`plus`·eps^exponent at t = 1 and `minus`·eps^exponent at t = −1, which act on the degrees of `parities`."""

    exponent: sympy.Rational
    parities: frozenset[int]
    plus: sympy.Expr
    minus: sympy.Expr

    def sum(self, other: "Term") -> "Term":
        """Return the sum with a term of the same exponent."""
        return _term(self.exponent, self.parities | other.parities, self.plus + other.plus, self.minus + other.minus)

    def product(self, other: "Term") -> "Term":
        """Return the product."""
        parities = frozenset(a ^ b for a in self.parities for b in other.parities)
        return _term(self.exponent + other.exponent, parities, self.plus * other.plus, self.minus * other.minus)


def _term(exponent: sympy.Rational, parities: frozenset[int], plus: sympy.Expr, minus: sympy.Expr = S.Zero) -> Term:
    """Return a term. If it has only one parity, that settles `minus`."""
    return Term(exponent, parities, plus, minus if parities == _BOTH else plus if parities == _EVEN else -plus)


@dataclass(frozen=True)
class Germ:
    """A kernel near t = ±1: its values, and the lowest fractional power of each parity, in rising order.

    `slope` is the derivative at 1. It holds only for an NNGP kernel with no power below 1.
    """

    values: Term
    slope: sympy.Expr = S.Zero
    terms: tuple[Term, ...] = ()

    def __add__(self, other: Any) -> "Germ":
        other = _as_germ(other)
        return Germ(self.values.sum(other.values), self.slope + other.slope, _leading(self.terms + other.terms))

    def __mul__(self, other: Any) -> "Germ":
        slope = S.Zero if isinstance(other, Germ) else self.slope * other
        other = _as_germ(other)
        terms = [*map(other.values.product, self.terms), *map(self.values.product, other.terms)]
        return Germ(self.values.product(other.values), slope, _leading(terms))

    def first_term(self, parities: Iterable[int] = _BOTH) -> Term:
        """Return the lowest fractional power that acts on one of these parities. It must exist."""
        terms = [term for term in self.terms if term.parities.intersection(parities)]
        return reduce(Term.sum, (term for term in terms if term.exponent == terms[0].exponent))

    def bracket(self, parity: int) -> SingularTerm:
        """Return the exponent and c₊ ± c₋ of the first fractional power of a parity that has one."""
        exponent, _, plus, minus = self.first_term([parity])
        return SingularTerm(exponent, plus + (-1) ** parity * minus)


@lru_cache(maxsize=64)
def kernel_germs(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Germ, ...]:
    """Return the germ of the kernel after each layer."""
    return tuple(_Germs(layers).kernels(layers, Germ(_term(S.Zero, _ODD, S.One), S.One), with_ntk))


def _as_germ(value: Any) -> Germ:
    return value if isinstance(value, Germ) else Germ(_term(S.Zero, frozenset() if value == 0 else _EVEN, value))


def _leading(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Keep the terms that come first in some parity. Even and odd ones stay apart, so c₊ ± c₋ never cancels."""
    kept: dict[tuple[sympy.Rational, frozenset[int]], Term] = {}
    for term in sorted(terms, key=lambda term: term.exponent):
        if term.parities.difference(*(parities for lower, parities in kept if lower < term.exponent)):
            key = term.exponent, term.parities
            kept[key] = kept[key].sum(term) if key in kept else term
    return tuple(kept.values())


class _Germs(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...]) -> None:
        self._variances = exact_variances(layers)
        # With a bias, no fractional power ever appears at −1, so the values there need not be computed.
        self._reaches_minus = layers[0].bias_variance == 0

    def mass(self, phi: Activation, composed: Germ, layer: int) -> sympy.Expr:
        return composed.values.plus

    def shortened(self, kernel: Germ, layer: int, letter: str) -> Germ:
        names = (f"{letter}_{layer}_{number}" for number in count(1))
        *terms, values = (
            _term(exponent, parities, named(plus, next(names)), named(minus, next(names)))
            for exponent, parities, plus, minus in (*kernel.terms, kernel.values)
        )
        return Germ(values, named(kernel.slope, next(names), positive=True), tuple(terms))

    def compose(self, phi: Activation, kernel: Germ, layer: int) -> Germ:
        variance, values = self._variances[layer], self._values(phi, kernel, layer)
        if not values.parities or phi.degree == 0 or (kernel.slope == 0 and not kernel.terms):
            return Germ(values)
        start, gap = S.One, kernel.slope  # K(1) − K(1 − eps) begins with gap·eps^start.
        if kernel.terms and kernel.terms[0].exponent < 1:
            start, gap = kernel.first_term().exponent, -kernel.first_term().plus
        terms = []
        for part, parities in _parts(phi, kernel):
            if own := singular_term(part, variance, 1):  # the power that the dual adds
                power, coefficient = own
                ratio = named(gap / variance, f"g_{layer}", positive=True)
                terms.append(_term(start * power, parities, coefficient * ratio**power))
            if smoothness(part) > 0 and kernel.terms:  # those of the kernel, by the chain rule
                terms += map(self._values(part.derivative(), kernel, layer).product, kernel.terms)
        has_slope = smoothness(phi) > 0 and start == 1
        slope = second_moment(phi.derivative(), variance) * kernel.slope if has_slope else S.Zero
        return Germ(values, slope, _leading(terms))

    def _values(self, phi: Activation, kernel: Germ, layer: int) -> Term:
        """Return E[φ(u)φ(v)] at t = ±1."""
        if phi.is_zero:
            return _term(S.Zero, frozenset(), S.Zero)
        variance, minus = self._variances[layer], S.Zero
        parities = _EVEN if phi.degree == 0 else frozenset().union(*(acts for _, acts in _parts(phi, kernel)))
        if parities == _BOTH and self._reaches_minus:
            is_odd = kernel.values.parities == _ODD
            minus = dual_value(phi, variance, S.NegativeOne if is_odd else kernel.values.minus / variance)
        return _term(S.Zero, parities, second_moment(phi, variance), minus)


def _parts(phi: Activation, kernel: Germ) -> list[tuple[Activation, frozenset[int]]]:
    """Split `phi` into parts that do not interact, each with the parities that its dual gives."""
    if kernel.values.parities != _ODD:
        return [(phi, kernel.values.parities)]
    return [(part, parity) for part, parity in ((phi.even, _EVEN), (phi.odd, _ODD)) if not part.is_zero]
