"""Seeded draws from a kernel's Gaussian process on the circle and on S², by spherical harmonics."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput, PrecisionError
from symbolic_nk.gram.rows import polar, read_points
from symbolic_nk.kernel.core import KernelCore
from symbolic_nk.kernel.values import values as kernel_values
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.spectrum.harmonics import multiplicity
from symbolic_nk.spectrum.rkhs import not_positive_definite

_DEFAULT_DEGREE = 128
_LEAST_TOLERANCE = 1e-5
_VARIANCE_ERROR = 2e-12  # that of the eigenvalues and of κ(1)
_FIRST_DEGREE = 16  # The search for the degree that meets a tolerance starts here.
_TILE = 1 << 16  # so many values at once stay in the processor's cache


@dataclass(frozen=True, repr=False)
class SamplePath:
    r"""One draw :math:`f = \sum_{l \le degree} \sqrt{\mu_l} \sum_i Z_{l,i} Y_{l,i}`, as a function on the sphere.

    The same `seed` with a higher `degree` refines the same path. `error` is the root mean square of what
    the truncation leaves out at any point, as a share of √κ(1).
    """

    d: int
    seed: int
    degree: int
    error: float
    _eigenvalues: tuple[float, ...]

    @property
    def coefficients(self) -> list[Floats]:
        """Each degree's coefficients of the orthonormal real harmonics (m = 0, then cos and sin for each m)."""
        normal = np.random.default_rng(self.seed).standard_normal
        return [math.sqrt(value) * normal(multiplicity(l, self.d)) for l, value in enumerate(self._eigenvalues)]

    @shielded
    def __call__(self, X: Any) -> Floats:
        """Return the path's values at the rows of `X`, which stand for their directions in R^(d+1)."""
        lengths, points = polar(read_points(X)[0])
        if not lengths.all():
            raise InvalidInput(f"Row {lengths.argmin()} of X is zero, so it is no point of the sphere.")
        if points.shape[1] != self.d + 1:
            raise InvalidInput(f"A point of S^{self.d} has {self.d + 1} coordinates, not {points.shape[1]}.")
        coefficients, values = self.coefficients, np.empty(len(points))
        for rows in chunks(len(points), _TILE if self.d == 1 else max(1, _TILE // (self.degree + 1))):
            advance("path values", rows.start, len(points))
            values[rows] = (_on_circle if self.d == 1 else _on_sphere)(coefficients, points[rows])
        return values

    def __repr__(self) -> str:
        return f"SamplePath(S^{self.d}, seed={self.seed}, degree={self.degree}, error={self.error:.2g})"

    def _repr_latex_(self) -> str:
        return (
            rf"$\sum_{{l \le {self.degree}}} \sqrt{{\mu_l}} \sum_i Z_{{l,i}} Y_{{l,i}} "
            rf"\text{{ on }} \mathbb{{S}}^{self.d} \text{{, seed {self.seed}, error {self.error:.2g}}}$"
        )


def draw(kernel: KernelCore, d: Any, seed: Any, tolerance: Any, degree: Any) -> SamplePath:
    """Return a draw that ends at `degree`, or at the first degree that meets `tolerance`."""
    d, seed = whole_number(d, "d (for a draw)", 1, 2), whole_number(seed, "seed", 0, 2**64)
    if tolerance is None:
        last = whole_number(_DEFAULT_DEGREE if degree is None else degree, "degree", 0, limits.DRAW_DEGREE)
    elif degree is None:
        last = _degree_for(kernel, d, exact(tolerance, "tolerance"))
    else:
        raise InvalidInput("Give either a tolerance or a degree; each one settles the other.")
    eigenvalues, errors = _spectrum(kernel, d, last + 1)
    return SamplePath(d, seed, last, errors[-1], eigenvalues)


def _degree_for(kernel: KernelCore, d: int, tolerance: Any) -> int:
    if tolerance.free_symbols or not _LEAST_TOLERANCE <= float(tolerance) < 1:
        raise InvalidInput(f"tolerance must be at least {_LEAST_TOLERANCE} and below 1, not {tolerance}.")
    last = _FIRST_DEGREE
    while (errors := _spectrum(kernel, d, last + 1)[1])[-1] > float(tolerance):
        if last == limits.DRAW_DEGREE:
            raise PrecisionError(
                f"At the highest degree, {last}, the error is still {errors[-1]:.3g}: these paths are rough. "
                "Ask for a larger tolerance."
            )
        last = min(4 * last, limits.DRAW_DEGREE)
    return next(l for l, error in enumerate(errors) if error <= float(tolerance))


@lru_cache(maxsize=32)
def _spectrum(kernel: KernelCore, d: int, count: int) -> tuple[tuple[float, ...], list[float]]:
    """Return the first eigenvalues, and the error that is left after each."""
    eigenvalues, source = kernel._eigenvalues(d, list(range(count)), None, "probability"), kernel._source()
    left = 1 - np.cumsum(eigenvalues * [multiplicity(l, d) for l in range(count)]) / kernel_values(source, 1, None)
    if eigenvalues.min() < 0 or not left[-1] > -_VARIANCE_ERROR:
        raise not_positive_definite("an eigenvalue is negative", d)
    return tuple(eigenvalues.tolist()), np.sqrt(np.maximum(left, 0) + _VARIANCE_ERROR).tolist()


def _on_circle(coefficients: list[Floats], points: Floats) -> Floats:
    waves = [coefficients[0][0], *(math.sqrt(2) * complex(a, -b) for a, b in coefficients[1:])]
    return np.polynomial.polynomial.polyval(points[:, 0] + 1j * points[:, 1], waves).real


def _on_sphere(coefficients: list[Floats], points: Floats) -> Floats:
    """Sum over the degree for each order m, by the recurrence of the normalised Legendre functions."""
    height, radius = points[:, 2], np.hypot(points[:, 0], points[:, 1])
    current, previous, cosines, sines = np.zeros((4, len(coefficients), len(points)))
    current[0], cosines[0] = 1, coefficients[0][0]
    for l, weights in enumerate(coefficients[1:], 1):
        m = np.arange(l)[:, None]
        rise = np.sqrt((4 * l * l - 1) / (l * l - m * m))
        fall = np.sqrt(((l - 1) ** 2 - m * m) / (4 * (l - 1) ** 2 - 1))
        previous[:l] = rise * (height * current[:l] - fall * previous[:l])
        previous[l] = math.sqrt(3 if l == 1 else 1 + 1 / (2 * l)) * radius * current[l - 1]
        current, previous = previous, current
        cosines[0] += weights[0] * current[0]
        cosines[1 : l + 1] += weights[1::2, None] * current[1 : l + 1]
        sines[1 : l + 1] += weights[2::2, None] * current[1 : l + 1]
    angles = np.outer(np.arange(len(coefficients)), np.arctan2(points[:, 1], points[:, 0]))
    return (cosines * np.cos(angles) + sines * np.sin(angles)).sum(axis=0)
