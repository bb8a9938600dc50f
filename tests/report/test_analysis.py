import dataclasses
import json
import math
import pickle
from itertools import cycle

import mpmath
import pytest
import sympy
from hypothesis import settings

import symbolic_nk as nk
from symbolic_nk import limits
from symbolic_nk.activation.catalogue import CATALOGUE

HALF = sympy.Rational(1, 2)


def flowing(report):
    return " ".join(report.text(200).split())


def test_the_screen_of_elu():
    """Table 1 gives the smoothness; Theorem 9 the orders d/2 + s ± 1/2."""
    report = nk.analyze("x if x > 0 else exp(x) - 1", depth=3)
    for expected in (
        "d = 2, depth L = 3, σ_w = 1, σ_b = 1, σ_i = 1, skip = 0, normalize = no",
        "exp(x) - 1 for x < 0",
        "Assumption 4 holds",
        "Δ_0 = 0, Δ_1 = 0, Δ_2 = -1",
        "s(φ) = 2, s(φ_even) = 3, s(φ_odd) = 2",
        "RKHS H^(7/2)(S^2) theorem",
        "RKHS H^(5/2)(S^2) theorem",
        "every r < 5/2",
    ):
        assert expected in flowing(report)
    assert report.nngp.law_is_reached and report.ntk.law_is_reached
    assert len(report.text(80).splitlines()) <= 47


@pytest.mark.parametrize("width", [30, 60, 80, 120])
def test_the_screen_fits_and_cuts_nothing_off(width):
    screen = (report := nk.analyze("hardtanh", sigma_b=0, degrees=[0, 11, 101])).text(width)
    assert max(map(len, screen.splitlines())) <= width
    assert sorted("".join(screen.split())) == sorted("".join(report.text(300).split()))


def test_json_of_relu():
    """The mean of the arc-cosine kernel is integrated here, straight from its formula."""
    data = json.loads(nk.analyze("relu", degrees=[0, 100]).json())
    (case,) = data["cases"]
    decay = case["ntk"]["decay"]["even"]
    assert (decay["exponent"], decay["constant"]) == (3, "sqrt(2)/(4*pi)")
    assert decay["constant_value"] == pytest.approx(math.sqrt(2) / (4 * math.pi), rel=1e-5)
    assert case["activations"][0]["hermite_coefficients"][:2] == pytest.approx([(2 * math.pi) ** -0.5, 0.5], rel=1e-5)

    def nngp(t):
        angle = mpmath.acos((1 + t) / 2)
        return 1 + (mpmath.sin(angle) + (mpmath.pi - angle) * mpmath.cos(angle)) / mpmath.pi

    mean = float(mpmath.quad(nngp, [-1, 1]) / 2)
    assert case["nngp"]["eigenvalues"][0]["eigenvalue"] == pytest.approx(mean, rel=1e-5)
    assert case["ntk"]["eigenvalues"][1]["law"] == pytest.approx(decay["constant_value"] / 100**3, rel=1e-5)


NETWORKS = [(2, 0), (2, 1), (3, 0), (3, 1)]  # The entries take turns, unless the long profile asks for all pairs.
IS_LONG = settings.get_current_profile_name() == "long"


@pytest.mark.parametrize(
    "name, depth, sigma_b",
    [
        (entry.name, *network)
        for entry, turn in zip(CATALOGUE, cycle(NETWORKS))
        for network in (NETWORKS if IS_LONG else [turn])
    ],
)
def test_the_catalogue_has_full_reports(name, depth, sigma_b):
    report = nk.analyze(name, depth=depth, sigma_b=sigma_b)
    is_discontinuous = name in ("heaviside", "sign", "hardshrink", "threshold")
    assert report.json().count('"error"') == is_discontinuous
    assert bool(report.ntk) != is_discontinuous
    assert "RKHS" in report.text(80)


def test_parameters_give_cases():
    a = sympy.Symbol("a", positive=True)
    report = nk.analyze(nk.Activation("elu", alpha=a))
    orders = {case.condition: case.ntk.rkhs.even.order for case in report.cases}
    assert orders == {sympy.Eq(a, 1): 5 * HALF, sympy.Ne(a, 1): 3 * HALF}
    assert "a ≠ 1" in flowing(report) and "need a value for a" in flowing(report)
    with pytest.raises(nk.Undecided, match="cases"):
        _ = report.ntk


