"""The laws of fractional powers and of logarithms, against computed eigenvalues."""

import mpmath as mp
import pytest
from sympy import Rational, S

import symbolic_nk as nk


@pytest.mark.parametrize(
    ("kernel", "d", "exponent"),
    [
        (lambda: nk.NNGP("relu(x)^1.3", depth=3), 2, "28/5"),
        (lambda: nk.NTK("relu(x)^1.3", depth=3, sigma_b=0), 3, "23/5"),
        (lambda: nk.NTK("relu(x)^1.5 - relu(-x)^1.5/3", depth=3), 1, "3"),
        (lambda: nk.NNGP("sqrt(relu(x))"), 2, "4"),
        (lambda: nk.NNGP("relu(x)^0.9", depth=4, skip=1, normalize=True), 2, "24/5"),
    ],
)
def test_constants_to_four_digits(kernel, d, exponent):
    kernel, degrees = kernel(), [10**8, 10**8 + 1]
    decay = kernel.decay(d)
    for law, l, value in zip((decay.even, decay.odd), degrees, kernel.eigenvalues(d, degrees), strict=True):
        assert (law.exponent, law.log_power) == (S(exponent), 0)
        assert value / law.law(l) == pytest.approx(1, abs=2e-5)


def test_exponents_multiply_below_one_half():
    """The first exponents lie close together, so the constant is fitted together with those of the next ones."""
    kernel, degrees = nk.NNGP("relu(x)^(1/6)", depth=3), [10**k for k in range(6, 10)]
    powers = [2 + 2 * Rational(n, 9) for n in (4, 6, 7, 10)]  # (2/3)², 2/3, (2/3)² + 1/3 and (2/3)² + 2/3
    with mp.workdps(60):
        rows = mp.matrix([[mp.mpf(l) ** -(mp.mpf(p.p) / p.q) for p in powers] for l in degrees])
        fitted = mp.lu_solve(rows, kernel.eigenvalues(2, degrees).tolist())
    law = kernel.decay(2).even
    assert law.exponent == powers[0] and float(fitted[0]) == pytest.approx(float(law.constant), rel=2e-5)


def test_each_later_layer_adds_a_logarithm_at_one_half():
    """The second layer turns g = ε·log(1/ε) into g·log(1/g), so the next terms hold log log l."""
    kernel, degrees = nk.NNGP("sqrt(relu(x))", depth=3), [10**k for k in range(6, 10)]
    scaled = [value * (l + 0.5) ** 4 for l, value in zip(degrees, kernel.eigenvalues(2, degrees), strict=True)]

    def fit(shift):
        rows = mp.matrix([[mp.log(l), mp.log(mp.log(l) + shift), 1] for l in degrees])
        own = mp.lu_solve(rows[:3, :], scaled[:3])
        return own[0], (rows[3, :] * own)[0] - scaled[3]

    law = kernel.decay(2).even
    constant = fit(mp.findroot(lambda shift: fit(shift)[1], (0, 10), solver="anderson"))[0]
    assert (law.exponent, law.log_power) == (4, 1) and constant == pytest.approx(float(law.constant), rel=1e-4)
    assert [nk.NNGP("sqrt(abs(x))", depth).decay(2).even.log_power for depth in (2, 4, 30)] == [0, 2, 28]


def test_a_logarithm_enlarges_the_space():
    spaces = [nk.NNGP("sqrt(relu(x))", depth).rkhs(2) for depth in (2, 3, 4)]
    assert spaces[0] < spaces[1] < spaces[2] < nk.NNGP("relu(x)^0.499").rkhs(2)
    assert all((space.even.order, space.paths.order) == (2, 1) for space in spaces)
    assert ["not that Sobolev space" in str(space) for space in spaces] == [False, True, True]


@pytest.mark.parametrize(
    ("kernel", "at"),
    [
        (lambda: nk.NNGP("sqrt(relu(x))", depth=3), 1),
        (lambda: nk.NNGP("cbrt(x)", depth=3, sigma_b=0), -1),
        (lambda: nk.NTK("relu(x)^0.75", depth=3, sigma_b=0), -1),
        (lambda: nk.NTK("relu(x)^1.5", depth=3), 1),
    ],
)
def test_deep_expansions(kernel, at):
    kernel, step = kernel(), Rational(1, 10**12)
    value = kernel.expansion(at, 2).as_expr().subs(nk.eps, step).evalf(40)
    with mp.workdps(40):
        assert abs(mp.mpf(value) - kernel(at * (1 - step), digits=35)) < 1e3 * step**2


@pytest.mark.parametrize(
    ("formula", "exponent", "log_power"),
    [("(1 - t)*log(1 - t)", 4, 0), ("(1 - t)*log(1 - t)^2", 4, 1), ("(1 - t)^(1/3)*log(1 - t)", "8/3", 1)],
)
def test_formulas_with_logarithms(formula, exponent, log_power):
    kernel = nk.DotProductKernel(formula)
    law = kernel.decay(2, terms=8).odd
    assert (law.exponent, law.log_power) == (S(exponent), log_power)
    assert law.law(101) == pytest.approx(kernel.eigenvalues(2, [101])[0], rel=1e-6, abs=0)


def test_the_space_of_a_formula_with_a_logarithm():
    assert str(nk.DotProductKernel("3 + 2*t + (1 - t)*log(1 - t)").rkhs(2)) == "H^2(S^2)"


def test_series_with_logarithms():
    series = nk.Series.of("eps^eps * atanh(1 - eps)", 2)
    with mp.workdps(40):
        step = mp.mpf(10) ** -10
        assert abs(series.as_expr().subs(nk.eps, step) - step**step * mp.atanh(1 - step)) < 1e4 * step**2
    own = nk.Series.of("eps*log(eps)", 3)
    assert own.derivative() == nk.Series.of("1 + log(eps)", 2)
    composed = own.compose(nk.Series.of("sin(eps) + eps^2", 4)) - nk.Series.of(
        "(sin(eps) + eps^2)*log(sin(eps) + eps^2)", 3
    )
    assert (composed.stripped().terms, composed.order) == ({}, 3)


def test_reports():
    text = " ".join(str(nk.analyze("sign(x)*sqrt(abs(x))", depth=3)).split())
    assert all(
        words in text for words in ("the power 1/2", "eps*log(eps)", "log(l)", "further weight", "Does not exist")
    )
    assert "W(1) = 4" in str(nk.NNGP("2*relu(x - 1)^0.75").explain(2))
