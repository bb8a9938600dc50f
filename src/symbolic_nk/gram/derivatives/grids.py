"""The channels by quadrature, on a grid of ν, λ = a/|ν| and σ.

As in `pair_integrals`, u = ±λμ and v = μ + σe. The mean over e, or blur, is a piecewise polynomial in μ that serves
every grid with the same σ's.
"""

import math
from collections import Counter
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from symbolic_nk.gram import costs
from symbolic_nk.gram.derivatives.channels import Channel, Channels
from symbolic_nk.gram.derivatives.quadrature import Derivatives, usable
from symbolic_nk.gram.gaussian_integrals import (
    BLUR_GROWTH,
    GRADING,
    blur_edges,
    graded_rule,
    hermite,
    merged_edges,
    normal_cuts,
    normal_edges,
)
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import Floats, chunks

_BLUR_RULE = Chebyshev(32)
_HERMITE_NODES, _HERMITE_WEIGHTS = hermite_e.hermegauss(19)  # They are exact for a panel's polynomial and a weight.
_HERMITE_WEIGHTS = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()
_WIDE = 16  # φ is analytic so far around a panel of this many deviations that the same nodes serve across its edge.
_SHARED = 4  # Centres within so many deviations share a rule.
_PANELS_AT_ONCE = 64

Kinds = tuple[tuple[int, int], ...]  # orders of derivatives, each with the degree of its Hermite weight


class _Term(NamedTuple):
    """An integral, times powers of a, ν and σ."""

    integral: Channel
    a: int
    nu: int
    sigma: int


@lru_cache(maxsize=4096)
def _by_parts(i: int, j: int, p: int, r: int, tops: tuple[int, int]) -> dict[_Term, int]:
    """Write σ^r E φ^(i)(u) φ^(j)(v) z^p with no derivative beyond `tops`.

    Each σ turns a derivative in v into a weight in e. Beyond that, z^(p+1) − p·z^(p−1) acts as z^p·(a∂_u + ν∂_v).
    """
    if i > tops[0]:
        steps = [(1, -1, 0, (i - 1, j, p + 1)), (-p, -1, 0, (i - 1, j, p - 1)), (-1, -1, 1, (i - 1, j + 1, p))]
    elif j - r > tops[1]:
        steps = [(1, 0, -1, (i, j - 1, p + 1)), (-p, 0, -1, (i, j - 1, p - 1)), (-1, 1, -1, (i + 1, j - 1, p))]
    else:
        return {_Term(Channel(i, j - min(j, r), p, min(j, r)), 0, 0, r - min(j, r)): 1}
    terms: Counter[_Term] = Counter()
    for factor, a, nu, orders in (step for step in steps if step[0]):
        for term, count in _by_parts(*orders, r, tops).items():
            terms[term._replace(a=term.a + a, nu=term.nu + nu)] += factor * count
    return terms


def on_grid(channels: Channels, sign: int, nus: Floats, log_stretches: Floats, sigmas: Floats) -> Floats:
    """Return the channels times sin θ to their excess, indexed by the channel, |ν|, log λ and σ."""
    a, b = np.outer(nus, np.exp(log_stretches)), np.hypot.outer(nus, sigmas)
    # Without a kink there is no need to move derivatives to the other side.
    spares = [sum(channels.tops) if channels.last < max(channels.tops) else top for top in channels.tops]
    of_u, of_v = (
        usable(channels.phi, top, channels.last, scales.min(), scales.max())
        for top, scales in zip(spares, (a, b), strict=True)
    )
    sums = [
        _by_parts(i, j + r, p, r + excess, (of_u.top, of_v.top)) if counts else {}
        for (i, j, p, r), excess, counts in zip(channels.places, channels.excess.tolist(), channels.counts, strict=True)
    ]
    wanted = sorted({term.integral for terms in sums for term in terms})
    reach = max(of_u.reach(a.min(), a.max()), of_v.reach(b.min(), b.max()))
    integrals = dict(zip(wanted, _integrals(of_u, of_v, wanted, sign, nus, log_stretches, sigmas, reach), strict=True))

    left = channels.tables.sizes(a.ravel()).reshape(-1, *a.shape, 1)
    right = channels.tables.sizes(b.ravel()).reshape(-1, len(nus), 1, len(sigmas))
    values = np.zeros((len(sums), *a.shape, len(sigmas)))
    for row, channel, terms, excess in zip(values, channels.places, sums, channels.excess, strict=True):
        for term, count in terms.items():
            factor = (
                count * math.sqrt(math.factorial(term.integral.r)) / channel.norm * (sign * nus[:, None]) ** term.nu
            )
            row += integrals[term.integral] * ((factor * a**term.a)[..., None] * sigmas**term.sigma)
        row /= left[channel.i] * (right[channel.j] * b[:, None] ** excess)
    return values


