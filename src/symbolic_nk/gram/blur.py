"""The mean and the standard deviation of φ(μ + σe), for a standard normal e and many pairs (μ, σ)."""

import math

import numpy as np
from flint import arb
from numpy.polynomial import hermite_e

from symbolic_nk.gram import costs
from symbolic_nk.gram.float_activation import FloatActivation, float_activation
from symbolic_nk.gram.pairs import chunks
from symbolic_nk.gram.reach import LEAST_REACH
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, precision

# NumPy's own Gauss–Legendre weights are several ulps off, which would add up over the layers.
with precision(2 * FLOAT_BITS):
    _NODES, _WEIGHTS = np.array([arb.legendre_p_root(20, k, weight=True) for k in range(20)], float)[::-1].T.copy()
_WEIGHTS /= math.sqrt(2 * math.pi)

_HERMITE_NODES, _HERMITE_WEIGHTS = hermite_e.hermegauss(15)
_HERMITE_WEIGHTS = _HERMITE_WEIGHTS / _HERMITE_WEIGHTS.sum()
# From the values of f′ at the nodes to the Hermite coefficients 1, 2, … of f, whose squares sum to its variance.
_FROM_SLOPES = (
    _HERMITE_WEIGHTS[:, None] * hermite_e.hermevander(_HERMITE_NODES, 14) / np.sqrt(np.cumprod(np.arange(1.0, 16)))
)

_SPAN = 5  # Over this many σ, whatever φ is, its blur is a polynomial through these nodes.
_SPAN_RULE = Chebyshev(36)

_LEAST_BLUR = 1e-3  # With a smaller σ/|μ|, the rounding of the nodes would spoil an interpolant.
_USUAL_REACH = LEAST_REACH + 1.5  # With a longer reach the mass is in a tail, where an interpolant loses digits.
_WIDEST, _STEEPEST = 5, 30  # A panel's width in deviations, and the nats by which the density may fall across it.
_MOST_PANELS = 20_000_000


def gauss_rule(edges: Floats) -> tuple[Floats, Floats]:
    """Return nodes and weights with a row for each panel. The weights include the factor 1/√(2π)."""
    halves = np.diff(edges)[:, None] / 2
    return edges[:-1, None] + halves * (_NODES + 1), halves * _WEIGHTS


def normal_step(reach: float) -> float:
    """Return a panel width for the normal density, which is steep where an integrand has its mass far out."""
    return min(_WIDEST, _STEEPEST / math.sqrt(max(reach**2 - LEAST_REACH**2, 1)))


def blurred(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return an array indexed by the function (φ or φ′), the moment (mean or deviation) and the pair (μ, σ)."""
    edges = phi.edges(np.abs(centres).max() + reach * sigmas.max())
    first, last = (np.searchsorted(edges, centres + side * reach * sigmas) for side in (-1, 1))
    if (last - first).sum() > _MOST_PANELS:
        raise phi.too_fast(float(edges[-1]))
    result = np.empty((1 + phi.with_slope, 2, len(centres)))
    plain = np.flatnonzero(first == last)
    for part in (plain[chunk] for chunk in chunks(len(plain), costs.PANELS_AT_ONCE)):
        result[..., part] = _within_one_panel(phi, centres[part], sigmas[part])

    crossing, counts = np.flatnonzero(first < last), last - first
    normal = np.linspace(-reach, reach, math.ceil(2 * reach / normal_step(reach)) + 1)
    batches = np.cumsum(counts[crossing] + len(normal)) // costs.PANELS_AT_ONCE
    for part in np.split(crossing, np.flatnonzero(np.diff(batches)) + 1) if len(crossing) else ():
        own = edges.take(first[part, None] + np.arange(counts[part].max()), mode="clip")
        own = np.clip((own - centres[part, None]) / sigmas[part, None], -reach, reach)
        cuts = np.sort(np.hstack([own, np.broadcast_to(normal, (len(part), len(normal)))]))
        result[..., part] = _over_panels(phi, centres[part], sigmas[part], cuts)
    return result


def blurred_grid(phi: FloatActivation, centres: Floats, sigmas: Floats, reach: float) -> Floats:
    """Return `blurred` for each σ and each of the sorted centres, interpolating where those lie close together."""
    mu, sigma = np.tile(centres, len(sigmas)), np.repeat(sigmas, len(centres))
    spans = np.floor(mu / (_SPAN * sigma))
    ends = np.flatnonzero(np.append((spans[1:] != spans[:-1]) | (sigma[1:] != sigma[:-1]), True)) + 1
    counts = np.diff(ends, prepend=0)
    crowded = (counts > costs.CROWDED_SPAN * _SPAN_RULE.size) & (sigma[ends - 1] > _LEAST_BLUR * np.abs(mu[ends - 1]))
    crowded &= reach < _USUAL_REACH
    starts, ends, alone = (ends - counts)[crowded], ends[crowded], ~np.repeat(crowded, counts)
    nodes = _SPAN_RULE.points(mu[starts], mu[ends - 1])
    widths = np.repeat(sigma[starts], _SPAN_RULE.size)
    values = blurred(phi, np.append(mu[alone], nodes), np.append(sigma[alone], widths), reach)

    result = np.empty((len(values), 2, len(mu)))
    result[..., alone] = values[..., : alone.sum()]
    if len(starts):
        samples = values[..., alone.sum() :].reshape(len(values), 2, *nodes.shape)
        samples[:, 1] **= 2
        coefficients, counts = _SPAN_RULE.coefficients(samples), ends - starts
        basis = _SPAN_RULE.basis(mu[~alone], np.repeat(mu[starts], counts), np.repeat(mu[ends - 1], counts))
        polynomials = np.split(basis, np.cumsum(counts)[:-1])
        filled = np.concatenate([coefficients[:, :, k] @ part.T for k, part in enumerate(polynomials)], axis=2)
        filled[:, 1] = np.sqrt(np.maximum(filled[:, 1], 0))
        result[..., ~alone] = filled
    return result.reshape(len(values), 2, len(sigmas), len(centres))


def _within_one_panel(phi: FloatActivation, centres: Floats, sigmas: Floats) -> Floats:
    """Use Gauss–Hermite where the whole normal law lies in one panel, on which φ is as good as a polynomial."""
    values = float_activation(phi.phi, True, phi.shift)(centres[:, None] + sigmas[:, None] * _HERMITE_NODES)
    middles = values[..., len(_HERMITE_NODES) // 2]
    changes = values - middles[..., None]
    shifts = changes @ _HERMITE_WEIGHTS
    # For a tiny σ, differences of φ would cancel, so the deviation is computed from φ′.
    terms = (values[1] @ _FROM_SLOPES) * sigmas[:, None]
    deviations = [np.sqrt(np.einsum("pn,pn->p", terms, terms))]
    if phi.with_slope:
        deviations.append(np.sqrt(np.square(changes[1] - shifts[1, :, None]) @ _HERMITE_WEIGHTS))
    return np.stack([(middles + shifts)[: len(deviations)], deviations], axis=1)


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
