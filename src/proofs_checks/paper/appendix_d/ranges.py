"""Lemma D.8: the ranges of the layer maps g_l and of their compositions G_l."""

from proofs_checks.paper.appendix_c.duals import BOUNDED
from proofs_checks.paper.language import *

D8 = Item("lemma-D.8", "The ranges of g_l and G_l", uses=["notation-7", "lemma-C.3"])

_ON_THE_INTERVAL = [Admissible(phi), Abs(x) <= 1]
_VARIES = Not(IsConstant(phi))
_DUAL, _TOP = At(Dual(Scaled(phi, a)), x), At(Dual(Scaled(phi, a)), 1)
_g, _G = At(g_L, x), At(G, x)

_ITS_DUAL = Let(*_ON_THE_INTERVAL, a > 0).then(
    "Lemma C.3 (c), for the rescaled activation.",
    And(
        _TOP > 0,
        Abs(_DUAL) <= _TOP,
        If(Or(And(_VARIES, Abs(x) < 1), And(Not(has_parity(phi)), Eq(x, -1))), Abs(_DUAL) < _TOP),
    ),
    [BOUNDED_BY_POWERS, ALMOST_SURELY, BOUNDED(φ=Scaled(phi, a), t=x), MEAN_SQUARE(φ=Scaled(phi, a))],
)
POSITIVE_VARIANCE = D8.let(Admissible(phi), induction=L).then(
    "The variances are positive.", Variance(phi, L) > 0, [VARIANCE, _ITS_DUAL(a=LAST, x=1)]
)
_ONE_LAYER = [POSITIVE_VARIANCE(L=[L, L - 1]), VARIANCE, LAYER(x=[x, 1]), _ITS_DUAL(a=LAST)]
MAXIMUM = D8.let(*_ON_THE_INTERVAL).then(
    "The numerator of g_L is largest at 1, where it is α_L.", And(Abs(_g) <= 1, Eq(At(g_L, 1), 1)), _ONE_LAYER
)
NORMALISED = D8.let(*_ON_THE_INTERVAL, induction=L).then(
    "So the compositions stay in [−1, 1]. They are the normalised kernels.",
    And(Variance(phi, L) > 0, Eq(At(Nngp(phi, L), x) / Variance(phi, L), _G), Abs(_G) <= 1, Eq(At(G, 1), 1)),
    [POSITIVE_VARIANCE, NNGP_IS, DEPTH(x=[x, 1]), LAYER(x=[x, At(BEFORE, x)]), MAXIMUM(x=[x, At(BEFORE, x)])],
    cases=[Eq(L, 1), L >= 2],
)
_STRICTLY = Step(
    "Where that maximum is strict.",
    Abs(_g) < 1,
    _ONE_LAYER,
    given=[
        *_ON_THE_INTERVAL,
        x < 1,
        Or(And(Eq(L, 1), Or(x > -1, BIAS > 0)), And(L >= 2, _VARIES, Or(x > -1, Not(has_parity(phi))))),
    ],
)
INSIDE = D8.step(
    "A point that has left ±1 never returns.",
    And(_G < 1, If(Or(x > -1, BIAS > 0, And(L >= 2, Not(has_parity(phi)))), Abs(_G) < 1)),
    [
        DEPTH,
        NORMALISED(L=L - 1),
        _STRICTLY(x=[x, At(BEFORE, x)]),
        Step("The first layer.", At(Layer(phi, 1), -1) < 1, [LAYER(L=1, x=-1), VARIANCE(L=1)]),
    ],
    given=[*_ON_THE_INTERVAL, x < 1, _VARIES, Or(x > -1, BIAS > 0, Eq(L, 1), Not(has_parity(phi)))],
    induction=L,
)
_WITH_BIAS = D8.let(*_ON_THE_INTERVAL, BIAS > 0, x < 1, _VARIES).then("With a bias.", Abs(_G) < 1, [INSIDE])
_WITHOUT_PARITY = D8.let(*_ON_THE_INTERVAL, L >= 2, Not(has_parity(phi)), x < 1).then(
    "A constant is even.", Abs(_G) < 1, [INSIDE, PLAIN]
)
_CASES = crossed(
    [network("relu", 3, UNEVEN), network(S.One), network("relu", 2, BIAS_FREE), network("abs", 2, BIAS_FREE)],
    x=[1, Rational(1, 3), -1],
)
_PRINTED = (
    "G_l[−1, 1] ⊂ (−1, 1) holds for all l ≥ 1 when σ_b²σ_i² > 0, and for all l ≥ 2 when φ is neither even nor odd"
)
_UNAFFECTED = "Unaffected: its proof needs only G_l(−1) ∈ (−1, 1), and not for a constant φ."

D8.claim("maximum", "The maximum of |g_l| on [−1, 1] is g_l(1) = 1.")
D8.proof(MAXIMUM, cases=_CASES)
D8.wrong("it is reached only at 1", claim=Iff(Eq(Abs(_g), 1), Eq(x, 1)))

D8.claim("range, with bias", "G_l[−1, 1] ⊂ (−1, 1) for all l ≥ 1 if σ_b²σ_i² > 0.")
D8.proof(_WITH_BIAS, given=_WITH_BIAS.given[:-2], cases=_CASES)
D8.repair(
    "G_l ≡ 1 for a constant φ, and G_l(1) = 1 always. For other φ, G_l[−1, 1) ⊂ (−1, 1). The bracket "
    "may be the transcription's.",
    kind=EDGE_CASE,
    printed=_PRINTED,
    main_theorem=_UNAFFECTED,
)
D8.wrong("for a constant φ too", given=_WITH_BIAS.given[:-1])

D8.claim("range, without parity", "G_l[−1, 1] ⊂ (−1, 1) for all l ≥ 2 if φ is neither even nor odd.")
D8.proof(_WITHOUT_PARITY, given=_WITHOUT_PARITY.given[:-1], cases=_CASES)
D8.repair(
    "G_l(1) = 1, so it should be G_l[−1, 1) ⊂ (−1, 1).", kind=TRANSCRIPTION, printed=_PRINTED, main_theorem=_UNAFFECTED
)
D8.wrong("for an even φ too", given=[*_ON_THE_INTERVAL, L >= 2, _VARIES, x < 1])
