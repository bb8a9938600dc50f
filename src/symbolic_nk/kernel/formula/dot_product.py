"""Kernels given by a formula in t."""

from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import sympy
from sympy import S

from symbolic_nk.algebra.constants.rewriting import evaluated, is_short
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Equation, Step
from symbolic_nk.errors import InvalidInput, Undecided, UndefinedKernel
from symbolic_nk.kernel.core import Values
from symbolic_nk.kernel.formula.eigenvalue_signs import vanishing_degrees
from symbolic_nk.kernel.formula.formula_balls import FormulaSource
from symbolic_nk.kernel.formula.formula_law import entire_law, nearest_term, value_beyond
from symbolic_nk.kernel.formula.formula_spans import end_series, ends_of, in_own_parameters, irregular_point, limits_at
from symbolic_nk.kernel.formula.formula_spectrum import first_fractional_term, formula_support
from symbolic_nk.kernel.formula.kinks import inner_kinks
from symbolic_nk.kernel.formula.matern import Matern, positive
from symbolic_nk.kernel.formula.parts import polynomial_part
from symbolic_nk.kernel.formula.positivity import has_positive_series
from symbolic_nk.kernel.kernel import Kernel
from symbolic_nk.numerics.precision import shielded
from symbolic_nk.reading.building import substituted
from symbolic_nk.reading.code.interpreter import renamed
from symbolic_nk.reading.numbers import exact
from symbolic_nk.reading.reader import read_formula
from symbolic_nk.spectrum.decay import Basis, Support
from symbolic_nk.spectrum.singular_parts import SingularTerm
from symbolic_nk.spectrum.smooth_laws import FactorialLaw
from symbolic_nk.spectrum.swings import InnerKink
from symbolic_nk.symbols import t

_LARGEST_ELEMENTARY_MATERN = S(41) / 2  # A longer formula is slower than the Bessel function.


