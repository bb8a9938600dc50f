"""Derivatives of neural kernels from closed forms: Lemma D.2 in mpmath, and central differences with many digits."""

import itertools
import math
from functools import cache

import mpmath
import numpy as np

mp = mpmath.MPContext()
mp.dps = 200
STEP = mp.mpf(10) ** -16


def _angle(a, b, c):
    return mp.acos(max(min(c / mp.sqrt(a * b), 1), -1))


def _arc_cosine(n):
    """Cho and Saul's kernel of the power n of ReLU."""

    def dual(a, b, c):
        t = _angle(a, b, c)
        sin, cos, rest = mp.sin(t), mp.cos(t), mp.pi - t
        forms = rest, sin + rest * cos, 3 * sin * cos + rest * (1 + 2 * cos**2)
        return mp.sqrt(a * b) ** n / (2 * mp.pi) * [*forms, 15 * sin - 11 * sin**3 + rest * (9 * cos + 6 * cos**3)][n]

    return dual


def _two_powers(p, q, a, b, c):
    """E relu(u)^p relu(v)^q."""
    r = mp.cos(_angle(a, b, c))
    even = mp.gamma((p + 1) / 2) * mp.gamma((q + 1) / 2) * mp.hyp2f1(-p / 2, -q / 2, 0.5, r * r)
    odd = 2 * r * mp.gamma(p / 2 + 1) * mp.gamma(q / 2 + 1) * mp.hyp2f1((1 - p) / 2, (1 - q) / 2, 1.5, r * r)
    return (2 * a) ** (p / 2) * (2 * b) ** (q / 2) / (4 * mp.pi) * (even + odd)


def _powers(*texts):
    pairs = list(itertools.product(map(mp.mpf, texts), repeat=2))
    return (
        lambda *moments: sum(_two_powers(p, q, *moments) for p, q in pairs),
        lambda *moments: sum(p * q * _two_powers(p - 1, q - 1, *moments) for p, q in pairs),
    )


def _means(a, b):
    return mp.exp(-a / 2) + mp.exp(-b / 2)


# E φ(u) φ(v) and E φ′(u) φ′(v), from the two variances and the covariance
DUALS = {
    "sin(x)": (lambda a, b, c: mp.exp(-(a + b) / 2) * mp.sinh(c), lambda a, b, c: mp.exp(-(a + b) / 2) * mp.cosh(c)),
    "2 + x + sin(x) + cos(x)": (
        lambda a, b, c: 4 + c + (2 + c) * _means(a, b) + mp.exp(c - (a + b) / 2),
        lambda a, b, c: 1 + _means(a, b) + mp.exp(c - (a + b) / 2),
    ),
    "erf(x)": (
        lambda a, b, c: 2 / mp.pi * mp.asin(2 * c / mp.sqrt((1 + 2 * a) * (1 + 2 * b))),
        lambda a, b, c: 4 / mp.pi / mp.sqrt((1 + 2 * a) * (1 + 2 * b) - 4 * c * c),
    ),
    "heaviside": (_arc_cosine(0), None),
    "relu": (_arc_cosine(1), _arc_cosine(0)),
    "relu(x)^3": (_arc_cosine(3), lambda *moments: 9 * _arc_cosine(2)(*moments)),
    "relu(x)^1.3": _powers("1.3"),
    "relu(x)^2.2 + relu(x)^2.7": _powers("2.2", "2.7"),
}


def network(names, ntk, sigma_w=1, sigma_b=1, skip=0, normalize=False, trainable=True):
    """Return k(x, y) for one activation to each hidden layer. The σ's and `trainable` may be lists."""
    depth = len(names) + 1
    weights, biases, trained = (np.broadcast_to(own, depth).tolist() for own in (sigma_w, sigma_b, trainable))
    weights, biases = ([mp.mpf(str(sigma)) ** 2 for sigma in own] for own in (weights, biases))

    def kernel(x, y):
        a, b, c = (weights[0] * mp.fdot(*pair) + biases[0] for pair in ((x, x), (y, y), (x, y)))
        tangent = c * trained[0]
        for layer, name in enumerate(names, 1):
            (dual, slopes), w, bias = DUALS[name], weights[layer], biases[layer]
            left, right, kept = dual(a, a, a), dual(b, b, b), skip**2 * (layer < depth - 1)
            gain = w / mp.sqrt(left * right) if normalize else w
            own = gain * dual(a, b, c) + bias
            if ntk:
                tangent = own * trained[layer] + tangent * (gain * slopes(a, b, c) + kept)
            a, b = (w * (1 if normalize else mass) + bias + kept * q for mass, q in ((left, a), (right, b)))
            c = own + kept * c
        return tangent if ntk else c

    return kernel


def derivative(kernel, x, y, left, right):
    """Apply two operators, in the forms that `gram` takes."""

    @cache
    def moved(steps):
        point = [mp.mpf(value) + step * STEP for value, step in zip((*x, *y), steps, strict=True)]
        return kernel(point[: len(x)], point[len(x) :])

    def terms(operator):
        if operator == "laplacian":
            return [((column, column), 1) for column in range(len(x))]
        return operator.items() if isinstance(operator, dict) else [(operator, 1)]

    total = 0
    for (first, c), (second, d) in itertools.product(terms(left), terms(right)):
        columns = np.array([*first, *(len(x) + column for column in second)], int)
        for signs in itertools.product((1, -1), repeat=len(columns)):
            steps = tuple(map(int, np.bincount(columns, signs, 2 * len(x))))
            total += c * d * math.prod(signs) * moved(steps) / (2 * STEP) ** len(columns)
    return float(total)
