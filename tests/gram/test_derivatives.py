"""Gram matrices under differential operators, against closed forms, quadrature and autograd."""

from functools import cache

import numpy as np
import pytest
import torch
from gram.differentiated import derivative, network
from numpy.polynomial.legendre import leggauss

import symbolic_nk as nk

TOLERANCE = 1e-10
FIRST, SECOND, LAPLACIAN = (0,), (0, 0), "laplacian"
MIXED = {(0, 1): 2, (1,): -1, (): 3}
PLANE = np.array([[0.3, -0.7], [0.3 + 1e-7, -0.7 + 2e-7], [-0.6, 1.4]])  # two nearly equal rows, and an opposite one
LINE = np.array([[0.3], [0.3 + 1e-9], [0.4], [-2.0]])


def assert_agrees(names, ntk, X, left, right, pairs=None, **settings):
    """Errors are relative to the geometric mean of the two diagonal entries."""
    matrix = (nk.NTK if ntk else nk.NNGP)(names, **settings).gram(X, left=left, right=right)
    exact = network(names, ntk, **settings)

    @cache
    def entry(i, j, *sides):
        return derivative(exact, X[i], X[j], *((left, right)[side] for side in sides))

    other = int(left != right)
    for i, j in pairs or np.ndindex(matrix.shape):
        size = np.sqrt(entry(i, i, 0, 0) * entry(j, j, other, other))
        assert abs(matrix[i, j] - entry(i, j, 0, other)) <= TOLERANCE * size, (i, j)


@pytest.mark.parametrize("ntk", [False, True])
@pytest.mark.parametrize(("name", "sigma_w"), [("sin(x)", 8), ("erf(x)", 2), ("relu(x)^3", 1)])
def test_the_laplacian_on_both_sides_agrees_with_closed_forms(name, sigma_w, ntk):
    assert_agrees([name] * 2, ntk, PLANE, LAPLACIAN, LAPLACIAN, [(0, 0), (0, 1), (2, 0)], sigma_w=sigma_w)


@pytest.mark.parametrize(
    "settings",
    [
        {"sigma_b": 0, "skip": 1, "normalize": True},
        {"sigma_w": [2, 1, 0.5, 1], "sigma_b": [1, 0, 0.5, 1], "trainable": [False, True, False, True]},
    ],
)
def test_other_architectures_under_unlike_operators(settings):
    assert_agrees(["erf(x)", "sin(x)", "erf(x)"], True, PLANE, MIXED, FIRST, [(0, 0), (0, 1), (2, 0)], **settings)


@pytest.mark.parametrize(
    ("names", "ntk", "left", "right", "settings"),
    [
        (["2 + x + sin(x) + cos(x)"], True, SECOND, SECOND, {"sigma_w": 12}),
        (["erf(x)"], True, SECOND * 2, (0, 0, 0), {"sigma_w": 2}),
        (["relu"] * 2, False, FIRST, FIRST, {}),
        (["relu(x)^1.3"] * 2, False, FIRST, FIRST, {}),
        (["relu(x)^2.2 + relu(x)^2.7"], True, FIRST, (), {}),
    ],
)
def test_waves_high_orders_and_kinks(names, ntk, left, right, settings):
    assert_agrees(names, ntk, LINE, left, right, [(0, 0), (0, 1), (2, 0), (2, 3)], **settings)


def test_tables_keep_the_digits_of_many_nearly_collinear_rows():
    """Far out on a line, the second derivative is a thousand times smaller than the terms that make it up."""
    X = np.linspace(21, 30, 25)[:, None]
    assert_agrees(["erf(x)"], False, X, SECOND, SECOND, [(0, 1), (5, 3), (10, 11), (24, 23), (2, 20)])


def test_a_zero_row_without_bias():
    X = np.array([[0.0], [1e-9], [0.5]])
    assert_agrees(["erf(x)"] * 2, True, X, {SECOND: 1, FIRST: 1}, FIRST, sigma_b=0)
    assert_agrees(["erf(x)"] * 2, True, X, SECOND, SECOND, [(1, 1), (1, 2)], sigma_b=0)
    assert not nk.NTK("relu(x)^3", sigma_b=0).gram(X, left=SECOND, right=SECOND)[0].any()


@pytest.mark.parametrize(
    ("names", "ntk"), [(["relu"] * 2, True), (["relu(x)^1.3"], True), (["heaviside", "relu"], False)]
)
def test_a_kink_at_zero_is_no_obstacle_on_a_line_without_bias(names, ntk):
    operator = {SECOND: 1, FIRST: 1, (): 1}
    assert_agrees(names, ntk, LINE, operator, operator, [(0, 0), (0, 2), (2, 3)], sigma_b=0)


