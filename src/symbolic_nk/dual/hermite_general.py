"""Formulas for E[f(√q·Z)·He_n(Z)] in a symbolic n, by parts: it equals q^(n/2)·E[f⁽ⁿ⁾(√q·Z)]."""

from collections import defaultdict
from collections.abc import Callable
from typing import Any

import sympy
from sympy import S

from symbolic_nk.dual.rules import NoRule, Term, integral
from symbolic_nk.dual.special import HermiteHe
from symbolic_nk.dual.tidy import compact, real_and_imaginary, reduced
from symbolic_nk.symbols import x

INDEX = sympy.Dummy("n", integer=True, nonnegative=True)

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
    return direction * total * _density(kink / deviation)


def _times_power(power: int) -> dict[int, sympy.Expr]:
    """Return the weights of the He_(n+offset) in z^power·He_n, from z·He_n = He_(n+1) + n·He_(n−1)."""
    weights = {0: S.One}
    for _ in range(power):
        previous, weights = weights, defaultdict(lambda: S.Zero)
        for offset, weight in previous.items():
            weights[offset + 1] += weight
            weights[offset - 1] += sympy.expand((INDEX + offset) * weight)
    return weights


def _sequence(term: Term, variance: sympy.Expr) -> _Sequence:
    """Return the moments of a term whose polynomial is 1, from n = 1 on."""
    _, quadratic, linear, gates = term
    deviation = sympy.sqrt(variance)
    if not gates:
        mass, damping = integral((term,), variance), 1 - 2 * quadratic * variance
        center, width = linear * deviation / damping, sympy.sqrt(compact(reduced(1 - 1 / damping)))
        if quadratic == 0:
            return lambda n: mass * _power(center, n)
        if linear == 0 or (quadratic.is_negative and not linear.has(sympy.I)):
            return lambda n: mass * width**n * HermiteHe(n, center / width)
    elif len(gates) == 1 and quadratic == 0:
        ((slope, shift, noise),) = gates
        if noise != 0 and linear == 0:
            bell = _sequence(Term(term.polynomial, -(slope**2) / (2 * noise), -slope * shift / noise, ()), variance)
            height = slope * deviation * _density(shift / sympy.sqrt(noise)) / sympy.sqrt(noise)
            return lambda n: height * bell(n - 1)
        if noise == 0 and not linear.has(sympy.I):
            kink, rate, k = (
                -shift * slope,
                linear * deviation,
                sympy.Dummy("k", integer=True, nonnegative=True),
            )
            mass, edge = (
                integral((term,), variance),
                slope * sympy.exp(linear * kink) * _density(kink / deviation),
            )
            return lambda n: (
                mass * rate**n + edge * FiniteSum(rate ** (n - 1 - k) * HermiteHe(k, kink / deviation), (k, 0, n - 1))
            )
    raise NoRule("no formula is known for this product of a Gaussian, a sine, an erf or a step")


def _power(base: sympy.Expr, n: sympy.Expr) -> sympy.Expr:
    """Return base^n, in polar form if it is complex."""
    real, imaginary = real_and_imaginary(base)
    if imaginary == 0:
        return base**n
    turn = -1 if imaginary.could_extract_minus_sign() else 1
    if real == 0:
        return (turn * imaginary) ** n * sympy.exp(turn * sympy.I * sympy.pi * n / 2)
    angle = turn * sympy.atan2(turn * imaginary, real)
    return (real**2 + imaginary**2) ** (n / 2) * sympy.exp(sympy.I * n * angle)


def _density(z: sympy.Expr) -> sympy.Expr:
    return sympy.exp(-(z**2) / 2) / sympy.sqrt(2 * sympy.pi)
