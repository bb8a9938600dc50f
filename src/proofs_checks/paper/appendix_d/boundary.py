"""Lemma D.9: the behaviour of g_l, G_l and H_l at 1. The terms at −1, which Theorem D.10 needs, come with it."""

from typing import Any

from proofs_checks.paper.appendix_b import first_terms as rules
from proofs_checks.paper.appendix_b.expansions import POWER, as_a_sum
from proofs_checks.paper.appendix_d import nngp_ends as nngp
from proofs_checks.paper.appendix_d import ntk_ends as ntk
from proofs_checks.paper.appendix_d.nngp_ends import BETA, D9, LEAD, POSITIVE_DEPTH, SIGN
from proofs_checks.paper.appendix_d.ntk_ends import GAMMA
from proofs_checks.paper.appendix_d.ranges import INSIDE, MAXIMUM, NORMALISED, POSITIVE_VARIANCE
from proofs_checks.paper.language import *

_FORMS = D9.let(*EXPANSION(τ=1)[0].given[:-1]).then(
    "The whole powers of an expansion begin with the value and the slope.",
    And(Eq(Lead(f, 1, beta), c), Opens(f, c, beta), If(beta > 1, OpensLinearly(f, c, beta))),
    [EXPANSION(τ=1), OPENS],
)

JUMP = [Admissible(phi), HasSmoothness(phi, 0)]
ROOT = 2 ** (1 - L)
_OWN = nngp.Own(phi, L, 0)
_Root = function("C_{1:()}")
K, _K_BEFORE = _Root(phi, L), _Root(phi, L - 1)
_K_IS = Defined("the constant of G_L", Eq(K, Choice(Eq(L, 1), sigma_w**2 / Variance(phi, 1), _OWN * _K_BEFORE**HALF)))
HALVED = D9.step(
    "The exponents halve.", And(ROOT > 0, If(Eq(L, 1), Eq(ROOT, 1)), If(L >= 2, ROOT <= HALF)), induction=L
)


def _gap(function: Any, factor: Any, exponent: Any) -> Any:
    return InQ(Map(t, 1 - at_end(function, 1) - factor * t**exponent), exponent, exponent)


_LAYER_GAP = Let(*JUMP, L >= 2).then(
    "A layer map leaves 1 as a square root.",
    And(_gap(g_L, _OWN, HALF), _OWN > 0),
    [
        [nngp.LAYER_ENDS(m=0, τ=1), nngp.REGULAR_LAYER, MAXIMUM(x=1), EXPANSION(f=g_L, τ=1, c=-_OWN, β=HALF)],
        as_a_sum(_gap(g_L, _OWN, HALF), (-1, without(g_L, 1, At(g_L, 1) - _OWN * t**HALF, 0, HALF))),
    ],
)
_TWICE = rules.POWER_OF_POWER(
    g=Map(t, 1 - at_end(g_L, 1)), c=_OWN, ν=HALF, f=Map(t, 1 - at_end(BEFORE, 1)), a=_K_BEFORE, α=2 ** (2 - L)
)
_DEPTH_GAP = Let(*JUMP, induction=L).then(
    "So each layer takes the square root of the distance from 1.",
    And(_gap(G, K, ROOT), K > 0),
    [
        [_K_IS, HALVED(L=[L, L - 1]), _LAYER_GAP, _TWICE, INSIDE(L=L - 1, x=1 - t), PLAIN(m=0), DEPTH(x=1 - t)],
        [LAYER(L=1, x=1 - t), VARIANCE(L=1), POSITIVE_VARIANCE(L=1)],
        as_a_sum(_gap(G, K, ROOT), (1, _TWICE)),
        as_a_sum(_gap(G, K, ROOT), (0, POWER(e=2, α=1, β=1))),
    ],
)
JUMP_AT_ONE = D9.let(*JUMP, L >= 2).then(
    "That is the term at 1.",
    And(Starts(G, 1, -K, ROOT), K > 0),
    [
        [_DEPTH_GAP, HALVED, STARTS(f=G, τ=1, c=-K, β=ROOT)],
        as_a_sum(without(G, 1, -K * t**ROOT, -1, ROOT), (-1, _gap(G, K, ROOT)), (1, POWER(e=0, α=-1, β=ROOT))),
    ],
)


def mirrored(function: Any, term: Any, exponent: Any, sign: Any) -> Any:
    """Return the fact that an even or odd function has at −1 the term that it has at 1, up to that sign."""
    return rules.multiple(function, term, h=function, τ_2=-1, τ=1, a=sign, q=0, β=exponent)


