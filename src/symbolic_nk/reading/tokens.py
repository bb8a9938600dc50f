"""From what people type and paste to Python's syntax: Unicode, ``^``, ``2x``, ``|x|``."""

import re
import unicodedata
from collections.abc import Callable

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import COMPLEX, TOO_DEEP

KEYWORDS = frozenset({"if", "else", "and", "or", "not", "lambda"})
_GREEK = {chr(code): unicodedata.name(chr(code)).split()[-1].lower() for code in range(ord("α"), ord("ω") + 1)}
GREEK_NAMES = frozenset(_GREEK.values())
_SPELLING = str.maketrans(
    _GREEK
    | {"Φ": "Phi", "π": " pi ", "∞": " oo ", "^": "**", "≤": "<=", "≥": ">=", "≠": "!=", "{": "(", "}": ")"}
    | dict.fromkeys("−–‐", "-")
    | dict.fromkeys("×·⋅∗", "*")
    | dict.fromkeys("÷⁄", "/")
)
_USUAL_PARAMETERS = frozenset({"threshold", "step", "power", "linear", "logit"})  # though they name functions
_DEFINITION = re.compile(r"(?:def\s+)?\w+\s*\(([^()]*)\)\s*(?::\s*return\b|:?=(?!=))")
_NUMBER = r"(?:[0-9][0-9_]*(?:\.(?![a-df-zA-DF-Z])[0-9]*)?|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_TOKEN = re.compile(rf"""{_NUMBER}|(?:[A-Za-z]|(?<=\.)_)[A-Za-z0-9_]*|'\w*'|"\w*"|\*\*|//|[<>=!]=|\S""")
_POWER_OF_FUNCTION = re.compile(
    r"(?i)(?<![a-z_.])((?:sin|cos|tan|sec)h?|erf|relu)\s*\*\*\s*([0-9]+|\([0-9]+\))\s*(\((?:[^()]|\([^()]*\))*\))"
)
_ROOT_OF_NAME = r"√\s*([A-Za-z][A-Za-z0-9_]*|[^\W\d])"
_PRINTED_LABEL = re.compile(r"(?m)^\s*\(\w+\): ")  # as PyTorch prints a layer inside another
_STATEMENT_MARKS = re.compile(r"^(?:return\b|[\w.]+\s*=(?!=))|\\\n|[;,]$")  # as in "y = ...;"
UNMATCHED = "The formula's brackets or bars do not match. Check each ( ) and | |."
_COMPARISONS = frozenset({"<", ">", "<=", ">=", "==", "!=", "Eq", "Ne"})
_OPERATORS = _COMPARISONS | set("+-*/()[],:=&|~.%") | {"**", "//"}


def plain_name(name: str) -> str:
    """Return the name under which a parameter is kept: α is ``alpha``, and λ is sympy's ``lamda``."""
    name = unicodedata.normalize("NFKC", name).translate(_SPELLING)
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


def check_length(text: str) -> None:
    """Refuse a formula that is past the limit."""
    if len(text) > limits.FORMULA_LENGTH:
        raise InvalidInput(f"The formula is longer than {limits.FORMULA_LENGTH:,} characters. Shorten it.")


def tokens_of(text: str) -> list[str]:
    """Split a formula into tokens, in plain spelling."""
    check_length(text)
    tokens = _TOKEN.findall(_in_plain_spelling(text))
    for index, token in enumerate(tokens):
        if not (token.isascii() and (token in _OPERATORS or token[0].isalnum() or len(token) > 1)):
            raise InvalidInput(f"A formula cannot hold the character {token!r}. Write it as in Python or NumPy.")
        if token == "lambda" and (index > 0 or ":" not in tokens):
            tokens[index] = "lamda"
    return tokens


