"""The precision loop: computing a sequence with more and more bits until every entry is relatively right."""

import math
from collections.abc import Callable, Iterable, Sequence

from flint import arb

from symbolic_nk import limits
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, log_size
from symbolic_nk.numerics.precision import bits_for

UNDERFLOW_BITS = 1080  # A float64 holds nothing below 2 to the minus this.
_BLIND_STEP = 160  # bits; with no forecast the steps are small, since the cost can grow like the cube of the bits
_ZERO_GAP = 1000  # An entry this many bits below a later one is taken for a zero that has no proof.
_FORECAST_MARGIN = 1.06
_LONGEST_FORECAST = 8  # times the bits of the pass that it is made from


def promised_bits(digits: int | None) -> int:
    """Return the relative accuracy to reach. The promise for a float, 1e-12, is 40 bits."""
    return bits_for(digits) if digits else 43


def refine(
    compute: Callable[[list[int], int], Sequence[arb]],
    indices: Sequence[int],
    digits: int | None,
    vanishes: Callable[[int], bool],
    name: str,
    extra_bits: float = 0,
    may_level_off: bool = False,
) -> dict[int, arb]:
    """Return the entries at `indices` to the relative accuracy that `digits` promises.

    `compute(indices, bits)` gives balls whose radii shrink like 2^-bits. `vanishes` proves an entry zero,
    which no precision can show. `extra_bits` is a guess of how small the smallest entry is. If the entries
    `may_level_off`, as they do where a faint kink takes over, their early fall foretells less.
    """
    wanted = promised_bits(digits)
    results: dict[int, arb] = {}
    sizes: dict[int, float] = {}
    waiting, bits = sorted(set(indices)), wanted + extra_bits
    while waiting:
        step = 16 if bits < 160 else 32  # so that similar requests share their caches
        bits = step * math.ceil(bits / step)
        if bits > limits.WORKING_BITS:
            raise PrecisionError(
                f"{name} {waiting[0]} is zero, or too small for {limits.WORKING_BITS} bits of working precision."
            )
        shortfall, hidden, log_radius = 0.0, [], 0.0
        for index, value in zip(waiting, compute(waiting, bits), strict=True):
            accuracy = value.rel_accuracy_bits()
            if accuracy >= wanted or (digits is None and abs(value) < arb(2) ** -UNDERFLOW_BITS):
                results[index] = value if accuracy > 0 else arb(0)
            elif accuracy > 1:
                shortfall = max(shortfall, wanted - accuracy + 4)
            elif vanishes(index):
                results[index] = arb(0)
            else:
                hidden.append(index)
                log_radius = log_size(value.rad()) / LN2
            if accuracy > 1 and value != 0:
                sizes[index] = log_size(value) / LN2
        if hidden:
            lost = hidden[0]
            later = [size for index, size in sizes.items() if index > lost and (index - lost) % 2 == 0]
            if digits and later and log_radius < max(later) - _ZERO_GAP - wanted:  # A float would just underflow.
                raise PrecisionError(f"{name} {lost} seems to be zero, but no proof was found; leave out `digits`.")
            expected = _extrapolate(sizes, hidden[-1])
            if expected is None:
                gap = max(min(bits, _BLIND_STEP), bits / 3)
            else:
                gap = min(
                    max(log_radius - expected + wanted, bits / 4), bits * (1 if may_level_off else _LONGEST_FORECAST)
                )
            shortfall = max(shortfall, gap if digits else min(gap, log_radius + UNDERFLOW_BITS + 10))
        waiting, bits = [index for index in waiting if index not in results], bits + shortfall
    return results


def doubling_indices(indices: Iterable[int], parity: int) -> tuple[int, int, int]:
    """Return the positive indices of a parity nearest to a quarter and a half of the last, and the last; or zeros."""
    known = [index for index in indices if index > 0 and index % 2 == parity]
    last = max(known, default=0)
    first, middle = (min(known, key=lambda index: abs(index - last / k), default=0) for k in (4, 2))
    return first, middle, last


def _extrapolate(sizes: dict[int, float], target: int) -> float | None:
    """Fit log₂ size = a − c·index^p to three entries of the target's parity."""
    first, middle, last = doubling_indices([index for index in sizes if index < target], target % 2)
    if not (first < middle < last and sizes[first] > sizes[middle] > sizes[last]):
        return None
    early = (sizes[first] - sizes[middle]) / math.log(middle / first)
    late = (sizes[middle] - sizes[last]) / math.log(last / middle)
    power = min(max(2 * math.log(late / early) / math.log(last / first), 0.1), 1.25)
    fall = (sizes[middle] - sizes[last]) * ((target / last) ** power - 1) / (1 - (middle / last) ** power)
    return sizes[last] - _FORECAST_MARGIN * fall
