"""The laws of eigenvalues that fall faster than every power: root-exponential, geometric and factorial."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NamedTuple

import sympy
from flint import arb
from sympy import S

from symbolic_nk.algebra.constants.gamma import short_gamma
from symbolic_nk.algebra.constants.named import NamedNumber, has_parameters
from symbolic_nk.algebra.constants.rewriting import tidy
from symbolic_nk.algebra.series.series import as_latex, as_text, legend
from symbolic_nk.document.blocks import Math, superscript
from symbolic_nk.numerics.balls import accurate, call, to_complex_ball
from symbolic_nk.numerics.precision import FLOAT_BITS
from symbolic_nk.spectrum.singular_parts import SingularTerm

Form = Literal["root-exponential", "geometric", "factorial"]
# Laws are compared by the first of these numbers that differs: the larger one decays faster. None is not known.
Speed = tuple[sympy.Expr | None, ...]

_ROOT = sympy.Rational(2, 3)  # the power of l in a root-exponential law
_MOST_WRITTEN_LOGARITHMS = 4
_RATE_DIGITS = 7


class Summand(NamedTuple):
    """constant·l^(−exponent)·exp(−rate·l^power). Where only the rate is known, the other two are None.

    A summand that is not the first may be complex, and stands for its real part.
    """

    rate: sympy.Expr
    exponent: sympy.Expr | None = None
    constant: sympy.Expr | None = None


@dataclass(frozen=True)
class ExponentialLaw:
    """A sum over the layers, with the leading summand first. It holds sooner with l + `shift` in the place of l."""

    power: sympy.Rational
    summands: tuple[Summand, ...]
    shift: sympy.Expr

    @property
    def form(self) -> Form:
        return "geometric" if self.power == 1 else "root-exponential"

    @property
    def speed(self) -> Speed:
        return self.power, *self.summands[0][:2]

    @property
    def is_whole(self) -> bool:
        return self.summands[0].constant is not None

    def formula(self, l: sympy.Expr) -> sympy.Expr:
        """Return a whole law at the degree `l`."""
        return _real_sum(self._terms(l, S, sympy.exp))

    def ball(self, l: arb) -> arb:
        """Enclose the same. To build the formula, sympy would evaluate each integral in it hundreds of times."""
        return sum(self._terms(l, to_complex_ball, partial(call, "exp")), arb(0)).real

    def _terms(self, l: Any, number: Callable, exp: Callable) -> Iterator[Any]:
        centred = l + number(self.shift)
        # In a geometric law a shift would change the constant.
        growth = l if self.power == 1 else centred ** number(self.power)
        summands = (map(number, own) for own in self.summands if own.constant is not None)
        return (c / centred**p * exp(-r * growth) for r, p, c in summands)

    def written(self, is_weight: bool = False) -> Math:
        """Return the law, or as a weight its reciprocal without the constant."""
        rate, exponent, constant = self.summands[0]
        sign = "" if is_weight else "-"
        growth = _product(written_rate(rate, is_weight), _power_of_l(self.power))
        logarithm = Math(sign + growth.text, sign + growth.latex)
        if exponent is None or constant is None:
            return _statement(is_weight, logarithm, is_logarithm=True)
        fall = Math(f"exp({logarithm.text})", rf"\exp\left({logarithm.latex}\right)")
        if is_weight:
            return _statement(is_weight, _product(_power_of_l(exponent), fall))
        text, latex = _statement(is_weight, _product(_factor(constant), _power_of_l(-exponent), fall))
        return Math(text + legend([constant, rate]), latex)


class Wave(NamedTuple):
    """The term coefficient·t^power·exp(frequency·t) of a kernel. Both numbers may be complex."""

    coefficient: sympy.Expr
    power: int
    frequency: sympy.Expr


@dataclass(frozen=True)
class FactorialLaw:
    """log μ_l ~ −l·log … log l/`degree`, with as many logarithms as the kernel has nested `exponentials`.

    A kernel that is a sum of `waves` has exact eigenvalues. They are about `base`^l/l!, and where one wave leads
    they have the law constant·l^(−exponent)·base^l/l!.
    """

    exponentials: int
    degree: int = 1
    waves: tuple[Wave, ...] = ()
    shift: sympy.Expr = S.Zero  # (d − 1)/2
    base: sympy.Expr | None = None
    exponent: sympy.Expr | None = None
    constant: sympy.Expr | None = None

    @property
    def form(self) -> Form:
        return "factorial"

    @property
    def speed(self) -> Speed:
        fall = None if self.base is None else -self.base
        return S.Infinity, S(-self.exponentials), S(-self.degree), fall, self.exponent

    @property
    def is_whole(self) -> bool:
        return bool(self.waves)

    def formula(self, l: sympy.Expr) -> sympy.Expr:
        """Return the exact eigenvalue of the waves at the degree `l`."""
        a, shift = sympy.Dummy(positive=True), self.shift
        of_exponential = short_gamma(shift + 1) * 2**shift * a**-shift * sympy.besseli(l + shift, a, evaluate=False)
        return _real_sum(c * of_exponential.diff(a, k).xreplace({a: frequency}) for c, k, frequency in self.waves)

    def written(self, is_weight: bool = False) -> Math:
        """Return the law, or as a weight its reciprocal without the constant."""
        if self.base is None or self.exponent is None or self.constant is None:
            sign, share = "" if is_weight else "-", f"/{self.degree}" * (self.degree > 1)
            logs = _nested_logarithms(self.exponentials)
            logarithm = Math(f"{sign}l{share} · {logs.text}l", rf"{sign}l{share} \cdot {logs.latex}l")
            text, latex = _statement(is_weight, logarithm, is_logarithm=True)
            note = ", and .law(l) is exact" * (self.is_whole and not is_weight)
            return Math(text + note, latex + rf"\text{{{note}}}" * bool(note))
        base = 1 / self.base if is_weight else self.base
        text, latex = Math.of(base, brief=True)
        text, latex = (text, latex) if base.is_Integer or base.is_Symbol else (f"({text})", rf"\left({latex}\right)")
        geometric = None if base == 1 else Math(f"{text}^l", f"{latex}^l")
        if is_weight:
            return _statement(is_weight, _product(_power_of_l(self.exponent), geometric, Math("l!", "l!")))
        text, latex = _product(_factor(self.constant), _power_of_l(-self.exponent), geometric)
        return _statement(is_weight, Math(f"{text} / l!", rf"{latex} \,/\, l!"))


SmoothLaw = ExponentialLaw | FactorialLaw


def root_exponential_law(terms: Sequence[SingularTerm], d: sympy.Expr) -> ExponentialLaw:
    """Return the law of terms whose exponents are saddles, by Laplace's method."""
    summands = []
    for (real, order, offset, factor), coefficient in terms:
        height = real + sympy.I * offset
        rate = 3 * (height**2 / 2) ** (_ROOT / 2)
        if coefficient.has(S.NaN):
            summands.append(Summand(rate))
            continue
        exponent = (2 * d + 3 - 4 * order) / 3
        sphere = short_gamma((d + 1) / 2) * 2 ** (d / 2 - 1)
        saddle = sympy.exp(height**2 / 6) * (2 * height) ** (exponent / 2) / sympy.sqrt(3 * height)
        summands.append(Summand(rate, exponent, coefficient * factor * sphere * saddle))
    return ExponentialLaw(_ROOT, tuple(summands), (d - 1) / 2)


