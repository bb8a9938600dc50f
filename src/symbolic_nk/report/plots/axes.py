"""What all plots share: the axes, a legend that covers no data, and lines that do not hide one another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.legend import Legend
from matplotlib.lines import Line2D
from matplotlib.transforms import ScaledTranslation, blended_transform_factory
from scipy.spatial import KDTree

from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.floats import Floats

SIZE = 5.0, 3.4  # inches, without the legend: a text column, with type of its usual size
OWN_FIGURE = "symbolic-nk"  # the gid of a figure that was made for one of these plots, and may grow to hold a legend
GUIDE = "law"  # the gid of a line that is meant to lie under data
DASHES = ("-", "--", "-.", ":")
_LEAST_DECADES, _FALL_RATIO = 12, 2.5  # A series is followed this far down, or this many times as far as the slowest.
_MOST_COLUMNS = 5  # of a legend
_MARGIN = 0.05  # around the data, as a share of their range
_HALO = "halo"  # the gid of the larger marks under those that others cover
_NEAR = 0.008  # Points this close, as a share of the axes, cover each other.
_HIDDEN_SHARE = 0.5  # A curve counts as hidden if more of it is covered.
_MARKER_STEP, _LINE_STEP = 2.2, 1.2  # points that a mark or a line grows for each series on top of it
_MOST_STEPS = 3


def new_figure() -> Figure:
    """Return an empty figure that pyplot shows."""
    from matplotlib import pyplot

    figure = pyplot.figure(figsize=SIZE, layout="constrained")
    figure.set_gid(OWN_FIGURE)
    return figure


def axes_of(ax: Axes | None) -> Axes:
    """Return the caller's axes, or those of a new figure."""
    if ax is not None and not isinstance(ax, Axes):
        raise InvalidInput(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax or new_figure().add_subplot()


def finish(ax: Axes, xlabel: str, ylabel: str = "", handles: Sequence[Any] | None = None) -> Axes:
    """Label the axes, add a faint grid, bring out hidden lines, and put the legend underneath."""
    ax.set(xlabel=xlabel, ylabel=ylabel)
    ax.grid(True, color="0.92", linewidth=0.6)
    ax.set_axisbelow(True)
    _uncover(ax)
    return add_legend(ax, ax.get_legend_handles_labels()[0] if handles is None else handles)


def heights_to_show(series: Sequence[Floats], slowest_fall: float) -> tuple[float, float]:
    """Return the ends of a vertical axis on which a fast fall does not flatten the slowest. All are powers of ten."""
    fall = max(_LEAST_DECADES, _FALL_RATIO * slowest_fall)
    low, high = min(max(own.min(), own.max() - fall) for own in series), max(own.max() for own in series)
    margin = _MARGIN * (high - low) or 0.5
    return low - margin, high + margin


def add_legend(ax: Axes, handles: Sequence[Any]) -> Axes:
    """Put a legend under the label of the horizontal axis. No later line or change of limits can reach it there."""
    if not handles:
        return ax
    figure: Any = ax.figure.figure  # the whole figure, also for the axes of a subfigure
    spine = blended_transform_factory(ax.transAxes, ax.spines["bottom"].get_spine_transform())
    labels = ax.xaxis.get_tightbbox()
    drop = (spine.transform((0, 0))[1] - labels.y0) / figure.dpi if labels else 0
    anchor = {"bbox_to_anchor": (0.5, 0), "bbox_transform": spine + ScaledTranslation(0, -drop, figure.dpi_scale_trans)}
    style = {"fontsize": "small", "frameon": False, "borderaxespad": 0.2, "columnspacing": 1.2, "handletextpad": 0.5}
    for columns in range(min(len(handles), _MOST_COLUMNS), 0, -1):
        legend = ax.legend(handles=handles, loc="upper center", ncols=columns, **anchor, **style)
        if legend.get_window_extent().width <= 1.1 * ax.bbox.width:
            break
    _make_room(ax, figure, legend)
    return ax


def _make_room(ax: Axes, figure: Figure, legend: Legend) -> None:
    if figure.get_gid() == OWN_FIGURE:
        height = SIZE[1] + legend.get_window_extent().height / figure.dpi
        figure.set_figheight(max(figure.get_figheight(), height))
    elif figure.get_layout_engine() is None and (cell := ax.get_subplotspec()):
        # Nothing will lay this figure out, so the axes give up as much of their own place as the legend needs.
        place, parent = cell.get_position(ax.figure), ax.figure.bbox  # type: ignore[arg-type]
        below = ax.bbox.y0 - legend.get_window_extent().y0 - 0.3 * figure.dpi
        height = max(place.height - below / parent.height, place.height / 3)
        ax.set_position((place.x0, place.y1 - height, place.width, height))
        ax.set_in_layout(True)


def _uncover(ax: Axes) -> None:
    """Where a later series lies on an earlier one, draw the earlier one heavier, so that it shows around it."""
    for halo in [collection for collection in ax.collections if collection.get_gid() == _HALO]:
        halo.remove()
    lines = [line for line in ax.lines if line.get_gid() != GUIDE and line.get_transform() is ax.transData]
    _add_halos(ax, [line for line in lines if line.get_linestyle() == "None"])
    curves = [(line, _shown(ax, line)[1]) for line in lines if line.get_linestyle() != "None" and is_shown(ax, line)]
    for place, (line, points) in reversed(list(enumerate(curves))):
        above = [other for other, own in curves[place + 1 :] if _is_covered(points, own).mean() > _HIDDEN_SHARE]
        if 0 < len(above) <= _MOST_STEPS:
            line.set_linewidth(max(line.get_linewidth(), *(other.get_linewidth() + _LINE_STEP for other in above)))


def _add_halos(ax: Axes, lines: list[Line2D]) -> None:
    """Put a larger mark under each that is covered: one step larger for each series on top of it."""
    shown = [(line, *_shown(ax, line)) for line in lines if is_shown(ax, line)]
    for place, (line, data, points) in enumerate(shown):
        covers: dict[Any, Any] = {}
        for other, _, own in shown[place + 1 :]:
            if (color := to_rgba(other.get_color())) != to_rgba(line.get_color()):
                covers[color] = covers.get(color, False) | _is_covered(points, own)
        steps = np.minimum(sum(covers.values(), np.zeros(len(points))), _MOST_STEPS)
        if steps.any():
            sizes = line.get_markersize() + _MARKER_STEP * steps[steps > 0]
            style: dict[str, Any] = {
                "facecolor": line.get_markerfacecolor(),
                "edgecolor": line.get_color(),
                "linewidths": 0.7,
            }
            xs, ys = data[steps > 0].T
            ax.scatter(xs, ys, sizes**2, marker=line.get_marker(), gid=_HALO, zorder=1.95, **style)


def _is_covered(points: Floats, others: Floats) -> Any:
    return KDTree(others).query(points, distance_upper_bound=_NEAR)[0] < _NEAR


def _shown(ax: Axes, line: Line2D) -> tuple[Floats, Floats]:
    """Return the points of a line that lie within the axes: as data, and as shares of the axes."""
    ax.get_xlim(), ax.get_ylim()  # This applies the pending limits.
    data = np.asarray(line.get_xydata(), dtype=float).reshape(-1, 2)
    points = (ax.transData - ax.transAxes).transform(data)
    is_inside = ((points >= 0) & (points <= 1)).all(axis=1)
    return data[is_inside], points[is_inside]


def is_shown(ax: Axes, line: Line2D) -> bool:
    """Tell whether any point of a line lies within the axes."""
    return bool(len(_shown(ax, line)[0]))
