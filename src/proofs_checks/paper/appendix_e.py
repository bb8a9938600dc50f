"""Appendix E: the classes S^(m) are closed under the usual operations, and hold the base functions."""

from typing import Any

import sympy
from sympy import Interval, cos, log, oo, sin, tanh

from proofs_checks.paper.language import *
from proofs_checks.theory.growth import *

E1 = Item("definition-E.1", "Classes with m polynomially bounded derivatives", uses=["definition-3"])
E1.define("", "S^(m)(I) holds the C^m functions on I with |f^(k)(x)| ≤ a·|x|^q + b for each k ≤ m.")

E2 = Item("definition-E.2", "The base functions")


def _has_the_slope_sigmoid(formula: Any) -> Any:
    return Eq(formula.diff(x), Sigmoid(x))


_SOFTPLUS = Identity("Differentiate log(1 + e^x).", _has_the_slope_sigmoid(log(1 + exp(x))))


E2.define(
    "sigmoid, RBF and Φ",
    "sigmoid(x) = 1/(1 + e^(−x)), RBF(x) = e^(−x²), and Φ is the distribution function of N(0, 1).",
)

E2.claim(
    "softplus", "softplus(x) = log(1 + e^(−x)), and its derivative is the sigmoid, as the proof of Lemma E.3 has it."
)
E2.proof(_SOFTPLUS, claim=_has_the_slope_sigmoid(log(1 + exp(-x))), cases=[{"x": 0}, {"x": 2}])
E2.repair(
    "softplus(x) = log(1 + e^x).",
    kind=MISPRINT,
    printed="softplus(x) := log(1 + e^(−x))",
    main_theorem="Unaffected. Both functions lie in S^(∞)(R).",
    transcription=True,
)
E2.wrong("log(2 + e^x)", claim=_has_the_slope_sigmoid(log(2 + exp(x))))

E3 = Item(
    "lemma-E.3",
    "Closure of the classes S^(m)",
    hypotheses=["I is an interval", "m ∈ N₀ ∪ {∞}"],
    uses=["definition-E.1", "definition-E.2"],
)
E3.note("Softplus is read as log(1 + e^x), as in the correction to Definition E.2.")
E3.note("At an end of I, f′ is the one-sided derivative.")

_DEFINITIONS = [CLASS_C, DERIVATIVES(k=[k, k - 1])]
_DOWN = Let(InS(f, m + 1, I)).then(
    "The k-th derivative of f′ is the next one of f.",
    And(InC(f, 1, I), InS(f, 0, I), InS(f, m, I), InS(Slope(f), m, I)),
    [_DEFINITIONS, FROM_S(m=m + 1, k=[k, k + 1]), INTO_S(m=[0, m]), INTO_S(f=Slope(f))],
)
_UP = Let(InC(f, 1, I), InS(f, 0, I), InS(Slope(f), m, I)).then(
    "Conversely.", InS(f, m + 1, I), [_DEFINITIONS, FROM_S(m=0, k=0), FROM_S(f=Slope(f), k=[0, k - 1]), INTO_S(m=m + 1)]
)
_START = And(InC(f, 1, I), InS(f, 0, I))
BY_THE_SLOPE = E3.step(
    "Both directions together.",
    If(m >= 1, And(Iff(InS(f, m, I), And(_START, InS(Slope(f), m - 1, I))), If(InS(f, m, I), InS(f, m - 1, I)))),
    [_DOWN(m=m - 1), _UP(m=m - 1)],
)
_PART_A = E3.step(
    "For m = ∞, take each finite order.",
    And(BY_THE_SLOPE.claim, Iff(InAll(f, I), And(_START, InAll(Slope(f), I)))),
    [BY_THE_SLOPE(m=[m, m + 1]), FROM_ALL(m=m + 1), FROM_ALL(f=Slope(f), m=m - 1), INTO_ALL(f=[f, Slope(f)])],
)


def _closure(says: str, rule: Textbook, facts: list[Any], *smaller: dict[str, Any], domain: Any = I) -> Step:
    """Return the step by which h lies in S^(m) if f and g do: its derivative does in S^(m−1)."""
    return E3.let(InS(f, m, domain), InS(g, m, I), *rule.given, induction=m).then(
        says,
        InS(h, m, I),
        [rule, BY_THE_SLOPE(I=domain), BY_THE_SLOPE(f=[g, h]), *facts],
        hypothesis=[{"m": m - 1, **values} for values in smaller],
    )


