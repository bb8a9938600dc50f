"""Following JAX, by an interpreter of its primitives.

`jax.make_jaxpr` would refuse a Python `if`, so this is a trace of the kind that JAX's own transformations are. The file
is imported only once the caller has imported jax.
"""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import reduce
from typing import Any

import jax
import jax.experimental
import numpy as np
from jax.extend import core
from numpy.typing import NDArray

from symbolic_nk.reading.objects.constants import DOUBLE_BITS
from symbolic_nk.reading.objects.primitives import primitive_named, reduction_named
from symbolic_nk.reading.objects.trace import RANDOM, Cells, Refusal, Shape, Trace

PRECISIONS = ("float64", "float32")

# The places of these two vary with JAX's version.
_in_float64 = (jax if hasattr(jax, "enable_x64") else jax.experimental).enable_x64
_tracing_by = (core if hasattr(core, "set_current_trace") else jax.core).set_current_trace
# JAX writes these with branches against overflow, which would have to be proved equal again.
_WHOLE = ("hypot", "logaddexp")
_UNCHANGED = frozenset({"copy", "copy_p", "device_put", "stage", "name", "optimization_barrier", "sharding_constraint"})
# Operations that only move entries, with the places of the operands that say where to.
_MOVES = {
    **dict.fromkeys(("concatenate", "stack", "unstack", "split", "slice", "transpose", "rev", "pad", "tile"), ()),
    **dict.fromkeys(("gather", "scatter"), (1,)),
    "dynamic_slice": range(1, 100),
    "dynamic_update_slice": range(2, 100),
}
_NEUTRAL_IN_UPDATE = {"scatter-add": 0, "scatter-sub": 0, "scatter-mul": 1}


def _kind(dtype: Any) -> str:
    return "f" if jax.numpy.issubdtype(dtype, np.floating) else np.dtype(dtype).kind


def _bits(dtype: Any) -> int:
    return jax.numpy.finfo(dtype).nmant + 1 if _kind(dtype) == "f" else DOUBLE_BITS


