"""Networks whose activation is a fractional power on each side of 0, and sums and products of kernels, in mpmath."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from math import lcm
from typing import Any

import sympy
from mpmath import mp, mpf

from proofs_checks.integrals.quadrature import Function, real, working


def _one_sided(alpha: mpf, rho: mpf) -> mpf:
    """Return E[u₊^α·v₊^α] for standard normal u, v. These are the even and the odd terms of Mehler's series."""
    if abs(rho) == 1:
        return 2 ** (alpha - 1) * mp.gamma(alpha + 0.5) / mp.sqrt(mp.pi) if rho > 0 else mp.zero
    even = mp.gamma((alpha + 1) / 2) ** 2 * mp.hyp2f1(-alpha / 2, -alpha / 2, 0.5, rho**2)
    odd = 2 * rho * mp.gamma(alpha / 2 + 1) ** 2 * mp.hyp2f1((1 - alpha) / 2, (1 - alpha) / 2, 1.5, rho**2)
    return 2**alpha * (even + odd) / (4 * mp.pi)


def _one_sided_integral(alpha: mpf, rho: mpf) -> mpf:
    """Return the same from its definition. In polar coordinates the radius integrates out."""
    if abs(rho) == 1:
        return _one_sided(alpha, rho)
    arc = mp.acos(-rho)  # the directions in which both are positive

    def integrand(root: mpf) -> mpf:
        """The angle is a power of `root`, which takes the power α out of the integrand at the arc's end."""
        angle = root ** (1 / (alpha + 1))
        return (mp.sinc(angle) * mp.sin(arc - angle)) ** alpha

    return 2**alpha * mp.gamma(alpha + 1) / (mp.pi * (alpha + 1)) * mp.quad(integrand, [0, (arc / 2) ** (alpha + 1)])


@dataclass(frozen=True)
class PowerNet:
    """A kernel of the network with x^α for x > 0 and `left`·|x|^α for x < 0, with σ_w = σ_i = 1 and σ_b = `bias`."""

    alpha: sympy.Rational
    kind: str = "NNGP"
    depth: int = 2
    left: int = 0
    bias: int = 1

    def __str__(self) -> str:
        return f"{self.kind} of {self.formula}, depth {self.depth}, σ_b = {self.bias}"

    @property
    def formula(self) -> str:
        return f"relu(x)^({self.alpha})" + f" + ({self.left})*relu(-x)^({self.alpha})" * (self.left != 0)

    @property
    def unit(self) -> sympy.Rational:
        """The exponents at ±1 are multiples of this. A dual with a power below 1 raises its argument to that power."""
        beta = self.alpha + sympy.S.Half
        return sympy.Rational(1, beta.q ** (self.depth - 1))

    def judged_kernel(self, digits: int, by_integrals: bool = False) -> Function:
        """Return κ by the recursion of Lemma D.2."""
        one_sided = _one_sided_integral if by_integrals else _one_sided

        def dual(power: mpf, left: int, rho: mpf, variance: mpf) -> mpf:
            across = 2 * left * one_sided(power, -rho) if left else 0
            return variance**power * ((1 + left**2) * one_sided(power, rho) + across)

        def kappa(t: mpf) -> mpf:
            with working(digits):
                alpha, bias = real(self.alpha), self.bias**2
                variance, nngp = mpf(bias + 1), bias + real(t)
                ntk = nngp
                for _ in range(self.depth - 1):
                    rho = nngp / variance
                    gain = alpha**2 * dual(alpha - 1, -self.left, rho, variance) if self.kind == "NTK" else 0
                    nngp = bias + dual(alpha, self.left, rho, variance)
                    variance = bias + dual(alpha, self.left, mp.one, variance)
                    ntk = nngp + gain * ntk
                return ntk

        return kappa


@dataclass(frozen=True)
class Combined:
    """A polynomial `formula` in kernels. Its symbols, by name, stand for the `parts`."""

    formula: sympy.Expr
    parts: tuple[Any, ...]

    def __str__(self) -> str:
        return f"{self.formula} with " + "; ".join(f"{s}: {p}" for s, p in zip(self._symbols, self.parts, strict=True))

    @property
    def _symbols(self) -> list[sympy.Symbol]:
        return sorted(self.formula.free_symbols, key=str)

    @property
    def unit(self) -> sympy.Rational:
        return sympy.Rational(1, lcm(*(part.unit.q for part in self.parts)))

    def of(self, values: Sequence[Any]) -> Any:
        """Return the polynomial's value at anything that adds and multiplies. Its coefficients are whole."""
        return sum(
            _product(int(coefficient), values, powers) for powers, coefficient in _terms(self.formula, *self._symbols)
        )

    def judged_kernel(self, digits: int) -> Function:
        parts = [part.judged_kernel(digits) for part in self.parts]
        return lambda t: self.of([part(t) for part in parts])


@cache
def _terms(formula: sympy.Expr, *symbols: sympy.Symbol) -> list[tuple[tuple[int, ...], sympy.Integer]]:
    return sympy.Poly(formula, *symbols, domain="ZZ").terms()


def _product(result: Any, values: Sequence[Any], powers: Sequence[int]) -> Any:
    for value, power in zip(values, powers, strict=True):
        result = result * value**power if power else result
    return result
