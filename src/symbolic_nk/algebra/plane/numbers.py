"""Exact complex numbers, as pairs of real ones. A zero with no closed form is a pair of named numbers."""

import math
from collections.abc import Callable
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import sympy
from flint import acb, arb, ctx
from sympy import I, S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import NamedNumber, Rule, is_short
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import is_zero, sign
from symbolic_nk.algebra.plane.continuation import (
    Logarithms,
    Values,
    complex_ball,
    continued,
    disc,
    unique_integer,
    widened,
)
from symbolic_nk.algebra.plane.spelling import vanishes_with
from symbolic_nk.errors import PrecisionError, Undecided
from symbolic_nk.numerics.balls import by_squaring, to_ball, to_fraction
from symbolic_nk.numerics.precision import precision, with_enough_bits
from symbolic_nk.symbols import brief, x

BITS = 192  # of the balls that locate a zero
SHORT = 60  # the most nodes of a number that is multiplied out
_NAME_BITS = (24, 48, 96)  # A zero is named by its first bits, and by more of them where another zero is close.
_SPARE_BITS = 64


class Complex(NamedTuple):
    """An exact number, by its real and its imaginary part."""

    real: sympy.Expr
    imag: sympy.Expr = S.Zero

    @property
    def expr(self) -> sympy.Expr:
        """The number as one expression."""
        return self.real + I * self.imag

    @property
    def ball(self) -> acb:
        """The number at the working precision."""
        return acb(to_ball(self.real), to_ball(self.imag))

    @property
    def squared_size(self) -> sympy.Expr:
        """The square of the absolute value."""
        return _flat(self.real**2 + self.imag**2)

    def plus(self, other: "Complex") -> "Complex":
        """Return the sum."""
        return Complex(self.real + other.real, self.imag + other.imag)

    def times(self, other: "Complex") -> "Complex":
        """Return the product."""
        (a, b), (c, d) = self, other
        return Complex(_flat(a * c - b * d), _flat(a * d + b * c))

    def inverse(self) -> "Complex":
        """Return 1 over the number."""
        if S.Zero in self:
            return Complex(1 / self.real) if self.imag is S.Zero else Complex(S.Zero, -1 / self.imag)
        size = self.squared_size
        return Complex(self.real / size, -self.imag / size)

    def logarithm(self) -> "Complex":
        """Return the principal logarithm of a number without parameters."""
        if is_zero(self.imag):
            return Complex(_log(self.real)) if sign(self.real) > 0 else Complex(_log(-self.real), S.Pi)
        upwards, rightwards = sign(self.imag), sign(self.real)
        if not rightwards:
            return Complex(_log(upwards * self.imag), upwards * S.Pi / 2)
        size, angle = self.squared_size, sympy.atan(tidy(self.imag / self.real)) + (rightwards < 0) * upwards * S.Pi
        return Complex(S.Zero if is_zero(size - 1) else _log(size) / 2, angle)

    def exponential(self) -> "Complex":
        """Return exp of the number."""
        size = sympy.exp(self.real)
        return Complex(size * sympy.cos(self.imag), size * sympy.sin(self.imag))

    def root(self, degree: int, near: acb) -> "Complex":
        """Return the root of this degree that lies in the ball `near`."""
        if degree == 2 and not is_zero(self.imag):
            size = sympy.sqrt(self.squared_size)
            real, imag = (sympy.sqrt(_flat((size + side * self.real) / 2)) for side in (1, -1))
            return Complex(real if near.real > 0 else -real, imag if near.imag > 0 else -imag)
        angle = self.logarithm().imag
        near_angle = (near / near.mid()).arg() + near.mid().arg()  # The ball may lie across the cut of `arg`.
        turns = unique_integer((degree * near_angle - to_ball(angle)) / (2 * arb.pi()))
        if turns is None:
            raise Undecided(f"The roots of {brief(self.expr)} could not be told apart.")
        size = sympy.root(self.real * sympy.cos(angle), degree) if angle in (0, S.Pi) else None
        size = sympy.root(self.squared_size, 2 * degree) if size is None else size
        return Complex(size).times(Complex(S.Zero, (angle + 2 * S.Pi * turns) / degree).exponential())


def _log(size: sympy.Expr) -> sympy.Expr:
    """Return the logarithm of a positive number. That of √2 − 1 is written −log(√2 + 1), like its twin's."""
    if size.is_Add and len(size.args) == 2 and size.is_number and to_ball(size) < 1:
        twin = sympy.Add(*(sign(term) * term for term in size.args))
        if _flat(size * twin) == 1:
            return -sympy.log(twin)
    return sympy.log(size)


def _flat(number: sympy.Expr) -> sympy.Expr:
    """Multiply a short number out, so that like terms meet."""
    if not (number.args and is_short(number, SHORT)):
        return number
    return number.expand(power_exp=False, power_base=False, log=False, basic=False)


