"""A kernel given by a formula in t, or in other kernels."""

from collections.abc import Callable
from dataclasses import dataclass
from math import lcm
from typing import Any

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


@dataclass(frozen=True)
class Combined:
    """A sum or a product of two kernels. `join` takes anything that adds and multiplies."""

    join: Callable[[Any, Any], Any]
    first: Any
    second: Any

    def __str__(self) -> str:
        return f"{self.join(*sympy.symbols('a b'))} with a: {self.first}; b: {self.second}"

    @property
    def unit(self) -> sympy.Rational:
        return sympy.Rational(1, lcm(self.first.unit.q, self.second.unit.q))

    def judged_kernel(self, digits: int) -> Function:
        first, second = self.first.judged_kernel(digits), self.second.judged_kernel(digits)
        return lambda point: self.join(first(point), second(point))


def matern(nu: sympy.Rational) -> sympy.Expr:
    """Return the Matérn kernel of any order in the distance through space, by its Bessel function."""
    z = sympy.sqrt(2 * nu) * sympy.sqrt(2 - 2 * t)
    return 2 ** (1 - nu) / sympy.gamma(nu) * z**nu * sympy.besselk(nu, z)
