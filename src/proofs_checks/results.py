"""What a run found: verdicts with their strength, evidence, counterexamples and corrections."""

from collections import Counter
from dataclasses import asdict, dataclass
from enum import StrEnum
from html import escape
from typing import Any

from proofs_checks.proving.printing import Line
from proofs_checks.statement import ERROR, IN_A_PROOF, TRANSCRIPTION

# An item's strengths from the weakest up, each with how the strength of such a part begins.
STRENGTHS = {
    "none": "none",
    "numerical": "numerical",
    "instances": "exact",
    "proved from": "proved from",
    "proved": "proved",
}


class Verdict(StrEnum):
    """A verdict. They are listed from the mildest to the worst, and an item takes the worst of its parts.

    Examples
    --------
    >>> Verdict.CONFIRMED == "confirmed"
    True
    """

    DOES_NOT_APPLY = "does not apply"
    NOT_CHECKABLE = "not checkable"
    CONFIRMED = "confirmed"
    DEFINITION = "definition"
    SUPPORTED = "supported"
    CORRECTED = "corrected"
    REFUTED = "refuted"
    UNDECIDED = "undecided"

    def __repr__(self) -> str:
        return repr(self.value)


@dataclass(frozen=True)
class Trial:
    """One case, and what it showed."""

    case: str
    holds: bool | None
    figures: str

    def __str__(self) -> str:
        return f"{self.case}: {self.figures}" if self.case else self.figures


@dataclass(frozen=True)
class Erratum:
    """The nature of a slip that was corrected."""

    kind: str
    main_theorem: str
    may_be_transcription: bool
    printed: str = ""
    example: str = ""

    def __str__(self) -> str:
        source = ", perhaps the transcription's" if self.may_be_transcription and self.kind != TRANSCRIPTION else ""
        effect = f" Main theorem: {self.main_theorem}" if self.main_theorem and self.kind == ERROR else ""
        return f"{self.kind.capitalize()}{source}.{effect}"


@dataclass(frozen=True)
class VariantResult:
    """A wrong variant, with the counterexample that refuted it or the reason why it survived."""

    says: str
    refuted: bool
    figures: str


@dataclass(frozen=True, repr=False)
class PartResult:
    """The verdict on one claim. `trials` are those of the repair where there is a `correction`."""

    name: str
    claim: str
    verdict: Verdict
    strength: str
    evidence: str
    counterexample: str | None = None
    correction: str | None = None
    erratum: Erratum | None = None
    trials: tuple[Trial, ...] = ()
    variants: tuple[VariantResult, ...] = ()
    trusts: tuple[str, ...] = ()
    proof: tuple[Line, ...] = ()

    @property
    def problems(self) -> list[str]:
        """What keeps this check from being trusted."""
        survivors = [f"the wrong variant “{v.says}” survived: {v.figures}" for v in self.variants if not v.refuted]
        return [f"undecided: {self.evidence}"] * (self.verdict == Verdict.UNDECIDED) + survivors

    def __repr__(self) -> str:
        return f"<{self.name or 'claim'}: {self.verdict}>"


