"""Lemma D.2 computed without the library: by tanh-sinh quadrature in extended precision, and by mpmath."""

from functools import cache
from typing import NamedTuple

import mpmath as mp
import numpy as np

LONG = np.longdouble


class Function(NamedTuple):
    formula: str
    value: object
    slope: object
    kinks: tuple = ()


def _sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


FUNCTIONS = {
    "elu": Function("elu", lambda x: np.maximum(x, 0) + np.expm1(np.minimum(x, 0)), lambda x: np.exp(np.minimum(x, 0))),
    "tanh": Function("tanh", np.tanh, lambda x: 1 - np.tanh(x.astype(float)) ** 2),
    "sigmoid": Function("sigmoid", _sigmoid, lambda x: (1 - np.tanh(x.astype(float) / 2) ** 2) / 4),
    "silu": Function("silu", lambda x: x * _sigmoid(x), lambda x: (s := _sigmoid(x.astype(float))) * (1 + x * (1 - s))),
    "softsign": Function("softsign", lambda x: x / (1 + abs(x)), lambda x: 1 / np.square(1 + abs(x))),
    "hardtanh": Function("hardtanh", lambda x: np.clip(x, -1, 1), lambda x: 1 * (abs(x) < 1), (-1, 1)),
    "relu6": Function("relu6", lambda x: np.clip(x, 0, 6), lambda x: 1 * (abs(x - 3) < 3), (6,)),
    "hardswish": Function(
        "hardswish", lambda x: x * np.clip(x + 3, 0, 6) / 6, lambda x: np.where(abs(x) < 3, x / 3 + 0.5, x > 0), (-3, 3)
    ),
    "squared relu": Function("Max(0, x)**2", lambda x: np.square(np.maximum(x, 0)), lambda x: 2 * np.maximum(x, 0)),
    "capped exp": Function(
        "Min(exp(x), 2)",
        lambda x: np.exp(np.minimum(x, np.log(LONG(2)))),
        lambda x: np.exp(np.minimum(x, 1)) * (x < np.log(LONG(2))),
        (np.log(LONG(2)),),
    ),
    "hardshrink": Function("hardshrink", lambda x: x * (abs(x) > 0.5), None, (-0.5, 0.5)),
}


