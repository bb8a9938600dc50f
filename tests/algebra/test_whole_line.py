"""Kinks, poles and growth are found on the whole line, however far out, narrow or cancelling they are."""

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb
from hypothesis import example, given
from hypothesis import strategies as st
from sympy import S, acos, exp, log, oo, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import x
from symbolic_nk.algebra.asymptotics import Bounds, Expansion
from symbolic_nk.algebra.growth import quadratic_rate
from symbolic_nk.algebra.tails import limit_of
from symbolic_nk.numerics.balls import to_mpf
from symbolic_nk.numerics.precision import precision


def softplus(u):
    return mpmath.log1p(mpmath.exp(u))


@pytest.mark.parametrize(
    ("formula", "equation", "guesses"),
    [
        ("min(silu(x), 70000)", lambda u: u * mpmath.sigmoid(u) - 70000, [70000]),
        ("min(softplus(x), 1e4)", lambda u: softplus(u) - 10**4, [1e4]),
        ("max(softplus(x), 2*x - 10^5)", lambda u: softplus(u) - 2 * u + 10**5, [1e5]),
        ("max(softplus(x), x + 1e-100)", lambda u: softplus(-u) * 10**100 - 1, [230]),
        ("min(asinh(x) + atan(x), 100)", lambda u: mpmath.asinh(u) + mpmath.atan(u) - 100, [(2.7e42, 2.9e42)]),
        (
            "abs(2 + atan(x) - 5*exp(-400*(x - 20.3)^2))",
            lambda u: 2 + mpmath.atan(u) - 5 * mpmath.exp(-400 * (u - mpmath.mpf("20.3")) ** 2),
            [(20.26, 20.28), (20.32, 20.34)],
        ),
        (
            "abs(exp(-1/x) - x/10) if x > 0 else 0",
            lambda u: mpmath.exp(-1 / u) - u / 10,
            [None, 0.28, 8.9],
        ),
    ],
)
def test_far_and_narrow_kinks(formula, equation, guesses):
    with mpmath.workdps(60):
        for kink, guess in zip(nk.Activation(formula).kinks, guesses, strict=True):
            expected = mpmath.findroot(equation, guess) if guess else 0
            assert mpmath.almosteq(mpmath.mpf(sympy.N(kink, 50)), expected, 1e-40)


def test_a_kink_beside_a_tail_that_cancels_inside_erf():
    phi = nk.Activation("max(tanh(gelu(x)), gelu(x))")
    assert (phi.kinks, phi.smoothness) == ((0,), 3)


@pytest.mark.parametrize("outer", ["squareplus({})", "sigmoid(softsign({}))"])
def test_endless_series_cancel_far_out(outer):
    # A rising function keeps the order of its arguments, and silu(x) − x has the sign of −x.
    phi = nk.Activation(f"max({outer.format('x')}, {outer.format('silu(x)')})")
    assert (phi.kinks, phi.smoothness) == ((0,), 1)


@pytest.mark.parametrize("inner", ["clip(silu(x - 1), -0.5, 0.5)", "max(elu(x), hermite(x))"])
def test_a_root_of_a_continuous_function_is_continuous(inner):
    assert nk.Activation(f"squareplus({inner})").smoothness == 1


@pytest.mark.parametrize(
    ("formula", "order"),
    [
        ("elu(x + log_sigmoid(x + 2.5) - 1/2)", 2),
        ("squareplus(min(leaky_relu(x - 20), selu(2x)))", 1),
        ("min(gaussian(softsign(x - 20)), 1/2)", 1),
        ("max(prelu(x), gelu_tanh(x))", 1),
    ],
)
def test_the_chain_rule_holds_at_a_kink_with_no_closed_form(formula, order):
    assert nk.Activation(formula).smoothness == order


def test_two_kinks_nearer_than_any_ball_are_put_in_order():
    # gelu_tanh(x) < x, so it reaches 100 only after x = 100, by less than exp(−70000).
    _, first, second = nk.Activation("relu(x) + relu(x - 100) + min(gelu_tanh(x), 100)").kinks
    assert first == 100 != second


def test_tails_cross_where_both_are_below_any_float():
    def gap(u):  # of the logarithms of −gelu(−u) and −gelu_tanh(−u/3)
        inner = mpmath.sqrt(8 / mpmath.pi) * (u / 3 + mpmath.mpf("0.044715") * (u / 3) ** 3)
        return mpmath.log(3 * mpmath.ncdf(-u) / mpmath.sigmoid(-inner))

    kinks = nk.Activation("max(gelu(x), gelu_tanh(x/3))").kinks
    assert float(kinks[0]) == pytest.approx(-float(mpmath.findroot(gap, 190)), rel=1e-12)


