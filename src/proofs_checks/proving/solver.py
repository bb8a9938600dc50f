"""Does one formula follow from some others? Z3 decides, within a limit on its work that no clock affects.

Z3 sees no quantifier. "For all x" in what is to be shown becomes a claim about one unknown value of x, and every
premise with a variable x is then used at that value too. A notion is an undetermined function, and so are powers and
factorials, of which Z3 is told the few laws that are written out here.
"""

import itertools
import operator
from collections.abc import Sequence
from functools import reduce
from typing import Any

import sympy
import z3
from sympy import Basic, Symbol

from proofs_checks.proving.formulas import (
    At,
    Choice,
    Constant,
    ForAll,
    Map,
    Notion,
    Whole,
    free_symbols,
    in_range,
    substitute,
    unfolded,
)

# Z3 counts its own steps, and takes about a second for a million.
WORK_LIMITS = (150_000, 1_500_000)
# Every step is searched for a contradiction among its premises, so that search gets little.
_WORK_ON_PREMISES = 20_000
# Each round meets the quantifiers that the instances of the round before have uncovered.
_ROUNDS = 3
_LARGEST_EXPANDED_POWER = 64
_RELATIONS = {
    "==": operator.eq,
    "!=": operator.ne,
    "<": operator.lt,
    "<=": operator.le,
    ">": operator.gt,
    ">=": operator.ge,
}


class Contradiction(Exception):
    """The premises cannot all hold, so anything would follow from them."""


def follows(
    goal: Basic, facts: Sequence[Basic], assumed: Sequence[Basic] = (), quick: bool = False, guarded: bool = False
) -> bool:
    """Say whether a proof was found. `facts` hold for all values of their symbols, and `assumed` for the goal's.

    If `guarded`, a proof that is found without the goal too raises `Contradiction`.

    >>> a = Symbol("a", positive=True)
    >>> follows(a + 1 / a >= 2, []), follows(a + 1 / a > 2, [])
    (True, False)
    """
    problem = _Problem()
    formulas = problem.translated([sympy.Not(goal, evaluate=False), *assumed], facts)
    for limit in WORK_LIMITS[: 1 if quick else None]:
        for expanded in (True, False):
            answer = _search(formulas, problem.context, limit, expanded)
            needs_guard = guarded and answer == z3.unsat and goal is not sympy.false
            if needs_guard and _search(formulas[1:], problem.context, _WORK_ON_PREMISES, expanded) == z3.unsat:
                raise Contradiction
            if answer != z3.unknown:
                return bool(answer == z3.unsat)
    return False


def _search(formulas: list[Any], context: z3.Context, limit: int, expanded: bool) -> Any:
    """Multiply out and use cheap laws of products only, or leave all as it is and use Z3's complete method too."""
    if expanded:
        multiplied_out = z3.With(z3.Tactic("simplify", context), som=True)
        search = z3.With(z3.Tactic("smt", context), **{"arith.nl.nra": False})
        solver = z3.Then("simplify", "propagate-values", "solve-eqs", multiplied_out, search, ctx=context).solver()
    else:
        solver = z3.SimpleSolver(ctx=context)
    solver.set(rlimit=limit)
    solver.add(formulas)
    return solver.check()


