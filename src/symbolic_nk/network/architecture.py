"""From the settings of a network (Definition 1) to its list of layers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.recursion import Layer
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.symbols import eps, t, x

_GAINS = {"he": sympy.sqrt(2), "kaiming": sympy.sqrt(2), "lecun": S.One}


class Architecture(NamedTuple):
    """The validated settings of a network, with one activation for each hidden layer."""

    activations: tuple[Activation, ...]
    sigma_w: sympy.Expr
    sigma_b: sympy.Expr
    sigma_i: sympy.Expr
    skip: sympy.Expr
    normalize: bool

    def settings(self) -> dict[str, Any]:
        """Return everything but the activations by name, beginning with the depth."""
        return {"depth": len(self.activations) + 1, **dict(zip(self._fields[1:], self[1:], strict=True))}

    def layers(self) -> tuple[Layer, ...]:
        """Return the layers 1 … L. Neither the first nor the readout has a skip connection."""
        scales = self.sigma_w**2, self.sigma_b**2 * self.sigma_i**2, self.sigma_b**2
        *hidden, last = self.activations
        inner = (Layer(phi, *scales, self.skip**2, self.normalize) for phi in hidden)
        return Layer(None, *scales), *inner, Layer(last, *scales, S.Zero, self.normalize)


def read_architecture(
    phi: Any, depth: Any, sigma_w: Any, sigma_b: Any, sigma_i: Any, skip: Any, normalize: Any
) -> Architecture:
    """Validate a caller's settings. Without a `depth`, a list of activations sets it, and otherwise it is 2."""
    activations = _hidden_activations(phi, depth)
    if not isinstance(normalize, bool | np.bool_):
        raise InvalidInput(f"normalize must be True or False, not {normalize!r}.")
    sigma_w = read_scale(_named_gain(sigma_w), "sigma_w", activations, may_vanish=False)
    sigma_b, sigma_i = read_scale(sigma_b, "sigma_b", activations), read_scale(sigma_i, "sigma_i", activations)
    return Architecture(activations, sigma_w, sigma_b, sigma_i, _read_real(skip, "skip", activations), bool(normalize))


def _named_gain(sigma_w: Any) -> Any:
    """Return the factor of the weights that an initialization is named for, and any other value as it is."""
    name = sigma_w.strip().lower() if isinstance(sigma_w, str) else ""
    if name == "critical":
        raise InvalidInput("sigma_w='critical' is not available. Give a number, 'he', 'kaiming' or 'lecun'.")
    return _GAINS.get(name, sigma_w)


def read_activation(value: Any) -> Activation:
    """Return `value` as an activation that has a kernel."""
    phi = Activation(value)
    if phi.is_zero:
        raise InvalidInput(
            "The activation is the zero function, which Assumption 4 excludes: no signal passes it. "
            "Give an activation that is nonzero somewhere."
        )
    return phi


def read_scale(value: Any, name: str, activations: Sequence[Activation], may_vanish: bool = True) -> sympy.Expr:
    """Return a standard deviation or a variance as an exact expression."""
    scale = _read_real(value, name, activations)
    # A symbol whose sign is open is taken to stand for the values that are allowed.
    is_negative = scale.is_negative if scale.free_symbols else sign(scale) < 0
    if is_negative or (not may_vanish and (scale == 0 or (scale.free_symbols and scale.is_nonpositive))):
        raise InvalidInput(f"{name} must be {'at least 0' if may_vanish else 'positive'}, not {scale}.")
    return scale


def _read_real(value: Any, name: str, activations: Sequence[Activation]) -> sympy.Expr:
    number = exact(value, name)
    if number.free_symbols & {x, t, eps}:
        raise InvalidInput(f"{name} must not depend on the variables x, t or eps; give its symbol another name.")
    if isinstance(value, str):
        # Text cannot carry assumptions: a name is the activation's parameter, or else a positive number.
        known = {symbol.name: symbol for phi in set(activations) for symbol in phi.parameters}
        number = number.xreplace(
            {s: known.get(s.name, sympy.Symbol(s.name, positive=True)) for s in number.free_symbols}
        )
    if number.is_real is False:
        raise InvalidInput(f"{name} must be a finite real number, not {number}.")
    # The layers tell a missing bias or skip connection by a literal 0.
    return S.Zero if (number.free_symbols and number.is_zero) or is_zero(number) else number


def _hidden_activations(phi: Any, depth: Any) -> tuple[Activation, ...]:
    phi = unpacked(phi)
    if not isinstance(phi, list | tuple):
        hidden = whole_number(2 if depth is None else depth, "depth", 2, limits.DEPTH) - 1
        return (read_activation(phi),) * hidden
    if not phi:
        raise InvalidInput("The list of activations is empty; give one for each hidden layer.")
    hidden = whole_number(len(phi) + 1 if depth is None else depth, "depth", 2, limits.DEPTH) - 1
    if len(phi) != hidden:
        raise InvalidInput(
            f"A network of depth {hidden + 1} takes a list of {hidden} activations, one for each hidden "
            f"layer, not {len(phi)}. Change the list, or pass depth={len(phi) + 1}."
        )
    return tuple(read_activation(entry) for entry in phi)
