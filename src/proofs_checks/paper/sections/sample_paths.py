"""Examples 15 and 16: the smoothness of the sample paths of neural kernels."""

from typing import Any

import numpy as np

from proofs_checks import Growth
from proofs_checks.definitions.circle import Neuron, octave_energies
from proofs_checks.paper.appendix_d.decay import KINDS, NNGP
from proofs_checks.paper.language import *
from proofs_checks.paper.sections import theorem_9 as t9
from proofs_checks.paper.sections.takeaways import PROPOSITION_5, RELU, TABLE_1
from proofs_checks.paper.sections.theorem_9 import order, rkhs

EX15 = Item(
    "example-15",
    "Sample paths of infinitely wide networks",
    hypotheses=["σ_b²σ_i² > 0", "1 ≤ s < ∞"],
    uses=["theorem-9", "theorem-14"],
)


_KERNEL, _ALPHA = NNGP.network(phi, L), m + HALF - d / 2
_GIVEN = [*t9.NETWORK, *KINKED, BIAS > 0]
_SPACES = Let(*_GIVEN).then(
    "Both kernels are in case i).",
    And(*(Equivalent(rkhs(kind), Sobolev(d, order(kind))) for kind in KINDS)),
    [t9.KINK[kind, "i"] for kind in KINDS],
)


def _paths_of_order(critical: Any) -> Any:
    return And(HasPaths(_KERNEL, d, critical - e), HasNoPaths(_KERNEL, d, critical + e))


_PATHS = Let(*_GIVEN, _ALPHA > 0, e > 0).then(
    "Theorem 14 applies with α = s + 1/2 − d/2.",
    _paths_of_order(m + HALF),
    [
        [_SPACES, THEOREM_14(f=_KERNEL, α=_ALPHA, e=[e, Min(e, _ALPHA / 2)])],
        NESTED(f=_KERNEL, a=m + HALF - e, b=m + HALF - Min(e, _ALPHA / 2)),
    ],
)

ONE_NEURON = (Neuron(1, 0, HALF),)


def random_neurons(width: int, seed: int) -> tuple[Neuron, ...]:
    """Draw a network of Definition 1 on the circle, rounded to two decimals so that it can be written down."""
    first, second, bias, weight = np.random.default_rng(seed).standard_normal((4, width))
    columns = weight, np.arctan2(second, first), bias / np.hypot(first, second)
    return tuple(Neuron(*(S(round(100 * v)) / 100 for v in row)) for row in zip(*columns, strict=True))


EX15.claim("the RKHSs", "By Theorem 9, the NTK's RKHS is H^(d/2+s−1/2) and the NNGP's is H^(d/2+s+1/2).")
EX15.proof(_SPACES, cases=[network("relu", 2, BIASED, d=2, m=its_smoothness)])
EX15.wrong("one order for both", claim=Equivalent(rkhs(KINDS[1]), Sobolev(d, order(NNGP))))

EX15.claim(
    "infinite width", "If s + 1/2 > d/2, the NNGP's paths lie in H^(s+1/2−ε) and not in H^(s+1/2+ε), for each ε > 0."
)
EX15.proof(_PATHS)
EX15.wrong("the order s", claim=_paths_of_order(m))

EX15.claim(
    "conjecture",
    "Random networks of finite width lie in H^s and in no H^(s+ε), so the limit gains half an order.",
    conjecture=True,
)
EX15.evidence(
    Growth,
    cases=lambda: grid(neurons=[ONE_NEURON, random_neurons(3, 1), random_neurons(4, 3)], s=[1, 2]),
    at=(256, 512, 1024),
    step=None,
    tolerance=0.1,
    computed=octave_energies,
    claimed=lambda s: -2 * s,
    how="Two-layer networks with φ = max(0, x)^s on S¹. The sum of |f_l|² over n ≤ l < 2n, from "
    "the Fourier coefficients in mpmath, is Θ(n^(−2r)) if r is the critical Sobolev order.",
)
EX15.repair(
    "A two-layer network of finite width on S¹ already lies in H^r for every r < s + 1/2: a jump in "
    "φ^(s) gives Fourier coefficients of the order l^(−s−1). The half order is gained "
    "in Hölder's scale, not in Sobolev's.",
    kind=ERROR,
    printed="We conjecture that randomly initialized finite-width networks are only in H^s(S^d) but not "
    "H^(s+ε)(S^d), so the infinite-width limit would gain an extra half-order of smoothness.",
    example="The single ReLU neuron max(0, cos θ + 1/2) on S¹ lies in H^r for every r < 3/2.",
    main_theorem="Unaffected. The paper offers this as a conjecture and does not use it.",
    claimed=lambda s: -2 * s - 1,
)
EX15.wrong("the critical order s + 1", claimed=lambda s: -2 * s - 2)

EX16 = Item(
    "example-16",
    "Sample paths of the ReLU NNGP",
    hypotheses=["φ is the ReLU", "σ_b²σ_i² > 0"],
    uses=["theorem-9", "theorem-14"],
)


_RELU = [RELU, L >= 2, BIAS > 0]
_RELU_SPACE = Let(*_RELU).then(
    "ReLU has the smoothness 1.",
    Equivalent(rkhs(NNGP), Sobolev(d, d + (3 * HALF - d / 2))),
    [TABLE_1, PROPOSITION_5, _SPACES(m=1)],
)
_RELU_PATHS = Let(*_RELU, e > 0).then(
    "So α = 3/2 − d/2.",
    And(Iff(3 * HALF - d / 2 > 0, Or(Eq(d, 1), Eq(d, 2))), If(d <= 2, _paths_of_order(3 * HALF))),
    [TABLE_1, PROPOSITION_5, _PATHS(m=1)],
)


EX16.claim("the RKHS", "The NNGP's RKHS is H^(d/2+3/2)(S^d), which is H^(d+α) with α = 3/2 − d/2.")
EX16.proof(_RELU_SPACE, cases=[named("relu", 2, BIASED, d=2)])
EX16.wrong("H^(d/2+1/2)", claim=Equivalent(rkhs(NNGP), Sobolev(d, d / 2 + HALF)))

EX16.claim("the paths", "α > 0 just for d ∈ {1, 2}, and then the paths have the order d/2 + α = 3/2.")
EX16.proof(_RELU_PATHS)
EX16.wrong("for d = 3 too", claim=If(d <= 3, _paths_of_order(3 * HALF)))
