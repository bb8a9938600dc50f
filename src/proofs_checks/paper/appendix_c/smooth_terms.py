"""Lemmas C.13 and C.14: smooth functions have small Hermite coefficients, and small coefficients sum smoothly."""

import math
from collections.abc import Sequence

from mpmath import mp, mpf
from sympy import Expr

from proofs_checks import Growth, Inequality
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.language import *

C13 = Item(
    "lemma-C.13", "Hermite coefficients of smooth functions", uses=["definition-A.2", "definition-C.1", "lemma-C.2"]
)
C13.note("The transcription has “< o_m”; it is read as “= o” at every index, as in Definition A.2.")


_Iterated = predicate("{0} is an {2:()}-fold pseudo-derivative of {1}")
_Smaller = predicate("|{0}| = o((n + 1)^(−{1:()})) at every index")
_FIRST = function("first({0}, {1}, {2})")(g, f, m)
_ITERATED = Let(_Iterated(g, f, m)).by_definition(
    "repeated pseudo-derivatives",
    And(If(Eq(m, 0), Eq(g, f)), If(m >= 1, And(PseudoDerivative(_FIRST, f), _Iterated(g, _FIRST, m - 1)))),
)
_OWN, _NEXT = Map(n, Hermite(n, f)), Map(n, Hermite(n, _FIRST))
_BESSEL = Textbook("Bessel's inequality", _Smaller(_OWN, 0), given=[SquareIntegrable(f)])
_SHIFTED = Let(_Smaller(u, q), ForAll(n, Eq(At(v, n + 1), At(u, n) / sqrt(n + 1)))).by_textbook(
    "the rules of calculus: the rules of the o-notation", _Smaller(v, q + HALF)
)
_C13 = Let(_Iterated(g, f, m), SquareIntegrable(g), induction=m).then(
    "Each integration shifts the coefficients and divides them by √n.",
    And(_Smaller(_OWN, m / 2), SquareIntegrable(f)),
    [_ITERATED, _BESSEL, LEMMA_C2(g=_FIRST), _SHIFTED(u=_NEXT, v=_OWN, q=(m - 1) / 2)],
    hypothesis=[{"m": m - 1, "f": _FIRST}],
)

C13.claim("", "If f has an m-fold pseudo-derivative in L²(N(0, 1)), then |a_n(f)| = o((n+1)^(−m/2)).")
C13.proof(_C13)
C13.wrong("the exponent −m", claim=_Smaller(_OWN, m))


def majorant(order: int, decay: Expr) -> mpf:
    power = -real(decay)
    return mp.fsum(math.perm(n, order) * (n + 1) ** power for n in range(500))


def oscillations(k: int, epsilon: Expr, tau: int, at: Sequence[Expr], more: int = 0) -> list[mpf]:
    """Return the change of f^(k + more) from τ(1 − h) to τ(1 − h/2), for each h and f(x) = Σ x^n/n^(k+1+ε)."""
    order, s = k + more, real(k + 1 + epsilon)

    def derivative(point: mpf) -> mpf:
        sums = (mp.stirling1(order, j) * mp.polylog(s - j, point).real for j in range(order + 1))
        return mp.fsum(sums) / point**order

    with mp.workdps(20):
        return [derivative(tau * (1 - real(h) / 2)) - derivative(tau * (1 - real(h))) for h in at]


POSITIVE = Hypothesis("ε > 0", lambda epsilon: epsilon > 0)

C14 = Item(
    "lemma-C.14",
    "Differentiability of power series",
    hypotheses=["|b_n| = O((n+1)^(−k−1−ε))", POSITIVE],
    uses=["definition-A.2"],
)

C14.claim("majorant", "The series of the k-th derivative converges uniformly on [−1, 1].")
C14.evidence(
    Inequality,
    how="With b_n = (n+1)^(−k−1−ε), the first 500 terms n(n−1)⋯(n−k+1)·b_n stay within ζ(1+ε).",
    cases=grid(k=range(4), epsilon=[Rational(1, 10), HALF, 2]),
    smaller=lambda k, epsilon: majorant(k, k + 1 + epsilon),
    larger=lambda epsilon: mp.zeta(1 + real(epsilon)),
)
C14.wrong("the derivative of order k + 1", smaller=lambda k, epsilon: majorant(k + 1, k + 1 + epsilon))

C14.claim("at ±1", "f(x) = Σ b_n·x^n is in C^k([−1, 1]).")
C14.evidence(
    Growth,
    how="For b_n = n^(−k−1−ε), the change of f⁽ᵏ⁾ from τ(1−h) to τ(1−h/2) is a positive power of h,"
    " so f⁽ᵏ⁾ has a limit at τ. f is mpmath's polylogarithm.",
    cases=[*grid(k=[0, 2], epsilon=[HALF], tau=[1, -1]), *grid(k=[1], epsilon=[Rational(1, 6), 0], tau=[1])],
    at=[Rational(1, 10**j) for j in (6, 8, 10)],
    step=None,
    computed=oscillations,
    claimed=0,
    relation="o",
)
C14.wrong("for ε = 0 too", drop=[POSITIVE])
C14.wrong("in C^(k+1)", computed=lambda k, epsilon, tau, at: oscillations(k, epsilon, tau, at, more=1))
