"""A dual's series at ρ = ±1, and its Taylor series inside.

With f(x) = φ(x) and g(x) = φ(at·x), the dual at at·(1 − ε) is E[f(u)g(v)] at the correlation 1 − ε.
Let q be the variance, p the density of u, and A_i and B_j the jumps of f⁽ⁱ⁾ and g⁽ʲ⁾ at a point b.

By Price's theorem the coefficient of εⁿ is (−q)ⁿ/n! · E[f⁽ⁿ⁾g⁽ⁿ⁾], where the derivatives hold point masses:
one that meets a jump takes the mean of its two sides. Where two point masses meet, they give the powers
ν = n + 1/2 instead, with the coefficient

    (−1)ⁿ⁺¹ q^ν / (2π Γ(ν + 1)) · Σ_b Σ_{i+j≤2n} Γ(ν − i) Γ(ν − j) A_i B_j · (−1)ᵐ p⁽ᵐ⁾(b)/m!,  m = 2n − i − j.
"""

from collections.abc import Callable
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.dual.exact.gaussian_means import cuts, dual_derivative, mean_of_derivatives
from symbolic_nk.dual.exact.special import HermiteHe, normal_density
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.dual.exact.variance import GENERIC, at_variance
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.precision import shielded

_LATER_TERMS = 12  # How many cancelling powers at −1 are passed over before giving up.


@shielded
def dual_expansion(phi: Activation, variance: sympy.Expr, at: int, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation at·(1 − eps), with every term below `order`."""
    variance = sympy.S(variance)
    step = S.Half if phi.breakpoints else S.One
    exponents = [index * step for index in range(_count(order / step))]
    return Series({e: at_variance(_coefficient(phi, int(at), e), variance) for e in exponents}, order)


@shielded
def dual_taylor(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation rho + eps, for a `rho` inside (−1, 1)."""
    orders = range(_count(order))
    return Series({k: dual_derivative(phi, variance, rho, k) / sympy.factorial(k) for k in orders}, order)


@shielded
def singular_term(phi: Activation, variance: sympy.Expr, at: int) -> tuple[sympy.Rational, sympy.Expr] | None:
    """Return the first fractional power at `at` and its coefficient, or None if there is none.

    Parameters count as generic.
    """
    orders = {point: int(phi.smoothness_at(point)) for point in phi.kinks}
    points = [point for point in cuts(phi, at) if point in orders and at * point in orders]
    if not points:
        return None
    first = min(orders[point] + orders[at * point] + 1 for point in points) // 2
    for n in range(first, first + _LATER_TERMS):
        coefficient = at_variance(_coefficient(phi, int(at), n + S.Half), sympy.S(variance))
        # At +1 it is a sum of squares. At −1 the kinks' terms can cancel.
        if coefficient != 0 and (at == 1 or not is_zero(coefficient)):
            return n + S.Half, coefficient
    raise Undecided(f"The kinks' first {_LATER_TERMS} terms at t = −1 cancel, and later ones may not; use k.expansion.")


def _count(order: sympy.Expr) -> int:
    count = int(sympy.ceiling(order))
    if count > limits.EXPANSION_TERMS:
        raise InvalidInput(
            f"The expansion needs {count} terms of a dual, past the limit of {limits.EXPANSION_TERMS}. "
            "Ask for a lower order."
        )
    return count


@lru_cache(maxsize=4096)
def _coefficient(phi: Activation, at: int, exponent: sympy.Rational) -> sympy.Expr:
    n = int(exponent)
    if not exponent.is_Integer:
        total = sympy.Add(*(_meeting_masses(phi, at, point, n) for point in cuts(phi, at)))
        return tidy((-1) ** (n + 1) * GENERIC**exponent / (2 * sympy.pi * sympy.gamma(exponent + 1)) * total)
    masses = [
        _single_masses(_jumps(phi, side, point), _averages(phi, other, point), point, n)
        for point in cuts(phi, at)
        for side, other in ((1, at), (at, 1))
    ]
    return tidy((-GENERIC) ** n / sympy.factorial(n) * sympy.Add(mean_of_derivatives(phi, at, n), *masses))


def _jumps(phi: Activation, sign: int, point: sympy.Expr) -> Callable[[int], sympy.Expr]:
    """Return the jumps of the derivatives of φ(sign·x) at `point`."""
    return lambda k: sign ** (k + 1) * phi.jump(k, sign * point)


def _averages(phi: Activation, sign: int, point: sympy.Expr) -> Callable[[int], sympy.Expr]:
    return lambda k: sign**k * (phi.limit(k, "+", sign * point) + phi.limit(k, "-", sign * point)) / 2


def _single_masses(
    jump: Callable[[int], sympy.Expr], average: Callable[[int], sympy.Expr], point: sympy.Expr, n: int
) -> sympy.Expr:
    """Return the part of E[f⁽ⁿ⁾g⁽ⁿ⁾] that comes from the point masses of f⁽ⁿ⁾, which are Σ A_k δ⁽ⁿ⁻¹⁻ᵏ⁾."""
    jumps = {n - 1 - k: size for k in range(n) if (size := jump(k)) != 0}
    averages = [average(n + i) for i in range(max(jumps, default=-1) + 1)]
    weights = [
        [(-1) ** (r - m) * sympy.binomial(r, m) * size * averages[r - m] for r, size in jumps.items() if r >= m]
        for m in range(len(averages))
    ]
    return _against_density(weights, point)


def _meeting_masses(phi: Activation, at: int, point: sympy.Expr, n: int) -> sympy.Expr:
    left, right = (
        {k: sympy.gamma(n + S.Half - k) * size for k in range(2 * n + 1) if (size := jump(k)) != 0}
        for jump in (_jumps(phi, 1, point), _jumps(phi, at, point))
    )
    weights = [
        [a * right[2 * n - m - i] / sympy.factorial(m) for i, a in left.items() if 2 * n - m - i in right]
        for m in range(2 * n + 1)
    ]
    return _against_density(weights, point)


def _against_density(weights: list[list[sympy.Expr]], point: sympy.Expr) -> sympy.Expr:
    """Return Σ_m (Σ weights[m]) · (−1)ᵐ p⁽ᵐ⁾(point)."""
    deviation = sympy.sqrt(GENERIC)
    terms = (sympy.Add(*row) * HermiteHe(m, point / deviation) / deviation**m for m, row in enumerate(weights) if row)
    return sympy.Add(*terms) * normal_density(point, GENERIC)
