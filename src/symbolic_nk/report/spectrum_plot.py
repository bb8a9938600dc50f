"""The picture of one spectrum or several, and that of a report, which sets it beside the activation."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import mpmath
import numpy as np
import sympy
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from symbolic_nk import limits
from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.arguments import whole_number
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.report.cells import name_of
from symbolic_nk.report.plots import SIZE, axes, finish, labelled, literal, plot_activation

_DIGITS = 6
_FLOAT_DECADES = 250  # With its margins, a logarithmic axis holds no more.
_ZERO_ROW = 0.04  # the height of a row of zeros, as a share of the axes
_LAW: dict[str, Any] = {"linewidth": 0.9, "linestyle": "--"}
_MARKS: dict[str, dict[str, Any]] = {
    "even $l$": {"marker": "o", "markersize": 3, "zorder": 2.1},
    "odd $l$": {"marker": "^", "markersize": 3.8, "markerfacecolor": "none"},
    r"$\mu_l < 0$, drawn as $|\mu_l|$": {"marker": "s", "markersize": 7, "markerfacecolor": "none"},
    r"$\mu_l = 0$": {"marker": "x", "markersize": 3.6},
}
_EVEN, _ODD, _NEGATIVE, _ZERO = _MARKS
_POWERS_OF_TEN = "$10^{{{x:.0f}}}$"  # the ticks of an axis whose data are exponents
_MOST_ACTIVATIONS = 3


@shielded
def plot_spectrum(
    kernels: Any, d: int = 2, count: int = 100, measure: str = "probability", ax: Axes | None = None
) -> Axes:
    r"""Draw :math:`\mu_l` against l + 1 on logarithmic axes, with the power law as a dashed line.

    Even degrees are dots and odd ones triangles; exact zeros are crosses along the bottom. If a value is
    past the range of floats, the vertical axis looks the same, but its data are :math:`\log_{10} \mu_l`.

    Parameters
    ----------
    kernels : kernel, list of kernels, or mapping from labels to kernels
        The labels of a mapping go to matplotlib as they are.
    d : int, default 2
        The sphere's dimension.
    count : int, default 100
        The degrees are 0 … `count` − 1.
    measure : {"probability", "surface"}
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure. It is returned.

    Examples
    --------
    >>> from symbolic_nk import NTK
    >>> plot_spectrum([NTK("relu"), NTK("elu")], count=20).get_yscale()
    'log'
    """
    d, count = whole_number(d, "d", 1, limits.DIMENSION), whole_number(count, "count", 1, limits.DEGREE_COUNT)
    spectra = [
        (label, kernel.eigenvalues(d, range(count), _DIGITS, measure), _laws(kernel, d, count, measure))
        for label, kernel in labelled(kernels)
    ]
    ax = axes(ax)
    ax.set_xscale("log")
    if not _holds_exponents(ax):
        ax.set_yscale("log")
    for spectrum in spectra:
        _draw(ax, *spectrum)
    _leave_room_for_zeros(ax)
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    keys = [
        Line2D([], [], color="0.35", linestyle="none", label=kind, **style)
        for kind, style in _MARKS.items()
        if any(line.get_gid() == kind for line in ax.lines)
    ]
    corner = 0, _ZERO_ROW * len(_zero_rows(ax))
    ylabel = rf"$\mu_l$ on $\mathbb{{S}}^{{{d}}}$" + " (surface measure)" * (measure == "surface")
    return finish(ax, "$l + 1$", ylabel, handles=lines + keys, loc="lower left", bbox_to_anchor=corner)


def _laws(kernel: Kernel, d: int, count: int, measure: str) -> list[tuple[sympy.Expr, dict[int, mpmath.mpf]]]:
    """Return each power law's exponent, and two points of C·(l + 1)^(−p), which is straight on these axes."""
    half = mpmath.mpf(d + 1) / 2
    area = 2 * mpmath.pi**half / mpmath.gamma(half) if measure == "surface" else 1
    ends = [min(3, count), count]
    with suppress(Undecided, InvalidInput, PrecisionError):  # The eigenvalues stand without a law.
        return [
            (part.exponent, {end - 1: area * abs(y) for end, y in zip(ends, part.law(ends, _DIGITS), strict=True)})
            for _, part in kernel.decay(d)._lines()
            if part.kind == "power"
        ]
    return []


