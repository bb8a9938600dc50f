"""The dual of strongly correlated pairs, whose gaps must be right however small they are."""

from functools import partial

import numpy as np

from symbolic_nk.network.gram.quadrature import pair_grid
from symbolic_nk.network.gram.shape import FloatActivation
from symbolic_nk.numerics.chebyshev_tree import Box, ChebyshevTree
from symbolic_nk.sphere.points import Floats

_PRICE = 40
_WIDTH = 1.0  # of a first box, in log ν


class NearPairs:
    """Quadrature pair by pair, and polynomials in (log ν, log |λ|, σ) where many pairs lie close together.

    With kinks, the dual has a ridge along λ = ±1, σ = 0. In these coordinates it runs along an axis.
    """

    def __init__(self, phi: FloatActivation) -> None:
        self._phi = phi
        self._trees = {
            sign: ChebyshevTree(partial(self._at_points, sign), partial(self._on_grid, sign), _tolerance, _PRICE)
            for sign in (1, -1)
        }

    def __call__(self, a: Floats, b: Floats, below: Floats, above: Floats) -> Floats:
        """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between their slopes."""
        smaller, gaps = np.minimum(a, b), np.minimum(below, above)
        log_rho = np.log1p(-gaps)
        points = np.array([
            np.log(smaller) + log_rho,
            np.log1p(np.abs(a - b) / smaller) - log_rho,
            smaller * np.sqrt(below * above),
        ])  # fmt: skip
        values = np.empty_like(points)
        for sign, side in ((1, below <= above), (-1, below > above)):
            if side.any():
                values[:, side] = _interpolate(self._trees[sign], points[:, side])
        values[:2] = np.abs(values[:2])
        return values

    def _on_grid(self, sign: int, axes: list[Floats]) -> Floats:
        return pair_grid(self._phi, np.exp(axes[0]), sign * np.exp(axes[1]), axes[2])

    def _at_points(self, sign: int, points: Floats) -> Floats:
        return np.column_stack([self._on_grid(sign, list(point[:, None])).ravel() for point in points.T])


def _interpolate(tree: ChebyshevTree, points: Floats) -> Floats:
    """Start from boxes of about the size of a point's distance from the ridge, which spares a long descent."""
    column = np.floor(points[0] / _WIDTH)
    widest = np.exp((column + 1) * _WIDTH)
    height = np.log2(np.maximum(points[2] / widest, 2.0**-200))
    size = 2 * np.ceil(np.maximum(height, np.log2(np.maximum(points[1], 2.0**-200))) / 2)
    height = np.minimum(size, np.minimum(8 * np.ceil(height / 8), 0))
    row = np.floor(points[1] / 4)
    size = np.minimum(size, 2)

    def root(i: int) -> Box:
        return (
            (column[i] * _WIDTH, (column[i] + 1) * _WIDTH),
            (4 * row[i], 4 * row[i] + 2 ** size[i]),
            (0, widest[i] * 2 ** height[i]),
        )

    return tree(points, (((column * 512 + row) * 512 + size) * 512 + height).astype(np.int64), root)


def _tolerance(points: Floats, values: Floats) -> Floats:
    """Allow a small relative error in each gap, and what a few ulps in the angle before or after would change."""
    gaps, distances = np.abs(values[:2]), points[1] + points[2] * np.exp(-points[0])
    allowed = np.full_like(values, 1e-13)
    allowed[:2] = 1e-13 * gaps + 2e-15 * (np.sqrt(gaps) + gaps / np.maximum(distances, 1e-16)) + 1e-32
    return allowed
