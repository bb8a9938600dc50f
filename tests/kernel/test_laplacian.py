import mpmath
import numpy as np
import pytest
import sympy
from eigenvalue_limits import limit_of_ratio
from scipy.special import eval_legendre

import symbolic_nk as nk
from symbolic_nk import NNGP, NTK
from symbolic_nk import DotProductKernel as Formula


def in_the_angle(function, d):
    """Return the Laplacian of a zonal function of the angle."""
    return lambda a: mpmath.diff(function, a, 2) + (d - 1) * mpmath.cot(a) * mpmath.diff(function, a)


def cosine_kernel_of_degree_two(a):
    """Return the dual of relu(x)², from Cho and Saul."""
    return (3 * mpmath.sin(a) * mpmath.cos(a) + (mpmath.pi - a) * (1 + 2 * mpmath.cos(a) ** 2)) / (2 * mpmath.pi)


@pytest.mark.parametrize("t", ["-0.999", "0.3", "0.999999999999"])
def test_values_are_the_fourth_derivatives(t):
    k = nk.Dual("relu(x)^2").laplacian(3)
    with mpmath.workdps(40):
        expected = in_the_angle(in_the_angle(cosine_kernel_of_degree_two, 3), 3)(mpmath.acos(mpmath.mpf(t)))
        assert abs(k(t, digits=25) - expected) < 1e-24 * k(1)
        assert abs(sympy.N(k.closed_form().subs(nk.t, sympy.Rational(t)), 40) - expected) < 1e-20


def test_values_and_coefficients_are_the_sum_over_the_degrees():
    k, l = NTK("erf", 3), np.arange(70)
    masses = (2 * l + 1) * (l * (l + 1)) ** 2 * k.eigenvalues(2, l)
    points = np.array([-1, -0.4, 0, 0.1, 0.9, 1])
    expected = masses @ eval_legendre(l[:, None], points)
    assert k.laplacian(2)(points) == pytest.approx(expected, abs=1e-11 * expected[-1])
    assert np.polynomial.polynomial.polyval(0.1, k.laplacian(2).taylor(20)) == pytest.approx(expected[3], rel=1e-10)
    assert k.laplacian(2).gram([[1, 0, 0], [-0.4, 0, 0.84**0.5]])[0, 1] == pytest.approx(expected[1], abs=1e-10)


def test_the_space_loses_two_orders_and_the_constants():
    k = NNGP("elu").laplacian(2)
    assert str(k.rkhs(2)) == "H^(3/2)(S^2) without degree 0"
    assert str((k + 1).rkhs(2)) == "H^(3/2)(S^2)"
    assert k.eigenvalues(2, [0], digits=20) == [0]
    assert str(Formula.matern("9/2").laplacian(2).laplacian(2).rkhs(2)) == "H^(3/2)(S^2) without degree 0"
    assert str(NNGP("x").laplacian(2).rkhs(2)) == "P_1 ∩ F_odd"


def test_a_symbolic_order_must_be_known_to_be_high_enough():
    assert Formula.matern("nu + 2").laplacian(2).subs(nu=1).rkhs(2).even.order == 2
    with pytest.raises(nk.Undecided, match="only if nu is above 2"):
        Formula.matern("nu").laplacian(2)


def test_the_law_on_another_sphere():
    k = Formula.matern("5/2").laplacian(3)
    assert limit_of_ratio(k, 1, range(40, 140, 20), 1) == pytest.approx(1, abs=1e-4)
    assert str(k.rkhs(1)) == "H^1(S^1)"


def test_a_formula_with_a_kink_is_differentiated_in_pieces():
    k = Formula("max(1 - sqrt(2 - 2t), 0)^6 * (35*(2 - 2t) + 18*sqrt(2 - 2t) + 3)").laplacian(2)

    def wendland(a):
        r = 2 * mpmath.sin(a / 2)
        return (1 - r) ** 6 * (35 * r**2 + 18 * r + 3)

    expected = in_the_angle(in_the_angle(wendland, 2), 2)(mpmath.acos(0.75))
    assert k([0.25, 0.75]) == pytest.approx([0, float(expected)], rel=1e-10)
    assert str(k.rkhs(2)) == "H^(3/2)(S^2) without degree 0"
    swinging, degrees = Formula("abs(t - 1/3)^5").laplacian(2), np.arange(300, 380, 2)
    largest = (swinging.eigenvalues(2, degrees) * (degrees + 0.5) ** 2.5).max()
    assert largest == pytest.approx(float(swinging.decay(2).even.amplitude), rel=0.02)


@pytest.mark.parametrize(
    "kernel",
    [lambda: NNGP("relu"), lambda: NTK("elu"), lambda: Formula.matern(2), lambda: Formula("max(t, 0)^4")],
)
def test_a_rough_kernel_is_refused(kernel):
    with pytest.raises(nk.UndefinedKernel, match="too rough"):
        kernel().laplacian(2)
