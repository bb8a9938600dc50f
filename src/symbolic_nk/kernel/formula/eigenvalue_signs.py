"""Whether a formula has a negative eigenvalue, where `positivity` has no proof that it has none."""

from contextlib import suppress
from functools import lru_cache, partial
from typing import Any

import sympy
from flint import arb, arb_series, ctx
from sympy import S

from symbolic_nk.algebra.constants.named import has_parameters
from symbolic_nk.algebra.constants.rewriting import factored
from symbolic_nk.algebra.constants.signs import sign_of
from symbolic_nk.algebra.series.logarithms import logarithmic_powers
from symbolic_nk.errors import InvalidInput, PrecisionError, Undecided
from symbolic_nk.kernel.formula.formula_balls import FormulaSource
from symbolic_nk.kernel.formula.formula_spans import end_series, irregular_point, limits_at
from symbolic_nk.kernel.formula.formula_spectrum import first_fractional_term
from symbolic_nk.kernel.formula.parts import is_smooth_at_ends, polynomial_part
from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.spectrum.decay import PARITIES, ParityDecay, fractional_part, leading_law
from symbolic_nk.spectrum.eigenvalues import eigenvalues
from symbolic_nk.spectrum.harmonics import multiplicity, polynomial_eigenvalue
from symbolic_nk.spectrum.rkhs import not_positive_definite
from symbolic_nk.symbols import brief, t, variable_shown_as

_FIRST_DEGREES = 8  # Most formulas that are not positive definite show it among these, at little cost.
_CHECKED_DEGREES = (64, 256, 1024)  # Each count is tried only if the one before leaves the answer open.
_DIGITS, _SUM_BITS = 25, 512  # of each eigenvalue, and of their sums
_LAW_TERMS = 12  # about how many fractional powers describe the later eigenvalues
# A part's value at 1 is accounted for if at most this share is missing. Kinks add a tail that no law describes.
_MISSING_SHARE, _MISSING_SHARE_WITH_KINKS = 1e-9, 1e-4
_MISSING_SHARE_OF_LATE_DEGREES = 1e-2  # A few large eigenvalues must not hide what the later ones leave open.
_FASTER_THAN_A_POWER = 1.2  # As l doubles, the steps of log lᵃ stay the same, and those of log rˡ double.


@lru_cache(maxsize=64)
@variable_shown_as(t)
def vanishing_degrees(expr: sympy.Expr, d: sympy.Expr) -> tuple[list[int], int | None]:
    """Refuse a formula with a negative eigenvalue on S^d, or else answer as `Kernel._vanishing_degrees` does."""
    polynomials = [polynomial_part(expr, parity) for parity in (0, 1)]
    signs = {
        l: _sign(polynomial_eigenvalue(terms, l, d))
        for parity, terms in enumerate(polynomials)
        if terms
        for l in range(parity, max(terms) + 1, 2)
    }
    _refuse_negative(signs, d)
    vanishing = [l for l, sign in signs.items() if sign == 0]
    if not (parities := [parity for parity, terms in enumerate(polynomials) if terms is None]):
        return vanishing, None
    if expr.free_symbols - {t} or not d.is_Integer:
        raise Undecided("The formula was not shown to be positive definite. Give d and its parameters values.")
    for count in (_FIRST_DEGREES, *_CHECKED_DEGREES):
        degrees = [l for l in range(count) if l % 2 in parities]
        try:
            found = eigenvalues(FormulaSource(expr), int(d), degrees, _DIGITS, "probability")
        except PrecisionError as error:
            raise Undecided(f"The signs of the eigenvalues could not be settled. {error}") from None
        values = dict(zip(degrees, found, strict=True))
        _refuse_negative(values, d)
        if count > _FIRST_DEGREES and all(_is_accounted_for(expr, d, parity, values, count) for parity in parities):
            return vanishing + [l for l in degrees if values[l] == 0], count
    raise Undecided(
        f"The eigenvalues below degree {count} do not account for κ(1), so a later one may be negative. "
        "Look for it with .eigenvalues."
    )


