"""Answers that must hold at the special values of a network's symbols too, such as a bias of 0."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any, TypeVar

from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import Undecided
from symbolic_nk.network.recursion import Layer, distinct_activations

R = TypeVar("R")


def meets_assumption_4(phi: Activation) -> bool:
    """Tell whether it is proved that `phi` meets the hypothesis of the paper's theorems."""
    try:
        return phi.assumption_4.holds
    except Undecided:
        return False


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


def whatever_the_scales(question: Callable[[tuple[Layer, ...]], R], layers: tuple[Layer, ...]) -> R:
    """Return the answer to `question`, if it stays the same where a symbolic bias or skip connection is 0."""
    weights = {layer.weight_variance for layer in layers}  # A network with σ_w = 0 is refused, so these are not 0.
    answer, cases = question(layers), [layers]
    for fields in (["skip_variance"], ["bias_variance"], ["bias_gradient", "bias_variance"]):
        scale = getattr(layers[1], fields[0])
        if not scale.free_symbols or scale.is_zero is False or scale in weights:
            continue
        zeros: dict[str, Any] = dict.fromkeys(fields, S.Zero)
        without = [tuple(replace(layer, **zeros) for layer in case) for case in cases]
        if any(question(case) != answer for case in without):
            raise Undecided(
                f"The answer depends on whether {scale} is 0. Give it a value, or declare its symbols "
                "positive, as in sympy.Symbol('sigma_b', positive=True)."
            )
        cases += without
    return answer
