"""Proved bounds on a formula in x around an interval, in the complex plane.

If f is analytic and at most M on the ellipse with foci `low` and `high` whose half-axes add up to ρ half-widths,
its Chebyshev series on [low, high] is within 2M·ρ^(−n)/(ρ − 1) of f after degree n, and its interpolant within
twice that. So an overestimate of M costs only its logarithm.

The upper half of the region is covered by squares, and the formula is evaluated on each as a complex ball. A square
that meets a pole or a branch cut gives no finite ball, so a finite bound also proves that f is analytic there.
The squares lie on one dyadic grid, so that neighbouring regions share their work.
"""

import heapq
import math
import operator
from collections.abc import Callable
from fractions import Fraction
from functools import lru_cache, reduce
from typing import Any

import sympy
from flint import acb, acb_poly, arb, ctx
from sympy import S

from symbolic_nk.elementary import ELEMENTARY, guard_of
from symbolic_nk.numerics.balls import LN2, rational_ball, to_ball
from symbolic_nk.numerics.precision import precision, whole_words, with_enough_bits
from symbolic_nk.symbols import x

Real = Fraction | float

_HALVINGS = 4  # The smallest square is about a sixteenth of the region's height.
_TIGHT = 3.0  # A square is not split if its middle has a bound within this many nats of its own.
_GUARD_BITS, _MOST_CANCELLED_BITS = 48, 2048
_HIGHEST_REMOVABLE_ORDER = 24
_FAR = 3  # From this size of an exponent, or of erf's argument, the leading term is taken out.
_UNKNOWN, _UNIT_SQUARE = acb(arb.nan(), arb.nan()), acb(arb(0, 1), arb(0, 1))


def log_bound(expr: sympy.Expr, low: Real, high: Real, log_radius: float) -> float:
    """Bound log |f| on the ellipse of radius ρ = exp(`log_radius`), where f continues `expr` from [low, high].

    The result is +inf if f was not proved analytic there. The formula must have no jump or kink between `low` and
    `high`. The work grows like 1/`log_radius`.

    >>> log_bound(sympy.tanh(x), 0, 2, 1.0) < 6, log_bound(sympy.tanh(x), 0, 2, 1.4)
    (True, inf)
    """
    return _log_bound(expr, Fraction(low), Fraction(high), math.cosh(log_radius), math.sinh(log_radius), True)


def log_bound_on_strip(expr: sympy.Expr, low: Real, high: Real, height: Real) -> float:
    """Bound log |f| likewise on the rectangle that reaches `height` above and below [low, high]."""
    return _log_bound(expr, Fraction(low), Fraction(high), 1.0, float(2 * height / (high - low)), False)


def log_upper(value: arb | acb) -> float:
    """Return an upper bound on log |value|, which is +inf for NaN."""
    if not value.is_finite():
        return math.inf
    mantissa, exponent = map(int, value.abs_upper().man_exp())
    if not mantissa or abs(exponent) > 1e18:
        return math.inf if exponent > 0 else -1e17
    size = math.log(mantissa) + exponent * LN2
    return size + 1e-12 * (abs(size) + 1)


@lru_cache(maxsize=1 << 14)
def _log_bound(expr: sympy.Expr, low: Fraction, high: Fraction, length: float, height: float, is_round: bool) -> float:
    """Split the square with the largest bound until it is tight. `length` and `height` are in half-widths."""
    if expr.is_Pow and expr.exp.is_Integer and expr.exp > 0:
        return int(expr.exp) * _log_bound(expr.base, low, high, length, height, is_round)
    centre, half_width = (low + high) / 2, (high - low) / 2
    spelling, bits = _prepared(expr, centre, half_width)
    top = half_width.numerator.bit_length() - half_width.denominator.bit_length() + math.ceil(math.log2(height))
    origin, offset = divmod(centre / Fraction(2) ** top, 1)
    unit, shift = float(half_width / Fraction(2) ** top) * (1 + 1e-9), float(offset)
    squares: list[tuple[float, int, int, int]] = []

    def add(depth: int, column: int, row: int) -> None:
        left = (column - (origin << depth)) / 2**depth - shift
        across, up = max(left, -left - 2**-depth, 0) / (unit * length), row / 2**depth / (unit * height)
        if (math.hypot(across, up) if is_round else max(across, up)) <= 1:
            size = _on_square(spelling, bits, top - depth - 1, 2 * column + 1, 2 * row + 1)
            heapq.heappush(squares, (-size, -depth, column, row))

    with precision(bits):
        for column in range(math.floor(shift - unit * length), math.floor(shift + unit * length) + 1):
            for row in range(math.floor(unit * height) + 1):
                add(0, origin + column, row)
        while True:
            negated_size, negated_depth, column, row = heapq.heappop(squares)
            size, depth = -negated_size, -negated_depth
            if depth == _HALVINGS:
                return size
            middle = top - depth - 3, 8 * column + 4, 8 * row + 4  # a square a quarter as wide
            if size < math.inf and size < _TIGHT + _on_square(spelling, bits, *middle):
                return size
            for right, above in ((0, 0), (0, 1), (1, 0), (1, 1)):
                add(depth + 1, 2 * column + right, 2 * row + above)


