"""Evidence for all values of the parameters: a proof, with a cross-check of the same formula at numbers."""

import inspect
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import sympy

from proofs_checks.cases import Case, show, value_of
from proofs_checks.evidence.base import Evidence, Outcome, strength_of
from proofs_checks.proving.evaluation import evaluate
from proofs_checks.proving.formulas import Constant, free_symbols, in_range, unfolded
from proofs_checks.proving.printing import Line, as_text, written
from proofs_checks.proving.steps import Assumed, Fact, Step, Textbook, chain

PROVED, PROVED_FROM = "proved", "proved from"


class Attempt(NamedTuple):
    """What came of checking a proof."""

    failure: str | None
    strength: str
    trusts: tuple[str, ...]
    lines: tuple[Line, ...]


@dataclass(frozen=True)
class Sampled(Evidence):
    """The formula of a fact that is not proved here holds on the cases. The fields are those of `Proof`."""

    step: Fact
    claim: Any = None
    given: Sequence[Any] | None = None
    is_exact: bool = field(default=False, kw_only=True)  # Whether the meanings of its notions round nothing.

    @cached_property
    def last(self) -> Any:
        """The fact, with the claim that is being tried."""
        claim = self.step.claim if self.claim is None else self.claim
        given = self.step.given if self.given is None else self.given
        is_own = claim is self.step.claim and given is self.step.given
        return self.step if is_own else replace(self.step, claim=claim, given=given)

    def unmet(self, case: Case) -> str | None:
        """Return a condition of the claim that the case does not meet."""
        values = _values(case)
        known = (c for c in self._conditions if all(s.name in values for s in free_symbols(c)))
        return next((as_text(condition) for condition in known if not evaluate(condition, values)), None)

    @cached_property
    def _conditions(self) -> list[Any]:
        symbols = sorted(free_symbols(self.last.formula), key=str)
        return [*(in_range(s, s) for s in symbols if not isinstance(s, Constant)), *map(sympy.S, self.last.given)]

    def examine(self, case: Case) -> Outcome:
        claim, values = sympy.S(self.last.claim), _values(case)
        if evaluate(claim, values):
            return Outcome(True, "the formula holds")
        return Outcome(False, _what_fails(claim, values))

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes) if self.is_exact else strength_of(outcomes, "")


@dataclass(frozen=True)
class Proof(Sampled):
    """The claim of `step` holds for all values of its symbols. Every step that it rests on is checked.

    Each case gives values to the symbols, by name, and the same formula is computed there from the meanings of its
    notions. That guards against a wrong definition, and finds the counterexample to a false claim.

    Parameters
    ----------
    step : Step
        The last step.
    claim, given
        They replace those of the last step, as in a wrong variant. The proof must then reach the new claim.

    Examples
    --------
    >>> a = sympy.Symbol("a", positive=True)
    >>> proof = Proof(Step("(a − 1)² is a square.", a + 1 / a >= 2))
    >>> proof.attempt().strength
    'proved'
    >>> print(replace(proof, claim=a + 1 / a > 2).attempt().failure)
    the step “(a − 1)² is a square.” fails: it is not shown to follow from the facts that it cites
    """

    cases: Sequence[Case] | Callable[[], Sequence[Case]] = field(default=(), kw_only=True)
    how: str = field(default="Each step is checked by Z3 or by sympy's algebra.", kw_only=True)

    def attempt(self, is_refuted: bool = False) -> Attempt:
        """Check the chain. Less work is spent on a claim that a counterexample has refuted already."""
        last = self.last
        facts = chain(replace(last, is_doubted=True) if is_refuted and last is not self.step else last)
        failed = next((fact for fact in reversed(facts) if isinstance(fact, Step) and fact.failure), None)
        if failed:
            return Attempt(f"the step “{failed.says}” fails: {failed.failure}", "none", (), ())
        assumed = [fact.says for fact in facts if isinstance(fact, Assumed)]
        trusts = [*assumed, *(fact.says.partition(":")[0] for fact in facts if isinstance(fact, Textbook))]
        trusts += ["induction" for fact in facts if isinstance(fact, Step) and fact.induction is not None]
        names = (fact.known_as for fact in chain(last, whole=False) if isinstance(fact, Step))
        trusts += [name for name in names if name not in ("", last.known_as)]
        return Attempt(None, PROVED_FROM if assumed else PROVED, tuple(dict.fromkeys(trusts)), written(last))


def _values(case: Case) -> dict[str, Any]:
    """Return the entries by the names of their symbols: φ stands for ``phi``, and L for ``depth``.

    An entry that is a plain function is computed from the others.
    """
    values = {name: value_of(entry, case) if inspect.isfunction(entry) else entry for name, entry in case.items()}
    if "phi" in case or "activation" in case:
        values["φ"] = value_of(lambda phi: phi, case)
    return values | {symbol: case[name] for symbol, name in _SYMBOLS.items() if name in case}


_SYMBOLS = {"L": "depth", "σ_w": "sigma_w", "σ_b": "sigma_b", "σ_i": "sigma_i"}


def _what_fails(formula: Any, values: dict[str, Any]) -> str:
    """Say which part of a false formula is false, with the values of its sides."""
    inner = formula if getattr(formula, "meaning", None) else unfolded(formula)
    if isinstance(inner, sympy.Implies):
        return _what_fails(inner.args[1], values)
    if isinstance(inner, sympy.And):
        return _what_fails(next(part for part in inner.args if not evaluate(part, values)), values)
    if formula.is_Relational:
        sides = (evaluate(side, values) for side in formula.args)
        left, right = (show(sympy.N(v, 12) if isinstance(v, sympy.Expr) and not v.is_Rational else v) for v in sides)
        return f"{as_text(formula)} is false: the sides are {left} and {right}"
    return f"{as_text(formula)} is false"
