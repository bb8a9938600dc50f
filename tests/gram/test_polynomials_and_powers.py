"""The closed forms of polynomials and of whole powers between unequal variances, against mpmath."""

import mpmath as mp
import numpy as np
import pytest
import sympy

import symbolic_nk as nk
from proofs_checks.integrals.powers import pure_dual

# Parallel, nearly parallel and nearly opposite rows, a short one and a zero.
ROWS = np.array([[1, 0], [2, 0], [1, 1e-7], [-0.7, 1e-3], [0.3, 0.8], [1e-3, 1e-3], [0, 0]])


@pytest.fixture(autouse=True)
def enough_digits():
    with mp.workdps(120):
        yield


def by_isserlis(factors, left, right, covariance):
    """Return E p(u) p(v), by counting the pairings of u's and v's."""

    def unpaired(variance, n):
        return mp.fsum(
            c * mp.binomial(k, n) * mp.fac2(k - n - 1) * variance ** ((k - n) // 2)
            for k, c in enumerate(factors)
            if k >= n and (k - n) % 2 == 0
        )

    return mp.fsum(unpaired(left, n) * unpaired(right, n) * mp.fac(n) * covariance**n for n in range(len(factors)))


def ntk(dual, slopes, u, v, depth, bias):
    u, v = mp.matrix(list(u)), mp.matrix(list(v))
    left, right, kernel = ((a.T * b)[0] + bias for a, b in ((u, u), (v, v), (u, v)))
    total = kernel
    for _ in range(depth - 1):
        gain, kernel = slopes(left, right, kernel), dual(left, right, kernel) + bias
        left, right, total = dual(left, left, left) + bias, dual(right, right, right) + bias, kernel + gain * total
    return total


def assert_first_row(G, expected):
    assert (abs(G[0] - np.array(expected, float)) <= 1e-12 * np.sqrt(G[0, 0] * np.diag(G))).all()


@pytest.mark.parametrize(
    ("phi", "depth", "bias"),
    [
        (lambda: nk.activation_for(nk.DotProductKernel.matern(1.5), 24), 2, 0),
        (lambda: nk.Activation("(x^3 - 3x)/3 + x^2/pi"), 4, 0),
        (lambda: nk.Activation("100 + x/3"), 3, 1),
        (lambda: nk.Activation("x^2/4"), 9, 1),
    ],
)
def test_a_polynomial(phi, depth, bias):
    polynomial = sympy.Poly(phi().expr, nk.x)
    factors, slopes = ([mp.mpf(c.n(120)) for c in p.all_coeffs()[::-1]] for p in (polynomial, polynomial.diff()))
    duals = (lambda *moments, p=p: by_isserlis(p, *moments) for p in (factors, slopes))
    G, (dual, slope) = nk.NTK(phi(), depth, sigma_b=bias).gram(ROWS), duals
    assert_first_row(G, [ntk(dual, slope, ROWS[0], row, depth, bias) for row in ROWS])


def test_a_polynomial_keeps_tiny_angles_for_a_step():
    k, angle = nk.NNGP(["x^3 - x + 1", "sign(x)"], 3, sigma_b=0), mp.mpf(2) ** -30
    rho = by_isserlis([1, -1, 0, 1], 1, 1, mp.cos(angle)) / by_isserlis([1, -1, 0, 1], 1, 1, 1)
    assert k.gram([[1, 0], [1, float(angle)], [2, 0]])[0, 1] == pytest.approx(float(2 * mp.asin(rho) / mp.pi), 1e-14)


@pytest.mark.parametrize(("power", "left"), [(1, 0), (1, 1), (2, 0), (3, 1)])
@pytest.mark.parametrize("bias", [0, 1])
def test_a_whole_power(power, left, bias):
    """For the power 1, most pairs take the plain covariance, and the nearly parallel ones are done again."""

    def dual(a, b, covariance, order=0):
        factors = (power, -power * left) if order else (1, left)
        return pure_dual(mp.mpf(power - order), *factors, mp.sqrt(a * b), min(covariance / mp.sqrt(a * b), 1))

    G = nk.NTK(f"relu(x)^{power} + {left}*relu(-x)^{power}", 3, sigma_b=bias).gram(ROWS[:-1])
    assert_first_row(G, [ntk(dual, lambda *m: dual(*m, order=1), ROWS[0], row, 3, bias) for row in ROWS[:-1]])
