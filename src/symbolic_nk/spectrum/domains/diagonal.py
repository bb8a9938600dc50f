"""A kernel near its diagonal in R^m: one value that adds and multiplies as kernels do.

The kernels here do not change when both points are rotated, so at a point x all depends on |x|, and every direction
across x is alike. Sizes are held as logarithms, since a deep network takes them past float64's range.
"""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import sympy
from sympy import S

from symbolic_nk.algebra.constants.signs import compare
from symbolic_nk.numerics.floats import Floats


class Crossings(NamedTuple):
    """Where a pre-activation z crosses a kink. Each array has a row for each layer and kink, and a column for each x.

    Given that z is at the kink, its gradient is normal, with a `mean` along x and two variances.
    """

    log_weight: Floats  # the density of z there, times the kink's squared size, times its gain in later layers
    mean: Floats
    log_along: Floats
    log_across: Floats

    def joined(self, other: "Crossings") -> "Crossings":
        """Return both. Rows with one gradient become one, since each skip connection would double their number."""
        both = np.stack([np.vstack(pair) for pair in zip(self, other, strict=True)])
        both = both[:, np.lexsort(both[1:].sum(axis=2))]
        starts = np.flatnonzero(np.append(True, (both[1:, 1:] != both[1:, :-1]).any(axis=(0, 2))))
        return Crossings(np.logaddexp.reduceat(both[0], starts), *both[1:, starts])


class RoughPart(NamedTuple):
    """The first term of k(x, x + h)/k(x, x) that is not smooth. It is of the order |h|^(2·`exponent`)."""

    exponent: sympy.Expr = S.Infinity
    crossings: Crossings | None = None  # None if there is no such term, or if crossings do not describe it

    def scaled(self, log_factor: Any) -> "RoughPart":
        if self.crossings is None:
            return self
        return self._replace(crossings=self.crossings._replace(log_weight=self.crossings.log_weight + log_factor))

    def joined(self, other: "RoughPart") -> "RoughPart":
        """Return the first term of the sum."""
        if order := compare(self.exponent, other.exponent):
            return self if order < 0 else other
        if self.crossings is None or other.crossings is None:
            return RoughPart(self.exponent)
        return RoughPart(self.exponent, self.crossings.joined(other.crossings))


@dataclass(frozen=True)
class Diagonal:
    """A kernel at some points x, described by its Gaussian process z. A plain number stands for a constant kernel.

    Given z(x), the derivative along x has the mean `drift`·z(x). The variances of the derivatives `along` and `across`
    x are those given z(x), divided by the `value` k(x, x). In this form no step subtracts.
    """

    log_value: Any
    drift: Any = 0.0
    log_along: Any = -np.inf
    log_across: Any = -np.inf
    rough: RoughPart = RoughPart()  # noqa: RUF009

    def __add__(self, other: Any) -> "Diagonal":
        other = _as_diagonal(other)
        if other.is_zero or self.is_zero:
            return self if other.is_zero else other
        total = np.logaddexp(self.log_value, other.log_value)
        own, theirs = self.log_value - total, other.log_value - total
        mismatch = own + theirs + 2 * np.log(abs(self.drift - other.drift))
        return Diagonal(
            total,
            np.exp(own) * self.drift + np.exp(theirs) * other.drift,
            np.logaddexp(np.logaddexp(own + self.log_along, theirs + other.log_along), mismatch),
            np.logaddexp(own + self.log_across, theirs + other.log_across),
            self.rough.scaled(own).joined(other.rough.scaled(theirs)),
        )

    def __mul__(self, other: Any) -> "Diagonal":
        other = _as_diagonal(other)
        return Diagonal(
            self.log_value + other.log_value,
            self.drift + other.drift,
            np.logaddexp(self.log_along, other.log_along),
            np.logaddexp(self.log_across, other.log_across),
            self.rough.joined(other.rough),
        )

    def __rtruediv__(self, number: int) -> "Diagonal":
        """Invert a kernel of the form f(x)·f(y), such as that by which normalization divides."""
        return replace(self, log_value=np.log(number) - self.log_value, drift=-self.drift)

    @property
    def is_zero(self) -> bool:
        return bool(np.isneginf(self.log_value).all())


def _as_diagonal(value: Any) -> Diagonal:
    return value if isinstance(value, Diagonal) else Diagonal(log_of(value))


def log_of(number: sympy.Expr) -> float:
    """Return the logarithm of an exact number, which may itself be 0 or outside float64's range."""
    return float(sympy.log(sympy.N(number, 20))) if number != 0 else -np.inf
