import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, sqrt

import symbolic_nk as nk
from symbolic_nk import DotProductKernel, t

PLACES = st.integers(-990, 990).map(lambda n: Rational(n, 997))
WIDTHS = st.integers(2, 14).map(lambda n: Rational(1, 10**n))
FEW = settings(max_examples=settings().max_examples // 5)


def test_a_kink_without_a_closed_form():
    k = DotProductKernel("max(t, cos(t))")
    with mpmath.workdps(30):
        kink = mpmath.findroot(lambda u: mpmath.cos(u) - u, 0.7)
        mean = (mpmath.sin(kink) + mpmath.sin(1) + (1 - kink**2) / 2) / 2
        assert abs(k.eigenvalues(2, [0], digits=25)[0] - mean) < 1e-24


@pytest.mark.parametrize("formula", ["1/(cos(t) - t)", "log(abs(cos(t) - t))", "sqrt(1 - 2*exp(-10^8*(t - 1/3)^2))"])
def test_a_pole_or_a_stretch_that_is_not_real_is_refused(formula):
    with pytest.raises(nk.InvalidInput):
        DotProductKernel(formula)


@FEW
@given(PLACES, WIDTHS, st.sampled_from([sympy.sqrt, sympy.log, lambda u: 1 / u, lambda u: sympy.acos(u / 9 - 1)]))
def test_a_hidden_dip_below_the_domain_is_refused(place, width, outer):
    with pytest.raises((nk.InvalidInput, nk.Undecided)):
        DotProductKernel(outer(2 + sympy.sin(t) - 4 * sympy.exp(-(((t - place) / width) ** 2))))


@FEW
@given(PLACES, WIDTHS)
def test_the_size_of_a_narrow_peak_is_found(place, width):
    k = DotProductKernel(sympy.exp(-(((t - place) / width) ** 2)))
    assert 1 / 8 <= k._source().scale() <= 1
    assert k(place + width) == pytest.approx(float(mpmath.exp(-1)), rel=1e-13)


def test_a_point_beside_a_jump_is_not_the_jump():
    assert DotProductKernel("heaviside(t - 1/3)")(["1/3 - 10^-40", "1/3", "1/3 + 10^-40"]).tolist() == [0, 0.5, 1]
    assert DotProductKernel("2 if t >= cos(1) else t")("1 - 2*sin(1/2)^2") == 2
    assert DotProductKernel("tanh(10^40*(t - 1/3))")("1/3 + 10^-40") == pytest.approx(float(mpmath.tanh(1)))


@pytest.mark.parametrize(
    "formula, point, limit",
    [("(1 - t)*log(1 - t) + 1", 1, 1), ("(1 - t)^(1 - t)", 1, 1), ("acos(t)/sqrt(1 - t^2) if t > 0 else 2", 1, 1),
     ("t^2*log(abs(t)) + 3", 0, 3), ("atan(1/t) + 1", 0, 1), ("abs(t - 1/2)^(1/3) + 2", 0.5, 2)],
)  # fmt: skip
def test_a_singular_point_has_its_limit_as_value(formula, point, limit):
    assert DotProductKernel(formula)(point) == pytest.approx(limit, rel=1e-13)


def test_a_parameter_may_be_named_x():
    k = DotProductKernel("x*abs(t) + sqrt(1 - t)")
    (name,) = k.parameters
    assert k.expansion(1, 2).terms == {0: name, Rational(1, 2): 1, 1: -name}
    assert k.subs(x=3)(-0.44) == pytest.approx(2.52)
    with pytest.raises(nk.Undecided, match="whether x is zero"):
        DotProductKernel("x*t + 1").decay(2)


def test_a_law_with_parameters_holds_for_all_their_values():
    a = sympy.Symbol("a", positive=True)
    assert DotProductKernel(1 / (1 + a * sqrt(1 - t))).rkhs(2).even.order == Rational(3, 2)
    with pytest.raises(nk.Undecided, match="kink"):
        DotProductKernel("sqrt(t^2 + a) + sqrt(1 - t)").decay(2)


@pytest.mark.parametrize("formula", ["cos(70*acos(t))", "sinh(2501*asinh(t))"])
def test_a_polynomial_in_disguise_is_never_called_superpolynomial(formula):
    try:
        decay = DotProductKernel(formula).decay(2)
    except nk.Undecided:
        return
    assert decay.even.kind == decay.odd.kind == "finite"


@pytest.mark.parametrize("beside", ["10^12*(1 + t)", "10^4*exp(t)"])
def test_a_late_negative_eigenvalue_is_found(beside):
    k = DotProductKernel(f"{beside} + exp(-((2 - 2t)/0.05^2)^2)")
    for call in (lambda: k.rkhs(2), lambda: k.draw(2, degree=4)):
        with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
            call()


def test_a_law_does_not_account_for_a_peak_beside_it():
    with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
        DotProductKernel("exp(-acos(t)) + exp(-10^7*(1 - t)^2)/10").rkhs(2)


@pytest.mark.parametrize(
    "formula, d, order",
    [
        ("sin(30*sqrt(2 - 2t))/sqrt(2 - 2t)", 2, sympy.oo),
        ("exp(-20*sqrt(2 - 2t))*cos(10*sqrt(2 - 2t))", 2, Rational(3, 2)),
        ("exp(-acos(t)^(1/3)) - 0.33", 1, Rational(2, 3)),
        ("exp(-sqrt(2 - 2t)) - 0.2432", 783, 392),
    ],
)
def test_positive_kernels_without_a_proof_are_answered(formula, d, order):
    space = DotProductKernel(formula).rkhs(d)
    assert (space.even.order, space.odd.order, space.basis) == (order, order, "numerical")


def test_a_compactly_supported_kernel_has_draws():
    # On the circle, the triangle of half-width 1 has μ_0 = 1/(2π).
    path = DotProductKernel("max(0, 1 - acos(t))").draw(1, degree=0)
    assert path.error**2 == pytest.approx(1 - 1 / (2 * float(mpmath.pi)))


@pytest.mark.parametrize("point", [1e-40, np.float32(2.0**-120), np.longdouble(2) ** -200, mpmath.mpf(2) ** -2000])
def test_a_binary_point_is_not_rounded_on_its_way_to_a_steep_formula(point):
    k = DotProductKernel("abs(t)^(1/400)")
    expected = float(point**0.0025 if isinstance(point, mpmath.mpf) else float(point) ** 0.0025)
    assert k(point) == k(-point) == pytest.approx(expected, rel=1e-13)
    assert DotProductKernel("abs(t)^(1/4)")(np.full(5000, 1e-40)) == pytest.approx(1e-10, abs=1e-13)


@pytest.mark.parametrize("formula", ["1/cos(5 + t/4)", "10 + tan(2 + t/4)"])
def test_a_tangent_past_its_first_pole_is_not_positive(formula):
    with pytest.raises(nk.UndefinedKernel, match="negative"):
        nk.DotProductKernel(formula).rkhs(2)


@pytest.mark.parametrize("formula", ["1/(1.2 - t) - 1/(1.17 - t)/100", "(0.99 - t/2)/((2 - t)*(1.99 - t))"])
def test_a_subtracted_pole_that_lies_nearer_wins_in_the_end(formula):
    """The pole nearest to [−1, 1] decides the sign of the late eigenvalues, however small they are."""
    with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
        DotProductKernel(formula).rkhs(2)


@pytest.mark.parametrize("formula", ["exp(t) - exp(t/2)/2", "3*exp(t) - sinh(t)", "(4 - t^2)/(2 - t)^3"])
def test_a_subtracted_term_that_stays_behind_leaves_a_space(formula):
    """Each has a Taylor series with positive coefficients."""
    assert DotProductKernel(formula).rkhs(2).even.order == sympy.oo


def test_the_arc_cosine_kernel_adds_nothing_singular_to_an_even_part():
    """acos(t) + acos(−t) = π."""
    space = DotProductKernel("exp(t) + 1 - acos(t)/pi").rkhs(2)
    assert (space.even.order, space.odd.order) == (sympy.oo, Rational(3, 2))
