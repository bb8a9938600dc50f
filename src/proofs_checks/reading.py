"""Where the library reads a user's activation or σ for the checks. The paper's own cases never come this way."""

from fractions import Fraction
from functools import lru_cache
from typing import Any

from sympy import Expr

import symbolic_nk as nk
from symbolic_nk.reading.numbers import exact


def number(value: Any) -> Any:
    """Read a number that is given as a formula, such as "sqrt(2)" or "pi", and return any other as it is."""
    if isinstance(value, str):
        try:
            Fraction(value)
        except ValueError:
            return exact(value, "σ")
    return value


@lru_cache(maxsize=256)
def activation(phi: Any) -> "nk.Activation":
    """Return the library's object, which a user's own functions receive as ``phi``."""
    return nk.Activation(phi)


def breaks_and_formulas(phi: Any) -> tuple[tuple[Expr, ...], tuple[Expr, ...]]:
    """Cut an activation into branches. The item library-jumps compares them with the formula as it was written."""
    pieces = nk.Activation(phi).pieces
    return tuple(piece.interval.end for piece in pieces[:-1]), tuple(piece.expr for piece in pieces)
