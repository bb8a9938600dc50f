"""Interpolation at Chebyshev points in float64, and the one builder of the panels or boxes on which it is accurate."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from flint import arb, fmpq
from numpy.polynomial import chebyshev
from numpy.typing import NDArray

from symbolic_nk.numerics.floats import LEAST_SIZE, Floats, chunks
from symbolic_nk.numerics.precision import FLOAT_BITS, precision

Box = tuple[tuple[float, float], ...]
Tolerance = Callable[[Floats, Floats], Floats]  # the error allowed in each value, given points and the values there

_ROUNDING = 2e-15  # of an interpolant, relative to its largest value
_DEEPEST = 60  # After so many halvings a box is a single float.
_LEAST_SHARE = 2.0**-32  # of a side that ends at 0, when it is split
_SHRINKING_WIDTH = 2.0**-8  # A side at 0 keeps the share √(width / this), once that is less than a half.
_LARGEST_SIZE = 32  # nodes along an axis of an adapted cell
_HOPELESS_SIZE = 44  # An estimate may exceed the need, since the terms of an entire function fall ever faster.
_SPARE_NODES = 1.15  # Sampling again costs more than a few nodes too many.
_CHUNK = 1024  # So many points are evaluated at a time, within the cache.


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


@lru_cache(maxsize=64)
def _box_rule(size: int) -> Chebyshev:
    return Chebyshev(size, with_ends=True)


BOX_RULE = _box_rule(24)


def _grid(box: Box, sizes: Iterable[int]) -> list[Floats]:
    return [_box_rule(size).points(*side) for side, size in zip(box, sizes, strict=True)]


class Cell:
    """The polynomial through values on the grid of a box, with an estimate of its `errors` in each output."""

    def __init__(self, box: Box, values: Floats, tolerance: Tolerance) -> None:
        self._ends, axes, is_finite = np.transpose(box), range(len(box)), np.isfinite(values).all()
        self._rules = [_box_rule(size) for size in values.shape[1:]]
        values = values if is_finite else np.zeros_like(values)
        flat = values.reshape(len(values), -1)
        grid = np.reshape(np.meshgrid(*_grid(box, values.shape[1:]), indexing="ij"), (len(box), -1))
        rounding = _ROUNDING * abs(flat).max(axis=1)
        self._allowed = (np.maximum(tolerance(grid, flat).min(axis=1), rounding) + LEAST_SIZE) / len(box)
        self._tails = np.where(is_finite, self._highest_terms(values, 0), np.inf)
        self.errors = self._tails.sum(axis=0) + rounding
        # Where the polynomial is good, a point can fail only because its value is far below the largest.
        steepest = max(axes, key=lambda axis: np.ptp(values[0], axis=axis).max())
        self.split_axes = [axis for axis in axes if (self._tails[axis] > self._allowed).any()] or [steepest]

        self.offsets = flat[:, flat.shape[1] // 2]  # They are taken off, so that rounding is relative to the rest.
        self._coefficients = (values.T - self.offsets).T
        for axis, rule in enumerate(self._rules):
            self._coefficients = np.ascontiguousarray(_along(rule.transform, self._coefficients, axis))

    def _highest_terms(self, values: Floats, skipped: int) -> Floats:
        """Return for each axis and output the size of the two highest terms that are not `skipped`."""
        terms = (_along(rule.transform[-2 - skipped :][:2], values, axis) for axis, rule in enumerate(self._rules))
        return np.array([abs(own).reshape(len(values), -1).max(axis=1) for own in terms])

    def missing_nodes(self, values: Floats) -> Floats:
        """Estimate how many more nodes each axis needs, if the terms through its `values` go on falling as they do."""
        falls = np.log(self._highest_terms(values, 2) / self._tails) / 2
        counts = np.log(self._tails / self._allowed) / np.fmax(falls, 0)
        return np.where(self._tails > self._allowed, np.nan_to_num(counts, nan=np.inf), 0).max(axis=1)

    def __call__(self, points: Floats) -> Floats:
        result = np.empty((len(self.offsets), points.shape[1]))
        for part in chunks(points.shape[1], _CHUNK):
            sides = zip(self._rules, points[:, part], *self._ends, strict=True)
            *factors, last = (rule.basis(*side).T for rule, *side in sides)
            total = self._coefficients.reshape(-1, len(last)) @ last
            for factor in reversed(factors):
                total = np.einsum("okp,kp->op", total.reshape(-1, *factor.shape), factor)
            result[:, part] = total + self.offsets[:, None]
        return result


def adapted_cell(on_grid: Callable, tolerance: Tolerance, first_sizes: tuple[int, ...], box: Box) -> Cell:
    """Return a cell with about as many nodes as each axis needs. A box that would need too many is given up early."""
    sizes = np.array(first_sizes)
    while True:
        cell = Cell(box, values := on_grid(*_grid(box, sizes.tolist())), tolerance)
        if not (missing := cell.missing_nodes(values)).any():
            return cell
        if (is_hopeless := (missing > 0) & ((sizes + missing > _HOPELESS_SIZE) | (sizes == _LARGEST_SIZE))).any():
            cell.split_axes = np.flatnonzero(is_hopeless).tolist()
            return cell
        sizes = np.minimum(sizes + np.ceil(missing * _SPARE_NODES) + (missing > 0), _LARGEST_SIZE).astype(int)


def _along(matrix: Floats, values: Floats, axis: int) -> Floats:
    return np.moveaxis(np.tensordot(matrix, values, (1, axis + 1)), 0, axis + 1)


class Part(NamedTuple):
    """A box, with the `points` in it that wait for a value, if any, and their `places` in the caller's array."""

    box: Box
    points: Floats = np.empty((1, 0))
    places: NDArray = np.empty(0, np.intp)
    depth: int = 0

    def split(self, axes: list[int]) -> Iterator["Part"]:
        """Yield the parts that a cut across each of `axes` leaves."""
        (axis, *others), (low, high) = axes, self.box[axes[0]]
        # Singularities such as that of exp(−1/x) lie at 0, so there a narrow side shrinks by more than a half.
        share = min(max(math.sqrt((high - low) / _SHRINKING_WIDTH), _LEAST_SHARE), 0.5) if 0 in (low, high) else 0.5
        is_upper = self.points[axis] > (middle := (low + high) * share)
        for side, chosen in (((low, middle), ~is_upper), ((middle, high), is_upper)):
            box = (*self.box[:axis], side, *self.box[axis + 1 :])
            half = Part(box, self.points[:, chosen], self.places[chosen], self.depth + (not others))
            yield from half.split(others) if others else [half]


