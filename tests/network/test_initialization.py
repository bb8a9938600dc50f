"""Gains, fixed points, the edge of chaos and shaping, against published values and plain quadrature."""

import math
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import integrate, optimize

import symbolic_nk as nk


def mean(function, variance, kinks=()):
    """Return E f(u) by SciPy's adaptive quadrature."""
    deviation = math.sqrt(variance)
    points = [kink / deviation for kink in (0, *kinks) if abs(kink) < 12 * deviation]
    value, _ = integrate.quad(
        lambda z: function(deviation * z) * math.exp(-z * z / 2), -12, 12, points=points, epsabs=1e-13, limit=200
    )
    return value / math.sqrt(2 * math.pi)


@pytest.mark.parametrize(("bias", "weight"), [(0.04, 1.700796372137), (0.05, 1.760954639607), (0.09, 1.947654631709)])
def test_the_edge_of_tanh(bias, weight):
    edge = nk.edge_of_chaos("tanh", f"sqrt({bias})")
    assert edge.sigma_w**2 == pytest.approx(weight, rel=1e-12)
    assert (edge.stable, edge.chi, edge.phase, edge.correlation, edge.depth_scale) == (True, 1, "critical", 1, math.inf)


def test_other_known_values():
    assert nk.edge_of_chaos("elu", 0.2).sigma_w == pytest.approx(1.229251124137, rel=1e-12)
    silu = nk.edge_of_chaos("silu", 0.2)
    assert (round(silu.sigma_w, 5), round(silu.slope, 3), silu.stable) == (1.67953, 1.099, False)
    gains = [nk.gain(name, centered=True) for name in ("relu", "gelu")]
    assert gains == pytest.approx([1.712858550450, 1.700926243363], rel=1e-12)
    zero, far = nk.critical_points("gelu")
    assert (zero.variance, zero.sigma_w, zero.stable) == (0, 2, False)
    assert (far.sigma_b**2, far.sigma_w**2) == pytest.approx((0.172922390756, 1.983058257438), abs=1e-12)


def test_forty_digits_against_the_arcsine_kernel():
    def mass(q):
        return 2 / mpmath.pi * mpmath.asin(2 * q / (1 + 2 * q))

    def gradient(q):
        return 4 / mpmath.pi / mpmath.sqrt(1 + 4 * q)

    with mpmath.workdps(50):
        b = mpmath.mpf("0.09")
        q = mpmath.findroot(lambda q: q - mass(q) / gradient(q) - b, 0.7)
        edge = nk.edge_of_chaos("erf", 0.3, digits=40)
        assert abs(edge.variance / q - 1) < 1e-39
        assert abs(edge.sigma_w**2 * gradient(q) - 1) < 1e-39
        value = nk.NNGP("erf", sigma_w="critical", sigma_b=0.3)(1, digits=40)
        assert abs(value - b - mass(b + 1 / gradient(q)) / gradient(q)) < 1e-38

        q = mpmath.findroot(lambda q: 1 + 9 * mass(q) - q, 8)
        c = mpmath.findroot(lambda c: (1 + 18 / mpmath.pi * mpmath.asin(2 * q * c / (1 + 2 * q))) / q - c, 0.3)
        slope = 36 / mpmath.pi / mpmath.sqrt((1 + 2 * q) ** 2 - (2 * q * c) ** 2)
        (point,) = nk.fixed_points("erf", 3, 1, digits=30)
        assert point.phase == "chaotic"
        assert abs(point.correlation / c - 1) < 1e-29
        assert abs(point.depth_scale * mpmath.log(slope) + 1) < 1e-29


def test_closed_forms():
    a = nk.Activation("leaky_relu(x, a)").parameters[0]
    assert (nk.edge_of_chaos("leaky_relu(x, a)", exact=True).sigma_w ** 2 - 2 / (1 + a**2)).simplify() == 0
    assert nk.critical_points("gelu", exact=True)[1].variance == (3 + sympy.sqrt(17)) / 2
    assert nk.edge_of_chaos("exp", 10, exact=True).sigma_w == sympy.exp(-101)  # E e^2u = e^2q for φ and φ′ alike
    low, high = nk.fixed_points("x^2", 1, "1/4", exact=True)  # 3q² − q + 1/16 = 0
    assert (low.variance, high.variance, low.stable, high.stable) == (
        sympy.Rational(1, 12),
        sympy.Rational(1, 4),
        True,
        False,
    )
    for call in (lambda: nk.gain("tanh", exact=True), lambda: nk.edge_of_chaos("tanh", 1, exact=True)):
        with pytest.raises(nk.NoClosedForm):
            call()


