"""An activation as the judge sees it: formulas between breakpoints, and their one-sided derivatives."""

import math
from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache, reduce
from itertools import pairwise
from operator import add, mul
from typing import Any

import mpmath
import numpy as np
import sympy
from mpmath import mp, mpf
from sympy import Expr, Rational, erf, exp, log, oo, tanh

from proofs_checks import reading
from proofs_checks.integrals.quadrature import DIGITS, Function, real, working
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import x

_HIGHEST_JUMP = 200
_HIGHEST_HIDDEN_DEGREE = 8
_IN_FLOATS = {name: getattr(np, name) for name in ("exp", "log", "sin", "cos", "tan", "sinh", "cosh", "tanh")}
_IN_FLOATS |= {f.__name__: np.vectorize(f, [float]) for f in (math.erf, math.erfc, math.atan, math.asinh)}


@dataclass(frozen=True)
class Branches:
    """A function that is `formulas[i]`, in `x`, between `breaks[i − 1]` and `breaks[i]`.

    >>> elu = branches(sympy.exp(x) - 1, 0, x)
    >>> [elu.jump(k) for k in range(3)], elu.smoothness
    ([0, 0, -1], 2)
    """

    breaks: tuple[Expr, ...]
    formulas: tuple[Expr, ...]
    source: Any = field(default=None, compare=False)
    """The name or the formula that it was given as."""

    def __iter__(self) -> Iterator[tuple[Expr, Expr, Expr]]:
        """Yield the left end, the right end and the formula of each branch."""
        return zip((-oo, *self.breaks), (*self.breaks, oo), self.formulas, strict=True)

    def __str__(self) -> str:
        if self.source is not None:
            return str(self.source)
        return "".join(str(f) if right == oo else f"{f} if x < {right} else " for _, right, f in self)

    @property
    def expr(self) -> Expr:
        """The function as one sympy expression, up to its values at the breaks."""
        return sympy.Piecewise(*((formula, x < right) for _, right, formula in self))

    def formula(self, side: str, at: Any = 0) -> Expr:
        """Return the formula that holds just to the right ("+") or left ("-") of a point."""
        return self.formulas[sum(bool(b <= at if side == "+" else b < at) for b in self.breaks)]

    def limit(self, k: int, side: str, at: Any = 0) -> Expr:
        """Return the one-sided limit of the k-th derivative, exactly."""
        derivative = _derivative(self.formula(side, at), k)
        value = derivative.subs(x, at)
        if value.has(sympy.nan, sympy.zoo, oo, -oo, sympy.AccumBounds):
            return sympy.limit(derivative, x, at, side)
        return value

    def jump(self, k: int, at: Any = 0) -> Expr:
        """Return Δ_k of Definition A.6, at any point."""
        return sympy.expand(self.limit(k, "+", at) - self.limit(k, "-", at))

    @cached_property
    def kinks(self) -> tuple[Expr, ...]:
        """The breaks between two different functions."""
        return tuple(b for b in self.breaks if as_polynomial(self.formula("+", b) - self.formula("-", b)) != 0)

    def smoothness_at(self, *kinks: Expr) -> Any:
        """Return the least order of a derivative that jumps at one of these kinks."""
        for k in range(_HIGHEST_JUMP + 1):
            if not all(vanishes(self.jump(k, b)) for b in kinks):
                return sympy.Integer(k)
        raise Undecided(f"No derivative of {self} up to the order {_HIGHEST_JUMP} jumps, though its branches differ.")

    @cached_property
    def smoothness(self) -> Any:
        return self.smoothness_at(*self.kinks) if self.kinks else oo

    @cached_property
    def degree(self) -> Any:
        """The degree of a polynomial, which is −∞ for 0. It is None for any other function."""
        polynomial = None if self.kinks else as_polynomial(self.formulas[0])
        return None if polynomial is None else sympy.degree(polynomial, x)

    @property
    def is_zero(self) -> bool:
        return bool(self.degree == -oo)

    def merged(self) -> "Branches":
        """Leave out the breaks that are no kinks, and write each polynomial as one."""
        formulas = [self.formulas[0], *(self.formula("+", b) for b in self.kinks)]
        return Branches(self.kinks, tuple(f if (p := as_polynomial(f)) is None else p for f in formulas))

    def map(self, change: Callable[[Expr], Expr]) -> "Branches":
        """Apply a change to each formula."""
        return Branches(self.breaks, tuple(sympy.sympify(change(f), strict=True) for f in self.formulas))

    def combine(self, other: "Branches", operation: Callable[[Expr, Expr], Expr]) -> "Branches":
        """Return x ↦ operation(self(x), other(x))."""
        breaks = tuple(sorted({*self.breaks, *other.breaks}))
        first = operation(self.formulas[0], other.formulas[0])
        return Branches(breaks, (first, *(operation(self.formula("+", b), other.formula("+", b)) for b in breaks)))

    def derivative(self, k: int = 1) -> "Branches":
        """Differentiate each branch k times."""
        return self.map(lambda formula: _derivative(formula, k))

    def reflected(self) -> "Branches":
        """Return x ↦ φ(−x)."""
        return Branches(tuple(-b for b in self.breaks[::-1]), tuple(f.subs(x, -x) for f in self.formulas[::-1]))

    @cached_property
    def even(self) -> "Branches":
        """x ↦ (φ(x) + φ(−x))/2."""
        return self.combine(self.reflected(), lambda a, b: (a + b) / 2).merged()

    @cached_property
    def odd(self) -> "Branches":
        """x ↦ (φ(x) − φ(−x))/2."""
        return self.combine(self.reflected(), lambda a, b: (a - b) / 2).merged()

    def function(self) -> Function:
        """Compile at the current precision, for points other than the breaks."""
        return _compiled_branches(self, mp.prec)

    def on_array(self, points: np.ndarray) -> np.ndarray:
        """Return the values in float64, for points other than the breaks."""
        places = np.searchsorted([float(b) for b in self.breaks], points)
        functions = [compiled(formula, in_floats=True) for formula in self.formulas]
        return np.piecewise(points, [places == place for place in range(len(functions))], functions)

    def __call__(self, point: Any, digits: int = DIGITS) -> mpf:
        """Return the value; at a break, the mean of the two limits, as in Assumption 4."""
        with working(digits):
            point = real(point)
            for b in (*self.breaks, sympy.S.Zero):  # 0 is where formulas such as sin(x)/x need their limit
                if real(b) == point:
                    return real(self.limit(0, "+", b) + self.limit(0, "-", b)) / 2
            return self.function()(point)


