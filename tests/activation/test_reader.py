"""What people type, what is refused, and that nothing but an activation or an error comes out."""

import contextlib
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Abs, Max, Min, Piecewise, Rational, erf, exp, log, sin, sqrt, tanh

import symbolic_nk as nk
from symbolic_nk import x
from symbolic_nk.reading.numbers import exact, whole_number

a, alpha = sympy.symbols("a alpha", real=True)
RELU = Max(0, x)

SPELLINGS = [
    ("ReLU", RELU),
    ("np.maximum(0, x)", RELU),
    ("torch.clamp(x, min=0)", RELU),
    ("np.clip(x, 0, np.inf)", RELU),
    ("F.relu(x, inplace=True)", RELU),
    ("(x > 0) * x", RELU),
    ("(x > 0).float() * x  # gate", RELU),
    ("x*Heaviside(x, 1)", RELU),
    ("Piecewise((0, (x > -oo) & (x < 0)), (x, True))", RELU),
    ("torch.nn.LeakyReLU(0.1)(x)", Max(x, x / 10)),
    ("jnp.where(x > 0, x, 0.1*x)", Max(x, x / 10)),
    ("lambda z, a=0.1: max(a*z, z)", Max(x, x / 10)),
    ("x.clamp(min=-1, max=1)", Min(1, Max(-1, x))),
    ("x if (x > 1) | (x < -1) else 0", Piecewise((x, Abs(x) > 1), (0, True))),
    ("x if 0 < x < 1 else 0", Piecewise((0, x < 0), (x, x < 1), (0, True))),
    ("2x|x|", 2 * x * Abs(x)),
    ("||x| − 1|", Abs(Abs(x) - 1)),
    ("φ(u) = u²", x**2),
    ("αx", alpha * x),
    ("xσ(αx)", x / (1 + exp(-alpha * x))),
    ("\ufeffx*norm.cdf(x)", x * ((1 + erf(x / sqrt(2))) / 2)),
    ("x + 2sin^2(3x) - tanh²(x(1 - x))", x + 2 * sin(3 * x) ** 2 - tanh(x * (1 - x)) ** 2),
    ("x/2 + 2x", 5 * x / 2),
    ("a(exp(x) - 1)", a * (exp(x) - 1)),
    ("x(1 - x)^2", x * (1 - x) ** 2),
    ("0.5x(1 + erf(x/√2))", x * (1 + erf(x / sqrt(2))) / 2),
    ("e^{-x^2}", exp(-(x**2))),
    ("TANH(X)", tanh(x)),
    ("tanh(z)", tanh(x)),
    ("relu(x)^2 + tanh(x)", RELU**2 + tanh(x)),
    ("softplus(x) - softplus(0)", log(1 + exp(x)) - log(2)),
    ("elu(α=1/2)", Piecewise((x, x > 0), ((exp(x) - 1) / 2, True))),
    ("np.sinc(x)", sin(sympy.pi * x) / (sympy.pi * x)),
    ("exp(2)", exp(2)),
    ("2ˣ + e⁻ˣ + α₁x", 2**x + exp(-x) + sympy.Symbol("alpha1", real=True) * x),
    ("σ²(x) + tan⁻¹(x) + ReLU^1.5(x)", 1 / (1 + exp(-x)) ** 2 + sympy.atan(x) + RELU ** Rational(3, 2)),
    ("0.5x[1 + tanh[2x]] + max[0, x] + x[x > 0]", x * (1 + tanh(2 * x)) / 2 + 2 * RELU),
    ("Leaky ReLU(x) + hard-tanh(x)", Max(x, x / 100) + Min(1, Max(-1, x))),
    ("h-swish[u; a] = a∣u∣", a * Abs(x)),
    ("f: u ↦ u.^2 ./ 2", x**2 / 2),
    ("2[a + 1]x", 2 * (a + 1) * x),
    ("'x*tanh(x)'", x * tanh(x)),
    ("x *= tanh(x)", x * tanh(x)),
    ("a(x/2)^2 + log(e - 1)", a * x**2 / 4 + log(sympy.E - 1)),
    ("0.12345678901234567890123*x", Rational(12345678901234567890123, 10**23) * x),
]


@pytest.mark.parametrize(("text", "expr"), SPELLINGS, ids=[text for text, _ in SPELLINGS])
def test_spellings(text, expr):
    assert nk.Activation(text) == nk.Activation(expr)