JUMP_AT_MINUS_ONE = D9.let(*JUMP, L >= 2, induction=L).then(
    "At −1 a layer takes no further root if G_(L−1)(−1) is inside. Otherwise L = 2, or G_L is even or odd.",
    And(Starts(G, -1, Lead(G, -1, ROOT), ROOT), If(nngp.STAYS_INSIDE, Eq(Lead(G, -1, ROOT), 0))),
    [
        [HALVED(L=[L, L - 1]), PLAIN(m=0), POSITIVE_DEPTH, nngp.REGULAR_LAYER, DEPTH(x=t - 1)],
        [nngp.FIRST_LAYER(L=1, τ=-1, β=ROOT), nngp.through_the_inside(G, g_L, 0, ROOT)],
        rules.WEAKER(f=BEFORE, τ=-1, c=Lead(BEFORE, -1, 2 ** (2 - L)), β=2 ** (2 - L), γ=ROOT),
        [
            nngp.MIRROR(L=L - 1, x=1),
            nngp.LAYER_ENDS(m=0, τ=-1),
            DEPTH(L=1, x=t - 1),
            LAYER(L=1, x=t - 1),
            VARIANCE(L=1),
        ],
        rules.multiple(g_L, _OWN, h=G, τ_2=-1, τ=-1, a=1, q=0, β=HALF),
        [JUMP_AT_ONE, nngp.NNGP_PARITY(c=[1, -1], x=1 - t), NORMALISED(x=[1 - t, t - 1])],
        [mirrored(G, -K, ROOT, sign) for sign in (1, -1)],
        LEAD(f=G, τ=-1, c=[0, _OWN, K, -K], β=ROOT),
    ],
    cases=[nngp.STAYS_INSIDE, *(And(Not(nngp.STAYS_INSIDE), depth) for depth in (Eq(L, 2), L >= 3))],
)


def _part_1(root: Any = ROOT) -> Any:
    forms = (And(Opens(f, Lead(f, 1, e), e), Lead(f, 1, e) < 0, Eq(At(f, 1), 1)) for f, e in ((g_L, HALF), (G, root)))
    return And(*forms)


_PART_1 = D9.let(*JUMP, L >= 2).then(
    "Both constants are positive.",
    _part_1(),
    [
        [
            JUMP_AT_ONE,
            HALVED,
            nngp.LAYER_ENDS(m=0, τ=1),
            nngp.REGULAR_LAYER,
            POSITIVE_DEPTH,
            MAXIMUM(x=1),
            NORMALISED(x=1),
        ],
        [_FORMS(f=g_L, c=-_OWN, β=HALF), _FORMS(f=G, c=-K, β=ROOT)],
    ],
)


def _part_2(sign: Any = SIGN) -> Any:
    forms = [
        And(OpensLinearly(f, Lead(f, 1, BETA), BETA), sign * Lead(f, 1, BETA) > 0, Eq(At(f, 1), 1), At(Slope(f), 1) > 0)
        for f in (g_L, G)
    ]
    tangent = Lead(H, 1, GAMMA)
    return And(*forms, Opens(H, tangent, GAMMA), sign * tangent < 0, At(H, 1) > 0)


_AT_ONE = [PLAIN, nngp.AT_ONE, nngp.TOP_SIZE, POSITIVE_DEPTH, _FORMS(f=G, c=SIGN * nngp.C, β=BETA)]
_PART_2 = D9.let(Admissible(phi), *KINKED, L >= 2).then(
    "All constants are positive, since Δ_m ≠ 0.",
    _part_2(),
    [
        [_AT_ONE, nngp.LAYER_ENDS(τ=1), nngp.REGULAR_LAYER, nngp.LAYER_SLOPE(x=1), nngp.DEPTH_SLOPE],
        [MAXIMUM(x=1), NORMALISED(x=1), ntk.AT_ONE, ntk.POSITIVE_NTK, ntk.VALUES],
        [_FORMS(f=g_L, c=SIGN * nngp.Own(phi, L, m), β=BETA), _FORMS(f=H, c=(-1) ** m * ntk.D, β=GAMMA)],
    ],
)


def _grows(factor: int = 1) -> Any:
    return SIGN * Lead(G, 1, BETA) >= factor * At(Slope(g_L), 1) * SIGN * Lead(BEFORE, 1, BETA)


_GROWTH = D9.let(Admissible(phi), *KINKED, L >= 3).then(
    "C_L is g_L′(1)·C_(L−1) and a positive term.",
    _grows(),
    [_AT_ONE, nngp.AT_ONE(L=L - 1), POSITIVE_DEPTH(L=L - 1), _FORMS(f=BEFORE, c=SIGN * nngp.C_BEFORE, β=BETA)],
)

