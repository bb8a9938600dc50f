"""The first fractional terms of G_L and H_L at both ends, for a continuous activation: the core of Lemma D.9.

Here Δ_k = 0 for k < m, and Δ_m may be 0 as well. So the same steps serve a finite smoothness and an infinite one.
"""

from typing import Any

from proofs_checks.paper.appendix_b import first_terms as rules
from proofs_checks.paper.appendix_c.duals import BOUNDED, SMOOTH_INSIDE
from proofs_checks.paper.appendix_d.parity import NNGP_PARITY
from proofs_checks.paper.appendix_d.ranges import INSIDE, NORMALISED, POSITIVE_VARIANCE
from proofs_checks.paper.language import *

D9 = Item(
    "lemma-D.9",
    "Behaviour at 1",
    hypotheses=[
        "L ≥ 2 is the lemma's l, and m the smoothness",
        "lead(f, τ, β) is the coefficient of t^β in f(τ(1 − t))",
    ],
    uses=["notation-7", "lemma-D.8", "theorem-A.8", "proposition-B.2", "lemma-C.2", "proposition-D.4"],
)

BETA = m + HALF
KINK = [Admissible(phi), Flat(phi, m), m >= 1, Not(IsConstant(phi))]
SHARP = Ne(Jump(phi, m), 0)
SIGN = (-1) ** (m + 1)
_PSI = Scaled(phi, LAST)
_VARIANCES = POSITIVE_VARIANCE(L=[L, L - 1])

LEAD = D9.let(Starts(f, tau, c, beta), Continuous(f), beta > 0, Not(Whole(beta)), AN_END).then(
    "The coefficient is unique.", Eq(Lead(f, tau, beta), c), [EXPANSION]
)
PRODUCT_OF_BOUNDS = D9.let(Abs(a) <= b, Abs(c) <= e).then(
    "Bounds multiply.",
    And(Abs(a * c) <= b * e, If(Or(And(Abs(a) < b, e > 0), And(Abs(c) < e, b > 0)), Abs(a * c) < b * e)),
)
_AFFINE = [_VARIANCES, LAYER, AFFINE(h=g_L, f=LAYER_DUAL, a=SHARE, b=WEIGHT), BOUNDED_BY_POWERS(a=LAST)]
REGULAR_LAYER = Let(Admissible(phi), L >= 2).then(
    "A layer map is a dual, up to two constants.",
    And(Continuous(g_L), Regular(g_L), Positive(LAYER_DUAL)),
    [_AFFINE, SMOOTH_INSIDE(φ=_PSI), POSITIVE_DUAL(f=_PSI), POSITIVE_IS_CONTINUOUS(f=LAYER_DUAL)],
)
POSITIVE_DEPTH = Let(Admissible(phi), induction=L).then(
    "So G_L is a power series without negative coefficients.",
    And(Positive(G), Continuous(G)),
    [
        [_VARIANCES, DEPTH, LAYER(x=[x, At(BEFORE, x)]), NORMALISED(L=L - 1), REGULAR_LAYER],
        [POSITIVE_LINE(h=G, a=SHARE, b=WEIGHT), POSITIVE_IS_CONTINUOUS(f=G)],
        POSITIVE_COMPOSITION(h=G, g=LAYER_DUAL, f=BEFORE, a=SHARE, b=WEIGHT),
    ],
)

