"""The activations of the frameworks and of recent papers by name. Where defaults differ, PyTorch's hold."""

from typing import Any, NamedTuple

import sympy
from sympy import S

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import as_number
from symbolic_nk.reading.functions import key_of
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.reading.reader import read_formula


class Entry(NamedTuple):
    """A named activation: its formula in x, and its parameters as pairs of a name and a default.

    Examples
    --------
    >>> [entry.formula for entry in CATALOGUE if entry.name == "elu"]
    ['x if x > 0 else alpha*(exp(x) - 1)']
    """

    name: str
    aliases: tuple[str, ...]
    formula: str
    parameters: tuple[tuple[str, str], ...]

    def __call__(self, argument: Any, /, *positional: Any, **named: Any) -> sympy.Expr:
        """Return the formula at `argument`, with the given parameters."""
        defaults = dict(self.parameters)
        given = dict(zip(defaults, positional, strict=False))
        named.pop("inplace", None)
        for keyword, value in named.items():
            meant = [name for name in (keyword, *_OTHER_KEYWORDS.get(keyword, ())) if name in defaults]
            given[meant[0] if meant else keyword] = value
        if len(given) < len(positional) + len(named) or not given.keys() <= defaults.keys():
            takes = f"the parameters {', '.join(defaults)}, each once" if defaults else "no parameters"
            raise InvalidInput(f"{self.name} takes {takes}.")
        if flags := [name for name, value in given.items() if isinstance(value, bool) and name != "approximate"]:
            raise InvalidInput(
                f"{flags[0]} of {self.name} is a number, and a boolean is never one. Name each argument."
            )
        values = {name: read_formula(text, None) for name, text in defaults.items() if name not in _NO_NUMBERS}
        values |= {name: value for name, value in given.items() if value is not None}
        return self._at(as_number(argument), values)

    def _at(self, x: sympy.Expr, values: dict[str, Any]) -> sympy.Expr:
        """Return the formula. That of a few entries holds only at the defaults, or is only a description."""
        formula = self.formula
        match self.name:
            case "relu" if (values["negative_slope"], values["max_value"], values["threshold"]) != (0, S.Infinity, 0):
                formula = "min(x, max_value) if x > threshold else negative_slope*(x - threshold)"
            case "softplus" if values["threshold"] is not S.Infinity:
                formula = f"x if beta*x > threshold else {formula}"
            case "gelu" if values.get("approximate") in ("tanh", True):
                formula = FUNCTIONS["gelu_tanh"].formula
            case "gelu" if values.get("approximate") not in (None, "none", False):
                raise InvalidInput("gelu takes approximate='none' or approximate='tanh'.")
            case "polynomial":
                factors = values.get("coef", (S.Zero, S.One, S.One))
                return sympy.Add(*(as_number(factor) * x**power for power, factor in enumerate(factors)))
            case "hermite":
                n = whole_number(values["degree"], "degree", 0, 1000)
                return sympy.hermite_prob_poly(n, x) / sympy.sqrt(sympy.factorial(n))
        return read_formula(formula, None, values={**values, "x": x})


def _entry(names: str, formula: str, **defaults: object) -> Entry:
    name, *aliases = names.split()
    return Entry(name, tuple(aliases), formula, tuple((key, str(value)) for key, value in defaults.items()))


