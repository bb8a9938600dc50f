"""Gaussian integrals of an activation in float64, on panels that follow its kinks and its scales.

A pair of signals is written as u = λμ and v = μ + σe, with μ ~ N(0, ν²) and an independent standard normal e.
The mean over e then depends on σ alone, φ(u) on λ alone and the weight of μ on ν alone, so a whole grid
of (ν, λ, σ) costs little more than a few dozen single pairs.
"""

import math

import numpy as np

from symbolic_nk.gram.blur import blurred, blurred_grid, gauss_rule, normal_step
from symbolic_nk.gram.closed_duals import Statistics
from symbolic_nk.gram.float_activation import FloatActivation
from symbolic_nk.gram.points import Floats
from symbolic_nk.numerics.chebyshev_tree import groups


def statistics(phi: FloatActivation, a: Floats) -> Statistics:
    """Return the moments of φ(aZ) and φ′(aZ) for positive a."""
    result = np.zeros((2, 2, len(a)))
    for group in groups(np.floor(2 * np.log(a)).astype(int)):
        reach = phi.reach(a[group].min(), a[group].max())
        result[: 1 + phi.with_slope, :, group] = blurred(phi, np.zeros(len(group)), a[group], reach)
    return Statistics(*result.reshape(4, -1))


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
    right, spreads = blurred_grid(phi, mu, sigmas, reach).swapaxes(0, 1)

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
    gaps = [1 - cosines, 1 + cosines]
    for index, sign in enumerate((1, -1)):
        if gaps[index].min() < 0.2:
            # Measured from one of the rows, the rounding error is relative to the largest gap of the grid.
            near, far = first - first[0], sign * second - first[0]
            gaps[index] = (np.square(near).sum(axis=1)[:, None] + np.square(far).sum(axis=1) + rest) / 2 - near @ far.T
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
