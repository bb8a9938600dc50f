"""Blocks as LaTeX, in ASCII and with no character of their text acting as a command."""

import re
import unicodedata

from symbolic_nk.document.blocks import Block, Line, Math, Paragraph, Prose, Step, Table, plain, spans

PREAMBLE = r"""\documentclass{article}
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


def _command(character: str) -> str:
    """Return a character as ASCII for mathematics mode."""
    return _COMMANDS.get(character) or _GREEK.get(character) or rf"\mathrm{{U{ord(character):04X}}}"


def ascii_math(latex: str) -> str:
    """Return mathematics with commands in place of the characters that pdflatex does not know."""
    return "".join(c if c.isascii() else f"{_command(c)} " for c in latex)


def _escaped(special: re.Match[str]) -> str:
    if special[1]:
        return rf"${{}}{special[1]}{{{(special[2] or special[3]).replace('_', ' ').replace('−', '-')}}}$"
    return "\\" + special[0] if special[0] in "#$%&_{}" else f"${_command(special[0])}$"


def _latex_line(line: Line) -> str:
    def written(span: str | Math) -> str:
        if isinstance(span, Math):
            return f"${_breakable(ascii_math(span.latex))}$"
        # Other text goes character by character, so that the underscore of a name is not taken for a subscript.
        return "".join(_SPECIAL.sub(_escaped, part) for part in ([span] if isinstance(span, Prose) else span))

    return "".join(map(written, spans(line)))


def _breakable(latex: str) -> str:
    """Let a line break between the words of a formula."""
    return re.sub(r"\\text\{[a-z ]+\}", lambda match: re.sub(r"\b \b", r" }\\allowbreak\\text{", match[0]), latex)


def latex_block(block: Block) -> str:
    """Return one block."""
    if isinstance(block, Step):
        title, uses, text = (_latex_line(Prose(part)) for part in block[:3])
        formulas = [rf"\[ {ascii_math(equation.written().latex)} \]" for equation in block.equations]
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
