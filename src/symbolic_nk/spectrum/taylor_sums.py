"""Eigenvalues as sums of the eigenvalues of tⁿ, for kernels whose Taylor coefficients are never negative.

Nothing cancels, so tiny eigenvalues need no more bits than the coefficients do.
"""

import numpy as np
from flint import arb
from numpy.typing import NDArray

from symbolic_nk.numerics.balls import LN2, balls, running_products
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.source import Source


def terms_for_dimension(d: int, l: int, bits: int, most: int) -> int | None:
    """Return the n past which the eigenvalue μ_l of tⁿ has lost `bits` from its peak, if that is below `most`."""
    sizes = np.cumsum(_log_ratios(d, l, most))
    late = np.flatnonzero(sizes < np.maximum.accumulate(np.maximum(sizes, 0)) - bits * LN2)
    return l + 2 * int(late[0]) + 3 if late.size else None


def _log_ratios(d: int, l: int, count: int) -> NDArray[np.float64]:
    n = np.arange(l, count, 2, dtype=float)
    return np.log((n + 1) * (n + 2) / ((n - l + 2) * (n + l + d + 1)))


def eigenvalues_by_taylor_sums(
    source: Source, d: int, degrees: list[int], count: int, bits: int, sum_bits: int
) -> list[tuple[arb, arb]]:
    """Return for each degree the sum over `count` Taylor coefficients, and the size of the rest."""
    coefficients = balls(source.taylor(count, bits))
    with precision(bits + 32):
        whole = source.values(balls([arb(0)]), balls([arb(2)]), bits)[0]
        mass = whole.mid() - coefficients.sum()
        # Once the mass tells no more, the last coefficients stand for those that follow.
        rest = mass.abs_upper() if mass > 0 else sum(abs(c.mid()) for c in coefficients[-4 - count // 30 :])
    results: list[tuple[arb, arb]] = []
    with precision(sum_bits):
        # μ_l(tⁿ) = Γ((d+1)/2) · n!/2ⁿ · 1/k! · 1/Γ(l + k + (d+1)/2), with n = l + 2k.
        by_n = running_products(arb(n) / 2 for n in range(1, count)) * coefficients
        by_k = running_products(arb(1) / k for k in range(1, count))
        by_sum = running_products(arb(2) / (d + 1 + 2 * j) for j in range(count))
        for l in degrees:
            advance("eigenvalues", len(results), len(degrees))
            terms = by_n[l::2]
            total = np.dot(terms * by_k[: len(terms)], by_sum[l : l + len(terms)])
            is_whole = source.last_degrees()[l % 2] < count
            results.append((total, arb(0) if is_whole else rest * _largest_beyond(d, l, count)))
    return results


def _largest_beyond(d: int, l: int, count: int) -> arb:
    """Return the largest μ_l(tⁿ) over n ≥ count. It rises with n up to its one peak."""
    peak = (l * (l + d - 1) - 2 * d) // d
    k = max((count - l + 1) // 2, (peak - l) // 2 + 1)
    half = arb(d + 1) / 2
    return 2 * arb.fac_ui(l + 2 * k) / (arb(2) ** (l + 2 * k) * arb.fac_ui(k) * half.rising(l + k))
