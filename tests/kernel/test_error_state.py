"""No call depends on what the caller has told NumPy to do on an underflow or an overflow."""

import numpy as np
import pytest

import symbolic_nk as nk

ROWS = np.array([[1, 1e-200], [-0.6, 0.8], [1e-170, -1]])


@pytest.mark.parametrize(
    "make",
    [
        lambda: nk.DotProductKernel("exp(-c*(1 - t))").subs(c=800),
        lambda: nk.DotProductKernel.matern("3/2", "1/700"),
        lambda: nk.NTK("relu", sigma_w="10^-50"),
        lambda: nk.Dual("exp(-x^2)", variance=900),
    ],
)
def test_every_method_of_a_kernel_survives_raised_float_errors(make):
    angles = np.linspace(0, 6, 200)
    circle, points = np.column_stack([np.cos(angles), np.sin(angles)]), np.linspace(-1, 1, 5000)
    with np.errstate(all="raise"):
        k = make()
        numbers = [k(1e-300), k(points), k.gram(ROWS), k.gram(circle, ROWS), k.diagonal(ROWS), k.taylor(3)]
        numbers += [k.eigenvalues(1, range(3)), k.draw(1, degree=5)(ROWS), k.draw(2, degree=5)([[1e-200, 0, 1]])]
        formulas = [k.closed_form(), k.expansion(1, 1), k.decay(2), k.path_smoothness(2), k.explain(2)]
        assert all(map(repr, formulas)) and k.has_equivalent_rkhs(k, 2)
    assert all(np.isfinite(values).all() for values in numbers)


def test_a_finite_network_survives_raised_float_errors():
    with np.errstate(all="raise"):
        network = nk.FiniteNetwork("exp(-x^2)", [2, 50, 50, 1], sigma_w=30, normalize=True)
        assert all(np.isfinite(method(ROWS)).all() for method in (network, network.nngp, network.ntk))
