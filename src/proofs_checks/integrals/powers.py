"""Gaussian means E[f(u)·f(v)] of fractional powers, at mpmath's current precision."""

from collections.abc import Callable
from functools import cache, cached_property
from itertools import count, takewhile
from typing import Any

import numpy as np
from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import GUARD_DIGITS, polynomial_sums
from symbolic_nk.numerics.progress import require_time

_CENTRE = 0.75  # of the values of 1/(1 + ρ). A series around it converges like 3^(−k) for all ρ from 0 to 1.
_UNIT_OF_H = 3  # A wide density of h allows longer steps than a narrow one does in the logarithm.


def pure_dual(power: Any, right: Any, left: Any, variance: Any, rho: Any) -> mpf:
    """Return the mean for f = right·x₊^power + left·(−x)₊^power, from the even and the odd terms of Mehler's series."""
    even = mp.gamma((power + 1) / 2) ** 2 * mp.hyp2f1(-power / 2, -power / 2, 0.5, rho**2)
    odd = 2 * rho * mp.gamma(power / 2 + 1) ** 2 * mp.hyp2f1((1 - power) / 2, (1 - power) / 2, 1.5, rho**2)
    return (2 * variance) ** power * ((right + left) ** 2 * even + (right - left) ** 2 * odd) / (4 * mp.pi)


def pure_integral(power: mpf, right: Any, left: Any, variance: mpf, rho: mpf) -> mpf:
    """Return the same from its definition. In polar coordinates the radius integrates out."""

    def one_sided(arc: mpf) -> mpf:
        """`arc` holds the directions in which both are positive. The angle is a power of `root`, to smooth its ends."""

        def integrand(root: mpf) -> mpf:
            angle = root ** (1 / (power + 1))
            return (mp.sinc(angle) * mp.sin(arc - angle)) ** power

        return mp.gamma(power + 1) / (mp.pi * (power + 1)) * mp.quad(integrand, [0, (arc / 2) ** (power + 1)])

    if abs(rho) == 1:
        return pure_dual(power, right, left, variance, rho)
    across = 2 * right * left * one_sided(mp.acos(rho)) if left else 0
    return (2 * variance) ** power * ((right**2 + left**2) * one_sided(mp.acos(-rho)) + across)


def _blurred_power(power: Any, centre: mpf, deviation: mpf) -> mpf:
    """Return E (centre + deviation·Z)₊^power, a parabolic cylinder function."""
    if deviation == 0:
        return centre**power if centre > 0 else mp.zero
    z = centre / deviation
    return deviation**power * mp.gamma(power + 1) * mp.exp(-z * z / 4) * mp.pcfd(-power - 1, -z) / mp.sqrt(2 * mp.pi)


def shifted_dual(power: Any, place: Any, a: Any, b: Any, rho: Any) -> mpf:
    """Return the mean for f = (x − place)₊^power, where u and v have the deviations a and b."""
    deviation, slope = b * mp.sqrt((1 - rho) * (1 + rho)), rho * b / a
    offset, stretch = (slope - 1) * place, 1 / (2 * min(power, 0) + 1)  # The stretch removes an infinite peak.

    def integrand(s: mpf) -> mpf:
        d = s**stretch
        weight = mp.npdf(place + d, 0, a) * stretch * d / s
        return d**power * _blurred_power(power, offset + slope * d, deviation) * weight

    cuts = {0, abs(place) + a, abs(place) + 5 * a, abs(place) + 16 * a, max(-offset / slope, 0)}
    cuts |= {deviation * 1000**k for k in range(8) if deviation * 1000**k < a}
    return mp.quad(integrand, [mp.mpf(cut) ** (1 / stretch) for cut in sorted(cuts)])


