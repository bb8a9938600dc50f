"""Blocks as LaTeX in ASCII that keeps within the text width of the class ``article``, or any wider one."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import NamedTuple

from symbolic_nk.document.blocks import Block, Definitions, Equation, Line, Math, Paragraph, Step, Table, plain, spans
from symbolic_nk.document.breaking import breakable, text_width, width
from symbolic_nk.document.characters import in_ascii, prose, words
from symbolic_nk.document.notation import meanings

_PREAMBLE = r"""\documentclass{article}
\usepackage{amsmath,amssymb%s}
\usepackage[margin=2.5cm]{geometry}
\begin{document}
"""
# Widths are in em.
_LINE = 34.0
_NARROWEST_WRAPPED, _WIDEST_FIXED, _COLUMN_GAP = 7.0, 12.0, 1.0
_SIZES = {"": 1.0, r"\small": 0.925, r"\footnotesize": 0.85, r"\scriptsize": 0.8}  # the em of each size of type
_HEADING_SCALE = 1.45
_MOST_LINES = 31  # of the usual size. A tabular cannot break across pages.
_RAGGEDNESS = 1.2  # Wrapped text is this much higher than rows that it would fill to the end.
_CAPTION_LINE = 110  # characters of LaTeX that are about as high as a row


class _Layout(NamedTuple):
    """A table's size of type, its columns as LaTeX specifies them, and the width of each."""

    size: str
    columns: list[str]
    rooms: list[float]


def typeset(blocks: Iterable[Block], standalone: bool) -> str:
    """Return a piece to paste, or a whole document. The meanings of its names are in its caption, or at its end."""
    blocks = [part for block in blocks for part in (_side_by_side(block) if isinstance(block, Table) else [block])]
    pieces: list[str] = []
    # Neighbouring tables of one shape share their columns, so that they line up.
    for _, group in groupby(blocks, lambda block: block.columns if isinstance(block, Table) else object()):
        first, *others = group
        pieces += _tables([first, *others]) if isinstance(first, Table) else [_block(first)]  # type: ignore[list-item]
    body = "\n\n\\medskip\n".join(pieces) + "\n"
    has_caption = any(isinstance(block, Table) and block.caption for block in blocks)
    if not has_caption and (notation := meanings(body)):
        body += "\n\\medskip\n" + _paragraph(rf"\footnotesize\textbf{{Notation.}} {notation}") + "\n"
    return _PREAMBLE % (",booktabs" * has_caption) + body + "\\end{document}\n" if standalone else body


def _line(line: Line, room: float = _LINE) -> str:
    return "".join(
        f"${breakable(in_ascii(span.latex), room)}$" if isinstance(span, Math) else _text(span, room)
        for span in spans(line)
    )


def _text(text: str, room: float) -> str:
    """Return text in which a word that is wider than `room` can break: after a sign, or else anywhere."""

    def broken(word: str, finer: Sequence[str] = (r"\w*\W?", ".")) -> str:
        if text_width(word) <= room or not finer:
            return words(word)
        return r"\allowbreak{}".join(broken(piece, finer[1:]) for piece in re.findall(finer[0], word) if piece)

    return " ".join(map(broken, text.split(" ")))


def _paragraph(latex: str) -> str:
    """Return a paragraph. With a ragged margin, TeX can end a line wherever it must."""
    return rf"{{\raggedright\noindent {latex}\par}}"


def _block(block: Paragraph | Step | Definitions) -> str:
    if isinstance(block, Step):
        title, uses, text = (_prose(plain(part)) for part in block[:3])
        return "\n".join(
            [_paragraph(rf"\textbf{{\boldmath {title}}} ({uses}). {text}"), *map(_display, block.equations)]
        )
    if isinstance(block, Definitions):
        return "\n".join([_paragraph(_line(block.lead)), *map(_display, block.equations)])
    if block.style == "heading":
        heading = _line(block.line, _LINE / _HEADING_SCALE)
        heading = _paragraph(rf"\interlinepenalty=10000 \large\bfseries\boldmath {heading}")
        return rf"\medskip{heading}\nobreak"  # Within the paragraph, the space would follow it and allow a page break.
    if block.style == "code":
        return _paragraph(r"\ttfamily " + _line(block.line).replace(r"\_", r"\char95{}"))
    return _paragraph(r"\footnotesize " * (block.style == "aside") + _line(block.line))


def _prose(text: str) -> str:
    return re.sub(r"\\.|\$((?:\\.|[^$\\])+)\$", lambda m: f"${breakable(m[1], _LINE)}$" if m[1] else m[0], prose(text))


def _display(equation: Equation) -> str:
    latex = in_ascii(equation.written().latex)
    if width(latex) <= _LINE:
        return rf"\[ {latex} \]"
    formula = breakable(latex, _LINE)
    return rf"\begin{{center}}\lineskip=4pt\lineskiplimit=3pt $\displaystyle {formula}$\end{{center}}"


def _cell_width(cell: Line) -> float:
    return sum(width(in_ascii(span.latex)) if isinstance(span, Math) else text_width(span) for span in spans(cell))


