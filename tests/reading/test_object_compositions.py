"""Random compositions of each framework's operations, as functions and as source, against their own values."""

import math

import jax
import keras
import numpy as np
import pytest
import scipy.special
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

import symbolic_nk as nk

SCOPE = {"np": np, "scipy": scipy, "math": math, "torch": torch, "F": torch.nn.functional}
SCOPE |= {"jax": jax, "jnp": jax.numpy, "keras": keras}
POINTS = np.linspace(-5.03, 5.11, 23)
# Each has operations of one operand, operations of two, and a way to get a function's values.
FRAMEWORKS = {
    "numpy": (
        "np.tanh({}) np.abs({}) np.clip({},-1,0.5) scipy.special.erf({}) scipy.special.expit({}) np.arctan({})",
        "np.maximum({},{}) np.where(x>0.3,{},{})",
        lambda function: function(POINTS),
    ),
    "math": (
        "math.tanh({}) abs({}) min({},0.5) math.erf({}) math.atan({}) max(0,{})",
        "max({},{}) (({})if(x>0.3)else({}))",
        lambda function: [function(point) for point in POINTS],
    ),
    "torch": (
        """F.relu({}) F.elu({},0.5) F.leaky_relu({},0.2) F.hardtanh({}) F.softsign({}) F.silu({}) F.gelu({})
        F.softplus({}) F.hardswish({}) torch.nn.Softshrink(0.3)({}) ({}).clamp(min=-0.5) torch.nn.CELU(2.0)({})""",
        "torch.maximum({},{}) torch.where(x>0.3,{},{})",
        lambda function: function(torch.tensor(POINTS)),
    ),
    "jax": (
        """jax.nn.relu({}) jax.nn.elu({}) jax.nn.leaky_relu({}) jax.nn.hard_tanh({}) jax.nn.soft_sign({})
        jax.nn.gelu({}) jax.nn.softplus({}) jax.nn.sparse_plus({}) jax.nn.hard_sigmoid({}) jnp.tanh({})""",
        "jnp.minimum({},{}) jnp.where(x>0.3,{},{})",
        lambda function: jax.jit(function)(POINTS),
    ),
    "keras": (
        """keras.activations.relu({},0.1) keras.activations.leaky_relu({}) keras.activations.hard_silu({})
        keras.activations.gelu({}) keras.activations.soft_shrink({}) keras.ops.tanh({}) keras.layers.ReLU(2.0)({})""",
        "keras.ops.maximum({},{}) keras.ops.where(x>0.3,{},{})",
        lambda function: keras.ops.convert_to_numpy(function(keras.ops.convert_to_tensor(POINTS, "float32"))),
    ),
}


def forms(text):
    return st.sampled_from(text.split())


def compositions(unary, binary):
    lines = st.builds("({}*x + {})".format, st.sampled_from([1, -1, 2, 0.5, -1.5]), st.sampled_from([0, 1, -0.25]))
    simple = st.builds(str.format, forms(unary), lines)
    return st.builds(str.format, forms(unary), simple) | st.builds(
        str.format, forms(f"{binary} {{}}+{{}} {{}}*{{}}"), simple, simple | lines
    )


@pytest.mark.parametrize("name", FRAMEWORKS)
@settings(max_examples=settings().max_examples // 5)
@given(data=st.data())
def test_compositions_meet_their_own_values(name, data):
    unary, binary, values_of = FRAMEWORKS[name]
    source = f"def forward(x):\n    return {data.draw(compositions(unary, binary))}"
    exec(source, scope := dict(SCOPE))
    own = np.asarray(values_of(scope["forward"]))
    tolerance = 1e-5 if own.dtype == np.float32 else 1e-12
    for form in (scope["forward"], source):
        np.testing.assert_allclose(nk.Activation(form)(POINTS), own, rtol=tolerance, atol=tolerance)
