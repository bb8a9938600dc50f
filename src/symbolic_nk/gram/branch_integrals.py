"""The Gaussian integrals of `gaussian_integrals`, for an activation with fractional powers.

Each branch point has a *frame*: the part of the line that is nearest to it, in which a point is held as its offset
from the branch point. Offsets keep their digits however small they are. A panel that comes close to the branch point
is integrated in the logarithm of the offset.

The branch point of φ(λμ) moves with λ, so each λ has its own rule in μ. The blur is smooth, and is interpolated to all.
"""

import math
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram import costs
from symbolic_nk.gram import gaussian_integrals as plain
from symbolic_nk.gram.float_activation import FARTHEST, LOG_LARGEST_VALUE, FloatActivation, Frame
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.symbols import brief

_RATIO = 4  # A Gauss rule is right to rounding on a panel whose ends are this ratio apart from a branch point.
_RUNGS = np.array([0.0, 2, 10, 50, 250, 640])  # in nats below the last such panel
_NATS = 38  # The mass that is left out next to a branch point is below rounding.
_LEAST_OFFSET = 1e-300
_CLEAR = 4  # A blur whose reach ends so many deviations before a branch point does not feel it.
_BLUR_RULE = Chebyshev(40)  # It holds the square of what a panel of φ holds.
_BLUR_RATIO = 2.5


class _Rule(NamedTuple):
    """Panels with the row that `owner` names. The weights include the factor 1/√(2π)."""

    owner: np.ndarray
    nodes: Floats
    weights: Floats


def _depth(phi: FloatActivation, factors: int) -> float:
    """Return the nats to which a product of so many factors φ or φ′ is followed towards a branch point."""
    power = min(min(frame.power for frame in phi.frames) - phi.with_slope, 0)
    if _RUNGS[-1] * (factors * power + 1) < _NATS:
        raise PrecisionError(
            f"The square of {brief(phi.phi)} or of its derivative has its mass closer to a kink than float64 can "
            "hold. Use a power further from 1/2, or evaluate the kernel at inner products."
        )
    return _NATS / (factors * power + 1)


def _graded(cuts: Floats, depth: float, sides: tuple[int, ...]) -> _Rule:
    """Return a rule between the sorted offsets in each row of `cuts`, graded on the given `sides` of 0."""
    owner, panel = np.nonzero(np.diff(cuts))
    low, high = cuts[owner, panel], cuts[owner, panel + 1]
    side = np.where(high > 0, 1, -1)
    near, far = np.minimum(abs(low), abs(high)), np.maximum(abs(low), abs(high))
    close = np.flatnonzero((near < far / _RATIO) & np.isin(side, sides))
    lengths = np.log(far[close] / _RATIO / np.maximum(near[close], _LEAST_OFFSET)).clip(0, depth)
    rungs = np.minimum(_RUNGS, lengths[:, None])
    parent, rung = np.nonzero(np.diff(rungs))
    t, weights = plain.gauss_between(rungs[parent, rung], rungs[parent, rung + 1])
    near[close], parent = far[close] / _RATIO, close[parent]
    distances = near[parent, None] * np.exp(-t)
    nodes, linear = plain.gauss_between(near, far)
    return _Rule(
        np.append(owner, owner[parent]),
        np.vstack([nodes * side[:, None], distances * side[parent, None]]),
        np.vstack([linear, weights * distances]),
    )


def normal_rule(
    phi: FloatActivation, origin: float, centres: Floats, sigmas: Floats, normal: Floats, factors: int
) -> tuple[_Rule, Floats]:
    """Return a rule in e for each origin + centre + σe, with edges at `normal` too, and the values at its nodes."""
    rules, values, depth = [], [], _depth(phi, factors)
    limit = abs(origin + centres).max() + abs(normal).max() * sigmas.max()
    for frame in phi.frames:
        offsets, own = centres + (origin - frame.point), phi.around(frame)
        spread = (offsets[:, None] + sigmas[:, None] * normal).clip(frame.low, frame.high)
        edges = phi.edges(limit) - frame.point
        edges = edges[(spread[:, 0].min() < edges) & (edges < spread[:, -1].max())]
        rule = _graded(np.sort(np.hstack([spread, edges.clip(spread[:, :1], spread[:, -1:])])), depth, frame.sides)
        scale = sigmas[rule.owner, None]
        rules.append((rule.owner, (rule.nodes - offsets[rule.owner, None]) / scale, rule.weights / scale))
        values.append(own(rule.nodes))
    return _Rule(*map(np.concatenate, zip(*rules, strict=True))), np.concatenate(values, axis=1)


