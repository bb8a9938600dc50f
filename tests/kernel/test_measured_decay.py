import math

import pytest

import symbolic_nk as nk
from symbolic_nk import DotProductKernel
from symbolic_nk.spectrum.decay import DEGREES, fitted_form


@pytest.mark.parametrize("d", [1, 2, 784])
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


def test_tanh_is_root_exponential():
    """Taylor coefficients exp(−c√n), spread over degrees by exp(−l²/2n), give the power 2/3."""
    measured = nk.Dual("tanh").measured_decay(2).odd
    assert measured.form == "root-exponential"
    assert measured.power == pytest.approx(2 / 3, abs=0.05)


def test_a_power_law_or_noise_is_given_no_form():
    assert fitted_form({l: -5 * math.log(l + 0.5) for l in DEGREES}).form == "unclear"
    assert fitted_form({l: -l + 2 * math.sin(l * l) for l in DEGREES}).form == "unclear"
    with pytest.raises(nk.InvalidInput):
        DotProductKernel.laplace().measured_decay(2)


def test_a_change_of_regime_is_given_no_form():
    crossing = {l: math.log(math.exp(-1.3 * l) + math.exp(-15 - 0.85 * l)) for l in DEGREES[::2]}
    assert fitted_form(crossing).form == "unclear"
