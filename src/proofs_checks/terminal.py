"""Results in a terminal. All text goes through `Text`, so a user's formula is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from proofs_checks.catalogue import GROUPS, group_of
from proofs_checks.errata import SOURCE
from proofs_checks.results import PartResult, Result, Results, Verdict, remarks

_COLOURS = {
    Verdict.CONFIRMED: "green",
    Verdict.CORRECTED: "yellow",
    Verdict.REFUTED: "red",
    Verdict.UNDECIDED: "magenta",
}
_MARKS = {True: "holds", False: "fails", None: "open"}


def print_tables(results: Results) -> None:
    """Print a table for each group, with a row for each item."""
    console = _console()
    for group in dict.fromkeys(group_of(result.id) for result in results):
        members = Results(result for result in results if group_of(result.id) == group)
        table = Table(title=GROUPS[str(group)], caption=members.summary, box=box.SIMPLE_HEAD)
        table.add_column("item", no_wrap=True)
        table.add_column("verdict", no_wrap=True)
        table.add_column("strength, findings", overflow="fold")
        for result in members:
            table.add_row(result.id, _coloured(result.verdict), Text("\n".join(remarks(result))))
        console.print(table)
    console.print(Text(f"\n{SOURCE} Name an item to see its claims, cases and figures.", "dim"))


def print_details(results: Results) -> None:
    """Print each item with its claims, cases and figures."""
    console = _console()
    for result in results:
        console.print(Text.assemble((f"{result.id}, {result.title}: ", "bold"), _coloured(result.verdict)))
        console.print(_labelled(_about(result)))
        for part in result.parts:
            console.print(Text.assemble("\n", (f"{part.name or 'claim'}: ", "bold"), _coloured(part.verdict)))
            console.print(_labelled(_about_part(part)))
            if part.proof:
                console.print(_written_proof(part))
        console.print()
    console.print(Text(SOURCE, "dim"))


def _about(result: Result) -> list[tuple[str, str | None]]:
    rows: list[tuple[str, str | None]] = [("hypotheses", "; ".join(result.hypotheses))]
    rows += [("strength", result.strength), ("trusts", "; ".join(result.trusts))]
    return [*rows, ("uses", ", ".join(result.uses)), *(("note", note) for note in result.notes)]


def _about_part(part: PartResult) -> list[tuple[str, str | None]]:
    return [
        ("claim", part.claim),
        ("counterexample", part.counterexample),
        ("correction", part.correction),
        ("nature", str(part.erratum or "")),
        ("evidence", part.evidence),
        ("strength", part.strength if part.trials else None),
        *((_MARKS[trial.holds], str(trial)) for trial in part.trials),
        *(
            ("wrong variant", f"{v.says}: {'refuted by' if v.refuted else 'SURVIVED:'} {v.figures}")
            for v in part.variants
        ),
    ]


def _written_proof(part: PartResult) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", min_width=6, no_wrap=True)
    table.add_column(overflow="fold")
    table.add_row(Text("Proof.", "italic"))
    for line in part.proof:
        table.add_row(Text(line.label), Text.assemble((line.heading, "dim"), "\n", line.formula))
    return table


def _labelled(rows: list[tuple[str, str | None]]) -> Table:
    table = Table.grid(padding=(0, 2))
    table.add_column(style="dim", min_width=16, no_wrap=True)
    table.add_column(overflow="fold")
    for label, text in rows:
        if text:
            table.add_row(f"  {label}", Text(text))
    return table


def _coloured(verdict: Verdict) -> Text:
    return Text(verdict, _COLOURS.get(verdict, "dim"))


def _console() -> Console:
    console = Console()
    if not console.is_terminal:
        console.width = max(console.width, 140)
    return console
