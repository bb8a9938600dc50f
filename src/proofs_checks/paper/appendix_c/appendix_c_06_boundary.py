"""Lemmas C.6 and C.7: the duals of the reference activations, and their behaviour at ±1."""

import math
from collections.abc import Callable

import sympy
from sympy import Expr, Rational, acos, pi, sqrt

import symbolic_nk as nk
from proofs_checks import Exact, Inequality, Membership, Numerical, Part, Q, Statement, Variant, grid
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.definitions.duals import density_integral
from proofs_checks.definitions.polynomials import exact_hermite_coefficient
from proofs_checks.integrals.branches import reference
from proofs_checks.paper.shared_duals import ENDS, HALF, QUARTER, without_term
from symbolic_nk import eps, t

DUAL_OF_S0 = QUARTER - acos(t) / (2 * pi)
DUAL_OF_STEP = HALF - acos(t) / (2 * pi)


def c6_part(name: str, kind: type, reading: Callable[[Expr], object], **fields: object) -> Part:
    return Part(
        name,
        "dual(s_0)(t) = 1/4 − arccos(t)/(2π).",
        kind(claimed=reading(DUAL_OF_S0), **fields),
        variants=[
            Variant("1/2 for 1/4", claimed=reading(DUAL_OF_STEP)),
            Variant("twice as large", claimed=reading(2 * DUAL_OF_S0)),
        ],
    )


lemma_c6 = Statement(
    "lemma-C.6",
    "The dual of s_0",
    uses=["definition-A.4", "definition-A.6", "lemma-C.3"],
    parts=[
        c6_part(
            "closed form",
            Exact,
            lambda formula: formula.rewrite(sympy.asin),
            how="The library's closed form.",
            computed=lambda: nk.Dual(nk.reference_activation(0)).closed_form().rewrite(sympy.asin),
        ),
        c6_part(
            "Maclaurin series",
            Exact,
            lambda formula: lambda n: formula.diff(t, n).subs(t, 0) / math.factorial(n),
            how="a_n(s_0)², from the Gaussian moments of a half-line, against the formula's coefficients.",
            cases=grid(n=range(10)),
            computed=lambda n: exact_hermite_coefficient(reference(0), n) ** 2,
        ),
        c6_part(
            "integral",
            Numerical,
            lambda formula: lambda point: formula.subs(t, point),
            how="s_0(u)·s_0(v) integrated with the bivariate normal density in mpmath.",
            cases=grid(point=[HALF, Rational(-1, 7)]),
            computed=lambda point, digits: density_integral(reference(0), reference(0), point, digits),
        ),
    ],
)


def integrated_coefficient(k: int, tau: int) -> Expr:
    """Return the coefficient of t^(k+1/2) at τ after k integrations of Lemma C.6, by Lemma C.2 (d)."""
    # As in the proof, the root comes from the derivative, which is algebraic.
    slope = DUAL_OF_S0.diff(t).subs(t, tau * (1 - eps))
    term = sympy.factor(slope).as_leading_term(eps)
    for _ in range(k + 1):
        term = -tau * term * eps / (term.as_coeff_exponent(eps)[1] + 1)
    return term.coeff(eps ** (k + HALF))


def printed_term(k: int, tau: int) -> Expr:
    return (-tau) ** (k + 1) * nk.boundary_constant(k)


def c7_rest(coefficient: Callable[[int, int], Expr]) -> Callable[..., nk.Series]:
    return lambda k, tau: without_term(
        nk.Dual(nk.reference_activation(k)).expansion(tau, k + 2), k + HALF, coefficient(k, tau)
    )


C7_MISTAKES = {
    "(−τ)^k": lambda k, tau: -tau * printed_term(k, tau),
    "τ^(k+1)": lambda k, tau: printed_term(k, -tau),
    "b_0 for every k": lambda k, tau: (-tau) ** (k + 1) * nk.boundary_constant(0),
}
C7_VARIANTS = [Variant(says, claimed=wrong) for says, wrong in C7_MISTAKES.items()]

lemma_c7 = Statement(
    "lemma-C.7",
    "Boundary behaviour of the duals of the reference activations",
    uses=["definition-A.1", "lemma-B.1", "lemma-C.2", "lemma-C.3", "proposition-C.5", "lemma-C.6"],
    parts=[
        Part(
            "expansion",
            "dual(s_k)(τ(1−t)) = (−τ)^(k+1)·b_k·t^(k+1/2) + Q(−1, k+1/2) for τ = ±1.",
            Membership(
                how="The library's expansion, less this term.",
                cases=grid(k=range(7), tau=ENDS),
                computed=c7_rest(printed_term),
                claimed=lambda k: Q(-1, k + HALF),
            ),
            variants=[Variant(says, computed=c7_rest(wrong)) for says, wrong in C7_MISTAKES.items()],
        ),
        Part(
            "coefficient",
            "The coefficient of t^(k+1/2) is (−τ)^(k+1)·b_k, with the same b_k at both ends.",
            Exact(
                how="Lemma C.6 integrated k times, against the library's b_k.",
                cases=grid(k=range(13), tau=ENDS),
                computed=integrated_coefficient,
                claimed=printed_term,
            ),
            variants=C7_VARIANTS,
        ),
        Part(
            "from the integral",
            "The coefficient of t^(k+1/2) is (−τ)^(k+1)·b_k, and only whole powers come before it.",
            Numerical(
                how="Fitted to the Gaussian integral in mpmath, against the library's b_k.",
                cases=grid(k=range(5), tau=ENDS),
                computed=lambda k, tau: dual_coefficient(reference(k), tau, k),
                claimed=printed_term,
                digits=FITTED_DIGITS,
            ),
            variants=C7_VARIANTS,
        ),
        Part(
            "b_k > 0",
            "b_k > 0.",
            Inequality(
                how="The rational number √2·π·b_k, from Lemma C.6 integrated k times.",
                cases=grid(k=range(13), tau=ENDS),
                smaller=0,
                larger=lambda k, tau: (-tau) ** (k + 1) * integrated_coefficient(k, tau) * sqrt(2) * pi,
                strict=True,
            ),
            variants=[
                Variant(
                    "the coefficient itself is", larger=lambda k, tau: integrated_coefficient(k, tau) * sqrt(2) * pi
                )
            ],
        ),
    ],
)
