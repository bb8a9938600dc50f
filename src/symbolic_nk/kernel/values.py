"""A kernel's values as numbers, to the promised accuracy."""

import math
from collections.abc import Iterator
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb

from symbolic_nk.algebra.constants.signs import sign
from symbolic_nk.algebra.float_formulas import on_spans
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.gram.sphere import MOST_ROUNDING, table_of
from symbolic_nk.numerics.arguments import checked_digits
from symbolic_nk.numerics.balls import accurate, balls, deliver
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import bits_for, precision
from symbolic_nk.reading.numbers import exact
from symbolic_nk.spectrum.source import Source

_ROUNDINGS = 256  # how far past ±1 an inner product may be, in units of its type's epsilon


def values(source: Source, t: Any, digits: int | None) -> Any:
    """Return κ(t): a number for a number, and an array (with `digits`, a list) for an array or a sequence."""
    digits = checked_digits(digits)
    bits = bits_for(digits) + 3
    t = list(t) if isinstance(t, Iterator) else t
    try:
        plain = np.asarray(t)
    except ValueError:
        raise InvalidInput("t must be a number or a rectangular array of numbers; its rows differ in length.") from None
    if plain.dtype.kind == "f":
        # An inner product of unit vectors can be rounded past ±1.
        rounding = min(_ROUNDINGS * float(np.finfo(plain.dtype).eps), MOST_ROUNDING)
        t = plain = np.where(np.abs(plain) - 1 <= rounding, np.clip(plain, -1, 1), plain)
        if (
            digits is None
            and plain.size > costs.FEWEST_FOR_TABLE
            and plain.itemsize <= 8
            and np.all(np.abs(plain) <= 1)
        ):
            return _on_long_array(source, plain.astype(float))
    points = np.asarray(t, dtype=object)
    with precision(bits + 32):
        gaps = np.array([_gaps(point, bits + 32) for point in points.flat], dtype=object)
        results = source.values(gaps[:, 0], gaps[:, 1], bits) if len(gaps) else balls([])
        # Within the error of zero, zero is the best answer, and the right one wherever symmetry forces it.
        error = source.scale(bits) * arb(2) ** -bits
        if digits is None and math.isinf(float(error)):
            raise InvalidInput("The kernel is far above float64's range; pass `digits` to get its values.")
        numbers = deliver([arb(0) if abs(value.mid()) < error else value for value in results], digits)
    shaped = np.asarray(numbers, dtype=object if digits else float).reshape(points.shape)
    return shaped.tolist() if digits else shaped[()]


def _on_long_array(source: Source, t: Floats) -> Floats:
    """Evaluate a formula in float64, and interpolate any other kernel."""
    table = table_of(source)
    if source.spans:
        results = on_spans(source.spans, t, lambda end: values(source, end, None), table.scales.item())
    else:
        results = table(1 - t.ravel(), 1 + t.ravel()).reshape(t.shape)
    for point in (-1.0, 0.0, 1.0):  # where a kernel can be exactly zero
        if np.any(t == point):
            results[t == point] = values(source, point, None)
    return results


def _gaps(point: Any, bits: int) -> tuple[arb, arb]:
    """Return 1 − t and 1 + t, each to relative accuracy. A binary number means its binary value."""
    if isinstance(point, float | np.floating | mpmath.mpf):
        value = arb(point if isinstance(point, mpmath.mpf) else float(point))
        if isinstance(point, np.longdouble) and value.is_finite():
            value += float(point - float(point))
        if value >= -1 and value <= 1:
            return (1 - value).mid(), (1 + value).mid()
    else:
        value = sympy.Rational(point) if isinstance(point, sympy.Float) else exact(point, "t")
        if value.free_symbols:
            raise InvalidInput(f"t must be a number, not {value}; `closed_form()` gives a formula in t.")
        gaps = 1 - value, 1 + value
        if -1 not in map(sign, gaps):
            below, above = (accurate(gap, bits).mid() if sign(gap) else arb(0) for gap in gaps)
            return below, above
    raise InvalidInput(f"t is an inner product of unit vectors, so it lies in [-1, 1], but it is {point}.")
