"""Appendices C.4 and C.5: smooth functions have small Hermite coefficients, and φ_m is smooth."""

import math
from collections.abc import Sequence

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational

import symbolic_nk as nk
from proofs_checks import Exact, Growth, Hypothesis, Inequality, Part, Statement, Variant, grid
from proofs_checks.definitions.polynomials import exact_hermite_coefficient
from proofs_checks.integrals.branches import literal, reference
from proofs_checks.integrals.gaussian import hermite_coefficients
from proofs_checks.integrals.quadrature import integral, real
from proofs_checks.paper.shared_duals import ENDS, HALF, mass, random_piecewise

COUNT = 128
DIFFERENTIABLE = Hypothesis("f has an m-fold pseudo-derivative", lambda phi, m: phi.smoothness >= m)


def lowered(f: str, m: int, root: Expr = HALF) -> list[Expr]:
    top = literal(f).derivative(m)
    return [exact_hermite_coefficient(top, n - m) / sympy.ff(n, m) ** root for n in range(m, m + 6)]


def weighted_squares(phi: nk.Activation, m: int, digits: int) -> mpf:
    coefficients = nk.hermite_coefficients(phi, COUNT, digits=digits + 2)
    return mp.fsum(math.perm(n, m) * a**2 for n, a in enumerate(coefficients))


lemma_c13 = Statement(
    "lemma-C.13",
    "Hermite coefficients of smooth functions",
    hypotheses=["f has an m-fold pseudo-derivative in L²(N(0, 1))"],
    uses=["definition-A.2", "definition-C.1", "lemma-C.2"],
    notes=["The transcription has “< o_m”; it is read as “= o” at every index, as in Definition A.2."],
    parts=[
        Part(
            "identity",
            "a_n(f) = a_(n−m)(f⁽ᵐ⁾)/√(n(n−1)⋯(n−m+1)) for n ≥ m, as the proof has it.",
            Exact(
                how="The library's a_n(f), against a_(n−m)(f⁽ᵐ⁾) from the moments of a half-line.",
                cases=[{"f": f, "m": m} for m in range(4) for f in random_piecewise(2, seed=13, smoothness=m)],
                computed=lambda f, m: [nk.hermite_coefficient(f, n) for n in range(m, m + 6)],
                claimed=lowered,
            ),
            variants=[Variant("without the root", claimed=lambda f, m: lowered(f, m, root=1))],
        ),
        Part(
            "summability",
            "|a_n(f)| = o((n+1)^(−m/2)).",
            Inequality(
                how=f"The terms n(n−1)⋯(n−m+1)·a_n² tend to 0 if their sums are bounded: with the library's"
                f" first {COUNT} coefficients they stay within E[(f⁽ᵐ⁾)²], computed in mpmath.",
                cases=grid(phi=["relu", "heaviside", "elu", "hardswish", "softsign", "tanh"], m=range(4)),
                where=[DIFFERENTIABLE],
                smaller=weighted_squares,
                larger=lambda phi, m, digits: mass(literal(phi).derivative(m), digits),
            ),
            variants=[Variant("m derivatives almost everywhere are enough", drop=[DIFFERENTIABLE])],
        ),
        Part(
            "rate",
            "|a_n(f)| = o((n+1)^(−m/2)).",
            Growth(
                how="The exponent fitted to Hermite coefficients by quadrature in mpmath, for the roughest"
                " reference activation that meets the hypothesis, f = s_m.",
                cases=grid(m=range(5)),
                at=lambda m: range(49 + m % 2, COUNT, 8),
                computed=lambda m, at: [hermite_coefficients(reference(m), COUNT)[n] for n in at],
                claimed=lambda m: Rational(-m, 2),
                relation="o",
            ),
            variants=[Variant("o((n+1)^(−m/2−3/4))", claimed=lambda m: Rational(-2 * m - 3, 4))],
        ),
    ],
)


def majorant(order: int, decay: Expr) -> mpf:
    power = -real(decay)
    return mp.fsum(math.perm(n, order) * (n + 1) ** power for n in range(500))


def polylog_derivative(s: Expr, k: int, point: mpf) -> mpf:
    """Return the k-th derivative of Σ_(n≥1) x^n/n^s, for x < 1 and whole 6s.

    The sum is ∫_0^∞ u^(s−1)·x/(e^u − x) du/Γ(s); here u = v^6, which leaves no root at 0.
    """

    def integrand(v: mpf) -> mpf:
        growth = mp.expm1(v**6)
        top = math.factorial(k) * (growth + 1) if k else point
        return 6 * v ** int(6 * s - 1) * top / (growth + (1 - point)) ** (k + 1)

    return integral(integrand, [0, *(mpf(2) ** -j for j in range(6)), 1.5, 2.25]) / mp.gamma(real(s))


def oscillations(k: int, epsilon: Expr, tau: int, at: Sequence[Expr], order: int | None = None) -> list[mpf]:
    """Return the change of the k-th derivative from τ(1 − h) to τ(1 − h/2), for each h."""

    def derivative(h: mpf) -> mpf:
        return polylog_derivative(k + 1 + epsilon, k if order is None else order, tau * (1 - h))

    return [derivative(real(h) / 2) - derivative(real(h)) for h in at]


POSITIVE = Hypothesis("ε > 0", lambda epsilon: epsilon > 0)

lemma_c14 = Statement(
    "lemma-C.14",
    "Differentiability of power series",
    hypotheses=["|b_n| = O((n+1)^(−k−1−ε))", POSITIVE],
    uses=["definition-A.2"],
    parts=[
        Part(
            "majorant",
            "The series of the k-th derivative converges uniformly on [−1, 1].",
            Inequality(
                how="With b_n = (n+1)^(−k−1−ε), the first 500 terms n(n−1)⋯(n−k+1)·b_n stay within ζ(1+ε).",
                cases=grid(k=range(4), epsilon=[Rational(1, 10), HALF, 2]),
                smaller=lambda k, epsilon: majorant(k, k + 1 + epsilon),
                larger=lambda epsilon: mp.zeta(1 + real(epsilon)),
            ),
            variants=[
                Variant("the derivative of order k + 1", smaller=lambda k, epsilon: majorant(k + 1, k + 1 + epsilon))
            ],
        ),
        Part(
            "at ±1",
            "f(x) = Σ b_n·x^n is in C^k([−1, 1]).",
            Growth(
                how="For b_n = n^(−k−1−ε), the change of f⁽ᵏ⁾ from τ(1−h) to τ(1−h/2) is a positive power of h,"
                " so f⁽ᵏ⁾ has a limit at τ. The polylogarithm is an integral in mpmath.",
                cases=[*grid(k=[0, 2], epsilon=[HALF], tau=ENDS), *grid(k=[1], epsilon=[Rational(1, 6), 0], tau=[1])],
                at=[Rational(1, 10**j) for j in (6, 8, 10)],
                step=None,
                computed=oscillations,
                claimed=0,
                relation="o",
            ),
            variants=[
                Variant("for ε = 0 too", drop=[POSITIVE]),
                Variant("in C^(k+1)", computed=lambda k, epsilon, tau, at: oscillations(k, epsilon, tau, at, k + 1)),
            ],
        ),
    ],
)
