"""Gaussian integrals of an activation in float64, on panels that follow its kinks and its scales.

A pair of signals is written as u = λμ and v = μ + σe, with μ ~ N(0, ν²) and an independent standard normal e.
The mean over e then depends on σ alone, φ(u) on λ alone and the weight of μ on ν alone, so a whole grid
of (ν, λ, σ) costs little more than a few dozen single pairs.
"""

import math

import numpy as np
from numpy.polynomial import hermite_e, legendre

from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.gram.closed_forms import Statistics
from symbolic_nk.network.gram.shape import LEAST_REACH, FloatActivation
from symbolic_nk.numerics.chebyshev_tree import groups
from symbolic_nk.sphere.points import Floats, chunks

_NODES, _WEIGHTS = legendre.leggauss(20)
_WEIGHTS = _WEIGHTS / math.sqrt(2 * math.pi)
_HERMITE_NODES, _HERMITE_WEIGHTS = hermite_e.hermegauss(15)
_HERMITE_WEIGHTS = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()
_MOST_PANELS = 20_000_000


def statistics(phi: FloatActivation, a: Floats) -> Statistics:
    """Return the moments of φ(aZ) and φ′(aZ) for positive a."""
    result = np.zeros((2, 2, len(a)))
    for group in groups(np.floor(2 * np.log(a)).astype(int)):
        reach = phi.reach(a[group].min(), a[group].max())
        result[: 1 + phi.with_slope, :, group] = _blurred(phi, np.zeros(len(group)), a[group], reach)
    return Statistics(*result.reshape(4, -1))


