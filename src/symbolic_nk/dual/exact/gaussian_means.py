"""Exact Gaussian means: by rule where the pieces are in the families, and else as named numbers."""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise, product
from typing import Any

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import Rule, definitions, is_short, unfold
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.spans import Span, aligned, mirrored
from symbolic_nk.dual.exact.closed_form import closed_form_by_rule
from symbolic_nk.dual.exact.hermite_formulas import exact_coefficient
from symbolic_nk.dual.exact.named_means import GaussianMean, IntervalMean, activation_of, derivative
from symbolic_nk.dual.exact.rules import GENERIC, gated_terms, has_rule, integral, times
from symbolic_nk.dual.exact.special import BivariateNormalCDF
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.dual.families import NoRule
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import t, x

_SHORT_DUAL = 100  # The most nodes of a closed form that is used at inner points.
_MOST_UNFOLDED = 8  # The most abbreviations that are written out to recognize a correlation.


class DualMean(GaussianMean):
    """E[φ⁽ᵏ⁾(u)φ⁽ᵏ⁾(v)], point masses at kinks included; the parts are the variance, φ, ρ and k.

    By Price's theorem it is the dual's k-th derivative in the correlation ρ, over variance^k.
    """

    def _replaced(self, rule: Rule) -> sympy.Expr:
        variance, function, rho, k = parts = [part.xreplace(rule) for part in self.parts]
        if x not in function.free_symbols:
            return derivative(function, int(k)) ** 2
        # A value such as σ_b = 0 can put the correlation on 0 or on an end, under the names of earlier layers.
        if rho.is_number and len(definitions(rho)) <= _MOST_UNFOLDED:
            with suppress(Undecided):
                rho = reduced(unfold(rho))
        if rho in (1, -1):
            if k == 0 or not activation_of(function).breakpoints:
                return dual_value(activation_of(derivative(function, int(k))), variance, rho)
        elif rho == 0 or (function != self.parts[1] and function.free_symbols == {x}):  # A closed form may now exist.
            return dual_value(activation_of(function), variance, rho, int(k)) / variance**k
        return DualMean(*parts)

    def _enclose(self) -> arb:
        variance, function, rho, k = self.parts
        count = 2 ** int(k + 1).bit_length()  # Neighbouring orders then share one computation.
        coefficient = _taylor_balls(function, variance, rho, count, ctx.prec)[k]
        return coefficient * to_ball(sympy.factorial(k) / variance**k)

    def _sympystr(self, printer: Any) -> str:
        variance, function, rho, k = map(printer._print, self.parts)
        phi = f"phi^({k})" if self.parts[3] else "phi"
        return f"E[{phi}(u)*{phi}(v), phi(x) = {function} | u, v ~ N(0, {variance}), rho = {rho}]"

    def _latex(self, printer: Any) -> str:
        variance, function, rho, k = map(printer._print, self.parts)
        phi = rf"\varphi^{{({k})}}" if self.parts[3] else r"\varphi"
        law = rf"u, v \sim \mathcal{{N}}\left(0, {variance}\right),\ \rho = {rho}"
        return rf"\mathbb{{E}}\left[{phi}(u) {phi}(v),\ \varphi(x) = {function} \,\middle|\, {law}\right]"


def second_moment(phi: Activation, variance: sympy.Expr) -> sympy.Expr:
    """Return E[φ(u)²]."""
    return dual_value(phi, variance, S.One)


@shielded
def dual_value(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, k: int = 0) -> sympy.Expr:
    """Return E[φ(u)φ(v)] at the correlation `rho`, or its k-th derivative at a `rho` inside (−1, 1)."""
    variance, rho = sympy.S(variance), sympy.S(rho)
    if rho in (1, -1):
        return mean_of_derivatives(phi, int(rho), 0).xreplace({GENERIC: variance})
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
    return tidy(sympy.Add(*(_mean_between(*row, order) for row in _side_by_side(phi, at))))


def _mean_between(low: sympy.Expr, high: sympy.Expr, formulas: list[sympy.Expr], order: int) -> sympy.Expr:
    """Return one interval's share: by rule, or else as a named number."""
    if all(has_rule(formula, is_whole=low.is_infinite and high.is_infinite) for formula in formulas):
        f, g = (derivative(formula, order) for formula in formulas)
        cut_off = Span(-S.Infinity, low, S.Zero), Span(low, high, f), Span(high, S.Infinity, S.Zero)
        with suppress(NoRule):
            left = gated_terms(tuple(span for span in cut_off if span.low != span.high))
            right = gated_terms((Span(-S.Infinity, S.Infinity, g),))
            return sympy.Add(*(integral((times(*both),), GENERIC) for both in product(left, right)))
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
    points = [high for _, high, _ in _side_by_side(phi, at)[:-1]]
    # Points are ordered as if a parameter that is not negative were positive, but a series jumps where they meet.
    signed = [p for p in phi.parameters if p.is_zero is None and (p.is_nonnegative or p.is_nonpositive)]
    zeros = {p: S.Zero for p in signed if phi.condition.subs(p, 0) is not S.false}
    for low, high in pairwise(points if zeros else []):
        if (high - low).xreplace(zeros) == 0:
            raise Undecided(f"The answer depends on whether {high - low} is 0. Declare its symbols nonzero too.")
    return points


@lru_cache(maxsize=256)
def _side_by_side(phi: Activation, at: int) -> list[tuple[sympy.Expr, sympy.Expr, list[sympy.Expr]]]:
    """Return the intervals on which φ(x) and φ(at·x) each have one formula, with the two formulas."""
    if at == 1:  # Nothing is compared here, so kinks that only the case of the parameters orders will do.
        return [(low, high, [formula, formula]) for low, high, formula in phi.spans]
    return aligned([phi.spans, mirrored(phi.spans)])


@lru_cache(maxsize=1024)
def _taylor_balls(function: sympy.Expr, variance: sympy.Expr, rho: sympy.Expr, count: int, bits: int) -> Any:
    """Return `count` − 1 Taylor coefficients. The error of ρ enters by the slope, so a chain keeps its bits."""
    q, point = to_ball(variance), to_ball(rho)
    below, above, error = 1 - point.mid(), 1 + point.mid(), arb(0, point.rad())
    room = below.min(above)
    if not (q > 0 and room > 4 * count * point.rad()):
        return [arb.nan()] * count
    dual = NumericDual(activation_of(function), q, bits)
    values = dual.taylor_at(below, above, count)
    curvature = activation_mass(dual.phi, q, bits) * (count * error / room) * (count * error / room)
    return [values[k] + (k + 1) * values[k + 1] * error + curvature / room**k for k in range(count - 1)]
