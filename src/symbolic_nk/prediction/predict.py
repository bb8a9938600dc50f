"""The mean and the covariance of a trained wide network, or of a Gaussian process that has seen data.

Both are linear in the data: f = f₀ + A (y − f₀(X)), where f₀ is the function before training. The kernel of
training gives the *influence* A, and the covariance of f₀ gives the spread.
"""

import math
import reprlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from typing import Any

import numpy as np
from scipy.linalg import blas

from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.kernel.learning.amounts import read_amount, read_amounts
from symbolic_nk.network.kernels import NNGP, NTK
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.prediction.late_times import is_late, trusted
from symbolic_nk.prediction.observations import Observations, Sites, read_observations, read_sites
from symbolic_nk.prediction.solvers import Flow, Limit, require_definite
from symbolic_nk.reading.numbers import exact

_ENTRIES_AT_ONCE = 2**22  # of the kernel between new points and observations


@shielded
def predict(
    kernel: Kernel,
    X: Any,
    y: Any,
    X_new: Any,
    time: Any = math.inf,
    ridge: Any = 0,
    *,
    observed: Any = (),
    predicted: Any = (),
) -> "Prediction":
    """Return the distribution of f at the rows of `X_new`, given the values `y` at the rows of `X`.

    For an `NTK`, f is the infinitely wide network after gradient flow on the loss Σ (f − y)²/(2n), from a random start.
    For any other kernel, the distribution is the posterior of the Gaussian process.

    Parameters
    ----------
    y : array
        A number for each row of `X`, or a row of several outputs. Values that contradict one another are fitted by
        least squares.
    time : number or array, default ∞
        The time of training: the learning rate times the number of steps. An array adds its axes to the results.
    ridge : number, default 0
        The λ of (K + λI)α = y. For an NTK it adds λ‖θ − θ₀‖²/(2n) to the loss; otherwise it is the noise's variance.
    observed, predicted : operators, as for `Kernel.gram`
        The differential operator of f whose values `y` holds, and the one to predict. If `observed` is a list,
        `X` and `y` are lists with an entry for each operator.

    Examples
    --------
    >>> result = predict(NTK("relu"), [[-1], [0], [1]], [1, 0, 1], [[0.5], [1]])
    >>> result.mean.round(3), result.variance.round(3)
    (array([0.412, 1.   ]), array([0.006, 0.   ]))
    """
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"predict takes a kernel first, such as NTK('relu'), not {reprlib.repr(kernel)}.")
    times, shift = read_amounts(time, "time"), read_amount(ridge, "ridge")
    if not times.size:
        raise InvalidInput("The array of times is empty; give at least one.")
    sites = read_sites(X_new, "X_new", predicted, "predicted")
    data = read_observations(X, y, observed, X_new, sites.rows.shape[1])
    matrix = data.matrix(kernel, shift)
    limit, flow = cache(partial(Limit, matrix)), cache(partial(Flow.of, matrix))
    durations = (times / data.total).ravel().tolist()
    solvers = [limit() if own == math.inf else flow()._replace(duration=own) for own in durations]

    def means(chosen: Sequence[Limit | Flow]) -> Floats:
        with np.errstate(over="ignore", invalid="ignore"):
            coefficients = np.array([solver.coefficients(data.values) for solver in chosen])
            return np.concatenate([data.cross(kernel, part) @ coefficients for part in _parts(sites, data)], axis=1)

    if late := {i: solver for i, solver in enumerate(solvers) if isinstance(solver, Flow) and is_late(solver)}:
        for index, solver in zip(late, trusted(list(late.values()), limit(), data, means), strict=True):
            solvers[index] = solver
    mean = _result(means(solvers), (*times.shape, len(sites.rows), *data.outputs))
    return Prediction(mean, kernel, data, sites, times, shift, tuple(solvers))


