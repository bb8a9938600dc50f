"""Gaussian integrals of an activation in float64, on panels that follow its kinks and its scales.

A pair of signals is written as u = λμ and v = μ + σe, with μ ~ N(0, ν²) and an independent standard normal e.
The mean over e then depends on σ alone, φ(u) on λ alone and the weight of μ on ν alone, so a whole grid
of (ν, λ, σ) costs little more than a few dozen single pairs.
"""

import math

import numpy as np

from symbolic_nk.algebra.float_formulas import LEAST_SIZE
from symbolic_nk.gram.blur import blurred, blurred_grid, gauss_rule, normal_step
from symbolic_nk.gram.closed_duals import Statistics
from symbolic_nk.gram.float_activation import FloatActivation
from symbolic_nk.gram.reach import FARTHEST, LOG_LARGEST_VALUE, reach_of, scaled_down
from symbolic_nk.numerics.chebyshev_tree import groups
from symbolic_nk.numerics.floats import ROUNDOFF, Floats

_NARROW = 1e-2  # a panel's width beside its distance from 0, below which the rounding of its nodes is weighed
_MOST_NODE_ERROR = 3e-13
_SLACK = 0.4  # An edge may move by this share of the narrower panel beside it, to coincide with another edge.
_CANCELLING_GAP = 0.2  # A smaller gap is computed from distances, since 1 − cos θ would lose its digits.
_BLUR_GROWTH = 2.5  # Away from a sharp feature, each panel of a blur is this much wider than the last.


def statistics(phi: FloatActivation, a: Floats) -> Statistics:
    """Return the moments of φ(aZ) and φ′(aZ) for positive a."""
    result = np.zeros((2, 2, len(a)))
    for group in groups(np.floor(2 * np.log(a)).astype(int)):
        scales = a[group]
        if (reach := reach_of(phi, scales.min(), scales.max())) > FARTHEST:
            result[..., group] = np.inf
            continue
        scaled = scaled_down(phi, reach * scales.max(), LOG_LARGEST_VALUE)
        moments = blurred(scaled, np.zeros(len(group)), scales, reach)
        _require_resolution(scaled, scales, np.square(moments).sum(axis=1), reach)
        result[: 1 + phi.with_slope, :, group] = np.ldexp(moments, scaled.shift)
    return Statistics(*result.reshape(4, -1))


def _require_resolution(phi: FloatActivation, a: Floats, masses: Floats, reach: float) -> None:
    """Refuse a mass that lies on panels so narrow that rounding their nodes would change it."""
    edges = phi.edges(reach * a.max())
    middles = (edges[1:] + edges[:-1]) / 2
    if len(narrow := np.flatnonzero((np.diff(edges) < _NARROW * abs(middles)) & (abs(middles) < reach * a.max()))):
        z, heights = middles[narrow, None] / a, abs(phi(gauss_rule(edges)[0][narrow])).max(axis=2)
        # Each panel's ends move by a roundoff, and the errors of many panels add up as independent ones do.
        errors = ROUNDOFF * np.square(heights[..., None] * np.exp(-z * z / 4)) * abs(z) / math.sqrt(2 * math.pi)
        shares = np.where(masses[:, None] > LEAST_SIZE, errors / masses[:, None], 0)
        if (np.square(shares).sum(axis=1) > _MOST_NODE_ERROR**2).any():
            raise phi.too_narrow(middles[narrow[shares.max(axis=(0, 2)).argmax()]])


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
    slack = _SLACK * np.minimum(widths[:-1], widths[1:])
    slack[np.searchsorted(edges, phi.breakpoints)] = 0
    return slack


def pair_grid(phi: FloatActivation, nus: Floats, lambdas: Floats, sigmas: Floats) -> Floats:
    """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between φ′(u) and φ′(v).

    Each is indexed by ν, λ and σ. The gaps are means of squares, so they are accurate even if small.
    """
    stretches = np.abs(lambdas)
    reach = max(
        reach_of(phi, nus.min() * stretches.min(), nus.max() * stretches.max()),
        reach_of(phi, math.hypot(nus.min(), sigmas.min()), math.hypot(nus.max(), sigmas.max())),
    )
    if reach > FARTHEST:
        return np.full((3, len(nus), len(lambdas), len(sigmas)), np.nan)
    limit, farthest = reach * nus.max(), reach * math.hypot(nus.max(), sigmas.max())
    # Cosines do not depend on the size of φ, whose square must stay in range.
    of_u, of_v = (scaled_down(phi, end, LOG_LARGEST_VALUE / 2) for end in (limit * stretches.max(), farthest))
    phi = max(of_u, of_v, key=lambda scaled: scaled.shift)
    edges = merged_edges(
        phi, np.append(lambdas, 1), limit, _normal_edges(nus, reach), _blur_edges(phi, sigmas, limit, reach)
    )
    mu, weights = gauss_rule(edges)
    left = of_u(lambdas[:, None, None] * mu).reshape(-1, len(lambdas), mu.size)
    mu, weights = mu.ravel(), weights.ravel()
    right, spreads = blurred_grid(of_v, mu, sigmas, reach).swapaxes(0, 1)

    result = np.zeros((3, len(nus), len(lambdas), len(sigmas)))
    for index, nu in enumerate(nus):
        roots = np.exp(-np.square(mu / nu) / 4) * np.sqrt(weights / nu)
        first, second, rest = left * roots, right * roots, np.square(spreads * roots).sum(axis=2)
        masses = np.square(second).sum(axis=2) + rest
        first *= _inverse_root(np.square(first).sum(axis=2), of_u)[..., None]
        second *= (inverses := _inverse_root(masses, of_v))[..., None]
        cosines = first @ second.swapaxes(1, 2)
        gaps = _gaps(first[0], second[0], rest[0] * inverses[0] ** 2, cosines[0])
        result[:, index] = *gaps, cosines[-1]
    return result


def _gaps(first: Floats, second: Floats, rest: Floats, cosines: Floats) -> list[Floats]:
    """Return the two gaps between rows that are unit vectors once `rest` is added to the second's square."""
    gaps = [1 - cosines, 1 + cosines]
    for index, sign in enumerate((1, -1)):
        if gaps[index].min() < _CANCELLING_GAP:
            # Measured from one of the rows, the rounding error is relative to the largest gap of the grid.
            near, far = first - first[0], sign * second - first[0]
            gaps[index] = (np.square(near).sum(axis=1)[:, None] + np.square(far).sum(axis=1) + rest) / 2 - near @ far.T
    return gaps


def _inverse_root(masses: Floats, phi: FloatActivation) -> Floats:
    """A mass that vanishes gives the cosine 0, unless it is scaling down that made it underflow."""
    return np.where(masses < LEAST_SIZE, np.nan, masses**-0.5) if phi.shift else np.where(masses == 0, 0, masses**-0.5)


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
    # The first edge lies past the neighbouring panels and three deviations out; the last stops short of the next edge.
    nearest = np.maximum(5 * _slack(phi, edges), 3 * sigmas[sigmas > 0].min())
    distances = nearest[:, None] * _BLUR_GROWTH ** np.arange(
        math.ceil(math.log(farthest / sigmas[sigmas > 0].min(), _BLUR_GROWTH))
    )
    points, slack = [], []
    for side, room in ((-1, widths[:-1]), (1, widths[1:])):
        edge, level = np.nonzero(distances < np.minimum(0.7 * room, 1.5 * farthest)[:, None])
        points.append(edges[edge] + side * distances[edge, level])
        slack.append(0.2 * distances[edge, level])
    return np.concatenate(points), np.concatenate(slack)
