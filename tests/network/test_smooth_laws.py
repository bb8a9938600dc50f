"""The laws of smooth kernels, against eigenvalues, which come by quadrature and know nothing of singularities."""

import pickle

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, S, acosh, pi

import symbolic_nk as nk
from symbolic_nk import NNGP, NTK, DotProductKernel, Dual

Formula = DotProductKernel


def ratios(kernel, d, degrees):
    """Return eigenvalue over law, at degrees of one parity."""
    part = getattr(kernel.decay(d), ("even", "odd")[degrees[0] % 2])
    pairs = zip(kernel.eigenvalues(d, degrees, digits=8), part.law(degrees, digits=8), strict=True)
    return [float(value / law) for value, law in pairs]


def limit_of_ratio(kernel, d, parity, corrections=1):
    """Extrapolate it by a polynomial in the power of 1/l by which the law's first correction falls."""
    degrees, power = range(160 + parity, 322, 20), float(getattr(kernel.decay(d), ("even", "odd")[parity]).power)
    return np.polyfit([(l + (d - 1) / 2) ** -power for l in degrees], ratios(kernel, d, degrees), corrections)[-1]


@pytest.mark.parametrize(
    ("kernel", "d", "parity"),
    [
        (NNGP("tanh"), 2, 0),
        (Dual("sigmoid", variance=5), 1, 1),
        (NTK("tanh", 3, sigma_w=3), 2, 1),  # The second layer decides.
        (NTK("silu", sigma_w=2, sigma_i=0), 1, 1),
        (NNGP("softplus", 3, sigma_w=2, skip=0.7, normalize=True), 4, 0),
        (NTK("mish", sigma_w=2, sigma_b=0), 2, 1),  # Its two mirrored poles beat.
        (NNGP("gelu_tanh", sigma_w=2), 2, 0),
        (NNGP(["gelu", "tanh"], sigma_w=2), 2, 0),
        (NNGP("gelu"), 5, 0),
        (NTK("gelu", 3, sigma_w=3, sigma_b=0), 2, 1),
        (NTK("erf", 3, sigma_w=3, sigma_b=0), 2, 1),
        (NTK("gaussian", 3), 1, 0),
        (NTK(["erf(x - 1)", "x + x^2"]), 2, 0),
        (NNGP(["erf", "sin"]), 2, 0),
        (Formula("1/(2 - t)"), 2, 1),
        (Formula("(2 - t)*log(2 - t)"), 3, 0),
        (Formula("asin(t/2)"), 1, 1),
    ],
    ids=str,
)
def test_eigenvalue_over_law_tends_to_one(kernel, d, parity):
    assert limit_of_ratio(kernel, d, parity) == pytest.approx(1, abs=0.01)


def test_the_even_degrees_see_only_the_even_part():
    both, even = (NNGP(phi, sigma_b=0).decay(2) for phi in ("tanh(x) + exp(-x^2)", "exp(-x^2)"))
    assert (both.even, both.odd.form) == (even.even, "root-exponential")


def test_the_end_at_minus_one_takes_from_the_odd_degrees():
    """Their law is a small difference, so its second correction still shows."""
    assert limit_of_ratio(NTK("silu", 3, sigma_w=1.2, sigma_b=0), 2, 1, corrections=2) == pytest.approx(1, abs=0.01)


@pytest.mark.parametrize(
    "kernel", [NNGP("tanh"), NTK("mish", 3, sigma_b=0), NTK("erf", 3), Formula("1/(3 + t)")], ids=str
)
def test_the_stated_numbers_are_the_limit_of_the_law(kernel):
    law, l = kernel.decay(3).odd, 10**9 - 1
    with mpmath.workdps(30):
        constant, exponent, rate, power = (
            mpmath.mpf(sympy.N(v, 30)) for v in (law.constant, law.exponent, law.rate, law.power)
        )
        stated = constant * mpmath.mpf(l) ** -exponent * mpmath.exp(-rate * mpmath.mpf(l) ** power)
        assert law.law(l, digits=10) / stated == pytest.approx(1, abs=0.01)


