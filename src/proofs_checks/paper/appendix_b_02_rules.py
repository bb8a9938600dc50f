"""Appendix B, second half: the rules for Q, as a proposition and as a table."""

from typing import Any

from sympy import Expr, Max, Min, S

import symbolic_nk as nk
from proofs_checks import ERROR, Evidence, Exact, Hypothesis, Membership, Part, Q, Repair, Statement, Variant
from proofs_checks.definitions.power_sums import power_of, powers_of, random_sum, smooth_of, t, terms_of
from proofs_checks.paper.appendix_b_01_powers import (
    HALF,
    ORDERED,
    first_order,
    pairs,
    under_powers,
    under_smooth_functions,
)
from symbolic_nk import x

NESTED = Hypothesis("α1 ≤ α2, β1 ≤ β2", lambda alpha1, beta1, alpha2, beta2: alpha1 <= alpha2 and beta1 <= beta2)
TENDS_TO_ZERO = Hypothesis("g1(t) → 0", lambda g1: g1.subs(t, 0) == 0)
NO_CONSTANT = Hypothesis(
    "a = 0 if α = 0, and b = 0 if β = 0", lambda a, alpha, b, beta: (alpha > 0 or a == 0) and (beta > 0 or b == 0)
)


def _with_constants() -> list[dict[str, Any]]:
    """Each g1 is the formula on (0, 2] and 0 at t = 0, which is all that the proposition asks."""
    constant = {"g2": x**2, "g1": S.One, "a": 1, "alpha": 0, "b": 0, "beta": HALF}
    return [constant, constant | {"a": 0, "b": 1, "beta": 0}, *under_smooth_functions()]


def _under_sums(*deltas: Any) -> list[dict[str, Any]]:
    cases = [case | {"delta": delta} for case in under_powers()[::3] for delta in deltas]
    return [case | {"g2": random_sum(case["delta"], case["delta"], i)} for i, case in enumerate(cases)]


inclusion = Part(
    "(a)",
    "If α1 ≤ α2 and β1 ≤ β2, then Q(α2, β2) ⊆ Q(α1, β1).",
    Membership(
        cases=pairs,
        where=[NESTED],
        computed=lambda f2: terms_of(f2),
        claimed=lambda alpha1, beta1: Q(alpha1, beta1),
        how="Random members have the lowest exponents that their class allows.",
    ),
    variants=[Variant("for any bounds", drop=[NESTED])],
)
addition = Part(
    "(b)",
    "Q(α1, β1) + Q(α2, β2) ⊆ Q(min(α1, α2), min(β1, β2)).",
    Membership(
        cases=pairs,
        computed=lambda f1, f2: terms_of(f1 + f2),
        claimed=lambda alpha1, beta1, alpha2, beta2: Q(Min(alpha1, alpha2), Min(beta1, beta2)),
        how="Random members with the lowest exponents that their classes allow are added.",
    ),
    variants=[
        Variant("max(β1, β2)", claimed=lambda alpha1, beta1, alpha2, beta2: Q(Min(alpha1, alpha2), Max(beta1, beta2)))
    ],
)
product = Part(
    "(c)",
    "If α_i ≤ β_i, then Q(α1, β1)·Q(α2, β2) ⊆ Q(α1 + α2, min(α1 + β2, α2 + β1)).",
    Membership(
        cases=pairs,
        where=[ORDERED],
        computed=lambda f1, f2: terms_of(f1 * f2),
        claimed=lambda alpha1, beta1, alpha2, beta2: Q(alpha1 + alpha2, Min(alpha1 + beta2, alpha2 + beta1)),
        how="Random members with the lowest exponents that their classes allow are multiplied out.",
    ),
    variants=[Variant("without α_i ≤ β_i", drop=[ORDERED])],
)
smooth_outer = Membership(
    cases=_with_constants,
    computed=lambda g2, g1, a, alpha, b, beta: smooth_of(g2, x, g1, beta + HALF).without(
        first_order(g2, a * t**alpha + b * t**beta)
    ),
    claimed=Q,
    how="Taylor's series of g2 is multiplied out, and the terms named are taken away. Each g1 is 0 at t = 0.",
)
power = Part(
    "(e)",
    "If 0 < g1 = a·t^α + Q(α, α), with a, α, δ > 0, then g1^δ = a^δ·t^(αδ) + Q(αδ, αδ).",
    Membership(
        cases=under_powers,
        computed=lambda g1, a, alpha, delta: power_of(g1, delta, alpha * delta + 1).without(
            a**delta * t ** (alpha * delta)
        ),
        claimed=lambda alpha, delta: Q(alpha * delta, alpha * delta),
        how="The binomial series is multiplied out, and the leading term is taken away.",
    ),
    variants=[
        Variant(
            "a in place of a^δ",
            computed=lambda g1, a, alpha, delta: power_of(g1, delta, alpha * delta + 1).without(
                a * t ** (alpha * delta)
            ),
        )
    ],
)
composition = Part(
    "(f)",
    "If g1 = a·t^α + Q(α, α) lies in (0, 2), with a, α > 0, and g2 ∈ Q(δ, δ), δ ≥ 0, then g2∘g1 ∈ Q(αδ, αδ).",
    Membership(
        cases=lambda: _under_sums(S(0), HALF, S(2)),
        computed=lambda g2, g1, alpha, delta: powers_of(g2, g1, alpha * delta + 1),
        claimed=lambda alpha, delta: Q(alpha * delta, alpha * delta),
        how="Each power in g2 is expanded by the binomial series.",
    ),
    variants=[Variant("Q(δ, δ)", claimed=lambda delta: Q(delta, delta))],
)

