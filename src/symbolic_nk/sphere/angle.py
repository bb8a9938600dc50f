"""A kernel as piecewise polynomials in the angle, in which a dual is smooth up to t = ±1."""

from functools import lru_cache

import numpy as np
from flint import arb

from symbolic_nk.numerics.balls import LN2, Balls, call, log_size, midpoints
from symbolic_nk.numerics.panels import Panel, approximate, panel_precision, panel_sizes
from symbolic_nk.numerics.precision import precision
from symbolic_nk.sphere.source import Source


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
        edges = {abs(point).acos().mid() for point in source.breakpoints() if not point.contains(0)}
        edges = [arb(0), *sorted(edges), (arb.pi() / 2).mid()]
        return approximate(sample, edges, weighted_tolerance, panel_sizes(bits, 4))
