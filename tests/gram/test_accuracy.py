"""Gram entries against independent computations, to the promised 1e-12·√(k(x,x)·k(y,y))."""

import json
import math
from pathlib import Path

import numpy as np
import pytest
from gram.lemma_d2 import CLOSED_FORMS, FUNCTIONS, LONG, Function, by_closed_form, by_quadrature

import symbolic_nk as nk

PEER = json.loads((Path(__file__).parents[1] / "data" / "neural_tangents.json").read_text())
DISCONTINUOUS = {"heaviside", "sign", "hardshrink"}
needs_long = pytest.mark.skipif(np.finfo(LONG).eps > 1e-18, reason="the reference needs extended precision")


def matrices(phi, X, Y=None, **settings):
    """Return the matrices that exist, the NNGP's and perhaps the NTK's, and the scales of their errors."""
    if isinstance(phi, str) and phi in DISCONTINUOUS:
        kernels = [nk.NNGP(phi, **settings)]
        results = [kernels[0].gram(X, Y)]
    else:
        kernels = [nk.NNGP(phi, **settings), nk.NTK(phi, **settings)]
        results = nk.nngp_and_ntk(kernels[0], X, Y)
    roots = [(np.sqrt(k.diagonal(X)), np.sqrt(k.diagonal(X if Y is None else Y))) for k in kernels]
    return np.array(results), np.array([np.outer(*pair) for pair in roots])


def assert_entry(results, scales, i, j, expected):
    errors = np.abs(results[:, i, j] - expected[: len(results)])
    assert (errors <= 1e-12 * scales[:, i, j] + 1e-100).all(), (i, j, errors, scales[:, i, j])


@needs_long
@pytest.mark.parametrize("name", FUNCTIONS)
def test_depth_three_against_quadrature(name):
    phi = FUNCTIONS[name]
    X = np.array([[0.9, -1.3], [0.9 + 1e-7, -1.3], [-2.5, 3.0], [2e-3, 1e-3], [30.0, 2.0]])
    settings = {"sigma_w": 1.25, "sigma_b": 0.5, "sigma_i": 0.5}
    results, scales = matrices(phi.formula, X, depth=3, **settings)
    for i, j, density in [(0, 1, 56), (0, 2, 24), (3, 4, 32)]:
        assert_entry(results, scales, i, j, by_quadrature([phi] * 2, X[i], X[j], density=density, **settings))


@needs_long
@pytest.mark.parametrize("name", ["elu", "softsign", "hardtanh"])
def test_crowded_pairs_against_quadrature(name):
    """So many pairs are strongly correlated that they are interpolated."""
    rng = np.random.default_rng(1)
    X = (np.array([1.5, 0.5]) + 0.1 * rng.normal(size=(120, 2))) * rng.choice([-1, 1], size=(120, 1))
    results, scales = matrices(name, X, depth=3, sigma_b=0)
    for i, j in rng.integers(120, size=(3, 2)):
        assert_entry(results, scales, i, j, by_quadrature([FUNCTIONS[name]] * 2, X[i], X[j], sigma_b=0))


@needs_long
@pytest.mark.parametrize("name", ["elu", "silu"])
def test_long_rows_against_quadrature(name):
    """The activation's tails are lines, and rows of all lengths share their interpolants."""
    angles = np.append(np.linspace(0, 0.2, 28), [1.5, 2])
    X = np.column_stack([np.cos(angles), np.sin(angles)]) * np.append(np.linspace(300, 900, 28), [1e4, 1e30])[:, None]
    results, scales = matrices(name, X, sigma_b=0)
    for i, j in [(0, 27), (27, 28), (28, 29)]:
        assert_entry(results, scales, i, j, by_quadrature([FUNCTIONS[name]], X[i], X[j], sigma_b=0, density=56))


@pytest.mark.parametrize("name", ["tanh", "hardtanh"])
def test_a_bend_is_not_rounded_away_on_huge_rows(name):
    """Both are a step at this scale. The slopes then give 4 times the density of (u, v) at 0."""
    K = nk.NTK(name, 2, 1, 0).gram(np.array([[1, 0], [1.01, 1e-3]]) * 1e21)
    expected = 1 - 2 * math.atan2(1e-3, 1.01) / math.pi + 2 / math.pi * 1.01 / 1e-3
    assert abs(K[0, 1] - expected) < 1e-12 * K[0, 0]


def test_tails_whose_coefficients_are_too_close_for_sympy_to_compare():
    """One tail has the constant −1/√2, and the other a fraction of a thousand digits beside it."""
    K = nk.NNGP("hermite(gelu_fast(x))", 2, 1e8, 0).gram([[1, 0], [0, 2]])
    assert K[0, 1] == pytest.approx(1e16 * 4e32 / 8, rel=1e-12)  # the means of relu(u)²/√2, multiplied


