"""The errata of a run, sorted by their weight, and the note to the authors in LaTeX."""

from typing import NamedTuple

from proofs_checks.output.typesetting import to_latex
from proofs_checks.results import Erratum, PartResult, Result, Results, Verdict
from proofs_checks.statement import EDGE_CASE, ERROR, IN_A_PROOF, MISPRINT, TRANSCRIPTION

PAPER = "Beyond ReLU: How Activations Affect Neural Kernels and Random Wide Networks"
SOURCE = "The text checked is a transcription of arXiv 2506.22429v2, so a slip may not be the authors'."
HEADINGS = {
    ERROR: ("Errors", "These statements are false as they are meant."),
    IN_A_PROOF: ("Errors in proofs", "Each of these steps is wrong, and the statement that it serves is right."),
    EDGE_CASE: ("Edge cases", "These statements fail only in cases that were probably not meant."),
    MISPRINT: ("Misprints", "What is meant is clear."),
    TRANSCRIPTION: ("Faults of the transcription", "These are probably right in the authors' own PDF."),
}

# What reading found, and no computation can show.
GAPS = {
    "Lemma D.13": "The table has no row for an activation whose even and odd degree are both infinite, such as ELU. "
    "The proof treats that case: both entries are ∞.",
    "Theorem F.1": "H_2 is only called a Hilbert space on T. It must be an RKHS, as Section 5 says. The proof of "
    "Theorem 14 applies it only to such spaces.",
}


def name_of(result: Result) -> str:
    kind, _, number = result.id.partition("-")
    return f"{kind.capitalize()} {number}"


class Entry(NamedTuple):
    """One erratum. Parts of an item that fail for the same reason share it."""

    result: Result
    part: PartResult
    erratum: Erratum

    @property
    def item(self) -> str:
        """The paper's own name for it, such as Lemma D.9."""
        return "Section 6" if self.result.id == "extension-scaling" else name_of(self.result)

    @property
    def title(self) -> str:
        """The item's name, with that of the part."""
        return f"{self.item}, {self.part.name}" if self.part.name else self.item

    @property
    def rows(self) -> list[tuple[str, str]]:
        """What is printed, why it fails and what is right, each with its label."""
        erratum = self.erratum
        rows = [
            ("Printed", f"“{erratum.printed}”" if erratum.printed else ""),
            ("Claimed", "" if erratum.printed else self.part.claim),
            ("Counterexample", erratum.example),
            ("Repair", self.part.correction or ""),
            ("Main result", erratum.main_theorem if erratum.kind == ERROR else ""),
        ]
        return [(label, text) for label, text in rows if text]


def entries(results: Results) -> dict[str, list[Entry]]:
    """Return the errata by kind, in the paper's order."""
    found: dict[tuple[str, str | None], Entry] = {}
    for result in results:
        for part in result.parts:
            if part.erratum:
                found.setdefault((result.id, part.correction), Entry(result, part, part.erratum))
    by_kind = {kind: [entry for entry in found.values() if entry.erratum.kind == kind] for kind in HEADINGS}
    return {kind: members for kind, members in by_kind.items() if members}


def opening(results: Results) -> tuple[str, list[tuple[str, str]], str]:
    """Return whether the main rates stand, each weighty finding under its item's name, and what else follows."""
    by_kind, weighty = entries(results), dict[str, list[Entry]]()
    for entry in [*by_kind.get(ERROR, []), *by_kind.get(IN_A_PROOF, [])]:
        if entry.erratum.example:
            name = entry.item if entry.erratum.kind == ERROR else f"The proof of {entry.item}"
            weighty.setdefault(name, []).append(entry)
    findings = [
        (name, " ".join(f"{entry.erratum.example} {entry.part.correction}" for entry in members))
        for name, members in weighty.items()
    ]
    counts = [f"{HEADINGS[kind][0].lower()} ({len(members)})" for kind, members in by_kind.items()]
    return _main_rates(results), findings, f"In full, below: {', '.join(counts)}."


def _main_rates(results: Results) -> str:
    if results["theorem-D.10"].verdict != Verdict.CONFIRMED or not results["theorem-9"].ok:
        return "The main rates were not confirmed on this run."
    return (
        "The main rates stand: Theorem D.10 is right as printed, and so is every Sobolev space in Theorem 9. "
        "A machine checked proofs of both, from Theorems A.3 and A.8 and a few lemmas that it only tried on cases. "
        "The findings that matter most, each with its counterexample and its repair:"
    )


PREAMBLE = r"""\documentclass[11pt]{article}
\usepackage[margin=28mm]{geometry}
\usepackage{amsmath,amssymb}
\setlength{\parindent}{0pt}
\setlength{\parskip}{5pt}
\setlength{\emergencystretch}{6em}
\interlinepenalty=10000
\newcommand{\erratum}[1]{\par\addvspace{\medskipamount}\textbf{#1}\par\nopagebreak}
\newcommand{\row}[2]{{\raggedright\setlength{\leftskip}{8em}\setlength{\parskip}{2pt}%
  \leavevmode\llap{\makebox[8em][l]{\itshape #1}}#2\par}}
\begin{document}"""
_METHOD = (
    "They were found with the package symbolic-nk, in which each printed claim below fails on a computed "
    "counterexample and each repair passes the same check. The checks and this note were written by a language model."
)


def note(results: Results) -> str:
    """Return the errata as a LaTeX document."""
    stands, findings, _ = opening(results)
    lines = [
        PREAMBLE,
        rf"\begin{{center}}{{\LARGE Errata}}\\[8pt] for \emph{{{PAPER}}}\\"
        r"(Holzm\"uller and Sch\"olpple, arXiv 2506.22429v2)\end{center}",
        r"\section*{Summary}",
        to_latex(stands),
        r"\begin{enumerate}\raggedright",
        *(rf"\item \textbf{{{name}.}} {to_latex(text)}" for name, text in findings),
        r"\end{enumerate}",
        f"All findings are listed below. {_METHOD} {SOURCE}",
    ]
    for kind, members in entries(results).items():
        heading, meaning = HEADINGS[kind]
        lines.append(rf"\section*{{{heading}}}{meaning}\par\nopagebreak")
        for entry in members:
            lines.append(
                rf"\erratum{{\boldmath {entry.item}{', ' * bool(entry.part.name)}{to_latex(entry.part.name)}}}"
            )
            lines.append("\\nopagebreak\n".join(rf"\row{{{label}}}{{{to_latex(text)}}}" for label, text in entry.rows))
    lines.append(r"\section*{Gaps}These two were found by reading, and are not checked by machine.")
    lines += [rf"\erratum{{{name}}}{to_latex(text)}" for name, text in GAPS.items()]
    return "\n\n".join([*lines, "\\end{document}\n"])
