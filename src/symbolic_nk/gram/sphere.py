"""Any kernel on unit rows, and on long arrays of inner products, by looking it up in a table over the angle."""

from collections.abc import Callable, Hashable
from functools import cache, lru_cache, partial, reduce
from typing import Any

import numpy as np
from flint import arb

from symbolic_nk.algebra.float_formulas import float_ends, interpolates, on_spans
from symbolic_nk.algebra.spans import Span, Spans, mirrored
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram import costs
from symbolic_nk.gram.rows import SMALL_GAP, Pairs, as_array, polar, read_points
from symbolic_nk.numerics.balls import balls, to_float
from symbolic_nk.numerics.chebyshev import Chebyshev, ChebyshevTree
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, chunks
from symbolic_nk.numerics.precision import FLOAT_BITS, shielded
from symbolic_nk.spectrum.source import Source, tries_floats
from symbolic_nk.symbols import x

MOST_ROUNDING = 2.0**-6  # However coarse the type, a length or an inner product may be off by no more than this.
_PROOF_NODES, _PROOF_ERROR = 64, 1e-14  # A polynomial through so many nodes is sampled densely by the cubics.
_TOLERANCE, _SAMPLE_ERROR = 5e-14, 1.5e-14
_HORNER_ROUNDOFFS = 8  # of the sum of the sizes of a cubic's terms
_LOG_OF_ZERO = -1500  # It lies where exp underflows, in a first box of its own.

# The leading bits of the ratio (1 − t)/(1 + t) number its cell: 1024 cells to an octave, for gaps from SMALL_GAP on.
_SHIFT = 52 - 10
_FIRST, _LAST = (np.array([SMALL_GAP / 2, 2 / SMALL_GAP]).view(np.int64) >> _SHIFT).tolist()
_EDGES = (np.arange(_FIRST, _LAST + 1) << _SHIFT).view(float)
_CELLS_AT_ONCE = 512  # in one proof
_EDGE_ROUNDING = 1e-15  # A rounded ratio may put a gap so far outside its cell, unless that edge is t = 0.
_CUBIC, _CHECKS = Chebyshev(4, with_ends=True), [0.12, 0.55]
_TO_POWERS = np.array([[1, 0, 0, 0], [-1, 2, 0, 0], [1, -8, 8, 0], [-1, 18, -48, 32]])  # T_k(2s − 1) in powers of s


class AngleTable:
    """Kernels as functions of the gaps 1 − t and 1 + t, one in each row of the result. A side is the sign of t.

    A network's kernel is interpolated in side·(1 − log of the smaller gap), where every power of the angle is smooth.
    Errors are relative to `scales`, and are estimated. Such a kernel is a power series with no negative term, so it
    has no narrow feature for the samples to miss.
    """

    def __init__(self, function: Callable[[Floats, Floats], Floats], scales: Floats) -> None:
        self.function, self.scales = function, scales[:, None]
        self._tree = ChebyshevTree(self._sample, self._tolerance, costs.ANGLES_PER_GRID)

    def __call__(self, below: Floats, above: Floats) -> Floats:
        """Return the kernels at a list of pairs of gaps."""
        gaps, sides = np.minimum(np.minimum(below, above), 1), np.where(below > above, -1, 1)
        logarithms = np.log(gaps, out=np.full_like(gaps, _LOG_OF_ZERO), where=gaps > 0)
        return self._tree.on_line(sides * (1 - logarithms), bits=0)

    def at_one(self) -> Floats:
        return self(np.zeros(1), np.full(1, 2.0))

    @np.errstate(over="ignore", invalid="ignore")
    def cubics(self) -> Floats:
        """Return a cubic in the ratio of the gaps for each kernel and cell; NaN where it is not accurate."""
        starts, widths = _EDGES[:-1], np.diff(_EDGES)
        ratios = starts[:, None] + widths[:, None] * np.append(_CUBIC.points(0, 1), _CHECKS)
        values = self(*_gaps_at(ratios.ravel())).reshape(-1, *ratios.shape)
        cubics = (values[..., :4] - values[..., :1]) @ _CUBIC.transform.T @ _TO_POWERS / widths[:, None] ** np.arange(4)
        cubics[..., 0] = values[..., 0]
        for power in (2, 1, 0, 2, 1, 2):  # Horner's shift, from powers of the distance to the start
            cubics[..., power] -= starts * cubics[..., power + 1]
        errors = np.abs(_horner(cubics[:, :, None], ratios[:, 4:]) - values[..., 4:]).max(axis=2)
        errors += _HORNER_ROUNDOFFS * ROUNDOFF * _horner(np.abs(cubics), starts)
        cubics[~(errors <= 2 * _TOLERANCE * np.maximum(self.scales, np.abs(values[..., 0])))] = np.nan
        return cubics

    def _tolerance(self, _: Floats, values: Floats) -> Floats:
        return _TOLERANCE * np.maximum(self.scales, np.abs(values))

    def _sample(self, points: Floats) -> Floats:
        gaps = np.exp(1 - abs(points))
        return self.function(*np.where(points > 0, [gaps, 2 - gaps], [2 - gaps, gaps]))