def _rule(cuts, density):
    """Return tanh-sinh panels for the standard normal law, between the cuts of each row: its index, nodes and weights.

    Only the nodes need extended precision, since a small determinant is a sum of squares under any weights.
    """
    s = np.arange(-3.3 * density // 1, 3.3 * density + 1, dtype=LONG) / density
    inner = 2 * np.arctan(LONG(1)) * np.sinh(s)
    cuts = np.sort(np.clip(cuts, -10, 10))
    rows, panels = np.nonzero(np.diff(cuts))
    low, width = cuts[rows, panels, None], np.diff(cuts)[rows, panels, None]
    nodes = low + width * ((1 + np.tanh(inner)) / 2)
    weights = width.astype(float) * (np.cosh(s) / np.cosh(inner) ** 2).astype(float)
    weights *= np.exp(-np.square(nodes.astype(float)) / 2)
    return rows, nodes, weights / np.bincount(rows, weights.sum(axis=1))[rows, None]


def pair_means(phi, a, b, cosine, sine, density=32):
    """Return E φ(u)², E φ(v)², E φ(u)φ(v), the determinant of these three, and E φ′(u)φ′(v)."""
    kinks = np.array([0, *phi.kinks], dtype=LONG)
    _, z, outer = _rule(np.array([[-10, 10, *kinks / a, *kinks / (b * cosine + 1e-30)]]), density)
    z, outer = z[outer > 0], outer[outer > 0]
    cuts = (kinks - b * cosine * z[:, None]) / (b * sine + 1e-30)
    rows, e, inner = _rule(np.hstack([cuts, np.tile([-10, 10], (len(z), 1))]), density)
    u, v = a * z[rows, None], (b * cosine * z)[rows, None] + b * sine * e

    def mean(values):
        return outer[rows] @ np.einsum("pn,pn->p", *np.broadcast_arrays(inner, values))

    left, right = phi.value(u), phi.value(v)
    first, cross = mean(left * left), mean(left * right)
    determinant = first * mean(np.square(right - cross / first * left))
    slopes = mean(phi.slope(u) * phi.slope(v)) if phi.slope else np.nan
    return first, mean(right * right), cross, determinant, slopes


def by_quadrature(functions, x, y, sigma_w=1, sigma_b=1, sigma_i=1, skip=0, normalize=False, density=32):
    """Return the NNGP and the NTK of two rows. The determinant is carried along, as it fixes a small angle."""
    x, y = np.array(x, dtype=LONG), np.array(y, dtype=LONG)
    weight, bias = LONG(sigma_w) ** 2, LONG(sigma_b * sigma_i) ** 2
    features = x @ x, y @ y, x @ y, np.square(np.outer(x, y) - np.outer(y, x)).sum() / 2
    state = _add(_times(features, weight, weight), (bias, bias, bias, 0))
    ntk = weight * features[2] + sigma_b**2
    for index, phi in enumerate(functions):
        a, b = np.sqrt(state[:2])
        *features, slopes = pair_means(phi, a, b, state[2] / (a * b), np.sqrt(state[3]) / (a * b), density)
        gains = (weight / features[0], weight / features[1]) if normalize else (weight, weight)
        carried = LONG(skip) ** 2 if index < len(functions) - 1 else 0
        features = _times(features, *gains)
        ntk = sigma_b**2 + features[2] + (np.sqrt(gains[0] * gains[1]) * slopes + carried) * ntk
        state = _add(_add(features, (bias, bias, bias, 0)), _times(state, carried, carried))
    return float(state[2]), float(ntk)


def _times(matrix, left, right):
    return matrix[0] * left, matrix[1] * right, matrix[2] * np.sqrt(left * right), matrix[3] * left * right


def _add(first, second):
    """Add two covariance matrices, each given by its variances, its covariance and its determinant."""
    (p, q, c, d), (r, s, e, f) = first, second
    if r == 0:
        return first
    mixed = p * r * (e / r - c / p) ** 2 + r * d / p + p * f / r
    return p + r, q + s, c + e, d + f + mixed


def _angle(p, q, c):
    return mp.acos(max(-1, min(1, c / mp.sqrt(p * q))))


def _relu(p, q, c):
    if p * q == 0:
        return 0, mp.mpf(1) / 4
    angle = _angle(p, q, c)
    return (mp.sqrt(p * q) * mp.sin(angle) + (mp.pi - angle) * c) / (2 * mp.pi), (mp.pi - angle) / (2 * mp.pi)


def _erf(p, q, c):
    product = (1 + 2 * p) * (1 + 2 * q)
    return 2 / mp.pi * mp.asin(2 * c / mp.sqrt(product)), 4 / mp.pi / mp.sqrt(product - 4 * c * c)


def _absolute(p, q, c):
    """|x| = 2·relu(x) − x."""
    value, slope = _relu(p, q, c)
    return 4 * value - c, 4 * slope - 1


def _gelu(p, q, c):
    """The formula that neural-tangents uses; its derivative in c is E φ′(u)φ′(v), by Price's theorem."""

    def value(c):
        square = (p + 1) * (q + 1) - c * c
        rational = (c * c + p * q * square) / ((p + 1) * (q + 1) * mp.sqrt(square))
        return c / 4 + (rational + c * mp.atan(c / mp.sqrt(square))) / (2 * mp.pi)

    return value(c), mp.diff(value, c)


def _snake(p, q, c):
    """x + sin(x)², which is x + (1 − cos 2x)/2."""
    u, v = mp.exp(-2 * p), mp.exp(-2 * q)
    return c + (1 - u - v + u * v * mp.cosh(4 * c)) / 4, 1 + u * v * mp.sinh(4 * c)


# E φ(u)φ(v) and E φ′(u)φ′(v) from the two variances and the covariance.
CLOSED_FORMS = {
    "relu": _relu,
    "heaviside": lambda p, q, c: ((mp.pi - _angle(p, q, c)) / (2 * mp.pi) if p * q else mp.mpf(1) / 4, 0),
    "sign": lambda p, q, c: (1 - 2 * _angle(p, q, c) / mp.pi if p * q else 0, 0),
    "abs(x)": _absolute,
    "gelu": _gelu,
    "erf(x)": _erf,
    "sin(x)": lambda p, q, c: (mp.exp(-(p + q) / 2) * mp.sinh(c), mp.exp(-(p + q) / 2) * mp.cosh(c)),
    "x + sin(x)**2": _snake,
    "exp(x)": lambda p, q, c: (mp.exp((p + q) / 2 + c),) * 2,
    "x**3": lambda p, q, c: (9 * p * q * c + 6 * c**3, 9 * p * q + 18 * c * c),
}


@cache
def _mass(name, variance):
    return CLOSED_FORMS[name](variance, variance, variance)[0]


def by_closed_form(name, x, y, depth, sigma_w=1, sigma_b=1, sigma_i=1):
    """Return the NNGP and the NTK of two rows, by the recursion as printed."""
    dual = CLOSED_FORMS[name]
    with mp.workdps(120):
        weight, gradient = mp.mpf(sigma_w) ** 2, mp.mpf(sigma_b) ** 2
        bias = gradient * mp.mpf(sigma_i) ** 2
        p, q, c = (bias + weight * mp.fdot(map(float, u), map(float, v)) for u, v in ((x, x), (y, y), (x, y)))
        ntk = gradient - bias + c
        for _ in range(depth - 1):
            same = p == q and abs(c) == p
            value, slope = dual(p, q, c)
            p, q, c = (bias + weight * mean for mean in (_mass(name, p), _mass(name, q), value))
            c = mp.sign(c) * p if same and mp.almosteq(abs(c), p) else c
            ntk = gradient - bias + c + weight * slope * ntk
        return float(c), float(ntk)