@pytest.mark.parametrize("text", ["selu", "sign", "relu6", "elu(alpha=a)", "max(x, cos(x))", "min(exp(x), 2)"])
def test_what_is_printed_reads_back(text):
    phi = nk.Activation(text)
    assert nk.Activation(str(phi)) == nk.Activation(str(phi.expr)) == nk.Activation(phi.expr) == phi


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("rleu", "Did you mean relu"),
        ("exp(-x^2/2s^2)", "denominator"),
        ("1/2x", "denominator"),
        ("x + rleu", "Did you mean relu"),
        ("tnah(x)", "Did you mean tanh"),
        ("exp(ax)", "a\\*x"),
        *((text, "product") for text in ("sin(w0x)", "f(z) = max(az, z)", "x + ae^x", "x*sigmoid(betax)")),
        *((text, "function or a factor") for text in ("x*θ(x - 1)", "P2(2x)", "a(x)")),
        *((text, "ambiguous") for text in ("1½x", "0.5f*x", "f(x) = x^2  (2)", "e^-x^2/2", "exp^2(x)", "tanh^(n)(x)")),
        *((text, "Unknown function") for text in ("h_sigmoid", "theta", "h_swish(x + 1)")),
        ("x*sinx", "sin\\(x\\)"),
        ("1/(1+e−x)", "lost its exponent"),
        ("|2|x|-1|", "which bars"),
        ("σ²(1 + x)", "parameter or the sigmoid"),
        ("relu(x)\ntanh(x)", "no operator"),
        ("y = max(a*x, x); a = 0.1", "does not depend"),
        ("xp.maximum(x, 0)", "library"),
        ("clamp(-1, 1, x)", "value first"),
        ("a*z", "variable"),
        ("sin x", "brackets"),
        ("(x", "brackets"),
        ("", "Cannot read"),
        ("elu(beta=1)", "alpha"),
        ("celu(alpha=0)", "divides by zero"),
        ("__import__('os').getcwd()", "character"),
        ("9**9**9**9", "exponent"),
        ("x**(10**9)", "exponent"),
        ("exp(10**9*log(9))", "exponent"),
        ("((1 + x)**1000 + 1)**1000", "powers"),
        ("exp(exp(exp(exp(10))))", "digits"),
        ("1e999999999", "digits"),
        pytest.param("(" * 10_000 + "x" + ")" * 10_000, "longer", id="10,000 brackets"),
        pytest.param("(" * 4_000 + "x" + ")" * 4_000, "nested", id="4,000 brackets"),
        pytest.param("-" * 9_000 + "x", "nested", id="9,000 signs"),
        pytest.param("silu(" * 40 + "x" + ")" * 40, "parts", id="doubling"),
    ],
)
def test_refusals_name_the_cause(text, message):
    with pytest.raises(nk.InvalidInput, match=message):
        nk.Activation(text)


def test_a_long_sum_is_not_a_deep_formula():
    assert nk.Activation("+".join(["x"] * 900)) == nk.Activation(900 * x)


def test_python_functions():
    assert nk.Activation(lambda u: u * sympy.tanh(u) + 0.1 * abs(u)) == nk.Activation("x*tanh(x) + |x|/10")
    with pytest.raises(nk.InvalidInput, match="formula as text"):
        nk.Activation(lambda u, v: u * v)


WORDS = """x x x a 0 1 2 0.5 1e3 + - * / ^ ( ( ) ) ) , | < > == if else and not & ~ = . [ ] : lambda pi oo None
True 'tanh' relu( elu( gelu( exp( log( sqrt( max( clip( where( sin( floor( Piecewise( sign( polynomial( alpha"""


@settings(max_examples=8 * settings().max_examples)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join) | st.text(max_size=12))
def test_any_text_gives_an_activation_or_an_error(text):
    with contextlib.suppress(nk.Error):
        assert nk.Activation(text + ")" * (text.count("(") - text.count(")"))).pieces


@pytest.mark.parametrize(
    "value", [0.1, np.float32(0.1), np.array(0.1), "1/10", "0.1", Fraction(1, 10), sympy.Float(0.1), mpmath.mpf(0.1)]
)
def test_a_float_is_the_decimal_that_it_prints_as(value):
    assert exact(value, "a") == Rational(1, 10)


@pytest.mark.parametrize("value", [None, True, 1j, float("nan"), float("inf"), "sqrt(-1)", "1/0", [1], sympy.oo])
def test_what_is_no_real_number(value):
    with pytest.raises(nk.InvalidInput, match="sigma"):
        exact(value, "sigma")


def test_whole_numbers():
    assert [whole_number(value, "n", 0, 9) for value in (3, np.int8(3), sympy.S(3), "3")] == [3] * 4
    for value in (10, -1, 2.5, True, None, 10**5000):
        with pytest.raises(nk.InvalidInput, match="n must be an integer from 0 to 9"):
            whole_number(value, "n", 0, 9)
