"""An activation from a Python function, a module or a layer: its traced formula, checked against its own values."""

from collections.abc import Callable
from typing import Any

import numpy as np
import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.spans import Span
from symbolic_nk.algebra.splitting import spans_of
from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import precision
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.objects.constants import SINGLE_BITS
from symbolic_nk.reading.objects.trace import Refusal
from symbolic_nk.reading.objects.tracing import Reading, trace_object
from symbolic_nk.symbols import x

# The object's rounding errors may cost this many bits. Its softplus may also switch to x, which moves the 30th bit.
_LOST_BITS, _MOST_BITS = 6, 30
_KINK_DISTANCES = np.array([1e-5, 1e-3, 3e-2, 0.4])  # as shares of the kink's size, or of 1
# The irregular steps keep these from the round numbers at which a formula has a special case.
_USUAL_POINTS = np.concatenate([np.linspace(0.0137, 7.93, 29), np.geomspace(9.7, 10_700, 11), [1.3e-3, 1.7e-5]])
_MAY_OVERFLOW = (sympy.exp, sympy.sinh, sympy.cosh, sympy.erfc, sympy.Pow)


def expression_of_object(source: Any, on_symbol: Callable[[Any], sympy.Expr]) -> sympy.Expr:
    """Return the formula of a callable. `on_symbol` reads it if it is a function of a sympy symbol."""
    try:
        return trace_object(source, _occurs, _compare, on_symbol)
    except Refusal as refusal:  # Only the tracers need to tell it from other bad input.
        raise InvalidInput(str(refusal)) from None


def _spans(expr: sympy.Expr) -> list[Span]:
    try:
        return spans_of(expr)
    except InvalidInput as error:
        raise Refusal(str(error)) from None


def _occurs(indicator: sympy.Expr) -> bool:
    return any(span.expr is not S.Zero for span in _spans(indicator))


def _compare(reading: Reading) -> None:
    """Refuse a formula that misses the object's own values by more than rounding explains."""
    spans = _spans(reading.expr)
    bits = min(max(reading.bits - _LOST_BITS, reading.bits // 2), _MOST_BITS)
    cuts = np.array([float(to_ball(span.low)) for span in spans[1:]])
    points = _points(cuts, reading.precision, bits)
    own = reading.values(points)
    functions = [ball_function(span.expr) for span in spans]
    for index in np.argsort(abs(points)):
        point, value = float(points[index]), complex(own[index])
        function = functions[np.searchsorted(cuts, point)]
        if not (_agrees(function, point, value, bits) or _leaves_range(reading, point)):
            raise _mismatch(point, value, float(function(arb(point))))


def _points(cuts: Floats, precision: str, bits: int) -> Floats:
    """Return points all over the line, within each span and to both sides of each cut, in no order."""
    sizes = np.maximum(abs(cuts), 1)
    near = cuts[:, None] + sizes[:, None] * np.concatenate([_KINK_DISTANCES, -_KINK_DISTANCES])
    points = np.concatenate([_USUAL_POINTS, -_USUAL_POINTS, near.ravel(), 0.53 * cuts[1:] + 0.47 * cuts[:-1]])
    points = points[abs(points) < np.finfo(precision).max].astype(precision).astype(float)
    # The object's rounding may put a point that is very close to a cut on its other side.
    points = points[(abs(points[:, None] - cuts) > sizes / 2**bits).all(axis=1)]
    return points[np.argsort(np.sin(np.arange(len(points))))]


def _agrees(function: Callable[[arb], arb], point: float, value: complex, bits: int) -> bool:
    with precision(bits):  # The radius then grows as the object's rounding errors do, where the formula cancels.
        ball = function(arb(point, abs(point) / 2**bits))
    if not ball.is_finite():
        return True
    slack = (1 + abs(point) + abs(ball)) / 2**bits
    return bool(np.isfinite(value)) and not abs(ball - value.real) + abs(value.imag) > slack


def _leaves_range(reading: Reading, point: float) -> bool:
    """Tell whether a step overflows or underflows at `point`, so that the object's value there says nothing."""
    largest = float(np.finfo(np.float64 if reading.bits > SINGLE_BITS else np.float32).max) / 2**SINGLE_BITS
    for part in {part for step in reading.steps for part in step.atoms(*_MAY_OVERFLOW)}:
        try:
            size = abs(to_ball(substituted(part, {x: sympy.Rational(point)})))
        except InvalidInput:  # It has thousands of digits.
            return True
        except (TypeError, ValueError):  # It is not real there.
            continue
        if size > largest or 0 < size < 1 / largest:
            return True
    return False


def _mismatch(point: float, value: complex, expected: float) -> Refusal:
    if value.imag or not np.isfinite(value):
        shown = value if value.imag else value.real
        return Refusal(
            f"The activation is not real and finite: at x = {point:.6g} it gives {shown}. "
            "Choose between branches with `where` or `if`, since a factor of 0 does not remove a NaN."
        )
    return Refusal(
        f"The traced formula does not match the activation's own values: at x = {point:.6g} it is {expected:.9g}, and "
        f"the activation gives {value.real:.9g}. The activation may not be elementwise or deterministic, or may take a "
        "step that cannot be traced. Pass its formula as text."
    )
