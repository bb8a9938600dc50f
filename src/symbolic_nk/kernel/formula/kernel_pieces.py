"""A formula on [−1, 1] as pieces, and the points at which it may fail to be analytic."""

from contextlib import suppress
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import has_parameters, nodes
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.series.expand import expand
from symbolic_nk.algebra.series.series import Series, as_order
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.kernel.formula.kernel_zeros import in_order, zeros
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.budget import budget
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import t

_SWITCHES = (sympy.Abs, sympy.sign, sympy.Heaviside, sympy.Max, sympy.Min, sympy.Piecewise)
_MOST_PIECES = 100


class Piece(NamedTuple):
    """The formula on (low, high), free of case distinctions. `doubt` says why it may not be analytic there."""

    low: sympy.Expr
    high: sympy.Expr
    expr: sympy.Expr
    doubt: str | None = None


class _Split(Exception):
    """The interval must be cut at these points first."""


@lru_cache(maxsize=256)
def pieces_of(expr: sympy.Expr) -> tuple[Piece, ...]:
    """Cut [−1, 1] wherever a case changes, or a root, a logarithm or a quotient becomes singular."""
    pieces: list[Piece] = []
    waiting = [(S.NegativeOne, S.One)]
    while waiting:
        low, high = waiting.pop()
        try:
            resolved = _resolved(expr, low, high)
            pieces.append(Piece(low, high, resolved, _doubt(resolved, low, high)))
        except _Split as split:
            cuts = in_order(split.args[0])
            waiting += reversed(list(zip([low, *cuts], [*cuts, high], strict=True)))
        if len(pieces) + len(waiting) > _MOST_PIECES:
            raise InvalidInput(f"The formula has more than {_MOST_PIECES} pieces in [-1, 1].")
    return tuple(pieces)


