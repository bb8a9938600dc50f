"""The exact Taylor series of a formula on one side of a point, by series arithmetic."""

from collections.abc import Iterable
from functools import lru_cache, reduce
from typing import NamedTuple

import sympy
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero, sign
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.reading.functions import rebuilt
from symbolic_nk.symbols import brief, x

# A part that grows faster than any power towards the point, as exp(1/x) does.
_HUGE = sympy.Dummy("huge")
_LIMITS = {sympy.exp: (S.Zero, _HUGE), sympy.tanh: (-S.One, S.One), sympy.erf: (-S.One, S.One)}
_LIMITS |= {sympy.erfc: (S(2), S.Zero), sympy.cosh: (_HUGE, _HUGE), sympy.sinh: (_HUGE, _HUGE)}
# The partner g of f, and the factor in g′ = ±f; f′ = ±g.
_WAVES = {
    sympy.sin: (sympy.cos, 1, -1),
    sympy.cos: (sympy.sin, -1, 1),
    sympy.sinh: (sympy.cosh, 1, 1),
    sympy.cosh: (sympy.sinh, 1, 1),
}


class _Laurent(NamedTuple):
    """The series Σ terms[i]·h^(start + i), known as far as its terms go."""

    start: int
    terms: list[sympy.Expr]


class _Grouped(sympy.Function):
    """The identity. It keeps sympy from taking a factor x² out of a root as |x|."""

    @classmethod
    def eval(cls, argument: sympy.Expr) -> sympy.Expr | None:
        return None if argument.has_free(x) else argument

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        return S.One


class _TooShort(Exception):
    """Every known term of a divisor is zero."""


def _singular(expr: sympy.Expr, point: sympy.Expr, fault: str) -> InvalidInput:
    return InvalidInput(
        f"{brief(expr)} {fault} at x = {brief(point)}. The theory needs finite one-sided derivatives of every "
        "order: smooth the formula there, as sqrt(x^2 + 1) smooths |x|."
    )


@lru_cache(maxsize=2048)
def germ(expr: sympy.Expr, point: sympy.Expr, side: int) -> sympy.Expr:
    """Return a formula with no branch at `point` that has the derivatives of `expr` on the given side (±1).

    It is `expr` itself unless that has a flat part, like exp(−1/x), or a hidden kink, like sqrt(x⁴ + x²).
    """
    if not expr.args or not expr.has_free(x):
        return expr
    arguments = [germ(argument, point, side) for argument in expr.args]
    if _HUGE in arguments or (arguments[0] is S.Zero and expr.is_Pow and expr.exp.is_negative):
        return _with_huge_part(expr, arguments, point, side)
    result = rebuilt(expr, arguments)
    if result.has(S.ComplexInfinity, S.NaN):
        raise _no_expansion(expr, point)
    if result.func is not expr.func or not result.has_free(x):
        return result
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
    if isinstance(expr, sympy.Function) and _may_have_pole(arguments[0]):
        order, factor = _leading(arguments[0], point)
        if order < 0:
            direction = sign(factor) * side ** (order % 2)
            if expr.func is sympy.atan:
                return direction * S.Pi / 2 - sympy.atan(1 / arguments[0])
            if expr.func not in _LIMITS:
                raise _singular(expr, point, "has no limit")
            return _LIMITS[expr.func][direction > 0]
    return result


def _with_huge_part(expr: sympy.Expr, arguments: list[sympy.Expr], point: sympy.Expr, side: int) -> sympy.Expr:
    if expr.is_Pow and expr.exp.is_number:
        return _HUGE if (arguments[0] is _HUGE) == bool(expr.exp > 0) else S.Zero
    if (expr.is_Add and arguments.count(_HUGE) == 1) or (expr.is_Mul and S.Zero not in arguments):
        return _HUGE
    huge = [node for node in expr.atoms(sympy.exp) if node != expr and germ(node, point, side) is _HUGE]
    if huge:  # E/(1 + E)² is e/(1 + e)² for the flat e = 1/E
        flat = sympy.Dummy()
        rational = sympy.together(expr.xreplace({huge[0]: 1 / flat}))
        if rational.is_rational_function(flat):
            rational = rational.xreplace({flat: 1 / huge[0]})
            if not rational.has(huge[0]):
                return germ(rational, point, side)
    raise _no_expansion(expr, point)


