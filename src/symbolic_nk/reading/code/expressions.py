"""The value of an expression in Python's syntax tree. Only the cases listed here have one, and nothing is run."""

import ast
from collections.abc import Collection, Iterator, Sequence
from itertools import dropwhile
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import COMPLEX, as_number, checked, is_condition, where
from symbolic_nk.reading.code.branches import UNSET, NoValue
from symbolic_nk.reading.code.calls import Library
from symbolic_nk.reading.code.frameworks import LIBRARIES
from symbolic_nk.reading.code.values import (
    ONE_VARIABLE,
    Bound,
    Class,
    Function,
    Instance,
    Layer,
    Path,
    Quantified,
    Scope,
    Tensor,
    Unknown,
    Vector,
    bounded,
    entrywise,
    holds,
    is_whole_array,
    listed,
    plain,
    whole,
)
from symbolic_nk.reading.functions import CONSTANTS, FUNCTIONS
from symbolic_nk.reading.tokens import plain_name

# The functions that Python's operators stand for.
_RELATIONS = {ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge", ast.Eq: "Eq", ast.NotEq: "Ne"}
_OPERATORS: dict[type, str] = {
    **{ast.Add: "add", ast.Sub: "sub", ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.USub: "neg"},
    **{ast.UAdd: "float", ast.FloorDiv: "floor_divide", ast.Mod: "remainder"},
    **{ast.And: "And", ast.BitAnd: "And", ast.Or: "Or", ast.BitOr: "Or", ast.Not: "Not", ast.Invert: "Not"},
}
_ABOUT_STORAGE = frozenset({"shape", "ndim", "dim", "size", "numel", "dtype", "device", "requires_grad"})
# Without a value, these attributes have the one of a module in evaluation.
SWITCHED_OFF = frozenset({"inplace", "training"})


class Evaluator:
    """Expressions. A subclass says what a call of the text's own function does, and which way a branch goes."""

    def __init__(self, library: Library) -> None:
        self.library, self.variable = library, library.variable
        self.steps = 0
        self.free: Collection[str] = ()  # the names that stay parameters, though the text has values for them
        self.adds_masks = False  # whether a sum of two masks is their union, as in array libraries

    def free_name(self, name: str) -> Any:
        """Return what a name stands for that the text does not define."""
        raise NotImplementedError

    def evaluate_call(self, node: ast.Call, scope: Scope) -> Any:
        """Return the value of a call."""
        raise NotImplementedError

    def call(self, function: Any, arguments: Sequence[Any], settings: dict[str, Any]) -> Any:
        """Return what a function gives for these values."""
        raise NotImplementedError

    def assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        """Give `target` a value."""
        raise NotImplementedError

    def is_true(self, value: Any) -> bool:
        """Choose the branch that `value` leads to."""
        raise NotImplementedError

    def parameter(self, name: str) -> sympy.Symbol:
        """Return the real parameter with this name."""
        if self.variable is not None and name == self.variable.name:
            raise InvalidInput(f"{name} cannot be a parameter. Give it another name.")
        return sympy.Symbol(plain_name(name), real=True)

    def step(self) -> None:
        """Count a step towards the limit."""
        self.steps += 1
        if self.steps > limits.READING_STEPS:
            raise InvalidInput(f"Reading the code takes over {limits.READING_STEPS:,} steps. Shorten its loops.")

    def value(self, node: ast.expr, scope: Scope) -> Any:
        """Return the value of `node`."""
        self.step()
        match node:
            case ast.Name(id=name):
                if scope.get(name) is UNSET:
                    raise NoValue(f"{name} is used before it has a value. Give it one in each branch.")
                return scope[name] if name in scope else self.free_name(name)
            case ast.Constant(value=complex()):
                raise InvalidInput(COMPLEX)
            case ast.Constant(value=value):
                return value
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return self.values(items, scope) if isinstance(node, ast.List) else tuple(self.values(items, scope))
            case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
                return {key.value: self.lazily(item, scope) for key, item in zip(keys, values, strict=True)}  # type: ignore[union-attr]
            case ast.BinOp(op=ast.Add() | ast.Sub(), left=ast.BinOp(op=ast.Add() | ast.Sub())):
                return self._sum(node, scope)
            case ast.BinOp(left, operator, right):
                return self.operate(operator, self.value(left, scope), self.value(right, scope))
            case ast.UnaryOp(ast.Not(), operand):
                truth = self.value(operand, scope)
                return self.operate(node.op, truth) if _is_open(truth) else not self.is_true(truth)
            case ast.UnaryOp(prefix, operand):
                return self.operate(prefix, self.value(operand, scope))
            case ast.BoolOp():
                return self._connect(node, scope)
            case ast.Compare(first, operators, others):
                sides = [self.lazily(side, scope) for side in (first, *others)]
                links = [self._compare(operator, *sides[i : i + 2]) for i, operator in enumerate(operators)]
                return links[0] if len(links) == 1 else self.operate(ast.And(), *links)
            case ast.IfExp():
                return self._choose(node, scope)
            case ast.Attribute(owner, name):
                return self.attribute(self._owner(owner, scope), name)
            case ast.Subscript(owner, index):
                return self.item(self.value(owner, scope), self.value(index, scope))
            case ast.Slice(lower, upper, step):
                return slice(*(None if end is None else whole(self.value(end, scope)) for end in (lower, upper, step)))
            case ast.NamedExpr(target, given):
                self.assign(target, result := self.lazily(given, scope), scope)
                return result
            case ast.Lambda():
                return self.function(node, scope)
            case ast.ListComp(item, loops) | ast.GeneratorExp(item, loops):
                return [self.value(item, inner) for inner in self._iterations(loops, scope.new_child())]
            case ast.Call():
                return self.evaluate_call(node, scope)
        raise InvalidInput("A formula holds only numbers, names, arithmetic, comparisons and calls of known functions.")

    def function(self, node: ast.FunctionDef | ast.Lambda, scope: Scope) -> Function:
        """Return the function that `node` defines."""
        given = node.args
        defaults = [
            *zip(reversed([*given.posonlyargs, *given.args]), reversed(given.defaults), strict=False),
            *zip(given.kwonlyargs, given.kw_defaults, strict=True),
        ]
        return Function(node, scope, {name.arg: self.lazily(default, scope) for name, default in defaults if default})

    def lazily(self, node: ast.expr, scope: Scope) -> Any:
        """Return the value of `node`. If it cannot be read and changes nothing, put off the error in an `Unknown`."""
        try:
            return self.value(node, scope)
        except InvalidInput as error:
            if isinstance(error, NoValue) or self.steps > limits.READING_STEPS or any(map(_may_write, ast.walk(node))):
                raise
            return Unknown(str(error))

    def values(self, nodes: Sequence[ast.expr], scope: Scope) -> list[Any]:
        """Return the values of a list of items or of arguments, some of which may have a star."""
        values: list[Any] = []
        for node in nodes:
            value = self.lazily(node.value if isinstance(node, ast.Starred) else node, scope)
            values += value if isinstance(node, ast.Starred) and isinstance(value, tuple | list) else [value]
        return bounded(values)

    def operate(self, operator: ast.AST, *operands: Any) -> Any:
        """Return the result of one of Python's operators."""
        match operator, *operands:
            case ast.Mult(), list() as items, sympy.Integer() as count:
                return bounded(items * min(int(count), limits.LIST_LENGTH + 1))
            case ast.Add(), list() as items, list() as others:
                return bounded(items + others)
        if type(operator) not in _OPERATORS:
            raise InvalidInput(f"A product of matrices or an operation on bits is no formula. {ONE_VARIABLE}")
        name = _OPERATORS[type(operator)]
        if len(operands) == 2 and all(is_condition(plain(operand)) for operand in operands):
            if name == "pow":
                raise InvalidInput("Between two conditions, write (a & ~b) | (b & ~a) in the place of ^.")
            name = {"mul": "And", "add": "Or" if self.adds_masks else "add"}.get(name, name)
        return entrywise(FUNCTIONS[name], self.variable, *map(self.as_operand, operands))

    def as_operand(self, value: Any) -> Any:
        """Return `value` for use in arithmetic."""
        return value

    def _sum(self, node: ast.expr, scope: Scope) -> Any:
        """Add up a chain of terms in a loop: a long sum is not a deep formula."""
        links = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            links.append(node)
            node = node.left
        first = links.pop()
        terms = [self.operate(first.op, self.value(node, scope), self.value(first.right, scope))]
        for link in reversed(links):
            term = self.value(link.right, scope)
            if isinstance(terms[0], list) or is_condition(plain(terms[0])):
                terms[0] = self.operate(link.op, terms[0], term)
            else:  # Each term is copied, since a later one may change it in place.
                terms.append(self.operate(ast.USub() if isinstance(link.op, ast.Sub) else ast.UAdd(), term))
        return entrywise(lambda *parts: sympy.Add(*parts), self.variable, *terms) if terms[1:] else terms[0]

    def _connect(self, node: ast.BoolOp, scope: Scope) -> Any:
        """Return ``a and b`` or ``a or b``. As in Python, an operand that settles it hides the rest."""
        conditions: list[Any] = []
        for operand in node.values:
            value = self.lazily(operand, scope)
            if _is_open(value) or (conditions and holds(value, self.variable)):
                conditions.append(value)
            elif operand is node.values[-1] and not conditions:
                return value
            elif self.is_true(value) == isinstance(node.op, ast.Or):
                if conditions and isinstance(value, Tensor | sympy.Expr):
                    return self.operate(node.op, *conditions, value)
                return isinstance(node.op, ast.Or) if isinstance(value, Unknown | Quantified) else value
            elif conditions and isinstance(value, Tensor | sympy.Expr):
                conditions.append(value)
        return self.operate(node.op, *conditions)

    def _choose(self, node: ast.IfExp, scope: Scope) -> Any:
        test = self.lazily(node.test, scope)
        if not _is_open(test) or any(map(_may_write, ast.walk(node))):
            return self.value(node.body if self.is_true(test) else node.orelse, scope)
        branches = (self.as_operand(self.value(branch, scope)) for branch in (node.body, node.orelse))
        return entrywise(where, self.variable, test, *branches)

    def _compare(self, operator: ast.cmpop, left: Any, right: Any) -> Any:
        for side in (left, right):
            if isinstance(side, Unknown):
                return side
        is_negated = isinstance(operator, ast.NotEq | ast.IsNot | ast.NotIn)
        if isinstance(operator, ast.In | ast.NotIn):
            answers = [self._compare(ast.Eq(), left, item) for item in listed(right)]
            return any(map(self.is_true, answers)) != is_negated
        numbers = [side for side in (left, right) if isinstance(side, Tensor | sympy.Basic)]
        if len(numbers) == 2 and type(operator) in _RELATIONS:
            return entrywise(FUNCTIONS[_RELATIONS[type(operator)]], self.variable, left, right)
        if not isinstance(operator, ast.Eq | ast.NotEq | ast.Is | ast.IsNot) or not any(
            isinstance(side, str | bool | None) for side in (left, right)
        ):
            raise InvalidInput("Only numbers can be compared by size. Check the two sides of each comparison.")
        if numbers:
            other = right if numbers[0] is left else left
            number = plain(numbers[0])
            if is_condition(number) and isinstance(other, bool):
                return numbers[0] if other != is_negated else self.operate(ast.Not(), numbers[0])
            if isinstance(other, bool) or (number.is_Symbol and number != self.variable):
                return Unknown(f"The code depends on what {number} is. Give it a value in the text.")
        return (type(left) is type(right) and left == right) != is_negated

    def _iterations(self, loops: Sequence[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        for item in listed(self.value(loops[0].iter, scope)):
            self.step()
            self.assign(loops[0].target, item, scope)
            if all(self.is_true(self.value(test, scope)) for test in loops[0].ifs):
                yield from self._iterations(loops[1:], scope) if loops[1:] else [scope]

    def _owner(self, node: ast.expr, scope: Scope) -> Any:
        """Return what stands before a dot, which is a library if it has the usual name of one."""
        is_library = isinstance(node, ast.Name) and node.id in LIBRARIES and node.id not in scope
        return Path((node.id,)) if is_library else self.value(node, scope)  # type: ignore[attr-defined]

    def attribute(self, owner: Any, name: str) -> Any:
        """Return ``owner.name``."""
        match owner:
            case Path(words):
                constant = {"tau": 2 * S.Pi, "E": S.Exp1, "euler_gamma": S.EulerGamma}.get(name, CONSTANTS.get(name))
                return None if name == "newaxis" else Path((*words, name)) if constant is None else constant
            case Instance(members, attributes):
                is_set = name in attributes and name != "training"
                return attributes[name] if is_set else self._member(owner, members, name)
            case Class(members=members) if name == "apply" and "forward" in members:  # torch.autograd.Function
                return self._member(Instance(members), members, "forward")
            case Class(members=members) if name in members:
                return members[name]
            case Unknown():
                return owner
            case Layer() if name in ("forward", "call", "__call__"):
                return owner
            case str() if name == "lower":
                return Bound(Layer(str.lower), (owner,))
            case list() if name == "append":
                return Layer(lambda item: bounded(owner).append(item))
            case Tensor() | sympy.Basic() | Vector():
                if name == "is_cuda":
                    return False
                if name == "shape" and (isinstance(owner, Vector) or getattr(owner, "row", None)):
                    return (S(len(listed(owner))),)
                if name == "apply":
                    raise InvalidInput(f"The code calls {plain(owner)}.apply. Paste that class too.")
                if name in _ABOUT_STORAGE:
                    return Unknown(f"The result depends on the {name} of an array. {ONE_VARIABLE}")
                return owner if name in ("data", "value") else Bound(Path(("Tensor", name)), (owner,))
        raise InvalidInput(f"Cannot tell what .{name} is. Write its value in its place.")

    def _member(self, owner: Instance, members: Scope, name: str) -> Any:
        if name not in members:
            if name in SWITCHED_OFF:
                return False
            return owner.attributes.setdefault(name, Tensor(self.parameter(name), doubt=""))
        member = members[name]
        if not isinstance(member, Function):
            return member
        if "staticmethod" in member.decorators and member.positional[:1] not in (["ctx"], ["self"]):
            return member
        is_property = not member.decorators.isdisjoint({"property", "cached_property"})
        return self.call(member, [owner], {}) if is_property else Bound(member, (owner,))

    def item(self, owner: Any, index: Any) -> Any:
        """Return ``owner[index]``."""
        if isinstance(owner, Unknown):
            return owner
        if isinstance(owner, dict) and isinstance(index, str | sympy.Integer) and index in owner:
            return owner[index]
        if isinstance(owner, Tensor) and owner.row and isinstance(index, sympy.Integer):
            owner = owner.row
        if isinstance(owner, tuple | list):
            if isinstance(index, slice) and index.step != 0:
                return type(owner)(owner[index])
            if -len(owner) <= whole(index) < len(owner):
                return owner[whole(index)]
        if not isinstance(owner, Tensor | sympy.Expr):
            raise InvalidInput("The code takes an item that is not there. Check each index in [ ].")
        if isinstance(index, str) and index and str(plain(owner)) == "ACT2FN":  # the table of Transformers
            return Path((index,))
        if isinstance(index, Tensor) and is_condition(index.value):
            picked = entrywise(lambda value, _: value, self.variable, owner, index)
            picked.mask = index.value if picked.mask is None else picked.mask & index.value
            return picked
        if is_whole_array(index):
            adds_axis = isinstance(index, tuple) and None in dropwhile(lambda part: part is None, index)
            return owner.view((*owner.new_axes, str(index))) if adds_axis and isinstance(owner, Tensor) else owner
        number = plain(owner)
        if isinstance(owner, Tensor) and isinstance(number, sympy.Expr) and number.is_number and not number.has(S.NaN):
            return checked(as_number(number))  # All entries are the same. It is no array, so nothing can write to it.
        if number.is_Symbol and not holds(number, self.variable) and isinstance(index, sympy.Integer) and index >= 0:
            return self.parameter(f"{number}_{index}")
        raise InvalidInput(f"The code picks entries by their position. {ONE_VARIABLE}")


def _is_open(value: Any) -> bool:
    """Tell whether `value` is a condition that depends on the variable or on a parameter."""
    condition = value.value if isinstance(value, Tensor) else value
    return is_condition(condition) and condition not in (S.true, S.false)


def _may_write(node: ast.AST) -> bool:
    """Tell whether `node` is an assignment, or part of a call that works in place."""
    if isinstance(node, ast.keyword):
        return node.arg == "out" or (node.arg == "inplace" and getattr(node.value, "value", None) is True)
    match node:
        case ast.Call(ast.Attribute(owner, name)):  # A call's result is a new array, which nothing else sees.
            return (name.endswith("_") or name == "append") and not isinstance(owner, ast.Call)
    return isinstance(node, ast.NamedExpr)
