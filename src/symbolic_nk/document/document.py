"""Documents, and their blocks in a terminal, in Markdown and in LaTeX."""

import json
import re
import shutil
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from io import StringIO
from itertools import groupby
from typing import Any

from symbolic_nk import limits
from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Prose, Step, Table, plain, spans
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.numbers import whole_number

_UNWRAPPED = 10**6  # columns
_SCREEN_STYLES = {"plain": "", "heading": "bold", "aside": "dim"}
_MATH_IN_MARKDOWN = {"|": r"\vert ", "<": r"\lt ", ">": r"\gt ", "$": r"\$"}
_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb}
\usepackage[margin=2cm]{geometry}
\begin{document}
"""
_LATEX_ROWS = 40  # A tabular cannot break across pages.
_LATEX_LINE = 95  # characters
_COMMANDS = {
    "−": "-", "·": r"\cdot", "±": r"\pm", "∓": r"\mp", "≅": r"\cong", "≈": r"\approx", "≤": r"\le",
    "≥": r"\ge", "≠": r"\ne", "∞": r"\infty", "∩": r"\cap", "⊕": r"\oplus", "⊂": r"\subset", "∈": r"\in",
    "↦": r"\mapsto", "↘": r"\searrow", "√": r"\surd", "′": "{}'", "…": r"\ldots", "²": "{}^2", "³": "{}^3",
    "¹": "{}^1", "₊": "{}_+", "₋": "{}_-", "×": r"\times", "∘": r"\circ", "§": r"\S", "–": r"\text{--}",
    "φ": r"\varphi", "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "ο": "o", "ς": r"\varsigma",
    "→": r"\to", "~": r"\sim", "<": "<", ">": ">", "|": "|", "\\": r"\backslash", "^": r"{}^\wedge",
}  # fmt: skip
_GREEK = {c: "\\" + unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυχψωϝ"}
_GREEK |= {c: "\\" + unicodedata.name(c).split()[-1].capitalize() for c in "ΓΔΘΞΠΣΥΦΨΩ"}
# A subscript or a superscript, with or without brackets; or else one character that LaTeX would not show as it is.
_SPECIAL = re.compile(r"([_^])(?:\(([\w+−/ -]+)\)|([A-Za-z0-9]+))|[#$%&_{}~<>|\\^]|[^\x00-\x7f]", re.ASCII)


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

    _repr_markdown_, _repr_latex_ = markdown, latex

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
        yield Paragraph(Prose(self.title), "heading")
        yield from (step._replace(title=f"{number}. {step.title}") for number, step in enumerate(self.steps, 1))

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
    # Neighbouring tables of one shape share their columns, so that they line up.
    for _, (block, *others) in groupby(blocks, lambda block: block.columns if isinstance(block, Table) else object()):
        if page.tell() and not (isinstance(block, Paragraph) and block.style == "plain"):
            console.print()
        if isinstance(block, Table):
            console.print(_grid([block, *others], width))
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
    if isinstance(block, Step):
        title, uses, text = map(_markdown_line, block[:3])
        formulas = [f"$$\n{_ascii_math(equation.written().latex)}\n$$" for equation in block.equations]
        return "\n\n".join([f"**{title}** ({uses}). {text}", *formulas])
    if isinstance(block, Paragraph) and block.style == "code":
        return f"    {plain(block.line)}"
    if isinstance(block, Paragraph):
        return "#### " * (block.style == "heading") + _markdown_line(block.line)
    header, *rows = ([_markdown_line(cell) for cell in row] for row in (block.header, *block.rows))
    rule = ["---:" if kind == "r" else ":---" for kind in block.columns]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))


def _command(character: str) -> str:
    """Return a character as ASCII for mathematics mode."""
    return _COMMANDS.get(character) or _GREEK.get(character) or rf"\mathrm{{U{ord(character):04X}}}"


def _ascii_math(latex: str) -> str:
    """Return mathematics with commands in place of the characters that pdflatex does not know."""
    return "".join(c if c.isascii() else f"{_command(c)} " for c in latex)


def _escaped(special: re.Match[str]) -> str:
    if special[1]:
        return rf"${{}}{special[1]}{{{(special[2] or special[3]).replace('_', ' ').replace('−', '-')}}}$"
    return "\\" + special[0] if special[0] in "#$%&_{}" else f"${_command(special[0])}$"


def _latex_line(line: Line) -> str:
    def written(span: str | Math) -> str:
        if isinstance(span, Math):
            return f"${_breakable(_ascii_math(span.latex))}$"
        # Other text goes character by character, so that the underscore of a name is not taken for a subscript.
        return "".join(_SPECIAL.sub(_escaped, part) for part in ([span] if isinstance(span, Prose) else span))

    return "".join(map(written, spans(line)))


def _breakable(latex: str) -> str:
    """Let a line break between the words of a formula."""
    return re.sub(r"\\text\{[a-z ]+\}", lambda match: re.sub(r"\b \b", r" }\\allowbreak\\text{", match[0]), latex)


def _latex_block(block: Block) -> str:
    """Return a block in ASCII, with no character of its text acting as a command."""
    if isinstance(block, Step):
        title, uses, text = (_latex_line(Prose(part)) for part in block[:3])
        formulas = [rf"\[ {_ascii_math(equation.written().latex)} \]" for equation in block.equations]
        return "\n".join([rf"\noindent\textbf{{{title}}} ({uses}). {text}", *formulas])
    if isinstance(block, Paragraph):
        if block.style == "heading":
            return rf"\medskip\noindent\textbf{{\large {_latex_line(block.line)}}}"
        return r"\noindent{" + r"\footnotesize " * (block.style == "aside") + _latex_line(block.line) + r"\par}"
    starts = [r"\raggedright" * (kind == "w") for kind in block.columns]
    # The braces keep a leading [ or * from being read as an argument of the line break before it.
    header, *rows = (
        " & ".join(start + f"{{{_latex_line(cell)}}}" for start, cell in zip(starts, row, strict=True))
        + r" \tabularnewline"
        for row in (block.header, *block.rows)
    )
    begin = rf"\noindent{{\renewcommand{{\arraystretch}}{{1.3}}\begin{{tabular}}{{{_latex_columns(block)}}}"
    head, foot = [begin, r"\hline", header, r"\hline"], [r"\hline", r"\end{tabular}}"]
    return "\n\n".join("\n".join(head + rows[i : i + _LATEX_ROWS] + foot) for i in range(0, len(rows), _LATEX_ROWS))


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
        else ("r" if kind == "r" else "l")
        for kind, size in columns
    )
