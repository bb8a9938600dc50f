"""Data as rows: their validation, their lengths and their directions."""

from typing import Any

import numpy as np

from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats


def read_points(X: Any, Y: Any = None) -> tuple[Floats, Floats]:
    """Return both sets of rows in float64. They are one object if `Y` is absent or equal to `X`."""
    left = _read_rows(X, "X")
    right = left if Y is None else _read_rows(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise InvalidInput(f"X has {left.shape[1]} columns and Y has {right.shape[1]}; give both the same features.")
    return left, left if np.array_equal(left, right) else right


def _read_rows(data: Any, name: str) -> Floats:
    if hasattr(data, "toarray"):
        raise InvalidInput(f"{name} is a sparse matrix; pass {name}.toarray().")
    try:
        rows = np.ma.asarray(data) if np.ma.isMaskedArray(data) else np.asarray(data)
        if rows.dtype.kind not in "biufO":
            raise TypeError(f"its entries have the type {rows.dtype}")
        rows = np.ma.filled(rows.astype(float, order="C", copy=False), np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be a rectangular table of real numbers, but {error}.") from None
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InvalidInput(
            f"{name} must have one row for each point and at least one column, not the shape {rows.shape}. "
            "For a single point x, pass [x]."
        )
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        cause = "NaN" if np.isnan(rows[row, column]) else "an infinite value"
        raise InvalidInput(f"{name} has {cause} in row {row}, column {column}; drop or fill in such entries.")
    return rows


def polar(rows: Floats) -> tuple[Floats, Floats]:
    """Return the rows' lengths and directions. A zero row has the direction zero."""
    # Scaling by a power of two is exact, and keeps the squares in range.
    exponents = np.frexp(np.abs(rows).max(axis=1))[1]
    scaled = np.ldexp(rows, -exponents[:, None])
    norms = np.sqrt(np.square(scaled).sum(axis=1))
    scaled /= np.where(norms > 0, norms, 1)[:, None]
    with np.errstate(over="ignore"):
        return np.ldexp(norms, exponents), scaled
