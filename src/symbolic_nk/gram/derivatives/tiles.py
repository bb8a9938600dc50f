"""Matrices and diagonals under differential operators, from any kernel that gives its jets tile by tile."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.gram.derivatives.jets import Jet, Operator, read_operator
from symbolic_nk.gram.rows import Pairs, read_points
from symbolic_nk.numerics.floats import Floats, chunks


class Side(NamedTuple):
    """The rows in one argument of the kernel, and the operator that acts on it."""

    points: Floats
    operator: Operator


class Tile(NamedTuple):
    """Some `pairs` of places within `rows` and `columns`, ascending in the first.

    `gaps` are those between the directions of all these rows and columns, or None if each row is paired with itself.
    """

    rows: slice
    columns: slice
    pairs: tuple[Any, Any]
    gaps: tuple[Floats, Floats] | None


Jets = Callable[[Tile], Jet]
JetSource = Callable[[Side, Side], Jets]


def are_absent(*operators: Any) -> bool:
    """Tell whether each is the identity, as it is by default."""
    return all(isinstance(operator, tuple) and not operator for operator in operators)


def derivative_matrix(source: JetSource, X: Any, Y: Any, left: Any, right: Any) -> Floats:
    """Return the matrix of the kernel with the operator `left` applied in x and `right` in y."""
    first, second = _sides(X, Y, left, right)
    is_symmetric = first.points is second.points and first.operator == second.operator
    pairs = Pairs(first.points, second.points if is_symmetric else second.points.view())
    if 0 in pairs.shape:
        return np.empty(pairs.shape)

    def entries(rows: slice, columns: slice, below: Floats, above: Floats) -> list[Floats]:
        values = np.zeros_like(below)
        wanted: Any = np.nonzero(np.triu(values + 1, rows.start - columns.start + 1) if is_symmetric else values + 1)
        if len(wanted[0]):
            values[wanted] = _values(jets, Tile(rows, columns, wanted, (below, above)))
        return [values]

    with np.errstate(all="ignore"):
        jets, shape = source(first, second), _tile_shape(first, second)
        diagonal = _diagonal(jets, len(first.points) if is_symmetric else 0, shape)
        return pairs.matrices(entries, [diagonal], shape)[0]


def derivative_diagonal(source: JetSource, X: Any, left: Any, right: Any) -> Floats:
    """Return the diagonal of that matrix between `X` and itself."""
    first, second = _sides(X, None, left, right)
    if not len(first.points):
        return np.empty(0)
    with np.errstate(all="ignore"):
        return _diagonal(source(first, second), len(first.points), _tile_shape(first, second))


def _sides(X: Any, Y: Any, left: Any, right: Any) -> list[Side]:
    return [
        Side(points, read_operator(given, name, points.shape[1]))
        for points, given, name in zip(read_points(X, Y), (left, right), ("left", "right"), strict=True)
    ]


def _tile_shape(first: Side, second: Side) -> tuple[int, int]:
    """Larger jets get smaller tiles."""
    shrink = math.sqrt(max(first.operator.size * second.operator.size / costs.JET_OF_FULL_TILE, 1))
    return math.ceil(costs.JET_TILE[0] / shrink), math.ceil(costs.JET_TILE[1] / shrink)


def _diagonal(jets: Jets, count: int, shape: tuple[int, int]) -> Floats:
    values = np.empty(count)
    for rows in chunks(count, shape[1]):
        places = np.arange(rows.stop - rows.start)
        values[rows] = _values(jets, Tile(rows, rows, (places, places), None))
    return values


def _values(jets: Jets, tile: Tile) -> Floats:
    if not np.isfinite(values := jets(tile).value()).all():
        raise InvalidInput("A derivative of the kernel explodes past float64's range; scale the rows or sigma_w down.")
    return values
