"""The architectures that Section 6 sketches: a list of activations, skip connections and RMSNorm."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from sympy import Rational

from proofs_checks import Hypothesis, Part, Statement, Variant
from proofs_checks.cases import Case
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    UNEVEN,
    ZERO_INITIALISED,
    crossed,
    named,
    network,
)
from proofs_checks.decay.wide_networks import finite_networks, other_network
from proofs_checks.definitions.networks import KINDS
from proofs_checks.integrals.branches import activations, literal
from proofs_checks.library.derived import (
    derived_decay,
)
from proofs_checks.library.spot_checks import (
    derived_constants,
    derived_rates,
    off_the_sphere,
    spot_check,
)


def _parts(
    recursion: str, rates: str, networks: Sequence[Case], plain_rates: Sequence[Variant], **plain: Any
) -> list[Part]:
    """Return the checks of an architecture, which `plain` would take away. Only the first network is simulated."""
    cases = crossed(networks, kind=KINDS)
    return [
        finite_networks(
            "wide networks", recursion, cases[:2], other_network("the recursion of a plain network", **plain)
        ),
        spot_check("eigenvalues", "The library's eigenvalues are those of this recursion.", cases[1:2], **plain),
        off_the_sphere(cases[:2]),
        derived_rates(rates, cases, *plain_rates),
        derived_constants("The constants of the power laws are right.", cases[:4]),
    ]


def _rates_of(says: str, **changes: Any) -> Variant:
    return Variant(says, claimed=lambda net, d: derived_decay(replace(net, **changes), d))


def _listed(first: str, *later: str, sigmas: Case, d: int) -> dict[str, Any]:
    return {"activation": literal(first), "then": tuple(activations(*later)), **sigmas, "d": d}


lists = Statement(
    "extension-activation-lists",
    "A different activation in each hidden layer",
    hypotheses=[DEFINED, "the activations are φ and then those of `then`"],
    uses=["lemma-D.2", "theorem-D.10"],
    parts=_parts(
        "The recursion of Lemma D.2 holds with each layer's own activation.",
        "The roughest layer sets the exponent, and each further discontinuous one halves its excess over d. Without "
        "bias, an even layer makes the kernel even, and odd layers keep the parts of the next one apart.",
        [
            _listed("abs", "relu", sigmas=ZERO_INITIALISED, d=2),
            _listed("heaviside", "relu", "sign", sigmas=BIASED, d=1),
            _listed("x*abs(x)", "elu", sigmas=BIAS_FREE, d=3),
            _listed("x", "relu", sigmas=BIAS_FREE, d=2),
            _listed("relu", "x**2", sigmas=BIAS_FREE, d=1),
        ],
        [_rates_of("the first activation decides", then=())],
        then=(),
        depth=3,
    ),
)

skip = Statement(
    "extension-skip",
    "Skip connections",
    hypotheses=[
        DEFINED,
        Hypothesis("a layer has a skip: c ≠ 0 and L ≥ 3", lambda skip, depth: skip != 0 and depth >= 3),
    ],
    uses=["lemma-D.2", "theorem-D.10"],
    parts=_parts(
        "Where z^(l) gains c·z^(l−1), both kernels of that layer gain c² times those of the layer before.",
        "The exponents stay those of the plain network, but a skip brings back the odd degrees that an even "
        "activation would remove.",
        [
            network("relu", 3, ZERO_INITIALISED, skip=Rational(3, 2), d=2),
            named("sign", 3, UNEVEN, skip=1, d=1),
            named("abs", 3, BIAS_FREE, skip=Rational(1, 2), d=2),
            named("x*abs(x)", 3, BIAS_FREE, skip=-1, d=3),
        ],
        [_rates_of("a skip never changes the rates", skip=0)],
        skip=0,
    ),
)

normalize = Statement(
    "extension-normalize",
    "RMSNorm",
    hypotheses=[DEFINED, Hypothesis("the layers are normalised", lambda normalize: normalize)],
    uses=["lemma-D.2", "theorem-D.10"],
    parts=_parts(
        "Dividing post-activations by their root mean square divides E[φ(u)φ(v)] and E[φ′(u)φ′(v)] by "
        "√(E[φ(u)²]·E[φ(v)²]).",
        "The exponents and the zeros stay those of the plain network.",
        [
            network("relu", 3, ZERO_INITIALISED, normalize=True, d=2),
            named("leaky_relu", 3, UNEVEN, normalize=True, skip=Rational(1, 2), d=1),
            named("heaviside", 3, BIASED, normalize=True, d=3),
            named("relu", 2, BIAS_FREE, normalize=True, d=2),
        ],
        [],
        normalize=False,
    ),
)
