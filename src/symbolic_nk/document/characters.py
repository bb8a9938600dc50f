"""Plain text as LaTeX in ASCII: words, formulas as one types them, and prose that mixes the two.

No character of the text acts as a command.
"""

import re
import unicodedata
from itertools import groupby

_COMMANDS = {
    "−": "-", "·": r"\cdot", "±": r"\pm", "∓": r"\mp", "≅": r"\cong", "≈": r"\approx", "≤": r"\leq",
    "≥": r"\geq", "≠": r"\neq", "∞": r"\infty", "∩": r"\cap", "⊕": r"\oplus", "⊂": r"\subset", "∈": r"\in",
    "↦": r"\mapsto", "↘": r"\searrow", "√": r"\surd", "′": "{}'", "″": "{}''", "…": r"\ldots", "‖": r"\|",
    "×": r"\times", "∘": r"\circ", "§": r"\S", "†": r"\dagger", "‡": r"\ddagger", "°": r"{}^\circ", "ℓ": r"\ell",
    "φ": r"\varphi", "ε": r"\varepsilon", "λ": r"\lambda", "Λ": r"\Lambda", "ο": "o", "ς": r"\varsigma",
    "∂": r"\partial", "∇": r"\nabla", "∫": r"\int", "⟨": r"\langle", "⟩": r"\rangle", "≫": r"\gg", "≪": r"\ll",
    "∗": "*", "⋅": r"\cdot", "÷": r"\div", "⁄": "/", "ϕ": r"\phi", "ϵ": r"\epsilon", "ℝ": r"\mathbb{R}",
    "→": r"\to", "~": r"\sim", "<": "<", ">": ">", "|": "|", "\\": r"\backslash", "^": r"{}^\wedge",
    "∨": r"\vee", "∪": r"\cup", "⊆": r"\subseteq", "∼": r"\sim", "≍": r"\asymp", "≡": r"\equiv", "⋯": r"\cdots",
    "⇒": r"\Rightarrow", "⇔": r"\Leftrightarrow", "⌈": r"\lceil", "⌉": r"\rceil", "ℋ": r"\mathcal{H}",
    "ℕ": r"\mathbb{N}", "ℤ": r"\mathbb{Z}",
}  # fmt: skip
_GREEK = {c: unicodedata.name(c).split()[-1].lower() for c in "αβγδζηθικμνξπρστυχψω"}
_GREEK |= {c: unicodedata.name(c).split()[-1].capitalize() for c in "ΓΔΘΞΠΣΥΦΨΩ"}
_COMMANDS |= {c: "\\" + name for c, name in _GREEK.items()}
_GREEK_NAMES = {*_GREEK.values(), "lambda", "epsilon", "phi"}
_IN_WORDS = {
    "ß": r"{\ss}", "ø": r"{\o}", "Ø": r"{\O}", "æ": r"{\ae}", "Æ": r"{\AE}", "œ": r"{\oe}", "Œ": r"{\OE}",
    "ł": r"{\l}", "Ł": r"{\L}", "ı": r"{\i}", "–": "--", "—": "---", "‘": "`", "’": "'", "“": "``", "”": "''",
    '"': "''", **{c: "\\" + c for c in "#$%&_{}"},
}  # fmt: skip
_ACCENTS = {
    "\u0300": "`", "\u0301": "'", "\u0302": "^", "\u0303": "~", "\u0304": "=", "\u0306": "u", "\u0307": ".",
    "\u0308": '"', "\u030a": "r", "\u030b": "H", "\u030c": "v", "\u0323": "d", "\u0327": "c",
}  # fmt: skip
NO_GLYPH = "U{+}"  # what stands before a code point
_SCRIPT_MARKS = {"<super>": "^", "<sub>": "_"}
_SIGNS = {"<=": r"\leq ", ">=": r"\geq ", "!=": r"\neq ", "==": "=", "oo": r"\infty "}
_LETTER = "[A-Za-zÀ-ÖØ-öø-ž]"
_TOKEN = re.compile(rf"[0-9]*\.?[0-9]+|{_LETTER}{{2,}}[0-9]*(?:_{_LETTER}{{2,}}[0-9]*)*|[<>!=]=|.")
# A word of prose, or a label such as A.5, with its punctuation. Whatever else stands between spaces is a formula.
_WORD = re.compile(rf"""[("']*(?:{_LETTER}(?:{_LETTER}|[-'’])+(?:3/2)?|[aA]|[A-G]\.\d+)[)"'.,;:]*""")


def words(text: str) -> str:
    r"""Return text for text mode.

    >>> print(words("Müller & Søn, 5% of α"))
    M\"{u}ller \& S{\o}n, 5\% of $\alpha$
    """
    text = unicodedata.normalize("NFC", re.sub(r'(?<![^\s(])"', "“", text))
    return "".join(_in_text_mode(character) or f"${command(character)}$" for character in text)


def _in_text_mode(character: str) -> str | None:
    letter, *accents = list(unicodedata.normalize("NFD", character))
    if character in _IN_WORDS or (character.isascii() and character not in _COMMANDS):
        return _IN_WORDS.get(character, character)
    if letter.isascii() and letter.isalpha() and all(accent in _ACCENTS for accent in accents):
        return "".join(f"\\{_ACCENTS[accent]}{{" for accent in reversed(accents)) + letter + "}" * len(accents)
    return None


