"""Theorem D.10: the main result in terms of eigenvalues, one parity r at a time."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

from proofs_checks.paper.appendix_b import first_terms as rules
from proofs_checks.paper.appendix_d import boundary as d9
from proofs_checks.paper.appendix_d import nngp_ends as nngp
from proofs_checks.paper.appendix_d import ntk_ends as ntk
from proofs_checks.paper.appendix_d import parity as d4
from proofs_checks.paper.appendix_d import positivity as d13
from proofs_checks.paper.appendix_d.ranges import INSIDE, NORMALISED
from proofs_checks.paper.language import *

_LEMMAS = ["lemma-D.8", "lemma-D.9", "lemma-D.13"]
D10 = Item(
    "theorem-D.10",
    "Eigenvalue decay of neural kernels",
    uses=["theorem-A.3", "lemma-A.5", "theorem-A.8", "proposition-B.2", "lemma-C.3", "proposition-D.4", *_LEMMAS],
)
D10.note("Theorem A.3 is used for power series without negative coefficients, which are kernels on every sphere.")
D10.note("φ̃ is φ's part of the parity r if the kernel has no bias and L = 2 or φ is even or odd; otherwise it is φ.")
D10.note("μ(k, d, r) holds the eigenvalues of the degrees l = r, r + 2, …. Cases (1.4) and (2.3) only refer to (3.1).")

SIGN = Choice(Eq(r, 0), 1, -1)


def part_of(activation: Any, parity: Any = r) -> Any:
    return Choice(Eq(parity, 0), EvenPart(activation), OddPart(activation))


@dataclass(frozen=True)
class Kind:
    """The NNGP or the NTK: its recursion, its network's kernel, its bias, and the two parts of Proposition D.4."""

    name: str
    recursion: Any
    network: Any
    bias: Any
    keeps_parity: Step
    splits: Step

    def spectrum(self, activation: Any = phi, parity: Any = r) -> Any:
        return Spec(self.network(activation, L), d, parity)

    @property
    def is_regular(self) -> Any:
        """Case i) of Theorem 9."""
        return Or(self.bias > 0, And(L >= 3, Not(has_parity(phi))))

    @property
    def is_simple(self) -> list[Any]:
        """What holds of a simplified activation that is not 0."""
        return [Admissible(phi), L >= 2, A_PARITY, Or(self.is_regular, HasParity(phi, SIGN))]

    @cached_property
    def simplified(self) -> Any:
        """The theorem's φ̃."""

        def stands_for(activation: Any, depth: Any, parity: Any) -> Any:
            splits = And(Eq(self.bias, 0), Or(Eq(depth, 2), has_parity(activation)))
            return Choice(splits, part_of(activation, parity), activation)

        return function("{0:()}̃", stands_for=stands_for)(phi, L, r)


NNGP = Kind("NNGP", Nngp, NetworkNngp, BIAS, d4.NNGP_PARITY, d4.NNGP_SPLITS)
NTK = Kind("NTK", Ntk, NetworkNtk, sigma_b**2, d4.NTK_PARITY, d4.NTK_SPLITS)
KINDS = (NNGP, NTK)

PARTS_OF_PARITY = D10.let(A_PARITY).then(
    "A part has its parity. A function of one parity is that part of itself, and its other part is 0.",
    And(
        HasParity(part_of(phi), SIGN),
        If(HasParity(phi, SIGN), Eq(part_of(phi), phi)),
        Iff(HasParity(phi, -SIGN), IsZero(part_of(phi))),
    ),
    [
        [PARTS(f=phi, x=[x, -x]), PARITY(f=part_of(phi), c=SIGN), PARITY(f=phi, c=[SIGN, -SIGN])],
        [SAME_FUNCTION(f=part_of(phi), g=phi), ZERO(f=part_of(phi))],
    ],
)


@cache
def two_layers(kind: Kind) -> Step:
    own, of_part = kind.recursion(phi, 2), kind.recursion(part_of(phi), 2)
    return D10.let(Admissible(phi), Eq(kind.bias, 0), A_PARITY).then(
        f"At two layers, the {kind.name} of a part of φ has φ's eigenvalues in that parity, and no others.",
        And(Eq(Spec(own, d, r), Spec(of_part, d, r)), EndsAt(Spec(of_part, d, 1 - r), 1 - r, NONE)),
        [kind.splits(x=[x, -x]), PARTS(f=own, x=[x, -x]), SAME_PART(f=own, g=of_part), NO_PART(f=of_part, r=1 - r)],
    )


@cache
def _reduced(kind: Kind) -> Step:
    simplified = kind.simplified
    return Let(Admissible(phi), L >= 2, A_PARITY, Not(IsZero(simplified))).then(
        f"The {kind.name} of φ̃ has the same eigenvalues of the parity r, and φ̃ has that parity unless case i) holds.",
        And(
            *(substitute(condition, {phi: simplified}) for condition in kind.is_simple),
            Eq(kind.spectrum(), Spec(kind.recursion(simplified, L), d, r)),
        ),
        [PARTS_OF_PARITY, two_layers(kind), ITS_PARTS, LEMMA_A5],
    )


