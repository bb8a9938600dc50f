"""Section 5: the smoothness of a Gaussian process's paths, and its two examples."""

from typing import Any

import numpy as np
import sympy
from sympy import S

import symbolic_nk as nk
from proofs_checks import (
    ASSUMPTION_4,
    ERROR,
    Exact,
    Growth,
    Hypothesis,
    Part,
    Repair,
    Statement,
    Variant,
    grid,
)
from proofs_checks.decay.laws import sobolev
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import BIASED, KINDS, KINKED, UNEVEN, crossed, network, of_net
from proofs_checks.definitions.circle import Neuron, octave_energies
from proofs_checks.definitions.kernels import Network
from proofs_checks.integrals.branches import literal
from proofs_checks.library.derived import derived_space

alpha, epsilon = sympy.Symbol("alpha", positive=True), sympy.Symbol("epsilon", real=True)
DEGREES, HALF = (16, 24, 32, 48, 64, 96), S.Half


RANDOM_BIASES = Hypothesis("σ_b²σ_i² > 0", lambda sigma_b, sigma_i: sigma_b != 0 and sigma_i != 0)
COVERED = Hypothesis("s + 1/2 > d/2", lambda phi, d: phi.smoothness + HALF > S(d) / 2)
NETWORKS = [
    network("relu", 2, BIASED, d=2),
    network("selu", 3, BIASED, d=1),
    network("elu", 2, UNEVEN, d=4),
    network("max(0, x)**3", 2, BIASED, d=6),
]


def order_of_paths(name: str, claim: str, kind: str, gain: Any, where: list[Hypothesis]) -> list[Part]:
    """Return the parts "the paths have the Sobolev order s + gain", by the eigenvalues and by the library."""
    shared: dict[str, Any] = {
        "cases": [case | {"kind": kind} for case in NETWORKS],
        "where": [ASSUMPTION_4, KINKED, RANDOM_BIASES, *where],
    }
    measured = Spectrum(
        claimed=lambda phi, d: sobolev(S(d) / 2 + literal(phi).smoothness + gain),
        how="By the sum (F.1), paths have the order r just when μ_l = Θ(l^(−d−2r)). " + Spectrum.how,
        **shared,
    )
    derived = Exact(
        computed=lambda phi: literal(phi).smoothness + gain,
        claimed=of_net(lambda net, d: net.kernel.path_smoothness(d)),
        how="The order, with s from the one-sided derivatives, is set against the library's path_smoothness.",
        **shared,
    )
    return [
        Part(
            name,
            claim,
            measured,
            variants=[Variant("the order s", claimed=lambda phi, d: sobolev(S(d) / 2 + phi.smoothness))],
        ),
        Part(
            f"{name}, in the library",
            claim,
            derived,
            variants=[Variant("the order s", computed=lambda phi: phi.smoothness)],
        ),
    ]


ONE_NEURON = (Neuron(1, 0, HALF),)


def random_neurons(width: int, seed: int) -> tuple[Neuron, ...]:
    """Draw a network of Definition 1 on the circle, rounded to two decimals so that it can be written down."""
    first, second, bias, weight = np.random.default_rng(seed).standard_normal((4, width))
    columns = weight, np.arctan2(second, first), bias / np.hypot(first, second)
    return tuple(Neuron(*(S(round(100 * v)) / 100 for v in row)) for row in zip(*columns, strict=True))


