"""The constant of λ_j ~ C·j^(−P/m) on a box in R^m, measured on the eigenvalues of Gram matrices."""

from collections.abc import Callable, Mapping, Sequence
from itertools import product
from typing import Any

import numpy as np

Gram = Callable[[np.ndarray, np.ndarray], np.ndarray]
Sides = Sequence[tuple[Any, Any]]

_END_WEIGHTS = np.array([26, 21, 25]) / 24  # They remove the midpoint rule's error of the second order.


def grid_eigenvalues(gram: Gram, box: Sides, size: int) -> np.ndarray:
    """Return the eigenvalues for the midpoints of an even number of cells along each side, in descending order.

    The kernel must not change when both points are mirrored. A symmetric side then splits the matrix in two.
    """
    mirrored = [low == -high for low, high in box]
    midpoints = (np.arange(size) + 0.5) / size
    axes = [low + (high - low) * midpoints[size // 2 * half :] for (low, high), half in zip(box, mirrored, strict=True)]
    points, mirrors = np.array(list(product(*axes)), float), list(product(*((1, -1)[: 1 + half] for half in mirrored)))
    weights = np.concatenate([_END_WEIGHTS, np.ones(size - 2 * len(_END_WEIGHTS)), _END_WEIGHTS[::-1]]) / size
    roots = np.sqrt(np.prod(list(product(*(weights[-len(axis) :] for axis in axes))), axis=1))
    images = [roots[:, None] * gram(points, points * mirror) * roots for mirror in mirrors]
    blocks = (
        sum(np.maximum(mirror, parity).prod() * image for mirror, image in zip(mirrors, images, strict=True))
        for parity in mirrors
    )
    return np.sort(np.concatenate([np.linalg.eigvalsh(block) for block in blocks]))[::-1]


def measured_constant(
    spectra: Mapping[int, np.ndarray], m: int, order: Any, indices: range, corrections: Sequence[float] = ()
) -> float:
    """Extrapolate the `spectra` of two sizes of grid, in that size and then in the index j. `order` is P.

    The kernel's kink on the diagonal adds a multiple of size^(−P) to each eigenvalue, which two grids remove.
    Then j is fitted by a polynomial of degree m in the frequency λ^(−1/P), whose lower terms stand for the faces and
    the corners. The kernel's later fractional powers need further terms, with the degrees m − `corrections`.
    """
    order, js = float(order), np.array(indices)
    (small, coarse), (large, fine) = ((size, values[js - 1]) for size, values in sorted(spectra.items()))
    frequencies = (fine + (fine - coarse) / ((large / small) ** order - 1)) ** (-1 / order)
    columns = frequencies[:, None] ** (m - np.array([*range(m + 1), *corrections]))
    return float(np.linalg.lstsq(columns, js, rcond=None)[0][0] ** (order / m))