def _widths(kinds: str, rows: Sequence[Sequence[Line]]) -> tuple[list[float], list[float]]:
    """Return the width of each column if none of its cells wraps, and the least that it can do with."""
    natural = [max(0.5, *map(_cell_width, column)) for column in zip(*rows, strict=True)]
    limits = (_NARROWEST_WRAPPED if kind == "w" else _WIDEST_FIXED for kind in kinds)
    return natural, list(map(min, natural, limits))


def _side_by_side(table: Table) -> list[Table]:
    """Cut a table whose columns fit in no size of type into several, which all have its first column."""
    _, least = _widths(table.columns, [table.header, *table.rows])
    groups = [[0]]
    for i in range(1, len(least)):
        if sum(least[j] + _COLUMN_GAP for j in groups[-1]) + least[i] > _LINE / min(_SIZES.values()):
            groups.append([0])
        groups[-1].append(i)
    parts = ([[row[i] for i in group] for row in (table.columns, table.header, *table.rows)] for group in groups)
    return [Table("".join(map(str, kinds)), header, rows, table.caption) for kinds, header, *rows in parts]


def _layout(kinds: str, rows: Sequence[Sequence[Line]]) -> _Layout:
    """Choose the largest type that fits, and share what the fixed columns leave among those that have to wrap."""
    natural, least = _widths(kinds, rows)
    gaps = _COLUMN_GAP * (len(kinds) - 1)
    size = next((size for size, em in _SIZES.items() if sum(least) + gaps <= _LINE / em), r"\scriptsize")
    free = _LINE / _SIZES[size] - gaps
    # Each column gets its least width, and then the narrowest are made whole first.
    rooms, left = list(least), free - sum(least)
    wanting = sorted((i for i in range(len(kinds)) if natural[i] > least[i]), key=lambda i: natural[i])
    for place, i in enumerate(wanting):
        rooms[i] = min(natural[i], least[i] + left / (len(wanting) - place))
        left -= rooms[i] - least[i]
    wrapped = sum(room for room, n in zip(rooms, natural, strict=True) if room < n)
    fixed = sum(rooms) - wrapped + gaps
    columns = [
        rf"p{{{math.floor(100 * room / wrapped) / 100:g}\dimexpr\linewidth-{fixed:.1f}em\relax}}"
        if room < n
        else ("r" if kind == "r" else "l")
        for kind, room, n in zip(kinds, rooms, natural, strict=True)
    ]
    return _Layout(size, columns, rooms)


def _tables(tables: Sequence[Table]) -> Iterator[str]:
    layout = _layout(tables[0].columns, [row for table in tables for row in (table.header, *table.rows)])
    for table in tables:
        top, middle, bottom = (r"\toprule", r"\midrule", r"\bottomrule") if table.caption else [r"\hline"] * 3
        caption = _line(table.caption)
        if caption:
            caption += " " + meanings(" ".join([caption, *(_row(row, layout) for row in (table.header, *table.rows))]))
        for rows in _pages(table.rows, layout, (_MOST_LINES - len(caption) / _CAPTION_LINE) / _SIZES[layout.size]):
            lines = [
                rf"\begin{{tabular}}{{@{{}}{''.join(layout.columns)}@{{}}}}",
                top,
                _row(table.header, layout),
                middle,
            ]
            tabular = "\n".join([*lines, *(_row(row, layout) for row in rows), bottom, r"\end{tabular}"])
            style = (
                rf"{layout.size}\setlength{{\tabcolsep}}{{{_COLUMN_GAP / 2}em}}\renewcommand{{\arraystretch}}{{1.3}}"
            )
            if table.caption:
                head = [r"\begin{table}", r"\centering", rf"\caption{{{caption.strip()}}}", r"\medskip", style]
                yield "\n".join([*head, tabular, r"\end{table}"])
            else:
                yield f"\\noindent{{{style}%\n{tabular}}}"


def _pages(rows: Sequence[Sequence[Line]], layout: _Layout, most_lines: float) -> Iterator[list[Sequence[Line]]]:
    page, lines = list[Sequence[Line]](), 0.0
    for row in rows:
        shares = [_cell_width(cell) / room for cell, room in zip(row, layout.rooms, strict=True)]
        height = 1 if max(shares) <= 1 else _RAGGEDNESS * max(shares)
        if page and lines + height > most_lines:
            yield page
            page, lines = [], 0
        page.append(row)
        lines += height
    yield page


def _wrapped(cell: Line, room: float) -> str:
    """Return a cell of a column that wraps. If it needs several lines, each piece of a formula begins a new one."""
    latex = _line(cell, room)
    return r"\raggedright " + (latex if _cell_width(cell) <= room else latex.replace("$; ", r"$;\newline{}"))


def _row(row: Sequence[Line], layout: _Layout) -> str:
    cells = [
        _wrapped(cell, room) if column.startswith("p") else _line(cell, math.inf)
        for cell, column, room in zip(row, layout.columns, layout.rooms, strict=True)
    ]
    # \raggedright gives \\ another meaning. The braces keep a leading [ or * from being read as an argument of it.
    end = r" \tabularnewline" if layout.columns[-1].startswith("p") else r" \\"
    return "{}" * cells[0].lstrip().startswith(("[", "*")) + " & ".join(cells) + end
