"""Eigenvalues by the Funk–Hecke integral in the angle.

The kernel is modelled on arcs of θ = acos |t|, on each of which it is analytic and bounded in the complex plane.
A formula is covered by patches with proved bounds. A power series with no negative coefficient, such as a network's
kernel, can hide no detail except at t = ±1. It is interpolated, and the error of that is estimated.
If it holds fractional powers of θ, it is interpolated in log θ.

For a high degree l only the angles within O(1/l) of 0 and π contribute. A smooth window cuts the rest out,
so that the cost of one eigenvalue does not grow with l.
"""

import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache, partial
from itertools import groupby
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb, arb_poly, ctx
from sympy import S, acos, pi

from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.covers import LOG_RADII, Patch, Patchwork
from symbolic_nk.algebra.spans import Span, Spans, mirrored
from symbolic_nk.elementary import guard_of
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, call, log_size, midpoints, values_within
from symbolic_nk.numerics.ellipses import log_bound
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.gauss_legendre import Cell, Ellipses, cells
from symbolic_nk.numerics.grading import ladder
from symbolic_nk.numerics.panels import Panel, Sampler, approximate, panel_precision, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision
from symbolic_nk.numerics.progress import advance
from symbolic_nk.spectrum.harmonics import angle_total
from symbolic_nk.spectrum.source import Source
from symbolic_nk.symbols import x

_CACHED_ENTRIES = 100_000
_FIRST_WINDOWED = 6  # From this many degrees per nat on, the window ends well before π/2.
_BLOCK_RATIO, _BLOCK_GAP = 1.5, 1000  # Degrees this close share a window and a run of the recurrence.
_EXCESSES = np.cosh([0.39, 0.69, 0.89, 1.39, 1.99]) - 1  # of the ellipses that are tried, in half-widths
_LOG_PANEL_TO_FIRST_NODE = 6  # An interpolant's error may be this many nats larger at the end than at its nodes.
_SPIKE_ZOOM = 64
_LOG_STEP = 3  # between the angles that are tried as the end of a kernel's flat top
_LOG_ARC = 1.5  # the length in log θ of the arcs into which a polynomial in log θ is cut
_CANCELLING_OCTAVES = 40  # A term with no bound at the angle 2^-40 cancels at the end.


class _AngleModel(NamedTuple):
    """Arcs within [0, π/2], each with the even and the odd part in t of a share of κ(±cos θ). Shares add up."""

    arcs: list[Patch]
    log_tolerance: float  # for the integral over each
    error: arb  # of all together
    precision: int


class _Block(NamedTuple):
    """Degrees that share nodes, one run of the recurrence, and the window erfc((θ − centre)/width)/2, if any."""

    degrees: tuple[int, ...]
    centre: float = math.inf  # The window is negligible past twice this.
    width: float = math.inf


def eigenvalues_by_quadrature(source: Source, d: int, degrees: list[int], bits: int) -> list[arb]:
    """Return μ_l for sorted degrees, each with an error of about 2^-bits of the kernel's size."""
    model = _angle_model(source, bits, min(d, 2))
    values: list[arb] = []
    with precision(model.precision):
        tolerance = arb(model.log_tolerance).exp()
        scale = (tolerance * arb(2) ** bits).mid()
        for block in _blocks(degrees, bits * LN2 + 5, _first_windowed(source, model, bits * LN2)):
            advance("eigenvalues", len(values), len(degrees))
            # The measure's density is below √d.
            totals = balls([arb(0, model.error * math.sqrt(d))] * len(block.degrees))
            for arc in model.arcs:
                high = min(arc.high, arb(2 * block.centre))
                for cell in cells(arc.low, high, partial(_log_bound, arc, block, d), model.log_tolerance - 2):
                    totals = totals + _integrate(arc, cell, block, d, bits, scale) + arb(0, tolerance / 4)
            values += list(totals)
    return values


def has_fractions(source: Source) -> bool:
    """Guess whether the kernel holds powers of the angle that are not whole, or logarithms."""
    return source.singular_power() < math.inf and source.singular_power() % 1 != 0.5


