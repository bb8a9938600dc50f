"""The Hermite coefficients of a sampled function, as smooth functions of a real degree n.

With κ = √(n + 1/2), the n-th Hermite polynomial times the normal density is a multiple of the real or the imaginary
part of exp(iκz − z²/4)·u(z), for an even or an odd n. Here u″ + 2iκu′ = z²u/4, so u = Σ P_j(z)/(2iκ)^j with fixed
polynomials P_j. A coefficient is therefore a Fourier integral, and Filon's method gives that at one cost for every n.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.polynomial import polynomial

from symbolic_nk.float_route.lines import RULE, Line
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, chunks
from symbolic_nk.numerics.legendre import wave_integrals

LEAST_DEGREE = 32  # From here on the series of u converges to rounding.
_TERMS = 38
_ORDERS = np.arange(_TERMS)
_POWERS_OF_I = np.array([1, 1j, -1, -1j])
_ROUNDOFFS = 1.5  # of a value times its weight
# Noise of size 1 in a panel of half-width w moves the integral by about min(_FLAT_NOISE·w, _END_NOISE/κ).
_FLAT_NOISE, _END_NOISE = 0.4, 4
_SLOPE_NOISE = RULE.size**2 / 3  # At the end of a panel of half-width 1, the slope is so many times noisier.
_NOISE_FACTOR = 2  # The noise is smooth in n, and so does not average out. A raised line has more.
# Small pieces stay in the cache. The last counts pairs of a degree and a panel.
_PANELS_AT_ONCE, _DEGREES_AT_ONCE, _WEIGHTS_AT_ONCE = 3, 192, 512


@cache
def _polynomials() -> Floats:
    """Return the coefficients of the P_j in columns. They vanish at 0, and P′_(j+1) = z²·P_j/4 − P″_j."""
    table, powers = np.zeros((3 * _TERMS, _TERMS)), np.arange(1, 3 * _TERMS)
    table[0, 0] = 1
    for before, column in zip(table.T, table.T[1:], strict=False):
        column[3:] = before[:-3] / 4 / powers[2:]
        column[1:-1] -= before[2:] * powers[1:]
    return table


@cache
def _end_derivatives() -> Floats:
    """Return the m-th derivative of the k-th Legendre polynomial at 1, indexed by k and m."""
    k, m = np.ogrid[: RULE.size, 1 : RULE.size]
    return np.cumprod(np.hstack([np.ones_like(k), (k + m) * np.maximum(k - m + 1, 0) / (2 * m)]), axis=1)


class Amplitudes:
    """Complex numbers by κ and by the sign of the fold, which the methods return with an estimate of their error.

    Up to its sign, a_n is the real part of the first for an even n, and the imaginary part of the second for an odd n.
    The factor exp(−`height`·κ) of a raised line is left out.
    """

    def __init__(self, line: Line, deviation: float) -> None:
        self._line, self._deviation = line, deviation
        self._halves, self.height = np.diff(line.edges) / 2 / deviation, line.height / deviation
        z = RULE.between(line.edges[:-1], line.edges[1:])[0] / deviation + (1j * self.height if line.height else 0)
        polynomials, gaussian = _polynomials(), np.exp(z * z / -4)
        self._coefficients = np.empty((len(z), RULE.size, 2, _TERMS), z.dtype)  # by panel, k, fold and j
        self._noise, sizes = np.empty((2, _TERMS, len(z)))
        for part in chunks(len(z), _PANELS_AT_ONCE):
            factors = (
                np.moveaxis(polynomial.polyvander(z[part], len(polynomials) - 1) @ polynomials, 2, 0) * gaussian[part]
            )
            found = RULE.coefficients(line.values[:, None, part] * factors)
            self._coefficients[part] = found.transpose(2, 3, 0, 1)
            sizes[:, part] = (line.sizes[part] * abs(factors)).max(axis=2)
            self._noise[:, part] = np.hypot(_ROUNDOFFS * ROUNDOFF * sizes[:, part], RULE.roughness(found).max(axis=0))
        self._noise[-1] = sizes[-1]  # The last term stands for those that are left out.

    @property
    def least_far(self) -> float:
        """The κ from which only the kinks contribute."""
        return RULE.size / self._halves.min()

    def whole(self, kappas: Floats) -> tuple[np.ndarray, Floats]:
        """Return the amplitudes of the whole function."""
        weights = np.minimum(_FLAT_NOISE * self._halves, _END_NOISE / kappas[:, None])
        return self._normalised(kappas, self._integrals, weights)

    def of_kink(self, kappas: Floats, edge: int, is_continuous: bool) -> tuple[np.ndarray, Floats]:
        """Return the share of one edge without its phase, for κ past `least_far`, by integrating by parts.

        If the function `is_continuous`, its values at the edge cancel, and so their noise is left out with them.
        """
        orders, ends = np.arange(RULE.size), []
        weights = np.zeros((len(kappas), len(self._halves)))
        for panel, side in ((edge, -1), (edge - 1, 1))[: 1 + (edge > 0)]:
            derivatives = (self._coefficients[panel].reshape(RULE.size, -1).T * side**orders) @ _end_derivatives()
            derivatives[:, 0] *= not is_continuous
            ends.append((derivatives * _POWERS_OF_I[(side * orders - side) % 4], self._halves[panel]))
            slope_noise = _SLOPE_NOISE / (kappas * self._halves[panel])
            weights[:, panel] = _END_NOISE / kappas * (np.minimum(slope_noise, 1) if is_continuous else 1)

        def integrals(own: Floats) -> np.ndarray:
            terms = (polynomial.polyvander(1 / (own * half), RULE.size - 1) @ turned.T for turned, half in ends)
            return sum(terms) / own[:, None]

        return self._normalised(kappas, integrals, weights)

    def _integrals(self, kappas: Floats) -> np.ndarray:
        edges, turns, rows = self._line.edges, _POWERS_OF_I[np.arange(RULE.size) % 4] / self._deviation, []
        factors, bessels = wave_integrals(kappas / self._deviation, edges[:-1], edges[1:], RULE.size)
        for part in chunks(len(kappas), _WEIGHTS_AT_ONCE // len(edges) + 1):
            weights = factors[part, :, None] * turns
            weights *= np.moveaxis(bessels[:, part], 0, -1)
            rows.append(weights.reshape(len(weights), -1) @ self._coefficients.reshape(-1, 2 * _TERMS))
        return np.vstack(rows)

    def _normalised(self, kappas: Floats, integrals: Callable, weights: Floats) -> tuple[np.ndarray, Floats]:
        """Sum the series of u from its `integrals`, by κ and then by fold and j. `weights` carry the panels' noise."""
        amplitudes, errors = np.empty((len(kappas), 2), complex), np.empty(len(kappas))
        for part in chunks(len(kappas), _DEGREES_AT_ONCE):
            sizes = polynomial.polyvander(0.5 / kappas[part], _TERMS - 1)
            powers = sizes * _POWERS_OF_I[-_ORDERS % 4]
            # The square of the polynomial's normaliser is √(2/π) over the wave's slope at 0.
            scales = (math.sqrt(2 * math.pi**3) * (kappas[part] + (powers @ _polynomials()[1]).imag)) ** -0.5
            sums = np.einsum("nfj,nj->nf", integrals(kappas[part]).reshape(-1, 2, _TERMS), powers)
            noise = (_NOISE_FACTOR + self.height) * np.linalg.norm(sizes @ self._noise * weights[part], axis=1)
            amplitudes[part] = sums * scales[:, None]
            errors[part] = np.hypot(noise, _ROUNDOFFS * ROUNDOFF * abs(sums).max(axis=1)) * scales
        return amplitudes, errors
