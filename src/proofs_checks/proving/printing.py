"""Formulas and proofs as a mathematician writes them."""

import re
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import sympy
from sympy.printing.precedence import precedence
from sympy.printing.str import StrPrinter

from proofs_checks.proving.formulas import Constant, ForAll, Iff, Map, free_symbols
from proofs_checks.proving.steps import Assumed, Defined, Fact, Step, Textbook, chain

_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_SUPERSCRIPTS = {"2": "²", "3": "³", "4": "⁴"}
_SHORTER = (
    (r"(?<![\w)])-", "−"),
    (r"\(1·\(1 − t\)\)", "(1 − t)"),
    (r"\(\(−1\)·\(1 − t\)\)", "(t − 1)"),
    (r"= 0·t\^(\S+|\([^=]*?\)) \+ Q", "∈ Q"),
)
_RANGES = (
    ("odd positive", "∈ {1, 3, 5, …}"),
    ("even positive", "∈ {2, 4, 6, …}"),
    ("even nonnegative", "∈ {0, 2, 4, …}"),
    ("odd", "odd"),
    ("even", "even"),
    ("integer positive", "∈ ℕ"),
    ("integer nonnegative", "∈ ℕ₀"),
    ("integer negative", "∈ −ℕ"),
    ("integer nonpositive", "∈ −ℕ₀"),
    ("integer nonzero", "∈ ℤ, not 0"),
    ("integer", "∈ ℤ"),
    ("positive", "> 0"),
    ("nonnegative", "≥ 0"),
    ("negative", "< 0"),
    ("nonpositive", "≤ 0"),
    ("nonzero", "≠ 0"),
)


class _Printer(StrPrinter):
    def _print(self, expr: Any, **options: Any) -> str:
        if hasattr(expr, "shown"):
            return re.sub(r"\{(\d)(:\(\))?\}", lambda at: self._argument(expr.args[int(at[1])], at[2]), expr.shown)
        return super()._print(expr, **options)

    def _argument(self, expr: Any, bracketed: Any = True) -> str:
        text = self._print(expr)
        is_name = re.fullmatch(r"[^\s/·−^]+", text) and not (expr.is_Add or expr.is_Mul or expr.is_Pow)
        return f"({text})" if (bracketed and not is_name) or isinstance(expr, Map) else text

    def _index(self, expr: Any) -> str:
        is_plain = expr.is_Atom and not (expr.is_Rational and (expr.q > 1 or expr < 0))
        return self._print(expr) if is_plain else f"({self._print(expr)})"

    def _clause(self, expr: Any) -> str:
        is_compound = isinstance(expr, sympy.And | sympy.Or | sympy.Implies | ForAll) or expr.func is Iff
        return f"[{self._print(expr)}]" if is_compound else self._print(expr)

    def _print_Relational(self, expr: Any) -> str:
        return f" {_RELATIONS.get(expr.rel_op, expr.rel_op)} ".join(self._argument(side, False) for side in expr.args)

    def _as_ordered_terms(self, expr: Any, order: Any = None) -> list[Any]:
        return sorted(super()._as_ordered_terms(expr, order), key=lambda term: term.could_extract_minus_sign())

    def _print_And(self, expr: Any) -> str:
        return " and ".join(map(self._clause, expr.args))

    def _print_Or(self, expr: Any) -> str:
        return " or ".join(map(self._clause, expr.args))

    def _print_Implies(self, expr: Any) -> str:
        sides = (self._print(side) if isinstance(side, sympy.And) else self._clause(side) for side in expr.args)
        return " ⇒ ".join(sides)

    def _print_Not(self, expr: Any) -> str:
        inner = expr.args[0]
        if isinstance(inner, ForAll) and isinstance(inner.args[1], sympy.Not):
            return f"for some {_ranged(inner.args[0])}: {self._print(inner.args[1].args[0])}"
        return f"not ({self._print(inner)})"

    def _print_ForAll(self, expr: Any) -> str:
        return f"for all {_ranged(expr.args[0])}: {self._print(expr.args[1])}"

    def _print_Map(self, expr: Any) -> str:
        return f"{expr.args[0]} ↦ {self._print(expr.args[1])}"

    def _print_At(self, expr: Any) -> str:
        return f"{self._argument(expr.args[0])}({self._print(expr.args[1])})"

    def _print_Choice(self, expr: Any) -> str:
        condition, then, otherwise = expr.args
        if condition.is_Equality and all(side.is_Integer for side in condition.args):
            return self._argument(then if condition.lhs == condition.rhs else otherwise)
        return "({1} if {0}, else {2})".format(*map(self._print, expr.args))

    def _print_Pow(self, expr: Any, rational: bool = False) -> str:
        base = self.parenthesize(expr.base, precedence(expr), strict=False)
        if expr.exp == -1 or expr.exp == -sympy.S.Half:
            return f"1/{self._argument(1 / expr)}"
        if expr.exp == sympy.S.Half:
            return f"√{self._index(expr.base)}"
        return base + _SUPERSCRIPTS.get(str(expr.exp), f"^{self._index(expr.exp)}")

    def _print_Abs(self, expr: Any) -> str:
        return f"|{self._print(expr.args[0])}|"

    def _print_factorial(self, expr: Any) -> str:
        return f"{self._index(expr.args[0])}!"

    def _print_Max(self, expr: Any) -> str:
        return f"{type(expr).__name__.lower()}({', '.join(map(self._print, expr.args))})"

    _print_Min = _print_Max

    def _print_Pi(self, expr: Any) -> str:
        return "π"


