"""Theorem 9, the main result: the RKHS of a neural kernel, case by case, from Theorem D.10."""

from itertools import pairwise
from typing import Any

from proofs_checks.decay.networks import DEFINED, TWO_LAYERS, WITHIN_REACH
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

_BOTH = [0, 1]
NETWORK = [Admissible(phi), L >= 2]
DEGREE = Join(EV, OD)
TOP = Raised(DEGREE, L - 1)
JUMP_ORDER = d / 2 + 2 ** (1 - L)
KINKED = [HasSmoothness(phi, m), m >= 1]
_SMOOTH = [Smooth(phi), Not(Polynomial(phi))]


def rkhs(kind: Kind, activation: Any = phi, depth: Any = L) -> Any:
    return Rkhs(kind.network(activation, depth), d)


def order(kind: Kind, smoothness: Any = m) -> Any:
    return d / 2 + smoothness + (HALF if kind is NNGP else -HALF)


def _whole(space: Any) -> Any:
    return space


def _one_parity(space: Any) -> Any:
    return InParity(space, r)


def _case(kind: Kind, within: Any, says: str, claim: Any, given: list[Any], facts: Any) -> Step:
    """Return case i), from `facts` on both parities, or case ii), from those on the parity r of φ."""
    kernel = kind.network(phi, L)
    if within is _whole:
        by: list[Any] = [
            [facts(parity) for parity in _BOTH],
            IN_TWO_PARTS(f=kernel, q=[q, JUMP_ORDER, order(kind)], z=[n, TOP]),
        ]
        return T9.let(*NETWORK, kind.is_regular, *given).then(says, claim, by)
    by = [
        facts(r),
        d10.PARTS_OF_PARITY(r=[r, 1 - r]),
        d10.VANISHING[kind](r=1 - r),
        BY_EIGENVALUES(f=kernel),
        ITS_PARTS,
    ]
    given = [*NETWORK, A_PARITY, Eq(kind.bias, 0), HasParity(phi, SIGN), *given]
    return T9.let(*given).then(f"{says} The other parity has no eigenvalue.", claim, by)


def _sobolev(kind: Kind, within: Any, decay: Step, smoothness: list[Any], exponent: Any) -> Step:
    def facts(parity: Any) -> Any:
        return decay(r=parity), LEMMA_2(f=kind.network(phi, L), r=parity, q=exponent)

    claim = Equivalent(rkhs(kind), within(Sobolev(d, exponent)))
    return _case(kind, within, "Here φ̃ = φ, and Lemma 2 turns the rate into a space.", claim, smoothness, facts)


def _smooth(kind: Kind, within: Any) -> Step:
    chain = [Polynomials(d, n), rkhs(kind), Sobolev(d, q)]

    def facts(parity: Any) -> Any:
        parts = [[InParity(space, each) for each in _BOTH] for space in chain]
        summed = [PARTWISE(a=a, b=b, u=u, v=v) for (a, b), (u, v) in pairwise(parts)]
        return d10.SMOOTH[kind](r=parity, q=2 * q), BY_EIGENVALUES(f=kind.network(phi, L), r=parity), summed

    claim = And(Inside(within(chain[0]), chain[1]), Inside(chain[1], within(chain[2])))
    return _case(
        kind, within, "Here φ̃ = φ. No eigenvalue is 0, and they fall faster than any power.", claim, _SMOOTH, facts
    )


def _has_no_gap(kind: Kind) -> Any:
    return Or(kind.bias > 0, Eq(EV, Lowered(OD)), Eq(OD, Lowered(EV)))


def _up_to_the_top(kind: Kind) -> Step:
    spectrum, last = kind.spectrum(), last_degree(kind.bias > 0)
    return Step(
        "The last degree is m^(L−1), or one less and then of the other parity.",
        EndsAt(spectrum, r, TOP),
        [
            ENDS_AT(u=spectrum, z=[last, TOP]),
            OF_AN_ACTIVATION,
            POWERS_OF_M(m=DEGREE, n=L - 1),
            EXTREME_POWERS(z=DEGREE, n=L - 1),
        ],
        given=[
            *NETWORK,
            A_PARITY,
            Polynomial(phi),
            EndsAt(spectrum, r, last),
            Or(_has_no_gap(kind), HasParity(phi, SIGN)),
        ],
    )


def _polynomial(kind: Kind, within: Any) -> Step:
    up_to_the_top, ends = _up_to_the_top(kind), [last_degree(kind.bias > 0, phi, parity) for parity in _BOTH]

    def facts(parity: Any) -> Any:
        sizes = [OF_AN_ACTIVATION, POWERS_OF_M(m=DEGREE, n=L - 1), EXTREME_POWERS(z=DEGREE, n=L - 1), ITS_PARTS]
        spanned = BY_EIGENVALUES(f=kind.network(phi, L), r=parity, z=[TOP, last_degree(kind.bias > 0, phi, parity)])
        return d10.POLYNOMIAL[kind](r=parity), up_to_the_top(r=parity), spanned, sizes

    claim = Equivalent(rkhs(kind), within(Polynomials(d, TOP)))
    if within is _whole:
        each = (InParity(Polynomials(d, last), parity) for parity, last in enumerate(ends))
        claim = And(Equivalent(rkhs(kind), DirectSum(*each)), If(_has_no_gap(kind), claim))
    return _case(kind, within, "Here φ̃ = φ, and case (3.1) has the degrees.", claim, [Polynomial(phi)], facts)


def _direct_sum(kind: Kind, depth: Any = 2) -> Any:
    return Equivalent(rkhs(kind, phi, depth), DirectSum(*(rkhs(kind, part_of(phi, parity), depth) for parity in _BOTH)))


def _split(kind: Kind) -> Step:
    own = kind.network(phi, 2)
    by: list[Any] = [ITS_PARTS, LEMMA_A5(L=2), IN_TWO_PARTS(f=own), d10.TWO_LAYERS[kind](r=_BOTH)]
    for parity in _BOTH:
        part = part_of(phi, parity)
        by += [LEMMA_A5(φ=part, L=2), BY_EIGENVALUES(f=kind.network(part, 2), g=own, r=parity)]
    given = [Admissible(phi), Eq(kind.bias, 0)]
    return T9.let(*given).then("Each part of φ gives the eigenvalues of its parity.", _direct_sum(kind), by)


_CASES = {"i": _whole, "ii": _one_parity}
JUMP = {case: _sobolev(NNGP, within, d10.JUMP, [HasSmoothness(phi, 0)], JUMP_ORDER) for case, within in _CASES.items()}
KINK = {(k, case): _sobolev(k, within, d10.KINK[k], KINKED, order(k)) for k in KINDS for case, within in _CASES.items()}
SMOOTH = {(kind, case): _smooth(kind, within) for kind in KINDS for case, within in _CASES.items()}
POLYNOMIAL = {(kind, case): _polynomial(kind, within) for kind in KINDS for case, within in _CASES.items()}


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
        return Equivalent(rkhs(kind), _CASES[case](space))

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
