"""Where a piecewise function matters under a Gaussian weight, and how finely it must be resolved there."""

import math
from collections.abc import Callable
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
import sympy
from flint import arb, ctx

from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.dual.families import Shape, terms_of
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, log_size, to_ball, values_within
from symbolic_nk.numerics.panels import Panel, approximate, panel_precision, panel_sizes
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

TOO_FAR_OUT = "The activation's mass lies too far out in the Gaussian's tail; try a variance nearer to 1."
_FARTHEST = 1e6  # in standard deviations
_FINEST = 1e-60


class Profile:
    """Polynomial models of z ↦ f(σz) whose error, times exp(−decay·z²), is 2^-bits of that product's size.

    The models only bound f in the complex plane; quadrature evaluates the formulas themselves.
    """

    def __init__(self, spans: Spans, variance: arb, bits: int, decay: float) -> None:
        self.bits, self.precision, self.decay = bits, panel_precision(bits), decay
        with precision(self.precision):
            deviation = variance.sqrt().mid()
            self.parts = [_Part(span, deviation) for span in spans]
            self.levels = _scan([part for part in self.parts if part.low < part.high], decay, bits * LN2)
        self.log_peak = max(self.levels.values())
        self.log_tolerance = self.log_peak - bits * LN2
        self.reach = max(_reach(self.levels, self.log_tolerance), math.sqrt(bits * LN2 / decay))

    @cached_property
    def _models(self) -> list[tuple[Panel, Callable[[Balls], Balls]]]:
        def log_tolerance(low: arb, high: arb) -> float:
            return self.log_tolerance + self.decay * max(float(low), -float(high), 0) ** 2

        with precision(self.precision):
            return [
                (panel, part.function)
                for part in self.parts
                for panel in approximate(part.sample, part.edges(self.reach), log_tolerance, panel_sizes(self.bits, 2))
            ]

    @cached_property
    def panels(self) -> list[Panel]:
        """The models, from left to right."""
        return [panel for panel, _ in self._models]

    @cached_property
    def functions(self) -> list[Callable[[Balls], Balls]]:
        """The formula on each panel."""
        return [function for _, function in self._models]

    @property
    def degree(self) -> int:
        """The number of coefficients in all the models."""
        return sum(len(panel.log_sizes) for panel in self.panels)

    def reach_of_square(self, nats: float) -> float:
        """Return the |z| past which the square of the weighted function has lost `nats`."""
        return max(_reach(self.levels, self.log_peak - nats / 2), math.sqrt(2 * nats))


profile_of = lru_cache(maxsize=64)(Profile)


class _Part:
    """One span in units of the standard deviation."""

    def __init__(self, span: Span, deviation: arb) -> None:
        self.exact_ends = [end.mid() for end in span.ends(deviation)]
        self.low, self.high = (min(max(float(end), -_FARTHEST), _FARTHEST) for end in self.exact_ends)
        self.is_zero = span.expr == 0
        formula = ball_function(span.expr, x)
        self.function = lambda z: formula(z * deviation)
        self.marks, self.finest = [0.0], 1.0
        for centre, width in features(span.expr):
            centre, width = float(centre / deviation), float(width / deviation)
            self.finest = min(self.finest, width)
            if width < _FINEST:
                raise PrecisionError("The variance is too large for the activation's detail to be resolved.")
            self.marks += marks_around(centre, width, 4)

    def sample(self, points: Balls, log_tolerance: float) -> list[Balls]:
        return [values_within(self.function, points, log_tolerance)]

    def edges(self, reach: float) -> list[arb]:
        low, high = max(self.low, -reach), min(self.high, reach)
        if not low < high:
            return []
        inner = sorted({mark for mark in self.marks if low < mark < high and abs(mark) < 0.7 * reach})
        first = self.exact_ends[0] if low == self.low else arb(low)
        last = self.exact_ends[1] if high == self.high else arb(high)
        return [first, *map(arb, inner), last]

    def probes(self) -> list[float]:
        """Return points inside: between the marks, and at doubling distances from the point nearest 0."""
        nearest = min(max(0.0, self.low), self.high)
        steps = [2.0**k / (1 + abs(nearest)) for k in range(-1, 19)]
        points = [*self.marks, *(nearest + sign * step for step in steps for sign in (1, -1))]
        edges = sorted({self.low, self.high, *(point for point in points if self.low < point < self.high)})
        return [low + 0.4871 * (high - low) for low, high in pairwise(edges)]


