"""Gram matrices of neural kernels on rows of any length (Lemma D.2)."""

from typing import Any

import numpy as np

from symbolic_nk.errors import InvalidInput, UndefinedKernel
from symbolic_nk.gram import costs
from symbolic_nk.gram.angle_table import AngleTable, tabulated_matrices
from symbolic_nk.gram.pairs import Pairs
from symbolic_nk.gram.rows import polar, read_points
from symbolic_nk.network.float_arithmetic import FloatNetwork
from symbolic_nk.network.recursion import Layer, distinct_activations
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded

_ROUNDING = 3 * np.finfo(float).eps  # of the length of a row that was normalised


@shielded
def network_diagonal(layers: tuple[Layer, ...], with_ntk: bool, X: Any) -> Floats:
    """Return k(x, x) for each row."""
    lengths = polar(read_points(X)[0])[0]
    if not len(lengths):
        return lengths
    with np.errstate(all="ignore"):
        return FloatNetwork(layers, with_ntk, lengths).diagonals["ntk" if with_ntk else "nngp"]


@shielded
def network_matrices(layers: tuple[Layer, ...], names: tuple[str, ...], X: Any, Y: Any) -> list[Floats]:
    """Return the matrix of k(x, y) for each of the kernels named, "nngp" or "ntk"."""
    for phi in distinct_activations(layers) if "ntk" in names else ():
        if phi.smoothness == 0:
            raise UndefinedKernel(f"{phi} is discontinuous, so the network has no NTK; use its NNGP.")
    pairs = Pairs(*read_points(X, Y))
    if 0 in pairs.shape:
        return [np.empty(pairs.shape) for _ in names]
    radii = _common_length(pairs.left_lengths), _common_length(pairs.right_lengths)
    with np.errstate(all="ignore"):
        if all(radii):
            return tabulated_matrices(pairs, _on_spheres, layers, names, radii)
        offset = 0 if pairs.symmetric else pairs.shape[0]
        lengths = np.concatenate([pairs.left_lengths[:offset], pairs.right_lengths])
        network = FloatNetwork(layers, "ntk" in names, lengths)

        def entries(rows: slice, columns: slice, below: Floats, above: Floats) -> list[Floats]:
            columns = slice(offset + columns.start, offset + columns.stop)
            return _kernels(network, names, rows, columns, below, above)

        closed = all(dual.form for dual in network.duals.values())
        return pairs.matrices(
            entries, [network.diagonals[name] for name in names], costs.CACHE_TILE if closed else costs.LARGE_TILE
        )


def _kernels(
    network: FloatNetwork, names: tuple[str, ...], rows: Any, columns: Any, below: Floats, above: Floats
) -> list[Floats]:
    state = network.kernels(rows, columns, below, above)
    results = [state.ntk if name == "ntk" else state.moments.covariance for name in names]
    if not all(np.isfinite(result).all() for result in results):
        raise InvalidInput("An integral for these rows explodes past float64's range; scale the rows or sigma_w down.")
    return results


def _on_spheres(layers: tuple[Layer, ...], names: tuple[str, ...], radii: tuple[float, float]) -> AngleTable:
    """Return the kernels between rows of two fixed lengths, as functions of the angle."""
    network = FloatNetwork(layers, "ntk" in names, np.array(radii))

    def values(below: Floats, above: Floats) -> Floats:
        return np.vstack(_kernels(network, names, slice(1), np.ones(len(below), int), below[None], above[None]))

    return AngleTable(values, np.sqrt([network.diagonals[name] for name in names]).prod(axis=1))


def _common_length(lengths: Floats) -> float:
    """Return the length that all rows have to rounding, or else 0."""
    low, high = lengths.min(), lengths.max()
    for length in (1.0, (low + high) / 2):
        if length * (1 - _ROUNDING) <= low and high <= length * (1 + _ROUNDING):
            return float(length)
    return 0.0
