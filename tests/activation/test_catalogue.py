"""The catalogue against PyTorch's and JAX's own values, and against smoothness worked out from the formulas."""

import json
from pathlib import Path

import numpy as np
import pytest
from sympy import oo

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import CATALOGUE

ROWS = [json.loads(line) for line in (Path(__file__).parents[1] / "data/frameworks.jsonl").read_text().splitlines()]


@pytest.mark.parametrize("row", ROWS, ids=[row["call"] for row in ROWS])
def test_values_of_the_frameworks(row):
    np.testing.assert_allclose(nk.Activation(row["call"])(row["x"]), row["values"], rtol=1e-14, atol=1e-15)


# The smoothness of the function, of its even part and of its odd part.
SMOOTHNESS = {
    (1, 1, oo): "relu leaky_relu prelu rrelu abrelu abs hardswish",
    (2, 3, 2): "elu celu xielu",
    (1, 1, 2): "selu",
    (2, oo, 2): "softsign repu squared_relu star_relu",
    (0, oo, 0): "heaviside sign hardshrink",
    (1, 1, 1): "relu6 hard_mish",
    (1, oo, 1): "hardtanh hardsigmoid sparse_sigmoid softshrink",
    (2, 2, oo): "sparse_plus smelu",
    (0, 0, 0): "threshold",
}


@pytest.mark.parametrize("entry", CATALOGUE, ids=lambda entry: entry.name)
def test_smoothness_and_aliases(entry):
    phi = nk.Activation(entry.name)
    expected = next((orders for orders, names in SMOOTHNESS.items() if entry.name in names.split()), (oo,) * 3)
    assert (phi.smoothness, phi.even.smoothness, phi.odd.smoothness) == expected
    assert phi.name == entry.name
    assert all(nk.Activation(alias.upper()) == phi for alias in entry.aliases)
    defaults = ", ".join(f"{name}={default}" for name, default in entry.parameters)
    assert nk.Activation(f"{entry.name}({defaults})") == phi


def test_keywords():
    assert nk.Activation("leaky_relu", negative_slope=0.2) == nk.Activation("leaky_relu(alpha=1/5)")
    assert nk.Activation("soft_shrink(threshold=1)") == nk.Activation("softshrink", lambd=1)
    assert nk.Activation("sin(b=2)") == nk.Activation("sin(2x)")
    assert nk.Activation("hermite(3)") == nk.Activation("(x^3 - 3x)/sqrt(6)")
    keras_relu = nk.Activation("relu(negative_slope=0.5, max_value=4, threshold=1)")
    assert keras_relu([-1, 2, 9]).tolist() == [-1, 2, 4]


def test_the_manual_lists_each_formula():
    manual = (Path(__file__).parents[2] / "docs/activations.md").read_text(encoding="utf-8")
    assert all(f"`{entry.name}`" in manual and f"`{entry.formula}`" in manual for entry in CATALOGUE)
