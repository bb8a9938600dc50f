"""Expressions as LaTeX for a reader: no fraction of a hundred digits, and no needless minus sign in front."""

from functools import lru_cache
from typing import Any

import mpmath
import sympy
from sympy.printing.latex import LatexPrinter, greek_letters_set

from symbolic_nk.algebra.constants.named import Abbreviation, is_short
from symbolic_nk.symbols import eps

_LONGEST_FRACTION = 10**12
_DIGITS = 9


@lru_cache(maxsize=512, typed=True)  # sympy takes long to order the terms of a large formula.
def in_full(expr: sympy.Basic) -> str:
    r"""Return the LaTeX of a whole expression, in which a long fraction shows as a decimal.

    >>> from sympy import Rational, pi
    >>> print(in_full(Rational(10**30 + 1, 3 * 10**30) * pi))
    0.333333333\ldots\, \pi
    """
    return _Printer({"symbol_names": {eps: r"\varepsilon"}}).doprint(expr)


def is_long_fraction(number: sympy.Expr) -> bool:
    """Tell whether a number is a fraction of too many digits to read."""
    return bool(number.is_Rational and max(abs(number.p), number.q) > _LONGEST_FRACTION)


def decimal(number: sympy.Rational, dots: str, power_of_ten: str) -> str:
    """Return the first digits of a fraction, and `dots` unless they are all."""
    with mpmath.workdps(2 * _DIGITS):
        text = mpmath.nstr(mpmath.mpf(number.p) / number.q, _DIGITS, strip_zeros=False, min_fixed=-4, max_fixed=3)
    digits, _, exponent = text.partition("e")
    is_exact = abs(int(exponent or 0)) < 1000 and sympy.Rational(text) == number
    scale = power_of_ten.format(int(exponent)) if exponent else ""
    return (digits.rstrip("0").rstrip(".") if is_exact else digits + dots) + scale


def sign_inside(product: sympy.Expr) -> sympy.Expr:
    """Return −c·(a − b) as c·(b − a), so that a positive constant does not look negative."""
    coefficient, factors = product.as_coeff_mul()
    if coefficient > 0:
        return product
    for place, factor in enumerate(factors):
        others = factors[:place] + factors[place + 1 :]
        if factor.is_Add and any(term.could_extract_minus_sign() for term in factor.args):
            return sympy.Mul(-coefficient, -factor, *others)
        if isinstance(factor, Abbreviation) and not factor.is_positive and is_short(product):
            opened = sign_inside(sympy.Mul(coefficient, factor.definition, *others))
            if is_short(opened) and opened.as_coeff_mul()[0] > 0:
                return opened
    return product


def _with_opaque_exponents(product: sympy.Expr) -> sympy.Expr:
    """Hide the sign of each exponent such as −exp(x), since sympy would call `simplify` to see that it varies."""
    rule = {
        factor: sympy.exp(sympy.UnevaluatedExpr(factor.exp), evaluate=False)
        for factor in product.args
        if factor.func is sympy.exp and factor.exp.free_symbols and factor.exp.is_negative
    }
    return sympy.Mul(*(rule.get(factor, factor) for factor in product.args), evaluate=False) if rule else product


class _Printer(LatexPrinter):
    def _print_Rational(self, number: sympy.Rational) -> str:
        if is_long_fraction(number):
            return decimal(number, r"\ldots", r" \cdot 10^{{{}}}")
        return super()._print_Rational(number)

    def _print_Mul(self, product: sympy.Expr) -> str:
        coefficient, rest = product.as_coeff_Mul()
        if not is_long_fraction(coefficient):
            return super()._print_Mul(_with_opaque_exponents(product))
        return self._print(coefficient) + r"\, " + (self._add_parens if rest.is_Add else str)(self._print(rest))

    def _needs_brackets(self, expr: sympy.Expr) -> bool:
        return is_long_fraction(expr) or super()._needs_brackets(expr)

    def _as_ordered_terms(self, expr: sympy.Expr, order: Any = None) -> list[sympy.Expr]:
        terms = super()._as_ordered_terms(expr, order)
        first = next((place for place, term in enumerate(terms) if not term.could_extract_minus_sign()), 0)
        return [terms[first], *terms[:first], *terms[first + 1 :]]

    def _print_Symbol(self, symbol: sympy.Symbol, style: str = "plain") -> str:
        name, *indices = symbol.name.split("_")
        is_word = name.isascii() and name.isalpha() and len(name) > 1 and name.lower() not in greek_letters_set
        if is_word and symbol != eps:  # sympy would read the end of "critical" or "xbar" as a font or an accent.
            return r"\mathrm{" + r"\_".join([name, *indices]) + "}"
        base, mark, index = super()._print_Symbol(symbol, style).partition("_{")
        return base + mark + index.replace(" ", ",")  # K_3_1 is not K_31.
