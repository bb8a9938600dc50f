"""Proved bounds on a formula on a whole half-strip, Re z ≥ start and 0 ≤ Im z ≤ height.

There a formula is a sum of terms c·m. The monomial m is exp(Σ a·s), with exact real numbers a, and each scale s is
log z or a monomial that grows. The coefficient c is an exact number, or a function whose values lie in a ball.
A function of a sum is expanded to the first order, with its slope as a ball. So large terms cancel exactly, and
nothing is left out.
"""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache, reduce
from typing import TypeAlias

import sympy
from flint import acb, arb
from sympy import S

from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.plane.continuation import FUNCTIONS, UNKNOWN, Values, complex_ball, disc, square
from symbolic_nk.algebra.plane.spelling import in_logarithms
from symbolic_nk.elementary import WAVES
from symbolic_nk.numerics.balls import by_squaring, to_ball
from symbolic_nk.symbols import x

Monomial = frozenset[tuple["Monomial | None", sympy.Expr]]  # The scale None is log z.
Coefficient: TypeAlias = sympy.Expr | acb
Sum = dict[Monomial, Coefficient]

_ONE: Monomial = frozenset()
_Z: Monomial = frozenset({(None, S.One)})
_INFINITY = arb.pos_inf()
_MOST_DOUBLINGS = 24  # of the start
_THIN = 2.0**-20  # a height at which only the order of the monomials matters
_MOST_TERMS = 200
_HIGH_POWER = S(64)  # of 1/z, above a tiny exponential. A higher one would only move the start out.
_LOGARITHM_AS_POWER = sympy.Rational(1, 8)  # |log z| is bounded by a multiple of this power of |z|.


class _NoBound(Exception):
    """The half-strip starts too early or is too high, or the formula is of a kind that has no such sum."""


def start_without_zeros(guards: list[sympy.Expr], height: float) -> float | None:
    """Return a start from which plain formulas, which all have the same zeros, have none up to this height."""
    return next((float(strip.start) for strip, _ in _leading_monomials(guards, height)), None)


def falls_slowly(guard: sympy.Expr) -> bool:
    """Try to show that the monomial that leads a plain formula far out stays above exp(−z^(3/2))."""
    floor: Monomial = frozenset({(_product(_ONE, _Z, sympy.Rational(3, 2)), S.NegativeOne)})
    found = _leading_monomials([guard], _THIN)
    return any(strip.size(_product(floor, m, S.NegativeOne)).is_finite() for strip, m in found)


def _leading_monomials(guards: list[sympy.Expr], height: float) -> Iterator[tuple["HalfStrip", Monomial]]:
    """Yield half-strips that start ever further out, where one monomial of a formula outweighs all others."""
    for doublings in range(_MOST_DOUBLINGS):
        strip = HalfStrip(max(2 * height, 2.0) * 2**doublings, height)
        for guard in guards:
            with suppress(_NoBound):
                yield strip, strip.leading(strip.sum(guard))[0]


def _ball(c: Coefficient) -> acb:
    return c if isinstance(c, acb) else complex_ball(c)


@lru_cache(maxsize=4096)
def _product(first: Monomial, second: Monomial, power: sympy.Expr = S.One) -> Monomial:
    """Return first·second^power."""
    return frozenset(collected([*first, *((scale, power * a) for scale, a in second)]).items())


def _plus(*sums: Sum) -> Sum:
    total: Sum = {}
    for m, c in (term for terms in sums for term in terms.items()):
        if m in total:
            c = _ball(c) + _ball(total[m]) if isinstance(c, acb) or isinstance(total[m], acb) else c + total[m]
        total[m] = c
    if len(total) > _MOST_TERMS:
        raise _NoBound
    return {m: c for m, c in total.items() if c is not S.Zero}


def _times(left: Sum, right: Sum) -> Sum:
    def product(a: Coefficient, b: Coefficient) -> Coefficient:
        return _ball(a) * _ball(b) if isinstance(a, acb) or isinstance(b, acb) else a * b

    return _plus(*({_product(m, n): product(a, b)} for m, a in left.items() for n, b in right.items()))


def _scaled(terms: Sum, factor: Coefficient) -> Sum:
    if not _ball(factor).is_finite():
        raise _NoBound
    return _times(terms, {_ONE: factor})