@dataclass(frozen=True, eq=False, repr=False)
class Prediction:
    """A Gaussian distribution of f at m new points, as `predict` returns it.

    `mean` has the shape (m,), or (m, outputs). The outputs are independent, and share `covariance` and `variance`,
    which are computed when they are first read. An array of times puts its axes in front. All arrays are read-only.
    """

    mean: Floats
    _kernel: Kernel
    _data: Observations
    _sites: Sites
    _times: Floats
    _ridge: float
    _solvers: tuple[Limit | Flow, ...]

    @cached_property
    @shielded
    def covariance(self) -> Floats:
        """The m × m covariance of f between the new points, without the noise of a new observation."""
        prior = self._sites.gram(self._prior, self._sites)
        result = np.empty((len(self._solvers), *prior.shape))
        for own, (influence, pull) in zip(result, self._changes(self._sites, self._triangles()), strict=True):
            np.matmul(influence, pull.T, out=own)
            own += own.T
            own += prior
            np.fill_diagonal(own, self._nonnegative(own.diagonal(), prior.diagonal()))
        return _result(result, (*self._times.shape, *prior.shape))

    @cached_property
    @shielded
    def variance(self) -> Floats:
        """The diagonal of `covariance`, in time and memory proportional to m."""
        triangles, results = self._triangles(), []
        for part in _parts(self._sites, self._data):
            prior = part.diagonal(self._prior)
            changes = [2 * np.einsum("ij,ij->i", *factors) for factors in self._changes(part, triangles)]
            results.append(self._nonnegative(prior + changes, prior))
        return _result(np.hstack(results), (*self._times.shape, len(self._sites.rows)))

    @property
    def _prior(self) -> Kernel:
        """The covariance of f₀."""
        if not isinstance(self._kernel, NTK):
            return self._kernel
        return NNGP(self._kernel.architecture.activations, **self._kernel.architecture.settings())

    @property
    def _kinds(self) -> dict[type, Limit | Flow]:
        """A solver of each kind. Those of one kind share their basis."""
        return {type(solver): solver for solver in self._solvers}

    def _triangles(self) -> dict[type, Floats]:
        """Return, in each kind's basis, the upper triangle T for which T + Tᵀ is the covariance of y − f₀(X).

        In a posterior, the ridge is noise on y. A product with a triangle takes half the time of a full one.
        """
        start, triangles = self._data.matrix(self._prior, 0 if isinstance(self._kernel, NTK) else self._ridge), {}
        for kind, solver in self._kinds.items():
            triangles[kind] = np.triu(solver.in_basis(solver.in_basis(start).T))
            triangles[kind][np.diag_indices_from(start)] /= 2
        return triangles

    def _changes(self, sites: Sites, triangles: dict[type, Floats]) -> Iterator[tuple[Floats, Floats]]:
        """Yield, for each time, the influence A and the B for which training adds ABᵀ + BAᵀ to the covariance."""
        kernels = dict.fromkeys([self._kernel, self._prior])  # In a posterior they are one.
        crosses = [self._data.cross(kernel, sites) for kernel in kernels]
        in_bases = {kind: list(map(solver.in_basis, crosses)) for kind, solver in self._kinds.items()}
        for solver in self._solvers:
            own, triangle = in_bases[type(solver)], triangles[type(solver)]
            influence = solver.influence(own[0])
            yield influence, blas.dtrmm(1, triangle.T, influence.T, lower=True).T - own[-1]

    def _nonnegative(self, variances: Floats, prior: Floats) -> Floats:
        """Return the variances with 0 in the place of those that rounding has made negative."""
        if variances.min(initial=0) < 0 and not self._kernel._is_definite(exact(self._sites.rows.shape[1] - 1, "d")):
            require_definite(-variances.min() / (np.abs(prior).max() or 1))
        return np.maximum(variances, 0)

    def _key(self) -> tuple[Any, ...]:
        data, places = self._data, [self._sites, *self._data.groups]
        arrays = data.roots, data.values, self._times, *(own.rows for own in places)
        contents = tuple((array.shape, array.tobytes()) for array in arrays)
        return self._kernel, self._ridge, data.outputs, contents, tuple(repr(own.operator) for own in places)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Prediction) and self._key() == other._key()

    def __hash__(self) -> int:
        return hash(self._key())

    def __repr__(self) -> str:
        return f"Prediction(mean={np.array2string(self.mean, separator=', ', prefix='Prediction(mean=', threshold=50)})"


def _parts(sites: Sites, data: Observations) -> list[Sites]:
    """Cut the new points into parts whose kernel with the observations is small."""
    return [sites.part(part) for part in chunks(len(sites.rows), _ENTRIES_AT_ONCE // len(data.roots) + 1)] or [sites]


def _result(values: Floats, shape: tuple[int, ...]) -> Floats:
    if not np.isfinite(values).all():
        raise InvalidInput("The prediction is past float64's range; scale y or the kernel.")
    values = values.reshape(shape)
    values.flags.writeable = False
    return values
