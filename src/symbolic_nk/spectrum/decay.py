"""How eigenvalues fall with the degree: by the fractional powers at t = ±1, or by a law for smooth kernels."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np
import sympy
from flint import arb

from symbolic_nk import limits
from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.constants.printing import sign_inside
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.algebra.series.logarithms import LOG, by_logarithms, leading_logarithm, logarithmic_powers
from symbolic_nk.algebra.series.series import Series, as_latex, as_text, joined, legend
from symbolic_nk.document.blocks import Math, Typeset, superscript
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.numerics.balls import ball_function, deliver
from symbolic_nk.numerics.precision import bits_for, shielded, with_enough_bits
from symbolic_nk.reading.numbers import checked_digits, whole_number
from symbolic_nk.spectrum.harmonics import logarithm_constant, power_constant_slopes
from symbolic_nk.spectrum.singular_parts import SingularTerm, by_pole
from symbolic_nk.spectrum.smooth_laws import ExponentialLaw, Form, SmoothLaw, Summand
from symbolic_nk.symbols import KernelVariable, x

Basis = Literal["theorem", "extension", "numerical"]
Expansion = Callable[[int, sympy.Rational], Series]
# The exponent p and the coefficient C of C·l^(−p). The coefficient may hold a power of log(l).
LawTerm = tuple[sympy.Expr, sympy.Expr]
PARITIES = ("even", "odd")

_GUARD_BITS, _MOST_CANCELLED_BITS = 48, 1024
_degree = KernelVariable("l", positive=True)
_log_degree = sympy.log(_degree)


class Support(NamedTuple):
    """The even or the odd part of a kernel.

    It is ``"finite"`` (a polynomial of degree `last_degree`, or zero if that is None), ``"smooth"``
    (infinitely differentiable on [−1, 1], but no polynomial) or ``"singular"`` (a fractional power at ±1).
    """

    kind: Literal["finite", "smooth", "singular"]
    last_degree: int | None = None


@dataclass(frozen=True, repr=False)
class ParityDecay(Typeset):
    """The decay of the eigenvalues of even or of odd degree, for the probability measure.

    A power law is μ_l ~ `constant`·l^(−`exponent`)·log(l)^`log_power`. A root-exponential or a geometric law has the
    further factor exp(−`rate`·l^`power`). A number that is not derived, or that the law does not have, is None.

    Attributes
    ----------
    kind : {"power", "superpolynomial", "finite"}
    terms : tuple of (exponent, coefficient)
        For a power law, μ_l ~ Σ coefficient·l^(−exponent), with the leading term first. A coefficient may hold log(l).
    last_degree : int or None
        For finitely many eigenvalues, the last degree whose eigenvalue is not 0; None if there is none.
    reason : str
        Why a superpolynomial decay has no `form`; otherwise empty.
    """

    kind: Literal["power", "superpolynomial", "finite"]
    terms: tuple[LawTerm, ...] = ()
    last_degree: int | None = None
    smooth_law: SmoothLaw | None = None
    reason: str = field(default="", compare=False)

    @property
    def form(self) -> Form | None:
        """The form of a superpolynomial decay: "root-exponential", "geometric", "factorial", or None if not derived."""
        return self.smooth_law.form if self.smooth_law else None

    @property
    def derived(self) -> Literal["law", "rate", "nothing"]:
        """How much is derived: the whole "law", the "rate" alone, which is the first term of log μ_l, or "nothing"."""
        if self.smooth_law is None:
            return "nothing" if self.kind == "superpolynomial" else "law"
        return "law" if self.smooth_law.is_whole else "rate"

    @property
    def exponent(self) -> sympy.Expr | None:
        """The p of the law's factor l^(−p)."""
        return self.terms[0][0] if self.terms else self._leading.exponent

    @property
    def constant(self) -> sympy.Expr | None:
        """The law's exact constant."""
        return _without_logarithm(self.terms[0][1])[0] if self.terms else self._leading.constant

    @property
    def rate(self) -> sympy.Expr | None:
        """The r of the law's factor exp(−r·l^power)."""
        return self._leading.rate

    @property
    def power(self) -> sympy.Rational | None:
        """The power of l in that exponential: 2/3 for a root-exponential law, and 1 for a geometric one."""
        return self.smooth_law.power if isinstance(self.smooth_law, ExponentialLaw) else None

    @property
    def log_power(self) -> sympy.Expr:
        """The power of a factor log l in the law."""
        return _without_logarithm(self.terms[0][1])[1] if self.terms else sympy.S.Zero

    @property
    def _leading(self) -> Summand:
        return self.smooth_law.summands[0] if isinstance(self.smooth_law, ExponentialLaw) else Summand(None)

    @shielded
    def law(self, l: Any, digits: int | None = None) -> Any:
        """Return the law at `l`: a number, an array for several degrees, a formula for a symbol.

        A smooth kernel's law holds sooner than its leading term: it has l + (d − 1)/2 for l, and the terms of
        other layers. For a sum of waves it is the exact eigenvalue.

        >>> ParityDecay("power", ((sympy.S(3), sympy.S(2)),)).law([1, 10]).tolist()
        [2.0, 0.002]
        """
        if isinstance(l, sympy.Expr) and l.free_symbols:
            return self._formula(l)
        function = self._in_balls()
        several: bool = np.iterable(l) and not isinstance(l, str)
        degrees = [whole_number(degree, "l", 1, limits.DEGREE) for degree in (l if several else [l])]
        bits = bits_for(checked_digits(digits))

        def attempt() -> list[arb] | None:
            values = [function(arb(degree)).real for degree in degrees]
            return values if all(value.is_zero() or value.rel_accuracy_bits() >= bits for value in values) else None

        if (values := with_enough_bits(attempt, bits + _GUARD_BITS, bits + _MOST_CANCELLED_BITS)) is None:
            raise PrecisionError("The law's terms cancel, so that its value cannot be told from 0.")
        return deliver(values, digits) if several else deliver(values, digits)[0]

    def _in_balls(self) -> Callable[[arb], Any]:
        law = self.smooth_law
        if isinstance(law, ExponentialLaw) and law.is_whole and not sympy.Tuple(law.shift, *law.summands).free_symbols:
            return law.ball
        if (formula := self._formula(_degree)).free_symbols - {_degree}:
            raise InvalidInput("The law has a free parameter. Give it a value, or pass a symbol as l.")
        return ball_function(formula.xreplace({_degree: x}))

    def _formula(self, l: sympy.Expr) -> sympy.Expr:
        if self.kind == "power":
            return sympy.Add(*(c.xreplace({_degree: l}) * l**-p for p, c in self.terms))
        if self.smooth_law is None or not self.smooth_law.is_whole:
            raise InvalidInput(f"No law gives the values of these eigenvalues: {self}. Use .eigenvalues.")
        return self.smooth_law.formula(l)

    def _written(self) -> Math:
        if self.smooth_law:
            return self.smooth_law.written()
        if self.kind == "superpolynomial":
            return Math("μ_l falls faster than every power of l", r"\mu_l = o(l^{-p}) \text{ for every } p")
        if self.kind == "finite" and self.last_degree is None:
            return Math("μ_l = 0", r"\mu_l = 0")
        if self.kind == "finite":
            return Math(f"μ_l = 0 for l > {self.last_degree}", rf"\mu_l = 0 \text{{ for }} l > {self.last_degree}")
        text, latex = list[str](), list[str]()
        for p, coefficient in self.terms:
            c, k = _without_logarithm(coefficient)
            c = sign_inside(c) if c.free_symbols and not text else c
            log = written_logarithm(k)
            text.append(f"{as_text(c, factor=True, brief=True)} · l^({-p})" + (f" · {log.text}" if k else ""))
            latex.append(rf"{as_latex(c, factor=True, brief=True)}\, l^{{{superscript(-p).latex}}}" + log.latex)
        names = legend(_without_logarithm(c)[0] for _, c in self.terms)
        return Math(f"μ_l ~ {joined(text)}{names}", rf"\mu_l \sim {joined(latex)}")


