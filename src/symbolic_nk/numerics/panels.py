"""Adaptive piecewise polynomials in ball arithmetic, for functions that have no formula.

Their error is estimated from the last coefficients. A formula gets proved bounds from `algebra.covers` instead.
Sizes and tolerances are natural logarithms throughout, since they leave float64's range.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from flint import arb, arb_mat, arb_poly, arb_series, ctx, fmpq, fmpz_poly

from symbolic_nk import limits
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import Balls, balls, log_size, midpoints
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import whole_words

_LOG_RADII = np.concatenate([[0.0], np.geomspace(0.01, 60, 48)])

Sampler = Callable[[Balls, float], Sequence[Balls]]  # from points and a tolerance to an array for each component


class Panel:
    """Polynomials on [low, high], one in each column, in Chebyshev polynomials of the second kind."""

    def __init__(self, low: arb, high: arb, coefficients: arb_mat, log_sizes: list[float]) -> None:
        self.low, self.high, self.log_sizes = low, high, log_sizes
        self.centre, self.half_width = ((low + high) / 2).mid(), ((high - low) / 2).mid()
        self.monomials = (_to_monomials(len(log_sizes)) * coefficients).mid()  # by powers of the local variable
        self.polynomials = [arb_poly(column) for column in self.monomials.transpose().tolist()]
        terms = np.maximum(log_sizes, -1e18) + np.outer(_LOG_RADII, np.arange(len(log_sizes)))
        self._log_bounds = terms.max(axis=1) + math.log(len(log_sizes))

    def local(self, points: Any) -> Any:
        """Map points of the panel to [−1, 1]."""
        return (points - self.centre) * (1 / self.half_width).mid()

    def log_bound(self, excess: Floats) -> Floats:
        """Bound the polynomials on the ellipses |z − low| + |z − high| = high − low + 2·excess.

        For a part of the panel, the ellipse of the same excess lies inside this one.
        """
        log_radius = np.arccosh(1 + excess / float(self.half_width))
        beyond = np.maximum(log_radius - _LOG_RADII[-1], 0) * len(self.log_sizes)
        return np.interp(log_radius, _LOG_RADII, self._log_bounds) + beyond


def panel_precision(bits: int) -> int:
    """Return the working precision for panels good to `bits`. Their monomial form cancels."""
    return whole_words(1.3 * bits + 24)


def panel_sizes(bits: int, first: int = 1) -> range:
    """Return the sizes to try. The largest resolves a function that is analytic a panel's width away."""
    unit = 4 * math.ceil(min(bits, 600) / 40)
    return range(first * unit, 9 * unit, unit)


def approximate(
    sample: Sampler, edges: Sequence[arb], log_tolerance: Callable[[arb, arb], float], sizes: range
) -> list[Panel]:
    """Interpolate between `edges`, splitting until the last coefficients vanish. No edge is sampled."""
    done: list[Panel] = []
    waiting = list(pairwise(edges))[::-1]
    shortest = max(map(abs, edges), default=0) * arb(2) ** (8 - ctx.prec)
    while waiting:
        low, high = waiting.pop()
        if panel := _interpolate(sample, low, high, log_tolerance(low, high), sizes):
            done.append(panel)
            continue
        # Singularities gather at 0, where panels should shrink faster.
        middle = (high / 4 if low == 0 else low / 4 if high == 0 else (low + high) / 2).mid()
        if len(done) + len(waiting) > limits.PANELS or not high - low > shortest:
            raise PrecisionError("The function varies too fast to be resolved to this accuracy.")
        waiting += [(middle, high), (low, middle)]
    return done


def _interpolate(sample: Sampler, low: arb, high: arb, log_tolerance: float, sizes: range) -> Panel | None:
    size, factor = sizes[0], 0
    known = np.empty((0, 0), object)
    while size <= sizes[-1]:
        nodes, weights, transform = _chebyshev_rule(size, ctx.prec)
        # A multiple of a size keeps its nodes.
        is_new = np.arange(1, size) % (factor or size) != 0
        points = midpoints(nodes[is_new] * ((high - low) / 2) + (low + high) / 2)
        fresh = np.array(sample(points, log_tolerance - 3)).T
        values = np.empty((size - 1, fresh.shape[1]), object)
        values[is_new], values[~is_new] = fresh, known.reshape(-1, fresh.shape[1])
        coefficients = (transform * arb_mat((values * weights).tolist())).mid().tolist()
        log_sizes = [log_size(max(map(abs, row))) for row in coefficients]
        length = 1 + max((k for k, value in enumerate(log_sizes) if value > log_tolerance), default=0)
        if length < size - 3:
            return Panel(low, high, arb_mat(coefficients[:length]), log_sizes[:length])
        # Follow the fall of the coefficients. It often steepens, so try twice the size before giving up.
        last, middle = max(log_sizes[-4:]), max(log_sizes[size // 2 - 3 :])
        expected = size + 3 + (last - log_tolerance) * (size / 2) / max(middle - last, 1e-3)
        factor = max(math.ceil(expected / size), 2)
        if size * factor > sizes[-1]:
            is_hopeless = size >= 4 * sizes.step and expected > 1.3 * sizes[-1]
            factor = sizes[-1] + 1 if is_hopeless else 2
        size, known = size * factor, values
    return None


@lru_cache(maxsize=32)
def _chebyshev_rule(size: int, bits: int) -> tuple[Balls, Balls, arb_mat]:
    """Return the roots of U_(size−1), and the weights and the matrix that map values there to coefficients."""
    sines = [arb.sin_pi_fmpq(fmpq(j, size)).mid() for j in range(size)]
    sines += [-sine for sine in sines]
    indices = np.arange(1, size)
    matrix = balls(sines)[np.outer(indices, indices) % (2 * size)]
    nodes = midpoints(arb.cos_pi_fmpq(fmpq(j, size)) for j in range(1, size))
    return nodes, midpoints(balls(sines[1:size]) * 2 / size)[:, None], arb_mat(matrix.tolist())


@lru_cache(maxsize=64)
def _to_monomials(length: int) -> arb_mat:
    polynomials = [fmpz_poly.chebyshev_u(degree) for degree in range(length)]
    return arb_mat([[polynomial[power] for polynomial in polynomials] for power in range(length)])


def polynomial_at(polynomial: arb_poly, argument: Any) -> Any:
    """Evaluate at a ball, an array of balls or a power series."""
    if isinstance(argument, np.ndarray):
        return balls(map(polynomial, argument))
    if not isinstance(argument, arb_series):
        return polynomial(argument)
    centre, *rest = argument.coeffs() or [arb(0)]
    outer = arb_series(_shifted(polynomial, centre, argument.prec if rest else 1).coeffs(), prec=argument.prec)
    return outer(arb_series([0, *rest], prec=argument.prec)) if rest else outer


def _shifted(polynomial: arb_poly, centre: arb, count: int) -> arb_poly:
    """Return the first Taylor coefficients at `centre`."""
    if centre == 0:
        return polynomial.truncate(count)
    if 30 * count > polynomial.length():
        return polynomial(arb_poly([centre, 1])).truncate(count)
    coefficients = []
    for order in range(1, count + 1):
        coefficients.append(polynomial(centre))
        polynomial = polynomial.derivative() * (arb(1) / order)
    return arb_poly(coefficients)
