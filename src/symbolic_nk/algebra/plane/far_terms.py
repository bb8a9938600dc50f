"""An entire formula of at most Gaussian growth, far up the imaginary axis: a sum of powers times exponentials."""

import math
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy
from sympy import I, S

from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.plane.parameters import nearest_to_line
from symbolic_nk.algebra.plane.roots import coefficients_of
from symbolic_nk.algebra.plane.spelling import cancelled, guards_of, plain
from symbolic_nk.algebra.series.truncated import Truncated, flat_sum
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import by_squaring
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import brief, x

_SPANS = (1, 3, 8, 20)  # How many powers of 1/z a series holds, in turn.
_MOST_EXPONENTIALS = 500


class FarTerm(NamedTuple):
    """The term coefficient·z^power·exp(−quadratic·z² + linear·z)·(1 + O(1/z))."""

    coefficient: sympy.Expr
    power: int
    quadratic: sympy.Expr
    linear: sympy.Expr


class _Series(Truncated):
    """A series in 1/z."""

    _dot = staticmethod(flat_sum)


Sum = dict[tuple[sympy.Expr, sympy.Expr], _Series]  # by the quadratic and the linear coefficient of the exponent
_PLAIN = S.Zero, S.Zero


@lru_cache(maxsize=512)
@shielded
def far_terms(expr: sympy.Expr) -> tuple[FarTerm, ...]:
    """Return the leading term that belongs to each exponential, as z → +i∞. No coefficient is zero.

    There erf(u) is −exp(−u²)/(√π·u)·(1 + O(1/u)) with no constant term, which is the mean of its limits ±1 on the
    two sides of the axis.

    Examples
    --------
    >>> far_terms(sympy.erf(x))
    (FarTerm(coefficient=-1/sqrt(pi), power=-1, quadratic=1, linear=0),)
    """
    formula = plain(expr)
    if guards_of(formula):
        if nearest_to_line(formula).height is not S.Infinity:
            raise Undecided(f"{brief(expr)} is not entire.")
        formula = min(formula, cancelled(formula), key=lambda form: len(guards_of(form)))
    # Multiplied out, the endless series of equal functions cancel as a whole.
    formula = _multiplied_out(formula)
    for span in _SPANS:
        series = {key: terms._stripped() for key, terms in _sum(formula, span).items()}
        if all(terms._items or terms._order == math.inf for terms in series.values()):
            found = [FarTerm(s._items[0][1], -int(s._valuation), *key) for key, s in series.items() if s._items]
            return tuple(sorted(_reliable(found, expr, formula), key=sympy.default_sort_key))
    raise Undecided(f"Too many terms of {brief(expr)} cancel far out. Write it in a simpler form.")


def _reliable(terms: list[FarTerm], expr: sympy.Expr, formula: sympy.Expr) -> list[FarTerm]:
    """Allow for the limits ±1 of erf. They are left out, which does no harm only beside a real Gaussian."""
    with_erf = [term for term in sympy.Add.make_args(formula) if any(f.has_free(x) for f in term.atoms(sympy.erf))]
    if any(wave.args[0].diff(x).has_free(x) for term in with_erf for wave in term.atoms(*WAVES)):
        raise Undecided(f"In {brief(expr)}, erf multiplies a wave of rising frequency, so its growth is not derived.")
    # In exp(x²/2)·(1 − erf(x)²) those limits cancel the term exp(x²/2).
    return [term for term in terms if not (with_erf and term.quadratic.is_negative)]


def _multiplied_out(expr: sympy.Expr) -> sympy.Expr:
    errors = {node: sympy.erf(sympy.expand(node.args[0])) for node in expr.atoms(sympy.erf) if node.has_free(x)}
    return sympy.expand(expr.xreplace(errors), power_exp=False, log=False) if errors else expr


def _sum(expr: sympy.Expr, span: int) -> Sum:
    if not expr.has_free(x):
        return {_PLAIN: _Series._new({0: expr})}
    if expr == x:
        return {_PLAIN: _Series._new({-1: S.One})}
    if expr.is_Add or expr.is_Mul:
        return reduce(_plus if expr.is_Add else _times, (_sum(part, span) for part in expr.args))
    u = expr.args[0]
    if expr.is_Pow and expr.exp.is_Integer:
        return by_squaring(_sum(u, span) if expr.exp > 0 else _inverse(u, span), abs(int(expr.exp)), _times)
    degree = len(coefficients_of(u)) - 1 if u.is_polynomial(x) else math.inf
    if expr.func is sympy.exp and degree <= 2:
        constant, linear, quadratic = (*coefficients_of(u), S.Zero, S.Zero, S.Zero)[:3]
        return {(-quadratic, linear): _Series._new({0: sympy.exp(constant)})}
    if expr.func in WAVES and degree <= 2:
        rising, falling = sympy.exp(I * u), sympy.exp(-I * u)
        return _sum((rising + falling) / 2 if expr.func is sympy.cos else I * (falling - rising) / 2, span)
    if expr.func in (sympy.erf, sympy.erfi) and degree == 1:
        side = -1 if expr.func is sympy.erf else 1
        factors = (sympy.factorial2(2 * n - 1) * side ** (n + 1) / (2**n * sympy.sqrt(S.Pi)) for n in range(span))
        tail = _sum(sympy.Add(*(c * sympy.Pow(u, -2 * n - 1) for n, c in enumerate(factors))), span)
        return _times(_sum(sympy.exp(side * u**2), span), _plus(tail, {_PLAIN: _Series._new({}, 2 * span + 1)}))
    raise Undecided(f"{brief(expr)} is no sum of powers times exponentials of quadratics, far out.")


def _inverse(expr: sympy.Expr, span: int) -> Sum:
    (((quadratic, linear), series), *others) = _sum(expr, span).items()
    if others or not (series := series._stripped())._items:
        raise Undecided(f"Cannot divide by {brief(expr)} far out. Cancel it against the numerator.")
    (start, lead), rest = series._items[0], _Series._new(dict(series._items[1:]), series._order)
    unit = _Series._new({0: S.One})._plus(rest._times(_Series._new({-start: 1 / lead})))
    return {(-quadratic, -linear): unit._power(S.NegativeOne, span)._times(_Series._new({-start: 1 / lead}))}


def _plus(left: Sum, right: Sum) -> Sum:
    total = dict(left)
    for key, series in right.items():
        same = (other for other in total if all(is_zero(a - b) for a, b in zip(key, other, strict=True)))
        key = key if key in total else next(same, key)
        total[key] = total[key]._plus(series) if key in total else series
    if len(total) > _MOST_EXPONENTIALS:
        raise Undecided(f"The formula has more than {_MOST_EXPONENTIALS} different exponentials.")
    return total


def _times(left: Sum, right: Sum) -> Sum:
    products = ({(p + q, k + m): a._times(b)} for (p, k), a in left.items() for (q, m), b in right.items())
    return reduce(_plus, products, {})