def _in_plain_spelling(text: str) -> str:
    """Write out Unicode's signs, and turn a head such as ``f(u) =`` into a lambda."""
    text = re.sub(r"\bS(?=\([0-9]+\))|#.*", "", text)  # sympy's S(1)/2, and comments
    text = "".join(character for character in text if unicodedata.category(character) != "Cf")  # invisible marks
    text = re.sub("[⁻⁰¹²³⁴-⁹]+", r"**(\g<0>)", text)
    text = re.sub("[¼-¾⅐-⅞]", r"(\g<0>)", text)
    if unclear := re.search(rf"{_ROOT_OF_NAME}\s*(\(|\^|\*\*)", text):
        raise InvalidInput(f"It is unclear how far the root in √{unclear[1][:40]} reaches. Write sqrt with brackets.")
    text = re.sub(rf"{_ROOT_OF_NAME}|√\s*([0-9.]+|\|[^|]*\|)", r"√(\1\2)", text).replace("√", " sqrt")
    text = re.sub(r"([α-ω])(?=[A-Za-zα-ω])", r"\1 ", unicodedata.normalize("NFKC", text))  # αx is α x
    text = re.sub(r"(?<=[A-Za-z])([α-ωΦ])", r" \1", text).translate(_SPELLING).strip()
    text = _STATEMENT_MARKS.sub(" ", _without_labels(text)).strip()
    if re.search(rf"(?<![\w.]){_NUMBER}[jJ]\b", text):
        raise InvalidInput(COMPLEX)
    text = _POWER_OF_FUNCTION.sub(r"(\1\3**\2)", text)  # sin^2(x)
    if definition := _DEFINITION.match(text):
        return f"lambda {definition[1]}: {text[definition.end() :]}"
    return text


def _without_labels(text: str) -> str:
    """Turn the printed form of a ``Sequential`` into the call that makes it."""
    if not _PRINTED_LABEL.search(text):
        return text
    if others := set(re.findall(r"(\w+)\(\s*\n", text)) - {"Sequential"}:
        raise InvalidInput(f"The printed form of {min(others)} does not say what it computes. Paste its class.")
    return re.sub(r"(?<=\))\s*\n", ",", _PRINTED_LABEL.sub("", text))


def _check_product(before: list[str], factor: str, variable: str | None) -> None:
    """Refuse a product without a sign that may be part of an exponent, as in e^-2x."""
    *base, exponent = [token for token in before[-4:] if token not in ("+", "-")]
    has_constant_base = len(base) > 1 and base[-1] == "**" and (base[-2] in ("e", "E") or is_number(base[-2]))
    if has_constant_base and exponent != variable:
        raise InvalidInput(
            f"The power is ambiguous: it is unclear whether {factor} is part of the exponent before it. "
            "Add brackets, as in e^(-2x) or (e^-2)x."
        )


def python_tokens(tokens: list[str], is_called: Callable[[list[str], int], bool], variable: str | None) -> list[str]:
    """Write out products and absolute values. `variable` is the name that the variable has in the text.

    ``is_called(tokens, i)`` tells whether the bracket at `i` holds arguments, and not a factor.
    """
    out: list[str] = []
    groups: list[int] = []  # where in `out` each open bracket or bar begins
    dividing: set[int] = set()  # the depths of brackets at which a denominator is being read
    closed_comparison = False  # After (x > 0), a bar may mean "or".
    for index, token in enumerate(tokens):
        after_operand = bool(out) and (out[-1] in (")", "]") or is_name(out[-1]) or is_number(out[-1]))
        in_bars = bool(groups) and out[groups[-1]] == "abs"
        if token in (")", "]") or (token == "|" and after_operand and in_bars):
            if not groups or in_bars != (token == "|"):
                raise InvalidInput(UNMATCHED)
            dividing.discard(len(groups))
            closed_comparison = not _COMPARISONS.isdisjoint(out[max(groups.pop() - 1, 0) :])
            out.append(")" if token == "|" else token)
            continue
        if token == "|" and closed_comparison and tokens[index + 1 : index + 2] in (["("], ["~"], ["Eq"], ["Ne"]):
            out.append(token)
            continue
        closed_comparison = False
        if after_operand and (is_name(token) or token == "|" or (token == "(" and not is_called(tokens, index))):
            if len(groups) in dividing:
                raise InvalidInput(
                    f"It is unclear whether {token} is part of the denominator before it. "
                    "Add brackets, as in (1/2)x or 1/(2x)."
                )
            _check_product(out, token, variable)
            out.append("*")
        elif token == "/":
            dividing.add(len(groups))
        elif after_operand and token not in ("**", "(", "."):
            dividing.discard(len(groups))
        if token in ("(", "[", "|"):
            groups.append(len(out))
            if len(groups) > limits.FORMULA_NESTING:
                raise InvalidInput(TOO_DEEP)
        out += ["abs", "("] if token == "|" else [token]
    if groups:
        raise InvalidInput(UNMATCHED)
    return out
