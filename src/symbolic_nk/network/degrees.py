"""Which degrees a network's kernel holds, derived through the layers.

Every kernel here is a power series with no negative coefficient, so nothing cancels in a sum, a product
or a composition, and the extent of each parity follows from the extents of the operands.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, NamedTuple

import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import Undecided
from symbolic_nk.network.architecture import layer_activations
from symbolic_nk.network.recursion import KernelArithmetic, Layer
from symbolic_nk.spectrum.support import Support
from symbolic_nk.symbols import x

_ABSENT, _FINITE, _SMOOTH, _SINGULAR = range(4)
_CHOOSE_A_CASE = "Take one activation from phi.cases(), or give the parameters values with phi.subs."


class Extent(NamedTuple):
    """How far one parity of a power series reaches. The larger of two is that of their sum."""

    level: int
    degree: int = 0

    def times(self, other: "Extent") -> "Extent":
        """Return the extent of the product."""
        if _ABSENT in (self.level, other.level):
            return _NOTHING
        level = max(self.level, other.level)
        return Extent(level, self.degree + other.degree if level == _FINITE else 0)


_NOTHING, _CONSTANT = Extent(_ABSENT), Extent(_FINITE)
Measure = Callable[[Activation], Extent]


@dataclass(frozen=True)
class Profile:
    """The extents of the even and the odd part of a power series."""

    even: Extent = _NOTHING
    odd: Extent = _NOTHING

    @property
    def parities(self) -> frozenset[int]:
        """The parities that are present: 0 for even, 1 for odd."""
        return frozenset(parity for parity, part in enumerate((self.even, self.odd)) if part != _NOTHING)

    def __add__(self, other: Any) -> "Profile":
        other = other if isinstance(other, Profile) else Profile() if other == 0 else CONSTANT
        return Profile(max(self.even, other.even), max(self.odd, other.odd))

    def __mul__(self, other: Any) -> "Profile":
        if not isinstance(other, Profile):
            return Profile() if other == 0 else self
        return Profile(
            max(self.even.times(other.even), self.odd.times(other.odd)),
            max(self.even.times(other.odd), self.odd.times(other.even)),
        )

    def __pow__(self, power: int) -> "Profile":
        if power == 0:
            return CONSTANT
        half = self ** (power // 2)
        return half * half * self if power % 2 else half * half


CONSTANT, LINEAR = Profile(even=_CONSTANT), Profile(odd=Extent(_FINITE, 1))


@lru_cache(maxsize=256)
def kernel_support(layers: tuple[Layer, ...], with_ntk: bool) -> tuple[Support, Support]:
    """Return the supports of the kernel's even and odd part."""
    *_, profile = _Profiles(_extent).kernels(layers, LINEAR, with_ntk)
    return _as_support(profile.even), _as_support(profile.odd)


def limits_at_minus_one(layers: Sequence[Layer]) -> list[int | None]:
    """Return the correlation that enters each activation at t = −1: ±1, or None for a point inside.

    A smooth dual has one formula for both, so only a kink needs the parameters' special values to agree.
    """
    is_critical = layers[0].bias_variance == 0 and any(phi.breakpoints for phi in layer_activations(layers)[1:])
    outlines = _Profiles(_certain_presence if is_critical else _presence).kernels(layers[:-1], LINEAR, False)
    ends = {frozenset({0}): 1, frozenset({1}): -1}
    return [ends.get(outline.parities) for outline in outlines]


def smoothness(phi: Activation) -> sympy.Expr:
    """Return the smoothness of `phi`, which must not depend on its parameters."""
    if isinstance(order := phi.smoothness, sympy.Piecewise):
        raise Undecided(f"The answer depends on the smoothness of {phi}, which is {order}. {_CHOOSE_A_CASE}")
    return order


def generic_smoothness(phi: Activation) -> sympy.Expr:
    """Return the smoothness for all but special values of the parameters, which can only raise it."""
    return min(map(phi.smoothness_at, phi.kinks), default=sympy.oo)


@lru_cache(maxsize=1024)
def _extent(phi: Activation) -> Extent:
    """Return the extent of the dual. A polynomial has the same degree in the Hermite basis."""
    if smoothness(phi) != sympy.oo:
        return Extent(_SINGULAR)
    if (degree := phi.degree) is None:
        return Extent(_SMOOTH)
    return _NOTHING if degree < 0 else Extent(_FINITE, int(degree))


def _presence(phi: Activation) -> Extent:
    """Tell only whether `phi` is zero or constant, for all but special values of its parameters."""
    if phi.is_zero:
        return _NOTHING
    is_constant = not phi.expr.has_free(x) or (not phi.parameters and phi.degree == 0)
    return _CONSTANT if is_constant else Extent(_SMOOTH)


def _certain_presence(phi: Activation) -> Extent:
    if len({_presence(case) for _, case in phi.cases()}) > 1:
        raise Undecided(f"The answer depends on whether {phi} vanishes or is constant. {_CHOOSE_A_CASE}")
    return _presence(phi)


def _lowered(extent: Extent) -> Extent:
    """Return the extent of the derivative's dual."""
    if extent == _CONSTANT:
        return _NOTHING
    return Extent(_FINITE, extent.degree - 1) if extent.level == _FINITE else extent


def _compose(outer: Extent, parity: int, inner: Profile) -> Profile:
    """Return the profile of f∘`inner`, where f has the extent `outer` and its top terms have that parity."""
    if outer == _NOTHING:
        return Profile()
    if outer.level == _FINITE or inner == CONSTANT:
        return inner**outer.degree
    return inner ** (2 + parity) * Profile(even=outer)


class _Profiles(KernelArithmetic):
    def __init__(self, measure: Measure) -> None:
        self.measure = measure

    def compose_derivative(self, phi: Activation, kernel: Profile, layer: int) -> Profile:
        return self.compose(phi, kernel, layer, derivative=1)

    def compose(self, phi: Activation, kernel: Profile, layer: int, derivative: int = 0) -> Profile:
        # Only an odd correlation keeps the two parts of φ apart (Proposition D.4).
        parts = (phi.even, phi.odd) if kernel.even == _NOTHING else (phi,)
        total = Profile()
        for parity, part in enumerate(parts):
            extent = _lowered(self.measure(part)) if derivative else self.measure(part)
            total += _compose(extent, parity ^ derivative, kernel)
        return total


def _as_support(extent: Extent) -> Support:
    if extent.level > _FINITE:
        return Support("smooth" if extent.level == _SMOOTH else "singular")
    return Support("finite", None if extent == _NOTHING else extent.degree)
