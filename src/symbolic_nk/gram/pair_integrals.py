"""The correlations of φ(u) and φ(v), and of their slopes, by quadrature in float64.

A pair of signals is written as u = λμ and v = μ + σe, with μ ~ N(0, ν²) and an independent standard normal e.
The mean over e, or blur, then depends on σ alone, φ(u) on λ alone and the weight of μ on ν alone, so a whole grid
of (ν, λ, σ) costs little more than a few dozen single pairs.

A branch point of φ(λμ) moves with λ. Each of its places is an *anchor*, from which the nearest nodes in μ are measured.
"""

import math
from typing import NamedTuple

import numpy as np

from symbolic_nk.gram.float_activation import FARTHEST, LOG_LARGEST_VALUE, WHOLE_LINE, FloatActivation, Frame
from symbolic_nk.gram.gaussian_integrals import (
    BLUR_GROWTH,
    GRADING,
    blur_edges,
    blurred,
    graded_rule,
    merged_edges,
    normal_edges,
)
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats

_CANCELLING_GAP = 0.2  # A smaller gap is computed from distances, since 1 − cos θ would lose its digits.
_MOST_FALL = 4  # of the density across a panel on which blurs are interpolated, in nats
_BLUR_WIDTH = 4  # Over so many σ, a blur is a polynomial however rough φ is.
_BLUR_RULE = Chebyshev(40)  # It holds the square of what a panel of φ holds.


class _Grid(NamedTuple):
    """The activation as it is scaled for u and for v, and λ = sign·exp(`log_stretches`)."""

    of_u: FloatActivation
    of_v: FloatActivation
    sign: int
    log_stretches: Floats
    sigmas: Floats
    reach: float
    least_nu: float


def pair_grid(phi: FloatActivation, sign: int, nus: Floats, log_stretches: Floats, sigmas: Floats) -> Floats:
    """Return 1 − r and 1 + r for the cosine r between φ(u) and φ(v), and the cosine between φ′(u) and φ′(v).

    Each is indexed by ν, λ and σ, where λ = sign·exp(`log_stretches`) so that its distance from ±1 keeps its digits.
    The gaps are means of squares, so they are accurate even if small.
    """
    stretches, result = np.exp(log_stretches), np.full((3, len(nus), len(log_stretches), len(sigmas)), np.nan)
    reach = max(
        phi.reach(nus.min() * stretches.min(), nus.max() * stretches.max()),
        phi.reach(math.hypot(nus.min(), sigmas.min()), math.hypot(nus.max(), sigmas.max())),
    )
    if reach > FARTHEST:
        return result
    limit, farthest = reach * nus.max(), reach * math.hypot(nus.max(), sigmas.max())
    # Cosines do not depend on the size of φ, whose square must stay in range.
    of_u, of_v = (phi.scaled_down(end, LOG_LARGEST_VALUE / 2) for end in (limit * stretches.max(), farthest))
    grid = _Grid(of_u, of_v, sign, log_stretches, sigmas, reach, nus.min())
    phi = max(of_u, of_v, key=lambda scaled: scaled.shift)
    blur, slack = blur_edges(phi, sigmas, limit, reach)
    for low, high in phi.graded():  # `_cuts` has its own edges there.
        slack[(low < blur) & (blur < high)] = math.inf
    more = normal_edges(nus, reach), (blur, slack)
    edges = merged_edges(phi, np.append(sign * stretches, 1), limit, *more)
    parts = [_along_mu(grid, frame, edges) for frame in phi.frames or (WHOLE_LINE,) if _overlaps(frame, limit)]
    mu, weights, left, moments = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
    right, spreads = moments.swapaxes(0, 1)

    for index, nu in enumerate(nus):
        roots = np.exp(-np.square(mu / nu) / 4) * np.sqrt(weights / nu)
        first, second, rest = left * roots, right * roots, _squared_norms(spreads * roots)
        first *= _inverse_root(_squared_norms(first), of_u)[..., None]
        second *= (inverses := _inverse_root(_squared_norms(second) + rest, of_v))[..., None]
        cosines = first @ second.swapaxes(1, 2)
        for row, side in enumerate((1, -1)):
            result[row, index] = _gap(first[0], side * second[0], rest[0] * inverses[0] ** 2, side * cosines[0])
        result[2, index] = cosines[-1]
    return result


def _overlaps(frame: Frame, limit: float) -> bool:
    return -limit - frame.point < frame.high and frame.low < limit - frame.point