@dataclass(frozen=True, init=False, repr=False)
class DotProductKernel(Kernel):
    r"""The kernel :math:`\kappa(t)` = `expr` on the sphere, where t is the inner product of two points.

    `expr` is text or a sympy expression: a real, bounded function of ``t`` on [−1, 1], whose other symbols
    are parameters. It need not be positive definite: its eigenvalues then have both signs, and it has no RKHS.
    `decay` answers only where the formula is shown to have pure powers at the ends and at its kinks.

    >>> k = DotProductKernel("pi - acos(t)")
    >>> k.decay(1)
    even l: μ_l = 0 for l > 0; odd l: μ_l ~ 2/pi · l^(-2)
    >>> DotProductKernel.laplace().rkhs(2)
    H^(3/2)(S^2)
    """

    expr: sympy.Expr

    @shielded
    def __init__(self, expr: Any) -> None:
        formula = _in_t(expr)
        # Evaluating multiplies out the cases inside a condition, and compares all pairs in a maximum.
        if is_short(formula) and not any(test.has(sympy.Piecewise) for test in formula.atoms(sympy.Rel)):
            formula = evaluated(formula)
        if formula == 0:
            raise InvalidInput("The formula is zero, and the zero kernel has nothing to compute.")
        if formula.has(sympy.floor, sympy.ceiling, sympy.frac):
            raise InvalidInput("A kernel's formula cannot round. Write its steps with conditions.")
        object.__setattr__(self, "expr", formula)
        try:
            for end in ends_of(formula):
                limits_at(formula, end)
        except Undecided:
            if not self.parameters:  # Otherwise their values may still decide it.
                raise

    @classmethod
    def laplace(cls, length_scale: Any = 1) -> "DotProductKernel":
        """Return exp(−r/`length_scale`), where r = √(2 − 2t) is the distance through space."""
        return cls(sympy.exp(-sympy.sqrt(2 - 2 * t) / positive(length_scale, "length_scale")))

    @classmethod
    def gaussian(cls, length_scale: Any = 1) -> "DotProductKernel":
        """Return exp(−r²/(2ℓ²)), where r = √(2 − 2t) and ℓ is the `length_scale`."""
        return cls(sympy.exp((t - 1) / positive(length_scale, "length_scale") ** 2))

    @classmethod
    def matern(cls, nu: Any, length_scale: Any = 1) -> Kernel:
        """Return the Matérn kernel of any positive order `nu`, in the distance r = √(2 − 2t).

        For `nu` = 1/2, 3/2, …, 41/2 it is an elementary formula, and otherwise it holds the Bessel function K.

        >>> DotProductKernel.matern("5/2").rkhs(3), DotProductKernel.matern(1).rkhs(2)
        (H^4(S^3), H^2(S^2))
        """
        order = positive(nu, "nu")
        if not ((n := order - S.Half).is_Integer and order <= _LARGEST_ELEMENTARY_MATERN):
            return Matern(order, length_scale)
        r = sympy.sqrt(2 * order) * sympy.sqrt(2 - 2 * t) / positive(length_scale, "length_scale")
        polynomial = sum(sympy.binomial(n, k) / sympy.ff(2 * n, k) * (2 * r) ** k for k in range(n + 1))
        return cls(polynomial * sympy.exp(-r))

    def closed_form(self) -> sympy.Expr:
        """Return the formula, in ``t``."""
        return self.expr

    def _symbols(self) -> set[sympy.Symbol]:
        return self.expr.free_symbols - {t}

    def _substituted(self, values: Values) -> "DotProductKernel":
        return type(self)(substituted(self.expr, values))

    def _from_formula(self) -> Any:
        return DotProductKernel

    def _is_definite(self, d: sympy.Expr) -> bool:
        if has_positive_series(self.expr):
            return True
        with suppress(Undecided, UndefinedKernel):
            is_polynomial = all(polynomial_part(self.expr, parity) is not None for parity in (0, 1))
            return is_polynomial and d is not S.Infinity and vanishing_degrees(self.expr, d)[1] is None
        return False

    def _vanishing_degrees(self, d: sympy.Expr) -> tuple[list[int], int | None]:
        return ([], None) if has_positive_series(self.expr) else vanishing_degrees(self.expr, d)

    def _source(self) -> FormulaSource:
        self._require_values()
        return FormulaSource(self.expr)

    def _expansion(self, at: int, order: sympy.Rational) -> Series:
        return end_series(self.expr, at, order)

    def _support(self) -> tuple[Support, Support]:
        return formula_support(self.expr, 0), formula_support(self.expr, 1)

    def _singular_term(self, parity: int) -> SingularTerm:
        return first_fractional_term(self.expr, parity)

    def _inner_kinks(self, parity: int) -> tuple[InnerKink, ...]:
        return inner_kinks(self.expr, parity)

    def _reach(self, parity: int) -> sympy.Expr:
        return nearest_term(self.expr, parity)[0]

    def _smooth_terms(self, parity: int) -> list[SingularTerm]:
        return [nearest_term(self.expr, parity)[1]]

    def _entire_law(self, parity: int, d: sympy.Expr) -> FactorialLaw:
        return entire_law(self.expr, parity, d)

    def _value(self, point: sympy.Expr) -> sympy.Expr:
        return in_own_parameters(limits_at(self.expr, point)[0]) if point in (1, -1) else value_beyond(self.expr, point)

    def _basis(self) -> Basis:
        """Theorem D.5 gives a law only if the first fractional power acts on both parities."""
        singular = self._parities("singular") == [0, 1] and irregular_point(self.expr) is None
        return "theorem" if singular and self._singular_term(0)[0] == self._singular_term(1)[0] else "extension"

    def _steps(self) -> list[Step]:
        singular = self._parities("singular")
        order = max({self._singular_exponent(parity) for parity in singular} - {S.Infinity}, default=1) + S.Half
        kinks = dict.fromkeys((kink.at, kink.order) for parity in singular for kink in self._inner_kinks(parity))
        text = f"The formula is analytic in (−1, 1){', except at its kinks' * bool(kinks)}."
        if has_positive_series(self.expr):
            text += " No Taylor coefficient of it is negative, so it is positive definite on every sphere."
        ends = (
            Equation("κ(1 − eps)", r"\kappa(1 - \varepsilon)", self.expansion(1, order)),
            Equation("κ(−1 + eps)", r"\kappa(-1 + \varepsilon)", self.expansion(-1, order)),
        )
        reason = "Only the fractional powers at t = ±1 can give the eigenvalues a power law."
        steps = [
            Step("The kernel", "Section 2", text, (Equation("κ(t)", r"\kappa(t)", self.expr),)),
            Step("Its ends", "Proposition B.2", reason, ends),
        ]
        text = "A kink of order α at t = cos θ adds a term that swings like cos(lθ + phase) l^(−α−(d+1)/2). "
        text += "The law of the ends holds only as far as it outweighs those. Here are the kinks of the two parts."
        lines = (Equation(f"α(±{at})", rf"\alpha(\pm {sympy.latex(at)})", n) for at, n in kinks if sign_of(at) != -1)
        return [*steps, Step("Its kinks", "an extension", text, tuple(lines))] if kinks else steps

    def __repr__(self) -> str:
        return f"DotProductKernel({str(self.expr)!r})"

    def _repr_latex_(self) -> str:
        return rf"$\kappa(t) = {sympy.latex(self.expr)}$"


def _in_t(formula: Any) -> sympy.Expr:
    """Return a formula with the library's `t` in place of its variable: the symbol named t, or the only one."""
    if isinstance(formula, DotProductKernel):
        return formula.expr
    if callable(formula) and not isinstance(formula, sympy.Expr):
        raise InvalidInput("Pass the kernel as a formula, such as 'exp(t)', or as a sympy expression in t.")
    expr = exact(read_formula(formula, t) if isinstance(formula, str) else formula, "A kernel's formula")
    if isinstance(formula, str) or expr.has(t) or not expr.free_symbols:
        return expr
    variables = [symbol for symbol in expr.free_symbols if symbol.name == "t"] or list(expr.free_symbols)
    if len(variables) > 1:
        raise InvalidInput(f"Which of {sorted(variables, key=str)} is the variable? Use symbolic_nk.t.")
    renamed(variables[0].name, t)
    return expr.xreplace({variables[0]: t})
