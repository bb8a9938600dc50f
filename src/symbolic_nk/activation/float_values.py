"""An activation's float64 values."""

from functools import lru_cache
from typing import Any

import numpy as np

from symbolic_nk.activation.properties import value_at
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.floats import Floats, float_function
from symbolic_nk.numerics.precision import precision, shielded
from symbolic_nk.reading.numbers import exact
from symbolic_nk.symbols import x


def evaluate(cover: Cover, values: Any) -> Any:
    """Return a float for a number, and an array of the same shape for an array or a sequence."""
    points = _as_floats(values)
    edges, edge_values = _edges(cover)
    if not edges.size:
        result = float_function(cover.formulas[0], x)(points)
    else:
        flat, result = points.ravel(), np.empty(points.size)
        for formula, low, high in zip(cover.formulas, [-np.inf, *edges], [*edges, np.inf], strict=True):
            inside = np.flatnonzero((low < flat) & (flat < high))
            result[inside] = float_function(formula, x)(flat[inside])
        for edge, value in zip(edges, edge_values, strict=True):
            result[flat == edge] = value
        result = result.reshape(points.shape)
    if not np.isfinite(result).all():
        point = points[~np.isfinite(result)][0]
        raise InvalidInput(f"The value at {point:g} is above float64's range. Evaluate phi.expr with sympy.N.")
    return result if result.ndim else float(result)


@lru_cache(maxsize=256)
@shielded
def _edges(cover: Cover) -> tuple[Floats, Floats]:
    """Return the floats that stand for the breakpoints, and the values there."""
    pairs = [(point, value_at(cover, point)) for point in cover.breakpoints]
    with precision(1024):
        table = np.array([[float(to_ball(number)) for number in pair] for pair in pairs]).reshape(-1, 2)
    return table[:, 0], table[:, 1]


def _as_floats(values: Any) -> Floats:
    try:
        array = np.asarray(values)
        if array.dtype.kind in "OU":
            numbers = [_as_float(value) for value in array.ravel().tolist()]
            array = np.reshape(numbers, array.shape)
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            return array.astype(float, copy=False)
    except (TypeError, ValueError):
        pass
    raise InvalidInput("An activation takes finite real numbers, or an array of them. For symbols, use phi.expr.")


@shielded
def _as_float(value: object) -> float:
    return float(exact(value, "x").evalf(20))
