"""Gaussian integrals of an activation in float64, on panels that follow its kinks and its scales.

A pair of signals is written as u = λμ and v = μ + σe, with μ ~ N(0, ν²) and an independent standard normal e.
The mean over e, or blur, then depends on σ alone, φ(u) on λ alone and the weight of μ on ν alone, so a whole grid
of (ν, λ, σ) costs little more than a few dozen single pairs.
"""

import math
from collections.abc import Callable

import numpy as np
from flint import arb
from numpy.polynomial import hermite_e

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FARTHEST, LEAST_REACH, LOG_LARGEST_VALUE, FloatActivation, compiled
from symbolic_nk.numerics.floats import LEAST_SIZE, ROUNDOFF, Floats, chunks
from symbolic_nk.numerics.precision import FLOAT_BITS, precision

# NumPy's own Gauss–Legendre weights are several ulps off, which would add up over the layers.
with precision(2 * FLOAT_BITS):
    _NODES, _WEIGHTS = np.array([arb.legendre_p_root(20, k, weight=True) for k in range(20)], float)[::-1].T.copy()
_WEIGHTS /= math.sqrt(2 * math.pi)

_HERMITE_NODES, _HERMITE_WEIGHTS = hermite_e.hermegauss(15)
_HERMITE_WEIGHTS = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()
# From the values of f′ at the nodes to the Hermite coefficients 1, 2, … of f, whose squares sum to its variance.
_ROOT_FACTORIALS = np.sqrt(np.cumprod(np.arange(1.0, 16)))
_FROM_SLOPES = _HERMITE_WEIGHTS[:, None] * hermite_e.hermevander(_HERMITE_NODES, 14) / _ROOT_FACTORIALS


_WIDEST, _STEEPEST = 5, 30  # A panel's width in deviations, and the nats by which the density may fall across it.
_MOST_PANELS = 20_000_000
_NARROW = 1e-2  # a panel's width beside its distance from 0, below which the rounding of its nodes is weighed
_MOST_NODE_ERROR = 3e-13
_SLACK = 0.4  # An edge may move by this share of the narrower panel beside it, to coincide with another edge.
CANCELLING_GAP = 0.2  # A smaller gap is computed from distances, since 1 − cos θ would lose its digits.
_BLUR_GROWTH = 2.5  # Away from a sharp feature, each panel of a blur is this much wider than the last.


