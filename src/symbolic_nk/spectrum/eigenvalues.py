"""A kernel's Taylor coefficients and eigenvalues as numbers, to the promised accuracy."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from flint import arb

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.arguments import checked_digits, whole_number
from symbolic_nk.numerics.balls import LN2, deliver, log_size
from symbolic_nk.numerics.precision import bits_for, precision
from symbolic_nk.numerics.refinement import doubling_indices, promised_bits, refine
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature
from symbolic_nk.spectrum.source import Source
from symbolic_nk.spectrum.taylor_sums import eigenvalues_by_taylor_sums, terms_for_dimension


def taylor(source: Source, count: int, digits: int | None) -> Any:
    """Return the first Taylor coefficients at 0."""
    count, digits = whole_number(count, "count", 0, limits.COEFFICIENT_COUNT), checked_digits(digits)
    source = source.relaxed(promised_bits(digits))

    def compute(orders: list[int], bits: int) -> list[arb]:
        coefficients = source.taylor(orders[-1] + 1, bits)
        return [coefficients[n] for n in orders]

    last, power = source.last_degrees(), source.singular_power()
    orders = [n for n in range(count) if n <= last[n % 2]]
    guess = 48 if power == math.inf else 16 + (power + 2) * count.bit_length()
    results = refine(compute, orders, digits, source.taylor_vanishes, "Taylor coefficient", guess)
    return deliver([results.get(n, arb(0)) for n in range(count)], digits)


def eigenvalues(source: Source, d: int, degrees: Iterable[int], digits: int | None, measure: str) -> Any:
    """Return μ_l on S^d for each l of `degrees`."""
    d, digits = whole_number(d, "d", 1, limits.DIMENSION), checked_digits(digits)
    if measure not in ("probability", "surface"):
        raise InvalidInput(f'measure must be "probability" or "surface", not {measure!r}.')
    degrees, last = checked_degrees(degrees), source.last_degrees()
    waiting: dict[Source, list[int]] = {}
    results: dict[int, arb] = {}
    for parity in (0, 1):
        part = source.of_parity(parity)
        waiting.setdefault(part, []).extend(l for l in set(degrees) if l % 2 == parity and l <= last[parity])
    with precision(bits_for(digits) + 64):
        half = arb(d + 1) / 2
        factor = 2 * arb.pi() ** half / half.gamma() if measure == "surface" else arb(1)
        for part, wanted in waiting.items():
            results |= _Spectrum(part, d, digits, factor).compute(sorted(wanted)) if wanted else {}
    return deliver([results.get(l, arb(0)) for l in degrees], digits)


def checked_degrees(degrees: Iterable[int]) -> list[int]:
    if isinstance(degrees, str) or not np.iterable(degrees):
        raise InvalidInput(f"degrees must be an iterable of whole numbers, such as range(100), not {degrees!r}.")
    listed = list(islice(degrees, limits.DEGREE_COUNT + 1))
    if len(listed) > limits.DEGREE_COUNT:
        raise InvalidInput(f"At most {limits.DEGREE_COUNT:,} degrees are computed in one call.")
    return [whole_number(l, "a degree", 0, limits.DEGREE) for l in listed]


class _Spectrum:
    """The choice between the two routes to an eigenvalue.

    Quadrature needs as many bits as the eigenvalue is small. Taylor sums need only the coefficients' bits,
    but they are short only in a high dimension or where the coefficients fall fast.
    """

    def __init__(self, source: Source, d: int, digits: int | None, factor: arb) -> None:
        self.wanted = promised_bits(digits)
        self.source, self.d, self.digits, self.factor = source.relaxed(self.wanted), d, digits, factor
        self._sizes: dict[int, float] = {}  # log₂ of the eigenvalues seen so far

    def compute(self, degrees: list[int]) -> dict[int, arb]:
        if not (degrees := self._without_underflows(degrees)):
            return {}
        power, last = self.source.singular_power(), degrees[-1]
        guess = 24.0 if power == math.inf else 7 + 2 * power * math.log2(last + 1)
        if self._taylor_count(last, self.wanted + round(guess)) is None:
            guess += self._log_multiplicity(last)
        if power == math.inf and self.source.positive and last > 100:
            # Lower degrees of the same parity foretell how many bits the last one needs.
            degrees = [*degrees, *((last >> k) // 2 * 2 + last % 2 for k in range(1, last.bit_length() - 3))]
        return refine(self._at_bits, degrees, self.digits, self._vanishes, "Eigenvalue", guess)

    def _without_underflows(self, degrees: list[int]) -> list[int]:
        """Drop the degrees with so many harmonics that their share of κ(1) is below float64's range."""
        if self.digits or not self.source.positive or self._log_multiplicity(degrees[-1]) < 1000:
            return degrees
        room = log_size(self.source.scale() * self.factor) / LN2 + 1100
        return [l for l in degrees if self._log_multiplicity(l) - math.log2(l + 1) < room]

    def _vanishes(self, l: int) -> bool:
        return self.source.eigenvalue_vanishes(l, self.d)

    def _log_multiplicity(self, l: int) -> float:
        """Return log₂ of the number of harmonics up to degree l, which share κ(1) between them."""
        return (math.lgamma(l + self.d + 1) - math.lgamma(l + 1) - math.lgamma(self.d + 1)) / math.log(2)

    def _taylor_count(self, l: int, bits: int) -> int | None:
        """Return a number of Taylor coefficients to try for degrees up to l, or None if quadrature is cheaper."""
        if not self.source.positive:
            return None
        degree = max(self.source.last_degrees())
        most = min(round(max(3 * l + 200, ((bits + self._log_multiplicity(l)) / 8) ** 2)), limits.COEFFICIENT_COUNT)
        if degree < min(most, 3 * l + 200):
            return round(degree) + 1
        rate = (bits - self.wanted) / (l + 16) if bits - self.wanted > 1.5 * l + 320 else self._geometric_rate()
        if self.source.singular_power() == math.inf and rate * l > 150:
            return round(l * (1 + 2.6 / rate)) + 24
        return terms_for_dimension(self.d, l, self.wanted + 20, most)

    def _geometric_rate(self) -> float:
        """Return the bits by which the eigenvalues seen so far fall with each degree, or 0 if that rate fades."""
        first, middle, last = doubling_indices(self._sizes, max(self._sizes, default=0) % 2)
        if not first < middle < last:
            return 0
        early, late = ((self._sizes[a] - self._sizes[b]) / (b - a) for a, b in ((first, middle), (middle, last)))
        return late if late > 4 or (late > 1 and late > 0.9 * early) else 0

    def _at_bits(self, degrees: list[int], bits: int) -> list[arb]:
        values = self._by_cheaper_route(degrees, bits)
        self._sizes |= {l: log_size(value) / LN2 for l, value in zip(degrees, values, strict=True) if value > 0}
        return values

    def _by_cheaper_route(self, degrees: list[int], bits: int) -> list[arb]:
        count = self._taylor_count(degrees[-1], bits)
        for _ in range(3):
            if count is None or count > limits.COEFFICIENT_COUNT:
                break
            sums = eigenvalues_by_taylor_sums(self.source, self.d, degrees, count, bits, self.wanted + 48)
            least = arb(2) ** -(self.wanted + 2)
            if all(rest <= (total.abs_upper() * least).max(total.rad() * 2**20) for total, rest in sums):
                return [(total + arb(0, rest)) * self.factor for total, rest in sums]
            count *= 2
        return [value * self.factor for value in eigenvalues_by_quadrature(self.source, self.d, degrees, bits)]
