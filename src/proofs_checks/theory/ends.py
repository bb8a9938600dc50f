"""The behaviour of a function on [−1, 1] at its ends τ = ±1."""

from collections.abc import Callable
from typing import Any

import mpmath
import sympy
from sympy import Abs, And, Not, acos, sqrt

from proofs_checks.decay.boundary import fitted_coefficient
from proofs_checks.proving.formulas import At, Eq, ForAll, If, Iff, Map, Whole, function, predicate
from proofs_checks.proving.steps import Defined, Let, Textbook
from proofs_checks.theory.classes import InQ, SmoothAround, TendsToZero, inside
from proofs_checks.theory.functions import Polynomial, Slope
from proofs_checks.theory.series import Continuous, IsDerivative, Regular, Series
from proofs_checks.theory.symbols import AN_END, HALF, a, b, beta, c, f, g, h, n, rho, t, tau, u, x

_FIT_TOLERANCE = 1e-6


def coefficient(kernel: Callable[..., Any], tau: int, beta: Any) -> mpmath.mpf:
    """Fit the coefficient of t^β in a function at τ(1 − t). It raises unless only whole powers come before it."""

    def near_end(digits: int) -> Any:
        return lambda step: kernel(tau * (1 - step), digits=digits)

    return fitted_coefficient(near_end, beta, min(HALF, sympy.Rational(1, beta.q)), scale=1)


def _starts(kernel: Callable[..., Any], tau: int, c: Any, beta: Any) -> bool:
    # The fractional powers of every kernel here are multiples of 1/2, or of β if that is smaller.
    earlier = [e for e in (k + HALF for k in range(int(beta) + 1)) if e < beta]
    claimed = {**dict.fromkeys(earlier, 0), **({} if beta.is_integer else {beta: sympy.N(c)})}
    return all(abs(coefficient(kernel, int(tau), e) - value) < _FIT_TOLERANCE for e, value in claimed.items())


Starts = predicate("{0:()}({1:()}·(1 − t)) = {2:()}·t^{3:()} + Q(−1, {3})", _starts)
Lead = function("lead({0}, {1}, {2})", lambda kernel, tau, beta: coefficient(kernel, int(tau), beta))
WholePart = function("p[{0}; {1}, {2}]")
Branch = predicate("{0:()}({1:()}·(1 − t)) = A(t) + t^{3:()}·B(t) with analytic A, B and B(0) = {2}")
Solves = predicate("y = {0} solves (1 − t²)·y″ + {1:()}·t·y′ + {2:()}·y = 0")
Differentiable = predicate("{0} is differentiable on [−1, 1]")


def closed(formula: Any) -> Any:
    """Return the claim that a formula in x holds on [−1, 1]."""
    return ForAll(x, If(Abs(x) <= 1, formula))


def at_end(f: Any, tau: Any = tau) -> Any:
    return At(f, tau * (1 - t))


def without(f: Any, tau: Any, terms: Any, whole: Any, others: Any) -> Any:
    """Return the claim that f(τ(1 − t)) is those terms and a member of Q."""
    return InQ(Map(t, at_end(f, tau) - terms), whole, others)


