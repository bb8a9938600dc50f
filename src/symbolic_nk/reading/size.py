"""The limits on an expression's size. Sympy evaluates eagerly, so powers are checked before they are formed."""

import math
from functools import lru_cache

import sympy

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput

TOO_MANY_DIGITS = f"A number has more than {limits.NUMBER_DIGITS:,} digits. Rescale the formula."
TOO_DEEP = f"The formula is nested more than {limits.FORMULA_NESTING} levels deep. Flatten it."
_LARGEST = 10**limits.NUMBER_DIGITS
_LARGEST_LOGARITHM = math.log(_LARGEST)
_GROWING = (sympy.exp, sympy.sinh, sympy.cosh, sympy.erfc)


def power(base: sympy.Expr, exponent: sympy.Expr) -> sympy.Expr:
    """Return ``base**exponent``, unless it is past the limits."""
    if base is sympy.E:
        return exponential(exponent)
    if base is sympy.S.Zero and exponent.is_negative:
        raise InvalidInput("The formula divides by zero. Check its denominators and the values of its parameters.")
    _check_exponent(exponent)
    if exponent.is_Rational:
        bases = (factor.as_base_exp()[0] if factor.is_Pow else factor for factor in sympy.Mul.make_args(base))
        bits = max((max(abs(n.p), n.q).bit_length() - 1 for n in bases if n.is_Rational), default=0)
        if bits * abs(exponent.p) > _LARGEST.bit_length() * exponent.q:
            raise InvalidInput(TOO_MANY_DIGITS)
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
    """Return the number of nodes and the depth of `expr` as a tree."""
    sizes = [_measure(argument) for argument in expr.args]
    nodes, depth = 1 + sum(n for n, _ in sizes), 1 + max((d for _, d in sizes), default=0)
    if depth > limits.FORMULA_NESTING:
        raise InvalidInput(TOO_DEEP)
    if nodes > 2 * limits.FORMULA_LENGTH:
        raise InvalidInput(f"Written out, the formula has over {2 * limits.FORMULA_LENGTH:,} parts. Shorten it.")
    if expr.is_Rational and max(abs(expr.p), expr.q) > _LARGEST:
        raise InvalidInput(TOO_MANY_DIGITS)
    if expr.is_Pow:
        _check_exponent(expr.exp)
        if expr.base.args and expr.is_number and _magnitude(sympy.log(abs(expr.evalf(5)))) > _LARGEST_LOGARITHM:
            raise InvalidInput(TOO_MANY_DIGITS)
    if isinstance(expr, _GROWING) and expr.is_number and _magnitude(expr.args[0]) > _LARGEST_LOGARITHM:
        raise InvalidInput(TOO_MANY_DIGITS)
    return nodes, depth
