"""A sum or a product of kernels, in ball arithmetic."""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any

import numpy as np
from flint import arb, arb_series, fmpz_series
from sympy import S

from symbolic_nk.kernel.combined.polynomial import Polynomial
from symbolic_nk.numerics.balls import Balls, balls, to_ball
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, GUARD_BITS, precision
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.source import InFloats, Source, taylor_zeros, tries_floats
from symbolic_nk.spectrum.supports import Degrees, last_degree


@dataclass(frozen=True)
class CombinedSource:
    """The `Source` of a polynomial in other sources."""

    polynomial: Polynomial[Source]
    spans = None

    @property
    def positive(self) -> bool:
        return all(part.positive for part in self.polynomial.parts)

    @property
    def formulas(self) -> tuple[Source, ...]:
        return tuple(formula for part in self.polynomial.parts for formula in part.formulas)

    @property
    def _lost_bits(self) -> int:
        """The errors of a product's factors add up."""
        return (self.polynomial.degree - 1).bit_length()

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "CombinedSource":
        if not self.positive:  # Cancellation would magnify a relative error.
            return self
        parity = parity if self.polynomial.degree == 1 else None
        return CombinedSource(self.polynomial.mapped(lambda p: p.relaxed(relative_bits + self._lost_bits, parity)))

    @precision(FLOAT_BITS)
    def scale(self, bits: int = 16) -> arb:
        return self.polynomial.evaluate(lambda part: part.scale(bits + self._lost_bits), to_ball).mid()

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        return self.combined(lambda part, own_bits: part.values(below, above, own_bits), bits)

    def combined(self, values_of: Callable[[Source, int], Iterable[arb]], bits: int) -> Balls:
        """Return the values, given a function from a part and a number of bits to its values."""
        bits += self._lost_bits
        values = {part: balls(values_of(part, bits)) for part in self.polynomial.parts}
        with precision(bits + 2 * GUARD_BITS):
            return self.polynomial.evaluate(values.__getitem__, to_ball)

    def prefers_floats(self) -> bool:
        parts = self.polynomial.parts
        return all(isinstance(part, InFloats) for part in parts) and any(map(tries_floats, parts))

    def float_values(self, below: Floats, above: Floats, error: float) -> Floats:
        share = error / self.polynomial.degree  # The errors of a product's factors add up.
        return _in_floats(self.polynomial, lambda part: part.float_values(below, above, share))

    def float_eigenvalues(self, d: int, degrees: list[int], error: float) -> dict[int, float]:
        def of_part(part: Any) -> Iterable[float]:
            last = part.last_degrees()
            own = [l for l in degrees if l <= last[l % 2]]
            found = part.float_eigenvalues(d, own, error) if own else {}
            return (found.get(l, math.nan if l <= last[l % 2] else 0) for l in degrees)

        if self.polynomial.degree > 1:
            return {}
        constant = self.polynomial.written(lambda _: S.Zero)
        values = _in_floats(replace(self.polynomial, formula=(self.polynomial.formula - constant).expand()), of_part)
        pairs = zip(degrees, values.tolist(), strict=True)
        return {l: value for l, value in pairs if value > LEAST_SIZE and (l > 0 or constant == 0)}

    def taylor(self, count: int, bits: int) -> list[arb]:
        bits += self._lost_bits
        coefficients = {part: part.taylor(count, bits) for part in self.polynomial.parts}
        with precision(bits + 2 * GUARD_BITS, max(count, 2)):
            series = self.polynomial.evaluate(lambda part: arb_series(coefficients[part]), to_ball)
            return [series[n] for n in range(count)]

    def taylor_vanishes(self, n: int) -> bool:
        return _pattern(self.polynomial, 1 << n.bit_length())[n] == 0

    def last_degrees(self) -> tuple[float, float]:
        def degrees(part: Source) -> Degrees:
            return Degrees(*map(_as_support, part.last_degrees()))

        whole = self.polynomial.evaluate(degrees)
        return last_degree(whole.even), last_degree(whole.odd)

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        if self.polynomial.degree > 1 or (l == 0 and self.polynomial.written(lambda _: S.Zero) != 0):
            return False
        return all(l > part.last_degrees()[l % 2] or part.eigenvalue_vanishes(l, d) for part in self.polynomial.parts)

    def singular_power(self) -> float:
        return min(part.singular_power() for part in self.polynomial.parts)


@precision(2 * FLOAT_BITS)
def _in_floats(polynomial: Polynomial[Source], values_of: Callable[[Any], Iterable[float]]) -> Floats:
    """Evaluate at the parts' floats, with NaN for an overflow. Balls hold coefficients of any size."""
    values = {part: balls(map(arb, values_of(part))) for part in polynomial.parts}
    results = polynomial.evaluate(values.__getitem__, to_ball).astype(float)
    return np.where(np.isfinite(results), results, np.nan)


@lru_cache(maxsize=64)
def _pattern(polynomial: Polynomial[Source], count: int) -> fmpz_series:
    """Return a series whose coefficients are 0 where the kernel's are proved to be."""
    present = {part: [int(not is_zero) for is_zero in taylor_zeros(part, count)] for part in polynomial.parts}
    with precision(FLOAT_BITS, max(count, 2)):
        return polynomial.evaluate(lambda part: fmpz_series(present[part]), lambda _: 1)


def _as_support(last: float) -> Support:
    return Support("smooth") if last == math.inf else Support("finite", int(last) if last >= 0 else None)
