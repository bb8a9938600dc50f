"""What each framework means by an activation's name: the order of its arguments, and their defaults."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number, decimal
from symbolic_nk.reading.code.values import Tensor, plain
from symbolic_nk.reading.functions import FUNCTIONS, SOFTPLUS_GUARD, key_of

# A capital letter marks a layer. A parameter without a default is required, unless it is one of _NO_EFFECT.
# The catalogue has each function under the same name, or under the one after the colon.
_COMMON = "relu6 selu sigmoid tanh softplus softsign silu swish mish log_sigmoid "
_JAX_AND_KERAS = _COMMON + "elu(alpha=1) celu(alpha=1) hard_tanh hard_sigmoid hard_silu hard_swish squareplus(b=4) "
_KERAS = _JAX_AND_KERAS + "leaky_relu(negative_slope=0.2) hard_shrink(threshold=0.5) soft_shrink(threshold=0.5) "
_KERAS_RELU = "relu(negative_slope=0,max_value=None,threshold=0) "
_OLD_HARD_SIGMOID = "hard_sigmoid:steep_hard_sigmoid"
_SIGNATURES = {
    "PyTorch": """
        relu(inplace) relu6(inplace) selu(inplace) silu(inplace) mish(inplace) hardsigmoid(inplace) hardswish(inplace)
        elu(alpha=1,inplace) celu(alpha=1,inplace) leaky_relu(negative_slope=0.01,inplace) prelu(weight)
        rrelu(lower=1/8,upper=1/3,training,inplace) gelu(approximate=False) softplus(beta=1,threshold=20)
        hardtanh(min_val=-1,max_val=1,inplace) hardshrink(lambd=0.5) softshrink(lambd=0.5)
        threshold(threshold,value,inplace) sigmoid logsigmoid softsign tanhshrink
        ReLU(inplace) ReLU6(inplace) SELU(inplace) SiLU(inplace) Mish(inplace) Hardsigmoid(inplace) Hardswish(inplace)
        ELU(alpha=1,inplace) CELU(alpha=1,inplace) LeakyReLU(negative_slope=0.01,inplace)
        PReLU(num_parameters,init=0.25) RReLU(lower=1/8,upper=1/3,inplace) GELU(approximate=False)
        Softplus(beta=1,threshold=20) Hardtanh(min_val=-1,max_val=1,inplace) Hardshrink(lambd=0.5)
        Softshrink(lambd=0.5) Threshold(threshold,value,inplace) Sigmoid Tanh LogSigmoid Softsign Tanhshrink Identity
    """,
    "JAX": _JAX_AND_KERAS + "relu leaky_relu(negative_slope=0.01) gelu(approximate=True)",
    "Flax": "PReLU(negative_slope_init=0.01,param_dtype)",
    "Keras": _KERAS
    + _KERAS_RELU
    + """
        gelu(approximate=False) threshold(threshold,default_value) exponential linear
        ReLU(max_value=None,negative_slope=0,threshold=0) LeakyReLU(negative_slope=0.3) ELU(alpha=1)
        PReLU(alpha_initializer=zeros,alpha_regularizer,alpha_constraint,shared_axes)
        ThresholdedReLU(theta=1):threshold
    """,
    "keras.ops": _KERAS + "relu gelu(approximate=True) threshold(threshold,default_value)",
    "keras.backend": _KERAS_RELU + "elu(alpha=1) " + _OLD_HARD_SIGMOID,
    "Keras 2": _OLD_HARD_SIGMOID,
    "TensorFlow": "relu elu leaky_relu(alpha=0.2) gelu(approximate=False) silu(beta=1) swish(beta=1)",
    "Neural Tangents": """
        Relu(do_stabilize) LeakyRelu(alpha,do_stabilize) ABRelu(a,b,do_stabilize) Abs(do_stabilize) Sign Gabor
        Erf(a=1,b=1,c=0) Sin(a=1,b=1,c=0) Cos(a=1,b=1,c=0) Exp(a=1,b=1) Gaussian(a=1,b=-1) Gelu(approximate=False)
        Rbf(gamma=1):rbf_features Hermite(degree) Monomial(degree) RectifiedMonomial(degree) Polynomial(coef)
        Sigmoid_like
    """,
    "Transformers": """
        GELUActivation:gelu NewGELUActivation:gelu_new FastGELUActivation:gelu_fast QuickGELUActivation:quick_gelu
        PytorchGELUTanh:gelu_tanh SiLUActivation:silu MishActivation:mish ReLUSquaredActivation:relu2
    """,
}
_NO_EFFECT = {"inplace", "training", "num_parameters", "do_stabilize", "param_dtype", "shared_axes"}
_NO_EFFECT |= {"alpha_regularizer", "alpha_constraint"}
_ALWAYS_ALLOWED = {"dtype", "device", "trainable", "input_shape"}
_CATALOGUE_NAMES = {"alpha_initializer": "init", "negative_slope_init": "init", "theta": "threshold"}
_WORDS = {"None": None, "True": True, "False": False, "zeros": "zeros"}
_INITIALIZERS = {"zeros": S.Zero, "zero": S.Zero, "ones": S.One, "one": S.One}
# Authors define these names differently. And a layer that is named for one of the next is seldom left at its defaults.
_UNSETTLED = """leakyrelu lrelu prelu rrelu abrelu repu threshold linear gaussian rbf rbffeatures gabor monomial
polynomial hermite step smelu siren sine cosine snake starrelu xielu isru sigmoidlike sigma gelufast"""
_SELDOM_DEFAULT = "hardtanh hardshrink softshrink sinc"

_OWNERS = {
    **dict.fromkeys(("torch", "F", "functional", "Tensor"), "PyTorch"),
    **dict.fromkeys(("jax", "jnp", "lax", "flax", "nnx", "linen"), "JAX"),
    **dict.fromkeys(("keras", "layers", "activations", "ops", "K"), "Keras"),
    **dict.fromkeys(("tf", "tensorflow"), "TensorFlow"),
    **dict.fromkeys(("stax", "neural_tangents"), "Neural Tangents"),
    **dict.fromkeys(("np", "numpy", "scipy", "special", "stats", "norm"), "NumPy"),
    **dict.fromkeys(("math", "sympy", "sp", "mpmath", "mp"), "Python"),
}
LIBRARIES = frozenset({*_OWNERS, "nn", "functools", "initializers"})


def frameworks_among(names: Collection[str]) -> frozenset[str]:
    """Return the frameworks that these names of modules belong to."""
    return frozenset(_OWNERS[name] for name in names if name in _OWNERS)


def is_settled(name: str, mentioned: frozenset[str], is_attribute: bool = False) -> bool:
    """Tell whether code for the frameworks `mentioned` can mean only one function by this name alone."""
    key = key_of(name)
    # PyTorch's name has no underscore. With one, the slope may be 1/6, 1/5 or 1/2.
    if key in _UNSETTLED.split() or name == "hard_sigmoid" or (is_attribute and key in _SELDOM_DEFAULT.split()):
        return False
    return key != "gelu" or mentioned.isdisjoint({"JAX", "Keras"})


def is_setting(name: str) -> bool:
    """Tell whether some framework's layer keeps a setting in the attribute `name`."""
    signatures = (signature for framework in _SIGNATURES for signature in _table(framework).values())
    return any(name in signature.parameters for signature in signatures)


