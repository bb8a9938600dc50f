"""The Matérn kernel of any order ν, which is 2^(1−ν)/Γ(ν)·z^ν·K_ν(z) with z² = s·(1 − t) and s = 4ν/ℓ².

The derivative in t of z^μ·K_μ(z) is s/2 times the same with μ − 1 for μ. So no Taylor coefficient is negative.
"""

import math
import operator
from collections.abc import Callable
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

import sympy
from flint import arb
from sympy import S

from symbolic_nk import limits
from symbolic_nk.algebra.constants.gamma import short_gamma
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.core import Values
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.balls import Balls, balls, midpoints, running_products, to_ball
from symbolic_nk.numerics.precision import GUARD_BITS, shielded, with_enough_bits
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.numbers import exact, with_positive_names
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.supports import SINGULAR
from symbolic_nk.symbols import eps, t

_ORDER_THAT_LOOKS_SMOOTH = 20  # From here on, the power law begins too late to foretell the bits that are needed.


@shielded
def positive(value: Any, name: str) -> sympy.Expr:
    """Return a positive number or symbol. A name in text is a positive symbol."""
    number = exact(value, name)
    if isinstance(value, str):
        number = with_positive_names(number)
    if number == 0 or number.has(t) or sign_of(number) != 1:
        raise InvalidInput(f"{name} must be a positive number or a positive symbol, not {number}.")
    return number


@dataclass(frozen=True, init=False, repr=False)
class Matern(Kernel):
    """The Matérn kernel of order `nu`, as `DotProductKernel.matern` gives it where it has no elementary formula."""

    nu: sympy.Expr
    length_scale: sympy.Expr

    @shielded
    def __init__(self, nu: Any, length_scale: Any = 1) -> None:
        object.__setattr__(self, "nu", positive(nu, "nu"))
        object.__setattr__(self, "length_scale", positive(length_scale, "length_scale"))
        if self.nu.is_number and self.nu > limits.MATERN_ORDER:
            raise InvalidInput(f"nu must be at most {limits.MATERN_ORDER}. Its limit is DotProductKernel.gaussian.")

    @property
    def expr(self) -> sympy.Expr:
        """The formula, in ``t``. At t = 1 it holds as a limit."""
        return self._coefficient(t, 0)

    def closed_form(self) -> sympy.Expr:
        """Return the formula, in ``t``, with the Bessel function K. At t = 1 it holds as a limit."""
        return self.expr

    @property
    def _steepness(self) -> sympy.Expr:
        return 4 * self.nu / self.length_scale**2

    def _coefficient(self, point: sympy.Expr, n: int) -> sympy.Expr:
        """Return a Taylor coefficient at a point below 1."""
        z, order = sympy.sqrt(self._steepness) * sympy.sqrt(1 - point), self.nu - n
        size = 2 ** (1 - self.nu) / short_gamma(self.nu) * (self._steepness / 2) ** n / sympy.factorial(n)
        return size * z**order * sympy.besselk(abs(order), z)

    def _symbols(self) -> set[sympy.Symbol]:
        return self.nu.free_symbols | self.length_scale.free_symbols

    def _substituted(self, values: Values) -> "Matern":
        return Matern(substituted(self.nu, values), substituted(self.length_scale, values))

    def _source(self) -> "_MaternSource":
        self._require_values()
        return _MaternSource(self.nu, self._steepness)

    def _support(self) -> tuple[Support, Support]:
        return SINGULAR, SINGULAR

    def _value(self, point: sympy.Expr) -> sympy.Expr:
        return S.One if point == 1 else self._coefficient(point, 0) if point == -1 else S.NaN

    def _singular_term(self, parity: int) -> SingularTerm:
        nu, quarter = self.nu, self._steepness / 4
        if nu.is_integer:
            return SingularTerm(nu, -((-quarter) ** nu) / short_gamma(nu) / short_gamma(nu + 1) * sympy.log(eps))
        return SingularTerm(nu, short_gamma(-nu) / short_gamma(nu) * quarter**nu)

    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        if at == -1:
            return Series({n: self._coefficient(S.NegativeOne, n) for n in range(sympy.ceiling(order))}, order)
        if not (nu := self.nu).is_Rational:
            raise Undecided(f"A series holds rational powers, and this one has eps^{nu}. Give nu a rational value.")
        quarter, first = self._steepness / 4, self._singular_term(0).coefficient

        def powers(start: sympy.Expr, count: sympy.Expr) -> list[sympy.Expr]:
            ratios = (quarter / (k * (start + k)) for k in range(1, sympy.ceiling(count)))
            return list(accumulate(ratios, operator.mul, initial=S.One)) if count > 0 else []

        def factor(k: int) -> sympy.Expr:
            if not nu.is_Integer:
                return first
            constant = sympy.log(quarter) + 2 * S.EulerGamma - sympy.harmonic(k) - sympy.harmonic(nu + k)
            return first + first / sympy.log(eps) * constant

        terms = dict(enumerate(powers(-nu, min(order, nu) if nu.is_Integer else order)))
        return Series(terms | {nu + k: factor(k) * c for k, c in enumerate(powers(nu, order - nu))}, order)

    def _steps(self) -> list[Step]:
        text = "Each derivative of z^ν K_ν(z) in t is a positive multiple of the same function of a lower order. "
        text += "So no Taylor coefficient is negative, and the kernel is positive definite on every sphere."
        power, coefficient = self._singular_term(0)
        first = Equation("sing κ(1 − eps)", r"\operatorname{sing} \kappa(1 - \varepsilon)", coefficient * eps**power)
        reason = "It is analytic except at t = 1, where the series of K_ν gives the first singular term."
        return [
            Step("The kernel", "Section 2", text, (Equation("κ(t)", r"\kappa(t)", self.expr),)),
            Step("Its ends", "an extension", reason, (first,)),
        ]

    def __repr__(self) -> str:
        nu, scale = (repr(int(v) if v.is_Integer else str(v)) for v in (self.nu, self.length_scale))
        return f"DotProductKernel.matern({nu}{f', length_scale={scale}' * (self.length_scale != 1)})"

    def _repr_latex_(self) -> str:
        return rf"$\kappa(t) = {sympy.latex(self.expr)}$"