def subdivide(parts: list[Part], unsettled: Callable[[list[Part]], Iterable[tuple[Part, list[int]]]]) -> list[Box]:
    """Split boxes until all are settled, and return every box that was looked at.

    `unsettled` gets the parts of one depth together, and gives back those to split, each with the axes to cut.
    """
    boxes = []
    while parts:
        boxes += [part.box for part in parts]
        parts = [half for part, axes in unsettled(parts) for half in part.split(axes)]
    return boxes


class ChebyshevTree:
    """A costly function by polynomials on boxes, each within a tolerance. Only boxes that pay are ever sampled.

    Arrays of points have a row for each coordinate, and arrays of values a row for each output. `on_grid` is the
    function on the product of one array for each axis, and costs as much on a box as at `price` scattered points.
    `cell` makes the polynomial of a box, for a caller that proves it or chooses its degrees.
    """

    def __init__(self, on_grid: Callable, tolerance: Tolerance, price: int, cell: Callable | None = None) -> None:
        self._on_grid, self._tolerance, self._price = on_grid, tolerance, price
        self._cell = cell or (lambda box: Cell(box, on_grid(*BOX_RULE.points(*np.transpose(box))), tolerance))
        self._cells: dict[Box, Cell] = {}
        self._spent: Counter[Box] = Counter()

    def on_unit_intervals(self, points: Floats) -> Floats:
        """Return the values at numbers. A first box lies between two whole numbers."""
        starts = np.floor(points)
        return self(points[None], starts, lambda i: ((starts[i], starts[i] + 1),))

    def on_line(self, points: Floats, bits: int) -> Floats:
        """Return the values at numbers. A first box holds the floats with one sign, exponent and leading `bits`."""
        step = 2 ** (FLOAT_BITS - 1 - bits)
        keys = points.view(np.int64) & -step
        return self(points[None], keys, lambda i: (tuple(np.sort(np.array([keys[i], keys[i] + step]).view(float))),))

    def __call__(self, points: Floats, labels: NDArray, root: Callable[[int], Box]) -> Floats:
        """Return the values at `points`. Those with one label share a first box, `root(index of one of them)`."""
        found: list[tuple[NDArray, Floats]] = []

        def unsettled(parts: list[Part]) -> Iterator[tuple[Part, list[int]]]:
            for part in (part for part in parts if len(part.places)):
                cell = self._paying_cell(part)
                found.append((part.places, values := (cell or self._at_points)(part.points)))
                if cell and not (met := (cell.errors[:, None] <= self._tolerance(part.points, values)).all(0)).all():
                    yield part._replace(points=part.points[:, ~met], places=part.places[~met]), cell.split_axes

        order = np.argsort(labels, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(labels[order])) + 1)
        subdivide([Part(root(group[0]), points[:, group], group) for group in groups], unsettled)
        result = np.empty((len(found[0][1]), len(labels)))
        for places, values in found:  # The values of a smaller box come later, and replace those that failed.
            result[:, places] = values
        return result

    def _paying_cell(self, part: Part) -> Cell | None:
        """Points are computed singly until they have cost as much as a grid, which at most doubles the least cost."""
        if part.depth == _DEEPEST:
            return None
        if part.box not in self._cells:
            self._spent[part.box] += max(len(np.unique(row)) for row in part.points)
            if self._spent[part.box] > self._price:
                self._cells[part.box] = self._cell(part.box)
        return self._cells.get(part.box)

    def _at_points(self, points: Floats) -> Floats:
        if len(points) == 1:
            distinct, inverse = np.unique(points[0], return_inverse=True)
            return self._on_grid(distinct).reshape(-1, len(distinct))[:, inverse]
        distinct, inverse = np.unique(points, axis=1, return_inverse=True)
        return np.column_stack([self._on_grid(*point[:, None]).ravel() for point in distinct.T])[:, inverse.ravel()]
