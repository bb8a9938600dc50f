import pickle

import mpmath
import numpy as np
import pytest
import sympy
from eigenvalue_limits import limit_of_ratio, quadrature_eigenvalue
from matplotlib.figure import Figure
from scipy.special import eval_chebyt, eval_legendre

import symbolic_nk as nk
from symbolic_nk import NNGP, NTK
from symbolic_nk import DotProductKernel as Formula

WENDLAND = "max(1 - sqrt(2 - 2t), 0)^4 * (4*sqrt(2 - 2t) + 1)"


def relu_dual(t):
    return (mpmath.sqrt(1 - t * t) + (mpmath.pi - mpmath.acos(t)) * t) / (2 * mpmath.pi)


def test_numbers_agree_with_the_definitions():
    k = 3 * nk.Dual("relu") ** 2 * Formula("exp(t)") + nk.Dual("relu") / 2 + "1/3"

    def plain(t):
        return 3 * relu_dual(t) ** 2 * mpmath.exp(t) + relu_dual(t) / 2 + mpmath.mpf(1) / 3

    with mpmath.workdps(40):
        assert abs(k("3/10", digits=30) - plain(mpmath.mpf(3) / 10)) < 1e-29
        for l, value in zip((0, 7), k.eigenvalues(2, (0, 7), digits=25), strict=True):
            assert abs(value / quadrature_eigenvalue(plain, l) - 1) < 1e-24
        assert k.taylor(5) == pytest.approx([float(c) for c in mpmath.taylor(plain, 0, 4)], rel=1e-12)
        gap = mpmath.mpf(10) ** -8
        series = k.expansion(-1, 3).as_expr().subs(nk.eps, sympy.Rational(1, 10**8))
        assert abs(sympy.N(series, 40) - plain(gap - 1)) < 1e-23
    points = np.linspace(-1, 1, 5001)
    assert k(points)[::500] == pytest.approx([float(plain(t)) for t in points[::500]], abs=1e-13)
    assert float(k.closed_form().subs(nk.t, 0.3)) == pytest.approx(float(plain(0.3)))


def test_zeros_are_exact():
    odd, even = NNGP("tanh", sigma_b=0), NNGP("abs", sigma_b=0)
    assert (odd * even).eigenvalues(2, [0, 2], digits=20) == [0, 0]
    assert [value == 0 for value in (odd**2 + Formula("t^3")).taylor(6, digits=20)] == [1, 1, 0, 0, 0, 1]


@pytest.mark.parametrize(
    ("kernel", "d", "exponents", "step"),
    [
        (lambda: NTK("relu") + 2 * Formula.laplace(), 2, (3, 3), 1),
        (lambda: NTK("relu", sigma_b=0) * NNGP("relu", 3), 2, (3, 3), 1),  # The value at −1 splits the parities.
        (lambda: (NNGP("relu", sigma_b=0) + 1) ** 3, 3, (6, 6), 1),
        (lambda: NNGP("abs", sigma_b=0) * Formula("t") + NNGP("elu"), 1, (6, 4), 1),
        (lambda: NNGP("relu") * Formula("1 - t"), 2, (7, 7), 1),  # The factor is 0 where the other is singular.
        (lambda: Formula.matern(1) * NNGP("tanh"), 2, (4, 4), 2),
        (lambda: NNGP("elu").laplacian(2) * Formula("exp(t)"), 2, (3, 3), 1),
    ],
)
def test_eigenvalues_reproduce_the_constants_of_power_laws(kernel, d, exponents, step):
    decay = kernel().decay(d)
    assert (decay.even.exponent, decay.odd.exponent) == exponents
    degrees = range(60, 220, 30) if step == 1 else (1000, 2000)  # Logarithms follow the leading term of a whole order.
    for parity in (0, 1):
        assert limit_of_ratio(kernel(), d, [l + parity for l in degrees], step) == pytest.approx(1, abs=1e-4)


