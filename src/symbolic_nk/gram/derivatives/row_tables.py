"""What the derivatives of an activation need of one signal u = az, tabulated in log a.

Each derivative is divided by its *size*: its root mean square, or for one that has none a number of the same scale.
"""

import math
from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.derivatives.quadrature import (
    Derivatives,
    derivatives_of,
    kink_distance,
    square_integrable,
    usable,
)
from symbolic_nk.gram.float_activation import FARTHEST, LEAST_REACH
from symbolic_nk.gram.gaussian_integrals import hermite, normal_cuts
from symbolic_nk.numerics.chebyshev import ChebyshevTree
from symbolic_nk.numerics.floats import Floats, chunks
from symbolic_nk.symbols import brief

COEFFICIENTS = 336
_PANEL_WIDTH = 16 / math.sqrt(COEFFICIENTS)  # A Gauss rule follows the last Hermite function over this width.
_PANELS_AT_ONCE = 64
_TOLERANCE = 2e-14
_LEAST_SIZE = 1e-150
_NOISE_PER_NAT = 5e-15  # A size of exp(±nats) comes from far out or from a high power, where rounding counts more.


def noise(log_sizes: Floats) -> Floats:
    """Return the error that rounding adds to a mean over its size, from a column of the sizes of each signal."""
    return _NOISE_PER_NAT * abs(log_sizes).max(axis=0)


