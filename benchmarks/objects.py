"""Reading a function, a module or a layer, as the first call after the framework's import."""

import importlib
import os

from measure import header, measure, row, shown, timed

import symbolic_nk as nk

OBJECTS = {
    "lambda x: x if x > 0 else math.expm1(x)": "math",
    "lambda x: x * numpy.tanh(numpy.logaddexp(0, x))": "numpy",
    "torch.nn.ELU()": "torch",
    "torch.nn.PReLU(4096)": "torch",
    "torch.nn.Sequential(torch.nn.Mish(), torch.nn.Hardswish())": "torch",
    "jax.nn.gelu": "jax",
    "jax.nn.mish": "jax",
    "keras.layers.ReLU(6.0)": "keras",
}


def read(text):
    os.environ.setdefault("KERAS_BACKEND", "jax")
    package = OBJECTS[text]
    activation = eval(text, {package: importlib.import_module(package)})
    return [timed(nk.Activation, activation)[0] for _ in range(2)]


def report():
    yield header("`Activation` of", "first call", "again")
    for text in OBJECTS:
        yield row(f"`{text}`", *map(shown, measure(read, text, warm=False).result))