@pytest.mark.parametrize(("offset", "count"), [("-1e-30", 2), ("0", 1), ("1e-30", 0)])
def test_two_fixed_points_merge(offset, count):
    """The map 3q² + b touches the diagonal at b = 1/12."""
    points = nk.fixed_points("x^2", 1, f"sqrt(1/12 + {offset})")
    assert [point.variance for point in points] == pytest.approx([1 / 6] * count, rel=1e-12)
    assert [point.stable for point in points] == [True, False][2 - count :]


@pytest.mark.parametrize(
    ("phi", "sigma_w", "sigma_b", "variances"),
    [
        ("relu", "sqrt(2 - 1e-30)", 1, [2e30]),
        ("relu", 1, 1e-20, [2e-40]),
        ("relu", "he", 1, []),
        ("tanh", "sqrt(1 + 2e-25)", 0, [0, 1e-25]),  # E tanh(u)² = q − 2q² + …
        ("x^2", 1e-12, 0, [0, 1e24 / 3]),
        ("sin", 1000, 0, [0, 5e5]),
        ("sign", 2, 1, [5]),
        ("3", 2, 1, [37]),
        ("exp", 1, 1, []),
    ],
)
def test_fixed_points_on_the_whole_half_line(phi, sigma_w, sigma_b, variances):
    assert [point.variance for point in nk.fixed_points(phi, sigma_w, sigma_b)] == pytest.approx(
        variances, rel=1e-12, abs=0
    )


def test_the_search_follows_the_activations_scale():
    assert nk.critical_points("gelu(1e12*x)")[1].variance == pytest.approx((3 + 17**0.5) / 2e24, rel=1e-12, abs=0)


def test_the_correlation_just_past_the_edge():
    """To first order the gap is 2(χ − 1)/(σ_w² q E φ″²), and the map's slope there is 2 − χ."""
    (point,) = nk.fixed_points("sin", nk.edge_of_chaos("sin", 0.2).sigma_w + 1e-6, 0.2)
    curvature = point.sigma_w**2 * point.variance * (1 - math.exp(-2 * point.variance)) / 2
    assert 1 - point.correlation == pytest.approx(2 * (point.chi - 1) / curvature, rel=1e-4)
    assert point.depth_scale == pytest.approx(1 / (point.chi - 1), rel=1e-4)


def test_a_narrow_bump_far_out_is_not_missed():
    """The square of the bump has the integral 1e10·√(π/2e8), so it acts as a point mass at 50."""
    mass = 1e10 * math.sqrt(math.pi / 2e8)

    def excess(q):
        return mass * math.exp(-1250 / q) / math.sqrt(2 * math.pi * q) - q

    expected = [0, optimize.brentq(excess, 50, 1000), optimize.brentq(excess, 1000, 1e5)]
    points = nk.fixed_points("1e5*exp(-1e8*(x - 50)^2) + 1e-9*x", 1, 1e-9)
    assert [point.variance for point in points] == pytest.approx(expected, rel=1e-6, abs=1e-12)


@settings(max_examples=6, deadline=None)
@given(
    st.sampled_from(["tanh", "elu", "hardswish", "softplus", "sin", "hardtanh"]),
    st.integers(5, 30).map(lambda n: n / 10),
    st.integers(1, 10).map(lambda n: n / 10),
)
def test_iterating_the_map_ends_at_the_first_fixed_point(name, sigma_w, sigma_b):
    phi, z = nk.Activation(name), np.linspace(-9, 9, 4001)
    weights, q = np.exp(-z * z / 2) / np.exp(-z * z / 2).sum(), 0.0
    for _ in range(400):
        q = min(sigma_b**2 + sigma_w**2 * weights @ phi(math.sqrt(q) * z) ** 2, 1e3)
    points = nk.fixed_points(name, sigma_w, sigma_b)
    if not points or points[0].slope > 0.97:
        assert q > 10
    else:
        assert (points[0].variance, points[0].stable) == (pytest.approx(q, rel=1e-3), True)


@pytest.mark.parametrize("sigma_w", ["he", "critical", math.sqrt(2), np.sqrt(2)])
def test_relu_keeps_every_variance(sigma_w):
    (point,) = nk.fixed_points("relu", sigma_w, 0)
    assert (point.variance, point.slope, point.phase, point.stable) == (None, 1, "critical", True)
    assert "every variance" in repr(point)


def test_the_variance_zero_is_judged_past_its_slope():
    assert [nk.edge_of_chaos(name).stable for name in ("tanh", "relu6", "gelu", "x + x^3")] == [
        True,
        True,
        False,
        False,
    ]
    zero, _ = nk.fixed_points("tanh", 2, 0)
    assert (zero.variance, zero.chi, zero.stable, zero.correlation) == (0, 4, False, None)


