"""The route in float64 to a network's values and eigenvalues: its parts, its answers, and what it must leave alone."""

import math
from itertools import pairwise
from typing import NamedTuple

import mpmath
import numpy as np
import pytest
from hypothesis import assume, example, given, settings
from hypothesis import strategies as st
from random_networks import formulas, kernels_of, settings_of_networks
from scipy.integrate import quad

import symbolic_nk as nk
from symbolic_nk.float_route.jets import composed, expansions
from symbolic_nk.float_route.masses import Demands, hermite_masses
from symbolic_nk.numerics.legendre import wave_integrals
from symbolic_nk.spectrum.rodrigues import eigenvalues_by_parts

POINTS = np.array([-1, -0.6, 0, 0.3, 0.999, 1])


@pytest.fixture(autouse=True)
def _quiet_floats():
    with np.errstate(all="ignore"):
        yield


def in_floats(kernel, d, degrees):
    return kernel._source().float_eigenvalues(d, list(degrees), 7e-13)


@pytest.mark.parametrize("frequency", [1e-9, 0.7, 3 * math.pi, 38.5, 1e6, 1.234e21])
def test_a_legendre_polynomial_times_a_wave_is_integrated_at_any_frequency(frequency):
    low, high = 0.1, 2.3
    factors, bessels = wave_integrals(np.array([frequency]), np.array([low]), np.array([high]), 40)
    with mpmath.workdps(60):
        middle, half = (mpmath.mpf(high) + low) / 2, (mpmath.mpf(high) - low) / 2
        turn = frequency * half
        factor = 2 * half * mpmath.expj(frequency * middle) * mpmath.sqrt(mpmath.pi / (2 * turn))
        expected = [complex(factor * mpmath.besselj(k + 0.5, turn)) for k in range(40)]
    assert factors.item() * bessels.ravel() == pytest.approx(expected, rel=0, abs=4e-15 * max(map(abs, expected)))


@pytest.mark.parametrize("count", [1, 2, 3, 9, 21])
def test_jets_compose_as_polynomials_do(count):
    outer, inner = np.arange(1, count + 1) % 3 + 1.0, np.arange(1, count) % 2 + 1.0
    expected = np.polynomial.Polynomial(outer)(np.polynomial.Polynomial([0, *inner])).coef[:count]
    assert composed(outer[None, :, None], inner[:, None]).ravel() == pytest.approx(expected, rel=1e-15)


class Power(NamedTuple):
    """The kernel tⁿ."""

    n: int
    order: int

    def jets(self, below, above):
        e, signs = np.minimum(below, above), np.where(below > above, -1, 1)
        rows = (
            math.comb(self.n, k) * e**k * np.exp((self.n - k) * np.log1p(-e)) * signs ** ((self.n - k) % 2)
            for k in range(self.order + 1)
        )
        return np.array(list(rows)), np.zeros((self.order + 1, len(e)))

    def errors(self, below, above, jets):
        return 4e-16 * (self.order + 2 + abs(self.n * np.log1p(-below))) * abs(jets)


@settings(max_examples=4 * settings().max_examples)
@given(
    st.integers(0, 40) | st.integers(0, 10**9),
    st.sampled_from([1, 2, 3, 9, 60, 783]),
    st.integers(0, 24) | st.integers(0, 300),
    st.sampled_from([20, 24]),
)
@example(20, 783, 20, 20)
def test_rodrigues_rule_suits_every_power(k, d, l, order):
    n, order = l + 2 * k, min(l, order)
    with mpmath.workdps(40):
        exact = mpmath.factorial(n) / mpmath.factorial(k) / mpmath.rf(mpmath.mpf(d + 1) / 2, l + k) / mpmath.mpf(2) ** n
    assume(exact > 1e-200)
    (value,), (error,), _ = eigenvalues_by_parts(Power(n, order), d, [l])
    assert abs(value - exact) <= error
    assert l > order or abs(value - exact) < 1e-13 * exact


