"""The classes P, R and Q of Definition A.1, which hold functions on (0, 2), and the O-notation for t ↘ 0."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import And, Not, Or

from proofs_checks.proving.formulas import At, Eq, ForAll, If, Iff, Map, Whole, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.functions import Slope
from proofs_checks.theory.symbols import a, alpha, b, beta, c, delta, e, f, g, gamma, h, m, t, u, v

_T = sympy.Symbol("t", positive=True)
_EXPANDED_TO = 6


def _exponents(f: Callable[[Any], Any]) -> list[Any]:
    """Return the exponents of a formula's expansion at 0, which for a finite sum of powers are all."""
    expansion = sympy.expand(f(_T))
    if any(term.as_coeff_exponent(_T)[0].has(_T) for term in sympy.Add.make_args(expansion)):
        expansion = sympy.expand(expansion.series(_T, 0, _EXPANDED_TO).removeO())
    return [term.as_coeff_exponent(_T)[1] for term in sympy.Add.make_args(expansion) if term != 0]


def _has_only(f: Callable[[Any], Any], whole: Any, others: Any, below: Any = sympy.oo) -> bool:
    return all(e >= below or e > (whole if e.is_integer else others) for e in _exponents(f))


def inside(formula: Any) -> Any:
    """Return the claim that a formula in t holds on (0, 2)."""
    return ForAll(t, If(t > 0, t < 2, formula))


def equals(function: Any, formula: Any) -> Any:
    """Return the claim that a function is a formula in t, on (0, 2)."""
    return inside(Eq(At(function, t), formula))


InP = predicate("{0} ∈ P({1}, {2})", _has_only)
InR = predicate("{0} ∈ R({1})", lambda f, gamma: all(e >= gamma for e in _exponents(f)))
InPR = predicate("{0} ∈ P({1}, {2}) + R({3})", _has_only)
InQ = predicate("{0} ∈ Q({1}, {2})", _has_only)
Allowed = predicate(
    "t^{0:()} is a term of P({1}, {2})",
    stands_for=lambda e, alpha, beta: Or(And(Whole(e), e > alpha), And(Not(Whole(e)), e > beta)),
)
Order = predicate("{0} is smooth and O(t^{1:()})")
UpTo = predicate("{0} ∈ R_{1:()}({2})")
TendsToZero = predicate("{0} → 0", lambda f: all(e > 0 for e in _exponents(f)))
SmoothAround = predicate("{0} is smooth on an interval with 0 and all values of {1}", lambda g, f: True)
Count = function("#({0})", integer=True, nonnegative=True)
Factor, Exponent, Tail = function("factor({0})"), function("exponent({0})"), function("tail({0})")
Head, Rest = function("p[{0}; {1}, {2}, {3}]"), function("r[{0}; {1}, {2}, {3}]")

A_POWER = Let(equals(h, c * t**e), Or(Eq(c, 0), Allowed(e, alpha, beta))).by_definition(
    "Definition A.1 (a): one power", InP(h, alpha, beta)
)
A_SUM = Let(InP(f, alpha, beta), InP(g, alpha, beta), equals(h, a * At(f, t) + b * At(g, t))).by_definition(
    "Definition A.1 (a): sums", InP(h, alpha, beta)
)
FIRST_TERM = Let(InP(f, alpha, beta)).by_definition(
    "Definition A.1 (a): a sum of #(f) powers is 0, or its first term and a shorter sum",
    And(
        If(Eq(Count(f), 0), equals(f, 0)),
        If(
            Count(f) >= 1,
            And(
                equals(f, Factor(f) * t ** Exponent(f) + At(Tail(f), t)),
                Allowed(Exponent(f), alpha, beta),
                InP(Tail(f), alpha, beta),
                Count(Tail(f)) < Count(f),
            ),
        ),
    ),
)
UP_TO = Defined(
    "R_m(γ) asks for the bounds of Definition A.1 (b) up to the m-th derivative",
    Iff(UpTo(f, m, gamma), And(Order(f, gamma), If(m >= 1, UpTo(Slope(f), m - 1, gamma - 1)))),
)
CLASS_R = Defined("Definition A.1 (b)", Iff(InR(f, gamma), ForAll(m, UpTo(f, m, gamma))))
JOINED = Let(InP(u, alpha, beta), InR(v, gamma), equals(h, At(u, t) + At(v, t))).by_definition(
    "a sum of two classes", InPR(h, alpha, beta, gamma)
)
_PARTS = Head(f, alpha, beta, gamma), Rest(f, alpha, beta, gamma)
PARTED = Let(InPR(f, alpha, beta, gamma)).by_definition(
    "p and r are the two summands",
    And(InP(_PARTS[0], alpha, beta), InR(_PARTS[1], gamma), equals(f, At(_PARTS[0], t) + At(_PARTS[1], t))),
)
CLASS_Q = Defined("Definition A.1 (c)", Iff(InQ(f, alpha, beta), ForAll(gamma, InPR(f, alpha, beta, gamma))))

_RULES = "the rules of calculus: the rules of differentiation and of the O-notation"
O_POWER = Textbook(_RULES, And(Order(h, e), equals(Slope(h), c * e * t ** (e - 1))), given=[equals(h, c * t**e)])
O_WEAKER = Textbook(_RULES, Order(f, delta), given=[Order(f, gamma), delta <= gamma])
O_SUM = Let(Order(f, gamma), Order(g, gamma), equals(h, a * At(f, t) + b * At(g, t))).by_textbook(
    _RULES, And(Order(h, gamma), equals(Slope(h), a * At(Slope(f), t) + b * At(Slope(g), t)))
)
O_PRODUCT = Let(Order(f, gamma), Order(g, delta), equals(h, At(f, t) * At(g, t))).by_textbook(
    _RULES, And(Order(h, gamma + delta), equals(Slope(h), At(Slope(f), t) * At(g, t) + At(f, t) * At(Slope(g), t)))
)
O_CHAIN = Textbook(
    _RULES,
    And(Order(h, alpha * gamma), equals(Slope(h), At(Slope(g), At(f, t)) * At(Slope(f), t))),
    given=[
        Order(g, gamma),
        Order(Map(t, At(f, t) - a * t**alpha), delta),
        And(a > 0, alpha > 0, delta > alpha),
        inside(And(At(f, t) > 0, At(f, t) < 2)),
        equals(h, At(g, At(f, t))),
    ],
)
EXPONENTS_ADD = Textbook("elementary algebra: the laws of powers", Eq(t**a * t**b, t ** (a + b)), given=[t > 0])
