"""The dual of an activation with no closed form, between many pairs of variances.

Mehler's series E φ(u)φ(v) = Σ a_n(u) a_n(v) ρ^n serves the pairs whose correlation is not close to ±1. The others
are integrated, so that their gaps are right however small they are.
"""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FARTHEST, LEAST_REACH, LOG_LARGEST_VALUE, FloatActivation
from symbolic_nk.gram.gaussian_integrals import gauss_rule, merged_edges, normal_rule
from symbolic_nk.gram.pair_integrals import pair_grid
from symbolic_nk.numerics.chebyshev import Box, ChebyshevTree
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, Mask, chunks

_TERMS = 512
_COUNTS = np.unique(np.geomspace(2, _TERMS - 1, 40).astype(int))  # A pair's class is its place in these counts.
_TABLE_ERROR = 1e-14  # of a coefficient of a unit vector
_PANEL_WIDTH = 16 / math.sqrt(_TERMS)  # A Gauss rule follows the last Hermite function over this width.
_STEPS = 2**14  # |ρ| is rounded up to a multiple of 1/_STEPS to look up its count of terms.

_LEAST_TOLERANCE = 2e-14  # An estimate of a polynomial's error cannot go far below this.
_ROUNDING = 2e-15  # of λ, or of the place of a jump
_LEAST_GAP = 1e-31  # It is the square of a rounding error, and nothing smaller can be told.
_WIDTH, _LENGTH, _HEIGHT = 1.0, 2.0, 1.1  # of the largest first box
_LOG_HEIGHT, _LOG_OF_ZERO = 1.5, -1500  # of a first box in log σ, and a place where exp underflows
_STEEPEST = 0.375  # σ/ν is seldom more, since Mehler's series serves there.


