"""A kernel's values as numbers, to the promised accuracy."""

import math
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk.algebra.constants.signs import sign
from symbolic_nk.algebra.float_formulas import on_spans
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.gram.rows import polar, read_points
from symbolic_nk.gram.sphere import MOST_ROUNDING, table_of
from symbolic_nk.kernel.combined.combined_source import CombinedSource
from symbolic_nk.kernel.formula.formula_balls import FormulaSource
from symbolic_nk.numerics.balls import Balls, accurate, balls, deliver, to_float
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, bits_for, precision
from symbolic_nk.reading.numbers import checked_digits, exact
from symbolic_nk.spectrum.source import Source, tries_floats

_UNIT_ROUNDING = 3 * np.finfo(float).eps  # of the length of a row that was normalised
_FLOAT_ERROR = 7e-14  # of κ(1). The promise is 1e-13.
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
        is_long = plain.size > costs.FEWEST_FOR_TABLE
        if is_long and digits is None and plain.itemsize <= 8 and np.all(np.abs(plain) <= 1):
            return _on_long_array(source, plain.astype(float))
    points = np.asarray(t, dtype=object)
    with precision(bits + 32):
        exact_points = [_exact_point(point) for point in points.flat]
        found = _in_floats(source, exact_points, digits)
        if len(rest := [index for index, value in enumerate(found) if not value.is_finite()]):
            found[rest] = _with_zeros(source, [exact_points[index] for index in rest], digits, bits)
        numbers = deliver(found, digits)
    shaped = np.asarray(numbers, dtype=object if digits else float).reshape(points.shape)
    return shaped.tolist() if digits else shaped[()]


def _in_floats(source: Source, points: list[arb | sympy.Expr], digits: int | None) -> Balls:
    """Return the values that the source's faster route has to the promised accuracy, and NaN for the others."""
    if points and tries_floats(source, digits):
        gaps = np.array(_gaps(points))
        if ((gaps == 0) | (gaps > LEAST_SIZE)).all():
            error = 2.0 ** -bits_for(digits) if digits else _FLOAT_ERROR
            return balls(map(arb, source.float_values(gaps[0].astype(float), gaps[1].astype(float), error)))
    return balls([arb.nan()] * len(points))


def _with_zeros(source: Source, points: list[arb | sympy.Expr], digits: int | None, bits: int) -> Balls:
    """Within the error of zero, zero is the best answer, and the right one wherever symmetry forces it."""
    error = source.scale(bits) * arb(2) ** -bits
    if digits is None and math.isinf(float(error)):
        raise InvalidInput("The kernel is far above float64's range; pass `digits` to get its values.")
    return balls(arb(0) if abs(value.mid()) < error else value for value in _in_balls(source, points, bits))


def _on_long_array(source: Source, t: Floats) -> Floats:
    """Evaluate a formula in float64, and interpolate any other kernel."""
    table = table_of(source)
    if isinstance(source, CombinedSource) and source.formulas:  # A table could miss a formula's narrow features.
        results = finite(lambda: source.polynomial.evaluate(lambda part: _on_long_array(part, t), as_float))
    elif source.spans:
        results = on_spans(source.spans, t, lambda end: values(source, end, None), table.scales.item())
    else:
        results = table(1 - t.ravel(), 1 + t.ravel()).reshape(t.shape)
    for point in (-1.0, 0.0, 1.0):  # where a kernel can be exactly zero
        if np.any(t == point):
            results[t == point] = values(source, point, None)
    return results


def are_unit_rows(X: Any, Y: Any = None) -> bool:
    """Tell whether all rows have the length 1, to the rounding of a float64."""
    return all((np.abs(polar(rows)[0] - 1) <= _UNIT_ROUNDING).all() for rows in read_points(X, Y))


def as_float(number: sympy.Expr) -> float:
    """Return a nonzero constant as a float64."""
    return to_float(accurate(number, FLOAT_BITS))


def finite(compute: Callable[[], Floats]) -> Floats:
    """Return an array that is computed in float64, unless an entry overflows."""
    with np.errstate(over="ignore", invalid="ignore"):
        if not np.isfinite(result := compute()).all():
            raise InvalidInput("The kernel is above float64's range here. Scale its parts down.")
    return result


def _in_balls(source: Source, points: list[arb | sympy.Expr], bits: int) -> Iterable[arb]:
    if isinstance(source, FormulaSource):  # Rounding a point could move it across a jump or up a steep slope.
        return [source.value_at(point, bits) for point in points]
    if isinstance(source, CombinedSource):
        return source.combined(lambda part, own_bits: _in_balls(part, points, own_bits), bits)
    return source.values(*_gaps(points), bits) if points else []


def _gaps(points: list[arb | sympy.Expr]) -> tuple[Balls, Balls]:
    """Return 1 − t and 1 + t."""
    return balls(_rounded(1 - point) for point in points), balls(_rounded(1 + point) for point in points)


def _rounded(gap: arb | sympy.Expr) -> arb:
    """Return 1 ∓ t to relative accuracy."""
    if isinstance(gap, arb):
        return gap.mid()
    return accurate(gap, ctx.prec).mid() if sign(gap) else arb(0)


def _exact_point(point: Any) -> arb | sympy.Expr:
    """Return a point of [−1, 1]. A binary number means its binary value, and becomes a ball of radius 0."""
    if isinstance(point, np.longdouble) and abs(point) <= 1:
        point = sympy.Rational(*point.as_integer_ratio())
    if isinstance(point, float | np.floating | mpmath.mpf):
        if -1 <= point <= 1:
            return arb(point if isinstance(point, mpmath.mpf) else float(point))
    else:
        value = sympy.Rational(point) if isinstance(point, sympy.Float | sympy.Rational) else exact(point, "t")
        if value.free_symbols:
            raise InvalidInput(f"t must be a number, not {value}; `closed_form()` gives a formula in t.")
        if -1 not in (sign(1 - value), sign(1 + value)):
            return value
    raise InvalidInput(f"t is an inner product of unit vectors, so it lies in [-1, 1], but it is {point}.")
