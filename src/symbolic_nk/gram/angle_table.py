"""Gram matrices on the sphere, by looking a kernel up in a table over the angle."""

from collections.abc import Callable, Hashable
from functools import lru_cache, partial

import numpy as np

from symbolic_nk.gram import costs
from symbolic_nk.gram.pairs import SMALL_GAP, Pairs, chunks, places
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.chebyshev_tree import ChebyshevTree
from symbolic_nk.numerics.floats import Floats

# Kernels of the two gaps 1 − t and 1 + t, one in each row of the result.
AngleFunction = Callable[[Floats, Floats], Floats]

_TOLERANCE = 5e-14
_LOG_OF_ZERO = -1500  # It lies where exp underflows, in a first box of its own.

# The leading bits of a gap's float64 number its cell: 512 cells to an octave, from SMALL_GAP up to 1.
_SHIFT = 52 - 9
_FIRST, _LAST = np.array([SMALL_GAP, 1.0]).view(np.int64) >> _SHIFT
_EDGES = (np.arange(_FIRST, _LAST + 2) << _SHIFT).view(float)
_CELLS_AT_ONCE = 256  # for `is_smooth`
_CUBIC, _CHECKS = Chebyshev(4, with_ends=True), [0.12, 0.55]
_TO_POWERS = np.array([[1, 0, 0, 0], [-1, 2, 0, 0], [1, -8, 8, 0], [-1, 18, -48, 32]])  # T_k(2s − 1) in powers of s


class AngleTable:
    """Kernels as functions of the smaller gap and of its side: 1 where t is positive, and −1 where it is negative.

    A network's kernel is interpolated in the logarithm of the gap, where every power θ^p of the angle is smooth.
    Errors are relative to `scales`, and are estimated. Such a kernel is a power series with no negative term, so it
    has no narrow feature for the samples to miss.
    """

    def __init__(self, function: AngleFunction, scales: Floats) -> None:
        self.function, self.scales = function, scales[:, None]
        self._trees = {
            side: ChebyshevTree(partial(self._sample, side), self._tolerance, costs.ANGLES_PER_GRID) for side in (1, -1)
        }

    def __call__(self, below: Floats, above: Floats) -> Floats:
        """Return the kernels at a list of pairs of gaps."""
        values = np.empty((len(self.scales), len(below)))
        for side, gaps, chosen in ((1, below, below <= above), (-1, above, below > above)):
            if chosen.any():
                values[:, chosen] = self.on_side(side, gaps[chosen])
        return values

    def on_side(self, side: int, gaps: Floats) -> Floats:
        """Return the kernels at t = `side`·(1 − gap)."""
        logarithms = np.log(gaps, out=np.full_like(gaps, _LOG_OF_ZERO), where=gaps > 0)
        ends = 1 - 2.0 ** (levels := np.frexp(1 - np.minimum(logarithms, 0))[1])  # Boxes end at 0, −1, −3, −7, …
        return self._trees[side](logarithms[None], levels, lambda i: ((ends[i], (ends[i] + 1) / 2),))

    def is_smooth(self, side: int, low: float, high: float) -> bool:
        """Tell whether the kernels hide nothing between closely spaced samples of these gaps."""
        return True

    def cubics(self) -> Floats:
        """Return a cubic for each kernel and cell, in the gap's remaining bits; NaN where it is not accurate.

        The two sides alternate, and the first two cells stand for all gaps below the table.
        """
        nodes = np.append(_CUBIC.points(0, 1), _CHECKS)
        gaps = np.minimum(_EDGES[:-1, None] + np.diff(_EDGES)[:, None] * nodes, 1)
        values = np.stack([self.on_side(side, gaps.ravel()).reshape(-1, *gaps.shape) for side in (1, -1)], axis=2)
        cubics = _CUBIC.coefficients(values[..., :4] - values[..., :1]) @ _TO_POWERS
        cubics[..., 0] = values[..., 0]
        errors = np.abs(cubics @ np.vander(_CHECKS, 4, increasing=True).T - values[..., 4:]).max(axis=3)
        cubics[errors > 2 * _TOLERANCE * np.maximum(self.scales[..., None], np.abs(values[..., 0]))] = np.nan
        for cells in chunks(len(gaps) - 1, _CELLS_AT_ONCE):
            for column, side in enumerate((1, -1)):
                if not self.is_smooth(side, _EDGES[cells.start], _EDGES[cells.stop]):
                    cubics[:, cells, column] = np.nan
        return np.concatenate([np.full((len(cubics), 2, 4), np.nan), cubics.reshape(len(cubics), -1, 4)], axis=1)

    def _tolerance(self, _: Floats, values: Floats) -> Floats:
        return _TOLERANCE * np.maximum(self.scales, np.abs(values))

    def _sample(self, side: int, axes: list[Floats]) -> Floats:
        gaps = np.exp(axes[0])
        return self.function(*(gaps, 2 - gaps)[::side])


def tabulated_matrices(pairs: Pairs, make_table: Callable[..., AngleTable], *arguments: Hashable) -> list[Floats]:
    """Return the matrix of each kernel of `make_table(*arguments)`."""
    table = make_table(*arguments)
    cubics = _cubics(make_table, *arguments) if pairs.shape[0] * pairs.shape[1] >= costs.FEWEST_FOR_CUBICS else None

    def entries(_rows: slice, _columns: slice, below: Floats, above: Floats) -> list[Floats]:
        if cubics is None:
            return list(table(below.ravel(), above.ravel()).reshape(-1, *below.shape))
        results = _look_up(cubics, below, above)
        if np.isnan(missing := results[0] if len(results) == 1 else np.add(*results)).any():
            i, j = places(np.isnan(missing))
            for result, values in zip(results, table(below[i, j], above[i, j]), strict=True):
                result[i, j] = values
        return results

    return pairs.matrices(entries, list(table(np.zeros(1), np.full(1, 2.0))))


@lru_cache(maxsize=32)
def _cubics(make_table: Callable[..., AngleTable], *arguments: Hashable) -> Floats:
    """A table of their own keeps the cubics, and the caller's table, the same whatever was computed before."""
    return make_table(*arguments).cubics()


def _look_up(cubics: Floats, below: Floats, above: Floats) -> list[Floats]:
    """Return each kernel on a tile, with NaN where no cubic serves."""
    bits = np.minimum(below, above).view(np.int64)
    offsets = (bits & (2**_SHIFT - 1)) * 2.0**-_SHIFT
    bits >>= _SHIFT
    bits -= _FIRST - 1
    bits += bits
    bits += below > above
    results = []
    for kernel in cubics:
        coefficients = kernel.take(bits, axis=0, mode="clip")
        values = coefficients[..., 3] * offsets
        for power in (2, 1):
            values += coefficients[..., power]
            values *= offsets
        values += coefficients[..., 0]
        results.append(values)
    return results
