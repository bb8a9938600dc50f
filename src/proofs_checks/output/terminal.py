"""Results in a terminal. All text goes through `Text`, so a user's formula is never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from proofs_checks.catalogue import GROUPS, group_of
from proofs_checks.output.errata import SOURCE
from proofs_checks.output.proofs import Paragraph, paragraphs
from proofs_checks.results import PartResult, Result, Results, Verdict, Verification, remarks

_COLOURS = {
    Verdict.CONFIRMED: "green",
    Verdict.SUPPORTED: "blue",
    Verdict.CORRECTED: "yellow",
    Verdict.REFUTED: "red",
    Verdict.UNDECIDED: "magenta",
}
Rows = list[tuple[str, str | None]]
_MARKS = {True: "holds", False: "fails", None: "open"}


def print_tables(results: Results) -> None:
    """Print a table for each group, with a row for each item."""
    console = _console()
    _print_findings(console, results)
    for group in dict.fromkeys(group_of(result.id) for result in results):
        members = Results(result for result in results if group_of(result.id) == group)
        table = Table(title=GROUPS[str(group)], caption=members.summary, box=box.SIMPLE_HEAD)
        table.add_column("item", no_wrap=True)
        table.add_column("verdict", no_wrap=True)
        table.add_column("strength, findings", overflow="fold")
        for result in members:
            table.add_row(result.id, _coloured(result.verdict), Text("\n".join(remarks(result))))
        console.print(table)
    console.print(Text(f"\n{SOURCE} Name an item to see its claims and proofs.", "dim"))


def print_details(results: Results, with_cases: bool = False) -> None:
    """Print each item with its claims, its errata and its proofs, and if asked with each case and wrong variant."""
    console = _console()
    _print_findings(console, results)
    for result in results:
        console.print(Text.assemble((f"{result.id}, {result.title}: ", "bold"), _coloured(result.verdict)))
        console.print(_labelled(_about(result)))
        said: set[str] = set()
        for part, proof in zip(result.parts, paragraphs(result, in_full=with_cases), strict=True):
            strength = f", {part.strength}" if part.trials else ""
            console.print(Text.assemble((f"{part.name or 'claim'}: ", "bold"), _coloured(part.verdict), strength))
            console.print(_labelled([*_about_part(part, said), *(_cases(part) if with_cases else [])]))
            if proof:
                console.print(_written_proof(proof))
        console.print()
    console.print(Text(SOURCE + " --cases shows each cited fact, case and wrong variant." * (not with_cases), "dim"))


def _print_findings(console: Console, results: Results) -> None:
    if isinstance(results, Verification):
        console.print(Text(f"{results.findings}\n"))


def _about(result: Result) -> Rows:
    variants = [variant.refuted for part in result.parts for variant in part.variants]
    return [
        ("hypotheses", "; ".join(result.hypotheses)),
        ("strength", result.strength),
        ("trusts", "; ".join(result.trusts)),
        ("uses", ", ".join(result.uses)),
        ("wrong variants", f"{sum(variants)} of {len(variants)} refuted" if variants else None),
        *(("note", note) for note in result.notes),
    ]


def _about_part(part: PartResult, said: set[str]) -> Rows:
    """Return a part's rows. Evidence that an earlier part has described is left out."""
    erratum, is_new = part.erratum, part.evidence not in said and not part.proof
    said.add(part.evidence)
    return [
        ("claim", None if erratum and erratum.printed == part.claim else part.claim),
        ("printed", erratum.printed if erratum else None),
        ("counterexample", (erratum and erratum.example) or part.counterexample),
        ("correction", part.correction),
        ("nature", str(erratum or "")),
        ("evidence", part.evidence if is_new and part.verdict != Verdict.UNDECIDED else None),
        *(("PROBLEM", problem.replace("survived", "SURVIVED", 1)) for problem in part.problems),
    ]


def _cases(part: PartResult) -> Rows:
    return [
        ("fails as printed", part.counterexample if part.erratum and part.erratum.example else None),
        *((_MARKS[trial.holds], str(trial)) for trial in part.trials),
        *(("wrong variant", f"{v.says}: refuted by {v.figures}") for v in part.variants if v.refuted),
    ]


def _written_proof(proof: list[Paragraph]) -> Table:
    table = Table.grid(padding=(0, 1))
    table.add_column(justify="right", min_width=8, no_wrap=True)
    table.add_column(overflow="fold")
    for label, words, formula in proof:
        table.add_row(Text(label, "italic"), Text.assemble((words, "dim"), "\n" * bool(words and formula), formula))
    return table


def _labelled(rows: Rows) -> Table:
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
