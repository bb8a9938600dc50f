"""`predict` against neural-tangents, trained finite networks, and the textbook formulas in plain NumPy and mpmath."""

import json
import pickle
import tracemalloc
from pathlib import Path

import mpmath
import numpy as np
import pandas as pd
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.linalg import expm

import symbolic_nk as nk

PEER = json.loads((Path(__file__).parents[1] / "data" / "neural_tangents_predictions.json").read_text())
RANDOM = np.random.default_rng(0)
X, y, NEW = RANDOM.normal(size=(8, 3)), RANDOM.normal(size=8), RANDOM.normal(size=(4, 3))
RELU = nk.NTK("relu")


def unit(rows):
    return rows / np.linalg.norm(rows, axis=1, keepdims=True)


@pytest.mark.parametrize("case", PEER["cases"], ids=lambda case: f"{case['kind']} {case['settings']['phi']}")
def test_neural_tangents_agrees(case):
    kernel = {"nngp": nk.NNGP, "ntk": nk.NTK}[case["kind"]](**case["settings"])
    times = [time or sympy.oo for time in PEER["times"]]
    result = nk.predict(kernel, PEER["X"], PEER["y"], PEER["X_new"], times, case["ridge"])
    tolerance = 1e-7 if case["settings"]["phi"] == "relu" else 1e-11  # The peer's ReLU diagonal has 8 digits.
    assert_allclose(result.mean, case["mean"], atol=tolerance, rtol=0)
    assert_allclose(result.covariance, case["covariance"], atol=10 * tolerance, rtol=0)
    assert_allclose(result.variance, np.diagonal(case["covariance"], axis1=1, axis2=2), atol=10 * tolerance, rtol=0)


def test_trained_finite_networks_agree():
    """Gradient descent on 200 networks of width 300, written out by hand."""
    count, width, rate, steps, n = 200, 300, 0.1, 60, 4
    rows, targets, normal = np.vstack([X[:n], NEW[:2]]) / 2, y[:n], np.random.default_rng(1).normal
    inputs = np.column_stack([rows, np.ones(len(rows))])
    W, v, b = normal(size=(count, 4, width)), normal(size=(count, width, 1)), normal(size=(count, 1, 1))
    for _ in range(steps + 1):
        hidden = np.maximum(inputs @ W, 0)
        outputs = hidden @ v / width**0.5 + b
        errors, hidden = rate * (outputs[:, :n] - targets[:, None]) / n, hidden[:, :n]
        W -= inputs[:n].T @ (errors * (hidden > 0) * v.swapaxes(1, 2)) / width**0.5
        v -= hidden.swapaxes(1, 2) @ errors / width**0.5
        b -= errors.sum(axis=1, keepdims=True)
    result, samples = nk.predict(RELU, rows[:n], targets, rows, time=rate * steps), outputs[..., 0]
    assert (np.abs(samples.mean(axis=0) - result.mean) < 4 * np.sqrt(result.variance / count)).all()
    scales = np.sqrt(np.outer(result.variance, result.variance))
    assert (np.abs(np.cov(samples.T) - result.covariance) < 4 * scales * np.sqrt(2 / count)).all()


@given(st.lists(st.integers(0, 7), min_size=1, max_size=12), st.sampled_from([0, 0.1]), st.floats(0, 50))
def test_the_flow_solves_its_equation_with_any_repeated_rows(indices, ridge, time):
    rows, n = X[indices], len(indices)
    values, kernel = np.cos(np.arange(n)), nk.NTK("erf(x)", 3, trainable=[False, True, True])
    (K, T), (K_new, T_new) = nk.nngp_and_ntk(kernel, rows), nk.nngp_and_ntk(kernel, NEW, rows)
    system = np.block([[-T - ridge * np.eye(n), np.eye(n)], [np.zeros((n, 2 * n))]])
    A = T_new @ expm(system * time / n)[:n, n:]
    covariance = nk.nngp_and_ntk(kernel, NEW).nngp + A @ K @ A.T - A @ K_new.T - K_new @ A.T
    result = nk.predict(kernel, rows, values, NEW, time, ridge)
    assert_allclose(result.mean, A @ values, atol=1e-11)
    assert_allclose(result.covariance, covariance, atol=1e-11)


@pytest.mark.parametrize(
    "kernel", [nk.NNGP("elu"), nk.Dual("relu"), nk.DotProductKernel.matern("3/2"), 2 * RELU + 1], ids=repr
)
def test_any_other_kernel_gives_the_posterior(kernel):
    rows, new = unit(X[[0, 1, 2, 3, 0, 0, 4, 5]]), unit(NEW)
    A = kernel.gram(new, rows) @ np.linalg.inv(kernel.gram(rows) + 0.2 * np.eye(8))
    result = nk.predict(kernel, rows, y, new, ridge=0.2)
    assert_allclose(result.mean, A @ y, atol=1e-12)
    assert_allclose(result.covariance, kernel.gram(new) - A @ kernel.gram(rows, new), atol=1e-12)


