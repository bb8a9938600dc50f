"""A kernel on arcs of the angle θ = acos |t|, on each of which it is analytic and bounded in the complex plane.

A formula is covered by patches with proved bounds. A power series with no negative coefficient, such as a network's
kernel, can hide no detail except at t = ±1. It is interpolated, and the error of that is estimated.
"""

import math
from collections.abc import Callable
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import sympy
from flint import arb
from sympy import S, acos, pi

from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.covers import LOG_RADII, Cover
from symbolic_nk.algebra.spans import Span, Spans, mirrored
from symbolic_nk.elementary import guard_of
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, call, log_size, midpoints, values_within
from symbolic_nk.numerics.ellipses import log_bound
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.panels import Panel, approximate, panel_precision, panel_sizes, polynomial_at
from symbolic_nk.numerics.precision import precision
from symbolic_nk.spectrum.source import Source
from symbolic_nk.symbols import x

_LOG_PANEL_TO_FIRST_NODE = 6  # An interpolant's error may be this many nats larger at the end than at its nodes.
_SPIKE_ZOOM = 64
_CANCELLING_OCTAVES = 40  # A term with no bound at the angle 2^-40 cancels at the end.

Sampler = Callable[[Balls, float], list[Balls]]  # from angles and a tolerance to the even and the odd part


class Arc(NamedTuple):
    """A share of κ(±cos θ) for θ from `low` to `high`, within [0, π/2]. Arcs that overlap add up."""

    low: arb
    high: arb
    parts: Callable[[Balls], list[Balls]]  # its even and its odd part in t
    log_bound: Callable[[Floats], Floats]  # on the ellipses that reach so far past the ends


class AngleModel(NamedTuple):
    """Arcs, the error allowed in the integral over each, their error in all, and the precision that they need."""

    arcs: list[Arc]
    log_tolerance: float
    error: arb
    precision: int


@lru_cache(maxsize=64)
def angle_model(source: Source, bits: int, power: int) -> AngleModel:
    """Return arcs for integrals to 2^-bits of the kernel's size, under a weight below θ^(power−1)."""
    log_scale, working = log_size(source.scale(bits)), panel_precision(bits)
    log_tolerance = log_scale - bits * LN2
    interpolated = partial(_interpolated, bits=bits, power=power, log_tolerance=log_tolerance)
    with precision(working):
        if source.spans is None or source.positive:
            arcs = interpolated(partial(_sample_source, source, bits), (arb.pi() / 2).mid(), has_peak=True)
            return AngleModel(arcs, log_tolerance, arb(log_tolerance).exp() * math.sqrt(len(arcs)), working)
        arcs, error = [], arb(0)
        for side, spans in ((1, source.spans), (-1, mirrored(source.spans))):
            proved, ends = _in_angles(spans)
            cover = Cover(proved, arb(1), bits, 0, log_scale)
            for patch in cover.patches:
                parts = partial(_sample_side, patch.function, side, log_tolerance=cover.log_tolerance)
                arcs.append(Arc(patch.low, patch.high, parts, patch.log_bound))
            for end in ends:
                arcs += interpolated(partial(_sample_side, ball_function(end.expr, x), side), end.ends(arb(1))[1])
            error, working = error + arb(cover.log_error).exp(), max(working, cover.precision)
            log_tolerance = max(log_tolerance, cover.log_tolerance)
        return AngleModel(arcs, log_tolerance, error + len(arcs) * arb(log_tolerance).exp(), working)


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
    sample: Sampler, high: arb, bits: int, power: int, log_tolerance: float, has_peak: bool = False
) -> list[Arc]:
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

    panels = approximate(sample, [arb(0), high], weighted_tolerance, panel_sizes(bits, 4))
    peaks = sample(balls([arb(0)]), log_tolerance) if has_peak else []
    while has_peak and misses_the_peak(panels[0]):
        edges = [arb(0), panels[0].high / _SPIKE_ZOOM, panels[0].high]
        panels[:1] = approximate(sample, edges, weighted_tolerance, panel_sizes(bits, 4))
    return [Arc(panel.low, panel.high, partial(parts, panel), panel.log_bound) for panel in panels]


@lru_cache(maxsize=64)
def _in_angles(spans: Spans) -> tuple[list[Span], list[Span]]:
    """Return the spans for t > 0 in the angle, and apart from them the ends that have no proof.

    In a term such as acos(κ(t)), where κ(1) = 1, balls cannot tell κ from 1 near t = 1. That term alone is
    interpolated there, with an estimated error.
    """
    proved, ends = [], []
    for low, high, expr in (span for span in spans if sign_of(span.high) == 1):
        span = Span(acos(high), acos(low) if sign_of(low) == 1 else pi / 2, _at_cosine(expr))
        terms = [term for term in sympy.Add.make_args(span.expr) if high == 1 and _cancels_at_zero(term)]
        if not terms:
            proved.append(span)
            continue
        rough, start = sympy.Add(*terms), S.One
        while sign_of(span.high - start) != 1 or _has_bound(rough, start / 2):
            start /= 2
        proved += [span._replace(high=start, expr=span.expr - rough), span._replace(low=start)]
        ends.append(Span(S.Zero, start, rough))
    return proved, ends


def _cancels_at_zero(term: sympy.Expr) -> bool:
    is_guarded = any(guard_of(node) is not None and node.has_free(x) for node in sympy.preorder_traversal(term))
    return is_guarded and not _has_bound(term, S.Half**_CANCELLING_OCTAVES)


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
