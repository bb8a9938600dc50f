"""A working copy of a callable, so that running it changes nothing of the caller's.

The copy takes in what the callable reaches: its attributes, its closure, the globals that it names, and their own in
turn. On the way it can put stand-ins for such things as `math`, which no other code or thread then sees.
"""

import builtins
import copy
import inspect
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from types import CellType, CodeType, FunctionType, MethodType, ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.objects.kinds import is_instance

StandIn = Callable[[Any], Any]

# Their functions keep their own globals, since their tracers or ours already follow them.
_LIBRARIES = sys.stdlib_module_names | {"numpy", "scipy", "sympy", "mpmath", "symbolic_nk"}
_FRAMEWORKS = frozenset({"torch", "jax", "jaxlib", "flax", "keras", "tensorflow"})
_MOST_ITEMS = 1_000  # A longer list is data, and so is a larger array. They are shared.
_MOST_ENTRIES = 100_000
_MOST_STEPS = 30  # What lies further away is no part of an activation.
_MOST_AXES = 4  # A larger integer in the code may be the number of channels that it expects.
_MOST_CHANNELS = 20_000
_RANDOM_NAME = re.compile("rand|rvs")
_CACHED_FUNCTION = type(cache(print))
_COMPILED_FROM = ("_orig_mod", "_torchdynamo_orig_callable")  # where torch.compile keeps the original


def package_of(value: object) -> str:
    """Return the top package in which a module, a class, a function or an instance's class is defined."""
    owner = value if isinstance(value, type | FunctionType) else type(value)
    if isinstance(value, FunctionType):
        name = value.__globals__.get("__name__")  # `wraps` overwrites `__module__`.
    else:
        name = value.__name__ if isinstance(value, ModuleType) else owner.__module__
    return str(name).partition(".")[0]


class _Proxy:
    """An object whose attributes, `__call__` among them, a function looks up."""

    def __init__(self, look_up: Callable[[str], Any]) -> None:
        self._look_up = look_up

    def __getattr__(self, name: str) -> Any:
        return self._look_up(name)

    def __call__(self, *arguments: Any, **settings: Any) -> Any:
        return self._look_up("__call__")(*arguments, **settings)


