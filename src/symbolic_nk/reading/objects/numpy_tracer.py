"""Following NumPy and scipy.special, through the protocols by which they hand their work to another kind of array."""

from collections.abc import Callable, Iterator
from contextvars import ContextVar
from functools import partialmethod, reduce
from typing import Any

import numpy as np
import sympy
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import NDArray

from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.objects.primitives import number, reduction_named
from symbolic_nk.reading.objects.trace import Cells, Shape, Trace, unknown
from symbolic_nk.symbols import x

PRECISIONS = ("float64",)

_trace: ContextVar[Trace] = ContextVar("trace")
_REDUCED = {"add": "sum", "multiply": "prod", "maximum": "max", "minimum": "min"}
_REDUCED |= {"logical_or": "any", "logical_and": "all"}
_TYPE_OF_REDUCTION = {"any": bool, "all": bool, "mean": float, "argmax": int, "argmin": int}
_MOVES = """reshape ravel squeeze expand_dims transpose swapaxes moveaxis broadcast_to copy flip roll tile repeat
atleast_1d atleast_2d stack concatenate vstack hstack column_stack split array_split"""
_METHODS = "sum prod mean max min any all std var cumsum clip round ravel squeeze dot"


class Traced(NDArrayOperatorsMixin):
    """An array of cells that behaves as a NumPy array of `dtype` does."""

    def __init__(self, cells: Cells, dtype: Any) -> None:
        self.cells, self.dtype = np.asarray(cells), np.dtype(dtype)
        self.shape, self.ndim, self.size = self.cells.shape, self.cells.ndim, self.cells.size

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **settings: Any) -> Any:
        if method == "reduce" and ufunc.__name__ in _REDUCED:
            settings.setdefault("axis", 0)
            return _reduced(_REDUCED[ufunc.__name__], *inputs, **settings)
        if method != "__call__" or ufunc.nout > 1:
            raise unknown(ufunc.__name__ if ufunc.nout > 1 else f"{ufunc.__name__}.{method}", ufunc.nout > 1)
        if ufunc is np.matmul:
            return _matrix_product(*inputs)
        # NumPy itself knows the type of the result.
        examples = [np.ones((), u.dtype) if isinstance(u, Traced | np.ndarray) else u for u in inputs]
        if not all(isinstance(u, np.ndarray | np.generic | int | float | complex | list | tuple) for u in examples):
            return NotImplemented
        result = applied(ufunc.__name__, settings.get("dtype") or np.asarray(ufunc(*examples)).dtype, *inputs)
        if "out" not in settings or not result.ndim:  # `y *= 2` makes a new number, but changes an array.
            return result
        (out,) = settings["out"]
        out[...] = _where(settings["where"], result, out) if "where" in settings else result
        return out

    def __array_function__(self, function: Any, types: Any, arguments: Any, settings: Any) -> Any:
        name = function.__name__
        if name in _MOVES.split():
            return _moved(function, *arguments, **settings)
        if reduction_named(name):
            return _reduced(name, *arguments, **settings)
        if name not in _FUNCTIONS:
            raise unknown(f"numpy.{name}", is_elementwise=name in ("i0", "angle"))
        return _FUNCTIONS[name](*arguments, **settings)

    def _like(self, cells: Cells) -> "Traced":
        return Traced(cells, self.dtype)

    def _call(self, name: str, *arguments: Any, **settings: Any) -> Any:
        return self.__array_function__(getattr(np, name), (), (self, *arguments), settings)

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(_trace.get().concrete(self.cells, self.dtype.kind), dtype or self.dtype)

    def __getitem__(self, key: Any) -> "Traced":
        return self._like(self.cells[key])

    def __setitem__(self, key: Any, value: Any) -> None:
        self.cells[key] = as_traced(value).astype(self.dtype).cells

    def __len__(self) -> int:
        return len(self.cells)

    def __iter__(self) -> Iterator["Traced"]:
        return map(self._like, self.cells)

    def __bool__(self) -> bool:
        bool(np.zeros(self.shape))  # NumPy's own error, unless there is one entry
        return bool(_trace.get().truths(self.cells))

    def __float__(self) -> float:
        return float(self.__array__())

    def __int__(self) -> int:
        return int(self.astype(int).__array__())

    def __index__(self) -> int:
        return self.__array__().__index__()

    def __round__(self, decimals: int | None = None) -> "Traced":
        return applied("round", int if decimals is None else float, self, decimals or 0)

    def __repr__(self) -> str:
        return f"<traced array of shape {self.shape}>"

    def astype(self, dtype: Any, copy: bool = True) -> "Traced":
        """Convert to another type."""
        dtype = np.dtype(dtype)
        return Traced(_trace.get().cast(self.cells, self.dtype.kind, dtype.kind, _bits(dtype)), dtype)

    def copy(self, *order: Any) -> "Traced":
        """Return a copy."""
        return self._like(self.cells.copy())

    def reshape(self, *shape: Any) -> "Traced":
        """Return a view of another shape."""
        return self._like(self.cells.reshape(*shape))

    def flatten(self) -> "Traced":
        """Return a copy with one axis."""
        return self._like(self.cells.flatten())

    def item(self) -> "Traced":
        """Return the only entry."""
        return self.reshape(())

    __copy__ = __deepcopy__ = copy
    T = property(lambda self: self._like(self.cells.T))
    real = property(lambda self: self)


