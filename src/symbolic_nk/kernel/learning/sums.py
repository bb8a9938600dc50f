"""The sums over a spectrum, and the loop that takes in more degrees until each has settled.

A sum is wanted at several *points*: ridges, sizes or times. Each point has a *threshold*, the log eigenvalue around
which its terms change. A sum's error is estimated by computing it again with each part's `Masses.rival`.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import log_expit

from symbolic_nk.errors import PrecisionError
from symbolic_nk.kernel.learning.lines import FOCUS, LAST_DEGREE, NEGLIGIBLE, Flags, Lines, kernel_lines, target_lines
from symbolic_nk.kernel.learning.masses import Masses, masses_at
from symbolic_nk.kernel.learning.parts import Part
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.progress import advance

ERROR, WORST_ERROR = 1e-6, 1e-2  # relative: as a rule, and where further degrees are costly
_SMALLEST_SHARE = 1e-30  # of a target's mean square. An error below it is not worth more degrees.
_SAFETY = 10  # An error is taken to be this many times the rivals' disagreement.
_SAMPLE_DIGITS = 9  # of the masses between which the others are interpolated
_CENTRE_STEP = 16  # nats. Thresholds are rounded to its multiples, so that points share their `Lines`.
_MOST_MOVES = 60  # of a centre towards its threshold
_NEWTON_STEPS, _NEWTON_TOLERANCE = 200, 1e-7  # The last step squares this error.
_SWING_OCTAVES = 20  # A swing's share halves with each octave of degrees, and is negligible after these.
_LARGEST_EXPONENT = 700  # whose exponential is finite
_CHUNK = 256  # points whose terms are in memory together

Powers = tuple[Floats, Floats]  # log eigenvalues, and the log of the target's mean square at each


class EffectiveDimension:
    """Σ N_l·μ_l/(μ_l + ridge), at positive ridges."""

    name = "ridge"

    def thresholds(self, lines: Lines, ridges: Floats) -> Floats:
        """Return roughly the log eigenvalue at which the terms change, for each point."""
        return np.log(ridges)

    def values(self, lines: Lines, powers: Powers, ridges: Floats) -> Floats:
        return self.at(lines, ridges)

    @staticmethod
    def at(lines: Lines, ridges: Floats) -> Floats:
        logs = np.log(ridges)
        return (lines.counts * _shares(lines, logs)[0]).sum(axis=1) + np.exp(lines.log_rest - logs)


class Training:
    """Σ power_l·exp(−2·μ_l·time)."""

    name = "time"

    def thresholds(self, lines: Lines, times: Floats) -> Floats:
        return np.where(times < math.inf, -np.log(times), math.inf)

    def values(self, lines: Lines, powers: Powers, times: Floats) -> Floats:
        log_values, log_powers = powers
        rates = np.where(log_values > -np.inf, 2 * np.exp(log_values + np.log(times)[:, None]), 0)
        return np.exp(log_powers - rates).sum(axis=1)


@dataclass(frozen=True)
class Regression:
    """The predicted error of kernel regression. `rank` is the number of eigenvalues that are not 0."""

    ridge: float
    noise: float
    rank: float
    name = "size"

    def _needs_no_root(self, sizes: Floats) -> Flags:
        return (sizes == 0) | (sizes >= (math.inf if self.ridge else self.rank))

    def thresholds(self, lines: Lines, sizes: Floats) -> Floats:
        """The n-th eigenvalue, plus the n-th part of the ridge and of the mass from there on."""
        nth = np.searchsorted(np.cumsum(lines.counts), sizes, side="right")
        log_rest = np.logaddexp(lines.log_rest, np.log(self.ridge))
        tails = np.logaddexp.accumulate(np.append(lines.log_masses, log_rest)[::-1])[::-1]
        last = lines.log_values[-1] if self.rank == math.inf and lines.log_values.size else -math.inf
        guesses = np.logaddexp(np.append(lines.log_values, last)[nth], tails[nth] - np.log(sizes))
        return np.where(self._needs_no_root(sizes), math.inf, guesses)

    def values(self, lines: Lines, powers: Powers, sizes: Floats) -> Floats:
        log_values, log_powers = powers
        # At or past the rank, κ is 0: every harmonic that the kernel holds is learned, and no other.
        missed = np.exp(log_powers[log_values == -np.inf]).sum()
        excess = (missed + self.noise) * self.rank / (sizes - self.rank) if missed + self.noise else 0
        errors = np.where(sizes == 0, np.exp(log_powers).sum(), missed + np.where(sizes < math.inf, excess, 0))
        n = sizes[is_solved := ~self._needs_no_root(sizes)]
        log_ridge = np.logaddexp(lines.log_rest, np.log(self.ridge))
        roots = _roots(lines, log_ridge, n, self.thresholds(lines, n))
        learned, left = _shares(lines, roots)
        free = (lines.counts * learned * left).sum(axis=1) + np.exp(log_ridge - roots)  # n − Σ N·L², by the equation
        biases = np.exp(log_powers + 2 * log_expit(roots[:, None] - log_values) + np.log(n / free)[:, None])
        errors[is_solved] = biases.sum(axis=1) + self.noise * (lines.counts * learned**2).sum(axis=1) / free
        return errors


Sum = EffectiveDimension | Training | Regression


def _shares(lines: Lines, log_ridges: Floats) -> tuple[Floats, Floats]:
    """Return μ/(μ + ridge) and ridge/(μ + ridge), in a row for each ridge."""
    ratios = np.exp(np.minimum(log_ridges[:, None] - lines.log_values, _LARGEST_EXPONENT))
    learned = 1 / (1 + ratios)
    return learned, ratios * learned


def _roots(lines: Lines, log_ridge: float, sizes: Floats, guesses: Floats) -> Floats:
    """Return the log κ at which Σ N·μ/(μ + κ) + ridge/κ = n, by Newton's method within a bracket.

    For about the first n eigenvalues, μ/(μ + κ) is written as 1 − κ/(μ + κ), and the ones are taken from n.
    The equation then reads gain = loss with positive terms alone, so nothing cancels at a wide gap in the spectrum.
    """
    is_first = np.cumsum(lines.counts) - lines.counts / 2 < sizes[:, None]
    firsts, laters = np.where(is_first, lines.counts, 0), np.where(is_first, 0, lines.counts)
    spare = sizes - firsts.sum(axis=1)
    roots, low, high = guesses.copy(), np.full_like(sizes, -np.inf), np.full_like(sizes, np.inf)
    i = np.arange(len(sizes))
    for _ in range(_NEWTON_STEPS):
        if not i.size:
            return roots
        learned, left = _shares(lines, root := roots[i])
        later, lacking, ridge = laters[i] * learned, firsts[i] * left, np.exp(log_ridge - root)
        gain = later.sum(axis=1) + ridge + np.maximum(-spare[i], 0)
        loss = lacking.sum(axis=1) + np.maximum(spare[i], 0)
        slope = ((later * left).sum(axis=1) + ridge) / gain + (lacking * learned).sum(axis=1) / loss
        low[i], high[i] = np.where(gain > loss, root, low[i]), np.where(gain > loss, high[i], root)
        step = np.where(np.isfinite(slope), np.log(gain / loss) / slope, np.sign(gain - loss) * FOCUS)
        moved = root + np.clip(step, -FOCUS, FOCUS)
        is_done = np.abs(step) <= _NEWTON_TOLERANCE + 1e-15 * np.abs(root)
        roots[i] = np.where(is_done | ((low[i] < moved) & (moved < high[i])), moved, (low[i] + high[i]) / 2)
        i = i[~is_done]
    raise PrecisionError(f"The equation of the learning curve could not be solved at size {sizes[i[0]]:g}.")


@np.errstate(all="ignore")
def first_estimate(parts: Sequence[Part], ridges: Floats) -> Floats:
    """Return the effective dimension roughly, from the first degrees of the kernel's two parts."""
    lines = kernel_lines([masses_at(part, 0, _SAMPLE_DIGITS) for part in parts], 0.0)
    return np.concatenate([EffectiveDimension.at(lines, ridges[chunk]) for chunk in chunks(len(ridges), _CHUNK)])


