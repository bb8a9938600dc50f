"""Cutting a formula into analytic spans: at the switches of Max, Abs and Piecewise, and at singular points."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import as_real, sign, sign_of
from symbolic_nk.algebra.polynomials import undisguised
from symbolic_nk.algebra.ranges import EVERYTHING, phases_of, range_between, range_of
from symbolic_nk.algebra.spans import Span, aligned, point_between
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.elementary import ELEMENTARY, Formula, guard_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.building import is_condition, rebuilt
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, parameters_of, x


class _NotReal(sympy.Function):
    """Marks a value that is not real. It does no harm where a factor of zero removes it."""


_OPERATIONS = (sympy.Function, sympy.Add, sympy.Mul, sympy.Pow, sympy.Max, sympy.Min, sympy.And, sympy.Or, sympy.Not)
# Functions that are written out before a formula is split, so that no later step meets them.
_SYNONYMS: dict[type, Formula] = {
    **{function: known.definition for function, known in ELEMENTARY.items() if known.definition and not known.ufunc},
    sympy.ceiling: lambda u: -sympy.floor(-u),
    sympy.frac: lambda u: u - sympy.floor(u),
    **dict.fromkeys((sympy.re, sympy.conjugate), lambda u: u),
    sympy.im: lambda u: S.Zero,
}


def spans_of(expr: sympy.Expr, low: sympy.Expr = S.NegativeInfinity, high: sympy.Expr = S.Infinity) -> list[Span]:
    """Return formulas that cover the interval, each real and analytic on its interval."""
    spans = _split(expr, low, high)
    for span in spans:
        _require_real(span)
    return list(spans)


def is_analytic(span: Span) -> bool:
    """Tell whether a formula has no singular point or switch in its interval."""
    return _split(span.expr, span.low, span.high) == [span]


def _require_real(span: Span) -> None:
    low, high, expr = span
    if not expr.has(_NotReal, sympy.I, *NOT_FINITE):
        return
    where = f"for {brief(x)} between {brief(low)} and {brief(high)}"
    if marks := expr.atoms(_NotReal):
        culprit = min(marks, key=sympy.count_ops).args[0]
        advice = ", or write a power of u as sign(u)*abs(u)^p or relu(u)^p" if culprit.is_Pow else ""
        raise InvalidInput(f"{brief(culprit)} is not real {where}. Give that interval a formula of its own{advice}.")
    fault = "is not real" if expr.has(sympy.I) else "is infinite or undefined"
    raise InvalidInput(f"The formula {fault} {where}. It needs a finite real value at every {brief(x)}.")


def _signs(span: Span) -> list[Span]:
    """Return the sign of a formula, which is constant between its zeros but may depend on parameters."""
    _require_real(span)
    low, high, expr = span.low, span.high, undisguised(span.expr, span.low, span.high)
    if not expr.is_polynomial(x) and not parameters_of(expr):
        # A factor such as 1 − sin(x) touches 0 without end, and yet switches nothing.
        factors = [_weak_sign(f, low, high) or f for f in sympy.Mul.make_args(sympy.factor_terms(expr))]
        expr = sympy.Mul(*factors) if any(f in (1, -1) for f in factors) else expr
    ends = pairwise([low, *zeros(expr, low, high), high])
    return [Span(a, b, _sign_as_formula(expr.xreplace({x: point_between(a, b)}))) for a, b in ends]


def _weak_sign(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> int | None:
    """Return 1 or −1 if a formula in x is plainly never negative or never positive."""
    least, most = range_of(expr, range_between(low, high)) if expr.has_free(x) else EVERYTHING
    return 1 if least >= 0 else -1 if most <= 0 else None


def _sign_as_formula(value: sympy.Expr) -> sympy.Expr:
    """Return ±1 or 0, times sign(f) for each factor f whose sign depends on the parameters."""
    if not value.free_symbols or sign_of(value) is not None:
        return S(sign(value))
    factors = sympy.Mul.make_args(factored(value))
    return sympy.Mul(*(sign_of(factor) or sympy.sign(factor, evaluate=False) for factor in factors))


def _magnitude(expr: sympy.Expr, direction: sympy.Expr) -> sympy.Expr:
    """Return expr·direction, with |a| for a·sign(a)."""
    for factor in direction.atoms(sympy.sign):
        rest = sympy.cancel(expr / factor.args[0])
        if not parameters_of(sympy.denom(rest)):
            expr, direction = abs(factor.args[0]) * rest, direction.xreplace({factor: S.One})
    return expr * direction


@lru_cache(maxsize=4096)
def _split(expr: sympy.Basic, low: sympy.Expr, high: sympy.Expr) -> list[Span]:
    """Split a formula, from its leaves up. A condition becomes 1 or 0."""
    if expr is S.true or expr is S.false:
        return [Span(low, high, S(int(bool(expr))))]
    if not expr.args:
        return [Span(low, high, expr)]
    if isinstance(expr, sympy.Piecewise):
        return _branches([pair.args for pair in expr.args], low, high)
    if isinstance(expr, sympy.ITE):
        return _branches([(expr.args[1], expr.args[0]), (expr.args[2], S.true)], low, high)
    if isinstance(expr, sympy.Expr) and expr.is_number and not expr.has(sympy.Piecewise):
        real = expr.has(*NOT_FINITE) or to_ball(expr).is_finite()
        return [Span(low, high, expr if real else _NotReal(expr))]
    if not (isinstance(expr, _OPERATIONS) or expr.is_Relational):
        raise _unsupported(expr)
    if isinstance(expr, sympy.Lt | sympy.Le | sympy.Gt | sympy.Ge) and (condition := _without_abs(expr)) is not None:
        return _split(condition, low, high)
    rows = aligned([_split(argument, low, high) for argument in expr.args])
    return [span for start, end, arguments in rows for span in _apply(expr, arguments, start, end)]


def _without_abs(inequality: sympy.Basic) -> sympy.Basic | None:
    """Write |u| > c as u > c or −u > c, if u is a wave: its endless zeros are kinks of |u|, but switch nothing."""
    for side, join in ((inequality.gts, sympy.Or), (inequality.lts, sympy.And)):
        if isinstance(side, sympy.Abs) and phases_of(u := side.args[0]):
            halves = ([half if part is side else part for part in inequality.args] for half in (u, -u))
            return join(*(rebuilt(inequality, arguments) for arguments in halves))
    return None


def _branches(branches: list[tuple[sympy.Basic, ...]], low: sympy.Expr, high: sympy.Expr) -> list[Span]:
    """Split each branch only where it applies, since it may make no sense elsewhere."""
    spans = [(Span(low, high, S.NaN), True)]  # each with whether no branch has taken it yet
    for number, (value, condition) in enumerate(branches):
        previous, spans = spans, []
        for span, is_open in previous:
            if not is_open:
                spans.append((span, False))
                continue
            for start, end, weight in _split(condition, span.low, span.high):
                if weight is S.Zero:
                    spans.append((Span(start, end, S.NaN), True))
                    continue
                parts = _split(value, start, end)
                if weight is not S.One:  # Whether the condition holds depends on the parameters.
                    both = aligned([parts, _branches(branches[number + 1 :], start, end)])
                    parts = [Span(a, b, weight * u + (1 - weight) * v) for a, b, (u, v) in both]
                spans += [(part, False) for part in parts]
    return [span for span, _ in spans]


def _apply(node: sympy.Basic, arguments: list[sympy.Expr], low: sympy.Expr, high: sympy.Expr) -> list[Span]:
    """Apply the top operation of `node` to analytic `arguments`."""
    u = arguments[0]

    def by_sign(expr: sympy.Expr, value: Callable[[sympy.Expr], sympy.Expr]) -> list[Span]:
        return [Span(a, b, value(direction)) for a, b, direction in _signs(Span(low, high, expr))]

    if node.func in _SYNONYMS:
        return _split(_SYNONYMS[node.func](u), low, high)
    if node.is_Add or node.is_Mul or (node.func in ELEMENTARY and guard_of(node.func(x)) is None):
        return [Span(low, high, rebuilt(node, arguments))]
    if node.is_Relational:
        below, at, above = (S(int(bool(node.func(direction, 0)))) for direction in (-1, 0, 1))
        return by_sign(u - arguments[1], lambda s: _switch(s, below, at, above))
    if is_condition(node):
        truth = sympy.Mul(*arguments) if isinstance(node, sympy.And) else sympy.Mul(*(1 - v for v in arguments))
        return [Span(low, high, 1 - truth if isinstance(node, sympy.Or) else truth)]
    if isinstance(node, sympy.Max | sympy.Min):
        return _extreme(node, arguments, low, high)
    if isinstance(node, sympy.Abs):
        return by_sign(u, lambda s: _magnitude(u, s))
    if isinstance(node, sympy.sign):
        return by_sign(u, lambda s: s)
    if isinstance(node, sympy.Heaviside):
        return by_sign(u, lambda s: _switch(s, S.Zero, arguments[1], S.One))
    if isinstance(node, sympy.floor) and u.has_free(x):
        return _split(_staircase(Span(low, high, u)), low, high)
    if node.is_Pow and u is S.Zero and not (arguments[1].is_number or arguments[1].is_positive):
        if arguments[1].has_free(x) or arguments[1].is_nonpositive:
            raise Undecided(f"The pieces of {brief(node)} depend on its exponent. Give that a value.")
        return [Span(low, high, S.Zero)]  # A family such as relu(x)^p stands for its positive exponents.
    if node.is_Pow and arguments[1].has_free(x) and u is not S.Zero:
        return _split(sympy.exp(arguments[1] * sympy.log(u), evaluate=False), low, high)
    expr = rebuilt(node, arguments)
    if expr.func is not node.func or (node.is_Pow and expr.base != u):  # sympy has rewritten it
        return _split(expr, low, high)
    if not expr.has_free(x) or expr.has(_NotReal):
        return [Span(low, high, expr)]
    if (guard := guard_of(expr)) is not None:
        return _guarded(Span(low, high, expr), guard)
    if expr.is_Pow:
        return [Span(low, high, expr)]
    raise _unsupported(node)


def _extreme(node: sympy.Basic, arguments: list[sympy.Expr], low: sympy.Expr, high: sympy.Expr) -> list[Span]:
    direction = 1 if isinstance(node, sympy.Max) else -1
    arguments = [argument for argument in arguments if argument is not node.identity]

    def chosen(u: sympy.Expr, v: sympy.Expr, s: sympy.Expr) -> sympy.Expr:
        return (u if s == direction else v) if s.is_Integer else (u + v + direction * _magnitude(u - v, s)) / 2

    spans = [Span(low, high, arguments[0])]
    for v in arguments[1:]:
        spans = [Span(a, b, chosen(u, v, s)) for start, end, u in spans for a, b, s in _signs(Span(start, end, u - v))]
    return spans


def _switch(direction: sympy.Expr, below: sympy.Expr, at: sympy.Expr, above: sympy.Expr) -> sympy.Expr:
    return at if direction is S.Zero else (above + below + direction * (above - below)) / 2


def _unsupported(node: sympy.Basic) -> InvalidInput:
    return InvalidInput(
        f"{node.func.__name__} is not supported in a formula. Use arithmetic, exp, log, erf, the "
        "trigonometric and hyperbolic functions, Abs, Max, Min, sign, Heaviside and Piecewise."
    )


def _staircase(span: Span) -> sympy.Expr:
    """Return the floor of a bounded formula as a sum of steps."""
    least, most = range_of(span.expr, range_between(span.low, span.high))
    if not most - least < limits.KINKS:
        raise InvalidInput(
            f"Rounding {brief(span.expr)} gives infinitely many jumps, or more than {limits.KINKS:,}. "
            "Clip the argument first, as in floor(clip(x, -3, 3))."
        )
    first, last = math.floor(float(least)) - 1, math.floor(float(most)) + 1
    return first + sympy.Add(*(sympy.Heaviside(span.expr - n, 1, evaluate=False) for n in range(first + 1, last + 1)))


def _guarded(span: Span, guard: sympy.Expr) -> list[Span]:
    """Cut a span at the zeros of its guard, and mark where it is not real."""
    low, high, expr = span
    guard = undisguised(guard, low, high)
    if guard is S.Zero:
        return [Span(low, high, rebuilt(expr, [undisguised(expr.args[0], low, high), *expr.args[1:]]))]
    try:
        cuts = zeros(guard, low, high)
    except Undecided:
        # A family such as sqrt(x² + b) stands for the values at which it is an activation.
        unsigned = [symbol for symbol in parameters_of(guard) if as_real(symbol).is_negative is None]
        positive = guard.xreplace({symbol: sympy.Dummy(symbol.name, positive=True) for symbol in unsigned})
        if not unsigned or zeros(positive, low, high):
            raise
        cuts = ()
    needs_sign = expr.func is not sympy.tan and not (expr.is_Pow and expr.exp.is_integer)
    spans = []
    for start, end in pairwise([low, *cuts, high]):
        value = guard.xreplace({x: point_between(start, end)}) if needs_sign else S.One
        negative = as_real(value).is_negative if value.free_symbols else sign(value) < 0
        spans.append(Span(start, end, _NotReal(expr) if negative else expr))
    return spans
