"""The remark that ends Section 6: that scaling the activation leaves the RKHS as it is."""

from collections.abc import Sequence
from dataclasses import replace

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, ERROR, Growth, Hypothesis, Part, Repair, Statement, Variant
from proofs_checks.decay.laws import derived_decay
from proofs_checks.decay.measured import correction_step, eigenvalues, far_degrees
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    KINDS,
    UNEVEN,
    WITHIN_REACH,
    Net,
    crossed,
    network,
    of_net,
)


def _ratios(net: Net, other: nk.Activation, d: int, at: Sequence[int]) -> list[mpf]:
    scaled, plain = (eigenvalues(replace(net, phi=phi).kernel, d, at) for phi in (other, net.phi))
    return [a / b for a, b in zip(scaled, plain, strict=True)]


def _doubled(phi: nk.Activation) -> nk.Activation:
    return nk.Activation(2 * phi.expr)


def _degrees(net: Net, d: int, parity: int) -> list[int]:
    return max((far_degrees(replace(net, phi=phi), d, parity) for phi in (net.phi, _doubled(net.phi))), key=max)


scaling = Statement(
    "extension-scaling",
    "Scaling the activation (Section 6)",
    hypotheses=[ASSUMPTION_4, DEFINED, WITHIN_REACH],
    uses=["theorem-9"],
    notes=[
        "This remark of the paper has no number. Where only finitely many μ_l are positive, Theorem D.10 "
        "(3.1) settles it."
    ],
    parts=[
        Part(
            "λ = 2",
            "The RKHSs do not change when φ is replaced by λφ, for λ ≠ 0.",
            Growth(
                how="The ratio of the library's eigenvalues for 2φ and for φ must neither grow nor decay.",
                cases=crossed(
                    crossed(
                        [
                            network("sin", 3, BIAS_FREE, d=2),
                            network("sin", 2, UNEVEN, d=2),
                            network("x*abs(x)", 3, BIASED, d=1),
                            network("heaviside", 3, BIAS_FREE, d=2),
                        ],
                        kind=KINDS,
                    ),
                    parity=[0, 1],
                ),
                where=[
                    Hypothesis(
                        "infinitely many μ_l of this parity are positive",
                        of_net(lambda net, d, parity: derived_decay(net.kernel, d)[parity].kind != "finite"),
                    )
                ],
                at=of_net(_degrees),
                step=of_net(correction_step),
                computed=of_net(lambda net, d, at: _ratios(net, _doubled(net.phi), d, at)),
                claimed=0,
            ),
            repair=Repair(
                "It holds for finite smoothness, and for two layers. In a deeper network with a smooth φ, the factor "
                "changes the variance that the next layer sees, and with it the speed of the decay.",
                kind=ERROR,
                main_theorem="Unaffected: for smooth φ, Theorem 9 states only inclusions, which hold for every λ.",
                assume=[Hypothesis("s < ∞ or L = 2", lambda phi, depth: phi.smoothness != sympy.oo or depth == 2)],
            ),
            variants=[
                Variant(
                    "nor when φ(x) is replaced by φ(2x)",
                    computed=of_net(
                        lambda net, d, at: _ratios(net, nk.Activation(net.phi.expr.subs(nk.x, 2 * nk.x)), d, at)
                    ),
                )
            ],
        )
    ],
)
