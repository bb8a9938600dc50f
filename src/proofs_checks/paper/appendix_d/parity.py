"""Lemma D.3 and Proposition D.4: even and odd parts, of functions and of kernels."""

from typing import Any

from proofs_checks.paper.appendix_c.duals import DUALS_OF_PARTS, OF_ITS_PARITY
from proofs_checks.paper.appendix_d.ranges import NORMALISED
from proofs_checks.paper.language import *

D3 = Item("lemma-D.3", "Even/odd algebra")
D3.note("A weak derivative is read as a pseudo-derivative (Definition C.1), as in the paper's proof.")


_SUM, _PRODUCT, _COMPOSED = (Map(y, body) for body in (At(f, y) + At(g, y), At(f, y) * At(g, y), At(f, At(g, y))))


def _even(function: Any, point: Any = x) -> Any:
    return At(EvenPart(function), point)


def _odd(function: Any, point: Any = x) -> Any:
    return At(OddPart(function), point)


_OF_A_SUM = Identity(
    "Write out the parts.",
    And(Eq(_even(_SUM), _even(f) + _even(g)), Eq(_odd(_SUM), _odd(f) + _odd(g))),
    PARTS(f=[f, g, _SUM]),
)
_OF_A_PRODUCT = Identity(
    "Write out the parts.",
    And(
        Eq(_even(_PRODUCT), _even(f) * _even(g) + _odd(f) * _odd(g)),
        Eq(_odd(_PRODUCT), _even(f) * _odd(g) + _odd(f) * _even(g)),
    ),
    PARTS(f=[f, g, _PRODUCT]),
)
_OF_A_COMPOSITION = Step(
    "g(−x) is −g(x), or g(x).",
    And(
        If(IsOdd(g), And(Eq(_even(_COMPOSED), _even(f, At(g, x))), Eq(_odd(_COMPOSED), _odd(f, At(g, x))))),
        If(IsEven(g), IsEven(_COMPOSED)),
    ),
    [PARTS(f=_COMPOSED), PARTS(x=At(g, x)), PARITY(f=g, c=[1, -1]), PARITY(f=_COMPOSED, c=1)],
)
_INTEGRATED = Let(PseudoDerivative(g, f)).then(
    "The fundamental identity, at any point.",
    And(Eq(At(f, x), At(f, 0) + Integral(g, x)), Integrable(g)),
    [PSEUDO_DERIVATIVE],
)
_OF_A_DERIVATIVE = Let(PseudoDerivative(g, f)).then(
    "Integrate each part of g from 0 to x.",
    And(PseudoDerivative(EvenPart(g), OddPart(f)), PseudoDerivative(OddPart(g), EvenPart(f))),
    [
        [_INTEGRATED(x=[x, -x]), PARTS(f=[f, g]), PARTS(x=0)],
        [MIRRORED_INTEGRAL(h=EvenPart(g), a=HALF, b=HALF), MIRRORED_INTEGRAL(h=OddPart(g), a=HALF, b=-HALF)],
        [PSEUDO_DERIVATIVE(g=EvenPart(g), f=OddPart(f)), PSEUDO_DERIVATIVE(g=OddPart(g), f=EvenPart(f))],
    ],
)
_FUNCTIONS = [{"f": Lambda(x, exp(x)), "g": Lambda(x, inner), "x": 2} for inner in (x + 1, x**3, x**2)]


D3.claim("(a)", "(f + g)_even = f_even + g_even, and (f + g)_odd = f_odd + g_odd.")
D3.proof(_OF_A_SUM, cases=_FUNCTIONS)
D3.wrong("g_odd for g_even", claim=Eq(_even(_SUM), _even(f) + _odd(g)))

D3.claim("(b)", "(f·g)_even = f_even·g_even + f_odd·g_odd, and (f·g)_odd = f_even·g_odd + f_odd·g_even.")
D3.proof(_OF_A_PRODUCT, cases=_FUNCTIONS)
D3.wrong("without f_odd·g_odd", claim=Eq(_even(_PRODUCT), _even(f) * _even(g)))

D3.claim("(c)", "If g is odd, (f∘g)_even = f_even∘g and (f∘g)_odd = f_odd∘g. If g is even, so is f∘g.")
D3.proof(_OF_A_COMPOSITION, cases=_FUNCTIONS)
D3.wrong("for any g", claim=Eq(_even(_COMPOSED), _even(f, At(g, x))))

D3.claim("(d)", "If g is a weak derivative of f, then g_even is one of f_odd, and g_odd is one of f_even.")
D3.proof(_OF_A_DERIVATIVE)
D3.wrong("the parity is kept", claim=PseudoDerivative(EvenPart(g), EvenPart(f)))

D4 = Item("proposition-D.4", "Neural kernels of even and odd functions", uses=["lemma-A.5", "lemma-C.3", "lemma-D.8"])
D4.note("In the proof of (c), the factor σ_w² belongs only to the second summand. Parity is not affected.")

_SIGN = Or(Eq(c, 1), Eq(c, -1))
_MIRROR = Let(HasParity(f, c)).then("The definition, at any point.", Eq(At(f, -x), c * At(f, x)), [PARITY])
_DUAL = Dual(Scaled(f, a))
_RESCALED = Let(HasParity(f, c), _SIGN, SquareIntegrable(Scaled(f, a)), Abs(t) <= 1).then(
    "Rescaling keeps a parity, and so does the dual.",
    Eq(At(_DUAL, -t), c * At(_DUAL, t)),
    [SCALED(φ=f, x=[x, -x]), _MIRROR(x=a**HALF * x), PARITY(f=Scaled(f, a)), OF_ITS_PARITY(φ=Scaled(f, a))],
)
_ONE_LAYER = [NNGP_IS(x=[x, -x]), NNGP_IS(L=1, x=[x, -x]), NORMALISED(L=L - 1), BOUNDED_BY_POWERS(a=LAST)]
_SIGNS = [And(Eq(c, sign), depth) for sign in (1, -1) for depth in (Eq(L, 2), L >= 3)]


