"""What each entry of each array holds while an object runs: a formula in x, and the input entry that x stands for.

Both are packed into one integer, a *cell*. So any framework's indexing, stacking and reshaping can move cells as it
moves numbers, and a formula is built once however many entries share it. An object is elementwise if each entry of its
result has its own input entry as its source, and all have one formula.
"""

import math
from collections.abc import Callable, Collection, Sequence
from typing import Any

import numpy as np
import sympy
from numpy.typing import NDArray
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import checked, is_condition
from symbolic_nk.reading.objects.constants import DOUBLE_BITS, meaning
from symbolic_nk.reading.objects.primitives import Primitive, number, primitive_named, reduction_named, truth
from symbolic_nk.symbols import brief, x

Cells = NDArray[np.int64]
Shape = tuple[int, ...]

_SOURCE_BITS = 32
_SOURCE_MASK = (1 << _SOURCE_BITS) - 1
# The sources other than one input entry. A pooled value, such as `x.max()` or `mask.any()`, may only choose a branch.
_CONSTANT, _MIXED, _POOLED, _FIRST_ENTRY = range(4)

NOT_ELEMENTWISE = (
    "The activation is not elementwise: {}. An activation takes one variable, which softmax, gated units and "
    "normalizations do not."
)
MIXES = NOT_ELEMENTWISE.format("an entry of its result depends on other entries of its input")
NOT_REAL = "The activation is not real: it computes with complex numbers. Write it with real ones."
RANDOM = (
    "The activation is not deterministic: it draws random numbers. If it does so only in training, call .eval() first."
)
_VARIES = (
    "The activation is not one elementwise, deterministic function: it differs from entry to entry, through parameters "
    "for each channel or random noise. Give all channels the same parameters."
)


class Refusal(InvalidInput):
    """The object is no activation, whichever tracer or shape of input is tried."""


def unknown(name: str, is_elementwise: bool) -> Refusal:
    """Return the refusal of an operation that has no primitive."""
    if is_elementwise:
        return Refusal(f"The activation applies {name}, which has no formula here. Write it with elementary functions.")
    return Refusal(NOT_ELEMENTWISE.format(f"it applies {name}, which is not known to act on each entry alone"))


