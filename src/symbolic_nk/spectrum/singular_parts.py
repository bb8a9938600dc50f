"""A `Germ` describes a kernel at the two points ±p that decide its decay. Germs add and multiply as their kernels do.

Mostly p is 1. For a kernel that is analytic on [−1, 1], p is the first singular point beyond.
Of two terms, the *weightier* is the one that gives the larger eigenvalues at high degrees.
No power series here has a negative coefficient, so contributions to one parity never cancel. Each term records the
parities on which it acts, and whether c₊ ± c₋ vanishes is read from that record.
"""

from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cmp_to_key, lru_cache
from itertools import groupby, product
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.algebra.series.logarithms import by_factors

EVEN, ODD, BOTH = frozenset({0}), frozenset({1}), frozenset({0, 1})
_KEPT_SADDLES = 8  # The first gives the law, but those of other layers matter at moderate degrees.


class Saddle(NamedTuple):
    """Stands for ∫ w^(2·order − 2)·exp(−2·height·w − w²·eps) dw, which is smooth at eps = 0 but not analytic.

    An activation's complex singularity gives such a term. Its `order` is ∞ where only the height is known.
    Two singularities at one height also give a beat: the real part of a complex `factor` times that integral, with
    height + i·`offset`. A beat fades in the end, but only slowly if the two lie close together.
    """

    height: sympy.Expr
    order: sympy.Expr
    offset: sympy.Expr = S.Zero
    factor: sympy.Expr = S.One


class SingularTerm(NamedTuple):
    """A term of κ(p − eps) ± κ(−p + eps), with + for even degrees and − for odd ones.

    It is `coefficient`·eps^`exponent`, or has a `Saddle` in the exponent's place. NaN is an unknown coefficient.
    """

    exponent: Any
    coefficient: sympy.Expr


UNKNOWN = SingularTerm(S.NegativeInfinity, S.NaN)  # a singularity beyond 1 of which only the place is derived


def by_pole(coefficient: sympy.Expr, exponent: Any) -> dict[sympy.Expr, sympy.Expr]:
    """Take the factor Γ(−exponent) out of a coefficient if the exponent is symbolic. It cancels in the law."""
    if not (isinstance(exponent, sympy.Expr) and exponent.free_symbols):
        return {S.One: coefficient}
    return by_factors(coefficient, lambda part: sympy.gamma(-exponent) in nodes(part))


class Term(NamedTuple):
    """`plus`·eps^exponent at t = p and `minus`·eps^exponent at t = −p, which act on the degrees of `parities`."""

    exponent: Any
    parities: frozenset[int]
    plus: sympy.Expr
    minus: sympy.Expr

    def sum(self, other: "Term") -> "Term":
        """Return the sum with a term of the same exponent."""
        return term(self.exponent, self.parities | other.parities, self.plus + other.plus, self.minus + other.minus)

    def product(self, other: "Term") -> "Term":
        """Return the product of these values, whose exponent is 0, with any term."""
        parities = frozenset(a ^ b for a in self.parities for b in other.parities)
        minus = S.Zero if other.minus == 0 else self.minus * other.minus  # The value there may be unknown.
        return term(other.exponent, parities, self.plus * other.plus, minus)


def term(exponent: Any, parities: frozenset[int], plus: sympy.Expr, minus: sympy.Expr = S.Zero) -> Term:
    """Return a term. If it has only one parity, that settles `minus`."""
    return Term(exponent, parities, plus, minus if parities == BOTH else plus if parities == EVEN else -plus)


