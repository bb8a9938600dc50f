"""Coefficients that depend on log(eps).

Beside any power of eps, a logarithm is as good as a constant. So a series keeps it inside its coefficients, and sums,
products and functions of series treat it as one more parameter.
"""

from collections.abc import Callable

import sympy
from sympy import S

from symbolic_nk.algebra.constants.named import nodes
from symbolic_nk.algebra.constants.rational import collected
from symbolic_nk.algebra.constants.signs import is_zero, sign_of
from symbolic_nk.errors import Undecided
from symbolic_nk.symbols import brief, eps

LOG = sympy.log(eps)


def by_factors(expr: sympy.Expr, is_kept: Callable[[sympy.Expr], bool]) -> dict[sympy.Expr, sympy.Expr]:
    """Write `expr` as Σ factor·rest, by multiplying out just the parts that `is_kept` in the factors."""
    if not is_kept(expr):
        return {S.One: expr}
    if expr.is_Add:
        return collected(pair for term in expr.args for pair in by_factors(term, is_kept).items())
    if not (expr.is_Mul or (expr.is_Pow and expr.base.is_Add and expr.exp.is_Integer and expr.exp > 0)):
        return {expr: S.One}
    terms = {S.One: S.One}
    for part in expr.args if expr.is_Mul else [expr.base] * int(expr.exp):
        terms = collected((f * g, a * b) for g, b in by_factors(part, is_kept).items() for f, a in terms.items())
    return terms


def has_logarithm(coefficient: sympy.Expr) -> bool:
    """Tell whether a coefficient depends on log(eps)."""
    return eps in nodes(coefficient)


def by_logarithms(coefficient: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """Return the functions of log(eps) in a coefficient, each with its constant factor."""
    return by_factors(coefficient, has_logarithm)


def map_constants(coefficient: sympy.Expr, function: Callable[[sympy.Expr, int], sympy.Expr]) -> sympy.Expr:
    """Rewrite those constant factors, so that no name hides a logarithm. `function` also gets their number."""
    terms = sorted(by_logarithms(coefficient).items(), key=lambda term: sympy.default_sort_key(term[0]))
    return sympy.Add(*(factor * function(constant, number) for number, (factor, constant) in enumerate(terms)))


def logarithmic_powers(coefficient: sympy.Expr) -> dict[sympy.Expr, sympy.Expr]:
    """Write a coefficient as Σ c·log(1/eps)^k, with the highest k first, or raise `Undecided`."""
    terms = []
    for factor, constant in by_logarithms(coefficient).items():
        powers = [part.as_base_exp() for part in sympy.Mul.make_args(factor) if part != 1]
        if not all(base in (LOG, -LOG) and power.is_number for base, power in powers):
            raise Undecided(
                f"No law is derived for a term with the factor {brief(factor)}, which is no power of log(eps). "
                "Ask for fewer terms, or use .eigenvalues."
            )
        sign = sympy.Mul(*((-1) ** power for base, power in powers if base == LOG))
        terms.append((sympy.Add(*(power for _, power in powers)), sign * constant))
    return dict(sorted(collected(terms).items(), reverse=True, key=lambda term: term[0]))


def leading_logarithm(coefficient: sympy.Expr) -> tuple[sympy.Expr, sympy.Expr]:
    """Return the k and the c for which a coefficient that is not zero is about c·log(1/eps)^k."""
    if not has_logarithm(coefficient):
        return S.Zero, coefficient
    *higher, last = logarithmic_powers(coefficient).items()
    return next((term for term in higher if not is_zero(term[1])), last)


def sign_near_zero(coefficient: sympy.Expr) -> int | None:
    """Return the sign that a coefficient has for all small eps, or None if that is not known."""
    try:
        return sign_of(leading_logarithm(coefficient)[1])
    except Undecided:
        return None