def _keeps_parity(kernel: Any) -> Any:
    return Eq(At(kernel(phi, L), -x), c * At(kernel(phi, L), x))


_OF_ONE_PARITY = [Admissible(phi), HasParity(phi, c), _SIGN, L >= 2, Abs(x) <= 1]
NNGP_PARITY = D4.let(*_OF_ONE_PARITY, Eq(BIAS, 0), induction=L).then(
    "The first layer is odd, and each later one applies a function with the parity of φ.",
    _keeps_parity(Nngp),
    [_ONE_LAYER, _RESCALED(f=phi, a=LAST, t=CORRELATION)],
)
NTK_PARITY = D4.let(*_OF_ONE_PARITY, Eq(sigma_b, 0), induction=L).then(
    "φ′ has the other parity, and so has its dual.",
    _keeps_parity(Ntk),
    [
        [_ONE_LAYER, NNGP_PARITY(L=[L, L - 1]), NTK_IS(L=[L, 1], x=[x, -x]), GAIN(x=[x, -x]), MIRRORED_SLOPE],
        _RESCALED(f=Slope(phi), c=-c, a=LAST, t=CORRELATION),
    ],
    cases=_SIGNS,
)

_COMMUTE = Step(
    "Rescaling commutes with taking parts.",
    And(*(Eq(part(Scaled(f, a)), Scaled(part(f), a)) for part in (EvenPart, OddPart))),
    [
        [SCALED(φ=f, x=[x, -x]), SCALED(φ=[EvenPart(f), OddPart(f)]), PARTS(f=Scaled(f, a)), PARTS(x=a**HALF * x)],
        [SAME_FUNCTION(f=part(Scaled(f, a)), g=Scaled(part(f), a)) for part in (EvenPart, OddPart)],
    ],
)
_HALVES = Let(SquareIntegrable(Scaled(f, a)), Abs(x) <= 1).then(
    "So does taking the dual.",
    And(Eq(_even(_DUAL), At(Dual(Scaled(EvenPart(f), a)), x)), Eq(_odd(_DUAL), At(Dual(Scaled(OddPart(f), a)), x))),
    [_COMMUTE, DUALS_OF_PARTS(φ=Scaled(f, a), t=x)],
)
_W = sigma_w**2
_TWO_LAYERS = Let(Eq(BIAS, 0)).then(
    "Without a bias, the first layer's variance is σ_w² for every activation.",
    And(
        Eq(At(Nngp(phi, 2), x), _W * At(Dual(Scaled(phi, _W)), x)),
        If(
            Eq(sigma_b, 0),
            Eq(At(Ntk(phi, 2), x), At(Nngp(phi, 2), x) + _W**2 * x * At(Dual(Scaled(Slope(phi), _W)), x)),
        ),
    ),
    [VARIANCE(L=1), NNGP_IS(L=[1, 2]), NTK_IS(L=[1, 2]), GAIN(L=2)],
)


def _splits(kernel: Any, depth: Any = 2) -> Any:
    return And(*(Eq(At(part(kernel(phi, depth)), x), At(kernel(part(phi), depth), x)) for part in (EvenPart, OddPart)))


_EACH = [_TWO_LAYERS(x=[x, -x]), _TWO_LAYERS(φ=[EvenPart(phi), OddPart(phi)]), BOUNDED_BY_POWERS(a=_W)]
NNGP_SPLITS = D4.let(Admissible(phi), Eq(BIAS, 0), Abs(x) <= 1).then(
    "The kernel is a multiple of one dual.",
    _splits(Nngp),
    [_EACH, _HALVES(f=phi, a=_W), PARTS(f=[Nngp(phi, 2), Dual(Scaled(phi, _W))])],
)
NTK_SPLITS = D4.let(Admissible(phi), Eq(sigma_b, 0), Abs(x) <= 1).then(
    "The factor x swaps the parts of the dual of φ′, and differentiation swaps them back.",
    _splits(Ntk),
    [
        [_EACH, NNGP_SPLITS, MIRRORED_SLOPE, _HALVES(f=Slope(phi), a=_W)],
        PARTS(f=[Ntk(phi, 2), Nngp(phi, 2), Dual(Scaled(Slope(phi), _W))]),
    ],
)


for letters, kind, kernel, bias, sigmas, parity, split in (
    ("ab", "NNGP", Nngp, "σ_b²σ_i²", ZERO_INITIALISED, NNGP_PARITY, NNGP_SPLITS),
    ("cd", "NTK", Ntk, "σ_b²", BIAS_FREE, NTK_PARITY, NTK_SPLITS),
):
    D4.claim(f"({letters[0]})", f"If {bias} = 0 and φ is even or odd, so is the {kind} kernel, at every depth L ≥ 2.")
    _cases = [network("abs", 3, sigmas, x=Rational(1, 3)), network("sign", 2, sigmas, x=Rational(1, 3))]
    D4.proof(parity, cases=crossed(_cases, c=[1, -1]))
    D4.wrong("it is always odd", claim=Eq(At(kernel(phi, L), -x), -At(kernel(phi, L), x)))

    D4.claim(
        f"({letters[1]})",
        f"If {bias} = 0, the even and the odd part of the two-layer {kind} kernel are those of φ_even and φ_odd.",
    )
    D4.proof(split, cases=[network("relu", 2, sigmas, x=Rational(1, 3))], where=[TWO_LAYERS])
    D4.wrong("at three layers too", claim=_splits(kernel, 3))
