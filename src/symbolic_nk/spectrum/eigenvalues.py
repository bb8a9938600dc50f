"""A kernel's Taylor coefficients and eigenvalues as numbers, to the promised accuracy.

An eigenvalue comes from quadrature or, if no Taylor coefficient is negative, as a sum of the eigenvalues of tⁿ.
Quadrature needs as many bits as the eigenvalue is small. Nothing cancels in the sums, so they need only the
coefficients' bits, but they are short only in a high dimension or where the coefficients fall fast.
"""

import math
from collections.abc import Iterable
from functools import partial
from itertools import islice
from typing import Any

import numpy as np
from flint import arb

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import LN2, balls, deliver, log_size, running_products
from symbolic_nk.numerics.ellipses import log_bound
from symbolic_nk.numerics.precision import bits_for, precision
from symbolic_nk.numerics.progress import advance
from symbolic_nk.numerics.refinement import UNDERFLOW_BITS, doubling_indices, promised_bits, refine
from symbolic_nk.reading.numbers import checked_digits, whole_number
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature, has_fractions
from symbolic_nk.spectrum.source import Lowerable, Source, tries_floats

_SURE_UNDERFLOW_BITS = UNDERFLOW_BITS + 20  # with room for the roughness of a kernel's `scale`
_GUARD_BITS = 48
_FLOAT_SLACK = 6  # With this factor, float64 keeps an eigenvalue whose estimated error is below 7e-13.
_RADII = [1 + 2 ** (k / 2) for k in range(-6, 32)]  # of the discs on which Cauchy's bound is tried

# These guess the bits and the terms that each route needs. A wrong guess costs time, never digits.
_TAYLOR_DOUBLINGS = 2  # A sum that is too short is doubled so often, or until quadrature is the cheaper.
_SCOUTED_DEGREE = 100  # From here on it pays to compute lower degrees first, which foretell the bits of the last.
_SMOOTH_BITS = 24  # Nothing is known of a smooth kernel's decay before the first pass.
_LAW_BITS = 7  # for the constant of a power law
_FRACTION_BITS = 6  # With fractional powers a second pass can cost seconds, so the first aims higher.
_TERMS_PER_DEGREE, _FREE_TERMS = 3, 200  # A sum of this length is never slower than quadrature.
_BITS_PER_ROOT_TERM = 8  # Quadrature at b bits costs as much as a sum of (b/8)² terms.
_TAIL_BITS = 20  # A sum goes on until its terms are this far below the promised accuracy.
_STEEP_RATE, _STEEP_BITS = 1.5, 320  # Extra bits beyond this line in l are needed only by a geometric decay.
_TINY_BITS = 150  # Quadrature is the faster unless the last eigenvalue is more than so many bits below the first.
_OVERSHOOT, _EXTRA_TERMS = 2.6, 24  # At r bits a degree, the terms of μ_l end near n = l·(1 + 2.6/r) + 24.
_SURE_RATE, _LEAST_RATE = 4, 1  # in bits a degree. A faster fall than the first counts as geometric.
_STEADY = 0.9  # So does one between the two, if it keeps this share of its rate as l doubles.


def taylor(source: Source, count: int, digits: int | None) -> Any:
    """Return the first Taylor coefficients at 0."""
    count, digits = whole_number(count, "count", 0, limits.COEFFICIENT_COUNT), checked_digits(digits)
    source = _lowered(source.relaxed(promised_bits(digits)))

    def compute(orders: list[int], bits: int) -> list[arb]:
        coefficients = source.taylor(orders[-1] + 1, bits)
        return _with_constant([coefficients[n] for n in orders], orders, source, bits)

    last, power = source.last_degrees(), source.singular_power()
    guess = 2 * _SMOOTH_BITS if power == math.inf else 16 + (power + 2) * count.bit_length()  # lost by the last one
    orders = [n for n in range(count) if n <= last[n % 2]]
    results = refine(compute, orders, digits, source.taylor_vanishes, "Taylor coefficient", guess)
    return deliver([results.get(n, arb(0)) for n in range(count)], digits)


def eigenvalues(source: Source, d: int, degrees: Iterable[int], digits: int | None, measure: str) -> Any:
    """Return μ_l on S^d for each l of `degrees`."""
    d, digits = whole_number(d, "d", 1, limits.DIMENSION), checked_digits(digits)
    if measure not in ("probability", "surface"):
        raise InvalidInput(f'measure must be "probability" or "surface", not {measure!r}.')
    degrees, last = checked_degrees(degrees), source.last_degrees()
    nonzero, in_floats = sorted(l for l in set(degrees) if l <= last[l % 2]), {}
    if nonzero and tries_floats(source, digits):
        in_floats = source.float_eigenvalues(d, nonzero, _FLOAT_SLACK * 2.0 ** -promised_bits(digits))
    waiting: dict[Source, list[int]] = {}
    for parity in {l % 2 for l in nonzero if l not in in_floats}:
        part = source.relaxed(promised_bits(digits), parity)  # If both parities have one source, they share the work.
        waiting.setdefault(part, []).extend(l for l in nonzero if l % 2 == parity and l not in in_floats)
    with precision(bits_for(digits) + 64):
        factor = measure_of_sphere(d, measure)
        results = {l: value * factor for l, value in in_floats.items()}
        for part, wanted in waiting.items():
            results |= _eigenvalues(part, d, sorted(wanted), digits, factor)
    return deliver([results.get(l, arb(0)) for l in degrees], digits)


