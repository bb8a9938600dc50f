"""Networks as cases, and the hypotheses on them."""

from collections.abc import Iterable
from typing import Any

import sympy
from sympy import S

from proofs_checks.cases import Case, Hypothesis, grid
from proofs_checks.definitions.boundedness import Assumption4
from proofs_checks.integrals.branches import branches, literal, repu
from symbolic_nk.symbols import x

BIASED: Case = {"sigma_w": 1, "sigma_b": 1, "sigma_i": 1}
UNEVEN: Case = {"sigma_w": S(3) / 2, "sigma_b": S.Half, "sigma_i": 2}
ZERO_INITIALISED: Case = {"sigma_w": 1, "sigma_b": S.Half, "sigma_i": 0}
BIAS_FREE: Case = {"sigma_w": 1, "sigma_b": 0, "sigma_i": 0}


def network(phi: Any, depth: int = 2, sigmas: Case = BIASED, **more: Any) -> dict[str, Any]:
    """Return the case of a network. Each σ is an entry, so that `verify` replaces it."""
    return {"phi": literal(phi), "depth": depth, **sigmas, **more}


def named(activation: Any, depth: int = 2, sigmas: Case = BIASED, **more: Any) -> dict[str, Any]:
    """Return the case of a network for a claim about this one activation, which `verify` leaves out."""
    return {"activation": literal(activation), "depth": depth, **sigmas, **more}


def crossed(cases: Iterable[Case], **axes: Iterable[Any]) -> list[dict[str, Any]]:
    """Return each case with each combination of the values of more entries."""
    return [{**case, **more} for case in cases for more in grid(**axes)]


# The networks on which the paper's statements are tried. They share what is computed for each.
NETWORKS = [
    network("heaviside", 2, BIASED, d=1),
    network("heaviside", 2, BIAS_FREE, d=2),
    network("sign", 3, BIAS_FREE, d=1),
    network("relu", 2, BIASED, d=2),
    network("relu", 2, BIAS_FREE, d=1),
    network("relu", 3, ZERO_INITIALISED, d=3),
    network("selu", 2, BIAS_FREE, d=2),
    network(repu(4), 2, UNEVEN, d=1),
    network("abs", 2, BIASED, d=1),
    network("gelu", 2, BIAS_FREE, d=2),
    network("sin", 2, ZERO_INITIALISED, d=1),
    network(branches(1 + sympy.sin(x)), 3, BIAS_FREE, d=2),
    # Polynomials: constant, linear, even, odd, and with gaps below the top degree.
    network(S.One, 3, BIASED, d=2),
    network(x, 3, BIAS_FREE, d=2),
    network(x + 1, 3, BIAS_FREE, d=3),
    network(x**2, 4, ZERO_INITIALISED, d=1),
    network(x**3 + 1, 3, BIAS_FREE, d=2),
    network(x**3 + 1, 3, UNEVEN, d=4),
    network(x**3 - 3 * x, 3, BIAS_FREE, d=1),
    network(x**4 + x, 2, BIAS_FREE, d=3),
    network(x**4 + x, 3, ZERO_INITIALISED, d=2),
]

ASSUMPTION_4 = Hypothesis("φ satisfies Assumption 4", lambda phi: Assumption4().excludes(phi) is None)
FINITE_SMOOTHNESS = Hypothesis("φ has finite smoothness", lambda phi: phi.smoothness != sympy.oo)
DEFINED = Hypothesis("φ is continuous, for the NTK", lambda net: net.kind == "NNGP" or not net.jumps)
KINK_ELSEWHERE = Hypothesis("φ has a kink away from 0", lambda phi: any(kink != 0 for kink in phi.kinks))
TWO_LAYERS = Hypothesis("L = 2", lambda depth: depth == 2)
WITHIN_REACH = Hypothesis(
    "the check is within reach: a polynomial kernel has degree ≤ 100, and at most 4 layers jump",
    lambda net=None: net is None or (net.jumps <= 4 and (net.phi.degree or 0) ** len(net.activations) <= 100),
)
