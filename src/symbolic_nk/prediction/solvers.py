"""The coefficients α of a fit Σ α_i k(x_i, ·), for a matrix K of observations that may be singular."""

from typing import NamedTuple

import numpy as np
from scipy import linalg

from symbolic_nk.errors import UndefinedKernel
from symbolic_nk.numerics.floats import Floats

# A pivot is the share of an observation's variance that the earlier ones leave open.
_SURE_PIVOT = 1e-12  # The errors of a Gram matrix's entries stay below this.
_LEAST_PIVOT = 1e-15  # Most entries are right to rounding, so pivots down to this one usually hold information.
_MOST_GROWTH = 10  # what the doubtful pivots may add to the RKHS norm of a fit, as a factor
_CLEAR_DROP = 1e6  # A pivot so many times the next one marks the true rank.
_LEAST_IMPORTANCE = 1e-3  # of a row's error, against that of the largest row
_INDEFINITE = 1e-7  # Rounding cannot make a variance this negative, as a share of the prior one.
_LEAST_EIGENVALUE = 1e-14  # as a share of the largest
_ROUNDING = 1e-15  # of a kernel value, as a share of the diagonal
ALLOWED_ERROR = 1e-3  # what rounding may do to a mean, as a share of the largest mean or value


def require_definite(shortfall: float) -> None:
    """Refuse a kernel under which a variance, as a share of the prior one, is negative by this much."""
    if shortfall > _INDEFINITE:
        raise UndefinedKernel(
            "The kernel is not positive definite on these rows, so it has no posterior. "
            "Its .eigenvalues show which degrees are negative."
        )


class _LeastSquares(NamedTuple):
    """The fit that uses the observations `chosen`, and comes closest to all of them."""

    chosen: np.ndarray
    triangle: Floats  # the Cholesky factor of their own matrix
    projection: Floats | None  # from all values to the weights of that factor's columns; None if all are chosen

    @classmethod
    def of(cls, factor: Floats, order: np.ndarray, importance: Floats) -> "_LeastSquares":
        """Take a factor L of K ≈ LLᵀ whose top rows, in this `order`, are a triangle. Weigh each row's error."""
        chosen = order[: factor.shape[1]]
        if len(chosen) == len(order):
            return cls(chosen, factor[order], None)
        rows = np.argsort(-importance * np.linalg.norm(factor, axis=1))  # Light rows keep their digits if they go last.
        Q, R = linalg.qr(factor[rows] * importance[rows, None], mode="economic")
        return cls(chosen, factor[chosen], _solve(R, Q[np.argsort(rows)].T * importance))

    def weights(self, values: Floats) -> Floats:
        """Return the fit in a basis that is orthonormal in the RKHS."""
        if self.projection is None:
            return _solve(self.triangle, values[self.chosen], lower=True)
        return self.projection @ values

    def coefficients(self, values: Floats) -> Floats:
        result = np.zeros_like(values)
        result[self.chosen] = _solve(self.triangle, self.weights(values), lower=True, trans="T")
        return result

    def influence(self, cross: Floats) -> Floats:
        features = _solve(self.triangle, cross.T[self.chosen], lower=True)
        if self.projection is not None:
            return features.T @ self.projection
        return _solve(self.triangle, features, lower=True, trans="T")[np.argsort(self.chosen)].T


