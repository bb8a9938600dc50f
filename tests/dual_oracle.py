"""Expected values for the exact duals: the reference tables, and plain quadrature in mpmath."""

import json
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

import mpmath
import numpy as np
import sympy
from flint import arb, ctx
from hypothesis import strategies as st

from symbolic_nk import x

DIGITS = 45


def table(name):
    """Return a reference table's rows by activation."""
    rows = {}
    for line in (Path(__file__).parent / "data" / f"{name}.jsonl").read_text().splitlines():
        row = json.loads(line)
        rows.setdefault(row["activation"], []).append(row)
    return rows


def expression(text):
    return sympy.sympify(text, {"x": x})


def agree(exact, expected, digits=30, scale=None):
    """Tell whether `exact` is real and agrees with `expected`, relative to it or to `scale`."""
    if isinstance(expected, mpmath.mpf):
        expected = sympy.Float(expected, digits + 8)
    value, expected = sympy.N(exact, digits + 8), sympy.N(expected, digits + 8)
    size = abs(expected) if scale is None else sympy.N(scale)
    return value.is_Number and value.is_finite and abs(value - expected) <= size / 10**digits


def meets(exact, row):
    if row["digits"] is None:
        return exact == 0
    return agree(exact, sympy.Float(row["value"], 40), int(row["digits"]))


@lru_cache
def _rule():
    with mpmath.workdps(DIGITS):
        return mpmath.calculus.quadrature.GaussLegendre(mpmath.mp).calc_nodes(5, mpmath.mp.prec)


@lru_cache(maxsize=256)
def _panel(low, high):
    """Return the nodes between two ends, and their weights under the standard normal law."""
    nodes = [(low + high + (high - low) * node) / 2 for node, _ in _rule()]
    return nodes, [mpmath.npdf(z) * weight * (high - low) / 2 for z, (_, weight) in zip(nodes, _rule(), strict=True)]


def hermite_by_quadrature(pieces, variance, count):
    """Return a_0 … a_(count−1) for `pieces`, which are pairs of an upper end and a formula."""
    with mpmath.workdps(DIGITS), ctx.workdps(2 * DIGITS):
        deviation, low, nodes, values = mpmath.sqrt(sympy.N(variance, DIGITS)), mpmath.mpf(-22), [], []
        for end, formula in pieces:
            high = 22 if end == sympy.oo else mpmath.mpf(sympy.N(end, DIGITS)) / deviation
            function = sympy.lambdify(x, formula, "mpmath", cse=True)
            for panel in pairwise(mpmath.linspace(low, high, int((high - low) / 3) + 2) if formula != 0 else ()):
                for z, weight in zip(*_panel(*panel), strict=True):
                    nodes.append(arb(z))  # flint runs the recurrence ten times faster than mpmath.
                    values.append(arb(function(deviation * z) * weight))
            low = high
        z, previous, current, coefficients = np.array(nodes), 0, np.array(values), []
        for n in range(count):
            coefficients.append(sympy.Float(mpmath.mpf((current.sum() / arb.fac_ui(n).sqrt()).mid()), DIGITS))
            previous, current = current, z * current - n * previous
        return coefficients


def dual_by_mehler(pieces, variance, rho):
    """Return the dual at |rho| ≤ 1/5 to 33 digits of its mass."""
    return sum(a**2 * rho**n for n, a in enumerate(hermite_by_quadrature(pieces, variance, 48)))


def joined(pieces):
    return sympy.Piecewise(*((formula, x < end) for end, formula in pieces[:-1]), (pieces[-1][1], True))


fractions = st.fractions(-2, 2, max_denominator=3).map(sympy.Rational)
variances = st.sampled_from([sympy.S.One, sympy.Rational(1, 3), sympy.Rational(3, 2), sympy.sqrt(2)])
polynomials = st.lists(fractions, min_size=1, max_size=3).map(lambda c: sympy.Poly(c, x).as_expr())


def _times_polynomial(factors):
    return st.builds(lambda p, factor: p * factor, polynomials, st.sampled_from(factors))


_REAL = [1, 1, sympy.exp(x), sympy.exp(-x / 2), sympy.exp(-(x**2) / 2)]
_WAVES = [sympy.sin(x), sympy.cos(2 * x + 1), sympy.exp(x / 2) * sympy.sin(x), sympy.exp(-(x**2)) * sympy.sin(x)]
_ERFS = [sympy.erf(x), sympy.erfc(1 - x / 2), sympy.exp(-(x**2)) * sympy.erf(x)]


@st.composite
def _pieces(draw, factors, most_kinks):
    kinks = sorted(draw(st.sets(fractions, max_size=most_kinks)))
    count = 1 if kinks else 2
    formulas = st.lists(_times_polynomial(factors), min_size=count, max_size=count).map(sum)
    pieces = tuple((end, draw(formulas)) for end in [*kinks, sympy.oo])
    return pieces if any(formula != 0 for _, formula in pieces) else ((sympy.oo, x),)


with_closed_duals = st.one_of(_pieces(_REAL, 2), _pieces(_REAL + _WAVES, 0), _pieces(_REAL + _ERFS, 0))
in_the_families = _pieces(_REAL + _WAVES + _ERFS, 2)
