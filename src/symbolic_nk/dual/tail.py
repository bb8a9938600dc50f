"""The dual of an even or odd activation from a short Hermite series and, for a kink at 0, its summed tail.

With z = r², the dual is r^parity·A(z), where A has the squared Hermite coefficients. A kink of order s at 0
makes A = R(z) + (1 − z)^(s+1/2)·P(1 − z) with R and P smooth, so that both are short polynomials.
"""

import math
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx

from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.panels import polynomial_at
from symbolic_nk.numerics.precision import precision

_SHORT = 128


class HermiteSum:
    """r^parity·(R(r²) + (1 − r²)^(order + 1/2)·P(1 − r²)) as a function of e = 1 − r.

    `missing` is the mass of the terms that were cut off, where they matter only near r = 1.
    """

    def __init__(
        self,
        parity: int,
        regular: Balls,
        bits: int,
        singular: Balls | None = None,
        order: int = 0,
        missing: Any = 0,
    ) -> None:
        self.parity, self.regular, self.singular, self.order = parity, regular, singular, order
        self.missing, self.precision = missing, bits + 16
        if singular is not None:
            sizes = [log_size(value) / LN2 for value in (*regular, *singular)]
            self.precision += math.ceil(max(max(sizes) - log_size(regular.sum()) / LN2, 0))
        with precision(self.precision):
            self._tail_sums = midpoints(np.cumsum(regular[::-1])[::-1])
            self.mass = (self._tail_sums[0] + missing).mid()

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), to relative accuracy."""
        with precision(self.precision):
            r, distance = 1 - e, e * (2 - e)
            fall = self._gap_regular(r * r) * distance + self.missing
            if self.singular is not None:
                fall = fall - polynomial_at(self._gap_singular, distance) * _half_power(distance, self.order)
            return e * self.mass + r * fall if self.parity else fall

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e). The activation must be continuous."""
        with precision(self.precision):
            r, distance = 1 - e, e * (2 - e)
            slope = self._slope_regular(r * r)
            if self.singular is not None:
                slope = slope + polynomial_at(self._slope_singular, distance) * _half_power(distance, self.order - 1)
            return slope if self.parity else r * slope

    @cached_property
    def _gap_regular(self) -> "_PowerSeries":
        return _PowerSeries(self._tail_sums[1:], self.singular is None)

    @cached_property
    def _slope_regular(self) -> "_PowerSeries":
        degrees = np.arange(self.parity, 2 * len(self.regular), 2, dtype=object)
        return _PowerSeries((self.regular * degrees)[1 - self.parity :], self.singular is None)

    @cached_property
    def _gap_singular(self) -> arb_poly:
        return arb_poly(list(self.singular))  # type: ignore[arg-type]

    @cached_property
    def _slope_singular(self) -> arb_poly:
        polynomial, distance = self._gap_singular, arb_poly([0, 1])
        twice_derivative = polynomial * (2 * self.order + 1) + 2 * distance * polynomial.derivative()
        return distance * polynomial - (1 - distance) * twice_derivative if self.parity else -twice_derivative


class _PowerSeries:
    """A polynomial on [0, 1]. If its terms are positive, it skips those that a point does not need."""

    def __init__(self, coefficients: Balls, is_positive: bool) -> None:
        self._whole = arb_poly(list(coefficients))
        doublings = (len(coefficients) // _SHORT).bit_length() if is_positive else 0
        self._cuts = [self._whole.truncate(_SHORT << k) for k in range(doublings)]

    def __call__(self, z: Any) -> Any:
        if not (self._cuts and isinstance(z, np.ndarray)):
            return polynomial_at(self._whole, z)
        lengths = (ctx.prec * LN2 + 10) / -np.log(np.clip(z.astype(float), 1e-300, 1 - 1e-15))
        choices = np.clip(np.ceil(np.log2(lengths / _SHORT)), 0, len(self._cuts)).astype(int)
        polynomials = [*self._cuts, self._whole]
        return balls(polynomials[choice](point) for choice, point in zip(choices, z, strict=True))


def _half_power(base: Any, order: int) -> Any:
    root = call("sqrt", base)
    return root * base**order if order else root


def split_tail(squares: Balls, order: int, count: int) -> tuple[Balls, Balls]:
    """Return the coefficients of R and the `count` ones of P, such that R ends `count` terms early.

    Dividing the last squares by the coefficients of (1 − z)^(β + count − 1), with β = order + 1/2, leaves a
    polynomial in the index. Its Newton coefficients at the right point are those of P.
    """
    length = len(squares)
    scale, alternating, shift, newton, leading = _tail_constants(length, order, count, ctx.prec)
    differences = arb_poly(list(squares[: -count - 1 : -1] * scale)) * alternating
    factorials = np.multiply.accumulate(balls([arb(1), *range(1, count)]))
    shifted = arb_poly(list(balls(differences[m] for m in range(count)) * factorials)[::-1]) * shift
    singular = balls(shifted[k] for k in range(count)) * newton
    tail = arb_poly(list(singular))(arb_poly([1, -1])) * leading
    return midpoints(squares[n] - tail[n] for n in range(length - count)), midpoints(singular)


@lru_cache(maxsize=32)
def _tail_constants(length: int, order: int, count: int, bits: int) -> tuple[Any, ...]:
    beta = arb(order + 0.5)

    def binomials(top: arb, size: int, sign: int = 1) -> Balls:
        return np.multiply.accumulate(balls([arb(1), *(sign * (top - k) / (k + 1) for k in range(size - 1))]))

    inverse_factorials = np.multiply.accumulate(balls([arb(1), *(arb(1) / k for k in range(1, count))]))
    return (
        inverse_factorials / binomials(beta + count - 1, length, -1)[: -count - 1 : -1],
        arb_poly(list(inverse_factorials * balls((-1) ** k for k in range(count)))),
        arb_poly(list(binomials(length - beta - count, count))),
        binomials(beta + count - 1, count)[::-1],
        arb_poly(list(binomials(beta, length - count, -1))),
    )
