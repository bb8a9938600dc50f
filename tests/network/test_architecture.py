"""Kernels as values, and the validation of their settings."""

import pickle
from fractions import Fraction

import pytest
import sympy

import symbolic_nk as nk


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"depth": 1}, "depth"),
        ({"depth": 2.5}, "depth"),
        ({"depth": 10**6}, "depth"),
        ({"sigma_w": 0}, "sigma_w"),
        ({"sigma_w": float("nan")}, "sigma_w"),
        ({"sigma_b": -1}, "sigma_b"),
        ({"sigma_i": "1 - sqrt(2)"}, "sigma_i"),
        ({"sigma_b": 1j}, "sigma_b"),
        ({"sigma_b": nk.t}, "sigma_b"),
        ({"skip": None}, "skip"),
        ({"normalize": "yes"}, "normalize"),
        ({"phi": []}, "empty"),
        ({"phi": ["relu", "tanh"], "depth": 2}, "depth=3"),
        ({"phi": "0"}, "zero function"),
        ({"phi": ["relu", "relu(x) - relu(-x) - x"]}, "zero function"),
    ],
)
@pytest.mark.parametrize("kernel", [nk.NNGP, nk.NTK])
def test_bad_settings_are_refused_by_name(kernel, settings, cause):
    with pytest.raises(nk.InvalidInput, match=cause):
        kernel(**{"phi": "relu", **settings})


@pytest.mark.parametrize("variance", [0, -1, "oo"])
def test_a_dual_needs_a_positive_variance(variance):
    with pytest.raises(nk.InvalidInput, match="variance"):
        nk.Dual("relu", variance)


@pytest.mark.parametrize("phi", ["heaviside", "x*(x > 1)", ["relu", "sign"]])
def test_a_discontinuous_activation_has_no_ntk(phi):
    with pytest.raises(nk.UndefinedKernel, match="discontinuous"):
        nk.NTK(phi)


def test_equal_settings_give_equal_kernels():
    forms = [0.1, "1/10", Fraction(1, 10), sympy.Rational(1, 10)]
    assert len({nk.NTK("relu", 3, sigma_b=form) for form in forms} | {nk.NTK(["relu"] * 2, sigma_b=0.1)}) == 1
    assert nk.NTK("relu") != nk.NNGP("relu") != nk.NNGP("relu", normalize=True)


@pytest.mark.parametrize("kernel", [lambda: nk.Dual("elu", "q"), lambda: nk.NTK(["tanh", "relu"], skip=0.5)])
def test_kernels_pickle_and_are_immutable(kernel):
    assert pickle.loads(pickle.dumps(kernel())) == kernel()
    with pytest.raises(AttributeError):
        kernel().layers = ()


def test_a_kernel_shows_its_settings():
    kernel = nk.NNGP(["tanh", "x^2"], sigma_b=0, skip=0.5)
    assert repr(kernel) == "NNGP(['tanh', 'x^2'], depth=3, sigma_w=1, sigma_b=0, sigma_i=1, skip=1/2)"
    assert r"\sigma_b = 0" in kernel._repr_latex_()


@pytest.mark.parametrize(
    ("settings", "name"), [({"phi": "x + slope*abs(x)"}, "slope"), ({"phi": "relu", "sigma_w": "gain"}, "gain")]
)
def test_a_number_needs_a_value_for_every_parameter(settings, name):
    with pytest.raises(nk.InvalidInput, match=name):
        nk.NNGP(**settings)(0.5)
