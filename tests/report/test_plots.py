import io
import math

import mpmath
import numpy as np
import pytest
from matplotlib.figure import Figure

import symbolic_nk as nk


@pytest.fixture
def ax():
    figure = Figure()
    yield figure.add_subplot()
    figure.savefig(io.BytesIO())  # A label that cannot be typeset fails only here.


def points(ax, kind):
    return {x - 1: y for line in ax.lines if line.get_gid() == kind for x, y in line.get_xydata()}


def test_an_activation_breaks_at_its_jumps(ax):
    assert nk.plot_activation("relu6", 1, ax=ax) is ax
    curve, slope, *jumps = ax.lines
    assert np.allclose(curve.get_ydata(), np.clip(curve.get_xdata(), 0, 6))
    assert np.isnan(slope.get_ydata()).sum() == 2
    assert [line.get_xydata().tolist() for line in jumps] == [[[0, 0], [0, 1]], [[6, 1], [6, 0]]]


def test_expansions_lie_over_the_kernel(ax):
    """The dual of sign is (2/π)·arcsin t."""
    kernel, *ends = nk.plot_kernel(nk.Dual("sign"), order=2, ax=ax).lines
    assert kernel.get_ydata() == pytest.approx(2 / np.pi * np.arcsin(kernel.get_xdata()), abs=1e-12)
    for at, line in zip((1, -1), ends, strict=True):
        gap = 1 - at * line.get_xdata()
        arccos = np.sqrt(2 * gap) * (1 + gap / 12)
        assert line.get_ydata() == pytest.approx(at * (1 - 2 / np.pi * arccos), abs=1e-12)


def test_a_spectrum_shows_parities_zeros_and_the_law(ax):
    nk.plot_spectrum(nk.NTK("relu", sigma_b=0), count=100, measure="surface", ax=ax)
    assert (ax.get_xscale(), ax.get_yscale()) == ("log", "log")
    assert list(points(ax, "even $l$")) == list(range(0, 100, 2)) and list(points(ax, "odd $l$")) == [1]
    assert list(points(ax, r"$\mu_l = 0$")) == list(range(3, 100, 2))
    assert points(ax, "law")[99] == pytest.approx(points(ax, "even $l$")[98], rel=0.06)


def test_values_below_the_range_of_floats_are_kept(ax):
    """On the circle, exp(t) has the eigenvalues I_l(1), and t has 1/2."""
    nk.plot_spectrum(nk.DotProductKernel("t"), d=1, count=2, ax=ax)
    nk.plot_spectrum(nk.DotProductKernel("exp(t)"), d=1, count=201, ax=ax)
    assert points(ax, "even $l$")[200] == pytest.approx(float(mpmath.log10(mpmath.besseli(200, 1))))
    first = next(line for line in ax.lines if line.get_gid() == "odd $l$")
    assert first.get_ydata()[0] == pytest.approx(math.log10(0.5))
    assert ax.get_ylim()[0] < -435


def test_labels_tell_kernels_apart(ax):
    nk.plot_spectrum([nk.NTK("tanh", 2), nk.NTK("tanh", 3)], count=4, ax=ax)
    nk.plot_spectrum({"_mine": nk.NNGP("x")}, count=4, ax=ax)
    labels = [text.get_text().strip().partition(":")[0] for text in ax.get_legend().get_texts()]
    assert labels[:3] == ["NTK of tanh, $L$ = 2", "NTK of tanh, $L$ = 3", "_mine"]


def legend_texts(ax):
    return [text.get_text() for text in ax.get_legend().get_texts()]


@pytest.mark.parametrize("layout", [None, "constrained"])
def test_a_legend_is_clear_of_the_data_and_within_the_figure(layout):
    ax = (figure := Figure(figsize=(5, 4), layout=layout)).add_subplot()
    nk.plot_spectrum([nk.NTK(name, sigma_b=0) for name in ("relu", "abs", "elu", "sin", "x^2")], count=12, ax=ax)
    figure.draw_without_rendering()
    box = ax.get_legend().get_window_extent()
    assert 0 <= box.y0 < box.y1 <= ax.xaxis.label.get_window_extent().y0
    assert 0 <= box.x0 < box.x1 <= figure.bbox.x1


def test_a_comparison_is_drawn_with_typeset_labels_and_readable_power_laws(ax):
    assert nk.compare(["x*exp(-x**2)", "sin", "relu", "sign"]).plot(count=60, ax=ax) is ax.figure
    formula, _, relu, *_, missing = legend_texts(ax)
    assert formula.startswith(r"$x\,\mathrm{exp}(-x^{2})$") and (relu, missing) == ("ReLU: $l^{-3}$", "sign: no NTK")
    # The sine's eigenvalues fall below 1e-90, and ReLU's by the six powers of ten of its law.
    low, high = np.log10(ax.get_ylim())
    assert 6 / (high - low) > 1 / 3 and low < -7


