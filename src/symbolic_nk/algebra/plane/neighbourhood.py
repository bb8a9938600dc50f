"""The series of a formula at one complex point, on the branches that a path from the real line brings there.

It is expanded in rational powers of the step h from the point, with coefficients that are polynomials in log h.
They stay formulas in the point z. A ball shows that one is not zero, and the equations of the point show that it is.
"""

import math
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache, reduce
from itertools import takewhile

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.signs import proved_zero, sample_values
from symbolic_nk.algebra.plane.continuation import Values, continued, disc, widened
from symbolic_nk.algebra.plane.numbers import Complex, parts_of
from symbolic_nk.algebra.plane.spelling import (
    branching_bases,
    in_logarithms,
    vanishes_with,
    z,
)
from symbolic_nk.algebra.series.truncated import Exponent, Order, Terms, Truncated, fraction
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import brief, x

LOG = sympy.Dummy("log_h")
SPANS = (2, 4, 8, 12)  # How many powers of h a series holds, in turn.
_TINY = 2.0**-64  # far less than two branches differ by

Chains = tuple[tuple[sympy.Expr, ...], ...]  # the `equations` of each place at a point


class NoSeries(Exception):
    """A part of the formula has no series in powers and logarithms."""


class TooShort(Exception):
    """All terms of a series have cancelled."""


class _Series(Truncated):
    _dot = staticmethod(lambda pairs: sympy.Add(*(a * b for a, b in pairs)))


class Blocked(Exception):
    """The path meets a singular point of a part of the formula, or ends too early to fix a branch."""


