import math
import pickle

import numpy as np
import pytest
import sympy
from learning_oracle import counts, predicted, simulated
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import special

import symbolic_nk as nk
from symbolic_nk.kernel.formula.positivity import has_positive_series

L = np.arange(200_000.0)
ON_CIRCLE = np.where(L == 0, 1, 2)
# The Fourier series of π − |θ| and of sign(cos θ), and Σ 1/l² over the odd degrees past them.
STEP = nk.DotProductKernel("pi - acos(t)").spectrum(1)
STEP_MU = np.where(L == 0, np.pi / 2, L % 2 * 2 / np.pi / np.maximum(L, 1) ** 2)
SIGN_POWERS = L % 2 * 8 / np.pi**2 / np.maximum(L, 1) ** 2
ODD_TAIL = special.polygamma(1, (len(L) + 1) / 2) / 4
LINEAR = nk.DotProductKernel("1 + t").spectrum(3)  # μ = 1, and four times 1/4
RELU = nk.NTK("relu").spectrum(2)


@pytest.mark.parametrize("n, ridge, noise", [(3, 0, 0), (100, 0, 0.1), (100, 1e-14, 0), (1000, 1e-3, 0.1)])
def test_slow_tails_of_the_kernel_and_of_the_target_are_summed(n, ridge, noise):
    tails = 4 / np.pi * ODD_TAIL, 8 / np.pi**2 * ODD_TAIL
    expected = predicted(STEP_MU, ON_CIRCLE, SIGN_POWERS, n, ridge, noise, *tails)
    assert STEP.learning_curve("sign(t)", n, ridge, noise) == pytest.approx(expected, rel=1e-6)


def test_a_million_samples_on_the_circle():
    # Σ over odd l of a²/(l² + a²) is (πa/4)·tanh(πa/2), so κ = π/(2·(n − 1)²), and Σ N·L² = 1 + (n − 1)/2.
    n = 10**6
    kappa = np.pi / 2 / (n - 1) ** 2
    assert_allclose(STEP.learning_curve({1: 1}, n), 2 * n / (n - 1) * (kappa / (2 / np.pi + kappa)) ** 2, rtol=1e-6)
    ridges = np.array([1, 1e-4, 1e-12])
    a = np.sqrt(2 / np.pi / ridges)
    expected = 1 / (1 + 2 * ridges / np.pi) + np.pi * a / 2 * np.tanh(np.pi * a / 2)
    assert_allclose(STEP.effective_dimension(ridges), expected, rtol=1e-6)
    assert_allclose(STEP.sorted(n)[1:], np.repeat(2 / np.pi / np.arange(1, n, 2.0) ** 2, 2)[:-1], rtol=1e-12)


def test_a_smooth_tail_far_below_the_rounding_of_the_trace():
    degrees = np.arange(120.0)
    mu = np.sqrt(np.pi / 2) * special.ive(degrees + 0.5, 1)
    spectrum, sizes = nk.DotProductKernel.gaussian().spectrum(2), [5, 400, 420, 2500]
    expected = [predicted(mu, 2 * degrees + 1, degrees == 3, n) for n in sizes]
    assert expected[-1] < 1e-100
    assert_allclose(spectrum.learning_curve({3: 1}, sizes), expected, rtol=1e-6)
    assert_allclose(spectrum.effective_dimension(1e-90), ((2 * degrees + 1) * mu / (mu + 1e-90)).sum(), rtol=1e-6)


@pytest.mark.parametrize(
    "target, powers, missed",
    [
        (
            "abs(t)",
            (1 - L % 2) * 4 * ON_CIRCLE / np.pi**2 / np.maximum((L**2 - 1) ** 2, 1),
            4 / 3 / np.pi**2 / len(L) ** 3,
        ),
        (
            "1 if t > 0.3 else 0",
            2 * (np.sin(L * np.arccos(0.3)) / np.maximum(L, 1) / np.pi) ** 2,
            1 / np.pi**2 / len(L),
        ),
    ],
    ids=["kink", "jump"],
)
def test_past_the_computed_degrees_the_stated_error_holds(target, powers, missed):
    # The eigenvalues of 1/(2 − t) are r^l/√3, so by symmetry κ is that of degree n/2.
    sizes = np.array([300, 30_000])
    left = special.expit(np.arccosh(2) * (L - sizes[:, None] / 2))
    expected = sizes / (left * (1 - left) @ ON_CIRCLE) * (left**2 @ powers + missed)
    curve = nk.DotProductKernel("1/(2 - t)").spectrum(1).learning_curve(target, sizes)
    assert curve.error[0] == 1e-6 < curve.error[1] < 1e-2
    assert np.all(np.abs(curve / expected - 1) < curve.error)


