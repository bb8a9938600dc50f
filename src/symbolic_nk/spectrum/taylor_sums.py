"""Eigenvalues as sums of the eigenvalues of tⁿ, for kernels whose Taylor coefficients are never negative.

Nothing cancels, so tiny eigenvalues need no more bits than the coefficients do.
"""

import math

import numpy as np
from flint import arb

from symbolic_nk.numerics.balls import balls, running_products
from symbolic_nk.numerics.ellipses import log_bound
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.source import Source

_GUARD_BITS = 48
_RADII = [1 + 2 ** (k / 2) for k in range(-6, 32)]  # of the discs on which Cauchy's bound is tried


def eigenvalues_by_taylor_sums(
    source: Source, d: int, degrees: list[int], count: int, bits: int, wanted: int
) -> list[arb] | None:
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
        log_size = log_bound(source.spans[0].expr, -1 / 16, 1 / 16, math.asinh(16 * radius))  # type: ignore[index]
        if not (bound := log_size - count * math.log(radius) - math.log1p(-1 / radius)) < least:
            break
        least = bound
    return arb(least).exp().upper()


def _largest_beyond(d: int, l: int, count: int) -> arb:
    """Return the largest μ_l(tⁿ) over n ≥ count. It rises with n up to its one peak."""
    peak = (l * (l + d - 1) - 2 * d) // d
    k = max((count - l + 1) // 2, (peak - l) // 2 + 1)
    half = arb(d + 1) / 2
    return 2 * arb.fac_ui(l + 2 * k) / (arb(2) ** (l + 2 * k) * arb.fac_ui(k) * half.rising(l + k))
