"""The dual of an even or odd activation from a short Hermite series and, for a kink at 0, its summed tail.

With z = r², the dual is r^parity·A(z), where A has the squared Hermite coefficients. A kink of order s at 0
makes A = R(z) + (1 − z)^(s+1/2)·P(1 − z) with R and P smooth, so that both are short polynomials.
"""

import math
from collections.abc import Callable
from functools import cache, cached_property, lru_cache, partial
from typing import Any

import numpy as np
from flint import arb, arb_poly, arb_series, ctx

from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products
from symbolic_nk.numerics.panels import polynomial_at
from symbolic_nk.numerics.precision import precision

_SHORT = 32


class HermiteSum:
    """r^parity·R(r²) as a function of e = 1 − r, where R has no negative coefficient.

    `missing` is the mass of the terms that were cut off, where they matter only near r = 1.
    """

    def __init__(self, parity: int, squares: Balls, bits: int, missing: Any = 0) -> None:
        self.parity, self.squares, self.missing = parity, squares, missing
        self.precision = bits + 16
        with precision(self.precision):
            tail_sums = midpoints(np.cumsum(squares[::-1])[::-1])
            self.mass = (tail_sums[0] + missing).mid()
            self._tail_sums = self._polynomial(tail_sums[1:])

    def gap(self, e: Any) -> Any:
        """Return D(1) − D(1 − e), to relative accuracy."""
        if isinstance(e, arb_series):
            series = self._compose(-self._in_r, e)
            return arb_series([self._gap(e[0]), *series.coeffs()[1:]], prec=e.prec)
        return self._gap(e)

    def slope(self, e: Any) -> Any:
        """Return D′(1 − e)."""
        return self._compose(self._in_r.derivative(), e) if isinstance(e, arb_series) else self._slope(e)

    def _gap(self, e: Any) -> Any:
        with precision(self.precision):
            r = 1 - e
            fall = self._fall(r * r, e * (2 - e))
            return e * self.mass + r * fall if self.parity else fall

    def _slope(self, e: Any) -> Any:
        with precision(self.precision):
            r = 1 - e
            rate = self._rate(r * r, e * (2 - e))
            return rate if self.parity else r * rate

    def _fall(self, z: Any, distance: Any) -> Any:
        """Return A(1) − A(z), where `distance` is 1 − z."""
        return self._tail_sums(z) * distance + self.missing

    def _rate(self, z: Any, distance: Any) -> Any:
        """Return D′(r)·r^(parity − 1)."""
        return self._slopes(z)

    def _compose(self, polynomial: arb_poly, e: arb_series) -> arb_series:
        with precision(self.precision):
            return polynomial_at(polynomial, 1 - e)

    def _polynomial(self, coefficients: Balls) -> Callable[[Any], Any]:
        return _PowerSeries(coefficients)

    @cached_property
    def _slopes(self) -> Callable[[Any], Any]:
        degrees = np.arange(self.parity, 2 * len(self.squares), 2, dtype=object)
        return self._polynomial((self.squares * degrees)[1 - self.parity :])

    @cached_property
    def _in_r(self) -> arb_poly:
        coefficients = [0] * (2 * len(self.squares))
        coefficients[self.parity :: 2] = self.squares
        return arb_poly(coefficients)


class HermiteSumWithTail(HermiteSum):
    """r^parity·(R(r²) + (1 − r²)^(order + 1/2)·P(1 − r²)). R and P cancel in part."""

    gap, slope = HermiteSum._gap, HermiteSum._slope

    def __init__(self, parity: int, regular: Balls, singular: Balls, order: int, bits: int) -> None:
        lost = max(map(log_size, (*regular, *singular))) - log_size(regular.sum())
        bits += math.ceil(max(lost, 0) / LN2)
        super().__init__(parity, regular, bits)
        self.order, self._tail = order, arb_poly(list(singular))
        with precision(self.precision):
            distance = arb_poly([0, 1])
            change = self._tail * (2 * order + 1) + 2 * distance * self._tail.derivative()
            self._tail_rate = distance * self._tail - (1 - distance) * change if parity else -change

    def _fall(self, z: Any, distance: Any) -> Any:
        return super()._fall(z, distance) - polynomial_at(self._tail, distance) * _half_power(distance, self.order)

    def _rate(self, z: Any, distance: Any) -> Any:
        tail = polynomial_at(self._tail_rate, distance) * _half_power(distance, self.order - 1)
        return super()._rate(z, distance) + tail

    def _polynomial(self, coefficients: Balls) -> Callable[[Any], Any]:
        return partial(polynomial_at, arb_poly(list(coefficients)))


class _PowerSeries:
    """A polynomial on [0, 1]. Its terms are positive, so it skips those that a point does not need."""

    def __init__(self, coefficients: Balls) -> None:
        self._whole = arb_poly(list(coefficients))
        count = math.ceil(2 * math.log2(max(len(coefficients) / _SHORT, 1)))
        self._lengths = [int(len(coefficients) / 2 ** (k / 2)) for k in range(count, 0, -1)]
        rests = np.cumsum(coefficients[::-1])[::-1]
        # Each length serves the z up to which its rest is lost in the precision.
        log_reaches = [(log_size(rests[0]) - log_size(rests[n]) - ctx.prec * LN2) / n for n in self._lengths]
        self._reaches = np.maximum.accumulate(np.exp(np.minimum(log_reaches, 1)))
        self._cut = cache(self._whole.truncate)

    def __call__(self, z: Any) -> Any:
        if not (self._lengths and isinstance(z, np.ndarray)):
            return polynomial_at(self._whole, z)
        lengths = np.take([*self._lengths, self._whole.length()], np.searchsorted(self._reaches, z.astype(float)))
        return balls(self._cut(length)(point) for length, point in zip(lengths.tolist(), z, strict=True))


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
    factorials = running_products(range(1, count))
    shifted = arb_poly(list(balls(differences[m] for m in range(count)) * factorials)[::-1]) * shift
    singular = balls(shifted[k] for k in range(count)) * newton
    tail = arb_poly(list(singular))(arb_poly([1, -1])) * leading
    return midpoints(squares[n] - tail[n] for n in range(length - count)), midpoints(singular)


@lru_cache(maxsize=32)
def _tail_constants(length: int, order: int, count: int, bits: int) -> tuple[Any, ...]:
    beta = arb(order + 0.5)

    def binomials(top: arb, size: int, sign: int = 1) -> Balls:
        return running_products(sign * (top - k) / (k + 1) for k in range(size - 1))

    inverse_factorials = running_products(arb(1) / k for k in range(1, count))
    return (
        inverse_factorials / binomials(beta + count - 1, length, -1)[: -count - 1 : -1],
        arb_poly(list(inverse_factorials * balls((-1) ** k for k in range(count)))),
        arb_poly(list(binomials(length - beta - count, count))),
        binomials(beta + count - 1, count)[::-1],
        arb_poly(list(binomials(beta, length - count, -1))),
    )
