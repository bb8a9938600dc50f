"""Hermite coefficients of any piece, from the power moments of one Gauss–Legendre rule.

The step from moments to coefficients cancels heavily, but it is exact algebra on the rule,
so only its rounding needs more bits; the nodes and the function values do not.
"""

import math
from functools import partial

import numpy as np
from flint import arb, arb_poly, ctx

from symbolic_nk.algebra.covers import Cover, Patch
from symbolic_nk.dual.numeric.hermite_rule import inverse_root_factorials
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products, values_within
from symbolic_nk.numerics.gauss_legendre import Ellipses, Floats, cells, power_sums
from symbolic_nk.numerics.precision import precision


def coefficients_by_quadrature(model: Cover, parity: int, count: int) -> Balls:
    """Return a_n for the first `count` n of a parity, with the model's and the rule's errors in the radii."""
    last = 2 * count - 2 + parity
    with precision(model.precision):
        nodes, weights, cell_count = _weighted_nodes(model, last)
    sizes = np.abs(nodes.astype(float))
    growth = np.minimum(sizes * math.sqrt(last) + sizes**2 / 4, last * np.log(sizes + 1 + math.sqrt(last)))
    largest = (growth + np.fromiter(map(log_size, weights), float)).max()
    with precision(math.ceil(max(largest - model.log_tolerance, 0) / LN2) + 40):
        normalisers = inverse_root_factorials(parity, count, ctx.prec)
        moments = power_sums(weights * nodes if parity else weights, nodes * nodes, count)
        # Σ a_n yⁿ/√n! = exp(−y²/2) Σ moment_k yᵏ/k!, as a series in y².
        damping = running_products(arb(-1) / (2 * k) for k in range(1, count))
        product = arb_poly(list(moments * normalisers * normalisers)) * arb_poly(list(damping))
        error = arb(0, arb(model.log_error).exp() + 2 * cell_count * arb(model.log_tolerance).exp())
        return balls(product[k] for k in range(count)) / normalisers + error


def _weighted_nodes(model: Cover, last: int) -> tuple[Balls, Balls, int]:
    all_nodes, all_weights = [balls([arb(0)])], [balls([arb(0)])]
    for patch in model.patches:
        for cell in cells(patch.low, patch.high, partial(_log_bound, patch, last), model.log_tolerance):
            nodes, weights = map(midpoints, cell.rule())
            values = values_within(patch.function, nodes, model.log_tolerance + model.decay * float(cell.low) ** 2)
            all_nodes.append(nodes)
            all_weights.append(values * weights * call("exp", nodes * nodes / -2))
    weights = midpoints(np.concatenate(all_weights) / (2 * arb.pi()).sqrt())
    return np.concatenate(all_nodes), weights, len(all_nodes)


def _log_bound(patch: Patch, last: int, ellipses: Ellipses) -> Floats:
    """Bound f·h_n·p for n ≤ `last`: h_n is a polynomial, and a wave of frequency √n under exp(z²/4)."""
    farthest = abs(ellipses.centre) + ellipses.half_width + ellipses.excess
    as_polynomial = ellipses.log_gaussian(1) + last * np.log(farthest + 1 + math.sqrt(last))
    as_wave = ellipses.log_gaussian(math.sqrt(2)) + ellipses.height * np.sqrt(last + 1 + ellipses.height**2 / 8)
    return patch.log_bound(ellipses.excess) + np.minimum(as_polynomial, as_wave)