def _draw(ax: Axes, label: str, values: Sequence[mpmath.mpf], laws: list[tuple[sympy.Expr, dict[int, Any]]]) -> None:
    sizes = [*filter(None, values), *(y for _, law in laws for y in law.values())]
    if any(abs(mpmath.log10(abs(size))) > _FLOAT_DECADES for size in sizes) and not _holds_exponents(ax):
        _switch_to_exponents(ax)

    def plot(points: dict[int, mpmath.mpf], **style: Any) -> None:
        ys = [float(mpmath.log10(abs(y)) if _holds_exponents(ax) else abs(y)) for y in points.values()]
        ax.plot([l + 1 for l in points], ys, color=color, **style)

    slopes = ", ".join(f"$l^{{-{p}}}$" for p in dict.fromkeys(p for p, _ in laws))
    entry = _LAW | {"linewidth": 1.6} if laws else {"linewidth": 1.6}
    color = ax.plot([], [], label=label + f": {slopes}" * bool(laws), **entry)[0].get_color()
    for _, law in laws:
        plot(law, gid="law", zorder=1.9, **_LAW)
    kinds = {
        _EVEN: {l: y for l, y in enumerate(values) if y and l % 2 == 0},
        _ODD: {l: y for l, y in enumerate(values) if y and l % 2 == 1},
        _NEGATIVE: {l: y for l, y in enumerate(values) if y < 0},
    }
    for kind, points in kinds.items():
        if points:
            plot(points, gid=kind, linestyle="none", markeredgewidth=0.7, **_MARKS[kind])
    if zeros := [l + 1 for l, y in enumerate(values) if not y]:
        row = len(_zero_rows(ax))
        # A shaded strip says that these marks are off the scale.
        ax.add_artist(Rectangle((0, _ZERO_ROW * row), 1, _ZERO_ROW, transform=ax.transAxes, fc="0.92", zorder=0.4))
        heights = [_ZERO_ROW * (row + 0.5)] * len(zeros)
        style = {"color": color, "linestyle": "none", "markeredgewidth": 0.7, **_MARKS[_ZERO]}
        ax.plot(zeros, heights, gid=_ZERO, transform=ax.get_xaxis_transform(), **style)


def _zero_rows(ax: Axes) -> list[Line2D]:
    return [line for line in ax.lines if line.get_gid() == _ZERO]


def _leave_room_for_zeros(ax: Axes) -> None:
    """Keep the crosses, which have no height, below every eigenvalue."""
    share = min(_ZERO_ROW * len(_zero_rows(ax)), 0.5)
    ax.autoscale(axis="y")
    if share:
        scale = ax.yaxis.get_transform()
        low, high = scale.transform(np.array(ax.get_ylim()))
        ax.set_ylim(*scale.inverted().transform(np.array([low - (high - low) * share / (1 - share), high])))


def _holds_exponents(ax: Axes) -> bool:
    return getattr(ax.yaxis.get_major_formatter(), "fmt", None) == _POWERS_OF_TEN


def _switch_to_exponents(ax: Axes) -> None:
    for line in ax.lines:
        if line.get_transform() is ax.transData:
            line.set_ydata(np.log10(np.asarray(line.get_ydata(), dtype=float)))
    ax.set_yscale("linear")
    ax.yaxis.set_major_locator(MaxNLocator(6, integer=True, steps=[1, 2, 5, 10]))
    ax.yaxis.set_major_formatter(_POWERS_OF_TEN)
    ax.relim()


def draw_report(layers: Sequence[Activation], kernels: Mapping[str, Kernel], d: int, figure: Figure | None) -> Figure:
    """Draw the first activations of a network's hidden `layers`, and the spectra of its `kernels`."""
    for phi in layers:
        phi.require_numeric()
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    elif not isinstance(figure, Figure):
        raise InvalidInput(f"figure must be a matplotlib Figure, not a {type(figure).__name__}.")
    activations = list(dict.fromkeys(layers))[:_MOST_ACTIVATIONS]
    count = len(activations) + bool(kernels)
    panels = figure.subplots(1, count, squeeze=False)[0]
    figure.set_size_inches(0.9 * SIZE[0] * count, SIZE[1])
    for phi, ax in zip(activations, panels, strict=False):
        plot_activation(phi, ax=ax).set_title(literal(name_of(phi)), fontsize="medium")
    if kernels:
        plot_spectrum(kernels, d, ax=panels[-1]).set_title(f"depth $L$ = {len(layers) + 1}", fontsize="medium")
    return figure
