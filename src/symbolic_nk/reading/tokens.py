"""From what people type and paste to tokens in ASCII: Unicode's signs, ``^``, and a head such as ``f(u) =``."""

import re
import unicodedata
from itertools import groupby

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import COMPLEX

KEYWORDS = frozenset({"if", "else", "and", "or", "not", "lambda"})
_GREEK = {chr(code): unicodedata.name(chr(code)).split()[-1].lower() for code in range(ord("α"), ord("ω") + 1)}
GREEK_NAMES = frozenset(_GREEK.values())
_SPELLING = str.maketrans(
    _GREEK
    | {"Φ": "Phi", "π": " pi ", "∞": " oo ", "^": "**", "≠": "!=", "{": "(", "}": ")", "∣": "|"}
    | dict.fromkeys("≤⩽≦", "<=")
    | dict.fromkeys("≥⩾≧", ">=")
    | dict.fromkeys("−–‐—", "-")
    | dict.fromkeys("×·⋅∗•∙⊙", "*")
    | dict.fromkeys("÷⁄∕", "/")
)
_USUAL_PARAMETERS = frozenset({"threshold", "step", "power", "linear", "logit"})  # though they name functions
# The heads "Leaky ReLU(u; a) =", "def f(u): return" and "f: u ↦". The one group that matches holds the arguments.
_HEAD = re.compile(
    r"[A-Za-z_]\w*(?:[ -][A-Za-z]\w*)*?\s*[(\[]([^()\[\]]*)[)\]]\s*(?::\s*return\b|:?=(?!=))"
    r"|(?:\w+\s*:\s*)?([A-Za-z]\w*)\s*(?:->|=>|[↦→])"
)
_NUMBER = r"(?:[0-9][0-9_]*(?:\.(?![a-df-zA-DF-Z])[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"""{_NUMBER}|(?:[A-Za-z]|(?<=\.)_)[A-Za-z0-9_]*|'\w*'|"\w*"|\*\*|//|[<>=!]=|\S""")
_ROOT_OF_NAME = r"√\s*([A-Za-z][A-Za-z0-9_]*|[^\W\d])"
_PRINTED_LABEL = re.compile(r"(?m)^\s*\(\w+\): ")  # as PyTorch prints a layer inside another
_STATEMENT_MARKS = re.compile(
    r"^(?:return\b|[A-Za-z_][\w.]*\s*=(?![=>])|(?!x\b)\w+\s*<- )|\\\n|[;,]$|(?<=\))\.$"
)  # as in "y = ...;"
_ENTRYWISE_DOT = re.compile(r"(?<![0-9])\.(?=[*/])")  # MATLAB's, as in x.*x
COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!=", "Eq", "Ne"})
_OPERATORS = COMPARISONS | set("+-*/()[],:=&|~.%") | {"**", "//"}
# Text with two readings, in plain type or in LaTeX, and what to say of it.
_AMBIGUOUS = {
    r"(?:[)}|0-9]|\bx)(?:\s|\\[,;: ]|~)+(\([0-9.]+\))[\s$]*$": "a factor or the equation's number. Add *, or remove it",
    r"(?<![\w^])([0-9]+(?:[¼-¾⅐-⅞]|\\[dt]?frac\{[0-9]+\}\{[0-9]+\}))": "a sum or a product. Add + or *",
    r"(?<![\w.])(e\^-\w+(?:\^\w)?/[0-9])": "a quotient, or have one in its exponent. Add brackets",
    r"\b([A-Za-z]{3,}\^\(\w\))\s*\(": "a power or a derivative. Write a power as f(x)^2",
    r"(?<![\w.])([0-9]+\.[0-9]*f)\b": "a float of C or a product. Leave out the f, or put * before it",
}


def plain_name(name: str) -> str:
    """Return the name under which a parameter is kept: α is ``alpha``, and λ is sympy's ``lamda``."""
    name = unicodedata.normalize("NFKC", name).translate(_SPELLING).strip()
    return "lamda" if name == "lambda" else name


def is_name(token: str) -> bool:
    """Tell whether `token` names a variable, a constant or a function."""
    return (token[:1].isalpha() or token[:1] == "_") and token not in KEYWORDS


def is_letter(name: str) -> bool:
    """Tell whether `name` is a Latin or Greek letter, perhaps with an index."""
    stem = re.split("[_0-9]", name)[0]
    return len(stem) == 1 or stem in GREEK_NAMES


