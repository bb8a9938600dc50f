"""Documents, and their blocks in a terminal, in Markdown and in LaTeX."""

import json
import re
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import groupby
from typing import Any

from symbolic_nk import limits
from symbolic_nk.document.blocks import (
    Block,
    Definitions,
    Line,
    Math,
    Paragraph,
    Step,
    Table,
    definitions_for,
    plain,
    spans,
)
from symbolic_nk.document.characters import in_ascii, typed
from symbolic_nk.document.latex import typeset
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number

_UNWRAPPED = 10**6  # columns
_SCREEN_STYLES = {"plain": "", "heading": "bold", "aside": "dim"}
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
        """Return LaTeX that needs amsmath and amssymb: a piece to paste, or a whole document.

        It defines the names that it uses, and breaks long formulas across lines.
        """
        return typeset(self._blocks(), standalone)

    def json(self) -> str:
        """Return `as_dict` as JSON."""
        return json.dumps(self.as_dict(), indent=2, allow_nan=False)

    def __str__(self) -> str:
        return self.text()

    # There is no _repr_latex_: some notebooks would prefer it, and they typeset only mathematics.
    _repr_markdown_ = markdown

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        printer.text(str(self))


@dataclass(frozen=True, repr=False)
class Derivation(Document):
    """The working behind a kernel's decay, RKHS and path smoothness.

    It prints as plain text and typesets in a notebook; `markdown` and `latex` give it for pasting.
    """

    title: str
    steps: tuple[Step, ...]

    @shielded
    def as_dict(self) -> dict[str, Any]:
        """Return the title and the steps, with their equations as plain text."""
        steps = [{**s._asdict(), "equations": [line.written().text for line in s.equations]} for s in self.steps]
        return {"title": self.title, "steps": steps}

    def _blocks(self) -> Iterator[Block]:
        kernel, on, d = self.title.rpartition(" on S^")
        sphere = Math(f"S^{d}", rf"\mathbb{{S}}^{{{typed(d)}}}")
        yield Paragraph([Math(kernel, typed(kernel.replace("'", ""))), " on ", sphere] if on else self.title, "heading")
        yield from (step._replace(title=f"{number}. {step.title}") for number, step in enumerate(self.steps, 1))
        equations = [equation for step in self.steps for equation in step.equations]
        shown = [equation.written() for equation in equations]
        yield from definitions_for(shown, [e.value for e in equations], defined={e.text for e in equations})

    def __repr__(self) -> str:
        return self.text(_UNWRAPPED)

    __str__ = __repr__


def _screen(blocks: Iterable[Block], width: int, color: bool) -> str:
    from rich.console import Console
    from rich.padding import Padding
    from rich.text import Text

    page = StringIO()
    console = Console(
        file=page, width=width, height=25, color_system="standard" if color else None, force_jupyter=False
    )
    blocks = (block for block in blocks if not isinstance(block, Definitions))  # They would fill the screen.
    # Neighbouring tables of one shape share their columns, so that they line up.
    for _, (block, *others) in groupby(blocks, lambda block: block.columns if isinstance(block, Table) else object()):
        if page.tell() and not (isinstance(block, Paragraph) and block.style == "plain"):
            console.print()
        if isinstance(block, Table):
            console.print(_grid([block, *others], width))
            if block.caption:
                console.print(Text("\n" + plain(block.caption), "dim"))
        elif isinstance(block, Step):
            console.print(Text(plain(f"{block.title} ({block.uses})"), "bold"))
            console.print(Padding.indent(Text(plain(block.text)), 3))
            for equation in block.equations:
                console.print(Padding.indent(Text(plain(equation.written())), 5))
        elif block.style == "code":
            console.print(Text(plain(block.line)), soft_wrap=True)  # It must stay one line, to be pasted.
        else:
            console.print(Text(plain(block.line), _SCREEN_STYLES[block.style]))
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
    if isinstance(block, Step | Definitions):
        formulas = [f"$$\n{in_ascii(equation.written().latex)}\n$$" for equation in block.equations]
        lead = "**{}** ({}). {}".format(*map(_markdown_line, block[:3])) if isinstance(block, Step) else block.lead
        return "\n\n".join([lead, *formulas])
    if isinstance(block, Paragraph) and block.style == "code":
        return f"    {plain(block.line)}"
    if isinstance(block, Paragraph):
        return "#### " * (block.style == "heading") + _markdown_line(block.line)
    header, *rows = ([_markdown_line(cell) for cell in row] for row in (block.header, *block.rows))
    rule = ["---:" if kind == "r" else ":---" for kind in block.columns]
    table = "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
    return f"{table}\n\n{_markdown_line(block.caption)}".rstrip()
