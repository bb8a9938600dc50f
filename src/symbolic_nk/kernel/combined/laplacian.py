"""The kernel of Δf on S^d. With D = (1 − t²)·∂² − d·t·∂ it is D²κ, and D keeps the two parities apart."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.constants.signs import Facts, compare, sign_of
from symbolic_nk.algebra.series.logarithms import LOG, leading_logarithm
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Step
from symbolic_nk.errors import InvalidInput, NoClosedForm, Undecided, UndefinedKernel
from symbolic_nk.kernel.combined.combination import CombinationCore
from symbolic_nk.kernel.combined.laplacian_source import ORDER, LaplacianSource, twice
from symbolic_nk.kernel.core import KernelCore, Values
from symbolic_nk.kernel.explanation import exponent_line
from symbolic_nk.kernel.formula.formula_balls import FormulaSource
from symbolic_nk.kernel.formula.formula_spans import in_own_parameters, kernel_spans
from symbolic_nk.kernel.formula.positivity import multiplied_out
from symbolic_nk.numerics.balls import deliver
from symbolic_nk.numerics.precision import GUARD_BITS, bits_for, precision, shielded
from symbolic_nk.reading.building import piecewise
from symbolic_nk.spectrum.decay import Support
from symbolic_nk.spectrum.singular_parts import UNKNOWN, Saddle, SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.spectrum.source import Source
from symbolic_nk.spectrum.supports import ABSENT, CONSTANT
from symbolic_nk.spectrum.swings import InnerKink
from symbolic_nk.symbols import t, x

_TINY_ORDER = S.One / 1024  # An expansion to this order holds the value at the end.


@dataclass(frozen=True, repr=False)
class LaplacianCore(KernelCore):
    kernel: KernelCore
    d: int

    @classmethod
    def _of(cls, kernel: KernelCore, d: int) -> Any:
        """Return the Laplacian of a kernel that is smooth enough."""
        if kernel._support() == (CONSTANT, ABSENT):
            raise InvalidInput("The kernel is constant, so its Laplacian is zero and has nothing to compute.")
        for parity in kernel._parities("singular"):
            power = kernel._singular_exponent(parity)
            if power.free_symbols and sign_of(power - 2, kernel._facts()) is None:
                raise Undecided(f"{kernel!r} has a Laplacian only if {power} is above 2. Give values with .subs.")
            if compare(power, S(2), kernel._facts()) <= 0:
                raise UndefinedKernel(
                    f"{kernel!r} is too rough for a Laplacian: it has the power {power} of 1 − |t| at an end, "
                    "and Δf has a finite variance only if that power is above 2. Use a smoother kernel."
                )
            if kinks := [kink for kink in kernel._inner_kinks(parity) if kink.order <= ORDER]:
                raise UndefinedKernel(
                    f"{kernel!r} is too rough for a Laplacian: its fourth derivative is not continuous at "
                    f"t = ±{abs(kinks[0].at)}. Use a smoother kernel."
                )
        if kernel._from_formula() or kernel._is_definite(S(d)):
            return cls(kernel, d)
        raise Undecided(f"{kernel!r} is not shown to be positive definite on S^{d}, so it may have no process f.")

    @shielded
    def closed_form(self) -> sympy.Expr:
        """Return κ as a sympy expression in ``t``. At ±1 it holds as a limit."""
        if self.kernel._from_formula():
            cases = [
                (in_own_parameters(multiplied_out(twice(expr, x, self.d, _slope))), t < high)
                for _, high, expr in kernel_spans(self.kernel.closed_form())
            ]
            return piecewise(*cases[:-1], (cases[-1][0], S.true))
        formula = twice(self.kernel.closed_form(), t, self.d, partial(_slope, variable=t))
        if formula.has(sympy.Derivative, sympy.DiracDelta):
            raise NoClosedForm("The kernel's closed form cannot be differentiated. Use k(t) for values.")
        return sympy.expand(formula) if formula.is_polynomial(t) else formula

    def _symbols(self) -> set[sympy.Symbol]:
        return self.kernel._symbols()

    def _facts(self) -> Facts:
        return self.kernel._facts()

    def _substituted(self, values: Values) -> Any:
        return self._of(self.kernel._substituted(values), self.d)

    def _options(self) -> dict[str, Any]:
        return self.kernel._options()

    def _with_options(self, options: dict[str, Any]) -> Any:
        return self._of(self.kernel._with_options(options), self.d)

    def _source(self) -> Source:
        self._require_values()
        if not self.kernel._is_definite(S(self.d)):  # Such a formula need not be analytic in the unit disc.
            return FormulaSource(self.closed_form())
        return LaplacianSource(self.kernel._source(), self.d, (self._value(S.One), self._value(S.NegativeOne)))

    def _eigenvalues(self, d: int, degrees: list[int], digits: int | None, measure: str) -> Any:
        if d != self.d:
            return super()._eigenvalues(d, degrees, digits, measure)
        values = self.kernel._eigenvalues(d, degrees, digits, measure)
        with precision(bits_for(digits) + GUARD_BITS):
            return deliver([arb(mu) * (l * (l + d - 1)) ** 2 for l, mu in zip(degrees, values, strict=True)], digits)

    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        series = self.kernel._expansion(at, order + 2).truncate(order + 2)
        return twice(series, Series({0: -1, 1: 1}), self.d, Series.derivative)  # D is the same in t and in −t.

    def _value(self, point: sympy.Expr) -> sympy.Expr:
        return self._expansion(int(point), _TINY_ORDER).coefficient(0) if point in (1, -1) else S.NaN

    def _support(self) -> tuple[Support, Support]:
        even, odd = self.kernel._support()
        return ABSENT if even == CONSTANT else even, odd

    def _singular_exponent(self, parity: int) -> sympy.Expr:
        return self.kernel._singular_exponent(parity) - 2

    def _log_power(self, parity: int) -> sympy.Expr:
        return self.kernel._log_power(parity)

    def _singular_term(self, parity: int) -> SingularTerm:
        first = self.kernel._singular_term(parity)
        if (power := first.exponent) is S.Infinity:
            return first
        d = self.d
        factor = power * (2 * power + d - 2) * (power - 1) * (2 * power + d - 4)
        log_power, coefficient = leading_logarithm(first.coefficient)  # D changes the lower logarithms in other ways.
        return SingularTerm(power - 2, coefficient * factor * (-LOG) ** log_power)

    def _inner_kinks(self, parity: int) -> list[InnerKink]:
        return [
            InnerKink(at, order - ORDER, weight * ((1 - at**2) ** 2 * sympy.ff(order, ORDER)) ** 2)
            for at, order, weight in self.kernel._inner_kinks(parity)
        ]

    def _reach(self, parity: int) -> sympy.Expr:
        return self.kernel._reach(parity)

    def _smooth_terms(self, parity: int) -> list[SingularTerm]:
        point, terms = self._reach(parity), self.kernel._smooth_terms(parity)
        return [_of_saddle(own) if point == 1 else _of_power_beyond(own, point) for own in terms]

    def _entire_law(self, parity: int, d: sympy.Expr) -> FactorialLaw:
        law = self.kernel._entire_law(parity, d)
        if law.waves and (exact_law := self._law_of_own_waves(parity, d)):
            return exact_law
        return FactorialLaw(law.exponentials, law.degree)

    def _is_definite(self, d: sympy.Expr) -> bool:
        return bool(d.is_Integer and d <= self.d) and self.kernel._is_definite(S(self.d))

    def _vanishing_degrees(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        if not (d.is_Integer and d <= self.d):
            raise Undecided(f"This is the kernel of Δf on S^{self.d}, and it is not shown to be one on S^{d}.")
        missing, examined = self.kernel._vanishing_degrees(S(self.d))
        constants = [] if self._support()[0] == ABSENT else [0]
        # On a smaller sphere, a harmonic holds all the lower degrees of its parity.
        return sorted({*constants, *missing}) if d == self.d else [], examined

    def _steps(self) -> Sequence[Step]:
        text = f"On S^{self.d}, the Laplacian in each point acts on κ as D = (1 − t²) ∂² − {self.d} t ∂. So Δf has the "
        text += "kernel D²κ. That multiplies μ_l by (l (l + d − 1))², and lowers a fractional power at ±1 by 2."
        lines = tuple(exponent_line(parity, self._singular_exponent(parity)) for parity in self._parities("singular"))
        return [*self.kernel._steps(), Step("The Laplacian", "an extension", text, lines)]

    def written(self, name_of: Callable[[Any], str]) -> str:
        """Return the call that gives this kernel, with a name for the kernel of f."""
        name = name_of(self.kernel)
        operand = f"({name})" if isinstance(self.kernel, CombinationCore) else name
        return f"{operand}.laplacian({self.d})"

    def __repr__(self) -> str:
        return self.written(repr)

    def _repr_latex_(self) -> str:
        inner = self.kernel._repr_latex_().strip("$")  # type: ignore[attr-defined]
        return rf"$\Delta_x \Delta_y \text{{ on }} \mathbb{{S}}^{{{self.d}}} \text{{ of }} \left[{inner}\right]$"


def _slope(formula: sympy.Expr, variable: sympy.Symbol = x) -> sympy.Expr:
    return formula.diff(variable)


def _of_saddle(own: SingularTerm) -> SingularTerm:
    """Return the term whose eigenvalues are l⁴ times as large: its order is 3 higher, with the factor (2·height)²."""
    height, order, offset, factor = own.exponent
    if offset == 0:
        return SingularTerm(Saddle(height, order + 3), own.coefficient * factor * (2 * height) ** 2)
    return SingularTerm(
        Saddle(height, order + 3, offset, factor * (2 * (height + sympy.I * offset)) ** 2), own.coefficient
    )


def _of_power_beyond(own: SingularTerm, point: sympy.Expr) -> SingularTerm:
    """Away from ±1, the fourth derivative leads. A whole exponent that is not negative has a logarithm."""
    if own.coefficient.has(S.NaN):
        return UNKNOWN
    factors = (own.exponent - k for k in range(ORDER) if own.exponent != k)
    return SingularTerm(own.exponent - ORDER, own.coefficient * (point**2 - 1) ** 2 * sympy.Mul(*factors))
