"""The layer recursion of Lemma D.2, written once for floats, balls, sympy expressions and series.

The state keeps 1 − ρ and 1 + ρ in place of the correlation ρ, and no step subtracts them:
a dual has square-root singularities at ρ = ±1, where forming ρ would lose half the digits.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Protocol

import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.moments import Moments, covariance, scale


@dataclass(frozen=True)
class Layer:
    """The map z ↦ skip·z + σ_w W φ(z) + σ_b b. The first layer has no activation."""

    activation: Activation | None
    weight_variance: sympy.Expr  # σ_w²
    bias_variance: sympy.Expr  # σ_b² σ_i²
    bias_gradient: sympy.Expr  # σ_b²
    skip_variance: sympy.Expr = sympy.S.Zero  # skip²
    normalize: bool = False


class State(NamedTuple):
    """A layer's pre-activations, and the NTK up to that layer if it was asked for."""

    moments: Moments
    ntk: Any


class Arithmetic(Protocol):
    """One kind of number, and the duals in it."""

    def number(self, value: sympy.Expr) -> Any:
        """Convert an exact constant."""

    def dual(self, phi: Activation, inputs: Moments, layer: int) -> Moments:
        """Return the moments of (φ(u), φ(v)), where (u, v) are the pre-activations of `layer`."""

    def derivative_dual(self, phi: Activation, inputs: Moments, layer: int) -> Any:
        """Return E[φ′(u) φ′(v)]."""

    def share(self, part: Any, whole: Any) -> Any:
        """Return `part` / `whole`, where `whole` is a variance; 0 where that vanishes."""


def propagate(layers: Sequence[Layer], inputs: Moments, arithmetic: Arithmetic, with_ntk: bool) -> Iterator[State]:
    """Yield the state after each layer."""
    state = State(inputs, 0)
    for index, layer in enumerate(layers):
        state = _step(layer, index, state, arithmetic, with_ntk)
        yield state


def propagate_exactly(
    layers: Sequence[Layer],
    linear: Any,
    arithmetic: Arithmetic,
    with_ntk: bool,
    shorten: Callable[[Any, str], Any] = lambda kernel, name: kernel,
) -> Iterator[Any]:
    """Yield the kernel after each layer, in an exact arithmetic in which `linear` is the function t.

    `shorten` rewrites a layer's kernel, given with its name, before the next layer builds on it.
    """
    nngp, ntk = linear, None
    for index, layer in enumerate(layers):
        moments, ntk = _step(layer, index, State(Moments(nngp, nngp, None, None), ntk), arithmetic, with_ntk)
        nngp = moments.left
        if index + 1 < len(layers):
            nngp = shorten(nngp, f"K_{index + 1}")
            ntk = shorten(ntk, f"Theta_{index + 1}") if with_ntk else None
        yield ntk if with_ntk else nngp


def _step(layer: Layer, index: int, state: State, arithmetic: Arithmetic, with_ntk: bool) -> State:
    before, phi, number = state.moments, layer.activation, arithmetic.number
    features = before if phi is None else arithmetic.dual(phi, before, index)
    weight = gain = number(layer.weight_variance)
    if layer.normalize:
        gain = arithmetic.share(weight, scale(features))
        features = _map_variances(features, lambda variance: arithmetic.share(variance, variance))

    parts = [_map_variances(features, lambda variance: variance * weight)]
    if layer.bias_variance != 0:
        bias = number(layer.bias_variance)
        parts.append(Moments(bias, bias, 0, 2))
    if layer.skip_variance != 0:
        parts.append(_map_variances(before, lambda variance: variance * number(layer.skip_variance)))
    moments = _independent_sum(parts, arithmetic)
    if not with_ntk:
        return State(moments, None)

    ntk = covariance(parts[0]) + number(layer.bias_gradient)
    if phi is not None:
        backward = arithmetic.derivative_dual(phi, before, index) * gain
        if layer.skip_variance != 0:
            backward = backward + number(layer.skip_variance)
        ntk = ntk + backward * state.ntk
    return State(moments, ntk)


def _map_variances(moments: Moments, function: Any) -> Moments:
    left = function(moments.left)
    return moments._replace(left=left, right=left if moments.left is moments.right else function(moments.right))


def _independent_sum(parts: list[Moments], arithmetic: Arithmetic) -> Moments:
    """Return the moments of a sum of independent pairs: its gaps are averages of theirs."""
    if len(parts) == 1:
        return parts[0]
    left = right = sum(part.left for part in parts)
    if parts[0].below is None:
        return Moments(left, right, None, None)
    weights = [arithmetic.share(part.left, left) for part in parts]
    mismatch: Any = 0
    if any(part.left is not part.right for part in parts):
        right = sum(part.right for part in parts)
        roots = [
            (weight**0.5, arithmetic.share(part.right, right) ** 0.5)
            for weight, part in zip(weights, parts, strict=True)
        ]
        weights = [first * second for first, second in roots]
        # This equals 1 − Σ weights, without the cancellation.
        mismatch = sum((first - second) ** 2 for first, second in roots) / 2
    below = sum((part.below * weight for weight, part in zip(weights, parts, strict=True)), mismatch)
    above = sum((part.above * weight for weight, part in zip(weights, parts, strict=True)), mismatch)
    return Moments(left, right, below, above)
