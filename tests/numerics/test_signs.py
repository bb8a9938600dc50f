"""The sign test proves what it says, and "cannot tell" never becomes 0."""

import multiprocessing
import threading

import mpmath
import numpy as np
import pytest
import sympy
from flint import arb, arb_series
from hypothesis import given
from hypothesis import strategies as st
from sympy import I, Rational, acos, asin, asinh, atan, cos, cosh, exp, gamma, log, pi, sin, sqrt, tanh

import symbolic_nk as nk
from symbolic_nk.algebra.constants.normal_form import Forms
from symbolic_nk.algebra.constants.rewriting import factored, tidy
from symbolic_nk.algebra.constants.root import Root
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero, sign_of
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision, shielded
from symbolic_nk.symbols import x

a, b = sympy.symbols("a b", real=True)
p = sympy.Symbol("p", positive=True)
HALF, THIRD = Rational(1, 2), Rational(1, 3)
# Both are 0, which the normal form cannot prove.
UNPROVED_ZEROS = [atan(HALF) + atan(THIRD) - pi / 4, cos(pi / 7) - cos(2 * pi / 7) + cos(3 * pi / 7) - HALF]
IDENTITIES = [
    sin(3 * acos(THIRD)) + 10 * sqrt(2) / 27,
    cos(5 * acos(a)) - sympy.chebyshevt(5, a),
    sin(2 * atan(a)) - 2 * a / (1 + a**2),
    2 * cos(asin(a) / 2) ** 2 - 1 - sqrt(1 - a**2),
    cosh(4 * asinh(a)) - (8 * a**4 + 8 * a**2 + 1),
    sympy.sech(a) ** 2 + tanh(a) ** 2 - 1,
    gamma(7 * THIRD) - 4 * gamma(THIRD) / 9,
    sympy.atanh(HALF) - log(3) / 2,
    asinh(Rational(3, 4)) - log(2),
    log(1 + 3**THIRD) - log(1 + 3**-THIRD) - log(3) / 3,
    log(sqrt(11) + 3) + log(sqrt(11) - 3) - log(2),
    atan(sqrt(5) * sqrt(1 - 2 / sqrt(5))) - pi / 5,
    acos(sqrt(2) * sqrt(1 + 1 / sqrt(2)) / 2) - pi / 8,
    (1 + I) ** 2 * sqrt(2) - 2 * sqrt(2) * I,
]


def chain(start, links):
    for n in range(links):
        start = nk.Abbreviation(start**2 / 3 - start / 5 + THIRD, f"q_{n}", False)
    return start


@pytest.mark.parametrize("zero", IDENTITIES, ids=str)
def test_an_identity_is_proved_and_a_near_miss_is_not(zero):
    assert is_zero(zero)
    assert not is_zero(zero + Rational(1, 10**400))


@given(st.sampled_from([asin, acos, atan]), st.fractions(-5, 5, max_denominator=3), st.fractions(-1, 1))
def test_the_normal_form_of_a_wave_has_its_value(arc, multiple, point):
    wave = cos(Rational(multiple) * arc(a)) + 2 * sin(Rational(multiple) * arc(a))
    forms = Forms()
    difference = forms._as_expr(forms.of(wave)) - wave
    assert abs(difference.subs(a, float(point)).evalf()) < 1e-9


@pytest.mark.parametrize("digits", [200, 3000])
def test_a_tiny_number_has_its_sign_and_its_digits(digits):
    tiny = exp(Rational(1, 10**digits)) - 1
    assert (sign_of(tiny), sign_of(-tiny), sign_of(p * tiny), is_zero(I * tiny)) == (1, -1, 1, False)
    assert abs(sympy.N(nk.Abbreviation(tiny, "c", False), 20) * 10**digits - 1) < 1e-18


def test_roots_are_compared_by_their_equations():
    root = Root(x + exp(-x) - 10000, sympy.Integer(9999), sympy.Integer(10001))
    twin = Root(x * exp(x) + 1 - 10000 * exp(x), sympy.Integer(9000), sympy.Integer(11000))
    assert (sign_of(10000 - root), sign_of(root - twin)) == (1, 0)
    assert not proved_zero(Root(log(x + exp(x) / 2), Rational(1, 10), Rational(1)) - THIRD)


@pytest.mark.parametrize("zero", UNPROVED_ZEROS, ids=str)
def test_an_unproved_zero_is_refused(zero):
    name = nk.Abbreviation(zero, "c", False)
    assert sign_of(zero) is None
    with pytest.raises(nk.Undecided):
        is_zero(zero)
    with pytest.raises(nk.PrecisionError):
        sympy.N(name)
    assert str(sqrt(name + 2)) == "sqrt(c + 2)"