class _FormulaTable(AngleTable):
    """A formula is evaluated as it is, piece by piece. A cubic replaces it only where it is proved to be smooth."""

    def __init__(self, function: Callable[[Floats, Floats], Floats], scales: Floats, spans: Spans) -> None:
        super().__init__(function, scales)
        self._spans = {  # of gap ↦ κ(side·(1 − gap))
            side: tuple(Span(low + 1, high + 1, expr.xreplace({x: x - 1})) for low, high, expr in turned)
            for side, turned in ((1, mirrored(spans)), (-1, spans))
        }

    def __call__(self, below: Floats, above: Floats) -> Floats:
        values = np.empty((1, len(below)))
        for side, gaps, chosen in ((1, below, below <= above), (-1, above, below > above)):
            values[0, chosen] = on_spans(self._spans[side], gaps[chosen], partial(self._at, side), self.scales.item())
        return values

    def _at(self, side: int, gap: float) -> float:
        return self.function(*np.array([[gap], [2 - gap]])[::side]).item()

    def cubics(self) -> Floats:
        cubics, error = super().cubics(), _PROOF_ERROR * self.scales.item()
        for cells in chunks(len(_EDGES) - 1, _CELLS_AT_ONCE):
            edges = _EDGES[[cells.start, cells.stop]]
            spans, (low, high) = self._spans[1 if edges[0] < 1 else -1], np.sort(np.minimum(*_gaps_at(edges)))
            ends, low, high = float_ends(spans), low * (1 - _EDGE_ROUNDING), min(high * (1 + _EDGE_ROUNDING), 1)
            piece = np.searchsorted(ends, low) - 1
            if not (high <= ends[piece + 1] and interpolates(spans[piece].expr, low, high, _PROOF_NODES, error)):
                cubics[:, cells] = np.nan
        return cubics


def _gaps_at(ratios: Floats) -> tuple[Floats, Floats]:
    return 2 * ratios / (1 + ratios), 2 / (1 + ratios)


def _horner(cubics: Floats, ratios: Floats) -> Floats:
    total = cubics[..., 3] * ratios
    for power in (2, 1):
        total += cubics[..., power]
        total *= ratios
    total += cubics[..., 0]
    return total


def table_of(source: Source) -> AngleTable:
    """Return the table of a kernel from its `Source`."""
    function, scales = partial(_samples, source), np.array([to_float(source.scale(FLOAT_BITS))])
    return _FormulaTable(function, scales, source.spans) if source.spans else AngleTable(function, scales)


