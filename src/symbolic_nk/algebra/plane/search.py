"""The nearest singularities of a formula: the zeros of its guards are tried in turn, from the nearest on."""

import heapq
import itertools
import math
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.named import Abbreviation
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero
from symbolic_nk.algebra.plane.continuation import below
from symbolic_nk.algebra.plane.local import NoFiniteOrder, Term, leading_term
from symbolic_nk.algebra.plane.numbers import BITS, Complex, ZeroPart, parts_of, with_known_names
from symbolic_nk.algebra.plane.places import Place, Solver, Stream, merged
from symbolic_nk.algebra.plane.roots import coefficients_of
from symbolic_nk.algebra.plane.spelling import cancelled, guards_of, in_logarithms
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import brief, parameters_of, x

_MOST_REGULAR_PLACES = 40
_NO_FINITE_ORDER = "one of them has no leading term of a finite order that could be found"
_ENDLESS = "they lie in a row of places that has no end"
_TIE = "two heights agree to many digits, but are not proved equal"


class Nearest(NamedTuple):
    """The height of the nearest singularities, and each with its leading term; or else why they are not listed."""

    height: sympy.Expr
    terms: tuple[tuple[Complex, Term], ...] = ()
    obstacle: str | None = None


class _Removable(Exception):
    """A guard's zero is no singularity, so a shorter formula may have fewer guards."""


@lru_cache(maxsize=512)
def nearest(expr: sympy.Expr, is_around_interval: bool = False) -> Nearest:
    """Return the singularities of a plain formula that are nearest to the real line, or to [−1, 1].

    No parameter may move them. Around the interval, a point's height is the logarithm of the sum of the half-axes
    of its ellipse.
    """
    with precision(BITS):
        try:
            return _Search(expr, is_around_interval, may_restart=True).run()
        except _Removable:
            # The same guards may be left, where singular terms cancel at some of their zeros only.
            shorter = cancelled(expr)
            is_better = len(guards_of(shorter)) < len(guards_of(expr)) and not moving_parameters(shorter)
            return _Search(shorter if is_better else expr, is_around_interval, may_restart=False).run()


def moving_parameters(expr: sympy.Expr) -> tuple[sympy.Symbol, ...]:
    """Return the parameters that may move the singularities of a plain formula."""
    return parameters_of(*map(_without_constant_factor, guards_of(expr)))


def _without_constant_factor(guard: sympy.Expr) -> sympy.Expr:
    if not parameters_of(guard):
        return guard
    if guard.is_polynomial(x):
        c = coefficients_of(guard)
        return sympy.Add(*(sympy.cancel(factor / c[-1]) * x**n for n, factor in enumerate(c)))
    return sympy.factor_terms(guard).as_independent(x, as_Add=False)[1]


def _real(number: sympy.Expr) -> sympy.Expr:
    """Write a number that is known to be real so that it shows."""
    try:
        return tidy(parts_of(number).real)
    except Undecided:
        return (number + number.xreplace({I: -I})) / 2


def _order(first: sympy.Expr, second: sympy.Expr) -> int | None:
    """Return the sign of the difference of two heights; None if they seem equal, but are not proved so."""
    difference = to_ball(first) - to_ball(second)
    if difference.contains(0):
        # An abbreviation stands for the lower of two heights that tie. No proof gets through it.
        return 0 if first == second or (not isinstance(second, Abbreviation) and proved_zero(first - second)) else None
    return 1 if difference > 0 else -1


