"""An activation as the judge sees it: formulas between breakpoints, and their one-sided derivatives."""

from bisect import bisect
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache, reduce
from operator import add, mul
from typing import Any

import mpmath
import sympy
from mpmath import mp, mpf
from sympy import Expr, oo

import symbolic_nk as nk
from proofs_checks.integrals.quadrature import DIGITS, Function, real, working
from symbolic_nk import x


@dataclass(frozen=True)
class Branches:
    """A function that is `formulas[i]`, in `x`, between `breaks[i − 1]` and `breaks[i]`.

    >>> elu = branches(sympy.exp(x) - 1, 0, x)
    >>> [elu.jump(k) for k in range(3)], elu.smoothness()
    ([0, 0, -1], 2)
    """

    breaks: tuple[Expr, ...]
    formulas: tuple[Expr, ...]

    def __iter__(self) -> Iterator[tuple[Expr, Expr, Expr]]:
        """Yield the left end, the right end and the formula of each branch."""
        return zip((-oo, *self.breaks), (*self.breaks, oo), self.formulas, strict=True)

    def __str__(self) -> str:
        return str(self.expr)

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

    def smoothness(self, up_to: int = 12) -> Any:
        """Return the least order that jumps at some break, or ∞ if none does up to the order `up_to`."""
        kinks = [b for b in self.breaks if self.formula("+", b) != self.formula("-", b)]
        return next((k for k in range(up_to + 1) for b in kinks if not vanishes(self.jump(k, b))), oo)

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

    @property
    def even(self) -> "Branches":
        """x ↦ (φ(x) + φ(−x))/2."""
        return self.combine(self.reflected(), lambda a, b: (a + b) / 2)

    @property
    def odd(self) -> "Branches":
        """x ↦ (φ(x) − φ(−x))/2."""
        return self.combine(self.reflected(), lambda a, b: (a - b) / 2)

    def function(self) -> Function:
        """Compile at the current precision, for points other than the breaks."""
        return _compiled_branches(self, mp.prec)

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


def literal(phi: Any) -> Branches:
    """Take an activation in any of the library's forms. Only its formulas and breakpoints are used."""
    if isinstance(phi, Branches):
        return phi
    pieces = nk.Activation(phi).pieces
    return Branches(tuple(piece.interval.end for piece in pieces[:-1]), tuple(p.expr for p in pieces))


def reference(k: int) -> Branches:
    """Return s_k(x) = sgn(x)·x^k/(2·k!) of Definition A.6."""
    right = x**k / (2 * sympy.factorial(k))
    return branches(-right, 0, right)


def vanishes(value: Expr) -> bool:
    """Tell whether an exact constant is 0, by evaluating it at twice the usual digits."""
    if value.free_symbols:
        return sympy.cancel(value) == 0
    return value == 0 or not sympy.N(value, 2 * DIGITS, maxn=8 * DIGITS).is_comparable


def compiled(expr: Expr, variable: sympy.Symbol = x) -> Function:
    """Turn a formula into an mpmath function. Its constants are fixed at the current precision."""
    if expr == variable:
        return lambda point: point
    if not expr.has(variable):
        constant = real(expr)
        return lambda point: constant
    parts: Sequence[Function] = [compiled(argument, variable) for argument in expr.args]
    if expr.is_Add or expr.is_Mul:
        join = add if expr.is_Add else mul
        return reduce(lambda f, g: lambda point: join(f(point), g(point)), parts)
    name = type(expr).__name__
    outer: Any = {"Pow": pow, "Abs": abs, "Max": max, "Min": min}.get(name) or getattr(mpmath, name.lower())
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
