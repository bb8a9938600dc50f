"""Every activation of PyTorch, JAX and Keras as an object, against its own values and its known smoothness."""

import functools
import inspect
import os
import subprocess
import sys

import jax
import keras
import numpy as np
import pytest
import torch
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


def check(name, function, own_values, rtol=1e-12):
    if key(name) in MIXING:
        with pytest.raises(nk.InvalidInput, match="not elementwise"):
            nk.Activation(function)
        return
    phi = nk.Activation(function)
    np.testing.assert_allclose(phi(POINTS), own_values(function), rtol=rtol, atol=rtol)
    assert (phi.smoothness, phi.even.smoothness, phi.odd.smoothness) == KNOWN[key(name)]


def in_torch(function):
    return function(torch.tensor(POINTS)).detach()


def in_jax(function):
    with jax.enable_x64(True):
        return np.asarray(jax.jit(function)(POINTS))


def in_keras(function):
    return keras.ops.convert_to_numpy(function(keras.ops.convert_to_tensor(POINTS, "float32")))


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize("name", activations_in(torch.nn, [*torch.nn.modules.activation.__all__, "Identity"]))
def test_torch_modules(name):
    module = getattr(torch.nn, name)(*([0.5, -2] if name == "Threshold" else []))
    check(name, module.double().eval(), in_torch)


@pytest.mark.parametrize("name", [name for name in dir(torch.nn.functional) if key(name) in KNOWN and name != "linear"])
def test_torch_functions(name):
    settings = {"threshold": (0.5, -2), "prelu": (torch.tensor([0.3], dtype=torch.float64),)}.get(key(name), ())
    check(name, lambda x: getattr(torch.nn.functional, name)(x, *settings), in_torch)


@pytest.mark.parametrize("name", activations_in(jax.nn))
def test_jax(name):
    check(name, getattr(jax.nn, name), in_jax)


@pytest.mark.parametrize("name", activations_in(keras.activations))
def test_keras_functions(name):
    function = getattr(keras.activations, name)
    if name == "threshold":
        function = functools.partial(function, threshold=0.5, default_value=-2)
    check(name, function, in_keras, rtol=1e-6)


class Snake(keras.layers.Layer):
    def build(self, shape):
        self.frequency = self.add_weight(shape=shape[-1:], initializer=keras.initializers.Constant(0.1))

    def call(self, x):
        return x + keras.ops.sin(self.frequency * x) ** 2 / self.frequency


def test_keras_layers():
    built = keras.layers.PReLU(keras.initializers.Constant(0.3))
    built.build((None, 5, 7))
    unbuilt = Snake()
    for layer, formula in [
        (keras.layers.ReLU(6.0), "clip(x, 0, 6)"),
        (keras.layers.LeakyReLU(), "x if x > 0 else 3x/10"),
        (keras.Sequential([keras.layers.ReLU(), keras.layers.Activation("tanh")]), "tanh(max(0, x))"),
        (built, "x if x > 0 else 3x/10"),
        (unbuilt, "x + 10*sin(x/10)^2"),
        (lambda x: 2 * unbuilt(x), "2x + 20*sin(x/10)^2"),
    ]:
        assert nk.Activation(layer) == nk.Activation(formula)
    assert not unbuilt.built and unbuilt.weights == []


def run_python(*arguments, **environment):
    done = subprocess.run([sys.executable, *arguments], env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def test_another_backend():
    """Keras takes one backend for the life of a process."""
    other = "torch" if keras.backend.backend() == "jax" else "jax"
    run_python("-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "test_keras", KERAS_BACKEND=other)


def test_nothing_is_imported_that_the_caller_has_not():
    def script():
        import sys

        import numpy as np

        import symbolic_nk as nk

        nk.NTK(lambda x: np.maximum(x, 0))
        assert not {"torch", "jax", "keras", "tensorflow"} & sys.modules.keys()
        import torch

        nk.Activation(torch.nn.Sequential(torch.nn.ELU(), torch.nn.Mish(), torch.nn.Hardswish(), torch.nn.PReLU()))
        assert not {"torch._dynamo", "jax", "keras"} & sys.modules.keys()  # PyTorch's compiler takes seconds to load.

    run_python("-c", f"if True:\n{inspect.getsource(script)}    script()")
