"""The functions that closed forms need and sympy lacks, and the name for an integral that has no closed form."""

import operator
from collections.abc import Callable, Iterator
from typing import Any

import mpmath
import numpy as np
import sympy
from flint import acb, arb, fmpq, fmpq_poly
from sympy import S
from sympy.printing.precedence import PRECEDENCE

from symbolic_nk.algebra.constants.named import BallValued, NamedNumber, printed_size
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.dual.exact.bivariate_normal import cdf_ball, cdf_floats, cdf_mpf
from symbolic_nk.numerics.precision import FLOAT_BITS
from symbolic_nk.symbols import t

_ROUNDING_ULPS = 64  # A float correlation this near to ±1 is taken to be ±1.


def normal_cdf(z: sympy.Expr) -> sympy.Expr:
    """Return Φ(z)."""
    return sympy.erfc(-z / sympy.sqrt(2)) / 2


def normal_density(z: sympy.Expr, variance: sympy.Expr = S.One) -> sympy.Expr:
    """Return the density of N(0, variance) at z."""
    return sympy.exp(-(z**2) / (2 * variance)) / sympy.sqrt(2 * sympy.pi * variance)


def _code_for(function: Callable[..., Any]) -> Any:
    """Return a method for ``lambdify``'s printers that calls `function` on the arguments."""
    name = f"{function.__module__}.{function.__name__}"
    return lambda self, printer: f"{printer._module_format(name)}({', '.join(map(printer._print, self.args))})"


def _filled(template: str) -> Any:
    """Return a method for a printer that puts the arguments into `template`. LaTeX's may ask for a power."""

    def method(self: sympy.Function, printer: Any, exp: str | None = None) -> str:
        text = template.format(*map(printer._print, self.args))
        return rf"\left({text}\right)^{{{exp}}}" if exp else text

    return method


class BivariateNormalCDF(BallValued, sympy.Function):
    r"""The bivariate normal distribution function :math:`\Phi_2(h, k; \rho) = P(U \le h, V \le k)`.

    U and V are standard normal with correlation :math:`-1 \le \rho \le 1`. It can be differentiated,
    evaluated to any number of digits, typeset, and passed to ``lambdify`` for NumPy, SciPy or mpmath.

    Examples
    --------
    >>> from sympy import N, Rational
    >>> BivariateNormalCDF(0, 0, Rational(1, 2))
    1/3
    >>> N(BivariateNormalCDF(1, -1, Rational(1, 2)), 20)
    0.15487295185860278754
    """

    is_real = is_nonnegative = True

    @classmethod
    def eval(cls, h: sympy.Expr, k: sympy.Expr, rho: sympy.Expr) -> sympy.Expr | None:
        if h.is_Number and k.is_Number and (h.is_infinite or k.is_infinite):
            return normal_cdf(sympy.Min(h, k))
        if rho.is_Float and abs(rho) - 1 == 0:
            rho = sympy.Integer(rho)
        if rho == 0:
            return normal_cdf(h) * normal_cdf(k)
        if h == 0 and k == 0:
            return S.One / 4 + sympy.asin(rho) / (2 * sympy.pi)
        if rho == 1 and (gap := sign_of(h - k)) is not None:
            return normal_cdf(h if gap < 0 else k)
        if rho == -1 and (overlap := sign_of(h + k)) is not None:
            return normal_cdf(h) - normal_cdf(-k) if overlap > 0 else S.Zero
        return cls(k, h, rho) if h.compare(k) > 0 else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        h, k, rho = self.args
        spread = sympy.sqrt(1 - rho**2)
        if argindex == 3:
            exponent = -(h**2 - 2 * rho * h * k + k**2) / (2 * spread**2)
            return sympy.exp(exponent) / (2 * sympy.pi * spread)
        if argindex == 2:
            h, k = k, h
        return normal_density(h) * normal_cdf(Ratio(k - rho * h, spread))

    on_balls = staticmethod(cdf_ball)
    _latex = _filled(r"\Phi_2\left({}, {}; {}\right)")
    _numpycode = _pythoncode = _code_for(cdf_floats)
    _mpmathcode = _code_for(cdf_mpf)


