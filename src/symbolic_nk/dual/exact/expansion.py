"""A dual's series at ρ = ±1, and its Taylor series inside.

With f(x) = φ(x) and g(x) = φ(at·x), the dual at at·(1 − ε) is E[f(u)g(v)] at the correlation 1 − ε.
Let q be the variance, p the density of u, and A_i and B_j the jumps of f⁽ⁱ⁾ and g⁽ʲ⁾ at a point b.

By Price's theorem the coefficient of εⁿ is (−q)ⁿ/n! · E[f⁽ⁿ⁾g⁽ⁿ⁾], where the derivatives hold point masses:
one that meets a jump takes the mean of its two sides. Where two point masses meet, they give the powers
ν = n + 1/2 instead, with the coefficient

    (−1)ⁿ⁺¹ q^ν / (2π Γ(ν + 1)) · Σ_b Σ_{i+j≤2n} Γ(ν − i) Γ(ν − j) A_i B_j · (−1)ᵐ p⁽ᵐ⁾(b)/m!,  m = 2n − i − j.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import product

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.dual.exact.gaussian_means import cuts, dual_value, mean_of_derivatives
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.dual.exact.special import HermiteHe, normal_density
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.precision import shielded

_LATER_TERMS = 12  # How many cancelling powers at −1 are passed over before giving up.


@shielded
def dual_expansion(phi: Activation, variance: sympy.Expr, at: int, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation at·(1 − eps), with every term below `order`."""
    step = S.Half if phi.breakpoints else S.One
    exponents = [index * step for index in range(_count(order / step))]
    return Series({e: _coefficient(phi, int(at), e).xreplace({GENERIC: sympy.S(variance)}) for e in exponents}, order)


@shielded
def dual_taylor(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation rho + eps, for a `rho` inside (−1, 1)."""
    orders = range(_count(order))
    return Series({k: dual_value(phi, variance, rho, k) / sympy.factorial(k) for k in orders}, order)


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
        coefficient = _coefficient(phi, int(at), n + S.Half).xreplace({GENERIC: sympy.S(variance)})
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
    n, deviation = int(exponent), sympy.sqrt(GENERIC)
    masses = _single_masses if exponent.is_Integer else _meeting_masses
    total = S.Zero
    for point in cuts(phi, at):
        weights = collected(masses(phi, at, point, n))  # of (−1)ᵐ p⁽ᵐ⁾(point), by m
        terms = (weight * HermiteHe(m, point / deviation) / deviation**m for m, weight in weights.items())
        total += sympy.Add(*terms) * normal_density(point, GENERIC)
    if exponent.is_Integer:
        return tidy((-GENERIC) ** n / sympy.factorial(n) * (mean_of_derivatives(phi, at, n) + total))
    return tidy((-1) ** (n + 1) * GENERIC**exponent / (2 * sympy.pi * sympy.gamma(exponent + 1)) * total)


def _jumps(phi: Activation, sign: int, point: sympy.Expr, count: int) -> list[tuple[int, sympy.Expr]]:
    """Return the orders below `count` at which a derivative of φ(sign·x) jumps at `point`, with the jumps."""
    return [(k, sign ** (k + 1) * size) for k in range(count) if (size := phi.jump(k, sign * point)) != 0]


def _single_masses(phi: Activation, at: int, point: sympy.Expr, n: int) -> Iterator[tuple[int, sympy.Expr]]:
    """Yield m and a weight of (−1)ᵐ p⁽ᵐ⁾(point), from the masses Σ A_k δ⁽ⁿ⁻¹⁻ᵏ⁾ of f⁽ⁿ⁾ and from those of g⁽ⁿ⁾."""
    for side, other in ((1, at), (at, 1)):
        jumps = _jumps(phi, side, point, n)
        orders = range(n, 2 * n - jumps[0][0]) if jumps else ()
        averages = [other**k * sum(phi.limit(k, way, other * point) for way in "+-") / 2 for k in orders]
        for k, jump in jumps:
            for i in range(n - k):  # By parts, i of the mass's derivatives fall on the other factor.
                yield n - 1 - k - i, (-1) ** i * math.comb(n - 1 - k, i) * jump * averages[i]


def _meeting_masses(phi: Activation, at: int, point: sympy.Expr, n: int) -> Iterator[tuple[int, sympy.Expr]]:
    """Yield m and a weight of (−1)ᵐ p⁽ᵐ⁾(point), from the pairs of masses."""
    left, right = (
        [(k, sympy.gamma(n + S.Half - k) * jump) for k, jump in _jumps(phi, side, point, 2 * n + 1)] for side in (1, at)
    )
    for (i, a), (j, b) in product(left, right):
        if (m := 2 * n - i - j) >= 0:
            yield m, a * b / math.factorial(m)
