"""From LaTeX, as papers write an activation, to a formula in plain text."""

from collections.abc import Callable
from itertools import accumulate, pairwise
from typing import Any

from symbolic_nk.errors import InvalidInput
from symbolic_nk.reading.latex.atoms import BEFORE_A_CONDITION, OTHERWISE, PROSE, Cases, Group, Word, atoms_of, is_prose
from symbolic_nk.reading.notation import (
    POWER_OF_SIGMA,
    UNCLEAR_BARS,
    UNMATCHED,
    USUAL_FUNCTIONS,
    function_or_factor,
    power_of_function,
)
from symbolic_nk.reading.tokens import GREEK_NAMES, is_letter

_STYLES = ("\\mathbf", "\\boldsymbol", "\\bm", "\\mathbb", "\\mathds", "\\mathbbm")
_BRACKETS = {"(": ")", "[": "]", "\\{": "\\}", "\\lfloor": "\\rfloor", "\\lceil": "\\rceil", "\\lvert": "\\rvert"}
_FUNCTIONS_OF_BRACKETS = {"\\lfloor": "floor", "\\lceil": "ceil", "\\lvert": "abs"}
_OPENING = ("(", "[", "\\{")  # the brackets that can hold a function's arguments
_NOT_IN_A_NAME = ("'", "\\prime", "\\dot", "\\partial", "\\nabla", "\\frac", "+", "-", "/", "*")
_NAMED_SYMBOLS = GREEK_NAMES | {"lambda", "infty", "ell"}
_INPUT_LETTERS = frozenset("xyzuvth")
_MEANS = ("P", "E", "\\Pr")  # probabilities and expectations
_RELATIONS = ("<", ">", "≤", "≥")
_NO_CONDITION = "An indicator function needs its condition, as in \\mathbb{1}[x > 0]."
_NO_HEAD = "The left side of the LaTeX must be a name with its variable, such as f(x)."


def plain_formula(text: str, is_function: Callable[[str], bool]) -> str:
    """Return the formula in the notation of `tokens_of`."""
    return _Writer(is_function).definition(atoms_of(text, is_function))


