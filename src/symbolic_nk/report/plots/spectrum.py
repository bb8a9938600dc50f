"""The picture of eigenvalues and their laws."""

from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

import mpmath
import numpy as np
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle
from matplotlib.ticker import MaxNLocator

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number
from symbolic_nk.report.names import law_name
from symbolic_nk.report.plots.axes import GUIDE, axes_of, finish, heights_to_show, is_shown
from symbolic_nk.report.plots.labels import as_label, labelled
from symbolic_nk.spectrum.decay import ParityDecay
from symbolic_nk.spectrum.smooth_laws import Form

_LAW_POINTS = 40
_DIGITS = 6
_FLOAT_DECADES = 250  # With its margins, a logarithmic axis holds no more.
_ZERO_ROW = 0.045  # the height of a row of zeros, as a share of the axes
_LAW: dict[str, Any] = {"linewidth": 0.9, "linestyle": "--"}
_SHAPES = "o^vp<>h"  # one for each kernel, so that a print in grey tells them apart
_MARKS: dict[str, dict[str, Any]] = {
    "even $l$": {"markersize": 3.2},
    "odd $l$": {"markersize": 3.2, "markerfacecolor": "white"},
    r"$\mu_l < 0$, drawn as $|\mu_l|$": {"marker": "s", "markersize": 7, "markerfacecolor": "none"},
    r"$\mu_l = 0$": {"marker": "x", "markersize": 3.6},
}
_EVEN, _ODD, _NEGATIVE, _ZERO = _MARKS
_ENTRY = "entry"  # the gid of the empty line that stands for a kernel in the legend
_POWERS_OF_TEN = "$10^{{{x:.0f}}}$"  # the ticks of an axis whose data are exponents


@shielded
def plot_spectrum(
    kernels: Any, d: int = 2, count: int = 100, measure: str = "probability", ax: Axes | None = None
) -> Axes:
    r"""Draw :math:`\mu_l` against l + 1, with the law as a dashed line, on axes on which the slowest law is straight.

    The vertical axis is logarithmic. The horizontal one is linear for a geometric or a factorial law, linear in
    l^(2/3) for a root-exponential one, and otherwise logarithmic. Axes that hold a spectrum keep their scale.
    Even degrees are filled marks and odd ones open; exact zeros are crosses on a strip under the axes. A decay that is
    much faster than another leaves the picture at the bottom. If a value is
    past the range of floats, the vertical axis looks the same, but its data are :math:`\log_{10} \mu_l`.

    `kernels` is one kernel, a list, or a mapping from labels to kernels; such labels go to matplotlib as they are.
    An activation stands for ``NTK(phi)``, or for ``NNGP(phi)`` if it has no NTK.
    The degrees are 0 … `count` − 1 on S^d, and `measure` is "probability" or "surface".
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NTK
    >>> plot_spectrum([NTK("relu"), NTK("elu")], count=20).get_yscale()
    'log'
    """
    return draw_spectra(labelled(kernels), d, count, measure, ax)


def draw_spectra(
    kernels: Sequence[tuple[str, Kernel]], d: Any, count: int, measure: str, ax: Axes | None, notes: Sequence[str] = ()
) -> Axes:
    """Draw kernels under these labels. Each of the `notes` is a line of the legend, without a mark."""
    d, count = whole_number(d, "d", 1, limits.DIMENSION), whole_number(count, "count", 1, limits.DEGREE_COUNT)
    spectra = [
        (label, kernel.eigenvalues(d, range(count), _DIGITS, measure), _decays(kernel, d)) for label, kernel in kernels
    ]
    ax = axes_of(ax)
    if not ax.lines:
        _straighten(ax, {form for *_, parts in spectra for form in [part.form for part in parts] or [None]})
    if not _holds_exponents(ax):
        ax.set_yscale("log")
    for label, values, parts in spectra:
        _draw(ax, label, values, _laws(parts, d, count, measure))
    _set_limits(ax)
    _drop_unseen_laws(ax)
    keys = [
        Line2D([], [], color="0.35", linestyle="none", label=kind, **{"marker": "o", **style})
        for kind, style in _MARKS.items()
        if any(line.get_gid() == kind for line in ax.lines)
    ]
    keys += [Line2D([], [], linestyle="none", label=note) for note in notes]
    ylabel = rf"$\mu_l$ on $\mathbb{{S}}^{{{d}}}$" + " (surface measure)" * (measure == "surface")
    return finish(ax, "$l + 1$", ylabel, ax.get_legend_handles_labels()[0] + keys)


def _decays(kernel: Kernel, d: int) -> list[ParityDecay]:
    """Return the distinct decays that never end."""
    with suppress(Undecided, InvalidInput, PrecisionError):  # The eigenvalues stand without a law.
        return [part for _, part in kernel.decay(d)._lines() if part.kind != "finite"]
    return []


def _straighten(ax: Axes, forms: set[Form | None]) -> None:
    if None in forms:
        ax.set_xscale("log")
    elif "root-exponential" in forms:
        ax.set_xscale("function", functions=(partial(_signed_power, 2 / 3), partial(_signed_power, 3 / 2)))


