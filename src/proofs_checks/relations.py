"""The short form of a claim: a sympy relation, with the ranges of its symbols."""

from collections.abc import Iterator, Mapping
from typing import Any

import sympy
from sympy import Abs, Interval, Range, S, Symbol, cos, oo, sin

from proofs_checks.evidence.proof import Proof
from proofs_checks.evidence.search import Search
from proofs_checks.proving.formulas import Eq, If, Whole
from proofs_checks.proving.printing import as_text
from proofs_checks.proving.steps import Identity, Step, Textbook
from proofs_checks.statement import Part, Statement
from symbolic_nk.errors import InvalidInput

_WHOLE_NUMBERS = {S.Naturals: Range(1, oo), S.Naturals0: Range(oo), S.Integers: Range(-oo, oo)}
_BOUNDS = {
    sympy.exp: lambda u: sympy.And(sympy.exp(u) >= 1 + u, If(sympy.Ne(u, 0), sympy.exp(u) > 1 + u)),
    sympy.log: lambda u: If(u > 0, sympy.And(sympy.log(u) <= u - 1, u * sympy.log(u) >= u - 1)),
    sin: lambda u: sympy.And(Abs(sin(u)) <= Abs(u), Eq(sin(u) ** 2 + cos(u) ** 2, 1)),
    cos: lambda u: sympy.And(cos(u) >= 1 - u**2 / 2, Eq(sin(u) ** 2 + cos(u) ** 2, 1)),
    sympy.tanh: lambda u: sympy.And(Abs(sympy.tanh(u)) < 1, Abs(sympy.tanh(u)) <= Abs(u), u * sympy.tanh(u) >= 0),
}


def statement_of(relation: Any, ranges: Mapping[str, Any]) -> Statement:
    """Return the claim with a proof as its evidence if one is found, and otherwise with a search."""
    if isinstance(relation, bool):
        raise InvalidInput(f"The claim is already {relation}. Write sympy.Eq(a, b) for a == b, and Ne(a, b) for !=.")
    if relation.atoms(sympy.core.function.AppliedUndef):
        raise InvalidInput("The claim has a function without a formula. Put its formula in its place.")
    symbols = {symbol.name: symbol for symbol in sympy.ordered(relation.free_symbols)}
    if unknown := [name for name in ranges if name not in symbols]:
        raise InvalidInput(f"The claim has no symbol {unknown[0]}. As sympy holds it, it is: {relation}.")
    if len(symbols) < len(relation.free_symbols):
        raise InvalidInput("The claim has two symbols of one name, with different assumptions. Rename one.")
    sets = {symbol: _range(symbol, ranges.get(name)) for name, symbol in symbols.items()}
    where = " and ".join(f"{symbol} in {_written(values)}" for symbol, values in sets.items())
    says = as_text(relation) + f", for all {where}" * bool(where)
    relation = _exactly(relation)
    proof = next(filter(_goes_through, map(Proof, _attempts(relation, sets))), None)
    search = Search(claimed=relation, ranges=sets)
    part = Part("", says, proof or search, conjecture=not (proof or search.is_exhaustive))
    return Statement("claim", "A claim of your own", [part])


def _exactly(value: Any) -> Any:
    """A float means the decimal that it prints as."""
    value = S(value, strict=True)
    return value.xreplace({number: sympy.Rational(str(number)) for number in value.atoms(sympy.Float)})


def _range(symbol: Symbol, given: Any) -> sympy.Set:
    """Return the values that both the range given and the symbol's own assumptions allow."""
    try:
        if isinstance(given, tuple):
            given = Interval(*map(_exactly, given)) if len(given) == 2 else ()
        elif isinstance(given, list | set):
            given = sympy.FiniteSet(*map(_exactly, given))
        values = S.Reals if given is None else _exactly(given)
    except (sympy.SympifyError, TypeError, ValueError):
        values = None
    values = _WHOLE_NUMBERS.get(values, values)
    if values is not S.EmptySet and (not isinstance(values, Interval | Range | sympy.FiniteSet) or values.free_symbols):
        raise InvalidInput(
            f"The range of {symbol} is (low, high), a list, a range, a sympy Interval or Range, or Naturals or "
            "Integers, with numbers as its ends. Write a condition on several symbols as Implies(condition, claim)."
        )
    low, high = (0 if known else far for known, far in ((symbol.is_nonnegative, -oo), (symbol.is_nonpositive, oo)))
    values &= Interval(low, high, bool(symbol.is_positive), bool(symbol.is_negative))
    if symbol.is_integer:
        values &= S.Integers
        values = _WHOLE_NUMBERS.get(values, values)
    if symbol.is_even is not None or (symbol.is_nonzero and 0 in values):
        raise InvalidInput(
            f"Declare {symbol} only as real, whole, positive or negative, and give the rest as its range."
        )
    if values is S.EmptySet or values.is_empty:
        raise InvalidInput(f"The range of {symbol} is empty.")
    return values


def _written(values: sympy.Set) -> str:
    if isinstance(values, Interval):
        opening, closing = "[("[bool(values.left_open)], "])"[bool(values.right_open)]
        return f"{opening}{as_text(values.start)}, {as_text(values.end)}{closing}".replace("oo", "∞")
    return str(sympy.pretty(values, use_unicode=True, wrap_line=False)) if isinstance(values, Range) else str(values)


def _attempts(relation: Any, sets: Mapping[Symbol, sympy.Set]) -> Iterator[Step]:
    """Yield the proofs to try: by algebra, by Z3, and by induction on each whole number."""
    renamed, given = {}, []
    for symbol, values in sets.items():
        signs = {"nonnegative" if 0 in values else "positive": True} if values.inf >= 0 else {}
        whole = {"integer": True} if isinstance(values, Range) else {}
        new = renamed[symbol] = Symbol(symbol.name, real=True, **signs, **whole)
        if whole:
            given += [new >= values.inf, new <= values.sup]
            if abs(values.step) > 1:
                given.append(Whole((new - values[0 if values.start.is_finite else -1]) / values.step))
        else:
            given.append(values.as_relational(new))
    claim = relation.xreplace(renamed)
    claim = claim.replace(lambda part: isinstance(part, sympy.Sum | sympy.Derivative), lambda part: part.doit())
    calls = sympy.ordered(claim.atoms(*_BOUNDS))
    bounds = [Textbook(f"the usual bounds on {f.func}", _BOUNDS[f.func](*f.args)) for f in calls if f.args[0].is_real]
    if claim.is_Equality:
        yield Identity("The sides are equal.", claim, given=given)
    yield Step("The claim.", claim, bounds, given=given)
    for n in renamed.values():
        if n.is_integer and n.is_nonnegative:
            yield Step("The claim.", claim, bounds, given=given, induction=n)


def _goes_through(proof: Proof) -> bool:
    try:
        return proof.attempt().failure is None
    except NotImplementedError:  # The solver does not know some part of the formula.
        return False
