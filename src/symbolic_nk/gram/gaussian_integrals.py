"""Gaussian means of an activation in float64, on panels that follow its kinks and its scales.

A point is held as its offset from the nearest branch point, whose *frame* it lies in. Offsets keep their digits however
small they are. A panel that comes close to a branch point is integrated in the logarithm of the offset. An activation
without fractional powers has the one frame of the whole line, and no such panel.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.polynomial import hermite_e

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import (
    FARTHEST,
    LEAST_REACH,
    LOG_LARGEST_VALUE,
    WHOLE_LINE,
    FloatActivation,
    Frame,
    compiled,
)
from symbolic_nk.numerics.floats import LEAST_SIZE, ROUNDOFF, Floats, Mask, chunks
from symbolic_nk.numerics.legendre import Legendre

_RULE = Legendre(20)
_NODES, _WEIGHTS = _RULE.nodes, _RULE.weights / math.sqrt(2 * math.pi)
# From a panel's lower end and half-width. A matrix product is faster than broadcasting along so short an axis.
_TO_NODES, _TO_WEIGHTS = np.stack([np.ones_like(_NODES), _NODES + 1]), np.stack([0 * _WEIGHTS, _WEIGHTS])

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
BLUR_GROWTH = 2.5  # Away from a sharp feature, each panel of a blur is this much wider than the last.

GRADING = 4  # A Gauss rule is right to rounding on a panel whose ends are this ratio apart from a branch point.
_RUNGS = np.array([0.0, 2, 10, 50, 250, 690])  # in nats below the last such panel
_NATS = 38  # The mass that is left out next to a branch point is below rounding.
_LEAST_OFFSET = 1e-300
_SHARED_SHIFT = 2  # A rule also serves the centres within so many deviations of its own.
CLEAR = 4  # A blur whose reach ends so many deviations before a branch point does not feel it.


class Rule(NamedTuple):
    """Panels with the row that `owner` names. The weights include the factor 1/√(2π)."""

    owner: np.ndarray
    nodes: Floats
    weights: Floats


def gauss_rule(edges: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights with a row for each panel. The weights include the factor 1/√(2π)."""
    return gauss_between(edges[:-1], edges[1:])


