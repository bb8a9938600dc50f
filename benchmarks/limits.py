"""Eigenvalue over law on the circle for the smooth entries of the catalogue, extrapolated to infinite degree."""

from itertools import product

import numpy as np
import sympy
from measure import header, row

import symbolic_nk as nk

GEOMETRIC = ("gelu", "erf", "sigmoid_like", "gaussian")
ROOT_EXPONENTIAL = ("tanh", "tanhshrink", "sigmoid", "silu", "quick_gelu", "softplus", "log_sigmoid", "mish")
ROOT_EXPONENTIAL += ("gelu_tanh", "gelu_fast", "lisht", "squareplus", "isru", "bent_identity")
SETTINGS = list(product((2, 3, 4), (1, 0)))  # the depth and the bias
LAST_DEGREES = (400, 1000, 100_000)  # The last is tried only for a geometric law.
TOLERANCE = 0.01


def by_eigenvalues(kernel, part, degrees):
    pairs = zip(kernel.eigenvalues(1, degrees, 6), part.law(degrees, 6), strict=True)
    return [float(value / law) for value, law in pairs]


def by_contour(kernel, part, degrees):
    """Take Fourier coefficients of the closed form just inside its strip of analyticity, where none is tiny."""
    rate, count = float(part.rate), 16 * degrees[-1]
    height = rate - 2 / degrees[-1]
    kappa = sympy.lambdify(nk.t, kernel.closed_form().doit(), "scipy", cse=True)
    shifted = np.fft.fft(kappa(np.cos(2 * np.pi * np.arange(count) / count - 1j * height))).real[degrees] / count
    l = np.array(degrees, float)
    return shifted * np.exp((rate - height) * l) * l ** float(part.exponent) / float(part.constant)


def limit(kernel, last):
    """Return the limit of the parity that is farther from 1, by a polynomial in the law's correction 1/l^power."""
    decay, limits = kernel.decay(1), []
    for parity, part in enumerate((decay.even, decay.odd)):
        if part.kind != "finite" and not (parity and decay.even == decay.odd):
            degrees, is_geometric = list(range(last // 2 + parity, last + 2, last // 20)), part.form == "geometric"
            ratios = (by_contour if is_geometric else by_eigenvalues)(kernel, part, degrees)
            corrections = (np.array(degrees) / last) ** -float(part.power)
            limits.append(np.polyfit(corrections, ratios, 3 if is_geometric else 1)[-1])
    return max(limits, key=lambda value: abs(value - 1))


def cell(name, depth, bias):
    """Go on to higher degrees until the limit is within the tolerance, and say how far that was."""
    kernel, tried = nk.NNGP(name, depth, sigma_b=bias), []
    for last in LAST_DEGREES[1:] if name in GEOMETRIC else LAST_DEGREES[:2]:
        tried.append(f"{(value := limit(kernel, last)):.3f} ({last:,})")
        if abs(value - 1) <= TOLERANCE:
            break
    return ", ".join(tried) if name in GEOMETRIC else tried[-1]


def report(names=GEOMETRIC + ROOT_EXPONENTIAL):
    yield header("NNGP", *(f"depth {depth}, σ_b = {bias}" for depth, bias in SETTINGS))
    for name in names:
        yield row(name, *(cell(name, depth, bias) for depth, bias in SETTINGS))
