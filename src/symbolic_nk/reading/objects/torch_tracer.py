"""Following PyTorch, by a dispatch mode that sees each of its ATen operations.

The operations run on real tensors, and each storage has a shadow of cells. So views and in-place operations need no
rules: they share the shadow as they share the storage. This file is imported only once the caller has imported torch.
"""

import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch._decomp import decomposition_table
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves, tree_map_only

from symbolic_nk.reading.objects.constants import DOUBLE_BITS, SINGLE_BITS
from symbolic_nk.reading.objects.primitives import primitive_named, reduction_named
from symbolic_nk.reading.objects.trace import NOT_REAL, RANDOM, Cells, Refusal, Shape, Trace, unknown

PRECISIONS = ("float64", "float32")

_UNREAD = -1  # the cell of a constant that is still to be read from the tensor
_CASTS = frozenset({"_to_copy", "copy", "fill"})
_PRODUCTS = frozenset({"mm", "bmm", "mv", "dot"})
_POSITIONS = frozenset({"index", "indices", "mask"})  # the arguments that say where entries move
_MOVES = """clone cat stack flip roll repeat index index_put _index_put_impl index_select gather take masked_select
masked_scatter slice_scatter select_scatter embedding"""
_LEAVING = (torch.Tensor.numpy, torch.Tensor.tolist, torch.Tensor.__array__)


def _kind(dtype: torch.dtype) -> str:
    return "c" if dtype.is_complex else "f" if dtype.is_floating_point else "b" if dtype is torch.bool else "i"


def _bits(dtype: torch.dtype) -> int:
    return 1 - round(np.log2(torch.finfo(dtype).eps)) if dtype.is_floating_point else DOUBLE_BITS


def _as_numpy(tensor: torch.Tensor) -> NDArray[Any]:
    return (tensor.float() if _bits(tensor.dtype) < SINGLE_BITS else tensor).numpy(force=True)


def _tensors(values: Any) -> list[torch.Tensor]:
    return [value for value in tree_leaves(values) if isinstance(value, torch.Tensor)]


def _by_name(operation: Any, arguments: Any, settings: dict[str, Any]) -> dict[str, Any]:
    """Return all the arguments of a call in their order, defaults included."""
    declared = [argument for argument in operation._schema.arguments if not argument.is_out]
    defaults = {argument.name: settings.get(argument.name, argument.default_value) for argument in declared}
    return defaults | dict(zip(defaults, arguments, strict=False))


