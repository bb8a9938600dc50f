"""The bounds on ellipses, against mpmath's values of each function's continuation."""

import math
from fractions import Fraction

import pytest
import sympy
from mpmath import mp

from symbolic_nk.numerics.ellipses import log_bound, log_bound_on_strip
from symbolic_nk.symbols import x


def formula(text):
    return sympy.sympify(text, locals={"x": x}, rational=True)


def softplus(z):
    return z + mp.log1p(mp.exp(-z))


ANALYTIC = [
    ("tanh(x)", mp.tanh, 0, 2),
    ("sin(30*x)", lambda z: mp.sin(30 * z), -1, 1),
    ("log(1 + exp(x))", softplus, 1e4, 4e4),
    ("x*tanh(log(1 + exp(x)))", lambda z: z * mp.tanh(softplus(z)), 1e4, 2e4),
    ("x*(1 + tanh(x + x**3/22))", lambda z: z * (1 + mp.tanh(z + z**3 / 22)), 1e4, 1.5e4),
    ("(exp(x) - exp(-x))/(exp(x) + exp(-x))", mp.tanh, -4e3, -1e3),
    ("x/(1 + exp(-x))", lambda z: z / (1 + mp.exp(-z)), -400, -100),
    ("log(cosh(x))", lambda z: softplus(2 * z) - z - mp.log(2), 100, 400),
    ("sqrt(log(1 + exp(x)))", lambda z: mp.exp(z / 2), -400, -200),
    ("log(1 + erf(x))", lambda z: mp.log(mp.erfc(-z) * mp.exp(z * z)) - z * z, -200, -100),
    ("sin(x)/x", mp.sinc, -1, 3),
    ("tanh(x/(1 - exp(-x))/4)", lambda z: mp.tanh(-z / mp.expm1(-z) / 4), 0, 1),
    ("(1 - cos(x - 1))/(x - 1)**2", lambda z: (1 - mp.cos(z - 1)) / (z - 1) ** 2, 0, 4),
    ("1/x - 1/sinh(x)", lambda z: 1 / z - 1 / mp.sinh(z), 0, 1),
    ("1/(x**2 - 2*x + 1 + 10**-12)", lambda z: 1 / ((z - 1) ** 2 + 1e-12), 1 + 1e-6, 1 + 3e-6),
    ("acos(x) + atan(x) + sqrt(1 - x)", lambda z: mp.acos(z) + mp.atan(z) + mp.sqrt(1 - z), 0, 0.5),
]


@pytest.mark.parametrize(("text", "function", "low", "high"), ANALYTIC)
def test_a_bound_holds_and_is_not_far_off(text, function, low, high):
    with mp.workdps(40):
        points = [(low + high) / 2 + (high - low) / 2 * mp.cosh(0.7 + 1j * mp.pi * k / 50) for k in range(51)]
        largest = max(mp.log(abs(function(z))) for z in points)
    assert largest <= log_bound(formula(text), low, high, 0.7) < largest + 12 + abs(largest) / 2


@pytest.mark.parametrize(
    "text",
    [
        "1/(x**2 + 1/100)",
        "sqrt(x + 1.1)",
        "log(x**2 + 1/9)",
        "atan(3*x)",
        "asinh(3*x)",
        "asin(x)",
        "tanh(4*x)",
        "acosh(x + 2.1)",
        "cos(x)/x",
        "sin(x)/x**2",
        "exp(-1/x**2)",
        "Abs(x)",
        "sin(x)/(x*(x**2 + 1/9))",
        "log(1 + exp(9*x))",
        "(sin(x) + 10**-300)/x",
    ],
)
def test_a_singularity_inside_gives_no_bound(text):
    assert log_bound(formula(text), -1, 1, 0.7) == math.inf


def test_a_bump_below_the_resolution_of_floats_is_seen():
    bump, third = formula("1 + exp(-10**80*(x - 1/3)**2)"), Fraction(1, 3)
    assert log_bound(bump, 0, 1, 0.5) > 1e15
    assert math.log(2) < log_bound(bump, third - Fraction(1, 10**40), third + Fraction(1, 10**40), 0.5) < 5


def test_a_strip_ends_at_the_poles():
    assert math.log(math.tan(1.3)) < log_bound_on_strip(sympy.tanh(x), 0, 30, 1.3) < 6
    assert log_bound_on_strip(sympy.tanh(x), 0, 30, 1.6) == math.inf