@dataclass(frozen=True)
class Germ:
    """A kernel near t = ±p: its values, and the terms that come first in each parity, the weightiest first.

    `slope` and `curvature` are the first two derivatives at p. They hold only for an NNGP kernel that has them.
    """

    values: Term
    slope: sympy.Expr = S.Zero
    terms: tuple[Term, ...] = ()
    curvature: sympy.Expr = S.Zero

    def __add__(self, other: Any) -> "Germ":
        other = _as_germ(other)
        terms = leading(self.terms + other.terms)
        return Germ(self.values.sum(other.values), self.slope + other.slope, terms, self.curvature + other.curvature)

    def __mul__(self, other: Any) -> "Germ":
        factor = S.Zero if isinstance(other, Germ) else other
        other = _as_germ(other)
        weighed = [*map(other.values.product, self.terms), *map(self.values.product, other.terms)]
        terms = leading([*weighed, *_unbounded_products(self.terms, other.terms)])
        return Germ(self.values.product(other.values), self.slope * factor, terms, self.curvature * factor)

    def sums(self, parities: Iterable[int] = BOTH) -> list[Term]:
        """Return the terms that act on one of these parities, with one sum for each exponent."""
        acting = (term for term in self.terms if term.parities.intersection(parities))
        return [total for _, equal in groupby(acting, _weightiest_first) for total in _merged(equal, _beat)]

    def brackets(self, parity: int) -> list[SingularTerm]:
        """Return each exponent that acts on a parity, with its c₊ ± c₋."""
        return [SingularTerm(own.exponent, own.plus + (-1) ** parity * own.minus) for own in self.sums([parity])]


def is_unbounded(exponent: Any) -> bool:
    """Tell whether a term may be unbounded, as it can be beyond 1. The exponent 0 stands for a logarithm."""
    return isinstance(exponent, sympy.Expr) and bool(exponent.is_extended_nonpositive)


def _unbounded_products(first: Iterable[Term], second: Iterable[Term]) -> Iterable[Term]:
    """Yield the products of two unbounded terms, which outweigh both. One with a logarithm is not derived."""
    for own, other in product(first, second):
        if is_unbounded(own.exponent) and is_unbounded(other.exponent):
            both = own.product(other)._replace(exponent=own.exponent + other.exponent)
            yield term(UNKNOWN.exponent, both.parities, S.NaN, S.NaN) if 0 in (own.exponent, other.exponent) else both


def _as_germ(value: Any) -> Germ:
    return value if isinstance(value, Germ) else Germ(term(S.Zero, frozenset() if value == 0 else EVEN, value))


@lru_cache(maxsize=4096)
def _precedence(first: Any, second: Any) -> int:
    """Return −1 if the first exponent gives the larger eigenvalues, 1 if the second does, and else 0."""
    if isinstance(first, Saddle):
        return compare(first.height, second.height) or compare(second.order, first.order)
    return compare(first, second)


_weightiest_first: Callable[[Any], Any] = cmp_to_key(lambda first, second: _precedence(first.exponent, second.exponent))


def leading(terms: Iterable[Term]) -> tuple[Term, ...]:
    """Keep the terms that come first in some parity. Even and odd ones stay apart, so c₊ ± c₋ never cancels."""
    kept: list[Term] = []
    ranks = [0, 0]  # the number of exponents so far in each parity
    for _, equal in groupby(sorted((own for own in terms if own.parities), key=_weightiest_first), _weightiest_first):
        wanted = [own for own in equal if min(ranks[parity] for parity in own.parities) < _most_kept(own)]
        kept += _merged(wanted, lambda own: (own.parities, _beat(own)))
        for parity in frozenset().union(*(own.parities for own in wanted)):
            ranks[parity] += 1
    return tuple(kept)


def _most_kept(own: Term) -> int:
    return _KEPT_SADDLES if isinstance(own.exponent, Saddle) else 1


def _beat(own: Term) -> Hashable:
    return own.exponent[2:] if isinstance(own.exponent, Saddle) else None


def _merged(terms: Iterable[Term], key: Callable[[Term], Hashable]) -> list[Term]:
    """Add up the terms that have the same key, in the order in which they first come."""
    sums: dict[Hashable, Term] = {}
    for own in terms:
        sums[key(own)] = sums[key(own)].sum(own) if key(own) in sums else own
    return list(sums.values())
