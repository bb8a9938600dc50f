"""Theorem 9, the main result: the RKHS of a neural kernel, case by case, from Theorem D.10."""

from functools import cache
from itertools import pairwise
from typing import Any

from proofs_checks.paper.appendix_d import decay as d10
from proofs_checks.paper.appendix_d.decay import KINDS, NNGP, SIGN, Kind, last_degree, part_of
from proofs_checks.paper.appendix_d.positivity import EV, EXTREME_POWERS, OD, POWERS_OF_M
from proofs_checks.paper.language import *

T9 = Item(
    "theorem-9",
    "Main result: the RKHSs of neural kernels",
    uses=["assumption-4", "definition-6", "lemma-2", "lemma-D.2", "theorem-D.10"],
)
T9.note("The transcription's P_(mL−1) is read as P_(m^(L−1)), as in Theorem D.10.")
T9.note("F_0 and F_1 hold the even and the odd functions. deg_0 and deg_1 are the degrees of φ's even and odd part.")

NETWORK = [Admissible(phi), L >= 2]
DEGREE = Join(EV, OD)
TOP = Raised(DEGREE, L - 1)
JUMP_ORDER = d / 2 + 2 ** (1 - L)
_CASES = [(kind, case) for kind in KINDS for case in ("i", "ii")]
_SIZES = [OF_AN_ACTIVATION, POWERS_OF_M(m=DEGREE, n=L - 1), EXTREME_POWERS(z=DEGREE, n=L - 1)]


def rkhs(kind: Kind, activation: Any = phi, depth: Any = L) -> Any:
    return Rkhs(kind.network(activation, depth), d)


def order(kind: Kind, smoothness: Any = m) -> Any:
    return d / 2 + smoothness + (HALF if kind is NNGP else -HALF)


def _within(case: str, space: Any) -> Any:
    """Case i) speaks of whole spaces, and case ii) of their parts of the parity r."""
    return space if case == "i" else InParity(space, r)


def _case(kind: Kind, case: str, says: str, claim: Any, given: list[Any], facts: Any) -> Step:
    """Return case i), from `facts` on both parities, or case ii), from those on the parity r of φ."""
    kernel = kind.network(phi, L)
    if case == "i":
        summed = IN_TWO_PARTS(f=kernel, q=[q, JUMP_ORDER, order(kind)], z=[n, TOP])
        return T9.let(*NETWORK, kind.is_regular, *given).then(says, claim, [facts(0), facts(1), summed])
    by = [facts(r), d10.PARTS_OF_PARITY(r=[r, 1 - r]), d10.VANISHING[kind](r=1 - r), BY_EIGENVALUES(f=kernel)]
    given = [*NETWORK, A_PARITY, Eq(kind.bias, 0), HasParity(phi, SIGN), *given]
    return T9.let(*given).then(f"{says} The other parity has no eigenvalue.", claim, [by, ITS_PARTS])


def _sobolev(kind: Kind, case: str, decay: Step, smoothness: list[Any], exponent: Any) -> Step:
    def facts(parity: Any) -> Any:
        return decay(r=parity), LEMMA_2(f=kind.network(phi, L), r=parity, q=exponent)

    claim = Equivalent(rkhs(kind), _within(case, Sobolev(d, exponent)))
    return _case(kind, case, "Here φ̃ = φ, and Lemma 2 turns the rate into a space.", claim, smoothness, facts)


def _smooth(kind: Kind, case: str) -> Step:
    chain = [Polynomials(d, n), rkhs(kind), Sobolev(d, q)]

    def facts(parity: Any) -> Any:
        parts = [[InParity(space, each) for each in BOTH] for space in chain]
        summed = [PARTWISE(a=a, b=b, u=u, v=v) for (a, b), (u, v) in pairwise(parts)]
        return d10.SMOOTH[kind](r=parity, q=2 * q), BY_EIGENVALUES(f=kind.network(phi, L), r=parity), summed

    claim = And(Inside(_within(case, chain[0]), chain[1]), Inside(chain[1], _within(case, chain[2])))
    says = "Here φ̃ = φ. No eigenvalue is 0, and they fall faster than any power."
    return _case(kind, case, says, claim, [Smooth(phi), Not(Polynomial(phi))], facts)


def _has_no_gap(kind: Kind) -> Any:
    return Or(kind.bias > 0, Eq(EV, Lowered(OD)), Eq(OD, Lowered(EV)))


@cache
def _up_to_the_top(kind: Kind) -> Step:
    spectrum, last = kind.spectrum(), last_degree(kind.bias > 0)
    no_gap = Or(_has_no_gap(kind), HasParity(phi, SIGN))
    return Let(*NETWORK, A_PARITY, Polynomial(phi), EndsAt(spectrum, r, last), no_gap).then(
        "The last degree is m^(L−1), or one less and then of the other parity.",
        EndsAt(spectrum, r, TOP),
        [ENDS_AT(u=spectrum, z=[last, TOP]), _SIZES],
    )


def last_degrees(kind: Kind) -> Any:
    """Return the claim that the RKHS holds the polynomials up to the last degree of each parity."""
    each = (InParity(Polynomials(d, last_degree(kind.bias > 0, phi, parity)), parity) for parity in BOTH)
    return Equivalent(rkhs(kind), DirectSum(*each))


