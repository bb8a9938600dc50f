"""Facts, and the steps that lead from some facts to another.

Every fact holds for all values of its free symbols. `fact(n=n + 1)` is the instance of it that a step cites. A step
refers to the very objects that it follows from, so a chain has no gap and no circle, and what it trusts is read off it.
"""

import itertools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from functools import cached_property
from typing import Any

import sympy
from sympy import And, Basic, Symbol

from proofs_checks.proving.formulas import Binder, Constant, If, Whole, free_symbols, in_range, substitute, unfolded
from symbolic_nk.errors import InvalidInput


@dataclass(frozen=True, eq=False, repr=False)
class Fact:
    """A formula that holds under the conditions `given`, and what a reader calls it."""

    says: str
    claim: Any
    _: KW_ONLY
    given: Sequence[Any] = ()

    @cached_property
    def formula(self) -> Basic:
        return If(*self.given, self.claim)

    def __call__(self, **values: Any) -> list["Instance"]:
        """Return the instances with these values for the symbols of these names. A list gives each of its values."""
        choices = itertools.product(*(value if isinstance(value, list) else [value] for value in values.values()))
        return [Instance(self, dict(zip(values, choice, strict=True))) for choice in choices]

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.says!r})"


class Defined(Fact):
    """What a notion means."""


class Textbook(Fact):
    """A background theorem, such as Taylor's. Its name ends at the first colon of `says`.

    A proof that trusts only these and definitions is outright.
    """


class Assumed(Fact):
    """A statement that is not proved here. `says` is its id, or its name."""


@dataclass(frozen=True)
class Instance:
    """A fact, with values for some of its symbols."""

    fact: Fact
    values: Mapping[str, Any]

    @property
    def formula(self) -> Basic:
        """The fact with those values, on condition that each lies in its symbol's range."""
        ranges = itertools.starmap(in_range, self._by_symbol.items())
        return If(*ranges, substitute(self.fact.formula, self._by_symbol))

    @property
    def claim(self) -> Any:
        return substitute(self.fact.claim, self._by_symbol)

    @property
    def given(self) -> list[Any]:
        return [substitute(condition, self._by_symbol) for condition in self.fact.given]

    @property
    def _by_symbol(self) -> dict[Symbol, Any]:
        symbols = _variables(self.fact)
        if unknown := self.values.keys() - symbols.keys():
            raise InvalidInput(f"{self.fact} has no variable {min(unknown)}. It has: {', '.join(sorted(symbols))}.")
        return {symbols[name]: value for name, value in self.values.items()}


def _variables(fact: Fact) -> dict[str, Symbol]:
    symbols = [symbol for symbol in free_symbols(fact.formula) if not isinstance(symbol, Constant)]
    if len({symbol.name for symbol in symbols}) < len(symbols):
        raise InvalidInput(f"{fact} has two symbols of one name, with different assumptions. Rename one.")
    return {symbol.name: symbol for symbol in symbols}


def _flattened(citations: Iterable[Any]) -> Iterator[Instance]:
    for citation in citations:
        if isinstance(citation, Fact | Instance):
            yield citation if isinstance(citation, Instance) else Instance(citation, {})
        else:
            yield from _flattened(citation)


@dataclass(frozen=True, eq=False, repr=False)
class Step(Fact):
    """A fact that follows from those that it cites, by logic and polynomial arithmetic. Z3 checks that it does.

    Parameters
    ----------
    says : str
        The idea of the step, in a sentence.
    claim, given : sympy formula, and a sequence of them
    by : sequence of facts, instances and lists of them
    cases : sequence of sympy formulas
        A case split. It is shown to be exhaustive, and the claim is then shown in each case.
    induction : sympy expression
        Strong induction on this whole number: the step may use its own claim wherever it is smaller and not negative.
    hypothesis : sequence of dict
        The instances of its own claim that it uses. By default, the symbol `induction` is lowered by 1.
    known_as : str
        The id of the item that states it, or the name of a lemma. Other items' proofs cite it and do not repeat it.

    Examples
    --------
    >>> n = Symbol("n", integer=True, nonnegative=True)
    >>> Step("Doubling outruns counting.", 2**n > n, induction=n).failure is None
    True
    """

    by: Sequence[Any] = ()
    _: KW_ONLY
    cases: Sequence[Any] = ()
    induction: Any = None
    hypothesis: Sequence[Mapping[str, Any]] = ()
    known_as: str = ""
    is_doubted: bool = field(default=False)  # A wrong variant is given less work, since it is expected to fail.

    @property
    def method(self) -> str:
        """How it is shown, if not by Z3."""
        return "by algebra" * isinstance(self, Identity)

    @cached_property
    def citations(self) -> list[Instance]:
        return list(_flattened(self.by))

    @cached_property
    def failure(self) -> str | None:
        """Why this step was not verified, or None if it was. The steps that it cites are not looked at."""
        from proofs_checks.proving.solver import Contradiction, follows  # Z3 takes a while to load.

        facts = [citation.formula for citation in self.citations]
        assumed = [*map(sympy.S, self.given), *self._induction_hypotheses()]
        try:
            if self.cases and not follows(sympy.Or(*self.cases), facts, assumed, guarded=True):
                return "its cases are not shown to be exhaustive"
            for case in self.cases or [sympy.true]:
                # One case of several may well be impossible.
                if not follows(sympy.S(self.claim), facts, [*assumed, case], self.is_doubted, guarded=not self.cases):
                    return "it is not shown to follow from the facts that it cites"
        except Contradiction:
            return "its conditions and the facts that it cites contradict each other"
        return None

    def _induction_hypotheses(self) -> Iterator[Basic]:
        if self.induction is None:
            return
        symbols = _variables(self)
        for values in self.hypothesis or [{self.induction.name: self.induction - 1}]:
            formula = Instance(self, values).formula
            lower = substitute(self.induction, {symbols[name]: value for name, value in values.items()})
            yield If(Whole(lower), Whole(self.induction), And(lower >= 0, lower < self.induction), formula)


