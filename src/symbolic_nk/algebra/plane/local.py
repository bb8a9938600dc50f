"""What a formula does at one complex point: whether it is singular there, and its leading singular term.

Its series shows a pole, a root or a logarithm. Where it has no series, it is singular if it changes on the way around
the point, or breaks the maximum principle.
"""

import math
from contextlib import suppress
from typing import NamedTuple

import sympy
from flint import acb, arb
from sympy import I, S

from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.constants.signs import proved_zero
from symbolic_nk.algebra.plane.continuation import Values, complex_ball, continued, disc, widened
from symbolic_nk.algebra.plane.neighbourhood import (
    LOG,
    SPANS,
    Blocked,
    Chains,
    Neighbourhood,
    NoSeries,
    TooShort,
)
from symbolic_nk.algebra.plane.numbers import SHORT, Complex, ZeroPart, parts_of
from symbolic_nk.algebra.plane.spelling import (
    branching_bases,
    has_branches,
    vanishes_with,
    varying_parts,
    z,
)
from symbolic_nk.errors import Undecided
from symbolic_nk.numerics.precision import with_enough_bits
from symbolic_nk.symbols import brief, x

_NEARNESS = (2.0**-12, 2.0**-32, 2.0**-5)  # The last point of the path is so near, as a share of its length.
_SLANTS = (1 / 7, -1 / 5, 1 / 2)  # of the paths, of which the later ones avoid a point that blocks the first
_POINTS_ON_CIRCLE = 64
_MOST_BITS = 8192  # for the difference between two branches


class Term(NamedTuple):
    """The term coefficient·h^power·(log h)^log_power."""

    power: sympy.Expr
    log_power: int
    coefficient: sympy.Expr


class NoFiniteOrder(Exception):
    """The formula is proved to be singular, but has no leading term in powers and logarithms."""


def leading_term(expr: sympy.Expr, point: Complex, chains: Chains, side: int, is_around_interval: bool) -> Term | None:
    """Return the first singular term in h, where x = point + side·h; None if the formula is analytic there.

    The formula is written in logarithms, and is analytic between the point and the real line, or [−1, 1].
    With parameters, the answer is for all but special values.
    """
    failure = Undecided(f"Cannot tell what {brief(expr)} does at {brief(point.expr)}. Simplify it.")
    ball = point.ball
    for nearness in _NEARNESS:
        for slant in _SLANTS:
            start = acb(slant) if is_around_interval else acb(ball.real + slant * ball.imag).mid()
            with suppress(Blocked):
                return _term_on_path(Neighbourhood(expr, point, chains, side, start, nearness))
    raise failure


def _term_on_path(near: Neighbourhood) -> Term | None:
    singular = sympy.Add(*(term for term in sympy.Add.make_args(near.expr) if not near.around[term].is_finite()))
    extra = _set_apart_irrational_powers(near, singular)
    for span in SPANS:
        near.restart(span)
        try:
            series = near.series(singular)
            for power, coefficient in series._items:
                if (term := _singular_part(near, S(power) + extra, coefficient)) is not None:
                    return term
            if extra == 0 and series._order >= 0 and _is_single_valued(near, singular):
                return None
        except TooShort:
            continue
        except NoSeries:
            with suppress(TooShort):
                _require_no_finite_order(near)
                break
    raise Undecided(f"Cannot tell whether {brief(near.expr)} is singular at {brief(near.point.expr)}. Simplify it.")


def _set_apart_irrational_powers(near: Neighbourhood, singular: sympy.Expr) -> sympy.Expr:
    """Return the power of h that irrational powers give to a whole product. Their series then leave it out."""
    factors = sympy.Mul.make_args(singular)
    powers = [f for f in factors if f.is_Pow and f.has_free(x) and not f.exp.is_Rational and singular.count(f) == 1]
    with suppress(NoSeries, TooShort):
        extra = sympy.Add(*(S(near.split(power.base)[0]) * power.exp for power in powers))
        may_be_whole = extra.is_integer or (extra.is_number and near.values[extra].contains_integer())
        if not (extra.is_Rational or may_be_whole):
            near.set_apart = powers
            return extra
    return S.Zero


def _require_no_finite_order(near: Neighbourhood) -> None:
    with suppress(NoSeries):
        if _changes_around(near) if near.windings(near.expr) else _passes_its_rim(near):
            raise NoFiniteOrder
        raise Blocked  # A circle of another size may do.


