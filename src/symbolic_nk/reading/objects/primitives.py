"""The one table of primitive operations, under the names that NumPy, math, PyTorch, JAX and TensorFlow give them.

A primitive takes formulas, each a number or a condition. A framework's layers and other operations are lowered to
these by the framework itself.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.reading.functions import FUNCTIONS, is_condition, key_of, maximum, minimum, piecewise, power, where

Primitive = Callable[..., Any]

# PyTorch's softplus returns x itself past a threshold. From this value on, that only guards against overflow.
SOFTPLUS_GUARD = 20
_AS_IN_FORMULAS = """exp exp2 expm1 log log1p log2 log10 sqrt rsqrt cbrt square sin cos tan sinh cosh tanh asin acos
atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh erf ndtr abs absolute fabs sign sgn floor
ceil neg negative heaviside hypot logaddexp reciprocal floor_divide remainder copysign expit"""
_exp, _sign, _abs, _floor = (FUNCTIONS[name] for name in ("exp", "sign", "abs", "floor"))


def number(value: Any) -> Any:
    """Return 1 or 0 for a condition, and anything else as it is."""
    return where(value, S.One, S.Zero) if is_condition(value) else value


def truth(value: Any) -> Boolean:
    """Return the condition that a number is not 0, and a condition as it is."""
    return value if is_condition(value) else _relation("Ne")(value, S.Zero)


def truncated(u: sympy.Expr) -> sympy.Expr:
    """Round towards 0."""
    return _sign(u) * _floor(_abs(u))


def _relation(name: str) -> Primitive:
    def compare(u: sympy.Expr, v: sympy.Expr) -> Boolean:
        if S.NaN in (u, v):
            return S(name == "Ne")
        if u == v:  # as in u != u, the usual test for NaN
            u = v = S.Zero
        if name in ("Eq", "Ne") and (u.is_infinite or v.is_infinite):
            return S(name == "Ne")
        return FUNCTIONS[name](u, v)

    return compare


def divide(u: sympy.Expr, v: sympy.Expr, rounding: str | None = None) -> sympy.Expr:
    """Return u/v, rounded down if `rounding` is "floor" and towards 0 if it is "trunc"."""
    quotient = u * power(v, S.NegativeOne)
    return quotient if rounding is None else _floor(quotient) if rounding == "floor" else truncated(quotient)


def _round(u: sympy.Expr, decimals: sympy.Expr = S.Zero) -> sympy.Expr:
    """Round to the nearest, and a half to the even side."""
    half = u * 10**decimals / 2
    return (_floor(half + S.One / 4) - _floor(S.One / 4 - half)) / 10**decimals


def _softplus(u: sympy.Expr, beta: sympy.Expr = S.One, threshold: sympy.Expr = S.Infinity) -> sympy.Expr:
    smooth = divide(sympy.log(1 + _exp(beta * u)), beta)
    return smooth if threshold >= SOFTPLUS_GUARD else where(_relation("Gt")(beta * u, threshold), u, smooth)


def _gelu(u: sympy.Expr, approximate: str = "none") -> sympy.Expr:
    if approximate == "tanh":
        return u * (1 + sympy.tanh(sympy.sqrt(2 / S.Pi) * (u + sympy.Rational("0.044715") * u**3))) / 2
    return u * (1 + sympy.erf(u / sympy.sqrt(2))) / 2


def _atan2(u: sympy.Expr, v: sympy.Expr) -> sympy.Expr:
    side = where(_relation("Lt")(u, S.Zero), -S.Pi, S.Pi)
    return sympy.atan(divide(u, v)) + where(_relation("Lt")(v, S.Zero), side, S.Zero)


def _first_extreme(relation: str, *values: sympy.Expr) -> sympy.Expr:
    """Return the index of the first value that stands in the relation to all later ones."""
    tests = (sympy.And(*(_relation(relation)(u, v) for v in values[i + 1 :])) for i, u in enumerate(values))
    return piecewise(*((S(index), test) for index, test in enumerate(tests)))


def _select(condition: Any, chosen: Any, other: Any) -> Any:
    return where(truth(condition), number(chosen), number(other))


_OF_NUMBERS: dict[str, Primitive] = {
    **{name: FUNCTIONS[name] for name in _AS_IN_FORMULAS.split()},
    "add add_any add_v2": lambda u, v, alpha=S.One: u + alpha * v,
    "sub subtract": lambda u, v, alpha=S.One: u - alpha * v,
    "rsub": lambda u, v, alpha=S.One: v - alpha * u,
    "mul multiply": lambda u, v: u * v,
    "div divide true_divide real_div": divide,
    "floor_div": FUNCTIONS["floor_divide"],
    "floor_mod": FUNCTIONS["remainder"],
    "fmod rem": lambda u, v: u - v * divide(u, v, "trunc"),
    "pow power float_power": power,
    "max maximum fmax clamp_min": maximum,
    "min minimum fmin clamp_max": minimum,
    "clamp clip clip_by_value": FUNCTIONS["clip"],
    "round rint": _round,
    "trunc": truncated,
    "atan2 arctan2": _atan2,
    "sigmoid logistic": FUNCTIONS["expit"],
    "log_expit log_sigmoid_forward": lambda u: -_softplus(-u),
    "log_ndtr": lambda u: sympy.log(FUNCTIONS["ndtr"](u)),
    "erfc": lambda u: 1 + sympy.erf(-u) if u.could_extract_minus_sign() else sympy.erfc(u),  # GELU's usual form
    "logaddexp2": lambda u, v: FUNCTIONS["log2"](power(S(2), u) + power(S(2), v)),
    "erfcx": lambda u: _exp(u**2) * sympy.erfc(u),
    "exprel": lambda u: divide(_exp(u) - 1, u),
    "xlogy": lambda u, v: where(truth(u), u * sympy.log(v), S.Zero),
    "sinc": FUNCTIONS["normalized_sinc"],
    "softplus": _softplus,
    "gelu": _gelu,
    "lt less lt_to": _relation("Lt"),
    "le less_equal le_to": _relation("Le"),
    "gt greater": _relation("Gt"),
    "ge greater_equal": _relation("Ge"),
    "eq equal eq_to": _relation("Eq"),
    "ne not_equal": _relation("Ne"),
    "signbit": lambda u: _relation("Lt")(u, S.Zero),
    # A formula is finite wherever it is an activation, so a guard against overflow never applies.
    "isnan": lambda u: S(u is S.NaN),
    "isinf": lambda u: S(u in (S.Infinity, S.NegativeInfinity)),
    "isfinite": lambda u: S(u not in (S.NaN, S.Infinity, S.NegativeInfinity)),
    "nan_to_num": lambda u, *replacements: u,
}
_OF_CONDITIONS: dict[str, Primitive] = {
    "and logical_and bitwise_and": sympy.And,
    "or logical_or bitwise_or": sympy.Or,
    "not logical_not bitwise_not invert": sympy.Not,
    "xor logical_xor bitwise_xor": lambda p, q: (p & ~q) | (q & ~p),
}


def _taking(convert: Primitive, primitive: Primitive) -> Primitive:
    return lambda *values: primitive(*map(convert, values))


_BY_NAMES: dict[str, Primitive] = {
    **{names: _taking(number, primitive) for names, primitive in _OF_NUMBERS.items()},
    **{names: _taking(truth, primitive) for names, primitive in _OF_CONDITIONS.items()},
    "where select_v2": _select,
    "copy positive conjugate real identity stop_gradient": lambda u: u,
}
_PRIMITIVES = {key_of(name): primitive for names, primitive in _BY_NAMES.items() for name in names.split()}
_REDUCTIONS: dict[str, Primitive] = {
    "sum": _taking(number, sympy.Add),
    "prod": _taking(number, sympy.Mul),
    "mean": lambda *terms: sympy.Add(*map(number, terms)) / len(terms),
    "max": lambda first, *others: maximum(*map(number, (first, *others))) if set(others) - {first} else first,
    "min": lambda first, *others: minimum(*map(number, (first, *others))) if set(others) - {first} else first,
    "argmax": _taking(number, partial(_first_extreme, "Ge")),
    "argmin": _taking(number, partial(_first_extreme, "Le")),
    "any": _taking(truth, sympy.Or),
    "all": _taking(truth, sympy.And),
}
_SYNONYMS = {"amax": "max", "amin": "min", "or": "any", "and": "all", "_is_any_true": "any", "_is_all_true": "all"}


def primitive_named(name: str) -> Primitive | None:
    """Return the operation with this name that acts on each entry alone."""
    return _PRIMITIVES.get(key_of(name))


def reduction_named(name: str) -> Primitive | None:
    """Return the operation with this name that combines any number of entries."""
    return _REDUCTIONS.get(_SYNONYMS.get(name, name))
