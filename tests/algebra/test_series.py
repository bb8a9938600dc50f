import pickle

import mpmath
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Rational, S

import symbolic_nk as nk
from symbolic_nk import Series, eps

EXPONENTS = st.builds(Rational, st.integers(1, 8), st.sampled_from([1, 2, 3]))
COEFFICIENTS = st.sampled_from([S(-2), S.Half, S(3), sympy.pi, 1 - sympy.sqrt(2)])


@st.composite
def series_with_function(draw, starts):
    """A series, and one function that it stands for: its terms plus an error of just the stated order."""
    start = draw(st.sampled_from(starts))
    terms = {start + e: c for e, c in draw(st.dictionaries(EXPONENTS, COEFFICIENTS, max_size=3)).items()}
    series = Series({start: draw(st.sampled_from([S.Half, S(4)])), **terms}, start + draw(EXPONENTS))
    return series, series.as_expr() + sympy.E * eps**series.order


def scaled_error(series, function):
    difference = sympy.lambdify(eps, (function - series.as_expr()) / eps**series.order, "mpmath", docstring_limit=0)
    with mpmath.workdps(60 * (max(int(series.order), 0) + 12)):  # No term is larger than eps^-10.
        return abs(difference(mpmath.mpf(10) ** -60))


ANY = series_with_function([S(-1), S(0), S.Half, S(2)])
SMALL = series_with_function([Rational(1, 4), S.One, Rational(3, 2)])


@given(ANY, ANY, st.sampled_from([lambda a, b: a - b, lambda a, b: a * b, lambda a, b: a / b]))
def test_arithmetic_is_right_to_its_order(left, right, operation):
    assert scaled_error(operation(left[0], right[0]), operation(left[1], right[1])) < 1e15


@given(ANY, st.sampled_from([S(5), S(2), S(-2), S.Half, Rational(-2, 3)]))
def test_a_power_is_right_and_its_order_is_sharp(base, power):
    assert 1e-15 < scaled_error(base[0] ** power, base[1] ** power) < 1e15


@given(ANY, SMALL)
def test_composition_is_right_and_its_order_is_sharp(outer, inner):
    assert 1e-15 < scaled_error(outer[0].compose(inner[0]), outer[1].subs(eps, inner[1])) < 1e15


@given(SMALL, st.sampled_from([sympy.exp, sympy.log, sympy.atan, sympy.tanh, sympy.erf, sympy.tan]))
def test_smooth_outer_functions(inner, function):
    series = inner[0].truncate(2)
    truth = function(2 + series.as_expr() + eps**series.order)
    assert 1e-15 < scaled_error((2 + series).apply(function), truth) < 1e15


@pytest.mark.parametrize(
    "formula",
    [
        "acos(-1 + eps)", "asin(1 - eps^2)", "acosh(1 + eps)", "exp(-sqrt(2*eps))", "sin(eps)/eps^3",
        "1/(exp(eps^5) - 1)", "sqrt(1 - cos(eps))", "(2 + eps)^eps", "abs(eps - sqrt(eps))", "acos(exp(-eps))",
    ],
)  # fmt: skip
def test_formulas_expand_to_the_order_asked(formula):
    series = Series.of(formula, 4)
    assert series.order == 4
    assert scaled_error(series, sympy.sympify(formula, {"eps": eps})) < 100


def test_an_exact_series_takes_any_inner_one():
    outer, inner = Series({1: 1, 2: 3, 3: 1}), Series({-1: 1, 0: 2}, 2)
    assert outer.compose(inner) == inner + 3 * inner**2 + inner**3
    assert Series({0: 5, "1/2": 1}, 1).compose(0) == Series({0: 5})


def test_numbers_and_powers_of_eps_mix_with_series():
    f = Series({0: 1, 1: 1}, 3)
    assert (sympy.pi - f * eps + 0.1).terms == {0: sympy.pi + Rational(1, 10), 1: -1, 2: -1}
    assert f.compose("eps^2") == Series({0: 1, 2: 1}, 6)
    assert (f ** sympy.Symbol("a")).coefficient(2).subs("a", 5) == 10


def test_a_zero_in_disguise_is_not_divided_by():
    a = sympy.Symbol("a")
    for zero in (sympy.sin(1) ** 2 + sympy.cos(1) ** 2 - 1, (a + 1) ** 2 - a**2 - 2 * a - 1):
        assert (1 / Series({0: zero, 1: 2}, 2)).terms == {-1: S.Half}


@pytest.mark.parametrize(
    "call",
    [
        lambda: Series({0: 1}, 2).coefficient(2),
        lambda: Series({sympy.pi: 1}),
        lambda: Series({0: eps}),
        lambda: Series([1, 2]),
        lambda: Series({1: 1}, 2).apply("exp"),
        lambda: Series({0: -1}, 1) ** S.Half,
        lambda: 1 / Series({}, 1),
        lambda: 1 / Series({0: 1, 1: 1}),
        lambda: Series({1: 1}, 2).compose(Series({0: 1, 1: 1})),
        lambda: 1 / Series({0: 1, "1/1000": 1}, 1),
        lambda: Series.of("1/(1 - eps)", 400).compose(Series.of("eps/(1 - eps)", 400)),
        lambda: Series({1: 1}).apply(sympy.exp),
    ],
)
def test_what_is_not_known_is_refused(call):
    with pytest.raises(nk.InvalidInput):
        call()


@pytest.mark.parametrize("formula", ["sin(log(eps))", "exp(1/eps)", "eps^pi", "log(1 + log(eps))", "log(eps - 1)"])
def test_what_has_no_expansion_is_refused(formula):
    with pytest.raises(nk.Undecided):
        Series.of(formula, 2)


def test_a_series_is_a_value():
    f = Series({"1/2": sympy.pi, 1: -2}, 2)
    assert {f: 1}[pickle.loads(pickle.dumps(f))] == 1
    assert f != f.truncate("3/2")
    assert f._repr_latex_() == r"$\pi\, \sqrt{\varepsilon} - 2 \varepsilon + O\left(\varepsilon^{2}\right)$"
    with pytest.raises(AttributeError):
        f.order = 3


def test_nested_coefficients_stay_shared_and_print_briefly():
    f = Series({"1/2": 1 + sympy.pi, 1: sympy.E + 1, "3/2": sympy.sqrt(3) + 1}, 3)
    g = f
    for _ in range(12):
        g = g * g / f + f
    assert len(repr(g)) < 2000
    assert pickle.loads(pickle.dumps(g)) == g


def test_long_recurrences_keep_their_coefficients_usable():
    a = sympy.Symbol("a")
    f = Series({0: 1, **{n: a + sympy.pi / n for n in range(1, 40)}}, 40)
    last = (f ** Rational(1, 3)).coefficient(39).subs(a, 2)
    with mpmath.workdps(60):
        # Cauchy's formula on a small circle.
        def root(z):
            return mpmath.cbrt(1 + sum((2 + mpmath.pi / n) * z**n for n in range(1, 40)))

        nodes = [z / 10 for z in mpmath.unitroots(256)]
        expected = sum(root(z) / z**39 for z in nodes).real / 256
        assert abs(last.n(40) / expected - 1) < 1e-30
