"""Duals with unequal variances in closed form, for smoothed steps and for waves.

Throughout, u and v have the standard deviations a and b, and the correlation ρ = cos θ.
Where sin²θ = `square` is given, it is right to relative accuracy.
"""

import math
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.families import Shape, terms_of
from symbolic_nk.numerics.floats import Floats

_ROOT = math.sqrt(2 / math.pi)  # E|Z|
_EXTREME = 1e35  # The formulas multiply several constants, which must stay in float64's range.
_MOST_CANCELLATION = 6  # of a standard deviation, beside that of the same terms with one sign
_CLOSE_FREQUENCIES = 1.001  # Rounding loses the difference of two frequencies whose ratio is smaller.

Statistics = tuple[Floats, Floats, Floats, Floats]  # the mean and deviation of φ(u), and the mean and norm of φ′(u)


@dataclass(frozen=True)
class SmoothedStep:
    """x^degree · (regular + signed · erf(x/√(2w))) for degree 0 or 1, where erf(x/√(2w)) = E sign(x + √w·Z)."""

    degree: int
    regular: float
    signed: float
    w: float

    def steepness(self, a: Floats) -> Floats:
        """Bound the derivative in ρ of the cosine between φ′(u) and φ′(v)."""
        return 3 + 2 * a / math.sqrt(self.w) if self.degree else 1 + a * a / self.w

    def statistics(self, a: Floats) -> Statistics:
        mass, slope_mass = self.products(a, a, np.ones_like(a), np.zeros_like(a))
        regular, rise = np.full_like(a, self.regular), self.signed * _ROOT / np.sqrt(a * a + self.w)
        if self.degree:
            return a * a * rise, np.sqrt(mass - (a * a * rise) ** 2), regular, np.sqrt(slope_mass)
        angle = np.arctan(a * a / np.sqrt(self.w * (2 * a * a + self.w)))
        return regular, abs(self.signed) * _ROOT * np.sqrt(angle), rise, np.sqrt(slope_mass)

    def products(self, a: Floats, b: Floats, rho: Floats, square: Floats | None = None) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v), from the correlation `sine` of u + √w·Z and v + √w·Z′.

        Most of the time of a Gram matrix is spent here, so arrays are reused.
        """
        left, right, weight = np.sqrt(a * a + self.w), np.sqrt(b * b + self.w), 2 / math.pi * self.signed**2
        p, q, damping = self.w / left**2, self.w / right**2, (a / left) * (b / right)
        sine = rho * damping
        if square is None:
            cosine_square = 1 - np.square(sine)
            if not cosine_square.min() > (least := min(p.min(), q.min())):  # Rounding may take it below its bound.
                cosine_square = np.maximum(cosine_square, least)
        else:
            cosine_square = np.square(damping) * square + p * (1 - q) + q
        cosine = np.sqrt(cosine_square)
        tangent = sine / cosine
        steps = np.arctan(tangent)  # It becomes the dual for degree 0.
        steps *= weight
        steps += self.regular**2
        if self.degree == 0:
            return steps, np.divide((weight / left) * (1 / right), cosine, out=cosine)
        both = (weight * p) * q
        both *= tangent
        tangent *= weight * p + weight * q
        tangent += np.divide(both, cosine_square, out=cosine_square)
        tangent += steps
        steps += both
        steps *= sine
        cosine *= np.square(damping, out=damping)
        cosine *= weight
        steps += cosine
        steps *= left * right
        return steps, tangent


@dataclass(frozen=True)
class Waves:
    """start + slope·x + Σ A·(cos ωx − 1) + B·sin ωx. Quadrature could not follow it at a large variance."""

    start: float
    slope: float
    waves: tuple[tuple[float, float, float], ...]  # ω, A and B

    def steepness(self, a: Floats) -> Floats:
        return 2 + (max(self.waves)[0] * a) ** 2

    def statistics(self, a: Floats) -> Statistics:
        variance, slope_variance = self._covariances(a, a, np.ones_like(a), np.zeros_like(a))
        mean, slope_mean = self._means(a)
        return mean, np.sqrt(np.abs(variance)), slope_mean, np.sqrt(slope_mean**2 + abs(slope_variance))

    def cancels(self, a: Floats) -> bool:
        """Whether terms cancel so far that digits are lost, as those of x − sin x do at a small variance."""
        plain = Waves(0, abs(self.slope), tuple((omega, abs(A), abs(B)) for omega, A, B in self.waves))
        (_, plain_spread, *_), (_, spread, *_) = plain.statistics(a), self.statistics(a)
        return bool((plain_spread > _MOST_CANCELLATION * spread).any())

    def products(self, a: Floats, b: Floats, rho: Floats, square: Floats | None = None) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v)."""
        (mean, slope_mean), (other, slope_other) = self._means(a), self._means(b)
        values, slopes = self._covariances(a, b, rho, 1 - rho * rho if square is None else square)
        return values + mean * other, slopes + slope_mean * slope_other

    def _means(self, a: Floats) -> tuple[Floats, Floats]:
        mean, slope_mean = np.full_like(a, self.start), np.full_like(a, self.slope)
        for omega, A, B in self.waves:
            mean += A * np.expm1(-((omega * a) ** 2) / 2)
            slope_mean += omega * B * np.exp(-((omega * a) ** 2) / 2)
        return mean, slope_mean

    def _covariances(self, a: Floats, b: Floats, rho: Floats, square: Floats) -> tuple[Floats, Floats]:
        area = a * b
        gap, overlap, sign = square / (1 + np.abs(rho)) * area, np.abs(rho) * area, np.sign(rho)
        values = self.slope * (self._means(a)[1] + self._means(b)[1] - self.slope) * rho * area
        slopes = np.zeros_like(values)
        for omega, A, B in self.waves:
            for nu, C, D in self.waves:
                # With y = ων·Cov(u, v), the cosines' covariance goes as cosh y − 1 and the sines' as sinh y.
                rise = -np.expm1(-omega * nu * overlap)
                size = np.exp(-((omega * a - nu * b) ** 2) / 2 - omega * nu * gap) * rise / 2
                even, odd = size * rise, size * sign * (2 - rise)
                values += A * C * even + B * D * odd
                slopes += omega * nu * (B * D * even + A * C * odd)
        return values, slopes


