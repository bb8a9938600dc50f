"""Sizes and variances at the edge of use, against formulas that are known in closed form."""

import mpmath
import numpy as np
import pytest
from mpmath import mp, mpf

import symbolic_nk as nk


@pytest.fixture(autouse=True)
def forty_digits():
    with mpmath.workdps(40):
        yield


def monomial_eigenvalue(n, l, d):
    half = mpf(d + 1) / 2
    return mp.gamma(half) * mp.factorial(n) / (2**n * mp.factorial((n - l) // 2) * mp.gamma(half + (n + l) // 2))


def relu_eigenvalue(l, d):
    """The dual of |x|/2 has μ_l = (d + 1)·(the Funk–Hecke coefficient of |t|/2)², for even l ≥ 2."""
    ratio = mp.gamma(mpf(d + 1) / 2) * mp.gamma(mpf(l - 1) / 2) / mp.gamma(mpf(l + d + 2) / 2)
    return (d + 1) * (ratio / (4 * mp.pi)) ** 2


@pytest.mark.parametrize(("d", "l"), [(1, 2), (2, 998), (2, 10**4), (3, 10**6), (100, 300), (3071, 200)])
def test_relu_at_high_degree_and_dimension(d, l):
    (value,) = nk.Dual("relu").eigenvalues(d, [l], digits=15)
    assert abs(value / relu_eigenvalue(l, d) - 1) < 1e-14


def test_a_long_run_of_degrees():
    values = nk.Dual("relu").eigenvalues(2, range(3000))
    np.testing.assert_allclose(values[2::2], [float(relu_eigenvalue(l, 2)) for l in range(2, 3000, 2)], rtol=1e-12)
    assert not values[3::2].any()


@pytest.mark.parametrize(("variance", "l"), [(1, 301), ("1/10000", 41), (10**4, 99)])
def test_sine_far_below_float_range(variance, l):
    """The dual of sin is exp(−q)·sinh(qt), and exp(qt) has Bessel functions as eigenvalues."""
    q = mpf(1) / 10000 if isinstance(variance, str) else mpf(variance)
    expected = mp.exp(-q) * mp.sqrt(mp.pi / (2 * q)) * mp.besseli(l + mpf(1) / 2, q)
    kernel = nk.Dual("sin", variance)
    assert abs(kernel.eigenvalues(2, [l], digits=20)[0] / expected - 1) < 1e-19
    assert kernel.eigenvalues(2, [l])[0] == pytest.approx(float(expected), rel=1e-12, abs=0)


@pytest.mark.parametrize("variance", [10**-4, 30, 10**6])
@pytest.mark.parametrize("t", [-0.4, 1 - 2**-20, 1 - 2**-52])
def test_erf_at_every_variance(variance, t):
    q = mpf(str(variance))
    kernel = nk.NTK("erf", sigma_w=f"sqrt({variance})", sigma_b=0)
    nngp = 2 / mp.pi * mp.asin(2 * q * t / (1 + 2 * q))
    expected = q * (nngp + q * t * 4 / mp.pi / mp.sqrt((1 + 2 * q) ** 2 - (2 * q * t) ** 2))
    assert abs(kernel(t) - expected) < 1e-13 * kernel(1)


def test_one_hundred_digits():
    with mpmath.workdps(120):
        t = mpf(99) / 100
        expected = (mp.sqrt(1 - t * t) + t * (mp.pi - mp.acos(t))) / (2 * mp.pi)
        assert abs(nk.Dual("relu")("99/100", digits=100) - expected) < mpf(10) ** -99


def test_depth_one_hundred():
    rho, ntk = mpf(1) / 4, mpf(1) / 2
    for _ in range(99):
        slope = 1 - mp.acos(rho) / mp.pi
        rho = mp.sqrt(1 - rho * rho) / mp.pi + rho * slope
        ntk = 2 * rho + slope * ntk
    assert abs(nk.NTK("relu", 100, "sqrt(2)", 0)(0.25) - ntk) < 1e-13 * 200


def test_deep_sign_network_near_one():
    gap = mpf(2) ** -53
    for _ in range(5):
        gap = 4 / mp.pi * mp.asin(mp.sqrt(gap / 2))
    assert abs(nk.NNGP("sign", 6, sigma_b=0)(1 - 2.0**-53) - (1 - gap)) < 1e-13


def test_a_narrow_bump_is_not_stepped_over():
    bump = "exp(-10000*(x - 5/2)^2)"
    mean = mp.exp(-mpf(62500) / 20001) / mp.sqrt(20001)
    with_bump, without = (nk.hermite_coefficients(f, 300)[0] for f in (f"tanh(x)^2 + {bump}", "tanh(x)^2"))
    assert with_bump - without == pytest.approx(float(mean), rel=1e-11)


def test_a_tiny_ripple_rules_the_high_eigenvalues():
    """Past the Hermite coefficients of erf, those of the ripple remain, and its dual has Bessel eigenvalues."""
    (value,) = nk.Dual("erf(x/4) + 10^-15*sin(30*x)").eigenvalues(2, [61])
    expected = mpf(10) ** -30 * mp.exp(-900) * mp.sqrt(mp.pi / 1800) * mp.besseli(61.5, 900)
    assert value == pytest.approx(float(expected), rel=1e-12, abs=0)


def test_polynomial_kernels_have_exact_zeros():
    kernel = nk.Dual("x^3 - 3*x")  # its dual is 6t³
    assert kernel.taylor(5).tolist() == [0, 0, 0, pytest.approx(6, rel=1e-12), 0]
    expected = [0, 6 * monomial_eigenvalue(3, 1, 4), 0, 6 * monomial_eigenvalue(3, 3, 4), 0, 0]
    np.testing.assert_allclose(kernel.eigenvalues(4, range(6)), np.array(expected, dtype=float), rtol=1e-12)
    assert nk.NNGP("x^3", 3, sigma_b=0).taylor(12, digits=20)[::2] == [0] * 6


def test_surface_measure():
    kernel = nk.NTK("elu")
    np.testing.assert_allclose(kernel.eigenvalues(2, [3], measure="surface"), 4 * np.pi * kernel.eigenvalues(2, [3]))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: nk.NNGP("exp", 8)(0.5), "explodes in layer"),
        (lambda: nk.NNGP("softshrink", 12, sigma_b=0)(0.5), "collapses in layer"),
        (lambda: nk.NNGP("x^2", 12)(0.5), "digits"),
        (lambda: nk.NNGP("relu")(1.5), r"\[-1, 1\]"),
        (lambda: nk.NNGP("relu")(float("nan")), r"\[-1, 1\]"),
        (lambda: nk.NNGP("relu")(0.5, digits=10**9), "digits"),
        (lambda: nk.NNGP("relu").eigenvalues(2, 10), "range"),
        (lambda: nk.NNGP("relu").eigenvalues(2, [-1]), "degree"),
        (lambda: nk.NNGP("relu").eigenvalues(2, range(10**12)), "At most"),
        (lambda: nk.NNGP("relu").eigenvalues(0, [1]), "d "),
        (lambda: nk.NNGP("relu").eigenvalues(2, [1], measure="area"), "measure"),
        (lambda: nk.hermite_coefficients("relu", 3, variance=0), "positive"),
    ],
)
def test_refusals_name_their_cause(call, message):
    with pytest.raises(nk.Error, match=message):
        call()


