"""Exact decay laws, against extrapolated eigenvalues and against the paper's table."""

import pickle

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, oo, pi, sqrt

import symbolic_nk as nk

TEN = [
    "relu", "leaky_relu(x, 1/5)", "abs", "relu(x)^2", "x*abs(x)", "relu(x)^3",
    "elu", "selu", "celu(alpha=2)", "relu(x) + sin(x)",
]  # fmt: skip
EXTRAPOLATED = range(100, 221, 20)


def assert_laws_hold(kernel, d=2, degrees=EXTRAPOLATED, step=1, tolerance=1e-6, digits=None):
    """Extrapolate l^p·μ_l to l = ∞ by the polynomial in l^(−step) through its computed values."""
    law = kernel.decay(d)
    values = iter(kernel.eigenvalues(d, [l + parity for parity in (0, 1) for l in degrees], digits))
    with mpmath.workdps(50):
        for parity, part in enumerate((law.even, law.odd)):
            points = [(mpmath.mpf(l + parity), mpmath.mpf(next(values))) for l in degrees]
            if part.kind == "finite":
                assert all(value == 0 for _, value in points)
            elif part.kind == "power":
                limit = sum(
                    value * l ** float(part.exponent)
                    * mpmath.fprod(1 / (1 - (m / l) ** step) for m, _ in points if m != l)
                    for l, value in points
                )  # fmt: skip
                assert abs(limit / mpmath.mpf(sympy.N(part.constant, 20)) - 1) < tolerance
    assert "power" in (law.even.kind, law.odd.kind)


@pytest.mark.parametrize(
    ("phi", "depth", "sigma_b"), [(phi, 2 + (n + bias) % 3, bias) for n, phi in enumerate(TEN) for bias in (0, 1)]
)
def test_eigenvalues_extrapolate_to_the_constant(phi, depth, sigma_b):
    for kind in (nk.NNGP, nk.NTK):
        assert_laws_hold(kind(phi, depth, sigma_b=sigma_b))


@pytest.mark.parametrize(
    ("phi", "sigma_b", "depth"), [("heaviside", 1, 4), ("heaviside", 0, 3), ("sign", 0, 4), ("sign", 1, 2)]
)
def test_discontinuous_constants_to_two_digits(phi, sigma_b, depth):
    degrees = [32, 64, 128, 256, 512]
    assert_laws_hold(nk.NNGP(phi, depth, sigma_b=sigma_b), 2, degrees, 2.0 ** (2 - depth), tolerance=5e-3)


@pytest.mark.parametrize(
    ("phi", "sigma_w", "depth", "sigma_b"),
    [("relu6", 5, 2, 0), ("hardtanh", 1, 3, 0), ("hardswish", 3, 3, 1), ("relu(x - 1) + relu(x + 1)^2", 1, 2, 0)],
)
def test_constants_with_kinks_away_from_zero(phi, sigma_w, depth, sigma_b):
    kernel = nk.NTK(phi, depth, sigma_w, sigma_b)
    assert kernel.decay(2).basis == "extension"
    assert_laws_hold(kernel, degrees=range(300, 601, 100))


@pytest.mark.parametrize(
    ("phi", "options"),
    [
        (["softsign", "x + x^2"], {}),
        (["x", "elu"], {"sigma_b": 0}),
        (["erf", "elu"], {"sigma_b": 0}),
        (["elu", "x"], {"sigma_b": 0}),
        (["x*abs(x)", "abs", "elu"], {"sigma_i": 0}),
        (["abs", "relu(x)^2"], {"sigma_i": 0}),
        (["relu", "gelu"], {"sigma_b": 0}),
        (["x*abs(x)", "relu(x)^3", "x"], {"sigma_b": 0, "skip": 2}),
        (["relu", "1", "x^2"], {"skip": "1/2"}),
        ("relu", {"depth": 4, "sigma_b": 0, "skip": "1/2", "normalize": True}),
        ("elu", {"depth": 3, "sigma_w": "3/2", "sigma_i": "1/3", "normalize": True}),
    ],
)
def test_constants_of_other_architectures(phi, options):
    for kind, d in ((nk.NNGP, 1), (nk.NTK, 4)):
        assert_laws_hold(kind(phi, **options), d, range(160, 341, 30))


activations = st.sampled_from(["relu", "abs", "x*abs(x)", "relu(x)^2", "x", "x^2 + x", "x^3", "1", "relu(x) + 1"])
switch = st.sampled_from([0, 1])


@given(st.lists(activations, min_size=1, max_size=3), switch, switch, switch, st.booleans(), st.booleans())
def test_leading_terms_are_those_of_the_full_expansions(phis, sigma_b, sigma_i, skip, normalize, ntk):
    kernel = (nk.NTK if ntk else nk.NNGP)(phis, None, 1, sigma_b, sigma_i, skip, normalize)
    law, plus, minus = kernel.decay(1), kernel.expansion(1, 3), kernel.expansion(-1, 3)
    for sign, part in ((1, law.even), (-1, law.odd)):
        brackets = {
            beta: sympy.N(plus.coefficient(beta), 60) + sign * sympy.N(minus.coefficient(beta), 60)
            for beta in (Rational(1, 2), Rational(3, 2), Rational(5, 2))
        }
        beta = next((beta for beta, value in brackets.items() if abs(value) > 1e-30), None)
        assert part.exponent == (None if beta is None else 1 + 2 * beta)
        if beta is not None:
            on_circle = 2**beta * sympy.gamma(beta + Rational(1, 2)) / (sqrt(pi) * sympy.gamma(-beta))
            assert abs(sympy.N(part.constant / (brackets[beta] * on_circle) - 1, 40)) < 1e-30


