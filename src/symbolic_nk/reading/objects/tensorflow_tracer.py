"""Following TensorFlow, and Keras on it, through the graph that `tf.function` makes. It is loaded only if they are."""

import sys
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbolic_nk.reading.objects.constants import DOUBLE_BITS
from symbolic_nk.reading.objects.primitives import primitive_named
from symbolic_nk.reading.objects.trace import RANDOM, Cells, Refusal, Shape, Trace

PRECISIONS = ("float64", "float32")

tf: Any = sys.modules.get("tensorflow")

_UNCHANGED = frozenset({"Identity", "IdentityN", "ReadVariableOp", "EnsureShape", "CheckNumerics", "Snapshot"})
_REDUCTIONS = frozenset({"Sum", "Prod", "Mean", "Max", "Min", "Any", "All"})
# Operations that only move entries. Their arguments of the type `T` are the entries, and the others say where to.
_MOVES = """Reshape Squeeze ExpandDims BroadcastTo Pack Unpack ConcatV2 Split SplitV Slice StridedSlice Transpose Tile
Fill ReverseV2"""
_SELU_ALPHA, _SELU_SCALE = 1.6732632423543772, 1.0507009873554805


def _kind(dtype: Any) -> str:
    return "c" if dtype.is_complex else "f" if dtype.is_floating else "b" if dtype.is_bool else "i"


def _bits(dtype: Any) -> int:
    return {"float32": 24, "float16": 11, "bfloat16": 8}.get(dtype.name, DOUBLE_BITS)


def _as_numpy(value: Any) -> NDArray[Any]:
    array = np.asarray(value)
    return array.astype(np.float32) if array.dtype.name == "bfloat16" else array


def _evaluated(trace: Trace, graph: Any, inputs: Sequence[Cells]) -> list[Cells]:
    """Return the cells of a graph's outputs."""
    known = {tensor.name: cells for tensor, cells in zip(graph.inputs, inputs, strict=True)}
    for operation in graph.get_operations():
        if operation.outputs and operation.type != "Placeholder":
            results = _step(trace, operation, [known[tensor.name] for tensor in operation.inputs])
            known.update(zip((tensor.name for tensor in operation.outputs), results, strict=True))
    return [known[tensor.name] for tensor in graph.outputs]


def _called(trace: Trace, operation: Any, attribute: str, inputs: Sequence[Cells]) -> list[Cells]:
    function = operation.graph._get_function(operation.get_attr(attribute).name)
    return _evaluated(trace, function.graph, inputs)


def _step(trace: Trace, operation: Any, cells: list[Cells]) -> list[Cells]:
    name, output = operation.type, operation.outputs[0]
    if "Random" in name or "TruncatedNormal" in name:
        raise Refusal(RANDOM)
    if name in _UNCHANGED:
        return cells
    if name.endswith("PartitionedCall"):
        return _called(trace, operation, "f", cells)
    if name in ("If", "StatelessIf"):
        return _called(trace, operation, "then_branch" if trace.truths(cells[0]) else "else_branch", cells[1:])
    if name in _MOVES.split():
        return _moved(trace, operation, cells)
    if (result := _computed(trace, operation, cells)) is not None:
        return [trace.stored(result, _kind(output.dtype), _bits(output.dtype))]
    if len(operation.outputs) == 1 and (value := tf.get_static_value(output)) is not None:
        return [trace.constant(_as_numpy(value))]
    is_elementwise = all(tensor.shape == output.shape for tensor in operation.inputs) and "Softmax" not in name
    shapes = [[size or 1 for size in tensor.shape] if tensor.shape.rank else [] for tensor in operation.outputs]
    return [trace.unknown(name, is_elementwise, tuple(shape)) for shape in shapes]


def _computed(trace: Trace, operation: Any, cells: list[Cells]) -> Cells | None:
    name, apply, number = operation.type, trace.apply, trace.constant
    if name in _REDUCTIONS:
        return trace.reduce(name.lower(), cells[0], trace.integers(cells[1]).tolist(), operation.get_attr("keep_dims"))
    # TensorFlow does not lower its own activations to anything simpler.
    match name, cells:
        case "Cast", [u]:
            return trace.cast(u, _kind(operation.inputs[0].dtype), _kind(operation.outputs[0].dtype))
        case "Shape", [u]:
            return number(np.array(u.shape, int))
        case (("ZerosLike" | "OnesLike"), [u]):
            return number(np.full(u.shape, int(name == "OnesLike")))
        case (("Relu" | "Relu6"), [u]):
            return apply("clamp", u, number(0), number(6) if name == "Relu6" else None)
        case "LeakyRelu", [u]:
            return apply("where", apply("gt", u, number(0)), u, apply("mul", u, number(operation.get_attr("alpha"))))
        case (("Elu" | "Selu"), [u]):
            alpha, scale = map(number, (_SELU_ALPHA, _SELU_SCALE) if name == "Selu" else (1, 1))
            left = apply("mul", alpha, apply("expm1", u))
            return apply("mul", scale, apply("where", apply("gt", u, number(0)), u, left))
        case "Softsign", [u]:
            return apply("div", u, apply("add", number(1), apply("abs", u)))
        case "AddN", terms:
            return trace.reduce("sum", np.stack(terms), 0)
    return apply(name, *cells) if primitive_named(name) else None


def _moved(trace: Trace, operation: Any, cells: list[Cells]) -> list[Cells]:
    """Let TensorFlow move the cells as it would move numbers."""
    arguments, remaining = {}, iter(cells)
    for argument in operation.op_def.input_arg:
        parts = [
            next(remaining) for _ in range(operation.get_attr(argument.number_attr) if argument.number_attr else 1)
        ]
        parts = parts if argument.type_attr == "T" else [trace.integers(part).astype(np.int32) for part in parts]
        arguments[argument.name] = parts if argument.number_attr else parts[0]
    settings = {a.name: operation.get_attr(a.name) for a in operation.op_def.attr if a.type != "type" and a.name != "N"}
    if "squeeze_dims" in settings:
        settings = {"axis": settings["squeeze_dims"]}
    if operation.type == "ExpandDims":
        arguments["axis"] = arguments.pop("dim")
    if operation.type in ("Split", "SplitV"):
        arguments["axis"] = arguments.pop("split_dim")
    moved = getattr(tf.raw_ops, operation.type)(**arguments, **settings)
    return [np.asarray(part) for part in tf.nest.flatten(moved)]


def run(function: Callable[[Any], Any], trace: Trace, shape: Shape, precision: str) -> Cells:
    """Return the cells of the function's result."""
    values(function, np.full(shape, 0.5, precision))  # Weights are made outside the graph, and wrong input fails here.
    # Autograph follows a Python `if`, which only one number can take. It is slow, and needs the source.
    wrapped = tf.function(lambda tensor: tf.convert_to_tensor(function(tensor)), autograph=shape == ())
    graph = wrapped.get_concrete_function(tf.TensorSpec(shape, precision)).graph
    weights = {id(variable.handle): variable for variable in graph.variables}
    captured = [trace.constant(_as_numpy(weights.get(id(tensor), tensor))) for tensor in graph.external_captures]
    return _evaluated(trace, graph, [trace.variable(shape), *captured])[0]


def values(function: Callable[[Any], Any], points: NDArray[Any]) -> NDArray[Any]:
    """Return the function's own values."""
    return _as_numpy(function(tf.constant(points)))
