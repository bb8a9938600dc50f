"""The paper's own method in vectorised NumPy: Appendix G with integral B corrected, 50 × 50 points, 1000 nodes."""

import numpy as np
from scipy import special

CUT, SIDE, NODES = 12.0, 50, 1000
_SCALE, _ALPHA = 1.0507009873554805, 1.6732632423543772


def _elu(x, alpha=1.0):
    return np.where(x > 0, x, alpha * np.expm1(np.minimum(x, 0)))


def _elu_slope(x, alpha=1.0):
    return np.where(x > 0, 1.0, alpha * np.exp(np.minimum(x, 0)))


def _mish_slope(x):
    gate = np.tanh(np.log1p(np.exp(x)))
    return gate + x * (1 - gate * gate) * special.expit(x)


ACTIVATIONS = {
    "relu": (lambda x: np.maximum(x, 0), lambda x: (x > 0).astype(float)),
    "elu": (_elu, _elu_slope),
    "selu": (lambda x: _SCALE * _elu(x, _ALPHA), lambda x: _SCALE * _elu_slope(x, _ALPHA)),
    "gelu": (lambda x: x * special.ndtr(x), lambda x: special.ndtr(x) + x * np.exp(-x * x / 2) / np.sqrt(2 * np.pi)),
    "mish": (lambda x: x * np.tanh(np.log1p(np.exp(x))), _mish_slope),
    "tanh": (np.tanh, lambda x: 1 - np.tanh(x) ** 2),
    "softsign": (lambda x: x / (1 + np.abs(x)), lambda x: (1 + np.abs(x)) ** -2),
}


def duals(functions, deviation, rho):
    """Return E[f(u) f(v)] for each function, on one grid, in blocks that stay in the cache."""
    nodes, weights = np.polynomial.legendre.leggauss(SIDE)
    x, y = (np.ravel(axis) for axis in np.meshgrid((nodes + 1) / 2, nodes))
    weight = np.outer(weights, weights / 2).ravel() * CUT * CUT / (2 * np.pi)
    results = np.zeros((len(functions), len(rho)))
    for start in range(0, len(rho), 8):
        block = slice(start, start + 8)
        for sign in (1, -1):
            sx, sy = (np.sqrt(np.maximum(1 + s * sign * rho[block, None], 0) / 2) for s in (1, -1))
            triangle = (CUT * sy * x, CUT * sx * x * y, sx * sy * x)
            rectangle = (CUT * (sy + x), CUT * sx * y, sx)
            for first, second, jacobian in (triangle, rectangle):
                density = weight * jacobian * np.exp(-(first * first + second * second) / 2)
                along, across = deviation * sx * first, deviation * sy * second
                u, v = along + across, sign * (along - across)
                for result, f in zip(results, functions, strict=True):
                    result[block] += np.einsum("ij,ij->i", density, f(u) * f(v) + f(-u) * f(-v))
    return results


def spectrum(name, kind, depth, bias, count=100):
    """Return the first eigenvalues on S², for σ_w = 1 and σ_b = σ_i = `bias`."""
    t, weights = special.roots_legendre(NODES)
    nngp = ntk = bias + np.append(t, 1.0)
    for _ in range(depth - 1):
        variance = nngp[-1]
        values = duals(ACTIVATIONS[name][: 1 + (kind == "NTK")], np.sqrt(variance), nngp / variance)
        nngp = bias + values[0]
        ntk = nngp + values[-1] * ntk
    kernel = (ntk if kind == "NTK" else nngp)[:-1]
    return (kernel * weights / 2) @ np.polynomial.legendre.legvander(t, count - 1)