def is_parameter_name(name: str) -> bool:
    """Tell whether `name` without brackets is a parameter, even if there is a function of that name."""
    return is_letter(name) or name in _USUAL_PARAMETERS


def is_number(token: str) -> bool:
    """Tell whether `token` is a numeral."""
    return token.lstrip(".")[:1].isdigit()


def check_text(text: str) -> None:
    """Refuse a formula that is past the limit, or has two readings."""
    if len(text) > limits.FORMULA_LENGTH:
        raise InvalidInput(f"The formula is longer than {limits.FORMULA_LENGTH:,} characters. Shorten it.")
    for pattern, readings in _AMBIGUOUS.items():
        if found := re.search(pattern, text):
            raise InvalidInput(f"{found[1][:40]} is ambiguous: it could be {readings}.")


def with_marked_scripts(text: str) -> str:
    """Write Unicode's raised and lowered characters as LaTeX does: e⁻ˣ is ``e^{-x}``. But α₁ is the name ``α1``."""
    parts = []
    for height, run in groupby(text, lambda character: unicodedata.decomposition(character).partition(" ")[0]):
        part = "".join(run)
        if height in ("<super>", "<sub>"):
            part = unicodedata.normalize("NFKC", part)
            part = f"^{{{part}}}" if height == "<super>" else f"{part} " if part.isdigit() else f"_{part} "
        parts.append(part)
    return "".join(parts)


def tokens_of(text: str) -> list[str]:
    """Split a formula into tokens, in plain spelling."""
    text = re.sub(r"\bS(?=\([0-9]+\))|#.*", "", text)  # sympy's S(1)/2, and comments
    check_text(text)
    tokens = _TOKEN.findall(_in_plain_spelling(text))
    for index, token in enumerate(tokens):
        if not (token.isascii() and (token in _OPERATORS or token[0].isalnum() or len(token) > 1)):
            raise InvalidInput(f"A formula cannot hold the character {token!r}. Write it as in Python or NumPy.")
        if token == "lambda" and (index > 0 or ":" not in tokens):
            tokens[index] = "lamda"
    return tokens


def _in_plain_spelling(text: str) -> str:
    """Write out Unicode's signs, and turn a head such as ``f(u) =`` into a lambda."""
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")  # invisible marks
    if re.search("[⁽⁾]", text):
        raise InvalidInput("A raised bracket could mark a power, a derivative or a layer. Write a power with ^.")
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", with_marked_scripts(text))
    if unclear := re.search(rf"{_ROOT_OF_NAME}\s*(\(|\^|\*\*)", text):
        raise InvalidInput(f"It is unclear how far the root in √{unclear[1][:40]} reaches. Write sqrt with brackets.")
    text = re.sub(rf"{_ROOT_OF_NAME}|√\s*([0-9.]+|\|[^|]*\|)", r"√(\1\2)", text).replace("√", " sqrt")
    text = re.sub(r"([α-ω])(?=[A-Za-zα-ω])", r"\1 ", unicodedata.normalize("NFKC", text))  # αx is α x
    text = re.sub(r"(?<=[A-Za-z])([α-ωΦ])", r" \1", text).translate(_SPELLING).strip()
    text = _STATEMENT_MARKS.sub(" ", _ENTRYWISE_DOT.sub("", _without_labels(text))).strip()
    if re.search(rf"(?<![\w.]){_NUMBER}[jJ]\b", text):
        raise InvalidInput(COMPLEX)
    for last, first in re.findall(r"(\b\w+|\))[ \t]*\n\s*(?=(\w+|\())", text):
        if KEYWORDS.isdisjoint((last, first)):  # A paste from a PDF breaks fractions and exponents into lines.
            raise InvalidInput(f"A line begins with {first[:40]}, and no operator joins it. Write one formula.")
    if head := _HEAD.match(text):
        return f"lambda {(head[1] or head[2] or '').replace(';', ',')}: {text[head.end() :]}"
    return text


def _without_labels(text: str) -> str:
    """Turn the printed form of a ``Sequential`` into the call that makes it."""
    if not _PRINTED_LABEL.search(text):
        return text
    if others := set(re.findall(r"(\w+)\(\s*\n", text)) - {"Sequential"}:
        raise InvalidInput(f"The printed form of {min(others)} does not say what it computes. Paste its class.")
    return re.sub(r"(?<=\))\s*\n", ",", _PRINTED_LABEL.sub("", text))