def test_a_long_array_of_points():
    t = np.linspace(-1, 1, 20_001)
    values = nk.Dual("relu")(t)
    expected = (np.sqrt((1 - t) * (1 + t)) + t * (np.pi - np.arccos(t))) / (2 * np.pi)
    assert values[0] == 0 and np.abs(values - expected).max() < 0.5e-13


def test_a_tiny_ripple_rules_in_a_high_dimension_too():
    """There the Taylor sum is short, and must not end before the ripple's coefficients near n = 3600."""
    (value,) = nk.Dual("sin(x) + 10^-9*sin(60*x)").eigenvalues(50, [61])
    expected = mpf(10) ** -18 * mp.exp(-3600) * mp.gamma(25.5) * mpf(1800) ** -24.5 * mp.besseli(85.5, 3600)
    assert value == pytest.approx(float(expected), rel=1e-12, abs=0)


def test_the_spike_of_a_chaotic_network_is_not_stepped_over():
    """The kernel leaves its fixed point only at angles below 1e-7. On the circle, μ_0 is its mean."""

    def kernel(angle):
        variance, covariance = mpf(17), 16 * mp.cos(angle) + 1
        for _ in range(19):
            covariance = 16 * mp.exp(-variance) * mp.sinh(covariance) + 1
            variance = 16 * mp.exp(-variance) * mp.sinh(variance) + 1
        return covariance

    expected = mp.quad(kernel, [0, *(mp.pi / 3**k for k in range(24, -1, -1))], method="gauss-legendre") / mp.pi
    assert nk.NNGP("sin", 20, sigma_w=4).eigenvalues(1, [0])[0] == pytest.approx(float(expected), rel=1e-12)


