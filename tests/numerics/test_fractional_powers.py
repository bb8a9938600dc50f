"""Fractional powers in balls, against the hypergeometric closed form and quadrature in mpmath."""

from fractions import Fraction
from functools import cache

import mpmath as mp
import pytest
import sympy
from flint import arb
from hypothesis import example, given, settings
from hypothesis import strategies as st

import symbolic_nk as nk
from proofs_checks.decay.powers import PowerNet, low_eigenvalues
from proofs_checks.integrals.powers import pure_dual, shifted_dual
from symbolic_nk.algebra.branches import branch_at
from symbolic_nk.algebra.spans import Span
from symbolic_nk.dual.numeric import ball_dual, series_and_layer
from symbolic_nk.dual.numeric.hermite_balls import mean_over
from symbolic_nk.numerics.balls import balls, to_mpf
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import x

# Halves put logarithms into the dual.
POWERS = st.one_of(
    st.integers(1, 350).map(lambda n: Fraction(n, 101)), st.sampled_from([Fraction(1, 2), Fraction(3, 2)])
)
PLACES = st.integers(-12, 12).map(lambda n: Fraction(2 * n + 1, 14))
COSTLY = settings(max_examples=settings().max_examples // 25)


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(36):
        yield


def real(value):
    return mp.mpf(value.numerator) / value.denominator


def networks(power, **settings):
    """Return the NNGP kernel, and the NTK if there is one, each as the judge and as the library has it."""
    nets = [PowerNet(sympy.S(power), kind, **settings) for kind in ("NNGP", "NTK")[: 1 + (power > 0.5)]]
    return [(net, getattr(nk, net.kind)(net.formula, net.depth)) for net in nets]


@settings(max_examples=settings().max_examples // 2)
@given(POWERS, st.integers(-2, 1), st.integers(2, 5), st.sampled_from([1, -1]), st.integers(0, 40))
def test_values_of_a_pure_power(power, left, depth, side, nines):
    t = side * (1 - Fraction(3, 7 * 10**nines))
    for net, kernel in networks(power, depth=depth, left=left):
        judged = net.judged_kernel(90)
        assert abs(kernel(str(t), digits=31) - judged(sympy.S(t))) < 1e-30 * judged(1)


@settings(max_examples=settings().max_examples // 4)
@given(POWERS, st.sampled_from([1, 2, 5, 60]))
def test_eigenvalues_of_a_pure_power_at_any_degree(power, d):
    """One layer's eigenvalue is the square of the power's own, times a moment of the weights' length."""
    alpha, half, degrees = real(power) + mp.mpf(1) / 1000, mp.mpf(d + 1) / 2, [0, 1, 6, 31, 100_001]
    found = nk.NNGP(f"relu(x)^({power} + 1/1000)", sigma_b=0).eigenvalues(d, degrees, digits=31)
    for l, value in zip(degrees, found, strict=True):
        own = mp.gammaprod([half, alpha + 1], [(alpha - l) / 2 + 1, half + (alpha + l) / 2]) / 2 ** (alpha + 1)
        assert abs(value / (2**alpha * mp.rf(half, alpha) * own**2) - 1) < 1e-29


@COSTLY
@given(POWERS, st.integers(-2, 1), st.integers(3, 4))
@example(Fraction(7, 10), 0, 3)
def test_eigenvalues_of_a_deep_network(power, left, depth):
    net, kernel = networks(power, depth=depth, left=left)[-1]
    judged = low_eigenvalues(net.judged_kernel(58), range(4))
    for value, expected in zip(kernel.eigenvalues(2, range(4), digits=31), judged, strict=True):
        assert abs(value / expected - 1) < 1e-30


@COSTLY
@given(POWERS, PLACES, st.integers(2, 3))
@example(Fraction(3, 4), Fraction(-1, 3), 2)
def test_values_of_a_shifted_power(power, place, depth):
    net, kernel = networks(power, depth=depth, place=sympy.S(place))[-1]
    assert abs(kernel(-0.25, digits=32) / net.judged_kernel(30, by_integrals=True)(-0.25) - 1) < 1e-30


@COSTLY
@given(POWERS.map(lambda power: power + Fraction(1, 7)), PLACES.map(lambda place: abs(place) + 2))
def test_eigenvalues_of_a_shifted_power(power, place):
    """On S², the coordinate along a weight vector of length r is uniform on (−r, r)."""
    alpha, b = real(power), real(place)

    def own(l, r):
        return (r - b) ** (alpha + 1) / (2 * r * (alpha + 1)) * mp.hyp2f1(-l, l + 1, alpha + 2, (1 - b / r) / 2)

    found = nk.NNGP(f"sign(x)*relu(abs(x) - {place})^({power})", sigma_b=0).eigenvalues(2, [1, 5], digits=31)
    for l, value in zip([1, 5], found, strict=True):
        expected = mp.quad(lambda r, l=l: 8 * own(l, r) ** 2 * r * r * mp.npdf(r), [b, b + 1, b + 4, b + 16])
        assert abs(value / expected - 1) < 1e-30


@pytest.fixture(params=["long series", "boundary layer"])
def each_route(request, sabotage):
    if request.param == "boundary layer":
        sabotage(series_and_layer, "long_series", lambda part: None)
    else:
        sabotage(series_and_layer, "BoundaryLayer", None)


def test_the_general_routes_keep_the_digits_of_tiny_gaps(sabotage, each_route):
    """A pure power is sent by them. 1e-50 lies in the layer's second zone."""
    sabotage(ball_dual, "short_series", lambda part: None)
    dual = ball_dual.NumericDual(nk.Activation("sign(x)*abs(x)^(5/8)"), arb(1), 48)
    gaps = [1e-3, 1e-30, 1e-50]
    below = balls(map(arb, gaps))
    with mp.workdps(80):
        alpha = mp.mpf(5) / 8
        found = zip(
            gaps, dual.estimated_gaps(below, 2 - below)[0], dual.estimated_slopes(below, 2 - below), strict=True
        )
        for e, gap, slope in found:
            fall = 1 - pure_dual(alpha, 1, -1, 1, 1 - mp.mpf(e)) / pure_dual(alpha, 1, -1, 1, 1)
            assert abs(to_mpf(gap, 99) / fall - 1) < 1e-13
            assert abs(to_mpf(slope, 99) / pure_dual(alpha - 1, alpha, alpha, 1, 1 - mp.mpf(e)) - 1) < 1e-13


def test_two_branch_points_that_meet_at_the_rim_of_the_layer(each_route):
    """The derivative is infinite at ±1, and s + w and s − w reach both where the Gaussian in w has all but ended."""
    found = nk.Dual(nk.Activation("sign(x)*relu(abs(x) - 1)^(3/4)").derivative())(0.984375 + 2**-10)
    with mp.workdps(18):
        expected = 2 * 0.75**2 * shifted_dual(mp.mpf(-0.25), 1, 1, 1, mp.mpf(0.984375 + 2**-10))
    assert found == pytest.approx(float(expected), 1e-14, 0)


@pytest.mark.parametrize("formula", ["tanh(abs(x)^1.3)", "cos(x) + abs(x)^2.5*sigmoid(x)", "atan(cbrt(x - 1))"])
def test_the_waves_of_kinks_continue_the_coefficients(formula):
    """At the variance 25, poles close to the line need flat rays. The series is judged by its true terms."""
    phi = nk.Activation(formula).even
    part = ball_dual.part_dual(phi, 0, arb(25), 56, 56, 0).part
    series, squares = series_and_layer.long_series(part), part.squares(600)
    with precision(99):
        expected = part.mass - sum(square * arb(31 / 32) ** (2 * k) for k, square in enumerate(squares))
        assert series.start < 300 and abs(series.gap(balls([arb(1 / 32)]))[0] / expected - 1) < 1e-14


def test_the_waves_of_kinks_do_not_hide_a_narrow_bump():
    """The bump's coefficients fall like 1e-6·exp(−n/120), so they go on far past the order where the kink's do."""

    def first_order_of_waves(formula):
        return series_and_layer.long_series(
            ball_dual.part_dual(nk.Activation(formula), 0, arb(1), 48, 48, 0).part
        ).start

    assert first_order_of_waves("sqrt(abs(x))*cos(x)") < 300
    assert first_order_of_waves("sqrt(abs(x))*cos(x) + exp(-30*(abs(x) - 2)^2)/10^6") > 1500


@pytest.mark.parametrize(
    ("formula", "function", "cuts"),
    [
        ("tanh(relu(x - 1)^(3/4))", lambda u: mp.tanh((u - 1) ** 0.75), [1, 2, 5, 16]),
        ("tanh(relu(x)^(5/2))", lambda u: mp.tanh(u**2.5), [0, 1, 2, 3, 16]),
        ("relu(1 - x^2)^(1/8)", lambda u: (1 - u * u) ** 0.125, [-1, 0, 1]),
        ("sqrt(expm1(relu(x)))", lambda u: mp.sqrt(mp.expm1(u)), [0, 1, 5, 17]),
        ("acos(clip(abs(x), 0, 1))", lambda u: mp.acos(abs(u)), [-1, 0, 1]),
    ],
)
def test_taylor_coefficients_are_the_squares_of_hermite_coefficients(formula, function, cuts):
    found, weighted = nk.Dual(formula).taylor(7, digits=30), cache(lambda u: function(u) * mp.npdf(u))
    for n in (0, 6):
        expected = mp.quad(lambda u, n=n: weighted(u) * mp.hermite(n, u / mp.sqrt(2)), cuts) ** 2 / 2**n / mp.fac(n)
        assert abs(found[n] / expected - 1) < 1e-29


def test_a_sum_of_powers_and_a_kink():
    """The cross terms have their own powers of 1 − t, here a whole one too. Mehler's series is the judge."""

    def half_line(power, n):
        return mp.gamma(power + 1) * mp.rgamma((power - n) / 2 + 1) / 2 ** ((power - n) / 2 + 1) / mp.sqrt(mp.fac(n))

    powers = [mp.mpf(3) / 10, mp.mpf(7) / 10, mp.mpf(1)]
    expected = mp.fsum(sum(half_line(power, n) for power in powers) ** 2 * mp.mpf(0.875) ** n for n in range(600))
    assert abs(nk.Dual("relu(x)^0.3 + relu(x)^0.7 + relu(x)")(0.875, digits=31) - expected) < 1e-29


def test_a_mean_whose_mass_hugs_the_branch_point():
    """Half of this integral lies within 1e-30 of x = 1, and its leading terms cancel."""
    formula = (sympy.exp(x - 1) - 1) * (x - 1) ** sympy.Rational(-199, 100)
    found = mean_over((Span(sympy.S.One, sympy.S(2), formula),), arb(1), 100)
    expected = 100 * mp.quad(lambda s: mp.expm1(s**100) / s**100 * mp.npdf(1 + s**100), [0, 0.5, 0.8, 0.95, 1])
    assert abs(to_mpf(found, 120) - expected) < float(found.rad()) < 1e-26


@pytest.mark.parametrize(
    "formula", ["sqrt(sin(x))", "cbrt(1 - cos(x))", "tanh(2*x**(1/4))/x", "sqrt(exp(sqrt(x)) - 1)"]
)
def test_the_bound_at_a_branch_point_holds_on_other_sheets(formula):
    branch = branch_at(sympy.sympify(formula, {"x": x}), sympy.S.Zero, 1)
    octave = branch.clear_octave(0) + 3
    # On every sheet, the size of each of these is that of a function of the root d^(1/12).
    size = {
        "sqrt(sin(x))": lambda w: abs(mp.sin(w**12)) ** 0.5,
        "cbrt(1 - cos(x))": lambda w: mp.cbrt(abs(1 - mp.cos(w**12))),
        "tanh(2*x**(1/4))/x": lambda w: abs(mp.tanh(2 * w**3) / w**12),
        "sqrt(exp(sqrt(x)) - 1)": lambda w: abs(mp.expm1(w**6)) ** 0.5,
    }[formula]
    largest = max(size(2 ** (octave / 12) * mp.expjpi(k / 50)) for k in range(100)) / 2 ** (octave * real(branch.power))
    assert largest < mp.exp(branch.log_bound(octave)) < 1000 * largest
