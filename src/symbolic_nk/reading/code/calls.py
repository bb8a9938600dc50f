"""A call of a function that the text does not define: from the catalogue, from a framework or from mathematics."""

import difflib
import math
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import sympy

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, is_condition
from symbolic_nk.reading.code.arrays import (
    ON_MASKS,
    OWN_MEANINGS,
    array_operation,
    check_elementwise,
    normal_distribution,
    random_call,
)
from symbolic_nk.reading.code.frameworks import LIBRARIES, Signature, frameworks_among, signatures_of
from symbolic_nk.reading.code.values import ONE_VARIABLE, Layer, Tensor, entrywise, holds
from symbolic_nk.reading.functions import FUNCTIONS, key_of

_BUILT_IN = {key_of(name): function for name, function in FUNCTIONS.items()}
_INPUT_KEYWORDS = ("input", "x", "inputs", "features")
_OFF_IN_EVALUATION = ("Dropout", "Dropout1d", "Dropout2d", "Dropout3d", "AlphaDropout")
# With this many arguments, NumPy writes the result into the last one.
_WITH_OUTPUT = {"maximum": 3, "minimum": 3, "fmax": 3, "fmin": 3, "log": 2}
_SECOND_OPERAND = {"other", "exponent", "y", "min", "max", "values"}  # Any other keyword changes what a function does.
_CLIPS = ("clip", "clamp", "clipbyvalue")
_SIMILAR = 0.6  # the share of letters that a name must have in common with a suggestion
# Each library has its own keywords for the same few functions.
_KEYWORDS = {"clip_value_min": "min", "clip_value_max": "max", "x_min": "min", "x_max": "max"}
_KEYWORDS |= {"min_value": "min", "max_value": "max"}


