"""Whole figures: the picture of a report, and the file that ``--plot`` writes."""

from collections.abc import Callable
from pathlib import Path

from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from symbolic_nk.errors import InvalidInput
from symbolic_nk.network.architecture import Architecture
from symbolic_nk.report.axes import SIZE, literal
from symbolic_nk.report.cells import name_of
from symbolic_nk.report.findings import CaseFindings, KernelFindings
from symbolic_nk.report.plots import plot_activation
from symbolic_nk.report.spectrum_plot import plot_spectrum

_MOST_ACTIVATIONS = 3


def draw_report(architecture: Architecture, d: int, case: CaseFindings, figure: Figure | None) -> Figure:
    """Draw the first activations, and the spectra of the kernels that have one."""
    activations = list(dict.fromkeys(architecture.activations))
    for phi in activations:
        phi.require_numeric()
    if figure is None:
        from matplotlib import pyplot

        figure = pyplot.figure(layout="constrained")
    elif not isinstance(figure, Figure):
        raise InvalidInput(f"figure must be a matplotlib Figure, not a {type(figure).__name__}.")
    kernels = {
        name: found.kernel
        for name, found in case.kernels.items()
        if isinstance(found, KernelFindings) and found.eigenvalues
    }
    activations = activations[:_MOST_ACTIVATIONS]
    count = len(activations) + bool(kernels)
    panels = figure.subplots(1, count, squeeze=False)[0]
    figure.set_size_inches(0.9 * SIZE[0] * count, SIZE[1])
    for phi, ax in zip(activations, panels, strict=False):
        plot_activation(phi, ax=ax).set_title(literal(name_of(phi)), fontsize="medium")
    if kernels:
        title = f"depth $L$ = {len(architecture.activations) + 1}"
        plot_spectrum(kernels, d, ax=panels[-1]).set_title(title, fontsize="medium")
    return figure


def saver(path: Path) -> Callable[[Callable[[Figure], object]], None]:
    """Check the file's name before any work is done, and return what draws a figure and saves it there."""
    # PGF would need a TeX installation, and would hand it the labels.
    formats = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"})
    if path.suffix[1:].lower() not in formats:
        raise InvalidInput(f"The name of the picture must end in one of .{', .'.join(formats)}, unlike {path}.")
    if not path.parent.is_dir():
        raise InvalidInput(f"The picture cannot be written, as there is no directory {path.parent}.")

    def save(draw: Callable[[Figure], object]) -> None:
        figure = Figure(figsize=SIZE, layout="constrained")
        draw(figure)
        try:
            figure.savefig(path, dpi=200)
        except OSError as error:
            raise InvalidInput(f"The picture cannot be written to {path}: {error.strerror}.") from None

    return save
