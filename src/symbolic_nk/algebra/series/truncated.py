"""Arithmetic and functions on sparse sums of rational powers of eps that carry their own error order.

An expression is expanded by running series through it, from its leaves up (Proposition B.2).
A function y = f(u) of a series solves eps·y′ = f′(u)·eps·u′. The operator eps·d/d(eps) multiplies each term by
its exponent, so this gives y term by term, for whole and for fractional powers alike.
Coefficients share their subexpressions, so nothing here walks one as a tree.
"""

import math
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce
from typing import Any, ClassVar, Generic, Self, TypeVar

import sympy
from sympy import S
from sympy.core.function import AppliedUndef

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import Abbreviation, digest, has_parameters, is_short, nodes
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.algebra.series.logarithms import LOG, has_logarithm, leading_logarithm, map_constants, sign_near_zero
from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.progress import advance, require_time
from symbolic_nk.reading.building import rebuilt
from symbolic_nk.symbols import brief, x

Exponent = Fraction | int
Terms = dict[Exponent, sympy.Expr]  # in rising order
Order = Exponent | float  # the only float is infinity
T = TypeVar("T", bound="Truncated")
Pairs = Iterable[tuple[sympy.Expr, sympy.Expr]]

_LONG_SERIES = 32  # From so many terms on, the work shows its progress.
_MOST_DISTRIBUTED_TERMS = 8
# Multiplying out may add this many products to a sum of numbers, and this many to one with parameters.
_MOST_FLAT_PRODUCTS, _MOST_PRODUCTS_WITH_PARAMETERS = 300, 5_000
_u = sympy.Dummy("u", real=True)
_FEW_TERMS = 8  # A product or a power this short is not cut, so that a polynomial inside a root stays exact.


class NoKnownTerm(InvalidInput):
    """An operation needs the leading term of a series that consists of its error alone."""


def fraction(number: sympy.Expr) -> Exponent:
    """Return a sympy number as an exponent. A whole one becomes an int, whose arithmetic is faster."""
    if not number.is_Rational:
        raise InvalidInput(f"The exponents of a series must be rational numbers such as 3/2, not {number}.")
    return int(number.p) if number.q == 1 else Fraction(int(number.p), int(number.q))


def _one_by_one(exponents: list[Exponent]) -> Iterator[Exponent]:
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
    return total if is_short(total) else map_constants(total, lambda constant, _: _abbreviated(constant))


