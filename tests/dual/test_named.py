import copy
import itertools
import pickle

import mpmath
import pytest
import sympy
from dual_oracle import agree
from flint import arb
from sympy import Rational, S, pi, sqrt

import symbolic_nk as nk
from symbolic_nk import x
from symbolic_nk.algebra.constants.named import Abbreviation, definitions, unfold
from symbolic_nk.dual.exact import bivariate_normal
from symbolic_nk.dual.exact.gaussian_means import dual_value, second_moment
from symbolic_nk.dual.exact.special import BivariateNormalCDF, ErfcPart
from symbolic_nk.network.exact.variances import named

a = sympy.Symbol("a", positive=True)


def step(value, library):
    return library.erf(value) * value / 2 + library.exp(-value)


def chain(start, length):
    for index in range(length):
        start = Abbreviation(step(start, sympy), f"q_{index}", True)
    return start


def test_a_long_chain_evaluates_substitutes_and_pickles():
    number = chain(a, 400)
    with mpmath.workdps(60):
        expected = mpmath.mpf(2)
        for _ in range(400):
            expected = step(expected, mpmath)
    assert number.free_symbols == {a} and number.is_positive and str(number) == "q_399"
    assert agree(number.subs(a, 2), expected, 50)
    assert pickle.loads(pickle.dumps(number)) == number == copy.deepcopy(number)
    assert [entry.name for entry in definitions(number)] == [f"q_{index}" for index in range(400)]


def test_ctrl_c_inside_flints_integrator_stays_ctrl_c():
    calls = itertools.count()

    def integrand(z):
        if next(calls) == 4:
            raise KeyboardInterrupt
        return z.exp()

    with pytest.raises(KeyboardInterrupt):
        bivariate_normal._integral(integrand, arb(0), arb(100), arb(1), 53)


def test_unfolding_and_differentiating():
    written = step(step(a, sympy), sympy)
    assert unfold(chain(a, 2)) == chain(a, 2).doit() == written
    assert agree(chain(a, 2).diff(a).subs(a, 1), written.diff(a).subs(a, 1))


def test_equal_names_do_not_make_equal_numbers():
    assert Abbreviation(pi + 1, "c", False) - Abbreviation(pi + 2, "c", False) != 0


def test_only_long_expressions_get_a_name():
    assert named(1 / pi + 1, "c") == 1 / pi + 1
    assert isinstance(named(sum(sqrt(k) for k in range(40)), "c"), Abbreviation)


def test_a_zero_in_disguise_evaluates():
    assert sympy.N(Abbreviation(sympy.sin(1) ** 2 + sympy.cos(1) ** 2 - 1, "c", False), 50) == 0


def test_a_pickle_grows_linearly_with_the_chain_and_holds_a_series_names_once():
    short, long = (len(pickle.dumps(chain(a, length))) for length in (100, 400))
    assert long < 4.2 * short
    series = nk.Series({power: chain(a, 400) ** power for power in range(1, 6)})
    assert len(data := pickle.dumps(series)) < 1.2 * long
    assert pickle.loads(data) == series


def test_two_equal_copies_of_a_long_chain_pickle_as_one():
    first = chain(a, 400)
    sympy.core.cache.clear_cache()
    series = nk.Series({0: first, 1: chain(a, 400)})
    assert len(data := pickle.dumps(series)) < 1.2 * len(pickle.dumps(first))
    assert pickle.loads(data) == series


def test_a_named_mean_is_a_positive_number_that_prints():
    mean = second_moment(nk.Activation("tanh"), S(2))
    assert mean.is_positive and mean.is_number and pickle.loads(pickle.dumps(mean)) == mean
    assert str(mean) == "E[tanh(x)**2 | x ~ N(0, 2)]"
    assert r"\tanh^{2}" in sympy.latex(mean)
    assert sympy.lambdify(a, a * mean)(1.0) == pytest.approx(float(mean), rel=1e-15, abs=0)
    with mpmath.workdps(40):
        assert agree(mean, sympy.lambdify(a, a * mean, "mpmath")(1))


def test_a_named_dual_value_follows_its_correlation_to_the_end():
    phi = nk.Activation(sympy.tanh(x))
    assert dual_value(phi, S.One, a).subs(a, 1) == second_moment(phi, S.One)


@pytest.mark.parametrize(
    "point", [(1, -1, "1/2"), ("sqrt(2)", "-sqrt(2)", "-1/3"), (-10, -10, "1/3"), (-30, 2, "-1/2"), (3, 5, "-9/10")]
)
def test_the_bivariate_distribution_keeps_relative_accuracy(point):
    value = BivariateNormalCDF(*map(sympy.S, point))
    with mpmath.workdps(40):
        h, k, rho, scale = (mpmath.mpf(entry.n(40)) for entry in (*map(sympy.S, point), value))
        ratio = mpmath.quad(
            lambda u: mpmath.npdf(u) * mpmath.ncdf((k - rho * u) / mpmath.sqrt(1 - rho**2)) / scale,
            [*(h - 2**j for j in range(5, -6, -1)), h],
            method="gauss-legendre",
        )
    assert agree(S.One, ratio)
    symbols = sympy.symbols("h k rho")
    as_float = sympy.lambdify(symbols, BivariateNormalCDF(*symbols))(float(h), float(k), float(rho))
    assert as_float == pytest.approx(float(scale), rel=1e-12, abs=0)


@pytest.mark.parametrize(
    "expr",
    [
        BivariateNormalCDF(a, 1 - 2 * a, a / 2) ** 2,
        ErfcPart(a, 2 * a + 1, 0) ** 2,
        ErfcPart(a, 2 * a + 1, 1) ** 2,
    ],
)
def test_derivatives_match_difference_quotients(expr):
    point, width = Rational(2, 3), Rational(1, 10**20)
    quotient = (expr.subs(a, point + width) - expr.subs(a, point - width)) / (2 * width)
    assert agree(expr.diff(a).subs(a, point), quotient)
    assert "^{2}" in sympy.latex(expr)


@pytest.mark.parametrize("wide", range(3))
def test_a_ball_of_the_bivariate_distribution_holds_its_corners_tightly(wide):
    def at(h, k, rho):
        return mpmath.quad(lambda u: mpmath.npdf(u) * mpmath.ncdf((k - rho * u) / mpmath.sqrt(1 - rho**2)), [-12, 0, h])

    point, radii = (0.5, -1.25, 0.75), [2.0**-16 * (index == wide) for index in range(3)]
    low, high = (at(*(value + side * radius for value, radius in zip(point, radii, strict=True))) for side in (-1, 1))
    ball = bivariate_normal.cdf_ball(*map(arb, point, radii))
    assert ball.lower() < low + 1e-15 and high - 1e-15 < ball.upper() and 2 * ball.rad() < 1.01 * (high - low)
