"""The command ``init``, its line of PyTorch, the rows of a report, and the phase diagram."""

import json
from itertools import pairwise

import numpy as np
import pytest
from click.testing import CliRunner
from matplotlib.figure import Figure

import symbolic_nk as nk
from proofs_checks import verify
from symbolic_nk.report.cli import main


def init(*arguments):
    result = CliRunner().invoke(main, ["init", *arguments])
    assert result.exit_code == 0, result.output
    return result.output


def code_of(*arguments):
    (line,) = (line for line in init(*arguments).splitlines() if line.startswith("torch."))
    return line


@pytest.mark.parametrize(
    ("name", "module", "options"),
    [
        ("tanh", "Tanh", ["--sigma-b", "0.2"]),
        ("elu", "ELU", ["--sigma-b", "0.2"]),
        ("relu", "ReLU", []),
        ("gelu", "GELU", []),
    ],
)
def test_the_advice_keeps_variance_and_gradients_over_fifty_layers(name, module, options):
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    found = json.loads(init(name, *options, "--json"))
    point = found["stable_edge_of_chaos"] or found["edge_of_chaos"]
    variance, code, phi = point["variance"] or 1, code_of(name, *options), getattr(torch.nn, module)()
    widths, changes = [512, 768] * 25 + [512], []  # Unequal widths tell the fan-in from the fan-out.
    for _ in range(4):
        first = signal = (variance**0.5 * torch.randn(16, widths[0])).requires_grad_()
        for fan_in, fan_out in pairwise(widths):
            layer = torch.nn.Linear(fan_in, fan_out).requires_grad_(False)
            exec(code, {"torch": torch, "layer": layer})
            signal = layer(phi(signal))
        (gradient,) = torch.autograd.grad(signal, first, torch.randn_like(signal))
        changes.append([signal.square().mean().item() / variance, gradient.square().mean().item()])
    # A σ_w that is off by 2% would change the gradients by a factor of 7.
    assert abs(np.log(np.mean(changes, axis=0))).max() < np.log(2)


def test_the_code_counts_a_convolutions_fan_in():
    torch = pytest.importorskip("torch")
    torch.manual_seed(0)
    layer = torch.nn.Conv2d(32, 128, 3)
    exec(code_of("relu"), {"torch": torch, "layer": layer})
    assert layer.weight.var().item() == pytest.approx(2 / (32 * 9), rel=0.03)
    assert not layer.bias.any()


def test_the_command_says_what_is_unstable_missing_or_unproved():
    assert "unstable point" in " ".join(init("silu", "--sigma-b", "0.2").split())
    assert "every variance is kept" in init("relu")
    assert "grows without bound" in init("relu", "--sigma-w", "he", "--sigma-b", "1")
    assert "no edge of chaos" in init("sign")
    assert "σ_w = sqrt(2)" in init("relu", "--exact")
    assert json.loads(init("x^2", "--sigma-w", "1", "--sigma-b", "1/4", "--json"))["fixed_points_are_proved_complete"]
    assert "a search on samples" in init("x + 3*sin(x)", "--sigma-w", "1", "--digits", "4")
    assert r"\chi" in init("elu", "--sigma-b", "1", "--latex")
    # For x², the gain gives the map q ↦ q², and χ = 4q/3.
    assert "q = 1, unstable, χ = 1.33333" in " ".join(init("x^2").split())


@pytest.mark.parametrize("option", ["--sigma-b=-1", "--sigma-b=s", "--sigma-w=xavier"])
def test_the_command_refuses_a_bad_scale(option):
    assert CliRunner().invoke(main, ["init", "tanh", option]).exit_code == 2


def test_a_comparison_marks_an_unstable_edge():
    """Without bias, GELU's edge is at σ_w = 1/φ′(0), and its kernel is singular at t = 5/4, so the rate is log 2."""
    comparison = nk.compare(["gelu", "relu"], sigma_w="critical", sigma_b=0)
    table = comparison.table(["sigma_w", "ntk"]).as_dict()
    assert table["rows"][0] == ["GELU", "2 (unstable)", "even: analytic, rate 0.6931; odd: P_1"]
    assert table["rows"][1][1] == "1.414" and "drifts away" in table["caption"]
    assert comparison.text(200).count("(unstable)") == 1


@pytest.mark.parametrize("sigma_w", ["critical", "he"])
def test_a_named_scale_can_be_verified(sigma_w):
    (result,) = verify("elu", sigma_w=sigma_w, sigma_b=0.2, ids="library-eigenvalues", digits=15)
    assert result.verdict == "confirmed"


def test_a_report_has_rows_on_initialization():
    report = nk.analyze("relu", sigma_b=2, sigma_i=0.5)
    found = report.as_dict()["cases"][0]["initialization"]
    assert (found["gain"], found["fixed_points"][0]["variance"]) == (1.41421, 2)
    assert "q = 2, stable, ordered, χ = 0.5" in report.text(120)
    assert nk.analyze("relu", 2, 3, skip=1).cases[0].initialization is None


def test_a_comparison_gives_each_row_its_critical_scale():
    comparison = nk.compare(["elu", "relu"], sigma_w="critical", sigma_b=0.2)
    elu, relu = comparison.rows
    assert float(elu.sigma_w) == pytest.approx(1.229251124137)
    assert "no edge of chaos" in relu.ntk.reason
    assert "σ_w = 1.22925112…" in comparison.text(120)
    assert json.loads(comparison.json())["settings"]["sigma_w"] == "critical"


def test_the_drawn_edge_passes_through_a_known_point():
    ax = nk.plot_phase_diagram("tanh", ax=Figure().add_subplot())
    weights, biases = ax.lines[0].get_data()
    is_drawn = np.isfinite(weights + biases)
    assert np.interp(0.3, biases[is_drawn], weights[is_drawn]) ** 2 == pytest.approx(1.947654631709, rel=1e-3)
    chaotic = ax.collections[1].get_paths()[0]
    assert chaotic.contains_point((1.45, 0.3))
    assert not chaotic.contains_point((1.35, 0.3))
