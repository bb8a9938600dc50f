"""The tables of a report."""

from collections.abc import Iterator, Sequence

import sympy
from sympy import S

from symbolic_nk.algebra.series.series import Series
from symbolic_nk.document.blocks import Block, Heading, Line, Math, Note, Table, plain, separated
from symbolic_nk.document.derivation import Derivation
from symbolic_nk.report import cells
from symbolic_nk.report.cells import equation, number, shown
from symbolic_nk.report.findings import (
    ActivationFindings,
    CaseFindings,
    KernelFindings,
    Kink,
    Missing,
    Regularity,
    Sample,
)
from symbolic_nk.spectrum.decay import Decay
from symbolic_nk.spectrum.measured import MeasuredDecay
from symbolic_nk.spectrum.rkhs import RKHS
from symbolic_nk.symbols import eps

Row = list[Line]

_L = Math("l", "l")
_CONVENTIONS = "Hermite coefficients and the dual are for the variance 1, eigenvalues for the probability measure."
_MOST_ROWS = 8  # of pieces, and of kinks
_FIRST_JUDGED_DEGREE, _FAR = 10, 4  # From this degree on, an eigenvalue this factor off its law is pointed out.
_ENDS = Math("1 - eps", r"1 - \varepsilon"), Math("-1 + eps", r"-1 + \varepsilon")


def case_blocks(cases: Sequence[CaseFindings]) -> Iterator[Block]:
    """Return the blocks of each case, and a key to the words in them."""
    bases: set[str] = set()
    for count, case in enumerate(cases, 1):
        if case.condition is not S.true:
            yield Heading([f"Case {count} of {len(cases)}: ", cells.condition(case.condition)])
        tables = [*_activation_tables(case.activations), *(_kernel_table(*item) for item in case.kernels.items())]
        bases |= {plain(row[-1]) for table in tables for row in table.rows}
        yield from tables
        yield from _eigenvalue_blocks(case)
    kernels = [found for case in cases for found in case.kernels.values() if isinstance(found, KernelFindings)]
    decays = [found.decay for found in kernels if isinstance(found.decay, Decay)]
    has_constants = any(decay.basis == "theorem" and (decay.even.terms or decay.odd.terms) for decay in decays)
    constants = " The constants of the laws are this project's." * has_constants
    yield Note(f"{cells.legend(bases)}{constants} {_CONVENTIONS}".strip(), is_aside=True)
    for found in kernels:
        if isinstance(found.derivation, Derivation):
            yield from found.derivation._blocks()
        elif found.derivation is not None:
            yield Note(f"No derivation for {found.kernel!r}: {found.derivation.reason}", is_aside=True)


def _labelled(label: Line, lines: Sequence[Line], basis: str = "") -> list[Row]:
    return [[label, line, basis] if i == 0 else ["", line, ""] for i, line in enumerate(lines)]


def _first_few(lines: list[Line], what: str) -> list[Line]:
    left_out = len(lines) - _MOST_ROWS + 1
    return lines if len(lines) <= _MOST_ROWS else [*lines[: _MOST_ROWS - 1], f"and {left_out} more {what}"]


def _activation_tables(activations: Sequence[ActivationFindings]) -> Iterator[Table]:
    for found in activations:
        assumption = found.assumption_4
        if not assumption:
            verdict = shown(assumption)
        elif assumption.holds:
            verdict = "holds"
        else:
            verdict = f"fails, so the paper's theorems do not apply: {assumption.reason}"
        rows: list[Row] = [
            *_labelled(Math("φ(x)", r"\varphi(x)"), _first_few(cells.pieces(found.phi), "pieces")),
            ["Assumption 4", verdict, "exact" if assumption else ""],
            *_jump_rows(found.kinks),
            ["Smoothness", separated(map(_smoothness, cells.PARTS, found.regularity)), "exact"],
            *_hermite_rows(found),
            *_dual_rows(found),
        ]
        name = cells.name_of(found.phi) if len(activations) > 1 else ""
        yield Table("lwd", ["Activation", name, "rests on"], rows)


def _smoothness(part: Math, value: Regularity | Missing) -> Line:
    if isinstance(value, Missing) or value.degree is None:
        return equation(Math(f"s({part.text})", f"s({part.latex})"), cells.regularity(value))
    if value.degree is S.NegativeInfinity:
        return [part, " is zero"]
    return [part, " ", Math("∈", r"\in"), " ", cells.regularity(value)]


def _jump_rows(kinks: tuple[Kink, ...] | Missing) -> list[Row]:
    if isinstance(kinks, Missing):
        return [["Jumps", shown(kinks), ""]]
    lines: list[Line] = []
    for at, order, jumps in kinks:
        # Up to two lower orders are shown as 0, so that the reader sees which order is the first to jump.
        sizes = [(k, S.Zero) for k in range(max(order - 2, 0), order)] + list(enumerate(jumps, order))
        terms = [equation(Math(f"Δ_{k}", rf"\Delta_{{{k}}}"), shown(size)) for k, size in sizes[:4]]
        lines.append(["at ", shown(at), ": ", separated(terms)])
    return _labelled("Jumps", _first_few(lines, "kinks") or ["none, in any derivative"], "exact")