for _name in _METHODS.split():
    setattr(Traced, _name, partialmethod(Traced._call, _name))


def holds_traced(value: Any) -> bool:
    """Tell whether `value` is a traced array, or a nested list with one."""
    return any(map(holds_traced, value)) if isinstance(value, list | tuple) else isinstance(value, Traced)


def as_traced(value: Any) -> Traced:
    """Return a number, an array or a nested list as a traced array."""
    if isinstance(value, Traced):
        return value
    if holds_traced(value):
        parts = [as_traced(part) for part in value]
        return Traced(np.stack([part.cells for part in parts]), _common_type(*parts))
    if not isinstance(value, np.ndarray | np.generic | int | float | complex | list | tuple):
        raise TypeError(f"NumPy's operations meet a value of type {type(value).__name__}")
    return Traced(_trace.get().constant(value), int if type(value) is int else np.asarray(value).dtype)


def applied(name: str, dtype: Any, *operands: Any) -> Traced:
    """Apply the primitive `name`, with a result of `dtype`."""
    trace, dtype = _trace.get(), np.dtype(dtype)
    cells = trace.apply(name, *(None if u is None else as_traced(u).cells for u in operands))
    return Traced(trace.stored(cells, dtype.kind, _bits(dtype)), dtype)


def formula_at(formula: sympy.Expr, argument: Any) -> Traced:
    """Apply a formula in x."""
    cells = _trace.get().apply(lambda u: substituted(formula, {x: number(u)}), as_traced(argument).cells)
    return Traced(cells, float)


def unset(shape: Any, dtype: Any = float) -> Traced:
    """Return what `numpy.empty` does."""
    return Traced(_trace.get().unset(shape), dtype)


def _bits(dtype: np.dtype[Any]) -> int:
    return np.finfo(dtype if dtype.kind == "f" else float).nmant + 1


def _common_type(*operands: Any) -> np.dtype[Any]:
    return np.result_type(*(u if np.isscalar(u) else as_traced(u).dtype for u in operands if u is not None))


def _moved(function: Any, first: Any, *others: Any, **settings: Any) -> Any:
    """Let NumPy move the cells of an array, or of several, as it would move numbers."""
    is_several = isinstance(first, list | tuple)
    parts = [as_traced(part) for part in (first if is_several else [first])]
    moved = function([part.cells for part in parts] if is_several else parts[0].cells, *others, **settings)
    dtype = _common_type(*parts)
    return [Traced(part, dtype) for part in moved] if isinstance(moved, list) else Traced(moved, dtype)


def _reduced(name: str, array: Any, axis: Any = None, dtype: Any = None, keepdims: bool = False) -> Traced:
    array = as_traced(array)
    kind = _TYPE_OF_REDUCTION.get(name) or np.result_type(array.dtype, np.int8)  # A sum of truth values counts them.
    return applied("copy", kind, Traced(_trace.get().reduce(name, array.cells, axis, keepdims), kind))


def _matrix_product(left: Any, right: Any) -> Any:
    left, right = as_traced(left), as_traced(right)
    if not (left.ndim and right.ndim):
        return left * right
    return Traced(_trace.get().matrix_product(left.cells, right.cells), _common_type(left, right))


