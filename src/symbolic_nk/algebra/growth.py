"""How fast a formula and all its derivatives grow, proved from its structure.

A formula without waves lies in a Hardy field: it is monotone far out, and by l'Hôpital's rule its derivatives stay in
its own class of growth. With waves, the chain rule gives bounds, and points of equal phase disprove them.
"""

from contextlib import suppress
from enum import Enum
from functools import lru_cache

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.asymptotics import LOGARITHM, SQUARE, Bounds, Expansion, NotReal, Remainder, Scale
from symbolic_nk.algebra.constants.signs import Facts, UnknownSign, sign_of
from symbolic_nk.algebra.ranges import INFINITY, magnitude, phases_of, product, total
from symbolic_nk.algebra.solving import solutions, values_of
from symbolic_nk.algebra.tails import expansion_of, limit_of, majorant, sign_on, subsequences
from symbolic_nk.elementary import WAVES, guard_of
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, x

_DERIVATIVES_TO_DISPROVE = 4
_BITS = 64


class Growth(Enum):
    """The bounds that an activation may keep, with all its derivatives."""

    POLYNOMIAL = "polynomially bounded"
    SUBGAUSSIAN = "below exp(c·x²) for every c > 0"  # So it has every Gaussian moment, at every variance.


@lru_cache(maxsize=1024)
def keeps(growth: Growth, expr: sympy.Expr, facts: Facts = ()) -> frozenset[bool]:
    """Return whether `expr` keeps a bound as x → +∞: both answers, if that depends on its parameters."""
    try:
        with precision(_BITS):
            if _Proof(growth, facts).bounds_derivatives(expr):
                return frozenset({True})
            for order in range(_DERIVATIVES_TO_DISPROVE + 1 if phases_of(expr) else 1):
                samples = subsequences(expr.diff(x, order), facts)
                if any(_exceeds(sample, growth) and _is_attained(sample) for sample in samples):
                    return frozenset({False})
    except UnknownSign as unknown:
        if unknown.expr in facts or -unknown.expr in facts:
            raise
        answers: frozenset[bool] = frozenset()
        for case in _cases(expr, facts, unknown.expr):
            answers |= keeps(growth, *case) if len(answers) < 2 else answers
        return answers
    except NotReal:  # A family stands for the values at which it is real.
        return frozenset()
    raise Undecided(f"Cannot tell whether {brief(expr)} and its derivatives are {growth.value}. Simplify it.")


def _cases(expr: sympy.Expr, facts: Facts, unknown: sympy.Expr) -> list[tuple[sympy.Expr, Facts]]:
    """Return the formula and the facts where `unknown` is zero, positive and negative. The simplest come first."""
    cases = []
    for values in map(values_of, solutions([unknown])):
        special, known = expr.xreplace(values), [fact.xreplace(values) for fact in facts]
        if not sympy.Tuple(special, *known).has(*NOT_FINITE) and all(sign_of(fact) in (1, None) for fact in known):
            cases.append((special, tuple(fact for fact in known if fact.free_symbols)))
    return cases + [(expr, (*facts, fact)) for fact in (unknown, -unknown) if sign_of(fact, facts) != -1]


def _exceeds(expansion: Expansion, growth: Growth) -> bool | None:
    """Tell whether the first monomial is past the bound, or return None if it swings, as exp(x·sin x) does."""

    def counts(scale: Scale) -> bool:
        is_polynomial = growth is Growth.POLYNOMIAL
        return expansion.compare(scale, LOGARITHM) > 0 if is_polynomial else expansion.compare(scale, SQUARE) >= 0

    first = expansion.terms[0][0] if expansion.terms else ()
    try:
        return expansion.order(frozenset(pair for pair in first if counts(pair[0]))) > 0
    except UnknownSign:
        raise
    except Undecided:
        return None


def _is_attained(expansion: Expansion) -> bool:
    """Tell whether the first term's coefficient stays away from 0, so that the formula is as large as its monomial."""
    factor = expansion.terms[0][1]
    return bool(sign_on(expansion, None) if factor.has(x, Remainder) else expansion.sign(factor))


