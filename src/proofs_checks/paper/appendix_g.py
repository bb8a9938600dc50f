"""Appendix G: the paper's quadrature for dual activations, run as it is printed."""

from collections.abc import Callable
from functools import lru_cache
from typing import Any

import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    MISPRINT,
    Exact,
    Hypothesis,
    Inequality,
    Numerical,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.integrals.branches import Branches, literal
from proofs_checks.integrals.gaussian import density
from proofs_checks.integrals.quadrature import DIGITS, gauss_legendre, real, working
from proofs_checks.paper.shared_duals import HALF, library_dual, mass
from symbolic_nk.numerics.progress import require_time

CUT, NODES = 12, 50
RULE_DIGITS = 12

c, sigma_x, sigma_y = sympy.symbols("c sigma_x sigma_y", positive=True)
rho, x1, y1 = sympy.symbols("rho x1 y1", real=True)


def covariance(sign: int) -> list[Expr]:
    """Return E[U²], E[UV] and E[V²] for U = σ_x·X + σ_y·Y and V = σ_x·X + sign·σ_y·Y."""
    u = sympy.Matrix([sympy.sqrt((1 + rho) / 2), sympy.sqrt((1 - rho) / 2)])
    v = sympy.Matrix([u[0], sign * u[1]])
    return [u.dot(u), u.dot(v), v.dot(v)]


def substituted(x: Expr, y: Expr) -> list[Expr]:
    """Return the Jacobian, the two arguments of f and the two of the density, in the new variables."""
    jacobian = sympy.Matrix([x, y]).jacobian([x1, y1]).det()
    return [jacobian, sigma_x * x + sigma_y * y, sigma_x * x - sigma_y * y, x, y]


def integrand_a(c: Any, sx: Any, sy: Any, x: Any, y: Any) -> list[Any]:
    """Return the five factors and arguments of `substituted`, as the paper prints them for A."""
    return [c * sy * c * sx * x, c * sx * sy * x * (1 + y), c * sx * sy * x * (1 - y), c * sy * x, c * sx * x * y]


def printed_b(c: Any, sx: Any, sy: Any, x: Any, y: Any) -> list[Any]:
    return [c * c * sx, c * sx * sy * (1 + y), c * sx * sy * (1 - y) + c * sx * x, c * sy + c * x, c * sx * y]


def repaired_b(c: Any, sx: Any, sy: Any, x: Any, y: Any) -> list[Any]:
    jacobian, first, *others = printed_b(c, sx, sy, x, y)
    return [jacobian, first + c * sx * x, *others]


Integrand = Callable[..., list[Any]]
SYMBOLS = (c, sigma_x, sigma_y, x1, y1)


@lru_cache(maxsize=32)
def quadrant_rule(integrand: Integrand, correlation: Expr, cut: int, nodes: int) -> list[tuple[mpf, mpf, mpf]]:
    """Return the weights and the points (u, v) of one integral over the quadrant u, v > 0."""
    rule = gauss_legendre(DIGITS, nodes)
    sx, sy = (mp.sqrt((1 + sign * real(correlation)) / 2) for sign in (1, -1))
    points = []
    for x, x_weight in zip(*rule.on([0, 1]), strict=True):
        for y, y_weight in zip(rule.nodes, rule.weights, strict=True):
            jacobian, u, v, first, second = integrand(mpf(cut), sx, sy, x, y)
            if jacobian:
                points.append((x_weight * y_weight * jacobian * mp.exp(-(first**2 + second**2) / 2), u, v))
    return points


@lru_cache(maxsize=256)
def quadrature(phi: Branches, correlation: Expr, b: Integrand, cut: int = CUT, nodes: int = NODES) -> mpf:
    """Add A + B over the four quadrants. Turning one variable's sign turns the correlation's."""
    with working(DIGITS):
        require_time()
        f = phi.function()
        total = mp.fdot(
            (weight, f(u) * f(sign * v) + f(-u) * f(-sign * v))
            for sign in (1, -1)
            for integrand in (integrand_a, b)
            for weight, u, v in quadrant_rule(integrand, sign * correlation, cut, nodes)
            if u and v
        )
        return total / (2 * mp.pi)


def run(b: Integrand, **changes: int) -> Callable[..., mpf]:
    return lambda phi, correlation: quadrature(literal(phi), correlation, b, **changes)


def is_resolved(phi: nk.Activation, correlation: Expr) -> bool:
    coarse, fine = (quadrature(literal(phi), correlation, repaired_b, nodes=n) for n in (NODES, NODES + 10))
    return abs(coarse - fine) <= mass(phi, DIGITS) / 10**RULE_DIGITS


def least_radius(correlation: Expr, cut: int) -> list[mpf]:
    """Return x² + y² at the corners of the two regions that are left out."""
    sx, sy = (mp.sqrt((1 + sign * real(correlation)) / 2) for sign in (1, -1))
    return [(cut * (sy + 1)) ** 2, (cut * sy) ** 2 + (cut * sx) ** 2]


REPAIR_OF_B = "The first argument of f in B is c·σ_x·σ_y·(1 + y″) + c·σ_x·x″."
FIGURES_ONLY = "Unaffected: the quadrature serves only the figures."
RESOLVED = Hypothesis(f"φ varies slowly enough that 50 and 60 points agree to {RULE_DIGITS} digits", is_resolved)
NEAR_ONE = Rational(99, 100)

