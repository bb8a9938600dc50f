"""Theorem A.3: from a kernel's behaviour at ±1 to the decay of its eigenvalues."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational, acos, asin, pi, sqrt

import symbolic_nk as nk
from proofs_checks import Growth, Hypothesis, Inequality, Limit, Numerical, Part, Statement, Variant, grid
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.integrals.branches import compiled
from proofs_checks.integrals.quadrature import DIGITS, real, working
from proofs_checks.paper.shared_duals import ENDS, HALF
from symbolic_nk import t

DEGREES = 58
THIRD = Rational(1, 3)


def power(beta: Expr, tau: int = 1) -> Expr:
    """Return ±(1 − τt)^β less its Taylor terms up to the degree β: for τ = 1, no coefficient is negative."""
    start = sum(sympy.binomial(beta, k) * (-tau * t) ** k for k in range(int(beta) + 1))
    return (-1) ** (int(beta) + 1) * ((1 - tau * t) ** beta - start)


# Each is a power series without negative coefficients, so it is positive semi-definite on all spheres.
KERNELS = [
    power(HALF),
    power(THIRD) + power(THIRD, -1) / 2,
    power(3 * HALF) + power(3 * HALF, -1) + power(5 * HALF),
    power(HALF) - power(HALF, -1) + power(3 * HALF),
    (sqrt(1 - t**2) + (pi - acos(t)) * t) / (2 * pi),  # the dual of ReLU
    asin(t) / (2 * pi),  # the dual of s_0
]
CASES = grid(kappa=KERNELS, d=[1, 2, 5])


@lru_cache(maxsize=64)
def boundary(kappa: Expr) -> tuple[Expr, Expr, Expr]:
    """Return β, b_1 and b_(−1), from the library's expansions."""
    ends = [nk.DotProductKernel(kappa).expansion(tau, 3) for tau in ENDS]
    beta = min(exponent for end in ends for exponent in end.terms if not exponent.is_integer)
    return beta, ends[0].coefficient(beta), ends[1].coefficient(beta)


@lru_cache(maxsize=128)
def spectrum(kappa: Expr, d: int, digits: int = DIGITS) -> list[mpf]:
    """Return the Funk–Hecke integrals, with 0 for those that vanish to all their digits."""
    with working(digits):
        root = 3 if kappa.has(THIRD) else 1
        values = eigenvalues(compiled(kappa, t), d, range(DEGREES), digits, root)
        return [mp.chop(value, mpf(10) ** -digits) for value in values]


def cancels(kappa: Expr, parity: int) -> bool:
    _, plus, minus = boundary(kappa)
    return sympy.simplify(plus + (-1) ** parity * minus) == 0


def sampled(kappa: Expr, d: int, at: Sequence[int]) -> list[mpf]:
    return [spectrum(kappa, d)[l] for l in at]


def far_degrees(parity: int) -> range:
    return range(24 + parity, DEGREES, 4)


LEADS = Hypothesis("b_1 + (−1)^l·b_(−1) ≠ 0", lambda kappa, parity: not cancels(kappa, parity))
CANCELS = Hypothesis("b_1 + (−1)^l·b_(−1) = 0", cancels)
BOTH_PARITIES = grid(kappa=KERNELS, d=[1, 2, 5], parity=[0, 1])


def rate(name: str, parity: int, relation: str) -> Part:
    which, sign = [("even", "−"), ("odd", "")][parity]
    hypothesis, equal = (LEADS, "≠") if relation == "Θ" else (CANCELS, "=")
    evidence = Growth(
        how="β and b_τ are from the library's expansions; the exponent is fitted to Funk–Hecke integrals in mpmath.",
        cases=[{**case, "parity": parity} for case in CASES],
        where=[hypothesis],
        at=far_degrees(parity),
        relation=relation,
        tolerance=1e-4,
        computed=sampled,
        claimed=lambda kappa, d: -d - 2 * boundary(kappa)[0],
    )
    variants = [Variant("no condition on b_τ", drop=[hypothesis])]
    if relation == "Θ":
        variants.append(Variant("the exponent −d − β", claimed=lambda kappa, d: -d - boundary(kappa)[0]))
    claim = f"For {which} l, if b_(−1) {equal} {sign}b_1, then μ_l = {relation}((l+1)^(−d−2β))."
    return Part(name, claim, evidence, variants=variants)


def law(kappa: Expr, d: int, parity: int) -> Any:
    decay = nk.DotProductKernel(kappa).decay(d)
    return (decay.even, decay.odd)[parity]


theorem_a3 = Statement(
    "theorem-A.3",
    "Eigenvalue decay from the behaviour at ±1",
    hypotheses=[
        "κ is smooth on (−1, 1) and positive semi-definite on all spheres",
        "κ(τ(1−t)) = b_τ·t^β + Q(−1, β) for τ = ±1, where β > 0 is no integer",
    ],
    uses=["definition-A.1", "definition-A.2", "theorem-D.5", "lemma-D.6"],
    notes=["In its first printing the transcription has α for the o of (b) and (d). The second has o."],
    parts=[
        rate("(a)", 0, "Θ"),
        rate("(b)", 0, "o"),
        rate("(c)", 1, "Θ"),
        rate("(d)", 1, "o"),
        Part(
            "(a), (c): every index",
            "Θ holds at every index, so in these cases no eigenvalue of that parity is 0.",
            Inequality(
                how=f"Funk–Hecke integrals in mpmath, for every l < {DEGREES}.",
                cases=BOTH_PARITIES,
                where=[LEADS],
                smaller=0,
                larger=lambda kappa, d, parity, digits: spectrum(kappa, d, digits)[parity::2],
                strict=True,
            ),
            variants=[
                Variant(
                    "positive semi-definite on S² only",
                    cases=[{"kappa": sqrt(8) / 3 - sqrt(1 - t), "d": 2, "parity": 0}],
                )
            ],
        ),
        Part(
            "(a), (c): the constant",
            "μ_l·l^(d+2β) has a positive limit, as the proof takes from Theorem D.5.",
            Limit(
                how="Funk–Hecke integrals in mpmath, extrapolated, against the library's law of decay.",
                cases=BOTH_PARITIES,
                where=[LEADS],
                at=far_degrees,
                tolerance=1e-5,
                computed=lambda kappa, d, parity, at: [
                    spectrum(kappa, d)[l] * l ** real(law(kappa, d, parity).exponent) for l in at
                ],
                claimed=lambda kappa, d, parity: law(kappa, d, parity).constant,
            ),
            variants=[Variant("one constant for both parities", claimed=lambda kappa, d: law(kappa, d, 0).constant)],
        ),
        Part(
            "eigenvalues",
            "μ_l is the eigenvalue of Section 2.",
            Numerical(
                how="The library's eigenvalues against Funk–Hecke integrals in mpmath.",
                cases=CASES,
                computed=lambda kappa, d, digits: nk.DotProductKernel(kappa).eigenvalues(d, range(12), digits),
                claimed=lambda kappa, d, digits: spectrum(kappa, d, digits)[:12],
                scale=lambda kappa: kappa.subs(t, 1),
            ),
            variants=[Variant("on S^(d+1)", claimed=lambda kappa, d, digits: spectrum(kappa, d + 1, digits)[:12])],
        ),
    ],
)
