"""A framework's name carries its meaning, and a paper's name its formula."""

import numpy as np
import pytest
import scipy.special
import sympy

import symbolic_nk as nk

POINTS = np.array([-7, -2.9, -1.25, -0.4, 0.01, 0.6, 1.6, 2.75, 6.5], dtype=np.float32)
CALLS = {
    "torch": """nn.ReLU(True)(x) F.relu(x,True) nn.SELU(True)(x) nn.SiLU(False)(x) nn.PReLU(1,0.5)(x) nn.ELU(2,True)(x)
        nn.LeakyReLU(0.2,True)(x) nn.Hardtanh(-2,3)(x) nn.Softplus(2,3)(x) F.softplus(x,2,3) F.rrelu(x,0.1,0.5,False)
        F.celu(x,2) F.hardshrink(x,1) x.hardshrink(1) F.gelu(x,approximate='tanh') x.sinc() torch.special.sinc(x)
        x.where(x>0,x/2) torch.add(x,x.abs(),alpha=3) x.clamp_min(1) torch.copysign(x*x,x) x.sigmoid().logit()""",
    "jax": """jax.nn.gelu(x,False) jax.nn.leaky_relu(x,0.3) jax.nn.celu(x,2) jax.nn.squareplus(x,1) jnp.sinc(x)
        jax.lax.clamp(-1.0,x,2.0) jnp.select([x<0,x<1],[-x,x*x],2)""",
    "keras": """keras.layers.ReLU(6.0)(x) keras.layers.ReLU(4,0.1,1)(x) keras.activations.relu(x,0.1,4,1)
        keras.layers.LeakyReLU()(x) keras.layers.ELU(2.0)(x) keras.layers.PReLU()(x) keras.ops.gelu(x)
        keras.ops.leaky_relu(x) keras.ops.hard_sigmoid(x) keras.activations.gelu(x,True)
        keras.activations.soft_shrink(x,1) keras.layers.Activation('leaky_relu')(x)""",
}


@pytest.mark.parametrize(("name", "call"), [(name, call) for name, calls in CALLS.items() for call in calls.split()])
def test_arguments_follow_the_framework(name, call):
    library = pytest.importorskip(name)
    if name == "torch":
        scope = {"nn": library.nn, "F": library.nn.functional, "x": library.tensor(POINTS)}
    else:
        scope = {"jnp": getattr(library, "numpy", None), "x": POINTS[None]}
    own = np.ravel(eval(call, {name: library, **scope}).tolist())
    np.testing.assert_allclose(nk.Activation(call)(POINTS), own, rtol=1e-4, atol=1e-6)


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("nn.PReLU(64)", "max(x, x/4)"),
        ("ReLU(True)", "max(x, 0)"),
        ("LeakyReLU(0.2)", "max(x, x/5)"),
        ("tf.nn.leaky_relu(x)", "max(x, x/5)"),
        ("K.hard_sigmoid(x)", "clip(x/5 + 1/2, 0, 1)"),
        ("stax.Rbf(0.5)", "sqrt(2)*sin(x + pi/4)"),
        ("stax.Sin(2)", "2*sin(x)"),
        ("Softplus(beta=1.0, threshold=20.0)", "log(1 + exp(x))"),
        ("F.softplus(x, threshold=50)", "log(1 + exp(x))"),
        ("nn.Softplus(threshold=19)", "x if x > 19 else log(1 + exp(x))"),
        ("softplus(threshold=20)", "x if x > 20 else log(1 + exp(x))"),
    ],
)
def test_meanings(text, formula):
    assert nk.Activation(text) == nk.Activation(formula)


@pytest.mark.parametrize("text", ["LeakyReLU()", "PReLU()", "nn.gelu(x)", "tf.keras.activations.hard_sigmoid(x)"])
def test_a_name_on_which_frameworks_differ(text):
    with pytest.raises(nk.InvalidInput, match=r"differs between .* Which one is meant"):
        nk.Activation(text)


U = POINTS.astype(float)
SOFTPLUS, RELU = np.logaddexp(0, U), np.maximum(U, 0)
TANH_FORM = U / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * U * (1 + 0.044715 * U * U)))
DEFINITIONS = {
    "gelu_new": TANH_FORM,
    "gelu_pytorch_tanh": TANH_FORM,
    "gelu_fast": U / 2 * (1 + np.tanh(0.7978845608 * U * (1 + 0.044715 * U * U))),
    "quick_gelu": U * scipy.special.expit(1.702 * U),
    "relu2": RELU**2,
    "star_relu": 0.8944 * RELU**2 - 0.4472,
    "xielu": U / 2 + 0.8 * np.where(U > 0, U * U, np.expm1(U) - U),
    "snake": U + (1 - np.cos(2 * U)) / 2,
    "siren": np.sin(30 * U),
    "telu": U * np.tanh(np.exp(U)),
    "golu": U * np.exp(-np.exp(-U)),
    "smelu": np.where(abs(U) < 1, (U + 1) ** 2 / 4, RELU),
    "serf": U * scipy.special.erf(SOFTPLUS),
    "lisht": U * np.tanh(U),
    "isru": np.sin(np.arctan(U)),
    "bent_identity": U + (np.hypot(U, 1) - 1) / 2,
    "hard_mish": U * np.clip(U / 2 + 1, 0, 1),
}


@pytest.mark.parametrize("name", DEFINITIONS)
def test_names_from_papers_and_configurations(name):
    np.testing.assert_allclose(nk.Activation(name)(U), DEFINITIONS[name], rtol=1e-13, atol=1e-14)


def test_named_initializations():
    gains = [nk.NTK("relu", sigma_w=name).architecture.sigma_w for name in ("he", "Kaiming", "lecun")]
    assert gains == [sympy.sqrt(2), sympy.sqrt(2), 1]
    with pytest.raises(nk.InvalidInput, match="no edge of chaos with a bias"):
        nk.NTK("relu", sigma_w="critical")
