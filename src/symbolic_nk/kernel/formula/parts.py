"""A formula's even and odd part: whether it is a polynomial or smooth, and which of its eigenvalues are exactly 0."""

from collections import defaultdict
from contextlib import suppress
from functools import lru_cache
from itertools import product

import sympy
from sympy import I, S
from sympy.polys.orthopolys import gegenbauer_poly

from symbolic_nk.algebra.constants.rational import expanded_terms, reduced
from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero
from symbolic_nk.algebra.germs import germ, is_analytic_at
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.algebra.spans import Span, Spans, aligned, mirrored, right_half
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.kernel.formula.formula_spans import kernel_spans
from symbolic_nk.spectrum.harmonics import polynomial_eigenvalue, power_eigenvalue
from symbolic_nk.symbols import x

Waves = dict[sympy.Expr, sympy.Expr]  # θ^m·z^k ↦ its coefficient, where z = exp(iθ/2)

_angle = sympy.Dummy("angle", positive=True)
_z = sympy.Dummy("z")
# An exact integral is tried up to this l + d, and with this many terms in the formula and in the integrand.
_LARGEST_INTEGRAL, _MOST_TERMS, _MOST_PRODUCTS = 1_000, 2_000, 20_000
_MOST_TERMS_TO_CANCEL = 200


@lru_cache(maxsize=512)
def part_spans(expr: sympy.Expr, parity: int) -> Spans:
    """Return (κ(t) + (−1)^parity·κ(−t))/2 on (0, 1)."""
    rows = aligned([kernel_spans(expr), mirrored(kernel_spans(expr))])
    parts = (Span(low, high, _cancelled(own / 2 + (-1) ** parity * other / 2)) for low, high, (own, other) in rows)
    return right_half(tuple(parts))


def _cancelled(part: sympy.Expr) -> sympy.Expr:
    """Multiply out a short formula, so that like terms meet. A long polynomial is left to flint."""
    turned = (angle for angle in part.atoms(sympy.acos) if angle.args[0].could_extract_minus_sign())
    part = part.xreplace({angle: S.Pi - sympy.acos(-angle.args[0]) for angle in turned})
    if expanded_terms(part) <= _MOST_TERMS_TO_CANCEL:
        return sympy.expand_mul(part)
    return reduced(part) if part.is_polynomial(x) else part


@lru_cache(maxsize=512)
def polynomial_part(expr: sympy.Expr, parity: int) -> dict[int, sympy.Expr] | None:
    """Return the nonzero coefficients, by degree, of a part that is proved to be a polynomial, or else None."""
    with suppress(InvalidInput, Undecided):
        (low, high, formula), *others = part_spans(expr, parity)
        terms = polynomial_coefficients(formula, low, high)
        # A degree of the other parity is left by a kink at 0: the even part of |t| is t on (0, 1).
        if terms is not None and all(n % 2 == parity for n in terms):
            first = sympy.Add(*(coefficient * x**n for n, coefficient in terms.items()))
            if all(polynomial_coefficients(other - first, start, end) == {} for start, end, other in others):
                return terms
    return None


@lru_cache(maxsize=512)
def is_smooth_at_ends(expr: sympy.Expr, parity: int) -> bool:
    """Try to show that a part has all derivatives at t = ±1. A smooth and even function of √(1 − t) has."""
    part, root = part_spans(expr, parity)[-1].expr, sympy.Dummy(positive=True)
    if is_analytic_at(part, S.One, -1):
        return True
    with suppress(InvalidInput, Undecided):
        in_root = germ(part.xreplace({x: 1 - root**2}).xreplace({root: x}), S.Zero, 1)
        if not in_root.has(sympy.Abs) and is_analytic_at(in_root, S.Zero, 1):
            return proved_zero(in_root - in_root.xreplace({x: -x}))
    return False


@lru_cache(maxsize=4096)
def eigenvalue_vanishes(expr: sympy.Expr, l: int, d: int) -> bool:
    """Try to show that μ_l on S^d is 0, which no precision could."""
    with suppress(Undecided):
        if (terms := polynomial_part(expr, l % 2)) is not None:
            return is_zero(polynomial_eigenvalue(terms, l, d))
        spans = kernel_spans(expr)
        if l + d <= _LARGEST_INTEGRAL and all(expanded_terms(span.expr) <= _MOST_TERMS for span in spans):
            value = _of_powers(spans[0].expr, l, d) if len(spans) == 1 else None
            value = _angle_integral(spans, l, d) if value is None else value
            return value is not None and is_zero(value)
    return False


