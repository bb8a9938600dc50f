"""Series in rational powers of `eps` that carry their own error order: the calculus of Appendix B."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import named_under, nodes
from symbolic_nk.algebra.constants.pickling import packed, unpacked
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.series import terms as sparse
from symbolic_nk.algebra.series.printing import series_latex, series_text
from symbolic_nk.algebra.series.terms import NoKnownTerm, Order, Terms, rational
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.numerics.progress import advance
from symbolic_nk.reading.numbers import NOT_FINITE, exact
from symbolic_nk.symbols import eps

_ZERO = Fraction(0)
_NO_NUMBERS = frozenset(NOT_FINITE)
_ONE: Terms = {_ZERO: S.One}


@dataclass(frozen=True, init=False, repr=False)
class Series:
    r"""A sum of rational powers of ``eps``, up to an error :math:`O(\varepsilon^{order})` as ``eps`` ↘ 0.

    Series add, subtract, multiply, divide and take powers, with each other and with numbers.
    Each result is known to the order that its operands justify, and no further.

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
    """

    _items: tuple[tuple[Fraction, sympy.Expr], ...]
    _order: Order

    __array_ufunc__ = None  # NumPy's scalars then leave `scalar * series` to this class.

    def __init__(self, terms: Mapping[Any, Any], order: Any = sympy.oo) -> None:
        if not isinstance(terms, Mapping):
            raise InvalidInput(
                "A series takes a dictionary from exponents to coefficients. For a formula, use Series.of."
            )
        bound = as_order(order)
        summands = [({as_exponent(e): S.One}, {_ZERO: _coefficient(c)}) for e, c in terms.items()]
        object.__setattr__(self, "_items", tuple(sparse.sum_of(summands, bound).items()))
        object.__setattr__(self, "_order", bound)

    @staticmethod
    def of(expr: Any, order: Any) -> "Series":
        """Expand an expression or a formula in ``eps``, with every term below `order`.

        >>> Series.of("acos(1 - eps)", 2)
        sqrt(2)*sqrt(eps) + sqrt(2)/12*eps**(3/2) + O(eps**2)
        """
        from symbolic_nk.algebra.series.expand import expand_formula

        return expand_formula(expr, order)

    @property
    def terms(self) -> dict[sympy.Rational, sympy.Expr]:
        """The coefficients by exponent, in rising order."""
        return {rational(exponent): coefficient for exponent, coefficient in self._items}

    @property
    def order(self) -> sympy.Expr:
        """The exponent of the error; ``sympy.oo`` if there is none."""
        return rational(self._order)

    @property
    def valuation(self) -> sympy.Expr:
        """The lowest exponent, or the order if there is no term."""
        return rational(self._valuation)

    @property
    def _valuation(self) -> Order:
        return self._items[0][0] if self._items else self._order

    def coefficient(self, exponent: Any) -> sympy.Expr:
        """Return the coefficient of ``eps**exponent``: 0 for an absent term, an error from the order on."""
        wanted = as_exponent(exponent)
        if wanted >= self._order:
            raise InvalidInput(
                f"The coefficient of eps^({wanted}) is not known: the series holds only the exponents "
                f"below {self._order}. Expand to a higher order."
            )
        return dict(self._items).get(wanted, S.Zero)

    def as_expr(self) -> sympy.Expr:
        """Return the sum of the terms, without the error."""
        return sympy.Add(*(coefficient * eps**exponent for exponent, coefficient in self.terms.items()))

    def truncate(self, order: Any) -> "Series":
        """Return the series without its terms at or past `order`."""
        return _series(dict(self._items), min(self._order, as_order(order)))

    def map(self, function: Callable[[sympy.Expr], Any]) -> "Series":
        """Return the series with `function`, such as ``sympy.factor``, applied to each coefficient."""
        return _series({e: _coefficient(function(c)) for e, c in self._items}, self._order)

    def derivative(self) -> "Series":
        """Return the derivative in ``eps``, given that the error may be differentiated (Definition A.1)."""
        return _series({e - 1: rational(e) * c for e, c in self._items}, self._order - 1)

    @shielded
    def stripped(self) -> "Series":
        """Return the series without leading terms whose coefficients are zero in disguise."""
        start = next((i for i, (_, c) in enumerate(self._items) if not is_zero(c)), len(self._items))
        return _series(dict(self._items[start:]), self._order)

    def apply(self, function: Callable[[sympy.Expr], sympy.Expr]) -> "Series":
        """Return `function` of the series, for a function of one sympy expression (Proposition B.2).

        >>> Series({"1/2": 1}, order="3/2").apply(sympy.exp)
        1 + sqrt(eps) + eps/2 + O(eps**(3/2))
        """
        from symbolic_nk.algebra.series.expand import apply_function

        return apply_function(function, self)

    @shielded
    def compose(self, inner: Any) -> "Series":
        """Return the series with `inner` in place of ``eps``. If it has an error, `inner` must tend to 0."""
        inner = as_series(inner)
        if inner._valuation <= 0 or any(e.denominator > 1 or e < 0 for e, _ in self._items):
            inner = inner.stripped()
        start = inner._valuation
        if start <= 0 and self._order < math.inf:
            raise InvalidInput(
                "The inner series must tend to 0, since the outer one is known only near 0. "
                "Expand the outer function at the inner one's constant term, and subtract that term."
            )
        if start == math.inf:
            if self._valuation < 0:
                raise InvalidInput("The series has a pole at eps = 0, so 0 cannot be put in its place.")
            return as_series(self.coefficient(0))
        order = self._order * start if self._order < math.inf else math.inf
        order = min([order, *(inner._order + (e - 1) * start for e, _ in self._items if e)])
        powers = inner._powers([e for e, _ in self._items if e * start < order], order)
        products = [({_ZERO: c}, dict(powers[e]._items)) for e, c in self._items if e in powers]
        return _series(sparse.sum_of(products, order), order)

    @shielded
    def __add__(self, other: Any) -> "Series":
        other = as_series(other)
        order, total = min(self._order, other._order), dict(self._items)
        for exponent, coefficient in other._items:
            total[exponent] = total[exponent] + coefficient if exponent in total else coefficient
        return _series(dict(sorted(total.items())), order)

    @shielded
    def __mul__(self, other: Any) -> "Series":
        return self._times(as_series(other), math.inf)

    __radd__ = __add__
    __rmul__ = __mul__

    def __neg__(self) -> "Series":
        return _series({e: -c for e, c in self._items}, self._order)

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
        return self._power(_coefficient(power), math.inf)

    def _powers(self, exponents: list[Fraction], order: Order) -> dict[Fraction, "Series"]:
        """Return rising powers to `order`. Those whose exponents differ by whole numbers share one root."""
        start, powers = self._valuation, dict[Fraction, Series]()
        if order < math.inf:
            sparse.check_work(dict(self._items), [order - e * start for e in exponents if e not in (0, 1)])
        for exponent in exponents:
            advance("series", len(powers), len(exponents))
            near = [e for e in powers if (exponent - e).denominator == 1 and e * exponent > 0 and start > 0]
            if near:
                step = self._power(rational(exponent - near[-1]), order - near[-1] * start)
                powers[exponent] = powers[near[-1]]._times(step, order)
            else:
                powers[exponent] = self._power(rational(exponent), order)
        return powers

    def _times(self, other: "Series", cut: Order) -> "Series":
        order = min(self._order + other._valuation, other._order + self._valuation, cut)
        return _series(sparse.sum_of([(dict(self._items), dict(other._items))], order), order)

    def _power(self, power: sympy.Expr, cut: Order) -> "Series":
        """Return the power with its terms below `cut`; whole powers need no division."""
        if not (power.is_Integer and power >= 0):
            return self.stripped()._general_power(power, cut)
        if power > limits.EXPONENT:
            raise InvalidInput(f"The exponent {power} is past the limit of {limits.EXPONENT}.")
        if power <= 1:
            return self if power else _series(_ONE, math.inf)
        half = self._power(power // 2, cut - int(power - power // 2) * self._valuation if self._items else cut)
        if power % 2:
            return half._times(half, cut - self._valuation if self._items else cut)._times(self, cut)
        return half._times(half, cut)

    def _general_power(self, power: sympy.Expr, cut: Order) -> "Series":
        if not self._items:
            if not (power.is_Rational and power > 0):
                raise NoKnownTerm(f"A series with no known term has no power {power}. Expand it further.")
            return _series({}, self._order * as_exponent(power))
        (start, lead), rest = self._items[0], self._items[1:]
        if not power.is_integer and sign_of(lead) == -1:
            raise InvalidInput(f"The series is negative near 0, so its power {power} is not real.")
        shift = start * as_exponent(power) if start else _ZERO
        span = self._order - start
        if rest and (span := min(span, cut - shift)) == math.inf:
            raise InvalidInput(
                f"The power {power} of this exact series has infinitely many terms. "
                "Say how many you want with .truncate(order) first."
            )
        inverse = {-start: 1 / lead}
        unit = sparse.unit_power(sparse.sum_of([(dict(rest), inverse)], span), power, span)
        return _series(sparse.sum_of([(unit, {shift: lead**power})], span + shift), span + shift)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pack the coefficients together, since they share their named numbers."""
        terms = dict(self._items)
        return _restored, (packed(terms, named_under(sympy.Tuple(*terms.values()))), self._order)

    def __repr__(self) -> str:
        return series_text(self.terms, self.order)

    def _repr_latex_(self) -> str:
        return f"${series_latex(self.terms, self.order)}$"