class _Search(NamedTuple):
    expr: sympy.Expr
    is_around_interval: bool
    may_restart: bool

    def run(self) -> Nearest:
        solver, best = Solver(self.is_around_interval), Nearest(S.Infinity)
        guards = map(_without_constant_factor, guards_of(self.expr))
        limit, regular, names = math.inf, 0, list[ZeroPart]()
        doubt = None  # the least height of an endless row of which only some places were found regular
        for bound, places in self._groups(merged([solver.zeros(guard) for guard in guards])):
            if bound > limit:
                break
            if not places or self._is_at_home(places[0]):
                continue
            point = self._point(places, names)
            height = self._exact_height(point)
            order = -1 if best.height is S.Infinity else _order(height, best.height)
            if order == 1 or (order == 0 and best.obstacle):
                continue
            found = self._examined(point, height, places)
            if found is None:
                regular += 1
                if self.may_restart:
                    raise _Removable
                doubt = height if doubt is None and any(place.is_endless for place in places) else doubt
                if regular > _MOST_REGULAR_PLACES:
                    raise self._too_many_cancel()
            elif order is None:
                best = Nearest(Abbreviation(sympy.Min(height, best.height, evaluate=False), "y", True), (), _TIE)
            elif order == 0:
                best = Nearest(best.height, best.terms + found.terms, found.obstacle)
            else:
                best, limit = found, -below(-to_ball(height))
        if doubt is not None:
            if best.height is S.Infinity or _order(doubt, best.height) != 0:
                raise self._too_many_cancel()
            best = best._replace(obstacle=_ENDLESS)
        return best._replace(terms=tuple(sorted(best.terms, key=lambda pair: float(to_ball(pair[0].real)))))

    def _too_many_cancel(self) -> Undecided:
        return Undecided(f"Cannot tell whether all singularities of {brief(self.expr)} cancel. Simplify it.")

    def _groups(self, stream: Stream) -> Iterator[tuple[float, list[Place]]]:
        """Yield the places that may be the same point together, from the nearest on, each time with a bound."""
        waiting: list[tuple[float, int, Place]] = []
        for serial, (bound, place) in enumerate(itertools.chain(stream, [(math.inf, None)])):
            bound = math.asinh(bound) * (1 - 1e-12) if self.is_around_interval else bound
            while waiting and waiting[0][0] * (1 + 1e-9) + 1e-30 < bound:
                low, _, first = heapq.heappop(waiting)
                same = [entry for entry in waiting if entry[2].ball.overlaps(first.ball)]
                waiting = sorted(entry for entry in waiting if entry not in same)
                yield low, [first, *(entry[2] for entry in same)]
            if place is not None:
                heapq.heappush(waiting, (below(self._height(place.ball)), serial, place))
            yield min(bound, waiting[0][0]) if waiting else bound, []

    def _height(self, ball: acb) -> arb:
        if not self.is_around_interval:
            return ball.imag
        half_axis = (abs(ball - 1) + abs(ball + 1)) / 2
        return half_axis.acosh() if half_axis > 1 else arb(0)

    def _exact_height(self, point: Complex) -> sympy.Expr:
        if not self.is_around_interval:
            return point.imag
        across = point.real if to_ball(point.real) > 0 else -point.real
        if S.Zero in point:
            return sympy.acosh(across) if point.imag is S.Zero else sympy.asinh(point.imag)
        return sympy.acosh(sum(sympy.sqrt(Complex(across + end, point.imag).squared_size) for end in (1, -1)) / 2)

    def _is_at_home(self, place: Place) -> bool:
        """Tell whether a place lies where the formula is known to be analytic."""
        if self._height(place.ball) > 0:
            return False
        if not is_zero(place.exact().imag):
            raise Undecided(f"A singularity of {brief(self.expr)} may be too near to the real line to be placed.")
        return True

    def _point(self, places: list[Place], names: list[ZeroPart]) -> Complex:
        """Return the exact point at which all these places lie."""
        points = [with_known_names(place.exact(), names) for place in places]
        first, *others = sorted(points, key=lambda point: sympy.count_ops(point.expr))
        if not all(is_zero(a - b) for other in others for a, b in zip(first, other, strict=True)):
            raise Undecided(f"Two singularities of {brief(self.expr)} are too close to be told apart.")
        return first

    def _examined(self, point: Complex, height: sympy.Expr, places: list[Place]) -> Nearest | None:
        """Return the singularity at a point, or None if there is none."""
        side = -1 if point.imag is S.Zero and to_ball(point.real) > 0 else 1
        equations = tuple(dict.fromkeys(place.equations for place in places))
        try:
            term = leading_term(in_logarithms(self.expr), point, equations, side, self.is_around_interval)
        except NoFiniteOrder:
            return Nearest(height, (), _NO_FINITE_ORDER)
        if term and point.imag is S.Zero and term.coefficient.has(I):
            term = term._replace(coefficient=_real(term.coefficient))
        is_endless = not self.is_around_interval and any(place.is_endless for place in places)
        return term and Nearest(height, ((point, term),), _ENDLESS if is_endless else None)
