"""What a formula does at one complex point: whether it is singular there, and its leading singular term.

It is expanded in rational powers of the step h from the point, with coefficients that are polynomials in log h.
They stay formulas in the point z. A ball shows that one is not zero, and the equations of the point show that it is.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache, reduce
from itertools import takewhile
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.constants.signs import proved_zero, sample_values
from symbolic_nk.algebra.plane.continuation import Logarithms, Values, complex_ball, continued, disc
from symbolic_nk.algebra.plane.numbers import Complex, ZeroPart, parts_of
from symbolic_nk.algebra.plane.spelling import (
    branching_bases,
    has_branches,
    in_logarithms,
    vanishes_with,
    varying_parts,
    z,
)
from symbolic_nk.algebra.series.truncated import Exponent, Order, Truncated, fraction
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import with_enough_bits
from symbolic_nk.symbols import brief, x

_LOG = sympy.Dummy("log_h")
_SPANS = (2, 4, 8, 12)  # How many powers of h a series holds, in turn.
_NEARNESS = (2.0**-12, 2.0**-32, 2.0**-5)  # The last point of the path is so near, as a share of its length.
_SLANTS = (1 / 7, -1 / 5, 1 / 2)  # of the paths, of which the later ones avoid a point that blocks the first
_TINY = 2.0**-64  # far less than two branches differ by
_POINTS_ON_CIRCLE = 64
_MOST_BITS = 8192  # for the difference between two branches

Chains = tuple[tuple[sympy.Expr, ...], ...]  # the `equations` of each place at a point


class Term(NamedTuple):
    """The term coefficient·h^power·(log h)^log_power."""

    power: sympy.Expr
    log_power: int
    coefficient: sympy.Expr


class NoFiniteOrder(Exception):
    """The formula is proved to be singular, but has no leading term in powers and logarithms."""


class _NoSeries(Exception):
    """A part of the formula has no series in powers and logarithms."""


class _TooShort(Exception):
    """All terms of a series have cancelled."""


class _Series(Truncated):
    _dot = staticmethod(lambda pairs: sympy.Add(*(a * b for a, b in pairs)))


def leading_term(expr: sympy.Expr, point: Complex, chains: Chains, side: int, is_around_interval: bool) -> Term | None:
    """Return the first singular term in h, where x = point + side·h; None if the formula is analytic there.

    The formula is written in logarithms, and is analytic between the point and the real line, or [−1, 1].
    With parameters, the answer is for all but special values.
    """
    failure = Undecided(f"Cannot tell what {brief(expr)} does at {brief(point.expr)}. Simplify it.")
    ball = point.ball
    for nearness in _NEARNESS:
        for slant in _SLANTS:
            start = acb(slant) if is_around_interval else acb(ball.real + slant * ball.imag).mid()
            with suppress(_Blocked):
                return _Neighbourhood(expr, point, chains, side, start, nearness).leading_term()
    raise failure


class _Blocked(Exception):
    """The path meets a singular point of a part of the formula, or ends too early to fix a branch."""


class _Neighbourhood:
    """A formula near one point, with the branches that a path from the real point `start` brings there."""

    def __init__(
        self,
        expr: sympy.Expr,
        point: Complex,
        chains: Chains,
        side: int,
        start: acb,
        nearness: float,
    ) -> None:
        self.expr, self.point, self.side, self.start = expr, point, side, start
        self.sample = next(sample_values(expr))
        self.values = Values(ball := point.ball, sample=self.sample)
        self.step = (start - ball) * nearness
        if (branches := continued(expr, start, ball + self.step, self.sample)) is None:
            raise _Blocked
        self.branches = branches
        self.around = Values(ball + disc(self.step.abs_upper()), self._widened(branches), self.sample)
        self.loosely = Values(self.around[x], self._widened(branches), self.sample, is_loose=True)
        self.here = Values(ball, self._widened(branches), self.sample, is_loose=True)
        self.equations = [
            equation for chain in chains for equation in takewhile(self._seems_zero, map(in_logarithms, chain))
        ]
        self.known: dict[sympy.Expr, _Series] = {}
        self.span = 1

    def _seems_zero(self, formula: sympy.Expr) -> bool:
        return self.here[formula].contains(0) and self.here[formula].abs_upper() < _TINY

    @staticmethod
    def _widened(branches: Logarithms) -> Logarithms:
        return {base: value + disc(1) for base, value in branches.items()}

    def leading_term(self) -> Term | None:
        singular = sympy.Add(*(term for term in sympy.Add.make_args(self.expr) if not self.around[term].is_finite()))
        for self.span in _SPANS:
            self.known = {x: _Series._new({0: z, 1: S(self.side)})}
            try:
                series = self.series(singular)
                for power, coefficient in series._items:
                    if (term := self._singular_part(power, coefficient)) is not None:
                        return term
                if series._order >= 0 and self._is_single_valued(singular):
                    return None
            except _TooShort:
                continue
            except _NoSeries:
                with suppress(_TooShort):
                    self._require_no_finite_order()
                    break
        raise Undecided(f"Cannot tell whether {brief(self.expr)} is singular at {brief(self.point.expr)}. Simplify it.")

    def _require_no_finite_order(self) -> None:
        with suppress(_NoSeries):
            if self._changes_around() if self._windings(self.expr) else self._passes_its_rim():
                raise NoFiniteOrder
            raise _Blocked  # A circle of another size may do.

    def _singular_part(self, power: Exponent, coefficient: sympy.Expr) -> Term | None:
        if not coefficient.is_polynomial(_LOG):
            raise _NoSeries
        derivatives = [coefficient]
        while derivatives[-1].has(_LOG):
            derivatives.append(derivatives[-1].diff(_LOG))
        least = 1 if power >= 0 and power == int(power) else 0
        for log_power in reversed(range(least, len(derivatives))):
            factor = derivatives[log_power].xreplace({_LOG: S.Zero}) / math.factorial(log_power)
            if not self.is_zero(factor):
                return Term(S(power), log_power, self._exact(factor))
        return None

    def is_zero(self, c: sympy.Expr) -> bool:
        """Tell whether a coefficient is zero at the point."""
        if c.has(_LOG):
            if not c.is_polynomial(_LOG):
                raise _NoSeries
            return self.is_zero(c.xreplace({_LOG: S.Zero})) and self.is_zero(c.diff(_LOG))
        if c.is_Rational or not self.values[c].contains(0):
            return c is S.Zero
        if self.values[c].is_finite():
            for factor in sympy.Mul.make_args(c):
                if self.values[factor].contains(0) and self._is_proved_zero(factor.as_base_exp()[0]):
                    return True
        raise Undecided(f"Cannot tell whether {brief(c.xreplace({z: x}))} is zero at {brief(self.point.expr)}.")

    def _is_proved_zero(self, c: sympy.Expr) -> bool:
        if any(vanishes_with(c, equation) for equation in self.equations):
            return True
        with suppress(Undecided):
            return all(part == 0 or proved_zero(part) for part in parts_of(c, {z: self.point}))
        return proved_zero(c.xreplace({z: self.point.expr}))

    def _exact(self, c: sympy.Expr) -> sympy.Expr:
        """Return a coefficient at the point, by its two parts where that is short."""
        known = {z: self.point} | self._known_exponentials(c)
        if self.point.expr.has(ZeroPart):
            return c.xreplace({node: number.expr for node, number in known.items()})
        with suppress(Undecided):
            if is_short(whole := parts_of(c, known).expr, 60):
                return whole
        factors = []
        for factor in sympy.Mul.make_args(c):
            value = factor.xreplace({node: number.expr for node, number in known.items()})
            with suppress(Undecided):
                value = min(parts_of(factor, known).expr, value, key=sympy.count_ops)
            factors.append(value)
        product = sympy.Mul(*factors)
        if not complex_ball(product.xreplace(self.sample)).is_finite():
            raise Undecided(f"The coefficient {brief(product)} cannot be evaluated. Simplify the formula.")
        return product

    def _known_exponentials(self, c: sympy.Expr) -> dict[sympy.Expr, Complex]:
        """Return the exponentials that are ±1 at a named point, which their values there would not show."""
        known = {}
        for node in c.atoms(sympy.exp) if self.point.expr.has(ZeroPart) else ():
            for value in (S.One, S.NegativeOne):
                is_close = node.has(z) and (self.values[node] - int(value)).contains(0)
                if is_close and any(vanishes_with(node - value, equation) for equation in self.equations):
                    known[node] = Complex(value)
        return known

    def series(self, expr: sympy.Expr) -> _Series:
        """Return the series of a part of the formula."""
        if expr not in self.known:
            self.known[expr] = self._series(expr) if expr.has_free(x) else _Series._new({0: expr})
        return self.known[expr]

    def _series(self, expr: sympy.Expr) -> _Series:
        if expr.is_Add:
            total = _Series._plus(*map(self.series, expr.args))
            if self._seems_zero(expr) and any(vanishes_with(expr, equation) for equation in self.equations):
                return _Series._new({e: c for e, c in total._items if e > 0}, total._order)
            return total
        if expr.is_Mul:
            return reduce(self._product, map(self.series, expr.args))
        base = expr.args[0]
        if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
            inner = self._stripped(self.series(base), below=1)
            return inner._power(expr.exp, int(expr.exp) * (inner._valuation if inner._items else 0) + self.span)
        if not (expr.is_Pow or expr.func is sympy.log):
            inner = self._stripped(self.series(base), below=0)
            if inner._order <= 0:
                raise _TooShort
            centre = inner._terms.get(0, S.Zero)
            if inner._valuation < 0 or (centre.has(_LOG) and not self.is_zero(centre.diff(_LOG))):
                raise _NoSeries
            centre, step = centre.xreplace({_LOG: S.Zero}), {e: c for e, c in inner._items if e}
            return self._composed(_Series._new(step, inner._order), lambda n: _taylor(expr.func, n, centre))
        start, lead, step = self._split(base)
        if expr.func is sympy.log:
            unit, turns = self._on_branch(base, start, lead)
            constant = sympy.log(unit) + I * S.Pi * turns + S(start) * _LOG
            return self._composed(step, lambda n: sympy.Rational((-1) ** (n + 1), n) if n else constant)
        if start and not expr.exp.is_Rational:
            raise _NoSeries
        unit, turns = (lead, S.Zero) if expr.exp.is_Integer else self._on_branch(base, start, lead)
        first = {start and start * fraction(expr.exp): unit**expr.exp * sympy.exp(I * S.Pi * turns * expr.exp)}
        return self._composed(step, lambda n: sympy.ff(expr.exp, n) / math.factorial(n))._times(_Series._new(first))

    def _product(self, left: _Series, right: _Series) -> _Series:
        return left._times(right, left._valuation + right._valuation + self.span)

    def _stripped(self, series: _Series, below: Order = math.inf) -> _Series:
        items = series._items
        first = next((i for i, (e, c) in enumerate(items) if e >= below or not self.is_zero(c)), len(items))
        return _Series._new(dict(items[first:]), series._order)

    def _split(self, base: sympy.Expr) -> tuple[Exponent, sympy.Expr, _Series]:
        """Write a formula as lead·h^start·(1 + step), and return the three."""
        series = self._stripped(self.series(base))
        if not series._items:
            raise _TooShort
        (start, lead), rest = series._items[0], _Series._new(dict(series._items[1:]), series._order)
        if lead.has(_LOG):
            raise _NoSeries
        return start, lead, rest._times(_Series._new({-start: 1 / lead}))

    def _composed(self, step: _Series, coefficient: Callable[[int], sympy.Expr]) -> _Series:
        """Return Σ coefficient(n)·step^n."""
        order = min(step._order, self.span)
        power, products = _Series._new({0: S.One}), []
        while power._items:
            products.append(({0: coefficient(len(products))}, power._terms))
            power = power._times(step, order)
        return _Series._sum_of(products, order)

    def _on_branch(self, base: sympy.Expr, start: Exponent, lead: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """Return u, with a positive real part, and k such that the logarithm of `lead` is log u + iπk on the path."""
        if not self._is_steady(base):
            raise _Blocked
        angle = self.branches[base].imag - (self.side * self.step).arg() * start.numerator / start.denominator
        quarters = round(float(2 * angle / arb.pi()))
        unit = lead * (-I) ** quarters
        if not self.values[unit].real > 0:
            raise _Blocked
        return unit, sympy.Rational(quarters, 2)

    def _is_steady(self, base: sympy.Expr) -> bool:
        """Show that a formula stays close to its leading term, from the end of the path to the point."""
        start, lead, _ = self._split(base)
        spread = self._spread(base, start)
        return bool(abs(spread / self.values[lead] - 1) < 0.25)

    def _spread(self, base: sympy.Expr, start: Exponent) -> acb:
        """Enclose base/h^start around the point."""
        if not start and self.loosely[base].is_finite():
            return self.loosely[base]
        if base.is_Mul or (base.is_Pow and base.exp.is_Integer):
            powers = [
                factor.as_base_exp() if factor.is_Pow else (factor, S.One) for factor in sympy.Mul.make_args(base)
            ]
            if all(n.is_Integer for _, n in powers):
                return math.prod(self._spread(u, self._split(u)[0]) ** int(n) for u, n in powers)
        top, bottom = base.as_numer_denom()
        if not self.around[base].is_finite() and base.is_Add and bottom.has_free(x):
            with suppress(KeyError):  # sympy may have respelled a base, which then has no recorded branch.
                return self._spread(top, self._split(top)[0]) / self._spread(bottom, self._split(bottom)[0])
        if start < 0 or start != int(start) or not self.around[base].is_finite():
            raise _Blocked
        # By Taylor's formula, the quotient is a mean of the derivative of that order.
        return self.around[base.diff(x, int(start))] * self.side ** int(start) / math.factorial(int(start))

    def _windings(self, expr: sympy.Expr) -> dict[sympy.Expr, Exponent]:
        """Return how often each base of a logarithm or a root turns about 0, as x goes once around the point."""
        bases = [base for base in branching_bases(expr) if not self.around.logarithm(base).is_finite()]
        return {base: start for base in bases if (start := self._split(base)[0])}

    def _is_single_valued(self, expr: sympy.Expr) -> bool:
        """Show that going around the point leaves the formula as it was, as with cos(√h)."""
        windings, turned = self._windings(expr), {}
        for node in varying_parts(expr):
            if has_branches(node) and node.args[0] in windings:
                turn = 2 * S.Pi * I * S(windings[node.args[0]])
                own = node.func(*(argument.xreplace(turned) for argument in node.args))
                turned[node] = own * sympy.exp(turn * node.exp) if node.is_Pow else own + turn
        return not turned or proved_zero(expr.xreplace(turned) - expr)

    def _changes_around(self) -> bool:
        """Show that going around the point changes the formula."""
        windings = self._windings(self.expr)
        # Two branches that differ anywhere on the path differ near the point. Nested ones are compared only there.
        is_nested = any(base in branching_bases(outer) for base in windings for outer in branching_bases(self.expr))
        end = (self.point.ball + self.step).mid() if is_nested else self.start
        branches = self.branches if is_nested else continued(self.expr, self.start, end, self.sample) or {}
        turns = {base: float(Fraction(windings.get(base, 0))) for base in branches}
        turned = {base: value + acb(0, 2 * arb.pi() * turns[base]) for base, value in branches.items()}

        def attempt() -> bool | None:
            before, after = (Values(end, self._widened(b), self.sample)[self.expr] for b in (branches, turned))
            return None if (before - after).contains(0) else True

        return bool(with_enough_bits(attempt, 128, _MOST_BITS))

    def _passes_its_rim(self) -> bool:
        """Show that the formula is larger inside a small circle than on it, which no analytic function is."""
        divisors = [node.base for node in varying_parts(self.expr) if node.is_Pow and node.exp.is_negative]
        if not all(map(self._is_steady, [*divisors, *branching_bases(self.expr)])):
            raise _Blocked  # Another singular point may lie in the circle.
        radius, centre = abs(self.step).mid() / 2, self.point.ball
        spokes = [acb(2 * k / _POINTS_ON_CIRCLE).exp_pi_i() * radius for k in range(_POINTS_ON_CIRCLE)]
        arc = disc(radius * 4 / _POINTS_ON_CIRCLE)  # It reaches past the middle between two spokes.

        def value(ball: acb) -> acb:
            return Values(ball, self._widened(self.branches), self.sample)[self.expr]

        rim = [value(centre + spoke + arc) for spoke in spokes]
        most = max(size.abs_upper() for size in rim)
        return all(map(acb.is_finite, rim)) and any(abs(value(centre + spoke / 2)) > most for spoke in spokes)


@lru_cache(maxsize=256)
def _derivative(function: type, order: int) -> sympy.Expr:
    return _derivative(function, order - 1).diff(z) / order if order else function(z)


def _taylor(function: type, order: int, centre: sympy.Expr) -> sympy.Expr:
    return _derivative(function, order).xreplace({z: centre})
