"""Series in rational powers of `eps` that carry their own error order (Appendix B), and how their terms print."""

import math
from bisect import bisect
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants import named
from symbolic_nk.algebra.constants.printing import in_full
from symbolic_nk.algebra.series.logarithms import LOG, by_logarithms, has_logarithm
from symbolic_nk.algebra.series.truncated import Expander, Exponent, NoKnownTerm, Order, Truncated, expand, fraction
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import accurate, to_ball
from symbolic_nk.numerics.precision import precision, shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import NOT_FINITE, exact
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.symbols import eps

_RATIONAL_SPEED = 10  # Rational coefficients multiply about this much faster than others.
_SHOWN_DIGITS = 12
_LONGEST_BRIEF = 80
_BITS = 512  # A number that these bits cannot tell from 0 is shown by a bound on its size.


@dataclass(frozen=True, init=False, repr=False)
class Series(Truncated):
    r"""A sum of rational powers of ``eps``, up to an error :math:`O(\varepsilon^{order})` as ``eps`` ↘ 0.

    Series add, subtract, multiply, divide and take powers, with each other and with numbers.
    Each result is known to the order that its operands justify, and no further.
    A coefficient may depend on ``log(eps)``, and the error may hold a power of that logarithm too.

    Parameters
    ----------
    terms : mapping
        From rational exponents to coefficients, which may be any sympy expressions.
        Parameters in them count as generic: a coefficient ``a`` is taken to be nonzero.
    order : rational, default infinity
        The exponent of the error. Terms at or past it are dropped; infinity means no error.

    Examples
    --------
    >>> f = Series({0: 1, "1/2": -1}, order=2)
    >>> 1 / f
    1 + sqrt(eps) + eps + eps**(3/2) + O(eps**2)
    >>> f.compose(Series({"1/2": 4}))
    1 - 2*eps**(1/4) + O(eps)
    >>> Series.of("eps^eps", 2)
    1 + eps*log(eps) + O(eps**2)
    """

    _holds_logarithms = True
    __array_ufunc__ = None  # NumPy's scalars then leave `scalar * series` to this class.

    def __init__(self, terms: Mapping[Any, Any], order: Any = sympy.oo) -> None:
        if not isinstance(terms, Mapping):
            raise InvalidInput(
                "A series takes a dictionary from exponents to coefficients. For a formula, use Series.of."
            )
        summands: list[Any] = [({as_exponent(e): S.One}, {0: _coefficient(c)}) for e, c in terms.items()]
        vars(self).update(vars(self._sum_of(summands, as_order(order))))

    @staticmethod
    @shielded
    def of(expr: Any, order: Any) -> "Series":
        """Expand an expression or a formula in ``eps``, with every term below `order`.

        >>> Series.of("acos(1 - eps)", 2)
        sqrt(2)*sqrt(eps) + sqrt(2)/12*eps**(3/2) + O(eps**2)
        """
        formula = read_formula(expr, eps) if isinstance(expr, str) else _exact_expression(expr)
        return expand(formula, eps, Series({1: 1}), as_order(order)).truncate(order)

    @property
    def terms(self) -> dict[sympy.Rational, sympy.Expr]:
        """The coefficients by exponent, in rising order."""
        return {S(exponent): coefficient for exponent, coefficient in self._items}

    @property
    def order(self) -> sympy.Expr:
        """The exponent of the error; ``sympy.oo`` if there is none."""
        return S(self._order)

    @property
    def valuation(self) -> sympy.Expr:
        """The lowest exponent, or the order if there is no term."""
        return S(self._valuation)

    def coefficient(self, exponent: Any) -> sympy.Expr:
        """Return the coefficient of ``eps**exponent``: 0 for an absent term, an error from the order on."""
        wanted = as_exponent(exponent)
        if wanted >= self._order:
            raise InvalidInput(
                f"The coefficient of eps^({wanted}) is not known: the series holds only the exponents "
                f"below {self._order}. Expand to a higher order."
            )
        return self._terms.get(wanted, S.Zero)

    def as_expr(self) -> sympy.Expr:
        """Return the sum of the terms, without the error."""
        return sympy.Add(*(coefficient * eps**exponent for exponent, coefficient in self.terms.items()))

    def truncate(self, order: Any) -> "Series":
        """Return the series without its terms at or past `order`."""
        return self._new(self._terms, min(self._order, as_order(order)))

    def map(self, function: Callable[[sympy.Expr], Any]) -> "Series":
        """Return the series with `function`, such as ``sympy.factor``, applied to each coefficient."""
        return self._new({e: _coefficient(function(c)) for e, c in self._items}, self._order)

    def derivative(self) -> "Series":
        """Return the derivative in ``eps``, given that the error may be differentiated (Definition A.1)."""
        slopes = {e: sympy.expand_mul(eps * c.diff(eps)) for e, c in self._items if has_logarithm(c)}
        return self._new({e - 1: S(e) * c + slopes.get(e, 0) for e, c in self._items}, self._order - 1)

    @shielded
    def stripped(self) -> "Series":
        """Return the series without leading terms whose coefficients are zero in disguise."""
        return self._stripped()

    @shielded
    def apply(self, function: Callable[[sympy.Expr], sympy.Expr]) -> "Series":
        """Return `function` of the series, for a function of one sympy expression (Proposition B.2).

        >>> Series({"1/2": 1}, order="3/2").apply(sympy.exp)
        1 + sqrt(eps) + eps/2 + O(eps**(3/2))
        """
        try:
            expr = function(argument := sympy.Dummy("z", real=True))
        except TypeError:
            raise InvalidInput("apply takes a function of a sympy expression, such as sympy.exp.") from None
        return Expander({argument: self, eps: Series({1: 1})}, math.inf).series(_exact_expression(expr))

    @shielded
    def compose(self, inner: Any) -> "Series":
        """Return the series with `inner` in place of ``eps``. If it has an error, `inner` must tend to 0."""
        inner = as_series(inner)
        logarithmic = {e for e, c in self._items if has_logarithm(c)}
        if logarithmic or inner._valuation <= 0 or any(e.denominator > 1 or e < 0 for e, _ in self._items):
            inner = inner.stripped()
        start = inner._valuation
        if start <= 0 and self._order < math.inf:
            raise InvalidInput(
                "The inner series must tend to 0, since the outer one is known only near 0. "
                "Expand the outer function at the inner one's constant term, and subtract that term."
            )
        if start == math.inf:
            if self._valuation < 0 or 0 in logarithmic:
                raise InvalidInput("The series has a pole at eps = 0, so 0 cannot be put in its place.")
            return as_series(self.coefficient(0))
        order = self._order * start if self._order < math.inf else math.inf
        order = min([order, *(inner._order + (e - 1) * start for e, _ in self._items if e or e in logarithmic)])
        powers = inner._powers([e for e, _ in self._items if e * start < order], order)
        span = order - min(logarithmic, default=0) * start
        factors = Expander({eps: inner}, span).series if logarithmic else lambda c: self._new({0: c})
        return self._sum_of([(factors(c)._terms, powers[e]._terms) for e, c in self._items if e in powers], order)

    @shielded
    def __add__(self, other: Any) -> "Series":
        return self._plus(as_series(other))

    @shielded
    def __mul__(self, other: Any) -> "Series":
        return self._times(as_series(other))

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Series":
        return self._new({e: -c for e, c in self._items}, self._order)

    def __sub__(self, other: Any) -> "Series":
        return self + -as_series(other)

    def __rsub__(self, other: Any) -> "Series":
        return -self + other

    @shielded
    def __truediv__(self, other: Any) -> "Series":
        divisor = as_series(other).stripped()
        if not divisor._items:
            raise NoKnownTerm("The divisor has no known term that is not zero. Expand it further.")
        span = self._order - self._valuation if self._items else 1
        return self * divisor._general_power(S.NegativeOne, span - divisor._valuation)

    def __rtruediv__(self, other: Any) -> "Series":
        return as_series(other) / self

    @shielded
    def __pow__(self, power: Any) -> "Series":
        if (power := _coefficient(power)).is_Integer and power > limits.EXPONENT:
            raise InvalidInput(f"The exponent {power} is past the limit of {limits.EXPONENT}.")
        return self._power(power, math.inf)

    def _powers(self, exponents: list[Exponent], order: Order) -> dict[Exponent, "Series"]:
        """Return rising powers to `order`. Those whose exponents differ by whole numbers share one root."""
        start, powers = self._valuation, dict[Exponent, Series]()
        if order < math.inf:
            self._check_work([order - e * start for e in exponents if e not in (0, 1)])
        for exponent in exponents:
            advance("series", len(powers), len(exponents))
            near = [e for e in powers if (exponent - e).denominator == 1 and e * exponent > 0 and start > 0]
            if near:
                step = self._power(S(exponent - near[-1]), order - near[-1] * start)
                powers[exponent] = powers[near[-1]]._times(step, order)
            else:
                powers[exponent] = self._power(S(exponent), order)
        return powers

    def _check_work(self, spans: list[Order]) -> None:
        """Refuse at once to form powers, each over a span of exponents, if that would take minutes."""
        steps = [exponent - self._items[0][0] for exponent, _ in self._items[1:]]
        reached = self._reached_by(steps, max(spans, default=0))
        products = sum(bisect(steps, span) * bisect(reached, span) for span in spans) // 2
        most = limits.SERIES_PRODUCTS * (_RATIONAL_SPEED if all(c.is_Rational for _, c in self._items) else 1)
        if products > most:
            raise InvalidInput(
                f"The composition needs about {products:,} products of coefficients, and the limit is {most:,}. "
                "Ask for a lower order."
            )

    def __reduce__(self) -> tuple[Any, ...]:
        return named.pickled_call(self._new, (self._terms, self._order), sympy.Tuple(*self._terms.values()))

    def __repr__(self) -> str:
        return self._written(as_text, "*", "O({})") + legend(self._terms.values())

    def _repr_latex_(self) -> str:
        return "$" + self._written(as_latex, r"\, ", r"O\left({}\right)") + "$"

    def _written(self, write: Callable[..., str], times: str, error: str) -> str:
        summands = [
            write(c * factor * eps**e)
            if c.is_Rational and not _is_too_long(c, brief=True)
            else write(c, factor=factor * eps**e != 1, brief=True)
            + "".join(times + write(part, factor=True) for part in (eps**e, factor) if part != 1)
            for e, coefficient in self.terms.items()
            for factor, c in sorted(by_logarithms(coefficient).items(), key=_by_size, reverse=True)
        ]
        return joined(summands + ([] if self._order == math.inf else [error.format(write(eps**self.order))]))


