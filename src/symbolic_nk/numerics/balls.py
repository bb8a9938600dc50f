"""Sympy expressions as flint balls, and balls as the numbers that callers get."""

import math
import operator
from collections.abc import Callable, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, partial, reduce
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import acb, arb, ctx, fmpq, fmpz_poly
from mpmath.libmp import dps_to_prec, from_man_exp, round_nearest
from numpy.typing import NDArray

from symbolic_nk import limits
from symbolic_nk.elementary import ELEMENTARY, guard_of
from symbolic_nk.errors import InvalidInput, PrecisionError
from symbolic_nk.numerics.precision import FLOAT_BITS, with_enough_bits
from symbolic_nk.symbols import brief, x

Balls = NDArray[np.object_]
Step = tuple[Callable[..., Any], tuple[sympy.Expr, ...]]  # an operation, and the formulas that it is applied to
LN2 = math.log(2)
_GUARD_BITS = 32
_MOST_GROWTH = 64  # How many times its working precision a formula may need where it cancels.
_FAR_TAIL = 2**10  # Past this, flint's bound on the slope of erfc is far too large, at any precision.

_METHODS = {function: known.flint for function, known in ELEMENTARY.items()}
# These occur in constants.
_METHODS |= {sympy.Abs: "__abs__", sympy.sign: "sgn", sympy.floor: "floor", sympy.ceiling: "ceil"}
_METHODS |= {sympy.gamma: "gamma", sympy.loggamma: "lgamma", sympy.factorial: "fac", sympy.zeta: "zeta"}
_METHODS |= {sympy.LambertW: "lambertw", sympy.erfinv: "erfinv", sympy.erfcinv: "erfcinv"}
_CONSTANTS = {
    sympy.pi: arb.pi,
    sympy.E: arb.const_e,
    sympy.I: lambda: acb(0, 1),
    sympy.EulerGamma: arb.const_euler,
    sympy.Catalan: arb.const_catalan,
    sympy.GoldenRatio: lambda: (1 + arb(5).sqrt()) / 2,
}

# flint's power series lack some methods, and take these formulas in their place.
_DEFINITIONS = {function: known.definition for function, known in ELEMENTARY.items()}
_DEFINITIONS |= {sympy.Abs: lambda u: sympy.sqrt(u**2), sympy.sign: lambda u: sympy.sqrt(u**2) / u}


def balls(values: Iterable[Any]) -> Balls:
    """Return `values` as an array, on which arithmetic works entry by entry."""
    return np.fromiter(values, object)


def running_products(factors: Iterable[Any]) -> Balls:
    """Return 1, then the product of the first factor, of the first two, and so on."""
    return np.multiply.accumulate(balls([arb(1), *factors]))


def midpoints(values: Iterable[Any]) -> Balls:
    """Drop the radii. Ball arithmetic overestimates them in long recurrences, and then cuts its precision."""
    return balls(map(arb.mid, values))


def log_size(value: arb) -> float:
    """Return the logarithm of the size of a midpoint to within log 2, however far from float64's range."""
    mantissa, exponent = value.mid().man_exp()
    return max(-1e18, min(mantissa.bit_length() + int(exponent), 1e18)) * LN2 if mantissa else -math.inf


def rational_ball(value: Fraction) -> arb:
    """Return a fraction as a ball at the working precision."""
    return arb(fmpq(value.numerator, value.denominator))


def to_fraction(value: arb) -> Fraction:
    """Return a ball's midpoint exactly."""
    mantissa, exponent = value.mid().man_exp()
    return int(mantissa) * Fraction(2) ** int(exponent)


def log_fraction(value: Fraction) -> float:
    """Return the logarithm of a fraction, however far from float64's range."""
    return math.log(value.numerator) - math.log(value.denominator)


def to_ball(expr: sympy.Expr) -> arb:
    """Return a real number as a ball at the working precision; NaN if it is not real or has no enclosure."""
    value = to_complex_ball(expr)
    if isinstance(value, acb):
        # An imaginary part that is merely lost in its radius may not be 0. It is if the number is its own conjugate.
        is_real = value.imag.is_zero() or (value.imag.contains(0) and expr.xreplace({sympy.I: -sympy.I}) == expr)
        return value.real if is_real else arb.nan()
    return value


def to_complex_ball(expr: sympy.Expr) -> arb | acb:
    """Return a number as a ball, which is complex only if the expression holds the imaginary unit."""
    return _constant(expr, ctx.prec)


