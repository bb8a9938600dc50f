"""The named numbers that stand for Gaussian integrals with no closed form."""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import NamedNumber, Rule, definitions, printed_size, unfold
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.spans import Span
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.dual.numeric.hermite_balls import mean_over, symmetric_coefficients
from symbolic_nk.numerics.balls import accurate, to_ball
from symbolic_nk.symbols import x

_MOST_UNFOLDED = 8


class GaussianMean(NamedNumber):
    """A Gaussian expectation that has no closed form. ``sympy.N`` evaluates it to any number of digits.

    Examples
    --------
    >>> import symbolic_nk as nk
    >>> mean = nk.Dual("tanh").expansion(1, 1).coefficient(0)
    >>> mean, isinstance(mean, GaussianMean), sympy.N(mean, 20)
    (E[tanh(x)**2 | x ~ N(0, 1)], True, 0.39429449039784117442)
    """

    @property
    def printed_size(self) -> int:
        """Roughly how many nodes its printed form shows."""
        return sum(map(printed_size, self.parts))

    def _inside(self, printer: Any, is_latex: bool) -> str:
        raise NotImplementedError

    def _law(self, printer: Any, is_latex: bool) -> str:
        variance = printer._print(self.parts[0])
        return rf"x \sim \mathcal{{N}}\left(0, {variance}\right)" if is_latex else f"x ~ N(0, {variance})"

    def _sympystr(self, printer: Any) -> str:
        return f"E[{self._inside(printer, False)} | {self._law(printer, False)}]"

    def _latex(self, printer: Any) -> str:
        return rf"\mathbb{{E}}\left[{self._inside(printer, True)} \,\middle|\, {self._law(printer, True)}\right]"


