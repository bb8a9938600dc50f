"""Gauss–Legendre panels with an error estimate, and sums of polynomials over their nodes."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
import sympy
from mpmath import mp, mpf

from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.progress import require_time

DIGITS = 30
GUARD_DIGITS = 12
CASE_GUARD_DIGITS = 10  # The functions of a case run with so many more than are compared.
MAX_PANELS = 600

Function = Callable[[mpf], mpf]


class NotConverged(PrecisionError):
    """The judge did not reach the digits asked for, so it gives no number."""


def working(digits: int) -> AbstractContextManager[None]:
    """Set the precision at which a result of `digits` digits is computed."""
    return mp.workdps(digits + GUARD_DIGITS)


def real(value: Any) -> mpf:
    """Convert a number (sympy's and fractions too, or text such as "1/3") at the current precision."""
    if isinstance(value, sympy.Basic):
        value = value.evalf(mp.dps + 5)
        return mpf(value if value.is_finite else float(value))
    return mp.convert(value.item() if isinstance(value, np.generic) else value)


class Rule(NamedTuple):
    """Gauss–Legendre on [−1, 1]; `legendre[k]` takes values at the nodes to the coefficient of P_k."""

    nodes: list[mpf]
    weights: list[mpf]
    legendre: list[list[mpf]]

    def on(self, edges: Sequence[mpf]) -> tuple[list[mpf], list[mpf]]:
        """Return the nodes and weights of the composite rule with a panel between each two edges."""
        panels = [((a + b) / 2, (b - a) / 2) for a, b in pairwise(map(mpf, edges))]
        nodes = [middle + half * node for middle, half in panels for node in self.nodes]
        return nodes, [half * weight for _, half in panels for weight in self.weights]


def legendre_values(count: int, x: mpf) -> list[mpf]:
    """Return P_0(x) … P_(count−1)(x)."""
    values = [mp.one, x]
    for k in range(1, count - 1):
        values.append(((2 * k + 1) * x * values[k] - k * values[k - 1]) / (k + 1))
    return values


@lru_cache(maxsize=32)
def gauss_legendre(digits: int) -> Rule:
    """Return the rule with as many nodes as suit `digits`."""
    size = 2 * (digits // 2) + 10
    with working(digits):
        nodes, weights = [], []
        for node in map(mpf, np.polynomial.legendre.leggauss(size)[0][: size // 2]):
            for _ in range((mp.dps // 12).bit_length() + 1):  # Newton's method doubles the digits
                *_, before, last = legendre_values(size + 1, node)
                slope = size * (node * last - before) / (node**2 - 1)
                node -= last / slope
            nodes.append(node)
            weights.append(2 / ((1 - node**2) * slope**2))
        table = [legendre_values(size, node) for node in nodes]
        for place in reversed(range(size // 2)):  # The other half is the mirror image.
            nodes.append(-nodes[place])
            weights.append(weights[place])
            table.append([-value if k % 2 else value for k, value in enumerate(table[place])])
        legendre = [
            [(k + 0.5) * weight * row[k] for weight, row in zip(weights, table, strict=True)] for k in range(size)
        ]
    return Rule(nodes, weights, legendre)


def _error(rule: Rule, values: list[mpf], interpolate: bool) -> mpf:
    """Estimate the first Legendre coefficient that the rule misses, from the decay of those it sees."""
    size = len(values)
    middle, late, last = (
        max(abs(mp.fdot(rule.legendre[k - i], values)) for i in (1, 2, 3)) for k in (size // 2, 3 * size // 4, size)
    )
    if interpolate or last >= min(middle, late):
        return last
    # Geometric decay would allow the exponents 2 and 4. Decay that slows down shows in the second ratio.
    return last * max((last / middle) ** 1.25, (last / late) ** 2.5)


def refine(f: Function, edges: Iterable[mpf], digits: int, interpolate: bool = False) -> list[mpf]:
    """Bisect panels until the rule integrates (or interpolates) f, to `digits` digits of ∫|f|."""
    rule = gauss_legendre(digits)

    def examine(a: mpf, b: mpf) -> tuple[mpf, mpf, mpf, mpf]:
        require_time()
        nodes, weights = rule.on([a, b])
        values = [f(node) for node in nodes]
        return (b - a) * _error(rule, values, interpolate), mp.fdot(weights, map(abs, values)), a, b

    panels = [examine(a, b) for a, b in pairwise(sorted(set(map(mpf, edges))))]
    while max(panels)[0] > mp.fsum(panel[1] for panel in panels) / 10 ** (digits + 2):
        if len(panels) > MAX_PANELS:
            raise NotConverged(f"{MAX_PANELS} panels do not give an integral to {digits} digits")
        *panels, (_, _, a, b) = sorted(panels)
        panels += [examine(a, (a + b) / 2), examine((a + b) / 2, b)]
    return sorted({edge for panel in panels for edge in panel[2:]})


def integral(f: Function, edges: Iterable[Any], digits: int = DIGITS) -> mpf:
    """Integrate f from the least edge to the greatest. It must be smooth between edges.

    The error is estimated, and relative to ∫|f|.

    >>> mp.nstr(integral(abs, [-1, 0, 2]), 30)
    '2.5'
    """
    f = lru_cache(maxsize=None)(f)
    with working(digits):
        nodes, weights = gauss_legendre(digits).on(refine(f, map(real, edges), digits))
        return mp.fdot(weights, map(f, nodes))


def polynomial_sums(nodes: Sequence[mpf], weights: Sequence[mpf], steps: Iterable[tuple[mpf, mpf]]) -> list[mpf]:
    """Return Σ weight·p_n(node) for p_0 = 1 and p_(n+1)(x) = a·x·p_n(x) − b·p_(n−1)(x), (a, b) in `steps`.

    The loop runs on whole numbers with a common exponent, as mpmath's own series do, which is ten times faster.
    They have twice the working precision, since a large p_n may magnify a small weight. The factor a costs no
    multiplication: its power of 2 goes into a shift, and the rest into the `unit` of the sum.
    """
    bits, scale = mp.prec, max(map(abs, weights)) or mp.one
    x = np.array([node.to_fixed(bits) for node in nodes], dtype=object)
    now = np.array([(weight / scale).to_fixed(2 * bits) for weight in weights], dtype=object)
    before, sums, unit, unit_before = 0 * now, [mpf(now.sum())], mp.one, mp.one
    for a, b in steps:
        require_time()
        step = x * now - (b * unit_before / (a * unit)).to_fixed(bits) * before if b else x * now
        unit_before, (unit, exponent) = unit, mp.frexp(a * unit)
        before, now = now, step >> (bits - exponent)
        sums.append(unit * now.sum())
    return [scale * mp.ldexp(total, -2 * bits) for total in sums]