@precision(_SUM_BITS)
def _is_accounted_for(expr: sympy.Expr, d: sympy.Expr, parity: int, values: dict[int, Any], count: int) -> bool:
    """Tell whether Σ N_l·μ_l over the degrees examined, and over a power law's tail, gives a part's value at 1.

    That the later eigenvalues are then not negative is an estimate: they could cancel, or be tiny.
    """
    if is_smooth_at_ends(expr, parity) and _is_overtaken(expr, d, parity, values, count):
        return False
    masses = [multiplicity(l, d) * arb(values[l]) for l in range(parity, count, 2)]
    whole = to_ball(limits_at(expr, S.One)[0] + (-1) ** parity * limits_at(expr, S.NegativeOne)[0]) / 2
    tail, has_law = arb(0), False
    with suppress(Undecided):
        tail = arb(0) if is_smooth_at_ends(expr, parity) else _tail_by_law(expr, d, parity, count)
        has_law = irregular_point(expr) is None
    allowed = _MISSING_SHARE_WITH_KINKS * whole
    if has_law:
        late = _MISSING_SHARE_OF_LATE_DEGREES * sum(masses[len(masses) // 2 :])
        allowed = (whole * _MISSING_SHARE).min(late) + 10 ** (2 - _DIGITS) * whole
    return abs(whole - sum(masses) - tail) < allowed


def _is_overtaken(expr: sympy.Expr, d: sympy.Expr, parity: int, values: dict[int, Any], count: int) -> bool:
    """Tell whether a negative term gains on the whole faster than a power of l, as in exp(t) − exp(1.02·t)/10."""
    degrees = [count // k - 2 + parity for k in (4, 2, 1)]
    for term in sympy.Add.make_args(sympy.expand_mul(expr)):
        with suppress(InvalidInput, PrecisionError, Undecided):  # A term alone may be unbounded.
            if term != expr and is_smooth_at_ends(term, parity):
                own = eigenvalues(FormulaSource(term), int(d), degrees, _DIGITS, "probability")
                early, middle, late = ((-arb(mu) / arb(values[l])).log() for mu, l in zip(own, degrees, strict=True))
                if late - middle > _FASTER_THAN_A_POWER * (middle - early).max(10 ** (2 - _DIGITS)):
                    return True
    return False


def _tail_by_law(expr: sympy.Expr, d: sympy.Expr, parity: int, count: int) -> arb:
    """Return Σ N_l·μ_l from `count` on for the first fractional powers, or NaN if their μ_l may turn negative.

    A higher power's eigenvalues fall faster. So if the partial sums over the powers are positive at one degree,
    the whole sum is positive at every later one (Abel's summation).
    """
    first = first_fractional_term(expr, parity)
    if irregular_point(expr) is None and sign_of(ParityDecay("power", (leading_law(first, d),)).constant) == -1:
        raise not_positive_definite(f"μ_l is negative for large {PARITIES[parity]} l", d)
    order = first.exponent + _LAW_TERMS * min(first.exponent, S.Half)
    tail = partial_sum = arb(0)
    for beta, coefficient in fractional_part(partial(end_series, expr), parity, order).stripped().terms.items():
        values = [arb(0)] * (count + parity + 1)
        for k, factor in logarithmic_powers(coefficient).items():
            at_far_end, *own = _power_balls(beta, k, int(d), count + parity)
            values = [value + to_ball(factor) * share for value, share in zip(values, own, strict=True)]
            tail += to_ball((-1) ** parity * factor) * at_far_end / 2  # This part of the term, at t = 1.
        tail -= sum(multiplicity(l, d) * values[l] for l in range(parity, count, 2))
        if not (partial_sum := partial_sum + values[-1]) > 0:
            return arb.nan()
    return tail


def _power_balls(beta: sympy.Rational, k: sympy.Expr, d: int, last: int) -> list[arb]:
    """Return (1 − t)^β·log(1/(1 − t))^k at t = −1, and then its eigenvalues up to a degree: derivatives in −β."""
    if not (k.is_Integer and k >= 0 and beta > 0):
        raise Undecided("The eigenvalues of this term are not known exactly.")
    with precision(ctx.prec, int(k) + 1):
        power, half = arb_series([to_ball(beta), -1]), arb(d) / 2
        terms = [(power * arb(2).log()).exp()]
        terms.append(
            terms[0] * ((power + half).lgamma() - (power + d).lgamma() + arb(d).lgamma() - half.lgamma()).exp()
        )
        for l in range(last):
            terms.append(terms[-1] * (l - power) / (l + power + d))
        return [term[int(k)] * arb.fac_ui(int(k)) for term in terms]


def _sign(value: sympy.Expr) -> int:
    value = factored(value) if has_parameters(value) else value
    if (result := sign_of(value)) is None or (result and has_parameters(value) and not value.is_nonzero):
        raise Undecided(f"The RKHS depends on the sign of the eigenvalue {brief(value)}. Give its symbols values.")
    return result


def _refuse_negative(values: dict[int, Any], d: sympy.Expr) -> None:
    if negative := [l for l, value in values.items() if value < 0]:
        raise not_positive_definite(f"μ_{min(negative)} is negative", d)