class _Shadows(TorchDispatchMode):
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace
        self.shadows: dict[int, tuple[Any, Cells]] = {}  # The storage is kept, so that no other takes its address.

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        return False  # Otherwise PyTorch imports its compiler, which takes seconds.

    def shadow(self, tensor: torch.Tensor) -> Cells:
        """Return the cells of a tensor, as a view that can be written to."""
        if not tensor.numel():
            return np.zeros(tuple(tensor.shape), np.int64)
        storage = tensor.untyped_storage()
        size = storage.nbytes() // tensor.element_size()
        if storage.data_ptr() not in self.shadows:
            self.shadows[storage.data_ptr()] = storage, np.full(size, _UNREAD, np.int64)
        flat = self.shadows[storage.data_ptr()][1]
        if len(flat) != size:
            raise unknown("a view of another type", is_elementwise=True)
        strides = [stride * flat.itemsize for stride in tensor.stride()]
        return np.lib.stride_tricks.as_strided(flat[tensor.storage_offset() :], tuple(tensor.shape), strides)

    def cells(self, value: Any) -> Any:
        """Return the cells of a tensor or a number, and a setting as it is."""
        if not isinstance(value, torch.Tensor):
            return value if isinstance(value, str | None) else self.trace.constant(value)
        cells = self.shadow(value).copy()
        if (unread := cells == _UNREAD).any():
            cells[unread] = self.trace.constant(_as_numpy(value)[unread])
        return cells

    def is_constant(self, tensor: torch.Tensor) -> bool:
        """Tell whether a tensor's real values hold whatever the input is."""
        cells = self.shadow(tensor)
        return self.trace.is_constant(cells[cells != _UNREAD])

    def concrete(self, tensor: torch.Tensor) -> torch.Tensor:
        """Return the values that a mask or an index has on this path."""
        if self.is_constant(tensor):
            return tensor
        return torch.tensor(self.trace.concrete(self.cells(tensor), _kind(tensor.dtype)), dtype=tensor.dtype)

    def __torch_dispatch__(self, operation: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        full_name = operation.overloadpacket.__name__
        name = full_name.removeprefix("special_").removesuffix("_")
        named = _by_name(operation, args, kwargs)
        if name == "rrelu_with_noise" and not named["training"]:
            with self:
                slope = (named["lower"] + named["upper"]) / 2
                return torch.nn.functional.leaky_relu(named["self"], slope, inplace=name != full_name)
        if torch.Tag.nondeterministic_seeded in operation.tags:
            raise Refusal(RANDOM)
        if operation.has_kernel_for_dispatch_key(torch._C.DispatchKey.CompositeImplicitAutograd):
            with self:
                return operation.decompose(*args, **kwargs)
        if name == "view_as_real":
            raise Refusal(NOT_REAL)
        if operation.is_view or torch.Tag.inplace_view in operation.tags or name in ("_unsafe_view", "unsafe_split"):
            return operation(*args, **kwargs)
        if name in ("_local_scalar_dense", "nonzero"):
            return operation(self.concrete(args[0]))
        is_new = name.endswith("_like") or name.startswith("new_") or name in ("zero", "empty")
        is_constant = is_new or all(map(self.is_constant, _tensors(named)))
        if name in _MOVES.split() and not named.get("accumulate"):
            return self._moved(operation, named, kwargs)
        cells = None if is_new else self._computed(name, named)
        if cells is None and not is_constant and (lowered := self._lowered(operation, args, kwargs)) is not None:
            return lowered
        result = operation(*args, **kwargs)
        if not (outputs := _tensors(result)) and not is_constant:
            raise unknown(name, is_elementwise=False)
        for place, output in enumerate(outputs):
            self.shadow(output)[...] = self._outcome(operation, None if place else cells, output, is_constant)
        return result

    def _outcome(self, operation: Any, cells: Cells | None, output: torch.Tensor, is_constant: bool) -> Any:
        name, bits = operation.overloadpacket.__name__, _bits(output.dtype)
        if name in ("empty", "empty_like", "new_empty"):
            return self.trace.unset()
        # Constants stay exact, so that a * (1/a) is 1. Half precision is too coarse to be taken for exact arithmetic.
        if is_constant and (cells is None or _kind(output.dtype) != "f" or bits < SINGLE_BITS):
            return _UNREAD
        if cells is None:
            return self.trace.unknown(name, is_elementwise=torch.Tag.pointwise in operation.tags)
        return self.trace.stored(cells, _kind(output.dtype), bits)

    def _computed(self, name: str, named: dict[str, Any]) -> Cells | None:
        """Return the cells of the result, if the operation is a primitive."""
        trace, operands = self.trace, list(named.values())
        if name in _CASTS:
            source = operands[0] if name == "_to_copy" else operands[1]
            dtype = named.get("dtype") or operands[0].dtype
            return trace.cast(self.cells(source), _kind(torch.as_tensor(source).dtype), _kind(dtype))
        if name in _PRODUCTS:
            return trace.matrix_product(*map(self.cells, operands))
        if name in ("cumsum", "cumprod"):
            return trace.accumulate(name.removeprefix("cum"), self.cells(operands[0]), named["dim"])
        if reduction_named(name) and "other" not in named:
            axes = named.get("dim")
            return trace.reduce(
                name, self.cells(operands[0]), None if axes == [] else axes, named.get("keepdim", False)
            )
        return trace.apply(name, *map(self.cells, operands)) if primitive_named(name) else None

    def _moved(self, operation: Any, named: dict[str, Any], kwargs: dict[str, Any]) -> Any:
        """Run an operation that only moves entries, on the tensors and then on their cells."""
        real = {
            key: tree_map_only(torch.Tensor, self.concrete, value) if key in _POSITIONS else value
            for key, value in named.items()
        }
        shadows = {
            key: value if key in _POSITIONS else tree_map_only(torch.Tensor, self._as_tensor, value)
            for key, value in real.items()
        }
        result = operation(**real, **{key: value for key, value in kwargs.items() if key not in real})
        self.shadow(result)[...] = operation(**shadows).numpy()
        return result

    def _as_tensor(self, tensor: torch.Tensor) -> torch.Tensor:
        # An unread constant stays unread, since its real value moves with it.
        return torch.from_numpy(self.shadow(tensor).copy())

    def _lowered(self, operation: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        """Run PyTorch's own decomposition of an operation into simpler ones, if it has one."""
        name, target = operation.overloadpacket.__name__, kwargs.get("out")
        if name.endswith("_") or target is not None:
            target, kwargs = args[0] if target is None else target, {k: v for k, v in kwargs.items() if k != "out"}
            packet = getattr(torch.ops.aten, name.removesuffix("_"), None)
            with self:
                return packet and target.copy_(packet(*args, **kwargs))
        # What is primitive to PyTorch too, such as lgamma or var, would only come back under another name.
        is_primitive = hasattr(torch.ops.prims, name.removeprefix("special_").removesuffix("_mean"))
        if is_primitive or operation not in decomposition_table:
            return None
        with self:
            # The wrappers only promote types, and import much to do so.
            return inspect.unwrap(decomposition_table[operation])(*args, **kwargs)


class _Contained(TorchFunctionMode):
    """Stops values from leaving PyTorch unseen, after which they would pass for constants."""

    def __init__(self, shadows: _Shadows) -> None:
        super().__init__()
        self.shadows = shadows

    def __torch_function__(self, function: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if function in _LEAVING and not self.shadows.is_constant(args[0]):
            raise TypeError("it takes its input out of PyTorch, where it cannot be followed")
        return function(*args, **(kwargs or {}))


def run(function: Callable[[Any], Any], trace: Trace, shape: Shape, precision: str) -> Cells:
    """Return the cells of the function's result."""
    shadows = _Shadows(trace)
    # The real values choose no branch. They differ, so that one that slips out shows as a constant that varies.
    tensor = torch.from_numpy(np.linspace(0.3, 0.9, int(np.prod(shape)), dtype=precision).reshape(shape))
    shadows.shadow(tensor)[...] = trace.variable(shape)
    with torch.no_grad(), torch.jit.optimized_execution(False), _Contained(shadows), shadows:
        result = function(tensor)
    if not isinstance(result, torch.Tensor | int | float):
        raise TypeError(f"it returns a value of type {type(result).__name__}")
    return shadows.cells(result)


def values(function: Callable[[Any], Any], points: NDArray[Any]) -> NDArray[Any]:
    """Return the function's own values."""
    with torch.no_grad(), torch.jit.optimized_execution(False):
        result = function(torch.from_numpy(points))
    return _as_numpy(result) if isinstance(result, torch.Tensor) else np.asarray(result)
