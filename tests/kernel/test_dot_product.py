import pickle

import mpmath
import numpy as np
import pytest
import scipy.special
import sympy
from sympy import Rational, S, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import DotProductKernel, t

RELU_DUAL = "(sqrt(1 - t^2) + t*(pi - acos(t)))/(2*pi)"


@pytest.mark.parametrize(
    "formula, in_angle, kink",
    [
        ("exp(-sqrt(2 - 2t))", lambda a: mpmath.exp(-2 * mpmath.sin(a / 2)), 1),
        ("abs(t - 1/3)", lambda a: abs(mpmath.cos(a) - mpmath.mpf(1) / 3), "acos(1/3)"),
        ("max(0, 1 - acos(t))^2", lambda a: max(0, 1 - a) ** 2, 1),
        ("exp(t) if t^2 > 1/2 and t > 0 else 0", lambda a: mpmath.exp(mpmath.cos(a)) * (4 * a < mpmath.pi), "pi/4"),
        ("abs(t*exp(-sqrt(2 - 2t)))", lambda a: abs(mpmath.cos(a)) * mpmath.exp(-2 * mpmath.sin(a / 2)), "pi/2"),
        (
            "t + tanh(sqrt(1 - t^2)/(1 + exp(-sqrt(1 - t^2))))",
            lambda a: mpmath.cos(a) + mpmath.tanh(mpmath.sin(a) / (1 + mpmath.exp(-mpmath.sin(a)))),
            1,
        ),
        ("tanh(t + 1)", lambda a: mpmath.tanh(mpmath.cos(a) + 1), 1),
        ("sin(acos(t)/2)/acos(t)", lambda a: mpmath.sinc(a / 2) / 2, 1),
    ],
)  # fmt: skip
def test_values_and_eigenvalues_agree_with_mpmath(formula, in_angle, kink):
    k = DotProductKernel(formula)
    with mpmath.workdps(35):
        edges = [0, mpmath.mpf(S(kink).n(40)), mpmath.pi]
        for point in (-1, -0.25, 1 - 2.0**-50, 1):
            assert abs(k(point, digits=25) - in_angle(mpmath.acos(point))) < 1e-24
        for l, value in zip((0, 1, 6), k.eigenvalues(2, (0, 1, 6), digits=25), strict=True):
            integral = mpmath.quad(
                lambda a, l=l: in_angle(a) * mpmath.legendre(l, mpmath.cos(a)) * mpmath.sin(a), edges
            )
            assert abs(2 * value / integral - 1) < 1e-24


@pytest.mark.parametrize("d", [1, 2, 300])
def test_the_exponential_kernel_has_bessel_eigenvalues(d):
    with mpmath.workdps(30):
        index = mpmath.mpf(d - 1) / 2
        expected = [float(2**index * mpmath.gamma(index + 1) * mpmath.besseli(l + index, 1)) for l in range(40)]
    np.testing.assert_allclose(DotProductKernel("exp(t)").eigenvalues(d, range(40)), expected, rtol=1e-12)


@pytest.mark.parametrize(
    "formula, d, zero, nonzero",
    [
        ("acos(t)", 2, [2, 4], [0, 1]),
        ("max(0, t)", 3, [3, 5], [1, 2]),
        ("t^2 - 1/3", 2, [0, 1, 4], [2]),
        ("4/3 - sqrt(2 - 2t)", 2, [0], [1, 2]),
        ("heaviside(t - 1/2)", 1, [3, 6], [1, 2]),  # sin(lπ/3)/(πl)
        ("acos(t)^2 - (pi^2 - 4)/2", 2, [0], [1, 2]),
        ("max(0, t^2 - 1/5)^2 - max(0, 1/5 - t^2)^2 + t^4 + abs(t^2 - 1/5)*(1/5 - t^2)", 2, [1, 6], [4]),
        ("heaviside(t - 1/sqrt(5))", 2, [3], [2, 4]),  # a multiple of P_l′(1/√5)
        ("acos(t)^2 - pi^2/3", 1, [0], [1]),
        ("log(1 + exp(t))", 2, [3, 5], [1, 4]),
    ],
)
def test_zeros_are_exact_at_any_precision(formula, d, zero, nonzero):
    k = DotProductKernel(formula)
    assert not any(k.eigenvalues(d, zero, digits=20))
    assert all(k.eigenvalues(d, nonzero, digits=20))


