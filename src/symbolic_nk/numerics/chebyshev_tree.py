"""Evaluating a costly function at many points, by interpolating it wherever the points are crowded."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import Floats

Box = tuple[tuple[float, float], ...]
Sampler = Callable[[list[Floats]], Floats]

_RULE = Chebyshev(24, with_ends=True)
_ROUNDING = 2e-15  # of an interpolant, relative to its largest value
_DEEPEST = 60  # After so many halvings a box is a single float.
_CHUNK = 1024  # So many points are evaluated at a time, within the cache.
_DROPPED = 0.03  # A singular value below this share of the tolerance is dropped.


class _Cell(NamedTuple):
    """An interpolant on a box, compressed along each axis to the few functions that it needs."""

    bases: list[Floats]  # for each axis, the Chebyshev coefficients of those functions
    core: Floats  # indexed by the output, then by one function for each axis
    offsets: Floats  # taken off each output, so that rounding is relative to its variation
    errors: Floats  # estimated, for each output
    split_axes: list[int]


class ChebyshevTree:
    """Boxes that are halved until a polynomial meets the tolerance. Only boxes that pay are ever sampled.

    Arrays of points have a row for each coordinate, and arrays of values a row for each output.

    Parameters
    ----------
    on_grid : the function on the product of one array for each axis.
    tolerance : the errors allowed, given points and the values there.
    price : how many scattered points cost as much as one grid.
    """

    def __init__(self, on_grid: Sampler, tolerance: Callable[[Floats, Floats], Floats | float], price: int) -> None:
        self._on_grid, self._tolerance, self._price = on_grid, tolerance, price
        self._cells: dict[Box, _Cell] = {}
        self._spent: Counter[Box] = Counter()

    def __call__(self, points: Floats, labels: NDArray[np.integer], root: Callable[[int], Box]) -> Floats:
        """Return the values at `points`. Those with one label share a first box, `root(index of one of them)`."""
        return _by_group(labels, lambda group: self._descend(root(int(group[0])), points[:, group], 0))

    def _descend(self, box: Box, points: Floats, depth: int) -> Floats:
        if box not in self._cells:
            # Points are computed singly until they have cost as much as a grid, which at most doubles the least cost.
            distinct, inverse = _distinct(points[:, : 10 * self._price])
            if self._spent[box] + distinct.shape[1] <= self._price or depth == _DEEPEST:
                distinct, inverse = _distinct(points)
            self._spent[box] += distinct.shape[1]
            if self._spent[box] <= self._price or depth == _DEEPEST:
                return self._at_points(distinct)[:, inverse]
            self._cells[box] = self._build(box)
        cell = self._cells[box]
        values = _evaluate(cell, box, points)
        failed = np.flatnonzero(~(cell.errors[:, None] <= self._tolerance(points, values)).all(axis=0))
        if len(failed):
            values[:, failed] = self._split(box, cell.split_axes, points[:, failed], depth)
        return values

    def _at_points(self, points: Floats) -> Floats:
        if len(points) == 1:
            return self._on_grid(list(points))
        return np.column_stack([self._on_grid(list(point[:, None])).ravel() for point in points.T])

    def _split(self, box: Box, axes: list[int], points: Floats, depth: int) -> Floats:
        middles = [(low + high) / 2 for low, high in box]
        upper = points[axes] > np.array(middles)[axes, None]

        def child(group: NDArray[np.intp]) -> Floats:
            part = list(box)
            for axis, is_upper in zip(axes, upper[:, group[0]], strict=True):
                part[axis] = (middles[axis], box[axis][1]) if is_upper else (box[axis][0], middles[axis])
            return self._descend(tuple(part), points[:, group], depth + 1)

        return _by_group(2 ** np.arange(len(axes)) @ upper, child)

    def _build(self, box: Box) -> _Cell:
        axes = list(_RULE.points(*np.transpose(box)))
        values = self._on_grid(axes)
        outputs = len(values)
        if not np.isfinite(values).all():
            blank = np.zeros((outputs, *[1] * len(box)))
            bases, errors = [np.zeros((1, _RULE.size))] * len(box), np.full(outputs, np.inf)
            return _Cell(bases, blank, np.zeros(outputs), errors, list(range(len(box))))
        flat = values.reshape(outputs, -1)
        grid = np.reshape(np.meshgrid(*axes, indexing="ij"), (len(box), -1))
        sizes = np.abs(flat).max(axis=1)
        allowed = np.broadcast_to(self._tolerance(grid, flat), flat.shape).min(axis=1)
        allowed = np.maximum(allowed, _ROUNDING * sizes) + 1e-300
        tails = np.array([
            np.abs(_along(_RULE.transform[-2:], values, axis)).reshape(outputs, -1).max(axis=1)
            for axis in range(len(box))
        ])  # fmt: skip
        split_axes = [axis for axis, tail in enumerate(tails) if (len(box) * tail > allowed).any()]
        if not split_axes:
            # The polynomial is good; a point can fail only because its value is far below the largest.
            split_axes = [int(np.argmax([np.ptp(values[0], axis=axis).max() for axis in range(len(box))]))]
        offsets = flat[:, flat.shape[1] // 2]
        return _Cell(
            *_compress((values.T - offsets).T, allowed), offsets, tails.sum(axis=0) + _ROUNDING * sizes, split_axes
        )


def _distinct(points: Floats) -> tuple[Floats, NDArray[np.intp]]:
    """Return `np.unique` along the points, with its inverse, many times faster."""
    order = np.lexsort(points)
    is_new = np.append(True, np.diff(points[:, order]).any(axis=0))
    inverse = np.empty_like(order)
    inverse[order] = np.cumsum(is_new) - 1
    return points[:, order[is_new]], inverse


def _compress(values: Floats, allowed: Floats) -> tuple[list[Floats], Floats]:
    """Return the higher-order singular value decomposition of the Chebyshev coefficients, cut far below `allowed`."""
    core = values
    for axis in range(values.ndim - 1):
        core = _along(_RULE.transform, core, axis)
    if values.ndim == 2:
        return [np.eye(_RULE.size)], core
    bases = []
    for axis in range(values.ndim - 1):
        unfolded = np.moveaxis((core.T / allowed).T, axis + 1, 0).reshape(_RULE.size, -1)
        vectors, sizes, _ = np.linalg.svd(unfolded, full_matrices=False)
        bases.append(vectors[:, : max(1, np.count_nonzero(sizes > _DROPPED))].T)
        core = _along(bases[-1], core, axis)
    return bases, np.ascontiguousarray(core)


def _along(matrix: Floats, values: Floats, axis: int) -> Floats:
    return np.moveaxis(np.tensordot(matrix, values, (1, axis + 1)), 0, axis + 1)


def _evaluate(cell: _Cell, box: Box, points: Floats) -> Floats:
    low, high = np.array(box).T[:, :, None]
    result = np.empty((len(cell.core), points.shape[1]))
    for start in range(0, points.shape[1], _CHUNK):
        polynomials = _RULE.basis(points[:, start : start + _CHUNK], low, high)
        factors = [basis @ polynomial.T for basis, polynomial in zip(cell.bases, polynomials, strict=True)]
        total = cell.core.reshape(-1, cell.core.shape[-1]) @ factors[-1]
        for factor in factors[-2::-1]:
            total = np.einsum("okp,kp->op", total.reshape(-1, *factor.shape), factor)
        result[:, start : start + _CHUNK] = total + cell.offsets[:, None]
    return result


def _by_group(labels: NDArray[np.integer], function: Callable[[NDArray[np.intp]], Floats]) -> Floats:
    members = list(groups(labels))
    places = np.empty(len(labels), np.intp)
    places[np.concatenate(members)] = np.arange(len(labels))
    return np.concatenate([function(group) for group in members], axis=1).take(places, axis=1)


def groups(labels: NDArray[np.integer]) -> Iterator[NDArray[np.intp]]:
    """Yield the indices that share each label."""
    if len(labels):
        order = np.argsort(labels, kind="stable")
        yield from np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
