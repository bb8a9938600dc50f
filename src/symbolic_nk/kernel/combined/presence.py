"""Which parts act on a parity of a sum or a product, and which of its eigenvalues are 0."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symbolic_nk.kernel.combined.polynomial import Part, Polynomial
from symbolic_nk.spectrum.supports import ABSENT, Degrees


@dataclass(frozen=True)
class Acting:
    """For each parity that is present, the pairs of a kernel and a parity of it that contribute."""

    pairs: Mapping[int, frozenset[tuple[Any, int]]]

    @staticmethod
    def of(kernel: Hashable, degrees: Degrees) -> "Acting":
        parts = degrees.even, degrees.odd
        return Acting({parity: frozenset({(kernel, parity)}) for parity in (0, 1) if parts[parity] != ABSENT})

    def __add__(self, other: "Acting") -> "Acting":
        none = frozenset[tuple[Any, int]]()
        return Acting({p: self.pairs.get(p, none) | other.pairs.get(p, none) for p in {*self.pairs, *other.pairs}})

    def __mul__(self, other: "Acting") -> "Acting":
        products = (Acting({a ^ b: own | their}) for a, own in self.pairs.items() for b, their in other.pairs.items())
        return sum(products, Acting({}))


CONSTANT_ACTING = Acting({0: frozenset()})


@dataclass(frozen=True)
class _Positive:
    """Whether each of the first eigenvalues is positive, for a kernel that has no negative one."""

    flags: NDArray[np.bool_]
    is_circle: bool

    def __add__(self, other: "_Positive") -> "_Positive":
        return _Positive(self.flags | other.flags, self.is_circle)

    def __mul__(self, other: "_Positive") -> "_Positive":
        """The degrees a and b give |a − b| and a + b, and beyond the circle every second degree between those."""
        own, their, size = self.flags.astype(int), other.flags.astype(int), len(self.flags)
        sums, gaps = np.convolve(own, their), np.convolve(own, their[::-1])
        differences = gaps[size - 1 :] + gaps[size - 1 :: -1] * (np.arange(size) > 0)
        if self.is_circle:
            return _Positive(sums[:size] + differences > 0, True)
        changes = differences - np.append([0, 0], sums)[:size]  # in the number of pairs that cover a degree
        for parity in (0, 1):
            changes[parity::2] = np.cumsum(changes[parity::2])
        return _Positive(changes > 0, False)


def is_within(degrees: Degrees, l: int) -> bool:
    """Tell whether a degree comes before the end of its parity."""
    kind, last = (degrees.even, degrees.odd)[l % 2]
    return kind != "finite" or (last is not None and l <= last)


def vanishing_degrees(
    polynomial: Polynomial[Part], parts: Mapping[Part, tuple[Degrees, Sequence[int]]], is_circle: bool
) -> list[int]:
    """Return the degrees within the supports whose eigenvalue is 0, from those of parts with no negative one."""
    if not (gaps := [l for _, missing in parts.values() for l in missing]):
        return []
    # Past its last gap a part holds every degree. So does a product, past the sum of its factors' last gaps.
    last = polynomial.degree * (max(gaps) + 2)
    degrees = range(2 * last)  # Higher degrees of the factors can still give lower ones of the product.

    def positive(part: Part) -> _Positive:
        support, missing = parts[part]
        return _Positive(np.array([is_within(support, l) and l not in missing for l in degrees]), is_circle)

    flags = polynomial.evaluate(positive, lambda _: _Positive(np.array(degrees) == 0, is_circle)).flags
    whole = polynomial.evaluate(lambda part: parts[part][0])
    return [l for l in range(last) if is_within(whole, l) and not flags[l]]
