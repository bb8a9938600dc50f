"""Observations under differential operators, against the exact solutions of boundary value problems."""

import numpy as np
import pytest
import sympy
from numpy.testing import assert_allclose
from scipy.linalg import expm

import symbolic_nk as nk

GRID, NEW, ENDS = np.linspace(0, 1, 40)[:, None], np.array([[0.13], [0.5], [0.96]]), np.array([[0.0], [1.0]])
GELU = nk.NTK("gelu")


@pytest.mark.parametrize("length", [1, 1e-5, 1e5])
def test_a_poisson_problem_in_any_unit_of_length(length):
    kernel, source = nk.NTK("gelu", sigma_w=[1 / length, 1]), -9 * np.sin(3 * GRID[:, 0]) / length**2
    data = [GRID * length, ENDS * length], [source, [0, np.sin(3)]], NEW * length
    result = nk.predict(kernel, *data, observed=["laplacian", ()])
    assert_allclose(result.mean, np.sin(3 * NEW[:, 0]), atol=1e-8, rtol=0)
    assert result.variance.max() < 1e-12
    slope = nk.predict(kernel, *data, observed=["laplacian", ()], predicted=(0,))
    assert_allclose(slope.mean * length, 3 * np.cos(3 * NEW[:, 0]), atol=1e-7, rtol=0)


def test_an_initial_value_problem_with_two_outputs():
    """u″ + 4u = 0, from (u, u′) = (1, 0) and from (0, 2)."""
    operators = [{(0, 0): 1, (): 4}, (), (0,)]
    result = nk.predict(nk.NNGP("sin"), [GRID, [[0]], [[0]]], [0, [[1, 0]], [[0, 2]]], NEW, observed=operators)
    assert_allclose(result.mean, np.hstack([np.cos(2 * NEW), np.sin(2 * NEW)]), atol=1e-7, rtol=0)


def test_the_heat_equation():
    points = np.stack(np.meshgrid(*[np.linspace(0, 1, 14)] * 2), axis=-1).reshape(-1, 2)
    edge, new = points[(points[:, 0] == 0) | (points[:, 1] % 1 == 0)], np.array([[0.9, 0.4], [0.3, 0.75]])

    def solution(rows):
        return np.exp(-4 * rows[:, 0]) * np.sin(2 * rows[:, 1])

    result = nk.predict(GELU, [points, edge], [0, solution(edge)], new, observed=[{(0,): 1, (1, 1): -1}, ()])
    assert_allclose(result.mean, solution(new), atol=1e-5, rtol=0)


def test_the_flow_and_its_covariance_against_differentiated_closed_forms():
    x, y = sympy.symbols("x y")
    nngp = sympy.exp(-(x**2 + y**2) / 2) * sympy.sinh(x * y)
    ntk = nngp + x * y * sympy.exp(-(x**2 + y**2) / 2) * sympy.cosh(x * y)
    sites = [(0.2, 2), (0.2, 2), (0.7, 2), (0.2, 0), (1.0, 0), (0.4, 1), (0.9, 1)]  # points and orders; two are new
    K, T = (
        np.array([[float(own.diff(x, i, y, j).subs({x: a, y: b})) for b, j in sites] for a, i in sites])
        for own in (nngp, ntk)
    )
    A = T[5:, :5] @ expm(np.block([[-T[:5, :5], np.eye(5)], [np.zeros((5, 10))]]) * 3 / 5)[:5, 5:]
    change, data = np.hstack([-A, np.eye(2)]), ([[[0.2], [0.2], [0.7]], [[0.2], [1]]], [[1, 2, 3], [4, 5]])
    result = nk.predict(nk.NTK("sin", sigma_b=0), *data, [[0.4], [0.9]], 3, observed=[(0, 0), ()], predicted=(0,))
    assert_allclose(result.mean, A @ [1, 2, 3, 4, 5], atol=1e-11)
    assert_allclose(result.covariance, change @ K @ change.T, atol=1e-11)
    assert_allclose(result.variance, np.diag(change @ K @ change.T), atol=1e-11)


def test_conditions_that_contradict_one_another_meet_by_the_loss():
    """(f − 1)² + (2f − 7)² is least at f = 3."""
    result = nk.predict(GELU, [ENDS, ENDS], [1, 7], ENDS, observed=[(), {(): 2}])
    assert_allclose(result.mean, 3)


def test_a_time_that_float64_cannot_resolve_is_refused():
    kernel, data = nk.NTK("sin", sigma_w=[1e5, 1]), ([GRID * 1e-5, ENDS * 1e-5], [0, 1], NEW * 1e-5)
    with pytest.raises(nk.PrecisionError, match="earlier time"):
        nk.predict(kernel, *data, time=1e3, observed=["laplacian", ()])


def test_bad_input():
    with pytest.raises(nk.UndefinedKernel, match="smoothness"):
        nk.predict(nk.NTK("relu"), GRID, 0, NEW, observed="laplacian")
    with pytest.raises(nk.InvalidInput, match=r"A column in observed\[1\]"):
        nk.predict(GELU, [GRID, ENDS], [0, 0], NEW, observed=[(), (1,)])
    with pytest.raises(nk.InvalidInput, match="predicted must be a tuple"):
        nk.predict(GELU, GRID, 0, NEW, predicted="gradient")
    with pytest.raises(nk.InvalidInput, match=r"X\[1\] has 2 rows"):
        nk.predict(GELU, [GRID, ENDS], [0, [1, 2, 3]], NEW, observed=[(0,), ()])
    with pytest.raises(nk.InvalidInput, match="same outputs"):
        nk.predict(GELU, [ENDS, ENDS], [np.eye(2), [1, 2]], NEW, observed=[(0,), ()])
