import math
import re

import numpy as np
import pytest

import symbolic_nk as nk
from symbolic_nk import DotProductKernel
from symbolic_nk.spectrum.fit import DEGREES, fitted_decay


@pytest.mark.parametrize("d", [1, 2, 4])
@pytest.mark.parametrize(
    "formula, form, rate",
    [
        ("1/(2 - t)", "geometric", math.acosh(2)),  # the Bernstein ellipse through the pole
        ("asin(2t/3)", "geometric", math.acosh(1.5)),
        ("exp(t)", "factorial", 1),
        ("exp(t^2) + sinh(t)", "factorial", 1),
    ],
)
def test_known_rates(formula, form, rate, d):
    measured = DotProductKernel(formula).measured_decay(d)
    assert (measured.odd.form, measured.basis) == (form, "numerical")
    assert measured.odd.rate == pytest.approx(rate, rel=0.01)


def test_parities_are_measured_apart():
    assert DotProductKernel("exp(t^2) + sinh(t)").measured_decay(2).even.rate == pytest.approx(0.5, rel=0.01)
    assert DotProductKernel("sinh(t)").measured_decay(2).even is None


def test_the_power_of_a_root_is_found():
    logarithms = {l: -5 * (l + 0.5) ** 0.4 - 2 * math.log(l + 0.5) for l in DEGREES}
    measured = fitted_decay([logarithms, {}], [None, None]).even
    assert measured.form == "root-exponential"
    assert measured.power == pytest.approx(2 / 5, abs=0.02)


@pytest.mark.parametrize(
    ("form", "logarithm"),
    [("geometric", lambda l: -1.3 * l - math.log(l + 1)), ("factorial", lambda l: -math.lgamma(l))],
)
def test_a_form_is_found_without_a_derived_law(form, logarithm):
    assert form_of({l: logarithm(l) for l in DEGREES}) == form


@pytest.mark.parametrize(
    ("kernel", "d", "degrees"),
    [(nk.NTK("sin"), 2, DEGREES), (nk.NNGP("silu"), 3, range(30, 71)), (nk.NNGP("gelu"), 40, range(50, 91))],
)
def test_the_printed_formula_meets_the_values(kernel, d, degrees):
    fit = kernel.measured_decay(d, degrees=degrees).odd
    odd = [l for l in degrees if l % 2]
    printed = re.search(r"≈ (.*), within", str(fit))[1].replace("·", "*").replace("^", "**").replace("log l", "log(l)")
    from_text = np.exp([eval(printed, {"l": l, "log": math.log}) for l in odd])
    errors = abs(np.log(from_text / kernel.eigenvalues(d, odd)))
    assert errors.max() <= fit.misfit < 0.1
    assert fit.law(odd) == pytest.approx(from_text, rel=1e-9)
    assert 0 < fit.drift < 0.3


def test_parities_that_interleave_get_one_law():
    even, odd = (fit := nk.NTK("tanh", sigma_w=5).measured_decay(2)).even, fit.odd
    assert (even.form, even.rate, even.power) == (odd.form, odd.rate, odd.power)


def test_no_power_of_a_factorial_is_fitted_to_nested_waves():
    assert nk.NTK("sin", depth=3).measured_decay(2).odd.form == "unclear"


def form_of(logarithms):
    return fitted_decay([logarithms, {}], [None, None]).even.form


def test_a_power_law_or_noise_is_given_no_form():
    assert form_of({l: -5 * math.log(l + 0.5) for l in DEGREES}) == "unclear"
    assert form_of({l: -l + 2 * math.sin(l * l) for l in DEGREES}) == "unclear"
    with pytest.raises(nk.InvalidInput):
        DotProductKernel.laplace().measured_decay(2)


def test_a_change_of_regime_is_given_no_form():
    assert form_of({l: math.log(math.exp(-1.3 * l) + math.exp(-15 - 0.85 * l)) for l in DEGREES[::2]}) == "unclear"


def test_too_few_degrees_are_refused():
    with pytest.raises(nk.InvalidInput, match="at least 10"):
        nk.NTK("tanh").measured_decay(2, degrees=range(20, 30))
