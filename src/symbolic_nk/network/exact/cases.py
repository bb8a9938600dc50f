"""The special values of a network's symbols, at which an activation, a bias or a skip connection is 0."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any

from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import Undecided
from symbolic_nk.network.degrees import limits_at_minus_one
from symbolic_nk.network.recursion import Layer, distinct_activations, layer_activations

# The fields of a layer that may be 0, each with the fields that are 0 when it is.
_VANISHING = {
    "skip_variance": ["skip_variance"],
    "bias_variance": ["bias_variance"],
    "bias_gradient": ["bias_gradient", "bias_variance"],
}


def limits_at_kinks(layers: tuple[Layer, ...]) -> list[int | None]:
    """Return the correlation at t = −1 that enters each activation with a kink."""
    pairs = zip(layer_activations(layers), limits_at_minus_one(layers), strict=True)
    return [limit for phi, limit in pairs if phi.breakpoints]


@lru_cache(maxsize=256)
def without_zero_cases(layers: tuple[Layer, ...]) -> tuple[Layer, ...]:
    """Let an activation such as a·relu(x) assume that it is not zero, if that settles all its cases."""
    settled: dict[Activation | None, Activation] = {}
    for phi in distinct_activations(layers):
        with suppress(Undecided):
            cases = [case for _, case in phi.cases() if not case.is_zero] if phi.parameters else []
            if len(cases) == 1:
                settled[phi] = cases[0]
    return tuple(replace(layer, activation=settled.get(layer.activation, layer.activation)) for layer in layers)


def whatever_the_scales(question: Callable[[tuple[Layer, ...]], Any], layers: tuple[Layer, ...]) -> Any:
    """Return the answer to `question`, if it stays the same where a symbolic bias or skip connection is 0."""
    answer, cases = question(layers), [layers]
    weights = {layer.weight_variance for layer in layers}  # A network with σ_w = 0 is refused, so these are not 0.
    for field, scale in dict.fromkeys((field, getattr(layer, field)) for field, layer in product(_VANISHING, layers)):
        if not scale.free_symbols or scale.is_zero is False or scale in weights:
            continue
        zeros: dict[str, Any] = dict.fromkeys(_VANISHING[field], S.Zero)
        changes = [zeros if getattr(layer, field) == scale else {} for layer in layers]
        without = [tuple(replace(layer, **own) for layer, own in zip(case, changes, strict=True)) for case in cases]
        if len(cases) > limits.CASES or any(question(case) != answer for case in without):
            raise Undecided(
                f"The answer depends on whether {scale} is 0. Give it a value, or declare its symbols "
                "positive, as in sympy.Symbol('sigma_b', positive=True)."
            )
        cases += without
    return answer
