"""The even and the odd part of a formula: a polynomial, smooth at the ends, or neither."""

from contextlib import suppress
from functools import lru_cache

import sympy
from sympy import S

from symbolic_nk.algebra.constants.expanded_size import expanded_terms
from symbolic_nk.algebra.constants.rational import reduced
from symbolic_nk.algebra.constants.signs import is_zero, proved_zero
from symbolic_nk.algebra.germs import germ, is_analytic_at
from symbolic_nk.algebra.polynomials import polynomial_coefficients
from symbolic_nk.algebra.spans import Span, Spans, aligned, mirrored, right_half
from symbolic_nk.errors import InvalidInput, Undecided
from symbolic_nk.kernel.formula.formula_spans import kernel_spans
from symbolic_nk.symbols import x

_MOST_TERMS_TO_CANCEL = 200


@lru_cache(maxsize=512)
def part_spans(expr: sympy.Expr, parity: int) -> Spans:
    """Return (κ(t) + (−1)^parity·κ(−t))/2 on (0, 1)."""
    rows = aligned([kernel_spans(expr), mirrored(kernel_spans(expr))])
    parts = (Span(low, high, _cancelled(own / 2 + (-1) ** parity * other / 2)) for low, high, (own, other) in rows)
    return right_half(tuple(parts))


def _cancelled(part: sympy.Expr) -> sympy.Expr:
    """Multiply out a short formula, so that like terms meet. A long polynomial is left to flint."""
    if expanded_terms(part) <= _MOST_TERMS_TO_CANCEL:
        return sympy.expand_mul(part)
    return reduced(part) if part.is_polynomial(x) else part


@lru_cache(maxsize=512)
def polynomial_part(expr: sympy.Expr, parity: int) -> tuple[tuple[int, sympy.Expr], ...] | None:
    """Return the degrees and the coefficients of a part that is proved to be a polynomial, or else None."""
    with suppress(InvalidInput, Undecided):
        found = (polynomial_coefficients(formula, low, high) for low, high, formula in part_spans(expr, parity))
        # A degree of the other parity is left by a kink at 0: the even part of |t| is t on (0, 1).
        if (first := next(found)) is not None and all(n % 2 == parity for n in first):
            for other in found:
                if (
                    other is None
                    or other.keys() != first.keys()
                    or not all(is_zero(other[n] - first[n]) for n in first)
                ):
                    return None
            return tuple(sorted(first.items()))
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