@pytest.mark.parametrize(
    ("name", "ntk", "Y", "left", "right"),
    [
        ("relu", False, PLANE[:1], SECOND, ()),  # It exists on the diagonal, though the paths have no such derivative.
        ("relu", True, [[0.35, -0.6]], LAPLACIAN, LAPLACIAN),
        ("heaviside", False, [[0.35, -0.6]], SECOND, (1,)),
    ],
)
def test_derivatives_beyond_those_of_the_activation(name, ntk, Y, left, right):
    value = (nk.NTK if ntk else nk.NNGP)(name, depth=3).gram(PLANE[:1], Y, left=left, right=right).item()
    assert value == pytest.approx(derivative(network([name] * 2, ntk), PLANE[0], Y[0], left, right), rel=TOLERANCE)


def _between(cuts):
    nodes, weights = leggauss(20)
    halves, shape = np.diff(cuts)[..., None] / 2, (*cuts.shape[:-1], -1)
    return (cuts[..., :-1, None] + halves * (nodes + 1)).reshape(shape), (halves * weights).reshape(shape)


def _tanh(u):
    t = np.tanh(u)
    return -2 * t * (1 - t * t), (6 * t * t - 2) * (1 - t * t)


@pytest.mark.parametrize(
    ("name", "kink", "second_and_third"),
    [("tanh", 0, _tanh), ("relu(x - 1)^3", 1, lambda u: (6 * np.maximum(u - 1, 0), 6.0 * (u > 1)))],
)
def test_second_derivatives_agree_with_quadrature_over_the_weights(name, kink, second_and_third):
    """The NTK sums the gradients φ(u), φ′(u) and x·φ′(u) of a neuron u = wx + b, which are differentiated by hand."""
    x, grid = LINE[:, 0], np.linspace(-10, 10, 41)
    w, w_weights = _between(grid)
    b, b_weights = _between(np.sort(np.hstack([np.tile(grid, (len(w), 1)), (kink - np.outer(w, x)).clip(-10, 10)])))
    w, x = w[:, None], x[:, None, None]
    roots = np.sqrt(w_weights[:, None] * b_weights * np.exp(-(w * w + b * b) / 2) / (2 * np.pi))
    second, third = second_and_third(w * x + b)
    gradients = np.hstack([w * w * second * roots, w * w * third * roots, (x * w * third + 2 * second) * w * roots])
    expected = np.tensordot(gradients, gradients, ((1, 2), (1, 2)))
    sizes = np.sqrt(np.outer(np.diag(expected), np.diag(expected)))
    assert (abs(nk.NTK(name).gram(LINE, left=SECOND, right=SECOND) - expected) <= TOLERANCE * sizes).all()


def test_a_wide_network_has_these_kernels_under_autograd():
    width, draws, generator = 600, 12, torch.Generator().manual_seed(0)
    X, nngp, ntk = torch.tensor([[0.3, -0.7], [0.5, -0.2], [-0.6, 0.4]]), 0, 0
    for _ in range(draws):
        shapes = (2, width), (width,), (width, width), (width,), (width,)
        W1, b1, W2, b2, W3 = parameters = [torch.randn(s, generator=generator, requires_grad=True) for s in shapes]
        rows = []
        for x in X.clone().requires_grad_().unbind():
            outputs = torch.tanh(torch.tanh(x @ W1 + b1) @ W2 / width**0.5 + b2) @ W3 / width**0.5
            (slope,) = torch.autograd.grad(outputs, x, create_graph=True)
            laplacian = sum(torch.autograd.grad(slope[k], x, create_graph=True)[0][k] for k in range(2))
            rows.append(torch.cat([part.ravel() for part in torch.autograd.grad(laplacian, parameters)]))
        gradients = torch.stack(rows).double()
        readout = gradients[:, -width:]
        nngp, ntk = nngp + readout @ readout.T / draws, ntk + gradients @ gradients.T / draws
    for kind, finite in ((nk.NNGP, nngp), (nk.NTK, ntk)):
        limit = kind("tanh", depth=3).gram(X, left=LAPLACIAN, right=LAPLACIAN)
        assert abs(finite.numpy() - limit).max() < 0.1 * limit.max()


