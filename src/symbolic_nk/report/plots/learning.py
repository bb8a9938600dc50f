"""Pictures of sorted eigenvalues, effective dimensions, learning curves and training curves."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes

from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.learning.curve import Curve
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.report.plots.axes import DASHES, axes_of, finish, heights_to_show
from symbolic_nk.report.plots.labels import entries, labelled

_AXES = {
    "eigenvalue": ("rank $j$", r"eigenvalue $\lambda_j$"),
    "effective dimension": ("ridge", "effective dimension"),
    "learning curve": ("number of samples $n$", "predicted error"),
    "training curve": ("time", "error of gradient flow"),
}
_MOST_MARKED = 12  # So few points are drawn as such, since the lines between them are not computed.


@shielded
def plot_curves(curves: Any, ax: Axes | None = None) -> Axes:
    """Draw what a `Spectrum` returns, on logarithmic axes: one `Curve`, a list, or a mapping from labels to curves.

    All must show the same quantity. Zeros and infinities are left out, and the legend marks a rough prediction.
    It draws on `ax` or on a new figure, and returns the axes.

    >>> from symbolic_nk import NTK
    >>> plot_curves(NTK("relu").spectrum(2).learning_curve("abs(t)", [10, 100])).get_ylabel()
    'predicted error'
    """
    pairs = entries([curves] if isinstance(curves, np.ndarray) else curves)
    if not all(isinstance(curve, Curve) and curve.quantity and curve.ndim == 1 for _, curve in pairs):
        raise InvalidInput(
            "This plots the one-dimensional arrays that a spectrum returns, such as k.spectrum(2).sorted(100). "
            "After slicing or arithmetic they are plain arrays, which ax.loglog draws."
        )
    quantity, *others = dict.fromkeys(curve.quantity for _, curve in pairs)
    if others:
        raise InvalidInput(f"One plot shows one quantity, not both the {quantity} and the {others[0]}.")
    ax = axes_of(ax)
    ax.set(xscale="log", yscale="log")
    for (label, curve), name in zip(pairs, _names([curve for _, curve in pairs]), strict=True):
        order = np.argsort(curve.points, kind="stable")
        xs, ys = (np.where((own > 0) & (own < np.inf), own, np.nan) for own in (curve.points[order], curve[order]))
        is_inside_a_step = np.zeros(len(ys), dtype=bool)  # Millions of eigenvalues may make a few steps.
        is_inside_a_step[1:-1] = (ys[:-2] == ys[1:-1]) & (ys[1:-1] == ys[2:])
        ax.plot(
            xs[~is_inside_a_step],
            ys[~is_inside_a_step],
            label=(name if label is None else label) + " (rough)" * bool(curve.is_rough.any()),
            linestyle=DASHES[len(ax.lines) % len(DASHES)],
            marker="." if len(xs) <= _MOST_MARKED else "",
        )
    heights = [np.asarray(line.get_ydata(), dtype=float) for line in ax.lines]
    if decades := [np.log10(own[own > 0]) for own in heights if np.any(own > 0)]:
        # Even the slowest training curve may fall until it underflows.
        low, high = heights_to_show(decades, 0 if quantity == "training curve" else min(map(np.ptp, decades)))
        if low > min(map(min, decades)):
            ax.set_ylim(10**low, 10**high)
    return finish(ax, *_AXES[quantity])


def _names(curves: list[Curve]) -> list[str]:
    """Name each curve by its kernel and its sphere, and number those that would have one name."""
    kernels = labelled([curve.spectrum.kernel for curve in curves])
    names = [
        rf"{name} on $\mathbb{{S}}^{{{curve.spectrum.d}}}$" for (name, _), curve in zip(kernels, curves, strict=True)
    ]
    return [name + f" ({names[: i + 1].count(name)})" * (names.count(name) > 1) for i, name in enumerate(names)]
