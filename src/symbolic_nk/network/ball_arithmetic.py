"""The layer recursion in ball arithmetic, for the variances alone and for arrays of correlations or a power series."""

import math
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, lru_cache
from typing import Any

import mpmath
from flint import arb, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.ball_dual import (
    MODEST_VARIANCE,
    NumericDual,
    activation_mass,
    choose,
    is_diagonal,
    is_positive,
)
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.dual.numeric.nearby_duals import nearby_duals
from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.recursion import Arithmetic, Features, Layer, Moments, covariance, distinct_activations
from symbolic_nk.numerics.balls import LN2, log_size, to_ball, to_mpf
from symbolic_nk.numerics.precision import FLOAT_BITS, GUARD_BITS, Shortfall, precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import x

# These bits cover the duals' own errors, which add up over the layers but are not amplified: a dual is convex.
_GUARD = 8
_FEW_LAYERS = 8  # A deeper network gets twice the guard.
_MOST_QUICK_LAYERS, _LOG_MOST_GAIN = 8, 5  # Chaos slows the balls only past this depth and this gain of a small gap.
_LOG_VARIANCE_RANGE = 1e7  # No variance is followed further from 1.
_LOG_USUAL_VARIANCES = math.log(2e6)  # A failure further from 1 is blamed on the variance.


@lru_cache(maxsize=256)
def ball_variances(layers: tuple[Layer, ...], bits: int) -> tuple[list[arb], int]:
    """Return the variances, and the bits that each layer needs for them: x² doubles an error, exp does worse."""

    def attempt() -> tuple[list[arb], int] | Shortfall:
        variances, working = [], ctx.prec - _GUARD
        for variance in _VarianceArithmetic(working).kernels(layers, arb(1), False):
            variances.append(variance)
            if (accuracy := variance.rel_accuracy_bits()) < bits + 2:
                # The later layers are likely to lose as much as the earlier ones did.
                return Shortfall((working - max(accuracy, 0)) * min(len(layers) / len(variances), 4))
        return variances, working

    if (result := with_enough_bits(attempt, bits + 2 * _GUARD)) is None:
        raise PrecisionError("The variances are too sensitive to their own rounding; use fewer layers.")
    return result


def is_quick_in_balls(layers: tuple[Layer, ...], variance_bits: int) -> bool:
    """Tell whether every dual has a short series by rule, so that float64 would gain nothing."""
    activations = distinct_activations(layers)
    if not all(phi.breakpoints in ((), (0,)) and all(map(has_rule, phi.spans)) for phi in activations):
        return False
    if all(span.expr.is_polynomial(x) for phi in activations for span in phi.spans):
        return True
    variances = ball_variances(layers[:-1], variance_bits)[0]
    if not max(variances) < MODEST_VARIANCE:
        return False
    # Only chaos makes such a network slow, since its eigenvalues then lie many bits below κ(1).
    if len(layers) <= _MOST_QUICK_LAYERS or (phi := layers[-1].activation) is None:
        return True
    with precision(FLOAT_BITS):
        slope, mass = (activation_mass(phi, variances[-1].mid(), GUARD_BITS, order) for order in (1, 0))
        gain = slope * (variances[-1] - to_ball(layers[-2].bias_variance)) / mass  # of a small gap, in the last layer
        return log_size(gain) * len(layers) < _LOG_MOST_GAIN


class _VarianceArithmetic(Arithmetic):
    """Follows the variances alone, with their errors."""

    number: Any = staticmethod(to_ball)

    def __init__(self, bits: int) -> None:
        self.bits = bits

    def features(self, phi: Activation, inputs: arb, layer: int, with_ntk: bool) -> Features:
        with _naming(layer, inputs):
            mass = activation_mass(phi, inputs, self.bits)
        return Features(mass, (mass, mass), None)


