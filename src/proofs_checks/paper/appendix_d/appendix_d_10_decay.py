"""Theorem D.10: the main result in terms of eigenvalues, one parity at a time."""

from dataclasses import replace
from typing import Any

import sympy
from mpmath import mpf

from proofs_checks import ASSUMPTION_4, Hypothesis, Limit, Part, Statement, Variant
from proofs_checks.decay.boundary import judged_constant
from proofs_checks.decay.case_table import case_of, predicted_law, predicted_laws
from proofs_checks.decay.laws import polynomials, shifted, sobolev
from proofs_checks.decay.measured import Spectrum, centred
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    KINDS,
    NETWORKS,
    UNEVEN,
    WITHIN_REACH,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.library.derived import far_degrees, scaled_eigenvalues
from proofs_checks.library.spot_checks import POWER_LAW, derived_table, spot_check

CASES = crossed(crossed(NETWORKS, kind=KINDS), parity=[0, 1])
ACTIVATIONS = [
    *("heaviside", "sign", "x + sign(x)", "relu", "elu", "abs", "x*abs(x)", "abs(x)**3 + sin(x)"),
    *("gelu", "tanh", "cos", "1 + sin(x)", "1", "x", "x + 1", "x**2", "x**3", "x**3 + 1", "x**4 + x"),
]


def _case(number: str, claim: str, *variants: Variant) -> Part:
    applies = Hypothesis(f"case {number} applies", of_net(lambda net, parity: case_of(net, parity) == number))
    evidence = Spectrum(cases=CASES, where=[WITHIN_REACH, applies], claimed=of_net(predicted_laws))
    return Part(number, claim, evidence, variants=variants)


def _as_if(says: str, **changes: Any) -> Variant:
    return Variant(says, claimed=of_net(lambda net, d: predicted_laws(replace(net, **changes), d)))


def _exponent_off_by(change: Any) -> Variant:
    laws = of_net(lambda net, d: shifted(predicted_laws(net, d), change))
    return Variant(f"the exponent changed by {change}", claimed=laws)


def _scaled_eigenvalues(net: Net, d: int, parity: int) -> list[mpf]:
    return scaled_eigenvalues(net, d, far_degrees(net, d, parity), predicted_law(net, d, parity).value)


def _constant(net: Net, d: int, parity: int) -> mpf:
    return judged_constant(net, d, parity, predicted_law(net, d, parity).value)


WITHOUT_SIMPLIFYING = _as_if("φ in place of φ̃", **BIASED)
SOME_POWER = Variant("μ_l = Θ(l^(−40))", claimed=sobolev(20))
FEW_EIGENVALUES = Variant("μ_l = 0 past l = 4", claimed=polynomials(4))

theorem_d10 = Statement(
    "theorem-D.10",
    "Eigenvalue decay of neural kernels",
    hypotheses=[ASSUMPTION_4, DEFINED],
    uses=[
        "theorem-A.3",
        "lemma-A.5",
        "theorem-A.8",
        "proposition-B.2",
        "lemma-C.3",
        "proposition-D.4",
        "lemma-D.8",
        "lemma-D.9",
        "lemma-D.13",
    ],
    notes=[
        "φ̃ is φ's part of l's parity if the kernel has no bias and L = 2 or φ is even or odd; otherwise it "
        "is φ. Its smoothness is s. Cases (1.4) and (2.3) only refer to (3.1) and (3.2).",
        "φ̃ = 0 arises only without bias, so the clause of (3.2) on μ_0 > 0 never applies.",
    ],
    parts=[
        _case(
            "(1.1)",
            "NNGP, s = 0: μ_l = Θ((l+1)^(−d−2^(2−L))).",
            _as_if("the exponent of L = 2 at any depth", depth=2),
            _exponent_off_by(sympy.Rational(1, 100)),
        ),
        _case("(1.2)", "NNGP, 1 ≤ s < ∞: μ_l = Θ((l+1)^(−d−2s−1)).", _exponent_off_by(-2), WITHOUT_SIMPLIFYING),
        _case(
            "(1.3)",
            "NNGP, φ̃ smooth and no polynomial: μ_l > 0, and μ_l is o of every power.",
            FEW_EIGENVALUES,
            SOME_POWER,
        ),
        _case("(2.1)", "NTK, 1 ≤ s < ∞: μ_l = Θ((l+1)^(−d−2s+1)).", _exponent_off_by(2), WITHOUT_SIMPLIFYING),
        _case(
            "(2.2)",
            "NTK, φ̃ smooth and no polynomial: μ_l > 0, and μ_l is o of every power.",
            FEW_EIGENVALUES,
            SOME_POWER,
        ),
        _case(
            "(3.1)",
            "For a polynomial φ̃ ≠ 0 of degree m, μ_l > 0 just up to m^(L−1) for the parity of m. For the other "
            "parity, where φ̃ has degree m′, just up to m^(L−1) − 1 with bias and m^(L−1) − m + m′ without.",
            _as_if("the NTK takes the row of the NNGP", kind="NNGP"),
            _as_if("the rows without bias hold with it", **BIAS_FREE),
            WITHOUT_SIMPLIFYING,
        ),
        _case(
            "(3.2)",
            "If φ̃ = 0, then μ_l > 0 only for l = 0 with a bias.",
            Variant("μ_0 > 0 without one", claimed=polynomials(0)),
        ),
        spot_check(
            "low degrees",
            "The eigenvalues that these checks use are those of the definitions.",
            [
                network("relu", 2, BIASED, d=2, kind="NTK"),
                network("relu", 3, BIAS_FREE, d=2, kind="NNGP"),
                network("sign", 3, BIAS_FREE, d=1, kind="NNGP"),
                network("elu", 2, BIAS_FREE, d=2, kind="NTK"),
                network("x*abs(x)", 3, ZERO_INITIALISED, d=1, kind="NTK"),
                network("gelu", 2, BIAS_FREE, d=2, kind="NNGP"),
                network("cos", 2, UNEVEN, d=5, kind="NTK"),
            ],
        ),
        Part(
            "high degrees",
            "So are those at the degrees where rates are measured.",
            Limit(
                how="The library's μ_l·l^p against its limit by Theorem D.5, from the kernel's values next "
                "to ±1 in mpmath.",
                cases=CASES,
                where=[WITHIN_REACH, POWER_LAW],
                at=of_net(lambda net, d, parity: centred(far_degrees(net, d, parity), d)),
                step=of_net(lambda net: 2 * net.unit),
                computed=of_net(_scaled_eigenvalues),
                claimed=of_net(_constant),
                tolerance=1e-4,
            ),
            variants=[Variant("0.1% larger", claimed=of_net(lambda net, d, parity: 1.001 * _constant(net, d, parity)))],
        ),
        derived_table(
            "What the library derives through the layers is what the cases say, for every d.", ACTIVATIONS, (2, 3, 4)
        ),
    ],
)
