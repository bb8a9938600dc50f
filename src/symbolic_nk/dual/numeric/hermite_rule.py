"""Hermite coefficients of polynomial × exponential × erf pieces, by recurrences in ball arithmetic.

Integrating g·He_n·p by parts, where p is the normal density and g′ = (2Az + B)·g + source, links three orders.
A fractional power z^γ on a half-line has the simpler recurrence I_(n+2) = (γ − n)·I_n.
"""

from collections import defaultdict
from functools import lru_cache
from itertools import accumulate, product
from typing import Any, cast

import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.dual.families import Shape, terms_of
from symbolic_nk.numerics.balls import Balls, balls, running_products, to_ball, to_complex_ball
from symbolic_nk.symbols import x

_distance = sympy.Dummy("distance", positive=True)
_MOST_MULTIPLIED_OUT = 8  # the largest whole power of a sum


@lru_cache(maxsize=1024)
def fractional_powers(span: Span) -> tuple[dict[sympy.Rational, sympy.Expr], Span]:
    """Split a span from 0 to ±∞ into terms c·|x|^γ with fractional γ, given as c by γ, and the rest."""
    side = {(0, sympy.oo): 1, (-sympy.oo, 0): -1}.get(span[:2])
    nodes = [node for node in span.expr.atoms(sympy.Pow) if node.exp.is_Rational and node.base.has_free(x)]
    if (
        not side
        or all(node.exp.is_Integer or node.base.xreplace({x: sympy.S.Zero}).is_positive for node in nodes)
        or any(node.exp.is_Integer and node.exp > _MOST_MULTIPLIED_OUT for node in nodes)
    ):
        return {}, span
    powers: dict[sympy.Rational, sympy.Expr] = {}
    rest = sympy.S.Zero
    for term in sympy.Add.make_args(
        sympy.expand(span.expr.xreplace({x: side * _distance}), power_exp=False, log=False)
    ):
        factor, power = term.as_coeff_exponent(_distance)
        if power.is_Rational and not power.is_Integer and power > -1 and not factor.has(_distance):
            powers[power] = powers.get(power, 0) + factor
        else:
            rest += term
    return powers, span._replace(expr=rest.xreplace({_distance: side * x}))


@lru_cache(maxsize=1024)
def has_rule(span: Span) -> bool:
    """Whether the recurrences can start from an elementary integral."""
    terms = terms_of(fractional_powers(span)[1].expr)
    is_line = span.low is sympy.S.NegativeInfinity and span.high is sympy.S.Infinity
    return terms is not None and all(
        isinstance(quadratic := to_complex_ball(shape.quadratic), arb)
        and quadratic <= 0
        and (shape.erf is None or is_line)
        for _, shape in terms
    )


def has_mean_by_rule(span: Span) -> bool:
    """Whether `coefficients_by_rule` takes it. That serves the square of an erf too, which no other route does."""
    return has_rule(span) or _squared_terms(span) is not None


@lru_cache(maxsize=256)
def _squared_terms(span: Span) -> list[tuple[sympy.Expr, Shape, bool]] | None:
    """Multiply out a square that holds one erf(c·x) among centred Gaussians. The flag marks that erf's square."""
    base, exponent = span.expr.as_base_exp()
    if exponent != 2 or (terms := terms_of(base)) is None or not has_rule(span._replace(expr=base)):
        return None
    erfs = {shape.erf for _, shape in terms if shape.erf}
    if len(erfs) != 1 or erfs.pop()[1] != 0 or any(shape.linear != 0 for _, shape in terms):
        return None
    return [
        (p * q, Shape(a.power + b.power, a.quadratic + b.quadratic, erf=a.erf or b.erf), bool(a.erf and b.erf))
        for (p, a), (q, b) in product(terms, repeat=2)
    ]


def peak_order(span: Span, variance: arb) -> float:
    """Return an n past which the a_n of every term on the whole line fall, so that none is still to show."""
    peak = 0.0
    for _, shape in terms_of(fractional_powers(span)[1].expr) or ():
        linear, narrowness = to_complex_ball(shape.linear), -2 * to_complex_ball(shape.quadratic) * variance
        shift = linear.real / (1 + narrowness)
        narrowness += 2 * to_complex_ball(shape.erf[0]) ** 2 * variance if shape.erf else 0
        peak = max(peak, float(abs(narrowness + (shift * shift + linear.imag * linear.imag) * variance)))
    return min(peak, 1e30)


def coefficients_by_rule(spans: Spans, variance: arb, parity: int, count: int) -> Balls:
    """Return a_n for the first `count` n of a parity, at the working precision."""
    length, deviation = 2 * count - 1 + parity, variance.sqrt()
    total = balls([arb(0)] * count)
    for powers, span in map(fractional_powers, spans):
        for power, factor in powers.items():
            scale = to_ball(factor) * deviation ** to_ball(power) * (-1 if parity and span.high == 0 else 1)
            total = total + _power_integrals(to_ball(power), parity, count) * scale
        polynomials: dict[tuple[Shape, bool], dict[int, Any]] = defaultdict(lambda: defaultdict(int))
        for factor, shape, is_squared in _squared_terms(span) or [(*term, False) for term in terms_of(span.expr) or ()]:
            polynomials[shape._replace(power=0), is_squared][shape.power] += (
                to_complex_ball(factor) * deviation**shape.power
            )
        for (shape, is_squared), polynomial in polynomials.items():
            integrate = _squared_erf_integrals if is_squared else _integrals
            integrals = integrate(shape, span.ends(deviation), deviation, length + max(polynomial))
            for power in range(max(polynomial) + 1):
                if power:  # z·He_n = He_(n+1) + n·He_(n−1)
                    orders = np.arange(1, len(integrals) - 1, dtype=object)
                    integrals = np.concatenate([integrals[1:2], integrals[2:] + integrals[:-2] * orders])
                if power in polynomial:
                    total = total + integrals[parity:length:2] * polynomial[power]
    return balls(value.real for value in total) * inverse_root_factorials(parity, count, ctx.prec)


