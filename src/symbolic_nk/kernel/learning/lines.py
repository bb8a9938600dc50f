"""A few hundred weighted degrees that stand for all of them in a sum.

The summands change fast only where the eigenvalues pass some threshold, such as the ridge. So degrees are kept apart
there, and are gathered into ever wider blocks away from it, each with a Gauss rule for sums.
The log eigenvalue at which a rule is finest is its *centre*.
"""

import math
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from symbolic_nk.kernel.learning.masses import Masses
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.spectrum.harmonics import log_multiplicity

FOCUS = 12  # The rule serves thresholds within this many nats of its centre.
NEGLIGIBLE = 45  # An eigenvalue this many nats below the centre counts only by its mass.
_NODES = 8  # of a block's Gauss rule
_FINEST_FALL = 2  # nats in one block, near the centre
_NARROWEST = 2.0**-48  # block, as a share of its degree; float64 resolves no narrower one
_LAST_OCTAVE = 320  # No rule goes past the degree 2 to this power.
_FURTHER_OCTAVES = 64  # A rule goes on so far past its centre.
LAST_DEGREE = 2.0 ** (_LAST_OCTAVE - _FURTHER_OCTAVES)
_INTERPOLATION_ERROR, _ROUNDING = 1e-8, 1e-11  # of a sum of masses
# Partial sums of swinging masses differ from those of their average by at most `_SWING` times the largest late mass.
# That difference is put on the degrees up to `_SWING_REACH` times the reach.
_SWING, _SWING_REACH = 4, 1.25

Flags = NDArray[np.bool_]


class Lines(NamedTuple):
    """Log eigenvalues, how often each is counted, their log masses, and the log mass of all that are smaller still."""

    log_values: Floats
    counts: Floats
    log_masses: Floats
    log_rest: float


def kernel_lines(parts: Sequence[Masses], centre: float) -> Lines:
    """Return the eigenvalues that are not 0, in descending order."""
    values, counts, masses, rests = [], [], [], []
    for part in parts:
        degrees, log_weights, log_rest = _rule(part, part, centre)
        log_counts, logs = log_multiplicity(degrees, part.part.d), part(degrees)
        with np.errstate(over="ignore"):
            own = np.exp(log_counts + log_weights)
        values.append(logs - log_counts)
        counts.append(np.where(log_weights == 0, np.round(own), own))
        masses.append(logs + log_weights)
        rests.append(log_rest)
    log_values, all_counts, log_masses = map(np.concatenate, (values, counts, masses))
    order = np.argsort(-log_values, kind="stable")
    order = order[log_masses[order] > -np.inf]
    return Lines(log_values[order], all_counts[order], log_masses[order], np.logaddexp.reduce(rests))


def target_lines(parts: Sequence[Masses], kernel: Sequence[Masses], centre: float) -> tuple[Floats, Floats]:
    """Return log eigenvalues, and the log of the target's mean square at each."""
    values, powers = list[Any](), list[Any]()
    for part, guide in zip(parts, kernel, strict=True):
        degrees, log_weights, log_rest = _rule(part, guide, centre)
        values += [guide.log_eigenvalues(degrees), [centre - NEGLIGIBLE if guide.part.last == math.inf else -math.inf]]
        powers += [part(degrees) + log_weights, [log_rest]]
    return np.concatenate(values), np.concatenate(powers)


