"""Definition A.6: jumps, reference activations, and the splitting of an activation and of its dual."""

from collections.abc import Callable
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    MISPRINT,
    Exact,
    Numerical,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.integrals.branches import Branches, literal, reference
from proofs_checks.integrals.gaussian import hermite_coefficients, second_moment
from proofs_checks.integrals.quadrature import real
from proofs_checks.paper.shared_duals import (
    QUARTER,
    library_dual,
    mass,
    product_series,
    random_piecewise,
    terms_at_a_quarter,
)
from symbolic_nk import x

JUMPING = ["relu", "heaviside", "elu", "selu", "softsign", "tanh", *random_piecewise(2, seed=6)]
WITH_PARAMETERS = ["x if x > 0 else c*(exp(x) - 1)", "sin(x) + 1 if x > 0 else cos(c*x)"]
A, B = sympy.symbols("a b", real=True)


def sides(phi: Any) -> list[Expr]:
    """Return the formulas to the left and to the right of 0."""
    return [literal(phi).formula(side) for side in "-+"]


def remainder(phi: Any, m: int) -> Branches:
    """Return φ_m = φ − Σ_(k<m) Δ_k·s_k."""
    rest = phi = literal(phi)
    for k in range(m):
        rest = rest.combine(reference(k).map(phi.jump(k).__mul__), lambda f, s: f - s)
    return rest


def recomposed(phi: nk.Activation, m: int, factor: int = 1) -> list[Expr]:
    jumps, rest = phi.decompose(m)
    return [
        formula + factor * sum(jump * sides(reference(k))[side] for k, jump in enumerate(jumps))
        for side, formula in enumerate(sides(rest))
    ]


def expanded_dual(last: Callable[[int], int], mixed: int = 2) -> Callable[..., mpf]:
    """Return the right side of (A.3), with its sums over i and j running up to last(m)."""

    def value(phi: nk.Activation, m: int, t: Expr, digits: int) -> mpf:
        count, indices = terms_at_a_quarter(digits), range(last(m) + 1)
        rest = hermite_coefficients(remainder(phi, m), count, digits=digits + 4)
        jumps = [real(literal(phi).jump(i)) for i in indices]
        s = [hermite_coefficients(reference(i), count, digits=digits + 4) for i in indices]
        first = mp.fsum(jumps[i] * jumps[j] * product_series(s[i], s[j], t) for i in indices for j in indices)
        second = mp.fsum(mixed * jumps[i] * product_series(s[i], rest, t) for i in indices)
        return first + second + product_series(rest, rest, t)

    return value


definition_a6 = Statement(
    "definition-A.6",
    "Reference activations",
    hypotheses=[ASSUMPTION_4],
    uses=["assumption-4", "definition-A.4"],
    parts=[
        Part(
            "s_k",
            "s_k(x) = sgn(x)·x^k/(2·k!).",
            Exact(
                how="The library's reference activation against the formula, on each half-line.",
                cases=grid(k=range(8)),
                computed=lambda k: sides(nk.reference_activation(k)),
                claimed=lambda k: sides(reference(k)),
            ),
            variants=[
                Variant("(2k)! for 2·k!", claimed=lambda k: [s * x**k / sympy.factorial(2 * k) for s in (-1, 1)])
            ],
        ),
        Part(
            "Δ_k",
            "Δ_k(φ) = φ⁽ᵏ⁾(0+) − φ⁽ᵏ⁾(0−).",
            Exact(
                how="The library's jumps for k ≤ 5, against the derivatives of each branch at 0.",
                cases=grid(phi=JUMPING),
                computed=lambda phi: [phi.jump(k) for k in range(6)],
                claimed=lambda phi: [literal(phi).jump(k) for k in range(6)],
            ),
            variants=[Variant("left minus right", claimed=lambda phi: [-literal(phi).jump(k) for k in range(6)])],
        ),
        Part(
            "Δ_k with parameters",
            "Δ_k is linear in φ, and Δ_m(s_k) is 1 for m = k and 0 otherwise.",
            Exact(
                how="The library's jumps of a·φ + b·s_k, against the derivatives of each branch of φ.",
                cases=grid(formula=WITH_PARAMETERS, k=range(4)),
                computed=lambda formula, k: [
                    nk.Activation(A * nk.Activation(formula).expr + B * reference(k).expr).jump(m) for m in range(5)
                ],
                claimed=lambda formula, k: [A * literal(formula).jump(m) + B * int(m == k) for m in range(5)],
            ),
            variants=[
                Variant(
                    "Δ_k(s_k) = 1/2",
                    claimed=lambda formula, k: [A * literal(formula).jump(m) + B * int(m == k) / 2 for m in range(5)],
                )
            ],
        ),
        Part(
            "(A.1)",
            "φ = Σ_(k<m) Δ_k(φ)·s_k + φ_m.",
            Exact(
                how="The library's decomposition is added up again, on each half-line.",
                cases=grid(phi=JUMPING, m=[0, 1, 4]),
                computed=lambda phi: sides(phi),
                claimed=recomposed,
            ),
            variants=[Variant("with −Δ_k", claimed=lambda phi, m: recomposed(phi, m, -1))],
        ),
        Part(
            "(A.3)",
            "dual(φ)(t) = Σ_(i,j≤m) Δ_i·Δ_j·Σ_n a_n(s_i)·a_n(s_j)·t^n + Σ_(i≤m) 2Δ_i·Σ_n a_n(s_i)·a_n(φ_m)·t^n"
            " + Σ_n a_n(φ_m)²·t^n.",
            Numerical(
                how="The library's dual against these series, with Hermite coefficients by quadrature in mpmath.",
                cases=[
                    {"phi": "relu", "m": 1, "t": 0},
                    *grid(phi=["heaviside", "selu", JUMPING[-1]], m=[0, 2, 3], t=[-QUARTER]),
                ],
                computed=library_dual,
                claimed=expanded_dual(lambda m: m),
                scale=lambda phi, m, digits: mass(phi, digits) + second_moment(remainder(phi, m)),
            ),
            repair=Repair(
                "The sums over i and j end at m − 1, as the sum in (A.1) does.",
                kind=MISPRINT,
                main_theorem="Unaffected: the proof of Theorem A.8 has the right limits.",
                claimed=expanded_dual(lambda m: m - 1),
            ),
            variants=[Variant("the mixed sum without its 2", claimed=expanded_dual(lambda m: m - 1, mixed=1))],
        ),
    ],
)
