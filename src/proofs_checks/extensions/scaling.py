"""The remarks that end Section 6, on the norm of a layer and on scaling the activation. They have no number."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import sympy

from proofs_checks import EDGE_CASE, MISPRINT, Growth, Hypothesis, grid
from proofs_checks.decay.measured import LEAST_DIGITS, POWER_DEGREES, centred, judged_spectrum
from proofs_checks.decay.networks import BIAS_FREE, BIASED, ZERO_INITIALISED, named
from proofs_checks.definitions.networks import Net
from proofs_checks.item import Item
from symbolic_nk.symbols import x

SMOOTH_DEGREES = (7, 9, 11)


def _degrees(net: Net) -> Sequence[int]:
    return SMOOTH_DEGREES if net.phi.smoothness == sympy.oo else POWER_DEGREES


def _ratios(net: Net, d: int, change: Any = lambda formula: 2 * formula) -> list[Any]:
    """Return the eigenvalues for the changed activation, divided by those for φ."""
    count, other = _degrees(net)[-1] + 1, net.phi.map(change)
    scaled, plain = (judged_spectrum(replace(net, phi=phi), d, count, LEAST_DIGITS) for phi in (other, net.phi))
    return [scaled[l] / plain[l] for l in _degrees(net)]


def _norms(at: Sequence[int]) -> list[float]:
    """Return the norm of a ReLU layer whose pre-activations are standard normal."""
    return [float(np.linalg.norm(np.random.default_rng(n).standard_normal(n).clip(0))) for n in at]


item = Item(
    "extension-scaling", "Layer normalization (Section 6)", hypotheses=["φ satisfies Assumption 4"], uses=["theorem-9"]
)

item.claim("the norm", "The norm of a layer's post-activations converges to a constant as the width grows.")
item.evidence(
    Growth,
    how="A seeded ReLU layer of up to a million neurons.",
    cases=grid(layer=["ReLU"]),
    at=(10**4, 10**5, 10**6),
    step=None,
    tolerance=0.05,
    computed=_norms,
    claimed=0,
)
item.repair(
    "The norm grows as √width. What converges is the root mean square, to √(E[φ(u)²]).",
    kind=MISPRINT,
    printed="the norm of the post activation vector without layer normalization converges almost surely "
    "to a constant value",
    main_theorem="Unaffected. Section 6 is an outlook.",
    claimed=sympy.S.Half,
)
item.wrong("it grows as the width", claimed=1)

item.claim("λ = 2", "The RKHSs do not change when φ is replaced by λφ, for λ ≠ 0.")
item.evidence(
    Growth,
    how="The ratio of the eigenvalues for 2φ and for φ, in mpmath, must neither grow nor decay.",
    cases=[
        named("sin", 3, BIAS_FREE, d=2, kind="NNGP"),
        named("sin", 2, ZERO_INITIALISED, d=1, kind="NTK"),
        named("relu", 3, BIASED, d=2, kind="NNGP"),
    ],
    at=lambda net, d: centred(_degrees(net), d),
    step=lambda net: None if net.phi.smoothness == sympy.oo else 1,
    computed=_ratios,
    claimed=0,
)
item.repair(
    "It holds for finite smoothness, and for two layers. In a deeper network with a smooth φ, the factor "
    "changes the variance that the next layer sees, and with it the speed of the decay.",
    kind=EDGE_CASE,
    printed="the RKHSs do not change when changing the activation function from φ to λφ for λ ≠ 0",
    example="Take φ = sin and λ = 2, with three layers and no bias.",
    main_theorem="Unaffected: for smooth φ, Theorem 9 states only inclusions, which hold for every λ.",
    assume=[Hypothesis("s < ∞ or L = 2", lambda net: net.phi.smoothness != sympy.oo or net.depth == 2)],
)
item.wrong("nor when φ(x) is replaced by φ(2x)", computed=lambda net, d: _ratios(net, d, lambda f: f.subs(x, 2 * x)))
