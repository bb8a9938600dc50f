"""What the tests of the frameworks' own activations share."""

import os
import subprocess
import sys

import numpy as np
import pytest
from sympy import oo

import symbolic_nk as nk

POINTS = np.array([-30, -7, -3.5, -2.9, -1.25, -0.75, -0.4, -0.01, 0.01, 0.3, 0.6, 0.9, 1.5, 2.75, 3.25, 5.5, 6.5, 19])
# The smoothness of the function, of its even part and of its odd part, worked out from the definitions.
SMOOTHNESS = {
    (1, 1, oo): "relu leakyrelu prelu rrelu hardswish hardsilu",
    (2, 3, 2): "elu celu",
    (1, 1, 2): "selu",
    (2, oo, 2): "softsign",
    (0, oo, 0): "hardshrink",
    (1, 1, 1): "relu6",
    (1, oo, 1): "hardtanh hardsigmoid sparsesigmoid softshrink",
    (2, 2, oo): "sparseplus",
    (0, 0, 0): "threshold",
    (oo, oo, oo): """identity linear sigmoid tanh tanhshrink softplus logsigmoid silu swish mish gelu squareplus
        exponential""",
}
KNOWN = {name: orders for orders, names in SMOOTHNESS.items() for name in names.split()}
MIXING = {"glu", "softmax", "softmin", "logsoftmax", "softmax2d", "sparsemax", "standardize", "logsumexp", "logmeanexp"}
NO_ACTIVATIONS = """multiheadattention get serialize deserialize onehot dotproductattention scaledmatmul
scaleddotgeneral getscaleddotgeneralconfig log1mexp"""


def key(name):
    return name.lower().replace("_", "")


def activations_in(module, names=None):
    names = names or [name for name in dir(module) if not name.startswith("_") and callable(getattr(module, name))]
    return [name for name in names if key(name) not in NO_ACTIVATIONS.split()]


def check(name, function, text, own_values, rtol=1e-12):
    if key(name) in MIXING:
        with pytest.raises(nk.InvalidInput, match="not elementwise"):
            nk.Activation(function)
        with pytest.raises(nk.InvalidInput, match="takes one variable"):
            nk.Activation(text)
        return
    expected = own_values(function)
    for phi in map(nk.Activation, (function, text)):
        np.testing.assert_allclose(phi(POINTS), expected, rtol=rtol, atol=rtol)
        assert (phi.smoothness, phi.even.smoothness, phi.odd.smoothness) == KNOWN[key(name)]


def run_python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
