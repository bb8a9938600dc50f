"""From text to a sympy expression. The text is parsed by `ast` and never run."""

import ast
import re
from collections import ChainMap
from collections.abc import Collection, Mapping
from itertools import pairwise
from types import MappingProxyType
from typing import Any

import sympy

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import TOO_DEEP, decimal
from symbolic_nk.reading.code.arrays import check_elementwise
from symbolic_nk.reading.code.calls import Library
from symbolic_nk.reading.code.frameworks import LIBRARIES, frameworks_among
from symbolic_nk.reading.code.interpreter import INPUT_NAMES, USUAL_VARIABLES, Interpreter, renamed, variable_among
from symbolic_nk.reading.code.values import Instance, Layer, Path, Tensor
from symbolic_nk.reading.functions import CONSTANTS, key_of
from symbolic_nk.reading.latex.atoms import is_latex
from symbolic_nk.reading.latex.formulas import plain_formula
from symbolic_nk.reading.notation import (
    USUAL_FUNCTIONS,
    check_lost_marks,
    closing,
    function_or_factor,
    python_tokens,
    with_plain_calls,
)
from symbolic_nk.reading.source import CodeReader, parsed_code, unwrapped
from symbolic_nk.reading.tokens import is_letter, is_name, is_number, is_parameter_name, tokens_of

Names = Mapping[str, Any]

_NOTHING: Names = MappingProxyType({})
# A name as a configuration holds it, perhaps with its key, its quotes and a comma.
_CONFIGURED = re.compile(
    r"""(?:["']?\w+["']? ?[:=] ?)?["']?(?P<name>[A-Za-z][A-Za-z0-9_ -]{1,40})(?P<square>\^2|²)?["']?,?"""
)
# The call with which a formula's tokens begin: either its bracket is empty or has keywords, or a first word follows.
_FIRST_CALL = re.compile(r"(?P<prefix>(?:\w+ \. )*)(?P<name>\w+) \( (?:(?P<settings>\)|\w+ = )|(?P<first>\w*))")
# Words for a setting, and products such as "ax".
_NO_VARIABLE = re.compile("slope|leak|scale|gain|bias|coef|degree|thresh|param|^x[a-z]*$|^[a-z]*x$")
_MISPRINT = 0.75  # how similar a word must be to a function's name to be taken for it


def read_formula(
    text: str,
    variable: sympy.Symbol | None,
    functions: Names = _NOTHING,
    values: Names = _NOTHING,
    free: Collection[str] = (),
) -> sympy.Expr:
    """Return the expression that a formula, LaTeX or pasted code describes. Unknown names become real parameters.

    `variable` is what the formula is a function of; a ``def``, a ``lambda`` or a lone other name may rename it.
    `functions` adds named functions of the variable, which may stand bare (``relu``) or with only their
    settings (``elu(alpha=2)``). `values` gives names their meaning. The names in `free` stay parameters,
    though the text has a default for them.
    """
    try:
        text = unwrapped(text)
        if functions and (name := _configured_name(text, functions)):
            text = name
        if variable is not None and (tree := parsed_code(text)):
            return CodeReader(tree, variable, functions, free).read()
        if is_latex(text):
            text = plain_formula(text, Library(functions, variable, frozenset()).knows)
        return _FormulaReader(tokens_of(text), variable, functions, values, free).read()
    except (RecursionError, MemoryError):
        raise InvalidInput(TOO_DEEP) from None
    except TypeError as error:  # how sympy refuses to compare an infinite or a complex number
        raise InvalidInput("A part of the formula is no real number. Check its denominators and its roots.") from error


def _configured_name(text: str, functions: Names) -> str | None:
    """Return the name in ``"hidden_act": "gelu_new"``, ``squared-relu``, ``ReLU²`` or ``Leaky ReLU``."""
    if not (match := _CONFIGURED.fullmatch(re.sub(r"ACT2FN\[(.*)\]|#.*", r"\1", text).strip())):
        return None
    name = re.sub("[- ]", "_", match["name"]) + "2" * bool(match["square"])
    check_elementwise(name, of_arrays=False)
    return name if key_of(name) in map(key_of, functions) else None


def _may_be_factor(name: str) -> bool:
    """Tell ``a``, ``w0``, ``a_p`` and ``alpha_min`` from a word such as ``h_swish``."""
    return is_letter(name) and not re.match("[A-Za-z]_[A-Za-z]{3}", name)


