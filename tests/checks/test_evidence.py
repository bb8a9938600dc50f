"""Each kind of evidence can say yes, no and "not settled"."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from mpmath import mpf

import symbolic_nk as nk
from proofs_checks import Exact, Growth, Holds, Inequality, Limit, Membership, Numerical, P, Q, R, Statistical
from proofs_checks.definitions.boundedness import LEFT, LINE, RIGHT, Bounded
from proofs_checks.definitions.circle import Neuron, fourier_coefficients

a, n = sympy.Symbol("a"), sympy.Symbol("n", integer=True)
HALF = sympy.S.Half
POINTS = [32, 64, 128, 256, 512]


def holds(evidence):
    with mpmath.workdps(40):
        return evidence.examine({"digits": 30}).holds


@pytest.mark.parametrize(
    ("computed", "claimed", "expected"),
    [
        ((a + 1) ** 2, a**2 + 2 * a + 1, True),
        (sympy.sin(a) ** 2 + sympy.cos(a) ** 2, 1, True),
        (sympy.sqrt(3 + 2 * sympy.sqrt(2)) ** 2, (1 + sympy.sqrt(2)) ** 2, True),
        (sympy.sqrt(a**2), a, False),
        (sympy.pi, sympy.pi + sympy.S(10) ** -25, False),
        ((-1) ** n, 1, False),
        (sympy.Function("f")(a), 0, None),
        ([1, sympy.oo], (1, sympy.oo), True),
        ([1, 2], [1, 2, 3], False),
        ({1: a * (a + 1)}, {1: a**2 + a}, True),
        (Fraction(1, 3), sympy.S(1) / 3, True),
        (None, 0, False),
    ],
)
def test_exact(computed, claimed, expected):
    assert holds(Exact(computed=computed, claimed=claimed)) is expected


@pytest.mark.parametrize(
    "hidden_zero",
    [sympy.atan(HALF) + sympy.atan(sympy.S(1) / 3) - sympy.pi / 4, sympy.log(6) - sympy.log(2) - sympy.log(3)],
)
def test_rounding_noise_refutes_nothing(hidden_zero):
    assert holds(Exact(computed=hidden_zero, claimed=0)) is not False


def test_a_tiny_difference_is_never_called_equal():
    assert holds(Exact(computed=sympy.pi + sympy.exp(-1000), claimed=sympy.pi)) is not True


def test_exact_refuses_floats():
    with pytest.raises(nk.InvalidInput, match="Numerical"):
        holds(Exact(computed=0.1 + 0.2, claimed=0.3))


def test_a_predicate_has_three_answers():
    assert [holds(Holds(claimed=answer)) for answer in (sympy.true, False, a.is_positive)] == [True, False, None]


@pytest.mark.parametrize(
    ("computed", "claimed", "scale", "expected"),
    [
        (lambda: +mpmath.pi, sympy.pi, 0, True),
        (lambda: mpmath.pi * (1 + mpf("1e-28")), sympy.pi, 0, False),
        (mpf("1e-100"), mpf("2e-100"), 0, False),
        (mpf("1e-35"), 0, 1, True),
        (math.pi, sympy.pi, 0, True),
        (math.pi + 1e-10, sympy.pi, 0, False),
        (mpmath.nan, 1, 0, None),
        ([1, 2], [1, 3], 0, False),
    ],
)
def test_numerical(computed, claimed, scale, expected):
    assert holds(Numerical(computed=computed, claimed=claimed, scale=scale)) is expected


def test_floats_lower_the_stated_digits():
    evidence = Numerical(computed=math.pi, claimed=sympy.pi)
    assert evidence.strength([evidence.examine({"digits": 30})]) == "numerical, 13 digits, 1 case"


def test_empty_sides_do_not_pass():
    with pytest.raises(nk.InvalidInput):
        holds(Numerical(computed=[], claimed=[]))


@given(st.fractions(), st.fractions(), st.booleans())
def test_fractions_are_compared_exactly(left, right, strict):
    assert holds(Inequality(smaller=left, larger=right, strict=strict)) is (left < right if strict else left <= right)


@pytest.mark.parametrize("strict", [False, True])
@pytest.mark.parametrize(
    ("smaller", "larger", "scale", "expected"),
    [
        (lambda: mpmath.sqrt(2) ** 2, 2, 0, None),
        (1, lambda: 1 + mpf(10) ** -50, 0, True),
        (lambda: 1 + mpf(10) ** -100, 1, 0, False),
        (1, lambda: 1 + mpf(10) ** -500, 0, None),
        (0, lambda: mpmath.exp(-83), 1, True),
        (lambda: mpmath.exp(-76), lambda: mpmath.exp(-161), 1, False),
        # These gain no digits: floats, and what may be the noise of a computation with fixed digits.
        (1.5e-33, 9.9e-71, 1, None),
        (0, mpf("1e-41"), 1, None),
        (sympy.pi, sympy.pi + sympy.exp(-200), 0, True),
    ],
)
def test_what_the_digits_cannot_resolve_gets_more_and_is_then_open(smaller, larger, scale, strict, expected):
    assert holds(Inequality(smaller=smaller, larger=larger, scale=scale, strict=strict)) is expected


@pytest.mark.parametrize("sides", [(sympy.log(6), sympy.log(2) + sympy.log(3)), (0, lambda: mpf(0))])
def test_exact_equality_is_not_strict(sides):
    evidence = [Inequality(smaller=sides[0], larger=sides[1], strict=strict) for strict in (False, True)]
    assert [*map(holds, evidence)] == [True, False]


def test_tiny_numbers_print_as_they_are_and_are_not_called_equal():
    assert "1.5e-33" in Inequality(smaller=1.5e-33, larger=9.9e-71, scale=1).examine({"digits": 30}).figures
    assert holds(Numerical(computed=lambda: mpmath.exp(-76), claimed=lambda: mpmath.exp(-161), scale=1)) is False
    assert holds(Numerical(computed=1.5e-33, claimed=9.9e-71, scale=1)) is None


@pytest.mark.parametrize(
    ("term", "claimed", "relation", "expected"),
    [
        (lambda n: (n + 3) ** -3, -3, "Θ", True),
        (lambda n: (n + 3) ** -3, -3.05, "Θ", False),
        (lambda n: (n + 3) ** -3, -2, "O", True),
        (lambda n: (n + 3) ** -3, -4, "O", False),
        (lambda n: (n + 3) ** -3, -4, "Ω", True),
        (lambda n: (n + 3) ** -3, -3, "o", False),
        (lambda n: (n + 3) ** -3, -2.9, "o", True),
        (lambda n: mpmath.log(n) / n, -1, "Θ", False),
        (lambda n: 2 + mpmath.sin(n), 0, "Θ", None),
        (lambda n: n - 64, 1, "Θ", False),
        (lambda n: mpmath.exp(-mpmath.sqrt(n)), -sympy.oo, "Θ", True),
        (lambda n: (n + 3) ** -20, -sympy.oo, "Θ", False),
    ],
)
def test_growth(term, claimed, relation, expected):
    evidence = Growth(computed=lambda at: [term(mpf(n)) for n in at], claimed=claimed, at=POINTS, relation=relation)
    assert holds(evidence) is expected


def test_towards_zero_a_higher_power_is_smaller():
    fields = {"computed": lambda at: [v**2 for v in at], "at": [0.1, 0.01, 0.001], "relation": "O"}
    assert [holds(Growth(claimed=power, **fields)) for power in (1, 3)] == [True, False]


@pytest.mark.parametrize(("claimed", "expected"), [(mpmath.euler, True), (0.5773, False)])
def test_limit(claimed, expected):
    evidence = Limit(computed=lambda at: [mpmath.harmonic(n) - mpmath.log(n) for n in at], claimed=claimed, at=POINTS)
    assert holds(evidence) is expected


@pytest.mark.parametrize(("claimed", "rate", "expected"), [(0, -0.5, True), (0.05, -0.5, False), (0, -1, False)])
def test_statistical(claimed, rate, expected):
    def mean(size, seed):
        return np.random.default_rng(seed).normal(size=size).mean()

    assert holds(Statistical(computed=mean, claimed=claimed, rate=rate, sizes=[10, 1000])) is expected


@pytest.mark.parametrize(
    ("space", "expected"),
    [(Q(0, 1), True), (Q(1, 1), False), (Q(0, 3 * HALF), False), (P(0, 1), True), (R(1), True), (R(1.1), False)],
)
def test_the_bounds_of_p_and_q_are_strict_and_that_of_r_is_not(space, expected):
    assert holds(Membership(computed={1: 2, 3 * HALF: 1, 0: 0}, claimed=space)) is expected


def test_a_short_expansion_settles_nothing():
    with pytest.raises(nk.Undecided):
        Q(0, 2).excludes(nk.Series({1: 1}, 2))


@pytest.mark.parametrize(
    ("formula", "interval", "member"),
    [
        (nk.x**60 + 10**9, LINE, True),
        (sympy.sin(nk.x) / nk.x, RIGHT, True),
        (sympy.exp(nk.x), LEFT, True),
        (sympy.exp(-sympy.exp(nk.x)), LINE, True),
        (sympy.exp(nk.x / 10**6), RIGHT, False),
        (sympy.exp(sympy.log(1 + nk.x**2) ** 2), LINE, False),
        (nk.x * sympy.log(nk.x), RIGHT, False),
        (nk.x ** sympy.Rational(21, 2), RIGHT, False),
        (sympy.sin(sympy.exp(nk.x)) / sympy.cosh(nk.x) ** 3, LINE, False),
        (sympy.sin(sympy.exp(nk.x)) / sympy.cosh(nk.x) ** 40, LINE, False),
        (sympy.sin(sympy.exp(nk.x)) * sympy.exp(-(nk.x**2)), LINE, True),
    ],
)
def test_polynomial_boundedness(formula, interval, member):
    assert (Bounded(sympy.oo, interval).excludes(formula) is None) is member


def test_a_neurons_fourier_coefficient_agrees_with_quadrature():
    def integrand(angle):
        return 3 * (mpmath.cos(angle - 1) + 0.5) ** 2 * mpmath.expj(-5 * angle) / (2 * mpmath.pi)

    expected = mpmath.quad(integrand, mpmath.linspace(1 - 2 * mpmath.pi / 3, 1 + 2 * mpmath.pi / 3, 5))
    assert abs(fourier_coefficients([Neuron(3, 1, HALF)], 2, range(5, 6))[0] - expected) < 1e-14


def test_a_near_miss_of_the_judge_is_computed_again_before_it_refutes():
    assert holds(Numerical(computed=lambda digits: 1 + mpf(10) ** (3 - digits), claimed=1))
    assert not holds(Numerical(computed=1, claimed=lambda digits: 1 + mpf(10) ** (3 - digits)))