@lru_cache(maxsize=16)
def inverse_root_factorials(parity: int, count: int, bits: int) -> Balls:
    """Return 1/√n! for the first `count` n of a parity."""
    steps = (n * (n - 1) for n in range(parity + 2, 2 * count + parity, 2))
    return balls(map(arb.rsqrt, accumulate(steps, arb.__mul__, initial=arb(1))))


def _power_integrals(power: arb, parity: int, count: int) -> Balls:
    """Return ∫ z^power He_n(z) p(z) dz over z > 0, for the first `count` n of a parity."""
    first = arb(2) ** ((power + parity) / 2 - 1) * ((power + parity + 1) / 2).gamma() / arb.const_sqrt_pi()
    return running_products(power - n for n in range(parity, 2 * count - 2, 2)) * first


def _integrals(shape: Shape, ends: tuple[arb, arb], deviation: arb, length: int) -> Balls:
    """Return ∫ shape(σz) He_n(z) p(z) dz for n below `length`."""
    quadratic = to_complex_ball(shape.quadratic) * deviation * deviation
    linear = to_complex_ball(shape.linear) * deviation
    if shape.erf is None:
        return _exponential_integrals(quadratic, linear, ends, length)
    slope, shift = to_complex_ball(shape.erf[0]) * deviation, to_complex_ball(shape.erf[1])
    source = _exponential_integrals(quadratic - slope * slope, linear - 2 * slope * shift, ends, length)
    factor = 2 * slope * (-shift * shift).exp() / arb.const_sqrt_pi()
    spread = 1 - 2 * quadratic
    argument = (shift + slope * linear / spread) / (1 + 2 * slope * slope / spread).sqrt()
    return _recur(_line_integral(spread, linear) * argument.erf(), quadratic, linear, source[:-1] * factor)


def _squared_erf_integrals(shape: Shape, ends: tuple[arb, arb], deviation: arb, length: int) -> Balls:
    """Return the same with the erf squared, for a shape that is centred at 0."""
    rate = cast(tuple, shape.erf)[0]
    quadratic, slope = to_ball(shape.quadratic) * deviation * deviation, to_ball(rate) * deviation
    source = _integrals(shape._replace(quadratic=shape.quadratic - rate**2), ends, deviation, length)
    spread = 1 - 2 * quadratic
    first = 2 / arb.pi() * (2 * slope * slope / (spread * (spread + 4 * slope * slope)).sqrt()).atan() / spread.sqrt()
    return _recur(first, quadratic, arb(0), source[:-1] * (4 * slope / arb.const_sqrt_pi()))


def _exponential_integrals(quadratic: Any, linear: Any, ends: tuple[arb, arb], length: int) -> Balls:
    spread = 1 - 2 * quadratic
    source = balls([0] * (length - 1))
    for sign, end in zip((1, -1), ends, strict=True):
        if end.is_finite():
            density = sign * (end * (linear - spread * end / 2)).exp() / (2 * arb.pi()).sqrt()
            source = source + _hermite_values(end.mid(), end.rad(), length - 1, ctx.prec) * density
    # Subtract the two tails on the side where they are small.
    side = 1 if (ends[0] * spread - linear).real > 0 else -1
    low, high = (
        _erfc(side * (end * spread - linear) / (2 * spread).sqrt()) if end.is_finite() else 2 * (side * end < 0)
        for end in ends
    )
    return _recur(_line_integral(spread, linear) * side * (low - high) / 2, quadratic, linear, source)


def _erfc(z: Any) -> Any:
    # Far out, flint's bound for the effect of the argument's radius dwarfs the value at any precision.
    if z.real > 1000 and abs(z.imag) < z.real:
        return (-z * z).exp() * (z * z).hypgeom_u(0.5, 0.5) / arb.const_sqrt_pi()
    return z.erfc()


def _line_integral(spread: Any, linear: Any) -> Any:
    return (linear * linear / (2 * spread)).exp() / spread.sqrt()


def _recur(first: Any, quadratic: Any, linear: Any, source: Balls) -> Balls:
    if quadratic == 0:
        return balls(accumulate(source, lambda last, term: last * linear + term, initial=first))
    values, curvature, scale = [0, first], 2 * quadratic, 1 / (1 - 2 * quadratic)
    for n, term in enumerate(source):
        values.append((values[-1] * linear + values[-2] * curvature * n + term) * scale)
    return balls(values[1:])


@lru_cache(maxsize=2)  # Neighbouring spans share an end.
def _hermite_values(centre: arb, radius: arb, length: int, bits: int) -> Balls:
    """Return He_n at a ball for n below `length`."""
    z, values = arb(centre, radius), [arb(0), arb(1)]
    for n in range(length - 1):
        values.append(z * values[-1] - n * values[-2])
    return balls(values[1 : length + 1])
