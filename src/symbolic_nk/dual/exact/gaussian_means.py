"""A dual's exact values and series: by rule where the pieces are in the families, and else in named numbers.

With f(x) = φ(x) and g(x) = φ(at·x), the dual at at·(1 − ε) is E[f(u)g(v)] at the correlation 1 − ε.
By Price's theorem the coefficient of εⁿ is (−q)ⁿ/n! · E[f⁽ⁿ⁾g⁽ⁿ⁾], for the variance q. That mean is taken here,
piece by piece, and `kink_series` gives what the kinks add.
"""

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
from symbolic_nk.algebra.germs import has_branch, powers_at
from symbolic_nk.algebra.series.logarithms import LOG, by_logarithms, map_constants
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.algebra.spans import Span, aligned, mirrored
from symbolic_nk.dual.exact.closed_form import closed_form_by_rule
from symbolic_nk.dual.exact.finite_parts import finite_part
from symbolic_nk.dual.exact.hermite_formulas import exact_coefficient
from symbolic_nk.dual.exact.kink_series import kink_coefficient, kink_exponents
from symbolic_nk.dual.exact.pure_powers import half_line_mean, is_smooth_at_minus_one, powers_in
from symbolic_nk.dual.exact.rules import GENERIC, gated_terms, has_rule, integral, times
from symbolic_nk.dual.exact.special import BivariateNormalCDF, GaussianMean, as_factor, normal_density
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
            return type(self)(*parts)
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


class FinitePart(IntervalMean):
    """The finite part of such a mean, where a derivative of a fractional power makes it diverge at an end."""

    def _enclose(self) -> arb:
        variance, integrand, low, high = self.parts
        return finite_part(Span(low, high, _differentiated(integrand)), to_ball(variance))

    _eval_derivative = GaussianMean._eval_derivative

    def _eval_is_extended_nonnegative(self) -> None:
        return None  # The finite part of a square may be negative.

    def _sympystr(self, printer: Any) -> str:
        return f"fp {super()._sympystr(printer)}"

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{fp}} {super()._latex(printer)}"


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
    if names := [p for p in phi.parameters if any(phi.smoothness_at(point).has(p) for point in phi.kinks)]:
        raise Undecided(f"A series needs rational exponents. Give {names[0]} a value, or use .decay.")
    exponents = sorted({*map(S, range(_count(order))), *_kink_exponents(phi, int(at), order)})
    _count(S(len(exponents)))
    return Series({e: _coefficient(phi, int(at), e).xreplace({GENERIC: variance}) for e in exponents}, order)


def dual_taylor(phi: Activation, variance: sympy.Expr, rho: sympy.Expr, order: sympy.Rational) -> Series:
    """Return E[φ(u)φ(v)] at the correlation rho + eps, for a `rho` inside (−1, 1)."""
    orders = range(_count(order))
    return Series({k: dual_value(phi, variance, rho, k) / sympy.factorial(k) for k in orders}, order)


def singular_term(phi: Activation, variance: sympy.Expr, at: int) -> tuple[sympy.Rational, sympy.Expr] | None:
    """Return the first fractional power at `at` and its coefficient, or None if there is none.

    A whole power counts if it has the factor log(eps), which its coefficient then holds. Parameters count as generic.
    """
    orders = {point: phi.smoothness_at(point) for point in phi.kinks}
    points = [point for point in _cuts(phi, at) if point in orders and at * point in orders]
    if not points or (at == -1 and is_smooth_at_minus_one(phi.spans)):
        return None
    first = sympy.Min(*((orders[point] + orders[at * point] + 1) / 2 for point in points))
    if first.has(sympy.Min):
        raise Undecided(f"The dual's first fractional power is {first}. Give its parameters values.")
    for exponent in _exponents_from(first, phi, int(at)):
        coefficient = _kink_share(phi, int(at), exponent)
        coefficient = by_logarithms(coefficient).get(LOG, S.Zero) * LOG if exponent.is_Integer else coefficient
        coefficient = _tidied(coefficient).xreplace({GENERIC: variance})
        # At +1 it is a sum of squares. At −1 the kinks' terms can cancel.
        if coefficient != 0 and (at == 1 or not is_zero(coefficient)):
            return exponent, coefficient
    raise Undecided(f"The kinks' first {_LATER_TERMS} terms at t = −1 cancel, and later ones may not; use k.expansion.")


def _exponents_from(first: sympy.Expr, phi: Activation, at: int) -> Iterator[sympy.Expr]:
    """Yield the first exponent of a kink's term and the next ones, expanding no further than they need."""
    yield first
    for span in range(1, _LATER_TERMS + 1) if first.is_Rational else ():
        yield from sorted(e for e in _kink_exponents(phi, at, first + span) if e > first and e >= first + span - 1)


def _kink_exponents(phi: Activation, at: int, order: sympy.Rational) -> set[sympy.Rational]:
    return {e for point in _cuts(phi, at) for e in kink_exponents(phi, at, point, order)}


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
    total = _kink_share(phi, at, exponent)
    if exponent.is_Integer:
        total += (-GENERIC) ** exponent / sympy.factorial(exponent) * _mean_of_derivatives(phi, at, int(exponent))
    return _tidied(total)


@lru_cache(maxsize=4096)
def _kink_share(phi: Activation, at: int, exponent: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*(kink_coefficient(phi, at, point, exponent) for point in _cuts(phi, at)))


def _tidied(coefficient: sympy.Expr) -> sympy.Expr:
    return map_constants(coefficient, lambda constant, _: tidy(constant))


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
    if order == 0 and not all(has_rule(f, False) for f in formulas) and has_rule(sympy.Mul(*formulas), False):
        formulas = [sympy.Mul(*formulas), S.One]  # as for the square of a root
    if all(has_rule(formula, is_whole=low.is_infinite and high.is_infinite) for formula in formulas):
        f, g = (_derivative(formula, order) for formula in formulas)
        cut_off = Span(-S.Infinity, low, S.Zero), Span(low, high, f), Span(high, S.Infinity, S.Zero)
        with suppress(NoRule):
            left = gated_terms(tuple(span for span in cut_off if span.low != span.high))
            right = gated_terms((Span(-S.Infinity, S.Infinity, g),))
            return sympy.Add(*(integral((times(*both),), GENERIC) for both in product(left, right)))
    if high.is_nonpositive:  # Mirror images then get one name.
        low, high, formulas = -high, -low, [formula.xreplace({x: -x}) for formula in formulas]
    if (low, high) == (0, S.Infinity) and None not in (powers := [powers_in(formula, 1) for formula in formulas]):
        f, g = ([(e - order, c * sympy.ff(e, order)) for e, c in (terms or {}).items()] for terms in powers)
        products = collected((a + b, c * d) for (a, c), (b, d) in product(f, g))
        return sympy.Add(*(c * half_line_mean(e, GENERIC) for e, c in products.items()))
    ends = [(end, side) for end, side in ((low, 1), (high, -1)) if order and not end.is_infinite]
    diverges = any(sum(_worst_power(formula, *end, order) for formula in formulas) <= -1 for end in ends)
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
    return constant * (FinitePart if diverges else IntervalMean)(GENERIC, integrand, low, high)


def _worst_power(formula: sympy.Expr, end: sympy.Expr, side: int, order: int) -> sympy.Expr:
    """Return the lowest exponent of a derivative at an end, or 0 if it is bounded there."""
    exponents = powers_at(formula, end, side, order) if has_branch(formula, end, side) else {}
    return min([S.Zero, *(exponent - order for exponent in exponents if not exponent.is_Integer)])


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
