"""Eigenvalues in float64 from a kernel's derivatives, by Rodrigues' formula.

Integrating the Funk–Hecke formula by parts j times gives μ_l as the mean of κ^(j)(t)·(1 − t²)^j/(2^j·(d/2)_j) against
the Gegenbauer polynomial of the degree l − j in the dimension d + 2j. With j = l nothing cancels if κ has no negative
Taylor coefficient, and with a smaller j of 20 or so still little does.

The rule is the trapezoid's in u = artanh t, with shorter steps in the middle. It suits every power tⁿ, and so every
such kernel.
"""

import math
from collections.abc import Sequence
from typing import Any, Protocol

import numpy as np

from symbolic_nk.numerics.floats import ROUNDOFF, Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, precision
from symbolic_nk.spectrum.harmonics import angle_total

_NATS = 40  # The rule is right to exp(−_NATS) of the integral of the absolute value.
_PROBE_STEP = 0.5  # in u
_LOG_MOST_MISS = 5  # A peak of the integrand is at most so many nats above the nearest probe.
_FIRST_PROBES = 42
_FARTHEST = 200  # in u
_NEGLIGIBLE = 1e-15  # of an eigenvalue
_CANCELLATION = 16  # An eigenvalue is at first taken to be so much smaller than the integral of the absolute value.
_NODES_PER_RADIAN = 0.45  # of the polynomial's phase
_NEWTON_STEPS = 12
_ERROR_STRIDE = 4  # Errors need one digit, and so fewer nodes.
_ROUNDOFFS = 2  # of a term of the rule, times the root of its degree


class Derivatives(Protocol):
    """A kernel by the coefficients in s of κ(t + (1 − |t|)·s), a row for each order, at points 1 − t and 1 + t."""

    @property
    def order(self) -> int:
        """The last order."""

    def jets(self, below: Floats, above: Floats) -> tuple[Floats, Floats]:
        """Return the coefficients, and for t < 0 by how much their errors can exceed those at −t."""

    def errors(self, below: Floats, above: Floats, jets: Floats) -> Floats:
        """Estimate the errors of `jets` at t ≥ 0."""