@pytest.mark.parametrize("variance", [1e-6, 3.0, 1e30])
def test_the_masses_of_relu_give_its_dual_however_close_to_one(variance):
    e = np.array([1, 0.3, 1e-4, 1e-12, 1e-40])
    masses = hermite_masses(nk.Activation("relu"), variance, 0, Demands(20))
    ((below, _, _, slopes, _),) = expansions(masses, 2, e, 2 - e, False)
    with mpmath.workdps(120):
        angles = [mpmath.acos(1 - mpmath.mpf(gap)) for gap in e]
        duals = [(mpmath.sin(angle) + (mpmath.pi - angle) * mpmath.cos(angle)) / mpmath.pi for angle in angles]
        assert below == pytest.approx([float(1 - dual) for dual in duals], rel=3e-15, abs=0)
        second = [float(gap / mpmath.pi / mpmath.sin(angle)) for gap, angle in zip(e, angles, strict=True)]
    assert slopes[1] == pytest.approx(second, rel=1e-14, abs=0)


@pytest.mark.parametrize("variance", [0.3, 1e4, 1e50])
def test_the_masses_of_erf_give_its_dual_at_every_scale(variance):
    e = np.array([1, 1e-3, 0.1 / (1 + variance), 1e-70])
    (dual,) = expansions(hermite_masses(nk.Activation("erf"), variance, 0, Demands(20)), 0, e, 2 - e, False)
    with mpmath.workdps(200):
        share = 1 / (1 + 1 / (2 * mpmath.mpf(variance)))
        expected = [float(1 - mpmath.asin(share * (1 - mpmath.mpf(gap))) / mpmath.asin(share)) for gap in e]
    assert dual.below == pytest.approx(expected, rel=1e-14, abs=0)


def test_a_deep_network_with_a_large_variance_meets_its_closed_form():
    depth, weight, degrees = 10, 25, range(12)

    def ntk(angle):
        variance, nngp = mpmath.mpf(1 + weight), 1 + weight * mpmath.cos(angle)
        kernel = nngp
        for _ in range(depth - 1):
            slopes = 4 / mpmath.pi / mpmath.sqrt((1 + 2 * variance) ** 2 - 4 * nngp * nngp)
            variance, nngp = (
                1 + weight * 2 / mpmath.pi * mpmath.asin(2 * c / (1 + 2 * variance)) for c in (variance, nngp)
            )
            kernel = nngp + weight * slopes * kernel
        return kernel

    with mpmath.workdps(30):
        nodes, weights = mpmath.gauss_quadrature(20, "legendre")
        edges = [0, *(mpmath.pi * share for share in [*(0.5**k for k in range(16, 1, -1)), 0.5, 0.75, 0.9, 1])]
        halves = [(low, (high - low) / 2) for low, high in pairwise(edges)]
        rule = [(low + half * (u + 1), half * w) for low, half in halves for u, w in zip(nodes, weights, strict=True)]
        terms = [(angle, w * ntk(angle) / mpmath.pi) for angle, w in rule]
        expected = {l: float(mpmath.fsum(term * mpmath.cos(l * angle) for angle, term in terms)) for l in degrees}
    assert in_floats(nk.NTK("erf", depth, 5, 1), 1, degrees) == pytest.approx(expected, rel=1e-13, abs=0)


@pytest.mark.parametrize(
    ("kernel", "d", "count"),
    [
        (nk.NTK("tanh", 3), 2, 100),
        (nk.NNGP("softsign", 3), 2, 100),
        (nk.NTK("relu6", 3, 3, 0.3), 3, 20),
        (nk.NNGP("sign(x - 1) + x", 3, 2, 0, skip=0.5), 1, 20),
        (nk.NTK(["hardtanh", "silu"], sigma_w=2, normalize=True, trainable=[False, True, True]), 783, 20),
    ],
    ids=str,
)
def test_floats_answer_ordinary_questions_as_balls_do(kernel, d, count):
    expected = dict(enumerate(map(float, kernel.eigenvalues(d, range(count), digits=14))))
    assert in_floats(kernel, d, range(count)) == pytest.approx(expected, rel=2e-13, abs=0)
    values = np.array(kernel(POINTS, digits=16), float)
    assert abs(kernel._source().float_values(1 - POINTS, 1 + POINTS, 7e-14) - values).max() < 1e-14 * values[-1]