def test_sums_and_products():
    kernel = 2 * nk.NTK("erf(x)") * nk.NNGP("sin(x)") ** 2 + nk.NNGP("erf(x)") + 1
    first, second, third = network(["erf(x)"], True), network(["sin(x)"], False), network(["erf(x)"], False)

    def exact(x, y):
        return 2 * first(x, y) * second(x, y) ** 2 + third(x, y) + 1

    expected = [[derivative(exact, x, y, MIXED, LAPLACIAN) for y in PLANE] for x in PLANE]
    np.testing.assert_allclose(kernel.gram(PLANE, left=MIXED, right=LAPLACIAN), expected, rtol=TOLERANCE)


def test_tiles_transposes_and_diagonals_fit_together():
    kernel, X = nk.NTK("sin(x)", depth=3), np.random.default_rng(0).normal(size=(270, 2))
    matrix = kernel.gram(X, left=FIRST, right=FIRST)
    assert np.array_equal(matrix, matrix.T)
    assert np.array_equal(np.diag(matrix), kernel.diagonal(X, left=FIRST, right=FIRST))
    np.testing.assert_allclose(matrix[::9], kernel.gram(X[::9], X, left=FIRST, right=FIRST), atol=1e-12)
    unlike = kernel.gram(X[:5], left=MIXED, right=FIRST)
    np.testing.assert_allclose(unlike.T, kernel.gram(X[:5], left=FIRST, right=MIXED), atol=1e-12)
    np.testing.assert_allclose(np.diag(unlike), kernel.diagonal(X[:5], left=MIXED, right=FIRST), atol=1e-12)
    assert kernel.gram(X[:0], X, left=FIRST).shape == (0, 270)


@pytest.mark.parametrize(
    ("kernel", "X", "Y", "left", "right", "message"),
    [
        (nk.NTK("relu"), PLANE, None, FIRST, (), "smoothness above 1 "),
        (nk.NTK("elu"), PLANE, None, LAPLACIAN, LAPLACIAN, "smoothness above 2.5 "),
        (nk.NNGP("relu(x)^1.5"), PLANE, None, SECOND, SECOND, "smoothness above 1.5 "),
        (nk.NNGP("relu", sigma_b=0), [[1, 2]], [[-3, -6]], SECOND, FIRST, "collinear"),
        (nk.NNGP("relu", sigma_b=0), [[0, 0]], PLANE, FIRST, (), "pre-activation 0.*above 1"),
        (nk.NTK("elu", sigma_i=0), [[0, 0]], PLANE, FIRST, (), "pre-activation 0.*above 2"),
        (nk.NNGP("tanh", sigma_b=0, normalize=True), [[0, 0]], PLANE, FIRST, (), "normalization"),
    ],
)
def test_a_missing_derivative_names_the_smoothness_that_it_needs(kernel, X, Y, left, right, message):
    with pytest.raises(nk.UndefinedKernel, match=message):
        kernel.gram(X, Y, left=left, right=right)


@pytest.mark.parametrize(
    ("name", "X", "Y", "operator"),
    [("relu", [[1]], [[1 + 1e-9]], FIRST), ("erf(x)", [[5000]], None, FIRST), ("erf(x)", [[5000]], None, SECOND)],
)
def test_lost_digits_are_refused(name, X, Y, operator):
    with pytest.raises(nk.PrecisionError):
        nk.NTK(name).gram(X, Y, left=operator, right=operator)


@pytest.mark.parametrize(
    "operator", [0, [0], "gradient", (2,), (-1,), (0.5,), (0,) * 5, {FIRST: "a"}, {FIRST: np.inf}, {0: 1}]
)
def test_a_bad_operator_is_named(operator):
    with pytest.raises(nk.InvalidInput, match="right"):
        nk.NTK("tanh").gram(PLANE, right=operator)


def test_kernels_of_the_sphere_and_huge_jets_are_refused():
    with pytest.raises(nk.InvalidInput, match="sphere only"):
        (nk.DotProductKernel("exp(t)") + nk.NTK("tanh")).gram([[1, 0]], left=FIRST)
    with pytest.raises(nk.InvalidInput, match="Split it"):
        nk.NTK("tanh").gram(np.ones((1, 1000)), left=LAPLACIAN)


def test_a_whole_power_beside_a_fractional_one_takes_nothing_from_the_smoothness():
    # The linear term adds a kernel that is linear in each row, whose Laplacian on both sides is 0.
    rows = np.array([[0.3, -0.7], [0.5, -0.2], [0.11, 0.2]])
    mixed, pure = (
        nk.NNGP(phi).gram(rows, left="laplacian", right="laplacian") for phi in ("x + abs(x)^1.7", "abs(x)^1.7")
    )
    assert mixed == pytest.approx(pure, rel=1e-10)
