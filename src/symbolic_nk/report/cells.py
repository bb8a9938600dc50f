"""Findings as the cells of a table, and as plain data for JSON."""

import sys
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import mpmath
import sympy
from sympy import S
from sympy.logic.boolalg import Boolean

from symbolic_nk.activation.activation import Activation, interval_template
from symbolic_nk.algebra.constants.named import has_parameters, is_short
from symbolic_nk.algebra.constants.printing import decimal, in_full, is_long_fraction
from symbolic_nk.algebra.series.series import as_text
from symbolic_nk.document.blocks import Line, Math, Paragraph, separated
from symbolic_nk.errors import PrecisionError
from symbolic_nk.network.architecture import Architecture
from symbolic_nk.network.propagation.points import FixedPoint
from symbolic_nk.numerics.balls import accurate, to_mpf
from symbolic_nk.reading.building import is_condition
from symbolic_nk.report.findings import (
    DIGITS,
    ActivationFindings,
    KernelFindings,
    Missing,
    Propagation,
    Regularity,
    Sample,
)
from symbolic_nk.spectrum.decay import Decay, ParityDecay
from symbolic_nk.spectrum.fit import MeasuredDecay
from symbolic_nk.spectrum.rkhs import RKHS, ParitySpace

Row = list[Line]

PARTS = (Math("φ", r"\varphi"), Math("φ_even", r"\varphi_\text{even}"), Math("φ_odd", r"\varphi_\text{odd}"))
SMOOTHNESSES = [Math(f"s({part.text})", f"s({part.latex})") for part in PARTS]
SIGMA_W, SIGMA_B, SIGMA_I = (Math(f"σ_{c}", rf"\sigma_{c}") for c in "wbi")
PHI, DEGREE, EIGENVALUE = Math("φ(x)", r"\varphi(x)"), Math("l", "l"), Math("μ_l", r"\mu_l")
INFINITY = Math("∞", r"\infty")
_SETTINGS = Math("d", "d"), Math("depth L", r"\text{depth } L"), SIGMA_W, SIGMA_B, SIGMA_I, Math("skip", r"\text{skip}")
_CONSTANT_BITS = 48  # of a law's constant, well beyond the digits that are shown
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_MEANINGS = {
    "theorem": "the paper's, with its hypotheses checked.",
    "extension": "derived by this project.",
    "numerical": "computed, not proved.",
}


def shown(value: Any) -> Line:
    """Return a number, a formula, a condition, an object that typesets itself, or the reason why it is missing."""
    if isinstance(value, Missing):
        return value.reason
    if isinstance(value, mpmath.mpf):
        return number(value)
    if is_condition(value):
        return Math(_condition_text(value), in_full(value))
    if isinstance(value, sympy.Expr) and is_short(value) and value.free_symbols:
        return formula(value)
    text, latex = Math.of(value, brief=True)
    return Math(text.replace("**", "^"), latex)


def formula(expr: sympy.Expr) -> Math:
    """Return an expression in full, but for long fractions, which show as decimals."""
    fractions = filter(is_long_fraction, expr.atoms(sympy.Rational))
    short = expr.xreplace({r: sympy.sign(r) * sympy.Symbol(decimal(abs(r), "…", "e{:+03d}")) for r in fractions})
    return Math(str(short).replace("**", "^"), in_full(expr))


def equation(left: Math, right: Line) -> Line:
    """Return "left = right", as one formula if both are."""
    if isinstance(right, Math):
        return Math(f"{left.text} = {right.text}", f"{left.latex} = {right.latex}")
    return [left, ": ", right]


def labelled(label: Line, lines: Sequence[Line], basis: str = "") -> list[Row]:
    """Return a row of a report for each line. The first has the label, and what the lines rest on."""
    return [[label, line, basis] if i == 0 else ["", line, ""] for i, line in enumerate(lines)]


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


def one_line(phi: Activation) -> Line:
    """Return all pieces on one line."""
    return separated(pieces(phi), "; ")


def definition(phi: Activation) -> Paragraph:
    """Return the paragraph "φ(x) = …"."""
    return Paragraph([Math(f"{PHI.text} =", f"{PHI.latex} ="), " ", one_line(phi)])


def regularity(value: Regularity | Missing) -> Line:
    """Return an entry of Table 1: the smoothness, or P_m for a polynomial of degree m."""
    if isinstance(value, Missing):
        return "undecided"
    if value.degree is not None:
        degree = S(value.degree)
        text = f"P_({degree})" if degree.is_Add else f"P_{degree}".replace("oo", "∞")
        return Math(text, rf"\mathcal{{P}}_{{{sympy.latex(degree)}}}")
    return INFINITY if value.smoothness is S.Infinity else formula(value.smoothness)


def name_of(phi: Activation) -> str:
    """Return what the user called an activation, or else its formula."""
    return phi.name or str(phi)