def _no_expansion(expr: sympy.Expr, point: sympy.Expr) -> Undecided:
    return Undecided(f"Cannot expand {brief(expr)} at x = {brief(point)}. Write it in a simpler form.")


def _may_have_pole(expr: sympy.Expr) -> bool:
    return expr.has(sympy.tan) or any(not power.exp.is_positive for power in expr.atoms(sympy.Pow))


@lru_cache(maxsize=2048)
def taylor(expr: sympy.Expr, point: sympy.Expr, side: int, count: int) -> tuple[sympy.Expr, ...]:
    """Return the first `count` Taylor coefficients of `expr` on one side of `point`."""
    regular = germ(expr, point, side)
    if regular is _HUGE:
        raise _singular(expr, point, "is unbounded")
    for length in _lengths(expr, point, count):
        try:
            start, terms = _Expander(point, length).series(regular)
        except _TooShort:
            continue
        if not all(map(is_zero, terms[: max(-start, 0)])):
            raise _singular(expr, point, "has a pole")
        if start + len(terms) >= count:
            return (*[S.Zero] * start, *terms[max(-start, 0) :])[:count]
    raise AssertionError


@lru_cache(maxsize=2048)
def _leading(expr: sympy.Expr, point: sympy.Expr) -> tuple[int, sympy.Expr]:
    """Return the power and the coefficient of the first term of a formula with no branch at `point`."""
    for length in _lengths(expr, point, 1):
        try:
            start, terms = _stripped(_Expander(point, length).series(expr))
            return start, terms[0]
        except _TooShort:
            continue
    raise AssertionError


def _lengths(expr: sympy.Expr, point: sympy.Expr, count: int) -> Iterable[int]:
    """Yield ever more terms, since a division by a vanishing series loses some."""
    yield from (count + 2**doublings - 1 for doublings in range(limits.JUMP_ORDER.bit_length()))
    raise _no_expansion(expr, point)


def _stripped(series: _Laurent) -> _Laurent:
    for index, term in enumerate(series.terms):
        if not is_zero(term):
            return _Laurent(series.start + index, series.terms[index:])
    raise _TooShort


def _dot(pairs: Iterable[tuple[sympy.Expr, sympy.Expr]]) -> sympy.Expr:
    """Return a sum of products, multiplied out so that the coefficients stay flat."""
    split = sympy.Add.make_args
    return sympy.Add(
        *[p * q for a, b in pairs if a is not S.Zero and b is not S.Zero for p in split(a) for q in split(b)]
    )


def _convolved(left: list[sympy.Expr], right: list[sympy.Expr], index: int) -> sympy.Expr:
    return _dot(zip(left, right[index::-1], strict=False))


def _product(left: _Laurent, right: _Laurent) -> _Laurent:
    count = min(len(left.terms), len(right.terms))
    return _Laurent(left.start + right.start, [_convolved(left.terms, right.terms, n) for n in range(count)])


