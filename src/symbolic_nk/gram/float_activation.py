"""An activation in float64: its values, and the panels on which it is proved to be close to a polynomial."""

import math
from collections.abc import Callable
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy

from symbolic_nk.activation.activation import Activation
from symbolic_nk.algebra.float_formulas import LEAST_SIZE, FloatFormula, float_ends, interpolates
from symbolic_nk.algebra.spans import Span
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.chebyshev import Chebyshev
from symbolic_nk.numerics.floats import ROUNDOFF, Floats, Rounded, float_function
from symbolic_nk.numerics.progress import advance
from symbolic_nk.symbols import brief, x

_RULE = Chebyshev(64)
_DEGREE, _SQUARE_DEGREE = 28, 38  # of φ and of φ² on a panel. The Gauss rules are exact to the degrees 29 and 39.
_TOLERANCE, _SQUARE_TOLERANCE = 4e-15, 4e-14
_NODE_ROUNDING = 3e-16  # relative to the node
_EXACT_DEGREE = 8  # A polynomial up to this degree needs no panels.
_NARROWEST, _NARROWEST_OVERFLOW = 1e-14, 1e-2  # of a panel, relative to its distance from 0
_LEAST_SHARE = 2.0**-32  # of a panel that ends at 0, when it is split
_MOST_PANELS = 50_000

_OCTAVES, _TICKS_PER_OCTAVE = 128, 4  # Sizes are sampled from 2^−128 to 2^128, away from round numbers.
_TICKS = 2 ** (np.arange(-_OCTAVES * _TICKS_PER_OCTAVE, _OCTAVES * _TICKS_PER_OCTAVE) / _TICKS_PER_OCTAVE + 0.24)
_STEP = 2.0**-30  # of a difference quotient, relative to the point
_NODE_ROUNDOFFS = 8  # An error is allowed if moving the node by this much would cause as large a one.


class _Integrand(FloatFormula):
    """A formula under a Gaussian weight, which falls away from 0. So errors are relative to what lies further in."""

    roundoffs = 64
    free_levels = 3  # The same cells serve thousands of calls.

    def __init__(self, expr: sympy.Expr, inner_sizes: Floats) -> None:
        self.expr, self._inner_sizes = expr, inner_sizes

    def size(self, points: Floats) -> Floats:
        return self._inner_sizes.take(np.frexp(abs(points) + LEAST_SIZE)[1] + (_OCTAVES - 1), mode="clip")

    def is_right(self, function: Callable[[Floats], Rounded], points: Floats, result: Rounded) -> np.ndarray:
        if not (is_right := super().is_right(function, points, result)).all():
            rest = np.flatnonzero(~is_right)
            value, error = (np.broadcast_to(part, points.shape)[rest] for part in result)
            is_right[rest] = error < _NODE_ROUNDOFFS * _sensitivity(function, points[rest], Rounded(value, error))
        return is_right


def _sensitivity(function: Callable[[Floats], Rounded], points: Floats, result: Rounded) -> Floats:
    """Return |x·f′(x)| from a difference, less what rounding may have put into it."""
    moved = function(points * (1 + _STEP))
    return (abs(moved.value - result.value) - ROUNDOFF * (moved.error + result.error)) / _STEP


def _inner_sizes(spans: list[Span], ends: Floats) -> Floats:
    """Return for each octave a lower bound on the largest size that the function has nearer to 0."""
    ticks, sizes = np.stack([_TICKS, -_TICKS]), np.zeros((2, len(_TICKS)))
    for span, (low, high) in zip(spans, pairwise(ends), strict=True):
        function, inside = float_function(span.expr), (low < ticks) & (ticks < high)
        result = function(ticks[inside])
        noise = _sensitivity(function, ticks[inside], result) * (_NODE_ROUNDOFFS / _Integrand.roundoffs)
        sizes[inside] = np.fmax(abs(result.value) - ROUNDOFF * result.error, noise)
    largest = np.where(np.isfinite(sizes), sizes, 0).max(axis=0)
    return np.maximum.accumulate(np.append(LEAST_SIZE, largest))[::_TICKS_PER_OCTAVE]


