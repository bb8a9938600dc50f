"""The command ``symbolic-nk``. The library is imported inside the commands, so that ``--help`` is instant."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click
from click import Option

import symbolic_nk as nk
from symbolic_nk.report.terminal import ProgramGroup, Refusal


def _examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "\n".join(f"  symbolic-nk {line}" for line in lines)


def _checked_picture(ctx: click.Context, option: click.Parameter, path: Path | None) -> Path | None:
    """Check the name of the picture's file before any work is done."""
    if path is None:
        return None
    from matplotlib.backend_bases import FigureCanvasBase

    # PGF would need a TeX installation, and would hand it the labels.
    formats = sorted(FigureCanvasBase.get_supported_filetypes().keys() - {"pgf", "raw", "rgba"})
    if path.suffix[1:].lower() not in formats:
        raise Refusal(f"The name of the picture must end in one of .{', .'.join(formats)}, unlike {path}.")
    if not path.parent.is_dir():
        raise Refusal(f"The picture cannot be written, as there is no directory {path.parent}.")
    return path


def _checked_columns(ctx: click.Context, option: click.Parameter, text: str | None) -> list[str] | None:
    """Check the names of the columns before any work is done."""
    if text is None:
        return None
    from symbolic_nk.report.columns import checked_columns

    return checked_columns(text)


def _per_layer(ctx: click.Context, option: click.Parameter, text: str) -> str | list[str]:
    """Split a list such as 30,1,1 or [30, sqrt(2), 1] at the commas that lie in no parentheses."""
    entries, nesting, is_bracketed = [""], 0, re.fullmatch(r"\s*\[(.*)\]\s*", text)
    for character in is_bracketed[1] if is_bracketed else text:
        nesting += (character in "({") - (character in ")}")
        if character == "," and not nesting:
            entries.append("")
        else:
            entries[-1] += character
    return [entry.strip() for entry in entries] if is_bracketed or len(entries) > 1 else text


def _switches(ctx: click.Context, option: click.Parameter, text: str) -> bool | list[bool]:
    entries = _per_layer(ctx, option, text)
    if isinstance(entries, str):
        return click.BOOL(entries, option, ctx)
    return [click.BOOL(entry, option, ctx) for entry in entries]


_SET = Option(["--set", "values"], multiple=True, metavar="NAME=VALUE", help="Give a parameter a value.")
_NETWORK = [
    click.Argument(["formulas"], nargs=-1, required=True, metavar="ACTIVATION..."),
    Option(["--depth"], type=int, metavar="L", help="Layers with weights; 2 is one hidden layer.  [default: 2]"),
    Option(["--dim", "d"], default=2, metavar="d", help="The sphere S^d; 1 is the circle."),
    Option(
        ["--sigma-w"],
        default="1",
        metavar="W",
        callback=_per_layer,
        help="The factor of the weights, or he, lecun or critical. Each sigma may be a list, such as 30,1,1.",
    ),
    Option(["--sigma-b"], default="1", metavar="B", callback=_per_layer, help="The factor of the biases; 0 for none."),
    Option(["--sigma-i"], default="1", metavar="I", callback=_per_layer, help="The biases' initial spread."),
    Option(
        ["--trainable"], default="1", metavar="T", callback=_switches, help="A list such as 0,1,1; 0 freezes a layer."
    ),
    Option(["--skip"], default="0", metavar="C", help="The weight of skip connections."),
    Option(["--normalize"], is_flag=True, help="Apply RMSNorm after each activation."),
    _SET,
    Option(["--positive"], multiple=True, metavar="NAME", help="Assume that a parameter is positive."),
]
_FORMATS = [
    Option(["--json"], is_flag=True, help="Print JSON."),
    Option(["--markdown"], is_flag=True, help="Print Markdown."),
    Option(["--latex"], is_flag=True, help="Print a LaTeX document."),
]
_FILE = click.Path(dir_okay=False, writable=True, path_type=Path)
_PLOT = Option(["--plot"], type=_FILE, callback=_checked_picture, help="Also save a picture: .pdf, .png, .svg, ...")
_KERNELS = click.Choice(["ntk", "nngp"], case_sensitive=False)


@click.group(
    cls=ProgramGroup,
    context_settings={"help_option_names": ["-h", "--help"], "show_default": True},
    epilog=_examples(
        'analyze "x if x > 0 else exp(x) - 1" --depth 3',
        "spectrum gelu --count 50 --csv",
        "compare relu elu gelu tanh",
        "init tanh --sigma-b 0.2",
        "list",
    ),
)
@click.version_option(package_name="symbolic-nk", prog_name="symbolic-nk")
def main() -> None:
    """What an activation function does to an infinitely wide network."""


@main.command(
    params=[*_NETWORK, Option(["--explain"], is_flag=True, help="Add the derivation, step by step."), *_FORMATS, _PLOT],
    epilog=_examples(
        "analyze elu --depth 3 --plot elu.pdf",
        'analyze "x if x > 0 else a*(exp(x) - 1)"',
        'analyze "clip(x, -b, b)" --positive b --explain',
        "analyze relu tanh --sigma-w 'sqrt(2)' --sigma-b 0 --json",
    ),
)
def analyze(plot: Path | None, **options: Any) -> Any:
    """Report on an activation, its NNGP and its NTK.

    ACTIVATION is a catalogue name or a formula in x. Several are one for each hidden layer.
    """
    report = nk.analyze(_layers(options, is_numeric=plot is not None), **options)
    _save(plot, report.plot)
    return report


