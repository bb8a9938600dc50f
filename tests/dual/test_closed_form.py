import pickle

import mpmath
import numpy as np
import pytest
import sympy
from dual_oracle import agree, dual_by_mehler, expression, joined, meets, table, variances, with_closed_duals
from hypothesis import given, settings
from sympy import Rational, S, acos, asin, exp, oo, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import t, x
from symbolic_nk.dual.exact.closed_form import composed_closed_form, dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import dual_value
from symbolic_nk.dual.families import terms_of

ROWS = table("dual")
WITHOUT = ["Max(0, tanh(x))", "log(1 + exp(x))", "tanh(x)", "x/(1 + Abs(x))", "x/(1 + exp(-x))"]
q, a = sympy.symbols("q a", positive=True)


def closed_form(phi, variance=1):
    return dual_closed_form(nk.Activation(phi), S(variance))


@pytest.mark.parametrize("text", sorted(set(ROWS) - set(WITHOUT)))
def test_reference_values_with_a_symbolic_variance(text):
    formula = closed_form(expression(text), q)
    for row in ROWS[text]:
        value = formula.subs({q: Rational(row["variance"]), t: Rational(row["rho"])})
        if row["digits"] is None or abs(float(row["value"])) > 1e-20:
            assert meets(value, row), row
        else:
            assert agree(value, row["value"], 50, scale=1), row


@settings(max_examples=settings().max_examples // 4)
@given(with_closed_duals, variances)
def test_generated_activations_match_mehlers_series(pieces, variance):
    phi = nk.Activation(joined(pieces))
    formula = closed_form(phi, variance)
    assert not formula.has(sympy.I)
    mass = dual_value(phi, variance, S.One)
    rho = Rational(-1, 5)
    assert agree(formula.subs(t, rho), dual_by_mehler(pieces, variance, rho), scale=mass)
    for end in (1, -1, 0):
        assert agree(formula.subs(t, end), dual_value(phi, variance, S(end)), scale=mass)


@pytest.mark.parametrize(
    ("left", "right", "shared", "kink"),
    [
        (0, x, sympy.sin(x), S.Half),
        (0, x, sympy.erf(x), 0),
        (exp(x) - 1, x, sympy.cos(x), 0),
        (exp(x) - 1, x, x * sympy.erf(x + 1), S.Half),
    ],
)
def test_cross_terms(left, right, shared, kink):
    pieces = ((S(kink), left + shared), (oo, right + shared))
    phi, rho = nk.Activation(joined(pieces)), Rational(1, 5)
    formula = closed_form(phi, 2)
    assert agree(formula.subs(t, rho), dual_by_mehler(pieces, 2, rho))
    assert agree(formula.subs(t, -1), dual_value(phi, S(2), S(-1)))


def test_printed_forms():
    assert closed_form("relu") == (sqrt(1 - t**2) + t * (pi - acos(t))) / (2 * pi)
    assert closed_form("sign(x)") == 2 * asin(t) / pi
    assert closed_form("erf(x)", q) == 2 * asin(2 * q * t / (2 * q + 1)) / pi
    assert closed_form(exp(a * x), q) == exp(a**2 * q * (1 + t))
    assert closed_form("x^4 + x") == 24 * t**4 + 72 * t**2 + t + 9


@pytest.mark.parametrize(
    "family",
    [
        lambda a: sympy.Max(0, x - a),
        lambda a: sympy.Min(a, sympy.Max(-a, x)),
        lambda a: sympy.Piecewise((x, x > 0), (a * (exp(x / a) - 1), True)),
        lambda a: sympy.sin(a * x + a) + exp(-a * x**2),
        lambda a: sympy.erf(a * x) + x,
    ],
)
def test_parameters_may_be_substituted_last(family):
    general, special = closed_form(family(a), q), closed_form(family(Rational(2, 3)), 2)
    for point in (1, -1, 0, Rational(1, 3)):
        value = general.subs(t, point).subs({a: Rational(2, 3), q: 2})
        assert agree(value, special.subs(t, point), scale=1)


@pytest.mark.parametrize("phi", ["elu", "hardswish", "relu(x - 1) + sin(x)"])
def test_lambdify_and_pickle(phi):
    formula = closed_form(phi, 3)
    points = [-1, Rational(-7, 8), 0, Rational(1, 4), 1]
    expected = [formula.subs(t, point).n(40) for point in points]
    floats = sympy.lambdify(t, formula)(np.array(points, dtype=float))
    np.testing.assert_allclose(floats, np.array(expected, dtype=float), rtol=0, atol=1e-13)
    with mpmath.workdps(40):
        function = sympy.lambdify(t, formula, "mpmath")
        assert all(agree(function(mpmath.mpf(p)), e) for p, e in zip(points, expected, strict=True))
    assert pickle.loads(pickle.dumps(formula)) == formula
    assert agree(formula.evalf(40, subs={t: 1}), expected[-1])


@pytest.mark.parametrize(("phi", "slope"), [("elu", "exp(x) if x < 0 else 1"), ("hardtanh", "1 if |x| < 1 else 0")])
def test_the_derivative_is_the_dual_of_the_derivative(phi, slope):
    point = Rational(3, 7)
    assert agree(closed_form(phi, 2).diff(t).subs(t, point), 2 * closed_form(slope, 2).subs(t, point))


@pytest.mark.parametrize("phi", [*map(expression, WITHOUT), "sin(x) if x > 0 else 0", "sin(x^2)"])
def test_refusals_point_to_the_other_routes(phi):
    with pytest.raises(nk.NoClosedForm, match="expansion"):
        closed_form(phi)


@pytest.mark.parametrize("phi", ["hardtanh", "x + sign(x)"])
def test_an_odd_kernel_reaches_both_ends_exactly(phi):
    kernel = closed_form(phi)
    formula = composed_closed_form(nk.Activation(phi), kernel, kernel.subs(t, 1))
    mass = dual_value(nk.Activation(phi), kernel.subs(t, 1), S.One)
    assert agree(formula.subs(t, 1), mass) and agree(formula.subs(t, -1), -mass)
    floats = sympy.lambdify(t, formula)(np.array([-1.0, 0.5, 1.0]))
    np.testing.assert_allclose(floats, [-float(mass), float(formula.subs(t, S.Half)), float(mass)], rtol=1e-7)


def test_terms_come_in_the_order_in_which_a_sum_prints():
    (piece,) = nk.Activation("x*cosh(2x)").pieces
    assert [shape.linear for _, shape in terms_of(piece.expr)] == [2, -2]
