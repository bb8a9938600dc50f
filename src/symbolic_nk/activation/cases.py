"""Splitting a family of activations at the values of its parameters where its properties change."""

from collections.abc import Iterator
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk import limits
from symbolic_nk.activation.assumption import has_moments
from symbolic_nk.algebra.constants.signs import (
    Facts,
    UnknownSign,
    Values,
    is_zero,
    proved_zero,
    sign,
    sign_of,
    with_known_signs,
)
from symbolic_nk.algebra.germs import taylor
from symbolic_nk.algebra.pieces import Cover, cover_of, parity_part
from symbolic_nk.algebra.polynomials import degree_bound
from symbolic_nk.algebra.solving import Solution, followed_by, solutions, values_of
from symbolic_nk.algebra.spans import point_between
from symbolic_nk.algebra.splitting import spans_of
from symbolic_nk.elementary import guard_of
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, parameters_of, x


class Watch(Enum):
    """What must be constant within a case."""

    SMOOTHNESS = 1
    DEGREE = 2  # and the smoothness
    PARTS = 3  # both, also for the even and the odd part


class Case(NamedTuple):
    """What is known of the parameters: solutions that they avoid, what is positive, and what is even or odd."""

    excluded: tuple[Solution, ...] = ()
    facts: Facts = ()
    whole: tuple[tuple[sympy.Expr, int], ...] = ()

    @property
    def condition(self) -> Boolean:
        """The same, as a sympy condition."""
        avoided = (sympy.Or(*(sympy.Ne(*pair) for pair in solution)) for solution in self.excluded)
        positive = ((sympy.Mul(*fact.as_numer_denom()) > 0).canonical for fact in self.facts)
        return sympy.And(*avoided, *positive, *(_has_parity(*pair) for pair in self.whole))

    def given(self, values: Values) -> "Case | None":
        """Return what is left to know once some parameters have `values`, or None if they contradict it."""
        excluded: list[Solution] = []
        facts: list[sympy.Expr] = []
        for solution in self.excluded:
            gaps = [(unknown - value).xreplace(values) for unknown, value in solution]
            if not any(gap.has(*NOT_FINITE) for gap in gaps):
                changed = not values.keys().isdisjoint(parameters_of(*(side for pair in solution for side in pair)))
                excluded += solutions(gaps) if changed else [solution]
        for fact in (fact.xreplace(values) for fact in self.facts):
            if fact.has(*NOT_FINITE) or (known := sign_of(fact, tuple(facts))) in (0, -1):
                return None
            facts += [fact] if known is None else []
        whole = [(number.xreplace(values), parity) for number, parity in self.whole]
        if () in excluded or any(_has_parity(*pair) is S.false for pair in whole):
            return None
        return Case(tuple(dict.fromkeys(excluded)), tuple(facts), tuple(p for p in whole if not p[0].is_number))

    def parity_of(self, order: sympy.Expr) -> sympy.Expr | None:
        """Return the parity of an order that is known to be whole, and else None."""
        parities = (sympy.Mod(order - number + parity, 2) for number, parity in ((S.Zero, 0), *self.whole))
        return next((parity for parity in parities if parity in (0, 1)), None)


def _has_parity(number: sympy.Expr, parity: int) -> Boolean:
    return sympy.Eq(sympy.Mod(number, 2), parity)


class Family(NamedTuple):
    """The pieces, the case, and the formula as given, which also holds where the pieces degenerate."""

    cover: Cover
    case: Case = Case()
    source: sympy.Expr | None = None

    def formula(self) -> sympy.Expr:
        """Return one expression, into which any values can be put."""
        return self.cover.as_expression() if self.source is None else self.source

    def facts(self) -> Facts:
        """Return all that is positive: by the case, or as the exponent of a power at a kink."""
        return self.case.facts + self.cover.exponents()

    def may_be_whole(self, order: sympy.Expr) -> bool:
        """Tell whether a kink's order is a formula in the parameters that may be a whole number."""
        if not order.free_symbols or order.is_integer is False or _whole(order) in self.case.excluded:
            return False
        return not sign_of(order, self.facts()) == sign_of(1 - order, self.facts()) == 1

    def given(self, values: Values) -> "Family | None":
        """Return the family with `values` for some parameters, or None if its case rules them out."""
        case = self.case.given(values)
        if case is None:
            return None
        cover, _, source = family_of(substituted(self.formula(), values), self.source is None)
        return Family(_with_signs(cover, case.facts), case, source)


def family_of(expr: sympy.Expr, may_be_unbounded: bool = False) -> Family:
    """Return the family that `expr` describes, with nothing known of its parameters."""
    cover = cover_of(spans_of(expr))
    for point, order in cover.kinks().items():
        if order.is_negative and not may_be_unbounded:
            raise InvalidInput(
                f"The formula is unbounded at x = {brief(point)}, where it has the power {order}. An activation may "
                "have only powers that are not negative: smooth it there, as sqrt(x^2 + 1) smooths |x|."
            )
    has_moments(cover, ())
    return Family(cover, Case(), expr if parameters_of(expr) else None)


