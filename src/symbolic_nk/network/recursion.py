"""The layer recursion of Lemma D.2, written once for floats, balls, sympy expressions and series.

The state keeps 1 − ρ and 1 + ρ in place of the correlation ρ, and no step subtracts them:
a dual has square-root singularities at ρ = ±1, where forming ρ would lose half the digits.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.moments import Covariance, Moments, geometric_mean


@dataclass(frozen=True)
class Layer:
    """The map z ↦ skip·z + σ_w W φ(z) + σ_b b. The first layer has no activation."""

    activation: Activation | None
    weight_variance: sympy.Expr  # σ_w²
    bias_variance: sympy.Expr  # σ_b² σ_i²
    bias_gradient: sympy.Expr  # σ_b²
    skip_variance: sympy.Expr = sympy.S.Zero  # skip²
    normalize: bool = False


def layer_activations(layers: Sequence[Layer]) -> list[Activation]:
    """Return the activations of the layers 2 … L."""
    return [layer.activation for layer in layers if layer.activation is not None]


def distinct_activations(layers: Sequence[Layer]) -> list[Activation]:
    """Return each activation of the network once, in order."""
    return list(dict.fromkeys(layer_activations(layers)))


class State(NamedTuple):
    """A layer's pre-activations, and the NTK up to that layer if it was asked for."""

    moments: Moments | Covariance
    ntk: Any


class Features(NamedTuple):
    """What an activation φ makes of the pre-activations (u, v)."""

    moments: Moments | Covariance  # of (φ(u), φ(v))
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

    def share(self, part: Any, whole: Any) -> Any:
        """Return `part` / `whole`, where `whole` is a variance."""
        return self.number(sympy.S.One) if part is whole else part * (1 / whole)


def propagate(
    layers: Sequence[Layer], inputs: Moments | Covariance, arithmetic: Arithmetic, with_ntk: bool
) -> Iterator[State]:
    """Yield the state after each layer."""
    state = State(inputs, 0)
    for index, layer in enumerate(layers):
        state = _step(layer, index, state, arithmetic, with_ntk)
        yield state


def _step(layer: Layer, index: int, state: State, arithmetic: Arithmetic, with_ntk: bool) -> State:
    before, phi, number, share = state.moments, layer.activation, arithmetic.number, arithmetic.share
    after, weight = before, number(layer.weight_variance)
    if phi is not None:
        after, variances, slopes = arithmetic.features(phi, before, index, with_ntk)
        gain = weight
        if layer.normalize:
            scale = geometric_mean(*variances)
            after, gain = after.normalized(scale, share), share(weight, scale)

    parts = [after.times(weight)]
    if layer.bias_variance != 0:
        parts.append(after.of_bias(number(layer.bias_variance)))
    if layer.skip_variance != 0:
        parts.append(before.times(number(layer.skip_variance)))
    moments = after.of_sum(parts, share) if len(parts) > 1 else parts[0]
    if not with_ntk:
        return State(moments, None)

    ntk = parts[0].covariance + number(layer.bias_gradient)
    if phi is not None:
        backward = slopes * gain
        if layer.skip_variance != 0:
            backward = backward + number(layer.skip_variance)
        ntk = ntk + backward * state.ntk
    return State(moments, ntk)


class KernelArithmetic(Arithmetic):
    """An arithmetic that follows the kernel itself, in one description: a formula, a series, its value at 1."""

    @abstractmethod
    def compose(self, phi: Activation, kernel: Any, layer: int) -> Any:
        """Return E φ(u) φ(v), where `kernel` is the covariance of the pre-activations of `layer`."""

    def compose_derivative(self, phi: Activation, kernel: Any, layer: int) -> Any:
        """Return E φ′(u) φ′(v)."""
        return self.compose(phi.derivative(), kernel, layer)

    def mass(self, phi: Activation, composed: Any, layer: int) -> Any:
        """Return E φ(u)², the value of `composed` at t = 1. A description that ignores positive factors keeps 1."""
        return self.number(sympy.S.One)

    def shortened(self, kernel: Any, layer: int, letter: str) -> Any:
        """Rewrite the kernel of a hidden layer before the next builds on it. `letter` is "K" or "Theta"."""
        return kernel

    def features(self, phi: Activation, inputs: Covariance, layer: int, with_ntk: bool) -> Features:
        composed = self.compose(phi, inputs.covariance, layer)
        mass = self.mass(phi, composed, layer)
        slopes = self.compose_derivative(phi, inputs.covariance, layer) if with_ntk else None
        return Features(Covariance(composed), (mass, mass), slopes)

    def kernels(self, layers: Sequence[Layer], linear: Any, with_ntk: bool) -> Iterator[Any]:
        """Yield the kernel after each layer, where `linear` describes the function t."""
        nngp, ntk = linear, None
        for index, layer in enumerate(layers):
            moments, ntk = _step(layer, index, State(Covariance(nngp), ntk), self, with_ntk)
            nngp = moments.covariance
            if index + 1 < len(layers):
                nngp = self.shortened(nngp, index + 1, "K")
                ntk = self.shortened(ntk, index + 1, "Theta") if with_ntk else None
            yield ntk if with_ntk else nngp