@lru_cache(maxsize=20_000)
def _constant(expr: sympy.Expr, bits: int) -> arb | acb:
    if expr.is_Rational:
        return arb(expr.p) if expr.q == 1 else arb(fmpq(expr.p, expr.q))
    if hasattr(expr, "_eval_ball"):
        return expr._eval_ball()
    if expr.is_Symbol:
        raise InvalidInput(f"The parameter {expr} needs a value before a number can be computed.")
    if expr in _CONSTANTS:
        return _CONSTANTS[expr]()
    if expr.is_Float:
        return _constant(sympy.Rational(expr), bits)
    if isinstance(expr, sympy.CRootOf) and expr.is_real:  # Both libraries list the real roots first, ascending.
        return fmpz_poly([int(c) for c in reversed(expr.poly.all_coeffs())]).complex_roots()[expr.index][0].real
    if (operation := _operation(expr)) is not None:
        return operation(*[_constant(argument, bits) for argument in expr.args])
    return _constant(min(expr.free_symbols, key=str), bits) if expr.free_symbols else arb.nan()


def _operation(expr: sympy.Expr) -> Callable[..., Any] | None:
    """Return the top operation of `expr`, as a function of balls, arrays of balls or power series."""
    if expr.is_Add:
        return lambda *terms: reduce(operator.add, terms)
    if expr.is_Mul:
        return lambda *factors: reduce(operator.mul, factors)
    if expr.is_Pow and expr.exp.is_Rational and expr.exp.q <= 2 and expr.exp.p:  # flint's own is NaN around 0.
        count, root = expr.exp.p, partial(call, "sqrt") if expr.exp.q == 2 else lambda base: base
        return lambda base, _: by_squaring(root(base), count) if count > 0 else 1 / by_squaring(root(base), -count)
    if expr.is_Pow:
        return operator.pow
    if isinstance(expr, sympy.Max | sympy.Min):
        return lambda *values: reduce(arb.max if isinstance(expr, sympy.Max) else arb.min, values)
    if hasattr(expr, "on_balls"):
        return expr.on_balls
    if expr.func is sympy.besseli:
        return lambda order, argument: acb(argument).bessel_i(order)
    if expr.func is sympy.polygamma:
        return lambda order, argument: acb(argument).polygamma(order).real
    if expr.func is sympy.besselk:
        return lambda order, argument: argument.bessel_k(order)
    if expr.func is sympy.atan2:
        return arb.atan2
    if expr.func in _METHODS and len(expr.args) == 1:
        return partial(_apply, expr.func)
    return None


def _apply(function: type, argument: Any) -> Any:
    if function is sympy.erfc and isinstance(argument, arb) and argument > _FAR_TAIL:
        return argument.lower().erfc().union(argument.upper().erfc())
    if isinstance(argument, np.ndarray) or hasattr(argument, _METHODS[function]):
        return call(_METHODS[function], argument)
    if (definition := _DEFINITIONS.get(function)) is None:
        raise InvalidInput(f"The function {function} cannot be evaluated here; use elementary functions.")
    return ball_function(definition(x))(argument)


def call(name: str, argument: Any) -> Any:
    """Apply flint's method `name` to a ball, a power series, or each ball of an array."""
    if not isinstance(argument, np.ndarray):
        return getattr(argument, name)()
    return balls(map(getattr(acb if len(argument) and isinstance(argument[0], acb) else arb, name), argument))


