"""Gram matrices on the sphere, by looking a kernel up in a table over the angle."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np
from flint import arb

from symbolic_nk.errors import InvalidInput
from symbolic_nk.gram.points import SMALL_GAP, Floats, Pairs, places, polar, read_points
from symbolic_nk.numerics.balls import balls, to_float
from symbolic_nk.numerics.chebyshev_tree import ChebyshevTree
from symbolic_nk.numerics.precision import FLOAT_BITS, precision
from symbolic_nk.spectrum.source import Source

if TYPE_CHECKING:
    from symbolic_nk.kernel.kernel import Kernel

# Kernels of the two gaps 1 − t and 1 + t, one in each row of the result.
AngleFunction = Callable[[Floats, Floats], Floats]


class Profile(Hashable, Protocol):
    """One or two kernels of the angle. It is hashable, since its table is cached."""

    def sampler(self) -> tuple[AngleFunction, Floats]:
        """Return a function that computes the kernels, however slowly, and the sizes that errors are relative to."""


_TOLERANCE = 5e-14
_FEWEST_FOR_CUBICS = 50_000

# The leading bits of a gap's float64 number its cell: 512 cells to an octave, from SMALL_GAP up to 1.
_SHIFT = 52 - 9
_FIRST, _LAST = np.array([SMALL_GAP, 1.0]).view(np.int64) >> _SHIFT
_EDGES = (np.arange(_FIRST, _LAST + 2) << _SHIFT).view(float)


class AngleTable:
    """Kernels as functions of the smaller gap and of its side, t > 0 or t < 0.

    In the logarithm of the gap, every power θ^p of the angle is smooth, and so is a steep kernel.
    """

    def __init__(self, profile: Profile) -> None:
        self._function, scales = profile.sampler()
        self.scales = scales[:, None]
        self._trees = [
            ChebyshevTree(sample, partial(_on_axis, sample), self._tolerance, price=24)
            for sample in (partial(self._sample, True), partial(self._sample, False))
        ]

    def __call__(self, below: Floats, above: Floats) -> Floats:
        """Return the kernels at a list of pairs of gaps."""
        values = np.empty((len(self.scales), len(below)))
        for tree, gaps, side in zip(self._trees, (below, above), (below <= above, below > above), strict=True):
            if side.any():
                values[:, side] = self._interpolate(tree, gaps[side])
        return values

    def cubics(self) -> Floats:
        """Return a cubic for each kernel and cell, in the gap's remaining bits; NaN where it is not accurate.

        The two sides alternate, and the first two cells stand for all gaps below the table.
        """
        nodes = np.array([0, 0.25, 0.75, 1, 0.12, 0.55])  # The last two are checks.
        gaps = np.minimum(_EDGES[:-1, None] + np.diff(_EDGES)[:, None] * nodes, 1).ravel()
        values = self(np.concatenate([gaps, 2 - gaps]), np.concatenate([2 - gaps, gaps]))
        values = values.reshape(len(values), 2, -1, len(nodes)).swapaxes(1, 2).reshape(len(values), -1, len(nodes))
        powers = np.vander(nodes, 4, increasing=True)
        cubics = (values[..., :4] - values[..., :1]) @ np.linalg.inv(powers[:4]).T
        cubics[..., 0] = values[..., 0]
        errors = np.abs(cubics @ powers[4:].T - values[..., 4:]).max(axis=2)
        cubics[errors > 2 * self._tolerance(gaps, values[..., 0])] = np.nan
        return np.concatenate([np.full((len(cubics), 2, 4), np.nan), cubics], axis=1)

    def _tolerance(self, _: Floats, values: Floats) -> Floats:
        return _TOLERANCE * np.maximum(self.scales, np.abs(values))

    def _sample(self, positive: bool, logarithms: Floats) -> Floats:
        gaps = np.exp(logarithms[0])
        return self._function(gaps, 2 - gaps) if positive else self._function(2 - gaps, gaps)

    @staticmethod
    def _interpolate(tree: ChebyshevTree, gaps: Floats) -> Floats:
        # The first boxes end at 0, −1, −3, −7, …; a gap of 0 gets a point of its own, where exp underflows.
        logarithms = np.log(gaps, out=np.full_like(gaps, -1500), where=gaps > 0)
        levels = np.frexp(1 - np.minimum(logarithms, 0))[1]
        return tree(logarithms[None], levels, lambda i: ((1 - 2.0 ** levels[i], 1 - 2.0 ** (levels[i] - 1)),))


def _on_axis(sample: Callable[[Floats], Floats], axes: list[Floats]) -> Floats:
    return sample(np.array(axes))


def tabulated_matrices(pairs: Pairs, profile: Profile) -> list[Floats]:
    """Return the matrix of each of a profile's kernels."""
    table = AngleTable(profile)
    cubics = _cubics(profile) if pairs.shape[0] * pairs.shape[1] >= _FEWEST_FOR_CUBICS else None

    def entries(_rows: slice, _columns: slice, below: Floats, above: Floats) -> list[Floats]:
        if cubics is None:
            return list(table(below.ravel(), above.ravel()).reshape(-1, *below.shape))
        results = _look_up(cubics, below, above)
        if np.isnan(missing := results[0] if len(results) == 1 else np.add(*results)).any():
            i, j = places(np.isnan(missing))
            for result, values in zip(results, table(below[i, j], above[i, j]), strict=True):
                result[i, j] = values
        return results

    return pairs.matrices(entries, list(table(np.zeros(1), np.full(1, 2.0))))


