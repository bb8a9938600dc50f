"""Pictures of an activation, of a kernel, and of its Gaussian process; and the axes and labels of every plot."""

from collections.abc import Iterable, Mapping
from itertools import pairwise
from typing import Any

import numpy as np
import sympy
from matplotlib.axes import Axes

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.numerics.arguments import whole_number
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import exact
from symbolic_nk.report.cells import name_of

SIZE = 5.0, 3.6  # inches: a text column, with type of its usual size
_LONGEST_LABEL = 44
_SETTINGS = {"depth": "$L$", "variance": "$q$", **{f"sigma_{c}": rf"$\sigma_{c}$" for c in "wbi"}}
_POINTS = 800
_DASHES = ("-", "--", "-.", ":")
_MOST_CURVES = 12


@shielded
def plot_activation(phi: Any, derivatives: int = 2, span: Any = None, ax: Axes | None = None) -> Axes:
    """Draw an activation and its first derivatives. At a jump, circles mark the two sides.

    Parameters
    ----------
    phi : activation
        With a value for every parameter.
    derivatives : int, default 2
        The highest order that is drawn.
    span : pair of numbers, optional
        The range of x. By default from −3 to 3, widened to hold every kink.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure. It is returned.

    Examples
    --------
    >>> plot_activation("elu").get_xlim()[1].item()
    3.0
    """
    phi = Activation(phi)
    phi.require_numeric()
    last = whole_number(derivatives, "derivatives", 0, _MOST_CURVES)
    low, high = _span(span, [float(kink) for kink in phi.kinks])
    kinks = [kink for kink in phi.kinks if low < float(kink) < high]
    ax, curve = axes(ax), phi
    for k in range(last + 1):
        curve = curve.derivative() if k else phi
        jumps = [kink for kink in kinks if phi.jump(k, kink) != 0]
        # A line passes through every kink, and breaks at a jump.
        stretches = [
            np.union1d(np.linspace(a, b, _POINTS), [x for x in map(float, kinks) if a < x < b])[1:-1]
            for a, b in pairwise([low, *map(float, jumps), high])
        ]
        xs = np.concatenate([np.append(stretch, np.nan) for stretch in stretches])[:-1]
        ys = np.concatenate([np.append(curve(stretch), np.nan) for stretch in stretches])[:-1]
        name = r"\varphi" + ("'" * k if k < 4 else f"^{{({k})}}")
        (line,) = ax.plot(xs, ys, linestyle=_DASHES[k % 4], linewidth=1.4 if k else 2, label=f"${name}$")
        for kink in jumps:
            sides = [float(phi.limit(k, side, kink)) for side in "-+"]
            ax.plot([float(kink)] * 2, sides, "o:", color=line.get_color(), mfc="white", ms=4.5, lw=0.8, zorder=3)
    ax.set_xlim(low, high)
    return finish(ax, "$x$")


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

    Parameters
    ----------
    kernel : kernel
    order : number or None, default 2
        The expansions hold the powers below this. With None they are left out.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure. It is returned.

    Examples
    --------
    >>> from symbolic_nk import NTK
    >>> len(plot_kernel(NTK("relu")).lines)
    3
    """
    ((label, kernel),) = labelled(_checked_kernel(kernel))
    ts = -np.cos(np.linspace(0, np.pi, _POINTS // 2 + 1))  # dense at the ends, where κ is steep
    values = kernel(ts)
    expansions = {} if order is None else {at: kernel.expansion(at, order) for at in (1, -1)}
    ax = axes(ax)
    ax.plot(ts, values, linewidth=2, label=label)
    margin = 0.1 * np.ptp(values) + 1e-9 * np.abs(values).max()
    for (at, series), dashes in zip(expansions.items(), _DASHES[1:], strict=False):
        near = ts[at * ts >= 0]
        gaps = 1 - at * near
        sums = sum((float(sympy.N(c)) * gaps ** float(e) for e, c in series.terms.items()), np.zeros_like(gaps))
        # Away from its end a series can run off, and would flatten the kernel.
        sums[(sums < values.min() - margin) | (sums > values.max() + margin)] = np.nan
        error = rf"O(\varepsilon^{{{exact(order, 'order')}}})"
        ax.plot(near, sums, linestyle=dashes, linewidth=1.4, label=f"expansion at $t = {at}$, to ${error}$")
    ax.set_xticks(np.linspace(-1, 1, 5))
    return finish(ax, "$t$", r"$\kappa(t)$")


@shielded
def plot_paths(
    kernel: Kernel, d: int = 1, count: int = 3, seed: int = 0, degree: int = 256, ax: Axes | None = None
) -> Axes:
    """Draw paths of a kernel's Gaussian process along a great circle.

    Parameters
    ----------
    kernel : kernel
    d : {1, 2}, default 1
        The sphere on which the paths are drawn. Along a circle, their law is the same for both.
    count : int, default 3
        The number of paths. They are ``kernel.draw(d, seed + i, degree=degree)``.
    seed : int, default 0
    degree : int, default 256
        The highest degree of their harmonics.
    ax : matplotlib.axes.Axes, optional
        Where to draw; by default on a new figure. It is returned.

    Examples
    --------
    >>> from symbolic_nk import NNGP
    >>> len(plot_paths(NNGP("relu"), count=2, degree=32).lines)
    2
    """
    kernel, seed = _checked_kernel(kernel), whole_number(seed, "seed", 0, 2**63)
    paths = [kernel.draw(d, seed + i, degree=degree) for i in range(whole_number(count, "count", 1, 100))]
    angles = np.linspace(-np.pi, np.pi, max(_POINTS, 4 * paths[0].degree) + 1)
    points = np.column_stack([np.cos(angles), np.sin(angles), np.zeros_like(angles)])[:, : paths[0].d + 1]
    ax = axes(ax)
    for path in paths:
        ax.plot(angles, path(points), linewidth=1.2)
    ax.set_xlim(-np.pi, np.pi)
    ax.set_xticks(np.linspace(-np.pi, np.pi, 5), [r"$-\pi$", r"$-\pi/2$", "$0$", r"$\pi/2$", r"$\pi$"])
    return finish(ax, r"angle $\theta$", r"$f(\theta)$")


def axes(ax: Axes | None) -> Axes:
    """Return the caller's axes, or those of a new figure."""
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.figure(figsize=SIZE, layout="constrained").add_subplot()
    elif not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def finish(ax: Axes, xlabel: str, ylabel: str = "", **legend: Any) -> Axes:
    """Label the axes, and add a faint grid and a legend."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    if ax.get_legend_handles_labels()[0]:
        ax.legend(fontsize="small", edgecolor="none", framealpha=0.85, **legend)
    return ax


def literal(text: str) -> str:
    """Return a label of bounded length that matplotlib does not typeset."""
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return text.replace("$", r"\$")


def _checked_kernel(kernel: Any) -> Kernel:
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"This plots a kernel, such as NTK('relu'), not a {type(kernel).__name__}.")
    return kernel


def labelled(kernels: Any) -> list[tuple[str, Kernel]]:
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
        return literal(repr(kernel).removeprefix("DotProductKernel").removeprefix("(").removesuffix(")").strip("'"))
    activations, settings = kernel._settings()
    others = [other._settings()[1] for other in among if isinstance(other, LayeredKernel)]
    differences = [
        f"{_SETTINGS.get(name, name)} = {literal(str(value))}"
        for name, value in settings.items()
        if any(other.keys() & settings.keys() and other.get(name) != value for other in others)
    ]
    return ", ".join([f"{type(kernel).__name__} of {literal(', '.join(map(name_of, activations)))}", *differences])
