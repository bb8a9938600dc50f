"""An activation's float64 values."""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import numpy as np

from symbolic_nk.algebra.float_formulas import SLACK, float_ends, on_spans
from symbolic_nk.algebra.pieces import Cover
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.floats import EXACT_BITS, LEAST_SIZE, Floats
from symbolic_nk.numerics.precision import precision, shielded
from symbolic_nk.reading.numbers import exact


@shielded
def evaluate(cover: Cover, values: Any) -> Any:
    """Return a float for a number, and an array of the same shape for an array or a sequence."""
    points = _as_floats(values)
    result = on_spans(cover.spans, points, partial(_at_breakpoint, cover), LEAST_SIZE, SLACK)
    if not np.isfinite(result).all():
        point = points[~np.isfinite(result)][0]
        raise InvalidInput(f"The value at {point:g} is above float64's range. Evaluate phi.expr with sympy.N.")
    return result if result.ndim else float(result)


@lru_cache(maxsize=1024)
def _at_breakpoint(cover: Cover, point: float) -> float:
    index = float_ends(cover.spans).tolist().index(point) - 1
    with precision(EXACT_BITS):
        return float(to_ball(cover.value_at(cover.breakpoints[index])))


def _as_floats(values: Any) -> Floats:
    with suppress(TypeError, ValueError):
        array = np.asarray(values)
        if array.dtype.kind in "OU":
            array = np.reshape([float(exact(value, "x").evalf(20)) for value in array.ravel().tolist()], array.shape)
        if array.dtype.kind in "biuf" and np.isfinite(array).all():
            return array.astype(float, copy=False)
    raise InvalidInput("An activation takes finite real numbers, or an array of them. For symbols, use phi.expr.")