def settings(architecture: Architecture, d: sympy.Expr, brief: bool = False) -> Line:
    """Return every setting of a network on S^d. With `brief`, what the network does not have is left out."""
    depth = len(architecture.activations) + 1
    values = d, depth, architecture.sigma_w, architecture.sigma_b, architecture.sigma_i, architecture.skip
    lines = [equation(name, scales(value)) for name, value in zip(_SETTINGS, values, strict=True)]
    if brief:
        lines = lines[: None if architecture.skip else -1] + ["RMSNorm"] * architecture.normalize
    else:
        lines.append(f"normalize = {'yes' if architecture.normalize else 'no'}")
    if frozen := [str(number) for number, is_on in enumerate(architecture.each("trainable"), 1) if not is_on]:
        lines.append(f"frozen layer{'s' * (len(frozen) > 1)} {', '.join(frozen)}")
    return separated(lines)


def scales(value: Any) -> Math:
    """Return a setting that all layers share, or the list of each layer's."""
    if not isinstance(value, tuple):
        return formula(S(value))
    texts, latexes = zip(*map(scales, value), strict=True)
    return Math(f"[{', '.join(texts)}]", rf"\left[{', '.join(latexes)}\right]")


def legend(bases: set[str]) -> str:
    """Return what the words mean that say what a conclusion rests on."""
    return " ".join(f"{basis.capitalize()}: {meaning}" for basis, meaning in _MEANINGS.items() if basis in bases)


def json_number(value: mpmath.mpf, digits: int) -> float | str:
    """Return a number for JSON: as a string if a float64 cannot hold it."""
    text = "inf" if mpmath.isinf(value) else scientific(value, digits)
    return float(text) if digits <= 15 and (not value or sys.float_info.min < abs(value) < 1e308) else text


def by_part(parts: tuple[Regularity | Missing, ...]) -> dict[str, Any]:
    """Return a row of Table 1 with a name for each entry."""
    return dict(zip(("phi", "even", "odd"), parts, strict=True))


def record(value: Any) -> Any:
    """Return a finding as plain data. An exact value is a small integer, or else text as sympy writes it."""
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, mpmath.mpf | float):
        return json_number(mpmath.mpf(value) if isinstance(value, float) else value, DIGITS)
    if isinstance(value, sympy.Expr):
        return int(value) if value.is_Integer and abs(value) < 2**53 else as_text(value, brief=True)
    if is_condition(value):
        return None if value is S.true else _condition_text(value)
    if type(value) in (list, tuple):
        return list(map(record, value))
    return {name: record(part) for name, part in _fields(value).items()}


def _fields(value: Any) -> dict[str, Any]:
    """Return the parts of a finding under their names in JSON, which are by default those of its attributes."""
    match value:
        case dict():
            return value
        case Activation():
            return {"name": value.name, "formula": str(value)}
        case ActivationFindings(phi, assumption, kinks, parts, hermite, dual, basis):
            return {
                **_fields(phi),
                "pieces": [{"from": low, "to": high, "formula": str(expr)} for low, high, expr in phi.spans],
                "assumption_4": assumption and {"holds": assumption.holds, "reason": assumption.reason},
                "kinks": kinks,
                "regularity": by_part(parts),
                "hermite_coefficients": hermite,
                "dual_singular_term": {"+1": dual[0], "-1": dual[1], "basis": basis},
            }
        case KernelFindings(_, decay, space, measured, eigenvalues, derivation):
            return {
                "decay": decay,
                "measured_decay": measured,
                "rkhs": space,
                "path_smoothness": space.paths if space else space,
                "eigenvalues": eigenvalues,
                "law_is_reached": value.law_is_reached,
                "derivation": str(derivation) if derivation else derivation,
            }
        case Propagation(edge_of_chaos=Missing("InvalidInput", reason)):  # That there is no edge is an answer.
            return value._asdict() | {"edge_of_chaos": {"exists": False, "reason": reason}}
        case FixedPoint():
            return {name: part for name, part in vars(value).items() if not name.startswith("_")}
        case Sample(degree, eigenvalue, law, ratio):
            return {"degree": degree, "eigenvalue": eigenvalue, "law": law, "ratio": ratio}
        case Decay() | MeasuredDecay():
            return {"even": value.even, "odd": value.odd, "basis": value.basis}
        case ParityDecay(kind=kind, exponent=exponent, constant=constant, rate=rate, last_degree=last):
            law = {"exponent": exponent, "constant": constant, "constant_value": _value(constant)}
            smooth = {"form": value.form, "rate": rate, "rate_value": _value(rate), "power": value.power}
            return {"kind": kind, "derived": value.derived, **law, **smooth, "last_degree": last}
        case RKHS(even, odd, basis):
            return {"space": str(value), "even": even, "odd": odd, "basis": basis}
        case ParitySpace(order, last):
            return {"order": order, "last_degree": last, "space": str(value)}
    return value._asdict() if hasattr(value, "_asdict") else vars(value)


def _value(constant: sympy.Expr | None) -> mpmath.mpf | None:
    if constant is not None and not has_parameters(constant):
        with suppress(PrecisionError):
            return to_mpf(accurate(constant, _CONSTANT_BITS), _CONSTANT_BITS)
    return None