def _samples(source: Source, below: Floats, above: Floats) -> Floats:
    found = source.float_values(below, above, _SAMPLE_ERROR) if tries_floats(source) else below * np.nan
    if (rest := np.isnan(found)).any():
        values = source.values(balls(map(arb, below[rest])), balls(map(arb, above[rest])), FLOAT_BITS)
        found[rest] = list(map(to_float, values))
    return found[None]


def tabulated_matrices(pairs: Pairs, make_table: Callable[..., AngleTable], *arguments: Hashable) -> list[Floats]:
    """Return the matrix of each kernel of `make_table(*arguments)`."""
    table = cache(partial(make_table, *arguments))  # It is built only if the cubics leave an entry out.
    is_large = pairs.shape[0] * pairs.shape[1] >= costs.FEWEST_FOR_CUBICS
    cubics, diagonals = cubics_of(make_table, *arguments) if is_large else (None, table().at_one())

    def entries(_rows: slice, _columns: slice, below: Floats, above: Floats) -> list[Floats]:
        return looked_up(table, cubics, below, above)

    return pairs.matrices(entries, list(diagonals))


def looked_up(table: Callable[[], AngleTable], cubics: Floats | None, below: Floats, above: Floats) -> list[Floats]:
    """Return each kernel on a tile, from the cubics where they serve."""
    if cubics is None:
        return list(table()(below.ravel(), above.ravel()).reshape(-1, *below.shape))
    results = _look_up(cubics, below, above)
    if (missing := np.isnan(reduce(np.add, results))).any():
        for result, values in zip(results, table()(below[missing], above[missing]), strict=True):
            result[missing] = values
    return results


@lru_cache(maxsize=32)
def cubics_of(make_table: Callable[..., AngleTable], *arguments: Hashable) -> tuple[Floats, Floats]:
    """Return the cubics and the kernels at t = 1.

    A table of their own keeps them, and the caller's table, the same whatever was computed before.
    """
    table = make_table(*arguments)
    # The cells at both ends stand for all gaps below the table.
    return np.pad(table.cubics(), ((0, 0), (1, 1), (0, 0)), constant_values=np.nan), table.at_one()


@np.errstate(divide="ignore", over="ignore")
def _look_up(cubics: Floats, below: Floats, above: Floats) -> list[Floats]:
    """Return each kernel on a tile, with NaN where no cubic serves."""
    ratios = below / above
    cells = ratios.view(np.int64) >> _SHIFT
    cells -= _FIRST - 1
    return [_horner(kernel.take(cells, axis=0, mode="clip"), ratios) for kernel in cubics]


@shielded
def sphere_gram(source: Source, X: Any, Y: Any = None) -> Floats:
    """Return the matrix of κ(⟨x, y⟩) over unit rows."""
    pairs = Pairs(*read_points(X, Y))
    _require_unit(pairs.left_lengths, X, "X")
    if Y is not None:
        _require_unit(pairs.right_lengths, Y, "Y")
    return tabulated_matrices(pairs, table_of, source)[0]


@shielded
def sphere_diagonal(source: Source, X: Any) -> Floats:
    """Return κ(1) for each of the unit rows."""
    lengths = polar(read_points(X)[0])[0]
    _require_unit(lengths, X, "X")
    return np.full(len(lengths), _samples(source, np.zeros(1), np.full(1, 2.0)).item())


def _require_unit(lengths: Floats, data: Any, name: str) -> None:
    """Check that the lengths are 1, to the rounding of a sum of squares in the data's own type and in any order."""
    rows = as_array(data)
    epsilon = np.finfo(rows.dtype if rows.dtype in ("f2", "f4") else float).eps
    rounding = np.clip(float(epsilon) * (4 + rows.shape[1] / 4), 1e-14, MOST_ROUNDING)
    if len(wrong := np.flatnonzero(np.abs(lengths - 1) > rounding)):
        raise InvalidInput(
            f"This kernel is defined on the unit sphere, but row {wrong[0]} of {name} has the length "
            f"{lengths[wrong[0]]}. Pass {name} / np.linalg.norm({name}, axis=1, keepdims=True)."
        )
