"""Float64 arrays with an exponent of their own, so that exp(800)/(1 + exp(800)) is 1."""

import math
from collections.abc import Callable
from functools import reduce
from typing import Any, NamedTuple

import numpy as np

_LN2 = math.log(2)
_LOWEST = -1e300


class Wide(NamedTuple):
    """The numbers mantissa·2^exponent."""

    mantissa: Any
    exponent: Any


def widened(mantissa: Any, exponent: Any = 0.0) -> Wide:
    """Return mantissa·2^exponent with the mantissa between 1/2 and 1."""
    fraction, shift = np.frexp(mantissa)
    return Wide(fraction, np.where(fraction == 0, _LOWEST, exponent + shift))


def narrowed(value: Wide, shift: Any = 0.0) -> Any:
    """Return value/2^shift as float64, which may overflow or underflow."""
    return np.ldexp(value.mantissa, np.clip(value.exponent - shift, -4000, 4000).astype(np.int32))


def add(*terms: Wide) -> Wide:
    """Return the sum."""
    exponent = reduce(np.maximum, (term.exponent for term in terms))
    return widened(sum(narrowed(term, exponent) for term in terms), exponent)


def multiply(*factors: Wide) -> Wide:
    """Return the product."""
    return reduce(lambda a, b: widened(a.mantissa * b.mantissa, a.exponent + b.exponent), factors)


def power(base: Wide, exponent: Wide) -> Wide:
    """Return a power."""
    count = narrowed(exponent)
    fraction, whole = np.modf(base.exponent * count)
    return widened(base.mantissa**count * np.exp2(fraction), whole)


def exp(value: Wide) -> Wide:
    """Return the exponential."""
    argument = np.clip(narrowed(value), -1e290, 1e290)
    whole = np.where(abs(argument) < 700, 0.0, np.round(argument / _LN2))
    return widened(np.exp(np.clip(argument - whole * _LN2, -700, 700)), whole)


def log(value: Wide) -> Wide:
    """Return the logarithm."""
    shift = np.where(abs(value.exponent) < 1000, 0.0, value.exponent)
    return widened(np.log(narrowed(value, shift)) + shift * _LN2)


def through_floats(function: Callable[[Any], Any], name: str) -> Callable[[Wide], Wide]:
    """Extend the function `name`, by its behaviour at infinity where it is unbounded."""
    if name in ("exp", "log"):
        return exp if name == "exp" else log

    def call(value: Wide) -> Wide:
        plain = widened(function(narrowed(value)))
        if name not in _FAR_OUT:
            return plain
        far, overflowed = _FAR_OUT[name](value), np.isinf(plain.mantissa)
        return Wide(*(np.where(overflowed, a, b) for a, b in zip(far, plain, strict=True)))

    return call


def _size(value: Wide) -> Wide:
    return Wide(abs(value.mantissa), value.exponent)


def _log_of_twice(value: Wide) -> Wide:
    return multiply(log(multiply(_size(value), widened(2.0))), widened(np.sign(value.mantissa)))


_FAR_OUT: dict[str, Callable[[Wide], Wide]] = {
    "expm1": exp,
    "log1p": log,
    "cosh": lambda value: multiply(exp(_size(value)), widened(0.5)),
    "sinh": lambda value: multiply(exp(_size(value)), widened(np.sign(value.mantissa) / 2)),
    "asinh": _log_of_twice,
    "acosh": _log_of_twice,
}
