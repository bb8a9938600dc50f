"""Interpolation at Chebyshev points in float64: on an interval, and on boxes wherever a costly function is needed."""

from collections import Counter
from collections.abc import Callable

import numpy as np
from flint import arb, fmpq
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from symbolic_nk.numerics.floats import LEAST_SIZE, Floats, chunks
from symbolic_nk.numerics.precision import FLOAT_BITS, precision

Box = tuple[tuple[float, float], ...]
Tolerance = Callable[[Floats, Floats], Floats | float]  # the errors allowed, given points and the values there

_ROUNDING = 2e-15  # of an interpolant, relative to its largest value
_DEEPEST = 60  # After so many halvings a box is a single float.
_CHUNK = 1024  # So many points are evaluated at a time, within the cache.
_DROPPED = 0.03  # A singular value below this share of the tolerance is dropped.


class Chebyshev:
    """The polynomials through `size` ascending `nodes` in [−1, 1], which include ±1 if `with_ends`."""

    def __init__(self, size: int, with_ends: bool = False) -> None:
        self.size, steps = size, size - with_ends
        with precision(2 * FLOAT_BITS):
            cosines = np.array([float(arb.cos_pi_fmpq(fmpq(k, 2 * steps))) for k in range(4 * steps)])
        angles = 2 * np.arange(size)[::-1] + (not with_ends)  # in units of π/(2·steps)
        self.nodes = cosines[angles]
        # The T_k are orthogonal on the nodes, so this cosine transform maps values to coefficients.
        self.transform = cosines[np.outer(np.arange(size), angles) % len(cosines)] * (2 / steps)
        self.transform[[0, -1] if with_ends else 0] /= 2
        self.transform[:, [0, -1]] /= 1 + with_ends

    def points(self, low: Floats | float, high: Floats | float) -> Floats:
        """Return the nodes of each interval [`low`, `high`], along a new last axis."""
        return np.expand_dims(low, -1) + np.multiply.outer(np.subtract(high, low) / 2, self.nodes + 1)

    def basis(self, points: Floats, low: Floats | float, high: Floats | float) -> Floats:
        """Return the Chebyshev polynomials of [`low`, `high`] at the points, along a new last axis."""
        return np.asarray(chebyshev.chebvander(2 * (points - low) / (high - low) - 1, self.size - 1), float)


BOX_RULE = Chebyshev(24, with_ends=True)


