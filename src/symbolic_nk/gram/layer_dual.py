"""One layer's dual on pairs of rows. This is where the route to each pair is chosen.

The *gaps* of a pair with the correlation ρ are `below` = 1 − ρ and `above` = 1 + ρ.
"""

from typing import NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.gram import gaussian_integrals
from symbolic_nk.gram.closed_duals import ClosedForm, Waves, closed_form_of
from symbolic_nk.gram.float_activation import compiled
from symbolic_nk.gram.homogeneous_duals import Homogeneous, homogeneous
from symbolic_nk.gram.mehler import MehlerSeries
from symbolic_nk.gram.near_pairs import NearPairs
from symbolic_nk.gram.polynomial_duals import Polynomial, is_polynomial
from symbolic_nk.gram.rows import SMALL_GAP
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats, Mask

_MEHLER_GAP = 2.0**-8  # The series keeps the relative accuracy of larger gaps.
_WEAK_GAP = 0.2  # With both gaps above this, the series is short.
_LAYER_ERROR, _NETWORK_ERROR = 1e-13, 5e-13  # The errors of the layers add up.
_SERIES_SHARE = 0.2  # The series gets this share of a layer's error, since further terms are cheap.


class Routes:
    """The general routes for one activation. All its layers share them, and with them their tables."""

    def __init__(self, phi: Activation, with_slope: bool, depth: int) -> None:
        self.floats, tolerance = compiled(phi, with_slope, 0, None), min(_LAYER_ERROR, _NETWORK_ERROR / depth)
        self.series, self.near = MehlerSeries(self.floats, _SERIES_SHARE * tolerance), NearPairs(self.floats, tolerance)


class Rows(NamedTuple):
    """What a layer does to each row by itself."""

    scale: Floats  # the standard deviation a of the pre-activation, or 1 in place of 0
    is_random: Mask  # false if the pre-activation is 0, or the post-activation underflows
    mass: Floats  # E φ(u)²
    mean: Floats  # E φ(u) / ‖φ(u)‖
    spread: Floats  # √(1 − mean²)
    slope_mean: Floats
    slope_norm: Floats

    def at(self, index: object) -> "Rows":
        return Rows._make(column[index] for column in self)  # type: ignore[call-overload]


