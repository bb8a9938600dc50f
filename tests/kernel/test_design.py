import math
import pickle

import numpy as np
import pytest

import symbolic_nk as nk
from symbolic_nk import DotProductKernel


@pytest.mark.parametrize(("kind", "network"), [("nngp", nk.NNGP), ("ntk", nk.NTK)])
def test_the_network_has_the_coefficients(kind, network):
    phi = nk.activation_for(DotProductKernel("exp(t)"), 12, kind)
    expected = [1 / math.factorial(n) for n in range(13)]
    assert network(phi, sigma_b=0).taylor(15) == pytest.approx([*expected, 0, 0], rel=1e-13, abs=0)
    assert phi.left_out == pytest.approx(sum(1 / math.factorial(n) for n in range(13, 40)) / math.e, rel=1e-13, abs=0)
    copy = pickle.loads(pickle.dumps(phi))
    assert (copy, copy.left_out, repr(copy)) == (phi, phi.left_out, repr(phi))


def test_what_is_left_out_is_the_largest_error():
    k, points = nk.NTK("relu", 3, sigma_b=0) + DotProductKernel.matern(1), np.linspace(-1, 1, 9)
    phi = nk.activation_for(k, 20)
    assert abs(nk.NNGP(phi, sigma_b=0)(points) - k(points)).max() == pytest.approx(phi.left_out * k(1), rel=1e-10)


def test_gram_matrices_of_a_high_degree():
    k = nk.NNGP(nk.activation_for(DotProductKernel("exp(t)"), 40), sigma_b=0)
    assert k.gram([[1, 0], [0.6, 0.8]]) == pytest.approx(np.exp([[1, 0.6], [0.6, 1]]), rel=1e-12)


def test_zeros_stay_zeros():
    phi = nk.activation_for(DotProductKernel("t + t^5"), 9)
    assert (phi.degree, phi.left_out) == (5, 0)
    assert nk.NNGP(phi, sigma_b=0).taylor(6).tolist() == [0, 1, 0, 0, 0, 1]
    assert nk.activation_for(DotProductKernel("4t"), 3) == nk.Activation("2x")


@pytest.mark.parametrize(
    ("arguments", "error", "message"),
    [
        ((DotProductKernel("cos(t)"), 4), nk.UndefinedKernel, r"t\^2 is negative"),
        ((DotProductKernel("t^3"), 2), nk.InvalidInput, "no term"),
        (("relu", 2), nk.InvalidInput, "takes a kernel"),
        ((DotProductKernel("t"), 2, "gp"), nk.InvalidInput, "kind must be"),
        ((DotProductKernel("t"), 201), nk.InvalidInput, "degree must be"),
    ],
)
def test_refusals(arguments, error, message):
    with pytest.raises(error, match=message):
        nk.activation_for(*arguments)