def marks_around(centre: float, width: float, farthest: float) -> list[float]:
    """Return points at growing distances from a feature, up to about `farthest`; none if it is that wide."""
    steps = [width * 4**k for k in range(1, 1 + math.ceil(math.log(farthest / width, 4)))] if width < farthest else []
    return [centre + sign * step for step in [0, *steps] if steps for sign in (1, -1)]


@lru_cache(maxsize=512)
def features(expr: sympy.Expr) -> frozenset[tuple[float, float]]:
    """Return the centre and width of each place where the polynomial argument of a function is small.

    Sampling alone could step over a narrow bump such as exp(−10⁴(x − 2)²).
    """
    arguments = {node.args[0] for node in expr.atoms(sympy.Function)}
    arguments |= {node.base for node in expr.atoms(sympy.Pow) if not (node.exp.is_Integer and node.exp > 0)}
    arguments |= {node.exp for node in expr.atoms(sympy.Pow)}
    found = set()
    for argument in arguments:
        terms = terms_of(argument) if argument.has_free(x) else None
        if not terms or any(shape != Shape(shape.power) or shape.power > 12 for _, shape in terms):
            continue
        coefficients = np.zeros(13)
        for factor, shape in terms:
            coefficients[shape.power] = np.clip(float(to_ball(factor)), -1e150, 1e150)
        polynomial = np.polynomial.Polynomial(coefficients).trim()
        unit_points = (polynomial - 1).roots().astype(complex)
        for root in map(complex, polynomial.roots()):
            width = max(np.abs(unit_points - root).min(), 1e-12 * abs(root))
            found.add((round(root.real / width) * float(width), float(width)))
    return frozenset(found)


def _scan(parts: list[_Part], decay: float, nats: float) -> dict[float, float]:
    """Return the logarithm of the weighted function's mass near probes, which are dense where it counts."""
    probes = {part: part.probes() for part in parts if not part.is_zero}
    for bits in (ctx.prec << shift for shift in range(7)):
        with precision(bits):
            levels, is_clear = _zoom(probes, decay, nats)
        if is_clear:
            return levels
    if not levels or max(levels.values()) == -math.inf:
        raise PrecisionError(TOO_FAR_OUT)
    return levels


def _zoom(probes: dict[_Part, list[float]], decay: float, nats: float) -> tuple[dict[float, float], bool]:
    levels: dict[float, float] = {}
    noise, fresh = -math.inf, probes
    probes = dict(probes)
    while any(fresh.values()):
        for part, points in fresh.items():
            for z, value in zip(points, part.function(balls(map(arb, points))), strict=True):
                log_weight = math.log(min(part.high - part.low, abs(z) + _FINEST, 1)) - decay * z * z
                levels[z] = log_size(value) + log_weight
                noise = max(noise, log_size(value.rad()) + log_weight if value.is_finite() else math.inf)
        peak = max(levels.values())
        if not noise < peak - 5:
            return levels, False
        fresh = {
            part: [
                (low + high) / 2
                for low, high in pairwise(points)
                if high - low > 1.5 and max(levels[low], levels[high]) > peak - nats
            ]
            for part, points in probes.items()
        }
        probes = {part: sorted(points + fresh[part]) for part, points in probes.items()}
    return levels, bool(levels)


def _reach(levels: dict[float, float], log_tolerance: float) -> float:
    reach = 1.5 + max(abs(z) for z, level in levels.items() if level >= log_tolerance)
    if reach > _FARTHEST / 10:
        raise PrecisionError(TOO_FAR_OUT)
    return reach
