"""The Gaussian means from which one layer's jets are built, and Mehler's series for them.

Write u = az and v = νz + σe with independent standard normal z and e, so that ν = b·cos θ and σ = b·sin θ. A *channel*
is E φ^(i)(u) φ^(j)(v) z^p He_r(e), over the root mean square of its weight and the sizes of the two derivatives.
It holds no derivative beyond the operators' own orders, and by Cauchy–Schwarz it is bounded where the kernel is.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise, product
from typing import Any, NamedTuple

import numpy as np

from symbolic_nk.activation.activation import Activation
from symbolic_nk.gram.derivatives.quadrature import square_integrable
from symbolic_nk.gram.derivatives.row_tables import COEFFICIENTS, RowTables, row_tables
from symbolic_nk.numerics.floats import Floats, Mask

TOLERANCE = 3e-13  # of a channel
_COUNTS = np.array([16, 48, 96, 160, 240, 320])  # of terms. The coefficients past the last serve the weights.
_STEP = 16  # It divides each count.
_SERIES_SHARE = 0.1  # of the tolerance, since further terms are cheap
_LEAST_MISSING = 2e-13  # A smaller share of a mean square cannot be told from the table's error.


class Channel(NamedTuple):
    i: int
    j: int
    p: int
    r: int

    @property
    def norm(self) -> float:
        """The root mean square of the weight."""
        return math.sqrt(math.prod(range(1, 2 * self.p, 2)) * math.factorial(self.r))


@dataclass(frozen=True)
class Channels:
    """The channels for operators of two `orders`, on the dual of φ and, `with_slope`, on that of φ′.

    `on_ray`, the two signals stay proportional as the rows move. Each derivative then comes with a factor z, which
    cancels a kink at 0, and no other channel counts.
    """

    phi: Activation
    orders: tuple[int, int]
    with_slope: bool
    on_ray: bool = False

    @property
    def tops(self) -> tuple[int, int]:
        """The highest derivative of φ on each side."""
        return self.orders[0] + self.with_slope, self.orders[1] + self.with_slope

    @property
    def tables(self) -> RowTables:
        return row_tables(self.phi, max(self.tops))

    @property
    def needed_smoothness(self) -> float:
        """The activation's smoothness must exceed this where the two signals are proportional."""
        return (sum(self.tops) - 1) / 2

    @cached_property
    def last(self) -> float:
        """The last derivative that is integrated across a kink. Its product with the one before may still be finite."""
        if self.on_ray:
            return math.inf
        last = square_integrable(self.phi)
        return last + bool(2 * last < sum(self.tops) and self.phi.smoothness > self.needed_smoothness)

    def standing_for(self, i: int, j: int, p: int, r: int) -> Channel:
        """Return the channel that gives this mean. A weight in e is σ times a derivative in v, as far as those go."""
        moved = min(r, self.tops[1] - j)
        return Channel(i, j + moved, p, r - moved)

    @cached_property
    def places(self) -> dict[Channel, int]:
        """Each channel, with its row in an array of values."""
        found = {
            self.standing_for(i + shift, j + shift, p, r)
            for i, j, shift in product(*(range(order + 1) for order in (*self.orders, self.with_slope)))
            for p in range(i + j + 1)
            for r in range(i + j + 1 - p)
        }
        return {channel: place for place, channel in enumerate(sorted(found))}

    @cached_property
    def columns(self) -> Any:
        """The arrays of the channels' i, j, p and r."""
        return np.transpose(list(self.places))

    def weights(self, a: Floats, b: Floats, sines: Floats) -> Floats:
        """Return about how large z^p is where each channel has its mass. The arguments are broadcast."""
        left, right = (self.tables.widths(scales.ravel()).reshape(-1, *scales.shape) for scales in (a, b))
        widths = 1 / np.sqrt(0.5 / np.square(left[:, None]) + 2 / (4 * np.square(right) + np.square(sines)))
        return np.array([widths[i, j] ** p for i, j, p, _ in self.places])

    @cached_property
    def counts(self) -> Mask:
        """Whether each channel can have a factor other than 0."""
        i, j, p, r = self.columns
        return np.array((r == 0) & (i + j - p <= 2 * self.with_slope) | (not self.on_ray))

    @cached_property
    def excess(self) -> Any:
        """The power of 1/sin θ that bounds each channel next to a kink."""
        return np.maximum(self.columns[0] + self.columns[1] - 2 * self.last, 0).astype(int)