@np.errstate(all="ignore")  # Zeros and infinities stand for what they are, and a NaN is refused.
def settled(total: Sum, parts: Sequence[Part], points: Floats) -> tuple[Floats, Floats]:
    """Return a sum at each point, and its estimated relative error.

    `parts` are the kernel's even and odd part, and then the target's. Each point raises each part's level only as far
    as it needs, so that its result does not depend on the other points.
    """
    results, errors = np.empty_like(points), np.empty_like(points)
    waiting: dict[tuple[int, ...], list[int]] = defaultdict(list, {(0, 0, 0, 0): list(range(len(points)))})
    while waiting:
        advance("sums over the spectrum", len(points) - sum(map(len, waiting.values())), len(points))
        indices = np.array(waiting.pop(levels := min(waiting)), dtype=int)
        known = [masses_at(part, level, _SAMPLE_DIGITS) for part, level in zip(parts, levels, strict=True)]
        results[indices], errors[indices], needs = _attempt(total, known, points[indices])
        for index, need in zip(indices, needs, strict=True):
            if need.any():
                waiting[tuple((levels + need).tolist())].append(index)
    return results, errors


def _attempt(total: Sum, known: list[Masses], points: Floats) -> tuple[Floats, Floats, Flags]:
    """Return the sums, their errors, and for each point and part whether it needs the next level."""
    results, errors = np.zeros_like(points), np.zeros_like(points)
    thresholds = total.thresholds(kernel_lines(known[:2], 0.0), points)
    needs = np.column_stack([_is_short(total, known, k, known[k].reach, thresholds) for k in range(4)])
    costs = np.array([part.next_cost if part.reach < math.inf else "none" for part in known])
    # Masses are continued past a threshold only if it is costly to get there, and if their kind of decay is certain.
    is_unsure = np.array([k < 2 and needs[:, k].any() and _is_unsure(part) for k, part in enumerate(known)])
    _refuse(total, points, (needs & is_unsure & (costs == "out of reach")).any(axis=1))
    needs &= (costs == "cheap") | is_unsure
    # From a knee, where a fast decay gives way to a power law, the continuation may even rise. Later degrees mend that.
    is_endless = np.column_stack([_is_short(total, known, k, LAST_DEGREE, thresholds) for k in (0, 1)])
    needs[:, :2] |= is_endless & (costs[:2] == "cheap")
    if not (ready := np.flatnonzero(~needs.any(axis=1))).size:
        return results, errors, needs
    _refuse(total, points[ready], is_endless[ready, 0] | is_endless[ready, 1])
    results[ready], changes = _with_rivals(total, known, points[ready], thresholds[ready])
    floor = _SMALLEST_SHARE * sum(np.exp(part.logs).sum() for part in known[2:])
    relative = np.where(changes == 0, 0, _SAFETY * changes / results[ready, None])
    is_poor = ~(relative < WORST_ERROR / 2) & ~(_SAFETY * changes < WORST_ERROR * floor)
    needs[ready] = (~(relative < ERROR / 4) & (costs == "cheap")) | (is_poor & (costs == "costly"))
    _refuse(total, points[ready], (is_poor.any(axis=1) | np.isnan(results[ready])) & ~needs[ready].any(axis=1))
    errors[ready] = np.maximum(relative.sum(axis=1), ERROR)
    return results, errors, needs


