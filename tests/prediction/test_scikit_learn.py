"""`as_sklearn` in scikit-learn's own estimators, and its gradients against differentiated closed forms."""

import pickle
import subprocess
import sys

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from sklearn.base import clone
from sklearn.decomposition import KernelPCA
from sklearn.gaussian_process import GaussianProcessClassifier, GaussianProcessRegressor
from sklearn.gaussian_process.kernels import WhiteKernel
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.metrics.pairwise import pairwise_kernels
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.svm import SVC

import symbolic_nk as nk

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(40, 3)), RANDOM.normal(size=(5, 3))
y = np.sin(X[:, 0]) + X[:, 1] * X[:, 2] / 2 + RANDOM.normal(size=40) / 10
UNIT = X[:5] / np.linalg.norm(X[:5], axis=1, keepdims=True)
GELU = nk.NTK("gelu", 3, sigma_b=0.5)


def tuned(kernel):
    return {own.name: own.n_elements for own in kernel.hyperparameters if not own.fixed}


def test_gradients_off_the_sphere():
    """The NTK of sin with one hidden layer, and every σ of both layers."""
    b1, b2, i1, _, w1, w2 = symbols = sympy.symbols("b1 b2 i1 i2 w1 w2")
    xx, xy, yy = products = sympy.symbols("xx xy yy")
    p, c, q = (w1**2 * own + b1**2 * i1**2 for own in products)
    formula = b2**2 + w2**2 * sympy.exp(-(p + q) / 2) * (sympy.sinh(c) + sympy.cosh(c) * (w1**2 * xy + b1**2))
    values, inner = [0.3, 0.7, 1.2, 0.4, 0.8, 1.5], NEW @ NEW.T
    slopes = [(own * formula.diff(own)).subs(zip(symbols, values, strict=True)) for own in symbols]
    expected = sympy.lambdify((xx, xy, yy), slopes)(inner.diagonal()[:, None], inner, inner.diagonal())
    kernel = nk.NTK("sin", sigma_b=values[:2], sigma_i=values[2:4], sigma_w=values[4:]).as_sklearn(
        sigma_i_bounds=(0.1, 9)
    )
    assert_allclose(kernel.theta, np.log(values))
    expected = np.dstack(np.broadcast_arrays(*expected))
    assert_allclose(kernel(NEW, eval_gradient=True)[1], expected, atol=1e-7 * np.abs(expected).max(), rtol=0)


@pytest.mark.parametrize(
    "kernel",
    [
        nk.DotProductKernel.gaussian("s"),
        nk.Dual("sin(s*x)"),
        nk.NNGP("x^2", sigma_w="s", sigma_b=0) * "s" + nk.DotProductKernel.gaussian(),
        nk.DotProductKernel.gaussian("s").laplacian(2),
    ],
    ids=repr,
)
def test_gradients_in_free_parameters(kernel):
    (s,), learned = kernel.parameters, kernel.as_sklearn(s=0.8)
    expected = sympy.lambdify(nk.t, (s * kernel.closed_form().diff(s)).subs(s, 0.8))(np.clip(UNIT @ UNIT.T, -1, 1))
    gradient = learned(UNIT, eval_gradient=True)[1][..., list(tuned(learned)).index("s")]
    assert_allclose(gradient, expected, atol=1e-7 * np.abs(expected).max(), rtol=0)


def test_gradients_of_homogeneous_networks():
    """Without biases, a ReLU-like network of depth L is proportional to σ_w^(2L). A power p multiplies each step."""
    matrix, gradient = nk.NTK("relu", 30, "he", 0).as_sklearn()(NEW, eval_gradient=True)
    assert_allclose(gradient[..., 0], 60 * matrix, rtol=1e-7)
    matrix, gradient = nk.NNGP("relu(x)^1.5", 3, sigma_b=0).as_sklearn()(NEW, eval_gradient=True)
    assert_allclose(gradient[..., 0], 2 * (1 + 1.5 + 1.5**2) * matrix, rtol=1e-7)


