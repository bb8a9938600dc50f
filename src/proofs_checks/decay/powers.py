"""Networks whose activation has a fractional power, and sums and products of kernels, in mpmath."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any

import sympy
from mpmath import mp, mpf

from proofs_checks.integrals.powers import OneSided, pure_dual, pure_integral, shifted_dual
from proofs_checks.integrals.quadrature import DIGITS, Function, real, working

_STRIP = 2.2
_TANH_SINH_LEVEL = 5  # About 200 nodes give 30 digits, whatever the powers at the ends.


@dataclass(frozen=True)
class PowerNet:
    """A kernel of the network with x^α for x > 0 and `left`·|x|^α for x < 0, with σ_w = σ_i = 1 and σ_b = `bias`.

    With a bias and no `left` side, the power may begin at another `place`, and stand `in_tanh`.
    """

    alpha: sympy.Rational
    kind: str = "NNGP"
    depth: int = 2
    left: int = 0
    bias: int = 1
    place: Any = 0
    in_tanh: bool = False

    def __str__(self) -> str:
        return f"{self.kind} of {self.formula}, depth {self.depth}, σ_b = {self.bias}"

    @property
    def formula(self) -> str:
        power = f"relu({sympy.Symbol('x') - self.place})^({self.alpha})"
        return (
            f"tanh({power})" if self.in_tanh else power + f" + ({self.left})*relu(-x)^({self.alpha})" * (self.left != 0)
        )

    @property
    def unit(self) -> sympy.Rational:
        """The exponents at ±1 are multiples of this. A dual with a power below 1 raises its argument to that power."""
        beta = self.alpha + sympy.S.Half
        return sympy.Rational(1, beta.q ** (self.depth - 1))

    def judged_kernel(self, digits: int, by_integrals: bool = False) -> Function:
        """Return κ by the recursion of Lemma D.2.

        By default its duals are closed forms, or else tables that take seconds to fill and then serve every t.
        `by_integrals` takes one quadrature for each value instead, which is not possible `in_tanh`.
        """
        count = 1 + (self.kind == "NTK")  # φ, and φ′ too
        with working(digits):
            alpha, place, bias = real(self.alpha), real(self.place), self.bias**2

        def values(s: mpf) -> list[mpf]:
            power = s**alpha
            value = mp.tanh(power) if self.in_tanh else power
            return [value, alpha * power / s * (1 - value**2 if self.in_tanh else 1)][:count]

        strip = _STRIP / max(alpha, 1) ** (1.5 * self.in_tanh)  # A higher power brings the poles of tanh nearer.
        table = cache(lambda variance: OneSided(values, 2 * (alpha - count) + 3, strip, place, variance))

        def duals(variance: mpf, rho: mpf) -> list[mpf]:
            if self.in_tanh or (place and not by_integrals):
                return table(variance)(rho)
            if place:
                root = mp.sqrt(variance)
                return [alpha ** (2 * n) * shifted_dual(alpha - n, place, root, root, rho) for n in range(count)]
            pure = pure_integral if by_integrals else pure_dual
            return [pure(alpha - n, alpha**n, (-alpha) ** n * self.left, variance, rho) for n in range(count)]

        def kappa(t: mpf) -> mpf:
            with working(digits):
                variance, nngp = mpf(bias + 1), bias + real(t)
                kernel = nngp
                for _ in range(self.depth - 1):
                    dual, *slopes = duals(variance, nngp / variance)
                    variance, nngp = bias + duals(variance, mp.one)[0], bias + dual
                    kernel = nngp + sum(slopes) * kernel
                return kernel

        return kappa


def low_eigenvalues(kappa: Function, degrees: Sequence[int]) -> list[mpf]:
    """Return the Funk–Hecke integrals on S² of a kernel with any powers at ±1, for low degrees and about 30 digits."""
    weighted = cache(lambda angle: kappa(mp.cos(angle)) * mp.sin(angle) / 2)

    def eigenvalue(l: int) -> mpf:
        return mp.quad(lambda a: weighted(a) * mp.legendre(l, mp.cos(a)), [0, mp.pi], maxdegree=_TANH_SINH_LEVEL)

    with mp.workdps(DIGITS + 6):
        return [eigenvalue(l) for l in degrees]
