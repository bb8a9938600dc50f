"""Every activation of PyTorch and JAX, as an object and as text, against its own values and its known smoothness."""

import inspect

import jax
import numpy as np
import pytest
import torch
from activation_objects import KNOWN, POINTS, activations_in, check, key, run_python


def in_torch(function):
    return function(torch.tensor(POINTS)).detach()


def in_jax(function):
    with jax.enable_x64(True):
        return np.asarray(jax.jit(function)(POINTS))


@pytest.mark.filterwarnings("ignore:Implicit dimension")
@pytest.mark.parametrize("name", activations_in(torch.nn, [*torch.nn.modules.activation.__all__, "Identity"]))
def test_torch_modules(name):
    module = getattr(torch.nn, name)(*([0.5, -2] if name == "Threshold" else []))
    check(name, module.double().eval(), str(module), in_torch)


@pytest.mark.parametrize("name", [name for name in dir(torch.nn.functional) if key(name) in KNOWN and name != "linear"])
def test_torch_functions(name):
    settings = {"threshold": (0.5, -2), "prelu": (torch.tensor([0.3], dtype=torch.float64),)}.get(key(name), ())
    text = f"F.{name.lstrip('_')}(x, {', '.join(str(float(value)) for value in settings)})"
    check(name, lambda x: getattr(torch.nn.functional, name)(x, *settings), text, in_torch)


@pytest.mark.parametrize("name", activations_in(jax.nn))
def test_jax(name):
    check(name, getattr(jax.nn, name), f"jax.nn.{name}(x)", in_jax)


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
