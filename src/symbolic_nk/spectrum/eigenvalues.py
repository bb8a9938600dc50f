"""A kernel's Taylor coefficients and eigenvalues as numbers, to the promised accuracy."""

import math
from collections.abc import Iterable
from itertools import islice
from typing import Any

import numpy as np
from flint import arb

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import LN2, deliver, log_size
from symbolic_nk.numerics.precision import bits_for, precision
from symbolic_nk.numerics.refinement import promised_bits, refine
from symbolic_nk.reading.numbers import checked_digits, whole_number
from symbolic_nk.spectrum import costs
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature
from symbolic_nk.spectrum.source import Source
from symbolic_nk.spectrum.taylor_sums import eigenvalues_by_taylor_sums

_UNDERFLOW_BITS = 1100  # A float64 holds nothing below 2 to the minus this.


def taylor(source: Source, count: int, digits: int | None) -> Any:
    """Return the first Taylor coefficients at 0."""
    count, digits = whole_number(count, "count", 0, limits.COEFFICIENT_COUNT), checked_digits(digits)
    source = source.relaxed(promised_bits(digits))

    def compute(orders: list[int], bits: int) -> list[arb]:
        coefficients = source.taylor(orders[-1] + 1, bits)
        return [coefficients[n] for n in orders]

    last, guess = source.last_degrees(), costs.coefficient_bits(source.singular_power(), count)
    orders = [n for n in range(count) if n <= last[n % 2]]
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
            results |= _eigenvalues(part, d, sorted(wanted), digits, factor) if wanted else {}
    return deliver([results.get(l, arb(0)) for l in degrees], digits)


def checked_degrees(degrees: Iterable[int]) -> list[int]:
    if isinstance(degrees, str) or not np.iterable(degrees):
        raise InvalidInput(f"degrees must be an iterable of whole numbers, such as range(100), not {degrees!r}.")
    listed = list(islice(degrees, limits.DEGREE_COUNT + 1))
    if len(listed) > limits.DEGREE_COUNT:
        raise InvalidInput(f"At most {limits.DEGREE_COUNT:,} degrees are computed in one call.")
    return [whole_number(l, "a degree", 0, limits.DEGREE) for l in listed]


def _eigenvalues(source: Source, d: int, degrees: list[int], digits: int | None, factor: arb) -> dict[int, arb]:
    """Return `factor` times the eigenvalues of sorted degrees, each pass by the cheaper of the two routes."""
    wanted = promised_bits(digits)
    source, sizes = source.relaxed(wanted), dict[int, float]()

    def by_cheaper_route(degrees: list[int], bits: int) -> list[arb]:
        count = costs.taylor_count(source, d, degrees[-1], wanted, bits - wanted, sizes)
        counts = (
            [count << k for k in range(costs.TAYLOR_ATTEMPTS) if count << k <= limits.COEFFICIENT_COUNT]
            if count
            else []
        )
        sums = (eigenvalues_by_taylor_sums(source, d, degrees, count, bits, wanted) for count in counts)
        values = next(filter(None, sums), None) or eigenvalues_by_quadrature(source, d, degrees, bits)
        sizes.update({l: log_size(value) / LN2 for l, value in zip(degrees, values, strict=True) if value > 0})
        return [value * factor for value in values]

    if not digits and source.positive and costs.log_multiplicity(degrees[-1], d) > _UNDERFLOW_BITS - 100:
        # Some degrees have so many harmonics that their share of κ(1) underflows.
        room = log_size(source.scale() * factor) / LN2 + _UNDERFLOW_BITS
        if not (degrees := [l for l in degrees if costs.log_multiplicity(l, d) - math.log2(l + 1) < room]):
            return {}
    last = degrees[-1]
    if source.singular_power() == math.inf and source.positive and last > costs.SCOUTED_DEGREE:
        degrees = [*degrees, *((last >> k) // 2 * 2 + last % 2 for k in range(1, last.bit_length() - 3))]
    guess = costs.eigenvalue_bits(source, d, last, wanted)
    return refine(by_cheaper_route, degrees, digits, lambda l: source.eigenvalue_vanishes(l, d), "Eigenvalue", guess)
