"""A statement as data: its hypotheses, its claims as printed, their evidence and what it uses."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, fields, replace
from typing import Any

from proofs_checks.cases import Hypothesis
from proofs_checks.evidence.base import Evidence
from symbolic_nk.errors import InvalidInput

ERROR, IN_A_PROOF, EDGE_CASE = "error", "error in a proof", "edge case"
MISPRINT, TRANSCRIPTION = "misprint", "transcription"
ERRATUM_KINDS = (ERROR, IN_A_PROOF, EDGE_CASE, MISPRINT, TRANSCRIPTION)


class Variant:
    """Another reading of a claim. A wrong one must be refuted by the claim's own evidence.

    Parameters
    ----------
    says : str
        What is changed.
    drop, assume : sequence of Hypothesis
        Hypotheses to leave out, and to add.
    **changes
        New values for fields of the evidence, such as ``claimed`` or ``cases``.

    Examples
    --------
    >>> Variant("twice the constant", claimed=lambda k: 2 * k)
    Variant('twice the constant')
    """

    def __init__(
        self, says: str, *, drop: Sequence[Hypothesis] = (), assume: Sequence[Hypothesis] = (), **changes: Any
    ) -> None:
        self.says, self.drop, self.assume, self.changes = says, drop, assume, changes

    def applied_to(self, evidence: Evidence) -> Evidence:
        kept = [hypothesis for hypothesis in evidence.where if hypothesis not in self.drop]
        return replace(evidence, **{"where": [*kept, *self.assume], **self.changes})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.says!r})"


class Repair(Variant):
    """The reading that should pass where the printed one fails. It counts only if that does fail.

    Parameters
    ----------
    says : str
        The corrected claim.
    kind : {ERROR, IN_A_PROOF, EDGE_CASE, MISPRINT, TRANSCRIPTION}
        A claim that is false as it was meant; a false step towards a true claim; a degenerate case that was not
        meant; a slip of the pen; or one that is probably not the authors'. A fault of a proof or of the
        transcription leaves the statement's verdict alone.
    printed, example : str
        For the errata: a quotation of what is printed, and the smallest counterexample in words.
    main_theorem : str
        Whether Theorem 9 survives, and why, in a sentence.
    transcription : bool
        Whether a slip of another kind may be the transcription's too.
    **changes
        As for `Variant`.

    Examples
    --------
    >>> Repair("the sum ends at m − 1", kind=MISPRINT, main_theorem="Unaffected.", claimed=0)
    Repair('the sum ends at m − 1')
    """

    def __init__(
        self,
        says: str,
        *,
        kind: str = ERROR,
        printed: str = "",
        example: str = "",
        main_theorem: str = "",
        transcription: bool = False,
        **changes: Any,
    ) -> None:
        super().__init__(says, **changes)
        if kind not in ERRATUM_KINDS:
            raise InvalidInput(f"The kind of a Repair is one of {', '.join(map(repr, ERRATUM_KINDS))}, not {kind!r}.")
        self.kind, self.printed, self.example, self.main_theorem = kind, printed, example, main_theorem
        self.transcription = transcription or kind == TRANSCRIPTION


@dataclass(frozen=True)
class NotCheckable:
    """Stands in place of evidence where there is nothing to compute.

    Examples
    --------
    >>> NotCheckable("It is pure notation.").reason
    'It is pure notation.'
    """

    reason: str


@dataclass(frozen=True)
class Definition(NotCheckable):
    """Stands in place of evidence for a part that gives a name and asserts nothing.

    Examples
    --------
    >>> Part("", "0! is 1.", Definition()).evidence.reason
    'It asserts nothing.'
    """

    reason: str = "It asserts nothing."


@dataclass(frozen=True)
class Part:
    """One claim, as printed, with its evidence.

    Where the claim fails and its `repair` passes, the wrong `variants` are changes to the repair.
    A `conjecture` that passes is "supported".

    Examples
    --------
    >>> from proofs_checks import Exact
    >>> Part("(a)", "1 + 1 = 2", Exact(computed=1 + 1, claimed=2), variants=[Variant("3", claimed=3)]).name
    '(a)'
    """

    name: str
    claim: str
    evidence: Evidence | NotCheckable
    _: KW_ONLY
    variants: Sequence[Variant] = ()
    repair: Repair | None = None
    conjecture: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.evidence, Evidence | NotCheckable):
            raise InvalidInput("A Part takes a name, a claim and then evidence, such as Exact(...).")
        if not all(isinstance(hypothesis, Hypothesis) for hypothesis in getattr(self.evidence, "where", ())):
            raise InvalidInput("Each entry of `where` is a Hypothesis(says, test).")
        known = [field.name for field in fields(self.evidence)]
        for variant in filter(None, [self.repair, *self.variants]):
            if unknown := [name for name in variant.changes if name not in known]:
                raise InvalidInput(f"{variant} sets {unknown[0]}. The evidence has: {', '.join(known)}.")


@dataclass(frozen=True)
class Statement:
    """A numbered item of the paper, or a claim of one's own.

    Parameters
    ----------
    id, title : str
    parts : sequence of Part
    hypotheses : sequence of Hypothesis or str
        They hold for every part. Plain text is for what all cases meet by construction.
    uses : sequence of str
        The ids that its statement or proof rests on.
    notes : sequence of str
        What a reader should know and no verdict shows.

    Examples
    --------
    >>> Statement("axiom", "Choice", [Part("", "Products are not empty.", NotCheckable("An axiom."))])
    Statement('axiom')
    """

    id: str
    title: str
    parts: Sequence[Part]
    _: KW_ONLY
    hypotheses: Sequence[Hypothesis | str] = ()
    uses: Sequence[str] = ()
    notes: Sequence[str] = ()

    def __post_init__(self) -> None:
        if not self.parts:
            raise InvalidInput(f"The statement {self.id} claims nothing. Give it at least one Part.")
        if not all(isinstance(hypothesis, Hypothesis | str) for hypothesis in self.hypotheses):
            raise InvalidInput("Each of the hypotheses is text, or a Hypothesis(says, test).")

    def __repr__(self) -> str:
        return f"Statement({self.id!r})"