class RowTables:
    """The tables for the derivatives up to the order `top`. A value depends on its own a alone."""

    def __init__(self, phi: Activation, top: int) -> None:
        self.phi, self.top, self._last = phi, top, square_integrable(phi)
        self._own = [(i, j, p) for i in range(top + 1) for j in range(min(i, top - i) + 1) for p in range(i + j + 1)]
        self._sizes = ChebyshevTree(self._log_sizes, lambda _, logs: np.full_like(logs, _TOLERANCE) + noise(logs), 0)
        self._coefficients = ChebyshevTree(self._hermite_coefficients, self._tolerance, 0)
        self._products = ChebyshevTree(self._own_products, self._tolerance, 0)

    def sizes(self, a: Floats) -> Floats:
        """Return the size of each derivative, and 1 where a is 0."""
        return np.exp(_looked_up(self._sizes, a)[: self.top + 1]) ** (a > 0)

    def widths(self, a: Floats) -> Floats:
        """Return the root mean square of z where each derivative has its mass. It is small for tanh′ at a large a."""
        return np.exp(_looked_up(self._sizes, a)[self.top + 1 :]) ** (a > 0)

    def coefficients(self, a: Floats) -> Floats:
        """Return the Hermite coefficients of each derivative over its size, indexed by a, the order and the degree."""
        table = _looked_up(self._coefficients, a).T.reshape(len(a), -1, COEFFICIENTS)
        if not a.all():
            table[a == 0] = np.outer(self._at_zero(), np.arange(COEFFICIENTS) == 0)
        return table

    def products(self, a: Floats) -> dict[tuple[int, int, int], Floats]:
        """Return E φ^(i)(u) φ^(j)(u) He_p(z) for i ≥ j and p ≤ i + j ≤ `top`."""
        sizes, table = self.sizes(a), _looked_up(self._products, a)
        if not a.all():
            values = self._at_zero()
            table[:, a == 0] = [[values[i] * values[j] * (p == 0)] for i, j, p in self._own]
        return {(i, j, p): row * sizes[i] * sizes[j] for (i, j, p), row in zip(self._own, table, strict=True)}

    def _at_zero(self) -> Floats:
        """Return the derivatives at 0. An infinite one is allowed only where it multiplies 0."""
        sides = np.array([[float(self.phi.limit(k, side)) for k in range(self.top + 1)] for side in "+-"])
        return np.nan_to_num(sides.mean(axis=0), posinf=0, neginf=0)

    def _tolerance(self, points: Floats, values: Floats) -> Floats:
        largest = np.maximum(abs(values).max(axis=0), 1)
        return np.broadcast_to(largest * (_TOLERANCE + noise(_looked_up(self._sizes, np.exp(points[0])))), values.shape)

    def _rule(self, phi: Derivatives, a: float, cuts: Floats, rate: float) -> tuple[Floats, Floats, Floats]:
        """Return the nodes z, the roots of their Gaussian weights, and the derivatives times those roots."""
        _, z, weights, values = zip(*phi.normal_rules(0, np.zeros(1), np.array([a]), cuts, rate), strict=True)
        nodes = np.vstack(z)
        roots = np.exp(-nodes * nodes / 4) * np.sqrt(np.vstack(weights))
        if not np.isfinite(weighted := np.concatenate(values, axis=1) * roots).all():
            raise InvalidInput(f"A derivative of {brief(self.phi)} explodes on these rows; scale them or sigma_w down.")
        return nodes, roots, weighted

    def _log_sizes(self, logarithms: Floats) -> Floats:
        scales, phi = np.exp(logarithms), derivatives_of(self.phi, int(min(self.top, self._last)))
        cuts, rate = normal_cuts(phi.reach(scales.min(), scales.max())), phi.rate(phi.top, phi.top)
        rules = (self._rule(phi, a, cuts, rate) for a in scales)
        norms = [np.hypot.reduce(np.reshape([f, f * z], (2, len(f), -1)), 2, initial=_LEAST_SIZE) for z, _, f in rules]
        plain, weighted = np.transpose(norms, (1, 2, 0))
        sizes, widths, distance = list(plain), list(weighted / plain), kink_distance(self.phi)
        for order in range(len(sizes), self.top + 1):
            sizes.append(np.hypot(sizes[-1] / np.hypot(scales, distance), self._at_zero()[order] if distance else 0))
            widths.append(widths[-1])
        return np.log(sizes + widths)

    def _hermite_coefficients(self, logarithms: Floats) -> Floats:
        scales = np.exp(logarithms)
        phi = usable(self.phi, self.top, self._last, scales.min(), scales.max())
        # A coefficient is linear in φ, so its integrand falls only half as fast as that of the size.
        limit = min(math.hypot(phi.reach(scales.min(), scales.max()), LEAST_REACH), FARTHEST)
        cuts, count = np.linspace(-limit, limit, math.ceil(2 * limit / _PANEL_WIDTH) + 1), COEFFICIENTS + self.top
        table = np.zeros((self.top + 1, count, len(scales)))
        for index, a in enumerate(scales):
            z, roots, values = self._rule(phi, a, cuts, phi.rate(phi.top))
            for part in chunks(len(z), _PANELS_AT_ONCE):
                functions = hermite(z[part], count, roots[part])
                table[: phi.top + 1, :, index] += np.tensordot(values[:, part], functions, ((1, 2), (1, 2)))
        for order in range(phi.top, self.top):  # A derivative shifts the series, past a jump too.
            table[order + 1, :-1] = table[order, 1:] * np.sqrt(np.arange(1, count))[:, None] / scales
        return (table[:, :COEFFICIENTS] / self.sizes(scales)[:, None]).reshape(-1, len(scales))

    def _own_products(self, logarithms: Floats) -> Floats:
        scales = np.exp(logarithms)
        phi = usable(self.phi, self.top, self._last, scales.min(), scales.max())
        cuts = normal_cuts(phi.reach(scales.min(), scales.max()))
        rate = phi.rate(*[int(min(self.top, self._last))] * 2)
        columns = []
        for a, sizes in zip(scales, self.sizes(scales).T, strict=True):
            z, _, values = self._rule(phi, a, cuts, rate)
            product = _by_parts(values, hermite(z, 2 * self.top + 1), a)
            columns.append([product(i, j, p) / sizes[i] / sizes[j] for i, j, p in self._own])
        return np.transpose(columns)


def _by_parts(values: Floats, weights: Floats, a: float) -> Callable[[int, int, int], float]:
    """Return the function E φ^(i) φ^(j) He_p for i ≥ j, which integrates by parts past the orders in `values`.

    A square that has no mean is taken as 0. It is asked for only between distinct rows, where the kernel depends on the
    variance alone and not on how that splits, so any value that obeys integration by parts gives the same result.
    """

    @cache
    def product(i: int, j: int, p: int) -> float:
        if i < len(values):
            return np.sum(values[i] * values[j] * weights[p]) * math.sqrt(math.factorial(p))
        if i - j < 2:
            return (i - j) * product(j, j, p + 1) / (2 * a) if i > j else 0
        return product(i - 1, j, p + 1) / a - product(i - 1, j + 1, p)

    return product


def _looked_up(tree: ChebyshevTree, a: Floats) -> Floats:
    return tree.on_unit_intervals(np.log(np.where(a > 0, a, 1)))


row_tables = lru_cache(maxsize=32)(RowTables)
