"""The whole figure of a report."""

from collections.abc import Mapping, Sequence

from matplotlib.figure import Figure

from symbolic_nk.activation.activation import Activation
from symbolic_nk.errors import InvalidInput
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.report.cells import name_of
from symbolic_nk.report.plots.axes import SIZE
from symbolic_nk.report.plots.curves import plot_activation
from symbolic_nk.report.plots.labels import literal
from symbolic_nk.report.plots.spectrum import plot_spectrum

_MOST_ACTIVATIONS = 3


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
