"""The dual of strongly correlated pairs: by quadrature, and by polynomials where many pairs lie close together.

A pair is a point (log ν, log |λ|, σ), in the notation of `pair_integrals`. Equal signals have log |λ| = σ = 0. A kink
makes the dual singular there, and each gap must be right to relative accuracy. So a first box keeps clear of that
corner: the larger of a pair's two distances from it picks a *band*, and the other sides are fitted to the pairs.
Pairs of a very large variance have coordinates of their own.
"""

import math
from functools import partial

import numpy as np

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FloatActivation
from symbolic_nk.gram.pair_integrals import pair_grid
from symbolic_nk.numerics.chebyshev import Box, ChebyshevTree, adapted_cell
from symbolic_nk.numerics.floats import Floats

_LEAST_TOLERANCE = 2e-14  # An estimate of a polynomial's error cannot go far below this.
_ROUNDING = 2e-15  # of λ, or of the place of a jump
_LEAST_GAP = 1e-31  # It is the square of a rounding error, and nothing smaller can be told.
_LEAST_DISTANCE = 1e-16  # Rounding alone moves λ so far.
_LINEAR_GAP = 1e-32  # Below this, a bounded slope only multiplies the gap between two signals of one variance.

_LOG_BAND = math.log(3)  # A band's ends have this ratio.
_LOWEST_BAND = -126  # It reaches down to 0.
_FITTED = -2000  # stands for the band of a side that is fitted to its pairs
_LABEL_BASE = 4096  # It exceeds the range of the bands.
_LOG_OF_ZERO = -1500  # a place where exp underflows
_ROOM = 1.5  # A fitted side is so many times as long as its pairs need, which leaves room for later ones.
_LEAST_MARGIN = 2.0**-6  # in log ν
_FAR_STRETCH = 2.0  # the length of a far box in log |λ|
_THINNEST = 2.0**-20  # a fitted side's length, beside the band's


class NearPairs:
    """The pairs of one activation. Its layers and tiles share the polynomials."""

    def __init__(self, phi: FloatActivation, tolerance: float) -> None:
        self._phi, tolerance = phi, max(tolerance, _LEAST_TOLERANCE)
        self._sides = [(_Side(phi, sign, tolerance), _FarSide(phi, sign, tolerance)) for sign in (1, -1)]
        self._has_bounded_slope = bool(phi.phi.smoothness >= 1)

    def __call__(self, a: Floats, b: Floats, below: Floats, above: Floats) -> Floats:
        """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between their slopes."""
        linear = _LINEAR_GAP / np.square(np.maximum(a, 1)) * self._has_bounded_slope
        is_linear = (a == b) & (below > 0) & (below < linear)
        shrinkage, below = np.where(is_linear, below / linear, 1), np.where(is_linear, linear, below)
        smaller, log_rho = np.minimum(a, b), np.log1p(-np.minimum(below, above))
        log_nu, log_stretch = np.log(smaller) + log_rho, np.log1p(np.abs(a - b) / smaller) - log_rho
        points = np.array([log_nu, log_stretch, smaller * np.sqrt(below * above)])
        values, differ = np.tile([[0.0], [2.0], [1.0]], len(a)), (below > 0) | (a != b)
        is_far = self._phi.is_far(points[2])
        for sides, has_sign in zip(self._sides, (differ & (below <= above), below > above), strict=True):
            for side, chosen in zip(sides, (has_sign & ~is_far, has_sign & is_far), strict=True):
                if chosen.any():
                    values[:, chosen] = side(*points[:, chosen])
        values[:2] = np.abs(values[:2])
        values[0] *= shrinkage
        return values


