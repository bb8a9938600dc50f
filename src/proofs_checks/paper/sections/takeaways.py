"""Remark 10 and Example 11: Theorem 9 in brief, and for named activations."""

from typing import Any

from proofs_checks import Definition
from proofs_checks.paper.appendix_d import decay as d10
from proofs_checks.paper.appendix_d.decay import KINDS, NNGP, NTK, part_of
from proofs_checks.paper.appendix_d.positivity import POWERS_OF_M
from proofs_checks.paper.language import *
from proofs_checks.paper.sections import theorem_9 as t9
from proofs_checks.paper.sections.theorem_9 import DEGREE, NETWORK, TOP, order, rkhs

R10 = Item(
    "remark-10",
    "General takeaway",
    hypotheses=["the kernel has a bias, or L ≥ 3 and φ is neither even nor odd"],
    uses=["theorem-9", "lemma-2", "table-1"],
)
R10.note('"μ_l = d + 2s − 1" is read as the exponent of the decay. What Figure 1 shows is checked there.')


def _family(shown: str, *members: str) -> Any:
    """Return the claim that φ is one of some named activations. The cross-check knows those `members`."""
    return predicate(f"{{0}} is {shown}", lambda phi: phi in map(literal, members))(phi)


_EVEN, _ODD = EvenPart(phi), OddPart(phi)
RELU, _LEAKY = _family("ReLU", "relu"), _family("LeakyReLU with ε ≠ ±1", "leaky_relu")
_ELU, _CELU = _family("SELU, or ELU with α ≠ 0, 1", "selu"), _family("CELU with α > 0", "celu")
_GELU, _TANH = _family("GELU", "gelu"), _family("tanh", "tanh")
_KINKS = _family("ReLU, SELU, LeakyReLU with ε ≠ −1, or ELU with α ≠ 1", "relu", "leaky_relu", "selu")
_CURVES = _family("GELU, SiLU, Mish, softplus, sigmoid or tanh", "gelu", "silu", "mish", "softplus", "sigmoid", "tanh")
_REPU = predicate("{0} = max(0, x)^{1:()}", lambda phi, m: phi == repu(int(m)))(phi, m)


def _is_a_polynomial(part: Any, parity: Any, degree: Any) -> Any:
    degrees = And(Eq(HermiteDegree(part, parity), degree), Eq(HermiteDegree(part, 1 - parity), NONE))
    return And(Polynomial(part), Not(IsZero(part)), degrees)


_OWN_PARITY = Choice(Even(m), 0, 1)
TABLE_1 = Assumed(
    "table-1",
    And(
        If(Or(_KINKS, RELU), HasSmoothness(phi, 1)),
        If(_CELU, And(HasSmoothness(phi, 2), HasSmoothness(_EVEN, 3), HasSmoothness(_ODD, 2))),
        If(_ELU, And(HasSmoothness(_EVEN, 1), HasSmoothness(_ODD, 2))),
        If(Or(RELU, _LEAKY, _GELU), _is_a_polynomial(_ODD, 1, 1)),
        If(_REPU, m >= 1, And(HasSmoothness(phi, m), _is_a_polynomial(part_of(phi, _OWN_PARITY), _OWN_PARITY, m))),
        If(_TANH, IsOdd(phi)),
    ),
)
PROPOSITION_5 = Assumed(
    "proposition-5",
    And(
        If(Or(_KINKS, RELU, _LEAKY, _ELU, _CELU, _GELU, _TANH, _CURVES, _REPU), Admissible(phi)),
        If(_CURVES, Smooth(phi)),
    ),
)
_BOUNDED = Let(_CURVES).by_textbook(
    "elementary algebra: a polynomial that is bounded for x < 0 is constant", Not(Polynomial(phi))
)


def _for_both(says: str, claim: Any, given: list[Any], facts: Any) -> Step:
    """Return a step on the NNGP and the NTK, each in its regular case."""
    claims = (If(kind.is_regular, claim(kind)) for kind in KINDS)
    return Let(*given).then(says, And(*claims), [facts(kind) for kind in KINDS])


def has_its_order(kind: Any, smoothness: Any = m) -> Any:
    rates = (Decays(kind.spectrum(phi, parity), parity, 2 * order(kind, smoothness)) for parity in (0, 1))
    return And(Equivalent(rkhs(kind), Sobolev(d, order(kind, smoothness))), *rates)


