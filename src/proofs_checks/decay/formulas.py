"""A kernel given by a formula in t."""

from dataclasses import dataclass

import sympy

from proofs_checks.integrals.branches import compiled
from proofs_checks.integrals.quadrature import Function, working
from symbolic_nk.symbols import t


@dataclass(frozen=True)
class Formula:
    """A dot-product kernel, whose exponents at ±1 are multiples of `unit`."""

    expr: sympy.Expr
    unit: sympy.Rational = sympy.S.Half

    def __str__(self) -> str:
        return str(self.expr)

    def judged_kernel(self, digits: int) -> Function:
        with working(digits):
            return compiled(self.expr, t)

    def polynomial(self) -> sympy.Poly | None:
        return self.expr.as_poly(t)


def matern(nu: sympy.Rational) -> sympy.Expr:
    """Return the Matérn kernel of any order in the distance through space, by its Bessel function."""
    z = sympy.sqrt(2 * nu) * sympy.sqrt(2 - 2 * t)
    return 2 ** (1 - nu) / sympy.gamma(nu) * z**nu * sympy.besselk(nu, z)
