"""A kernel as piecewise polynomials in the angle, in which a dual is smooth up to t = ±1."""

from functools import lru_cache

import numpy as np
from flint import arb

from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.panels import Panel, approximate, panel_precision, panel_sizes
from symbolic_nk.numerics.precision import precision
from symbolic_nk.spectrum.source import Source

_LOG_PANEL_TO_FIRST_NODE = 6


@lru_cache(maxsize=64)
def angle_panels(source: Source, bits: int, power: int) -> list[Panel]:
    """Approximate the even and odd parts of κ(cos θ) on [0, π/2], with errors whose integral is 2^-bits.

    The integral has the weight θ^(power−1). It ends the refinement towards singularities such as θ^(1/4).
    """
    log_tolerance = log_size(source.scale(bits)) - bits * LN2

    def sample(angles: Balls, _: float) -> list[Balls]:
        sines = call("sin", angles / 2)
        near = midpoints(2 * sines * sines)
        far = midpoints(2 - near)
        values = midpoints(source.values(np.concatenate([near, far]), np.concatenate([far, near]), bits))
        right, left = np.split(values, 2)
        return [(right + left) / 2, (right - left) / 2]

    def weighted_tolerance(low: arb, high: arb) -> float:
        return log_tolerance - min(log_size(high - low) + (power - 1) * log_size(high), 0)

    with precision(panel_precision(bits)):
        inner = {abs(point).acos().mid() for point in source.breakpoints() if not point.contains(0)}
        edges = [arb(0), *sorted(inner), (arb.pi() / 2).mid()]
        panels = approximate(sample, edges, weighted_tolerance, panel_sizes(bits, 4))
        peaks = sample(balls([arb(0)]), log_tolerance)
        while _misses_a_spike(panels[0], peaks, weighted_tolerance(arb(0), panels[0].high)):
            edges = [arb(0), panels[0].high / 64, panels[0].high]
            panels[:1] = approximate(sample, edges, weighted_tolerance, panel_sizes(bits, 4))
        return panels


def _misses_a_spike(panel: Panel, peaks: list[Balls], log_tolerance: float) -> bool:
    """Whether the kernel rises between θ = 0 and the first node, as that of a deep chaotic network does."""
    errors = (polynomial(arb(-1)) - peak for polynomial, (peak,) in zip(panel.polynomials, peaks, strict=True))
    return max(map(log_size, errors)) > log_tolerance + _LOG_PANEL_TO_FIRST_NODE
