"""Where fractional powers and logarithms meet sums, products, the Laplacian and frozen layers."""

import mpmath
import numpy as np
import pytest
import sympy
from matplotlib.figure import Figure

import symbolic_nk as nk
from symbolic_nk import NNGP, NTK
from symbolic_nk import DotProductKernel as Formula


@pytest.mark.parametrize("nu", [1, 2])
def test_the_series_of_a_matern_kernel_of_whole_order_has_its_logarithms(nu):
    with mpmath.workdps(40):
        gap = mpmath.mpf(10) ** -5
        z = mpmath.sqrt(4 * nu * gap)
        expected = 2 ** (1 - nu) / mpmath.gamma(nu) * z**nu * mpmath.besselk(nu, z)
        terms = Formula.matern(nu).expansion(1, 4).terms.items()
        total = sum(c * nk.eps**e for e, c in terms).subs(nk.eps, sympy.Rational(1, 10**5))
        assert abs(mpmath.mpf(total.evalf(40)) - expected) < 100 * gap**4


def test_later_terms_of_a_product_of_two_logarithms_fit_the_eigenvalues():
    kernel = Formula.matern(1) * NNGP("sqrt(relu(x))")
    assert kernel.decay(2, terms=4).even.law(400) == pytest.approx(kernel.eigenvalues(2, [400])[0], rel=1e-4)


def test_the_most_logarithms_decide_among_equal_exponents():
    deep, matern = NNGP("sqrt(relu(x))", depth=3), Formula.matern(1)
    assert (deep + matern).rkhs(2).is_equivalent(deep.rkhs(2))
    assert matern.rkhs(2) < (deep * matern).rkhs(2)
    assert (deep * matern).decay(2) == deep.decay(2)  # The Matérn kernel is 1 at t = 1.
    assert (deep + NNGP("relu(x)^0.4")).rkhs(2).even.log_power == 0


def test_the_laplacian_keeps_a_factor_log_l():
    kernel = Formula("(1 - t)^3 * log(1 - t)^2")
    law, own = kernel.laplacian(2).decay(2).even, kernel.decay(2).even
    assert (law.exponent, law.log_power, law.constant) == (own.exponent - 4, 1, own.constant)


def test_a_factor_log_l_outweighs_swings_of_the_same_exponent():
    assert Formula("(1 - t)*log(1 - t)^2 + abs(t)^2.5").decay(2).even.log_power == 1
    assert Formula("(1 - t)*log(1 - t) + abs(t)^2.5").decay(2).even.constant is None


def test_only_a_power_after_a_trainable_layer_must_exceed_one_half():
    layers = ["cbrt(x)", "relu"]
    kernel = NTK(layers, trainable=[False, True, True])
    assert kernel.gram([[1, 0]], [[0.6, 0.8]])[0, 0] == pytest.approx(kernel(0.6), rel=1e-12)
    with pytest.raises(nk.UndefinedKernel, match="power 1/3"):
        NTK(layers, trainable=[True, False, True])


def test_a_name_is_one_parameter_in_both_kernels():
    assert NNGP("relu(x)^p").has_equivalent_rkhs(Formula.matern("p + 1/2"), 2)
    assert not NNGP("relu(x)^p").has_equivalent_rkhs(Formula.matern("p"), 2)
    both = NNGP("relu(x)^p") + Formula.matern("p")
    (p,) = both.parameters
    assert both.rkhs(2).even.order == p + 1


def test_a_combination_knows_that_a_symbolic_power_is_positive():
    assert str((NNGP("relu(x)^p") * NTK("relu")).rkhs(2)) == "H^(3/2)(S^2)"
    assert str((NTK("relu(x)^p") + NNGP("relu(x)^p")).rkhs(2)) == "H^(p + 1/2)(S^2)"
    assert str((NTK("a*relu(x)") + NNGP("relu")).rkhs(2)) == "H^(3/2)(S^2)"
    assert str(NNGP("relu(x)^p * x^2").laplacian(2).rkhs(2)) == "H^(p + 3/2)(S^2) without degree 0"
    with pytest.raises(nk.Undecided, match="depends on"):
        (NNGP("relu(x)^p") + NNGP("relu")).rkhs(2)


def test_only_a_trained_power_is_known_to_exceed_one_half():
    with pytest.raises(nk.Undecided, match="above 1/2"):
        NTK("relu(x)^p", trainable=[False, False, True]).rkhs(2)


def test_an_expansion_with_a_logarithm_is_drawn_on_its_kernel():
    kernel = Formula.matern(1)
    ts, sums = nk.plot_kernel(kernel, ax=Figure().add_subplot()).lines[1].get_data()
    near = (ts > 0.99) & (ts < 1)
    np.testing.assert_allclose(sums[near], kernel(ts[near]), atol=1e-3)
