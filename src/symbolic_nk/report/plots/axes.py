"""What all plots share: the axes, their grid and their legend."""

from typing import Any

from matplotlib.axes import Axes

from symbolic_nk.errors import InvalidInput

SIZE = 5.0, 3.6  # inches: a text column, with type of its usual size


def axes_of(ax: Axes | None) -> Axes:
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