def gauss_between(lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
    """Return the same for panels that need not lie side by side."""
    ends = np.column_stack([lows, (highs - lows) / 2])
    return ends @ _TO_NODES, ends @ _TO_WEIGHTS


def graded_rule(cuts: Floats, is_graded: Mask, rate: float) -> Rule:
    """Return a rule between the sorted cuts in each row. `is_graded` marks the singular sides of 0 in each.

    The mass within a distance d of 0 is at most like d^`rate`. Where too much of it is closer than float64 can hold,
    it is that pure power, and a last node carries all of it.
    """
    owner, panel = np.nonzero(np.diff(cuts))
    low, high = cuts[owner, panel], cuts[owner, panel + 1]
    side, near, far = np.where(high > 0, 1, -1), np.minimum(abs(low), abs(high)), np.maximum(abs(low), abs(high))
    close = np.flatnonzero((near < far / GRADING) & is_graded[owner, (side + 1) // 2])
    if not len(close):
        return Rule(owner, *gauss_between(low, high))
    tops, side = far[close] / GRADING, side[close]
    low[close], high[close] = np.sort([tops * side, far[close] * side], axis=0)
    depths = np.log(tops / np.maximum(near[close], _LEAST_OFFSET)).clip(0, min(_NATS / rate, _RUNGS[-1]))
    rungs = np.minimum(_RUNGS, depths[:, None])
    parent, rung = np.nonzero(np.diff(rungs))
    t, weights = gauss_between(rungs[parent, rung], rungs[parent, rung + 1])
    last = np.flatnonzero((near[close] == 0) & (depths < _NATS / rate))
    parent, t = np.append(parent, last), np.vstack([t, np.outer(depths[last], np.ones_like(_NODES))])
    weights = np.vstack([weights, np.tile(_WEIGHTS / 2 / rate, (len(last), 1))])
    (nodes, linear), distances = gauss_between(low, high), tops[parent, None] * np.exp(-t)
    return Rule(
        np.append(owner, owner[close[parent]]),
        np.vstack([nodes, distances * side[parent, None]]),
        np.vstack([linear, weights * distances]),
    )


def hermite(points: Floats, count: int, start: Floats | float = 1.0) -> Floats:
    """Return the first orthonormal Hermite polynomials times `start`, along a new first axis."""
    values = np.empty((count + 1, *np.broadcast(points, start).shape))
    values[0], values[-1] = start, 0  # The last stands for the degree −1.
    for n in range(1, count):
        row = np.multiply(points, values[n - 1], out=values[n])
        row -= math.sqrt(n - 1) * values[n - 2]
        row /= math.sqrt(n)
    return values[:-1]


def normal_cuts(reach: float) -> Floats:
    """Return edges that suit the standard normal density."""
    return np.linspace(-reach, reach, math.ceil(2 * reach / _normal_step(reach)) + 1)


def _normal_step(reach: float) -> float:
    """Return a panel width for the normal density, which is steep where an integrand has its mass far out."""
    return min(_WIDEST, _STEEPEST / math.sqrt(max(reach**2 - LEAST_REACH**2, 1)))


def statistics(phi: FloatActivation, a: Floats) -> tuple[Floats, Floats, Floats, Floats]:
    """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ), for positive a.

    If the largest a explodes, its results are infinite, and those of the others are not computed.
    """
    result, labels = np.zeros((2, 2, len(a))), np.floor(2 * np.log(a))
    for group in (np.flatnonzero(labels == label) for label in np.unique(labels)[::-1]):
        scales = a[group]
        if phi.explodes(scales.max()) or (reach := phi.reach(scales.min(), scales.max())) > FARTHEST:
            result[..., group] = np.inf
            break
        scaled = phi.scaled_down(reach * scales.max(), LOG_LARGEST_VALUE)
        moments = blurred(scaled, np.zeros(len(group)), scales, reach)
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

    `more` are further edges, each with the distance by which it may move to coincide with another. A breakpoint that
    a factor has moved is left to the caller.
    """
    edges = phi.edges(limit * np.abs(factors).max())
    is_kept = (factors[:, None] == 1) | ~np.isin(edges, phi.breakpoints)
    scaled = (edges / factors[:, None])[is_kept], (_slack(phi, edges) / np.abs(factors[:, None]))[is_kept]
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
    edges, count = phi.edges(limit + reach * sigmas.max()), math.ceil(math.log(farthest / least, BLUR_GROWTH))
    widths = np.diff(edges, prepend=-np.inf, append=np.inf)
    # The first edge lies past the neighbouring panels and three deviations out; the last stops short of the next edge.
    distances = np.outer(np.maximum(5 * _slack(phi, edges), 3 * least), BLUR_GROWTH ** np.arange(count))
    room = np.minimum(0.7 * np.stack([widths[:-1], widths[1:]]), 1.5 * farthest)
    is_right, edge, level = np.nonzero(distances < room[..., None])
    return edges[edge] + (2 * is_right - 1) * distances[edge, level], 0.2 * distances[edge, level]


def blurred(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return the *blurs*, the moments of φ(μ + σe) over a standard normal e.

    They are indexed by the function (φ or φ′), the moment (mean or deviation) and the pair (μ, σ).
    Neighbouring pairs that have one σ and close centres share their nodes, which is faster.
    """
    is_plain = _panel_counts(phi, centres, sigmas, reach) == 0
    result, is_open = np.empty((1 + phi.with_slope, 2, len(centres))), ~is_plain
    plain = np.flatnonzero(is_plain)
    for part in (plain[chunk] for chunk in chunks(len(plain), costs.PANELS_AT_ONCE)):
        result[..., part] = _within_one_panel(phi, centres[part], sigmas[part])

    for size in costs.SHARING_CENTRES:
        runs = np.arange(len(centres) // size * size).reshape(-1, size)
        runs = runs[is_open[runs].any(axis=1)]
        is_close = np.ptp(centres[runs], axis=1) <= 2 * _SHARED_SHIFT * sigmas[runs[:, 0]]
        if len(runs := runs[is_close & (np.ptp(sigmas[runs], axis=1) == 0)]):
            moments = _across_panels(phi, centres[runs], sigmas[runs[:, 0]], reach + _SHARED_SHIFT * (size > 1))
            result[..., runs[is_open[runs]]], is_open[runs] = moments[..., is_open[runs]], False
    return result


def _panel_counts(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> np.ndarray:
    """Return how many edges and branch points each blur feels."""
    edges = phi.edges(np.abs(centres).max() + reach * sigmas.max())
    first, last = (np.searchsorted(edges, centres + side * reach * sigmas) for side in (-1, 1))
    if (counts := last - first).sum() > _MOST_PANELS:
        raise phi.too_fast(float(edges[-1]))
    for frame in phi.frames:
        counts += abs(centres - phi.breakpoints[frame.place]) < (reach + CLEAR) * sigmas
    return counts


def _across_panels(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return the moments at rows of centres. Each row has one σ, and one rule around its middle."""
    middles, normal = (centres.min(axis=1) + centres.max(axis=1)) / 2, normal_cuts(reach)
    shifts = (centres - middles[:, None]) / sigmas[:, None]
    batches = np.cumsum(_panel_counts(phi, middles, sigmas, reach) + len(normal)) // costs.PANELS_AT_ONCE
    parts = np.split(np.arange(len(middles)), np.flatnonzero(np.diff(batches)) + 1)
    return np.concatenate([_moments(*normal_rule(phi, middles[k], sigmas[k], normal), shifts[k]) for k in parts], 2)


def normal_rule(phi: FloatActivation, centres: Floats, sigmas: Floats, normal: Floats) -> tuple[Rule, Floats]:
    """Return a rule in e for each centre + σe, with edges at `normal` too, and the values at its nodes."""
    rules, values = [], []
    for frame in phi.frames or (WHOLE_LINE,):
        own, offsets = phi.around(frame), centres + ((phi.origin or WHOLE_LINE).point - frame.point)
        edges = own.edges(abs(offsets).max() + normal[-1] * sigmas.max())
        rule, points = rule_in_frame(frame, edges, offsets, sigmas, normal, phi.mass_rate)
        rules.append(rule)
        values.append(own(points))
    return Rule(*map(np.concatenate, zip(*rules, strict=True))), np.concatenate(values, axis=1)


def rule_in_frame(
    frame: Frame, edges: Floats, centres: Floats, sigmas: Floats, normal: Floats, rate: float
) -> tuple[Rule, Floats]:
    """Return the part of that rule in one frame, and its points centre + σe. `edges` and `centres` are offsets too."""
    reach = normal[-1]
    # Nodes are measured from the branch point or 0 where they may come close to it, and else from the centre.
    is_near = abs(centres) < (reach + CLEAR) * sigmas
    bases = np.where(is_near, 0, centres)[:, None]
    starts, scales = centres[:, None] - bases, sigmas[:, None]
    spread = (starts + scales * normal).clip(frame.low - bases, frame.high - bases)
    first, last = (np.searchsorted(edges, centres + side * (reach + 1) * sigmas) for side in (-1, 1))
    inner = edges.take(first[:, None] + np.arange((last - first).max()), mode="clip") - bases
    cuts = np.sort(np.hstack([spread, inner.clip(spread[:, :1], spread[:, -1:])]))
    owner, nodes, weights = graded_rule(cuts, np.outer(is_near, [side in frame.sides for side in (-1, 1)]), rate)
    return Rule(owner, (nodes - starts[owner]) / scales[owner], weights / scales[owner]), nodes + bases[owner]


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


def _moments(rule: Rule, values: Floats, shifts: Floats) -> Floats:
    """Return the means and the deviations for each row of a rule in e, if the normal law moves by each of `shifts`."""
    places = (rule.owner[:, None] * shifts.shape[1] + np.arange(shifts.shape[1])).ravel()
    # Working with the root of the weight keeps the squares of a fast-growing φ in range.
    roots = np.exp(np.square(rule.nodes) * -0.25) * np.sqrt(rule.weights)
    weights = roots * roots
    # The mean of the unmoved law is taken off first, so that the variance does not cancel.
    sums = [np.bincount(rule.owner, row, len(shifts)) for row in np.einsum("fpn,pn->fp", values, weights)]
    unmoved = sums / np.bincount(rule.owner, weights.sum(axis=1), len(shifts))
    values -= unmoved[:, rule.owner, None]
    values *= roots
    # Moving the law by s multiplies its density by exp(s·e), and by a constant that the division by `mass` removes.
    tilts = rule.nodes[..., None] * shifts[rule.owner, None]
    panels = np.stack([weights, *(values * roots), *np.square(values)], axis=1) @ np.exp(tilts, out=tilts)
    mass, *totals = (
        np.bincount(places, row.ravel(), shifts.size).reshape(shifts.shape) for row in panels.swapaxes(0, 1)
    )
    changes, squares = np.split(np.array(totals) / mass, 2)
    return np.stack([unmoved[..., None] + changes, np.sqrt(abs(squares - changes * changes))], axis=1)
