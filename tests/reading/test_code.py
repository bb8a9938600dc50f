"""Pasted code: against the formula that it spells, against its own values, and what is refused."""

import contextlib
import re
import textwrap

import numpy as np
import pytest
import sympy
from click.testing import CliRunner
from hypothesis import assume, given, settings
from hypothesis import strategies as st

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import FUNCTIONS
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.report.cli import main

GATE = '''
import torch
from torch import nn

@register("gate")
class Gate(nn.Module):
    """Applies :math:`x \\sigma(\\beta x)`."""

    def __init__(self, beta: float = 1.5, inplace: bool = False, **kwargs):
        super().__init__(**kwargs)
        self.beta = nn.Parameter(torch.tensor([beta]))
        self.squash = nn.Sigmoid()

    def forward(self, h: torch.Tensor) -> torch.Tensor:
        gate = self.squash(self.beta * h)  # from 0 to 1
        return h.mul_(gate) if self.inplace else h * gate
'''


def forward(*lines, init=()):
    """Return a class with these lines in its two methods."""
    methods = [("__init__(self)", ["super().__init__()", *init]), ("forward(self, x)", lines)]
    body = "".join(f"def {head}:\n" + textwrap.indent("\n".join(own), "    ") + "\n" for head, own in methods)
    return "class A(nn.Module):\n" + textwrap.indent(body, "    ")


