"""Singularities in the complex plane. Expected values are worked out by hand, or measured on mpmath's functions."""

import cmath
import pickle

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import given, settings
from hypothesis import strategies as st
from mpmath import mp
from sympy import I, Rational, acosh, asinh, atan, exp, log, oo, pi, sqrt

import symbolic_nk as nk
from symbolic_nk.algebra.plane.edge import edge_of
from symbolic_nk.algebra.plane.ellipse import nearest_to_interval
from symbolic_nk.algebra.plane.far_terms import far_terms
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.symbols import x

HALF = Rational(1, 2)


def assert_same(found, expected):
    assert abs(sympy.N(found, 40) - sympy.N(expected, 40)) < 1e-30, (found, expected)


def assert_records(found, expected):
    assert [s.order for s in found] == [order for _, order, _ in expected]
    for singularity, (at, _, coefficient) in zip(found, expected, strict=True):
        assert_same(singularity.at, at)
        assert_same(singularity.coefficient, coefficient)


MISH_POLE = log(2) / 2 + 3 * I * pi / 4


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("tanh", [(I * pi / 2, 1, 1)]),
        ("silu", [(I * pi, 1, I * pi)]),
        ("softplus", [(I * pi, 0, 1)]),
        ("mish", [(MISH_POLE, 1, MISH_POLE * (1 - I) / 2)]),
        ("squareplus", [(2 * I, -HALF, exp(I * pi / 4))]),
        ("x/sqrt(1 + x^2)", [(I, HALF, (1 + I) / 2)]),
        ("atan(x)", [(I, 0, -I / 2)]),
        ("sech(x)^3", [(I * pi / 2, 3, I)]),
        ("(1 + x^2)^pi", [(I, -pi, (2 * I) ** pi)]),
        ("tanh(x^2)", [((k + I) * sqrt(pi) / 2, 1, 1 / ((k + I) * sqrt(pi))) for k in (-1, 1)]),
        ("tanh(x - 1000) + tanh(x)", [(I * pi / 2, 1, 1), (1000 + I * pi / 2, 1, 1)]),
        ("sigmoid(exp(x) - 1)", [(log(1 + I * pi), 1, 1 / (1 + I * pi))]),
        # The other logarithm has passed below its own branch point, or has not.
        ("softplus(x + 1)*softplus(x)", [(I * pi - 1, 0, log(1 - exp(-1))), (I * pi, 0, log(exp(1) - 1) + I * pi)]),
        # The nearest zero of a denominator is no pole, or the leading terms cancel.
        ("tanh(x)/x", [(I * pi / 2, 1, -2 * I / pi)]),
        ("x/(1 - exp(-x))", [(2 * I * pi, 1, 2 * I * pi)]),
        ("tanh(x)*(x^2 + pi^2/4)", [(3 * I * pi / 2, 1, -2 * pi**2)]),
        ("softplus(x) - softplus(-x) + tanh(x/3)", [(3 * I * pi / 2, 1, 3)]),
        ("log(1 + x^2) - 2*x*atan(x)", [(I, -1, I)]),
        ("tanh(x) - 2*sigmoid(2x) + sin(x)", []),
        ("cos(sqrt(1 + x^2))", []),
        # The denominator is zero at x = 0 on the other branch of the root only.
        ("1/(1 + sqrt(1 + x^2))", [(I, -HALF, -1 - I)]),
        ("gelu", []),
    ],
)
def test_singularities_by_hand(formula, expected):
    phi = nk.Activation(formula)
    assert_records(phi.singularities, expected)
    assert phi.strip == oo if not expected else abs(sympy.N(phi.strip - sympy.im(expected[0][0]))) < 1e-14


def test_a_part_loses_the_singularities_that_cancel():
    phi = nk.Activation("silu(x) + tanh(x/4)")
    assert (phi.strip, phi.even.strip, phi.odd.strip) == (pi, pi, 2 * pi)


@pytest.mark.parametrize(
    ("formula", "strip", "height", "cause"),
    [
        ("x*tanh(exp(x))", pi / 2, pi / 2, "no end"),
        ("sigmoid(sin(x))", asinh(pi), asinh(pi), "no end"),
        ("x*erf(softplus(x))", pi, pi, "finite order"),
        ("exp(1/(1 + x^2))", 1, 1, "finite order"),
        ("softplus(x)^2", pi, pi, None),
        ("x*exp(-exp(-x))", oo, pi / 2, None),
        ("erf(exp(x))", oo, pi / 4, None),
        ("tanh(x)*exp(-exp(-3x))", pi / 2, pi / 6, None),
    ],
)
def test_a_height_without_a_list(formula, strip, height, cause):
    for phi in (nk.Activation(formula), nk.Activation(formula).even)[: 1 if "sin" in formula else 2]:
        edge = edge_of(phi.expr)
        assert edge.singularities is None
        assert_same(edge.height, height)
        assert phi.strip == oo if strip == oo else abs(sympy.N(phi.strip - strip)) < 1e-14
        if cause:
            with pytest.raises(nk.Undecided, match=cause):
                _ = phi.singularities


