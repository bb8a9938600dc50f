"""Functions that work on lists, on functions or on modules: Python's own, and the frameworks' containers."""

import ast
from collections.abc import Sequence
from functools import reduce
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.reading.building import as_condition, as_number
from symbolic_nk.reading.code.statements import Executor
from symbolic_nk.reading.code.values import (
    CALLABLE,
    Bound,
    Function,
    Instance,
    Layer,
    Path,
    Quantified,
    Tensor,
    Unknown,
    bounded,
    listed,
    plain,
    whole,
)

# These return a function that has the values of the one that they are given.
_WRAPPERS = frozenset({"jit", "script", "compile", "vectorize", "vmap", "custom_jvp", "custom_vjp", "Lambda"})
_MODULE_METHODS = frozenset({"register_buffer", "register_parameter", "add_weight", "param"})
_HOOKS = frozenset({"register_forward_hook", "register_forward_pre_hook"})
# These methods of a module return it, and leave its function as it is.
_IDLE_METHODS = frozenset({"to", "cuda", "cpu", "eval", "float", "double", "half", "requires_grad_"})
NOT_FOUND = object()


class BuiltIns(Executor):
    """Calls that need more than arithmetic, and that the text does not define."""

    def built_in(self, words: Sequence[str], arguments: Sequence[Any], settings: dict[str, Any]) -> Any:
        """Return the result of a function that works on lists, on functions or on a module."""
        name = words[-1]
        match ".".join(words) if len(words) == 1 else f".{name}", *arguments:
            case "range", *ends if 1 <= len(ends) <= 3 and (len(ends) < 3 or whole(ends[2])):
                return bounded([S(n) for n in range(*map(whole, ends))[: limits.LIST_LENGTH + 1]])
            case "len", items:
                return S(len(listed(items)))
            case "enumerate", items, *start if len(start) + len(settings) < 2:
                offset = whole(next(iter([*start, *settings.values()]), S.Zero))
                return [(S(n), item) for n, item in enumerate(listed(items), offset)]
            case "zip", *lists:
                return list(zip(*map(listed, lists), strict=False))
            case "reversed", items:
                return listed(items)[::-1]
            case "list" | "tuple" | ".ModuleList" | ".ParameterList", items:
                return list(listed(items))
            case "sum", Unknown() as unknown:
                return unknown
            case "sum", tuple() | list() as items:
                return reduce(lambda total, item: self.operate(ast.Add(), total, item), items, S.Zero)
            case "max" | "min" | ".max" | ".min", tuple() | list() as items if len(items) > 1 and not settings:
                return self.library.call([name], items, settings, may_be_layer=False)
            case "int", value:
                return self.library.call(["trunc"], [value], settings, may_be_layer=False)
            case "Symbol" | ".Symbol" | "symbols" | ".symbols", str(names) if own := names.replace(",", " ").split():
                symbols = [
                    Tensor(self.variable) if word == str(self.variable) else self.parameter(word) for word in own
                ]
                return symbols if symbols[1:] else symbols[0]
            case "bool", value:
                return self.is_true(value)
            case "isinstance" | "hasattr" | "callable" | "getattr", *_:
                return Unknown(f"The result depends on {name}, which text cannot settle. Keep only one branch.")
            case ".any" | ".all", Tensor() as mask if not settings:
                return Quantified(as_condition(plain(mask)), name == "any")
            case ".item", Tensor() as value:
                return plain(value)
            case "partial" | ".partial", function, *first:
                return Bound(function, tuple(first), settings)
            case "Sequential" | ".Sequential" | ".serial", *layers:
                chain = listed(layers[0]) if layers and isinstance(layers[0], tuple | list) else layers
                return Layer(lambda u: reduce(lambda value, layer: self.call(layer, [value], {}), chain, u))
            case "Activation" | ".Activation" | ".get", str(entry) if entry and (
                name != "get" or "activations" in words
            ):
                return Path((*words[:-1], entry.lower()) if len(words) > 1 else ("keras", entry.lower()))
            case _, Function() | Path() as function if name in _WRAPPERS:
                return function
            case "Constant" | ".Constant" | ".constant_initializer", *values if len(values) + len(settings) == 1:
                return Tensor(as_number(plain([*values, *settings.values()][0])))
            case [_] if name in ("Zeros", "Ones"):
                return name
            case ".piecewise", Tensor() as u, list() as conditions, list() as pieces:
                values = [self.call(piece, [u], {}) if isinstance(piece, CALLABLE) else piece for piece in pieces]
                default = values.pop() if len(values) > len(conditions) else S.Zero
                # Where conditions overlap, the last one wins.
                return self.library.call(["np", "select"], [conditions[::-1], values[::-1], default], {}, False)
            case "setattr" | ".register_buffer" | ".register_parameter", Instance() as owner, str(attribute), value, *_:
                return self.set_attribute(owner, attribute, value)
            case ".itself", Instance() | Layer() as module, *_:
                return module
            case _, Instance() as owner, *_ if name in _HOOKS:
                owner.attributes["forward"] = Unknown("A hook may change the result. Pass the object itself.")
                return None
            case ".add_weight", Instance(), *_:
                value = settings.get("initializer")
                value = {"zeros": S.Zero, "ones": S.One}.get(value.lower()) if isinstance(value, str) else value
                return Tensor(plain(value)) if isinstance(value, Tensor | sympy.Expr) else Tensor(S.NaN)
            case ".param", Instance(), str(attribute), *_:
                return Tensor(self.parameter(attribute))
        return NOT_FOUND

    def attribute(self, owner: Any, name: str) -> Any:
        is_inherited = isinstance(owner, Instance) and name not in owner.attributes and name not in owner.members
        if (is_inherited or isinstance(owner, Layer)) and name in _IDLE_METHODS:
            return Bound(Path(("Module", "itself")), (owner,))
        if is_inherited and name in _MODULE_METHODS | _HOOKS:
            return Bound(Path(("Module", name)), (owner,))
        return super().attribute(owner, name)
