"""Formulas for E[f(√q·Z)·He_n(Z)] in a symbolic n, by parts: it equals q^(n/2)·E[f⁽ⁿ⁾(√q·Z)]."""

from collections.abc import Callable
from typing import Any

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.dual.exact.rules import Term, integral
from symbolic_nk.dual.exact.special import HermiteHe, normal_density
from symbolic_nk.dual.exact.tidy import compact, real_and_imaginary
from symbolic_nk.dual.families import NoRule
from symbolic_nk.symbols import x

INDEX = sympy.Dummy("n", integer=True, nonnegative=True)
_COUNTER = sympy.Dummy("k", integer=True, nonnegative=True)

_Sequence = Callable[[sympy.Expr], sympy.Expr]


class FiniteSum(sympy.Sum):
    """A sum that writes itself out once its limits are numbers."""

    def __new__(cls, summand: sympy.Expr, *limits: Any, **options: Any) -> Any:
        index, low, high = limits[0]
        if sympy.S(high).is_Number:
            return sympy.Add(*(summand.xreplace({index: sympy.Integer(k)}) for k in range(low, int(high) + 1)))
        return super().__new__(cls, summand, *limits, **options)


def general_moment(term: Term, variance: sympy.Expr) -> sympy.Expr:
    """Return E[term(√q·Z)·He_n(Z)] for n = `INDEX` above the term's degree, or raise `NoRule`."""
    deviation = sympy.sqrt(variance)
    is_exponential = term.quadratic != 0 or term.linear != 0
    if not is_exponential and not term.gates:
        return S.Zero
    if not is_exponential and [gate.noise for gate in term.gates] == [0]:
        return _cut_polynomial(term, deviation)
    base = _sequence(term._replace(polynomial=((0, S.One),)), variance)
    return sympy.Add(*(
        factor * deviation**power * weight * base(INDEX + offset)
        for power, factor in term.polynomial
        for offset, weight in _times_power(power).items()
    ))  # fmt: skip


def _cut_polynomial(term: Term, deviation: sympy.Expr) -> sympy.Expr:
    ((direction, shift, _),) = term.gates
    kink = -shift * direction
    polynomial, total = sympy.Add(*(factor * x**power for power, factor in term.polynomial)), S.Zero
    for k in range(max(term.polynomial)[0] + 1):
        total += polynomial.xreplace({x: kink}) * deviation**k * HermiteHe(INDEX - 1 - k, kink / deviation)
        polynomial = polynomial.diff(x)
    return direction * total * normal_density(kink / deviation)


def _times_power(power: int) -> dict[int, sympy.Expr]:
    """Return the weights of the He_(n+offset) in z^power·He_n, from z·He_n = He_(n+1) + n·He_(n−1)."""
    weights = {0: S.One}
    for _ in range(power):
        lowered = [(offset - 1, sympy.expand((INDEX + offset) * weight)) for offset, weight in weights.items()]
        weights = collected(lowered + [(offset + 1, weight) for offset, weight in weights.items()])
    return weights


def _sequence(term: Term, variance: sympy.Expr) -> _Sequence:
    """Return the moments of a term whose polynomial is 1, from n = 1 on."""
    if not term.gates:
        return _exponential(term, variance)
    (slope, shift, noise), deviation = term.gates[0], sympy.sqrt(variance)
    if len(term.gates) > 1 or term.quadratic != 0 or term.linear.has(sympy.I) or noise * term.linear != 0:
        raise NoRule("a piece has a step or an erf together with a Gaussian, a sine or another erf")
    if noise != 0:
        bell = _exponential(Term(term.polynomial, -(slope**2) / (2 * noise), -slope * shift / noise), variance)
        height = slope * deviation * normal_density(shift / sympy.sqrt(noise)) / sympy.sqrt(noise)
        return lambda n: height * bell(n - 1)
    kink, rate, mass = -shift * slope, term.linear * deviation, integral((term,), variance)
    edge = slope * sympy.exp(term.linear * kink) * normal_density(kink / deviation)
    hermite = HermiteHe(_COUNTER, kink / deviation)
    return lambda n: mass * rate**n + edge * FiniteSum(rate ** (n - 1 - _COUNTER) * hermite, (_COUNTER, 0, n - 1))


def _exponential(term: Term, variance: sympy.Expr) -> _Sequence:
    """Read the moments off their generating function, mass·exp(center·z − square·z²/2)."""
    mass, damping = integral((term,), variance), 1 - 2 * term.quadratic * variance
    real, imaginary = (part * sympy.sqrt(variance) / damping for part in real_and_imaginary(term.linear))
    square, k = compact(1 - 1 / damping), _COUNTER
    turn = -1 if imaginary.could_extract_minus_sign() else 1
    if imaginary == 0:
        size, angle = real, S.Zero
    elif real == 0:
        size, angle, square = turn * imaginary, turn * sympy.pi / 2, -square
    elif square == 0:
        size, angle = sympy.sqrt(real**2 + imaginary**2), turn * sympy.atan2(turn * imaginary, real)
    else:
        raise NoRule("a piece has a sine together with a shifted Gaussian")

    def polynomial(n: sympy.Expr) -> sympy.Expr:
        if square == 0:
            return size**n
        if square.is_positive or size == 0:
            return sympy.sqrt(square) ** n * HermiteHe(n, size / sympy.sqrt(square))
        count = sympy.factorial(n) / (sympy.factorial(k) * sympy.factorial(n - 2 * k))
        return FiniteSum(count * (-square / 2) ** k * size ** (n - 2 * k), (k, 0, sympy.floor(n / 2)))

    return lambda n: mass * sympy.exp(sympy.I * angle * n) * polynomial(n)
