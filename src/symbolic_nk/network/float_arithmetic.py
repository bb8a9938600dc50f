"""The layer recursion in float64: once for every row by itself, and then for tiles of pairs."""

from collections import deque
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.moments import Moments, covariance, scale
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.float_activation import LEAST_MASS
from symbolic_nk.gram.layer_dual import LayerDual, Routes
from symbolic_nk.gram.points import Floats
from symbolic_nk.network.recursion import Layer, State, propagate

_LARGEST_VARIANCE = 1e305
_HARMLESS_GAIN = 100  # Later layers may magnify an absolute rounding error in a gap this much.


class FloatNetwork:
    """The kernels of a network between rows of the given lengths. Call it with NumPy's warnings off."""

    def __init__(self, layers: Sequence[Layer], with_ntk: bool, lengths: Floats) -> None:
        self.layers, self.with_ntk, self.lengths = layers, with_ntk, lengths
        self._squares = lengths * lengths
        arithmetic = _RowArithmetic(with_ntk, len(layers))
        self.duals = arithmetic.duals
        variances, lost = [], (self._squares < LEAST_MASS) & (lengths > 0)
        self._squares[lost] = 0
        inputs = Moments(self._squares, self._squares, 0, 2)
        for index, state in enumerate(propagate(layers, inputs, arithmetic, with_ntk)):
            variances.append(state.moments.left)
            self._require_range(state, index)
            lost = self._track_underflow(lost, variances[-1], index)
        self.diagonals = {"nngp": variances[-1], "ntk": state.ntk}
        self.careful = self._layers_that_need_care(variances)

    def kernels(self, rows: Any, columns: Any, below: Floats, above: Floats) -> State:
        """Return the last layer's state between the rows at two indices, from the gaps of their directions."""
        inputs = Moments(self._squares[rows, None], self._squares[None, columns], below, above)
        if not self.careful[0]:
            inputs = _without_gaps(covariance(inputs))
        states = propagate(self.layers, inputs, _TileArithmetic(self, rows, columns), self.with_ntk)
        return deque(states, maxlen=1)[0]

    def _require_range(self, state: State, index: int) -> None:
        largest = np.maximum(state.ntk, state.moments.left) if self.with_ntk else state.moments.left
        if len(rows := np.flatnonzero(~(largest < _LARGEST_VARIANCE))):
            raise InvalidInput(
                f"In layer {index + 1}, the kernel of a row of length {self.lengths[rows[0]]:.3g} explodes past "
                "float64's range. Scale the rows or sigma_w down, or use fewer layers."
            )

    def _track_underflow(self, lost: Any, variances: Floats, index: int) -> Any:
        """Return the rows whose variance is 0 by underflow, and refuse them where that would change the result."""
        layer = self.layers[index]
        if layer.activation is not None:
            dual = self.duals[index]
            orders = 2 if self.with_ntk and layer.bias_gradient != 0 else 1
            jumps = lost.any() and any(layer.activation.jump(order) != 0 for order in range(orders))
            lost = (lost & (dual.rows.mass == 0)) | dual.underflows
            if jumps or (layer.normalize and lost.any()):
                raise InvalidInput(
                    f"The variance of a row collapses below float64's range, and layer {index + 1} would magnify "
                    "it. Scale the rows or sigma_w up, add a bias, or use fewer layers."
                )
        return lost & (variances == 0)

    def _layers_that_need_care(self, variances: list[Floats]) -> dict[int, bool]:
        """Tell for each layer whether later ones are steep enough to need the digits of its small gaps."""
        # Only closed forms are right to rounding, and only theirs is a known steepness.
        if not all(dual.form for dual in self.duals.values()):
            return {index: index < len(self.duals) for index in range(len(self.layers))}
        careful, gain = {len(self.duals): False}, 1.0
        for index, dual in reversed(self.duals.items()):
            forward, backward = dual.steepness()
            bias_share = _number(self.layers[index].bias_variance) / max(variances[index].max(), LEAST_MASS)
            gain = gain * max(forward, 1) * (1 - bias_share) + (backward if self.with_ntk else 1)
            careful[index - 1] = careful[index] or not gain <= _HARMLESS_GAIN
        return careful


def _without_gaps(covariances: Floats) -> Moments:
    """Return the recursion's other form of moments, which adds covariances as they are and is far cheaper."""
    return Moments(covariances, covariances, None, None)


@lru_cache(maxsize=1024)
def _number(value: sympy.Expr) -> float:
    return float(value)


class _FloatArithmetic:
    def number(self, value: sympy.Expr) -> float:
        return _number(value)

    def share(self, part: Any, whole: Floats) -> Floats:
        return part / whole if whole.all() else np.where(whole > 0, part / whole, 0)


class _RowArithmetic(_FloatArithmetic):
    """Pairs each row with itself, and sets up each layer's dual on the way."""

    def __init__(self, with_ntk: bool, depth: int) -> None:
        self._with_ntk, self._depth = with_ntk, depth
        self._routes: dict[Activation, Routes] = {}
        self.duals: dict[int, LayerDual] = {}

    def dual(self, phi: Activation, inputs: Moments, layer: int) -> Moments:
        routes = self._routes.setdefault(phi, Routes(phi, self._with_ntk, self._depth))
        self.duals[layer] = LayerDual(routes, inputs.left)
        mass = self.duals[layer].rows.mass
        return Moments(mass, mass, 0, 2)

    def derivative_dual(self, phi: Activation, inputs: Moments, layer: int) -> Floats:
        return np.square(self.duals[layer].rows.slope_norm)


class _TileArithmetic(_FloatArithmetic):
    def __init__(self, network: FloatNetwork, rows: Any, columns: Any) -> None:
        self._network, self._rows, self._columns = network, rows, columns
        self._masses: tuple[Floats, Floats] | None = None

    def dual(self, phi: Activation, inputs: Moments, layer: int) -> Moments:
        dual, careful = self._network.duals[layer], self._network.careful[layer]
        u, v = dual.rows.at((self._rows, None)), dual.rows.at((None, self._columns))
        # A skip connection adds the layer's inputs, so the outputs must keep their form.
        if careful or (inputs.below is not None and self._network.layers[layer].skip_variance != 0):
            below, above, self._slopes = dual(u, v, inputs.below, inputs.above, careful)
            return Moments(u.mass, v.mass, below, above)
        products, self._slopes = dual.products(u, v, inputs)
        self._masses = u.mass, v.mass
        return _without_gaps(products)

    def share(self, part: Any, whole: Floats) -> Floats:
        # Without gaps, the recursion divides only to normalise, and `whole` stands for the features' variances.
        return super().share(part, whole if self._masses is None else scale(Moments(*self._masses, None, None)))

    def derivative_dual(self, phi: Activation, inputs: Moments, layer: int) -> Floats:
        return self._slopes