def _singular_part(near: Neighbourhood, power: sympy.Expr, coefficient: sympy.Expr) -> Term | None:
    if not coefficient.is_polynomial(LOG):
        raise NoSeries
    derivatives = [coefficient]
    while derivatives[-1].has(LOG):
        derivatives.append(derivatives[-1].diff(LOG))
    least = 1 if power.is_Integer and power >= 0 else 0
    for log_power in reversed(range(least, len(derivatives))):
        factor = derivatives[log_power].xreplace({LOG: S.Zero}) / math.factorial(log_power)
        if not near.is_zero(factor):
            return Term(power, log_power, _exact(near, factor))
    return None


def _exact(near: Neighbourhood, c: sympy.Expr) -> sympy.Expr:
    """Return a coefficient at the point, by its two parts where that is short."""
    known = {z: near.point} | _known_exponentials(near, c)
    if near.point.expr.has(ZeroPart):
        return c.xreplace({node: number.expr for node, number in known.items()})
    with suppress(Undecided):
        if not near.set_apart and is_short(whole := parts_of(c, known).expr, SHORT):
            return whole
    factors = []
    for factor in sympy.Mul.make_args(c):
        value = factor.xreplace({node: number.expr for node, number in known.items()})
        with suppress(Undecided):
            value = min(parts_of(factor, known).expr, value, key=sympy.count_ops)
        factors.append(value)
    product = sympy.Mul(*factors)
    if not complex_ball(product.xreplace(near.sample)).is_finite():
        raise Undecided(f"The coefficient {brief(product)} cannot be evaluated. Simplify the formula.")
    return product


def _known_exponentials(near: Neighbourhood, c: sympy.Expr) -> dict[sympy.Expr, Complex]:
    """Return the exponentials that are ±1 at a named point, which their values there would not show."""
    known = {}
    for node in c.atoms(sympy.exp) if near.point.expr.has(ZeroPart) else ():
        for value in (S.One, S.NegativeOne):
            is_close = node.has(z) and (near.values[node] - int(value)).contains(0)
            if is_close and any(vanishes_with(node - value, equation) for equation in near.equations):
                known[node] = Complex(value)
    return known


def _is_single_valued(near: Neighbourhood, expr: sympy.Expr) -> bool:
    """Show that going around the point leaves the formula as it was, as with cos(√h)."""
    windings, turned = near.windings(expr), dict[sympy.Expr, sympy.Expr]()
    for node in varying_parts(expr):
        if has_branches(node) and node.args[0] in windings:
            turn = 2 * S.Pi * I * S(windings[node.args[0]])
            own = node.func(*(argument.xreplace(turned) for argument in node.args))
            turned[node] = own * sympy.exp(turn * node.exp) if node.is_Pow else own + turn
    return not turned or proved_zero(expr.xreplace(turned) - expr)


def _changes_around(near: Neighbourhood) -> bool:
    """Show that going around the point changes the formula."""
    windings = near.windings(near.expr)
    # Two branches that differ anywhere on the path differ near the point. Nested ones are compared only there.
    is_nested = any(base in branching_bases(outer) for base in windings for outer in branching_bases(near.expr))
    end = (near.point.ball + near.step).mid() if is_nested else near.start
    branches = near.branches if is_nested else continued(near.expr, near.start, end, near.sample) or {}
    turns = {base: float(windings.get(base, 0)) for base in branches}
    turned = {base: value + acb(0, 2 * arb.pi() * turns[base]) for base, value in branches.items()}

    def attempt() -> bool | None:
        before, after = (Values(end, widened(b), near.sample)[near.expr] for b in (branches, turned))
        return None if (before - after).contains(0) else True

    return bool(with_enough_bits(attempt, 128, _MOST_BITS))


def _passes_its_rim(near: Neighbourhood) -> bool:
    """Show that the formula is larger inside a small circle than on it, which no analytic function is."""
    divisors = [node.base for node in varying_parts(near.expr) if node.is_Pow and node.exp.is_negative]
    if not all(map(near.is_steady, [*divisors, *branching_bases(near.expr)])):
        raise Blocked  # Another singular point may lie in the circle.
    radius, centre = abs(near.step).mid() / 2, near.point.ball
    spokes = [acb(2 * k / _POINTS_ON_CIRCLE).exp_pi_i() * radius for k in range(_POINTS_ON_CIRCLE)]
    arc = disc(radius * 4 / _POINTS_ON_CIRCLE)  # It reaches past the middle between two spokes.

    def value(ball: acb) -> acb:
        return Values(ball, widened(near.branches), near.sample)[near.expr]

    rim = [value(centre + spoke + arc) for spoke in spokes]
    most = max(size.abs_upper() for size in rim)
    return all(map(acb.is_finite, rim)) and any(abs(value(centre + spoke / 2)) > most for spoke in spokes)
