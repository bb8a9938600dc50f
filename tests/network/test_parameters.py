"""Results with free symbols, against the numerical route once the symbols have values."""

import pickle

import numpy as np
import pytest
import sympy
from sympy import Max, Min, Piecewise, Rational, exp, tanh

import symbolic_nk as nk
from symbolic_nk import eps, t, x

a, b, w = sympy.symbols("a b w")
p = sympy.Symbol("p", positive=True)
ELU = Piecewise((x, x > 0), (a * (exp(x) - 1), True))
LEAKY = Max(x, 0) + a * Min(x, 0)


@pytest.mark.parametrize("phi", [ELU, LEAKY, a * x**3 + x, sympy.sin(a * x + 1), exp(a * x), tanh(a * x)], ids=str)
@pytest.mark.parametrize("value", [0, 1, -2])
def test_hermite_coefficients_hold_for_every_value_of_a_parameter(phi, value):
    expected = nk.hermite_coefficients(x + phi.subs(a, value), 4)
    found = [float(nk.hermite_coefficient(x + phi, n).subs(a, value)) for n in range(4)]
    assert found == pytest.approx(expected, rel=1e-12, abs=1e-100)


@pytest.mark.parametrize(
    ("phi", "sigma_b", "values"),
    [
        (ELU, 1, {a: 1}),
        (ELU, 0, {a: 0}),
        (a * x**2 + x, 0, {a: 0}),
        (x / (1 + exp(-a * x)), 0, {a: 2}),
        (tanh(x), b, {b: 0}),
        (1 + b + tanh(a * x), 1, {a: 0, b: 1}),
    ],
    ids=str,
)
def test_an_expansion_at_minus_one_holds_at_special_values(phi, sigma_b, values):
    series = nk.NTK(phi, 3, sigma_b=sigma_b).expansion(-1, 2).as_expr()
    kernel, step = nk.NTK(phi.subs(values), 3, sigma_b=sympy.S(sigma_b).subs(values)), Rational(1, 10**7)
    assert float(series.subs(values).subs(eps, step)) == pytest.approx(kernel(step - 1), abs=1e-12 * kernel(1))


@pytest.mark.parametrize(
    "question",
    [
        lambda: nk.NTK(LEAKY, 3, sigma_b=0).expansion(-1, 1),  # a = ±1 adds a root
        lambda: nk.NTK("relu", sigma_b=b).expansion(-1, 1),
        lambda: nk.Dual(Max(0, x - sympy.Symbol("c", nonnegative=True))).expansion(-1, 2),  # c = 0 adds a root
        lambda: nk.NTK("relu", sigma_b=b).rkhs(2),  # without bias the odd part is linear
        lambda: nk.NTK("relu", 3, sigma_i=b).decay(2),  # without initial bias the parities differ
        lambda: nk.NTK("abs", 3, sigma_b=0, skip=b).rkhs(2),  # without a skip the kernel is even
    ],
)
def test_an_answer_that_changes_at_a_special_value_is_refused(question):
    with pytest.raises(nk.Undecided, match="depends on whether"):
        question()


def test_an_answer_that_holds_with_and_without_bias_is_given():
    assert nk.NTK("relu", 3, w, b, a).rkhs(2).odd.order == Rational(3, 2)
    assert nk.NTK("gelu", 3, w, b).decay(2).odd.kind == "superpolynomial"


@pytest.mark.parametrize("skip", [0, 2])
def test_one_constant_serves_every_skip(skip):
    constant = nk.NTK("relu", 4, sigma_b=0, skip=a).decay(2).odd.constant.subs(a, skip)
    (eigenvalue,) = nk.NTK("relu", 4, sigma_b=0, skip=skip).eigenvalues(2, [1001])
    assert float(constant) == pytest.approx(eigenvalue * 1001.5**3, rel=1e-3)


@pytest.mark.parametrize("kernel", [nk.NTK("softshrink", 30, sigma_b=0), nk.NTK("relu(x) + exp(x)", 6)], ids=repr)
def test_an_extreme_variance_is_no_free_symbol_and_names_its_layer(kernel):
    law = kernel.decay(2).odd
    assert not law.constant.free_symbols
    assert pickle.loads(pickle.dumps(law)) == law
    for evaluate in (lambda: sympy.N(law.constant), lambda: law.law(3)):
        with pytest.raises(nk.PrecisionError, match=r"layer \d"):
            evaluate()


def test_a_deep_constant_can_be_lambdified_and_says_what_its_names_are():
    decay = nk.NTK("relu", 12, sigma_w=p).decay(2)
    expected = [nk.NTK("relu", 12, sigma_w=s).eigenvalues(2, [4000])[0] * 4000.5**3 for s in (1, 1.5)]
    assert sympy.lambdify(p, decay.even.constant)(np.array([1, 1.5])) == pytest.approx(expected, rel=1e-3)
    assert "nk.definitions explains" in repr(decay)
    assert "q_11" in [number.name for number in nk.definitions(nk.NTK("relu", 12, sigma_w=p).expansion(1, 1))]


@pytest.mark.parametrize(
    ("phi", "variance"), [(tanh(x), p), (tanh(p * x), 1), (Piecewise((tanh(x), x < p), (0, True)), p**2)], ids=str
)
def test_a_gaussian_mean_has_a_derivative(phi, variance):
    slope = nk.Dual(phi, variance).expansion(1, "1/2").coefficient(0).diff(p).subs(p, 1)
    step = Rational(1, 10**5)
    low, high = (nk.Dual(phi.subs(p, value), sympy.S(variance).subs(p, value))(1) for value in (1 - step, 1 + step))
    assert float(slope) == pytest.approx((high - low) / float(2 * step), rel=1e-7)


@pytest.mark.parametrize("phi", [["gelu", "softshrink"], ["erf", "relu"], ["hardtanh", "hardtanh"]], ids=str)
def test_closed_forms_keep_their_digits_at_the_ends(phi):
    formula = nk.NTK(phi, sigma_w=w, sigma_b=0).closed_form().subs(w, 2)
    expected = nk.NTK(phi, sigma_w=2, sigma_b=0)([-1, 1])
    assert sympy.lambdify(t, formula)(np.array([-1.0, 1.0])) == pytest.approx(expected, rel=1e-11)
    assert [float(formula.subs(t, end)) for end in (-1, 1.0)] == pytest.approx(expected, rel=1e-11)


def test_a_short_deep_formula_is_not_refused():
    kernel = nk.NNGP("erf", 7)
    assert sympy.lambdify(t, kernel.closed_form())(0.25) == pytest.approx(kernel(0.25), rel=1e-13)


def test_shallow_kernels_read_as_they_are_printed():
    arc, root = sympy.pi - sympy.acos(t), sympy.sqrt(1 - t**2)
    assert nk.NTK("relu", sigma_b=0).closed_form() == (2 * t * arc + root) / (2 * sympy.pi)
    assert nk.NTK("x^2", sigma_b=0).closed_form() == 6 * t**2 + 1


def test_a_kink_of_unknown_sign_is_explained_where_the_bias_makes_its_sign_irrelevant():
    assert "H^(3/2)(S^2)" in str(nk.NTK(Max(0, x - b)).explain(2))
    with pytest.raises(nk.Undecided, match="sign of b"):
        nk.NTK(Max(0, x - b), sigma_b=0).explain(2)