@lru_cache(maxsize=1 << 16)
def _on_square(function: Callable[[acb], acb], bits: int, exponent: int, real: int, imaginary: int) -> float:
    """Bound log |function| on the square of radius 2^exponent, whose centre is given in that unit."""
    radius = (1, exponent)
    return log_upper(function(acb(arb((real, exponent), radius), arb((imaginary, exponent), radius))))


@lru_cache(maxsize=4096)
def _prepared(expr: sympy.Expr, centre: Fraction, half_width: Fraction) -> tuple[Callable[[acb], acb], int]:
    """Return the formula as it is best written near an interval, and a precision that survives its cancellation."""
    point = centre + half_width / 7  # The centre is often a zero.
    least = whole_words(int(abs(centre) / half_width).bit_length() + _GUARD_BITS)
    with precision(least):
        function = _compiled(_joined(*_factored(expr, acb(rational_ball(point)), False)))

    def attempt() -> int | None:
        return ctx.prec if function(acb(rational_ball(point))).is_finite() else None

    return function, with_enough_bits(attempt, least, least + _MOST_CANCELLED_BITS) or least


def _scaled_erfc(u: acb) -> acb:
    """Return exp(u²)·erfc(u), which varies slowly where erfc is tiny."""
    if not u.real > 1:
        return (u * u).exp() * (1 - u.erf())
    # Integrate 2/√π·∫ exp(−s² − 2us) ds over s > 0 by parts.
    return (1 + _UNIT_SQUARE / (2 * u.real.lower() ** 2)) / (u * arb.const_sqrt_pi())


def _scaled_log(u: acb) -> acb:
    """Return log(1 + u)/u, which varies slowly where u is tiny."""
    return 1 + _UNIT_SQUARE * u.abs_upper() if u.abs_upper() < 0.5 else (1 + u).log(analytic=True) / u


# Their names in a formula. The third is a square root out of which sympy takes no absolute value.
_ScaledErfc, _ScaledLog, _Root = sympy.symbols("scaled_erfc scaled_log root", cls=sympy.Function)
_OWN_FUNCTIONS = {_ScaledErfc: _scaled_erfc, _ScaledLog: _scaled_log, _Root: lambda u: u.sqrt(analytic=True)}


def _joined(exponent: sympy.Expr, factor: sympy.Expr) -> sympy.Expr:
    return factor if exponent == 0 else sympy.Mul(sympy.exp(exponent, evaluate=False), factor, evaluate=False)