def test_a_squared_logarithm_is_listed_with_its_power():
    (singularity,) = nk.Activation("softplus(x)^2").singularities
    assert singularity[:4] == (I * pi, 0, 1, 2)


@pytest.mark.parametrize("formula", ["gelu", "sin", "exp(-x^4)", "x + sin(x)^2", "sin(sin(x))", "gabor", "sin(x)/x"])
def test_an_entire_function_that_is_tame_in_every_strip(formula):
    assert edge_of(nk.Activation(formula).expr) == (oo, ())


@pytest.mark.parametrize("formula", [sympy.sin(x**3), sympy.sin(exp(x)), exp(-exp(x**2)), exp(sympy.sin(x**2))])
def test_a_function_that_explodes_in_every_strip_is_refused(formula):
    with pytest.raises(nk.Undecided):
        edge_of(formula)


def test_poles_that_creep_up_to_the_line_are_refused():
    with pytest.raises(nk.Undecided, match="far out"):
        _ = nk.Activation("1/(2 + sin(x^2))").strip


def test_kinks_are_singularities_on_the_line():
    phi = nk.Activation("3*relu(x)^2 + abs(x - 1)")
    assert phi.strip == 0
    assert [(s.at, s.order, s.coefficient, s.weight) for s in phi.singularities] == [(0, -2, 3, 36), (1, -1, 2, 4)]
    with pytest.raises(nk.Undecided, match="no finite order"):
        _ = nk.Activation("exp(-1/x) if x > 0 else 0").singularities


@pytest.mark.parametrize(
    ("formula", "values"),
    [
        ("silu(beta=b)", [3, -HALF]),
        ("softplus(beta=b)", [3, -HALF]),
        ("squareplus(b=b)", [3]),
        ("x/sqrt(1 + b*x^2)", [3]),
        ("b*tanh(b*x + 1)", [3, -HALF]),
        ("1/(b + exp(x))", [3]),
        ("sin(x)/(1 + x^2)^b", [Rational(1, 3)]),
    ],
)
def test_parameters_stay_symbolic(formula, values):
    phi = nk.Activation(formula)
    for value in values:
        rule, member = {phi.parameters[0]: value}, phi.subs(b=value)
        assert_same(phi.strip.subs(rule), member.strip)
        assert_records(member.singularities, [[part.subs(rule) for part in s[:3]] for s in phi.singularities])
        assert_same(phi.singularities[0].weight.subs(rule), member.singularities[0].weight)


def test_a_parameter_that_decides_which_is_nearest_is_named():
    with pytest.raises(nk.Undecided, match="depend on b"):
        _ = nk.Activation("silu(x, beta=b) + tanh(x)").strip


@pytest.mark.parametrize(
    ("formula", "function", "frequency", "tolerance"),
    [
        ("sech(x)", mpmath.sech, 12, 1e-9),
        ("1/(1 + x^2)^2", lambda u: (1 + u * u) ** -2, 20, 0.11),
        ("log((x^2 + 4)/(x^2 + 1))", lambda u: mp.log((u * u + 4) / (u * u + 1)), 12, 1e-4),
        ("1/sqrt(1 + x^2)", lambda u: (1 + u * u) ** -0.5, 20, 0.02),
    ],
)
def test_the_weight_is_that_of_the_fourier_transform(formula, function, frequency, tolerance):
    (singularity,) = nk.Activation(formula).singularities
    with mp.workdps(20):
        transform = 2 * mp.quadosc(lambda u: function(u) * mp.cos(frequency * u), [0, mp.inf], omega=frequency)
    law = singularity.weight * frequency ** (2 * singularity.order - 2) * exp(-2 * singularity.height * frequency)
    assert float(transform) ** 2 / float(law) == pytest.approx(1, abs=tolerance)


