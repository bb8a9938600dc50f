"""Checks on the counts, orders and digits that callers pass."""

import numbers
import reprlib

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput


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


def checked_digits(digits: object) -> int | None:
    """Return the number of decimal digits asked for, or None for float64."""
    return None if digits is None else whole_number(digits, "digits", 1, limits.DIGITS)
