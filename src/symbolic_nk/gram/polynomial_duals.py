"""The dual of a polynomial between unequal variances. Mehler's series Σ a_n(u) a_n(v) ρⁿ ends at its degree."""

import math
from functools import lru_cache

import numpy as np
import sympy
from flint import arb, arb_mat, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram import costs
from symbolic_nk.numerics.balls import balls, to_ball
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.numerics.gauss_legendre import powers
from symbolic_nk.numerics.precision import FLOAT_BITS, precision, with_enough_bits
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

_HIGHEST_DEGREE = 512
_MOST_CANCELLATION = 8  # of a standard deviation in floats, beside that of the same terms with one sign
_SCALES_AT_ONCE = 256  # Ctrl-C cannot end a matrix product, so each must be short.
_NEGLIGIBLE = 1e-18  # the share of the slope's mass at which the series is cut


def is_polynomial(phi: Activation) -> bool:
    """Whether `phi` is written as one polynomial of a moderate degree."""
    return not phi.breakpoints and phi.spans[0].expr.is_polynomial(x) and 1 <= (phi.degree or 0) <= _HIGHEST_DEGREE


class Polynomial:
    """A polynomial's Hermite coefficients at ascending standard deviations, which are the only ones it serves."""

    def __init__(self, phi: Activation, scales: Floats) -> None:
        self._scales, self._table = scales, _hermite_coefficients(phi, scales)
        self._orders = np.arange(len(self._table))[:, None]

    def steepness(self, a: Floats) -> Floats:
        """Bound the derivative in ρ of the cosine between φ′(u) and φ′(v)."""
        return np.full_like(a, len(self._table))

    def statistics(self, a: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Return the mean and the deviation of φ(aZ), and the mean and the norm of φ′(aZ)."""
        table = self._at(a)
        return table[0], _norms(table[1:]), table[1] / a, _norms(table * np.sqrt(self._orders)) / a

    def products(self, a: Floats, b: Floats, rho: Floats, _: Floats | None = None) -> tuple[Floats, Floats]:
        """Return E φ(u) φ(v) and E φ′(u) φ′(v), by Horner's rule."""
        left, right = self._at(a), self._at(b)
        values, slopes, term = np.zeros((3, *rho.shape))
        for n in reversed(range(self._length(left, right))):
            slopes *= rho
            slopes += values
            values *= rho
            values += np.multiply(left[n], right[n], out=term)
        return values, slopes / a / b

    def gaps(self, a: Floats, b: Floats, below: Floats, above: Floats) -> Floats:
        """Return the two gaps of (φ(u), φ(v)) for a list of pairs, as sums in which no term is negative."""
        result = np.empty((2, len(a)))
        for part in chunks(len(a), costs.IN_CACHE // len(self._table) + 1):
            left, right = (table / _norms(table) for table in (self._at(a[part]), self._at(b[part])))
            log_rho = np.log1p(-np.minimum(np.minimum(below[part], above[part]), 1))
            falls = -np.expm1(np.where(self._orders > 0, self._orders * log_rho, 0))  # 1 − |ρ|ⁿ
            terms = left * right * np.where(below[part] > above[part], -1, 1) ** self._orders
            shared = np.square(abs(left) - abs(right)) / 2
            for row, side in enumerate((1, -1)):
                result[row, part] = (shared + abs(terms) * np.where(side * terms > 0, falls, 2 - falls)).sum(axis=0)
        return result

    def _at(self, a: Floats) -> Floats:
        return self._table[:, np.searchsorted(self._scales, a)]

    def _length(self, *tables: Floats) -> int:
        """Return how many terms count for some pair."""
        masses = (np.square(table.reshape(len(table), -1)) * self._orders for table in tables)
        left, right = (np.fmax.reduce(mass / mass.sum(axis=0), axis=1) for mass in masses)
        return int(np.flatnonzero(~(left * right < _NEGLIGIBLE**2)).max()) + 1


def _norms(table: Floats) -> Floats:
    """Return the length of each column, whose square may be out of range."""
    return np.hypot.reduce(abs(table), axis=0)


def _hermite_coefficients(phi: Activation, scales: Floats) -> Floats:
    """Return a column for each scale: in floats where the powers of the scale do not cancel, and else in balls."""
    with precision(2 * FLOAT_BITS):
        matrix = _rounded(_from_powers(phi, ctx.prec)).T
    sizes = scales ** np.arange(len(matrix))[:, None]
    table, bounds = matrix @ sizes, abs(matrix) @ sizes
    is_right = np.isfinite(bounds).all(axis=0) & (abs(matrix[matrix != 0]).min() > 1e-250) & (sizes[-1] > 1e-250)
    for rows in (slice(1, None), slice(None)):
        is_right &= _norms(bounds[rows]) <= _MOST_CANCELLATION * _norms(table[rows])
    rest = np.flatnonzero(~is_right)
    for part in chunks(len(rest), _SCALES_AT_ONCE):
        advance("Hermite coefficients", part.start, len(rest))
        table[:, rest[part]] = _in_balls(phi, scales[rest[part]])
    return table


def _in_balls(phi: Activation, scales: Floats) -> Floats:
    def attempt() -> Floats | None:
        matrix = _from_powers(phi, ctx.prec)
        sizes = powers(balls([arb(1)] * len(scales)), balls(map(arb, scales)), matrix.nrows())
        rows = (arb_mat(np.transpose(sizes).tolist()) * matrix).tolist()
        table = np.array(rows, float).T
        radii = np.array([float(sum(map(arb.rad, row))) for row in rows])
        return table if (radii <= 2.0**-FLOAT_BITS * _norms(table[1:])).all() else None

    if (table := with_enough_bits(attempt, FLOAT_BITS + 1.6 * (phi.degree or 0))) is None:
        raise PrecisionError(f"The terms of {brief(phi)} cancel beyond any usable precision.")
    return table


def _rounded(matrix: arb_mat) -> Floats:
    values = np.array(matrix.tolist(), float)
    is_lost = [[not (entry == 0 or entry.rel_accuracy_bits() > FLOAT_BITS) for entry in row] for row in matrix.tolist()]
    return np.where(is_lost, np.nan, values)


@lru_cache(maxsize=16)
def _from_powers(phi: Activation, bits: int) -> arb_mat:
    """Return the Hermite coefficients of each term of φ at the variance 1, with a row for each power."""
    factors = [to_ball(factor) for factor in sympy.Poly(phi.spans[0].expr, x).all_coeffs()[::-1]]
    roots, matrix = [arb.fac_ui(n).rsqrt() for n in range(len(factors))], arb_mat(len(factors), len(factors))
    for k, factor in enumerate(factors):
        for pairs in range(k // 2 + 1):
            matrix[k, k - 2 * pairs] = factor * (math.perm(k, k - pairs)) / 2**pairs * roots[k - 2 * pairs]
    return matrix