def _is_short(total: Sum, known: list[Masses], k: int, reach: float, thresholds: Floats) -> Flags:
    """Tell for each threshold whether the k-th part goes on past `reach`, with eigenvalues that are above it."""
    part, kernel, target = known[k], known[k % 2], known[2 + k % 2]
    if part.reach == math.inf or (isinstance(total, Training) and target.part.last < reach):
        return np.zeros(len(thresholds), dtype=bool)
    beyond = np.array([reach + k % 2], dtype=float)
    return (kernel.log_eigenvalues(beyond) > thresholds) & (part(beyond) > -np.inf)


def _is_unsure(kernel: Masses) -> bool:
    """Tell whether the eigenvalues swing, end later, or will turn from a fast decay into a power law."""
    is_early = kernel.next_cost != "cheap" and not kernel.is_gentle
    return kernel.swings or kernel.part.last < math.inf or (is_early and kernel.part.is_singular)


def _with_rivals(total: Sum, known: list[Masses], points: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the sums, and by how much each changes if a part gives way to its rival."""
    results, thresholds = _sums(total, known, points, thresholds)

    def change(*chosen: int) -> Floats:
        rivals = [part.rival if k in chosen and part.reach < math.inf else part for k, part in enumerate(known)]
        others = results if rivals == known else _sums(total, rivals, points, thresholds)[0]
        return np.where(others == results, 0, np.abs(others - results))

    changes = np.column_stack([change(k) for k in range(len(known))])
    if not any(part.reach == math.inf or part.is_gentle for part in known[:2]):
        # Two parities with one fast law err alike. Moving one alone would make the gaps between eigenvalues uneven.
        changes[:, :2] = np.minimum(changes[:, :2], change(0, 1)[:, None])
    for k in (2, 3):
        changes[:, k] += np.nan_to_num(results) * _swing_at(known[k], known[k - 2], thresholds) / _SAFETY
    return results, changes


def _swing_at(target: Masses, kernel: Masses, thresholds: Floats) -> Floats | float:
    """Return the share by which a target's tail may swing, where a fast decay cuts it off past the known degrees."""
    if math.inf in (target.reach, kernel.reach) or kernel.is_gentle or target.rest <= target.doubt:
        return 0.0
    degrees = target.reach * 2.0 ** np.arange(_SWING_OCTAVES) + target.part.parity
    octaves = (kernel.log_eigenvalues(degrees) > thresholds[:, None]).sum(axis=1)
    return np.where(octaves > 0, target.swing / target.rest / 2.0 ** (octaves - 1), 0)


def _sums(total: Sum, known: list[Masses], points: Floats, thresholds: Floats) -> tuple[Floats, Floats]:
    """Return the sums and their thresholds. The centre of the `Lines` is moved until it is near the threshold."""
    results, waiting = np.full_like(points, np.nan), np.arange(len(points))
    thresholds = thresholds.copy()
    for _ in range(_MOST_MOVES):
        centres = np.where(np.isfinite(thresholds), np.round(thresholds / _CENTRE_STEP) * _CENTRE_STEP, 0)
        for centre in np.unique(centres[waiting]):
            lines, own = kernel_lines(known[:2], centre), waiting[centres[waiting] == centre]
            thresholds[own] = total.thresholds(lines, points[own])
            own = own[np.isinf(thresholds[own]) | (np.abs(thresholds[own] - centre) <= FOCUS)]
            for chunk in chunks(len(own), _CHUNK):
                powers = target_lines(known[2:], known[:2], centre)
                results[own[chunk]] = total.values(_shortened(lines, centre), powers, points[own[chunk]])
            waiting = np.setdiff1d(waiting, own)
        if not waiting.size:
            break
    return results, thresholds


def _shortened(lines: Lines, centre: float) -> Lines:
    """Move the eigenvalues far below the centre into the rest."""
    kept = lines.log_values > centre - NEGLIGIBLE
    log_rest = np.logaddexp.reduce(lines.log_masses[~kept], initial=lines.log_rest)
    return Lines(lines.log_values[kept], lines.counts[kept], lines.log_masses[kept], log_rest)


def _refuse(total: Sum, points: Floats, is_lost: Flags) -> None:
    if is_lost.any():
        raise PrecisionError(
            f"The {total.name} {points[is_lost][0]:g} depends on degrees that are too high to compute, "
            f"and their law is not known well enough to give the result to {WORST_ERROR:.0%}."
        )