@pytest.mark.parametrize("place", [10**3, 10**7, 10**12])
def test_a_far_bump_is_not_taken_for_a_tail(place):
    """E[(c·exp(−(u/c − 5)²/2))²] is c²·exp(−25/3)/√3 at the variance c²."""
    phi = f"exp(-x^2) + {place}*exp(-(x/{place} - 5)^2/2)"
    cross = math.sqrt(2) * math.exp(-12.5)  # twice the mean of the product, up to a relative 1/c²
    expected = place**2 * math.exp(-25 / 3) / math.sqrt(3) + cross + 1 / math.sqrt(1 + 4 * place**2)
    assert nk.NNGP(phi, sigma_b=0).diagonal([[place]])[0] == pytest.approx(expected, rel=1e-12)


@needs_long
@pytest.mark.parametrize("sphere", [False, True])
def test_every_architectural_option_against_quadrature(sphere):
    names, X = ["hardtanh", "elu", "tanh"], np.array([[3.0, 4.0], [4.0, 3.0 if sphere else 2.0]])
    settings = {"sigma_w": 1.5, "sigma_b": 0.5, "sigma_i": 2, "skip": -0.75, "normalize": True}
    results, scales = matrices(names, X, depth=4, **settings)
    assert_entry(results, scales, 0, 1, by_quadrature([FUNCTIONS[name] for name in names], *X, **settings))


@pytest.mark.parametrize("size", ["10^-300", "10^304"])
def test_large_matrices_at_the_ends_of_the_range(size):
    angles = np.linspace(0, 3, 250)
    K = nk.DotProductKernel(f"{size}*exp(-sqrt(2 - 2*t))").gram(np.column_stack([np.cos(angles), np.sin(angles)]))
    assert abs(K[0] / K[0, 0] - np.exp(-2 * np.sin(angles / 2))).max() < 1e-12


def awkward_rows(longest):
    x = np.array([0.75, -0.5, 0.25])
    near = [x, x, -x, 2 * x, np.add(x, [0, 2e-2, 0]), -x + [0, 0, 1e-6], x * (1 + 2.0**-20) + [1e-3, 0, 0], 0 * x]
    lengths = np.geomspace(1e-7, longest, 7)[:, None]
    return np.vstack([near, lengths * np.random.default_rng(2).normal(size=(7, 3)), longest * x])


@pytest.mark.parametrize(("sigma_b", "sigma_i"), [(0, 1), (1, 1), (0.5, 0)])
@pytest.mark.parametrize("name", CLOSED_FORMS)
def test_awkward_rows_against_closed_forms(name, sigma_b, sigma_i):
    depth, longest = {"exp(x)": (2, 4), "x**3": (3, 1e3)}.get(name, (4, 1e3))
    X, settings = awkward_rows(longest), {"sigma_w": 1.5, "sigma_b": sigma_b, "sigma_i": sigma_i}
    results, scales = matrices(name, X, depth=depth, **settings)
    for i, j in zip(*np.triu_indices(len(X)), strict=True):
        if name not in DISCONTINUOUS or (i, j) not in {(0, 15), (1, 15), (2, 15), (3, 15)}:  # parallel to an ulp
            assert_entry(results, scales, i, j, by_closed_form(name, X[i], X[j], depth, **settings))


@pytest.mark.parametrize(
    ("name", "depth", "sigma_w"), [("relu", 30, 1.5), ("heaviside", 6, 1), ("erf(x)", 40, 4), ("sin(x)", 20, 3)]
)
@pytest.mark.parametrize("sphere", [False, True])
def test_tiny_angles_survive_depth(name, depth, sigma_w, sphere):
    """These rows are rounded in no step that matters, so even a chaotic network must get them right."""
    angles = [1e-3, 1e-6, 1e-9] + ([1e-15, 1e-40] if name in ("relu", "heaviside") else [])
    Y = np.array([[np.cos(angle), np.sin(angle)] for angle in angles] + [[0, 1 if sphere else 2]])
    results, scales = matrices(name, [[1, 0]], Y, depth=depth, sigma_w=sigma_w, sigma_b=0)
    for j, y in enumerate(Y):
        assert_entry(results, scales, 0, j, by_closed_form(name, [1, 0], y, depth, sigma_w, 0))


@needs_long
@pytest.mark.parametrize(("name", "depth", "sigma_w"), [("hardtanh", 8, 0.5), ("hardswish", 5, 10)])
def test_kinks_in_an_ordered_and_in_a_growing_network(name, depth, sigma_w):
    """In the first the signals become ever more alike, and in the second each layer has new variances."""
    X, settings = np.random.default_rng(0).normal(size=(20, 5)) / 2, {"sigma_w": sigma_w, "sigma_b": 0.5}
    results, scales = matrices(name, X, depth=depth, **settings)
    assert_entry(results, scales, 3, 11, by_quadrature([FUNCTIONS[name]] * (depth - 1), X[3], X[11], **settings))


