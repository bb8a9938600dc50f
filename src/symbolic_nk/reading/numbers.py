"""From whatever a caller passes as a number to an exact sympy expression, or to a count."""

import decimal as decimals
import numbers
import reprlib

import mpmath
import numpy as np
import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import checked, decimal
from symbolic_nk.reading.reader import read_formula

NOT_FINITE = frozenset({S.NaN, S.Infinity, S.NegativeInfinity, S.ComplexInfinity})


def exact(value: object, name: str) -> sympy.Expr:
    """Return the finite real `value` exactly, or refuse it under its `name`.

    A float means the decimal that it prints as. Text and sympy expressions may hold symbols.
    """
    if getattr(value, "shape", None) == () and not isinstance(value, numbers.Number):
        value = value[()]  # type: ignore[index]
    try:
        number = _convert(value)
    except InvalidInput as error:
        raise InvalidInput(f"{name}: {error}") from None
    if number is None or not number.is_commutative or number.has(*NOT_FINITE) or number.is_extended_real is False:
        raise InvalidInput(
            f"{name} must be a finite real number, such as 2, 0.5, '1/3' or 'sqrt(2)', not {reprlib.repr(value)}."
        )
    return number


def with_positive_names(number: sympy.Expr) -> sympy.Expr:
    """Let each name in a number that was given as text stand for a positive symbol, since text has no assumptions."""
    return number.xreplace({name: sympy.Symbol(name.name, positive=True) for name in number.free_symbols})


def whole_number(value: object, name: str, low: int, high: int) -> int:
    """Return `value` as an int from `low` to `high`, or refuse it under its `name`."""
    if isinstance(value, str) and value.strip().isdecimal() and len(value) < 100:
        value = int(value)
    if isinstance(value, numbers.Rational) and not isinstance(value, bool) and value.denominator == 1:
        number = int(value.numerator)
        if low <= number <= high:
            return number
        shown = f"{number:,}" if number.bit_length() < 100 else "a number of over 30 digits"
    else:
        shown = reprlib.repr(value)
    raise InvalidInput(f"{name} must be an integer from {low:,} to {high:,}, not {shown}.")


def whole_or_symbolic(n: object, name: str, low: int, high: int) -> sympy.Expr:
    """Return what `whole_number` does as a sympy number, or an expression in symbols that can stand for it."""
    if not (isinstance(n, sympy.Expr) and n.free_symbols):
        return sympy.Integer(whole_number(n, name, low, high))
    if n.is_integer is False or n.is_negative:
        raise InvalidInput(f"{name} must be able to be a whole number from {low} on, which {n} is not.")
    return n


def checked_digits(digits: object) -> int | None:
    """Return the number of decimal digits asked for, or None for float64."""
    return None if digits is None else whole_number(digits, "digits", 1, limits.DIGITS)


def without_floats(expr: sympy.Expr) -> sympy.Expr:
    """Replace each float in `expr` by the decimal that it prints as."""
    decimals_by_float = {number: _printed(number) for number in expr.atoms(sympy.Float)}
    for power in expr.atoms(sympy.Pow) if decimals_by_float else ():
        checked(sympy.Pow(power.base, decimals_by_float.get(power.exp, power.exp), evaluate=False))
    return expr.xreplace(decimals_by_float)


def _printed(number: sympy.Float) -> sympy.Rational:
    # Sympy shows 15 digits of a float64; Python's shortest form keeps them all.
    is_float64 = number._prec == 53 and sympy.Float(float(number)) == number
    return decimal(repr(float(number)) if is_float64 else str(number))


def _convert(value: object) -> sympy.Expr | None:
    if isinstance(value, bool):
        return None
    if isinstance(value, str):
        return read_formula(value, None)
    if isinstance(value, sympy.Expr):
        return checked(without_floats(value))
    if isinstance(value, numbers.Rational):
        return checked(sympy.Rational(int(value.numerator), int(value.denominator)))
    if isinstance(value, mpmath.mpf):
        # The caller's mpmath precision must not matter, so the number's own length sets the digits.
        return _convert(sympy.Float(value, precision=max(53, value.bc))) if mpmath.isfinite(value) else None
    if isinstance(value, numbers.Real | decimals.Decimal):
        return decimal(str(value)) if str(value)[-1].isdigit() else None
    return None


def is_list(value: object) -> bool:
    """Tell whether a setting has an entry for each layer."""
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)
