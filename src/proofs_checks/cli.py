"""The command ``proofs-checks``, also ``python -m proofs_checks``."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import click

from symbolic_nk.report.terminal import Program, progress_bar


@click.command(cls=Program, context_settings={"help_option_names": ["-h", "--help"]})
@click.argument("ids", nargs=-1, metavar="[ID ...]")
@click.option("--activation", metavar="FORMULA", help="Run the statements on this name or formula.")
@click.option("--dim", "d", type=int, help="With --activation: the sphere's dimension.  [default: 2]")
@click.option("--depth", type=int, help="With --activation: the number of layers.  [default: 2]")
@click.option("--sigma-w", metavar="W", help="With --activation: the weights' scale.  [default: 1]")
@click.option("--sigma-b", metavar="B", help="With --activation: the biases' scale.  [default: 1]")
@click.option("--sigma-i", metavar="I", help="With --activation: the biases' initial scale.  [default: 1]")
@click.option("--skip", metavar="C", help="With --activation: the weight of skip connections.  [default: 0]")
@click.option("--normalize", is_flag=True, default=None, help="With --activation: RMSNorm in each layer.")
@click.option("--seconds", type=int, help="With --activation: about how much CPU time to take.  [default: 40]")
@click.option("--digits", type=int, help="The digits to which numbers are compared.  [default: 30, or 20]")
@click.option("--jobs", type=int, help="Without --activation: the number of processes.  [default: the cores, up to 4]")
@click.option("--cases", is_flag=True, help="Show each cited fact, case and wrong variant of the items.")
@click.option("--errata", is_flag=True, help="Print the errata as a LaTeX note, in place of the tables.")
@click.option("--latex", is_flag=True, help="Print the items' claims and proofs as a LaTeX document.")
@click.option("--json", "as_json", is_flag=True, help="Print a list with one object for each item.")
@click.option(
    "--page",
    type=click.Path(exists=True, file_okay=False, writable=True, path_type=Path),
    help="Also write verdicts.md and its diagram uses.svg into this directory.",
)
def main(
    ids: tuple[str, ...],
    activation: str | None,
    digits: int | None,
    jobs: int | None,
    cases: bool,
    errata: bool,
    latex: bool,
    as_json: bool,
    page: Path | None,
    **network: Any,
) -> None:
    """Check the statements of arXiv 2506.22429, and say which are true as printed.

    An ID is an item such as lemma-C.7, or a pattern such as 'lemma-C.*'; the claims and proofs are then
    shown. It may also be a group: paper, extensions or library.

    The exit status is 1 if a check crashed or is undecided, a wrong variant survived, or the library disagrees with
    the definitions. It is 2 for bad input.
    """
    network = {name: value for name, value in network.items() if value is not None}
    if network and activation is None:
        raise click.UsageError("The options of the network, and --seconds, need --activation.")
    if (page or errata) and (ids or activation is not None):
        raise click.UsageError("--page and --errata describe a full run, so they take no ID and no --activation.")
    if errata + latex + as_json > 1:
        raise click.UsageError("Choose one of --errata, --latex and --json.")

    from proofs_checks import runner
    from proofs_checks.catalogue import GROUPS
    from proofs_checks.output import terminal
    from proofs_checks.output.errata import note
    from proofs_checks.output.page import write_page
    from proofs_checks.output.proofs import document

    with progress_bar(runner.LABEL):
        if activation is None:
            jobs = min(os.cpu_count() or 1, 4) if jobs is None else jobs
            ids = ("paper", "extension-scaling") if errata and not page else ids
            results = runner.check_all(ids, runner.DIGITS if digits is None else digits, jobs)
        else:
            results = runner.verify(activation, **network, ids=ids, digits=digits)
    if page:
        write_page(results, page)
    if as_json:
        click.echo(json.dumps([result.as_dict() for result in results], indent=2))
    elif errata:
        click.echo(note(results), nl=False)
    elif latex:
        click.echo(document(results), nl=False)
    elif cases or (ids and not any(id.lower() in GROUPS for id in ids)):
        terminal.print_details(results, cases)
    else:
        terminal.print_tables(results)
    sys.exit(0 if results.ok else 1)
