"""Signs and order of exact real numbers, which may hold parameters."""

from collections.abc import Iterable
from functools import cmp_to_key, lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.polynomials import brief, factored, is_zero, parameters_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import accurate, sign_of

Facts = tuple[sympy.Expr, ...]  # expressions in the parameters that are known to be positive


class UnknownSign(Undecided):
    """The answer depends on the sign of an expression in the parameters."""

    def __init__(self, expr: sympy.Expr) -> None:
        super().__init__(expr)
        self.expr = expr

    def __str__(self) -> str:
        name, *others = parameters_of(self.expr)
        advice = (
            "Give the parameters values, or write the formula with a positive symbol for that quantity."
            if others
            else f"Give {name} a value, or an assumption: Activation(formula, {name}=Symbol('{name}', positive=True))."
        )
        return f"The answer depends on the sign of {brief(self.expr)}. {advice}"


def as_real(expr: sympy.Expr) -> sympy.Expr:
    """Return `expr` with its parameters declared real, for asking sympy about it."""
    loose = (symbol for symbol in expr.free_symbols if not symbol.is_real)
    return expr.xreplace({symbol: sympy.Symbol(symbol.name, real=True) for symbol in loose})


@lru_cache(maxsize=4096)
def sign(constant: sympy.Expr, facts: Facts = ()) -> int:
    """Return the sign of an expression without x. A parameter that is declared not negative counts as positive."""
    if constant.is_Rational:
        return (constant.p > 0) - (constant.p < 0)
    if is_zero(constant):
        return 0
    if not constant.free_symbols:
        return sign_of(constant) or (1 if accurate(constant, 4000) > 0 else -1)
    for fact in facts:
        for direction in (1, -1):
            symbol = parameters_of(fact)[0]
            ratio = sympy.cancel(direction * constant.diff(symbol) / fact.diff(symbol))
            if as_real(ratio).is_positive and as_real(sympy.expand(direction * constant - ratio * fact)).is_nonnegative:
                return direction
    for form in (as_real(constant), factored(as_real(constant))):
        if form.is_nonnegative or form.is_nonpositive:
            return 1 if form.is_nonnegative else -1
    primitive = constant.as_content_primitive()[1]
    raise UnknownSign(-primitive if primitive.could_extract_minus_sign() else primitive)


def compare(a: sympy.Expr, b: sympy.Expr, facts: Facts = ()) -> int:
    """Return the sign of a − b, for points of the line or its two ends."""
    if a == b:
        return 0
    if a is S.Infinity or b is S.NegativeInfinity:
        return 1
    if b is S.Infinity or a is S.NegativeInfinity:
        return -1
    return sign(a - b, facts)


def in_order(points: Iterable[sympy.Expr], facts: Facts = ()) -> list[sympy.Expr]:
    """Return the distinct `points`, ascending."""
    ordered = sorted(dict.fromkeys(points), key=cmp_to_key(lambda a, b: compare(a, b, facts)))
    return [point for i, point in enumerate(ordered) if i == 0 or compare(ordered[i - 1], point, facts)]
