"""Section 3: the smoothness of an activation, and the conjecture on kinks away from 0."""

from typing import Any

import sympy

import symbolic_nk as nk
from proofs_checks import Exact, Part, Statement, Variant, grid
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
