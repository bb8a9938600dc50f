"""A box in R^m, and Gauss rules for the squared length of a uniform point in it.

That square is a sum of m independent terms. The rules of two terms give the rule of their sum, and so on in pairs.
"""

import math
import reprlib
from dataclasses import dataclass
from functools import cache
from itertools import groupby
from typing import Any

import numpy as np
import sympy
from numpy.polynomial.legendre import leggauss

from symbolic_nk import limits
from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.document.blocks import Math, Typeset
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import exact

Rule = tuple[Floats, Floats]  # nodes and weights, with a row for each distribution

_SIZE_RANGE = 1e50  # Sides between this and its inverse keep their squares within float64's range.
_MOST_WRITTEN_SIDES = 4
_NODES_AT_ONCE = 2**15


@dataclass(frozen=True, repr=False)
class Box(Typeset):
    """The product of intervals, each given by its exact ends."""

    sides: tuple[tuple[sympy.Expr, sympy.Expr], ...]

    @staticmethod
    def read(given: Any) -> "Box":
        """Validate a caller's list of pairs (low, high)."""
        rows = given.tolist() if isinstance(given, np.ndarray) else given
        if not (isinstance(rows, list | tuple) and rows and all(map(_is_pair, rows))):
            raise InvalidInput(
                "A box is a list with one pair (low, high) for each coordinate, such as [(-1, 1)] or [(0, 1)] * 3, "
                f"not {reprlib.repr(given)}."
            )
        if len(rows) > limits.BOX_DIMENSION:
            raise InvalidInput(f"A box has at most {limits.BOX_DIMENSION:,} sides, not {len(rows):,}.")
        checked = cache(_checked_side)
        return Box(tuple(checked(*(exact(end, "An end of the box") for end in row)) for row in rows))

    @property
    def dimension(self) -> int:
        return len(self.sides)

    @property
    def holds_origin(self) -> bool:
        return all(compare(low, sympy.S.Zero) <= 0 <= compare(high, sympy.S.Zero) for low, high in set(self.sides))

    def in_floats(self) -> "FloatBox":
        """Return what the lengths of its points depend on."""
        folded = cache(_folded)
        return FloatBox(np.array([folded(*side) for side in self.sides]))

    def _written(self) -> Math:
        runs = [(side, len(list(run))) for side, run in groupby(self.sides)]
        if len(runs) > _MOST_WRITTEN_SIDES:
            return Math(f"a box in R^{self.dimension}", rf"\text{{a box in }} \mathbb{{R}}^{{{self.dimension}}}")
        text = (f"[{low}, {high}]" + f"^{count}" * (count > 1) for (low, high), count in runs)
        latex = (sympy.latex(list(side)) + f"^{{{count}}}" * (count > 1) for side, count in runs)
        return Math(" × ".join(text), r" \times ".join(latex))


def _is_pair(row: Any) -> bool:
    return np.shape(row) == (2,) if isinstance(row, np.ndarray) else isinstance(row, list | tuple) and len(row) == 2


def _checked_side(low: sympy.Expr, high: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    if low.free_symbols or high.free_symbols:
        raise InvalidInput(f"The ends of a box must be numbers, not ({low}, {high}).")
    if compare(low, high) >= 0:
        raise InvalidInput(f"Each side of a box needs low < high, unlike ({low}, {high}).")
    if not (float(high - low) > 1 / _SIZE_RANGE and max(abs(float(low)), abs(float(high))) < _SIZE_RANGE):
        raise InvalidInput(f"A box must lie within ±{_SIZE_RANGE:g}, with sides longer than {1 / _SIZE_RANGE:g}.")
    return low, high


def _folded(low: sympy.Expr, high: sympy.Expr) -> tuple[float, float, float]:
    """Return a side's distance from 0, and its lengths on both sides of its point nearest to 0."""
    if float(low) < 0 < float(high):
        return 0.0, -float(low), float(high)
    return min(abs(float(low)), abs(float(high))), float(high - low), 0.0


class FloatBox:
    """The distribution of |x|², from a row for each side as `_folded` gives it."""

    def __init__(self, sides: Floats) -> None:
        self._nearest, self._lengths = sides[:, 0], sides[:, 1:]
        self.log_volume = math.fsum(np.log(self._lengths.sum(axis=1)))
        self.typical_square = np.square(self._nearest + self._lengths.max(axis=1) / 2).sum(keepdims=True)

    def squares(self, size: int, offset: float) -> Rule:
        """Return `size` values of |x|² and their weights: the Gauss rule for polynomials in log(|x|² + `offset`).

        It suits a function that is singular at −`offset`, however large the box is beside that.
        """
        least = math.fsum(self._nearest**2)
        unit = least + offset  # The rules below hold (|x|² − least)/unit, which keeps the digits of a thin box.
        nodes, weights = _compressed(*self._single_sides(2 * size, math.sqrt(unit)), size)
        while len(nodes) > 1:
            half, rules = len(nodes) // 2, []
            for part in chunks(half, _NODES_AT_ONCE // size**2 + 1):
                advance("sides of the box", part.start, half)
                sums = nodes[:half][part, :, None] + nodes[half:][part, None]
                products = weights[:half][part, :, None] * weights[half:][part, None]
                rules.append(_compressed(sums.reshape(-1, size**2), products.reshape(-1, size**2), size))
            nodes, weights = map(np.vstack, zip(*rules, (nodes[2 * half :], weights[2 * half :]), strict=True))
        return least + unit * nodes[0], weights[0]

    def _single_sides(self, size: int, root_of_unit: float) -> Rule:
        """Return a fine rule for each side, whose nodes spread out geometrically from its point nearest to 0."""
        points, masses = leggauss(size)
        spans = np.log1p(self._lengths / root_of_unit)[..., None]
        distances = np.expm1(spans * (points + 1) / 2)
        weights = (masses * spans * (1 + distances)).reshape(-1, 2 * size)
        nodes = distances * (distances + 2 * self._nearest[:, None, None] / root_of_unit)
        return nodes.reshape(-1, 2 * size), weights / weights.sum(axis=1, keepdims=True)


def _compressed(nodes: Floats, weights: Floats, size: int) -> Rule:
    """Return the Gauss rules in log(1 + node) of discrete distributions, by Lanczos's recurrence."""
    logs = np.log1p(nodes)
    scales = logs.max(axis=1, keepdims=True)
    logs /= scales
    jacobi = np.zeros((len(nodes), size, size))
    previous, current, norms = np.zeros_like(logs), np.sqrt(weights), np.zeros_like(scales)
    for k in range(size):
        following = logs * current - norms * previous
        jacobi[:, k, k] = means = np.einsum("ij,ij->i", following, current)
        if k + 1 < size:
            following -= means[:, None] * current
            norms = np.linalg.norm(following, axis=1, keepdims=True)
            jacobi[:, k + 1, k], previous, current = norms[:, 0], current, following / norms
    roots, vectors = np.linalg.eigh(jacobi)
    return np.expm1(roots.clip(0) * scales), np.square(vectors[:, 0])
