"""Pictures of an activation, a kernel, its Gaussian process and its spectrum, and of a whole report."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise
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
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact, whole_number
from symbolic_nk.report.cells import name_of
from symbolic_nk.report.names import differing_settings, kernel_name
from symbolic_nk.spectrum.decay import ParityDecay, written_logarithm
from symbolic_nk.spectrum.smooth_laws import Form
from symbolic_nk.symbols import eps

SIZE = 5.0, 3.6  # inches: a text column, with type of its usual size
_LONGEST_LABEL, _LONGEST_KERNEL_LABEL = 44, 56
_SETTINGS = {"depth": "$L$", "variance": "$q$", **{f"sigma_{c}": rf"$\sigma_{c}$" for c in "wbi"}}
_POINTS = 800
_DASHES = ("-", "--", "-.", ":")
_MOST_CURVES = 12
_LAW_POINTS = 40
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
def plot_activation(phi: Any, derivatives: int = 2, span: Any = None, ax: Axes | None = None) -> Axes:
    """Draw an activation and its first derivatives. At a jump, circles mark the two sides.

    `derivatives` is the highest order that is drawn. `span` is the range of x: by default from −3 to 3, widened to
    hold every kink. Every parameter needs a value. It draws on `ax` or on a new figure, and returns the axes.

    >>> plot_activation("elu").get_xlim()[1].item()
    3.0
    """
    if isinstance(phi, Kernel):
        raise InvalidInput("This plots an activation. For a kernel, use plot_kernel or plot_spectrum.")
    phi = Activation(phi)
    phi.require_numeric()
    last = whole_number(derivatives, "derivatives", 0, _MOST_CURVES)
    low, high = _span(span, [float(kink) for kink in phi.kinks])
    kinks = [kink for kink in phi.kinks if low < float(kink) < high]
    ax, curve = _axes(ax), phi
    for k in range(last + 1):
        curve = curve.derivative() if k else phi
        poles = [kink for kink in kinks if any(phi.limit(k, side, kink).is_infinite for side in "-+")]
        jumps = [kink for kink in kinks if kink in poles or phi.jump(k, kink) != 0]
        # A line passes through every kink, and breaks at a jump.
        stretches = [
            np.union1d(np.linspace(a, b, _POINTS), [x for x in map(float, kinks) if a < x < b])[1:-1]
            for a, b in pairwise([low, *map(float, jumps), high])
        ]
        xs = np.concatenate([np.append(stretch, np.nan) for stretch in stretches])[:-1]
        ys = np.concatenate([np.append(curve(stretch), np.nan) for stretch in stretches])[:-1]
        name = r"\varphi" + ("'" * k if k < 4 else f"^{{({k})}}")
        (line,) = ax.plot(xs, ys, linestyle=_DASHES[k % 4], linewidth=1.4 if k else 2, label=f"${name}$")
        for kink in (kink for kink in jumps if kink not in poles):
            sides = [float(phi.limit(k, side, kink)) for side in "-+"]
            ax.plot([float(kink)] * 2, sides, "o:", color=line.get_color(), mfc="white", ms=4.5, lw=0.8, zorder=3)
    ax.set_xlim(low, high)
    return _finish(ax, "$x$")


def _span(span: Any, kinks: list[float]) -> tuple[float, float]:
    if span is None:
        return min(-3, 1.3 * min(kinks, default=0)), max(3, 1.3 * max(kinks, default=0))
    ends = [exact(end, "span") for end in span] if isinstance(span, Iterable) and not isinstance(span, str) else []
    if len(ends) != 2 or any(end.free_symbols for end in ends) or not -1e300 < float(ends[0]) < float(ends[1]) < 1e300:
        raise InvalidInput("span must be two numbers in rising order, such as (-3, 3).")
    return float(ends[0]), float(ends[1])


@shielded
def plot_kernel(kernel: Kernel, order: Any = 2, ax: Axes | None = None) -> Axes:
    """Draw κ(t) on [−1, 1], with its expansions at both ends laid over it.

    The expansions hold the powers below `order`, and with None they are left out.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NTK
    >>> len(plot_kernel(NTK("relu")).lines)
    3
    """
    ((label, kernel),) = _labelled(_checked_kernel(kernel))
    ts = -np.cos(np.linspace(0, np.pi, _POINTS // 2 + 1))  # dense at the ends, where κ is steep
    values = kernel(ts)
    expansions = {} if order is None else {at: kernel.expansion(at, order) for at in (1, -1)}
    ax = _axes(ax)
    ax.plot(ts, values, linewidth=2, label=label)
    margin = 0.1 * np.ptp(values) + 1e-9 * np.abs(values).max()
    for (at, series), dashes in zip(expansions.items(), _DASHES[1:], strict=False):
        near = ts[at * ts >= 0]
        sums = _partial_sums(series, 1 - at * near)
        # Away from its end a series can run off, and would flatten the kernel.
        sums[(sums < values.min() - margin) | (sums > values.max() + margin)] = np.nan
        error = rf"O(\varepsilon^{{{exact(order, 'order')}}})"
        ax.plot(near, sums, linestyle=dashes, linewidth=1.4, label=f"expansion at $t = {at}$, to ${error}$")
    ax.set_xticks(np.linspace(-1, 1, 5))
    return _finish(ax, "$t$", r"$\kappa(t)$")


def _partial_sums(series: Series, gaps: Floats) -> Floats:
    """Return a series' values. One with a logarithm is NaN at 0, and wherever a power of that is not real."""
    with np.errstate(all="ignore"):
        terms = (sympy.lambdify(eps, sympy.N(c), "numpy")(gaps) * gaps ** float(e) for e, c in series.terms.items())
        return sum(terms, np.zeros_like(gaps))


