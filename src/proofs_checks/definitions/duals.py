"""Dual activations (Definition A.4) and the mixed means E[f(u)·g(v)] of Lemma D.2."""

from functools import lru_cache
from operator import neg
from typing import Any, NamedTuple

from mpmath import mp, mpf

from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.gaussian import (
    hermite_coefficients,
    product_mean,
    rounded,
    second_moment,
)
from proofs_checks.integrals.plane import LEAST_CORRELATION, Plane
from proofs_checks.integrals.quadrature import DIGITS, real, working
from proofs_checks.integrals.rectangles import MAX_REACH, reach, rectangle_mean
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.progress import require_time

# Terms of Mehler's series to try, for each digit. With 32 it converges up to LEAST_CORRELATION for any
# function; for a smooth one a longer series is still cheaper than the double integral.
TERMS_WITH_BREAKS, TERMS_WITHOUT = (4, 32), (4, 12, 32, 72)

_plane = lru_cache(maxsize=32)(Plane)


def dual(phi: Any, rho: Any, variance: Any = 1, digits: int = DIGITS) -> mpf:
    """Return E[φ(u)·φ(v)] for centred normal u, v of that variance and correlation.

    The error is about 10^(−digits)·E[φ²].

    >>> mp.nstr(2 * mp.pi * dual("relu", 0), 15)
    '1.0'
    """
    phi = literal(phi)
    return mixed_dual(phi, phi, rho, (variance, variance), digits)


def mixed_dual(f: Any, g: Any, rho: Any, variances: tuple[Any, Any] = (1, 1), digits: int = DIGITS) -> mpf:
    """Return E[f(u)·g(v)] for centred normal u, v with the two variances and the correlation ρ."""
    with working(digits):
        rho, (p, q) = real(rho), (rounded(variance, digits) for variance in variances)
        if abs(rho) > 1 + mpf(10) ** (2 - digits):
            raise InvalidInput(f"A correlation lies in [-1, 1], but this is {mp.nstr(rho, digits)}.")
        if abs(rho) > 1 - 64 * mp.eps:  # a jump of φ would turn a rounding error here into its square root
            rho = mp.sign(rho)
        return _mixed_dual(literal(f), p, literal(g), q, rho, digits)


@lru_cache(maxsize=1 << 14)
def _mixed_dual(f: Branches, p: mpf, g: Branches, q: mpf, rho: mpf, digits: int) -> mpf:
    require_time()
    if abs(rho) == 1 or p == 0 or q == 0:
        sign, g = (1, g) if rho > 0 else _turned(g)
        return sign * product_mean((f, p), (g, q), digits=digits)
    if max(reach(f, p), reach(g, q)) < MAX_REACH:
        return rectangle_mean(f, p, g, q, rho)
    lengths = TERMS_WITHOUT if not (f.breaks or g.breaks) else TERMS_WITH_BREAKS if abs(rho) < LEAST_CORRELATION else ()
    for length in (digits * terms for terms in lengths):
        series = _mehler(f, p, g, q, length, digits)
        if series.tail * abs(rho) ** length < mpf(10) ** -digits:
            return series.at(rho)
    sign, g = (1, g) if rho > 0 else _turned(g)
    return sign * _plane(f, p, g, q, digits)(abs(rho))


@lru_cache(maxsize=256)
def _turned(g: Branches) -> tuple[int, Branches]:
    """Write x ↦ g(−x) as a sign times a function, which is g itself if g is plainly even or odd."""
    reflected = g.reflected()
    return (-1, g) if reflected == g.map(neg) else (1, reflected)


class _Series(NamedTuple):
    """Σ products[n]·ρ^n·unit. The products are whole numbers, on which Horner's rule is ten times faster."""

    products: list[int]
    unit: mpf
    tail: mpf
    """The relative size of the omitted products."""

    def at(self, rho: mpf) -> mpf:
        needed = int(-mp.dps / mp.log10(abs(rho))) + 1
        bits, total = mp.prec, 0
        factor = rho.to_fixed(bits)
        for product in reversed(self.products[:needed]):
            total = (total * factor >> bits) + product
        return total * self.unit


@lru_cache(maxsize=256)
def _mehler(f: Branches, p: mpf, g: Branches, q: mpf, length: int, digits: int) -> _Series:
    """Return Mehler's series Σ a_n(f)·a_n(g)·ρ^n. Parseval's identity gives the size of its tail."""
    rows, tail, size = [], mp.one, mp.one
    for phi, variance in (f, p), (g, q):
        rows.append(hermite_coefficients(phi, length, variance, digits))
        mass = second_moment(phi, variance, digits)
        tail *= abs(1 - mp.fdot(rows[-1], rows[-1]) / mass) if mass else 0
        size *= mp.sqrt(mass) or 1
    unit = mp.ldexp(1, mp.mag(size) - mp.prec - length.bit_length())
    return _Series([int(a * b / unit) for a, b in zip(*rows, strict=True)], unit, mp.sqrt(tail))