@dataclass(frozen=True, repr=False)
class Result:
    """The verdict on one statement, part by part."""

    id: str
    title: str
    parts: tuple[PartResult, ...]
    hypotheses: tuple[str, ...] = ()
    uses: tuple[str, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def verdict(self) -> Verdict:
        """The worst verdict of the parts. A fault of a proof or of the transcription does not count."""
        parts = [part for part in self.parts if not (part.erratum and part.erratum.kind == IN_A_PROOF)] or self.parts
        verdicts = [
            Verdict.CONFIRMED if p.erratum and p.erratum.kind in (IN_A_PROOF, TRANSCRIPTION) else p.verdict
            for p in parts
        ]
        return max(verdicts, key=list(Verdict).index)

    @property
    def _claims(self) -> list[PartResult]:
        """The parts that assert something of the statement itself."""
        parts = (part for part in self.parts if part.verdict not in (Verdict.DEFINITION, Verdict.DOES_NOT_APPLY))
        return [part for part in parts if not (part.erratum and part.erratum.kind == IN_A_PROOF)]

    @property
    def strength(self) -> str:
        """That of the weakest part: "proved", "proved from", "instances", "numerical" or "none"."""
        kinds = (
            next((kind for kind, start in STRENGTHS.items() if part.strength.startswith(start)), "numerical")
            for part in self._claims
        )
        return min(kinds, key=list(STRENGTHS).index, default="none")

    @property
    def trusts(self) -> tuple[str, ...]:
        """The textbook theorems and the other statements that its proofs take on trust."""
        return tuple(dict.fromkeys(name for part in self._claims for name in part.trusts if name != self.id))

    @property
    def faults_the_library(self) -> bool:
        """Whether the claim is one of this project's own, and is refuted."""
        return self.id.startswith(("library-", "extension-")) and any(p.verdict == Verdict.REFUTED for p in self.parts)

    @property
    def ok(self) -> bool:
        """Whether every part was settled and every wrong variant refuted, and the library was right.

        A refuted claim of the paper or of one's own is settled.
        """
        return not (self.faults_the_library or any(part.problems for part in self.parts))

    def as_dict(self) -> dict[str, Any]:
        """Return what ``--json`` prints."""
        parts = [{key: value for key, value in asdict(part).items() if value is not None} for part in self.parts]
        found = {"strength": self.strength, "trusts": self.trusts}
        return {"id": self.id, "verdict": self.verdict, **found, **asdict(self), "parts": parts}

    def __repr__(self) -> str:
        return f"<{self.id}: {self.verdict}>"

    def __str__(self) -> str:
        lines = [f"{self.id}: {self.verdict}"]
        for part in self.parts:
            lines.append(f"  {part.name + ': ' if part.name else ''}{part.claim}")
            lines.append(f"    {part.verdict}" + (f": {part.strength}" if part.trials else ""))
            lines += [f"    {line}" for line in findings(part)]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        rows = [[p.name, p.claim, p.verdict, p.strength, "\n".join(findings(p))] for p in self.parts]
        caption = f"{self.id}, {self.title}: {self.verdict}"
        return _html_table(caption, ["part", "claim", "verdict", "strength", "findings"], rows)


class Results(tuple[Result, ...]):
    """The results of a run, in order. Index it by position or by id."""

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        return {result.id: result for result in self}[key] if isinstance(key, str) else super().__getitem__(key)

    @property
    def ok(self) -> bool:
        """Whether every result is."""
        return all(result.ok for result in self)

    @property
    def summary(self) -> str:
        """How many items have each verdict."""
        verdicts = [result.verdict for result in self]
        return ", ".join(f"{verdicts.count(verdict)} {verdict}" for verdict in Verdict if verdict in verdicts)

    def __repr__(self) -> str:
        return f"<Results: {self.summary}>"

    def __str__(self) -> str:
        return "\n".join(f"{result.id:<23} {result.verdict}{_unchecked(result)}" for result in self)

    def _repr_html_(self) -> str:
        rows = [[result.id, result.title, result.verdict, "\n".join(remarks(result))] for result in self]
        return _html_table(self.summary, ["item", "subject", "verdict", "remarks"], rows)


class Verification(Results):
    """The results for a user's activation. They open with `findings`, which says in words what was found."""

    findings = ""

    def __str__(self) -> str:
        return f"{self.findings}\n\n{super().__str__()}"

    def _repr_html_(self) -> str:
        return f'<p class="tex2jax_ignore mathjax_ignore">{escape(self.findings)}</p>{super()._repr_html_()}'


def _unchecked(result: Result) -> str:
    names = [part.name for part in result.parts if part.verdict == Verdict.NOT_CHECKABLE != result.verdict]
    return f" (not checkable: {'; '.join(names)})" if names else ""


def findings(part: PartResult) -> list[str]:
    """Return what a reader must know of a part, beside its verdict."""
    if part.verdict in (Verdict.DOES_NOT_APPLY, Verdict.NOT_CHECKABLE, Verdict.DEFINITION):
        return [part.evidence]
    labelled = {"counterexample": part.counterexample, "correction": part.correction}
    return [f"{label}: {text}" for label, text in labelled.items() if text] + part.problems


def strengths(result: Result) -> str:
    """Count an item's parts by the kind of their strength."""
    words = {"proved from": "proved from", "proved": "proved"}
    words |= {"exact identity": "exact identity", "exact on": "exact instances", "numerical": "numerical"}
    kinds = Counter(
        next((word for start, word in words.items() if part.strength.startswith(start)), str(part.verdict))
        for part in result.parts
    )
    return ", ".join(kind if count == 1 else f"{kind} ×{count}" for kind, count in kinds.items())


def remarks(result: Result) -> list[str]:
    """Return a few lines on an item: the strengths of its parts, then what was corrected or went wrong."""
    if result.verdict in (Verdict.DOES_NOT_APPLY, Verdict.NOT_CHECKABLE, Verdict.DEFINITION):
        return list(dict.fromkeys(part.evidence for part in result.parts))
    lines = [strengths(result)]
    for part in result.parts:
        skipped = part.evidence if part.verdict == Verdict.NOT_CHECKABLE else None
        found = [part.correction or part.counterexample or skipped, *part.problems]
        lines += [f"{part.name or 'claim'}: {line}" for line in found if line]
    return lines


def _html_table(caption: str, headings: list[str], rows: list[list[str]]) -> str:
    def row(tag: str, cells: list[str]) -> str:
        style = 'style="text-align: left; white-space: pre-line"'
        return f"<tr>{''.join(f'<{tag} {style}>{escape(cell)}</{tag}>' for cell in cells)}</tr>"

    body = row("th", headings) + "".join(row("td", cells) for cells in rows)
    # The classes keep MathJax from reading a user's text as LaTeX.
    return f'<table class="tex2jax_ignore mathjax_ignore"><caption>{escape(caption)}</caption>{body}</table>'