def _at_all_orders(step: Step, domain: Any = I) -> Step:
    """Return the same for S^(∞)."""
    facts = [step, FROM_ALL(I=domain), FROM_ALL(f=g), INTO_ALL(f=h)]
    given = [InAll(f, domain), InAll(g, I), *step.given[2:]]
    return E3.let(*given).then("The same at every order.", InAll(h, I), facts)


_LEFT, _RIGHT, _OUTER = Map(x, F_SLOPE * G_X), Map(x, F_X * G_SLOPE), Map(x, At(Slope(f), G_X))
SUM = _closure("Differentiate the sum.", SUM_RULE, [], {"f": Slope(f), "g": Slope(g), "h": Slope(h)})
PRODUCT = _closure(
    "The product rule.",
    PRODUCT_RULE,
    SUM(m=m - 1, h=Slope(h), f=_LEFT, g=_RIGHT, a=1, b=1),
    {"f": Slope(f), "h": _LEFT},
    {"g": Slope(g), "h": _RIGHT},
)
COMPOSITION = _closure(
    "The chain rule.",
    COMPOSITION_RULE,
    PRODUCT(m=m - 1, h=Slope(h), f=_OUTER, g=Slope(g)),
    {"f": Slope(f), "h": _OUTER},
    domain=J,
)
ALL_SUMS, ALL_PRODUCTS, ALL_COMPOSITIONS = _at_all_orders(SUM), _at_all_orders(PRODUCT), _at_all_orders(COMPOSITION, J)


def _closed_under(formula: Any) -> Any:
    new = Map(x, formula)
    return And(If(InS(f, m, I), InS(g, m, I), InS(new, m, I)), If(InAll(f, I), InAll(g, I), InAll(new, I)))


_ARITHMETIC = E3.step(
    "Take h = f + g, and h = f·g.",
    And(_closed_under(F_X + G_X), _closed_under(F_X * G_X)),
    [
        [rule(h=Map(x, F_X + G_X), a=1, b=1) for rule in (SUM, ALL_SUMS)],
        [r(h=Map(x, F_X * G_X)) for r in (PRODUCT, ALL_PRODUCTS)],
    ],
)
_COMPOSED = E3.let(on(Within(G_X, I))).then(
    "Take h = f∘g.",
    _closed_under(At(f, G_X)),
    [rule(h=Map(x, At(f, G_X)), J=I) for rule in (COMPOSITION, ALL_COMPOSITIONS)],
)
POLYNOMIALS = E3.let(Polynomial(f), induction=m).then(
    "The derivative of a polynomial is one.",
    InS(f, m, I),
    [POLYNOMIAL_RULE, BY_THE_SLOPE],
    hypothesis=[{"m": m - 1, "f": Slope(f)}],
)
ALL_POLYNOMIALS = E3.let(Polynomial(f)).then("At every order.", And(InS(f, m, I), InAll(f, I)), [POLYNOMIALS, INTO_ALL])

SLOPES = {
    Sigmoid: Sigmoid(x) - Sigmoid(x) ** 2,
    tanh: 1 - tanh(x) ** 2,
    Softplus: Sigmoid(x),
    sin: cos(x),
    cos: -sin(x),
    Rbf: -2 * x * Rbf(x),
    NormalCdf: Rbf(x / sqrt(2)) / sqrt(2 * pi),
}
_DIFFERENTIATED = Textbook(
    "the rules of differentiation", And(*(Eq(At(Slope(BASE[b]), x), unfolded(b(x)).diff(x)) for b in BASE))
)
_SLOPES = Identity(
    "Each derivative is made of polynomials and base functions.",
    And(*(Eq(At(Slope(BASE[base]), x), slope) for base, slope in SLOPES.items())),
    [_DIFFERENTIATED],
)


