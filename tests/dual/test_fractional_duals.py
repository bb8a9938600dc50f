"""Closed forms, Hermite coefficients and series of fractional powers, against plain mpmath."""

import mpmath as mp
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from sympy import Rational, S

import symbolic_nk as nk
from symbolic_nk.dual.exact.gaussian_means import singular_term


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(60):
        yield


def number(expr):
    return mp.mpf(sympy.N(expr, mp.mp.dps))


def by_angle(terms, rho, variance):
    """Return the dual of Σ c·relu(side·x)^a. In polar coordinates the radius is integrated exactly."""
    angle, total = mp.acos(rho), 0
    for side, a, c in terms:
        for other, b, d in terms:
            a, b, shift = number(S(a)), number(S(b)), angle if side == other else mp.pi - angle
            arc = mp.quad(lambda u: abs(mp.sin(u)) ** a * abs(mp.sin(u + shift)) ** b, [0, mp.pi - shift])  # noqa: B023
            total += c * d * (2 * variance) ** ((a + b) / 2) * mp.gamma((a + b) / 2 + 1) * arc / (2 * mp.pi)
    return total


def formula_of(terms):
    return " + ".join(f"({c})*relu({side}*x)^({a})" for side, a, c in terms)


EXPONENTS = st.sampled_from(["1/4", "1/3", "1/2", "2/3", "3/4", "1", "13/10", "3/2", "2"])
TERMS = st.lists(st.tuples(st.sampled_from([1, -1]), EXPONENTS, st.integers(1, 3)), min_size=1, max_size=2)


@settings(max_examples=settings().max_examples // 5)
@given(TERMS, st.sampled_from([1, -1]))
def test_closed_forms_and_series_of_pure_powers(terms, at):
    with mp.workdps(50):
        dual, step = nk.Dual(formula_of(terms), variance=3), Rational(1, 10**9)
        expected = by_angle(terms, number(at * (1 - step)), 3)
        assert abs(number(dual.closed_form().subs(nk.t, at * (1 - step))) - expected) < 1e-30
        assert abs(number(dual.expansion(at, 3).as_expr().subs(nk.eps, step)) - expected) < 1e3 * step**3


@pytest.mark.parametrize("module", ["numpy", "mpmath"])
def test_a_deep_closed_form_evaluates_up_to_the_ends(module):
    kernel, points = nk.NTK("relu(x)^1.3", depth=3), [-1.0, 0.3, 1.0]
    function = sympy.lambdify(nk.t, kernel.closed_form(), module)
    assert [float(function(point)) for point in points] == pytest.approx(kernel(points), rel=1e-12)


@pytest.mark.parametrize("n", [0, 1, 15])
def test_hermite_coefficients(n):
    phi, symbol = "relu(x)^1.3 - 2*cbrt(x) + relu(x) + cos(x)", sympy.Symbol("n")

    def integrand(z):
        u = mp.sqrt(2) * z
        value = max(u, 0) ** (mp.mpf(13) / 10) - 2 * mp.sign(u) * mp.cbrt(abs(u)) + max(u, 0) + mp.cos(u)
        return value * mp.hermite(n, z / mp.sqrt(2)) * mp.npdf(z)

    with mp.workdps(25):
        expected = mp.quad(integrand, [-16, -4, 0, 4, 16]) / mp.sqrt(2**n * mp.factorial(n))
        for exact in (nk.hermite_coefficient(phi, n, 2), nk.hermite_coefficient(phi, symbol, 2).subs(symbol, n)):
            assert not exact.has(nk.GaussianMean) and abs(number(exact) - expected) < 1e-20


@pytest.mark.parametrize("power", ["1/2", "3/4"])
def test_a_series_with_finite_parts(power):
    """The mean of relu(v − 1)^a given u is a parabolic cylinder function, which leaves one integral."""
    with mp.workdps(20):
        a, step = number(S(power)), mp.mpf(10) ** -4
        spread = mp.sqrt(2 * step * (2 - step))

        def integrand(u):
            z = (1 - (1 - step) * u) / spread
            inner = spread**a * mp.gamma(a + 1) * mp.exp(-(z**2) / 4) * mp.pcfd(-a - 1, z) / mp.sqrt(2 * mp.pi)
            return (u - 1) ** a * inner * mp.npdf(u, 0, mp.sqrt(2))

        expected = mp.quad(integrand, [1, 1.2, 3, 14])
        series = nk.Dual(f"relu(x - 1)^({power})", variance=2).expansion(1, 3)
        assert "fp E[" in str(sympy.Tuple(*series.terms.values()))
        assert abs(number(series.as_expr().subs(nk.eps, Rational(1, 10**4))) - expected) < step**3


def test_a_one_sided_root_is_smooth_at_minus_one():
    assert singular_term(nk.Activation("sqrt(relu(x))"), S.One, -1) is None
    assert singular_term(nk.Activation("cbrt(relu(x))"), S.One, -1)[0] == Rational(5, 6)
