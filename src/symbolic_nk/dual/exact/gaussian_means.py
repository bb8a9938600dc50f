"""A dual's exact values and series: by rule where the pieces are in the families, and else in named numbers.

With f(x) = φ(x) and g(x) = φ(at·x), the dual at at·(1 − ε) is E[f(u)g(v)] at the correlation 1 − ε.
Let q be the variance, p the density of u, and A_i and B_j the jumps of f⁽ⁱ⁾ and g⁽ʲ⁾ at a point b.

By Price's theorem the coefficient of εⁿ is (−q)ⁿ/n! · E[f⁽ⁿ⁾g⁽ⁿ⁾], where the derivatives hold point masses:
one that meets a jump takes the mean of its two sides. Where two point masses meet, they give the powers
ν = n + 1/2 instead, with the coefficient

    (−1)ⁿ⁺¹ q^ν / (2π Γ(ν + 1)) · Σ_b Σ_{i+j≤2n} Γ(ν − i) Γ(ν − j) A_i B_j · (−1)ᵐ p⁽ᵐ⁾(b)/m!,  m = 2n − i − j.
"""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise, product
from typing import Any

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation, activation_of
from symbolic_nk.algebra.constants.named import Rule, definitions, is_short, unfold
from symbolic_nk.algebra.constants.rational import collected, reduced
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.germs import has_branch
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.algebra.spans import Span, aligned, mirrored
from symbolic_nk.dual.exact.closed_form import closed_form_by_rule
from symbolic_nk.dual.exact.hermite_formulas import exact_coefficient
from symbolic_nk.dual.exact.rules import GENERIC, gated_terms, has_rule, integral, times
from symbolic_nk.dual.exact.special import BivariateNormalCDF, GaussianMean, HermiteHe, as_factor, normal_density
from symbolic_nk.dual.exact.tidy import tidy
from symbolic_nk.dual.families import NoRule
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass
from symbolic_nk.dual.numeric.hermite_balls import mean_over
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import t, x

_SHORT_DUAL = 100  # The most nodes of a closed form that is used at inner points.
_MOST_UNFOLDED = 8  # The most abbreviations that are written out to recognize a correlation.
_LATER_TERMS = 12  # How many cancelling powers at −1 are passed over before giving up.


class IntervalMean(GaussianMean):
    """E[f(x)·1(low < x < high)]; the parts are the variance, f, low and high."""

    def _replaced(self, rule: Rule) -> sympy.Expr:
        _, integrand, low, high = parts = [part.xreplace(rule) for part in self.parts]
        if x in integrand.free_symbols or not (integrand == 0 or (low.is_infinite and high.is_infinite)):
            return IntervalMean(*parts)
        return _differentiated(integrand)

    def _enclose(self) -> arb:
        variance, integrand, low, high = self.parts
        return mean_over((Span(low, high, _differentiated(integrand)),), to_ball(variance), ctx.prec)

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        variance, integrand, low, high = self.parts
        integrand = _differentiated(integrand)
        density = normal_density(x, variance)
        inside = integrand.diff(symbol) + integrand * variance.diff(symbol) * (x**2 - variance) / (2 * variance**2)
        edges = [(sign, end) for sign, end in ((-1, low), (1, high)) if end.has(symbol)]
        total = sympy.Add(*(sign * end.diff(symbol) * (integrand * density).xreplace({x: end}) for sign, end in edges))
        return total if inside == 0 else total + IntervalMean(variance, inside, low, high)

    def _eval_is_extended_nonnegative(self) -> bool | None:
        powers = (factor.as_base_exp()[1] for factor in sympy.Mul.make_args(self.parts[1]))
        return all(power.is_even for power in powers) or None

    def _eval_is_extended_positive(self) -> bool | None:
        # A parameter's value or a derivative could make the square vanish.
        shape = sympy.Tuple(*self.parts[1:])
        is_fixed = shape.free_symbols == {x} and not shape.has(sympy.Derivative)
        return (is_fixed and self._eval_is_extended_nonnegative()) or None

    def _inside(self, printer: Any, is_latex: bool) -> str:
        _, integrand, low, high = self.parts
        chain = [printer._print(end) for end in (low, x, high) if not end.is_infinite]
        if len(chain) == 1:
            return printer._print(integrand)
        indicator = r" \mathbf{{1}}_{{{}}}" if is_latex else "*1({})"
        return as_factor(integrand, printer) + indicator.format(" < ".join(chain))