def _where(condition: Any, *choices: Any) -> Any:
    return applied("where", _common_type(*choices), condition, *choices) if choices else np.asarray(condition).nonzero()


def _select(condlist: Any, choicelist: Any, default: Any = 0) -> Any:
    branches = list(zip(condlist, choicelist, strict=True))
    return reduce(lambda rest, branch: _where(*branch, rest), reversed(branches), default)


def _piecewise(array: Traced, condlist: Any, funclist: Any, *arguments: Any, **settings: Any) -> Any:
    conditions = list(condlist) if isinstance(condlist, list | tuple) else [condlist]
    choices = [choice(array, *arguments, **settings) if callable(choice) else choice for choice in funclist]
    default = choices.pop() if len(choices) > len(conditions) else 0
    return _select(conditions[::-1], choices[::-1], default).astype(array.dtype)  # The last that holds wins.


def _interpolate(array: Traced, xp: Any, fp: Any, left: Any = None, right: Any = None) -> Any:
    knots, heights = as_traced(xp), as_traced(fp)
    slopes = (heights[1:] - heights[:-1]) / (knots[1:] - knots[:-1])
    lines = [height + slope * (array - knot) for knot, height, slope in zip(knots, heights, slopes, strict=False)]
    choices = [heights[0] if left is None else left, *lines]
    return _select([array < knot for knot in knots], choices, heights[-1] if right is None else right)


def _clip(array: Any, a_min: Any = None, a_max: Any = None, out: Any = None, **named: Any) -> Any:
    operands = array, named.get("min", a_min), named.get("max", a_max)
    result = applied("clip", _common_type(*operands), *operands)
    return result if out is None else _assign(out, result)


def _assign(dst: Traced, src: Any, where: Any = True) -> Traced:
    dst[...] = _where(where, src, dst)
    return dst


def _full_like(array: Traced, fill_value: Any, dtype: Any = None) -> Traced:
    return _assign(as_traced(np.zeros(array.shape, dtype or array.dtype)), fill_value)


def _norm(array: Traced, ord: None = None, axis: Any = None, keepdims: bool = False) -> Any:
    return np.sqrt(_reduced("sum", array * array, axis, keepdims=keepdims))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "where": _where,
    "select": _select,
    "piecewise": _piecewise,
    "interp": _interpolate,
    "clip": _clip,
    "copyto": _assign,
    "putmask": lambda array, mask, values: _assign(array, values, mask),
    "nonzero": _where,
    "full_like": _full_like,
    "zeros_like": lambda array, dtype=None: _full_like(array, 0, dtype),
    "ones_like": lambda array, dtype=None: _full_like(array, 1, dtype),
    "empty_like": lambda array, dtype=None: unset(array.shape, dtype or array.dtype),
    "dot": _matrix_product,
    "norm": _norm,
    "polyval": lambda factors, u: reduce(lambda total, factor: total * u + factor, factors, 0),
    "isclose": lambda u, v, rtol=1e-5, atol=1e-8: abs(u - v) <= atol + rtol * abs(as_traced(v)),
    "sinc": lambda u: applied("sinc", float, u),
    "fix": lambda u: applied("trunc", float, u),
    **dict.fromkeys(("round", "around"), lambda u, decimals=0: applied("round", u.dtype, u, decimals)),
    **dict.fromkeys(("real", "nan_to_num"), lambda u, *replacements, **named: u),
    "astype": Traced.astype,
    "result_type": lambda *operands: np.result_type(*(getattr(u, "dtype", u) for u in operands)),
    "iscomplexobj": lambda u: u.dtype.kind == "c",
    "shape": lambda u: u.shape,
    "ndim": lambda u: u.ndim,
    "size": lambda u: u.size,
}


def run(function: Callable[[Any], Any], trace: Trace, shape: Shape, precision: str) -> Cells:
    """Return the cells of the function's result."""
    token = _trace.set(trace)
    try:
        return as_traced(function(Traced(trace.variable(shape), precision))).cells
    finally:
        _trace.reset(token)


def values(function: Callable[[Any], Any], points: NDArray[Any]) -> NDArray[Any]:
    """Return the function's own values."""
    return np.asarray(function(points if points.ndim else points[()]))
