"""Kinks anywhere: the conjecture of Remarks 8 and A.7, with its parity cases and constants."""

from typing import Any

from sympy import Expr, S, exp, gamma, pi, sqrt

import symbolic_nk as nk
from proofs_checks import Numerical, grid
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.decay.networks import BIAS_FREE, DEFINED, KINK_ELSEWHERE, ZERO_INITIALISED, crossed, network
from proofs_checks.definitions.networks import KINDS
from proofs_checks.integrals.branches import literal
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.library.activation import boundary_term
from proofs_checks.library.claims import claim_case_table, claim_constants, claim_rates

TWO_KINKS, TWO_JUMPS = "max(0, x - 1) + 3*max(0, x + 1)", "heaviside(abs(x) - 1)"
NETWORKS = [
    *crossed([network("hardtanh", 2, ZERO_INITIALISED, d=2), network(TWO_KINKS, 2, BIAS_FREE, d=3)], kind=KINDS),
    network(TWO_JUMPS, 2, BIAS_FREE, d=1, kind="NNGP"),
    network("hardswish", 2, BIAS_FREE, d=1, kind="NTK"),
]


def _term(phi: nk.Activation, q: Any, tau: int, partner: int) -> Expr:
    """Return (−τ)^(s+1)·b_s·q^s·Σ_b Δ_s(b)·Δ_s(partner·b)·e^(−b²/2q)."""
    s, whole = phi.smoothness, literal(phi)
    pairs = sum(whole.jump(s, b) * whole.jump(s, partner * b) * exp(-(b**2) / (2 * q)) for b in whole.breaks)
    return (-tau) ** (s + 1) * q**s * pairs / (2 * sqrt(2 * pi) * gamma(s + 3 * S.Half))


item = Item(
    "extension-kinks",
    "Kinks anywhere",
    hypotheses=[KINK_ELSEWHERE, DEFINED, "s is the least order that jumps anywhere"],
    uses=["remark-8", "theorem-A.8", "theorem-D.5", "theorem-D.10"],
)

item.claim(
    "the dual",
    "At variance q, dual(φ)(τ(1−t)) has the term (−τ)^(s+1)·b_s·q^s·Σ_b Δ_s(b)·Δ_s(τb)·e^(−b²/2q)·t^(s+1/2). "
    "So a kink at b reaches t = −1 only together with one at −b.",
)
item.evidence(
    Numerical,
    how="The formula, and the library's coefficient, against one fitted to the Gaussian integral in mpmath.",
    cases=grid(phi=["max(0, x - 1)", "abs(x**2 - 2)", "hardswish", "hardshrink", TWO_KINKS], q=[2], tau=[1, -1]),
    computed=lambda phi, q, tau: dual_coefficient(phi, tau, phi.smoothness, real(_term(phi, q, 1, 1)), q),
    claimed=lambda phi, q, tau: [_term(phi, q, tau, tau), boundary_term(phi, tau, q)],
    scale=lambda phi, q: _term(phi, q, 1, 1),
    digits=FITTED_DIGITS,
)
item.wrong("each kink reaches t = −1 by itself", claimed=lambda phi, q, tau: _term(phi, q, tau, 1))

claim_rates(item, "Each parity of the eigenvalues decays as the library derives.", NETWORKS)
claim_case_table(
    item,
    "Theorem D.10 holds word for word with this s, also for an even φ with s = 0, which a kink at 0 cannot give.",
    ["hardswish", "relu6", TWO_JUMPS],
)
claim_constants(item, "The constants of the power laws are right.", NETWORKS)