@lru_cache(maxsize=4096)
def as_text(formula: Any) -> str:
    """Write a formula in plain Unicode.

    >>> a = sympy.Symbol("a", real=True)
    >>> as_text(sympy.Implies(a > 1, a ** (a - 1) * sympy.sqrt(2) >= 1))
    'a > 1 ⇒ √2·a^(a − 1) ≥ 1'
    """
    text = _Printer().doprint(sympy.S(formula)).replace("*", "·")
    for long, short in _SHORTER:
        text = re.sub(long, short, text)
    return text


def _ranged(symbol: sympy.Symbol) -> str:
    ranges = (text for names, text in _RANGES if all(getattr(symbol, f"is_{name}") for name in names.split()))
    return f"{symbol.name} {next(ranges, '')}".strip()


@lru_cache(maxsize=2048)
def stated(fact: Fact) -> str:
    """Write a fact with the ranges of its symbols and its conditions."""
    ranges: dict[str, list[str]] = {}
    for symbol in sorted((v for v in free_symbols(fact.formula) if not isinstance(v, Constant)), key=str):
        ranges.setdefault(_ranged(symbol).removeprefix(symbol.name), []).append(symbol.name)
    conditions = [", ".join(names) + text for text, names in ranges.items() if text]
    conditions += [as_text(condition) for condition in fact.given if condition is not sympy.true]
    return f"Let {'; '.join(conditions)}. Then " * bool(conditions) + as_text(fact.claim)


@dataclass(frozen=True)
class Line:
    """One fact of a written proof. `cites` holds the places of earlier lines."""

    source: str
    says: str
    formula: str
    method: str = ""
    cites: tuple[int, ...] = ()


STEP, DEFINITION, NOT_PROVED = "step", "definition", "not proved here"


def written(step: Step) -> tuple[Line, ...]:
    """Write out a proof, with what it takes from elsewhere. Its last line is the claim."""
    facts, lines = chain(step, whole=False), []
    for fact in facts:
        if isinstance(fact, Step) and fact.known_as in ("", step.known_as):
            cites = tuple(sorted({facts.index(citation.fact) for citation in fact.citations}))
            lines.append(Line(STEP, fact.says, stated(fact), _method(fact), cites))
        else:
            sources = {Defined: DEFINITION, Assumed: NOT_PROVED, Textbook: "textbook"}
            source = f"proved with {fact.known_as}" if isinstance(fact, Step) else sources[type(fact)]
            lines.append(Line(source, fact.says, stated(fact)))
    return tuple(lines)


def _method(step: Step) -> str:
    ways = [
        step.method,
        f"by induction on {as_text(step.induction)}" if step.induction is not None else "",
        f"in {len(step.cases)} cases that are shown to be exhaustive" * bool(step.cases),
    ]
    return ", ".join(filter(None, ways))