def eigenvalues_by_parts(kernel: Derivatives, d: int, degrees: Sequence[int]) -> tuple[Floats, Floats, Floats]:
    """Return μ_l for sorted degrees, estimates of their errors, and about the integrals of the absolute values."""
    orders = np.minimum(degrees, kernel.order)
    rule, signs = _Rule(d, degrees[-1], kernel.order), (-1.0) ** (degrees - orders)[:, None]
    probes, done, stride = _Probes(kernel, d, degrees), 0, _ERROR_STRIDE
    values, errors, sizes = np.zeros((3, len(degrees)))
    while (
        needed := stride * math.ceil(rule.place(probes.end(abs(values) + errors if done else None)) / stride)
    ) > done:
        u, steps = rule.nodes(np.arange(done, needed) + 0.5)
        (below, above), weights = _gaps(u), _weights(u, d, degrees, kernel.order) * steps
        jets, excess = kernel.jets(np.append(below, above), np.append(above, below))
        right, left = np.split(jets, 2, axis=1)
        errors += abs(excess[orders, len(u) :] * weights).sum(axis=1)
        values += ((right[orders] + left[orders] * signs) * weights).sum(axis=1)
        sizes += abs(right[orders] * weights).sum(axis=1)
        few = slice(stride // 2, None, stride)
        jet_errors = kernel.errors(below[few], above[few], right[:, few])[orders]
        errors += 2 * (jet_errors * abs(weights).reshape(len(degrees), -1, stride).sum(axis=2)).sum(axis=1)
        done = needed
    rounding = 2 * _ROUNDOFFS * ROUNDOFF * np.sqrt(np.add(degrees, 1)) * sizes
    return values, errors + rounding + probes.rest(rule.nodes(np.array([done]))[0].item()), sizes


class _Rule:
    """The trapezoid rule in a *place*, whose unit is one step in u. Steps are short where the polynomial swings."""

    def __init__(self, d: int, last: int, order: int) -> None:
        # On the line Im u = y, the integrand is at most cos(2y)^−(order + d/2) times larger than on the real line.
        y = np.geomspace(1e-4, 0.75, 80)
        self._rate = ((_NATS - (order + d / 2) * np.log(np.cos(2 * y))) / (2 * math.pi * y)).min()
        self._swings = _NODES_PER_RADIAN * math.sqrt(max(last - order, 0) * (last + order + d))

    def place(self, u: Any) -> Any:
        return self._rate * u + self._swings * np.arctan(np.sinh(u))

    def nodes(self, places: Floats) -> tuple[Floats, Floats]:
        """Return u and the steps at these places, by Newton's method."""
        u = places / (self._rate + self._swings)
        for _ in range(_NEWTON_STEPS):
            steps = 1 / (self._rate + self._swings / np.cosh(u))
            u = u + (places - self.place(u)) * steps
        return u, steps


class _Probes:
    """The size of the integrands at a few u > 0, which shows how far the rule must reach."""

    def __init__(self, kernel: Derivatives, d: int, degrees: Sequence[int]) -> None:
        self._kernel, self._d, self._degrees = kernel, d, degrees
        self._step = min(_PROBE_STEP, math.sqrt(2 * _LOG_MOST_MISS / (kernel.order + 1)), 1 / math.sqrt(d))
        self._sizes = np.empty((len(degrees), 0))
        self._extend(_FIRST_PROBES)

    def end(self, eigenvalues: Floats | None) -> float:
        """Return the u of the first probe from which these eigenvalues gain nothing."""
        allowed = _NEGLIGIBLE * (self._sizes.sum(axis=1) / _CANCELLATION if eigenvalues is None else eigenvalues)
        while (self._beyond > allowed).any() and self._sizes.shape[1] * self._step < _FARTHEST:
            excess = np.nanmax(np.log(self._beyond / allowed)) / (self._d * self._step)
            self._extend(math.ceil(min(excess, _FARTHEST)))
        tails = np.cumsum(self._sizes[:, ::-1], axis=1)
        return (np.count_nonzero((tails > allowed[:, None]).any(axis=0)) + 0.5) * self._step

    def rest(self, end: float) -> Floats:
        """Estimate the integrals past `end`."""
        return self._sizes[:, int(end / self._step) :].sum(axis=1) + self._beyond

    def _extend(self, count: int) -> None:
        u, order = (self._sizes.shape[1] + np.arange(count) + 0.5) * self._step, self._kernel.order
        weights = abs(_weights(u, self._d, self._degrees, order)) * (2 * self._step)
        jets, orders = self._kernel.jets(*_gaps(np.append(u, math.inf)))[0], np.minimum(self._degrees, order)
        self._sizes = np.hstack([self._sizes, weights * abs(jets[orders, :-1])])
        # No coefficient but the constant exceeds κ(1) − κ(t), and the weights fall about like exp(−d·u).
        fall = abs(jets[0, -1] - jets[0, -2] * (orders > 0)) + ROUNDOFF * jets[0, -1]
        self._beyond = weights[:, -1] * fall / np.expm1(self._d * self._step)


def _gaps(u: Floats) -> tuple[Floats, Floats]:
    return 2 / (1 + np.exp(2 * u)), 2 / (1 + np.exp(-2 * u))


def _weights(u: Floats, d: int, degrees: Sequence[int], order: int) -> Floats:
    """Return what multiplies the coefficient of the order min(l, `order`) at u > 0, with a row for each l."""
    (below, above), last = _gaps(u), max(degrees[-1], order)
    with precision(2 * FLOAT_BITS):
        constant = float(1 / angle_total(d))
    weights = np.empty((last + 1, len(u)))
    weights[0] = constant * np.exp(-d * np.log1p(2 * np.square(np.sinh(u / 2))))
    l = np.arange(order)
    weights[1 : order + 1] = weights[0] * np.cumprod(np.outer((l + 1) / (d + 2 * l), above), axis=0)
    # The recurrence is in differences, which keep their digits near t = 1.
    dimension, change = d + 2 * order, 0 * u
    for n in range(last - order):
        change = (n * change - (2 * n + dimension - 1) * below * weights[order + n]) / (n + dimension - 1)
        weights[order + n + 1] = weights[order + n] + change
    return weights[list(degrees)]
