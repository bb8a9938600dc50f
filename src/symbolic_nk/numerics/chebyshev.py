"""Interpolation at Chebyshev points, in float64."""

import numpy as np
from flint import arb, fmpq
from numpy.polynomial import chebyshev

from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, precision


class Chebyshev:
    """The polynomials through `size` ascending `nodes` in [−1, 1], which include ±1 if `with_ends`."""

    def __init__(self, size: int, with_ends: bool = False) -> None:
        self.size, steps = size, size - with_ends
        with precision(2 * FLOAT_BITS):
            cosines = np.array([float(arb.cos_pi_fmpq(fmpq(k, 2 * steps))) for k in range(4 * steps)])
        angles = 2 * np.arange(size)[::-1] + (not with_ends)  # in units of π/(2·steps)
        self.nodes = cosines[angles]
        # The T_k are orthogonal on the nodes, so this cosine transform maps values to coefficients.
        self.transform = cosines[np.outer(np.arange(size), angles) % len(cosines)] * (2 / steps)
        self.transform[[0, -1] if with_ends else 0] /= 2
        self.transform[:, [0, -1]] /= 1 + with_ends

    def points(self, low: Floats | float, high: Floats | float) -> Floats:
        """Return the nodes of each interval [`low`, `high`], along a new last axis."""
        return np.expand_dims(low, -1) + np.multiply.outer(np.subtract(high, low) / 2, self.nodes + 1)

    def coefficients(self, values: Floats) -> Floats:
        """Transform along the last axis. One value is taken off first, so that rounding is relative to the rest."""
        middle = values[..., self.size // 2, None]
        coefficients = (values - middle) @ self.transform.T
        coefficients[..., :1] += middle
        return coefficients

    def basis(self, points: Floats, low: Floats | float, high: Floats | float) -> Floats:
        """Return the Chebyshev polynomials of [`low`, `high`] at the points, along a new last axis."""
        return chebyshev.chebvander(2 * (points - low) / np.subtract(high, low) - 1, self.size - 1).astype(
            float, copy=False
        )