_KAPPA, _ALPHA = Nngp(phi, L), Variance(phi, L)
_SCALED = Let(Admissible(phi), Starts(G, tau, c, beta), AN_END).then(
    "κ_L is α_L·G_L.",
    And(Starts(_KAPPA, tau, _ALPHA * c, beta), _ALPHA > 0),
    [NORMALISED(x=[tau * (1 - t), 1]), rules.multiple(G, c, h=_KAPPA, τ_2=tau, a=_ALPHA, q=0)],
)


@cache
def _no_cancelling(kind: Kind) -> Step:
    kernel, has_the_parity = kind.recursion(phi, L), And(Eq(kind.bias, 0), HasParity(phi, SIGN))
    ends = [Starts(kernel, 1, a, beta), Starts(kernel, -1, b, beta), Ne(a, 0), beta > 0, Not(Whole(beta))]
    return Let(Admissible(phi), L >= 2, A_PARITY, Positive(kernel), *ends, Or(Abs(b) < Abs(a), has_the_parity)).then(
        f"The {kind.name}'s terms at ±1 do not cancel if that at −1 is smaller, or if the kernel has the parity r.",
        Decays(Spec(kernel, d, r), r, d + 2 * beta),
        [THEOREM_A3(f=kernel, b=[b, SIGN * a]), kind.keeps_parity(c=SIGN, x=1 - t), d9.mirrored(kernel, a, beta, SIGN)],
    )


def _from_the_ends(says: str, kind: Kind, smoothness: list[Any], exponent: Any, top: Any, facts: list[Any]) -> Step:
    """Return the power law of a simplified activation, from the terms of G_L or H_L at the ends."""
    other, factor = (Lead(G, -1, exponent), _ALPHA) if kind is NNGP else (Lead(H, -1, exponent), 1)
    scaled = [_SCALED(τ=1, c=top, β=exponent), _SCALED(τ=-1, c=other, β=exponent)] if kind is NNGP else []
    no_cancelling = _no_cancelling(kind)(a=factor * top, b=factor * other, β=exponent)
    return Let(*kind.is_simple, *smoothness).then(
        f"In case i), G_(L−1)(−1) is inside (−1, 1){says}",
        Decays(Spec(kind.recursion(phi, L), d, r), r, d + 2 * exponent),
        [facts, scaled, PLAIN(m=[m, 0]), INSIDE(L=L - 1, x=-1), no_cancelling],
    )


def _jump() -> Step:
    says = ", so there is no term t^(2^(1−L)) at −1."
    facts = [d9.JUMP_AT_ONE, d9.JUMP_AT_MINUS_ONE, d9.HALVED, d13.POSITIVE_NNGP]
    return _from_the_ends(says, NNGP, [HasSmoothness(phi, 0)], d9.ROOT, -d9.K, facts)


def _kink(kind: Kind) -> Step:
    says = ", so the term at −1 is the smaller."
    if kind is NNGP:
        facts = [nngp.AT_ONE, nngp.AT_MINUS_ONE, nngp.TOP_SIZE, d13.POSITIVE_NNGP]
        return _from_the_ends(says, kind, KINKED, nngp.BETA, nngp.SIGN * nngp.C, facts)
    facts = [ntk.AT_ONE, ntk.AT_MINUS_ONE, ntk.POSITIVE_NTK]
    return _from_the_ends(f" or σ_b > 0{says}", kind, KINKED, ntk.GAMMA, (-1) ** m * ntk.D, facts)


_DEFINED = [d9.FLAT_AT(m=1), d13.POSITIVITY, OF_AN_ACTIVATION]


def _smooth(kind: Kind) -> Step:
    kernel, spectrum, fraction = kind.recursion(phi, L), Spec(kind.recursion(phi, L), d, r), floor(Abs(q)) + HALF
    no_term = [d9.SMOOTH_ENDS(τ=[1, -1], q=fraction), _SCALED(τ=[1, -1], c=0, β=fraction)]
    faster = [THEOREM_A3(f=kernel, a=0, b=0, β=fraction), SLOWER(u=spectrum, e=d + 2 * fraction)]
    return Let(*kind.is_simple, Smooth(phi), Not(Polynomial(phi))).then(
        f"The {kind.name} has no fractional term at all, and its degree of the parity r is infinite.",
        And(Faster(spectrum, r, q), EndsAt(spectrum, r, ENDLESS)),
        [no_term, d13.POSITIVE_NNGP, ntk.POSITIVE_NTK, faster, _DEFINED, d13.NO_POLYNOMIAL[kind.name]],
    )


def last_degree(has_bias: Any, activation: Any = phi, parity: Any = r) -> Any:
    """Return N_even or N_odd of case (3.1)."""
    own, other = HermiteDegree(activation, parity), HermiteDegree(activation, 1 - parity)
    top = Raised(other, L - 1)
    return Choice(AtMost(other, own), Raised(own, L - 1), Choice(has_bias, Lowered(top), Plus(top - other, own)))


