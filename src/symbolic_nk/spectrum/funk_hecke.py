"""Eigenvalues by the Funk–Hecke integral in the angle.

For a high degree l only the angles within O(1/l) of 0 and π contribute. A smooth window cuts the rest out,
so that the cost of one eigenvalue does not grow with l.
"""

import math
from collections.abc import Iterable, Iterator
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
from flint import arb, arb_poly, ctx

from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, Floats, cells
from symbolic_nk.numerics.panels import polynomial_at
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.angle_model import AngleModel, Arc, angle_model
from symbolic_nk.spectrum.source import Source

_CACHED_ENTRIES = 100_000
_FIRST_WINDOWED = 6  # From this many degrees per nat on, the window ends well before π/2.
_BLOCK_RATIO, _BLOCK_GAP = 1.5, 1000  # Degrees this close share a window and a run of the recurrence.
_EXCESSES = np.cosh([0.39, 0.69, 0.89, 1.39, 1.99]) - 1  # of the ellipses that are tried, in half-widths


class _Window(NamedTuple):
    """The weight erfc((θ − centre)/width)/2, which is negligible past 2·centre."""

    centre: float
    width: float


class _Block(NamedTuple):
    """Degrees that share nodes and one run of the recurrence."""

    degrees: tuple[int, ...]
    window: _Window | None


def eigenvalues_by_quadrature(source: Source, d: int, degrees: list[int], bits: int) -> list[arb]:
    """Return μ_l for sorted degrees, each with an error of about 2^-bits of the kernel's size."""
    model = angle_model(source, bits, min(d, 2))
    values: list[arb] = []
    with precision(model.precision):
        tolerance = arb(model.log_tolerance).exp()
        scale = (tolerance * arb(2) ** bits).mid()
        for block in _blocks(degrees, bits * LN2 + 5, _first_windowed(source, model, bits * LN2)):
            advance("eigenvalues", len(values), len(degrees))
            # The measure's density is below √d.
            totals = balls([arb(0, model.error * math.sqrt(d))] * len(block.degrees))
            for arc in model.arcs:
                high = min(arc.high, arb(2 * block.window.centre)) if block.window else arc.high
                for cell in cells(arc.low, high, partial(_log_bound, arc, block, d), model.log_tolerance - 2):
                    totals = totals + _integrate(arc, cell, block, d, bits, scale) + arb(0, tolerance / 4)
            values += list(totals)
    return values


def _first_windowed(source: Source, model: AngleModel, nats: float) -> float:
    """Return the degree from which the middle angles cancel, since the path of integration can leave the axis.

    A power series in t that converges on [−1, 1] is bounded wherever |cos θ| ≤ 1, which is a wide enough wedge.
    Another kernel needs a high degree wherever its bounds reach less far than such a wedge.
    """
    first = _FIRST_WINDOWED * nats
    if source.spans is None or source.positive:
        return first
    if len(source.spans) > 1:
        return math.inf
    for arc in model.arcs:
        excesses = _EXCESSES * float(arc.high - arc.low) / 2
        clearance = excesses[arc.log_bound(excesses) < model.log_tolerance + 1.5 * nats].max(initial=excesses[0])
        if 0 < clearance < float(arc.low) / 2:
            first = max(first, 2 * nats / clearance)
    return first


def _blocks(degrees: list[int], nats: float, first_windowed: float) -> Iterator[_Block]:
    if low := [l for l in degrees if l < first_windowed]:
        yield _Block(tuple(low), None)
    groups: list[list[int]] = []
    for l in degrees[len(low) :]:
        if groups and l < min(_BLOCK_RATIO * groups[-1][0], groups[-1][-1] + _BLOCK_GAP):
            groups[-1].append(l)
        else:
            groups.append([l])
    for group in groups:
        yield _Block(tuple(group), _Window(2 * nats / group[0], 2 * math.sqrt(nats) / group[0]))


