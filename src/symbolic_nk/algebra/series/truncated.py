"""Arithmetic on sparse sums of rational powers of eps that carry their own error order.

Coefficients share their subexpressions, so nothing here walks one as a tree.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from typing import ClassVar, Self

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import Abbreviation, digest, has_parameters, is_short, nodes
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.progress import advance, require_time
from symbolic_nk.symbols import x

Exponent = Fraction | int
Terms = dict[Exponent, sympy.Expr]  # in rising order
Order = Exponent | float  # the only float is infinity
Pairs = Iterable[tuple[sympy.Expr, sympy.Expr]]

_LONG_SERIES = 32  # From so many terms on, the work shows its progress.
_MOST_DISTRIBUTED_TERMS = 8
# Multiplying out may add this many products to a sum of numbers, and this many to one with parameters.
_MOST_FLAT_PRODUCTS, _MOST_PRODUCTS_WITH_PARAMETERS = 300, 5_000


class NoKnownTerm(InvalidInput):
    """An operation needs the leading term of a series that consists of its error alone."""


def rational(exponent: Order) -> sympy.Expr:
    """Return an exponent or an order as a sympy number."""
    return sympy.oo if isinstance(exponent, float) else sympy.Rational(exponent.numerator, exponent.denominator)


def fraction(number: sympy.Expr) -> Exponent:
    """Return a sympy number as an exponent. A whole one becomes an int, whose arithmetic is faster."""
    if not number.is_Rational:
        raise InvalidInput(f"The exponents of a series must be rational numbers such as 3/2, not {number}.")
    return int(number.p) if number.q == 1 else Fraction(int(number.p), int(number.q))


def one_by_one(exponents: list[Exponent]) -> Iterator[Exponent]:
    """Yield the exponents of the terms to compute, and report the progress of a long series."""
    for done, exponent in enumerate(exponents):
        if len(exponents) >= _LONG_SERIES:
            advance("series", done, len(exponents))
        require_time()
        yield exponent


def abbreviated_sum(pairs: Pairs) -> sympy.Expr:
    """Return Σ a·b. Short products are multiplied out, so that like terms meet; long ones stay factored."""
    products = []
    for a, b in pairs:
        left, right = sympy.Add.make_args(a), sympy.Add.make_args(b)
        if len(left) * len(right) <= _MOST_DISTRIBUTED_TERMS:
            products += [p * q for p in left for q in right]
        else:
            products.append(a * b)
    total = sympy.Add(*products)
    # Recurrences nest their coefficients, which written out would double in length with every term.
    # A named number is real, and to it x is a bound variable.
    if is_short(total) or {x, sympy.I} & set(nodes(total)):
        return total
    return Abbreviation(total, f"c_{digest(total)[:6]}", False)


def flat_sum(pairs: Pairs) -> sympy.Expr:
    """Return Σ a·b multiplied out, so that it can be solved for a parameter. Only a long number gets a name."""
    pairs, split = list(pairs), sympy.Add.make_args
    if (added := sum(len(split(a)) * len(split(b)) - 1 for a, b in pairs)) > _MOST_FLAT_PRODUCTS:
        if not any(has_parameters(factor) for pair in pairs for factor in pair):
            return abbreviated_sum(pairs)
        if added > _MOST_PRODUCTS_WITH_PARAMETERS:
            raise Undecided("A derivative of this order is too long to write out. Give the parameters values.")
    return sympy.Add(*[p * q for a, b in pairs for p in split(a) for q in split(b)])


@dataclass(frozen=True, init=False, repr=False)
class Truncated:
    """The terms of a series, and the exponent of its error. Nothing here validates its arguments.

    A subclass may choose how many terms a series can hold, and how products of coefficients are summed.
    """

    _items: tuple[tuple[Exponent, sympy.Expr], ...]
    _order: Order

    _most_terms: ClassVar[int] = limits.EXPANSION_TERMS
    _dot = staticmethod(abbreviated_sum)

    @classmethod
    def _new(cls, terms: Terms, order: Order = math.inf) -> Self:
        series = object.__new__(cls)
        items = tuple((e, c) for e, c in terms.items() if e < order and c is not S.Zero)
        cls._check_count(len(items))
        vars(series).update(_items=items, _order=order)
        return series

    @classmethod
    def _check_count(cls, count: int) -> None:
        if count > cls._most_terms:
            raise InvalidInput(f"The series would have more than {cls._most_terms} terms. Ask for a lower order.")

    @classmethod
    def _sum_of(cls, products: Iterable[tuple[Terms, Terms]], order: Order) -> Self:
        """Return Σ left·right, to `order`."""
        pairs = defaultdict(list)
        for left, right in products:
            for first, a in left.items():
                for second, b in right.items():
                    if (exponent := first + second) >= order:
                        break
                    pairs[exponent].append((a, b))
                cls._check_count(len(pairs))
        return cls._new({e: cls._dot(pairs[e]) for e in one_by_one(sorted(pairs))}, order)

    @classmethod
    def _convolved(cls, left: Terms, right: Terms, exponent: Exponent) -> sympy.Expr:
        """Return one coefficient of left·right, for a recurrence that knows the terms below it."""
        return cls._dot((c, right[exponent - e]) for e, c in left.items() if exponent - e in right)

    @classmethod
    def _reached_by(cls, steps: list[Exponent], order: Order) -> list[Exponent]:
        """Return, in rising order, the sums of one or more `steps` that lie below `order`."""
        if steps and order == math.inf:
            raise InvalidInput(
                "The result of this exact series has infinitely many terms. "
                "Say how many you want with .truncate(order) first."
            )
        reached: set[Exponent] = set()
        newest: set[Exponent] = {0}
        while newest := {total for e in newest for step in steps if (total := e + step) < order} - reached:
            reached |= newest
            cls._check_count(len(reached))
        return sorted(reached)

    @property
    def _terms(self) -> Terms:
        return dict(self._items)

    @property
    def _valuation(self) -> Order:
        return self._items[0][0] if self._items else self._order

    def _stripped(self, below: Order = math.inf) -> Self:
        """Drop the leading terms `below` an exponent whose coefficients are zero in disguise."""
        start = next((i for i, (e, c) in enumerate(self._items) if e >= below or not is_zero(c)), len(self._items))
        return self._new(dict(self._items[start:]), self._order) if start else self

    def _plus(self, *others: Self) -> Self:
        order = min(series._order for series in (self, *others))
        sums = collected((e, c) for series in (self, *others) for e, c in series._items if e < order)
        return self._new({e: sums[e] for e in sorted(sums)}, order)

    def _times(self, other: Self, cut: Order = math.inf) -> Self:
        order = min(self._order + other._valuation, other._order + self._valuation, cut)
        return self._sum_of([(self._terms, other._terms)], order)

    def _power(self, power: sympy.Expr, cut: Order) -> Self:
        """Return the power with its terms below `cut`. Whole powers need no division."""
        if not (power.is_Integer and power >= 0):
            return self._stripped()._general_power(power, cut)
        if (n := int(power)) > 2 * limits.EXPONENT:
            raise InvalidInput(f"The exponent {power} is past the limit of {2 * limits.EXPONENT}.")
        if n <= 1:
            return self if n else self._new({0: S.One})
        if len(self._items) == 2 and self._order == math.inf:
            (first, a), (second, b) = self._items
            exponents = ((k, (n - k) * first + k * second) for k in range(n + 1))
            return self._new({e: math.comb(n, k) * a ** (n - k) * b**k for k, e in exponents if e < cut}, cut)
        start = self._valuation if self._items else 0
        half = self._power(power // 2, cut - (n - n // 2) * start)
        return half._times(half, cut - start)._times(self, cut) if n % 2 else half._times(half, cut)

    def _general_power(self, power: sympy.Expr, cut: Order) -> Self:
        """Return any power of a series whose leading coefficient is not zero."""
        if not self._items:
            if not (power.is_Rational and power > 0):
                raise NoKnownTerm(f"A series with no known term has no power {power}. Expand it further.")
            return self._new({}, self._order * fraction(power))
        (start, lead), rest = self._items[0], dict(self._items[1:])
        if not power.is_integer and sign_of(lead) == -1:
            raise InvalidInput(f"The series is negative near 0, so its power {power} is not real.")
        shift = fraction(rational(start) * power) if start else 0
        span = min(self._order - start, cut - shift) if rest else self._order - start
        tail = self._sum_of([(rest, {-start: 1 / lead})], span)._terms
        # g = f^p solves f·g′ = p·f′·g, which gives each coefficient of g from the earlier ones.
        unit: Terms = {0: S.One}
        for exponent in one_by_one(self._reached_by(list(tail), span)):
            rise = (power + 1) / rational(exponent)
            earlier = ((step, c) for step, c in tail.items() if exponent - step in unit)
            unit[exponent] = self._dot(((rise * rational(step) - 1) * c, unit[exponent - step]) for step, c in earlier)
        return self._sum_of([(unit, {shift: lead**power})], span + shift)