@pytest.mark.parametrize("settings", [{}, {"ridge": 1e-14}, {"time": 1e30}, {"time": 1e308}], ids=str)
@pytest.mark.parametrize("shift", [0, 1e-15])
def test_a_repeated_row_gets_the_mean_of_its_values(settings, shift):
    kernel, rows = nk.NTK("tanh"), np.vstack([X, X[:2] * (1 + shift)])
    expected = kernel.gram(NEW, X) @ np.linalg.solve(kernel.gram(X), y + np.r_[0.5, 1.5, np.zeros(6)])
    assert_allclose(nk.predict(kernel, rows, np.r_[y, y[0] + 1, y[1] + 3], NEW, **settings).mean, expected, atol=1e-10)


@pytest.mark.parametrize("time", [np.inf, 1e9, 1e20])
def test_a_kernel_of_finite_rank_gives_least_squares(time):
    rows = np.random.default_rng(2).normal(size=(60, 3)) * np.geomspace(0.01, 10, 60)[:, None]
    values = np.column_stack([np.sin(np.arange(60)), rows @ [1, 2, 3]])
    result = nk.predict(nk.NTK("x", sigma_b=0), rows, values, NEW, time)
    assert_allclose(result.mean, NEW @ np.linalg.lstsq(rows, values, rcond=None)[0], atol=1e-11)
    assert_allclose(result.covariance, 0, atol=1e-11)


def test_rows_that_carry_no_information():
    kernel = nk.NNGP("relu", sigma_b=0)
    assert_allclose(nk.predict(kernel, [[0, 0, 0], X[0]], [5, 1], [X[0], 3 * X[0]]).mean, [1, 3])
    nothing = nk.predict(kernel, [[0, 0, 0]], [5], NEW, [1, np.inf])
    assert not nothing.mean.any()
    assert_allclose(nothing.covariance, [kernel.gram(NEW)] * 2)


def test_rows_of_very_different_lengths_are_all_met():
    lengths = np.geomspace(1e-12, 1e12, 8)
    rows = X * lengths[:, None]
    assert_allclose(nk.predict(nk.NTK("relu", sigma_b=0), rows, y * lengths, rows).mean, y * lengths, rtol=1e-11)


def test_a_nearly_singular_matrix_keeps_its_digits():
    """The kernel is exp(−(x² + y²)/2) sinh(xy), with the condition number 8e13. `pinv` is off by 3e-4."""
    points, new = np.linspace(0.2, 2, 8), np.array([0.3, 1.05, 1.9])
    with mpmath.workdps(60):

        def gram(left):
            return mpmath.matrix([[mpmath.exp(-(a * a + b * b) / 2) * mpmath.sinh(a * b) for b in grid] for a in left])

        grid = list(map(mpmath.mpf, points))
        expected = gram(list(map(mpmath.mpf, new))) * mpmath.lu_solve(gram(grid), np.sin(points).tolist())
    result = nk.predict(nk.Dual("sin"), points[:, None], np.sin(points), new[:, None])
    assert_allclose(result.mean, list(map(float, expected)), atol=3e-8, rtol=0)


def test_noise_on_a_singular_matrix_is_not_drowned_in_rounding():
    """The mean is linear in y, so only rounding can tell y from 3y."""
    random = np.random.default_rng(0)
    rows, new, noise = random.uniform(-1, 1, (800, 2)), random.uniform(-1, 1, (50, 2)), random.normal(size=800)
    values = np.sin(2 * rows.sum(axis=1)) + noise / 100
    once, thrice = nk.predict(nk.NTK("sin"), rows, np.outer(values, [1, 3]), new).mean.T
    assert_allclose(once, thrice / 3, atol=1e-4, rtol=0)


def test_late_times_on_noisy_values():
    """By then the flow has moved along eigenvalues below 1e-14 of the largest, which make 1% of the result."""
    points, new, times = np.linspace(-1, 1, 20), [0.4, 2.0], [1e9, 1e10, 1e12]
    values = np.random.default_rng(0).normal(size=20)
    with mpmath.workdps(40):

        def gram(left):  # the dual of sin
            return mpmath.matrix([[mpmath.exp(-(a * a + b * b) / 2) * mpmath.sinh(a * b) for b in grid] for a in left])

        grid = [mpmath.mpf(point) + 1.5 for point in points]
        rates, vectors = mpmath.eigsy(gram(grid))
        cross, weights = gram([mpmath.mpf(a) + 1.5 for a in new]) * vectors, vectors.T * mpmath.matrix(values.tolist())
        gains = [mpmath.diag([-mpmath.expm1(-rate * time / 20) / rate for rate in rates]) for time in times]
        expected = [list(map(float, cross * gain * weights)) for gain in gains]
    problem = nk.Dual("sin"), points[:, None] + 1.5, values, np.array(new)[:, None] + 1.5
    assert_allclose(nk.predict(*problem, times).mean, expected, rtol=2e-4)
    with pytest.raises(nk.PrecisionError, match=r"At the time 1e\+20"):
        nk.predict(*problem, [1e9, 1e20])