def _first_windowed(source: Source, model: _AngleModel, nats: float) -> float:
    """Return the degree from which the middle angles cancel, since the path of integration can leave the axis.

    A power series in t that converges on [−1, 1] is bounded wherever |cos θ| ≤ 1, which is a wide enough wedge.
    Another kernel needs a high degree wherever its bounds reach less far than such a wedge.
    """
    first = _FIRST_WINDOWED * nats
    if source.spans is None or source.positive:
        own = (_first_windowed(part, _angle_model(part, round(nats / LN2), 1), nats) for part in source.formulas)
        return max([first, *own])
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
        yield _Block(tuple(low))
    groups: list[list[int]] = []
    for l in degrees[len(low) :]:
        if groups and l < min(_BLOCK_RATIO * groups[-1][0], groups[-1][-1] + _BLOCK_GAP):
            groups[-1].append(l)
        else:
            groups.append([l])
    for group in groups:
        yield _Block(tuple(group), 2 * nats / group[0], 2 * math.sqrt(nats) / group[0])


def _log_bound(arc: Patch, block: _Block, d: int, ellipses: Ellipses) -> Floats:
    """Bound κ·P_l·sin^(d−1), in which P_l is a trigonometric polynomial below 1."""
    log_sinh = ellipses.height + np.log(-np.expm1(-2 * ellipses.height) / 2)
    log_sine = np.logaddexp(2 * np.log(np.sin(np.minimum(ellipses.farthest, math.pi / 2))), 2 * log_sinh) / 2
    bound = arc.log_bound(ellipses.excess) + block.degrees[-1] * ellipses.height + (d - 1) * log_sine
    return bound + math.log(d) / 2 + (ellipses.height / block.width) ** 2


def _integrate(arc: Patch, cell: Cell, block: _Block, d: int, bits: int, scale: arb) -> Balls:
    """Return one cell's share of each eigenvalue. The sums run in fixed point, which is faster than balls."""
    shift = bits + 2 * block.degrees[-1].bit_length() + 12
    angles, weights = _measure(cell, block.centre, block.width, d, ctx.prec)
    unit = scale * arb(2) ** -shift
    parts = [_integers(part * weights / unit) for part in arc.function(angles)]
    rows = (_cached_rows if cell.size * len(block.degrees) < _CACHED_ENTRIES else _rows)(cell, block, d, shift)
    sums = (arb(np.dot(row, parts[l % 2])) for l, row in zip(block.degrees, rows, strict=True))
    return balls(sums) * (unit * arb(2) ** -shift)


@lru_cache(maxsize=64)
def _measure(cell: Cell, centre: float, width: float, d: int, bits: int) -> tuple[Balls, Balls]:
    angles, weights = cell.rule()
    weights = weights * call("sin", angles) ** (d - 1) * (2 / angle_total(d))
    if centre < math.inf:
        weights = weights * call("erfc", (angles - centre) / width) / 2
    return midpoints(angles), midpoints(weights)


def _integers(values: Iterable[arb]) -> Balls:
    parts = (value.mid().man_exp() for value in values)
    return balls(int(m) << int(e) if e >= 0 else int(m) >> min(-int(e), 1 << 30) for m, e in parts)


def _rows(cell: Cell, block: _Block, d: int, shift: int) -> Iterator[Balls]:
    """Yield 2^shift·P_l(cos θ) at the nodes, for the Gegenbauer polynomials scaled to P_l(1) = 1."""
    start, wanted = block.degrees[0] if block.centre < math.inf else 0, set(block.degrees)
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


