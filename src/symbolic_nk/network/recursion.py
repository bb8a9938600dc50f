"""The layer recursion of Lemma D.2, written once for floats, balls, sympy expressions and series.

`Moments` keep 1 − ρ and 1 + ρ in place of the correlation ρ, and no step subtracts them:
a dual has square-root singularities at ρ = ±1, where forming ρ would lose half the digits.
Where rounding does no harm, the plain covariance E[uv] takes their place.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import sympy

from symbolic_nk.activation.activation import Activation


@dataclass(frozen=True)
class Layer:
    """The map z ↦ skip·z + σ_w W φ(z) + σ_b b. The first layer has no activation."""

    activation: Activation | None
    weight_variance: sympy.Expr  # σ_w²
    bias_variance: sympy.Expr  # σ_b² σ_i²
    bias_gradient: sympy.Expr  # σ_b²
    skip_variance: sympy.Expr = sympy.S.Zero  # skip²
    normalize: bool = False
    trainable: bool = True  # A frozen layer passes the NTK on, and adds nothing to it.


def layer_activations(layers: Sequence[Layer]) -> list[Activation]:
    """Return the activations of the layers 2 … L."""
    return [layer.activation for layer in layers if layer.activation is not None]


def distinct_activations(layers: Sequence[Layer]) -> list[Activation]:
    """Return each activation of the network once, in order."""
    return list(dict.fromkeys(layer_activations(layers)))


def differentiated_activations(layers: Sequence[Layer]) -> list[Activation]:
    """Return each activation whose derivative enters the NTK: those that follow the first trainable layer."""
    first = next(index for index, layer in enumerate(layers) if layer.trainable)
    return distinct_activations(layers[first + 1 :])


def has_trained_bias(layers: Sequence[Layer]) -> bool:
    """Tell whether a bias of these layers adds a constant to the NTK."""
    return any(layer.trainable and layer.bias_gradient != 0 for layer in layers)


@dataclass(frozen=True)
class Moments:
    """The variances of u and v, and the gaps between their correlation ρ and ±1.

    On the sphere, `left` and `right` are one object. A number that is added stands for a bias of that variance.
    """

    left: Any
    right: Any
    below: Any = 0  # 1 − ρ
    above: Any = 2  # 1 + ρ

    def with_variances(self, change: Callable[[Any], Any]) -> "Moments":
        """Return the moments with `change` applied to each variance."""
        left = change(self.left)
        return Moments(left, left if self.left is self.right else change(self.right), self.below, self.above)

    def __mul__(self, factor: Any) -> "Moments":
        return self.with_variances(lambda variance: variance * factor)

    def __add__(self, other: Any) -> "Moments":
        """Add an independent pair. The gaps of the sum are averages of theirs."""
        other = other if isinstance(other, Moments) else Moments(other, other)
        left = right = self.left + other.left
        p, q, mismatch = _share(self.left, left), _share(other.left, left), 0
        if self.left is not self.right or other.left is not other.right:
            right = self.right + other.right
            p, q, r, s = p**0.5, q**0.5, _share(self.right, right) ** 0.5, _share(other.right, right) ** 0.5
            # The mismatch equals 1 − p·r − q·s, without the cancellation.
            p, q, mismatch = p * r, q * s, ((p - r) ** 2 + (q - s) ** 2) / 2
        below = self.below * p + other.below * q + mismatch
        return Moments(left, right, below, self.above * p + other.above * q + mismatch)


def covariance(pair: Any) -> Any:
    """Return E[uv] from `Moments`. Anything else is a covariance already."""
    if not isinstance(pair, Moments):
        return pair
    return (pair.above - pair.below) * (_geometric_mean(pair.left, pair.right) / 2)


def _geometric_mean(left: Any, right: Any) -> Any:
    return left if left is right else left**0.5 * right**0.5


def _share(part: Any, variance: Any) -> Any:
    """Return the quotient. In an array of rows, a variance may be 0, and its share is then 0."""
    if isinstance(variance, np.ndarray):
        return part / variance if variance.all() else np.where(variance > 0, part / variance, 0)
    return variance**0 if part is variance else part * (1 / variance)


class Features(NamedTuple):
    """What an activation φ makes of the pre-activations (u, v)."""

    moments: Any  # the `Moments` or the covariance of (φ(u), φ(v))
    variances: tuple[Any, Any]  # E φ(u)² and E φ(v)², by which normalization divides
    slopes: Any  # E φ′(u) φ′(v), which only the NTK reads


class Arithmetic(ABC):
    """One kind of number, and the duals in it."""

    @abstractmethod
    def features(self, phi: Activation, inputs: Any, layer: int, with_ntk: bool) -> Features:
        """Apply `phi` to the pre-activations of `layer`, whose moments are `inputs`."""

    def number(self, value: sympy.Expr) -> Any:
        """Convert an exact constant."""
        return value

    def shortened(self, kernel: Any, layer: int, letter: str) -> Any:
        """Rewrite the kernel of a hidden layer before the next builds on it. `letter` is "K" or "Theta"."""
        return kernel

    def propagate(self, layers: Sequence[Layer], moments: Any, with_ntk: bool) -> Iterator[tuple[Any, Any]]:
        """Yield the moments of each layer's pre-activations, and the NTK up to that layer if it is asked for."""
        ntk, has_gradient = None, False
        for index, layer in enumerate(layers):
            moments, ntk = self._step(layer, index, moments, ntk if has_gradient else None, with_ntk)
            has_gradient = has_gradient or layer.trainable
            if index + 1 < len(layers):
                moments = self.shortened(moments, index + 1, "K")
                ntk = self.shortened(ntk, index + 1, "Theta") if with_ntk else None
            yield moments, ntk

    def kernels(self, layers: Sequence[Layer], inputs: Any, with_ntk: bool) -> Iterator[Any]:
        """Yield the NTK or the NNGP kernel after each layer. On the sphere, `inputs` describes the function t."""
        return (ntk if with_ntk else covariance(moments) for moments, ntk in self.propagate(layers, inputs, with_ntk))

    def _step(self, layer: Layer, index: int, before: Any, earlier_ntk: Any, with_ntk: bool) -> tuple[Any, Any]:
        """Apply one layer. `earlier_ntk` is None if no layer before it is trainable."""
        phi, number = layer.activation, self.number
        after, weight = before, number(layer.weight_variance)
        if phi is not None:
            after, variances, slopes = self.features(phi, before, index, earlier_ntk is not None)
            gain = weight
            if layer.normalize:
                scale = _geometric_mean(*variances)
                gain = _share(weight, scale)
                is_moments = isinstance(after, Moments)
                after = after.with_variances(lambda q: _share(q, q)) if is_moments else _share(after, scale)

        moments = weighted = after * weight
        if layer.bias_variance != 0:
            moments = moments + number(layer.bias_variance)
        if layer.skip_variance != 0:
            moments = moments + before * number(layer.skip_variance)
        if not with_ntk:
            return moments, None

        own = covariance(weighted) + number(layer.bias_gradient)
        if earlier_ntk is None:
            return moments, own if layer.trainable else own * number(sympy.S.Zero)
        backward = slopes * gain
        if layer.skip_variance != 0:
            backward = backward + number(layer.skip_variance)
        return moments, own + backward * earlier_ntk if layer.trainable else backward * earlier_ntk


class KernelArithmetic(Arithmetic):
    """An arithmetic that follows the kernel itself, in one description: a formula, a series, its degrees."""

    @abstractmethod
    def compose(self, phi: Activation, kernel: Any, layer: int) -> Any:
        """Return E φ(u) φ(v), where `kernel` is the covariance of the pre-activations of `layer`."""

    def compose_derivative(self, phi: Activation, kernel: Any, layer: int) -> Any:
        """Return E φ′(u) φ′(v)."""
        return self.compose(phi.derivative(), kernel, layer)

    def mass(self, phi: Activation, composed: Any, layer: int) -> Any:
        """Return E φ(u)², the value of `composed` at t = 1. A description that ignores positive factors keeps 1."""
        return self.number(sympy.S.One)

    def features(self, phi: Activation, inputs: Any, layer: int, with_ntk: bool) -> Features:
        composed = self.compose(phi, inputs, layer)
        mass = self.mass(phi, composed, layer)
        return Features(composed, (mass, mass), self.compose_derivative(phi, inputs, layer) if with_ntk else None)