class Signature(NamedTuple):
    """An activation as one framework has it. A parameter's default is text, which is empty if there is none."""

    framework: str
    name: str
    parameters: dict[str, str]
    entry: str

    def bind(self, arguments: Sequence[Any], settings: Mapping[str, Any], is_certain: bool) -> dict[str, Any]:
        """Return the parameters' values. Unless the framework `is_certain`, only usual kinds of value fit."""
        values = dict(zip(self.parameters, arguments, strict=False))
        named = {name: value for name, value in settings.items() if name not in _ALWAYS_ALLOWED}
        if "alpha" in named and "negative_slope" in self.parameters.keys() - named.keys():  # Keras 2's name for it
            named["negative_slope"] = named.pop("alpha")
        values |= named
        required = {name for name, default in self.parameters.items() if not default} - _NO_EFFECT
        if len(values) < len(arguments) + len(named) or not required <= values.keys() <= self.parameters.keys():
            takes = ", ".join(f"{name}={default}".rstrip("=") for name, default in self.parameters.items())
            raise InvalidInput(f"In {self.framework}, {self.name} takes {takes or 'no parameters'}.")
        for name, value in values.items():
            if not _fits(name, value, is_certain):
                raise InvalidInput(f"In {self.framework}, {name} of {self.name} cannot be {_kind(value)}.")
        return {name: _default(text) for name, text in self.parameters.items() if text} | values

    def formula(self, catalogue: Callable[[str], Any], argument: sympy.Expr, values: Mapping[str, Any]) -> sympy.Expr:
        """Return the function at `argument`, for the values that `bind` has given."""
        if self.entry == "steep_hard_sigmoid":
            return FUNCTIONS["clip"](argument / 5 + S.Half, S.Zero, S.One)
        if values.get("training") is True:
            raise InvalidInput(f"In training, {self.name} is random. Leave out training=True.")
        given = {_CATALOGUE_NAMES.get(name, name): plain(v) for name, v in values.items() if name not in _NO_EFFECT}
        if given.get("max_value") is not None and as_number(given["threshold"]).is_negative:
            raise InvalidInput(f"In {self.framework}, {self.name} with a max_value takes no negative threshold.")
        if isinstance(given.get("init"), str):
            given["init"] = _INITIALIZERS[given["init"].lower()]
        if (
            key_of(self.entry) == "softplus"
            and (as_number(given.get("threshold", S.Zero)) - SOFTPLUS_GUARD).is_extended_nonnegative
        ):
            del given["threshold"]
        return catalogue(self.entry)(argument, **given)