@pytest.mark.parametrize("start", [a, pi / 5], ids=str)
def test_a_long_chain_is_judged_on_evidence(start):
    last = chain(start, 60)
    following = nk.Abbreviation((last + 1) ** 2, "r", False)
    assert is_zero(following - last**2 - 2 * last - 1)
    assert not is_zero(following - last**2 - 1)


def test_a_long_expression_in_parameters_can_be_zero():
    assert is_zero(sum((a + n * b) ** 2 - a**2 - 2 * n * a * b - (n * b) ** 2 for n in range(80)))


def test_signs_in_parameters():
    cases = {p + exp(a): 1, -p / (1 + p): -1, a**2 - 2 * a + 1: 1, a - p: None, p - 1: None, a * (1 + p) - a - a * p: 0}
    assert {expr: sign_of(expr) for expr in cases} == cases
    assert not is_zero(sqrt(a - 10))
    assert not is_zero(abs(a - 10) + a - 10)


def test_assumptions_spare_the_integrals(monkeypatch):
    mean = nk.Dual("tanh", p).expansion(1, 1).coefficient(0)
    monkeypatch.delattr(type(mean), "_enclose")
    assert sign_of(-p * sqrt(mean + 7)) == -1


def test_a_tiny_hermite_coefficient_is_evaluated():
    # By parts a_n = q^(n/2)·E[tanh⁽ⁿ⁾(√q·Z)]/√n!, and tanh's nearest poles ±iπ/2 give that derivative.
    n, deviation = 501, mpmath.mpf(1) / 50

    def integrand(z):
        return mpmath.npdf(z) * 2 * ((1 + 2j * deviation * z / mpmath.pi) ** -(n + 1)).real

    size = deviation**n * mpmath.sqrt(mpmath.factorial(n)) * (2 / mpmath.pi) ** (n + 1)
    with mpmath.workdps(30):
        expected = size * mpmath.quad(integrand, mpmath.linspace(-12, 12, 25))
    assert abs(sympy.N(nk.hermite_coefficient("tanh", n, "1/2500")) / expected - 1) < 1e-10


def test_a_value_that_makes_a_mean_zero_gives_zero():
    # At a = 0 the network is linear, so its kernel has no curvature.
    curvature = nk.NNGP(x + tanh(a * x), 3).expansion(-1, 3).coefficient(2)
    assert sympy.N(curvature.subs(a, 0)) == 0


def test_a_ball_holds_the_number_or_is_nan():
    tiny = exp(Rational(1, 10**200)) - 1
    with precision(64):
        assert to_ball(1 + I * tiny).is_nan()
        assert to_ball(exp(I) + exp(-I)).overlaps(2 * arb(1).cos())
        assert to_ball(sympy.LambertW(tiny) * 10**200).contains(1)
        assert to_ball(sympy.CRootOf(x**3 - 3 * x + 1, 1)).overlaps(2 * (4 * arb.pi() / 9).cos())


@pytest.mark.parametrize("function", ELEMENTARY, ids=str)
def test_every_elementary_function_has_a_series(function):
    point = Rational(4 if function is sympy.acosh else 1, 3)
    with precision(64, 3):
        series = ball_function(function(x))(arb_series([to_ball(point), 1]))
    assert float(series[2]) == pytest.approx(float(function(x).diff(x, 2).subs(x, point)) / 2, rel=1e-12)


def test_a_large_formula_is_refused_or_left_alone():
    large = (x + a + b + 1) ** 300 - 1
    with pytest.raises(nk.Undecided, match="too long"):
        Forms().coefficients(large)
    assert not proved_zero(large)
    assert factored(large) == tidy(large) == large
    assert factored(x**2 - a**2) == (x - a) * (x + a)


def test_a_deep_recursion_ends_in_an_error_of_the_library():
    @shielded
    def descend():
        descend()

    with pytest.raises(nk.Undecided, match="nested"):
        descend()


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_a_pool_forked_while_a_thread_computes():
    started, finished = threading.Event(), threading.Event()
    thread = threading.Thread(target=shielded(lambda: (started.set(), finished.wait())))
    thread.start()
    started.wait()
    try:
        with multiprocessing.get_context("fork").Pool(1) as pool:
            assert pool.apply_async(nk.hermite_coefficient, ("x^2", 2)).get(30) == sqrt(2)
    finally:
        finished.set()
        thread.join()


def test_the_callers_numpy_error_state_is_ignored_and_kept():
    with np.errstate(all="raise"):
        values = nk.NNGP("exp", sigma_b=0).eigenvalues(2, [0, 200])
        assert np.geterr()["under"] == "raise"
    assert values.tolist() == pytest.approx([np.e * np.sinh(1), 0])
