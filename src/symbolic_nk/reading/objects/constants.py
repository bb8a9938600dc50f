"""From a float that an object computes with to the exact number that it stands for.

Python has rounded `1/6` and `math.pi/2` before a tracer sees them. Read as decimals, they would tear a jump of 1e-17
into a function whose pieces meet.
"""

import math
from collections.abc import Collection
from fractions import Fraction

import numpy as np
import sympy
from sympy import S, log, pi, sqrt

from symbolic_nk.reading.numbers import exact

SINGLE_BITS, DOUBLE_BITS = 24, 53
# A decimal with fewer digits than this was typed, and is not what rounding left.
_ROUNDED_DIGITS = {SINGLE_BITS: 7, DOUBLE_BITS: 15}
# The largest denominator of a fraction, and of a multiple of a constant. With these, fewer than one in 1,000 arbitrary
# float32 values is taken for such a number, and one in 10 million float64 values.
_DENOMINATORS = {SINGLE_BITS: (100, 12), DOUBLE_BITS: (10_000, 1_000)}
_ROUNDINGS = {SINGLE_BITS: 1, DOUBLE_BITS: 3}  # Python may have taken a few steps in float64.
# A pair (c, n) stands for c times the n-th root of a fraction.
_FORMS = (
    *((c, 1) for c in (pi, 1 / pi, pi**2, sympy.E, 1 / sympy.E, log(2), 1 / log(2))),
    *((c, 2) for c in (S.One, sqrt(pi), 1 / sqrt(pi))),
)


def meaning(value: float, bits: int, literals: Collection[float]) -> tuple[sympy.Expr, int]:
    """Return the number that a float with a mantissa of `bits` stands for, and the bits to which the two agree.

    `literals` are the sizes of the floats that are written out in the object's code. These stay decimals, as in text.
    """
    if not math.isfinite(value):
        return S.NaN if math.isnan(value) else S.Infinity * int(math.copysign(1, value)), DOUBLE_BITS
    if bits < DOUBLE_BITS or _is_widened(value):
        bits = SINGLE_BITS
    decimal = str(np.float32(value)) if bits == SINGLE_BITS else repr(value)
    number = None
    if _digits(decimal) >= _ROUNDED_DIGITS[bits] and not value.is_integer():
        number = _recognized(abs(value), bits, fractions_only=abs(value) in literals)
    number = exact(float(decimal), "A constant") if number is None else number if value > 0 else -number
    return number, DOUBLE_BITS if number == sympy.Rational(value) else bits


def _digits(decimal: str) -> int:
    return len(decimal.partition("e")[0].replace(".", "").strip("-0"))


def _is_widened(value: float) -> bool:
    """Tell a float32 that became a float64, such as 0.10000000149011612, from a small power of two."""
    has_long_mantissa = abs(value.as_integer_ratio()[0]).bit_length() > SINGLE_BITS // 2
    is_single = 1e-37 < abs(value) < 1e7 and float(np.float32(value)) == value
    return is_single and has_long_mantissa and _digits(repr(value)) >= _ROUNDED_DIGITS[DOUBLE_BITS]


def _recognized(size: float, bits: int, fractions_only: bool) -> sympy.Expr | None:
    plain, multiple = _DENOMINATORS[bits]
    if not 1 / plain <= size <= plain:
        return None
    forms = [(S.One, 1, plain)] + ([] if fractions_only else [(c, root, multiple) for c, root in _FORMS])
    for factor, root, largest in forms:
        ratio = Fraction((size / float(factor)) ** root).limit_denominator(largest)
        error = abs(float(factor) * float(ratio) ** (1 / root) - size)
        if ratio.numerator <= 2 * largest and error <= _ROUNDINGS[bits] * size / 2**bits:
            return factor * sympy.root(sympy.Rational(ratio), root)
    return None
