"""The kernel of Δf in ball arithmetic. It is D²κ, with D = (1 − t²)·∂² − d·t·∂.

A network gives only values, so the derivatives come from a polynomial through values near each point. The kernel
is analytic in the unit disc, so the error of that falls geometrically with the number of values.
"""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np
import sympy
from flint import arb, arb_mat, arb_poly, fmpq_mat

from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, accurate, balls, log_size, midpoints, to_ball
from symbolic_nk.numerics.precision import GUARD_BITS, precision, whole_words, with_enough_bits
from symbolic_nk.spectrum.source import Source, taylor_zeros

ORDER = 4  # of D²
# The values lie 2^(−n) times the distance to ±1 apart. This n is at least 8, and 1 for each 32 bits of precision.
_LEAST_STEP_BITS, _BITS_PER_STEP_BIT = 8, 32


def twice(function: Any, t: Any, d: int, derivative: Callable[[Any], Any]) -> Any:
    """Return D² of a function. `t` is the same kind of object, and `derivative` differentiates with respect to it."""
    for _ in range(2):
        slope = derivative(function)
        function = (1 - t * t) * derivative(slope) - t * slope * d
    return function


@dataclass(frozen=True)
class LaplacianSource:
    """The `Source` of D²κ, for a κ that is positive definite on S^d. `ends` holds the values at 1 and at −1."""

    kernel: Source
    d: int
    ends: tuple[sympy.Expr, sympy.Expr]
    positive = False
    spans = None
    formulas = ()

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "LaplacianSource":
        return self

    def scale(self, bits: int = 16) -> arb:
        return accurate(self.ends[0], GUARD_BITS).mid()

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        results = balls([arb(0)] * len(below))
        # Bits are lost to the factor d² in D², to the distance `gap` from ±1, and to the division by step⁴.
        lost = max(log_size(self.kernel.scale()) - log_size(self.scale()), 0) / LN2 + 2 * math.log2(self.d + ORDER)
        groups: dict[int, list[int]] = defaultdict(list)
        for index, gap in enumerate(np.minimum(midpoints(below), midpoints(above))):
            if gap == 0:
                results[index] = self._at_end(int(above[index] < below[index]), bits)
            else:
                working = whole_words(needed := bits + lost - 2 * log_size(gap) / LN2 + GUARD_BITS)
                while working < needed + ORDER * _stencil(working)[1]:
                    working = whole_words(working + 1)
                groups[working].append(index)
        for working, indices in groups.items():
            with precision(working + 2 * GUARD_BITS):
                results[indices] = self._inside(below[indices], above[indices], working)
        with precision(bits + 2 * GUARD_BITS):
            return results + arb(0, self.scale() * arb(2) ** -bits)

    def _at_end(self, index: int, bits: int) -> arb:
        def attempt() -> arb | None:
            return value if (value := to_ball(self.ends[index])).rad() < self.scale() * arb(2) ** -bits else None

        if (value := with_enough_bits(attempt, bits + GUARD_BITS)) is None:
            raise PrecisionError("The Laplacian's value at an end of the interval could not be evaluated.")
        return value

    def _inside(self, below: Balls, above: Balls, bits: int) -> Balls:
        reach, step_bits = _stencil(bits)
        offsets, is_right = balls(map(arb, range(-reach, reach + 1))), (below < above).astype(bool)
        gaps = midpoints(np.where(is_right, below, above))
        steps = gaps / 2**step_bits
        near = midpoints((gaps[:, None] + steps[:, None] * offsets).ravel())
        far, sides = midpoints(2 - near), np.repeat(is_right, len(offsets))
        samples = self.kernel.values(np.where(sides, near, far), np.where(sides, far, near), bits)
        rows = (arb_mat(midpoints(samples).reshape(len(gaps), -1).tolist()) * arb_mat(_weights(reach))).tolist()
        series = ([c / step**k for k, c in enumerate(row)] for row, step in zip(rows, steps, strict=True))
        # D is the same in t and in −t, so t = gap − 1 serves at both ends.
        return midpoints(
            twice(arb_poly(own), arb_poly([gap - 1, 1]), self.d, arb_poly.derivative)[0]
            for own, gap in zip(series, gaps, strict=True)
        )

    def taylor(self, count: int, bits: int) -> list[arb]:
        bits += ORDER * (count + self.d).bit_length()
        series = self.kernel.taylor(count + ORDER, bits)
        with precision(bits + GUARD_BITS):
            for _ in range(2):
                pairs = enumerate(zip(series, series[2:], strict=False))
                series = [(n + 2) * (n + 1) * later - n * (n + self.d - 1) * own for n, (own, later) in pairs]
        return series

    def taylor_vanishes(self, n: int) -> bool:
        zeros = taylor_zeros(self.kernel, 1 << (n + ORDER).bit_length())
        return all(zeros[m] for m in range(n or 2, n + ORDER + 1, 2))

    def last_degrees(self) -> tuple[float, float]:
        even, odd = self.kernel.last_degrees()
        return even or -1, odd

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        return d == self.d and (l == 0 or self.kernel.eigenvalue_vanishes(l, d))

    def singular_power(self) -> float:
        return max(self.kernel.singular_power() - 2, 0.5)


@lru_cache(maxsize=64)
def _stencil(bits: int) -> tuple[int, int]:
    """Return the number of values on each side, and the bits by which the step between them is below the gap.

    By Cauchy's bound, the polynomial's error is about the product of the values' distances from the point, in units of
    the gap. More bits pay for a shorter step, which needs fewer values.
    """
    step_bits, reach = max(_LEAST_STEP_BITS, bits // _BITS_PER_STEP_BIT), ORDER
    while 2 * (reach * step_bits - math.lgamma(reach + 1) / LN2) < bits + GUARD_BITS:
        reach += 1
    return reach, step_bits


@lru_cache(maxsize=16)
def _weights(reach: int) -> fmpq_mat:
    """Return the matrix from the values at −reach … reach to the polynomial's first coefficients."""
    nodes = range(-reach, reach + 1)
    inverse = fmpq_mat([[node**k for node in nodes] for k in range(len(nodes))]).inv()
    return fmpq_mat([row[: ORDER + 1] for row in inverse.tolist()])
