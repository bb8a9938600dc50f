"""LaTeX as papers write it, against the same formula in plain text."""

import contextlib

import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st

import symbolic_nk as nk
from symbolic_nk.activation.catalogue import FUNCTIONS
from symbolic_nk.reading.reader import read_formula

SAME = [
    (r"$\frac{x}{1 + e^{-x}}$", "silu"),
    (r"\[ \operatorname{GELU}(x) = x\,\Phi(x) \approx x \sigma(1.702x). \]", "x*Phi(x)"),
    (r"0.5x\left(1+\tanh\left[\sqrt{2/\pi}\left(x+0.044715x^{3}\right)\right]\right)", "gelu_tanh"),
    (r"\begin{equation}\label{eq:f} f(z; \beta) := z \cdot \sigma(\beta z) \end{equation}", "silu(beta=beta)"),
    (r"\max\{0, x\} + \min(0, \alpha x)", "max(0, x) + min(0, alpha*x)"),
    (r"f(x) = \begin{cases} x & \text{if } x > 0, \\ a(e^x - 1) & \text{otherwise}. \end{cases}", "elu(alpha=a)"),
    (r"\left\{\begin{array}{ll} 0, & x \le 0 \\[2pt] x, & 0 < x < 6 \\ 6, & x \geq 6\end{array}\right.", "relu6"),
    (r"\begin{cases} x & x \in [-1, 1] \\ \mathrm{sgn}(x) & \text{for $|x| > 1$} \end{cases}", "hardtanh"),
    (r"\begin{cases} x & x < -1 \text{ or } x > 1 \\ 0 & \text{else}\end{cases}", "hardshrink(1)"),
    (r"\dfrac{x}{1 + \left| x \right|}", "softsign"),
    (r"\big| |x| - 1 \big| + \lvert x \rvert x", "abs(abs(x) - 1) + abs(x)*x"),
    (r"x + \frac1a \sin^2(ax)", "snake(a=a)"),
    (r"\sin 2x \cos x + \tan^{-1} x", "sin(2*x)*cos(x) + atan(x)"),
    (r"x \tanh(\ln(1 + \mathrm{e}^x))", "mish"),
    (r"\phi^{(l)}(x) = \max(0, x²) + \text{min\_val}", "x**2 + min_val"),
    (r"\text{GELU}(x) = xP(X \le x) = x\Phi(x) \approx x", "x*Phi(x)"),
    (r"f(x) \approx \mathbf{x} \odot {1 \over 1 + |x|}", "softsign"),
    (r"x \mathbf{1}_{[0, \infty)}(x) + \mathbb{1}_{x > 1}(x)", "relu(x) + (x > 1)"),
    (r"x \chi_{x > 0} + I(x \ge 1) + 1_{x > 2} + a(x > 3)", "relu(x) + (x > 1) + (x > 2) + a*(x > 3)"),
    (r"[x]_+^2", "relu2"),
    (r"\alpha_{\text{min}}(1 + x_i^+) + \mathbb{1}[\mathrm{sgn}(x_i) = 1]", "alpha_min*(1 + relu(x)) + (x > 0)"),
    ("x_+^2 + (x - 1)⁺ + (x - 2)₊", "relu(x)^2 + relu(x - 1) + relu(x - 2)"),
    (r"{\displaystyle \sigma (x)\doteq {\frac {1}{1+e^{-x}}}}", "sigmoid"),
    (r":math:`x \sigma{\left(2 x \right)}`", "silu(beta=2)"),
    (r"\\frac{x}{1+e^{-x}}", "silu"),
    (r"\text{Leaky ReLU}(x) + \mathrm{hard}\,\mathrm{tanh}(x)", "leaky_relu(x) + hardtanh(x)"),
    (r"\left|2|x| - 1\right|", "abs(2*abs(x) - 1)"),
    (r"f(x) \stackrel{\text{def}}{=} \boxed{\tanh x}, \quad \forall x \in \mathbb{R}", "tanh"),
    (r"\left\{ {\begin{array}{*{20}c} x & {x > 0} \cr 0 & \text{o.w.} \end{array}} \right.", "relu"),
    (r"\begin{cases} \frac{\sin x}{x} & \text{If } x \neq 0 \\ 1 & (x = 0) \end{cases}", "sinc(x)"),
    (r"\max(0, x_i) + a_i \min(0, x_i)", "leaky_relu(x, a_i)"),
    (r"\begin{cases} 0 & \text{otherwise} \\ 1 & 2x + 1 \in [0, 1] \end{cases}", "-1/2 < x < 0"),
    (r"\mathrm{tanh(x-1)} + \text{Leaky-ReLU}(x)", "tanh(x - 1) + leaky_relu(x)"),
    (r"\cos x \, \mathbb{1}_{x > 1} + |(x)^+|", "cos(x)*(x > 1) + relu(x)"),
    (r"\log_2(1 + 2^x)", "log(1 + 2**x)/log(2)"),
    (r"\tfrac12 xe^{-x^2/2}", "x*exp(-x**2/2)/2"),
    (r"(x)_+^2 - [x - 1]_{+}", "relu(x)**2 - relu(x - 1)"),
    (r"x \, \mathbb{1}_{\{x > 0\}} + \mathbf{1}[x > 1]", "relu(x) + (x > 1)"),
    (r"\alpha_{p} \text{ReLU}(x)^2 + \lambda", "alpha_p*relu(x)**2 + lamda"),
    (r"x \frac{\mathrm{ReLU6}(x + 3)}{6}", "x*relu6(x + 3)/6"),
    (r"u \mapsto \exp\{-u^2\}", "gaussian"),
    (r"\exp\left(-\frac{x^2}{2}\right) \sigma^2 \cdot (1 + x)", "exp(-x**2/2)*sigma**2*(1 + x)"),
    (r"\sigma(a)(1 + x)^2", "sigmoid(a)*(1 + x)**2"),
    (r"\text{Mish}(x_i) = x_i \cdot tanh(softplus(x_i))", "mish"),
    (r"\begin{aligned} f(x) &= x \\ &\quad + \tanh x \\ &= 1 \end{aligned}", "x + tanh(x)"),
]