def _integrals(
    of_u: Derivatives,
    of_v: Derivatives,
    wanted: list[Channel],
    sign: int,
    nus: Floats,
    log_stretches: Floats,
    sigmas: Floats,
    reach: float,
) -> Floats:
    """Return E φ^(i)(u) φ^(j)(v) z^p h_r(e) on the grid, for each of `wanted`."""
    kinds, limit = tuple(sorted({(j, r) for _, j, _, r in wanted})), reach * nus.max()
    blurs = _blurs(of_v, kinds, tuple(sigmas), 2.0 ** math.ceil(math.log2(limit)), reach)
    # Without a blur the branch points of u and v can meet. At 0, the weight z^p softens them.
    softens = not of_u.origins.any()
    rate = min(
        of_u.rate(i, softened=p * softens) if sigmas.all() else of_u.rate(i, j, softened=p * softens)
        for i, j, p, _ in wanted
    )
    # Each derivative of u with its weight meets a run of the blurs, which makes one matrix product.
    runs: dict[tuple[int, int], list[tuple[int, int]]] = {}
    for place, (i, j, p, r) in enumerate(wanted):
        runs.setdefault((i, p), []).append((place, kinds.index((j, r))))
    normal, result = normal_edges(nus, reach), np.zeros((len(wanted), len(nus), len(log_stretches), len(sigmas)))
    for index, log_stretch in enumerate(log_stretches):
        for mu, weights, left, right in _along_mu(of_u, blurs, sign, log_stretch, normal, limit, rate):
            z = sign * mu / nus[:, None]
            densities = [np.exp(-z * z / 2) * (weights / nus[:, None])]
            for _ in range(max(p for _, p in runs)):
                densities.append(densities[-1] * z)
            for (i, p), run in runs.items():
                places, own = np.transpose(run)
                block = (densities[p] * left[i]) @ right[:, own[0] * len(sigmas) : (own[-1] + 1) * len(sigmas)]
                result[places, :, index] += block.reshape(len(nus), -1, len(sigmas)).swapaxes(0, 1)[own - own[0]]
    return result


