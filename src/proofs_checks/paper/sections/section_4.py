"""Section 4: the boundary behaviour of a dual activation, as the proof sketch words it."""

from typing import Any

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    FINITE_SMOOTHNESS,
    MISPRINT,
    Exact,
    Membership,
    Numerical,
    Part,
    Q,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.integrals.branches import literal, reference
from proofs_checks.integrals.quadrature import real

HALF = sympy.S.Half
ACTIVATIONS = ["2*max(0, x)", "-max(0, x)", "relu", "heaviside", "x + sign(x)", "selu", "elu", "repu(degree=3)"]
CASES = grid(phi=ACTIVATIONS, tau=[1, -1])


def _term(power: int, sign: int = 1) -> Any:
    """Return the field Δ_s^power·(−τ)^(s+1)·b_s. A jump of 1, that of s_s, fixes b_s."""

    def claimed(phi: nk.Activation, tau: int) -> mpf:
        s = int(phi.smoothness)
        b_s = abs(dual_coefficient(reference(s), 1, s))
        return real(literal(phi).jump(s)) ** power * (-sign * tau) ** (s + 1) * b_s

    return claimed


def _remainder(phi: nk.Activation, tau: int) -> dict[Any, Any]:
    """Return the first terms of p + q, with the singular term as printed."""
    s = phi.smoothness
    terms = dict(nk.Dual(phi).expansion(tau, s + 1).terms)
    terms[s + HALF] = terms.get(s + HALF, 0) - phi.jump(s) * (-tau) ** (s + 1) * nk.boundary_constant(s)
    return terms


def _jumps_left(order_of_jump: Any) -> Any:
    """Return the field: the jumps of r below the order K = s + 3."""

    def computed(phi: nk.Activation) -> list[sympy.Expr]:
        s, whole = int(phi.smoothness), literal(phi)
        return [
            whole.jump(m) - sum(whole.jump(order_of_jump(s, k)) * reference(k).jump(m) for k in range(s, s + 3))
            for m in range(s, s + 3)
        ]

    return computed


theorem_13 = Statement(
    "theorem-13",
    "Theorem A.8 reformulated",
    hypotheses=[ASSUMPTION_4, FINITE_SMOOTHNESS],
    uses=["theorem-A.8", "definition-A.6", "lemma-C.15"],
    notes=[
        "The printed remainder, q^(n)(t) = o(t^(s−n)), can absorb any multiple of t^(s+1/2), so to the letter "
        "the theorem holds with any coefficient. Both readings are checked."
    ],
    parts=[
        Part(
            "the coefficient",
            "For τ = ±1, the coefficient of t^(s+1/2) in dual(φ)(τ(1−t)) is Δ_s·(−τ)^(s+1)·b_s, where b_s > 0 "
            "depends only on s.",
            Numerical(
                how="Both the coefficient and b_s, which is that of s_s, are fitted to values of the Gaussian "
                "integral, computed in mpmath at 30 digits or more.",
                cases=CASES,
                computed=lambda phi, tau: dual_coefficient(phi, tau, phi.smoothness),
                claimed=_term(1),
                digits=FITTED_DIGITS,
            ),
            repair=Repair(
                "The jump is squared, as in Theorem A.8.",
                kind=MISPRINT,
                main_theorem="Unaffected: its proof uses Theorem A.8, which has the square.",
                claimed=_term(2),
            ),
            variants=[
                Variant("τ^(s+1) for (−τ)^(s+1)", claimed=_term(2, -1)),
                Variant("the jump cubed", claimed=_term(3)),
            ],
        ),
        Part(
            "to the letter",
            "dual(φ)(τ(1−t)) less the printed term is a polynomial plus q, with q^(n)(t) = o(t^(s−n)).",
            Membership(
                how="The library's exact expansion, less the printed term, has no fractional power up to t^s.",
                cases=CASES,
                computed=_remainder,
                claimed=lambda phi: Q(-1, phi.smoothness),
            ),
            variants=[Variant("with q = o(t^(s+1/2))", claimed=lambda phi: Q(-1, phi.smoothness + HALF))],
        ),
        Part(
            "the decomposition",
            "φ = Σ Δ_s·s_k + r over s ≤ k < K, where r has no jump below the order K.",
            Exact(
                how="The one-sided derivatives of r at 0, for K = s + 3.",
                cases=grid(phi=["relu", "elu", "selu", "heaviside"]),
                labels=["Δ_s(r)", "Δ_(s+1)(r)", "Δ_(s+2)(r)"],
                computed=_jumps_left(lambda s, k: s),
                claimed=[0, 0, 0],
            ),
            repair=Repair(
                "The factor of s_k is Δ_k, as in (A.1).",
                kind=MISPRINT,
                main_theorem="Unaffected: its proof uses (A.1).",
                transcription=True,
                computed=_jumps_left(lambda s, k: k),
            ),
            variants=[Variant("the factor Δ_(k+1)", computed=_jumps_left(lambda s, k: k + 1))],
        ),
    ],
)
