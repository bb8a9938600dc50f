"""Parts that set the library's numbers for a network against the definitions."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import sympy

import symbolic_nk as nk
from proofs_checks import Exact, Hypothesis, Numerical, Part, Variant, grid
from proofs_checks.cases import Case
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient, judged_constant
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.laws import shifted
from proofs_checks.decay.measured import judged_spectrum
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, WITHIN_REACH, ZERO_INITIALISED, crossed, network
from proofs_checks.definitions.networks import KINDS, POINTS, Net
from proofs_checks.integrals.branches import reference
from proofs_checks.library.derived import LibrarySpectrum, derived_decay, derived_law, derived_space, kernel_of

FLOAT_DIGITS = 12
DEGREES = (0, 1, 2, 3, 10, 11, 22, 23)
POWER_LAW = Hypothesis(
    "the eigenvalues of this parity follow a power law",
    lambda net, d, parity: derived_decay(net, d)[parity].kind == "power",
)


def as_if(says: str, function: Any, **changes: Any) -> Variant:
    """Return the variant in which the claim is computed for another network."""

    def changed(net: Net, digits: int, d: int = 0) -> Any:
        return function(replace(net, **changes), d, digits)

    return Variant(says, claimed=changed)


def _eigenvalues(net: Net, d: int, digits: int) -> Any:
    return kernel_of(net).eigenvalues(d, DEGREES, digits=digits)


def spot_check(name: str, claim: str, cases: Sequence[Case], **wrong: Any) -> Part:
    """Return the part "the library's eigenvalues are right". `wrong` describes a network that must not pass."""
    says = ", ".join(f"{key} = {value}" for key, value in wrong.items())
    return Part(
        name,
        claim,
        Numerical(
            how=f"The library's μ_l for l in {DEGREES} against the Funk–Hecke integral of the recursion of "
            "Lemma D.2 in mpmath. Errors are relative to κ(1).",
            cases=cases,
            computed=lambda net, d, digits: [judged_spectrum(net, d, DEGREES[-1] + 1, digits)[l] for l in DEGREES],
            claimed=_eigenvalues,
            scale=lambda net, digits: net.judged_kernel(digits)(1),
        ),
        variants=[
            Variant("the eigenvalues on S^(d+1)", claimed=lambda net, d, digits: _eigenvalues(net, d + 1, digits)),
            *([as_if(f"those for {says}", _eigenvalues, **wrong)] if wrong else []),
        ],
    )


def off_the_sphere(cases: Sequence[Case]) -> Part:
    """Return the part "the library's Gram matrix is right"."""
    units = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    return Part(
        "off the sphere",
        "The library follows the recursion for inputs of any length.",
        Numerical(
            how="gram at two points of unequal lengths against the recursion in mpmath.",
            cases=cases,
            computed=lambda net, digits: net.judged_gram(digits),
            claimed=lambda net: kernel_of(net).gram(POINTS)[0],
            scale=lambda net, digits: net.judged_gram(digits)[0],
            digits=FLOAT_DIGITS,
        ),
        variants=[Variant("only the angle matters", claimed=lambda net: kernel_of(net).gram(units)[0])],
    )


def derived_rates(claim: str, cases: Sequence[Case], *variants: Variant) -> Part:
    """Return the part "the eigenvalues follow the laws that the library derives"."""

    def steeper(net: Net, d: int) -> Any:
        return shifted(derived_decay(net, d), sympy.Rational(1, 100))

    return Part(
        "rates",
        claim,
        LibrarySpectrum(cases=cases, where=[WITHIN_REACH], claimed=lambda net, d: derived_decay(net, d)),
        variants=[Variant("an exponent larger by 1/100", claimed=steeper), *variants],
    )


def derived_constants(claim: str, cases: Sequence[Case]) -> Part:
    """Return the part "the constants of the library's power laws are right"."""

    return Part(
        "constants",
        claim,
        Numerical(
            how="The library's exact constant against (c₊ ± c₋)·C(d, ν) of Theorem D.5, with c₊ ± c₋ fitted "
            "to the kernel's values next to ±1, computed in mpmath at 30 digits or more.",
            cases=crossed(cases, parity=[0, 1]),
            where=[WITHIN_REACH, POWER_LAW],
            computed=lambda net, d, parity: judged_constant(net, d, parity, derived_law(net, d, parity).exponent),
            claimed=lambda net, d, parity: derived_law(net, d, parity).constant,
            digits=FITTED_DIGITS,
        ),
        variants=[
            Variant(
                "larger by 1e-5",
                claimed=lambda net, d, parity: derived_law(net, d, parity).constant * sympy.Rational(100_001, 100_000),
            )
        ],
    )


def derived_table(claim: str, activations: Iterable[Any], depths: Iterable[int] = (2, 3)) -> Part:
    """Return the part "the library's decay and RKHS are those of the case table"."""
    d = sympy.Symbol("d", integer=True, positive=True)
    settings = product(activations, depths, (BIASED, ZERO_INITIALISED, BIAS_FREE), KINDS)

    def table(**changes: Any) -> Any:
        return lambda net: [predicted_laws(replace(net, **changes), d)] * 2

    return Part(
        "the library's decay and RKHS",
        claim,
        Exact(
            how="decay and rkhs, with a symbol as d, against the case table of Theorem D.10.",
            cases=[network(phi, depth, sigmas, kind=kind) for phi, depth, sigmas, kind in settings],
            where=[DEFINED],
            computed=lambda net: [derived_decay(net, d), derived_space(net, d)],
            claimed=table(),
        ),
        variants=[
            Variant("σ_i plays no part", claimed=table(sigma_i=1)),
            Variant("the depth plays none", claimed=table(depth=2)),
        ],
    )


def boundary_constants() -> Part:
    """Return the part "the library's b_k is right"."""
    return Part(
        "b_k",
        "boundary_constant(k) is the b_k of Lemma C.7.",
        Numerical(
            how="The coefficient of t^(k+1/2), fitted to the dual of s_k in mpmath.",
            cases=grid(k=range(4)),
            computed=lambda k: abs(dual_coefficient(reference(k), 1, k)),
            claimed=lambda k: nk.boundary_constant(k),
            digits=FITTED_DIGITS,
        ),
        variants=[Variant("that of the next order", claimed=lambda k: nk.boundary_constant(k + 1))],
    )