def _fits(name: str, value: Any, is_certain: bool) -> bool:
    if name == "alpha_initializer":
        return isinstance(value, Tensor) or (isinstance(value, str) and value.lower() in _INITIALIZERS)
    if name == "num_parameters":
        return not isinstance(value, sympy.Expr) or value.is_Integer or (is_certain and not value.is_number)
    if name in ("inplace", "do_stabilize"):
        return is_certain or isinstance(value, bool)
    if name == "training":
        return isinstance(value, bool)
    return name == "approximate" or not isinstance(value, bool)


def _kind(value: Any) -> str:
    return f"{value}: a boolean is not a number" if isinstance(value, bool) else "this kind of value"


def _default(text: str) -> Any:
    numerator, _, denominator = text.partition("/")
    return _WORDS[text] if text in _WORDS else decimal(numerator) / decimal(denominator or "1")


@cache
def _table(framework: str) -> dict[tuple[str, bool], Signature]:
    """Return a framework's signatures, by the key of their name and by whether they are layers."""
    table = {}
    for name, listed, entry in re.findall(r"(\w+)(?:\((.*?)\))?(?::(\w+))?", _SIGNATURES[framework]):
        parameters = dict(re.findall(r"(\w+)=?([^,]*)", listed))
        table[key_of(name), name[0].isupper()] = Signature(framework, name, parameters, entry or name)
    return table


def signatures_of(prefix: Sequence[str], name: str, mentioned: frozenset[str]) -> list[Signature]:
    """Return what a name can mean after `prefix`, in a text that has `mentioned` these frameworks."""
    is_layer = name[:1].isupper()
    candidates = _candidates(prefix, is_layer, mentioned)
    found = [signature for owner in candidates if (signature := _table(owner).get((key_of(name), is_layer)))]
    return found if prefix else [signature for signature in found if signature.name == name]


def _candidates(prefix: Sequence[str], is_layer: bool, mentioned: frozenset[str]) -> Sequence[str]:
    root = prefix[0] if prefix else ""
    owner = "Keras" if "keras" in prefix else _OWNERS.get(root)
    if owner == "Keras":
        if root == "K" or "backend" in prefix:
            return ["keras.backend"]
        return ["keras.ops"] if "ops" in prefix else ["Keras", "Keras 2"] if root != "keras" else ["Keras"]
    if owner == "JAX":
        return ["JAX", "Flax"]
    if owner in _SIGNATURES:
        return [owner]
    if root == "nn" and (is_layer or "functional" in prefix):
        return ["Flax"] if "JAX" in mentioned and "PyTorch" not in mentioned else ["PyTorch"]
    if root == "nn" or (not prefix and not is_layer):
        possible = ["JAX", "TensorFlow"] if prefix else []
    elif not prefix:
        possible = ["PyTorch", "Keras", "Neural Tangents", "Transformers"]
    else:
        return [] if owner else list(_SIGNATURES)
    return [framework for framework in possible if framework in mentioned and prefix] or possible
