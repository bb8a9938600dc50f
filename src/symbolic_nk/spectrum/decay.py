"""How eigenvalues fall with the degree: by the fractional powers at t = ±1, or, where there is none, as measured."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy

from symbolic_nk import limits
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.series.series import Series, as_latex, as_text, joined, legend
from symbolic_nk.document.blocks import Math
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.numerics.balls import accurate, deliver
from symbolic_nk.numerics.floats import Floats
from symbolic_nk.numerics.precision import bits_for, precision, shielded
from symbolic_nk.reading.numbers import checked_digits, whole_number
from symbolic_nk.spectrum.harmonics import power_constant

Basis = Literal["theorem", "extension", "numerical"]
Expansion = Callable[[int, sympy.Rational], Series]
LawTerm = tuple[sympy.Expr, sympy.Expr]  # the exponent p and the coefficient C of C·l^(−p)
PARITIES = ("even", "odd")

DEGREES = range(20, 61)  # to which a measured form is fitted
_POWERS = np.arange(0.2, 1.3, 0.005)  # the p tried in exp(−rate·l^p)
_HIGHEST_ROOT = 0.92  # A fitted p above this cannot be told from 1.
_LEAST_FACTORIAL_RATE = 0.05  # A smaller power of l! cannot be told from a geometric law.
_LARGEST_MISFIT = 0.5  # in log μ_l
_LARGEST_DRIFT = 0.3  # the relative change of the rate when only the later half of the degrees is fitted
_LEAST_FALL = 1.0  # of log μ_l over the degrees, beyond what a power of l explains


class Support(NamedTuple):
    """The even or the odd part of a kernel.

    It is ``"finite"`` (a polynomial of degree `last_degree`, or zero if that is None), ``"smooth"``
    (infinitely differentiable on [−1, 1], but no polynomial) or ``"singular"`` (a fractional power at ±1).
    """

    kind: Literal["finite", "smooth", "singular"]
    last_degree: int | None = None


class SingularTerm(NamedTuple):
    """A fractional power eps^β in κ(1 − eps) ± κ(−1 + eps), with + for even degrees and − for odd ones."""

    exponent: sympy.Expr
    coefficient: sympy.Expr


class Typeset:
    """A conclusion that prints as text and typesets in a notebook."""

    def _written(self) -> Math:
        raise NotImplementedError

    def __repr__(self) -> str:
        return self._written().text

    def _repr_latex_(self) -> str:
        return f"${self._written().latex}$"


@dataclass(frozen=True, repr=False)
class ParityDecay(Typeset):
    """The decay of the eigenvalues of even or of odd degree, for the probability measure.

    Attributes
    ----------
    kind : {"power", "superpolynomial", "finite"}
    terms : tuple of (exponent, coefficient)
        For a power law, μ_l ~ Σ coefficient·l^(−exponent), with the leading term first.
    last_degree : int or None
        For finitely many eigenvalues, the last degree whose eigenvalue is not 0; None if there is none.
    """

    kind: Literal["power", "superpolynomial", "finite"]
    terms: tuple[LawTerm, ...] = ()
    last_degree: int | None = None

    @property
    def exponent(self) -> sympy.Expr | None:
        """The p of μ_l ~ C·l^(−p); None if there is no power law."""
        return self.terms[0][0] if self.terms else None

    @property
    def constant(self) -> sympy.Expr | None:
        """The exact C of μ_l ~ C·l^(−p); None if there is no power law."""
        return self.terms[0][1] if self.terms else None

    @shielded
    def law(self, l: Any, digits: int | None = None) -> Any:
        """Return the power law at `l`: a number, an array for several degrees, a formula for a symbol.

        >>> ParityDecay("power", ((sympy.S(3), sympy.S(2)),)).law([1, 10]).tolist()
        [2.0, 0.002]
        """
        if self.kind != "power":
            raise InvalidInput(f"These eigenvalues follow no power law: {self}. Use .eigenvalues for values.")
        if isinstance(l, sympy.Expr) and l.free_symbols:
            return sympy.Add(*(c * l**-p for p, c in self.terms))
        if any(part.free_symbols for term in self.terms for part in term):
            raise InvalidInput("The law has a free parameter. Give it a value, or pass a symbol as l.")
        several: bool = np.iterable(l) and not isinstance(l, str)
        degrees = [whole_number(degree, "l", 1, limits.DEGREE) for degree in (l if several else [l])]
        bits = 2 * bits_for(checked_digits(digits))
        with precision(bits):
            terms = [(accurate(p, bits), accurate(c, bits)) for p, c in self.terms]
            values = deliver([sum(c * degree**-p for p, c in terms) for degree in degrees], digits)
        return values if several else values[0]

    def _written(self) -> Math:
        if self.kind == "superpolynomial":
            return Math("μ_l falls faster than every power of l", r"\mu_l = o(l^{-p}) \text{ for every } p")
        if self.kind == "finite" and self.last_degree is None:
            return Math("μ_l = 0", r"\mu_l = 0")
        if self.kind == "finite":
            return Math(f"μ_l = 0 for l > {self.last_degree}", rf"\mu_l = 0 \text{{ for }} l > {self.last_degree}")
        text = [f"{as_text(c, factor=True, brief=True)} · l^({-p})" for p, c in self.terms]
        latex = [rf"{as_latex(c, factor=True, brief=True)}\, l^{{{superscript(-p).latex}}}" for p, c in self.terms]
        return Math(f"μ_l ~ {joined(text)}{legend(c for _, c in self.terms)}", rf"\mu_l \sim {joined(latex)}")


@dataclass(frozen=True, repr=False)
class Decay(Typeset):
    """The decay of a kernel's eigenvalues on S^d.

    `even` and `odd` hold it for each parity of the degree l. Their kinds and exponents rest on the `basis`:
    "theorem", "extension" or "numerical". The paper gives no constants.
    """

    even: ParityDecay
    odd: ParityDecay
    basis: Basis
    d: sympy.Expr

    def _lines(self) -> list[tuple[str, ParityDecay]]:
        return [("all", self.even)] if self.even == self.odd else [("even", self.even), ("odd", self.odd)]

    def _written(self) -> Math:
        latex = [rf"{part._written().latex} \quad (\text{{{name} }} l)" for name, part in self._lines()]
        return Math("; ".join(f"{name} l: {part}" for name, part in self._lines()), r", \qquad ".join(latex))


def superscript(value: sympy.Expr) -> Math:
    """Return a number as it is written after a caret."""
    text = str(value) if value.is_Integer or value.is_Symbol else f"({value})"
    return Math(text, sympy.latex(value, fold_short_frac=True))


@lru_cache(maxsize=256)
def leading_law(term: SingularTerm, d: sympy.Expr) -> LawTerm:
    """Return the exponent p and the constant C of the law μ_l ~ C·l^(−p) that `term` gives."""
    return d + 2 * term.exponent, tidy(term.coefficient * power_constant(term.exponent, d))


def power_law(expansion: Expansion, parity: int, first: SingularTerm, d: sympy.Expr, count: int) -> tuple[LawTerm, ...]:
    """Return the first terms of the series for large degrees, expanding no further than they need."""
    law, span = [leading_law(first, d)], count * min(first.exponent, sympy.S.Half)
    while len(law) < count and span <= 2 * count:
        powers = fractional_part(expansion, parity, first.exponent + span)
        law[1:] = islice(_later_terms(powers, first.exponent, d), count - 1)
        span *= 2
    return tuple(law)


def fractional_part(expansion: Expansion, parity: int, order: sympy.Rational) -> Series:
    """Return the fractional powers at 1 and −1 as they act on one parity."""
    both = expansion(1, order) + (-1) ** parity * expansion(-1, order)
    return Series({e: c for e, c in both.terms.items() if not e.is_Integer}, both.order)


def _later_terms(fractional: Series, first: sympy.Expr, d: sympy.Expr) -> Iterator[LawTerm]:
    """Yield the terms (p, C) of μ_l ~ Σ C·l^(−p) after the leading one, which the power `first` gives."""
    total = Series({}, 2 * fractional.order)  # l^d·μ_l in powers of 1/l: the exact eigenvalues of each power
    for beta, coefficient in fractional.terms.items():
        if beta >= first and sign_of(coefficient) != 0:
            ratio = _gamma_ratio(-beta, beta + d, int(sympy.ceiling(total.order - 2 * beta)))
            total += Series({2 * beta + k: coefficient * power_constant(beta, d) * c for k, c in enumerate(ratio)})
    found = 1
    for exponent, coefficient in total.terms.items():
        try:
            if exponent <= 2 * first or is_zero(coefficient):
                continue
        except Undecided:
            raise Undecided(
                f"Cannot tell whether the law has a term in l^({-d - exponent}): its coefficient seems to cancel, "
                f"but no proof of that was found. Ask for terms={found}."
            ) from None
        found += 1
        yield d + exponent, tidy(coefficient.replace(lambda node: node.func is sympy.gamma, sympy.expand_func))


def _gamma_ratio(a: sympy.Expr, b: sympy.Expr, count: int) -> list[sympy.Expr]:
    """Return the first coefficients of l^(b − a)·Γ(l + a)/Γ(l + b) in powers of 1/l (Stirling's series)."""
    slopes = [(-1) ** (n + 1) * (sympy.bernoulli(n + 1, a) - sympy.bernoulli(n + 1, b)) / (n + 1) for n in range(count)]
    ratio = [sympy.S.One]
    for n in range(1, count):
        ratio.append(sympy.expand(sum(slopes[k] * ratio[n - k] for k in range(1, n + 1)) / n))
    return [sympy.factor(coefficient) for coefficient in ratio]


@dataclass(frozen=True, repr=False)
class MeasuredForm(Typeset):
    """A law fitted to log μ_l for 20 ≤ l ≤ 60, up to a power of l. Later degrees may follow another.

    The `form` is "root-exponential" for exp(−rate·l^power) with a power below 1, "geometric" for exp(−rate·l),
    or "factorial" for (l!)^(−rate) times a geometric factor. It is "unclear", with no `rate` or `power`,
    where none of them fits, as when a steep activation still looks kinked at these degrees.
    """

    form: Literal["root-exponential", "geometric", "factorial", "unclear"]
    rate: float | None = None
    power: float | None = None

    def _written(self) -> Math:
        if self.form == "unclear":
            return Math(f"no clear law up to l = {DEGREES[-1]}", rf"\text{{no clear law up to }} l = {DEGREES[-1]}")
        rate, power = f"{self.rate:.3g}", f"{self.power:.2g}"
        text, latex = {
            "root-exponential": (f"exp(-{rate}·l^{power})", rf"\exp(-{rate}\, l^{{{power}}})"),
            "geometric": (f"exp(-{rate}·l)", rf"\exp(-{rate}\, l)"),
            "factorial": (f"(l!)^(-{rate})", f"(l!)^{{-{rate}}}"),
        }[self.form]
        return Math(f"{self.form}, μ_l ≈ {text}", rf"\text{{{self.form}, }} \mu_l \approx {latex}")


@dataclass(frozen=True, repr=False)
class MeasuredDecay(Typeset):
    """The measured form of the `even` and of the `odd` eigenvalues; None where they are not superpolynomial."""

    even: MeasuredForm | None
    odd: MeasuredForm | None
    basis = "numerical"

    def _written(self) -> Math:
        parts = [(name, part) for name, part in zip(PARITIES, (self.even, self.odd), strict=True) if part]
        text = "; ".join(f"{name} l: {part}" for name, part in parts)
        latex = [rf"\text{{{name} }} l \text{{: }} {part._written().latex}" for name, part in parts]
        return Math(f"{text} (numerical)", r"; \quad ".join(latex) + r" \quad \text{(numerical)}")


def fitted_form(by_degree: dict[int, float]) -> MeasuredForm:
    """Return the law that log μ_l follows. Every model has a power of l as a factor, and one correction to it."""
    if len(by_degree) < len(DEGREES) // 2:
        return MeasuredForm("unclear")
    degrees, logarithms = np.array(list(by_degree.items())).T

    def fit(*columns: Floats) -> tuple[float, float, float]:
        """Return the largest misfit, minus the coefficient of the first column, and that of the later degrees alone."""
        model, half = np.column_stack([*columns, np.log(degrees), np.ones_like(degrees)]), len(degrees) // 2
        weights, later = (np.linalg.lstsq(model[start:], logarithms[start:], rcond=None)[0] for start in (0, half))
        return float(np.abs(model @ weights - logarithms).max()), -float(weights[0]), -float(later[0])

    (misfit, rate, later_rate), power = min((fit(degrees**p, degrees**-p), float(p)) for p in _POWERS)
    result = MeasuredForm("root-exponential", rate, round(power, 2))
    if power > _HIGHEST_ROOT:
        misfit, rate, later_rate = fit(degrees * np.log(degrees), degrees, 1 / degrees)
        result = MeasuredForm("factorial", rate, 1.0)
        if rate < _LEAST_FACTORIAL_RATE:
            misfit, rate, later_rate = fit(degrees, 1 / degrees)
            result = MeasuredForm("geometric", rate, 1.0)
    fall = rate * np.ptp(degrees ** min(power, 1))
    is_clear = misfit < _LARGEST_MISFIT and fall > _LEAST_FALL and power > _POWERS[0]
    # Where one regime gives way to another within these degrees, a fit can be close and its rate mean nothing.
    is_steady = abs(later_rate - rate) < _LARGEST_DRIFT * rate
    return result if is_clear and is_steady else MeasuredForm("unclear")
