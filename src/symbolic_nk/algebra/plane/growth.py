"""How wide a strip can be in which a formula, where it is analytic, stays below exp(c·(Re z)²) for every c > 0.

Far out, a formula without waves is a sum of monomials exp(u). If u′/u tends to 0, then u(x + iy)/u(x) tends to 1, and
the formula has in every strip the size that it has on the line. If u′/u tends to a > 0, then u turns by the angle a·y,
and that holds only below the height π/(2a), its ceiling. A wave sin(u) has about the size exp(y·u′).
"""

import math
from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import compare, is_zero, sample_values, sign
from symbolic_nk.algebra.growth import Growth, keeps
from symbolic_nk.algebra.plane.half_strips import falls_slowly
from symbolic_nk.algebra.plane.spelling import guards_of, varying_parts
from symbolic_nk.algebra.plane.sweep import period_of
from symbolic_nk.algebra.tails import limit_of
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, x

_EXPONENTIALS = {sympy.exp: 1, sympy.erf: 2, sympy.erfi: 2}  # Each holds exp of this power of its argument.
_OSCILLATING = (*WAVES, sympy.Si)
_SLOW = 1 / 64  # a power of x above a logarithm


def tame_height(expr: sympy.Expr, analytic: sympy.Expr) -> sympy.Expr:
    """Return the height up to which a plain formula is tame, given the height `analytic` of its singularities."""
    halves = [expr, expr.xreplace({x: -x})]
    height = analytic
    for half in halves:
        if not _is_tame(half):
            raise Undecided(f"Cannot tell whether {brief(expr)} stays below exp(c·x²) off the real line.")
        rates = _rates(half)
        for rate in rates.values():
            if compare(S.Pi / (2 * rate), height) < 0:
                height = S.Pi / (2 * rate)
    if height != analytic and not any(_explodes(half, S.Pi / (2 * height)) for half in halves):
        raise Undecided(f"Cannot tell whether {brief(expr)} explodes above the height {brief(height)}. Simplify it.")
    return height


def is_at_ceiling(expr: sympy.Expr, height: sympy.Expr) -> bool:
    """Tell whether a part of a plain formula explodes above this height."""
    rates = [rate for half in (expr, expr.xreplace({x: -x})) for rate in _rates(half).values()]
    return any(compare(S.Pi / (2 * rate), height) == 0 for rate in rates)


def _has_waves(expr: sympy.Expr) -> bool:
    return any(node.func in _OSCILLATING for node in varying_parts(expr))