class _Writer:
    """Writes atoms as plain text, with brackets wherever LaTeX has a structure."""

    def __init__(self, is_function: Callable[[str], bool]) -> None:
        self.is_function = is_function
        self._is_in_condition = False

    def definition(self, atoms: list[Any]) -> str:
        """Write ``f(x) = a = b`` as its first formula, with the variable that its head names."""
        atoms = [atom for atom in _trimmed(atoms) if atom != "&"]
        if len(atoms) == 1 and isinstance(atoms[0], Group):  # Wikipedia puts braces around each formula.
            return self.definition(atoms[0].atoms)
        atoms = [atom for before, atom in pairwise(["", *atoms]) if (before, atom) != ("\\\\", "\\quad")]
        if "\\mapsto" in atoms:
            index = atoms.index("\\mapsto")
            return f"lambda {self.formula(atoms[index - 1 : index])}: {self.definition(atoms[index + 1 :])}"
        sides = [_trimmed(side) for side in _split(atoms, "=", "\\approx")]
        exact = len(_split(_split(atoms, "\\approx")[0], "="))  # the number of sides before the first ≈
        while exact > 2 and _has_mean(sides[1]):  # as in GELU(x) = xP(X ≤ x) = xΦ(x)
            del sides[1]
            exact -= 1
        for side in sides:
            if len(_split(side, ",", "\\quad", *(Word(word) for word in PROSE))) > 1 or _has_new_line(side):
                raise InvalidInput("The LaTeX holds more than one formula. Give only that of the activation.")
        if len(sides) == 1:
            return self.formula(sides[0])
        return self._with_head(sides[0], self.formula(sides[1]))

    def _with_head(self, head: list[Any], body: str) -> str:
        """Return `body` as a function of the arguments that a left side such as ``f(z; β)`` names."""
        name = head[: head.index("(")] if "(" in head else head
        is_named = not any(atom in name for atom in _NOT_IN_A_NAME) and not "".join(map(str, name[:1])).isdigit()
        # A superscript may number a layer, as in φ^{(l)}.
        is_named &= all(_is_layer_index(after) for atom, after in pairwise(name) if atom == "^")
        if is_named and name == head:
            return body
        if not is_named or head[-1] != ")":
            raise InvalidInput(_NO_HEAD)
        arguments = [self.formula(part) for part in _split(head[head.index("(") + 1 : -1], ",", ";", "|")]
        if not all(is_letter(name) and name.isidentifier() for name in arguments):
            raise InvalidInput(_NO_HEAD)
        return f"lambda {', '.join(arguments)}: {body}"

    def formula(self, atoms: list[Any]) -> str:
        """Write a row of atoms."""
        rest = [atom for atom in atoms if atom not in ("\\quad", "\\\\")]
        if _has_mean(rest):
            raise InvalidInput("The LaTeX holds a probability or an expectation. Write it out, as with \\Phi(x).")
        if "\\over" in rest:
            index = rest.index("\\over")
            return self.formula(["\\frac", Group(rest[:index]), Group(rest[index + 1 :])])
        if ("\\or" in rest or "\\and" in rest) and not (self._is_in_condition or _has_relation(rest)):
            raise InvalidInput("Between numbers, write \\max for \\vee and \\min for \\wedge.")
        parts: list[str] = []
        follows_factor = False
        while rest:
            is_factor = _begins_factor(_unbraced(rest)[0])
            if follows_factor and rest[:2] in (["|", "+"], ["|", "-"]) and any("abs(" in part for part in parts):
                raise InvalidInput(UNCLEAR_BARS)
            # After a letter, a round bracket may hold arguments. The reader of plain text settles that.
            is_open = rest[0] == "(" and follows_factor and parts[-1].isidentifier()
            if is_factor and follows_factor and not is_open:
                if parts[-2:-1] == ["/"]:
                    raise InvalidInput("It is unclear how much is part of a denominator. Use \\frac, or add brackets.")
                parts.append("*")
            parts.append(self._factor(rest) if is_factor else self._operator(rest, parts))
            follows_factor = is_factor
        return " ".join(parts)

    def _condition(self, atoms: list[Any]) -> str:
        """Write a row in which = compares."""
        if len(_split(atoms, ",")) > 1:
            raise InvalidInput("A comma in a condition is ambiguous. Write \\text{ and } or \\text{ or }.")
        was_in_condition, self._is_in_condition = self._is_in_condition, True
        written = self.formula(atoms)
        self._is_in_condition = was_in_condition
        return written

    def _operator(self, rest: list[Any], before: list[str]) -> str:
        atom = rest.pop(0)
        if atom == "\\in" and before and rest and rest[0] in ("(", "["):
            end = max(_span(rest) - 1, 0)
            ends = _split(rest[1:end], ",")
            if len(ends) == 2:
                del rest[: end + 1]  # The value at a single point makes no difference.
                subject = " ".join(_split(before, "and", "or", ",", nested=True)[-1])
                return f"> {self.formula(ends[0])} and {subject} < {self.formula(ends[1])}"
        if atom in ("\\and", "\\or", Word("and"), Word("or")):
            return atom.text if isinstance(atom, Word) else atom[1:]
        if isinstance(atom, Word) or atom.startswith("\\") or atom in "^_&'!":
            raise InvalidInput(f"Cannot read {getattr(atom, 'text', atom)} at this place in the LaTeX. Write it out.")
        if atom == "=" and not self._is_in_condition:
            raise InvalidInput("The LaTeX holds an equation inside brackets or braces. Give only one of its sides.")
        return "==" if atom == "=" else atom

    def _factor(self, rest: list[Any]) -> str:
        """Take one factor with its scripts from the front of `rest`."""
        atom = rest.pop(0)
        name = atom.text if isinstance(atom, Word) else atom.lstrip("\\") if isinstance(atom, str) else ""
        if atom in _STYLES:
            inner = self._argument(rest)
            return self._indicator(rest) if inner in (["1"], ["I"]) else self._factor(_pushed(inner, rest))
        if name in ("1", "I", "chi") and _is_condition_next(rest):
            return self._indicator(rest)
        if name in USUAL_FUNCTIONS and rest[:1] in (["("], ["["]):
            raise function_or_factor(name)
        if atom == "\\frac":
            top, bottom = self._argument(rest), self._argument(rest)
            if top[:1] == bottom[:1] == ["d"] and bottom[1:] and _begins_factor(bottom[1]):
                raise InvalidInput("The LaTeX holds a derivative. Write it out, or use Activation(...).derivative().")
            base = f"(({self.formula(top)})/({self.formula(bottom)}))"
        elif atom == "\\sqrt":
            degree = self._bracketed(rest.pop(0), rest) if rest[:1] == ["["] else "(2)"
            under = self.formula(self._argument(rest))
            base = {"(2)": f"sqrt({under})", "(3)": f"cbrt({under})"}.get(degree, f"(({under})**(1/{degree}))")
        elif isinstance(atom, Group):
            base = f"({self.formula(atom.atoms)})"
        elif isinstance(atom, Cases):
            base = self._cases(atom.atoms)
        elif atom in tuple(_BRACKETS):
            base = self._bracketed(atom, rest)
        elif atom == "|":
            base = self._absolute(rest)
        elif name in "0123456789.":
            while rest and isinstance(rest[0], str) and rest[0] in "0123456789.":
                name += rest.pop(0)
            base = name
        elif name == "i":
            raise InvalidInput("The formula holds i, and an activation is real. Give a parameter another name.")
        elif name in ("sigma", "Phi") or (len(name) > 1 and name.lower() not in _NAMED_SYMBOLS):
            return self._function(name, rest, is_command=isinstance(atom, str))
        else:
            base = {"infty": "oo", "lambda": "lamda"}.get(name, name)
        return self._scripted(base, rest)

    def _scripted(self, base: str, rest: list[Any]) -> str:
        scripts = self._scripts(rest)
        is_transposed = scripts.get("^") == ["T"] and rest and _begins_factor(rest[0])
        if is_transposed or (_is_order(scripts.get("^", [])) and scripts["^"][1] in ("l", "\\ell")):
            raise InvalidInput(f"The superscript of {base[:40]} looks like a layer or a transpose. Leave it out.")
        is_positive_part = ["+"] in scripts.values()
        if is_positive_part and is_letter(base) and base.isidentifier() and base not in _INPUT_LETTERS:
            raise InvalidInput(f"{base}₊ could be a name or a positive part. Write {base}_p, or max(0, {base}).")
        scripts = {mark: atoms for mark, atoms in scripts.items() if atoms != ["+"]}
        if "_" in scripts:
            index = "".join(atom.text if isinstance(atom, Word) else str(atom).lstrip("\\") for atom in scripts["_"])
            index = index.replace(",", "_")
            if not (base.isidentifier() and index.replace("_", "").isalnum()):
                raise InvalidInput(
                    "Cannot read a subscript in the LaTeX. Only a letter can have one, or + for max(0, ·)."
                )
            base = f"{base}_{index}"
        base = f"max(0, {base})" if is_positive_part else base
        return f"({base}**({self.formula(scripts['^'])}))" if "^" in scripts else base

    def _scripts(self, rest: list[Any]) -> dict[str, list[Any]]:
        scripts: dict[str, list[Any]] = {}
        while rest[:1] in (["^"], ["_"]) and rest[0] not in scripts:
            mark = rest.pop(0)
            is_bare = bool(rest) and isinstance(rest[0], str)
            scripts[mark] = self._argument(rest)
            continues = bool(rest) and isinstance(rest[0], str) and rest[0] in "0123456789."
            if mark == "^" and is_bare and (scripts[mark][0] in ("-", "(") or continues):
                raise InvalidInput("It is unclear where an exponent ends. Put it in braces, as in e^{-x}.")
        return scripts

    def _argument(self, rest: list[Any]) -> list[Any]:
        if not rest:
            raise InvalidInput("A command in the LaTeX lacks its argument. Check \\frac, \\sqrt, ^ and _.")
        atom = rest.pop(0)
        if atom == "\\frac":
            return [atom, Group(self._argument(rest)), Group(self._argument(rest))]
        return atom.atoms if isinstance(atom, Group) else [atom]

    def _bracketed(self, opening: str, rest: list[Any]) -> str:
        if not (count := _span([opening, *rest]) - 1) > 0:
            raise InvalidInput(UNMATCHED)
        *inner, _ = rest[:count]
        del rest[:count]
        return f"{_FUNCTIONS_OF_BRACKETS.get(opening, '')}({self.formula(inner)})"

    def _absolute(self, rest: list[Any]) -> str:
        """Take what stands up to the closing bar. A bar opens after an operator, and closes after an operand."""
        bars, depth, follows_operand = 1, 0, False
        for index, atom in enumerate(rest):
            depth += _depth([atom])
            if atom != "|" or depth:
                follows_operand = atom not in ("+", "-", "*", "/") or rest[index - 1] in ("^", "_")  # as in x^+
            elif (bars := bars + (-1 if follows_operand else 1)) == 0:
                inner = rest[:index]
                del rest[: index + 1]
                return f"abs({self.formula(inner)})"
        raise InvalidInput(UNMATCHED)

    def _function(self, name: str, rest: list[Any], is_command: bool) -> str:
        if rest[:2] == ["6", "("]:  # \mathrm{ReLU}6
            name += rest.pop(0)
        before = list(rest)
        scripts = self._scripts(rest)
        has_brackets = bool(rest) and _unbraced(rest)[0] in _OPENING
        if name in ("sigma", "Phi"):  # σx and σ_w(x + 1) are products.
            is_applied = has_brackets and "_" not in scripts
        else:
            is_applied = has_brackets or is_command or self.is_function(name)
        if not is_applied:
            rest[:] = before
            return self._scripted(name, rest)
        if name == "sigma" and "^" in scripts and rest[2:3] != [")"]:
            raise InvalidInput(POWER_OF_SIGMA)
        if is_command and not self.is_function(name):
            raise InvalidInput(f"Unknown LaTeX command \\{name[:40]}. Write it out with \\exp, \\log, \\max and so on.")
        if has_brackets:
            argument = self._bracketed(rest.pop(0), rest)
        elif is_command and rest and isinstance(rest[0], Group):
            argument = f"({self._braced_argument(name, rest)})"
        else:
            argument = f"({self._bare_argument(name, rest)})"
        if "_" in scripts:
            if name != "log":
                raise InvalidInput(f"Cannot tell what the subscript of {name} means. Give it as an argument.")
            argument = f"({argument}, {self.formula(scripts['_'])})"
        if _is_order(scripts.get("^", [])):
            raise InvalidInput(f"A bracket above {name} could mark a derivative or a layer. Write the function out.")
        name, power = power_of_function(name, self.formula(scripts.get("^", ["1"])), self.is_function)
        return self._scripted(name + argument if power == "1" else f"({name}{argument}**({power}))", rest)

    def _braced_argument(self, name: str, rest: list[Any]) -> str:
        """Take the argument of ``\\sin{x}``. Braces do not print, so ``\\sin{2}x`` looks like ``\\sin 2x``."""
        argument = self.formula(self._argument(rest))
        if name != "abs" and rest and (rest[0] == "^" or (_begins_factor(rest[0]) and not self._ends_argument(rest))):
            raise _unclear_argument(name)
        return argument

    def _bare_argument(self, name: str, rest: list[Any]) -> str:
        """Take the argument of ``\\sin 2x``: the factors up to an operator, a bracket or the next function."""
        factors: list[str] = []
        while rest and _begins_factor(rest[0]) and not (factors and self._ends_argument(rest)):
            factors.append(self._factor(rest))
        if not factors or rest[:1] in (["/"], ["("], ["["]):
            raise _unclear_argument(name)
        return " * ".join(factors)

    def _ends_argument(self, rest: list[Any]) -> bool:
        atom = rest[0]
        name = atom.text if isinstance(atom, Word) else atom[1:] if isinstance(atom, str) else ""
        is_indicator = (atom in _STYLES and rest[1:2] in (["1"], [Group(["1"])], [Group(["I"])])) or (
            atom in ("1", "I", "\\chi") and _is_condition_next(rest[1:])
        )
        is_function = self.is_function(name) and name != "sqrt"
        return is_function or is_indicator or isinstance(atom, Cases) or atom in ("(", "[", "|", "\\lvert")

    def _indicator(self, rest: list[Any]) -> str:
        if rest[:1] == ["_"]:
            condition = self._scripts(rest)["_"]
            if not _has_relation(condition) and "\\in" not in condition:  # an interval, as in 1_{[0, 1]}(x)
                if rest[:1] != ["("]:
                    raise InvalidInput(_NO_CONDITION)
                argument = self._bracketed(rest.pop(0), rest)
                return "float({} {})".format(argument, self._operator(["\\in", *condition], [argument]))
            if rest[:1] == ["("] and rest[1:2] and rest[1] in condition and rest[2:3] == [")"]:
                del rest[:3]  # the argument, which the condition already names
            return f"float({self._condition(condition)})"
        if not rest or rest[0] not in _OPENING:
            raise InvalidInput(_NO_CONDITION)
        return f"float({self._condition([rest.pop(0) for _ in range(_span(rest) or 1)])})"

    def _cases(self, atoms: list[Any]) -> str:
        branches, otherwise = [], []
        openers = (*map(Word, BEFORE_A_CONDITION), "&", "\\quad", ",", ":")
        for row in filter(None, map(_trimmed, _split(atoms, "\\\\", nested=True))):
            ends = [i for i, atom in enumerate(row) if atom in openers and _depth(row[:i]) == 0 and i]
            ends += [i for i, atom in enumerate(row) if isinstance(atom, Word) and atom.text in OTHERWISE]
            value, condition = row[: min(ends, default=0)], row[min(ends, default=0) :]
            while condition and condition[0] in openers:
                condition = condition[1:]
            if not value or not condition:
                raise InvalidInput("Each row of the cases needs a value, then &, and then its condition.")
            written = self.formula(_trimmed(value))
            if len(condition) == 1 and getattr(condition[0], "text", "") in OTHERWISE:
                otherwise.append(f"({written}, True)")
            else:
                branches.append(f"({written}, {self._condition(condition)})")
        return f"Piecewise({', '.join(branches + otherwise)})"