class OneSided:
    """The means of some functions f that vanish left of `place`, sampled once for all correlations from 0 to 1.

    `values` gives them at the distance s from `place`. Their squares are O(s^(`lowest` − 1)), and they are analytic for
    |Im log(e^s − 1)| < `strip`. With u and v at the distances s and s + 2h, the midpoint m and h are independent. As in
    `Plane`, the integral over s is kept as a series in ρ for each h. Both integrals take the trapezoid rule.
    """

    def __init__(self, values: Callable[[mpf], list[mpf]], lowest: mpf, strip: mpf, place: mpf, variance: mpf) -> None:
        self._values, self._place, self._variance = values, place, variance
        self._nats = (mp.dps - GUARD_DIGITS + 3) * mp.log(10)
        self._narrowest = mp.exp(-self._nats / 2)  # A density of h that is narrower is taken for a point mass.

        @cache
        def samples(bend: int) -> list[tuple[mpf, mpf, list[mpf]]]:
            return [(s, weight, values(s)) for s, weight in self._rule(bend, strip, min(lowest, 1), 1)]

        self._samples = samples

    def _rule(self, bend: Any, strip: mpf, lowest: Any, unit: int) -> list[tuple[mpf, mpf]]:
        """Return a rule on the half-line: equidistant past `unit`, geometric down to e^`bend`, then sparser."""
        step = 2 * mp.pi * strip / self._nats
        least, farthest = (
            mp.exp(bend - self._nats / lowest),
            mp.sqrt(2 * self._variance * self._nats) + abs(self._place),
        )

        def node(k: int) -> tuple[mpf, mpf]:
            thinning = mp.exp((bend - k * step) / 2 - 1)
            power = mp.exp(k * step - thinning)
            return unit * mp.log1p(power), unit * step * (1 + thinning / 2) * power / (1 + power)

        inward = takewhile(lambda pair: pair[0] > least, map(node, count(-1, -1)))
        return [*inward, *takewhile(lambda pair: pair[0] < farthest, map(node, count()))]

    def _along(self, h: mpf, centre: Any, terms: int) -> list[list[mpf]]:
        """Return ∫ f·f·exp(−`centre`·y)·y^k ds for each f and each k below `terms`, where y is m²/variance."""
        require_time()
        squares, rows = [], []
        for s, weight, own in self._samples(int(mp.floor(mp.log(min(h, 1) or 1)))):  # The branch point −2h is near.
            squares.append((self._place + s + h) ** 2 / self._variance)
            weight *= mp.exp(-centre * squares[-1])
            rows.append([weight * u * v for u, v in zip(own, self._values(s + 2 * h), strict=True)])
        return [polynomial_sums(squares, weights, [(1, 0)] * (terms - 1)) for weights in zip(*rows, strict=True)]

    @cached_property
    def _at_one(self) -> list[mpf]:
        return [row[0] / mp.sqrt(2 * mp.pi * self._variance) for row in self._along(mp.zero, 0.5, 1)]

    @cached_property
    def _table(self) -> tuple[list[tuple[mpf, mpf]], np.ndarray]:
        """The rule in h, and the moments by h, f and k. They are held as whole numbers, which multiply faster."""
        rule, terms = self._rule(-self._nats / 2, mp.pi / 4, 1, _UNIT_OF_H), int(self._nats / mp.log(3)) + 10
        moments = [
            [[moment.to_fixed(mp.prec) for moment in row] for row in self._along(h, _CENTRE, terms)] for h, _ in rule
        ]
        return rule, np.array(moments, object)

    def __call__(self, rho: mpf) -> list[mpf]:
        if not 1 - rho > self._narrowest**2:
            return self._at_one
        (rule, moments), width = self._table, mp.sqrt(self._variance * (1 - rho))
        densities = np.array(
            [(weight / width * mp.exp(-((h / width) ** 2))).to_fixed(mp.prec) for h, weight in rule], object
        )
        sums, shift = np.tensordot(densities, moments, 1), _CENTRE - 1 / (1 + rho)
        powers = [shift**k / mp.factorial(k) for k in range(sums.shape[1])]
        factor = mp.ldexp(2, -2 * mp.prec) / (mp.pi * mp.sqrt(self._variance * (1 + rho)))
        return [factor * mp.fdot(row.tolist(), powers) for row in sums]