class Neighbourhood:
    """A formula near one point, with the branches that a path from the real point `start` brings there."""

    def __init__(
        self, expr: sympy.Expr, point: Complex, chains: Chains, side: int, start: acb, nearness: float
    ) -> None:
        self.expr, self.point, self.side, self.start = expr, point, side, start
        self.sample = next(sample_values(expr))
        self.values = Values(ball := point.ball, sample=self.sample)
        self.step = (start - ball) * nearness
        if (branches := continued(expr, start, ball + self.step, self.sample)) is None:
            raise Blocked
        self.branches = branches
        self.around = Values(ball + disc(self.step.abs_upper()), widened(branches), self.sample)
        self.loosely = Values(self.around[x], widened(branches), self.sample, is_loose=True)
        self.here = Values(ball, widened(branches), self.sample, is_loose=True)
        self.equations = [
            equation for chain in chains for equation in takewhile(self._seems_zero, map(in_logarithms, chain))
        ]
        self.set_apart: list[sympy.Expr] = []  # irrational powers, whose series leave out their power of h
        self.restart(SPANS[0])

    def restart(self, span: int) -> None:
        """Forget all series, and let the next ones hold this many powers of h."""
        self.span, self.known = span, {x: _Series._new({0: z, 1: S(self.side)})}

    def _seems_zero(self, formula: sympy.Expr) -> bool:
        return self.here[formula].contains(0) and self.here[formula].abs_upper() < _TINY

    def is_zero(self, c: sympy.Expr) -> bool:
        """Tell whether a coefficient is zero at the point."""
        if c.has(LOG):
            if not c.is_polynomial(LOG):
                raise NoSeries
            return self.is_zero(c.xreplace({LOG: S.Zero})) and self.is_zero(c.diff(LOG))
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
                raise TooShort
            centre = inner._terms.get(0, S.Zero)
            if inner._valuation < 0 or (centre.has(LOG) and not self.is_zero(centre.diff(LOG))):
                raise NoSeries
            centre, rest = centre.xreplace({LOG: S.Zero}), {e: c for e, c in inner._items if e}
            return self._composed(
                _Series._new(rest, inner._order), lambda n: _taylor(expr.func, n).xreplace({z: centre})
            )
        start, lead, step = self.split(base)
        if expr.func is sympy.log:
            unit, turns = self._on_branch(base, start, lead)
            constant = sympy.log(unit) + I * S.Pi * turns + S(start) * LOG
            return self._composed(step, lambda n: sympy.Rational((-1) ** (n + 1), n) if n else constant)
        if start and not expr.exp.is_Rational and expr not in self.set_apart:
            raise NoSeries
        unit, turns = (lead, S.Zero) if expr.exp.is_Integer else self._on_branch(base, start, lead)
        shift = start * fraction(expr.exp) if expr.exp.is_Rational else 0
        first = {shift: unit**expr.exp * sympy.exp(I * S.Pi * turns * expr.exp)}
        return self._composed(step, lambda n: sympy.ff(expr.exp, n) / math.factorial(n))._times(_Series._new(first))

    def _product(self, left: _Series, right: _Series) -> _Series:
        return left._times(right, left._valuation + right._valuation + self.span)

    def _stripped(self, series: _Series, below: Order = math.inf) -> _Series:
        items = series._items
        first = next((i for i, (e, c) in enumerate(items) if e >= below or not self.is_zero(c)), len(items))
        return _Series._new(dict(items[first:]), series._order)

    def _nonzero_series(self, expr: sympy.Expr) -> _Series:
        """Return a series whose first term is proved not to be zero."""
        if not (series := self._stripped(self.series(expr)))._items:
            raise TooShort
        return series

    def split(self, base: sympy.Expr) -> tuple[Exponent, sympy.Expr, _Series]:
        """Write a formula as lead·h^start·(1 + step), and return the three."""
        series = self._nonzero_series(base)
        (start, lead), rest = series._items[0], _Series._new(dict(series._items[1:]), series._order)
        if lead.has(LOG):
            raise NoSeries
        return start, lead, rest._times(_Series._new({-start: 1 / lead}))

    def _composed(self, step: _Series, coefficient: Callable[[int], sympy.Expr]) -> _Series:
        """Return Σ coefficient(n)·step^n."""
        order = min(step._order, self.span)
        power, products = _Series._new({0: S.One}), list[tuple[Terms, Terms]]()
        while power._items:
            products.append(({0: coefficient(len(products))}, power._terms))
            power = power._times(step, order)
        return _Series._sum_of(products, order)

    def _on_branch(self, base: sympy.Expr, start: Exponent, lead: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
        """Return u, with a positive real part, and k such that the logarithm of `lead` is log u + iπk on the path."""
        if not self.is_steady(base):
            raise Blocked
        angle = self.branches[base].imag - (self.side * self.step).arg() * start.numerator / start.denominator
        quarters = round(float(2 * angle / arb.pi()))
        unit = lead * (-I) ** quarters
        if not self.values[unit].real > 0:
            raise Blocked
        return unit, sympy.Rational(quarters, 2)

    def is_steady(self, base: sympy.Expr) -> bool:
        """Show that a formula stays close to its leading term, from the end of the path to the point."""
        start, lead, _ = self.split(base)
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
                return math.prod(self._spread(u, self.split(u)[0]) ** int(n) for u, n in powers)
        top, bottom = base.as_numer_denom()
        if not self.around[base].is_finite() and base.is_Add and bottom.has_free(x):
            with suppress(KeyError):  # sympy may have respelled a base, which then has no recorded branch.
                return self._spread(top, self.split(top)[0]) / self._spread(bottom, self.split(bottom)[0])
        if start < 0 or start != int(start) or not self.around[base].is_finite():
            raise Blocked
        # By Taylor's formula, the quotient is a mean of the derivative of that order.
        return self.around[base.diff(x, int(start))] * self.side ** int(start) / math.factorial(int(start))

    def windings(self, expr: sympy.Expr) -> dict[sympy.Expr, Exponent]:
        """Return how often each base of a logarithm or a root turns about 0, as x goes once around the point."""
        bases = [base for base in branching_bases(expr) if not self.around.logarithm(base).is_finite()]
        return {base: start for base in bases if (start := self._nonzero_series(base)._items[0][0])}


@lru_cache(maxsize=256)
def _taylor(function: type, order: int) -> sympy.Expr:
    """Return a Taylor coefficient of `function` at the point z."""
    return _taylor(function, order - 1).diff(z) / order if order else function(z)