class WorkingCopy:
    """The copy of a callable, and what was met while making it."""

    def __init__(self, original: Any, stand_in: StandIn | None = None) -> None:
        self.packages: set[str] = set()
        self.literals: set[float] = set()  # the sizes of the floats that are written out in the code
        self.shapes: list[tuple[int, ...]] = []  # of arrays, and of integers that may count channels
        self.names_randomness = False  # whether the code mentions a random generator
        self._stand_in, self._depth = stand_in, 0
        self._copies: dict[int, tuple[Any, Any]] = {}  # The original is kept, so that its id stays its own.
        self.function = self._of(original)

    def _of(self, value: Any, is_owner: bool = False) -> Any:
        if isinstance(value, int) and 1 < value <= _MOST_CHANNELS:
            self.shapes.append((value,))
        if isinstance(value, str | int | float | None):
            return value
        if id(value) not in self._copies:
            self.packages.add(package_of(value))
            self.names_randomness |= _is_of_generator(value)
            replaced = self._stand_in(value) if self._stand_in else value
            self._depth += 1
            self._keep(value, self._made(value, is_owner) if replaced is value else replaced)
            self._depth -= 1
        return self._copies[id(value)][1]

    def _keep(self, original: Any, made: Any) -> Any:
        """Record a copy, before its parts are copied if they may refer back to it."""
        self._copies[id(original)] = original, made
        return made

    def _made(self, value: Any, is_owner: bool) -> Any:
        is_namespace = isinstance(value, ModuleType) or (self._stand_in and _holds_only_functions(value))
        if is_namespace and package_of(value) not in _LIBRARIES | _FRAMEWORKS:
            return _Proxy(lambda name: self._of(getattr(value, name)))
        if isinstance(value, type | ModuleType) or self._depth > _MOST_STEPS:
            return value
        for name in _COMPILED_FROM if callable(value) and "torch._dynamo" in sys.modules else ():
            if hasattr(value, name):
                return self._of(getattr(value, name))
        if isinstance(value, np.vectorize) and self._stand_in:
            return self._of(value.pyfunc)
        if type(value) is _CACHED_FUNCTION:
            return self._of(value.__wrapped__)
        if isinstance(value, FunctionType):
            return self._function(value)
        if isinstance(value, MethodType):
            return MethodType(self._of(value.__func__), self._of(value.__self__, is_owner=True))
        if type(value) is partial:
            return partial(self._of(value.func), *self._of(value.args), **self._of(value.keywords))
        if isinstance(value, list | dict | set | tuple):
            return self._container(value) if len(value) <= _MOST_ITEMS else value
        if hasattr(type(value), "shape") and hasattr(value, "dtype"):
            return self._array(value)
        # Keras keeps a layer's state in helpers of its own.
        is_part = is_owner or package_of(value) == "keras"
        return self._instance(value) if is_part or (callable(value) and package_of(value) not in _LIBRARIES) else value

    def _array(self, array: Any) -> Any:
        self.shapes.insert(0, tuple(array.shape))
        if np.prod(array.shape) > _MOST_ENTRIES:
            return array
        if is_instance(array, "torch", "Tensor"):
            clone = array.detach().cpu().clone()
            if clone.is_floating_point() and clone.element_size() < np.float32().itemsize:
                clone = clone.float()  # Some operations take no input that is wider than their parameters.
            return type(array)(clone, array.requires_grad) if is_instance(array, "torch.nn", "Parameter") else clone
        return array.copy() if isinstance(array, np.ndarray) else array

    def _container(self, value: Any) -> Any:
        if isinstance(value, tuple):
            return tuple(map(self._of, value)) if type(value) is tuple else value
        made = self._keep(value, copy.copy(value))
        # The base class's methods bypass those that tell a layer of each new item.
        if isinstance(value, dict):
            for key, item in dict.items(value):
                dict.__setitem__(made, key, self._of(item))
        elif isinstance(value, list):
            list.__setitem__(made, slice(None), [self._of(item) for item in value])
        if hasattr(value, "__dict__"):
            vars(made).update(self._attributes(value))
        return made

    def _attributes(self, value: Any) -> dict[str, Any]:
        return {name: self._of(item) for name, item in vars(value).items()}

    def _function(self, function: FunctionType) -> FunctionType:
        is_own = _is_users(function)
        if not (is_own or (function.__closure__ and package_of(function) == "keras")):
            return function
        scope = dict(function.__globals__) if is_own else function.__globals__
        if is_own and self._stand_in:
            scope["__builtins__"] = {name: self._stand_in(value) for name, value in vars(builtins).items()}
        cells = tuple(CellType() for _ in function.__closure__ or ())
        made = self._keep(function, FunctionType(function.__code__, scope, function.__name__, None, cells))
        made.__defaults__, made.__kwdefaults__ = self._of(function.__defaults__), self._of(function.__kwdefaults__)
        vars(made).update(self._attributes(function))
        for new, old in zip(cells, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The variable has no value yet.
                new.cell_contents = self._named(old.cell_contents)
        for code in _codes(function.__code__) if is_own else ():
            self.literals |= {abs(constant) for constant in code.co_consts if isinstance(constant, float)}
            scope.update({name: self._named(function.__globals__[name]) for name in scope.keys() & code.co_names})
            self.shapes += [(n,) for n in code.co_consts if isinstance(n, int) and _MOST_AXES < n <= _MOST_CHANNELS]
            self.names_randomness |= any(map(_RANDOM_NAME.search, code.co_names))
            self.packages |= _FRAMEWORKS.intersection(code.co_names)  # It may import one itself.
        return made

    def _named(self, value: Any) -> Any:
        """Copy what a function names. That may be an object which only holds a layer, or has a method."""
        is_holder = package_of(value) not in _LIBRARIES | _FRAMEWORKS or isinstance(value, SimpleNamespace)
        return self._of(value, is_owner=is_holder)

    def _instance(self, value: Any) -> Any:
        kind = type(value)
        self.packages |= set(map(package_of, kind.__mro__))
        if is_instance(value, "torch.nn", "Module") and hasattr(value, "_initialize_hook"):
            raise InvalidInput(f"{kind.__name__} makes its parameters in its first call. Call it once, then pass it.")
        if is_instance(value, "torch.jit", "ScriptModule"):  # Its state lives outside Python.
            self.shapes[:0] = [tuple(parameter.shape) for parameter in value.parameters()]
            return copy.deepcopy(value)
        has_hidden_state = hasattr(kind, "__del__") or any(vars(base).get("__slots__") for base in kind.__mro__)
        if has_hidden_state or package_of(value) == "tensorflow":
            return value
        try:
            made, attributes = (kind() if kind is SimpleNamespace else object.__new__(kind)), vars(value)
        except TypeError:  # It is written in C.
            return value
        self._keep(value, made)
        vars(made).update(self._attributes(value))
        methods = {
            name: method
            for base in reversed(kind.__mro__)
            for name, method in vars(base).items()
            if isinstance(method, FunctionType | staticmethod | classmethod)
        }
        own = {name: method for name, method in methods.items() if _is_users(getattr(method, "__func__", method))}
        for name, method in own.items():
            function = self._of(getattr(method, "__func__", method))
            own[name] = function if isinstance(method, FunctionType) else type(method)(function)
        if not self._stand_in or is_instance(value, "torch.nn", "Module") or is_instance(value, "keras", "Layer"):
            return made
        # The instance's own attributes hide the methods of its class, all but `__call__`.
        vars(made).update({name: own[name].__get__(made, kind) for name in own.keys() - attributes.keys()})
        return _Proxy(partial(getattr, made)) if "__call__" in own else made


def _is_of_generator(value: object) -> bool:
    """Tell whether `value` is a module of random numbers, a generator, or one of its methods."""
    owner = getattr(value, "__self__", value) if inspect.isroutine(value) else value
    return "random" in (owner.__name__ if isinstance(owner, ModuleType) else str(type(owner).__module__))


def _holds_only_functions(value: object) -> bool:
    """Tell a class that only gathers static methods from one that has instances."""
    if not isinstance(value, type) or value.__bases__ != (object,):
        return False
    kinds = set(map(type, vars(value).values()))
    return FunctionType not in kinds and bool(kinds & {staticmethod, classmethod})


def _is_users(function: object) -> bool:
    return isinstance(function, FunctionType) and package_of(function) not in _LIBRARIES | _FRAMEWORKS


def _codes(code: CodeType) -> Iterator[CodeType]:
    """Yield a function's code, and that of the functions inside it."""
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _codes(constant)