def _log_bound(arc: Arc, block: _Block, d: int, ellipses: Ellipses) -> Floats:
    """Bound κ·P_l·sin^(d−1), in which P_l is a trigonometric polynomial below 1."""
    farthest = np.minimum(ellipses.centre + ellipses.half_width + ellipses.excess, math.pi / 2)
    log_sinh = ellipses.height + np.log(-np.expm1(-2 * ellipses.height) / 2)
    log_sine = np.logaddexp(2 * np.log(np.sin(farthest)), 2 * log_sinh) / 2
    bound = arc.log_bound(ellipses.excess) + block.degrees[-1] * ellipses.height + (d - 1) * log_sine
    return bound + math.log(d) / 2 + ((ellipses.height / block.window.width) ** 2 if block.window else 0)


def _integrate(arc: Arc, cell: Cell, block: _Block, d: int, bits: int, scale: arb) -> Balls:
    """Return one cell's share of each eigenvalue. The sums run in fixed point, which is faster than balls."""
    shift = bits + 2 * block.degrees[-1].bit_length() + 12
    angles, weights = _measure(cell, block.window, d, ctx.prec)
    unit = scale * arb(2) ** -shift
    parts = [_integers(part * weights / unit) for part in arc.parts(angles)]
    is_small = cell.size * len(block.degrees) < _CACHED_ENTRIES
    rows = (_cached_rows if is_small else _rows)(cell, block, d, shift)
    sums = (arb(np.dot(row, parts[l % 2])) for l, row in zip(block.degrees, rows, strict=True))
    return balls(sums) * (unit * arb(2) ** -shift)


@lru_cache(maxsize=64)
def _measure(cell: Cell, window: _Window | None, d: int, bits: int) -> tuple[Balls, Balls]:
    angles, weights = cell.rule()
    total = arb.const_sqrt_pi() * (arb(d) / 2).gamma() / (arb(d + 1) / 2).gamma()
    weights = weights * call("sin", angles) ** (d - 1) * (2 / total)
    if window:
        weights = weights * call("erfc", (angles - window.centre) / window.width) / 2
    return midpoints(angles), midpoints(weights)


def _integers(values: Iterable[arb]) -> Balls:
    parts = (value.mid().man_exp() for value in values)
    return balls(int(m) << int(e) if e >= 0 else int(m) >> min(-int(e), 1 << 30) for m, e in parts)


def _rows(cell: Cell, block: _Block, d: int, shift: int) -> Iterator[Balls]:
    """Yield 2^shift·P_l(cos θ) at the nodes, for the Gegenbauer polynomials scaled to P_l(1) = 1."""
    start, wanted = block.degrees[0] if block.window else 0, set(block.degrees)
    with precision(shift + 16):
        angles, unit = midpoints(cell.rule()[0]), arb(2) ** shift
        cosines = _integers(call("cos", angles) * unit)
        row, following = (_integers(_gegenbauer(l, d, angles) * unit) for l in (start, start + 1))
    for l in range(start, block.degrees[-1] + 1):
        if l in wanted:
            yield row
        step = (cosines * following) >> shift
        row, following = following, step + (step - row) * (l + 1) // (l + d)


@lru_cache(maxsize=16)
def _cached_rows(cell: Cell, block: _Block, d: int, shift: int) -> list[Balls]:
    return list(_rows(cell, block, d, shift))


def _gegenbauer(l: int, d: int, angles: Balls) -> Balls:
    """Return P_l(cos θ) = ₂F₁(−l, l + d − 1; d/2; sin²(θ/2)). The series is short where lθ is bounded."""
    widest, least = float(angles[-1]), -ctx.prec * LN2
    with precision(ctx.prec + math.ceil((l + d / 2) * widest / LN2) if l > 1 else ctx.prec):
        terms = [arb(1)]
        while (k := len(terms)) <= l and log_size(terms[-1]) + 2 * (k - 1) * math.log(widest / 2) > least:
            terms.append(terms[-1] * (2 * (k - 1 - l) * (l + d + k - 2)) / (k * (d + 2 * k - 2)))
        return polynomial_at(arb_poly(terms), call("sin", angles / 2) ** 2)