@pytest.mark.parametrize("d", [3071, 10**6])
def test_high_dimensions(d):
    # For exp(t), μ_l = ₀F₁(; l + h; 1/4)/(2^l·(h)_l) with h = (d + 1)/2.
    degrees, half = np.arange(25), (d + 1) / 2
    rising = np.cumprod([1, *(half + degrees[:-1])])
    mu = sum(0.25**k / math.factorial(k) / special.poch(degrees + half, k) for k in range(5)) / 2.0**degrees / rising
    spectrum, sizes = nk.DotProductKernel("exp(t)").spectrum(d), [10, d, 1e7, 1e13]
    expected = [predicted(mu, counts(degrees, d), degrees < 4, n, 0.1, 0.5) for n in sizes]
    assert_allclose(spectrum.learning_curve(dict.fromkeys(range(4), 1), sizes, 0.1, 0.5), expected, rtol=1e-6)
    assert_allclose(spectrum.sorted(d + 3)[[0, 1, -2, -1]], mu[[0, 1, 1, 2]], rtol=1e-9)
    assert_allclose(spectrum.training_curve("abs(t)", 0), 1 / (d + 1), rtol=1e-6)


def test_a_deep_network_whose_constant_holds_nearly_all():
    kernel, degrees = nk.NNGP("erf", 5, sigma_w=0.001), np.arange(12)
    mu = kernel.eigenvalues(20, degrees)
    assert mu[1] < 1e-20 * mu[0]
    expected = predicted(mu, counts(degrees, 20), degrees == 1, 100)
    assert_allclose(kernel.spectrum(20).learning_curve({1: 1}, 100), expected, rtol=1e-5)


@pytest.mark.parametrize(
    "kernel",
    [
        nk.NTK("relu", sigma_b=0),
        nk.DotProductKernel("exp(t^2) + t*exp(t^2)/10^9"),
        nk.NNGP("relu(x)^3").laplacian(2) + nk.DotProductKernel("t^7"),
        nk.DotProductKernel("max(0, 1 - acos(t)/2)^3"),
    ],
    ids=["no odd degrees", "uneven parities", "rising", "swinging"],
)
def test_sorted_eigenvalues_are_the_largest(kernel):
    every = np.sort(np.repeat(kernel.eigenvalues(2, range(80)), 2 * np.arange(80) + 1))[::-1]
    assert_allclose(kernel.spectrum(2).sorted(300), every[:300], rtol=2e-12)


def test_a_finite_rank():
    # Past the rank it is least squares with Gaussian features, whose excess error is variance·rank/(n − rank).
    sizes = [0, 5, 6, 105, math.inf]
    assert_allclose(LINEAR.learning_curve({1: 1, 2: 2}, sizes, noise=1), [3, math.inf, 17, 2.15, 2])
    assert_allclose(LINEAR.learning_curve({1: 1, 2: 2}, sizes[2:], 1e-20, 1), [17, 2.15, 2])
    assert LINEAR.learning_curve("1 + t", [5, 6]).tolist() == [0, 0]
    assert_allclose(LINEAR.learning_curve({1: 1}, 3), predicted(np.array([1, 0.25]), [1, 4], [0, 1], 3))
    assert_allclose(LINEAR.effective_dimension([0, 1, math.inf]), [5, 1.3, 0])
    assert_allclose(LINEAR.sorted(7), [1, 0.25, 0.25, 0.25, 0.25, 0, 0])
    assert RELU.effective_dimension(0) == math.inf


def test_training_and_what_is_never_learned():
    times = np.array([0, 1, 1e4, 1e8])
    expected = np.exp(-2 * np.outer(times, STEP_MU)) @ SIGN_POWERS
    # The sum over the odd degrees past those, as an integral.
    root = np.sqrt(4 / np.pi * times[1:])
    expected += 4 / np.pi**2 * np.append(1 / len(L), np.sqrt(np.pi) / 2 * special.erf(root / len(L)) / root)
    curve = STEP.training_curve("sign(t)", times)
    assert np.all(np.abs(curve / expected - 1) < curve.error) and curve.error.max() < 1e-3
    # The kernel has no even degree but 0, so the variance of |t| stays.
    assert_allclose(STEP.training_curve("abs(t) + sign(t)", math.inf), 1 / 2 - 4 / np.pi**2, rtol=1e-6)
    assert STEP.training_curve({2: 3, 101: 1}, [1e12, math.inf]).tolist() == pytest.approx([3, 3])
    assert STEP.learning_curve({2: 3}, 1000) > 3
    assert RELU.training_curve("relu(t)", math.inf) == 0


@pytest.mark.parametrize("name, d", [("relu", 2), ("gelu", 9), ("tanh", 49)])
def test_the_prediction_is_near_real_regression(name, d):
    kernel = nk.NTK(name)
    mean, _ = simulated(kernel, d, lambda t: abs(t) + t, 200, 0.01, 0.01, runs=12)
    assert kernel.spectrum(d).learning_curve("abs(t) + t", 200, 0.01, 0.01) == pytest.approx(mean, rel=0.15)


