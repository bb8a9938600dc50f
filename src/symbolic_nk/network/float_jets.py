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
from symbolic_nk.float_route.jets import Expansion, TaylorRows, composed, expansions
from symbolic_nk.float_route.masses import Demands, HermiteMasses, hermite_masses
from symbolic_nk.network.matrices import FloatArithmetic
from symbolic_nk.network.recursion import Features, Layer, Moments, distinct_activations
from symbolic_nk.numerics.floats import LEAST_SIZE, ROUNDOFF, Floats
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.harmonics import log_multiplicity
from symbolic_nk.spectrum.rodrigues import eigenvalues_by_parts

_STRAIN = 2.0**12
_MOST_DOUBT = 1e-3  # A gap that is less certain than this has no error of the first order.
_VARIANCE_ERROR = 2 * ROUNDOFF  # that a layer adds to the variance
_MOST_DEGREE = 1000
_LOW_DEGREE, _USUAL_ORDER, _MOST_ORDER = 5, 20, 128
_CANCELLED = 4  # An integral cancels if that of the absolute value is so many times larger.
_ORDERS_PER_DEGREE = 0.54  # A smooth kernel's eigenvalues fall so fast that fewer derivatives would cancel.
_SHALLOW = 5  # With no more layers, balls are quick where the first Hermite coefficients are small.
_LEAST_SHARE = 1e-250  # A smaller eigenvalue, or share of κ(1), could have lost terms to underflow.


def float_values(layers: tuple[Layer, ...], with_ntk: bool, below: Floats, above: Floats, error: float) -> Floats:
    """Return κ(t), or NaN where it may be off by more than `error`·κ(1). A value below its own error is 0."""
    kernel = _JetKernel(_duals(layers, Demands(_USUAL_ORDER)), with_ntk, 0)
    near, far = np.minimum(below, above), np.maximum(below, above)  # the gaps at |t|
    jets, excess = kernel.jets(np.append(below, near), np.append(above, far))
    values, mirrored, top = jets[0, : len(below)], jets[:, len(below) :], _ends(kernel.duals, with_ntk)[1]
    errors = kernel.errors(near, far, mirrored)[0] + excess[0, : len(below)] + len(layers) * ROUNDOFF * top
    is_right = (errors <= error * top) & np.isfinite(values + top) & (top > _LEAST_SHARE)
    return np.where(is_right, np.where(abs(values) < errors, 0, values), np.nan)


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
        if len(layers) > _SHALLOW and (rest := [l for l in degrees if l not in found]) and rest[-1] <= order:
            duals = _duals(layers, Demands(max(order, _USUAL_ORDER), tiny_tail=True, tiny_start=True))
            found |= _JetKernel(duals, with_ntk, rest[-1]).eigenvalues(d, rest, error)[0]
    return found


class _Duals:
    """The masses of each layer's activation, and the relative error of the last variance."""

    def __init__(self, layers: tuple[Layer, ...], demands: Demands) -> None:
        self.layers, self.masses, self.variance_error = layers, list[HermiteMasses](), _VARIANCE_ERROR
        for _ in FloatArithmetic(partial(self._add, demands)).propagate(layers, Moments(1.0, 1.0), False):
            pass  # Each step adds a layer's masses.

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

    def jets(self, below: Floats, above: Floats) -> tuple[Floats, Floats]:
        jets, doubts = self._run(below, above, None)
        # A relative change of a gap moves the k-th coefficient about k + 1 times as much, and a value by that of κ(1).
        sizes = abs(jets) * np.arange(1, self.order + 2)[:, None]
        sizes[0] = _ends(self.duals, self.with_ntk)[1]
        return jets, np.where(doubts < _MOST_DOUBT, doubts * sizes, np.inf)

    def errors(self, below: Floats, above: Floats, jets: Floats) -> Floats:
        strains = np.repeat(_STRAIN * np.eye(2), len(below), axis=1)
        resized, reshaped = np.split(self._run(np.tile(below, 2), np.tile(above, 2), strains)[0], 2, axis=1)
        return (abs(resized - jets) + abs(reshaped - jets)) / _STRAIN + self.duals.variance_error * abs(jets)

    def eigenvalues(self, d: int, degrees: Sequence[int], error: float) -> tuple[dict[int, float], list[int]]:
        """Return those that have the relative `error`, and the degrees that miss it only by cancellation."""
        values, errors, sizes = eigenvalues_by_parts(self, d, degrees)
        middle, top = _ends(self.duals, self.with_ntk)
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

    def _run(self, below: Floats, above: Floats, strains: Floats | None) -> tuple[Floats, Floats]:
        """Return the kernel's jets, and the sum of the layers' doubts."""
        is_inner, doubts = np.minimum(below, above) > 0, np.zeros(len(below))

        def features(phi: Activation, inputs: Moments, index: int, with_slopes: bool) -> Features:
            advance("layers", index, len(self.duals.layers))
            masses, gaps = self.duals.masses[index - 1], (inputs.below.rows[0], inputs.above.rows[0])
            if not ((e := np.minimum(*gaps))[is_inner] > LEAST_SIZE).all():
                raise PrecisionError("A correlation is too close to ±1 for float64.")
            dual = _expansion(masses, self.order, *gaps, strains)
            np.add(doubts, dual.doubt, out=doubts)
            outers = np.array([dual.rises, dual.slopes][: 1 + with_slopes])
            rises, *slopes = map(TaylorRows, composed(outers, inputs.above.rows[1:] / np.where(e > 0, e, 1)))
            moments = Moments(masses.mass, masses.mass, rises * -1 + dual.below, rises + dual.above)
            return Features(
                moments, (masses.mass,) * 2, slopes[0] * (masses.mass / masses.variance) if slopes else None
            )

        t, one = np.zeros((self.order + 1, len(below))), 1.0
        t[1:2] = np.minimum(below, above)
        inputs = Moments(one, one, TaylorRows(-t) + below, TaylorRows(t) + above)
        kernels = FloatArithmetic(features).kernels(self.duals.layers, inputs, self.with_ntk)
        return deque(kernels, maxlen=1).pop().rows, doubts


@lru_cache(maxsize=8)
def _ends(duals: _Duals, with_ntk: bool) -> Floats:
    """Return κ(0) and κ(1)."""
    return _JetKernel(duals, with_ntk, 0)._run(np.array([1.0, 0]), np.array([1.0, 2]), None)[0][0]


def _expansion(masses: HermiteMasses, order: int, below: Floats, above: Floats, strains: Floats | None) -> Expansion:
    """Return a layer's dual around correlations with these gaps."""
    dual, *errors = expansions(masses, order, below, above, strains is not None)
    if strains is not None:
        drift = masses.variance_error * abs(masses.elasticity - 1)  # of the slopes' unit, mass over variance
        dual = dual.strained(errors[0]._replace(slopes=abs(errors[0].slopes) + drift * dual.slopes), *strains)
    return dual