class _FormulaReader(Interpreter):
    """Reads one expression, in which products may be implied and the variable may have any name."""

    is_code = False

    def __init__(
        self, tokens: list[str], variable: sympy.Symbol | None, functions: Names, values: Names, free: Collection[str]
    ) -> None:
        libraries = {token for token, after in pairwise(tokens) if after == "." and token in LIBRARIES}
        super().__init__(Library(functions, variable, frameworks_among(libraries)))
        self.tokens = tokens = with_plain_calls(tokens, self.library.knows, variable and variable.name)
        self._check_words(variable and variable.name, free)
        neighbours = zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
        self.given = dict(values)
        self.free = free
        # The names that could be the variable, each with the token that follows it.
        self.words = [
            (token, after)
            for index, (before, token, after) in enumerate(neighbours)
            if is_name(token) and before != "." and token not in libraries and token != "self"
            if before != "=" or tokens[index - 2] in ("input", "inputs", "x")
            if after != "=" and token not in self.given and key_of(token) not in (*CONSTANTS, "none")
        ]
        self.variable_name = self._find_variable()
        if self.variable_name and len(self.variable_name) == 1:
            self._check_words(self.variable_name, free)
        self.tree = self._parse()

    def _check_words(self, variable: str | None, free: Collection[str]) -> None:
        declared = self.tokens[: self.tokens.index(":")] if self.tokens[:1] == ["lambda"] else []
        if variable:
            check_lost_marks(self.tokens, self.library.knows, variable, {*free, *declared})

    def _parse(self) -> ast.expr:
        words = python_tokens(self.tokens, self._is_called, self.variable_name)
        # Numerals travel as names, so that Python never rounds them.
        self.given |= {f"_{i}": decimal(word) for i, word in enumerate(words) if is_number(word)}
        source = " ".join(f"_{i}" if is_number(word) else word for i, word in enumerate(words))
        try:
            return ast.parse(source, mode="eval").body
        except SyntaxError:
            shown = " ".join(self.tokens)[:80]
            raise InvalidInput(
                f"Cannot read the formula {shown!r}. Write it as in Python, such as 'x if x > 0 else exp(x) - 1'."
            ) from None

    def start(self) -> Any:
        scope = ChainMap(dict(self.given))
        if "." in self.tokens:
            scope["self"] = Instance()
        if self.variable_name is not None:
            scope[self.variable_name] = Tensor(self.variable)
        return self.value(self.tree, scope)

    def may_be_layer(self, node: ast.Call) -> bool:
        return self._lacks_variable and (node is self.tree or "Sequential" in self.tokens)  # as in elu(2)

    @property
    def _lacks_variable(self) -> bool:
        return self.variable is not None and self.variable_name is None

    def as_operand(self, value: Any) -> Any:
        return self.applied(value) if isinstance(value, Layer) else value

    def _find_variable(self) -> str | None:
        """Return the name that stands for the variable in the text."""
        if self.variable is None:
            return None
        names = {name for name, _ in self.words}
        if self.tokens[:1] == ["lambda"]:
            head = self.tokens[1 : self.tokens.index(":")]
            required = head[: head.index("=") - 1] if "=" in head else head
            arguments = [name for name in head if name in required or name in (head[0], self.variable.name)]
            return variable_among([name for name in arguments if is_name(name) and name != "self"], self.variable)
        for name in (self.variable.name, self.variable.name.upper(), f"{self.variable}_i"):
            if name in names:
                return name
        if self.library.catalogue and len(self.tokens) == 1 and len(self.tokens[0]) > 2 and names - USUAL_VARIABLES:
            return None  # A lone word, such as h_swish or theta, is meant as the name of a function.
        short = {name for name in names if name in USUAL_VARIABLES or is_letter(name)}
        short -= {name for name, after in self.words if after == "(" and name in ("sigma", "Phi", "tensor")}
        short = short & {"input", "inputs"} or short
        # A longer word that stands alone, or beside a hyphen, is more likely the name of a function.
        is_used = "(" in self.tokens or "." in self.tokens or (len(self.words) > 1 and {"*", "if"} & {*self.tokens})
        long = {name for name, after in self.words if is_used and after != "(" and self._may_be_variable(name)}
        if call := self._call_with_settings():
            # In elu(a) and nn.ELU(a) the letter is a setting. A framework's function takes its input first.
            is_function = bool(call["prefix"]) and call["name"].islower()
            return self._only(short & INPUT_NAMES or (long | short if is_function else long) & {call["first"]})
        return self._only(short | long if short.isdisjoint(INPUT_NAMES) else short)

    def _call_with_settings(self) -> re.Match[str] | None:
        """Return the first call, if its function has parameters and it names them or is the whole formula."""
        call = _FIRST_CALL.match(" ".join(self.tokens))
        if not (call and getattr(self.library.added.get(key_of(call["name"])), "parameters", None)):
            return None
        is_whole = closing(self.tokens, self.tokens.index("(")) == len(self.tokens) - 1
        return call if call["settings"] or is_whole else None

    def _may_be_variable(self, word: str) -> bool:
        """Tell a name such as ``hidden_states`` from a letter, a setting, a misprint, and a product such as ``ax``."""
        return not (is_letter(word) or _NO_VARIABLE.search(word) or self.library.nearest(word, _MISPRINT))

    def _only(self, names: set[str]) -> str | None:
        if len(names) > 1:
            raise InvalidInput(f"Which of {', '.join(sorted(names))} is the variable? Call it {self.variable}.")
        return renamed(min(names), self.variable) if names else None

    def _is_called(self, tokens: list[str], index: int) -> bool:
        """Tell whether the bracket at `index` holds arguments, and not a factor."""
        before = tokens[index - 1]
        if before == ")":
            return self._is_layer_applied(tokens, index)
        if index > 1 and tokens[index - 2] == "." and is_name(before):
            return True
        if not is_name(before) or before == self.variable_name or key_of(before) in CONSTANTS:
            return False
        if before in ("f", "g", "h", "Phi", "sigma") or not (_may_be_factor(before) or before in self.given):
            return True
        # Brackets around x or 2x would be needless in a product.
        inside = tokens[index + 1 : (end := closing(tokens, index))]
        is_one_term = all(is_name(token) or is_number(token) or token in "*/" for token in inside)
        is_needless = is_one_term and self.variable_name in inside and tokens[end + 1 : end + 2] != ["**"]
        if is_needless or inside == [self.variable_name] or before in USUAL_FUNCTIONS:
            raise function_or_factor(before)
        return False

    def _is_layer_applied(self, tokens: list[str], index: int) -> bool:
        """Tell a layer that is made and then applied, as in ``LeakyReLU(0.1)(x)``, from a product of two brackets."""
        start = next(i for i in reversed(range(index)) if tokens[i] in "([" and closing(tokens, i) == index - 1)
        name, inside = tokens[start - 1], tokens[start + 1 : index - 1]
        has_prefix = start > 2 and tokens[start - 2] == "." and name[0].isupper()
        if self.variable_name in inside or not (has_prefix or (key_of(name) in self.library.added and name != "sigma")):
            return False
        has_unnamed_settings = name.islower() and inside and "=" not in inside
        if has_unnamed_settings and tokens[index + 1 : index + 3] != [self.variable_name, ")"]:
            raise InvalidInput(f"{name}(…)(…) is ambiguous. Put * between two factors, or name the settings of {name}.")
        return True

    def free_name(self, name: str) -> Any:
        key = key_of(name)
        if key in CONSTANTS:
            return {"true": True, "false": False}.get(key, CONSTANTS[key])
        if name in ("I", "nan", "zoo"):
            raise InvalidInput(f"{name} is not a real number. Give the parameter another name.")
        is_alone = len(self.tokens) == 1
        if (is_alone and self._lacks_variable) or not (is_letter(name) if is_alone else is_parameter_name(name)):
            is_type = name in ("float", "int", "bool") and "." in self.tokens
            if is_type or (self.variable is not None and is_alone):
                return Path((name,))
            self._check_parameter(name)
        return self.parameter(name)

    def _check_parameter(self, word: str) -> None:
        """Refuse a word that is more likely a function, or a misprint of one, than a parameter."""
        if self.library.knows(word):
            raise InvalidInput(f"{word} is a function. Give it an argument in brackets, as in {word}(x).")
        if self.variable is not None:
            check_elementwise(word, of_arrays=False)
        is_anagram = len(word) > 3 and any(sorted(key_of(word)) == sorted(known) for known in self.library.catalogue)
        if is_anagram or (self._lacks_variable and "=" not in self.tokens):
            raise self.library.unknown(word)
