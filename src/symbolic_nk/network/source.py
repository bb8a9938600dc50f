"""A network's kernel as a `Source`: its values and Taylor coefficients in balls."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, TypeVar

import numpy as np
import sympy
from flint import arb, arb_series

from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.ball_arithmetic import ball_arithmetic, ball_variances, is_quick_in_balls, linearised_fall
from symbolic_nk.network.degrees import kernel_support, layers_for_parity, taylor_vanishes
from symbolic_nk.network.float_jets import float_eigenvalues, float_values
from symbolic_nk.network.recursion import Layer, Moments, distinct_activations
from symbolic_nk.numerics.balls import LN2, Balls, balls, log_size
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import GUARD_BITS, precision
from symbolic_nk.numerics.refinement import promised_bits
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.supports import last_degree

R = TypeVar("R")

# A high Taylor coefficient or a far kink magnifies a variance's relative error by up to 2 to this power.
_SENSITIVITY = 21
_ROUGH_BITS = 16  # enough for a size that only guides the work
# An NTK that is flatter than this takes its slopes from the duals of φ′. Up to here, more bits for φ's cost less.
_LEAST_FLAT_BITS = 28
_FEW_LAYERS, _USUAL_WEIGHT = 4, 1 / 16  # So few layers, with a σ_w² of at least this, seldom flatten a kernel.


@dataclass(frozen=True)
class NetworkSource:
    """The `Source` of a network's NNGP kernel or NTK.

    With `relative_bits`, each Taylor coefficient may be off by that relative amount, besides the absolute error.
    With `flat_bits`, the source is *lowered*: it stands for κ(t) − κ(0), which is about so many bits smaller than κ.
    """

    layers: tuple[Layer, ...]
    with_ntk: bool
    support: tuple[Support, Support]
    relative_bits: int | None = None
    flat_bits: int = 0
    positive = True
    spans = None
    formulas = ()

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "NetworkSource":
        source = replace(self, relative_bits=relative_bits + _SENSITIVITY)
        last = self.layers[-1]
        if parity is None or len(self.layers) > 2 or last.normalize or last.activation is None:
            return source
        kinds = {part.kind for part in self.support}
        if kinds != {"smooth", "singular"} and not (kinds == {"singular"} and any(last.activation.kinks)):
            return source
        # Where a part is smooth or its kinks are far, its tiny eigenvalues need not drag the other to their precision.
        layers = layers_for_parity(self.layers, self.with_ntk, parity)
        return replace(source, layers=layers, support=kernel_support(layers, self.with_ntk))

    @lru_cache(maxsize=256)  # noqa: B019 (equal sources share the entries)
    def lowered(self) -> "NetworkSource":
        is_usual = len(self.layers) <= _FEW_LAYERS and all(own.weight_variance >= _USUAL_WEIGHT for own in self.layers)
        if is_usual or not all(phi.smoothness >= 1 and phi.degree != 0 for phi in distinct_activations(self.layers)):
            return self
        size, fall = self._linearised_fall()
        saving = round((log_size(size) - log_size(fall)) / LN2) if fall > 0 else 0
        return replace(self, flat_bits=max(saving, 0))

    def removed_constant(self, bits: int) -> arb:
        with self._precision(bits):
            return self._ends(bits)[0] * arb(1, arb(2) ** -bits) if self.flat_bits else arb(0)

    @lru_cache(maxsize=256)  # noqa: B019
    def scale(self, bits: int = _ROUGH_BITS) -> arb:
        if self.flat_bits:
            fall = self._linearised_fall()[1]
            if bits <= _ROUGH_BITS:
                return fall
            # The true fall can be far smaller, but the error from leaving out a far kink is not.
            middle, top = self._ends(bits)
            with self._precision(bits):
                return (2 * (top - middle).max(fall)).mid()
        if self.with_ntk:
            return self._estimate(balls([arb(0)]), balls([arb(2)]), bits)[0].mid()
        return ball_variances(self.layers, self.relative_bits or bits)[0][-1].mid()

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        with self._precision(bits):
            constant = self._ends(bits)[0] if self.flat_bits else 0
            return self._estimate(below, above, bits) + (arb(0, self.scale(bits) * arb(2) ** -bits) - constant)

    def taylor(self, count: int, bits: int) -> list[arb]:
        with self._precision(bits, max(count, 2)):
            series = self._estimate(arb_series([1, -1]), arb_series([1, 1]), bits)
            error = arb(0, self.scale(bits) * count * arb(2) ** -bits)
            return [(series[n] if n or not self.flat_bits else 0) + error for n in range(count)]

    def prefers_floats(self) -> bool:
        return not is_quick_in_balls(self.layers, promised_bits(None) + _SENSITIVITY)  # the bits of a default call

    def float_values(self, below: Floats, above: Floats, error: float) -> Floats:
        if not below.any():  # Gaussian means give κ(1), with no dual.
            return below * math.nan
        return self._in_floats(below * math.nan, float_values, below, above, error)

    def float_eigenvalues(self, d: int, degrees: list[int], error: float) -> dict[int, float]:
        return self._in_floats({}, float_eigenvalues, d, degrees, error)

    def _in_floats(self, nothing: R, route: Callable[..., R], *arguments: Any) -> R:
        with suppress(PrecisionError, ArithmeticError), np.errstate(all="ignore"):
            return route(self.layers, self.with_ntk, *arguments)
        return nothing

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
        # The NTK's power is 1 less. With the same guess it asks for the same bits, and so shares the NNGP's duals.
        return float(order) + 0.5

    def _linearised_fall(self) -> tuple[arb, arb]:
        return linearised_fall(self.layers, self.with_ntk, self.relative_bits or _ROUGH_BITS)

    def _precision(self, bits: int, terms: int | None = None) -> Any:
        return precision(bits + self.flat_bits + 2 * GUARD_BITS, terms)

    @lru_cache(maxsize=256)  # noqa: B019
    def _ends(self, bits: int) -> Balls:
        """Return κ(0) and κ(1), from the same duals as all other values at these bits."""
        return balls(map(arb.mid, self._estimate(balls([arb(1), arb(0)]), balls([arb(1), arb(2)]), bits)))

    def _estimate(self, below: Any, above: Any, bits: int) -> Any:
        """Run the recursion. The radii of the result leave out the duals' errors."""
        is_flat = self.flat_bits > (_LEAST_FLAT_BITS if self.with_ntk else 0)
        dual_bits = bits if is_flat else bits + 8 * math.ceil(self.flat_bits / 8)
        arithmetic = ball_arithmetic(self.layers, dual_bits, self.relative_bits or bits, is_flat)
        with precision(arithmetic.bits + self.flat_bits + GUARD_BITS):
            one = arb(1)
            *_, kernel = arithmetic.kernels(self.layers, Moments(one, one, below, above), self.with_ntk)
            return kernel
