"""Kinks, jumps, parity and degree, also in disguise; refusals; values; and an activation as a value."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, exp, factorial, log, oo, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import x


@pytest.mark.parametrize(
    ("formula", "kinks", "smoothness"),
    [
        ("x*Abs(x)", [0], 2),
        ("sin(x)/x", [], oo),
        ("x/(1 - exp(-x))", [], oo),
        ("tanh(x) + relu(x)^25", [0], 25),
        ("mish(x) + relu(x - 1)^200", [1], 200),
        ("sin(x) if x > 0 else x - x^3/6 + x^5/120", [0], 7),
        ("tanh(x) if x > 0 else 2*sigmoid(2x) - 1", [], oo),
        ("asinh(x) if x > 1 else log(x + sqrt(x^2 + 1))", [], oo),
        ("exp(-1/x) if x > 0 else 0", [], oo),
        ("1/(1 + exp(1/x - 1/(1 - x))) if 0 < x < 1 else x >= 1", [], oo),
        ("sqrt(x^4 + x^2)", [0], 1),
        ("atan(1/x)", [0], 0),
        ("clip(1/x, -1, 1)", [-1, 0, 1], 0),
        ("(x > 0)*log(1 + x)", [0], 1),
        ("x if x > 0 else x/sqrt(1 + x^2)", [0], 3),
        ("abs(1 + sin(x))", [], oo),
        ("Max(x, tanh(x))", [0], 3),
        ("Max(0, gelu(x))", [0], 1),
        ("Max(x, softplus(x))", [], oo),
        ("Max(x, x^3)", [-1, 0, 1], 1),
        ("Abs(x^2 - 2)", [-sqrt(2), sqrt(2)], 1),
        ("Min(exp(x), 2)", [log(2)], 1),
        ("Min(softplus(x), 10)", [log(exp(10) - 1)], 1),
        ("Max(0, sin(x)) if |x| < 4 else 0", [-4, -pi, 0, pi], 0),
        ("floor(clip(x, 0, 3))", [1, 2, 3], 0),
    ],
)
def test_kinks(formula, kinks, smoothness):
    phi = nk.Activation(formula)
    assert (list(phi.kinks), phi.smoothness) == (kinks, smoothness)
    assert phi.derivative().smoothness == smoothness - 1 or smoothness == 0


@pytest.mark.parametrize(
    ("formula", "equation", "guesses", "smoothness"),
    [
        ("Max(x, sigmoid(x))", lambda u: u - mpmath.sigmoid(u), [0.6], 1),
        ("erf(relu(x - cos(x)))^2", lambda u: u - mpmath.cos(u), [0.7], 2),
        ("Max(silu(x), -1/5)", lambda u: 5 * u * mpmath.sigmoid(u) + 1, [-2.4, -0.5], 1),
        ("Min(gelu(x), 6)", lambda u: u * mpmath.ncdf(u) - 6, [6], 1),
        ("Abs(x^3 - 3x + 1)", lambda u: u**3 - 3 * u + 1, [-1.9, 0.3, 1.5], 1),
    ],
)
def test_kinks_without_closed_form(formula, equation, guesses, smoothness):
    phi = nk.Activation(formula)
    assert phi.smoothness == smoothness
    assert pickle.loads(pickle.dumps(phi)) == phi
    with mpmath.workdps(60):
        for kink, guess in zip(phi.kinks, guesses, strict=True):
            assert abs(mpmath.mpf(sympy.N(kink, 55)) - mpmath.findroot(equation, guess)) < 1e-50


@pytest.mark.parametrize(
    ("formula", "even", "odd"),
    [
        ("Abs(x)^2", 2, -oo),
        ("sin(x)^2 + cos(x)^2", 0, -oo),
        ("softplus(x) - x/2", None, -oo),
        ("erf(softplus(x) - x/2)", None, -oo),
        ("log(cosh(x))", None, -oo),
        ("Abs(cosh(x) - x^2 - 2)", None, -oo),
        ("log(x + sqrt(x^2 + 1))", -oo, None),
        ("atan(exp(x))", 0, None),
        ("gelu_tanh", None, 1),
        ("x + sin(x)^2", None, 1),
        ("sin(x + 1) - sin(x)*cos(1) - cos(x)*sin(1) + x^3", -oo, 3),
        ("x + tanh(x)/10^500", -oo, None),
        ("mish", None, None),
    ],
)
def test_degrees_of_the_even_and_odd_part(formula, even, odd):
    phi = nk.Activation(formula)
    assert (phi.even.degree, phi.odd.degree) == (even, odd)


def test_polynomials_in_disguise_are_shown_as_such():
    assert nk.Activation("silu").odd.expr == x / 2
    assert nk.Activation("x*(1 + tanh(x)) - silu(2x)").is_zero


@pytest.mark.parametrize(
    ("formula", "reason"),
    [
        ("1/x", "pole"),
        ("1/(x - 5)", "pole at x = 5"),
        ("1/(exp(x) - 2)", "pole"),
        ("1/(exp(x) - x - 2)", "pole"),
        ("tan(x)", "infinitely many"),
        ("abs(sin(x))", "infinitely many"),
        ("floor(x)", "infinitely many"),
        ("log(x)", "not real"),
        ("log(x + 10)", "not real"),
        ("sqrt(-1)*x", "not real"),
        ("Abs(x)^(-1/4)", "unbounded"),
        ("relu(x)^pi", "irrational power"),
        ("x^2*log(|x|)", "branch point"),
        ("x^2*sin(1/x) if 0 < x < 1 else 0", "no limit"),
        ("exp(x^2)", "Gaussian moments"),
        ("exp(x^2/10^30)", "Gaussian moments"),
        ("exp(exp(x))", "Gaussian moments"),
        ("Piecewise((x, x > 0))", "undefined"),
        (sympy.gamma(x), "not supported"),
    ],
)
def test_what_the_theory_does_not_cover(formula, reason):
    with pytest.raises(nk.InvalidInput, match=reason):
        nk.Activation(formula)


TAME = """x+sin(x)^2 (sqrt(x^2+1)-1)/2+x log(1+|x|) asinh(x) atan(x) x*tanh(log(1+sigmoid(x))) x*erf(softplus(x))
x*log(1+sigmoid(x)) x*tanh(x) exp(-exp(-x)) x*tanh(exp(x)) max(x,0)+min(x,0)*exp(x) 1/(2+sin(x)) sin(x^2) elu"""


@pytest.mark.parametrize("formula", TAME.split())
def test_assumption_4_holds(formula):
    phi = nk.Activation(formula)
    assert phi.assumption_4.holds and phi.derivative().assumption_4.holds


@pytest.mark.parametrize("formula", ["exp(x)", "2^x", "cosh(x/10^6)", "sin(exp(x))", "softplus(exp(x))"])
def test_growth_alone_breaks_assumption_4(formula):
    assumption = nk.Activation(formula).assumption_4
    assert (assumption.holds, assumption.growth, assumption.kink_at_zero_only) == (False, False, True)


def test_limits_and_jumps():
    softsign = nk.Activation("softsign")
    assert [softsign.limit(k, "-") for k in range(1, 30)] == [factorial(k) for k in range(1, 30)]
    assert [softsign.jump(k) for k in (24, 25)] == [-2 * factorial(24), 0]
    assert nk.Activation("(1 - cos(x))/x^2").limit(2, "+") == Rational(-1, 12)
    assert nk.Activation("Abs(x^2 - 2)").jump(1, at="sqrt(2)") == 4 * sqrt(2)
    assert nk.Activation("relu6").jump(1, at=0.5) == 0
    for arguments in ((-1, "+"), (0, "left"), (0, "+", "x")):
        with pytest.raises(nk.InvalidInput):
            softsign.limit(*arguments)


def test_decompose_removes_the_first_jumps():
    jumps, remainder = nk.Activation("elu(alpha=2)").decompose(4)
    assert (jumps, remainder.smoothness, remainder.jump(4)) == ((0, -1, -2, -2), 4, -2)
    assert remainder(1.0) == pytest.approx(1 + 1 / 2 + 1 / 2 + 1 / 6, rel=1e-15)


REFERENCE = {
    "relu": lambda u: max(u, 0),
    "abs": abs,
    "tanh": mpmath.tanh,
    "atan": mpmath.atan,
    "softplus": lambda u: mpmath.log1p(mpmath.exp(u)),
    "elu": lambda u: u if u > 0 else mpmath.expm1(u),
    "gelu": lambda u: u * mpmath.ncdf(u),
    "hardtanh": lambda u: max(-1, min(1, u)),
}
OPERATIONS = {"({} + {})": lambda u, v: u + v, "({} * {})": lambda u, v: u * v, "max({}, {})": max}
LINES = st.builds(
    lambda k, c: (f"({k}*x + {c}/2)", lambda u: k * u + mpmath.mpf(c) / 2),
    st.sampled_from([1, -1, 2]),
    st.integers(-1, 1),
)


def _combined(parts):
    return st.builds(
        lambda name, f: (f"{name}({f[0]})", lambda u: REFERENCE[name](f[1](u))), st.sampled_from(list(REFERENCE)), parts
    ) | st.builds(
        lambda form, f, g: (form.format(f[0], g[0]), lambda u: OPERATIONS[form](f[1](u), g[1](u))),
        st.sampled_from(list(OPERATIONS)),
        parts,
        parts,
    )


@given(_combined(_combined(LINES)))
def test_random_formulas_against_mpmath(pair):
    text, function = pair
    phi = nk.Activation(text)
    points = [-3.1, -0.7, 0.2, 1.3]
    with mpmath.workdps(60):
        values, mirrored = (np.array([float(function(mpmath.mpf(s * u))) for u in points]) for s in (1, -1))
        np.testing.assert_allclose(phi(points), values, atol=1e-13)
        np.testing.assert_allclose(phi.odd(points), (values - mirrored) / 2, atol=1e-13)
        # Each piece is analytic, so one that ran over a missed kink would differ from the function beyond it.
        for interval, expr in phi.pieces:
            piece, ends = sympy.lambdify(x, expr, "mpmath"), (float(interval.start), float(interval.end))
            for u in (mpmath.mpf(u) for u in np.sinh(np.linspace(-4.01, 4, 80)) if ends[0] < u < ends[1]):
                assert mpmath.almosteq(piece(u), function(u), 1e-45, 1e-45)
        for kink in phi.kinks:
            at, step = mpmath.mpf(sympy.N(kink, 60)), mpmath.mpf(10) ** -30
            for k in range(phi.smoothness_at(kink) + 1):
                jump = mpmath.diff(function, at + step, k) - mpmath.diff(function, at - step, k)
                assert float(phi.jump(k, kink)) == pytest.approx(float(jump), abs=1e-13)


@pytest.mark.parametrize("formula", ["softplus", "sigmoid", "mish", "gelu", "log(cosh(x))", "(1 - cos(x))/x^2"])
def test_values_neither_overflow_nor_cancel(formula):
    points = [-1e6, -800, -30, -1e-9, 1e-5, 0.3, 400, 800, 1e6]
    for phi in (nk.Activation(formula), nk.Activation(formula).derivative()):
        with mpmath.workdps(100):
            exact = [float(sympy.lambdify(x, phi.expr, "mpmath")(mpmath.mpf(point))) for point in points]
        np.testing.assert_allclose(phi(points), exact, rtol=1e-13, atol=1e-16)


def test_values_at_special_points_and_shapes():
    assert nk.Activation("sin(x)/x")(0) == 1
    assert nk.Activation("hardshrink")("1/2") == 0.25
    assert nk.Activation("heaviside").expr.subs(x, 0) == Rational(1, 2)
    assert nk.Activation("3")(np.zeros((2, 3))).tolist() == [[3] * 3] * 2
    for values in (float("nan"), 1j, x, [[1], [1, 2]], 800):
        with pytest.raises(nk.InvalidInput):
            nk.Activation("exp")(values)


def test_an_activation_is_an_immutable_value():
    phi = nk.Activation("elu(alpha=a)")
    assert nk.Activation(phi) is phi
    assert len({phi, pickle.loads(pickle.dumps(phi)), nk.Activation("x if x > 0 else a*(exp(x) - 1)")}) == 1
    assert r"\begin{cases}" in phi._repr_latex_()
    with pytest.raises(AttributeError):
        phi.name = "other"


def test_threads_and_the_callers_precision():
    with mpmath.workdps(3), ThreadPoolExecutor(4) as pool:
        kinks = list(pool.map(lambda n: nk.Activation(f"min(x^3, {n}^3/343)").kinks, range(1, 9)))
    assert kinks == [(Rational(n, 7),) for n in range(1, 9)]


def test_a_hundred_kinks():
    phi = nk.Activation(" + ".join(f"relu(x - {n}/10)" for n in range(-50, 50)))
    assert (len(phi.kinks), phi.odd.kinks) == (100, (-5, 5))