def _factored(node: sympy.Expr, point: acb, is_divisor: bool) -> tuple[sympy.Expr, sympy.Expr]:
    """Return E and m with `node` = exp(E)·m on the real line, where exp(E) is what leads at `point`.

    Far out, 1 + exp(x) winds around 0, so that its logarithm crosses the cut, whereas x + log(1 + exp(−x)) does
    not. Only a divisor, which here is whatever must be kept away from 0, has its sums and functions factored.
    """

    def at_point(formula: sympy.Expr) -> float:
        return float(_compiled(formula)(point).real)

    if is_divisor and node.is_Add:
        far = {erf: 1 if u > 0 else -1 for erf in node.atoms(sympy.erf) if abs(u := at_point(erf.args[0])) > _FAR}
        tails = {erf: side - side * sympy.erfc(side * erf.args[0], evaluate=False) for erf, side in far.items()}
        node = node.xreplace(tails)
    elif is_divisor and node.func in (sympy.sinh, sympy.cosh):
        node = ELEMENTARY[node.func].definition(node.args[0])  # type: ignore[misc]
    elif node.func is sympy.atan and node.has_free(x) and abs(u := at_point(node.args[0])) > _FAR:
        # This form stays analytic where the argument has a pole, as in atan(1/x).
        side, inverse = (1 if u > 0 else -1), _factored(1 / sympy.together(node.args[0]), point, False)
        return S.Zero, side * sympy.pi / 2 - sympy.atan(_joined(*inverse), evaluate=False)
    elif node.is_Pow and node.exp.is_Rational and node.exp.q == 2:
        # The root of a double zero is analytic from either side, as in √(x² + x⁴).
        for zero, order, _ in _common_zeros((node.base,)):
            if order % 2 == 0 and abs(distance := at_point(x - zero)) < 1:
                power = (x - zero if distance > 0 else zero - x) ** (order * node.exp)
                return S.Zero, power * _Root(node.base / (x - zero) ** order) ** node.exp.p
    if not (node.args and node.has_free(x)):
        return S.Zero, node
    is_quotient = node.is_Mul and any(factor.is_Pow and factor.exp.is_negative for factor in node.args)
    has_divisors = is_quotient or guard_of(node) is not None or (is_divisor and not node.is_Function)
    parts = [_factored(argument, point, has_divisors) for argument in node.args]
    (exponent, factor), whole = parts[0], [_joined(*part) for part in parts]
    if node.func is sympy.exp:
        return whole[0], S.One
    if node.is_Mul:
        return sympy.Add(*(part[0] for part in parts)), sympy.Mul(*(part[1] for part in parts))
    if node.is_Pow:
        return exponent * whole[1], sympy.Pow(factor, whole[1], evaluate=False)
    if node.is_Add and is_divisor:
        leading = max((part[0] for part in parts), key=at_point)
        return leading, sympy.Add(*(_joined(other - leading, rest) for other, rest in parts))
    if node.func is sympy.erfc and is_divisor and at_point(whole[0]) > _FAR:
        return -(whole[0] ** 2), _ScaledErfc(whole[0])
    if node.func is sympy.log and is_divisor and S.One in sympy.Add.make_args(node.args[0]):
        small = _factored(node.args[0] - 1, point, True)
        if at_point(small[0]) < -_FAR:
            return small[0], sympy.Mul(small[1], _ScaledLog(_joined(*small)), evaluate=False)
    if node.func is sympy.log:
        return S.Zero, sympy.Add(exponent, sympy.log(factor, evaluate=False))
    return S.Zero, node.func(*whole, evaluate=False)


@lru_cache(maxsize=4096)
def _compiled(node: sympy.Expr, may_cancel: bool = True) -> Callable[[Any], Any]:
    """Compile a formula for complex balls. The result is finite only if the formula is analytic on the ball."""
    function, last = _top_operation(node, may_cancel), [None, None]

    def shared(z: Any) -> Any:  # A part that occurs several times is evaluated once.
        if last[0] is not z:
            last[:] = z, function(z)
        return last[1]

    return shared


def _top_operation(node: sympy.Expr, may_cancel: bool) -> Callable[[Any], Any]:
    if node == x:
        return lambda z: z
    if not node.has_free(x):
        return lambda _: acb(to_ball(node))
    # A factor such as tanh(sin(x)/x) removes its own 0/0, and would hide that of the other factors.
    apart = [f for f in node.args if node.is_Mul and f.as_base_exp()[0].is_Function and _divides(f.as_base_exp()[0])]
    rest = sympy.Mul(*(f for f in node.args if f not in apart)) if apart else S.One
    parts = [_compiled(argument, may_cancel) for argument in ([*apart, rest] if apart else node.args)]
    if node.is_Pow and node.exp.is_Integer:
        count = int(node.exp)
        return (lambda z: parts[0](z) ** count) if count > 0 else (lambda z: (1 / parts[0](z)) ** -count)
    if not (node.is_Add or node.is_Mul):
        return lambda z: analytic_value(node.func, *[part(z) for part in parts])
    operation = operator.add if node.is_Add else operator.mul

    def plain(z: Any) -> Any:
        return reduce(operation, [part(z) for part in parts])

    def centred(z: Any) -> Any:
        # The terms of a polynomial such as x² − 2x + 1 cancel less in powers of the distance from the centre.
        return plain(acb_poly([z.mid(), 1]))(z - z.mid()) if isinstance(z, acb) else plain(z)

    def cancelled(z: acb) -> acb:
        value = plain(z)
        # L'Hôpital's rule: on a convex set that holds a zero a of order k, N(z)/(z − a)^k is a mean of N⁽ᵏ⁾/k!.
        for point, _, formulas in () if value.is_finite() else _common_zeros(_as_quotient(node)):
            hull = z.union(acb(to_ball(point)))
            values = [_compiled(formula, False)(hull) for formula in formulas]
            if all(map(acb.is_finite, values)) and (ratio := values[-2] / values[-1]).is_finite():
                return ratio
        return value

    if node.is_polynomial(x):
        return centred if node.is_Add and sum(term.has_free(x) for term in node.args) > 1 else plain
    return cancelled if may_cancel and not apart and _divides(node) else plain


