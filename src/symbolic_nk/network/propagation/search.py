"""The positive variances that solve an `Equation`.

Each one that is returned is proved to exist, by a change of sign between balls. That there is no other rests on
samples: the grid of `samples.py`, a closer look wherever it comes near 0, and the proved signs at 0 and at infinity.
"""

import math
from collections.abc import Callable, Iterator
from contextlib import suppress
from fractions import Fraction
from functools import lru_cache
from itertools import pairwise
from typing import Any, NamedTuple

import mpmath
import numpy as np
import sympy
from flint import arb, ctx
from sympy import S

from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import proved_zero
from symbolic_nk.algebra.zeros import zeros
from symbolic_nk.dual.numeric.hermite_rule import has_rule
from symbolic_nk.errors import Error, PrecisionError, Undecided
from symbolic_nk.network.propagation.bounds import sign_far_out, sign_near_zero
from symbolic_nk.network.propagation.moments import Equation, is_closed, is_elementary
from symbolic_nk.network.propagation.samples import SPAN, samples_of
from symbolic_nk.numerics.balls import accurate, rational_ball, to_ball, to_fraction, to_mpf
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import FLOAT_BITS, precision, with_enough_bits
from symbolic_nk.numerics.progress import require_time
from symbolic_nk.symbols import x

SPARE_BITS = 512  # Terms may cancel by this much before a sign is given up.
_ZOOM_POINTS = 17  # Each closer look samples a range at so many variances.
_ZOOMS_TO_ZERO, _ZOOMS_TO_DIP = 5, 8
_CLOSE = 2.0**-47, 2.0**-30  # Floats mostly place a zero within the first relative distance; else the next is tried.
_PROBE_FACTOR = 8  # between the variances at which balls go on where floats end
_FARTHEST = Fraction(2) ** 4000  # No variance above this, or below its reciprocal, is tried.
_LARGEST_FLOAT = Fraction(10**308)
_FARTHEST_BY_QUADRATURE = 1e6  # Without a closed form, an oscillating activation costs more the larger the variance.
_GUESSING_BITS, _LARGEST_COEFFICIENT = 256, 10**9  # for guessing a solution's polynomial from its digits

Signs = dict[Fraction, int]


class Zero(NamedTuple):
    """A solution of an equation between two rationals, at which it has opposite signs."""

    equation: Equation
    low: Fraction
    high: Fraction

    @lru_cache(maxsize=256)  # noqa: B019 (equal zeros share the entries)
    def ball(self, bits: int) -> arb:
        """Enclose it to a relative accuracy."""

        def attempt() -> arb | None:
            return narrowed(self.equation.__call__, rational_ball(self.low).mid(), rational_ball(self.high).mid(), bits)

        if (ball := with_enough_bits(attempt, bits + 8, 2 * bits + SPARE_BITS)) is None:
            raise PrecisionError(f"The solution near the variance {_shown(self.low)} is too sensitive to be located.")
        return ball

    def closed_form(self) -> sympy.Expr | None:
        formula = self.equation.formula(sympy.Symbol("q", positive=True))
        return solved(formula, self.ball) if is_closed(formula) else None


def narrowed(function: Callable[[arb], arb], low: arb, high: arb, bits: int) -> arb | None:
    """Narrow a change of sign between two positive points by secants and halving; None if that needs more bits."""
    (before, at_before), (last, at_last) = (low, function(low)), (high, function(high))
    if not at_before * at_last < 0:
        return None
    is_rising, moves = at_last > 0, [arb.pos_inf()] * 2

    def secant() -> arb:
        return (last - at_last.mid() * (last - before) / (at_last.mid() - at_before.mid())).mid()

    while not high - low < 4 * (step := (low / 2 ** (bits + 2)).mid()):
        require_time()
        point = secant()
        if high > 2 * low or not (low - step < point < high + step and abs(point - last) < moves[-2] / 2):
            point = (low * high).sqrt()
        point = point.max(low + step).min(high - step).mid()  # A step past the zero moves the other end too.
        if (value := function(point)).contains(0):
            low, high = (point - step).mid(), (point + step).mid()
            return low.union(high) if function(low) * function(high) < 0 else None
        low, high = (low, point) if (value > 0) == is_rising else (point, high)
        moves.append(abs(point - last))
        (before, at_before), (last, at_last) = (last, at_last), (point, value)
    centre = secant()  # It is far nearer to the zero than the middle is.
    return arb(centre, (centre - low).max(high - centre)) if low <= centre <= high else low.union(high)


def solved(formula: sympy.Expr, enclose: Callable[[int], arb]) -> sympy.Expr | None:
    """Return a closed form of the positive zero that `enclose` gives, of a formula in one symbol; or None."""
    (symbol,) = formula.free_symbols
    with precision(_GUESSING_BITS):
        ball = enclose(_GUESSING_BITS - FLOAT_BITS)
        for candidate in _candidates(formula.xreplace({symbol: x}), ball):
            if is_closed(candidate) and to_ball(candidate).overlaps(ball):
                return candidate
    return None