def _of_powers(expr: sympy.Expr, l: int, d: int) -> sympy.Expr | None:
    """Return μ_l of a sum of monomials and of powers of 1 ∓ t."""
    total = S.Zero
    for term in sympy.Add.make_args(expr):
        factor, rest = term.as_independent(x, as_Add=False)
        base, power = rest.as_base_exp()
        if rest.is_polynomial(x):
            total += factor * polynomial_eigenvalue({n: c for (n,), c in sympy.Poly(rest, x).terms()}, l, d)
        elif not power.has(x) and (at := -base.diff(x) / base.subs(x, 0)) in (1, -1):
            total += factor * base.subs(x, 0) ** power * power_eigenvalue(power, l, d, at)
        else:
            return None
    return total


def _angle_integral(spans: Spans, l: int, d: int) -> sympy.Expr | None:
    """Return a multiple of μ_l, if every piece is a polynomial in θ = arccos t, sin(θ/2) and cos(θ/2)."""
    total = []
    for low, high, formula in spans:
        if (waves := _waves(formula)) is None or len(spans) * len(waves) * (l + d) > _MOST_PRODUCTS:
            return None
        integrand: Waves = defaultdict(int)
        for (frequency, weight), (wave, coefficient) in product(_weight(l, d).items(), waves.items()):
            integrand[wave * _z**frequency] += weight * coefficient
        total += [c * (_primitive(wave, low) - _primitive(wave, high)) for wave, c in integrand.items()]
    return sympy.expand(sympy.Add(*total))


@lru_cache(maxsize=256)
def _waves(expr: sympy.Expr) -> Waves | None:
    sine, cosine = sympy.symbols("s c", cls=sympy.Dummy, positive=True)

    def root(power: sympy.Expr) -> sympy.Expr:
        return factored(power.base).subs({x - 1: -2 * sine**2, x + 1: 2 * cosine**2}) ** power.exp

    form = expr.replace(sympy.acos, lambda u: S.Pi / 2 - sympy.asin(u)).subs(sympy.asin(x), S.Pi / 2 - _angle)
    form = form.replace(lambda node: node.is_Pow and node.has(x) and not node.exp.is_Integer, root)
    form = form.subs(x, 1 - 2 * sine**2)
    in_waves = form.subs({sine: (_z - 1 / _z) / 2 / I, cosine: (_z + 1 / _z) / 2})
    if not form.is_polynomial(_angle, sine, cosine) or expanded_terms(in_waves) > _MOST_TERMS:
        return None
    return sympy.expand(in_waves).as_coefficients_dict(_angle, _z)


def _weight(l: int, d: int) -> dict[int, sympy.Expr]:
    """Return a multiple of P_l(cos θ)·sin^(d−1) θ, by its coefficients of exp(ikθ/2)."""
    gegenbauer = sympy.chebyshevt_poly(l, x) if d == 1 else gegenbauer_poly(l, S(d - 1) / 2, x)
    square = sympy.Poly(_z**2, _z, domain=sympy.QQ)
    product = sympy.Poly(gegenbauer, x, domain=sympy.QQ).replace(x, _z).transform(square + 1, sympy.Poly(2 * _z))
    return {2 * (n - l - d + 1): c for (n,), c in (product * (square - 1) ** (d - 1)).terms()}


def _primitive(wave: sympy.Expr, point: sympy.Expr) -> sympy.Expr:
    """Return a primitive of the `wave` θ^m·exp(ikθ/2) at θ = arccos(point)."""
    m, k = (int(wave.as_powers_dict().get(base, 0)) for base in (_angle, _z))
    angle, rate = sympy.acos(point), I * k / 2
    if k == 0:
        return angle ** (m + 1) / (m + 1)
    phase = sympy.cos(k * angle / 2) + I * sympy.sin(k * angle / 2)
    return phase * sum((-1) ** j * sympy.ff(m, j) * angle ** (m - j) / rate ** (j + 1) for j in range(m + 1))
