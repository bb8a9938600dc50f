"""What the library adds to Theorem D.10: the constant of each power law, and the terms that follow it."""

from collections.abc import Sequence
from typing import Any

import sympy
from mpmath import mpf

from proofs_checks import ASSUMPTION_4, FINITE_SMOOTHNESS, Limit, Part, Statement, Variant
from proofs_checks.decay.measured import LEAST_DIGITS, judged_spectrum
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    DEFINED,
    NETWORKS,
    WITHIN_REACH,
    crossed,
    named,
)
from proofs_checks.definitions.networks import KINDS, Net
from proofs_checks.evidence.base import number
from proofs_checks.library.derived import (
    derived_law,
    kernel_of,
)
from proofs_checks.library.spot_checks import (
    POWER_LAW,
    boundary_constants,
    derived_constants,
    derived_table,
)

TERMS = 3
MODERATE_DEGREES = range(40, 80, 4)

constants = Statement(
    "extension-constants",
    "The constants of the power laws",
    hypotheses=[ASSUMPTION_4, FINITE_SMOOTHNESS, DEFINED],
    uses=["theorem-D.5", "lemma-D.9", "theorem-D.10"],
    parts=[
        derived_constants(
            "μ_l ~ C·l^(−p) for each parity, with the exact C that decay gives.", crossed(NETWORKS, kind=KINDS)
        ),
        derived_table("The exponents are those of Theorem D.10.", ["heaviside", "relu", "selu", "abs"], (2, 3, 6)),
        boundary_constants(),
    ],
)


def _terms(net: Net, d: int, parity: int) -> Any:
    return derived_law(net, d, parity, TERMS).terms


def _remainders(net: Net, d: int, parity: int, at: Sequence[int], values: Sequence[mpf]) -> list[mpf]:
    """Return what the earlier terms leave of μ_l, over the last term's power of l."""
    *earlier, (last, _) = ((number(p), number(c)) for p, c in _terms(net, d, parity))
    return [(mu - sum(c * l**-p for p, c in earlier)) * l**last for l, mu in zip(at, values, strict=True)]


def _judged_remainders(net: Net, d: int, parity: int, at: Sequence[int]) -> list[mpf]:
    spectrum = judged_spectrum(net, d, MODERATE_DEGREES.stop, LEAST_DIGITS)
    return _remainders(net, d, parity, at, [spectrum[l] for l in at])


def _far_remainders(net: Net, d: int, parity: int, at: Sequence[int]) -> list[mpf]:
    return _remainders(net, d, parity, at, kernel_of(net).eigenvalues(d, at, digits=35))


def _last_term(name: str, how: str, cases: Any, degrees: Sequence[int], computed: Any) -> Part:
    def coefficient(factor: Any) -> Any:
        return lambda net, d, parity: factor * _terms(net, d, parity)[-1][1]

    return Part(
        name,
        f"μ_l less the first {TERMS - 1} terms of decay(d, terms={TERMS}) is asymptotic to the last.",
        Limit(
            how=how,
            cases=crossed(cases, parity=[0, 1]),
            where=[POWER_LAW],
            at=lambda parity: [l + parity for l in degrees],
            step=lambda net: 2 * net.unit,
            computed=computed,
            claimed=coefficient(1),
            tolerance=1e-3,
        ),
        variants=[Variant("its coefficient larger by 1%", claimed=coefficient(sympy.Rational(101, 100)))],
    )


series = Statement(
    "extension-series",
    "Further terms of the eigenvalues for large degrees",
    hypotheses=[FINITE_SMOOTHNESS, DEFINED, WITHIN_REACH],
    uses=["theorem-D.5", "extension-constants"],
    parts=[
        _last_term(
            "against mpmath",
            "Eigenvalues of degrees 40 to 77 from the definitions, in mpmath, extrapolated.",
            [
                named("relu", 2, BIASED, d=2, kind="NTK"),
                named("relu", 3, BIAS_FREE, d=3, kind="NNGP"),
            ],
            MODERATE_DEGREES,
            _judged_remainders,
        ),
        _last_term(
            "far out",
            "The library's eigenvalues of degrees from a million on, by quadrature, which does not use the series.",
            [named("heaviside", 3, BIASED, d=2, kind="NNGP")],
            [10**6, 12 * 10**5, 14 * 10**5],
            _far_remainders,
        ),
    ],
)