def branches(*parts: Any) -> Branches:
    """Build a function from its formulas and breaks, alternating from left to right."""
    exact = tuple(sympy.sympify(part, strict=True) for part in parts)
    return Branches(exact[1::2], exact[::2])


def repu(m: Any) -> Branches:
    """Return max(0, x)^m."""
    return replace(branches(0, 0, x**m), source=f"max(0, x)**{m}")


_SELU_ALPHA, _SELU_SCALE = Rational("1.6732632423543772848170429916717"), Rational("1.0507009873554804934193349852946")
# The activations that the paper names. They are written out here, so that no verdict rests on the library's catalogue.
NAMED = {
    "relu": branches(0, 0, x),
    "leaky_relu": branches(x / 100, 0, x),
    "elu": branches(exp(x) - 1, 0, x),
    "celu": branches(exp(x) - 1, 0, x),
    "selu": branches(_SELU_SCALE * _SELU_ALPHA * (exp(x) - 1), 0, _SELU_SCALE * x),
    "heaviside": branches(0, 0, 1),
    "sign": branches(-1, 0, 1),
    "abs": branches(-x, 0, x),
    "softsign": branches(x / (1 - x), 0, x / (1 + x)),
    "tanh": branches(tanh(x)),
    "sigmoid": branches(1 / (1 + exp(-x))),
    "softplus": branches(log(1 + exp(x))),
    "gelu": branches(x * (1 + erf(x / sympy.sqrt(2))) / 2),
    "silu": branches(x / (1 + exp(-x))),
    "mish": branches(x * tanh(log(1 + exp(x)))),
    "erf": branches(erf(x)),
    "sin": branches(sympy.sin(x)),
    "cos": branches(sympy.cos(x)),
}


def literal(phi: Any) -> Branches:
    """Take `Branches`, a name in `NAMED` or a sympy polynomial. The library cuts any other activation into branches."""
    if isinstance(phi, Branches):
        return phi
    if isinstance(phi, str) and phi in NAMED:
        return replace(NAMED[phi], source=phi)
    if isinstance(phi, Expr) and phi.free_symbols <= {x} and phi.is_polynomial(x) and not phi.has(sympy.Float):
        return branches(phi)
    return Branches(*reading.breaks_and_formulas(phi), source=phi)