ClosedForm = SmoothedStep | Waves


@lru_cache(maxsize=256)
def closed_form_of(phi: Activation) -> ClosedForm | None:
    """Return the smooth family that `phi` belongs to, with its constants."""
    if phi.breakpoints or (split := terms_of(phi.spans[0].expr)) is None:
        return None
    terms = {shape: factor for factor, shape in split}
    numbers = [n for shape in terms for n in (terms[shape], shape.linear, *(shape.erf or ()))]
    if not all(1 / _EXTREME < abs(complex(number)) < _EXTREME for number in numbers if number != 0):
        return None
    for degree in (0, 1):
        step, *more = terms.keys() - {Shape(degree)} or [Shape(degree)]
        if not more and step.erf and step == Shape(degree, erf=(step.erf[0], S.Zero)):
            rate, regular = float(step.erf[0]), float(terms.get(Shape(degree), 0))
            return SmoothedStep(degree, regular, float(terms[step]) * math.copysign(1, rate), 0.5 / rate**2)
    return _waves(terms)


def _waves(terms: dict[Shape, sympy.Expr]) -> ClosedForm | None:
    rates = {shape: complex(shape.linear) for shape in terms if shape not in (Shape(0), Shape(1))}
    if any(shape != Shape(linear=shape.linear) or rate.real != 0 for shape, rate in rates.items()):
        return None
    halves = [(rate.imag, complex(terms[shape])) for shape, rate in rates.items() if rate.imag > 0]
    waves = [(omega, 2 * half.real, -2 * half.imag) for omega, half in halves]
    if any(high[0] < _CLOSE_FREQUENCIES * low[0] for low, high in pairwise(sorted(waves))):
        return None
    start = sum((factor for shape, factor in terms.items() if shape.power == 0), S.Zero)
    return Waves(complex(start).real, float(terms.get(Shape(1), 0)), tuple(waves)) if waves else None
