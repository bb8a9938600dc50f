"""A bump, a kink or a pole at a random place and scale is found, or the question is refused. It is never missed.

Each expected value is a closed form or an mpmath integral that is told where the feature is.
"""

from contextlib import contextmanager

import mpmath
import numpy as np
import pytest
import sympy
from hypothesis import event, given, settings
from hypothesis import strategies as st

import symbolic_nk as nk

# Formulas that are finite everywhere, with their values in mpmath.
SMOOTH = {
    "tanh(x)": mpmath.tanh,
    "silu(x)": lambda u: u * mpmath.sigmoid(u),
    "softplus(x)": lambda u: mpmath.log1p(mpmath.exp(u)),
    "gelu(x)": lambda u: u * mpmath.ncdf(u),
    "sin(x)": mpmath.sin,
    "x": lambda u: u,
}
ACTIVATIONS = SMOOTH | {"elu(x)": lambda u: u if u > 0 else mpmath.expm1(u), "relu(x)": lambda u: max(u, 0)}
KERNELS = {"exp(t)": mpmath.exp, "1 + t^2": lambda u: 1 + u * u, "pi - acos(t)": lambda u: mpmath.pi - mpmath.acos(u)}
# One-to-one maps, so that a feature's argument need not be a polynomial.
DISGUISES = {"{}": lambda u: u, "asinh({})": mpmath.asinh, "({0} + atan({0}))": lambda u: u + mpmath.atan(u)}
# Each is 1 at 0, and below exp(−100) past 10.
SHAPES = {"exp(-({})^2)": lambda u: mpmath.exp(-u * u), "max(0, 1 - abs({}))": lambda u: max(0, 1 - abs(u))}
REACH = 10
FEWER = settings(max_examples=settings().max_examples // 2)  # for the tests that take a second a case

NARROWNESS = st.integers(1, 7).map(lambda digits: 10**digits)
FAR_PLACES = st.builds(lambda n, digits: sympy.Rational(n, 97) * 10**digits, st.integers(-99, 99), st.integers(0, 7))


def entries(table):
    return st.sampled_from(list(table.items()))


def places(reach):
    return st.integers(-96, 96).map(lambda n: sympy.Rational(n, 97) * reach)


@contextmanager
def unless_refused(narrowness):
    """Only a narrow feature may be refused, so that a library which refused everything would fail."""
    try:
        with mpmath.workdps(40):
            yield
    except (nk.Undecided, nk.PrecisionError) as error:
        assert narrowness > 100, error
        event(f"refused: {type(error).__name__}")


def bump(variable, place, narrowness, shape, disguise):
    """Return a feature of height 1 as text and as a function, and the points between which it is smooth."""
    centre = mpmath.mpf(place.p) / place.q
    text = shape[0].format(f"{narrowness}*{disguise[0].format(f'({variable} - {place})')}")
    edge = mpmath.findroot(lambda u: narrowness * disguise[1](u) - 1, 1 / narrowness)
    cuts = [centre + step * edge for step in (-1.2 * REACH, -4, -1, 0, 1, 4, 1.2 * REACH)]
    return text, lambda u: shape[1](narrowness * disguise[1](u - centre)), cuts


@given(entries(SMOOTH), FAR_PLACES, NARROWNESS, entries(DISGUISES))
def test_two_kinks_are_found(base, place, narrowness, disguise):
    with unless_refused(narrowness):
        text, _, cuts = bump("x", place, narrowness, next(iter(SHAPES.items())), disguise)
        # The bump rises above the level 1/e just between its two middle cuts.
        phi = nk.Activation(f"max({base[0]} + exp(-1), {base[0]} + {text})")
        kinks = [mpmath.mpf(sympy.N(kink, 40)) for kink in phi.kinks]
        assert len(kinks) == 2 and all(abs(kink - cut) < 1e-25 for kink, cut in zip(kinks, cuts[2:5:2], strict=True))


@FEWER
@given(entries(SMOOTH), FAR_PLACES, NARROWNESS, entries(DISGUISES), st.sampled_from(["1/({})", "log({})", "abs({})"]))
def test_a_narrow_dip_through_zero_is_found_in_an_activation(base, place, narrowness, disguise, outer):
    with unless_refused(narrowness):
        text, *_ = bump("x", place, narrowness, next(iter(SHAPES.items())), disguise)
        formula = outer.format(f"2 + atan({base[0]}) - 5*{text}")
        if outer.startswith("abs"):
            assert len(nk.Activation(formula).kinks) == 2
        else:
            with pytest.raises(nk.InvalidInput, match=r"pole|not real"):
                nk.Activation(formula)


@given(entries(KERNELS), places(1), NARROWNESS, entries(DISGUISES))
def test_a_pole_is_found_in_a_kernel(base, place, narrowness, disguise):
    with unless_refused(narrowness):
        text, *_ = bump("t", place, narrowness, next(iter(SHAPES.items())), disguise)
        with pytest.raises(nk.InvalidInput):
            nk.DotProductKernel(f"1/(1 + {base[0]} - 9*{text})")(0)


@FEWER
@given(entries(ACTIVATIONS), places(3), NARROWNESS, entries(SHAPES), entries(DISGUISES))
def test_a_bump_shows_in_an_activations_moments(base, place, narrowness, shape, disguise):
    with unless_refused(narrowness):
        text, feature, cuts = bump("x", place, narrowness, shape, disguise)
        phi, cuts = nk.Activation(f"{base[0]} + 3 + {text}"), sorted([-14, -6, 0, 6, 14, *cuts])
        mean, square = (
            float(mpmath.quad(lambda u, n=n: (base[1](u) + 3 + feature(u)) ** n * mpmath.npdf(u), cuts)) for n in (1, 2)
        )
        assert nk.hermite_coefficients(phi, 1)[0] == pytest.approx(mean, rel=1e-12)
        assert nk.Dual(phi).gram([[1, 0], [0, 1]])[0] == pytest.approx([square, mean**2], rel=0, abs=1e-12 * square)
        assert nk.Dual(phi)(1) == pytest.approx(square, rel=1e-13)


@given(entries(KERNELS), places(sympy.Rational(4, 5)), NARROWNESS, entries(SHAPES), entries(DISGUISES))
def test_a_bump_shows_in_a_kernels_values_and_eigenvalues(base, place, narrowness, shape, disguise):
    with unless_refused(narrowness):
        text, feature, cuts = bump("t", place, narrowness, shape, disguise)
        kernel, cuts = nk.DotProductKernel(f"{base[0]} + {text}"), [-1, *(cut for cut in cuts if abs(cut) < 1), 1]
        points = np.linspace(-1, 1, 3001)
        points[:3] = [float(place + step / sympy.S(narrowness)) for step in (-0.3, 0, 0.7)]
        expected = [float(base[1](u) + feature(u)) for u in map(mpmath.mpf, points[:3])]
        assert kernel(points)[:3] == pytest.approx(expected, rel=0, abs=1e-13 * float(base[1](1)))
        mean = mpmath.quad(lambda u: base[1](u) + feature(u), cuts) / 2
        assert kernel.eigenvalues(2, [0])[0] == pytest.approx(float(mean), rel=1e-12)