def test_rates_and_exponents_worked_out_by_hand():
    d, w = sympy.Symbol("d"), sympy.Symbol("w", positive=True)
    law = NTK("tanh", sigma_w=w).decay(d).even
    assert (law.kind, law.form, law.power, law.log_power) == ("superpolynomial", "root-exponential", Rational(2, 3), 0)
    assert sympy.simplify(law.rate**3 - 27 * (pi / 2) ** 2 / (2 * w**2)) == 0
    assert sympy.expand(law.exponent - (2 * d - 5) / 3) == 0
    assert [NNGP(name).decay(2).even.rate for name in ("gelu", "erf")] == [acosh(2), acosh(Rational(3, 2))]


def test_a_deep_gelu_constant_against_the_kernel_at_its_singularity():
    """Here the law begins far past any degree that can be computed, so the singular term itself is checked."""

    def layer(q, c):  # E gelu(u)·gelu(v), for the variance q and the covariance c
        room = (1 + q) ** 2 - c**2
        curved = (q**2 * (1 + q) + c**2 * (1 - q)) / ((1 + q) * mpmath.sqrt(room))
        return 1 + c / 4 + (curved + c * mpmath.asin(c / (1 + q))) / (2 * mpmath.pi)

    law = NNGP("gelu", 4).decay(1).even
    with mpmath.workdps(50):
        rate, gap = mpmath.mpf(sympy.N(law.rate, 50)), mpmath.mpf(10) ** -30
        q, c = mpmath.mpf(2), 1 + mpmath.cosh(rate) - gap
        for _ in range(3):
            q, c = layer(q, q), layer(q, c)
        # On the circle, c·(t* − t)^(−1/2) has the eigenvalues c·exp(−rate·l)/√(π·l·sinh(rate)).
        assert law.exponent == S.Half
        assert mpmath.almosteq(c * mpmath.sqrt(gap / mpmath.pi / mpmath.sinh(rate)), sympy.N(law.constant, 20), 1e-9)


@pytest.mark.parametrize(
    "kernel",
    [NTK("sin"), NNGP("exp"), NTK("x + sin(x)^2", sigma_b=0), NNGP("x*exp(x)*sin(x)"), Formula.gaussian("1/2")],
    ids=str,
)
@pytest.mark.parametrize("d", [1, 4])
def test_the_law_of_waves_is_exact(kernel, d):
    assert kernel.decay(d).even.form == "factorial"
    assert ratios(kernel, d, [4, 6, 30]) == pytest.approx([1, 1, 1], abs=1e-6)


def test_the_printed_law_of_a_wave_is_the_limit_of_the_exact_one():
    law, l = NTK("x*cos(2x)").decay(3).odd, 200_001
    shown = law.smooth_law
    stated = sympy.N(shown.constant) * l ** -float(shown.exponent) * mpmath.mpf(shown.base) ** l / mpmath.factorial(l)
    assert float(law.law(l, digits=8) / stated) == pytest.approx(1, abs=0.01)


def test_nested_waves_get_the_first_term_of_the_logarithm():
    assert str(NTK("sin", 4).decay(2)) == "all l: log |μ_l| ~ -l · log log log l"
    assert str(NNGP(["x^2 + x", "exp"]).decay(2)) == "all l: log |μ_l| ~ -l/2 · log l"


