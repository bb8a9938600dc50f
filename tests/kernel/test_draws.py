import pickle

import numpy as np
import pytest
from scipy.special import eval_legendre

import symbolic_nk as nk
from symbolic_nk import DotProductKernel


def equator(d, count):
    """A great circle that is tilted against the harmonics' axis."""
    angles = 2 * np.pi * np.arange(count) / count
    first, second = np.linalg.qr(np.random.default_rng(1).standard_normal((d + 1, 2)))[0].T
    return np.outer(np.cos(angles), first) + np.outer(np.sin(angles), second)


@pytest.mark.parametrize("d", [1, 2])
def test_draws_have_the_kernel_as_covariance(d):
    k = DotProductKernel("exp(2t)")
    points = np.vstack([equator(d, 5), np.eye(d + 1)])
    values = np.array([k.draw(d, seed, degree=10)(points) for seed in range(1500)])
    standard_error = np.exp(2) * np.sqrt(2 / len(values))
    assert np.abs(values.T @ values / len(values) - np.exp(2 * points @ points.T)).max() < 4 * standard_error


def test_high_harmonics_are_orthonormal():
    path = DotProductKernel.laplace().draw(2, degree=60)
    heights, weights = np.polynomial.legendre.leggauss(61)
    z, angle = (grid.ravel() for grid in np.meshgrid(heights, np.arange(122) * np.pi / 61))
    values = path(np.column_stack([np.sqrt(1 - z**2) * np.cos(angle), np.sqrt(1 - z**2) * np.sin(angle), z]))
    weights = np.tile(weights, 122) / 244
    assert weights @ values**2 == pytest.approx(sum(c @ c for c in path.coefficients), rel=1e-12)
    assert weights @ (values * eval_legendre(60, z)) * np.sqrt(121) == pytest.approx(path.coefficients[60][0])


def test_the_stated_error_is_what_a_finer_path_adds():
    k, points = DotProductKernel.matern("3/2"), equator(1, 1024)
    coarse = [k.draw(1, seed, tolerance=0.01) for seed in range(100)]
    added = [k.draw(1, path.seed, degree=256)(points) - path(points) for path in coarse]
    assert np.sqrt(np.mean(np.square(added))) == pytest.approx(coarse[0].error, rel=0.05)
    assert coarse[0].error <= 0.01 < k.draw(1, degree=coarse[0].degree - 1).error


@pytest.mark.parametrize(
    ("make", "d"),
    [
        (DotProductKernel.laplace, 1),
        (lambda: DotProductKernel.matern("5/2"), 1),
        (lambda: nk.NNGP("relu"), 2),
        (lambda: nk.NTK("selu", sigma_b=0), 1),
    ],
)
def test_measured_smoothness_agrees_with_path_smoothness(make, d):
    """Along a great circle, paths of smoothness s have the energy m^(−2s) in the octave from frequency m."""
    k, points = make(), equator(d, 512)
    energy = sum(np.abs(np.fft.rfft(k.draw(d, seed, degree=200)(points))) ** 2 for seed in range(12))
    measured = np.log(energy[12:24].sum() / energy[48:96].sum()) / np.log(4) / 2
    assert measured == pytest.approx(float(k.path_smoothness(d)), abs=0.15)


def test_a_path_is_a_value():
    k = DotProductKernel.gaussian()
    assert pickle.loads(pickle.dumps(k.draw(2, 7, degree=5))) == k.draw(2, 7, degree=5) != k.draw(2, 8, degree=5)


def test_refusals():
    k = DotProductKernel.laplace()
    for call in (lambda: k.draw(3), lambda: k.draw(1, tolerance=0.1, degree=3), lambda: k.draw(1)([[1, 0, 0]])):
        with pytest.raises(nk.InvalidInput):
            call()
    with pytest.raises(nk.PrecisionError, match="larger tolerance"):
        k.draw(1, tolerance=1e-3)
    with pytest.raises(nk.UndefinedKernel):
        DotProductKernel("abs(t)").draw(2, degree=2)