class NoParts(Undecided):
    """A complex number is not written by its two parts, as erf(1 + i) is not."""


def parts_of(number: sympy.Expr, known: dict[sympy.Expr, Complex] | None = None) -> Complex:
    """Return the two parts of an expression with principal branches, given those of some of its parts."""
    known = {I: Complex(S.Zero, S.One)} | (known or {})

    def parts(node: sympy.Expr) -> Complex:
        if node not in known:
            known[node] = _parts(node, parts) if node.has(*leaves) else Complex(node)
            if not all(is_short(part) for part in known[node]):
                raise NoParts(f"The real part of {brief(node)} is too long to write out.")
        return known[node]

    leaves = tuple(known)
    return parts(number)


def _parts(node: sympy.Expr, parts: Callable[[sympy.Expr], Complex]) -> Complex:
    if node.is_Add or node.is_Mul:
        return reduce(Complex.plus if node.is_Add else Complex.times, map(parts, node.args))
    u = parts(node.args[0])
    if node.is_Pow and node.exp.is_Integer:
        return by_squaring(u if node.exp > 0 else u.inverse(), abs(int(node.exp)), Complex.times)
    if node.func is sympy.exp:
        return u.exponential()
    if u.imag is S.Zero and (not (node.is_Pow or node.func is sympy.log) or u.real.is_positive):
        return Complex(node.func(u.real, *node.args[1:]))
    if node.func in (sympy.sin, sympy.cos):
        slope = node.func(x).diff(x).xreplace({x: u.real})
        return Complex(node.func(u.real) * sympy.cosh(u.imag), slope * sympy.sinh(u.imag))
    if node.func is sympy.log:
        return u.logarithm()
    if node.is_Pow:
        return u.logarithm().times(parts(node.exp)).exponential()
    raise NoParts(f"The real part of {brief(node)} has no closed form.")


def squared_size(number: sympy.Expr) -> sympy.Expr:
    """Return |number|² for a number that is not zero, with no imaginary unit outside a named number."""
    if not number.has(I):
        return number**2
    if number.has(ZeroPart):
        return Modulus(number) ** 2
    if number.is_Mul:
        return sympy.Mul(*map(squared_size, number.args))
    if number.func is sympy.exp and not (number.args[0] / I).has(I):
        return S.One
    if number.is_Pow and not number.exp.has(I):
        return squared_size(number.base) ** number.exp
    try:
        size = parts_of(number).squared_size
    except Undecided:
        return Modulus(number) ** 2
    return size if is_short(size, SHORT) else Modulus(number) ** 2


class Modulus(NamedNumber):
    """The absolute value of a complex `number` that is not zero."""

    is_elementary = is_nonzero = True

    def __init__(self, number: sympy.Expr) -> None:
        self.number = number

    def _replaced(self, rule: Rule) -> sympy.Expr:
        return Modulus(self.number.xreplace(rule))

    def _eval_is_extended_positive(self) -> bool:
        return True

    def _enclose(self) -> arb:
        return abs(complex_ball(self.number))

    def _sympystr(self, printer: Any) -> str:
        return f"Abs({printer._print(self.number)})"

    def _latex(self, printer: Any) -> str:
        return rf"\left|{printer._print(self.number)}\right|"


class ZeroPart(sympy.AtomicExpr, NamedNumber):
    """The real or the imaginary `part` of the only zero of `function` in the square of this `centre` and `radius`.

    The zero is simple, and the part is positive. The function is continued along the line from the real point `start`.
    """

    is_number = is_nonzero = is_elementary = True

    def __init__(self, part: str, *definition: sympy.Expr) -> None:
        self.part, self.definition = part, definition
        self.function, self.centre, self.radius, self.start = definition

    def _eval_is_extended_positive(self) -> bool:
        return True

    def sort_key(self, order: Any = None) -> tuple[Any, ...]:
        """Sort by the digest. sympy would print the whole definition for each comparison."""
        return self.class_key(), (1, ("",)), S.One.sort_key(), S.One

    def _enclose(self) -> arb:
        zero = _refined(*self.definition, 1 << (ctx.prec - 1).bit_length())
        return zero.real if self.part == "re" else zero.imag

    def _sympystr(self, printer: Any) -> str:
        return f"{self.part}(zero_near({printer._print(self.function)}, {self.centre.evalf(6)}))"

    def _latex(self, printer: Any) -> str:
        near, function = printer._print(self.centre.evalf(6)), printer._print(self.function)
        return rf"\operatorname{{{self.part.title()}}} \operatorname{{zero}}_{{{near}}}\left({function}\right)"


@lru_cache(maxsize=1024)
def derivative_of(function: sympy.Expr) -> sympy.Expr:
    """Return the derivative of a formula, in which each logarithm and root still has the same base."""
    return function.diff(x)


