import mpmath
import pytest
import sympy
from dual_oracle import agree, expression, hermite_by_quadrature, in_the_families, joined, meets, table, variances
from hypothesis import given, settings
from sympy import Rational, S, factorial, gamma, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import t, x
from symbolic_nk.dual.exact.hermite_formulas import hermite_vanishes
from symbolic_nk.dual.exact.special import GaussianMean

ROWS = table("hermite")
n = sympy.Symbol("n")
q, a = sympy.symbols("q a", positive=True)


@pytest.mark.parametrize("text", sorted(ROWS))
def test_reference_values(text):
    phi = nk.Activation(expression(text))
    for row in ROWS[text]:
        assert meets(nk.hermite_coefficient(phi, int(row["n"])), row), row
        assert hermite_vanishes(phi, int(row["n"]), S.One) == (row["digits"] is None), row


@settings(max_examples=settings().max_examples // 4)
@given(in_the_families, variances)
def test_generated_activations_match_quadrature(pieces, variance):
    expected = hermite_by_quadrature(pieces, variance, 15)
    for degree in (0, 3, 14):
        value = nk.hermite_coefficient(joined(pieces), degree, variance)
        assert not value.has(GaussianMean, sympy.I)
        assert agree(value, expected[degree], scale=max(map(abs, expected)))


@pytest.mark.parametrize(
    "text",
    [
        *("relu", "abs", "sign(x)", "relu(x)^3", "x^4 + x", "hardswish", "hardshrink", "min(exp(x), 2)"),
        *("elu", "x*exp(x) if x < 1 else 0", "x^2*exp(-x)", "sin(x)", "x*cos(2*x + 1)", "exp(x)*sin(x)"),
        *("exp(-x^2)", "x*exp(x - x^2)", "erf(x)", "gelu", "erf(1 - x)", "exp(-x^2)*sin(x)"),
    ],
)
def test_general_formulas_hold_for_every_degree(text):
    phi = nk.Activation(text)
    formula = nk.hermite_coefficient(phi, n, q)
    expected = hermite_by_quadrature([(interval.end, expr) for interval, expr in phi.pieces], 2, 9)
    for degree, value in enumerate(expected):
        assert agree(formula.subs(n, degree).subs(q, 2), value, scale=10), degree


def test_a_parameter_may_vanish_before_the_degree_is_given():
    b = sympy.Symbol("b", real=True)
    linear = nk.hermite_coefficient(x * sympy.exp(b * x), n).subs(b, 0)
    assert [linear.subs(n, degree) for degree in range(4)] == [0, 1, 0, 0]
    relu = nk.hermite_coefficient(sympy.Max(0, x - b), n).subs(b, 0)
    assert agree(relu.subs(n, 4), -1 / sqrt(48 * pi))


def test_zeros_are_proved():
    assert hermite_vanishes(nk.Activation("softplus"), 10**6 + 1, S.One)
    assert hermite_vanishes(nk.Activation("relu(x - 1)"), 4, S.One)  # He₂(1) = 0
    assert hermite_vanishes(nk.Activation("relu(x - sqrt(pi))"), 4, pi)
    assert not hermite_vanishes(nk.Activation("relu(x - 1)"), 4, S(2))
    assert not hermite_vanishes(nk.Activation("relu(x - 1)"), 5000, S.One)
    assert not hermite_vanishes(nk.Activation("tanh"), 3, S.One)


def test_named_means_follow_their_parameters():
    value = nk.hermite_coefficient(sympy.tanh(a * x), 3, q).subs({a: S.Half, q: 4})
    assert agree(value, hermite_by_quadrature([(S(k), sympy.tanh(x)) for k in range(-21, 23)], 1, 4)[3])


@pytest.mark.parametrize(
    ("degree", "variance"), [(-1, 1), (1.5, 1), ("1/2", 1), (True, 1), (10**9, 1), (1, 0), (1, -2), (1, -q), (1, x)]
)
def test_bad_arguments(degree, variance):
    with pytest.raises(nk.InvalidInput):
        nk.hermite_coefficient("relu", degree, variance)


def test_no_general_formula():
    with pytest.raises(nk.NoClosedForm, match="Give n a value"):
        nk.hermite_coefficient("tanh", n)


def reference_coefficient(k, degree):
    if (degree - k) % 2 == 0:
        return 0
    return 2 ** (Rational(degree - k, 2) - 1) / (sqrt(factorial(degree)) * gamma(Rational(k - degree, 2) + 1))


@pytest.mark.parametrize("k", range(6))
def test_reference_activations(k):
    formula = nk.hermite_coefficient(nk.reference_activation(k), n)
    assert [formula.subs(n, m) for m in range(12)] == [reference_coefficient(k, m) for m in range(12)]
    assert nk.boundary_constant(k) == 2**k / (sqrt(2) * pi * sympy.factorial2(2 * k + 1))
    assert nk.boundary_constant(n).subs(n, k) == nk.boundary_constant(k)


@pytest.mark.parametrize(("i", "j"), [(0, 0), (0, 2), (1, 1), (3, 1), (2, 2), (0, 6), (4, 8), (7, 3), (20, 30)])
def test_mix_terms_match_mehlers_series(i, j):
    rho = Rational(1, 5)
    series = sum(reference_coefficient(i, m) * reference_coefficient(j, m) * rho**m for m in range(60))
    assert agree(nk.mix_term(i, j).subs(t, rho), series)
    assert nk.mix_term(i, j + 1) == 0


def test_a_named_mean_with_a_kink_of_unknown_sign():
    b = sympy.Symbol("b", real=True)
    value = nk.hermite_coefficient(sympy.Piecewise((0, x < b), (sympy.tanh(x), True)), 2).subs(b, 1)
    pieces = [(S.One, S.Zero), *((S(k), sympy.tanh(x)) for k in range(2, 23))]
    assert agree(value, hermite_by_quadrature(pieces, 1, 3)[2])


@pytest.mark.parametrize("variance", [1, "1/3"])
def test_many_digits_of_a_coefficient(variance):
    with mpmath.workdps(70):
        expected = mpmath.sqrt(mpmath.mpf(variance) / mpmath.pi) / 2
        assert mpmath.almosteq(nk.hermite_coefficients("relu", 16, variance, digits=60)[2], expected, 1e-59)
