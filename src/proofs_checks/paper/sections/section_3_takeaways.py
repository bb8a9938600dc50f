"""Section 3 after Theorem 9: the figures, Remark 10 and Example 11."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import sympy
from mpmath import mpf

from proofs_checks import ERROR, Growth, Holds, Hypothesis, Part, Repair, Statement, Variant
from proofs_checks.cases import Case
from proofs_checks.decay.laws import FASTER_THAN_POWERS, ZERO, Laws, power, shifted, sobolev, up_to
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    KINDS,
    POLYNOMIAL,
    UNEVEN,
    ZERO_INITIALISED,
    Net,
    crossed,
    named,
    network,
    of_net,
)
from proofs_checks.definitions.kernels import Network
from proofs_checks.integrals.branches import branches
from proofs_checks.paper.sections.section_3_theorem_9 import REGULAR, whole_space
from symbolic_nk import x


def _takeaway(name: str, claim: str, cases: Sequence[Case], laws: Any, *variants: Variant) -> Part:
    return Part(name, claim, Spectrum(cases=cases, claimed=laws), variants=variants)


def _ntk_of_ramps(at: Sequence[sympy.Rational], digits: int) -> list[mpf]:
    return [Network(branches(0, 0, x / width, width, 1), digits=digits).ntk(1) for width in at]


def _order(net: Net, d: int, s: int) -> Laws:
    return sobolev(sympy.S(d + (1 if net.kind == "NNGP" else -1)) / 2 + s)


def _top_degrees(net: Net) -> list[int]:
    return [replace(net, depth=depth).polynomial().degree() for depth in (2, 3, 4)]  # type: ignore[union-attr]


SMOOTH_ACTIVATIONS = ("gelu", "silu", "mish", "softplus", "sigmoid", "tanh")

remark_10 = Statement(
    "remark-10",
    "General takeaway",
    hypotheses=[REGULAR],
    uses=["theorem-9", "lemma-2", "table-1"],
    notes=['"μ_l = d + 2s − 1" is read as the exponent of the decay.'],
    parts=[
        _takeaway(
            "s = 0",
            "For a discontinuous activation the NNGP's RKHS is H^(d/2+2^(1−L)).",
            [named("heaviside", 2, BIASED, d=1), named("heaviside", 3, BIAS_FREE, d=2), named("sign", 4, UNEVEN, d=3)],
            of_net(whole_space),
            Variant("H^(d/2+1/2) at any depth", claimed=of_net(lambda net, d: _order(net, d, 0))),
        ),
        Part(
            "s = 0, NTK",
            "For a discontinuous activation the NTK is not defined.",
            Growth(
                how="The NTK at t = 1, in mpmath, of ramps of width h that tend to the step: it grows as 1/h.",
                cases=[named("heaviside", kind="NTK")],
                at=[sympy.Rational(1, 10**k) for k in (2, 3, 4, 5)],
                computed=_ntk_of_ramps,
                claimed=-1,
            ),
            variants=[Variant("it stays bounded", claimed=0)],
        ),
        _takeaway(
            "finite s",
            "The RKHS has the order d/2 + s − 1/2 for the NTK and d/2 + s + 1/2 for the NNGP, with s = 1 for "
            "ReLU, LeakyReLU, ELU (α ≠ 1) and SELU, s = 2 for CELU, and s for max(0, x)^s.",
            crossed(
                [
                    named("relu", 3, BIAS_FREE, d=2, s=1),
                    named("leaky_relu", d=2, s=1),
                    named("elu(alpha=1/2)", d=1, s=1),
                    named("selu", d=2, s=1),
                    named("celu", d=2, s=2),
                    named("repu(degree=2)", 3, BIAS_FREE, d=3, s=2),
                    named("repu(degree=3)", 2, UNEVEN, d=3, s=3),
                ],
                kind=KINDS,
            ),
            of_net(_order),
            Variant("s = 1 for all of them", claimed=of_net(lambda net, d: _order(net, d, 1))),
        ),
        _takeaway(
            "smooth",
            "For GELU, SiLU, Mish, softplus, sigmoid and, with biases, tanh, all μ_l are positive and decay "
            "faster than any power.",
            crossed([named(phi, d=2) for phi in SMOOTH_ACTIVATIONS], kind=KINDS),
            (FASTER_THAN_POWERS, FASTER_THAN_POWERS),
            Variant("for tanh without bias too", drop=[REGULAR], cases=[named("tanh", 2, BIAS_FREE, d=2)]),
            Variant("for CELU too", cases=[named("celu", d=2)]),
        ),
        Part(
            "polynomial",
            "For a polynomial activation the RKHS holds only polynomials, whose top degree grows "
            "exponentially with the depth.",
            Holds(
                how="The exact kernels at L = 2, 3, 4 are polynomials; their degrees must rise geometrically.",
                cases=crossed(
                    [network("x"), network("1"), network("x**2"), network("x**3 + 1", 3, BIAS_FREE)], kind=KINDS
                ),
                where=[
                    POLYNOMIAL,
                    Hypothesis("φ has degree ≤ 4, within reach", lambda phi: phi.degree <= 4),
                ],
                labels=["the degrees"],
                computed=of_net(_top_degrees),
                claimed=of_net(lambda net: (n := _top_degrees(net))[0] < n[1] and n[0] * n[2] == n[1] ** 2),
            ),
            repair=Repair(
                "The degree grows only if φ has degree 2 or more.",
                kind=ERROR,
                main_theorem="Unaffected: Theorem 9 gives the degree m^(L−1), which is constant for m ≤ 1.",
                assume=[Hypothesis("φ has degree ≥ 2", lambda phi: phi.degree >= 2)],
            ),
            variants=[
                Variant("it grows linearly", claimed=lambda computed: computed[0] + computed[2] == 2 * computed[1])
            ],
        ),
    ],
)


def _two_layers(*activations: str) -> list[dict[str, Any]]:
    return [named(phi, 2, BIAS_FREE, d=1 + place % 3, kind="NTK") for place, phi in enumerate(activations)]


def _orders(even: str, odd: str) -> Any:
    return lambda d: (power(d + 2 * sympy.Rational(even)), power(d + 2 * sympy.Rational(odd)))


def _repu(net: Net, d: int) -> Laws:
    m = net.phi.smoothness
    return (power(d + 2 * m - 1), up_to(m, 1)) if m % 2 else (up_to(m, 0), power(d + 2 * m - 1))


example_11 = Statement(
    "example-11",
    "Special cases",
    hypotheses=["no bias", "L = 2, except for tanh"],
    uses=["theorem-9", "table-1", "figure-2"],
    notes=["ELU's α is taken to be other than 0, and LeakyReLU's ε other than ±1: see Table 1."],
    parts=[
        _takeaway(
            "CELU",
            "The NTK's RKHS is (H^(d/2+5/2) ∩ F_even) ⊕ (H^(d/2+3/2) ∩ F_odd).",
            _two_layers("celu(alpha=2)", "celu"),
            _orders("5/2", "3/2"),
            Variant("the parities swapped", claimed=_orders("3/2", "5/2")),
        ),
        _takeaway(
            "ELU (α ≠ 1) and SELU",
            "The NTK's RKHS is (H^(d/2+1/2) ∩ F_even) ⊕ (H^(d/2+3/2) ∩ F_odd).",
            _two_layers("elu(alpha=-1)", "selu", "elu(alpha=1/2)"),
            _orders("1/2", "3/2"),
            Variant("at α = 1 too", cases=_two_layers("elu")),
            Variant("at α = 0 too", cases=_two_layers("elu(alpha=0)")),
        ),
        _takeaway(
            "ReLU and LeakyReLU",
            "The odd functions of the RKHS are just the linear ones: μ_l = 0 for odd l ≥ 3.",
            crossed(_two_layers("relu", "leaky_relu"), parity=[1]),
            (ZERO, up_to(1, 1)),
            Variant("at L = 3 too", cases=[named("relu", 3, BIAS_FREE, d=1, kind="NTK", parity=1)]),
        ),
        _takeaway(
            "RePU",
            "One of the two parts consists of the polynomials up to a certain degree: m, for the power m.",
            _two_layers("repu(degree=2)", "repu(degree=3)"),
            of_net(_repu),
            Variant("up to m + 2", claimed=of_net(lambda net, d: shifted(_repu(net, d), 1))),
        ),
        _takeaway(
            "GELU",
            "μ_l = 0 for odd l ≥ 3.",
            [named("gelu", 2, BIAS_FREE, d=2, kind="NTK", parity=1)],
            (ZERO, up_to(1, 1)),
            Variant("μ_1 = 0 too", claimed=(ZERO, ZERO)),
        ),
        _takeaway(
            "tanh",
            "At any depth, the RKHSs of the NNGP and the NTK hold only odd functions.",
            [
                named("tanh", 2, BIAS_FREE, d=2, kind="NTK", parity=0),
                named("tanh", 3, BIAS_FREE, d=1, kind="NNGP", parity=0),
                named("tanh", 2, ZERO_INITIALISED, d=2, kind="NNGP", parity=0),
            ],
            (ZERO, FASTER_THAN_POWERS),
            Variant(
                "for the NTK with a zero-initialised bias too",
                cases=[named("tanh", 2, ZERO_INITIALISED, d=2, kind="NTK", parity=0)],
            ),
        ),
    ],
)