STARTS = Defined("the O-like use of Q", Iff(Starts(f, tau, c, beta), without(f, tau, c * t**beta, -1, beta)))
_P = WholePart(f, tau, beta)
EXPANSION = Let(Starts(f, tau, c, beta), Continuous(f), beta > 0, Not(Whole(beta)), AN_END).by_textbook(
    "the rules of series: an asymptotic expansion is unique, and begins with the value and the slope",
    And(
        Eq(Lead(f, tau, beta), c),
        without(f, tau, At(f, tau) + c * t**beta, 0, beta),
        If(beta > 1, without(f, tau, At(f, tau) - tau * At(Slope(f), tau) * t + c * t**beta, 1, beta)),
        Polynomial(_P),
        without(f, tau, At(_P, t) + c * t**beta, beta, beta),
        If(beta > 1, Eq(At(Slope(_P), 0), -tau * At(Slope(f), tau))),
    ),
)
_MOVED = Map(t, at_end(f) - At(f, tau))
_SHIFTED = Map(x, At(h, At(f, tau) + x))
CALCULUS = "the rules of calculus: continuity, and the rules of differentiation"
TENDS_TO_ITS_VALUE = Textbook(CALCULUS, TendsToZero(_MOVED), given=[Continuous(f), AN_END])
POLYNOMIALS_ARE_SMOOTH = Textbook(CALCULUS, SmoothAround(g, f), given=[Polynomial(g)])
AT_AN_INNER_POINT = Let(Regular(h), Abs(At(f, tau)) < 1, inside(Abs(at_end(f)) < 1)).by_textbook(
    CALCULUS, And(SmoothAround(_SHIFTED, _MOVED), Eq(At(Slope(_SHIFTED), 0), At(Slope(h), At(f, tau))))
)
AFFINE = Let(closed(Eq(At(h, x), a + b * At(f, x)))).by_textbook(
    CALCULUS,
    And(
        If(Continuous(f), Continuous(h)),
        If(Regular(f), Regular(h)),
        If(Differentiable(f), And(Differentiable(h), If(Abs(x) <= 1, Eq(At(Slope(h), x), b * At(Slope(f), x))))),
    ),
)
SLOPE_OF_A_LINE = Let(closed(Eq(At(h, x), a + b * x))).by_textbook(
    CALCULUS, And(Continuous(h), Differentiable(h), Eq(At(Slope(h), 1), b))
)
CHAIN_RULE = Let(closed(And(Abs(At(f, x)) <= 1, Eq(At(h, x), At(g, At(f, x)))))).by_textbook(
    CALCULUS,
    And(
        If(Continuous(g), Continuous(f), Continuous(h)),
        If(
            Differentiable(g),
            Differentiable(f),
            And(Differentiable(h), Eq(At(Slope(h), 1), At(Slope(g), At(f, 1)) * At(Slope(f), 1))),
        ),
    ),
)

ITS_EQUATION = Textbook(
    "the rules of series: a power series is differentiated term by term",
    Solves(f, a, b),
    given=[Series(f, u), ForAll(n, Eq((n + 2) * (n + 1) * At(u, n + 2), (n * (n - 1) - a * n - b) * At(u, n)))],
)
FROBENIUS = Let(Solves(f, a, b), Eq(2 * rho * (rho - 1), a * rho), Not(Whole(rho)), AN_END).by_textbook(
    "Frobenius' theorem", Branch(f, tau, Lead(f, tau, rho), rho)
)
TAYLOR = Textbook("Taylor's theorem", Starts(f, tau, c, rho), given=[Branch(f, tau, c, rho), rho > 0, Not(Whole(rho))])
SLOPE_OF_BRANCH = Textbook(
    "the rules of series: a power series is differentiated term by term",
    Eq(a, -tau * rho * c),
    given=[Branch(f, tau, c, rho), Branch(g, tau, a, rho - 1), IsDerivative(g, f), Not(Whole(rho)), AN_END],
)
ARCCOSINE = Let(closed(Eq(At(f, x), a + b * acos(x))), AN_END).by_textbook(
    "Taylor's theorem: the series of arccos at ±1", Branch(f, tau, b * tau * sqrt(2), HALF)
)

Opens = predicate("{0:()}(1 − t) = {0:()}(1) + {1:()}·t^{2:()} + Q(0, {2})", lambda f, c, beta: _starts(f, 1, c, beta))
OpensLinearly = predicate(
    "{0:()}(1 − t) = {0:()}(1) − {0:()}′(1)·t + {1:()}·t^{2:()} + Q(1, {2})", lambda f, c, beta: _starts(f, 1, c, beta)
)
OPENS = Defined(
    "the O-like use of Q",
    And(
        Iff(Opens(f, c, beta), without(f, 1, At(f, 1) + c * t**beta, 0, beta)),
        Iff(OpensLinearly(f, c, beta), without(f, 1, At(f, 1) - At(Slope(f), 1) * t + c * t**beta, 1, beta)),
    ),
)
