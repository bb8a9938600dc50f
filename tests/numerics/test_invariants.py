"""Random activations and networks: every route against every other, and against the judge's plain mpmath."""

import re
from unittest import mock

import mpmath
import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st
from random_networks import EXPONENTIAL, SMOOTH, formulas, kernels_of, settings_of_networks

import symbolic_nk as nk
from proofs_checks.definitions.kernels import Network
from proofs_checks.integrals.gaussian import hermite_coefficients
from symbolic_nk.spectrum import eigenvalues
from symbolic_nk.spectrum.funk_hecke import eigenvalues_by_quadrature

few = settings(max_examples=settings().max_examples // 4)
DEEPEST = 3 if few.max_examples > 10 else 2  # A third layer can take half a minute, so it is left to the long profile.
dimensions = st.sampled_from([1, 2, 3, 9])
points = st.sampled_from(["-1", "-999999/1000000", "-1/2", "0", "4/5", "99/100", "1 - 10**-12", "1"])


@few
@given(st.one_of(formulas(EXPONENTIAL), formulas(SMOOTH)), settings_of_networks(DEEPEST), points)
def test_values_agree_with_the_definition(formula, network, t):
    judge = Network(formula, digits=22, **network)
    for kernel, expected in zip(kernels_of(formula, network), (judge.nngp, judge.ntk), strict=True):
        with mpmath.workdps(30):
            value = expected(mpmath.mpf(1) - mpmath.mpf(10) ** -12 if "**" in t else t)
            assert abs(kernel(t) - value) <= 1e-13 * kernel(1)
            assert abs(kernel(t, digits=20) - value) <= 1e-19 * kernel(1)


@few
@given(formulas(), st.sampled_from(["1", "1/50", "7"]))
def test_hermite_coefficients_agree_with_the_definition(formula, variance):
    expected = np.array(hermite_coefficients(formula, 12, variance), dtype=float)
    actual = nk.hermite_coefficients(formula, 300, variance)
    np.testing.assert_allclose(actual[:12], expected, rtol=1e-12, atol=1e-28)
    np.testing.assert_allclose(nk.Dual(formula, variance).taylor(40), actual[:40] ** 2, rtol=3e-12)
    assert np.sum(actual**2) <= nk.Dual(formula, variance)(1) * (1 + 1e-13)


@few
@given(formulas(), settings_of_networks(DEEPEST), dimensions)
def test_spectra_are_ordered_and_stable_in_the_precision(formula, network, d):
    kernels = kernels_of(formula, network)
    spectra = [kernel.eigenvalues(d, range(12)) for kernel in kernels]
    assert np.all(spectra[0] >= 0) and np.all(spectra[-1] >= spectra[0] * (1 - 2e-12))
    precise = np.array(kernels[-1].eigenvalues(d, range(12), digits=17), dtype=float)
    np.testing.assert_allclose(spectra[-1], precise, rtol=1e-12)
    counts = np.array([int(nk.multiplicity(l, d)) for l in range(12)])
    assert counts @ spectra[-1] <= kernels[-1](1) * (1 + 1e-12)


@few
@given(formulas(), settings_of_networks())
def test_taylor_coefficients_sum_to_the_values(formula, network):
    kernel = kernels_of(formula, network)[-1]
    series = np.polynomial.Polynomial(kernel.taylor(30))
    np.testing.assert_allclose(series([-0.3, 0.3]), kernel([-0.3, 0.3]), atol=2e-12 * kernel(1), rtol=0)


@few
@given(formulas(), settings_of_networks())
def test_both_routes_to_eigenvalues_meet(formula, network):
    """In a high dimension the library takes Taylor sums."""
    kernel = kernels_of(formula, network)[-1]
    by_quadrature = [float(value) for value in eigenvalues_by_quadrature(kernel._source(), 150, [0, 1, 2, 3], 80)]
    with mock.patch.object(eigenvalues, "eigenvalues_by_quadrature", side_effect=AssertionError("no Taylor sum")):
        by_sums = kernel.eigenvalues(150, range(4))
    np.testing.assert_allclose(by_sums, by_quadrature, rtol=1e-12, atol=1e-22 * kernel(1))


@few
@given(formulas(), settings_of_networks(deepest=2))
def test_gram_entries_agree_with_the_values(formula, network):
    kernel = kernels_of(formula, network)[-1]
    rows = np.array([[1, 0], [0.6, 0.8], [-0.28, 0.96], [0, 2]])  # the long row takes the matrix off the sphere
    expected = kernel([1, 0.6, -0.28])
    np.testing.assert_allclose(kernel.gram(rows)[0, :3], expected, atol=1e-12 * expected[0], rtol=0)


@few
@given(formulas(EXPONENTIAL), settings_of_networks(), st.sampled_from([1, 2, 5]))
def test_high_eigenvalues_follow_the_law(formula, network, d):
    kernel = kernels_of(formula, network)[-1]
    decay, degrees = kernel.decay(d), (10**7, 10**7 + 1)
    for part, l, value in zip((decay.even, decay.odd), degrees, kernel.eigenvalues(d, degrees), strict=True):
        if part.kind == "power":
            assert abs(value / float(part.constant * l**-part.exponent) - 1) < 1e-4
        else:
            assert value == 0


@few
@given(
    formulas(),
    st.sampled_from(["({0}) * (sin(x)^2 + cos(x)^2)", "max({0}, 0) + min({0}, 0)", "{0}"]),
)
def test_two_spellings_have_one_spectrum(formula, spelling):
    """The second is also stretched, at a smaller variance. Kernels that are equal would share one computation."""
    stretched = re.sub(r"\bx\b", "(2*x)", spelling.format(formula))
    first, second = nk.Dual(formula), nk.Dual(stretched, "1/4")
    assert first != second
    np.testing.assert_allclose(first.eigenvalues(2, range(6)), second.eigenvalues(2, range(6)), rtol=2e-12)