@main.command(
    params=[
        Option(["--kernel"], type=_KERNELS, default="ntk"),
        Option(["--count"], default=20, metavar="N", help="The degrees 0 to N - 1."),
        Option(["--digits"], default=13, metavar="n", help="Significant digits."),
        Option(["--measure"], type=click.Choice(["probability", "surface"]), default="probability"),
        *_NETWORK,
        *_FORMATS,
        Option(["--csv"], is_flag=True, help="Print the columns degree and eigenvalue."),
        _PLOT,
    ],
    epilog=_examples(
        "spectrum relu --kernel nngp --depth 3 --plot relu.png", "spectrum tanh --count 200 --digits 30 --csv"
    ),
)
def spectrum(kernel: str, d: int, count: int, digits: int, measure: str, plot: Path | None, **options: Any) -> Any:
    """Print the eigenvalues of a network's kernel.

    ACTIVATION is a catalogue name or a formula in x. Several are one for each hidden layer.
    """
    from symbolic_nk.report.tables import SpectrumTable

    k = getattr(nk, kernel.upper())(_layers(options, is_numeric=True), **options)
    table = SpectrumTable(k, d, count, digits, measure)
    _save(plot, lambda figure: nk.plot_spectrum(k, d, count, measure=measure, ax=figure.add_subplot()))
    return table


@main.command(
    params=[
        *_NETWORK,
        Option(["--label", "labels"], multiple=True, metavar="TEXT", help="A row's label; one for each activation."),
        Option(["--columns"], metavar="A,B", callback=_checked_columns, help="Print one table, as of smoothness,ntk."),
        Option(["--kernel"], type=_KERNELS, default="ntk", help="For --plot."),
        *_FORMATS,
        _PLOT,
    ],
    epilog=_examples(
        'compare relu selu elu "repu(degree=3)" gelu --latex',
        'compare gelu "x*tanh(exp(x))" --label GELU --label Ours --columns formula,ntk_decay --plot f.pdf',
    ),
)
def compare(kernel: str, labels: tuple[str, ...], columns: list[str] | None, plot: Path | None, **options: Any) -> Any:
    """Tabulate the smoothness and the RKHSs of several activations.

    The columns are formula, smoothness, even, odd, sigma_w, gain, nngp, ntk, nngp_decay, ntk_decay, paths, rank
    and basis.
    """
    activations = _activations(options, is_numeric=plot is not None)
    if labels and not len(labels) == len(set(labels)) == len(activations):
        raise Refusal(f"Give a different --label for each of the {len(activations)} activations, in their order.")
    comparison = nk.compare(dict(zip(labels, activations, strict=True)) if labels else activations, **options)
    _save(plot, lambda figure: comparison.plot(kernel, ax=figure.add_subplot()))
    return comparison if columns is None else comparison.table(columns)


@main.command(
    params=[
        click.Argument(["formulas"], nargs=-1, required=True, metavar="ACTIVATION"),
        Option(["--sigma-b"], metavar="B", help="The standard deviation of the biases.  [default: 0]"),
        Option(["--sigma-w"], metavar="W", help="List the fixed points at this factor.  [default: critical]"),
        Option(["--digits"], default=10, metavar="n", help="Significant digits."),
        Option(["--exact"], is_flag=True, help="Give closed forms where they are known."),
        _SET,
        *_FORMATS,
        _PLOT,
    ],
    epilog=_examples("init tanh --sigma-b 0.2 --plot phases.pdf", "init gelu --exact", "init elu --sigma-w he"),
)
def init(plot: Path | None, **options: Any) -> Any:
    """Say how to initialize a deep network.

    It gives the gain, the edge of chaos, the fixed points of the variance, and the PyTorch code that applies them.
    """
    from symbolic_nk.report.initialization import Initialization

    phi, *others = _activations(options, is_numeric=True)
    if others:
        raise Refusal("init takes one activation. Put a formula with spaces in quotes.")
    answer = Initialization(phi, **options)
    top = max(1, 1.5 * float(answer.sigma_b))
    _save(plot, lambda figure: nk.plot_phase_diagram(phi, sigma_b=top, ax=figure.add_subplot()))
    return answer


@main.command("list", params=_FORMATS, epilog=_examples("list", "list --json"))
def catalogue() -> Any:
    """Show the named activations and their smoothness."""
    from symbolic_nk.report.tables import Catalogue

    return Catalogue()


def _save(path: Path | None, draw: Callable[[Any], object]) -> None:
    """If a picture was asked for, draw it on a new figure and save that."""
    if path is None:
        return
    from matplotlib.figure import Figure

    from symbolic_nk.report.plots.axes import OWN_FIGURE, SIZE

    figure = Figure(figsize=SIZE, layout="constrained")
    figure.set_gid(OWN_FIGURE)
    draw(figure)
    try:
        figure.savefig(path, dpi=200)
    except OSError as error:
        raise Refusal(f"The picture cannot be written to {path}: {error.strerror}.") from None


def _layers(options: dict[str, Any], is_numeric: bool) -> Any:
    activations = _activations(options, is_numeric)
    return activations if len(activations) > 1 else activations[0]


def _activations(options: dict[str, Any], is_numeric: bool) -> list[Any]:
    """Take the formulas out of the options, and give each the parameters that it names; all, if `is_numeric`."""
    import sympy

    from symbolic_nk.activation.catalogue import entry_named

    formulas = options.pop("formulas")
    values: dict[str, Any] = {name: sympy.Symbol(name, positive=True) for name in options.pop("positive", ())}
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
