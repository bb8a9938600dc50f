"""Whether a formula is a polynomial, also in disguise. A ball disproves that, and a normal form proves it."""

import math
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from itertools import product

import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.asymptotics import Expansion, Remainder, is_whole_power
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.signs import is_zero, sample_values
from symbolic_nk.algebra.ranges import hull, is_analytic_on, range_between, taylor_balls
from symbolic_nk.algebra.spans import point_between
from symbolic_nk.algebra.tails import majorant
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.ellipses import linear_zeros
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, x

_EXPONENTIALS = (sympy.exp, sympy.sin, sympy.cos, sympy.tan, sympy.sinh, sympy.cosh, sympy.tanh)
_LOGARITHMS = [function for function, known in ELEMENTARY.items() if known.inverse in _EXPONENTIALS]
_QUICK_BITS, _MOST_BITS = (128, 1536), 8000
_MOST_DEGREE = 2 * limits.EXPONENT
_MOST_DERIVATIVES = 3
_TERMS_FAR_OUT = (2, 5)
_NEAR_ZERO = sympy.Rational(3, 128)
_PROBES = (sympy.Rational(27, 64), sympy.Rational(59, 64))


@lru_cache(maxsize=4096)
def degree_bound(expr: sympy.Expr, probe: sympy.Expr, is_inverted: bool = False) -> int:
    """Return the largest degree that `expr` could have if it were a polynomial in disguise. It is real at `probe`.

    Exponentials and logarithms are independent of x and of one another (Risch's structure theorem), except that
    exp(n·log v) is the power vⁿ. A sum that `is_inverted` may cancel, so there the degrees of its terms add up.
    """
    if not expr.has_free(x):
        return 0
    if expr.is_Pow and expr.exp.is_number:
        inverts = is_inverted or bool(expr.exp.is_negative)
        roots = {power.base: power.exp.q for power in expr.base.atoms(sympy.Pow) if power.exp.is_Rational}
        conjugates = math.prod(q for base, q in roots.items() if base.has_free(x)) if expr.exp.is_negative else 1
        return conjugates * degree_bound(expr.base, probe, inverts) * math.ceil(abs(complex(expr.exp)))
    is_exponential = isinstance(expr, _EXPONENTIALS) and expr.has(*_LOGARITHMS)
    bounds = [degree_bound(argument, probe, is_inverted or is_exponential) for argument in expr.args]
    if expr.is_Mul or (expr.is_Add and is_inverted and not expr.is_polynomial(x)):
        return sum(bounds)
    return max(bounds, default=1) * (_weight_of_logarithms(expr.args[0], probe) if is_exponential else 1)


def _weight_of_logarithms(argument: sympy.Expr, probe: sympy.Expr) -> int:
    """Bound the sum of the constant factors of the logarithms in `argument`: cosh(n·asinh(x)) has the degree n."""
    name, weight = sympy.Dummy(real=True), arb(1)
    for logarithm in (node for node in argument.atoms(*_LOGARITHMS) if node.has_free(x)):
        factor = argument.xreplace({logarithm: name}).diff(name).xreplace({name: logarithm}).xreplace({x: probe})
        weight += abs(to_ball(factor.xreplace(next(sample_values(factor)))))
    return math.ceil(float(weight.upper())) if weight < _MOST_DEGREE else _MOST_DEGREE + 1


