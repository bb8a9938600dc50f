"""Gaussian means and Hermite coefficients, as integrals over the line."""

from functools import lru_cache
from typing import Any

from mpmath import mp, mpf

from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.quadrature import (
    DIGITS,
    Function,
    NotConverged,
    gauss_legendre,
    integral,
    polynomial_sums,
    real,
    refine,
    working,
)

MAX_DEVIATIONS = 400
_MOST_HALVINGS = 4


def density(z: mpf) -> mpf:
    """Return the standard normal density."""
    return mp.exp(-z * z / 2) * _density_at_0(mp.prec)


@lru_cache(maxsize=64)
def _density_at_0(bits: int) -> mpf:
    return 1 / mp.sqrt(2 * mp.pi)


def rounded(variance: Any, digits: int) -> mpf:
    """Drop a variance's last guard digits, so that two computations of it share what is cached for it."""
    with mp.workdps(digits + 6):
        return +real(variance)


def standardized(phi: Branches, variance: mpf) -> tuple[Function, list[mpf]]:
    """Return z ↦ φ(√variance·z) and its breaks."""
    scale, f = mp.sqrt(variance), phi.function()
    return lambda z: f(scale * z), [real(b) / scale for b in phi.breaks]


def _fine_variance(phi: Branches, variance: mpf) -> mpf:
    """Polynomial branches have no scale of their own, so a large variance gives them no fine detail near 0."""
    return mp.one if all(formula.is_polynomial() for formula in phi.formulas) else variance


def first_edges(f: Function, breaks: list[mpf], variance: mpf, digits: int) -> list[mpf]:
    """Return panel edges that follow the breaks and the activation's own scale, as far as f matters."""
    reach = max([0, *(abs(b) for b in breaks if abs(b) < MAX_DEVIATIONS)])
    peak, radius = mp.zero, 0
    while True:
        radius += 1
        size = max(abs(f(side * (radius - mp.euler / 4))) for side in (-1, 1))
        peak = max(peak, size)
        if radius > max(reach, 8) and size <= peak / 10 ** (digits + 3):
            break
        if radius > 2 * MAX_DEVIATIONS:
            raise NotConverged("the integrand does not decay against the Gaussian density")
    near = [mpf(8) ** -k for k in range(int(mp.log(max(variance, 1), 64)))]
    return sorted(
        {mp.zero, *(b for b in breaks if abs(b) < radius)}
        | {side * mpf(edge) for side in (-1, 1) for edge in (radius, *near)}
    )


@lru_cache(maxsize=1024)
def _product_mean(factors: tuple[tuple[Branches, mpf], ...], digits: int) -> mpf:
    functions, breaks = zip(*(standardized(*factor) for factor in factors), strict=True)

    def integrand(z: mpf) -> mpf:
        return mp.fprod(f(z) for f in functions) * density(z)

    largest = max(_fine_variance(*factor) for factor in factors)
    edges = first_edges(integrand, [b for some in breaks for b in some], largest, digits)
    return integral(integrand, edges, digits)


def product_mean(*factors: tuple[Any, Any], digits: int = DIGITS) -> mpf:
    """Return E[Π φ(√variance·Z)] over the given pairs (φ, variance), for one standard normal Z."""
    with working(digits):
        return _product_mean(tuple((literal(phi), rounded(variance, digits)) for phi, variance in factors), digits)


def mean(phi: Any, variance: Any = 1, digits: int = DIGITS) -> mpf:
    """Return E[φ(√variance·Z)], to `digits` digits of E|φ|."""
    return product_mean((phi, variance), digits=digits)


@lru_cache(maxsize=1024)
def second_moment(phi: Any, variance: Any = 1, digits: int = DIGITS) -> mpf:
    """Return E[φ(√variance·Z)²].

    >>> mp.nstr(second_moment("relu", variance=3), 30)
    '1.5'
    """
    return product_mean((phi, variance), (phi, variance), digits=digits)


def hermite_coefficients(phi: Any, count: int, variance: Any = 1, digits: int = DIGITS) -> tuple[mpf, ...]:
    """Return a_n = E[φ(√variance·Z)·h_n(Z)] for n < count, to `digits` digits of √E[φ²].

    >>> [mp.nstr(a, 12) for a in hermite_coefficients("relu", 3)]
    ['0.398942280401', '0.5', '0.282094791774']
    """
    with working(digits):
        return _hermite_coefficients(literal(phi), count, rounded(variance, digits), digits)


def hermite_steps(count: int) -> list[tuple[mpf, mpf]]:
    """Return the recurrence of the normalised Hermite polynomials h_0 … h_(count−1)."""
    return [(1 / mp.sqrt(n + 1), mp.sqrt(mpf(n) / (n + 1))) for n in range(count - 1)]


@lru_cache(maxsize=256)
def _hermite_coefficients(phi: Branches, count: int, variance: mpf, digits: int) -> tuple[mpf, ...]:
    f, breaks = standardized(phi, variance)
    f, frequency = lru_cache(maxsize=None)(f), mp.sqrt(count)

    # |h_n(z)| ≤ exp(z²/4), and h_n oscillates no faster than cos(√n·z).
    def envelope(z: mpf) -> mpf:
        return f(z) * mp.exp(-z * z / 4)

    edges = first_edges(envelope, breaks, _fine_variance(phi, variance), digits)
    if not breaks and (sums := _by_trapezoids(lambda z: f(z) * density(z), edges[-1], count, digits)):
        return sums
    edges = refine(lambda z: f(z) * density(z), edges, digits)
    edges = refine(lambda z: envelope(z) * mp.cos(frequency * z + 1), edges, digits)
    nodes, weights = gauss_legendre(digits).on(edges)
    weighted = [weight * f(z) * density(z) for z, weight in zip(nodes, weights, strict=True)]
    return tuple(polynomial_sums(nodes, weighted, hermite_steps(count)))


def _by_trapezoids(weight: Function, radius: mpf, count: int, digits: int) -> tuple[mpf, ...] | None:
    """Integrate an analytic weight against each h_n. Equal steps then need a fifth of the nodes of Gauss's rule."""
    steps = hermite_steps(count)

    def rule(step: mpf, offset: mpf) -> list[mpf]:
        nodes = [(k + offset) * step for k in range(-int(radius / step) - 1, int(radius / step) + 1)]
        return polynomial_sums(nodes, [step * weight(z) for z in nodes], steps)

    step = 2 * mp.pi / (mp.sqrt(count) + 3 * mp.sqrt(digits))
    sums = rule(step, mp.one / 3)  # No node is ever 0, where a formula such as sin(x)/x has no value.
    for halvings in range(_MOST_HALVINGS):
        between = rule(step, 2**halvings / mpf(3) % 1 + 0.5)
        error = max(abs(a - b) for a, b in zip(sums, between, strict=True))
        sums, step = [(a + b) / 2 for a, b in zip(sums, between, strict=True)], step / 2
        if error < max(map(abs, sums)) / 10 ** (2 * digits // 3):  # Halving the step about squares the error.
            return tuple(sums)
    return None
