"""Tidying changes the form of a result, and never its value."""

import math

import pytest
from sympy import Rational, acos, asin, erf, erfc, sqrt

import symbolic_nk as nk
from symbolic_nk import t
from symbolic_nk.dual.exact.tidy import tidy


@pytest.mark.parametrize(
    "expr",
    [
        (erf(t) - erfc(t)) ** 2,
        3 * asin(t) + 5 * acos(t) + asin(t) * acos(t),
        (sqrt(2) + t) * (sqrt(3) + t) / (sqrt(6) + (sqrt(2) + sqrt(3)) * t + t**2),
    ],
    ids=str,
)
def test_terms_that_come_to_be_written_alike_are_all_kept(expr):
    assert float(tidy(expr).subs(t, Rational(1, 3))) == pytest.approx(float(expr.subs(t, Rational(1, 3))), rel=1e-14)


def test_a_jump_between_erf_and_erfc_counts_with_its_square():
    constant, unit = (nk.NNGP(phi).decay(2).even.constant for phi in ("erf(x) if x < 1 else erfc(x)", "step(x - 1)"))
    assert float(constant / unit) == pytest.approx((math.erf(1) - math.erfc(1)) ** 2, rel=1e-14)
