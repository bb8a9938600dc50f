"""Exact means, kernels and eigenvalues, for activations and kernels that are polynomials."""

from functools import lru_cache
from typing import Any

import sympy
from sympy import Expr, Poly, Rational, binomial, factorial, factorial2
from sympy.polys.orthopolys import gegenbauer_poly

from proofs_checks.integrals.branches import Branches
from symbolic_nk.symbols import t, x


def _gaussian_moment(j: int, k: int, xx: Any, yy: Any, xy: Any) -> Any:
    """Return E[u^j·v^k] by Isserlis' theorem: a sum over the number n of pairs that join u with v."""
    total = 0 * xy
    for n in range(j % 2, min(j, k) + 1, 2) if (j + k) % 2 == 0 else ():
        pairings = binomial(j, n) * binomial(k, n) * factorial(n) * factorial2(j - n - 1) * factorial2(k - n - 1)
        total += xy**n * (xx ** ((j - n) // 2) * yy ** ((k - n) // 2) * pairings)
    return total


def polynomial_mean(phi: Expr, xx: Any, yy: Any, xy: Any) -> Any:
    """Return E[φ(u)·φ(v)] for a polynomial in `x`. The covariance `xy` may be an expression or a `Poly`."""
    terms = Poly(phi, x).terms()
    return sum(_gaussian_moment(j, k, xx, yy, xy) * (a * b) for (j,), a in terms for (k,), b in terms)


def exact_hermite_coefficient(phi: Branches, n: int) -> Expr:
    """Return a_n of a function that is one polynomial for x < 0 and another for x > 0.

    >>> exact_hermite_coefficient(Branches((0,), (0 * x, x)), 2)
    1/(2*sqrt(pi))
    """
    hermite = sympy.hermite_prob_poly(n, x, polys=True)
    left, right = (Poly(phi.formula(side), x) * hermite for side in "-+")
    moments = [c * half_line_moment(k) for (k,), c in right.terms()]
    moments += [(-1) ** k * c * half_line_moment(k) for (k,), c in left.terms()]
    return sympy.Add(*moments) / sympy.sqrt(factorial(n))


@lru_cache(maxsize=1024)
def half_line_moment(k: int) -> Expr:
    """Return E[Z^k; Z > 0]."""
    return sympy.sqrt(2) ** k * sympy.gamma(Rational(k + 1, 2)) / (2 * sympy.sqrt(sympy.pi))


def polynomial_kernels(
    phi: Expr, depth: int = 2, sigma_w: Any = 1, sigma_b: Any = 1, sigma_i: Any = 1
) -> tuple[Poly, Poly]:
    """Return the NNGP kernel and the NTK of Lemma D.2 on the sphere, as polynomials in `t`.

    >>> [kernel.as_expr() for kernel in polynomial_kernels(x**2, sigma_b=0)]
    [2*t**2 + 1, 6*t**2 + 1]
    """
    weight, bias, initial_bias = sigma_w**2, sigma_b**2, (sigma_b * sigma_i) ** 2
    nngp, ntk = Poly(initial_bias + weight * t, t), Poly(bias + weight * t, t)
    for _ in range(depth - 1):
        variance = nngp.eval(1)
        mean, gain = (polynomial_mean(f, variance, variance, nngp) for f in (phi, sympy.diff(phi, x)))
        nngp, ntk = mean * weight + initial_bias, (mean + gain * ntk) * weight + bias
    return nngp, ntk


@lru_cache(maxsize=1024)
def gegenbauer(l: int, d: int) -> Poly:
    """Return the zonal polynomial P_l of S^d, with P_l(1) = 1."""
    p = sympy.chebyshevt_poly(l, t, polys=True) if d == 1 else gegenbauer_poly(l, Rational(d - 1, 2), t, polys=True)
    return p.to_field().quo_ground(p.eval(1))


@lru_cache(maxsize=4096)
def sphere_moment(n: int, d: int) -> Expr:
    """Return the mean of t^n for a coordinate t of a uniform point of S^d."""
    return sympy.S.Zero if n % 2 else sympy.prod(Rational(k, k + d) for k in range(1, n, 2))


def polynomial_eigenvalue(kappa: Expr | Poly, d: int, l: int) -> Expr:
    """Return the Funk–Hecke integral of a polynomial in `t`, exactly.

    >>> polynomial_eigenvalue(t**2, 2, 2)
    2/15
    """
    terms = (Poly(kappa, t) * gegenbauer(l, d)).terms()
    return sympy.Add(*(coefficient * sphere_moment(n, d) for (n,), coefficient in terms))
