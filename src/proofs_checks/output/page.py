"""The documentation page of a full run: errata, verdicts and what uses what."""

import re
from pathlib import Path

from proofs_checks.catalogue import GROUPS, group_of
from proofs_checks.output.diagram import diagram
from proofs_checks.output.errata import GAPS, HEADINGS, PAPER, SOURCE, Entry, entries, opening
from proofs_checks.results import Result, Results, strengths

_ABOUT = f"""\
## About this page

The paper is Holzmüller and Schölpple, *{PAPER}*. {SOURCE}
Each printed claim above fails on a computed counterexample, and each repair passes the same check.

`proofs-checks --page docs` writes this page, and a test keeps it current. `proofs-checks --errata` prints the errata
as a LaTeX note, and `proofs-checks ID` shows an item. [Checking statements](checking.md) explains the verdicts and
the strengths.
"""


def write_page(results: Results, directory: Path) -> None:
    """Write ``verdicts.md`` and ``uses.svg``."""
    for name, text in page_files(results).items():
        (directory / name).write_text(text, encoding="utf-8", newline="\n")


def page_files(results: Results) -> dict[str, str]:
    """Return the text of each file by its name."""
    groups = {g: Results(r for r in results if group_of(r.id) == g) for g in ("paper", "extensions")}
    stands, findings, rest = opening(results)
    sections = [
        "# Errata and verdicts\n",
        f"{stands}\n",
        "".join(f"{place}. **{name}.** {_plain(text)}\n" for place, (name, text) in enumerate(findings, 1)),
        f"{rest}\n",
        *(_errata(kind, members) for kind, members in entries(results).items()),
        "## Gaps\n\nThese were found by reading, and are not checked by machine.\n",
        "".join(f"- **{name}.** {_plain(text)}\n" for name, text in GAPS.items()),
        *(_table(GROUPS[group], members) for group, members in groups.items()),
        "## Notes\n",
        "".join(f"- **{result.id}.** {_plain(note)}\n" for result in results for note in _notes(result)),
        "## What uses what\n",
        "An item stands below those it uses. A line is left out where a longer path implies it.\n",
        "![The items of the paper, coloured by verdict and joined to those they use](uses.svg)\n",
        _ABOUT,
    ]
    return {"verdicts.md": "\n".join(sections), "uses.svg": diagram(groups["paper"])}


def _table(title: str, results: Results) -> str:
    lines = [f"## {title}", "", f"{len(results)} items: {results.summary}.", ""]
    lines += ["| item | subject | verdict | strength of its parts | uses |", "| --- " * 5 + "|"]
    for result in results:
        cells = [result.id, result.title, result.verdict, strengths(result), ", ".join(result.uses)]
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    return "\n".join(lines) + "\n"


def _errata(kind: str, members: list[Entry]) -> str:
    heading, meaning = HEADINGS[kind]
    lines = [f"## {heading}", "", meaning]
    for entry in members:
        lines += ["", f"**{_plain(entry.title)}**", "", *(f"- {label}: {_plain(text)}" for label, text in entry.rows)]
    return "\n".join(lines) + "\n"


def _notes(result: Result) -> list[str]:
    reasons = [part.evidence for part in result.parts if part.verdict == "not checkable"]
    return [*(f"Not checkable: {reason}" for reason in dict.fromkeys(reasons)), *result.notes]


def _plain(text: str) -> str:
    """Escape whatever Markdown or MyST would act on."""
    return re.sub(r"([\\`*\[\]<>|$&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