def test_a_place_without_a_closed_form_is_an_exact_number():
    phi = nk.Activation("gelu_tanh")
    left, right = pickle.loads(pickle.dumps(phi.singularities))
    assert (left.real_part, left.height) == (-right.real_part, phi.strip)
    with mp.workdps(110):
        pole = mp.findroot(lambda u: mp.cosh(mp.sqrt(2 / mp.pi) * (u + mp.mpf("0.044715") * u**3)), 0.63 + 2.75j)
        assert abs(mp.mpf(str(sympy.N(phi.strip, 105))) - pole.imag) < 1e-100
    assert repr(right).startswith("<pole of order 1 at about 0.634368 + 2.75477*I,")
    assert r"\text{pole at } a = \text{about } 0.634368 + 2.75477 i" in right._repr_latex_()


def softplus(u):
    return u + mp.log(1 + mp.exp(-u)) if u.real > 0 else mp.log(1 + mp.exp(u))


def gelu(u):
    return u * (1 + mp.erf(u / mp.sqrt(2))) / 2


# Below its first singularity, each of these principal branches is the continuation.
ENTRIES = {
    "tanh": mp.tanh,
    "sigmoid": lambda u: 1 / (1 + mp.exp(-u)),
    "silu": lambda u: u / (1 + mp.exp(-u)),
    "softplus": softplus,
    "mish": lambda u: u * mp.tanh(mp.log(1 + mp.exp(u))),
    "gelu": gelu,
    "gelu_tanh": lambda u: u * (1 + mp.tanh(mp.sqrt(2 / mp.pi) * (u + mp.mpf("0.044715") * u**3))) / 2,
    "squareplus": lambda u: (u + mp.sqrt(u * u + 4)) / 2,
    "atan": mp.atan,
    "asinh": mp.asinh,
    "sin": mp.sin,
}


def assert_meets(edge, function):
    """Check by Cauchy's theorem that nothing lies below the edge, and each leading term by a limit."""
    height = 1.0 if edge.height == oo else float(edge.height)
    points = np.arange(-6.5, 6.5, min(height, 1) / 32)
    with mp.workdps(20):
        line, above = (
            [complex(function(mp.mpc(u, y))) * cmath.exp(-((u + 1j * y) ** 2)) for u in points]
            for y in (0, 0.85 * height)
        )
    assert abs(sum(line) - sum(above)) <= 1e-7 * (sum(map(abs, above)) + 1)
    for singularity in edge.singularities or ():
        assert float(to_ball(singularity.weight)) == pytest.approx(float(singularity.weight), rel=1e-12)
        order = max(0, int(sympy.floor(-singularity.order)) + 1)  # A difference of this order removes the regular part.
        with mp.workdps(200):
            at = mp.mpc(*(str(part.evalf(100)) for part in (singularity.real_part, singularity.height)))
            steps = [-1j * k * mp.mpf(10) ** -30 for k in range(1, order + 2)]
            model = [h ** -mp.mpf(singularity.order) * mp.log(h) ** singularity.log_power for h in steps]
            measured = np.diff([function(at + h) for h in steps], order)[0] / np.diff(model, order)[0]
        assert complex(measured) == pytest.approx(complex(singularity.coefficient), rel=1e-9)


shifted_entries = st.tuples(st.sampled_from(list(ENTRIES)), st.sampled_from([1, -1, 2]), st.sampled_from([0, 1, -0.5]))


