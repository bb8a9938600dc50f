"""Evidence without rounding: identities, predicates and membership of a class."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import mpmath
import sympy

from proofs_checks.cases import Case, describe, show, value_of
from proofs_checks.evidence.base import Evidence, Outcome, label, strength_of
from symbolic_nk.algebra.constants.rational import expanded_terms
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.progress import require_time

_SAMPLES = [sympy.Rational(value) for value in ("1/3", "-2/7", "3/5", "2", "-3", "5", "7/4", "4", "-2", "0")]
_MOST_EXPANDED_TERMS = 100_000
_MOST_SIMPLIFIED_TERMS = 200
# Each way to show that a difference is 0, with the most terms on which sympy ends it in reasonable time.
_REWRITES = (
    (sympy.expand, _MOST_EXPANDED_TERMS),
    (lambda difference: sympy.expand(sympy.numer(sympy.together(difference))), _MOST_EXPANDED_TERMS),
    (lambda difference: sympy.cancel(sympy.expand(difference.rewrite(sympy.exp))), _MOST_SIMPLIFIED_TERMS),
    (sympy.gammasimp, _MOST_SIMPLIFIED_TERMS),
    (sympy.simplify, _MOST_SIMPLIFIED_TERMS),
)


@dataclass(frozen=True, kw_only=True)
class Exact(Evidence):
    """`computed` equals `claimed`, exactly.

    The sides are sympy expressions, other values that compare with ``==``, or sequences of them. With free
    symbols it is an identity for all their values, and a counterexample gives values at which it fails.

    Examples
    --------
    >>> a = sympy.Symbol("a")
    >>> Exact(computed=(a + 1) ** 2, claimed=a**2 + 1).examine({}).figures
    'at a = 1/3: computed 16/9, claimed 10/9'
    """

    computed: Any
    claimed: Any

    def examine(self, case: Case) -> Outcome:
        return compare(value_of(self.computed, case), value_of(self.claimed, case), self.labels)

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        if not all(outcome.quality for outcome in outcomes):
            return strength_of(outcomes)
        names = ", ".join(sorted(set().union(*(outcome.quality for outcome in outcomes))))
        return f"exact identity for all {names}" + (f", on {len(outcomes)} instances" if len(outcomes) > 1 else "")


def compare(computed: Any, claimed: Any, labels: Sequence[str] = ()) -> Outcome:
    """Decide whether two exact values are equal. The quality is the set of their symbols' names."""
    if isinstance(computed, list | tuple) and isinstance(claimed, list | tuple):
        return _compare_sequences(computed, claimed, labels or getattr(computed, "_fields", ()))
    if isinstance(computed, Mapping) and isinstance(claimed, Mapping) and computed.keys() == claimed.keys():
        return _compare_sequences([computed[key] for key in claimed], list(claimed.values()), [*map(str, claimed)])
    sides = computed, claimed
    if any(map(_is_rounded, sides)):
        raise InvalidInput("Exact evidence was given a floating-point number. Use Numerical for it.")
    both = f"computed {show(computed)}, claimed {show(claimed)}"
    if not any(isinstance(side, sympy.Expr) for side in sides) or not all(map(_is_finite_formula, sides)):
        return Outcome(bool(computed == claimed), both, set())
    computed, claimed = sympy.S(computed), sympy.S(claimed)
    symbols = sorted(computed.free_symbols | claimed.free_symbols, key=str)
    names = set(map(str, symbols))
    if computed == claimed:
        return Outcome(True, f"both sides are {show(computed)}", names)
    for point in _sample_points(symbols):
        left, right = computed.subs(point), claimed.subs(point)
        if _differ(left, right):
            where = f"at {describe({str(s): value for s, value in point.items()})}: " if point else ""
            return Outcome(False, f"{where}computed {left}, claimed {right}", names)
    terms = expanded_terms(computed - claimed)
    for rewrite, most_terms in _REWRITES:
        require_time()
        if terms <= most_terms and rewrite(computed - claimed) == 0:
            return Outcome(True, f"both sides are {show(claimed)}", names)
    return Outcome(None, f"neither shown equal nor different: {both}", names)


