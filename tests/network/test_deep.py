"""Deep networks: kernels that are almost constant, and layers whose variances converge."""

import math

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, arb_series

import symbolic_nk as nk
from symbolic_nk.dual.numeric.ball_dual import NumericDual
from symbolic_nk.dual.numeric.nearby_duals import InterpolatedDual, nearby_duals
from symbolic_nk.numerics.balls import balls, to_mpf
from symbolic_nk.numerics.precision import precision


def _relu(q, c):
    angle = mpmath.acos(min(c / q, 1))
    share = 1 - angle / mpmath.pi
    return (q * mpmath.sin(angle) / mpmath.pi + share * c) / 2, share / 2


def _erf(q, c):
    return 2 / mpmath.pi * mpmath.asin(2 * c / (1 + 2 * q)), 4 / mpmath.pi / mpmath.sqrt((1 + 2 * q) ** 2 - 4 * c * c)


def _kernel(duals, with_ntk, depth, weight, t):
    variance, nngp = 1 + weight, 1 + weight * t
    ntk = nngp
    for _ in range(depth - 1):
        (mean, slopes), variance = duals(variance, nngp), 1 + weight * duals(variance, variance)[0]
        nngp = 1 + weight * mean
        ntk = nngp + weight * slopes * ntk
    return ntk if with_ntk else nngp


@pytest.mark.parametrize(("kind", "d"), [(nk.NNGP, 500), (nk.NTK, 2)])
@pytest.mark.parametrize(("name", "duals", "depth"), [("relu", _relu, 16), ("erf", _erf, 12), ("relu", _relu, 4)])
def test_an_almost_constant_kernel_keeps_its_relative_accuracy(name, duals, depth, kind, d):
    with mpmath.workdps(110):
        nodes, weights = mpmath.gauss_quadrature(48, "legendre") if d == 2 else _narrow_rule()
        angles = [(node + 1) * mpmath.pi / 2 for node in nodes]
        weights = [weight * mpmath.sin(angle) ** (d - 1) for angle, weight in zip(angles, weights, strict=True)]
        values = [_kernel(duals, kind is nk.NTK, depth, mpmath.mpf(1) / 64, mpmath.cos(angle)) for angle in angles]

        def eigenvalue(l):  # The rule is not exact enough to cancel the constant.
            zonal = (mpmath.hyp2f1(-l, l + d - 1, mpmath.mpf(d) / 2, mpmath.sin(angle / 2) ** 2) for angle in angles)
            terms = ((value - values[0] * (l > 0)) * own for value, own in zip(values, zonal, strict=True))
            return float(mpmath.fdot(terms, weights) / sum(weights))

        expected = [eigenvalue(l) for l in range(4)]
    assert kind(name, depth, "1/8").eigenvalues(d, range(4)) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("kind", [nk.NNGP, nk.NTK])
def test_so_do_its_taylor_coefficients(kind):
    with mpmath.workdps(110):
        expected = mpmath.taylor(lambda t: _kernel(_relu, kind is nk.NTK, 16, mpmath.mpf(1) / 64, t), 0, 5, chop=False)
    assert kind("relu", 16, "1/8").taylor(6) == pytest.approx(list(map(float, expected)), rel=1e-12, abs=0)


def _narrow_rule():
    """In a high dimension the measure is a narrow bell, for which the trapezoid rule is the best."""
    return [mpmath.mpf(k) / 160 for k in range(-71, 72, 2)], [1] * 72


def test_duals_at_converging_variances_are_interpolated_to_full_accuracy():
    phi, bits, below = nk.Activation("hardtanh"), 56, balls([arb(1e-9), arb(0.01), arb(0.7), arb(1.9)])
    with precision(2 * bits):
        variances = [(1 + arb(-50) ** -k).mid() for k in range(1, 7)]
        *_, last = map(nearby_duals(phi, variances, bits, bits), variances)
        direct = NumericDual(phi, variances[-1], bits)
        assert isinstance(last, InterpolatedDual)
        for method in (
            lambda dual: dual.estimated_gaps(below, 2 - below)[0],
            lambda dual: dual.estimated_slopes(below, 2 - below),
        ):
            assert all(abs(ratio - 1) < 2.0 ** (4 - bits) for ratio in method(last) / method(direct))


def test_slopes_behind_a_far_kink_stay_right_where_the_variances_converge():
    # For relu(x − 20), E φ′² is the probability of passing 20, which varies far faster than the gaps.
    bits, below = 96, balls([arb(0)])
    with precision(2 * bits):
        variances = [(2 - arb(10) ** -k).mid() for k in range(2, 12)]
        duals = map(nearby_duals(nk.Activation("relu(x - 20)"), variances, bits, bits), variances)
        for dual, variance in zip(duals, variances, strict=True):
            expected = (20 / (2 * variance).sqrt()).erfc() / 2
            assert abs(dual.estimated_slopes(below, 2 - below)[0] / expected - 1) < 2.0 ** (8 - bits)


