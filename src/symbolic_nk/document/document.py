"""Headings, tables and notes, written once and shown in a terminal, in Markdown or in LaTeX.

A plain string is always literal text: no format reads markup in it.
"""

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import groupby
from typing import Any, NamedTuple

from symbolic_nk import limits
from symbolic_nk.document.derivation import Derivation, ascii_math, prose_latex, prose_markdown
from symbolic_nk.numerics.arguments import whole_number
from symbolic_nk.numerics.precision import shielded


class Math(NamedTuple):
    """A formula as plain text and as LaTeX."""

    text: str
    latex: str


Line = str | Math | list[Any]  # a list holds lines that follow one another


class Heading(NamedTuple):
    """The title of what follows."""

    line: Line


class Note(NamedTuple):
    """A paragraph; an aside is set less prominently."""

    line: Line
    is_aside: bool = False


class Table(NamedTuple):
    """Rows under a header. `columns` has a letter for each: l or r to align it, w if it may wrap, d to dim it."""

    columns: str
    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]


Block = Heading | Note | Table | Derivation

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\usepackage[margin=2cm]{geometry}
\begin{document}
"""
_MATH_IN_MARKDOWN = {"|": r"\vert ", "<": r"\lt ", ">": r"\gt ", "$": r"\$"}
_LATEX_ROWS = 40  # A tabular cannot break across pages.
_LATEX_LINE = 95  # characters


class Document(ABC):
    """A result that prints in a terminal, typesets in a notebook, and exports itself."""

    @abstractmethod
    def _blocks(self) -> Iterable[Block]:
        """Return the layout."""

    @abstractmethod
    def as_dict(self) -> dict[str, Any]:
        """Return the content as plain dictionaries, lists, strings and numbers."""

    @shielded
    def text(self, width: int | None = None, color: bool = False) -> str:
        """Return the screen, for a terminal of `width` columns (by default the present one)."""
        width = shutil.get_terminal_size().columns if width is None else whole_number(width, "width", 1, limits.DEGREE)
        return _screen(self._blocks(), max(width, 20), color)

    @shielded
    def markdown(self) -> str:
        """Return Markdown, with tables and with ``$`` around formulas."""
        return "\n\n".join(map(_markdown_block, self._blocks())) + "\n"

    @shielded
    def latex(self, standalone: bool = False) -> str:
        """Return LaTeX that needs amsmath and amssymb: a piece to paste, or a whole document."""
        body = "\n\n\\medskip\n".join(map(_latex_block, self._blocks())) + "\n"
        return _PREAMBLE + body + "\\end{document}\n" if standalone else body

    def json(self) -> str:
        """Return `as_dict` as JSON."""
        return json.dumps(self.as_dict(), indent=2, allow_nan=False)

    def __str__(self) -> str:
        return self.text()

    def _repr_markdown_(self) -> str:
        return self.markdown()

    def _repr_latex_(self) -> str:
        return self.latex()

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(self.text())


def separated(lines: Iterable[Line], separator: str = ", ") -> list[Line]:
    """Return the lines as one."""
    return [part for line in lines for part in (separator, line)][1:]


def plain(line: Line) -> str:
    """Return a line as text."""
    return "".join(span.text if isinstance(span, Math) else span for span in _spans(line))


def _spans(line: Line) -> list[str | Math]:
    if isinstance(line, list):
        return [span for part in line for span in _spans(part)]
    return [Math(*map(_printable, line)) if isinstance(line, Math) else _printable(line)]


def _printable(text: str) -> str:
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def _screen(blocks: Iterable[Block], width: int, color: bool) -> str:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    page = StringIO()
    console = Console(
        file=page, width=width, height=25, color_system="standard" if color else None, force_jupyter=False
    )
    previous = None
    # Neighbouring tables of one shape share their columns, so that they line up.
    for _, group in groupby(blocks, lambda block: block.columns if isinstance(block, Table) else object()):
        block, *others = group
        if previous is not None and not (isinstance(block, Note) and not block.is_aside):
            console.print()
        if isinstance(block, Table):
            console.print(_grid([block, *others], width))
        elif isinstance(block, Derivation):
            for line in str(block).splitlines():
                indent = len(line) - len(line.lstrip())
                console.print(Padding.indent(Text(_printable(line.lstrip()), "" if indent else "bold"), indent))
        else:
            style = "bold" if isinstance(block, Heading) else "dim" if block.is_aside else ""
            console.print(Text(plain(block.line), style))
        previous = block
    return "\n".join(line.rstrip() for line in page.getvalue().splitlines())


def _grid(tables: Sequence[Any], width: int) -> Any:
    from rich.table import Table as Grid
    from rich.text import Text

    kinds = tables[0].columns
    rows: list[list[Text]] = []
    for table in tables:
        rows += [[Text() for _ in kinds]] * bool(rows)
        rows.append([Text(plain(cell), "bold cyan") for cell in table.header])
        rows += [[Text(plain(cell)) for cell in row] for row in table.rows]
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=True)]
    fixed = sum(12 if kind == "w" else size + 2 for kind, size in zip(kinds, widths, strict=True))
    grid = Grid.grid(padding=(0, 2, 0, 0))
    for kind in kinds:
        # Nothing is ever cut off: on a screen too narrow for the fixed columns, they fold too.
        grid.add_column(
            justify="right" if kind == "r" else "left",
            style="dim" if kind == "d" else "",
            no_wrap=kind != "w" and fixed <= width,
            overflow="fold",
            max_width=max(width // 4, 20) if kind == "w" and not grid.columns and sum(widths) > width else None,
        )
    for row in rows:
        grid.add_row(*row)
    return grid


def _markdown_line(line: Line) -> str:
    return "".join(
        "$" + re.sub(r"[|<>$]", lambda match: _MATH_IN_MARKDOWN[match[0]], span.latex).strip() + "$"
        if isinstance(span, Math)
        else prose_markdown(span)
        for span in _spans(line)
    )


def _markdown_block(block: Block) -> str:
    if isinstance(block, Derivation):
        return block.markdown().rstrip()
    if not isinstance(block, Table):
        return "#### " * isinstance(block, Heading) + _markdown_line(block.line)
    header, *rows = ([_markdown_line(cell) for cell in row] for row in (block.header, *block.rows))
    rule = ["---:" if kind == "r" else ":---" for kind in block.columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _latex_line(line: Line) -> str:
    # Character by character, so that the underscore of a name is not taken for a subscript.
    return "".join(
        f"${_breakable(ascii_math(span.latex))}$" if isinstance(span, Math) else "".join(map(prose_latex, span))
        for span in _spans(line)
    )


def _breakable(latex: str) -> str:
    """Let a line break between the words of a formula."""
    return re.sub(r"\\text\{[a-z ]+\}", lambda match: re.sub(r"\b \b", r" }\\allowbreak\\text{", match[0]), latex)


def _latex_block(block: Block) -> str:
    if isinstance(block, Derivation):
        return block.latex()
    if isinstance(block, Heading):
        return rf"\medskip\noindent\textbf{{\large {_latex_line(block.line)}}}"
    if isinstance(block, Note):
        return r"\noindent{" + r"\footnotesize " * block.is_aside + _latex_line(block.line) + r"\par}"
    starts = [r"\raggedright" * (kind == "w") for kind in block.columns]
    # The braces keep a leading [ or * from being read as an argument of the line break before it.
    header, *rows = (
        " & ".join(start + f"{{{_latex_line(cell)}}}" for start, cell in zip(starts, row, strict=True))
        + r" \tabularnewline"
        for row in (block.header, *block.rows)
    )
    begin = rf"\noindent{{\renewcommand{{\arraystretch}}{{1.3}}\begin{{tabular}}{{{_latex_columns(block)}}}"
    return "\n\n".join(
        "\n".join(
            [begin, r"\hline", header, r"\hline", *rows[start : start + _LATEX_ROWS], r"\hline", r"\end{tabular}}"]
        )
        for start in range(0, len(rows), _LATEX_ROWS)
    )


def _latex_columns(table: Table) -> str:
    """Share out what the fixed columns leave of a line among those that may wrap, if they need it."""
    sizes = [max(len(plain(cell)) for cell in column) for column in zip(table.header, *table.rows, strict=True)]
    columns = list(zip(table.columns, sizes, strict=True))
    wanted = sum(size + 10 for kind, size in columns if kind == "w")
    left = max(_LATEX_LINE - sum(3 + size * (kind != "w") for kind, size in columns), 20)
    is_tight = sum(size for kind, size in columns if kind == "w") > left
    return "".join(
        rf"p{{{left * (size + 10) / wanted / _LATEX_LINE:.2f}\linewidth}}"
        if kind == "w" and is_tight
        else "r"
        if kind == "r"
        else "l"
        for kind, size in columns
    )