class DualMean(GaussianMean):
    """E[φ⁽ᵏ⁾(u)φ⁽ᵏ⁾(v)], point masses at kinks included; the parts are the variance, φ, ρ and k.

    By Price's theorem it is the dual's k-th derivative in the correlation ρ, over variance^k.
    """

    def _replaced(self, rule: Rule) -> sympy.Expr:
        variance, function, rho, k = parts = [part.xreplace(rule) for part in self.parts]
        if x not in function.free_symbols:
            return _derivative(function, int(k)) ** 2
        # A value such as σ_b = 0 can put the correlation on 0 or on an end, under the names of earlier layers.
        if rho.is_number and len(definitions(rho)) <= _MOST_UNFOLDED:
            with suppress(Undecided):
                rho = reduced(unfold(rho))
        if rho in (1, -1):
            if k == 0 or not activation_of(function).breakpoints:
                return dual_value(activation_of(_derivative(function, int(k))), variance, rho)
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
        return _mean_of_derivatives(phi, int(rho), 0).xreplace({GENERIC: variance})
    if (formula := _short_derivative(phi, k)) is not None:
        return formula.xreplace({GENERIC: variance, t: rho})
    if rho == 0:
        return sympy.factorial(k) * exact_coefficient(phi, k, variance) ** 2
    return variance**k * DualMean(variance, phi.expr, rho, sympy.Integer(k))