class _Expander:
    """Series about `point`, to `length` terms."""

    def __init__(self, point: sympy.Expr, length: int) -> None:
        self.point, self.length = point, length
        self.known = {x: _Laurent(0, [point, S.One, *[S.Zero] * length][:length])}

    def series(self, expr: sympy.Expr) -> _Laurent:
        if expr not in self.known:
            self.known[expr] = self._expand(expr)
        return self.known[expr]

    def _expand(self, expr: sympy.Expr) -> _Laurent:
        if not expr.has_free(x):
            return _Laurent(0, [expr, *[S.Zero] * (self.length - 1)])
        if expr.is_Add:
            parts = [self.series(term) for term in expr.args]
            start, end = min(p.start for p in parts), min(p.start + len(p.terms) for p in parts)
            sums = (sympy.Add(*[p.terms[n - p.start] for p in parts if n >= p.start]) for n in range(start, end))
            return _Laurent(start, list(sums))
        if expr.is_Mul:
            return reduce(_product, map(self.series, expr.args))
        if expr.is_Pow:
            return self._power(expr)
        start, terms = self.series(expr.args[0])
        if not all(map(is_zero, terms[: max(-start, 0)])):
            raise _singular(expr, self.point, "has no limit")
        terms = [*[S.Zero] * start, *terms[max(-start, 0) :]][: self.length]
        if not terms:
            raise _TooShort
        return self._function(expr, terms)

    def _power(self, expr: sympy.Expr) -> _Laurent:
        base, power = self.series(expr.base), expr.exp
        if power.is_Integer and power > 0:
            if base.terms[1:] and all(term is S.Zero for term in base.terms[2:]) and base.start == 0:
                binomials = (sympy.binomial(power, n) * base.terms[0] ** (power - n) * base.terms[1] ** n
                         if n <= power else S.Zero for n in range(len(base.terms)))  # fmt: skip
                return _Laurent(0, list(binomials))
            root = self.series(expr.base ** (power // 2))
            return _product(_product(root, root), base) if power % 2 else _product(root, root)
        start, terms = _stripped(base)
        if start and not power.is_Integer:
            raise _singular(expr, self.point, "has a branch point")
        result = [terms[0] ** power]
        for n in range(1, len(terms)):  # from u·y′ = power·u′·y
            total = _dot(((k * power - n + k) * terms[k], result[n - k]) for k in range(1, n + 1))
            result.append(_dot([(total, 1 / (n * terms[0]))]))
        return _Laurent(int(start * power), result)

    def _function(self, expr: sympy.Expr, argument: list[sympy.Expr]) -> _Laurent:
        """Integrate y′ = f′(u)·u′ term by term."""
        slope = [n * term for n, term in enumerate(argument)][1:]
        value = S.Zero if is_zero(argument[0]) else argument[0]
        result = [rebuilt(expr, [value])]
        if expr.func is sympy.exp:
            for n in range(len(slope)):
                result.append(_convolved(slope, result, n) / (n + 1))
        elif expr.func in _WAVES:
            function, forth, back = _WAVES[expr.func]
            partner = [function(value)]
            for n in range(len(slope)):
                result.append(forth * _convolved(slope, partner, n) / (n + 1))
                partner.append(back * _convolved(slope, result, n) / (n + 1))
        elif expr.func is sympy.tanh:
            derivative: list[sympy.Expr] = []
            for n in range(len(slope)):
                derivative.append(int(n == 0) - _convolved(result, result, n))
                result.append(_convolved(slope, derivative, n) / (n + 1))
        elif expr.func is sympy.tan:
            return self.series(sympy.sin(expr.args[0]) / sympy.cos(expr.args[0]))
        else:
            start, derivative = self.series(expr.fdiff())
            if start < 0 and not all(map(is_zero, derivative[:-start])):
                raise _singular(expr, self.point, "has a branch point")
            derivative = [*[S.Zero] * start, *derivative[max(-start, 0) :]]
            result += [_convolved(slope, derivative, n) / (n + 1) for n in range(min(len(slope), len(derivative)))]
        return _Laurent(0, result)


@lru_cache(maxsize=2048)
def first_difference(left: sympy.Expr, right: sympy.Expr, point: sympy.Expr) -> int | None:
    """Return the lowest order at which the derivatives of two formulas that meet at `point` differ."""
    for formula, side in ((left, -1), (right, 1)):
        taylor(formula, point, side, 1)
    difference = germ(right, point, 1) - germ(left, point, -1)
    count, checked = 2, 0
    while difference is not S.Zero:
        for order, term in enumerate(taylor(difference, point, 1, count)[checked:], checked):
            if not is_zero(term):
                return order
        # Both sides are analytic here, so they are the same function if the slope of the difference is zero.
        if count == 4 and (proved_zero(difference) or proved_zero(difference.diff(x))):
            break
        if count > limits.JUMP_ORDER:
            raise Undecided(
                f"No derivative up to order {limits.JUMP_ORDER:,} jumps at x = {brief(point)}, yet the two sides "
                "could not be shown to be equal. Write them in the same form."
            )
        count, checked = 2 * count, count
    return None