@pytest.mark.parametrize(
    ("kernel", "params", "expected"),
    [
        (nk.NTK("relu"), {}, {"sigma_b": 1, "sigma_w": 1}),
        (nk.NTK("relu"), {"sigma_b_bounds": "fixed", "sigma_i_bounds": (0.5, 2)}, {"sigma_i": 1, "sigma_w": 1}),
        (nk.NTK("relu", 3, sigma_b=0, skip=1), {}, {"sigma_w": 1, "skip": 1}),
        (nk.NNGP("relu", sigma_b=[1, 0, 2]), {"sigma_w": np.ones(3)}, {"sigma_b": 2, "sigma_w": 3}),
        (nk.NNGP("relu", sigma_b=0), {"sigma_w": [1, "critical"]}, {"sigma_w": 1}),
        (nk.NNGP("relu", sigma_w="sigma_w", sigma_b=0), {"sigma_w": 2}, {"sigma_w": 1}),
        (nk.Dual("relu") + nk.NTK("relu", sigma_b=0), {}, {"k1__variance": 1, "k2__sigma_w": 1}),
        (nk.NNGP("x^3", sigma_b=0).laplacian(2), {}, {"sigma_w": 1}),
        (nk.DotProductKernel.matern(1, "theta"), {"theta": 2}, {"theta": 1}),
        (nk.DotProductKernel.laplace(), {}, {}),
    ],
    ids=str,
)
def test_the_protocol(kernel, params, expected):
    learned = kernel.as_sklearn(**params)
    count, (matrix, gradient) = sum(expected.values()), learned(UNIT, eval_gradient=True)
    assert tuned(learned) == expected
    assert (gradient.shape, len(learned.bounds)) == ((5, 5, count), count)
    assert_allclose(learned.diag(UNIT), matrix.diagonal())
    assert learned(UNIT[0], UNIT[1]) == pytest.approx(matrix[0, 1])
    assert clone(learned) == learned == pickle.loads(pickle.dumps(learned))
    assert learned == clone(learned).set_params(**learned.get_params())
    moved = learned.clone_with_theta(learned.theta + 0.1)
    assert_allclose(moved.theta, learned.theta + 0.1)
    assert (moved != learned) == bool(count)
    assert (learned(UNIT) == matrix).all()


def test_a_critical_scale_is_a_start_or_follows_the_bias():
    kernel = nk.NTK("erf(x)", sigma_w="critical", sigma_b=0.3)
    assert_allclose(kernel.as_sklearn()(NEW), kernel.gram(NEW))
    tied = kernel.as_sklearn(sigma_w="critical")
    tied.sigma_b = 0.5
    assert "sigma_w" not in tuned(tied)
    assert tied.kernel == nk.NTK("erf(x)", sigma_w="critical", sigma_b=0.5)


@pytest.mark.filterwarnings("error")
def test_a_gaussian_process_finds_the_scales_of_its_data():
    rows = np.linspace(-3, 3, 120)[:, None]
    truth = nk.NNGP("erf(x)", sigma_w=[4, 2], sigma_b=[3, 0]).gram(rows) + 1e-4 * np.eye(120)
    values = np.linalg.cholesky(truth) @ np.random.default_rng(1).normal(size=(120, 30))
    start = nk.NNGP("erf(x)", sigma_b=[1, 0]).as_sklearn(sigma_w=[1, 1])
    model = GaussianProcessRegressor(start + WhiteKernel(0.01)).fit(rows, values)
    assert_allclose(np.exp(model.kernel_.theta), [3, 4, 2, 1e-4], rtol=0.15)
    assert start.sigma_w == [1, 1]


