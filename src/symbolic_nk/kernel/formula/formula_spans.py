"""A kernel's formula as analytic spans on (−1, 1), and what it does at their ends.

The algebra works in x, so the spans do too. A parameter named x goes by t in them.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import pairwise

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import is_zero, sign, sign_of
from symbolic_nk.algebra.pieces import cover_of
from symbolic_nk.algebra.ranges import guards_in
from symbolic_nk.algebra.series.series import Series, as_order
from symbolic_nk.algebra.series.truncated import expand
from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.algebra.splitting import spans_of
from symbolic_nk.algebra.tails import limit_of
from symbolic_nk.elementary import guard_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.building import rebuilt, substituted
from symbolic_nk.symbols import brief, t, variable_shown_as, x

_JUMPS = (sympy.sign, sympy.Heaviside, sympy.Piecewise)
_SWAP = {t: x, x: t}


@lru_cache(maxsize=256)
@variable_shown_as(t)
def kernel_spans(expr: sympy.Expr) -> Spans:
    """Cut (−1, 1) wherever a case changes, or a root, a logarithm or a quotient becomes singular."""
    try:
        return tuple(spans_of(substituted(expr, _SWAP), S.NegativeOne, S.One))
    except Undecided:
        if expr.free_symbols <= {t}:
            raise
        raise Undecided("The formula's pieces depend on its parameters. Give them values with .subs.") from None


def ends_of(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return −1, the breakpoints and 1."""
    return [S.NegativeOne, *(span.high for span in kernel_spans(expr))]


def is_analytic_across(left: Span, right: Span) -> bool:
    """Try to show that two neighbours are one analytic function, as the halves of sin(t)/t are."""
    with suppress(InvalidInput, Undecided):
        return not cover_of([left, right]).breakpoints
    return False


@lru_cache(maxsize=256)
def irregular_point(expr: sympy.Expr) -> sympy.Expr | None:
    """Return a point of (−1, 1) where the formula is not shown to be analytic, or an end where it jumps."""
    kinks = (right.low for left, right in pairwise(kernel_spans(expr)) if not is_analytic_across(left, right))
    ends = ends_of(expr) if expr.has(*_JUMPS) else []
    jumps = (end for end in ends if not is_zero(value_at_end(expr, end) - limits_at(expr, end)[0]))
    return next((point for points in (kinks, jumps) for point in points), None)


def isolated_point(expr: sympy.Expr) -> sympy.Expr | None:
    """Return a point at which the formula has a limit but another value. No eigenvalue shows such a point."""
    for end in ends_of(expr) if expr.has(*_JUMPS) else []:
        limits = limits_at(expr, end)
        if is_zero(limits[0] - limits[-1]) and not is_zero(value_at_end(expr, end) - limits[0]):
            return end
    return None


def in_own_parameters(formula: sympy.Expr) -> sympy.Expr:
    """Return a span's formula in t, and in the kernel's own parameters."""
    return formula.xreplace(_SWAP)


def series_at(formula: sympy.Expr, point: sympy.Expr | int, side: int, order: sympy.Expr | int) -> Series:
    """Return a span's formula at t = point + side·eps, in the kernel's own parameters."""
    return expand(in_own_parameters(formula), t, Series({0: point, 1: side}), as_order(order)).truncate(order)


def end_series(expr: sympy.Expr, at: int, order: sympy.Expr | int) -> Series:
    """Return a formula at t = at·(1 − eps). Without cases, that needs nothing of the rest of the interval."""
    has_cases = expr.has(*_JUMPS, sympy.Abs, sympy.Max, sympy.Min)
    formula = kernel_spans(expr)[-1 if at == 1 else 0].expr if has_cases else expr.xreplace(_SWAP)
    return series_at(formula, at, -at, order)


@lru_cache(maxsize=1024)
@variable_shown_as(t)
def limits_at(expr: sympy.Expr, point: sympy.Expr) -> tuple[sympy.Expr, ...]:
    """Return the limits of the spans that end at `point`, and refuse a formula that is unbounded there."""
    limits = tuple(
        formula.xreplace({x: point})
        if all(sign_of(guard.xreplace({x: point})) for guard in guards_in(formula))
        else limit_of(formula, point, 1 if low == point else -1)
        for low, high, formula in kernel_spans(expr)
        if point in (low, high)
    )
    if any(limit.has(S.Infinity, S.NegativeInfinity) for limit in limits):
        raise InvalidInput(f"The formula has no finite value at t = {brief(point)}; a kernel is bounded on [-1, 1].")
    return limits


@lru_cache(maxsize=1024)
def value_at_end(expr: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    """Return the value at an end of a span: the formula's own if it has one, or else the mean of its limits."""
    with suppress(InvalidInput):  # It divides by zero there.
        own = _own_value(substituted(expr, _SWAP), point) if expr.has(*_JUMPS) else S.NaN
        if not own.has(S.NaN) and (own.free_symbols or to_ball(own).is_finite()):
            return own
    limits = limits_at(expr, point)
    return sympy.Add(*limits) / len(limits)


def _own_value(node: sympy.Basic, point: sympy.Expr) -> sympy.Basic:
    """Put `point` in the place of x, and decide each case by a proof. NaN stands for no value."""
    if not node.has_free(x) or node == x:
        return point if node == x else node
    if isinstance(node, sympy.Piecewise):
        for value, condition in node.args:
            if (holds := _own_value(condition, point)) is not S.false:
                return _own_value(value, point) if holds is S.true else S.NaN
        return S.NaN
    arguments = [_own_value(argument, point) for argument in node.args]
    if any(argument.has(S.NaN, S.ComplexInfinity) for argument in arguments):
        return S.NaN
    if node.is_Relational:
        arguments = [S(sign(arguments[0] - arguments[1])), S.Zero]
    elif isinstance(node, _JUMPS) or (guard_of(node) is not None and is_zero(arguments[0])):
        arguments[0] = S(sign(arguments[0]))
    return rebuilt(node, arguments)