def test_a_narrow_bump_is_no_polynomial():
    assert nk.Activation("softplus(x) + exp(-(100*(x + 2.3 + atan(x + 2.3)))^2)").odd.degree is None


def test_a_far_kink_changes_the_values_and_the_law():
    assert nk.Activation("min(silu(x), 70000)")(2e5) == 70000
    assert nk.NTK("max(softplus(x), 2*x - 10^5)").rkhs(2).even.order == S(3) / 2


@pytest.mark.parametrize(
    "formula",
    [
        "max(x, softplus(x))",
        "max(x, softplus(100x)/100)",
        "max(x + 50, softplus(x + 50))",
        "max(500 - x, softplus(500 - x))",
        "max(x, softplus(softplus(x)))",
        "max(gelu(x), silu(x))",
        "max(squareplus(x), softplus(x))",
        "max(squareplus(x), squareplus(softplus(x)))",
        "max(gabor(x), sigmoid(x))",
        "max(sin(x)*sigmoid(x), sin(x) - 1.5)",
        "max(cos(x), squareplus(x) + 1)",
        "1/(1.5 + sin(x) + cos(x))",
        "max(gabor(x), gaussian(x))",
        "min(rbf_features(x), sqrt(2))",
        "clip(sin(x)^2 + cos(x), -2, 1.26)",
        "log(Phi(x))",
        "softplus(x + 1e5)",
    ],
)
def test_tails_that_cancel_without_crossing(formula):
    phi = nk.Activation(formula)
    assert (phi.breakpoints, phi.degree) == ((), None)


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("1/(10^5 + softplus(x) - 2*x)", "pole"),
        ("1/(2 + atan(x) - 5*exp(-10^8*(x + 777.7)^2))", "pole"),
        ("sqrt(10^9 - silu(x))", "not real"),
        ("max(sin(x), tanh(x))", "infinitely many"),
        ("1/(1 + sin(x)*cos(2x))", "infinitely many"),
        ("sin(exp(x^2))", "Gaussian moments"),
        ("exp(x^2*sin(x))", "Gaussian moments"),
        ("exp(x^2/10^9 - 10^9*softplus(x)^(3/2))", "Gaussian moments"),
    ],
)
def test_far_faults_are_refused(formula, reason):
    with pytest.raises(nk.InvalidInput, match=reason):
        nk.Activation(formula)


@pytest.mark.parametrize(
    ("formula", "is_polynomially_bounded"),
    [
        ("exp(x*sin(pi*x))", False),
        ("exp((1 + x^2)^(9/10))", False),
        ("exp(log(1 + x^2)^2/10^20)", False),
        ("sigmoid(-x)^2*sin(exp(x))", False),
        ("x^9 + exp(x - 10^30)", False),
        ("exp(sqrt(log(2 + x^2)))", True),
        (sympy.Si(exp(x)), False),
        ("gabor(exp(x))", True),
        ("tanh(exp(x) + sin(x))", True),
        ("mish(x^2*sin(x))", True),
        ("exp(x)*sigmoid(-x)*cos(x)", True),
    ],
)
def test_growth_of_every_derivative(formula, is_polynomially_bounded):
    assert nk.Activation(formula).assumption_4.growth is is_polynomially_bounded


def test_growth_for_every_value_of_the_parameters():
    assert nk.Activation("softplus(beta=b)").assumption_4.holds
    assert nk.Activation("+".join(f"softplus(b{n}*x)" for n in range(6))).assumption_4.holds
    assert not nk.Activation("+".join(f"exp(b{n}*x)" for n in range(6))).assumption_4.holds
    assert all(nk.Activation(formula).assumption_4.holds for formula in ("elu(a*x)", "asinh(a*x)"))
    assert all("for some a" in nk.Activation(f).assumption_4.reason for f in ("celu(x, a)", "sin(exp(a*x))"))
    assert "for some a" in nk.Activation("exp((a - 1000)*x)").assumption_4.reason
    with pytest.raises(nk.Undecided, match="some values of a"):
        nk.Activation("relu(x) + exp((a - 10)*x^2)").require_moments()
    with pytest.raises(nk.InvalidInput, match="Gaussian moments"):
        nk.Activation("exp((a^2 + 1)*x^2)")
    assert nk.Activation("gaussian(b=b)", b=sympy.Symbol("b", negative=True)).assumption_4.holds


@pytest.mark.parametrize(
    ("formula", "degree"), [("1/(1/(x^2 + 1) - 1/(x^2 + 2))", 4), ("cosh(sqrt(2)*(sqrt(8)*asinh(x) + 0))", 4)]
)
def test_a_disguised_polynomial_is_never_called_smooth(formula, degree):
    try:
        assert nk.Activation(formula).degree == degree
    except nk.Undecided as error:
        assert "is a polynomial" in str(error)