def smoothness_of(family: Family) -> sympy.Expr:
    """Return the smoothness, as a Piecewise where it depends on the parameters."""
    *special, (_, generic) = split(family, Watch.SMOOTHNESS)
    usual = generic.cover.smoothness()
    branches = [(member.cover.smoothness(), condition_of(values, member)) for values, member in special]
    branches += [(S.Infinity, condition) for condition in _smooth_exponents(generic)]
    if not branches:
        return usual
    return sympy.Piecewise(*(branch for branch in branches if branch[0] != usual), (usual, True))


def _whole(order: sympy.Expr) -> Solution:
    return ((sympy.Mod(order, 1), S.Zero),)


def _smooth_exponents(family: Family) -> Iterator[Boolean]:
    """Yield the conditions under which a symbolic power is no kink, as |x|^p is none for an even p."""
    cover = family.cover
    for point, order in cover.kinks().items():
        right, left = cover.kink_coefficients(point) if family.may_be_whole(order) else (S.One, S.Zero)
        for parity in (0, 1) if right != 0 and left != 0 else ():
            known, jump = family.case.parity_of(order), right - (-1) ** parity * left
            if known == 1 - parity or jump.is_nonzero or _is_multiple(jump, family):
                continue
            constant, symbol = order.as_coeff_Add()
            whole = {symbol: sympy.Dummy(positive=True, even=not parity, odd=bool(parity)) - constant}
            gap = sympy.expand_power_base((cover.formulas[-1] - cover.formulas[0]).xreplace(whole))
            if len(cover.breakpoints) > 1 or not proved_zero(gap):
                raise Undecided(
                    f"The kink at {brief(point)} may vanish where {order} is whole. "
                    "Take one activation from phi.cases(), or give the exponent a value."
                )
            yield S.true if known == parity else _has_parity(order, parity)


def _is_multiple(jump: sympy.Expr, family: Family) -> bool:
    """Tell whether a jump is a nonzero multiple of an exponent, as it is in a derivative."""
    return any((jump / exponent).is_nonzero for exponent in family.cover.exponents())


def degree_of(family: Family) -> int | sympy.Expr | None:
    """Return the degree, which must not depend on the parameters."""
    degrees = {_degree(member) for _, member in split(family, Watch.DEGREE)}
    if len(degrees) > 1:
        names = ", ".join(map(str, parameters_of(family.formula())))
        raise Undecided(f"The polynomial degree depends on {names}. Give values, or go through phi.cases().")
    return degrees.pop()


def _degree(family: Family) -> int | sympy.Expr | None:
    """Return the degree within one case. It is symbolic for a power that the case makes a monomial."""
    cover = family.cover
    if not (cover.exponents() and family.case.parity_of(order := cover.smoothness()) is not None):
        return cover.degree()
    if S.true not in list(_smooth_exponents(family)):
        return None
    if sympy.powsimp(cover.formulas[-1] / x**order).has_free(x):
        raise Undecided(f"Cannot tell whether the activation is a polynomial. Give {brief(order)} a value.")
    return order


def split(family: Family, watch: Watch) -> list[tuple[Solution, Family]]:
    """Return the cases, each as the values that it fixes and the family that is left. The generic one is last."""
    cover, case, _ = family
    if not parameters_of(*cover.breakpoints, *cover.formulas):
        return [((), family)]
    try:
        if watch is Watch.PARTS and (by_exponent := _split_by_exponent(family)):
            return by_exponent
        generic = _profile(family, watch)
        special = [solution for system in _systems(family, watch) for solution in solutions(system)]
    except UnknownSign as unknown:
        return _split_by_sign(family, unknown.expr, watch)
    found = []
    for solution in sorted(set(special), key=lambda pairs: (len(pairs), sympy.default_sort_key(pairs))):
        cases = _under(solution, family._replace(case=case), watch)
        if cases is None or any(_profile(member, watch) != generic for _, member in cases):
            found += cases or []
            case = case._replace(excluded=(*case.excluded, solution))
        if len(found) >= limits.CASES:
            raise Undecided(f"The parameters give more than {limits.CASES} cases. Give some of them values.")
    return [*found, ((), family._replace(case=case))]


def condition_of(solution: Solution, family: Family) -> Boolean:
    """Return the condition of one of the cases from `split`."""
    return sympy.And(*(sympy.Eq(*pair) for pair in solution), family.case.condition)


