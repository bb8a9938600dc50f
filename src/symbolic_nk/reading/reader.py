"""From text to a sympy expression. The text is parsed by `ast` and never run."""

import ast
import difflib
import re
from collections.abc import Mapping
from types import MappingProxyType
from typing import Any

import sympy
from sympy import S

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.functions import CONSTANTS, FUNCTIONS, TOO_DEEP, as_number, checked, decimal, key_of, where
from symbolic_nk.reading.tokens import GREEK_NAMES, is_name, is_number, python_tokens, tokens_of

Names = Mapping[str, Any]

_NOTHING: Names = MappingProxyType({})
_BUILT_IN = {key_of(name): function for name, function in FUNCTIONS.items()}
# The functions that Python's operators stand for.
_RELATIONS = {ast.Lt: "Lt", ast.LtE: "Le", ast.Gt: "Gt", ast.GtE: "Ge", ast.Eq: "Eq", ast.NotEq: "Ne"}
_LOGIC = {ast.And: "And", ast.BitAnd: "And", ast.Or: "Or", ast.BitOr: "Or", ast.Not: "Not", ast.Invert: "Not"}
_OPERATORS = {ast.Mult: "mul", ast.Div: "div", ast.Pow: "pow", ast.USub: "neg", ast.UAdd: "float", **_LOGIC}
_USUAL_PARAMETERS = frozenset({"threshold", "step", "power", "linear"})  # though they name functions
_USUAL_VARIABLES = frozenset({"x", "y", "z", "u", "v", "t", "input", "inputs"})


def read_formula(
    text: str, variable: sympy.Symbol | None, functions: Names = _NOTHING, values: Names = _NOTHING
) -> sympy.Expr:
    """Return the expression that `text` describes. Unknown names become real parameters.

    `variable` is what the formula is a function of; a ``lambda``, or a lone other letter, may rename it.
    `functions` adds named functions of the variable, which may stand bare (``relu``) or with only their
    settings (``elu(alpha=2)``). `values` gives names their meaning.
    """
    try:
        return _Reader(tokens_of(text), variable, functions, values).read()
    except (RecursionError, MemoryError):
        raise InvalidInput(TOO_DEEP) from None