def test_the_zero_case_does_not_sink_the_others():
    assert sorted(bool(case.nngp) for case in nk.analyze("a*relu(x)").cases) == [False, True]


def test_a_late_law_is_shown_as_not_reached():
    assert "not reached" in flowing(nk.analyze("relu", d=200))
    assert nk.analyze("exp(x) + relu(x - 6)", degrees=[8, 9]).ntk.law_is_reached is False
    assert "not reached" not in flowing(nk.analyze("relu"))


def test_what_goes_past_the_paper_is_marked():
    assert "theorems do not apply" in flowing(nk.analyze("exp"))
    assert "/ l!" in flowing(nk.analyze("sin"))
    mixed = nk.analyze(["relu", "tanh"], skip="1/2", normalize=True)
    assert "depth L = 3" in flowing(mixed) and "skip = 1/2, normalize = yes" in flowing(mixed)
    assert mixed.ntk.decay.basis == "extension"


def test_a_part_that_fails_leaves_the_rest():
    report = nk.analyze("exp", depth=8)
    assert "layer" in report.nngp.eigenvalues.reason and report.nngp.rkhs


def test_a_part_that_never_ends_leaves_the_rest(monkeypatch):
    nk.analyze("relu")  # With warm caches, only the endless part can meet the limit.

    def endless(*_, **__):
        while True:
            nk.NNGP("relu")(0.5)

    monkeypatch.setattr(nk.NTK, "eigenvalues", endless)
    monkeypatch.setattr(limits, "REPORT_SECONDS", 0.5)
    report = nk.analyze("relu")
    assert report.ntk.eigenvalues.error == "Undecided" and report.nngp.eigenvalues
    assert "No eigenvalues of the NTK. Gave up" in flowing(report)


def test_a_report_is_a_value():
    report = nk.analyze("tanh", explain=True)
    copy = pickle.loads(pickle.dumps(report))
    assert copy == report != nk.analyze("tanh") and hash(copy) == hash(report)
    with pytest.raises(dataclasses.FrozenInstanceError):
        report.d = 3


def test_the_callers_precision_plays_no_part():
    expected = nk.analyze("selu").text(80)
    with mpmath.workprec(5):
        assert nk.analyze("selu").text(80) == expected
    assert "1.05070099…" in expected


@pytest.mark.parametrize("options", [{"d": 0}, {"depth": 1}, {"sigma_w": 0}, {"degrees": 3}, {"explain": "no"}])
def test_bad_settings_are_refused(options):
    with pytest.raises(nk.InvalidInput):
        nk.analyze("relu", **options)


def test_compare_gives_table_1():
    """The paper's entries, but for SiLU, whose odd part is x/2."""
    table = {
        "relu": "1 1 P_1",
        "selu": "1 1 2",
        "elu": "2 3 2",
        "repu(degree=3)": "3 3 P_3",
        "heaviside": "0 P_0 0",
        "tanh": "∞ P_-∞ ∞",
        "sigmoid": "∞ P_0 ∞",
        "silu": "∞ ∞ P_1",
        "rbf": "∞ ∞ P_-∞",
    }
    comparison = nk.compare(table.keys())
    lines = comparison.text(200).splitlines()[3 : 3 + len(table)]
    assert [" ".join(line.split()[-3:]) for line in lines] == list(table.values())
    assert pickle.loads(pickle.dumps(comparison)) == comparison
    assert json.loads(comparison.json())["rows"][4]["ntk"]["error"] == "UndefinedKernel"


def test_a_reason_names_every_row_that_it_holds_for():
    assert "For first and second: " in flowing(nk.compare({"first": "sign", "second": "sign"}))


@pytest.mark.parametrize("activations", ["relu", [], 3, ["rleu"]])
def test_compare_refuses_what_is_no_list_of_activations(activations):
    with pytest.raises(nk.InvalidInput):
        nk.compare(activations)
