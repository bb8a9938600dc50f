"""A derivation, step by step, as plain text, Markdown and LaTeX."""

import re
import unicodedata
from dataclasses import dataclass
from typing import Any, NamedTuple

import sympy

from symbolic_nk.algebra.series.printing import as_latex, as_text


class Equation(NamedTuple):
    """A displayed line: its left side as text and as LaTeX, a relation, and its right side.

    `value` is a sympy expression or an object that typesets itself, such as a series.
    With an empty left side, the value stands alone.
    """

    text: str
    latex: str
    value: Any
    relation: str = "="

    def as_text(self) -> str:
        """Return the line as plain text."""
        value = as_text(self.value) if isinstance(self.value, sympy.Expr) else str(self.value)
        relation = ":" if self.relation == ":" else f" {self.relation}"
        return f"{self.text}{relation} {value}" if self.text else value

    def as_latex(self) -> str:
        """Return the line as LaTeX for mathematics mode."""
        if isinstance(self.value, sympy.Expr) or not hasattr(self.value, "_repr_latex_"):
            value = as_latex(sympy.S(self.value, strict=True))
        else:
            value = self.value._repr_latex_().strip("$")
        line = f"{self.latex} {self.relation} {value}" if self.latex else value
        return ascii_math(line)


class Step(NamedTuple):
    """One step: a title, the statement of the paper that it `uses`, plain prose, and its equations."""

    title: str
    uses: str
    text: str
    equations: tuple[Equation, ...] = ()


@dataclass(frozen=True, repr=False)
class Derivation:
    """The working behind a kernel's decay, RKHS and path smoothness.

    It prints as plain text and typesets in a notebook; `markdown` and `latex` give it for pasting.
    """

    title: str
    steps: tuple[Step, ...]

    def markdown(self) -> str:
        """Return the derivation in Markdown, with ``$$`` around its equations."""
        blocks = [f"**{prose_markdown(self.title)}**"]
        for number, step in enumerate(self.steps, 1):
            title, uses, text = map(prose_markdown, step[:3])
            blocks.append(f"**{number}. {title}** ({uses}). {text}")
            blocks += [f"$$\n{equation.as_latex()}\n$$" for equation in step.equations]
        return "\n\n".join(blocks) + "\n"

    def latex(self) -> str:
        """Return the derivation as a piece of a LaTeX document, which needs amsmath and amssymb."""
        lines = [rf"\noindent\textbf{{{prose_latex(self.title)}}}", r"\begin{enumerate}"]
        for step in self.steps:
            title, uses, text = map(prose_latex, step[:3])
            lines.append(rf"\item \textbf{{{title}}} ({uses}). {text}")
            lines += [rf"\[ {equation.as_latex()} \]" for equation in step.equations]
        return "\n".join([*lines, r"\end{enumerate}"]) + "\n"

    def __repr__(self) -> str:
        lines = [self.title]
        for number, step in enumerate(self.steps, 1):
            lines += ["", f"{number}. {step.title} ({step.uses})", f"   {step.text}"]
            lines += [f"     {equation.as_text()}" for equation in step.equations]
        return "\n".join(lines)

    _repr_markdown_ = markdown
    _repr_latex_ = latex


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


def prose_latex(text: str) -> str:
    """Return prose as ASCII LaTeX in which no character of it can act as a command."""

    def escaped(match: re.Match[str]) -> str:
        if match[1]:
            return rf"${{}}{match[1]}{{{(match[2] or match[3]).replace('_', ' ').replace('−', '-')}}}$"
        return "\\" + match[0] if match[0] in "#$%&_{}" else f"${_command(match[0])}$"

    return re.sub(rf"{_SCRIPT.pattern}|[#$%&_{{}}~<>|\\^]|[^\x00-\x7f]", escaped, text, flags=re.ASCII)


def prose_markdown(text: str) -> str:
    """Return prose in which no character can act as Markdown or HTML."""
    return re.sub(r"[\\`*_\[\]<>$&~|]", lambda match: "\\" + match[0], text)