@pytest.mark.parametrize(
    ("kernel", "form", "step"),
    [
        (lambda: NNGP("tanh") * NTK("tanh", sigma_b=0) + NNGP("gelu"), "root-exponential", 2 / 3),
        (lambda: NNGP("tanh").laplacian(2) + NNGP("tanh") * 5, "root-exponential", 2 / 3),
        (lambda: NNGP("erf") ** 2 * Formula("exp(t)"), "geometric", 1 / 2),
        (lambda: NNGP("gelu") * NTK("gelu"), "geometric", 1 / 2),  # Both are unbounded at the same point.
        (lambda: NTK("erf", sigma_b=0) * NNGP("gelu", sigma_w="1/2"), "geometric", 1),
        (lambda: Formula("1/(2 - t)") ** 2 * NNGP("sin") + Formula("1/(3 - t)"), "geometric", 1),
        (lambda: NNGP("erf").laplacian(2) + NNGP("erf"), "geometric", 1),
    ],
)
def test_eigenvalues_reproduce_the_constants_of_smooth_laws(kernel, form, step):
    assert kernel().decay(2).odd.form == form
    for parity in (0, 1):
        degrees = range(120 + parity, 300, 20)
        assert limit_of_ratio(kernel(), 2, degrees, step) == pytest.approx(1, abs=1e-4)


def test_entire_kernels():
    k = NNGP("sin") * Formula("exp(t)") + 1
    assert k.decay(2).odd.law([5, 21]) == pytest.approx(k.eigenvalues(2, [5, 21]), rel=1e-12, abs=0)
    assert (k * NNGP("sin", 3)).decay(2).odd == NNGP("sin", 3).decay(2).odd


def test_what_is_not_derived_is_not_guessed():
    flat = nk.Dual("exp(-1/x) if x > 0 else 0")
    assert (flat + NNGP("tanh")).decay(2).odd.derived == "nothing"
    assert (flat * NNGP("relu")).decay(2).odd.exponent == 5
    assert (Formula("-log(2 - t) + 1") * NNGP("gelu")).decay(2).odd.derived == "rate"
    with pytest.raises(nk.Undecided, match="may cancel"):
        (NNGP("exp", sigma_b=0) + Formula("-exp(1 + t)")).decay(2)
    with pytest.raises(nk.Undecided, match="may cancel"):
        (NNGP("tanh", sigma_b=0) + Formula("t - 1") + 1).decay(2)


def test_terms_that_cancel_leave_the_next_one():
    k = nk.Dual("heaviside") + Formula("sqrt(2 - 2t)/(2*pi) + 1")  # The dual is 1/2 − acos(t)/(2π).
    assert k.decay(2).even.exponent == 3
    k += Formula("sqrt(2 + 2t)*(t - 1)/(4*pi)")
    assert (k.decay(2).even.exponent, k.decay(2).odd.exponent) == (5, 5)


@pytest.mark.parametrize(("d", "polynomial"), [(1, eval_chebyt), (2, eval_legendre)])
def test_degrees_that_a_product_lacks(d, polynomial):
    harmonic = sympy.chebyshevt if d == 1 else sympy.legendre
    k = Formula(harmonic(7, nk.t)) * Formula(harmonic(2, nk.t)) + Formula(harmonic(4, nk.t))
    space = k.rkhs(d)
    assert (space.even.missing, space.odd.missing) == ((0, 2), (1, 3, 7) if d == 1 else (1, 3))
    assert k(0.3) == pytest.approx(polynomial(7, 0.3) * polynomial(2, 0.3) + polynomial(4, 0.3))


def test_a_part_that_is_no_kernel():
    assert str((NNGP("relu") + Formula("t^2 - 1")).rkhs(2)) == "H^(5/2)(S^2)"
    with pytest.raises(nk.UndefinedKernel, match="μ_0 is negative"):
        (NNGP("relu") + Formula("t^2 - 9")).rkhs(2)
    assert Formula("cos(t)") * Formula("exp(t)") == Formula("cos(t)*exp(t)")


def test_a_narrow_bump_in_a_factor_is_not_missed():
    k = nk.Dual("x") * Formula("1 + exp(-10^10*(t - 1/3)^2)")
    assert k.eigenvalues(2, [0])[0] == pytest.approx(np.sqrt(np.pi) * 1e-5 / 6, rel=1e-12)


def test_a_factor_with_a_jump():
    k = nk.Dual("relu") * Formula("1 if t > 1/3 else 0")
    assert k(["1/3", "0.34"]) == pytest.approx([0, float(relu_dual(0.34))], abs=1e-14)
    with mpmath.workdps(25):
        expected = mpmath.quad(lambda t: relu_dual(t) * mpmath.legendre(5, t), [mpmath.mpf(1) / 3, 1]) / 2
    assert k.eigenvalues(2, [5])[0] == pytest.approx(float(expected), rel=1e-12)
    with pytest.raises(nk.Undecided, match="kink inside"):
        k.decay(2)
    assert (Formula(WENDLAND) + NTK("relu")).rkhs(2).basis == "numerical"


