"""Differential operators, and the truncated Taylor polynomials, or jets, that they read.

A jet of k(x + ξ, y + η) is truncated in ξ and in η separately, each to what its own operator needs.
"""

import math
import reprlib
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import combinations
from typing import Any

import numpy as np

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.symbols import brief

Monomial = tuple[int, ...]  # its columns, ascending and repeated by their powers


@dataclass(frozen=True)
class Operator:
    """A linear differential operator with constant coefficients, on functions of so many `columns`.

    A polynomial in ξ is held as its coefficients of the proper divisors of the operator's monomials, and then what the
    operator's derivatives make of it. Those numbers determine the same numbers of a product, and a Laplacian needs
    only `columns` + 2 of them. Arrays have them along their first axis.
    """

    columns: int
    terms: tuple[tuple[Monomial, float], ...] = (((), 1.0),)

    @cached_property
    def order(self) -> int:
        return max((len(monomial) for monomial, _ in self.terms), default=0)

    @cached_property
    def _places(self) -> dict[Monomial, int]:
        divisors = {divisor for monomial, _ in self.terms for divisor, rest in _splits(monomial) if rest}
        return {monomial: place for place, monomial in enumerate(sorted(divisors | {()}))}

    @property
    def size(self) -> int:
        """How many numbers hold a polynomial."""
        return len(self._places) + (self.order > 0)

    @cached_property
    def _coefficients(self) -> dict[Monomial, float]:
        return dict(self.terms)

    def _held(self, monomial: Monomial) -> Floats:
        """Return the numbers that hold a monomial."""
        numbers = np.zeros(self.size)
        if monomial in self._places:
            numbers[self._places[monomial]] = 1
        if monomial and monomial in self._coefficients:
            factorials = (math.factorial(monomial.count(column)) for column in set(monomial))
            numbers[-1] = self._coefficients[monomial] * math.prod(factorials)
        return numbers

    @cached_property
    def coordinates(self) -> Floats:
        """The polynomials ξ_0, ξ_1, … side by side."""
        return np.column_stack([self._held((column,)) for column in range(self.columns)])

    @cached_property
    def square(self) -> Floats:
        """The polynomial |ξ|²."""
        return np.sum([self._held((column, column)) for column in range(self.columns)], axis=0)

    @cached_property
    def reading(self) -> Floats:
        """The weights that give the operator's value from a polynomial's numbers."""
        weights = np.zeros(self.size)
        weights[-1], weights[0] = 1, self._coefficients.get((), 0)
        return weights

    @cached_property
    def table(self) -> tuple[Any, Any, Floats]:
        """The places in two factors whose product counts, and a column for each with what it adds to the result."""
        places, units = self._places, np.eye(self.size)
        entries = [(0, place, unit) for place, unit in enumerate(units)]
        entries += [(place, 0, unit) for place, unit in enumerate(units) if place]
        for monomial in sorted({*places, *self._coefficients}):
            entries += [(places[f], places[g], self._held(monomial)) for f, g in _splits(monomial) if f and g]
        first, second, sums = map(np.array, zip(*entries, strict=True))
        return first, second, sums.T.copy()

    def product(self, f: Floats, g: Floats) -> Floats:
        """Multiply two matrices of polynomials, column by column."""
        first, second, sums = self.table
        return sums @ (f[first] * g[second])


def _splits(monomial: Monomial) -> list[tuple[Monomial, Monomial]]:
    """Return each way to write a monomial as a product of two."""
    counts = range(len(monomial) + 1)
    parts = [list(combinations(monomial, count)) for count in counts]
    return sorted({pair for count in counts for pair in zip(parts[count], parts[-1 - count][::-1], strict=True)})


def read_operator(given: Any, name: str, columns: int) -> Operator:
    """Return the operator that a tuple of columns, "laplacian", or a dict from those to coefficients stands for."""
    terms: dict[Monomial, float] = {}
    for key, factor in given.items() if isinstance(given, Mapping) else [(given, 1)]:
        number = exact(factor, f"A coefficient in {name}")
        if number.free_symbols or not math.isfinite(number):
            raise InvalidInput(f"A coefficient in {name} must be a constant in float64's range, not {brief(number)}.")
        for monomial in _monomials(key, name, columns):
            terms[monomial] = terms.get(monomial, 0) + float(number)
    operator = Operator(columns, tuple(sorted(term for term in terms.items() if term[1])))
    if operator.size > limits.JET_SIZE:
        raise InvalidInput(
            f"{name} needs {operator.size:,} partial derivatives at once, and at most {limits.JET_SIZE} are carried. "
            "Split it into several operators, and add their matrices."
        )
    return operator


def _monomials(key: Any, name: str, columns: int) -> list[Monomial]:
    if isinstance(key, str) and key == "laplacian":
        return [(column, column) for column in range(columns)]
    if not isinstance(key, tuple):
        raise InvalidInput(
            f"{name} must be a tuple of columns, such as (0,) or (0, 1), or 'laplacian', or a dict from those to "
            f"coefficients; not {reprlib.repr(key)}."
        )
    if len(key) > limits.DERIVATIVE_ORDER:
        raise InvalidInput(f"{name} has the order {len(key)}, and at most {limits.DERIVATIVE_ORDER} is computed.")
    return [tuple(sorted(whole_number(column, f"A column in {name}", 0, columns - 1) for column in key))]


@dataclass(frozen=True, eq=False)
class Jet:
    """Polynomials in ξ and η. Their `numbers` are indexed by the left operator, the right one, and the pair of rows."""

    left: Operator
    right: Operator
    numbers: Floats

    def value(self) -> Floats:
        """Apply both operators."""
        return self.right.reading @ np.tensordot(self.left.reading, self.numbers, 1)

    def holding(self, numbers: Floats) -> "Jet":
        """Return other polynomials for the same operators."""
        return Jet(self.left, self.right, numbers)

    def __add__(self, other: "Jet | float") -> "Jet":
        if isinstance(other, Jet):
            return self.holding(self.numbers + other.numbers)
        numbers = self.numbers.copy()
        numbers[0, 0] += other
        return self.holding(numbers)

    def __mul__(self, other: "Jet | float") -> "Jet":
        if not isinstance(other, Jet):
            return self.holding(self.numbers * other)
        (*outer, left), (first, second, right) = self.left.table, self.right.table
        numbers = np.empty((len(left.T), *self.numbers.shape[1:]))
        for entry, (f, g) in enumerate(zip(*outer, strict=True)):
            np.matmul(right, self.numbers[f, first] * other.numbers[g, second], out=numbers[entry])
        return self.holding(np.tensordot(left, numbers, 1))

    __rmul__ = __mul__

    def __rtruediv__(self, number: float) -> "Jet":
        return self**-1 * number

    def __pow__(self, exponent: float) -> "Jet":
        """Sum the binomial series. Every power of a polynomial with no constant term is taken as 0."""
        start = self.numbers[0, 0]
        change = self.holding(np.where(start > 0, self.numbers / start, 0))
        change.numbers[0, 0] = 0
        total = change * 0.0 + 1.0
        for k in range(self.left.order + self.right.order, 0, -1):
            total = total * change * ((exponent - k + 1) / k) + 1.0
        return self.holding(total.numbers * np.where(start > 0, start**exponent, 0))
