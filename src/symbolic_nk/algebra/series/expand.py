"""Expanding an expression by running series through it, from its leaves up (Proposition B.2).

A function y = f(u) of a series solves eps·y′ = f′(u)·eps·u′. The operator eps·d/d(eps) multiplies each term by
its exponent, so this gives y term by term, for whole and for fractional powers alike.
"""

import math
from contextlib import suppress
from functools import reduce
from typing import Any, Generic, TypeVar

import sympy
from sympy import S
from sympy.core.function import AppliedUndef

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.constants.signs import sign
from symbolic_nk.algebra.series.truncated import NoKnownTerm, Order, Terms, Truncated, fraction, one_by_one, rational
from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.progress import require_time
from symbolic_nk.reading.functions import rebuilt
from symbolic_nk.symbols import brief

T = TypeVar("T", bound=Truncated)

_u = sympy.Dummy("u", real=True)
_FEW_TERMS = 8  # A product or a power this short is not cut, so that a polynomial inside a root stays exact.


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
            result = Expander({variable: value}, max(order, 1) + extra).series(expr)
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
            direction = self.new({0: S(sign(argument._items[0][1]))})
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
        rise = self.new({e: rational(e) * c for e, c in step._items}, step._order)
        if function in (sympy.exp, sympy.tanh, sympy.sinh, sympy.cosh, *WAVES):
            return self._by_recurrence(function, value, slope.xreplace(centre), rise)
        rise = Expander({_u: argument}, self.span).series(slope)._times(rise, self.span)._stripped(below=1)
        if rise._valuation <= 0:
            raise NoExpansion(expr, "has a branch point") if rise._items else NoKnownTerm("Expand it further.")
        return self.new({0: value, **{e: c / rational(e) for e, c in rise._items}}, rise._order)

    def _by_recurrence(self, function: Any, value: sympy.Expr, slope: sympy.Expr, rise: T) -> T:
        """Return f(u) where f′ follows from f: f′ = f, f′ = 1 − f² or f″ = ±f. `rise` is eps·u′."""
        # Where f′ vanishes, the argument's error enters only together with its first term.
        order = min(self.span, rise._order + (rise._valuation if slope is S.Zero else 0))
        steps, values, slopes = rise._terms, Terms({0: value}), Terms({0: slope})
        for e in one_by_one(rise._reached_by(list(steps), order)):
            values[e] = rise._convolved(steps, slopes, e) / rational(e)
            if function is sympy.exp:
                slopes[e] = values[e]
            elif function is sympy.tanh:
                slopes[e] = -rise._convolved(values, values, e)
            else:
                slopes[e] = (-1 if function in WAVES else 1) * rise._convolved(steps, values, e) / rational(e)
        return self.new(values, order)

    def _by_taylor_formula(self, function: sympy.Expr, centre: sympy.Expr, step: T) -> T:
        """Return an undefined function of centre + step, through its derivatives."""
        order, power = min(self.span, step._order), self.new({0: S.One})
        products: list[tuple[Terms, Terms]] = [({0: function.subs(_u, centre)}, power._terms)]
        for n, _ in enumerate(step._reached_by(list(step._terms)[:1], order), 1):
            function, power = function.diff(_u) / n, power._times(step, order)
            products.append(({0: function.subs(_u, centre)}, power._terms))
        return step._sum_of(products, order)
