"""LaTeX as a row of characters, commands, words, groups and cases. pylatexenc parses it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.tokens import check_text, with_marked_scripts


@dataclass
class Group:
    """What stands in braces."""

    atoms: list[Any]


@dataclass
class Cases:
    """The contents of an environment with a row for each case."""

    atoms: list[Any]


@dataclass
class Word:
    """Several letters that are one name or one word of prose."""

    text: str


def _commands(names: str, meaning: str = "") -> dict[str, str]:
    return {f"\\{name}": meaning for name in names.split()}


_SAME_AS = {
    **_commands(", ; : ! > displaystyle textstyle limits nolimits nonumber notag rm it bf left right middle boxed"),
    **_commands(" ".join(size + side for size in ("big", "Big", "bigg", "Bigg") for side in ("", "l", "r"))),
    **_commands("cdot times ast odot", "*"),
    **_commands("le leq leqslant", "≤"),
    **_commands("ge geq geqslant", "≥"),
    **_commands("ne neq", "≠"),
    **_commands("vert mid |", "|"),
    **_commands("coloneq coloneqq triangleq equiv doteq", "="),
    **_commands("dfrac tfrac cfrac nicefrac", "\\frac"),
    **_commands("simeq", "\\approx"),
    **_commands("cr", "\\\\"),
    **_commands("qquad", "\\quad"),
    **_commands("land wedge", "\\and"),
    **_commands("lor vee", "\\or"),
    **{"\\ ": "", "~": "", "\\lt": "<", "\\gt": ">", "\\div": "/", "\\lbrace": "\\{", "\\rbrace": "\\}"},
    **{"\\lbrack": "[", "\\rbrack": "]", "\\varepsilon": "\\epsilon", "\\vartheta": "\\theta", "\\varphi": "\\phi"},
    **{"\\lVert": "\\lvert", "\\rVert": "\\rvert"},
}
_UPRIGHT = frozenset(
    _commands("text textrm textit textbf textsc texttt textnormal mbox operatorname mathrm mathop mathsf mathtt mathit")
)
_CASES = frozenset({"cases", "dcases", "rcases"})
_TABLES = frozenset({"array", "matrix", "aligned", "align", "alignedat"})
BEFORE_A_CONDITION = frozenset({"if", "for", "when", "where"})
OTHERWISE = frozenset({"otherwise", "else", "elsewhere", "other", "ow"})
PROSE = BEFORE_A_CONDITION | OTHERWISE | {"and", "or", "with"}
# In upright type a hyphen joins two words, as in Leaky-ReLU. Beside a single letter it is a minus.
_UPRIGHT_RUN = re.compile(r"[A-Za-z]\w*(?:(?<=\w\w)-[A-Za-z]\w+)*|\S")
_ITALIC_RUN = re.compile(r"[A-Za-z]+(?:6(?=\())?|[<>]=|\S")  # The 6 is that of ReLU6.
# These are left out together with their first argument.
_WITHOUT_MEANING = frozenset(_commands("label tag hspace color textcolor stackrel overset"))
_SIGNS_OF_LATEX = re.compile(r"\\[^\n]|\$|_\{|[)\]]_\+|\^\{\+\}|[\w)\]}][_^]\+(?![\w(])")
_ON_ALL_REALS = re.compile(r"(?:,|\\q?quad|\\forall)(?:\s|\\q?quad|\\forall|\\[ ,;])*\w\s*\\in\s*\\mathbb ?(?:\{R\}|R)")
_TABLE_IN_BRACES = re.compile(r"(\\\{\s*)\{(\s*\\begin\{(\w+)\}.*?\\end\{\3\}\s*)\}", re.DOTALL)  # as MathType writes
_ESCAPED_BY_PYTHON = re.compile("[\a\b\f\v]|\t(?:anh|ext|imes|frac)|\right")


def is_prose(atom: Any) -> bool:
    """Tell whether `atom` is a word that introduces or joins conditions."""
    return isinstance(atom, Word) and atom.text in PROSE


def is_latex(text: str) -> bool:
    """Tell LaTeX from a formula in plain text."""
    if _ESCAPED_BY_PYTHON.search(text):
        raise InvalidInput("Python has replaced a backslash in the text. Write LaTeX as a raw string: r'\\frac{x}{2}'.")
    return bool(_SIGNS_OF_LATEX.search(with_marked_scripts(re.sub("#.*", "", text))))


def atoms_of(text: str, is_function: Callable[[str], bool]) -> list[Any]:
    """Return the atoms of `text`, without its spacing and with one spelling for each command."""
    from pylatexenc.latexwalker import LatexWalker, LatexWalkerError
    from pylatexenc.macrospec import LatexContextDb

    if "\\" not in text.replace("\\\\", ""):  # A string of JSON or Python has doubled each backslash.
        text = text.replace("\\\\", "\\")
    check_text(text)
    if number := re.search(r"(?<![\w^])[\d.]+e-?\d+", text):
        raise InvalidInput(f"In LaTeX, {number[0][:40]} is ambiguous. Write a power of 10, or put spaces around e.")
    text = _ON_ALL_REALS.sub("", with_marked_scripts(text)).replace("o.w.", "otherwise")
    text = re.sub(r"\\(l|r)(?:eft|ight)\s*(?:\||\\vert\b)", r"\\\1vert ", text)  # These bars say which way they face.
    text = re.sub(r"(?<=\w)\\_(?=\w)", "_", text).replace("−", "-")  # as in \text{max\_val}
    text = _TABLE_IN_BRACES.sub(r"\1\2", text)
    try:
        # In an empty context no command takes arguments. `formulas.py` settles which atoms belong to one.
        nodes = LatexWalker(text, LatexContextDb(), tolerant_parsing=False).get_latex_nodes()[0]
    except LatexWalkerError:
        raise InvalidInput("The LaTeX is not complete. Check its braces, its $ signs and each \\begin.") from None
    return _Atoms(is_function).of(nodes)


class _Atoms:
    """Flattens the parser's nodes to characters, commands, words, groups and cases."""

    def __init__(self, is_function: Callable[[str], bool]) -> None:
        self.is_function = is_function

    def of(self, nodes: Iterable[Any], is_upright: bool = False) -> list[Any]:
        atoms: list[Any] = []
        command = ""  # one that acts on the next node
        for node in nodes:
            kind = type(node).__name__
            if kind == "LatexMacroNode":
                command = f"\\{node.macroname}"
                if command not in (*_UPRIGHT, *_WITHOUT_MEANING):
                    atoms.append(_SAME_AS.get(command, command))
                continue
            if kind == "LatexCharsNode":
                chars = node.chars
                if command in ("\\left", "\\right"):
                    chars = chars.lstrip().removeprefix(".")
                elif command == "\\\\":
                    chars = re.sub(r"^\[\s*-?[\d.]+\s*[a-z]{2}\s*\]", "", chars)
                elif command == "\\operatorname" and chars.strip() == "*":
                    continue
                atoms += self._characters(chars, is_upright or command == "\\rm")
            elif kind == "LatexGroupNode" and command in _UPRIGHT:
                atoms += self._joined(self.of(node.nodelist, is_upright=True), is_one_text=True)
            elif kind == "LatexGroupNode" and command not in _WITHOUT_MEANING:
                inner = self.of(node.nodelist, is_upright)
                is_word = len(inner) == 1 and isinstance(inner[0], Word) and atoms[-1:] not in (["_"], ["^"])
                atoms.append(inner[0] if is_word or inner == ["="] else Group(inner))
            elif kind == "LatexMathNode":
                atoms += self.of(node.nodelist)
            elif kind == "LatexEnvironmentNode":
                self._add_environment(atoms, node.environmentname.rstrip("*"), self.of(node.nodelist))
            command = ""
        return self._joined([atom for atom in atoms if atom != ""], is_one_text=False)

    def _joined(self, atoms: list[Any], is_one_text: bool) -> list[Any]:
        """Join the words of a known name, such as Leaky ReLU, and in one text those of an unknown one too."""
        joined = atoms[:1]
        for atom in atoms[1:]:
            words = [word.text for word in (joined[-1], atom) if isinstance(word, Word) and not is_prose(word)]
            is_known = words[1:] and self.is_function("_".join(words))
            if is_known or (words[1:] and is_one_text and not self.is_function(words[0])):
                joined[-1] = Word("_".join(words))
            else:
                joined.append(atom)
        return joined

    def _add_environment(self, atoms: list[Any], name: str, inner: list[Any]) -> None:
        if name in ("array", "alignedat"):
            inner = inner[1:]  # the layout of the columns
        if name in _TABLES and [atom for atom in atoms if atom != ""][-1:] == ["\\{"]:
            del atoms[len(atoms) - 1 - atoms[::-1].index("\\{")]
            name = "cases"
        atoms += [Cases(inner)] if name in _CASES else inner

    def _characters(self, chars: str, is_upright: bool) -> list[Any]:
        atoms: list[Any] = []
        for match in (_UPRIGHT_RUN if is_upright else _ITALIC_RUN).finditer(chars):
            run = match[0]
            if not run[1:]:
                atoms.append(_SAME_AS.get(run, run))
            elif run in ("<=", ">="):
                atoms.append({"<=": "≤", ">=": "≥"}[run])
            elif is_upright or run in PROSE:
                atoms.append(Word(run.lower() if run.lower() in PROSE else run.replace("-", "_")))
            else:
                atoms += self._letters(run, chars[match.end() :].lstrip().startswith("("))
        return atoms

    def _letters(self, run: str, is_called: bool) -> list[Any]:
        """Split letters into factors, but keep the name of a function that lacks its backslash: xtanh(x)."""
        for start in range(min(len(run) - 1, 3)):
            if self.is_function(run[start:]) and (is_called or len(run) - start > 2):
                return [*run[:start], Word(run[start:])]
        return [Word(run)] if len(run) > 3 or (is_called and len(run) > 2 and "x" not in run) else list(run)
