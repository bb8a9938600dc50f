"""F, F′ and G in float64 at all variances at once. These samples only guide a search; balls confirm what it finds.

One Gauss–Legendre rule in x serves every variance. Its panels are octaves, graded towards each kink and towards the
centre of each inner polynomial, and split where the activation is not resolved.
"""

import math
from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import lru_cache

import numpy as np
import sympy
from numpy.polynomial import legendre

from symbolic_nk.activation.activation import Activation
from symbolic_nk.gram.gaussian_integrals import gauss_rule
from symbolic_nk.gram.layer_dual import Routes
from symbolic_nk.network.propagation.moments import Means, has_gradient
from symbolic_nk.numerics.floats import LEAST_SIZE, Floats, chunks
from symbolic_nk.symbols import x

SPAN = 1e16  # The variances run from 1/SPAN to SPAN, and further if the activation has a feature out there.
_FARTHEST = 1e50  # of such a feature
_STEP = 1 / 8  # in log q. The means are analytic for |Im log q| < π/2, so they vary little over it.
_INNER_OCTAVES, _REACH = 8, 37  # The rule covers 2^−8 to 37 standard deviations; past that the density underflows.
_GRADING = 4.0 ** -np.arange(1, 14)  # the relative distances of the panels' edges from a feature
_ROUNDS, _SPLIT_AT_ONCE = 24, 16  # So often, up to so many unresolved panels are halved.
_RESOLVED = 1e-9  # the size of the last Legendre coefficients; a Gauss rule is exact to twice their degree
_ROUNDING, _USELESS = 1e-13, 1e-2  # relative errors: that of a value, and that at which the samples end
_LARGEST_SQUARE = 1e270  # of φ or φ′; it leaves room for the factors in the sums
_VARIANCES_AT_ONCE = 32
_NEVER = 10**9  # a number of evaluations that is never reached
_UNIT_NODES, _UNIT_WEIGHTS = legendre.leggauss(gauss_rule(np.arange(2.0))[0].size)
_TO_LAST_TERMS = (legendre.legvander(_UNIT_NODES, len(_UNIT_NODES) - 1).T * _UNIT_WEIGHTS)[-2:] * len(_UNIT_NODES)


