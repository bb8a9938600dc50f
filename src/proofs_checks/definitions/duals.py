"""Dual activations (Definition A.4) and the mixed means E[f(u)·g(v)] of Lemma D.2."""

from functools import lru_cache
from typing import Any

from mpmath import mp, mpf

from proofs_checks.definitions.branches import Branches, literal
from proofs_checks.definitions.gaussian import hermite_coefficients, product_mean, second_moment
from proofs_checks.definitions.plane import Plane
from proofs_checks.definitions.quadrature import DIGITS, real, working
from proofs_checks.definitions.rectangles import MAX_REACH, reach, rectangle_mean

# Lengths of Mehler's series to try. At a kink it converges too slowly for the longer ones to pay.
SERIES_LENGTHS = (128, 512, 2048)

_plane = lru_cache(maxsize=32)(Plane)
_reflected = lru_cache(maxsize=256)(Branches.reflected)


def dual(phi: Any, rho: Any, variance: Any = 1, digits: int = DIGITS, series: bool = True) -> mpf:
    """Return E[φ(u)·φ(v)] for centred normal u, v of that variance and correlation.

    The error is about 10^(−digits)·E[φ²]. With ``series=False`` the value comes from the integral alone,
    as it must where Mehler's series (A.2) is the claim under test.

    >>> mp.nstr(2 * mp.pi * dual("relu", 0), 15)
    '1.0'
    """
    phi = literal(phi)
    return mixed_dual(phi, phi, rho, (variance, variance), digits, series)


def mixed_dual(
    f: Any, g: Any, rho: Any, variances: tuple[Any, Any] = (1, 1), digits: int = DIGITS, series: bool = True
) -> mpf:
    """Return E[f(u)·g(v)] for centred normal u, v with the two variances and the correlation ρ."""
    with working(digits):
        p, q = map(real, variances)
        return _mixed_dual(literal(f), p, literal(g), q, real(rho), digits, series)


@lru_cache(maxsize=1 << 14)
def _mixed_dual(f: Branches, p: mpf, g: Branches, q: mpf, rho: mpf, digits: int, series: bool) -> mpf:
    if abs(rho) > 1:
        raise ValueError(f"a correlation lies in [-1, 1], got {mp.nstr(rho, 20)}")
    if abs(rho) == 1 or p == 0 or q == 0:
        return product_mean((f, p), (g if rho > 0 else _reflected(g), q), digits=digits)
    if max(reach(f, p), reach(g, q)) < MAX_REACH:
        return rectangle_mean(f, p, g, q, rho)
    for length in SERIES_LENGTHS[: 1 if f.breaks or g.breaks else None] if series else ():
        products, tail = _mehler(f, p, g, q, length, digits)
        if tail * abs(rho) ** length < mpf(10) ** -digits:
            needed = int(-mp.dps / mp.log10(abs(rho))) + 1
            return mp.polyval(products[:needed][::-1], rho)
    return _plane(f, p, g if rho >= 0 else _reflected(g), q, digits)(abs(rho))


@lru_cache(maxsize=256)
def _mehler(f: Branches, p: mpf, g: Branches, q: mpf, length: int, digits: int) -> tuple[list[mpf], mpf]:
    """Return the products a_n(f)·a_n(g), and by Parseval's identity the relative size of the omitted ones."""
    rows, tail = [], mp.one
    for phi, variance in (f, p), (g, q):
        rows.append(hermite_coefficients(phi, length, variance, digits))
        mass = second_moment(phi, variance, digits)
        tail *= abs(1 - mp.fdot(rows[-1], rows[-1]) / mass) if mass else 0
    return [a * b for a, b in zip(*rows, strict=True)], mp.sqrt(tail)
