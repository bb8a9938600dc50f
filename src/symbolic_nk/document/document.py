"""A document, and its blocks in a terminal and in Markdown."""

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from io import StringIO
from itertools import groupby
from typing import Any

from symbolic_nk import limits
from symbolic_nk.document.blocks import Block, Heading, Item, Line, Math, Note, Table, plain, spans
from symbolic_nk.document.latex import PREAMBLE, ascii_math, latex_block
from symbolic_nk.numerics.arguments import whole_number
from symbolic_nk.numerics.precision import shielded

_MATH_IN_MARKDOWN = {"|": r"\vert ", "<": r"\lt ", ">": r"\gt ", "$": r"\$"}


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
        body = "\n\n\\medskip\n".join(map(latex_block, self._blocks())) + "\n"
        return PREAMBLE + body + "\\end{document}\n" if standalone else body

    def json(self) -> str:
        """Return `as_dict` as JSON."""
        return json.dumps(self.as_dict(), indent=2, allow_nan=False)

    def __str__(self) -> str:
        return self.text()

    _repr_markdown_, _repr_latex_ = markdown, latex

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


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
        elif isinstance(block, Item):
            console.print(Text(plain([block.title, " (", block.remark, ")"]), "bold"))
            for line, indent in [(block.line, 3), *((formula, 5) for formula in block.formulas)]:
                console.print(Padding.indent(Text(plain(line)), indent))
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
        else re.sub(r"[\\`*_\[\]<>$&~|]", r"\\\g<0>", span)
        for span in spans(line)
    )


def _markdown_block(block: Block) -> str:
    if isinstance(block, Item):
        title, remark, line = map(_markdown_line, block[:3])
        formulas = [f"$$\n{ascii_math(formula.latex)}\n$$" for formula in block.formulas]
        return "\n\n".join([f"**{title}** ({remark}). {line}", *formulas])
    if not isinstance(block, Table):
        return "#### " * isinstance(block, Heading) + _markdown_line(block.line)
    header, *rows = ([_markdown_line(cell) for cell in row] for row in (block.header, *block.rows))
    rule = ["---:" if kind == "r" else ":---" for kind in block.columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
