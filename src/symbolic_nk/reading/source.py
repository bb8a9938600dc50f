"""From pasted Python, such as a ``def``, a class or a few statements, to its formula."""

import ast
import re
import textwrap
import warnings
from collections import ChainMap
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from typing import Any

import sympy

from symbolic_nk import limits
from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.building import decimal
from symbolic_nk.reading.code.calls import Library
from symbolic_nk.reading.code.frameworks import LIBRARIES, frameworks_among
from symbolic_nk.reading.code.interpreter import FORWARD, USUAL_VARIABLES, Interpreter
from symbolic_nk.reading.code.statements import words_in
from symbolic_nk.reading.code.values import CALLABLE, Class, Function, Instance, Path, Scope, Tensor
from symbolic_nk.reading.functions import CONSTANTS
from symbolic_nk.reading.tokens import is_parameter_name, plain_name

_STATEMENT = re.compile(
    r"(?m)^\s*(?:(?:def|class|return|import|from)\b|@\w|(?:if|for|with)\b.*:"
    r"|\w+ *[-+*/]=|\w+\[[^\]]*[<>][^\]]*\] *[-+*/]?=(?!=))"  # y *= 2 and x[x < 0] = 0
)
_ASSIGNMENT_AND_MORE = re.compile(r"^\s*[\w.]+(?:, *\w+)*\s*=(?!=).*[\n;]\s*\S", re.MULTILINE)
_LAMBDA_AS_ARGUMENT = re.compile(r"[,(\[=]\s*lambda\b[\w\s,]*:.*[)\]]")
_ONE_LINE = re.compile(r"(?:def\s+\w+\s*\([^()]*\)\s*:\s*)?return\b.*")
_COMPANION = re.compile("(?i)deriv|grad|prime|backward|^d_|^test|^main$")  # what often comes with an activation
_DEFINITIONS = ast.FunctionDef | ast.ClassDef
_TYPOGRAPHY = str.maketrans({"\N{NO-BREAK SPACE}": " ", "−": "-", "‘": "'", "’": "'", "“": '"', "”": '"'})


def unwrapped(text: str) -> str:
    """Remove what comes with a paste: quotes, Markdown's fences, Python's prompts, and a word processor's marks."""
    if len(text) > limits.CODE_LENGTH:
        raise InvalidInput(f"The text is longer than {limits.CODE_LENGTH:,} characters. Paste only the activation.")
    text = re.sub("[\ufeff\u200b-\u200f\u2060]", "", text).replace("\r\n", "\n").translate(_TYPOGRAPHY)
    text = re.sub(r"(?m)^[ \t]*```\w*[ \t]*$", "", text)
    if text.lstrip().startswith(">>>"):
        text = re.sub(r"(?m)^[ \t]*(?:>>>|\.\.\.) ?", "", text)
    quoted = re.fullmatch(r"""(?::math:)?(`+|'|")((?:(?!\1).)*)\1""", text.strip(), re.DOTALL)
    return quoted[2] if quoted else text


def parsed_code(text: str) -> ast.Module | None:
    """Return the syntax tree of `text` if it has statements, and None if it is a formula."""
    has_keyword = _STATEMENT.search(text)
    has_lambda = _LAMBDA_AS_ARGUMENT.search(re.sub(r"^\s*[\w.]+\s*=", "", text))
    if not (has_keyword or has_lambda or _ASSIGNMENT_AND_MORE.search(text)):
        return None
    errors = []
    # Nobody means Python's exclusive or by x^2.
    for source in _indentations(text.replace("^", "**")):
        try:
            with warnings.catch_warnings(action="ignore"):  # on the backslashes of a docstring
                tree = ast.parse(source)
        except (SyntaxError, ValueError) as error:
            errors.append(error)
            continue
        _make_numerals_exact(tree, source)
        if source.startswith("if 1:\n"):
            tree.body[:1] = tree.body[0].body  # type: ignore[attr-defined]
        _check_lines(tree)
        return tree if has_keyword or has_lambda or len(tree.body) > 1 else None
    if not has_keyword or _ONE_LINE.fullmatch(text.strip()) or "\\begin" in text:
        return None
    line = " ".join((getattr(errors[0], "text", None) or "").split())[:80]
    raise InvalidInput(f"The code is not valid Python: {getattr(errors[0], 'msg', errors[0])}, at {line!r}.")