def test_estimators_agree_with_the_precomputed_matrix():
    kernel, K, cross = GELU.as_sklearn(), GELU.gram(X), GELU.gram(NEW, X)
    ridge = cross @ np.linalg.solve(K + 0.1 * np.eye(40), y)
    assert_allclose(KernelRidge(0.1, kernel=kernel).fit(X, y).predict(NEW), ridge)
    mean, deviation = GaussianProcessRegressor(kernel, alpha=0.1, optimizer=None).fit(X, y).predict(NEW, True)
    assert_allclose(mean, ridge)
    assert_allclose(deviation**2, (GELU.gram(NEW) - cross @ np.linalg.solve(K + 0.1 * np.eye(40), cross.T)).diagonal())
    assert_allclose(
        KernelPCA(3, kernel=kernel).fit(X).transform(NEW), KernelPCA(3, kernel="precomputed").fit(K).transform(cross)
    )
    features = Nystroem(kernel, n_components=40).fit_transform(X)
    assert_allclose(features @ features.T, K, atol=1e-9)
    assert_allclose(
        SVC(kernel=kernel).fit(X, y > 0).decision_function(NEW),
        SVC(kernel="precomputed").fit(K, y > 0).decision_function(cross),
    )
    assert GaussianProcessClassifier(kernel, optimizer=None).fit(X, y > 0).score(X, y > 0) > 0.8
    assert_allclose(pairwise_kernels(NEW, X, metric=kernel, n_jobs=2), cross)
    assert_allclose(pairwise_kernels(NEW, X[:2], metric=kernel.__call__), cross[:, :2])  # This goes row by row.


@pytest.mark.parametrize(("estimator", "targets"), [(KernelRidge, y), (SVC, y > 0)])
def test_a_grid_search_over_activations_depths_and_scales(estimator, targets):
    grid = {"kernel__phi": ["relu", "erf(x)"], "kernel__depth": [2, 4], "kernel__sigma_b": [0, 2]}
    results = GridSearchCV(estimator(kernel=GELU.as_sklearn()), grid, cv=2).fit(X, targets).cv_results_
    for params, score in zip(results["params"], results["mean_test_score"], strict=True):
        matrix = nk.NTK(**{name.removeprefix("kernel__"): value for name, value in params.items()}).gram(X)
        assert score == pytest.approx(cross_val_score(estimator(kernel="precomputed"), matrix, targets, cv=2).mean())


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"phi": "a*x + x^2"}, "needs a value"),
        ({"sigma": 1}, "no parameter sigma"),
        ({"sigma_w": -1}, "must be positive"),
        ({"sigma_w_bounds": (0, 1)}, "0 < low"),
        ({"sigma_w_bounds": "free"}, "0 < low"),
    ],
)
def test_bad_input(params, message):
    with pytest.raises(nk.InvalidInput, match=message):
        GELU.as_sklearn(**params)


def test_an_optimizer_that_overflows_is_told_what_to_do():
    with pytest.raises(nk.InvalidInput, match="narrow its bounds"):
        nk.NNGP("exp(x)").as_sklearn(sigma_w=100)(X, eval_gradient=True)


def test_a_free_parameter_needs_a_start():
    with pytest.raises(nk.InvalidInput, match=r"as_sklearn\(s=1\)"):
        nk.NTK("relu", sigma_w="s").as_sklearn()


def test_scikit_learn_is_optional():
    code = "import sys; sys.modules['sklearn'] = None; import symbolic_nk as nk; k = nk.NTK('x'); "
    code += "print(nk.predict(k, [[0]], [2], [[0]]).mean); k.as_sklearn()"
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.stdout == "[2.]\n"
    assert "Error: as_sklearn needs scikit-learn" in done.stderr


def test_a_plain_kernel_in_an_estimator_points_to_as_sklearn():
    kernel, rows = nk.NTK("relu"), np.eye(3)
    for estimator in (SVC(kernel=kernel), KernelRidge(kernel=kernel.gram)):
        with pytest.raises(nk.InvalidInput, match="as_sklearn"):
            estimator.fit(rows, [0, 1, 1])
