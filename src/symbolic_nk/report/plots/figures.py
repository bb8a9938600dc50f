"""The whole figures of a report and of a comparison."""

from collections.abc import Mapping, Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from symbolic_nk.activation.activation import Activation
from symbolic_nk.document.blocks import Line
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.report.findings import Missing
from symbolic_nk.report.names import activation_name
from symbolic_nk.report.plots.axes import SIZE, new_figure
from symbolic_nk.report.plots.curves import plot_activation
from symbolic_nk.report.plots.labels import as_label, typeset
from symbolic_nk.report.plots.spectrum import draw_spectra, plot_spectrum

_MOST_ACTIVATIONS = 3


def draw_report(layers: Sequence[Activation], kernels: Mapping[str, Kernel], d: int, figure: Figure | None) -> Figure:
    """Draw the first activations of a network's hidden `layers`, and the spectra of its `kernels`."""
    for phi in layers:
        phi.require_numeric()
    if figure is None:
        figure = new_figure()
    elif not isinstance(figure, Figure):
        raise InvalidInput(f"figure must be a matplotlib Figure, not a {type(figure).__name__}.")
    activations = list(dict.fromkeys(layers))[:_MOST_ACTIVATIONS]
    count = len(activations) + bool(kernels)
    panels = figure.subplots(1, count, squeeze=False)[0]
    figure.set_size_inches(0.9 * SIZE[0] * count, SIZE[1])
    for phi, ax in zip(activations, panels, strict=False):
        plot_activation(phi, ax=ax).set_title(typeset(activation_name(phi)), fontsize="medium")
    if kernels:
        plot_spectrum(kernels, d, ax=panels[-1]).set_title(f"depth $L$ = {len(layers) + 1}", fontsize="medium")
    return figure


def draw_comparison(
    rows: Sequence[tuple[Line, Kernel | Missing]], kind: str, d: Any, count: int, ax: Axes | None
) -> Figure:
    """Draw the spectra of labelled kernels. The legend names those that are missing, and the axis their `kind`."""
    drawn = [(as_label(label), kernel) for label, kernel in rows if isinstance(kernel, Kernel)]
    missing = [(label, kernel) for label, kernel in rows if isinstance(kernel, Missing)]
    if not drawn:
        raise InvalidInput(f"There is no {kind} to plot. {missing[0][1].reason}")
    ax = draw_spectra(drawn, d, count, "probability", ax, [as_label([label, f": no {kind}"]) for label, _ in missing])
    if any(type(kernel).__name__ == kind for _, kernel in drawn):
        is_mixed = any(type(kernel).__name__ != kind for _, kernel in drawn)
        ax.set_ylabel(f"{ax.get_ylabel()} (activations by their {kind})" if is_mixed else f"{kind} {ax.get_ylabel()}")
    return ax.figure.figure