def gauss_rule(edges: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights with a row for each panel. The weights include the factor 1/√(2π)."""
    return gauss_between(edges[:-1], edges[1:])


def gauss_between(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Return the same for panels that need not lie side by side."""
    halves = (highs - lows)[:, None] / 2
    return lows[:, None] + halves * (_NODES + 1), halves * _WEIGHTS


def normal_cuts(reach: float) -> Floats:
    """Return edges that suit the standard normal density."""
    return np.linspace(-reach, reach, math.ceil(2 * reach / _normal_step(reach)) + 1)


def _normal_step(reach: float) -> float:
    """Return a panel width for the normal density, which is steep where an integrand has its mass far out."""
    return min(_WIDEST, _STEEPEST / math.sqrt(max(reach**2 - LEAST_REACH**2, 1)))


def statistics(phi: FloatActivation, a: Floats, blur: Callable | None = None) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ), for positive a."""
    result, labels = np.zeros((2, 2, len(a))), np.floor(2 * np.log(a))
    for group in (np.flatnonzero(labels == label) for label in np.unique(labels)):
        scales = a[group]
        if (reach := phi.reach(scales.min(), scales.max())) > FARTHEST:
            result[..., group] = np.inf
            continue
        scaled = phi.scaled_down(reach * scales.max(), LOG_LARGEST_VALUE)
        moments = (blur or blurred)(scaled, np.zeros(len(group)), scales, reach)
        _require_resolution(scaled, scales, np.square(moments).sum(axis=1), reach)
        result[: 1 + phi.with_slope, :, group] = np.ldexp(moments, scaled.shift)
    return result[0, 0], result[0, 1], result[1, 0], np.hypot(*result[1])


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


def pair_reach(phi: FloatActivation, nus: Floats, stretches: Floats, sigmas: Floats) -> float:
    """Return the reach that serves both signals of every pair of a grid."""
    return max(
        phi.reach(nus.min() * stretches.min(), nus.max() * stretches.max()),
        phi.reach(math.hypot(nus.min(), sigmas.min()), math.hypot(nus.max(), sigmas.max())),
    )


def pair_grid(phi: FloatActivation, nus: Floats, lambdas: Floats, sigmas: Floats) -> Floats:
    """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between φ′(u) and φ′(v).

    Each is indexed by ν, λ and σ. The gaps are means of squares, so they are accurate even if small.
    """
    stretches = np.abs(lambdas)
    if (reach := pair_reach(phi, nus, stretches, sigmas)) > FARTHEST:
        return np.full((3, len(nus), len(lambdas), len(sigmas)), np.nan)
    limit, farthest = reach * nus.max(), reach * math.hypot(nus.max(), sigmas.max())
    # Cosines do not depend on the size of φ, whose square must stay in range.
    of_u, of_v = (phi.scaled_down(end, LOG_LARGEST_VALUE / 2) for end in (limit * stretches.max(), farthest))
    phi = max(of_u, of_v, key=lambda scaled: scaled.shift)
    more = normal_edges(nus, reach), blur_edges(phi, sigmas, limit, reach)
    mu, weights = gauss_rule(merged_edges(phi, np.append(lambdas, 1), limit, *more))
    left = of_u(lambdas[:, None, None] * mu).reshape(-1, len(lambdas), mu.size)
    mu, weights = mu.ravel(), weights.ravel()
    moments = blurred(of_v, np.tile(mu, len(sigmas)), np.repeat(sigmas, len(mu)), reach)
    right, spreads = moments.reshape(-1, 2, len(sigmas), len(mu)).swapaxes(0, 1)

    result = np.zeros((3, len(nus), len(lambdas), len(sigmas)))
    for index, nu in enumerate(nus):
        roots = np.exp(-np.square(mu / nu) / 4) * np.sqrt(weights / nu)
        first, second, rest = left * roots, right * roots, np.square(spreads * roots).sum(axis=2)
        masses = np.square(second).sum(axis=2) + rest
        first *= inverse_root(np.square(first).sum(axis=2), of_u)[..., None]
        second *= (inverses := inverse_root(masses, of_v))[..., None]
        cosines = first @ second.swapaxes(1, 2)
        for row, sign in enumerate((1, -1)):
            result[row, index] = _gap(first[0], sign * second[0], rest[0] * inverses[0] ** 2, sign * cosines[0])
        result[2, index] = cosines[-1]
    return result


def _gap(first: Floats, second: Floats, rest: Floats, cosines: Floats) -> Floats:
    """Return 1 − `cosines` for rows that are unit vectors once `rest` is added to the second's square."""
    if not 1 - cosines.max() < CANCELLING_GAP:
        return 1 - cosines
    # Measured from one of the rows, the rounding error is relative to the largest gap of the grid.
    near, far = first - first[0], second - first[0]
    return (np.square(near).sum(axis=1)[:, None] + np.square(far).sum(axis=1) + rest) / 2 - near @ far.T


def inverse_root(masses: Floats, phi: FloatActivation) -> Floats:
    """A mass that vanishes gives the cosine 0, unless it is scaling down that made it underflow."""
    return np.where(masses < LEAST_SIZE, np.nan, masses**-0.5) if phi.shift else np.where(masses == 0, 0, masses**-0.5)


def normal_edges(nus: Floats, reach: float) -> tuple[Floats, Floats]:
    """Return edges, with their slack, that suit the normal density of every standard deviation in `nus`."""
    step, edges = 0.75 * _normal_step(reach), [0.0]
    while edges[-1] < reach * nus.max():
        edges.append(edges[-1] + step * max(nus.min(), edges[-1] / reach))
    return np.array([*edges, *np.negative(edges)]), np.full(2 * len(edges), step * nus.min() / 3)