class MehlerSeries:
    """The series of one activation. Hermite coefficients are smooth in log a, so few are ever integrated.

    If the slope is wanted, the coefficients integrated are those of φ′, from which φ's follow without loss.
    """

    def __init__(self, phi: FloatActivation, tolerance: float) -> None:
        self._phi, self._tolerance = phi, tolerance
        self._tree = ChebyshevTree(
            self._integrate, lambda _, a_n: np.full_like(a_n, _TABLE_ERROR), costs.SCALES_PER_GRID
        )

    def __call__(self, a: Floats, b: Floats, rho: Floats, largest: float) -> tuple[Floats, Floats, Mask]:
        """Return a tile's sums over n ≥ 1, their derivatives in ρ, and the pairs left out, as are all past `largest`.

        The coefficients are divided by ‖φ(u)‖, or if the slope is wanted by a·‖φ′(u)‖.
        """
        (left, first), (right, second) = self._coefficients(a), self._coefficients(b)
        # By Cauchy–Schwarz, the error after n terms is below |ρ|^n times the mean of the two tails.
        reaches = np.maximum.accumulate((self._tolerance / np.sqrt(first * second)) ** (1 / _COUNTS))
        class_by_step = np.searchsorted(np.minimum(reaches, largest), np.arange(1, _STEPS + 2) / _STEPS)
        classes = class_by_step.astype(np.uint8).take((np.abs(rho) * _STEPS).astype(np.intp), mode="clip")
        terms = np.bincount(classes.ravel(), minlength=len(_COUNTS) + 1)[:-1] * _COUNTS
        # The first terms are summed for the whole tile, and the pairs that need more are summed again by themselves.
        shared = int(np.argmin(_COUNTS * rho.size + costs.GATHER_COST * (terms.sum() - np.cumsum(terms))))

        sums, slopes = np.empty_like(rho), np.empty_like(rho)
        for rows in chunks(len(rho), costs.IN_CACHE // rho.shape[1] + 1):
            term = np.empty_like(rho[rows])
            products = (np.multiply(left[n, rows, None], right[n], term) for n in reversed(range(_COUNTS[shared])))
            sums[rows], slopes[rows] = self._sum(products, rho[rows])
        rest = np.flatnonzero((classes > shared) & (classes < len(_COUNTS)))
        rest = rest[np.argsort(classes.take(rest), kind="stable")[::-1]]  # The pairs that need a term come first.
        for part in chunks(len(rest), costs.IN_CACHE):
            i, j = np.divmod(rest[part], rho.shape[1])
            counts = _COUNTS[classes[i, j]]
            ends = list(enumerate(np.searchsorted(-counts, -np.arange(counts[0])).tolist()))
            products = (left[n].take(i[:end]) * right[n].take(j[:end]) for n, end in reversed(ends))
            sums[i, j], slopes[i, j] = self._sum(products, rho[i, j])
        return sums, slopes, classes == len(_COUNTS)

    def _sum(self, terms: Iterable[Floats], rho: Floats) -> tuple[Floats, Floats]:
        """Apply Horner's rule from the last term to the first. A short term belongs to the first pairs alone."""
        totals, slopes = np.zeros((2, *rho.shape))
        for term in terms:
            total, slope, factor = totals[: len(term)], slopes[: len(term)], rho[: len(term)]
            if self._phi.with_slope:
                slope *= factor
                slope += total
            total *= factor
            total += term
        return totals * rho, totals + slopes * rho

    def _coefficients(self, a: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients 1, 2, … in rows, and the largest relative tail after each of `_COUNTS` terms."""
        logarithms, inverse = np.unique(np.log(a), return_inverse=True)
        starts = np.floor(logarithms)
        table = self._tree(logarithms[None], starts, lambda i: ((starts[i], starts[i] + 1),))
        table, constant = (table, 0) if self._phi.with_slope else (table[1:], table[0])
        tails = np.cumsum(np.add.reduceat(np.square(table), np.append(0, _COUNTS - 1))[::-1], axis=0)[::-1]
        total = tails[0] + constant**2
        tails += np.abs(1 - total) + ROUNDOFF  # What the table leaves of the unit norm lies past its end.
        tails = np.where(total > 0, tails[1:] / tails[0], ROUNDOFF)
        if self._phi.with_slope:
            table /= np.sqrt(np.arange(1, _TERMS + 1))[:, None]
        return table.take(inverse, axis=1), tails.max(axis=1)

    def _integrate(self, logarithms: Floats) -> Floats:
        """Return the Hermite coefficients of the unit vector along z ↦ φ(az) or φ′(az), a column for each log a."""
        scales = np.exp(logarithms)
        # A coefficient is linear in φ, so its integrand falls only half as fast as that of the norm.
        if (reach := self._phi.reach(scales.min(), scales.max())) > FARTHEST:
            return np.full((_TERMS, len(scales)), np.nan)
        limit = min(math.hypot(reach, LEAST_REACH), FARTHEST)
        phi = self._phi.scaled_down(limit * scales.max(), LOG_LARGEST_VALUE)
        even = np.arange(-limit, limit, _PANEL_WIDTH)
        coefficients, masses = np.zeros((_TERMS, len(scales))), np.zeros(len(scales))
        for z, weights, values in _hermite_rules(phi, scales, even, limit):
            nodes = z.ravel()
            hermite = np.zeros((_TERMS + 1, len(nodes)))  # The last row stands for the degree −1.
            hermite[0] = np.exp(-nodes * nodes / 4) * np.sqrt(weights.ravel())
            for n in range(1, _TERMS):
                hermite[n] = (nodes * hermite[n - 1] - math.sqrt(n - 1) * hermite[n - 2]) / math.sqrt(n)
            weighted = values.reshape(len(scales), -1) * hermite[0]
            coefficients += hermite[:-1] @ weighted.T
            masses += np.square(weighted).sum(axis=1)
        return np.where(masses == 0, 0, coefficients / np.sqrt(masses))


def _hermite_rules(phi: FloatActivation, scales: Floats, even: Floats, limit: float) -> Iterator[tuple[Floats, ...]]:
    """Yield panels of nodes z and their weights, with φ(az) or φ′(az) for each scale a, or 0 if they are another's."""
    if phi.frames:  # A branch point lies at a different z for each scale.
        (owner, z, weights), values = normal_rule(phi, 0 * scales, scales, np.append(even, limit))
    else:
        z, weights = gauss_rule(merged_edges(phi, scales, limit, (even, np.full(len(even), _PANEL_WIDTH / 3))))
    for part in chunks(len(z), costs.HERMITE_PANELS_AT_ONCE):
        if phi.frames:
            yield (
                z[part],
                weights[part],
                values[-1, part] * (owner[part, None] == np.arange(len(scales))[:, None, None]),
            )
        else:
            yield z[part], weights[part], phi(scales[:, None, None] * z[part])[-1]


class NearPairs:
    """Quadrature pair by pair, and polynomials in (log ν, log |λ|, arsinh σ) where many pairs lie close together.

    With kinks, the dual has a ridge along λ = ±1, σ = 0. In these coordinates it runs along an axis.
    A fractional power is singular wherever σ = 0, and takes log σ for the last coordinate.
    """

    def __init__(self, phi: FloatActivation, tolerance: float) -> None:
        self._phi, self._jumps = phi, bool(phi.phi.smoothness < 0.5)
        self._relative = max(tolerance, _LEAST_TOLERANCE)
        samplers = (partial(self._on_grid, sign) for sign in (1, -1))
        price = costs.GRADED_PAIRS_PER_GRID if phi.frames else costs.PAIRS_PER_GRID
        self._trees = [ChebyshevTree(sampler, self._tolerance, price) for sampler in samplers]
        self._sigmas: np.ufunc = np.exp if phi.frames else np.sinh
        self._interpolate = _in_log_sigma if phi.frames else _interpolate

    def __call__(self, a: Floats, b: Floats, below: Floats, above: Floats) -> Floats:
        """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between their slopes."""
        smaller, gaps = np.minimum(a, b), np.minimum(below, above)
        log_rho = np.log1p(-gaps)
        log_nu, log_stretch = np.log(smaller) + log_rho, np.log1p(np.abs(a - b) / smaller) - log_rho
        points = np.array([log_nu, log_stretch, smaller * np.sqrt(below * above)])
        values, differ = np.tile([[0.0], [2.0], [1.0]], len(a)), (below > 0) | (a != b)
        for tree, side in zip(self._trees, (differ & (below <= above), below > above), strict=True):
            if side.any():
                values[:, side] = self._interpolate(tree, points[:, side])
        values[:2] = np.abs(values[:2])
        return values

    def _on_grid(self, sign: int, log_nus: Floats, log_stretches: Floats, heights: Floats) -> Floats:
        return pair_grid(self._phi, sign, np.exp(log_nus), log_stretches, self._sigmas(heights))

    def _tolerance(self, points: Floats, values: Floats) -> Floats:
        """Allow a small relative error in each gap, and what a few ulps in λ, or in a jump's place, would change."""
        gaps, distances = (
            np.abs(values[:2]),
            np.maximum(points[1] + self._sigmas(points[2]) * np.exp(-points[0]), 1e-16),
        )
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


def _in_log_sigma(tree: ChebyshevTree, points: Floats) -> Floats:
    """Start from boxes whose side in log |λ| is a power of 4, and at least a point's distance from the ridge."""
    heights = np.maximum(np.log(points[2]), _LOG_OF_ZERO)
    column, row, band = np.floor([points[0] / _WIDTH, points[1] / _LENGTH, heights / _LOG_HEIGHT])
    distances = np.maximum(points[1], np.exp((band + 1) * _LOG_HEIGHT - column * _WIDTH))
    length = np.minimum(2 * np.ceil(np.log2(np.maximum(distances / _LENGTH, 2.0**-200)) / 2), 0)

    def root(i: int) -> Box:
        return (
            (column[i] * _WIDTH, (column[i] + 1) * _WIDTH),
            (row[i] * _LENGTH, (row[i] + 2 ** length[i]) * _LENGTH),
            (band[i] * _LOG_HEIGHT, (band[i] + 1) * _LOG_HEIGHT),
        )

    return tree(np.vstack([points[:2], heights]), ((column * 4096 + band) * 512 + row) * 512 + length, root)