def test_a_gap_far_below_rounding_is_multiplied_by_the_mean_square_slope():
    """Each step takes the root of an angle, so five of them show the angle that the first activation leaves."""
    tail = math.erfc(math.sqrt(0.5))
    angle = 1e-40 * math.sqrt((1 - tail) / (1 - math.sqrt(2 / math.pi / math.e)))
    for _ in range(5):
        angle = 2 * math.asin(math.sqrt(angle / math.pi))
    value = nk.NNGP(["hardtanh"] + ["sign"] * 6, sigma_b=0).gram([[1, 0], [2, 0]], [[1, 1e-40]])[0, 0]
    assert value == pytest.approx(1 - 2 * angle / math.pi, abs=1e-12)


@needs_long
def test_formulas_that_cancel_at_a_small_variance():
    """Their Taylor polynomials are the reference."""
    X = 1e-3 * np.array([[1, 0], [0.9, 0.1], [-0.5, 1]])
    for formula, series in {
        "x - tanh(x)": [0, 0, 0, 1 / 3, 0, -2 / 15, 0, 17 / 315, 0, -62 / 2835],
        "x - sin(x)": [0, 0, 0, 1 / 6, 0, -1 / 120, 0, 1 / 5040],
        "log(cosh(x))": [0, 0, 1 / 2, 0, -1 / 12, 0, 1 / 45, 0, -17 / 2520],
    }.items():
        polynomial = np.polynomial.Polynomial(series)
        phi = Function(formula, polynomial, polynomial.deriv())
        results, scales = matrices(formula, X, sigma_b=0)
        for j in (1, 2):
            assert_entry(results, scales, 0, j, by_quadrature([phi], X[0], X[j], sigma_b=0))


def test_a_small_value_far_from_a_step():
    # 1 + tanh(y) = 2·exp(2y) to 1e-17 where y is near −20.
    X = np.array([[0.1], [0.2]])
    expected = 4 * np.exp(-80) * np.exp(2 * (X + X.T) ** 2)
    assert nk.NNGP("1 + tanh(x - 20)", sigma_b=0).gram(X) == pytest.approx(expected, rel=1e-12, abs=0)


@pytest.mark.parametrize("case", PEER["cases"], ids=lambda case: "{phi}-skip{skip}".format(**case["settings"]))
def test_against_neural_tangents(case):
    results, scales = matrices(X=PEER["X"], Y=PEER["Y"], **case["settings"])
    assert (np.abs(results - [case["nngp"], case["ntk"]]) <= 1e-12 * scales).all()


@pytest.mark.parametrize(("name", "depth"), [("relu", 5), ("sign", 5), ("sin(x)", 3), ("x**3", 4)])
@pytest.mark.parametrize("radii", [(1, 1), (30, 0.5)])
def test_the_angle_table_against_closed_forms(name, depth, radii):
    rng = np.random.default_rng(3)
    angles = np.concatenate([np.geomspace(1e-7, 3, 150), np.pi - np.geomspace(1e-3, 3, 150)])
    Y = radii[1] * np.column_stack([np.cos(angles), np.sin(angles)])
    X = radii[0] * np.vstack([[1, 0], Y[:200] / radii[1]])
    results, scales = matrices(name, X, Y, depth=depth, sigma_b=0.25)
    for j in rng.choice(len(Y), 60, replace=False):
        assert_entry(results, scales, 0, j, by_closed_form(name, X[0], Y[j], depth, sigma_b=0.25))


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("exp(-sqrt(2 - 2*t))", lambda chord: np.exp(-chord)),
        ("exp(-(2 - 2*t)**(1/8))", lambda chord: np.exp(-(chord**0.25))),
        ("exp(2000*(t - 1))", lambda chord: np.exp(-1000 * chord**2)),
        ("Max(0, t - 1/3)", lambda chord: np.maximum(0, 2 / 3 - chord**2 / 2)),
    ],
)
@pytest.mark.parametrize("count", [10, 300])
def test_dot_product_kernels(formula, expected, count):
    angles = np.random.default_rng(4).uniform(0, 2 * np.pi, count)
    X = np.column_stack([np.cos(angles), np.sin(angles)])
    kernel, chords = nk.DotProductKernel(formula), np.linalg.norm(X[:, None] - X, axis=2)
    assert np.abs(kernel.gram(X) - expected(chords)).max() <= 1e-12
    assert kernel.diagonal(X) == pytest.approx(expected(np.zeros(count)), abs=1e-15)


@pytest.mark.parametrize("length", [0.5, 4])
def test_a_narrow_bump_is_not_stepped_over(length):
    rate, centre = 10_000, 7.3
    spread = 1 + 4 * rate * length**2
    expected = np.exp(-2 * rate * centre**2 / spread) / np.sqrt(spread)
    (value,) = nk.Dual(f"exp(-{rate}*(x - {centre})^2)").diagonal([[length]])
    assert value == pytest.approx(expected, rel=1e-12, abs=0)
