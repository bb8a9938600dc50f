"""The exact Taylor series of a formula on one side of a point, once flat parts and hidden kinks are taken out."""

from functools import lru_cache

import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.asymptotics import LOGARITHM, Expansion, Remainder
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero, sign
from symbolic_nk.algebra.ranges import is_analytic_on, range_between, range_of, sign_of_range, taylor_balls
from symbolic_nk.algebra.series.truncated import NoExpansion, Truncated, expand, flat_sum
from symbolic_nk.algebra.tails import towards
from symbolic_nk.elementary import ELEMENTARY, WAVES
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.reading.functions import rebuilt
from symbolic_nk.symbols import brief, parameters_of, x

# A part that grows faster than any power towards the point, as exp(1/x) does.
_HUGE = sympy.Dummy("huge")
_POWERS_BEFORE_FLAT_TERMS = 4
_DIRECT_ORDERS = 3
# The orders after which to try a proof that two sides are equal. It comes late if they differ one step further on.
_EARLY_PROOF, _LATE_PROOF = 4, 32
_STEP = sympy.Rational(1, 97)


class _Laurent(Truncated):
    """A series in x − point. Its coefficients are written out, and it reaches the highest order of a jump."""

    _most_terms = 4 * limits.JUMP_ORDER
    _dot = staticmethod(flat_sum)


class _Grouped(sympy.Function):
    """The identity. It keeps sympy from taking a factor x² out of a root as |x|."""

    @classmethod
    def eval(cls, argument: sympy.Expr) -> sympy.Expr | None:
        return None if argument.has_free(x) else argument

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return S.One


def _singular(expr: sympy.Expr, point: sympy.Expr, fault: str) -> InvalidInput:
    return InvalidInput(
        f"{brief(expr)} {fault} at {brief(x)} = {brief(point)}. The theory needs finite one-sided derivatives of "
        "every order: smooth the formula there, as sqrt(x^2 + 1) smooths |x|."
    )


@lru_cache(maxsize=2048)
def germ(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return a formula with no branch at `point` that has the derivatives of `expr` on the given side (±1).

    It is `expr` itself unless that has a flat part, like exp(−1/x), or a hidden kink, like sqrt(x⁴ + x²).
    """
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
        order = _leading(arguments[0], point)[0]
        if order and not ((order * expr.exp).is_Integer):
            if parameters := expr.exp.free_symbols:
                raise Undecided(
                    f"{brief(expr)} is smooth only for whole powers. Give {min(map(str, parameters))} a value."
                )
            raise _singular(expr, point, "has an unbounded derivative")
        distance = side * (x - point)
        return (
            distance ** (order * expr.exp) * _Grouped(arguments[0] / distance**order) ** expr.exp if order else result
        )
    if (known := ELEMENTARY.get(expr.func)) is None:
        return result
    power, factor = (0, S.One) if _is_plainly_analytic(arguments[0], point) else _leading(arguments[0], point)
    if power < 0 and expr.func is sympy.atan:  # It alone nears its limit like a power.
        return sign(factor) * side ** (power % 2) * S.Pi / 2 - sympy.atan(1 / arguments[0])
    if power < 0 and expr.func in (*WAVES, sympy.tan):
        raise _singular(expr, point, "has no limit")
    if power < 0 and expr.func not in (sympy.log, sympy.asinh, sympy.acosh):
        return _without_flat_terms(expr, point, side)
    if known.positive and known.definition and _leading(known.positive(arguments[0]), point)[0] > 0:
        # At the end of its domain an inverse function hides a root: acos(cos(x)) is |x|.
        return germ(known.definition(_Grouped(arguments[0])), point, side)
    return result


def _is_plainly_analytic(expr: sympy.Expr, point: sympy.Expr) -> bool:
    return is_analytic_on(expr, range_between(point, point))


def _without_flat_terms(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return the powers that `expr` is made of, up to terms below every power; `_HUGE` if it is above every power."""
    expansion, powers = Expansion(towards(expr, point, side), _POWERS_BEFORE_FLAT_TERMS), list[sympy.Expr]()
    for monomial, factor in expansion.terms:
        if expansion.is_beyond_powers(monomial):
            return _HUGE if expansion.order(monomial) > 0 else sympy.Add(*powers)
        if factor.has(x, Remainder) or dict(monomial).keys() - {LOGARITHM}:
            raise _no_expansion(expr, point)
        powers.append(factor / (side * (x - point)) ** dict(monomial).get(LOGARITHM, 0))
    return sympy.Add(*powers)


def _no_expansion(expr: sympy.Expr, point: sympy.Expr) -> Undecided:
    return Undecided(f"Cannot expand {brief(expr)} at {brief(x)} = {brief(point)}. Write it in a simpler form.")


@lru_cache(maxsize=2048)
def taylor(expr: sympy.Expr, point: sympy.Expr, side: int, count: int) -> tuple[sympy.Expr, ...]:
    """Return the first `count` Taylor coefficients of `expr` on one side of `point`."""
    regular = germ(expr, point, side)
    if regular is _HUGE:
        raise _singular(expr, point, "is unbounded")
    series = _series(regular, point, count)._stripped(below=0)
    if series._valuation < 0:
        raise _singular(expr, point, "has a pole")
    terms = series._terms
    return tuple(terms.get(n, S.Zero) for n in range(count))


def is_analytic_at(expr: sympy.Expr, point: sympy.Expr, side: int) -> bool:
    """Try to show that a formula, which is real on that side of `point`, has no branch and no pole there."""
    try:
        return germ(expr, point, side) == expr and bool(taylor(expr, point, side, 1))
    except (InvalidInput, Undecided):
        return False


def _series(expr: sympy.Expr, point: sympy.Expr, order: int) -> _Laurent:
    """Expand a formula with no branch at `point`."""
    try:
        return expand(expr, x, _Laurent._new({0: point, 1: S.One}), order)
    except NoExpansion as error:
        raise _singular(error.args[0], point, error.args[1]) from None


@lru_cache(maxsize=2048)
def _leading(expr: sympy.Expr, point: sympy.Expr) -> tuple[int, sympy.Expr]:
    """Return the power and the coefficient of the first term of a formula with no branch at `point`."""
    for doublings in range(limits.JUMP_ORDER.bit_length()):
        for power, coefficient in _series(expr, point, 2**doublings)._stripped()._items:
            return int(power), coefficient
    raise _no_expansion(expr, point)


@lru_cache(maxsize=2048)
def first_difference(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> int | None:
    """Return the lowest order at which the derivatives of two formulas that meet at `point` differ."""
    for formula, side in ((left, -1), (right, 1)):
        if not _is_plainly_analytic(formula, point):
            taylor(formula, point, side, 1)  # This refuses a pole.
    difference = germ(right, point, 1) - germ(left, point, -1)
    # Most kinks are of a low order. There a derivative keeps the formula's shape, which a series multiplies out.
    checked = _DIRECT_ORDERS if _is_plainly_analytic(difference, point) else 0
    has_balls = checked and not parameters_of(difference, point)
    enclosures = taylor_balls(difference, to_ball(point), checked) if has_balls else [arb(0)] * checked
    for order, enclosure in enumerate(enclosures):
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
        count, checked = 2 * count, count
    return None
