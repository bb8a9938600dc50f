"""Networks whose layers have their own σ's, or are frozen."""

import json
import math

import numpy as np
import pytest
import sympy
from click.testing import CliRunner

import symbolic_nk as nk
from symbolic_nk.report.cli import main

ROWS = np.array([[1, 0], [0.3, -0.8], [-1.2, 0.4]])


def relu_means(q, r, c):
    """Return E[φ(u)φ(v)] and E[φ′(u)φ′(v)] for ReLU, by Cho and Saul's formulas."""
    angle = math.acos(max(-1, min(1, c / math.sqrt(q * r))))
    flat = (math.pi - angle) / (2 * math.pi)
    return math.sqrt(q * r) * (math.sin(angle) / (2 * math.pi) + flat * math.cos(angle)), flat


def relu_ntk(u, v, sigma_w, sigma_b, sigma_i, trainable):
    q, r, c, slope, ntk = u @ u, v @ v, u @ v, 0, 0
    for w, b, i, is_on in zip(sigma_w, sigma_b, sigma_i, trainable, strict=True):
        ntk = is_on * (w**2 * c + b**2) + w**2 * slope * ntk
        q, r, c = (w**2 * entry + (b * i) ** 2 for entry in (q, r, c))
        q, r, (c, slope) = q / 2, r / 2, relu_means(q, r, c)
    return ntk


@pytest.mark.parametrize("trainable", [[1, 1, 1], [0, 1, 1], [1, 0, 0], [0, 0, 1], [0, 1, 0], [1, 0, 1]], ids=str)
def test_values_follow_the_arccosine_recursion(trainable):
    settings = {"sigma_w": [3, 0.5, 2], "sigma_b": [0, 0.5, 1], "sigma_i": [1, 2, 0], "trainable": trainable}
    kernel = nk.NTK("relu", **settings)
    expected = [[relu_ntk(u, v, **settings) for v in ROWS] for u in ROWS]
    np.testing.assert_allclose(kernel.gram(ROWS), expected, rtol=1e-7)  # The arccosine loses half its digits at 1.
    on_sphere = relu_ntk(ROWS[0], np.array([0.6, 0.8]), **settings)
    assert kernel(0.6) == pytest.approx(on_sphere, rel=1e-12)
    assert float(kernel.closed_form().subs(nk.t, sympy.Rational(3, 5))) == pytest.approx(on_sphere, rel=1e-12)


@pytest.mark.parametrize(
    ("phi", "settings"),
    [
        ("sin", {"sigma_w": [4, 1, 1.5], "sigma_b": [1, 0, 0.5], "sigma_i": [0.5, 1, 2], "trainable": [1, 0, 1]}),
        (["sign", "tanh"], {"sigma_b": [0, 1, 0], "trainable": [False, True, False]}),
        ("elu", {"sigma_w": [1, 2, 0.5], "trainable": [1, 0, 0], "skip": 0.5, "normalize": True}),
    ],
    ids=str,
)
def test_wide_networks_come_close(phi, settings):
    networks = [nk.FiniteNetwork(phi, [2, 400, 400, 4], seed, **settings) for seed in range(80)]
    for name, exact in nk.nngp_and_ntk(nk.NTK(phi, **settings), ROWS)._asdict().items():
        measured = np.mean([getattr(network, name)(ROWS) for network in networks], axis=0)
        np.testing.assert_allclose(measured, exact, atol=0.06 * exact.max())


@pytest.mark.parametrize(
    ("kind", "phi", "settings", "exponents"),
    [
        (nk.NNGP, ["relu", "x^2"], {"sigma_b": [0, 1, 0]}, (5, 5)),
        (nk.NNGP, "elu", {"sigma_b": [0, 1]}, (9, 7)),
        (nk.NTK, "elu", {"sigma_b": [0, 1], "sigma_i": 0}, (7, 5)),
        (nk.NTK, "elu", {"sigma_b": [1, 0], "sigma_i": 0}, (5, 5)),
        (nk.NTK, "elu", {"sigma_b": [1, 0], "sigma_i": 0, "trainable": [0, 1]}, (9, 7)),
        (nk.NTK, ["relu", "elu"], {"trainable": [0, 1, 0], "sigma_b": [0, 1, 1]}, (5, 5)),
        (nk.NTK, ["sign", "x^2"], {"trainable": [0, 1, 1]}, (3, 3)),
    ],
    ids=str,
)
def test_power_laws_meet_the_eigenvalues(kind, phi, settings, exponents):
    kernel = kind(phi, **settings)
    law = kernel.decay(2)
    assert (law.even.exponent, law.odd.exponent, law.basis) == (*exponents, "extension")
    for l, part in ((2000, law.even), (2001, law.odd)):
        assert kernel.eigenvalues(2, [l])[0] == pytest.approx(part.law(l), rel=0.01, abs=0)


