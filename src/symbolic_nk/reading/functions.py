"""The functions and constants that a formula may name, under NumPy's, PyTorch's and sympy's names."""

from collections.abc import Callable
from fractions import Fraction
from functools import partial
from typing import Any

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import (
    as_condition,
    as_number,
    exponential,
    maximum,
    minimum,
    piecewise,
    power,
    relation,
    unevaluated,
    where,
)

Function = Callable[..., Any]

CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "oo": S.Infinity, "inf": S.Infinity, "true": S.true, "false": S.false}

# PyTorch's softplus returns x itself past a threshold. From this value on, that only guards against overflow.
SOFTPLUS_GUARD = 20

_ABS, _SIGN = unevaluated(sympy.Abs), unevaluated(sympy.sign)


def key_of(name: str) -> str:
    """Return the form in which names are compared, so that ``LeakyReLU`` is ``leaky_relu``."""
    return name.lower().replace("_", "")


def divide(u: sympy.Expr, v: sympy.Expr, rounding: str | None = None) -> sympy.Expr:
    """Return u/v, rounded down if `rounding` is "floor" and towards 0 if it is "trunc"."""
    quotient = u * power(v, S.NegativeOne)
    return quotient if rounding is None else sympy.floor(quotient) if rounding == "floor" else _truncated(quotient)


def _by_sign(u: sympy.Expr, if_negative: sympy.Expr, otherwise: sympy.Expr) -> sympy.Expr:
    return where(relation(sympy.Lt, u, S.Zero), if_negative, otherwise)


def _truncated(u: sympy.Expr) -> sympy.Expr:
    return _SIGN(u) * sympy.floor(_ABS(u))


def _atan2(u: sympy.Expr, v: sympy.Expr) -> sympy.Expr:
    return sympy.atan(divide(u, v)) + _by_sign(v, _by_sign(u, -S.Pi, S.Pi), S.Zero)


def _clip(value: Any, min: Any = None, max: Any = None, *, a_min: Any = None, a_max: Any = None) -> sympy.Expr:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    if all(getattr(u, "is_number", False) for u in (value, low)) and not getattr(high, "is_number", True):
        raise InvalidInput("clip and clamp take the value first, and then its two bounds, as in clip(x, -1, 1).")
    value = as_number(value) if low is None else maximum(low, value)
    return value if high is None else minimum(high, value)


def _factorial(n: sympy.Expr) -> sympy.Expr:
    if not (n.is_Integer and 0 <= n <= limits.EXPONENT):
        raise InvalidInput(f"factorial takes an integer from 0 to {limits.EXPONENT:,}.")
    return sympy.factorial(n)


def _rounded(u: sympy.Expr) -> sympy.Expr:
    """Return the nearest integer. A tie goes to the even one, which matters only for a constant."""
    return S(round(Fraction(u.p, u.q))) if u.is_Rational else sympy.floor(u + S.Half)


def _number_from(value: object) -> sympy.Expr:
    """Return ``float(value)``, which may be ``float("inf")``."""
    infinite = {"inf": S.Infinity, "+inf": S.Infinity, "-inf": S.NegativeInfinity}
    return as_number(infinite.get(value.lower()) if isinstance(value, str) else value)


def taking(convert: Function, function: Function) -> Function:
    """Return `function` with each argument converted first."""
    return lambda *values: function(*map(convert, values))