@dataclass(frozen=True)
class _MaternSource:
    nu: sympy.Expr
    steepness: sympy.Expr
    positive = True
    spans = None
    formulas = ()

    def relaxed(self, relative_bits: int, parity: int | None = None) -> "_MaternSource":
        return self

    def scale(self, bits: int = 16) -> arb:
        return arb(1)

    def values(self, below: Balls, above: Balls, bits: int) -> Balls:
        def value(gap: arb, other: arb) -> arb:
            if gap == 0:
                return arb(1)
            return _accurately(lambda: [self._bessel(gap if gap < other else 2 - other, 0)], bits)[0]

        return balls(map(value, midpoints(below), midpoints(above)))

    def taylor(self, count: int, bits: int) -> list[arb]:
        def coefficients() -> list[arb]:
            nu, s = to_ball(self.nu), to_ball(self.steepness)
            # The recurrence subtracts nothing once the order is negative.
            values = [self._bessel(arb(1), n) for n in range(min(count, math.ceil(self.nu) + 2))]
            for n in range(len(values), count):
                values.append((values[-2] + 2 * (n - 1 - nu) * values[-1]) / s)
            return list(running_products(s / (2 * n) for n in range(1, count)) * balls(values))

        return _accurately(coefficients, bits)

    def _bessel(self, gap: arb, n: int) -> arb:
        """Return 2^(1−ν)/Γ(ν)·z^(ν−n)·K_(ν−n)(z) at 1 − t = `gap`."""
        nu, z = to_ball(self.nu), (to_ball(self.steepness) * gap).sqrt()
        return 2 ** (1 - nu) * nu.rgamma() * z ** (nu - n) * z.bessel_k(nu - n)

    def taylor_vanishes(self, n: int) -> bool:
        return False

    def last_degrees(self) -> tuple[float, float]:
        return math.inf, math.inf

    def eigenvalue_vanishes(self, l: int, d: int) -> bool:
        return False

    def singular_power(self) -> float:
        return float(self.nu) if self.nu < _ORDER_THAT_LOOKS_SMOOTH else math.inf


def _accurately(compute: Callable[[], list[arb]], bits: int) -> list[arb]:
    """Return positive numbers to a relative accuracy. The series for K_ν cancel where z is large."""

    def attempt() -> list[arb] | None:
        values = compute()
        return values if all(value.rel_accuracy_bits() > bits for value in values) else None

    if (values := with_enough_bits(attempt, bits + 2 * GUARD_BITS)) is None:
        raise PrecisionError("The Bessel function of this Matérn kernel could not be evaluated.")
    return values
