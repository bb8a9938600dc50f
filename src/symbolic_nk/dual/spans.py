"""Pieces in the plain form that the numerical code needs."""

from collections.abc import Iterable
from typing import NamedTuple

import sympy
from flint import arb

from symbolic_nk.numerics.balls import to_ball


class Span(NamedTuple):
    """A formula in x on an interval. Unlike a sympy interval it costs nothing to build."""

    low: sympy.Expr
    high: sympy.Expr
    expr: sympy.Expr

    def ends(self, deviation: arb) -> tuple[arb, arb]:
        """Return the ends in units of the standard deviation."""
        low = arb.neg_inf() if self.low is sympy.S.NegativeInfinity else to_ball(self.low) / deviation
        high = arb.pos_inf() if self.high is sympy.S.Infinity else to_ball(self.high) / deviation
        return low, high


Spans = tuple[Span, ...]


def spans_of(pieces: Iterable[tuple[sympy.Interval, sympy.Expr]]) -> Spans:
    """Convert an activation's pieces."""
    return tuple(Span(interval.start, interval.end, expr) for interval, expr in pieces)


def right_half(spans: Spans) -> Spans:
    """Restrict spans that lie symmetrically about 0 to x > 0."""
    first, *rest = spans[len(spans) // 2 :]
    return (first._replace(low=sympy.S.Zero), *rest)
