"""Closed forms, expansions and derivations, against the numerical kernel and formulas derived apart."""

import mpmath
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, acos, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import eps, t

switch = st.sampled_from([0, 1])


def assert_close(exact, value, tolerance):
    with mpmath.workdps(80):
        assert abs(mpmath.mpf(sympy.N(exact, 60)) - value) < tolerance * max(1, abs(value))


def assert_expansion_holds(kernel, at, order):
    """At the distance where eps^order is 1e-36, a wrong or missing term is far above the error."""
    order = Rational(order)
    distance = Rational(1, 10 ** int(36 / order))
    total = sum(sympy.N(c, 50) * sympy.N(distance**e, 50) for e, c in kernel.expansion(at, order).terms.items())
    assert_close(total, kernel(at * (1 - distance), digits=40), 1e-32)


@pytest.mark.parametrize("at", [1, -1])
@pytest.mark.parametrize(
    ("kernel", "phi", "options", "order"),
    [
        (nk.Dual, "selu", {"variance": "7/5"}, 3),
        (nk.NTK, "relu", {"depth": 4, "sigma_b": 0}, 3),
        (nk.NTK, "relu", {"depth": 3}, "1/2"),
        (nk.NTK, "elu", {"depth": 4}, 4),
        (nk.NTK, "tanh", {"depth": 3, "sigma_i": 0}, 3),
        (nk.NTK, "hardtanh", {"depth": 3, "sigma_b": 0}, 2),
        (nk.NNGP, "heaviside", {"depth": 4, "sigma_b": 0}, 1),
        (nk.NNGP, "sign", {"depth": 5, "sigma_b": 0}, "1/4"),
        (nk.NNGP, "sign", {"depth": 5}, "1/16"),
        (nk.NNGP, ["sign(x) + x", "elu", "heaviside"], {"skip": "1/2"}, 1),
        (nk.NTK, ["abs", "gelu", "relu"], {"sigma_i": 0, "normalize": True}, 2),
    ],
)
def test_expansions_match_values(kernel, phi, options, order, at):
    assert_expansion_holds(kernel(phi, **options), at, order)


activations = st.sampled_from(["relu", "abs", "x*abs(x)", "x", "x^2 - x", "2", "erf", "cos(x)", "hardtanh"])


@settings(max_examples=settings().max_examples // 5)
@given(st.lists(activations, min_size=2, max_size=2), switch, switch, switch, st.booleans())
def test_mixed_architectures_match_values(phis, sigma_b, sigma_i, skip, normalize):
    kernel = nk.NTK(phis, 3, "4/5", sigma_b, sigma_i, skip, normalize)
    for at in (1, -1):
        assert_expansion_holds(kernel, at, 2)
    for point in (-1, 0, Rational(3, 7), 1):
        assert_close(kernel.closed_form().subs(t, point), kernel(point, digits=32), 1e-30)


@pytest.mark.parametrize(
    ("kind", "phi", "depth", "sigma_b"),
    [
        (nk.NTK, "relu", 3, "b"),
        (nk.NNGP, "sign", 4, 0),
        (nk.NTK, "erf", 3, "b"),
        (nk.NNGP, "gelu", 3, 0),
        (nk.NTK, "elu", 2, "b"),
    ],
)
def test_symbolic_closed_forms_match_values(kind, phi, depth, sigma_b):
    formula = kind(phi, depth, "w", sigma_b).closed_form()
    values = {"w": Rational(6, 5), "b": Rational(1, 3)}
    formula = formula.subs({s: values[s.name] for s in formula.free_symbols - {t}})
    kernel = kind(phi, depth, values["w"], values.get(sigma_b, 0))
    for point in (-1, 0, Rational(-2, 3), 1):
        assert_close(formula.subs(t, point), kernel(point, digits=32), 1e-30)


@pytest.mark.parametrize("phi", ["hardtanh", "relu6"])
def test_bias_free_closed_forms_hold_at_the_ends(phi):
    kernel = nk.NTK(phi, 3, sigma_b=0)
    for point in (-1, 1):
        assert_close(kernel.closed_form().subs(t, point), kernel(point, digits=32), 1e-30)


def test_the_relu_ntk_is_the_arc_cosine_formula():
    by_hand = (sqrt(1 - t**2) + 2 * t * (pi - acos(t))) / (2 * pi)
    assert sympy.expand(nk.NTK("relu", sigma_b=0).closed_form() - by_hand) == 0


@pytest.mark.parametrize(("phi", "depth"), [("tanh", 2), ("relu", 30), ("x^2", 30)])
def test_no_closed_form_points_to_the_other_routes(phi, depth):
    with pytest.raises(nk.NoClosedForm, match="expansion"):
        nk.NTK(phi, depth).closed_form()


def test_too_many_terms_are_refused():
    with pytest.raises(nk.InvalidInput, match="at most"):
        nk.NNGP("heaviside", 20).expansion(1, 1)


def test_an_expansion_holds_in_every_case_of_a_parameter():
    kernel = nk.NTK("leaky_relu(x, a)", 3)
    for at in (1, -1):
        series = kernel.expansion(at, 2).as_expr()
        (a,) = series.free_symbols - {eps}
        for value in (1, -1, 3):
            expected = nk.NTK(f"leaky_relu(x, {value})", 3).expansion(at, 2).as_expr()
            assert abs(sympy.N((series.subs(a, value) - expected).subs(eps, Rational(1, 3)), 30)) < 1e-25


def test_a_derivation_shows_each_layer():
    text = str(nk.NTK("relu", 3).explain(2))
    expected = ["Δ_1(0) = 1", "Theorem A.8", "q_3 = 2", "sing Θ_2(1 − ε) = -sqrt(eps)/pi", "Lemma 2"]
    assert [line for line in expected if line not in text] == []


def test_a_deep_derivation_defines_every_name():
    kernel = nk.NTK("elu", 6, sigma_b=0)
    text = str(kernel.explain(2))
    names = [node for node in sympy.preorder_traversal(kernel.decay(2).even.constant) if hasattr(node, "definition")]
    assert names
    assert all(f"{name} = " in text for name in names)


@pytest.mark.parametrize("phi", ["tanh", "x^3", "relu6", ["x", "sign"]])
def test_derivations_typeset(phi):
    assert nk.NNGP(phi, sigma_b=0).explain(3).latex().isascii()
