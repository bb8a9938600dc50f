"""What `gram` takes, returns and refuses."""

from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.svm import SVC

import symbolic_nk as nk

ROWS = [[1, 2, 0], [0, -1, 3], [2, 2, 2], [0, 0, 0]]


@pytest.mark.parametrize(
    "data",
    [
        ROWS,
        np.array(ROWS, dtype=np.int8),
        np.array(ROWS, dtype=np.float32),
        np.asfortranarray(ROWS),
        [[Fraction(entry) for entry in row] for row in ROWS],
        pd.DataFrame(ROWS, columns=list("abc")).astype({"a": "Int64", "b": float}),
    ],
)
def test_every_kind_of_table_is_read(data):
    # The NNGP of two linear layers is 2 + ⟨x, y⟩.
    result = nk.NNGP("x").gram(data)
    assert type(result) is np.ndarray and result.dtype == np.float64
    assert result == pytest.approx(2 + np.inner(ROWS, ROWS), abs=1e-13)


@settings(max_examples=12)
@given(
    st.sampled_from(["relu", "gelu", "elu", "tanh", "hardtanh", "sigmoid", "sin(x)"]),
    st.sampled_from([0, 1]),
    st.booleans(),
    st.integers(0, 2**32),
)
def test_matrices_are_symmetric_and_positive(phi, sigma_b, normalize, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(8, 3)) * 10 ** rng.uniform(-3, 3, size=(8, 1))
    X = np.vstack([X, X[0], -X[1], X[2] * (1 + 1e-12), [0, 0, 0]])
    kernel = nk.NTK(phi, depth=3, sigma_b=sigma_b, normalize=normalize)
    matrix, diagonal = kernel.gram(X), kernel.diagonal(X)
    assert np.array_equal(matrix, matrix.T)
    assert np.diag(matrix) == pytest.approx(diagonal, rel=1e-13, abs=0)
    roots = np.sqrt(np.where(diagonal > 0, diagonal, 1))
    assert np.linalg.eigvalsh(matrix / np.outer(roots, roots)).min() > -1e-12


@pytest.mark.parametrize(("phi", "sphere"), [("relu", False), ("relu", True), ("tanh", False)])
def test_tiles_fit_together(phi, sphere):
    X = np.random.default_rng(0).normal(size=(1100, 30)) / 6
    X = X / np.linalg.norm(X, axis=1, keepdims=True) if sphere else X
    kernel, some = nk.NTK(phi), [0, 127, 128, 511, 512, 1023, 1024, 1099]
    matrix = kernel.gram(X)
    assert np.array_equal(matrix, matrix.T)
    assert matrix[np.ix_(some, some)] == pytest.approx(kernel.gram(X[some]), abs=1e-12)
    assert matrix[some] == pytest.approx(kernel.gram(X[some], X), abs=1e-12)


def test_nearly_unit_rows_are_not_taken_for_unit_rows():
    X = np.diag([1, 1 + 1e-11])
    assert np.diag(nk.NNGP("x", sigma_b=0).gram(X)) == pytest.approx([1, 1 + 2e-11], abs=1e-14)


def test_many_pairs_at_one_awkward_angle():
    X = np.eye(3)[np.arange(600) % 3] * np.where(np.arange(600) % 2, 1, -1)[:, None]
    assert np.abs(nk.DotProductKernel("abs(t)").gram(X) - np.abs(X @ X.T)).max() < 1e-13
    X[0] *= 2
    kernel = nk.NTK("hardtanh", depth=3, sigma_b=0)
    assert kernel.gram(X)[-6:, 6:12] == pytest.approx(kernel.gram(X[:12])[6:, 6:], abs=1e-13)


def test_zero_rows():
    X = [[0, 0], [0, 2]]
    # φ′(0) = 1/2 and E φ′(v) = 1/2, and each of the two biases has the gradient 1.
    assert nk.NTK("relu", sigma_i=0).gram(X)[0] == pytest.approx([1.25, 1.25])
    assert nk.NNGP("heaviside", sigma_b=0).gram(X)[0] == pytest.approx([0.25, 0.25])
    assert nk.NNGP("elu", depth=3, sigma_b=0, normalize=True).gram(X) == pytest.approx(np.diag([0, 1]))


def test_no_rows():
    assert nk.NTK("elu").gram(np.empty((0, 3)), ROWS).shape == (0, 4)
    assert nk.NTK("elu").diagonal(np.empty((0, 3))).shape == (0,)


def test_underflow_is_zero_unless_a_later_layer_would_magnify_it():
    X = [[1e-3], [1.0]]
    assert nk.NNGP("softshrink", sigma_b=0).gram(X)[0].tolist() == [0, 0]
    with pytest.raises(nk.InvalidInput, match="layer 3"):
        nk.NNGP(["softshrink", "sign"], sigma_b=0).gram(X)
    with pytest.raises(nk.InvalidInput, match="layer 2"):
        nk.NNGP("softshrink", sigma_b=0, normalize=True).gram(X)


def test_support_vector_machine():
    X = np.random.default_rng(0).normal(size=(120, 2))
    labels, kernel = X[:, 0] * X[:, 1] > 0, nk.NTK("gelu", depth=3)
    train, test = X[:80], X[80:]
    direct = SVC(kernel=kernel.gram).fit(train, labels[:80])
    precomputed = SVC(kernel="precomputed").fit(kernel.gram(train), labels[:80])
    assert direct.score(test, labels[80:]) > 0.85
    assert direct.decision_function(test) == pytest.approx(precomputed.decision_function(kernel.gram(test, train)))


@pytest.mark.parametrize(
    ("X", "Y", "cause"),
    [
        ([[1, np.nan]], None, "X has NaN in row 0, column 1"),
        ([[1, 2]], [[1, 2], [np.inf, 0]], "Y has an infinite value in row 1"),
        (np.ma.array([[1, 2]], mask=[[0, 1]]), None, "NaN"),
        (pd.DataFrame({"a": [1, None]}, dtype="Int64"), None, "NaN|real numbers"),
        ([[1, 2]], [[1, 2, 3]], "2 columns and Y has 3"),
        ([1, 2], None, "shape"),
        ([[1, 2], [3]], None, "rectangular"),
        ([["a", "b"]], None, "real numbers"),
        ([[1j, 2]], None, "real numbers"),
        (sparse.eye(2).tocsr(), None, "toarray"),
        ([[1e200, 0], [1, 0]], None, "layer 1.*float64's range"),
    ],
)
def test_bad_data_is_named(X, Y, cause):
    with pytest.raises(nk.InvalidInput, match=cause):
        nk.NTK("relu").gram(X, Y)


def test_bad_kernels_are_named():
    with pytest.raises(nk.InvalidInput, match=r"layer 4.*range"):
        nk.NNGP("exp(x)", depth=5, sigma_b=0).gram([[0.9], [1]])
    with pytest.raises(nk.InvalidInput, match=r"layer 2.*length 1e\+06 explodes"):
        nk.NTK("exp(x) + erf(x)").gram([[1], [1e6]])
    with pytest.raises(nk.InvalidInput, match="slope"):
        nk.NNGP("slope*x").gram(ROWS)
    with pytest.raises(nk.InvalidInput, match="parameter s"):
        nk.NNGP("relu", sigma_w="s").gram(ROWS)
    with pytest.raises(nk.UndefinedKernel):
        nk.nngp_and_ntk(nk.NNGP("sign"), ROWS)
    with pytest.raises(nk.InvalidInput, match="unit sphere"):
        nk.DotProductKernel("exp(t)").gram(ROWS)