@shielded
def plot_paths(
    kernel: Kernel, d: int = 1, count: int = 3, seed: int = 0, degree: int = 256, ax: Axes | None = None
) -> Axes:
    """Draw paths of a kernel's Gaussian process along a great circle.

    The `count` paths are ``kernel.draw(d, seed + i, degree=degree)``, with harmonics up to that `degree`. The sphere's
    dimension `d` is 1 or 2; along a circle, their law is the same for both.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NNGP
    >>> len(plot_paths(NNGP("relu"), count=2, degree=32).lines)
    2
    """
    kernel, seed = _checked_kernel(kernel), whole_number(seed, "seed", 0, 2**63)
    paths = [kernel.draw(d, seed + i, degree=degree) for i in range(whole_number(count, "count", 1, 100))]
    angles = np.linspace(-np.pi, np.pi, max(_POINTS, 4 * paths[0].degree) + 1)
    points = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])[:, : paths[0].d + 1]
    ax = _axes(ax)
    for path in paths:
        ax.plot(angles, path(points), linewidth=1.2)
    ax.set_xlim(-np.pi, np.pi)
    ax.set_xticks(np.linspace(-np.pi, np.pi, 5), [r"$-\pi$", r"$-\pi/2$", "$0$", r"$\pi/2$", r"$\pi$"])
    return _finish(ax, r"angle $\theta$", r"$f(\theta)$")


@shielded
def plot_spectrum(
    kernels: Any, d: int = 2, count: int = 100, measure: str = "probability", ax: Axes | None = None
) -> Axes:
    r"""Draw :math:`\mu_l` against l + 1, with the law as a dashed line, on axes on which the slowest law is straight.

    The vertical axis is logarithmic. The horizontal one is linear for a geometric or a factorial law, linear in
    l^(2/3) for a root-exponential one, and otherwise logarithmic. Axes that hold a spectrum keep their scale.
    Even degrees are dots and odd ones triangles; exact zeros are crosses along the bottom. If a value is
    past the range of floats, the vertical axis looks the same, but its data are :math:`\log_{10} \mu_l`.

    `kernels` is one kernel, a list, or a mapping from labels to kernels; such labels go to matplotlib as they are.
    The degrees are 0 … `count` − 1 on S^d, and `measure` is "probability" or "surface".
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NTK
    >>> plot_spectrum([NTK("relu"), NTK("elu")], count=20).get_yscale()
    'log'
    """
    d, count = whole_number(d, "d", 1, limits.DIMENSION), whole_number(count, "count", 1, limits.DEGREE_COUNT)
    spectra = [
        (label, kernel.eigenvalues(d, range(count), _DIGITS, measure), _decays(kernel, d))
        for label, kernel in _labelled(kernels)
    ]
    ax = _axes(ax)
    if not ax.lines:
        _straighten(ax, {form for *_, parts in spectra for form in [part.form for part in parts] or [None]})
    if not _holds_exponents(ax):
        ax.set_yscale("log")
    for label, values, parts in spectra:
        _draw(ax, label, values, _laws(parts, d, count, measure))
    _leave_room_for_zeros(ax)
    lines = [line for line in ax.lines if not str(line.get_label()).startswith("_")]
    keys = [
        Line2D([], [], color="0.35", linestyle="none", label=kind, **style)
        for kind, style in _MARKS.items()
        if any(line.get_gid() == kind for line in ax.lines)
    ]
    corner = 0, _ZERO_ROW * len(_zero_rows(ax))
    ylabel = rf"$\mu_l$ on $\mathbb{{S}}^{{{d}}}$" + " (surface measure)" * (measure == "surface")
    return _finish(ax, "$l + 1$", ylabel, handles=lines + keys, loc="lower left", bbox_to_anchor=corner)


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
            laws.append((_law_name(part), {l - (part.kind == "power"): area * abs(y) for l, y in values if y}))
    return laws


