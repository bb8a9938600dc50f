"""Appendix E: polynomial boundedness of derivatives."""

import random
from typing import Any

import mpmath
import sympy
from sympy import Expr, Interval, S, cos, erf, exp, log, oo, pi, sin, sqrt, tanh

import symbolic_nk as nk
from proofs_checks import (
    ERROR,
    MISPRINT,
    Exact,
    Hypothesis,
    Membership,
    Numerical,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.definitions.boundedness import LINE, RIGHT, Bounded
from proofs_checks.integrals.branches import branches
from symbolic_nk import x

sigmoid, softplus, rbf = 1 / (1 + exp(-x)), log(1 + exp(x)), exp(-(x**2))
normal_cdf = (1 + erf(x / sqrt(2))) / 2
BASE_FUNCTIONS = [sigmoid, tanh(x), softplus, sin(x), cos(x), rbf, normal_cdf]
NON_POSITIVE = Interval(-oo, 0)
GROWTH = "The growth of each derivative is measured in mpmath, out to |x| = 10¹⁶ where that can be done."


def random_formula(seed: int, depth: int = 2) -> Expr:
    """Build a function from polynomials and base functions by addition, multiplication and composition."""
    draw = random.Random(seed)

    def build(levels: int) -> Expr:
        if levels == 0:
            return draw.choice([*BASE_FUNCTIONS, x**2 - 1, 2 - 3 * x, x**3 / 4])
        f, g = build(levels - 1), build(0)
        return draw.choice([f + g, f * g, f.subs(x, g), g.subs(x, f)])

    return build(depth)


# Each function lies in S^(m)(I) just for m ≤ last.
_GRADED = [
    {"f": branches(-(x**2), 0, x**2), "interval": LINE, "last": 1},
    {"f": branches(sin(exp(x))), "interval": LINE, "last": 0},
    {"f": branches(exp(-x) * sin(exp(x))), "interval": RIGHT, "last": 1},
    {"f": branches(x ** (S(5) / 2)), "interval": RIGHT, "last": 2},
    {"f": branches(exp(x)), "interval": NON_POSITIVE, "last": oo},
    {"f": branches(exp(x)), "interval": LINE, "last": -1},
]

definition_e1 = Statement(
    "definition-E.1",
    "Classes with m polynomially bounded derivatives",
    uses=["definition-3"],
    parts=[
        Part(
            "S^(m)",
            "S^(m)(I) holds the C^m functions on I with |f^(k)(x)| ≤ a·|x|^q + b for each k ≤ m.",
            Membership(
                cases=[case | {"m": m} for case in _GRADED for m in range(4)],
                computed=lambda f: f,
                claimed=Bounded,
                member=lambda m, last: m <= last,
                how=f"Each function lies in the classes up to the order `last` and in no later one. {GROWTH}",
            ),
            variants=[Variant("only k < m is bounded", member=lambda m, last: m <= last + 1)],
        ),
        Part(
            "the intersection",
            "S^(∞)(I) is the intersection of all S^(m)(I).",
            Membership(
                cases=grid(f=[tanh(x), x**3 * sin(x**2), exp(x), sin(exp(x)), sin(exp(x)) / sympy.cosh(x)]),
                computed=lambda f: f,
                claimed=Bounded(oo),
                member=lambda f: nk.Activation(f).assumption_4.holds,
                how=f"The library's test of S^(∞)(R) is set against the classes of finite order. {GROWTH}",
            ),
            variants=[Variant("S^(∞) = S^(1)", claimed=Bounded(1))],
        ),
    ],
)


def _library(name: str) -> Any:
    return lambda: nk.Activation(name).expr


definition_e2 = Statement(
    "definition-E.2",
    "The base functions",
    parts=[
        Part(
            "sigmoid",
            "sigmoid(x) = 1/(1 + e^(−x)).",
            Exact(computed=_library("sigmoid"), claimed=sigmoid, how="It is set against the library's sigmoid."),
            variants=[Variant("1/(1 + e^x)", claimed=sigmoid.subs(x, -x))],
        ),
        Part(
            "softplus",
            "softplus(x) = log(1 + e^(−x)).",
            Exact(
                labels=["its derivative", "its value"],
                computed=lambda: [sigmoid, nk.Activation("softplus").expr],
                claimed=[log(1 + exp(-x)).diff(x), log(1 + exp(-x))],
                how="Its derivative must be the sigmoid, as the proof of Lemma E.3 has it, and its value "
                "that of the library's softplus.",
            ),
            repair=Repair(
                "softplus(x) = log(1 + e^x).",
                kind=MISPRINT,
                main_theorem="Unaffected. Both functions lie in S^(∞)(R).",
                transcription=True,
                claimed=[softplus.diff(x), softplus],
            ),
            variants=[Variant("log(2 + e^x)", claimed=[log(2 + exp(x)).diff(x), log(2 + exp(x))])],
        ),
        Part(
            "RBF",
            "RBF(x) = e^(−x²).",
            Exact(computed=_library("gaussian"), claimed=rbf, how="It is set against the library's Gaussian."),
            variants=[Variant("e^(−x²/2)", claimed=exp(-(x**2) / 2))],
        ),
        Part(
            "Φ",
            "Φ is the distribution function of N(0, 1).",
            Numerical(
                cases=grid(point=[S(-3), S(1) / 2, S(2)]),
                computed=lambda point: mpmath.quad(mpmath.npdf, [-mpmath.inf, -10, 0, point]),
                claimed=lambda point: (nk.Activation("gelu").expr / x).subs(x, point),
                how="The integral of the density is set against the Φ in the library's GELU, x·Φ(x).",
            ),
            variants=[Variant("(1 + erf x)/2", claimed=lambda point: (1 + erf(point)) / 2)],
        ),
    ],
)

MAPS_INTO = Hypothesis(
    "g(I) ⊆ I", lambda g, interval: interval == LINE or g.subs(x, -sympy.Dummy(nonnegative=True)).is_nonpositive
)


def _members() -> list[dict[str, Any]]:
    on_a_half_line = grid(f=[exp(x)], g=[-x, 2 * x - 1, -exp(x), -(x**2)], interval=[NON_POSITIVE], m=[0, oo])
    on_the_line = [{"f": random_formula(i, 1), "g": random_formula(50 + i, 0)} for i in range(6)]
    return on_a_half_line + [case | {"interval": LINE, "m": oo} for case in on_the_line]


def _identity(name: str, printed: str, function: Expr, derivative: Expr) -> Part:
    evidence = Exact(computed=function.diff(x), claimed=derivative, how="The function is differentiated.")
    return Part(f"(d), {name}′", printed, evidence, variants=[Variant("the other sign", claimed=-derivative)])


lemma_e3 = Statement(
    "lemma-E.3",
    "Closure of the classes S^(m)",
    hypotheses=["I is an interval", "m ∈ N₀ ∪ {∞}"],
    uses=["definition-E.1", "definition-E.2"],
    notes=["Softplus is read as log(1 + e^x), as in the correction to Definition E.2."],
    parts=[
        Part(
            "(a)",
            "For m ≥ 1, f lies in S^(m)(I) just when it is C¹, lies in S^(0)(I), and f′ lies in S^(m−1)(I).",
            Membership(
                cases=[{"f": case["f"], "interval": case["interval"], "m": m} for case in _GRADED for m in (1, 2, 3)],
                computed=lambda f: f,
                claimed=Bounded,
                member=lambda f, interval, m: (
                    not (Bounded(0, interval).excludes(f) or Bounded(m - 1, interval).excludes(f.derivative()))
                ),
                how=GROWTH,
            ),
            variants=[
                Variant(
                    "f′ in S^(m)(I)",
                    member=lambda f, interval, m: not Bounded(m, interval).excludes(f.derivative()),
                )
            ],
        ),
        Part(
            "(b), sums and products",
            "S^(m)(I) is closed under addition and multiplication.",
            Membership(
                cases=lambda: [case | {"of": of} for case in _members() for of in ("sum", "product")],
                computed=lambda f, g, of: f + g if of == "sum" else f * g,
                claimed=Bounded,
                how=GROWTH,
            ),
            variants=[Variant("under division", computed=lambda f, g: g / f)],
        ),
        Part(
            "(b), compositions",
            "S^(m)(I) is closed under composition.",
            Membership(cases=_members, computed=lambda f, g: f.subs(x, g), claimed=Bounded, how=GROWTH),
            repair=Repair(
                "f∘g lies in S^(m)(I) if f and g do and g(I) ⊆ I.",
                kind=ERROR,
                main_theorem="Unaffected. Proposition 5 composes only on I = R, where the condition always holds.",
                assume=[MAPS_INTO],
            ),
            variants=[Variant("on the whole line", claimed=lambda m: Bounded(m))],
        ),
        Part(
            "(c), (d)",
            "S^(m)(I) holds the polynomials, sigmoid, tanh, softplus, sin, cos, RBF and Φ.",
            Membership(
                cases=grid(f=[S.Zero, S.One, x**7 - 3 * x, *BASE_FUNCTIONS]),
                computed=lambda f: f,
                claimed=Bounded(oo),
                how=f"It is enough to take I = R and m = ∞. {GROWTH}",
            ),
            variants=[Variant("and sinh", cases=[{"f": sympy.sinh(x)}])],
        ),
        _identity("sigmoid", "sigmoid′ = sigmoid·(1 − sigmoid).", sigmoid, sigmoid * (1 - sigmoid)),
        _identity("tanh", "tanh′ = 1 − tanh².", tanh(x).rewrite(exp), 1 - tanh(x) ** 2),
        _identity("softplus", "softplus′ = sigmoid.", softplus, sigmoid),
        _identity("sin", "sin′ = cos.", sin(x), cos(x)),
        _identity("cos", "cos′ = −sin.", cos(x), -sin(x)),
        Part(
            "(d), RBF′",
            "In the proof, RBF′(x) = 2x·RBF(x).",
            Exact(computed=rbf.diff(x), claimed=2 * x * rbf, how="The function is differentiated."),
            repair=Repair(
                "RBF′(x) = −2x·RBF(x).",
                kind=MISPRINT,
                main_theorem="Unaffected. The proof needs only a polynomial times RBF.",
                transcription=True,
                claimed=-2 * x * rbf,
            ),
            variants=[Variant("−x·RBF(x)", claimed=-x * rbf)],
        ),
        _identity("Φ", "Φ′(x) = RBF(x/√2)/√(2π).", normal_cdf, rbf.subs(x, x / sqrt(2)) / sqrt(2 * pi)),
    ],
)
