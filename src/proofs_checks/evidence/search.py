"""The search for a counterexample to a sympy relation."""

import itertools
import math
import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import Rational, S, Symbol
from sympy.core.logic import fuzzy_and, fuzzy_or

from proofs_checks.cases import Case, Mistyped, describe, show
from proofs_checks.evidence.base import Evidence, Outcome, counted
from proofs_checks.evidence.numerical import sign_of_gap
from proofs_checks.integrals.quadrature import real

MOST_POINTS = 400
CLEAR_MARGIN = 1e-9  # Closer to the border, a point is decided with exact numbers.
MOST_LISTED = 2_000
DESCENTS, STEPS_OF_DESCENT = 3, 60
_SIMPLE = [Rational(value) for value in (0, 1, -1, 2, -2, "1/2", "-1/2", 3, -3, "1/3", 5, -5, 10, -10, "1/10")]
_SCALES = [sign * Rational(10) ** power for power in (2, -2, 3, -4, 4, -8) for sign in (1, -1)]

Point = dict[Symbol, Any]


@dataclass(frozen=True, kw_only=True)
class Search(Evidence):
    """No value of the symbols in their `ranges` makes `claimed` false. Few enough values are all tried."""

    claimed: Any
    ranges: Mapping[Symbol, sympy.Set]
    how: str = "No proof was found. Simple values, ends, random values and local minima of the margin were tried."

    @property
    def is_exhaustive(self) -> bool:
        sizes = [
            values.size if isinstance(values, sympy.Range) else len(values) if values.is_FiniteSet else math.inf
            for values in self.ranges.values()
        ]
        return bool(math.prod(sizes) <= MOST_LISTED)

    def examine(self, case: Case) -> Outcome:
        claim, unresolved, count = sympy.to_nnf(self.claimed, simplify=False), None, 0
        for point in self._points(claim):
            if (margin := _margin(claim, point)) is None and not self.is_exhaustive:
                continue  # A pole, or 0/0.
            count += 1
            holds = (not self.is_exhaustive and margin > CLEAR_MARGIN) or _decide(claim, point, case["digits"])
            if holds is False:
                return Outcome(False, _sides(claim, point, case["digits"]), count)
            # That two sides agree to all digits supports an equation, and speaks neither for nor against "<".
            if holds is None and (self.is_exhaustive or claim.has(sympy.Lt, sympy.Gt, sympy.Ne)):
                unresolved = unresolved or f"the digits do not decide it: {_sides(claim, point, case['digits'])}"
        if unresolved or not count:
            return Outcome(None, unresolved or "it has no value at any point that was tried", count)
        return Outcome(True, f"no counterexample among {counted(count, 'point')}", count)

    def strength(self, outcomes: Sequence[Outcome]) -> str:
        (outcome,) = outcomes
        if not outcome.holds:
            return "exact on 1 instance"
        return "proved" if self.is_exhaustive else f"numerical, {counted(outcome.quality, 'point')}"

    def _points(self, claim: Any) -> Iterator[Point]:
        symbols = list(self.ranges)
        if self.is_exhaustive:
            yield from (dict(zip(symbols, row, strict=True)) for row in itertools.product(*self.ranges.values()))
            return
        draw = random.Random(0)
        columns = [_candidates(values, draw) for values in self.ranges.values()]
        side = int((MOST_POINTS / 2) ** (1 / len(symbols)))
        rows = [*itertools.product(*(column[:side] for column in columns))]
        rows += [tuple(map(draw.choice, columns)) for _ in range(MOST_POINTS - len(rows))]
        points = [dict(zip(symbols, row, strict=True)) for row in dict.fromkeys(rows)]
        yield from points
        margins = [(margin, place) for place, p in enumerate(points) if (margin := _margin(claim, p))]
        yield from (self._descend(claim, points[place]) for _, place in sorted(margins)[:DESCENTS])
        # An inequality may fail only where its sides touch, or only beyond a root that is far out.
        for relation in claim.atoms(sympy.Rel) if len(symbols) == 1 else ():
            gap = sympy.numer(sympy.together(relation.lhs - relation.rhs)).as_poly(*symbols)
            if gap and (gap.domain.is_QQ or gap.domain.is_ZZ) and gap.degree() <= STEPS_OF_DESCENT:
                beside = (value for r in gap.real_roots() for value in (r, sympy.ceiling(r) - 1, sympy.floor(r) + 1))
                yield from ({symbols[0]: v} for v in beside if self.ranges[symbols[0]].contains(v) is S.true)

    def _descend(self, claim: Any, point: Point) -> Point:
        """Walk towards a smaller margin, one symbol at a time, with ever shorter steps."""
        best, steps = _margin(claim, point), dict.fromkeys(point, S.One)
        for symbol in itertools.islice(itertools.cycle(steps), STEPS_OF_DESCENT * len(steps)):
            for value in (point[symbol] + steps[symbol], point[symbol] - steps[symbol]):
                margin = _margin(claim, {**point, symbol: value}) if value in self.ranges[symbol] else None
                if margin is not None and margin < best:
                    best, point = margin, {**point, symbol: value}
                    break
            else:
                steps[symbol] /= 2
            if best < 0:
                break
        return point


