"""Definition A.6 to Theorem A.8: the reference activations, and a dual's singular term at ±1."""

from typing import Any

from proofs_checks import Numerical
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.paper.language import *

A6 = Item("definition-A.6", "Reference activations", uses=["assumption-4", "definition-A.4"])


def _remainder(phi: Branches, m: int) -> Branches:
    rest = phi
    for k in range(m):
        rest = rest.combine(reference(k).map(phi.jump(k).__mul__), lambda f, s: f - s)
    return rest


Remainder = function("{0:()}_{1:()}", _remainder)
FirstTerms = function("Σ_(<{1}) {0}", lambda terms, count: sum(terms(S(k)) for k in range(count)))
_REST = Hermite(n, Remainder(phi, m))


def _term(index: Any) -> Any:
    return Jump(phi, index) * Hermite(n, Reference(index))


def _rows(count: Any, mixed: int = 2) -> list[Any]:
    """Return the terms of the two outer sums of (A.3)."""
    return [Map(i, FirstTerms(Map(j, _term(i) * _term(j)), count)), Map(i, mixed * _term(i) * _REST)]


def _expanded(count: Any, mixed: int = 2) -> Any:
    return Eq(Hermite(n, phi) ** 2, sum(FirstTerms(row, count) for row in _rows(count, mixed)) + _REST**2)


_TERMS = Map(j, _term(j))
_TOTAL = FirstTerms(_TERMS, m)
_LINEAR = Textbook("a_n is linear, and (A.1) defines φ_m", Eq(Hermite(n, phi), _TOTAL + _REST), given=[Admissible(phi)])
_FACTOR = Let(ForAll(j, Eq(At(w, j), c * At(u, j)))).by_textbook(
    "the distributive law", Eq(FirstTerms(w, m), c * FirstTerms(u, m))
)
_INNER = Step(
    "The inner sum.",
    Eq(At(_rows(m)[0], j), _term(j) * _TOTAL),
    _FACTOR(w=At(_rows(m)[0], j).args[0], u=_TERMS, c=_term(j)),
)
_OUTER = Step(
    "The outer sum.", Eq(FirstTerms(_rows(m)[0], m), _TOTAL**2), [_INNER, _FACTOR(w=_rows(m)[0], u=_TERMS, c=_TOTAL)]
)
_MIXED = Step(
    "The mixed sum.", Eq(FirstTerms(_rows(m)[1], m), 2 * _REST * _TOTAL), _FACTOR(w=_rows(m)[1], u=_TERMS, c=2 * _REST)
)
_SQUARED = Identity("Square (A.1).", _expanded(m), [_LINEAR, _OUTER, _MIXED], given=_LINEAR.given)


A6.define(
    "s_k, Δ_k and (A.1)",
    "s_k(x) = sgn(x)·x^k/(2·k!), Δ_k(φ) = φ^(k)(0+) − φ^(k)(0−), and φ_m = φ − Σ_(k<m) Δ_k(φ)·s_k.",
)

A6.claim(
    "(A.3)",
    "The coefficient of t^n in dual(φ), which is a_n(φ)² by (A.2), is Σ_(i,j≤m) Δ_i·Δ_j·a_n(s_i)·a_n(s_j) + "
    "Σ_(i≤m) 2Δ_i·a_n(s_i)·a_n(φ_m) + a_n(φ_m)².",
)
A6.proof(_SQUARED, claim=_expanded(m + 1), cases=grid(phi=activations("relu", "heaviside"), m=[1, 2], n=[0, 3]))
A6.repair(
    "The sums over i and j end at m − 1, as the sum in (A.1) does.",
    kind=MISPRINT,
    printed="φ̂(t) = Σ_(i=0)^m Σ_(j=0)^m Σ_(n=0)^∞ Δ_i(φ) Δ_j(φ) a_n(s_i) a_n(s_j) t^n + Σ_(i=0)^m …",
    main_theorem="Unaffected: the proof of Theorem A.8 has the right limits.",
)
A6.wrong("the mixed sum without its 2", claim=_expanded(m, mixed=1))

A7 = Item("remark-A.7", "Why only the origin", uses=["definition-A.6", "lemma-C.7"])
A7.note(
    "That the rest of the analysis carries over is a conjecture about proofs. Its first step is tried here. "
    "At t = −1 it does change: a kink at b ≠ 0 gives a term there only with a kink at −b."
)


def _shifted(k: int, b: Any) -> Branches:
    """Return x ↦ s_k(x − b)."""
    return Branches((b,), tuple(formula.subs(x, x - b) for formula in reference(k).formulas))


A7.claim(
    "",
    "A family with its non-smoothness in b allows similar calculations: at t = 1, the dual of s_k(x − b) has "
    "the term of Lemma C.7, times exp(−b²/2).",
    conjecture=True,
)
A7.evidence(
    Numerical,
    how="The coefficient of t^(k+1/2), fitted to the Gaussian integral in mpmath.",
    cases=grid(k=range(3), b=[HALF, -sqrt(2)]),
    computed=lambda k, b: dual_coefficient(_shifted(k, b), 1, k),
    claimed=lambda k, b: dual_coefficient(reference(k), 1, k) * exp(-(b**2) / 2),
    digits=FITTED_DIGITS,
)
A7.wrong("the term for b = 0", claimed=lambda k: dual_coefficient(reference(k), 1, k))

A8 = Item(
    "theorem-A.8",
    "Boundary behaviour of dual activations",
    hypotheses=["φ satisfies Assumption 4", "Δ_k(φ) = 0 for all k < m"],
    uses=["definition-A.1", "definition-A.6", "proposition-C.12", *(f"lemma-C.{k}" for k in (7, 9, 13, 14, 15))],
)


def singular_term(power: int = 2, end: Any = tau) -> Any:
    """Return the claim of Theorem A.8, with this power of the jump."""
    return Starts(Dual(phi), tau, Jump(phi, m) ** power * (-end) ** (m + 1) * BoundaryConstant(m), m + HALF)


A8.claim("", "dual(φ)(τ(1 − t)) = Δ_m²·(−τ)^(m+1)·b_m·t^(m+1/2) + Q(−1, m+1/2), with b_m > 0 depending only on m.")
A8.evidence(
    Sampled,
    THEOREM_A8,
    how="The fractional powers up to t^(m+1/2) are fitted to the Gaussian integral in mpmath.",
    cases=grid(
        phi=activations("heaviside", "selu", "elu", repu(3), branches(1 + x, 0, 3 - x**2)),
        m=[0, 1, 2, its_smoothness],
        τ=[1, -1],
    ),
)
A8.wrong("Δ_m not squared", claim=singular_term(1))
A8.wrong("the sign of the other end", claim=singular_term(2, -tau))
