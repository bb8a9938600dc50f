"""Functions and modules as people write them, against the formula that each is meant to be."""

import functools
import math
import queue
import random
import sys
from concurrent.futures import ThreadPoolExecutor
from math import expm1

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.special
import scipy.stats
import sympy
import torch
import torch.nn.functional as F
from torch import nn

import proofs_checks
import symbolic_nk as nk
from symbolic_nk.reading.objects import primitives

ELU, RELU, LEAKY = "x if x > 0 else exp(x) - 1", "max(0, x)", "x if x > 0 else x/10"
OURS = nk.Activation(RELU)
GELU_TANH = "x*(1 + tanh(sqrt(2/pi)*(x + 0.044715*x^3)))/2"


def masked_numpy(x):
    x = np.asarray(x, dtype=float)
    out = np.zeros(x.shape)
    out[x > 0] = x[x > 0]
    out[x < -1] += np.exp(x[x < -1])
    return out


def masked_torch(x):
    out, positive = torch.empty_like(x), x > 0
    if positive.any():
        out[positive] = x[positive]
    out[~positive] = torch.expm1(x[~positive])
    return out


def through_a_view(x):
    flat = x.view(-1)
    flat[torch.where(flat < 0)] *= 0.1
    return x


def rebinding(x):
    y = x
    y *= 2
    return x + y if x > 0 else 0.0


def importing(x):
    from math import tanh

    return tanh(x)


def staircase(x):
    for step in range(12):
        if x < step:
            return step
    return 12


class Scalar:
    def __init__(self, alpha):
        self.alpha = alpha

    def left(self, x):
        return self.alpha * expm1(x)

    def __call__(self, x):
        return x if x > 0 else self.left(float(x))


class Library:
    @staticmethod
    def sigmoid(x):
        return 1 / (1 + math.exp(-x))

    @staticmethod
    def swish(x):
        return x * Library.sigmoid(x)


class PerChannel(nn.Module):
    def __init__(self, values):
        super().__init__()
        self.alpha = nn.Parameter(torch.tensor(values).view(1, -1, 1, 1))

    def forward(self, x):
        _, _, _, _ = x.shape
        return torch.where(x > 0, x, self.alpha * torch.expm1(x * (1 / self.alpha)))


class Surrogate(torch.autograd.Function):
    @staticmethod
    def forward(ctx, x):
        ctx.save_for_backward(x)
        return x.clamp(min=0)

    @staticmethod
    def backward(ctx, gradient):
        return gradient


def scripted(x, slope: float = 0.1):
    return torch.where(x > 0, x, slope * x)