@lru_cache(maxsize=1024)
def polynomial_coefficients(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> dict[int, sympy.Expr] | None:
    """Return the nonzero coefficients by power if `expr` is a polynomial on the interval, else None."""
    is_plain = expr.is_polynomial(x)
    # A polynomial is no larger in degree than anything that it stays below far out.
    sizes = (majorant(tail) for tail in (() if is_plain else _continuations(expr, low, high)))
    size = next((size for size in sizes if size.is_polynomial(x)), expr)
    bound = degree_bound(size, point_between(low, high, _PROBES[0]))
    if is_plain and bound > _MOST_DEGREE:
        raise InvalidInput(f"The formula's powers multiply to more than {_MOST_DEGREE:,}. Use smaller ones.")

    def has_higher_term(bits: int) -> bool:
        return not is_plain and bound <= _MOST_DEGREE and _has_term(expr, low, high, bound + 1, bits)

    if any(map(has_higher_term, _QUICK_BITS)) or (bound > _MOST_DEGREE and _has_other_term(expr, low, high)):
        return None
    if (found := _proved_coefficients(expr, low, high, _MOST_DERIVATIVES)) is not None:
        return {power: factor for power, factor in found.items() if not is_zero(factor)}
    if bound <= _MOST_DEGREE and (_has_other_term(expr, low, high) or has_higher_term(_MOST_BITS)):
        return None
    raise Undecided(f"Cannot tell whether {brief(expr)} is a polynomial. Write it in a simpler form.")


def _has_term(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, order: int, bits: int) -> bool:
    """Tell whether a ball shows a nonzero Taylor coefficient of this order somewhere in the interval."""
    for values in sample_values(expr, low, high):
        for probe in _probes(expr, low, high):
            with precision(bits + 2 * order):
                if abs(taylor_balls(expr.xreplace(values), to_ball(probe.xreplace(values)), order + 1)[-1]) > 0:
                    return True
    return False


def _probes(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield points of the interval, then those of its continuation where less cancels: near 0 and on a bump."""
    yield from (point_between(low, high, share) for share in _PROBES)
    for point in (_NEAR_ZERO, -_NEAR_ZERO, *sorted(zero for zero in linear_zeros(expr) if zero.is_Rational and zero)):
        if is_analytic_on(expr, hull(*range_between(low, high), to_ball(point))):
            yield point


def _continuations(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> Iterator[sympy.Expr]:
    """Yield the formula if it continues analytically from the interval to +∞, and its mirror image if it does to −∞."""
    for side, start, end in ((1, low, S.Infinity), (-1, S.NegativeInfinity, high)):
        if (start, end) == (low, high) or is_analytic_on(expr, range_between(start, end)):
            yield expr.xreplace({x: side * x})


def _has_other_term(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> bool:
    """Tell whether an expansion far out has a term that is no whole power of x, however small that is for balls."""
    for tail, count in product(_continuations(expr, low, high), _TERMS_FAR_OUT):
        with suppress(Undecided):
            expansion = Expansion(tail, count)
            if any(not (is_whole_power(m) or c.has(Remainder)) and expansion.sign(c) for m, c in expansion.terms):
                return True
    return False


def _proved_coefficients(
    expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr, derivatives: int
) -> dict[int, sympy.Expr] | None:
    try:
        coefficients = Forms(keep_constants=bool(expr.is_polynomial(x))).coefficients(expr)
    except Undecided:  # The form is too long, and those of the derivatives would be longer.
        return None
    if coefficients is not None or not derivatives:
        return coefficients
    # Differentiating removes logarithms and inverse functions, whose relations the normal form lacks.
    slope = _proved_coefficients(expr.diff(x), low, high, derivatives - 1)
    if slope is None:
        return None
    coefficients = {power + 1: factor / (power + 1) for power, factor in slope.items()}
    rest = expr - _as_polynomial(coefficients)
    ends = [end for end in (high, low) if end.is_finite] or [S.Zero]
    values = (rest.xreplace({x: point}) for point in (*ends, point_between(low, high)))
    usable = [value for value in values if not value.has(*NOT_FINITE, sympy.AccumBounds)]
    return coefficients | {0: min(usable, key=sympy.count_ops)} if usable else None


def _as_polynomial(coefficients: dict[int, sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(factor * x**power for power, factor in coefficients.items()))


def undisguised(expr: sympy.Expr, low: sympy.Expr, high: sympy.Expr) -> sympy.Expr:
    """Return `expr`, written as a polynomial if that is proved. What is returned as it was is not zero."""
    try:
        coefficients = None if expr.is_Atom else polynomial_coefficients(expr, low, high)
    except Undecided:
        if _has_term(expr, low, high, 0, _MOST_BITS):
            return expr
        raise
    if coefficients is None or (len(coefficients) > 2 and not expr.is_Add and expr.is_polynomial(x)):
        return expr
    return _as_polynomial(coefficients)