def test_floats_serve_sums_and_products():
    first, second, degrees = nk.NTK("tanh", sigma_w=3, sigma_b=0), nk.NNGP("relu"), range(1, 12)
    total, product = 2**0.5 * (first + 3) + second, first * second + 1
    expected = dict(zip(degrees, map(float, total.eigenvalues(2, degrees, digits=14)), strict=True))
    assert in_floats(total, 2, [0, *degrees]) == pytest.approx(expected, rel=2e-13, abs=0)
    assert in_floats(product, 2, degrees) == {}
    values = np.array(product(POINTS, digits=16), float)
    assert abs(product._source().float_values(1 - POINTS, 1 + POINTS, 7e-14) - values).max() < 1e-14 * values[-1]


def test_a_flat_piece_needs_no_endless_panels():
    found = in_floats(nk.NNGP("exp(-1/x) if x > 0 else 0", sigma_b=0), 1, [0])

    # On the circle, μ_0 is the mean over the weights of the square of a neuron's mean over the angle.
    def integral(function, end):
        return quad(function, 0, end, epsabs=1e-15, epsrel=1e-13)[0]

    def over_angle(radius):
        return integral(lambda angle: math.exp(-1 / (radius * math.sin(angle))), math.pi / 2) / math.pi

    expected = integral(lambda radius: over_angle(radius) ** 2 * radius * math.exp(-radius * radius / 2), 10)
    assert found == pytest.approx({0: expected}, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    ("kernel", "t"),
    [
        (nk.NNGP("2*sigmoid(x) - 1", 60, 10, 0), -1),
        (nk.NNGP("erf(x) + 1e-8", 30, 10, 0), -1),
        (nk.NNGP(["sigmoid(x) - 1/2", "sign", "sign", "sign"], sigma_b=0), -1),
        (nk.NNGP("sign(x - 1)", 8, 1, 0.1), "1 - 1e-200"),
        (nk.NNGP("sign(x - 1)", 8, 1, 0.1), "1 - 1e-330"),
        (nk.NNGP("tanh", 3, [1, 1, 1e-160], 0), 0.5),
        (nk.NNGP("tanh", 2, [1, 1e-200], 1e-200), 0.5),
    ],
    ids=range(7),
)
def test_what_floats_round_away_is_not_magnified_into_a_value(kernel, t):
    assert abs(kernel(t, digits=11) / kernel(t, digits=14) - 1) < 1e-11


@pytest.mark.parametrize(
    ("kernel", "d", "l"),
    [
        (nk.NNGP("cos(x + 1e-6)", 20, 3, 0), 1, 1),
        (nk.NNGP("1e-150*tanh(x)", 2, [1, 1e150], 0.1), 2, 99),
        (nk.NTK("tanh", 3), 10**6, 1),
        (nk.NNGP("hardtanh", 20, 2, 0.05, normalize=True), 783, 0),
    ],
    ids=range(4),
)
def test_what_floats_round_away_does_not_reach_an_eigenvalue(kernel, d, l):
    assert kernel.eigenvalues(d, [l])[0] == pytest.approx(float(kernel.eigenvalues(d, [l], 14)[0]), rel=1e-12, abs=0)


@settings(max_examples=max(settings().max_examples // 4, 4))
@given(formulas(), settings_of_networks(), st.sampled_from([1, 2, 9, 300]))
def test_what_floats_answer_is_right(formula, network, d):
    kernel = kernels_of(formula, network)[-1]
    found = in_floats(kernel, d, range(12))
    expected = dict(zip(found, map(float, kernel.eigenvalues(d, list(found), digits=14)), strict=True))
    assert found == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "formula",
    [
        "tanh(x) + 1e-12*relu(x)",
        "tanh(x) + 1e30*relu(x - 17)",
        "tanh(x) + 1e-14*cos(9*x)",
        "tanh(x) + 1e-16/(1 + 4*x^2)",
        "tanh(x) + 1e-9*exp(-16*(x - 1)^2)",
    ],
)
def test_a_faint_feature_that_rules_a_high_degree_is_not_missed(formula):
    kernel, degrees = nk.NNGP(formula, sigma_b=0), [2, 70, 71]
    expected = list(map(float, kernel.eigenvalues(1, degrees, digits=14)))
    assert expected[1] > 0
    assert kernel.eigenvalues(1, degrees) == pytest.approx(expected, rel=1e-12, abs=0)
