"""The exact series of a formula on one side of a point, once flat parts and hidden kinks are taken out.

Its terms are powers of the distance to the point. Where all are whole, it is a Taylor series.
"""

import math
from functools import lru_cache
from typing import Any

import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.asymptotics import LOGARITHM, Expansion, Remainder
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero, sign
from symbolic_nk.algebra.ranges import is_analytic_on, range_between, range_of, sign_of_range, taylor_balls
from symbolic_nk.algebra.series.logarithms import by_factors
from symbolic_nk.algebra.series.truncated import NoExpansion, Truncated, expand, flat_sum, fraction
from symbolic_nk.algebra.tails import towards
from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.building import rebuilt
from symbolic_nk.symbols import brief, parameters_of, x

# A part that grows faster than any power towards the point, as exp(1/x) does.
_HUGE = sympy.Dummy("huge")
_POWERS_BEFORE_FLAT_TERMS = 4
_DIRECT_ORDERS = 3
# After so many equal derivatives, a proof is tried that two sides are one function: late, if a sample says otherwise.
_EARLY_PROOF, _LATE_PROOF = 4, 32
_STEP = sympy.Rational(1, 97)
_MOST_FRACTIONAL_ORDER = 64  # Two sides with fractional powers are compared this far past their first terms.

Powers = dict[sympy.Expr, sympy.Expr]  # the coefficients of the powers of the distance to a point, by exponent


class _Laurent(Truncated):
    """A series in the distance to a point. Its coefficients are written out, and it reaches the order of any jump."""

    _most_terms = 4 * limits.JUMP_ORDER
    _dot = staticmethod(flat_sum)


class _Grouped(sympy.Function):
    """The identity. It keeps sympy from taking a factor x² out of a root as |x|."""

    @classmethod
    def eval(cls, argument: sympy.Expr) -> sympy.Expr | None:
        return None if argument.has_free(x) else argument

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return S.One


class _Distance(_Grouped):
    """The distance from x to a germ's point. It marks a power of that which is not whole."""


def slope_of(expr: sympy.Expr) -> sympy.Expr:
    """Differentiate in x. Sympy alone gives (−x)^(3/2)/x for √(−x), which would not cancel its mirror image."""
    roots = (power for power in expr.atoms(sympy.Pow) if power.base.is_Mul and not power.exp.is_Integer)
    grouped = expr.xreplace({root: _Grouped(root.base) ** root.exp for root in roots})
    return _derivative(expr) if grouped == expr else grouped.diff(x).replace(_Grouped, lambda inner: inner)


def _derivative(expr: sympy.Expr) -> sympy.Expr:
    """Apply the rules directly. Sympy's `diff` asks of every part whether it is zero, and takes 20 times as long."""
    if expr == x or not expr.has(x):
        return S(int(expr == x))
    parts = expr.args
    if expr.is_Add:
        return sympy.Add(*map(_derivative, parts))
    if expr.is_Mul:
        return sympy.Add(
            *(sympy.Mul(*parts[:k], _derivative(own), *parts[k + 1 :]) for k, own in enumerate(parts) if own.has(x))
        )
    if expr.is_Pow and expr.exp.is_Rational:
        return expr * (_derivative(expr.base) * expr.exp / expr.base)
    return expr.fdiff() * _derivative(parts[0]) if expr.func in ELEMENTARY else expr.diff(x)


def _singular(expr: sympy.Expr, point: sympy.Expr, fault: str) -> InvalidInput:
    return InvalidInput(
        f"{brief(expr)} {fault} at {brief(x)} = {brief(point)}. On each side of a point, the theory needs a series "
        "in rational powers that are not negative: smooth the formula there, as sqrt(x^2 + 1) smooths |x|."
    )