def _side(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> int:
    """Return the sign that `expr` has all through the interval."""
    if doubt := _doubt(expr, low, high):
        raise Undecided(doubt)
    if cuts := zeros(expr, low, high):
        raise _Split(cuts)
    value = expr.subs(t, (low + high) / 2)
    if (result := 0 if is_zero(value) else sign_of(value)) is None:
        raise Undecided(f"The sign of {expr} depends on its parameters. Give them values with .subs.")
    return result


def _resolved(expr: sympy.Basic, low: sympy.Expr, high: sympy.Expr) -> sympy.Basic:
    """Return the case of `expr` that holds on the interval."""
    if not expr.has(t) or not (expr.has(*_SWITCHES) or isinstance(expr, sympy.logic.boolalg.Boolean)) or expr == t:
        return expr
    if isinstance(expr, sympy.Piecewise):
        for value, condition in expr.args:
            if (holds := _resolved(condition, low, high)) is S.true:
                return _resolved(value, low, high)
            if holds is not S.false:
                raise Undecided(f"Whether {holds} holds depends on parameters. Give them values with .subs.")
        raise InvalidInput(f"The formula has no case for t between {low} and {high}.")
    args = [_resolved(arg, low, high) for arg in expr.args]
    if expr.is_Relational:
        return expr.func(_side(args[0] - args[1], low, high), 0)
    if isinstance(expr, sympy.Max | sympy.Min):
        wanted = 1 if isinstance(expr, sympy.Max) else -1
        return reduce(lambda a, b: a if _side(a - b, low, high) == wanted else b, args)
    if isinstance(expr, sympy.Abs):
        return args[0] * _side(args[0], low, high)
    if isinstance(expr, _SWITCHES):
        return expr.func(_side(args[0], low, high), *args[1:])
    return expr.func(*args)


def _guards(node: sympy.Expr) -> tuple[list[sympy.Expr], list[sympy.Expr]]:
    """Return what must be positive, and what must not be zero, for the top operation to be analytic."""
    if node.is_Pow and node.exp.is_integer and not node.exp.has(t):
        return [], [] if node.exp.is_nonnegative else [node.base]
    if node.is_Pow or isinstance(node, sympy.log):
        return [node.args[0]], []
    if isinstance(node, sympy.asin | sympy.acos | sympy.atanh):
        return [1 - node.args[0], 1 + node.args[0]], []
    if isinstance(node, sympy.acosh):
        return [node.args[0] - 1], []
    known = ELEMENTARY.get(node.func)
    if known and known.definition and (node.func is sympy.tan or not known.ufunc):
        return [], [sympy.denom(known.definition(t)).subs(t, node.args[0])]
    if node.is_Add or node.is_Mul or known:
        return [], []
    raise InvalidInput(f"A kernel's formula cannot hold {node.func}. Use elementary functions and erf.")


@lru_cache(maxsize=4096)
def _doubt(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> str | None:
    """Return None if `expr` is shown to be real and analytic on the open interval, or else the reason."""
    if not expr.has(t) or expr == t:
        return None
    positive, nonzero = _guards(expr)
    if doubts := [doubt for arg in expr.args if (doubt := _doubt(arg, low, high))]:
        return doubts[0]
    try:
        if any(_side(guard, low, high) < 1 for guard in positive):
            raise InvalidInput(f"{expr} is not real for t between {low} and {high}; a kernel is real on [-1, 1].")
        if any(_side(guard, low, high) == 0 for guard in nonzero):
            raise InvalidInput(f"{expr} divides by zero for t between {low} and {high}.")
    except Undecided as error:
        return str(error)
    return None


def series_at(expr: sympy.Expr, point: sympy.Expr, side: int, order: sympy.Expr | int) -> Series:
    """Return a piece's formula at t = point + side·eps."""
    return expand(expr, t, Series({0: point, 1: side}), as_order(order)).truncate(order)


def end_series(expr: sympy.Expr, at: int, order: sympy.Expr | int) -> Series:
    """Return a formula at t = at·(1 − eps)."""
    return series_at(pieces_of(expr)[-1 if at == 1 else 0].expr, S(at), -at, order)


def is_analytic_at(expr: sympy.Expr, point: sympy.Expr) -> bool:
    """Try to show that a piece's formula is analytic at `point`: no branch point, and poles that cancel."""
    branches = [guard for node in nodes(expr) if node.args and node.has(t) for guard in _guards(node)[0]]
    with suppress(Undecided, InvalidInput):
        lowest = [series_at(part, point, -1 if point == 1 else 1, 1).stripped().valuation for part in (expr, *branches)]
        return lowest[0] >= 0 and not any(lowest[1:])
    return False


@lru_cache(maxsize=1024)
def value_at(expr: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    """Return the value at an end of a piece: the formula's own if it has one, or else its limit."""
    limits = limits_at(expr, point)
    direct = expr.subs(t, point)
    return direct if _is_number(direct) else sum(limits) / len(limits)


def limits_at(expr: sympy.Expr, point: sympy.Expr) -> list[sympy.Expr]:
    """Return the limits of the pieces that end at `point`, and refuse a formula that has none."""
    sides = [(piece.expr, 1 if piece.low == point else -1) for piece in pieces_of(expr) if point in piece[:2]]
    limits = [_limit(formula, point, side) for formula, side in sides]
    if not all(map(_is_number, limits)):
        raise InvalidInput(f"The formula has no finite real value at t = {point}; a kernel is bounded on [-1, 1].")
    return limits


def _limit(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    if _is_number(direct := expr.subs(t, point)):
        return direct
    with suppress(Undecided):
        series = series_at(expr, point, side, 1).stripped()
        return series.coefficient(0) if series.valuation >= 0 else S.NaN
    step = sympy.Dummy(positive=True)
    with suppress(NotImplementedError, sympy.PoleError), budget(f"the limit at t = {point}"):
        return sympy.limit(expr.subs(t, point + side * step), step, 0)
    return S.NaN


def _is_number(value: sympy.Expr) -> bool:
    if value.has(*NOT_FINITE, sympy.AccumBounds, sympy.Limit):
        return False
    with precision(256):
        return has_parameters(value) or to_ball(value).is_finite()
