"""A formula in t, in ball arithmetic."""

import math
from contextlib import suppress
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import sympy
from flint import arb, arb_series

from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.spans import Span, Spans
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.formula.exact_eigenvalues import eigenvalue_vanishes
from symbolic_nk.kernel.formula.kernel_pieces import Piece, is_analytic_at, pieces_of, series_at, value_at
from symbolic_nk.kernel.formula.parity_parts import polynomial_part
from symbolic_nk.kernel.formula.positivity import has_positive_series
from symbolic_nk.numerics.balls import LN2, Balls, ball_function, balls, log_size, to_ball
from symbolic_nk.numerics.budget import budget
from symbolic_nk.numerics.precision import precision
from symbolic_nk.symbols import t, x

_GUARD_BITS = (32, 256, 2048, 16384)
_SAMPLES_PER_PIECE = 32


@dataclass(frozen=True)
class FormulaSource:
    """The `Source` of a formula with no free parameter."""

    expr: sympy.Expr

    @property
    def positive(self) -> bool:
        return has_positive_series(self.expr)

    @property
    def spans(self) -> Spans:
        return tuple(Span(low, high, expr.xreplace({t: x})) for low, high, expr, _ in pieces_of(self.expr))

    def relaxed(self, relative_bits: int) -> "FormulaSource":
        return self

    def of_parity(self, parity: int) -> "FormulaSource":
        return self

    def scale(self, bits: int = 16) -> arb:
        return _scale(self.expr)

    def breakpoints(self) -> list[arb]:
        return [to_ball(piece.low) for piece in pieces_of(self.expr)[1:]]

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        tolerance = self.scale() * arb(2) ** -bits
        return balls(self._value(*gaps, bits, tolerance) for gaps in zip(below, above, strict=True))

    def _value(self, below: arb, above: arb, bits: int, tolerance: arb) -> arb:
        end, gap = (1, below.mid()) if below.mid() < above.mid() else (-1, above.mid())
        closeness = max(0, round(-log_size(gap) / LN2)) if gap > 0 else 0
        for guard in _GUARD_BITS:
            with precision(64 * math.ceil((bits + closeness + guard) / 64)):
                value = _at(self.expr, end * (1 - gap), 2 * gap.bits() // 3 if gap.bits() > bits else None)
            if value.rad() < tolerance:
                return value
        raise PrecisionError(f"The formula has no accurate real value at t = {float(end * (1 - gap)):g}.")

    def taylor(self, count: int, bits: int) -> list[arb]:
        piece = _central_piece(self.expr)
        with precision(bits + 32 + count.bit_length(), count + 1):
            if 0 in piece[:2]:
                terms = series_at(piece.expr, 0, 1, count).terms
                return [to_ball(terms.get(n, sympy.S.Zero)) for n in range(count)]
            series = ball_function(piece.expr, t)(arb_series([0, 1]))
            return [series[n] for n in range(count)]

    def taylor_vanishes(self, n: int) -> bool:
        with suppress(Undecided, InvalidInput):
            if (terms := polynomial_part(self.expr, n % 2)) is not None:
                return n not in dict(terms)
            return n in _taylor_zeros(self.expr, 1 << n.bit_length())
        return False

    def last_degrees(self) -> tuple[float, float]:
        parts = (polynomial_part(self.expr, parity) for parity in (0, 1))
        even, odd = (math.inf if terms is None else terms[-1][0] if terms else -1 for terms in parts)
        return even, odd

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        return eigenvalue_vanishes(self.expr, l, d)

    def singular_power(self) -> float:
        first, *others = pieces_of(self.expr)
        return math.inf if not others and all(is_analytic_at(first.expr, sympy.S(end)) for end in (1, -1)) else 1.5


def _at(expr: sympy.Expr, point: arb, rounded_to: int | None = None) -> arb:
    """Return the value at a point. One that was rounded counts as a breakpoint if that many bits agree."""
    pieces = pieces_of(expr)
    for piece in pieces:
        for end in piece[:2]:
            distance = abs(point - to_ball(end))
            if distance.contains(0) or (rounded_to and abs(end) != 1 and distance < arb(2) ** -rounded_to):
                return to_ball(value_at(expr, end))
        if point < to_ball(piece.high):
            break
    return ball_function(piece.expr, t)(point)


@lru_cache(maxsize=256)
def _scale(expr: sympy.Expr) -> arb:
    """Return the largest size among samples, and refuse a formula that is not real at one of them."""
    shares = (1 - np.cos(np.linspace(0, np.pi, _SAMPLES_PER_PIECE + 1))) / 2
    with precision(_GUARD_BITS[-2]):
        points = [to_ball(p.low) + to_ball(p.high - p.low) * float(share) for p in pieces_of(expr) for share in shares]
        values = [_at(expr, point) for point in points]
    for point, value in zip(points, values, strict=True):
        if not value.is_finite():
            raise InvalidInput(f"The formula has no finite real value at t = {float(point):g}.")
    if not (largest := max(value.abs_lower() for value in values)) > 0:
        raise InvalidInput("The formula is zero on [-1, 1], and the zero kernel has nothing to compute.")
    return largest


def _central_piece(expr: sympy.Expr) -> Piece:
    """Return a piece whose formula holds around t = 0."""
    near = [piece for piece in pieces_of(expr) if sign_of(piece.low) != 1 and sign_of(piece.high) != -1]
    if len(near) > 1 and not (near[0].expr == near[1].expr and is_analytic_at(near[0].expr, sympy.S.Zero)):
        raise InvalidInput("The formula is not analytic at t = 0, so it has no Taylor series there.")
    return near[-1]


@lru_cache(maxsize=64)
def _taylor_zeros(expr: sympy.Expr, count: int) -> frozenset[int]:
    with suppress(Undecided, InvalidInput), budget("exact Taylor coefficients"):
        terms = series_at(_central_piece(expr).expr, 0, 1, count).terms
        return frozenset(n for n in range(count) if is_zero(terms.get(n, sympy.S.Zero)))
    return frozenset()
