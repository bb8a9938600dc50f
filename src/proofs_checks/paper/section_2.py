"""Section 2: the network, and Sobolev spaces on the sphere."""

import sympy

from proofs_checks import Exact, Part, Statement, Variant

l, d = sympy.symbols("l d", positive=True, integer=True)
s = sympy.Symbol("s", positive=True)

lemma_2 = Statement(
    "lemma-2",
    "Sobolev spaces on the sphere",
    hypotheses=["d ≥ 1", "s > d/2"],
    parts=[
        Part(
            "weights",
            "The RKHS is H^s(S^d) exactly when c(l+1)^(−2s) ≤ μ_l ≤ C(l+1)^(−2s) for all l.",
            Exact(
                how="The Sobolev weight (1 + l(l+d−1))^s over (l+1)^(2s) is positive and tends to 1.",
                computed=lambda: sympy.limit((1 + l * (l + d - 1)) / (l + 1) ** 2, l, sympy.oo) ** s,
                claimed=1,
            ),
            variants=[Variant("the ratio tends to 2", claimed=2)],
        )
    ],
)
