"""Sums of powers of t, expanded by the binomial and Taylor series alone, without the library's `Series`."""

import random
from collections import defaultdict
from collections.abc import Callable
from typing import Any, NamedTuple

import sympy
from sympy import Expr, Rational

t = sympy.Symbol("t", positive=True)
GRID = Rational(1, 6)

Terms = dict[Expr, Expr]


class Expansion(NamedTuple):
    """The terms of a function below t^`order`."""

    terms: Terms
    order: Any

    def without(self, expr: Any) -> "Expansion":
        """Subtract a sum of powers."""
        rest = _sum([*self.terms.items(), *((e, -c) for e, c in terms_of(expr).items())], self.order)
        return Expansion(rest, self.order)


def terms_of(expr: Any) -> Terms:
    """Multiply out a formula in sums of powers, and return its coefficients by exponent."""
    return _sum([term.as_coeff_exponent(t)[::-1] for term in sympy.Add.make_args(sympy.expand(expr))])


def random_sum(alpha: Any, beta: Any, seed: int) -> Expr:
    """Return a member of P(α, β) with the lowest exponents on the grid that it allows, and one more."""
    draw = random.Random(f"{alpha} {beta} {seed}")
    fractional = [e for k in range(1, 14) if not (e := (sympy.floor(beta / GRID) + k) * GRID).is_integer]
    exponents = [sympy.floor(alpha) + 1, fractional[0], draw.choice(fractional[1:])]
    return sympy.Add(*(draw.choice([-1, 1]) * Rational(draw.randint(1, 9), 64) * t**e for e in exponents))


def smooth_of(outer: Expr, variable: sympy.Symbol, inner: Expr, order: Any) -> Expansion:
    """Expand outer(inner), by Taylor's series at the inner function's constant term."""
    small = terms_of(inner)
    centre = small.pop(sympy.S.Zero, 0)
    return _series(lambda n: outer.diff(variable, n).subs(variable, centre) / sympy.factorial(n), small, order)


def power_of(inner: Expr, delta: Any, order: Any) -> Expansion:
    """Expand inner^δ, by the binomial series."""
    (alpha, a), *rest = terms_of(inner).items()
    unit = _series(lambda n: sympy.binomial(delta, n), {e - alpha: c / a for e, c in rest}, order - alpha * delta)
    return Expansion({e + alpha * delta: a**delta * c for e, c in unit.terms.items()}, order)


def powers_of(outer: Expr, inner: Expr, order: Any) -> Expansion:
    """Expand outer(inner) for two sums of powers."""
    parts = [(c, power_of(inner, delta, order)) for delta, c in terms_of(outer).items()]
    return Expansion(_sum([(e, c * b) for c, part in parts for e, b in part.terms.items()], order), order)


def _series(coefficient: Callable[[int], Expr], small: Terms, order: Any) -> Expansion:
    total: list[tuple[Expr, Expr]] = []
    power, n = {sympy.S.Zero: sympy.S.One}, 0
    while power:
        factor = coefficient(n)
        total += [(e, factor * c) for e, c in power.items()]
        power, n = _sum([(e + f, c * b) for e, c in power.items() for f, b in small.items()], order), n + 1
    return Expansion(_sum(total, order), order)


def _sum(terms: list[tuple[Expr, Expr]], order: Any = sympy.oo) -> Terms:
    total: Terms = defaultdict(int)
    for exponent, coefficient in terms:
        total[exponent] += coefficient
    return {e: total[e] for e in sorted(total) if total[e] != 0 and e < order}
