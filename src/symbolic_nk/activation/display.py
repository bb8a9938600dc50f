"""An activation as text that reads back, and as LaTeX."""

import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.algebra.pieces import Cover


def as_text(cover: Cover) -> str:
    """Return the pieces as a Python conditional."""
    branches = [f"{expr} if x < {point} else " for expr, _, point in cover.joints]
    return "".join(branches) + str(cover.formulas[-1])


def as_latex(cover: Cover, condition: Boolean) -> str:
    """Return the pieces as LaTeX cases."""
    where = "" if condition is S.true else rf" \quad \text{{where }} {sympy.latex(condition)}"
    if not cover.breakpoints:
        return sympy.latex(cover.formulas[0]) + where
    rows = [f"{sympy.latex(expr)} & {_interval(low, high)}" for low, high, expr in cover.spans]
    return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}" + where


def _interval(low: sympy.Expr, high: sympy.Expr) -> str:
    if low is S.NegativeInfinity:
        return f"x < {sympy.latex(high)}"
    return f"x > {sympy.latex(low)}" if high is S.Infinity else f"{sympy.latex(low)} < x < {sympy.latex(high)}"