FINITE = _for_both(
    "Case i) of Theorem 9, with the rates of Theorem D.10.",
    has_its_order,
    [*NETWORK, *KINKED],
    lambda kind: [t9.KINK[kind, "i"], d10.KINK[kind](r=BOTH)],
)
_NAMED = Let(L >= 2, Or(And(_KINKS, Eq(m, 1)), And(_CELU, Eq(m, 2)), And(_REPU, m >= 1))).then(
    "Table 1 has their smoothness.", FINITE.claim, [FINITE, TABLE_1, PROPOSITION_5]
)


def _universal(kind: Any) -> Any:
    spectra = [(kind.spectrum(phi, parity), parity) for parity in (0, 1)]
    laws = (And(EndsAt(*spectrum, ENDLESS), Faster(*spectrum, q)) for spectrum in spectra)
    return And(Inside(rkhs(kind), Sobolev(d, q)), IsUniversal(kind.network(phi, L), d), *laws)


_INFINITE = _for_both(
    "Case i) of Theorem 9. No eigenvalue is 0, so the kernel is universal.",
    _universal,
    [L >= 2, Or(_CURVES, And(Admissible(phi), Smooth(phi), Not(Polynomial(phi))))],
    lambda kind: [
        PROPOSITION_5,
        _BOUNDED,
        t9.SMOOTH[kind, "i"],
        d10.SMOOTH[kind](r=BOTH),
        BY_EIGENVALUES(f=kind.network(phi, L), r=0),
    ],
)


def _grows(factor: Any) -> Any:
    polynomial = (If(kind.is_regular, t9.last_degrees(kind)) for kind in KINDS)
    return And(*polynomial, Raised(DEGREE, L) >= factor * TOP, TOP >= 1)


_POLYNOMIAL = Let(*NETWORK, Polynomial(phi), DEGREE >= 2).then(
    "The top degree is m^(L−1), which each layer multiplies by m.",
    _grows(2),
    [[t9.POLYNOMIAL[kind, "i"] for kind in KINDS], RAISED(z=DEGREE, n=L), POWERS_OF_M(m=DEGREE, n=L - 1)],
)
_RELU = named("relu", 2, BIASED, d=2, m=1)


R10.claim("s = 0", "For a discontinuous activation the NNGP's RKHS is H^(d/2+2^(1−L)).")
R10.proof(t9.JUMP["i"], cases=[named("heaviside", 2, BIASED, d=1)])
R10.wrong("H^(d/2+1)", claim=Equivalent(rkhs(NNGP), Sobolev(d, d / 2 + 1)))

R10.claim("s = 0, NTK", "For a discontinuous activation the NTK is not defined.")
R10.evidence(Definition, "It limits a definition.")

R10.claim("finite s", "For 1 ≤ s < ∞ the RKHS has the order d/2 + s − 1/2 for the NTK and d/2 + s + 1/2 for the NNGP.")
R10.proof(FINITE, cases=[_RELU, named("relu", 2, BIAS_FREE, d=1, m=1)])
R10.wrong("for any network", claim=has_its_order(NTK))

R10.claim(
    "finite s, by name",
    "That holds with s = 1 for ReLU, LeakyReLU, ELU (α ≠ 1) and SELU, s = 2 for CELU, and s for max(0, x)^s.",
)
R10.proof(_NAMED, cases=[_RELU])
R10.wrong("s = 2 for ReLU", claim=If(NTK.is_regular, has_its_order(NTK, 2)))

R10.claim(
    "smooth",
    "For a smooth φ that is no polynomial, such as GELU, SiLU, Mish, softplus, sigmoid and tanh, all μ_l are "
    "positive and decay faster than any power. The RKHS lies in every H^q, and the kernel is universal.",
)
R10.proof(_INFINITE, cases=[named("sin", 2, ZERO_INITIALISED, d=1, q=9)])
R10.wrong("for an odd φ without bias too", claim=_universal(NNGP))