example_15 = Statement(
    "example-15",
    "Sample paths of infinitely wide networks",
    hypotheses=["σ_b²σ_i² > 0", "1 ≤ s < ∞"],
    uses=["theorem-9", "theorem-14"],
    parts=[
        Part(
            "the RKHSs",
            "By Theorem 9, the NTK's RKHS is H^(d/2+s−1/2) and the NNGP's is H^(d/2+s+1/2).",
            Exact(
                cases=crossed(NETWORKS, kind=KINDS),
                where=[ASSUMPTION_4, KINKED, RANDOM_BIASES],
                computed=of_net(lambda net, d: derived_space(net.kernel, d)),
                claimed=lambda phi, d, kind: sobolev(
                    S(d) / 2 + literal(phi).smoothness + (HALF if kind == "NNGP" else -HALF)
                ),
                how="The library's RKHS, derived through the layers. The rates are measured under theorem-9.",
            ),
            variants=[Variant("one order for both", claimed=lambda phi, d: sobolev(S(d + 1) / 2 + phi.smoothness))],
        ),
        *order_of_paths(
            "infinite width",
            "If s + 1/2 > d/2, the NNGP's paths lie in H^(s+1/2−ε) and not in H^(s+1/2+ε), for each ε > 0.",
            "NNGP",
            HALF,
            [COVERED],
        ),
        Part(
            "conjecture",
            "Random networks of finite width lie in H^s and in no H^(s+ε), so the limit gains half an order.",
            Growth(
                cases=lambda: grid(neurons=[ONE_NEURON, random_neurons(3, 1), random_neurons(4, 3)], s=[1, 2]),
                at=(256, 512, 1024),
                step=None,
                tolerance=0.1,
                computed=octave_energies,
                claimed=lambda s: -2 * s,
                how="Two-layer networks with φ = max(0, x)^s on S¹. The sum of |f_l|² over n ≤ l < 2n, from "
                "the Fourier coefficients in mpmath, is Θ(n^(−2r)) if r is the critical Sobolev order.",
            ),
            repair=Repair(
                "A two-layer network of finite width on S¹ already lies in H^r for every r < s + 1/2: a jump in "
                "the s-th derivative gives Fourier coefficients of the order l^(−s−1). The half order is gained "
                "in Hölder's scale, not in Sobolev's.",
                kind=ERROR,
                main_theorem="Unaffected. The paper offers this as a conjecture and does not use it.",
                claimed=lambda s: -2 * s - 1,
            ),
            variants=[Variant("the critical order s + 1", claimed=lambda s: -2 * s - 2)],
        ),
    ],
)

_d = sympy.Symbol("d", integer=True, positive=True)

example_16 = Statement(
    "example-16",
    "Sample paths of the ReLU NNGP",
    hypotheses=["φ is the ReLU", "σ_b²σ_i² > 0"],
    uses=["theorem-9", "theorem-14"],
    parts=[
        Part(
            "the RKHS",
            "The NNGP's RKHS is H^(d/2+3/2)(S^d).",
            Growth(
                cases=[{"d": d, "layers": 1 + d, "parity": parity} for d in (1, 2) for parity in (0, 1)],
                at=lambda parity: [degree + parity for degree in DEGREES],
                computed=lambda d, layers, digits, at: Network("relu", layers, digits=digits).eigenvalues(
                    "nngp", d, at
                ),
                claimed=lambda d: -d - 3,
                how="The rate of the eigenvalues, computed in mpmath from the definitions, with Lemma 2.",
            ),
            variants=[Variant("H^(d/2+1/2)", claimed=lambda d: -d - 1)],
        ),
        Part(
            "the order of the paths",
            "That is H^(d+α) with α = 3/2 − d/2, so the paths have the order d/2 + α = 3/2.",
            Exact(
                computed=lambda: [nk.NNGP("relu").rkhs(_d).even.order - _d, nk.NNGP("relu").path_smoothness(_d)],
                claimed=[3 * HALF - _d / 2, 3 * HALF],
                how="α and the order are read off the library's RKHS, with a symbol as d.",
            ),
            variants=[Variant("α = 3/2", claimed=[3 * HALF, 3 * HALF])],
        ),
        Part(
            "the range of d",
            "α > 0 just for d ∈ {1, 2}.",
            Exact(
                computed=lambda: set(sympy.solveset(3 * HALF - _d / 2 > 0, _d, S.Reals) & S.Naturals),
                claimed={1, 2},
                how="The inequality is solved.",
            ),
            variants=[Variant("d ∈ {1, 2, 3}", claimed={1, 2, 3})],
        ),
    ],
)
