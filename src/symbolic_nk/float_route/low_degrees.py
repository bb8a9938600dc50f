"""The norms of a sampled activation, and its first Hermite coefficients, by a plain Gauss rule or in balls."""

import math
from typing import NamedTuple

import numpy as np
from flint import arb

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.hermite_balls import symmetric_coefficients
from symbolic_nk.errors import PrecisionError
from symbolic_nk.float_route.lines import RULE, Line
from symbolic_nk.gram.gaussian_integrals import hermite
from symbolic_nk.numerics.balls import balls
from symbolic_nk.numerics.floats import ROUNDOFF, Floats

_NOISE_FACTOR = 4  # One low degree can rule a result, and then its noise does not average out.
_BITS_IN_BALLS = 112
_LEAST_NORM, _MOST_NORM = 1e-40, 1e200  # Within these, no square that counts leaves the range of floats.


class Estimates(NamedTuple):
    """Numbers, and estimates of their errors."""

    values: Floats
    errors: Floats


class LowDegrees:
    """Gaussian means on a real line that samples g, which is φ′ if `shift` is 1 and φ if it is 0."""

    def __init__(self, line: Line, phi_values: Floats, deviation: float, shift: int) -> None:
        self._line, self._deviation, self._shift = line, deviation, shift
        nodes, weights = RULE.between(line.edges[:-1], line.edges[1:])
        self._z = z = nodes.ravel() / deviation
        # Each factor of a mean carries the root of the weight, which keeps the squares of a growing φ in range.
        self._roots = np.exp(z * z / -4) * np.sqrt(weights.ravel() / (deviation * math.sqrt(2 * math.pi)))
        self._phi, self._folds = (values.reshape(2, -1) * self._roots for values in (phi_values, line.values))
        squares = np.square(self._phi).sum(axis=0)
        self.mass, self.norm = squares.sum().item(), np.square(self._folds).sum().item() / 2  # E φ² and E g²
        if not all(_LEAST_NORM < own < _MOST_NORM for own in (self.mass, self.norm)):
            raise PrecisionError("The activation is constant, or its mean square is too extreme for float64.")
        self.elasticity = squares @ (z * z - 1) / 2 / self.mass  # d log mass / d log variance

    def in_floats(self, count: int) -> tuple[Estimates, Estimates]:
        """Return the mean of φ, and the first coefficients of g."""
        n, z, line = np.arange(count), self._z, self._line
        functions = hermite(z, count, self._roots)
        # Rounding a node matters more, the faster the polynomial swings and the farther out the node lies.
        rounding = ROUNDOFF * line.sizes.ravel() * np.sqrt(4 + (n[:, None] + z * z) * (1 + z * z / 2))
        roughness = np.repeat(RULE.roughness(RULE.coefficients(line.values)).max(axis=0), RULE.size)
        noise = np.linalg.norm(functions * self._roots * np.hypot(rounding, roughness), axis=1)
        mean = Estimates((self._phi * self._roots).sum(), ROUNDOFF * (abs(self._phi) * self._roots).sum())
        return mean, Estimates((functions * self._folds[n % 2]).sum(axis=1), _NOISE_FACTOR * noise)

    def in_balls(self, count: int, phi: Activation, variance: float) -> tuple[Estimates, Estimates]:
        """Return the same with the digits of small coefficients."""
        half = count // 2 + 1
        found = balls([arb(0)] * 2 * half)
        for parity, part in enumerate((phi.even, phi.odd)):
            found[parity::2] = symmetric_coefficients(part.spans, arb(variance), parity, half, _BITS_IN_BALLS)
        both = np.array([found, [ball.rad() for ball in found]], float)
        factors = (np.sqrt(np.arange(count) + 1) / self._deviation) ** self._shift
        return Estimates(*both[:, 0]), Estimates(*both[:, self._shift :][:, :count] * factors)
