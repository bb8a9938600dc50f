"""Appendix B, first half: the rules for sums of powers and for remainders."""

from typing import Any

import mpmath
import sympy
from sympy import Expr, Min, S, exp, log, sin

from proofs_checks import MISPRINT, Growth, Hypothesis, Membership, P, Part, Q, Repair, Statement, Variant, grid
from proofs_checks.definitions.power_sums import power_of, random_sum, smooth_of, t, terms_of
from proofs_checks.integrals.branches import compiled
from symbolic_nk import x

HALF, THIRD = S.Half, S(1) / 3
BOUNDS = [S(-1), -HALF, S(0), HALF, S(1), 5 * THIRD]
ORDERED = Hypothesis("α_i ≤ β_i", lambda alpha1, beta1, alpha2, beta2: alpha1 <= beta1 and alpha2 <= beta2)


def pairs() -> list[dict[str, Any]]:
    """Two random sums of powers, with the bounds of their classes."""
    bounds = grid(alpha1=BOUNDS[::2], beta1=BOUNDS[1::2], alpha2=BOUNDS[2:5], beta2=BOUNDS[2:])
    return [
        {**b, "f1": random_sum(b["alpha1"], b["beta1"], i), "f2": random_sum(b["alpha2"], b["beta2"], -i)}
        for i, b in enumerate(bounds)
    ]


def under_smooth_functions() -> list[dict[str, Any]]:
    """Inner functions g1 = a·t^α + b·t^β + P(α, β) that tend to 0, under smooth outer ones g2."""
    cases = [{"g2": x, "g1": t + t ** (3 * HALF), "a": 1, "alpha": 1, "b": 1, "beta": 3 * HALF}]
    for alpha, beta in [(0, 0), (0, HALF), (0, 2), (1, 1), (1, 4 * THIRD), (1, 3), (2, 5 * HALF)]:
        for seed, g2 in enumerate([exp(2 * x), sympy.cos(x), 1 / (3 - x)]):
            a, b = 2 - seed if alpha else 0, seed - 3 if beta else 0
            g1 = a * t**alpha + b * t**beta + random_sum(S(alpha), S(beta), seed)
            cases.append({"g2": g2, "g1": g1, "a": a, "alpha": alpha, "b": b, "beta": beta})
    return cases


def under_powers() -> list[dict[str, Any]]:
    """Inner functions g1 = a·t^α + P(α, α), with exponents δ."""
    cases = grid(a=[S(1), S(1) / 4], alpha=[THIRD, S(1), 3 * HALF], delta=[HALF, S(1), 7 * THIRD])
    return [{**c, "g1": c["a"] * t ** c["alpha"] + random_sum(c["alpha"], c["alpha"], i)} for i, c in enumerate(cases)]


def first_order(g2: Expr, leading: Expr) -> Expr:
    """Return g2(0) + g2′(0)·leading."""
    return g2.subs(x, 0) + g2.diff(x).subs(x, 0) * leading


def _remainder(gamma: Any) -> Expr:
    """A member of R(γ) that is no sum of powers, and lies in no smaller class."""
    return t**gamma * (3 + sin(log(t)))


def _lowest(g1: Expr) -> Expr:
    return min(terms_of(g1.subs(log(t), 0)))


def _points() -> list[mpmath.mpf]:
    # At these points sin(log t^α) repeats itself for every α on the grid, so the slopes are clean.
    return [mpmath.exp(-12 * mpmath.pi * k - 1) for k in (1, 2, 3)]


def _derivative(f: Expr, m: int, at: Any) -> list[mpmath.mpf]:
    with mpmath.extradps(200):  # A remainder is the difference of two far larger values.
        return list(map(compiled(f.diff(t, m), t), at))


_DEFINITION_OF_R: dict[str, Any] = {
    "at": _points,
    "step": None,
    "relation": "O",
    "how": "The order of the m-th derivative is measured in mpmath as t ↘ 0, as in Definition A.1 (b).",
}
_ORDERS = range(4)
_INNER = [2 * t**HALF + _remainder(1), t / 4 - _remainder(3 * HALF) / 9, t ** (4 * THIRD)]

