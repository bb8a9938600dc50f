"""The layer recursion in ball arithmetic: a network kernel's values and Taylor coefficients."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import mpmath
import sympy
from flint import arb, arb_series, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass
from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.degrees import kernel_support, taylor_vanishes
from symbolic_nk.network.recursion import Arithmetic, Features, Layer, Moments
from symbolic_nk.numerics.balls import Balls, balls, log_size, to_ball, to_mpf
from symbolic_nk.numerics.precision import GUARD_BITS, Shortfall, precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.supports import last_degree

# Covers the duals' own errors, which add up over the layers but are not amplified: a dual is convex.
_GUARD, _FEW_LAYERS = 8, 8
# A high Taylor coefficient or a far kink magnifies a variance's relative error by up to 2 to this power.
_SENSITIVITY = 21
_LOG_VARIANCE_RANGE = 1e7
_LOG_USUAL_VARIANCES = math.log(2e6)


@dataclass(frozen=True)
class NetworkSource:
    """The `Source` of a network's NNGP kernel or NTK."""

    layers: tuple[Layer, ...]
    with_ntk: bool
    support: tuple[Support, Support]
    relative_bits: int | None = None
    positive = True
    spans = None
    formulas = ()

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "NetworkSource":
        source = replace(self, relative_bits=relative_bits + _SENSITIVITY)
        first, last = self.layers[0], self.layers[-1]
        bias = first.bias_gradient if self.with_ntk else first.bias_variance
        if parity is None or len(self.layers) > 2 or bias != 0 or last.normalize or last.activation is None:
            return source
        kinds = {part.kind for part in self.support}
        if kinds != {"smooth", "singular"} and not (kinds == {"singular"} and any(last.activation.kinks)):
            return source
        # Proposition D.4: where a part is smooth or its kinks are far, its tiny eigenvalues
        # need not drag the other to their precision.
        layers = first, replace(last, activation=last.activation.odd if parity else last.activation.even)
        return replace(source, layers=layers, support=kernel_support(layers, self.with_ntk))

    @lru_cache(maxsize=256)  # noqa: B019 (equal sources share the entries)
    def scale(self, bits: int = 16) -> arb:
        if self.with_ntk:
            return self._estimate(balls([arb(0)]), balls([arb(2)]), bits)[0].mid()
        return _variances(self.layers, self.relative_bits or bits)[0][-1].mid()

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        with precision(bits + 2 * _GUARD + GUARD_BITS):
            return self._estimate(below, above, bits) + arb(0, self.scale(bits) * arb(2) ** -bits)

    def taylor(self, count: int, bits: int) -> list[arb]:
        with precision(bits, max(count, 2)):
            series = self._estimate(arb_series([1, -1]), arb_series([1, 1]), bits)
            error = arb(0, self.scale(bits) * count * arb(2) ** -bits)
            return [series[n] + error for n in range(count)]

    def taylor_vanishes(self, n: int) -> bool:
        return taylor_vanishes(self.layers, self.with_ntk, n)

    def last_degrees(self) -> tuple[float, float]:
        return last_degree(self.support[0]), last_degree(self.support[1])

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        return False  # Lemma D.6

    def singular_power(self) -> float:
        if all(part.kind != "singular" for part in self.support):
            return math.inf
        activations = {layer.activation for layer in self.layers if layer.activation is not None}
        if len(self.layers) == 2 and self.layers[0].bias_variance == 0:
            (phi,) = activations
            order = max((s for s in (phi.even.smoothness, phi.odd.smoothness) if s != sympy.oo), default=0)
        else:
            order = min(phi.smoothness for phi in activations)
        return float(order) + 0.5  # the NTK's is 1 less, but at the same precision both share their duals

    def _estimate(self, below: Any, above: Any, bits: int) -> Any:
        """Run the recursion. The radii of the result leave out the duals' errors."""
        arithmetic = _ball_arithmetic(self.layers, bits, self.relative_bits or bits)
        with precision(arithmetic.bits + GUARD_BITS):
            one = arb(1)
            *_, kernel = arithmetic.kernels(self.layers, Moments(one, one, below, above), self.with_ntk)
            return kernel


@lru_cache(maxsize=256)
def _variances(layers: tuple[Layer, ...], bits: int) -> tuple[list[arb], int]:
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
    """Follows arrays of balls, or a power series in t."""

    number: Any = staticmethod(to_ball)

    def __init__(self, layers: tuple[Layer, ...], bits: int, relative_bits: int) -> None:
        self.variances, self.variance_bits = _variances(layers, relative_bits)
        guard = _GUARD if len(layers) <= _FEW_LAYERS else 2 * _GUARD
        self.bits, self.relative_bits, self._for_layer = bits + guard, relative_bits + guard, cache(self._set_up)

    def features(self, phi: Activation, inputs: Moments, layer: int, with_ntk: bool) -> Features:
        advance("layers", layer, len(self.variances))
        with _naming(layer, self.variances[layer - 1]):
            mass, dual = self._for_layer(phi, layer)
            moments = Moments(mass, mass, *dual.estimated_gaps(inputs.below, inputs.above))
            slopes = dual.estimated_slopes(inputs.below, inputs.above) if with_ntk else None
            return Features(moments, (mass, mass), slopes)

    def _set_up(self, phi: Activation, layer: int) -> tuple[arb, NumericDual]:
        variance = self.variances[layer - 1]
        mass = activation_mass(phi, variance, self.variance_bits).mid()
        return mass, NumericDual(phi, variance, self.bits, self.relative_bits)


# It holds every layer's dual. A deep network has more of them than their own cache does.
_ball_arithmetic = lru_cache(maxsize=4)(_BallArithmetic)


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
        if abs(log_variance) > _LOG_USUAL_VARIANCES:
            raise PrecisionError(f"{fate}, to {shown}, where the next layer cannot be computed. {advice}") from error
        raise PrecisionError(f"In layer {layer} the variance is {shown}. {error}") from None