def test_a_rounded_critical_scale_is_critical():
    edge = nk.edge_of_chaos("tanh", 0.3)
    assert nk.fixed_points("tanh", edge.sigma_w, 0.3) == nk.fixed_points("tanh", "critical", 0.3) == (edge,)
    assert [nk.fixed_points("tanh", edge.sigma_w + step, 0.3)[0].phase for step in (-1e-12, 1e-12)] == [
        "ordered",
        "chaotic",
    ]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: nk.edge_of_chaos("relu", 0.1), "adds σ_b² to the variance"),
        (lambda: nk.edge_of_chaos("sign"), "infinite"),
        (lambda: nk.edge_of_chaos("softplus", 1), "χ < 1"),
        (lambda: nk.edge_of_chaos("x^2"), "positive sigma_b"),
        (lambda: nk.edge_of_chaos("tanh", -1), "sigma_b"),
        (lambda: nk.edge_of_chaos("elu(alpha=a)", 1), "parameter a"),
        (lambda: nk.critical_points("softshrink"), "whole edge"),
        (lambda: nk.fixed_points("tanh", "s"), "sigma_w"),
        (lambda: nk.gain("tanh", 0), "variance"),
        (lambda: nk.gain("2", centered=True), "constant"),
        (lambda: nk.gain("tanh", digits=5, exact=True), "either"),
        (lambda: nk.NTK("tanh", 3, sigma_w="critical", skip=1), "skip"),
        (lambda: nk.shaped("tanh", 1), "linear"),
        (lambda: nk.shaped("relu", 1.01), "variance_slope=False"),
        (lambda: nk.shaped("exp", 1.01), "No α and β"),
    ],
)
def test_a_refusal_gives_its_reason(call, cause):
    with pytest.raises(nk.InvalidInput, match=cause):
        call()


def test_critical_networks():
    """The scale suits each layer's activation, and the bias that it starts with."""
    kernel = nk.NTK(["tanh", "elu"], sigma_w=[30, "critical", "critical"], sigma_b=0.4, sigma_i=0.5)
    assert list(map(float, kernel.architecture.sigma_w)) == pytest.approx([30, 1.700796372137**0.5, 1.229251124137])
    assert pickle.loads(pickle.dumps(kernel)) == kernel
    assert nk.NTK("relu", sigma_w="critical", sigma_b=0) == nk.NTK("relu", sigma_w="he", sigma_b=0)


def test_shaping_tanh():
    psi = nk.shaped("tanh", 1.0027709659)
    expected = 0.0746107306, 0.5566915200, -0.5034378769, 18.00263596
    assert (psi.alpha, psi.beta, psi.delta, psi.gamma) == pytest.approx(expected, rel=1e-6)
    copy = pickle.loads(pickle.dumps(psi))
    assert (copy, copy.alpha) == (psi, psi.alpha)


def test_a_start_where_the_activation_is_flat_is_no_solution():
    # With β = 1 and so small an α, the kink at 6 is too far out to count.
    clipped, plain = (nk.shaped(name, "1.0001", variance_slope=False, digits=15) for name in ("relu6", "relu"))
    assert clipped.beta == 1 and float(clipped.alpha) == pytest.approx(float(plain.alpha), rel=1e-13)
    slope = clipped.derivative()
    assert mean(lambda u: slope(u) ** 2, 1, [float(clipped.kinks[0])]) == pytest.approx(1.0001, abs=1e-10)


@pytest.mark.parametrize(("name", "variance_slope"), [("selu", True), ("softplus", True), ("relu", False)])
def test_a_shaped_activation_meets_its_conditions(name, variance_slope):
    psi = nk.shaped(name, 1.05, variance_slope=variance_slope)
    slope, kinks = psi.derivative(), [float(kink) for kink in psi.kinks]
    integrands = psi, lambda u: psi(u) ** 2, lambda u: slope(u) ** 2, lambda u: u * psi(u) * slope(u)
    measured = [mean(integrand, 1, kinks) for integrand in integrands[: 3 + variance_slope]]
    assert measured == pytest.approx([0, 1, 1.05, 1][: len(measured)], abs=1e-10)


def test_kinks_that_mirror_each_other_leave_the_slope_at_chi():
    # φφ″ is odd for a constant plus softshrink. So the slope is χ = σ_w²·P(|u| > 1/2).
    point = nk.edge_of_chaos("softshrink(x) + 1/10", 0.3)
    assert point.slope == 1
    assert point.sigma_w**2 * math.erfc(0.5 / math.sqrt(2 * point.variance)) == pytest.approx(1, rel=1e-12)
