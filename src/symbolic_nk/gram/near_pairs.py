"""The dual of strongly correlated pairs, whose gaps must be right however small they are."""

from functools import partial

import numpy as np

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FloatActivation
from symbolic_nk.gram.gaussian_integrals import pair_grid
from symbolic_nk.numerics.chebyshev import Box, ChebyshevTree
from symbolic_nk.numerics.floats import Floats

_LEAST_TOLERANCE = 2e-14  # An estimate of a polynomial's error cannot go far below this.
_ROUNDING = 2e-15  # of λ, or of the place of a jump
_LEAST_GAP = 1e-31  # It is the square of a rounding error, and nothing smaller can be told.
_WIDTH, _LENGTH, _HEIGHT = 1.0, 2.0, 1.1  # of the largest first box
_STEEPEST = 0.375  # σ/ν is seldom more, since Mehler's series serves there.


class NearPairs:
    """Quadrature pair by pair, and polynomials in (log ν, log |λ|, arsinh σ) where many pairs lie close together.

    With kinks, the dual has a ridge along λ = ±1, σ = 0. In these coordinates it runs along an axis.
    """

    def __init__(self, phi: FloatActivation, tolerance: float) -> None:
        self._phi, self._jumps = phi, phi.phi.smoothness == 0
        self._relative = max(tolerance, _LEAST_TOLERANCE)
        self._trees = {
            sign: ChebyshevTree(partial(self._on_grid, sign), self._tolerance, costs.PAIRS_PER_GRID) for sign in (1, -1)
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

    def _on_grid(self, sign: int, log_nus: Floats, log_stretches: Floats, heights: Floats) -> Floats:
        return pair_grid(self._phi, np.exp(log_nus), sign * np.exp(log_stretches), np.sinh(heights))

    def _tolerance(self, points: Floats, values: Floats) -> Floats:
        """Allow a small relative error in each gap, and what a few ulps in λ, or in a jump's place, would change."""
        gaps, distances = np.abs(values[:2]), np.maximum(points[1] + np.sinh(points[2]) * np.exp(-points[0]), 1e-16)
        ulps = _ROUNDING * (1 if self._jumps else np.minimum(1, 16 * points[1] / distances))
        allowed = np.full_like(values, self._relative)
        allowed[:2] = self._relative * gaps + ulps * (np.sqrt(gaps) + gaps / distances) + _LEAST_GAP
        return allowed


def _interpolate(tree: ChebyshevTree, points: Floats) -> Floats:
    """Start from boxes of about the size of a point's distance from the ridge, which spares a long descent."""
    column, row = np.floor(points[0] / _WIDTH), np.floor(points[1] / _LENGTH)
    heights = np.arcsinh(points[2])
    band = np.floor(heights / _HEIGHT)
    widest = _STEEPEST * np.exp((column + 1) * _WIDTH)
    levels = np.log2(np.maximum([points[1] / _LENGTH, points[2] / widest], 2.0**-200))
    # Both sides of a box get the larger distance, rounded up to a power of 4, so that many pairs share the box.
    # A side whose own distance is hundreds of times smaller keeps that size, rounded up to a power of 256.
    sizes = np.minimum(2 * np.ceil(levels.max(axis=0) / 2), 8 * np.ceil(levels / 8 + 0.25) - 2)
    length, height = np.minimum(sizes[0], 0), np.minimum(sizes[1], np.maximum(np.ceil(levels[1]), 0))

    def root(i: int) -> Box:
        return (
            (column[i] * _WIDTH, (column[i] + 1) * _WIDTH),
            (row[i] * _LENGTH, (row[i] + 2 ** length[i]) * _LENGTH),
            (band[i] * _HEIGHT, min((band[i] + 1) * _HEIGHT, np.arcsinh(widest[i] * 2 ** height[i]))),
        )

    labels = (((column * 1024 + band) * 512 + row) * 512 + length) * 512 + height
    return tree(np.vstack([points[:2], heights]), labels, root)
