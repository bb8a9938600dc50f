"""Supports and closed forms of polynomial networks, against multiplying the kernel out."""

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symbolic_nk as nk
from symbolic_nk import t, x


def gaussian_product(phi, covariance):
    """E[φ(u)φ(v)] by counting Isserlis's pairings, `crossing` of which join a u to a v."""
    variance, total = covariance.eval(1), covariance * 0
    for crossing in range(max(phi.degree(), 0) + 1):
        rest = sum(
            c * sympy.ff(n, crossing) * sympy.factorial2(n - crossing - 1) * variance ** ((n - crossing) // 2)
            for (n,), c in phi.terms()
            if n >= crossing and (n - crossing) % 2 == 0
        )
        total += covariance**crossing * (rest**2 / sympy.factorial(crossing))
    return total


def multiplied_out(polynomials, sigma_b, sigma_i, skip, normalize):
    bias = sigma_b**2 * sigma_i**2
    nngp, ntk = sympy.Poly(bias + t, t), sympy.Poly(sigma_b**2 + t, t)
    for index, phi in enumerate(polynomials):
        bypass = skip**2 if index < len(polynomials) - 1 else 0
        forward, backward = gaussian_product(phi, nngp), gaussian_product(phi.diff(), nngp)
        gain = 1 / forward.eval(1) if normalize else 1
        nngp = nngp * bypass + forward * gain + bias
        ntk = (backward * gain + bypass) * ntk + forward * gain + sigma_b**2
    return nngp, ntk


polynomials = st.dictionaries(st.integers(0, 4), st.sampled_from([-3, -1, 1, 2]), min_size=1, max_size=3).map(
    lambda terms: sympy.Poly(sum(c * x**n for n, c in terms.items()), x)
)
switch = st.sampled_from([0, 1])


@settings(max_examples=3 * settings().max_examples)
@given(st.lists(polynomials, min_size=1, max_size=3), switch, switch, switch, st.booleans())
def test_last_degrees_are_those_of_the_multiplied_out_kernel(phis, sigma_b, sigma_i, skip, normalize):
    options = {"sigma_b": sigma_b, "sigma_i": sigma_i, "skip": skip, "normalize": normalize}
    for kind, expected in zip((nk.NNGP, nk.NTK), multiplied_out(phis, **options), strict=True):
        law = kind([phi.as_expr() for phi in phis], **options).decay(2)
        degrees = [n for (n,), c in expected.terms() if c]
        assert law.even.kind == law.odd.kind == "finite"
        assert law.even.last_degree == max((n for n in degrees if n % 2 == 0), default=None)
        assert law.odd.last_degree == max((n for n in degrees if n % 2), default=None)


@settings(max_examples=settings().max_examples // 2)
@given(st.lists(polynomials, min_size=1, max_size=2), switch, switch, switch, st.booleans())
def test_closed_forms_and_expansions_are_the_multiplied_out_kernel(phis, sigma_b, sigma_i, skip, normalize):
    options = {"sigma_b": sigma_b, "sigma_i": sigma_i, "skip": skip, "normalize": normalize}
    for kind, expected in zip((nk.NNGP, nk.NTK), multiplied_out(phis, **options), strict=True):
        kernel = kind([phi.as_expr() for phi in phis], **options)
        assert sympy.expand(kernel.closed_form() - expected.as_expr()) == 0
        for at in (1, -1):
            near = sympy.expand(expected.as_expr().subs(t, at * (1 - nk.eps)))
            series = kernel.expansion(at, 3)
            assert [series.coefficient(n).doit() for n in range(3)] == [near.coeff(nk.eps, n) for n in range(3)]


@pytest.mark.parametrize(
    ("kernel", "phi", "options", "even", "odd"),
    [
        (nk.NNGP, "relu", {"sigma_b": 0}, "power", 1),
        (nk.NNGP, "relu", {"sigma_i": 0}, "power", 1),
        (nk.NTK, "relu", {"sigma_i": 0}, "power", "power"),
        (nk.NTK, "gelu", {"sigma_b": 0}, "superpolynomial", 1),
        (nk.NTK, "tanh", {"sigma_b": 0, "depth": 5}, None, "superpolynomial"),
        (nk.NTK, "tanh", {"sigma_i": 0, "depth": 5}, "superpolynomial", "superpolynomial"),
        (nk.NNGP, "sigmoid", {"sigma_b": 0}, 0, "superpolynomial"),
        (nk.NNGP, "sigmoid", {"sigma_b": 0, "depth": 3}, "superpolynomial", "superpolynomial"),
        (nk.NTK, ["relu", "2", "relu"], {}, 0, None),
        (nk.NTK, ["relu", "2", "x"], {"skip": 1}, "power", "power"),
        (nk.NNGP, ["tanh", "cos(x)"], {"sigma_b": 0}, "superpolynomial", None),
        (nk.NNGP, ["abs", "tanh"], {"sigma_b": 0}, "power", None),
        (nk.NNGP, ["relu", "x"], {"sigma_b": 0}, "power", 1),
        (nk.NNGP, ["relu", "x^2"], {"sigma_b": 0}, "power", "power"),
        (nk.NNGP, ["tanh", "relu"], {"sigma_b": 0}, "power", "superpolynomial"),
        (nk.NNGP, ["x^3", "relu"], {"sigma_b": 0}, "power", 3),
    ],
)
def test_kinds_of_each_parity(kernel, phi, options, even, odd):
    law = kernel(phi, **options).decay(3)
    assert [part.last_degree if part.kind == "finite" else part.kind for part in (law.even, law.odd)] == [even, odd]


def test_degrees_of_a_deep_polynomial_network_follow_theorem_d10():
    law = nk.NTK("x^5 + x^2", depth=500, sigma_b=0).decay(2)
    assert (law.even.last_degree, law.odd.last_degree) == (5**499 - 5 + 2, 5**499)