def _check_lines(tree: ast.Module) -> None:
    """Refuse a line such as ``+ tanh(x)``. Its author meant it to go on with the last one, and Python does not."""
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and node is not tree.body[0]:
            first = node.value
            while isinstance(first, ast.BinOp):
                first = first.left
            is_signed = isinstance(first, ast.Starred) or isinstance(getattr(first, "op", None), ast.UAdd | ast.USub)
            if is_signed and first.col_offset == node.col_offset:
                raise InvalidInput(
                    "A line begins with an operator. Join it to the line before, or begin it with return."
                )


def _indentations(text: str) -> Iterator[str]:
    """Yield the text as Python could take it. A selection often begins after the first line's indentation."""
    text = re.sub(r"\A(?:[ \t]*(?:#.*)?\n)+", "", text)
    yield f"if 1:\n{text}" if text[:1].isspace() else text
    head = re.match(r"(?:@.*\n\s*)*.*\n?", text.lstrip())
    assert head
    lines = "".join(line.lstrip() for line in head[0].splitlines(keepends=True))
    rest = text.lstrip()[head.end() :]
    yield lines + textwrap.dedent(rest)
    yield lines + rest


def _make_numerals_exact(tree: ast.Module, source: str) -> None:
    lines = source.encode(errors="replace").splitlines()
    for node in ast.walk(tree):
        if isinstance(node, ast.Constant) and type(node.value) is int:
            node.value = sympy.Integer(node.value)
        elif isinstance(node, ast.Constant) and isinstance(node.value, float):
            with suppress(UnicodeError, ValueError, IndexError):  # Inside an f-string the position may be off.
                node.value = decimal(lines[node.lineno - 1][node.col_offset : node.end_col_offset].decode())


def title_of(text: str) -> str | None:
    """Return what to call a text that was read: a formula as typed, and longer code by the name that it defines."""
    tree = parsed_code(text := unwrapped(text))
    if tree is None or "\n" not in text.strip():
        return " ".join(text.split())
    names = _unused_definitions(tree.body) if isinstance(tree.body[-1], _DEFINITIONS) else []
    return names[0] if len(names) == 1 and names[0] not in FORWARD else None


def _unused_definitions(body: list[ast.stmt]) -> list[str]:
    """Return the functions and classes that no other one names, apart from a derivative or a test."""
    definitions = {node.name: node for node in body if isinstance(node, _DEFINITIONS)}
    if methods := [name for name in FORWARD if name in definitions]:
        return methods[:1]
    uses = {
        part.id
        for node in definitions.values()
        for part in ast.walk(node)
        if isinstance(part, ast.Name) and part.id != node.name and not _COMPANION.search(node.name)
    }
    return [name for name in definitions if name not in uses]