@lru_cache(maxsize=64)
def _angle_model(source: Source, bits: int, power: int) -> _AngleModel:
    """Return arcs for integrals to 2^-bits of the kernel's size, under a weight below θ^(power−1)."""
    log_scale, working = log_size(source.scale(bits)), panel_precision(bits)
    log_tolerance = log_scale - bits * LN2
    interpolated = partial(_interpolated, bits=bits, power=power, log_tolerance=log_tolerance)
    with precision(working):
        if source.spans is None or source.positive:
            sample, high = partial(_sample_source, source, bits), (arb.pi() / 2).mid()
            if has_fractions(source) and source.positive:
                arcs = _in_log_angle(sample, high, bits, power, log_tolerance)
            else:
                # A formula among the parts is cut where its own patches are, so none of its features is overlooked.
                patches = [arc for part in source.formulas for arc in _angle_model(part, bits, 1).arcs]
                cuts = [end.mid() for arc in patches for end in (arc.low, arc.high)]
                arcs = interpolated(sample, high, has_peak=True, cuts=cuts)
            return _AngleModel(arcs, log_tolerance, arb(log_tolerance).exp() * math.sqrt(len(arcs)), working)
        arcs, error = [], arb(0)
        for side, spans in ((1, source.spans), (-1, mirrored(source.spans))):
            proved, ends = _in_angles(spans)
            cover = Patchwork(proved, arb(1), bits, 0, log_scale)
            for patch in cover.patches:
                parts = partial(_sample_side, patch.function, side, log_tolerance=cover.log_tolerance)
                arcs.append(patch._replace(function=parts))
            for end in ends:
                arcs += interpolated(partial(_sample_side, ball_function(end.expr), side), end.ends(arb(1))[1])
            error, working = error + arb(cover.log_error).exp(), max(working, cover.precision)
            log_tolerance = max(log_tolerance, cover.log_tolerance)
        return _AngleModel(arcs, log_tolerance, error + len(arcs) * arb(log_tolerance).exp(), working)


def _sample_source(source: Source, bits: int, angles: Balls, _: float) -> list[Balls]:
    sines = call("sin", angles / 2)
    near = midpoints(2 * sines * sines)
    far = midpoints(2 - near)
    right, left = np.split(midpoints(source.values(np.concatenate([near, far]), np.concatenate([far, near]), bits)), 2)
    return [(right + left) / 2, (right - left) / 2]


def _sample_side(function: Callable[[Balls], Balls], side: int, angles: Balls, log_tolerance: float) -> list[Balls]:
    halves = values_within(function, angles, log_tolerance) / 2
    return [halves, halves * side]


def _interpolated(
    sample: Sampler,
    high: arb,
    bits: int,
    power: int,
    log_tolerance: float,
    has_peak: bool = False,
    cuts: Iterable[arb] = (),
) -> list[Patch]:
    """Interpolate on [0, `high`]. The weight ends the refinement towards singularities such as θ^(1/4)."""

    def weighted_tolerance(low: arb, high: arb) -> float:
        return log_tolerance - min(log_size(high - low) + (power - 1) * log_size(high), 0)

    def misses_the_peak(panel: Panel) -> bool:
        """Whether the kernel rises between θ = 0 and the first node, as that of a deep chaotic network does."""
        errors = (polynomial(arb(-1)) - peak for polynomial, (peak,) in zip(panel.polynomials, peaks, strict=True))
        return max(map(log_size, errors)) > weighted_tolerance(arb(0), panel.high) + _LOG_PANEL_TO_FIRST_NODE

    def parts(panel: Panel, angles: Balls) -> list[Balls]:
        local = panel.local(angles)
        return [polynomial_at(polynomial, local) for polynomial in panel.polynomials]

    inner = [cut for cut, _ in groupby(sorted(cuts)) if 0 < cut < high]
    panels = approximate(sample, [arb(0), *inner, high], weighted_tolerance, panel_sizes(bits, 4))
    peaks = sample(balls([arb(0)]), log_tolerance) if has_peak else []
    while has_peak and misses_the_peak(panels[0]):
        edges = [arb(0), panels[0].high / _SPIKE_ZOOM, panels[0].high]
        panels[:1] = approximate(sample, edges, weighted_tolerance, panel_sizes(bits, 4))
    return [Patch(panel.low, panel.high, partial(parts, panel), panel.log_bound) for panel in panels]