class _Reader:
    def __init__(self, tokens: list[str], variable: sympy.Symbol | None, functions: Names, values: Names) -> None:
        self.tokens, self.variable, self.values = tokens, variable, dict(values)
        # A built-in name, such as sin, means the added function only where keywords set its parameters.
        self.with_settings = {key_of(name): function for name, function in functions.items()}
        self.added = {key: function for key, function in self.with_settings.items() if key not in _BUILT_IN}
        self.known_names = [*functions, *FUNCTIONS]
        self.variable_name = self._find_variable()

    def read(self) -> sympy.Expr:
        words = python_tokens(self.tokens, self._is_called)
        # Numerals travel as names, so that Python never rounds them.
        self.values |= {f"_{i}": decimal(word) for i, word in enumerate(words) if is_number(word)}
        source = " ".join(f"_{i}" if is_number(word) else word for i, word in enumerate(words))
        try:
            tree = ast.parse(source, mode="eval").body
        except SyntaxError:
            shown = " ".join(self.tokens)[:80]
            raise InvalidInput(
                f"Cannot read the formula {shown!r}. Write it as in Python, such as 'x if x > 0 else exp(x) - 1'."
            ) from None
        if isinstance(tree, ast.Lambda):
            defaults = zip(reversed(tree.args.args[1:]), reversed(tree.args.defaults), strict=False)
            self.values = {name.arg: self._value(default) for name, default in defaults} | self.values
            tree = tree.body
        is_implied = self.variable is not None and self.variable_name is None  # as in elu(2)
        if is_implied and isinstance(tree, ast.Call) and key_of(getattr(tree.func, "id", "")) in self.added:
            return checked(self._call(tree, self.variable))
        return self._number(tree)

    def _find_variable(self) -> str | None:
        """Return the name that stands for the variable in the text."""
        tokens = self.tokens
        if self.variable is None:
            return None
        if tokens[:1] == ["lambda"]:
            return tokens[1]
        for name in (self.variable.name, self.variable.name.upper()):
            if name in tokens:
                return name
        free = {
            token
            for before, token, after in zip(["", *tokens], tokens, [*tokens[1:], ""], strict=False)
            if is_name(token) and "=" not in (before, after) and token not in self.values
            if key_of(token) not in CONSTANTS and (token in _USUAL_VARIABLES or _is_letter(token))
        }
        takes_settings = len(tokens) > 1 and getattr(self.added.get(key_of(tokens[0])), "parameters", None)
        if takes_settings:
            free &= _USUAL_VARIABLES
        elif len(free) > 1:
            name = self.variable.name
            raise InvalidInput(f"Which of {', '.join(sorted(free))} is the variable? Call it {name}.")
        return free.pop() if len(free) == 1 else None

    def _is_called(self, tokens: list[str], index: int) -> bool:
        before = tokens[index - 1]
        if before == ")":  # a layer that is made and then applied: LeakyReLU(0.1)(x)
            start = max((i for i in range(index) if tokens[i] == "("), default=0)
            return key_of(tokens[start - 1]) in self.added and self.variable_name not in tokens[start:index]
        if not is_name(before) or before == self.variable_name or key_of(before) in CONSTANTS:
            return False
        looks_applied = before in "fgh" or tokens[index + 1 : index + 3] == [self.variable_name, ")"]
        return looks_applied or before in ("Phi", "sigma") or not (_is_letter(before) or before in self.values)

    def _number(self, node: ast.expr) -> sympy.Expr:
        return as_number(self._value(node))

    def _value(self, node: ast.expr) -> Any:
        value = self._evaluate(node)
        return checked(value) if isinstance(value, sympy.Basic) else value

    def _evaluate(self, node: ast.expr) -> Any:
        match node:
            case ast.Name(id=name):
                return self._name(name)
            case ast.Constant(value=value):
                return S(value) if isinstance(value, bool) else value
            case ast.Tuple(elts=items) | ast.List(elts=items):
                return tuple(map(self._value, items))
            case ast.BinOp(op=ast.Add() | ast.Sub()):
                return self._sum(node)
            case ast.BinOp(left, ast.FloorDiv() | ast.Mod() as operator, right):
                dividend, divisor = self._number(left), self._number(right)
                quotient = sympy.floor(dividend / divisor)
                return dividend - divisor * quotient if isinstance(operator, ast.Mod) else quotient
            case ast.BinOp(left, operator, right):
                return FUNCTIONS[_OPERATORS[type(operator)]](self._value(left), self._value(right))
            case ast.BoolOp(connective, operands):
                return FUNCTIONS[_OPERATORS[type(connective)]](*map(self._value, operands))
            case ast.UnaryOp(prefix, operand):
                return FUNCTIONS[_OPERATORS[type(prefix)]](self._value(operand))
            case ast.Compare(first, operators, others) if all(type(op) in _RELATIONS for op in operators):
                sides = [self._number(side) for side in (first, *others)]
                links = [FUNCTIONS[_RELATIONS[type(op)]](*sides[i : i + 2]) for i, op in enumerate(operators)]
                return links[0] if len(links) == 1 else sympy.And(*links)
            case ast.IfExp(test, chosen, other):
                return where(self._value(test), self._value(chosen), self._value(other))
            case ast.Call():
                return self._call(node)
        raise InvalidInput("A formula holds only numbers, names, arithmetic, comparisons and calls of known functions.")

    def _sum(self, node: ast.expr) -> sympy.Expr:
        """Add up a chain of terms in a loop: a long sum is not a deep formula."""
        terms = []
        while isinstance(node, ast.BinOp) and isinstance(node.op, ast.Add | ast.Sub):
            term = self._number(node.right)
            terms.append(-term if isinstance(node.op, ast.Sub) else term)
            node = node.left
        return sympy.Add(self._number(node), *terms)

    def _name(self, name: str) -> Any:
        key = key_of(name)
        if name == self.variable_name:
            return self.variable
        if name in self.values:
            return self.values[name]
        if key in CONSTANTS:
            return CONSTANTS[key]
        if name in ("I", "nan", "zoo"):
            raise InvalidInput(f"{name} is not a real number. Give the parameter another name.")
        if self.variable is not None and name == self.variable.name:
            raise InvalidInput(f"{name} cannot be a parameter. Give it another name.")
        if not _is_letter(name) and (name not in _USUAL_PARAMETERS or len(self.tokens) == 1):
            if self.variable is not None and len(self.tokens) == 1:
                return self._call(ast.Call(ast.Name(name), [], []), self.variable)
            if key in self.added or key in _BUILT_IN:
                raise InvalidInput(f"{name} is a function. Give it an argument in brackets, as in {name}(x).")
            if self.variable is not None and re.fullmatch(f"[a-z]{self.variable}|{self.variable}[a-z]", name):
                raise InvalidInput(f"Is {name} a product? Write {name[0]}*{name[1]}, or use another name.")
            lone = self.variable is not None and self.variable_name is None and "=" not in self.tokens
            if lone or (len(name) > 3 and any(sorted(key) == sorted(known) for known in self.with_settings)):
                raise self._unknown(name)
        return sympy.Symbol(name, real=True)

    def _call(self, node: ast.Call, *first: sympy.Expr) -> Any:
        arguments = [*first, *map(self._value, node.args)]
        settings = {item.arg or "**": self._value(item.value) for item in node.keywords}
        match node.func:
            case ast.Call() as layer if len(arguments) == 1 and not settings:
                return self._call(layer, *arguments)
            case ast.Attribute(value=owner, attr=name):
                arguments.insert(0, self._value(owner))
            case ast.Name(id=name):
                pass
            case _:
                raise InvalidInput("Only a named function can be called. Put * between factors.")
        function = (self.with_settings if settings else self.added).get(key_of(name)) or _BUILT_IN.get(key_of(name))
        if function is None or name == "phi":
            raise self._unknown(name)
        if not arguments and self.variable is not None:
            arguments = [self.variable]
        try:
            return function(*arguments, **settings)
        except InvalidInput:
            raise
        except (TypeError, ValueError):
            raise InvalidInput(f"{name} cannot take these arguments. Check their number, names and kinds.") from None

    def _unknown(self, name: str) -> InvalidInput:
        names = {key_of(known): known for known in self.known_names}
        close = difflib.get_close_matches(key_of(name), names, n=3, cutoff=0.6)
        nearest = [names[key] for key in sorted(close, key=lambda key: sorted(key) != sorted(key_of(name)))]
        advice = f"Did you mean {' or '.join(nearest)}?" if nearest else "Write it out with exp, log, max and so on."
        return InvalidInput(f"Unknown function {name[:40]!r}. {advice}")


def _is_letter(name: str) -> bool:
    """Tell whether `name` is a Latin or Greek letter, perhaps with an index."""
    stem = re.split("[_0-9]", name)[0]
    return len(stem) == 1 or stem in GREEK_NAMES
