"""A kink with no closed form, as an exact number."""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, ctx

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import NamedNumber
from symbolic_nk.algebra.constants.rewriting import spelled_for
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import precision, with_enough_bits
from symbolic_nk.symbols import x

_LEAST_BITS = 256
_SPARE_BITS = 64


class Root(sympy.AtomicExpr, NamedNumber):
    """The only zero of `function`, a formula in x, between the rationals `low` and `high` of one sign.

    The zero is simple. The number has no free symbols, and ``sympy.N`` evaluates it.
    """

    is_number = is_nonzero = is_elementary = True

    def __init__(self, function: sympy.Expr, low: sympy.Rational, high: sympy.Rational) -> None:
        self.function, self.low, self.high = function, low, high

    def _eval_is_extended_positive(self) -> bool:
        return bool(self.low > 0)

    def _enclose(self) -> arb:
        return _refined(self, max(1 << (ctx.prec - 1).bit_length(), _LEAST_BITS))

    def _sympystr(self, printer: Any) -> str:
        return f"zero_near({printer._print(self.function)}, {self.evalf(8)})"

    def _latex(self, printer: Any) -> str:
        return rf"\operatorname{{zero}}_{{{self.evalf(6)}}}\left({printer._print(self.function)}\right)"


@lru_cache(maxsize=256)
def _refined(root: Root, bits: int) -> arb:
    """Run Newton's method from the result at half the bits, a power of 2, and prove it by a change of sign."""
    with precision(_LEAST_BITS):
        spelled = spelled_for(root.function, to_ball(root.low))
    function, slope = ball_function(spelled), ball_function(spelled.diff(x))

    def attempt() -> arb | None:
        low, high = to_ball(root.low), to_ball(root.high)
        point = ((low + high) / 2).mid() if bits == _LEAST_BITS else _refined(root, bits // 2).mid()
        for _ in range(ctx.prec.bit_length() if bits == _LEAST_BITS else 2):
            point = (point - function(point) / slope(point)).mid()
        radius = (abs(point) * arb(2) ** -(bits + _SPARE_BITS)).mid()
        below, above = point - radius, point + radius
        return below.union(above) if low < below and above < high and function(below) * function(above) < 0 else None

    if (ball := with_enough_bits(attempt, bits + 2 * _SPARE_BITS, bits + limits.WORKING_BITS)) is None:
        raise PrecisionError(f"The zero of {root.function} near {root.low.evalf(6)} could not be refined.")
    return ball
