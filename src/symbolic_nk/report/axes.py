"""What the plots share: their axes, and labels that stay text."""

from collections.abc import Iterable, Mapping
from typing import Any

from matplotlib.axes import Axes

from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.network.kernels import LayeredKernel
from symbolic_nk.report.cells import name_of

SIZE = 5.0, 3.6  # inches: a text column, with type of its usual size
GUIDE = "0.35"
_LONGEST_LABEL = 44
_SETTINGS = {"depth": "$L$", "variance": "$q$", **{f"sigma_{c}": rf"$\sigma_{c}$" for c in "wbi"}}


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
    """Return a label of bounded length that matplotlib neither typesets nor, for a leading underscore, hides."""
    text = text if len(text) <= _LONGEST_LABEL else text[: _LONGEST_LABEL - 1] + "…"
    return _visible(text.replace("$", r"\$"))


def _visible(label: str) -> str:
    return " " * label.startswith("_") + label


def checked_kernel(kernel: Any) -> Kernel:
    """Return `kernel` if it is one."""
    if not isinstance(kernel, Kernel):
        raise InvalidInput(f"This plots a kernel, such as NTK('relu'), not a {type(kernel).__name__}.")
    return kernel


def labelled(kernels: Any) -> list[tuple[str, Kernel]]:
    """Return one kernel, several, or a mapping from labels to them, as pairs of a label and a kernel."""
    if isinstance(kernels, Mapping):
        pairs = [(_visible(str(label)), checked_kernel(kernel)) for label, kernel in kernels.items()]
    else:
        several = isinstance(kernels, Iterable) and not isinstance(kernels, str)
        listed = list(map(checked_kernel, kernels if several else [kernels]))
        pairs = [(_label(kernel, listed), kernel) for kernel in listed]
    if not pairs:
        raise InvalidInput("There is nothing to plot; give at least one kernel.")
    return pairs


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