class _Problem:
    """The translation of one question. Each has a context of its own, so that no answer depends on an earlier one."""

    def __init__(self) -> None:
        self.context = z3.Context()
        self.real, self.whole, self.truth = (sort(self.context) for sort in (z3.RealSort, z3.IntSort, z3.BoolSort))
        self.laws: list[Any] = []
        self.terms: dict[Basic, Any] = {}
        self.fractions: dict[Basic, Any] = {}  # Whether each quotient of whole numbers is whole.
        self.reals: dict[Basic, None] = {}  # The other terms of which that is asked.
        self.witnesses: dict[ForAll, Symbol] = {}
        self.known_witnesses: dict[Symbol, list[Symbol]] = {}

    def translated(self, assumed: Sequence[Basic], facts: Sequence[Basic]) -> list[Any]:
        for _ in range(_ROUNDS):
            before = len(self.witnesses)
            formulas = [*assumed, *(instance for fact in facts for instance in self._instances(fact))]
            translations = [self._formula(formula, True) for formula in dict.fromkeys(formulas)]
            if len(self.witnesses) == before:
                break
            self.known_witnesses = {}
            for quantified, witness in self.witnesses.items():
                self.known_witnesses.setdefault(quantified.args[0], []).append(witness)
        return [*translations, *self._laws_of_whole_numbers(), *self.laws]

    def _instances(self, fact: Basic) -> list[Basic]:
        variables = [v for v in self.known_witnesses if v in free_symbols(fact) and not isinstance(v, Constant)]
        choices = itertools.product(*([v, *self.known_witnesses[v]] for v in variables))
        return [substitute(fact, dict(zip(variables, values, strict=True))) for values in choices]

    def _formula(self, formula: Any, asserted: bool | None) -> Any:
        """Translate a formula that is asserted, denied, or (None) part of a number."""
        formula = unfolded(formula)
        opposite = None if asserted is None else not asserted
        match formula:
            case sympy.And() | sympy.Or():
                join = z3.And if isinstance(formula, sympy.And) else z3.Or
                return join([self._formula(part, asserted) for part in formula.args])
            case sympy.Not(args=[part]):
                return z3.Not(self._formula(part, opposite))
            case sympy.Implies(args=[condition, conclusion]):
                return z3.Implies(self._formula(condition, opposite), self._formula(conclusion, asserted))
            case ForAll(args=[variable, body]) if asserted is not None:
                if asserted:
                    values = [variable, *self.known_witnesses.get(variable, [])]
                else:
                    name = f"{variable.name}#{len(self.witnesses)}"
                    values = [self.witnesses.setdefault(formula, Symbol(name, **variable.assumptions0))]
                return z3.And([self._formula(substitute(body, {variable: value}), asserted) for value in values])
        return self._term(formula)

    def _term(self, term: Any) -> Any:
        if term not in self.terms:
            self.terms[term] = self._new_term(unfolded(term))
        return self.terms[term]

    def _new_term(self, term: Any) -> Any:
        if term in (sympy.true, sympy.false):
            return z3.BoolVal(bool(term), self.context)
        if term.is_Rational:
            return z3.IntVal(term.p, self.context) if term.q == 1 else z3.RealVal(str(term), self.context)
        if term.is_Relational:
            return _RELATIONS[term.rel_op](self._term(term.lhs), self._term(term.rhs))
        if term.func is Whole:
            return self._is_whole(term.args[0])
        match term:
            case Symbol():
                return self._ranged(term, z3.Const(f"{term.name}:{len(self.terms)}", self._sort(term)))
            case sympy.Add() | sympy.Mul():
                return reduce(operator.add if term.is_Add else operator.mul, map(self._term, term.args))
            case sympy.Pow(args=[base, exponent]):
                return self._power(base, exponent)
            case sympy.exp(args=[exponent]):
                return self._power(sympy.E, exponent)
            case sympy.Abs(args=[part]):
                return z3.If(self._term(part) >= 0, self._term(part), -self._term(part))
            case sympy.Max() | sympy.Min():
                wins = operator.ge if isinstance(term, sympy.Max) else operator.le
                return reduce(lambda a, b: z3.If(wins(a, b), a, b), map(self._term, term.args))
            case sympy.floor(args=[part]):
                return z3.ToInt(self._real(part))
            case Choice(args=[condition, then, otherwise]):
                return z3.If(self._formula(condition, None), self._term(then), self._term(otherwise))
            case sympy.factorial(args=[n]) if n.is_integer:
                value, before = (self._apply("!", [m], self.real) for m in (n, n - 1))
                self.laws += [z3.Implies(self._term(n) >= 0, value >= 1), z3.Implies(self._term(n) == 0, value == 1)]
                self.laws.append(z3.Implies(self._term(n) >= 1, z3.And(value == self._term(n) * before, before >= 1)))
                return value
            case Map(args=[variable, body]):
                shape, parameters = _shape(body, (variable,))
                return self._apply(f"↦ {_range_of(variable)} {shape}", parameters, self.real)
            case sympy.NumberSymbol():
                value, lower = self._apply(str(term), [], self.real), sympy.floor(term * 10**6) / 10**6
                self.laws += [value > self._term(lower), value < self._term(lower + sympy.Rational(1, 10**6))]
                return value
            case Notion() if isinstance(term, sympy.logic.boolalg.Boolean):
                return self._apply(type(term).__name__, term.args, self.truth)
            case Notion() | At() | sympy.Function() if isinstance(term, sympy.Expr):
                return self._ranged(term, self._apply(type(term).__name__, term.args, self._sort(term)))
        raise NotImplementedError(f"A proof cannot speak of {term}.")

    def _sort(self, term: Any) -> Any:
        return self.whole if term.is_integer else self.real

    def _real(self, term: Any) -> Any:
        value = self._term(term)
        return z3.ToReal(value) if value.is_int() else value

    def _apply(self, name: str, arguments: Sequence[Any], sort: Any) -> Any:
        return z3.Function(name, *[self.real] * len(arguments), sort)(*map(self._real, arguments))

    def _ranged(self, term: Any, value: Any) -> Any:
        self.terms[term] = value
        if isinstance(term, Symbol | Notion):
            self.laws.append(self._formula(in_range(term, term), True))
        return value

    def _is_whole(self, term: Any) -> Any:
        numerator, denominator = sympy.together(term).as_numer_denom() if not term.is_Atom else (term, sympy.S.One)
        if denominator.is_Integer and self._term(numerator).is_int():
            self.fractions[term] = self._term(numerator) % int(denominator) == 0
            return self.fractions[term]
        self.reals[term] = None
        if term.is_Add:
            first, rest = map(self._is_whole, term.as_two_terms())
            whole = self._apply("ℤ", [term], self.truth)
            self.laws += [z3.Implies(first, whole == rest), z3.Implies(rest, whole == first)]
        return self._apply("ℤ", [term], self.truth)

    def _laws_of_whole_numbers(self) -> list[Any]:
        """Z3's own test does not end on unbounded reals. So it is told that whole numbers are at least 1 apart."""
        if not self.reals:
            return []
        self._is_whole(sympy.S.Zero)
        whole = {term: self._apply("ℤ", [term], self.truth) for term in [*self.fractions, *self.reals]}
        laws = [whole[term] == test for term, test in self.fractions.items()]
        for one, other in itertools.product(self.reals, whole):
            gap = self._term(one) - self._term(other)
            laws.append(z3.Implies(z3.And(whole[one], whole[other]), z3.Or(gap == 0, gap >= 1, gap <= -1)))
        return laws

    def _power(self, base: Any, exponent: Any) -> Any:
        b = self._term(base)
        if exponent.is_Integer and abs(exponent) <= _LARGEST_EXPANDED_POWER:
            if exponent < 0:
                b = self._apply("1/", [base], self.real)
                self.laws.append(z3.Implies(self._term(base) != 0, self._term(base) * b == 1))
            return reduce(operator.mul, [b] * abs(int(exponent)))
        e, value = self._term(exponent), self._apply("^", [base, exponent], self.real)
        self.laws += [
            z3.Implies(b > 0, value > 0),
            z3.Implies(z3.Or(b == 1, e == 0), value == 1),
            z3.Implies(e == 1, value == b),
            z3.Implies(z3.And(b == 0, e > 0), value == 0),
        ]
        if base == -1 or (not base.is_positive and exponent.is_integer):
            self.laws.append(z3.Implies(z3.And(b == -1, self._is_whole(exponent / 2)), value == 1))
            self.laws.append(z3.Implies(z3.And(b == -1, self._is_whole((exponent - 1) / 2)), value == -1))
        if exponent.is_Rational and max(abs(exponent.p), exponent.q) <= _LARGEST_EXPANDED_POWER:
            root = reduce(operator.mul, [value] * exponent.q) == self._power(base, sympy.Integer(exponent.p))
            self.laws.append(z3.Implies(b > 0, root))
        elif shift := int(sympy.floor(exponent.as_coeff_Add()[0])) * (not exponent.is_Rational):
            lower, upper = self._power(base, exponent - shift), value
            lower, upper = (lower, upper) if shift > 0 else (upper, lower)
            self.laws.append(z3.Implies(b != 0, upper == lower * self._power(base, sympy.Integer(abs(shift)))))
        return value


def _range_of(variable: Symbol) -> str:
    return str(in_range(variable, Symbol("·")))


def _shape(term: Any, bound: tuple[Symbol, ...]) -> tuple[str, list[Any]]:
    """Return a formula with a blank for each part that has no bound variable, and those parts.

    Two functions of one shape are equal where their parts are, and Z3 is told no more of them.
    """
    if free_symbols(term).isdisjoint(bound) and isinstance(term, sympy.Expr):
        return "_", [term]
    if term in bound:
        return f"#{max(i for i, variable in enumerate(bound) if variable == term)}", []
    name = type(term).__name__
    if isinstance(term, Map | ForAll):
        name, parts = name + _range_of(term.args[0]), [_shape(term.args[1], (*bound, term.args[0]))]
    elif term.is_Add or term.is_Mul:
        fixed = [part for part in term.args if free_symbols(part).isdisjoint(bound)]
        varying = sorted((_shape(part, bound) for part in term.args if part not in fixed), key=operator.itemgetter(0))
        parts = [("_", [term.func(*fixed)]), *varying]
    else:
        parts = [_shape(part, bound) for part in term.args]
    return f"{name}({', '.join(shape for shape, _ in parts)})", [blank for _, blanks in parts for blank in blanks]
