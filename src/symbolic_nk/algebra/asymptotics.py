"""A formula as x → +∞: a sum of ever smaller terms, with a remainder that can be bounded.

A *monomial* is exp(Σ power·scale), where a *scale* tends to ∞: it is x, log x, log log x, … or itself a monomial.
So x²·exp(−x) is exp(2·log x − x), and of two monomials the larger is seen from their largest scale.
An expansion is an exact identity f = Σ coefficient·monomial. Its coefficients are bounded: constants, waves such as
sin(x), and in the last term a *remainder*, of which only the range is known. Terms cancel exactly, so what is left
can be bounded on a half-line, where interval arithmetic on f itself would give ∞ − ∞.
"""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cmp_to_key, lru_cache, reduce
from itertools import groupby
from typing import Any

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra import ranges
from symbolic_nk.algebra.constants.signs import (
    Facts,
    UnknownSign,
    as_real,
    proved_zero,
    sign,
    sign_of,
    with_known_signs,
)
from symbolic_nk.algebra.ranges import EVERYTHING, INFINITY, ZERO, Range, Ranges, hull, image, sign_of_range
from symbolic_nk.elementary import ELEMENTARY, WAVES, guard_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, x

Monomial = frozenset[tuple["Scale", sympy.Expr]]
Scale = int | Monomial  # The int k stands for the k-fold logarithm of x.
Terms = list[tuple[Monomial, sympy.Expr]]  # largest first

BITS = 256  # for the ranges of coefficients
_MOST_PRODUCTS = 10_000  # of two terms, in one expansion
_TERMS_BEFORE_MEAN_VALUE = 3  # Most sums that cancel need only a few more terms.
_UNIT_INTERVAL = arb(0), arb(1)
IDENTITY, LOGARITHM = 0, 1  # the scales x and log x
ONE: Monomial = frozenset()
SQUARE: Monomial = frozenset({(LOGARITHM, S(2))})  # x²
_TOO_NEAR = "So near to 0 an iterated logarithm is not yet positive."
_z = sympy.Dummy("z", real=True)


class Remainder(sympy.Dummy):
    """A bounded function of x that is known only by its range."""

    __slots__ = ()


class TooFewTerms(Undecided):
    """All known terms have cancelled."""

    def __str__(self) -> str:
        return "Too many terms cancel far out. Write the formula without terms that cancel."


class NotReal(Undecided):
    """The formula has no real value for large x."""


def monomial_of(scale: Scale) -> Monomial:
    """Return a scale as a monomial."""
    return frozenset({(scale + 1, S.One)}) if isinstance(scale, int) else scale


def is_whole_power(monomial: Monomial) -> bool:
    """Tell whether a monomial may be one of 1, x, x², …"""
    return all(
        scale == LOGARITHM and not (power.is_Rational and (power < 0 or power.q > 1)) for scale, power in monomial
    )


def _scale_of(monomial: Monomial) -> Scale:
    (scale, power), *others = monomial
    return scale - 1 if not others and power == 1 and isinstance(scale, int) and scale else monomial


def times(left: Monomial, right: Monomial, power: sympy.Expr = S.One) -> Monomial:
    """Return left·right^power."""
    powers = dict(left)
    for scale, factor in right:
        powers[scale] = powers.get(scale, S.Zero) + _multiplied_out(factor, power)
    return frozenset((scale, factor) for scale, factor in powers.items() if not _vanishes(factor))


def over(left: Monomial, right: Monomial) -> Monomial:
    """Return left/right."""
    return times(left, right, S.NegativeOne)


def _as_formula(scale: Scale) -> sympy.Expr:
    if isinstance(scale, int):
        return sympy.log(_as_formula(scale - 1)) if scale else x
    return sympy.exp(sympy.Add(*(power * _as_formula(inner) for inner, power in scale)))


def _multiplied_out(a: sympy.Expr, b: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*(p * q for p in sympy.Add.make_args(a) for q in sympy.Add.make_args(b)))


