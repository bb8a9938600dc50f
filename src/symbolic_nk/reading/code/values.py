"""What a name in pasted code can stand for, beside numbers, text, None, booleans and lists."""

import ast
from collections import ChainMap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import sympy
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, checked, is_condition, relation

Scope = ChainMap[str, Any]

BASE_LAYER = "the layer that this class extends"  # No name in the text can have spaces.
ONE_VARIABLE = "An activation takes one variable, and acts on each entry alone."


@dataclass(eq=False)
class Tensor:
    """An array, as the formula of one entry. Operations in place change it under all of its names.

    `mask` is the condition that picked its entries, as in ``x[x > 0]``.
    `doubt` says why an attribute's value could not be read, so that a parameter stands for it.
    `row` lists the entries of a short row of constants, such as ``zeros(4)``. If they differ, the value is unknown.
    `new_axes` records the steps, such as ``x[:, None]``, that have moved its entries off their places in the input.
    """

    value: Any
    mask: Boolean | None = None
    doubt: str | None = None
    row: tuple[sympy.Expr, ...] = ()
    new_axes: tuple[str, ...] = ()

    def copy(self) -> "Tensor":
        """Return an array with the same entries, which can be changed alone."""
        return Tensor(self.value, self.mask, self.doubt, self.row, self.new_axes)

    def view(self, new_axes: tuple[str, ...]) -> "Tensor":
        """Return the same array in another shape."""
        return self if new_axes == self.new_axes else _View(self, new_axes)

    def store(self, result: Any) -> "Tensor":
        """Change the array in place, and return it. It keeps its type, which is numbers or truth values."""
        new = plain(result)
        if not is_condition(self.value):
            new = as_number(new)
        elif not is_condition(new):
            new = sympy.S(new) if isinstance(new, bool) else relation(sympy.Ne, new, sympy.S.Zero)
        self.value, self.doubt, self.row = checked(new), None, ()
        return self


class _View(Tensor):
    """An array that shares its entries with another."""

    def __init__(self, base: Tensor, new_axes: tuple[str, ...]) -> None:
        self.base, self.mask, self.new_axes = base, base.mask, new_axes

    @property
    def value(self) -> Any:
        return self.base.value

    @value.setter
    def value(self, new: Any) -> None:
        self.base.value, self.base.row = new, ()


class Vector(tuple[Any, ...]):
    """An array whose entries are listed, such as the coefficients of a polynomial."""


@dataclass(frozen=True, eq=False)
class Unknown:
    """A value that could not be read. It does no harm until it is needed."""

    reason: str


@dataclass(frozen=True)
class Quantified:
    """``mask.any()`` or ``mask.all()``, of which one entry knows only its own share."""

    condition: Boolean
    is_any: bool


@dataclass(frozen=True)
class Path:
    """A name in a library, such as ``torch.nn.ReLU``. One word alone is a name that the text does not define."""

    words: tuple[str, ...]


@dataclass(eq=False)
class Layer:
    """A function of one array whose settings are fixed."""

    apply: Callable[[Any], Any]

    def forget(self, reason: str) -> None:
        """Refuse to apply the layer, under all its names, since the code may have changed its settings."""

        def refuse(_: Any) -> None:
            raise InvalidInput(f"The code changes a layer after making it. Pass the object itself. {reason}")

        self.apply = refuse


@dataclass(frozen=True)
class Bound:
    """A function with some of its arguments: a method, or what ``functools.partial`` makes."""

    function: Any
    arguments: tuple[Any, ...]
    settings: dict[str, Any] = field(default_factory=dict)


@dataclass(eq=False)
class Function:
    """A ``def`` or a ``lambda`` of the text. As in Python, its `defaults` are fixed where it is defined."""

    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    defaults: dict[str, Any]
    decorators: frozenset[str] = frozenset()

    @property
    def positional(self) -> list[str]:
        """The names of the parameters that can be given by position."""
        return [parameter.arg for parameter in (*self.node.args.posonlyargs, *self.node.args.args)]


@dataclass(eq=False)
class Class:
    """A class of the text. `members` has a map for it and for each base class that the text holds.

    A base class that is a framework's activation is the member `BASE_LAYER`, and an instance has that attribute too.
    """

    name: str
    members: Scope
    fields: tuple[str, ...] = ()


@dataclass(eq=False)
class Instance:
    """``self``. With only a method pasted, it has no members."""

    members: Scope = field(default_factory=ChainMap)
    attributes: dict[str, Any] = field(default_factory=dict)


CALLABLE = Function | Class | Instance | Layer | Bound | Path


def plain(value: Any, depth: int = 2) -> Any:
    """Return the formula that an array holds, also inside lists down to `depth`. Refuse a value that is unknown."""
    if isinstance(value, Tensor):
        value = value.value
    if isinstance(value, Unknown):
        raise InvalidInput(value.reason)
    if isinstance(value, Quantified):
        raise InvalidInput(f"any and all look at all entries. {ONE_VARIABLE}")
    return tuple(plain(item, depth - 1) for item in value) if depth and isinstance(value, tuple | list) else value


def holds(value: Any, variable: sympy.Symbol | None) -> bool:
    """Tell whether `value` depends on the variable."""
    formula = value.value if isinstance(value, Tensor) else value
    return isinstance(formula, sympy.Basic) and variable is not None and formula.has(variable)


def entrywise(function: Callable[..., Any], variable: sympy.Symbol | None, /, *arguments: Any, **settings: Any) -> Any:
    """Apply a function of formulas. The result is a new array if an argument is one."""
    tensors = [value for value in (*arguments, *settings.values()) if isinstance(value, Tensor)]
    mask = next((tensor.mask for tensor in tensors if tensor.mask is not None), None)
    if mask is not None and any(t.mask != mask and (t.mask is not None or holds(t, variable)) for t in tensors):
        raise InvalidInput("The code combines entries that different masks have picked. Write it with where.")
    shapes = {tensor.new_axes for tensor in tensors if holds(tensor, variable)}
    if len(shapes) > 1:
        raise InvalidInput(f"The code combines its input in two shapes, as an outer product does. {ONE_VARIABLE}")
    result = checked(function(*map(plain, arguments), **{name: plain(value) for name, value in settings.items()}))
    return Tensor(result, mask, new_axes=min(shapes, default=())) if tensors else result


def is_whole_array(index: Any) -> bool:
    """Tell whether `index` keeps all entries, as ``[:, None]`` does."""
    parts = index if isinstance(index, tuple) else (index,)
    return all(part is None or part is ... or (isinstance(part, slice) and part == slice(None)) for part in parts)


def whole(value: Any) -> int:
    """Return a count or an index."""
    if not isinstance(number := plain(value), sympy.Integer):
        raise InvalidInput("A count or an index must be a whole number that the text gives.")
    return int(number)


def listed(value: Any) -> Sequence[Any]:
    """Return the items that a loop goes through."""
    if isinstance(value, tuple | list | dict):
        return list(value)
    if isinstance(value, Tensor) and value.row:
        return value.row
    plain(value)  # An unknown value has its own reason.
    raise InvalidInput(f"A loop can go only through a range or a list that the text gives. {ONE_VARIABLE}")


def bounded(items: list[Any]) -> list[Any]:
    """Return `items`, unless they are too many."""
    if len(items) > limits.LIST_LENGTH:
        raise InvalidInput(f"A list or a range has more than {limits.LIST_LENGTH:,} items. Shorten it.")
    return items
