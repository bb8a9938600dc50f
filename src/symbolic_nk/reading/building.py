"""Building sympy expressions from a user's input, cheaply and within the limits on size.

Abs, Max, Min and Piecewise are built unevaluated: sympy's own reasoning on them is slow, and not needed.
Sympy evaluates everything else at once, so a power is checked against the limits before it is formed.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial, reduce
from typing import Any

import sympy
from sympy import S
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput

_TOO_MANY_DIGITS = f"A number has more than {limits.NUMBER_DIGITS:,} digits. Rescale the formula."
TOO_DEEP = f"The formula is nested more than {limits.FORMULA_NESTING} levels deep. Flatten it."
COMPLEX = "The formula holds an imaginary number, and it must be real. For a parameter j, write 2*j."
_LARGEST = 10**limits.NUMBER_DIGITS
_LARGEST_LOGARITHM = math.log(_LARGEST)
_GROWING = (sympy.exp, sympy.sinh, sympy.cosh, sympy.erfc)
_MOST_PARTS = 2 * limits.FORMULA_LENGTH
_INFINITE = frozenset({S.Infinity, S.NegativeInfinity})


def decimal(numeral: str) -> sympy.Rational:
    """Return the exact value of a decimal numeral."""
    digits, _, exponent = numeral.lower().replace("_", "").partition("e")
    if len(numeral) > limits.NUMBER_DIGITS or abs(int(exponent or 0)) > limits.NUMBER_DIGITS:
        raise InvalidInput(_TOO_MANY_DIGITS)
    return sympy.Rational(*(Fraction(digits) * Fraction(10) ** int(exponent or 0)).as_integer_ratio())


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """Return ``base**exponent``, unless it is past the limits."""
    if base is sympy.E:
        return exponential(exponent)
    if base is S.Zero and exponent.is_negative:
        raise InvalidInput("The formula divides by zero. Check its denominators and the values of its parameters.")
    _check_exponent(exponent)
    if exponent.is_Rational:
        bases = (factor.as_base_exp()[0] if factor.is_Pow else factor for factor in sympy.Mul.make_args(base))
        bits = max((max(abs(n.p), n.q).bit_length() - 1 for n in bases if n.is_Rational), default=0)
        if bits * abs(exponent.p) > _LARGEST.bit_length() * exponent.q:
            raise InvalidInput(_TOO_MANY_DIGITS)
    return base**exponent


def exponential(argument: sympy.Expr) -> sympy.Expr:
    """Return ``exp(argument)``, unless it is past the limits: sympy turns exp(n·log(b)) into a power."""
    for term in sympy.Add.make_args(argument):
        factor, rest = term.as_coeff_Mul()
        if isinstance(rest, sympy.log):
            power(rest.args[0], factor)
    return sympy.exp(argument)


def checked(expr: sympy.Basic) -> sympy.Basic:
    """Return `expr`, unless its numbers, exponents, nesting or length are past the limits."""
    _measure(expr)
    return expr


def _check_exponent(exponent: sympy.Expr) -> None:
    constant = exponent if exponent.is_number else exponent.as_coeff_Add()[0]
    if constant.is_Rational and abs(constant.p) <= limits.EXPONENT * constant.q:
        return
    if not _magnitude(constant) <= limits.EXPONENT:
        raise InvalidInput(f"An exponent is beyond ±{limits.EXPONENT:,}. Use a smaller power.")


def _magnitude(number: sympy.Expr) -> float:
    value = abs(number.evalf(5))
    return float(value) if value.is_Number else 0.0


@lru_cache(maxsize=4096)
def _measure(expr: sympy.Basic) -> tuple[int, int]:
    """Return the number of nodes and the depth of `expr` as a tree, or refuse it if it is past a limit."""
    sizes = [_measure(argument) for argument in expr.args]
    nodes, depth = 1 + sum(n for n, _ in sizes), 1 + max((d for _, d in sizes), default=0)
    if depth > limits.FORMULA_NESTING:
        raise InvalidInput(TOO_DEEP)
    if nodes > _MOST_PARTS:
        raise InvalidInput(f"Written out, the formula has over {_MOST_PARTS:,} parts. Shorten it.")
    if expr.is_Rational and max(abs(expr.p), expr.q) > _LARGEST:
        raise InvalidInput(_TOO_MANY_DIGITS)
    if expr.is_Pow:
        _check_exponent(expr.exp)
        if expr.base.args and expr.is_number and _magnitude(sympy.log(abs(expr.evalf(5)))) > _LARGEST_LOGARITHM:
            raise InvalidInput(_TOO_MANY_DIGITS)
    if isinstance(expr, _GROWING) and expr.is_number and _magnitude(expr.args[0]) > _LARGEST_LOGARITHM:
        raise InvalidInput(_TOO_MANY_DIGITS)
    return nodes, depth


def is_condition(value: object) -> bool:
    """Tell a truth value from a number; to sympy a symbol is both."""
    return isinstance(value, Boolean) and not isinstance(value, sympy.Expr)


def as_number(value: object) -> sympy.Expr:
    """Return `value` as a number; a condition counts as 1 or 0."""
    if is_condition(value):
        return S(int(bool(value))) if value in (S.true, S.false) else where(value, S.One, S.Zero)
    if isinstance(value, bool):
        raise InvalidInput(f"{value} stands where a number belongs, and a boolean is never one. Name each argument.")
    if not isinstance(value, sympy.Expr):
        raise InvalidInput("The formula has a list, a text, a function or None where a number belongs.")
    return value


def as_condition(value: object) -> Boolean:
    """Return `value`, which must be a condition."""
    if isinstance(value, bool):
        return S(value)
    if not is_condition(value):
        raise InvalidInput("The formula has a number where a condition belongs. Write one as (x > 0) & (x < 1).")
    return value


def relation(kind: type, left: Any, right: Any) -> Boolean:
    """Return a comparison of a `kind` such as `sympy.Lt`."""
    left, right = as_number(left), as_number(right)
    if not {S.NaN, S.ComplexInfinity}.isdisjoint((left, right)):
        raise InvalidInput("The formula compares something that has no value. Check its denominators and its arrays.")
    is_settled = (left.is_Number and right.is_Number) or not _INFINITE.isdisjoint((left, right))
    return kind(left, right, evaluate=is_settled)


def piecewise(*branches: tuple[object, object]) -> sympy.Expr:
    """Return the first of the (value, condition) `branches` whose condition holds."""
    pairs = [(as_number(value), as_condition(holds)) for value, holds in branches if as_condition(holds) is not S.false]
    if not pairs or pairs[0][1] is S.true:
        return pairs[0][0] if pairs else S.NaN
    # Even unevaluated, the constructors multiply out every Piecewise inside a condition.
    return sympy.Basic.__new__(sympy.Piecewise, *(sympy.Basic.__new__(ExprCondPair, *pair) for pair in pairs))


def where(condition: object, chosen: object, other: object) -> sympy.Expr:
    """Return `chosen` where `condition` holds, and `other` elsewhere."""
    return piecewise((chosen, condition), (other, S.true))


def _extreme(kind: Any, first: object, second: object, *others: object) -> sympy.Expr:
    values = [value for value in map(as_number, (first, second, *others)) if value is not kind.identity]
    if any(value.is_number and value.is_real and not value.is_comparable for value in values):
        # sympy refuses a number that it cannot tell from 0, so the choice is left to the proof of a sign.
        order = sympy.Gt if kind is sympy.Max else sympy.Lt
        return reduce(lambda a, b: where(relation(order, a, b), a, b), values)
    return kind(*values, evaluate=all(value.is_number for value in values))


maximum, minimum = partial(_extreme, sympy.Max), partial(_extreme, sympy.Min)


def unevaluated(function: type) -> Callable[..., Any]:
    """Return `function` such that sympy evaluates it only at a number."""
    return lambda value, *others: function(value, *others, evaluate=bool(value.is_number))


_CONSTRUCTORS: dict[type, Callable[..., Any]] = {
    sympy.Pow: power,
    sympy.exp: exponential,
    sympy.Max: maximum,
    sympy.Min: minimum,
    sympy.Piecewise: piecewise,
    **{function: unevaluated(function) for function in (sympy.Abs, sympy.sign, sympy.Heaviside)},
}


def rebuilt(node: sympy.Basic, arguments: Sequence[Any]) -> sympy.Basic:
    """Return `node` with other `arguments`, as cheaply and as safely as the reader would build it."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    if isinstance(node, ExprCondPair):
        return sympy.Tuple(*arguments)
    if node.is_Relational:
        return relation(node.func, *arguments)
    return _CONSTRUCTORS.get(node.func, node.func)(*arguments)


def substituted(expr: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """Replace parts of `expr`, all at once, within the limits on size."""
    done = dict(values)

    def visit(node: sympy.Basic) -> sympy.Basic:
        if node not in done:
            done[node] = checked(rebuilt(node, [visit(argument) for argument in node.args]))
        return done[node]

    return visit(expr)