@pytest.mark.parametrize(
    ("expr", "point", "side", "expected"),
    [
        ((1 - x) * log(1 - x), 1, -1, 0),
        (acos(x) / sqrt(1 - x), 1, -1, sqrt(2)),
        (exp(-1 / x) / x**5, 0, 1, 0),
        (1 / x, 0, -1, -oo),
        ((1 + 1 / x) ** x, oo, -1, S.Exp1),
        (x * exp(x**2) * sympy.erfc(x), oo, -1, 1 / sqrt(pi)),
        (x * (sympy.atan(x) + pi / 2), -oo, 1, -1),
    ],
)
def test_limits(expr, point, side, expected):
    assert limit_of(expr, S(point), side) == expected


NAMES = st.sampled_from(["softplus", "tanh", "gelu", "mish", "squareplus", "atan", "sin", "asinh", "log_sigmoid"])
LINES = st.sampled_from(["x", "-x", "2*x - 3", "x/3 + 1", "1/x"])
TERMS = st.builds("{}({})".format, NAMES, LINES | st.builds("{}({})".format, NAMES, LINES))
FORMULAS = st.builds("{} {} {}".format, TERMS, st.sampled_from("+-*"), TERMS | LINES)


def expression(formula):
    return nk.Activation(f"{formula} if x > 1/2 else 0").pieces[-1].expr


@example("squareplus(silu(x)) - squareplus(x)", 3, 8, 1.1)
@example("atan(softplus(x)) - atan(gelu(x))", 3, 8, 1)
@given(FORMULAS, st.integers(1, 4), st.sampled_from([3, 8, 40]), st.sampled_from([1, 1.1, 7]))
def test_an_expansion_bounds_its_formula_on_a_half_line(formula, count, start, ratio):
    expr = expression(formula)
    with precision(256), mpmath.workdps(400):
        try:
            expansion = Expansion(expr, count)
            for domain in ((arb(start), arb.pos_inf()), (arb(start * ratio), arb(start * ratio))):
                bounds = Bounds(expansion, domain)
                low, high = (
                    to_mpf(end, 256) if end.is_finite() else float(end) for end in bounds.of_terms(expansion.terms)
                )
                value = sympy.lambdify(x, expr, "mpmath")(mpmath.mpf(start * ratio))
                assert not bounds.is_valid() or low - 1e-300 <= value <= high + 1e-300
        except nk.Undecided:
            assert count < 3 or "sin" in formula


@given(FORMULAS, st.sampled_from(["{}", "exp({})", "({})^6"]))
def test_the_quadratic_rate_is_a_bound_that_tends_to_zero(formula, outer):
    try:
        expr = expression(outer.format(formula))
    except nk.InvalidInput as error:
        assert "Gaussian moments" in str(error)
        return
    function = sympy.lambdify(x, expr, "mpmath")
    for start in (5, 60):
        rate = float(quadratic_rate(expr, arb(start)))
        assert all(abs(function(mpmath.mpf(u))) <= mpmath.exp(rate * u * u) * (1 + 1e-9) for u in (start, 1.3 * start))
    assert quadratic_rate(expr, arb(10) ** 9) < 1e-6


def test_an_even_bump_with_a_steep_exponent_leaves_the_odd_part_a_line():
    """softplus(x) − softplus(−x) = x."""
    assert nk.Activation("softplus(x) + exp(-(100*x + 100*atan(x))^2)").odd == nk.Activation("x/2")


def test_a_bump_beside_a_line_in_disguise_is_no_polynomial():
    """The odd part of SiLU is x/2, and the bump at 3 is too small for any ball near 0."""
    assert nk.Activation("silu(x) + exp(-(100*(x - 3) + 100*atan(x - 3))^2)").odd.degree is None


def test_the_size_of_a_damped_wave_passes_a_level_only_finitely_often():
    assert nk.Activation("hardshrink(gabor(x))").is_zero  # exp(−x²)·|sin x| stays below 0.4.
    points = np.linspace(-4, 4, 81)
    wave = np.exp(-(points**2)) * np.sin(points)
    phi = nk.Activation("1 if abs(gabor(x)) <= 0.1 else x")
    assert len(phi.kinks) == 4
    np.testing.assert_allclose(phi(points), np.where(abs(wave) <= 0.1, 1, points))
    with pytest.raises(nk.InvalidInput, match="infinitely many"):
        nk.Activation("hardshrink(sin(x))")
