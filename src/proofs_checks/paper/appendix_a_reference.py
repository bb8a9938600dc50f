"""Definition A.6, Remark A.7 and Theorem A.8: jumps, reference activations and a dual's term at ±1."""

from collections.abc import Callable
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr, oo

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    MISPRINT,
    Exact,
    Hypothesis,
    Membership,
    Numerical,
    Part,
    Q,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.definitions.branches import Branches, literal, reference
from proofs_checks.definitions.gaussian import hermite_coefficients, second_moment
from proofs_checks.definitions.quadrature import real
from proofs_checks.paper.dual_cases import (
    ENDS,
    HALF,
    QUARTER,
    boundary_term,
    library_dual,
    mass,
    product_series,
    random_piecewise,
    terms_at_a_quarter,
    without_term,
)
from proofs_checks.spectra.boundary import FITTED_DIGITS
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


def shifted(k: int, b: Expr) -> Branches:
    """Return x ↦ s_k(x − b)."""
    return Branches((b,), tuple(formula.subs(x, x - b) for formula in reference(k).formulas))


remark_a7 = Statement(
    "remark-A.7",
    "Why only the origin",
    uses=["definition-A.6", "lemma-C.7"],
    notes=[
        "That the rest of the analysis carries over is a conjecture about proofs. Its first step is checked"
        " here. At t = −1 it does change: a kink at b ≠ 0 gives a term there only with a kink at −b."
    ],
    parts=[
        Part(
            "origin",
            "The reference activations have their only non-smoothness in the origin.",
            Exact(
                how="The kinks that the library finds in the formula sgn(x)·x^k/(2·k!).",
                cases=grid(k=range(6)),
                computed=lambda k: nk.Activation(sympy.sign(x) * x**k / (2 * sympy.factorial(k))).kinks,
                claimed=(0,),
            ),
            variants=[Variant("s_k is smooth for k ≥ 2", claimed=lambda k: () if k >= 2 else (0,))],
        ),
        Part(
            "another point",
            "A family with its non-smoothness in b allows similar calculations: at t = 1, the dual of"
            " s_k(x − b) has the term of Lemma C.7, times exp(−b²/2).",
            Numerical(
                how="The coefficient of t^(k+1/2), fitted to the Gaussian integral in mpmath.",
                cases=grid(k=range(3), b=[HALF, -sympy.sqrt(2)]),
                computed=lambda k, b: boundary_term(shifted(k, b), 1, k),
                claimed=lambda k, b: (-1) ** (k + 1) * nk.boundary_constant(k) * sympy.exp(-(b**2) / 2),
                digits=FITTED_DIGITS,
            ),
            variants=[
                Variant("the same term as for b = 0", claimed=lambda k: (-1) ** (k + 1) * nk.boundary_constant(k)),
                Variant(
                    "such a term at t = −1 too", computed=lambda k, b: boundary_term(shifted(k, b), -1, k, scale=1)
                ),
            ],
        ),
    ],
)


def order(phi: nk.Activation, short: int) -> int:
    """Return the m of a case: `short` below the smoothness, or below 1 if φ is smooth."""
    return int(1 if phi.smoothness == oo else phi.smoothness) - short


def term(phi: nk.Activation, short: int, tau: int, power: int = 2) -> Expr:
    m = order(phi, short)
    return literal(phi).jump(m) ** power * (-tau) ** (m + 1) * nk.boundary_constant(m)


def term_scale(phi: nk.Activation, short: int) -> mpf:
    """Return the size of the whole powers, if the term among them is claimed to be 0."""
    if term(phi, short, 1) != 0:
        return mp.zero
    return sum(second_moment(literal(phi).derivative(k)) for k in range(order(phi, short) + 2))


def rest_of_expansion(coefficient: Callable[[nk.Activation, int, int], Expr]) -> Callable[..., nk.Series]:
    def rest(phi: nk.Activation, short: int, tau: int) -> nk.Series:
        m = order(phi, short)
        return without_term(nk.Dual(phi).expansion(tau, m + 2), m + HALF, coefficient(phi, short, tau))

    return rest


ORDER_EXISTS = Hypothesis("m ≥ 0", lambda phi, short: order(phi, short) >= 0)
BOUNDARY_CASES = [
    *("relu", "heaviside", "-2*relu(x)", "elu", "selu", "celu(alpha=3/2)", "repu(degree=4)", "x**3"),
    *(formula for s in range(4) for formula in random_piecewise(1, seed=s, smoothness=s)),
]
MISTAKES: dict[str, Callable[..., Expr]] = {
    "Δ_m not squared": lambda phi, short, tau: term(phi, short, tau, power=1),
    "the opposite sign": lambda phi, short, tau: -term(phi, short, tau),
    "the sign of the other end": lambda phi, short, tau: term(phi, short, -tau),
}


def boundary_parts(tau: int) -> list[Part]:
    end, sign = ("1 − t", "(−1)^(m+1)·") if tau == 1 else ("t − 1", "")
    claim = f"dual(φ)({end}) = Δ_m²·{sign}b_m·t^(m+1/2) + Q(−1, m+1/2), with b_m > 0 depending only on m."
    exact = Membership(
        how="The library's expansion, less this term. m is the smoothness less `short`.",
        cases=grid(phi=[*BOUNDARY_CASES, "softsign", "max(0, tanh(x))"], short=[0, 1], tau=[tau]),
        computed=rest_of_expansion(term),
        claimed=lambda phi, short: Q(-1, order(phi, short) + HALF),
    )
    fitted = Numerical(
        how="The coefficient of t^(m+1/2), fitted to the Gaussian integral in mpmath with only whole powers"
        " before it. m is the smoothness less `short`.",
        cases=[*grid(phi=BOUNDARY_CASES, short=[0], tau=[tau]), {"phi": "elu", "short": 1, "tau": tau}],
        computed=lambda phi, short, tau: boundary_term(phi, tau, order(phi, short), term_scale(phi, short)),
        claimed=term,
        scale=term_scale,
        digits=FITTED_DIGITS,
    )
    return [
        Part(
            f"τ = {tau:+}",
            claim,
            exact,
            variants=[Variant(says, computed=rest_of_expansion(wrong)) for says, wrong in MISTAKES.items()],
        ),
        Part(
            f"τ = {tau:+}, from the integral",
            claim,
            fitted,
            variants=[Variant(says, claimed=wrong) for says, wrong in MISTAKES.items()],
        ),
    ]


theorem_a8 = Statement(
    "theorem-A.8",
    "Boundary behaviour of dual activations",
    hypotheses=[ASSUMPTION_4, ORDER_EXISTS, "Δ_k(φ) = 0 for all k < m"],
    uses=[
        "definition-A.1",
        "definition-A.6",
        "lemma-C.7",
        "lemma-C.9",
        "proposition-C.12",
        "lemma-C.13",
        "lemma-C.14",
        "lemma-C.15",
    ],
    notes=["The last display of Step 1 of the proof has a stray minus sign; the opposite sign is refuted here."],
    parts=[part for tau in ENDS for part in boundary_parts(tau)],
)