def test_taylor_coefficients():
    assert DotProductKernel("sin(t)/t").taylor(5) == pytest.approx([1, 0, -1 / 6, 0, 1 / 120], rel=1e-14, abs=0)
    assert DotProductKernel("exp(t/3) - t^2/18").taylor(3, digits=20)[2] == 0
    with pytest.raises(nk.InvalidInput, match="not analytic"):
        DotProductKernel("abs(t)").taylor(2)


@pytest.mark.parametrize("at", [1, -1])
@pytest.mark.parametrize("formula", ["sqrt(1 - t**2)", "acos(t)", "exp(-sqrt(2 - 2*t))", "(1 - t)**(4/3)", "Abs(t)"])
def test_expansions_leave_an_error_of_their_order(formula, at):
    small = Rational(1, 10**12)
    value = DotProductKernel(formula).expansion(at, 3).as_expr().subs(nk.eps, small)
    assert abs(value.n(60) - S(formula).subs("t", at * (1 - small)).n(60)) < small**3


@pytest.mark.parametrize(
    ("formula", "d"), [("exp(-acos(t))", 1), ("(1 - t)^(1/3) + (1 + t)^(3/2)", 2), ("exp(t)*sqrt(1 - t^2)", 5)]
)
def test_further_terms_of_the_law_gain_digits(formula, d):
    k = DotProductKernel(formula)
    first, longer = k.decay(d), k.decay(d, terms=12)
    for name, l in (("even", 400), ("odd", 401)):
        value = k.eigenvalues(d, [l])[0]
        assert getattr(first, name).law(l) == pytest.approx(value, rel=0.06, abs=0)
        assert getattr(longer, name).law(l) == pytest.approx(value, rel=1e-10, abs=0)


def test_a_later_term_decides_where_the_first_ones_cancel():
    k = DotProductKernel("sqrt(1 - t) + sqrt(1 + t) + (1 - t)^(5/2)")
    decay = k.decay(2)
    assert (decay.even.exponent, decay.odd.exponent, decay.basis) == (3, 7, "extension")
    assert decay.odd.law(2001) == pytest.approx(k.eigenvalues(2, [2001])[0], rel=1e-2, abs=0)


def test_an_exact_law_has_one_term():
    assert DotProductKernel("pi - acos(t)").decay(1, terms=3).odd.terms == ((2, 2 / pi),)


def test_symbolic_dimension_and_length_scale():
    d, scale = sympy.symbols("d ell", positive=True)
    k = DotProductKernel.laplace(scale)
    part = k.decay(d, terms=2).even
    assert part.exponent == d + 1
    assert k.rkhs(d).odd.order == (d + 1) / 2
    value = part.law(sympy.Symbol("l")).subs({d: 3, scale: 2, "l": 500})
    assert float(value) == pytest.approx(k.subs(ell=2).eigenvalues(3, [500])[0], rel=1e-4, abs=0)
    assert DotProductKernel.gaussian("scale").decay(d).odd.kind == "superpolynomial"


def test_a_high_dimension_keeps_a_short_constant():
    decay = DotProductKernel.laplace().decay(10**6)
    assert len(repr(decay)) < 120
    assert pickle.loads(pickle.dumps(decay)) == decay


@pytest.mark.parametrize(
    "formula",
    [
        "a*abs(t) + t", "abs(t) + (1 if t == 1/2 else 0)", "t^2*log(abs(t))", "exp(-1/t^2)",
        "a*sqrt(1 - t) + (1 - t)^(3/2)", "a*t^2 + 1", "2 if t == 1 else t",
    ],
)  # fmt: skip
def test_no_decay_is_claimed_without_proof(formula):
    with pytest.raises(nk.Undecided):
        DotProductKernel(formula).decay(2)


@pytest.mark.parametrize(
    "formula, printed, basis",
    [
        ("exp(-acos(t))", "H^(3/2)(S^2)", "theorem"),
        (RELU_DUAL, "(H^(5/2)(S^2) ∩ F_even) ⊕ (P_1 ∩ F_odd)", "extension"),
        ("(1 + t)^3", "P_3", "extension"),
        ("1 + t^3", "(P_0 ∩ F_even) ⊕ (P_3 ∩ F_odd)", "extension"),
        ("t^2 - 1/3", "P_2 ∩ F_even without degree 0", "extension"),
        ("sinh(t)", "odd entire class on S^2 with weight l^(1/2) · 2^l · l!", "extension"),
        ("sin(sqrt(2 - 2t))/sqrt(2 - 2t)", "a dense subspace of every H^r(S^2)", "numerical"),
        ("4/3 - sqrt(2 - 2t)", "H^(3/2)(S^2) without degree 0", "numerical"),
    ],
)
def test_rkhs(formula, printed, basis):
    space = DotProductKernel(formula).rkhs(2)
    assert (str(space), space.basis) == (printed, basis)