class IntervalMean(GaussianMean):
    """E[f(x)·1(low < x < high)]; the parts are the variance, f, low and high."""

    def _replaced(self, rule: Rule) -> sympy.Expr:
        _, integrand, low, high = parts = [part.xreplace(rule) for part in self.parts]
        if x in integrand.free_symbols or not (low.is_infinite and high.is_infinite):
            return IntervalMean(*parts)
        return _differentiated(integrand)

    def _enclose(self) -> arb:
        variance, integrand, low, high = self.parts
        return mean_over((Span(low, high, _differentiated(integrand)),), to_ball(variance), ctx.prec)

    def _eval_derivative(self, symbol: sympy.Symbol) -> sympy.Expr:
        variance, integrand, low, high = self.parts
        integrand = _differentiated(integrand)
        density = sympy.exp(-(x**2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)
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
        return _factor(integrand, printer) + indicator.format(" < ".join(chain))


class HermiteMean(GaussianMean):
    """E[f(x)·h_n(x/√variance)]; the parts are the variance, f and n."""

    def _enclose(self) -> arb:
        variance, function, n = self.parts
        part = _activation(function).odd if n % 2 else _activation(function).even
        spans, rounded = part.spans, accurate(variance, ctx.prec + 64).mid()
        values = symmetric_coefficients(spans, rounded, int(n) % 2, int(n) // 2 + 1, ctx.prec)
        return values[-1] + arb(0, max(map(arb.abs_upper, values)) * arb(2) ** -(ctx.prec + 16))

    def _inside(self, printer: Any, is_latex: bool) -> str:
        variance, function, n = self.parts
        argument = printer._print(x / sympy.sqrt(variance))
        hermite = rf" h_{{{n}}}\left({argument}\right)" if is_latex else f"*h_{n}({argument})"
        return _factor(function, printer) + (hermite if n else "")


class DualMean(GaussianMean):
    """E[φ⁽ᵏ⁾(u)φ⁽ᵏ⁾(v)], point masses at kinks included; the parts are the variance, φ, ρ and k.

    By Price's theorem it is the dual's k-th derivative in the correlation ρ, over variance^k.
    """

    def _replaced(self, rule: Rule) -> sympy.Expr:
        from symbolic_nk.dual.exact.gaussian_means import dual_value

        variance, function, rho, k = parts = [part.xreplace(rule) for part in self.parts]
        if x not in function.free_symbols:
            return derivative(function, int(k)) ** 2
        # A value such as σ_b = 0 can put the correlation on an end, under the names of earlier layers.
        end = reduced(unfold(rho)) if rho.is_number and len(definitions(rho)) <= _MOST_UNFOLDED else rho
        if end in (1, -1) and (k == 0 or not _activation(function).breakpoints):
            return dual_value(_activation(derivative(function, int(k))), variance, end)
        return DualMean(*parts)

    def _enclose(self) -> arb:
        variance, function, rho, k = self.parts
        count = 2 ** int(k + 1).bit_length()  # Neighbouring orders then share one computation.
        coefficient = _taylor_balls(function, variance, rho, count, ctx.prec)[k]
        return coefficient * to_ball(sympy.factorial(k) / variance**k)

    def _inside(self, printer: Any, is_latex: bool) -> str:
        _, function, _, k = self.parts
        if is_latex:
            prime = f"^{{({k})}}" if k else ""
            return rf"\varphi{prime}(u) \varphi{prime}(v),\ \varphi(x) = {printer._print(function)}"
        prime = f"^({k})" if k else ""
        return f"phi{prime}(u)*phi{prime}(v), phi(x) = {printer._print(function)}"

    def _law(self, printer: Any, is_latex: bool) -> str:
        variance, rho = printer._print(self.parts[0]), printer._print(self.parts[2])
        if is_latex:
            return rf"u, v \sim \mathcal{{N}}\left(0, {variance}\right),\ \rho = {rho}"
        return f"u, v ~ N(0, {variance}), rho = {rho}"


@lru_cache(maxsize=4096)
def derivative(formula: sympy.Expr, order: int) -> sympy.Expr:
    """Differentiate in x. Multiplying out at each step keeps the growth polynomial in `order`."""
    for _ in range(order):
        formula = _slope(formula)
    return formula


@lru_cache(maxsize=4096)
def _slope(formula: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*_summands(formula.diff(x)))


def _summands(expr: sympy.Expr) -> list[sympy.Expr]:
    if expr.is_Add and expr.has_free(x):
        return [summand for term in expr.args for summand in _summands(term)]
    if not expr.is_Mul:
        return [expr]
    products = [S.One]
    for factor in expr.args:
        products = [product * summand for summand in _summands(factor) for product in products]
    return products


def _differentiated(expr: sympy.Expr) -> sympy.Expr:
    orders = {node: int(node.derivative_count) for node in expr.atoms(sympy.Derivative)}
    return expr.xreplace({node: derivative(node.expr, order) for node, order in orders.items()})


def _factor(expr: sympy.Expr, printer: Any) -> str:
    return printer.parenthesize(expr, sympy.printing.precedence.PRECEDENCE["Add"])


@lru_cache(maxsize=256)
def _activation(function: sympy.Expr) -> Activation:
    """Return `function` of x. Given a bare constant such as b, `Activation` would take b as the variable."""
    return Activation(sympy.Lambda(x, function))


@lru_cache(maxsize=1024)
def _taylor_balls(function: sympy.Expr, variance: sympy.Expr, rho: sympy.Expr, count: int, bits: int) -> Any:
    """Return `count` − 1 Taylor coefficients. The error of ρ enters by the slope, so a chain keeps its bits."""
    q, point = to_ball(variance), to_ball(rho)
    below, above, error = 1 - point.mid(), 1 + point.mid(), arb(0, point.rad())
    room = below.min(above)
    if not (q > 0 and room > 4 * count * point.rad()):
        return [arb.nan()] * count
    dual = NumericDual(_activation(function), q, bits)
    values = dual.taylor_at(below, above, count)
    curvature = dual.mass * (count * error / room) * (count * error / room)
    return [values[k] + (k + 1) * values[k + 1] * error + curvature / room**k for k in range(count - 1)]