@settings(max_examples=settings().max_examples // 2)
@given(shifted_entries, shifted_entries, st.sampled_from("+*"), st.sampled_from([0, 1, -1]))
def test_sums_products_shifts_and_their_parts(first, second, operation, parity):
    phi = nk.Activation(operation.join(f"{name}({a}*x + {b})" for name, a, b in (first, second)))

    def whole(u):
        return (sum if operation == "+" else mp.fprod)(ENTRIES[name](a * u + b) for name, a, b in (first, second))

    part = {0: phi, 1: phi.even, -1: phi.odd}[parity]
    assert_meets(edge_of(part.expr), (lambda u: (whole(u) + parity * whole(-u)) / 2) if parity else whole)


@pytest.mark.parametrize(
    ("outer", "inner"), [("tanh", "gelu"), ("mish", "silu"), ("atan", "softplus"), ("sigmoid", "squareplus")]
)
def test_compositions(outer, inner):
    edge = edge_of(nk.Activation(f"{outer}({inner}(x))").expr)
    assert edge.singularities
    assert_meets(edge, lambda u: ENTRIES[outer](ENTRIES[inner](u)))


polynomials = st.lists(st.integers(-3, 3), min_size=1, max_size=3).map(lambda c: sympy.Poly([1, *c], x))


@settings(max_examples=settings().max_examples // 2)
@given(polynomials, polynomials, st.integers(1, 3), st.integers(1, 2))
def test_rational_functions(top, root, level, power):
    bottom = (root**2 + level).cancel(top, include=True)[0]
    roots = [
        r for r in mp.polyroots([int(c) for c in bottom.sqf_part().all_coeffs()], 500, extraprec=200) if r.imag > 0
    ]
    lowest = sorted((complex(r) for r in roots if r.imag < min(r.imag for r in roots) + 1e-12), key=lambda r: r.real)
    found = nk.Activation((top.as_expr() / (root.as_expr() ** 2 + level)) ** power).singularities
    assert [complex(s.at) for s in found] == pytest.approx(lowest)
    for singularity, pole in zip(found, lowest, strict=True):
        if singularity.order == power and abs(value := np.polyval(np.array(top.all_coeffs(), float), pole)) > 1e-9:
            slope = np.polyval(np.array((root**2).diff().all_coeffs(), float), pole)
            assert complex(singularity.coefficient) == pytest.approx((value / slope) ** power)


@pytest.mark.parametrize(
    ("formula", "height", "expected"),
    [
        (1 / (2 - x), acosh(2), [(2, 1, 1)]),
        ((1 + (2 - 2 * x) / 3) ** Rational(-3, 2), acosh(5 * HALF), [(5 * HALF, 3 * HALF, (3 * HALF) ** (3 * HALF))]),
        (sympy.asin(x / 2), acosh(2), [(-2, -HALF, 1), (2, -HALF, -1)]),
        (log(3 - x), acosh(3), [(3, 0, 1)]),
        (1 / (1 + x**2), asinh(1), [(I, 1, -I / 2)]),
        (sympy.tanh(x), asinh(pi / 2), [(I * pi / 2, 1, 1)]),
        (x / sympy.sin(x), acosh(pi), [(-pi, 1, pi), (pi, 1, pi)]),
        # The real pole is further from 0, but on the smaller ellipse.
        (1 / (x**2 + Rational(9, 4)) + 1 / (Rational(7, 4) - x), acosh(Rational(7, 4)), [(Rational(7, 4), 1, 1)]),
        (1 / (1 - atan(x / 2)), acosh(sqrt(5)), None),
        (exp(1 / (2 - x)), acosh(2), None),
        (
            1 / (4 - x * exp(x)),
            acosh(sympy.LambertW(4)),
            [(sympy.LambertW(4), 1, 1 / (4 + exp(sympy.LambertW(4))))],
        ),
    ],
)
def test_nearest_to_the_interval(formula, height, expected):
    edge = nearest_to_interval(formula)
    assert_same(edge.height, height)
    if expected is None:
        assert edge.singularities is None
    else:
        assert_records(edge.singularities, expected)


def test_an_entire_kernel_has_no_ellipse():
    assert nearest_to_interval(exp(x)) == (oo, ())


@pytest.mark.parametrize(
    ("formula", "expected"),
    [
        ("gelu", {(HALF, 1, 0, 0), (-1 / sqrt(2 * pi), 0, HALF, 0)}),
        ("erf(x - 1)", {(-exp(-1) / sqrt(pi), -1, 1, 2)}),
        ("gabor", {(-I / 2, 0, 1, I), (I / 2, 0, 1, -I)}),
        ("sin(x)/x", {(-I / 2, -1, 0, I), (I / 2, -1, 0, -I)}),
        ("gelu(x) - gelu(-x) + cosh(x)", {(1, 1, 0, 0), (HALF, 0, 0, 1), (HALF, 0, 0, -1)}),
        # The first terms of erf cancel against the Gaussian.
        ("x*erf(x) + exp(-x^2)/sqrt(pi)", {(1 / (2 * sqrt(pi)), -2, 1, 0)}),
    ],
)
def test_far_terms_by_hand(formula, expected):
    assert set(far_terms(nk.Activation(formula).expr)) == expected


def test_far_terms_meet_the_function_far_up():
    terms, point = far_terms(nk.Activation("gelu(x)*erf(x - 1)").expr), 1000 * I
    total = sum(c * point**power * exp(-q * point**2 + k * point) for c, power, q, k in terms).evalf(20)
    assert abs(mp.mpc(*total.as_real_imag()) / (gelu(mp.mpc(0, 1000)) * mp.erf(mp.mpc(-1, 1000))) - 1) < 2e-3


@pytest.mark.parametrize("formula", ["exp(-x^4)", "sin(sin(x))", "tanh", "exp(-x^2)/(1 + x^2)", "erf(x^2)"])
def test_far_terms_refuse_other_functions(formula):
    with pytest.raises(nk.Undecided):
        far_terms(nk.Activation(formula).expr)
