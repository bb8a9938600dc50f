"""An item's proofs as running text, for the terminal and for LaTeX. A step that several parts share appears once."""

import re
from typing import NamedTuple

from proofs_checks.output.errata import PREAMBLE, name_of
from proofs_checks.output.typesetting import to_latex
from proofs_checks.proving.printing import DEFINITION, NOT_PROVED, STEP, Line
from proofs_checks.results import Result, Results

# An item with more steps would not fit two screens, so only the last step of each part keeps its formula.
_MOST_STEPS_WITH_FORMULAS = 16
# With more parts, even those do not fit, and the claims in words stand for them.
_MOST_PARTS_WITH_FORMULAS = 12


class Paragraph(NamedTuple):
    """A number or a word in the margin, a sentence, and a formula below it."""

    label: str
    words: str
    formula: str


def paragraphs(result: Result, in_full: bool) -> list[list[Paragraph]]:
    """Return the proof of each part. Unless `in_full`, proved and textbook facts are only named."""
    proofs = _with_formulas(result, in_full)
    if in_full or len(result.parts) <= _MOST_PARTS_WITH_FORMULAS:
        return proofs
    return [[Paragraph(label, re.sub(":$", ".", words), "") for label, words, _ in proof] for proof in proofs]


def _with_formulas(result: Result, in_full: bool) -> list[list[Paragraph]]:
    steps = {(line.says, line.formula) for part in result.parts for line in part.proof if line.source == STEP}
    if not in_full and len(steps) > _MOST_STEPS_WITH_FORMULAS:
        said: set[str] = set()
        return [_outline(part.proof, said) for part in result.parts]
    labels: dict[tuple[str, str], str] = {}
    return [_numbered(part.proof, labels, in_full) for part in result.parts]


def _outline(proof: tuple[Line, ...], said: set[str]) -> list[Paragraph]:
    sentences = [s for s in dict.fromkeys(line.says for line in proof[:-1] if line.source == STEP) if s not in said]
    said.update(sentences)
    return [Paragraph("Proof.", " ".join([*sentences, last.says]), last.formula) for last in proof[-1:]]


def _numbered(proof: tuple[Line, ...], labels: dict[tuple[str, str], str], in_full: bool) -> list[Paragraph]:
    written = []
    for line in sorted(proof, key=lambda line: line.source == STEP):
        key = line.says, line.formula
        if key in labels and line is not proof[-1]:
            continue
        if line.source == STEP:
            labels.setdefault(key, f"({1 + sum(label.startswith('(') for label in labels.values())})")
            cited = ", ".join(dict.fromkeys(labels[proof[place].says, proof[place].formula] for place in line.cites))
            how = ", ".join(filter(None, [line.method, cited and f"from {cited}"])) or "by arithmetic"
            written.append(Paragraph(labels[key], f"{line.says} {how[0].upper()}{how[1:]}:", line.formula))
        elif in_full or line.source in (NOT_PROVED, DEFINITION):
            labels[key] = f"[{1 + sum(label.startswith('[') for label in labels.values())}]"
            written.append(Paragraph(labels[key], f"{line.says.removesuffix('.')} ({line.source}):", line.formula))
        else:
            labels[key] = _name(line)
    if written and not in_full:
        return [written[0]._replace(label=f"Proof. {written[0].label}"), *written[1:]]
    return [Paragraph("Proof.", "", ""), *written] if written else []


def _name(line: Line) -> str:
    if line.source.startswith("proved with "):
        return line.source.removeprefix("proved with ")
    return line.says.partition(":")[0]


def document(results: Results) -> str:
    """Return the items' claims and whole proofs as a LaTeX document."""
    lines = [PREAMBLE, r"\raggedright"]
    for result in results:
        lines.append(rf"\section*{{{to_latex(f'{name_of(result)}: {result.title}')}}}")
        about = {"verdict": result.verdict, "strength": result.strength, "trusts": "; ".join(result.trusts)}
        rows = [*about.items(), *(("note", note) for note in (*result.hypotheses, *result.notes))]
        lines += [rf"\row{{{name}}}{{{to_latex(text)}}}" for name, text in rows if text]
        for part, proof in zip(result.parts, paragraphs(result, in_full=True), strict=True):
            lines.append(rf"\erratum{{{to_latex(part.name or 'Claim')}}}{to_latex(part.claim)}\par")
            rows = [("correction", part.correction or ""), ("evidence", "" if proof else part.evidence)]
            lines += [rf"\row{{{name}}}{{{to_latex(text)}}}" for name, text in rows if text]
            for label, words, formula in proof:
                lines.append(rf"\row{{\hfill {label}\quad}}{{{to_latex(words)}}}")
                lines += [rf"\row{{}}{{{to_latex(formula)}}}"] * bool(formula)
    return "\n".join([*lines, r"\end{document}", ""])