def _candidates(formula: sympy.Expr, ball: arb) -> Iterator[sympy.Expr]:
    """Yield proved zeros: a rational or a quadratic number that the digits suggest, then those that algebra finds."""
    for degree in (1, 2):
        with mpmath.workprec(_GUESSING_BITS - 2 * FLOAT_BITS):
            guess = mpmath.findpoly(to_mpf(ball, ctx.prec), degree, maxcoeff=_LARGEST_COEFFICIENT, maxsteps=1000)
        roots = sympy.roots(sympy.Poly(guess, x)) if guess else {}
        yield from (root for root in roots if root.is_positive and proved_zero(formula.xreplace({x: root})))
    numerator = factored(sympy.numer(sympy.together(formula)))
    if is_short(numerator) and is_elementary(numerator):
        with suppress(Error):
            middle = S(Fraction(float(ball)).limit_denominator(_LARGEST_COEFFICIENT))
            yield from zeros(numerator, middle * S(Fraction(15, 16)), middle * S(Fraction(17, 16)))


def sign_of_ball(value: Callable[[], arb], spare_bits: int = SPARE_BITS) -> int | None:
    """Return the sign of a number that is computed at the working precision, or None if it may be 0."""
    return with_enough_bits(lambda: 1 if (ball := value()) > 0 else -1 if ball < 0 else None, FLOAT_BITS, spare_bits)


def _sign_at(equation: Equation, variance: Fraction) -> int | None:
    return sign_of_ball(lambda: equation(rational_ball(variance).mid()))


def _shown(variance: Fraction) -> str:
    return mpmath.nstr(to_mpf(rational_ball(variance), FLOAT_BITS), 6)


@lru_cache(maxsize=256)
def solutions(equation: Equation, known: Zero | None = None) -> tuple[Zero, ...]:
    """Return the solutions in ascending order. One that equals a `known` zero is returned as that zero.

    Where the variance map touches the diagonal, the solution is that of the "turning" equation.
    """
    equation.phi.require_numeric()
    signs = _sampled_signs(equation)
    touching = _add_turns(equation, signs, known) if equation.kind == "fixed" else []
    _extend_to_the_ends(equation, signs)
    found = [zero for ends in _changes(signs) if not _is_twin(zero := _confirmed(equation, *ends), known)]
    return tuple(sorted([*found, *touching, *filter(None, [known])], key=lambda zero: zero.low))


def _sampled(equation: Equation, variances: Floats | None = None) -> tuple[Any, Any]:
    """Return the equation's values and their estimated errors, by default on the grid."""
    samples = samples_of(equation.phi)
    with np.errstate(all="ignore"):
        means, errors = (samples.means, samples.errors) if variances is None else samples.at(variances)
        variances = samples.variances if variances is None else variances
        terms = equation.terms(variances, means, float)
        moved = equation.terms(variances, type(means)(*np.add(means, errors)), float)
        return sum(terms), sum(abs(a - b) + abs(a) * np.finfo(float).eps for a, b in zip(terms, moved, strict=True))


def _sampled_signs(equation: Equation) -> Signs:
    """Return the signs that the samples show."""
    variances, (values, errors) = samples_of(equation.phi).variances, _sampled(equation)
    is_clear = abs(values) > errors
    variances, values = variances[is_clear], values[is_clear]
    signs = {Fraction(q): int(np.sign(value)) for q, value in zip(variances.tolist(), values, strict=True)}
    # Two zeros can lie between neighbours, where the samples come closer to 0 than they differ.
    before, middle, after = (np.sign(values[1:-1]) * part for part in (values[:-2], values[1:-1], values[2:]))
    for index in np.flatnonzero((middle <= before) & (middle < after) & (3 * middle < before + after)):
        low, high, side = variances[index], variances[index + 2], np.sign(values[index + 1])
        for _ in range(_ZOOMS_TO_DIP):
            points = np.geomspace(low, high, _ZOOM_POINTS)
            best = int(np.clip(np.argmin(side * _sampled(equation, points)[0]), 1, _ZOOM_POINTS - 2))
            low, high = points[best - 1], points[best + 1]
        if found := _clear_sign(equation, points[best]) or _sign_at(equation, Fraction(points[best])):
            signs[Fraction(points[best])] = found
    return signs


def _clear_sign(equation: Equation, variance: float) -> int:
    """Return the sign in floats, or 0 if their error may hide it."""
    (value,), (error,) = _sampled(equation, np.array([variance]))
    return int(np.sign(value)) if abs(value) > error else 0


def _changes(signs: Signs) -> list[tuple[Fraction, Fraction]]:
    return [(low, high) for low, high in pairwise(sorted(signs, key=_size)) if signs[low] != signs[high]]


def _size(variance: Fraction) -> tuple[float, Fraction]:
    return float(min(variance, _LARGEST_FLOAT)), variance  # Floats compare much faster than fractions.


