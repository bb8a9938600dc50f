"""Mehler's series E φ(u)φ(v) = Σ a_n(u) a_n(v) ρ^n, for pairs whose correlation is not close to ±1."""

import math
from collections.abc import Iterable, Iterator

import numpy as np

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FARTHEST, LEAST_REACH, LOG_LARGEST_VALUE, FloatActivation
from symbolic_nk.gram.gaussian_integrals import gauss_rule, hermite, merged_edges, normal_rule
from symbolic_nk.numerics.chebyshev import ChebyshevTree
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, Mask, chunks

_TERMS = 512
_COUNTS = np.unique(np.geomspace(2, _TERMS - 1, 40).astype(int))  # A pair's class is its place in these counts.
_TABLE_ERROR = 1e-14  # of a coefficient of a unit vector
_PANEL_WIDTH = 16 / math.sqrt(_TERMS)  # A Gauss rule follows the last Hermite function over this width.
_FAR_FACTOR = 16  # The last Hermite function is about so much narrower than the normal density.
_STEPS = 2**14  # |ρ| is rounded up to a multiple of 1/_STEPS to look up its count of terms.


class MehlerSeries:
    """The series of one activation. Hermite coefficients are smooth in log a, so few are ever integrated.

    Far out they are smooth in 1/a, and one polynomial serves many octaves.
    If the slope is wanted, the coefficients integrated are those of φ′, from which φ's follow without loss.
    """

    def __init__(self, phi: FloatActivation, tolerance: float) -> None:
        self._phi, self._tolerance = phi, tolerance
        self._tree, self._far_tree = (
            ChebyshevTree(on_grid, lambda _, a_n: np.full_like(a_n, _TABLE_ERROR), costs.SCALES_PER_GRID)
            for on_grid in (lambda logs: self._integrate(np.exp(logs)), lambda w: self._integrate(_FAR_FACTOR / w))
        )

    def __call__(self, a: Floats, b: Floats, rho: Floats, largest: float) -> tuple[Floats, Floats, Mask]:
        """Return a tile's sums over n ≥ 1, their derivatives in ρ, and the pairs left out, as are all past `largest`.

        The coefficients are divided by ‖φ(u)‖, or if the slope is wanted by a·‖φ′(u)‖.
        """
        scales, places = np.unique(np.append(a, b), return_inverse=True)
        (table, tails), sides = self._coefficients(scales), np.split(places, [len(a)])
        (left, first), (right, second) = ((table.take(own, axis=1), tails[:, own].max(axis=1)) for own in sides)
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

    def _coefficients(self, scales: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients 1, 2, … and the relative tails after `_COUNTS` terms, a column for each a."""
        table, is_far = np.empty((_TERMS, len(scales))), self._phi.is_far(scales / _FAR_FACTOR)
        if not is_far.all():
            table[:, ~is_far] = self._tree.on_unit_intervals(np.log(scales[~is_far]))
        if is_far.any():
            levels, low, high = self._phi.far_ranges(far := scales[is_far] / _FAR_FACTOR)
            table[:, is_far] = self._far_tree(1 / far[None], levels, lambda i: ((low[i], high[i]),))
        table, constant = (table, 0) if self._phi.with_slope else (table[1:], table[0])
        tails = np.cumsum(np.add.reduceat(np.square(table), np.append(0, _COUNTS - 1))[::-1], axis=0)[::-1]
        total = tails[0] + constant**2
        tails += np.abs(1 - total) + ROUNDOFF  # What the table leaves of the unit norm lies past its end.
        tails = np.where(total > 0, tails[1:] / tails[0], ROUNDOFF)
        if self._phi.with_slope:
            table /= np.sqrt(np.arange(1, _TERMS + 1))[:, None]
        return table, tails

    def _integrate(self, scales: Floats) -> Floats:
        """Return the Hermite coefficients of the unit vector along z ↦ φ(az) or φ′(az), a column for each a."""
        # A coefficient is linear in φ, so its integrand falls only half as fast as that of the norm.
        if (reach := self._phi.reach(scales.min(), scales.max())) > FARTHEST:
            return np.full((_TERMS, len(scales)), np.nan)
        limit = min(math.hypot(reach, LEAST_REACH), FARTHEST)
        phi = self._phi.scaled_down(limit * scales.max(), LOG_LARGEST_VALUE)
        even = np.arange(-limit, limit, _PANEL_WIDTH)
        coefficients, masses = np.zeros((_TERMS, len(scales))), np.zeros(len(scales))
        for z, weights, values in _hermite_rules(phi, scales, even, limit):
            nodes = z.ravel()
            functions = hermite(nodes, _TERMS, np.exp(-nodes * nodes / 4) * np.sqrt(weights.ravel()))
            weighted = values.reshape(len(scales), -1) * functions[0]
            coefficients += functions @ weighted.T
            masses += np.square(weighted).sum(axis=1)
        return np.where(masses == 0, 0, coefficients / np.sqrt(masses))


def _hermite_rules(phi: FloatActivation, scales: Floats, even: Floats, limit: float) -> Iterator[tuple[Floats, ...]]:
    """Yield panels of nodes z and their weights, with φ(az) or φ′(az) for each scale a, or 0 if they are another's."""
    if phi.frames:  # A branch point lies at a different z for each scale.
        (owner, z, weights), values = normal_rule(phi, 0 * scales, scales, np.append(even, limit))
    else:
        edges = merged_edges(phi, scales, limit, (even, np.full(len(even), _PANEL_WIDTH / 3)))
        z, weights = gauss_rule(np.union1d(edges, (phi.breakpoints / scales[:, None]).clip(-limit, limit)))
    for part in chunks(len(z), costs.HERMITE_PANELS_AT_ONCE):
        if phi.frames:
            yield (
                z[part],
                weights[part],
                values[-1, part] * (owner[part, None] == np.arange(len(scales))[:, None, None]),
            )
        else:
            yield z[part], weights[part], phi(scales[:, None, None] * z[part])[-1]
