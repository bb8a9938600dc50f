"""Any kernel on unit rows, and on long arrays of inner products."""

from functools import lru_cache, partial
from typing import Any

import numpy as np
from flint import arb

from symbolic_nk.algebra.float_formulas import float_ends, interpolates, on_spans
from symbolic_nk.algebra.spans import Span, Spans, mirrored
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.angle_table import AngleTable, tabulated_matrices
from symbolic_nk.gram.pairs import Pairs
from symbolic_nk.gram.rows import polar, read_points
from symbolic_nk.numerics.balls import balls, to_float
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, shielded
from symbolic_nk.spectrum.source import Source
from symbolic_nk.symbols import x

MOST_ROUNDING = 2.0**-6  # However coarse the type, a length or an inner product may be off by no more than this.
_PROOF_NODES, _PROOF_ERROR = 64, 1e-14  # A polynomial through so many nodes is sampled densely by the cubics.


class _FormulaTable(AngleTable):
    """A formula is evaluated as it is, piece by piece. A cubic replaces it only where it is proved to be smooth."""

    def __init__(self, source: Source, scales: Floats) -> None:
        super().__init__(partial(_in_balls, source), scales)
        self._spans = {side: _in_gaps(source.spans, side) for side in (1, -1)}

    def on_side(self, side: int, gaps: Floats) -> Floats:
        def at_end(gap: float) -> float:
            return self.function(*np.array([[gap], [2 - gap]])[::side]).item()

        return on_spans(self._spans[side], gaps, at_end, self.scales.item())[None]

    def is_smooth(self, side: int, low: float, high: float) -> bool:
        ends = float_ends(self._spans[side])
        piece = int(np.searchsorted(ends, low)) - 1
        expr, error = self._spans[side][piece].expr, _PROOF_ERROR * self.scales.item()
        return high <= ends[piece + 1] and interpolates(expr, low, high, _PROOF_NODES, error)


@lru_cache(maxsize=256)
def _in_gaps(spans: Spans, side: int) -> Spans:
    """Return the spans of gap ↦ κ(`side`·(1 − gap))."""
    turned = mirrored(spans) if side > 0 else spans
    return tuple(Span(low + 1, high + 1, expr.xreplace({x: x - 1})) for low, high, expr in turned)


def table_of(source: Source) -> AngleTable:
    """Return the table of a kernel that is computed in balls."""
    scales = np.array([to_float(source.scale(FLOAT_BITS))])
    return _FormulaTable(source, scales) if source.spans else AngleTable(partial(_in_balls, source), scales)


def _in_balls(source: Source, below: Floats, above: Floats) -> Floats:
    values = source.values(balls(map(arb, below)), balls(map(arb, above)), FLOAT_BITS)
    return np.array([[to_float(value) for value in values]])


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
    return np.full(len(lengths), _in_balls(source, np.zeros(1), np.full(1, 2.0)).item())


def _require_unit(lengths: Floats, data: Any, name: str) -> None:
    """Check that the lengths are 1, to the rounding of a sum of squares in the data's own type and in any order."""
    rows = np.asarray(data)
    epsilon = np.finfo(rows.dtype if rows.dtype in ("f2", "f4") else float).eps
    rounding = np.clip(float(epsilon) * (4 + rows.shape[1] / 4), 1e-14, MOST_ROUNDING)
    if len(wrong := np.flatnonzero(np.abs(lengths - 1) > rounding)):
        raise InvalidInput(
            f"This kernel is defined on the unit sphere, but row {wrong[0]} of {name} has the length "
            f"{lengths[wrong[0]]}. Pass {name} / np.linalg.norm({name}, axis=1, keepdims=True)."
        )