def _abbreviated(total: sympy.Expr) -> sympy.Expr:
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

    A subclass may choose how many terms a series can hold, whether it holds logarithms, and how
    products of coefficients are summed.
    """

    _items: tuple[tuple[Exponent, sympy.Expr], ...]
    _order: Order

    _most_terms: ClassVar[int] = limits.EXPANSION_TERMS
    _holds_logarithms: ClassVar[bool] = False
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
        return cls._new({e: cls._dot(pairs[e]) for e in _one_by_one(sorted(pairs))}, order)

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
        if not power.is_integer and sign_near_zero(lead) == -1:
            raise InvalidInput(f"The series is negative near 0, so its power {power} is not real.")
        shift = fraction(S(start) * power) if start else 0
        span = min(self._order - start, cut - shift) if rest else self._order - start
        tail = self._sum_of([(rest, {-start: 1 / lead})], span)._terms
        # g = f^p solves f·g′ = p·f′·g, which gives each coefficient of g from the earlier ones.
        unit: Terms = {0: S.One}
        for exponent in _one_by_one(self._reached_by(list(tail), span)):
            rise = (power + 1) / S(exponent)
            earlier = ((step, c) for step, c in tail.items() if exponent - step in unit)
            unit[exponent] = self._dot(((rise * S(step) - 1) * c, unit[exponent - step]) for step, c in earlier)
        return self._sum_of([(unit, {shift: lead**power})], span + shift)


class NoExpansion(Undecided):
    """A part of a formula has no series in powers. The arguments are that part, and what it has instead."""

    def __str__(self) -> str:
        return f"{brief(self.args[0])} {self.args[1]} here, so there is no expansion in rational powers."


def expand(expr: sympy.Expr, variable: sympy.Symbol, value: T, order: Order) -> T:
    """Return `expr` to `order` or beyond, with an exact series as `variable`. It adds terms where some cancel."""
    extra = 0
    while extra <= limits.JUMP_ORDER:
        missing = 1
        with suppress(NoKnownTerm):
            result = Expander({variable: value}, (order if order > 0 else 1) + extra).series(expr)
            if result._order >= order:
                return result
            missing = math.ceil(order - result._order)
        extra += max(missing, extra)
    raise Undecided(f"Too many terms cancel in {brief(expr)} to expand it. Write it in a simpler form.")


class Expander(Generic[T]):
    """Gives the series of each subexpression once. One that does not end is kept over a `span` of exponents."""

    def __init__(self, values: dict[sympy.Expr, T], span: Order) -> None:
        self.variables, self.known, self.span = tuple(values), dict(values), span
        self.new = next(iter(values.values()))._new

    def series(self, expr: sympy.Expr) -> T:
        """Return the series of `expr`, to the order that the span and the variables justify."""
        if expr not in self.known:
            require_time()
            self.known[expr] = self._series(expr) if expr.has_free(*self.variables) else self.new({0: expr})
        return self.known[expr]

    def _series(self, expr: sympy.Expr) -> T:
        if expr.is_Add:
            return Truncated._plus(*map(self.series, expr.args))
        if expr.is_Mul:
            return reduce(self._product, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.has_free(*self.variables):
            logarithm = self._function(expr, sympy.log, self.series(expr.base))
            return self._function(expr, sympy.exp, self._product(self.series(expr.exp), logarithm))
        if expr.is_Pow:
            return self._power(expr, self.series(expr.base))
        if isinstance(expr, sympy.Abs | sympy.sign):
            if not (argument := self.series(expr.args[0])._stripped())._items:
                raise NoKnownTerm("A series with no known term has no sign. Expand it further.")
            direction = self.new({0: S(sign(leading_logarithm(argument._items[0][1])[1]))})
            return argument._times(direction) if isinstance(expr, sympy.Abs) else direction
        known = ELEMENTARY.get(expr.func)
        if known and known.definition and (expr.func is sympy.tan or not known.ufunc):  # a quotient, with poles
            return Expander({_u: self.series(expr.args[0])}, self.span).series(known.definition(_u))
        if len(expr.args) == 1 and (known or isinstance(expr, AppliedUndef)):
            return self._function(expr, expr.func, self.series(expr.args[0]))
        if len(expr.args) == 1 and isinstance(expr, sympy.Function) and expr.func(_u) == _u:  # the identity
            return self.series(expr.args[0])
        raise Undecided(f"No expansion of {expr.func} is known. Use elementary functions.")

    def _product(self, left: T, right: T) -> T:
        is_few = len(left._items) * len(right._items) <= _FEW_TERMS
        return left._times(right, math.inf if is_few else left._valuation + right._valuation + self.span)

    def _power(self, expr: sympy.Expr, base: T) -> T:
        power = expr.exp
        if not (power.is_Integer and power > 0):
            base = base._stripped()
        elif (len(base._items) - 1) * int(power) < _FEW_TERMS:
            return base._power(power, math.inf)
        if not power.is_Rational and base._items and base._valuation != 0:
            raise NoExpansion(expr, "has a branch point")
        start = base._valuation * fraction(power) if power.is_Rational and base._items else 0
        return base._power(power, start + self.span)

    def _function(self, expr: sympy.Expr, function: Any, argument: T) -> T:
        if argument._holds_logarithms and (found := self._with_logarithm(expr, function, argument)) is not None:
            return found
        if (argument := argument._stripped(below=0))._items and argument._valuation < 0:
            raise NoExpansion(expr, "has an unbounded argument")
        if argument._order <= 0:
            raise NoKnownTerm(f"The argument of {function} has no known limit. Expand it further.")
        with suppress(Undecided):  # A constant term that is zero in disguise would lengthen every coefficient.
            argument = argument._stripped(below=1)
        terms = argument._terms
        centre = {_u: terms.pop(0, S.Zero)}
        step, value = self.new(terms, argument._order), rebuilt(function(_u), [centre[_u]])
        if (known := ELEMENTARY.get(function)) is None:
            return self._by_taylor_formula(function(_u), centre[_u], step)
        if known.positive and is_short(value) and value.is_real is False:
            raise NoExpansion(expr, "has a branch point" if value.is_infinite else "is not real")
        if step._valuation == math.inf:
            return self.new({0: value})
        if not step._items and known.positive and known.definition and known.positive(centre[_u]) == 0:
            # f′ is infinite here, and the root in f's definition tells how large the error becomes.
            return Expander({_u: argument}, self.span).series(known.definition(_u))
        slope = function(_u).fdiff()
        rise = self.new({e: S(e) * c for e, c in step._items}, step._order)
        if function in (sympy.exp, sympy.tanh, sympy.sinh, sympy.cosh, *WAVES):
            return self._by_recurrence(function, value, slope.xreplace(centre), rise)
        rise = Expander({_u: argument}, self.span).series(slope)._times(rise, self.span)._stripped(below=1)
        if rise._valuation <= 0:
            raise NoExpansion(expr, "has a branch point") if rise._items else NoKnownTerm("Expand it further.")
        return self.new({0: value, **{e: c / S(e) for e, c in rise._items}}, rise._order)

    def _with_logarithm(self, expr: sympy.Expr, function: Any, argument: T) -> T | None:
        """Return a function that makes a logarithm or undoes one, or None if it does neither."""
        if function is sympy.log:
            if not (argument := argument._stripped())._items:
                raise NoKnownTerm("A series with no known term has no logarithm. Expand it further.")
            start, lead = argument._items[0]
            if sign_near_zero(lead) == -1:
                raise NoExpansion(expr, "is not real")
            if not start:
                return None
            unit = argument._times(self.new({-start: S.One}))
            return self._function(expr, function, unit)._plus(self.new({0: S(start) * LOG}))
        centre = argument._terms.get(0, S.Zero)
        if function is sympy.atanh and is_short(centre) and is_zero(centre**2 - 1):
            return Expander({_u: argument}, self.span).series((sympy.log(1 + _u) - sympy.log(1 - _u)) / 2)
        if not has_logarithm(centre):
            return None
        power = sympy.expand_mul(centre).coeff(LOG)
        rest = argument._plus(self.new({0: -power * LOG}))
        if function is not sympy.exp or not power.is_Rational or has_logarithm(rest._terms.get(0, S.Zero)):
            raise NoExpansion(expr, "has an unbounded argument")
        return self._function(expr, function, rest)._times(self.new({fraction(power): S.One}))

    def _by_recurrence(self, function: Any, value: sympy.Expr, slope: sympy.Expr, rise: T) -> T:
        """Return f(u) where f′ follows from f: f′ = f, f′ = 1 − f² or f″ = ±f. `rise` is eps·u′."""
        # Where f′ vanishes, the argument's error enters only together with its first term.
        order = min(self.span, rise._order + (rise._valuation if slope is S.Zero else 0))
        steps, values, slopes = rise._terms, Terms({0: value}), Terms({0: slope})
        for e in _one_by_one(rise._reached_by(list(steps), order)):
            values[e] = rise._convolved(steps, slopes, e) / S(e)
            if function is sympy.exp:
                slopes[e] = values[e]
            elif function is sympy.tanh:
                slopes[e] = -rise._convolved(values, values, e)
            else:
                slopes[e] = (-1 if function in WAVES else 1) * rise._convolved(steps, values, e) / S(e)
        return self.new(values, order)

    def _by_taylor_formula(self, function: sympy.Expr, centre: sympy.Expr, step: T) -> T:
        """Return an undefined function of centre + step, through its derivatives."""
        order, power = min(self.span, step._order), self.new({0: S.One})
        products: list[tuple[Terms, Terms]] = [({0: function.subs(_u, centre)}, power._terms)]
        for n, _ in enumerate(step._reached_by(list(step._terms)[:1], order), 1):
            function, power = function.diff(_u) / n, power._times(step, order)
            products.append(({0: function.subs(_u, centre)}, power._terms))
        return step._sum_of(products, order)