class FloatActivation:
    """φ, and φ′ too if `with_slope`, divided by 2^`shift`. Methods return one array for each of the two."""

    def __init__(self, phi: Activation, with_slope: bool, shift: int) -> None:
        self.phi, self.with_slope, self.shift = phi, with_slope, shift
        self.ends = float_ends(phi.spans)
        self.breakpoints = self.ends[1:-1]
        if not np.diff(self.ends).all():
            raise self.too_narrow(self.ends[np.argmin(np.diff(self.ends))])
        self.formulas: list[list[FloatFormula]] = []  # for φ and for φ′, one for each piece
        for order in range(1 + with_slope):
            spans = [span._replace(expr=sympy.diff(span.expr, x, order) / 2**shift) for span in phi.spans]
            sizes = _inner_sizes(spans, self.ends)
            self.formulas.append([_Integrand(span.expr, sizes) for span in spans])
        self._is_exact = [
            span.expr.is_polynomial(x) and sympy.degree(span.expr, x) <= _EXACT_DEGREE for span in phi.spans
        ]

    def __call__(self, points: Floats) -> Floats:
        """Evaluate at `points`, of which those along the last axis lie in one piece."""
        values = np.empty((1 + self.with_slope, *points.shape))
        pieces = np.searchsorted(self.breakpoints, points[..., points.shape[-1] // 2])
        for index, formulas in enumerate(zip(*self.formulas, strict=True)):
            inside = pieces == index if len(self.breakpoints) else ...
            if (chosen := points[inside]).size:
                for row, formula in zip(values, formulas, strict=True):
                    row[inside] = formula(chosen)
        return values

    def edges(self, limit: float) -> Floats:
        """Return the breakpoints, and more points that cut [−`limit`, `limit`] into panels."""
        return _edges(self, max(math.ceil(math.log2(limit)), 0))

    def panels_between(self, cuts: Floats) -> Floats:
        """Return the ends of panels, by halving the intervals between `cuts` until each is proved to be one."""
        panels = np.column_stack([cuts[:-1], cuts[1:]])
        panels = panels[~np.take(self._is_exact, np.searchsorted(self.breakpoints, panels.mean(axis=1))).astype(bool)]
        found = [np.empty(0)]
        while len(panels):
            found.append(panels.ravel())
            low, high = panels[~self._are_settled(*panels.T)].T
            if (is_narrow := high - low < _NARROWEST * abs(low + high)).any():
                raise self.too_narrow(low[is_narrow][0])
            # At 0 a piece such as exp(−1/x) need not be analytic. Panels shrink fast, until they hold no normal float.
            shares = np.where((low == 0) | (high == 0), np.clip(16 * (high - low) ** 0.5, _LEAST_SHARE, 0.5), 0.5)
            panels = np.concatenate([np.column_stack(half) for half in pairwise((low, (low + high) * shares, high))])
            panels = panels[abs(panels).max(axis=1) > LEAST_SIZE]
            if len(panels) > _MOST_PANELS:
                raise self.too_fast(cuts[-1] if cuts[-1] > 0 else -cuts[0])
        return np.concatenate(found)

    def _are_settled(self, low: Floats, high: Floats) -> np.ndarray:
        """Samples tell whether the interpolant at many nodes has a low degree; a proof, that it is close to φ."""
        values, middles, halves = self(_RULE.points(low, high)), (low + high) / 2, (high - low) / 2
        scales = np.maximum(abs(values).max(axis=2), [row[0].size(middles) for row in self.formulas])
        # Rounding a node moves a value by about |x·φ′(x)| roundoffs, and no polynomial follows that.
        units = values / scales[..., None]
        noise = _NODE_ROUNDING * abs(np.diff(units) / np.diff(_RULE.nodes)).max(axis=2) * abs(middles) / halves
        is_smooth = abs(units @ _RULE.transform[_DEGREE:].T).max(axis=2) <= _TOLERANCE + noise
        is_smooth &= abs(units**2 @ _RULE.transform[_SQUARE_DEGREE:].T).max(axis=2) <= _SQUARE_TOLERANCE + 2 * noise
        is_settled = is_smooth.all(axis=0)
        for index in np.flatnonzero(is_settled).tolist():
            advance("panels of the activation", index, len(low))
            piece = np.searchsorted(self.breakpoints, middles[index])
            is_settled[index] = all(
                interpolates(row[piece].expr, low[index], high[index], _RULE.size, _TOLERANCE * scale)
                for row, scale in zip(self.formulas, scales[:, index], strict=True)
            )
        # An integral that reaches past float64's range is refused, so it needs no panels there.
        overflows = np.asarray(~np.isfinite(values).all(axis=0))
        return (
            is_settled | overflows.all(axis=1) | (overflows.any(axis=1) & (halves < _NARROWEST_OVERFLOW * abs(middles)))
        )

    def too_fast(self, limit: float) -> PrecisionError:
        """Return the error for an integral over [−`limit`, `limit`] that needs too many panels."""
        return PrecisionError(
            f"{brief(self.phi)} varies too fast on [−{limit:g}, {limit:g}] to be integrated in float64; "
            "scale the rows or sigma_w down."
        )

    def too_narrow(self, place: float) -> PrecisionError:
        """Return the error for a feature that float64 cannot resolve."""
        return PrecisionError(
            f"{brief(self.phi)} has a feature near {place:g} that is too narrow to be integrated in float64; "
            "widen it, or evaluate the kernel at inner products."
        )


@lru_cache(maxsize=256)
def float_activation(phi: Activation, with_slope: bool, shift: int) -> FloatActivation:
    """Return the one compiled form of `phi`, by which its panels and reaches are cached."""
    return FloatActivation(phi, with_slope, shift)


@lru_cache(maxsize=1024)
def _edges(phi: FloatActivation, octaves: int) -> Floats:
    limit = 2.0**octaves
    ladder = np.append(4.0 ** np.arange((octaves + 1) // 2), limit)
    cuts = np.union1d(phi.breakpoints[abs(phi.breakpoints) < limit], [*-ladder, 0, *ladder])
    return np.union1d(phi.breakpoints, phi.panels_between(cuts))
