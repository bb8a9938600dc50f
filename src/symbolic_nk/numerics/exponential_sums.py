"""Sums of many decaying exponentials, whose rates span many orders of magnitude."""

import math
from functools import cache
from typing import Any

import numpy as np
from flint import acb, acb_poly, arb, arb_poly, ctx

from symbolic_nk.numerics.balls import LN2, Balls, call, running_products
from symbolic_nk.numerics.gauss_legendre import powers

_BLOCK = 6  # Terms join the power series so many at a time.


class ExponentialSum:
    """τ ↦ Σ weights·exp(−τ·rates) for ascending rates along a ray, while τ·|rate| is below `nats`.

    At any τ, the terms that have hardly begun to fall are one power series, and those that have fallen are left out.
    """

    def __init__(self, rates: Balls, weights: Balls, nats: float) -> None:
        self._rates, self._weights, self._nats = rates, weights, nats
        self._log_rates = call("log", abs(rates)).astype(float)
        length = next(n for n in range(2, 10**6) if math.lgamma(n) > min(nats, ctx.prec * LN2))
        terms = np.array(powers(weights, rates, length))
        self._moments = np.cumsum(np.add.reduceat(terms, np.arange(0, len(rates), _BLOCK), axis=1), axis=1)
        self._factors = running_products(arb(-1) / n for n in range(1, length))
        self._rests = np.append(np.cumsum(weights[::-1])[::-1], 0)
        self._series = cache(self._build_series)

    def __call__(self, tau: arb, order: int = 0) -> Any:
        """Return the sum, or with `order` 1 minus its derivative."""
        blocks, falling = self._split(tau)
        terms = call("exp", self._rates[falling] * -tau)
        total = np.dot(self._weights[falling], terms * self._rates[falling] if order else terms)
        return total + self._series(blocks, order)(tau) if blocks else total

    def fall(self, tau: arb) -> Any:
        """Return the value at 0 less that at τ, without cancellation."""
        blocks, falling = self._split(tau)
        total = self._rests[falling.start] - np.dot(self._weights[falling], call("exp", self._rates[falling] * -tau))
        return total - self._series(blocks, 0).right_shift(1)(tau) * tau if blocks else total

    def _split(self, tau: arb) -> tuple[int, slice]:
        """Return how many blocks have τ·rate below 1, and the later terms that count."""
        first, last = np.searchsorted(self._log_rates, np.array([0, math.log(self._nats)]) - float(tau.log()))
        blocks = first // _BLOCK if first < len(self._rates) else self._moments.shape[1]
        return int(blocks), slice(min(blocks * _BLOCK, len(self._rates)), last)

    def _build_series(self, blocks: int, order: int) -> Any:
        moments = self._moments[order:, blocks - 1]
        polynomial = acb_poly if isinstance(moments[0], acb) else arb_poly
        return polynomial(list(moments * self._factors[: len(moments)]))
