"""The dual of an even or odd activation from a short Hermite series and, for a kink at 0, its summed tail.

With z = r², the dual is r^parity·A(z), where A has the squared Hermite coefficients. A kink of order s at 0
makes A = R(z) + (1 − z)^(s+1/2)·P(1 − z) with R and P smooth, so that both are short polynomials.
Where the activation is a sum of powers of several orders, each pair of them has such a term.
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cached_property, lru_cache, partial
from typing import Any

import numpy as np
from flint import arb, arb_poly, ctx

from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, rational_ball, running_products
from symbolic_nk.numerics.panels import polynomial_at
from symbolic_nk.numerics.precision import GUARD_BITS, precision

_SHORT = 32  # A polynomial is not cut to fewer than about this many terms.


class HermiteSum:
    """r^parity·R(r²) as a function of e = 1 − r, where R has no negative coefficient.

    `missing` is the mass of the terms that were cut off, where they matter only near r = 1.
    """

    def __init__(self, parity: int, squares: Balls, bits: int, missing: Any = 0) -> None:
        self.parity, self.squares, self.missing = parity, squares, missing
        self.precision = bits + GUARD_BITS
        with precision(self.precision):
            tail_sums = midpoints(np.cumsum(squares[::-1])[::-1])
            self.mass = (tail_sums[0] + missing).mid()
            self._tail_sums = _power_series(tail_sums[1:])

    def gap(self, e: Any, order: int = 0) -> Any:
        """Return D(1) − D(1 − e), or its derivative."""
        with precision(self.precision):
            r = 1 - e
            value = self._even_factor(r * r, e * (2 - e), order)
            if order == self.parity:
                return value
            return r * value if order else r * value + e * self.mass

    def _even_factor(self, z: Any, distance: Any, order: int) -> Any:
        """Return A(1) − A(z), or for the derivative D′(r)·r^(parity − 1). `distance` is 1 − z."""
        return self._slopes(z) if order else self._tail_sums(z) * distance + self.missing

    @cached_property
    def _slopes(self) -> Callable[[Any], Any]:
        degrees = np.arange(self.parity, 2 * len(self.squares), 2, dtype=object)
        return _power_series((self.squares * degrees)[1 - self.parity :])


class HermiteSumWithTail(HermiteSum):
    """r^parity·(R(r²) + Σ (1 − r²)^β·P(1 − r²)), where `tails` has each P by its β. R and P cancel in part."""

    def __init__(self, parity: int, regular: Balls, tails: dict[Fraction, Balls], bits: int) -> None:
        lost = max(map(log_size, np.concatenate([regular, *tails.values()]))) - log_size(regular.sum())
        super().__init__(parity, regular, bits + math.ceil(max(lost, 0) / LN2))
        self._tails = {}
        with precision(self.precision):
            for beta, singular in tails.items():
                tail, distance = arb_poly(list(singular)), arb_poly([0, 1])
                change = tail * rational_ball(2 * beta) + 2 * distance * tail.derivative()
                self._tails[beta] = -tail, distance * tail - (1 - distance) * change if parity else -change  # by order

    def _even_factor(self, z: Any, distance: Any, order: int) -> Any:
        value = super()._even_factor(z, distance, order)
        for beta, by_order in self._tails.items():
            value = value + polynomial_at(by_order[order], distance) * _power(distance, beta - order)
        return value


def _power(base: Any, exponent: Fraction) -> Any:
    if exponent.denominator != 2:
        return base ** rational_ball(exponent)
    root, whole = call("sqrt", base), math.floor(exponent)  # A root is faster than a general power.
    return root * base**whole if whole else root


def _power_series(coefficients: Balls) -> Callable[[Any], Any]:
    """Return a polynomial on [0, 1] that skips the terms that are lost in the precision at a point."""
    whole = arb_poly(list(coefficients))
    if len(coefficients) <= 2 * _SHORT:
        return partial(polynomial_at, whole)
    count = math.ceil(2 * math.log2(len(coefficients) / _SHORT))
    lengths = [int(len(coefficients) / 2 ** (k / 2)) for k in range(count, 0, -1)]
    rests = np.cumsum(abs(coefficients[::-1]))[::-1]
    log_reaches = [(log_size(rests[0]) - log_size(rests[n]) - ctx.prec * LN2) / n for n in lengths]
    reaches = np.maximum.accumulate(np.exp(np.minimum(log_reaches, 1)))  # the z up to which each length serves
    cuts = [*map(whole.truncate, lengths), whole]

    def evaluate(z: Any) -> Any:
        if not isinstance(z, np.ndarray):
            return polynomial_at(whole, z)
        choices = np.searchsorted(reaches, z.astype(float)).tolist()
        return balls(cuts[k](point) for k, point in zip(choices, z, strict=True))

    return evaluate


def split_tail(squares: Balls, beta: Fraction, count: int) -> tuple[Balls, Balls]:
    """Return the coefficients of R and the `count` ones of P, such that R ends `count` terms early.

    Dividing the last squares by the coefficients of (1 − z)^(β + count − 1), where β is not whole, leaves a
    polynomial in the index. Its Newton coefficients at the right point are those of P.
    """
    length = len(squares)
    scale, alternating, shift, newton, leading = _tail_constants(length, beta, count, ctx.prec)
    differences = arb_poly(list(squares[: -count - 1 : -1] * scale)) * alternating
    factorials = running_products(range(1, count))
    shifted = arb_poly(list(balls(differences[m] for m in range(count)) * factorials)[::-1]) * shift
    singular = balls(shifted[k] for k in range(count)) * newton
    tail = arb_poly(list(singular))(arb_poly([1, -1])) * leading
    return midpoints(squares[n] - tail[n] for n in range(length - count)), midpoints(singular)


@lru_cache(maxsize=32)
def _tail_constants(length: int, power: Fraction, count: int, bits: int) -> tuple[Any, ...]:
    beta = rational_ball(power)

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
