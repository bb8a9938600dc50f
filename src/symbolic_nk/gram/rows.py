"""Data as rows: their lengths, the gaps 1 ∓ cos θ between them, and matrices that are filled tile by tile."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.progress import advance

Entries = Callable[[slice, slice, Floats, Floats], list[Floats]]
SMALL_GAP = 2.0**-10  # Below this, an inner product has lost too many digits of the gap.


def read_points(X: Any, Y: Any = None) -> tuple[Floats, Floats]:
    """Return both sets of rows in float64. They are one object if `Y` is absent or equal to `X`."""
    left = read_rows(X, "X")
    right = left if Y is None else read_rows(Y, "Y")
    if left.shape[1] != right.shape[1]:
        raise InvalidInput(f"X has {left.shape[1]} columns and Y has {right.shape[1]}; give both the same features.")
    return left, left if np.array_equal(left, right) else right


def as_array(data: Any) -> np.ndarray:
    """Return the data in NumPy, with any mask. A PyTorch tensor may have gradients, and be on any device."""
    if hasattr(data, "detach"):
        data = data.detach().cpu()
    return np.ma.asarray(data) if np.ma.isMaskedArray(data) else np.asarray(data)


def read_rows(data: Any, name: str) -> Floats:
    """Return a table of finite numbers in float64, or refuse it under its `name`."""
    if hasattr(data, "toarray"):
        raise InvalidInput(f"{name} is a sparse matrix; pass {name}.toarray().")
    try:
        rows = as_array(data)
        if rows.dtype.kind not in "biufO":
            raise TypeError(f"its entries have the type {rows.dtype}")
        rows = np.ma.filled(rows.astype(float, order="C", copy=False), np.nan)
    except (TypeError, ValueError, OverflowError) as error:
        raise InvalidInput(f"{name} must be a rectangular table of real numbers, but {error}.") from None
    if rows.ndim != 2 or rows.shape[1] == 0:
        raise InvalidInput(
            f"{name} must have one row for each point and at least one column, not the shape {rows.shape}. "
            "For a single point x, pass [x]. In scikit-learn, use k.as_sklearn()."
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


class Pairs:
    """All pairs of a row of `left` and a row of `right`."""

    def __init__(self, left: Floats, right: Floats) -> None:
        self.symmetric = left is right
        self.shape = len(left), len(right)
        self.left_lengths, self._left = polar(left)
        self.right_lengths, self._right = (self.left_lengths, self._left) if self.symmetric else polar(right)
        # The gap 1 − cos θ is half a squared distance, so one matrix product gives it.
        # Measuring from the centre keeps that product accurate for data in a narrow cone.
        centre = self._left.sum(axis=0) / max(len(left), 1)
        first, second = self._left - centre, self._right - centre
        self._halves = np.square(first).sum(axis=1) / 2, np.square(second).sum(axis=1) / 2
        self._first = np.column_stack([-first, self._halves[0], np.ones(len(first))])
        self._second = np.column_stack([second, np.ones(len(second)), self._halves[1]])

    def gaps(self, rows: slice, columns: slice) -> tuple[Floats, Floats]:
        """Return 1 − cos θ and 1 + cos θ for a tile, each to relative accuracy."""
        below = self._first[rows] @ self._second[columns].T
        above = 2 - below
        left, right = self._left[rows], self._right[columns]
        for gap, other, combine in ((below, above, np.subtract), (above, below, np.add)):
            if gap.min() < SMALL_GAP:
                i, j = np.divmod(np.flatnonzero(gap < SMALL_GAP), gap.shape[1])  # np.nonzero is far slower.
                sizes = self._halves[0][rows][i] + self._halves[1][columns][j]
                lost = np.flatnonzero(gap[i, j] <= SMALL_GAP * (sizes if gap is below else 1))
                for part in (lost[chunk] for chunk in chunks(len(lost), costs.COPIED_AT_ONCE // left.shape[1] + 1)):
                    difference = combine(left[i[part]], right[j[part]])
                    gap[i[part], j[part]] = np.einsum("pk,pk->p", difference, difference) / 2
                other[i, j] = 2 - gap[i, j]
        return below, above

    def matrices(self, entries: Entries, diagonals: list[Floats], tile: tuple = costs.CACHE_TILE) -> list[Floats]:
        """Fill one matrix for each of `diagonals` with `entries(rows, columns, below, above)`, tile by tile.

        If the matrices are symmetric, they get these diagonals, and only the entries above them are computed.
        """
        try:
            results = [np.empty(self.shape) for _ in diagonals]
        except MemoryError:
            raise InvalidInput(
                f"A matrix of shape {self.shape} does not fit in memory; compute it in parts, as gram(X[:n], Y)."
            ) from None
        # Once a large block has been freed, glibc keeps the tiles' arrays on its heap and stops mapping them anew.
        np.empty(costs.WORK_SPACE)
        if not self.symmetric and 0 < self.shape[1] < tile[1]:
            tile = min(tile[0] * tile[1] // self.shape[1], costs.TALLEST_TILE), tile[1]
        # A small buffer keeps NumPy from copying a tile's rows, which doubles the cost of an outer product.
        buffer_size = np.setbufsize(costs.CACHE_TILE[1])
        try:
            for rows in chunks(self.shape[0], tile[0]):
                for columns in chunks(self.shape[1], tile[1], rows.start if self.symmetric else 0):
                    self._fill(results, entries, rows, columns)
                advance("Gram matrix", rows.stop, self.shape[0])
        finally:
            np.setbufsize(buffer_size)
        for result, diagonal in zip(results, diagonals, strict=True) if self.symmetric else ():
            np.fill_diagonal(result, diagonal)
        return results

    def _fill(self, results: list[Floats], entries: Entries, rows: slice, columns: slice) -> None:
        below, above = self.gaps(rows, columns)
        if on_diagonal := self.symmetric and columns.start == rows.start:
            square, lower = np.s_[:, : len(below)], np.tri(len(below), dtype=bool)
            below[square][lower] = above[square][lower] = 1  # They will be overwritten, and a right angle costs least.
        for result, values in zip(results, entries(rows, columns, below, above), strict=True):
            if on_diagonal:
                np.copyto(values[square], values[square].T, where=lower)
            result[rows, columns] = values
            if self.symmetric:
                result[columns, rows] = values.T