INNER = "class B(nn.Module):\n def __init__(self): self.a = torch.ones(1)"
SAME = [
    (GATE, "silu(beta=1.5)"),
    (GATE.replace("\n", "\r\n").replace("    ", "\t"), "silu(beta=1.5)"),
    (f"```python\n{textwrap.indent(GATE, '  ')}\n```", "silu(beta=1.5)"),
    (GATE + "act = Gate(beta=2)", "silu(beta=2)"),
    (GATE + "class Steep(Gate):\n    def __init__(self):\n        super().__init__(4)", "silu(beta=4)"),
    ("def forward(self, input): return input*torch.sigmoid(input)", "silu"),
    ("def forward(self, x):\n        return self.alpha * self.relu(x)", "alpha*relu(x)"),
    ("self.relu(x)**2", "relu2"),
    ("self._scale * x.tanh() / self._scale", "tanh"),
    ("return hidden_states * torch.sigmoid(1.702 * hidden_states)", "quick_gelu"),
    ("hidden.clamp(min=0).square()", "relu2"),
    ("lambda features: features.abs()", "abs"),
    ("return 2x", "2*x"),
    ("def f(x):\n    y = x^2 + 1\n    return y", "x*x + 1"),
    (">>> def f(u):\n...     return np.maximum(u, 0)", "relu"),
    ("out = F.relu(h)\n        out = out * out", "relu2"),
    ("self.act = nn.LeakyReLU(0.2, inplace=True)", "leaky_relu(0.2)"),
    ("if x > 0:\n    y = x\nelse:\n    y = 0.1 * x", "leaky_relu(0.1)"),
    ("def f(x, a):\n    if x > 0:\n        return x\n    if x <= 0:\n        return a * x", "leaky_relu(x, a)"),
    ("def f(x):\n if x < -1: y = -1\n elif -1 <= x and not x > 1: y = x\n else: y = 1\n return y", "hardtanh"),
    ("def f(x):\n y = x\n if x < 0:\n  y *= 0.1\n return y + x", "x + leaky_relu(x, 0.1)"),
    ("def make(b=2):\n    def f(x):\n        return x * sigmoid(b * x)\n    return f", "silu(beta=2)"),
    ("C = 0.1\ndef half(u): return u / 2\ndef f(x): return half(x) + C\nprint(f(1))", "x/2 + 1/10"),
    ("def f(x): return np.piecewise(x, [x < 0, x < -1], [0, 1, lambda u: u])", "1 if x < -1 else relu(x)"),
    ("import flax.linen as nn\ndef f(x): return nn.gelu(x)", "gelu_tanh"),
    ("from jax.nn import gelu as g\ndef f(x): return g(x)", "gelu_tanh"),
    ("def f(x):\n y = x\n y += 1\n return jnp.sin(x) * y", "sin(x)*(x + 1)"),
    (
        "class A(nn.Module):\n  a: float = 0.2\n  def __call__(self, x): return jnp.where(x > 0, x, self.a*x)",
        "lrelu(0.2)",
    ),
    ("class A(Function):\n  @staticmethod\n  def forward(ctx, x):\n    ctx.save_for_backward(x)\n    return -x", "-x"),
    (forward("return self.a * x", init=["self.a = nn.Parameter(torch.randn(1))"]), "a*x"),
    (forward("return self.a * x", init=["self.a = torch.ones(1)", "nn.init.normal_(self.a)"]), "a*x"),
    (forward("return self.a * x", init=["self.a = torch.ones(1)", "self.reset_parameters()"]), "a*x"),
    (forward("return self.a * x", init=["self.a = torch.empty(1)", "nn.init.constant_(self.a, 3)"]), "3*x"),
    (
        forward(
            "return sum(c * x**k for k, c in enumerate(self.c)) / self.c.sum()",
            init=["self.c = nn.Parameter(torch.full((3,), 1.0))", "self.c.data[1] = 2"],
        ),
        "1/4 + x/2 + x^2/4",
    ),
    (forward("return -x if self.mode == 'flip' else x", init=["self.mode = 'Flip'.lower()"]), "-x"),
    (forward("return self.w[0] + self.w[1] * x"), "w_0 + w_1*x"),
    ("Sequential(\n  (0): ReLU(inplace=True)\n  (1): Hardtanh(min_val=-1.0, max_val=2.0)\n)", "clip(x, 0, 2)"),
    ("  (act): GELU(approximate='tanh')", "gelu_tanh"),
    ('"hidden_act": "gelu_pytorch_tanh",', "gelu_tanh"),
    ("def f(x):\n if x > 0: y = x\n elif x < 0: y = 0\n elif x == 0: y = 0\n return y", "relu"),
    ("def f(x):\n np.maximum(x, 0, x)\n return x", "relu"),
    ("gelu(hidden_states) ", "gelu"),
    ("F.elu(a)", "elu"),
    ("nn.ELU(a)", "elu(alpha=a)"),
    ("relu(a)*tanh(a)", "relu(x)*tanh(x)"),
    ("elu(alpha=2)*a", "a*elu(x, 2)"),
    (
        "class A:\n class F:\n  def forward(ctx, x): return F.relu(x)\n def forward(self, x): return self.F.apply(x)",
        "relu",
    ),
    ("ReLU²", "relu2"),
    ('ACT2FN["gelu_new"]', "gelu_tanh"),
    (GATE + "act = Gate().cuda()\nact.beta = 2", "silu(beta=2)"),
    (GATE + "act = Gate(3)\nact(torch.randn(5))", "silu(beta=3)"),
    (forward("return self.f(x)", init=["self.f = nn.ReLU().to('cpu')", "self.float()"]), "relu"),
    (forward("return self.a*x", init=["self.a = 1", "setattr(self, 'a', 2)"]), "2*x"),
    ("def f(a, input): return a*torch.max(input, other=-input)", "a*abs(x)"),
    ("def f(s, t=2): return t*s", "2*x"),
    ("gain*hidden", "gain*x"),
    ("np.piecewise(x, [x < 0], [0, lambda u: u**2])", "relu2"),
    ("f = lambda z: 2z*(z + 1)", "2*x*(x + 1)"),
    ("class A(nn.ReLU):\n def forward(self, x): return super().forward(x)**2", "relu2"),
    ("class A(nn.Hardtanh):\n def __init__(self, inplace=False): super().__init__(0, 20, inplace)", "clip(x, 0, 20)"),
    ("class A(nn.Sequential):\n def __init__(self): super().__init__(nn.ReLU(), nn.Tanh())", "tanh(relu(x))"),
    ("class A(nn.ELU): pass\nA(2)", "elu(alpha=2)"),
    (forward("return self.drop(self.act.forward(x))", init=["self.act, self.drop = nn.ReLU(), nn.Dropout()"]), "relu"),
    (forward("return self.b.a*x", init=["self.b = B()", "self.b.a.normal_()"]) + INNER, "a*x"),
    (forward("y, m = 0*x, x >= 0", "if m.any(): y[m] = x[m]", "if (~m).any(): y[~m] = -x[~m]", "return y"), "abs"),
    (forward("w = F.softmax(torch.zeros(2), dim=0)", "return w[0]*x + w[1]*x.abs()"), "relu"),
    ("x*torch.distributions.Normal(1, 2).cdf(x)", "x*Phi((x - 1)/2)"),
    ("torch.div(x.clamp(-3, 3), 2, rounding_mode='trunc')", "sign(x)*(abs(x) > 2)"),
    ("torch.fmod(x.clamp(-3, 1), 2)", "clip(x, -3, 1) + 2*(x < -2)"),
    ("math.remainder(min(abs(x), 2), 2)", "min(abs(x), 2) - 2*(abs(x) > 1)"),
    ("torch.addcmul(x, x, x, value=3) + torch.atan2(x, 1)", "x + 3x^2 + atan(x)"),
    ("Leaky ReLU", "leaky_relu"),
    ("activation: relu  # the default", "relu"),
    ("def f(x):\n if (y := np.tanh(x)) > 0: return y\n return 0", "relu(tanh(x))"),
    ("def f(x): return α*np.sin(π*x)", "alpha*sin(pi*x)"),
    ("x, a = sp.symbols('x a')\nphi = sp.Max(x, a*x)", "max(x, a*x)"),
    ("y <- tanh(x)", "tanh"),
    ("x[x <= 0] = 0", "relu"),
    ("sigma", "sigmoid"),
    ("terms = [lambda u, k=k: u**k for k in range(3)]\nreturn sum(term(x) for term in terms)", "1 + x + x^2"),
    ("a = 2\ndef f(x, b=a): return b*x\na = 3\nf", "2*x"),
    ("class A:\n def forward(self, x): return x\n def __call__(self, x): return 2*self.forward(x)", "2*x"),
    (forward("[x.add_(c) for c in (1, 2)]", "return x"), "x + 3"),
    (
        forward("return (x[:, None] * self.a[None, :, None]).squeeze(1) + x[None]", init=["self.a = torch.ones(1)"]),
        "2x",
    ),
    (forward("y = x.view(-1, 1)", "y.relu_()", "return (y * y).view_as(x) + x"), "relu(x)^2 + relu(x)"),
    (forward("y = F.relu(x, 2)", "return x + y"), "2*relu(x)"),
    (forward("y = x.clone().gt_(0)", "return y + y"), "2*(x > 0)"),
    (forward("return torch.add(x > 0, x > 1) + torch.mul(x > 0, x > 1)"), "x > 0"),
    ("def f(x): return np.array(x > 0, float) + np.asarray(x > 1, dtype=x.dtype)", "(x > 0) + (x > 1)"),
    ("def f(x):\n y = np.clip(x, 0, 1.2)\n return np.round_(y) + y.astype('i4')", "(x > 1/2) + (x > 1)"),
    ("x*√pi + √|x|", "x*sqrt(pi) + sqrt(abs(x))"),
    ("x^2 sin(x) + e^-x cos(x)", "x**2*sin(x) + exp(-x)*cos(x)"),
]


