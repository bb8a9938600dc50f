"""The same for the NTK, H_L = σ_b² + σ_w²·dual(φ)(G_(L−1)) + σ_w²·W_L·H_(L−1), whose exponent is m − 1/2."""

from proofs_checks.paper.appendix_b import first_terms as rules
from proofs_checks.paper.appendix_c.duals import BOUNDED, SMOOTH_INSIDE
from proofs_checks.paper.appendix_d import nngp_ends as nngp
from proofs_checks.paper.appendix_d.nngp_ends import BETA, D9, EDGE, KINK, LEAD, PRODUCT_OF_BOUNDS, SHARP, STAYS_INSIDE
from proofs_checks.paper.appendix_d.ranges import NORMALISED, POSITIVE_VARIANCE
from proofs_checks.paper.language import *

GAMMA = m - HALF
_CHI, _WEIGHT = Scaled(Slope(phi), LAST), sigma_w**2
OWN_PART = Map(y, sigma_b**2 + _WEIGHT * At(LAYER_DUAL, At(BEFORE, y)))

RECURSION = Let(Admissible(phi), L >= 2, Abs(x) <= 1).then(
    "The recursion in terms of G_(L−1).",
    And(
        Eq(At(W, x), At(GAIN_DUAL, At(BEFORE, x))),
        Eq(At(H, x), At(OWN_PART, x) + _WEIGHT * At(W, x) * At(H_BEFORE, x)),
        Eq(At(OWN_PART, x), sigma_b**2 - BIAS + Variance(phi, L) * At(G, x)),
        Abs(At(BEFORE, x)) <= 1,
    ),
    [GAIN, NTK_IS, NNGP_IS, NORMALISED(L=[L, L - 1])],
)
FIRST = Step("H_1 is a line.", Eq(At(Ntk(phi, 1), x), sigma_b**2 + _WEIGHT * x), [NTK_IS(L=1), NNGP_IS(L=1)])
_IN_L2 = [POSITIVE_VARIANCE(L=L - 1), BOUNDED_BY_POWERS(a=LAST)]
POSITIVE_FACTORS = Let(Admissible(phi), L >= 2).then(
    "W_L and the layer's own part are power series without negative coefficients.",
    And(*map(Positive, (W, OWN_PART, GAIN_DUAL)), Continuous(W), Continuous(GAIN_DUAL), Regular(GAIN_DUAL)),
    [
        [_IN_L2, RECURSION, nngp.POSITIVE_DEPTH(L=L - 1), nngp.REGULAR_LAYER, SMOOTH_INSIDE(φ=_CHI)],
        [POSITIVE_DUAL(f=_CHI), POSITIVE_IS_CONTINUOUS(f=[W, GAIN_DUAL])],
        POSITIVE_COMPOSITION(h=W, g=GAIN_DUAL, f=BEFORE, a=0, b=1),
        POSITIVE_COMPOSITION(h=OWN_PART, g=LAYER_DUAL, f=BEFORE, a=sigma_b**2, b=_WEIGHT),
    ],
)
POSITIVE_NTK = Let(Admissible(phi), induction=L).then(
    "So is H_L.",
    And(Positive(H), Continuous(H)),
    [
        [FIRST, RECURSION, POSITIVE_FACTORS, POSITIVE_LINE(h=H, a=sigma_b**2, b=_WEIGHT)],
        [POSITIVE_PRODUCT(h=H, u=OWN_PART, f=W, g=H_BEFORE, c=_WEIGHT), POSITIVE_IS_CONTINUOUS(f=H)],
    ],
)
_LARGEST_AT_ONE = Let(*KINK, L >= 2).then(
    "By Lemma C.3 (c), both are largest at 1.",
    And(
        At(W, 1) > 0,
        Abs(At(W, -1)) <= At(W, 1),
        Abs(At(OWN_PART, -1) - sigma_b**2) <= At(OWN_PART, 1) - sigma_b**2,
        At(OWN_PART, 1) > 0,
    ),
    [
        [_IN_L2, RECURSION(x=[1, -1]), NORMALISED(L=L - 1, x=1), BOUNDED(φ=[_CHI, Scaled(phi, LAST)], t=EDGE)],
        [DERIVED, ALMOST_SURELY(φ=[phi, Slope(phi)], a=LAST)],
        MEAN_SQUARE(φ=[_CHI, Scaled(phi, LAST)]),
    ],
)
VALUES = D9.let(*KINK, induction=L).then(
    "So is H_L, and strictly so if σ_b > 0.",
    And(At(H, 1) > 0, Abs(At(H, -1)) <= At(H, 1), If(sigma_b > 0, Abs(At(H, -1)) < At(H, 1))),
    [
        [FIRST(x=[1, -1]), RECURSION(x=[1, -1]), _LARGEST_AT_ONE],
        PRODUCT_OF_BOUNDS(a=At(W, -1), b=At(W, 1), c=At(H_BEFORE, -1), e=At(H_BEFORE, 1)),
    ],
    cases=[Eq(L, 1), L >= 2],
)