READINGS = {
    "ufunc": (np.tanh, "tanh(x)"),
    "scipy": (lambda x: x * scipy.special.expit(x), "x/(1 + exp(-x))"),
    "normal": (lambda x: x * scipy.stats.norm.cdf(x), "x*Phi(x)"),
    "normal's method": (scipy.stats.norm.cdf, "Phi(x)"),
    "frozen normal": (lambda x: scipy.stats.norm(1, 2).cdf(x), "Phi((x - 1)/2)"),
    "base 2": (lambda x: np.logaddexp2(0, x), "log2(1 + 2^x)"),
    "math": (math.erf, "erf(x)"),
    "if": (lambda x: x if x > 0 else math.exp(x) - 1, ELU),
    "max and min": (lambda x: min(max(x, -1), 1 / 3), "clip(x, -1, 1/3)"),
    "and": (lambda x: x if x > 0 and math.log(x) < 1 else 0, "x if 0 < x < e else 0"),
    "one point": (lambda x: 1.0 if x == 0 else math.sin(x) / x, "sin(x)/x"),
    "many paths": (staircase, "clip(floor(clip(x, -1, 12)) + 1, 0, 12)"),
    "methods": (Scalar(1), ELU),
    "import inside": (importing, "tanh(x)"),
    "rebinding": (rebinding, "3*max(0, x)"),
    "vectorize": (np.vectorize(lambda x: max(x, 0.0)), RELU),
    "comprehension": (lambda x: np.array([max(v, 0) for v in x]), RELU),
    "list": (lambda x: np.max([0, x]), RELU),
    "numpy masks": (masked_numpy, "exp(x) if x < -1 else max(0, x)"),
    "sum of masks": (lambda x: ((x > 0) + (x > 1)) * x, RELU),  # NumPy adds truth values by `or`.
    "piecewise": (lambda x: np.piecewise(x, [x < 1, x < 0], [2, np.sin, 3]), "sin(x) if x < 0 else 2 if x < 1 else 3"),
    "interp": (lambda x: np.interp(x, [0, 1, 2], [0, 0.3, 1]), "clip(max(0.3x, 0.7x - 0.4), 0, 1)"),
    "overflow": (lambda x: np.exp(x) / (1 + np.exp(x)), "exp(x)/(1 + exp(x))"),
    "computed constants": (lambda x: x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3))) / 2, GELU_TANH),
    "written constants": (lambda x: 0.7978845608028654 * x, "0.7978845608028654*x"),
    "pieces that meet": (lambda x: np.sin(np.clip(x, -np.pi / 2, np.pi / 2)), "sin(clip(x, -pi/2, pi/2))"),
    "large integer": (lambda x: np.tanh(x) / math.factorial(25), "tanh(x)/factorial(25)"),
    "logsumexp": (lambda x: scipy.special.logsumexp([0 * x, x], axis=0), "log(1 + exp(x))"),
    "ours": (lambda x: OURS(2 * x) + OURS.odd(x) * OURS.derivative()(x), "max(0, 5x/2)"),
    "clamp against overflow": (lambda x: x * x.clamp(max=88).exp().tanh(), "x*tanh(exp(min(x, 88)))"),
    "half": (nn.PReLU(init=0.375).bfloat16(), "x if x > 0 else 3x/8"),
    "sympy": (lambda x: sympy.Symbol("a", real=True) * sympy.tanh(x), "a*tanh(x)"),
    "in place": (nn.ReLU(True), RELU),
    "class": (nn.ELU, ELU),
    "sequential": (nn.Sequential(nn.Tanh(), nn.Dropout().eval(), nn.ReLU()), "max(0, tanh(x))"),
    "float32": (nn.PReLU(64, init=0.1), LEAKY),
    "widened": (nn.PReLU(init=0.1).double(), LEAKY),
    "images": (PerChannel([0.3] * 5), "x if x > 0 else 0.3*(exp(x/0.3) - 1)"),
    "running statistics": (nn.BatchNorm2d(7, eps=3).eval(), "x/2"),
    "torch masks": (masked_torch, ELU),
    "view": (through_a_view, LEAKY),
    "torch if": (lambda x: x if x > 0 else torch.exp(x) - 1, ELU),
    "casts": (lambda x: x.clamp(-1.5, 1.5).long() + (x > 2).float(), "sign(x)*(abs(x) > 1) + (x > 2)"),
    "half to even": (lambda x: x + x.clamp(0, 0.5).round(), "x"),
    "table": (lambda x: torch.tensor([0.0, 1, 5])[x.clamp(0, 2).long()], "(x > 1) + 4*(x > 2)"),
    "maxout": (lambda x: torch.stack([x, x / 10], -1).max(-1).values, LEAKY),
    "powers": (lambda x: x[..., None] ** torch.arange(3) @ torch.tensor([1.0, 2, 3]), "1 + 2x + 3x^2"),
    "autograd": (Surrogate.apply, RELU),
    "partial": (functools.partial(F.gelu, approximate="tanh"), GELU_TANH),
    "overflow switch": (nn.Softplus(), "log(1 + exp(x))"),
    "low switch": (nn.Softplus(2, 5), "x if 2x > 5 else log(1 + exp(2x))/2"),
    "own switch": (lambda x: torch.where(x > 20, x, x.exp().log1p()), "x if x > 20 else log(1 + exp(x))"),
    "sinc": (lambda x: x.sinc(), "sin(pi*x)/(pi*x)"),
    "jax if": (lambda x: x if x > 0 else jnp.expm1(x), ELU),
    "jax mask": (lambda x: x.at[x < 0].set(0), RELU),
    "jax update": (lambda x: x.at[x < 0].multiply(0.1), LEAKY),
    "jax cond": (lambda x: jax.lax.cond(x > 0, lambda u: u, jnp.expm1, x), ELU),
    "jit": (jax.jit(lambda x: jnp.stack([x, x * x], -1) @ jnp.array([0.1, 0.3])), "0.1x + 0.3x^2"),
    "select": (lambda x: jnp.select([x < 0, x < 1], [0.0, x], 1.0), "clip(x, 0, 1)"),
    "scan": (lambda x: jnp.polyval(jnp.array([1.0, 2, 3]), x), "x^2 + 2x + 3"),
    "hypot": (lambda x: jnp.hypot(x, 1), "sqrt(x^2 + 1)"),
    "static methods": (lambda x: Library.swish(x), "x/(1 + exp(-x))"),
    "exact gelu": (functools.partial(jax.nn.gelu, approximate=False), "x*(1 + erf(x/sqrt(2)))/2"),
}


