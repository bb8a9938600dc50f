"""Gram matrices, finite networks and float values of fractional powers, against mpmath."""

import mpmath as mp
import numpy as np
import pytest

import symbolic_nk as nk
from proofs_checks.integrals.powers import pure_dual, shifted_dual


@pytest.fixture(autouse=True)
def enough_digits():
    with mp.workdps(50):
        yield


def polar(u, v):
    u, v = mp.matrix(list(u)), mp.matrix(list(v))
    return mp.norm(u), mp.norm(v), min((u.T * v)[0] / mp.norm(u) / mp.norm(v), 1)


def assert_close(G, entries):
    for (i, j), expected in entries.items():
        assert abs(G[i, j] - expected) < 1e-12 * np.sqrt(G[i, i] * G[j, j])


@pytest.mark.parametrize(("power", "left"), [("1.3", 0), ("0.51", -1), ("1.5", 2)])
def test_a_pure_power_off_the_sphere(power, left):
    X = np.array([[1, 0], [3, 3e-9], [-0.01, 1e-7], [20, 30], [0.5, 0.01]])
    G = nk.NTK(f"relu(x)^{power} + {left}*relu(-x)^{power}", sigma_b=0).gram(X)
    alpha, entries = mp.mpf(power), {}
    for j in range(len(X)):
        a, b, rho = polar(X[0], X[j])
        slopes = pure_dual(alpha - 1, alpha, -alpha * left, a * b, rho)
        entries[0, j] = pure_dual(alpha, 1, left, a * b, rho) + a * b * rho * slopes
    assert_close(G, entries)


def test_a_shifted_power_off_the_sphere():
    """The cluster is interpolated. Then come a parallel row, an opposite one, and one for Mehler's series."""
    cluster = np.array([1.2, 0.08]) + np.random.default_rng(0).uniform(-0.01, 0.01, (30, 2))
    X = np.vstack([[1.1, 0], cluster, [2, 0], [-1.3, 0.01], [1, 1]])
    k = nk.NTK("relu(x + 1/3)^0.6", sigma_b=0)
    row, diagonal = k.gram(X[:1], X)[0], k.diagonal(X)
    for j in (0, 7, -3, -2, -1):
        a, b, rho = polar(X[0], X[j])
        with mp.workdps(30 if rho == 1 else 17):  # A parallel row has a second infinite peak.
            alpha, place = mp.mpf("0.6"), -mp.mpf(1) / 3
            values, slopes = (shifted_dual(power, place, a, b, rho) for power in (alpha, alpha - 1))
        assert abs(row[j] - values - a * b * rho * alpha**2 * slopes) < 1e-12 * np.sqrt(diagonal[0] * diagonal[j])


@pytest.mark.parametrize("power", ["0.51", "0.5001"])
def test_a_power_whose_slope_barely_has_a_square(power):
    """Most of E φ′² lies within 1e-300 of the kink. Parallel rows have a closed form, and balls judge the rest."""
    X, alpha, entries = np.array([[1, 0], [2, 0], [1, 1e-3]]), mp.mpf(power), {}
    G = nk.NTK(f"relu(x)^{power} + relu(x)", sigma_b=0).gram(X)

    def moment(exponent):
        return 2 ** (exponent / 2 - 1) * mp.gamma((exponent + 1) / 2) / mp.sqrt(mp.pi)

    for j, b in enumerate((1, 2)):  # φ(u)φ(bu) + b·φ′(u)φ′(bu), term by term
        terms = [(p, q) for p in (alpha, 1) for q in (alpha, 1)]
        entries[0, j] = sum(b**q * (moment(p + q) + p * q * moment(p + q - 2)) for p, q in terms)
    assert_close(G, entries)
    shifted, rows = nk.NTK(f"tanh(relu(x - 1)^{power})", 3), X[::2] / np.hypot(*X[::2].T)[:, None]
    assert_close(shifted.gram(rows), {(0, j): shifted(mp.nstr(polar(rows[0], rows[j])[2], 40)) for j in (0, 1)})


def test_two_powers_whose_mass_floats_cannot_tell_apart_are_refused():
    with pytest.raises(nk.PrecisionError, match="several powers"):
        nk.NTK("relu(x)^0.501 + relu(x)^0.502").gram([[1, 0], [2, 0]])


def test_tiny_angles_survive_rough_layers():
    """Each layer takes about the root of 1 − ρ, so the third shows the relative error of the first."""
    angles = np.array([0, 1e-9, 1e-3, 3])
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    for formula in ("sign(x)*abs(x)^0.05", "x + sign(x)*abs(x)^0.05"):
        k = nk.NNGP(formula, 4)
        expected = k([mp.nstr(polar(X[0], row)[2], 50) for row in X], digits=15)
        assert_close(k.gram(X), {(0, j): value for j, value in enumerate(expected)})


def test_an_infinite_ntk_is_refused():
    with pytest.raises(nk.UndefinedKernel, match="not integrable"):
        nk.nngp_and_ntk(nk.NNGP("cbrt(x)"), [[1.0, 2.0]])
    with pytest.raises(nk.UndefinedKernel, match="not integrable"):
        nk.FiniteNetwork("sign(x)*sqrt(abs(x))", [2, 5, 1]).ntk([[1.0, 2.0]])


def test_a_variance_that_underflows_is_not_magnified():
    with pytest.raises(nk.InvalidInput, match="collapses"):
        nk.NNGP("cbrt(x)", 4, sigma_b=0).gram([[1e-170, 0], [1, 1]])


def test_float_values_next_to_a_branch_point():
    points = [1e-300, 1e-40, 1e-8, 3.0, 1e200]
    for formula, function in [
        ("relu(x)^1.01", lambda u: u ** mp.mpf("1.01")),
        ("cbrt(tanh(x))", lambda u: mp.cbrt(mp.tanh(u))),
    ]:
        assert nk.Activation(formula)(points) == pytest.approx([float(function(mp.mpf(u))) for u in points], 1e-14, 0)


def test_a_wide_network_nears_its_ntk():
    X = [[0.6, 0.8], [1.0, -1.0]]
    limit = nk.NTK("relu(x - 1/2)^0.9").gram(X)
    assert np.abs(nk.FiniteNetwork("relu(x - 1/2)^0.9", [2, 200_000, 1]).ntk(X) - limit).max() < 0.02 * limit.max()


def test_a_zero_row_meets_an_infinite_slope():
    X = [[0.0], [1.0]]
    assert nk.NTK("relu(x)^0.75", 3, sigma_b=0).gram(X)[0].tolist() == [0, 0]
    with pytest.raises(nk.UndefinedKernel, match="slope"):
        nk.NTK("relu(x)^0.75", sigma_i=0).gram(X)
