"""Proposition 5 and Example 7: the common activations satisfy Assumption 4, and ReLU has the smoothness 1."""

from sympy import tanh

from proofs_checks.paper import appendix_e as e3
from proofs_checks.paper.language import *
from proofs_checks.theory.cells import glued
from proofs_checks.theory.growth import *

P5 = Item(
    "proposition-5",
    "Common activations satisfy Assumption 4",
    uses=["definition-3", "assumption-4", "lemma-E.3", "table-1"],
)

Built = predicate("{0} is built from polynomials and base functions")
Size = function("size({0})", integer=True, nonnegative=True)
_A, _B = function("first({0})")(f), function("second({0})")(f)
_JOINED = [
    ForAll(x, Eq(At(f, x), value)) for value in (At(_A, x) + At(_B, x), At(_A, x) * At(_B, x), At(_A, At(_B, x)))
]
_BUILT = Let(Built(f)).by_definition(
    "such a function is a polynomial or a base function, or the sum, product or composition of two shorter ones",
    Or(
        Polynomial(f),
        *(Eq(f, base) for base in BASE.values()),
        And(Built(_A), Built(_B), Size(_A) < Size(f), Size(_B) < Size(f), Or(*_JOINED)),
    ),
)
_PARTS = {"h": f, "f": _A, "g": _B, "I": LINE}
_FORMULAS = P5.let(Built(f), induction=Size(f)).then(
    "Lemma E.3 covers each way of building.",
    InAll(f, LINE),
    [
        [_BUILT, e3.ALL_POLYNOMIALS(I=LINE), e3.ALL_BASES(I=LINE), WHOLE_LINE(x=At(_B, x))],
        [e3.ALL_SUMS(a=1, b=1, **_PARTS), e3.ALL_PRODUCTS(**_PARTS), e3.ALL_COMPOSITIONS(J=LINE, **_PARTS)],
    ],
    hypothesis=[{"f": _A}, {"f": _B}],
)
_EACH_ORDER = Let(a >= 0, induction=m).then(
    "The derivative is a multiple of the function.",
    InS(EXPONENTIAL, m, LEFT_HALF),
    [
        [EXPONENTIAL_RULE, e3.BY_THE_SLOPE(f=EXPONENTIAL, I=LEFT_HALF)],
        e3.SUM(m=m - 1, h=Slope(EXPONENTIAL), f=EXPONENTIAL, g=EXPONENTIAL, b=0, I=LEFT_HALF),
    ],
)
_EXPONENTIALS = P5.let(a >= 0).then(
    "At every order.", InAll(EXPONENTIAL, LEFT_HALF), [_EACH_ORDER, INTO_ALL(f=EXPONENTIAL, I=LEFT_HALF)]
)

_PIECES = Choice(x < 0, At(u, x), Choice(x > 0, At(v, x), (At(u, 0) + At(v, 0)) / 2))
_GLUED = Defined("the value at 0 is the mean", Eq(At(Glued(u, v), x), _PIECES))
_ASSUMPTION = Defined(
    "Assumption 4, for branches that are smooth up to 0",
    Admissible(phi),
    given=[InAll(u, LEFT_HALF), InAll(v, LINE), ForAll(x, Eq(At(phi, x), _PIECES)), Not(IsZero(phi))],
)
_ON_THE_LEFT = Let(InAll(f, LINE)).then(
    "What holds on the line holds on its left half.",
    InAll(f, LEFT_HALF),
    [FROM_ALL(I=LINE), RESTRICTED(I=LEFT_HALF), INTO_ALL(I=LEFT_HALF)],
)
_NOT_ZERO = Defined("the zero function", Eq(At(f, x), 0), given=[IsZero(f)])
_TWO_BRANCHES = Let(InAll(u, LEFT_HALF), InAll(v, LINE), Or(Ne(At(v, 1), 0), Ne(At(u, -1), 0))).then(
    "Two such branches make an activation, unless both vanish.",
    Admissible(Glued(u, v)),
    [_ASSUMPTION(φ=Glued(u, v)), _GLUED(x=[x, 1, -1]), _NOT_ZERO(f=Glued(u, v), x=[1, -1])],
)
_POWER = Step(
    "A multiple of a power is a polynomial.",
    InAll(Map(x, c * x**k), I),
    [MONOMIAL, e3.ALL_POLYNOMIALS(f=Map(x, c * x**k))],
)
_POWERS = P5.step(
    "ReLU, LeakyReLU, RePU and Heaviside.",
    Admissible(glued(c * x, x**k)),
    [_POWER(k=1, I=LEFT_HALF), _POWER(c=1, I=LINE), _TWO_BRANCHES(u=Map(x, c * x), v=Map(x, x**k))],
)
_LEFT = Map(x, b * (exp(a * x) - 1))
_UNITS = Let(a >= 0, c > 0).then(
    "ELU, SELU and CELU.",
    Admissible(Glued(_LEFT, Map(x, c * x))),
    [
        [_EXPONENTIALS, _POWER(c=1, k=0, I=LEFT_HALF), _POWER(k=1, I=LINE), _TWO_BRANCHES(u=_LEFT, v=Map(x, c * x))],
        e3.ALL_SUMS(h=_LEFT, f=EXPONENTIAL, g=Map(x, 1), a=b, b=-b, I=LEFT_HALF),
    ],
)
_SMOOTH = [tanh(x), Sigmoid(x), Rbf(x), x * NormalCdf(x), x * Sigmoid(x)]
_SMOOTH_ROWS = Step(
    "tanh, sigmoid, RBF, GeLU and SiLU.",
    And(*(Admissible(glued(formula, formula)) for formula in _SMOOTH)),
    [
        [e3.ALL_BASES(I=LINE), _POWER(c=1, k=1, I=LINE), Textbook("tanh is positive on the right", Ne(tanh(1), 0))],
        [e3.ALL_PRODUCTS(h=Map(x, x * g(x)), f=Map(x, x), g=BASE[g], I=LINE) for g in (NormalCdf, Sigmoid)],
        [[_ON_THE_LEFT(f=Map(x, g)), _TWO_BRANCHES(u=Map(x, g), v=Map(x, g))] for g in _SMOOTH],
    ],
)
_CELU = glued(alpha * (exp(x / alpha) - 1), x)
_TABLE = P5.let(alpha > 0).then(
    "These are all the rows.",
    And(
        _POWERS.claim,
        Admissible(glued(b * (exp(x) - 1), Symbol("λ", positive=True) * x)),
        Admissible(_CELU),
        _SMOOTH_ROWS.claim,
    ),
    [_POWERS, _UNITS(a=1, c=Symbol("λ", positive=True)), _UNITS(a=1 / alpha, b=alpha, c=1), _SMOOTH_ROWS],
)
_ANY_SMOOTH = P5.let(InAll(phi, LINE), Not(IsZero(phi))).then(
    "Take φ itself for both branches.", Admissible(phi), [_ASSUMPTION(u=phi, v=phi), _ON_THE_LEFT(f=phi)]
)
_ASSUMES = "Unaffected. It assumes Assumption 4."