@pytest.mark.parametrize(("function", "formula"), READINGS.values(), ids=READINGS)
def test_readings(function, formula):
    assert nk.Activation(function) == nk.Activation(formula)


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_torchscript():
    assert nk.Activation(torch.jit.script(scripted)) == nk.Activation(LEAKY)
    assert nk.Activation(torch.jit.script(nn.PReLU(3, init=0.1))) == nk.Activation(LEAKY)


def halving(x):
    while x > 1:
        x = x / 2
    return x


def half_set(x):
    out = np.empty_like(x)
    out[x > 0] = 1
    return out


class Counting(nn.Module):
    calls = 0

    def forward(self, x):
        self.calls += 1
        return self.calls * x


REFUSALS = {
    "softmax": (lambda x: np.exp(x) / np.sum(np.exp(x)), "not elementwise"),
    "mean mask": (lambda x: x * (x > x.mean()), "not elementwise"),
    "flip": (lambda x: x.flip(-1), "not elementwise"),
    "pooling": (lambda x: x * x.reshape(*x.shape[:2], -1).mean(-1).view(*x.shape[:2], *[1] * (x.ndim - 2)), "not ele"),
    "concatenation": (lambda x: torch.cat([x.relu(), (-x).relu()], 1), "not elementwise"),
    "channels": (PerChannel([0.3, 0.3, 0.4]), "differs from entry to entry"),
    "branch on all": (lambda x: x if x.max() < 500 else x / 2, "does not match"),
    "shape": (lambda x: x / len(x), "does not match"),
    "state": (Counting(), "does not match"),
    "own generator": (lambda x: x + np.random.default_rng().random(), "deterministic"),
    "training": (nn.RReLU(), "not deterministic"),
    "key": (lambda x: x + jax.random.normal(jax.random.key(0), x.shape), "not deterministic"),
    "complex": (lambda x: torch.exp(1j * x), "not real"),
    "complex step": (lambda x: np.exp(1j * x).real, "not real"),
    "domain": (math.log, "not real"),
    "hidden NaN": (lambda x: (x > 0) * np.sqrt(x) ** 2, "not real"),
    "gamma": (torch.lgamma, "lgamma, which has no formula"),
    "floor": (np.floor, "infinitely many"),
    "loop": (halving, "loops without end"),
    "unset": (half_set, "unset"),
    "raises": (lambda x: x if x > 0 else [][0], "fails where x <= 0"),
    "leaves": (lambda x: torch.from_numpy(np.tanh(x.numpy())), "out of PyTorch"),
    "two arguments": (lambda x, y: x, "cannot be traced"),
    "list": (nn.ModuleList([nn.ReLU()]), "several activations"),
    "lazy": (nn.LazyBatchNorm1d(), "first call"),
    "class": (nn.Threshold, "needs arguments"),
}


@pytest.mark.parametrize(("function", "reason"), REFUSALS.values(), ids=REFUSALS)
def test_refusals(function, reason):
    with pytest.raises(nk.InvalidInput, match=reason):
        nk.Activation(function)


def test_values_are_compared_beside_each_kink():
    def function(x):
        result = np.maximum(x, 3.21)
        return result + 1e-4 * (abs(x - 3.21) < 0.01) if type(x) is np.ndarray else result

    with pytest.raises(nk.InvalidInput, match=r"does not match .* at x = 3\.2"):
        nk.Activation(function)


def test_a_wrong_primitive_is_caught(sabotage):
    sabotage(primitives, "_PRIMITIVES", primitives._PRIMITIVES | {"expm1": lambda u: sympy.exp(u) - 1 + u**2 / 10**6})
    with pytest.raises(nk.InvalidInput, match="does not match"):
        nk.Activation(nn.ELU())


