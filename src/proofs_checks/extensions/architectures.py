"""The architectures that Section 6 sketches: a list of activations, skip connections and RMSNorm."""

from dataclasses import replace
from typing import Any

import numpy as np
from sympy import S

from proofs_checks import Hypothesis, Numerical
from proofs_checks.cases import Case
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, UNEVEN, ZERO_INITIALISED, crossed, named, network
from proofs_checks.decay.wide_networks import claim_wide_limit, gram_of
from proofs_checks.definitions.networks import KINDS, POINTS
from proofs_checks.integrals.branches import activations, literal
from proofs_checks.item import Item
from proofs_checks.library.claims import claim_constants, claim_eigenvalues, claim_rates, low_eigenvalues
from proofs_checks.library.derived import derived_decay, kernel_of

GRAM_DIGITS = 12
USES = ["lemma-D.2", "theorem-D.10"]


def _claim(item: Item, recursion: str, rates: str, networks: list[Any], plain: Case, same_rates: str = "") -> None:
    """State an architecture's recursion and rates. Only the first network is simulated.

    The settings `plain` take the architecture away. `same_rates` is the wrong claim that this changes no rate.
    """
    cases, settings = crossed(networks, kind=KINDS), ", ".join(f"{key} = {value}" for key, value in plain.items())
    claim_wide_limit(item, "wide networks", recursion, cases[:2])
    item.wrong("the recursion of a plain network", claimed=gram_of(**plain))

    claim_eigenvalues(item, "The library's eigenvalues are those of this recursion.", cases[1:2])
    item.wrong(
        f"those for {settings}", claimed=lambda net, d, digits: low_eigenvalues(replace(net, **plain), d, digits)
    )

    item.claim("off the sphere", "The library follows the recursion for inputs of any length.")
    item.evidence(
        Numerical,
        how="gram at two points of unequal lengths against the recursion in mpmath.",
        cases=cases[:2],
        computed=lambda net, digits: net.judged_gram(digits),
        claimed=lambda net: kernel_of(net).gram(POINTS)[0],
        scale=lambda net, digits: net.judged_gram(digits)[0],
        digits=GRAM_DIGITS,
    )
    units = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    item.wrong("only the angle matters", claimed=lambda net: kernel_of(net).gram(units)[0])

    claim_rates(item, rates, cases)
    if same_rates:
        item.wrong(same_rates, claimed=lambda net, d: derived_decay(replace(net, **plain), d))
    claim_constants(item, "The constants of the power laws are right.", cases[:4])


def _listed(first: str, *later: str, sigmas: Case, d: int) -> dict[str, Any]:
    return {"activation": literal(first), "then": tuple(activations(*later)), **sigmas, "d": d}


lists = Item(
    "extension-activation-lists",
    "A different activation in each hidden layer",
    hypotheses=[DEFINED, "the activations are φ and then those of `then`"],
    uses=USES,
)
_claim(
    lists,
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
    plain={"then": (), "depth": 3},
    same_rates="the first activation decides",
)

_HAS_A_SKIP = Hypothesis("a layer has a skip: c ≠ 0 and L ≥ 3", lambda skip, depth: skip != 0 and depth >= 3)
skip = Item("extension-skip", "Skip connections", hypotheses=[DEFINED, _HAS_A_SKIP], uses=USES)
_claim(
    skip,
    "Where z^(l) gains c·z^(l−1), both kernels of that layer gain c² times those of the layer before.",
    "The exponents stay those of the plain network, but a skip brings back the odd degrees that an even "
    "activation would remove.",
    [
        network("relu", 3, ZERO_INITIALISED, skip=3 * S.Half, d=2),
        named("sign", 3, UNEVEN, skip=1, d=1),
        named("abs", 3, BIAS_FREE, skip=S.Half, d=2),
        named("x*abs(x)", 3, BIAS_FREE, skip=-1, d=3),
    ],
    plain={"skip": 0},
    same_rates="a skip never changes the rates",
)

_IS_NORMALISED = Hypothesis("the layers are normalised", lambda normalize: normalize)
normalize = Item("extension-normalize", "RMSNorm", hypotheses=[DEFINED, _IS_NORMALISED], uses=USES)
_claim(
    normalize,
    "Dividing post-activations by their root mean square divides E[φ(u)φ(v)] and E[φ′(u)φ′(v)] by "
    "√(E[φ(u)²]·E[φ(v)²]).",
    "The exponents and the zeros stay those of the plain network.",
    [
        network("relu", 3, ZERO_INITIALISED, normalize=True, d=2),
        named("leaky_relu", 3, UNEVEN, normalize=True, skip=S.Half, d=1),
        named("heaviside", 3, BIASED, normalize=True, d=3),
        named("relu", 2, BIAS_FREE, normalize=True, d=2),
    ],
    plain={"normalize": False},
)
