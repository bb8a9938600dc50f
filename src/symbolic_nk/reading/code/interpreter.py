"""Calls of the text's own functions and classes, and the choice of where any other call goes."""

import ast
from collections.abc import Sequence
from typing import Any

import sympy

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, checked
from symbolic_nk.reading.code.branches import UNSET, NoValue, joined
from symbolic_nk.reading.code.built_ins import NOT_FOUND, BuiltIns
from symbolic_nk.reading.code.expressions import SWITCHED_OFF
from symbolic_nk.reading.code.frameworks import LIBRARIES, is_setting, is_settled, signatures_of
from symbolic_nk.reading.code.values import (
    BASE_LAYER,
    CALLABLE,
    Bound,
    Class,
    Function,
    Instance,
    Layer,
    Path,
    Scope,
    Tensor,
    Unknown,
    plain,
)
from symbolic_nk.reading.tokens import is_letter
from symbolic_nk.symbols import t

USUAL_VARIABLES = frozenset({"x", "y", "z", "u", "v", "t", "input", "inputs", "tensor"})
INPUT_NAMES = USUAL_VARIABLES | {"h"}
FORWARD = ("forward", "call", "__call__", "_forward")
_DISTANCES = frozenset({"r", "d", "dist", "distance", "theta", "angle"})
_SELF = frozenset({"self", "ctx", "cls"})
_USUALLY_IMPORTED = frozenset({"Tensor", "FloatTensor", "Parameter"})