def dual_expansion(phi: Activation, variance: sympy.Expr, at: int, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation at·(1 − eps), with every term below `order`."""
    _refuse_fractional(phi)
    step = S.Half if phi.breakpoints else S.One
    exponents = [index * step for index in range(_count(order / step))]
    return Series({e: _coefficient(phi, int(at), e).xreplace({GENERIC: variance}) for e in exponents}, order)


def dual_taylor(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation rho + eps, for a `rho` inside (−1, 1)."""
    orders = range(_count(order))
    return Series({k: dual_value(phi, variance, rho, k) / sympy.factorial(k) for k in orders}, order)


def singular_term(phi: Activation, variance: sympy.Expr, at: int) -> tuple[sympy.Rational, sympy.Expr] | None:
    """Return the first fractional power at `at` and its coefficient, or None if there is none.

    Parameters count as generic.
    """
    orders = {point: int(phi.smoothness_at(point)) for point in phi.kinks}
    _refuse_fractional(phi)
    points = [point for point in _cuts(phi, at) if point in orders and at * point in orders]
    if not points:
        return None
    first = min(orders[point] + orders[at * point] + 1 for point in points) // 2
    for n in range(first, first + _LATER_TERMS):
        coefficient = _coefficient(phi, int(at), n + S.Half).xreplace({GENERIC: variance})
        # At +1 it is a sum of squares. At −1 the kinks' terms can cancel.
        if coefficient != 0 and (at == 1 or not is_zero(coefficient)):
            return n + S.Half, coefficient
    raise Undecided(f"The kinks' first {_LATER_TERMS} terms at t = −1 cancel, and later ones may not; use k.expansion.")


def _refuse_fractional(phi: Activation) -> None:
    if any(
        has_branch(f, end, side) for low, high, f in phi.spans for end, side in ((low, 1), (high, -1)) if end.is_finite
    ):
        raise Undecided("The series of a dual with a fractional power is not derived.")


def _count(order: sympy.Expr) -> int:
    count = int(sympy.ceiling(order))
    if count > limits.EXPANSION_TERMS:
        raise InvalidInput(
            f"The expansion needs {count} terms of a dual, past the limit of {limits.EXPANSION_TERMS}. "
            "Ask for a lower order."
        )
    return count


@lru_cache(maxsize=4096)
def _coefficient(phi: Activation, at: int, exponent: sympy.Rational) -> sympy.Expr:
    n, deviation = int(exponent), sympy.sqrt(GENERIC)
    masses = _single_masses if exponent.is_Integer else _meeting_masses
    total = S.Zero
    for point in _cuts(phi, at):
        weights = collected(masses(phi, at, point, n))  # of (−1)ᵐ p⁽ᵐ⁾(point), by m
        terms = (weight * HermiteHe(m, point / deviation) / deviation**m for m, weight in weights.items())
        total += sympy.Add(*terms) * normal_density(point, GENERIC)
    if exponent.is_Integer:
        return tidy((-GENERIC) ** n / sympy.factorial(n) * (_mean_of_derivatives(phi, at, n) + total))
    return tidy((-1) ** (n + 1) * GENERIC**exponent / (2 * sympy.pi * sympy.gamma(exponent + 1)) * total)


def _jumps(phi: Activation, sign: int, point: sympy.Expr, count: int) -> list[tuple[int, sympy.Expr]]:
    """Return the orders below `count` at which a derivative of φ(sign·x) jumps at `point`, with the jumps."""
    return [(k, sign ** (k + 1) * size) for k in range(count) if (size := phi.jump(k, sign * point)) != 0]


def _single_masses(phi: Activation, at: int, point: sympy.Expr, n: int) -> Iterator[tuple[int, sympy.Expr]]:
    """Yield m and a weight of (−1)ᵐ p⁽ᵐ⁾(point), from the masses Σ A_k δ⁽ⁿ⁻¹⁻ᵏ⁾ of f⁽ⁿ⁾ and from those of g⁽ⁿ⁾."""
    for side, other in ((1, at), (at, 1)):
        jumps = _jumps(phi, side, point, n)
        orders = range(n, 2 * n - jumps[0][0]) if jumps else ()
        averages = [other**k * sum(phi.limit(k, way, other * point) for way in "+-") / 2 for k in orders]
        for k, jump in jumps:
            for i in range(n - k):  # By parts, i of the mass's derivatives fall on the other factor.
                yield n - 1 - k - i, (-1) ** i * math.comb(n - 1 - k, i) * jump * averages[i]


def _meeting_masses(phi: Activation, at: int, point: sympy.Expr, n: int) -> Iterator[tuple[int, sympy.Expr]]:
    """Yield m and a weight of (−1)ᵐ p⁽ᵐ⁾(point), from the pairs of masses."""
    left, right = (
        [(k, sympy.gamma(n + S.Half - k) * jump) for k, jump in _jumps(phi, side, point, 2 * n + 1)] for side in (1, at)
    )
    for (i, a), (j, b) in product(left, right):
        if (m := 2 * n - i - j) >= 0:
            yield m, a * b / math.factorial(m)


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
def _mean_of_derivatives(phi: Activation, at: int, order: int) -> sympy.Expr:
    """Return E[f⁽ⁿ⁾(u)·g⁽ⁿ⁾(u)] for f(x) = φ(x), g(x) = φ(at·x), piece by piece, at the generic variance."""
    return tidy(sympy.Add(*(_mean_between(*row, order) for row in _side_by_side(phi, at))))


def _mean_between(low: sympy.Expr, high: sympy.Expr, formulas: list[sympy.Expr], order: int) -> sympy.Expr:
    """Return one interval's share: by rule, or else as a named number."""
    if all(has_rule(formula, is_whole=low.is_infinite and high.is_infinite) for formula in formulas):
        f, g = (_derivative(formula, order) for formula in formulas)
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
            factor, shape = _derivative(formula, order).as_independent(x, as_Add=False)
        else:
            factor, shape = formula.as_independent(x, as_Add=False)
            if shape.could_extract_minus_sign():
                factor, shape = -factor, -shape
            shape = sympy.Derivative(shape, (x, order)) if order else shape
        constant, integrand = constant * factor, integrand * shape
    return constant * IntervalMean(GENERIC, integrand, low, high)


def _cuts(phi: Activation, at: int) -> list[sympy.Expr]:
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


def _derivative(formula: sympy.Expr, order: int) -> sympy.Expr:
    """Differentiate in x. Multiplying out at each step keeps the growth polynomial in `order`."""
    for _ in range(order):
        formula = _slope(formula)
    return formula


@lru_cache(maxsize=4096)
def _slope(formula: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*_summands(formula.diff(x)))


def _summands(expr: sympy.Expr) -> list[sympy.Expr]:
    if expr.is_Mul:
        return [sympy.Mul(*factors) for factors in product(*map(_summands, expr.args))]
    return [part for term in expr.args for part in _summands(term)] if expr.is_Add and expr.has_free(x) else [expr]


def _differentiated(expr: sympy.Expr) -> sympy.Expr:
    orders = {node: int(node.derivative_count) for node in expr.atoms(sympy.Derivative)}
    return expr.xreplace({node: _derivative(node.expr, order) for node, order in orders.items()})
