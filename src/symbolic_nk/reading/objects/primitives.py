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

from symbolic_nk.reading.building import exponential, is_condition, maximum, minimum, piecewise, where
from symbolic_nk.reading.functions import FUNCTIONS, SOFTPLUS_GUARD, divide, key_of, taking

Primitive = Callable[..., Any]

_AS_IN_FORMULAS = """exp exp2 expm1 log log1p log2 log10 sqrt rsqrt cbrt square sin cos tan sinh cosh tanh asin acos
atan asinh acosh atanh arcsin arccos arctan arcsinh arccosh arctanh erf ndtr abs absolute fabs sign sgn floor
ceil neg negative heaviside hypot logaddexp reciprocal floor_divide remainder copysign expit trunc fmod atan2
arctan2 erfcx exprel xlogy signbit logaddexp2 log_expit mul multiply pow power float_power max maximum fmax clamp_min
min minimum fmin clamp_max clamp clip clip_by_value"""


def number(value: Any) -> Any:
    """Return 1 or 0 for a condition, and anything else as it is."""
    return where(value, S.One, S.Zero) if is_condition(value) else value


def truth(value: Any) -> Boolean:
    """Return the condition that a number is not 0, and a condition as it is."""
    return value if is_condition(value) else _relation("Ne")(value, S.Zero)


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


def _round(u: sympy.Expr, decimals: sympy.Expr = S.Zero) -> sympy.Expr:
    """Round to the nearest, and a half to the even side."""
    half = u * 10**decimals / 2
    return (sympy.floor(half + S.One / 4) - sympy.floor(S.One / 4 - half)) / 10**decimals


def _softplus(u: sympy.Expr, beta: sympy.Expr = S.One, threshold: sympy.Expr = S.Infinity) -> sympy.Expr:
    smooth = divide(sympy.log(1 + exponential(beta * u)), beta)
    return smooth if threshold >= SOFTPLUS_GUARD else where(_relation("Gt")(beta * u, threshold), u, smooth)


def _gelu(u: sympy.Expr, approximate: str = "none") -> sympy.Expr:
    if approximate == "tanh":
        return u * (1 + sympy.tanh(sympy.sqrt(2 / S.Pi) * (u + sympy.Rational("0.044715") * u**3))) / 2
    return u * (1 + sympy.erf(u / sympy.sqrt(2))) / 2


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
    "div divide true_divide real_div": divide,
    "floor_div": FUNCTIONS["floor_divide"],
    "floor_mod": FUNCTIONS["remainder"],
    "rem": FUNCTIONS["fmod"],
    "round rint": _round,
    "sigmoid logistic": FUNCTIONS["expit"],
    "log_sigmoid_forward": FUNCTIONS["log_expit"],
    "log_ndtr": lambda u: sympy.log(FUNCTIONS["ndtr"](u)),
    "erfc": lambda u: 1 + sympy.erf(-u) if u.could_extract_minus_sign() else sympy.erfc(u),  # GELU's usual form
    "sinc": FUNCTIONS["normalized_sinc"],
    "softplus": _softplus,
    "gelu": _gelu,
    "lt less lt_to": _relation("Lt"),
    "le less_equal le_to": _relation("Le"),
    "gt greater": _relation("Gt"),
    "ge greater_equal": _relation("Ge"),
    "eq equal eq_to": _relation("Eq"),
    "ne not_equal": _relation("Ne"),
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
    "xor logical_xor bitwise_xor": FUNCTIONS["logical_xor"],
}
_BY_NAMES: dict[str, Primitive] = {
    **{names: taking(number, primitive) for names, primitive in _OF_NUMBERS.items()},
    **{names: taking(truth, primitive) for names, primitive in _OF_CONDITIONS.items()},
    "where select_v2": _select,
    "copy positive conjugate real identity stop_gradient": lambda u: u,
}
_PRIMITIVES = {key_of(name): primitive for names, primitive in _BY_NAMES.items() for name in names.split()}
_REDUCTIONS: dict[str, Primitive] = {
    "sum": taking(number, sympy.Add),
    "prod": taking(number, sympy.Mul),
    "mean": lambda *terms: sympy.Add(*map(number, terms)) / len(terms),
    "max": lambda first, *others: maximum(*map(number, (first, *others))) if set(others) - {first} else first,
    "min": lambda first, *others: minimum(*map(number, (first, *others))) if set(others) - {first} else first,
    "argmax": taking(number, partial(_first_extreme, "Ge")),
    "argmin": taking(number, partial(_first_extreme, "Le")),
    "any": taking(truth, sympy.Or),
    "all": taking(truth, sympy.And),
}
_SYNONYMS = {"amax": "max", "amin": "min", "or": "any", "and": "all", "_is_any_true": "any", "_is_all_true": "all"}


def primitive_named(name: str) -> Primitive | None:
    """Return the operation with this name that acts on each entry alone."""
    return _PRIMITIVES.get(key_of(name))


def reduction_named(name: str) -> Primitive | None:
    """Return the operation with this name that combines any number of entries."""
    return _REDUCTIONS.get(_SYNONYMS.get(name, name))
