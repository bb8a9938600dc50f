"""Spherical harmonics on S^d: their numbers, and the exact eigenvalues of powers (probability measure)."""

from typing import Any

import numpy as np
import sympy
from flint import arb, fmpz
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.gamma import LARGEST_WRITTEN_GAMMA, short_gamma
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.reading.numbers import whole_or_symbolic

_STIRLING_FROM = 20  # From here on, four terms of Stirling's series are right to a rounding.


def dimension(d: Any) -> sympy.Expr:
    """Return the sphere's dimension, which is a whole number or symbolic."""
    return whole_or_symbolic(d, "d", 1, limits.DIMENSION)


def multiplicity(l: Any, d: Any) -> Any:
    r"""Return :math:`N_{l,d}`, the number of spherical harmonics of degree `l` on :math:`S^d`.

    It is an int for whole numbers, and a sympy expression if `l` or `d` is a symbol. Arrays broadcast, and give an
    array of int64, or of Python's ints if their sum would overflow that.

    >>> multiplicity(range(4), 3).tolist()
    [1, 4, 9, 16]
    >>> [multiplicity(l, 2) for l in range(4)]
    [1, 3, 5, 7]
    >>> multiplicity(sympy.Symbol("l"), 3)
    (l + 1)**2
    """
    if any(np.iterable(value) and not isinstance(value, str) for value in (l, d)):
        return _multiplicities(l, d)
    l, d = whole_or_symbolic(l, "l", 0, limits.DEGREE), dimension(d)
    if l.is_Integer and d.is_Integer:
        l, d = int(l), int(d)
        return int(fmpz.bin_uiui(l + d - 1, d - 1) + fmpz.bin_uiui(l + d - 2, d - 1)) if l else 1
    if d == 1:
        return sympy.Piecewise((1, sympy.Eq(l, 0)), (2, True))
    if l.is_Integer and 1 < l <= LARGEST_WRITTEN_GAMMA:
        return sympy.factor((2 * l + d - 1) * sympy.rf(d, l - 1) / sympy.factorial(l))
    if d.is_Integer and 1 < d <= LARGEST_WRITTEN_GAMMA:
        return sympy.factor((2 * l + d - 1) * sympy.rf(l + 1, d - 2) / sympy.factorial(d - 1))
    return sympy.binomial(l + d - 1, l) + sympy.binomial(l + d - 2, l - 1)


def _multiplicities(l: Any, d: Any) -> Any:
    _require_few(max(len(value) if isinstance(value, range) else 0 for value in (l, d)))  # before it is written out
    try:
        pairs = np.broadcast(np.asarray(l, dtype=object), np.asarray(d, dtype=object))
    except ValueError:
        raise InvalidInput("l and d must be arrays whose shapes broadcast together.") from None
    _require_few(pairs.size)
    counts = [multiplicity(*pair) for pair in pairs]
    is_small = all(isinstance(count, int) for count in counts) and sum(counts) < 2**63
    return np.array(counts, dtype=np.int64 if is_small else object).reshape(pairs.shape)


def _require_few(count: int) -> None:
    if count > limits.DEGREE_COUNT:
        raise InvalidInput(f"At most {limits.DEGREE_COUNT:,} multiplicities are computed in one call.")


def log_multiplicity(degrees: Floats, d: int) -> Floats:
    """Return log N_{l,d} to a few roundings, also for degrees that are huge or not whole."""
    from scipy.special import gammaln

    def stirling(x: Floats) -> Floats:
        return np.polyval([-1 / 1680, 1 / 1260, -1 / 360, 1 / 12], x**-2.0) / x

    # This is a binomial coefficient. A difference of two large log Γ would lose its digits.
    small, large = np.minimum(degrees, d - 1.0), np.maximum(degrees, d - 1.0) + 1
    rise = (large - 0.5) * np.log1p(small / large) + small * (np.log(large + small) - 1)
    rise += stirling(large + small) - stirling(large)
    rise = np.where(large < _STIRLING_FROM, gammaln(large + small) - gammaln(large), rise)
    return rise - gammaln(small + 1) + np.log1p(degrees / np.maximum(degrees + d - 1, 1))


def angle_total(d: int) -> arb:
    """Return the integral of sin(θ)^(d − 1) from 0 to π, at the working precision."""
    return arb.const_sqrt_pi() * (arb(d) / 2).gamma() / (arb(d + 1) / 2).gamma()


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


def logarithm_constant(beta: sympy.Expr, k: sympy.Expr, d: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Return C and j such that the eigenvalues of (1 − t)^β·log(1/(1 − t))^k are about C·l^(−d−2β)·log(l)^j.

    A logarithm is a derivative in β. For a whole β the power alone is a polynomial, so one logarithm is used up.
    """
    if not (k and beta.is_integer):
        return 2**k * power_constant(beta, d), k
    return (-1) ** beta * k * 2 ** (k - 1) * _power_scale(beta, d) * short_gamma(beta + 1), k - 1


def power_constant_slopes(beta: sympy.Rational, d: sympy.Expr, count: int) -> list[sympy.Expr]:
    """Return `power_constant` and its next derivatives in β, `count` numbers in all."""
    b = sympy.Dummy(real=True)
    size = 2**b * sympy.gamma(b + d / 2) * sympy.gamma(b + 1)
    ratio = -size * sympy.sin(S.Pi * b) / S.Pi  # by the reflection formula, which removes the poles of Γ(−β)
    scale = _power_scale(beta, d) * short_gamma(beta + 1)
    slopes = (sympy.expand(ratio.diff(b, n) / size).xreplace({b: beta}) for n in range(1, count))
    return [S.Zero if beta.is_integer else power_constant(beta, d), *(scale * sympy.expand_func(s) for s in slopes)]


def _power_scale(beta: sympy.Expr, d: sympy.Expr) -> sympy.Expr:
    return 2**beta * short_gamma(d) * short_gamma(beta + d / 2) / short_gamma(d / 2)