P5.claim(
    "(a), formulas",
    "Sums, products and compositions of polynomials, sigmoid, tanh, softplus, sin, cos, RBF and Φ lie in S^(∞)(R).",
)
P5.proof(_FORMULAS)
P5.wrong("with exp among them", given=[Or(Built(f), Eq(f, Map(x, exp(x))))])

P5.claim("(a), exponentials", "exp(ax) lies in S^(∞)((−∞, 0]) for a ≥ 0.")
P5.proof(_EXPONENTIALS, cases=grid(a=[0, 7, -S.Half]))
P5.wrong("for a < 0 too", given=[])

P5.claim("(b), Table 1", "Every activation of Table 1 satisfies Assumption 4.")
P5.proof(_TABLE, given=[Ne(alpha, 0)], cases=grid(α=[-1, 2], b=[-2], c=[3], k=[2], λ=[1]))
P5.repair(
    "The CELU needs α > 0. The table states no such condition.",
    kind=EDGE_CASE,
    printed="Assumption 4 is satisfied for all activation functions from Table 1.",
    example="For α = −1, the CELU is 1 − e^(−x) on the left, which outgrows every power.",
    main_theorem=_ASSUMES,
)
P5.wrong("the CELU for α > −2", given=[alpha > -2, Ne(alpha, 0)])

P5.claim("(b), smooth functions", "Every φ in S^(∞)(R) satisfies Assumption 4.")
P5.proof(_ANY_SMOOTH, given=_ANY_SMOOTH.given[:1], cases=grid(activation=activations(S.Zero, "mish", "relu")))
P5.repair(
    "The zero function is left out, as Assumption 4 leaves it out.",
    kind=EDGE_CASE,
    printed="It is also satisfied for all ϕ ∈ S^(∞)(ℝ).",
    main_theorem=_ASSUMES,
)
P5.wrong("every φ but 0", given=_ANY_SMOOTH.given[1:])

EX7 = Item("example-7", "Smoothness of the ReLU activation", uses=["assumption-4", "definition-6"])

_RELU = glued(0, x)
_Left = function("{0:()}^({1})(0−)", lambda phi, k: phi.limit(int(k), "-"))
_Right = function("{0:()}^({1})(0+)", lambda phi, k: phi.limit(int(k), "+"))
_JUMP = Defined("Definition A.6", Eq(Jump(phi, k), _Right(phi, k) - _Left(phi, k)))
_LINES = glued(a * x, b * x)
_LIMITS = Textbook(
    "the rules of differentiation, on each half-line",
    And(*(And(Eq(side(_LINES, 0), 0), Eq(side(_LINES, 1), slope)) for side, slope in ((_Left, a), (_Right, b)))),
)
_EXAMPLE = EX7.step(
    "The values agree at 0, and the slopes do not.",
    And(Admissible(_RELU), HasSmoothness(_RELU, 1), _LIMITS(a=0, b=1)[0].claim),
    [_POWERS(c=0, k=1), _LIMITS(a=0, b=1), _JUMP(φ=_RELU, k=[0, 1]), FLAT(φ=_RELU, m=0)],
)

EX7.claim("", "ReLU fulfils Assumption 4. φ(0+) = 0 = φ(0−), but φ′(0+) = 1 ≠ 0 = φ′(0−), so its smoothness is 1.")
EX7.proof(_EXAMPLE, cases=[{}])
EX7.wrong("the smoothness 0", claim=HasSmoothness(_RELU, 0))