@pytest.mark.parametrize(
    ("kernel", "form", "rate"),
    [
        (NNGP("x*tanh(exp(x))"), "root-exponential", 3 * pi ** Rational(2, 3) / 2),
        (NNGP("x*erf(softplus(x))"), "root-exponential", 3 * (pi**2 / 2) ** Rational(1, 3)),
        (NNGP("x*exp(-exp(-x))"), "root-exponential", 3 * pi ** Rational(2, 3) / 2),
        (NNGP("softplus(x)^2"), "root-exponential", 3 * (pi**2 / 2) ** Rational(1, 3)),
        (NNGP("gabor"), "geometric", acosh(Rational(3, 2))),
        (NNGP("erf(x - 1) + erf(x + 1)"), "geometric", acosh(Rational(3, 2))),
        (NNGP("gelu(x + 1)", sigma_b=0), "geometric", acosh(2)),
        (NNGP(["gelu", "sin"]), "geometric", acosh(2)),
        (Formula("1/(1 + t^2)"), "geometric", sympy.asinh(1)),
    ],
    ids=str,
)
def test_where_no_whole_law_holds_only_the_rate_is_stated(kernel, form, rate):
    law = kernel.decay(2).even
    assert (law.derived, law.form, law.constant, law.exponent) == ("rate", form, None, None)
    assert float(law.rate) == pytest.approx(float(rate), rel=1e-12)
    with pytest.raises(nk.InvalidInput, match="No law gives"):
        law.law(10)


@pytest.mark.parametrize("phi", ["exp(-x^4)", "sin(sin(x))", "exp(-1/x) if x > 0 else 0", "1/(2 + sin(x^2))"])
def test_where_nothing_is_derived_the_reason_is_given(phi):
    law = NNGP(phi).decay(2).even
    assert (law.kind, law.derived, law.form, law.rate) == ("superpolynomial", "nothing", None, None)
    assert law.reason


@pytest.mark.parametrize(
    "kernel",
    [
        Formula("exp(-1/(1 - t)) + 1/(2 - t)"),  # The first term is smooth, and outweighs the pole.
        NNGP("erf(x)*sin(x^2)"),  # It falls like sin(x²), which the terms far up the imaginary axis do not show.
        NNGP("erf(x) + (a - 1)*tanh(x)"),
        NNGP("erf(x) + (a - 1)*tanh(exp(x))"),
        NNGP("sin(x) + (a - 1)*erf(x)"),
        NNGP("sin(x) + (a - 1)*sin(2x)"),
    ],
    ids=str,
)
def test_no_law_is_stated_where_the_plain_one_would_be_false(kernel):
    law = kernel.decay(2).even
    assert law.derived == "nothing" and law.reason


def test_a_family_keeps_its_law_where_no_value_removes_the_term():
    a = sympy.Symbol("a", positive=True)
    for formula in ("silu(beta=a)", "x*tanh(x + a)", "erf(x) + a*tanh(x)", "gelu(a*x)", "sin(a*x)"):
        assert NNGP(nk.Activation(formula, a=a)).decay(2).even.derived == "law"
    assert NNGP("a*tanh(b*x)").decay(2).even.derived == "law"


def test_a_term_that_the_limits_of_erf_cancel_is_no_singularity():
    # The activation grows like exp(3y²/2), so its dual at the variance 2 ends at the covariance 2 + 1/3.
    assert NNGP("exp(x^2/2)*(1 - erf(x)^2)").decay(2).even.rate == acosh(Rational(4, 3))


def test_entire_kernels_that_are_no_sums_of_waves_get_their_rate():
    assert str(Formula("sinh(t)/t").decay(2).even) == "log |μ_l| ~ -l · log l"
    assert str(NNGP(["sin", "gelu"], sigma_b=0).decay(2).odd) == "log |μ_l| ~ -l · log l"  # The odd part is x/2.


def test_depth_enlarges_the_space_only_in_the_chaotic_phase():
    assert NNGP("tanh", 2).has_equivalent_rkhs(NNGP("tanh", 6), 2)
    shallow, deep, deeper = (NNGP("tanh", depth, sigma_w=3).rkhs(2) for depth in (2, 3, 4))
    assert shallow < deep < deeper


def test_spaces_are_ordered():
    kernels = [NNGP("x^2"), NNGP("sin"), NNGP("sin", 3), NNGP("gelu"), NTK("gelu"), NNGP("erf"), NNGP("gelu_tanh")]
    spaces = [kernel.rkhs(2) for kernel in [*kernels, NNGP("tanh"), NTK("tanh"), NNGP("elu"), NTK("relu")]]
    for i, small in enumerate(spaces):
        assert [(small <= other, small < other) for other in spaces] == [(j >= i, j > i) for j in range(len(spaces))]
    assert pickle.loads(pickle.dumps(spaces)) == spaces