class Library:
    """The functions that a text may call. `functions` are those of the catalogue, if it applies."""

    def __init__(self, functions: Mapping[str, Any], variable: sympy.Symbol | None, mentioned: frozenset[str]) -> None:
        self.variable, self.mentioned = variable, mentioned
        self._names = (*functions, *FUNCTIONS)
        # A built-in name, such as sin, means the catalogue's function only where keywords set its parameters.
        self.catalogue = {key_of(name): function for name, function in functions.items()}
        self.added = {key: function for key, function in self.catalogue.items() if key not in _BUILT_IN}

    def knows(self, name: str) -> bool:
        """Tell whether `name` is a function."""
        return key_of(name) in self.added or key_of(name) in _BUILT_IN

    def is_mathematical(self, name: str) -> bool:
        """Tell whether `name` is a function of mathematics, and not only of the catalogue."""
        return key_of(name) in _BUILT_IN

    def nearest(self, name: str, cutoff: float) -> list[str]:
        """Return the known names that `name` could be a misprint of."""
        return _nearest(key_of(name), self._names, cutoff)

    def unknown(self, name: str) -> InvalidInput:
        """Return the error for a function that is not known."""
        nearest = self.nearest(name, _SIMILAR)
        advice = f"Did you mean {' or '.join(nearest)}?" if nearest else "Write it out with exp, log, max and so on."
        return InvalidInput(f"Unknown function {name[:40]!r}. {advice}")

    def call(self, words: Sequence[str], arguments: Sequence[Any], settings: dict[str, Any], may_be_layer: bool) -> Any:
        """Return the value of a call, or a `Layer` if it only fixes the settings of an activation."""
        *prefix, name = words
        # Only in PyTorch does an underscore mean "in place": np.int_ and operator.and_ change nothing.
        is_pytorch = "PyTorch" in frameworks_among(prefix) or not {"nn", "init"}.isdisjoint(prefix)
        is_in_place = is_pytorch and name.endswith("_") and bool(arguments)
        if "random" in prefix or name == "exponential_":
            raise random_call(name)
        if is_pytorch and name == "equal":
            raise InvalidInput(f"In PyTorch, equal compares whole arrays, and eq their entries. {ONE_VARIABLE}")
        target = settings.get("out") or (arguments[0] if is_in_place else None)
        if is_in_place and not isinstance(target, Tensor):
            raise InvalidInput(f"Cannot tell which array {name} changes. Write the call without the underscore.")
        settings = {key: value for key, value in settings.items() if key not in ("out", "name")}
        has_output = len(arguments) == _WITH_OUTPUT.get(name) and isinstance(arguments[-1], Tensor)
        if has_output and "NumPy" in frameworks_among(prefix):
            *arguments, target = arguments
        elif prefix == ["Tensor"] and len(arguments) >= (_WITH_OUTPUT | {"max": 3, "min": 3}).get(name, math.inf):
            # No method takes that many. In xp.maximum(x, 0), the unknown name has been taken for an array.
            raise InvalidInput(f"The library before .{name} is not known. Leave out its name.")
        if prefix and not arguments:
            arguments = [settings.pop(key) for key in _INPUT_KEYWORDS if key in settings]
        try:
            result = self._result(prefix, name.rstrip("_") or name, arguments, settings, may_be_layer)
        except InvalidInput:
            raise
        except (TypeError, ValueError, IndexError):
            raise _wrong_arguments(name) from None
        if is_in_place and name == "copy_":
            result = arguments[-1]
        return _stored(target, result)

    def _result(
        self, prefix: Sequence[str], name: str, arguments: Sequence[Any], settings: dict[str, Any], may_be_layer: bool
    ) -> Any:
        key = key_of(name)
        if name.startswith("_"):
            raise self.unknown(name)
        if prefix and (special := self._of_array_library(prefix, name, arguments, settings)) is not None:
            return special
        check_elementwise(name, of_arrays=bool(prefix))
        if self.catalogue and (found := self._of_framework(prefix, name, arguments, settings, may_be_layer)):
            return found
        if prefix and key in ("max", "min") and "other" not in settings:
            _check_no_reduction(prefix, name, arguments)
        is_entry = key in self.added or (bool(settings) and key in self.catalogue and not prefix)
        function = self.catalogue[key] if is_entry else _BUILT_IN.get(key)
        # Other parts of NumPy and SciPy use the same names for other things: scipy.signal.square is a wave.
        is_foreign = frameworks_among(prefix[:1]) == {"NumPy"} and not LIBRARIES.issuperset(prefix)
        if function is None or name == "phi" or is_foreign:
            raise self.unknown(".".join([*prefix, name]) if is_foreign else name)
        has_only_settings = is_entry and may_be_layer and bool(arguments) and not isinstance(arguments[0], Tensor)
        if not is_entry:
            settings = {_KEYWORDS.get(word, word): value for word, value in settings.items()}
            if prefix and len(arguments) == 1 and len(settings) == 1 and key not in _CLIPS:
                (word,) = settings.keys() & _SECOND_OPERAND
                arguments = [*arguments, settings.pop(word)]
        elif prefix and (len(arguments) > 1 or has_only_settings or settings.keys() - {"inplace"}):
            raise InvalidInput(f"The arguments of {'.'.join(prefix)}.{name} are not known. Leave out the prefix.")

        def apply(*values: Any) -> Any:
            try:
                result = entrywise(function, self.variable, *values, **settings)
            except TypeError:
                raise _wrong_arguments(name) from None
            return _stored(values[0] if settings.get("inplace") is True else None, result)

        if has_only_settings or not arguments:
            return Layer(lambda value: apply(value, *arguments))
        return apply(*arguments)

    def _of_array_library(
        self, prefix: Sequence[str], name: str, arguments: Sequence[Any], settings: dict[str, Any]
    ) -> Any:
        """Return the value of a call that has a meaning only after its prefix, or None for any other call."""
        key = key_of(name)
        if "init" not in prefix and (array := array_operation(name, arguments, settings, self.variable)) is not None:
            return array
        if name in _OFF_IN_EVALUATION:
            return Layer(lambda u: u)
        if key == "dropout" and settings.get("training") is False:
            return arguments[0]
        if name == "Normal" and "distributions" in prefix:
            return normal_distribution(self.variable, *arguments, **settings)
        own = next((OWN_MEANINGS[word, key] for word in prefix if (word, key) in OWN_MEANINGS), None)
        if len(arguments) > 1 and all(isinstance(u, Tensor) and is_condition(u.value) for u in arguments):
            own = ON_MASKS.get(key, own)
        return own and entrywise(own, self.variable, *arguments, **settings)

    def _of_framework(
        self, prefix: Sequence[str], name: str, arguments: Sequence[Any], settings: dict[str, Any], may_be_layer: bool
    ) -> Any:
        """Return the layer or the value that a framework's activation gives, or None if the name is no such thing."""
        signatures = signatures_of(prefix, name, self.mentioned)
        is_applied = bool(arguments) and holds(arguments[0], self.variable)
        if not signatures or (not prefix and (is_applied or (arguments and not may_be_layer))):
            return None
        if not name[0].isupper() and arguments:
            is_applied = is_applied or not may_be_layer or isinstance(arguments[0], Tensor)
        readings, errors = [], []
        for signature in signatures:
            try:
                readings.append((signature, signature.bind(arguments[is_applied:], settings, is_certain=bool(prefix))))
            except InvalidInput as error:
                errors.append(error)
        if not readings:
            if prefix:
                raise errors[0]
            return None
        layer = self._layer(".".join([*prefix, name]), readings)
        return layer.apply(arguments[0]) if is_applied else layer

    def _layer(self, spelling: str, readings: list[tuple[Signature, dict[str, Any]]]) -> Layer:
        def formula(argument: Any) -> sympy.Expr:
            meanings: dict[sympy.Expr, Signature] = {}
            for signature, values in readings:
                meanings.setdefault(signature.formula(self._entry, as_number(argument), values), signature)
            if len(meanings) > 1:
                raise _ambiguous(spelling, list(meanings.values()))
            return next(iter(meanings))

        flags = (values.get("inplace") for _, values in readings)
        is_in_place = any(flag for flag in flags if isinstance(flag, bool | sympy.Number))
        return Layer(lambda u: _stored(u if is_in_place else None, entrywise(formula, self.variable, u)))

    def _entry(self, name: str) -> Callable[..., Any]:
        return self.catalogue[key_of(name)]