@lru_cache(maxsize=1024)
def _rates(expr: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """Return each exponential whose exponent u is itself exponentially large as x → +∞, with the limit of u′/u."""
    rates = {}
    for node in varying_parts(expr):
        if node.func not in _EXPONENTIALS or _degree(u := node.args[0]) < math.inf:
            continue
        u = _calm_terms(u)
        if limit_of(u, S.Infinity, -1).is_infinite:
            if (rate := limit_of(u.diff(x) / u, S.Infinity, -1)).is_infinite:
                raise Undecided(f"{brief(node)} explodes in every strip around the real line.")
            if not is_zero(rate):
                rates[node] = _EXPONENTIALS[node.func] * rate
    return rates


def _calm_terms(expr: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*(term for term in sympy.Add.make_args(expr) if not _has_waves(term)))


@lru_cache(maxsize=4096)
def _degree(expr: sympy.Expr) -> float:
    """Return a d such that the formula is O(x^d) as x → +∞, in each strip below its singularities and ceilings."""
    if not expr.has_free(x) or period_of(expr) is not None:
        return 0
    if expr == x:
        return 1
    u, bound = expr.args[0], math.inf
    if expr.is_Add or expr.is_Mul:
        bound = (max if expr.is_Add else sum)(map(_degree, expr.args))
    elif expr.is_Pow and expr.exp.is_number and expr.exp.is_positive:
        bound = float(expr.exp) * _degree(u)
    elif expr.func in (*_EXPONENTIALS, *_OSCILLATING) and _keeps_bounded(expr.func, u):
        bound = 0
    if bound < math.inf or _has_waves(expr):
        return bound
    with suppress(Undecided):
        if limit_of(expr, S.Infinity, -1).is_finite:
            return 0
        if (power := limit_of(x * expr.diff(x) / expr, S.Infinity, -1)).is_finite and power.is_number:
            return float(power) + (0 if limit_of(expr / x**power, S.Infinity, -1).is_finite else _SLOW)
    return math.inf


def _keeps_bounded(function: type, u: sympy.Expr) -> bool:
    if function in _OSCILLATING:
        calm = _calm_terms(u)
        return _degree(u - calm) == 0 and _degree(calm.diff(x)) == 0
    return _degree(u) == 0 or (function is sympy.erf and _is_a_line_plus_bounded(u))


def _is_a_line_plus_bounded(u: sympy.Expr) -> bool:
    calm = _calm_terms(u)
    return _degree(u - calm) == 0 and not calm.diff(x).has_free(x)


@lru_cache(maxsize=4096)
def _is_tame(expr: sympy.Expr) -> bool:
    """Try to show that the formula is tame as x → +∞, in each strip below its singularities and ceilings."""
    if not _has_waves(expr):
        return _has_only_linear_exponents(expr) or _keeps_on_the_line(expr)
    if period_of(expr) is not None:
        return True
    u = expr.args[0]
    if expr.is_Add or expr.is_Mul:
        wavy = [part for part in expr.args if _has_waves(part)]
        return all(map(_is_tame, [expr.func(*(part for part in expr.args if part not in wavy)), *wavy]))
    calm = _calm_terms(u)
    if expr.func in _OSCILLATING:
        return _degree(u - calm) < 2 and _degree(calm.diff(x)) < 2
    if expr.func is sympy.exp:
        return _degree(u - calm) < 2 and _is_tame(sympy.exp(calm))
    if expr.func is sympy.erf:
        return _degree(u) < 1 or _is_a_line_plus_bounded(u)
    if expr.is_Pow and expr.exp.is_positive:
        return _is_tame(u)
    # What is left is large only where its argument is, or where a guard is small. A guard with waves is periodic,
    # or a sweep has shown that it stays close to one of its terms far out.
    return expr.func is not sympy.erfi and _is_tame(u) and all(map(_has_tame_inverse, guards_of(expr)))


def _has_tame_inverse(guard: sympy.Expr) -> bool:
    if not _has_waves(guard):
        return _is_tame(1 / guard)
    return period_of(guard) is not None or falls_slowly(guard.xreplace(next(sample_values(guard))))


def _has_only_linear_exponents(expr: sympy.Expr) -> bool:
    """A formula without waves is then tame, whatever cancels in it."""
    nodes = [node for node in varying_parts(expr) if node.func in _EXPONENTIALS]
    return all(node.func is sympy.exp and not node.args[0].diff(x).has_free(x) for node in nodes)


def _keeps_on_the_line(expr: sympy.Expr) -> bool:
    """With parameters, the values at which the formula has no Gaussian moments are left out, as for its kernels."""
    return True in keeps(Growth.SUBGAUSSIAN, expr)


def _explodes(expr: sympy.Expr, rate: sympy.Expr) -> bool:
    """Show that the formula is not tame as x → +∞ in any strip above the ceiling of this rate, which is its highest.

    With its fastest parts at their limits, the formula is tame in a wider strip, and differs from what it was by a
    function that falls like exp(−exp(rate·x)). By the theorem of Phragmén and Lindelöf, such a function is zero if it
    is tame in a strip above that ceiling.
    """
    limits = {}
    for node, own in _rates(expr).items():
        if compare(own, rate) == 0 and not _has_waves(node):
            side = sign(sympy.sign(limit_of(node.args[0], S.Infinity, -1)))
            limits[node] = node.func(side * S.Infinity)
    for node in varying_parts(expr):
        if node.is_Function and node not in limits and node.has(*limits):
            inner = node.args[0].xreplace(limits)
            if inner.has(*NOT_FINITE) or node.func(inner).has(*NOT_FINITE):
                return False
    rest = expr.xreplace(limits)
    if not limits or rest.has(*NOT_FINITE) or any(map(_has_waves, guards_of(rest))) or not _is_tame(rest):
        return False
    difference = (expr - rest).xreplace({x: sympy.Rational(3, 7), **next(sample_values(expr))})
    return all(compare(own, rate) < 0 for own in _rates(rest).values()) and not is_zero(difference)
