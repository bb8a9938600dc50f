"""Values as the cells of a table, and as JSON."""

import re
import sys
from typing import Any

import mpmath
import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.activation.activation import Activation
from symbolic_nk.activation.display import interval_template
from symbolic_nk.algebra.constants.named import is_short
from symbolic_nk.algebra.series.printing import as_text
from symbolic_nk.document.blocks import Line, Math, separated
from symbolic_nk.network.architecture import Architecture
from symbolic_nk.report.findings import Missing, Regularity
from symbolic_nk.symbols import eps

PARTS = (Math("φ", r"\varphi"), Math("φ_even", r"\varphi_\text{even}"), Math("φ_odd", r"\varphi_\text{odd}"))
_LONGEST_FRACTION = 10**12
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_MEANINGS = {
    "theorem": "the paper's, with its hypotheses checked.",
    "extension": "derived by this project.",
    "numerical": "computed, not proved.",
}


def shown(value: Any) -> Line:
    """Return a formula, an object that typesets itself, or the reason why it is missing."""
    if isinstance(value, Missing):
        return value.reason
    if isinstance(value, mpmath.mpf):
        return number(value)
    if isinstance(value, sympy.Expr) and is_short(value) and value.free_symbols:
        return formula(value)
    text, latex = Math.of(value, brief=True)
    return Math(text.replace("**", "^"), latex)


def formula(expr: sympy.Expr) -> Math:
    """Return an expression in full, but for long fractions, which show as decimals."""
    decimals = {r: _decimal(abs(r)) for r in expr.atoms(sympy.Rational) if max(abs(r.p), r.q) > _LONGEST_FRACTION}
    short = expr.xreplace({r: sympy.sign(r) * sympy.Symbol(cell.text) for r, cell in decimals.items()})
    names = {eps: r"\varepsilon", **{sympy.Symbol(cell.text): cell.latex for cell in decimals.values()}}
    return Math(str(short).replace("**", "^"), sympy.latex(short, symbol_names=names))


def _decimal(value: sympy.Rational) -> Math:
    text, latex = number(mpmath.mpf(value.p) / value.q, 9)
    return Math(re.sub(r"(?=e)|$", "…", text, count=1), re.sub(r"(?= )|$", r"\\ldots", latex, count=1))


def equation(left: Math, right: Line) -> Line:
    """Return "left = right", as one formula if both are."""
    if isinstance(right, Math):
        return Math(f"{left.text} = {right.text}", f"{left.latex} = {right.latex}")
    return [left, ": ", right]


def scientific(value: mpmath.mpf, digits: int) -> str:
    """Return a number of any size with `digits` significant digits and an exponent, and an exact zero as 0."""
    if not value:
        return "0"
    mantissa, _, exponent = mpmath.nstr(value, digits, strip_zeros=False, min_fixed=0, max_fixed=0).partition("e")
    return f"{mantissa.rstrip('.')}e{int(exponent or 0):+03d}"


def number(value: mpmath.mpf, digits: int = 4, fixed: bool = True) -> Math:
    """Return a number; with `fixed`, one of moderate size has no exponent."""
    if not value or (fixed and 1e-3 <= abs(value) < 999):
        text = f"{float(value):#.{digits}g}" if value else "0"
        return Math(text, text)
    text = scientific(value, digits)
    mantissa, exponent = text.split("e")
    return Math(text, mantissa + (rf" \cdot 10^{{{int(exponent)}}}" if int(exponent) else ""))


def json_number(value: mpmath.mpf, digits: int) -> float | str:
    """Return a number for JSON: as a string if a float64 cannot hold it."""
    text = scientific(value, digits)
    return float(text) if digits <= 15 and (not value or sys.float_info.min < abs(value) < 1e308) else text


def condition(value: Boolean) -> Math:
    """Return a condition on the parameters."""
    return Math(_condition_text(value), sympy.latex(value))


def _condition_text(value: Boolean, is_inner: bool = False) -> str:
    if isinstance(value, sympy.And | sympy.Or):
        parts = [_condition_text(part, True) for part in sympy.ordered(value.args)]
        text = (" and " if isinstance(value, sympy.And) else " or ").join(parts)
        return f"({text})" if is_inner else text
    if value.is_Relational:
        return f"{formula(value.lhs).text} {_RELATIONS.get(value.rel_op, value.rel_op)} {formula(value.rhs).text}"
    return str(value)


def pieces(phi: Activation) -> list[Line]:
    """Return each piece's formula with its interval."""
    if len(phi.pieces) == 1:
        return [formula(phi.pieces[0].expr)]
    lines: list[Line] = []
    for low, high, expr in phi.spans:
        where = (interval_template(low, high).format(*ends) for ends in zip(formula(low), formula(high), strict=True))
        lines.append([formula(expr), " for ", Math(*where)])
    return lines


def regularity(value: Regularity | Missing) -> Line:
    """Return an entry of Table 1: the smoothness, or P_m for a polynomial of degree m."""
    if isinstance(value, Missing):
        return "undecided"
    if value.degree is not None:
        degree = S(value.degree)
        return Math(f"P_{degree}".replace("oo", "∞"), rf"\mathcal{{P}}_{{{sympy.latex(degree)}}}")
    return Math("∞", r"\infty") if value.smoothness is S.Infinity else formula(value.smoothness)


def name_of(phi: Activation) -> str:
    """Return what the user called an activation, or else its formula."""
    return phi.name or str(phi)


def settings(architecture: Architecture, d: sympy.Expr) -> Line:
    """Return every setting of a network on S^d."""
    values = {
        Math("d", "d"): d,
        Math("depth L", r"\text{depth } L"): S(len(architecture.activations) + 1),
        **{Math(f"σ_{c}", rf"\sigma_{c}"): getattr(architecture, f"sigma_{c}") for c in "wbi"},
        Math("skip", r"\text{skip}"): architecture.skip,
    }
    lines = [equation(name, formula(value)) for name, value in values.items()]
    return separated([*lines, f"normalize = {'yes' if architecture.normalize else 'no'}"])


def settings_dict(architecture: Architecture, d: sympy.Expr) -> dict[str, Any]:
    """Return the same for JSON."""
    scales = {name: json_exact(getattr(architecture, name)) for name in ("sigma_w", "sigma_b", "sigma_i", "skip")}
    depth = len(architecture.activations) + 1
    return {"d": json_exact(d), "depth": depth, **scales, "normalize": architecture.normalize}


def json_exact(value: Any) -> int | str | None:
    """Return an exact value for JSON: a small integer as it is, and anything else as sympy writes it."""
    if value is None:
        return None
    value = S(value)
    return int(value) if value.is_Integer and abs(value) < 2**53 else as_text(value, brief=True)


def legend(bases: set[str]) -> str:
    """Return what the words mean that say what a conclusion rests on."""
    return " ".join(f"{basis.capitalize()}: {meaning}" for basis, meaning in _MEANINGS.items() if basis in bases)