def _polynomial(kind: Kind) -> Step:
    return Let(*kind.is_simple, Polynomial(phi)).then(
        f"Lemma D.13 has the {kind.name}'s degrees.",
        EndsAt(Spec(kind.recursion(phi, L), d, r), r, last_degree(kind.bias > 0)),
        [_DEFINED, PLAIN, d13.TABLES[kind.name](p=[r, 1 - r]), d13.powers(HermiteDegree(phi, 1 - r))],
    )


def _for_any(kind: Kind, simple: Step, *given: Any) -> Step:
    """Return what a step on simplified activations says of the eigenvalues of any activation."""
    (instance,) = simple(φ=kind.simplified)
    claim = instance.claim.xreplace({Spec(kind.recursion(kind.simplified, L), d, r): kind.spectrum()})
    given = (Admissible(phi), L >= 2, A_PARITY, *instance.given[len(kind.is_simple) :], *given)
    by = [instance, _reduced(kind), PLAIN(φ=kind.simplified, m=[m, 0])]
    return D10.let(*given).then("Apply that to φ̃.", claim, by)


def _vanishing(kind: Kind) -> Step:
    return D10.let(Admissible(phi), L >= 2, A_PARITY, IsZero(kind.simplified)).then(
        f"φ̃ = 0 arises only without a bias, where φ and the {kind.name} have the other parity.",
        And(Eq(kind.bias, 0), EndsAt(kind.spectrum(), r, NONE)),
        [PARTS_OF_PARITY, ITS_PARTS, LEMMA_A5, kind.keeps_parity(c=-SIGN), NO_PART(f=kind.recursion(phi, L))],
    )


JUMP = _for_any(NNGP, _jump())
KINK = {kind: _for_any(kind, _kink(kind)) for kind in KINDS}
SMOOTH = {kind: _for_any(kind, _smooth(kind)) for kind in KINDS}
POLYNOMIAL = {kind: _for_any(kind, _polynomial(kind), Not(IsZero(kind.simplified))) for kind in KINDS}
VANISHING = {kind: _vanishing(kind) for kind in KINDS}


# Wrong formulas for the exponent can agree with the right one up to L = 4 and s = 3.
_FAR_OUT = [
    network("sign", 5, UNEVEN, d=1),
    network("sign", 5, BIAS_FREE, d=2),
    network(reference(4), 2, BIAS_FREE, d=1),
]


def cases(kind: Kind, step: Step) -> list[dict[str, Any]]:
    """Return the networks of a cross-check, each with the values to try for the step's other symbols."""
    axes: dict[Any, list[Any]] = {m: [its_smoothness], r: BOTH, q: [9], n: [3]}
    used = {symbol.name: values for symbol, values in axes.items() if symbol in step.formula.free_symbols}
    return crossed([*NETWORKS, *_FAR_OUT], kind=[kind.name], **used)


def _claim(number: str, claim: str, kind: Kind, step: Step) -> None:
    D10.claim(number, claim)
    D10.proof(step, cases=cases(kind, step), where=[DEFINED, WITHIN_REACH])


_claim("(1.1)", "NNGP, φ̃ of smoothness 0: μ_l = Θ((l+1)^(−d−2^(2−L))).", NNGP, JUMP)
D10.wrong("the exponent of L = 2 at any depth", claim=Decays(NNGP.spectrum(), r, d + 1))

for kind, kinked, smooth, sign in ((NNGP, "(1.2)", "(1.3)", "−"), (NTK, "(2.1)", "(2.2)", "+")):
    _claim(kinked, f"{kind.name}, φ̃ of smoothness 1 ≤ m < ∞: μ_l = Θ((l+1)^(−d−2m{sign}1)).", kind, KINK[kind])
    D10.wrong("min(m, 3) for m", claim=Decays(kind.spectrum(), r, KINK[kind].claim.args[2].subs(m, Min(m, 3))))
    D10.wrong("φ in place of φ̃", given=[Admissible(phi), L >= 2, A_PARITY, *KINKED])

    _claim(
        smooth, f"{kind.name}, φ̃ smooth and no polynomial: μ_l > 0, and μ_l is o of every power.", kind, SMOOTH[kind]
    )
    D10.wrong("μ_l = 0 past l = 4", claim=EndsAt(kind.spectrum(), r, 4))

for kind, other in ((NNGP, NTK), (NTK, NNGP)):
    _claim(
        f"(3.1), {kind.name}",
        "For a polynomial φ̃ ≠ 0 of degree m, μ_l > 0 just up to m^(L−1) for the parity of m. For the other "
        "parity, where φ̃ has degree m′, just up to m^(L−1) − 1 with bias and m^(L−1) − m + m′ without.",
        kind,
        POLYNOMIAL[kind],
    )
    _last = last_degree(other.bias > 0, kind.simplified)
    D10.wrong(f"the row of the {other.name}", claim=EndsAt(kind.spectrum(), r, _last))

    _claim(
        f"(3.2), {kind.name}",
        "If φ̃ = 0, then μ_l > 0 just for l = 0 with a bias. There never is one.",
        kind,
        VANISHING[kind],
    )
    D10.wrong("μ_0 > 0 without one", claim=EndsAt(kind.spectrum(), r, 0))
