"""The layer recursion on jets in float64, and the values and eigenvalues that come from it.

Errors are estimated by two more runs at t ≥ 0, in which every dual is *strained* by a multiple of its errors. One run
changes its size, which is the gap and all derivatives by one factor. The other changes its shape: it raises the
derivatives at the same gap. That raises every coefficient of the kernel, so these errors cannot cancel.
"""

import math
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache, partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError
from symbolic_nk.float_route.jets import DualJets, Jets, composed
from symbolic_nk.float_route.masses import Demands, HermiteMasses, hermite_masses
from symbolic_nk.network.matrices import FloatArithmetic
from symbolic_nk.network.recursion import Features, Layer, Moments, distinct_activations
from symbolic_nk.numerics.floats import ROUNDOFF, Floats
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.harmonics import log_multiplicity
from symbolic_nk.spectrum.rodrigues import eigenvalues_by_parts

_STRAIN = 2.0**12
_VARIANCE_ERROR = 2 * ROUNDOFF  # that a layer adds to the variance
_MOST_DEGREE = 1000
_LOW_DEGREE, _USUAL_ORDER, _MOST_ORDER = 5, 20, 128
_CANCELLED = 4  # An integral cancels if that of the absolute value is so many times larger.
_ORDERS_PER_DEGREE = 0.54  # A smooth kernel's eigenvalues fall so fast that fewer derivatives would cancel.
_FEW_LAYERS = 5  # With no more, balls are quick where the first Hermite coefficients are small.
_LEAST_SHARE = 1e-250  # A smaller eigenvalue, or share of κ(1), could have lost terms to underflow.


def float_values(layers: tuple[Layer, ...], with_ntk: bool, below: Floats, above: Floats, error: float) -> Floats:
    """Return κ(t), or NaN where it may be off by more than `error`·κ(1). A value below its own error is 0."""
    kernel = _JetKernel(_duals(layers, Demands(_USUAL_ORDER)), with_ntk, 0)
    near, far = np.append(np.minimum(below, above), 0), np.append(np.maximum(below, above), 2)  # |t|, and then 1
    values, mirrored = np.split(kernel.jets(np.append(below, near), np.append(above, far)), [len(below)], axis=1)
    top = mirrored[0, -1]
    errors = kernel.errors(near, far, mirrored)[0, :-1] + len(layers) * ROUNDOFF * top
    is_right = (errors <= error * top) & np.isfinite(values[0] + top)
    return np.where(is_right, np.where(abs(values[0]) < errors, 0, values[0]), np.nan)


def float_eigenvalues(
    layers: tuple[Layer, ...], with_ntk: bool, d: int, degrees: Sequence[int], error: float
) -> dict[int, float]:
    """Return those eigenvalues of sorted degrees whose relative error is at most `error`."""
    if (last := degrees[-1]) > _MOST_DEGREE:
        return {}
    is_smooth = not any(phi.breakpoints for phi in distinct_activations(layers))
    order = min(last, max(_USUAL_ORDER, round(_ORDERS_PER_DEGREE * last) * is_smooth), _MOST_ORDER)
    duals = _duals(layers, Demands(max(order, _USUAL_ORDER), tiny_tail=True))
    low = [l for l in degrees if l <= _LOW_DEGREE and order > _USUAL_ORDER]  # They need a long rule, but few orders.
    found, cancelled = _JetKernel(duals, with_ntk, order).eigenvalues(d, degrees[len(low) :], error)
    found |= _JetKernel(duals, with_ntk, low[-1]).eigenvalues(d, low, error)[0] if low else {}
    with suppress(PrecisionError):
        if cancelled and last <= _MOST_ORDER:  # More derivatives take that away.
            duals = _duals(layers, Demands(last, tiny_tail=True))
            found |= _JetKernel(duals, with_ntk, cancelled[-1]).eigenvalues(d, cancelled, error)[0]
        # A low degree can fail by a small Hermite coefficient among the first.
        if len(layers) > _FEW_LAYERS and (rest := [l for l in degrees if l not in found]) and rest[-1] <= order:
            duals = _duals(layers, Demands(max(order, _USUAL_ORDER), tiny_tail=True, tiny_start=True))
            found |= _JetKernel(duals, with_ntk, rest[-1]).eigenvalues(d, rest, error)[0]
    return found


