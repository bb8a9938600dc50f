"""Bumps and ripples that samples step over, awkward formulas, and radii that must hold the truth."""

import math

import mpmath
import pytest
from flint import arb
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp, mpf

import symbolic_nk as nk
from symbolic_nk.dual.numeric.ball_dual import NumericDual, activation_mass, part_dual
from symbolic_nk.dual.numeric.hermite_balls import fourier_route, symmetric_coefficients
from symbolic_nk.numerics.balls import balls, to_mpf
from symbolic_nk.numerics.precision import precision
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature

few = settings(max_examples=max(settings().max_examples // 16, 3))
places, narrowness, heights = st.integers(-89, 89), st.integers(3, 7), st.integers(-3, 3)


@pytest.fixture(autouse=True)
def forty_digits():
    with mpmath.workdps(40):
        yield


def holds(ball, value):
    return abs(to_mpf(ball, 300) - value) <= to_mpf(ball.rad(), 300)


def gaussian_mean(function, variance=1, cuts=(-14, -5, -2, 0, 2, 5, 14)):
    return mp.quad(lambda z: function(mp.sqrt(variance) * z) * mp.npdf(z), cuts, method="gauss-legendre")


@few
@given(places, narrowness, heights)
def test_a_bump_in_an_activation_is_found(place, digits, height):
    centre, width, size = mpf(place) / 100, mpf(10) ** -digits, mpf(10) ** height
    formula = f"1 + 10^({height})*exp(-10^{2 * digits}*(tanh(x) - ({place})/100)^2)"

    def mean(power):  # in the variable u, with tanh(x) = centre + width·u
        def density(u):
            return mp.npdf(mp.atanh(centre + width * u)) / (1 - (centre + width * u) ** 2)

        return width * size**power * mp.quad(lambda u: mp.exp(-power * u * u) * density(u), [-9, -3, 0, 3, 9])

    assert nk.hermite_coefficients(formula, 1)[0] == pytest.approx(float(1 + mean(1)), rel=1e-12)
    assert nk.Dual(formula)(1) == pytest.approx(float(1 + 2 * mean(1) + mean(2)), rel=1e-13)


@few
@given(places, narrowness, heights, st.sampled_from(["1", "exp(t)", "acos(t)"]))
def test_a_bump_in_a_kernel_is_found(place, digits, height, base):
    """On S², μ_0 and μ_1 are the means of κ and of t·κ over [−1, 1]."""
    kernel = nk.DotProductKernel(f"{base} + 10^({height})*exp(-10^{2 * digits}*(t - ({place})/100)^2)")
    first, second = {"1": (1, 0), "exp(t)": (math.sinh(1), 1 / math.e), "acos(t)": (math.pi / 2, -math.pi / 8)}[base]
    share = 10.0 ** (height - digits) * math.sqrt(math.pi) / 2
    expected = [first + share, second + share * place / 100]
    assert kernel.eigenvalues(2, [0, 1]).tolist() == pytest.approx(expected, rel=1e-12, abs=0)


def test_a_bump_far_out_in_the_tail_is_found():
    """It is 30 deviations out, and its argument is not a polynomial."""
    (value,) = nk.hermite_coefficients("1 + 10^200*exp(-1000*sinh(x - 30)^2)", 1)
    extra = mp.quad(lambda z: mp.exp(-1000 * mp.sinh(z - 30) ** 2) * mp.npdf(z) * 10**200, mp.linspace(29.6, 30.4, 9))
    assert value == pytest.approx(float(1 + extra), rel=1e-12)


def test_a_far_bump_narrower_than_a_float_is_found():
    (value,) = nk.hermite_coefficients("1 + 10^110*exp(-10^40*sinh(x - 20)^2)", 1)
    assert value == pytest.approx(float(1 + mpf(10) ** 90 * mp.sqrt(mp.pi) * mp.npdf(20)), rel=1e-12)


def test_a_broad_mass_far_out_is_refused_and_a_near_one_is_integrated():
    """At the variance 2 the mass lies 14,000 standard deviations out."""
    formula = "exp((1 + x^2)^(9/10))"
    with pytest.raises(nk.PrecisionError, match="too far out"):
        nk.NNGP(formula)(1, digits=5)
    expected = mp.quad(lambda z: mp.exp(2 * (1 + z * z / 4) ** 0.9) * mp.npdf(z), mp.linspace(0, 60, 31)) / 2
    assert nk.NNGP(formula, sigma_w=0.5, sigma_b=0)(1) == pytest.approx(float(expected), rel=1e-11)


@pytest.mark.parametrize("digits", [5, 60])
def test_a_narrow_mass_far_out_is_integrated(digits):
    value = nk.NNGP("Max(0, tanh(x - 5000))", sigma_b=0)(1, digits=digits)
    expected = mp.npdf(5000) / 5000 * mp.quad(lambda u: mp.tanh(u / 5000) ** 2 * mp.exp(-u), [0, 5, 20, 80])
    assert abs(value / expected - 1) < 1e-4


@pytest.mark.parametrize("smooth", ["tanh(x/8)", "tanh(x/2)", "erf(x/8)"])
def test_a_series_does_not_end_before_a_low_ripple(smooth):
    """The ripple's mass, 10⁻³⁰/2 near the order 3600, is far below the 48 bits to which the mass is known."""
    dual = part_dual(nk.Activation(f"{smooth} + 10^-15*sin(60*x)"), 1, arb(1), 128, 48, -math.inf)
    plain = part_dual(nk.Activation(smooth), 1, arb(1), 128, 128, -math.inf)
    with precision(160):
        extra = dual.gap(balls([arb(0.5)]))[0] - plain.gap(balls([arb(0.5)]))[0]
    assert float(extra) == pytest.approx(0.5e-30, rel=1e-4, abs=0)


def test_a_taylor_sum_does_not_end_before_a_late_hump():
    """exp(qt) has Bessel functions as eigenvalues. The hump's coefficients lie near the order 2000."""
    (value,) = nk.DotProductKernel("exp(t) + 10^-150*exp(2000*(t - 1))").eigenvalues(2, [120])
    expected = mpf(10) ** -150 * mp.exp(-2000) * mp.sqrt(mp.pi / 4000) * mp.besseli(120.5, 2000)
    assert value == pytest.approx(float(expected), rel=1e-12, abs=0)


def test_a_bump_too_low_for_the_mass_counts_in_the_slope():
    """NTK(1) = E φ² + E φ′², and h·exp(−a·x²) adds h²·√(πa/2)·p(0) = 1/2 to the second."""
    plain = gaussian_mean(lambda u: mp.sech(u) ** 2 + (mp.sech(u) * mp.tanh(u)) ** 2)
    value = nk.NTK("1/cosh(x) + 10^-15*exp(-10^60*x^2)", sigma_b=0)(1)
    assert value == pytest.approx(float(plain) + 0.5, rel=1e-13)


AWKWARD = {
    "sin(x)/x": mp.sinc,
    "x/(1 - exp(-x))": lambda u: -u / mp.expm1(-u),
    "sqrt(softplus(x))": lambda u: mp.sqrt(mp.log1p(mp.exp(u))),
    "sqrt(x^2 + x^4)": lambda u: mp.sqrt(u**2 + u**4),
    "atan(1/x)": lambda u: mp.atan(1 / u),
    "x*tanh(exp(x))": lambda u: u * mp.tanh(mp.exp(u)),
    "(exp(x) - exp(-x))/(exp(x) + exp(-x))": mp.tanh,
    "exp(-1/x) if x > 0 else 0": lambda u: mp.exp(-1 / u) if u > 0 else 0,
}


@pytest.mark.parametrize("formula", AWKWARD)
@pytest.mark.parametrize("variance", [1, 400])
def test_the_ball_of_a_mass_holds_it(formula, variance):
    half = sorted({*(mpf(2) ** k / mp.sqrt(variance) for k in range(-6, 6)), *range(1, 15)})
    cuts = [cut for cut in (*(-cut for cut in half[::-1]), 0, *half) if abs(cut) <= 14]
    with mp.workdps(25):
        expected = gaussian_mean(lambda u: AWKWARD[formula](u) ** 2, variance, cuts)
    ball = activation_mass(nk.Activation(formula), arb(variance), 40)
    assert holds(ball, expected) and ball.rel_accuracy_bits() >= 39


@pytest.mark.parametrize("count", [3, 200])
def test_the_balls_of_hermite_coefficients_hold_them(count):
    spans = nk.Activation("tanh").spans
    assert (fourier_route(spans, arb(1), 1, count, 48) is not None) == (count == 200)
    values = symmetric_coefficients(spans, arb(1), 1, count, 48)
    assert holds(values[0], gaussian_mean(lambda z: mp.tanh(z) * z))
    assert holds(values[1], gaussian_mean(lambda z: mp.tanh(z) * (z**3 - 3 * z) / mp.sqrt(6)))


@pytest.mark.parametrize("bits", [32, 80])
def test_the_balls_of_a_dual_hold_its_closed_form(bits):
    """erf has the dual 2/π·asin(2t/3)."""
    source = nk.Dual("erf")._source()
    with precision(bits + 32):
        (value,) = source.values(balls([arb(0.5)]), balls([arb(1.5)]), bits)
        taylor = NumericDual(nk.Activation("erf"), arb(1), bits).taylor_at(arb(0.5), arb(1.5), 2)
    assert holds(value, 2 / mp.pi * mp.asin(mpf(1) / 3)) and holds(source.taylor(2, bits)[1], 4 / (3 * mp.pi))
    assert holds(taylor[0], 2 / mp.pi * mp.asin(mpf(1) / 3)) and holds(taylor[1], mp.sqrt(2) / mp.pi)


@pytest.mark.parametrize(
    ("formula", "function"),
    [
        ("exp(-(2 - 2*t)^(1/3))", lambda t: mp.exp(-mp.cbrt(2 - 2 * t))),
        ("(1 - t)*log(1 - t)", lambda t: (1 - t) * mp.log(1 - t)),
        (
            "acos((sqrt(1 - t^2) + t*acos(-t))/pi)",
            lambda t: mp.acos((mp.sqrt(1 - t * t) + t * mp.acos(-t)) / mp.pi).real,
        ),
    ],
)
def test_the_balls_of_eigenvalues_hold_them(formula, function):
    (ball,) = eigenvalues_by_quadrature(nk.DotProductKernel(formula)._source(), 2, [1], 48)
    assert holds(ball, mp.quad(lambda t: t * function(t), [-1, 0, 1]) / 2) and ball.rel_accuracy_bits() > 30


def test_a_variance_that_has_exploded():
    """Far from 0 softplus is ReLU, so each layer multiplies the variance by 100/2."""
    assert nk.NNGP("softplus", 20, sigma_w=10)(1) / nk.NNGP("softplus", 19, sigma_w=10)(1) == pytest.approx(
        50, rel=1e-12
    )


def test_an_even_part_that_is_all_but_constant():
    """The clip at 6 lies 300 deviations out, so it changes no digit."""
    clipped, plain = (nk.NTK(f"2*{name}(x) - 0.5", 3, sigma_w=0.02, sigma_b=0) for name in ("relu6", "relu"))
    assert clipped(0.5) == pytest.approx(plain(0.5), rel=1e-12)
    assert clipped.eigenvalues(1, range(4)) == pytest.approx(plain.eigenvalues(1, range(4)), rel=1e-11, abs=0)
    assert float(clipped.decay(1).even.constant) == pytest.approx(float(plain.decay(1).even.constant), rel=1e-12, abs=0)


def test_a_deep_sign_network_at_a_tiny_angle():
    angle = mpf(10) ** -100
    for _ in range(8):
        angle = 2 * mp.asin(mp.sqrt(angle / mp.pi))
    assert abs(nk.NNGP("sign", 10, sigma_b=0)("cos(10^-100)") - (1 - 2 * angle / mp.pi)) < 1e-13
