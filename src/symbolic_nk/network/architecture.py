"""From the settings of a network (Definition 1) to its list of layers."""

from collections.abc import Callable, Sequence
from functools import cache, partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.propagation.states import critical_scale
from symbolic_nk.network.recursion import Layer
from symbolic_nk.reading.numbers import exact, is_list, whole_number, with_positive_names
from symbolic_nk.reading.objects.kinds import unpacked
from symbolic_nk.symbols import eps, t, x

_GAINS = {"he": sympy.sqrt(2), "kaiming": sympy.sqrt(2), "lecun": S.One}
_OPEN = sympy.Symbol("critical", positive=True)
_SIGMAS = "sigma_w", "sigma_b", "sigma_i"


class Architecture(NamedTuple):
    """The validated settings of a network, with one activation for each hidden layer.

    Each σ, and `trainable`, is one value for all layers, or else a tuple with an entry for each.
    """

    activations: tuple[Activation, ...]
    sigma_w: Any
    sigma_b: Any
    sigma_i: Any
    skip: sympy.Expr
    normalize: bool
    trainable: Any = True

    def settings(self) -> dict[str, Any]:
        """Return everything but the activations by name, beginning with the depth. `trainable` shows only as a list."""
        named = {"depth": len(self.activations) + 1, **dict(zip(self._fields[1:], self[1:], strict=True))}
        if self.trainable is True:
            del named["trainable"]
        return {name: list(value) if isinstance(value, tuple) else value for name, value in named.items()}

    def each(self, name: str) -> tuple[Any, ...]:
        """Return a setting's value in each of the layers 1 … L."""
        value = getattr(self, name)
        return value if isinstance(value, tuple) else (value,) * (len(self.activations) + 1)

    @property
    def shares_scales(self) -> bool:
        """Whether all layers have the same σ's, as in the paper."""
        return not any(isinstance(getattr(self, name), tuple) for name in _SIGMAS)

    @property
    def free_scales(self) -> set[sympy.Symbol]:
        """The symbols in the σ's and in `skip`."""
        return sympy.Tuple(self.sigma_w, self.sigma_b, self.sigma_i, self.skip).free_symbols

    @property
    def is_left_open(self) -> bool:
        """Whether a σ_w is the placeholder of `left_open`."""
        return _OPEN in self.each("sigma_w")

    def layers(self) -> tuple[Layer, ...]:
        """Return the layers 1 … L. Neither the first nor the readout has a skip connection."""
        activations = None, *self.activations
        skips = S.Zero, *[self.skip**2] * (len(activations) - 2), S.Zero
        columns = zip(activations, *map(self.each, _SIGMAS), skips, self.each("trainable"), strict=True)
        return tuple(
            Layer(phi, w**2, b**2 * i**2, b**2, skip, self.normalize and phi is not None, trainable)
            for phi, w, b, i, skip, trainable in columns
        )


