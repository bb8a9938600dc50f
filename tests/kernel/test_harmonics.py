import math

import mpmath
import numpy as np
import pytest
import sympy
from sympy import Rational

import symbolic_nk as nk
from symbolic_nk.spectrum.harmonics import log_multiplicity, polynomial_eigenvalue, power_eigenvalue


def integrated(function, l, d):
    """The Funk–Hecke integral, with the function given in the angle."""

    def weighted(angle):
        gegenbauer = mpmath.hyp2f1(-l, l + d - 1, mpmath.mpf(d) / 2, mpmath.sin(angle / 2) ** 2, zeroprec=400)
        return function(angle) * gegenbauer * mpmath.sin(angle) ** (d - 1)

    return mpmath.quad(weighted, [0, 1, mpmath.pi]) / mpmath.beta(0.5, mpmath.mpf(d) / 2)


@pytest.mark.parametrize("d", [1, 2, 3, 7, 50])
def test_harmonics_are_the_homogeneous_polynomials_less_those_two_degrees_lower(d):
    l_, d_ = sympy.symbols("l d")
    for l in range(8):
        expected = math.comb(l + d, d) - (math.comb(l + d - 2, d) if l > 1 else 0)
        assert nk.multiplicity(l, d) == expected
        assert nk.multiplicity(l_, d).subs(l_, l) == nk.multiplicity(l, d_).subs(d_, d) == expected


@pytest.mark.parametrize("l, d", [(-1, 2), (1, 0), (1.5, 2), (True, 2)])
def test_bad_degrees_and_dimensions_are_refused(l, d):
    with pytest.raises(nk.InvalidInput):
        nk.multiplicity(l, d)


def test_areas():
    areas = [nk.DotProductKernel("1").eigenvalues(d, [0], measure="surface")[0] for d in (1, 2, 3)]
    assert areas == pytest.approx([2 * math.pi, 4 * math.pi, 2 * math.pi**2], rel=1e-15)


@pytest.mark.parametrize("d", [1, 2, 5, 90])
@pytest.mark.parametrize("l", [0, 3, 4])
def test_exact_eigenvalues_agree_with_quadrature(l, d):
    symbol = sympy.Symbol("d")
    with mpmath.workdps(30):
        monomial = integrated(lambda angle: mpmath.cos(angle) ** 6, l, d)
        power = integrated(lambda angle: (2 * mpmath.cos(angle / 2) ** 2) ** 0.75, l, d)
        assert abs(polynomial_eigenvalue({6: 1}, l, symbol).subs(symbol, d).n(30) - monomial) < 1e-22
        assert abs(power_eigenvalue(Rational(3, 4), l, d, at=-1).n(30) - power) < 1e-22


def test_multiplicities_with_one_symbol_are_short():
    l, d = sympy.symbols("l d")
    assert nk.multiplicity(2, d) == d * (d + 3) / 2
    assert [nk.multiplicity(l, 1).subs(l, degree) for degree in range(3)] == [1, 2, 2]


def test_multiplicities_of_arrays_never_overflow():
    assert nk.multiplicity(np.arange(3), [[1], [2]]).tolist() == [[1, 2, 2], [1, 3, 5]]
    assert nk.multiplicity(range(3), 2).dtype == np.int64
    assert nk.multiplicity(np.array([9]), 3071)[0] == math.comb(3080, 9) - math.comb(3078, 7)
    for l, d in (([1, -1], 2), ([1, 2], [1, 2, 3]), (range(10**12), 2)):
        with pytest.raises(nk.InvalidInput):
            nk.multiplicity(l, d)


@pytest.mark.parametrize("d", [1, 2, 19, 21, 10**6])
def test_logarithms_of_multiplicities_keep_their_digits(d):
    degrees = [0, 1, 2, 19, 20, 500] + [10**9] * (d < 100)
    expected = [math.log(math.comb(l + d, d) - (math.comb(l + d - 2, d) if l > 1 else 0)) for l in degrees]
    assert log_multiplicity(np.array(degrees, dtype=float), d) == pytest.approx(expected, rel=1e-14, abs=1e-13)
