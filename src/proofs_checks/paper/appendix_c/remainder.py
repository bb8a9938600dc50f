"""Lemma C.15: without its first m jumps, an activation has m pseudo-derivatives."""

from proofs_checks.paper.appendix_a.singular_term import Remainder
from proofs_checks.paper.language import *
from proofs_checks.theory.growth import DERIVATIVES, Derivative

C15 = Item("lemma-C.15", "The smooth remainder", uses=["assumption-4", "definition-A.6", "definition-C.1"])


Tame = predicate("{0} meets Assumption 4 or is 0")
_REST, _RULES = Remainder(phi, m), "the rules of differentiation, on each half-line"
_REMAINDER = Defined(
    "φ_m, term by term",
    And(
        If(Admissible(phi), Tame(phi)),
        Eq(Remainder(phi, 0), phi),
        Eq(At(Remainder(phi, m + 1), x), At(_REST, x) - Jump(phi, m) * At(Reference(m), x)),
    ),
)
_REFERENCE = Textbook(_RULES, And(Tame(Reference(k)), Eq(Jump(Reference(k), j), Choice(Eq(j, k), 1, 0))))
_LINEAR = Let(Tame(f), Tame(g), ForAll(x, Eq(At(h, x), At(f, x) - c * At(g, x)))).by_textbook(
    _RULES, And(Tame(h), Eq(Jump(h, j), Jump(f, j) - c * Jump(g, j)))
)
_SLOPE = Let(Tame(f)).by_textbook(
    "the rules of calculus: the fundamental theorem of calculus; the normal law has all moments",
    And(
        And(SquareIntegrable(f), Tame(Slope(f)), Eq(Jump(Slope(f), j), Jump(f, j + 1))),
        If(Eq(Jump(f, 0), 0), PseudoDerivative(Slope(f), f)),
    ),
)
_JUMPS = Let(Admissible(phi), induction=m).then(
    "Each term removes one jump, and leaves the others.",
    And(Tame(_REST), Eq(Jump(_REST, j), Choice(j < m, 0, Jump(phi, j)))),
    [
        [_REMAINDER(m=[m, m - 1]), _REFERENCE(k=m - 1)],
        _LINEAR(h=_REST, f=Remainder(phi, m - 1), g=Reference(m - 1), c=Jump(phi, m - 1)),
    ],
)
_DERIVED = Let(Tame(f), induction=k).then(
    "Each derivative lowers the orders of the jumps by 1.",
    And(Tame(Derivative(f, k)), Eq(Jump(Derivative(f, k), j), Jump(f, j + k))),
    [DERIVATIVES(k=[k, k - 1]), _SLOPE(f=Derivative(f, k - 1))],
    hypothesis=[{"k": k - 1, "j": j + 1}],
)
_NEXT = PseudoDerivative(Derivative(_REST, k + 1), Derivative(_REST, k))
_LEMMA = Let(Admissible(phi)).then(
    "So the first m derivatives, from the 0-th on, are continuous.",
    And(If(k < m, _NEXT), SquareIntegrable(Derivative(_REST, m))),
    [
        _JUMPS(j=k),
        _DERIVED(f=_REST, j=0, k=[k, m]),
        DERIVATIVES(f=_REST),
        _SLOPE(f=[Derivative(_REST, k), Derivative(_REST, m)]),
    ],
)

C15.claim("", "φ_m = φ − Σ_(k<m) Δ_k(φ)·s_k is m times pseudo-differentiable, and φ_m^(m) is in L²(N(0, 1)).")
C15.proof(_LEMMA)
C15.wrong("m + 1 times", claim=If(k <= m, _NEXT))