@pytest.mark.parametrize(("text", "formula"), SAME, ids=[f"{n}-{formula}" for n, (_, formula) in enumerate(SAME)])
def test_code_is_its_formula(text, formula):
    assert nk.Activation(text) == nk.Activation(formula)


def test_keywords_replace_defaults_and_a_class_gives_its_name():
    assert nk.Activation(GATE, beta=3) == nk.Activation("silu(beta=3)")
    assert nk.Activation(GATE, beta="b") == nk.Activation("silu(beta=b)")
    assert nk.Activation(GATE).name == "Gate"


@pytest.mark.parametrize("text", [GATE, r"f(z) = \frac{z}{1 + e^{-\beta z}}"], ids=["code", "LaTeX"])
def test_the_command_takes_it(text):
    result = CliRunner().invoke(main, ["spectrum", text, "--set", "beta=2", "--count", "1", "--csv"])
    assert float(result.output.split(",")[-1]) == pytest.approx(nk.NTK("silu(beta=2)").eigenvalues(2, [0])[0])


REFUSED = [
    ("torch.exp(1j*x)", "imaginary"),
    ("def f(x): return (1j*x).exp()", "imaginary"),
    ("e^-2x", "ambiguous"),
    ("e^-0.5x^2", "ambiguous"),
    ("0.5x2", "ambiguous"),
    ("tanh(ax)", "product"),
    ("2*unheardof", "Unknown"),
    ("x/(1 > exp(-1))", "no real number"),
    ("exp(-x2)", "ambiguous"),
    (forward("return self.act(x)", init=["self.act = Snake(64)"]), "different things by Snake"),
    ("def f(x): return jnp.tanh(gelu(x))", "different things by gelu"),
    ("from numpy import *\ndef f(x): return sinc(x)", "different things by sinc"),
    (forward("return x*hard_sigmoid(x)"), "different things by hard_sigmoid"),
    (forward("return self.act(x)", init=["self.act = Sine()"]), "different things by Sine"),
    ("self.sigma(x)", "__init__"),
    ("self.hardtanh(x)", "__init__"),
    ("alpha*hidden", "Which of alpha, hidden"),
    ("def f(params, h): return params*h", "Which of params, h"),
    ("lambda beta, z: z*tanh(beta*z)", "Which of beta, z"),
    ("def f(x): return np.where(np.isnan(np.sqrt(x)), 0, x)", "isnan"),
    (forward("return x", init=["self.register_forward_hook(lambda m, i, o: 2*o)"]), "hook"),
    ("@jax.grad\ndef f(x): return jnp.tanh(x)", "decorator"),
    *(
        (forward("return self.act(x)", init=[f"layer = self.act = nn.{layer}", change]), "changes a layer")
        for layer, change in [
            ("PReLU()", "self.act.weight.data.fill_(0.1)"),
            ("PReLU()", "nn.init.zeros_(layer.weight)"),
            ("PReLU()", "self.apply(initialize)"),
            ("LeakyReLU()", "self.act.negative_slope = 0.3"),
            ("Sequential()", "self.act.add_module('first', nn.ReLU())"),
        ]
    ),
    *(
        (f"class A(nn.{layer}):\n def __init__(self):\n  super().__init__()\n  {change}", "object itself")
        for layer, change in [
            ("ELU", "self.alpha = 2"),
            ("PReLU", "self.weight.data.fill_(0.1)"),
            ("Sequential", "self.append(nn.ReLU())"),
            ("Sequential", "self.first = nn.ReLU()"),
        ]
    ),
    ("y = x\n  - tanh(x)", "begins with an operator"),
    ("x = 2.0\ny = x*math.tanh(x)", "does not depend"),
    ("def f(x): return np.tanh(x)\ndef f_prime(x): return 1 - f(x)**2", "Which of f, f_prime"),
    ("import cupy as cp\ndef f(x): return cp.sinc(x)", "different things by sinc"),
    ("relu(x, True)", "boolean"),
    ("x + True", "boolean"),
    ("torch.max(x, 0)", "axis"),
    ("x - x.max()", "one variable"),
    ("def f(x): return x[:, None] * x[None, :]", "outer product"),
    ("x.unsqueeze(1).float() - x", "outer product"),
    ("(x.reshape(-1, 1) > 0).astype(float) * x", "outer product"),
    ("x * torch.equal(x, x.abs())", "whole arrays"),
    ("scipy.signal.square(x)", "Unknown function 'scipy.signal.square'"),
    ("scipy.special.hermite(3)(x)", "not known"),
    ("np.random.logistic(x)", "random"),
    ("x.exponential_()", "random"),
    ("torch.xlogy(x, True)", "boolean"),
    (forward("y = mystery(x, inplace=True)", "return x"), "mystery"),
    ("softplus(a)(1 - x)", "ambiguous"),
    ("√x²", "how far the root"),
    ("√relu(x)", "how far the root"),
    ("self.act(x)", "self.act"),
    ("self.leaky_relu(x)", "__init__"),
    (forward("return self.relu(x)", init=["self.relu = Strange()"]), "Strange"),
    (forward("return x - x.mean()"), "one variable"),
    (forward("return x[:, 0]"), "position"),
    (forward("return x[x > 0]"), "mask"),
    (forward("x[x > 0] = x[x < 0]", "return x"), "masks"),
    (forward("return x + torch.randn_like(x)"), "random"),
    (forward("return x if self.flag else -x"), "flag"),
    (forward("if (x > 0).any():", "  return x", "return -x"), "all entries"),
    (forward("if x.dim() == 2:", "  x = x + 1", "if x.dim() == 3:", "  x = x - 1", "return x"), "dim"),
    (forward("return self.c * x", init=["self.c = torch.ones(2)", "self.c[0] = 2"]), "differ"),
    (forward("scramble(x)", "return x"), "scramble"),
    (forward("return x, x"), "several"),
    (forward("x + 1"), "no value"),
    (forward("while x > 0:", "  x = x - 1", "return x"), "while"),
    (forward("for i in range(10**9):", "  x = x + 1", "return x"), "range"),
    (forward("for i in range(999):", " for j in range(999):", "  pass", "return x"), "steps"),
    (forward("for i in range(8):", " if x > i:", "  pass", "return x"), "ways"),
    ("def f(x):\n y = x\n y *= 2\n return x + y", "Copy it"),
    ("def f(x): return f(x)", "nested"),
    ("def f(x): return x\ndef g(x): return -x", "Which of f, g"),
    ("def f(x):\n    y = (x\n    return y", "not valid Python"),
    ("import os\ndef f(x): return os.getpid()", "getpid"),
    ("Swish(\n  (gate): Sigmoid()\n)", "printed form"),
    *((name, "takes one variable") for name in ("softmax", "F.glu(x)", "nn.Softmax(dim=1)", "SwiGLU", "gated-gelu")),
]