def _by_size(term: tuple[sympy.Expr, sympy.Expr]) -> Any:
    return term[0] != 1, sympy.default_sort_key(term[0])


def as_series(value: Any) -> Series:
    """Return a series as it is, and a number or a sum of powers of ``eps`` as an exact series."""
    if isinstance(value, Series):
        return value
    if isinstance(value, str) and eps.name in value:
        return Series.of(value, sympy.oo)
    expr = _exact_expression(value)
    return Series.of(expr, sympy.oo) if eps in named.nodes(expr) else Series._new({0: expr})


def as_exponent(value: Any) -> Exponent:
    """Return `value` as a fraction."""
    return fraction(value if isinstance(value, sympy.Rational) else exact(value, "an exponent"))


def as_order(value: Any) -> Order:
    """Return `value` as a fraction, or as infinity."""
    infinite = value is sympy.oo or (isinstance(value, float) and value == math.inf)
    return math.inf if infinite else as_exponent(value)


def _exact_expression(value: Any) -> sympy.Expr:
    """Return `value` exactly, as `exact` does, but without walking a large expression as a tree."""
    if isinstance(value, sympy.Expr) and not any(node.is_Float or node in NOT_FINITE for node in named.nodes(value)):
        return value
    return exact(value, "a coefficient")


def _coefficient(value: Any) -> sympy.Expr:
    expr = _exact_expression(value)
    if has_logarithm(expr) and has_logarithm(expr.xreplace({LOG: sympy.Dummy()})):
        raise InvalidInput(
            f"The coefficient {expr} depends on eps, and not only through log(eps). Expand it with Series.of."
        )
    return expr


