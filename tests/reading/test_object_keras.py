"""Every activation of Keras as an object. With TensorFlow installed, KERAS_BACKEND=tensorflow tests that backend."""

import functools

import keras
import pytest
from activation_objects import POINTS, activations_in, check, run_python

import symbolic_nk as nk


def in_keras(function):
    return keras.ops.convert_to_numpy(function(keras.ops.convert_to_tensor(POINTS, "float32")))


@pytest.mark.parametrize("name", activations_in(keras.activations))
def test_keras_functions(name):
    function = getattr(keras.activations, name)
    if name == "threshold":
        function = functools.partial(function, threshold=0.5, default_value=-2)
    check(name, function, f"keras.activations.{name}(x{', 0.5, -2' * (name == 'threshold')})", in_keras, rtol=1e-6)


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


def test_another_backend():
    """Keras takes one backend for the life of a process. That backend's own operations have their tests elsewhere."""
    other = "torch" if keras.backend.backend() == "jax" else "jax"
    run_python(
        "-m", "pytest", "-q", "-p", "no:cacheprovider", __file__, "-k", "layers or relu or softmax", KERAS_BACKEND=other
    )