def _as_numpy(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    return array.astype(np.float32) if _kind(array.dtype) != array.dtype.kind else array  # NumPy lacks bfloat16.


class _Tracer(jax.core.Tracer):
    __slots__ = ("_trace", "aval", "cells")

    def __init__(self, interpreter: "_Interpreter", aval: Any, cells: Cells) -> None:
        # The base class's constructor only sets these, and its arguments vary with JAX's version.
        self._trace, self.aval, self.cells = interpreter, aval, cells

    def to_concrete_value(self) -> Any:
        # JAX asks for this in an `if` and for a mask.
        return self._trace.trace.truths(self.cells) if _kind(self.dtype) == "b" else None

    def __bool__(self) -> bool:
        bool(np.zeros(self.shape))  # NumPy's own error, unless there is one entry
        return bool(self._trace.trace.truths(self.cells))

    def __array__(self, dtype: Any = None, copy: Any = None) -> NDArray[Any]:
        return np.asarray(self._trace.concrete(self.cells, self.dtype), dtype)

    def __float__(self) -> float:
        return float(self.__array__())

    def __int__(self) -> int:
        return int(self.__array__())


class _Interpreter(jax.core.Trace):
    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self.trace = trace
        self.exact: dict[int, tuple[Any, Cells]] = {}  # the cells of constants that were computed here, by their id

    def cells(self, value: Any) -> Cells:
        """Return the cells of a tracer or a constant."""
        if isinstance(value, _Tracer):
            return value.cells
        if jax.dtypes.issubdtype(jax.typeof(value).dtype, jax.dtypes.prng_key):
            raise Refusal(RANDOM)
        return self.exact[id(value)][1] if id(value) in self.exact else self.trace.constant(_as_numpy(value))

    def concrete(self, cells: Cells, dtype: Any) -> NDArray[Any]:
        """Return the values that a mask, an index or a constant has on this path."""
        return self.trace.concrete(cells, _kind(dtype)).astype(dtype)

    def stage_value(self, value: Any) -> Any:
        return value if isinstance(value, jax.Array) else self.process_primitive(core.primitives.copy_p, [value], {})

    def process_custom_jvp_call(self, primitive: Any, function: Any, rule: Any, operands: Any, **settings: Any) -> Any:
        with _tracing_by(self):
            return function.call_wrapped(*operands)

    def process_custom_vjp_call(self, primitive: Any, function: Any, *rules_and_operands: Any, **settings: Any) -> Any:
        return self.process_custom_jvp_call(primitive, function, None, rules_and_operands[-1])

    def process_call(self, primitive: Any, function: Any, operands: Any, settings: Any) -> Any:
        return self.process_custom_jvp_call(primitive, function, None, operands)

    def process_primitive(self, primitive: Any, operands: Any, settings: dict[str, Any]) -> Any:
        types = [jax.typeof(operand) for operand in operands]
        if not any(isinstance(operand, _Tracer) for operand in operands):
            return self._constant(primitive, operands, types, settings)
        outputs = _listed(primitive, primitive.abstract_eval(*types, **settings)[0])
        cells = self._step(primitive, list(map(self.cells, operands)), types, outputs, settings)
        tracers = [_Tracer(self, output, part) for output, part in zip(outputs, cells, strict=True)]
        return tracers if primitive.multiple_results else tracers[0]

    def _constant(self, primitive: Any, operands: Any, types: Any, settings: dict[str, Any]) -> Any:
        """Compute a real array, which may become a layer's weight, and keep its exact value so that a * (1/a) is 1."""
        with jax.core.eval_context():
            result = primitive.bind(*operands, **settings)
        outputs = _listed(primitive, result)
        cells = self._step(primitive, list(map(self.cells, operands)), types, outputs, settings)
        for output, part in zip(outputs, cells, strict=True):
            with suppress(Refusal, TypeError):  # Without a formula, its value is read from the array.
                self.trace.floats(part)
                self.exact[id(output)] = output, part
        return result

    def _jaxpr(self, closed: Any, inputs: Sequence[Cells]) -> list[Cells]:
        jaxpr, constants = getattr(closed, "jaxpr", closed), getattr(closed, "consts", ())
        known = dict(zip([*jaxpr.constvars, *jaxpr.invars], [*map(self.cells, constants), *inputs], strict=True))

        def read(variable: Any) -> Cells:
            return self.cells(variable.val) if isinstance(variable, core.Literal) else known[variable]

        for equation in jaxpr.eqns:
            types, outputs = ([variable.aval for variable in side] for side in (equation.invars, equation.outvars))
            cells = self._step(equation.primitive, list(map(read, equation.invars)), types, outputs, equation.params)
            known.update(zip(equation.outvars, cells, strict=True))
        return list(map(read, jaxpr.outvars))

    def _scan(self, cells: list[Cells], outputs: Any, settings: Any) -> list[Cells]:
        """Unroll a loop, such as that of `polyval`."""
        fixed, carried = settings["num_consts"], settings["num_carry"]
        carry, stacks = cells[fixed : fixed + carried], [np.zeros(out.shape, np.int64) for out in outputs[carried:]]
        for index in range(settings["length"])[:: -1 if settings["reverse"] else 1]:
            rows = [part[index, ...] for part in cells[fixed + carried :]]
            results = self._jaxpr(settings["jaxpr"], [*cells[:fixed], *carry, *rows])
            carry = results[:carried]
            for stack, row in zip(stacks, results[carried:], strict=True):
                stack[index] = row
        return [*carry, *stacks]

    def _step(self, primitive: Any, cells: list[Cells], types: Any, outputs: Any, settings: Any) -> list[Cells]:
        name = primitive.name
        if name.startswith(("random_", "threefry", "rng_")):
            raise Refusal(RANDOM)
        if name in _UNCHANGED:
            return cells
        if name == "cond":
            return self._jaxpr(settings["branches"][int(self.trace.integers(cells[0]))], cells[1:])
        if name == "scan":
            return self._scan(cells, outputs, settings)
        if settings.get("name") in _WHOLE and len(cells) == 2:
            return [self.trace.apply(settings["name"], *cells)]
        if name != "while" and (inner := settings.get("jaxpr") or settings.get("call_jaxpr")):
            return self._jaxpr(inner, cells)
        if name in _MOVES:
            return self._moved(primitive, cells, types, settings)
        if name in _NEUTRAL_IN_UPDATE and _are_distinct(self.concrete(cells[1], types[1].dtype)):
            # x.at[mask].multiply(y) is x times an array that holds y or 1.
            neutral = np.broadcast_to(self.trace.constant(_NEUTRAL_IN_UPDATE[name]), cells[0].shape)
            (operand,) = self._moved(core.primitives.scatter_p, [neutral, *cells[1:]], types, settings)
            return [self.trace.apply(name.removeprefix("scatter-"), cells[0], operand)]
        if not outputs:  # It only prints.
            return []
        result = self._computed(name, cells, types, outputs[0], settings)
        if result is None:
            is_elementwise = not settings and all(kind.shape in ((), outputs[0].shape) for kind in types)
            return [self.trace.unknown(name, is_elementwise, output.shape) for output in outputs]
        result = self.trace.stored(result, _kind(outputs[0].dtype), _bits(outputs[0].dtype))
        return [np.broadcast_to(result, outputs[0].shape)]

    def _computed(self, name: str, cells: list[Cells], types: Any, output: Any, settings: Any) -> Cells | None:
        trace = self.trace
        match name:
            case "convert_element_type":
                return trace.cast(cells[0], _kind(types[0].dtype), _kind(output.dtype))
            case "reshape" | "squeeze" if name == "squeeze" or settings["dimensions"] is None:
                return cells[0].reshape(output.shape)
            case "broadcast_in_dim":
                added = [axis for axis in range(output.ndim) if axis not in settings["broadcast_dimensions"]]
                return np.expand_dims(cells[0], added)
            case "cumsum" | "cumprod" if not settings["reverse"]:
                return trace.accumulate(name.removeprefix("cum"), cells[0], settings["axis"])
            case "iota":
                return trace.constant(np.indices(output.shape)[settings["dimension"]])
            case "integer_pow":
                return trace.apply("pow", cells[0], trace.constant(settings["y"]))
            case "clamp":
                return trace.apply("clamp", cells[1], cells[0], cells[2])
            case "div" if _kind(output.dtype) != "f":
                return trace.apply("div", *cells, "trunc")
            case "select_n" if _kind(types[0].dtype) == "b":
                return trace.apply("where", cells[0], cells[2], cells[1])
            case "select_n":
                tests = [trace.apply("eq", cells[0], trace.constant(index)) for index in range(1, len(cells) - 1)]
                branches = zip(tests, cells[2:], strict=True)
                return reduce(lambda rest, branch: trace.apply("where", *branch, rest), branches, cells[1])
            case "dot_general" if not settings["dimension_numbers"][1][0]:
                left, right = settings["dimension_numbers"][0]
                rows = np.moveaxis(cells[0], left, range(-len(left), 0))
                columns = np.moveaxis(cells[1], right, range(len(right)))
                size = int(np.prod(columns.shape[: len(right)]))
                return trace.matrix_product(rows.reshape(-1, size), columns.reshape(size, -1)).reshape(output.shape)
        if "axes" in settings and reduction_named(kind := name.removeprefix("reduce_")):
            return trace.reduce(kind, cells[0], settings["axes"])
        return trace.apply(name, *cells) if primitive_named(name) else None

    def _moved(self, primitive: Any, cells: list[Cells], types: Any, settings: Any) -> list[Cells]:
        """Let JAX move the cells as it would move numbers."""
        positions = _MOVES[primitive.name]
        operands = [self.concrete(part, types[i].dtype) if i in positions else part for i, part in enumerate(cells)]
        if "fill_value" in settings:
            settings = {**settings, "fill_value": int(self.trace.constant(np.nan))}
        if primitive.name == "scatter":
            settings = {**settings, "update_jaxpr": None, "update_consts": ()}
        with jax.core.eval_context(), _in_float64(True):
            return [np.asarray(part) for part in _listed(primitive, primitive.bind(*operands, **settings))]


def _are_distinct(indices: NDArray[Any]) -> bool:
    rows = indices.reshape(-1, indices.shape[-1])
    return len(np.unique(rows, axis=0)) == len(rows)


def _listed(primitive: Any, result: Any) -> list[Any]:
    return list(result) if primitive.multiple_results else [result]


def run(function: Callable[[Any], Any], trace: Trace, shape: Shape, precision: str) -> Cells:
    """Return the cells of the function's result."""
    interpreter = _Interpreter(trace)
    with _in_float64(precision == "float64"):
        tracer = _Tracer(interpreter, jax.core.ShapedArray(shape, np.dtype(precision)), trace.variable(shape))
        with _tracing_by(interpreter):
            result = function(tracer)
        return interpreter.cells(result)


def values(function: Callable[[Any], Any], points: NDArray[Any]) -> NDArray[Any]:
    """Return the function's own values."""
    with _in_float64(points.dtype == np.float64):
        # One compilation is quicker than one for each operation. It fails on a Python `if` and on a mask.
        with suppress(jax.errors.JAXTypeError, jax.errors.JAXIndexError):
            if points.ndim:
                return _as_numpy(jax.jit(lambda array: function(array))(points))  # A new function misses JAX's cache.
        return _as_numpy(function(jax.device_put(points)))


vectorized = jax.vmap
