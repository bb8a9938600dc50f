"""Rational functions on flint's polynomials, many times faster than sympy's `cancel` and `factor`.

Whatever is not a sum, a product or a whole power is a variable: symbols, π, roots, functions.
A product that is too large raises `Undecided`.
"""

import math
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache, reduce
from typing import Any

import sympy
from flint import fmpq, fmpq_mpoly_ctx
from sympy import S

from symbolic_nk.algebra.constants.monomials import TOO_LONG
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import by_squaring

_MOST_PAIRS = 1_000_000  # of terms, in one product of polynomials
_MOST_DEGREE = 10_000
_COUNTLESS = 10**9


class Quotient:
    """Two polynomials in `variables` with no common factor."""

    def __init__(self, top: Any, bottom: Any, variables: Sequence[sympy.Expr]) -> None:
        common = bottom if bottom.is_constant() else top.gcd(bottom)
        self.top, self.bottom, self.variables = top / common, bottom / common, variables

    def __bool__(self) -> bool:
        return not self.top.is_zero()

    def __add__(self, other: "Quotient") -> "Quotient":
        if self.bottom == other.bottom:
            return Quotient(self.top + other.top, self.bottom, self.variables)
        top = _times(self.top, other.bottom) + _times(other.top, self.bottom)
        return Quotient(top, _times(self.bottom, other.bottom), self.variables)

    def __mul__(self, other: "Quotient | int") -> "Quotient":
        if isinstance(other, int):
            return Quotient(self.top * other, self.bottom, self.variables)
        return Quotient(_times(self.top, other.top), _times(self.bottom, other.bottom), self.variables)

    def __pow__(self, power: int) -> "Quotient":
        top, bottom = (self.top, self.bottom) if power > 0 else (self.bottom, self.top)
        return Quotient(_raised(top, abs(power)), _raised(bottom, abs(power)), self.variables)

    def as_expr(self) -> sympy.Expr:
        """Return the numerator multiplied out, over the factored denominator."""
        number, factors = self.bottom.factor()
        below = (self._written(base) ** -power for base, power in factors)
        return sympy.Mul(self._written(self.top / number), *below)

    def factors(self, splitting: bool) -> dict[sympy.Expr, sympy.Integer]:
        """Return bases and their powers. Unless `splitting`, the numerator gives up only a monomial."""
        if splitting:
            number, above = self.top.factor()
        else:
            content, coefficients = self.top.term_content(), self.top.coeffs()
            number = fmpq(math.gcd(*(int(c.p) for c in coefficients)), math.lcm(*(int(c.q) for c in coefficients)))
            number *= 1 if coefficients[0] > 0 else -1
            above = [(content, 1), (self.top / content / number, 1)]
        divisor, below = self.bottom.factor()
        powers = [(self._written(base), sign * k) for sign, side in ((1, above), (-1, below)) for base, k in side]
        return collected([*powers, (_rational(number / divisor), 1)])  # Bases may be written alike, as √2·√3 and √6.

    def _written(self, polynomial: Any) -> sympy.Expr:
        return sympy.Add(*(
            sympy.Mul(_rational(factor), *(v ** int(k) for v, k in zip(self.variables, powers, strict=False) if k))
            for powers, factor in polynomial.terms()
        ))  # fmt: skip


def quotients(*exprs: sympy.Expr) -> list[Quotient]:
    """Convert expressions, over one set of variables."""
    degrees: dict[sympy.Expr, int] = {}  # A base's variable is its root of this degree.
    for base, power in (leaf for expr in exprs for leaf in _leaves(expr)):
        degrees[base] = math.lcm(degrees.get(base, 1), power.q)
    bases = sorted(degrees, key=sympy.default_sort_key)
    ring = fmpq_mpoly_ctx.get(("y", max(len(bases), 1)), "lex")
    variables, one = [base ** sympy.Rational(1, degrees[base]) for base in bases], ring.constant(1)
    generators = dict(zip(bases, ring.gens(), strict=False))
    relations = [generators[b] ** degrees[b] - fmpq(b.p, b.q) for b in bases if b.is_Rational]

    def convert(expr: sympy.Expr) -> Quotient:
        if expr.is_Rational:
            return Quotient(one * fmpq(expr.p, expr.q), one, variables)
        if expr.is_Add or expr.is_Mul:
            return reduce(operator.add if expr.is_Add else operator.mul, map(convert, expr.args))
        if _is_power_of_sum(expr):
            return convert(expr.base) ** int(expr.exp)
        ((base, power),) = _leaves(expr)
        return Quotient(generators[base], one, variables) ** int(power * degrees[base])

    def lowered(polynomial: Any) -> Any:
        return reduce(operator.mod, relations, polynomial)

    return [Quotient(lowered(value.top), lowered(value.bottom), variables) for value in map(convert, exprs)]


@lru_cache(maxsize=4096)
def reduced(rational: sympy.Expr) -> sympy.Expr:
    """Return a rational function in lowest terms, which is 0 if it vanishes."""
    return rational if rational.is_Atom else quotients(rational)[0].as_expr()


def collected(terms: Iterable[tuple[Any, sympy.Expr]]) -> dict[Any, sympy.Expr]:
    """Add up the coefficients that have the same key, and leave out the sums that are plainly 0."""
    groups = defaultdict(list)
    for key, coefficient in terms:
        groups[key].append(coefficient)
    return {key: total for key, group in groups.items() if (total := sympy.Add(*group)) is not S.Zero}


def expanded_terms(expr: sympy.Basic) -> int:
    """Bound the terms of `expr` multiplied out, up to a billion. A function counts as its longest argument does."""
    counts = [expanded_terms(argument) for argument in expr.args]
    if expr.is_Pow and expr.exp.is_Rational:
        power = min(abs(expr.exp.p) // expr.exp.q, _COUNTLESS) or 1
        is_vast = min(power, counts[0] - 1) > math.log2(_COUNTLESS)
        return _COUNTLESS if is_vast else min(math.comb(counts[0] + power - 1, power), _COUNTLESS)
    return min(sum(counts) if expr.is_Add else math.prod(counts) if expr.is_Mul else max(counts, default=1), _COUNTLESS)


def _times(left: Any, right: Any) -> Any:
    if len(left) * len(right) > _MOST_PAIRS or left.total_degree() + right.total_degree() > _MOST_DEGREE:
        raise Undecided(TOO_LONG)
    return left * right


def _raised(base: Any, power: int) -> Any:
    return by_squaring(base, power, _times) if power and len(base) > 1 else base**power


def _leaves(expr: sympy.Expr) -> Iterator[tuple[sympy.Expr, sympy.Rational]]:
    if expr.is_Add or expr.is_Mul or _is_power_of_sum(expr):  # A whole exponent has no leaves.
        for argument in expr.args:
            yield from _leaves(argument)
    elif expr is sympy.I:
        yield S.NegativeOne, S.Half
    elif not expr.is_Rational:
        yield (expr.base, expr.exp) if expr.is_Pow and expr.exp.is_Rational else (expr, S.One)


def _is_power_of_sum(expr: sympy.Expr) -> bool:
    return bool(expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer)


def _rational(number: Any) -> sympy.Rational:
    return sympy.Rational(int(number.p), int(number.q))
