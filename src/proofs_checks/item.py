"""A `Statement` written down in the order in which it is read: each claim, then its evidence, repair and variants."""

from collections.abc import Sequence
from typing import Any

from proofs_checks.cases import Hypothesis
from proofs_checks.evidence.proof import Proof, Sampled
from proofs_checks.proving.steps import Let, Step
from proofs_checks.statement import Definition, Part, Repair, Statement, Variant
from symbolic_nk.errors import InvalidInput


class Item:
    """A statement under construction. `proof`, `evidence`, `repair` and `wrong` speak of the latest `claim`."""

    def __init__(
        self, id: str, title: str, *, hypotheses: Sequence[Hypothesis | str] = (), uses: Sequence[str] = ()
    ) -> None:
        self.id, self._title, self._hypotheses, self._uses = id, title, hypotheses, uses
        self._notes: list[str] = []
        self._parts: list[dict[str, Any]] = []

    def let(self, *given: Any, **options: Any) -> Let:
        """Open a step that is known by this item's id, so that other items' proofs cite it and do not repeat it."""
        return Let(*given, known_as=self.id, **options)

    def step(self, *arguments: Any, **options: Any) -> Step:
        """Return such a step. The arguments are those of `Step`."""
        return Step(*arguments, known_as=self.id, **options)

    def note(self, text: str) -> None:
        self._notes.append(text)

    def claim(self, name: str, claim: str, **fields: Any) -> None:
        """Begin a part, with the claim as printed."""
        self._parts.append({"name": name, "claim": claim, "variants": [], **fields})

    def define(self, name: str, says: str) -> None:
        self.claim(name, says, evidence=Definition())

    def evidence(self, kind: Any, *arguments: Any, **fields: Any) -> None:
        if "evidence" in self._parts[-1]:
            raise InvalidInput(f"The latest claim of {self.id} has its evidence. Begin another with `claim`.")
        self._parts[-1]["evidence"] = kind(*arguments, **fields)

    def proof(self, step: Step, **fields: Any) -> None:
        self.evidence(Proof, step, **fields)

    def repair(self, says: str, **fields: Any) -> None:
        """State the erratum. Where the evidence is a fact, the repaired claim is the fact's own."""
        own: dict[str, Any] = {"claim": None, "given": None} if isinstance(self._parts[-1]["evidence"], Sampled) else {}
        self._parts[-1]["repair"] = Repair(says, **own | fields)

    def wrong(self, says: str, **changes: Any) -> None:
        """Add a wrong variant."""
        self._parts[-1]["variants"].append(Variant(says, **changes))

    def statement(self) -> Statement:
        parts = [Part(**fields) for fields in self._parts]
        return Statement(self.id, self._title, parts, hypotheses=self._hypotheses, uses=self._uses, notes=self._notes)