def gauss_rule(edges: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights with a row for each panel. The weights include the factor 1/√(2π)."""
    halves = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + halves * (_NODES + 1), halves * _WEIGHTS


def normal_step(reach: float) -> float:
    """Return a panel width for the normal density, which is steep where an integrand has its mass far out."""
    return min(4.7, 30 / math.sqrt(max(reach**2 - LEAST_REACH**2, 1)))


def merged_edges(phi: FloatActivation, factors: Floats, limit: float, *more: tuple[Floats, Floats]) -> Floats:
    """Return panels in [−`limit`, `limit`] on which every y ↦ φ(factor·y) is smooth.

    `more` are further edges, each with the distance by which it may move to coincide with another.
    """
    edges = phi.edges(limit * np.abs(factors).max())
    scaled = (edges / factors[:, None]).ravel(), (_slack(phi, edges) / np.abs(factors[:, None])).ravel()
    points, slack = (np.concatenate(column) for column in zip(scaled, *more, strict=True))
    inside = np.flatnonzero(np.abs(points) < limit)
    inside = inside[np.argsort(points[inside])]
    kept = [-limit]
    for point, allowed in zip(points[inside].tolist(), slack[inside].tolist(), strict=True):
        if point - kept[-1] > allowed:
            kept.append(point)
    return np.array([*kept, limit])


def _slack(phi: FloatActivation, edges: Floats) -> Floats:
    widths = np.diff(edges, prepend=-np.inf, append=np.inf)
    slack = 0.4 * np.minimum(widths[:-1], widths[1:])
    slack[np.searchsorted(edges, phi.breakpoints)] = 0
    return slack


def _blurred(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return the mean and the standard deviation of φ(centre + σe), indexed by function, moment and centre."""
    edges = phi.edges(np.abs(centres).max() + reach * sigmas.max())
    first, last = (np.searchsorted(edges, centres + side * reach * sigmas) for side in (-1, 1))
    result = np.empty((1 + phi.with_slope, 2, len(centres)))

    # Within one panel φ is as good as a polynomial, for which Gauss–Hermite is exact.
    plain = np.flatnonzero(first == last)
    for part in (plain[chunk] for chunk in chunks(len(plain), 2048)):
        values = phi(centres[part, None] + sigmas[part, None] * _HERMITE_NODES)
        middles = values[..., len(_HERMITE_NODES) // 2]
        values = values - middles[..., None]
        shifts = values @ _HERMITE_WEIGHTS
        result[:, 0, part] = middles + shifts
        result[:, 1, part] = np.sqrt(np.square(values - shifts[..., None]) @ _HERMITE_WEIGHTS)

    crossing, counts = np.flatnonzero(first < last), last - first
    if counts.sum() > _MOST_PANELS:
        raise PrecisionError(
            f"{phi.phi} varies too fast at this variance to be integrated in float64; scale the rows or sigma_w down."
        )
    normal = np.linspace(-reach, reach, math.ceil(2 * reach / normal_step(reach)) + 1)
    most = counts.max()
    for part in (crossing[chunk] for chunk in chunks(len(crossing), 2048 // (most + len(normal)) + 1)):
        own = edges.take(first[part, None] + np.arange(most), mode="clip")
        own = np.clip((own - centres[part, None]) / sigmas[part, None], -reach, reach)
        cuts = np.sort(np.hstack([own, np.broadcast_to(normal, (len(part), len(normal)))]))
        halves = np.diff(cuts) / 2
        owner, panel = np.nonzero(halves)
        starts, halves = np.searchsorted(owner, np.arange(len(part))), halves[owner, panel, None]
        e = halves * (_NODES + 1)
        e += cuts[owner, panel, None]
        values = phi(e * sigmas[part][owner, None] + centres[part][owner, None])
        # Working with the root of the weight keeps the squares of a fast-growing φ in range.
        roots = np.exp(e * e * -0.25)
        roots *= np.sqrt(halves)
        values *= roots
        means = np.add.reduceat((values * roots) @ _WEIGHTS, starts, axis=1)
        means /= np.add.reduceat((roots * roots) @ _WEIGHTS, starts)
        values -= means[:, owner, None] * roots
        result[:, 0, part] = means
        result[:, 1, part] = np.sqrt(np.add.reduceat(np.square(values, out=values) @ _WEIGHTS, starts, axis=1))
    return result


def pair_grid(phi: FloatActivation, nus: Floats, lambdas: Floats, sigmas: Floats) -> Floats:
    """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between φ′(u) and φ′(v).

    Each is indexed by ν, λ and σ. The gaps are means of squares, so they are accurate even if small.
    """
    stretches = np.abs(lambdas)
    reach = max(
        phi.reach(nus.min() * stretches.min(), nus.max() * stretches.max()),
        phi.reach(math.hypot(nus.min(), sigmas.min()), math.hypot(nus.max(), sigmas.max())),
    )
    limit = reach * nus.max()
    edges = merged_edges(
        phi, np.append(lambdas, 1), limit, _normal_edges(nus, reach), _blur_edges(phi, sigmas, limit, reach)
    )
    mu, weights = gauss_rule(edges)
    left = phi(lambdas[:, None, None] * mu).reshape(-1, len(lambdas), mu.size)
    mu, weights = mu.ravel(), weights.ravel()
    blurred = _blurred(phi, np.tile(mu, len(sigmas)), np.repeat(sigmas, len(mu)), reach)
    right, spreads = blurred.reshape(-1, 2, len(sigmas), len(mu)).swapaxes(0, 1)

    result = np.zeros((3, len(nus), len(lambdas), len(sigmas)))
    for index, nu in enumerate(nus):
        roots = np.exp(-np.square(mu / nu) / 4) * np.sqrt(weights / nu)
        first, second, rest = left * roots, right * roots, np.square(spreads * roots).sum(axis=2)
        masses = np.square(second).sum(axis=2) + rest
        first *= _inverse_root(np.square(first).sum(axis=2))[..., None]
        second *= _inverse_root(masses)[..., None]
        cosines = first @ second.swapaxes(1, 2)
        gaps = _gaps(first[0], second[0], rest[0] * _inverse_root(masses[0]) ** 2, cosines[0])
        result[:, index] = *gaps, cosines[-1]
    return result


def _gaps(first: Floats, second: Floats, rest: Floats, cosines: Floats) -> list[Floats]:
    """Return the two gaps between rows that are unit vectors once `rest` is added to the second's square."""
    gaps = []
    for sign in (1, -1):
        gap = 1 - sign * cosines
        for row in np.flatnonzero(gap.min(axis=1) < 0.1):
            differences = second - sign * first[row]
            gap[row] = (np.einsum("kn,kn->k", differences, differences) + rest) / 2
        gaps.append(gap)
    return gaps


def _inverse_root(masses: Floats) -> Floats:
    return np.where(masses == 0, 0, masses**-0.5)


def _normal_edges(nus: Floats, reach: float) -> tuple[Floats, Floats]:
    """Return edges, with their slack, that suit the normal density of every standard deviation in `nus`."""
    step, edges = 0.75 * normal_step(reach), [0.0]
    while edges[-1] < reach * nus.max():
        edges.append(edges[-1] + step * max(nus.min(), edges[-1] / reach))
    return np.array([*edges, *np.negative(edges)]), np.full(2 * len(edges), step * nus.min() / 3)


def _blur_edges(phi: FloatActivation, sigmas: Floats, limit: float, reach: float) -> tuple[Floats, Floats]:
    """Return edges, with their slack, that widen away from each sharp feature of φ as far as σ blurs it."""
    if sigmas.max() == 0:
        return np.empty(0), np.empty(0)
    farthest, edges = 1.5 * reach * sigmas.max(), phi.edges(limit + reach * sigmas.max())
    widths = np.diff(edges, prepend=-np.inf, append=np.inf)
    nearest = np.maximum(5 * _slack(phi, edges), 3 * sigmas[sigmas > 0].min())
    distances = nearest[:, None] * 2.5 ** np.arange(math.ceil(math.log(farthest / sigmas[sigmas > 0].min(), 2.5)))
    points, slack = [], []
    for side, room in ((-1, widths[:-1]), (1, widths[1:])):
        edge, level = np.nonzero(distances < np.minimum(0.7 * room, 1.5 * farthest)[:, None])
        points.append(edges[edge] + side * distances[edge, level])
        slack.append(0.2 * distances[edge, level])
    return np.concatenate(points), np.concatenate(slack)