def _add_turns(equation: Equation, signs: Signs, known: Zero | None) -> list[Zero]:
    """Add the equation's signs at the variances where the slope is 1, since it is monotone between them.

    Return those at which it is 0: there the variance map touches the diagonal.
    """
    turning, touching = equation._replace(kind="turning"), []
    for low, high in _changes(_sampled_signs(turning)):
        if (guess := _located(turning, low, high)) and (found := _clear_sign(equation, guess)):
            signs[Fraction(guess)] = found
        elif not _is_twin(turn := _confirmed(turning, low, high), known):
            if found := _sign_at_turn(equation, turn):
                signs[to_fraction(turn.ball(SPARE_BITS // 4))] = found
            else:
                touching.append(turn)
    return touching


def _is_twin(zero: Zero, known: Zero | None) -> bool:
    return known is not None and zero.ball(FLOAT_BITS).overlaps(known.ball(FLOAT_BITS))


def _sign_at_turn(equation: Equation, turn: Zero) -> int:
    if found := sign_of_ball(lambda: equation(turn.ball(ctx.prec)), SPARE_BITS // 2):
        return found
    if (variance := turn.closed_form()) is not None and proved_zero(equation.formula(variance)):
        return 0
    raise Undecided(
        f"Near the variance {float(turn.ball(FLOAT_BITS)):.6g} the variance map touches the diagonal to 70 digits, so "
        "there may be one fixed point, two or none. Round sigma_w, or use critical_points."
    )


def _extend_to_the_ends(equation: Equation, signs: Signs) -> None:
    """Add signs from balls beyond the samples, until they meet those that are proved for 0 and for infinity."""
    kind, phi, _, bias = equation
    near = sign_near_zero(equation) if kind == "fixed" else -1 if kind == "edge" else None
    if bias != 0 and near:  # No solution lies below the bias's own variance.
        floor = to_fraction(accurate(bias / 2, FLOAT_BITS))
        for variance in [variance for variance in signs if variance <= floor]:
            del signs[variance]
        signs[floor] = near
    if not signs and (at_one := _sign_at(equation, Fraction(1))):
        signs[Fraction(1)] = at_one
    if not signs:
        raise Undecided("The equation for the variance seems to hold everywhere, but that is not proved.")
    if near:
        _probe(equation, signs, min(signs, key=_size), 1 / _FARTHEST, near)
    if far := sign_far_out(equation) if kind == "fixed" else None:
        _probe(equation, signs, max(signs, key=_size), _FARTHEST, far)
    # Floats end early where the activation overflows, or has too many waves.
    start = max([*signs, *map(Fraction, samples_of(phi).variances[-1:].tolist())], key=_size)
    end = Fraction(SPAN) * max(1, to_fraction(accurate(bias**2, FLOAT_BITS)) if kind == "edge" and bias else 1)
    if not all(map(has_rule, phi.spans)):
        is_found = far or (kind == "edge" and signs[max(signs, key=_size)] > 0)
        end = Fraction(0 if is_found else _FARTHEST_BY_QUADRATURE if 2 * start < SPAN else end)
    while (start := start * _PROBE_FACTOR) < end:
        if found := _sign_at(equation, start):
            signs[start] = found
        if not found or (kind == "edge" and found > 0):
            break


def _probe(equation: Equation, signs: Signs, variance: Fraction, end: Fraction, wanted: int) -> None:
    """Go from a variance towards `end` in ever longer strides, until the sign is the `wanted` one."""
    stride = Fraction(2) if end > variance else Fraction(1, 2)
    while signs.get(variance) != wanted:
        variance, stride = variance * stride, stride**2
        if not 1 / _FARTHEST < variance < _FARTHEST:
            raise PrecisionError("There is a solution at a variance too extreme to compute with. Change the σ's.")
        if found := _sign_at(equation, variance):
            signs[variance] = found


def _located(equation: Equation, low: Fraction, high: Fraction) -> float | None:
    """Return where floats place a change of sign, if they reach that far."""
    grid = samples_of(equation.phi).variances
    if not (len(grid) and grid[0] <= low and high <= grid[-1]):
        return None
    ends = float(low), float(high)
    for _ in range(_ZOOMS_TO_ZERO):
        points = np.geomspace(*ends, _ZOOM_POINTS)
        values = _sampled(equation, points)[0]
        index = int(np.argmax(np.diff(np.sign(values)) != 0))
        ends = points[index], points[index + 1]
    with np.errstate(all="ignore"):
        guess = float(ends[0] + (ends[1] - ends[0]) * values[index] / (values[index] - values[index + 1]))
    return guess if math.isfinite(guess) and low < guess < high else None


def _confirmed(equation: Equation, low: Fraction, high: Fraction) -> Zero:
    """Prove a change of sign by balls: close around the place that floats suggest, or else at the given ends."""
    guess = _located(equation, low, high)
    close = [(max(low, Fraction(guess * (1 - c))), min(high, Fraction(guess * (1 + c)))) for c in _CLOSE if guess]
    for pair in (*close, (low, high)):
        if {_sign_at(equation, end) for end in pair} == {-1, 1}:
            return Zero(equation, *pair)
    raise PrecisionError(f"The activation has detail that is too fine to follow near the variance {_shown(low)}.")