class CodeReader(Interpreter):
    """Finds the activation in pasted code: what its last statement gives, or else its main definition."""

    def __init__(self, tree: ast.Module, variable: sympy.Symbol, functions: Mapping[str, Any], free: Collection[str]):
        self.body = tree.body
        nodes = list(ast.walk(tree))
        names = {node.id for node in nodes if isinstance(node, ast.Name)}
        owners = {
            node.value.id for node in nodes if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name)
        }
        imported = {(getattr(n, "module", None) or getattr(n, "name", "")).split(".")[0] for n in nodes if _imports(n)}
        is_module = any(isinstance(node, ast.FunctionDef) and node.name.endswith("forward") for node in nodes)
        mentioned = frameworks_among(owners | imported | (names & {"Tensor"}))
        if is_module and mentioned <= {"Python"}:
            mentioned |= {"PyTorch"}
        super().__init__(Library(functions, variable, mentioned))
        self.free = free
        self.adds_masks = not mentioned.isdisjoint({"PyTorch", "NumPy", "JAX"})

    def read(self) -> sympy.Expr:
        formula = super().read()
        if self.body[1:] and not formula.has(
            self.variable
        ):  # The text ends with a setting, or with a trial at a number.
            raise InvalidInput("The code's result does not depend on its input. End the text with the activation.")
        return formula

    def free_name(self, name: str) -> Any:
        if name in ("pi", "π", "e", "inf", "E", "PI"):
            return CONSTANTS[plain_name(name).lower()]
        if name in ("int", "bool", "complex") or (self.library.knows(name) and not is_parameter_name(name)):
            return Path((name,))
        return self.parameter(name)

    def start(self) -> Any:
        scope: Scope = ChainMap({"__name__": ""})
        last = self.body[-1]
        if isinstance(last, ast.Return) or not any(isinstance(node, _DEFINITIONS) for node in self.body):
            return self._script(scope)
        self.is_setting_up = True
        self.run(self.body, scope)
        chosen = self._last_value(scope)
        self.is_setting_up = False
        if isinstance(chosen, CALLABLE):
            return chosen
        # The last line may only change an instance or use it, as `act.beta = 2` and `act(x)` do.
        if isinstance(last, ast.Assign | ast.Expr):
            used = [scope.get(node.id) for node in ast.walk(last) if isinstance(node, ast.Name)]
            if len(instances := {value for value in used if isinstance(value, Instance)}) == 1:
                return instances.pop()
        names = _unused_definitions(self.body)
        if len(names) != 1:
            raise InvalidInput(
                f"Which of {', '.join(names[:8]) or 'the definitions'} is the activation? "
                "Paste only that one, or end the text with a line that holds its name."
            )
        main = scope.get(names[0])
        if isinstance(main, Function) and names[0] in FORWARD and len(scope) > 2:  # methods without their class
            methods = {name: value for name, value in scope.items() if isinstance(value, Function)}
            if "self" in words_in(main.node) | set(main.positional):
                return Class("The class", ChainMap(methods))
        return main

    def _last_value(self, scope: Scope) -> Any:
        match self.body[-1]:
            case ast.Expr(value):
                return self.lazily(value, scope)
            case ast.Assign([target]) | ast.AnnAssign(target) | ast.AugAssign(target):
                return self.lazily(target.value if isinstance(target, ast.Subscript) else target, scope)
        return None

    def _script(self, scope: Scope) -> Any:
        """Return what statements outside a function give."""
        scope["self"] = Instance()
        if name := self._variable_name():
            scope[name] = Tensor(self.variable)
        *first, last = self.body
        if isinstance(last, ast.Expr):
            return (self.run([*first, ast.Return(last.value)], scope) or [None])[0]
        if returned := self.run(self.body, scope):
            return returned.value
        assigned = {
            node.id for node in ast.walk(last) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
        if isinstance(last, ast.If) and len(assigned) == 1:
            return scope.get(assigned.pop())
        return self._last_value(scope)

    def _variable_name(self) -> str | None:
        """Return the name of the input: one that the statements read before they have given it a value."""
        inputs: set[str] = set()
        bound = {"self", *LIBRARIES}
        for statement in self.body:
            nodes = list(ast.walk(statement))
            called = {id(node.func) for node in nodes if isinstance(node, ast.Call)}
            names = [node for node in nodes if isinstance(node, ast.Name) and id(node) not in called]
            stored = {node.id for node in names if isinstance(node.ctx, ast.Store)}
            bound |= {node.arg for node in nodes if isinstance(node, ast.arg)}
            bound |= {(node.asname or node.name).split(".")[0] for node in nodes if isinstance(node, ast.alias)}
            read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
            read |= stored if isinstance(statement, ast.AugAssign) else set()
            inputs |= read - bound - (stored - USUAL_VARIABLES if hasattr(statement, "body") else set())
            bound |= stored
        inputs = {name for name in inputs if name in USUAL_VARIABLES or isinstance(self.free_name(name), sympy.Symbol)}
        for candidates in (inputs & {"x", "X"}, inputs & {"input", "inputs"}, inputs):
            if len(candidates) == 1:
                return candidates.pop()
        if inputs:
            raise InvalidInput(f"Which of {', '.join(sorted(inputs))} is the variable? Call it x.")
        return None


def _imports(node: ast.AST) -> bool:
    return isinstance(node, ast.ImportFrom | ast.alias)
