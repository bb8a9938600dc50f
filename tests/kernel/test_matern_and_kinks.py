import pickle

import mpmath
import numpy as np
import pytest
import sympy
from eigenvalue_limits import limit_of_ratio, quadrature_eigenvalue
from sklearn.gaussian_process.kernels import Matern

import symbolic_nk as nk
from symbolic_nk import DotProductKernel


def wendland(distance):
    return DotProductKernel(f"max(1 - {distance}, 0)^4 * (4*{distance} + 1)")


@pytest.mark.parametrize("nu", ["1/10", "1", "13/10"])
def test_matern_kernels_of_any_order(nu):
    k, order = DotProductKernel.matern(nu, "2/3"), sympy.Rational(nu)
    X = np.random.default_rng(0).normal(size=(5, 3))
    X /= np.linalg.norm(X, axis=1, keepdims=True)
    apart = ~np.eye(5, dtype=bool)
    assert k.gram(X)[apart] == pytest.approx(Matern(2 / 3, nu=float(order))(X)[apart], abs=1e-12)
    assert k.rkhs(2).even.order == order + 1
    assert limit_of_ratio(k, 2, range(200, 700, 100), 1) == pytest.approx(1, abs=1e-4)
    assert pickle.loads(pickle.dumps(k)) == k == eval(repr(k))


@mpmath.workdps(25)
def test_a_matern_kernel_against_its_formula():
    k, nu = DotProductKernel.matern(1.3), mpmath.mpf(13) / 10

    def plain(t):
        z = mpmath.sqrt(4 * nu * (1 - t))
        return 2 ** (1 - nu) / mpmath.gamma(nu) * z**nu * mpmath.besselk(nu, z) if z else 1

    assert abs(k.eigenvalues(2, [3], digits=20)[0] / quadrature_eigenvalue(plain, 3) - 1) < 1e-19
    assert k.taylor(7) == pytest.approx([float(c) for c in mpmath.taylor(plain, 0, 6)], rel=1e-12)
    for at in (1, -1):
        series = k.expansion(at, 4).as_expr().subs(nk.eps, sympy.Rational(1, 10**4))
        assert abs(sympy.N(series, 25) - plain(at * (1 - mpmath.mpf(10) ** -4))) < 1e-14


def test_a_symbolic_order():
    k = DotProductKernel.matern("nu")
    assert str(k.rkhs(2)) == "H^(nu + 1)(S^2)"
    assert k.subs(nu="1/2")(0.3) == pytest.approx(np.exp(-np.sqrt(1.4)), abs=1e-14)
    assert k.decay(2).odd.constant.subs(k.parameters[0], 1) == DotProductKernel.matern(1).decay(2).odd.constant


@pytest.mark.parametrize("nu", [0, -1, 1001, "t"])
def test_bad_orders(nu):
    with pytest.raises(nk.InvalidInput, match="nu must be"):
        DotProductKernel.matern(nk.t if nu == "t" else nu)


def test_the_ends_outweigh_a_smooth_enough_kink():
    k = wendland("sqrt(2 - 2t)")
    assert str(k.rkhs(2)) == "H^(5/2)(S^2)"
    with pytest.raises(nk.Undecided, match="depends on d"):
        k.decay(sympy.Symbol("d"))
    part = k.decay(2, terms=3).odd
    assert part.terms == ((5, 90),)  # The next term would be smaller than the swings.
    degrees = np.arange(1001, 1007, 2)  # a whole period of the swings
    assert np.mean(k.eigenvalues(2, degrees) * (degrees + 0.5) ** 5) == pytest.approx(90, rel=1e-3)


@pytest.mark.parametrize(
    ("kernel", "d", "exponent"),
    [
        (lambda: wendland("acos(t)"), 3, 6),
        (lambda: DotProductKernel("max(1 - acos(t), 0)^2"), 3, 4),
        (lambda: DotProductKernel("abs(t - 1/3)^3"), 2, 4.5),
        (lambda: DotProductKernel("1 if t > 1/3 else 0"), 1, 1),
    ],
)
def test_swings_have_an_exponent_and_no_constant(kernel, d, exponent):
    part, degrees = kernel().decay(d).even, np.arange(300, 380, 2)
    assert (part.kind, part.exponent, part.constant, part.derived) == ("power", sympy.Rational(exponent), None, "rate")
    scaled = kernel().eigenvalues(d, degrees) * (degrees + (d - 1) / 2) ** exponent
    assert scaled.max() == pytest.approx(float(part.middle + part.amplitude), rel=0.02)
    assert scaled.min() == pytest.approx(float(part.middle - part.amplitude), rel=0.03)
    with pytest.raises(nk.InvalidInput, match="swings"):
        part.law(10)


def test_swings_decide_whether_there_is_a_space():
    assert str(wendland("acos(t)").rkhs(3)) == "H^3(S^3)"
    assert (3 * wendland("acos(t)") + nk.NNGP("tanh")).decay(3).odd.amplitude == 3 * wendland("acos(t)").decay(
        3
    ).odd.amplitude
    assert "Its kinks" in str(wendland("acos(t)").explain(3))
    with pytest.raises(nk.UndefinedKernel):
        DotProductKernel("exp(-acos(t)) + abs(t)/10^9").rkhs(2)  # The first negative eigenvalue is far out.
    with pytest.raises(nk.UndefinedKernel):
        DotProductKernel("exp(-acos(t)) + abs(t)/10^9").draw(2)
    with pytest.raises(nk.Undecided, match="may reach 0"):
        DotProductKernel("max(1 - acos(t), 0)").rkhs(1)  # μ_l is (1 − cos l)/(π l²).
    assert (
        str(DotProductKernel("abs(t) + t").decay(2))
        == "even l: μ_l swings, at the order l^(-5/2); odd l: μ_l = 0 for l > 1"
    )