class HalfStrip:
    """The sums of formulas on one half-strip, whose start is at least 2."""

    def __init__(self, start: float, height: float) -> None:
        self.start, self.height = arb(start), arb(height)
        self.sums: dict[sympy.Expr, Sum] = {x: {_Z: S.One}}
        self.sizes: dict[Monomial, arb] = {_ONE: arb(1)}

    def size(self, m: Monomial) -> arb:
        """Return an upper bound on |m|, which may be infinite."""
        if m not in self.sizes:
            bounds = [bound for scale, _ in m if (bound := self._exponent_led_by(scale, m)).is_finite()]
            self.sizes[m] = min(bounds).exp().upper() if bounds else _INFINITY
        return self.sizes[m]

    def _exponent_led_by(self, scale: Monomial | None, m: Monomial) -> arb:
        """Bound log |m| from above, if the real part of one scale's term is negative and outweighs the others."""
        exponents = dict(m)
        if scale is None:
            is_falling_power = len(m) == 1 and exponents[None].is_negative
            return (to_ball(exponents[None]) * self.start.log()).upper() if is_falling_power else _INFINITY
        share = to_ball(exponents.pop(scale)) * self._angle(scale).cos()
        power = exponents.pop(None, S.Zero)
        if not share < 0:
            return _INFINITY
        if power.is_positive:  # log |z| is at most |z|^q·log(r)/r^q, for an r that is at least the start and e^(1/q).
            q = dict(scale).get(None, S.One) if len(scale) == 1 else S.One
            least = self.start.max((1 / to_ball(q)).exp())
            ratio = self.size(_product(_product(_ONE, _Z, q), scale, S.NegativeOne))
            share += to_ball(power) * ratio * least.log() / least ** to_ball(q)
        for other, a in ((other, a) for other, a in exponents.items() if other is not None):
            if not to_ball(a) * self._angle(other).cos() < 0:
                share += abs(to_ball(a)) * self.size(_product(other, scale, S.NegativeOne))
        return (share.upper() / self.size(_product(_ONE, scale, S.NegativeOne))).upper() if share < 0 else _INFINITY

    def _angle(self, m: Monomial) -> arb:
        """Enclose the argument of a monomial. It is bounded only for z^p·exp(a·z)."""
        reaches = {None: (self.height / self.start).atan(), _Z: self.height}
        if any(scale not in reaches for scale, _ in m):
            return arb(0, 4)
        return sum((to_ball(a) * arb(0).union(reaches[scale]) for scale, a in m), arb(0))

    def ball(self, terms: Sum) -> acb:
        """Enclose the values of a sum."""
        sized = (_ball(c) if not m else disc(_ball(c).abs_upper() * self.size(m)) for m, c in terms.items())
        return sum(sized, acb(0)) if all(self.size(m).is_finite() for m in terms) else UNKNOWN

    def leading(self, terms: Sum) -> tuple[Monomial, Coefficient, Sum]:
        """Write a sum as c·m·(1 + rest), where neither c nor 1 + rest is ever zero, and return m, c and the rest."""
        for m, c in terms.items():
            if not _ball(c).contains(0):
                rest = _times({n: a for n, a in terms.items() if n != m}, {_product(_ONE, m, S.NegativeOne): 1 / c})
                if self.ball(rest).abs_upper() < 0.5:
                    return m, c, rest
        raise _NoBound

    def sum(self, expr: sympy.Expr) -> Sum:
        """Return the sum of a plain formula, on the branches that continue those of the real line."""
        if expr not in self.sums:
            self.sums[expr] = self._sum(expr)
        return self.sums[expr]

    def _sum(self, expr: sympy.Expr) -> Sum:
        if not expr.has_free(x):
            return {_ONE: expr}
        if expr.is_Add:
            return _plus(*map(self.sum, expr.args))
        if expr.is_Mul:
            return reduce(_times, map(self.sum, expr.args))
        u = self.sum(expr.args[0])
        if expr.is_Pow:
            return self._power(u, expr.exp)
        if expr.func is sympy.exp:
            return self._exp(u)
        if expr.func is sympy.log:
            return self._log(u)
        if expr.func in WAVES and not self.ball(u).is_finite():
            return {_ONE: FUNCTIONS[expr.func](acb(arb(0, 4), self._imaginary_part(u)))}
        if expr.func in (sympy.erf, sympy.atan) and not self.ball(u).is_finite():
            return self._near_limit(expr.func, u)
        if expr.func in (*WAVES, sympy.erf, sympy.erfi, sympy.atan):
            return self._of_bounded(expr.func(x), u)
        if expr.func in (sympy.asinh, sympy.acosh):
            return self.sum(in_logarithms(expr))
        raise _NoBound

    def _of_bounded(self, function: sympy.Expr, u: Sum) -> Sum:
        """Return f(c + rest) as f(c) + rest·f′(between), with principal branches."""
        c, rest = u.get(_ONE, S.Zero), {m: a for m, a in u.items() if m}
        values = Values(self.ball(u).union(_ball(c)))
        if not values[in_logarithms(function)].is_finite():
            raise _NoBound
        value = Values(c)[in_logarithms(function)] if isinstance(c, acb) else function.xreplace({x: c})
        return _plus({_ONE: value}, _scaled(rest, values[function.diff(x)]) if rest else {})

    def _power(self, u: Sum, power: sympy.Expr) -> Sum:
        if power.is_Integer and power > 0:
            return by_squaring(u, int(power), _times)
        m, c, rest = self.leading(u)
        if not (power.is_Integer or _ball(c).real > 0):
            raise _NoBound
        factor = c ** complex_ball(power) if isinstance(c, acb) else c**power
        return _times({_product(_ONE, m, power): factor}, self._of_bounded((1 + x) ** power, rest))

    def _exp(self, u: Sum) -> Sum:
        large = {m: c for m, c in u.items() if not self.size(m).is_finite()}
        is_exact = all(not isinstance(c, acb) and not c.has(sympy.I) for c in large.values())
        if not is_exact or not all(self.size(_product(_ONE, m, S.NegativeOne)).is_finite() for m in large):
            return self._tiny_exponential(u)
        rest = self._of_bounded(sympy.exp(x), {m: c for m, c in u.items() if m not in large})
        return _times({frozenset(large.items()): S.One}, rest)

    def _tiny_exponential(self, u: Sum) -> Sum:
        """Bound exp(u) by a power of 1/z, where the large terms of u are not exact. Its real part must fall fast."""
        m, c, rest = self.leading(u)
        share = (_ball(c) * acb(0, self._angle(m)).exp() * (1 + self.ball(rest))).real
        if not share < 0:
            raise _NoBound
        slower = frozenset({(m, sympy.Rational(float(share.upper()) * (1 - 1e-9))), (None, _HIGH_POWER)})
        # Re u is at most share·|m|, and so at most share·Re m, since the share is negative.
        return _scaled({_product(_ONE, _Z, -_HIGH_POWER): S.One}, disc(self.size(slower)))

    def _log(self, u: Sum) -> Sum:
        m, c, rest = self.leading(u)
        if not _ball(c).real > 0:
            raise _NoBound
        terms: list[Sum] = [{_ONE: c.log() if isinstance(c, acb) else sympy.log(c)}]
        for scale, a in m:
            if scale is None:
                size = (1 / (to_ball(_LOGARITHM_AS_POWER) * arb.const_e()) + 1) * abs(to_ball(a))
                terms.append({_product(_ONE, _Z, _LOGARITHM_AS_POWER): disc(size.upper())})
            else:
                terms.append({scale: a})
        return _plus(*terms, self._of_bounded(sympy.log(1 + x), rest))

    def _imaginary_part(self, u: Sum) -> arb:
        """Enclose Im u, for a bounded sum plus an exact real multiple of z."""
        slope = u.get(_Z, S.Zero)
        rest = self.ball({m: c for m, c in u.items() if m != _Z})
        if isinstance(slope, acb) or slope.has(sympy.I) or not rest.is_finite():
            raise _NoBound
        return rest.imag + to_ball(slope) * arb(0).union(self.height)

    def _near_limit(self, function: type, u: Sum) -> Sum:
        """Return erf or atan of a sum that grows."""
        m, c, rest = self.leading(u)
        direction = _ball(c) * acb(0, self._angle(m)).exp() * (1 + self.ball(rest))
        side = S.One if direction.real > 0 else S.NegativeOne
        if direction.real.contains(0) or (function is sympy.erf and not square(direction).real > 0):
            raise _NoBound
        inverse = self._power(u, S.NegativeOne)
        if function is sympy.atan:
            return _plus({_ONE: side * S.Pi / 2}, _scaled(self._of_bounded(sympy.atan(x), inverse), S.NegativeOne))
        # erfc(u) = exp(−u²)/(√π·u)·(1 + r), with |r| ≤ 1/(2|u|²) if |arg u| ≤ π/4.
        factor = -(1 + disc(self.ball(inverse).abs_upper() ** 2 / 2)) / arb.const_sqrt_pi()
        tail = _times(self._exp(_scaled(_times(u, u), S.NegativeOne)), inverse)
        return _plus({_ONE: side}, _scaled(tail, factor))
