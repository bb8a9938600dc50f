"""Remark 12: neural kernels of finite smoothness are equivalent to Matérn kernels."""

from collections.abc import Sequence
from typing import Any

import sympy
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import ASSUMPTION_4, Growth, Holds, Part, Statement, Variant
from proofs_checks.decay.formulas import Formula, matern
from proofs_checks.decay.networks import (
    BIAS_FREE,
    BIASED,
    KINDS,
    KINKED,
    UNEVEN,
    Net,
    crossed,
    named,
    network,
    of_net,
)
from proofs_checks.library.derived import TOLERANCE, eigenvalues, far_degrees
from proofs_checks.paper.sections.section_3_theorem_9 import REGULAR

HALF = sympy.S.Half
NETWORKS = crossed(
    [network("relu", 3, BIAS_FREE, d=2), network("elu", 2, BIASED, d=1), network("repu(degree=3)", 2, UNEVEN, d=3)],
    kind=KINDS,
)


def _matern_eigenvalues(nu: Any, d: int, at: Sequence[int], digits: int) -> list[mpf]:
    return Formula(matern(nu), sympy.Rational(1, nu.q)).judged_eigenvalues(d, at, digits)


def _order(net: Net) -> sympy.Expr:
    return net.phi.smoothness + (HALF if net.kind == "NNGP" else -HALF)


def _ratios(net: Net, other: nk.DotProductKernel, d: int, at: Sequence[int]) -> list[mpf]:
    return [a / b for a, b in zip(eigenvalues(net.kernel, d, at), eigenvalues(other, d, at), strict=True)]


def _bounded_ratio(cases: Sequence[Any], other: Any) -> Growth:
    return Growth(
        how="The ratio of the library's eigenvalues of the two kernels, for each parity, neither grows nor "
        "decays. Theorem D.10 and extension-formulas spot-check them in mpmath, and show them to be positive.",
        cases=crossed(cases, parity=[0, 1]),
        where=[REGULAR],
        at=of_net(far_degrees),
        computed=_against(other),
        claimed=0,
        tolerance=TOLERANCE,
    )


def _against(other: Any) -> Any:
    return of_net(lambda net, d, at: _ratios(net, other(net), d, at))


def _equivalent(change: int) -> Any:
    return of_net(lambda net, d: net.kernel.has_equivalent_rkhs(nk.DotProductKernel.matern(_order(net) + change), d))


remark_12 = Statement(
    "remark-12",
    "Neural kernels of non-smooth activations are equivalent to Matérn kernels",
    hypotheses=[ASSUMPTION_4, KINKED],
    uses=["lemma-2", "theorem-9"],
    notes=['The Matérn kernel is taken in the distance through space, and "generally" as case i) of Theorem 9.'],
    parts=[
        Part(
            "Matérn",
            "The Matérn kernel of order ν has the RKHS H^(d/2+ν)(S^d).",
            Growth(
                how="The exponent of μ_l, computed in mpmath from the Bessel function, against −d − 2ν (Lemma 2).",
                cases=[
                    {"nu": sympy.Rational(nu), "d": d} for nu, d in (("1/2", 2), ("3/4", 1), ("3/2", 3), ("5/2", 1))
                ],
                at=range(24, 60, 5),
                computed=_matern_eigenvalues,
                claimed=lambda nu, d: -d - 2 * nu,
            ),
            variants=[Variant("H^((d+ν)/2)", claimed=lambda nu, d: -d - nu)],
        ),
        Part(
            "Laplace",
            "The deep ReLU NTK is equivalent to the Laplace kernel.",
            _bounded_ratio(
                [named("relu", 3, BIAS_FREE, d=2, kind="NTK"), named("relu", 4, BIASED, d=5, kind="NTK")],
                lambda net: nk.DotProductKernel.laplace(),
            ),
            variants=[
                Variant("so is the NNGP", cases=[named("relu", 3, BIAS_FREE, d=2, kind="NNGP", parity=0)]),
                Variant(
                    "at L = 2 without bias too",
                    drop=[REGULAR],
                    cases=[named("relu", 2, BIAS_FREE, d=2, kind="NTK", parity=1)],
                ),
            ],
        ),
        Part(
            "other activations",
            "For 1 ≤ s < ∞ the NTK and the NNGP are equivalent to the Matérn kernels of order s − 1/2 and s + 1/2.",
            _bounded_ratio(NETWORKS, lambda net: nk.DotProductKernel.matern(_order(net))),
            variants=[
                Variant("the next order", computed=_against(lambda net: nk.DotProductKernel.matern(_order(net) + 1)))
            ],
        ),
        Part(
            "the library's test",
            "has_equivalent_rkhs says the same.",
            Holds(
                how="The library's answer for those pairs of kernels.",
                cases=NETWORKS,
                where=[REGULAR],
                claimed=_equivalent(0),
            ),
            variants=[Variant("it accepts the next order too", claimed=_equivalent(1))],
        ),
    ],
)
