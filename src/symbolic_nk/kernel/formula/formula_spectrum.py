"""What can be concluded about a formula's spectrum. Unlike in a neural kernel, anything may cancel."""

from collections.abc import Callable
from dataclasses import replace
from functools import lru_cache, partial
from typing import TYPE_CHECKING, Any

import mpmath
import sympy

from symbolic_nk.algebra.constants.named import has_parameters
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import PrecisionError, Undecided, UndefinedKernel
from symbolic_nk.kernel.formula.exact_eigenvalues import polynomial_eigenvalue
from symbolic_nk.kernel.formula.kernel_pieces import end_series, is_analytic_at, limits_at, pieces_of, value_at
from symbolic_nk.kernel.formula.parity_parts import has_late_terms, is_analytic_at_ends, parity_part, polynomial_part
from symbolic_nk.kernel.formula.positivity import has_positive_series
from symbolic_nk.numerics.budget import budget
from symbolic_nk.spectrum.decay import PARITIES, SingularTerm, first_singular_term, leading_law
from symbolic_nk.spectrum.harmonics import dimension
from symbolic_nk.spectrum.rkhs import RKHS
from symbolic_nk.spectrum.support import Support
from symbolic_nk.symbols import t

if TYPE_CHECKING:
    from symbolic_nk.kernel.formula.dot_product import DotProductKernel

_CHECKED_DEGREES = (8, 64, 256)
_CALLS_TO_SEARCH = 6_000_000


@lru_cache(maxsize=512)
def formula_support(expr: sympy.Expr, parity: int) -> Support:
    """Return the support of the even or the odd part, or raise Undecided."""
    _require_analytic_inside(expr)
    if (terms := polynomial_part(expr, parity)) is not None:
        if terms:
            _require_nonzero(terms[-1][1])
        return Support("finite", terms[-1][0] if terms else None)
    part = parity_part(expr, parity)[0]
    if not is_analytic_at_ends(part):
        first_fractional_term(expr, parity)
        return Support("singular")
    if _is_exponential(expr) or has_late_terms(part):
        return Support("smooth")
    raise Undecided(
        f"The {PARITIES[parity]} part is analytic on [-1, 1], but it may be a polynomial in disguise. "
        "Simplify the formula, and give its parameters values with .subs."
    )


@lru_cache(maxsize=512)
def first_fractional_term(expr: sympy.Expr, parity: int) -> SingularTerm:
    """Return the first fractional power at the ends that acts on a parity, or raise Undecided."""
    with budget(f"the first fractional power of the {PARITIES[parity]} part", _CALLS_TO_SEARCH):
        term = first_singular_term(partial(end_series, expr), parity)
    _require_nonzero(term.coefficient)
    return term


def _require_analytic_inside(expr: sympy.Expr) -> None:
    first, *others = pieces = pieces_of(expr)
    kinks = [p.low for p in others if p.expr != first.expr or not is_analytic_at(p.expr, p.low)]
    ends = {end for piece in pieces for end in piece[:2]}
    jumps = [end for end in ends if not is_zero(value_at(expr, end) - limits_at(expr, end)[0])]
    doubts = [f"See t = {point}." for point in kinks + jumps] + [p.doubt for p in pieces if p.doubt]
    if doubts:
        raise Undecided(
            "The ends decide the decay only of a formula that is analytic in (-1, 1) and continuous at ±1, "
            f"which was not shown for this one. {doubts[0]} Its .eigenvalues can still be computed."
        )


def _require_nonzero(coefficient: sympy.Expr) -> None:
    if has_parameters(coefficient) and not sympy.factor(coefficient).is_nonzero:
        raise Undecided(
            f"The decay depends on whether {coefficient} is zero. "
            "Give the parameters values with .subs, or use positive sympy symbols."
        )


def _is_exponential(expr: sympy.Expr) -> bool:
    """Tell whether the formula is c·exp(a·t) with nonzero a and c, whatever its parameters are."""
    factor, rest = expr.as_independent(t, as_Add=False)
    if not isinstance(rest, sympy.exp) or (rate := rest.exp.diff(t)).has(t):
        return False
    return bool((factor * rate).is_nonzero)


def checked_space(kernel: "DotProductKernel", d: Any, space_from_decay: Callable[[Any], RKHS]) -> RKHS:
    """Return the RKHS that the decay gives, once the signs of the eigenvalues allow it."""
    d, expr = dimension(d), kernel.expr
    if has_positive_series(expr):
        return space_from_decay(d)
    polynomials = [polynomial_part(expr, parity) for parity in (0, 1)]
    signs = {
        l: _sign(polynomial_eigenvalue(terms, l, d))
        for parity, terms in enumerate(polynomials)
        if terms
        for l in range(parity, terms[-1][0] + 1, 2)
    }
    _refuse_negative(signs, d)
    open_parities = [parity for parity, terms in enumerate(polynomials) if terms is None]
    if open_parities:
        signs |= _computed_signs(kernel, d, open_parities)
    space = space_from_decay(d)
    even, odd = (
        replace(part, missing=tuple(sorted(l for l in signs if l % 2 == parity and not signs[l])))
        for parity, part in enumerate((space.even, space.odd))
    )
    return RKHS(even, odd, "numerical" if open_parities else space.basis, d)


def _computed_signs(kernel: "DotProductKernel", d: sympy.Expr, parities: list[int]) -> dict[int, int]:
    """Return the signs of the first eigenvalues. Past them, a power law's constant gives the sign."""
    if kernel.parameters or not d.is_Integer:
        raise Undecided("The formula was not shown to be positive definite. Give d and its parameters values.")
    signs: dict[int, int] = {}
    for count in _CHECKED_DEGREES:
        degrees = [l for l in range(count) if l % 2 in parities]
        try:
            values = dict(zip(degrees, kernel.eigenvalues(int(d), degrees, digits=3), strict=True))
        except PrecisionError as error:
            raise Undecided(f"The signs of the eigenvalues could not be settled. {error}") from None
        _refuse_negative(signs := {l: int(mpmath.sign(value)) for l, value in values.items()}, d)
        if count == _CHECKED_DEGREES[0]:
            continue
        singular = [p for p in parities if formula_support(kernel.expr, p).kind == "singular"]
        for parity in singular:
            if sign_of(leading_law(first_fractional_term(kernel.expr, parity), d)[1]) == -1:
                raise _not_positive_definite(f"μ_l is negative for large {PARITIES[parity]} l", d)
        if all(signs[l] for l in degrees[len(degrees) // 2 :]) and _is_falling(values):
            return signs
    raise Undecided(f"The eigenvalues do not settle below degree {count}, so their signs are not known.")


def _is_falling(values: dict[int, Any]) -> bool:
    late = list(values)[len(values) // 2 :]
    return all(values[l] < values[l - 2] for l in late)


def _sign(value: sympy.Expr) -> int:
    if is_zero(value):
        return 0
    value = sympy.factor(value) if has_parameters(value) else value
    if (result := sign_of(value)) is None or (has_parameters(value) and not value.is_nonzero):
        raise Undecided(f"The RKHS depends on the sign of the eigenvalue {value}. Give its symbols values.")
    return result


def _refuse_negative(signs: dict[int, int], d: sympy.Expr) -> None:
    if negative := [l for l, value in signs.items() if value < 0]:
        raise _not_positive_definite(f"μ_{min(negative)} is negative", d)


def _not_positive_definite(reason: str, d: sympy.Expr) -> UndefinedKernel:
    return UndefinedKernel(
        f"The formula is not positive definite on S^{d}: {reason}. "
        "It has no RKHS and no Gaussian process there; .eigenvalues shows its spectrum."
    )