class Let:
    """The conditions of a fact, put first as in print: ``Let(a > 1).then(says, claim, by)``. See `Step`."""

    def __init__(self, *given: Any, **options: Any) -> None:
        self._options = {"given": list(given), **options}

    def then(self, says: str, claim: Any, by: Sequence[Any] = (), **options: Any) -> Step:
        return Step(says, claim, by, **self._options, **options)

    def by_definition(self, says: str, claim: Any) -> Defined:
        return Defined(says, claim, **self._options)

    def by_textbook(self, says: str, claim: Any) -> Textbook:
        return Textbook(says, claim, **self._options)


class Identity(Step):
    """Equations that sympy's algebra shows: of fractions, powers, Γ and elementary functions.

    Each equation that it cites is used first, in order, to replace its left side by its right side.

    Examples
    --------
    >>> x = Symbol("x", real=True)
    >>> Identity("The slope of tanh.", sympy.Eq(sympy.tanh(x).diff(x), 1 / sympy.cosh(x) ** 2)).failure is None
    True
    """

    @cached_property
    def failure(self) -> str | None:
        from proofs_checks.proving.solver import follows

        claim = sympy.S(self.claim)
        for citation in self.citations:
            conclusion = citation.formula
            while isinstance(conclusion, sympy.Implies):
                condition, conclusion = conclusion.args
                if not follows(condition, [], [*map(sympy.S, self.given)]):
                    return f"the conditions of “{citation.fact.says}” are not shown to hold"
            for equation in And.make_args(conclusion):
                claim = _rewritten(claim, *equation.args) if equation.is_Equality else claim
        for equation in And.make_args(claim):
            if equation is not sympy.true and not (equation.is_Equality and _is_zero(equation.lhs - equation.rhs)):
                return "its sides are not shown to be equal"
        return None


def _rewritten(formula: Any, old: Any, new: Any) -> Any:
    if formula == old:
        return new
    if not formula.args or isinstance(formula, Binder):
        return formula
    arguments = [_rewritten(argument, old, new) for argument in formula.args]
    return formula.func(*arguments, evaluate=False) if formula.is_Relational else formula.func(*arguments)


def _is_zero(difference: Any) -> bool:
    difference = difference.replace(lambda part: getattr(part, "stands_for", None), unfolded)
    for rewritten in (sympy.expand_func, _in_gammas, _in_exponentials):
        powers_apart = sympy.expand(rewritten(difference), multinomial=False, mul=False, deep=True)
        numerator = sympy.numer(sympy.together(powers_apart))
        if sympy.expand(numerator) == 0 or sympy.powsimp(sympy.expand(numerator)) == 0:
            return True
    return False


def _in_gammas(difference: Any) -> Any:
    return sympy.expand_func(difference.rewrite(sympy.gamma))


def _in_exponentials(difference: Any) -> Any:
    return difference.rewrite(sympy.exp)


def chain(step: Step, whole: bool = True) -> list[Fact]:
    """Return the facts that a step rests on, each after those that it cites, and then the step.

    Unless `whole`, the steps that are known by another name than this one's are not opened.
    """
    found: dict[Fact, None] = {}

    def visit(fact: Fact) -> None:
        if fact not in found:
            if isinstance(fact, Step) and (whole or fact.known_as in ("", step.known_as)):
                for citation in fact.citations:
                    visit(citation.fact)
            found[fact] = None

    visit(step)
    return list(found)
