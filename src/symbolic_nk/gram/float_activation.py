"""An activation in float64: its values, the panels on which it is smooth, and how far out it matters."""

import math
from functools import lru_cache
from itertools import pairwise

import numpy as np
import sympy
from numpy.polynomial import chebyshev

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.numeric.weighted_model import features, marks_around
from symbolic_nk.errors import PrecisionError
from symbolic_nk.gram.origin import accurate_near_zero
from symbolic_nk.gram.points import Floats
from symbolic_nk.symbols import x

LEAST_REACH = 9.0  # The normal density is 3e-18 of its peak there.
LEAST_MASS = 1e-305  # Smaller second moments underflow to 0.

_PROBES = np.linspace(-38.5, 38.5, 309)  # Beyond them the normal density underflows.
_NODES = chebyshev.chebpts1(64)
_TAIL = np.linalg.inv(chebyshev.chebvander(_NODES, 63))[28:]
_MOST_PANELS = 50_000


class FloatActivation:
    """φ, and φ′ too if `with_slope`. Methods return one array for each of the two."""

    def __init__(self, phi: Activation, with_slope: bool) -> None:
        self.phi, self.with_slope = phi, with_slope
        self.breakpoints = np.array([float(point) for point in phi.breakpoints])
        self._functions = []
        for piece, (low, high) in zip(phi.pieces, pairwise([-np.inf, *self.breakpoints, np.inf]), strict=True):
            ends = [end for end in (low, high) if end != 0 and low <= 0 <= high]
            formulas = [piece.expr, piece.expr.diff(x)][: 1 + with_slope]
            self._functions.append([accurate_near_zero(formula, ends) for formula in formulas])
        self._is_simple = [_is_short_polynomial(piece.expr) for piece in phi.pieces]
        # The nodes of a panel could step over a narrow bump.
        self._marks = np.array([
            mark
            for piece in phi.pieces
            for centre, width in features(piece.expr)
            for mark in marks_around(centre, width, max(abs(centre), 1) / 16)
        ])  # fmt: skip

    def __call__(self, points: Floats) -> Floats:
        """Evaluate at `points`, of which those along the last axis lie in one piece."""
        values = np.empty((1 + self.with_slope, *points.shape))
        pieces = np.searchsorted(self.breakpoints, points[..., points.shape[-1] // 2])
        for index, functions in enumerate(self._functions):
            inside = pieces == index if len(self._functions) > 1 else ...
            if (chosen := points[inside]).size:
                for row, function in zip(values, functions, strict=True):
                    row[inside] = function(chosen)
        return values

    def reach(self, low: float, high: float) -> float:
        """Return the Z beyond which E φ(aZ)² and E φ′(aZ)² gain nothing, for a from `low` to `high`."""
        steps = range(math.floor(4 * math.log(low)), math.ceil(4 * math.log(high)) + 1)
        return max(_reach(self, math.exp(step / 4)) for step in steps)

    def edges(self, limit: float) -> Floats:
        """Return the breakpoints, and more points that cut [−`limit`, `limit`] into panels of degree 28."""
        return _edges(self, max(math.ceil(math.log2(limit)), 0))

    def too_fast(self, limit: float) -> PrecisionError:
        """Return the error for an integral over [−`limit`, `limit`] that needs too many panels."""
        return PrecisionError(
            f"{self.phi.expr} varies too fast on [−{limit:g}, {limit:g}] to be integrated in float64; "
            "scale the rows or sigma_w down."
        )


@lru_cache(maxsize=256)
def float_activation(phi: Activation, with_slope: bool) -> FloatActivation:
    """Return the one compiled form of `phi`, by which its panels and reaches are cached."""
    return FloatActivation(phi, with_slope)


def _is_short_polynomial(expr: sympy.Expr) -> bool:
    return bool(expr.is_polynomial(x) and sympy.degree(expr, x) <= 8)


@lru_cache(maxsize=8192)
def _reach(phi: FloatActivation, a: float) -> float:
    middles = np.append((phi.breakpoints[1:] + phi.breakpoints[:-1]) / 2, phi._marks) / a
    z = np.concatenate([_PROBES, middles[np.abs(middles) < _PROBES[-1]]])
    densities = 2 * np.log(np.abs(phi(a * z[:, None])[..., 0])) - z * z / 2
    densities[~np.isfinite(densities)] = -np.inf
    peaks = densities.max(axis=1, keepdims=True)
    matters = (densities > peaks - LEAST_REACH**2 / 2) & (peaks > math.log(LEAST_MASS) - 10)
    return max(LEAST_REACH, float(np.abs(z[matters.any(axis=0)]).max(initial=0)) + 0.25)


@lru_cache(maxsize=1024)
def _edges(phi: FloatActivation, octaves: int) -> Floats:
    limit = 2.0**octaves
    ladder = np.append(4.0 ** np.arange((octaves + 1) // 2), limit)
    found, cuts = [phi.breakpoints], np.append(phi.breakpoints, phi._marks)
    panels = np.array([
        panel
        for panel in pairwise(np.union1d(cuts[np.abs(cuts) < limit], [*-ladder, 0, *ladder]))
        if not phi._is_simple[np.searchsorted(phi.breakpoints, sum(panel) / 2)]
    ]).reshape(-1, 2)  # fmt: skip
    # The Gaussian weight falls away from 0, so what lies further in sets the size that errors are relative to.
    ticks = limit * 2 ** np.arange(-octaves - 30, 0.1, 0.25)
    sizes = np.abs(phi(np.stack([-ticks, ticks])[..., None])[..., 0]).max(axis=1)
    inner_sizes = np.fmax.accumulate(np.pad(sizes, ((0, 0), (1, 0))), axis=1)
    while len(panels):
        found.append(panels.ravel())
        middles, halves = panels.mean(axis=1), (panels[:, 1] - panels[:, 0]) / 2
        values = phi(middles[:, None] + halves[:, None] * _NODES)
        scales = np.maximum(np.abs(values).max(axis=2), inner_sizes[:, np.searchsorted(ticks, np.abs(middles))])
        # Rounding a node moves a value by about |x φ′(x)| ulps, and no polynomial follows that.
        noise = np.abs(np.diff(values) / np.diff(_NODES)).max(axis=2) * np.abs(middles) / halves
        smooth = (np.abs(values @ _TAIL.T).max(axis=2) <= 4e-15 * scales + 3e-16 * noise + 1e-300).all(axis=0)
        overflows = ~np.isfinite(values).all(axis=(0, 2))
        settled = smooth | (halves < np.where(overflows, 1e-2, 1e-14) * np.maximum(np.abs(middles), 1e-15))
        settled |= ~np.any(np.isfinite(values).all(axis=0), axis=1)
        low, high = panels[~settled].T
        panels = np.concatenate([np.column_stack(half) for half in pairwise((low, (low + high) / 2, high))])
        if len(panels) > _MOST_PANELS:
            raise phi.too_fast(limit)
    return np.unique(np.concatenate(found))