def by_series(
    channels: Channels, a: Floats, b: Floats, pairs: tuple[Any, Any], cosines: Floats, sines: Floats
) -> tuple[Floats, Mask]:
    """Return the channels of pairs of an a and a b, ascending in the first index, and the pairs that are left out."""
    i, j, p, r = channels.columns
    (lefts, left_places), (rights, right_places) = (np.unique(k, axis=1, return_inverse=True) for k in ([i, p], [j, r]))
    left, left_tails = _weighted(channels, a, lefts, _times_powers)
    right, right_tails = _weighted(channels, b, rights, _shifted)
    # By Cauchy–Schwarz, the error after n terms is below |cos θ|^n times the product of the two tails.
    errors = left_tails[pairs[0]] + right_tails[pairs[1]] + np.log(abs(cosines))[:, None] * _COUNTS
    classes = (errors > math.log(_SERIES_SHARE * TOLERANCE)).sum(axis=1)
    chosen = np.flatnonzero(classes < len(_COUNTS))
    keys = pairs[0][chosen] * len(_COUNTS) + classes[chosen]
    order = np.argsort(keys, kind="stable")
    chosen, keys = chosen[order], keys[order]

    fine = np.vander(cosines[chosen], _STEP + 1, increasing=True)
    coarse = np.vander(fine[:, -1], _COUNTS[-1] // _STEP, increasing=True)
    values, columns = np.zeros((len(i), len(cosines))), pairs[1][chosen]
    wanted, found = right_places.ravel() * lefts.shape[1] + left_places.ravel(), np.empty((len(chosen), len(i)))
    for start, stop in pairwise([*np.flatnonzero(np.diff(keys, prepend=-1)).tolist(), len(keys)]):
        row, count = keys[start] // len(_COUNTS), _COUNTS[keys[start] % len(_COUNTS)]
        terms = right[columns[start:stop], :, :count]
        terms *= (coarse[start:stop, : count // _STEP, None] * fine[start:stop, None, :-1]).reshape(-1, 1, count)
        found[start:stop] = (terms.reshape(-1, count) @ left[row, :, :count].T).reshape(stop - start, -1)[:, wanted]
    values[:, chosen] = found.T
    for power in range(1, r.max() + 1):
        values[r == power] *= sines**power
    return values, classes == len(_COUNTS)


def _weighted(channels: Channels, scales: Floats, kinds: Any, weigh: Any) -> tuple[Floats, Floats]:
    """Return the series of each kind, a derivative with a weight, and the logarithm of the tail after each count."""
    table, length = channels.tables.coefficients(scales), _COUNTS[-1]
    series = np.empty((len(scales), kinds.shape[1], length))
    for order in np.unique(kinds[0]).tolist():
        places = np.flatnonzero(kinds[0] == order)
        weighted = weigh(table[:, order], kinds[1, places].max())
        for place in places:
            series[:, place] = weighted[kinds[1, place]][:, :length]
    squares = np.add.reduceat(np.square(series).max(axis=1), _COUNTS[:-1], axis=1)
    # What the table leaves of a unit mean square lies past its end. A derivative that has none inherits that.
    masses = np.square(table[:, : int(min(square_integrable(channels.phi), kinds[0].max())) + 1, :length]).sum(axis=2)
    missing = np.where(masses > 0, 1 - masses, 0).max(axis=1) * (scales > 0)
    rest = np.square(series[..., -_STEP:]).max(axis=(1, 2)) * length
    rest += np.where(missing > _LEAST_MISSING, missing, 0) * float(length) ** kinds[1].max()
    return series, np.log(np.cumsum(np.column_stack([squares, rest])[:, ::-1], axis=1)[:, ::-1]) / 2


def _times_powers(series: Floats, most: int) -> list[Floats]:
    """Return the coefficients of f·z^p/‖z^p‖ for each p up to `most`, from those of f."""
    found, roots = [series], np.sqrt(np.arange(1, COEFFICIENTS))
    for p in range(1, most + 1):
        times_z = np.zeros_like(series)
        times_z[:, 1:] += found[-1][:, :-1] * roots
        times_z[:, :-1] += found[-1][:, 1:] * roots
        found.append(times_z / math.sqrt(2 * p - 1))
    return found


def _shifted(series: Floats, most: int) -> list[Floats]:
    """Return for each r the coefficients in z of E g(z cos θ + e sin θ) h_r(e), less the powers of cos θ and sin θ."""
    found = [series]
    for r in range(1, most + 1):
        found.append(found[-1][:, 1:] * np.sqrt(np.arange(1, found[-1].shape[1]) / r))
    return found