class Ratio(sympy.Function):
    """The quotient m/s for s ≥ 0, which at s = 0 is ±∞ by the sign of m, and 0 if m is.

    It prints as a plain fraction. Under erf or exp it gives the limits at t = ±1, where m/s gives ``nan``.
    """

    is_extended_real = True
    precedence = PRECEDENCE["Add"]  # Printers then put it in brackets inside products.

    @classmethod
    def eval(cls, m: sympy.Expr, s: sympy.Expr) -> sympy.Expr | None:
        if m == 0:
            return S.Zero
        if s.is_zero:
            return sympy.Piecewise((S.Infinity, m > 0), (S.NegativeInfinity, m < 0), (0, True))
        # The sign stays inside: evalf drops the sign of a finite factor next to an infinite one.
        return m / s if s.is_positive else None

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        m, s = self.args
        return 1 / s if argindex == 1 else -m / s**2

    def _eval_evalf(self, prec: int) -> sympy.Expr | None:
        return (self.args[0] / self.args[1])._eval_evalf(prec) if self.is_number else None

    on_balls = staticmethod(operator.truediv)

    def _sympystr(self, printer: Any) -> str:
        return printer._print(self.args[0] / self.args[1])

    _pretty = _sympystr
    _latex = _filled(r"\frac{{{}}}{{{}}}")
    # This avoids 0/0. A float t gives no other s as small as 1e-100, and the quotient's square stays finite.
    _numpycode = _pythoncode = _filled("(({})/({} + 1e-100))")
    _mpmathcode = _filled("(({0})/({1}) if {1} else ({0}) and ({0})*float('inf'))")


def snapped_floats(m: Any, s: Any) -> Any:
    """Return the correlations m/s, with ±1 for those that only rounding keeps from it."""
    return np.where(1 - np.abs(m / s) < _ROUNDING_ULPS * 2.0**-FLOAT_BITS, np.sign(m), m / s)


def snapped_mpf(m: Any, s: Any) -> mpmath.mpf:
    """Return what `snapped_floats` does, at mpmath's working precision."""
    return mpmath.sign(m) if 1 - abs(m / s) < mpmath.ldexp(_ROUNDING_ULPS, -mpmath.mp.prec) else m / s


class Correlation(Ratio):
    """A kernel over its value at t = 1. Unlike a plain quotient of sums it becomes exactly −1 where it is.

    In floats and in ``lambdify`` it is ±1 wherever it is that but for rounding.
    """

    @classmethod
    def eval(cls, m: sympy.Expr, s: sympy.Expr) -> sympy.Expr | None:
        if m.has_free(t):
            return None
        if m.is_number and s.is_number and (floats := m.atoms(sympy.Float)):
            bits = min(number._prec for number in floats)
            rho = (m / s).evalf(mpmath.libmp.prec_to_dps(bits))
            return sympy.sign(rho) if 1 - abs(rho) < _ROUNDING_ULPS * S.Half**bits else rho
        return next((S(end) for end in (1, -1) if reduced(m - end * s) == 0), m / s)

    _numpycode = _pythoncode = _code_for(snapped_floats)
    _mpmathcode = _code_for(snapped_mpf)