class _Duals:
    """The masses of each layer's activation, and the relative error of the last variance."""

    def __init__(self, layers: tuple[Layer, ...], demands: Demands) -> None:
        self.layers, self.masses, self.variance_error = layers, list[HermiteMasses](), _VARIANCE_ERROR
        deque(FloatArithmetic(partial(self._add, demands)).propagate(layers, Moments(1.0, 1.0), False))

    def _add(self, demands: Demands, phi: Activation, inputs: Moments, index: int, _: bool) -> Features:
        advance("layers", index, len(self.layers))
        self.masses.append(masses := hermite_masses(phi, inputs.left, self.variance_error, demands))
        layer, number = self.layers[index], FloatArithmetic.number
        weighted = number(layer.weight_variance) * (1 if layer.normalize else masses.mass)
        skipped = number(layer.skip_variance) * inputs.left
        change = weighted * masses.elasticity * (not layer.normalize) + skipped
        carried = self.variance_error * change / (weighted + skipped + number(layer.bias_variance))
        self.variance_error = math.hypot(carried, _VARIANCE_ERROR)
        return Features(Moments(masses.mass, masses.mass), (masses.mass, masses.mass), None)


_duals = lru_cache(maxsize=8)(_Duals)


class _JetKernel(NamedTuple):
    """A network's kernel as `Derivatives`."""

    duals: _Duals
    with_ntk: bool
    order: int

    def jets(self, below: Floats, above: Floats, strains: Floats | None = None) -> Floats:
        t, one = np.zeros((self.order + 1, len(below))), 1.0
        t[1:2] = np.minimum(below, above)
        inputs = Moments(one, one, Jets(-t) + below, Jets(t) + above)
        arithmetic = FloatArithmetic(partial(self._features, strains))
        return deque(arithmetic.kernels(self.duals.layers, inputs, self.with_ntk), maxlen=1).pop().rows

    def errors(self, below: Floats, above: Floats, jets: Floats) -> Floats:
        strains = np.repeat(_STRAIN * np.eye(2), len(below), axis=1)
        resized, reshaped = np.split(self.jets(np.tile(below, 2), np.tile(above, 2), strains), 2, axis=1)
        return (abs(resized - jets) + abs(reshaped - jets)) / _STRAIN + self.duals.variance_error * abs(jets)

    def eigenvalues(self, d: int, degrees: Sequence[int], error: float) -> tuple[dict[int, float], list[int]]:
        """Return those that have the relative `error`, and the degrees that miss it only by cancellation."""
        values, errors, sizes = eigenvalues_by_parts(self, d, degrees)
        middle, top = self._replace(order=0).jets(np.array([1.0, 0]), np.array([1.0, 2]))[0]
        shares, fall = values / top, abs(1 - middle / top) + ROUNDOFF
        # A mass m that was left out changes the share s of a degree by m + 2·√(m·s), by Cauchy–Schwarz. The second
        # term needs masses that were seen, and so it shrinks with the kernel's variation.
        log_shares = np.log(shares) + log_multiplicity(np.array(degrees, float), d)
        ratios = np.exp(np.subtract.outer([masses.log_unseen for masses in self.duals.masses], log_shares))
        unseen = (ratios + 2 * np.sqrt(ratios * fall)).sum(axis=0)
        is_right = (errors / values + unseen <= error) & (np.minimum(shares, values) > _LEAST_SHARE)
        is_cancelled = ~is_right & (errors < error * sizes / _CANCELLED) & (np.array(degrees) > self.order)
        found = dict(compress(zip(degrees, values.tolist(), strict=True), is_right))
        return found, list(compress(degrees, is_cancelled & (sizes > _CANCELLED * values)))

    def _features(
        self, strains: Floats | None, phi: Activation, inputs: Moments, index: int, with_slopes: bool
    ) -> Features:
        advance("layers", index, len(self.duals.layers))
        masses, below, above = self.duals.masses[index - 1], inputs.below.rows, inputs.above.rows
        e = np.minimum(below[0], above[0])
        dual, *errors = DualJets(masses, self.order, e[e > 0].min(initial=1), strains is not None)(
            e, below[0] > above[0]
        )
        if strains is not None:
            drift = masses.variance_error * abs(masses.elasticity - 1)  # of the slopes' unit, mass over variance
            dual = dual.strained(errors[0]._replace(slopes=abs(errors[0].slopes) + drift * dual.slopes), *strains)
        results = composed(np.array([dual.rises, dual.slopes][: 1 + with_slopes]), above[1:] / np.where(e > 0, e, 1))
        moments = Moments(masses.mass, masses.mass, Jets(-results[0]) + dual.below, Jets(results[0]) + dual.above)
        slopes = Jets(results[1] * (masses.mass / masses.variance)) if with_slopes else None
        return Features(moments, (masses.mass, masses.mass), slopes)