def test_shapes():
    result = nk.predict(RELU, X, np.column_stack([y, 2 * y]), NEW, time=[[0, 1, "oo"]])
    assert (result.mean.shape, result.covariance.shape, result.variance.shape) == (
        (1, 3, 4, 2),
        (1, 3, 4, 4),
        (1, 3, 4),
    )
    assert not result.mean[0, 0].any()
    assert_allclose(result.covariance[0, 0], nk.NNGP("relu").gram(NEW))
    assert_allclose(result.mean[0, 1, :, 1], 2 * nk.predict(RELU, X, y, NEW, time=1).mean)
    assert (result.covariance == result.covariance.swapaxes(2, 3)).all()
    empty = nk.predict(RELU, X, y, NEW[:0])
    assert (empty.mean.shape, empty.covariance.shape, empty.variance.shape) == ((0,), (0, 0), (0,))


def test_data_frames_and_tensors():
    import torch

    expected = nk.predict(RELU, X, y, NEW, [1.0, np.inf])
    assert nk.predict(RELU, pd.DataFrame(X), pd.Series(y), pd.DataFrame(NEW), pd.Series([1, np.inf])) == expected
    tensors = (torch.tensor(own, requires_grad=True) for own in (X, y, NEW, [1.0, np.inf]))
    assert nk.predict(RELU, *tensors, ridge=torch.tensor(0.0)) == expected
    rows = unit(X).astype(np.float32)
    assert_allclose(nk.predict(nk.DotProductKernel.laplace(), rows, y, rows).mean, y, atol=1e-10)


def test_a_prediction_is_an_immutable_value():
    rows, new = X.copy(), NEW.copy()
    result, same = nk.predict(RELU, rows, y, new), nk.predict(RELU, X, y, NEW)
    rows[:] = new[:] = 0
    assert (result.covariance == same.covariance).all()
    assert len({result, same, pickle.loads(pickle.dumps(result)), nk.predict(RELU, X, y, NEW, ridge=1)}) == 2
    with pytest.raises(ValueError, match="read-only"):
        result.mean[0] = 1


def test_mean_and_variance_need_no_matrix_of_the_new_points():
    new = np.random.default_rng(3).normal(size=(20_000, 3))
    tracemalloc.start()
    variance, peak = nk.predict(RELU, X, y, new).variance, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e8
    assert_allclose(variance[-5:], nk.predict(RELU, X, y, new[-5:]).covariance.diagonal(), atol=1e-12)


@pytest.mark.parametrize("time", [1, np.inf])
@pytest.mark.parametrize("formula", ["t - 1", "Abs(t)", "-t^2"])
def test_an_indefinite_kernel_has_no_posterior(formula, time):
    rows = unit(np.random.default_rng(4).normal(size=(30, 3)))
    with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
        nk.predict(nk.DotProductKernel(formula), rows, 1, rows, time)


def test_a_negative_variance_is_not_hidden():
    result = nk.predict(nk.DotProductKernel("2 - t"), [[1, 0]], [1], [[0, 1]])
    with pytest.raises(nk.UndefinedKernel, match="not positive definite"):
        result.variance  # noqa: B018


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"kernel": "relu"}, "takes a kernel"),
        ({"kernel": nk.NTK("relu", sigma_w="s")}, "needs a value"),
        ({"y": y[:5]}, "X has 8 rows"),
        ({"y": np.r_[y[:7], np.nan]}, "y has NaN in row 7"),
        ({"y": ["cat"] * 8}, "real numbers"),
        ({"y": [[1, 2], [3]]}, "equally many"),
        ({"y": np.full(8, 1e308) * np.sign(y)}, "range"),
        ({"X_new": NEW[:, :2]}, "X_new has 2"),
        ({"X_new": NEW[0]}, "X_new must have one row"),
        ({"X": X[:0], "y": []}, "no rows"),
        ({"X": pd.DataFrame(X), "X_new": pd.DataFrame(NEW)[[2, 1, 0]]}, "another order"),
        ({"time": -1}, "at least 0"),
        ({"time": np.nan}, "time must be"),
        ({"time": None}, "time must be"),
        ({"time": []}, "empty"),
        ({"time": [[1], [1, 2]]}, "rectangular"),
        ({"ridge": -1e-3}, "at least 0"),
        ({"ridge": np.inf}, "finite"),
        ({"ridge": [1, 2]}, "ridge must be"),
        ({"observed": [(), ()]}, "must be lists"),
    ],
)
def test_bad_input(changes, message):
    with pytest.raises(nk.InvalidInput, match=message):
        nk.predict(**{"kernel": RELU, "X": X, "y": y, "X_new": NEW} | changes)