def test_the_legend_shows_a_line_only_where_one_is_drawn(ax):
    nk.plot_spectrum([nk.NTK("relu"), nk.NTK("x^2")], count=8, ax=ax)
    assert [handle.get_linestyle() for handle in ax.get_legend().legend_handles[:2]] == ["--", "None"]


def test_a_covered_mark_shows_around_the_one_on_top(ax):
    """The first two kernels agree at low degrees only, and the third nowhere."""
    kernels = ["x^2 + relu(x)^3", "x^2 + relu(x)^3 + abs(x)/100", nk.NTK("relu") * 10**6]
    nk.plot_spectrum(kernels, count=200, ax=ax)
    under, over, _ = (line for line in ax.lines if line.get_gid() == "even $l$")
    even, odd = ax.collections
    assert even.get_offsets()[:2].tolist() == under.get_xydata()[:2].tolist() and odd.get_offsets()[:, 0].max() < 100
    assert even.get_sizes().min() > (over.get_markersize() + 2) ** 2


def test_a_covered_curve_shows_around_the_one_on_top(ax):
    first, second, third = (line.get_linewidth() for line in nk.plot_activation("exp", ax=ax).lines)
    assert first > second + 1 > third + 2


def test_no_eigenvalue_can_reach_the_strip_of_zeros(ax):
    nk.plot_spectrum(nk.NTK("gelu", sigma_b=0), count=20, ax=ax).set_ylim(1e-5, 1)
    (zeros,) = [line for line in ax.lines if line.get_gid() == r"$\mu_l = 0$"]
    assert (zeros.get_transform().transform(zeros.get_xydata())[:, 1] < ax.bbox.y0).all()


def test_labels_that_cannot_be_typeset_stay_text(ax):
    nk.compare({r"$\alpha$ 5%": "relu"}).plot(count=4, ax=ax)
    nk.plot_spectrum({r"$\nothing{$": "abs"}, count=4, ax=ax)
    assert [text.partition(":")[0] for text in legend_texts(ax)[:2]] == [r"\$\alpha\$ 5%", r"\$\nothing{\$"]


def test_an_activation_stands_for_a_kernel(ax):
    """The identity has the NNGP 2 + t, and so the NTK 3 + 2t. The step has no NTK."""
    linear, _ = nk.plot_kernel(["identity", "heaviside"], ax=ax).lines
    assert linear.get_ydata() == pytest.approx(3 + 2 * linear.get_xdata())
    assert legend_texts(ax) == ["NTK of identity", "NNGP of Heaviside"]
    paths = [
        nk.plot_paths(k, degree=4, ax=Figure().add_subplot()).lines[0].get_ydata() for k in ("abs", nk.NNGP("abs"))
    ]
    assert np.array_equal(*paths)


def test_a_network_stands_for_its_activations(ax):
    _, tanh = nk.plot_activation(nk.NTK(["relu", "tanh", "relu"]), ax=ax).lines
    assert tanh.get_ydata() == pytest.approx(np.tanh(tanh.get_xdata())) and legend_texts(ax) == ["ReLU", "tanh"]
    diagram = nk.plot_phase_diagram(nk.NNGP("erf", sigma_w=5, sigma_b=2), ax=Figure().add_subplot())
    assert diagram.lines[-1].get_xydata().tolist() == [[5, 2]]


@pytest.mark.parametrize("d", [1, 2])
def test_paths_of_a_linear_kernel_are_waves(ax, d):
    lines = nk.plot_paths(nk.Dual("x"), d, count=2, degree=8, ax=ax).lines
    for angles, values in (line.get_xydata().T for line in lines):
        assert np.linalg.lstsq(np.column_stack([np.cos(angles), np.sin(angles)]), values, rcond=None)[1] < 1e-20
    assert not np.allclose(lines[0].get_ydata(), lines[1].get_ydata())


def test_a_report_is_drawn_whatever_numpys_error_state():
    with np.errstate(all="raise"):
        assert len(nk.analyze("erf", sigma_b=0).plot(Figure()).axes) == 2


@pytest.mark.parametrize(
    "call",
    [
        lambda: nk.plot_activation("a*x"),
        lambda: nk.plot_activation("relu", span=(1, 0)),
        lambda: nk.plot_activation("relu", ax="left"),
        lambda: nk.plot_activation(nk.DotProductKernel("t")),
        lambda: nk.plot_phase_diagram(nk.NTK(["relu", "tanh"])),
        lambda: nk.plot_kernel(None),
        lambda: nk.compare(["sign"]).plot(),
        lambda: nk.compare(["relu"]).plot("both"),
        lambda: nk.plot_spectrum([]),
        lambda: nk.plot_paths(nk.NNGP("relu"), d=3),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(nk.InvalidInput):
        call()
