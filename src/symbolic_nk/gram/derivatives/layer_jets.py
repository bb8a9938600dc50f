"""What one activation does to the jets of its pre-activations u(ξ) and v(η).

Taylor's formula in δu = u(ξ) − u and δv = v(η) − v stops at the operators' orders. Both are Gaussian, so by Wick's
theorem each of their factors either pairs with another, which gives a covariance, or is replaced by its regression on
the normal variables z and e of `channels`, which gives a weight. Regressions are no larger than δu and δv
themselves, so the terms stay small for nearly equal rows too.
"""

import math
from dataclasses import replace
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError, UndefinedKernel
from symbolic_nk.gram.derivatives.channels import Channels, by_series
from symbolic_nk.gram.derivatives.jets import Jet, Operator
from symbolic_nk.gram.derivatives.near_pairs import NearPairs
from symbolic_nk.gram.derivatives.row_tables import row_tables
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.symbols import brief

_LEAST_SINE = 1e-12  # Below this, the direction in which two signals differ is lost in the errors of earlier layers.
_PARALLEL = 1e-15  # the sine between rows that are multiples of each other up to rounding
_MOST_CANCELLED = 4e-6  # A smaller share of a variance has fewer than ten digits.
_LEAST_SCALED = 1e-6  # A channel that was scaled down further than this has too few digits left.

Powers = tuple[int, int, int]  # of half the variance of δu, and of its regressions on z and on e


class RowJets(NamedTuple):
    """One side's pre-activations. Polynomials have a column for each row."""

    operator: Operator
    scales: Floats  # the standard deviation of u
    along: Floats  # E δu·u / scale
    spread: Floats  # E δu²

    def at(self, index: Any) -> "RowJets":
        return RowJets(self.operator, self.scales[index], self.along[:, index], self.spread[:, index])


def row_jets(phi: Activation, variances: Floats, before: Jet, by_variance: bool) -> tuple[RowJets, Jet]:
    """Apply `phi` to each row by itself. The jets hold E u(ξ)u for all rows, and then E u(ξ)².

    `by_variance`, u only changes its scale, and the first of those is ignored, since it may be no true derivative.
    """
    scales, changes = np.sqrt(variances), before.numbers[:, 0].copy()
    changes[0] = 0
    cross, square = np.hsplit(changes, 2)
    rows = RowJets(before.left, scales, cross * _inverse(scales), square - 2 * cross)
    if by_variance:
        along = np.hsplit((before**0.5).numbers[:, 0], 2)[1] * (scales > 0)
        along[0] = 0
        rows = rows._replace(along=along, spread=np.where(scales > 0, before.left.product(along, along), rows.spread))
    tables = row_tables(phi, before.left.order)
    means, after = tables.products(scales), np.zeros((2, *cross.shape))
    if before.left.order > 1:
        radial = before.left.product(rows.along, rows.along)
        _require_digits(phi, scales, rows.spread[-1], radial[-1], tables.widths(scales)[2] ** 2)
    for (g, p, r), monomial in _monomials(rows.operator, rows.spread, rows.along, np.zeros_like(cross)).items():
        if r == 0:
            i = 2 * g + p
            after[0] += monomial * means[i, 0, p]
            after[1] += monomial * sum(math.comb(i, j) * means[max(j, i - j), min(j, i - j), p] for j in range(i + 1))
    return rows, before.holding(np.hstack(list(after))[:, None])


def _require_digits(phi: Activation, scales: Floats, total: Floats, radial: Floats, widths: Floats) -> None:
    """Refuse a derivative that is all but cancelled: u hardly turns, and φ bends only where z is tiny.

    `total` is a covariance of the changes of two signals, and `radial` its part along z.
    """
    if (lost := abs(total - radial) + abs(radial) * widths < _MOST_CANCELLED * abs(radial)).any():
        raise PrecisionError(
            f"A pre-activation has the standard deviation {scales[lost][0]:.3g}, so that {brief(phi)} is all but "
            "straight along its row, and float64 loses the derivative. Scale the rows or sigma_w down."
        )


def _inverse(scales: Floats) -> Floats:
    return np.where(scales > 0, 1 / scales, 0)


@lru_cache(maxsize=16)
def _powers(order: int) -> list[Powers]:
    """Return the powers that an operator of this order can see. Those for a lower order come first."""
    found = [(g, p, r) for g, p, r in product(range(order + 1), repeat=3) if 2 * g + p + r <= order]
    return sorted(found, key=lambda powers: powers[0] + sum(powers))


def _monomials(operator: Operator, variance: Floats, on_z: Floats, on_e: Floats) -> dict[Powers, Floats]:
    """Return the products of the three polynomials' powers, each over its factorial."""
    one = np.zeros_like(on_z)
    one[0] = 1
    found, factors = {(0, 0, 0): one}, (variance / 2, on_z, on_e)
    for powers in _powers(operator.order)[1:]:
        axis = int(np.flatnonzero(powers)[0])
        lower: Any = tuple(power - (k == axis) for k, power in enumerate(powers))
        found[powers] = operator.product(found[lower], factors[axis]) / powers[axis] if any(lower) else factors[axis]
    return found


def _given_z(rows: RowJets, on_z: Floats, on_e: Floats) -> Floats:
    """Return those products with the variance that remains if z is known."""
    variance = rows.spread - rows.operator.product(on_z, on_z)
    return np.array(list(_monomials(rows.operator, variance, on_z, on_e).values()))


