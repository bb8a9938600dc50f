"""A formula on an interval, and lists of them that lie side by side."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.signs import Facts, compare, in_order
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.symbols import x


class Span(NamedTuple):
    """A formula in x on an open interval, whose ends may be infinite."""

    low: sympy.Expr
    high: sympy.Expr
    expr: sympy.Expr

    def ends(self, unit: arb) -> tuple[arb, arb]:
        """Return the ends as balls, in multiples of `unit`."""
        low = arb.neg_inf() if self.low is S.NegativeInfinity else to_ball(self.low) / unit
        high = arb.pos_inf() if self.high is S.Infinity else to_ball(self.high) / unit
        return low, high


Spans = tuple[Span, ...]


def mirrored(spans: Sequence[Span]) -> Spans:
    """Return the spans of x ↦ f(−x)."""
    return tuple(Span(-high, -low, expr.xreplace({x: -x})) for low, high, expr in reversed(spans))


def right_half(spans: Spans) -> Spans:
    """Restrict spans that lie symmetrically about 0 to x > 0."""
    first, *rest = spans[len(spans) // 2 :]
    return (first._replace(low=S.Zero), *rest)


def aligned(
    lists: Sequence[Sequence[Span]], facts: Facts = ()
) -> list[tuple[sympy.Expr, sympy.Expr, list[sympy.Expr]]]:
    """Cut several covers of one interval at all their ends; return each interval with its formula in each."""
    low, high = lists[0][0].low, lists[0][-1].high
    cuts = in_order((part.high for parts in lists for part in parts[:-1]), facts)
    if len(cuts) > 2 * limits.KINKS:
        raise InvalidInput(f"The formula has more than {limits.KINKS:,} kinks. Use fewer.")
    places, rows = [0] * len(lists), []
    for start, end in pairwise([low, *cuts, high]):
        rows.append((start, end, [parts[place].expr for parts, place in zip(lists, places, strict=True)]))
        places = [
            place + (compare(parts[place].high, end, facts) == 0) for parts, place in zip(lists, places, strict=True)
        ]
    return rows


def point_between(low: sympy.Expr, high: sympy.Expr, share: sympy.Rational = S.Half) -> sympy.Expr:
    """Return a point of the open interval, near its finite end if it has only one."""
    if low is S.NegativeInfinity:
        return 2 * share if high is S.Infinity else high - 2 * share
    return low + 2 * share if high is S.Infinity else low + share * (high - low)
