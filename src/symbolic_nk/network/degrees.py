"""Which degrees a network's kernel holds, and how fast they fade.

In power series with no negative coefficient nothing cancels. So the degrees of a sum, a product or a
composition of such series follow from those of the operands, and the layer recursion can run on `Degrees`.
To find single Taylor coefficients that are zero, it runs on polynomials whose coefficients only say "present".
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import lru_cache

import sympy
from flint import fmpz, fmpz_poly

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import Facts, sign_of
from symbolic_nk.dual.exact.gaussian_means import second_moment
from symbolic_nk.dual.exact.hermite_formulas import hermite_vanishes
from symbolic_nk.errors import Undecided, UndefinedKernel
from symbolic_nk.network.exact.variances import exact_variances
from symbolic_nk.network.recursion import (
    KernelArithmetic,
    Layer,
    differentiated_activations,
    distinct_activations,
    has_trained_bias,
    layer_activations,
)
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.supports import ABSENT, CONSTANT, LINEAR, SINGULAR, SMOOTH, Degrees
from symbolic_nk.symbols import x

CHOOSE_A_CASE = "Take one activation from phi.cases(), or give the parameters values with phi.subs."
_SEARCHED_DEGREES = 1024  # A zero Taylor coefficient is looked for below this. The search costs about its square.
_hermite_vanishes = lru_cache(maxsize=4096)(hermite_vanishes)
_composed = lru_cache(maxsize=1024)(Degrees.of)  # Most layers of a deep network repeat one composition.


@lru_cache(maxsize=256)
def kernel_support(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Support, Support]:
    """Return the supports of the kernel's even and odd part."""
    *_, degrees = _DegreeArithmetic(_dual_support).kernels(layers, LINEAR, with_ntk)
    return degrees.even, degrees.odd


def limits_at_minus_one(layers: Sequence[Layer]) -> list[int | None]:
    """Return the correlation that enters each activation at t = −1: ±1, or None for a point inside.

    A smooth dual has one formula for both, so only a kink needs the parameters' special values to agree.
    """
    is_critical = layers[0].bias_variance == 0 and any(phi.breakpoints for phi in layer_activations(layers)[1:])
    kernels = _DegreeArithmetic(_certain_presence if is_critical else _presence).kernels(layers[:-1], LINEAR, False)
    ends = {(True, False): 1, (False, True): -1}
    return [ends.get((kernel.even != ABSENT, kernel.odd != ABSENT)) for kernel in kernels]


def layers_for_parity(layers: tuple[Layer, ...], with_ntk: bool, parity: int) -> tuple[Layer, ...]:
    """Return layers whose kernel has the same degrees of one parity.

    The last activation gives way to its even or its odd part, if the other part has no effect there (Proposition D.4).
    """
    *earlier, last = layers
    if limits_at_minus_one(layers)[-1] != -1 or (with_ntk and has_trained_bias(earlier)):
        return layers
    phi = layer_activations(layers)[-1]
    weight = last.weight_variance / (second_moment(phi, exact_variances(layers)[-2]) if last.normalize else 1)
    return *earlier, replace(last, activation=phi.odd if parity else phi.even, weight_variance=weight, normalize=False)


def smoothness(phi: Activation) -> sympy.Expr:
    """Return the smoothness of `phi`, which must not depend on its parameters."""
    if isinstance(order := phi.smoothness, sympy.Piecewise):
        raise Undecided(f"The answer depends on the smoothness of {phi}, which is {order}. {CHOOSE_A_CASE}")
    return order


def generic_smoothness(phi: Activation) -> sympy.Expr:
    """Return the smoothness for all but special values of the parameters, which can only raise it."""
    return sympy.Min(*map(phi.smoothness_at, phi.kinks))


def activation_facts(layers: Sequence[Layer], with_ntk: bool) -> Facts:
    """Return what is known to be positive. For the NTK, a family stands for the exponents at which that exists."""
    orders = map(smoothness, differentiated_activations(layers) if with_ntk else ())
    own = (fact for phi in distinct_activations(layers) for fact in phi.facts)
    return *own, *(order - sympy.S.Half for order in orders if order.free_symbols)


