"""Two spellings of one function give the same answer on every route."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import special

import symbolic_nk as nk

# The first of each row is the usual spelling. The others overflow, cancel or hide their kinks.
SPELLINGS = [
    ["tanh({0})", "(exp({0}) - exp(-{0}))/(exp({0}) + exp(-{0}))", "2*sigmoid(2*{0}) - 1", "sinh({0})/cosh({0})"],
    ["sigmoid({0})", "exp({0})/(1 + exp({0}))", "(1 + tanh({0}/2))/2", "1 - 1/(1 + exp({0}))"],
    ["softplus({0})", "{0} + log(1 + exp(-{0}))", "relu({0}) + log1p(exp(-abs({0})))", "{0}/2 + log(2*cosh({0}/2))"],
    ["silu({0})", "{0}*exp({0})/(1 + exp({0}))", "{0} - {0}/(1 + exp({0}))"],
    ["mish({0})", "{0}*((1 + exp({0}))^2 - 1)/((1 + exp({0}))^2 + 1)"],
    ["gelu({0})", "{0}*erfc(-{0}/sqrt(2))/2", "{0} - {0}*Phi(-{0})"],
    ["relu({0})", "({0} + sqrt({0}^2))/2", "{0}*(cos({0})^2 + sin({0})^2)*({0} > 0)"],
    ["elu({0})", "max(0, {0}) + min(0, exp({0}) - 1)", "{0} if {0} > 0 else sinh({0}) + cosh({0}) - 1"],
    ["softsign({0})", "sign({0})*(1 - 1/(1 + abs({0})))"],
    ["squareplus({0})", "2/(sqrt({0}^2 + 4) - {0})"],
    ["asinh({0})", "log({0} + sqrt({0}^2 + 1))", "-log(sqrt({0}^2 + 1) - {0})"],
    ["{0}^2/(1 + sqrt(1 + {0}^2))", "sqrt(1 + {0}^2) - 1"],
    ["({0} - 5)^3", "{0}^3 - 15*{0}^2 + 75*{0} - 125"],
    ["sin({0})^2", "(1 - cos(2*{0}))/2"],
]
ARGUMENTS = st.sampled_from(["x", "(-x)", "(2*x)", "(x/3 + 1)", "(x - 1/2)"])


@st.composite
def pairs(draw):
    usual, *others = draw(st.sampled_from(SPELLINGS))
    argument, outer = draw(ARGUMENTS), draw(st.sampled_from(["({})", "({})", "3*({}) - 1", "x/10 + ({})"]))
    return [
        nk.Activation(outer.format(f"({text.format(argument)})")) for text in (usual, draw(st.sampled_from(others)))
    ]


@given(pairs())
def test_values_and_exact_facts(pair):
    points = np.outer([-1, 1], [1e-30, 1e-9, 0.37, 5.001, 40, 400, 800, 1e17])
    facts = [(phi.kinks, phi.smoothness, phi.degree, phi.odd.degree, phi.assumption_4.holds) for phi in pair]
    assert facts[0] == facts[1]
    np.testing.assert_allclose(*(phi(points) for phi in pair), rtol=1e-12, atol=1e-300)
    np.testing.assert_allclose(*(phi.derivative()(points) for phi in pair), rtol=1e-12, atol=1e-300)


@settings(max_examples=settings().max_examples // 5)
@given(pairs(), st.sampled_from([nk.NNGP, nk.NTK]), st.sampled_from([0, 1]))
def test_kernels_in_multiple_precision(pair, kind, sigma_b):
    first, second = (kind(phi, sigma_b=sigma_b) for phi in pair)
    np.testing.assert_allclose(*(nk.hermite_coefficients(phi, 4) for phi in pair), rtol=2e-12)
    np.testing.assert_allclose(first([-1, 0.3, 1]), second([-1, 0.3, 1]), rtol=0, atol=2e-13 * first(1))
    np.testing.assert_allclose(first.eigenvalues(2, range(5)), second.eigenvalues(2, range(5)), rtol=2e-12)
    assert repr(first.rkhs(2)) == repr(second.rkhs(2))


@settings(max_examples=settings().max_examples // 3)
@given(pairs(), st.sampled_from([1e-6, 1, 30, 1000]), st.sampled_from([0, 1]), st.integers(2, 3), st.integers(0, 99))
def test_gram_matrices_on_rows_of_any_length(pair, length, sigma_b, depth, seed):
    length = min(length, 30) if "sin(" in str(pair[0]) else length  # Longer rows span too many waves.
    rows = np.random.default_rng(seed).standard_normal((4, 3)) * length
    rows[1] = rows[0] + rows[1] / 1000
    first, second = (nk.NTK(phi, depth, sigma_b=sigma_b).gram(rows) for phi in pair)
    scales = np.sqrt(np.diag(first))
    assert (abs(first - second) <= 2e-12 * np.outer(scales, scales)).all()


@pytest.mark.parametrize(
    ("text", "function"),
    [
        ("log(1 - sigmoid(x))", lambda u: special.log_expit(-u)),
        ("log(Phi(x))", special.log_ndtr),
        ("exp(-x^2)/(1 - erf(x))", lambda u: 1 / special.erfcx(u)),
    ],
)
def test_a_tail_that_cancels_is_integrated_at_a_large_variance(text, function):
    points = np.linspace(-12, 12, 2001)
    weights = np.exp(-(points**2) / 2)
    values = function(4 * points)
    expected = [np.average(values, weights=weights) ** 2, np.average(values**2, weights=weights)]
    np.testing.assert_allclose(nk.Dual(text, 16)([0, 1]), expected, rtol=1e-12)


def test_nested_fractions_are_bounded_like_one_fraction():
    nested = nk.NTK("(1 + softsign(x + 1))/(2 + softsign(x + 1))")
    plain = nk.NTK("(2*x + 3)/(3*x + 5) if x > -1 else 1/(1 - x)")
    assert nested(0) == pytest.approx(plain(0), rel=1e-13)


def test_a_root_that_cancels_far_out_is_bounded():
    spelled, usual = "log(x + 1/10 + sqrt((x + 1/10)^2 + 1))", "asinh(x + 1/10)"
    np.testing.assert_allclose(*(nk.hermite_coefficients(phi, 4, variance=81) for phi in (spelled, usual)), rtol=1e-12)


def test_a_hidden_zero_may_stand_in_a_maximum():
    phi = nk.Activation("max(x, cosh(2) - sinh(2) - exp(-2))")
    np.testing.assert_allclose(phi([-1, 3]), [0, 3], atol=1e-15)
