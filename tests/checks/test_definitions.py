"""What the reference tables leave out, against closed forms and between the judge's own routes."""

import pytest
import sympy
from mpmath import mp, mpf

import symbolic_nk as nk
from proofs_checks.definitions.duals import dual, mixed_dual
from proofs_checks.definitions.kernels import Network
from proofs_checks.definitions.polynomials import polynomial_eigenvalue, polynomial_kernels
from proofs_checks.definitions.sphere import eigenvalues
from proofs_checks.integrals.branches import branches, literal
from proofs_checks.integrals.gaussian import mean, second_moment
from proofs_checks.integrals.plane import Plane
from proofs_checks.integrals.quadrature import NotConverged, gauss_legendre, integral, real, working
from symbolic_nk import t, x

RELU = branches(0, 0, x)
ELU = branches(sympy.exp(x) - 1, 0, x)
BUMPY = branches(1, -sympy.sqrt(2), x * sympy.exp(-x), sympy.Rational(1, 3), x**3)


@pytest.fixture(autouse=True)
def many_digits():
    with mp.workdps(90):
        yield


def close(value, expected, digits=30):
    return abs(value - expected) <= max(abs(expected), 1) / mpf(10) ** digits


def arc_cosine(xx, yy, xy):
    """Return E[relu(u)·relu(v)] and E[step(u)·step(v)], after Cho and Saul."""
    angle = mp.acos(xy / mp.sqrt(xx * yy))
    step = (mp.pi - angle) / (2 * mp.pi)
    return mp.sqrt(xx * yy) * mp.sin(angle) / (2 * mp.pi) + xy * step, step


def test_one_sided_derivatives():
    sinc = branches(sympy.sin(x) / x, 0, 1)
    assert [sinc.jump(k) for k in range(3)] == [0, 0, sympy.Rational(1, 3)]
    assert (ELU.even.smoothness, ELU.odd.smoothness, RELU.odd.smoothness) == (3, 2, sympy.oo)
    assert BUMPY.reflected().jump(0, sympy.sqrt(2)) == -BUMPY.jump(0, -sympy.sqrt(2))
    assert literal("heaviside")(0) == 0.5


def test_an_identity_in_disguise_is_no_jump():
    assert branches(sympy.cos(x) ** 2, 1, 1 - sympy.sin(x) ** 2).smoothness == sympy.oo


@pytest.mark.parametrize("variance", ["1e-20", "1", "400"])
def test_means_at_any_scale(variance):
    assert close(mean(branches(sympy.exp(x)), variance) / mp.exp(mpf(variance) / 2), 1)
    assert close(second_moment(RELU, variance) / mpf(variance), 0.5)


def test_a_far_kink_keeps_its_digits():
    assert close(mean(branches(0, 30, 1)) / mp.ncdf(-30), 1)


@pytest.mark.parametrize("rho", ["-1", "-0.999999999999", "0", "0.4", "0.999999999999", "1"])
@pytest.mark.parametrize("digits", [30, 70])
def test_unequal_variances(rho, digits):
    value = mixed_dual(RELU, RELU, rho, (4, "1/4"), digits)
    assert close(value, arc_cosine(4, mpf(0.25), mpf(rho))[0], digits - 6 if "999" in rho else digits)


@pytest.mark.parametrize("rho", ["-0.99", "0.3", "1"])
def test_smooth_mixed_duals(rho):
    erf = branches(sympy.erf(x))
    assert close(mixed_dual(erf, erf, rho, (1, "1/4")), 2 / mp.pi * mp.asin(mpf(rho) / mp.sqrt(4.5)))


def test_the_three_integrals_agree():
    with working(15):
        # The definition itself: the density of a normal pair of correlation −1/2, on a grid.
        nodes, weights = gauss_legendre(15).on([-10, -4, -mp.sqrt(2), 0, mp.one / 3, 4, 10])
        left, right = (
            [w * f.function()(u) * mp.exp(-2 * u * u / 3) for u, w in zip(nodes, weights, strict=True)]
            for f in (BUMPY, ELU)
        )
        rows = [mp.fdot(right, [mp.exp(-2 * u * v / 3) for v in nodes]) for u in nodes]
        assert close(mp.fdot(left, rows) / (mp.pi * mp.sqrt(3)), mixed_dual(BUMPY, ELU, "-1/2"), 14)
        plane = Plane(BUMPY, mpf(1), ELU, mpf(2), 15)
        for rho in map(mpf, ["0.93", "0.999", "0.9999999999"]):
            assert close(plane(rho), mixed_dual(BUMPY, ELU, rho, (1, 2)), 15)