class Interpreter(BuiltIns):
    """Reads a text as a function of the variable. A subclass says where to begin."""

    is_code = True

    def start(self) -> Any:
        """Return the value that the text ends with, or the function that it defines."""
        raise NotImplementedError

    def read(self) -> sympy.Expr:
        """Return the formula."""

        def along(choices: list[bool]) -> sympy.Expr:
            self.choices, self.decided, self.is_setting_up = choices, {}, False
            result = self.applied(self.start())
            if result is None and self.is_code:
                raise NoValue("The code returns no value. Add a return statement.")
            if isinstance(result, Tensor) and result.mask is not None:
                raise InvalidInput("The result holds only the entries that a mask has picked. Write it with where.")
            if isinstance(result, tuple | list) and self.is_code:
                raise InvalidInput("The code returns several values, and an activation has one. Return only that.")
            return checked(as_number(plain(result)))

        return joined(along, self.variable)

    def applied(self, value: Any) -> Any:
        """Return a function's value at the variable, and any other value as it is."""
        while isinstance(value, CALLABLE) and self.variable is not None:
            self.step()
            if isinstance(value, Class):
                value = self._instance(value, [], {})
            elif isinstance(value, Instance):
                value = self._forward(value)
            elif isinstance(value, Bound) and isinstance(value.function, Function):
                value = self._enter(value.function, value.arguments, value.settings)
            elif isinstance(value, Function):
                is_method = not _SELF.isdisjoint(value.positional[:1])
                value = self._enter(value, [Instance()] if is_method else [], {})
            elif isinstance(value, Path) and value.words[-1][0].isupper() and len(value.words) > 1:
                value = self.call(value, [], {})
            else:
                value = self.call(value, [Tensor(self.variable)], {})
        return value

    def _enter(self, function: Function, given: Sequence[Any], settings: dict[str, Any]) -> Any:
        """Call a function on the variable. Its other arguments keep their defaults, or become parameters."""
        assert self.variable is not None
        names = [name for name in function.positional[len(given) :] if name not in settings]
        candidates = [name for name in names if name not in function.defaults or name in (names[0], "x")]
        name = variable_among(candidates, self.variable)
        is_factory = function.defaults.keys() >= set(names) and name not in USUAL_VARIABLES
        if name is None or (is_factory and _returns_a_function(function)):
            return self._invoke(function, given, settings, is_outermost=True)
        return self._invoke(function, given, {**settings, name: Tensor(self.variable)}, is_outermost=True)

    def evaluate_call(self, node: ast.Call, scope: Scope, is_applied: bool = False) -> Any:
        match node.func:
            case ast.Name(id=name) if name not in scope:
                function: Any = Path(("torch", name) if name in _USUALLY_IMPORTED else (name,))
            case ast.Call() as inner:
                function = self.evaluate_call(inner, scope, is_applied=True)
            case ast.Attribute(ast.Call(ast.Name(id="super")), name):
                return self._inherited(node, name, scope)
            case _:
                function = self.value(node.func, scope)
        # In swish(x, self.inplace), only its name shows that the second argument is the flag and no parameter.
        is_foreign = isinstance(function, Path) and len(function.words) == 1 and len(node.args) == 2
        has_flag = is_foreign and getattr(node.args[1], "attr", getattr(node.args[1], "id", "")) == "inplace"
        arguments, settings = self._arguments(node, scope)
        if has_flag:
            settings["inplace"] = arguments.pop()
        return self.call(function, arguments, settings, self.may_be_layer(node) or is_applied)

    def may_be_layer(self, node: ast.Call) -> bool:
        """Tell whether a call on constants, such as ``ELU(2)``, fixes an activation's settings."""
        return False

    def _arguments(self, node: ast.Call, scope: Scope) -> tuple[list[Any], dict[str, Any]]:
        arguments, settings = self.values(node.args, scope), {}
        for keyword in node.keywords:
            value = self.lazily(keyword.value, scope)
            if keyword.arg is None and not isinstance(value, dict):
                raise InvalidInput("Cannot tell which keywords ** stands for. Write them out.")
            settings.update({keyword.arg: value} if keyword.arg else {str(key): item for key, item in value.items()})
        return arguments, settings

    def _inherited(self, node: ast.Call, name: str, scope: Scope) -> Any:
        """Return ``super().name(...)``."""
        base, own = scope.get("super"), scope.get("self")
        if isinstance(base, Class) and name in base.members:
            arguments, settings = self._arguments(node, scope)
            return self.call(base.members[name], [own, *arguments], settings)
        if isinstance(own, Instance) and BASE_LAYER in own.members:
            if name == "__init__":
                return self._make_base_layer(own, *self._arguments(node, scope))
            if name in FORWARD:
                return self.call(_base_layer(own), *self._arguments(node, scope))
        if name not in ("__init__", "build"):
            raise InvalidInput(f"The code calls {name} of a base class. Paste that class too.")
        return None

    def _make_base_layer(self, instance: Instance, arguments: Sequence[Any], settings: dict[str, Any]) -> None:
        instance.attributes[BASE_LAYER] = self.call(instance.members[BASE_LAYER], arguments, settings)

    def call(
        self, function: Any, arguments: Sequence[Any], settings: dict[str, Any], may_be_layer: bool = False
    ) -> Any:
        self.step()
        match function:
            case Function():
                return self._invoke(function, arguments, settings)
            case Bound(inner, first, fixed):
                return self.call(inner, [*first, *arguments], fixed | settings)
            case Class():
                return self._instance(function, arguments, settings)
            case Instance():
                return self.call(self._forward(function), arguments, settings)
            case Layer(apply) if len(arguments) == 1 and settings.keys() <= {"training"}:
                return apply(arguments[0])
            case Path(words):
                result = self.built_in(words, arguments, settings)
                if result is not NOT_FOUND:
                    return result
                if self.is_code:
                    self._check_meaning(words, arguments, settings)
                is_class = self.is_code and words[-1][0].isupper()
                return self.library.call(
                    words, list(map(self.as_operand, arguments)), settings, may_be_layer or is_class
                )
            case Tensor(value=sympy.Symbol(name=name), doubt=""):  # self.relu, of which only the name is known
                return self._named_layer(name, arguments, settings)
            case Tensor(doubt=str(reason)) | Unknown(reason):
                raise InvalidInput(reason)
        raise InvalidInput("Only a named function can be called. Put * between factors.")

    def _named_layer(self, name: str, arguments: Sequence[Any], settings: dict[str, Any]) -> Any:
        stem = name.strip("_")
        if not self.library.knows(stem) or not is_settled(stem, self.library.mentioned, is_attribute=True):
            raise InvalidInput(
                f"Cannot tell what self.{name} does. Paste the whole class with its __init__, or write the call out."
            )
        return self.library.call([stem], arguments, settings, may_be_layer=False)

    def _check_meaning(self, words: Sequence[str], arguments: Sequence[Any], settings: dict[str, Any]) -> None:
        """Refuse a name that a framework's code defines elsewhere, unless all authors mean the same by it."""
        *prefix, name = words
        mentioned = self.library.mentioned
        if not (mentioned or prefix) or words[0] in LIBRARIES or not self.library.knows(name):
            return
        if name[0].isupper():
            is_clear = bool(signatures_of(prefix, name, mentioned)) or (not arguments and is_settled(name, mentioned))
        else:
            is_clear = is_settled(name, mentioned) or len(arguments) > 1 or not settings.keys() <= SWITCHED_OFF
        if not (is_clear or self.library.is_mathematical(name)) or (name == "sinc" and mentioned != {"Python"}):
            raise InvalidInput(f"Authors mean different things by {name}. Paste its definition or its import too.")

    def _instance(self, kind: Class, arguments: Sequence[Any], settings: dict[str, Any]) -> Instance:
        instance = Instance(kind.members, {name: self.parameter(name) for name in self.free if name in kind.members})
        was_setting_up, self.is_setting_up = self.is_setting_up, True
        try:
            if isinstance(initializer := kind.members.get("__init__"), Function):
                self._invoke(initializer, [instance, *arguments], settings, is_outermost=True)
            elif BASE_LAYER in kind.members:
                self._make_base_layer(instance, arguments, settings)
            elif len(arguments) > len(kind.fields) or not settings.keys() <= {*kind.fields, *SWITCHED_OFF}:
                raise InvalidInput(f"Cannot tell what {kind.name} does with its arguments. Paste its base class too.")
            else:
                instance.attributes |= dict(zip(kind.fields, arguments, strict=False)) | settings
            for name in ("__post_init__", "setup", "build"):
                if isinstance(method := kind.members.get(name), Function):
                    self._invoke(method, [instance], {}, is_outermost=True)
        finally:
            self.is_setting_up = was_setting_up
        return instance

    def _forward(self, instance: Instance) -> Any:
        name = next((name for name in FORWARD if name in instance.members), None)
        # Python calls __call__ first. One that takes only *arguments just passes them on.
        if isinstance(own := instance.members.get("__call__"), Function) and own.positional[1:]:
            name = "__call__"
        if name is None and BASE_LAYER in instance.members:
            return _base_layer(instance)
        if name is None:
            raise InvalidInput("The class has no method forward, call or __call__. Paste its base class too.")
        return self.attribute(instance, name)

    def _invoke(
        self, function: Function, arguments: Sequence[Any], settings: dict[str, Any], is_outermost: bool = False
    ) -> Any:
        """Follow a function of the text. A missing argument of the outermost call is a parameter."""
        node, scope = function.node, function.scope.new_child(self._bound(function, arguments, settings, is_outermost))
        if isinstance(node, ast.Lambda):
            return self.value(node.body, scope)
        for part in ast.walk(node):
            if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store):
                scope.maps[0].setdefault(part.id, UNSET)
        # A function that computes is followed in full, even when __init__ calls it.
        was_setting_up = self.is_setting_up
        self.is_setting_up &= bool(arguments) and isinstance(arguments[0], Instance)
        try:
            return (self.run(node.body, scope) or [None])[0]
        finally:
            self.is_setting_up = was_setting_up

    def _bound(
        self, function: Function, arguments: Sequence[Any], settings: dict[str, Any], is_outermost: bool
    ) -> dict[str, Any]:
        """Return the value of each parameter of a function in one call."""
        signature, positional = function.node.args, function.positional
        names = positional + [parameter.arg for parameter in signature.kwonlyargs]
        values = dict(zip(positional, arguments, strict=False))
        surplus = tuple(arguments[len(positional) :])
        unnamed = {name: value for name, value in settings.items() if name not in names}
        title = getattr(function.node, "name", "The lambda")
        wrong = InvalidInput(f"{title} cannot take these arguments. Check their number.")
        if (unnamed and not signature.kwarg) or (surplus and not signature.vararg) or values.keys() & settings:
            raise wrong
        for name in names[len(values) :]:
            if name in settings:
                values[name] = settings[name]
            elif name in function.defaults and not (is_outermost and name in self.free):
                values[name] = function.defaults[name]
            elif is_outermost:
                values[name] = False if name in SWITCHED_OFF else self.parameter(name)
            else:
                raise wrong
        starred = ((signature.vararg, surplus), (signature.kwarg, unnamed))
        return values | {parameter.arg: value for parameter, value in starred if parameter}


