"""Formulas in x on float64 arrays, with a running bound on the error of every step.

Cancellation shows as a bound that is large beside the value, and overflow as one that is infinite or NaN.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, partial, reduce
from importlib import import_module
from typing import Any, NamedTuple

import numpy as np
import sympy
from numpy.typing import NDArray

from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.numerics.balls import Step, compile_steps, to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

Floats = NDArray[np.float64]
Mask = NDArray[np.bool_]

ROUNDOFF = 2.0**-53  # Errors are counted in this unit, which keeps them clear of the slow subnormal numbers.
LEAST_SIZE = 1e-305  # Below this, errors are absolute, since float64 runs out of digits.
_UNDERFLOW = 2.0**-1074 / ROUNDOFF
_LIBRARY_ROUNDOFFS = 3  # NumPy's and SciPy's functions are taken to be this accurate.
_MOST_PRODUCTS = 8  # Up to this exponent, products are faster than NumPy's general power.
EXACT_BITS = 1280  # With these, terms near 1 may cancel down to float64's smallest numbers.
_EXPM1, _LOG1P = sympy.Function("expm1"), sympy.Function("log1p")


def chunks(stop: int, size: int, start: int = 0) -> list[slice]:
    """Cut a range into slices of at most `size`."""
    return [slice(first, min(first + size, stop)) for first in range(start, stop, size)]


class Rounded(NamedTuple):
    """Values, and bounds on their errors in units of `ROUNDOFF`. Exact values have the integer 0 as their error."""

    value: Any
    error: Any = 0


@lru_cache(maxsize=512)
def float_function(expr: sympy.Expr) -> Callable[[Floats], Rounded]:
    """Compile `expr` for an array of exact points."""
    steps = compile_steps(expr, lambda n: _operation(_without_cancellation(n)) if n.has_free(x) else _constant(n))

    def evaluate(points: Floats) -> Rounded:
        with np.errstate(all="ignore"):
            return steps(Rounded(points))

    return evaluate


def _constant(node: sympy.Expr) -> Step:
    with precision(EXACT_BITS):
        ball = to_ball(node)
        value = np.float64(float(ball))
        error = 0 if ball == value else float((ball - value).abs_upper() / ROUNDOFF) + _UNDERFLOW
    return lambda: Rounded(value, error), ()


def _operation(node: sympy.Expr) -> Step:
    """Return the top operation of `node`, and its arguments."""
    if node.is_Add or node.is_Mul:
        return lambda *parts: reduce(_sum if node.is_Add else _product, parts), node.args
    if node.is_Pow and node.exp.is_Rational and node.exp.q <= 2 and abs(node.exp.p) <= _MOST_PRODUCTS:
        return partial(_small_power, node.exp.p, node.exp.q == 2), (node.base,)
    if node.is_Pow and node.exp.is_Rational and (rest := float(node.exp - sympy.Rational(float(node.exp)))):
        return partial(_applied, partial(_rational_power, float(node.exp), rest), True), (node.base,)
    if node.is_Pow or node.func in (_EXPM1, _LOG1P):
        return partial(_applied, np.power if node.is_Pow else getattr(np, node.func.__name__), True), node.args
    known = ELEMENTARY.get(node.func)
    if known and known.ufunc:
        library = np if hasattr(np, known.ufunc) else import_module("scipy.special")  # SciPy is slow to import.
        return partial(_applied, getattr(library, known.ufunc), known.slope != 0), node.args
    if known and known.definition:
        return lambda result: result, (known.definition(node.args[0]),)
    return lambda: Rounded(np.float64("nan"), math.inf), ()


def _is_exact(number: Rounded) -> bool:
    return isinstance(number.error, int)


def _sum(a: Rounded, b: Rounded) -> Rounded:
    value = a.value + b.value
    return Rounded(value, sum((term.error for term in (a, b) if not _is_exact(term)), abs(value)))


def _product(a: Rounded, b: Rounded) -> Rounded:
    if _is_exact(a) and _is_exact(b) and np.ndim(a.value) == 0 and abs(math.frexp(a.value)[0]) == 0.5:
        # A power of two rounds nothing within float64's range, so exp(−2x) is right for a large x too.
        with suppress(FloatingPointError), np.errstate(over="raise", under="raise"):
            return Rounded(a.value * b.value)
    value = a.value * b.value
    error = abs(value) + _UNDERFLOW
    if not _is_exact(a):
        error += a.error * abs(b.value)
    if not _is_exact(b):
        error += b.error * (abs(a.value) if _is_exact(a) else abs(a.value) + ROUNDOFF * a.error)
    return Rounded(value, error)


def _small_power(count: int, is_root: bool, base: Rounded) -> Rounded:
    power = reduce(_product, [_applied(np.sqrt, True, base) if is_root else base] * abs(count))
    if count > 0:
        return power
    size, value = abs(power.value), 1 / power.value
    return Rounded(value, abs(value) * (1 + power.error / np.maximum(size - ROUNDOFF * power.error, 0)) + _UNDERFLOW)


def _rational_power(exponent: float, rest: float, base: Floats) -> Floats:
    """Return base^(exponent + rest). Rounding the exponent alone would cost as many roundoffs as |log base|."""
    value = np.power(base, exponent)
    return value + value * (rest * np.log(np.maximum(base, LEAST_SIZE)))


def _applied(function: Callable[..., Any], is_monotone: bool, *arguments: Rounded) -> Rounded:
    """Apply a function, and see how far it moves when an argument goes to either end of its error."""
    values = [argument.value for argument in arguments]
    value = function(*values)
    error = _LIBRARY_ROUNDOFFS * abs(value) + _UNDERFLOW
    for index, argument in enumerate(arguments):
        if not _is_exact(argument):
            # A shift of less than a rounding could leave the argument as it is.
            shift = ROUNDOFF * np.maximum(argument.error, 1.01 * abs(argument.value))
            low, high = (function(*values[:index], values[index] + s, *values[index + 1 :]) for s in (-shift, shift))
            change = np.maximum(abs(low - value), abs(high - value))
            error += (change if is_monotone else change + shift * shift) / ROUNDOFF  # A wave can turn in between.
    return Rounded(value, error)


def _without_cancellation(node: sympy.Expr) -> sympy.Expr:
    """Rewrite log(1 + u) and c·exp(u) − c, which are common and would lose their small values."""
    if isinstance(node, sympy.log) and node.args[0].as_coeff_Add()[0] == 1:
        return _LOG1P(node.args[0] - 1)
    if not node.is_Add:
        return node
    shift, rest = node.as_independent(x, as_Add=True)
    for term in sympy.Add.make_args(rest) if shift != 0 else ():
        factor, function = term.as_independent(x, as_Add=False)
        if isinstance(function, sympy.exp) and factor == -shift:
            return rest - term + factor * _EXPM1(function.args[0])
    return node
