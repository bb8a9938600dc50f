"""The channels of strongly correlated pairs, from polynomials in (log ν, log λ, σ) where many lie close together."""

import math
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np

from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram import costs
from symbolic_nk.gram.closed_duals import Waves, closed_form_of
from symbolic_nk.gram.derivatives.channels import TOLERANCE, Channels
from symbolic_nk.gram.derivatives.grids import on_grid
from symbolic_nk.gram.derivatives.quadrature import derivatives_of
from symbolic_nk.gram.derivatives.row_tables import noise
from symbolic_nk.gram.derivatives.waves import of_waves
from symbolic_nk.gram.homogeneous_duals import homogeneity
from symbolic_nk.numerics.chebyshev import BOX_RULE, Box, Cell, ChebyshevTree
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.symbols import brief

_LOWEST_BAND = -2  # The first box in σ ends at about this power of two times ν, or times 2 if that is less.
_LOG_HEIGHT = 2.0  # of a first box in log σ
_LINE_SHARE = 0.05  # of the tolerance, for polynomials in one variable, whose digits are cheap
_PRUNED_SHARE = 0.1  # of the tolerance. A polynomial drops smaller coefficients.
_SMALL = 1e-7  # A term of this size has a negligible rounding error in float32.
_LATE_DEGREE, _FLAT = 16, 10  # Coefficients that fall by less than this factor from that degree on are noise.
_POINTS_AT_ONCE = 128
_MOST_BOXES = 5_000


class _Sheet(NamedTuple):
    """The pairs with one sign of ν, whose coordinates are 0 but for those along some `axes`."""

    channels: Channels
    sign: int
    axes: tuple[int, ...]

    @property
    def in_logarithm(self) -> bool:
        """Whether the last coordinate is log σ. A fractional power is singular wherever σ = 0."""
        return 2 in self.axes and derivatives_of(self.channels.phi, 0).is_branched

    def _parameters(self, coordinates: "tuple[Floats, ...] | Floats") -> tuple[Floats, Floats, Floats]:
        given = dict(zip(self.axes, coordinates, strict=True))
        log_nus, log_stretches, heights = (given.get(axis, np.zeros(1)) for axis in range(3))
        return np.exp(log_nus), log_stretches, np.exp(heights) if self.in_logarithm else heights

    def weights(self, *coordinates: Floats) -> Floats:
        nus, log_stretches, sigmas = np.ix_(*self._parameters(coordinates))
        b = np.hypot(nus, sigmas)
        return self.channels.weights(nus * np.exp(log_stretches), b, sigmas / b).reshape(-1, *map(len, coordinates))

    def on_grid(self, *coordinates: Floats) -> Floats:
        """Return the channels over their weights, which keeps the digits of a small one."""
        values = on_grid(self.channels, self.sign, *self._parameters(coordinates))
        if not np.isfinite(values).all():
            raise PrecisionError(f"The derivatives of {brief(self.channels.phi)} leave float64's range on these rows.")
        return values.reshape(len(values), *map(len, coordinates)) / self.weights(*coordinates)

    def tolerance(self, points: Floats, values: Floats) -> Floats:
        nus, log_stretches, _ = self._parameters(points[:, :1])
        sizes = self.channels.tables.sizes(np.append(nus, nus * np.exp(log_stretches)))
        allowed = TOLERANCE * (_LINE_SHARE if len(self.axes) == 1 else 1) + noise(np.log(sizes)).sum() * len(self.axes)
        return np.broadcast_to(allowed * np.maximum(abs(values).max(axis=0), 1), values.shape)


class _PrunedCell(Cell):
    """A cell that serves all its points or none, and keeps only the coefficients that count.

    In three variables most are negligible, and most of the others are small enough for float32.
    """

    def __init__(self, sheet: _Sheet, box: Box) -> None:
        values = sheet.on_grid(*(grid := BOX_RULE.points(*np.transpose(box))))
        super().__init__(box, values, sheet.tolerance)
        allowed = sheet.tolerance(np.array(box), values.reshape(len(values), -1)).min()
        if not (serves := self.errors.max() <= allowed):
            # Rounding in φ's tails can hide a small channel's last digits, and smaller boxes would not show them.
            late = abs(self._coefficients[:, np.indices(values.shape[1:]).max(axis=0) >= _LATE_DEGREE]).max(axis=1)
            weights = sheet.weights(*grid).reshape(len(values), -1).max(axis=1)
            serves = (self.errors * np.where(late < _FLAT * self.errors, np.minimum(weights, 1), 1)).max() <= allowed
        self.errors = np.array([0 if serves else np.inf])
        sizes = abs(self._coefficients).max(axis=0) * serves
        least, small = (_PRUNED_SHARE * TOLERANCE, _SMALL) if len(box) > 1 else (0, 0)
        kept = {np.float64: sizes > small, np.float32: (least < sizes) & (sizes <= small)}
        self._parts = [(np.nonzero(mask), self._coefficients[:, mask].astype(kind, "C")) for kind, mask in kept.items()]
        self.offsets = self.offsets.copy()
        del self._coefficients

    def __call__(self, points: Floats) -> Floats:
        result = np.repeat(self.offsets[:, None], points.shape[1], axis=1)
        for part in () if self.errors[0] else chunks(points.shape[1], _POINTS_AT_ONCE):
            bases = np.array(BOX_RULE.basis(points[:, part], *self._ends[..., None]).swapaxes(1, 2), order="C")
            for degrees, coefficients in self._parts:
                first, *others = zip(bases.astype(coefficients.dtype), degrees, strict=True)
                terms = np.take(*first, axis=0)
                for basis, own in others:
                    terms *= basis.take(own, axis=0)
                result[:, part] += coefficients @ terms
        return result


