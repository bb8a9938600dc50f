"""Blocks as LaTeX, in ASCII and with no character of their text acting as a command."""

import re
import unicodedata

from symbolic_nk.document.blocks import Block, Heading, Item, Line, Math, Note, Prose, Table, plain, spans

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
_SCRIPT = re.compile(r"([_^])(?:\(([\w+−/ -]+)\)|([A-Za-z0-9]+))", re.ASCII)


def _command(character: str) -> str:
    """Return a character as ASCII for mathematics mode."""
    if character in _COMMANDS:
        return _COMMANDS[character]
    name = unicodedata.name(character, "").split()
    if name[:3] == ["GREEK", "SMALL", "LETTER"] and len(name) == 4:
        return "\\" + name[3].lower()
    if character in "ΓΔΘΞΠΣΥΦΨΩ":
        return "\\" + name[3].capitalize()
    return rf"\mathrm{{U{ord(character):04X}}}"


def ascii_math(latex: str) -> str:
    """Return mathematics with commands in place of the characters that pdflatex does not know."""
    return "".join(c if c.isascii() else f"{_command(c)} " for c in latex)


def _escaped(text: str) -> str:
    def replacement(match: re.Match[str]) -> str:
        if match[1]:
            return rf"${{}}{match[1]}{{{(match[2] or match[3]).replace('_', ' ').replace('−', '-')}}}$"
        return "\\" + match[0] if match[0] in "#$%&_{}" else f"${_command(match[0])}$"

    return re.sub(rf"{_SCRIPT.pattern}|[#$%&_{{}}~<>|\\^]|[^\x00-\x7f]", replacement, text, flags=re.ASCII)


def _latex_line(line: Line) -> str:
    def written(span: str | Math) -> str:
        if isinstance(span, Math):
            return f"${_breakable(ascii_math(span.latex))}$"
        # Other text goes character by character, so that the underscore of a name is not taken for a subscript.
        return _escaped(span) if isinstance(span, Prose) else "".join(map(_escaped, span))

    return "".join(map(written, spans(line)))


def _breakable(latex: str) -> str:
    """Let a line break between the words of a formula."""
    return re.sub(r"\\text\{[a-z ]+\}", lambda match: re.sub(r"\b \b", r" }\\allowbreak\\text{", match[0]), latex)


def latex_block(block: Block) -> str:
    """Return one block."""
    if isinstance(block, Item):
        title, remark, line = map(_latex_line, block[:3])
        formulas = [rf"\[ {ascii_math(formula.latex)} \]" for formula in block.formulas]
        return "\n".join([rf"\noindent\textbf{{{title}}} ({remark}). {line}", *formulas])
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
        else ("r" if kind == "r" else "l")
        for kind, size in columns
    )
