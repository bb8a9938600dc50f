"""Gram matrices of neural kernels (Lemma D.2): the layer recursion for each row, and then for tiles of pairs."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import lru_cache, partial, reduce
from typing import Any

import numpy as np
import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput, UndefinedKernel
from symbolic_nk.gram import costs
from symbolic_nk.gram.layer_dual import LayerDual, Routes
from symbolic_nk.gram.rows import Pairs, polar, read_points
from symbolic_nk.gram.sphere import AngleTable, tabulated_matrices
from symbolic_nk.network.degrees import require_ntk
from symbolic_nk.network.recursion import (
    Arithmetic,
    Features,
    Layer,
    Moments,
    covariance,
    differentiated_activations,
    distinct_activations,
    has_trained_bias,
)
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.symbols import x

_ROUNDING = 3 * np.finfo(float).eps  # of the length of a row that was normalised
_LARGEST_VARIANCE = 1e305
_HUGE = 1e30  # A factor of an activation beyond this, or below its inverse, moves into the weights.
_MOST_LOST_GAIN = 1e5
_NEAR_JUMP = 0.125  # A deviation that underflows, to this power, is below rounding.
_HARMLESS_GAIN = 100  # Later layers may magnify an absolute rounding error in a gap this much.
_number = lru_cache(maxsize=1024)(float)  # Each tile asks for the same constants, and sympy converts slowly.


@shielded
def network_diagonal(layers: tuple[Layer, ...], with_ntk: bool, X: Any) -> Floats:
    """Return k(x, x) for each row."""
    lengths = polar(read_points(X)[0])[0]
    with np.errstate(all="ignore"):
        return FloatNetwork(layers, ("ntk" if with_ntk else "nngp",), lengths).diagonals[0] if len(lengths) else lengths


@shielded
def network_matrices(layers: tuple[Layer, ...], names: tuple[str, ...], X: Any, Y: Any) -> list[Floats]:
    """Return the matrix of k(x, y) for each of the kernels named, "nngp" or "ntk"."""
    for phi in differentiated_activations(layers) if "ntk" in names else ():
        require_ntk(phi)
    pairs = Pairs(*read_points(X, Y))
    if 0 in pairs.shape:
        return [np.empty(pairs.shape) for _ in names]
    radii = _common_length(pairs.left_lengths), _common_length(pairs.right_lengths)
    with np.errstate(all="ignore"):
        if all(radii):
            return tabulated_matrices(pairs, _on_spheres, layers, names, radii)
        offset = 0 if pairs.symmetric else pairs.shape[0]
        lengths = np.concatenate([pairs.left_lengths[:offset], pairs.right_lengths])
        network = FloatNetwork(layers, names, lengths)

        def entries(rows: slice, columns: slice, below: Floats, above: Floats) -> list[Floats]:
            return network.tile(rows, slice(offset + columns.start, offset + columns.stop), below, above)

        return pairs.matrices(entries, network.diagonals, costs.CACHE_TILE if network.is_closed else costs.LARGE_TILE)


def _on_spheres(layers: tuple[Layer, ...], names: tuple[str, ...], radii: tuple[float, float]) -> AngleTable:
    """Return the kernels between rows of two fixed lengths, as functions of the angle."""
    network = FloatNetwork(layers, names, np.array(radii))

    def values(below: Floats, above: Floats) -> Floats:
        return np.vstack(network.kernels(slice(1), np.ones(len(below), int), below[None], above[None]))

    return AngleTable(values, np.sqrt(network.diagonals).prod(axis=1))


def _common_length(lengths: Floats) -> float:
    """Return the length that all rows have to rounding, or else 0."""
    candidates = 1.0, float(lengths.min() + lengths.max()) / 2
    return next((length for length in candidates if abs(lengths - length).max() <= _ROUNDING * length), 0.0)


class FloatNetwork:
    """The named kernels of a network between rows of the given lengths. Call it with NumPy's warnings off.

    With `keeps_gaps`, the gaps of every layer's pre-activations are right to relative accuracy.
    """

    def __init__(self, layers: Sequence[Layer], names: tuple[str, ...], lengths: Floats, keeps_gaps: bool = False):
        self.layers, self.names, self.with_ntk = [_balanced(layer) for layer in layers], names, "ntk" in names
        self._squares = lengths * lengths
        sloped = differentiated_activations(self.layers) if self.with_ntk else []
        self._routes = {phi: Routes(phi, phi in sloped, len(layers)) for phi in distinct_activations(self.layers)}
        self.duals: dict[int, LayerDual] = {}
        variances, lost = [], (self._squares < LEAST_SIZE) & (lengths > 0)
        self._squares[lost] = 0
        self._lost_gain = float(lost.any())  # by how much the layers so far have multiplied a variance that underflowed
        inputs, arithmetic = Moments(self._squares, self._squares), FloatArithmetic(self._of_rows)
        for index, (moments, ntk) in enumerate(arithmetic.propagate(self.layers, inputs, self.with_ntk)):
            variances.append(moments.left)
            largest = np.maximum(ntk, variances[-1]) if self.with_ntk else variances[-1]
            if len(exploding := lengths[~(largest < _LARGEST_VARIANCE)]):
                raise InvalidInput(
                    f"In layer {index + 1}, the kernel of a row of length {exploding[0]:.3g} explodes past "
                    "float64's range. Scale the rows or sigma_w down, or use fewer layers."
                )
            lost = self._track_underflow(lost, variances[-1], index)
        self.diagonals = [ntk if name == "ntk" else variances[-1] for name in names]
        self.is_closed = all(dual.form for dual in self.duals.values())
        self.variances, self.careful = variances, self._layers_that_need_care(variances, keeps_gaps, is_apart=False)
        self._careful_apart = self._layers_that_need_care(variances, keeps_gaps, is_apart=True)

    def kernels(self, rows: Any, columns: Any, below: Floats, above: Floats) -> list[Floats]:
        """Return the kernels between the rows at two indices, from the gaps of their directions."""
        results = self._kernels(rows, columns, below, above, self.careful)
        if not all(np.isfinite(result).all() for result in results):
            raise InvalidInput("An integral for these rows explodes past float64's range; scale them or sigma_w down.")
        return results

    def tile(self, rows: slice, columns: slice, below: Floats, above: Floats) -> list[Floats]:
        """Return the same faster. Only the rows and columns that have a nearly parallel pair keep their gaps."""
        if self._careful_apart == self.careful:
            return self.kernels(rows, columns, below, above)
        results = self._kernels(rows, columns, below, above, self._careful_apart)
        if not (is_served := reduce(np.logical_and, map(np.isfinite, results))).all():
            i, j = (np.flatnonzero(~is_served.all(axis=axis)) for axis in (1, 0))
            block = np.ix_(i, j)
            again = self.kernels(rows.start + i, columns.start + j, below[block], above[block])
            for result, values in zip(results, again, strict=True):
                result[block] = values
            if len(i) * len(j) > below.size * costs.MOST_REDONE:
                self._careful_apart = self.careful
        return results

    def _kernels(self, rows: Any, columns: Any, below: Floats, above: Floats, careful: dict[int, bool]) -> list[Floats]:
        moments = Moments(self._squares[rows, None], self._squares[None, columns], below, above)
        inputs = moments if careful[0] else covariance(moments)
        arithmetic = FloatArithmetic(partial(self._of_pairs, rows, columns, careful))
        moments, ntk = deque(arithmetic.propagate(self.layers, inputs, self.with_ntk), maxlen=1).pop()
        return [ntk if name == "ntk" else covariance(moments) for name in self.names]

    def preactivations(self, rows: slice, columns: slice, below: Floats, above: Floats) -> Iterator[Moments]:
        """Yield the moments of each layer between the same rows. A layer is computed only when it is asked for."""
        inputs = Moments(self._squares[rows, None], self._squares[None, columns], below, above)
        arithmetic = FloatArithmetic(partial(self._of_pairs, rows, columns, self.careful))
        return (moments for moments, _ in arithmetic.propagate(self.layers, inputs, False))

    def _of_rows(self, phi: Activation, inputs: Moments, layer: int, _: bool) -> Features:
        """Pair each row with itself, and set up the layer's dual on the way."""
        has_bias = self.with_ntk and any(earlier.bias_gradient != 0 for earlier in self.layers[:layer])
        if has_bias and not inputs.left.all() and phi.smoothness_at(0) < 1:
            raise UndefinedKernel(
                f"A row has the pre-activation 0 in layer {layer}, where the slope of {phi} is infinite, and so is its "
                "NTK. Leave out zero rows, or let sigma_i be positive."
            )
        self.duals[layer] = LayerDual(self._routes[phi], inputs.left)
        rows = self.duals[layer].rows
        return Features(Moments(rows.mass, rows.mass), (rows.mass, rows.mass), np.square(rows.slope_norm))

    def _of_pairs(
        self, rows: Any, columns: Any, care: dict, phi: Activation, inputs: Any, layer: int, _: bool
    ) -> Features:
        dual, careful = self.duals[layer], care[layer]
        u, v = dual.rows.at((rows, None)), dual.rows.at((None, columns))
        if isinstance(inputs, Moments):
            below, above, slopes = dual(u, v, inputs.below, inputs.above, careful)
            moments = Moments(u.mass, v.mass, below, above)
            # A skip connection adds the layer's inputs, so the outputs must keep their form.
            outputs = moments if careful or self.layers[layer].skip_variance != 0 else covariance(moments)
        else:
            outputs, slopes = dual.products(u, v, inputs)
        return Features(outputs, (u.mass, v.mass), slopes)

    def _track_underflow(self, lost: Any, variances: Floats, index: int) -> Any:
        """Return the rows whose variance is 0 by underflow, and refuse them where that would change the result."""
        layer, jumps, gain = self.layers[index], False, self._lost_gain
        if (phi := layer.activation) is not None:
            if lost.any():
                orders = 2 if self.with_ntk and has_trained_bias(self.layers[:index]) else 1
                # A power below 1 magnifies a small variance, and one near 0 is as good as a jump.
                jumps = bool(phi.smoothness_at(0) < max(orders - 1 + _NEAR_JUMP, 1))
                gain *= 1 if jumps else _number((phi.limit(1, "+") ** 2 + phi.limit(1, "-") ** 2) / 2)
            dual = self.duals[index]
            lost, gain = (lost & (dual.rows.mass == 0)) | dual.underflows, max(gain, dual.underflows.any())
        self._lost_gain = gain * _number(layer.weight_variance) + self._lost_gain * _number(layer.skip_variance)
        is_magnified = layer.normalize or self._lost_gain > _MOST_LOST_GAIN
        if jumps or (is_magnified and lost.any()):
            raise InvalidInput(
                f"The variance of a row collapses below float64's range, and layer {index + 1} would magnify "
                "it. Scale the rows or sigma_w up, add a bias, or use fewer layers."
            )
        return lost & (variances == 0)

    def _layers_that_need_care(self, variances: list[Floats], keeps_gaps: bool, is_apart: bool) -> dict[int, bool]:
        """Tell for each layer whether later ones are steep enough to need the digits of its small gaps."""
        # The other routes are not right to rounding, and the steepness of their duals is not known.
        if keeps_gaps or not self.is_closed:
            return {index: index < len(self.duals) for index in range(len(self.layers))}
        careful, gain = {len(self.duals): False}, 1.0
        for index, dual in reversed(self.duals.items()):
            forward, backward = dual.steepness(is_apart)
            bias_share = _number(self.layers[index].bias_variance) / max(variances[index].max(), LEAST_SIZE)
            gain = gain * max(forward, 1) * (1 - bias_share) + (backward if self.with_ntk else 1)
            careful[index - 1] = careful[index] or not gain <= _HARMLESS_GAIN
        return careful


@lru_cache(maxsize=1024)
def _balanced(layer: Layer) -> Layer:
    """Move a huge or tiny factor of the activation into the weights, so that its square stays in range."""
    if (phi := layer.activation) is None:
        return layer
    terms = [term for span in phi.spans for term in sympy.Add.make_args(span.expr)]
    factor = max(abs(term.as_independent(x, as_Add=False)[0]) for term in terms)
    weight = layer.weight_variance * (1 if layer.normalize else factor**2)
    if 1 / _HUGE < factor < _HUGE or not (factor and LEAST_SIZE < weight < _LARGEST_VARIANCE):
        return layer
    return replace(layer, activation=Activation(phi.expr / factor), weight_variance=weight)


class FloatArithmetic(Arithmetic):
    """Constants are floats, and a function gives the features."""

    number: Any = staticmethod(_number)

    def __init__(self, features: Callable[..., Features]) -> None:
        self._features = features

    def features(self, phi: Activation, inputs: Any, layer: int, with_ntk: bool) -> Features:
        return self._features(phi, inputs, layer, with_ntk)
