"""Truncated arithmetic on sparse sums of powers: dictionaries from rising exponents to coefficients."""

import heapq
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterable
from fractions import Fraction

import sympy

from symbolic_nk import limits
from symbolic_nk.algebra.series.coefficients import sum_of_products
from symbolic_nk.errors import InvalidInput

Terms = dict[Fraction, sympy.Expr]
Order = Fraction | float  # the only float is infinity

_RATIONAL_SPEED = 10


class NoKnownTerm(InvalidInput):
    """An operation needs the leading term of a series that consists of its error alone."""


def rational(exponent: Order) -> sympy.Expr:
    """Return an exponent or an order as a sympy number."""
    return sympy.oo if isinstance(exponent, float) else sympy.Rational(exponent.numerator, exponent.denominator)


def check_count(count: int) -> None:
    """Refuse a series with too many terms."""
    if count > limits.EXPANSION_TERMS:
        raise InvalidInput(f"The series would have more than {limits.EXPANSION_TERMS} terms. Ask for a lower order.")


def check_work(terms: Terms, spans: list[Order]) -> None:
    """Refuse at once to form powers of `terms`, each over a span of exponents, if that would take minutes."""
    steps = [exponent - min(terms) for exponent in list(terms)[1:]]
    reached = _sums_of(steps, max(spans, default=0))
    products = sum(bisect(steps, span) * bisect(reached, span) for span in spans) // 2
    speed = _RATIONAL_SPEED if all(c.is_Rational for c in terms.values()) else 1
    if products > speed * limits.SERIES_PRODUCTS:
        raise InvalidInput(
            f"The composition needs about {products:,} products of coefficients, and the limit is "
            f"{speed * limits.SERIES_PRODUCTS:,}. Ask for a lower order."
        )


def sum_of(products: Iterable[tuple[Terms, Terms]], order: Order) -> Terms:
    """Return the terms of Σ left·right below `order`."""
    pairs = defaultdict(list)
    for left, right in products:
        for first, a in left.items():
            for second, b in right.items():
                if (exponent := first + second) >= order:
                    break
                pairs[exponent].append((a, b))
            check_count(len(pairs))
    return {e: total for e in sorted(pairs) if (total := sum_of_products(pairs[e])) != 0}


def unit_power(tail: Terms, power: sympy.Expr, order: Order) -> Terms:
    """Return the terms of (1 + tail)^power below a finite `order`, for a tail with positive exponents.

    g = f^p solves f·g′ = p·f′·g, which gives each coefficient of g from the earlier ones.
    """
    result = {Fraction(0): sympy.S.One} if order > 0 else {}
    for exponent in _sums_of(list(tail), order):
        total = sum_of_products(
            (((power + 1) * rational(step / exponent) - 1) * coefficient, result[exponent - step])
            for step, coefficient in tail.items()
            if exponent - step in result
        )
        if total != 0:
            result[exponent] = total
    return result


def _sums_of(steps: list[Fraction], order: Order) -> list[Fraction]:
    """Return, in rising order, the sums of one or more `steps` that lie below `order`."""
    queue = [step for step in steps if step < order]
    seen, sums = set(queue), []
    while queue:
        sums.append(smallest := heapq.heappop(queue))
        for step in steps:
            if (reached := smallest + step) < order and reached not in seen:
                seen.add(reached)
                heapq.heappush(queue, reached)
        check_count(len(seen))
    return sums