def test_gram_matrices_off_the_sphere():
    X, Y = np.random.default_rng(0).normal(size=(2, 4, 3))
    k = 2 * nk.Dual("x") * nk.Dual("x^2") + 1
    squares = (X * X).sum(axis=1)[:, None] * (Y * Y).sum(axis=1)
    assert k.gram(X, Y) == pytest.approx(2 * (X @ Y.T) * (squares + 2 * (X @ Y.T) ** 2) + 1, rel=1e-11)
    assert k.diagonal(X) == pytest.approx(6 * (X * X).sum(axis=1) ** 3 + 1, rel=1e-12)
    with pytest.raises(nk.InvalidInput, match="unit sphere"):
        (k + Formula.laplace()).gram(X)


def test_combinations_are_values():
    a, b = NNGP("relu"), Formula.gaussian()
    assert a + b == b + a != a * b
    assert sum([a, b, a]) == np.float64(2) * a + b
    assert a * a == a**2
    assert 1 * a == a + 0 == a**1 == (2 * a) / 2
    k = (a + b) ** 2 * sympy.sqrt(2) + NNGP("elu").laplacian(2)
    assert pickle.loads(pickle.dumps(k)) == k
    assert eval(repr(k), {"NNGP": NNGP, "DotProductKernel": Formula, "sqrt": sympy.sqrt}) == k
    assert "Δf" in str(k.explain(2))
    assert k.draw(2, degree=8).error < 0.5


def test_parameters_are_set_everywhere():
    k = "c" * NTK("leaky_relu(x, a)", sigma_w=["s", 1]) + Formula("exp(a*t)") + nk.Dual("relu", "s")
    assert {p.name for p in k.parameters} == {"a", "c", "s"}
    expected = 3 * NTK("leaky_relu(x, 1/2)", sigma_w=[2, 1]) + Formula("exp(t/2)") + nk.Dual("relu", 2)
    assert k.subs(a=0.5, s=2).subs({"c": 3}) == expected
    weight = sympy.Symbol("w")
    assert (weight * NTK("relu") + NNGP("relu")).subs({weight: 0}) == NNGP("relu")
    assert (weight * NTK("relu")).decay(2).even.constant == weight * sympy.sqrt(2) / (4 * sympy.pi)
    with pytest.raises(nk.InvalidInput, match=r"subs\(a=1\)"):
        k(0.5)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda k: -2 * k, "positive numbers"),
        (lambda k: k + (-1), "positive numbers"),
        (lambda k: 0 * k, "times 0"),
        (lambda k: k - k, "difference"),
        (lambda k: k / k, "divided"),
        (lambda k: k**0.5, "power of a kernel"),
        (lambda k: (k**1000) ** 2, "at most 1,000"),
        (lambda k: k * "exp(t)", "DotProductKernel"),
        (lambda k: k + None, "finite real number"),
        (lambda k: (sympy.Symbol("w") * k).subs(w=-1), "positive numbers"),
        (lambda k: k.subs(a=1), "no parameter a"),
    ],
)
def test_bad_operands(call, message):
    with pytest.raises(nk.InvalidInput, match=message):
        call(NNGP("relu"))


def test_comparisons_and_plots_take_kernels():
    kernels = [NNGP("relu", 3) + NNGP("relu"), Formula.matern(1), Formula("cos(t)")]
    table = nk.compare(["elu", *kernels])
    assert table.ranks == (3, 2, 1, None)
    assert table.as_dict()["rows"][2]["rkhs"]["space"] == "H^2(S^2)"
    assert "Activation" not in str(nk.compare(kernels))
    legend = nk.plot_spectrum(kernels[:2], count=8, ax=Figure().add_subplot()).get_legend()
    labels = [text.get_text().partition(":")[0] for text in legend.get_texts()[:2]]
    assert labels == [
        r"$\mathrm{NNGP}(\mathrm{ReLU},L=2)+\mathrm{NNGP}(\mathrm{ReLU},L=3)$",
        r"$\mathrm{Matérn}(1)$",
    ]