class _Proof:
    """Attempts to show one bound. False means that no proof was found."""

    def __init__(self, growth: Growth, facts: Facts) -> None:
        self.growth, self.facts = growth, facts

    def bounds_values(self, expr: sympy.Expr) -> bool:
        bound = majorant(expr)
        return bound.is_polynomial(x) or self._by_expansion(bound) or self._by_expansion(expr)

    def bounds_derivatives(self, expr: sympy.Expr) -> bool:
        if not (phases := phases_of(expr)):
            return self.bounds_values(expr)
        if self._by_chain_rule(expr):
            return True
        # The derivatives of an expansion's coefficients grow no faster than those of the phases.
        return all(map(self.bounds_derivatives, phases)) and self._by_expansion(expr, may_be_opaque=False)

    def _by_expansion(self, expr: sympy.Expr, may_be_opaque: bool = True) -> bool:
        try:
            expansion = expansion_of(expr, self.facts)
            return (may_be_opaque or not expansion.has_opaque_part) and _exceeds(expansion, self.growth) is False
        except (UnknownSign, NotReal):
            raise
        except Undecided:
            return False

    def _by_chain_rule(self, expr: sympy.Expr) -> bool:
        if expr.func is sympy.log and self._bounds_relative_derivatives(expr.args[0]):
            return True
        if self._bounds_relative_derivatives(expr):
            return self.bounds_values(expr)
        if expr.is_Add or expr.is_Mul:
            wavy = [argument for argument in expr.args if phases_of(argument)]
            calm = expr.func(*(argument for argument in expr.args if argument not in wavy))
            return all(map(self.bounds_derivatives, [calm, *wavy])) or (expr.is_Mul and self._damps(calm, wavy))
        # A derivative of f(u) is below a polynomial in f(u), in the derivatives of u, and in 1/guard.
        guard = guard_of(expr)
        sizes = [expr] if guard is None else [expr, 1 / guard]
        return all(map(self.bounds_derivatives, expr.args)) and all(map(self.bounds_values, sizes))

    def _bounds_relative_derivatives(self, expr: sympy.Expr) -> bool:
        """Show that `expr` is positive, and that its derivatives divided by it keep the bound."""
        if not expr.has_free(x):
            return bool(expr.is_positive)
        if expr.func is sympy.exp:
            return self.bounds_derivatives(expr.args[0])
        if expr.is_Pow:
            return not expr.exp.has_free(x) and self._bounds_relative_derivatives(expr.base)
        return (expr.is_Add or expr.is_Mul) and all(map(self._bounds_relative_derivatives, expr.args))

    def _damps(self, envelope: sympy.Expr, waves: list[sympy.Expr]) -> bool:
        """Show that `envelope` is below every negative power of the phases, which each derivative brings down."""
        powers = [wave.as_base_exp() for wave in waves]
        if not all(base.func in WAVES and n.is_Integer and n > 0 and not phases_of(base.args[0]) for base, n in powers):
            return False
        speed = sympy.log(x + sympy.Add(*(base.args[0] ** 2 for base, _ in powers)))
        return limit_of(sympy.log(envelope**2) / speed, S.Infinity, -1, self.facts) is S.NegativeInfinity


def quadratic_rate(expr: sympy.Expr, start: arb) -> arb:
    """Return a C with |expr| ≤ exp(C·x²) for all x from `start` on, away from 0; +∞ if none is found.

    For a formula with all Gaussian moments it tends to 0 as `start` moves out.
    """
    formula, rate = expr if start > 0 else expr.xreplace({x: -x}), INFINITY
    with precision(_BITS):
        near = start.abs_lower()
        for candidate in (majorant(formula), formula) if near >= 1 else ():
            with suppress(Undecided):
                expansion = expansion_of(candidate)
                rate = min(rate, _quadratic_rate(expansion, near))
                if _exceeds(expansion, Growth.SUBGAUSSIAN) is False:
                    break
    return rate


def _quadratic_rate(expansion: Expansion, start: arb) -> arb:
    bounds = Bounds(expansion, (start, INFINITY))
    first = expansion.terms[0][0] if expansion.terms else frozenset()
    factor = magnitude(bounds.of_terms(expansion.terms, first))[1]
    if not (bounds.is_valid() and factor.is_finite()):
        return INFINITY
    rate = total(product(bounds[power], bounds.of_ratio(scale, SQUARE)) for scale, power in first)[1]
    rate = rate if not bounds.of_monomial(first)[1] <= 1 else arb(0)
    return (rate.max(0) + factor.max(1).log() / start / start).upper() if rate.is_finite() else INFINITY
