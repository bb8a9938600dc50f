"""Parts that set the library's numbers for a network against the definitions, or against finite networks."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np
import sympy

from proofs_checks import Exact, Hypothesis, Numerical, Part, Statistical, Variant
from proofs_checks.cases import Case
from proofs_checks.decay.boundary import FITTED_DIGITS, judged_constant
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.laws import PARITIES, derived_decay, derived_space, shifted
from proofs_checks.decay.measured import Spectrum, judged_spectrum
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    KINDS,
    NOT_CONSTANT,
    POINTS,
    WITHIN_REACH,
    ZERO_INITIALISED,
    Net,
    crossed,
    network,
    of_net,
)
from proofs_checks.integrals.gaussian import product_mean

FLOAT_DIGITS = 12
_ROUGH_DIGITS = 10
DEGREES = (0, 1, 2, 3, 10, 11, 22, 23)
POWER_LAW = Hypothesis(
    "the eigenvalues of this parity follow a power law",
    of_net(lambda net, d, parity: derived_decay(net.kernel, d)[parity].kind == "power"),
)


def _is_tame(net: Net) -> bool:
    """Tell whether narrow networks can stand in for wide ones: a deep or heavy-tailed one needs more width."""
    if len(net.activations) > 3:
        return False
    for phi, layer in zip(net.activations, net.judge(_ROUGH_DIGITS).layers(1, with_ntk=False), strict=False):
        second, fourth = (product_mean(*[(phi, layer.xx)] * power, digits=_ROUGH_DIGITS) for power in (2, 4))
        if fourth > 9 * second**2:
            return False
    return True


TAME = Hypothesis("a simulation is within reach: L ≤ 4, and E φ⁴ ≤ 9·(E φ²)² in each layer", of_net(_is_tame))


def as_if(says: str, function: Any, **changes: Any) -> Variant:
    """Return the variant in which the claim is computed for another network."""

    def changed(net: Net, digits: int, d: int = 0) -> Any:
        return function(replace(net, **changes), d, digits)

    return Variant(says, claimed=of_net(changed))


def _eigenvalues(net: Net, d: int, digits: int) -> Any:
    return net.kernel.eigenvalues(d, DEGREES, digits=digits)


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
            computed=of_net(
                lambda net, d, digits: [judged_spectrum(net, d, DEGREES[-1] + 1, digits)[l] for l in DEGREES]
            ),
            claimed=of_net(_eigenvalues),
            scale=of_net(lambda net, digits: net.judged_kernel(digits)(1)),
        ),
        variants=[
            Variant(
                "the eigenvalues on S^(d+1)", claimed=of_net(lambda net, d, digits: _eigenvalues(net, d + 1, digits))
            ),
            *([as_if(f"those for {says}", _eigenvalues, **wrong)] if wrong else []),
        ],
    )


def finite_networks(name: str, claim: str, cases: Sequence[Case], *variants: Variant) -> Part:
    """Return the part "empirical kernels tend to those of the recursion, as width^(−1/2)"."""
    evidence = Statistical(
        how="Seeded networks of widths 32 and 400, at two points of unequal lengths, against the recursion in mpmath.",
        cases=cases,
        where=[NOT_CONSTANT, TAME],
        sizes=(32, 400),
        draws=60,
        computed=of_net(lambda net, size, seed: net.empirical_gram(size, seed)),
        claimed=of_net(lambda net, digits: net.judged_gram(digits)),
    )
    return Part(name, claim, evidence, variants=variants)


def off_the_sphere(cases: Sequence[Case]) -> Part:
    """Return the part "the library's Gram matrix is right"."""
    units = POINTS / np.linalg.norm(POINTS, axis=1, keepdims=True)
    return Part(
        "off the sphere",
        "The library follows the recursion for inputs of any length.",
        Numerical(
            how="gram at two points of unequal lengths against the recursion in mpmath.",
            cases=cases,
            computed=of_net(lambda net, digits: net.judged_gram(digits)),
            claimed=of_net(lambda net: net.kernel.gram(POINTS)[0]),
            scale=of_net(lambda net, digits: net.judged_gram(digits)[0]),
            digits=FLOAT_DIGITS,
        ),
        variants=[Variant("only the angle matters", claimed=of_net(lambda net: net.kernel.gram(units)[0]))],
    )


def other_network(says: str, **changes: Any) -> Variant:
    """Return the variant of `finite_networks` with the recursion of another network."""
    return as_if(says, lambda net, d, digits: net.judged_gram(digits), **changes)


def derived_rates(claim: str, cases: Sequence[Case], *variants: Variant) -> Part:
    """Return the part "the eigenvalues follow the laws that the library derives"."""
    steeper = of_net(lambda net, d: shifted(derived_decay(net.kernel, d), sympy.Rational(1, 100)))
    return Part(
        "rates",
        claim,
        Spectrum(cases=cases, where=[WITHIN_REACH], claimed=of_net(lambda net, d: derived_decay(net.kernel, d))),
        variants=[Variant("an exponent larger by 1/100", claimed=steeper), *variants],
    )


def derived_constants(claim: str, cases: Sequence[Case]) -> Part:
    """Return the part "the constants of the library's power laws are right"."""

    def law(net: Net, d: int, parity: int) -> Any:
        return getattr(net.kernel.decay(d), PARITIES[parity])

    return Part(
        "constants",
        claim,
        Numerical(
            how="The library's exact constant against (c₊ ± c₋)·C(d, ν) of Theorem D.5, with c₊ ± c₋ fitted "
            "to the kernel's values next to ±1, computed in mpmath at 30 digits or more.",
            cases=crossed(cases, parity=[0, 1]),
            where=[WITHIN_REACH, POWER_LAW],
            computed=of_net(lambda net, d, parity: judged_constant(net, d, parity, law(net, d, parity).exponent)),
            claimed=of_net(lambda net, d, parity: law(net, d, parity).constant),
            digits=FITTED_DIGITS,
        ),
        variants=[
            Variant(
                "larger by 1e-5",
                claimed=of_net(lambda net, d, parity: law(net, d, parity).constant * sympy.Rational(100_001, 100_000)),
            )
        ],
    )


def derived_table(claim: str, activations: Iterable[str], depths: Iterable[int] = (2, 3)) -> Part:
    """Return the part "the library's decay and RKHS are those of the case table"."""
    d = sympy.Symbol("d", integer=True, positive=True)
    settings = product(activations, depths, (BIASED, ZERO_INITIALISED, BIAS_FREE), KINDS)

    def table(**changes: Any) -> Any:
        return of_net(lambda net: [predicted_laws(replace(net, **changes), d)] * 2)

    return Part(
        "the library's decay and RKHS",
        claim,
        Exact(
            how="decay and rkhs, with a symbol as d, against the case table of Theorem D.10.",
            cases=[network(phi, depth, sigmas, kind=kind) for phi, depth, sigmas, kind in settings],
            computed=of_net(lambda net: [derived_decay(net.kernel, d), derived_space(net.kernel, d)]),
            claimed=table(),
        ),
        variants=[
            Variant("σ_i plays no part", claimed=table(sigma_i=1)),
            Variant("the depth plays none", claimed=table(depth=2)),
        ],
    )
