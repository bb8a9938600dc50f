"""The classes S^(m)(I) of Definitions 3 and E.1, and the base functions of Definition E.2."""

from typing import Any

import sympy
from sympy import And, Interval, Symbol, cos, erf, exp, log, oo, sin, sqrt, tanh

from proofs_checks.definitions.boundedness import Bounded
from proofs_checks.proving.formulas import At, Eq, ForAll, If, Iff, Map, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.functions import Polynomial, Slope
from proofs_checks.theory.symbols import a, b, f, g, h, k, m, x

I, J = Symbol("I", real=True), Symbol("J", real=True)


def _lies_in(f: Any, m: Any, interval: Interval) -> bool:
    return Bounded(m, interval).excludes(f if hasattr(f, "formulas") else sympy.S(f(x))) is None


InS = predicate("{0} ∈ S^({1})({2})", _lies_in)
InAll = predicate("{0} ∈ S^(∞)({1})", lambda f, interval: _lies_in(f, oo, interval))
InC = predicate("{0} ∈ C^{1:()}({2})")
Tempered = predicate("{0} is polynomially bounded on {1}")
Within = predicate("{0} ∈ {1}", lambda point, interval: point in interval)
Derivative = function("{0:()}^({1})")
LINE = function("ℝ", lambda _: Interval(-oo, oo))(0)
LEFT_HALF = function("(−∞, {0}]", lambda end: Interval(-oo, end))(0)

Sigmoid = function("sigmoid({0})", stands_for=lambda x: 1 / (1 + exp(-x)))
Softplus = function("softplus({0})", stands_for=lambda x: log(1 + exp(x)))
Rbf = function("RBF({0})", stands_for=lambda x: exp(-(x**2)))
NormalCdf = function("Φ({0})", stands_for=lambda x: (1 + erf(x / sqrt(2))) / 2)
BASE = {base: Map(x, base(x)) for base in (Sigmoid, tanh, Softplus, sin, cos, Rbf, NormalCdf)}


def on(formula: Any, interval: Any = I) -> Any:
    """Return the claim that a formula in x holds on an interval."""
    return ForAll(x, If(Within(x, interval), formula))


WHOLE_LINE = Defined("the real line", Within(x, LINE))
DERIVATIVES = Defined(
    "higher derivatives",
    And(
        Eq(Derivative(f, 0), f),
        Eq(Derivative(f, k + 1), Derivative(Slope(f), k)),
        Eq(Derivative(f, k + 1), Slope(Derivative(f, k))),
    ),
)
CLASS_C = Defined(
    "the classes C^m",
    And(
        Iff(InC(f, m + 1, I), And(InC(f, 1, I), InC(Slope(f), m, I))),
        If(InC(f, m + 1, I), And(InC(f, m, I), InC(f, 0, I))),
    ),
)
_BOUNDS = If(k <= m, Tempered(Derivative(f, k), I))
INTO_S = Defined("Definition E.1", InS(f, m, I), given=[InC(f, m, I), ForAll(k, _BOUNDS)])
FROM_S = Defined("Definition E.1", And(InC(f, m, I), _BOUNDS), given=[InS(f, m, I)])
INTO_ALL = Defined("S^(∞) is the intersection", InAll(f, I), given=[ForAll(m, InS(f, m, I))])
FROM_ALL = Defined("S^(∞) is the intersection", InS(f, m, I), given=[InAll(f, I)])
RESTRICTED = Let(InS(f, m, LINE)).by_textbook(
    "the rules of calculus: derivatives and bounds pass to a part of the line", InS(f, m, I)
)

_RULES = "the rules of calculus: the rules of differentiation and of the O-notation"
F_X, G_X, F_SLOPE, G_SLOPE = At(f, x), At(g, x), At(Slope(f), x), At(Slope(g), x)
IS_SUM, IS_PRODUCT, IS_COMPOSITION = (on(Eq(At(h, x), value)) for value in (a * F_X + b * G_X, F_X * G_X, At(f, G_X)))
MAPS_INTO = on(Within(G_X, J))


def _rule(conditions: list[Any], slope: Any, domain: Any = I) -> Textbook:
    """Return what calculus says of h at the orders 0 and 1."""
    bounded = If(InS(f, 0, domain), InS(g, 0, I), InS(h, 0, I))
    differentiable = If(InC(f, 1, domain), InC(g, 1, I), And(InC(h, 1, I), on(Eq(At(Slope(h), x), slope))))
    return Textbook(_RULES, And(bounded, differentiable), given=conditions)


SUM_RULE = _rule([IS_SUM], a * F_SLOPE + b * G_SLOPE)
PRODUCT_RULE = _rule([IS_PRODUCT], F_SLOPE * G_X + F_X * G_SLOPE)
COMPOSITION_RULE = _rule([IS_COMPOSITION, MAPS_INTO], At(Slope(f), G_X) * G_SLOPE, J)
POLYNOMIAL_RULE = Textbook(_RULES, And(InC(f, 1, I), InS(f, 0, I), Polynomial(Slope(f))), given=[Polynomial(f)])
BASE_BOUNDS = Textbook(
    "the base functions are differentiable, and at most 1 + |x| in size",
    And(*(And(InC(base, 1, LINE), InS(base, 0, LINE)) for base in BASE.values())),
)
EXPONENTIAL = Map(x, exp(a * x))
EXPONENTIAL_RULE = Let(a >= 0).by_textbook(
    "exp(ax) has the slope a·exp(ax), and is at most 1 where ax ≤ 0",
    And(InC(EXPONENTIAL, 1, LEFT_HALF), InS(EXPONENTIAL, 0, LEFT_HALF), Eq(At(Slope(EXPONENTIAL), x), a * exp(a * x))),
)