def activations(*given: Any) -> list[Branches]:
    """Return each activation as `Branches`, for the entry ``phi`` of cases."""
    return [literal(phi) for phi in given]


@lru_cache(maxsize=2048)
def as_polynomial(formula: Expr) -> Expr | None:
    """Return a formula as a polynomial in `x`, also in a disguise such as x/(1 + e^x) + x/(1 + e^(−x)), or None."""
    if formula.is_polynomial(x):
        return sympy.expand(formula)
    terms = sympy.Add.make_args(sympy.expand_mul(formula))
    plain = sympy.Add(*(term for term in terms if term.is_polynomial(x)))
    rest = sympy.Add(*(term for term in terms if not term.is_polynomial(x)))
    degree = 0 if rest == 0 else _apparent_degree(rest)
    if degree is None or sympy.simplify(_derivative(rest, degree + 1).rewrite(exp)) != 0:
        return None
    taylor = [sympy.limit(_derivative(rest, k), x, 0) * x**k / sympy.factorial(k) for k in range(degree + 1)]
    return sympy.expand(plain + sympy.Add(*map(sympy.simplify, taylor)))


def _apparent_degree(formula: Expr) -> int | None:
    """Return the degree that finite differences suggest. Most formulas are thus spared the symbolic test."""
    formula = formula.xreplace({s: Rational(k + 3, 7) for k, s in enumerate(sympy.ordered(formula.free_symbols - {x}))})
    with working(DIGITS):
        terms = [compiled(term) for term in sympy.Add.make_args(formula)]
        rows = [[term(mp.euler * (k + 1) / 7) for term in terms] for k in range(_HIGHEST_HIDDEN_DEGREE + 2)]
        values, noise = [*map(mp.fsum, rows)], max(abs(v) for row in rows for v in row) / 10**DIGITS
        for degree in range(_HIGHEST_HIDDEN_DEGREE + 1):
            values = [b - a for a, b in pairwise(values)]
            if max(map(abs, values)) <= noise:
                return degree
    return None


def reference(k: int) -> Branches:
    """Return s_k(x) = sgn(x)·x^k/(2·k!) of Definition A.6."""
    right = x**k / (2 * sympy.factorial(k))
    return branches(-right, 0, right)


def vanishes(value: Expr) -> bool:
    """Tell whether an exact constant is 0, by evaluating it at twice the usual digits."""
    if value.free_symbols:
        return sympy.cancel(value) == 0
    return value == 0 or not sympy.N(value, 2 * DIGITS, maxn=8 * DIGITS).is_comparable


def compiled(expr: Expr, variable: sympy.Symbol = x, in_floats: bool = False) -> Function:
    """Turn a formula into a function for mpmath, with constants of the current precision, or for NumPy."""
    if expr == variable:
        return lambda point: point
    if not expr.has(variable):
        constant = float(expr) if in_floats else real(expr)
        return lambda point: constant
    parts: Sequence[Function] = [compiled(argument, variable, in_floats) for argument in expr.args]
    if expr.is_Add or expr.is_Mul:
        join = add if expr.is_Add else mul
        return reduce(lambda f, g: lambda point: join(f(point), g(point)), parts)
    name = type(expr).__name__
    outer: Any = {"Pow": pow, "Abs": abs, "Max": max, "Min": min}.get(name) or getattr(mpmath, name.lower())
    if in_floats and name != "Pow":
        outer = _IN_FLOATS.get(name) or np.vectorize(outer, [float])
    if len(parts) == 1:
        return lambda point: outer(parts[0](point))
    return lambda point: outer(*[part(point) for part in parts])


@lru_cache(maxsize=512)
def _compiled_branches(phi: Branches, bits: int) -> Function:
    breaks, functions = [real(b) for b in phi.breaks], [compiled(f) for f in phi.formulas]
    return lambda point: functions[bisect(breaks, point)](point)


@lru_cache(maxsize=2048)
def _derivative(formula: Expr, k: int) -> Expr:
    return formula if k == 0 else _derivative(formula, k - 1).diff(x)
