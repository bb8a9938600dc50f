"""What a formula does far out, or towards an end of its interval: its limit, its sign, and a bound on its size."""

from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.asymptotics import BITS, Bounds, Expansion, Remainder, TooFewTerms
from symbolic_nk.algebra.constants.signs import Facts, UnknownSign
from symbolic_nk.algebra.ranges import INFINITY, Range, at_fixed_angles, magnitude, phases_of, range_of, sign_of_range
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.numbers import NOT_FINITE
from symbolic_nk.symbols import brief, x

_HALF_LINE = arb(0), INFINITY
_LARGEST_EXACT_FLOAT = 2**53
_TERM_COUNTS = (1, 2, 3, 5, 8, 13)


def towards(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return the formula whose behaviour as x → +∞ is that of `expr` left (−1) or right (+1) of `point`."""
    return expr.xreplace({x: point + side / x if point.is_finite is not False else -side * x})


def expansion_of(expr: sympy.Expr, facts: Facts = ()) -> Expansion:
    """Return an expansion as x → +∞ with an exact first term, or else the longest that was tried."""
    if isinstance(found := _attempt(expr, facts), Undecided):
        raise found.with_traceback(None)
    return found


@lru_cache(maxsize=1024)
def _attempt(expr: sympy.Expr, facts: Facts) -> Expansion | Undecided:
    """Return a failure and do not raise it, so that it is cached: it costs the most, and a search asks again."""
    found: Expansion | None = None
    for count in _TERM_COUNTS:
        try:
            with precision(BITS):
                found = Expansion(expr, count, facts)
        except TooFewTerms:
            continue
        except Undecided as error:
            return error if found is None or isinstance(error, UnknownSign) else found
        if not (found.terms and found.terms[0][1].has(Remainder)):
            break
    return found or TooFewTerms()


def limit_of(expr: sympy.Expr, point: sympy.Expr, side: int, facts: Facts = ()) -> sympy.Expr:
    """Return the limit left (−1) or right (+1) of `point`, perhaps ±∞; raise `Undecided` if none is found."""
    expansion = expansion_of(towards(expr, point, side), facts)
    if not expansion.terms or expansion.order(expansion.terms[0][0]) < 0:
        return S.Zero
    monomial, coefficient = expansion.terms[0]
    if monomial:
        return expansion.sign(coefficient) * S.Infinity
    if coefficient.has(x, Remainder):
        raise Undecided(f"No limit of {brief(expr)} at {brief(point)} was found. Write it in a simpler form.")
    return coefficient


def sign_on(expansion: Expansion, domain: Range | None) -> int | None:
    """Return the sign that is proved for all x in `domain`, or for all large x if that is None."""
    bounds, terms, allowed = Bounds(expansion, domain), expansion.terms, {1, -1}
    with suppress(Undecided):
        for index, (monomial, coefficient) in enumerate(terms if bounds.is_valid() else []):
            if (found := sign_of_range(bounds.of_terms(terms[index:], monomial))) in allowed:
                return found
            # A term such as 1 − cos(x) touches 0, and then the later ones decide if they have its sign.
            low, high = bounds[coefficient]
            allowed &= {1} if low >= 0 else {-1} if high <= 0 else set()
    return None


def subsequences(expr: sympy.Expr, facts: Facts = ()) -> Iterator[Expansion]:
    """Yield expansions that each equal `expr` at some x beyond any bound. They can disprove what it does far out."""
    formulas = [expr]
    for phase in phases_of(expr):
        with suppress(Undecided):
            if limit_of(phase, S.Infinity, -1, facts).is_infinite:
                formulas += at_fixed_angles(expr, phase)
    for formula in dict.fromkeys(formulas):
        if not formula.has(*NOT_FINITE):
            with suppress(Undecided):
                yield expansion_of(formula, facts)


def has_endless_zeros(expr: sympy.Expr) -> bool:
    """Tell whether a continuous formula is proved to have zeros beyond any bound."""
    signs = {sign_on(expansion, None) if expansion.terms else 0 for expansion in subsequences(expr)}
    return 0 in signs or signs >= {1, -1}


@lru_cache(maxsize=4096)
def majorant(expr: sympy.Expr) -> sympy.Expr:
    """Return a formula that is at least 1 and at least |expr| for x ≥ 1. Little in it cancels or oscillates.

    A factor with parameters gives way to log x, which passes each of its values in the end.
    """
    if expr == x:
        return x
    if (size := magnitude(range_of(expr, _HALF_LINE))[1]) < _LARGEST_EXACT_FLOAT:
        return sympy.Integer(int(float(size)) + 1)
    if not expr.has_free(x):
        return 1 + (sympy.log(x) if expr.free_symbols else abs(expr))
    if expr.is_Add or expr.is_Mul:
        return expr.func(*map(majorant, expr.args))
    u = expr.args[0]
    if expr.is_Pow and expr.exp.is_number and expr.exp.is_positive:
        return majorant(u) ** expr.exp
    if expr.func is sympy.log:
        return 1 + _logarithm_above(majorant(u) + majorant(1 / u))
    if expr.func is sympy.exp:
        terms = sympy.Add.make_args(u)
        return 1 + sympy.exp(sympy.Add(*(majorant(v) if phases_of(v) or v.free_symbols - {x} else v for v in terms)))
    definition = ELEMENTARY[expr.func].definition if expr.func in ELEMENTARY else None
    return majorant(definition(u)) if definition else sympy.sqrt(1 + expr**2)


def _logarithm_above(bound: sympy.Expr) -> sympy.Expr:
    """Bound the logarithm of a majorant from above, by a formula in which log has undone exp."""
    if bound.func is sympy.exp:
        return majorant(bound.args[0])
    if (bound.is_Add or bound.is_Mul) and bound.has(sympy.exp):
        return len(bound.args) + sympy.Add(*map(_logarithm_above, bound.args))
    return sympy.log(1 + bound)