@pytest.mark.parametrize("variance", [0.61, 0.8, 1])
def test_shared_moments_serve_each_variance_of_a_cluster(variance):
    # The dual of a step at 1 is the probability that both of two normal variables pass it.
    bits, below = 64, balls([arb(1e-7), arb(0.003), arb(0.03)])
    dual = NumericDual(nk.Activation("heaviside(x - 1)"), arb(variance), bits, cluster=(arb(0.61), arb(1)))
    with precision(2 * bits), mpmath.workdps(30):
        height = 1 / mpmath.sqrt(variance)
        for e, gap in zip(below, dual.estimated_gaps(below, 2 - below)[0], strict=True):
            angles = [0, mpmath.acos(1 - mpmath.mpf(float(e)))]
            fall = mpmath.quad(lambda angle: mpmath.exp(-(height**2) / (1 + mpmath.cos(angle))), angles) / (
                2 * mpmath.pi
            )
            assert abs(to_mpf(gap, 100) * mpmath.ncdf(-height) / fall - 1) < 2.0 ** (4 - bits)
    assert all(part.host.part.variance == 1 for part in dual._duals)


@pytest.mark.parametrize("centre", [2.0**-12, 2.0**-40])
@pytest.mark.parametrize(
    ("formula", "order", "steps"), [("heaviside(x - 1)", 0, 1), ("relu(x - 1)", 0, 2), ("relu(x - 1)", 1, 1)]
)
def test_the_boundary_layer_gives_many_taylor_coefficients(formula, order, steps, centre):
    # By Price's theorem, a derivative of either dual is the normal density at (1, 1).
    bits, count = 64, 80
    dual = NumericDual(nk.Activation(formula), arb(1), bits)
    with precision(4 * bits, count):
        e = arb_series([centre, -centre])
        expected = (-1 / (2 - e)).exp() / (2 * arb.pi() * (e * (2 - e)).sqrt())
        gap = sum(part.gap(e, order) for part in dual._duals)
        for n in range(count - steps):
            factor = math.perm(n + steps, steps) / arb(centre) ** steps * (1 if order else -1)
            assert abs(gap[n + steps] - expected[n] / factor) < abs(gap[0]) * count * 2.0 ** (12 - bits)
    assert all(part._series.cache_info().currsize == 1 for part in dual._duals)  # the one that checks the seam


def test_a_fast_wave_keeps_the_digits_of_its_tiny_eigenvalues():
    # The dual of sin at the variance q is exp(−q)·sinh(qt), whose eigenvalues are Bessel functions.
    q, d, degrees = 900, 783, [1, 3, 19]
    with mpmath.workdps(30):
        order = mpmath.mpf(d - 1) / 2
        factor = mpmath.gamma(order + 1) * (mpmath.mpf(2) / q) ** order * mpmath.exp(-q)
        expected = [float(factor * mpmath.besseli(order + l, q)) for l in degrees]
    assert nk.Dual("sin", q).eigenvalues(d, degrees) == pytest.approx(expected, rel=1e-12, abs=0)


def test_a_kink_that_is_hundreds_of_deviations_out_leaves_a_flat_kernel_linear():
    # Between its kinks, this activation is x/60 + 2.202.
    kinked, linear = (nk.NTK(phi, 6, 0.02, 0.05) for phi in ("hardsigmoid(x/10) + 1.702", "x/60 + 2.202"))
    assert kinked.eigenvalues(783, range(4)) == pytest.approx(linear.eigenvalues(783, range(4)), rel=1e-12, abs=0)


def test_a_variance_that_collapses_behind_a_kink_is_named():
    law = nk.NNGP("hardshrink(x)*gelu(x)", 8, 0.5, 0).decay(2).even
    assert law.exponent == 2 + sympy.S.Half**6  # Each of the seven jumps halves the power of 1 − t.
    with pytest.raises(nk.PrecisionError, match="collapses"):
        float(law.constant.evalf())


def test_values_at_an_enormous_variance_need_digits():
    # By then only the square counts, and E relu(u)⁴ is 3/2 of the variance's square.
    kernel, before = (nk.NNGP("xielu(3*x) - 1", depth, 1, 0.05) for depth in (10, 9))
    with pytest.raises(nk.InvalidInput, match="digits"):
        kernel(0.3)
    scale = nk.Activation("xielu(3*x)").expr.subs(nk.x, 10**20) / 10**40
    assert kernel(0.3, digits=15) < kernel(1, digits=15)
    assert float(kernel(1, digits=15) / before(1, digits=15) ** 2) == pytest.approx(1.5 * float(scale) ** 2, rel=1e-12)


@pytest.mark.parametrize(("name", "deviation"), [("silu", 10**12), ("softplus", 10**16)])
def test_a_bend_that_shows_only_in_the_slope_is_resolved(name, deviation):
    """So far from their own scale, these differ from ReLU by 1/deviation in the slope, and by its square in values."""
    t = np.array([-0.5, 0.3, 1 - 2.0**-30])
    arc_cosine = [float(_relu(1, point)[0]) for point in t]
    kernel = nk.NNGP(name, 2, sigma_w=[deviation, 1], sigma_b=0)
    assert kernel(t) / float(deviation) ** 2 == pytest.approx(arc_cosine, rel=0, abs=1e-14)


def test_a_far_kink_does_not_hide_a_tiny_variance():
    """At this variance the activation is half of ReLU."""
    t = np.array([-0.5, 0.3, 0.99])
    arc_cosine = [float(_relu(1, point)[0]) for point in t]
    kernel = nk.NNGP("gelu_tanh(relu6(x))", 2, sigma_w=["1e-30", 1], sigma_b=0)
    assert kernel(t) * 4e60 == pytest.approx(arc_cosine, rel=0, abs=1e-14)
