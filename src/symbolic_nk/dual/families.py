"""Splitting a piece into terms whose Gaussian integrals are known by rule."""

from functools import lru_cache, reduce
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.elementary import WAVES
from symbolic_nk.symbols import x

_MOST_TERMS = 2_000  # For a piece with more, quadrature is the cheaper route.


class Shape(NamedTuple):
    """The function x^power · exp(quadratic·x² + linear·x) · erf(slope·x + shift).

    `erf` is (slope, shift), or None for no such factor. Sines and cosines have an imaginary `linear`.
    """

    power: int = 0
    quadratic: sympy.Expr = S.Zero
    linear: sympy.Expr = S.Zero
    erf: tuple[sympy.Expr, sympy.Expr] | None = None


Terms = dict[Shape, sympy.Expr]


class NoRule(Exception):
    """A function or an integral is outside the families. A message, where a user may see one, says why."""


@lru_cache(maxsize=1024)
def terms_of(piece: sympy.Expr) -> tuple[tuple[sympy.Expr, Shape], ...] | None:
    """Return `piece` as pairs of a coefficient and a shape, or None if it is no sum of such terms."""
    try:
        return tuple((factor, shape) for shape, factor in _split(piece).items() if factor != 0)
    except NoRule:
        return None


def _split(expr: sympy.Expr) -> Terms:
    if not expr.has_free(x):
        return {Shape(): expr}
    if expr == x:
        return {Shape(power=1): S.One}
    if expr.is_Add:
        return collected(pair for term in expr.as_ordered_terms() for pair in _split(term).items())
    if expr.is_Mul:
        return reduce(_product, map(_split, expr.args))
    base, exponent = expr.as_base_exp()
    if expr.is_Pow and exponent.is_Integer and exponent > 0:
        return reduce(_product, [_split(base)] * int(exponent))
    if not base.has_free(x) and base.is_positive:
        constant, linear, quadratic = (sympy.log(base) * c for c in _coefficients(exponent, 3))
        return {Shape(quadratic=quadratic, linear=linear): sympy.exp(constant)}
    if isinstance(expr, sympy.erf | sympy.erfc):
        shift, slope = _coefficients(expr.args[0], 2)
        shape = Shape(erf=(slope, shift))
        return {shape: S.One} if isinstance(expr, sympy.erf) else {Shape(): S.One, shape: S.NegativeOne}
    if expr.func in (*WAVES, sympy.sinh, sympy.cosh):
        return _split(expr.rewrite(sympy.exp, deep=False))
    raise NoRule


def _coefficients(polynomial: sympy.Expr, count: int) -> list[sympy.Expr]:
    terms = _split(polynomial)
    coefficients = [terms.pop(Shape(power=power), S.Zero) for power in range(count)]
    if terms:
        raise NoRule
    return coefficients


def _product(left: Terms, right: Terms) -> Terms:
    total = collected((_times(a, b), p * q) for a, p in left.items() for b, q in right.items())
    if len(total) > _MOST_TERMS:
        raise NoRule
    return total


def _times(a: Shape, b: Shape) -> Shape:
    if a.erf and b.erf:
        raise NoRule
    return Shape(a.power + b.power, a.quadratic + b.quadratic, a.linear + b.linear, a.erf or b.erf)