@pytest.mark.parametrize(("latex", "formula"), SAME, ids=[formula for _, formula in SAME])
def test_latex_is_its_formula(latex, formula):
    assert nk.Activation(latex) == nk.Activation(formula)


@pytest.mark.parametrize("name", ["elu", "selu", "relu6", "gelu", "mish", "softsign", "hardswish", "sparse_plus"])
def test_what_a_notebook_shows_reads_back(name):
    assert nk.Activation(nk.Activation(name)._repr_latex_()) == nk.Activation(name)


@pytest.mark.parametrize(
    ("latex", "message"),
    [
        (r"\frac{x}{2", "not complete"),
        (r"\alpha_+ x", "name or a positive part"),
        (r"x \vee 0", r"\\max"),
        (r"\left( f(x) = \tanh x \right)", "equation"),
        (r"\text{shifted softplus}(x)", "Unknown function"),
        (r"\sin{\omega}x", "argument of sin"),
        (r"\tanh x^{(l)}", "layer"),
        (r"\max(0, w^T x)", "transpose"),
        (r"1\frac{1}{2} x", "sum or a product"),
        (r"$|2|x| - 1|$", "bars"),
        (r"\begin{cases} x & x > 0, x < 1 \\ 0 & \text{else} \end{cases}", "comma"),
        (r"\sum_k x^k", r"\\sum"),
        (r"\tanh(x) e^-x", "exponent"),
        (r"f(x) = x P(X \le x) \approx x", "probability"),
        (r"x \mathbb{E}[x]", "expectation"),
        (r"\frac{\mathrm{d}}{\mathrm{d}x} \tanh x", "derivative"),
        (r"\tanh^{(2)}(x)", "derivative"),
        (r"x \Theta(x - 1)", "function or a factor"),
        (r"1e-2 x + \tanh x", "ambiguous"),
        (r"\sin x/2", "argument of sin"),
        (r"1/2\pi x", "denominator"),
        (r"f(x) = ax \quad a = 2", "more than one"),
        (r"\sigma^2 (1 + x)", "parameter or the sigmoid"),
        (r"$e^{ix}$", "real"),
        (r"f'(x) = \sigma(x)", "left side"),
        (r"2f(x) = \sigma(x)", "left side"),
        (r"\partial_x f(x) = \sigma(x)", "left side"),
        (r"\mathrm{softmax}(x)", "one variable"),
        (r"\begin{cases} x & x > 1 \\ 0 & x < 0 \end{cases}", "not defined|undefined|not real"),
        ("\frac{x}{2}", "raw string"),
    ],
)
def test_refusals_name_the_cause(latex, message):
    with pytest.raises(nk.InvalidInput, match=message):
        nk.Activation(latex)


WORDS = r"""x x a 1 2 . + - / ^ _ { } ( ) [ ] | , = < & \\ \frac \sqrt \sin \max \sigma \left \right \text{if} \in \{ \}
\mathbb \mapsto \begin{cases} \end{cases} \quad \log $ e"""


@settings(max_examples=6 * settings().max_examples)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=9).map(" ".join))
def test_any_latex_gives_a_formula_or_an_error(text):
    with contextlib.suppress(nk.Error):
        assert isinstance(read_formula(rf"\, {text}", nk.x, FUNCTIONS), sympy.Expr)