def require_ntk(phi: Activation) -> None:
    """Raise `UndefinedKernel` unless φ′ has a mean square. A family stands for the exponents at which it has."""
    if not phi.kinks or sign_of(generic_smoothness(phi) - sympy.S.Half, phi.facts) in (1, None):
        return
    order = smoothness(phi)
    if order == 0:
        raise UndefinedKernel(
            f"The activation {phi} is discontinuous, so its network has no gradient to form an NTK "
            "from. Use NNGP, or a continuous activation."
        )
    raise UndefinedKernel(
        f"The activation {phi} has the power {order} at a kink, so the square of its derivative is not integrable "
        "and the NTK is infinite on the diagonal. Use NNGP, or a power above 1/2."
    )


@lru_cache(maxsize=1024)
def _dual_support(phi: Activation) -> Support:
    """Return the support of the dual. A polynomial has the same degree in the Hermite basis."""
    if smoothness(phi) != sympy.oo:
        return SINGULAR
    if (degree := phi.degree) is None:
        return SMOOTH
    if isinstance(degree, sympy.Expr) and degree.free_symbols:
        return Support("finite", degree)
    return ABSENT if degree < 0 else Support("finite", int(degree))


def _presence(phi: Activation) -> Support:
    """Tell only whether `phi` is zero, constant or neither, for all but special values of its parameters."""
    return ABSENT if phi.is_zero else CONSTANT if is_constant(phi) else SMOOTH


def is_constant(phi: Activation) -> bool:
    """Tell whether `phi` is constant, for all but special values of its parameters."""
    return not phi.expr.has_free(x) or (not phi.parameters and phi.degree == 0)


def _certain_presence(phi: Activation) -> Support:
    if len({_presence(case) for _, case in phi.cases()}) > 1:
        raise Undecided(f"The answer depends on whether {phi} vanishes or is constant. {CHOOSE_A_CASE}")
    return _presence(phi)


class _DegreeArithmetic(KernelArithmetic):
    def __init__(self, support_of: Callable[[Activation], Support]) -> None:
        self._support_of = support_of

    def compose(self, phi: Activation, kernel: Degrees, layer: int) -> Degrees:
        return _composed(self._dual(phi, kernel), kernel)

    def compose_derivative(self, phi: Activation, kernel: Degrees, layer: int) -> Degrees:
        return _composed(self._dual(phi, kernel).derivative(), kernel)

    def _dual(self, phi: Activation, kernel: Degrees) -> Degrees:
        # Only an odd correlation keeps the two parts of φ apart (Proposition D.4). Any other treats them alike,
        # so the whole of φ can stand in the place of one, and the parts need not be found.
        parts = (phi.even, phi.odd) if kernel.even == ABSENT else (phi,)
        return Degrees(*map(self._support_of, parts))


def taylor_vanishes(layers: tuple[Layer, ...], with_ntk: bool, n: int) -> bool:
    """Return whether the coefficient of tⁿ is provably zero."""
    if len(layers) == 2 and layers[0].bias_gradient == 0 and n > 0:
        return _hermite_vanishes(layers[1].activation, n, layers[0].weight_variance)
    return n < _SEARCHED_DEGREES and _pattern(layers, with_ntk, 1 << n.bit_length())[n] == 0


@lru_cache(maxsize=64)
def _pattern(layers: tuple[Layer, ...], with_ntk: bool, count: int) -> fmpz_poly:
    *_, pattern = _Patterns(layers, count).kernels(layers, fmpz_poly([0, 1]), with_ntk)
    return pattern


class _Patterns(KernelArithmetic):
    def __init__(self, layers: tuple[Layer, ...], count: int) -> None:
        self._layers, self._count = layers, count

    def number(self, value: sympy.Expr) -> fmpz:
        return fmpz(int(value != 0))

    def shortened(self, kernel: fmpz_poly, layer: int, letter: str = "") -> fmpz_poly:
        return fmpz_poly([int(coefficient != 0) for coefficient in kernel.coeffs()[: self._count]])

    def compose_derivative(self, phi: Activation, kernel: fmpz_poly, layer: int) -> fmpz_poly:
        return self.compose(phi, kernel, layer, derivative=1)

    def compose(self, phi: Activation, kernel: fmpz_poly, layer: int, derivative: int = 0) -> fmpz_poly:
        if kernel[0] != 0:  # With a constant term, the kernel's highest power holds the degrees of every lower one.
            power = self._count if phi.degree is None else min(phi.degree - derivative, self._count)
            orders = {power} if power >= 0 else set()
        else:
            variance = exact_variances(self._layers)[layer]
            orders = {n for n in range(self._count) if not _hermite_vanishes(phi, n + derivative, variance)}
        total = fmpz_poly([])
        for n in range(max(orders, default=0), -1, -1):
            total = self.shortened(total * kernel + int(n in orders), layer)
        return total