class Samples:
    """The `means` and their estimated `errors` at a geometric grid of `variances`, as far as floats reach."""

    @np.errstate(all="ignore")
    def __init__(self, phi: Activation) -> None:
        self._floats = copy(Routes(phi, has_gradient(phi), 1).floats)
        # Where floats fail, balls give the value. A proved polynomial would pay only for many more points.
        self._floats.formulas = [[replace(own, price=_NEVER) for own in row] for row in self._floats.formulas]
        polynomials = _inner_polynomials(phi)
        roots = (root for p in polynomials for root in (*np.roots(p), *np.roots(np.polyder(p))))
        centres = _distances([*map(float, phi.breakpoints), *roots])  # A narrow feature could hide at each of these.
        scales = [1, *centres, *_distances(abs(p[0]) ** (-1 / (len(p) - 1)) for p in polynomials)]
        low, high = min(scales) ** 2 / SPAN, max(scales) ** 2 * SPAN
        octaves = np.arange(math.floor(math.log2(low) / 2) - _INNER_OCTAVES, math.log2(high * _REACH**2) / 2 + 1)
        graded = np.outer(centres, 1 + np.concatenate([[0], _GRADING, -_GRADING])).ravel()
        edges = self._build_rule(np.unique([0, *2.0**octaves, *graded]))
        high = min(high, (edges[-1] / _REACH) ** 2)
        variances = np.exp(np.arange(math.log(low), math.log(max(high, low)), _STEP))
        means, errors = self.at(variances)
        is_useful = (errors.mass <= _USELESS * means.mass) & (errors.gradient <= _USELESS * means.gradient + LEAST_SIZE)
        count = 1 + np.flatnonzero(is_useful).max(initial=-1)
        self.variances = variances[:count]
        self.means, self.errors = (Means(*(row[:count] for row in rows)) for rows in (means, errors))

    def at(self, variances: Floats) -> tuple[Means, Means]:
        """Return the means and their estimated errors."""
        sums = np.empty((len(self._weighted), len(variances)))
        for part in chunks(len(variances), _VARIANCES_AT_ONCE):
            near = slice(np.searchsorted(self._nodes, _REACH * math.sqrt(variances[part].max())))
            exponents = np.maximum(np.outer(self._nodes[near] ** 2, -0.5 / variances[part]), -(_REACH**2) / 2)
            sums[:, part] = self._weighted[:, near] @ (np.exp(exponents) * (exponents > -(_REACH**2) / 2))
        mass, gradient, mass_error, gradient_error, *wide_ones = sums / np.sqrt(variances)
        wide, wide_error = wide_ones / variances
        growth, growth_error = (wide - mass) / (2 * variances), (wide_error + mass_error) / (2 * variances)
        return Means(mass, growth, gradient), Means(mass_error + LEAST_SIZE, growth_error, gradient_error)

    def _build_rule(self, edges: Floats) -> Floats:
        """Split the panels that need it, those nearest to 0 first. Return the edges up to the first overflow."""
        squares = self._squares(edges[:-1], edges[1:])
        for rounds_left in reversed(range(_ROUNDS)):
            count = np.cumprod((squares < _LARGEST_SQUARE).all(axis=(0, 2))).sum()
            edges, squares = edges[: count + 1], squares[:, :count]
            nodes, weights = gauss_rule(edges)
            sizes = np.maximum(squares.max(axis=2), (squares * weights).sum(axis=2).cumsum(axis=1) / edges[1:])
            tails = abs(squares @ _TO_LAST_TERMS.T).max(axis=2) / (sizes + LEAST_SIZE)
            is_open = (tails.max(axis=0) > _RESOLVED) & (np.diff(edges) > _RESOLVED * edges[1:])
            if not (rounds_left and len(split := np.flatnonzero(is_open)[:_SPLIT_AT_ONCE])):
                break
            middles = (edges[split] + edges[split + 1]) / 2
            squares[:, split] = self._squares(edges[split], middles)
            squares = np.insert(squares, split + 1, self._squares(middles, edges[split + 1]), axis=1)
            edges = np.insert(edges, split + 1, middles)
        errors = _ROUNDING * squares + (sizes * np.minimum(tails, 1) ** 1.5)[..., None]
        rows = np.concatenate([squares, errors, squares[:1] * nodes**2, errors[:1] * nodes**2])  # The last two give F′.
        self._nodes, self._weighted = nodes.ravel(), (rows * weights).reshape(len(rows), -1)
        return edges

    def _squares(self, lows: Floats, highs: Floats) -> Floats:
        """Return φ(x)² + φ(−x)², and the same of φ′, at the nodes of some panels."""
        nodes = lows[:, None] + (highs - lows)[:, None] * (_UNIT_NODES + 1) / 2
        squares = np.square(self._floats(np.stack([nodes, -nodes]))).sum(axis=1)
        return squares if len(squares) == 2 else np.concatenate([squares, np.zeros_like(squares)])


samples_of = lru_cache(maxsize=32)(Samples)


def _inner_polynomials(phi: Activation) -> list[Floats]:
    """Return the coefficients of each polynomial that a function or a power is applied to."""
    inner = {node.args[0] for span in phi.spans for node in span.expr.atoms(sympy.Function, sympy.Pow)} - {x}
    found = [
        np.array(sympy.Poly(p, x).all_coeffs(), dtype=float) for p in inner if p.has_free(x) and p.is_polynomial(x)
    ]
    return [coefficients for coefficients in found if np.isfinite(coefficients).all() and coefficients[0]]


def _distances(points: Iterable[complex]) -> list[float]:
    return sorted({abs(point.real) for point in points if 1 / _FARTHEST < abs(point.real) < _FARTHEST})