def _vanishes(coefficient: sympy.Expr) -> bool:
    """Tell whether a coefficient is proved to be 0. To keep one that is 0 in disguise is safe."""
    if not coefficient.is_Add or coefficient.has(Remainder):
        return coefficient is S.Zero
    return proved_zero(coefficient) if coefficient.free_symbols else sign_of(coefficient) == 0


@lru_cache(maxsize=1024)
def _taylor_coefficient(function: sympy.Expr, order: int) -> sympy.Expr:
    return sympy.expand_mul(_taylor_coefficient(function, order - 1).diff(_z) / order) if order else function


class Expansion:
    """The `terms` of a formula, of which at most `count` are exact."""

    def __init__(self, expr: sympy.Expr, count: int, facts: Facts = ()) -> None:
        self.count, self.facts = count, facts
        self.remainders: dict[Remainder, Callable[[Bounds], Range]] = {}
        self.corrections: list[Terms] = []  # The identity holds where each of these small sums is above −1.
        self.has_opaque_part = False  # whether a bounded part of the formula serves as a coefficient unexpanded
        self._known: dict[sympy.Expr, Terms] = {x: [(monomial_of(IDENTITY), S.One)]}
        self._products = 0
        self._orders: dict[Monomial, int] = {ONE: 0}
        self.at_infinity = Bounds(self, None)
        self.terms = self._of(expr)

    def order(self, monomial: Monomial) -> int:
        """Return 1 if a monomial tends to ∞, −1 if it tends to 0, and 0 if it is 1."""
        if monomial not in self._orders:
            self._orders[monomial] = self.sign(dict(monomial)[self.largest_scale(monomial)])
        return self._orders[monomial]

    def compare(self, left: Scale, right: Scale) -> int:
        """Return the order of left/right."""
        if isinstance(left, int) and isinstance(right, int):
            return (left < right) - (left > right)
        return self.order(over(monomial_of(left), monomial_of(right)))

    def largest_scale(self, monomial: Monomial) -> Scale:
        """Return the scale that decides the size of a monomial."""
        *others, largest = sorted(dict(monomial), key=cmp_to_key(self.compare))
        if others and not self.compare(largest, others[-1]):
            raise Undecided("Two exponents are equal in disguise. Write them in the same form.")
        return largest

    def is_beyond_powers(self, monomial: Monomial) -> bool:
        """Tell whether a monomial is above every power of x, or below every one."""
        return bool(monomial) and self.compare(self.largest_scale(monomial), LOGARITHM) > 0

    def sign(self, coefficient: sympy.Expr) -> int:
        """Return the sign that a coefficient has for all large x, where it stays away from 0."""
        if coefficient.has(x, Remainder):
            with precision(BITS):
                if found := sign_of_range(self.at_infinity[coefficient]):
                    return found
            if coefficient.has(Remainder):
                raise TooFewTerms
            raise Undecided(f"{brief(coefficient)} may change its sign again and again.")
        if switches := [node for node in coefficient.atoms(sympy.Abs, sympy.sign) if node.free_symbols]:
            self.sign(min(switches, key=sympy.default_sort_key).args[0])
        found = sign(coefficient, self.facts)
        # `sign` takes a² for positive, but here a = 0 is a case of its own.
        may_vanish = coefficient.free_symbols and not as_real(coefficient).is_nonzero and sign_of(coefficient)
        if not found or (may_vanish and found * coefficient not in self.facts):
            raise UnknownSign(coefficient)
        return found

    def _of(self, expr: sympy.Expr) -> Terms:
        if expr not in self._known:
            try:
                self._known[expr] = self._expand(expr) if expr.has_free(x) else self._sum([(ONE, expr)])
            except Undecided as error:
                # A part such as tanh(x·sin x) has no expansion, but it can serve as a coefficient.
                if type(error) is not Undecided or not all(end.is_finite() for end in self.at_infinity[expr]):
                    raise
                self._known[expr], self.has_opaque_part = [(ONE, expr)], True
        return self._known[expr]

    def _expand(self, expr: sympy.Expr) -> Terms:
        if expr.is_Add:
            terms = self._sum(term for argument in expr.args for term in self._of(argument))
            is_lost = terms and terms[0][1].has(Remainder) and not expr.has(Remainder)
            return (is_lost and self.count >= _TERMS_BEFORE_MEAN_VALUE and self._by_mean_value(expr)) or terms
        if expr.is_Mul:
            return reduce(self._product, map(self._of, expr.args))
        if expr.is_Pow:
            return self._power(expr)
        if expr.func not in ELEMENTARY:
            raise Undecided(f"The behaviour of {expr.func} far out is not known. Use elementary functions.")
        argument = self._of(expr.args[0])
        if expr.func is sympy.log:
            monomial, factor, correction = self._leading(argument, must_be_positive=True)
            logarithms = [(monomial_of(scale), power) for scale, power in monomial]
            return self._sum([*logarithms, (ONE, sympy.log(factor)), *self._taylor(sympy.log(_z), S.One, correction)])
        large, bounded, small = ([term for term in argument if self.order(term[0]) == n] for n in (1, 0, -1))
        centre = bounded[0][1] if bounded else S.Zero
        if (definition := ELEMENTARY[expr.func].definition) and (large or not self._is_regular(expr.func(_z), centre)):
            return self._of(definition(expr.args[0]))
        if expr.func is sympy.exp:
            monomial = frozenset((_scale_of(scale), power) for scale, power in large)
            return self._product([(monomial, sympy.exp(centre))], self._taylor(sympy.exp(_z), S.Zero, small))
        if large and expr.func in WAVES:
            centre += sympy.Add(*(factor * _as_formula(monomial) for monomial, factor in large))
            if centre.has(Remainder):
                return [(ONE, expr)]
        elif large:
            return self._of(self._for_large_argument(expr, self.sign(self._leading(argument)[1])))
        return self._taylor(expr.func(_z), centre, small)

    def _by_mean_value(self, expr: sympy.Expr) -> Terms | None:
        """Expand f(x + exp(−x)) − f(x) and its like, in which endless series of powers cancel.

        Each part p + δ with a δ below every power gives way to p + z·δ. If the whole is then zero at z = 0, it equals
        its derivative at some z between 0 and 1.
        """
        share = self._remainder(lambda _: _UNIT_INTERVAL)
        rule: dict[sympy.Expr, sympy.Expr] = {}
        for part in sympy.postorder_traversal(expr):
            if isinstance(part, sympy.Function) and not part.has(*rule) and (p := self._powers_in(part)) is not None:
                rule[part] = p + _z * (part - p)
                blend = expr.xreplace(rule)
                if not (start := blend.xreplace({_z: S.Zero})).has(*NOT_FINITE) and sign_of(start) == 0:
                    with suppress(TooFewTerms):
                        self._of(blend.xreplace({_z: share}))  # This notes where the blend is analytic.
                        terms = self._of(blend.diff(_z).xreplace({_z: share}))
                        return terms if terms and not terms[0][1].has(Remainder) else None
        return None

    def _powers_in(self, part: sympy.Expr) -> sympy.Expr | None:
        """Return the sum from which `part` differs by less than every power of x, if its expansion shows one."""
        powers = list[sympy.Expr]()
        for monomial, factor in self._known.get(part, ()):
            if self.is_beyond_powers(monomial):
                return sympy.Add(*powers) if self.order(monomial) < 0 else None
            if factor.has(Remainder):
                break
            powers.append(factor * _as_formula(monomial))
        return None

    def _is_regular(self, function: sympy.Expr, centre: sympy.Expr) -> bool:
        if (guard := guard_of(function)) is None:
            return ELEMENTARY[function.func].ufunc is not None  # The others, such as cot, are quotients.
        return bool(sign_of_range(Ranges({_z: self.at_infinity[centre]})[guard]))

    def _for_large_argument(self, expr: sympy.Expr, direction: int) -> sympy.Expr:
        u = expr.args[0]
        if expr.func is sympy.atan:
            return direction * S.Pi / 2 - sympy.atan(1 / u)
        if expr.func is not sympy.erfc:
            raise Undecided(f"The behaviour of {expr.func} far out is not known. Use elementary functions.")
        # The error of this series is a share of the first term that is left out (DLMF 7.12.1).
        terms = [sympy.factorial2(2 * k - 1) / (-2) ** k / u ** (2 * k + 1) for k in range(self.count + 1)]
        terms[-1] *= self._remainder(lambda _: _UNIT_INTERVAL)
        return 1 - direction + sympy.exp(-(u**2)) * sympy.Add(*terms) / sympy.sqrt(S.Pi)

    def _power(self, expr: sympy.Expr) -> Terms:
        base, power = expr.args
        if power.has_free(x):
            return self._of(sympy.exp(power * sympy.log(base), evaluate=False))
        if power.is_Integer and power > 0:
            half = self._of(base ** (power // 2))
            square = self._product(half, half)
            return self._product(square, self._of(base)) if power % 2 else square
        monomial, factor, correction = self._leading(self._of(base), must_be_positive=not power.is_integer)
        return self._product([(times(ONE, monomial, power), factor**power)], self._taylor(_z**power, S.One, correction))

    def _leading(self, terms: Terms, must_be_positive: bool = False) -> tuple[Monomial, sympy.Expr, Terms]:
        """Write a sum as monomial·factor·(1 + correction)."""
        if not terms or terms[0][1].has(Remainder):
            raise TooFewTerms
        (monomial, factor), *rest = terms
        if self.sign(factor) < 0 and must_be_positive:
            raise NotReal("The formula is not real far out.")
        self.corrections.append([(over(other, monomial), coefficient / factor) for other, coefficient in rest])
        return monomial, factor, self.corrections[-1]

    def _taylor(self, function: sympy.Expr, centre: sympy.Expr, step: Terms) -> Terms:
        """Return a function of z at centre + step, with Lagrange's remainder."""

        def last_coefficient(bounds: Bounds) -> Range:
            between = ranges.total([bounds[centre], hull(*ZERO, *bounds.of_terms(step))])
            if (guard := guard_of(function)) is not None and not sign_of_range(Ranges({_z: between})[guard]):
                return EVERYTHING
            return Ranges({_z: between})[_taylor_coefficient(function, self.count + 1)]

        terms, power = [], [(ONE, S.One)]
        for order in range(self.count + 1 if step else 1):
            coefficient = _taylor_coefficient(function, order).xreplace({_z: centre})
            terms += [(monomial, _multiplied_out(coefficient, factor)) for monomial, factor in power]
            power = self._product(power, step)
        last = self._remainder(last_coefficient)
        return self._sum([*terms, *((monomial, last * factor) for monomial, factor in power)])

    def _product(self, left: Terms, right: Terms) -> Terms:
        self._products += math.prod(sum(len(sympy.Add.make_args(c)) for _, c in terms) for terms in (left, right))
        if self._products > _MOST_PRODUCTS:
            raise Undecided("The formula's expansion far out is too long. Write it without terms that cancel.")
        return self._sum((times(m, n), _multiplied_out(a, b)) for m, a in left for n, b in right)

    def _sum(self, terms: Iterable[tuple[Monomial, sympy.Expr]]) -> Terms:
        """Sort and collect terms. The first with a remainder, or past the count, takes in all that are smaller."""
        collected = defaultdict(list)
        for monomial, coefficient in terms:
            collected[monomial].append(with_known_signs(coefficient, self.facts))
        larger_first: Callable[[Monomial], Any] = cmp_to_key(lambda left, right: self.order(over(right, left)))
        result: Terms = []
        for _, group in groupby(sorted(collected, key=larger_first), key=larger_first):
            equal = list(group)
            if not _vanishes(coefficient := sympy.Add(*(c for monomial in equal for c in collected[monomial]))):
                result.append((equal[0], coefficient))
        for index, (monomial, coefficient) in enumerate(result):
            if coefficient.has(Remainder) or index == self.count < len(result) - 1:
                rest = [(over(other, monomial), factor) for other, factor in result[index:]]
                return [*result[:index], (monomial, self._remainder(lambda bounds: bounds.of_terms(rest)))]  # noqa: B023
        return result

    def _remainder(self, enclose: Callable[["Bounds"], Range]) -> Remainder:
        self.remainders[remainder := Remainder(real=True)] = enclose
        return remainder


class Bounds(Ranges):
    """The ranges of an expansion's parts for x in a `domain` of positive numbers, or in the limit if that is None."""

    def __init__(self, expansion: Expansion, domain: Range | None) -> None:
        super().__init__({x: domain or (ZERO[0], INFINITY)})
        self.expansion, self.is_limit = expansion, domain is None
        self._monomials: dict[Monomial, Range] = {}

    def work_out(self, expr: sympy.Expr) -> Range:
        if isinstance(expr, Remainder):
            return self.expansion.remainders[expr](self)
        plain = super().work_out(expr)
        if expr.is_Add and not self[x][1].is_finite() and not expr.has(Remainder) and not sign_of_range(plain):
            return ranges.range_over_period(expr) or plain
        return plain

    def is_valid(self) -> bool:
        """Tell whether the expansion is proved to equal its formula on the domain."""
        return all(self.of_terms(correction)[0] > -1 for correction in self.expansion.corrections)

    def of_terms(self, terms: Terms, unit: Monomial = ONE) -> Range:
        """Return the range of a sum, in multiples of a monomial."""
        shares = (ranges.product(self[factor], self.of_monomial(over(monomial, unit))) for monomial, factor in terms)
        return ranges.total(shares)

    def of_monomial(self, monomial: Monomial) -> Range:
        """Return the range of a monomial. In the limit it must not be large."""
        if self.is_limit and monomial:
            return ZERO
        if monomial not in self._monomials:
            self._monomials[monomial] = image(sympy.exp, self._logarithm(monomial))
        return self._monomials[monomial]

    def _logarithm(self, monomial: Monomial) -> Range:
        if len(monomial) < 2 or self[x][1].is_finite():
            return ranges.total(ranges.product(self[power], self._of_scale(scale)) for scale, power in monomial)
        largest = self.expansion.largest_scale(monomial)
        shares = (ranges.product(self[power], self.of_ratio(scale, largest)) for scale, power in monomial)
        return ranges.product(self._of_scale(largest), ranges.total(shares))

    def _of_scale(self, scale: Scale) -> Range:
        if not isinstance(scale, int):
            return self.of_monomial(scale)
        if scale and not self._of_scale(scale - 1)[0] > 0:
            raise Undecided(_TOO_NEAR)
        return image(sympy.log, self._of_scale(scale - 1)) if scale else self[x]

    def of_ratio(self, smaller: Scale, larger: Scale) -> Range:
        """Return the range of the ratio of two scales on a half-line."""
        if not (isinstance(smaller, int) and isinstance(larger, int) and smaller > larger):
            return self.of_monomial(over(monomial_of(smaller), monomial_of(larger)))
        # The ratio is a product of factors log(y)/y. Each is at most 1/e, and falls once its log(y) is above 1.
        start = Bounds(self.expansion, (self[x][0], self[x][0]))
        least, most = start._of_scale(smaller)
        if not least > 0:
            raise Undecided(_TOO_NEAR)
        return hull(*ZERO, most / start._of_scale(larger)[0] if least > 1 else 1 / arb.const_e())
