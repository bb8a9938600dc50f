"""What a report takes for a guard, and what it says of the function without it."""

import json

import pytest

import symbolic_nk as nk
from symbolic_nk.report.guards import without_guards

XIELU = "where(x > 0, 0.8*x*x + 0.5*x, (expm1(min(x, -1e-6)) - x)*0.8 + 0.5*x)"


@pytest.mark.parametrize(
    ("guarded", "plain", "kinds"),
    [
        (XIELU, "xielu", ["jump"]),
        ("softplus(threshold=20)", "softplus", ["jump"]),
        ("log(1 + exp(clip(x, -50, 50)))", "softplus", ["clip", "clip"]),
        ("x if x > 1e-6 else 0", "relu", ["jump"]),
        ("sqrt(max(x^2, 1e-12))", "abs", ["sliver"]),
        ("x + 0.6931 if x > 0 else softplus(x)", "x + log(2) if x > 0 else softplus(x)", ["jump"]),
    ],
)
def test_guards(guarded, plain, kinds):
    guards, phi = without_guards(nk.Activation(guarded))
    assert ([guard.kind for guard in guards], phi) == (kinds, nk.Activation(plain))


@pytest.mark.parametrize(
    "text",
    ["relu6", "hardshrink", "abs(x - 20)", "relu(x - 20)", "1e-7*sign(x)", "threshold(15, 0)", "x/max(|x|, 1e-6)"],
)
def test_what_is_no_guard(text):
    assert without_guards(nk.Activation(text)) is None


def test_the_report_keeps_the_guard_and_says_what_holds_without_it():
    report = nk.analyze(XIELU, degrees=[])
    assert report.ntk.error == "UndefinedKernel"
    assert "the jump of 8.0e-07 at 0 looks like a guard" in report.text()
    unguarded = json.loads(report.json())["cases"][0]["unguarded"]
    # Smoothness s gives the NTK on S² the Sobolev order s + 1/2.
    assert (unguarded["smoothness"], unguarded["ntk"]["space"]) == ([2], "H^(5/2)(S^2)")
