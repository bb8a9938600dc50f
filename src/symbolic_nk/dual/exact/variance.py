"""Formulas are derived once for a generic variance, and each layer's is then put in its place."""

import sympy

GENERIC = sympy.Dummy("q", positive=True)


def at_variance(formula: sympy.Expr, variance: sympy.Expr) -> sympy.Expr:
    """Return `formula` with `variance` in place of the generic one."""
    return formula.xreplace({GENERIC: variance})
