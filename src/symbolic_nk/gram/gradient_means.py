"""The Gaussian means by which a layer changes the joint law of a pre-activation and its gradient, in float64."""

import math
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.float_activation import FARTHEST, LOG_LARGEST_VALUE, FloatActivation, compiled
from symbolic_nk.gram.gaussian_integrals import normal_cuts, normal_rule
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats
from symbolic_nk.symbols import brief

_FURTHER = 1  # deviations past the reach of φ′(u)², for its factor u²
_SCALES_IN_A_NAT = 4  # Deviations within such a share of a nat have one rule.


class GradientMeans(NamedTuple):
    """Means for a centred normal u of variance q. All but the first are divided by E φ(u)²."""

    log_mass: Floats  # E φ(u)²
    log_gain: Any  # q·E φ′(u)²
    growth: Any  # E φ(u) φ′(u) u
    log_rest: Any  # E (φ′(u) u − growth·φ(u))², which is 0 for a power


def gradient_means(phi: Activation, deviations: Floats, with_slope: bool) -> GradientMeans:
    """Return the means at positive deviations. Without the slope only the first has a meaning."""
    floats, result = compiled(phi, with_slope, 0, None), np.empty((4, len(deviations)))
    labels = np.floor(_SCALES_IN_A_NAT * np.log(deviations))
    for group in (labels == label for label in np.unique(labels)):
        result[:, group] = _within_group(floats, deviations[group, None])
    if not np.isfinite(result[:3]).all():
        raise PrecisionError(
            f"The mean square of {brief(phi)} is outside float64's range for a deviation of "
            f"{deviations[~np.isfinite(result[:3]).all(axis=0)][0]:.3g}. Change the box or sigma_w."
        )
    return GradientMeans(*result)


def _within_group(phi: FloatActivation, deviations: Floats) -> Floats:
    low, high = deviations.min(), deviations.max()
    if (reach := phi.reach(low, high) + _FURTHER) > FARTHEST:
        return np.array(np.nan)
    phi = phi.scaled_down(reach * high, LOG_LARGEST_VALUE)
    points, weights, values = _rule(phi, low * normal_cuts(reach * high / low))
    z = points / deviations
    roots = np.exp(z * z * -0.25) * np.sqrt(weights / deviations)
    # Each function is divided by its largest weighted value, so that its square stays in range.
    (value, size), (slope, slope_size) = (_unit(row * roots) for row in (values[0], values[-1]))
    ratio = slope_size * deviations / size
    mass, stretched = np.square(value).sum(axis=1), slope * z * ratio
    growth = (value * stretched).sum(axis=1) / mass
    rest = np.square(stretched - growth[:, None] * value).sum(axis=1) / mass
    log_mass = np.log(mass) + 2 * np.log(size[:, 0]) + 2 * phi.shift * math.log(2)
    return np.array(
        [log_mass, np.log(np.square(slope).sum(axis=1) / mass) + 2 * np.log(ratio[:, 0]), growth, np.log(rest)]
    )


def _unit(rows: Floats) -> tuple[Floats, Floats]:
    sizes = abs(rows).max(axis=1, keepdims=True)
    sizes[sizes < LEAST_SIZE] = np.nan
    return rows / sizes, sizes


def _rule(phi: FloatActivation, cuts: Floats) -> tuple[Floats, Floats, Floats]:
    """Return nodes and weights on panels that follow φ and the `cuts`, and the values there."""
    (_, points, weights), values = normal_rule(phi, np.zeros(1), np.ones(1), cuts)
    return points.ravel(), weights.ravel(), values.reshape(len(values), -1)