_SIZE = Jump(_CHI, m - 1) ** 2 * BoundaryConstant(m - 1)
_E = function("e_{1:()}")(phi, L, m)
_E_IS = Defined("the constant of W_L", Eq(_E, _SIZE * nngp.STRETCH**GAMMA))
_GAIN_DUAL = Let(*KINK, L >= 2, AN_END).then(
    "φ′ is one order less smooth, so Theorem A.8 gives its dual the exponent m − 1/2.",
    And(Starts(GAIN_DUAL, tau, (-tau) ** m * _SIZE, GAMMA), _E >= 0, Iff(_E > 0, SHARP)),
    [
        [_IN_L2, _E_IS, DERIVED, RESCALED(φ=Slope(phi), a=LAST, m=m - 1)],
        [THEOREM_A8(φ=_CHI, m=m - 1), nngp.DEPTH_SLOPE(L=L - 1)],
    ],
)
_GAIN_AT_ONE = Let(*KINK, L >= 2).then(
    "W_L has that term at 1.",
    Starts(W, 1, (-1) ** m * _E, GAMMA),
    [
        [_E_IS, _GAIN_DUAL(τ=1), POSITIVE_FACTORS, RECURSION(x=1 - t), nngp.AT_ONE(L=L - 1)],
        nngp.through_the_end(W, GAIN_DUAL, (-1) ** m * _SIZE, GAMMA, 1, 1),
    ],
)
_BOTH_ENDS = Let(*KINK, AN_END).then(
    "G_L has no term of that order.",
    Starts(G, tau, 0, GAMMA),
    [
        [nngp.AT_ONE, rules.WEAKER(f=G, τ=1, c=nngp.SIGN * nngp.C, β=BETA, γ=GAMMA)],
        [nngp.AT_MINUS_ONE, rules.WEAKER(f=G, τ=-1, c=Lead(G, -1, BETA), β=BETA, γ=GAMMA)],
    ],
)
_W_TERM = Lead(W, -1, GAMMA)
_GAIN_AT_MINUS_ONE = Let(*KINK, L >= 2).then(
    "At −1 it has none if G_(L−1)(−1) is inside, and otherwise one of the same size.",
    And(Starts(W, -1, _W_TERM, GAMMA), Abs(_W_TERM) <= _E, If(STAYS_INSIDE, Eq(_W_TERM, 0))),
    [
        LEAD(f=W, τ=-1, c=[0, (-EDGE) ** m * _SIZE * nngp.STRETCH**GAMMA], β=GAMMA),
        [_E_IS, _GAIN_DUAL(τ=[1, EDGE]), POSITIVE_FACTORS, RECURSION(x=t - 1), nngp.AT_ONE(L=L - 1)],
        [
            _BOTH_ENDS(L=L - 1, τ=-1),
            nngp.through_the_inside(W, GAIN_DUAL, 0, GAMMA),
            nngp.MIRROR(L=L - 1, x=[1 - t, 1]),
        ],
        nngp.through_the_end(W, GAIN_DUAL, (-EDGE) ** m * _SIZE, GAMMA, EDGE, -1),
    ],
)
_TIMES, _MIXED = Map(y, At(W, y) * At(H_BEFORE, y)), At(W, tau) * e + At(H_BEFORE, tau) * c
_ONE_LAYER = Let(*KINK, L >= 2, AN_END, Starts(W, tau, c, GAMMA), Starts(H_BEFORE, tau, e, GAMMA)).then(
    "So the term of H_L comes from the product W_L·H_(L−1).",
    Starts(H, tau, _WEIGHT * _MIXED, GAMMA),
    [
        [POSITIVE_FACTORS, POSITIVE_NTK(L=L - 1), _BOTH_ENDS, RECURSION(x=tau * (1 - t))],
        rules.TIMES(h=_TIMES, f=W, g=H_BEFORE, β=GAMMA),
        rules.LINEAR(
            h=H, τ_2=tau, f=_TIMES, c=_MIXED, a=_WEIGHT, g=G, e=0, b=Variance(phi, L), q=sigma_b**2 - BIAS, β=GAMMA
        ),
    ],
)
_NO_TERM = Step(
    "H_1 has none.",
    Starts(Ntk(phi, 1), tau, 0, GAMMA),
    [FIRST(x=tau * (1 - t)), rules.LINE(h=Ntk(phi, 1), a=sigma_b**2 + _WEIGHT * tau, b=-_WEIGHT * tau, β=GAMMA)],
)
_Top = function("D_{1:()}")
D, _D_BEFORE = _Top(phi, L, m), _Top(phi, L - 1, m)
_D_IS = Defined(
    "the constant of H_L", Eq(D, Choice(Eq(L, 1), 0, _WEIGHT * (At(W, 1) * _D_BEFORE + At(H_BEFORE, 1) * _E)))
)
AT_ONE = D9.let(*KINK, induction=L).then(
    "At 1 both summands have the sign (−1)^m.",
    And(Starts(H, 1, (-1) ** m * D, GAMMA), D >= 0, Iff(D > 0, And(SHARP, L >= 2))),
    [
        [_D_IS, _NO_TERM(τ=1), _GAIN_AT_ONE, _GAIN_DUAL(τ=1), _LARGEST_AT_ONE, VALUES(L=L - 1)],
        _ONE_LAYER(τ=1, c=(-1) ** m * _E, e=(-1) ** m * _D_BEFORE),
    ],
)
_M, _M_BEFORE = Lead(H, -1, GAMMA), Lead(H_BEFORE, -1, GAMMA)
_NEW_TERM = At(W, -1) * _M_BEFORE + At(H_BEFORE, -1) * _W_TERM
_ITS_BOUND = At(W, 1) * _D_BEFORE + At(H_BEFORE, 1) * _E
_IS_SMALLER = And(SHARP, Or(sigma_b > 0, STAYS_INSIDE))
_COMPARED = Let(*KINK, L >= 2, Abs(_M_BEFORE) <= _D_BEFORE).then(
    "At −1 no factor is larger, and with a bias or with G_(L−1)(−1) inside, one is smaller.",
    And(Abs(_NEW_TERM) <= _ITS_BOUND, If(_IS_SMALLER, Abs(_NEW_TERM) < _ITS_BOUND)),
    [
        [_GAIN_AT_MINUS_ONE, _GAIN_DUAL(τ=1), _LARGEST_AT_ONE, VALUES(L=L - 1)],
        PRODUCT_OF_BOUNDS(a=At(W, -1), b=At(W, 1), c=_M_BEFORE, e=_D_BEFORE),
        PRODUCT_OF_BOUNDS(a=At(H_BEFORE, -1), b=At(H_BEFORE, 1), c=_W_TERM, e=_E),
    ],
)
AT_MINUS_ONE = D9.let(*KINK, induction=L).then(
    "That holds at every depth.",
    And(Starts(H, -1, _M, GAMMA), Abs(_M) <= D, If(L >= 2, _IS_SMALLER, Abs(_M) < D)),
    [
        [_D_IS, _NO_TERM(τ=-1), _GAIN_AT_MINUS_ONE, _ONE_LAYER(τ=-1, c=_W_TERM, e=_M_BEFORE), _COMPARED, POSITIVE_NTK],
        LEAD(f=H, τ=-1, c=[0, _WEIGHT * _NEW_TERM], β=GAMMA),
        PRODUCT_OF_BOUNDS(a=_WEIGHT, b=_WEIGHT, c=_NEW_TERM, e=_ITS_BOUND),
    ],
)