def _in_log_angle(sample: Sampler, high: arb, bits: int, power: int, log_tolerance: float) -> list[Patch]:
    """Interpolate a power series with no negative term in log θ, from where it leaves its values at θ = 0.

    Up to any angle, neither of its parts is further from that value than it is at the angle itself.
    """
    peaks, start = [value for (value,) in sample(balls([arb(0)]), log_tolerance)], -_LOG_STEP

    def in_logs(points: Balls, log_tolerance: float) -> Sequence[Balls]:
        return sample(midpoints(call("exp", points)), log_tolerance)

    def log_fall(point: int) -> float:
        values = in_logs(balls([arb(point)]), log_tolerance)
        return max(log_size(value - peak) for (value,), peak in zip(values, peaks, strict=True))

    def parts(panel: Panel, angles: Balls) -> list[Balls]:
        local = panel.local(call("log", angles))
        return [polynomial_at(polynomial, local) for polynomial in panel.polynomials]

    def log_bound(panel: Panel, low: float, excess: Floats) -> Floats:
        """A step of `excess` from an angle above `low` moves its logarithm by at most −log(1 − excess/low)."""
        is_clear = excess < low
        return np.where(is_clear, panel.log_bound(-np.log1p(-np.where(is_clear, excess, 0) / low)), math.inf)

    while log_fall(start) + power * start > log_tolerance - 1:
        start -= max(_LOG_STEP, -start // 8)
    top = Patch(
        arb(0),
        arb(start).exp().mid(),
        lambda angles: [balls([peak] * len(angles)) for peak in peaks],
        partial(np.full_like, fill_value=max(map(log_size, peaks)) + 1),
    )
    arcs, edges = [top], ladder(arb(start), high.log().mid(), [float(high.log())])
    for panel in approximate(in_logs, edges, lambda _, end: log_tolerance - power * float(end), panel_sizes(bits, 2)):
        count = math.ceil(float(panel.high - panel.low) / _LOG_ARC)
        for k in range(1, count + 1):
            low, end = arcs[-1].high, (panel.low + (panel.high - panel.low) * k / count).exp().mid()
            arcs.append(Patch(low, end, partial(parts, panel), partial(log_bound, panel, float(low))))
    return arcs


@lru_cache(maxsize=64)
def _in_angles(spans: Spans) -> tuple[list[Span], list[Span]]:
    """Return the spans for t > 0 in the angle, and apart from them the ends that have no proof.

    In a term such as acos(κ(t)), where κ(1) = 1, balls cannot tell κ from 1 near t = 1. That term alone is
    interpolated there, with an estimated error.
    """
    proved, ends = [], []
    for low, high, expr in (span for span in spans if sign_of(span.high) == 1):
        span = Span(acos(high), acos(low) if sign_of(low) == 1 else pi / 2, _at_cosine(expr))
        terms = sympy.Add.make_args(span.expr) if high == 1 else ()
        guarded = [term for term in terms if term.find(lambda node: guard_of(node) is not None and node.has_free(x))]
        if not (terms := [term for term in guarded if not _has_bound(term, S.Half**_CANCELLING_OCTAVES)]):
            proved.append(span)
            continue
        rough, start = sympy.Add(*terms), S.One
        while sign_of(span.high - start) != 1 or _has_bound(rough, start / 2):
            start /= 2
        proved += [span._replace(high=start, expr=span.expr - rough), span._replace(low=start)]
        ends.append(Span(S.Zero, start, rough))
    return proved, ends


def _has_bound(expr: sympy.Expr, angle: sympy.Expr) -> bool:
    return log_bound(expr, float(angle), 1.25 * float(angle), LOG_RADII[0]) < math.inf


def _at_cosine(expr: sympy.Expr) -> sympy.Expr:
    """Put cos x for x. With 1 ∓ cos x written through half angles, √(1 − t²) and acos t become analytic at 0."""
    sine, cosine, angle = sympy.symbols("sine cosine angle", positive=True, cls=sympy.Dummy)

    def halved(polynomial: sympy.Expr) -> sympy.Expr:
        for end, half in ((1, sine), (-1, cosine)):
            if polynomial != 0 and polynomial.xreplace({x: S(end)}) == 0:
                return 2 * half**2 * halved(sympy.quo(polynomial, 1 - end * x, x))
        return polynomial

    expr = expr.xreplace({acos(x): angle, acos(-x): pi - angle, sympy.asin(x): pi / 2 - angle})
    sums = (node for node in expr.atoms(sympy.Add) if node.free_symbols == {x} and node.is_polynomial(x))
    expr = expr.xreplace({node: halved(node) for node in sums})
    return expr.xreplace({x: sympy.cos(x), angle: x, sine: sympy.sin(x / 2), cosine: sympy.cos(x / 2)})
