"""The one table of elementary functions. Evaluation, ranges, zeros, series and growth all read it."""

from collections.abc import Callable
from typing import NamedTuple

import sympy
from sympy import S, cos, cosh, exp, log, oo, pi, sin, sinh, sqrt

Formula = Callable[[sympy.Expr], sympy.Expr]


class Elementary(NamedTuple):
    """What the code knows of a function f of one real argument u."""

    flint: str  # its method on balls
    ufunc: str | None = None  # its name in NumPy or scipy.special; without one, formulas use its `definition`
    values: tuple[sympy.Expr, sympy.Expr] = (-oo, oo)  # the least and the greatest value, or limit
    slope: int = 0  # 1 if f rises, −1 if it falls, and 0 if it does both
    parity: int = 0  # 1 if f is even, −1 if it is odd
    inverse: Formula | None = None
    positive: Formula | None = None  # f is real and analytic just where this formula in u is positive
    definition: Formula | None = None  # f through the functions that have none: exp, log, sin, cos, atan, erfc
    taylor_sign: int = 0  # the sign that all Taylor coefficients at 0 share, after the constant; 0 if they differ


def _inside_unit_interval(u: sympy.Expr) -> sympy.Expr:
    return (1 - u) * (1 + u)


def _arcsine(u: sympy.Expr) -> sympy.Expr:
    return 2 * sympy.atan(u / (1 + sqrt(_inside_unit_interval(u))))


_UNIT, _HALF_TURN = (-S.One, S.One), (-pi / 2, pi / 2)

ELEMENTARY: dict[type, Elementary] = {
    exp: Elementary("exp", "exp", (S.Zero, oo), 1, inverse=log),
    log: Elementary("log", "log", slope=1, inverse=exp, positive=lambda u: u),
    sin: Elementary("sin", "sin", _UNIT, parity=-1),
    cos: Elementary("cos", "cos", _UNIT, parity=1),
    sympy.atan: Elementary("atan", "arctan", _HALF_TURN, 1, -1, sympy.tan),
    sympy.erfc: Elementary("erfc", "erfc", (S.Zero, S(2)), -1),
    sympy.erf: Elementary("erf", "erf", _UNIT, 1, -1, definition=lambda u: 1 - sympy.erfc(u)),
    sympy.tan: Elementary("tan", "tan", parity=-1, definition=lambda u: sin(u) / cos(u), taylor_sign=1),
    sinh: Elementary(
        "sinh", "sinh", (-oo, oo), 1, -1, sympy.asinh, definition=lambda u: (exp(u) - exp(-u)) / 2, taylor_sign=1
    ),
    cosh: Elementary("cosh", "cosh", (S.One, oo), parity=1, definition=lambda u: (exp(u) + exp(-u)) / 2, taylor_sign=1),
    sympy.tanh: Elementary("tanh", "tanh", _UNIT, 1, -1, sympy.atanh, definition=lambda u: 1 - 2 / (exp(2 * u) + 1)),
    sympy.asin: Elementary("asin", "arcsin", _HALF_TURN, 1, -1, sin, _inside_unit_interval, _arcsine, taylor_sign=1),
    sympy.acos: Elementary(
        "acos",
        "arccos",
        (S.Zero, pi),
        -1,
        0,
        cos,
        _inside_unit_interval,
        lambda u: pi / 2 - sympy.asin(u),
        taylor_sign=-1,
    ),
    sympy.asinh: Elementary("asinh", "arcsinh", (-oo, oo), 1, -1, sinh, definition=lambda u: log(u + sqrt(u**2 + 1))),
    sympy.acosh: Elementary(
        "acosh", "arccosh", (S.Zero, oo), 1, 0, cosh, lambda u: u - 1, lambda u: log(u + sqrt(u**2 - 1))
    ),
    sympy.atanh: Elementary(
        "atanh",
        "arctanh",
        (-oo, oo),
        1,
        -1,
        sympy.tanh,
        _inside_unit_interval,
        lambda u: log((1 + u) / (1 - u)) / 2,
        taylor_sign=1,
    ),
    sympy.erfi: Elementary("erfi", "erfi", slope=1, parity=-1, taylor_sign=1),
    sympy.Si: Elementary("si", values=(S(-2), S(2)), parity=-1),
    sympy.cot: Elementary("cot", definition=lambda u: cos(u) / sin(u)),
    sympy.sec: Elementary("sec", definition=lambda u: 1 / cos(u)),
    sympy.csc: Elementary("csc", definition=lambda u: 1 / sin(u)),
    sympy.coth: Elementary("coth", definition=lambda u: cosh(u) / sinh(u)),
    sympy.sech: Elementary("sech", definition=lambda u: 1 / cosh(u)),
    sympy.csch: Elementary("csch", definition=lambda u: 1 / sinh(u)),
    sympy.sinc: Elementary("sinc", definition=lambda u: sin(u) / u if u != 0 else S.One),
}
WAVES = (sin, cos)


def guard_of(expr: sympy.Expr) -> sympy.Expr | None:
    """Return the formula at whose zeros the top operation of `expr` is singular, if there is one."""
    if expr.is_Pow and not (expr.exp.is_integer and expr.exp.is_nonnegative):
        return expr.base
    if expr.func is sympy.tan:
        return cos(expr.args[0])
    positive = ELEMENTARY[expr.func].positive if expr.func in ELEMENTARY else None
    return positive(expr.args[0]) if positive else None