def test_the_object_is_left_unchanged():
    class Recording(nn.Module):
        def __init__(self):
            super().__init__()
            self.slope, self.seen = nn.Parameter(torch.tensor(2.0)), []
            self.register_buffer("calls", torch.zeros(()))

        def forward(self, x):
            self.calls += 1
            self.seen.append(x)
            self.last = x
            self.slope.data.clamp_(max=0.1)
            return F.leaky_relu(x, self.slope.item())

    module, norm = Recording(), nn.BatchNorm2d(4)
    assert nk.Activation(module) == nk.Activation(lambda x: module(x)) == nk.Activation(LEAKY)
    assert (module.slope.item(), module.calls.item(), module.seen, module.training) == (2, 0, [], True)
    assert not hasattr(module, "last")
    with pytest.raises(nk.InvalidInput, match="not elementwise"):
        nk.Activation(lambda x: norm(x))
    assert not norm.running_mean.any() and norm.num_batches_tracked == 0


@pytest.mark.parametrize("draw", [random.random, lambda: np.random.rand(), lambda: torch.rand(()).item()])
def test_global_generators_are_left_unchanged(draw):
    def seed():
        return random.seed(1), np.random.seed(1), torch.manual_seed(1)

    seed()
    expected = draw()
    seed()
    with pytest.raises(nk.InvalidInput, match="not deterministic"):
        nk.Activation(lambda x: x if draw() < 2 else 0 * x)
    assert draw() == expected


def test_another_threads_draws_are_neither_blamed_nor_undone():
    drawn = queue.SimpleQueue()
    with ThreadPoolExecutor(1) as pool:
        pool.submit(int)  # This starts the thread.

        def function(x):
            pool.submit(eval, "put(__import__('random').random())", {"put": drawn.put}).result()
            return np.tanh(x)

        assert nk.Activation(function) == nk.Activation("tanh")
        with pytest.raises(nk.InvalidInput, match="not deterministic"):
            nk.Activation(lambda x: x if random.random() < 2 else 0 * x)
    numbers = [drawn.get() for _ in range(drawn.qsize())]
    assert len(set(numbers)) == len(numbers) > 1


def test_a_report_has_eigenvalues_though_its_law_has_no_digits():
    assert "NTK μ_l" in str(nk.analyze("x*tanh(exp(min(x, 88)))", degrees=[1]))


@pytest.mark.parametrize("outer", ["tanh", "erf", "sigmoid"])
@pytest.mark.parametrize("bound", [88, 700])
def test_a_clamp_is_a_kink_however_flat_the_function_is_there(outer, bound):
    phi = nk.Activation(f"x*{outer}(exp(min(x, {bound})))")
    assert (phi.kinks, phi.smoothness) == ((bound,), 1)
    assert nk.NTK(phi).rkhs(2) == nk.NTK("relu(x - 1)").rkhs(2)


def test_math_itself_is_never_replaced():
    seen = queue.SimpleQueue()

    def function(x):
        here = sys.modules[__name__]  # what any other thread would see
        seen.put((sys.modules["math"].exp, here.math, here.expm1))
        return math.exp(x) + expm1(x)

    assert nk.Activation(function) == nk.Activation("2*exp(x) - 1")
    assert {seen.get() for _ in range(seen.qsize())} == {(math.exp, math, expm1)}


def test_every_entry_point_takes_objects():
    chain, layers = nn.Sequential(nn.Tanh(), nn.ReLU()), nn.ModuleList([nn.ReLU(), nn.ELU()])
    assert nk.NTK(chain) == nk.NTK("max(0, tanh(x))")
    assert nk.NNGP(layers) == nk.NNGP([F.relu, jax.nn.elu]) == nk.NNGP([RELU, ELU])
    assert nk.Dual(nn.ReLU()) == nk.Dual(RELU)
    assert nk.hermite_coefficient(F.relu, 1) == sympy.S.Half
    assert [str(row.ntk) for row in nk.compare(layers).rows] == ["H^(3/2)(S^2)", "H^(5/2)(S^2)"]
    assert [row.name for row in nk.compare(nn.ModuleDict({"mine": nn.ReLU()})).rows] == ["mine"]
    with pytest.raises(nk.InvalidInput, match="For one, use analyze"):
        nk.compare(chain)
    assert "H^(3/2)" in str(nk.analyze(nn.ReLU()))
    assert "confirmed" in str(proofs_checks.verify(nn.Hardtanh(), ids=["library-jumps"]))