Own = function("c_{1:()}")
_OWN = Defined("the constant of g_L", Eq(Own(phi, L, m), WEIGHT * Jump(_PSI, m) ** 2 * BoundaryConstant(m)))
_DUALS_TERM = Jump(_PSI, m) ** 2 * (-tau) ** (m + 1) * BoundaryConstant(m)
LAYER_ENDS = D9.let(Admissible(phi), Flat(phi, m), L >= 2, AN_END).then(
    "Theorem A.8 gives the layer map's term at each end.",
    And(
        Starts(g_L, tau, (-tau) ** (m + 1) * Own(phi, L, m), BETA), Own(phi, L, m) >= 0, Iff(Own(phi, L, m) > 0, SHARP)
    ),
    [
        [_VARIANCES, _OWN, THEOREM_A8(φ=_PSI), RESCALED(a=LAST), LAYER(x=tau * (1 - t))],
        rules.multiple(LAYER_DUAL, _DUALS_TERM, h=g_L, τ_2=tau, a=WEIGHT, q=SHARE, β=BETA),
    ],
)
_g_SLOPE, _G_SLOPE = At(Slope(g_L), 1), At(Slope(G), 1)
LAYER_SLOPE = D9.let(*KINK, L >= 2, Abs(x) <= 1).then(
    "The slope of g_L is a multiple of a dual, so it is positive and largest at 1.",
    And(Differentiable(g_L), _g_SLOPE > 0, Abs(At(Slope(g_L), x)) <= _g_SLOPE),
    [
        [_AFFINE, AFFINE(h=g_L, f=LAYER_DUAL, a=SHARE, b=WEIGHT, x=1), RESCALED(a=LAST), DERIVED(φ=_PSI)],
        [LEMMA_C2(f=_PSI, g=Slope(_PSI), x=[x, 1]), BOUNDED(φ=Slope(_PSI), t=x), MEAN_SQUARE(φ=Slope(_PSI))],
    ],
)
DEPTH_SLOPE = D9.let(*KINK, induction=L).then(
    "By the chain rule, G_L leaves 1 with a positive slope too.",
    And(Differentiable(G), _G_SLOPE > 0),
    [
        [_VARIANCES, DEPTH, LAYER(L=1), NORMALISED(L=L - 1, x=[x, 1]), LAYER_SLOPE(x=1)],
        [SLOPE_OF_A_LINE(h=G, a=SHARE, b=WEIGHT), CHAIN_RULE(h=G, g=g_L, f=BEFORE)],
    ],
)
FIRST_LAYER = D9.let(Eq(L, 1)).then(
    "G_1 is a line.",
    Starts(G, tau, 0, beta),
    [DEPTH(x=tau * (1 - t)), LAYER(x=tau * (1 - t)), rules.LINE(h=G, a=SHARE + WEIGHT * tau, b=-WEIGHT * tau)],
)

Top = function("C_{1:()}")
C, C_BEFORE, STRETCH = Top(phi, L, m), Top(phi, L - 1, m), At(Slope(BEFORE), 1)
_TOP = Defined("the constant of G_L", Eq(C, Choice(Eq(L, 1), 0, Own(phi, L, m) * STRETCH**BETA + _g_SLOPE * C_BEFORE)))
TOP_SIZE = D9.let(*KINK, induction=L).then(
    "The constants C_L are positive if Δ_m ≠ 0, and otherwise 0.",
    And(
        C >= 0,
        Iff(C > 0, And(SHARP, L >= 2)),
        If(SHARP, L >= 2, _g_SLOPE * C_BEFORE < C),
        If(L >= 2, _g_SLOPE * C_BEFORE <= C),
    ),
    [_TOP, LAYER_ENDS(τ=1), LAYER_SLOPE(x=1), DEPTH_SLOPE(L=L - 1)],
)


def through_the_end(composed: Any, outer: Any, term: Any, exponent: Any, end: Any, own_end: Any) -> list[Any]:
    """Return the facts on outer∘G_(L−1) at its own end, where G_(L−1) reaches the outer function's end."""
    before = [POSITIVE_DEPTH(L=L - 1), DEPTH_SLOPE(L=L - 1), NORMALISED(L=L - 1, x=1), INSIDE(L=L - 1, x=1 - t)]
    values = {"g": composed, "h": outer, "f": BEFORE, "e": term, "ν": exponent, "τ": end, "τ_2": own_end}
    return [before, rules.BOUNDARY(c=SIGN * C_BEFORE, β=BETA, **values)]


def through_the_inside(composed: Any, outer: Any, term: Any, exponent: Any) -> list[Any]:
    """Return the facts on outer∘G_(L−1) at −1, where G_(L−1) stays inside (−1, 1)."""
    values = {"g": composed, "h": outer, "f": BEFORE, "c": term, "β": exponent, "τ": -1}
    return [POSITIVE_DEPTH(L=L - 1), INSIDE(L=L - 1, x=t - 1), rules.INTERIOR(**values)]


AT_ONE = D9.let(*KINK, induction=L).then(
    "At 1, each layer adds its own term to the one that it passes on.",
    Starts(G, 1, SIGN * C, BETA),
    [
        [_TOP, FIRST_LAYER(τ=1, β=BETA), LAYER_ENDS(τ=1), REGULAR_LAYER, DEPTH(x=1 - t)],
        through_the_end(G, g_L, SIGN * Own(phi, L, m), BETA, 1, 1),
    ],
)

