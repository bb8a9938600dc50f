"""From the tokens of a formula to those of Python: ``2x``, ``|x|``, ``sin^2(x)``, ``tanh[x]`` and ``hard tanh(x)``.

Where a notation has two usual readings, it is refused.
"""

import re
from collections.abc import Callable, Collection
from itertools import accumulate, takewhile

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import TOO_DEEP
from symbolic_nk.reading.tokens import COMPARISONS, GREEK_NAMES, is_letter, is_name, is_number, is_parameter_name

IsFunction = Callable[[str], bool]

UNMATCHED = "The formula's brackets or bars do not match. Check each ( ) and | |."
UNCLEAR_BARS = "It is unclear which bars belong together. Write abs(...) for each pair."
POWER_OF_SIGMA = "A power of σ before a bracket could be a parameter or the sigmoid. Write σ(u)^2, or add ·."
# Before a bracket, papers use these letters for functions, such as a step or a density, more than for factors.
USUAL_FUNCTIONS = frozenset({"phi", "psi", "Psi", "theta", "Theta", "Gamma", "zeta", "F", "G", "H", "S", "U"})
_DEPTH_CHANGE = {"(": 1, "[": 1, ")": -1, "]": -1}
_SIMPLE_EXPONENT = re.compile(r"(- )?[\w.]+|\( (- )?[\w.]+( / \w+)? \)")


def closing(tokens: list[str], opening: int) -> int:
    """Return the index of the bracket that closes the one at `opening`."""
    depths = accumulate(_DEPTH_CHANGE.get(token, 0) for token in tokens[opening:])
    for index, depth in enumerate(depths, opening):
        if depth == 0:
            return index
    raise InvalidInput(UNMATCHED)


def function_or_factor(name: str) -> InvalidInput:
    """Return the error for a letter before a bracket that has both readings."""
    return InvalidInput(f"{name} could be a function or a factor. Write the function out, or put * before its bracket.")


def power_of_function(name: str, power: str, is_function: IsFunction) -> tuple[str, str]:
    """Return the function and the exponent that ``name^power(u)`` stands for. The power −1 marks an inverse."""
    if name.lower() == "exp" and power != "1":
        raise InvalidInput("A power of exp is ambiguous. Write exp(u) or e^u.")
    if power.strip("( )") != "- 1":
        return name, power
    if not is_function(f"a{name}"):
        raise InvalidInput(f"{name}^(-1) could be an inverse or a reciprocal. Write it out.")
    return f"a{name}", "1"


def with_plain_calls(tokens: list[str], is_function: IsFunction, variable: str | None) -> list[str]:
    """Write each call as one name and round brackets."""
    tokens = list(tokens)
    is_code = "." in tokens
    for index in reversed(range(len(tokens))):  # From the right, so that a change moves nothing that is still to come.
        name, after = tokens[index], tokens[index + 1 : index + 4]
        if name == "[" and not is_code:
            end = closing(tokens, index)
            if _is_round(tokens[index - 1] if index else "", tokens[index + 1 : end], variable):
                tokens[index], tokens[end] = "(", ")"
        elif is_name(name) and "." not in tokens[max(index - 1, 0) : index]:
            second = after[after[:1] == ["-"] :]
            if len(name) > 2 and second[1:2] == ["("] and is_name(second[0]) and is_function(name + second[0]):
                tokens[index : tokens.index("(", index)] = [f"{name}_{second[0]}"]  # Leaky ReLU(x)
            elif after[:1] == ["**"] and is_function(name) and (name == "sigma" or not is_parameter_name(name)):
                _move_power(tokens, index, is_function)
    return tokens


def _is_round(before: str, inside: list[str], variable: str | None) -> bool:
    """Tell square brackets that stand for round ones from a list and from an index."""
    depths = accumulate(_DEPTH_CHANGE.get(token, 0) for token in inside)
    if (",", 0) in zip(inside, depths, strict=True):
        return before.lower() in ("max", "min") and variable in inside
    return variable in inside or (len(inside) > 1 and not is_name(before) and before not in ("=", "(", ","))