_cell = lru_cache(maxsize=128)(_PrunedCell)


def _no_error(points: Floats, _: Floats) -> Floats:
    return np.zeros_like(points)


class NearPairs:
    """The channels of one activation for one matrix. All its layers share the polynomials."""

    def __init__(self, channels: Channels) -> None:
        self._channels, self._boxes = channels, 0
        self._trees: dict[_Sheet, ChebyshevTree] = {}

    def __call__(self, a: Floats, b: Floats, cosines: Floats, sines: Floats, gaps: Floats) -> Floats:
        """Return the channels times sin θ to their excess. The `gaps` are 1 − |cos θ|."""
        log_rho, phi = np.log1p(-gaps), self._channels.phi
        if isinstance(form := closed_form_of(phi), Waves):
            return of_waves(self._channels, form, a, b, cosines, sines)
        if is_scaled := homogeneity(phi) is not None:
            points = np.array([0 * a, 0 * a, sines / abs(cosines)])
        else:
            log_ratio = np.copysign(np.log1p(abs(a - b) / np.minimum(a, b)), a - b)
            points = np.array([np.log(b) + log_rho, log_ratio - log_rho, b * sines])
        # Equal rows, and collinear ones, have tables of their own in fewer variables.
        counts = np.where(sines > 0, 3, 1 + (a != b) * (not is_scaled))
        values = np.empty((len(self._channels.places), len(a)))
        for kind in np.unique(kinds := np.where(cosines > 0, counts, -counts)).tolist():
            axes = (2,) if is_scaled and abs(kind) == 3 else tuple(range(abs(kind)))
            chosen = np.flatnonzero(kinds == kind)
            values[:, chosen] = self._looked_up(_Sheet(self._channels, 1 if kind > 0 else -1, axes), points[:, chosen])
        return values * self._channels.weights(a, b, sines)

    def _looked_up(self, sheet: _Sheet, points: Floats) -> Floats:
        lows = np.floor(points)
        highs = lows + 1
        if sheet.in_logarithm:
            points[2] = np.log(points[2])
            lows[2] = np.floor(points[2] / _LOG_HEIGHT) * _LOG_HEIGHT
            highs[2] = lows[2] + _LOG_HEIGHT
        else:  # The ends are powers of two, so that boxes share their blurs.
            lowest = np.minimum(np.round((lows[0] + 0.5) / math.log(2)), 1) + _LOWEST_BAND
            highs[2] = 2 ** (bands := np.maximum(np.ceil(np.log2(points[2])), lowest))
            lows[2] = np.where(bands > lowest, highs[2] / 2, 0)
        points, lows, highs = (array[list(sheet.axes)] for array in (points, lows, highs))
        labels = np.zeros(points.shape[1], int)
        for row in highs:
            labels = labels * len(row) + np.unique(row, return_inverse=True)[1]
        if sheet not in self._trees:
            price = costs.DERIVATIVE_PAIRS_PER_GRID if len(sheet.axes) > 1 else 0
            self._trees[sheet] = ChebyshevTree(sheet.on_grid, _no_error, price, partial(self._counted, sheet))
        return self._trees[sheet](points, labels, lambda i: tuple(zip(lows[:, i], highs[:, i], strict=True)))

    def _counted(self, sheet: _Sheet, box: Box) -> Cell:
        self._boxes += 1
        if self._boxes > _MOST_BOXES:
            raise PrecisionError(
                f"The derivatives of the kernel of {brief(self._channels.phi)} vary too fast between these rows to be "
                "tabulated; scale the rows or sigma_w down."
            )
        return _cell(sheet, box)
