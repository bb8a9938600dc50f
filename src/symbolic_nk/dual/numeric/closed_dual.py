"""The dual of a smooth even or odd activation from its closed form, whose cost no variance or accuracy changes much."""

from functools import lru_cache
from typing import Any

import sympy
from flint import arb, arb_series, ctx

from symbolic_nk.activation.activation import Activation
from symbolic_nk.dual.exact.closed_form import closed_form_by_rule
from symbolic_nk.dual.exact.rules import GENERIC
from symbolic_nk.dual.families import NoRule
from symbolic_nk.dual.numeric.parity_part import ParityPart
from symbolic_nk.elementary import ELEMENTARY
from symbolic_nk.errors import PrecisionError
from symbolic_nk.numerics.balls import LN2, ball_function_with, log_size
from symbolic_nk.numerics.precision import GUARD_BITS, Shortfall, with_enough_bits
from symbolic_nk.symbols import t, x


def closed_dual(part: ParityPart) -> "ClosedDual | None":
    """Return the dual if it is an elementary function."""
    return ClosedDual(part, formulas) if (formulas := _formulas(part.activation)) else None


@lru_cache(maxsize=256)
def _formulas(phi: Activation) -> tuple[sympy.Expr, ...]:
    """Return the dual and its derivative at the correlation x, or nothing."""
    try:
        formula = closed_form_by_rule(phi, GENERIC).xreplace({t: x})
    except NoRule:
        return ()
    is_elementary = not formula.has(sympy.I) and all(node.func in ELEMENTARY for node in formula.atoms(sympy.Function))
    return (formula, formula.diff(x)) if is_elementary else ()


class ClosedDual:
    """D(1) − D(1 − e) and D′(1 − e), with as many bits as the formula's terms cancel."""

    def __init__(self, part: ParityPart, formulas: tuple[sympy.Expr, ...]) -> None:
        self.mass, self._bits, self._log_spread = part.mass, part.bits + GUARD_BITS, log_size(part.spread)
        self._functions = [ball_function_with(formula, GENERIC, part.variance) for formula in formulas]

    def gap(self, e: Any, order: int = 0) -> Any:
        function, is_series = self._functions[order], isinstance(e, arb_series)
        # The dual is convex, so its gap is at least e times the spread.
        least = min((log_size(point) for point in ([e[0]] if is_series else e) if point > 0), default=0)
        log_tolerance = self._log_spread + (0 if order else least) - self._bits * LN2

        def attempt() -> Any:
            values = function(1 - e) if order else function(arb(1)) - function(1 - e)
            radii = [value.rad() for value in (values.coeffs() if is_series else values)]
            if not all(radius.is_finite() for radius in radii):
                return None
            excess = log_size(max(radii, default=arb(0))) - log_tolerance
            return values if excess < 0 else Shortfall(min(excess / LN2 + GUARD_BITS, ctx.prec))

        if (values := with_enough_bits(attempt, self._bits + GUARD_BITS - (0 if order else least / LN2))) is None:
            raise PrecisionError("The dual's closed form cancels too heavily at this variance.")
        return values if order or is_series else values * (e > 0)
