"""Plain Unicode prose with formulas in it, as LaTeX that pdflatex takes with amsmath and amssymb.

The texts of the checks mark no formulas. Whatever is not a word, or a label such as D.10, is set as mathematics.
The library's own `prose` would misread these formulas: here φ^(k) is a derivative, and at^α a product.
"""

import re
import unicodedata
from itertools import groupby

from symbolic_nk.document.characters import command, words

_OWN_SIGNS = {"Σ": r"\sum ", "Π": r"\prod ", "′": "'", "″": "''", ",": r",\allowbreak "}
_ACCENTS = {"\u0302": "hat", "\u0303": "tilde", "\u0304": "bar"}
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁽⁾ⁿᵐᵏˢˡⁱʲᴸ", "₀₁₂₃₄₅₆₇₈₉₊₋"
_WORD = re.compile(
    r"(?!cos$|sin$)[A-Za-z][A-Za-zôöüé'’]+([-–/][A-Za-zôöüé'’]+)*"  # a word, or one of the paper's labels:
    r"|[A-G]\.\d+('s)?|\d\.\d|[a-z]\)|i+\)|\d\([a-z]\)|\([a-f]\)"
)
_OPENING, _CLOSING = '(["“', '.,;:?"”)]'
_SIGNS = set("=<>+−≤≥≠∈⇒↦/")


def to_latex(text: str) -> str:
    r"""Return the text with each formula between dollar signs.

    >>> print(to_latex("By Lemma D.8, the RKHS is H^(d/2+s) if σ_b² > 0."))
    By Lemma D.8, the RKHS is $H^{d/2+s}$ if $\sigma _{b}^{2} > 0$.
    """
    tokens, pieces = _tokens(text), list[str]()
    for is_word, run in groupby(range(len(tokens)), key=lambda place: _is_word(tokens, place)):
        joined = " ".join(tokens[place] for place in run)
        pieces += [words(joined)] if is_word else map(_between_dollars, _clauses(joined))
    return " ".join(pieces)


def _clauses(text: str) -> list[str]:
    """Split formulas at the punctuation between them, which is outside all brackets."""
    clauses: list[str] = []
    for piece in re.split(r"(?<=\S[,;.]) ", text):
        if clauses and sum(map(clauses[-1].count, "([{⟨")) > sum(map(clauses[-1].count, ")]}⟩")):
            clauses[-1] += f" {piece}"
        else:
            clauses.append(piece)
    return clauses


def _between_dollars(text: str) -> str:
    formula = text.rstrip('.,;:?"”')
    body = formula.lstrip('"“')
    if not body:
        return words(text)
    return f"{words(formula.removesuffix(body))}${_formula(body)}${words(text[len(formula) :])}"


def _tokens(text: str) -> list[str]:
    """Split at spaces, except inside the brackets of an exponent, an index or a root."""
    tokens: list[str] = []
    for token in text.split():
        if tokens and any(_group_end(tokens[-1], at.end() - 1) is None for at in re.finditer(r"[\^_√]\(", tokens[-1])):
            tokens[-1] += f" {token}"
        else:
            tokens.append(token)
    return tokens


def _is_word(tokens: list[str], place: int) -> bool:
    token = tokens[place]
    if token in ("a", "A", "I"):
        return not _SIGNS & {*tokens[max(place - 1, 0) : place + 2]}
    return bool(_WORD.fullmatch(token.lstrip(_OPENING).rstrip(_CLOSING)) or _WORD.fullmatch(token.rstrip(".,;:")))


def _group_end(text: str, start: int) -> int | None:
    """Return the place after the bracket that closes the one at `start`."""
    depth = 0
    for place in range(start, len(text)):
        depth += {"(": 1, ")": -1}.get(text[place], 0)
        if depth == 0:
            return place + 1
    return None


def _formula(text: str) -> str:
    pieces, scripts, place = [], "", 0
    while place < len(text):
        mark, piece, place = _next_piece(text, place)
        # LaTeX takes one exponent and one index, and primes only before them.
        is_second = (mark in ("^", "_") and mark in scripts) or (mark == "'" and "^" in scripts.replace("'", ""))
        is_second = is_second or (mark in ("^", "'") and "'" in scripts and not scripts.endswith("'"))
        pieces.append("{}" * is_second + piece)
        scripts = ("" if is_second else scripts) + mark if mark else "^_" * piece.isspace()
    return "".join(pieces).strip()


def _next_piece(text: str, place: int) -> tuple[str, str, int]:
    """Return the kind of script that begins at a place, if any, its LaTeX, and the place after it."""
    first, rest = text[place], text[place + 1 :]
    if first == "S" and re.match(r"[¹²]|\^(d|\d|\(d)", rest):
        return "", r"\mathbb{S}", place + 1
    if rest[:1] in _ACCENTS:
        return "", f"\\{_ACCENTS[rest[0]]}{{{_symbol(first)}}}", place + 2
    if first in "^_√":
        end = _group_end(rest, 0) if rest.startswith("(") else None
        short = re.match(r"−?(\d+|[A-Za-z]+(?<!\b[a-z]h)|[^\s(),·/])|[+−]", rest)
        if end or short:
            inner = rest[1 : end - 1] if end else short[0]  # type: ignore[index]
            # A single sign needs no brackets, so those around one are meant: a derivative, or a layer.
            shown = f"({inner})" if end and first == "^" and len(inner) == 1 else inner
            command = r"\sqrt" if first == "√" else first
            return first.strip("√"), f"{command}{{{_formula(shown)}}}", place + 1 + (end or len(inner))
    for mark, characters in (("^", _RAISED), ("_", _LOWERED)):
        if run := re.match(f"[{characters}]+", text[place:]):
            return mark, f"{mark}{{{_formula(unicodedata.normalize('NFKC', run[0]))}}}", place + run.end()
    if name := re.match(r"[A-Za-z]{3,}|(ev|od|He|if|or|in)(?![A-Za-z])", text[place:]):
        return "", rf"\operatorname{{{name[0]}}}", place + name.end()
    return "'" * (first in "′″'"), _symbol(first), place + 1


def _symbol(character: str) -> str:
    latex = command(character)
    return _OWN_SIGNS.get(character, f"{latex} " if latex.startswith("\\") else latex)
