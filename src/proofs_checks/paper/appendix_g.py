"""Appendix G: the paper's quadrature for dual activations, run as it is printed."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import Any

import numpy as np
import sympy
from sympy import Expr, Rational

from proofs_checks import ASSUMPTION_4, MISPRINT, Exact, Hypothesis, Numerical, grid
from proofs_checks.definitions.duals import dual
from proofs_checks.integrals.branches import Branches, activations
from proofs_checks.integrals.gaussian import second_moment
from proofs_checks.item import Item
from proofs_checks.proving.steps import Let

HALF = sympy.S.Half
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


@lru_cache(maxsize=64)
def quadrature(
    phi: Branches, correlation: Expr, b: Integrand = repaired_b, cut: int = CUT, nodes: int = NODES
) -> float:
    """Add A + B over the four quadrants, in float64. Turning one variable's sign turns the correlation's."""
    points, weights = np.polynomial.legendre.leggauss(nodes)
    (x, y), f, total = np.meshgrid((points + 1) / 2, points), phi.on_array, 0.0
    for sign, integrand in product((1, -1), (integrand_a, b)):
        sx, sy = (np.sqrt((1 + side * sign * float(correlation)) / 2) for side in (1, -1))
        jacobian, u, v, first, second = integrand(cut, sx, sy, x, y)
        values = (f(u) * f(sign * v) + f(-u) * f(-sign * v)) * jacobian * np.exp(-(first**2 + second**2) / 2)
        total += weights @ values @ weights / 2
    return total / (2 * np.pi)


def run(**changes: Any) -> Callable[..., float]:
    return lambda phi, correlation: quadrature(phi, correlation, **changes)


def is_resolved(phi: Branches, correlation: Expr) -> bool:
    coarse, fine = quadrature(phi, correlation), quadrature(phi, correlation, nodes=NODES + 10)
    return abs(coarse - fine) <= second_moment(phi) / 10**RULE_DIGITS


def _repair_b(**changes: Any) -> None:
    G.repair(
        "The first argument of f should be c·σ_x·σ_y·(1 + y″) + c·σ_x·x″, as it is in the authors' code.",
        kind=MISPRINT,
        printed="f(c σ_x σ_y (1 + y″), c σ_x σ_y (1 − y″) + c σ_x x″)",
        main_theorem=FIGURES_ONLY,
        transcription=True,
        **changes,
    )


FIGURES_ONLY = "Unaffected: the quadrature serves only the figures."
RESOLVED = Hypothesis(f"φ varies slowly enough that 50 and 60 points agree to {RULE_DIGITS} digits", is_resolved)
_FAR_OUT = sympy.Or(x1 >= c * (sigma_y + 1), sympy.And(x1 >= c * sigma_y, abs(y1) >= c * sigma_x))
TRUNCATION = Let(sympy.Eq(sigma_x**2 + sigma_y**2, 1), _FAR_OUT).then(
    "Both regions lie outside the circle of radius c.", x1**2 + y1**2 >= c**2
)

G = Item(
    "appendix-G", "Activation quadrature", hypotheses=["f is smooth except possibly at 0"], uses=["definition-A.4"]
)
G.note("The appendix writes f(u, v) for f(u)·f(v).")
G.note("The paper states no accuracy. The digits here are what the repaired rule reaches.")
G.note("The eigenvalue quadrature with 1000 points is the code of another paper, and is not run.")

G.claim(
    "change of variables",
    "With σ_x², σ_y² = (1 ± ρ)/2, the pair U, V = σ_x·X ± σ_y·Y is standard normal with correlation ρ.",
)
G.evidence(Exact, how="The inner products of the coefficients.", computed=lambda: covariance(-1), claimed=[1, rho, 1])
G.wrong("V = σ_x·X + σ_y·Y", computed=lambda: covariance(1))

G.claim("substitution in A", "With x = c·σ_y·x′, y = (σ_x/σ_y)·x′·y′ = c·σ_x·x′·y′.")
G.evidence(
    Exact,
    how="The two expressions for y, with x1 and y1 for x′ and y′.",
    computed=sigma_x / sigma_y * x1 * y1,
    claimed=c * sigma_x * x1 * y1,
)
G.repair(
    "y = (σ_x/σ_y)·x·y′, with x for x′.",
    printed="y =: (σ_x/σ_y) x′ y′ = c σ_x x′ y′",
    kind=MISPRINT,
    main_theorem=FIGURES_ONLY,
    transcription=True,
    computed=sigma_x / sigma_y * (c * sigma_y * x1) * y1,
)
G.wrong("y = c·σ_y·x′·y′", claimed=c * sigma_y * x1 * y1)

G.claim(
    "integral A",
    "A has the integrand c·σ_y·c·σ_x·x′·f(c·σ_x·σ_y·x′(1 + y′), c·σ_x·σ_y·x′(1 − y′))·ϕ(c·σ_y·x′)·ϕ(c·σ_x·x′·y′).",
)
G.evidence(
    Exact,
    how="The Jacobian and the four arguments under x = c·σ_y·x′, y = c·σ_x·x′·y′.",
    computed=lambda: substituted(c * sigma_y * x1, c * sigma_x * x1 * y1),
    claimed=integrand_a(*SYMBOLS),
)
G.wrong("a Jacobian without x′", claimed=[c**2 * sigma_x * sigma_y, *integrand_a(*SYMBOLS)[1:]])

G.claim(
    "integral B",
    "B has the integrand c·c·σ_x·f(c·σ_x·σ_y(1 + y″), c·σ_x·σ_y(1 − y″) + c·σ_x·x″)·ϕ(c·σ_y + c·x″)·ϕ(c·σ_x·y″).",
)
G.evidence(
    Exact,
    how="The Jacobian and the four arguments under x = c·σ_y + c·x″, y = c·σ_x·y″, with x1 and y1 for x″ and y″.",
    labels=["the Jacobian", "f's first argument", "f's second argument", "x", "y"],
    computed=lambda: substituted(c * sigma_y + c * x1, c * sigma_x * y1),
    claimed=printed_b(*SYMBOLS),
)
_repair_b(claimed=repaired_b(*SYMBOLS))
G.wrong("σ_x and σ_y swapped", claimed=repaired_b(c, sigma_y, sigma_x, x1, y1))

G.claim(
    "truncation",
    "ϕ(x)·ϕ(y) is small where x ≥ c(σ_y + 1), and where x ≥ c·σ_y and |y| ≥ c·σ_x: it is at most ϕ(c)·ϕ(0).",
)
G.proof(TRUNCATION)
G.wrong("the radius 2c", claim=x1**2 + y1**2 >= 4 * c**2)

G.claim("the rule", "A + B over the four quadrants, with c = 12 and 50 × 50 Gauss–Legendre points, gives the dual.")
G.evidence(
    Numerical,
    how="The rule in float64, against the Gaussian integral in mpmath.",
    cases=grid(phi=activations("relu", "heaviside", "selu"), correlation=[Rational(99, 100), -HALF]),
    where=[ASSUMPTION_4, RESOLVED],
    computed=run(b=printed_b),
    claimed=lambda phi, correlation: dual(phi, correlation, digits=RULE_DIGITS + 3),
    scale=lambda phi: second_moment(phi),
    digits=RULE_DIGITS,
)
_repair_b(computed=run())
G.wrong("c = 4", computed=run(cut=4))
G.wrong("10 × 10 points", computed=run(nodes=10))
