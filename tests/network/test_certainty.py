"""What cannot be told from zero is never taken for zero, nor for positive."""

import pytest
import sympy
from hypothesis import given
from hypothesis import strategies as st

import symbolic_nk as nk
from symbolic_nk import t
from symbolic_nk.network.degrees import Degrees
from symbolic_nk.spectrum.decay import Support

UNPROVED = sympy.atan(sympy.S.Half) + sympy.atan(sympy.S.One / 3) - sympy.pi / 4  # It is 0, by no rule of the library.


@pytest.mark.parametrize("zero", ["log(6) - log(2) - log(3)", "sin(1)^2 + cos(1)^2 - 1", "(a + 1)^2 - a^2 - 2*a - 1"])
def test_a_scale_that_is_zero_in_disguise_is_zero(zero):
    assert nk.NTK("relu", 3, sigma_b=zero, skip=zero) == nk.NTK("relu", 3, sigma_b=0)
    with pytest.raises(nk.InvalidInput, match="positive"):
        nk.NTK("relu", sigma_w=zero)


def test_a_tiny_scale_has_its_sign():
    assert nk.NTK("relu", sigma_b="exp(10^-200) - 1").decay(2).odd.exponent == 3
    with pytest.raises(nk.InvalidInput, match="at least 0"):
        nk.NTK("relu", sigma_b="1 - exp(10^-200)")


def test_a_scale_of_unknown_sign_is_refused():
    with pytest.raises(nk.Undecided):
        nk.NTK("relu", sigma_b=UNPROVED)


def test_a_later_term_that_may_vanish_is_neither_shown_nor_dropped():
    kernel = nk.DotProductKernel(sympy.sqrt(1 - t) + UNPROVED * (1 - t) ** sympy.Rational(3, 4))
    assert kernel.decay(1).even.exponent == 2
    with pytest.raises(nk.Undecided, match="terms=1"):
        kernel.decay(1, terms=2)


@pytest.mark.parametrize("question", ["decay", "rkhs", "path_smoothness", "explain"])
def test_a_family_without_moments_gets_no_conclusion(question):
    with pytest.raises(nk.Undecided, match="no kernel"):
        getattr(nk.NNGP("relu(x) + exp((a - 10)*x^2)"), question)(2)


def test_an_undecided_assumption_costs_only_the_theorem(sabotage):
    def undecided(phi):
        raise nk.Undecided("The growth is not known.")

    sabotage(nk.Activation, "assumption_4", property(undecided))
    report = nk.analyze("relu", explain=True)
    assert (report.ntk.rkhs.basis, report.ntk.decay.even.exponent) == ("extension", 3)
    assert "is not known" in str(report.ntk.derivation) and report.ntk.eigenvalues
    assert "Assumption 4 The growth is not known." in " ".join(report.text(100).split())


def degrees_of(polynomial):
    present = [n for (n,), c in sympy.Poly(polynomial, t).terms() if c]
    return Degrees(*(Support("finite", max((n for n in present if n % 2 == p), default=None)) for p in (0, 1)))


polynomials = st.sets(st.integers(0, 5), min_size=1).map(lambda powers: sum(t**n for n in powers))


@given(polynomials, polynomials)
def test_degrees_follow_those_of_polynomials(f, g):
    first, second = degrees_of(f), degrees_of(g)
    assert (first + second, first * second) == (degrees_of(f + g), degrees_of(f * g))
    assert (first.of(second), first.derivative()) == (degrees_of(f.subs(t, g)), degrees_of(f.diff(t)))
