"""What the library adds to Theorem D.10: the constant of each power law, and the terms that follow it."""

from collections.abc import Sequence
from typing import Any

from mpmath import mpf

from proofs_checks import ASSUMPTION_4, FINITE_SMOOTHNESS, Limit
from proofs_checks.decay.measured import LEAST_DIGITS, judged_spectrum
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, NETWORKS, WITHIN_REACH, crossed, named
from proofs_checks.definitions.networks import KINDS, Net
from proofs_checks.integrals.quadrature import real
from proofs_checks.item import Item
from proofs_checks.library.claims import POWER_LAW, claim_boundary_constants, claim_case_table, claim_constants
from proofs_checks.library.derived import derived_law, kernel_of

TERMS = 3
MODERATE_DEGREES = range(40, 80, 4)

constants = Item(
    "extension-constants",
    "The constants of the power laws",
    hypotheses=[ASSUMPTION_4, FINITE_SMOOTHNESS, DEFINED],
    uses=["theorem-D.5", "lemma-D.9", "theorem-D.10"],
)
claim_constants(
    constants, "μ_l ~ C·l^(−p) for each parity, with the exact C that decay gives.", crossed(NETWORKS, kind=KINDS)
)
claim_case_table(constants, "The exponents are those of Theorem D.10.", ["heaviside", "relu", "selu", "abs"], (2, 3, 6))
claim_boundary_constants(constants)

series = Item(
    "extension-series",
    "Further terms of the eigenvalues for large degrees",
    hypotheses=[FINITE_SMOOTHNESS, DEFINED, WITHIN_REACH],
    uses=["theorem-D.5", "extension-constants"],
)


def _last_coefficient(net: Net, d: int, parity: int) -> Any:
    return derived_law(net, d, parity, TERMS).terms[-1][1]


def _claim_last_term(name: str, how: str, cases: Any, degrees: Sequence[int], eigenvalues: Any) -> None:
    def remainders(net: Net, d: int, parity: int, at: Sequence[int]) -> list[mpf]:
        """Return what the earlier terms leave of μ_l, over the last term's power of l."""
        *earlier, (last, _) = ((real(p), real(c)) for p, c in derived_law(net, d, parity, TERMS).terms)
        pairs = zip(at, eigenvalues(net, d, at), strict=True)
        return [(mu - sum(c * l**-p for p, c in earlier)) * l**last for l, mu in pairs]

    series.claim(name, f"μ_l less the first {TERMS - 1} terms of decay(d, terms={TERMS}) is asymptotic to the last.")
    series.evidence(
        Limit,
        how=how,
        cases=crossed(cases, parity=[0, 1]),
        where=[POWER_LAW],
        at=lambda parity: [l + parity for l in degrees],
        step=lambda net: 2 * net.unit,
        computed=remainders,
        claimed=_last_coefficient,
        tolerance=1e-3,
    )
    series.wrong(
        "its coefficient larger by 1%", claimed=lambda net, d, parity: 1.01 * _last_coefficient(net, d, parity)
    )


_claim_last_term(
    "against mpmath",
    "Eigenvalues of degrees 40 to 77 from the definitions, in mpmath, extrapolated.",
    [named("relu", 2, BIASED, d=2, kind="NTK"), named("relu", 3, BIAS_FREE, d=3, kind="NNGP")],
    MODERATE_DEGREES,
    lambda net, d, at: [judged_spectrum(net, d, MODERATE_DEGREES.stop, LEAST_DIGITS)[l] for l in at],
)
_claim_last_term(
    "far out",
    "The library's eigenvalues of degrees from a million on, by quadrature, which does not use the series.",
    [named("heaviside", 3, BIASED, d=2, kind="NNGP")],
    [10**6, 12 * 10**5, 14 * 10**5],
    lambda net, d, at: kernel_of(net).eigenvalues(d, at, digits=35),
)