def test_a_curve_marks_where_real_regression_leaves_it():
    kernel, sizes = nk.NTK("relu(x)^2"), [0, 200, math.inf]
    for ridge, is_rough in ((0, True), (1e-4, True), (1, False)):
        curve = kernel.spectrum(2).learning_curve("exp(t)", sizes, ridge)
        assert curve.is_rough.tolist() == [False, is_rough, False]
        assert ("rough" in repr(curve)) == ("rough" in str(curve)) == is_rough
        assert (simulated(kernel, 2, np.exp, 200, ridge, 0, runs=6)[0] > 2 * curve[1]) == is_rough
        assert ("rough" in nk.plot_curves(curve, Figure().add_subplot()).lines[0].get_label()) == is_rough
    assert not kernel.spectrum(9).learning_curve("exp(t)", sizes).is_rough.any()


def test_a_curve_is_an_array_that_says_what_it_is():
    curve = RELU.learning_curve("abs(t)", [10, 100, 3000])
    assert curve.basis == "prediction" and "prediction" in repr(curve) and "prediction" in str(curve)
    assert "prediction" not in repr(RELU.sorted(3))
    assert type(curve * 2) is type(curve[1:]) is type(np.asarray(curve)) is np.ndarray
    assert curve.tolist() == [RELU.learning_curve("abs(t)", n) for n in (10, 100, 3000)]
    copy = pickle.loads(pickle.dumps(curve))
    assert (copy.tolist(), copy.points.tolist(), copy.spectrum) == (curve.tolist(), [10, 100, 3000], RELU)
    assert not curve.flags.writeable
    assert RELU.training_curve({}, [[1], [2]]).tolist() == [[0], [0]]


def test_a_low_curve_stays_in_the_picture():
    curves = [RELU.training_curve({1: power}, [1, 1e4]) for power in (1, 1e-30)]
    assert nk.plot_curves(curves, Figure().add_subplot()).get_ylim()[0] < curves[1][0]


def test_plots():
    curves = {"slow": RELU.learning_curve("abs(t)", [100, 10]), "exact": LINEAR.learning_curve("t", [2, 9])}
    ax = nk.plot_curves(curves, Figure().add_subplot())
    assert ax.lines[0].get_xydata().tolist() == [[10, curves["slow"][1]], [100, curves["slow"][0]]]
    assert [text.get_text() for text in ax.get_legend().texts] == ["slow (rough)", "exact (rough)"]
    assert "predicted" in ax.get_ylabel()
    assert nk.plot_curves(RELU.sorted(9), Figure().add_subplot()).lines[0].get_xdata().tolist() == [1, 2, 4, 5, 9]
    for wrong in ([RELU.sorted(3), curves["slow"]], 2 * RELU.sorted(3), RELU):
        with pytest.raises(nk.InvalidInput):
            nk.plot_curves(wrong)


@pytest.mark.parametrize(
    "call",
    [
        lambda: RELU.sorted(-1),
        lambda: RELU.effective_dimension(-1),
        lambda: RELU.training_curve({1: 1}, [math.nan]),
        lambda: RELU.learning_curve({1: 1}, range(10**12)),
        lambda: RELU.learning_curve({1: 1}, [[1], [1, 2]]),
        lambda: RELU.learning_curve({1: 1}, 1, ridge=[1, 2]),
        lambda: RELU.learning_curve({1: -1}, 1),
        lambda: RELU.learning_curve({0.5: 1}, 1),
        lambda: RELU.learning_curve([1, 2], 1),
        lambda: RELU.learning_curve("a*t", 1),
        lambda: RELU.learning_curve("1/t", 1),
        lambda: nk.NTK("relu", sigma_w="s").spectrum(2),
        lambda: nk.NTK("relu").spectrum(0),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(nk.InvalidInput):
        call()


def test_refusals():
    with pytest.raises(nk.UndefinedKernel, match="negative"):
        nk.DotProductKernel("abs(t)").spectrum(2)
    with pytest.raises(nk.PrecisionError, match="too high"):
        STEP.effective_dimension(1e-300)


@pytest.mark.parametrize("formula, is_positive", [("2*exp(t) + exp(-t)", True), ("exp(t) + 2*cos(t)", False)])
def test_derivatives_that_repeat_decide_the_signs_of_a_series(formula, is_positive):
    """The coefficients are (2 ± 1)/k! in the first, and −1/2 at t² in the second."""
    assert has_positive_series(sympy.sympify(formula, {"t": nk.t})) == is_positive


def test_a_knee_in_the_first_degrees_is_not_continued():
    kernel = nk.DotProductKernel("exp(-acos(t)/2)") + nk.NTK("snake", sigma_w=2, sigma_b=0.3, sigma_i=0)
    mu, counts = kernel.eigenvalues(5, range(60)), nk.multiplicity(np.arange(60), 5)
    expected = counts @ (mu / (mu + 0.1)) + (kernel(1) - counts @ mu) / 0.1  # The later ones are far below the ridge.
    assert kernel.spectrum(5).effective_dimension(0.1) == pytest.approx(expected, rel=1e-6)


def test_a_kernel_far_below_the_ridge_learns_nothing():
    spectrum = (1e-200 * nk.NTK("relu")).spectrum(2)
    assert spectrum.learning_curve("relu(t)", 100, ridge=0.001, noise=0.1) == pytest.approx(1 / 6)  # t is uniform.
