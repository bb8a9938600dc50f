"""Activations with fractional powers: their kinks, their derivatives, and a symbol as the exponent."""

import pytest
import sympy
from sympy import Eq, Mod, Ne, S, oo, sqrt

import symbolic_nk as nk


@pytest.mark.parametrize(
    ("formula", "at", "power", "right", "left"),
    [
        ("relu(x)^1.3", 0, "13/10", 1, 0),
        ("sign(x)*sqrt(abs(x))", 0, "1/2", 1, -1),
        ("cbrt(8x) + exp(x)", 0, "1/3", 2, -2),
        ("tanh(relu(x - 1)^(3/4))", 1, "3/4", 1, 0),
        ("sqrt(relu(tanh(4x)))", 0, "1/2", 2, 0),
        ("sqrt(relu(x) + sqrt(relu(x)))", 0, "1/4", 1, 0),
        ("acos(clip(x, -1, 1))", 1, "1/2", 0, sqrt(2)),
        ("sin(sqrt(relu(x))) - sqrt(relu(x))", 0, "3/2", "-1/6", 0),
        ("relu(x) + abs(x)^2.5", 0, 1, 1, 0),
        ("cos(sqrt(abs(x)))", 0, 1, -1, 0),
    ],
)
def test_kinks(formula, at, power, right, left):
    phi = nk.Activation(formula)
    kink = phi.singularities[-1]
    assert (kink.kind, kink.at, -kink.order, kink.coefficient, kink.left) == ("kink", at, S(power), S(right), left)
    assert (phi.smoothness, phi.derivative().smoothness) == (S(power), S(power) - 1)


def test_the_weight_is_that_of_the_fourier_transform():
    (kink,) = nk.Activation("sqrt(abs(x))").singularities  # Its transform is −√(π/2)·|ω|^(−3/2).
    assert kink.weight == sympy.pi / 2


def test_parts_cancel_however_a_derivative_is_spelled():
    phi = nk.Activation("abs(x)^1.5 + tanh(x)")
    assert [part.smoothness for part in (phi.even, phi.odd)] == [S(3) / 2, oo]
    assert [part.smoothness for part in (phi.derivative().even, phi.derivative().odd)] == [oo, S.Half]


def test_derivatives_past_a_power_are_infinite():
    phi = nk.Activation("relu(x) - abs(x)^1.5")
    assert (phi.jump(0), phi.jump(1), phi.limit(2, "+"), phi.limit(3, "-")) == (0, 1, -oo, -oo)
    with pytest.raises(nk.InvalidInput, match="unbounded"):
        phi.jump(2)
    slope = nk.Activation("cbrt(x)").derivative()
    assert slope([-8, 27]).tolist() == pytest.approx([1 / 12, 1 / 27], rel=1e-14)
    with pytest.raises(nk.InvalidInput, match="unbounded"):
        slope(0)
    with pytest.raises(nk.UndefinedKernel, match="mean square"):
        nk.Dual(slope).decay(2)


@pytest.mark.parametrize("formula", ["relu(x)^1.3", "relu(x) + abs(x)^2.5", "relu(x)^100.5"])
def test_a_fractional_power_breaks_assumption_4(formula):
    assert "the power" in nk.Activation(formula).assumption_4.reason
    assert nk.NNGP(formula).rkhs(2).basis == "extension"


@pytest.mark.parametrize("formula", ["cbrt(x)", "sqrt(relu(x - 2))", "relu(x) + abs(x + 1)^0.5"])
def test_no_ntk_up_to_one_half(formula):
    with pytest.raises(nk.UndefinedKernel, match="not integrable"):
        nk.NTK(formula)


def test_a_symbolic_exponent():
    phi = nk.Activation("relu(x)^p")
    (p,) = phi.parameters
    assert (phi.smoothness, phi.subs(p=1.3)) == (p, nk.Activation("relu(x)^1.3"))
    assert phi.odd.smoothness == sympy.Piecewise((oo, Eq(Mod(p, 2), 1)), (p, True))
    assert nk.NNGP(phi).rkhs(2).even.order == p + S(3) / 2
    assert nk.NTK(phi, depth=4).rkhs(2).even.order == p + S.Half
    for kernel in (nk.NNGP(phi, depth=3), nk.NNGP(phi, sigma_b=0)):
        with pytest.raises(nk.Undecided, match="cases"):
            kernel.rkhs(2)


@pytest.mark.parametrize("value", ["1/4", "1/2", "3/4", "3/2", "2"])
def test_each_exponent_has_one_case_and_its_law(value):
    phi = nk.Activation("relu(x)^p")
    rule = {phi.parameters[0]: S(value)}
    (case,) = (case for condition, case in phi.cases() if condition.subs(rule))
    law, expected = (nk.NNGP(own, depth=3).decay(2).even for own in (case, f"relu(x)^({value})"))
    assert (law.exponent.subs(rule), law.log_power) == (expected.exponent, expected.log_power)
    assert float(law.constant.subs(rule)) == pytest.approx(float(expected.constant), rel=1e-13)


@pytest.mark.parametrize("value", [1, 2, 3])
@pytest.mark.parametrize(("kind", "depth"), [(nk.NNGP, 2), (nk.NTK, 2), (nk.NTK, 3)])
def test_whole_exponents_without_bias(value, kind, depth):
    phi = nk.Activation("relu(x)^p")
    rule = {phi.parameters[0]: value}
    (case,) = (case for condition, case in phi.cases() if condition.subs(rule))
    found, expected = (kind(own, depth, sigma_b=0).decay(2) for own in (case, f"relu(x)^{value}"))
    for law, known in ((found.even, expected.even), (found.odd, expected.odd)):
        assert law.kind == known.kind
        if law.kind == "finite":
            assert law.last_degree.subs(rule) == known.last_degree
        else:
            assert float(law.law(sympy.Symbol("l")).subs(rule).subs("l", 9)) == pytest.approx(known.law(9), rel=1e-13)


def test_a_case_keeps_its_exponents():
    phi = nk.Activation("relu(x)^p")
    (p,) = phi.parameters
    (case,) = (case for condition, case in phi.cases() if condition.has(Ne))
    assert nk.NTK(case, sigma_b=0).decay(2).odd.exponent == 2 * p + 1
    with pytest.raises(nk.InvalidInput, match="holds only"):
        case.subs(p=2)
