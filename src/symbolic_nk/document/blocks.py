"""The parts of a document. A plain string is always literal text: no format reads markup in it."""

from collections.abc import Container, Iterable, Iterator, Sequence
from dataclasses import is_dataclass
from typing import Any, Literal, NamedTuple

import sympy

from symbolic_nk.algebra.constants.named import definitions, has_parameters, is_short
from symbolic_nk.algebra.constants.printing import in_full
from symbolic_nk.algebra.series.series import Series, as_latex, as_text

_MOST_NODES = 1500  # of a formula that is displayed in full


class Math(NamedTuple):
    """A formula as plain text and as LaTeX."""

    text: str
    latex: str

    @staticmethod
    def of(value: Any, brief: bool = False) -> "Math":
        """Return a number, a sympy expression or an object that typesets itself. `brief` is that of `as_text`."""
        if isinstance(value, Math):
            return value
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


Line = str | Math | list[Any]  # a list holds lines that follow one another


class Paragraph(NamedTuple):
    """Running text, the heading of what follows, an aside, which is set less prominently, or a line of code."""

    line: Line
    style: Literal["plain", "heading", "aside", "code"] = "plain"


class Table(NamedTuple):
    """Rows under a header. `columns` has a letter for each: l or r to align it, w if it may wrap, d to dim it.

    One with a `caption` is a table for a paper, which LaTeX sets as a float with the rules of booktabs.
    """

    columns: str
    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]
    caption: Line = ""


class Equation(NamedTuple):
    """A displayed line: its left side as text and as LaTeX, a relation, and its right side.

    `value` is a sympy expression or an object that typesets itself, such as a series.
    With an empty left side, the value stands alone. `is_brief` is the `brief` of `as_text`.
    """

    text: str
    latex: str
    value: Any
    relation: str = "="
    is_brief: bool = False

    def written(self) -> Math:
        """Return the whole line."""
        text, latex = right = Math.of(self.value, self.is_brief)
        if isinstance(self.value, sympy.Expr) and has_parameters(self.value) and is_short(self.value, _MOST_NODES):
            text, latex = right = Math(text, in_full(self.value))  # A page has room where a screen has none.
        relation = ":" if self.relation == ":" else f" {self.relation}"
        return Math(f"{self.text}{relation} {text}", f"{self.latex} {self.relation} {latex}") if self.text else right


class Step(NamedTuple):
    """One step: a title, the statement of the paper that it `uses`, prose, and its equations."""

    title: str
    uses: str
    text: str
    equations: tuple[Equation, ...] = ()


class Definitions(NamedTuple):
    """The meanings of abbreviations. An export needs them, while at a screen one can ask for them."""

    lead: str
    equations: tuple[Equation, ...]


Block = Paragraph | Table | Step | Definitions


def definitions_for(shown: Line, values: Iterable[Any], defined: Container[str] = ()) -> list[Definitions]:
    """Return a block that defines those abbreviations within the `values` that are `shown`, if there are any."""
    latex = " ".join(span.latex for span in spans(shown) if isinstance(span, Math))
    names = definitions(sympy.Tuple(*_expressions(values)))
    used = definitions(sympy.Tuple(*(name for name in names if as_latex(name) in latex)))
    equations = tuple(
        Equation(name.name, as_latex(name), Math(name.name, in_full(name.definition)))
        for name in used
        if name.name not in defined
    )
    return [Definitions("The abbreviations stand for", equations)] if equations else []


def _expressions(value: Any) -> Iterator[sympy.Basic]:
    """Yield the sympy expressions within a result."""
    if isinstance(value, sympy.Basic):
        yield value
    elif isinstance(value, Series):
        yield from value.terms.values()
    elif isinstance(value, list | tuple) or is_dataclass(value):
        for part in value if isinstance(value, list | tuple) else vars(value).values():
            yield from _expressions(part)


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
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)
