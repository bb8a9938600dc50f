"""Claims on the library that several items make. Each function adds one to an item, with its evidence and variants."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import sympy

import symbolic_nk as nk
from proofs_checks import Exact, Hypothesis, Numerical, grid
from proofs_checks.cases import Case
from proofs_checks.decay.boundary import FITTED_DIGITS, dual_coefficient, judged_constant
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.laws import shifted
from proofs_checks.decay.measured import Subject, judged_spectrum
from proofs_checks.decay.networks import BIAS_FREE, BIASED, DEFINED, WITHIN_REACH, ZERO_INITIALISED, crossed, network
from proofs_checks.definitions.networks import KINDS
from proofs_checks.integrals.branches import reference
from proofs_checks.item import Item
from proofs_checks.library.derived import (
    LOW_DEGREES,
    LibrarySpectrum,
    derived_decay,
    derived_law,
    derived_space,
    kernel_of,
)

POWER_LAW = Hypothesis(
    "the eigenvalues of this parity follow a power law",
    lambda kappa, d, parity: derived_law(kappa, d, parity).kind == "power",
)


def low_eigenvalues(kappa: Subject, d: int, digits: int) -> Any:
    return kernel_of(kappa).eigenvalues(d, range(LOW_DEGREES), digits=digits)


def constant(kappa: Subject, d: int, parity: int) -> sympy.Expr:
    return derived_law(kappa, d, parity).constant


def claim_eigenvalues(item: Item, claim: str, cases: Sequence[Case], name: str = "eigenvalues") -> None:
    """Claim that the library's eigenvalues are right."""
    item.claim(name, claim)
    item.evidence(
        Numerical,
        how=f"The library's μ_l for l < {LOW_DEGREES} against the Funk–Hecke integral in mpmath. A network's kernel "
        "comes from the recursion of Lemma D.2. Errors are relative to κ(1).",
        cases=cases,
        computed=lambda kappa, d, digits: judged_spectrum(kappa, d, LOW_DEGREES, digits),
        claimed=low_eigenvalues,
        scale=lambda kappa, digits: kappa.judged_kernel(digits)(1),
    )
    item.wrong("the eigenvalues on S^(d+1)", claimed=lambda kappa, d, digits: low_eigenvalues(kappa, d + 1, digits))


def claim_rates(item: Item, claim: str, cases: Sequence[Case]) -> None:
    """Claim that the eigenvalues follow the laws that the library derives."""
    item.claim("rates", claim)
    item.evidence(LibrarySpectrum, cases=cases, where=[WITHIN_REACH], claimed=derived_decay)
    item.wrong("an exponent larger by 1/100", claimed=lambda net, d: shifted(derived_decay(net, d), sympy.S.One / 100))


def claim_constants(
    item: Item, claim: str, cases: Sequence[Case], name: str = "constants", all_powers: bool = False
) -> None:
    """Claim that the constants of the library's power laws are right. Other laws are left out, unless `all_powers`."""
    item.claim(name, claim)
    item.evidence(
        Numerical,
        how="The library's exact constant against (c₊ ± c₋)·C(d, ν) of Theorem D.5, with c₊ ± c₋ fitted "
        "to the kernel's values next to ±1, computed in mpmath at 30 digits or more.",
        cases=crossed(cases, parity=[0, 1]),
        where=[] if all_powers else [WITHIN_REACH, POWER_LAW],
        computed=lambda kappa, d, parity: judged_constant(kappa, d, parity, derived_law(kappa, d, parity).exponent),
        claimed=constant,
        digits=FITTED_DIGITS,
    )
    item.wrong("larger by 1e-5", claimed=lambda kappa, d, parity: constant(kappa, d, parity) * 100_001 / 100_000)


def claim_case_table(item: Item, claim: str, activations: Iterable[Any], depths: Iterable[int] = (2, 3)) -> None:
    """Claim that the library's decay and RKHS are those of the case table."""
    d = sympy.Symbol("d", integer=True, positive=True)
    settings = product(activations, depths, (BIASED, ZERO_INITIALISED, BIAS_FREE), KINDS)

    def table(**changes: Any) -> Any:
        return lambda net: [predicted_laws(replace(net, **changes), d)] * 2

    item.claim("the library's decay and RKHS", claim)
    item.evidence(
        Exact,
        how="decay and rkhs, with a symbol as d, against the case table of Theorem D.10.",
        cases=[network(phi, depth, sigmas, kind=kind) for phi, depth, sigmas, kind in settings],
        where=[DEFINED],
        computed=lambda net: [derived_decay(net, d), derived_space(net, d)],
        claimed=table(),
    )
    item.wrong("σ_i plays no part", claimed=table(sigma_i=1))
    item.wrong("the depth plays none", claimed=table(depth=2))


def claim_boundary_constants(item: Item) -> None:
    item.claim("b_k", "boundary_constant(k) is the b_k of Lemma C.7.")
    item.evidence(
        Numerical,
        how="The coefficient of t^(k+1/2), fitted to the dual of s_k in mpmath.",
        cases=grid(k=range(4)),
        computed=lambda k: abs(dual_coefficient(reference(k), 1, k)),
        claimed=lambda k: nk.boundary_constant(k),
        digits=FITTED_DIGITS,
    )
    item.wrong("that of the next order", claimed=lambda k: nk.boundary_constant(k + 1))
