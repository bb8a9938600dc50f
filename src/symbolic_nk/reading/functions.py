"""The functions and constants that a formula may name, under NumPy's, PyTorch's and sympy's names.

Abs, Max, Min and Piecewise are built unevaluated: sympy's own reasoning on them is slow, and not needed.
Everything else sympy evaluates eagerly, so powers are checked against the limits on size before they are formed.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import lru_cache, partial
from typing import Any

import sympy
from sympy import S
from sympy.functions.elementary.piecewise import ExprCondPair
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput

Function = Callable[..., Any]

_TOO_MANY_DIGITS = f"A number has more than {limits.NUMBER_DIGITS:,} digits. Rescale the formula."
TOO_DEEP = f"The formula is nested more than {limits.FORMULA_NESTING} levels deep. Flatten it."
COMPLEX = "The formula holds an imaginary number, and it must be real. For a parameter j, write 2*j."
_LARGEST = 10**limits.NUMBER_DIGITS
_LARGEST_LOGARITHM = math.log(_LARGEST)
_GROWING = (sympy.exp, sympy.sinh, sympy.cosh, sympy.erfc)
_INFINITE = frozenset({S.Infinity, S.NegativeInfinity})

CONSTANTS = {"pi": S.Pi, "e": S.Exp1, "oo": S.Infinity, "inf": S.Infinity, "true": S.true, "false": S.false}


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
    """Return the number of nodes and the depth of `expr` as a tree."""
    sizes = [_measure(argument) for argument in expr.args]
    nodes, depth = 1 + sum(n for n, _ in sizes), 1 + max((d for _, d in sizes), default=0)
    if depth > limits.FORMULA_NESTING:
        raise InvalidInput(TOO_DEEP)
    if nodes > 2 * limits.FORMULA_LENGTH:
        raise InvalidInput(f"Written out, the formula has over {2 * limits.FORMULA_LENGTH:,} parts. Shorten it.")
    if expr.is_Rational and max(abs(expr.p), expr.q) > _LARGEST:
        raise InvalidInput(_TOO_MANY_DIGITS)
    if expr.is_Pow:
        _check_exponent(expr.exp)
        if expr.base.args and expr.is_number and _magnitude(sympy.log(abs(expr.evalf(5)))) > _LARGEST_LOGARITHM:
            raise InvalidInput(_TOO_MANY_DIGITS)
    if isinstance(expr, _GROWING) and expr.is_number and _magnitude(expr.args[0]) > _LARGEST_LOGARITHM:
        raise InvalidInput(_TOO_MANY_DIGITS)
    return nodes, depth


def key_of(name: str) -> str:
    """Return the form in which names are compared, so that ``LeakyReLU`` is ``leaky_relu``."""
    return name.lower().replace("_", "")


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


def _compare(relation: type, left: Any, right: Any) -> Boolean:
    left, right = as_number(left), as_number(right)
    if not {S.NaN, S.ComplexInfinity}.isdisjoint((left, right)):
        raise InvalidInput("The formula compares something that has no value. Check its denominators and its arrays.")
    is_settled = (left.is_Number and right.is_Number) or not _INFINITE.isdisjoint((left, right))
    return relation(left, right, evaluate=is_settled)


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
    return kind(*values, evaluate=all(value.is_number for value in values))


maximum, minimum = partial(_extreme, sympy.Max), partial(_extreme, sympy.Min)


def _clip(value: Any, min: Any = None, max: Any = None, *, a_min: Any = None, a_max: Any = None) -> sympy.Expr:
    low, high = min if a_min is None else a_min, max if a_max is None else a_max
    value = as_number(value) if low is None else maximum(low, value)
    return value if high is None else minimum(high, value)


def _unevaluated(function: type) -> Function:
    return lambda value, *others: function(value, *others, evaluate=bool(value.is_number))


def _factorial(n: sympy.Expr) -> sympy.Expr:
    if not (n.is_Integer and 0 <= n <= 1000):
        raise InvalidInput("factorial takes an integer from 0 to 1,000.")
    return sympy.factorial(n)


def _rounded(u: sympy.Expr) -> sympy.Expr:
    """Return the nearest integer. A tie goes to the even one, which matters only for a constant."""
    return S(round(Fraction(u.p, u.q))) if u.is_Rational else sympy.floor(u + S.Half)


def _truncated(u: sympy.Expr) -> sympy.Expr:
    return where(_compare(sympy.Lt, u, S.Zero), sympy.ceiling(u), sympy.floor(u))


def _number_from(value: object) -> sympy.Expr:
    """Return ``float(value)``, which may be ``float("inf")``."""
    infinite = {"inf": S.Infinity, "+inf": S.Infinity, "-inf": S.NegativeInfinity}
    return as_number(infinite.get(value.lower()) if isinstance(value, str) else value)


def _taking(convert: Function, function: Function) -> Function:
    return lambda *values: function(*map(convert, values))


_ABS = _unevaluated(sympy.Abs)
# The algebra meets erfi and Si only in results. The logarithm takes a base too.
_ELEMENTARY = {f: known for f, known in ELEMENTARY.items() if f not in (sympy.erfi, sympy.Si, sympy.exp, sympy.log)}
_OF_NUMBERS: dict[str, Function] = {
    **{name: f for f, known in _ELEMENTARY.items() for name in (f.__name__, known.ufunc) if name},
    **{function.__name__: function for function in (sympy.floor, sympy.re, sympy.im)},
    "sqrt": lambda u: sympy.sqrt(u),  # Sympy's takes a second argument.
    "abs absolute fabs": _ABS,
    "sign sgn": _unevaluated(sympy.sign),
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
    "Rational divide div true_divide": lambda u, v=S.One: u * power(v, S.NegativeOne),
    "multiply mul": lambda u, v: u * v,
    "add": lambda u, v: u + v,
    "subtract sub": lambda u, v: u - v,
    "floor_divide": lambda u, v: sympy.floor(u * power(v, S.NegativeOne)),
    "remainder": lambda u, v: u - v * sympy.floor(u * power(v, S.NegativeOne)),
    "lerp": lambda u, v, weight: u + weight * (v - u),
    "copysign": lambda u, v: where(_compare(sympy.Lt, v, S.Zero), -1 * _ABS(u), _ABS(u)),
    "logit": lambda u: sympy.log(u / (1 - u)),
    "log_expit": lambda u: -sympy.log(1 + exponential(-u)),
    "log_ndtr": lambda u: sympy.log(sympy.erfc(-u / sympy.sqrt(2)) / 2),
    "logaddexp": lambda u, v: sympy.log(exponential(u) + exponential(v)),
    "hypot": lambda u, v: sympy.sqrt(u**2 + v**2),
    "heaviside": _unevaluated(sympy.Heaviside),
}
_RELATIONS = ("Eq equal", "Ne not_equal", "Lt less", "Le less_equal", "Gt greater", "Ge greater_equal")
_BY_NAMES: dict[str, Function] = {
    **{names: _taking(as_number, function) for names, function in _OF_NUMBERS.items()},
    "And logical_and": _taking(as_condition, sympy.And),
    "Or logical_or": _taking(as_condition, sympy.Or),
    "Not logical_not": _taking(as_condition, sympy.Not),
    "ITE": _taking(as_condition, sympy.ITE),
    "max maximum fmax clamp_min": maximum,
    "min minimum fmin clamp_max": minimum,
    "clip clamp clip_by_value": _clip,
    "masked_fill": lambda u, mask, value: where(mask, value, u),
    "float": _number_from,
    "where select": where,
    "Piecewise": piecewise,
    **{names: partial(_compare, getattr(sympy, names[:2])) for names in _RELATIONS},
}
FUNCTIONS = {name: function for names, function in _BY_NAMES.items() for name in names.split()}
_CONSTRUCTORS: dict[type, Function] = {
    sympy.Pow: power,
    sympy.exp: exponential,
    sympy.Max: maximum,
    sympy.Min: minimum,
    sympy.Piecewise: piecewise,
    **{function: _unevaluated(function) for function in (sympy.Abs, sympy.sign, sympy.Heaviside)},
}


def rebuilt(node: sympy.Basic, arguments: Sequence[Any]) -> sympy.Basic:
    """Return `node` with other `arguments`, as cheaply and as safely as the reader would build it."""
    if all(new is old for new, old in zip(arguments, node.args, strict=True)):
        return node
    if isinstance(node, ExprCondPair):
        return sympy.Tuple(*arguments)
    if node.is_Relational:
        return _compare(node.func, *arguments)
    return _CONSTRUCTORS.get(node.func, node.func)(*arguments)


def substituted(expr: sympy.Basic, values: Mapping[sympy.Basic, sympy.Basic]) -> sympy.Basic:
    """Replace parts of `expr`, all at once, within the limits on size."""
    done = dict(values)

    def visit(node: sympy.Basic) -> sympy.Basic:
        if node not in done:
            done[node] = checked(rebuilt(node, [visit(argument) for argument in node.args]))
        return done[node]

    return visit(expr)
