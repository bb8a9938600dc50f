"""The Gram matrices of a network's two kernels, from one pass."""

from typing import Any, NamedTuple

from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.kernels import NNGP, NTK
from symbolic_nk.network.matrices import network_matrices
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded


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
    kernel.require_numeric()
    return GramMatrices(*network_matrices(kernel.layers, ("nngp", "ntk"), X, Y))