appendix_g = Statement(
    "appendix-G",
    "Activation quadrature",
    hypotheses=["f is smooth except possibly at 0"],
    uses=["definition-A.4"],
    notes=[
        "The appendix writes f(u, v) for f(u)·f(v).",
        "The paper states no accuracy. The digits here are what the repaired rule reaches.",
        "The eigenvalue quadrature with 1000 points is the code of another paper, and is not run.",
    ],
    parts=[
        Part(
            "change of variables",
            "With σ_x², σ_y² = (1 ± ρ)/2, the pair U, V = σ_x·X ± σ_y·Y is standard normal with correlation ρ.",
            Exact(how="The inner products of the coefficients.", computed=lambda: covariance(-1), claimed=[1, rho, 1]),
            variants=[Variant("V = σ_x·X + σ_y·Y", computed=lambda: covariance(1))],
        ),
        Part(
            "substitution in A",
            "With x = c·σ_y·x′, y = (σ_x/σ_y)·x′·y′ = c·σ_x·x′·y′.",
            Exact(
                how="The two expressions for y, with x1 and y1 for x′ and y′.",
                computed=sigma_x / sigma_y * x1 * y1,
                claimed=c * sigma_x * x1 * y1,
            ),
            repair=Repair(
                "y = (σ_x/σ_y)·x·y′, with x for x′.",
                kind=MISPRINT,
                main_theorem=FIGURES_ONLY,
                transcription=True,
                computed=sigma_x / sigma_y * (c * sigma_y * x1) * y1,
            ),
            variants=[Variant("y = c·σ_y·x′·y′", claimed=c * sigma_y * x1 * y1)],
        ),
        Part(
            "integral A",
            "A has the integrand c·σ_y·c·σ_x·x′·f(c·σ_x·σ_y·x′(1 + y′), c·σ_x·σ_y·x′(1 − y′))"
            "·ϕ(c·σ_y·x′)·ϕ(c·σ_x·x′·y′).",
            Exact(
                how="The Jacobian and the four arguments under x = c·σ_y·x′, y = c·σ_x·x′·y′.",
                computed=lambda: substituted(c * sigma_y * x1, c * sigma_x * x1 * y1),
                claimed=integrand_a(*SYMBOLS),
            ),
            variants=[Variant("a Jacobian without x′", claimed=[c**2 * sigma_x * sigma_y, *integrand_a(*SYMBOLS)[1:]])],
        ),
        Part(
            "integral B",
            "B has the integrand c·c·σ_x·f(c·σ_x·σ_y(1 + y″), c·σ_x·σ_y(1 − y″) + c·σ_x·x″)"
            "·ϕ(c·σ_y + c·x″)·ϕ(c·σ_x·y″).",
            Exact(
                how="The Jacobian and the four arguments under x = c·σ_y + c·x″, y = c·σ_x·y″, with x1 and y1 "
                "for x″ and y″.",
                labels=["the Jacobian", "f's first argument", "f's second argument", "x", "y"],
                computed=lambda: substituted(c * sigma_y + c * x1, c * sigma_x * y1),
                claimed=printed_b(*SYMBOLS),
            ),
            repair=Repair(
                REPAIR_OF_B, kind=MISPRINT, main_theorem=FIGURES_ONLY, transcription=True, claimed=repaired_b(*SYMBOLS)
            ),
            variants=[Variant("σ_x and σ_y swapped", claimed=repaired_b(c, sigma_y, sigma_x, x1, y1))],
        ),
        Part(
            "truncation",
            "ϕ(x)·ϕ(y) is small where x ≥ c(σ_y + 1), and where x ≥ c·σ_y and |y| ≥ c·σ_x.",
            Inequality(
                how="On both regions it is at most ϕ(c)·ϕ(0), which is below 10^(−32): the value at the corner"
                " nearest to the origin, in mpmath.",
                cases=grid(correlation=[-1, -NEAR_ONE, 0, HALF, NEAR_ONE, 1]),
                smaller=lambda correlation: [density(mp.sqrt(r)) for r in least_radius(correlation, CUT)],
                larger=lambda: density(mpf(CUT)),
            ),
            variants=[Variant("at most ϕ(c)²", larger=lambda: density(mpf(CUT)) ** 2 / density(mp.zero))],
        ),
        Part(
            "the rule",
            "A + B over the four quadrants, with c = 12 and 50 × 50 Gauss–Legendre points, gives the dual.",
            Numerical(
                how="The rule in mpmath, against the library's dual.",
                cases=[
                    *grid(phi=["relu", "heaviside", "gelu"], correlation=[NEAR_ONE]),
                    *grid(phi=["selu"], correlation=[-sympy.S.One]),
                ],
                where=[ASSUMPTION_4, RESOLVED],
                computed=run(printed_b),
                claimed=lambda phi, correlation: library_dual(phi, correlation, DIGITS),
                scale=lambda phi: mass(phi, DIGITS),
                digits=RULE_DIGITS,
            ),
            repair=Repair(
                REPAIR_OF_B, kind=MISPRINT, main_theorem=FIGURES_ONLY, transcription=True, computed=run(repaired_b)
            ),
            variants=[
                Variant("c = 4", computed=run(repaired_b, cut=4)),
                Variant("10 × 10 points", computed=run(repaired_b, nodes=10)),
            ],
        ),
    ],
)
