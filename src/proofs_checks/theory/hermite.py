"""Hermite coefficients and dual activations, and the reference activations s_k."""

import math
from functools import partial

import sympy
from sympy import And, factorial, pi, sqrt

from proofs_checks.definitions.duals import dual, mixed_dual
from proofs_checks.definitions.polynomials import exact_hermite_coefficient, half_line_moment
from proofs_checks.integrals.branches import Branches, reference
from proofs_checks.integrals.gaussian import hermite_coefficients
from proofs_checks.proving.evaluation import needs
from proofs_checks.proving.formulas import At, Choice, Eq, ForAll, If, Iff, Map, Odd, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.functions import Glued, SquareIntegrable
from proofs_checks.theory.series import Series
from proofs_checks.theory.symbols import a, b, h, i, j, k, n, phi, x, z


@needs("digits")
def _coefficient(n: int, phi: Branches, digits: int) -> object:
    if phi.breaks == (0,) and all(formula.is_polynomial() for formula in phi.formulas):
        return exact_hermite_coefficient(phi, int(n))
    return hermite_coefficients(phi, int(n) + 1, digits=digits)[n]


def _half_moment(k: int, n: int) -> object:
    return sum(c * half_line_moment(k + e) for (e,), c in sympy.hermite_prob_poly(n, polys=True).terms())


Hermite = function("a_{0:()}({1})", _coefficient)
Reference = function("s_{0:()}", lambda k: reference(int(k)))
DoubleFactorial = function("{0:()}!!", lambda n: math.prod(range(n, 0, -2)), positive=True)
HalfMoment = function("M({0}, {1})", _half_moment)
HermiteAtZero = function("He_{0:()}(0)", lambda n: sympy.hermite_prob(n, 0))

DOUBLE_FACTORIAL = Defined("Definition C.4", Eq(DoubleFactorial(z), Choice(z > 0, z * DoubleFactorial(z - 2), 1)))
COEFFICIENT_OF_REFERENCE = Textbook(
    "the parity of He_n in M(k, n) = ∫_0^∞ x^k·He_n·ϕ: in a_n(s_k) = ∫ s_k·He_n·ϕ/√(n!), where ϕ is the normal "
    "density, the two half-lines cancel or agree",
    Eq(Hermite(n, Reference(k)), Choice(Odd(n - k), HalfMoment(k, n) / (factorial(k) * sqrt(factorial(n))), 0)),
)
BY_PARTS = Textbook(
    "the rules of calculus: integration by parts, with Rodrigues' formula (He_n·ϕ)′ = −He_(n+1)·ϕ",
    Eq(HalfMoment(k, n + 1), Choice(Eq(k, 0), HermiteAtZero(n) / sqrt(2 * pi), k * HalfMoment(k - 1, n))),
)
HERMITE_RECURRENCE = Textbook(
    "the classical identities of orthogonal polynomials: the recurrence of the Hermite polynomials",
    And(
        Eq(HalfMoment(k, 1), HalfMoment(k + 1, 0)),
        Eq(HermiteAtZero(0), 1),
        Eq(HermiteAtZero(n + 2), -(n + 1) * HermiteAtZero(n)),
    ),
)
REFERENCE = Defined(
    "Definition A.6", Eq(Reference(k), Glued(Map(x, -(x**k) / (2 * factorial(k))), Map(x, x**k / (2 * factorial(k)))))
)


@needs("digits")
def _dual(phi: Branches, digits: int) -> object:
    return partial(dual, phi, digits=digits)


Dual = function("dual({0})", _dual)
Null = predicate("{0} = 0 almost surely", lambda phi: phi.is_zero)
AlmostConstant = predicate("{0} is almost surely constant", lambda phi: phi.degree is not None and phi.degree <= 0)


def squares(activation: object) -> object:
    """Return the Maclaurin coefficients of an activation's dual."""
    return Map(n, Hermite(n, activation) ** 2)


MEHLER = Textbook("Mehler's formula: (A.2)", Series(Dual(phi), squares(phi)), given=[SquareIntegrable(phi)])
MEAN_SQUARE = Let(SquareIntegrable(phi)).by_textbook(
    "the rules of calculus: dual(φ)(1) = E[φ²] is 0 only for a null function", Iff(Eq(At(Dual(phi), 1), 0), Null(phi))
)
COMPLETE = Let(SquareIntegrable(phi)).by_textbook(
    "the classical identities of orthogonal polynomials: the Hermite polynomials are an orthonormal basis",
    Iff(AlmostConstant(phi), ForAll(j, If(j >= 1, Eq(Hermite(j, phi), 0)))),
)
MIRRORED = Let(SquareIntegrable(phi), ForAll(x, Eq(At(h, x), a * At(phi, x) + b * At(phi, -x)))).by_textbook(
    "the classical identities of orthogonal polynomials: h_n has the parity of n, and a_n is linear",
    And(SquareIntegrable(h), Eq(Hermite(n, h), (a + b * (-1) ** n) * Hermite(n, phi))),
)


@needs("digits")
def _mix(i: int, j: int, digits: int) -> object:
    return partial(mixed_dual, reference(int(i)), reference(int(j)), digits=digits)


def products(first: object, second: object) -> object:
    """Return the Maclaurin coefficients of a mix term."""
    return Map(n, Hermite(n, Reference(first)) * Hermite(n, Reference(second)))


Mix = function("f_({0}, {1})", _mix)
MIX = Textbook(
    "the Cauchy–Schwarz inequality: the series of Definition C.10 converges absolutely",
    Series(Mix(i, j), products(i, j)),
)
BoundaryConstant = function("b_{0:()}", lambda k: 2**k / (sqrt(2) * pi * DoubleFactorial.meaning(2 * k + 1)))