def _unclear_argument(name: str) -> InvalidInput:
    return InvalidInput(f"It is unclear what the argument of {name} is. Put it in brackets.")


def _is_order(script: list[Any]) -> bool:
    """Tell whether a superscript is one character in brackets, which may number a derivative or a layer."""
    return script[:1] == ["("] and script[2:] == [")"]


def _unbraced(rest: list[Any]) -> list[Any]:
    """Remove the braces around a pair of brackets at the front of `rest`, as in ``\\sigma{(x)}``. Return `rest`."""
    if isinstance(rest[0], Group) and (inner := rest[0].atoms) and inner[0] in _OPENING and _span(inner) == len(inner):
        rest[:1] = inner
    return rest


def _span(atoms: list[Any]) -> int:
    """Return the number of atoms up to and with the bracket that closes the first one; 0 if none does."""
    depths = accumulate(_depth([atom]) for atom in atoms)
    return next((count for count, depth in enumerate(depths, 1) if depth <= 0), 0)


def _has_relation(atoms: list[Any]) -> bool:
    return any(atom in _RELATIONS for atom in atoms)


def _is_condition_next(rest: list[Any]) -> bool:
    """Tell whether `rest` begins with a comparison in brackets, or with one as a subscript."""
    if rest[:1] == ["_"]:
        return bool(rest[1:]) and isinstance(rest[1], Group) and _has_relation(rest[1].atoms)
    return _has_relation(rest[1 : _span(rest)])


