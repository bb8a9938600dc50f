"""A network's kernel at t = ±1, as a whole series (Appendix B)."""

from functools import lru_cache
from itertools import count

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.dual.exact.gaussian_means import dual_expansion, dual_taylor, second_moment
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.network.degrees import generic_smoothness, limits_at_minus_one, smoothness
from symbolic_nk.network.exact.variances import exact_variances, named, written_out
from symbolic_nk.network.recursion import KernelArithmetic, Layer, layer_activations

_CONSTANT_ONLY = sympy.Rational(1, 1000)  # an order just past 0


@lru_cache(maxsize=64)
def kernel_expansion(layers: tuple[Layer, ...], with_ntk: bool, at: int, order: sympy.Rational) -> Series:
    """Return κ(at·(1 − eps)) to `order`."""
    arithmetic = _Expansions(layers, at, _working_orders(layers, with_ntk, order))
    *_, series = arithmetic.kernels(layers, Series({0: at, 1: -at}), with_ntk)
    return series.truncate(order).map(written_out)


def _working_orders(layers: tuple[Layer, ...], with_ntk: bool, order: sympy.Rational) -> list[sympy.Expr]:
    """Return the order to which each layer's dual is needed.

    The dual of a function of smoothness s has the power β = s + 1/2 of 1 ∓ ρ. If that starts at eps^γ and β < 1, the
    result is known to an order that is lower by γ·(1 − β), and in the NNGP kernel these losses add up over the layers.
    The NTK has such a loss in the derivative. No later dual reads that, so the largest counts.
    """
    start, jumps, kinks = S.One, [], []
    for phi in layer_activations(layers):
        power = generic_smoothness(phi) + S.Half
        if power.free_symbols:
            raise Undecided(f"A series needs rational exponents. Give {min(map(str, power.free_symbols))} a value.")
        if power <= 1 and len(layers) > 2:
            smoothness(phi)  # The roots that follow divide by the kink's size, so it must not vanish.
        jumps.append(start * max(S.Zero, 1 - power))
        kinks.append(start * max(S.Zero, 2 - power) if with_ntk and power > 1 else S.Zero)
        start *= min(power, S.One)
    if order / start > limits.EXPANSION_TERMS:
        raise InvalidInput(
            f"Each layer of a smoothness below 1/2 lowers the first exponent, here to {start}, so the expansion "
            f"would have more than {limits.EXPANSION_TERMS} terms. Ask for an order of at most "
            f"{limits.EXPANSION_TERMS * start}, or use .decay for the leading term."
        )
    return [order + sum(jumps[index:]) + max(kinks[index:], default=0) for index in range(len(layers))]


class _Expansions(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...], at: int, orders: list[sympy.Expr]) -> None:
        self._variances, self._orders = exact_variances(layers), orders
        self._limits = limits_at_minus_one(layers) if at == -1 else [1] * len(layers)
        self._duals, self._suffix = count(1), "_minus" * (at == -1)

    def mass(self, phi: Activation, composed: Series, layer: int) -> sympy.Expr:
        return second_moment(phi, self._variances[layer])

    def shortened(self, kernel: Series, layer: int, letter: str) -> Series:
        terms = enumerate(kernel.terms.items())
        return Series(
            {e: named(c, f"{letter}_{layer}_{number}{self._suffix}") for number, (e, c) in terms}, kernel.order
        )

    def compose(self, phi: Activation, kernel: Series, layer: int) -> Series:
        variance, end, order = self._variances[layer], self._limits[layer - 1], self._orders[layer]
        factor = (1 if end is None else -end) / variance
        shift = Series({e: c * factor for e, c in kernel.terms.items() if e}, kernel.order)
        # If the kernel is constant up to this order, only the dual's constant term is needed.
        reach = order / shift.valuation if shift.terms else _CONSTANT_ONLY
        if end is None:
            outer = dual_taylor(phi, variance, kernel.coefficient(0) / variance, sympy.ceiling(reach))
        else:
            outer = dual_expansion(phi, variance, end, reach)
        if not shift.terms:
            return Series({0: outer.coefficient(0)}, order)
        return self.shortened(outer, next(self._duals), "D").compose(shift).truncate(order)
