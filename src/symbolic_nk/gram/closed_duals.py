"""Duals with unequal variances in closed form, for the families of activations that have one.

Throughout, u and v have the standard deviations a and b, and the correlation ρ = cos θ.
1 − ρ, 1 + ρ and sin²θ = `square` are given to relative accuracy.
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
_MOSTLY_EVEN = 0.9  # the share of |x| in the second moment
_SMALL_ANGLE = 0.02  # Below it, three terms of a series give sin θ − θ cos θ to rounding.

Statistics = tuple[Floats, Floats, Floats, Floats]  # the mean and deviation of φ(u), and the mean and norm of φ′(u)


@dataclass(frozen=True)
class Homogeneous:
    """x^degree · (regular + signed · sign x) for degree 0 or 1. Its correlation depends on the angle alone."""

    degree: int
    regular: float
    signed: float

    def statistics(self, a: Floats) -> Statistics:
        one = np.ones_like(a)
        if self.degree == 0:
            return self.regular * one, abs(self.signed) * one, 0 * one, 0 * one
        mean, norm = self.signed * _ROOT, math.hypot(self.regular, self.signed)
        return mean * a, norm * math.sqrt(1 - (mean / norm) ** 2) * a, self.regular * one, norm * one

    def gaps(self, below: Floats, above: Floats, careful: bool) -> tuple[Floats, Floats, Floats]:
        """Return the two gaps of (φ(u), φ(v)), and E φ′(u) φ′(v)."""
        mass = self.regular**2 + self.signed**2
        share, rest = self.signed**2 / mass, self.regular**2 / mass
        if self.degree == 0:
            near, far = np.sqrt(below), np.sqrt(above)
            weight = 4 / math.pi * share
            return weight * np.arctan2(near, far), weight * np.arctan2(far, near) + 2 * rest, np.zeros_like(below)
        excess, angle = _kink(below, above, careful)
        excess, slopes = excess * (2 / math.pi * share), angle * (-2 / math.pi * self.signed**2) + mass
        if careful and share > _MOSTLY_EVEN:
            # |x| brings opposite rows together, and there `below − excess` would cancel.
            least = np.minimum(below, above)
            folded = least - 2 / math.pi * _kink(least, 2 - least, careful)[0]
            return rest * below + share * folded, above + excess, slopes
        return below - excess, above + excess, slopes


def _kink(below: Floats, above: Floats, careful: bool) -> tuple[Floats, Floats]:
    """Return sin θ − θ cos θ, by which the dual of |x| exceeds that of x up to the factor 2/π, and θ."""
    sine, cosine = np.sqrt(below * above), 1 - below
    angle = np.arctan2(sine, cosine)
    excess = sine - cosine * angle
    if careful and angle.min() < _SMALL_ANGLE:
        small = angle[is_small := angle < _SMALL_ANGLE]
        excess[is_small] = small**3 * (1 / 3 - small**2 * (1 / 30 - small**2 / 840))
    return excess, angle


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

    def products(self, a: Floats, b: Floats, rho: Floats, square: Floats) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v), from the correlation `sine` of u + √w·Z and v + √w·Z′."""
        left, right, weight = np.sqrt(a * a + self.w), np.sqrt(b * b + self.w), 2 / math.pi * self.signed**2
        p, q, damping = self.w / left**2, self.w / right**2, (a / left) * (b / right)
        sine = rho * damping
        damping *= damping
        cosine = np.sqrt(damping * square + p * (1 - q) + q)
        tangent = sine / cosine
        steps = np.arctan(tangent) + self.regular**2 / weight  # the dual for degree 0, over the weight
        if self.degree == 0:
            return steps * weight, (weight / left) * (1 / right) / cosine
        both = p * q * tangent
        values = ((both + steps) * sine + cosine * damping) * (weight * left) * right
        return values, (both / cosine / cosine + (p + q) * tangent + steps) * weight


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

    def products(self, a: Floats, b: Floats, rho: Floats, square: Floats) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v)."""
        (mean, slope_mean), (other, slope_other) = self._means(a), self._means(b)
        values, slopes = self._covariances(a, b, rho, square)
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


ClosedForm = Homogeneous | SmoothedStep | Waves


@lru_cache(maxsize=256)
def closed_form_of(phi: Activation) -> ClosedForm | None:
    """Return the family that `phi` belongs to, with its constants."""
    split = [terms_of(piece.expr) for piece in phi.pieces]
    pieces = [{shape: factor for factor, shape in terms} for terms in split if terms is not None]
    if len(pieces) < len(split) or any(point != 0 for point in phi.breakpoints):
        return None
    numbers = [n for terms in pieces for shape in terms for n in (terms[shape], shape.linear, *(shape.erf or ()))]
    if not all(1 / _EXTREME < abs(complex(number)) < _EXTREME for number in numbers if number != 0):
        return None
    for degree in (0, 1):
        left, right = (pieces[side].get(Shape(degree), S.Zero) for side in (0, -1))
        if not (others := set().union(*pieces) - {Shape(degree)}):
            return Homogeneous(degree, float((right + left) / 2), float((right - left) / 2))
        step, *more = others
        if len(pieces) == 1 and not more and step.erf and step == Shape(degree, erf=(step.erf[0], S.Zero)):
            rate = float(step.erf[0])
            return SmoothedStep(degree, float(right), float(pieces[0][step]) * math.copysign(1, rate), 0.5 / rate**2)
    return _waves(pieces[0]) if len(pieces) == 1 else None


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
