"""A claim in its short form is proved, refuted or supported, and never proved if it is false."""

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st
from sympy import Eq, Implies, Interval, Naturals, Naturals0, Sum, exp, log, oo, sin, sqrt

import symbolic_nk as nk
from proofs_checks import check

x, y, k, n = sympy.symbols("x y k n")


@pytest.mark.parametrize(
    ("claim", "ranges"),
    [
        (x**2 + y**2 >= 2 * x * y, {}),
        (sin(x) <= x, {"x": (0, oo)}),
        (log(x) <= x - 1, {"x": Interval.open(0, oo)}),
        (Eq(log(x * y), log(x) + log(y)), {"x": Interval.open(0, oo), "y": Interval.Lopen(0, 1)}),
        (2**n > n, {"n": Naturals0}),
        (Eq(Sum(k, (k, 1, n)), n * (n + 1) / 2), {"n": Naturals}),
        (Implies(x < y, x**3 < y**3), {}),
        (sympy.factorial(n) <= n**n, {"n": range(1, 30)}),
    ],
)
def test_proved(claim, ranges):
    result = check(claim, **ranges)
    assert (result.verdict, result.strength) == ("confirmed", "proved")


@pytest.mark.parametrize(
    ("claim", "ranges", "where"),
    [
        (sin(x) <= x, {}, "x = -1"),
        (Eq(sqrt(x**2), x), {}, "x = -1"),
        (2**n >= n**2, {"n": Naturals}, "n = 3"),
        (n**2 + n < 10**9, {"n": Naturals}, "n = 31623"),
        ((x**2 - 2) ** 2 > 0, {"x": (0, 2)}, "x = sqrt(2)"),
        ((x - 0.123456) ** 2 > 1e-14, {"x": (0, 1)}, "x = "),
        (exp(-x) < 1e-50, {"x": (100, 200)}, "x = 100"),
        ((3 * x - 1) ** 2 > 0, {"x": [0, sympy.Rational(1, 3)]}, "x = 1/3"),
    ],
)
def test_refuted(claim, ranges, where):
    (part,) = check(claim, **ranges).parts
    assert part.verdict == "refuted"
    assert where in part.counterexample


def test_without_a_proof_a_claim_is_only_supported_or_undecided():
    assert check(sympy.gamma(x) > 0.885, x=(1, 2)).verdict == "supported"
    assert check(sympy.erf(x) < 1, x=[10**4]).verdict == "undecided"


@given(st.integers(-9, 9), st.integers(-9, 9))
def test_a_quadratic_is_positive_just_if_its_discriminant_is_negative(b, c):
    assert check(x**2 + b * x + c > 0).verdict == ("confirmed" if b * b < 4 * c else "refuted")


@pytest.mark.parametrize(
    ("claim", "ranges", "message"),
    [
        (x**2 == x, {}, "Eq"),
        (x > 0, {"z": (0, 1)}, "no symbol z"),
        (x > 0, {"x": "0, 1"}, "range of x"),
        (x > 0, {"x": (1, 0)}, "empty"),
        (x > y, {"x": (y, 1)}, "Implies"),
        (log(x) < x, {}, "not real"),
        (x + 1, {}, "relation"),
        ("lemma-2", {"x": (0, 1)}, "relation"),
    ],
)
def test_bad_input(claim, ranges, message):
    with pytest.raises(nk.InvalidInput, match=message):
        check(claim, **ranges)