@pytest.mark.parametrize(
    ("kernel", "phi", "options", "even", "odd"),
    [
        (nk.NTK, "celu", {"sigma_b": 0}, "5/2", "3/2"),
        (nk.NTK, "selu", {"sigma_b": 0}, "1/2", "3/2"),
        (nk.NTK, "selu", {"sigma_b": 0, "depth": 3}, "1/2", "1/2"),
        (nk.NNGP, "relu(x)^4", {"depth": 3}, "9/2", "9/2"),
        (nk.NNGP, "heaviside", {"depth": 100}, Rational(1, 2**99), Rational(1, 2**99)),
        (nk.NTK, "relu", {"depth": 100, "sigma_b": 0}, "1/2", "1/2"),
    ],
)
def test_sobolev_orders_of_theorem_9(kernel, phi, options, even, odd):
    d, even, odd = sympy.Symbol("d", positive=True, integer=True), Rational(even), Rational(odd)
    space = kernel(phi, **options).rkhs(d)
    assert (space.even.order, space.odd.order, space.basis) == (d / 2 + even, d / 2 + odd, "theorem")
    assert kernel(phi, **options).path_smoothness(d) == min(even, odd)


@pytest.mark.parametrize(
    ("phi", "options"),
    [("exp(x)", {}), (["relu", "tanh"], {}), ("relu", {"depth": 3, "skip": 1}), ("tanh", {"normalize": True})],
)
def test_what_the_paper_does_not_cover_is_an_extension(phi, options):
    assert nk.NTK(phi, **options).decay(2).basis == "extension"


def test_a_deep_constant_evaluates_substitutes_and_pickles():
    depth, gain = 100, sympy.Symbol("gain", positive=True)
    constant = pickle.loads(pickle.dumps(nk.NTK("relu", depth, gain).decay(2))).even.constant
    # With σ_w² = 2, layer l has q = l + 2, the slope 2 and Θ(1) = Σ q; its term passes on unchanged.
    terms = (sum(range(3, l + 3)) * sqrt(Rational(2, l + 2)) for l in range(1, depth))
    assert abs(sympy.N(constant.subs(gain, sqrt(2)) / (sum(terms) / (2 * pi)) - 1, 30)) < 1e-25


def test_a_deep_discontinuous_constant_survives_awkward_scales():
    depth = 40
    with mpmath.workdps(60):
        weight, bias = mpmath.mpf("1.37") ** 2, mpmath.mpf("0.7") ** 2
        gap, beta = weight / (weight + bias), mpmath.mpf(2) ** (1 - depth)
        for _ in range(depth - 1):
            drop = weight * mpmath.sqrt(2 * gap) / (2 * mpmath.pi)
            gap = drop / (bias + weight / 2)
        expected = -drop * 2**beta * mpmath.gamma(beta + 1) / mpmath.gamma(-beta)
        constant = nk.NNGP("heaviside", depth, 1.37, 0.7).decay(2).odd.constant
        assert abs(sympy.N(constant, 40) / expected - 1) < 1e-35


def test_a_constant_with_large_exponents_is_not_factored_for_ever():
    assert nk.NTK(["relu", "x^3", "elu"], sigma_w="3/2", sigma_b=0).decay(2).odd.exponent == 3


def test_a_collapsing_variance_leaves_the_exponent_known():
    assert nk.NTK("softshrink", 30, sigma_b=0).decay(2).odd.exponent == 3


def test_parameters_are_decided_case_by_case():
    phi = nk.Activation("x if x > 0 else a*(exp(x) - 1)")
    (a,) = phi.parameters
    with pytest.raises(nk.Undecided, match="cases"):
        nk.NTK(phi, 3).decay(2)
    for value, exponent, sigma_b in ((1, 5, 0), (2, 3, 1), (-1, 3, 0), (0, 3, 1)):
        (case,) = (case for condition, case in phi.cases() if condition.subs(a, value))
        law = nk.NTK(case, 3, sigma_b=sigma_b).decay(2).odd
        expected = nk.NTK(phi.subs(a=value), 3, sigma_b=sigma_b).decay(2).odd.constant
        assert law.exponent == exponent
        assert abs(sympy.N(law.constant.subs(a, value) / expected - 1, 20)) < 1e-15


def test_the_zero_function_is_no_case_to_decide():
    law = nk.NTK("a*relu(x)").decay(2).even
    (a,) = law.constant.free_symbols
    assert law.constant == a**2 * sqrt(2) / (4 * pi)


def test_a_bias_that_may_vanish_is_undecided():
    with pytest.raises(nk.Undecided, match="positive"):
        nk.NNGP("relu", sigma_b=sympy.Symbol("b", real=True)).decay(2)
    assert nk.NNGP("tanh", sigma_b="b").rkhs(2).even.order == oo
