"""Formulas that cancel around 0, such as x − tanh x or 1 + tanh(x − 9), at the accuracy that a small variance needs.

Further out, a rounding error matters only against the largest value on the way there.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb
from numpy.polynomial import chebyshev

from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.points import Floats
from symbolic_nk.numerics.balls import ball_function
from symbolic_nk.numerics.floats import float_function
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

_BITS = 1280  # enough for a sum of terms near 1 to cancel down to float64's smallest numbers
_PROBES = 0.77 * 2.0 ** np.arange(-20, 9)
_NODES = chebyshev.chebpts1(24)
_TO_COEFFICIENTS = np.linalg.inv(chebyshev.chebvander(_NODES, len(_NODES) - 1))
_DEGREE = 19
_MOST_TRIALS = 5000


class _Patch(NamedTuple):
    """x^order times a polynomial on each panel, on one side of 0."""

    side: float
    order: int
    edges: Floats  # distances from 0
    coefficients: Floats  # a column for each panel

    def __call__(self, points: Floats) -> Floats:
        panels = np.searchsorted(self.edges[1:-1], np.abs(points))
        local = 2 * (np.abs(points) - self.edges[panels]) / np.diff(self.edges)[panels] - 1
        return chebyshev.chebval(local, self.coefficients[:, panels], tensor=False) * points**self.order


def accurate_near_zero(expr: sympy.Expr, ends: list[float]) -> Callable[[Floats], Floats]:
    """Compile `expr`, which holds from 0 to each of `ends`. Where it cancels, polynomials stand in for it."""
    function = float_function(expr, x)
    with precision(_BITS):
        patches = [_patch(expr, noisy) for end in ends if (noisy := _noisy_until(expr, end))]

    def patched(points: Floats) -> Floats:
        values, rest = np.empty_like(points), np.ones(points.shape, bool)
        for patch in patches:
            inside = (patch.side * points >= 0) & (patch.side * points <= patch.edges[-1])
            values[inside] = patch(points[inside])
            rest &= ~inside
        values[rest] = function(points[rest])
        return values

    return patched if patches else function


def _noisy_until(expr: sympy.Expr, end: float) -> float:
    """Return the point, between 0 and `end`, up to which the formula is not good in float64."""
    exact, probes = ball_function(expr, x), math.copysign(1, end) * _PROBES[abs(end) > _PROBES]
    # With 0/0 at 0, the compiled formula is accurate but slow.
    noisy, largest = 0 if exact(arb(0)).is_finite() else 0.5, 0.0
    for probe, rounded in zip(probes, float_function(expr, x)(probes), strict=True):
        value = float(exact(arb(probe)))
        largest = max(largest, abs(value))
        excess = abs(rounded - value) - 2e-15 * largest - 1e-300
        if excess > 0 and excess > abs(float(exact(arb(probe) + probe * 5e-16)) - value):
            noisy = max(noisy, 2.5 * abs(probe))
    return math.copysign(min(noisy, abs(end)), end)


def _patch(expr: sympy.Expr, end: float) -> _Patch:
    exact, side = ball_function(expr, x), math.copysign(1, end)
    tiny = arb(end) * arb(2) ** -40
    growth = float(abs(exact(2 * tiny) / exact(tiny)).log()) / math.log(2)
    order = max(round(growth), 0) if math.isfinite(growth) else 0
    edges, columns, width, largest = [0.0], [], abs(end), 1e-300
    for _ in range(_MOST_TRIALS):
        start, stop = edges[-1], min(edges[-1] + width, abs(end))
        points = [side * (start + (arb(stop) - start) * (arb(node) + 1) / 2) for node in _NODES]
        values = np.array([float(exact(point) / point**order) for point in points])
        coefficients = _TO_COEFFICIENTS @ (values - values[0])
        coefficients[0] += values[0]
        size = max(largest * (start / stop) ** order if start else largest, abs(values[0]))
        width = (stop - start) / 2
        if np.abs(values).max() <= 8 * size and np.abs(coefficients[_DEGREE + 1 :]).max() <= 1e-15 * size:
            edges.append(stop)
            columns.append(coefficients[: _DEGREE + 1])
            width, largest = 3 * width, max(size, np.abs(values).max())
            if stop == abs(end):
                return _Patch(side, order, np.array(edges), np.transpose(columns))
    raise PrecisionError(f"{expr} cancels too badly to be evaluated in float64; write it without the difference.")
