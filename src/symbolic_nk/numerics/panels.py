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

_MONOMIAL_FACTOR, _MONOMIAL_GUARD = 1.3, 24  # of the bits, since the monomial form of a panel cancels
_SAMPLE_NATS = 3  # Samples are this much more accurate than the panel.
_VANISHING_TERMS = 3  # So many last coefficients must be within the tolerance.

Sampler = Callable[[Balls, float], Sequence[Balls]]  # from points and a tolerance to an array for each component


class Panel:
    """Polynomials on [low, high], one in each column, in Chebyshev polynomials of the second kind."""

    def __init__(self, low: arb, high: arb, coefficients: arb_mat, log_sizes: list[float]) -> None:
        self.low, self.high, self.log_sizes = low, high, log_sizes
        self.centre, self.half_width = ((low + high) / 2).mid(), ((high - low) / 2).mid()
        self.monomials = (_to_monomials(len(log_sizes)) * coefficients).mid()  # by powers of the local variable
        self.polynomials = [arb_poly(column) for column in self.monomials.transpose().tolist()]

    def local(self, points: Any) -> Any:
        """Map points of the panel to [−1, 1]."""
        return (points - self.centre) * (1 / self.half_width).mid()

    def log_bound(self, excess: Floats) -> Floats:
        """Bound the polynomials on the ellipses |z − low| + |z − high| = high − low + 2·excess.

        For a part of the panel, the ellipse of the same excess lies inside this one.
        """
        log_radius = np.arccosh(1 + excess / float(self.half_width))
        terms = np.outer(log_radius, np.arange(len(self.log_sizes))) + self.log_sizes
        return terms.max(axis=1, initial=-1e18) + math.log(len(self.log_sizes))


def panel_precision(bits: int) -> int:
    """Return the working precision for panels good to `bits`."""
    return whole_words(_MONOMIAL_FACTOR * bits + _MONOMIAL_GUARD)


def panel_sizes(bits: int, first: int = 1) -> list[int]:
    """Return the sizes to try. The largest resolves a function that is analytic a panel's width away."""
    unit = 4 * math.ceil(min(bits, 600) / 40)
    return [unit * multiple for multiple in (1, 2, 4, 8) if multiple >= first]


def approximate(
    sample: Sampler, edges: Sequence[arb], log_tolerance: Callable[[arb, arb], float], sizes: list[int]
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


def _interpolate(sample: Sampler, low: arb, high: arb, log_tolerance: float, sizes: list[int]) -> Panel | None:
    values: Any = None
    for size in sizes:
        nodes, weights, transform = _chebyshev_rule(size, ctx.prec)
        points = midpoints(nodes * ((high - low) / 2) + (low + high) / 2)
        # Twice the size keeps the nodes, and puts a new one on each side of them.
        fresh = np.array(sample(points if values is None else points[::2], log_tolerance - _SAMPLE_NATS)).T
        values = fresh if values is None else np.insert(fresh, range(1, len(fresh)), values, axis=0)
        coefficients = (transform * arb_mat((values * weights).tolist())).mid().tolist()
        log_sizes = [log_size(max(map(abs, row))) for row in coefficients]
        length = 1 + max((k for k, value in enumerate(log_sizes) if value > log_tolerance), default=0)
        if length < size - _VANISHING_TERMS:
            return Panel(low, high, arb_mat(coefficients[:length]), log_sizes[:length])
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
    shifted = arb_series(polynomial(arb_poly([centre, 1])).coeffs()[: argument.prec], prec=argument.prec)
    return shifted(arb_series([0, *rest], prec=argument.prec)) if rest else arb_series([shifted[0]], prec=argument.prec)
