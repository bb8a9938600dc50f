"""Eigenvalue over law for the smooth entries of the catalogue, extrapolated from degrees up to 1000."""

from itertools import product

import numpy as np
from measure import header, row

import symbolic_nk as nk

NAMES = ("gelu", "erf", "gaussian", "tanh", "sigmoid", "silu", "softplus", "mish", "gelu_tanh", "squareplus", "isru")
DEGREES = range(500, 1001, 25)
SETTINGS = list(product((2, 3, 4), (1, 0)))  # the depth and the bias


def farthest_limit(kernel):
    """Return the limit of the parity that is farther from 1, by a line in the power of the law's first correction."""
    decay, values, limits = kernel.decay(2), dict(zip(DEGREES, kernel.eigenvalues(2, DEGREES, 6), strict=True)), []
    for parity, part in enumerate((decay.even, decay.odd)):
        if part.kind != "finite":
            own = [l for l in DEGREES if l % 2 == parity]
            ratios = [float(values[l] / law) for l, law in zip(own, part.law(own, 6), strict=True)]
            limits.append(np.polyfit((np.array(own) + 0.5) ** -float(part.power), ratios, 1)[-1])
    return max(limits, key=lambda limit: abs(limit - 1))


def report(names=NAMES):
    yield header("NNGP on S²", *(f"depth {depth}, σ_b = {bias}" for depth, bias in SETTINGS))
    for name in names:
        yield row(name, *(f"{farthest_limit(nk.NNGP(name, depth, sigma_b=bias)):.3f}" for depth, bias in SETTINGS))