def _candidates(values: sympy.Set, draw: random.Random) -> list[Any]:
    """Return values of a range, the simplest first."""
    if values.is_FiniteSet:
        return list(values)
    ends = [end for end in (values.inf, values.sup) if end.is_finite]
    found = [end + offset for offset in [*_SIMPLE, *_SCALES] for end in (0, *ends)]
    if isinstance(values, sympy.Range):
        found += [
            end + sign * k * values.step for k in range(MOST_POINTS // 4) for end in ends or [0] for sign in (1, -1)
        ]
    low, high = ends if len(ends) == 2 else (sum(ends) - 20, sum(ends) + 20)
    found += [low + (high - low) * Rational(draw.randrange(1000), 1000) for _ in range(MOST_POINTS // 2)]
    if isinstance(values, sympy.Range):
        found = [sympy.floor(value) for value in found]
    return [value for value in dict.fromkeys(map(S, found)) if values.contains(value) is S.true]


def _margin(claim: Any, point: Point) -> Any:
    """Return a number that is positive where the claim surely holds, 0 where it is close, or None at a pole."""
    if not claim.is_Relational:
        margins = [_margin(part, point) for part in claim.args] or [int(bool(claim))]
        if isinstance(claim, sympy.Or):
            return max((margin for margin in margins if margin is not None), default=None)
        return None if None in margins else min(margins)
    try:
        gap = (claim.lhs - claim.rhs).evalf(15, subs=point)
    except (ZeroDivisionError, ValueError):
        return None
    if gap.is_finite and gap.is_extended_real is False and gap.as_real_imag()[1].is_comparable:
        raise Mistyped(f"{claim} compares numbers that are not real, at {_shown(point)}. Give a smaller range.")
    if not (gap.is_Number and gap.is_finite):
        return None
    gap = real(gap) if gap.is_comparable else 0
    return {"==": -abs(gap), "!=": abs(gap), "<": -gap, "<=": -gap}.get(claim.rel_op, gap)


def _decide(claim: Any, point: Point, digits: int) -> bool | None:
    """Decide the claim at a point, with exact numbers."""
    if not claim.is_Relational:
        join = fuzzy_or if isinstance(claim, sympy.Or) else fuzzy_and
        return join(_decide(part, point, digits) for part in claim.args) if claim.args else bool(claim)
    left, right = (side.subs(point).doit() for side in claim.args)
    if not (left.is_finite is not False and right.is_finite is not False) or (left - right).has(S.NaN):
        return True  # It has no value there.
    sign = sign_of_gap(right, left, 0, digits)
    return None if sign is None else bool(claim.func(sign, 0))


def _shown(point: Point) -> str:
    return describe({str(symbol): value for symbol, value in point.items()})


def _sides(claim: Any, point: Point, digits: int) -> str:
    where = f"at {_shown(point)}" if point else ""
    if not claim.is_Relational:
        return where or str(claim)
    exact = [side.subs(point).doit() for side in claim.args]
    left, right = (show(v if len(str(v)) < 12 else real(v), 12 if _differ_early(*exact) else digits) for v in exact)
    return f"{where} the sides are {left} and {right}".strip()


def _differ_early(left: Any, right: Any) -> bool:
    return show(real(left)) != show(real(right))