@pytest.mark.parametrize(("text", "message"), REFUSED, ids=[f"{n}-{words}" for n, (_, words) in enumerate(REFUSED)])
def test_refusals_name_the_cause(text, message):
    with pytest.raises(nk.InvalidInput, match=message):
        nk.Activation(text)


def test_text_is_never_run(tmp_path):
    path = tmp_path / "written"
    write = f"open({str(path)!r}, 'w')"
    assert nk.Activation(f"{write}\n@{write}\ndef f(x: {write}, a={write}): return x") == nk.Activation("x")
    assert not path.exists()


STATEMENTS = """
    y = x | y = x.clone() | x = y | y = y.detach() | y += x | x *= 0.5 | y -= 1 | y = y * x / 4 | y.mul_(-2)
    y.add_(x, alpha=3) | x.clamp_(-1, 2) | F.relu(y, inplace=True) | y = F.leaky_relu(x, 0.3) - y | y = y.tanh()
    y = F.relu_(x) + y + x | y = x + y + x.neg_() | m = x > 0.25 | m = (y < 1) & ~m | m = m + (x < -2)
    m = m * (y > 0.1)
    y[m] = x[m] ** 2 | x[~m] *= 3 | y[m] = 1.5 | y = y.where(m, x) | y = torch.where(m, -y, x) | y.masked_fill_(m, 2)
    y = m.float() * x + y | y = torch.max(x, torch.tensor(0.5)) | y = nn.Hardtanh(-2, 1, True)(x) | x, y = y, x
    y = torch.lerp(x, y, 0.25) | y = y + x.clamp(-2.5, 2.5).long() | y = sum(c * x for c in (1, 2))
    y = y.clone(); y[m] = 0
    if m.any(): y[m] = -1 | if x.dim() == 0: x = x.unsqueeze(0) | torch.sin(x, out=y) | y = F.softplus(y, 2, 1)
"""
POINTS = np.array([-4.31, -2.17, -1.13, -0.59, -0.07, 0.11, 0.43, 0.83, 1.37, 2.29, 3.71])