class Trace:
    """One run of an object. `decide` tells whether a condition on x holds on the path that this run follows.

    In place of a formula a cell may hold a `Refusal`, which is raised only if the result or a branch depends on it.
    """

    def __init__(self, decide: Callable[[Boolean], bool], literals: Collection[float]) -> None:
        self.bits = DOUBLE_BITS  # the shortest mantissa that the object computes with
        self.formulas: list[Any] = []
        self._numbers: dict[Any, int] = {}
        self._decide, self._literals = decide, literals

    def variable(self, shape: Shape) -> Cells:
        """Return the input."""
        return np.asarray(self.filled(x) + _FIRST_ENTRY + np.arange(math.prod(shape)).reshape(shape))

    def filled(self, formula: Any, shape: Shape = ()) -> Cells:
        """Return an array of one constant, or of one refusal."""
        if formula not in self._numbers:
            self._numbers[formula] = len(self.formulas)
            self.formulas.append(formula)
        return np.full(shape, self._numbers[formula] << _SOURCE_BITS, np.int64)

    def unset(self, shape: Shape = ()) -> Cells:
        """Return an array whose entries are still to be set."""
        return self.filled(Refusal("The activation leaves its result unset for some x. Give each x a value."), shape)

    def unknown(self, name: str, is_elementwise: bool, shape: Shape = ()) -> Cells:
        """Return the result of an operation on the input that has no primitive."""
        return np.asarray(self.filled(unknown(name, is_elementwise), shape) + _MIXED)

    def constant(self, values: Any) -> Cells:
        """Return the cells of a number or of an array of numbers."""
        if isinstance(values, int):  # It may be too large for NumPy, as a factorial is.
            return self.filled(S(values))
        array = np.asarray(values)
        if array.dtype.kind == "c":
            return self.filled(Refusal(NOT_REAL), array.shape)
        if array.dtype.kind not in "biuf":
            raise TypeError(f"a value of type {type(values).__name__} is not a number")
        distinct, places = np.unique(array, return_inverse=True)
        if len(distinct) > limits.TRACED_FORMULAS:
            return self.filled(Refusal(_VARIES), array.shape)
        return np.array([self.filled(self._exact(value)) for value in distinct], np.int64)[places].reshape(array.shape)

    def _exact(self, value: np.generic) -> sympy.Basic:
        if not isinstance(value, np.floating):
            return S(value.item())
        exact, bits = meaning(float(value), np.finfo(value.dtype).nmant + 1, self._literals)
        self.bits = min(self.bits, bits)
        return exact

    def apply(self, primitive: Primitive | str, *operands: Cells | str | None) -> Cells:
        """Apply a primitive to each entry. An operand that is no array is a setting, which it gets as it is."""
        function = primitive_named(primitive) if isinstance(primitive, str) else primitive
        arrays = [operand for operand in operands if not isinstance(operand, str | None)]

        def with_settings(*formulas: Any) -> Any:
            if function is None:
                return unknown(str(primitive), is_elementwise=True)
            remaining = iter(formulas)
            return function(*(operand if isinstance(operand, str | None) else next(remaining) for operand in operands))

        return self._combined(with_settings, np.stack(np.broadcast_arrays(*arrays), axis=-1), may_pool=False)

    def reduce(self, name: str, cells: Cells, axes: int | Sequence[int] | None, keep: bool = False) -> Cells:
        """Combine the entries along some axes, or along all."""
        every = axes is None or not cells.ndim
        chosen = range(cells.ndim) if every else [axis % cells.ndim for axis in np.atleast_1d(np.asarray(axes, int))]
        others = [axis for axis in range(cells.ndim) if axis not in chosen]
        shape = [cells.shape[axis] for axis in others]
        rows = cells.transpose([*others, *chosen]).reshape(*shape, math.prod(cells.shape[axis] for axis in chosen))
        reduction = reduction_named(name)
        assert reduction is not None
        may_pool = name in ("max", "min", "amax", "amin", "any", "all") or self.are_conditions(cells)
        result = self._combined(reduction, rows, may_pool)
        return np.expand_dims(result, tuple(chosen)) if keep else result

    def accumulate(self, name: str, cells: Cells, axis: int) -> Cells:
        """Return the running sums or products along an axis, as in a list of powers."""
        totals = list(np.moveaxis(cells, axis, 0))
        for index in range(1, len(totals)):
            totals[index] = self.reduce(name, np.stack(totals[index - 1 : index + 1]), 0)
        return np.stack(totals, axis)

    def matrix_product(self, left: Cells, right: Cells) -> Cells:
        """Return ``left @ right``, as in a sum of powers or of basis functions."""
        if right.ndim == 1:
            return self.reduce("sum", self.apply("mul", left, right), -1)
        if left.ndim == 1:
            return self.reduce("sum", self.apply("mul", left[:, None], right), -2)
        return self.reduce("sum", self.apply("mul", left[..., None], right[..., None, :, :]), -2)

    def _combined(self, function: Primitive, rows: Cells, may_pool: bool) -> Cells:
        """Apply `function` to the cells along the last axis."""
        shape = rows.shape[:-1]
        if not math.prod(shape):
            return np.zeros(shape, np.int64)
        rows = rows.reshape(math.prod(shape), -1)
        numbers, sources = rows >> _SOURCE_BITS, _joint_sources(rows & _SOURCE_MASK, may_pool)
        if (sources == _MIXED).all():  # No formula is needed, and that of a softmax would be long.
            cells = self._result(lambda *formulas: Refusal(MIXES), numbers[0])
        elif (numbers == numbers[0]).all():
            cells = self._result(function, numbers[0])
        elif len((found := np.unique(numbers, axis=0, return_inverse=True))[0]) > limits.TRACED_FORMULAS:
            cells = self.filled(Refusal(_VARIES))
        else:
            cells = np.array([self._result(function, row) for row in found[0]])[found[1].ravel()]
        return (cells + sources).reshape(shape)

    def _result(self, function: Primitive, numbers: Cells) -> Cells:
        formulas = [self.formulas[index] for index in numbers]
        if refusals := [f for f in formulas if isinstance(f, Refusal)]:
            return self.filled(refusals[0])
        try:
            result = function(*formulas)
            return self.filled(result if isinstance(result, Refusal) else checked(result))
        except InvalidInput as error:
            # A division by zero does no harm in a branch that is never taken.
            return self.filled(S.NaN if "divides by zero" in str(error) else Refusal(str(error)))
        except (TypeError, ValueError, ZeroDivisionError):  # how sympy refuses to compare NaN or a complex number
            return self.filled(S.NaN)

    def stored(self, cells: Cells, kind: str, bits: int = DOUBLE_BITS) -> Cells:
        """Return a result as an array of NumPy's `kind` holds it, whose floats have a mantissa of `bits`."""
        if kind == "c":
            return self.filled(Refusal(NOT_REAL), cells.shape)
        self.bits = min(self.bits, bits)
        return self.apply(truth if kind == "b" else number, cells)

    def cast(self, cells: Cells, old_kind: str, kind: str, bits: int = DOUBLE_BITS) -> Cells:
        """Convert from one kind of array to another. Only a conversion of floats to integers rounds."""
        return self.stored(self.apply("trunc", cells) if old_kind == "f" and kind in "iu" else cells, kind, bits)

    def is_constant(self, cells: Cells) -> bool:
        """Tell whether no entry depends on the input."""
        return not (cells & _SOURCE_MASK).any()

    def are_conditions(self, cells: Cells) -> bool:
        """Tell whether every entry is a truth value."""
        return all(is_condition(self.formulas[index]) for index in np.unique(cells >> _SOURCE_BITS))

    def concrete(self, cells: Cells, kind: str) -> NDArray[Any]:
        """Return the values that a mask, an index or a constant of NumPy's `kind` has on this path."""
        return {"b": self.truths, "i": self.integers, "u": self.integers}.get(kind, self.floats)(cells)

    def truths(self, cells: Cells) -> NDArray[np.bool_]:
        """Return the truth of each entry on this path, where all input entries lie on the same side of each test."""
        return self._mapped(cells, lambda formula: self._decide(truth(formula))).astype(bool)

    def integers(self, cells: Cells) -> Cells:
        """Return the value of each entry on this path, for an index into a table."""
        compare = primitive_named("gt")
        assert compare is not None

        def search(formula: Any) -> int:
            value = 0
            while self._decide(compare(formula, S(value))):
                value += 1
            while self._decide(compare(S(value), formula)):
                value -= 1
            return value

        return self._mapped(cells, lambda f: int(f) if f.is_Integer else search(f)).astype(np.int64)

    def floats(self, cells: Cells) -> NDArray[np.float64]:
        """Return the values of constants. One that depends on the input would leave the trace as a plain number."""
        self._require_unmixed(cells)
        if not self.is_constant(cells):
            raise TypeError("it turns its input into a plain number or array, which cannot be followed")
        return self._mapped(cells, lambda formula: float(number(formula))).astype(float)

    def _mapped(self, cells: Cells, value_of: Callable[[Any], Any]) -> NDArray[Any]:
        distinct, places = np.unique(cells >> _SOURCE_BITS, return_inverse=True)
        formulas = list(map(self._formula, distinct))
        if ((cells & _SOURCE_MASK) == _MIXED).any():
            raise Refusal(MIXES)
        return np.asarray(np.array(list(map(value_of, formulas)))[places]).reshape(cells.shape)

    def _formula(self, index: int) -> Any:
        if isinstance(formula := self.formulas[index], Refusal):
            raise formula
        return formula

    def _require_unmixed(self, cells: Cells) -> None:
        if np.isin(cells & _SOURCE_MASK, (_MIXED, _POOLED)).any():
            raise Refusal(MIXES)

    def formula_of(self, result: Cells, shape: Shape) -> sympy.Expr:
        """Return the one formula of the result for an input of `shape`, or refuse it."""
        formulas = {number(self._formula(index)) for index in np.unique(result >> _SOURCE_BITS)}
        self._require_unmixed(result)
        if result.shape != shape and not (result.size == 1 and (shape == () or self.is_constant(result))):
            raise InvalidInput(NOT_ELEMENTWISE.format(f"it turns the shape {shape} into {result.shape}"))
        sources = result & _SOURCE_MASK
        if ((sources != _CONSTANT) & (sources != self.variable(shape) & _SOURCE_MASK)).any():
            raise Refusal(MIXES)
        if len(formulas) > 1:
            first, second = sorted(map(brief, formulas))[:2]
            raise Refusal(f"{_VARIES} One entry is {first}, and another {second}.")
        return formulas.pop()


def _joint_sources(sources: Cells, may_pool: bool) -> Cells:
    """Return the source of a value that is computed from each row of `sources`."""
    highest = sources.max(axis=1, initial=_CONSTANT)
    is_single = ((sources == highest[:, None]) | (sources == _CONSTANT)).all(axis=1)
    if may_pool:
        return np.where(is_single, highest, np.where((sources == _MIXED).any(axis=1), _MIXED, _POOLED))
    return np.where(is_single & ((sources == _POOLED).sum(axis=1) < 2), highest, _MIXED)