def _made_of(formula: Any) -> list[Any]:
    """Return the facts by which a formula in polynomials and base functions lies in S^(m)(R) if the latter do."""
    whole, (factor, rest) = Map(x, formula), formula.as_independent(x, as_Add=False)
    if formula.is_polynomial(x):
        return [MONOMIAL(c=factor, k=sympy.degree(rest, x)), POLYNOMIALS(f=whole, I=LINE)]
    if formula.func in BASE and formula.args[0] == x:
        return []
    if formula.func in BASE:
        parts, rule, more = (formula.func(x), formula.args[0]), COMPOSITION, {"J": LINE}
    elif formula.is_Add:
        parts, rule, more = formula.as_two_terms(), SUM, {"a": 1, "b": 1}
    elif factor != 1:
        parts, rule, more = (rest, rest), SUM, {"a": factor, "b": 0}
    else:
        parts = (formula.base, formula / formula.base) if formula.is_Pow else formula.as_two_terms()
        rule, more = PRODUCT, {}
    first, second = (Map(x, part) for part in parts)
    return [*map(_made_of, dict.fromkeys(parts)), rule(h=whole, f=first, g=second, I=LINE, **more)]


def _all_bases(order: Any) -> Any:
    return And(*(InS(base, order, LINE) for base in BASE.values()))


_NEXT_ORDER = [
    Let(_all_bases(m)).then(
        "This derivative lies in S^(m) if the base functions do.",
        InS(Slope(BASE[base]), m, LINE),
        [
            [_SLOPES, WHOLE_LINE(x=x / sqrt(2)), _made_of(slope)],
            SUM(h=Slope(BASE[base]), f=Map(x, slope), g=Map(x, slope), a=1, b=0, I=LINE),
        ],
    )
    for base, slope in SLOPES.items()
]
_ON_THE_LINE = Step(
    "So all seven gain one order after the other.",
    _all_bases(m),
    [BASE_BOUNDS, BY_THE_SLOPE(f=[*BASE.values()], I=LINE), [step(m=m - 1) for step in _NEXT_ORDER]],
    induction=m,
)
ALL_BASES = E3.step(
    "On any interval, and at every order.",
    And(*(And(InS(base, m, I), InAll(base, I)) for base in BASE.values())),
    [_ON_THE_LINE, RESTRICTED(f=[*BASE.values()]), INTO_ALL(f=[*BASE.values()])],
)

E3.claim("(a)", "For m ≥ 1, f lies in S^(m)(I) just when it is C¹, lies in S^(0)(I), and f′ lies in S^(m−1)(I).")
E3.proof(_PART_A)
E3.wrong("f′ in S^(m)(I)", claim=If(m >= 1, InS(f, m, I), InS(Slope(f), m, I)))

E3.claim("(b), sums and products", "S^(m)(I) is closed under addition and multiplication.")
E3.proof(_ARITHMETIC)
E3.wrong("under division", claim=_closed_under(F_X / G_X))

E3.claim("(b), compositions", "S^(m)(I) is closed under composition.")
E3.proof(
    _COMPOSED,
    given=[],
    cases=[{"f": Lambda(x, exp(x)), "g": Lambda(x, inner), "I": Interval(-oo, 0), "m": 0} for inner in (-x, -(x**2))],
)
E3.repair(
    "f∘g lies in S^(m)(I) if f and g do and g(I) ⊆ I.",
    kind=EDGE_CASE,
    printed="S^(m)(I) is closed under addition, multiplication and composition of functions.",
    example="On I = (−∞, 0], take f(x) = e^x and g(x) = −x.",
    main_theorem="Unaffected. Proposition 5 composes only on I = R, where the condition always holds.",
)
E3.wrong("it gains an order", claim=If(InS(f, m, I), InS(g, m, I), InS(Map(x, At(f, G_X)), m + 1, I)))

E3.claim("(c)", "S^(m)(I) holds the polynomials.")
E3.proof(ALL_POLYNOMIALS)
E3.wrong("and what is polynomially bounded", given=[Or(Polynomial(f), InS(f, 0, I))])

E3.claim("(d)", "S^(m)(I) holds sigmoid, tanh, softplus, sin, cos, RBF and Φ.")
E3.proof(ALL_BASES, cases=[{"I": Interval(-oo, oo), "m": 2}])
E3.wrong("and exp", claim=InS(Map(x, exp(x)), m, I))