def _has_mean(atoms: list[Any]) -> bool:
    """Tell whether a row holds P(X < x) or E[...], in any type."""
    letters = [atom.atoms[0] if isinstance(atom, Group) and len(atom.atoms) == 1 else atom for atom in atoms]
    return any(
        atom in _MEANS and (atoms[i - 1 : i] == ["\\mathbb"] or _is_condition_next(atoms[i + 1 :]) or after == "[")
        for i, (atom, after) in enumerate(pairwise(letters))
    )


def _is_layer_index(atom: Any) -> bool:
    return isinstance(atom, Group) and atom.atoms in (["(", "l", ")"], ["(", "\\ell", ")"], ["l"], ["\\ell"])


def _pushed(atoms: list[Any], rest: list[Any]) -> list[Any]:
    """Put `atoms` back in front of `rest`."""
    rest[:0] = atoms if len(atoms) == 1 else [Group(atoms)]
    return rest


def _begins_factor(atom: Any) -> bool:
    if not isinstance(atom, str):
        return not is_prose(atom)
    is_command = atom[1:].isalpha() and atom not in ("\\in", "\\and", "\\or", *_BRACKETS.values())
    return is_command or atom.isalnum() or atom in (*_BRACKETS, "|", ".")


def _depth(atoms: list[Any]) -> int:
    """Return how many more brackets are opened than closed."""
    symbols = [atom for atom in atoms if isinstance(atom, str)]
    return sum((atom in _BRACKETS) - (atom in _BRACKETS.values()) for atom in symbols)


def _split(atoms: list[Any], *marks: Any, nested: bool = False) -> list[list[Any]]:
    """Split at each of the `marks` that stands outside all brackets, or with `nested` at each one."""
    parts: list[list[Any]] = [[]]
    depth = 0
    for atom in atoms:
        depth += _depth([atom])
        if atom in marks and (nested or depth == 0):
            parts.append([])
        else:
            parts[-1].append(atom)
    return parts


def _trimmed(atoms: list[Any]) -> list[Any]:
    """Remove the punctuation and the spacing at the two ends."""
    kept = [index for index, atom in enumerate(atoms) if atom not in (",", ".", ";", ":", "&", "\\quad", "\\\\")]
    start = kept[0] - (kept[0] > 0 and atoms[kept[0] - 1] == ".") if kept else 0  # as in .5
    return atoms[start : kept[-1] + 1] if kept else []


def _has_new_line(atoms: list[Any]) -> bool:
    """Tell whether a line begins that does not go on with an operator."""
    return any(line[:1] not in (["+"], ["-"], ["*"]) for line in _split(atoms, "\\\\")[1:])