@lru_cache(maxsize=2048)
def germ(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return a formula with the series of `expr` on one side (±1), whose only branches are powers of `_Distance`.

    It is `expr` itself unless that has such a power, a flat part like exp(−1/x), or a hidden kink like sqrt(x⁴ + x²).
    """
    if isinstance(expr.as_base_exp()[0], _Distance):
        return expr
    if not expr.args or not expr.has_free(x) or _is_plainly_analytic(expr, point):
        return expr
    arguments = [germ(argument, point, side) for argument in expr.args]
    if _HUGE in arguments or (arguments[0] is S.Zero and expr.is_Pow and expr.exp.is_negative):
        if expr.is_Mul and (plain := [factor for factor in expr.args if _is_plainly_analytic(factor, point)]):
            rest = germ(sympy.Mul(*(factor for factor in expr.args if factor not in plain)), point, side)
            return rest if rest is _HUGE else sympy.Mul(rest, *plain)
        return _without_flat_terms(expr, point, side)
    result = rebuilt(expr, arguments)
    if result.has(S.ComplexInfinity, S.NaN):
        raise _no_expansion(expr, point)
    if result.func is not expr.func or not result.has_free(x):  # sympy has rewritten it
        return germ(result, point, side)
    if expr.is_Pow and not expr.exp.is_Integer:
        order, distance = _leading_term(arguments[0], point, side)[0], side * (x - point)
        if not order:
            return result
        if (exponent := order * expr.exp).is_number and not exponent.is_Rational:
            raise _singular(expr, point, "has an irrational power")
        own, base = ((distance if e.is_Integer else _Distance(distance)) ** e for e in (exponent, order))
        return own * _Grouped(arguments[0] / base) ** expr.exp
    if (known := ELEMENTARY.get(expr.func)) is None:
        return result
    is_plain = _is_plainly_analytic(arguments[0], point)
    power, factor = (0, S.One) if is_plain else _leading_term(arguments[0], point, side)
    if power < 0 and expr.func is sympy.atan:  # It alone nears its limit like a power.
        return sign(factor) * S.Pi / 2 - sympy.atan(1 / arguments[0])
    if power < 0 and expr.func in (*WAVES, sympy.tan):
        raise _singular(expr, point, "has no limit")
    if power < 0 and expr.func not in (sympy.log, sympy.asinh, sympy.acosh):
        return _without_flat_terms(expr, point, side)
    if known.positive and known.definition and _leading_term(known.positive(arguments[0]), point, side)[0] > 0:
        # At the end of its domain an inverse function hides a root: acos(cos(x)) is |x|.
        return germ(known.definition(_Grouped(arguments[0])), point, side)
    return result


def _exponents(formula: sympy.Expr) -> list[sympy.Expr]:
    return [power.exp for power in formula.atoms(sympy.Pow) if isinstance(power.base, _Distance)]


def _denominator_of(formula: sympy.Expr) -> int:
    """Return the common denominator of the rational powers in a germ."""
    return math.lcm(*(exponent.q for exponent in _exponents(formula) if exponent.is_Rational))


def symbolic_exponents(expr: sympy.Expr, point: sympy.Expr, side: int) -> tuple[sympy.Expr, ...]:
    """Return the exponents with parameters of the powers at `point`. A family stands for their positive values."""
    return tuple(sympy.ordered(e for e in _exponents(germ(expr, point, side)) if e.free_symbols))


def has_branch(expr: sympy.Expr, point: sympy.Expr, side: int) -> bool:
    """Tell whether a formula is written with a power that is not whole at `point`. It may cancel, as in cos(√x)."""
    return germ(expr, point, side).has(_Distance)


def _is_plainly_analytic(expr: sympy.Expr, point: sympy.Expr) -> bool:
    domain = range_between(point, point)
    bases = (power.base for power in expr.atoms(sympy.Pow) if power.exp.free_symbols and power.base.has_free(x))
    return is_analytic_on(expr, domain) and all(sign_of_range(range_of(base, domain)) for base in bases)


def _without_flat_terms(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return the powers that `expr` is made of, up to terms below every power; `_HUGE` if it is above every power."""
    expansion, powers = Expansion(towards(expr, point, side), _POWERS_BEFORE_FLAT_TERMS), list[sympy.Expr]()
    for monomial, factor in expansion.terms:
        if expansion.is_beyond_powers(monomial):
            return _HUGE if expansion.order(monomial) > 0 else sympy.Add(*powers)
        if factor.has(x, Remainder) or dict(monomial).keys() - {LOGARITHM}:
            raise _no_expansion(expr, point)
        exponent, distance = -dict(monomial).get(LOGARITHM, S.Zero), side * (x - point)
        powers.append(factor * (distance if exponent.is_Integer else _Distance(distance)) ** exponent)
    return sympy.Add(*powers)


def _no_expansion(expr: sympy.Expr, point: sympy.Expr) -> Undecided:
    return Undecided(f"Cannot expand {brief(expr)} at {brief(x)} = {brief(point)}. Write it in a simpler form.")


@lru_cache(maxsize=2048)
def laurent_terms(expr: sympy.Expr, point: sympy.Expr, side: int, order: sympy.Expr | int) -> Powers:
    """Return the terms below `order` on one side of `point`. For that, a parameter in an exponent counts as 0."""
    if (formula := germ(expr, point, side)) is _HUGE:
        raise _singular(expr, point, "is unbounded")
    return {
        shift + S(exponent): coefficient
        for shift, part in _by_symbolic_power(formula).items()
        for exponent, coefficient in _series(part, point, side, order)._stripped(below=0)._items
        if exponent < order
    }


def powers_at(expr: sympy.Expr, point: sympy.Expr, side: int, order: sympy.Expr | int) -> Powers:
    """Return the same for a formula that has no pole there."""
    terms = laurent_terms(expr, point, side, order)
    if any(exponent.is_Integer and exponent < 0 for exponent in list(terms)[:1]):
        raise _singular(expr, point, "has a pole")
    return terms


def _by_symbolic_power(formula: sympy.Expr) -> Powers:
    """Write a germ as Σ distance^shift·part, where only the shifts have parameters as exponents."""
    powers = {p for p in formula.atoms(sympy.Pow) if isinstance(p.base, _Distance) and p.exp.free_symbols}
    if not powers:
        return {S.Zero: formula}
    distance, parts = next(iter(powers)).base, []
    for factor, part in by_factors(formula, lambda node: node.has(*powers)).items():
        factors = [f.as_base_exp() for f in sympy.Mul.make_args(factor) if f != 1]
        if any(base != distance for base, _ in factors):
            raise _needs_value(factor)
        constant, shift = sympy.expand(sympy.Add(*(exponent for _, exponent in factors))).as_coeff_Add()
        parts.append((shift, part * distance**constant))
    return collected(parts)


def _needs_value(formula: sympy.Expr) -> Undecided:
    name = parameters_of(*_exponents(formula))[0]
    return Undecided(f"A power with the exponent {name} cannot be expanded inside a function. Give {name} a value.")


@lru_cache(maxsize=2048)
def taylor(expr: sympy.Expr, point: sympy.Expr, side: int, count: int) -> tuple[sympy.Expr, ...]:
    """Return the first `count` Taylor coefficients of `expr` on one side of `point`."""
    terms = powers_at(expr, point, side, count)
    if not all(exponent.is_Integer or is_zero(coefficient) for exponent, coefficient in terms.items()):
        raise _singular(expr, point, "has an unbounded derivative")
    return tuple(side**n * terms.get(S(n), S.Zero) for n in range(count))


def is_analytic_at(expr: sympy.Expr, point: sympy.Expr, side: int) -> bool:
    """Try to show that a formula, which is real on that side of `point`, has no branch and no pole there."""
    try:
        is_plain = germ(expr, point, side) == expr and not expr.has(_Distance)
        return is_plain and bool(taylor(expr, point, side, 1))
    except (InvalidInput, Undecided):
        return False


def _series(formula: sympy.Expr, point: sympy.Expr, side: int, order: sympy.Expr | int) -> _Laurent:
    """Expand a germ."""
    if any(exponent.free_symbols for exponent in _exponents(formula)):
        raise _needs_value(formula)
    try:
        return expand(formula, x, _Laurent._new({0: point, 1: S(side)}), fraction(S(order)))
    except NoExpansion as error:
        raise _singular(error.args[0].replace(_Grouped, lambda inner: inner), point, error.args[1]) from None


def _rising_orders(denominator: int, last: int) -> list[sympy.Rational]:
    """Return orders that double, from the step between two exponents until they are past `last`."""
    return [sympy.Rational(2**k, denominator) for k in range((last * denominator).bit_length() + 1)]


@lru_cache(maxsize=2048)
def _leading_term(formula: sympy.Expr, point: sympy.Expr, side: int) -> tuple[sympy.Rational, sympy.Expr]:
    """Return the exponent and the coefficient of the first term of a germ."""
    for order in _rising_orders(_denominator_of(formula), limits.JUMP_ORDER // 2):
        for power, coefficient in _series(formula, point, side, order)._stripped()._items:
            return S(power), coefficient
    raise _no_expansion(formula, point)


def kink_terms(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr, order: sympy.Expr | int) -> dict[int, Powers]:
    """Return, for each side, the terms below `order` that remain once the whole powers of `left` are taken away."""
    before, after = powers_at(left, point, -1, order), powers_at(right, point, 1, order)
    continued = [(e, c if e % 2 else -c) for e, c in before.items() if e.is_Integer]
    return {-1: {e: c for e, c in before.items() if not e.is_Integer}, 1: collected([*after.items(), *continued])}


def _first_fractional_difference(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    germs = sympy.Tuple(germ(left, point, -1), germ(right, point, 1))
    exponents = _exponents(germs)
    last = _MOST_FRACTIONAL_ORDER + int(max(abs(exponent.as_coeff_Add()[0]) for exponent in [S.Zero, *exponents]))
    is_symbolic = any(exponent.free_symbols for exponent in exponents)
    for order in [last] if is_symbolic else _rising_orders(_denominator_of(germs), last):
        sides = kink_terms(left, right, point, order).values()
        if firsts := [e for terms in sides for e in _first_exponents(terms)]:
            return sympy.Min(*firsts)
    raise Undecided(
        f"The two sides of {brief(x)} = {brief(point)} agree up to order {last}, yet they could not be shown to be "
        "equal. Write them without fractional powers."
    )


def _first_exponents(terms: Powers) -> list[sympy.Expr]:
    """Return the lowest exponent of a term that is not zero, for each way in which exponents hold parameters."""
    firsts: Powers = {}
    for exponent in sorted(terms, key=lambda exponent: exponent.as_coeff_Add()[0]):
        if (shift := exponent.as_coeff_Add()[1]) not in firsts and not is_zero(terms[exponent]):
            firsts[shift] = exponent
    return list(firsts.values())


@lru_cache(maxsize=2048)
def first_difference(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> Any:
    """Return the lowest order at which two formulas that meet at `point` are not one smooth function, or None.

    It is that of a jump of a derivative, or that of a fractional power on either side.
    """
    if has_branch(left, point, -1) or has_branch(right, point, 1):
        return _first_fractional_difference(left, right, point)
    for formula, side in ((left, -1), (right, 1)):
        if not _is_plainly_analytic(formula, point):
            taylor(formula, point, side, 1)  # This refuses a pole.
    difference = germ(right, point, 1) - germ(left, point, -1)
    # Most kinks are of a low order. There a derivative keeps the formula's shape, which a series multiplies out.
    checked = _DIRECT_ORDERS if _is_plainly_analytic(difference, point) else 0
    has_balls = checked and not parameters_of(difference, point)
    enclosures = taylor_balls(difference, to_ball(point), checked) if has_balls else [arb.nan()] * checked
    for order, enclosure in enumerate(enclosures):
        if enclosure == 0:  # A ball without a radius is a proof.
            continue
        if abs(enclosure) > 0 or not is_zero(difference.diff(x, order).xreplace({x: point})):
            return order
    looks_different = sign_of_range(range_of(difference, range_between(point + _STEP, point + _STEP)))
    count, proof_at = _EARLY_PROOF if checked else 2, _LATE_PROOF if looks_different else _EARLY_PROOF
    while difference is not S.Zero:
        for order, term in enumerate(taylor(difference, point, 1, count)[checked:], checked):
            if not is_zero(term):
                return order
        # Both sides are analytic here, so they are the same function if the slope of the difference is zero.
        if count == proof_at and (proved_zero(difference) or proved_zero(difference.diff(x))):
            break
        if count > limits.JUMP_ORDER:
            raise Undecided(
                f"No derivative up to order {limits.JUMP_ORDER:,} jumps at {brief(x)} = {brief(point)}, yet the two "
                "sides could not be shown to be equal. Write them in the same form."
            )
        checked, count = count, 2 * count
    return None