@settings(max_examples=2 * settings().max_examples)
@given(
    st.lists(st.sampled_from([s.strip() for s in STATEMENTS.replace("\n", "|").split("|") if s.strip()]), max_size=6)
)
def test_random_code_meets_its_own_values(statements):
    torch = pytest.importorskip("torch")
    text = forward("y, m = torch.ones_like(x), x > 0", *statements, "return x + 2 * y")
    names = {"torch": torch, "nn": torch.nn, "F": torch.nn.functional}
    exec(text, names)
    try:
        expected = names["A"]()(torch.tensor(POINTS)).numpy()
    except RuntimeError:  # PyTorch refuses some overlaps of memory.
        assume(False)
    formula = read_formula(text, nk.x, FUNCTIONS)
    values = [float(substituted(formula, {nk.x: sympy.Rational(str(point))})) for point in POINTS]
    np.testing.assert_allclose(values, expected, rtol=1e-10, atol=1e-12)


@settings(max_examples=6 * settings().max_examples)
@given(st.sampled_from([text for text, _ in SAME]), st.sampled_from([text for text, _ in SAME]), st.data())
def test_spliced_code_gives_a_formula_or_an_error(first, second, data):
    words, others = (re.findall(r"\w+|\s+|.", text) for text in (first, second))
    start, other = (data.draw(st.integers(0, len(items) - 1)) for items in (words, others))
    words[start : start + data.draw(st.integers(0, 3))] = others[other : other + data.draw(st.integers(0, 3))]
    with contextlib.suppress(nk.Error):
        assert isinstance(read_formula("".join(words), nk.x, FUNCTIONS), sympy.Expr)
