"""A derivation, step by step."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from symbolic_nk.document.blocks import Block, Heading, Item, Math, Prose
from symbolic_nk.document.document import Document

_UNWRAPPED = 10**6  # columns


class Equation(NamedTuple):
    """A displayed line: its left side as text and as LaTeX, a relation, and its right side.

    `value` is a sympy expression or an object that typesets itself, such as a series.
    With an empty left side, the value stands alone.
    """

    text: str
    latex: str
    value: Any
    relation: str = "="

    def written(self) -> Math:
        """Return the whole line."""
        text, latex = right = Math.of(self.value)
        relation = ":" if self.relation == ":" else f" {self.relation}"
        return Math(f"{self.text}{relation} {text}", f"{self.latex} {self.relation} {latex}") if self.text else right


class Step(NamedTuple):
    """One step: a title, the statement of the paper that it `uses`, plain prose, and its equations."""

    title: str
    uses: str
    text: str
    equations: tuple[Equation, ...] = ()


@dataclass(frozen=True, repr=False)
class Derivation(Document):
    """The working behind a kernel's decay, RKHS and path smoothness.

    It prints as plain text and typesets in a notebook; `markdown` and `latex` give it for pasting.
    """

    title: str
    steps: tuple[Step, ...]

    def as_dict(self) -> dict[str, Any]:
        """Return the title and the steps, with their equations as plain text."""
        steps = [{**s._asdict(), "equations": [line.written().text for line in s.equations]} for s in self.steps]
        return {"title": self.title, "steps": steps}

    def _blocks(self) -> Iterator[Block]:
        yield Heading(Prose(self.title))
        for number, (title, uses, text, equations) in enumerate(self.steps, 1):
            yield Item(Prose(f"{number}. {title}"), Prose(uses), Prose(text), [line.written() for line in equations])

    def __repr__(self) -> str:
        return self.text(_UNWRAPPED)

    __str__ = __repr__
