"""A network's kernel on a box: how regular it is there, and its `Diagonal`, followed through the layers."""

import math
from collections import deque
from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.gram.gradient_means import gradient_means
from symbolic_nk.gram.homogeneous_duals import homogeneity
from symbolic_nk.network.recursion import KernelArithmetic, Layer, distinct_activations
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.domains.box import Box
from symbolic_nk.spectrum.domains.diagonal import Crossings, Diagonal, RoughPart, log_of
from symbolic_nk.spectrum.domains.laws import Regularity

_LARGEST_LOG_VARIANCE = 690


def network_regularity(
    layers: tuple[Layer, ...],
    supports: tuple[Support, Support],
    power_of: Callable[[int], tuple[sympy.Expr, sympy.Expr]],
    box: Box,
) -> Regularity:
    """Classify a kernel from its `supports` on the sphere, and a singular parity's exponent and power of log."""
    offset = layers[0].bias_variance / layers[0].weight_variance
    if offset.free_symbols and layers[0].bias_variance.is_zero is None:
        raise Undecided(
            f"The law on a box depends on whether {layers[0].bias_variance} is 0. Give it a value, or declare its "
            "symbols positive, as in sympy.Symbol('sigma_b', positive=True)."
        )
    kinds = {support.kind for support in supports}
    if "singular" not in kinds:
        if offset == 0 and layers[1].normalize and box.holds_origin:
            raise Undecided(
                "Without an initial bias, normalization can make the kernel singular at x = 0, and no law is derived "
                "for that. Take a box without the origin, or let sigma_b and sigma_i be positive."
            )
        return Regularity("smooth" if "smooth" in kinds else "finite", offset)
    if offset != 0:
        return Regularity("rough", offset, *power_of(0))
    if not _is_homogeneous(layers):
        raise Undecided(
            "Without an initial bias in the first layer, the pre-activations there do not vary freely along a ray from "
            "0, so Weyl's law does not apply. Only networks of homogeneous activations, such as ReLU, with no initial "
            "bias in any layer have a known law then. Let sigma_b and sigma_i be positive in the first layer."
        )
    singular = [parity for parity, support in enumerate(supports) if support.kind == "singular"]
    return Regularity.combined([Regularity("conical", offset, *power_of(parity)) for parity in singular])


def _is_homogeneous(layers: tuple[Layer, ...]) -> bool:
    """Tell whether scaling the input by a positive number only scales each layer's pre-activations."""
    degrees = {homogeneity(phi) for phi in distinct_activations(layers)}
    if None in degrees:
        return False
    keeps_degree = degrees == {1} and not layers[1].normalize
    return all(layer.bias_variance == 0 and (layer.skip_variance == 0 or keeps_degree) for layer in layers)


def exponent_of_crossings(layers: tuple[Layer, ...], with_ntk: bool, box: Box) -> sympy.Expr | None:
    """Return the exponent of the kernel's rough part, or None if crossings do not describe that part."""
    if layers[0].bias_variance == 0:
        return None
    with np.errstate(all="ignore"):
        rough = near_diagonal(layers, with_ntk, box.in_floats().typical_square).rough
    return None if rough.crossings is None else rough.exponent


def near_diagonal(layers: tuple[Layer, ...], with_ntk: bool, squares: Floats) -> Diagonal:
    """Return the kernel of a network with bias at points with these |x|². Call it with NumPy's warnings off."""
    inner_product = Diagonal(np.log(squares), squares**-0.5, -np.inf, -np.log(squares))
    return deque(_Diagonals(len(layers)).kernels(layers, inner_product, with_ntk), maxlen=1).pop()


class _Diagonals(KernelArithmetic):
    def __init__(self, depth: int) -> None:
        self._depth = depth

    def number(self, value: sympy.Expr) -> Diagonal:
        return _constant(value)

    def mass(self, phi: Activation, composed: Diagonal, layer: int) -> Diagonal:
        return Diagonal(composed.log_value, composed.drift)

    def compose(self, phi: Activation, kernel: Diagonal, layer: int) -> Diagonal:
        advance("layers", layer, self._depth)
        return _composed(phi, kernel, layer, with_gradient=layer + 1 < self._depth)

    def compose_derivative(self, phi: Activation, kernel: Diagonal, layer: int) -> Diagonal:
        return _composed(phi.derivative(), kernel, layer, with_gradient=False)  # No layer reads the NTK's gradient.


@lru_cache(maxsize=1024)
def _constant(value: sympy.Expr) -> Diagonal:
    return Diagonal(log_of(value))


def _composed(phi: Activation, kernel: Diagonal, layer: int, with_gradient: bool) -> Diagonal:
    """Return E φ(u) φ(v). A dual has a rough part of its own, and if it has a slope, it passes on the kernel's."""
    if phi.degree is not None and phi.degree <= 0:
        return _constant(phi.expr**2)
    if not abs(kernel.log_value).max() < _LARGEST_LOG_VARIANCE:
        raise InvalidInput(
            f"On this box, the variance of layer {layer} explodes or collapses past float64's range. "
            "Change the box or sigma_w, or use fewer layers."
        )
    power = phi.smoothness + S.Half
    own = RoughPart() if power is S.Infinity else _own_part(phi, power, kernel)
    passes_on = kernel.rough.exponent is not S.Infinity and kernel.rough.exponent <= own.exponent
    has_slope = bool(power > 1 and (with_gradient or passes_on))
    means = gradient_means(phi, np.exp(kernel.log_value / 2), has_slope)
    result = Diagonal(means.log_mass, np.nan, np.nan, np.nan, own.scaled(-means.log_mass))
    if not has_slope:
        return result
    return replace(
        result,
        drift=means.growth * kernel.drift,
        log_along=np.logaddexp(means.log_gain + kernel.log_along, means.log_rest + 2 * np.log(abs(kernel.drift))),
        log_across=means.log_gain + kernel.log_across,
        rough=result.rough.joined(kernel.rough.scaled(means.log_gain)),
    )


def _own_part(phi: Activation, power: sympy.Expr, kernel: Diagonal) -> RoughPart:
    """Return the term that the roughest kinks of φ add to its dual, before it is divided by E φ(u)²."""
    if kernel.rough.exponent <= 1:
        return RoughPart(power * kernel.rough.exponent)  # The pre-activations have no gradient.
    places, log_sizes = _roughest_kinks(phi)
    log_variance = kernel.log_value
    log_densities = -(np.square(places) * np.exp(-log_variance) + log_variance + math.log(2 * math.pi)) / 2
    rows: Any = log_sizes + log_densities, places * kernel.drift, kernel.log_along + log_variance
    return RoughPart(power, Crossings(*np.broadcast_arrays(*rows, kernel.log_across + log_variance)))


@lru_cache(maxsize=256)
def _roughest_kinks(phi: Activation) -> tuple[Floats, Floats]:
    """Return columns of their places, and of log W·Γ(α + 1)², which for a whole order α is the squared jump."""
    order, rows = phi.smoothness, []
    for kink in (kink for kink in phi.kinks if phi.smoothness_at(kink) == order):
        right, left = phi.kink_coefficients(kink)
        weight = right**2 + left**2 - 2 * right * left * sympy.cos(sympy.pi * order)
        rows.append((float(kink), log_of(weight) + 2 * math.lgamma(float(order) + 1)))
    places, log_sizes = np.transpose(rows)[..., None]
    return places, log_sizes