def read_architecture(
    phi: Any, depth: Any, sigma_w: Any, sigma_b: Any, sigma_i: Any, skip: Any, normalize: Any, trainable: Any = True
) -> Architecture:
    """Validate a caller's settings. Without a `depth`, any list sets it, and otherwise it is 2."""
    given = {"sigma_w": sigma_w, "sigma_b": sigma_b, "sigma_i": sigma_i, "trainable": trainable}
    lists = {name: list(value) for name, value in given.items() if is_list(value)}
    activations = _hidden_activations(phi, depth, max([2, *map(len, lists.values())]))
    for name, entries in lists.items():
        if len(entries) != len(activations) + 1:
            raise InvalidInput(
                f"A network of depth {len(activations) + 1} takes one {name}, or a list of {len(activations) + 1}: "
                f"one for each layer with weights, the readout included. This list has {len(entries)}."
            )
    if not isinstance(normalize, bool | np.bool_):
        raise InvalidInput(f"normalize must be True or False, not {normalize!r}.")

    def read(name: str, reader: Callable[[Any, str], Any]) -> Any:
        if name not in lists:
            return reader(given[name], name)
        return _shared([reader(entry, f"{name} of layer {number}") for number, entry in enumerate(lists[name], 1)])

    sigma_b, sigma_i = (read(name, partial(read_scale, activations=activations)) for name in ("sigma_b", "sigma_i"))
    if (trainable := read("trainable", _read_switch)) is False:
        raise InvalidInput("With every layer frozen there is nothing to train; let trainable hold a True.")
    skip = _read_real(skip, "skip", activations)
    network = Architecture(activations, None, sigma_b, sigma_i, skip, bool(normalize), trainable)

    @cache
    def weight_scale(layer: int | None, phi: Activation, bias: sympy.Expr) -> sympy.Expr:
        value, name = (lists["sigma_w"][layer - 1], f"sigma_w of layer {layer}") if layer else (sigma_w, "sigma_w")
        critical = partial(_critical_scale, phi, bias, is_plain=skip == 0 and not normalize)
        return read_weight_scale(value, name, activations, critical)

    # "critical" is that of the activation before a layer. The first layer has none, and takes the one after it.
    columns = enumerate(zip((activations[0], *activations), *map(network.each, _SIGMAS[1:]), strict=True), 1)
    scales = [weight_scale(n if "sigma_w" in lists else None, phi, (b * i) ** 2) for n, (phi, b, i) in columns]
    return network._replace(sigma_w=_shared(scales))


def left_open(sigma_w: Any) -> Any:
    """Put a placeholder for each "critical", to read the settings that several activations share."""
    if is_list(sigma_w):
        return list(map(left_open, sigma_w))
    return _OPEN if isinstance(sigma_w, str) and sigma_w.strip().lower() == _OPEN.name else sigma_w


def _shared(values: Sequence[Any]) -> Any:
    """Return the value that all layers share, or else a tuple, so that equal networks have equal settings."""
    return values[0] if len(set(values)) == 1 else tuple(values)


def _read_switch(value: Any, name: str) -> bool:
    if not isinstance(value, bool | np.bool_ | Integral) or value not in (0, 1):
        raise InvalidInput(f"{name} must be True or False, not {value!r}. A list such as [False, True] freezes layers.")
    return bool(value)


def read_weight_scale(
    value: Any, name: str, activations: Sequence[Activation], critical: Callable[[], sympy.Expr]
) -> sympy.Expr:
    """Return a factor of the weights, which may be given by the name of an initialization."""
    word = value.strip().lower() if isinstance(value, str) else ""
    if word == "critical":
        return critical()
    return read_scale(_GAINS.get(word, value), name, activations, may_vanish=False)


def _critical_scale(phi: Activation, bias: sympy.Expr, is_plain: bool) -> sympy.Expr:
    if not is_plain:
        raise InvalidInput(
            "sigma_w='critical' is the edge of chaos of a network without skip connections or normalization. "
            "To use that value all the same, pass edge_of_chaos(phi, sigma_b).sigma_w."
        )
    if bias.free_symbols:
        raise InvalidInput("sigma_w='critical' needs numbers for sigma_b and sigma_i.")
    return critical_scale(phi, bias)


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
        number = with_positive_names(number)
        number = number.xreplace({symbol: known.get(symbol.name, symbol) for symbol in number.free_symbols})
    if number.is_real is False:
        raise InvalidInput(f"{name} must be a finite real number, not {number}.")
    # The layers tell a missing bias or skip connection by a literal 0.
    return S.Zero if (number.free_symbols and number.is_zero) or is_zero(number) else number


def _hidden_activations(phi: Any, depth: Any, usual_depth: int) -> tuple[Activation, ...]:
    phi = unpacked(phi)
    if not isinstance(phi, list | tuple):
        hidden = whole_number(usual_depth if depth is None else depth, "depth", 2, limits.DEPTH) - 1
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
