import mpmath
import pytest
import sympy
from sympy import Rational, S

import symbolic_nk as nk
from symbolic_nk import Series, x
from symbolic_nk.algebra.germs import first_difference, taylor
from symbolic_nk.algebra.series.truncated import Expander
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.numerics.progress import OutOfTime, time_limit


@pytest.mark.parametrize("function", ELEMENTARY)
def test_every_elementary_function_has_mpmaths_taylor_coefficients(function):
    centre = Rational(3, 2) if function is sympy.acosh else Rational(1, 3)
    expr = function(centre + x + x**2)
    with mpmath.workdps(30):
        expected = mpmath.taylor(sympy.lambdify(x, expr, "mpmath"), 0, 4)
    series = Series.of(expr.subs(x, sympy.cbrt(nk.eps)), "5/3")
    for n, coefficient in enumerate(taylor(expr, S.Zero, 1, 5)):
        assert float(coefficient) == pytest.approx(float(expected[n]), rel=1e-12)
        assert float(series.coefficient(Rational(n, 3))) == pytest.approx(float(expected[n]), rel=1e-12)


@pytest.mark.parametrize("function", [f for f, known in ELEMENTARY.items() if known.taylor_sign])
def test_the_table_has_the_sign_of_the_taylor_coefficients(function):
    terms = sympy.Poly(function(x).series(x, 0, 10).removeO(), x).all_coeffs()[:-1]
    assert {sympy.sign(term) for term in terms} == {0, ELEMENTARY[function].taylor_sign}


def test_a_vanishing_slope_gains_an_order_and_an_infinite_one_loses_half():
    assert Series({0: 1}, 2).apply(sympy.acos) == Series({}, 1)
    assert Series({1: 1}, 2).apply(sympy.cos) == Series({0: 1, 2: -S.Half}, 3)


@pytest.mark.parametrize("expr", [sympy.acos(1 / (1 + x**2)), sympy.acosh(1 + x**2)])
def test_an_inverse_function_hides_a_kink_at_the_end_of_its_domain(expr):
    assert [sympy.simplify(taylor(expr, S.Zero, side, 2)[1]) for side in (-1, 1)] == [-sympy.sqrt(2), sympy.sqrt(2)]
    assert first_difference(expr, expr, S.Zero) == 1


def test_a_jump_of_the_highest_order():
    phi = nk.Activation("relu(x)^1000 * exp(x)")
    assert (phi.smoothness, phi.jump(1000)) == (1000, sympy.factorial(1000))


def test_a_long_derivative_is_named_or_refused():
    with mpmath.workdps(60):
        expected = mpmath.diff(lambda u: u * mpmath.tanh(mpmath.log1p(mpmath.exp(u))), 1, 12)
    assert float(nk.Activation("mish(relu(x) + 1)").jump(12)) == pytest.approx(float(expected), rel=1e-12)
    a, b, c, d = sympy.symbols("a:d")
    with pytest.raises(nk.Undecided, match="too long"):
        taylor((a + b + c + d + sympy.Add(*sympy.symbols("p:80")) * x + x**2) ** -1, S.Zero, 1, 9)


def test_a_coefficient_with_no_known_digit_prints_as_a_bound():
    logarithms = [sympy.log(n * (n + 1), evaluate=False) - sympy.log(n) / 2 for n in range(2, 20)]
    tiny = sympy.Add(*logarithms) - sympy.log(sympy.factorial(20) * sympy.sqrt(sympy.factorial(19)) / 2) + S(10) ** -200
    text = repr(Series({0: tiny}))
    assert text.startswith("(0 ± 1e-1")
    assert float(text[5:-1]) > 1e-200


def test_an_expansion_heeds_the_time_limit():
    with pytest.raises(OutOfTime), time_limit(0):
        Expander({nk.eps: Series._new({1: S.One})}, 3).series(nk.eps + 1)