def _compare_sequences(computed: Sequence[Any], claimed: Sequence[Any], labels: Sequence[str]) -> Outcome:
    if len(computed) != len(claimed):
        return Outcome(False, f"computed {show(computed)}, claimed {show(claimed)}", set())
    outcomes = [compare(*pair) for pair in zip(computed, claimed, strict=True)]
    names = set().union(*(outcome.quality for outcome in outcomes))
    for bad in (False, None):
        for index, outcome in enumerate(outcomes):
            if outcome.holds is bad:
                return Outcome(bad, label(labels, index) + outcome.figures, names)
    return Outcome(True, f"both sides are {show(claimed)}", names)


def _is_rounded(value: Any) -> bool:
    if isinstance(value, float | mpmath.mpf):
        return bool(mpmath.isfinite(value))
    return isinstance(value, sympy.Basic) and value.has(sympy.Float)


def _is_finite_formula(value: Any) -> bool:
    is_formula = isinstance(value, sympy.Expr) or hasattr(value, "denominator")
    return is_formula and not isinstance(value, bool) and value not in (sympy.oo, -sympy.oo, sympy.zoo, sympy.nan)


def _sample_points(symbols: Sequence[sympy.Symbol]) -> list[dict[sympy.Symbol, sympy.Rational]]:
    allowed = {s: [v for v in _SAMPLES if sympy.check_assumptions(v, s)] for s in symbols}
    if not all(allowed.values()):
        return []
    return [
        {s: values[(turn + 2 * place) % len(values)] for place, (s, values) in enumerate(allowed.items())}
        for turn in range(4 if symbols else 1)
    ]


def _differ(left: sympy.Expr, right: sympy.Expr) -> bool:
    if (left - right).is_Rational:
        return bool(left - right)
    # A true difference keeps its digits when the precision is doubled; rounding noise does not.
    coarse, fine = (sympy.N(left, digits) - sympy.N(right, digits) for digits in (50, 100))
    if not all(value.is_number and value.is_finite and not value.atoms(sympy.Function) for value in (coarse, fine)):
        return False
    return bool(abs(coarse - fine) * 10**6 < abs(fine))


@dataclass(frozen=True, kw_only=True)
class Holds(Evidence):
    """The predicate `claimed`, decided exactly, is true of each case.

    It may take the value of `computed` by that name; a counterexample then shows it, after `labels`.

    Examples
    --------
    >>> euler = Holds(computed=lambda n: n * n + n + 41, claimed=lambda computed: sympy.isprime(computed))
    >>> euler.examine({"n": 40}).figures
    'computed 1681, so the claim is false'
    """

    claimed: Any
    computed: Any = None

    def examine(self, case: Case) -> Outcome:
        computed = value_of(self.computed, case)
        answer = value_of(self.claimed, case, computed=computed)
        holds = bool(answer) if answer in (True, False) else None
        verdict = {True: "the claim is true", False: "the claim is false", None: "the claim is not decided"}[holds]
        found = " ".join(["computed", *self.labels, show(computed)])
        return Outcome(holds, verdict if computed is None else f"{found}, so {verdict}")

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes)


@dataclass(frozen=True, kw_only=True)
class Membership(Evidence):
    """`computed` lies in the class `claimed`, or outside it where `member` is false.

    A class has a method ``excludes(element)`` that returns the reason, or None for a member. If that
    is not exact, the class says how it measures in an attribute ``measured``.

    Examples
    --------
    >>> from proofs_checks import Q
    >>> Membership(computed={1: 2, sympy.Rational(3, 2): 5}, claimed=Q(0, 2)).examine({}).figures
    'not in Q(0, 2): it has the term 5·t^(3/2)'
    """

    computed: Any
    claimed: Any
    member: Any = True

    def examine(self, case: Case) -> Outcome:
        space = value_of(self.claimed, case)
        reason = space.excludes(element := value_of(self.computed, case))
        figures = f"in {space}" if reason is None else f"not in {space}: {reason}"
        if isinstance(element, sympy.Expr):
            figures = f"{element} is {figures}"
        holds = (reason is None) == value_of(self.member, case)
        return Outcome(holds, figures, getattr(space, "measured", None))

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        return strength_of(outcomes, *{outcome.quality for outcome in outcomes if outcome.quality})