def _under(solution: Solution, family: Family, watch: Watch) -> list[tuple[Solution, Family]] | None:
    """Return the cases within `solution`, or None if the formula is no activation there."""
    for unknown, _ in solution:
        if isinstance(unknown, sympy.Mod):
            angle, period = unknown.args
            if substituted(family.formula(), {angle: angle + period}) != family.formula():
                raise Undecided(f"Infinitely many values of {angle} are special. Give it a value.")
    if any(exponent.xreplace(values_of(solution)).is_nonpositive for exponent in family.cover.exponents()):
        return []
    try:
        special = family.given(values_of(solution))
    except InvalidInput:
        return None
    cases = [(followed_by(solution, more), member) for more, member in split(special, watch)] if special else []
    return [(joined, member) for joined, member in cases if joined is not None]


def _split_by_exponent(family: Family) -> list[tuple[Solution, Family]]:
    """Split at a symbolic order of 1/2, where a dual gains a slope, and at whole orders, where a part turns smooth."""
    case = family.case
    for order in (order for order in family.cover.kinks().values() if order.free_symbols):
        sign(order - S.Half, family.facts())
        if family.may_be_whole(order) and case.parity_of(order) is None:
            cases = [case._replace(whole=(*case.whole, (order, parity))) for parity in (0, 1)]
            cases += [] if order.is_integer else [case._replace(excluded=(*case.excluded, _whole(order)))]
            return [found for own in cases for found in split(family._replace(case=own), Watch.PARTS)]
    return []


def _split_by_sign(family: Family, expr: sympy.Expr, watch: Watch) -> list[tuple[Solution, Family]]:
    if expr in family.case.facts or -expr in family.case.facts:
        raise UnknownSign(expr)
    found, rest = [], family.case
    for solution in solutions([sympy.Mul(*expr.as_numer_denom())]):
        found += _under(solution, family._replace(case=rest), watch) or []
        rest = rest._replace(excluded=(*rest.excluded, solution))
    for fact in (-expr, expr):
        case = family.case._replace(facts=(*family.case.facts, fact))
        found += split(Family(_with_signs(family.cover, case.facts), case, family.source), watch)
    return found


def _with_signs(cover: Cover, facts: Facts) -> Cover:
    spans = [span._replace(expr=with_known_signs(span.expr, facts)) for span in cover.spans]
    return cover if tuple(spans) == cover.spans else cover_of(spans)


def _watched(family: Family, watch: Watch) -> list[Cover]:
    parities = (1, -1) if watch is Watch.PARTS else ()
    return [family.cover, *(parity_part(family.cover, parity, family.case.facts) for parity in parities)]


def _profile(family: Family, watch: Watch) -> list[tuple[object, ...]]:
    return [(cover.smoothness(), watch is not Watch.SMOOTHNESS and cover.degree()) for cover in _watched(family, watch)]


def _systems(family: Family, watch: Watch) -> Iterator[list[sympy.Expr]]:
    """Yield systems of equations, one of which must hold for the profile to change."""
    tests = family.formula().atoms(sympy.Rel)
    yield from ([test.lhs - test.rhs] for test in tests if not test.has_free(x))
    for cover in _watched(family, watch):
        yield from ([expr] for expr in _degeneracies(cover))
        if kinks := cover.kinks():
            lowest = cover.smoothness()
            yield [c for point in kinks if kinks[point] == lowest for c in _sizes(cover, point)]
        elif watch is not Watch.SMOOTHNESS and cover.formulas != (S.Zero,):
            yield _high_terms(cover)


def _sizes(cover: Cover, point: sympy.Expr) -> list[sympy.Expr]:
    return [coefficient for coefficient in cover.kink_coefficients(point) if coefficient != 0]


def _degeneracies(cover: Cover) -> set[sympy.Expr]:
    """Return expressions at whose zeros the pieces do not hold: kinks meet or leave, or a root turns sharp."""
    found = {high - low for low, high in pairwise(cover.breakpoints)}
    for node in sympy.preorder_traversal(sympy.Tuple(*cover.breakpoints, *cover.formulas)):
        if isinstance(node, sympy.sign):
            found.add(node.args[0])
        elif (guard := guard_of(node)) is not None:
            found |= set(parameters_of(guard)) if guard.has_free(x) else {guard}
    return {expr for expr in found if expr.free_symbols}


def _high_terms(cover: Cover) -> list[sympy.Expr]:
    """Return Taylor coefficients that vanish if a smooth function becomes a polynomial of lower degree."""
    degree = cover.degree()
    if degree is not None:
        return [cover.one_sided(int(degree), 1, S.Zero)]
    terms = []
    for low, high, expr in cover.spans:
        if not expr.is_polynomial(x):
            point = S.Zero if not cover.breakpoints else point_between(low, high)
            bound, wanted = degree_bound(expr, point), len(parameters_of(expr)) + 2
            for count in (n * (bound + 1 + wanted) for n in (1, 2, 4)):
                found = [term for term in taylor(expr, point, 1, count)[bound + 1 :] if not is_zero(term)]
                if len(found) >= wanted - 1:
                    break
            terms += found[:wanted]
    if not terms:
        raise Undecided(
            f"Cannot tell when the activation is a polynomial. Give {parameters_of(*cover.formulas)[0]} a value."
        )
    return terms
