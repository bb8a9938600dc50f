"""Real functions: their even and odd parts, derivatives and integrals."""

from typing import Any

import mpmath
import sympy
from sympy import And

from proofs_checks.integrals.branches import branches
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.proving.formulas import At, Eq, ForAll, If, Iff, Map, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.symbols import a, b, c, f, g, h, k, u, v, x


def _part(sign: int) -> Any:
    def part(f: Any) -> Any:
        if hasattr(f, "even"):
            return f.even if sign == 1 else f.odd
        return lambda point: (f(point) + sign * f(-point)) / 2

    return part


def _has_parity(f: Any, sign: int) -> bool:
    if hasattr(f, "even"):
        return bool((f.odd if sign == 1 else f.even).is_zero)
    return bool(sympy.expand(f(-x) - sign * f(x)) == 0)


def _slope(f: Any) -> Any:
    return f.derivative() if hasattr(f, "derivative") else sympy.Lambda(x, sympy.diff(f(x), x))


EvenPart = function("{0:()}_even", _part(1))
OddPart = function("{0:()}_odd", _part(-1))
HasParity = predicate("{0:()} has the parity {1}", _has_parity)
IsEven = predicate("{0} is even", stands_for=lambda f: HasParity(f, 1))
IsOdd = predicate("{0} is odd", stands_for=lambda f: HasParity(f, -1))
Slope = function("{0:()}′", _slope)
Integral = function("∫_0^{1:()} {0}")
Integrable = predicate("{0} is locally integrable")
PseudoDerivative = predicate("{0} is a pseudo-derivative of {1}")
Polynomial = predicate("{0} is a polynomial", lambda f: f.degree is not None)
Glued = function("({0} for x < 0, {1} for x > 0)", lambda left, right: branches(left(x), 0, right(x)))
SquareIntegrable = predicate("{0} ∈ L²(N(0, 1))", lambda f: second_moment(f) < mpmath.inf)

PARTS = Defined(
    "even and odd parts",
    And(Eq(At(EvenPart(f), x), (At(f, x) + At(f, -x)) / 2), Eq(At(OddPart(f), x), (At(f, x) - At(f, -x)) / 2)),
)
PARITY = Defined(
    "an even function has the parity 1, and an odd one −1", Iff(HasParity(f, c), ForAll(x, Eq(At(f, -x), c * At(f, x))))
)
SAME_FUNCTION = Defined("equality of functions", If(ForAll(x, Eq(At(f, x), At(g, x))), Eq(f, g)))
PSEUDO_DERIVATIVE = Defined(
    "Definition C.1",
    Iff(PseudoDerivative(g, f), And(Integrable(g), ForAll(x, Eq(At(f, x), At(f, 0) + Integral(g, x))))),
)
MIRRORED_INTEGRAL = Let(Integrable(g), ForAll(x, Eq(At(h, x), a * At(g, x) + b * At(g, -x)))).by_textbook(
    "the rules of calculus: linearity of the integral, and substitution",
    And(Integrable(h), Eq(Integral(h, x), a * Integral(g, x) - b * Integral(g, -x))),
)
MONOMIAL = Defined("a monomial is a polynomial", Polynomial(Map(x, c * x**k)))
POWER_RULE = Textbook(
    "the rules of calculus: the rules of differentiation",
    Eq(Slope(Map(x, c * x ** (k + 1))), Map(x, c * (k + 1) * x**k)),
)
GLUED_POLYNOMIALS = Let(Polynomial(u), Polynomial(v), Eq(At(u, 0), At(v, 0))).by_textbook(
    "the rules of calculus: the fundamental theorem of calculus",
    PseudoDerivative(Glued(Slope(u), Slope(v)), Glued(u, v)),
)
FINITE_MOMENTS = Let(Polynomial(u), Polynomial(v)).by_textbook(
    "the rules of calculus: the normal law has all moments", SquareIntegrable(Glued(u, v))
)