def geometric_law(point: sympy.Expr, term: SingularTerm, d: sympy.Expr) -> ExponentialLaw:
    """Return the law of a kernel whose nearest singularity is `term` at ±`point`, by Darboux's method.

    A whole exponent that is not negative stands for that power times log(eps).
    """
    (beta, coefficient), shift, root = term, (d - 1) / 2, sympy.sqrt(point**2 - 1)
    if coefficient.has(S.NaN):
        return ExponentialLaw(S.One, (Summand(sympy.acosh(point)),), shift)
    is_logarithm = beta.is_integer and beta.is_nonnegative
    series = (-1) ** (beta + 1) * sympy.factorial(beta) if is_logarithm else 1 / short_gamma(-beta)
    constant = coefficient * series * root**beta * short_gamma(shift + 1) * (2 * root / (point + root)) ** shift
    return ExponentialLaw(S.One, (Summand(sympy.acosh(point), beta + 1 + shift, tidy(constant)),), shift)


def _real_sum(terms: Iterable[sympy.Expr]) -> sympy.Expr:
    return sympy.Add(*(term / 2 + term.xreplace({sympy.I: -sympy.I}) / 2 for term in terms))


def _statement(is_weight: bool, value: Math, is_logarithm: bool = False) -> Math:
    text, latex = {
        (False, False): ("μ_l ~", r"\mu_l \sim"),
        (False, True): ("log |μ_l| ~", r"\log |\mu_l| \sim"),
        (True, False): ("weight", r"\text{weight }"),
        (True, True): ("log weight ~", r"\log \text{weight} \sim"),
    }[is_weight, is_logarithm]
    return Math(f"{text} {value.text}", f"{latex} {value.latex}")


def written_rate(rate: sympy.Expr, as_digits: bool) -> Math | None:
    """Return a rate as a factor. Digits show at a glance which of two is the larger, and are shorter than integrals."""
    if has_parameters(rate) or rate.is_Integer or not (as_digits or rate.has(NamedNumber)):
        return _factor(rate)
    digits, _, exponent = accurate(rate, FLOAT_BITS).str(_RATE_DIGITS, radius=False).partition("e")
    scale = Math(f"e{int(exponent)}", rf" \cdot 10^{{{int(exponent)}}}") if exponent else Math("", "")
    return Math(f"{digits}…{scale.text}", rf"{digits}\ldots{scale.latex}")


def _nested_logarithms(count: int) -> Math:
    if count <= _MOST_WRITTEN_LOGARITHMS:
        return Math("log " * count, r"\log " * count)
    return Math(f"({count}-fold log) ", rf"\underbrace{{\log \cdots \log}}_{{{count}}} ")


def _factor(value: sympy.Expr) -> Math | None:
    return None if value == 1 else Math(as_text(value, True, brief=True), as_latex(value, True, brief=True))


def _power_of_l(exponent: sympy.Expr) -> Math | None:
    if exponent in (0, 1):
        return Math("l", "l") if exponent else None
    return Math(f"l^({exponent})", f"l^{{{superscript(exponent).latex}}}")


def _product(*factors: Math | None) -> Math:
    shown = [factor for factor in factors if factor] or [Math("1", "1")]
    return Math(" · ".join(factor.text for factor in shown), r"\, ".join(factor.latex for factor in shown))
