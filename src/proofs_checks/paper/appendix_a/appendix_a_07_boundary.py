"""Remark A.7 and Theorem A.8: a dual's singular term at ±1."""

from collections.abc import Callable

import sympy
from mpmath import mp, mpf
from sympy import Expr, oo

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    Exact,
    Hypothesis,
    Membership,
    Numerical,
    Part,
    Q,
    Statement,
    Variant,
    grid,
)
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.integrals.branches import Branches, literal, reference
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.shared_duals import (
    ENDS,
    HALF,
    random_piecewise,
    without_term,
)
from symbolic_nk import x


def shifted(k: int, b: Expr) -> Branches:
    """Return x ↦ s_k(x − b)."""
    return Branches((b,), tuple(formula.subs(x, x - b) for formula in reference(k).formulas))


remark_a7 = Statement(
    "remark-A.7",
    "Why only the origin",
    uses=["definition-A.6", "lemma-C.7"],
    notes=[
        "That the rest of the analysis carries over is a conjecture about proofs. Its first step is checked"
        " here. At t = −1 it does change: a kink at b ≠ 0 gives a term there only with a kink at −b."
    ],
    parts=[
        Part(
            "origin",
            "The reference activations have their only non-smoothness in the origin.",
            Exact(
                how="The kinks that the library finds in the formula sgn(x)·x^k/(2·k!).",
                cases=grid(k=range(6)),
                computed=lambda k: nk.Activation(sympy.sign(x) * x**k / (2 * sympy.factorial(k))).kinks,
                claimed=(0,),
            ),
            variants=[Variant("s_k is smooth for k ≥ 2", claimed=lambda k: () if k >= 2 else (0,))],
        ),
        Part(
            "another point",
            "A family with its non-smoothness in b allows similar calculations: at t = 1, the dual of"
            " s_k(x − b) has the term of Lemma C.7, times exp(−b²/2).",
            Numerical(
                how="The coefficient of t^(k+1/2), fitted to the Gaussian integral in mpmath.",
                cases=grid(k=range(3), b=[HALF, -sympy.sqrt(2)]),
                computed=lambda k, b: dual_coefficient(shifted(k, b), 1, k),
                claimed=lambda k, b: (-1) ** (k + 1) * nk.boundary_constant(k) * sympy.exp(-(b**2) / 2),
                digits=FITTED_DIGITS,
            ),
            variants=[
                Variant("the same term as for b = 0", claimed=lambda k: (-1) ** (k + 1) * nk.boundary_constant(k)),
                Variant(
                    "such a term at t = −1 too", computed=lambda k, b: dual_coefficient(shifted(k, b), -1, k, scale=1)
                ),
            ],
        ),
    ],
)


def order(phi: nk.Activation, short: int) -> int:
    """Return the m of a case: `short` below the smoothness, or below 1 if φ is smooth."""
    return int(1 if phi.smoothness == oo else phi.smoothness) - short


def term(phi: nk.Activation, short: int, tau: int, power: int = 2) -> Expr:
    m = order(phi, short)
    return literal(phi).jump(m) ** power * (-tau) ** (m + 1) * nk.boundary_constant(m)


def term_scale(phi: nk.Activation, short: int) -> mpf:
    """Return the size of the whole powers, if the term among them is claimed to be 0."""
    if term(phi, short, 1) != 0:
        return mp.zero
    return sum(second_moment(literal(phi).derivative(k)) for k in range(order(phi, short) + 2))


def rest_of_expansion(coefficient: Callable[[nk.Activation, int, int], Expr]) -> Callable[..., nk.Series]:
    def rest(phi: nk.Activation, short: int, tau: int) -> nk.Series:
        m = order(phi, short)
        return without_term(nk.Dual(phi).expansion(tau, m + 2), m + HALF, coefficient(phi, short, tau))

    return rest


ORDER_EXISTS = Hypothesis("m ≥ 0", lambda phi, short: order(phi, short) >= 0)
VISIBLE = Hypothesis(
    "the check is within reach: Δ_m is 0, or Δ_m² is above 10^(−14)·E[φ²]",
    lambda phi, short: not 0 < real(literal(phi).jump(order(phi, short))) ** 2 < second_moment(phi) / 10**14,
)
BOUNDARY_CASES = [
    *("relu", "heaviside", "-2*relu(x)", "elu", "selu", "celu(alpha=3/2)", "repu(degree=4)", "x**3"),
    *(formula for s in range(4) for formula in random_piecewise(1, seed=s, smoothness=s)),
]
MISTAKES: dict[str, Callable[..., Expr]] = {
    "Δ_m not squared": lambda phi, short, tau: term(phi, short, tau, power=1),
    "the opposite sign": lambda phi, short, tau: -term(phi, short, tau),
    "the sign of the other end": lambda phi, short, tau: term(phi, short, -tau),
}


def boundary_parts(tau: int) -> list[Part]:
    end, sign = ("1 − t", "(−1)^(m+1)·") if tau == 1 else ("t − 1", "")
    claim = f"dual(φ)({end}) = Δ_m²·{sign}b_m·t^(m+1/2) + Q(−1, m+1/2), with b_m > 0 depending only on m."
    exact = Membership(
        how="The library's expansion, less this term. m is the smoothness less `short`.",
        cases=grid(phi=[*BOUNDARY_CASES, "softsign", "max(0, tanh(x))"], short=[0, 1], tau=[tau]),
        computed=rest_of_expansion(term),
        claimed=lambda phi, short: Q(-1, order(phi, short) + HALF),
    )
    fitted = Numerical(
        how="The coefficient of t^(m+1/2), fitted to the Gaussian integral in mpmath with only whole powers"
        " before it. m is the smoothness less `short`.",
        cases=[*grid(phi=BOUNDARY_CASES, short=[0], tau=[tau]), {"phi": "elu", "short": 1, "tau": tau}],
        computed=lambda phi, short, tau: dual_coefficient(phi, tau, order(phi, short), term_scale(phi, short)),
        where=[VISIBLE],
        claimed=term,
        scale=term_scale,
        digits=FITTED_DIGITS,
    )
    return [
        Part(
            f"τ = {tau:+}",
            claim,
            exact,
            variants=[Variant(says, computed=rest_of_expansion(wrong)) for says, wrong in MISTAKES.items()],
        ),
        Part(
            f"τ = {tau:+}, from the integral",
            claim,
            fitted,
            variants=[Variant(says, claimed=wrong) for says, wrong in MISTAKES.items()],
        ),
    ]


theorem_a8 = Statement(
    "theorem-A.8",
    "Boundary behaviour of dual activations",
    hypotheses=[ASSUMPTION_4, ORDER_EXISTS, "Δ_k(φ) = 0 for all k < m"],
    uses=[
        "definition-A.1",
        "definition-A.6",
        "lemma-C.7",
        "lemma-C.9",
        "proposition-C.12",
        "lemma-C.13",
        "lemma-C.14",
        "lemma-C.15",
    ],
    notes=["The last display of Step 1 of the proof has a stray minus sign; the opposite sign is refuted here."],
    parts=[part for tau in ENDS for part in boundary_parts(tau)],
)
