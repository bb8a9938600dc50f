"""The complex zeros of a guard, from the lowest up. A guard is a formula at whose zeros another may be singular.

A guard that is a polynomial in one inner formula is solved for that, and the inner function is then undone. Where
that loses track of a branch, it only adds places, which turn out to be regular. Any other guard is left to `sweep`.
"""

import heapq
import itertools
import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.algebra.plane.continuation import below, complex_ball, some_logarithm
from symbolic_nk.algebra.plane.numbers import Complex, ZeroPart, named_zero, parts_of
from symbolic_nk.algebra.plane.roots import Polynomial, as_formula, coefficients_of, exact_root, roots_of
from symbolic_nk.algebra.plane.spelling import factors_of, in_logarithms, varying_parts
from symbolic_nk.algebra.plane.sweep import Equation, period_of, sweep, sweep_around_interval
from symbolic_nk.elementary import WAVES
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import x

_w = sympy.Dummy("w")
_MOST_TRANSLATES = 200  # of a periodic zero, on each side of 0
_MOST_BRANCHES = 12  # of the inverse of a power, past which a sweep on the true branch is quicker
_FIRST_OF_A_ROW = 3  # How many of infinitely many zeros on a line are tried.
_MOST_LEVELS_TO_NAME = 60  # How many zeros of an inner equation are compared with one that was swept.
_INVERSES = {sympy.log: sympy.exp, sympy.asin: sympy.sin, sympy.asinh: sympy.sinh, sympy.acosh: sympy.cosh}


class Place(NamedTuple):
    """A point that may be singular. Its exact value costs more than its ball, so it is found on demand."""

    ball: acb
    exact: Callable[[], Complex]
    # The first formula is zero there. If one is, the next is either zero too or, on another branch, far from zero.
    equations: tuple[sympy.Expr, ...]
    is_endless: bool = False  # whether it stands for infinitely many at its height


# Each item holds a lower bound on its own height and on those of all later ones. Some report only that bound.
Stream = Iterator[tuple[float, Place | None]]


class _NeedsSweep(Exception):
    """An equation cannot be solved by its structure."""


def merged(streams: Iterable[Stream]) -> Stream:
    """Return the places of several streams, from the lowest up."""
    return heapq.merge(*streams, key=lambda item: item[0])


def _sorted(places: Iterable[Place]) -> Stream:
    kept = (place for place in places if not place.ball.imag < 0)
    return iter(sorted(((below(place.ball.imag), place) for place in kept), key=lambda item: item[0]))


def _implying(stream: Stream, formula: sympy.Expr) -> Stream:
    return ((bound, place and place._replace(equations=(*place.equations, formula))) for bound, place in stream)


