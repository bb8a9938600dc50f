"""What a kink adds to the series of E[f(u)g(v)] at the correlation 1 − ε.

Let q be the variance and p the density of u. By Price's theorem the coefficient of εⁿ is (−q)ⁿ/n!·E[f⁽ⁿ⁾g⁽ⁿ⁾]. With
fractional derivatives this is a function of n, and each of its poles gives one more term. Let f and g have the powers
a and c of the distance to a point b, each on one side. For each m ≥ 0 they give, with ν = (a + c + m + 1)/2,

    (qε)^ν · Γ(a + 1) Γ(c + 1)/2 · p⁽ᵐ⁾(b)/m! · F.

If a is on the right and c on the left, F = (ν − c − 1)···(ν − c − m)/Γ(ν + 1). If both are on the side s = ±1,
F = sᵐ Γ(−ν)/(Γ(a + 1 − ν) Γ(c + 1 − ν)). For a whole ν the pole of Γ(−ν) meets that of the integral. What remains is
the integral's finite part, a constant, and a term in log ε. For whole a and c, these are the point masses of a jump.
"""

from collections.abc import Iterator
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.constants.gamma import digamma, written_gamma
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.rewriting import shortest
from symbolic_nk.algebra.constants.signs import is_zero
from symbolic_nk.algebra.series.logarithms import LOG
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.dual.exact.special import HermiteHe, normal_density


class _Power(NamedTuple):
    """The function weight·r^exponent/Γ(exponent + 1) of the distance r to a point, on one side of it."""

    side: int
    exponent: sympy.Expr
    weight: sympy.Expr


def kink_coefficient(phi: Activation, at: int, point: sympy.Expr, nu: sympy.Expr) -> sympy.Expr:
    """Return what `point` adds to the coefficient of ε^ν, for f(x) = φ(x), g(x) = φ(at·x) and the generic variance."""
    deviation = sympy.sqrt(GENERIC)
    weights = collected(_weights(phi, at, point, nu))  # of p⁽ᵐ⁾(point), by m
    terms = (weight * HermiteHe(m, point / deviation) / (-deviation) ** m for m, weight in weights.items())
    scale = S.One if nu.is_Integer else written_gamma(-nu)
    return scale * GENERIC**nu / 2 * sympy.Add(*terms) * normal_density(point, GENERIC)


def kink_exponents(phi: Activation, at: int, point: sympy.Expr, order: sympy.Rational) -> set[sympy.Rational]:
    """Return the exponents below `order` at which two kinks that meet at `point` may give a term."""
    own, other = ({power.exponent for power in powers} for powers in _both(phi, at, point, order))
    starts = {(a + c + 1) / 2 for a, c in product(own, other)}
    return {start + S(m) / 2 for start in starts for m in range(int(sympy.ceiling(2 * (order - start))))}


def _both(phi: Activation, at: int, point: sympy.Expr, nu: sympy.Expr) -> tuple[list[_Power], list[_Power]]:
    """Return the singular terms of f and of g that can contribute up to ε^ν."""
    lowest = min(_number_in(phi.smoothness_at(sign * point)) for sign in (1, at))
    order = int(sympy.ceiling(2 * _number_in(nu) - min(lowest, 0)))
    return _singular(phi, 1, point, order), _singular(phi, at, point, order)


def _number_in(exponent: sympy.Expr) -> sympy.Expr:
    return exponent if exponent is S.Infinity else exponent.as_coeff_Add()[0]


@lru_cache(maxsize=1024)
def _singular(phi: Activation, sign: int, point: sympy.Expr, order: int) -> list[_Power]:
    """Return the terms of φ(sign·x) below `order` that remain once `_smooth` is taken away."""
    if phi.smoothness_at(sign * point) is S.Infinity:
        return []
    sides = phi.kink_terms(_series_length(order), sign * point).items()
    terms = ((sign * side, e, c) for side, powers in sides for e, c in powers.items() if _number_in(e) < order)
    return [_Power(side, e, weight) for side, e, c in terms if (weight := _weight(e, c)) != 0]


def _smooth(phi: Activation, sign: int, point: sympy.Expr, order: int) -> list[_Power]:
    """Return the whole powers on the left of φ's point, and their continuation to its right."""
    powers = phi.powers(_series_length(order), -1, sign * point).items()
    weights = [(e, weight) for e, c in powers if e.is_Integer and e < order and (weight := _weight(e, c)) != 0]
    return [_Power(sign * side, e, (-side) ** e * weight) for e, weight in weights for side in (-1, 1)]


def _series_length(order: int) -> int:
    """Round an order up. Series then come in few lengths, so that a loop over the exponents reuses them."""
    step = 1 << max(0, order.bit_length() - 2)
    return -(-order // step) * step


@lru_cache(maxsize=4096)
def _weight(exponent: sympy.Expr, coefficient: sympy.Expr) -> sympy.Expr:
    return S.Zero if is_zero(coefficient) else shortest(coefficient * written_gamma(exponent + 1))


def _weights(phi: Activation, at: int, point: sympy.Expr, nu: sympy.Expr) -> Iterator[tuple[int, sympy.Expr]]:
    """Yield m and a weight of p⁽ᵐ⁾(point). It lacks the factor Γ(−ν) unless ν is whole."""
    own, other = _both(phi, at, point, nu)
    pairs = list(product(own, other))
    if nu.is_Integer:  # At any other exponent, the two sides of a smooth part cancel.
        for sign, powers, is_first in ((at, own, True), (1, other, False)):
            jumps = [power for power in powers if power.exponent.is_Integer]
            smooth = _smooth(phi, sign, point, int(2 * nu - min(p.exponent for p in jumps))) if jumps else []
            pairs += product(jumps, smooth) if is_first else product(smooth, jumps)
    for first, second in pairs:
        if (m := 2 * nu - 1 - first.exponent - second.exponent).is_Integer and m >= 0:
            if first.side == second.side:
                factor = first.side**m * _on_one_side(first.exponent, second.exponent, nu)
            else:
                factor = _across((first if first.side < 0 else second).exponent, m, nu)
            yield int(m), factor / sympy.factorial(m) * first.weight * second.weight


def _across(left: sympy.Expr, m: sympy.Integer, nu: sympy.Expr) -> sympy.Expr:
    scale = 1 / sympy.factorial(nu) if nu.is_Integer else -sympy.sin(sympy.expand(S.Pi * nu)) / S.Pi
    return scale * sympy.ff(nu - left - 1, m)


def _on_one_side(a: sympy.Expr, c: sympy.Expr, nu: sympy.Expr) -> sympy.Expr:
    (first, first_slope), (second, second_slope) = (_reciprocal_gamma(e + 1 - nu, nu.is_Integer) for e in (a, c))
    if not nu.is_Integer:
        return first * second
    logarithm = digamma(nu + 1) - sympy.log(GENERIC) - LOG
    return (-1) ** nu / sympy.factorial(nu) * (first_slope * second + first * second_slope + first * second * logarithm)


@lru_cache(maxsize=4096)
def _reciprocal_gamma(z: sympy.Expr, with_slope: bool) -> tuple[sympy.Expr, sympy.Expr]:
    """Return 1/Γ(z), and its derivative if that is asked for."""
    if z.is_Integer and z <= 0:
        return S.Zero, (-1) ** z * sympy.factorial(-z)
    return 1 / written_gamma(z), -digamma(z) / written_gamma(z) if with_slope else S.NaN
