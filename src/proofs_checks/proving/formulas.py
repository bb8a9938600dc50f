"""The language of proofs: sympy formulas with named notions, functions as values, and "for all".

A symbol ranges over what its assumptions allow. A function, such as an activation, is a value like any other:
`At(f, x)` applies it, and `Map(x, body)` makes one from a formula.
"""

from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, ClassVar

import sympy
from sympy import Basic, Expr, Symbol
from sympy.core.function import Application
from sympy.logic.boolalg import Boolean


class Constant(Symbol):
    """A symbol that notions depend on without naming it, such as σ_w. Nothing may be substituted for it."""


class Notion:
    """What the functions and predicates of a theory have in common. See `function`."""

    args: tuple[Any, ...]
    shown: ClassVar[str]
    meaning: ClassVar[Callable[..., Any] | None] = None
    stands_for: ClassVar[Callable[..., Any] | None] = None


class _Predicate(Notion, Application, Boolean):
    @property
    def binary_symbols(self) -> set[Symbol]:
        return set()


def function(shown: str, meaning: Any = None, *, stands_for: Any = None, **assumptions: bool) -> Any:
    """Declare a notion whose value is a number or a function. A proof knows only the facts that it cites of it.

    Parameters
    ----------
    shown : str
        How it is written, with ``{0}``, ``{1}``, … for its arguments. ``{0:()}`` is bracketed unless it is a name.
    meaning : callable, optional
        Computes it from its definition, for the cross-check.
    stands_for : callable, optional
        Makes it an abbreviation of the formula that this returns.
    **assumptions
        What holds of all its values, such as ``integer=True``.

    Examples
    --------
    >>> from proofs_checks.proving.printing import as_text
    >>> as_text(function("F_{0:()}", integer=True)(sympy.Symbol("n") + 1))
    'F_(n + 1)'
    """
    facts = {f"is_{name}": value for name, value in {"real": True, **assumptions}.items()}
    return _declare(shown, (Notion, sympy.Function), meaning, stands_for, facts | {"_should_evalf": _never})


def predicate(shown: str, meaning: Any = None, *, stands_for: Any = None) -> Any:
    """Declare a notion that is true or false. The arguments are those of `function`."""
    return _declare(shown, (_Predicate,), meaning, stands_for, {})


@classmethod  # type: ignore[misc]
def _never(cls: type, argument: Any) -> int:
    return -1


_DECLARED: dict[str, type] = {}


def _declare(shown: str, bases: tuple[type, ...], meaning: Any, stands_for: Any, more: dict[str, Any]) -> type:
    # sympy orders classes by their names, and the solver tells notions apart by them, so no two may share one.
    name = shown
    while name in _DECLARED:
        name += "′"
    members = {"shown": shown, "meaning": staticmethod(meaning), "stands_for": staticmethod(stands_for)}
    _DECLARED[name] = type(Application)(name, bases, {key: v for key, v in members.items() if v} | more)
    return _DECLARED[name]


class Binder:
    """A formula whose first argument is a variable that is bound in its second."""

    args: tuple[Any, ...]
    func: Any

    @property
    def free_symbols(self) -> set[Symbol]:
        return self.args[1].free_symbols - {self.args[0]}


class Map(Binder, Expr):
    """The function ``variable ↦ body``."""

    is_real = True
    is_commutative = True
    is_number = False

    def __new__(cls, variable: Symbol, body: Any) -> Any:
        body = sympy.S(body)
        is_whole_function = isinstance(body, At) and body.args[1] == variable and not variable.is_integer
        if is_whole_function and variable not in body.args[0].free_symbols:
            return body.args[0]
        return Expr.__new__(cls, variable, body)


class ForAll(Binder, Boolean):
    """The formula holds for every value of the variable."""

    def __new__(cls, variable: Symbol, body: Any) -> Any:
        return Basic.__new__(cls, variable, sympy.S(body))

    @property
    def binary_symbols(self) -> set[Symbol]:
        return set()


def Exists(variable: Symbol, body: Any) -> Boolean:
    """The formula holds for some value of the variable."""
    return sympy.Not(ForAll(variable, sympy.Not(body, evaluate=False)))


