"""Stand-ins for the functions that hand no work to a traced array, such as `math.exp`, `float` and `numpy.asarray`.

Only the working copy of a function sees them.
"""

import builtins
import math
import sys
from collections.abc import Callable
from functools import partial
from types import MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from symbolic_nk.reading.objects.kinds import is_instance
from symbolic_nk.reading.objects.numpy_tracer import Traced, applied, as_traced, formula_at, holds_traced, unset

Function = Callable[..., Any]

_MATH_RESULTS = {"floor": int, "ceil": int, "trunc": int, "isnan": bool, "isinf": bool, "isfinite": bool}


class _Module:
    """A module whose attributes are replaced by their stand-ins."""

    def __init__(self, module: ModuleType) -> None:
        self._module = module

    def __getattr__(self, name: str) -> Any:
        return stand_in(getattr(self._module, name))


class _Activation:
    """One of our own activations, which a function calls."""

    def __init__(self, activation: Any) -> None:
        self._activation = activation

    def __call__(self, argument: Any) -> Any:
        return formula_at(self._activation.expr, argument)

    def __getattr__(self, name: str) -> Any:
        value = getattr(self._activation, name)
        return (lambda *order: stand_in(value(*order))) if name == "derivative" else stand_in(value)


def _if_traced(original: Function, traced: Function) -> Function:
    return lambda *arguments, **settings: (traced if holds_traced(arguments) else original)(*arguments, **settings)


def _of_math(original: Function) -> Function:
    name = original.__name__

    def traced(*operands: Any, **settings: Any) -> Any:
        match name, operands:
            case "log", (u, base):
                return np.log(u) / np.log(as_traced(base))
            case (("fsum" | "prod"), (terms,)):
                return sum(terms) if name == "fsum" else np.prod(as_traced(terms))
        if any(np.ndim(u) for u in operands):
            raise TypeError(f"math.{name} takes numbers, not arrays")
        # Unlike NumPy's, math's remainder is that of the nearest multiple.
        return applied("math.remainder" if name == "remainder" else name, _MATH_RESULTS.get(name, float), *operands)

    return _if_traced(original, traced)


def _number_type(original: type) -> type:
    """Return a stand-in for a type of number, which also serves in `isinstance` and as a dtype."""

    class Converting(type):
        def __call__(cls, *arguments: Any) -> Any:
            if not holds_traced(arguments):
                return original(*arguments)
            return (arguments[0].item() if original is float else arguments[0]).astype(original)

        def __eq__(cls, other: object) -> bool:
            return other is cls or other is original

        def __hash__(cls) -> int:
            return hash(original)

    return Converting(original.__name__, (), {"dtype": np.dtype(original), "original": original})


def _is_instance(value: Any, kinds: Any) -> bool:
    if isinstance(kinds, tuple):
        return any(_is_instance(value, kind) for kind in kinds)
    if members := getattr(kinds, "__args__", None):  # as in int | float
        return _is_instance(value, members)
    if isinstance(value, Traced):
        value = np.zeros(value.shape, value.dtype)[()]
    return isinstance(value, getattr(kinds, "original", kinds))


def _array(value: Any, dtype: Any = None, copy: bool | None = True, ndmin: int = 0, **layout: Any) -> Traced:
    array = as_traced(value)
    array = array.astype(dtype) if dtype else array.copy() if copy else array
    return array.reshape((1,) * (ndmin - array.ndim) + array.shape)


def _view(value: Any, dtype: Any = None, **layout: Any) -> Traced:
    return _array(value, dtype, copy=False)


def _on_lists(original: Function) -> Function:
    """NumPy does not look inside a list, as in `np.max([0, x])`."""
    return lambda first, *others, **settings: original(
        as_traced(first) if holds_traced(first) else first, *others, **settings
    )


def _writable(original: Function) -> Function:
    """Let a new array take traced values later."""
    return lambda *arguments, **settings: as_traced(original(*arguments, **settings))


def _imported(*arguments: Any, **settings: Any) -> Any:
    return stand_in(builtins.__import__(*arguments, **settings))


def _normal_distribution(original: Any) -> Any:
    def cdf(u: Any, loc: Any = 0, scale: Any = 1) -> Any:
        return applied("ndtr", float, (u - loc) / scale)

    def pdf(u: Any, loc: Any = 0, scale: Any = 1) -> Any:
        return np.exp(-(((u - loc) / scale) ** 2) / 2) / scale / math.sqrt(2 * math.pi)

    def frozen(loc: Any = 0, scale: Any = 1) -> Any:
        return SimpleNamespace(**{name: partial(method, loc=loc, scale=scale) for name, method in methods.items()})

    methods = {"cdf": _if_traced(original.cdf, cdf), "pdf": _if_traced(original.pdf, pdf)}
    vars(frozen).update(methods)
    return frozen


def _log_sum_exp(a: Any, axis: Any = None, b: Any = 1, keepdims: bool = False) -> Any:
    return np.log(np.sum(b * np.exp(as_traced(a)), axis=axis, keepdims=keepdims))


_REPLACED: dict[Any, Any] = {
    **{function: _of_math(function) for function in vars(math).values() if type(function) is type(math.exp)},
    **{kind: _number_type(kind) for kind in (float, np.float64, np.float32)},
    **{function: _writable(function) for function in (np.zeros, np.ones, np.full)},
    **{function: _on_lists(function) for function in (np.max, np.min, np.amax, np.amin, np.sum, np.prod, np.mean)},
    **{function: _if_traced(function, _view) for function in (np.asarray, np.asanyarray, np.ascontiguousarray)},
    np.array: _if_traced(np.array, _array),
    np.empty: unset,
    np.isscalar: _if_traced(np.isscalar, lambda u: isinstance(u, Traced) and not u.ndim),
    np.vectorize: lambda pyfunc, *types, **settings: pyfunc,
    isinstance: _is_instance,
    builtins.__import__: _imported,
}
_BY_ID = {id(original): replacement for original, replacement in _REPLACED.items()}


def _is_member(value: Any, module: str, name: str) -> bool:
    return module in sys.modules and value is getattr(sys.modules[module], name)


def stand_in(value: Any) -> Any:
    """Return the stand-in for a module or a function, or `value` itself if it needs none."""
    if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in ("math", "numpy", "scipy"):
        return _Module(value)
    if _is_member(value, "scipy.stats", "norm"):
        return _normal_distribution(value)
    if isinstance(value, MethodType) and _is_member(value.__self__, "scipy.stats", "norm"):
        return getattr(_normal_distribution(value.__self__), value.__name__, value)
    if _is_member(value, "scipy.special", "logsumexp"):
        return _if_traced(value, _log_sum_exp)
    if is_instance(value, "symbolic_nk.activation.activation", "Activation"):
        return _Activation(value)
    return _BY_ID.get(id(value), value)
