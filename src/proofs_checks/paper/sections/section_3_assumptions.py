"""The start of Section 3: which activations the paper covers."""

from typing import Any

import sympy
from sympy import S, cos, erf, exp, log, oo, sin, sqrt, tanh

from proofs_checks import (
    ERROR,
    Hypothesis,
    Membership,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.definitions.boundedness import Assumption4, Bounded
from proofs_checks.integrals.branches import branches
from proofs_checks.paper.appendix_e import GROWTH, NON_POSITIVE, random_formula, rbf, sigmoid
from symbolic_nk import x

_SMOOTH = [x**5 - x, tanh(x), sin(x**2), x * log(1 + x**2), x * tanh(exp(x)), sqrt(1 + x**2) * cos(x)]
_TOO_FAST = [exp(x), exp(-x / 100), sin(exp(x)), sympy.cosh(x), exp(sqrt(1 + x**2) ** S.Half)]

_SMOOTH_ON_THE_LINE = Hypothesis("φ ∈ S^(∞)(R)", lambda f: not Bounded(oo).excludes(f))
_ROWS: dict[str, Any] = {
    "CELU": lambda p: branches(p * (exp(x / p) - 1), 0, x),
    "ELU": lambda p: branches(p * (exp(x) - 1), 0, x),
    "SELU": lambda p: branches(S(105) / 100 * p * (exp(x) - 1), 0, S(105) / 100 * x),
    "LeakyReLU": lambda p: branches(-p * x, 0, x),
    "RePU": lambda p: branches(0, 0, x**p),
    "ReLU": lambda: branches(0, 0, x),
    "Heaviside": lambda: branches(0, 0, 1),
    "tanh": lambda: branches(tanh(x)),
    "sigmoid": lambda: branches(sigmoid),
    "GELU": lambda: branches(x * (1 + erf(x / sqrt(2))) / 2),
    "SiLU": lambda: branches(x * sigmoid),
    "RBF": lambda: branches(rbf),
}
_TABLE = [
    *grid(row=["CELU"], parameter=[S(-1), S(1) / 10, S(1), S(3)]),
    *grid(row=["ELU", "SELU", "LeakyReLU"], parameter=[S(-2), S(0), S(1), S(167) / 100]),
    *grid(row=["RePU"], parameter=[1, 2, 3, 6]),
    *grid(row=list(_ROWS)[5:]),
]


def _row(row: str, parameter: Any = None) -> Any:
    return _ROWS[row](*([] if parameter is None else [parameter]))


proposition_5 = Statement(
    "proposition-5",
    "Common activations satisfy Assumption 4",
    uses=["definition-3", "assumption-4", "lemma-E.3", "table-1"],
    parts=[
        Part(
            "(a), formulas",
            "Sums, products and compositions of polynomials, sigmoid, tanh, softplus, sin, cos, RBF and Φ "
            "lie in S^(∞)(R).",
            Membership(
                cases=lambda: grid(f=map(random_formula, range(10))),
                computed=lambda f: f,
                claimed=Bounded(oo),
                how=f"The formulas are drawn at random. {GROWTH}",
            ),
            variants=[Variant("with exp among them", computed=lambda f: exp(x) + f)],
        ),
        Part(
            "(a), exponentials",
            "exp(ax) lies in S^(∞)((−∞, 0]) for a ≥ 0.",
            Membership(
                cases=grid(a=[S(0), S(1) / 1000, S(1), S(7)]),
                computed=lambda a: exp(a * x),
                claimed=Bounded(oo, NON_POSITIVE),
                how=GROWTH,
            ),
            variants=[Variant("for a < 0", cases=[{"a": -S(1) / 1000}])],
        ),
        Part(
            "(b), Table 1",
            "Every activation of Table 1 satisfies Assumption 4.",
            Membership(
                cases=_TABLE,
                computed=_row,
                claimed=Assumption4(),
                how=f"Each row is tried over the parameters that the table allows. {GROWTH}",
            ),
            repair=Repair(
                "The CELU, α·(e^(x/α) − 1) for x < 0, needs α > 0. The table states no such condition.",
                kind=ERROR,
                main_theorem="Unaffected. It assumes Assumption 4, and the CELU is meant for α > 0.",
                assume=[Hypothesis("α > 0 in the CELU", lambda row, parameter: row != "CELU" or parameter > 0)],
            ),
            variants=[Variant("every row is smooth on R", claimed=Bounded(oo))],
        ),
        Part(
            "(b), smooth functions",
            "Every φ in S^(∞)(R) satisfies Assumption 4.",
            Membership(
                cases=grid(f=[S.Zero, S.One, *_SMOOTH, *_TOO_FAST[:1]]),
                where=[_SMOOTH_ON_THE_LINE],
                computed=lambda f: branches(f),
                claimed=Assumption4(),
                how=GROWTH,
            ),
            repair=Repair(
                "Every φ in S^(∞)(R) other than the zero function satisfies Assumption 4.",
                kind=ERROR,
                main_theorem="Unaffected. It assumes Assumption 4.",
                assume=[Hypothesis("φ ≠ 0", lambda f: f != 0)],
            ),
            variants=[Variant("every smooth φ", drop=[_SMOOTH_ON_THE_LINE])],
        ),
    ],
)