def as_series(value: Any) -> Series:
    """Return a series as it is, and a number or a sum of powers of ``eps`` as an exact series."""
    if isinstance(value, Series):
        return value
    if isinstance(value, str) and eps.name in value:
        return Series.of(value, sympy.oo)
    expr = exact_expression(value)
    if eps not in nodes(expr):
        return _series({_ZERO: expr}, math.inf)
    return Series.of(expr, sympy.oo)


def as_exponent(value: Any) -> Fraction:
    """Return `value` as a fraction."""
    number = value if isinstance(value, sympy.Rational) else exact(value, "an exponent")
    if not number.is_Rational:
        raise InvalidInput(f"The exponents of a series must be rational numbers such as 3/2, not {number}.")
    return Fraction(int(number.p), int(number.q))


def as_order(value: Any) -> Order:
    """Return `value` as a fraction, or as infinity."""
    infinite = value is sympy.oo or (isinstance(value, float) and value == math.inf)
    return math.inf if infinite else as_exponent(value)


def exact_expression(value: Any) -> sympy.Expr:
    """Return `value` exactly, as `exact` does, but without walking a large expression as a tree."""
    is_exact = isinstance(value, sympy.Expr) and not any(node.is_Float or node in _NO_NUMBERS for node in nodes(value))
    return value if is_exact else exact(value, "a coefficient")


def _coefficient(value: Any) -> sympy.Expr:
    expr = exact_expression(value)
    if eps in nodes(expr):
        raise InvalidInput(f"The coefficient {expr} depends on eps. Expand it with Series.of.")
    return expr


def _restored(data: bytes, order: Order) -> Series:
    return _series(unpacked(data), order)


def _series(terms: Terms, order: Order) -> Series:
    """Build a series from sorted terms that need no validation."""
    series = object.__new__(Series)
    items = tuple((e, c) for e, c in terms.items() if e < order and c != 0)
    sparse.check_count(len(items))
    object.__setattr__(series, "_items", items)
    object.__setattr__(series, "_order", order)
    return series
