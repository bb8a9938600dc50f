"""What statements do to the names of pasted code. Only the cases listed here are known, and nothing is run."""

import ast
from collections import ChainMap
from dataclasses import replace
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, is_condition, where
from symbolic_nk.reading.code.branches import NoValue, OpenBranch, Test
from symbolic_nk.reading.code.calls import Library
from symbolic_nk.reading.code.expressions import SWITCHED_OFF, Evaluator
from symbolic_nk.reading.code.frameworks import signatures_of
from symbolic_nk.reading.code.values import (
    BASE_LAYER,
    ONE_VARIABLE,
    Class,
    Function,
    Instance,
    Layer,
    Path,
    Quantified,
    Scope,
    Tensor,
    Unknown,
    holds,
    is_whole_array,
    listed,
    plain,
)
from symbolic_nk.reading.functions import FUNCTIONS

# Calls that only report something, or prepare for the gradient.
_IDLE = frozenset({"print", "logger", "logging", "warnings", "warn", "save_for_backward", "mark_dirty", "plt"})
_DERIVATIVES = frozenset({"grad", "value_and_grad", "jacfwd", "jacrev", "hessian", "elementwise_grad"})
_OUTSIDE = "the scope around this class"
_CONTEXTS = frozenset({"no_grad", "enable_grad", "inference_mode", "autocast", "errstate", "name_scope", "named_scope"})


class Returned(NamedTuple):
    """The value with which a function ends."""

    value: Any