proposition_b2 = Statement(
    "proposition-B.2",
    "Rules for Q",
    uses=["definition-A.1", "lemma-B.1"],
    parts=[
        inclusion,
        addition,
        product,
        Part(
            "(d)",
            "If g2 is smooth and g1 = a·t^α + b·t^β + Q(α, β), with g1(0) = 0, α ∈ N₀ and β ≥ α, "
            "then g2∘g1 = g2(0) + g2′(0)·a·t^α + g2′(0)·b·t^β + Q(α, β).",
            smooth_outer,
            repair=Repair(
                "Ask for g1(t) → 0 as t ↘ 0. The class Q says nothing of t = 0, so g1(0) = 0 allows g1 = 1 on (0, 2].",
                kind=ERROR,
                main_theorem="Unaffected. Its inner functions are continuous, and Table B.1 has the right condition.",
                assume=[TENDS_TO_ZERO],
            ),
            variants=[Variant("Q(α, β + 1/4)", claimed=lambda alpha, beta: Q(alpha, beta + HALF / 2))],
        ),
        power,
        composition,
    ],
)


def _row(number: int, part: Part, claim: str = "", **changes: Any) -> Part:
    assert isinstance(part.evidence, Evidence)
    evidence = Variant("", **changes).applied_to(part.evidence)
    return Part(f"row {number}", claim or part.claim, evidence, variants=part.variants)


def _series(expr: Expr, order: Any) -> Any:
    return nk.Series(terms_of(expr), order)


table_b1 = Statement(
    "table-B.1",
    "The rules for Q in brief",
    uses=["proposition-B.2"],
    parts=[
        _row(1, inclusion),
        _row(2, addition),
        _row(3, product),
        Part(
            "row 4",
            "g2(a·t^α + b·t^β + Q(α, β)) = g2(0) + g2′(0)·a·t^α + g2′(0)·b·t^β + Q(α, β) for smooth g2, "
            "α ∈ N₀ and β ≥ α, with a = 0 if α = 0, and b = 0 if β = 0.",
            Variant("", assume=[NO_CONSTANT]).applied_to(smooth_outer),
            variants=[Variant("without the conditions on a and b", drop=[NO_CONSTANT])],
        ),
        _row(5, power),
        _row(6, composition, composition.claim.replace("δ ≥ 0", "δ > 0"), cases=lambda: _under_sums(HALF, S(2))),
        Part(
            "rows 2 to 6, in the library",
            "The library's Series adds, multiplies and composes by these rules.",
            Exact(
                cases=lambda: _under_sums(HALF)[:4],
                computed=lambda g1, g2, delta: [
                    terms_of(g1 + g2),
                    terms_of(g1 * g2),
                    smooth_of(1 / (3 - x), x, g1, 2).terms,
                    power_of(g1, delta, 2).terms,
                    powers_of(g2, g1, 2).terms,
                ],
                claimed=lambda g1, g2, delta: _by_the_library(_series(g1, 20), _series(g2, 20), delta),
                how="Taylor's and the binomial series are multiplied out term by term.",
            ),
            variants=[
                Variant(
                    "the power δ + 1",
                    claimed=lambda g1, g2, delta: _by_the_library(_series(g1, 20), _series(g2, 20), delta + 1),
                )
            ],
        ),
    ],
)


def _by_the_library(g1: Any, g2: Any, delta: Any) -> list[dict[Expr, Expr]]:
    short = g1.truncate(3)
    composed = [1 / (3 - short), short**delta, g2.compose(short)]
    return [(g1 + g2).terms, (g1 * g2).terms, *(series.truncate(2).terms for series in composed)]
