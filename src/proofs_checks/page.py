"""The documentation page of a full run: verdicts, errata and what uses what."""

import re
from pathlib import Path

from proofs_checks.catalogue import GROUPS, SOURCE, group_of
from proofs_checks.diagram import diagram
from proofs_checks.results import Result, Results, strengths

_INTRODUCTION = f"""\
# Verdicts and errata

`python -m proofs_checks --page docs` writes this page, and a test keeps it current.
`python -m proofs_checks ID` shows an item's claims, cases and figures.
[Checking statements](checking.md) explains the verdicts and the strengths.

The paper is Holzmüller and Schölpple, *Beyond ReLU: How Activations Affect Neural Kernels and Random Wide
Networks*. {SOURCE}
A verdict speaks of the cases that were tried: only an exact identity is a proof.
"""


def write_page(results: Results, directory: Path) -> None:
    """Write ``verdicts.md`` and ``uses.svg``."""
    for name, text in page_files(results).items():
        (directory / name).write_text(text, encoding="utf-8", newline="\n")


def page_files(results: Results) -> dict[str, str]:
    """Return the text of each file by its name."""
    groups = {g: Results(r for r in results if group_of(r.id) == g) for g in ("paper", "extensions")}
    sections = [
        _INTRODUCTION,
        *(_table(GROUPS[group], members) for group, members in groups.items()),
        "## Errata\n",
        *(_errata(result) for result in results if any(part.counterexample for part in result.parts)),
        "## Notes\n",
        "".join(f"- **{result.id}.** {_plain(note)}\n" for result in results for note in _notes(result)),
        "## What uses what\n",
        "An item stands below those it uses. A line is left out where a longer path implies it.\n",
        "![The items of the paper, coloured by verdict and joined to those they use](uses.svg)\n",
    ]
    return {"verdicts.md": "\n".join(sections), "uses.svg": diagram(groups["paper"])}


def _table(title: str, results: Results) -> str:
    lines = [f"## {title}", "", f"{len(results)} items: {results.summary}.", ""]
    lines += ["| item | subject | verdict | strength of its parts | uses |", "| --- " * 5 + "|"]
    for result in results:
        cells = [result.id, result.title, result.verdict, strengths(result), ", ".join(result.uses)]
        lines.append(f"| {' | '.join(map(_plain, cells))} |")
    return "\n".join(lines) + "\n"


def _errata(result: Result) -> str:
    lines = [f"### {result.id}: {_plain(result.title)}"]
    for part in result.parts:
        if part.counterexample:
            lines += ["", f"**{_plain(part.name or 'The claim')}** ({part.verdict})", ""]
            lines += [f"- Printed: {_plain(part.claim)}", f"- Evidence: {_plain(part.evidence)}"]
            lines.append(f"- Counterexample: {_plain(part.counterexample)}")
        if part.correction:
            lines.append(f"- Correction ({_plain(part.strength)}): {_plain(part.correction)}")
            lines.append(f"- {_plain(str(part.erratum))}")
    return "\n".join(lines) + "\n"


def _notes(result: Result) -> list[str]:
    reasons = [part.evidence for part in result.parts if part.verdict == "not checkable"]
    return [*(f"Not checkable: {reason}" for reason in dict.fromkeys(reasons)), *result.notes]


def _plain(text: str) -> str:
    """Escape whatever Markdown or MyST would act on."""
    return re.sub(r"([\\`*\[\]<>|$&~]|(?<!\w)_|_(?!\w))", r"\\\1", " ".join(text.split()))
