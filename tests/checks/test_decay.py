"""The evidence on decay can say no, and the verdicts turn when the library is broken."""

import pytest
import sympy
from mpmath import mp

import symbolic_nk as nk
from proofs_checks import Verdict, verify
from proofs_checks.decay.boundary import fitted_coefficient
from proofs_checks.decay.laws import FASTER_THAN_POWERS, ZERO, power, up_to
from proofs_checks.decay.measured import Spectrum
from proofs_checks.decay.networks import BIAS_FREE, network

HALF = sympy.S.Half


@pytest.mark.parametrize(
    ("phi", "parity", "law", "expected"),
    [
        # Bietti and Mairal (2019): on S², the even eigenvalues fall as l^(−3), and the odd ones end at 1.
        ("relu", 0, power(3), True),
        ("relu", 0, power("301/100"), False),
        ("relu", 0, FASTER_THAN_POWERS, False),
        ("relu", 0, up_to(4, 0), False),
        ("relu", 1, up_to(1, 1), True),
        ("relu", 1, up_to(3, 1), False),
        ("relu", 1, ZERO, False),
        ("relu", 1, power(3), False),
        # The NTK of sin is a multiple of sinh t + t·cosh t, and that of x² is 6t² + 1.
        ("sin", 1, FASTER_THAN_POWERS, True),
        ("sin", 1, power(9), False),
        (nk.x**2, 0, up_to(2, 0), True),
        (nk.x**2, 0, up_to(0, 0), False),
        (nk.x**2, 0, FASTER_THAN_POWERS, False),
    ],
)
def test_only_the_right_law_passes(phi, parity, law, expected):
    case = network(phi, 2, BIAS_FREE, kind="NTK", d=2, parity=parity, digits=30)
    with mp.workdps(40):
        assert Spectrum(claimed=(law, law)).examine(case).holds is expected


@pytest.mark.parametrize("size", ["3", "1e-20", "1e-60"])
def test_a_faint_term_is_fitted_and_not_taken_for_none(size):
    def near_end(digits):
        return lambda step: mp.exp(step) + mp.mpf(size) * step**1.5 + step**2.5

    with mp.workdps(40):
        assert abs(fitted_coefficient(near_end, 3 * HALF) / mp.mpf(size) - 1) < 1e-8


def test_a_lower_fractional_power_leaves_the_fit_undecided():
    with mp.workdps(40), pytest.raises(nk.PrecisionError):
        fitted_coefficient(lambda digits: mp.sqrt, 3 * HALF)


def test_the_main_theorem_is_corrected_only_for_a_polynomial_with_a_gap():
    def verdict(phi):
        (result,) = verify(phi, depth=3, sigma_b=0, ids="theorem-9")
        return result.verdict

    assert (verdict("x**3 + 1"), verdict("x**3 + x**2")) == (Verdict.CORRECTED, Verdict.CONFIRMED)


def test_a_wrong_constant_in_the_library_is_refuted(sabotage):
    from symbolic_nk.spectrum import harmonics

    right = harmonics.power_constant
    sabotage(harmonics, "power_constant", lambda beta, d: 2 * right(beta, d))
    (result,) = verify("max(x/7, x)", d=6, ids="extension-constants")
    assert result.verdict == Verdict.REFUTED


def test_a_wrong_support_in_the_library_is_refuted(sabotage):
    from symbolic_nk.network.degrees import Degrees

    # Taking φ′ for as high a degree as φ makes the NTK's polynomials too long.
    sabotage(Degrees, "derivative", lambda degrees: degrees)
    (result,) = verify("x**2 + 7*x", d=6, ids="library-rate")
    assert (result.verdict, result.ok) == (Verdict.REFUTED, False)


def test_a_faint_kink_whose_law_sets_in_late_does_not_refute_the_theorem():
    (result,) = verify("x*abs(x) + abs(x)/10**12", ids="theorem-9")
    assert result.verdict == Verdict.CONFIRMED