R10.claim(
    "polynomial",
    "For a polynomial activation the RKHS holds only polynomials, whose top degree grows exponentially with the depth.",
)
R10.proof(_POLYNOMIAL, given=_POLYNOMIAL.given[:-1], cases=[named(p, 3, BIAS_FREE, d=2) for p in (x + 1, x**3 + 1)])
R10.repair(
    "The degree grows only if φ has degree 2 or more.",
    kind=EDGE_CASE,
    printed="the RKHSs only contain polynomials, whose maximum degree grows exponentially with the depth",
    main_theorem="Unaffected: Theorem 9 gives the degree m^(L−1), which is constant for m ≤ 1.",
)
R10.wrong("it grows fourfold", claim=_grows(4))

EX11 = Item(
    "example-11",
    "Special cases",
    hypotheses=["no bias", "L = 2, except for tanh"],
    uses=["theorem-9", "table-1", "figure-2"],
)
EX11.note("It follows Table 1, whose rows need α ≠ 0 for ELU and ε ≠ ±1 for LeakyReLU: see the errata of that table.")


def _orders(even: Any, odd: Any) -> Any:
    return Equivalent(rkhs(NTK), DirectSum(InParity(Sobolev(d, d / 2 + even), 0), InParity(Sobolev(d, d / 2 + odd), 1)))


def _two_orders(name: str, family: Any, member: str, even: int, odd: int) -> None:
    by: list[Any] = [TABLE_1, PROPOSITION_5, IN_TWO_PARTS(f=NTK.network(phi, L))]
    for parity, smoothness in enumerate((even, odd)):
        by += d10.KINK[NTK](r=parity, m=smoothness)
        by += LEMMA_2(f=NTK.network(phi, L), r=parity, q=order(NTK, smoothness))
    step = Let(family, Eq(L, 2), Eq(sigma_b, 0)).then(
        "Each parity follows its part of φ.", _orders(even - HALF, odd - HALF), by
    )
    EX11.claim(name, f"The NTK's RKHS is (H^(d/2+{even - HALF}) ∩ F_even) ⊕ (H^(d/2+{odd - HALF}) ∩ F_odd).")
    EX11.proof(step, cases=[named(member, 2, BIAS_FREE, d=2)])
    EX11.wrong("the parities swapped", claim=_orders(odd - HALF, even - HALF))


def _polynomial_part(family: list[Any], parity: Any, degree: Any, cases: list[Any]) -> None:
    def ends(last: Any) -> Any:
        return And(*(If(Eq(kind.bias, 0), EndsAt(kind.spectrum(phi, parity), parity, last)) for kind in KINDS))

    by = [TABLE_1, PROPOSITION_5, RAISED(z=degree, n=[0, 1]), [d10.POLYNOMIAL[kind](r=parity) for kind in KINDS]]
    step = Let(*family, Eq(L, 2)).then("That part of φ is a polynomial.", ends(degree), by)
    EX11.proof(step, cases=cases)
    EX11.wrong("up to two degrees fewer", claim=ends(degree - 2))


def _only_odd(bias: Any = None) -> Any:
    return And(*(If(Eq(bias or kind.bias, 0), EndsAt(kind.spectrum(phi, 0), 0, NONE)) for kind in KINDS))


_ODD_ONLY = Let(_TANH, L >= 2).then(
    "The even part of tanh is 0.",
    _only_odd(),
    [TABLE_1, PROPOSITION_5, d10.PARTS_OF_PARITY(r=0), [d10.VANISHING[kind](r=0) for kind in KINDS]],
)

_two_orders("CELU", _CELU, "celu", 3, 2)
_two_orders("ELU (α ≠ 1) and SELU", _ELU, "selu", 1, 2)

EX11.claim("ReLU, LeakyReLU and GELU", "The odd functions of the RKHS are just the linear ones: μ_l = 0 for odd l ≥ 3.")
_polynomial_part([Or(RELU, _LEAKY, _GELU)], 1, 1, [named("relu", 2, BIAS_FREE, d=1)])

EX11.claim("RePU", "One of the two parts consists of the polynomials up to a certain degree: m, for the power m.")
_polynomial_part([_REPU, m >= 1], _OWN_PARITY, m, [named(repu(2), 2, BIAS_FREE, d=1, m=2)])

EX11.claim("tanh", "At any depth, the RKHSs of the NNGP and the NTK hold only odd functions.")
EX11.proof(_ODD_ONLY)
EX11.wrong("for the NTK with a zero-initialised bias too", claim=_only_odd(NNGP.bias))
