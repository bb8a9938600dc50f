"""All pairs of rows: the gaps 1 ∓ cos θ between them, and matrices that are filled tile by tile."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from numpy.typing import NDArray

from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.gram.rows import polar
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.progress import advance

SMALL_GAP = 2.0**-10  # Below this, an inner product has lost too many digits of the gap.


@contextmanager
def _unbuffered() -> Iterator[None]:
    """Keep NumPy from copying a tile's rows into buffers, which doubles the cost of an outer product."""
    before = np.setbufsize(costs.CACHE_TILE[1])
    try:
        yield
    finally:
        np.setbufsize(before)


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
        self._factors = (
            np.column_stack([-first, self._halves[0], np.ones(len(first))]),
            np.column_stack([second, np.ones(len(second)), self._halves[1]]),
        )

    def gaps(self, rows: slice, columns: slice) -> tuple[Floats, Floats]:
        """Return 1 − cos θ and 1 + cos θ for a tile, each to relative accuracy."""
        below = self._factors[0][rows] @ self._factors[1][columns].T
        above = 2 - below
        if below.min() < SMALL_GAP:
            i, j = places(below < SMALL_GAP)
            lost = below[i, j] <= SMALL_GAP * (self._halves[0][rows][i] + self._halves[1][columns][j])
            i, j = i[lost], j[lost]
            below[i, j] = self._half_distances(i + rows.start, j + columns.start, np.subtract)
            above[i, j] = 2 - below[i, j]
        if above.min() < SMALL_GAP:
            i, j = places(above < SMALL_GAP)
            above[i, j] = self._half_distances(i + rows.start, j + columns.start, np.add)
            below[i, j] = 2 - above[i, j]
        return below, above

    def _half_distances(self, i: NDArray[np.intp], j: NDArray[np.intp], combine: np.ufunc) -> Floats:
        result = np.empty(len(i))
        for part in chunks(len(i), costs.COPIED_AT_ONCE // self._left.shape[1] + 1):
            difference = combine(self._left[i[part]], self._right[j[part]])
            result[part] = np.einsum("pk,pk->p", difference, difference) / 2
        return result

    @_unbuffered()
    def matrices(
        self,
        entries: Callable[[slice, slice, Floats, Floats], Sequence[Floats]],
        diagonals: Sequence[Floats],
        tile: tuple[int, int] = costs.CACHE_TILE,
    ) -> list[Floats]:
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
        lower = np.tri(tile[0] if self.symmetric else 0, dtype=bool)
        for rows in chunks(self.shape[0], tile[0]):
            height = rows.stop - rows.start
            for columns in chunks(self.shape[1], tile[1], rows.start if self.symmetric else 0):
                below, above = self.gaps(rows, columns)
                mirrored = lower[:height, :height] if self.symmetric and columns.start == rows.start else None
                if mirrored is not None:
                    # These entries will be overwritten, and a right angle is the cheapest to compute.
                    np.copyto(below[:, :height], 1, where=mirrored)
                    np.copyto(above[:, :height], 1, where=mirrored)
                for result, values in zip(results, entries(rows, columns, below, above), strict=True):
                    if mirrored is not None:
                        np.copyto(values[:, :height], values[:, :height].T, where=mirrored)
                    result[rows, columns] = values
                    if self.symmetric:
                        result[columns, rows] = values.T
            advance("Gram matrix", rows.stop, self.shape[0])
        for result, diagonal in zip(results, diagonals, strict=True) if self.symmetric else ():
            np.fill_diagonal(result, diagonal)
        return results


def chunks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut a range into slices of at most `size`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


def places(mask: NDArray[np.bool_]) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """Return `np.nonzero` of a matrix, several times faster."""
    return np.divmod(np.flatnonzero(mask), mask.shape[1])
