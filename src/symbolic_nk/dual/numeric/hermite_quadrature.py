"""Hermite coefficients of any piece, from the power moments of one Gauss–Legendre rule.

The step from moments to coefficients cancels heavily, but it is exact algebra on the rule,
so only its rounding needs more bits; the nodes and the function values do not.
"""

import math
from functools import partial

import numpy as np
from flint import arb, arb_poly, ctx

from symbolic_nk.dual.numeric.hermite_rule import inverse_root_factorials
from symbolic_nk.dual.numeric.weighted_model import Profile
from symbolic_nk.numerics.balls import LN2, Balls, balls, call, log_size, midpoints, running_products, values_within
from symbolic_nk.numerics.gauss_legendre import Ellipses, Floats, cells, power_sums
from symbolic_nk.numerics.panels import Panel
from symbolic_nk.numerics.precision import precision


def coefficients_by_quadrature(profile: Profile, parity: int, count: int) -> Balls:
    """Return a_n for the first `count` n of a parity, to the profile's tolerance."""
    last = 2 * count - 2 + parity
    with precision(profile.precision):
        nodes, weights = _weighted_nodes(profile, last)
    sizes = np.abs(nodes.astype(float))
    growth = np.minimum(sizes * math.sqrt(last) + sizes**2 / 4, last * np.log(sizes + 1 + math.sqrt(last)))
    largest = (growth + np.fromiter(map(log_size, weights), float)).max()
    with precision(math.ceil(max(largest - profile.log_tolerance, 0) / LN2) + 40):
        normalisers = inverse_root_factorials(parity, count, ctx.prec)
        moments = power_sums(weights * nodes if parity else weights, nodes * nodes, count)
        # Σ a_n yⁿ/√n! = exp(−y²/2) Σ moment_k yᵏ/k!, as a series in y².
        damping = running_products(arb(-1) / (2 * k) for k in range(1, count))
        product = arb_poly(list(moments * normalisers * normalisers)) * arb_poly(list(damping))
        error = arb(0, arb(profile.log_tolerance + 4).exp())
        return balls(product[k] for k in range(count)) / normalisers + error


def _weighted_nodes(profile: Profile, last: int) -> tuple[Balls, Balls]:
    all_nodes, all_weights = [balls([arb(0)])], [balls([arb(0)])]
    for panel, function in zip(profile.panels, profile.functions, strict=True):
        for cell in cells(panel.low, panel.high, partial(_log_bound, panel, last), profile.log_tolerance):
            nodes, weights = map(midpoints, cell.rule())
            nearest = max(float(cell.low), -float(cell.high), 0)
            values = values_within(function, nodes, profile.log_tolerance + profile.decay * nearest**2)
            all_nodes.append(nodes)
            all_weights.append(values * weights * call("exp", nodes * nodes / -2))
    return np.concatenate(all_nodes), midpoints(np.concatenate(all_weights) / (2 * arb.pi()).sqrt())


def _log_bound(panel: Panel, last: int, ellipses: Ellipses) -> Floats:
    """Bound f·h_n·p for n ≤ `last`: h_n is a polynomial, and a wave of frequency √n under exp(z²/4)."""
    farthest = abs(ellipses.centre) + ellipses.half_width + ellipses.excess
    as_polynomial = ellipses.log_gaussian(1) + last * np.log(farthest + 1 + math.sqrt(last))
    as_wave = ellipses.log_gaussian(math.sqrt(2)) + ellipses.height * np.sqrt(last + 1 + ellipses.height**2 / 8)
    return panel.log_bound(ellipses.excess) + np.minimum(as_polynomial, as_wave)
