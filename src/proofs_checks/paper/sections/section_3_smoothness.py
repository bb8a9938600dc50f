"""Section 3: the smoothness of an activation, and the conjecture on kinks away from 0."""

from typing import Any

import sympy

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, Exact, Hypothesis, Part, Statement, Variant, grid
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.laws import shifted
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    KINDS,
    UNEVEN,
    WITHIN_REACH,
    crossed,
    network,
    of_net,
)
from proofs_checks.integrals.branches import branches, literal
from symbolic_nk import x

SEARCHED_ORDER = 12
ACTIVATIONS = [
    "heaviside",
    "relu",
    "selu",
    "elu",
    "softsign",
    "x + sign(x)",
    "sin(x) if x > 0 else tanh(x)",
    "sin(x) if x > 0 else x - x**3/6 + x**5/120",
    "x*(sin(x)**2 + cos(x)**2) if x > 0 else x",
    "gelu",
    "x**2",
]


def _least_jump(phi: nk.Activation) -> Any:
    return literal(phi).smoothness(SEARCHED_ORDER if phi.smoothness == sympy.oo else phi.smoothness)


definition_6 = Statement(
    "definition-6",
    "Smoothness of an activation function",
    hypotheses=[ASSUMPTION_4],
    uses=["assumption-4"],
    parts=[
        Part(
            "least jump",
            "smoothness(φ) is the least m with φ^(m)(0+) ≠ φ^(m)(0−), and ∞ if there is none.",
            Exact(
                how="The library's smoothness against one-sided limits of the branches' derivatives. Where it "
                f"says ∞, they are compared up to the order {SEARCHED_ORDER}.",
                cases=grid(phi=ACTIVATIONS),
                computed=_least_jump,
                claimed=lambda phi: phi.smoothness,
            ),
            variants=[Variant("the last continuous derivative", computed=lambda phi: _least_jump(phi) - 1)],
        ),
        Part(
            "reference activations",
            "s_k(x) = sgn(x)·x^k/(2·k!) has smoothness k.",
            Exact(
                how="The library's smoothness of the formula.",
                cases=grid(k=[0, 1, 2, 3, 10, 40]),
                computed=lambda k: nk.Activation(sympy.sign(x) * x**k / (2 * sympy.factorial(k))).smoothness,
                claimed=lambda k: k,
            ),
            variants=[Variant("k + 1", claimed=lambda k: k + 1)],
        ),
    ],
)

SIDES = [(k, side) for k in (0, 1) for side in "+-"]

example_7 = Statement(
    "example-7",
    "Smoothness of the ReLU activation",
    uses=["assumption-4", "definition-6"],
    parts=[
        Part(
            "limits",
            "For ReLU, φ(0+) = φ(0−) = 0, φ′(0+) = 1 and φ′(0−) = 0.",
            Exact(
                how="The limits of the two branches, and the library's for max(0, x).",
                cases=grid(source=["branches", "library"]),
                computed=lambda source: [
                    (branches(0, 0, x) if source == "branches" else nk.Activation("max(0, x)")).limit(*side)
                    for side in SIDES
                ],
                claimed=[0, 0, 1, 0],
            ),
            variants=[Variant("the slopes swapped", claimed=[0, 0, 0, 1])],
        ),
        Part(
            "smoothness",
            "ReLU fulfils Assumption 4 and has smoothness 1.",
            Exact(
                how="The library's answers for max(0, x).",
                computed=lambda: [(phi := nk.Activation("max(0, x)")).assumption_4.holds, phi.smoothness],
                claimed=[True, 1],
            ),
            variants=[Variant("smoothness 0", claimed=[True, 0])],
        ),
    ],
)

KINK_ELSEWHERE = Hypothesis("φ has a kink away from 0", lambda phi: any(kink != 0 for kink in phi.kinks))

remark_8 = Statement(
    "remark-8",
    "Location of the non-smoothness",
    hypotheses=[KINK_ELSEWHERE, DEFINED, WITHIN_REACH],
    uses=["theorem-D.10", "remark-A.7"],
    notes=[
        "The conjecture asks for similar results. It is read as: Theorem D.10 holds word for word once s is "
        "the least order that jumps anywhere. These cases support that and do not prove it; "
        "extension-kinks goes further."
    ],
    parts=[
        Part(
            "conjecture",
            "A non-smooth point b ≠ 0 gives the same eigenvalue decay as one at 0.",
            Spectrum(
                cases=crossed(
                    [
                        network("max(0, x - 1)", 2, BIASED, d=2),
                        network("max(0, x - 1)", 2, BIAS_FREE, d=1),
                        network("max(0, x + 1/2)**2", 2, UNEVEN, d=3),
                        network("heaviside(x - 1)", 2, BIAS_FREE, d=2),
                        network("max(0, x - 1)", 3, BIAS_FREE, d=2),
                    ],
                    kind=KINDS,
                ),
                claimed=of_net(predicted_laws),
            ),
            variants=[
                Variant(
                    "it costs half a Sobolev order", claimed=of_net(lambda net, d: shifted(predicted_laws(net, d), -1))
                )
            ],
        )
    ],
)
