"""Gram matrices of neural kernels on rows of any length (Lemma D.2)."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.errors import InvalidInput, UndefinedKernel
from symbolic_nk.gram.angle_table import AngleFunction, tabulated_matrices
from symbolic_nk.gram.points import CACHE_TILE, Floats, Pairs, polar, read_points
from symbolic_nk.network.float_arithmetic import FloatNetwork
from symbolic_nk.network.kernels import NNGP, NTK, LayeredKernel
from symbolic_nk.network.recursion import Layer, distinct_activations
from symbolic_nk.numerics.precision import shielded

_LARGE_TILE = (512, 512)  # The general routes pay for each call, and keep to the cache by themselves.
_ROUNDING = 3 * np.finfo(float).eps  # of the length of a row that was normalised


class GramMatrices(NamedTuple):
    """The two kernels of one network on the same rows."""

    nngp: Floats
    ntk: Floats


@shielded
def nngp_and_ntk(kernel: NNGP | NTK, X: Any, Y: Any = None) -> GramMatrices:
    """Return the Gram matrices of a network's NNGP and NTK, for the price of the NTK's.

    Parameters
    ----------
    kernel : NNGP or NTK
        Either kernel of the network.
    X, Y : array_like
        Rows of one width. `Y` defaults to `X`.

    Returns
    -------
    GramMatrices
        The pair of `nngp` and `ntk`, each with a row for each row of `X` and a column for each row of `Y`.

    Examples
    --------
    >>> import symbolic_nk as nk
    >>> nngp, ntk = nk.nngp_and_ntk(nk.NTK("relu", sigma_b=0), [[2, 0]], [[3, 0], [-1, 0]])
    >>> nngp.round(12), ntk.round(12)
    (array([[3., 0.]]), array([[6., 0.]]))
    """
    if not isinstance(kernel, NNGP | NTK):
        raise InvalidInput(f"{kernel!r} is not the kernel of a network; pass an NNGP or an NTK.")
    return GramMatrices(*_matrices(kernel, ("nngp", "ntk"), X, Y))


@shielded
def network_gram(kernel: LayeredKernel, X: Any, Y: Any = None) -> Floats:
    """Return the matrix of k(x, y)."""
    return _matrices(kernel, ("ntk" if kernel.with_ntk else "nngp",), X, Y)[0]


@shielded
def network_diagonal(kernel: LayeredKernel, X: Any) -> Floats:
    """Return k(x, x) for each row."""
    _require_kernel(kernel, kernel.with_ntk)
    lengths = polar(read_points(X)[0])[0]
    if not len(lengths):
        return lengths
    with np.errstate(all="ignore"):
        network = FloatNetwork(kernel.layers, kernel.with_ntk, lengths)
    return network.diagonals["ntk" if kernel.with_ntk else "nngp"]


def _matrices(kernel: LayeredKernel, names: tuple[str, ...], X: Any, Y: Any) -> list[Floats]:
    _require_kernel(kernel, "ntk" in names)
    pairs = Pairs(*read_points(X, Y))
    if 0 in pairs.shape:
        return [np.empty(pairs.shape) for _ in names]
    radii = _common_length(pairs.left_lengths), _common_length(pairs.right_lengths)
    with np.errstate(all="ignore"):
        if all(radii):
            return tabulated_matrices(pairs, _OnSpheres(kernel.layers, names, radii))
        offset = 0 if pairs.symmetric else pairs.shape[0]
        lengths = np.concatenate([pairs.left_lengths[:offset], pairs.right_lengths])
        network = FloatNetwork(kernel.layers, "ntk" in names, lengths)

        def entries(rows: slice, columns: slice, below: Floats, above: Floats) -> list[Floats]:
            columns = slice(offset + columns.start, offset + columns.stop)
            return _kernels(network, names, rows, columns, below, above)

        closed = all(dual.form for dual in network.duals.values())
        return pairs.matrices(
            entries, [network.diagonals[name] for name in names], CACHE_TILE if closed else _LARGE_TILE
        )


def _kernels(
    network: FloatNetwork, names: tuple[str, ...], rows: Any, columns: Any, below: Floats, above: Floats
) -> list[Floats]:
    state = network.kernels(rows, columns, below, above)
    results = [state.ntk if name == "ntk" else state.moments.covariance for name in names]
    if not all(np.isfinite(result).all() for result in results):
        raise InvalidInput("An integral for these rows explodes past float64's range; scale the rows or sigma_w down.")
    return results


@dataclass(frozen=True)
class _OnSpheres:
    """A network's kernels between rows of two fixed lengths, as functions of the angle."""

    layers: tuple[Layer, ...]
    names: tuple[str, ...]
    radii: tuple[float, float]

    def sampler(self) -> tuple[AngleFunction, Floats]:
        network = FloatNetwork(self.layers, "ntk" in self.names, np.array(self.radii))

        def values(below: Floats, above: Floats) -> Floats:
            second = np.ones(len(below), int)
            return np.vstack(_kernels(network, self.names, slice(1), second, below[None], above[None]))

        return values, np.sqrt([network.diagonals[name] for name in self.names]).prod(axis=1)


def _common_length(lengths: Floats) -> float:
    """Return the length that all rows have to rounding, or else 0."""
    low, high = lengths.min(), lengths.max()
    for length in (1.0, (low + high) / 2):
        if length * (1 - _ROUNDING) <= low and high <= length * (1 + _ROUNDING):
            return float(length)
    return 0.0


def _require_kernel(kernel: LayeredKernel, with_ntk: bool) -> None:
    kernel.require_numeric()
    for phi in distinct_activations(kernel.layers):
        if with_ntk and phi.smoothness == 0:
            raise UndefinedKernel(f"{phi} is discontinuous, so the network has no NTK; use its NNGP.")
