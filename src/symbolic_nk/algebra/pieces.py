"""An interval cut into analytic pieces, and the operations on such a cover."""

from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import Facts, compare
from symbolic_nk.algebra.germs import first_difference, germ
from symbolic_nk.algebra.polynomials import undisguised
from symbolic_nk.algebra.spans import Span, aligned, mirrored
from symbolic_nk.algebra.splitting import is_analytic
from symbolic_nk.symbols import x


class Piece(NamedTuple):
    """A formula in x, and the open interval on which it is the activation."""

    interval: sympy.Interval
    expr: sympy.Expr


class Cover(NamedTuple):
    """Ascending breakpoints, and the formulas before, between and after them, on the interval between `ends`."""

    breakpoints: tuple[sympy.Expr, ...]
    formulas: tuple[sympy.Expr, ...]
    ends: tuple[sympy.Expr, sympy.Expr] = (S.NegativeInfinity, S.Infinity)

    @property
    def spans(self) -> tuple[Span, ...]:
        """Each formula with the ends of its interval."""
        ends = pairwise([self.ends[0], *self.breakpoints, self.ends[1]])
        return tuple(Span(low, high, expr) for (low, high), expr in zip(ends, self.formulas, strict=True))

    @property
    def joints(self) -> list[tuple[sympy.Expr, sympy.Expr, sympy.Expr]]:
        """The formulas to the left and to the right of each breakpoint, and the point."""
        return list(zip(self.formulas, self.formulas[1:], self.breakpoints, strict=False))

    def place_of(self, point: sympy.Expr, facts: Facts) -> int | None:
        """Return the number of the breakpoint at `point`, if there is one."""
        if point in self.breakpoints:
            return self.breakpoints.index(point)
        return next((i for i, end in enumerate(self.breakpoints) if compare(point, end, facts) == 0), None)

    def formula_at(self, point: sympy.Expr, side: int, facts: Facts) -> sympy.Expr:
        """Return the formula just left (−1) or right (+1) of `point`."""
        if point in self.breakpoints:
            return self.formulas[self.breakpoints.index(point) + (side > 0)]
        return self.formulas[sum((compare(point, end, facts) or side) > 0 for end in self.breakpoints)]


def cover_of(spans: list[Span]) -> Cover:
    """Join equal neighbours and show polynomials as such. Refuse poles."""
    breakpoints: list[sympy.Expr] = []
    formulas: list[sympy.Expr] = []
    for low, high, expr in spans:
        expr = undisguised(expr, low, high)
        if not formulas:
            formulas.append(expr)
        elif not _continues(formulas[-1], Span(low, high, expr)):
            breakpoints.append(low)
            formulas.append(expr)
    return Cover(tuple(breakpoints), tuple(formulas), (spans[0].low, spans[-1].high))


def _continues(left: sympy.Expr, right: Span) -> bool:
    """Tell whether the formula `left` also holds on the part to its right, and across the point between them."""
    point, high, expr = right
    if first_difference(left, expr, point) is not None:
        return False
    if germ(left, point, -1) != left or germ(expr, point, 1) != expr:
        return False
    return left == expr or is_analytic(Span(point, high, left))


@lru_cache(maxsize=512)
def parity_part(cover: Cover, parity: int, facts: Facts) -> Cover:
    """Return (φ(x) + parity·φ(−x))/2."""
    spans = []
    for low, high, (own, mirror) in aligned([cover.spans, mirrored(cover.spans)], facts):
        other_part = undisguised((own - parity * mirror) / 2, low, high)
        # Where the other part is a polynomial, subtracting it keeps the formula short.
        spans.append(Span(low, high, own - other_part if other_part.is_polynomial(x) else (own + parity * mirror) / 2))
    return cover_of(spans)


def differentiated(cover: Cover) -> Cover:
    """Return the derivative of each piece."""
    return cover_of([Span(low, high, expr.diff(x)) for low, high, expr in cover.spans])


def without_jumps(cover: Cover, jumps: tuple[sympy.Expr, ...], facts: Facts) -> Cover:
    """Subtract Σ jumps[k]·s_k, with the reference activations s_k(x) = sgn(x)·x^k/(2·k!)."""
    right = sympy.Add(*(jump * x**k / (2 * sympy.factorial(k)) for k, jump in enumerate(jumps)))
    rows = aligned([cover.spans, Cover((S.Zero,), (-right, right)).spans], facts)
    return cover_of([Span(low, high, own - reference) for low, high, (own, reference) in rows])