@lru_cache(maxsize=1024)  # Code with many branches is read many times, and asks again each time.
def _nearest(key: str, known: tuple[str, ...], cutoff: float) -> list[str]:
    names = {key_of(name): name for name in known}
    close = difflib.get_close_matches(key, names, n=8, cutoff=cutoff)
    anagrams_first = sorted(close, key=lambda other: sorted(other) != sorted(key))
    return [names[other] for other in anagrams_first[:3]]


def _stored(target: Any, result: Any) -> Any:
    """Store `result` in `target` and return that, if it is an array. Otherwise return the result."""
    return target.store(result) if isinstance(target, Tensor) else result


def _check_no_reduction(prefix: Sequence[str], name: str, arguments: Sequence[Any]) -> None:
    """Refuse ``np.max(x, 0)`` and ``x.max(0)``, whose second argument is an axis."""
    if frameworks_among(prefix[:1]) == {"Python"} or "lax" in prefix:
        return
    if len(arguments) < 2 or (len(arguments) == 2 and isinstance(arguments[1], sympy.Integer)):
        raise InvalidInput(
            f"Here {name} is taken over a whole array, or along an axis. {ONE_VARIABLE} "
            f"For the {name}imum of two numbers, write {name}imum."
        )


def _wrong_arguments(name: str) -> InvalidInput:
    return InvalidInput(f"{name} cannot take these arguments. Check their number, names and kinds.")


def _ambiguous(spelling: str, signatures: Sequence[Signature]) -> InvalidInput:
    def described(signature: Signature) -> str:
        defaults = ", ".join(f"{name}={text}" for name, text in signature.parameters.items() if text)
        return f"{signature.framework} ({defaults})" if defaults else signature.framework

    return InvalidInput(
        f"{spelling} differs between {' and '.join(map(described, signatures))}. Which one is meant? "
        "Give the full prefix, such as torch.nn, jax.nn or keras.layers, or write out the parameters or the formula."
    )