@pytest.mark.parametrize(
    "formula, d",
    [("acos(t)", 2), ("tanh(t + 1)", 2), ("t^2 - 1/3", 3), ("exp(-acos(t)^2)", 1), ("exp(t) + sqrt(1 - t)/10^200", 2)],
)  # fmt: skip
def test_no_rkhs_without_positive_definiteness(formula, d):
    k = DotProductKernel(formula)
    for method in (k.rkhs, k.path_smoothness):
        with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
            method(d)


@pytest.mark.parametrize("nu", [0.5, 1.5, 4.5])
def test_matern_kernels(nu):
    k, z = DotProductKernel.matern(nu, "2/3"), np.sqrt(2 * nu * (2 - 2 * 0.3)) * 1.5
    assert k(0.3) == pytest.approx(2 ** (1 - nu) / scipy.special.gamma(nu) * z**nu * scipy.special.kv(nu, z))
    space = k.rkhs(4)
    assert (space.even.order, space.odd.order, space.basis) == (2 + Rational(nu), 2 + Rational(nu), "theorem")


@pytest.mark.parametrize(
    "k, d, order, basis",
    [
        (DotProductKernel.matern("3/2"), 2, Rational(3, 2), "theorem"),
        (DotProductKernel.matern("3/2"), 3, Rational(3, 2), "extension"),  # α = 0
        (DotProductKernel(RELU_DUAL + " + asin(t)"), 1, S.Half, "extension"),
        (DotProductKernel.gaussian(), 2, sympy.oo, "extension"),
        (DotProductKernel("t"), 2, sympy.oo, "extension"),
    ],
)
def test_path_smoothness_says_when_the_theorem_covers_it(k, d, order, basis):
    assert (k.path_smoothness(d), k.rkhs(d).paths.basis) == (order, basis)


def test_equivalence():
    laplace, gaussian = DotProductKernel.laplace(), DotProductKernel.gaussian()
    assert laplace.has_equivalent_rkhs(DotProductKernel("exp(-3*acos(t))"), 2)
    assert gaussian.has_equivalent_rkhs(gaussian, 2)
    for other in (gaussian, DotProductKernel.matern("3/2"), DotProductKernel("4/3 - sqrt(2 - 2t)")):
        assert not laplace.has_equivalent_rkhs(other, 2)
    assert not gaussian.has_equivalent_rkhs(DotProductKernel.gaussian(2), 2)


@pytest.mark.parametrize(
    "formula", ["0", "sqrt(t)", "1/(1 - t)", "1/t", "log(1 + t)", "tan(2t)", "acos(2t)", "floor(t)", "t +", None]
)
def test_what_is_no_bounded_real_function_is_refused(formula):
    with pytest.raises(nk.InvalidInput):
        DotProductKernel(formula)


def test_kernels_are_values():
    assert DotProductKernel("sqrt(1 - t)") == DotProductKernel(sqrt(1 - sympy.Symbol("t")))
    for k in (DotProductKernel("max(t, 0, t^3) if 0 < t + 1/2 else 1"), DotProductKernel.matern("5/2")):
        assert {k: 1}[pickle.loads(pickle.dumps(k))] == 1
    with_t = DotProductKernel(t * sympy.Symbol("t"))
    with pytest.raises(nk.InvalidInput, match="parameter t"):
        with_t(0.5)
    assert with_t.subs(t=4)(0.5) == 2


def test_a_value_must_meet_its_parameter_s_assumptions():
    with pytest.raises(nk.InvalidInput, match="contradicts"):
        DotProductKernel.laplace("ell").subs(ell=-1)


@pytest.mark.parametrize("formula", ["exp(-r)", r"e^{-\theta}", "def k(d):\n    return exp(-d)", sympy.Symbol("r") + 1])
def test_a_distance_is_not_taken_for_the_inner_product(formula):
    with pytest.raises(nk.InvalidInput, match="acos"):
        DotProductKernel(formula)