def _hermite_rows(found: ActivationFindings) -> list[Row]:
    if isinstance(found.hermite, Missing):
        return [["Hermite", shown(found.hermite), ""]]
    if found.phi.parameters:
        lines = [equation(Math(f"a_{n}", f"a_{n}"), shown(value)) for n, value in enumerate(found.hermite)]
        return _labelled("Hermite", lines, "exact")
    return [[["Hermite ", Math("a_n", "a_n")], separated(map(shown, found.hermite)), "numerical"]]


def _dual_rows(found: ActivationFindings) -> list[Row]:
    if found.dual == (0, 0):
        return [["Dual", ["no singular term at ", Math("t = ±1", r"t = \pm 1")], found.dual_basis]]
    terms = zip(_ENDS, map(_term, found.dual), strict=True)
    return _labelled("Dual", [["singular term at ", end, ": ", term] for end, term in terms], found.dual_basis)


def _term(term: sympy.Expr | Missing) -> Line:
    if isinstance(term, Missing) or term == 0:
        return "none" if term == 0 else shown(term)
    coefficient, power = term.as_independent(eps, as_Add=False)
    if coefficient.free_symbols:
        return shown(term)
    return shown(Series({power.exp: coefficient}))


def _kernel_table(name: str, found: KernelFindings | Missing) -> Table:
    if isinstance(found, Missing):
        label = "Does not exist" if found.error == "UndefinedKernel" else "Not given"
        return Table("lwd", [name, "", ""], [[label, shown(found), ""]])
    rows: list[Row] = []
    if isinstance(found.decay, Decay):
        rows += [[[f"Decay, {parity} ", _L], shown(part), found.decay.basis] for parity, part in found.decay._lines()]
    else:
        rows.append(["Decay", shown(found.decay), ""])
    if isinstance(found.measured, MeasuredDecay):
        forms = {parity: shown(form) for parity, form in found.measured._parts()}
        forms = {"all": forms["even"]} if forms.get("even") == forms.get("odd") else forms
        rows += [[[f"Fit, {parity} ", _L], form, found.measured.basis] for parity, form in forms.items()]
    elif found.measured is not None:
        rows.append(["Fit", shown(found.measured), ""])
    if found.law_is_reached is not None:
        rows.append(["Agreement", _agreement(found), "numerical"])
    if isinstance(found.rkhs, RKHS):
        paths = found.rkhs.paths
        rows += [["RKHS", shown(found.rkhs), found.rkhs.basis], ["Sample paths", shown(paths), paths.basis]]
    else:
        rows.append(["RKHS, paths", shown(found.rkhs), ""])
    return Table("lwd", [name, "", ""], rows)


def _agreement(found: KernelFindings) -> Line:
    """Say how near the law the last eigenvalues are, and up to where earlier ones are far from it."""

    def worst(samples: list[Sample]) -> Sample:
        return max(samples, key=lambda sample: max(sample.ratio, 1 / sample.ratio) if sample.value else S.Infinity)

    def at(sample: Sample) -> Line:
        return ["at ", equation(_L, shown(S(sample.degree)))]

    def not_reached(sample: Sample) -> Line:
        return ["law not reached ", at(sample), " (ratio ", number(sample.ratio, 3), ")"]

    last = worst(found.last_samples())
    if not found.law_is_reached:
        return not_reached(last)
    line = [f"{float(abs(last.ratio - 1)) * 100:.2g}% from the law ", at(last)]
    far = [s for s in found.beside_a_law() if s.degree >= _FIRST_JUDGED_DEGREE and not 1 / _FAR < s.ratio < _FAR]
    return [not_reached(far[-1]), ", but ", line] if far else line


def _eigenvalue_blocks(case: CaseFindings) -> Iterator[Block]:
    header: Row = [_L]
    columns: list[list[Line]] = []
    reasons: dict[str, list[str]] = {}
    for name, found in case.kernels.items():
        if isinstance(found, Missing):
            continue
        if isinstance(samples := found.eigenvalues, Missing):
            reasons.setdefault(samples.reason, []).append(name)
        elif samples:
            columns = columns or [[str(sample.degree) for sample in samples]]
            header.append([f"{name} ", Math("μ_l", r"\mu_l")])
            columns.append([number(sample.value, fixed=False) for sample in samples])
            if any(sample.law for sample in samples):
                header += ["law", "ratio"]
                columns.append([number(sample.law, fixed=False) if sample.law else "" for sample in samples])
                columns.append([number(sample.ratio) if sample.law else "" for sample in samples])
    if columns:
        yield Table("r" * len(header), header, list(zip(*columns, strict=True)))
    for reason, names in reasons.items():
        yield Note(f"No eigenvalues of the {' or '.join(names)}. {reason}", is_aside=True)