def _divides(node: sympy.Expr) -> bool:
    """Tell whether a formula has a divisor that may vanish on the real line."""
    divisors = (power for power in node.atoms(sympy.Pow) if power.exp.is_negative and power.has_free(x))
    return any(not _is_plainly_positive(power.base) for power in divisors)


def _is_plainly_positive(node: sympy.Expr) -> bool:
    if node.is_Add or node.is_Mul:
        return all(map(_is_plainly_positive, node.args))
    return node.func in (sympy.exp, sympy.cosh) or bool(node.is_Rational and node > 0)


def analytic_value(function: type, u: acb, power: acb = _UNKNOWN) -> acb:
    """Apply an elementary function or a power to a complex ball. The result is finite only if it is analytic there."""
    if not u.is_finite():
        return _UNKNOWN
    if function is sympy.Pow:
        return u.pow(power, analytic=True)
    if function in _OWN_FUNCTIONS:
        return _OWN_FUNCTIONS[function](u)
    if (known := ELEMENTARY.get(function)) is None:
        return _UNKNOWN
    if function in (sympy.atan, sympy.asinh) and u.real.contains(0) and not abs(u.imag) < 1:
        return _UNKNOWN
    if function is sympy.asinh and abs(u.real) > 1:  # On a wide ball, flint's own formula meets its cut.
        side = 1 if u.real > 0 else -1
        return side * (side * u * (1 + (1 + (1 / u) ** 2).sqrt())).log()
    if known.positive and (guard := known.positive(u)).imag.contains(0) and not guard.real > 0:
        return _UNKNOWN
    value = getattr(u, known.flint)()
    return 1 - u.erf() if function is sympy.erfc and not value.is_finite() else value  # flint's gives up early


_as_quotient = lru_cache(maxsize=1024)(operator.methodcaller("as_numer_denom"))


@lru_cache(maxsize=1024)
def _common_zeros(formulas: tuple[sympy.Expr, ...]) -> list[tuple[sympy.Expr, int, list[sympy.Expr]]]:
    """Return points at which all formulas vanish, each with the order k, the formulas and their k-th derivatives.

    The points tried are those where x, cos x or a part that is linear in one of them vanishes.
    """
    whole = sympy.Tuple(*formulas)
    if whole.has(*_OWN_FUNCTIONS):
        return []
    points, found = linear_zeros(whole), []
    if whole.has(sympy.cos(x)):
        points |= {sympy.acos(zero) for zero in linear_zeros(whole.xreplace({sympy.cos(x): x}))}
    for point in sorted(points, key=sympy.default_sort_key):
        derivatives, order = list(formulas), 0
        while order < _HIGHEST_REMOVABLE_ORDER and all(part.xreplace({x: point}) == 0 for part in derivatives[::-1]):
            # The derivatives of a long product grow exponentially, unless it is multiplied out.
            parts = (
                part.expand() if order and point.is_Rational and part.is_polynomial(x) else part for part in derivatives
            )
            derivatives, order = [part.diff(x) for part in parts], order + 1
        found += [(point, order, [*formulas, *derivatives])] if order else []
    return found


def linear_zeros(formulas: sympy.Basic) -> set[sympy.Expr]:
    """Return 0, and the zero of each part that is linear in x."""
    slopes = {part: part.diff(x) for part in formulas.atoms(sympy.Add) if part.is_polynomial(x)}
    lines = {part: slope for part, slope in slopes.items() if slope.is_number and slope != 0}
    return {S.Zero, *(-part.xreplace({x: S.Zero}) / slope for part, slope in lines.items())}