class Executor(Evaluator):
    """Statements, along the way through the branches that `choices` gives."""

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.choices: list[bool] = []
        self.decided: dict[Test, bool] = {}
        self.is_setting_up = False  # In __init__ and at the top level, much has nothing to do with the formula.

    def is_true(self, value: Any) -> bool:
        if isinstance(value, Quantified):
            others = Unknown(f"any and all look at all entries. {ONE_VARIABLE}")
            return value.is_any if self.is_true(value.condition) == value.is_any else self.is_true(others)
        test = value.value if isinstance(value, Tensor) else value
        if isinstance(test, sympy.Expr):
            if test.is_Symbol and test != self.variable:
                test = Unknown(f"The code depends on whether {test} is true. Give it a value in the text.")
            else:
                test = FUNCTIONS["Ne"](test, S.Zero)
        if not (isinstance(test, Unknown) or is_condition(test)) or test in (S.true, S.false):
            return bool(test)
        if is_condition(test) and ~test in self.decided:
            return not self.decided[~test]
        if test not in self.decided:
            if len(self.decided) == len(self.choices):
                raise OpenBranch(test)
            self.decided[test] = self.choices[len(self.decided)]
        return self.decided[test]

    def run(self, body: list[ast.stmt], scope: Scope) -> Returned | None:
        """Follow the statements up to the first ``return``."""
        for statement in body:
            self.step()
            try:
                result = self._execute(statement, scope)
            except InvalidInput as error:
                if not self.is_setting_up or (isinstance(error, NoValue) and "self" in scope):
                    raise
                self._forget(statement, scope, str(error))
                continue
            if result:
                return result
        return None

    def _execute(self, statement: ast.stmt, scope: Scope) -> Returned | None:
        match statement:
            case ast.Return(value):
                return Returned(value and self.value(value, scope))
            case ast.Assign(targets, value):
                result = self.lazily(value, scope)
                for target in targets:
                    self.assign(target, result, scope)
            case ast.AnnAssign(target, _, ast.expr() as value):
                self.assign(target, self.lazily(value, scope), scope)
            case ast.AugAssign():
                self._update(statement, scope)
            case ast.If(test, body, other):
                return self.run(body if self.is_true(self.lazily(test, scope)) else other, scope)
            case ast.For(target, items, body, []):
                for item in listed(self.value(items, scope)):
                    self.assign(target, item, scope)
                    if result := self.run(body, scope):
                        return result
            case ast.With(items, body) if all(_CONTEXTS.intersection(words_in(item)) for item in items):
                return self.run(body, scope)
            case ast.Expr(ast.Call(function) as value):
                if _IDLE.isdisjoint(words_in(function)):
                    self.value(value, scope)
            case ast.Expr(value):
                self.lazily(value, scope)
            case ast.Raise():
                raise NoValue("The code raises an error and gives no value. Paste the part that computes one.")
            case ast.FunctionDef(name=name, decorator_list=decorators):
                scope[name] = self._define(statement, decorators, scope)
            case ast.ClassDef(name=name):
                scope[name] = self._define_class(statement, scope)
            case ast.Import(names):
                for alias in names:
                    words = tuple(alias.name.split("."))
                    scope[alias.asname or words[0]] = Path(words if alias.asname else words[:1])
            case ast.ImportFrom(module, names, level):
                prefix = tuple(module.split(".")) if module and not level else ()
                for alias in names:
                    scope[alias.asname or alias.name] = self.attribute(Path(prefix), alias.name)
            case ast.AnnAssign() | ast.Pass() | ast.Assert() | ast.Delete():
                pass
            case _:
                kind = type(statement).__name__.lower()
                raise InvalidInput(f"Cannot follow the {kind} statement. Write the code with assignments and if.")
        return None

    def _define(self, node: ast.FunctionDef, decorators: list[ast.expr], scope: Scope) -> Function | Unknown:
        words = frozenset(word for decorator in decorators for word in words_in(decorator))
        if words & _DERIVATIVES or any(isinstance(scope.get(word), Function) for word in words):
            return Unknown(f"A decorator changes {node.name}. Write out what it does.")
        return replace(self.function(node, scope), decorators=words)

    def _define_class(self, node: ast.ClassDef, scope: Scope) -> Class:
        named = [self.lazily(item, scope) for item in node.bases]
        bases = [base for base in named if isinstance(base, Class)]
        bases += [Class("", ChainMap({BASE_LAYER: base})) for base in named if self._is_layer(base)]
        scope = scope.maps[0].get(_OUTSIDE, scope)  # A class inside another does not see that one's names.
        inner = scope.new_child({_OUTSIDE: scope})
        self.run(node.body, inner)
        inherited = ChainMap(*(members for base in bases for members in base.members.maps))
        for member in inner.maps[0].values():
            if isinstance(member, Function) and member.scope is inner:  # A method does not see the class's names.
                member.scope = scope.new_child({"super": Class("super", inherited)})
        annotated = [item.target for item in node.body if isinstance(item, ast.AnnAssign)]
        fields = tuple(target.id for target in annotated if isinstance(target, ast.Name))
        return Class(node.name, inherited.new_child(inner.maps[0]), fields)

    def _is_layer(self, value: Any) -> bool:
        """Tell whether `value` is a framework's class of activations, or its ``Sequential``."""
        if not isinstance(value, Path):
            return False
        *prefix, name = value.words
        return bool(prefix) and (name == "Sequential" or bool(signatures_of(prefix, name, self.library.mentioned)))

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        match target:
            case ast.Name(id=name):
                scope[name] = value
            case ast.Tuple(elts=targets) | ast.List(elts=targets):
                items = [value] * len(targets) if isinstance(value, Unknown) else listed(value)
                if len(items) != len(targets):
                    raise InvalidInput("An assignment has more names than values, or fewer. Check its two sides.")
                for each, item in zip(targets, items, strict=True):
                    self.assign(each, item, scope)
            case ast.Attribute(owner, name):
                self.set_attribute(self.value(owner, scope), name, value)
            case ast.Subscript(owner, index):
                self._set_entries(self.value(owner, scope), self.value(index, scope), value)
            case _:
                raise InvalidInput("Cannot follow an assignment with a star. Name each value.")

    def set_attribute(self, owner: Any, name: str, value: Any) -> None:
        """Do ``owner.name = value``. In ``__init__``, a value that is not plain leaves a parameter of that name."""
        if isinstance(owner, Tensor):
            if name == "data":
                owner.store(value)
        elif not isinstance(owner, Instance):
            raise InvalidInput(f"Cannot follow the assignment to .{name}.")
        elif name in self.free:
            owner.attributes[name] = Tensor(self.parameter(name))
        elif self.is_setting_up and (isinstance(value, Unknown) or getattr(value, "value", None) is S.NaN):
            doubt = Tensor(self.parameter(name), doubt=getattr(value, "reason", "It has no value."))
            owner.attributes[name] = False if name in SWITCHED_OFF else doubt
        else:
            owner.attributes[name] = value

    def _set_entries(self, array: Any, index: Any, value: Any) -> None:
        """Do ``array[index] = value`` for a mask, for all entries, or for one entry of a row of constants."""
        row = list(array.row) if isinstance(array, Tensor) and not holds(value, self.variable) else []
        if isinstance(index, sympy.Integer) and -len(row) <= index < len(row):
            row[int(index)] = as_number(plain(value))
            array.row = tuple(row)
            array.value = row[0] if len(set(row)) == 1 else Unknown("The entries of a row differ. Use one at a time.")
            return
        is_mask = isinstance(index, Tensor) and is_condition(index.value)
        if not isinstance(array, Tensor) or not (is_mask or is_whole_array(index)):
            raise InvalidInput(f"The code assigns to entries by their position. {ONE_VARIABLE}")
        picked = self.item(array, index)
        mask = value.mask if isinstance(value, Tensor) else None
        if mask != picked.mask and (mask is not None or holds(value, self.variable)):
            raise InvalidInput("The two sides of an assignment have different masks. Write it with where.")
        new = array.copy().store(value).value  # in the array's own type
        if is_mask:
            new = (FUNCTIONS["ITE"] if is_condition(new) else where)(index.value, new, array.value)
        array.store(new)

    def _update(self, statement: ast.AugAssign, scope: Scope) -> None:
        """Do ``y += ...``, which changes an array of PyTorch under all its names, and makes a new one in JAX."""
        old = self.value(statement.target, scope)
        new = self.operate(statement.op, old, self.value(statement.value, scope))
        frameworks = self.library.mentioned
        is_scalar = any(holds(test, self.variable) for test in self.decided)
        if isinstance(old, Tensor) and not isinstance(statement.target, ast.Subscript):
            if "PyTorch" in frameworks:
                new = old.store(new)
            elif frameworks.isdisjoint({"JAX", "TensorFlow", "Keras"}) and not is_scalar:
                name = ast.unparse(statement.target)[:40]
                old.row = ()
                old.value = Unknown(
                    f"Updating {name} changes its other names too if it is an array, but not if it is a float. "
                    "Copy it first, or write the update as a plain assignment."
                )
        self.assign(statement.target, new, scope)

    def _forget(self, statement: ast.stmt, scope: Scope, reason: str) -> None:
        """Give up what a statement that could not be followed may have changed."""
        self.step()
        unknown = Unknown(reason)
        nodes = list(ast.walk(statement))
        owners = {id(node.value): node for node in nodes if isinstance(node, ast.Attribute)}
        for node in nodes:
            if not isinstance(node, ast.Name):
                continue
            value, use = scope.get(node.id), owners.get(id(node))
            if isinstance(value, Tensor):
                value.value, value.row = unknown, ()
            if not isinstance(value, Instance):
                self._forget_layers(value, unknown)
            if isinstance(node.ctx, ast.Store) or isinstance(value, list | dict):
                scope[node.id] = unknown
            elif isinstance(value, Instance):
                # A method that could not be followed may have set any of the arrays.
                known = value.attributes.get(use.attr) if use else None
                is_method = use is None or (isinstance(use.ctx, ast.Load) and _is_called(use, nodes))
                arrays = [name for name, item in value.attributes.items() if isinstance(item, Tensor)]
                if is_method and not isinstance(known, Path):
                    self._forget_layers(list(value.attributes.values()), unknown)
                    for name in arrays:
                        self.set_attribute(value, name, unknown)
                elif use:
                    self._forget_layers(known, unknown)
                    if isinstance(use.ctx, ast.Store) or isinstance(known, Tensor | list | tuple | dict):
                        self.set_attribute(value, use.attr, unknown)

    def _forget_layers(self, value: Any, unknown: Unknown) -> None:
        """Give up the layers that `value` is or holds, and the parameters of the text's own layers among them."""
        self.step()
        if isinstance(value, Layer):
            value.forget(unknown.reason)
        elif isinstance(value, tuple | list | dict):
            for item in value.values() if isinstance(value, dict) else value:
                self._forget_layers(item, unknown)
        elif isinstance(value, Instance):
            for name, item in list(value.attributes.items()):
                self._forget_layers(item, unknown)
                if isinstance(item, Tensor | sympy.Expr):
                    self.set_attribute(value, name, unknown)


def _is_called(function: ast.expr, nodes: list[ast.AST]) -> bool:
    return any(isinstance(node, ast.Call) and node.func is function for node in nodes)


def words_in(node: ast.AST) -> set[str]:
    """Return the names and the attributes that occur in `node`."""
    parts = (part for part in ast.walk(node) if isinstance(part, ast.Name | ast.Attribute))
    return {part.id if isinstance(part, ast.Name) else part.attr for part in parts}
