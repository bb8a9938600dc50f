"""Splitting a piece into terms whose Gaussian integrals are known by rule."""

from functools import lru_cache
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.symbols import x

_MOST_TERMS = 2_000  # Past these, quadrature is the cheaper route.


class Shape(NamedTuple):
    """The function x^power · exp(quadratic·x² + linear·x) · erf(slope·x + shift).

    `erf` is (slope, shift), or None for no such factor. Sines and cosines have an imaginary `linear`.
    """

    power: int = 0
    quadratic: sympy.Expr = S.Zero
    linear: sympy.Expr = S.Zero
    erf: tuple[sympy.Expr, sympy.Expr] | None = None


Terms = dict[Shape, sympy.Expr]


class _OutsideFamilies(Exception):
    pass


@lru_cache(maxsize=1024)
def terms_of(piece: sympy.Expr) -> tuple[tuple[sympy.Expr, Shape], ...] | None:
    """Return `piece` as pairs of a coefficient and a shape, or None if it is no sum of such terms."""
    try:
        return tuple((factor, shape) for shape, factor in _split(piece).items() if factor != 0)
    except _OutsideFamilies:
        return None


def _split(expr: sympy.Expr) -> Terms:
    if not expr.has_free(x):
        return {Shape(): expr}
    if expr == x:
        return {Shape(power=1): S.One}
    if expr.is_Add:
        return _sum([pair for term in expr.args for pair in _split(term).items()])
    if expr.is_Mul:
        return _product([_split(factor) for factor in expr.args])
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return _product([_split(expr.base)] * int(expr.exp))
    if expr.is_Pow and expr.base.is_positive and not expr.base.has_free(x):
        return _exponential(expr.exp, sympy.log(expr.base))
    if isinstance(expr, sympy.exp):
        return _exponential(expr.exp, S.One)
    if isinstance(expr, sympy.erf | sympy.erfc):
        shift, slope = _coefficients(expr.args[0], 2)
        shape = Shape(erf=(slope, shift))
        return {shape: S.One} if isinstance(expr, sympy.erf) else {Shape(): S.One, shape: S.NegativeOne}
    if expr.func in WAVES:
        return _split(expr.rewrite(sympy.exp, deep=False))
    if expr.func in ELEMENTARY and (definition := ELEMENTARY[expr.func].definition):
        return _split(definition(expr.args[0]))
    raise _OutsideFamilies


def _exponential(argument: sympy.Expr, rate: sympy.Expr) -> Terms:
    constant, linear, quadratic = _coefficients(argument, 3)
    return {Shape(quadratic=rate * quadratic, linear=rate * linear): sympy.exp(rate * constant)}


def _coefficients(polynomial: sympy.Expr, count: int) -> list[sympy.Expr]:
    terms = _split(polynomial)
    coefficients = [terms.pop(Shape(power=power), S.Zero) for power in range(count)]
    if any(factor != 0 for factor in terms.values()):
        raise _OutsideFamilies
    return coefficients


def _sum(pairs: list[tuple[Shape, sympy.Expr]]) -> Terms:
    total: Terms = {}
    for shape, factor in pairs:
        total[shape] = total[shape] + factor if shape in total else factor
    if len(total) > _MOST_TERMS:
        raise _OutsideFamilies
    return total


def _product(factors: list[Terms]) -> Terms:
    total = factors[0]
    for terms in factors[1:]:
        total = _sum([(_times(a, b), p * q) for a, p in total.items() for b, q in terms.items()])
    return total


def _times(a: Shape, b: Shape) -> Shape:
    if a.erf and b.erf:
        raise _OutsideFamilies
    return Shape(a.power + b.power, a.quadratic + b.quadratic, a.linear + b.linear, a.erf or b.erf)
