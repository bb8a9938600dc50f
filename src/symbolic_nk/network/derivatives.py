"""Derivatives of neural kernels in their inputs: the layer recursion on jets, for each row and then for tiles."""

from collections import deque
from collections.abc import Sequence
from itertools import takewhile

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import UndefinedKernel
from symbolic_nk.gram.derivatives.channels import Channels
from symbolic_nk.gram.derivatives.jets import Jet, Operator
from symbolic_nk.gram.derivatives.layer_jets import LayerJets, RowJets, row_jets
from symbolic_nk.gram.derivatives.tiles import Side, Tile
from symbolic_nk.gram.homogeneous_duals import homogeneity
from symbolic_nk.gram.rows import polar
from symbolic_nk.network.degrees import require_ntk
from symbolic_nk.network.matrices import FloatArithmetic, FloatNetwork
from symbolic_nk.network.recursion import (
    Features,
    Layer,
    differentiated_activations,
    has_trained_bias,
    layer_activations,
)
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.symbols import brief


class NetworkJets:
    """The jets of a network's NNGP kernel or NTK between two sides. Call it with NumPy's warnings off.

    Variances and angles come from the plain recursion, which keeps the digits of a small angle.
    """

    def __init__(self, layers: Sequence[Layer], with_ntk: bool, left: Side, right: Side) -> None:
        for phi in differentiated_activations(layers) if with_ntk else ():
            require_ntk(phi)
        self._with_ntk, self._sides, self._offset = with_ntk, (left, right), len(left.points)
        lengths = np.concatenate([polar(side.points)[0] for side in self._sides])
        self._plain = FloatNetwork(layers, ("nngp",), lengths, keeps_gaps=True)
        self._layers = self._plain.layers
        self._last_on_rays = _layers_on_rays(self._layers) if _on_one_axis(left, right) else 0
        self._rows = self._of_rows(left, slice(self._offset)), self._of_rows(right, slice(self._offset, None))
        self._duals: dict[tuple[Channels, bool], LayerJets] = {}

    def __call__(self, tile: Tile) -> Jet:
        (left, right), (first, second) = self._sides, tile.pairs
        columns = slice(self._offset + tile.columns.start, self._offset + tile.columns.stop)
        plain = self._plain.preactivations(tile.rows, columns, *tile.gaps) if tile.gaps else None

        def features(phi: Activation, before: Jet, layer: int, with_ntk: bool) -> Features:
            channels = Channels(phi, (left.operator.order, right.operator.order), with_ntk)
            if (key := (channels, layer <= self._last_on_rays)) not in self._duals:
                self._duals[key] = LayerJets(*key)
            below, above = np.zeros(len(first)), np.full(len(first), 2.0)
            if plain:
                moments = next(plain)
                below, above = moments.below[tile.pairs], moments.above[tile.pairs]
            (u, left_masses), (v, right_masses) = (rows[layer] for rows in self._rows)
            after, *slopes = self._duals[key](u.at(tile.rows), v.at(tile.columns), tile.pairs, below, above, before)
            masses = np.zeros((2, *before.numbers.shape))
            masses[0, :, 0], masses[1, 0] = (
                left_masses[:, tile.rows][:, first],
                right_masses[:, tile.columns][:, second],
            )
            return Features(
                after, (before.holding(masses[0]), before.holding(masses[1])), slopes[0] if slopes else None
            )

        inputs = _inner_products(left, right, tile)
        return deque(FloatArithmetic(features).kernels(self._layers, inputs, self._with_ntk), maxlen=1).pop()

    def _of_rows(self, side: Side, places: slice) -> dict[int, tuple[RowJets, Floats]]:
        """Return for each layer the rows' pre-activations, and the polynomials E φ(u(ξ))²."""
        found, operator = {}, side.operator

        def features(phi: Activation, before: Jet, layer: int, _: bool) -> Features:
            variances = self._plain.variances[layer - 1][places]
            if not variances.all():
                self._require_derivatives_at_zero(phi, layer, operator.order)
            earlier = layer_activations(self._layers[:layer]) if layer <= self._last_on_rays else []
            is_rough = any(operator.order >= 2 * own.smoothness + 1 for own in earlier)
            rows, after = row_jets(phi, variances, before, is_rough)
            masses = np.split(after.numbers, 2, axis=2)[1]
            found[layer], constants = (rows, masses[:, 0]), np.zeros_like(masses)
            constants[0] = masses[0]
            return Features(
                after, (after.holding(np.tile(masses, 2)), after.holding(np.dstack([constants, masses]))), None
            )

        cross = operator.coordinates @ side.points.T
        square = 2 * cross + operator.square[:, None]
        cross[0] = square[0] = np.square(side.points).sum(axis=1)
        inputs = Jet(operator, Operator(operator.columns), np.hstack([cross, square])[:, None])
        deque(FloatArithmetic(features).propagate(self._layers, inputs, False), maxlen=0)
        return found

    def _require_derivatives_at_zero(self, phi: Activation, layer: int, order: int) -> None:
        """No Gaussian smooths φ where a pre-activation is 0. Its slope counts only if a bias gives it a gradient."""
        needed = order + (self._with_ntk and has_trained_bias(self._layers[:layer]))
        smoothness = phi.smoothness_at(0)
        start = f"A row has the pre-activation 0 in layer {layer}, where"
        if smoothness <= needed if order else needed and smoothness < 1:
            raise UndefinedKernel(
                f"{start} a derivative of the order {order} needs an activation with a smoothness above {needed}. "
                f"That of {brief(phi)} is {smoothness}. Leave out zero rows, or add a bias."
            )
        if order and self._layers[layer].normalize and phi(0.0) == 0:
            raise UndefinedKernel(f"{start} normalization has no derivative. Leave out zero rows, or add a bias.")


def _on_one_axis(*sides: Side) -> bool:
    """Tell whether the rows and the operators use a single column, as in one dimension."""
    columns = {column for side in sides for monomial, _ in side.operator.terms for column in monomial}
    return len(columns.union(*(np.flatnonzero(side.points.any(axis=0)).tolist() for side in sides))) <= 1


def _layers_on_rays(layers: Sequence[Layer]) -> int:
    """Return how many layers have pre-activations that are only scaled if a row is."""

    def scales(layer: Layer) -> bool:
        degree = 1 if layer.activation is None else homogeneity(layer.activation)
        is_skipped_alike = layer.skip_variance == 0 or (degree == 1 and not layer.normalize)
        return layer.bias_variance == 0 and degree is not None and is_skipped_alike

    return len(list(takewhile(scales, layers)))


def _inner_products(left: Side, right: Side, tile: Tile) -> Jet:
    """Return ⟨x + ξ, y + η⟩."""
    x, y, (first, second) = left.points[tile.rows], right.points[tile.columns], tile.pairs
    xi, eta = left.operator.coordinates, right.operator.coordinates
    numbers = np.repeat((xi @ eta.T)[..., None], len(first), axis=2)
    numbers[:, 0], numbers[0] = (xi @ y.T)[:, second], (eta @ x.T)[:, first]
    numbers[0, 0] = (x @ y.T)[tile.pairs]
    return Jet(left.operator, right.operator, numbers)
