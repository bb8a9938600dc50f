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
        lambda: nk.plot_kernel("relu"),
        lambda: nk.plot_spectrum([]),
        lambda: nk.plot_paths(nk.NNGP("relu"), d=3),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(nk.InvalidInput):
        call()