def newton(function: sympy.Expr, value: acb, box: acb, branches: Logarithms | None) -> acb | None:
    """Enclose a point of `box` at which `function` takes `value`, to about the working precision; None if it fails."""
    slope, point = derivative_of(function), box.mid()
    if branches:  # The branches on the whole box serve each of its points.
        branches = Values(box, branches).branches()
    for _ in range(2 * ctx.prec.bit_length()):
        values = Values(point, branches)
        step = (values[function] - value) / values[slope]
        if step.contains(0) or not step.is_finite():
            break
        if not box.contains(point := (point - step).mid()):
            return None
    # Newton's step maps the small square into itself, and so has a fixed point there.
    around = point + disc(4 * step.abs_upper() + box.rad() * arb(2) ** -ctx.prec)
    image = point - (Values(point, branches)[function] - value) / Values(around, branches)[slope]
    return image if image.is_finite() and around.contains(image) and box.contains(around) else None


def _only_zero(function: sympy.Expr, centre: sympy.Expr, radius: sympy.Expr, start: sympy.Expr) -> acb | None:
    box = complex_ball(centre) + disc(to_ball(radius))
    branches = continued(function, complex_ball(start), box.mid())
    if branches is None:
        return None
    branches = widened(branches)
    # A function whose slope stays in a convex set without 0 takes no value twice.
    return (
        None if Values(box, branches)[derivative_of(function)].contains(0) else newton(function, acb(0), box, branches)
    )


@lru_cache(maxsize=512)
def _refined(function: sympy.Expr, centre: sympy.Expr, radius: sympy.Expr, start: sympy.Expr, bits: int) -> acb:
    def attempt() -> acb | None:
        zero = _only_zero(function, centre, radius, start)
        return zero if zero is not None and zero.rel_accuracy_bits() >= bits else None

    if (zero := with_enough_bits(attempt, bits + _SPARE_BITS, bits + limits.WORKING_BITS)) is None:
        raise PrecisionError(f"The zero of {brief(function)} near {centre.evalf(6)} could not be refined.")
    return zero


def named_zero(function: sympy.Expr, zero: acb, start: sympy.Expr | None = None) -> Complex:
    """Name a simple zero. Its mirror images in the two axes get the same names, so that equal heights are seen.

    The function is continued from the real point `start`, or from the one below the zero.
    """
    across, up = -1 if zero.real < 0 else 1, -1 if zero.imag < 0 else 1
    function = _reflected(function, across, up)
    is_real, is_imaginary = zero.imag.contains(0), zero.real.contains(0)
    # A zero that is alone in a symmetric square is its own mirror image.
    if (is_real and not _is_symmetric(function, 1, -1)) or (is_imaginary and not _is_symmetric(function, -1, 1)):
        raise Undecided(f"Cannot tell whether a zero of {brief(function)} lies on an axis.")
    zero = acb(across * zero.real, up * zero.imag)
    for bits in _NAME_BITS:
        radius = S(2) ** (math.floor(float(abs(zero).log()) / math.log(2) + 1 / math.pi) - bits)
        real, imag = (round(S(to_fraction(part)) / radius) * radius for part in (zero.real, zero.imag))
        definition = function, real + I * imag, radius, real if start is None else across * start
        with precision(BITS):
            found = _only_zero(*definition)
        if found is not None and (complex_ball(definition[1]) + disc(to_ball(radius))).contains(zero):
            parts = (("re", across * (not is_imaginary)), ("im", up * (not is_real)))
            return Complex(*(side * ZeroPart(part, *definition) if side else S.Zero for part, side in parts))
    raise Undecided(f"A zero of {brief(function)} could not be told from the others. Write it in a simpler form.")


def with_known_names(point: Complex, known: list[ZeroPart]) -> Complex:
    """Rename the zeros in a point that are proved to be `known` ones, and add the others to that list."""
    rule = {}
    for part in sorted(point.expr.atoms(ZeroPart), key=sympy.default_sort_key):
        twins = (old for old in known if old.part == part.part and old.definition[1:] == part.definition[1:])
        # Each is the only zero in the same square.
        rule[part] = next((old for old in twins if vanishes_with(part.function, old.function)), part)
        known += [part] if rule[part] not in known else []
    return Complex(point.real.xreplace(rule), point.imag.xreplace(rule))


def _is_symmetric(function: sympy.Expr, across: int, up: int) -> bool:
    mirrored = _reflected(function, across, up)
    return mirrored == function or vanishes_with(mirrored, function)


def _reflected(function: sympy.Expr, across: int, up: int) -> sympy.Expr:
    """Return the function whose zeros have their two parts multiplied by these signs, in one of its two signs."""
    mirrored = function.xreplace({x: across * x, I: across * up * I})
    if mirrored.is_polynomial(x):
        mirrored = sympy.expand_mul(mirrored)
        is_negative = mirrored.coeff(x, sympy.degree(mirrored, x)).could_extract_minus_sign()
        return -mirrored if is_negative else mirrored
    return -mirrored if mirrored.could_extract_minus_sign() else mirrored