@lru_cache(maxsize=1024)
def _rule(part: Masses, guide: Masses, centre: float) -> tuple[Floats, Floats, float]:
    """Return degrees, their log weights and the log mass that they leave out. `guide` has the eigenvalues."""
    if part.reach == math.inf:
        return part.degrees, np.zeros(len(part.degrees)), -math.inf
    parity, first = part.part.parity, (max(len(part.degrees), len(guide.degrees)) - 1).bit_length()
    edges = 2.0 ** np.arange(first, _LAST_OCTAVE)  # The k-th degree of a parity is 2k + parity.
    edges = edges[: np.count_nonzero(guide.log_eigenvalues(2 * edges + parity) > centre) + _FURTHER_OCTAVES]
    while True:
        values, masses = guide.log_eigenvalues(2 * edges + parity), part(2 * edges + parity)
        is_coarse = _is_coarse(values, centre - FOCUS, centre + FOCUS) | _is_coarse(masses, masses.max(), math.inf)
        widths = np.diff(edges)
        if not (is_coarse := is_coarse & (widths > np.maximum(_NODES, edges[1:] * _NARROWEST))).any():
            break
        edges = np.union1d(edges, (edges[:-1] + widths / 2)[is_coarse])
    nodes, log_weights = np.moveaxis(np.array([_gauss_rule(width) for width in widths]), 1, 0)
    degrees = 2 * np.append(np.arange(edges[0]), edges[:-1, None] + nodes) + parity
    return degrees, *_with_the_total(part, degrees, np.append(np.zeros(2**first), log_weights))


def _is_coarse(logs: Floats, low: float, high: float) -> Flags:
    """Tell for each block whether `logs` change across it by more than their distance from a range."""
    least, most = np.minimum(logs[:-1], logs[1:]), np.maximum(logs[:-1], logs[1:])
    with np.errstate(invalid="ignore"):
        return most - least > np.maximum(_FINEST_FALL, np.maximum(least - high, low - most))


@lru_cache(maxsize=_LAST_OCTAVE)
def _gauss_rule(width: float) -> tuple[Floats, Floats]:
    """Return the nodes and the log weights for a sum over 0 … `width` − 1, from the discrete Chebyshev polynomials."""
    if width == _NODES:
        return np.arange(width), np.zeros(_NODES)
    k = np.arange(1, _NODES)
    nodes, vectors = np.linalg.eigh(np.diag(k / 2 * np.sqrt((1 - (k / width) ** 2) / (4 * k**2 - 1)), -1))
    return (width - 1) / 2 + width * nodes, np.log(width * vectors[0] ** 2)


def _with_the_total(part: Masses, degrees: Floats, log_weights: Floats) -> tuple[Floats, float]:
    """Make the masses add up to the part's total, as far as that is known. Return the weights and the mass left over.

    A difference goes to the highest degrees. The rival spreads it over all that are continued, so that the two disagree
    wherever its place matters.
    """
    log_shares, log_weights = part(degrees) + log_weights - part.log_unit, log_weights.copy()
    is_continued = degrees >= part.reach
    interpolated = np.exp(log_shares[(degrees > part.degrees[-1]) & ~is_continued]).sum()
    rest = part.rest - interpolated
    doubt = (part.doubt + _INTERPOLATION_ERROR * interpolated + _ROUNDING * abs(rest)) * (1 + part.is_rival)
    shares = np.where(is_continued, np.exp(np.minimum(log_shares, NEGLIGIBLE)), 0)
    wanted = max(np.clip(shares.sum(), rest - doubt, rest + doubt), 0)
    if part.swings and (near := shares[is_near := is_continued & (degrees < _SWING_REACH * part.reach)].sum()) > 0:
        swing = min(_SWING * np.exp(part.logs[-len(part.logs) // 4 :].max() - part.log_unit), near / 2)
        factor = 1 + np.clip(wanted - shares.sum(), -swing, swing) / near
        shares[is_near] *= factor
        log_weights[is_near] += math.log(factor)
    if abs(missing := wanted - shares.sum()) <= 1e-14 * wanted:
        return log_weights, -math.inf
    with np.errstate(divide="ignore", invalid="ignore"):
        if part.is_rival and shares.any():
            log_weights[is_continued] += np.log(wanted) - logsumexp((part(degrees) + log_weights)[is_continued])
            log_weights[is_continued] += part.log_unit
            return log_weights, -math.inf
        if missing > 0:
            return log_weights, math.log(missing) + part.log_unit
        room = np.maximum(wanted - np.append(0, np.cumsum(shares)[:-1]), 0)
        cut = is_continued & (room <= shares)
        log_weights[cut] += np.where(room > 0, np.log(room) - log_shares, -np.inf)[cut]
    return log_weights, -math.inf
