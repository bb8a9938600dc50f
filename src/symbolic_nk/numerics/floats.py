"""Sympy expressions as vectorised float64 functions that neither overflow on the way nor cancel at 0/0."""

import operator
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np
import sympy
from flint import arb
from numpy.typing import ArrayLike, NDArray

from symbolic_nk.errors import InvalidInput
from symbolic_nk.numerics import wide
from symbolic_nk.numerics.balls import ball_function, to_ball
from symbolic_nk.numerics.precision import FLOAT_BITS, precision

Floats = NDArray[np.float64]

_BLOCK = 16_384  # points at a time, so that the intermediate arrays stay in the cache
_EXPM1, _LOG1P = sympy.Function("expm1"), sympy.Function("log1p")
_NUMPY_NAMES = {
    name: name for name in ("exp", "expm1", "log", "log1p", "sin", "cos", "tan", "sinh", "cosh", "tanh", "sign")
}
_NUMPY_NAMES |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "sinh", "cosh", "tanh")} | {"Abs": "abs"}


class _Step(NamedTuple):
    node: sympy.Expr
    inputs: list[int]
    plain: Callable[..., Any]
    wide: Callable[..., wide.Wide]


@lru_cache(maxsize=512)
def float_function(expr: sympy.Expr, variable: sympy.Symbol) -> Callable[[ArrayLike], Floats]:
    """Compile `expr`. A result is infinite only if the true value is past float64's range."""
    steps = _compiled(expr, variable)
    divisors = [step.inputs[0] for step in steps if step.node.is_Pow and step.inputs and step.node.exp.is_negative]

    def on_block(points: Floats) -> Any:
        trouble: list[str] = []
        values = [points]
        with np.errstate(all="call", under="ignore", call=lambda kind, _: trouble.append(kind)):
            for step in steps:
                values.append(step.plain(*[values[index] for index in step.inputs]))
        result = values[-1]
        if trouble:
            result = np.array(np.broadcast_to(result, points.shape))
            lost = ~reduce(operator.and_, map(np.isfinite, values))
            result[lost] = _with_wide_range(steps, points[lost])
        doubtful = _cancels_over_small_divisor(steps, divisors, values) | (bool(trouble) and np.isnan(result))
        for index in np.flatnonzero(doubtful):
            result[index] = _with_balls(ball_function(expr, variable), float(points[index]))
        return result

    def evaluate(points: ArrayLike) -> Floats:
        flat = np.asarray(points, dtype=float).ravel()
        result = np.empty_like(flat)
        for start in range(0, flat.size, _BLOCK):
            result[start : start + _BLOCK] = on_block(flat[start : start + _BLOCK])
        return result.reshape(np.shape(points))

    return evaluate


def _with_wide_range(steps: list[_Step], points: Floats) -> Floats:
    values = [wide.widened(points)]
    with np.errstate(all="ignore"):
        for step in steps:
            values.append(step.wide(*[values[index] for index in step.inputs]))
        return wide.narrowed(values[-1])


def _cancels_over_small_divisor(steps: list[_Step], divisors: list[int], values: list[Any]) -> Any:
    """Find the points near a removable singularity, where a division would magnify the error of a sum."""
    small = reduce(operator.or_, (abs(values[index]) < 1 for index in divisors), np.False_)
    if not small.any():
        return np.False_
    sums = ((values[slot], step.inputs) for slot, step in enumerate(steps, 1) if step.node.is_Add)
    cancelled = (abs(total) < abs(values[index]) / 64 for total, inputs in sums for index in inputs)
    return small & reduce(operator.or_, cancelled, np.False_)


def _with_balls(function: Callable[[arb], arb], point: float) -> float:
    for bits in (256, 2048, 16_384, 131_072):
        with precision(bits):
            # The nudge steps off a removable singularity, by less than any float.
            value = function(arb(point) + (arb(2) ** -1200 if bits > 256 else 0))
            if value.rel_accuracy_bits() > FLOAT_BITS or value.rad() < arb(2) ** -1100:
                break
    return float(value)


def _compiled(expr: sympy.Expr, variable: sympy.Symbol) -> list[_Step]:
    """Return the steps that fill the slots 1, 2, ...; slot 0 holds the points."""
    slots = {variable: 0}
    steps: list[_Step] = []

    def slot(node: sympy.Expr) -> int:
        if node not in slots:
            steps.append(_operation(node, variable, slot) if node.has_free(variable) else _constant(node))
            slots[node] = len(steps)
        return slots[node]

    slot(expr)
    return steps


def _constant(node: sympy.Expr) -> _Step:
    with precision(1024):
        ball = to_ball(node)
        mantissa, exponent = map(int, ball.mid().man_exp())
        size = abs(mantissa).bit_length()
        value, far = np.float64(float(ball)), wide.widened(mantissa / (1 << size), float(exponent + size))
    return _Step(node, [], lambda: value, lambda: far)


def _operation(node: sympy.Expr, variable: sympy.Symbol, slot: Callable[[sympy.Expr], int]) -> _Step:
    node = _without_cancellation(node, variable)
    if isinstance(node, sympy.log) and node.args[0].as_coeff_Add()[0] == 1:
        node = _LOG1P(node.args[0] - 1)
    inputs = [slot(argument) for argument in node.args]
    if node.is_Add:
        return _Step(node, inputs, lambda *terms: reduce(operator.add, terms), wide.add)
    if node.is_Mul:
        return _Step(node, inputs, lambda *factors: reduce(operator.mul, factors), wide.multiply)
    if node.is_Pow:
        return _Step(node, inputs, _power(node.exp), wide.power)
    name = node.func.__name__
    if name in ("erf", "erfc"):
        import scipy.special

        function = getattr(scipy.special, name)
    elif name in _NUMPY_NAMES:
        function = getattr(np, _NUMPY_NAMES[name])
    else:
        raise InvalidInput(f"The function {name} cannot be evaluated; use elementary functions.")
    return _Step(node, inputs, function, wide.through_floats(function, name))


def _power(exponent: sympy.Expr) -> Callable[[Any, Any], Any]:
    """Return a power function; NumPy's general one is many times slower than a few products."""
    if not (exponent.is_Rational and exponent.q <= 2 and abs(exponent.p) <= 8):
        return np.power
    count, is_root = exponent.p, exponent.q == 2

    def power(base: Any, _: Any) -> Any:
        product = reduce(operator.mul, [np.sqrt(base) if is_root else base] * abs(count))
        return product if count > 0 else 1 / product

    return power


def _without_cancellation(node: sympy.Expr, variable: sympy.Symbol) -> sympy.Expr:
    """Rewrite c·exp(u) − c and c·erf(u) ± c in a sum, which would lose their small values."""
    if not node.is_Add:
        return node
    shift, rest = node.as_independent(variable, as_Add=True)
    for term in sympy.Add.make_args(rest) if shift != 0 else ():
        factor, function = term.as_independent(variable, as_Add=False)
        if isinstance(function, sympy.exp) and factor == -shift:
            return rest - term + factor * _EXPM1(function.args[0])
        if isinstance(function, sympy.erf) and shift in (factor, -factor):
            return rest - term + shift * sympy.erfc(-shift / factor * function.args[0], evaluate=False)
    return node
