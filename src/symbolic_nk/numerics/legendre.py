"""Legendre series on panels in float64, and their integrals against a wave of any frequency (Filon's method)."""

from typing import Any

import numpy as np
from numpy.polynomial import legendre

from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import gauss_legendre
from symbolic_nk.numerics.precision import FLOAT_BITS

_TAIL = 4  # So many last coefficients show how far values are from a polynomial.
_RUN_UP = 28  # A downward recurrence forgets its start within so many steps.
_SPLITTER = 2.0**27 + 1  # It cuts a float into two halves whose products are exact.


class Legendre:
    """The Gauss rule with `size` ascending `nodes` in [−1, 1], and the polynomials through them."""

    def __init__(self, size: int) -> None:
        # NumPy's own weights are several ulps off, which would add up over a network's layers.
        self.size = size
        self.nodes, self.weights = np.array(gauss_legendre(size, 2 * FLOAT_BITS), float)
        self._basis = legendre.legvander(self.nodes, size - 1)
        self._transform = self._basis * np.outer(self.weights, np.arange(size) + 0.5)

    def between(self, lows: Floats, highs: Floats) -> tuple[Floats, Floats]:
        """Return nodes and weights, with a row for each panel."""
        halves = (highs - lows)[:, None] / 2
        return lows[:, None] + halves * (self.nodes + 1), halves * self.weights

    def coefficients(self, values: Any) -> Any:
        """Transform along the last axis. A second step takes out the rounding of the first."""
        flat = values.reshape(-1, self.size)
        first = flat @ self._transform
        return (first + (flat - first @ self._basis.T) @ self._transform).reshape(values.shape)

    def roughness(self, coefficients: Any) -> Floats:
        """Return the size of the noise in the values that would explain the last coefficients."""
        return np.sqrt(np.square(abs(coefficients[..., -_TAIL:])).mean(axis=-1))


def wave_integrals(frequencies: Floats, lows: Floats, highs: Floats, count: int) -> tuple[Any, Floats]:
    """Return f and j such that the k-th Legendre polynomial of a panel, times exp(iωx), has the integral f·iᵏ·j[k].

    The axes of f are ω and the panel. The phases are exact, so that the ends of neighbouring panels cancel.
    """
    omega, widths = frequencies[:, None], highs - lows
    turns = _phases(omega, widths / 2) * _phases(omega, (highs - widths - lows) / 2)
    return _phases(omega, lows) * turns * widths, _spherical_bessel(omega * (widths / 2), turns, count)


def _phases(a: Floats, b: Floats) -> Any:
    """Return exp(iab) from the exact product, by Dekker's method."""
    (a_high, a_low), (b_high, b_low), product = _halves(a), _halves(b), a * b
    rest = a_high * b_high - product + a_high * b_low + a_low * b_high + a_low * b_low
    return np.exp(1j * product) * np.exp(1j * rest)


def _halves(values: Floats) -> tuple[Floats, Floats]:
    high = values * _SPLITTER - (values * _SPLITTER - values)
    return high, values - high


def _spherical_bessel(points: Floats, turns: Any, count: int) -> Floats:
    """Return j_k along a new first axis, given exp(i·points). The recurrence is stable upward only for k < points."""
    inverses, ratio, values = 1 / points, 0 * points, np.empty((count, *points.shape))
    for k in range(count + _RUN_UP, 0, -1):  # At first the rows hold the ratios j_k/j_(k−1).
        ratio = np.divide(1, (2 * k + 1) * inverses - ratio, out=values[min(k, count - 1)])
    values[0], before = turns.imag * inverses, turns.real * inverses
    for k in range(1, count):
        values[k] *= values[k - 1]
        np.copyto(values[k], (2 * k - 1) * inverses * values[k - 1] - before, where=points > k)
        before = values[k - 1]
    return values
