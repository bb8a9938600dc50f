"""Exact Gaussian means: by rule where the pieces are in the families, and else as named numbers."""

from functools import lru_cache
from itertools import pairwise, product
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.spans import Span, aligned
from symbolic_nk.dual.exact.closed_form import closed_form_by_rule
from symbolic_nk.dual.exact.hermite_formulas import exact_coefficient
from symbolic_nk.dual.exact.named_means import DualMean, IntervalMean, derivative
from symbolic_nk.dual.exact.rules import NoRule, gated_terms, has_rule, integral, times
from symbolic_nk.dual.exact.special import BivariateNormalCDF
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.dual.exact.variance import GENERIC, at_variance
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import t, x

_SHORT_DUAL = 100  # The most nodes of a closed form that is used at inner points.


class _Stretch(NamedTuple):
    """An interval on which both φ(x) and φ(at·x) have one formula."""

    low: sympy.Expr
    high: sympy.Expr
    first: sympy.Expr
    second: sympy.Expr


def second_moment(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)²]."""
    return dual_value(phi, variance, S.One)


def dual_value(phi: Activation, variance: sympy.Expr, rho: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)φ(v)] at the correlation `rho`."""
    return dual_derivative(phi, variance, rho, 0)


@shielded
def dual_derivative(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, k: int) -> sympy.Expr:
    """Return the dual's k-th derivative in the correlation, which for k > 0 must be inside (−1, 1)."""
    variance, rho = sympy.S(variance), sympy.S(rho)
    if rho in (1, -1):
        return at_variance(mean_of_derivatives(phi, int(rho), 0), variance)
    if (formula := _short_derivative(phi, k)) is not None:
        return formula.xreplace({GENERIC: variance, t: rho})
    if rho == 0:
        return sympy.factorial(k) * exact_coefficient(phi, k, variance) ** 2
    return variance**k * DualMean(variance, phi.expr, rho, sympy.Integer(k))


@lru_cache(maxsize=1024)
def _short_derivative(phi: Activation, k: int) -> sympy.Expr | None:
    """Return a derivative of the dual if that is a short elementary formula."""
    if k:
        previous = _short_derivative(phi, k - 1)
        return None if previous is None else tidy(previous.diff(t))
    if any(point != 0 for point in phi.breakpoints):
        return None
    try:
        formula = closed_form_by_rule(phi, GENERIC)
    except NoRule:
        return None
    is_elementary = not formula.has(BivariateNormalCDF) and is_short(formula, _SHORT_DUAL)
    return formula if is_elementary or formula.is_polynomial(t) else None


@lru_cache(maxsize=1024)
def mean_of_derivatives(phi: Activation, at: int, order: int) -> sympy.Expr:
    """Return E[f⁽ⁿ⁾(u)·g⁽ⁿ⁾(u)] for f(x) = φ(x), g(x) = φ(at·x), piece by piece, at the generic variance."""
    stretches = _stretches(phi, at)
    is_whole = len(stretches) == 1
    factors = [
        (derivative(first, order), derivative(second, order))
        if has_rule(first, is_whole) and has_rule(second, is_whole)
        else None
        for _, _, first, second in stretches
    ]
    if is_whole and (pair := factors[0]):
        # Multiplying terms, not formulas, also covers a product of two erfs.
        left, right = (gated_terms([Span(-sympy.oo, sympy.oo, factor)]) for factor in pair)
        terms, rest = [times(*both) for both in product(left, right)], []
    else:
        products = [pair[0] * pair[1] if pair else None for pair in factors]
        products = [p if p is not None and has_rule(p, False) else None for p in products]
        terms = gated_terms(Span(s.low, s.high, p or S.Zero) for s, p in zip(stretches, products, strict=True))
        rest = [stretch for stretch, p in zip(stretches, products, strict=True) if p is None]
    try:
        means = [integral((term,), GENERIC) for term in terms]
    except NoRule:
        means, rest = [], stretches
    return tidy(sympy.Add(*means, *(_named(stretch, order) for stretch in rest)))


def _named(stretch: _Stretch, order: int) -> sympy.Expr:
    low, high, *formulas = stretch
    if high.is_nonpositive:  # Mirror images then get one name.
        low, high, formulas = -high, -low, [formula.xreplace({x: -x}) for formula in formulas]
    constant = integrand = S.One
    for formula in formulas:
        if has_rule(formula, False):
            factor, shape = derivative(formula, order).as_independent(x, as_Add=False)
        else:
            factor, shape = formula.as_independent(x, as_Add=False)
            if shape.could_extract_minus_sign():
                factor, shape = -factor, -shape
            shape = sympy.Derivative(shape, (x, order)) if order else shape
        constant, integrand = constant * factor, integrand * shape
    return constant * IntervalMean(GENERIC, integrand, low, high)


def cuts(phi: Activation, at: int) -> list[sympy.Expr]:
    """Return the breakpoints of φ(x) and of φ(at·x) together, in order. No two of them can meet."""
    points = [stretch.high for stretch in _stretches(phi, at)[:-1]]
    # Points are ordered as if a parameter that is not negative were positive, but a series jumps where they meet.
    signed = [p for p in phi.parameters if p.is_zero is None and (p.is_nonnegative or p.is_nonpositive)]
    zeros = {p: S.Zero for p in signed if phi.condition.subs(p, 0) is not S.false}
    for low, high in pairwise(points if zeros else []):
        if (high - low).xreplace(zeros) == 0:
            raise Undecided(f"The answer depends on whether {high - low} is 0. Declare its symbols nonzero too.")
    return points


@lru_cache(maxsize=256)
def _stretches(phi: Activation, at: int) -> list[_Stretch]:
    parts = [Span(interval.start, interval.end, formula) for interval, formula in phi.pieces]
    if at == 1:
        return [_Stretch(*part, part.expr) for part in parts]
    mirror = [Span(-high, -low, formula.xreplace({x: -x})) for low, high, formula in reversed(parts)]
    return [_Stretch(low, high, *formulas) for low, high, formulas in aligned([parts, mirror])]
