"""A kernel's values, Taylor coefficients and eigenvalues as numbers, to the promised accuracy."""

import math
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import arb

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.formula.numbers import exact
from symbolic_nk.numerics.arguments import checked_digits, whole_number
from symbolic_nk.numerics.balls import LN2, accurate, balls, deliver, log_size, sign_of
from symbolic_nk.numerics.precision import bits_for, precision
from symbolic_nk.numerics.refinement import doubling_indices, promised_bits, refine
from symbolic_nk.sphere.points import Floats
from symbolic_nk.sphere.quadrature import eigenvalues_by_quadrature
from symbolic_nk.sphere.source import Source
from symbolic_nk.sphere.table import AngleTable, BallProfile
from symbolic_nk.sphere.taylor_sums import eigenvalues_by_taylor_sums, terms_for_dimension

_FEW_POINTS = 2_000


def values(source: Source, t: Any, digits: int | None) -> Any:
    """Return κ(t): a number for a number, and an array (with `digits`, a list) for an array or a sequence."""
    digits = checked_digits(digits)
    bits = bits_for(digits) + 3
    t = list(t) if isinstance(t, Iterator) else t
    try:
        plain = np.asarray(t)
    except ValueError:
        raise InvalidInput("t must be a number or a rectangular array of numbers; its rows differ in length.") from None
    if digits is None and plain.size > _FEW_POINTS and plain.dtype in ("f4", "f8") and np.all(np.abs(plain) <= 1):
        return _tabulated(source, plain.astype(float))
    points = np.asarray(t, dtype=object)
    with precision(bits + 32):
        gaps = np.array([_gaps(point, bits + 32) for point in points.flat], dtype=object)
        results = source.values(gaps[:, 0], gaps[:, 1], bits) if len(gaps) else balls([])
        # Within the error of zero, zero is the best answer, and the right one wherever symmetry forces it.
        error = source.scale(bits) * arb(2) ** -bits
        if digits is None and math.isinf(float(error)):
            raise InvalidInput("The kernel is far above float64's range; pass `digits` to get its values.")
        numbers = deliver([arb(0) if abs(value) < error else value for value in results], digits)
    shaped = np.asarray(numbers, dtype=object if digits else float).reshape(points.shape)
    return shaped.tolist() if digits else shaped[()]


def _tabulated(source: Source, t: Floats) -> Floats:
    """Return the values on a long array by interpolation."""
    results = AngleTable(BallProfile(source))(1 - t.ravel(), 1 + t.ravel()).reshape(t.shape)
    for point in (-1.0, 0.0, 1.0):  # where a kernel can be exactly zero
        if np.any(t == point):
            results[t == point] = values(source, point, None)
    return results


def _gaps(point: Any, bits: int) -> tuple[arb, arb]:
    """Return 1 − t and 1 + t, each to relative accuracy. A binary number means its binary value."""
    if isinstance(point, float | np.floating | mpmath.mpf):
        value = arb(point if isinstance(point, mpmath.mpf) else float(point))
        if isinstance(point, np.longdouble) and value.is_finite():
            value += float(point - float(point))
        if value >= -1 and value <= 1:
            return (1 - value).mid(), (1 + value).mid()
    else:
        value = sympy.Rational(point) if isinstance(point, sympy.Float) else exact(point, "t")
        if value.free_symbols:
            raise InvalidInput(f"t must be a number, not {value}; `closed_form()` gives a formula in t.")
        gaps = 1 - value, 1 + value
        signs = [sign_of(gap) for gap in gaps]
        if -1 not in signs and 1 in signs:
            below, above = (
                accurate(gap, bits).mid() if sign else arb(0) for gap, sign in zip(gaps, signs, strict=True)
            )
            return below, above
    raise InvalidInput(f"t is an inner product of unit vectors, so it lies in [-1, 1], but it is {point}.")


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