def _along_mu(grid: _Grid, frame: Frame, edges: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return a frame's nodes μ and their weights, with φ(λμ) and φ′(λμ) for each λ, and the blurs for each σ."""
    frames, cuts = grid.of_u.frames or (WHOLE_LINE,), _cuts(frame, edges - frame.point, grid.sigmas)
    factors, changes = grid.sign * np.exp(grid.log_stretches), grid.sign * np.expm1(grid.log_stretches)
    points = np.array([other.point for other in frames])
    branches = ((points - grid.sign * frame.point) - changes[:, None] * frame.point) / factors[:, None]
    anchors = np.union1d(branches, 0)[:, None]
    borders = np.vstack([cuts[:1], (anchors[1:] + anchors[:-1]) / 2, cuts[-1:]]).clip(cuts[0], cuts[-1])
    # Behind one anchor lies another, which a panel in the logarithm must not pass.
    gaps = np.diff(anchors, axis=0, prepend=-np.inf, append=np.inf)
    count = math.ceil(math.log(max((cuts[-1] - cuts[0]) / gaps.min(), 1), GRADING))
    steps = np.minimum(gaps[:-1], gaps[1:]) * float(GRADING) ** np.arange(count)
    # Each λ moves the other kinks too. They cut the rule, but the blurs are smooth across them.
    kinks = (np.setdiff1d(grid.of_u.breakpoints, points[: len(grid.of_u.frames)]) / factors[:, None]).ravel()
    rule_cuts = np.append(cuts, kinks - frame.point)
    own = np.hstack([rule_cuts - anchors, steps, -steps, 0 * anchors, borders[:-1] - anchors, borders[1:] - anchors])
    own = np.sort(own.clip(borders[:-1] - anchors, borders[1:] - anchors))
    owner, nodes, weights = graded_rule(own, np.full((len(own), 2), bool(frame.sides)), grid.of_u.mass_rate)

    left = np.empty((1 + grid.of_u.with_slope, len(factors), *nodes.shape))
    shifts = anchors[owner] - branches[:, None]  # by λ, panel and branch point
    nearest = abs(shifts + nodes.mean(axis=1)[:, None]).argmin(axis=2)
    for k, other in enumerate(frames):
        rows, panels = np.nonzero(nearest == k)
        offsets = (nodes[panels] + shifts[rows, panels, k, None]) * factors[rows, None]
        left[:, rows, panels] = grid.of_u.around(other)(offsets)
    offsets = nodes + anchors[owner]
    moments = _blurs(grid, frame, _thinned(cuts, _BLUR_WIDTH * grid.sigmas.min()), offsets)
    return (offsets + frame.point).ravel(), weights.ravel(), left.reshape(*left.shape[:2], -1), moments


def _cuts(frame: Frame, edges: Floats, sigmas: Floats) -> Floats:
    """Return the edges within a frame, with more towards its branch point until every blur is smooth."""
    steps = [np.zeros(1)]
    for side, length in zip(frame.sides, frame.lengths, strict=True):
        # Even past the last edge, a branch point needs the panels near it to be short.
        count = math.ceil(math.log(length / sigmas[sigmas > 0].min(initial=length), BLUR_GROWTH))
        steps.append(side * length / BLUR_GROWTH ** np.arange(max(count, 1)))
    return np.unique(np.concatenate([edges, *steps]).clip(max(edges[0], frame.low), min(edges[-1], frame.high)))


def _thinned(cuts: Floats, width: float) -> Floats:
    """Join the panels that lie within one cell of this width, if it is positive."""
    cells = np.round(cuts / width)
    return np.delete(cuts, 1 + np.flatnonzero(cells[2:] - cells[:-2] == 0))


def _blurs(grid: _Grid, frame: Frame, cuts: Floats, offsets: Floats) -> Floats:
    """Return the moments by function, moment, σ and node. Where kinks crowd a panel, they are interpolated."""
    parents = (np.searchsorted(cuts, offsets.mean(axis=1)) - 1).clip(0, len(cuts) - 2)
    # An interpolant's error is even across its panel, so a steep density would magnify it.
    is_smooth = abs(np.diff(np.square((cuts + frame.point) / grid.least_nu))) / 2 < _MOST_FALL
    is_smooth &= grid.sigmas.all() or not frame.sides
    is_crowded = (np.bincount(parents)[parents] * offsets.shape[1] > _BLUR_RULE.size) & is_smooth[parents]
    crowded, children = np.unique(parents[is_crowded], return_inverse=True)
    direct, samples = offsets[~is_crowded], _BLUR_RULE.points(cuts[crowded], cuts[crowded + 1])
    points = np.append(direct, samples)
    pairs = np.tile(points, len(grid.sigmas)), np.repeat(grid.sigmas, len(points))
    moments = blurred(grid.of_v.around(frame), *pairs, grid.reach).reshape(-1, 2, len(grid.sigmas), len(points))
    result = np.empty((*moments.shape[:3], *offsets.shape))
    result[..., ~is_crowded, :] = moments[..., : direct.size].reshape(*moments.shape[:3], *direct.shape)
    for index, parent in enumerate(crowded):
        values = moments[..., direct.size + index * _BLUR_RULE.size :][..., : _BLUR_RULE.size].copy()
        values[:, 1] **= 2  # A variance is smooth where a deviation need not be.
        middles = values[..., _BLUR_RULE.size // 2, None]  # Rounding is then relative to the rest.
        panels = np.flatnonzero(is_crowded)[children == index]
        basis = _BLUR_RULE.basis(offsets[panels].ravel(), cuts[parent], cuts[parent + 1])
        values = (values - middles) @ _BLUR_RULE.transform.T @ basis.T + middles
        values[:, 1] = np.sqrt(abs(values[:, 1]))
        result[..., panels, :] = values.reshape(*values.shape[:3], len(panels), -1)
    return result.reshape(*moments.shape[:3], -1)


def _squared_norms(rows: Floats) -> Floats:
    return np.square(rows).sum(axis=-1)


def _gap(first: Floats, second: Floats, rest: Floats, cosines: Floats) -> Floats:
    """Return 1 − `cosines` for rows that are unit vectors once `rest` is added to the second's square."""
    if not 1 - cosines.max() < _CANCELLING_GAP:
        return 1 - cosines
    # Measured from one of the rows, the rounding error is relative to the largest gap of the grid.
    near, far = first - first[0], second - first[0]
    return (_squared_norms(near)[:, None] + _squared_norms(far) + rest) / 2 - near @ far.T


def _inverse_root(masses: Floats, phi: FloatActivation) -> Floats:
    """A mass that vanishes gives the cosine 0, unless it is scaling down that made it underflow."""
    return np.where(masses < LEAST_SIZE, np.nan, masses**-0.5) if phi.shift else np.where(masses == 0, 0, masses**-0.5)