# Where a framework requires a parameter, the default here is a usual value.
CATALOGUE: tuple[Entry, ...] = (
    _entry("relu", "max(0, x)", negative_slope=0, max_value="oo", threshold=0),
    _entry("leaky_relu lrelu", "x if x > 0 else negative_slope*x", negative_slope=0.01),
    _entry("prelu", "x if x > 0 else init*x", init=0.25),
    _entry("rrelu", "x if x > 0 else (lower + upper)/2*x", lower="1/8", upper="1/3"),
    _entry("abrelu", "b*x if x > 0 else a*x", a=-1, b=1),
    _entry("abs", "abs(x)"),
    _entry("elu", "x if x > 0 else alpha*(exp(x) - 1)", alpha=1),
    _entry("celu", "x if x > 0 else alpha*(exp(x/alpha) - 1)", alpha=1),
    _entry(
        "selu",
        "scale*(x if x > 0 else alpha*(exp(x) - 1))",
        alpha="1.6732632423543772848170429916717",
        scale="1.0507009873554804934193349852946",
    ),
    _entry("softsign", "x/(1 + abs(x))"),
    _entry("repu rectified_monomial", "x**degree if x > 0 else 0", degree=2),
    _entry("squared_relu relu2 relu_squared", "max(0, x)**2"),
    _entry("star_relu", "scale*max(0, x)**2 + bias", scale=0.8944, bias=-0.4472),
    _entry(
        "xielu",
        "alpha_p*x**2 + beta*x if x > 0 else alpha_n*(exp(x) - 1 - x) + beta*x",
        alpha_p=0.8,
        alpha_n=0.8,
        beta=0.5,
    ),
    _entry("heaviside step", "heaviside(x)"),
    _entry("sign", "sign(x)"),
    _entry("identity linear", "x"),
    _entry("sigmoid logistic sigma", "1/(1 + exp(-x))"),
    _entry("tanh", "tanh(x)"),
    _entry("tanhshrink", "x - tanh(x)"),
    _entry("softplus", "log(1 + exp(beta*x))/beta", beta=1, threshold="oo"),
    _entry("log_sigmoid", "-log(1 + exp(-x))"),
    _entry("silu swish", "x/(1 + exp(-beta*x))", beta=1),
    _entry("mish", "x*tanh(log(1 + exp(x)))"),
    _entry("gelu", "x*(1 + erf(x/sqrt(2)))/2", approximate="'none'"),
    _entry("gelu_tanh gelu_new gelu_pytorch_tanh", "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x**3)))/2"),
    _entry("gelu_fast", "x*(1 + tanh(0.7978845608*(x + 0.044715*x**3)))/2"),
    _entry("quick_gelu", "x/(1 + exp(-1.702*x))"),
    _entry("telu", "x*tanh(exp(x))"),
    _entry("golu", "alpha*x*exp(-beta*exp(-gamma*x))", alpha=1, beta=1, gamma=1),
    _entry("serf", "x*erf(log(1 + exp(x)))"),
    _entry("lisht", "x*tanh(x)"),
    _entry("isru", "x/sqrt(1 + alpha*x**2)", alpha=1),
    _entry("bent_identity", "(sqrt(x**2 + 1) - 1)/2 + x"),
    _entry("snake", "x + sin(a*x)**2/a", a=1),
    _entry("siren", "sin(w0*x)", w0=30),
    _entry("squareplus", "(x + sqrt(x**2 + b))/2", b=4),
    _entry("exp exponential", "a*exp(b*x)", a=1, b=1),
    _entry("erf", "a*erf(b*x) + c", a=1, b=1, c=0),
    _entry("sigmoid_like", "(1 + erf(x/2.4020563531719796))/2"),
    _entry("gaussian rbf", "a*exp(b*x**2)", a=1, b=-1),
    _entry("rbf_features", "sqrt(2)*sin(sqrt(2*gamma)*x + pi/4)", gamma=1),
    _entry("sin sine", "a*sin(b*x + c)", a=1, b=1, c=0),
    _entry("cos cosine", "a*cos(b*x + c)", a=1, b=1, c=0),
    _entry("gabor", "exp(-x**2)*sin(x)"),
    _entry("monomial", "x**degree", degree=2),
    _entry("polynomial", "coef[0] + coef[1]*x + ...", coef="[0, 1, 1]"),
    _entry("hermite", "He_degree(x)/sqrt(degree!)", degree=2),
    _entry("relu6", "clip(x, 0, 6)"),
    _entry("hardtanh", "clip(x, min_val, max_val)", min_val=-1, max_val=1),
    _entry("hardsigmoid", "clip(x/6 + 1/2, 0, 1)"),
    _entry("hardswish hard_silu", "x*clip(x/6 + 1/2, 0, 1)"),
    _entry("hard_mish", "x*clip(x + 2, 0, 2)/2"),
    _entry("smelu", "0 if x < -beta else (x + beta)**2/(4*beta) if x < beta else x", beta=1),
    _entry("sparse_sigmoid", "clip((x + 1)/2, 0, 1)"),
    _entry("sparse_plus", "0 if x < -1 else (x + 1)**2/4 if x < 1 else x"),
    _entry("softshrink", "x - clip(x, -lambd, lambd)", lambd=0.5),
    _entry("hardshrink", "x if abs(x) > lambd else 0", lambd=0.5),
    _entry("threshold", "x if x > threshold else value", threshold=1, value=0),
)
FUNCTIONS: dict[str, Any] = {name: entry for entry in CATALOGUE for name in (entry.name, *entry.aliases)}

_BY_KEY = {key_of(name): entry for name, entry in FUNCTIONS.items()}
_OTHER_KEYWORDS = {
    "alpha": ("negative_slope", "init", "a"),
    "a": ("negative_slope", "init", "alpha"),
    "negative_slope": ("init",),
    "weight": ("init",),
    "threshold": ("lambd",),
    "lamda": ("lambd", "scale"),
    "default_value": ("value",),
    "m": ("degree",),
    "s": ("scale",),
    "b": ("bias",),
    "omega_0": ("w0",),
    "omega": ("w0",),
}
_NO_NUMBERS = ("approximate", "coef")


def entry_named(name: str) -> Entry | None:
    """Return the entry with this name or alias, in any letter case."""
    return _BY_KEY.get(key_of(name.strip()))