def test_one_function_in_two_scalings_has_one_space():
    assert NNGP("tanh").has_equivalent_rkhs(NNGP("sigmoid", sigma_w=2, sigma_b=3), 2)


def test_a_missing_parity_or_degree_breaks_an_inclusion():
    odd, even = (NNGP(phi, sigma_b=0).rkhs(2) for phi in ("tanh", "gaussian"))
    assert not odd <= even and not even <= odd
    assert not Formula("t^2").rkhs(2) <= Formula("t^2 - 1/3").rkhs(2) < Formula("t^2").rkhs(2)


def test_equal_rates_alone_settle_nothing():
    first, second = NNGP("x*tanh(exp(x))").rkhs(2), NNGP("tanh").rkhs(2)
    assert first <= first and first != second and NNGP("silu").rkhs(2) < first
    with pytest.raises(nk.Undecided):
        first <= second  # noqa: B015
    with pytest.raises(nk.Undecided):
        NNGP("exp(-x^4)").has_equivalent_rkhs(NNGP("exp(-x^6)"), 2)
    with pytest.raises(nk.InvalidInput, match="different spheres"):
        first <= NNGP("tanh").rkhs(3)  # noqa: B015


def test_spaces_and_paths_print_as_their_classes():
    space = NNGP("tanh").rkhs(2)
    assert str(space) == "Gevrey-3/2 class on S^2 with weight l · exp(3.217544… · l^(2/3))"
    assert str(space.paths) == "paths in the Gevrey-3/2 class of every rate < 3.217544…"
    assert (space.basis, space.paths.order) == ("extension", sympy.oo)
    assert str(NNGP("gelu").rkhs(2)) == "analytic class on S^2 with weight l · exp(1.316958… · l)"


def test_a_report_fits_only_where_nothing_is_derived():
    derived, fitted = nk.analyze("tanh").ntk, nk.analyze("exp(sin(x))").ntk
    assert derived.measured is None and derived.eigenvalues[-1].ratio == pytest.approx(1, abs=0.1)
    assert fitted.measured.odd.form == "root-exponential"


def test_a_comparison_ranks_spaces_that_lack_different_parities():
    assert nk.compare(["gelu", "tanh", "exp(-x^4)", "relu", "sin"], sigma_b=0).ranks == (3, 2, None, 1, 4)


ENTRIES = st.sampled_from(
    ["tanh", "sigmoid", "silu", "softplus", "mish", "gelu", "erf", "gaussian", "squareplus", "sin"]
)
SHIFTED = st.builds("{}({}*x + {})".format, ENTRIES, st.sampled_from([1, 2]), st.sampled_from([0, 0, 0.5, -1]))
RATIONAL = st.builds("({}*x + 1)/(x^2 + {}*x + {})".format, st.integers(0, 3), st.integers(-2, 2), st.integers(3, 6))


@settings(max_examples=settings().max_examples // 6)
@given(RATIONAL | st.builds("{} {} {}".format, SHIFTED, st.sampled_from("+*"), SHIFTED))
def test_whatever_is_stated_meets_the_eigenvalues(formula):
    kernel = NNGP(formula)
    law = kernel.decay(2).even
    assert law.derived != "nothing"
    if law.form != "factorial":
        early, late = kernel.eigenvalues(2, [60, 120], digits=4)
        fall = float(mpmath.log(early / late)) / (120.5 ** float(law.power) - 60.5 ** float(law.power))
        assert fall == pytest.approx(float(law.rate), rel=0.15)
    if law.derived == "law":
        early, late = np.abs(np.log(ratios(kernel, 2, [30, 120])))
        assert late < max(early, 0.2)


@pytest.mark.parametrize("phi", ["gelu", "golu(x)*x"])
def test_an_exploding_variance_ends_the_search_for_a_law(phi):
    assert "explodes" in NTK(phi, 30, sigma_w=5).decay(2).even.reason