def test_a_variance_that_has_faded_through_the_layers():
    """Near 0, GELU is x/2 + x²/√(2π), and the dual of x² has 2q²t² as its last term."""
    assert nk.Dual("gelu", "10^-31").eigenvalues(2, [2, 10])[0] == pytest.approx(1e-62 / np.pi * 2 / 15, abs=1e-75)


def test_exponential_pieces_at_a_huge_variance():
    kernel = nk.Dual("exp(x)", 10**4)  # its dual is exp(q + qt)
    assert abs(kernel.eigenvalues(2, [0], digits=12)[0] / (mp.exp(20_000) / 20_000) - 1) < 1e-11
    with pytest.raises(nk.InvalidInput, match="digits"):
        kernel(0.5)
    mean = 10**7 / mp.sqrt(2 * mp.pi) - 0.5 + 1e-7 / mp.sqrt(2 * mp.pi)
    assert nk.hermite_coefficients("elu", 1, 10**14)[0] == pytest.approx(float(mean), rel=1e-12)


def test_points_of_other_types():
    kernel = nk.Dual("x")
    points = np.linspace(-1, 1, 3000, dtype=np.float32)
    assert np.abs(kernel(points) - points).max() < 1e-13 and np.abs(kernel(points.tolist()) - points).max() < 1e-13
    numerator, denominator = (third := np.longdouble(1) / 3).as_integer_ratio()
    assert abs(kernel(third, digits=30) - mpf(numerator) / denominator) < 1e-29
    with pytest.raises(nk.InvalidInput, match="rectangular"):
        kernel([np.zeros((2, 2)), np.zeros((2, 3))])


def test_kinks_far_out_in_the_tail():
    """With kinks at ±b deviations, D″ is q times a difference of bivariate normal densities (Price's theorem)."""
    q, b, l = mpf(1) / 400, 20, 3

    def integrand(angle):  # μ_l on S², after two integrations by parts; P₃″ = 15t
        t = mp.cos(angle)
        return q / mp.pi * mp.exp(-b * b / (1 + t)) * mp.sin(angle) ** 4 * 15 * t

    expected = mp.quad(lambda angle: integrand(angle) * mp.exp(200), mp.linspace(0, 2, 21)) * mp.exp(-200) / 120
    assert nk.Dual("hardtanh", "1/400").eigenvalues(2, [l])[0] == pytest.approx(float(expected), rel=1e-12, abs=0)
    slope = nk.NTK("hardtanh", sigma_w="1/20", sigma_b=0).taylor(4)[3]  # (1 + 3)·q·a₃²
    assert slope == pytest.approx(float(4 * q * q * (2 * b * mp.npdf(b)) ** 2 / 6), rel=1e-12, abs=0)


def test_a_high_degree_in_a_high_dimension_underflows():
    values = nk.Dual("relu").eigenvalues(3071, [10**6, 2, 180])
    np.testing.assert_allclose(values, [float(relu_eigenvalue(l, 3071)) for l in (10**6, 2, 180)], rtol=1e-12)


def test_many_digits_next_to_one_under_a_far_kink():
    """The second derivative of the dual of relu(x − h) is the normal density at (h, h)."""
    h, t = 25, "0.998"
    value = nk.NNGP(f"relu(x - {h})", 2, sigma_b=0)(t, digits=115)
    with mpmath.workdps(130):
        rho, tail = mpmath.mpf(t), mpmath.ncdf(-h)
        top = (1 + h * h) * tail - h * mpmath.npdf(h)
        bend = mpmath.quad(
            lambda a: (mpmath.cos(a) - rho) * mpmath.exp(-h * h / (1 + mpmath.cos(a))) / top,
            [0, mpmath.acos(rho)],
            method="gauss-legendre",
        )
        assert abs(value / top - (1 - (1 - rho) * tail / top + bend / (2 * mpmath.pi))) < mpmath.mpf("1e-114")


@pytest.mark.parametrize("sigma_w", ["1/1000", 2])
def test_the_square_of_an_erf_has_its_mean_by_rule(sigma_w):
    kernel = nk.NTK("erfc(2*x)*exp(-x^2) + x^3", 2, sigma_w, 0)
    with mpmath.workdps(40):
        deviation = mpmath.mpmathify(sigma_w)

        def square(z):
            u = deviation * z
            value, slope = mpmath.diffs(lambda v: mpmath.erfc(2 * v) * mpmath.exp(-v * v) + v**3, u, 1)
            return (value**2 + (deviation * slope) ** 2) * mpmath.npdf(z)

        expected = deviation**2 * mpmath.quad(square, [-15, -4, -1, 0, 1, 4, 15], method="gauss-legendre")
        assert abs(kernel(1, digits=30) / expected - 1) < 1e-29