def by_squaring(base: Any, count: int, times: Callable[[Any, Any], Any] = operator.mul) -> Any:
    """Return the product of `count` ≥ 1 copies of `base`."""
    if count == 1:
        return base
    root = by_squaring(base, count // 2, times)
    return times(times(root, root), base) if count % 2 else times(root, root)


def compile_steps(expr: sympy.Expr, step_of: Callable[[sympy.Expr], Step]) -> Callable[[Any], Any]:
    """Compile a formula in x into steps, so that a part that occurs several times is evaluated once."""
    slots = {x: 0}
    steps: list[tuple[Callable[..., Any], list[int]]] = []

    def slot(node: sympy.Expr) -> int:
        if node not in slots:
            operation, arguments = step_of(node)
            steps.append((operation, [slot(argument) for argument in arguments]))
            slots[node] = len(steps)
        return slots[node]

    def evaluate(argument: Any) -> Any:
        values = [argument]
        for operation, inputs in steps:
            values.append(operation(*[values[index] for index in inputs]))
        return values[-1]

    slot(expr)
    return evaluate


@lru_cache(maxsize=512)
def ball_function(expr: sympy.Expr) -> Callable[[Any], Any]:
    """Compile a formula in x for a ball, an array of balls or a power series, at the precision of each call."""
    return compile_steps(expr, _step) if expr.has_free(x) else lambda argument: argument * 0 + to_ball(expr)


def ball_function_with(expr: sympy.Expr, symbol: sympy.Symbol, value: arb) -> Callable[[Any], Any]:
    """Compile a formula in x in which a `symbol` stands for a ball."""
    return compile_steps(expr, lambda node: (lambda: value, ()) if node == symbol else _step(node, symbol))


def _step(node: sympy.Expr, *symbols: sympy.Symbol) -> Step:
    if not node.has_free(x, *symbols):
        return partial(to_complex_ball if node.has(sympy.I) else to_ball, node), ()
    if (operation := _operation(node)) is None:
        raise InvalidInput(f"The function {node.func} cannot be evaluated; use elementary functions.")
    if guard_of(node) is not None:
        return operation, (_as_tail(node.args[0]), *node.args[1:])
    return operation, node.args


def _as_tail(total: sympy.Expr) -> sympy.Expr:
    """Write a multiple of 1 ± erf u, or of 2 − erfc u, with one erfc. The sum would cancel by u² nats."""
    constant, term = total.as_coeff_Add()
    factor, function = term.as_coeff_Mul()
    if function.func is sympy.erf and abs(factor) == abs(constant):
        argument = -factor / constant * function.args[0]
    elif function.func is sympy.erfc and constant == -2 * factor:
        constant, argument = -factor, -function.args[0]
    else:
        return total
    return constant * sympy.erfc(argument, evaluate=False)


def values_within(function: Callable[[Balls], Balls], points: Balls, log_tolerance: float) -> Balls:
    """Evaluate at exact `points`, with more precision where a formula cancels, and return midpoints."""
    values, bits = function(points), ctx.prec
    tolerance = arb(2) ** math.floor(log_tolerance / LN2)

    def loose() -> list[int]:
        # A value that is right to the working precision will do, however large it is.
        return [k for k, v in enumerate(values) if not (v.rad() < tolerance or v.rel_accuracy_bits() > bits)]

    def attempt() -> bool | None:
        indices = loose()
        values[indices] = function(points[indices])
        return None if loose() else True

    if loose() and not with_enough_bits(attempt, 2 * bits, _MOST_GROWTH * bits):
        raise PrecisionError(f"The formula cannot be evaluated near {float(points[loose()[0]]):g}.")
    return midpoints(values)


def accurate(expr: sympy.Expr, bits: int, spare_bits: int = limits.WORKING_BITS) -> arb:
    """Return a real number to a relative accuracy of `bits`. Its terms may cancel by up to `spare_bits`."""

    def attempt() -> arb | None:
        return value if (value := to_ball(expr)).rel_accuracy_bits() >= bits else None

    if (value := with_enough_bits(attempt, bits + _GUARD_BITS, 2 * bits + spare_bits)) is None:
        raise PrecisionError(f"{brief(expr)} could not be told from zero or is not real; simplify it first.")
    return value


def to_mpf(value: arb, bits: int) -> mpmath.mpf:
    """Return a ball's midpoint, rounded to `bits` whatever mpmath's precision is."""
    mantissa, exponent = value.mid().man_exp()
    return mpmath.mp.make_mpf(from_man_exp(int(mantissa), int(exponent), bits, round_nearest))


def to_float(value: arb) -> float:
    """Return a ball's midpoint as a float64, which may underflow but not overflow."""
    result = float(value)
    if math.isinf(result):
        raise InvalidInput(
            f"The value {mpmath.nstr(to_mpf(value, FLOAT_BITS), 3)} is above float64's range; pass `digits` to get it."
        )
    return result


def deliver(values: Sequence[arb] | Balls, digits: int | None) -> Any:
    """Return a float64 array, or with `digits` a list of mpmath numbers."""
    if digits is None:
        return np.array([to_float(value) for value in values], dtype=float)
    return [to_mpf(value, dps_to_prec(digits) + 4) for value in values]