class Solver(NamedTuple):
    """Finds the zeros in the closed upper half-plane. A sweep leaves out those where the formula is known already."""

    is_around_interval: bool = False  # whether the formula is known on [−1, 1] only, and not on the whole line
    may_sweep: bool = True
    middle: float = 0.0  # Of a periodic row of zeros, those next to this real part are returned.

    def zeros(self, guard: sympy.Expr) -> Stream:
        """Return the zeros of a plain formula without parameters, and perhaps further places."""
        return merged([_implying(self._of_factor(factor), factor) for factor in factors_of(guard)])

    def _of_factor(self, guard: sympy.Expr) -> Stream:
        if guard.is_polynomial(x):
            roots = roots_of(coefficients_of(guard))
            return _sorted(Place(ball, partial(exact_root, f, ball), (as_formula(f),)) for ball, f in roots)
        if (found := _in_one_inner_formula(guard)) is not None:
            inner, polynomial = found
            roots = roots_of(polynomial)
            return merged([self._level_set(inner, ball, factor) for ball, factor in roots])
        level, rest = guard.as_independent(x, as_Add=True)
        if (squared := _without_a_square_root(guard)) is not None:
            return _implying(self.zeros(squared), S.One)  # Either factor may be the one that is zero.
        return self._swept(rest, parts_of(-level))

    def _level_set(self, inner: sympy.Expr, ball: acb, factor: Polynomial) -> Stream:
        """Return the places at which `inner` is the root of `factor` in `ball`."""
        u = inner.args[0]
        if inner.func is sympy.exp:
            return iter(()) if factor[0] == 0 else self._of_exponential(u, ball, factor)
        value = exact_root(factor, ball)
        if value.expr.has(ZeroPart) and not self.may_sweep:
            raise _NeedsSweep  # A function of a named zero is no shorter than a name of its own.
        return _implying(self._undone(inner, value), inner - value.expr)

    def _undone(self, inner: sympy.Expr, value: Complex) -> Stream:
        u = inner.args[0]
        if inner.is_Add or inner.is_Mul or (inner.is_Pow and inner.exp.is_Integer):
            return self.zeros(inner - value.expr)
        if inner.is_Pow and inner.exp.is_Rational and abs(inner.exp.p) <= _MOST_BRANCHES:
            return self.zeros(u**inner.exp.p - parts_of(value.expr**inner.exp.q).expr)
        if inner.is_Pow:
            return self._swept(inner.exp * sympy.log(u), value.logarithm(), is_exponent=True)
        if inner.func in _INVERSES:
            return self.zeros(u - parts_of(_INVERSES[inner.func](x).rewrite(sympy.exp), {x: value}).expr)
        if inner.func is sympy.atan:
            return self.zeros(parts_of(sympy.cos(x), {x: value}).expr * u - parts_of(sympy.sin(x), {x: value}).expr)
        return self._swept(inner, value)

    def _of_exponential(self, u: sympy.Expr, ball: acb, factor: Polynomial) -> Stream:
        equation = as_formula(factor, sympy.exp(u))

        def logarithm() -> Complex:
            return exact_root(factor, ball).logarithm()

        if (line := _as_line(u)) is not None and S.Zero in line[0]:
            return self._of_line(*line, some_logarithm(ball), logarithm, equation)
        shift, rest = u.as_independent(x, as_Add=True)
        scale, outer = rest.as_independent(x, as_Add=False)
        line = _as_line(outer.args[0]) if outer.func is sympy.exp and not u.has(I) else None
        if line and not self.is_around_interval and is_zero((first := logarithm()).real - shift):
            return _on_a_line(line, first.imag / scale, 2 * S.Pi / scale, equation)
        if u.has(I) and (u / I).has(I):
            raise Undecided("A guard mixes waves and exponentials in one exponent. Write it in a simpler form.")
        return self._swept(u, logarithm(), is_exponent=True)

    def _of_line(
        self, slope: Complex, shift: Complex, first: acb, logarithm: Callable[[], Complex], equation: sympy.Expr
    ) -> Stream:
        """Return the x at which slope·x + shift is a logarithm. The slope is real or imaginary."""
        origin, step = (first - shift.ball) / slope.ball, acb(0, 2 * arb.pi()) / slope.ball

        def exact(ball: acb) -> Complex:
            start = logarithm().plus(Complex(-shift.real, -shift.imag))
            turns = round(float((ball * slope.ball - start.ball).imag / (2 * arb.pi())))
            return start.plus(Complex(S.Zero, 2 * S.Pi * turns)).times(slope.inverse())

        def place(count: int, is_endless: bool = False) -> Place:
            return Place(ball := origin + count * step, partial(exact, ball), (equation,), is_endless)

        if slope.imag is S.Zero:
            step = acb(0, abs(step))
            lowest = math.floor(float(-origin.imag / step.imag))
            return (item for count in itertools.count(lowest) for item in _sorted([place(count)]))
        middle = round(float((self.middle - origin.real) / step.real))
        reach = math.ceil(float(1 / abs(step))) + 1 if self.is_around_interval else 0
        if reach > _MOST_TRANSLATES:
            raise Undecided("The formula has too many singularities of about the same distance.")
        return _sorted(place(middle + k, abs(k) == reach) for k in sorted(range(-reach, reach + 1), key=abs))

    def _swept(self, u: sympy.Expr, value: Complex, is_exponent: bool = False) -> Stream:
        """Return the places at which `u` is `value`; for an exponent, up to a multiple of 2πi."""
        if not self.may_sweep:
            raise _NeedsSweep
        guard = sympy.exp(u) - value.exponential().expr if is_exponent else u - value.expr
        equation = Equation(u, value.expr, is_exponent)
        is_endless = not self.is_around_interval and period_of(u) is not None
        found = sweep_around_interval(equation) if self.is_around_interval else sweep(equation)

        def place(ball: acb, turns: int) -> Place:
            exact = partial(self._named, u, value.plus(Complex(S.Zero, 2 * S.Pi * turns)), ball)
            return Place(ball, exact, (guard,), is_endless)

        return ((bound, zero and place(*zero)) for bound, zero in found)

    def _named(self, u: sympy.Expr, value: Complex, ball: acb) -> Complex:
        """Return the solution of u = value in a ball, in closed form if the structure of that equation gives one."""
        with suppress(_NeedsSweep, Undecided):
            solver = Solver(may_sweep=False, middle=float(ball.real))
            places = itertools.islice(solver.zeros(u - value.expr), _MOST_LEVELS_TO_NAME)
            close = [place for _, place in places if place and place.ball.overlaps(ball)]
            if len(close) == 1 and (u.is_polynomial(x) or not close[0].exact().expr.has(ZeroPart)):
                return close[0].exact()
        return named_zero(in_logarithms(u) - value.expr, ball, S.Zero if self.is_around_interval else None)