def measure_of_sphere(d: int, measure: str) -> arb:
    """Return the total of the "surface" or the "probability" measure, at the working precision."""
    half = arb(d + 1) / 2
    return 2 * arb.pi() ** half / half.gamma() if measure == "surface" else arb(1)


def checked_degrees(degrees: Iterable[int]) -> list[int]:
    if isinstance(degrees, str) or not np.iterable(degrees):
        raise InvalidInput(f"degrees must be an iterable of whole numbers, such as range(100), not {degrees!r}.")
    listed = list(islice(degrees, limits.DEGREE_COUNT + 1))
    if len(listed) > limits.DEGREE_COUNT:
        raise InvalidInput(f"At most {limits.DEGREE_COUNT:,} degrees are computed in one call.")
    return [whole_number(l, "a degree", 0, limits.DEGREE) for l in listed]


def _eigenvalues(source: Source, d: int, degrees: list[int], digits: int | None, factor: arb) -> dict[int, arb]:
    """Return `factor` times the eigenvalues of sorted degrees, each pass by the cheaper of the two routes."""
    wanted, sizes, whole = promised_bits(digits), dict[int, float](), source
    source = _lowered(source)

    def by_cheaper_route(degrees: list[int], bits: int) -> list[arb]:
        count = _taylor_count(source, d, degrees[-1], wanted, bits - wanted, sizes)
        most = min(max((count or 0) << _TAYLOR_DOUBLINGS, (bits / _BITS_PER_ROOT_TERM) ** 2), limits.COEFFICIENT_COUNT)
        counts = [count << k for k in range(int(most // count).bit_length())] if count else []
        sums = (_by_taylor_sums(source, d, degrees, n, bits, wanted) for n in counts)
        values = next(filter(None, sums), None) or eigenvalues_by_quadrature(source, d, degrees, bits)
        values = _with_constant(values, degrees, source, bits)
        sizes.update({l: log_size(value) / LN2 for l, value in zip(degrees, values, strict=True) if value > 0})
        return [value * factor for value in values]

    if not digits and source.positive and _log2_harmonics(degrees[-1], d) > _SURE_UNDERFLOW_BITS - 100:
        # Some degrees have so many harmonics that their share of κ(1) underflows.
        room = log_size(whole.scale() * factor) / LN2 + _SURE_UNDERFLOW_BITS
        if not (degrees := [l for l in degrees if _log2_harmonics(l, d) - math.log2(l + 1) < room]):
            return {}
    last, power = degrees[-1], source.singular_power()
    if power == math.inf and source.positive and last > _SCOUTED_DEGREE:
        degrees = [*degrees, *((last >> k) // 2 * 2 + last % 2 for k in range(1, last.bit_length() - 3))]
    guess = _SMOOTH_BITS if power == math.inf else _LAW_BITS + 2 * power * math.log2(last + 1)
    guess += _FRACTION_BITS * has_fractions(source)
    if _taylor_count(source, d, last, wanted, round(guess), {}) is None:
        guess += _log2_harmonics(last, d)
    vanishes = partial(source.eigenvalue_vanishes, d=d)
    return refine(by_cheaper_route, degrees, digits, vanishes, "Eigenvalue", guess, may_level_off=power < math.inf)


def _lowered(source: Source) -> Source:
    return source.lowered() if isinstance(source, Lowerable) else source


def _with_constant(values: list[arb], indices: list[int], source: Source, bits: int) -> list[arb]:
    """Give a lowered source's constant back to its coefficient or eigenvalue of index 0."""
    if indices[0] > 0 or not isinstance(source, Lowerable):
        return values
    with precision(bits + _GUARD_BITS):
        return [values[0] + source.removed_constant(bits), *values[1:]]


def _by_taylor_sums(source: Source, d: int, degrees: list[int], count: int, bits: int, wanted: int) -> list[arb] | None:
    """Return μ_l from `count` Taylor coefficients, with a bound on the rest in the radius.

    The result is None if more coefficients would bring it nearer to the relative accuracy `wanted`.
    """
    coefficients = balls(source.taylor(count, bits))
    with precision(bits + 32):
        # The coefficients that are left out add up to what is missing from κ(1).
        missing = source.values(balls([arb(0)]), balls([arb(2)]), bits)[0] - coefficients.sum()
        rest = missing.abs_upper() if missing > 0 else min(missing.abs_upper(), _cauchy_bound(source, count))
        can_shrink = missing > 0 or rest < missing.abs_upper()
    results: list[arb] = []
    with precision(wanted + _GUARD_BITS):
        # μ_l(tⁿ) = Γ((d+1)/2) · n!/2ⁿ · 1/k! · 1/Γ(l + k + (d+1)/2), with n = l + 2k.
        by_n = running_products(arb(n) / 2 for n in range(1, count)) * coefficients
        by_k = running_products(arb(1) / k for k in range(1, count))
        by_sum = running_products(arb(2) / (d + 1 + 2 * j) for j in range(count))
        for l in degrees:
            advance("eigenvalues", len(results), len(degrees))
            terms = by_n[l::2]
            total = np.dot(terms * by_k[: len(terms)], by_sum[l : l + len(terms)])
            error = arb(0) if source.last_degrees()[l % 2] < count else rest * _largest_beyond(d, l, count)
            if can_shrink and not error <= (total.abs_upper() / 2 ** (wanted + 2)).max(total.rad() * count**2):
                return None
            results.append(total + arb(0, error))
    return results


def _cauchy_bound(source: Source, count: int) -> arb:
    """Bound the sum of a formula's coefficients from `count` on, by its size on a disc."""
    least = math.inf
    for radius in _RADII if source.spans and len(source.spans) == 1 else ():
        size = log_bound(source.spans[0].expr, -1 / 16, 1 / 16, math.asinh(16 * radius))  # type: ignore[index]
        if not (bound := size - count * math.log(radius) - math.log1p(-1 / radius)) < least:
            break
        least = bound
    return arb(least).exp().upper()


def _largest_beyond(d: int, l: int, count: int) -> arb:
    """Return the largest μ_l(tⁿ) over n ≥ count. It rises with n up to its one peak."""
    peak = (l * (l + d - 1) - 2 * d) // d
    k = max((count - l + 1) // 2, (peak - l) // 2 + 1)
    half = arb(d + 1) / 2
    return 2 * arb.fac_ui(l + 2 * k) / (arb(2) ** (l + 2 * k) * arb.fac_ui(k) * half.rising(l + k))


def _log2_harmonics(l: int, d: int) -> float:
    """Return log₂ of the number of harmonics up to degree l, which share κ(1) between them."""
    return (math.lgamma(l + d + 1) - math.lgamma(l + 1) - math.lgamma(d + 1)) / LN2


def _taylor_count(source: Source, d: int, l: int, wanted: int, extra: int, sizes: dict[int, float]) -> int | None:
    """Return a number of Taylor coefficients to try for degrees up to l, or None if quadrature is cheaper.

    `extra` is the bits in use beyond `wanted`, and `sizes` holds log₂ of the eigenvalues seen so far.
    """
    if not source.positive:
        return None
    free = min(_TERMS_PER_DEGREE * l + _FREE_TERMS, limits.COEFFICIENT_COUNT)
    if (degree := max(source.last_degrees())) < free:
        return round(degree) + 1
    rate = extra / (l + 16) if extra > _STEEP_RATE * l + _STEEP_BITS else _geometric_rate(sizes)
    if source.singular_power() == math.inf and rate * l > _TINY_BITS:
        return round(l * (1 + _OVERSHOOT / rate)) + _EXTRA_TERMS
    most = max(free, ((wanted + extra + _log2_harmonics(l, d)) / _BITS_PER_ROOT_TERM) ** 2)
    # In a high dimension, μ_l(tⁿ) itself falls fast enough once n is past its peak.
    n = np.arange(l, min(most, limits.COEFFICIENT_COUNT), 2, dtype=float)
    levels = np.cumsum(np.log((n + 1) * (n + 2) / ((n - l + 2) * (n + l + d + 1))))
    late = np.flatnonzero(levels < np.maximum.accumulate(np.maximum(levels, 0)) - (wanted + _TAIL_BITS) * LN2)
    return l + 2 * int(late[0]) + 3 if late.size else None


def _geometric_rate(sizes: dict[int, float]) -> float:
    """Return the bits by which the eigenvalues fall with each degree, or 0 if that rate fades."""
    first, middle, last = doubling_indices(sizes, max(sizes, default=0) % 2)
    if not first < middle < last:
        return 0
    early, late = ((sizes[a] - sizes[b]) / (b - a) for a, b in ((first, middle), (middle, last)))
    return late if late > _SURE_RATE or (late > _LEAST_RATE and late > _STEADY * early) else 0