class _BallArithmetic(Arithmetic):
    """Follows arrays of balls, or a power series in t.

    A dual's gap has a relative accuracy, and its slopes only an absolute one. For a kernel that `is_flat`, the slopes
    therefore come from the gap of the dual of φ′.
    """

    number: Any = staticmethod(to_ball)

    def __init__(self, layers: tuple[Layer, ...], bits: int, relative_bits: int, is_flat: bool) -> None:
        self.variances, self.variance_bits = ball_variances(layers, relative_bits)
        guard = _GUARD if len(layers) <= _FEW_LAYERS else 2 * _GUARD
        self.bits, self.relative_bits, self.is_flat = bits + guard, relative_bits + guard, is_flat
        self._duals = cache(self._duals_of)
        self._dual = cache(lambda phi, order, layer: self._duals(phi, order)(self.variances[layer - 1]))
        self.mass = cache(self._mean_square)

    def features(self, phi: Activation, inputs: Moments, layer: int, with_ntk: bool) -> Features:
        advance("layers", layer, len(self.variances))
        variance, gaps, slopes = self.variances[layer - 1], (inputs.below, inputs.above), None
        # At t = 1 the masses are enough. But duals with relative errors must give that value too, to be consistent.
        needs_no_dual = is_diagonal(inputs.below) and self.relative_bits >= self.bits
        with _naming(layer, variance):
            dual = NumericDual(phi, variance, self.bits) if needs_no_dual else self._dual(phi, 0, layer)
            if with_ntk and self.is_flat:
                fall = 0 if needs_no_dual else self._dual(phi, 1, layer).estimated_gaps(*gaps)[0]
                slopes = (1 - fall) * self.mass(phi, layer, 1)
            elif with_ntk:
                slopes = dual.estimated_slopes(*gaps)
            mass, (below, above) = self.mass(phi, layer, 0), dual.estimated_gaps(*gaps)
        if self.is_flat:  # At the dual's own precision, 1 + ρ has lost what 1 − ρ still holds.
            above = choose(is_positive(below, above), 2 - below, above)
        return Features(Moments(mass, mass, below, above), (mass, mass), slopes)

    def _duals_of(self, phi: Activation, order: int) -> Callable[[arb], Any]:
        """Return the duals of φ, or of φ′, by their variance. The slopes need no digits of a tiny variation."""
        function = phi.derivative() if order else phi
        return nearby_duals(function, self.variances[:-1], self.bits, self.relative_bits, may_be_constant=bool(order))

    def _mean_square(self, phi: Activation, layer: int, order: int) -> arb:
        variance = self.variances[layer - 1]
        return activation_mass(phi, variance.mid() if order else variance, self.variance_bits, order).mid()


# Each entry keeps the duals of all its layers, which in a deep network are too many for `part_dual`'s cache.
ball_arithmetic = lru_cache(maxsize=4)(_BallArithmetic)


class _LinearisedArithmetic(Arithmetic):
    """Follows one correlation ρ ≥ 0 with each dual replaced by its tangent at 1, which overestimates 1 − ρ.

    The slopes are taken to fall like 1 − ρ, or like its root at a kink of order 1.
    """

    number: Any = staticmethod(to_ball)

    def __init__(self, layers: tuple[Layer, ...], bits: int) -> None:
        self._balls = _BallArithmetic(layers, bits, bits, True)

    def features(self, phi: Activation, inputs: Moments, layer: int, with_ntk: bool) -> Features:
        variance, one = self._balls.variances[layer - 1].mid(), arb(1)
        with _naming(layer, variance):
            mass, slope = (self._balls.mass(phi, layer, order) for order in (0, 1))
        below = arb(inputs.below).mid()
        fall = one.min(below * slope * variance / mass).mid()
        slopes = slope * (1 - (below if phi.smoothness >= 1.5 else below.sqrt()))
        return Features(Moments(mass, mass, fall, 2 - fall), (mass, mass), slopes)


@lru_cache(maxsize=256)
def linearised_fall(layers: tuple[Layer, ...], with_ntk: bool, bits: int) -> tuple[arb, arb]:
    """Return κ(1), and roughly how far κ(0) would lie below it if each dual were its tangent at 1."""
    arithmetic, one = _LinearisedArithmetic(layers, bits), arb(1)

    def kernel(below: int) -> tuple[Moments, arb]:
        """Return the last moments and the kernel at t = 1 − `below`."""
        *_, (moments, ntk) = arithmetic.propagate(layers, Moments(one, one, arb(below), arb(2 - below)), with_ntk)
        return moments, ntk if with_ntk else covariance(moments)

    with precision(FLOAT_BITS):
        gap = kernel(1)[0].below
    with precision(FLOAT_BITS + GUARD_BITS + max(math.ceil(-log_size(gap) / LN2), 0)):
        top = kernel(0)[1]
        return top.mid(), (top - kernel(1)[1]).mid()


@contextmanager
def _naming(layer: int, variance: arb) -> Iterator[None]:
    """Say in which layer, and at which variance, a computation fails."""
    log_variance = log_size(variance)
    fate = f"The variance {'explodes' if log_variance > 0 else 'collapses'} in layer {layer}"
    advice = "Use fewer layers, other σ's, or normalize=True."
    if abs(log_variance) > _LOG_VARIANCE_RANGE:
        raise PrecisionError(f"{fate}, past 10^{math.copysign(_LOG_VARIANCE_RANGE, log_variance) / 2.5:.0f}. {advice}")
    try:
        yield
    except PrecisionError as error:
        shown = mpmath.nstr(to_mpf(variance, 30), 3)
        if abs(log_variance) > _LOG_USUAL_VARIANCES and layer > 1:  # The first variance is the user's own.
            raise PrecisionError(f"{fate}, to {shown}, where the next layer cannot be computed. {advice}") from error
        raise PrecisionError(f"In layer {layer} the variance is {shown}. {error}") from None