def written_logarithm(power: sympy.Expr) -> Math:
    """Return log(l)^power, which is empty for the power 0."""
    if power in (0, 1):
        return Math("log(l)", r" \log l") if power else Math("", "")
    return Math(f"log(l)^({power})", rf" (\log l)^{{{superscript(power).latex}}}")


def _without_logarithm(coefficient: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the C and the k of C·log(l)^k."""
    for factor in sympy.Mul.make_args(coefficient):
        if factor.as_base_exp()[0] == _log_degree:
            return coefficient / factor, factor.as_base_exp()[1]
    return coefficient, sympy.S.Zero


@dataclass(frozen=True, repr=False)
class Decay(Typeset):
    """The decay of a kernel's eigenvalues on S^d.

    `even` and `odd` hold it for each parity of the degree l. Their kinds, forms and exponents rest on the
    `basis`: "theorem", "extension" or "numerical". The paper gives no constants, and no law for a smooth kernel.
    """

    even: ParityDecay
    odd: ParityDecay
    basis: Basis
    d: sympy.Expr

    def _lines(self) -> list[tuple[str, ParityDecay]]:
        is_one = self.even == self.odd or (self.even.form and self.even._written() == self.odd._written())
        return [("all", self.even)] if is_one else [("even", self.even), ("odd", self.odd)]

    def _written(self) -> Math:
        latex = [rf"{part._written().latex} \quad (\text{{{name} }} l)" for name, part in self._lines()]
        return Math("; ".join(f"{name} l: {part}" for name, part in self._lines()), r", \qquad ".join(latex))


@lru_cache(maxsize=256)
def leading_law(term: SingularTerm, d: sympy.Expr) -> LawTerm:
    """Return the exponent p and the constant C of the law μ_l ~ C·l^(−p) that `term` gives."""
    power, coefficient = leading_logarithm(term.coefficient)
    constant, log_power = logarithm_constant(term.exponent, power, d)
    constant = sympy.Add(*(constant * pole * rest for pole, rest in by_pole(coefficient, term.exponent).items()))
    if term.exponent.free_symbols and is_short(constant):
        constant = sympy.powsimp(constant, combine="exp")
    return d + 2 * term.exponent, tidy(constant) * _log_degree**log_power


def log_power_of(term: SingularTerm) -> sympy.Expr:
    """Return the power of log l in that law."""
    power = leading_logarithm(term.coefficient)[0]
    return power - 1 if power and term.exponent.is_integer else power


def power_law(expansion: Expansion, parity: int, first: SingularTerm, d: sympy.Expr, count: int) -> tuple[LawTerm, ...]:
    """Return the first terms of the series for large degrees, expanding no further than they need."""
    if count == 1:
        return (leading_law(first, d),)
    if first.exponent.free_symbols:
        raise Undecided("The later terms of a law need rational exponents. Give the parameters values.")
    law, span = [leading_law(first, d)], count * min(first.exponent or 1, sympy.S.Half)
    while len(law) < count and span <= 2 * count:
        powers = fractional_part(expansion, parity, first.exponent + span)
        law[1:] = islice(_later_terms(powers, first, d), count - 1)
        span *= 2
    return tuple(law)


def fractional_part(expansion: Expansion, parity: int, order: sympy.Rational) -> Series:
    """Return the fractional powers and the logarithms at 1 and −1, as they act on one parity."""
    both = expansion(1, order) + (-1) ** parity * expansion(-1, order)
    return Series({e: _logarithms(c) if e.is_Integer else c for e, c in both.terms.items()}, both.order)


def _logarithms(coefficient: sympy.Expr) -> sympy.Expr:
    return sympy.Add(*(factor * c for factor, c in by_logarithms(coefficient).items() if factor != 1))


def _later_terms(fractional: Series, first: SingularTerm, d: sympy.Expr) -> Iterator[LawTerm]:
    """Yield the terms (p, C) of μ_l ~ Σ C·l^(−p) after the leading one, which `first` gives."""
    total = Series({}, 2 * fractional.order)  # l^d·μ_l in powers of 1/l: the exact eigenvalues of each power
    for beta, coefficient in fractional.terms.items():
        if beta >= first.exponent and sign_of(coefficient) != 0:
            for k, factor in logarithmic_powers(coefficient).items():
                total += _eigenvalue_series(beta, k, d, total.order) * factor
    found, start = 1, (2 * first.exponent, -log_power_of(first))
    for exponent, terms in total.terms.items():
        for k, coefficient in logarithmic_powers(terms).items():
            try:
                if (exponent, -k) <= start or is_zero(coefficient):
                    continue
            except Undecided:
                raise Undecided(
                    f"Cannot tell whether the law has a term in l^({-d - exponent}): its coefficient seems to cancel, "
                    f"but no proof of that was found. Ask for terms={found}."
                ) from None
            found += 1
            written = coefficient.replace(lambda node: node.func is sympy.gamma, sympy.expand_func)
            yield d + exponent, tidy(written) * _log_degree**k


def _eigenvalue_series(beta: sympy.Rational, k: sympy.Expr, d: sympy.Expr, order: sympy.Expr) -> Series:
    """Return l^d·μ_l of eps^β·log(1/eps)^k in powers of 1/l: the k-th derivative in −β of that of eps^β."""
    if not (k.is_Integer and k >= 0):
        raise Undecided(f"A law with the power {k} of a logarithm has endless terms of one order. Ask for terms=1.")
    b = sympy.Dummy(real=True) if k else beta
    slopes, terms = power_constant_slopes(beta, d, k + 1), {}
    for n, ratio in enumerate(_gamma_ratio(-b, b + d, int(sympy.ceiling(order - 2 * beta)))):
        # The derivatives of ratio·l^(−2β), without that power. Factors read better, but are slow to differentiate.
        derivatives = [ratio if k else sympy.factor(ratio)]
        for _ in range(k):
            derivatives.append(derivatives[-1].diff(b) + 2 * LOG * derivatives[-1])
        products = (sympy.binomial(k, j) * slopes[j] * derivatives[k - j].xreplace({b: beta}) for j in range(k + 1))
        terms[2 * beta + n] = (-1) ** k * sympy.Add(*products)
    return Series(terms)


def _gamma_ratio(a: sympy.Expr, b: sympy.Expr, count: int) -> list[sympy.Expr]:
    """Return the first coefficients of l^(b − a)·Γ(l + a)/Γ(l + b) in powers of 1/l (Stirling's series)."""
    slopes = [(-1) ** (n + 1) * (sympy.bernoulli(n + 1, a) - sympy.bernoulli(n + 1, b)) / (n + 1) for n in range(count)]
    ratio = [sympy.S.One]
    for n in range(1, count):
        ratio.append(sympy.expand(sum(slopes[k] * ratio[n - k] for k in range(1, n + 1)) / n))
    return ratio