class Limit:
    """The end of training: of the functions with the least squared error, the one with the least norm.

    K is scaled to a unit diagonal, so that the units of an observation do not matter. Cholesky's method with pivoting
    then takes the observations one by one, until the rest follow from them.
    """

    def __init__(self, matrix: Floats) -> None:
        sizes = np.sqrt(np.abs(matrix.diagonal()))
        self._sizes = sizes = np.where(sizes > 0, sizes, sizes.max() or 1)
        unit = matrix / sizes / sizes[:, None]
        packed, order, rank, _ = linalg.lapack.dpstrf(unit, tol=_LEAST_PIVOT, lower=True)
        order, pivots = order - 1, np.square(packed.diagonal()[:rank])
        factor, sure = np.tril(packed[:, :rank])[np.argsort(order)], np.count_nonzero(pivots > _SURE_PIVOT)
        self._rest = rest = order[sure:]
        self._rest_factor = factor[rest, :sure]
        require_definite(np.abs(unit[np.ix_(rest, rest)] - self._rest_factor @ self._rest_factor.T).max(initial=0))
        self._first_doubtful = pivots[sure:].max(initial=_LEAST_PIVOT)
        # Where the pivots fade gradually, what is cut off in a large row must not outweigh a whole small row.
        is_clear_cut = pivots[:sure].min(initial=1) > _CLEAR_DROP * self._first_doubtful
        importance = np.maximum(sizes / sizes.max(), 0 if is_clear_cut else _LEAST_IMPORTANCE)
        self._sure = _LeastSquares.of(factor[:, :sure], order, importance)
        self._fine = _LeastSquares.of(factor, order, np.ones(len(order))) if len(rest) else self._sure

    def coefficients(self, values: Floats) -> Floats:
        """Return α for each column of `values`.

        Where a column contradicts itself, a doubtful pivot would blow the contradiction up. Where the sure pivots
        nearly explain it, the doubtful ones bring further digits, and every observation can be met on its own scale.
        """
        values = values / self._sizes[:, None]
        chosen = self._sure.chosen
        weights = _solve(self._sure.triangle, values[chosen], lower=True)
        misses = np.abs(values[self._rest] - self._rest_factor @ weights).max(axis=0, initial=0)
        is_consistent = misses <= _MOST_GROWTH * np.sqrt(self._first_doubtful) * np.hypot.reduce(weights, initial=0)
        fine = self._fine.coefficients(values)
        # Noise can pass that test, because the fit that follows it has a huge norm. Rounding then swamps Σ α·k.
        is_resolved = _ROUNDING * np.hypot.reduce(fine, initial=0) <= ALLOWED_ERROR * np.abs(values).max(axis=0)
        return np.where(is_consistent & is_resolved, fine, self._sure.coefficients(values)) / self._sizes[:, None]

    def in_basis(self, rows: Floats) -> Floats:
        """Return rows with an entry for each observation. They need no other basis here."""
        return rows

    def influence(self, cross: Floats) -> Floats:
        """Return the matrix that takes the observed values to the fit, at points with these rows of kernel values."""
        return self._sure.influence(cross / self._sizes) / self._sizes


class Flow(NamedTuple):
    """Gradient flow for a finite time: α = (1 − exp(−`duration`·K)) K⁻¹ y, from the eigenvectors of K.

    It does not move along those whose eigenvalue is at most `floor`.
    """

    eigenvalues: Floats
    vectors: Floats
    duration: float = 0.0
    floor: float = -np.inf

    @classmethod
    def of(cls, matrix: Floats) -> "Flow":
        eigenvalues, vectors = linalg.eigh(matrix, driver="evd")
        require_definite(-eigenvalues[0] / (np.abs(eigenvalues).max() or 1))
        return cls(eigenvalues, vectors)

    @property
    def noise(self) -> float:
        """The size below which an eigenvalue cannot be told from 0."""
        return _LEAST_EIGENVALUE * float(self.eigenvalues[-1])

    def _gains(self) -> Floats:
        with np.errstate(all="ignore"):
            gains = -np.expm1(-self.duration * self.eigenvalues) / self.eigenvalues
        return np.where(self.eigenvalues > self.floor, np.where(self.eigenvalues > 0, gains, self.duration), 0)

    def coefficients(self, values: Floats) -> Floats:
        """Return α for each column of `values`."""
        return self.vectors @ (self._gains()[:, None] * (self.vectors.T @ values))

    def in_basis(self, rows: Floats) -> Floats:
        """Return rows with an entry for each observation in the basis of eigenvectors, which serves all durations."""
        return rows @ self.vectors

    def influence(self, cross: Floats) -> Floats:
        """Return what `Limit.influence` does. Both `cross` and the result are `in_basis`."""
        return cross * self._gains()


def _solve(triangle: Floats, right: Floats, **options: object) -> Floats:
    return linalg.solve_triangular(triangle, right, check_finite=False, **options) if right.size else right
