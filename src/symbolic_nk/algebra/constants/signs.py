"""The one test of an exact real number's sign, with three answers: a sign, zero, or "cannot tell".

A ball that excludes 0 proves a sign. That a number is 0 no ball can show: the normal form must prove it.
With parameters, "zero" means zero for all their values.
"""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cmp_to_key, lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import has_parameters, named_under, unfold
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.rewriting import factored, is_short
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import sign_by_balls
from symbolic_nk.symbols import brief, parameters_of, x

Facts = tuple[sympy.Expr, ...]  # expressions in the parameters that are known to be positive
Values = dict[sympy.Symbol, sympy.Expr]

_BITS_BEFORE_PROOF = 512  # Past these, a number is likely to be 0, and a proof is cheaper than more bits.
_MOST_BITS = 32_768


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
def sign_of(constant: sympy.Expr, facts: Facts = ()) -> int | None:
    """Return 1, −1 or 0 if that is proved to be the sign, and None if it is not known or depends on a parameter.

    A parameter that is declared not negative counts as positive.
    """
    if constant.is_Rational:
        return (constant.p > 0) - (constant.p < 0)
    somewhere = _sign_somewhere(constant)
    return _sign_in_parameters(constant, facts) if somewhere and constant.free_symbols else somewhere


def is_zero(constant: sympy.Expr) -> bool:
    """Tell whether an expression without x is zero, or raise `Undecided`."""
    if constant.is_Rational:
        return not constant
    if (somewhere := _sign_somewhere(constant)) is None:
        raise Undecided(f"Cannot tell whether {brief(constant)} is zero. Write the formula in a simpler form.")
    return somewhere == 0


def sign(constant: sympy.Expr, facts: Facts = ()) -> int:
    """Return `sign_of`, or raise `Undecided` with the reason why it is not known."""
    if (known := sign_of(constant, facts)) is not None:
        return known
    is_zero(constant)
    primitive = constant.as_content_primitive()[1]
    raise UnknownSign(-primitive if primitive.could_extract_minus_sign() else primitive)


@lru_cache(maxsize=4096)
def _sign_somewhere(constant: sympy.Expr) -> int | None:
    """Return the sign for some values of the parameters at which it is not 0; 0 if there is proved to be none."""
    if has_parameters(constant) and not is_short(constant):
        return 1
    samples = [constant.xreplace(values) for values in sample_values(constant)]
    for sample in samples:
        if found := sign_by_balls(sample, _BITS_BEFORE_PROOF):
            return found
    if proved_zero(constant) or _vanishes_by_roots(constant):
        return 0
    if not constant.free_symbols and (
        proved_zero(whole := unfold(constant)) or (is_short(whole) and sympy.simplify(whole) == 0)
    ):
        return 0
    for sample in samples if all(number.is_elementary for number in named_under(constant)) else ():
        if found := sign_by_balls(sample, _MOST_BITS):
            return found
    return None


def _sign_in_parameters(constant: sympy.Expr, facts: Facts) -> int | None:
    if not is_short(constant):
        return None
    for fact in facts:
        for direction in (1, -1):
            symbol = parameters_of(fact)[0]
            ratio = sympy.cancel(direction * constant.diff(symbol) / fact.diff(symbol))
            if as_real(ratio).is_positive and as_real(sympy.expand(direction * constant - ratio * fact)).is_nonnegative:
                return direction
    for rewritten in (lambda form: form, factored):
        form = rewritten(as_real(constant))
        if form.is_nonnegative or form.is_nonpositive:
            return 1 if form.is_nonnegative else -1
    return None


def sample_values(*exprs: sympy.Expr) -> Iterator[Values]:
    """Yield a few unremarkable values for the parameters, of both signs where their assumptions allow."""
    parameters = parameters_of(*exprs)
    for trial in range(4 if parameters else 1):
        values = {}
        for index, symbol in enumerate(parameters):
            size = sympy.Rational(37 + 11 * index * (index + 2), 53) * (1, 1, 7, 7)[trial]
            if symbol.is_integer:
                size = 2 * (size.p + trial) + (not symbol.is_even)
            flipped = (False, True, index % 2 == 1, index % 2 == 0)[trial]
            values[symbol] = -size if symbol.is_nonpositive or (flipped and not symbol.is_nonnegative) else size
        yield values


def proved_zero(expr: sympy.Expr) -> bool:
    """Tell whether the normal form shows that `expr` is zero wherever it is real."""
    with suppress(Undecided):
        return not Forms().numerator(expr)
    return False


def _vanishes_by_roots(constant: sympy.Expr) -> bool:
    """Use the equations that define the named roots in `constant`."""
    roots = sorted(constant.atoms(Root), key=sympy.default_sort_key)
    if any(Forms().vanishes_with(constant.xreplace({root: x}), root.function) for root in roots):
        return True
    for root in roots:
        for twin in roots:
            if twin != root and twin.low == root.low and is_zero(twin.function.xreplace({x: root})):
                return is_zero(constant.xreplace({twin: root}))
    return False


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