def _move_power(tokens: list[str], index: int, is_function: IsFunction) -> None:
    """Turn the ``sin^2(x)`` at `index` into ``(sin(x)^2)``."""
    start = next((i for i in range(index + 3, len(tokens)) if tokens[i] == "("), index)
    if not _SIMPLE_EXPONENT.fullmatch(power := " ".join(tokens[index + 2 : start])):
        return
    end = closing(tokens, start) + 1
    if tokens[index] == "sigma" and end - start > 3:
        raise InvalidInput(POWER_OF_SIGMA)
    name, power = power_of_function(tokens[index], power, is_function)
    tokens[index:end] = ["(", name, *tokens[start:end], "**", *power.split(), ")"]


def check_lost_marks(tokens: list[str], is_function: IsFunction, variable: str, declared: Collection[str]) -> None:
    """Refuse what is left of ``x²``, ``e^-x``, ``a·x`` and ``sin(x)`` once a paste or haste has dropped their marks."""
    is_indexed = not {"x0", "x1"}.isdisjoint(tokens)
    for index, word in enumerate(tokens):
        before, after = tokens[index - 1] if index else "", "".join(tokens[index + 1 : index + 2])
        if not is_name(word) or word in declared or is_function(word) or before == "." or after in ("(", "=", "."):
            continue
        if word == "e":
            rest = tokens[index + 1 + (after == "-") :]
            if rest[:1] != ["*"] and variable in takewhile(lambda u: u == "*" or is_name(u) or is_number(u), rest):
                raise InvalidInput(f"Has e lost its exponent? Write e^(-{variable}), or exp(1) for the number alone.")
        elif (power := re.fullmatch(f"([a-z]?{variable})([2-9])", word)) and not is_indexed:
            raise InvalidInput(f"{word} is ambiguous: is it a power? Write {power[1]}^{power[2]}, or use another name.")
        elif (stem := word.removesuffix(variable)) != word and is_function(stem) and not is_letter(stem):
            raise InvalidInput(f"Is {word} a call? Write {stem}({variable}), or use another name.")
        elif product := _as_product(word, variable) or (after == "**" and _as_product(word, "e")):
            raise InvalidInput(f"Is {word} a product? Write {product}, or use another name.")


def _as_product(word: str, letter: str) -> str | None:
    """Return ``a*x`` if `word` is `letter` and one more, as ``ax``, ``xa``, ``w0x`` and ``betax`` are."""
    found = re.fullmatch(rf"([A-Za-z]+(?:_?[0-9]+)?)({letter})|({letter})([a-z])", word)
    factors = [factor for factor in found.groups() if factor] if found and word not in GREEK_NAMES else []
    return "*".join(factors) if factors and all(f == letter or is_letter(f) for f in factors) else None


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
            closed_comparison = not COMPARISONS.isdisjoint(out[max(groups.pop() - 1, 0) :])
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
            if token == "|" and "|" in tokens[:index] and tokens[index + 1 : index + 2] in (["+"], ["-"]):
                raise InvalidInput(UNCLEAR_BARS)  # as in |2|x| - 1|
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


def _check_product(before: list[str], factor: str, variable: str | None) -> None:
    """Refuse a product without a sign that may be part of an exponent, as in e^-2x."""
    *base, exponent = [token for token in before[-4:] if token not in ("+", "-")]
    has_constant_base = len(base) > 1 and base[-1] == "**" and (base[-2] in ("e", "E") or is_number(base[-2]))
    if has_constant_base and exponent != variable:
        raise InvalidInput(
            f"The power is ambiguous: it is unclear whether {factor} is part of the exponent before it. "
            "Add brackets, as in e^(-2x) or (e^-2)x."
        )