@pytest.mark.parametrize("place", ["1/3", "3", "12"])
def test_a_far_step_against_the_normal_pair(place):
    # Plackett's identity: the slope in ρ of P(u > b, v > b) is the pair's density at (b, b).
    b = real(place)
    rise = mp.quad(lambda r: mp.exp(-b * b / (1 + r)) / (2 * mp.pi * mp.sqrt(1 - r * r)), mp.linspace(0, 0.5, 5))
    assert close(dual(branches(0, sympy.Rational(place), 1), "1/2") / (mp.ncdf(-b) ** 2 + rise), 1)


def test_skip_and_normalize_off_the_sphere():
    xx, yy, xy = 1 + 4 * mpf(2), 1 + 4 * mpf(0.5), 1 + 4 * mpf(-0.25)
    ntk = xy - 1 + mpf(0.25)
    for skip in (mpf(9), 0):
        product, gain = (2 * value / mp.sqrt(xx * yy) for value in arc_cosine(xx, yy, xy))
        ntk = skip * ntk + mpf(0.25) + 4 * (product + gain * ntk)
        xx, yy, xy = skip * xx + 5, skip * yy + 5, skip * xy + 1 + 4 * product
    network = Network(RELU, 3, sigma_w="sqrt(4)", sigma_b="1/2", sigma_i=2, skip=3, normalize=True)
    assert close(network.nngp("-1/4", 2, "1/2"), xy)
    assert close(network.ntk("-1/4", 2, "1/2"), ntk)


def test_a_list_of_activations():
    first = 1 + arc_cosine(2, 2, mpf(1.5))[0]
    assert close(Network([RELU, branches(x**2)]).nngp("1/2"), 1 + 2**2 + 2 * first**2)


@pytest.mark.parametrize("d", [1, 2, 7])
def test_polynomial_kernels_and_eigenvalues(d):
    phi = x**3 - x + 1
    exact = polynomial_kernels(phi, 3, sympy.S.Half, 2, 3)[1]
    values = Network(branches(phi), 3, "1/2", 2, 3).eigenvalues("ntk", d, range(11))
    total = real(exact.eval(1))
    assert all(close(v / total, real(polynomial_eigenvalue(exact, d, l)) / total) for l, v in enumerate(values))
    assert polynomial_eigenvalue(t, d, 1) == sympy.Rational(1, d + 1)


def test_eigenvalues_of_a_root():
    values = eigenvalues(lambda t: mp.sqrt((1 - t) / 2), 2, [0, 1, 200])
    assert all(
        close(v, mpf(-2) / ((2 * l - 1) * (2 * l + 1) * (2 * l + 3))) for l, v in zip([0, 1, 200], values, strict=True)
    )


def test_refusals(monkeypatch):
    monkeypatch.setattr("proofs_checks.integrals.quadrature.MAX_PANELS", 60)
    with pytest.raises(NotConverged):
        integral(lambda y: 1 / y, [0, 1], digits=15)
    with pytest.raises(nk.InvalidInput):
        dual(RELU, "1.001")


def test_a_tiny_eigenvalue_has_digits_of_its_own():
    # The dual of sin is sinh(t)/e, whose Fourier coefficients on the circle are Bessel functions.
    with mp.workdps(15):
        (value,) = Network("sin", sigma_b=0).eigenvalues("nngp", 1, [29])
    assert abs(value / (mp.besseli(29, 1) / mp.e) - 1) < 1e-6


@pytest.mark.parametrize(
    ("phi", "options"),
    [
        ("relu", {}),
        ("sin", {"depth": 3}),
        ("cos", {"depth": 3}),
        ("cos", {"depth": 3, "skip": 1}),
        (["sin", "cos", "sin"], {}),
        (x**4 + x, {"depth": 3}),
        ("sin", {"sigma_b": 1, "sigma_i": 0}),
    ],
)
@pytest.mark.parametrize("kind", ["nngp", "ntk"])
def test_the_exact_zeros_are_those_of_the_integral(phi, options, kind):
    network, degrees = Network(phi, **{"sigma_b": 0, **options}, digits=18), [0, 1, 2, 3, 5]
    degrees += [13, 15, 16, 18] * (phi == x**4 + x)
    noise = network.kernel(kind)(1) / 10**17
    zeros = [abs(value) < noise for value in network.integrals(kind, 2, degrees)]
    assert [value == 0 for value in network.eigenvalues(kind, 2, degrees)] == zeros


@pytest.mark.parametrize(
    ("name", "degrees"),
    [("softplus", [None, 1]), ("silu", [None, 1]), ("sigmoid", [0, None]), ("tanh", [-sympy.oo, None])],
)
def test_a_polynomial_part_is_seen_through_its_disguise(name, degrees):
    assert [literal(name).even.degree, literal(name).odd.degree] == degrees
