"""What the statements on dual activations share: their cases, hypotheses and the two sides' values."""

import random
from collections.abc import Sequence
from typing import Any

import sympy
from mpmath import mp, mpf

import symbolic_nk as nk
from proofs_checks.cases import Hypothesis
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.integrals.quadrature import real

HALF = sympy.S.Half
QUARTER = sympy.Rational(1, 4)
ENDS = (1, -1)

CONTINUOUS = Hypothesis("φ is continuous", lambda phi: phi.smoothness > 0)


def random_piecewise(count: int, seed: int, smoothness: int = 0) -> list[str]:
    """Return formulas that are one random polynomial on each half-line, with Δ_k = 0 for k < `smoothness`."""
    rng = random.Random(seed)

    def polynomial(powers: range) -> sympy.Expr:
        return sum(rng.choice([-3, -2, -1, 1, 2, 3]) * nk.x**k for k in powers)

    pairs = [(polynomial(range(3)), polynomial(range(smoothness, smoothness + 3))) for _ in range(count)]
    return [f"{left + jump} if x > 0 else {left}" for left, jump in pairs]


def library_dual(phi: nk.Activation, t: Any, digits: int, variance: Any = 1) -> Any:
    """Return the library's dual at a point or a list of them. Its kernels refuse φ = 0, whose dual is 0."""
    if phi.is_zero:
        return [mp.zero] * len(t) if isinstance(t, list) else mp.zero
    return nk.Dual(phi, variance)(t, digits=digits)


def mass(phi: Any, digits: int, variance: Any = 1) -> mpf:
    """Return E[φ²], the scale of a dual's errors."""
    return second_moment(phi, variance, digits)


def norm(phi: Any, digits: int) -> mpf:
    """Return √E[φ²], the scale of the errors of Hermite coefficients."""
    return mp.sqrt(mass(phi, digits))


def terms_at_a_quarter(digits: int) -> int:
    """Return how many terms give a series with bounded coefficients to `digits` digits at |t| = 1/4."""
    return 2 * digits + 4


def product_series(first: Sequence[mpf], second: Sequence[mpf], t: Any) -> mpf:
    """Return Σ first[n]·second[n]·t^n."""
    return mp.polyval([a * b for a, b in zip(first, second, strict=True)][::-1], real(t))


def without_term(series: nk.Series, exponent: sympy.Expr, coefficient: sympy.Expr) -> nk.Series:
    """Subtract coefficient·t^exponent from an expansion."""
    return series - nk.Series({exponent: coefficient})