def variable_among(arguments: Sequence[str], variable: sympy.Symbol) -> str | None:
    """Return the argument that is the variable: x, or else the first, unless that looks like a setting."""
    for name in (variable.name, "input", "inputs"):
        if name in arguments:
            return name
    if not arguments:
        return None
    first, usual = arguments[0], [name for name in arguments if name in INPUT_NAMES]
    if usual and first not in usual and (is_letter(first) or "param" in first):
        raise InvalidInput(f"Which of {first}, {usual[0]} is the variable? Call it {variable}.")
    return renamed(first, variable)


def renamed(name: str, variable: sympy.Symbol | None) -> str:
    """Return a name that is to stand for the variable, unless that would silently give another kernel."""
    if variable == t and name in _DISTANCES:
        raise InvalidInput(
            f"The variable is the inner product t, and {name} usually means something else. "
            "Write sqrt(2 - 2*t) for the distance, or acos(t) for the angle."
        )
    return name


def _base_layer(instance: Instance) -> Any:
    """Return the framework's layer that a class extends, unless the class has touched what that layer reads."""
    for name, value in instance.attributes.items():
        if name != BASE_LAYER and (is_setting(name) or isinstance(value, CALLABLE) or getattr(value, "doubt", None)):
            raise InvalidInput(f"Cannot tell what self.{name} does to the base class. Pass the object itself.")
    if BASE_LAYER not in instance.attributes:
        raise InvalidInput("Cannot tell which arguments the base class gets. Pass the object itself.")
    return instance.attributes[BASE_LAYER]


def _returns_a_function(function: Function) -> bool:
    return any(isinstance(part, ast.Lambda | ast.FunctionDef) for part in list(ast.walk(function.node))[1:])
