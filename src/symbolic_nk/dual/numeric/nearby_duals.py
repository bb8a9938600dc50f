"""The duals of one activation at the variances of a network's layers.

These variances often converge. A dual is analytic in its variance, so the duals of the first few layers then give
those of all the others, by interpolation. The error of that is estimated.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any

from flint import arb

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.dual.numeric.series_and_layer import Cluster
from symbolic_nk.numerics.balls import LN2, balls, log_size
from symbolic_nk.numerics.precision import FLOAT_BITS, GUARD_BITS, precision

_LEAST_SHARE = 0.6  # of the largest variance in a cluster. A wider one needs too many moments.
_RADIUS = 1 / 2  # A dual is taken to be of its own size within this share of its variance, in the complex plane.
_LARGEST_WEIGHTS = 32  # Their sum magnifies the duals' own errors, which the guard bits must cover.
_EVALUATIONS_PER_DUAL = 4  # Building a dual from shared moments costs as much as evaluating it for so many layers.
_PROBES = (2.0**-40, 2.0**-12, 1 / 8, 1)  # the values of 1 − ρ at which an interpolant is checked
_PROBE_SLACK = 12  # bits by which an interpolant with one dual fewer may be worse


class InterpolatedDual:
    """The polynomial in the variance through `duals`, at one variance. It has the methods of each of them."""

    def __init__(self, duals: Sequence[NumericDual], variance: arb) -> None:
        self.duals, self._bits = duals, duals[0].bits + GUARD_BITS
        nodes = [dual.variance.mid() for dual in duals]
        with precision(2 * self._bits):
            products = (math.prod(((variance - b) / (a - b) for b in nodes if b is not a), start=arb(1)) for a in nodes)
            self.weights = [product.mid() for product in products]

    def estimated_gaps(self, below: Any, above: Any) -> tuple[Any, Any]:
        belows, aboves = zip(*(dual.estimated_gaps(below, above) for dual in self.duals), strict=True)
        return self._sum(belows), self._sum(aboves)

    def estimated_slopes(self, below: Any, above: Any) -> Any:
        return self._sum([dual.estimated_slopes(below, above) for dual in self.duals])

    def _sum(self, values: Sequence[Any]) -> Any:
        with precision(self._bits):
            return sum(value * weight for value, weight in zip(values, self.weights, strict=True))


def nearby_duals(
    phi: Activation, variances: Sequence[arb], bits: int, relative_bits: int, may_be_constant: bool = False
) -> Callable[[arb], NumericDual | InterpolatedDual]:
    """Return a function that gives the dual at each of the `variances` in turn, and builds as few as it can."""
    built: list[NumericDual] = []
    clusters = _clusters(variances)
    evaluations = 0  # the extra ones that interpolation has cost since the last dual was built

    def at(variance: arb) -> NumericDual | InterpolatedDual:
        nonlocal evaluations
        with precision(2 * bits):
            distances = {dual: log_size((dual.variance.mid() / variance.mid() - 1).mid()) for dual in built}
        nearest = sorted(built, key=distances.__getitem__)
        if nearest and distances[nearest[0]] < -nearest[0].relative_bits * LN2:
            return nearest[0]
        log_error = 0.0  # Each further dual multiplies the error by its distance, in units of the radius.
        for count, dual in enumerate(nearest, 1):
            if (log_error := log_error + distances[dual] - math.log(_RADIUS)) < -bits * LN2:
                # A new dual lies much nearer to the later variances, which then need fewer.
                is_cheap = count > 1 and evaluations < _EVALUATIONS_PER_DUAL and nearest[0].needs_quadrature
                if is_cheap and log_error + _log_steepness(nearest[:count]) < -bits * LN2:
                    interpolated = InterpolatedDual(nearest[:count], variance.mid())
                    if _serves(interpolated, variance.mid()):
                        evaluations += count - 1
                        return interpolated
                break
        built.append(NumericDual(phi, variance, bits, relative_bits, clusters[variance.mid()], may_be_constant))
        evaluations = 0
        return built[-1]

    return at


def _clusters(variances: Sequence[arb]) -> dict[arb, Cluster]:
    """Group variances that lie close together, from the largest down."""
    groups: list[list[arb]] = []
    with precision(FLOAT_BITS):
        for variance in sorted({variance.mid() for variance in variances}, reverse=True):
            if groups and variance > groups[-1][0] * _LEAST_SHARE:
                groups[-1].append(variance)
            else:
                groups.append([variance])
    return {variance: (group[-1], group[0]) if len(group) > 1 else None for group in groups for variance in group}


def _log_steepness(duals: Sequence[NumericDual]) -> float:
    """Return by how much the error grows if the mass varies faster than `_RADIUS` allows, as it does at a far kink.

    The gaps are relative to the mass and hardly feel that, but the slopes do.
    """
    near, far = duals[0], duals[-1]
    with precision(2 * near.bits):
        exponent = (near.estimated_mass / far.estimated_mass).log() / (near.variance.mid() / far.variance.mid()).log()
    return max(len(duals) * math.log(max(abs(float(exponent)) * _RADIUS, 1)) - math.lgamma(len(duals) + 1), 0)


def _serves(interpolated: InterpolatedDual, variance: arb) -> bool:
    """Tell whether an interpolant is stable, and hardly depends on its farthest dual."""
    nearest = interpolated.duals[0]
    if not sum(map(abs, interpolated.weights)) < _LARGEST_WEIGHTS:
        return False
    below, coarser = balls(map(arb, _PROBES)), InterpolatedDual(interpolated.duals[:-1], variance)
    with precision(nearest.bits + GUARD_BITS):
        ratios = coarser.estimated_gaps(below, 2 - below)[0] / interpolated.estimated_gaps(below, 2 - below)[0]
        return all(abs(ratio - 1) < arb(2) ** (_PROBE_SLACK - nearest.relative_bits) for ratio in ratios)