@pytest.mark.parametrize(
    ("phi", "settings", "degree"),
    [
        (["tanh", "x + x^2"], {"trainable": [0, 1, 0]}, 120),
        (["tanh", "x + x^3"], {"sigma_b": [0, 1, 0], "sigma_i": 0}, 300),
        (["erf", "x + x^2"], {"trainable": [0, 1, 0], "sigma_b": [0, 1, 0]}, 120),
        ("gelu", {"trainable": [1, 0]}, 120),
    ],
    ids=str,
)
def test_smooth_laws_meet_the_eigenvalues(phi, settings, degree):
    kernel = nk.NTK(phi, **settings)
    law = kernel.decay(2)
    for l, part in ((degree, law.even), (degree + 1, law.odd)):
        assert kernel.eigenvalues(2, [l])[0] == pytest.approx(part.law(l), rel=0.12, abs=0)


def test_a_series_passes_a_frozen_jump():
    kernel = nk.NTK(["sign", "relu"], sigma_b=0, trainable=[0, 1, 0])
    series, gap = kernel.expansion(1, 1), 1e-8
    assert series.order == 1
    assert sum(float(c) * gap ** float(e) for e, c in series.terms.items()) == pytest.approx(kernel(1 - gap), abs=1e-7)
    assert kernel.rkhs(2).even.order == sympy.Rational(5, 4)  # the root of a root, in the odd part of the step
    assert "frozen layer, here l = 1, 3" in str(kernel.explain(2))


def test_a_symbolic_bias_of_a_later_layer_may_vanish():
    with pytest.raises(nk.Undecided, match="whether"):
        nk.NNGP(["x", "x", "elu"], sigma_b=[0, 0, sympy.Symbol("b", nonnegative=True), 0]).rkhs(2)
    with pytest.raises(nk.InvalidInput, match="gain"):
        nk.NNGP("relu", sigma_w=[1, 1, "gain"])(0.5)


def test_a_family_may_precede_a_frozen_readout():
    # Only the first layer's gradient counts: t·E[φ′(u)φ′(v)] = t·a²·(π − acos t)/(2π).
    kernel = nk.NTK("a*relu(x)", sigma_b=0, trainable=[True, False])
    assert kernel.subs(a=3)(0.5) == pytest.approx(1.5, rel=1e-13)


def test_equal_entries_are_the_papers_network():
    assert nk.NTK("relu", sigma_w=np.array([2.0, 2, 2]), trainable=[True] * 3) == nk.NTK("relu", 3, sigma_w=2)
    assert nk.NNGP("relu", trainable=[False, True]).decay(2).basis == "theorem"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"depth": 3, "sigma_w": [1, 2]}, "list of 3"),
        ({"sigma_w": [1, 2, 3], "sigma_b": [1, 2]}, "sigma_b"),
        ({"sigma_w": []}, "has 0"),
        ({"sigma_w": [1, 0]}, "sigma_w of layer 2"),
        ({"trainable": [False, False]}, "every layer frozen"),
        ({"trainable": [0, 2]}, "True or False"),
        ({"phi": ["relu", "1"], "trainable": [1, 1, 0]}, "constant"),
    ],
)
def test_bad_lists_are_refused(settings, cause):
    with pytest.raises(nk.InvalidInput, match=cause):
        nk.NTK(**{"phi": "relu", **settings})


def test_the_commands_take_lists():
    options = ["--sigma-w", "[max(2, 3), he]", "--sigma-b", "0,1", "--trainable", "0,1"]
    found = json.loads(CliRunner().invoke(main, ["analyze", "relu", *options, "--json"]).output)
    assert (found["settings"]["sigma_w"], found["settings"]["trainable"]) == ([3, "sqrt(2)"], [False, True])
    assert found["cases"][0]["ntk"]["rkhs"]["even"]["order"] == "5/2"
    for command in ("compare", "spectrum"):
        assert "σ_w = [3, sqrt(2)]" in CliRunner().invoke(main, [command, "relu", *options]).output


def test_a_kernel_stays_constant_after_a_constant_activation():
    """The variance is 2 from then on. This ReLU is then √2·(Z − c)₊ with c = 1/√2."""
    c = math.sqrt(0.5)
    mass = (1 + c * c) * math.erfc(0.5) - 2 * c * math.exp(-c * c / 2) / math.sqrt(2 * math.pi)
    assert nk.NNGP(["1", "relu(x - 1)"]).taylor(3) == pytest.approx([1 + mass, 0, 0], rel=1e-13, abs=0)
