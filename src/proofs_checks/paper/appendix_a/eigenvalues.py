"""Theorem A.3: from a kernel's behaviour at ±1 to the decay of its eigenvalues."""

import sympy
from mpmath import mpf
from sympy import Expr, Rational

from proofs_checks import Growth, Hypothesis, Inequality
from proofs_checks.decay.formulas import Formula
from proofs_checks.decay.measured import COUNT, LEAST_DIGITS, POWER_DEGREES, centred, judged_spectrum
from proofs_checks.decay.networks import crossed
from proofs_checks.item import Item
from symbolic_nk.symbols import t

KERNELS = [
    {"beta": Rational(beta), "ratio": Rational(ratio), "d": d}
    for beta, ratio, d in (("1/2", 0, 5), ("1/4", "1/2", 2), ("3/2", 1, 1), ("1/2", -1, 2))
]


def _power(beta: Expr, tau: int = 1) -> Expr:
    """Return ±(1 − τt)^β less its Taylor terms up to the degree β: for τ = 1, no coefficient is negative."""
    start = sum(sympy.binomial(beta, k) * (-tau * t) ** k for k in range(int(beta) + 1))
    return (-1) ** (int(beta) + 1) * ((1 - tau * t) ** beta - start)


def spectrum(beta: Rational, ratio: Rational, d: int) -> list[mpf]:
    """Return the eigenvalues of a kernel with b_(−1) = ratio·b_1. For |ratio| ≤ 1 it is a kernel on all spheres."""
    kappa = _power(beta) + ratio * _power(beta, -1) + _power(beta + 1)
    return judged_spectrum(Formula(kappa, Rational(1, beta.q)), d, COUNT, LEAST_DIGITS)


def far_degrees(d: int, parity: int) -> list[mpf]:
    return centred([l + parity for l in POWER_DEGREES], d)


def far_eigenvalues(beta: Rational, ratio: Rational, d: int, parity: int) -> list[mpf]:
    return [spectrum(beta, ratio, d)[l + parity] for l in POWER_DEGREES]


LEADS = Hypothesis("b_1 + (−1)^l·b_(−1) ≠ 0", lambda ratio, parity: ratio != -((-1) ** parity))
CANCELS = Hypothesis("b_1 + (−1)^l·b_(−1) = 0", lambda ratio, parity: ratio == -((-1) ** parity))
HOW = "Funk–Hecke integrals in mpmath, of sums of powers of 1 − t and 1 + t with b_(−1) = ratio·b_1."
NO_KERNEL = {"beta": Rational(1, 2), "ratio": 3, "d": 2}

A3 = Item(
    "theorem-A.3",
    "Eigenvalue decay from the behaviour at ±1",
    hypotheses=[
        "κ is smooth on (−1, 1) and positive semi-definite on all spheres",
        "κ(τ(1−t)) = b_τ·t^β + Q(−1, β) for τ = ±1, where β > 0 is no integer",
    ],
    uses=["definition-A.1", "definition-A.2", "theorem-D.5", "lemma-D.6"],
)
A3.note("In its first printing the transcription has α for the o of (b) and (d). The second has o.")

for name, parity, relation in (("(a)", 0, "Θ"), ("(b)", 0, "o"), ("(c)", 1, "Θ"), ("(d)", 1, "o")):
    which, sign = [("even", "−"), ("odd", "")][parity]
    hypothesis, equal = (LEADS, "≠") if relation == "Θ" else (CANCELS, "=")
    A3.claim(name, f"For {which} l, if b_(−1) {equal} {sign}b_1, then μ_l = {relation}((l+1)^(−d−2β)).")
    A3.evidence(
        Growth,
        how=HOW,
        cases=crossed(KERNELS, parity=[parity]),
        where=[hypothesis],
        at=far_degrees,
        relation=relation,
        tolerance=1e-3,
        computed=far_eigenvalues,
        claimed=lambda beta, d: -d - 2 * beta,
    )
    A3.wrong("no condition on b_τ", drop=[hypothesis])

A3.claim("(a), (c): every index", "Θ holds at every index, so in these cases no eigenvalue of that parity is 0.")
A3.evidence(
    Inequality,
    how=HOW,
    cases=crossed(KERNELS, parity=[0, 1]),
    where=[LEADS],
    smaller=0,
    larger=lambda beta, ratio, d, parity: spectrum(beta, ratio, d)[parity::2],
    strict=True,
)
A3.wrong("κ need not be a kernel", cases=crossed([NO_KERNEL], parity=[1]))
