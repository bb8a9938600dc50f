"""Families of activations, and their cases."""

import itertools
import pickle

import pytest
import sympy
from sympy import Eq, Max, Piecewise, Rational, exp, oo

import symbolic_nk as nk
from symbolic_nk import x

GRID = [Rational(n, 2) for n in (-4, -2, -1, 0, 1, 2, 4)]


def profile(phi):
    return [(part.smoothness, part.degree) for part in (phi, phi.even, phi.odd)]


@pytest.mark.parametrize(
    "formula",
    [
        "x if x > 0 else a*(exp(x) - 1)",
        "x if x > 0 else a*(exp(b*x) - 1)",
        "a*relu(x) + b*elu(x) + c*abs(x)",
        "Max(a*x, x)",
        "Max(0, x - b)",
        "Max(0, x - a^2)",
        "relu(a*x + b)",
        "threshold(threshold=t, value=v)",
        "x*sigmoid(a*x) + b*tanh(x)",
        "tanh(a*x + b)",
        "a*x^2 + b*x",
        "x if a > 0 else tanh(x)",
    ],
)
def test_each_value_falls_in_one_case_that_describes_it(formula):
    phi = nk.Activation(formula)
    for numbers in itertools.product(GRID[:: 1 + 2 * (len(phi.parameters) > 2)], repeat=len(phi.parameters)):
        values = dict(zip(phi.parameters, numbers, strict=True))
        member = phi.subs(values)
        (case,) = (case for condition, case in phi.cases() if condition.subs(values) is sympy.true)
        assert profile(case) == profile(member)
        assert phi.smoothness.subs(values) == member.smoothness


def test_parameters_stay_the_callers_own_symbols():
    a, z = sympy.symbols("a x")
    phi = nk.Activation(Piecewise((z, z > 0), (a * (exp(z) - 1), True)))
    assert (phi.parameters, phi.jump(1)) == ((a,), 1 - a)
    assert phi.smoothness == Piecewise((2, Eq(a, 1)), (1, True))
    assert nk.Activation(Max(a * z, z)).subs(a=3) == nk.Activation("3x if x > 0 else x")
    assert len(nk.Activation(Max(0, z - a)).cases()) == 3


def test_assumptions_are_respected():
    b = sympy.Symbol("b", positive=True)
    assert nk.Activation("x if x > 0 else -b*x", b=b).smoothness == 1
    clipped = nk.Activation("hardtanh(-b, b)", b=b)
    assert (clipped.kinks, clipped.even.is_zero, len(clipped.cases())) == ((-b, b), True, 1)
    with pytest.raises(nk.InvalidInput, match="assumptions"):
        clipped.subs(b=-1)
    with pytest.raises(nk.Undecided, match="sign of b"):
        nk.Activation("hardtanh(-b, b)")


def test_special_values_that_are_not_rational():
    phi = nk.Activation("x if x > 0 else (a^2 - 2)*x")
    assert [phi.smoothness.subs(phi.parameters[0], v) for v in (-sympy.sqrt(3), 1)] == [oo, 1]
    assert len(nk.Activation("sin(x + c)").cases()) == 5


def test_a_family_stands_for_the_values_at_which_it_is_an_activation():
    assert nk.Activation("celu(alpha=a)").smoothness == 2
    squareplus = nk.Activation("squareplus(b=b)")
    assert squareplus.smoothness == Piecewise((1, Eq(squareplus.parameters[0], 0)), (oo, True))
    with pytest.raises(nk.InvalidInput, match="not real"):
        squareplus.subs(b=-1)


def test_a_case_remembers_its_condition():
    family = nk.Activation("elu(alpha=a)")
    condition, generic = family.cases()[-1]
    assert generic != family and pickle.loads(pickle.dumps(generic)).cases() == ((condition, generic),)
    assert generic.subs(a=2) == family.subs(a=2)
    with pytest.raises(nk.InvalidInput, match="holds only where"):
        generic.subs(a=1)


def test_questions_that_need_a_value():
    phi = nk.Activation("slope*x^2 + x")
    with pytest.raises(nk.InvalidInput, match="slope"):
        phi(1.0)
    with pytest.raises(nk.Undecided, match="slope"):
        _ = phi.degree
    with pytest.raises(nk.InvalidInput, match="no parameter b"):
        phi.subs(b=1)


def test_a_parameter_is_never_a_kernel_variable():
    for phi in (nk.Activation("t*x + eps"), nk.Activation(nk.t * x + nk.eps)):
        assert len(phi.parameters) == 2 and not {nk.t, nk.eps} & set(phi.parameters)