def _polynomial(kind: Kind, case: str) -> Step:
    def facts(parity: Any) -> Any:
        spanned = BY_EIGENVALUES(f=kind.network(phi, L), r=parity, z=[TOP, last_degree(kind.bias > 0, phi, parity)])
        return d10.POLYNOMIAL[kind](r=parity), _up_to_the_top(kind)(r=parity), spanned, _SIZES, ITS_PARTS

    claim = Equivalent(rkhs(kind), _within(case, Polynomials(d, TOP)))
    claim = And(last_degrees(kind), If(_has_no_gap(kind), claim)) if case == "i" else claim
    return _case(kind, case, "Here φ̃ = φ, and case (3.1) has the degrees.", claim, [Polynomial(phi)], facts)


def _direct_sum(kind: Kind, depth: Any = 2) -> Any:
    return Equivalent(rkhs(kind, phi, depth), DirectSum(*(rkhs(kind, part_of(phi, parity), depth) for parity in BOTH)))


def _split(kind: Kind) -> Step:
    own = kind.network(phi, 2)
    by: list[Any] = [ITS_PARTS, LEMMA_A5(L=2), IN_TWO_PARTS(f=own), d10.two_layers(kind)(r=BOTH)]
    for parity in BOTH:
        part = part_of(phi, parity)
        by += [LEMMA_A5(φ=part, L=2), BY_EIGENVALUES(f=kind.network(part, 2), g=own, r=parity)]
    given = [Admissible(phi), Eq(kind.bias, 0)]
    return T9.let(*given).then("Each part of φ gives the eigenvalues of its parity.", _direct_sum(kind), by)


JUMP = {case: _sobolev(NNGP, case, d10.JUMP, [HasSmoothness(phi, 0)], JUMP_ORDER) for case in ("i", "ii")}
KINK = {(kind, case): _sobolev(kind, case, d10.KINK[kind], KINKED, order(kind)) for kind, case in _CASES}
SMOOTH = {(kind, case): _smooth(kind, case) for kind, case in _CASES}
POLYNOMIAL = {(kind, case): _polynomial(kind, case) for kind, case in _CASES}


def _state(kind: Kind, case: str) -> None:
    """State case i) or ii) for one kernel."""
    sign, bias = ("+", "σ_b²σ_i²") if kind is NNGP else ("−", "σ_b²")
    let, cut = f"Let {bias} > 0, or L ≥ 3 and φ be neither even nor odd.", ""
    if case == "ii":
        let, cut = f"Let {bias} = 0 and φ have the parity r.", " ∩ F_r"
    letters = iter("abcd")

    def claim(text: str, step: Step, printed: Any = None) -> None:
        T9.claim(f"{kind.name} {case}) {next(letters)})", f"{let} {text}")
        T9.proof(step, claim=printed, cases=d10.cases(kind, step), where=[DEFINED, WITHIN_REACH])

    def rkhs_is(space: Any) -> Any:
        return Equivalent(rkhs(kind), _within(case, space))

    if kind is NNGP:
        claim(f"If s = 0, the RKHS is H^(d/2+2^(1−L)){cut}.", JUMP[case])
        T9.wrong("1/(L² − 3L + 4) for 2^(1−L)", claim=rkhs_is(Sobolev(d, d / 2 + 1 / (L**2 - 3 * L + 4))))

    claim(f"If s = m ≥ 1 is finite, the RKHS is H^(d/2+m{sign}1/2){cut}.", KINK[kind, case])
    T9.wrong("min(s, 3) for s", claim=rkhs_is(Sobolev(d, order(kind, Min(m, 3)))))

    text = f"If s = ∞ and φ is no polynomial, the RKHS lies in every H^q{cut} and holds every P_n{cut}."
    claim(text, SMOOTH[kind, case])
    T9.wrong("it is P_4", claim=rkhs_is(Polynomials(d, 4)))

    text = f"If φ is a polynomial of degree m, the RKHS is P_(m^(L−1)){cut}."
    claim(text, POLYNOMIAL[kind, case], rkhs_is(Polynomials(d, TOP)) if case == "i" else None)
    T9.wrong("the degree m^L", claim=rkhs_is(Polynomials(d, Raised(DEGREE, L))))


for kind in KINDS:
    _state(kind, "i")
    T9.repair(
        "For both kernels without bias, the degrees of the other parity than m end at m^(L−1) − m + m′, where m′ is "
        "the degree of that part of φ. Theorem D.10 (3.1) has this right.",
        kind=ERROR,
        printed=f"If s = ∞ and φ is a polynomial of degree m, then H_(k_L^{kind.name}) ≅ P_(m^(L−1)).",
        example="For φ = x³ + 1 without bias and L = 3, the space P_9 holds the harmonics of degree 8, but μ_8 = 0.",
        main_theorem="It concerns only bias-free polynomial activations with m′ < m − 1; every Sobolev rate stands.",
    )
    _state(kind, "ii")

    T9.claim(
        f"{kind.name} iii)",
        "Without that bias and with L = 2, the RKHS is the direct sum of those of φ_even and φ_odd, from case ii).",
    )
    T9.proof(_split(kind), cases=[network(x**4 + x, 2, BIAS_FREE, d=3, kind=kind.name)], where=[DEFINED, TWO_LAYERS])
    T9.wrong("at three layers too", claim=_direct_sum(kind, 3))
