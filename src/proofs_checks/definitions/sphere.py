"""Eigenvalues of a dot-product kernel, by the Funk–Hecke integral over the angle."""

from collections.abc import Iterable
from functools import cache

from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import (
    DIGITS,
    Function,
    NotConverged,
    gauss_legendre,
    polynomial_sums,
    refine,
    working,
)

HIGHEST_ROOT = 8


def eigenvalues(kappa: Function, d: int, degrees: Iterable[int], digits: int = DIGITS, root: int = 1) -> list[mpf]:
    """Return μ_l = ∫ κ(cos θ)·P_l(cos θ)·sin^(d−1) θ dθ / ∫ sin^(d−1) θ dθ, with P_l(1) = 1.

    The error is about 10^(−digits)·max|κ|, so a small eigenvalue needs more digits. The panels adapt to
    κ, and few are needed if it is smooth in θ^(1/root) at θ = 0 and likewise at π.

    >>> [mp.nstr(mu, 20) for mu in eigenvalues(lambda t: t**2, 1, [0, 2])]
    ['0.5', '0.25']
    """
    if root > HIGHEST_ROOT:
        raise NotConverged("so many discontinuous layers leave the kernel too steep at t = ±1 to integrate")
    degrees = list(degrees)
    top = max(degrees, default=0)
    with working(digits):

        @cache
        def sample(u: mpf) -> tuple[mpf, mpf]:
            """The angle and the integrand without P_l, where 0 ≤ u ≤ 2 runs from pole to pole."""
            near = min(u, 2 - u)
            angle = mp.pi / 2 * near**root
            angle = angle if u < 1 else mp.pi - angle
            slope = mp.pi / 2 * root * near ** (root - 1)
            return angle, kappa(mp.cos(angle)) * mp.sin(angle) ** (d - 1) * slope

        def probe(u: mpf) -> mpf:
            angle, value = sample(u)
            return value * mp.cos(top * angle + 1)

        # Start from panels that resolve P_l, which spares evaluations of κ.
        halves = 2 ** int(top // digits).bit_length()
        start = [(mpf(i) / halves) ** (mp.one / root) for i in range(halves + 1)]
        nodes, weights = gauss_legendre(digits).on(refine(probe, [*start, *(2 - u for u in start)], digits))
        angles, values = zip(*map(sample, nodes), strict=True)
        steps = [(mpf(2 * l + d - 1) / (l + d - 1), mpf(l) / (l + d - 1)) if l else (1, 0) for l in range(top)]
        weighted = [weight * value for weight, value in zip(weights, values, strict=True)]
        sums = polynomial_sums([mp.cos(angle) for angle in angles], weighted, steps)
        area = mp.beta(mpf(d) / 2, 0.5)
        return [sums[l] / area for l in degrees]