def _signed_power(power: float, values: Any) -> Any:
    return np.sign(values) * np.abs(values) ** power


def _laws(parts: list[ParityDecay], d: int, count: int, measure: str) -> list[tuple[str, dict[int, mpmath.mpf]]]:
    """Return each whole law's name and its points. A power law is drawn as C·(l + 1)^(−p), which is straight."""
    half = mpmath.mpf(d + 1) / 2
    area = 2 * mpmath.pi**half / mpmath.gamma(half) if measure == "surface" else 1
    laws = []
    for part in (part for part in parts if part.derived == "law"):
        degrees = sorted({*np.geomspace(min(3, count), count, _LAW_POINTS).round().astype(int).tolist()})
        with suppress(InvalidInput, PrecisionError):
            values = zip(degrees, part.law(degrees, _DIGITS), strict=True)
            laws.append((as_label(law_name(part)), {l - (part.kind == "power"): area * abs(y) for l, y in values if y}))
    return laws


def _draw(ax: Axes, label: str, values: Sequence[mpmath.mpf], laws: list[tuple[str, dict[int, Any]]]) -> None:
    sizes = [*filter(None, values), *(y for _, law in laws for y in law.values())]
    if any(abs(mpmath.log10(abs(size))) > _FLOAT_DECADES for size in sizes) and not _holds_exponents(ax):
        _switch_to_exponents(ax)

    def plot(points: dict[int, mpmath.mpf], **style: Any) -> None:
        ys = [float(mpmath.log10(abs(y)) if _holds_exponents(ax) else abs(y)) for y in points.values()]
        ax.plot([l + 1 for l in points], ys, color=color, **style)

    slopes = ", ".join(dict.fromkeys(name for name, _ in laws))
    shape = _SHAPES[len(_lines(ax, _ENTRY)) % len(_SHAPES)]
    entry = {"gid": _ENTRY, "marker": shape, "markersize": 4, **_LAW}
    color = ax.plot([], [], label=label + f": {slopes}" * bool(laws), **entry)[0].get_color()
    for _, law in laws:
        plot(law, gid=GUIDE, zorder=1.9, **_LAW)
    kinds = {
        _EVEN: {l: y for l, y in enumerate(values) if y and l % 2 == 0},
        _ODD: {l: y for l, y in enumerate(values) if y and l % 2 == 1},
        _NEGATIVE: {l: y for l, y in enumerate(values) if y < 0},
    }
    for kind, points in kinds.items():
        if points:
            plot(points, gid=kind, linestyle="none", markeredgewidth=0.7, **{"marker": shape, **_MARKS[kind]})
    if zeros := [l + 1 for l, y in enumerate(values) if not y]:
        _draw_zeros(ax, zeros, color)


def _draw_zeros(ax: Axes, places: list[int], color: Any) -> None:
    """Add a strip under the axes, where no eigenvalue can run into it, and move the horizontal axis below that."""
    bottom = -_ZERO_ROW * (len(_lines(ax, _ZERO)) + 1)
    strip = Rectangle((0, bottom), 1, _ZERO_ROW, transform=ax.transAxes, fc="0.92", ec="white", clip_on=False, zorder=0)
    ax.add_artist(strip)
    ax.spines["bottom"].set_position(("axes", bottom))
    style = {"color": color, "linestyle": "none", "markeredgewidth": 0.7, "transform": ax.get_xaxis_transform()}
    (crosses,) = ax.plot(places, [bottom + _ZERO_ROW / 2] * len(places), gid=_ZERO, **style, **_MARKS[_ZERO])
    crosses.set_clip_path(strip)


def _lines(ax: Axes, *gids: str) -> list[Line2D]:
    return [line for line in ax.lines if line.get_gid() in gids]


def _set_limits(ax: Axes) -> None:
    """Fit the vertical axis to the eigenvalues, but follow none so far down that the slowest decay looks flat."""
    panels = ax.get_shared_y_axes().get_siblings(ax)
    series = [np.asarray(line.get_xydata()) for panel in panels for line in _lines(panel, _EVEN, _ODD)]
    if not series:
        return
    decades = [points[:, 1] if _holds_exponents(ax) else np.log10(points[:, 1]) for points in series]
    last = max(points[-1, 0] for points in series)
    # A polynomial's few eigenvalues are no decay to measure the others by.
    slowest = min(np.ptp(own) for own, points in zip(decades, series, strict=True) if 2 * points[-1, 0] >= last)
    ends = np.array(heights_to_show(decades, slowest))
    ax.set_ylim(*(ends if _holds_exponents(ax) else 10**ends), auto=bool(ends[0] < min(map(min, decades))))


def _drop_unseen_laws(ax: Axes) -> None:
    """Give a kernel a dashed line in the legend only if the picture shows one."""
    for line in ax.lines:  # Each entry comes before its laws.
        if line.get_gid() == _ENTRY:
            (entry := line).set_linestyle("none")
        elif line.get_gid() == GUIDE and is_shown(ax, line):
            entry.set_linestyle(_LAW["linestyle"])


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
