"""Writing coefficients and their sums, as text and as LaTeX."""

from collections.abc import Iterable

import sympy

from symbolic_nk.algebra.constants.named import Abbreviation, has_parameters, is_short, nodes, sign_by_balls
from symbolic_nk.numerics.balls import accurate, to_ball
from symbolic_nk.numerics.precision import precision, shielded
from symbolic_nk.symbols import eps

_SHOWN_DIGITS = 12
_LONGEST_BRIEF = 80
_BITS = 512  # A number that these bits cannot tell from 0 is shown by a bound on its size.


def as_text(expr: sympy.Expr, factor: bool = False, brief: bool = False) -> str:
    """Return `expr` as text. As a `factor`, a sum has brackets.

    A very long number shows as digits. With `brief`, so does one that fills a line or holds an abbreviation.
    """
    if is_too_long(expr, brief):
        return _abridged(expr, "…", "e{}", "±", "(a long formula)")
    return f"({expr})" if factor and expr.is_Add else str(expr)


def as_latex(expr: sympy.Expr, factor: bool = False, brief: bool = False) -> str:
    """Return what `as_text` does, in LaTeX."""
    if is_too_long(expr, brief):
        return _abridged(expr, r"\ldots", r" \cdot 10^{{{}}}", r"\pm", r"(\text{a long formula})")
    latex = sympy.latex(expr, symbol_names={eps: r"\varepsilon"})
    return rf"\left({latex}\right)" if factor and expr.is_Add else latex


def legend(shown: Iterable[sympy.Expr]) -> str:
    """Return a note on the abbreviations that show in these expressions when written briefly, if any do."""
    written = sympy.Tuple(*(expr for expr in shown if not is_too_long(expr, True)))
    names = sorted({number.name for number in written.atoms(Abbreviation)})
    return f"  [nk.definitions explains {', '.join(names)}]" if names else ""


def joined(summands: list[str]) -> str:
    """Return the sum of written terms, in the order given."""
    signed = [f" - {text[1:].lstrip()}" if text.startswith("-") else f" + {text}" for text in summands[1:]]
    return "".join(summands[:1] + signed) or "0"


def is_too_long(expr: sympy.Expr, brief: bool) -> bool:
    """Tell whether `as_text` shows digits in place of `expr`."""
    if not is_short(expr):
        return True
    return brief and not has_parameters(expr) and (expr.has(Abbreviation) or len(str(expr)) > _LONGEST_BRIEF)


@shielded
def _abridged(expr: sympy.Expr, dots: str, power_of_ten: str, plus_minus: str, unknown: str) -> str:
    """Written out, a deep network's coefficient can fill megabytes."""
    if has_parameters(expr) or sympy.I in nodes(expr):
        return unknown
    if not sign_by_balls(expr, is_quick=True):
        with precision(_BITS):
            if not (ball := to_ball(expr)).is_finite():
                return unknown
            if ball.contains(0):
                bound = ball.abs_upper().log_base(10).upper().ceil().unique_fmpz()
                return "0" if ball.is_zero() else f"(0 {plus_minus} 1{power_of_ten.format(bound)})"
    digits, _, exponent = accurate(expr, 4 * _SHOWN_DIGITS).str(_SHOWN_DIGITS, radius=False).partition("e")
    return digits + dots + (power_of_ten.format(int(exponent)) if exponent else "")
