"""The command ``symbolic-nk``. The library is imported inside the commands, so that ``--help`` is instant."""

import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import symbolic_nk as nk
from symbolic_nk.report.terminal import ProgramGroup, Refusal

if TYPE_CHECKING:
    from symbolic_nk.document.document import Document

Decorator = Callable[[Any], Any]

_FORMATS = {
    "json": "Print JSON.",
    "markdown": "Print Markdown.",
    "latex": "Print a LaTeX document.",
    "csv": "Print the columns degree and eigenvalue.",
}


def _options(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _formats(*more: str) -> Decorator:
    names = ("json", "markdown", "latex", *more)
    return _options(*(click.option(f"--{name}", is_flag=True, help=_FORMATS[name]) for name in names))


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  symbolic-nk {line}" for line in lines)


_network = _options(
    click.argument("formulas", nargs=-1, required=True, metavar="ACTIVATION..."),
    click.option("--depth", type=int, metavar="L", help="Layers with weights; 2 is one hidden layer.  [default: 2]"),
    click.option("--dim", "d", default=2, metavar="d", show_default=True, help="The sphere S^d; 1 is the circle."),
    click.option("--sigma-w", default="1", metavar="W", show_default=True, help="The factor of the weights."),
    click.option(
        "--sigma-b", default="1", metavar="B", show_default=True, help="The factor of the biases; 0 for none."
    ),
    click.option("--sigma-i", default="1", metavar="I", show_default=True, help="The biases' initial spread."),
    click.option("--skip", default="0", metavar="C", show_default=True, help="The weight of skip connections."),
    click.option("--normalize", is_flag=True, help="Apply RMSNorm after each activation."),
    click.option("--set", "values", multiple=True, metavar="NAME=VALUE", help="Give a parameter a value."),
    click.option("--positive", multiple=True, metavar="NAME", help="Assume that a parameter is positive."),
)
_plot = click.option(
    "--plot",
    type=click.Path(dir_okay=False, writable=True, path_type=Path),
    metavar="FILE",
    help="Also save a picture: .pdf, .png, .svg, ...",
)


@click.group(
    cls=ProgramGroup,
    context_settings={"help_option_names": ["-h", "--help"]},
    epilog=_examples(
        'analyze "x if x > 0 else exp(x) - 1" --depth 3',
        "spectrum gelu --count 50 --csv",
        "compare relu elu gelu tanh",
        "list",
    ),
)
@click.version_option(package_name="symbolic-nk", prog_name="symbolic-nk")
def main() -> None:
    """What an activation function does to an infinitely wide network."""


@main.command(
    epilog=_examples(
        "analyze elu --depth 3 --plot elu.pdf",
        'analyze "x if x > 0 else a*(exp(x) - 1)"',
        'analyze "clip(x, -b, b)" --positive b --explain',
        "analyze relu tanh --sigma-w 'sqrt(2)' --sigma-b 0 --json",
    )
)
@_network
@click.option("--explain", is_flag=True, help="Add the derivation, step by step.")
@_formats()
@_plot
def analyze(plot: Path | None, **options: Any) -> str:
    """Report on an activation, its NNGP and its NTK.

    ACTIVATION is a catalogue name or a formula in x. Several are one for each hidden layer.
    """
    write, save = _writer(options), _saver(plot)
    report = nk.analyze(_layers(options, is_numeric=plot is not None), **options)
    save(report.plot)
    return write(report)


@main.command(
    epilog=_examples(
        "spectrum relu --kernel nngp --depth 3 --plot relu.png",
        "spectrum tanh --count 200 --digits 30 --csv",
    )
)
@click.option("--kernel", type=click.Choice(["ntk", "nngp"], case_sensitive=False), default="ntk", show_default=True)
@click.option("--count", default=20, metavar="N", show_default=True, help="The degrees 0 to N - 1.")
@click.option("--digits", type=int, metavar="n", help="Significant digits.  [default: 13]")
@click.option("--measure", type=click.Choice(["probability", "surface"]), default="probability", show_default=True)
@_network
@_formats("csv")
@_plot
def spectrum(
    kernel: str, d: int, count: int, digits: int | None, measure: str, plot: Path | None, **options: Any
) -> str:
    """Print the eigenvalues of a network's kernel.

    ACTIVATION is a catalogue name or a formula in x. Several are one for each hidden layer.
    """
    from symbolic_nk.report.spectrum_table import spectrum

    write, save = _writer(options), _saver(plot)
    k = getattr(nk, kernel.upper())(_layers(options, is_numeric=True), **options)
    table = spectrum(k, d, count, digits, measure)
    save(lambda figure: nk.plot_spectrum(k, d, count, measure=measure, ax=figure.add_subplot()))
    return write(table)


@main.command(epilog=_examples('compare relu selu elu "repu(degree=3)" gelu --latex', "compare relu tanh --sigma-b 0"))
@_network
@click.option("--kernel", type=click.Choice(["ntk", "nngp"], case_sensitive=False), default="ntk", help="For --plot.")
@_formats()
@_plot
def compare(kernel: str, d: int, plot: Path | None, **options: Any) -> str:
    """Tabulate the smoothness and the RKHSs of several activations."""
    write, save = _writer(options), _saver(plot)
    comparison = nk.compare(_activations(options, is_numeric=plot is not None), d, **options)
    kind = getattr(nk, kernel.upper())
    drawn = [row.phi for row in comparison.rows if getattr(row, kernel)]
    save(lambda figure: nk.plot_spectrum([kind(phi, **options) for phi in drawn], d, ax=figure.add_subplot()))
    return write(comparison)


@main.command("list", epilog=_examples("list", "list --json"))
@_formats()
def catalogue(**options: Any) -> str:
    """Show the named activations and their smoothness."""
    from symbolic_nk.report.comparison import Catalogue

    return _writer(options)(Catalogue())


def _writer(options: dict[str, Any]) -> Callable[["Document"], str]:
    """Take the choice of a format out of the options."""
    chosen = [name for name in _FORMATS if options.pop(name, False)]
    if len(chosen) > 1:
        raise click.UsageError(f"Choose one of --{' and --'.join(chosen)}.")
    if chosen == ["latex"]:
        return lambda document: document.latex(standalone=True)
    if chosen:
        return lambda document: getattr(document, chosen[0])()
    return lambda document: document.text(color=sys.stdout.isatty() and not os.environ.get("NO_COLOR"))


def _saver(path: Path | None) -> Callable[[Any], None]:
    if path is None:
        return lambda draw: None
    from symbolic_nk.report.figures import saver

    return saver(path)


def _layers(options: dict[str, Any], is_numeric: bool) -> Any:
    activations = _activations(options, is_numeric)
    return activations if len(activations) > 1 else activations[0]


def _activations(options: dict[str, Any], is_numeric: bool) -> list[Any]:
    """Take the formulas out of the options, and give each the parameters that it names; all, if `is_numeric`."""
    import sympy

    from symbolic_nk.activation.catalogue import entry_named

    formulas = options.pop("formulas")
    values: dict[str, Any] = {name: sympy.Symbol(name, positive=True) for name in options.pop("positive")}
    for setting in options.pop("values"):
        name, equals, value = setting.partition("=")
        if not equals:
            raise click.UsageError(f"--set takes NAME=VALUE, such as a=1/2, not {setting!r}.")
        values[name.strip()] = value
    names = [
        set(dict(entry.parameters) if (entry := entry_named(text)) else re.findall(r"[^\W\d]\w*", text))
        for text in formulas
    ]
    # A name that occurs in no formula is passed to all of them, so that the first one reports the mistake.
    unknown = values.keys() - set().union(*names)
    activations = [
        nk.Activation(text, **{name: value for name, value in values.items() if name in own | unknown})
        for text, own in zip(formulas, names, strict=True)
    ]
    if is_numeric and (free := [symbol for phi in activations for symbol in phi.parameters]):
        raise Refusal(f"The parameter {free[0]} needs a value. Give it one, as in --set {free[0]}=1.")
    return activations