class Cell:
    """The polynomial through values on the grid of a box, with an estimate of its `errors` in each output."""

    def __init__(self, box: Box, values: Floats, tolerance: Tolerance) -> None:
        self._ends, axes, is_finite = np.transpose(box), range(len(box)), np.isfinite(values).all()
        values = values if is_finite else np.zeros_like(values)
        flat = values.reshape(len(values), -1)
        grid = np.reshape(np.meshgrid(*BOX_RULE.points(*self._ends), indexing="ij"), (len(box), -1))
        rounding = _ROUNDING * abs(flat).max(axis=1)
        allowed = np.maximum(np.broadcast_to(tolerance(grid, flat), flat.shape).min(axis=1), rounding) + LEAST_SIZE
        last_terms = [_along(BOX_RULE.transform[-2:], values, axis).reshape(len(values), -1) for axis in axes]
        tails = np.where(is_finite, np.abs(last_terms).max(axis=2), np.inf)
        self.errors = tails.sum(axis=0) + rounding
        # Where the polynomial is good, a point can fail only because its value is far below the largest.
        steepest = max(axes, key=lambda axis: np.ptp(values[0], axis=axis).max())
        self.split_axes = [axis for axis in axes if (len(box) * tails[axis] > allowed).any()] or [steepest]

        self.offsets = flat[:, flat.shape[1] // 2]  # They are taken off, so that rounding is relative to the rest.
        self._core, self._bases = (values.T - self.offsets).T, []
        for axis in axes:
            self._core = _along(BOX_RULE.transform, self._core, axis)
        for axis in axes:  # A singular value decomposition finds the few functions that each axis needs.
            unfolded = np.moveaxis((self._core.T / allowed).T, axis + 1, 0).reshape(BOX_RULE.size, -1)
            vectors, sizes, _ = np.linalg.svd(unfolded, full_matrices=False)
            self._bases.append(vectors[:, : max(1, np.count_nonzero(sizes > _DROPPED))].T)
            self._core = np.ascontiguousarray(_along(self._bases[-1], self._core, axis))

    def __call__(self, points: Floats) -> Floats:
        result = np.empty((len(self._core), points.shape[1]))
        for part in chunks(points.shape[1], _CHUNK):
            polynomials = BOX_RULE.basis(points[:, part], *self._ends[..., None])
            *factors, last = (basis @ polynomial.T for basis, polynomial in zip(self._bases, polynomials, strict=True))
            total = self._core.reshape(-1, len(last)) @ last
            for factor in reversed(factors):
                total = np.einsum("okp,kp->op", total.reshape(-1, *factor.shape), factor)
            result[:, part] = total + self.offsets[:, None]
        return result


def _along(matrix: Floats, values: Floats, axis: int) -> Floats:
    return np.moveaxis(np.tensordot(matrix, values, (1, axis + 1)), 0, axis + 1)


class ChebyshevTree:
    """Boxes that are halved until a polynomial meets the tolerance. Only boxes that pay are ever sampled.

    Arrays of points have a row for each coordinate, and arrays of values a row for each output. `on_grid` is the
    function on the product of one array for each axis, and costs as much on a box as at `price` scattered points.
    A caller that proves its polynomials makes the `cell` of each box itself.
    """

    def __init__(self, on_grid: Callable, tolerance: Tolerance, price: int, cell: Callable | None = None) -> None:
        self._on_grid, self._tolerance, self._price = on_grid, tolerance, price
        self._cell = cell or (lambda box: Cell(box, on_grid(*BOX_RULE.points(*np.transpose(box))), tolerance))
        self._cells: dict[Box, Cell] = {}
        self._spent: Counter[Box] = Counter()

    def on_line(self, points: Floats, bits: int) -> Floats:
        """Return the values at numbers. A first box holds the floats with one sign, exponent and leading `bits`."""
        step = 2 ** (FLOAT_BITS - 1 - bits)
        keys = points.view(np.int64) & -step
        return self(points[None], keys, lambda i: (tuple(np.sort(np.array([keys[i], keys[i] + step]).view(float))),))

    def __call__(self, points: Floats, labels: NDArray, root: Callable[[int], Box], depth: int = 0) -> Floats:
        """Return the values at `points`. Those with one label share a first box, `root(index of one of them)`."""
        order, places = np.argsort(labels, kind="stable"), np.empty(len(labels), np.intp)
        places[order] = np.arange(len(labels))
        groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        return np.hstack([self._in_box(root(group[0]), points[:, group], depth) for group in groups]).take(places, 1)

    def _in_box(self, box: Box, points: Floats, depth: int) -> Floats:
        if box not in self._cells:
            # Points are computed singly until they have cost as much as a grid, which at most doubles the least cost.
            self._spent[box] += max(len(np.unique(row)) for row in points)
            if self._spent[box] <= self._price or depth == _DEEPEST:
                return self._at_points(points)
            self._cells[box] = self._cell(box)
        cell = self._cells[box]
        values = cell(points)
        if len(failed := np.flatnonzero(~(cell.errors[:, None] <= self._tolerance(points, values)).all(axis=0))):
            values[:, failed] = self._in_halves(box, cell.split_axes, points[:, failed], depth)
        return values

    def _at_points(self, points: Floats) -> Floats:
        distinct, inverse = np.unique(points, axis=1, return_inverse=True)
        grids = [distinct] if len(points) == 1 else distinct.T[..., None]
        return np.hstack([self._on_grid(*grid).reshape(-1, grid.shape[1]) for grid in grids])[:, inverse.ravel()]

    def _in_halves(self, box: Box, axes: list[int], points: Floats, depth: int) -> Floats:
        middles = np.mean(box, axis=1)
        is_upper = points > middles[:, None]

        def half(i: int) -> Box:
            ends = np.array(box)
            ends[axes, 1 - is_upper[axes, i]] = middles[axes]
            return tuple(map(tuple, ends))

        return self(points, 2 ** np.arange(len(axes)) @ is_upper[axes], half, depth + 1)
