"""Spherical harmonics on S^d: their numbers, and the exact eigenvalues of powers (probability measure)."""

from typing import Any

import sympy
from flint import arb, fmpz
from sympy import S

from symbolic_nk import limits
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.numbers import whole_or_symbolic

_LARGEST_WRITTEN_GAMMA = 40


class gamma(sympy.gamma):
    """Γ of a large number, which would have thousands of digits. Sympy prints it by its name."""

    @classmethod
    def eval(cls, z: sympy.Expr) -> None:
        return None

    def _eval_ball(self) -> arb:
        return to_ball(self.args[0]).gamma()


def dimension(d: Any) -> sympy.Expr:
    """Return the sphere's dimension, which is a whole number or symbolic."""
    return whole_or_symbolic(d, "d", 1, limits.DIMENSION)


def multiplicity(l: Any, d: Any) -> Any:
    r"""Return :math:`N_{l,d}`, the number of spherical harmonics of degree `l` on :math:`S^d`.

    It is an int for whole numbers, and a sympy expression if `l` or `d` is a symbol.

    >>> [multiplicity(l, 2) for l in range(4)]
    [1, 3, 5, 7]
    >>> multiplicity(sympy.Symbol("l"), 3)
    (l + 1)**2
    """
    l, d = whole_or_symbolic(l, "l", 0, limits.DEGREE), dimension(d)
    if l.is_Integer and d.is_Integer:
        l, d = int(l), int(d)
        return int(fmpz.bin_uiui(l + d - 1, d - 1) + fmpz.bin_uiui(l + d - 2, d - 1)) if l else 1
    if d == 1:
        return sympy.Piecewise((1, sympy.Eq(l, 0)), (2, True))
    if l.is_Integer and 1 < l <= _LARGEST_WRITTEN_GAMMA:
        return sympy.factor((2 * l + d - 1) * sympy.rf(d, l - 1) / sympy.factorial(l))
    if d.is_Integer and 1 < d <= _LARGEST_WRITTEN_GAMMA:
        return sympy.factor((2 * l + d - 1) * sympy.rf(l + 1, d - 2) / sympy.factorial(d - 1))
    return sympy.binomial(l + d - 1, l) + sympy.binomial(l + d - 2, l - 1)


def polynomial_eigenvalue(terms: dict[int, sympy.Expr], l: int, d: Any) -> sympy.Expr:
    """Return the eigenvalue μ_l of the kernel Σ terms[n]·t^n.

    >>> polynomial_eigenvalue({2: 1}, 0, sympy.Symbol("d"))
    1/(d + 1)
    """
    d, parts = dimension(d), []
    for n, coefficient in terms.items():
        half, is_odd = divmod(n - l, 2)
        if half >= 0 and not is_odd:
            rising = sympy.Mul(*(d + 1 + 2 * k for k in range(l + half)))
            parts.append(coefficient * (sympy.factorial(n) / (2**half * sympy.factorial(half)) / rising))
    return sympy.Add(*parts)


def power_eigenvalue(beta: Any, l: Any, d: Any, at: int = 1) -> sympy.Expr:
    """Return the eigenvalue μ_l of the kernel (1 − `at`·t)^β, for `at` = ±1 and β > −d/2.

    >>> power_eigenvalue(S.Half, 1, 2)
    -2*sqrt(2)/15
    """
    beta, l, d = S(beta), S(l), dimension(d)
    return S(at) ** l * _power_scale(beta, d) * sympy.rf(-beta, l) / short_gamma(beta + d + l)


def power_constant(beta: sympy.Expr, d: sympy.Expr) -> sympy.Expr:
    """Return C such that the eigenvalues of (1 − t)^β are C·Γ(l − β)/Γ(l + β + d) ~ C·l^(−d−2β)."""
    return _power_scale(beta, d) / short_gamma(-beta)


def whole_power_constant(n: sympy.Expr, d: sympy.Expr) -> sympy.Expr:
    """Return C such that the eigenvalues of (1 − t)^n·log(1 − t) are about C·l^(−d−2n), for a whole n."""
    return (-1) ** (n + 1) * short_gamma(n + 1) * _power_scale(n, d)


def _power_scale(beta: sympy.Expr, d: sympy.Expr) -> sympy.Expr:
    return 2**beta * short_gamma(d) * short_gamma(beta + d / 2) / short_gamma(d / 2)


def short_gamma(z: sympy.Expr) -> sympy.Expr:
    """Return Γ(z), written out if that is short."""
    if z.is_Rational and abs(z) <= _LARGEST_WRITTEN_GAMMA:
        whole = sympy.ceiling(z) - 1
        return sympy.gamma(z) if z.is_Integer else sympy.gamma(z - whole) * sympy.rf(z - whole, whole)
    return gamma(z) if z.is_Rational else sympy.gamma(z)
