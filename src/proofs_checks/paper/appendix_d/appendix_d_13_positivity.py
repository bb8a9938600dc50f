"""Lemma D.13: which eigenvalues of a neural kernel are positive."""

import math
from dataclasses import replace
from typing import Any

from proofs_checks import ASSUMPTION_4, MISPRINT, Exact, Hypothesis, Part, Repair, Statement, Variant
from proofs_checks.decay.case_table import Degrees, degrees_of
from proofs_checks.decay.laws import Laws, shifted, up_to
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    KINDS,
    NETWORKS,
    POLYNOMIAL,
    UNEVEN,
    WITHIN_REACH,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.library.derived import LOW_DEGREES, eigenvalues
from proofs_checks.paper.appendix_d.appendix_d_11_degrees import NONE, FromNumbers, plus, polynomial_degrees, times

POLYNOMIAL_NETWORKS = crossed(
    [
        network(phi, depth, sigmas)
        for depth in (2, 3)
        for phi in ("x**2", "x**3", "1", "x", "x + 1", "x**2 + x", "x**3 + 1", "x**3 + x**2", "x**4 + x")
        for sigmas in (BIASED, ZERO_INITIALISED, BIAS_FREE)
    ]
    + [network("x**2 + x", 5, BIAS_FREE), network("x**3 + 1", 4, BIAS_FREE), network("x**2", 4, UNEVEN)],
    kind=KINDS,
)


def _kernel_degrees(net: Net) -> Degrees:
    return polynomial_degrees(net.polynomial())


def _positive_up_to_degrees(net: Net) -> Laws:
    even, odd = _kernel_degrees(net)
    return up_to(even, 0), up_to(odd, 1)


def _printed(net: Net) -> Degrees:
    even, odd = degrees_of(net.phi)
    top, depth = max(even, odd), net.depth
    if net.has_bias:
        # Both rows have the powers of deg_od in the cell with −1, and those of deg_ev in the other.
        lowered, whole = (NONE if n == NONE else n ** (depth - 1) for n in (odd, even))
        return Degrees(whole, lowered - 1) if even > odd else Degrees(lowered - 1, whole)
    other = plus(times(top, top ** (depth - 2) - 1), min(even, odd))
    return Degrees(top ** (depth - 1), other) if even > odd else Degrees(other, top ** (depth - 1))


def _repaired(net: Net) -> Degrees:
    if not net.has_bias:
        return _printed(net)
    even, odd = degrees_of(net.phi)
    top = max(even, odd) ** (net.depth - 1)
    return Degrees(top, top - 1 if top else NONE) if even > odd else Degrees(top - 1, top)


def _row(number: int, has_bias: bool, even_leads: bool, cells: str, repair: str = "") -> Part:
    def applies(net: Net) -> bool:
        even, odd = degrees_of(net.phi)
        return net.has_bias == has_bias and (even > odd) == even_leads

    condition = f"σ² {'>' if has_bias else '='} 0 and ev {'>' if even_leads else '<'} od"
    return Part(
        f"table, row {number}",
        f"If {condition}, the even and the odd degree of G_L and H_L are {cells}.",
        Exact(
            how="G_L and H_L are expanded exactly, for polynomial φ.",
            cases=POLYNOMIAL_NETWORKS,
            where=[POLYNOMIAL, Hypothesis(condition, of_net(applies))],
            computed=of_net(_kernel_degrees),
            claimed=of_net(_printed),
        ),
        repair=Repair(
            repair,
            kind=MISPRINT,
            main_theorem="Unaffected: the table of Theorem D.10 (3.1) has the right entry.",
            transcription=True,
            claimed=of_net(_repaired),
        )
        if repair
        else None,
        variants=[
            Variant(
                "the row for the other σ²",
                claimed=of_net(lambda net: _repaired(replace(net, **(BIAS_FREE if has_bias else BIASED)))),
            )
        ],
    )


def _positive(net: Net, d: int) -> list[int]:
    return [l for l, mu in enumerate(eigenvalues(net.kernel, d, range(LOW_DEGREES))) if mu > 0]


def _up_to(table: Any) -> Any:
    return of_net(lambda net: [l for l in range(LOW_DEGREES) if l <= table(net)[l % 2]])


lemma_d13 = Statement(
    "lemma-D.13",
    "The positive eigenvalues of neural kernels",
    hypotheses=[ASSUMPTION_4, DEFINED, WITHIN_REACH],
    uses=["notation-7", "lemma-D.6", "definition-D.11", "lemma-D.12", "proposition-D.4"],
    notes=["ev and od are φ's Hermite degrees. σ² is σ_b²σ_i² for G_L and σ_b² for H_L."],
    parts=[
        Part(
            "positivity",
            "μ_l > 0 just up to the degree of G_L, or of H_L for the NTK, that has the parity of l.",
            Spectrum(
                how="Exact Funk–Hecke integrals of the exact kernels, for polynomial φ.",
                cases=crossed(NETWORKS, kind=KINDS),
                where=[POLYNOMIAL],
                claimed=of_net(_positive_up_to_degrees),
            ),
            variants=[
                Variant("only below that degree", claimed=of_net(lambda net: shifted(_positive_up_to_degrees(net), -1)))
            ],
        ),
        _row(1, True, True, "ev^(L−1) and od^(L−1) − 1", "The odd degree is ev^(L−1) − 1, where −1 stands for −∞."),
        _row(2, True, False, "od^(L−1) − 1 and ev^(L−1)", "The odd degree is od^(L−1)."),
        _row(3, False, True, "ev^(L−1) and ev·(ev^(L−2) − 1) + od"),
        _row(4, False, False, "od·(od^(L−2) − 1) + ev and od^(L−1)"),
        Part(
            "infinite degrees",
            "With ∞⁰ = 1 and ∞ − ∞ = −∞, the repaired table holds for activations that are no polynomials.",
            FromNumbers(
                how=f"The degrees below {LOW_DEGREES} at which the library's eigenvalue is positive. Theorem D.10 "
                "checks its zeros in mpmath.",
                cases=crossed(
                    [
                        network(phi, depth, sigmas, d=2)
                        for phi in ("relu", "abs", "sign", "heaviside", "x*abs(x) + x**2")
                        for depth, sigmas in ((2, BIAS_FREE), (3, BIAS_FREE), (2, ZERO_INITIALISED))
                    ],
                    kind=KINDS,
                ),
                where=[Hypothesis("φ is no polynomial", lambda phi: max(degrees_of(phi)) == math.inf)],
                computed=of_net(_positive),
                claimed=_up_to(_repaired),
            ),
            variants=[
                Variant("the row of L = 2 at any depth", claimed=_up_to(lambda net: _repaired(replace(net, depth=2))))
            ],
        ),
    ],
)
