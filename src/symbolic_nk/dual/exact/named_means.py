"""The named numbers that stand for Gaussian integrals with no closed form, and the plainest of them."""

from collections.abc import Callable
from functools import lru_cache
from itertools import product
from typing import Any

import sympy
from flint import arb, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.named import NamedNumber, Rule, printed_size
from symbolic_nk.algebra.spans import Span
from symbolic_nk.dual.exact.special import normal_density
from symbolic_nk.dual.numeric.hermite_balls import mean_over
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.symbols import x


class GaussianMean(NamedNumber):
    """A Gaussian expectation that has no closed form. ``sympy.N`` evaluates it to any number of digits.

    Examples
    --------
    >>> import symbolic_nk as nk
    >>> mean = nk.Dual("tanh").expansion(1, 1).coefficient(0)
    >>> mean, isinstance(mean, GaussianMean), sympy.N(mean, 20)
    (E[tanh(x)**2 | x ~ N(0, 1)], True, 0.39429449039784117442)
    """

    _inside: Callable[..., str]  # a method of each subclass, which prints the integrand as text or as LaTeX

    def __init__(self, *parts: sympy.Expr) -> None:
        self.printed_size = sum(map(printed_size, parts))

    def _sympystr(self, printer: Any) -> str:
        return f"E[{self._inside(printer, False)} | x ~ N(0, {printer._print(self.parts[0])})]"

    def _latex(self, printer: Any) -> str:
        law = rf"x \sim \mathcal{{N}}\left(0, {printer._print(self.parts[0])}\right)"
        return rf"\mathbb{{E}}\left[{self._inside(printer, True)} \,\middle|\, {law}\right]"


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


def derivative(formula: sympy.Expr, order: int) -> sympy.Expr:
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
    return expr.xreplace({node: derivative(node.expr, order) for node, order in orders.items()})


def as_factor(expr: sympy.Expr, printer: Any) -> str:
    """Print `expr`, in brackets if it is a sum."""
    return printer.parenthesize(expr, sympy.printing.precedence.PRECEDENCE["Add"])


@lru_cache(maxsize=256)
def activation_of(function: sympy.Expr) -> Activation:
    """Return `function` of x. Given a bare constant such as b, `Activation` would take b as the variable."""
    return Activation(sympy.Lambda(x, function))