def _as_line(u: sympy.Expr) -> tuple[Complex, Complex] | None:
    """Return the slope and the shift of a linear formula."""
    coefficients = coefficients_of(u) if u.is_polynomial(x) else ()
    return (parts_of(coefficients[1]), parts_of(coefficients[0])) if len(coefficients) == 2 else None


def _on_a_line(line: tuple[Complex, Complex], first: sympy.Expr, step: sympy.Expr, equation: sympy.Expr) -> Stream:
    """Return some x at which exp(line) = i·(first + k·step) for a whole k. All others are as high, higher or real."""
    slope, shift = line[0].real, line[1].real
    upwards = sign(slope)
    first, step = upwards * first, abs(step)
    start = math.floor(float(complex_ball(-first / step).real) + 1e-9) + 1
    sizes = (first + count * step for count in range(start, start + _FIRST_OF_A_ROW))
    points = [Complex((sympy.log(size) - shift) / slope, upwards * S.Pi / (2 * slope)) for size in sizes]
    return _sorted(Place(point.ball, partial(Complex, *point), (equation,), True) for point in points)


def _in_one_inner_formula(guard: sympy.Expr) -> tuple[sympy.Expr, Polynomial] | None:
    """Write a guard as a polynomial in one formula, up to a power of an exponential."""
    level, rest = guard.as_independent(x, as_Add=True)
    scale, power = rest.as_independent(x, as_Add=False)
    inner = _outermost_functions(guard)
    if len(inner) > 1 and power.is_Pow and power.exp.is_Integer and power.exp > 0:
        return power.base, coefficients_of(level + scale * x**power.exp)
    if all(node.func in (sympy.exp, *WAVES) for node in inner):
        found = _in_one_exponential(guard, inner)
        # The argument of a wave stays real for the sweep, which needs to know its period.
        if found and (not found[0].has(I) or _as_line(found[0].args[0]) or len(inner) > 1):
            return found
    if len(inner) == 1 and not (outer := guard.xreplace({inner[0]: _w})).has_free(x) and outer.is_polynomial(_w):
        return inner[0], coefficients_of(outer.xreplace({_w: x}))
    return None


def _outermost_functions(expr: sympy.Expr) -> list[sympy.Expr]:
    """Return the formulas in which `expr` is a polynomial."""
    if not expr.has_free(x):
        return []
    if expr.is_Add or expr.is_Mul or (expr.is_Pow and expr.exp.is_Integer and expr.exp > 0):
        return list(dict.fromkeys(inner for part in expr.args for inner in _outermost_functions(part)))
    return [expr]


def _in_one_exponential(guard: sympy.Expr, nodes: list[sympy.Expr]) -> tuple[sympy.Expr, Polynomial] | None:
    exponents = {node: node.args[0] * (1 if node.func is sympy.exp else I) for node in nodes}
    split = {node: sympy.expand_mul(u).as_independent(x, as_Add=True) for node, u in exponents.items()}
    shift, shape = split[nodes[0]]
    speeds = {
        node: S.One if varying == shape else sympy.cancel(varying / shape) for node, (_, varying) in split.items()
    }
    if not all(speed.is_Rational for speed in speeds.values()):
        return None
    steps, rule = math.lcm(*(speed.q for speed in speeds.values())), {}
    for node, speed in speeds.items():
        rise = sympy.exp(split[node][0] - speed * shift) * _w ** (speed * steps)
        forms = {sympy.exp: rise, sympy.cos: (rise + 1 / rise) / 2, sympy.sin: (rise - 1 / rise) / (2 * I)}
        rule[node] = forms[node.func]
    laurent = sympy.expand(guard.xreplace(rule), power_exp=False)
    lowest = min(term.as_coeff_exponent(_w)[1] for term in sympy.Add.make_args(laurent))
    polynomial = coefficients_of((laurent / _w**lowest).xreplace({_w: x}))
    stride = math.gcd(*(power for power, c in enumerate(polynomial) if c != 0)) or 1
    return sympy.exp(exponents[nodes[0]] * stride / steps, evaluate=False), polynomial[::stride]


def _without_a_square_root(guard: sympy.Expr) -> sympy.Expr | None:
    """If a guard is algebraic, return its product with the formula in which a square root has the other sign."""
    parts = varying_parts(guard)
    roots = [node for node in parts if node.is_Pow and not node.exp.is_Integer]
    if not roots or any(node.is_Function for node in parts) or any(not (2 * r.exp).is_Integer for r in roots):
        return None
    flipped = guard.xreplace({root: -root for root in roots if root.base == roots[-1].base})
    product = sympy.expand(guard * flipped)
    return None if product == 0 or any(product.has(root) for root in roots[-1:]) else product
