"""Kinks anywhere: the conjecture of Remarks 8 and A.7, with its parity cases and constants."""

from typing import Any

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import Numerical, Part, Statement, Variant, grid
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient
from proofs_checks.decay.networks import (
    BIAS_FREE,
    DEFINED,
    KINK_ELSEWHERE,
    ZERO_INITIALISED,
    crossed,
    network,
)
from proofs_checks.definitions.networks import KINDS
from proofs_checks.evidence.base import number
from proofs_checks.integrals.branches import literal
from proofs_checks.library.spot_checks import (
    derived_constants,
    derived_rates,
    derived_table,
)

HALF = sympy.S.Half
ACTIVATIONS = [
    "max(0, x - 1)",
    "abs(x**2 - 2)",
    "hardswish",
    "hardshrink",
    "max(0, x - 1) + 3*max(0, x + 1)",
]
DUALS = grid(phi=ACTIVATIONS, variance=[2], tau=[1, -1])
KINKED_NETWORKS = crossed(
    [
        network("hardtanh", 2, ZERO_INITIALISED, d=2),
        network("heaviside(abs(x) - 1)", 2, BIAS_FREE, d=1),
        network("max(0, x - 1) + 3*max(0, x + 1)", 2, BIAS_FREE, d=3),
    ],
    kind=KINDS,
)
KINKED_NETWORKS += [network("hardswish", 2, BIAS_FREE, d=1, kind="NTK")]


def _singular_coefficient(phi: nk.Activation, variance: Any, tau: int, partner: int) -> sympy.Expr:
    """Return (−τ)^(s+1)·b_s·q^s·Σ_b Δ_s(b)·Δ_s(partner·b)·e^(−b²/2q)."""
    s, whole = phi.smoothness, literal(phi)
    pairs = sum(
        whole.jump(s, b) * whole.jump(s, partner * b) * sympy.exp(-(b**2) / (2 * variance)) for b in whole.breaks
    )
    return (-tau) ** (s + 1) * variance**s * pairs / (2 * sympy.sqrt(2 * sympy.pi) * sympy.gamma(s + 1 + HALF))


def _size(phi: nk.Activation, variance: Any) -> mpf:
    return abs(number(_singular_coefficient(phi, variance, 1, 1)))


def _fitted(phi: nk.Activation, variance: Any, tau: int) -> mpf:
    return dual_coefficient(phi, tau, phi.smoothness, _size(phi, variance), variance)


def _derived(phi: nk.Activation, variance: Any, tau: int) -> sympy.Expr:
    return nk.Dual(phi, variance).expansion(tau, phi.smoothness + 1).coefficient(phi.smoothness + HALF)


EACH_KINK_ALONE = Variant(
    "each kink reaches t = −1 by itself",
    claimed=lambda phi, variance, tau: _singular_coefficient(phi, variance, tau, 1),
)

kinks = Statement(
    "extension-kinks",
    "Kinks anywhere",
    hypotheses=[KINK_ELSEWHERE, DEFINED, "s is the least order that jumps anywhere"],
    uses=["remark-8", "theorem-A.8", "theorem-D.5", "theorem-D.10"],
    parts=[
        Part(
            "the dual",
            "At variance q, dual(φ)(τ(1−t)) has the term (−τ)^(s+1)·b_s·q^s·Σ_b Δ_s(b)·Δ_s(τb)·e^(−b²/2q)·t^(s+1/2). "
            "So a kink at b reaches t = −1 only together with one at −b.",
            Numerical(
                how="The formula, and the library's coefficient, against one fitted to the Gaussian integral in "
                "mpmath at 30 digits or more.",
                cases=DUALS,
                computed=_fitted,
                claimed=lambda phi, variance, tau: [
                    _singular_coefficient(phi, variance, tau, tau),
                    _derived(phi, variance, tau),
                ],
                scale=_size,
                digits=FITTED_DIGITS,
            ),
            variants=[EACH_KINK_ALONE],
        ),
        derived_rates("Each parity of the eigenvalues decays as the library derives.", KINKED_NETWORKS),
        derived_table(
            "Theorem D.10 holds word for word with this s, also for an even φ with s = 0, which a kink at 0 "
            "cannot give.",
            ["hardswish", "relu6", "heaviside(abs(x) - 1)"],
        ),
        derived_constants("The constants of the power laws are right.", KINKED_NETWORKS),
    ],
)
