import pytest
import sympy
from dual_oracle import agree, expression, joined, meets, table, variances, with_closed_duals
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, S, exp, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import eps, t, x
from symbolic_nk.algebra.constants.named import Abbreviation
from symbolic_nk.dual.exact.closed_form import dual_closed_form
from symbolic_nk.dual.exact.gaussian_means import dual_expansion, dual_taylor, dual_value, second_moment, singular_term

ROWS = table("dual")
q, a = sympy.symbols("q a", positive=True)


@pytest.mark.parametrize("text", sorted(ROWS))
def test_reference_values_near_the_ends(text):
    phi = nk.Activation(expression(text))
    for row in ROWS[text]:
        rho, variance = Rational(row["rho"]), Rational(row["variance"])
        if abs(rho) == 1:
            assert meets(dual_value(phi, variance, rho), row), row
        elif abs(rho) > Rational(99, 100):
            series = dual_expansion(phi, variance, sympy.sign(rho), S(7))
            value, digits = series.as_expr().subs(eps, 1 - abs(rho)), int(row["digits"] or 30)
            assert agree(value, row["value"], digits, scale=second_moment(phi, variance)), row


@pytest.mark.parametrize("text", sorted(ROWS))
def test_reference_values_inside(text):
    phi = nk.Activation(expression(text))
    for row in {row["rho"]: row for row in ROWS[text] if row["rho"] in ("0", "-1/2")}.values():
        assert meets(dual_value(phi, Rational(row["variance"]), Rational(row["rho"])), row), row


@settings(max_examples=settings().max_examples // 4)
@given(with_closed_duals, variances, st.sampled_from([1, -1]))
def test_generated_expansions_approach_the_closed_form(pieces, variance, at):
    phi, step = nk.Activation(joined(pieces)), Rational(1, 10**12)
    series = dual_expansion(phi, variance, at, S(4))
    expected = dual_closed_form(phi, variance).subs(t, at * (1 - step))
    # The last term is about 1e-42, so a wrong coefficient shows in any of them.
    assert agree(series.as_expr().subs(eps, step), expected, 44, scale=1 + second_moment(phi, variance))


@pytest.mark.parametrize("phi", ["relu", "gelu", "elu", "hardtanh"])
@pytest.mark.parametrize("rho", [S.Zero, Rational(-2, 5)])
def test_taylor_series_inside(phi, rho):
    phi, step = nk.Activation(phi), Rational(1, 10**8)
    series = dual_taylor(phi, S(2), rho, S(5))
    assert agree(series.as_expr().subs(eps, step), dual_closed_form(phi, S(2)).subs(t, rho + step), 38, 1)


def test_relu_has_the_known_series():
    series = dual_expansion(nk.Activation("relu"), q, 1, S(3))
    assert series.terms == {
        0: q / 2,
        1: -q / 2,
        Rational(3, 2): sqrt(2) * q / (3 * pi),
        Rational(5, 2): sqrt(2) * q / (60 * pi),
    }


def test_a_one_sided_activation_has_exact_zeros_at_minus_one():
    series = dual_expansion(nk.Activation("max(0, tanh(x))"), S.One, -1, S(2))
    assert series.terms == {Rational(3, 2): sqrt(2) / (3 * pi)}


@pytest.mark.parametrize("at", [1, -1])
@pytest.mark.parametrize(
    "family", [lambda a: sympy.Min(a, sympy.Max(-a, x)), lambda a: sympy.Max(0, x) * sympy.tanh(a * x + 1)]
)
def test_parameters_may_be_substituted_last(family, at):
    general = dual_expansion(nk.Activation(family(a)), q, at, S(3)).as_expr()
    special = dual_expansion(nk.Activation(family(S.Half)), S(2), at, S(3)).as_expr()
    assert general.free_symbols == {a, q, eps}
    assert agree(general.subs({a: S.Half, q: 2, eps: 1}), special.subs(eps, 1))


@pytest.mark.parametrize(
    ("phi", "at", "expected"),
    [
        ("heaviside", 1, (S.Half, -1 / (sqrt(2) * pi))),
        ("elu", 1, (Rational(5, 2), -2 * sqrt(2) * q**2 / (15 * pi))),
        ("relu6", 1, (Rational(3, 2), sqrt(2) * q * (1 + exp(-18 / q)) / (3 * pi))),
        ("relu6", -1, (Rational(3, 2), sqrt(2) * q / (3 * pi))),
        ("hardtanh", -1, (Rational(3, 2), -2 * sqrt(2) * q * exp(-1 / (2 * q)) / (3 * pi))),
    ],
)
def test_singular_terms_follow_the_jumps(phi, at, expected):
    exponent, coefficient = singular_term(nk.Activation(phi), q, at)
    assert (exponent, sympy.expand(coefficient - expected[1])) == (expected[0], 0)


@pytest.mark.parametrize(("phi", "at"), [("tanh", 1), ("x^3", -1), ("relu(x - 1)", -1)])
def test_no_singular_term(phi, at):
    assert singular_term(nk.Activation(phi), q, at) is None


@pytest.mark.parametrize(("phi", "share"), [("elu", S.Half), ("elu(x)*cos(x)", Rational(1, 4))])
def test_a_huge_variance_keeps_its_digits(phi, share):
    """The formula holds exp(q/2)·erfc(√(q/2)). For q → ∞ only the right side counts, where cos² averages 1/2."""
    variance = Abbreviation(sqrt(2) * 10**30, "q", True)
    assert agree(Abbreviation(second_moment(nk.Activation(phi), variance), "mass", True) / variance, share, 25)


def test_too_many_terms_are_refused():
    with pytest.raises(nk.InvalidInput, match="limit"):
        dual_expansion(nk.Activation("relu"), S.One, 1, S(10**6))


def test_kinks_can_cancel_at_minus_one():
    height, step = exp(Rational(1, 4)) / sqrt(2), Rational(1, 10**11)
    phi = nk.Activation(sympy.Heaviside(x) + height * (sympy.Heaviside(x - 1) + sympy.Heaviside(-x - 1)))
    exponent, coefficient = singular_term(phi, S.One, -1)
    whole = sum(dual_expansion(phi, S.One, -1, S(3)).coefficient(k) * step**k for k in (0, 1, 2))
    rest = dual_closed_form(phi, S.One).subs(t, step - 1) - whole
    assert exponent == Rational(3, 2) and agree(rest / step**exponent, coefficient, 9)
