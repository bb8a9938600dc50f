"""Theorem 13: the boundary behaviour of a dual activation, as the proof sketch words it."""

from proofs_checks.paper.appendix_a.singular_term import singular_term
from proofs_checks.paper.appendix_b.expansions import split
from proofs_checks.paper.appendix_b.sums_of_powers import PART_A, R_POWER, R_SUM
from proofs_checks.paper.language import *

T13 = Item("theorem-13", "Theorem A.8 reformulated", uses=["theorem-A.8", "definition-A.6", "lemma-C.15"])
T13.note(
    "The printed remainder can absorb any multiple of t^(s+1/2), so to the letter the theorem holds with any "
    "coefficient. Both readings are checked. The proofs write m for s."
)

_GIVEN = [Admissible(phi), HasSmoothness(phi, m), AN_END]
_COEFFICIENT = T13.let(*_GIVEN).then("This is Theorem A.8 at the smoothness m.", THEOREM_A8.claim, [THEOREM_A8])

Negligible = predicate("for all n, the n-th derivative of {0} is o(t^({1} − n))")
_LITTLE_O = Textbook("the rules of the O-notation", Negligible(f, delta), given=[InR(f, gamma), delta < gamma])
_MOMENTS = Textbook("the normal law has all moments", SquareIntegrable(phi), given=[Admissible(phi)])
_HEAD, _TAIL, _PARTED = split(InQ(f, beta, beta), beta)
_Q_IN_R = Let(InQ(f, beta, beta)).then(
    "Q(β, β) lies in R(β).",
    InR(f, beta),
    [_PARTED, PART_A(f=_HEAD, α=beta), R_SUM(h=f, f=_HEAD, g=_TAIL, a=1, b=1, γ=beta, δ=beta, e=beta)],
)
_EXPONENT, _TRUE = m + HALF, singular_term().args[2]
_P = WholePart(Dual(phi), tau, _EXPONENT)
_REST = Map(t, at_end(Dual(phi)) - At(_P, t) - c * t**_EXPONENT)
_TRUE_REST, _POWER = Map(t, _REST.args[1].subs(c, _TRUE)), Map(t, t**_EXPONENT)
_SPLIT = Let(*_GIVEN).then(
    "Take the whole powers as the polynomial.",
    And(Polynomial(_P), InR(_TRUE_REST, _EXPONENT)),
    [
        [_COEFFICIENT, _MOMENTS, MEHLER, ABEL(f=Dual(phi), u=squares(phi))],
        [EXPANSION(f=Dual(phi), c=_TRUE, β=_EXPONENT), _Q_IN_R(f=_TRUE_REST, β=_EXPONENT)],
    ],
)
_REMAINDER = T13.let(*_GIVEN).then(
    "Any other multiple of t^(m+1/2) goes into the remainder too.",
    And(Polynomial(_P), Negligible(_REST, m)),
    [
        [_SPLIT, R_POWER(h=_POWER, c=1, e=_EXPONENT), _LITTLE_O(f=_REST, γ=_EXPONENT, δ=m)],
        R_SUM(h=_REST, f=_TRUE_REST, g=_POWER, a=1, b=_TRUE - c, γ=_EXPONENT, δ=_EXPONENT, e=_EXPONENT),
    ],
)

T13.claim(
    "the coefficient",
    "For τ = ±1, the coefficient of t^(s+1/2) in dual(φ)(τ(1−t)) is Δ_s·(−τ)^(s+1)·b_s, where b_s > 0 "
    "depends only on s.",
)
T13.proof(
    _COEFFICIENT,
    claim=singular_term(1),
    cases=grid(phi=activations(branches(0, 0, 2 * x), "heaviside", "elu"), m=range(4), τ=[1, -1]),
)
T13.repair(
    "The jump is squared, as in Theorem A.8.",
    kind=TRANSCRIPTION,
    printed="φ̂(τ(1−t)) = (φ^(s)(0+) − φ^(s)(0−)) (−τ)^(s+1) b_s t^(s+1/2) + p_τ(t) + q_τ(t)",
    example="Doubling ReLU multiplies the term by 4, not by 2.",
    main_theorem="Unaffected: its proof uses Theorem A.8, which has the square.",
)
T13.wrong("the jump cubed", claim=singular_term(3))

T13.claim("to the letter", "dual(φ)(τ(1−t)) less the printed term is a polynomial plus q, with q^(n)(t) = o(t^(s−n)).")
T13.proof(_REMAINDER)
T13.wrong("with q = o(t^(s+1/2))", claim=Negligible(_REST, m + HALF))