def _blurred(
    phi: FloatActivation, origin: float, centres: Floats, sigmas: Floats, reach: float, factors: int
) -> Floats:
    """Return the moments as `plain.blurred` does. With `factors` 1, the deviation of φ′ is of no use."""
    normal, result = plain.normal_cuts(reach), np.empty((1 + phi.with_slope, 2, len(centres)))
    panels = len(phi.edges(abs(origin + centres).max() + reach * sigmas.max())) + len(normal)
    for part in chunks(len(centres), costs.GRADED_PANELS_AT_ONCE // panels + 1):
        (owner, e, weights), values = normal_rule(phi, origin, centres[part], sigmas[part], normal, factors)
        roots, count = np.exp(e * e * -0.25) * np.sqrt(weights), part.stop - part.start

        def total(integrands: Floats, owner: np.ndarray = owner, count: int = count) -> Floats:
            return np.array([np.bincount(owner, integrand.sum(axis=1), count) for integrand in integrands])

        mass = total(np.square(roots)[None])
        means = total(values * np.square(roots)) / mass
        spreads = total(np.square((values - means[:, owner, None]) * roots)) / mass
        result[..., part] = np.stack([means, np.sqrt(spreads)], axis=1)
    return result


def statistics(phi: FloatActivation, a: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ), for positive a."""
    return plain.statistics(phi, a, partial(_blurred_around, frame=None, factors=2))


def _blurred_around(
    phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float, frame: Frame | None, factors: int
) -> Floats:
    """Return the moments at offsets in a frame, or else at points. Only a blur near a branch point is graded."""
    origin, result = frame.point if frame else 0.0, np.empty((1 + phi.with_slope, 2, len(centres)))
    distances = np.min([abs(centres + (origin - other.point)) for other in phi.frames], axis=0)
    if (near := distances < (reach + _CLEAR) * sigmas).any():
        result[..., near] = _blurred(phi, origin, centres[near], sigmas[near], reach, factors)
    if not near.all():
        result[..., ~near] = plain.blurred(phi.around(frame) if frame else phi, centres[~near], sigmas[~near], reach)
    return result


class _Blur:
    """For each σ, the mean and the variance of φ(μ + σe) and the mean of φ′, at offsets of μ in one frame."""

    def __init__(self, phi: FloatActivation, frame: Frame, sigmas: Floats, limit: float, reach: float) -> None:
        self._phi, self._is_blurred = phi.around(frame), sigmas > 0
        sigmas = sigmas[self._is_blurred]
        more = [plain.blur_edges(phi, sigmas, limit, reach)] if len(sigmas) else []
        edges = plain.merged_edges(phi, np.ones(1), limit, *more) - frame.point
        ends = max(edges[0], frame.low), min(edges[-1], frame.high)
        for side, length in zip(frame.sides, frame.lengths, strict=True):
            # Even past `limit`, a branch point needs the panels near it to be short.
            least = sigmas.min(initial=length)
            steps = side * length / _BLUR_RATIO ** np.arange(max(math.ceil(math.log(length / least, _BLUR_RATIO)), 1))
            edges = np.append(edges[(edges * side <= 0) | (edges * side >= length)], steps)
        self.edges = np.unique(np.append(edges, ends).clip(*ends)) if ends[0] < ends[1] else np.empty(0)
        if len(sigmas) and len(self.edges):
            points = _BLUR_RULE.points(self.edges[:-1], self.edges[1:])
            pairs = np.tile(points.ravel(), len(sigmas)), np.repeat(sigmas, points.size)
            moments = _blurred_around(phi, *pairs, reach, frame, 1).reshape(-1, 2, len(sigmas), *points.shape)
            values = np.stack([moments[0, 0], np.square(moments[0, 1]), moments[-1, 0]])
            self._middles = values[..., _BLUR_RULE.size // 2, None]  # Rounding is then relative to the rest.
            self._coefficients = (values - self._middles) @ _BLUR_RULE.transform.T

    def __call__(self, offsets: Floats) -> Floats:
        """Evaluate at rows of offsets, each within one panel. The result is indexed by the three, by σ and by point."""
        result = np.zeros((3, len(self._is_blurred), *offsets.shape))
        if not self._is_blurred.all():
            result[::2, ~self._is_blurred] = self._phi(offsets)[[0, -1], None]
        if self._is_blurred.any():
            panels = (np.searchsorted(self.edges, offsets.mean(axis=1)) - 1).clip(0, len(self.edges) - 2)
            basis = _BLUR_RULE.basis(offsets, self.edges[panels, None], self.edges[panels + 1, None])
            by_panel = self._coefficients.reshape(-1, *self._coefficients.shape[2:]).transpose(1, 2, 0)
            values = (basis @ by_panel[panels]).transpose(2, 0, 1).reshape(3, -1, *offsets.shape)
            result[:, self._is_blurred] = values + self._middles[:, :, panels]
        return result.reshape(3, len(self._is_blurred), -1)


def pair_grid(phi: FloatActivation, sign: int, nus: Floats, log_stretches: Floats, sigmas: Floats) -> Floats:
    """Return what `plain.pair_grid` does for λ = sign·exp(`log_stretches`), whose distance from ±1 keeps its digits."""
    stretches, result = np.exp(log_stretches), np.full((3, len(nus), len(log_stretches), len(sigmas)), np.nan)
    if (reach := plain.pair_reach(phi, nus, stretches, sigmas)) > FARTHEST:
        return result
    limit, (sigmas, inverse) = reach * nus.max(), np.unique(sigmas, return_inverse=True)
    farthest = reach * math.hypot(nus.max(), sigmas.max())
    of_u, of_v = (phi.scaled_down(end, LOG_LARGEST_VALUE / 2) for end in (limit * stretches.max(), farthest))
    blurs = [_Blur(of_v, frame, sigmas, limit, reach) for frame in phi.frames]
    slope_norms = statistics(of_v, np.hypot.outer(nus, sigmas).ravel())[3].reshape(len(nus), -1) / 2.0**of_v.shift
    for index, log_stretch in enumerate(log_stretches):
        parts = _along_mu(of_u, blurs, sign, log_stretch, plain.normal_edges(nus, reach)[0], limit)
        mu, weights, left, right = (np.concatenate(column, axis=-1) for column in zip(*parts, strict=True))
        roots = np.exp(-np.square(mu / nus[:, None]) / 4) * np.sqrt(weights / nus[:, None])
        first, squares = left[:, None] * roots, np.square(roots)
        first *= plain.inverse_root(np.square(first).sum(axis=2), of_u)[..., None]
        rest = squares @ right[1].T
        scales = plain.inverse_root(squares @ np.square(right[0]).T + rest, of_v)
        cosines = (first[0] * roots) @ right[0].T * scales
        gaps = np.array([1 - cosines, 1 + cosines])
        for row, k in np.argwhere((gaps < plain.CANCELLING_GAP).any(axis=2)).tolist():
            distances = right[0] * (roots[k] * (2 * row - 1)) * scales[k, :, None] + first[0, k]
            gaps[row, k] = (np.einsum("sp,sp->s", distances, distances) + rest[k] * scales[k] ** 2) / 2
        slopes = (first[-1] * roots) @ right[2].T * plain.inverse_root(np.square(slope_norms), of_v)
        result[:, :, index] = np.stack([*gaps, slopes])[..., inverse]
    return result


def _along_mu(
    phi: FloatActivation, blurs: list[_Blur], sign: int, log_stretch: float, normal: Floats, limit: float
) -> Iterator[tuple[Floats, Floats, Floats, Floats]]:
    """Yield nodes μ and their weights, with φ(λμ) and φ′(λμ), and the blurs."""
    factor, change, depth = sign * math.exp(log_stretch), sign * math.expm1(log_stretch), _depth(phi, 2)
    points, edges = np.array([frame.point for frame in phi.frames]), phi.edges(limit * abs(factor))
    for frame, blur in zip(phi.frames, blurs, strict=True):
        if not len(blur.edges):
            continue
        moved, branches = (((p - sign * frame.point) - change * frame.point) / factor for p in (edges, points))
        cuts, anchors = np.concatenate([blur.edges, moved, normal - frame.point]), np.unique([0, *branches])
        borders = np.concatenate([blur.edges[:1], (anchors[1:] + anchors[:-1]) / 2, blur.edges[-1:]])
        for anchor, (low, high) in zip(anchors, pairwise(borders.clip(*blur.edges[[0, -1]])), strict=True):
            if not low < high:
                continue
            # Behind the branch point lies another, which a panel in the logarithm must not pass.
            gap = abs(anchors - anchor)[anchors != anchor].min(initial=limit)
            steps = gap * float(_RATIO) ** np.arange(max(math.ceil(math.log(limit / gap, _RATIO)), 0))
            own = np.concatenate([cuts - anchor, steps, -steps, [low - anchor, 0, high - anchor]])
            _, nodes, weights = _graded(np.unique(own.clip(low - anchor, high - anchor))[None], depth, (1, -1))
            left = np.empty((1 + phi.with_slope, *nodes.shape))
            nearest = abs(nodes.mean(axis=1)[:, None] + (anchor - branches)).argmin(axis=1)
            for k in np.unique(nearest).tolist():
                left[:, nearest == k] = phi.around(phi.frames[k])(
                    (nodes[nearest == k] + (anchor - branches[k])) * factor
                )
            offsets = nodes + anchor
            yield (offsets + frame.point).ravel(), weights.ravel(), left.reshape(len(left), -1), blur(offsets)
