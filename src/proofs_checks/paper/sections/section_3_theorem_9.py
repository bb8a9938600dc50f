"""Theorem 9, the main result: the RKHS of a neural kernel, case by case."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import sympy

from proofs_checks import ASSUMPTION_4, ERROR, Hypothesis, Part, Repair, Statement, Variant
from proofs_checks.decay.case_table import predicted_laws
from proofs_checks.decay.laws import FASTER_THAN_POWERS, ZERO, Laws, polynomials, shifted, sobolev
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import (
    DEFINED,
    DISCONTINUOUS,
    HAS_PARITY,
    KINKED,
    NETWORKS,
    NO_BIAS,
    POLYNOMIAL,
    SMOOTH,
    TWO_LAYERS,
    WITHIN_REACH,
    Net,
    crossed,
    has_parity,
    of_net,
)

HALF = sympy.S.Half
REGULAR = Hypothesis(
    "the kernel has a bias, or L ≥ 3 and φ is neither even nor odd",
    of_net(lambda net: net.has_bias or (net.depth >= 3 and not has_parity(net.phi))),
)
GAPS = Repair(
    "Without bias, the degrees of the other parity than m end at m^(L−1) − m + m′, where m′ is the degree of "
    "φ's part of that parity, as in Theorem D.10 (3.1). The printed space is right if m′ = m − 1.",
    kind=ERROR,
    main_theorem="It concerns only bias-free polynomial activations with a gap below their top degree; "
    "every Sobolev rate stands.",
    claimed=of_net(predicted_laws),
)


def whole_space(net: Net, d: int) -> Laws:
    """The space of case i)."""
    s = net.phi.smoothness
    if net.phi.degree is not None:
        return polynomials(net.phi.degree ** (net.depth - 1))
    if s == sympy.oo:
        return FASTER_THAN_POWERS, FASTER_THAN_POWERS
    if s == 0:
        return sobolev(d * HALF + sympy.S(2) ** (1 - net.depth))
    return sobolev(d * HALF + s + (HALF if net.kind == "NNGP" else -HALF))


def one_parity(net: Net, d: int) -> Laws:
    """The space of case ii)."""
    if net.phi.is_zero:
        return ZERO, ZERO
    even, odd = whole_space(net, d)
    return (even, ZERO) if net.phi.odd.is_zero else (ZERO, odd)


def direct_sum(net: Net, d: int) -> Laws:
    """The space of case iii)."""
    return one_parity(replace(net, phi=net.phi.even), d)[0], one_parity(replace(net, phi=net.phi.odd), d)[1]


def _changed(says: str, space: Callable[[Net, int], Laws], change: Any) -> Variant:
    return Variant(says, claimed=of_net(lambda net, d: shifted(space(net, d), change)))


def _parts(kind: str) -> list[Part]:
    def evidence(space: Callable[[Net, int], Laws], *where: Hypothesis) -> Spectrum:
        return Spectrum(cases=crossed(NETWORKS, kind=[kind]), where=where, claimed=of_net(space))

    sign, bias = ("+", "σ_b²σ_i²") if kind == "NNGP" else ("−", "σ_b²")
    rows = [
        (DISCONTINUOUS, "is H^(d/2+2^(1−L)){}", "the order is larger by 1/32", sympy.Rational(1, 16)),
        (KINKED, f"is H^(d/2+s{sign}1/2){{}}", "the order is larger by 1/2", 1),
        (SMOOTH, "lies in every H^t{0} and holds all polynomials{0}", None, None),
        (POLYNOMIAL, "is P_(m^(L−1)){}, for the degree m", "the degrees end 2 later", 1),
    ][kind == "NTK" :]
    regular, restricted = [], []
    for letter, (which, space, wrong, change) in zip("abcd", rows, strict=False):
        regular.append(
            Part(
                f"{kind} i) {letter})",
                f"Let {bias} > 0, or L ≥ 3 and φ be neither even nor odd. If {which}, the RKHS {space.format('')}.",
                evidence(whole_space, which, REGULAR),
                repair=GAPS if which is POLYNOMIAL else None,
                variants=[
                    Variant("in every network", drop=[REGULAR], claimed=of_net(whole_space)),
                    *([_changed(wrong, predicted_laws, change)] if wrong else []),
                ],
            )
        )
        restricted.append(
            Part(
                f"{kind} ii) {letter})",
                f"Let {bias} = 0 and φ be even or odd. If {which}, the RKHS {space.format(' ∩ F_even/odd')}.",
                evidence(one_parity, which, HAS_PARITY, NO_BIAS),
                variants=[
                    Variant("with a bias too", drop=[NO_BIAS]),
                    *([_changed(wrong, one_parity, change)] if wrong else []),
                ],
            )
        )
    split = Part(
        f"{kind} iii)",
        f"Let {bias} = 0 and L = 2. The RKHS is the direct sum of those of φ_even and φ_odd, from case ii).",
        evidence(direct_sum, TWO_LAYERS, NO_BIAS, DEFINED),
        variants=[Variant("at any depth", drop=[TWO_LAYERS]), Variant("with a bias too", drop=[NO_BIAS])],
    )
    return [*regular, *restricted, split]


theorem_9 = Statement(
    "theorem-9",
    "Main result: the RKHSs of neural kernels",
    hypotheses=[ASSUMPTION_4, WITHIN_REACH],
    uses=["assumption-4", "definition-6", "lemma-2", "lemma-D.2", "theorem-D.10"],
    notes=[
        "The transcription's P_(mL−1) is read as P_(m^(L−1)), as in Theorem D.10.",
        "A space is checked through its eigenvalues (Lemma 2). Theorem D.10 spot-checks those in mpmath.",
    ],
    parts=[*_parts("NNGP"), *_parts("NTK")],
)