FLAT_AT = Let(Smooth(phi)).then("Definition 6, at any order.", Flat(phi, m), [ALWAYS_FLAT])
_TAKES_ONE_VALUE = Let(IsConstant(phi), a > 0, Abs(x) <= 1).by_textbook(
    "the rules of calculus: the dual of a constant is constant, and that of its derivative is 0",
    And(Eq(At(Dual(Scaled(phi, a)), x), At(Dual(Scaled(phi, a)), 1)), Eq(At(Dual(Scaled(Slope(phi), a)), x), 0)),
)
CONSTANT_KERNELS = D9.let(Admissible(phi), IsConstant(phi), L >= 2, Abs(x) <= 1).then(
    "A constant activation has constant kernels.",
    And(*(Eq(At(f, x), At(f, 1)) for f in (g_L, G, H))),
    [
        [LAYER(x=[x, 1, At(BEFORE, x)]), DEPTH, NORMALISED(L=[L, L - 1], x=1), MAXIMUM(x=1), ntk.RECURSION(x=[x, 1])],
        _TAKES_ONE_VALUE(a=LAST, x=[x, At(BEFORE, x), At(BEFORE, 1)]),
    ],
)
_HIGH_ORDER = Let(Admissible(phi), Smooth(phi), Not(IsConstant(phi)), m >= 1, L >= 2, AN_END).then(
    "With Δ_m = 0 all those terms vanish.",
    And(Starts(g_L, tau, 0, BETA), Starts(G, tau, 0, BETA), Starts(H, tau, 0, GAMMA)),
    [
        FLAT_AT(m=[m, m + 1]),
        FLAT,
        nngp.LAYER_ENDS,
        nngp.AT_ONE,
        nngp.AT_MINUS_ONE,
        nngp.TOP_SIZE,
        ntk.AT_ONE,
        ntk.AT_MINUS_ONE,
    ],
)
_ORDER = floor(Abs(q)) + 2
SMOOTH_ENDS = D9.let(Admissible(phi), Smooth(phi), L >= 2, AN_END).then(
    "Take m above q + 1.",
    And(*(Starts(f, tau, 0, q) for f in (g_L, G, H))),
    [
        [_HIGH_ORDER(m=_ORDER), CONSTANT_KERNELS(x=tau * (1 - t))],
        [rules.WEAKER(f=f, c=0, β=_ORDER + shift, γ=q) for f, shift in ((g_L, HALF), (G, HALF), (H, -HALF))],
        [rules.LINE(h=f, a=At(f, 1), b=0, β=q) for f in (g_L, G, H)],
    ],
)

_KINKS = [network("relu", 3, UNEVEN, m=its_smoothness), network(repu(2), 2, BIAS_FREE, m=its_smoothness)]

D9.claim(
    "1",
    "For m = 0, g_l(1−t) = 1 − c_l·t^(1/2) + Q(0, 1/2) and G_l(1−t) = 1 − C_l·t^(2^(1−l)) + Q(0, 2^(1−l)), "
    "with c_l, C_l > 0.",
)
D9.proof(_PART_1, cases=[network("sign", 3, UNEVEN)])
D9.wrong("1/(l² − 3l + 4) for 2^(1−l)", claim=_part_1(1 / (L**2 - 3 * L + 4)))

D9.claim(
    "2",
    "For 1 ≤ m < ∞, g_l(1−t) and G_l(1−t) are 1 − B·t − (−1)^m·C·t^(m+1/2) + Q(1, m+1/2), and H_l(1−t) is "
    "A + (−1)^m·D·t^(m−1/2) + Q(0, m−1/2), with positive constants.",
)
D9.proof(_PART_2, cases=_KINKS)
D9.wrong("the signs do not depend on m", claim=_part_2(sign=1))

D9.claim("2, the inequality", "C_l ≥ g_l′(1)·C_(l−1) for l ≥ 3.")
D9.proof(_GROWTH, cases=_KINKS)
D9.wrong("C_l ≥ 3·g_l′(1)·C_(l−1)", claim=_grows(3))

D9.claim("3", "For m = ∞, g_l, G_l and H_l at τ(1−t) are in Q(−1, q) for every q.")
D9.proof(SMOOTH_ENDS, cases=[network("sin", 2, UNEVEN, q=2, τ=-1), named(repu(4), 2, BIAS_FREE, q=4, τ=1)])
D9.wrong("for m ≥ 4 too", given=[Admissible(phi), Flat(phi, 4), L >= 2, AN_END])
