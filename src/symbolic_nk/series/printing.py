"""Writing series and their coefficients, as text and as LaTeX."""

from collections.abc import Callable, Mapping

import sympy

from symbolic_nk.numerics.balls import to_ball
from symbolic_nk.numerics.precision import precision
from symbolic_nk.series.coefficients import has_parameters, is_short
from symbolic_nk.symbols import eps

Coefficients = Mapping[sympy.Rational, sympy.Expr]

_SHOWN_DIGITS = 12


def as_text(expr: sympy.Expr, factor: bool = False) -> str:
    """Return `expr` as text; as a `factor`, a sum has brackets. A very long one shows as digits."""
    if not is_short(expr):
        return _abridged(expr, "…", "e{}", "(a long formula)")
    return f"({expr})" if factor and expr.is_Add else str(expr)


def as_latex(expr: sympy.Expr, factor: bool = False) -> str:
    """Return what `as_text` does, in LaTeX."""
    if not is_short(expr):
        return _abridged(expr, r"\ldots", r" \cdot 10^{{{}}}", r"(\text{a long formula})")
    latex = sympy.latex(expr, symbol_names={eps: r"\varepsilon"})
    return rf"\left({latex}\right)" if factor and expr.is_Add else latex


def series_text(terms: Coefficients, order: sympy.Expr) -> str:
    """Return a series in rising powers."""
    return _written(terms, order, as_text, "*", "O({})")


def series_latex(terms: Coefficients, order: sympy.Expr) -> str:
    """Return a series in rising powers, in LaTeX."""
    return _written(terms, order, as_latex, r"\, ", r"O\left({}\right)")


def joined(summands: list[str]) -> str:
    """Return the sum of written terms, in the order given."""
    signed = [f" - {text[1:].lstrip()}" if text.startswith("-") else f" + {text}" for text in summands[1:]]
    return "".join(summands[:1] + signed) or "0"


def _written(terms: Coefficients, order: sympy.Expr, write: Callable[..., str], times: str, error: str) -> str:
    summands = [
        write(c * eps**e) if c.is_Rational or not e else write(c, factor=True) + times + write(eps**e)
        for e, c in terms.items()
    ]
    return joined(summands + ([] if order is sympy.oo else [error.format(write(eps**order))]))


def _abridged(expr: sympy.Expr, dots: str, power_of_ten: str, unknown: str) -> str:
    """Written out, a deep network's coefficient can fill megabytes."""
    if has_parameters(expr):
        return unknown
    with precision(8 * _SHOWN_DIGITS + 32):
        ball = to_ball(expr)
        if not ball.is_finite() or 0 in ball:
            return unknown
        digits, _, exponent = ball.str(_SHOWN_DIGITS, radius=False).partition("e")
    return digits + dots + (power_of_ten.format(int(exponent)) if exponent else "")