@lru_cache(maxsize=32)
def _cubics(profile: Profile) -> Floats:
    return AngleTable(profile).cubics()


def _look_up(cubics: Floats, below: Floats, above: Floats) -> list[Floats]:
    """Return each kernel on a tile, with NaN where no cubic serves."""
    bits = np.minimum(below, above).view(np.int64)
    offsets = (bits & (2**_SHIFT - 1)) * 2.0**-_SHIFT
    bits >>= _SHIFT
    bits -= _FIRST - 1
    bits += bits
    bits += below > above
    results = []
    for kernel in cubics:
        coefficients = kernel.take(bits, axis=0, mode="clip")
        values = coefficients[..., 3] * offsets
        for power in (2, 1):
            values += coefficients[..., power]
            values *= offsets
        values += coefficients[..., 0]
        results.append(values)
    return results


@dataclass(frozen=True)
class BallProfile:
    """The profile of a kernel that is computed in ball arithmetic."""

    source: Source

    def sampler(self) -> tuple[AngleFunction, Floats]:
        with precision(2 * FLOAT_BITS):
            return self.values, np.array([to_float(self.source.scale(FLOAT_BITS))])

    def values(self, below: Floats, above: Floats) -> Floats:
        with precision(2 * FLOAT_BITS):
            values = self.source.values(balls(map(arb, below)), balls(map(arb, above)), FLOAT_BITS)
            return np.array([[to_float(value) for value in values]])


def sphere_gram(kernel: "Kernel", X: Any, Y: Any = None) -> Floats:
    """Return the matrix of κ(⟨x, y⟩) over unit rows."""
    pairs = Pairs(*read_points(X, Y))
    _require_unit(pairs.left_lengths, X, "X")
    if Y is not None:
        _require_unit(pairs.right_lengths, Y, "Y")
    return tabulated_matrices(pairs, BallProfile(kernel._source()))[0]


def sphere_diagonal(kernel: "Kernel", X: Any) -> Floats:
    """Return κ(1) for each of the unit rows."""
    lengths = polar(read_points(X)[0])[0]
    _require_unit(lengths, X, "X")
    return np.full(len(lengths), BallProfile(kernel._source()).values(np.zeros(1), np.full(1, 2.0)).item())


def _require_unit(lengths: Floats, data: Any, name: str) -> None:
    """Check that the lengths are 1, to the rounding of the data's own type."""
    given = np.asarray(data).dtype
    rounding = max(4 * np.finfo(given).eps if given.kind == "f" else 0, 1e-14)
    if len(wrong := np.flatnonzero(np.abs(lengths - 1) > rounding)):
        raise InvalidInput(
            f"This kernel is defined on the unit sphere, but row {wrong[0]} of {name} has the length "
            f"{lengths[wrong[0]]}. Pass {name} / np.linalg.norm({name}, axis=1, keepdims=True)."
        )
