"""Sums, power series on [−1, 1], and the asymptotic notation of Definition A.2."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import Abs, And

from proofs_checks.proving.formulas import At, Choice, Eq, ForAll, If, Iff, Map, Odd, function, predicate
from proofs_checks.proving.steps import Let, Step, Textbook
from proofs_checks.theory.symbols import a, b, c, f, g, h, j, n, t, u, v, w, x, y


def _is_theta(first: Callable[[Any], Any], second: Callable[[Any], Any]) -> bool:
    """Compare the zeros at the first indices, and see that the ratio hardly changes from 100 to 200."""
    if any((first(sympy.S(n)) == 0) != (second(sympy.S(n)) == 0) for n in range(8)):
        return False
    near, far = ([abs(f(sympy.S(n))) + abs(f(sympy.S(n + 1))) for f in (first, second)] for n in (100, 200))
    return bool(abs(sympy.N(sympy.log(far[0] / far[1] / (near[0] / near[1]), 2))) < 0.1)


Sum = function("Σ {0}")
Summable = predicate("Σ {0} converges absolutely")
Series = predicate("{0} has the Maclaurin coefficients {1}")
IsDerivative = predicate("{0} = {1:()}′ on (−1, 1)")
Regular = predicate("{0} is continuous on [−1, 1] and smooth inside")
Continuous = predicate("{0} is continuous on [−1, 1]")
Theta = predicate("{0} = Θ({1}) at every index", _is_theta)
odd = function("odd({0})", stands_for=lambda n: Choice(Odd(n), 1, 0))


def terms(coefficients: Any, point: Any) -> Any:
    """Return the terms of a power series at a point."""
    return Map(n, At(coefficients, n) * point**n)


LINEARITY = Let(Summable(u), Summable(v), ForAll(n, Eq(At(w, n), a * At(u, n) + b * At(v, n)))).by_textbook(
    "the rules of series: sums are linear", And(Summable(w), Eq(Sum(w), a * Sum(u) + b * Sum(v)))
)
ONE_TERM = Let(Summable(v), ForAll(n, At(v, n) >= 0)).by_textbook(
    "the rules of series: a sum without negative terms is at least each of them", At(v, j) <= Sum(v)
)
POWERS = Textbook(
    "elementary algebra: the laws of powers",
    And(
        Eq(sympy.Pow(-x, n, evaluate=False), (-1) ** n * x**n),
        If(x >= 0, x <= y, And(x**n >= 0, x**n <= y**n, If(x < y, n >= 1, x**n < y**n))),
    ),
)
SERIES = Let(Series(f, u), Abs(t) <= 1).by_definition(
    "a power series that converges absolutely on [−1, 1]", And(Summable(terms(u, t)), Eq(At(f, t), Sum(terms(u, t))))
)
ABEL = Let(Series(f, u)).by_textbook(
    "the rules of series: a power series is smooth inside its interval, and Abel's theorem",
    And(Regular(f), Continuous(f)),
)
TERMWISE = Let(Series(f, u), Series(g, v), ForAll(n, Eq(At(v, n), (n + 1) * At(u, n + 1)))).by_textbook(
    "the rules of series: a power series is differentiated term by term", IsDerivative(g, f)
)
SHIFT = Let(Series(f, u)).by_textbook(
    "the rules of series: shifting the index of a sum",
    Series(Map(t, t * At(f, t)), Map(n, Choice(n >= 1, At(u, n - 1), 0))),
)
COMBINED = Step(
    "Power series are added coefficient by coefficient.",
    Eq(At(h, t), a * At(f, t) + b * At(g, t)),
    [SERIES, SERIES(f=g, u=v), SERIES(f=h, u=w), LINEARITY(u=terms(u, t), v=terms(v, t), w=terms(w, t))],
    given=[Series(f, u), Series(g, v), Series(h, w), ForAll(n, Eq(At(w, n), a * At(u, n) + b * At(v, n))), Abs(t) <= 1],
)
THETA = Textbook(
    "the rules of calculus: in the Θ of Definition A.2, finitely many indices at which both sides are positive, "
    "or both 0, only change the constants",
    Theta(u, v),
    given=[
        a > 0,
        ForAll(n, And(At(u, n) >= 0, At(v, n) >= 0, Iff(Eq(At(u, n), 0), Eq(At(v, n), 0)))),
        ForAll(n, If(n >= c, And(a * At(v, n) ** 4 <= At(u, n) ** 4, At(u, n) ** 4 <= b * At(v, n) ** 4))),
    ],
)