def as_text(expr: sympy.Expr, factor: bool = False, brief: bool = False) -> str:
    """Return `expr` as text. As a `factor`, a sum has brackets.

    A very long number shows as digits. With `brief`, so does one that fills a line or holds an abbreviation.
    """
    if _is_too_long(expr, brief):
        return _abridged(expr, "…", "e{}", "±", "(a long formula)")
    return f"({expr})" if factor and expr.is_Add else str(expr)


def as_latex(expr: sympy.Expr, factor: bool = False, brief: bool = False) -> str:
    """Return what `as_text` does, in LaTeX."""
    if _is_too_long(expr, brief):
        return _abridged(expr, r"\ldots", r" \cdot 10^{{{}}}", r"\pm", r"(\text{a long formula})")
    latex = in_full(expr)
    return rf"\left({latex}\right)" if factor and expr.is_Add else latex


def legend(shown: Iterable[sympy.Expr]) -> str:
    """Return a note on the abbreviations that show in these expressions when written briefly, if any do."""
    written = sympy.Tuple(*(expr for expr in shown if not _is_too_long(expr, True)))
    names = sorted({number.name for number in written.atoms(named.Abbreviation)})
    return f"  [nk.definitions explains {', '.join(names)}]" if names else ""


def joined(summands: list[str]) -> str:
    """Return the sum of written terms, in the order given."""
    signed = [f" - {text[1:].lstrip()}" if text.startswith("-") else f" + {text}" for text in summands[1:]]
    return "".join(summands[:1] + signed) or "0"


@lru_cache(maxsize=512, typed=True)  # sympy takes long to write a large number, and each format asks again.
def _is_too_long(expr: sympy.Expr, brief: bool) -> bool:
    """Tell whether `as_text` shows digits in place of `expr`."""
    if not named.is_short(expr):
        return True
    is_brief_number = brief and not named.has_parameters(expr)
    is_large = expr.has(named.Abbreviation) or not named.is_short(expr, _LONGEST_BRIEF)
    return is_brief_number and (is_large or len(str(expr)) > _LONGEST_BRIEF)


@shielded
def _abridged(expr: sympy.Expr, dots: str, power_of_ten: str, plus_minus: str, unknown: str) -> str:
    """Written out, a deep network's coefficient can fill megabytes."""
    if named.has_parameters(expr) or sympy.I in named.nodes(expr):
        return unknown
    if not named.sign_by_balls(expr, is_quick=True):
        with precision(_BITS):
            if not (ball := to_ball(expr)).is_finite():
                return unknown
            if ball.contains(0):
                bound = ball.abs_upper().log_base(10).upper().ceil().unique_fmpz()
                return "0" if ball.is_zero() else f"(0 {plus_minus} 1{power_of_ten.format(bound)})"
    digits, _, exponent = accurate(expr, 4 * _SHOWN_DIGITS).str(_SHOWN_DIGITS, radius=False).partition("e")
    return digits + dots + (power_of_ten.format(int(exponent)) if exponent else "")