# The algebra meets erfi and Si only in results. The logarithm takes a base too.
_ELEMENTARY = {f: known for f, known in ELEMENTARY.items() if f not in (sympy.erfi, sympy.Si, sympy.exp, sympy.log)}
# A key lists all the names of a function.
_OF_NUMBERS: dict[str, Function] = {
    **{name: f for f, known in _ELEMENTARY.items() for name in (f.__name__, known.ufunc) if name},
    **{function.__name__: function for function in (sympy.floor, sympy.re, sympy.im)},
    **{f"ar{function.__name__[1:]}": function for function in (sympy.asinh, sympy.acosh, sympy.atanh)},
    "sqrt": lambda u: sympy.sqrt(u),  # Sympy's takes a second argument.
    "abs absolute fabs": _ABS,
    "sign sgn": _SIGN,
    "ceil ceiling": sympy.ceiling,
    "round rint": _rounded,
    "trunc": _truncated,
    "exp": exponential,
    "exp2": lambda u: power(S(2), u),
    "expm1": lambda u: exponential(u) - 1,
    "log1p": lambda u: sympy.log(1 + u),
    "log2": lambda u: sympy.log(u) / sympy.log(2),
    "log10": lambda u: sympy.log(u) / sympy.log(10),
    "square": lambda u: u**2,
    "rsqrt": lambda u: 1 / sympy.sqrt(u),
    "cbrt": lambda u: sympy.sign(u) * sympy.cbrt(abs(u)),
    "reciprocal": lambda u: power(u, S.NegativeOne),
    "negative neg": lambda u: -u,
    "ndtr Phi": lambda u: (1 + sympy.erf(u / sympy.sqrt(2))) / 2,
    "expit": lambda u: 1 / (1 + exponential(-u)),
    "normalized_sinc": lambda u: sympy.sinc(S.Pi * u),
    "factorial": _factorial,
    "double tensor array asarray Integer": lambda u: u,
    "zeros_like": lambda u: S.Zero,
    "ones_like": lambda u: S.One,
    "log ln": lambda u, base=S.Exp1: sympy.log(u) / sympy.log(base),
    "pow power float_power": power,
    "Rational divide div true_divide": lambda u, v=S.One: divide(u, v),
    "multiply mul": lambda u, v: u * v,
    "add": lambda u, v: u + v,
    "subtract sub": lambda u, v: u - v,
    "floor_divide": lambda u, v: divide(u, v, "floor"),
    "remainder": lambda u, v: u - v * divide(u, v, "floor"),
    "fmod": lambda u, v: u - v * divide(u, v, "trunc"),
    "atan2 arctan2": _atan2,
    "erfcx": lambda u: exponential(u**2) * sympy.erfc(u),
    "exprel": lambda u: divide(exponential(u) - 1, u),
    "xlogy": lambda u, v: where(relation(sympy.Ne, u, S.Zero), u * sympy.log(v), S.Zero),
    "signbit": lambda u: relation(sympy.Lt, u, S.Zero),
    "logaddexp2": lambda u, v: sympy.log(power(S(2), u) + power(S(2), v)) / sympy.log(2),
    "lerp": lambda u, v, weight: u + weight * (v - u),
    "copysign": lambda u, v: _by_sign(v, -1 * _ABS(u), _ABS(u)),
    "logit": lambda u: sympy.log(u / (1 - u)),
    "log_expit": lambda u: -sympy.log(1 + exponential(-u)),
    "log_ndtr": lambda u: sympy.log(sympy.erfc(-u / sympy.sqrt(2)) / 2),
    "logaddexp": lambda u, v: sympy.log(exponential(u) + exponential(v)),
    "hypot": lambda u, v: sympy.sqrt(u**2 + v**2),
    "heaviside": unevaluated(sympy.Heaviside),
}
_RELATIONS = ("Eq equal", "Ne not_equal", "Lt less", "Le less_equal", "Gt greater", "Ge greater_equal")
_BY_NAMES: dict[str, Function] = {
    **{names: taking(as_number, function) for names, function in _OF_NUMBERS.items()},
    "And logical_and": taking(as_condition, sympy.And),
    "Or logical_or": taking(as_condition, sympy.Or),
    "Not logical_not": taking(as_condition, sympy.Not),
    "logical_xor": taking(as_condition, lambda p, q: (p & ~q) | (q & ~p)),
    "ITE": taking(as_condition, sympy.ITE),
    "max maximum fmax clamp_min": maximum,
    "min minimum fmin clamp_max": minimum,
    "clip clamp clip_by_value": _clip,
    "masked_fill": lambda u, mask, value: where(mask, value, u),
    "float": _number_from,
    "where select ifelse": where,
    "Piecewise": piecewise,
    **{names: partial(relation, getattr(sympy, names[:2])) for names in _RELATIONS},
}
FUNCTIONS = {name: function for names, function in _BY_NAMES.items() for name in names.split()}
