"""The parts of a document. A plain string is always literal text: no format reads markup in it."""

from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import sympy

from symbolic_nk.algebra.series.series import as_latex, as_text


class Math(NamedTuple):
    """A formula as plain text and as LaTeX."""

    text: str
    latex: str

    @staticmethod
    def of(value: Any, brief: bool = False) -> "Math":
        """Return a number, a sympy expression or an object that typesets itself. `brief` is that of `as_text`."""
        if hasattr(value, "_repr_latex_") and not isinstance(value, sympy.Expr):
            return Math(str(value), value._repr_latex_().strip("$"))
        value = sympy.S(value, strict=True)
        return Math(as_text(value, brief=brief), as_latex(value, brief=brief))


class Typeset:
    """A conclusion that prints as text and typesets in a notebook."""

    def _written(self) -> Math:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._written().text

    def _repr_latex_(self) -> str:
        return f"${self._written().latex}$"


def superscript(value: sympy.Expr) -> Math:
    """Return a number as it is written after a caret."""
    text = str(value) if value.is_Integer or value.is_Symbol else f"({value})"
    return Math(text, sympy.latex(value, fold_short_frac=True))


class Prose(str):
    """Text in which, as in K_l and l^(−3), an underscore or a caret begins a subscript or a superscript."""


Line = str | Math | list[Any]  # a list holds lines that follow one another


class Paragraph(NamedTuple):
    """Running text, the heading of what follows, an aside, which is set less prominently, or a line of code."""

    line: Line
    style: Literal["plain", "heading", "aside", "code"] = "plain"


class Table(NamedTuple):
    """Rows under a header. `columns` has a letter for each: l or r to align it, w if it may wrap, d to dim it."""

    columns: str
    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]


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
    """One step: a title, the statement of the paper that it `uses`, prose, and its equations."""

    title: str
    uses: str
    text: str
    equations: tuple[Equation, ...] = ()


Block = Paragraph | Table | Step


def separated(lines: Iterable[Line], separator: str = ", ") -> list[Line]:
    """Return the lines as one."""
    return [part for line in lines for part in (separator, line)][1:]


def plain(line: Line) -> str:
    """Return a line as text."""
    return "".join(span.text if isinstance(span, Math) else span for span in spans(line))


def spans(line: Line) -> list[str | Math]:
    """Return the texts and formulas of a line in order, with spaces in place of control characters."""
    if isinstance(line, list):
        return [span for part in line for span in spans(part)]
    return [Math(*map(_printable, line)) if isinstance(line, Math) else _printable(line)]


def _printable(text: str) -> str:
    return text if text.isprintable() else type(text)("".join(c if c.isprintable() else " " for c in text))