@lru_cache(maxsize=256)
def _pairings(channels: Channels, crossings: int, shift: int) -> tuple[Any, Any, Floats]:
    """Return, for the powers of each side, the channel that they multiply, the power of σ and a constant.

    So many factors δu pair with a δv. With `shift`, φ′ takes the place of φ.
    """
    lefts, rights = (_powers(order - crossings) for order in channels.orders)
    table = []
    for (g, p, r), (h, q, s) in product(lefts, rights):
        i, j = 2 * g + p + r + crossings + shift, 2 * h + q + s + crossings + shift
        channel = channels.standing_for(i, j, p + q, r + s)
        table.append((channels.places[channel], channel.j - j, channel.norm / math.factorial(crossings)))
    places, powers, factors = (np.reshape(column, (len(lefts), -1)) for column in zip(*table, strict=True))
    return places, powers, factors[..., None]


class LayerJets:
    """One activation between pairs of rows."""

    def __init__(self, channels: Channels, on_rays: bool) -> None:
        """With `on_rays`, each pre-activation only changes its scale as its row moves."""
        self._channels, self._near = channels, NearPairs(channels)
        self._rays = NearPairs(replace(channels, on_ray=True)) if on_rays and channels.phi.kinks == (0,) else None

    def __call__(self, u: RowJets, v: RowJets, pairs: tuple, below: Floats, above: Floats, before: Jet) -> list[Jet]:
        """Return E φ(u(ξ)) φ(v(η)), and the same of φ′ if it is wanted, from the jets of E u(ξ) v(η) and the gaps."""
        channels, (first, second) = self._channels, pairs
        left, right = u.at(first), v.at(second)
        # A constant is independent of everything, whatever the gaps say.
        below, above = (np.where((left.scales > 0) & (right.scales > 0), gap, 1) for gap in (below, above))
        cosines, sines = (above - below) / 2, np.sqrt(below * above)
        means, is_left = by_series(channels, u.scales, v.scales, pairs, cosines, sines)
        is_on_ray = is_left & (sines < _PARALLEL) & bool(self._rays)
        sines[is_on_ray] = 0
        for route, chosen in ((self._unscaled, is_left & ~is_on_ray), (self._rays, is_on_ray)):
            if route and chosen.any():
                arguments = left.scales, right.scales, cosines, sines, np.minimum(below, above)
                means[:, chosen] = route(*(argument[chosen] for argument in arguments))
        left_sizes, right_sizes = channels.tables.sizes(u.scales)[:, first], channels.tables.sizes(v.scales)[:, second]
        for row, channel in zip(means, channels.places, strict=True):
            row *= left_sizes[channel.i] * right_sizes[channel.j]

        crossing = before.numbers.copy()
        left_on_v, right_on_z = crossing[:, 0] * _inverse(right.scales), crossing[0] * _inverse(left.scales)
        crossing[0] = crossing[:, 0] = left_on_v[0] = right_on_z[0] = 0
        cosecants = 1 / np.maximum(sines, _LEAST_SINE) * (sines > 0)
        lefts = _given_z(left, left.along, (left_on_v - cosines * left.along) * cosecants)
        rights = _given_z(right, right_on_z, (right.along - cosines * right_on_z) * cosecants)
        if channels.orders == (1, 1):
            widths = channels.tables.widths(u.scales)[1, first] * channels.tables.widths(v.scales)[1, second]
            _require_digits(channels.phi, left.scales, crossing[1, 1], left.along[1] * right_on_z[1], widths)
        crossing -= left.along[:, None] * right_on_z
        sigmas = np.vander(right.scales * sines, channels.tops[1] + 1, increasing=True).T.copy()

        results = []
        for shift in range(1 + channels.with_slope):
            total = None
            for crossings in range(min(channels.orders), -1, -1):
                places, powers, factors = _pairings(channels, crossings, shift)
                weights = means[places] * sigmas[powers] * factors
                half = np.einsum("abp,bmp->amp", weights, rights[: places.shape[1]])
                term = before.holding(np.einsum("anp,amp->nmp", lefts[: len(places)], half))
                total = term if total is None else term + total * before.holding(crossing)
            results.append(total)
        return results  # type: ignore[return-value]

    def _unscaled(self, a: Floats, b: Floats, cosines: Floats, sines: Floats, gaps: Floats) -> Floats:
        """Return the channels of near pairs, and refuse those that are infinite or lose their digits."""
        channels, phi = self._channels, self._channels.phi
        if not (most := channels.excess.max()):
            return self._near(a, b, cosines, sines, gaps)
        parallel, kinks = sines < _PARALLEL, np.array(phi.kinks, float)
        places = np.outer(kinks, np.sign(cosines[parallel]) * b[parallel] / a[parallel])
        if any(np.isclose(places, kink, _PARALLEL, 0).any() for kink in kinks):
            raise UndefinedKernel(
                f"Derivatives of the orders {channels.orders[0]} and {channels.orders[1]} of this "
                f"{'NTK' if channels.with_slope else 'kernel'} need an activation with a smoothness above "
                f"{channels.needed_smoothness:g} between equal rows, and without bias between collinear ones. "
                f"That of {brief(phi)} is {phi.smoothness}. Use a smoother activation, a lower order or distinct rows."
            )
        values = self._near(a, b, cosines, sines, gaps)
        if (np.maximum(abs(values[channels.excess == most]).max(axis=0), sines**most) < _LEAST_SCALED).any():
            raise PrecisionError(
                f"Two rows are too close to equal or collinear for these derivatives of the kernel of {brief(phi)}. "
                f"Move them apart, or use an activation with a smoothness above {channels.needed_smoothness:g}."
            )
        return values / sines ** channels.excess[:, None]