class _Side:
    """The pairs whose correlation has one sign.

    The polynomials' last variable is a *height*: arsinh σ, or log σ for a fractional power, which is singular at σ = 0.
    """

    def __init__(self, phi: FloatActivation, sign: int, relative_error: float) -> None:
        self._phi, self._sign, self._relative_error = phi, sign, relative_error
        self._jumps = bool(phi.phi.smoothness < 0.5)
        price, first_grid = self._costs()
        cell = partial(adapted_cell, self._on_grid, self._tolerance, first_grid)
        self._tree = ChebyshevTree(self._on_grid, self._tolerance, price, cell)
        self._first_boxes: dict[tuple[float, ...], Box] = {}

    def _costs(self) -> tuple[int, tuple[int, ...]]:
        return costs.GRADED_PAIRS_PER_GRID if self._phi.frames else costs.PAIRS_PER_GRID, costs.FIRST_PAIR_GRID

    def __call__(self, log_nus: Floats, log_stretches: Floats, sigmas: Floats) -> Floats:
        heights = np.log(sigmas).clip(_LOG_OF_ZERO) if self._phi.frames else np.arcsinh(sigmas)
        points, columns = np.array([log_nus, log_stretches, heights]), np.floor(log_nus)
        # The features of φ that count lie within about min(ν, 1) of 0. The stretch moves them by so much.
        shifts = log_stretches * np.exp(np.minimum(columns, 0))
        stretch_bands = np.where((shifts >= sigmas) | (log_stretches > 1), _band(log_stretches), _FITTED)
        sigma_bands = np.where((sigmas > shifts) | (sigmas > 1), _band(sigmas), _FITTED)
        if self._phi.frames:
            sigma_bands = np.floor(heights / _LOG_BAND)
        labels = (columns * _LABEL_BASE + stretch_bands) * _LABEL_BASE + sigma_bands

        def first_box(i: int) -> Box:
            return self._first_box((columns[i], stretch_bands[i], sigma_bands[i]), points[:, labels == labels[i]])

        return self._tree(points, labels, first_box)

    def _first_box(self, place: tuple[float, float, float], points: Floats) -> Box:
        """Return a box for the points in one column of ν and one band. The last box there grows only if it must."""
        (column, stretch_band, sigma_band), lows, highs = place, points.min(axis=1), points.max(axis=1)
        margin = max((highs[0] - lows[0]) * (_ROOM - 1) / 2, _LEAST_MARGIN)
        least = _THINNEST * math.exp(np.clip(max(stretch_band, sigma_band), _LOWEST_BAND, 0) * _LOG_BAND)
        log_nus = max(lows[0] - margin, column), min(highs[0] + margin, column + 1)
        stretches = (0, _ROOM * highs[1] + least) if stretch_band == _FITTED else _ends(stretch_band)
        if self._phi.frames:
            heights = sigma_band * _LOG_BAND, (sigma_band + 1) * _LOG_BAND
        elif sigma_band == _FITTED:
            heights = 0, _ROOM * highs[2] + least * math.exp(min(column, 0))
        else:
            heights = tuple(np.arcsinh(_ends(sigma_band)))
        box: Box = log_nus, stretches, heights
        if last := self._first_boxes.get(place):
            # Variances that have moved once will move again, and so they get the whole column.
            sides = zip(last, ((column, column + 1), stretches, heights), lows, highs, strict=True)
            box = tuple(old if old[0] <= low and high <= old[1] else new for old, new, low, high in sides)
        self._first_boxes[place] = box
        return box

    def _sigmas(self, heights: Floats) -> Floats:
        return np.exp(heights) if self._phi.frames else np.sinh(heights)

    def _angles(self, points: Floats) -> Floats:
        return self._sigmas(points[2]) * np.exp(-points[0])

    def _on_grid(self, log_nus: Floats, log_stretches: Floats, heights: Floats) -> Floats:
        return pair_grid(self._phi, self._sign, np.exp(log_nus), log_stretches, self._sigmas(heights))

    def _tolerance(self, points: Floats, values: Floats) -> Floats:
        """Allow a small relative error in each gap, and what a few ulps in λ, or in a jump's place, would change."""
        log_stretches, gaps = points[1], np.abs(values[:2])
        distances = np.maximum(log_stretches + self._angles(points), _LEAST_DISTANCE)
        ulps = _ROUNDING * (1 if self._jumps else np.minimum(1, 16 * log_stretches / distances))
        allowed = np.full_like(values, self._relative_error)
        allowed[:2] = self._relative_error * gaps + ulps * (np.sqrt(gaps) + gaps / distances) + _LEAST_GAP
        return allowed


class _FarSide(_Side):
    """Those whose σ dwarfs all that lies between the activation's tails. A pair is then (log ν/σ, log |λ|, 1/σ).

    The dual is nearly a function of the angle σ/ν alone, so one box serves all the layers of a growing variance.
    """

    def _costs(self) -> tuple[int, tuple[int, ...]]:
        return costs.FAR_PAIRS_PER_GRID, costs.FIRST_FAR_GRID

    def __call__(self, log_nus: Floats, log_stretches: Floats, sigmas: Floats) -> Floats:
        points = np.array([log_nus - np.log(sigmas), log_stretches, 1 / sigmas])
        columns, rows = np.floor(points[0]), np.floor(log_stretches / _FAR_STRETCH)
        levels, low, high = self._phi.far_ranges(sigmas)

        def first_box(i: int) -> Box:
            stretches = rows[i] * _FAR_STRETCH, (rows[i] + 1) * _FAR_STRETCH
            return (columns[i], columns[i] + 1), stretches, (low[i], high[i])

        return self._tree(points, (columns * _LABEL_BASE + rows) * _LABEL_BASE + levels, first_box)

    def _angles(self, points: Floats) -> Floats:
        return np.exp(-points[0])

    def _on_grid(self, log_ratios: Floats, log_stretches: Floats, inverses: Floats) -> Floats:
        ratios, sigmas = np.exp(log_ratios), 1 / inverses[:, None]
        return np.concatenate([pair_grid(self._phi, self._sign, ratios * s, log_stretches, s) for s in sigmas], axis=3)


def _band(distances: Floats) -> Floats:
    return np.floor(np.log(distances) / _LOG_BAND).clip(_LOWEST_BAND)


def _ends(band: float) -> tuple[float, float]:
    return math.exp(band * _LOG_BAND) * (band > _LOWEST_BAND), math.exp((band + 1) * _LOG_BAND)