EDGE = At(BEFORE, -1)
STAYS_INSIDE = Abs(EDGE) < 1
MIRROR = D9.let(Admissible(phi), Not(IsConstant(phi)), Abs(At(G, -1)) >= 1, Abs(x) <= 1).then(
    "G_L reaches ±1 at −1 only where it is even or odd.",
    And(
        Or(Eq(At(G, -1), 1), Eq(At(G, -1), -1)),
        Eq(At(G, -x), At(G, -1) * At(G, x)),
        Eq(BIAS, 0),
        Or(Eq(L, 1), has_parity(phi)),
    ),
    [
        [INSIDE(x=-1), NORMALISED(x=[x, -x, 1, -1]), NNGP_PARITY(c=[1, -1], x=[x, 1])],
        [DEPTH(L=1, x=[x, -x, -1]), LAYER(L=1, x=[x, -x, -1]), VARIANCE(L=1)],
    ],
)
_M, _M_BEFORE, _PASSED_ON = Lead(G, -1, BETA), Lead(BEFORE, -1, BETA), At(Slope(g_L), EDGE)
_FROM_INSIDE = Let(*KINK, L >= 2, STAYS_INSIDE, Starts(BEFORE, -1, _M_BEFORE, BETA), Abs(_M_BEFORE) <= C_BEFORE).then(
    "If G_(L−1)(−1) is inside, the layer only passes the term on, with a smaller factor than at 1.",
    And(Starts(G, -1, _M, BETA), Abs(_M) <= _g_SLOPE * C_BEFORE),
    [
        [
            REGULAR_LAYER,
            POSITIVE_DEPTH,
            DEPTH(x=t - 1),
            through_the_inside(G, g_L, _M_BEFORE, BETA),
            LAYER_SLOPE(x=EDGE),
        ],
        LEAD(f=G, τ=-1, c=_PASSED_ON * _M_BEFORE, β=BETA),
        PRODUCT_OF_BOUNDS(a=_PASSED_ON, b=_g_SLOPE, c=_M_BEFORE, e=C_BEFORE),
    ],
)
_MIRRORED_TERM = (-EDGE) ** (m + 1) * Own(phi, L, m) * STRETCH**BETA + EDGE * _PASSED_ON * SIGN * C_BEFORE
_FROM_AN_END = Let(*KINK, L >= 2, Not(STAYS_INSIDE)).then(
    "Otherwise G_(L−1) is even or odd, and the layer is met at an end.",
    Starts(G, -1, _MIRRORED_TERM, BETA),
    [
        [MIRROR(L=L - 1, x=[1 - t, 1]), AT_ONE(L=L - 1), LAYER_ENDS(τ=EDGE), REGULAR_LAYER, DEPTH(x=t - 1)],
        through_the_end(G, g_L, (-EDGE) ** (m + 1) * Own(phi, L, m), BETA, EDGE, -1),
    ],
)
_NO_LARGER = Let(*_FROM_AN_END.given).then(
    "Neither of its two summands is larger than at 1.",
    Abs(_MIRRORED_TERM) <= C,
    [
        [_TOP, MIRROR(L=L - 1, x=1), LAYER_ENDS(τ=1), LAYER_SLOPE(x=EDGE), DEPTH_SLOPE(L=L - 1), TOP_SIZE(L=L - 1)],
        PRODUCT_OF_BOUNDS(a=_PASSED_ON, b=_g_SLOPE, c=C_BEFORE, e=C_BEFORE),
    ],
)
AT_MINUS_ONE = D9.let(*KINK, induction=L).then(
    "So the term at −1 is never the larger, and it is the smaller if G_(L−1)(−1) is inside.",
    And(Starts(G, -1, _M, BETA), Abs(_M) <= C, If(L >= 2, SHARP, STAYS_INSIDE, Abs(_M) < C)),
    [
        [FIRST_LAYER(τ=-1, β=BETA), _FROM_INSIDE, _FROM_AN_END, _NO_LARGER, TOP_SIZE, POSITIVE_DEPTH],
        LEAD(f=G, τ=-1, c=[0, _MIRRORED_TERM], β=BETA),
    ],
)