class ErfcPart(BallValued, sympy.Function):
    """Re erfc(a + ib) for k = 0, and Im erfc(a + ib) for k = 1. sympy's own `re` and `im` give a complex sum.

    Closed forms multiply it by large exponentials, so 1 − erf would cancel by as many bits as the variance is large.
    """

    is_real = is_elementary = True

    @classmethod
    def eval(cls, a: sympy.Expr, b: sympy.Expr, k: sympy.Integer) -> sympy.Expr | None:
        if a == 0 or b == 0:
            return -sympy.erfi(b) if k else sympy.erfc(a)
        if a.could_extract_minus_sign():
            return cls(-a, b, k) if k else 2 - cls(-a, b, k)
        return (-1) ** k * cls(a, -b, k) if b.could_extract_minus_sign() else None

    def _erfc(self) -> sympy.Expr:
        return sympy.erfc(self.args[0] + sympy.I * self.args[1], evaluate=False)

    def fdiff(self, argindex: int = 1) -> sympy.Expr:
        a, b, k = self.args
        phase = -2 * a * b + (argindex - 1 - k) * sympy.pi / 2
        return -2 * sympy.exp(b**2 - a**2) * sympy.cos(phase) / sympy.sqrt(sympy.pi)

    @staticmethod
    def on_balls(a: arb, b: arb, k: arb) -> arb:
        value = acb(a, b).erfc()
        return value.real if k.is_zero() else value.imag

    def _sympystr(self, printer: Any, **options: Any) -> str:
        part = sympy.im if self.args[2] else sympy.re
        return printer._print(part(self._erfc(), evaluate=False), **options)

    def _numpycode(self, printer: Any) -> str:
        return printer._print(self._erfc()) + (".imag" if self.args[2] else ".real")

    _pretty = _latex = _sympystr
    _mpmathcode = _numpycode


class HermiteHe(sympy.Function):
    """The Hermite polynomial He_n(z). sympy's `hermite_prob` is wrong at z = 0 for a symbolic n."""

    @classmethod
    def eval(cls, n: sympy.Expr, z: sympy.Expr) -> sympy.Expr | None:
        if z == 0:
            return 2 ** (n / 2) * sympy.sqrt(sympy.pi) / sympy.gamma((1 - n) / 2)
        if not (n.is_Number and n >= 0 and n % 1 == 0):
            return None
        if not (square := z**2).is_Rational:
            return sympy.Add(*(factor * z**power for power, factor in hermite_terms(int(n))))
        value = fmpq_poly([factor for _, factor in hermite_terms(int(n))][::-1])(fmpq(square.p, square.q))  # faster
        return sympy.Rational(int(value.p), int(value.q)) * z ** (int(n) % 2)

    def fdiff(self, argindex: int = 2) -> sympy.Expr:
        n, z = self.args
        return n * HermiteHe(n - 1, z) if argindex == 2 else super().fdiff(argindex)

    _latex = _filled(r"\mathrm{{He}}_{{{}}}\left({}\right)")


def hermite_terms(n: int) -> Iterator[tuple[int, int]]:
    """Yield the powers and coefficients of He_n."""
    factor = 1
    for power in range(n, -1, -2):
        yield power, factor
        factor = -factor * power * (power - 1) // (n - power + 2)


class GaussianMean(NamedNumber):
    """A Gaussian expectation that has no closed form. ``sympy.N`` evaluates it to any number of digits.

    Examples
    --------
    >>> import symbolic_nk as nk
    >>> mean = nk.Dual("tanh").expansion(1, 1).coefficient(0)
    >>> mean, isinstance(mean, GaussianMean), sympy.N(mean, 20)
    (E[tanh(x)**2 | x ~ N(0, 1)], True, 0.39429449039784117442)
    """

    _inside: Callable[..., str]  # a method of each subclass, which prints the integrand as text or as LaTeX

    def __init__(self, *parts: sympy.Expr) -> None:
        self.printed_size = sum(map(printed_size, parts))

    def _sympystr(self, printer: Any) -> str:
        return f"E[{self._inside(printer, False)} | x ~ N(0, {printer._print(self.parts[0])})]"

    def _latex(self, printer: Any) -> str:
        law = rf"x \sim \mathcal{{N}}\left(0, {printer._print(self.parts[0])}\right)"
        return rf"\mathbb{{E}}\left[{self._inside(printer, True)} \,\middle|\, {law}\right]"


def as_factor(expr: sympy.Expr, printer: Any) -> str:
    """Print `expr`, in brackets if it is a sum."""
    return printer.parenthesize(expr, PRECEDENCE["Add"])