class At(sympy.Function):
    """The value of a function at a point."""

    is_real = True

    @classmethod
    def eval(cls, f: Any, point: Any) -> Any:
        return substitute(f.args[1], {f.args[0]: point}) if isinstance(f, Map) else None


def Eq(left: Any, right: Any) -> Boolean:
    """Equality, left as it is written."""
    return sympy.Eq(left, right, evaluate=False)


def Ne(left: Any, right: Any) -> Boolean:
    """Inequality, left as it is written."""
    return sympy.Ne(left, right, evaluate=False)


def If(*formulas: Any) -> Boolean:
    """The last formula holds if all those before it do."""
    *conditions, conclusion = formulas
    return sympy.Implies(sympy.And(*conditions), conclusion)


Iff = predicate("{0:()} ⇔ {1:()}", stands_for=lambda left, right: sympy.And(If(left, right), If(right, left)))
Whole = predicate("{0} ∈ ℤ", lambda value: bool(value.is_integer))
Even = predicate("{0} is even", stands_for=lambda n: Whole(n / 2))
Odd = predicate("{0} is odd", stands_for=lambda n: Whole((n - 1) / 2))


class Choice(sympy.Function):
    """The second argument if the first is true, and otherwise the third."""

    is_real = True

    @classmethod
    def eval(cls, condition: Any, then: Any, otherwise: Any) -> Any:
        return {sympy.true: then, sympy.false: otherwise}.get(condition)


def substitute(formula: Any, values: Mapping[Symbol, Any]) -> Any:
    """Put values in the place of free symbols, all at once. A bound variable never captures one of theirs."""
    return _substituted(sympy.S(formula), tuple((symbol, sympy.S(value)) for symbol, value in values.items()))


@lru_cache(maxsize=50_000)
def free_symbols(formula: Basic) -> frozenset[Symbol]:
    if isinstance(formula, Symbol):
        return frozenset([formula])
    bound = {formula.args[0]} if isinstance(formula, Binder) else set()
    return frozenset().union(*map(free_symbols, formula.args)) - bound


@lru_cache(maxsize=50_000)
def _substituted(formula: Basic, pairs: tuple[tuple[Symbol, Basic], ...]) -> Any:
    pairs = tuple(pair for pair in pairs if pair[0] in free_symbols(formula))
    if not pairs:
        return formula
    if isinstance(formula, Symbol):
        return pairs[0][1]
    if isinstance(formula, Binder):
        variable = formula.args[0]
        taken = free_symbols(formula).union(*(free_symbols(value) for _, value in pairs))
        while variable in taken and any(formula.args[0] in free_symbols(value) for _, value in pairs):
            variable = Symbol(variable.name + "′", **variable.assumptions0)
        return formula.func(variable, _substituted(formula.args[1], (*pairs, (formula.args[0], variable))))
    arguments = [_substituted(argument, pairs) for argument in formula.args]
    if formula.is_Relational or isinstance(formula, sympy.Not):
        return formula.func(*arguments, evaluate=False)
    return formula.func(*arguments)


def in_range(symbol: Symbol, value: Any) -> Boolean:
    """Return the condition that a value is one which the symbol's assumptions allow."""
    value = sympy.S(value)
    conditions = {
        "integer": Whole(value),
        "even": Even(value),
        "odd": Odd(value),
        "positive": sympy.Gt(value, 0, evaluate=False),
        "nonnegative": sympy.Ge(value, 0, evaluate=False),
        "negative": sympy.Lt(value, 0, evaluate=False),
        "nonpositive": sympy.Le(value, 0, evaluate=False),
        "nonzero": Ne(value, 0),
    }
    return sympy.And(*(holds for name, holds in conditions.items() if getattr(symbol, f"is_{name}")))


@lru_cache(maxsize=50_000)
def unfolded(formula: Any) -> Any:
    """Return what an abbreviation stands for, and any other formula as it is."""
    while getattr(formula, "stands_for", None):
        formula = sympy.S(formula.stands_for(*formula.args))
    return formula
