"""Taylor polynomials at many points at once, and those of a dual from its masses.

A *jet* at t holds the coefficients in u of a function of t + (1 − |t|)·u. For a kernel and t ≥ 0 none of them is
negative, and neither is any term of the sums that give them. So they keep their relative accuracy in float64.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.stride_tricks import as_strided

from symbolic_nk.float_route.masses import HermiteMasses, Masses, joined
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, Mask, chunks

_LOG_LEAST = -450  # A power of r below this counts for nothing, even with its binomial coefficient.
_LEAST = np.exp(np.full(1, float(_LOG_LEAST)))
_LOG_OF_ROUNDING = -40  # Below this, 1 − rⁿ is 1.
_POINTS_AT_ONCE = 96
_BLOCK_BITS = 512  # The binomial coefficients of one block of degrees span so many bits.


class TaylorRows:
    """Coefficients with a row for each order and a column for each point."""

    __array_ufunc__ = None  # A NumPy number on the left defers to the methods here.

    def __init__(self, rows: Floats) -> None:
        self.rows = rows

    def __add__(self, other: Any) -> "TaylorRows":
        if isinstance(other, TaylorRows):
            return TaylorRows(self.rows + other.rows)
        rows = self.rows.copy()
        rows[0] += other
        return TaylorRows(rows)

    def __sub__(self, other: "TaylorRows") -> "TaylorRows":
        return TaylorRows(self.rows - other.rows)

    def __mul__(self, other: Any) -> "TaylorRows":
        return TaylorRows(_product(self.rows, other.rows) if isinstance(other, TaylorRows) else self.rows * other)


def _product(first: Floats, second: Floats) -> Floats:
    count, padded = len(first), np.concatenate([np.zeros_like(first[1:]), second[: len(first)]])
    rows, columns = padded.strides
    shifted = as_strided(padded[count - 1 :], (count, *first.shape), (rows, -rows, columns))
    return np.einsum("kjp,jp->kp", shifted, first)


def composed(outers: Floats, inner: Floats) -> Floats:
    """Put a jet without its constant term into each of several others, by Paterson and Stockmeyer's method."""
    count = len(inner) + 1
    if not inner[1:].any():
        return outers * _powers(inner[0] if len(inner) else np.ones(inner.shape[1]), count)
    block = math.isqrt(count // 2) + 1
    powers = np.zeros((block + 1, count, inner.shape[1]))
    powers[0, 0], powers[1, 1:] = 1, inner
    for k in range(2, block + 1):
        powers[k, k:] = _product(powers[k - 1, k - 1 : -1], inner)
    results: list[Floats] = []
    for start in reversed(range(0, count, block)):  # Each block is raised by `start` orders later, and so is short.
        terms = outers[:, start : start + block]
        sums = np.einsum("okp,kjp->ojp", terms, powers[: terms.shape[1], : count - start])
        for total, later in zip(sums, results, strict=False):
            total[block:] += _product(later, powers[block, block:])
        results = list(sums)
    return sums


def _powers(base: Floats, count: int) -> Floats:
    """Return the first powers in rows. Doubling the rows is faster than a running product."""
    rows, known = np.ones((count, len(base))), 1
    while known < count:
        np.multiply(rows[: min(known, count - known)], rows[known - 1] * base, out=rows[known : 2 * known])
        known *= 2
    return rows


def _powers_of_r(exponents: Floats, log_r: Floats) -> Floats:
    """Return rⁿ by n and r, with 0 for a tiny one, whose products would be slow subnormal numbers."""
    powers = np.multiply.outer(exponents, log_r)
    np.exp(np.maximum(powers, _LOG_LEAST, out=powers), out=powers)
    return np.subtract(powers, _LEAST, out=powers)


class Expansion(NamedTuple):
    """A dual D over its mass, around correlations r = ±(1 − e)."""

    below: Floats  # 1 − D(r)
    above: Floats  # 1 + D(r)
    rises: Floats  # the coefficients in u of D(r + e·u) − D(r)
    slopes: Floats  # those of D′(r + e·u)
    doubt: Floats  # For r < 0 the smaller gap holds the whole mass of one parity. This is the relative error from that.

    def strained(self, errors: "Expansion", size: Floats, shape: Floats) -> "Expansion":
        """Change the size and the shape by these multiples of the errors, for r ≥ 0."""
        share = np.where(self.below > 0, abs(errors.below) / self.below, 0)
        changes = abs(errors.rises) + share * abs(self.rises)
        # Towards r = 1 the first rise is the gap, whatever the masses are. Only rounding then sets the two apart.
        changes[1:2] = abs(2 * errors.below - changes[1:2]) + ROUNDOFF * abs(self.rises[1:2])
        fall, rises = size * share * self.below, self.rises * (1 + size * share) + shape * changes
        return Expansion(self.below + fall, self.above - fall, rises, self.slopes + shape * errors.slopes, self.doubt)


def expansions(masses: HermiteMasses, order: int, below: Floats, above: Floats, with_errors: bool) -> list[Expansion]:
    """Return the expansion around correlations with these gaps, and then that from the masses' errors if asked for."""
    return _expansions(masses, order, below.tobytes(), above.tobytes(), with_errors)


@lru_cache(maxsize=32)  # The NNGP, the NTK and deeper networks all pass the same points through their first layers.
def _expansions(masses: HermiteMasses, order: int, below: bytes, above: bytes, with_errors: bool) -> list[Expansion]:
    gaps = np.frombuffer(below), np.frombuffer(above)
    e = np.minimum(*gaps)
    count = masses.panels_for(-_LOG_LEAST / e[e > 0].min(initial=1))
    return _dual(masses, order, count, with_errors)(e, gaps[0] > gaps[1])


class _Dual:
    """A dual from its masses, as far as `count` panels of the kinks' masses serve."""

    def __init__(self, masses: HermiteMasses, order: int, count: int, with_errors: bool) -> None:
        def rows(part: Masses) -> Floats:
            return np.vstack([part.values, part.errors]) if with_errors else part.values

        self._k, self._order = np.arange(order + 1)[:, None], order
        whole, continuous = masses.whole, masses.continuous(count)
        every = joined(whole, continuous)
        self._degrees, self._masses = every.degrees, rows(every)
        self._parity_errors = 2 * every.errors.sum(axis=1)
        self._masses_above = np.hstack([0 * self._masses[:, :1], np.cumsum(self._masses, axis=1)])
        whole_slopes, other_slopes = (rows(part) * part.degrees for part in (whole, continuous))
        # The degree i + k + 1 gives the order k its slope's mass times binomial(i + k, k)·rⁱ·eᵏ.
        i, k = whole.degrees[1:].astype(int), self._k
        binomials = np.cumprod(np.where(k > 0, (i + k) / np.maximum(k, 1), 1), axis=0)
        self._whole = (
            i,
            np.hstack([whole_slopes[:, -2::-1], np.zeros((len(whole_slopes), order))]).take(i + k, axis=1) * binomials,
        )
        self._blocks = list(self._in_blocks(continuous.degrees - 1, other_slopes))

    def __call__(self, e: Floats, is_negative: Mask) -> list[Expansion]:
        sums, ranks = np.empty((len(self._masses), self._order + 2, len(e))), np.argsort(e)
        for part in chunks(len(e), _POINTS_AT_ONCE):  # Points with similar gaps leave out the same high degrees.
            sums[..., ranks[part]] = self._sums(e[ranks[part]])
        even, odd, totals, signs = (
            sums[::2],
            sums[1::2],
            2 * self._masses_above[:, -1:],
            np.where(is_negative, -1.0, 1.0),
        )
        fall, slopes = even[:, 0] + signs * odd[:, 0], odd[:, 1:] + signs * even[:, 1:]
        slopes[:, 1::2] *= signs
        rises = np.zeros_like(slopes)
        rises[:, 1:] = slopes[:, :-1] * e / self._k[1:]
        below, above = np.where(is_negative, totals[1::2], 0) + fall, np.where(is_negative, totals[::2], 2) - fall
        errors = np.where(above[0] < below[0], *self._parity_errors) * is_negative
        doubt = np.where(errors > 0, errors / abs(np.minimum(below[0], above[0])), 0)
        return [Expansion(*parts, doubt) for parts in zip(below, above, rises, slopes, strict=True)]

    def _in_blocks(self, n: Floats, slopes: Floats) -> Iterator[tuple[float, Floats, Floats]]:
        """Degrees of one size share a scale, which keeps their binomial coefficients and the powers of e in range."""
        bits = _BLOCK_BITS // max(self._order, 4)
        blocks = np.frexp(n)[1] // bits
        for start, stop in pairwise([0, *1 + np.flatnonzero(np.diff(blocks)), len(n)]):
            scale = math.ldexp(1, int(blocks[start]) * bits)
            factors = (n[start:stop] - self._k + 1) / (scale * np.maximum(self._k, 1))
            factors[0] = 1
            yield scale, n[start:stop] - self._order, slopes[:, None, start:stop] * np.cumprod(factors, axis=0)

    def _sums(self, e: Floats) -> Floats:
        """Return D(1) − D(1 − e) and then the coefficients, for each parity. The gaps ascend."""
        log_r = np.log1p(-np.minimum(e, 1 - ROUNDOFF))
        first = np.count_nonzero(self._degrees * log_r[0] < _LOG_OF_ROUNDING)
        rises = self._masses[:, first:] @ np.expm1(np.outer(self._degrees[first:], log_r))
        slopes = self._whole[1] @ _powers_of_r(self._whole[0], log_r) * _powers(e, len(self._k))
        for scale, exponents, weights in self._blocks:
            if seen := np.count_nonzero(exponents[-1] * log_r > _LOG_LEAST):
                start = np.count_nonzero(exponents * log_r[0] < _LOG_LEAST)
                rest = _powers(e[:seen] * scale, len(self._k)) * np.exp((self._order - self._k) * log_r[:seen])
                slopes[..., :seen] += weights[..., start:] @ _powers_of_r(exponents[start:], log_r[:seen]) * rest
        return np.hstack([(self._masses_above[:, first, None] - rises)[:, None], slopes])


_dual = lru_cache(maxsize=8)(_Dual)