def _law_name(part: ParityDecay) -> str:
    if part.kind == "power":
        return f"$l^{{-{part.exponent}}}{written_logarithm(part.log_power).latex}$"
    if part.rate is None:
        return "$c^l/l!$"
    return rf"$\exp(-{float(part.rate):.3g}\,l{'' if part.power == 1 else '^{2/3}'})$"


def _draw(ax: Axes, label: str, values: Sequence[mpmath.mpf], laws: list[tuple[str, dict[int, Any]]]) -> None:
    sizes = [*filter(None, values), *(y for _, law in laws for y in law.values())]
    if any(abs(mpmath.log10(abs(size))) > _FLOAT_DECADES for size in sizes) and not _holds_exponents(ax):
        _switch_to_exponents(ax)

    def plot(points: dict[int, mpmath.mpf], **style: Any) -> None:
        ys = [float(mpmath.log10(abs(y)) if _holds_exponents(ax) else abs(y)) for y in points.values()]
        ax.plot([l + 1 for l in points], ys, color=color, **style)

    slopes = ", ".join(dict.fromkeys(name for name, _ in laws))
    entry = _LAW | {"linewidth": 1.6} if laws else {"linewidth": 1.6}  # of the kernel's line in the legend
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
        plot_activation(phi, ax=ax).set_title(_literal(name_of(phi)), fontsize="medium")
    if kernels:
        plot_spectrum(kernels, d, ax=panels[-1]).set_title(f"depth $L$ = {len(layers) + 1}", fontsize="medium")
    return figure


def _axes(ax: Axes | None) -> Axes:
    """Return the caller's axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def _finish(ax: Axes, xlabel: str, ylabel: str = "", **legend: Any) -> Axes:
    """Label the axes, and add a faint grid and a legend."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", edgecolor="none", framealpha=0.85, **legend)
    return ax


def _literal(text: str, longest: int = _LONGEST_LABEL) -> str:
    """Return a label of bounded length that matplotlib does not typeset."""
    text = text if len(text) <= longest else text[: longest - 1] + "…"
    return text.replace("$", r"\$")


def _checked_kernel(kernel: Any) -> Kernel:
    if isinstance(kernel, str | Activation | sympy.Expr) or (callable(kernel) and not isinstance(kernel, Kernel)):
        phi = repr(kernel) if isinstance(kernel, str) and len(kernel) <= _LONGEST_LABEL else "phi"
        raise InvalidInput(
            f"This plots a kernel, and an activation has several. Pass NTK({phi}) or NNGP({phi}), with depth= for a "
            "deeper network, or DotProductKernel(formula) for a formula in t. plot_activation draws the activation."
        )
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"This plots a kernel, such as NTK('relu'), not a {type(kernel).__name__}.")
    return kernel


def _labelled(kernels: Any) -> list[tuple[str, Kernel]]:
    """Return one kernel, several, or a mapping from labels to them, as pairs of a label and a kernel."""
    if isinstance(kernels, Mapping):
        pairs = [(str(label), _checked_kernel(kernel)) for label, kernel in kernels.items()]
    else:
        several = isinstance(kernels, Iterable) and not isinstance(kernels, str)
        listed = list(map(_checked_kernel, kernels if several else [kernels]))
        pairs = [(_label(kernel, listed), kernel) for kernel in listed]
    if not pairs:
        raise InvalidInput("There is nothing to plot; give at least one kernel.")
    return [(" " * label.startswith("_") + label, kernel) for label, kernel in pairs]  # A legend hides "_label".


def _label(kernel: Kernel, among: list[Kernel]) -> str:
    """Name the activation and the kind of kernel, and the settings in which it differs from the others."""
    if not isinstance(kernel, LayeredKernel):
        return _literal(kernel_name(kernel, among), _LONGEST_KERNEL_LABEL)
    activations, own = kernel._settings()[0], differing_settings(kernel, among)
    differences = [f"{_SETTINGS.get(name, name)} = {_literal(str(value))}" for name, value in own.items()]
    name, settings = (
        f"{type(kernel).__name__} of {_literal(', '.join(map(name_of, activations)))}",
        ", ".join(differences),
    )
    is_long = len(name) + len(str(own)) > _LONGEST_KERNEL_LABEL  # A wider legend would squeeze the axes.
    return name + (",\n" if is_long else ", ") * bool(own) + settings
