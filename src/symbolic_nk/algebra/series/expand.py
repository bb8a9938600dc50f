"""Expanding an expression by running series through it, from its leaves up (Proposition B.2)."""

import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import sympy
from sympy import cos, cosh, sin, sinh
from sympy.core.function import AppliedUndef

from symbolic_nk.algebra.constants.rewriting import is_short
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.series.series import Series, as_order, as_series, exact_expression
from symbolic_nk.algebra.series.terms import NoKnownTerm, Order, check_count
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.symbols import eps

_z = sympy.Dummy("z", real=True)
_ATTEMPTS = 7

ANALYTIC_ON_THE_LINE = (sympy.exp, sin, cos, sinh, cosh, sympy.tanh)
INTEGRALS_OF_SIMPLER_FUNCTIONS = (
    sympy.log, sympy.asin, sympy.acos, sympy.atan, sympy.asinh, sympy.acosh, sympy.atanh,
    sympy.erf, sympy.erfc, sympy.erfi, sympy.Si,
)  # fmt: skip
QUOTIENTS: dict[Any, Callable[[sympy.Expr], sympy.Expr]] = {
    sympy.tan: lambda z: sin(z) / cos(z),
    sympy.cot: lambda z: cos(z) / sin(z),
    sympy.sec: lambda z: 1 / cos(z),
    sympy.csc: lambda z: 1 / sin(z),
    sympy.coth: lambda z: cosh(z) / sinh(z),
    sympy.sech: lambda z: 1 / cosh(z),
    sympy.csch: lambda z: 1 / sinh(z),
    sympy.sinc: lambda z: sin(z) / z,
}


@shielded
def expand_formula(formula: Any, order: Any) -> Series:
    """Return a formula or an expression in `eps` as a series."""
    expr = read_formula(formula, eps) if isinstance(formula, str) else exact_expression(formula)
    return expand(expr, eps, Series({1: 1}), as_order(order))


@shielded
def apply_function(function: Callable[[sympy.Expr], sympy.Expr], value: Series) -> Series:
    """Return `function` of a series, to the order that the series justifies."""
    try:
        expr = function(_z)
    except TypeError:
        raise InvalidInput("apply takes a function of a sympy expression, such as sympy.exp.") from None
    return _Expander(_z, value, math.inf).series(exact_expression(expr))


def expand(expr: sympy.Expr, variable: sympy.Symbol, value: Series, order: Order) -> Series:
    """Return `expr` to `order`, with an exact series as `variable`. It adds terms where some cancel."""
    cut = max(order, Fraction(1))
    for _ in range(_ATTEMPTS):
        try:
            result = _Expander(variable, value, cut).series(expr)
        except NoKnownTerm:
            cut *= 2
            continue
        if result._order >= order:
            return result.truncate(order)
        cut += max(math.ceil(order - result._order), cut / 2)
    raise Undecided(f"Too many terms cancel in {expr} to expand it. Write it in a simpler form.")


class _Expander:
    """Gives the series of each subexpression once, and cuts those that do not end at `cut`."""

    def __init__(self, variable: sympy.Symbol, value: Series, cut: Order) -> None:
        self.variable, self.cut, self.known = variable, cut, {variable: value}

    def series(self, expr: sympy.Expr) -> Series:
        if expr not in self.known:
            self.known[expr] = self._series(expr) if expr.has_free(self.variable) else as_series(expr)
        return self.known[expr]

    def _series(self, expr: sympy.Expr) -> Series:
        if expr.is_Add or expr.is_Mul:
            return reduce(operator.add if expr.is_Add else operator.mul, map(self.series, expr.args))
        if expr.is_Pow and expr.exp.has_free(self.variable):
            logarithm = self._function(sympy.log, self.series(expr.base))
            return self._function(sympy.exp, self.series(expr.exp) * logarithm)
        if expr.is_Pow:
            base = self.series(expr.base)
            if not expr.exp.is_Rational and base.stripped()._valuation != 0:
                raise Undecided(f"{expr} has no expansion in rational powers. Make its exponent rational.")
            return base._power(expr.exp, self.cut)
        if len(expr.args) != 1:
            raise Undecided(f"No expansion of {expr.func} is known. Use elementary functions.")
        argument = self.series(expr.args[0])
        if expr.func in QUOTIENTS:
            return _Expander(_z, argument, self.cut).series(QUOTIENTS[expr.func](_z))
        if isinstance(expr, sympy.Abs | sympy.sign):
            return (argument if isinstance(expr, sympy.Abs) else as_series(1)) * sign_near_zero(argument)
        return self._function(expr.func, argument)

    def _function(self, function: Any, argument: Series) -> Series:
        if argument._valuation < 0 and (argument := argument.stripped())._valuation < 0 and argument.terms:
            raise Undecided(f"{function} has an unbounded argument here, so it has no expansion in powers.")
        if argument._order <= 0:
            raise NoKnownTerm(f"The argument of {function} has no known limit. Expand it further.")
        centre = argument.coefficient(0)
        step = argument - centre
        if step._valuation == math.inf:
            return as_series(function(centre))
        if (reach := min(self.cut, step._order + step._valuation)) == math.inf:
            raise InvalidInput(
                f"{function} of this exact series has infinitely many terms. "
                "Say how many you want with .truncate(order) first."
            )
        # At 1, arcsin and arccos exist only on the left.
        side = -1 if function in (sympy.asin, sympy.acos) and is_zero(centre - 1) else 1
        return _near(function, centre, side, max(1, math.ceil(reach / step._valuation))).compose(side * step)


def sign_near_zero(series: Series) -> int:
    """Return the sign that a series has for small `eps`."""
    if not (terms := series.stripped().terms):
        raise NoKnownTerm("A series with no known term has no sign. Expand it further.")
    lead = next(iter(terms.values()))
    if (result := sign_of(lead)) is None:
        raise Undecided(f"The expansion depends on the sign of {lead}. Give its parameters values.")
    return result


@lru_cache(maxsize=256)
def _near(function: Any, centre: sympy.Expr, side: int, order: int) -> Series:
    """Return function(centre + side·eps)."""
    check_count(order)
    value = function(centre)
    if is_short(value) and (value.is_extended_real is False or value.is_finite is False):
        raise Undecided(f"{function}({centre}) is infinite or not real, so there is no expansion in powers.")
    if function in INTEGRALS_OF_SIMPLER_FUNCTIONS:
        slope = expand(function(_z).diff(_z), _z, Series({0: centre, 1: side}), Fraction(order - 1))
        if slope._valuation <= -1:
            raise Undecided(f"{function}({centre}) is infinite, so there is no expansion in powers.")
        return value + Series({e + 1: side * c / (e + 1) for e, c in slope.terms.items()}, order)
    if function not in ANALYTIC_ON_THE_LINE and not isinstance(value, AppliedUndef):
        raise Undecided(f"No expansion of {function} is known. Use elementary functions.")
    derivative, terms = function(_z), {}
    for n in range(order):
        terms[n] = derivative.subs(_z, centre)
        derivative = sympy.expand_mul(derivative.diff(_z) / (n + 1))
    return Series(terms, order)