def blur_edges(phi: FloatActivation, sigmas: Floats, limit: float, reach: float) -> tuple[Floats, Floats]:
    """Return edges, with their slack, that widen away from each sharp feature of φ as far as σ blurs it."""
    if sigmas.max() == 0:
        return np.empty(0), np.empty(0)
    least, farthest = sigmas[sigmas > 0].min(), 1.5 * reach * sigmas.max()
    edges, count = phi.edges(limit + reach * sigmas.max()), math.ceil(math.log(farthest / least, _BLUR_GROWTH))
    widths = np.diff(edges, prepend=-np.inf, append=np.inf)
    # The first edge lies past the neighbouring panels and three deviations out; the last stops short of the next edge.
    distances = np.outer(np.maximum(5 * _slack(phi, edges), 3 * least), _BLUR_GROWTH ** np.arange(count))
    room = np.minimum(0.7 * np.stack([widths[:-1], widths[1:]]), 1.5 * farthest)
    is_right, edge, level = np.nonzero(distances < room[..., None])
    return edges[edge] + (2 * is_right - 1) * distances[edge, level], 0.2 * distances[edge, level]


def blurred(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return the moments of φ(μ + σe) by the function (φ or φ′), the moment (mean or deviation) and the pair (μ, σ)."""
    edges = phi.edges(np.abs(centres).max() + reach * sigmas.max())
    first, last = (np.searchsorted(edges, centres + side * reach * sigmas) for side in (-1, 1))
    if (last - first).sum() > _MOST_PANELS:
        raise phi.too_fast(float(edges[-1]))
    result = np.empty((1 + phi.with_slope, 2, len(centres)))
    plain = np.flatnonzero(first == last)
    for part in (plain[chunk] for chunk in chunks(len(plain), costs.PANELS_AT_ONCE)):
        result[..., part] = _within_one_panel(phi, centres[part], sigmas[part])

    crossing, counts = np.flatnonzero(first < last), last - first
    normal = normal_cuts(reach)
    batches = np.cumsum(counts[crossing] + len(normal)) // costs.PANELS_AT_ONCE
    for part in np.split(crossing, np.flatnonzero(np.diff(batches)) + 1) if len(crossing) else ():
        own = edges.take(first[part, None] + np.arange(counts[part].max()), mode="clip")
        own = np.clip((own - centres[part, None]) / sigmas[part, None], -reach, reach)
        cuts = np.sort(np.hstack([own, np.broadcast_to(normal, (len(part), len(normal)))]))
        result[..., part] = _over_panels(phi, centres[part], sigmas[part], cuts)
    return result


def _within_one_panel(phi: FloatActivation, centres: Floats, sigmas: Floats) -> Floats:
    """Use Gauss–Hermite where the whole normal law lies in one panel, on which φ is as good as a polynomial."""
    values = compiled(phi.phi, True, phi.shift, phi.origin)(centres[:, None] + sigmas[:, None] * _HERMITE_NODES)
    middles = values[..., len(_HERMITE_NODES) // 2]
    changes = values - middles[..., None]
    shifts = changes @ _HERMITE_WEIGHTS
    # For a tiny σ, differences of φ would cancel, so the deviation is computed from φ′.
    terms = (values[1] @ _FROM_SLOPES) * sigmas[:, None]
    variances = np.einsum("pn,pn->p", terms, terms), np.square(changes[1] - shifts[1, :, None]) @ _HERMITE_WEIGHTS
    return np.stack([middles + shifts, np.sqrt(variances)], axis=1)[: 1 + phi.with_slope]


def _over_panels(phi: FloatActivation, centres: Floats, sigmas: Floats, cuts: Floats) -> Floats:
    """Use Gauss–Legendre between the values of e in each row of `cuts`."""
    halves = np.diff(cuts) / 2
    owner, panel = np.nonzero(halves)
    starts, halves = np.searchsorted(owner, np.arange(len(cuts))), halves[owner, panel]

    def total(integrand: Floats) -> Floats:
        return np.add.reduceat((integrand @ _WEIGHTS) * halves, starts, axis=-1)

    # A matrix product is faster than broadcasting along so short an axis.
    basis, ends = np.stack([np.ones_like(_NODES), _NODES + 1]), np.column_stack([cuts[owner, panel], halves])
    e = ends @ basis
    ends *= sigmas[owner, None]
    ends[:, 0] += centres[owner]
    values = phi(ends @ basis)
    # Working with the root of the weight keeps the squares of a fast-growing φ in range.
    roots = np.exp(e * e * -0.25)
    weights = roots * roots
    mass = total(weights)
    means = total(values * weights) / mass
    values -= means[:, owner, None]
    values *= roots
    return np.stack([means, np.sqrt(total(np.square(values, out=values)) / mass)], axis=1)