def command(character: str) -> str:
    """Return a character for mathematics mode. One that pdflatex has no glyph for shows as its code point."""
    if character in _COMMANDS or character in "#$%&_{}":
        return _COMMANDS.get(character, "\\" + character)
    if character.isascii():
        return character
    if text := _in_text_mode(character):
        return rf"\text{{{text}}}"
    if (plain := unicodedata.normalize("NFKC", character)) == character:
        return rf"\mathrm{{[{NO_GLYPH}{ord(character):04X}]}}"
    latex, mark = " ".join(map(command, plain)), _script_mark(character)
    return f"{{}}{mark}{{{latex}}}" if mark else latex


def _script_mark(character: str) -> str:
    """Return the caret for a raised character such as ², the underscore for a lowered one, and otherwise nothing."""
    return _SCRIPT_MARKS.get(unicodedata.decomposition(character).partition(" ")[0], "")


def in_ascii(latex: str) -> str:
    """Return mathematics with commands in place of the characters that pdflatex does not know."""
    return "".join(c if c.isascii() else f"{command(c)} " for c in latex)


def typed(text: str) -> str:
    r"""Return a formula, as it is typed or printed, for mathematics mode. It keeps the writer's own names and order.

    >>> print(typed("x*tanh(alpha*x**(3/2))"))
    x\,\mathrm{tanh}(\alpha \,x^{3/2})
    """
    runs = ((mark, "".join(run)) for mark, run in groupby(text.replace("**", "^"), _script_mark))
    text = "".join(f"{mark}({unicodedata.normalize('NFKC', run)})" if mark else run for mark, run in runs)
    return _formula(_TOKEN.findall(re.sub(r"\s+", " ", text).replace(" * ", "*").replace(" ^ ", "^")))


def _formula(tokens: list[str]) -> str:
    latex, scripts, place = "", "", 0
    while place < len(tokens):
        token, rest = tokens[place], tokens[place + 1 :]
        if token in "^_" and (size := _operand_size(rest, token)):
            operand = rest[1 : size - 1] if rest[0] == "(" and _group_size(rest) == size else rest[:size]
            scripts, base = ("", "{}") if token in scripts or not latex else (scripts, "")  # LaTeX takes one of each.
            latex, scripts, place = latex + f"{base}{token}{{{_formula(operand)}}}", scripts + token, place + size
        elif token in ("sqrt", "√") and (size := _group_size(rest)):
            latex, scripts, place = latex + rf"\sqrt{{{_formula(rest[1 : size - 1])}}}", "", place + size
        else:
            latex += _token(tokens[place - 1] if place else "", token, rest[0] if rest else "")
            scripts = "^_" if token in " '′″^*" else ""
        place += 1
    return latex


def _operand_size(tokens: list[str], mark: str) -> int:
    """Count the tokens of an exponent or an index: a signed number, a name, a call or a bracket, and its own power."""
    size = int(mark == "^" and len(tokens) > 1 and tokens[0] in "-−+")
    if tokens[size : size + 1] == ["("]:
        size += _group_size(tokens[size:])
    elif tokens[size:] and tokens[size][-1].isalnum():
        size += 1 + (mark == "^" and _is_name(tokens[size])) * _group_size(tokens[size + 1 :])
    else:
        return 0
    is_tower = size and mark == "^" and tokens[size : size + 1] == ["^"]
    return size + 1 + _operand_size(tokens[size + 1 :], mark) if is_tower else size


def _group_size(tokens: list[str]) -> int:
    """Count the tokens up to the bracket that closes the first, or return 0."""
    depth = 0
    for size, token in enumerate(tokens, 1):
        depth += (token == "(") - (token == ")")
        if depth <= 0:
            return size if size > 1 else 0
    return 0


def _is_name(token: str) -> bool:
    return len(token) > 1 and token[0].isalpha()


def _token(before: str, token: str, after: str) -> str:
    if token == " ":  # Signs bring their own space.
        is_between_words = _is_name(before) or _is_name(after)
        is_needed = (before[-1:].isalnum() or before in ")]…") and (after[:1].isalnum() or after in "([")
        return (r"\ " if is_between_words else r"\,") * is_needed
    if token == "*":
        return r"\," if after[:1].isalpha() or after == "(" else r"\cdot " if after.strip() else "*"
    if token == "S" and after == "^":
        return r"\mathbb{S}"
    if token in _GREEK_NAMES:
        return f"\\{token} "
    if _is_name(token) and token not in _SIGNS:  # Its accents are left to `in_ascii`, as matplotlib needs none.
        return r"\mathrm{" + token.replace("_", r"\_") + "}"
    if len(token) > 1:
        return _SIGNS.get(token, token)
    return "{}'" if token == "'" else command(token) + " " * (token in _COMMANDS)


def prose(text: str) -> str:
    r"""Return sentences for text mode, with each run of what is no word set as a formula.

    >>> print(prose("By Lemma A.5, K_l is ε^β."))
    By Lemma A.5, $K_{l}$ is $\varepsilon ^{\beta }$.
    """
    pieces = []
    for is_word, run in groupby(text.split(), lambda token: bool(_WORD.fullmatch(token))):
        joined = " ".join(run)
        formula = "" if is_word else joined.rstrip(".,;:")
        pieces.append(f"${in_ascii(typed(formula))}$" * bool(formula) + words(joined[len(formula) :]))
    return " ".join(pieces)