class LayerDual:
    """The dual of an activation between any two of the given rows.

    A closed form is tried first, or else Mehler's series; the pairs that these leave go to quadrature.
    """

    def __init__(self, routes: Routes, variances: Floats) -> None:
        self._routes, phi = routes, routes.floats.phi
        is_zero = variances == 0
        scales, inverse = np.unique(np.sqrt(np.where(is_zero, 1, variances)), return_inverse=True)
        self.form = _form_of(phi, routes.floats.with_slope, scales)
        statistics = self.form.statistics(scales) if self.form else gaussian_integrals.statistics(routes.floats, scales)
        moments = np.array(statistics)[:, inverse]
        if is_zero.any():
            # An infinite slope is allowed only where the NTK that it multiplies is 0.
            slope = phi.derivative()(0.0) if routes.floats.with_slope and phi.smoothness_at(0) >= 1 else 0
            moments[:, is_zero] = np.array([phi(0.0), 0, slope, abs(slope)])[:, None]
        mean, spread, slope_mean, slope_norm = moments
        norm = np.hypot(mean, spread)
        norm[norm * norm < LEAST_SIZE] = 0
        self.underflows = (norm == 0) & ~is_zero
        mean, spread = np.where(norm > 0, mean / norm, 0), np.where(norm > 0, spread / norm, 1)
        is_random = (norm > 0) & ~is_zero
        self.rows = Rows(scales[inverse], is_random, norm * norm, mean, spread, slope_mean, slope_norm)
        self._all_random = bool(is_random.all())

    def steepness(self, is_apart: bool) -> tuple[float, float]:
        """Bound the derivatives in ρ of the cosines between the φ's and between the φ′'s; infinite if unknown.

        With `is_apart`, the pairs for which `products` gives NaN do not count.
        """
        if self.form is None or isinstance(self.form, Homogeneous):
            return self.form.steepness() if self.form and is_apart else (np.inf, np.inf)
        rows = self.rows.at(self.rows.is_random)
        gains = np.square(rows.scale * rows.slope_norm) / rows.mass
        return gains.max(initial=0), self.form.steepness(rows.scale).max(initial=0)

    def __call__(self, u: Rows, v: Rows, below: Floats, above: Floats, careful: bool) -> list[Floats]:
        """Return the two gaps of (φ(u), φ(v)) and E φ′(u) φ′(v), for a column of u's and a row of v's.

        Small gaps are right to relative accuracy if `careful`, and otherwise to absolute accuracy.
        """
        if self._all_random:
            return self._random_pairs(u, v, below, above, careful)
        # A constant is independent of everything, whatever the gaps say.
        both = u.is_random & v.is_random
        results = self._random_pairs(u, v, np.where(both, below, 1), np.where(both, above, 1), careful)
        independent = *_gaps(u, v, 0), u.slope_mean * v.slope_mean
        return [np.where(both, *values) for values in zip(results, independent, strict=True)]

    def products(self, u: Rows, v: Rows, covariance: Floats) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v) to absolute accuracy, from the covariance of (u, v).

        They are NaN for a pair that is too nearly parallel for that.
        """
        if isinstance(self.form, Homogeneous):
            results = self.form.products(u.scale, v.scale, covariance)
        else:
            rho = covariance * (1 / u.scale)
            rho *= 1 / v.scale
            results = self.form.products(u.scale, v.scale, rho)  # type: ignore[union-attr]
        if self._all_random:
            return results
        both, means = u.is_random & v.is_random, u.mean * np.sqrt(u.mass) * (v.mean * np.sqrt(v.mass))
        return np.where(both, results[0], means), np.where(both, results[1], u.slope_mean * v.slope_mean)

    def _random_pairs(self, u: Rows, v: Rows, below: Floats, above: Floats, careful: bool) -> list[Floats]:
        if isinstance(self.form, Homogeneous):
            *gaps, cosines = self.form.gaps(below, above, careful)
            return [*gaps, cosines * (u.slope_norm * v.slope_norm)]
        if self.form is None:
            results, left = self._by_series(u, v, (above - below) / 2, careful)
            return self._by_quadrature(u, v, below, above, results, left)
        cosines, slopes = self.form.products(u.scale, v.scale, (above - below) / 2, below * above)
        cosines *= u.mass**-0.5 * v.mass**-0.5
        results = [1 - cosines, 1 + cosines, slopes]
        if not careful or min(results[0].min(), results[1].min()) >= SMALL_GAP:
            return results
        # The closed form has lost the digits of these gaps. A large mean does that to weakly correlated pairs too.
        lost = (np.minimum(results[0], results[1]) < SMALL_GAP) & u.is_random & v.is_random
        if isinstance(self.form, Polynomial):
            i, j = np.divmod(np.flatnonzero(lost), lost.shape[1])
            results[0][i, j], results[1][i, j] = self.form.gaps(u.scale[i, 0], v.scale[0, j], below[i, j], above[i, j])
            return results
        if (weak := lost & (np.minimum(below, above) > _WEAK_GAP)).any():
            series, left = self._by_series(u, v, np.where(weak, (above - below) / 2, 0), careful)
            results, lost = list(np.where(weak & ~left, series, results)), lost & (left | ~weak)
        return self._by_quadrature(u, v, below, above, results, lost)

    def _by_series(self, u: Rows, v: Rows, rho: Floats, careful: bool) -> tuple[list[Floats], Mask]:
        sums, slopes, left = self._routes.series(u.scale[:, 0], v.scale[0], rho, 1 - _MEHLER_GAP if careful else 2)
        for rows in (u, v) if self._routes.floats.with_slope else ():
            sums *= rows.scale * rows.slope_norm / np.sqrt(rows.mass)
            slopes *= rows.slope_norm
        return [*_gaps(u, v, sums), slopes], left

    def _by_quadrature(self, u: Rows, v: Rows, below: Floats, above: Floats, results: list, wanted: Mask) -> list:
        i, j = np.divmod(np.flatnonzero(wanted), wanted.shape[1])
        values = self._routes.near(u.scale[i, 0], v.scale[0, j], below[i, j], above[i, j])
        values[2] *= u.slope_norm[i, 0] * v.slope_norm[0, j]
        for result, column in zip(results, values, strict=True):
            result[i, j] = column
        return results


def _form_of(phi: Activation, with_slope: bool, scales: Floats) -> ClosedForm | Homogeneous | Polynomial | None:
    """Return the closed form that is accurate at these standard deviations, if there is one."""
    form = Polynomial(phi, scales) if is_polynomial(phi) else homogeneous(phi, with_slope) or closed_form_of(phi)
    return None if isinstance(form, Waves) and form.cancels(scales) else form


def _gaps(u: Rows, v: Rows, covariance: Floats | float) -> tuple[Floats, Floats]:
    """Return 1 ∓ (mean·mean + `covariance`), without cancellation if the means are most of the norms."""
    shared = np.square(u.spread - v.spread) / 2 + u.spread * v.spread
    below = np.square(u.mean - v.mean) / 2 + np.abs(shared - covariance)
    return below, np.square(u.mean + v.mean) / 2 + np.abs(shared + covariance)