class _Blur:
    """E φ^(j)(μ + σe) h_r(e) for each kind (j, r) and each σ, at offsets of μ from one origin."""

    def __init__(self, phi: Any, origin: int, kinds: Kinds, sigmas: Floats, limit: float, reach: float) -> None:
        self._phi, self._origin, self._kinds, self._count = phi, origin, kinds, len(sigmas)
        edges = merged_edges(phi, np.ones(1), limit, blur_edges(phi, sigmas, limit, reach)) - phi.origins[origin]
        if phi.is_branched and sigmas.any():  # No panel may be wide beside its distance from a branch point.
            count = math.ceil(math.log((limit + abs(phi.origins[origin])) / sigmas.min(), BLUR_GROWTH))
            steps = sigmas.min() * BLUR_GROWTH ** np.arange(count)
            edges = np.concatenate([edges, steps, -steps]).clip(edges[0], edges[-1])
        self.edges, self._coefficients = np.unique(edges.clip(phi.frames[origin].low, phi.frames[origin].high)), None
        if sigmas.any() and len(self.edges) > 1:
            points = _BLUR_RULE.points(self.edges[:-1], self.edges[1:])
            values = np.stack([self._integrated(points.ravel(), sigma, reach) for sigma in sigmas], axis=2)
            self._coefficients = _BLUR_RULE.transform @ values.reshape(*points.shape, -1)

    def _integrated(self, centres: Floats, sigma: float, reach: float) -> Floats:
        """Return a row of the blurs at each of the ascending `centres`."""
        phi, (orders, degrees) = self._phi, np.transpose(self._kinds)
        origin, result = phi.origins[self._origin], np.zeros((len(centres), len(orders)))
        edges = phi.edges(abs(origin + centres).max() + reach * sigma) - origin
        first, last = (np.searchsorted(edges, centres + side * reach * sigma) for side in (-1, 1))
        # Where the whole normal law lies in one panel, or in two wide ones with no kink, φ is as good as a polynomial.
        widths, is_smooth = np.diff(edges, prepend=-np.inf, append=np.inf), ~np.isin(edges, phi.breakpoints - origin)
        is_wide = (np.minimum(widths[first], widths[last]) > _WIDE * sigma) & is_smooth.take(first, mode="clip")
        plain = (first == last) | ((first + 1 == last) & is_wide)
        plain &= abs(centres) > 2 * reach * sigma * phi.is_branched
        values = phi(self._origin, centres[plain, None] + sigma * _HERMITE_NODES)
        result[plain] = (values @ hermite(_HERMITE_NODES, degrees.max() + 1, _HERMITE_WEIGHTS).T)[orders, :, degrees].T
        if not len(rest := np.flatnonzero(~plain)):
            return result
        # Centres that lie close together share their nodes, since φ costs far more than the density.
        _, starts, counts = np.unique(centres[rest] // (_SHARED * sigma), return_index=True, return_counts=True)
        middles = (centres[rest[starts]] + centres[rest[starts + counts - 1]]) / 2
        arguments = np.full(len(starts), sigma), normal_cuts(reach + _SHARED / 2), phi.rate(orders.max())
        for group, nodes, weights, values in phi.normal_rules(origin, middles, *arguments):
            panels, members = np.nonzero(np.arange(counts.max()) < counts[group, None])
            for part in chunks(len(panels), costs.PANELS_AT_ONCE):
                own, panel = rest[starts[group[panels[part]]] + members[part]], panels[part]
                e = nodes[panel] + ((middles[group[panel]] - centres[own]) / sigma)[:, None]
                densities = hermite(e, degrees.max() + 1, weights[panel] * np.exp(-e * e / 2))
                for column, (j, r) in zip(result.T, self._kinds, strict=True):
                    column += np.bincount(own, np.einsum("pk,pk->p", values[j, panel], densities[r]), len(centres))
        return result

    def __call__(self, offsets: Floats) -> Floats:
        """Evaluate at rows of offsets, each within one panel. A point gets a row, ordered by kind and then by σ."""
        if self._coefficients is None:
            orders, degrees = np.transpose(self._kinds)
            values = self._phi(self._origin, offsets).reshape(-1, offsets.size)[orders].T * (degrees == 0)
            return values.repeat(self._count, axis=1)
        panels = (np.searchsorted(self.edges, offsets.mean(axis=1)) - 1).clip(0, len(self.edges) - 2)
        basis = _BLUR_RULE.basis(offsets, self.edges[panels, None], self.edges[panels + 1, None])
        return (np.ascontiguousarray(basis) @ self._coefficients[panels]).reshape(offsets.size, -1)


@lru_cache(maxsize=32)
def _blurs(phi: Derivatives, kinds: Kinds, sigmas: tuple[float, ...], limit: float, reach: float) -> list[_Blur]:
    return [_Blur(phi, origin, kinds, np.array(sigmas), limit, reach) for origin in range(len(phi.origins))]


def _along_mu(
    phi: Any, blurs: list[_Blur], sign: int, log_stretch: float, normal: tuple, limit: float, rate: float
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """Yield nodes μ and their weights, with the derivatives at ±λμ and the blurs."""
    factor, change = sign * math.exp(log_stretch), sign * math.expm1(log_stretch)
    edges = phi.edges(limit * abs(factor))
    for point, blur in zip(phi.origins, blurs, strict=True):
        # These are offsets from the blur's origin, and keep their digits if λ is close to 1.
        moved, branches = (((p - sign * point) - change * point) / factor for p in (edges, phi.origins))
        cuts, anchors = np.concatenate([blur.edges, moved, normal[0] - point]), np.unique([0, *branches])
        ends = blur.edges[[0, -1]].clip(-limit - point, limit - point)
        borders = np.concatenate([ends[:1], (anchors[1:] + anchors[:-1]) / 2, ends[1:]]).clip(*ends)
        for anchor, (low, high) in zip(anchors, pairwise(borders), strict=True):
            # Behind a branch point lies another, which a panel in the logarithm must not pass.
            gap = abs(anchors - anchor)[anchors != anchor].min(initial=limit)
            steps = gap * float(GRADING) ** np.arange(max(math.ceil(math.log(limit / gap, GRADING)), 0))
            own = np.concatenate([cuts - anchor, steps, -steps, [low - anchor, 0, high - anchor]])
            own = np.unique(own.clip(low - anchor, high - anchor))
            _, nodes, weights = graded_rule(own[None], np.full((1, 2), phi.is_branched), rate)
            nearest = abs(nodes.mean(axis=1)[:, None] + (anchor - branches)).argmin(axis=1)
            for k in np.unique(nearest).tolist():
                panels = np.flatnonzero(nearest == k)
                for part in (panels[chunk] for chunk in chunks(len(panels), _PANELS_AT_ONCE)):
                    left, offsets = phi(k, (nodes[part] + (anchor - branches[k])) * factor), nodes[part] + anchor
                    yield (offsets + point).ravel(), weights[part].ravel(), left.reshape(len(left), -1), blur(offsets)
