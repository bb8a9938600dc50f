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
    rows = [("{2} & " + interval_template(span.low, span.high)).format(*map(sympy.latex, span)) for span in cover.spans]
    return r"\begin{cases} " + r" \\ ".join(rows) + r" \end{cases}" + where


def interval_template(low: sympy.Expr, high: sympy.Expr) -> str:
    """Return the condition on x between two breakpoints, with the fields 0 and 1 for them."""
    return "x < {1}" if low is S.NegativeInfinity else "x > {0}" if high is S.Infinity else "{0} < x < {1}"