lemma_b1 = Statement(
    "lemma-B.1",
    "Rules for P and R",
    uses=["definition-A.1"],
    parts=[
        Part(
            "(a)",
            "P(α, α) ⊆ R(α).",
            Growth(
                cases=lambda: [
                    {"alpha": alpha, "f": random_sum(alpha, alpha, m), "m": m} for alpha in BOUNDS for m in _ORDERS
                ],
                computed=_derivative,
                claimed=lambda alpha, m: alpha - m,
                **_DEFINITION_OF_R,
            ),
            variants=[Variant("R(α + 1/4)", claimed=lambda alpha, m: alpha + HALF / 2 - m)],
        ),
        Part(
            "(b)",
            "If f_i ∈ R(γ_i), then f1·f2 ∈ R(γ1 + γ2).",
            Growth(
                cases=grid(gamma1=[-1, 0, THIRD], gamma2=[-HALF, 2], m=_ORDERS),
                computed=lambda gamma1, gamma2, m, at: _derivative(
                    _remainder(gamma1) * t**gamma2 * (2 + sympy.cos(log(t))), m, at
                ),
                claimed=lambda gamma1, gamma2, m: gamma1 + gamma2 - m,
                **_DEFINITION_OF_R,
            ),
            variants=[Variant("R(max(γ1, γ2))", claimed=lambda gamma1, gamma2, m: max(gamma1, gamma2) - m)],
        ),
        Part(
            "(c)",
            "If f_i ∈ P(α_i, β_i) with α_i ≤ β_i, then f1·f2 ∈ P(α1 + α2, min(α1 + β2, β1 + α2)).",
            Membership(
                cases=pairs,
                where=[ORDERED],
                computed=lambda f1, f2: terms_of(f1 * f2),
                claimed=lambda alpha1, beta1, alpha2, beta2: P(alpha1 + alpha2, Min(alpha1 + beta2, beta1 + alpha2)),
                how="Random sums with the lowest exponents that their classes allow are multiplied out.",
            ),
            variants=[
                Variant("without α_i ≤ β_i", drop=[ORDERED]),
                Variant(
                    "P(α1 + α2, β1 + β2)",
                    claimed=lambda alpha1, beta1, alpha2, beta2: P(alpha1 + alpha2, beta1 + beta2),
                ),
            ],
        ),
        Part(
            "(d)",
            "If g2 ∈ R(γ2) and g1 = a·t^α + R(γ1), with a > 0 and γ1 > α > 0, then g2∘g1 ∈ R(α·γ2).",
            Growth(
                cases=grid(g1=_INNER, gamma2=[-3 * HALF, 0, 2], m=_ORDERS[:3]),
                computed=lambda g1, gamma2, m, at: _derivative(_remainder(gamma2).subs(t, g1), m, at),
                claimed=lambda g1, gamma2, m: _lowest(g1) * gamma2 - m,
                **_DEFINITION_OF_R,
            ),
            variants=[Variant("R(γ2)", claimed=lambda gamma2, m: gamma2 - m)],
        ),
        Part(
            "(e), the powers",
            "If g2 is smooth and g1 = a·t^α + b·t^β + P(α, β) + R(γ) tends to 0, with α ∈ N₀ and α ≤ β ≤ γ, "
            "then g2∘g1 = g2(0) + g2′(0)·α·a·t^α + g2′(0)·β·b·t^β + P(α, β) + R(γ).",
            Membership(
                cases=under_smooth_functions,
                computed=lambda g2, g1, a, alpha, b, beta: smooth_of(g2, x, g1, beta + HALF).without(
                    first_order(g2, alpha * a * t**alpha + beta * b * t**beta)
                ),
                claimed=Q,
                how="Taylor's series of g2 is multiplied out, and the terms named are taken away.",
            ),
            repair=Repair(
                "g2∘g1 = g2(0) + g2′(0)·a·t^α + g2′(0)·b·t^β + P(α, β) + R(γ), without the factors α and β.",
                kind=MISPRINT,
                main_theorem="Unaffected. The proof, Table B.1 and Proposition B.2 have the right form.",
                transcription=True,
                computed=lambda g2, g1, a, alpha, b, beta: smooth_of(g2, x, g1, beta + HALF).without(
                    first_order(g2, a * t**alpha + b * t**beta)
                ),
            ),
            variants=[Variant("P(α + 1, β)", claimed=lambda alpha, beta: Q(alpha + 1, beta))],
        ),
        Part(
            "(e), the remainder",
            "A remainder in R(γ) in g1 changes g2∘g1 by a function in R(γ).",
            Growth(
                cases=grid(g2=[exp(x), 1 / (3 - x)], g1=[S(0), t - t**HALF], gamma=[HALF, 2], m=_ORDERS[:3]),
                computed=lambda g2, g1, gamma, m, at: _derivative(
                    g2.subs(x, g1 + _remainder(gamma)) - g2.subs(x, g1), m, at
                ),
                claimed=lambda gamma, m: gamma - m,
                **_DEFINITION_OF_R,
            ),
            variants=[Variant("R(2γ)", claimed=lambda gamma, m: 2 * gamma - m)],
        ),
        Part(
            "(f), the powers",
            "If 0 < g1 = a·t^α + P(α, α) + R(γ), with a, δ > 0 and γ > α > 0, "
            "then g1^δ = a^δ·t^(αδ) + P(αδ, αδ) + R(γ − α + αδ).",
            Membership(
                cases=under_powers,
                computed=lambda g1, a, alpha, delta: power_of(g1, delta, alpha * delta + 1).without(
                    a**delta * t ** (alpha * delta)
                ),
                claimed=lambda alpha, delta: Q(alpha * delta, alpha * delta),
                how="The binomial series is multiplied out, and the leading term is taken away.",
            ),
            variants=[Variant("P(α, α)", claimed=lambda alpha: Q(alpha, alpha))],
        ),
        Part(
            "(f), the remainder",
            "A remainder in R(γ) in g1 changes g1^δ by a function in R(γ − α + αδ).",
            Growth(
                cases=grid(g1=[2 * t**HALF, t + t**2], delta=[THIRD, 5 * HALF], gamma=[3 * HALF], m=_ORDERS[:3]),
                computed=lambda g1, delta, gamma, m, at: _derivative(
                    (g1 + _remainder(gamma)) ** delta - g1**delta, m, at
                ),
                claimed=lambda g1, delta, gamma, m: gamma + (delta - 1) * _lowest(g1) - m,
                **_DEFINITION_OF_R,
            ),
            variants=[Variant("R(γ)", claimed=lambda gamma, m: gamma - m)],
        ),
    ],
)
